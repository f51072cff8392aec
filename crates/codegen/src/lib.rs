//! Internal to Wavesmith: from SSA to machine code. No stability is promised.

mod abi;
mod analysis;
mod assembly;
pub mod dag;
mod driver;
mod error;
mod expand_pseudos;
pub mod finish;
mod fix_sgpr_copies;
mod m0;
mod masks;
pub mod mir;
mod optimize;
mod prepare;
mod regalloc;
mod schedule;
mod select;
pub mod structurize;
mod wqm;

pub use abi::{Callees, HiddenUse, Summary, agprs_needed, launch_values_read};
pub use driver::{Backend, Observer, Output, Snapshot, pass_names};
pub use error::{Error, Limit, Result};

/// Choices that the caller makes for one compile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub max_vgprs: Option<u32>,
    /// Ordinary SGPRs: VCC and the other special ones come on top.
    pub max_sgprs: Option<u32>,
    /// Leaves the instructions in the order of the input, which saves compile time.
    pub skip_scheduler: bool,
    pub callers: Callers,
    /// Checks each pass's result, the register allocation included.
    pub verify: bool,
}

/// The kinds of entry points in the same object that may reach a function. Only kernels run under HSA's runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Callers {
    pub kernels: bool,
    pub shaders: bool,
}
