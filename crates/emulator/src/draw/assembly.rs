//! Makes primitives of a run of vertices, in the order of corners that Vulkan gives.

use super::state::{ProvokingVertex, Topology};

impl Topology {
    /// The vertices of one primitive, without the adjacent ones.
    pub fn corners(self) -> usize {
        use Topology::*;
        match self {
            Points => 1,
            Lines | LineStrip | AdjacentLines | AdjacentLineStrip => 2,
            Triangles | TriangleStrip | TriangleFan | Rectangles => 3,
            AdjacentTriangles | AdjacentTriangleStrip => 3,
            Patches(control_points) => control_points.into(),
        }
    }

    pub(super) fn has_adjacency(self) -> bool {
        use Topology::*;
        matches!(self, AdjacentLines | AdjacentLineStrip | AdjacentTriangles | AdjacentTriangleStrip)
    }

    /// With the adjacent ones.
    pub(super) fn vertices(self) -> usize {
        self.corners() << u8::from(self.has_adjacency())
    }
}

impl ProvokingVertex {
    /// Which of a primitive's corners it is.
    pub(super) fn corner(self, corners: usize) -> usize {
        match self {
            ProvokingVertex::First => 0,
            ProvokingVertex::Last => corners - 1,
        }
    }
}

/// The vertices of each primitive in turn, with the adjacent ones. `None` ends a strip or a fan.
pub(super) fn assemble(topology: Topology, provoking: ProvokingVertex, indices: &[Option<u32>]) -> Vec<u32> {
    let (mut ids, size) = (Vec::new(), topology.vertices());
    let is_last = provoking == ProvokingVertex::Last;
    for run in indices.split(Option::is_none) {
        let run: Vec<u32> = run.iter().flatten().copied().collect();
        let windows = run.windows(size);
        match topology {
            Topology::LineStrip | Topology::AdjacentLineStrip => ids.extend(windows.flatten()),
            Topology::TriangleStrip => ids.extend(windows.enumerate().flat_map(|(i, w)| match i % 2 {
                0 => [w[0], w[1], w[2]],
                _ if is_last => [w[1], w[0], w[2]],
                _ => [w[0], w[2], w[1]],
            })),
            Topology::TriangleFan if is_last => ids.extend(windows.flat_map(|w| [run[0], w[1], w[2]])),
            Topology::TriangleFan => ids.extend(windows.flat_map(|w| [w[1], w[2], run[0]])),
            Topology::AdjacentTriangleStrip => {
                let count = (run.len() / 2).saturating_sub(2);
                for (i, w) in windows.step_by(2).enumerate() {
                    let before = if i == 0 { w[1] } else { run[2 * i - 2] };
                    let after = if i + 1 == count { w[5] } else { run[2 * i + 6] };
                    ids.extend(match i % 2 {
                        0 => [w[0], before, w[2], after, w[4], w[3]],
                        _ if is_last => [w[2], before, w[0], w[3], w[4], after],
                        _ => [w[0], w[3], w[4], after, w[2], before],
                    });
                }
            }
            _ => ids.extend(run.chunks_exact(size).flatten()),
        }
    }
    ids
}

/// What is left of assembled primitives when no geometry shader reads the adjacent vertices.
pub(super) fn drop_adjacent(topology: Topology, ids: Vec<u32>) -> Vec<u32> {
    match topology.corners() {
        _ if !topology.has_adjacency() => ids,
        2 => ids.chunks(4).flat_map(|line| [line[1], line[2]]).collect(),
        _ => ids.into_iter().step_by(2).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strip_with_adjacency_has_the_order_of_the_specification() {
        let strip = |count, provoking| {
            assemble(Topology::AdjacentTriangleStrip, provoking, &(0..count).map(Some).collect::<Vec<_>>())
        };
        assert_eq!(strip(7, ProvokingVertex::First), [0, 1, 2, 5, 4, 3]);
        let three = [[0, 1, 2, 6, 4, 3], [2, 5, 6, 8, 4, 0], [4, 2, 6, 9, 8, 7]];
        assert_eq!(strip(10, ProvokingVertex::First), three.as_flattened());
        assert_eq!(strip(8, ProvokingVertex::Last)[6..], [4, 0, 2, 5, 6, 7]);
    }
}
