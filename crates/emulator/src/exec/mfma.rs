//! CDNA's matrix products. They run on all lanes, whatever EXEC is, and are summed as [`super::matrix`] says.
//!
//! A *line* is a row of `a` or a column of `b`, in one block. The first lanes hold the start of each line, one each,
//! and every further *group* of as many lanes holds the next part. A result is cut into *strips* of 4 rows, or of 1 for
//! doubles, which fill first the lanes and then the registers.

use wavesmith_isa::{Element, Feature, Inst, Matrix, MatrixControls, Operand};

use super::{Machine, required_vgpr};
use crate::alu::narrow::Floats;
use crate::column::{Column, MAX_LANES};
use crate::error::Fault;
use crate::word::{Word, low_bits, sign_extend};

/// The elements that share a scale.
const SCALED_RUN: usize = 32;

/// The lines of a factor, one after the other.
struct Factor {
    depth: usize,
    values: Vec<f64>,
    /// The lines with an undefined element.
    poisoned: u64,
}

impl Factor {
    fn line(&self, line: usize) -> &[f64] {
        &self.values[line * self.depth..][..self.depth]
    }

    fn negate(&mut self) {
        self.values.iter_mut().for_each(|value| *value = -*value);
    }
}

/// The lane of `b` that stands in for `lane`.
fn rearranged(blgp: u8, lane: usize) -> usize {
    match usize::from(blgp) {
        0 => lane,
        half @ (1 | 2) => 32 * (half - 1) + lane % 32,
        3 => (lane + 16) % MAX_LANES,
        quarter => 16 * (quarter - 4) + lane % 16,
    }
}

/// The sum of the products, in four chains so that the host can overlap them.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_quads, a_rest), (b_quads, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [-0.0; 4];
    for (x, y) in a_quads.iter().zip(b_quads) {
        sums = [sums[0] + x[0] * y[0], sums[1] + x[1] * y[1], sums[2] + x[2] * y[2], sums[3] + x[3] * y[3]];
    }
    a_rest.iter().zip(b_rest).fold(sums[0] + sums[1] + sums[2] + sums[3], |sum, (x, y)| sum + x * y)
}

/// Element `slot` of a lane, and whether any of its bits is undefined.
#[inline]
pub(super) fn packed_element(registers: &[&Column], lane: usize, slot: usize, bits: usize) -> (u64, bool) {
    let (index, shift) = (slot * bits / 32, slot * bits % 32);
    let (low, mask) = (registers[index].get(lane), low_bits(bits as u32));
    let high = if shift + bits > 32 { registers[index + 1].get(lane) } else { Word::ZERO };
    let field = |low: u32, high: u32| (u64::from(high) << 32 | u64::from(low)) >> shift & mask;
    (field(low.bits, high.bits), field(low.poison, high.poison) != 0)
}

impl Machine<'_> {
    fn columns(&self, operand: Operand) -> Result<Vec<&Column>, Fault> {
        let (first, count) = (required_vgpr(operand)?, operand.regs().map_or(0, |range| range.len));
        Ok((0..count).map(|index| self.wave.vector(first + u16::from(index))).collect())
    }

    /// `holder` gives the lane whose registers a lane's part is read from.
    fn lines(
        &self,
        operand: Operand,
        element: Element,
        [lines, depth]: [usize; 2],
        holder: impl Fn(usize) -> usize,
    ) -> Result<Factor, Fault> {
        let (registers, bits) = (self.columns(operand)?, element.bits() as usize);
        let (groups, floats) = (MAX_LANES / lines, Floats::of(element, self.target));
        let per_lane = depth / groups;
        // Beyond four registers of whole bytes, the groups take turns.
        let run = if bits < 8 { per_lane } else { per_lane.min(128 / bits) };
        let mut factor = Factor { depth, values: vec![0.0; lines * depth], poisoned: 0 };
        for lane in 0..MAX_LANES {
            let (group, line, source) = (lane / lines, lane % lines, holder(lane));
            for turn in 0..per_lane / run {
                let values = &mut factor.values[line * depth + (turn * groups + group) * run..][..run];
                for (slot, value) in (turn * run..).zip(values) {
                    let (raw, is_poisoned) = packed_element(&registers, source, slot, bits);
                    *value = floats.map_or(sign_extend(raw, 8) as f64, |floats| floats.widen(raw));
                    factor.poisoned |= u64::from(is_poisoned) << line;
                }
            }
        }
        Ok(factor)
    }

    /// A sparse `a` with its zeros.
    fn spread(&self, inst: &Inst, kept: &Factor, lines: usize) -> Result<Factor, Fault> {
        let (index, controls) =
            (self.wave.vector(required_vgpr(inst.sources[2])?), inst.modifiers.controls());
        let (depth, per_lane) = (2 * kept.depth, kept.depth * lines / MAX_LANES);
        let width = 2 * per_lane as u32;
        let offset = if controls.cbsz == 0 { u32::from(controls.abid) * width % 32 } else { 0 };
        let mut dense = Factor { depth, values: vec![0.0; lines * depth], poisoned: kept.poisoned };
        for lane in 0..MAX_LANES {
            let (first, line, places) =
                (lane / lines * per_lane, lane % lines, index.get(lane).field(offset, width));
            for slot in 0..per_lane {
                let place = (first + slot) / 2 * 4 + (places.bits >> (2 * slot) & 3) as usize;
                dense.values[line * depth + place] += kept.line(line)[first + slot];
            }
            dense.poisoned |= u64::from(places.poison != 0) << line;
        }
        Ok(dense)
    }

    /// Multiplies factor `index` by its scales.
    fn scale(&self, inst: &Inst, index: usize, factor: &mut Factor, lines: usize) -> Result<(), Fault> {
        let (scales, modifiers) = (inst.scales()[index], &inst.modifiers);
        let byte = u32::from(modifiers.op_sel >> index & 1 | (modifiers.op_sel_hi >> index & 1) << 1);
        for lane in 0..MAX_LANES {
            let scale = self.wave.vector(required_vgpr(scales)?).get(lane).field(8 * byte, 8);
            let power = Floats::power_of_two(scale.bits);
            let first = lane % lines * factor.depth + lane / lines * SCALED_RUN;
            factor.values[first..][..SCALED_RUN].iter_mut().for_each(|value| *value *= power);
            factor.poisoned |= u64::from(scale.poison != 0) << (lane % lines);
        }
        Ok(())
    }

    fn factors(&self, inst: &Inst, row: Matrix) -> Result<[Factor; 2], Fault> {
        let matrix = row.chosen(inst.modifiers.controls());
        let (side, blocks, depth) = (usize::from(row.side), usize::from(row.blocks), usize::from(row.depth));
        let lines = side * blocks;
        // Sparse products and those that choose their formats put the fields to other uses.
        let MatrixControls { cbsz, abid, blgp } = if row.sparse || row.a == Element::Chosen {
            Default::default()
        } else {
            inst.modifiers.controls()
        };
        let is_fixed = row.a == Element::F64
            || self.target.has_feature(Feature::FastMfma) && blocks == 1 && row.a != Element::F32;
        if 1 << cbsz > blocks || cbsz != 0 && abid >> cbsz != 0 || is_fixed && cbsz | blgp != 0 {
            return Err(Fault::Illegal("a matrix instruction has a broadcast that its shape lacks"));
        }
        let broadcast = |lane: usize| match side << cbsz {
            span if cbsz != 0 => lane / span * span + usize::from(abid) * side + lane % side,
            _ => lane,
        };
        let mut a =
            self.lines(inst.sources[0], matrix.a, [lines, depth >> u32::from(row.sparse)], broadcast)?;
        let mut b = self.lines(inst.sources[1], matrix.b, [lines, depth], |lane| rearranged(blgp, lane))?;
        if row.sparse {
            a = self.spread(inst, &a, lines)?;
        }
        for (index, factor) in [&mut a, &mut b].into_iter().enumerate() {
            if inst.opcode.has_scales() {
                self.scale(inst, index, factor, lines)?;
            }
            if inst.modifiers.neg >> index & 1 != 0 {
                factor.negate();
            }
        }
        Ok([a, b])
    }

    pub(super) fn mfma(&mut self, inst: &Inst, matrix: Matrix) -> Result<(), Fault> {
        let [a, b] = self.factors(inst, matrix)?;
        let (side, blocks) = (usize::from(matrix.side), usize::from(matrix.blocks));
        let (bits, c) = (matrix.result.bits() as usize, inst.sources[2 + usize::from(matrix.sparse)]);
        let (height, dwords) = if bits == 64 { (1, 2) } else { (4, 1) };
        let (constant, slots) = (c.constant(), side * side * blocks / MAX_LANES);
        let accumulator = if constant.is_some() { Vec::new() } else { self.columns(c)? };
        let mut results = vec![Column::ZERO; slots * dwords];
        for slot in 0..slots {
            for across in 0..MAX_LANES / side {
                // The strips of a small result lie a whole set of blocks apart.
                let strip = slot / height * (MAX_LANES / side) + across;
                let (block, strip) = match side / height {
                    _ if side == 4 => (strip % blocks, strip / blocks),
                    per_block => (strip / per_block, strip % per_block),
                };
                let row = block * side + strip * height + slot % height;
                for (lane, column) in (across * side..).zip(block * side..(block + 1) * side) {
                    let (start, is_poisoned) = match constant {
                        Some(bits) => (bits, false),
                        None => packed_element(&accumulator, lane, slot, bits),
                    };
                    let (x, y) = (a.line(row), b.line(column));
                    let end = match matrix.result {
                        Element::F64 => {
                            let start = f64::from_bits(start ^ u64::from(inst.modifiers.neg >> 2 & 1) << 63);
                            x.iter().zip(y).fold(start, |sum, (x, y)| x.mul_add(*y, sum)).to_bits()
                        }
                        Element::I32 => start.wrapping_add_signed(dot(x, y) as i64),
                        _ => ((f64::from(f32::from_bits(start as u32)) + dot(x, y)) as f32).to_bits().into(),
                    };
                    let is_poisoned = is_poisoned || (a.poisoned >> row | b.poisoned >> column) & 1 != 0;
                    for (half, result) in results[slot * dwords..][..dwords].iter_mut().enumerate() {
                        result.set(lane, Word::tainted((end >> (32 * half)) as u32, is_poisoned));
                    }
                }
            }
        }
        let first = required_vgpr(inst.defs[0])?;
        (0..).zip(results).for_each(|(index, result)| *self.wave.vector_mut(first + index) = result);
        Ok(())
    }
}
