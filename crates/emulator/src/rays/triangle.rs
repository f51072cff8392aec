//! The test of a triangle, and the nodes that hold up to four as plain floats.

use super::flags::Flags;
use super::{Found, Ray, Test, Vector, field, type_of, vector};
use crate::error::Fault;

/// Which of a node's five vertices each type of pointer takes.
const CORNERS: [[usize; 3]; 4] = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]];

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub distance: f32,
    /// Of each corner.
    pub weights: [f32; 3],
    /// A power of two, negative for a back face. The hardware's is the determinant, which is about as large.
    pub denominator: f32,
}

const MISS: Hit = Hit { distance: f32::INFINITY, weights: [0.0; 3], denominator: 1.0 };

pub(super) enum Shape {
    Triangle([Vector; 3]),
    Procedural,
}

/// What the ray finds of one primitive.
pub(super) struct Outcome {
    pub hit: Hit,
    is_procedural: bool,
    is_opaque: bool,
}

impl Outcome {
    /// Two barycentrics, whose signs say that the primitive is procedural, and that it is not opaque.
    pub fn marked(&self, barycentrics: [f32; 2]) -> [u32; 2] {
        let [i, j] = if self.is_procedural { [1.0; 2] } else { barycentrics }.map(|it| it.abs().to_bits());
        [i | u32::from(self.is_procedural) << 31, j | u32::from(!self.is_opaque) << 31]
    }
}

/// Watertight, as in Woop, Benthin and Wald (2013): each corner is projected along the ray by itself, and the signs of
/// the areas are exact. Of the triangles that share an edge or a fan's vertex, exactly one is hit there.
fn intersect(ray: &Ray, corners: [Vector; 3]) -> Option<Hit> {
    let direction = ray.direction.map(f64::from);
    let z =
        (1..3).fold(0, |best, axis| if direction[axis].abs() > direction[best].abs() { axis } else { best });
    let (x, y) = if direction[z] < 0.0 { ((z + 2) % 3, (z + 1) % 3) } else { ((z + 1) % 3, (z + 2) % 3) };
    let projected = corners.map(|corner| {
        let relative = |axis: usize| f64::from(corner[axis]) - f64::from(ray.origin[axis]);
        let depth = relative(z) / direction[z];
        // Products of singles are exact as doubles.
        let across = |axis: usize| f64::from((relative(axis) - depth * direction[axis]) as f32);
        [across(x), across(y), depth]
    });
    let edges = [(1, 2), (2, 0), (0, 1)].map(|(from, to)| (projected[from], projected[to]));
    let areas = edges.map(|(from, to)| to[0] * from[1] - to[1] * from[0]);
    let total: f64 = areas.iter().sum();
    let is_inside = areas.iter().zip(edges).all(|(&area, (from, to))| match area == 0.0 {
        true => (to[0], to[1]) < (from[0], from[1]),
        false => (area > 0.0) == (total > 0.0),
    });
    let distance = areas.iter().zip(projected).map(|(area, corner)| area * corner[2]).sum::<f64>() / total;
    (is_inside && distance >= 0.0).then(|| Hit {
        distance: distance.abs() as f32,
        weights: areas.map(|area| (area / total).abs() as f32),
        denominator: total.abs().log2().floor().clamp(-20.0, 20.0).exp2().copysign(total) as f32,
    })
}

impl Test<'_> {
    pub(super) fn primitive(&self, shape: Shape, is_opaque: bool) -> Outcome {
        let flags = self.flags();
        let (is_opaque, is_procedural) = (flags.is_opaque(is_opaque), matches!(shape, Shape::Procedural));
        let hit = match shape {
            _ if flags.culls_opacity(is_opaque) => None,
            Shape::Procedural => {
                (!flags.contains(Flags::SKIP_PROCEDURAL)).then_some(Hit { distance: 0.0, ..MISS })
            }
            Shape::Triangle(_) if flags.contains(Flags::SKIP_TRIANGLES) => None,
            Shape::Triangle(corners) => {
                let side = if flags.contains(Flags::FLIP_FACES) { -1.0 } else { 1.0 };
                let hit = intersect(&self.ray, corners)
                    .map(|hit| Hit { denominator: side * hit.denominator, ..hit });
                hit.filter(|hit| !flags.culls_face(hit.denominator > 0.0))
            }
        };
        Outcome { hit: hit.unwrap_or(MISS), is_procedural, is_opaque }
    }

    /// The last dword has a byte for each type of pointer: the corners whose weights are the barycentrics, and flags.
    pub(super) fn triangle(&mut self, node: u32, is_wide: bool) -> Result<Found, Fault> {
        let words = self.load::<16>(node)?;
        let (id, ty) = (words[15], type_of(node));
        let control = field(id, 8 * ty, 8);
        if self.bvh.pointer_flags && field(control, 4, 2) != 0 {
            return Err(Fault::Unmodelled("a triangle that is two-sided or flipped by itself"));
        }
        if is_wide && !(self.bvh.pointer_flags && self.bvh.barycentrics) {
            return Err(Fault::Unmodelled("a pair of triangles without pointer flags or barycentrics"));
        }
        let shape = match is_wide && field(control, 6, 1) != 0 {
            true => Shape::Procedural,
            false => Shape::Triangle(CORNERS[ty as usize].map(|corner| vector(&words[3 * corner..]))),
        };
        let outcome = self.primitive(shape, field(control, 7, 1) != 0);
        let Hit { distance, weights, denominator } = outcome.hit;
        let [third, fourth] = match [0, 2].map(|at| weights.get(field(control, at, 2) as usize)) {
            _ if !self.bvh.barycentrics => [id, distance.is_finite().into()],
            [Some(i), Some(j)] if is_wide => outcome.marked([i * denominator, j * denominator]),
            [Some(i), Some(j)] => [i, j].map(|weight| (weight * denominator).to_bits()),
            _ => return Err(Fault::Unmodelled("a barycentric of a fourth corner")),
        };
        Ok(Found::Triangle(
            [(distance * denominator).to_bits(), denominator.to_bits(), third, fourth],
            words[14],
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rays aim at the hub of a bent fan, and along its spokes, as nearly as floats allow.
    #[test]
    fn exactly_one_triangle_of_a_fan_is_hit() {
        let mut seed = 1u32;
        let mut noise = || {
            seed = seed.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
            (seed >> 8) as f32 / (1 << 24) as f32 - 0.5
        };
        for trial in 0..2000 {
            // On a grid, rays meet edges exactly.
            let mut near =
                |[x, y, z]: Vector| [x, y, z].map(|it| if trial % 2 == 0 { it } else { it + noise() });
            let rim =
                [[4., 0., 9.], [2., 4., 8.], [-2., 4., 9.], [-4., 0., 8.], [0., -4., 9.]].map(&mut near);
            let (hub, origin) = (near([0., 0., 8.]), near([0., 0., 0.]));
            let along = [0.0, 0.25, 0.5][trial % 3];
            let direction =
                std::array::from_fn(|at| hub[at] + along * (rim[trial % 5][at] - hub[at]) - origin[at]);
            let ray = Ray { extent: 2.0, origin, direction, inverse: [0.0; 3], mask: 0 };
            let hits: Vec<_> =
                (0..5).filter_map(|at| intersect(&ray, [hub, rim[at], rim[(at + 1) % 5]])).collect();
            assert!(matches!(hits[..], [hit] if (hit.distance - 1.0).abs() < 1e-5), "trial {trial}");
        }
    }
}
