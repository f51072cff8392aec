//! Places a function's variables in LDS and in private memory, and holds them to the target's limits.

use rustc_hash::FxHashMap;
use wavesmith_ir::op::Space;
use wavesmith_ir::{Block, Function, GlobalId, Location, Module, Op, Slot};
use wavesmith_isa::{Reg, Target};

use crate::mir::convention::{Parameters, STACK_ALIGN};
use crate::{Error, Limit, Result};

#[derive(Default)]
pub(crate) struct VariableLayout {
    /// The offset of each variable.
    pub lds: FxHashMap<GlobalId, u32>,
    pub slots: FxHashMap<Slot, u32>,
    /// Up to where dynamic LDS starts.
    pub lds_bytes: u32,
    pub has_dynamic_lds: bool,
    /// The arguments on the stack, with which the frame starts.
    pub argument_bytes: u32,
    pub frame_bytes: u32,
    pub has_private_access: bool,
    pub reads_stack_pointer: bool,
    /// The stack pointer is written.
    pub is_dynamic: bool,
    /// A flat address may point into private memory.
    pub exposes_frame: bool,
}

pub(crate) fn register(location: Location) -> Reg {
    match location {
        Location::Sgpr(number) => Reg::sgpr(number),
        Location::Vgpr(number) => Reg::vgpr(number),
    }
}

impl VariableLayout {
    /// Gives room to the variables that `blocks` name.
    pub fn new(module: &Module, func: &Function, blocks: &[Block], target: Target) -> Result<VariableLayout> {
        let (mut globals, mut slots, mut layout) = (Vec::new(), Vec::new(), VariableLayout::default());
        let is_entry = func.signature.convention.is_entry();
        for &inst in blocks.iter().flat_map(|&block| &func[block].insts) {
            match func[inst].op {
                Op::GlobalAddr(id) if module.globals[id].space == Space::Lds => {
                    globals.push((id, module.globals[id].size, module.globals[id].align));
                }
                Op::SlotAddr(id) => {
                    let (size, align) = (u64::from(func.slots[id].size).max(1), func.slots[id].align.max(4));
                    let given = if is_entry { align } else { align.min(STACK_ALIGN) };
                    slots.push((id, size + u64::from(align - given), given));
                }
                Op::StackSave => layout.reads_stack_pointer = true,
                Op::StackRestore => layout.is_dynamic = true,
                Op::ToFlat(Space::Private) => layout.exposes_frame = true,
                Op::Load(access) | Op::Store(access) => {
                    layout.has_private_access |= access.space == Space::Private
                }
                _ => {}
            }
        }
        if !is_entry {
            layout.argument_bytes = Parameters::of(func, target).stack_bytes;
            if let Some(&(id, ..)) = globals.first() {
                return Err(Error::internal(format!("`{}` has no address in LDS", module.globals[id].name)));
            }
        }
        let processor = target.name();
        let (lds_limit, frame_limit) = (target.lds_size(), target.max_scratch_per_lane());
        layout.has_dynamic_lds = globals.iter().any(|&(_, size, _)| size == 0);
        layout.lds_bytes = place(globals, func.attributes.reserved_lds, &mut layout.lds, lds_limit)
            .map_err(|bytes| Limit::Lds { bytes, limit: lds_limit, processor })?;
        layout.frame_bytes = place(slots, layout.argument_bytes, &mut layout.slots, frame_limit)
            .map_err(|bytes| Limit::Scratch { bytes, limit: frame_limit, processor })?
            .next_multiple_of(4);
        // An access to no object at all still needs scratch to be set up.
        if is_entry && (layout.has_private_access || layout.exposes_frame) {
            layout.frame_bytes = layout.frame_bytes.max(4);
        }
        Ok(layout)
    }
}

/// Lays out variables of a size and alignment from `start` on, the most aligned first, and those without a size
/// together at the end. Gives the total, as an error if it exceeds `limit`.
fn place<K: Copy + Ord + std::hash::Hash>(
    mut variables: Vec<(K, u64, u32)>,
    start: u32,
    offsets: &mut FxHashMap<K, u32>,
    limit: u32,
) -> std::result::Result<u32, u64> {
    variables.sort_unstable_by_key(|&(id, size, align)| (size == 0, std::cmp::Reverse(align), size, id));
    variables.dedup();
    let mut end = u64::from(start);
    for (id, size, align) in variables {
        let offset = end.next_multiple_of(align.into());
        offsets.insert(id, offset as u32);
        end = offset + size;
    }
    u32::try_from(end).ok().filter(|&end| end <= limit).ok_or(end)
}
