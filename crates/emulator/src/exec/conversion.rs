//! Conversions of packed narrow floats, with a scale or with random rounding. Their row says what they do.

use wavesmith_isa::{Conversion, Element, Inst, Operand};

use super::{Machine, required_vgpr};
use crate::alu::narrow::{Floats, next_random};
use crate::error::Fault;
use crate::word::{Word, lanes, low_bits};

/// The most dwords of an operand.
const MAX_DWORDS: usize = 32;

impl Machine<'_> {
    /// Dword `dword` of source `index`, after the modifiers of its floats of so many `bits`.
    fn signed_dword(
        &self,
        inst: &Inst,
        index: usize,
        dword: usize,
        bits: u32,
        lane: usize,
    ) -> Result<Word, Fault> {
        let word = match inst.sources[index] {
            source if source.is_vgpr() => self.wave.vector(required_vgpr(source)? + dword as u16).get(lane),
            Operand::Reg(range) => self.read_scalar(range.first.offset(dword as u8).into()).low(),
            // An inline constant stands for each element.
            constant => self.read_scalar(constant).low(),
        };
        let signs = match bits {
            32 => 1 << 31,
            16 => 0x8000_8000,
            _ => 0,
        };
        let [clear, flip] =
            [inst.modifiers.abs, inst.modifiers.neg].map(|mask| signs * u32::from(mask >> index & 1));
        Ok(Word { bits: word.bits & !clear ^ flip, ..word })
    }

    pub(super) fn convert_floats(&mut self, inst: &Inst, conversion: Conversion) -> Result<(), Fault> {
        let formats = [conversion.from, conversion.to].map(|element| Floats::of(element, self.target));
        let [Some(from), Some(to)] = formats else { return Err(Fault::UnknownInstruction) };
        let (from_bits, to_bits, op_sel) =
            (conversion.from.bits(), conversion.to.bits(), inst.modifiers.op_sel);
        // Singles that are rounded to nearest come from two sources in turn.
        let sources = 1 + usize::from(conversion.from == Element::F32 && !conversion.stochastic);
        let place = |total: u32, fine: u8, coarse: u8| match total {
            8 => 8 * u32::from(fine),
            16 => 16 * u32::from(coarse),
            _ => 0,
        };
        let from_offset = place(from_bits * u32::from(conversion.count), op_sel & 3, op_sel & 1);
        let to_offset = place(conversion.result_bits(), op_sel >> 2, op_sel >> 3);
        let (result, saturates) = (required_vgpr(inst.defs[0])?, self.wave.mode.clamps_overflow());
        for lane in lanes(self.wave.exec()) {
            let extra = |is_there: bool, index: usize, bits: u32| match is_there {
                true => self.signed_dword(inst, index, 0, bits, lane),
                false => Ok(Word::ZERO),
            };
            let mut random = extra(conversion.stochastic, sources, 0)?;
            let scale =
                extra(conversion.scaled, sources + usize::from(conversion.stochastic), 32)?.field(23, 8);
            let power = if conversion.scaled { Floats::power_of_two(scale.bits) } else { 1.0 };
            let mut packed = [Word::ZERO; MAX_DWORDS + 1];
            packed[0] = self.wave.vector(result).get(lane);
            for index in 0..u32::from(conversion.count) {
                let (source, at) =
                    (index as usize % sources, from_offset + index / sources as u32 * from_bits);
                let dword = |bit: u32| self.signed_dword(inst, source, bit as usize / 32, from_bits, lane);
                let (low, high) = (dword(at)?, dword(at + from_bits - 1)?);
                let field = |low: u32, high: u32| {
                    (u64::from(high) << 32 | u64::from(low)) >> (at % 32) & low_bits(from_bits)
                };
                let value = from.widen(field(low.bits, high.bits));
                let value = if to_bits < from_bits { value / power } else { value * power };
                let bits = to.narrow(value, conversion.stochastic.then_some(random.bits), saturates);
                let is_poisoned = field(low.poison, high.poison) != 0 || scale.poison | random.poison != 0;
                let (word, at) = (Word::tainted(bits, is_poisoned), to_offset + index * to_bits);
                let (first, shift) = (at as usize / 32, at % 32);
                let kept = to_bits.min(32 - shift);
                packed[first] = packed[first].with_field(shift, kept, word.field(0, kept));
                if kept < to_bits {
                    packed[first + 1] =
                        packed[first + 1].with_field(0, to_bits - kept, word.field(kept, to_bits - kept));
                }
                random.bits = next_random(random.bits);
            }
            let dwords = &packed[..conversion.result_bits().div_ceil(32) as usize];
            (0..).zip(dwords).for_each(|(index, &word)| self.wave.vector_mut(result + index).set(lane, word));
        }
        Ok(())
    }
}
