//! What a ray must find, by Vulkan's rules: each primitive is tried, in doubles.

use std::array::from_fn;

use anyhow::{Result, bail, ensure};
use wavesmith_scene::{InstanceFlags, Point, Primitives};

use super::scene::{Placed, Ray, RayFlags, Scene, sphere};

/// The error that singles are allowed.
const MARGIN: f64 = 1e-3;
pub const HIT_WORDS: usize = 11;

type Vector = [f64; 3];

#[derive(Debug)]
struct Hit {
    /// The kind, instance, custom index, record, geometry, primitive and facing.
    ids: [u32; 7],
    t: f64,
    weights: [f64; 2],
}

/// The ray passes too near an edge, or ends too near a surface.
pub struct Doubtful;

pub struct Found {
    accepted: Vec<Hit>,
    /// The sum of the hashes of all candidates.
    seen: u32,
}

fn minus(a: Vector, b: Vector) -> Vector {
    from_fn(|axis| a[axis] - b[axis])
}

fn dot(a: Vector, b: Vector) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}

fn volume(a: Vector, b: Vector, c: Vector) -> f64 {
    dot(a, from_fn(|axis| b[(axis + 1) % 3] * c[(axis + 2) % 3] - b[(axis + 2) % 3] * c[(axis + 1) % 3]))
}

/// The weights of three vectors that sum to a fourth.
fn solve([a, b, c]: [Vector; 3], sum: Vector) -> Vector {
    [volume(sum, b, c), volume(a, sum, c), volume(a, b, sum)].map(|part| part / volume(a, b, c))
}

/// Whether all are positive.
fn all_positive(distances: &[f64]) -> Result<bool, Doubtful> {
    let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
    if least.abs() < MARGIN { Err(Doubtful) } else { Ok(least > 0.0) }
}

/// A ray in an instance's space.
struct Local {
    origin: Vector,
    direction: Vector,
    range: [f64; 2],
}

/// The distance, the barycentrics, and whether a triangle's front is met.
type Crossing = Option<(f64, [f64; 2], bool)>;

impl Local {
    fn new(ray: &Ray, instance: &Placed) -> Local {
        let [x, y, z, shift] = from_fn(|column| instance.transform.map(|row| f64::from(row[column])));
        Local {
            origin: solve([x, y, z], minus(ray.origin.map(f64::from), shift)),
            direction: solve([x, y, z], ray.direction.map(f64::from)),
            range: ray.range.map(f64::from),
        }
    }

    fn triangle(&self, corners: &[Point; 3]) -> Result<Crossing, Doubtful> {
        let [a, b, c] = corners.map(|corner| corner.map(f64::from));
        let basis = [minus(b, a), minus(c, a), minus([0.0; 3], self.direction)];
        let [u, v, t] = solve(basis, minus(self.origin, a));
        if !t.is_finite() || !all_positive(&[u, v, 1.0 - u - v, t - self.range[0], self.range[1] - t])? {
            return Ok(None);
        }
        // A sliver, or a grazing ray, magnifies the rounding.
        let facing = volume(basis[0], basis[1], basis[2]) / dot(self.direction, self.direction).sqrt();
        Ok(Some((t, [u, v], all_positive(&[facing / 10.0])?)))
    }

    fn sphere(&self, corners: &[Point; 2]) -> Result<Crossing, Doubtful> {
        let [x, y, z, radius] = sphere(corners).map(f64::from);
        let (to_center, square) = (minus([x, y, z], self.origin), dot(self.direction, self.direction));
        let nearest = dot(to_center, self.direction) / square;
        let inside = radius * radius - dot(to_center, to_center) + nearest * nearest * square;
        if radius.is_nan() || !all_positive(&[10.0 * inside])? {
            return Ok(None);
        }
        let t = nearest - (inside / square).sqrt();
        Ok(all_positive(&[t - self.range[0], self.range[1] - t])?.then_some((t, [0.0; 2], false)))
    }
}

pub fn search(scene: &Scene, ray: &Ray) -> Result<Found, Doubtful> {
    let (mut found, has) = (Found { accepted: Vec::new(), seen: 0 }, |flag| ray.flags.contains(flag));
    let is_visible =
        |(instance, _): &(&Placed, u32)| instance.is_active && instance.mask & ray.mask as u8 != 0;
    for (instance, id) in scene.instances.iter().zip(0..).filter(is_visible) {
        let (local, is) = (Local::new(ray, instance), |flag| instance.flags.contains(flag));
        for (geometry, geometry_index) in scene.models[instance.model].iter().zip(0..) {
            let by_instance =
                is(InstanceFlags::FORCE_OPAQUE) || geometry.opaque && !is(InstanceFlags::FORCE_NO_OPAQUE);
            let is_opaque = has(RayFlags::OPAQUE) || by_instance && !has(RayFlags::NO_OPAQUE);
            let (kind, crossings): (u32, Result<Vec<_>, _>) = match &geometry.primitives {
                _ if has(if is_opaque { RayFlags::CULL_OPAQUE } else { RayFlags::CULL_NO_OPAQUE }) => {
                    continue;
                }
                Primitives::Triangles(_) if has(RayFlags::SKIP_TRIANGLES) => continue,
                Primitives::Boxes(_) if has(RayFlags::SKIP_BOXES) => continue,
                Primitives::Triangles(all) => {
                    (1, all.iter().map(|corners| local.triangle(corners)).collect())
                }
                Primitives::Boxes(all) => (2, all.iter().map(|corners| local.sphere(corners)).collect()),
            };
            for (crossing, primitive) in crossings?.into_iter().zip(0..) {
                let Some((t, weights, is_front)) = crossing else { continue };
                let is_front = kind == 1 && is_front != is(InstanceFlags::FLIP_FACING);
                let is_culled = has(if is_front { RayFlags::CULL_FRONT } else { RayFlags::CULL_BACK });
                if kind == 1 && is_culled && !is(InstanceFlags::CULL_DISABLE) {
                    continue;
                }
                let hash = u32::wrapping_mul((id * 4 + geometry_index) * 256 + primitive + 1, 0x9e37_79b1);
                found.seen = found.seen.wrapping_add(hash);
                if is_opaque || hash >> 30 < ray.leniency {
                    let Placed { custom_index, record, .. } = *instance;
                    let ids = [kind, id, custom_index, record, geometry_index, primitive, is_front.into()];
                    found.accepted.push(Hit { ids, t, weights });
                }
            }
        }
    }
    Ok(found)
}

impl Found {
    pub fn is_hit(&self) -> bool {
        !self.accepted.is_empty()
    }

    /// A ray that accepts nothing must meet each candidate once.
    pub fn check(&self, ray: &Ray, words: &[u32; HIT_WORDS]) -> Result<()> {
        let [ids @ .., t, u, v, seen] = *words;
        let [t, u, v] = [t, u, v].map(|bits| f64::from(f32::from_bits(bits)));
        let ours = Hit { ids, t, weights: [u, v] };
        let Some(nearest) = self.accepted.iter().min_by(|a, b| a.t.total_cmp(&b.t)) else {
            ensure!(ids[0] == 0, "it gives {ours:?}, and should miss");
            ensure!(seen == self.seen, "it misses, but does not meet each candidate once");
            return Ok(());
        };
        let is_near = |a: f64, b: f64| (a - b).abs() <= MARGIN * b.abs().max(1.0);
        let may_end = |hit: &&Hit| ray.flags.contains(RayFlags::FIRST_HIT) || is_near(hit.t, nearest.t);
        let Some(hit) = self.accepted.iter().filter(may_end).find(|hit| hit.ids == ids) else {
            bail!("it gives {ours:?}, and the nearest is {nearest:?}");
        };
        ensure!(
            is_near(t, hit.t) && is_near(u, hit.weights[0]) && is_near(v, hit.weights[1]),
            "it gives {ours:?} for {hit:?}"
        );
        Ok(())
    }
}
