//! Finds the global loads of a kernel that no store comes before.
//!
//! The scalar cache does not see vector stores, and no acquire invalidates it, so only such loads may use it. A store
//! by another wave counts if something orders it before the load. An atomic access that acquires always may, and so
//! may a fence beyond the workgroup. A barrier or a workgroup's fence only passes on what this kernel publishes, so
//! a kernel that does all its stores last keeps its scalar loads.

use cranelift_entity::EntitySet;
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::assembly::AssemblyKind;
use wavesmith_ir::op::{ImageKind, MachineOp, MemFlags, Ordering, Scope, Space, Spaces};
use wavesmith_ir::{Block, Convention, Function, Op};

fn writes_global(op: Op) -> bool {
    match op {
        Op::Store(access) | Op::Atomic(_, access) => access.space.writable().contains(Spaces::GLOBAL),
        Op::Assembly(kind, _) => kind == AssemblyKind::Memory,
        op => op.is_call() || matches!(op, Op::BufferStore(_) | Op::BufferAtomic(..) | Op::ImageWrite(_)),
    }
}

/// Whether another wave can tell that this one has come as far as `op`.
fn signals(op: Op) -> bool {
    match op {
        Op::Store(access) => !access.is_plain(),
        Op::BufferStore(buffer) => !buffer.is_plain() || buffer.policy != 0,
        Op::ImageWrite(image) => !image.is_plain() || image.policy != 0 || image.kind == ImageKind::Atomic,
        Op::Assembly(kind, _) => kind == AssemblyKind::Memory,
        op => {
            op.is_call() || matches!(op, Op::Atomic(..) | Op::BufferAtomic(..) | Op::Fence(_) | Op::Barrier)
        }
    }
}

fn clobbers(op: Op, kernel_publishes: bool) -> bool {
    match op {
        Op::Load(access) | Op::Atomic(_, access) if access.ordering.acquires() => true,
        // These order no later load, but llc keeps such a load out of the scalar cache, and programs may lean on that.
        Op::Store(access) if access.ordering != Ordering::NotAtomic => true,
        Op::Atomic(_, access) if access.ordering.releases() => true,
        Op::Fence(fence) => fence.ordering.acquires() && (fence.scope > Scope::Workgroup || kernel_publishes),
        Op::Barrier => kernel_publishes,
        Op::Machine(MachineOp::GridBarrier, _) => true,
        // These have no ordering of their own, and llc takes them for acquires.
        Op::BufferLoad(_) | Op::ImageRead(_) => op.has_side_effect(),
        op => writes_global(op),
    }
}

/// The blocks that may be entered after an operation that `matters`, or `None` if there is no such operation.
fn blocks_after(func: &Function, cfg: &Cfg, matters: impl Fn(Op) -> bool) -> Option<EntitySet<Block>> {
    let holds_one = |block: &Block| func[*block].insts.iter().any(|&inst| matters(func[inst].op));
    let mut work: Vec<Block> = cfg.order().iter().copied().filter(holds_one).collect();
    let (mut after, any) = (EntitySet::new(), !work.is_empty());
    while let Some(block) = work.pop() {
        work.extend(func[block].terminator.successors().filter(|&next| after.insert(next)));
    }
    any.then_some(after)
}

/// Whether a wave may signal with or after a write of global memory.
fn publishes(func: &Function, cfg: &Cfg) -> bool {
    let ops = |block: Block| func[block].insts.iter().map(|&inst| func[inst].op);
    if !cfg
        .order()
        .iter()
        .any(|&block| ops(block).any(|op| op.is_call() || matches!(op, Op::Fence(_) | Op::Barrier)))
    {
        // Nothing would listen.
        return false;
    }
    let after_write = blocks_after(func, cfg, writes_global).unwrap_or_default();
    cfg.order().iter().any(|&block| {
        ops(block).skip_while(|&op| !after_write.contains(block) && !writes_global(op)).any(signals)
    })
}

pub(super) fn mark_unclobbered(func: &mut Function) {
    if func.signature.convention != Convention::Kernel {
        return;
    }
    let cfg = Cfg::of(func);
    let kernel_publishes = publishes(func, &cfg);
    let clobbered = blocks_after(func, &cfg, |op| clobbers(op, kernel_publishes));
    let flag = if clobbered.is_some() { MemFlags::UNCLOBBERED } else { MemFlags::INVARIANT };
    let clobbered = clobbered.unwrap_or_default();
    for &block in cfg.order().iter().filter(|&&block| !clobbered.contains(block)) {
        for index in 0..func[block].insts.len() {
            let inst = func[block].insts[index];
            match &mut func[inst].op {
                op if clobbers(*op, kernel_publishes) => break,
                Op::Load(access) if access.space == Space::Global => access.flags |= flag,
                _ => {}
            }
        }
    }
}
