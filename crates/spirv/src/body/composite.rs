//! Building values from parts and taking them apart, which only moves scalars about; and matrix products.

use smallvec::SmallVec;
use spirv::Op;
use wavesmith_ir::op::IntCond;

use crate::binary::Instruction;
use crate::code::Run;
use crate::error::{Result, require, unsupported, within};
use crate::module::types::{Class, TypeId};
use crate::reader::{Operand, Reader};

/// The component of a shuffle that has no source.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Reader<'_> {
    pub(super) fn composite(&mut self, inst: Instruction, ty: TypeId) -> Result<Run> {
        Ok(match inst.op {
            Op::CompositeConstruct => self.construct(inst)?,
            Op::CompositeConstructReplicateEXT => self.replicate(ty, inst.word(0)?)?,
            Op::CopyLogical => self.operand(inst.word(0)?)?.run,
            Op::CompositeExtract => {
                let whole = self.operand(inst.word(0)?)?;
                let (part, offset) = self.locate_part(whole.ty, inst.rest(1))?;
                self.code.expect(self.types[part].class == self.types[ty].class);
                whole.run.part(offset, self.types[part].scalars as usize)
            }
            Op::CompositeInsert => {
                let (part, whole) = (self.operand(inst.word(0)?)?, self.operand(inst.word(1)?)?);
                let (expected, offset) = self.locate_part(whole.ty, inst.rest(2))?;
                self.code.expect(self.types[expected].scalars == part.run.len() as u64);
                self.code.insert(whole.run, offset, part.run)
            }
            Op::VectorShuffle => {
                let (a, b) = (self.operand(inst.word(0)?)?.run, self.operand(inst.word(1)?)?.run);
                let undefined = self.code.func.undef(self.types[ty].width);
                self.code.map(inst.len() - 2, |code, index| match inst.optional(2 + index) {
                    None | Some(UNDEFINED_COMPONENT) => undefined,
                    Some(source) if (source as usize) < a.len() => code.at(a, source as usize),
                    Some(source) => code.at(b, source as usize - a.len()),
                })
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(inst.word(0)?)?.run, self.dword(inst, 1)?);
                let chosen = (1..vector.len()).fold(self.code.at(vector, 0), |chosen, position| {
                    let is_it = self.code.icmp_imm(IntCond::Eq, index, position as u64);
                    self.code.select(is_it, self.code.at(vector, position), chosen)
                });
                self.code.run([chosen])
            }
            Op::VectorInsertDynamic => {
                let (vector, new) = (self.operand(inst.word(0)?)?.run, self.operand(inst.word(1)?)?.run);
                let (index, [new]) = (self.dword(inst, 2)?, self.code.array(new));
                self.code.map(vector.len(), |code, position| {
                    let is_it = code.icmp_imm(IntCond::Eq, index, position as u64);
                    code.select(is_it, new, code.at(vector, position))
                })
            }
            Op::Transpose => {
                let matrix = self.matrix(inst, 0)?;
                let (columns, rows) = self.types.shape(matrix.ty);
                self.code
                    .map(columns * rows, |code, at| code.at(matrix.run, at % columns * rows + at / columns))
            }
            Op::VectorTimesScalar | Op::MatrixTimesScalar => {
                let (values, factor) = (self.matrix(inst, 0)?, self.scalar(inst, 1, Class::Float)?);
                self.code.scale(values.run, factor)
            }
            Op::Dot
            | Op::VectorTimesMatrix
            | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix
            | Op::OuterProduct => self.product(inst)?,
            _ => return unsupported("this instruction"),
        })
    }

    /// All operands, one after another.
    pub fn construct(&mut self, inst: Instruction) -> Result<Run> {
        let (mut parts, mut scalars) = (SmallVec::<[Run; 8]>::new(), 0);
        for id in inst.rest(0) {
            let part = self.operand(id)?.run;
            scalars += part.len() as u64;
            within(
                scalars,
                wavesmith_ir::limits::MAX_AGGREGATE_SCALARS as u64,
                "the number of scalars in a value",
            )?;
            parts.push(part);
        }
        self.work += parts.len();
        Ok(self.code.concat(&parts))
    }

    pub fn replicate(&mut self, ty: TypeId, id: u32) -> Result<Run> {
        let (shape, part) = (self.undef(ty)?, self.operand(id)?.run);
        Ok(self.code.map(shape.len(), |code, index| code.at(part, index % part.len().max(1))))
    }

    /// The type and first scalar of the part that `indices` lead to.
    fn locate_part(&self, ty: TypeId, mut indices: impl Iterator<Item = u32>) -> Result<(TypeId, usize)> {
        indices.try_fold((ty, 0), |(ty, offset), index| {
            self.types.part(ty, index).map(|(ty, at)| (ty, offset + at))
        })
    }

    /// A matrix or vector of floats.
    pub(super) fn matrix(&mut self, inst: Instruction, index: usize) -> Result<Operand> {
        let operand = self.operand(inst.word(index)?)?;
        require(self.types[operand.ty].class == Class::Float, "an operand is not made of floats")?;
        Ok(operand)
    }

    /// Each is a product of two matrices, where a vector is one column or, if so marked, one row.
    fn product(&mut self, inst: Instruction) -> Result<Run> {
        let (left, right) = (self.matrix(inst, 0)?, self.matrix(inst, 1)?);
        let shape = |operand: Operand, is_row: bool| {
            let (columns, rows) = self.types.shape(operand.ty);
            if is_row { (rows, columns) } else { (columns, rows) }
        };
        let (inner, rows) = shape(left, matches!(inst.op, Op::Dot | Op::VectorTimesMatrix));
        let (columns, right_rows) = shape(right, inst.op == Op::OuterProduct);
        require(inner == right_rows, "the sizes of its operands do not match")?;
        Ok(self.code.map(columns * rows, |code, index| {
            let (column, row) = (index / rows, index % rows);
            code.sum_of_products(inner, |code, step| {
                [code.at(left.run, step * rows + row), code.at(right.run, column * inner + step)]
            })
        }))
    }
}
