//! Matrix instructions and narrow floats, whose results are computed here.

mod cdna4;
mod floats;
mod formats;
mod layout;
mod mfma;
mod products;

use anyhow::Result;

use super::lane_kernels::{self, Kernel, kernel_text};
use crate::case::Case;
use crate::context::Context;

pub fn run(context: &Context) -> Result<Vec<Case>> {
    lane_kernels::run(context, |target| {
        [products::kernels, mfma::kernels, floats::kernels, cdna4::kernels]
            .into_iter()
            .flat_map(|of| of(target))
            .collect()
    })
}
