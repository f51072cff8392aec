//! Finds the global loads of a kernel that no store comes before.
//!
//! The scalar cache does not see vector stores, so only such loads may use it. A store by another wave counts only
//! if something orders it before the load: a barrier after a store of this kernel, or an acquire beyond the workgroup.

use cranelift_entity::EntityRef;
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::op::{MemFlags, Scope, Space, Spaces};
use wavesmith_ir::{Convention, Function, Op};

fn clobbers(op: Op) -> bool {
    match op {
        Op::Store(access) | Op::Atomic(_, access) if access.space.writable().contains(Spaces::GLOBAL) => true,
        Op::Load(access) | Op::Atomic(_, access) => {
            access.ordering.acquires() && access.scope > Scope::Workgroup
        }
        Op::Fence(fence) => fence.ordering.acquires() && fence.scope > Scope::Workgroup,
        op => matches!(op, Op::BufferStore(_) | Op::BufferAtomic(..) | Op::ImageWrite(_)),
    }
}

pub(super) fn mark_unclobbered(func: &mut Function) {
    if func.signature.convention != Convention::Kernel {
        return;
    }
    let cfg = Cfg::of(func);
    let writers: Vec<_> = cfg
        .order()
        .iter()
        .filter(|&&block| func[block].insts.iter().any(|&inst| clobbers(func[inst].op)))
        .collect();
    let mut work: Vec<_> = writers.iter().flat_map(|&&block| func[block].terminator.successors()).collect();
    let mut is_clobbered = vec![false; cfg.block_count()];
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut is_clobbered[block.index()], true) {
            work.extend(func[block].terminator.successors());
        }
    }
    for &block in cfg.order().iter().filter(|block| !is_clobbered[block.index()]) {
        for index in 0..func[block].insts.len() {
            let inst = func[block].insts[index];
            match &mut func[inst].op {
                op if clobbers(*op) => break,
                Op::Load(access) if access.space == Space::Global => {
                    access.flags |=
                        if writers.is_empty() { MemFlags::INVARIANT } else { MemFlags::UNCLOBBERED };
                }
                _ => {}
            }
        }
    }
}
