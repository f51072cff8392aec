//! Rewrites of the IR that depend on the target, and that change the graph or look along it.

mod atomics;
mod calls;
mod clobbers;
mod grid_sync;
mod lds_loads;
mod stack;

pub(crate) use calls::loop_over_targets;
use wavesmith_ir::{Function, Op};
use wavesmith_isa::Target;

/// What a function does that concerns its stack.
#[derive(Clone, Copy, Default)]
pub(crate) struct StackUse {
    pub calls: bool,
    pub calls_indirectly: bool,
    pub allocates: bool,
    marks: bool,
    exposes_frame: bool,
    /// No concern of the stack, but the same walk finds it.
    loads_to_lds: bool,
}

impl StackUse {
    fn of(func: &Function) -> StackUse {
        let mut found = StackUse::default();
        for &inst in func.blocks.values().flat_map(|block| &block.insts) {
            match func[inst].op {
                Op::Call(_) => found.calls = true,
                Op::CallIndirect(_) => (found.calls, found.calls_indirectly) = (true, true),
                Op::LoadToLds(_) => found.loads_to_lds = true,
                Op::StackAlloc(_) => found.allocates = true,
                Op::StackSave | Op::StackRestore => found.marks = true,
                Op::ToFlat(wavesmith_ir::op::Space::Private) => found.exposes_frame = true,
                _ => {}
            }
        }
        found
    }
}

pub(crate) fn run(func: &mut Function, target: Target) -> StackUse {
    let stack = StackUse::of(func);
    if stack.allocates || stack.marks {
        stack::allocate_by_lane(func, stack.calls);
    }
    let has_frame = !func.slots.is_empty() || stack.allocates;
    let may_reach_private =
        !func.signature.convention.is_entry() || (has_frame && (stack.exposes_frame || stack.calls));
    atomics::expand(func, target, may_reach_private);
    if stack.loads_to_lds {
        lds_loads::expand(func, target);
    }
    grid_sync::add_retries(func, target);
    clobbers::mark_unclobbered(func);
    stack
}
