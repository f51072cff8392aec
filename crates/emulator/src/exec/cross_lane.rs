//! Instructions that move values between lanes.

use wavesmith_isa::{DppControl, Extension, Feature, Inst, Opcode, Reg, Target};

use super::{Machine, required_vgpr};
use crate::check::effects::Class;
use crate::check::queue::Queue;
use crate::column::{Column, MAX_LANES};
use crate::decode::Op;
use crate::error::{Fault, Sink};
use crate::registers::Vector;
use crate::word::{Word, lanes};

/// What `lane` reads from `column` through DPP; `None` if it must not write.
pub(super) fn dpp_source(extension: Extension, lane: usize, exec: u64, column: &Column) -> Option<Word> {
    let (source, fetch_inactive, zero_if_invalid) = match extension {
        Extension::Dpp(dpp) if dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 == 0 => {
            return None;
        }
        Extension::Dpp(dpp) => (dpp_lane(dpp.control, lane), dpp.fetch_inactive, dpp.bound_ctrl),
        Extension::Dpp8(dpp) => {
            (Some(lane & !7 | usize::from(dpp.lanes()[lane % 8])), dpp.fetch_inactive, true)
        }
        Extension::None | Extension::Sdwa(_) => (Some(lane), true, true),
    };
    let valid = source.filter(|&source| fetch_inactive || exec >> source & 1 != 0);
    valid.map(|source| column.get(source)).or(zero_if_invalid.then_some(Word::ZERO))
}

fn dpp_lane(control: DppControl, lane: usize) -> Option<usize> {
    let (row, column) = (lane & !15, lane % 16);
    Some(match control {
        DppControl::QuadPerm(pattern) => quad_lane(pattern.into(), lane),
        DppControl::RowShl(count) => row + Some(column + usize::from(count)).filter(|&column| column < 16)?,
        DppControl::RowShr(count) => row + column.checked_sub(count.into())?,
        DppControl::RowRor(count) => row + (column + 16 - usize::from(count)) % 16,
        DppControl::RowMirror => lane ^ 15,
        DppControl::RowHalfMirror => lane ^ 7,
        DppControl::WaveShl => Some(lane + 1).filter(|&next| next < MAX_LANES)?,
        DppControl::WaveRol => (lane + 1) % MAX_LANES,
        DppControl::WaveShr => lane.checked_sub(1)?,
        DppControl::WaveRor => (lane + MAX_LANES - 1) % MAX_LANES,
        DppControl::RowBcast15 => row.checked_sub(1)?,
        DppControl::RowBcast31 => (lane >= 32).then_some(31)?,
        DppControl::RowShare(shared) => row + usize::from(shared),
        DppControl::RowXmask(mask) => lane ^ usize::from(mask),
    })
}

fn quad_lane(pattern: usize, lane: usize) -> usize {
    lane & !3 | pattern >> (2 * (lane % 4)) & 3
}

/// The lane that `ds_swizzle_b32` reads. The FFT patterns are not modelled.
fn swizzled_lane(pattern: usize, lane: usize, target: Target) -> Option<usize> {
    let [low, middle, high] = [0, 5, 10].map(|shift| pattern >> shift & 31);
    let within = match pattern >> 13 & 7 {
        0..4 => (lane & low | middle) ^ high,
        // The manuals have this from GFX9, but ACO relies on it on GFX8 too.
        6 => {
            let rotated = if high & 1 == 0 { lane + middle } else { lane + 32 - middle };
            rotated & !low | lane & low
        }
        7 if target.has_feature(Feature::SwizzleFft) => return None,
        _ => quad_lane(pattern, lane),
    };
    Some(lane & 32 | within & 31)
}

impl Machine<'_> {
    pub(super) fn cross_lane(&mut self, op: &Op) -> Result<(), Fault> {
        use Opcode::*;
        let inst = &op.inst;
        match inst.opcode {
            VReadfirstlaneB32 | VReadlaneB32 => self.read_lane(inst)?,
            VWritelaneB32 => self.write_lane(inst)?,
            VSwapB32 => self.swap([required_vgpr(inst.defs[0])?, required_vgpr(inst.defs[1])?]),
            VSwapB16 => self.swap_halves(inst)?,
            VPermlane64B32 if self.wave.lanes < MAX_LANES => {}
            VPermlane64B32 => {
                let source = self.wave.vector(required_vgpr(inst.sources[0])?).clone();
                self.write_lanes(inst, |lane| Some(source.get(lane ^ 32)))?;
            }
            VPermlane16B32 | VPermlanex16B32 | VPermlane16VarB32 | VPermlanex16VarB32 => {
                self.permute_rows(inst)?
            }
            VPermlane16SwapB32 => self.swap_runs(inst, 16)?,
            VPermlane32SwapB32 => self.swap_runs(inst, 32)?,
            DsSwizzleB32 => self.swizzle(inst)?,
            DsBpermuteB32 | DsBpermuteFiB32 | DsPermuteB32 => self.permute(inst)?,
            DsAppend | DsConsume => self.append(op)?,
            _ => return Err(Fault::UnknownInstruction),
        }
        if op.effects.is(Class::LDS) {
            self.issue(Queue::Lds, op);
        }
        Ok(())
    }

    /// Writes the result in each active lane for which `value` gives one.
    pub(super) fn write_lanes(
        &mut self,
        inst: &Inst,
        value: impl Fn(usize) -> Option<Word>,
    ) -> Result<(), Fault> {
        let exec = self.wave.exec();
        let column = self.wave.vector_mut(required_vgpr(inst.defs[0])?);
        lanes(exec)
            .filter_map(|lane| Some((lane, value(lane)?)))
            .for_each(|(lane, word)| column.set(lane, word));
        Ok(())
    }

    /// Each odd run of `run` lanes in the first register changes places with the run before it in the second.
    fn swap_runs(&mut self, inst: &Inst, run: usize) -> Result<(), Fault> {
        let registers = [required_vgpr(inst.defs[0])?, required_vgpr(inst.defs[1])?];
        let (old, exec) = (registers.map(|register| self.wave.vector(register).clone()), self.wave.exec());
        let [fetch_inactive, zero_if_inactive] = [1, 2].map(|bit| inst.modifiers.op_sel & bit != 0);
        for lane in lanes(exec) {
            let (written, source) = (usize::from(lane & run == 0), lane ^ run);
            let word = (fetch_inactive || exec >> source & 1 != 0).then(|| old[1 - written].get(source));
            if let Some(word) = word.or(zero_if_inactive.then_some(Word::ZERO)) {
                self.wave.vector_mut(registers[written]).set(lane, word);
            }
        }
        Ok(())
    }

    fn selected_lane(&self, inst: &Inst) -> Word {
        self.read_scalar(inst.sources[1]).low().field(0, self.wave.lanes.ilog2())
    }

    fn read_lane(&mut self, inst: &Inst) -> Result<(), Fault> {
        let lane = match inst.opcode {
            Opcode::VReadlaneB32 => self.selected_lane(inst),
            _ => Word::new(self.wave.exec().trailing_zeros() % 64),
        };
        let word = self.wave.vector(required_vgpr(inst.sources[0])?).get(lane.bits as usize);
        self.write_scalar(inst.defs[0], word.chosen_by(lane).into());
        Ok(())
    }

    fn write_lane(&mut self, inst: &Inst) -> Result<(), Fault> {
        let (value, lane) = (self.read_scalar(inst.sources[0]).low(), self.selected_lane(inst));
        self.forbid_undefined(lane.poison != 0, Sink::Address, None)?;
        self.wave.vector_mut(required_vgpr(inst.defs[0])?).set(lane.bits as usize, value);
        Ok(())
    }

    /// As three exclusive ors do it, which for SGPRs leave in SCC whether the first is not zero.
    pub(super) fn exchange(&mut self, [a, b]: [Reg; 2]) -> Result<(), Fault> {
        let (Some(a), Some(b)) = (a.as_sgpr(), b.as_sgpr()) else {
            self.swap([required_vgpr(a.into())?, required_vgpr(b.into())?]);
            return Ok(());
        };
        let (first, second) = (self.wave.scalar(a), self.wave.scalar(b));
        self.wave.set_scalar(a, second);
        self.wave.set_scalar(b, first);
        let is_in_doubt = second.poison != 0 && second.bits & !second.poison == 0;
        self.wave.scc = Word { bits: (second.bits != 0).into(), poison: is_in_doubt.into() };
        Ok(())
    }

    fn swap(&mut self, registers: [Vector; 2]) {
        let exec = self.wave.exec();
        let [first, second] = registers.map(|register| self.wave.vector(register).clone());
        self.wave.vector_mut(registers[0]).merge(&second, exec);
        self.wave.vector_mut(registers[1]).merge(&first, exec);
    }

    fn swap_halves(&mut self, inst: &Inst) -> Result<(), Fault> {
        let registers = [required_vgpr(inst.defs[0])?, required_vgpr(inst.defs[1])?];
        let offsets = [3, 0].map(|bit| 16 * u32::from(inst.modifiers.op_sel >> bit & 1));
        for lane in lanes(self.wave.exec()) {
            let halves = [1, 0].map(|it| self.wave.vector(registers[it]).get(lane).field(offsets[it], 16));
            for ((register, offset), half) in registers.into_iter().zip(offsets).zip(halves) {
                let column = self.wave.vector_mut(register);
                column.set(lane, column.get(lane).with_field(offset, 16, half));
            }
        }
        Ok(())
    }

    fn permute_rows(&mut self, inst: &Inst) -> Result<(), Fault> {
        let source = self.wave.vector(required_vgpr(inst.sources[0])?).clone();
        let selectors: [Word; MAX_LANES] = match required_vgpr(inst.sources[1]) {
            Ok(register) => self.wave.vector(register).words().map(|word| word.field(0, 4)),
            Err(_) => {
                let table = [1, 2].map(|index| self.read_scalar(inst.sources[index]).low());
                std::array::from_fn(|lane| table[lane / 8 % 2].field(lane as u32 % 8 * 4, 4))
            }
        };
        let crosses = matches!(inst.opcode, Opcode::VPermlanex16B32 | Opcode::VPermlanex16VarB32);
        let [fetch_inactive, zero_if_invalid] = [1, 2].map(|bit| inst.modifiers.op_sel & bit != 0);
        let readable = if fetch_inactive { u64::MAX } else { self.wave.exec() };
        self.write_lanes(inst, |lane| {
            let from = (lane & !15 ^ if crosses { 16 } else { 0 }) + selectors[lane].bits as usize;
            let word = if readable >> from & 1 != 0 {
                Some(source.get(from))
            } else {
                zero_if_invalid.then_some(Word::ZERO)
            };
            Some(word?.chosen_by(selectors[lane]))
        })
    }

    fn swizzle(&mut self, inst: &Inst) -> Result<(), Fault> {
        let (pattern, target, exec) =
            (usize::from(inst.modifiers.offset as u16), self.target, self.wave.exec());
        swizzled_lane(pattern, 0, target).ok_or(Fault::UnknownInstruction)?;
        let source = self.wave.vector(required_vgpr(inst.sources[0])?).clone();
        self.write_lanes(inst, |lane| {
            swizzled_lane(pattern, lane, target)
                .map(|from| if exec >> from & 1 != 0 { source.get(from) } else { Word::ZERO })
        })
    }

    fn permute(&mut self, inst: &Inst) -> Result<(), Fault> {
        let addresses = self.wave.vector(required_vgpr(inst.sources[0])?).clone();
        let data = self.wave.vector(required_vgpr(inst.sources[1])?).clone();
        let reach = if self.target.has_feature(Feature::HalfWavePermute) { 32 } else { self.wave.lanes };
        let other = |lane: usize| {
            let address = addresses.get(lane);
            let sum = Word { bits: address.bits.wrapping_add_signed(inst.modifiers.offset), ..address };
            let index = sum.field(2, reach.ilog2());
            (lane & !(reach - 1) | index.bits as usize, index)
        };
        let exec = self.wave.exec();
        if inst.opcode == Opcode::DsPermuteB32 {
            let mut received = [Word::ZERO; MAX_LANES];
            lanes(exec).for_each(|lane| received[other(lane).0] = data.get(lane).chosen_by(other(lane).1));
            return self.write_lanes(inst, |lane| Some(received[lane]));
        }
        let readable = if inst.opcode == Opcode::DsBpermuteFiB32 { u64::MAX } else { exec };
        self.write_lanes(inst, |lane| {
            let (from, index) = other(lane);
            Some(if readable >> from & 1 != 0 { data.get(from) } else { Word::ZERO }.chosen_by(index))
        })
    }
}
