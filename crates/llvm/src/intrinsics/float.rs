//! Target-independent floating-point intrinsics, on scalars and vectors.

use std::f64::consts::TAU;

use wavesmith_ir::op::Bank;
use wavesmith_ir::{Builder, Flags, Op, Value};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::int::Int;
use crate::lower::{Operand, Parts, float, power, single, vector};
use crate::types::{Scalar, ScalarClass, Ty};

/// The bits of `llvm.is.fpclass`, which are those of `Op::FClass`.
const ALL_CLASSES: u64 = 0x3ff;

#[derive(Clone, Copy, Debug)]
pub enum Float {
    /// An IR operation, with its number of operands.
    Plain(Op, usize),
    /// An operation that the hardware only has below 64 bits.
    Exponential(Op),
    /// `SinTurns` or `CosTurns`, of radians.
    Trigonometric(Op),
    /// The sine and the cosine, of an angle whose unit is this many turns.
    SinCos(f64),
    Modf,
    Power,
    IntegerPower,
    MinMaxNumber(Op),
    Ldexp,
    Frexp,
    Class,
    /// Rounds with this operation, and converts.
    ToInteger {
        op: Op,
        signed: bool,
    },
    FromInteger {
        signed: bool,
    },
    SaturatingToInteger {
        signed: bool,
    },
    /// To another float type; a half may be given as `i16`.
    Convert,
    /// Keeps its operand from being reassociated with its users.
    Fence,
    Reduce(Op),
    /// With an initial value, and in order unless flags allow otherwise.
    Accumulate(Op),
}

impl Float {
    pub fn from_name(name: &str) -> Option<Float> {
        use Float::*;
        Some(match name {
            "fmuladd" => Plain(Op::FMulAdd, 3),
            "fma" => Plain(Op::Fma, 3),
            "fabs" => Plain(Op::FAbs, 1),
            "copysign" => Plain(Op::CopySign, 2),
            "minnum" => Plain(Op::FMin, 2),
            "maxnum" => Plain(Op::FMax, 2),
            "minimum" => Plain(Op::FMinimum, 2),
            "maximum" => Plain(Op::FMaximum, 2),
            "canonicalize" => Plain(Op::Canonicalize, 1),
            "sqrt" => Plain(Op::Sqrt, 1),
            "floor" => Plain(Op::Floor, 1),
            "ceil" => Plain(Op::Ceil, 1),
            "trunc" => Plain(Op::FTrunc, 1),
            "rint" | "nearbyint" | "roundeven" => Plain(Op::RoundEven, 1),
            "round" => Plain(Op::Round, 1),
            "exp" => Exponential(Op::Exp),
            "exp2" => Exponential(Op::Exp2),
            "exp10" => Exponential(Op::Exp10),
            "log" => Exponential(Op::Log),
            "log2" => Exponential(Op::Log2),
            "log10" => Exponential(Op::Log10),
            "sin" => Trigonometric(Op::SinTurns),
            "cos" => Trigonometric(Op::CosTurns),
            "sincos" => SinCos(1.0 / TAU),
            "sincospi" => SinCos(0.5),
            "modf" => Modf,
            "pow" => Power,
            "powi" => IntegerPower,
            "minimumnum" => MinMaxNumber(Op::FMin),
            "maximumnum" => MinMaxNumber(Op::FMax),
            "ldexp" => Ldexp,
            "frexp" => Frexp,
            "is.fpclass" => Class,
            "lround" | "llround" => ToInteger { op: Op::Round, signed: true },
            "lrint" | "llrint" => ToInteger { op: Op::RoundEven, signed: true },
            "fptosi.sat" | "fptoui.sat" => SaturatingToInteger { signed: name == "fptosi.sat" },
            "convert.to.fp16" | "convert.from.fp16" => Convert,
            "arithmetic.fence" => Fence,
            "vector.reduce.fadd" => Accumulate(Op::FAdd),
            "vector.reduce.fmul" => Accumulate(Op::FMul),
            "vector.reduce.fmin" => Reduce(Op::FMin),
            "vector.reduce.fmax" => Reduce(Op::FMax),
            "vector.reduce.fminimum" => Reduce(Op::FMinimum),
            "vector.reduce.fmaximum" => Reduce(Op::FMaximum),
            _ => return None,
        })
    }
}

impl Translator<'_, '_> {
    pub(super) fn float_intrinsic(&mut self, intrinsic: Float, call: &Call) -> Result<Parts> {
        let flags = call.flags;
        match intrinsic {
            Float::Plain(op, count) => {
                let element = self.alike_floats(call, count)?;
                Ok(vector::apply(&mut self.b, op, flags, element, &call.args).parts)
            }
            Float::Exponential(op) => self.approximation(call, 1, &|b, x| b.flagged(op, flags, x)),
            Float::Trigonometric(op) => {
                self.approximation(call, 1, &|b, x| float::trigonometric(b, op, flags, x[0], 1.0 / TAU))
            }
            Float::SinCos(scale) => {
                let element = self.pair_of_floats(call)?;
                self.require_approximation(element)?;
                let both = [Op::SinTurns, Op::CosTurns].map(|op| {
                    self.map_floats(element, &call.args, &|b, x| {
                        float::trigonometric(b, op, flags, x[0], scale)
                    })
                });
                Ok(both.into_iter().flatten().collect())
            }
            Float::Modf => {
                let element = self.pair_of_floats(call)?;
                let mut parts = self.map_floats(element, &call.args, &|b, x| float::signed_fraction(b, x[0]));
                parts.extend(vector::apply(&mut self.b, Op::FTrunc, flags, element, &call.args).parts);
                Ok(parts)
            }
            Float::Power => {
                let is_precise =
                    call.result.element() == Some(Scalar::Float) && !flags.contains(Flags::APPROXIMATE);
                self.approximation(call, 2, &|b, x| power::real(b, flags, is_precise, x[0], x[1]))
            }
            Float::MinMaxNumber(op) => {
                let element = self.alike_floats(call, 2)?;
                Ok(self
                    .map_floats(element, &call.args, &|b, x| float::min_max_number(b, op, flags, x[0], x[1])))
            }
            Float::Fence => {
                self.alike_floats(call, 1)?;
                Ok(call.args[0].parts.iter().map(|&part| self.b.op(Op::Opaque(Bank::Any), &[part])).collect())
            }
            Float::IntegerPower => {
                let [base, exponent] = self.exactly(&call.args)?;
                self.require_type(base.ty, call.result)?;
                let element = self.element(base.ty, Scalar::is_float)?;
                let int = self.scalar(exponent.ty, |scalar| matches!(scalar, Scalar::Int(2..=64)))?;
                let raise = &|b: &mut Builder, x: &[Value]| {
                    power::whole(b, flags, x[0], Int(int.bits()), &exponent.parts)
                };
                Ok(self.map_floats(element, &call.args[..1], raise))
            }
            Float::Ldexp => self.ldexp(call),
            Float::Frexp => self.frexp(call),
            Float::Class => self.class(call),
            Float::ToInteger { op, signed } => self.float_to_integer(call, &|b, from, to, x| {
                let rounded = float::apply(b, from, op, flags, &[x]);
                float::to_int(b, from, to, signed, rounded)
            }),
            Float::SaturatingToInteger { signed } => self
                .float_to_integer(call, &|b, from, to, x| float::to_int_saturating(b, from, to, signed, x)),
            Float::FromInteger { signed } => {
                let (from, to) = self.converted(call, Scalar::is_int, Scalar::is_float)?;
                let convert = &mut |b: &mut Builder, x: &[Parts]| {
                    single(float::from_int(b, Int(from.bits()), signed, to, &x[0]))
                };
                Ok(vector::map(&mut self.b, call.result, &call.args, convert).parts)
            }
            Float::Convert => self.convert_float(call),
            Float::Reduce(op) => {
                let [vector] = self.exactly(&call.args)?;
                let element = self.reduced_element(call, vector)?;
                Ok(self.reduce_vector(op, flags, element, vector).parts)
            }
            Float::Accumulate(op) => {
                let [initial, vector] = self.exactly(&call.args)?;
                self.require_type(initial.ty, call.result)?;
                let element = self.reduced_element(call, vector)?;
                let reassociates = flags.contains(Flags::REASSOCIATE);
                let rest =
                    if reassociates { &self.reduce_vector(op, flags, element, vector) } else { vector };
                Ok(self.fold_elements(op, flags, element, initial.clone(), rest, 0).parts)
            }
        }
    }

    /// Checks that there are `count` arguments of the result's type, and gives its element.
    pub(super) fn alike_floats(&self, call: &Call, count: usize) -> Result<Scalar> {
        self.exactly::<0>(self.like_result(call, count)?.1)?;
        self.element(call.result, Scalar::is_float)
    }

    /// Checks that the one argument and the result have one length and these classes, and gives their elements.
    pub(super) fn converted(
        &self,
        call: &Call,
        from: ScalarClass,
        to: ScalarClass,
    ) -> Result<(Scalar, Scalar)> {
        let [value] = self.exactly(&call.args)?;
        let (from, to) = (self.element(value.ty, from)?, self.element(call.result, to)?);
        self.require_type(call.result, value.ty.with_element(to)).map(|()| (from, to))
    }

    fn reduced_element(&self, call: &Call, vector: &Operand) -> Result<Scalar> {
        let element = self.element(vector.ty, Scalar::is_float)?;
        self.require_type(call.result, Ty::Scalar(element)).map(|()| element)
    }

    pub(super) fn map_floats(
        &mut self,
        element: Scalar,
        args: &[Operand],
        compute: &dyn Fn(&mut Builder, &[Value]) -> Value,
    ) -> Parts {
        vector::map(&mut self.b, args[0].ty, args, &mut |b, x| float::promoted(b, element, x, compute)).parts
    }

    fn approximation(
        &mut self,
        call: &Call,
        count: usize,
        compute: &dyn Fn(&mut Builder, &[Value]) -> Value,
    ) -> Result<Parts> {
        let element = self.alike_floats(call, count)?;
        self.require_approximation(element)?;
        Ok(self.map_floats(element, &call.args, compute))
    }

    fn require_approximation(&self, element: Scalar) -> Result<()> {
        if element == Scalar::Double { Err(self.unsupported_use("on `double`")) } else { Ok(()) }
    }

    /// Checks that the result is a pair of the one argument's type, and gives its element.
    fn pair_of_floats(&mut self, call: &Call) -> Result<Scalar> {
        let [value] = self.exactly(&call.args)?;
        let pair = self.pair_type(value.ty, value.ty)?;
        self.require_type(call.result, pair)?;
        self.element(value.ty, Scalar::is_float)
    }

    fn ldexp(&mut self, call: &Call) -> Result<Parts> {
        let [value, exponent] = self.exactly(&call.args)?;
        self.require_type(value.ty, call.result)?;
        let (element, power) =
            (self.element(value.ty, Scalar::is_float)?, self.element(exponent.ty, Scalar::is_int)?);
        self.require_type(exponent.ty, value.ty.with_element(power))?;
        let int = Int(power.bits());
        let scale = &mut |b: &mut Builder, x: &[Parts]| {
            let mut exponent = x[1].clone();
            if int.0 > 32 {
                exponent = int.op_imm(b, Op::SMin, &exponent, i32::MAX.into());
                exponent = int.op_imm(b, Op::SMax, &exponent, i32::MIN.into());
            }
            let exponent = int.resize(b, &exponent, Int(32), true)[0];
            float::promoted(b, element, &x[..1], &|b, x| b.flagged(Op::Ldexp, call.flags, &[x[0], exponent]))
        };
        Ok(vector::map(&mut self.b, value.ty, &call.args, scale).parts)
    }

    fn frexp(&mut self, call: &Call) -> Result<Parts> {
        let [value] = self.exactly(&call.args)?;
        let element = self.element(value.ty, Scalar::is_float)?;
        let Ty::Aggregate(id) = call.result else { return Err(self.wrong_type(call.result)) };
        let power = self
            .element(self.context.types.member(id, 1).map_or(Ty::Void, |second| second.ty), Scalar::is_int)?;
        let pair = self.pair_type(value.ty, value.ty.with_element(power))?;
        self.require_type(call.result, pair)?;
        let mut parts = self.map_floats(element, &call.args, &|b, x| b.op(Op::FrexpMant, x));
        let exponents = vector::map(&mut self.b, value.ty.with_element(power), &call.args, &mut |b, x| {
            let promoted = float::promote(b, element, x[0][0]);
            let exponent = b.op(Op::FrexpExp, &[promoted]);
            Int(32).resize(b, &[exponent], Int(power.bits()), true)
        });
        parts.extend(exponents.parts);
        Ok(parts)
    }

    fn class(&mut self, call: &Call) -> Result<Parts> {
        let [value, classes] = self.exactly(&call.args)?;
        let element = self.element(value.ty, Scalar::is_float)?;
        self.require_type(call.result, value.ty.with_element(Scalar::Int(1)))?;
        let classes = self.immediate(classes)? & ALL_CLASSES;
        let test = &mut |b: &mut Builder, x: &[Parts]| {
            let args = [float::promote(b, element, x[0][0]), b.u32(classes as u32)];
            single(b.op(Op::FClass, &args))
        };
        Ok(vector::map(&mut self.b, call.result, &call.args[..1], test).parts)
    }

    pub(super) fn float_to_integer(
        &mut self,
        call: &Call,
        convert: &dyn Fn(&mut Builder, Scalar, Int, Value) -> Parts,
    ) -> Result<Parts> {
        let (from, to) = self.converted(call, Scalar::is_float, Scalar::is_int)?;
        let convert = &mut |b: &mut Builder, x: &[Parts]| convert(b, from, Int(to.bits()), x[0][0]);
        Ok(vector::map(&mut self.b, call.result, &call.args, convert).parts)
    }

    fn convert_float(&mut self, call: &Call) -> Result<Parts> {
        let [value] = self.exactly(&call.args)?;
        let [from, to] = [value.ty, call.result].map(|ty| match ty {
            Ty::Scalar(Scalar::Int(16)) => Ok(Scalar::Half),
            _ => self.element(ty, Scalar::is_float),
        });
        let (from, to) = (from?, to?);
        self.require_type(call.result.with_element(to), value.ty.with_element(to))?;
        let convert =
            &mut |b: &mut Builder, x: &[Parts]| single(float::convert(b, call.flags, from, to, x[0][0]));
        Ok(vector::map(&mut self.b, call.result, &call.args, convert).parts)
    }
}
