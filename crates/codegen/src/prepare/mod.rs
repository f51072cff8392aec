//! Rewrites of the IR that depend on the target, and that change the graph or look along it.

mod atomics;
mod clobbers;
mod grid_sync;

use wavesmith_ir::Function;
use wavesmith_isa::Target;

pub(crate) fn run(func: &mut Function, target: Target) {
    atomics::expand(func, target);
    grid_sync::add_retries(func, target);
    clobbers::mark_unclobbered(func);
}
