//! The fixed stages: how vertices form primitives, how a patch is divided, and which pixels are covered.

use anyhow::{Result, ensure};

use crate::pipeline::{DOMAIN_STEPS, Domain, SIDE, SUBPIXELS, Spacing, Tessellator, Topology};

pub struct Primitive<T> {
    /// In the order of its winding, from the first vertex.
    pub vertices: Vec<T>,
    /// Which of them provokes it if the last does.
    pub last: usize,
}

impl<T> Primitive<T> {
    pub fn new(vertices: Vec<T>) -> Self {
        Primitive { last: vertices.len() - 1, vertices }
    }

    pub fn try_map<U>(&self, change: impl FnMut(&T) -> Result<U>) -> Result<Primitive<U>> {
        Ok(Primitive { vertices: self.vertices.iter().map(change).collect::<Result<_>>()?, last: self.last })
    }
}

/// The primitives of vertices that have no restart among them.
pub fn assemble<T: Clone>(topology: Topology, run: &[T]) -> Vec<Primitive<T>> {
    let of = |places: &[usize], last| Primitive {
        vertices: places.iter().map(|&at| run[at].clone()).collect(),
        last,
    };
    let triangles = 0..run.len().saturating_sub(2);
    match topology {
        Topology::List(corners) | Topology::Patches(corners) => {
            run.chunks_exact(corners as usize).map(|it| Primitive::new(it.to_vec())).collect()
        }
        Topology::Fan => triangles.map(|i| of(&[i + 1, i + 2, 0], 1)).collect(),
        Topology::Strip(3) => triangles.map(|i| of(&[i, i + 1 + i % 2, i + 2 - i % 2], 2 - i % 2)).collect(),
        Topology::Strip(6) => {
            let count = run.len().saturating_sub(4) / 2;
            let triangle = |i: usize| {
                let at = 2 * i;
                let (behind, ahead) =
                    (if i == 0 { 1 } else { at - 2 }, if i + 1 == count { at + 5 } else { at + 6 });
                match i % 2 {
                    0 => of(&[at, behind, at + 2, ahead, at + 4, at + 3], 4),
                    _ => of(&[at, at + 3, at + 4, ahead, at + 2, behind], 2),
                }
            };
            (0..count).map(triangle).collect()
        }
        Topology::Strip(corners) => {
            run.windows(corners as usize).map(|it| Primitive::new(it.to_vec())).collect()
        }
    }
}

type Point = [u32; 2];

/// The first end of each segment of a closed polygon, whose edges have these levels.
fn ring(corners: &[Point], levels: &[u32]) -> Vec<Point> {
    let edges = corners.iter().zip(corners.iter().cycle().skip(1)).zip(levels);
    let points = edges.flat_map(|((from, to), &level)| {
        (0..level).map(move |step| [0, 1].map(|axis| (from[axis] * (level - step) + to[axis] * step) / level))
    });
    points.collect()
}

/// The primitives of a patch, by their coordinates. It is an error if Vulkan leaves them to the tessellator.
pub fn tessellate(modes: Tessellator, outer: [u32; 4], inner: [u32; 2]) -> Result<Vec<Primitive<Point>>> {
    const ONE: u32 = DOMAIN_STEPS;
    let (outer, inner) = match modes.domain {
        Domain::Isolines => (&outer[..2], &inner[..0]),
        Domain::Triangles => (&outer[..3], &inner[..1]),
        Domain::Quads => (&outer[..], &inner[..]),
    };
    if outer.contains(&0) {
        return Ok(Vec::new());
    }
    let is_exact = |&level: &u32| {
        let rounded = [Spacing::FractionalOdd, Spacing::FractionalEven][level as usize % 2];
        (1..=6).contains(&level) && modes.spacing != rounded
    };
    let is_whole = outer.iter().chain(inner).all(|&level| level == 1);
    ensure!(
        outer.iter().chain(inner).all(is_exact) && (is_whole || !inner.contains(&1)),
        "a level is rounded"
    );

    let (border, inside): (_, Vec<Point>) = match modes.domain {
        Domain::Isolines => {
            let topology = if modes.point_mode { Topology::List(1) } else { Topology::Strip(2) };
            let line =
                |v| (0..=outer[1]).map(|u| [ONE * u / outer[1], ONE * v / outer[0]]).collect::<Vec<_>>();
            return Ok((0..outer[0]).flat_map(|v| assemble(topology, &line(v))).collect());
        }
        Domain::Triangles => {
            let rings = (1..=inner[0] / 2).flat_map(|depth| {
                let near = 2 * depth * ONE / (3 * inner[0]);
                match (inner[0] - 2 * depth, ONE - 2 * near) {
                    (0, _) => vec![[near; 2]],
                    (level, far) => ring(&[[near, near], [far, near], [near, far]], &[level; 3]),
                }
            });
            (ring(&[[0, 0], [ONE, 0], [0, ONE]], &[outer[1], outer[2], outer[0]]), rings.collect())
        }
        Domain::Quads => {
            let grid = (1..inner[0])
                .flat_map(|u| (1..inner[1]).map(move |v| [ONE * u / inner[0], ONE * v / inner[1]]));
            (
                ring(&[[0, 0], [ONE, 0], [ONE, ONE], [0, ONE]], &[outer[1], outer[2], outer[3], outer[0]]),
                grid.collect(),
            )
        }
    };
    if modes.point_mode {
        return Ok(assemble(Topology::List(1), &[border, inside].concat()));
    }
    let mut triangles = match inside[..] {
        [centre] => {
            (0..border.len()).map(|i| vec![centre, border[i], border[(i + 1) % border.len()]]).collect()
        }
        _ => vec![border],
    };
    ensure!(triangles[0].len() == 3 && inside.len() <= 1, "the tessellator chooses the triangles");
    // With the origin at the upper left, they are clockwise so far.
    if modes.is_clockwise == modes.starts_lower_left {
        triangles.iter_mut().for_each(|triangle| triangle.reverse());
    }
    Ok(triangles.into_iter().map(Primitive::new).collect())
}

/// Whether a primitive faces the viewer, and the pixels that it covers. Of two triangles that share an edge through
/// a pixel's centre, the one for which it is a top or a left edge has the pixel.
pub fn cover(corners: &[Point]) -> Result<(bool, Vec<u32>)> {
    const HALF: u32 = SUBPIXELS / 2;
    ensure!(corners.as_flattened().iter().all(|&it| it <= SIDE * SUBPIXELS), "a primitive is clipped");
    let centre = |pixel: u32| [pixel % SIDE, pixel / SIDE].map(|it| it * SUBPIXELS + HALF);
    let pixels = |covers: &dyn Fn(Point) -> bool| (0..SIDE * SIDE).filter(|&it| covers(centre(it))).collect();
    let towards = |from: Point, to: Point| [0, 1].map(|axis| to[axis] as i32 - from[axis] as i32);
    let area = |a, b, c| {
        let ([x, y], [other_x, other_y]) = (towards(a, b), towards(a, c));
        x * other_y - y * other_x
    };
    Ok(match *corners {
        [a, b, c] => {
            let is_front = area(a, b, c) < 0;
            let edges = if is_front { [(a, c), (c, b), (b, a)] } else { [(a, b), (b, c), (c, a)] };
            let is_inside = |point, (from, to)| {
                let [x, y] = towards(from, to);
                area(from, to, point) + i32::from(y < 0 || y == 0 && x > 0) > 0
            };
            (
                is_front,
                pixels(&|point| area(a, b, c) != 0 && edges.iter().all(|&edge| is_inside(point, edge))),
            )
        }
        [[from, y], [to, other_y]] => {
            let is_plain = y == other_y && y % SUBPIXELS == HALF && (from | to) % SUBPIXELS == 0;
            ensure!(is_plain, "the rasteriser chooses a line's pixels");
            (true, pixels(&|point| point[1] == y && (from.min(to)..from.max(to)).contains(&point[0])))
        }
        _ => {
            ensure!(corners[0].iter().all(|it| it % SUBPIXELS == HALF), "a point is not at a centre");
            (true, pixels(&|point| point == corners[0]))
        }
    })
}
