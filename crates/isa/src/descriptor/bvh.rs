//! The descriptor of a bounding volume hierarchy.

use super::{Field, TYPE};
use crate::{Feature, Target};

const BASE: Field = Field(0, 40);
const TRIANGLES_FIRST: Field = Field(52, 1);
const SORT: Field = Field(53, 2);
const GROW: Field = Field(55, 8);
const SORTS: Field = Field(63, 1);
const LAST_NODE: Field = Field(64, 42);
const COMPRESSED: Field = Field(115, 1);
const SMALL_BOXES: Field = Field(116, 1);
const WIDE_SORT: Field = Field(117, 1);
const INSTANCES: Field = Field(118, 1);
const POINTER_FLAGS: Field = Field(119, 1);
const BARYCENTRICS: Field = Field(120, 1);

const BVH_TYPE: u32 = 8;
const BASE_UNIT: u64 = 256;

/// Which of the children that a ray hits comes first. All but `Closest` need [`Feature::RayPointerFlags`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoxSort {
    /// The one that it enters first.
    Closest,
    /// The one that it stays in longest.
    Largest,
    /// The one in which the middle of its stay is nearest.
    Midpoint,
}

/// What a descriptor says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bvh {
    /// The address of node 0, a multiple of 256.
    pub base: u64,
    /// How many units of 64 bytes follow it: 1 to 2^42.
    pub nodes: u64,
    pub sort: Option<BoxSort>,
    /// A box's far side moves out by this many 2^-24ths of its distance.
    pub grow: u8,
    /// A triangle gives the numerators of its barycentrics, and not its id and whether it was hit.
    pub barycentrics: bool,
    /// The top ten bits of a node's pointer are flags that cull. Needs [`Feature::RayPointerFlags`].
    pub pointer_flags: bool,
    /// Leaves are sorted before boxes. This and the rest need [`Feature::WideBvh`].
    pub triangles_first: bool,
    /// Eight children are sorted together, and not in two fours.
    pub wide_sort: bool,
    /// The hardware enters instance nodes.
    pub instances: bool,
    /// Boxes are quantised and eight wide, and triangles lie in primitive nodes.
    pub compressed: bool,
    /// Type 4 is the box of 64 bytes with shared exponents, and not that of halves.
    pub small_boxes: bool,
}

impl Bvh {
    /// For nodes anywhere in memory, in the newest formats that `target` has.
    pub fn whole_memory(target: Target) -> Bvh {
        let is_wide = target.has_feature(Feature::WideBvh);
        Bvh {
            base: 0,
            nodes: 1 << LAST_NODE.1,
            sort: Some(BoxSort::Closest),
            grow: 0,
            barycentrics: true,
            pointer_flags: target.has_feature(Feature::RayPointerFlags),
            triangles_first: is_wide,
            wide_sort: is_wide,
            instances: is_wide,
            compressed: is_wide,
            small_boxes: false,
        }
    }

    pub fn dwords(self) -> [u32; 4] {
        let mut words = [0; 4];
        for (field, value) in [
            (BASE, self.base / BASE_UNIT),
            (LAST_NODE, self.nodes - 1),
            (SORTS, self.sort.is_some().into()),
            (SORT, self.sort.map_or(0, |sort| sort as u64)),
            (GROW, self.grow.into()),
            (BARYCENTRICS, self.barycentrics.into()),
            (POINTER_FLAGS, self.pointer_flags.into()),
            (TRIANGLES_FIRST, self.triangles_first.into()),
            (WIDE_SORT, self.wide_sort.into()),
            (INSTANCES, self.instances.into()),
            (COMPRESSED, self.compressed.into()),
            (SMALL_BOXES, self.small_boxes.into()),
            (TYPE, BVH_TYPE.into()),
        ] {
            field.set(&mut words, value);
        }
        words
    }

    /// What `words` say, or why `target` cannot take them.
    pub fn decode(target: Target, words: &[u32]) -> Result<Bvh, &'static str> {
        let is_set = |field: Field| field.get(words) != 0;
        if TYPE.get(words) != BVH_TYPE {
            return Err("the descriptor of a BVH is not of type 8");
        }
        let newer: [(_, &[_]); 2] = [
            (Feature::RayPointerFlags, &[SORT, POINTER_FLAGS]),
            (Feature::WideBvh, &[TRIANGLES_FIRST, WIDE_SORT, INSTANCES, COMPRESSED, SMALL_BOXES]),
        ];
        if newer.iter().any(|it| !target.has_feature(it.0) && it.1.iter().copied().any(is_set)) {
            return Err("the descriptor of a BVH sets a field that the processor lacks");
        }
        let sort = [BoxSort::Closest, BoxSort::Largest, BoxSort::Midpoint].get(SORT.get(words) as usize);
        Ok(Bvh {
            base: BASE.wide(words) * BASE_UNIT,
            nodes: LAST_NODE.wide(words) + 1,
            sort: if is_set(SORTS) {
                Some(*sort.ok_or("the descriptor of a BVH has a reserved order of boxes")?)
            } else {
                None
            },
            grow: GROW.get(words) as u8,
            barycentrics: is_set(BARYCENTRICS),
            pointer_flags: is_set(POINTER_FLAGS),
            triangles_first: is_set(TRIANGLES_FIRST),
            wide_sort: is_set(WIDE_SORT),
            instances: is_set(INSTANCES),
            compressed: is_set(COMPRESSED),
            small_boxes: is_set(SMALL_BOXES),
        })
    }
}
