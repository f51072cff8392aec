//! The dwords of a ray's state, by their index.

use std::ops::Range;

use wavesmith_ir::op::stage::RAY_BYTES;

/// What the start fixes.
pub const RAY: Range<usize> = 0..13;
pub const FLAGS: usize = 0;
pub const MASK: usize = 1;
pub const T_MIN: usize = 2;
pub const WORLD_ORIGIN: usize = 3;
pub const WORLD_DIRECTION: usize = 6;
/// The address of the top level's root.
pub const TOP_LEVEL: usize = 9;
/// Where a stack that the code keeps itself starts.
pub const STACK_BASE: usize = 11;
pub const T_MAX: usize = 12;

/// Where the search stands. No word is a plain copy of another: the register allocator would try to give the two one
/// register, and pay with copies on every trip.
pub const SEARCH: Range<usize> = 13..28;
/// The node to visit before any on the stack, `NO_NODE`, or `END`.
pub const PENDING: usize = 13;
/// The complement of the last node that was visited.
pub const PREVIOUS: usize = 14;
pub const STACK: usize = 15;
/// One less than `STACK` was on entering the instance, or -1.
pub const BELOW_INSTANCE: usize = 16;
/// The id of the instance that the ray is in, or `ROOT`, in bytes.
pub const INSTANCE: usize = 17;
/// Where boxes are narrow, that instance's flags. Where they are wide, the last node of boxes that was visited.
pub const INSTANCE_FLAGS: usize = 18;
pub const LAST_BOXES: usize = INSTANCE_FLAGS;
/// The pointer to the root of the current level, and the ray in that level's space.
pub const LEVEL: usize = 19;
pub const ORIGIN: usize = 21;
pub const DIRECTION: usize = 24;
/// 1 if the pending node is a pair of triangles, whose nearer one has been a candidate.
pub const IS_SECOND: usize = 27;

/// Each is a `hit`.
pub const COMMITTED: Range<usize> = 28..28 + hit::DWORDS;
pub const CANDIDATE: Range<usize> = COMMITTED.end..COMMITTED.end + hit::DWORDS;

pub mod hit {
    pub const KIND: usize = 0;
    pub const T: usize = 1;
    pub const BARYCENTRICS: usize = 2;
    /// The hardware's word that tells the facing. Where boxes are wide, it has the primitive's index too.
    pub const FACING: usize = 4;
    /// Only where boxes are wide.
    pub const GEOMETRY: usize = 5;
    pub const IS_OPAQUE_BOX: usize = 6;
    /// An id in bytes, and a pointer. They always lead to readable memory, for shaders do read hits that are not there.
    pub const INSTANCE: usize = 7;
    pub const PRIMITIVE: usize = 8;
    pub const DWORDS: usize = 10;

    /// The kinds, as a committed hit has them. 0 is none.
    pub const TRIANGLE: u32 = 1;
    pub const BOX: u32 = 2;
}

const _: () = assert!(4 * CANDIDATE.end <= RAY_BYTES as usize);

/// The rest last only for one `Proceed`.
pub const INVERSE: usize = CANDIDATE.end;
/// The node that is being visited.
pub const NODE: usize = INVERSE + 3;
/// The hardware's stack pushes only the children that follow this one, or with `NO_NODE` all.
pub const FILTER: usize = NODE + 1;
/// In a climb: the last node that is done, and a `Bool` for whether `NODE` is yet to be searched for it.
pub const DONE: usize = FILTER + 1;
pub const STAYS: usize = DONE + 1;
/// A `Bool`.
pub const HAS_CANDIDATE: usize = STAYS + 1;
/// Up to eight nodes, nearest first, for the stack to take.
pub const CHILDREN: usize = HAS_CANDIDATE + 1;
pub const WORDS: usize = CHILDREN + 8;
