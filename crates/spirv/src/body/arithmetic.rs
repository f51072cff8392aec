//! Instructions that work on each component by itself: arithmetic and comparisons.

use spirv::Op;
use wavesmith_ir::op::{Axis, Derivative, Element, FloatCond, IntCond, MachineOp};
use wavesmith_ir::{Flags, Op as Ir, Type, Value};

use super::convert::is_conversion;
use crate::binary::Instruction;
use crate::code::{Code, Run};
use crate::error::{Result, require};
use crate::module::decorations::Marks;
use crate::module::types::{Class, Kind, TypeId};
use crate::reader::Reader;

/// The classes of `FClass` that are infinite.
const INFINITIES: u32 = 1 << 2 | 1 << 9;
/// The least normal number of 16 bits.
const LEAST_NORMAL_HALF: f64 = 1.0 / 16384.0;
/// The least number whose nearest half is infinite.
const LEAST_INFINITE_HALF: f64 = 65520.0;

/// Instructions with two operands that are one operation of the IR.
#[inline]
pub(super) fn binary(op: Op) -> Option<(Ir, Class)> {
    let (int, float) = (|op| Some((op, Class::Int)), |op| Some((op, Class::Float)));
    let (icmp, fcmp) = (|cond| int(Ir::ICmp(cond)), |cond| float(Ir::FCmp(cond)));
    match op {
        Op::IAdd => int(Ir::IAdd),
        Op::ISub => int(Ir::ISub),
        Op::IMul => int(Ir::IMul),
        Op::UDiv => int(Ir::UDiv),
        Op::SDiv => int(Ir::SDiv),
        Op::UMod => int(Ir::URem),
        Op::SRem => int(Ir::SRem),
        Op::BitwiseAnd => int(Ir::And),
        Op::BitwiseOr => int(Ir::Or),
        Op::BitwiseXor => int(Ir::Xor),
        Op::ShiftLeftLogical => int(Ir::Shl),
        Op::ShiftRightLogical => int(Ir::LShr),
        Op::ShiftRightArithmetic => int(Ir::AShr),
        Op::FAdd => float(Ir::FAdd),
        Op::FSub => float(Ir::FSub),
        Op::FMul => float(Ir::FMul),
        Op::FDiv => float(Ir::FDiv),
        Op::LogicalAnd => Some((Ir::And, Class::Bool)),
        Op::LogicalOr => Some((Ir::Or, Class::Bool)),
        Op::LogicalNotEqual => Some((Ir::Xor, Class::Bool)),
        Op::IEqual => icmp(IntCond::Eq),
        Op::INotEqual => icmp(IntCond::Ne),
        Op::ULessThan => icmp(IntCond::Ult),
        Op::ULessThanEqual => icmp(IntCond::Ule),
        Op::UGreaterThan => icmp(IntCond::Ugt),
        Op::UGreaterThanEqual => icmp(IntCond::Uge),
        Op::SLessThan => icmp(IntCond::Slt),
        Op::SLessThanEqual => icmp(IntCond::Sle),
        Op::SGreaterThan => icmp(IntCond::Sgt),
        Op::SGreaterThanEqual => icmp(IntCond::Sge),
        Op::FOrdEqual => fcmp(FloatCond::Oeq),
        Op::FOrdNotEqual => fcmp(FloatCond::One),
        Op::FOrdLessThan => fcmp(FloatCond::Olt),
        Op::FOrdLessThanEqual => fcmp(FloatCond::Ole),
        Op::FOrdGreaterThan => fcmp(FloatCond::Ogt),
        Op::FOrdGreaterThanEqual => fcmp(FloatCond::Oge),
        Op::FUnordEqual => fcmp(FloatCond::Ueq),
        Op::FUnordNotEqual => fcmp(FloatCond::Une),
        Op::FUnordLessThan => fcmp(FloatCond::Ult),
        Op::FUnordLessThanEqual => fcmp(FloatCond::Ule),
        Op::FUnordGreaterThan => fcmp(FloatCond::Ugt),
        Op::FUnordGreaterThanEqual => fcmp(FloatCond::Uge),
        _ => None,
    }
}

impl Reader<'_> {
    /// Applies `make` to each component of the first `N` operands, which are of one class and size.
    #[inline]
    pub(super) fn each<const N: usize>(
        &mut self,
        inst: Instruction,
        class: Class,
        make: impl FnMut(&mut Code, [Value; N]) -> Value,
    ) -> Result<Run> {
        let mut runs = [Run::default(); N];
        for (index, run) in runs.iter_mut().enumerate() {
            *run = self.numbers(inst, index, class)?;
        }
        Ok(self.code.zip(runs, make))
    }

    /// Any instruction that only computes: `id`, of type `ty`, is its result.
    pub fn arithmetic(&mut self, inst: Instruction, id: u32, ty: TypeId) -> Result<Run> {
        use Class::{Bool, Float, Int};
        let (width, class) = (self.types[ty].width, self.types[ty].class);
        if let Kind::Cooperative(_) = self.types[ty].kind
            && let Some(matrix) = self.matrix_result(inst, id, ty)?
        {
            return Ok(matrix);
        }
        self.code.float_flags = self.float_flags(id, width);
        if let Some((op, operands)) = binary(inst.op) {
            self.code.expect(class == operands || class == Bool);
            return self.binary(inst, id, op, operands);
        }
        match inst.op {
            Op::FNegate => self.each(inst, Float, |code, [x]| code.neg(x)),
            Op::FRem => self.each(inst, Float, |code, [x, y]| code.remainder(x, y, Ir::FTrunc)),
            Op::FMod => self.each(inst, Float, |code, [x, y]| code.remainder(x, y, Ir::Floor)),
            Op::FmaKHR => self.each(inst, Float, |code, args: [Value; 3]| code.op(Ir::Fma, &args)),
            Op::IsNan => self.each(inst, Float, |code, [x]| code.op(Ir::FCmp(FloatCond::Uno), &[x, x])),
            Op::IsInf => self.each(inst, Float, |code, [x]| {
                let args = [x, code.u32(INFINITIES)];
                code.op(Ir::FClass, &args)
            }),
            Op::Not => self.each(inst, Int, |code, [x]| code.not(x)),
            Op::LogicalNot => self.each(inst, Bool, |code, [x]| code.not(x)),
            Op::LogicalEqual => self.each(inst, Bool, |code, [a, b]| {
                let differ = code.op(Ir::Xor, &[a, b]);
                code.not(differ)
            }),
            Op::Any | Op::All => {
                let values = self.numbers(inst, 0, Bool)?;
                let combined = self.code.reduce(if inst.op == Op::Any { Ir::Or } else { Ir::And }, values);
                Ok(self.code.run([combined]))
            }
            Op::Select => self.select(inst),
            Op::Dot if inst.len() == 3 => self.mixed_dot(inst, ty),
            Op::Dot if class == Class::Encoded(Element::BFloat16) => self.bfloat_dot(inst, class),
            Op::CooperativeMatrixLengthKHR => self.matrix_length(inst),

            op if is_conversion(op) => {
                let (source, to) = (self.operand(inst.word(0)?)?, self.types[ty]);
                self.convert(op, id, self.types[source.ty].class, source.run, &to)
            }
            Op::ConvertUToPtr => self.each(inst, Int, |code, [x]| code.resize(x, width, false)),
            Op::ConvertPtrToU => self.each(inst, Class::Other, |code, [x]| code.resize(x, width, false)),
            Op::QuantizeToF16 => self.each(inst, Float, |code, [x]| code.quantize(x)),
            Op::Bitcast => {
                let source = self.operand(inst.word(0)?)?;
                self.code
                    .expect(self.types.members(source.ty).is_empty() && !self.types[source.ty].has_array);
                Ok(self.code.bitcast(source.run, width))
            }

            Op::DPdx | Op::DPdxCoarse => self.derivative(inst, &[Axis::X], false),
            Op::DPdy | Op::DPdyCoarse => self.derivative(inst, &[Axis::Y], false),
            Op::Fwidth | Op::FwidthCoarse => self.derivative(inst, &[Axis::X, Axis::Y], false),
            Op::DPdxFine => self.derivative(inst, &[Axis::X], true),
            Op::DPdyFine => self.derivative(inst, &[Axis::Y], true),
            Op::FwidthFine => self.derivative(inst, &[Axis::X, Axis::Y], true),
            Op::IsHelperInvocationEXT => {
                self.require_fragment()?;
                let is_helper = self.is_helper();
                Ok(self.code.run([is_helper]))
            }
            Op::ReadClockKHR => {
                let is_local = self.small_constant(inst.word(0)?)? == spirv::Scope::Subgroup as u32;
                let clock = Ir::Machine(if is_local { MachineOp::Clock } else { MachineOp::RealTime }, 0);
                let time = self.code.typed(clock, Type::B64, &[]);
                let time = self.code.run([time]);
                Ok(self.code.bitcast(time, width))
            }
            _ => self.integer_operation(inst, ty)?.map_or_else(|| self.composite(inst, ty), Ok),
        }
    }

    #[inline]
    fn binary(&mut self, inst: Instruction, id: u32, op: Ir, class: Class) -> Result<Run> {
        if class == Class::Float && !matches!(op, Ir::FCmp(_)) {
            return self.each(inst, class, |code, args: [Value; 2]| code.float_op(op, &args));
        }
        let (marks, mut flags) = (self.decorations(id).marks, Flags::empty());
        flags.set(Flags::NO_SIGNED_WRAP, marks.contains(Marks::NO_SIGNED_WRAP));
        flags.set(Flags::NO_UNSIGNED_WRAP, marks.contains(Marks::NO_UNSIGNED_WRAP));
        self.each(inst, class, |code, [a, b]| {
            let b = if op.is_shift() { code.dword(b) } else { b };
            code.flagged(op, flags, &[a, b])
        })
    }

    fn select(&mut self, inst: Instruction) -> Result<Run> {
        let conditions = self.numbers(inst, 0, Class::Bool)?;
        let (if_true, if_false) = (self.operand(inst.word(1)?)?.run, self.operand(inst.word(2)?)?.run);
        Ok(match *self.code.get(conditions) {
            [condition] => self.code.zip([if_true, if_false], |code, [a, b]| code.select(condition, a, b)),
            _ => self
                .code
                .zip([conditions, if_true, if_false], |code, [condition, a, b]| code.select(condition, a, b)),
        })
    }

    /// Along one axis, or the sum of the magnitudes along both.
    fn derivative(&mut self, inst: Instruction, axes: &[Axis], fine: bool) -> Result<Run> {
        if !self.has_quads()? {
            let has_workgroup = self.code.func.attributes.workgroup_size.is_some();
            require(has_workgroup, "it needs a fragment shader, or a workgroup with derivative groups")?;
            // As GLSL defines it.
            return self.each(inst, Class::Float, |code, [x]| code.int_like(x, 0));
        }
        self.each(inst, Class::Float, |code, [x]| {
            let along = |code: &mut Code, axis| code.op(Ir::Derivative(Derivative { axis, fine }), &[x]);
            let first = along(code, axes[0]);
            let Some(&axis) = axes.get(1) else { return first };
            let second = along(code, axis);
            let (first, second) = (code.abs(first), code.abs(second));
            code.add(first, second)
        })
    }
}

impl Code {
    /// Rounds to 16 bits and back; what would be denormal there becomes zero.
    fn quantize(&mut self, x: Value) -> Value {
        let half = self.convert_float(x, Type::B16);
        let (mut rounded, magnitude) = (self.convert_float(half, self.ty(x)), self.abs(x));
        if self.func.attributes.rounds_toward_zero(Type::B16) {
            let is_huge = self.fcmp_imm(FloatCond::Oge, magnitude, LEAST_INFINITE_HALF);
            let infinity = self.float_imm(Ir::FMul, x, f64::INFINITY);
            rounded = self.select(is_huge, infinity, rounded);
        }
        let is_tiny = self.fcmp_imm(FloatCond::Olt, magnitude, LEAST_NORMAL_HALF);
        let zero = self.op_imm(Ir::And, x, self.ty(x).sign_bit());
        self.select(is_tiny, zero, rounded)
    }
}
