//! Varyings on their way to the fragment shader, as exports or as stores to the attribute ring.

use wavesmith_ir::op::stage::Port;
use wavesmith_ir::op::{BufferAccess, Export, MemFlags};
use wavesmith_ir::{Op, SourceLoc, Type, Value};
use wavesmith_isa::ExportTarget;

use super::ngg;
use crate::description::UserSgpr;
use crate::exchange::Outputs;
use crate::lowering::{Channels, Lowering, Values};
use crate::texture::STRIDE_FIELD;

/// Where the attribute ring's descriptor is in the global table, in bytes.
const RING_DESCRIPTOR: u32 = 44 * 4;
const SLOT_BYTES: u32 = 16;

/// The slots that have a value, each with the place where it is written.
pub struct Attributes(Vec<(usize, Channels, SourceLoc)>);

impl Attributes {
    pub fn new(
        lowering: &mut Lowering,
        outputs: &Outputs,
        wanted: impl Iterator<Item = usize>,
    ) -> Attributes {
        let (slots, zero) = (lowering.slots, lowering.code.u32(0));
        let value = |port: Option<Port>| outputs.get(port?).or(slots.is_linked.then_some(zero));
        let all = wanted.map(|slot| {
            let first = outputs.0.iter().find(|it| slots.sources[slot].contains(&Some(it.0)));
            (slot, slots.sources[slot].map(value), first.map_or(lowering.code.func.loc, |it| it.2))
        });
        Attributes(all.filter(|slot| slot.1 != [None; 4]).collect())
    }

    pub fn export(&self, lowering: &mut Lowering) {
        for &(slot, channels, loc) in &self.0 {
            lowering.code.loc = loc;
            lowering.export(ExportTarget::Parameter(slot as u8), channels, Export::default());
        }
    }

    pub fn store(&self, lowering: &mut Lowering, element: &RingElement) {
        for &(slot, channels, loc) in &self.0 {
            lowering.code.loc = loc;
            // Whole slots fill cache lines, which then need not be read first.
            let filler = lowering.code.func.undef(Type::B32);
            element.store(lowering, slot, 0, &channels.map(|channel| channel.unwrap_or(filler)));
        }
    }
}

/// The place of one vertex or primitive in the ring.
pub struct RingElement {
    /// The descriptor, then the index.
    operands: Values,
    base: Value,
}

impl RingElement {
    /// `index` gives its number in the group.
    pub fn new(lowering: &mut Lowering, index: impl FnOnce(&mut Lowering) -> Value) -> RingElement {
        let table = lowering.user_sgpr(UserSgpr::GlobalTable);
        let mut operands = lowering.load_table(table, RING_DESCRIPTOR, 4);
        if lowering.slots.sources.len() > 1 {
            // The driver's descriptor has the stride of one slot.
            let more = (lowering.slots.sources.len() as u32 - 1) * SLOT_BYTES;
            operands[1] = lowering.code.op_imm(Op::IAdd, operands[1], u64::from(more) << STRIDE_FIELD[0]);
        }
        operands.push(index(lowering));
        RingElement { operands, base: ngg::ring_offset(lowering) }
    }

    /// Fills a slot from `component` on.
    pub fn store(&self, lowering: &mut Lowering, slot: usize, component: u32, values: &[Value]) {
        let (offset, flags) = (slot as u32 * SLOT_BYTES + 4 * component, MemFlags::COHERENT);
        let align_log2 = (offset | SLOT_BYTES).trailing_zeros() as u8;
        let access =
            BufferAccess { indexed: true, swizzled: true, align_log2, flags, ..BufferAccess::default() };
        let mut args = self.operands.clone();
        args.extend([lowering.code.u32(offset), self.base].into_iter().chain(values.iter().copied()));
        lowering.code.effect(Op::BufferStore(access), &args);
    }
}
