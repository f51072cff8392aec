//! Matrix products and transposing loads. The lanes of a wave form *rows* of 16, and lane `i` of each holds a part of
//! row `i` of `a`, and of column `i` of the other matrices.
//!
//! A product is summed exactly enough to be rounded once. The hardware rounds on the way, in an order that is not
//! documented, so only sums that are exact can be compared with it.

use rustc_apfloat::Round;
use wavesmith_isa::{Element, Feature, Inst, MATRIX_SIDE, Matrix, Operand};

use super::access::Place;
use super::mfma::packed_element;
use super::{Machine, required_vgpr};
use crate::alu::float::{narrow_to_half, widen_half};
use crate::alu::narrow::{Floats, narrow_to_bfloat, widen_bfloat};
use crate::column::Column;
use crate::error::Fault;
use crate::registers::Vector;
use crate::word::{Word, low_bits, sign_extend};

const SIDE: usize = MATRIX_SIDE as usize;

/// The elements that the lanes hold of one factor.
struct Factor {
    per_lane: usize,
    values: Vec<f64>,
    /// The lanes with an undefined element.
    poisoned: u64,
}

impl Factor {
    fn of_lane(&self, lane: usize) -> &[f64] {
        &self.values[lane * self.per_lane..][..self.per_lane]
    }
}

/// The value of the low bits of `bits`.
fn widen(element: Element, bits: u32, is_signed: bool) -> f64 {
    match element {
        Element::F32 => f32::from_bits(bits).into(),
        Element::F16 => widen_half(bits as u16),
        Element::Bf16 => widen_bfloat(bits),
        Element::Fp8 => Floats::E4M3.widen(bits.into()),
        Element::Bf8 => Floats::E5M2.widen(bits.into()),
        _ if is_signed => sign_extend(bits.into(), element.bits()) as f64,
        _ => bits.into(),
    }
}

fn narrow(element: Element, value: f64, saturates: bool) -> u32 {
    match element {
        Element::F16 => narrow_to_half(value, Round::NearestTiesToEven).into(),
        Element::Bf16 => narrow_to_bfloat(value).into(),
        Element::I32 if saturates => value as i32 as u32,
        Element::I32 => value as i64 as u32,
        _ => (value as f32).to_bits(),
    }
}

impl Machine<'_> {
    /// Whether there is anything to do. What these instructions do with only some of the lanes is undefined.
    fn has_whole_wave(&self) -> Result<bool, Fault> {
        match self.wave.exec() {
            0 => Ok(false),
            exec if exec == low_bits(self.wave.lanes as u32) => Ok(true),
            _ => Err(Fault::Illegal("a matrix instruction runs with only some of the lanes active")),
        }
    }

    /// The field that starts `offset` bits into the registers from `first` on.
    fn matrix_field(&self, first: Vector, lane: usize, offset: u32, bits: u32) -> Word {
        self.wave.vector(first + (offset / 32) as Vector).get(lane).field(offset % 32, bits)
    }

    fn set_matrix_field(&mut self, first: Vector, lane: usize, offset: u32, bits: u32, value: Word) {
        let column = self.wave.vector_mut(first + (offset / 32) as Vector);
        column.set(lane, column.get(lane).with_field(offset % 32, bits, value));
    }

    fn factor(&self, inst: &Inst, index: usize, element: Element) -> Result<Factor, Fault> {
        let (first, bits) = (required_vgpr(inst.sources[index])?, element.bits());
        let per_lane = u32::from(self.target.source_dwords(inst, index)) * 32 / bits;
        let signs = [inst.modifiers.neg, inst.modifiers.neg_hi].map(|mask| mask >> index & 1 != 0);
        let mut factor = Factor { per_lane: per_lane as usize, values: Vec::new(), poisoned: 0 };
        for (lane, slot) in (0..self.wave.lanes).flat_map(|lane| (0..per_lane).map(move |slot| (lane, slot)))
        {
            let word = self.matrix_field(first, lane, slot * bits, bits);
            let value = widen(element, word.bits, signs[0]);
            factor.values.push(if bits == 16 && signs[slot as usize % 2] { -value } else { value });
            factor.poisoned |= u64::from(word.poison != 0) << lane;
        }
        Ok(factor)
    }

    /// `a` with its zeros, laid out as `b` is.
    fn expanded(&self, inst: &Inst, matrix: Matrix, a: &Factor, per_lane: usize) -> Result<Factor, Fault> {
        let (index, width) = (required_vgpr(inst.sources[2])?, self.target.sparse_index_bits(matrix));
        let mut dense = Factor { per_lane, values: vec![0.0; per_lane * self.wave.lanes], poisoned: 0 };
        for lane in 0..SIDE * usize::from(matrix.depth / 2) / a.per_lane {
            let places = self.matrix_field(index, lane, u32::from(inst.modifiers.op_sel) * width % 32, width);
            for (slot, &value) in a.of_lane(lane).iter().enumerate() {
                let place = slot / 2 * 4 + (places.bits >> (2 * slot) & 3) as usize;
                // Where half the lanes hold all of `a`, what is left over belongs to the other half.
                let holder = lane + 32 * (place / per_lane);
                dense.values[holder * per_lane + place % per_lane] += value;
                dense.poisoned |= u64::from(places.poison != 0 || a.poisoned >> lane & 1 != 0) << holder;
            }
        }
        Ok(dense)
    }

    pub(super) fn matrix_product(&mut self, inst: &Inst, matrix: Matrix) -> Result<(), Fault> {
        if !self.has_whole_wave()? {
            return Ok(());
        }
        let (modifiers, lanes, bits) = (&inst.modifiers, self.wave.lanes, matrix.result.bits());
        let b = self.factor(inst, 1, matrix.b)?;
        let a = self.factor(inst, 0, matrix.a)?;
        let a = if matrix.sparse { self.expanded(inst, matrix, &a, b.per_lane)? } else { a };
        let replicated = self.target.has_feature(Feature::ReplicatedMatrices);
        let high = replicated && modifiers.op_sel & Matrix::HIGH_HALVES != 0;
        let offset = |slot: usize| {
            if replicated { 32 * slot as u32 + 16 * u32::from(high) } else { bits * slot as u32 }
        };
        let (c, result) = (inst.sources[2 + usize::from(matrix.sparse)], required_vgpr(inst.defs[0])?);
        let mut results = Vec::with_capacity(SIDE * SIDE);
        for (lane, slot) in (0..lanes).flat_map(|lane| (0..SIDE * SIDE / lanes).map(move |slot| (lane, slot)))
        {
            let (own, column) = (lane / SIDE, lane % SIDE);
            // Each row of lanes multiplies its own copies, or all share the depth between them.
            let (row, parts) = match replicated {
                true => (slot * (lanes / SIDE) + own, own..own + 1),
                false => (8 * (own % 2) + 4 * (own / 2) + slot, 0..usize::from(matrix.depth) / b.per_lane),
            };
            let start = match c {
                Operand::Const(constant) => Word::new(constant as u32).field(0, bits),
                _ => self.matrix_field(required_vgpr(c)?, lane, offset(slot), bits),
            };
            let (mut sum, mut is_poisoned) = (widen(matrix.result, start.bits, true), start.poison != 0);
            sum = if modifiers.neg_hi & 0b100 != 0 { sum.abs() } else { sum };
            sum = if modifiers.neg & 0b100 != 0 { -sum } else { sum };
            for (left, right) in parts.map(|part| (part * SIDE + row, part * SIDE + column)) {
                sum = a.of_lane(left).iter().zip(b.of_lane(right)).fold(sum, |sum, (x, y)| sum + x * y);
                is_poisoned |= (a.poisoned >> left | b.poisoned >> right) & 1 != 0;
            }
            results.push((
                lane,
                slot,
                Word::tainted(narrow(matrix.result, sum, modifiers.clamp), is_poisoned),
            ));
        }
        results
            .into_iter()
            .for_each(|(lane, slot, word)| self.set_matrix_field(result, lane, offset(slot), bits, word));
        Ok(())
    }

    /// What a row of lanes fetches from LDS is a matrix by rows of 16, of which each lane gets its column.
    pub(super) fn column_load(&mut self, inst: &Inst, bits: u32) -> Result<(), Fault> {
        if !self.has_whole_wave()? {
            return Ok(());
        }
        let (first, pointer) = (required_vgpr(inst.defs[0])?, required_vgpr(inst.sources[0])?);
        let dwords = inst.defs[0].regs().map_or(0, |range| u32::from(range.len));
        let mut fetched = vec![Column::ZERO; dwords as usize];
        for lane in 0..self.wave.lanes {
            let address = self.vector_address(pointer, lane)?.wrapping_add_signed(inst.modifiers.offset);
            if address % (4 << (1 - dwords % 2)) != 0 {
                return Err(Fault::Illegal("a transposing load is not aligned"));
            }
            for (offset, column) in (0..).step_by(4).zip(&mut fetched) {
                column.set(lane, self.load(Place::Local(address), offset, 4, Some(lane))?);
            }
        }
        let (fetched, per_lane) = (Vec::from_iter(&fetched), (32 * dwords / bits) as usize);
        for lane in 0..self.wave.lanes {
            let (mut values, mut poison) = (0u128, 0u128);
            for row in 0..per_lane {
                let index = row * SIDE + lane % SIDE;
                let holder = lane / SIDE * SIDE + index / per_lane;
                let (value, is_poisoned) = packed_element(&fetched, holder, index % per_lane, bits as usize);
                values |= u128::from(value) << (row as u32 * bits);
                poison |= u128::from(low_bits(bits) * u64::from(is_poisoned)) << (row as u32 * bits);
            }
            for offset in (0..32 * dwords).step_by(32) {
                let word = Word { bits: (values >> offset) as u32, poison: (poison >> offset) as u32 };
                self.set_matrix_field(first, lane, offset, 32, word);
            }
        }
        Ok(())
    }

    /// `address` gives that of a lane.
    pub(super) fn transposed_load(
        &mut self,
        result: Operand,
        element_bytes: u8,
        address: impl Fn(&Self, usize) -> Result<u64, Fault>,
    ) -> Result<(), Fault> {
        const SQUARE: usize = 8;
        if !self.has_whole_wave()? {
            return Ok(());
        }
        let (first, bytes) = (required_vgpr(result)?, u32::from(element_bytes));
        let per_lane = SIDE * SIDE / self.wave.lanes;
        let addresses =
            (0..SIDE * SIDE / SQUARE).map(|lane| address(self, lane)).collect::<Result<Vec<_>, _>>()?;
        for (lane, address) in addresses.into_iter().enumerate() {
            let (square, slot) = (lane / SQUARE * SQUARE, lane % SQUARE);
            for index in 0..SQUARE {
                let word =
                    self.load(Place::Global(address), index as u32 * bytes, bytes as usize, Some(lane))?;
                let receiver = square + index + 32 * (slot / per_lane);
                self.set_matrix_field(first, receiver, 8 * bytes * (slot % per_lane) as u32, 8 * bytes, word);
            }
        }
        Ok(())
    }
}
