//! Matrix instructions and narrow floats, whose results are computed here.

mod floats;
mod layout;
mod products;

use anyhow::Result;

use super::lane_kernels::{self, Kernel, kernel_text};
use crate::case::Case;
use crate::context::Context;

pub fn run(context: &Context) -> Result<Vec<Case>> {
    lane_kernels::run(context, |target| {
        products::kernels(target).into_iter().chain(floats::kernels(target)).collect()
    })
}
