//! Building values from parts and taking them apart, which only moves scalars about; and matrix products.

use smallvec::SmallVec;
use spirv::Op;
use wavesmith_ir::Flags;
use wavesmith_ir::op::IntCond;

use crate::binary::Instruction;
use crate::code::Run;
use crate::error::{Result, require, unsupported, within};
use crate::module::types::{Class, Kind, TypeId};
use crate::reader::{Operand, Reader};

/// The component of a shuffle that has no source.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

/// How often a product of matrices is taken apart for one vector.
const MAX_SPLITS: usize = 4;

/// The scalars of a matrix, column after column.
#[derive(Clone, Copy)]
struct Grid {
    run: Run,
    columns: usize,
    rows: usize,
}

impl Reader<'_> {
    pub(super) fn composite(&mut self, inst: Instruction, ty: TypeId) -> Result<Run> {
        Ok(match inst.op {
            Op::CompositeConstruct => self.construct(inst, ty)?,
            Op::CompositeConstructReplicateEXT => self.replicate(ty, inst.word(0)?)?,
            Op::CopyLogical => self.operand(inst.word(0)?)?.run,
            Op::CompositeExtract => {
                let whole = self.operand(inst.word(0)?)?;
                let (part, offset, component) = self.locate_part(whole.ty, inst.rest(1))?;
                let run = whole.run.part(offset, self.types[part].scalars as usize);
                if let Some(index) = component {
                    return self.extract_component(part, run, index);
                }
                self.code.expect(self.types[part].class == self.types[ty].class);
                run
            }
            Op::CompositeInsert => {
                let (part, whole) = (self.operand(inst.word(0)?)?, self.operand(inst.word(1)?)?);
                let (expected, offset, component) = self.locate_part(whole.ty, inst.rest(2))?;
                let old = whole.run.part(offset, self.types[expected].scalars as usize);
                let new = component
                    .map_or(Ok(part.run), |index| self.insert_component(expected, old, index, part.run))?;
                self.code.expect(self.types[expected].scalars == new.len() as u64);
                self.code.insert(whole.run, offset, new)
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
    pub fn construct(&mut self, inst: Instruction, ty: TypeId) -> Result<Run> {
        if let Kind::Cooperative(_) = self.types[ty].kind {
            require(inst.len() == 1, "a cooperative matrix is made of one scalar")?;
            return self.fill_matrix(ty, inst.word(0)?);
        }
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
        if let Kind::Cooperative(_) = self.types[ty].kind {
            return self.fill_matrix(ty, id);
        }
        let (shape, part) = (self.undef(ty)?, self.operand(id)?.run);
        Ok(self.code.map(shape.len(), |code, index| code.at(part, index % part.len().max(1))))
    }

    /// The type and first scalar of the part that `indices` lead to. If they go on into a cooperative matrix, the part
    /// is that matrix, and the last index comes with it.
    fn locate_part(
        &self,
        ty: TypeId,
        mut indices: impl Iterator<Item = u32>,
    ) -> Result<(TypeId, usize, Option<u32>)> {
        indices.try_fold((ty, 0, None), |(ty, offset, component), index| match self.types[ty].kind {
            Kind::Cooperative(_) if component.is_none() => Ok((ty, offset, Some(index))),
            _ => self.types.part(ty, index).map(|(ty, at)| (ty, offset + at, None)),
        })
    }

    /// A matrix or vector of floats.
    pub(super) fn matrix(&mut self, inst: Instruction, index: usize) -> Result<Operand> {
        let operand = self.operand(inst.word(index)?)?;
        require(self.types[operand.ty].class == Class::Float, "an operand is not made of floats")?;
        Ok(operand)
    }

    fn product(&mut self, inst: Instruction) -> Result<Run> {
        let (left, right) = (self.matrix(inst, 0)?, self.matrix(inst, 1)?);
        let may_rearrange = self.code.float_flags.contains(Flags::REASSOCIATE);
        let is_vector = |operand: Operand| self.types.shape(operand.ty).0 == 1;
        match inst.op {
            Op::MatrixTimesVector if may_rearrange && is_vector(right) => {
                self.transform(left, right.run, false)
            }
            Op::VectorTimesMatrix if may_rearrange && is_vector(left) => {
                self.transform(right, left.run, true)
            }
            _ => {
                let left_grid = self.grid(left, matches!(inst.op, Op::Dot | Op::VectorTimesMatrix));
                let product = self.multiply(left_grid, self.grid(right, inst.op == Op::OuterProduct))?;
                if inst.op == Op::MatrixTimesMatrix && may_rearrange {
                    self.frame.factors.insert(self.code.at(product, 0), (product, [left, right]));
                }
                Ok(product)
            }
        }
    }

    /// Applies `matrix` to a vector one factor at a time, which takes a quarter of the work of multiplying them.
    fn transform(&mut self, matrix: Operand, mut vector: Run, is_row: bool) -> Result<Run> {
        let (mut pending, mut splits) = (SmallVec::<[Operand; 4]>::from_slice(&[matrix]), 0);
        while let Some(factor) = pending.pop() {
            if let Some(&(product, [left, right])) = self.frame.factors.get(&self.code.at(factor.run, 0))
                && self.code.get(product) == self.code.get(factor.run)
                && splits < MAX_SPLITS
            {
                pending.extend(if is_row { [right, left] } else { [left, right] });
                splits += 1;
                continue;
            }
            let (matrix, run, length) = (self.grid(factor, false), vector, vector.len());
            vector = match is_row {
                true => self.multiply(Grid { run, columns: length, rows: 1 }, matrix)?,
                false => self.multiply(matrix, Grid { run, columns: 1, rows: length })?,
            };
        }
        Ok(vector)
    }

    /// A vector is one column or, if so marked, one row.
    fn grid(&self, operand: Operand, is_row: bool) -> Grid {
        let (columns, rows) = self.types.shape(operand.ty);
        let (columns, rows) = if is_row { (rows, columns) } else { (columns, rows) };
        Grid { run: operand.run, columns, rows }
    }

    fn multiply(&mut self, left: Grid, right: Grid) -> Result<Run> {
        require(left.columns == right.rows, "the sizes of its operands do not match")?;
        Ok(self.code.map(right.columns * left.rows, |code, index| {
            let (column, row) = (index / left.rows, index % left.rows);
            code.sum_of_products(left.columns, |code, step| {
                [code.at(left.run, step * left.rows + row), code.at(right.run, column * right.rows + step)]
            })
        }))
    }
}
