//! The fixed-function tessellator, after Vulkan's rules with the domain's origin at the upper left.
//!
//! Coordinates are multiples of 2⁻¹⁶, so `1 - x` is exact and two patches agree on the edge that they share. Where
//! the rules leave a choice, the two short segments of a fractional edge lie in its middle, and the triangles between
//! two rings take the next point from the ring that is behind.

/// The whole length of an edge.
const ONE: u32 = 1 << 16;
const MAX_LEVEL: f32 = 64.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    Isolines,
    Triangles,
    Quads,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Spacing {
    Equal,
    FractionalOdd,
    FractionalEven,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Output {
    Points,
    Lines,
    Clockwise,
    CounterClockwise,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Tessellator {
    pub domain: Domain,
    pub spacing: Spacing,
    pub output: Output,
}

/// One subdivided patch.
#[derive(Debug, Default)]
pub(super) struct Mesh {
    /// Each one's u and v.
    pub points: Vec<[f32; 2]>,
    /// The corners of each primitive in turn.
    pub indices: Vec<u32>,
}

/// A point on one side of a ring: its index, and how far along that side of the domain it lies.
type Stop = (u32, u32);

impl Domain {
    fn outer_factors(self) -> usize {
        match self {
            Domain::Isolines => 2,
            Domain::Triangles => 3,
            Domain::Quads => 4,
        }
    }

    /// With the inner ones.
    pub fn factors(self) -> usize {
        2 * self.outer_factors() - 2
    }
}

impl Spacing {
    /// Where the segments of an edge end, from 0 to [`ONE`].
    fn divide(self, level: f32) -> Vec<u32> {
        let (least, most) = match self {
            Spacing::Equal => (1.0, MAX_LEVEL),
            Spacing::FractionalOdd => (1.0, MAX_LEVEL - 1.0),
            Spacing::FractionalEven => (2.0, MAX_LEVEL),
        };
        let level = f64::from(level.max(least).min(most));
        let count = match self {
            Spacing::Equal => level.ceil(),
            Spacing::FractionalOdd => ((level - 1.0) / 2.0).ceil() * 2.0 + 1.0,
            Spacing::FractionalEven => (level / 2.0).ceil() * 2.0,
        };
        // The long segments shrink from their length at the level `count - 2` as the short ones grow from nothing.
        let grown = if self == Spacing::Equal || count <= 2.0 { 1.0 } else { (level - count + 2.0) / 2.0 };
        let long = grown / count + if grown < 1.0 { (1.0 - grown) / (count - 2.0) } else { 0.0 };
        let (count, half) = (count as u32, count as u32 / 2);
        let from_start = |index: u32| match index {
            0 => 0,
            _ if 2 * index == count => ONE / 2,
            _ => {
                let short = if index == half { long - grown / f64::from(count) } else { 0.0 };
                let place = ((f64::from(index) * long - short) * f64::from(ONE)).round() as u32;
                // A short segment keeps some length.
                let before = (f64::from(index - 1) * long * f64::from(ONE)).round() as u32;
                place.clamp(before + 1, ONE / 2 - 1)
            }
        };
        (0..=count)
            .map(|index| if index <= half { from_start(index) } else { ONE - from_start(count - index) })
            .collect()
    }
}

impl Tessellator {
    pub fn corners(self) -> usize {
        match self.output {
            Output::Points => 1,
            Output::Lines => 2,
            Output::Clockwise | Output::CounterClockwise => 3,
        }
    }

    /// `levels` has the outer ones, and then the inner ones. `None` if they discard the patch.
    pub fn subdivide(self, levels: &[f32]) -> Option<Mesh> {
        let (outer, inner) = levels.split_at(self.domain.outer_factors());
        if !outer.iter().all(|&level| level > 0.0) {
            return None;
        }
        let mut mesh = Mesh::default();
        if self.domain == Domain::Isolines {
            mesh.isolines(&Spacing::Equal.divide(outer[0]), &self.spacing.divide(outer[1]));
        } else {
            let outer: Vec<_> = outer.iter().map(|&level| self.spacing.divide(level)).collect();
            let is_whole = levels.iter().all(|&level| self.spacing.divide(level).len() == 2);
            // Otherwise an inner level of 1 counts as a little more.
            let inner: Vec<_> =
                inner.iter().map(|level| self.spacing.divide(level.max(1f32.next_up()))).collect();
            let inner = (!is_whole).then_some(&inner[..]);
            match self.domain {
                Domain::Triangles => mesh.triangle(&outer, inner),
                _ => mesh.quad(&outer, inner),
            }
        }
        match self.output {
            Output::Points => mesh.indices = (0..mesh.points.len() as u32).collect(),
            Output::CounterClockwise => mesh.indices.chunks_mut(3).for_each(|corners| corners.swap(1, 2)),
            Output::Lines | Output::Clockwise => {}
        }
        Some(mesh)
    }
}

/// Rings and triangles are made clockwise, with u to the right and v down.
impl Mesh {
    fn add(&mut self, coordinates: [u32; 2]) -> u32 {
        self.points.push(coordinates.map(|coordinate| coordinate as f32 / ONE as f32));
        self.points.len() as u32 - 1
    }

    fn isolines(&mut self, lines: &[u32], segments: &[u32]) {
        for &v in &lines[..lines.len() - 1] {
            let points: Vec<u32> = segments.iter().map(|&u| self.add([u, v])).collect();
            self.indices.extend(points.windows(2).flatten());
        }
    }

    /// Adds a closed ring, whose sides have these stops. Each side ends with the first point of the next.
    fn ring(&mut self, sides: &[&[u32]], place: impl Fn(usize, u32) -> [u32; 2]) -> Vec<Vec<Stop>> {
        let first = self.points.len() as u32;
        let count: u32 = sides.iter().map(|stops| stops.len() as u32 - 1).sum();
        let side = |(side, stops): (usize, &&[u32])| {
            let (&end, before) = stops.split_last().expect("a side has stops");
            let mut points: Vec<Stop> =
                before.iter().map(|&stop| (self.add(place(side, stop)), stop)).collect();
            points.push((first + (self.points.len() as u32 - first) % count, end));
            points
        };
        sides.iter().enumerate().map(side).collect()
    }

    /// Fills the space between two rings.
    fn stitch(&mut self, outer: &[Vec<Stop>], inner: &[Vec<Stop>]) {
        for (outer, inner) in outer.iter().zip(inner) {
            let (mut outer, mut inner) = (&outer[..], &inner[..]);
            let middle = |side: &[Stop]| side.get(1).map_or(u32::MAX, |next| side[0].1 + next.1);
            while outer.len() + inner.len() > 2 {
                if middle(outer) <= middle(inner) {
                    self.indices.extend([outer[0].0, outer[1].0, inner[0].0]);
                    outer = &outer[1..];
                } else {
                    self.indices.extend([outer[0].0, inner[1].0, inner[0].0]);
                    inner = &inner[1..];
                }
            }
        }
    }

    fn triangle(&mut self, outer: &[Vec<u32>], inner: Option<&[Vec<u32>]>) {
        // The sides are those where v, w and u are least. A ring whose corners face the stop `inset` of the domain's
        // edges has two thirds of that as its least coordinate.
        let place = |inset: u32| {
            let third = (inset + 1) / 3;
            let third = if inset == 0 { 0 } else { third.max(1) };
            move |side: usize, stop: u32| {
                let least = 2 * third;
                let along = if stop == inset { least } else { stop - third };
                let rest = ONE - least - along;
                [[along, least], [rest, along], [least, rest]][side]
            }
        };
        let mut ring = self.ring(&[&outer[1], &outer[2], &outer[0]], place(0));
        let mut stops = inner.map_or(&[0, ONE][..], |inner| &inner[0]);
        while stops.len() > 2 {
            stops = &stops[1..stops.len() - 1];
            let next = match *stops {
                [middle] => vec![vec![(self.add([ONE / 3; 2]), middle)]; 3],
                _ => self.ring(&[stops; 3], place(stops[0])),
            };
            self.stitch(&ring, &next);
            ring = next;
        }
        if stops.len() == 2 {
            self.indices.extend(ring.iter().map(|side| side[0].0));
        }
    }

    fn quad(&mut self, outer: &[Vec<u32>], inner: Option<&[Vec<u32>]>) {
        let place = |side: usize, stop| [[stop, 0], [ONE, stop], [ONE - stop, ONE], [0, ONE - stop]][side];
        let ring = self.ring(&[&outer[1], &outer[2], &outer[3], &outer[0]], place);
        let Some([us, vs]) = inner else {
            return self.indices.extend([0, 1, 2, 0, 2, 3]);
        };
        let [us, vs] = [us, vs].map(|stops| &stops[1..stops.len() - 1]);
        let grid: Vec<Vec<u32>> =
            vs.iter().map(|&v| us.iter().map(|&u| self.add([u, v])).collect()).collect();
        let column = |index: usize| grid.iter().map(move |row| row[index]);
        // Stops are symmetric, so they also serve the two sides that run backwards.
        let side = |points: Vec<u32>, stops: &[u32]| points.into_iter().zip(stops.iter().copied()).collect();
        let border = [
            side(grid[0].clone(), us),
            side(column(us.len() - 1).collect(), vs),
            side(grid[vs.len() - 1].iter().rev().copied().collect(), us),
            side(column(0).rev().collect(), vs),
        ];
        self.stitch(&ring, &border);
        for rows in grid.windows(2) {
            for (top, bottom) in rows[0].windows(2).zip(rows[1].windows(2)) {
                self.indices.extend([top[0], top[1], bottom[1], top[0], bottom[1], bottom[0]]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Domain::*;
    use super::Spacing::*;
    use super::*;

    const LEVELS: [f32; 9] = [0.5, 1.0, 1.001, 2.0, 2.5, 3.0, 6.25, 17.0, 99.0];

    fn subdivide(domain: Domain, spacing: Spacing, output: Output, levels: &[f32]) -> Mesh {
        Tessellator { domain, spacing, output }.subdivide(levels).unwrap()
    }

    /// Each spacing of both domains, with mixes of the levels.
    fn patches() -> impl Iterator<Item = (Domain, Spacing, Vec<f32>)> {
        let kinds =
            [Triangles, Quads].map(|domain| [Equal, FractionalOdd, FractionalEven].map(|it| (domain, it)));
        kinds.into_iter().flatten().flat_map(|(domain, spacing)| {
            (0..LEVELS.len().pow(2)).map(move |mix| {
                let level = |index| LEVELS[(mix + index * (mix / LEVELS.len())) % LEVELS.len()];
                (domain, spacing, (0..domain.factors()).map(level).collect())
            })
        })
    }

    #[test]
    fn levels_are_clamped_and_rounded_up() {
        let segments = |spacing: Spacing| LEVELS.map(|level| spacing.divide(level).len() - 1);
        assert_eq!(segments(Equal), [1, 1, 2, 2, 3, 3, 7, 17, 64]);
        assert_eq!(segments(FractionalOdd), [1, 1, 3, 3, 3, 3, 7, 17, 63]);
        assert_eq!(segments(FractionalEven), [2, 2, 2, 2, 4, 4, 8, 18, 64]);
    }

    #[test]
    fn a_fractional_edge_has_two_short_segments_that_grow() {
        for (spacing, whole) in [(FractionalOdd, 5.0), (FractionalEven, 6.0)] {
            let mut shortest = 0;
            for step in 1..8 {
                let stops = spacing.divide(whole + step as f32 / 4.0);
                let mut lengths: Vec<u32> = stops.windows(2).map(|ends| ends[1] - ends[0]).collect();
                assert!(lengths.iter().eq(lengths.iter().rev()));
                lengths.sort();
                assert!(shortest < lengths[0] && lengths[0] == lengths[1] && lengths[1] + 2 < lengths[2]);
                assert!(lengths[lengths.len() - 1] - lengths[2] <= 2, "{lengths:?}");
                shortest = lengths[0];
            }
        }
    }

    #[test]
    fn triangles_cover_the_domain_once_and_meet_edge_to_edge() {
        for (domain, spacing, levels) in patches() {
            let mesh = subdivide(domain, spacing, Output::Clockwise, &levels);
            let (mut total, mut edges) = (0.0, HashSet::new());
            for corners in mesh.indices.chunks(3) {
                let [a, b, c] = [0, 1, 2].map(|index| mesh.points[corners[index] as usize].map(f64::from));
                let area = ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2.0;
                assert!(area >= 0.0, "{domain:?} {spacing:?} {levels:?}: {a:?} {b:?} {c:?}");
                total += area;
                assert!((0..3).all(|index| edges.insert((corners[index], corners[(index + 1) % 3]))));
            }
            assert_eq!(total, if domain == Quads { 1.0 } else { 0.5 }, "{spacing:?} {levels:?}");
            let open = edges.iter().filter(|&&(from, to)| !edges.contains(&(to, from))).count();
            let outer = levels[..domain.outer_factors()].iter().map(|&level| spacing.divide(level).len() - 1);
            assert_eq!(open, outer.sum(), "{domain:?} {spacing:?} {levels:?}");
        }
    }

    #[test]
    fn each_outer_level_divides_its_own_edge() {
        let on =
            |mesh: &Mesh, test: fn(f32, f32) -> bool| mesh.points.iter().filter(|p| test(p[0], p[1])).count();
        let quad = subdivide(Quads, Equal, Output::Points, &[2.0, 3.0, 4.0, 5.0, 7.0, 2.0]);
        let edges = [|u, _| u == 0.0, |_, v| v == 0.0, |u, _| u == 1.0, |_, v| v == 1.0];
        assert_eq!(edges.map(|edge| on(&quad, edge)), [3, 4, 5, 6]);
        assert_eq!(on(&quad, |u, v| v == 0.5 && u > 0.0 && u < 1.0), 6);
        let triangle = subdivide(Triangles, Equal, Output::Points, &[2.0, 3.0, 4.0, 5.0]);
        let edges = [|u, _| u == 0.0, |_, v| v == 0.0, |u, v| u + v == 1.0];
        assert_eq!(edges.map(|edge| on(&triangle, edge)), [3, 4, 5]);
        assert_eq!(triangle.indices.len(), 9 + 9 + 3);
    }

    #[test]
    fn primitives_are_as_many_as_the_rules_give() {
        let count = |domain, spacing, levels: &[f32]| {
            subdivide(domain, spacing, Output::CounterClockwise, levels).indices.len() / 3
        };
        assert_eq!([1.0, 2.0, 3.0, 4.0].map(|level| count(Triangles, Equal, &[level; 4])), [1, 6, 13, 24]);
        assert_eq!([1.0, 2.0, 64.0].map(|level| count(Quads, Equal, &[level; 6])), [2, 8, 8192]);
        // An inner level of 1 counts as a little more.
        assert_eq!(count(Triangles, Equal, &[2.0, 1.0, 1.0, 1.0]), 4);
        assert_eq!(count(Triangles, FractionalOdd, &[3.0, 1.0, 1.0, f32::NAN]), 9);
        let lines = subdivide(Isolines, FractionalEven, Output::Lines, &[2.5, 3.0]);
        assert_eq!((lines.points.len(), lines.indices.len() / 2), (15, 12));
        assert!(lines.points.iter().all(|point| point[1] < 1.0));
    }

    #[test]
    fn only_an_outer_level_discards() {
        let tessellator = Tessellator { domain: Triangles, spacing: Equal, output: Output::Points };
        for level in [0.0, -1.0, f32::NAN] {
            assert!(tessellator.subdivide(&[1.0, 1.0, level, 1.0]).is_none());
            assert!(tessellator.subdivide(&[1.0, 1.0, 1.0, level]).is_some());
        }
    }
}
