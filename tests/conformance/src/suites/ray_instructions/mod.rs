//! LLVM's intrinsics for rays, on nodes and stacks whose results are worked out beforehand.

mod nodes;
mod stacks;
mod trials;

use anyhow::Result;

use super::lane_kernels;
use crate::case::Case;
use crate::context::Context;

/// No node.
const NONE: u32 = u32::MAX;
const LANES: u32 = 64;

pub fn run(context: &Context) -> Result<Vec<Case>> {
    lane_kernels::run(context, |target| {
        trials::kernels(target).into_iter().chain(stacks::kernels(target)).collect()
    })
}
