//! Interpolation from the parameters in LDS, and exports.

use wavesmith_isa::{ExportTarget, Feature, Inst, ModifierFlags, Opcode, Operand};

use super::access::{Place, wild};
use super::{Machine, required_vgpr, vector_register};
use crate::alu::float::{narrow_to_half, saturate, widen_half};
use crate::check::queue::Queue;
use crate::column::Column;
use crate::decode::Op;
use crate::decode::alu::keeps_other_half;
use crate::error::{Fault, Sink};
use crate::options::UndefinedValues;
use crate::output::Export;
use crate::registers::Vector;
use crate::word::{Word, lanes, low_bits, whole_quads};

/// The LDS that one attribute of one primitive takes: P0, P10 and P20 of four channels.
pub(crate) const ATTRIBUTE_BYTES: u32 = 48;
const MAX_EXPORTS: usize = 64;
const P0: u32 = 0;
const P10: u32 = 1;
const P20: u32 = 2;

/// Where a channel's P0 lies, from the start of the parameters of `primitives` primitives.
pub(crate) fn parameter_offset(attribute: u32, primitive: u32, primitives: u32, channel: u32) -> u32 {
    (attribute * primitives + primitive) * ATTRIBUTE_BYTES + channel * 12
}

/// Pixel waves may start as soon as the positions are complete.
const LATE_RING_STORE: &str = "stores to the ring must complete before the last position export";

fn ends_positions(export: &Export) -> bool {
    export.done && matches!(export.target, ExportTarget::Position(_))
}

impl Machine<'_> {
    pub(super) fn interpolate(&mut self, op: &Op) -> Result<(), Fault> {
        let (inst, exec) = (&op.inst, self.wave.exec());
        let register = required_vgpr(inst.defs[0])?;
        // A load writes all the lanes of a quad, the inactive ones too.
        let loads = inst.opcode == Opcode::LdsParamLoad;
        for lane in lanes(if loads { whole_quads(exec) } else { exec }) {
            let word = match lane as u32 % 4 {
                _ if !loads => self.interpolated(inst, register, lane)?,
                index if index > P20 => Word::UNDEFINED,
                index => self.parameter(inst, index, lane)?,
            };
            self.wave.vector_mut(register).set(lane, word);
        }
        if loads {
            self.issue(Queue::ParameterLoad, op);
        }
        Ok(())
    }

    /// m0 holds the parameters' address, and a bit for each later quad that starts a new primitive.
    fn parameter(&self, inst: &Inst, index: u32, lane: usize) -> Result<Word, Fault> {
        let m0 = self.scalar_address(Operand::M0)?;
        let starts = m0 >> 16 & low_bits(self.wave.lanes as u32 / 4 - 1);
        let primitive = (starts & low_bits(lane as u32 / 4)).count_ones();
        let modifiers = &inst.modifiers;
        let offset = parameter_offset(
            modifiers.attribute.into(),
            primitive,
            starts.count_ones() + 1,
            modifiers.channel.into(),
        );
        let address = (m0 & 0xffff) as u32 + offset + 4 * index;
        let word = self.lds.region.load(address as usize, address as usize, 4);
        word.ok_or_else(|| wild(Place::Local(address), 0, 4, Some(lane)))
    }

    /// The result of an interpolation instruction before GFX11.
    fn interpolated(&self, inst: &Inst, register: Vector, lane: usize) -> Result<Word, Fault> {
        use Opcode::*;
        let modifiers = &inst.modifiers;
        let source = |index: usize| {
            let word = self.wave.vector(required_vgpr(inst.sources[index])?).get(lane);
            let sign = |mask: u8| u32::from(mask >> index & 1) << 31;
            Ok(Word { bits: word.bits & !sign(modifiers.abs) ^ sign(modifiers.neg), ..word })
        };
        let widen = |word: Word| {
            let half = word.field(if modifiers.has(ModifierFlags::HIGH) { 16 } else { 0 }, 16);
            Word::tainted((widen_half(half.bits as u16) as f32).to_bits(), half.poison != 0)
        };
        let parameter = |index| self.parameter(inst, index, lane);
        let (slope, base) = match inst.opcode {
            VInterpMovF32 => return parameter((u32::from(modifiers.imm) + P10) % 3),
            VInterpP1F32 => (parameter(P10)?, parameter(P0)?),
            VInterpP2LegacyF32 => (parameter(P20)?, source(1)?),
            VInterpP1llF16 => (widen(parameter(P10)?), widen(parameter(P0)?)),
            VInterpP1lvF16 => (widen(parameter(P10)?), widen(source(1)?)),
            _ => (widen(parameter(P20)?), source(1)?),
        };
        let terms = [slope, source(0)?, base];
        let [slope, weight, base] = terms.map(|word| f32::from_bits(word.bits));
        let value = slope.mul_add(weight, base);
        let value = if modifiers.clamp { saturate(value, self.wave.mode) } else { value };
        let poisoned = terms.iter().any(|word| word.poison != 0);
        if !matches!(inst.opcode, VInterpP2F16 | VInterpP2LegacyF16) {
            return Ok(Word::tainted(value.to_bits(), poisoned));
        }
        let half = narrow_to_half(value.into(), rustc_apfloat::Round::NearestTiesToEven);
        let old = if keeps_other_half(self.target, inst.opcode) {
            self.wave.vector(register).get(lane)
        } else {
            Word::ZERO
        };
        Ok(old.with_field(u32::from(modifiers.op_sel & 8) * 2, 16, Word::tainted(half.into(), poisoned)))
    }

    pub(super) fn note_ring_store(&mut self) -> Result<(), Fault> {
        self.wave.last_ring_store = Some(self.wave.counters.in_flight(Queue::Store).end);
        let exported = self.wave.exports.iter().any(ends_positions);
        self.avoid(Feature::AttributeRingHazard, exported, LATE_RING_STORE)
    }

    /// ACO fills the first channel that `export-mask-bug` demands from v128, which few waves have. That is undefined.
    #[cold]
    pub(super) fn may_export_any_vgpr(&self, op: &Op) -> bool {
        op.inst.opcode == Opcode::Exp
            && self.target.has_feature(Feature::ExportMaskBug)
            && self.options.undefined != UndefinedValues::Forbid
    }

    pub(super) fn export(&mut self, op: &Op) -> Result<(), Fault> {
        let (modifiers, exec) = (&op.inst.modifiers, self.wave.exec());
        let target = ExportTarget::from_bits(modifiers.imm).ok_or(Fault::UnknownInstruction)?;
        let column =
            |register: Vector| self.wave.vectors.get(usize::from(register)).unwrap_or(&Column::UNDEFINED);
        let columns = op.inst.sources.map(|source| vector_register(source).map(column));
        let poisoned = columns.iter().flatten().fold(0, |poisoned, column| poisoned | column.poisoned & exec);
        let is_followed = match target {
            ExportTarget::Parameter(_) => self.setup.follows_parameters,
            _ => self.setup.follows_vertices,
        };
        self.forbid_undefined(poisoned != 0 && !is_followed, Sink::Export, lanes(poisoned).next())?;
        let export = Export {
            target,
            lanes: exec,
            data: columns.map(|column| column.map(|column| column.words())),
            compressed: modifiers.has(ModifierFlags::COMPRESSED),
            done: modifiers.has(ModifierFlags::DONE),
            valid_mask: modifiers.has(ModifierFlags::VALID_MASK),
            row: modifiers
                .has(ModifierFlags::ROW)
                .then(|| self.scalar_address(Operand::M0))
                .transpose()?
                .map(|row| row as u32),
        };
        if self.wave.exports.len() == MAX_EXPORTS {
            return Err(Fault::Illegal("the wave exports more often than it has targets"));
        }
        let stores = self.wave.counters.in_flight(Queue::Store);
        let ring_busy = self.wave.last_ring_store.is_some_and(|store| stores.contains(&store));
        self.avoid(Feature::AttributeRingHazard, ring_busy && ends_positions(&export), LATE_RING_STORE)?;
        self.check_export_errata(&export)?;
        if export.done && self.wave.turn.is_some() && self.target.has(Opcode::SWaitEvent) {
            self.leave_ordered_section()?;
        }
        self.wave.exports.push(export);
        let queue = match target {
            ExportTarget::Position(_) => Queue::PositionExport,
            ExportTarget::Parameter(_) => Queue::ParameterExport,
            _ => Queue::ColorExport,
        };
        self.issue(queue, op);
        Ok(())
    }
}
