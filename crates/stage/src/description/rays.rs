//! What a driver chooses for rays.

use super::{RayGroup, check_entries};
use crate::{Result, mismatch, within};

described! {
    /// Ray queries and ray-tracing pipelines.
    #[derive(Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct Rays {
        /// The version of the contract for structures and shader records that the driver follows. There is only 1, which
        /// is also the default in every later release.
        pub version: Option<u32>,
        /// The entries of a ray's short stack: 8 or 16. By default 16, or 8 where LDS is short.
        pub stack_entries: Option<u32>,
        /// The most LDS that the stacks of a workgroup's ray queries may take. The rest are in scratch memory.
        pub lds_bytes: Option<u32>,
        /// The groups of a ray-tracing pipeline. By default each general shader has its own, and hit shaders that
        /// follow each other share one until a stage repeats.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub groups: Vec<RayGroup>,
        /// `maxPipelineRayRecursionDepth`, by default 31. It only bears on the size of the stack.
        pub max_recursion_depth: Option<u32>,
        /// The pipeline may have shaders that are not compiled with these. By default it may if there is only one
        /// shader, or none for ray generation.
        pub library: Option<bool>,
        /// Whether shaders that do not recur are inlined, outside a library. By default small ones are.
        pub inline: Option<bool>,
        /// `VK_PIPELINE_CREATE_RAY_TRACING_SKIP_TRIANGLES_BIT_KHR`.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub skip_triangles: bool,
        /// `VK_PIPELINE_CREATE_RAY_TRACING_SKIP_AABBS_BIT_KHR`.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "super::is_default"))]
        pub skip_boxes: bool,
        /// This entry of user data and the next have the address of the launch's `VkTraceRaysIndirectCommand2KHR`.
        /// By default they are the first two in a row that are free, which is then reported.
        pub launch_entry: Option<u32>,
    }
}

impl Rays {
    /// `maxRayRecursionDepth`.
    pub const MAX_RECURSION_DEPTH: u32 = 31;
    pub(crate) const FEW_ENTRIES: u32 = 8;
    pub(crate) const MANY_ENTRIES: u32 = 16;

    /// The entries of a stack that has room.
    #[doc(hidden)]
    pub fn entries(&self) -> u32 {
        self.stack_entries.unwrap_or(Rays::MANY_ENTRIES)
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Some(version) = self.version.filter(|&version| version != 1) {
            return mismatch(format!("`rays.version` is {version}, and this release has only version 1"));
        }
        if ![Rays::FEW_ENTRIES, Rays::MANY_ENTRIES].contains(&self.entries()) {
            return mismatch(format!("`rays.stack_entries` is {}, and must be 8 or 16", self.entries()));
        }
        let depth = self.max_recursion_depth.unwrap_or(0);
        within(depth.into(), Rays::MAX_RECURSION_DEPTH.into(), "the recursion depth")?;
        self.launch_entry.into_iter().try_for_each(|entry| check_entries(entry, 2))
    }
}
