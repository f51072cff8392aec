//! A kernel's arguments, as its metadata lists them.

use rustc_hash::FxHashMap;
use wavesmith_elf::hsa::{self, Access, AddressSpace, ValueKind};
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{Space, SystemValue};
use wavesmith_ir::{ArgAccess, ArgKind, ArgQualifiers, Convention, KernelArg, Op, Services};
use wavesmith_isa::Feature;

use crate::dag::{Dag, Node};
use crate::mir::convention;

/// How many selects and sums an address may pass through and still count as known.
const MAX_DEPTH: u32 = 4;

pub(super) fn text(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub(super) fn explicit(arg: &KernelArg) -> hsa::KernelArg {
    let value_kind = match arg.kind {
        ArgKind::ByValue => ValueKind::ByValue,
        ArgKind::Buffer => ValueKind::GlobalBuffer,
        ArgKind::DynamicLds => ValueKind::DynamicSharedPointer,
        ArgKind::Image => ValueKind::Image,
        ArgKind::Sampler => ValueKind::Sampler,
        ArgKind::Pipe => ValueKind::Pipe,
        ArgKind::Queue => ValueKind::Queue,
    };
    let space = match arg.space {
        Space::Global => AddressSpace::Global,
        Space::Constant | Space::Constant32 => AddressSpace::Constant,
        Space::Lds => AddressSpace::Local,
        Space::Private => AddressSpace::Private,
        Space::Flat => AddressSpace::Generic,
    };
    let access = |access| match access {
        ArgAccess::Unstated => None,
        ArgAccess::ReadOnly => Some(Access::ReadOnly),
        ArgAccess::WriteOnly => Some(Access::WriteOnly),
        ArgAccess::ReadWrite => Some(Access::ReadWrite),
    };
    let is = |qualifier| arg.qualifiers.contains(qualifier).then_some(true);
    hsa::KernelArg {
        access: access(arg.access),
        actual_access: access(arg.actual_access),
        address_space: matches!(arg.kind, ArgKind::Buffer | ArgKind::DynamicLds).then_some(space),
        is_const: is(ArgQualifiers::CONST),
        is_pipe: (arg.kind == ArgKind::Pipe).then_some(true),
        is_restrict: is(ArgQualifiers::RESTRICT),
        is_volatile: is(ArgQualifiers::VOLATILE),
        name: text(&arg.name),
        offset: arg.offset,
        pointee_align: (arg.kind == ArgKind::DynamicLds).then_some(arg.pointee_align.max(1)),
        size: arg.size,
        type_name: text(&arg.type_name),
        value_kind,
    }
}

/// The hidden arguments that the code can read. A runtime acts on each one that is listed: it
/// makes a heap, or demands a device queue. What the code plainly loads is listed whatever its attributes claim.
pub(super) fn hidden(
    dag: &Dag,
    used: HiddenUse,
    block_offset: u32,
    has_dynamic_lds: bool,
) -> impl Iterator<Item = hsa::KernelArg> {
    let may_use = |service| !dag.attributes.unused_services.contains(service);
    let may_be_read = move |kind| match kind {
        ValueKind::HiddenPrintfBuffer => may_use(Services::PRINTF),
        ValueKind::HiddenHostcallBuffer => may_use(Services::HOSTCALL),
        ValueKind::HiddenMultigridSyncArg => may_use(Services::MULTIGRID_SYNC),
        ValueKind::HiddenHeapV1 => may_use(Services::HEAP),
        ValueKind::HiddenDefaultQueue => may_use(Services::DEFAULT_QUEUE),
        ValueKind::HiddenCompletionAction => may_use(Services::COMPLETION_ACTION),
        ValueKind::HiddenQueuePtr => may_use(Services::QUEUE),
        ValueKind::HiddenDynamicLdsSize => has_dynamic_lds,
        ValueKind::HiddenPrivateBase | ValueKind::HiddenSharedBase => {
            !dag.target.has_feature(Feature::ApertureRegisters)
        }
        _ => true,
    };
    hsa::hidden_args(block_offset, move |kind, bytes| {
        bytes.into_iter().any(|byte| used.reads(byte as usize)) || used.escapes && may_be_read(kind)
    })
}

/// What some code reads of the hidden arguments.
#[derive(Clone, Copy, Debug, Default)]
pub struct HiddenUse {
    /// A bit for each byte that a load at a known place reads.
    bytes: [u64; hsa::HIDDEN_ARGS_BYTES as usize / 64],
    /// Their address has some other use.
    escapes: bool,
}

impl std::ops::BitOrAssign for HiddenUse {
    fn bitor_assign(&mut self, other: HiddenUse) {
        self.bytes.iter_mut().zip(other.bytes).for_each(|(own, other)| *own |= other);
        self.escapes |= other.escapes;
    }
}

impl HiddenUse {
    /// That of unknown code.
    pub const ANY: HiddenUse = HiddenUse { bytes: [0; _], escapes: true };

    fn reads(&self, byte: usize) -> bool {
        self.bytes[byte / 64] >> (byte % 64) & 1 != 0
    }

    pub(super) fn of(dag: &Dag, pointer: Node) -> HiddenUse {
        let offsets_of = |node: Node| match dag.matching(node, Op::IAdd) {
            Some([base, offset] | [offset, base]) if base == pointer => values(dag, offset, MAX_DEPTH),
            _ => (node == pointer).then(|| vec![0]),
        };
        let mut used = HiddenUse::default();
        let halves = handed_on(dag, pointer);
        for &node in
            dag.blocks.keys().flat_map(|block| dag.nodes_of(block)).filter(|&&node| dag.is_live(node))
        {
            let Some(offsets) = dag.args(node).iter().find_map(|&arg| offsets_of(arg)) else { continue };
            if !matches!(dag.op_of(node), Some(Op::Load(_))) {
                let is_sum = dag.args(node).contains(&pointer) && offsets_of(node).is_some();
                used.escapes |= !is_sum && halves.get(&node) != Some(&dag[node].uses);
                continue;
            }
            for index in (0..dag[node].parts.into()).filter(|&index| dag.is_live(dag.part(node, index))) {
                for &offset in &offsets {
                    let first = (offset as usize).saturating_add(4 * index);
                    let bytes = (first..hsa::HIDDEN_ARGS_BYTES as usize).take(4);
                    bytes.for_each(|byte| used.bytes[byte / 64] |= 1 << (byte % 64));
                }
            }
        }
        used
    }
}

/// How often each half of `pointer` goes to a callee as its own launch value, which the callee answers for.
fn handed_on(dag: &Dag, pointer: Node) -> FxHashMap<Node, u32> {
    let pair = convention::launch_register(SystemValue::HiddenArgPtr).map(|first| [first, first.offset(1)]);
    let mut counts = FxHashMap::default();
    for site in dag.calls.iter().filter(|site| site.convention == Convention::Function) {
        for (reg, &half) in site.sources.iter().zip(dag.args(site.node)) {
            if pair.is_some_and(|pair| pair.contains(reg)) && dag.args(half) == [pointer] {
                *counts.entry(half).or_default() += 1;
            }
        }
    }
    counts
}

/// All values of a node that only chooses among constants.
fn values(dag: &Dag, node: Node, depth: u32) -> Option<Vec<u64>> {
    if let Some(constant) = dag.as_constant(node) {
        return Some(vec![constant]);
    }
    let of = |index| values(dag, dag.arg(node, index), depth.checked_sub(1)?);
    match dag.op_of(node)? {
        Op::Select => Some([of(1)?, of(2)?].concat()),
        Op::ZExt => of(0),
        Op::Concat if of(1)?.iter().all(|&high| high == 0) => of(0),
        _ => None,
    }
}
