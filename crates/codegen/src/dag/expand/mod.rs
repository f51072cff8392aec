//! Expands arithmetic that the hardware lacks. Only these remain:
//!
//! - on `B32`: `IMul`, `UMulHi`, `SMulHi`, `FunnelShr`, the minima and maxima, `IAbs`, `Popcount`, the counts of
//!   leading and trailing bits, `BitReverse` and the bit fields; on divergent `B32` also `UAddSat` and `USubSat`,
//!   and `SAddSat` and `SSubSat` where `v_add_nc_i32` exists;
//! - on `B64`: `IAdd`, `ISub` and `Kind::MadWide`; on uniform `B64` also `Popcount`, the counts, `BitReverse`,
//!   and `IMul` where `s_mul_u64` exists;
//! - on floats of every width: `FAdd`, `FSub`, `FMul`, `Fma`, `FNeg`, `FAbs`, `FMin`, `FMax`, `Saturate`,
//!   `Canonicalize`, `Floor`, `Ceil`, `FTrunc`, `RoundEven`, `Fract`, `Ldexp`, the two of `frexp`, `FCmp`, `FClass`
//!   and the hardware's approximations; for 16 bits the exponent of `Ldexp` must fit 16 bits, and `FrexpExp`
//!   gives `B16`;
//! - conversions between `B32` integers and floats of 32 or 64 bits, between `B16` integers and halves, and
//!   between floats of neighbouring widths;
//! - the operations that are instructions of the same name, `FMinimum`, `FMaximum`, `Dot` and `Packed` among
//!   them, where the target has the instruction.
//!
//! Of these, a target without 16-bit arithmetic keeps on halves only `FNeg`, `FAbs` and `FConvert`. `MadWide`, the
//! saturating sums and the rounding of doubles need their instructions too.
//!
//! Adds, logic, shifts, selects, compares, extensions and narrow minima and maxima are `legalize`'s work, as are
//! narrow multiplies. What is made here passes through both again.

mod convert;
mod divide;
mod exponential;
mod float;
mod integer;
mod integral;
mod packed;
mod promote;
mod quotient;
mod remainder;

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::{Flags, Op, Type};
use wavesmith_isa::{Feature, Opcode};

use super::{Dag, Node};

impl Dag {
    /// Other nodes with the value of `op`, or `None` if it is legal. `ty` is the type of its result.
    pub(super) fn expand(&mut self, op: Op, ty: Type, flags: Flags, args: &[Node]) -> Option<Node> {
        use Op::*;
        let is_narrow = ty == Type::B16 || self.ty(*args.first()?) == Type::B16;
        if is_narrow
            && !self.has_16_bit_arithmetic()
            && let Some(promoted) = self.promote(op, ty, flags, args)
        {
            return Some(promoted);
        }
        match (op, args) {
            (UDiv | SDiv | URem | SRem, &[a, b]) => Some(self.divide(op, a, b)),
            (IMul, &[a, b]) if ty == Type::B64 => self.multiply_wide(a, b),
            (UMulHi | SMulHi, &[a, b]) if ty != Type::B32 => Some(self.multiply_high(a, b, op == SMulHi)),
            (FunnelShr, &[high, low, amount]) if ty != Type::B32 => {
                Some(self.funnel_shift(high, low, amount))
            }
            (UMin | UMax | SMin | SMax, &[a, b]) if ty == Type::B64 => Some(self.wide_extremum(op, a, b)),
            (IAbs, &[a]) if ty != Type::B32 => Some(self.magnitude(a)),
            (UAddSat | USubSat | SAddSat | SSubSat, &[a, b]) => self.saturating(op, a, b),
            (Popcount | LeadingZeros | TrailingZeros | BitReverse, &[a]) => self.count_bits(op, a),
            (ByteSwap, &[a]) => Some(self.swap_bytes(a)),

            (FDiv, &[a, b]) => Some(self.float_quotient(flags, a, b)),
            (Sqrt, &[a]) => Some(self.square_root(flags, a)),
            (FRem, &[a, b]) => Some(self.float_remainder(flags, a, b)),
            (Exp2 | Exp | Exp10, &[a]) => Some(self.exponential(op, flags, a)),
            (Log2 | Log | Log10, &[a]) => Some(self.logarithm(op, flags, a)),
            (CopySign, &[a, b]) => Some(self.copy_sign(a, b)),
            (Round, &[a]) => Some(self.round_half_away(a)),
            (FMinimum | FMaximum, &[a, b]) => self.strict_extremum(op, flags, a, b),
            (FMad | FMed3 | FmaLegacy, &[a, b, c]) => self.missing_ternary(op, a, b, c),
            (Ldexp | FrexpExp, &[a, ..]) if self.ty(a) == Type::B16 => self.half_exponent(op, ty, args),

            (Floor | Ceil | FTrunc | RoundEven, &[a])
                if ty == Type::B64 && !self.target.has(Opcode::VTruncF64) =>
            {
                Some(self.integral_double(op, a))
            }
            (Fract, &[a]) if self.target.has_feature(Feature::FractBug) => {
                Some(self.fraction_below_one(a, ty))
            }
            (FrexpMant | FrexpExp, &[a]) if self.target.has_feature(Feature::FractBug) => {
                Some(self.guarded_frexp(op, ty, a))
            }
            (FConvert, &[a]) => self.convert_float(ty, a),
            (FToS | FToU, &[a]) => self.float_to_integer(op, ty, a),
            (SToF | UToF, &[a]) => self.integer_to_float(op, ty, a),
            (Dot(dot), &[a, b, c]) => self.dot_product(dot, a, b, c),
            (Packed(packed), _) => self.split_packed(packed, flags, args),
            _ => None,
        }
    }

    /// `value op constant`, for floats.
    fn op_float(&mut self, op: Op, value: Node, constant: f64) -> Node {
        let constant = self.float(self.ty(value), constant);
        self.op(op, &[value, constant])
    }

    fn fmul(&mut self, a: Node, b: Node) -> Node {
        self.op(Op::FMul, &[a, b])
    }

    fn fma(&mut self, a: Node, b: Node, c: Node) -> Node {
        self.op(Op::Fma, &[a, b, c])
    }

    /// `from - a * b`, rounded once.
    fn residual(&mut self, from: Node, a: Node, b: Node) -> Node {
        let negated = self.op(Op::FNeg, &[a]);
        self.fma(negated, b, from)
    }

    /// One step of Newton's method, which squares the error of `estimate` as `target / divisor`. `target` is 1,
    /// or very near it.
    fn refine_reciprocal(&mut self, divisor: Node, estimate: Node, target: f64) -> Node {
        let target = self.float(self.ty(divisor), target);
        let error = self.residual(target, divisor, estimate);
        self.fma(error, estimate, estimate)
    }

    /// The reciprocal of a double, within little more than half an ulp.
    fn double_reciprocal(&mut self, divisor: Node) -> Node {
        let estimate = self.op(Op::Rcp, &[divisor]);
        (0..2).fold(estimate, |estimate, _| self.refine_reciprocal(divisor, estimate, 1.0))
    }

    /// `value * 2^exponent` where `condition` holds, else `value`.
    fn scale_if(&mut self, condition: Node, value: Node, exponent: i32) -> Node {
        let (exponent, zero) = (self.u32(exponent as u32), self.u32(0));
        let exponent = self.select(condition, exponent, zero);
        self.op(Op::Ldexp, &[value, exponent])
    }

    /// The float `constant` where `condition` holds, else zero.
    fn float_if(&mut self, condition: Node, ty: Type, constant: f64) -> Node {
        let (constant, zero) = (self.float(ty, constant), self.float(ty, 0.0));
        self.select(condition, constant, zero)
    }

    /// All ones if the integer `value` is negative, else zero.
    fn sign_mask(&mut self, value: Node) -> Node {
        self.op_imm(Op::AShr, value, (self.ty(value).bits() - 1).into())
    }

    /// `-value` where `mask` is all ones, and `value` where it is zero.
    fn negate_by_mask(&mut self, value: Node, mask: Node) -> Node {
        if self.as_constant(mask) == Some(0) {
            return value;
        }
        let flipped = self.op(Op::Xor, &[value, mask]);
        self.op(Op::ISub, &[flipped, mask])
    }
}
