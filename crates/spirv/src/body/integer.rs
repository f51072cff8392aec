//! Integer instructions that take more than one operation: bit fields, carries and dot products.

use spirv::Op;
use wavesmith_ir::op::{Dot, IntCond};
use wavesmith_ir::{Op as Ir, Type, Value};

use crate::binary::Instruction;
use crate::code::{Code, Run};
use crate::error::Result;
use crate::module::types::{Class, TypeId};
use crate::reader::Reader;

impl Reader<'_> {
    /// `None` if it is not one of them.
    pub(super) fn integer_operation(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Run>> {
        let width = self.types[ty].width;
        Ok(Some(match inst.op {
            Op::SNegate => self.each(inst, Class::Int, |code, [x]| {
                let zero = code.int_like(x, 0);
                code.op(Ir::ISub, &[zero, x])
            })?,
            Op::SMod => self.each(inst, Class::Int, |code, [x, y]| code.signed_modulo(x, y))?,
            Op::BitReverse => self.each(inst, Class::Int, |code, [x]| code.op(Ir::BitReverse, &[x]))?,
            Op::BitCount => self.each(inst, Class::Int, |code, [x]| {
                let count = code.op(Ir::Popcount, &[x]);
                code.resize(count, width, false)
            })?,
            Op::BitFieldInsert => {
                let (offset, count) = (self.dword(inst, 2)?, self.dword(inst, 3)?);
                let ones = self.code.low_ones(width, count);
                let mask = self.code.op(Ir::Shl, &[ones, offset]);
                let others = self.code.not(mask);
                self.each(inst, Class::Int, |code, [base, field]| {
                    let moved = code.op(Ir::Shl, &[field, offset]);
                    let parts = [code.op(Ir::And, &[moved, mask]), code.op(Ir::And, &[base, others])];
                    code.op(Ir::Or, &parts)
                })?
            }
            Op::BitFieldSExtract | Op::BitFieldUExtract => {
                let (offset, count) = (self.dword(inst, 1)?, self.dword(inst, 2)?);
                let signed = inst.op == Op::BitFieldSExtract;
                self.each(inst, Class::Int, |code, [base]| code.extract_field(base, offset, count, signed))?
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.double_result(inst)?
            }
            Op::SDot | Op::SDotAccSat => self.integer_dot(inst, width, [true, true])?,
            Op::UDot | Op::UDotAccSat => self.integer_dot(inst, width, [false, false])?,
            Op::SUDot | Op::SUDotAccSat => self.integer_dot(inst, width, [true, false])?,
            _ => return Ok(None),
        }))
    }

    /// The low halves of all components, then the high halves or carries.
    fn double_result(&mut self, inst: Instruction) -> Result<Run> {
        let (a, b) = (self.numbers(inst, 0, Class::Int)?, self.numbers(inst, 1, Class::Int)?);
        let op = match inst.op {
            Op::IAddCarry => Ir::IAdd,
            Op::ISubBorrow => Ir::ISub,
            _ => Ir::IMul,
        };
        let low = self.code.zip([a, b], |code, args| code.op(op, &args));
        let high = self.code.zip([a, b, low], |code, [a, b, low]| {
            let carry = match inst.op {
                Op::IAddCarry => code.icmp(IntCond::Ult, low, a),
                Op::ISubBorrow => code.icmp(IntCond::Ult, a, b),
                Op::UMulExtended => code.op(Ir::UMulHi, &[a, b]),
                _ => code.op(Ir::SMulHi, &[a, b]),
            };
            code.resize(carry, code.ty(a), false)
        });
        Ok(self.code.concat(&[low, high]))
    }

    fn integer_dot(&mut self, inst: Instruction, width: Type, signed: [bool; 2]) -> Result<Run> {
        let saturate = matches!(inst.op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat);
        let start = if saturate { self.scalar(inst, 2, Class::Int)? } else { self.code.constant(width, 0) };
        let vectors = [self.numbers(inst, 0, Class::Int)?, self.numbers(inst, 1, Class::Int)?];
        let code = &mut self.code;
        // A scalar operand is four packed bytes.
        let (is_packed, element) = (vectors[0].len() == 1, code.ty(code.at(vectors[0], 0)));
        let result = if width == Type::B32 && (is_packed || vectors[0].len() == 4 && element == Type::B8) {
            let [a, b] = vectors.map(|vector| code.bitcast(vector, Type::B32));
            let ([a], [b], [first_signed, second_signed]) = (code.array(a), code.array(b), signed);
            code.op(
                Ir::Dot(Dot { bits: 8, float: false, first_signed, second_signed, saturate }),
                &[a, b, start],
            )
        } else {
            let vectors =
                vectors.map(|vector| if is_packed { code.bitcast(vector, Type::B8) } else { vector });
            let products = code.zip(vectors, |code, [a, b]| {
                let factors = [code.resize(a, width, signed[0]), code.resize(b, width, signed[1])];
                code.op(Ir::IMul, &factors)
            });
            let sum = code.reduce(Ir::IAdd, products);
            let saturating = if signed[0] { Ir::SAddSat } else { Ir::UAddSat };
            code.op(if saturate { saturating } else { Ir::IAdd }, &[sum, start])
        };
        Ok(code.run([result]))
    }
}

impl Code {
    /// The remainder with the sign of `y`.
    fn signed_modulo(&mut self, x: Value, y: Value) -> Value {
        let divisor = self.func.as_constant(y).map(|bits| self.ty(y).signed(bits));
        if let Some(divisor) = divisor.filter(|&divisor| divisor > 0 && divisor.count_ones() == 1) {
            self.expect(self.ty(x) == self.ty(y));
            return self.op_imm(Ir::And, x, divisor as u64 - 1);
        }
        let remainder = self.op(Ir::SRem, &[x, y]);
        let has_wrong_sign = if divisor.is_some_and(|divisor| divisor > 0) {
            self.icmp_imm(IntCond::Slt, remainder, 0)
        } else {
            let signs = self.op(Ir::Xor, &[remainder, y]);
            let tests = [self.icmp_imm(IntCond::Slt, signs, 0), self.icmp_imm(IntCond::Ne, remainder, 0)];
            self.op(Ir::And, &tests)
        };
        let corrected = self.op(Ir::IAdd, &[remainder, y]);
        self.select(has_wrong_sign, corrected, remainder)
    }

    /// `count` ones, which may fill the type.
    pub(super) fn low_ones(&mut self, ty: Type, count: Value) -> Value {
        let all = self.constant(ty, u64::MAX);
        let above = self.op(Ir::Shl, &[all, count]);
        let (below, is_full) = (self.not(above), self.icmp_imm(IntCond::Uge, count, ty.bits().into()));
        self.select(is_full, all, below)
    }

    fn extract_field(&mut self, base: Value, offset: Value, count: Value, signed: bool) -> Value {
        let ty = self.ty(base);
        if ty != Type::B64 {
            let dword = self.dword(base);
            let field = self.op(if signed { Ir::SBitField } else { Ir::UBitField }, &[dword, offset, count]);
            let is_whole = self.icmp_imm(IntCond::Uge, count, 32);
            let field = self.select(is_whole, dword, field);
            return self.resize(field, ty, false);
        }
        // Up to the top, then down to the bottom.
        let bits = self.u32(ty.bits());
        let down = self.op(Ir::ISub, &[bits, count]);
        let up = self.op(Ir::ISub, &[down, offset]);
        let raised = self.op(Ir::Shl, &[base, up]);
        let field = self.op(if signed { Ir::AShr } else { Ir::LShr }, &[raised, down]);
        let (is_empty, zero) = (self.icmp_imm(IntCond::Eq, count, 0), self.constant(ty, 0));
        self.select(is_empty, zero, field)
    }

    /// The position of the highest one, or -1, as 32 bits.
    pub(super) fn highest_one(&mut self, x: Value) -> Value {
        let zeros = self.op(Ir::LeadingZeros, &[x]);
        self.position_below(zeros, self.ty(x))
    }

    /// The position of the highest bit that differs from the sign, or -1, as 32 bits.
    pub(super) fn highest_signed(&mut self, x: Value) -> Value {
        if self.ty(x) == Type::B64 {
            let sign = self.op_imm(Ir::AShr, x, 63);
            let magnitude = self.op(Ir::Xor, &[x, sign]);
            return self.highest_one(magnitude);
        }
        let dword = self.resize(x, Type::B32, true);
        let signs = self.op(Ir::LeadingSigns, &[dword]);
        self.position_below(signs, Type::B32)
    }

    /// The position of the bit that has `above` bits above it in `ty`; -1 stays.
    fn position_below(&mut self, above: Value, ty: Type) -> Value {
        let top = self.u32(ty.bits() - 1);
        let (position, is_none) = (self.op(Ir::ISub, &[top, above]), self.icmp_imm(IntCond::Slt, above, 0));
        self.select(is_none, above, position)
    }
}
