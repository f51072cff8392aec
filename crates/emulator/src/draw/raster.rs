//! Clips primitives, and finds which samples they cover and with which weights.
//!
//! Lines become quadrilaterals and points squares, so everything is drawn as triangles. Corners snap to 1/256
//! of a pixel, and a sample on an edge belongs to the triangle to its right or below it.

use std::ops::Range;
use std::rc::Rc;

use super::outputs::Vertex;
use super::state::{Draw, PolygonMode, Topology, Viewport};
use crate::error::Error;
use crate::resource::Number;

const SUBPIXELS: f64 = 256.0;
/// Primitives are clipped this many viewports from the centre, which keeps their coordinates small.
const GUARD_BAND: f64 = 16.0;
const LEAST_W: f64 = 1e-20;
const MAX_SIZE: f64 = 8192.0;

/// The standard sample positions, in sixteenths of a pixel.
pub(super) fn sample_pattern(samples: u32) -> Option<&'static [[u8; 2]]> {
    Some(match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        _ => return None,
    })
}

/// How much of each of a primitive's vertices makes up a point of it.
type Weights = [f64; 3];

/// A point of a primitive, on the screen.
#[derive(Debug, Clone, Copy)]
struct Corner {
    position: [f64; 2],
    depth: f64,
    inverse_w: f64,
    weights: Weights,
}

/// What the pixel shader may know of one point.
#[derive(Debug, Clone, Copy)]
pub(super) struct Interpolants {
    pub perspective: [f32; 2],
    pub linear: [f32; 2],
    pub depth: f32,
    pub inverse_w: f32,
}

/// One triangle on the screen.
#[derive(Debug, Clone)]
pub(super) struct Face {
    /// Whose attributes are interpolated. A line or a point repeats its last one.
    pub vertices: [Vertex; 3],
    pub is_front: bool,
    /// How many of `vertices` differ.
    pub corners_drawn: usize,
    /// Its weights are texture coordinates across a point.
    pub is_point: bool,
    /// The columns and the rows that it may cover.
    pub bounds: [Range<u32>; 2],
    pattern: Rc<[[u8; 2]]>,
    sample_mask: u8,
    /// Clockwise.
    corners: [Corner; 3],
}

/// Twice the area, positive if the points go clockwise on a screen whose y points down. Exact for snapped points.
fn area(a: [f64; 2], b: [f64; 2], c: [f64; 2]) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

impl Face {
    pub fn samples(&self) -> usize {
        self.pattern.len()
    }

    pub fn sample_position(&self, pixel: [u32; 2], sample: usize) -> [f64; 2] {
        [0, 1].map(|axis| f64::from(pixel[axis]) + f64::from(self.pattern[sample][axis]) / 16.0)
    }

    /// A bit for each covered sample of a pixel.
    pub fn coverage(&self, pixel: [u32; 2]) -> u8 {
        let covers = |point| {
            (0..3).all(|edge| {
                let (from, to) = (self.corners[edge].position, self.corners[(edge + 1) % 3].position);
                let side = area(from, to, point);
                side > 0.0 || (side == 0.0 && (to[1] < from[1] || (to[1] == from[1] && to[0] > from[0])))
            })
        };
        let inside = self.bounds[0].contains(&pixel[0]) && self.bounds[1].contains(&pixel[1]);
        (0..self.samples())
            .map(|sample| u8::from(inside && covers(self.sample_position(pixel, sample))) << sample)
            .sum::<u8>()
            & self.sample_mask
    }

    /// `point` may lie outside the triangle, as it does for helper lanes.
    pub fn interpolate(&self, point: [f64; 2]) -> Interpolants {
        let [a, b, c] = self.corners.map(|corner| corner.position);
        let shares =
            [area(b, c, point), area(c, a, point), area(a, b, point)].map(|part| part / area(a, b, c));
        let blend =
            |value: &dyn Fn(&Corner) -> f64| (0..3).map(|i| shares[i] * value(&self.corners[i])).sum::<f64>();
        let inverse_w = blend(&|corner| corner.inverse_w);
        let over_w = [1, 2].map(|vertex| blend(&|corner| corner.weights[vertex] * corner.inverse_w));
        Interpolants {
            perspective: over_w.map(|weight| (weight / inverse_w) as f32),
            linear: [0, 1].map(|i| (over_w[i] * f64::from(self.vertices[i + 1].position[3])) as f32),
            depth: blend(&|corner| corner.depth) as f32,
            inverse_w: inverse_w as f32,
        }
    }
}

pub(super) struct Rasteriser<'a> {
    draw: &'a Draw,
    pattern: Rc<[[u8; 2]]>,
    /// Each viewport, and the pixels that lie in it, in its scissor and in every target.
    viewports: Vec<(Viewport, [Range<u32>; 2])>,
}

impl<'a> Rasteriser<'a> {
    pub fn new(draw: &'a Draw) -> Result<Self, Error> {
        let standard = || sample_pattern(draw.images().next().map_or(1, |image| image.samples));
        let pattern = Some(&draw.sample_positions[..]).filter(|given| !given.is_empty()).or_else(standard);
        let fits =
            |samples: usize| samples <= 8 && draw.images().all(|image| image.samples as usize == samples);
        let pattern = pattern.filter(|pattern| fits(pattern.len()));
        let pattern = pattern
            .ok_or_else(|| Error::Launch("all targets must have the draw's 1, 2, 4 or 8 samples".into()))?;
        if draw.viewports.is_empty() || draw.viewports.len() != draw.scissors.len() {
            return Err(Error::Launch("a draw needs a viewport, and a scissor for each".into()));
        }
        let viewports = draw.viewports.iter().zip(&draw.scissors).map(|(&viewport, scissor)| {
            let bounds = [0, 1].map(|axis| {
                let (origin, scissor) = (viewport.origin[axis], &scissor[axis]);
                let far = origin + viewport.size[axis];
                let extents = draw.images().map(|image| image.level_size(image.base_level)[axis]);
                scissor.start.max(origin.min(far) as u32)
                    ..extents.fold(scissor.end.min(origin.max(far).ceil() as u32), u32::min)
            });
            (viewport, bounds)
        });
        Ok(Rasteriser { draw, pattern: pattern.into(), viewports: viewports.collect() })
    }

    pub fn samples(&self) -> usize {
        self.pattern.len()
    }

    /// An index out of range gives the first.
    fn viewport(&self, vertices: &[Vertex]) -> &(Viewport, [Range<u32>; 2]) {
        self.viewports.get(vertices[0].viewport).unwrap_or(&self.viewports[0])
    }

    /// Hands each triangle that stands for the primitive to `emit`.
    pub fn draw(
        &self,
        vertices: &[Vertex],
        mut emit: impl FnMut(Face) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let culled = (0..8).any(|plane| vertices.iter().all(|vertex| vertex.cull_distances[plane] < 0.0));
        if culled || vertices.iter().flat_map(|vertex| vertex.position).any(|value| !value.is_finite()) {
            return Ok(());
        }
        let is_rectangle = self.draw.topology == Topology::Rectangles;
        let outline = if is_rectangle { complete_rectangle(vertices) } else { self.clip(vertices) };
        let mut outline: Vec<Corner> =
            outline.into_iter().map(|weights| self.project(vertices, weights)).collect();
        let mut is_front = true;
        if let [first, rest @ ..] = &outline[..]
            && vertices.len() == 3
            && !is_rectangle
        {
            let turn: f64 =
                rest.windows(2).map(|pair| area(first.position, pair[0].position, pair[1].position)).sum();
            is_front = (turn > 0.0) == self.draw.front_is_clockwise;
            if self.draw.cull[usize::from(!is_front)] {
                return Ok(());
            }
            let bias = self.depth_bias(&outline);
            outline.iter_mut().for_each(|corner| corner.depth += bias);
        }
        let corners_drawn = vertices.len();
        let padded = [0, 1, 2].map(|index| vertices[index.min(vertices.len() - 1)].clone());
        let mut fill = |polygon: &[Corner], vertices: &[Vertex; 3], is_point| {
            let triangles = (2..polygon.len()).map(|i| [polygon[0], polygon[i - 1], polygon[i]]);
            triangles
                .filter_map(|corners| self.face(corners, vertices, is_front, is_point))
                .map(|face| Face { corners_drawn, ..face })
                .try_for_each(&mut emit)
        };
        match (vertices.len(), self.draw.polygon_mode, &outline[..]) {
            (1, _, &[centre]) => fill(&square(centre, vertices[0].point_size, true), &padded, true),
            (2, _, &[from, .., to]) => fill(&widen(from, to, self.draw), &padded, false),
            (3, PolygonMode::Fill, _) => fill(&outline, &padded, false),
            (3, PolygonMode::Line, _) => (0..outline.len()).try_for_each(|i| {
                fill(&widen(outline[i], outline[(i + 1) % outline.len()], self.draw), &padded, false)
            }),
            (3, PolygonMode::Point, _) => outline.iter().try_for_each(|&corner| {
                let vertex = corner.weights.iter().position(|&weight| weight == 1.0);
                vertex.map_or(Ok(()), |vertex| {
                    fill(&square(corner, vertices[vertex].point_size, false), &padded, false)
                })
            }),
            _ => Ok(()),
        }
    }

    /// The outline of what lies inside all the planes.
    fn clip(&self, vertices: &[Vertex]) -> Vec<Weights> {
        let mut outline: Vec<Weights> =
            (0..vertices.len()).map(|vertex| [0, 1, 2].map(|i| f64::from(i == vertex))).collect();
        let distances: Vec<Vec<f64>> = vertices.iter().map(|vertex| self.plane_distances(vertex)).collect();
        for plane in 0..distances[0].len() {
            let distance = |weights: &Weights| {
                distances.iter().zip(weights).map(|(of, weight)| of[plane] * weight).sum::<f64>()
            };
            let edges = if vertices.len() == 3 { outline.len() } else { outline.len().saturating_sub(1) };
            let mut kept = Vec::new();
            for (index, from) in outline.iter().enumerate() {
                let to = &outline[(index + 1) % outline.len()];
                let (near, far) = (distance(from), distance(to));
                kept.extend((near >= 0.0).then_some(*from));
                if index < edges && near * far < 0.0 {
                    kept.push([0, 1, 2].map(|i| from[i] + (to[i] - from[i]) * near / (near - far)));
                }
            }
            outline = kept;
        }
        outline
    }

    fn plane_distances(&self, vertex: &Vertex) -> Vec<f64> {
        let [x, y, z, w] = vertex.position.map(f64::from);
        let depth = self.draw.depth_clip.then_some([z, w - z]).into_iter().flatten();
        let sides = [x, -x, y, -y].map(|coordinate| GUARD_BAND * w - coordinate);
        depth.chain(sides).chain([w - LEAST_W]).chain(vertex.clip_distances.map(f64::from)).collect()
    }

    fn project(&self, vertices: &[Vertex], weights: Weights) -> Corner {
        let coordinate = |axis: usize| {
            vertices.iter().zip(weights).map(|(v, weight)| f64::from(v.position[axis]) * weight).sum::<f64>()
        };
        let (viewport, inverse_w) = (&self.viewport(vertices).0, coordinate(3).max(LEAST_W).recip());
        let position = [0, 1].map(|axis| {
            f64::from(viewport.origin[axis])
                + f64::from(viewport.size[axis]) * (coordinate(axis) * inverse_w + 1.0) / 2.0
        });
        let [near, far] = viewport.depth.map(f64::from);
        Corner {
            position: position.map(snap),
            depth: near + (far - near) * coordinate(2) * inverse_w,
            inverse_w,
            weights,
        }
    }

    fn depth_bias(&self, outline: &[Corner]) -> f64 {
        let (bias, Some(target), [a, b, c, ..]) = (self.draw.depth_bias, &self.draw.depth, outline) else {
            return 0.0;
        };
        let along = |axis: usize| [a, b, c].map(|corner| [corner.position[axis], corner.depth]);
        let rise = [along(0), along(1)].map(|[a, b, c]| area(a, b, c).abs());
        let slope = rise[0].max(rise[1]) / area(a.position, b.position, c.position).abs();
        let deepest = outline.iter().fold(0.0, |deepest: f32, corner| deepest.max(corner.depth.abs() as f32));
        let resolution = match target.image.format.number {
            Number::Float => f64::from(deepest.next_up() - deepest),
            _ => 0.5f64.powi(target.image.format.bits[0].into()),
        };
        let sloped = if slope.is_finite() { slope * f64::from(bias.slope) } else { 0.0 };
        let (sum, limit) = (sloped + resolution * f64::from(bias.constant), f64::from(bias.clamp));
        if limit > 0.0 {
            sum.min(limit)
        } else if limit < 0.0 {
            sum.max(limit)
        } else {
            sum
        }
    }

    fn face(
        &self,
        mut corners: [Corner; 3],
        vertices: &[Vertex; 3],
        is_front: bool,
        is_point: bool,
    ) -> Option<Face> {
        let turn = area(corners[0].position, corners[1].position, corners[2].position);
        if turn < 0.0 {
            corners.swap(1, 2);
        }
        let bounds = [0, 1].map(|axis| {
            let [a, b, c] = corners.map(|corner| corner.position[axis]);
            let bounds = &self.viewport(vertices).1[axis];
            bounds.start.max(a.min(b).min(c) as u32)..bounds.end.min(a.max(b).max(c).ceil() as u32)
        });
        turn.is_normal().then(|| Face {
            vertices: vertices.clone(),
            is_front,
            corners_drawn: 3,
            is_point,
            bounds,
            pattern: self.pattern.clone(),
            sample_mask: self.draw.sample_mask,
            corners,
        })
    }
}

fn snap(coordinate: f64) -> f64 {
    (coordinate * SUBPIXELS).round_ties_even() / SUBPIXELS
}

fn moved(corner: Corner, by: [f64; 2]) -> Corner {
    Corner { position: [0, 1].map(|axis| snap(corner.position[axis] + by[axis])), ..corner }
}

/// The outline of a rectangle. Its fourth corner lies opposite the vertex that has the right angle.
fn complete_rectangle(vertices: &[Vertex]) -> Vec<Weights> {
    let shares = |vertex: usize, axis: usize| {
        (1..3).any(|step| vertices[(vertex + step) % 3].position[axis] == vertices[vertex].position[axis])
    };
    let corner = (0..3).find(|&vertex| shares(vertex, 0) && shares(vertex, 1)).unwrap_or(0);
    let only = |step: usize| [0, 1, 2].map(|i| f64::from(i == (corner + step) % 3));
    vec![only(0), only(1), only(0).map(|weight| 1.0 - 2.0 * weight), only(2)]
}

fn widen(from: Corner, to: Corner, draw: &Draw) -> [Corner; 4] {
    let [dx, dy] = [0, 1].map(|axis| to.position[axis] - from.position[axis]);
    let half = f64::from(draw.line_width).min(MAX_SIZE) / 2.0;
    let left = match draw.strict_lines {
        true => [dy, -dx].map(|part| part * (half / dx.hypot(dy))),
        false if dx.abs() >= dy.abs() => [0.0, half],
        false => [half, 0.0],
    };
    let right = left.map(|part| -part);
    [moved(from, left), moved(to, left), moved(to, right), moved(from, right)]
}

/// The weights of a `sprite` run from 0 to 1 across it.
fn square(centre: Corner, size: f32, sprite: bool) -> [Corner; 4] {
    let size = f64::from(size).clamp(0.0, MAX_SIZE);
    [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|[s, t]| {
        let weights = if sprite { [1.0 - s - t, s, t] } else { centre.weights };
        Corner { weights, ..moved(centre, [(s - 0.5) * size, (t - 0.5) * size]) }
    })
}
