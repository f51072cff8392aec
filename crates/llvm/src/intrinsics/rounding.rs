//! The rounding mode, and the intrinsics that name one: `fptrunc.round` and the constrained operations.
//!
//! An operation that names a direction gets it, whatever the mode is. Exceptions never trap and their flags
//! cannot be read, so each exception behaviour is met.

use wavesmith_ir::op::{FloatCond, IntCond, MachineOp, Pack, Rounding};
use wavesmith_ir::{Builder, Op, Type, Value};

use super::Call;
use super::float::Float;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::bits::{half, resize};
use crate::lower::int::Int;
use crate::lower::{Parts, float, single, vector};
use crate::types::Scalar;

/// LLVM numbers the modes in which the widths differ from 8 on. The tables close the gap, to fit four bits.
const GAP: u64 = 4;

/// For each mode of the hardware, LLVM's number; and the reverse. An entry has four bits.
const TABLES: [u64; 2] = {
    let (mut tables, mut mixed, mut index) = ([0; 2], GAP, 0);
    while index < 16 {
        let (single, others) = (index / 4, index % 4);
        let number = if single == others { (single + 1) % 4 } else { mixed };
        mixed += (single != others) as u64;
        let mode = single | others << 2;
        tables[0] |= number << (4 * mode);
        tables[1] |= mode << (4 * number);
        index += 1;
    }
    tables
};

#[derive(Clone, Copy, Debug)]
pub enum Rounded {
    Get,
    Set,
    /// `fptrunc.round`. Even its `round.tonearest` is a request, and no promise about the mode.
    Narrow,
    /// Its result depends on the mode.
    Arithmetic(Float),
    /// The mode means nothing to it.
    Unaffected(Float),
    /// To a whole number, which is a float unless `to_integer`.
    Whole {
        to_integer: bool,
    },
    Compare,
}

impl Rounded {
    pub fn from_name(name: &str) -> Option<Rounded> {
        use Rounded::*;
        Some(match name {
            "get.rounding" | "flt.rounds" => Get,
            "set.rounding" => Set,
            "fptrunc.round" => Narrow,
            _ => match name.strip_prefix("experimental.constrained.")? {
                "fadd" => Arithmetic(Float::Plain(Op::FAdd, 2)),
                "fsub" => Arithmetic(Float::Plain(Op::FSub, 2)),
                "fmul" => Arithmetic(Float::Plain(Op::FMul, 2)),
                "fdiv" => Arithmetic(Float::Plain(Op::FDiv, 2)),
                "fptrunc" => Arithmetic(Float::Convert),
                name @ ("sitofp" | "uitofp") => Arithmetic(Float::FromInteger { signed: name == "sitofp" }),
                name @ ("fma" | "fmuladd" | "sqrt" | "ldexp" | "powi") => Arithmetic(Float::from_name(name)?),
                "frem" => Unaffected(Float::Plain(Op::FRem, 2)),
                "fpext" => Unaffected(Float::Convert),
                name @ ("fptosi" | "fptoui") => {
                    Unaffected(Float::ToInteger { op: Op::FTrunc, signed: name == "fptosi" })
                }
                "rint" | "nearbyint" => Whole { to_integer: false },
                "lrint" | "llrint" => Whole { to_integer: true },
                "fcmp" | "fcmps" => Compare,
                name => Unaffected(Float::from_name(name)?),
            },
        })
    }
}

impl Translator<'_, '_> {
    pub(super) fn rounded_intrinsic(&mut self, intrinsic: Rounded, call: &Call) -> Result<Parts> {
        match intrinsic {
            Rounded::Get => {
                self.exactly::<0>(&call.args)?;
                let b = &mut self.b;
                let mode = get_mode(b);
                let number = look_up(b, TABLES[0], mode);
                let (is_mixed, raised) =
                    (b.op_imm(Op::ICmp(IntCond::Uge), number, GAP), b.op_imm(Op::IAdd, number, GAP));
                Ok(single(b.select(is_mixed, raised, number)))
            }
            Rounded::Set => {
                let [number] = self.exactly(&call.args)?;
                let (number, b) = (self.dword(number)?, &mut self.b);
                let number = b.op(Op::ReadFirstLane, &[number]);
                let lowered = b.op_imm(Op::ISub, number, GAP);
                let index = b.op(Op::UMin, &[number, lowered]);
                let mode = look_up(b, TABLES[1], index);
                set_mode(b, mode);
                Ok(Parts::new())
            }
            Rounded::Narrow => self.narrow(call),
            Rounded::Arithmetic(float) => match self.named_rounding(call)? {
                Some(Rounding::Nearest) => self.float_intrinsic(float, call),
                rounding => self.with_rounding(rounding, float, call),
            },
            Rounded::Unaffected(float) => self.float_intrinsic(float, call),
            Rounded::Whole { to_integer } => self.whole_number(to_integer, call),
            Rounded::Compare => {
                let [x, y] = self.exactly(&call.args)?;
                self.require_type(y.ty, x.ty)?;
                let element = self.element(x.ty, Scalar::is_float)?;
                self.require_type(call.result, x.ty.with_element(Scalar::Int(1)))?;
                let cond = call.strings.first().and_then(|name| FloatCond::from_name(name));
                let cond = cond.ok_or_else(|| self.invalid("it names no condition"))?;
                let compare = &mut |b: &mut Builder, args: &[Parts]| {
                    let [x, y] = [0, 1].map(|index| float::promote(b, element, args[index][0]));
                    single(b.fcmp(cond, x, y))
                };
                Ok(vector::map(&mut self.b, call.result, &call.args, compare).parts)
            }
        }
    }

    /// `None` stands for the mode that holds at the time.
    fn named_rounding(&self, call: &Call) -> Result<Option<Rounding>> {
        Ok(Some(match &**call.strings.first().ok_or_else(|| self.invalid("it names no rounding mode"))? {
            "round.dynamic" => return Ok(None),
            "round.tonearest" => Rounding::Nearest,
            "round.upward" => Rounding::Upward,
            "round.downward" => Rounding::Downward,
            "round.towardzero" => Rounding::TowardZero,
            other => return Err(self.unsupported_use(format_args!("with `{}`", other.escape_debug()))),
        }))
    }

    fn with_rounding(&mut self, rounding: Option<Rounding>, float: Float, call: &Call) -> Result<Parts> {
        // These are rounded with integer arithmetic, which knows only one mode.
        let is_long = |scalar: Scalar| scalar.is_int() && scalar.bits() > 64;
        let source = call.args.first().and_then(|arg| arg.ty.element()).filter(|&element| is_long(element));
        if let Some(element) = source.or(call.result.element().filter(|&element| element == Scalar::BFloat)) {
            return Err(self.unsupported_use(format_args!("on `{element}` with `{}`", call.strings[0])));
        }
        let Some(rounding) = rounding else { return self.float_intrinsic(float, call) };
        let (saved, mode) = (get_mode(&mut self.b), self.b.u32(rounding.everywhere()));
        set_mode(&mut self.b, mode);
        let parts = self.float_intrinsic(float, call)?;
        set_mode(&mut self.b, saved);
        Ok(parts)
    }

    fn narrow(&mut self, call: &Call) -> Result<Parts> {
        let (from, to) = self.converted(call, Scalar::is_float, Scalar::is_float)?;
        match (from, to, self.named_rounding(call)?) {
            (_, Scalar::BFloat, Some(Rounding::Nearest)) => self.float_intrinsic(Float::Convert, call),
            (Scalar::Float, Scalar::Half, Some(rounding)) if rounding != Rounding::Nearest => {
                let narrow = &mut |b: &mut Builder, x: &[Parts]| single(directed_half(b, rounding, x[0][0]));
                Ok(vector::map(&mut self.b, call.result, &call.args, narrow).parts)
            }
            (.., rounding) => self.with_rounding(rounding, Float::Convert, call),
        }
    }

    /// The hardware has an instruction for each direction, and none that follows the mode.
    fn whole_number(&mut self, to_integer: bool, call: &Call) -> Result<Parts> {
        let mode = match self.named_rounding(call)? {
            Some(rounding) => self.b.u32(rounding.everywhere()),
            None => get_mode(&mut self.b),
        };
        let round = |b: &mut Builder, x: &[Value]| {
            let others = [
                (Rounding::Upward, Op::Ceil),
                (Rounding::Downward, Op::Floor),
                (Rounding::TowardZero, Op::FTrunc),
            ];
            others.into_iter().fold(b.op(Op::RoundEven, x), |otherwise, (rounding, op)| {
                let (holds, whole) = (rounding.holds(b, mode, b.ty(x[0])), b.op(op, x));
                b.select(holds, whole, otherwise)
            })
        };
        if to_integer {
            return self.float_to_integer(call, &|b, from, to, x| {
                let whole = float::promoted(b, from, &[single(x)], &round);
                float::to_int(b, from, to, true, whole[0])
            });
        }
        let element = self.alike_floats(call, 1)?;
        Ok(self.map_floats(element, &call.args, &round))
    }
}

fn get_mode(b: &mut Builder) -> Value {
    b.typed(Op::Machine(MachineOp::GetRounding, 0), Type::B32, &[])
}

fn set_mode(b: &mut Builder, mode: Value) {
    b.effect(Op::Machine(MachineOp::SetRounding, 0), &[mode]);
}

fn look_up(b: &mut Builder, table: u64, index: Value) -> Value {
    let terms = [b.constant(Type::B64, table), b.op_imm(Op::Shl, index, 2)];
    let shifted = b.op(Op::LShr, &terms);
    let low = half(b, shifted, false);
    b.op_imm(Op::And, low, 0xf)
}

/// A float as a half, with no change of mode: rounded toward zero, then one step further out if that is the way
/// and bits were lost.
fn directed_half(b: &mut Builder, rounding: Rounding, value: Value) -> Value {
    let packed = b.op(Op::Pack(Pack::HalfTowardZero), &[value, value]);
    let truncated = half(b, packed, false);
    if rounding == Rounding::TowardZero {
        return truncated;
    }
    let widened = b.typed(Op::FConvert, Type::B32, &[truncated]);
    let inexact = b.fcmp(FloatCond::One, widened, value);
    let outward = if rounding == Rounding::Upward { IntCond::Sge } else { IntCond::Slt };
    let goes_out = Int(32).compare_imm(b, outward, &[value], 0);
    let steps = b.op(Op::And, &[inexact, goes_out]);
    let step = resize(b, steps, Type::B16, false);
    b.op(Op::IAdd, &[truncated, step])
}
