//! Float division and square root.
//!
//! The correctly rounded forms hold for any approximation within the hardware's stated error, and never switch
//! the denormal mode.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Denormals, Flags, Op, Type, fold};
use wavesmith_isa::Feature;

use crate::dag::{Dag, Node};

/// The classes of `Op::FClass` that are their own square root: both zeros and positive infinity.
const ZERO_OR_INFINITY: u32 = 0b10_0110_0000;

impl Dag {
    pub(super) fn float_quotient(&mut self, flags: Flags, a: Node, b: Node) -> Node {
        let is_approximate = flags.contains(Flags::APPROXIMATE);
        let quotient = match self.ty(a) {
            Type::B64 if is_approximate => {
                let reciprocal = self.double_reciprocal(b);
                self.times_reciprocal(a, reciprocal)
            }
            _ if is_approximate => {
                let reciprocal = self.op(Op::Rcp, &[b]);
                return self.times_reciprocal(a, reciprocal);
            }
            Type::B32 if flags.contains(Flags::RELAXED) => return self.relaxed_quotient(a, b),
            // `DivFixup` would read a denormal quotient as zero. Doubles are wide enough to round twice.
            Type::B32 if self.attributes.f32_denormals == Denormals::FlushInputs => {
                let [a, b] = [a, b].map(|operand| self.typed(Op::FConvert, Type::B64, &[operand]));
                let quotient = self.float_quotient(flags, a, b);
                return self.typed(Op::FConvert, Type::B32, &[quotient]);
            }
            Type::B32 if !fold::keeps_denormals(Type::B32, &self.attributes) => {
                self.quotient_of_mantissas(a, b)
            }
            Type::B32 | Type::B64 => {
                let ([divisor, _], [dividend, mut is_scaled]) =
                    (self.div_scale([b, b, a]), self.div_scale([a, b, a]));
                if self.ty(a) == Type::B64 && self.target.has_feature(Feature::DivScaleBug) {
                    // The quotient is scaled if just one of its terms is.
                    let kept = [[a, dividend], [b, divisor]].map(|pair| {
                        let [before, after] = pair.map(|term| self.op(Op::High, &[term]));
                        self.icmp(IntCond::Eq, before, after)
                    });
                    is_scaled = self.op(Op::Xor, &kept);
                }
                let [error, reciprocal, quotient] = self.last_step(dividend, divisor);
                self.op(Op::DivFmas, &[error, reciprocal, quotient, is_scaled])
            }
            _ => self.half_quotient(a, b),
        };
        self.op(Op::DivFixup, &[quotient, b, a])
    }

    fn is_unit(&self, value: Node) -> bool {
        self.as_constant(value).is_some_and(|bits| fold::float_value(self.ty(value), bits).abs() == 1.0)
    }

    fn times_reciprocal(&mut self, a: Node, reciprocal: Node) -> Node {
        match self.is_unit(a) {
            true if self.is_non_negative(a) => reciprocal,
            true => self.op(Op::FNeg, &[reciprocal]),
            false => self.fmul(a, reciprocal),
        }
    }

    /// The operands of the fused multiply-add that rounds `a / b` correctly (Markstein).
    fn last_step(&mut self, a: Node, b: Node) -> [Node; 3] {
        let ty = self.ty(a);
        let mut estimate = self.op(Op::Rcp, &[b]);
        if ty == Type::B64 {
            let one = self.float(ty, 1.0);
            let error = self.residual(one, b, estimate);
            let series = self.fma(error, error, error);
            estimate = self.fma(series, estimate, estimate);
        }
        // If the divisor's mantissa is all ones, Newton's step from a power of two is a tie and stays there.
        let odd = self.op_imm(Op::Or, estimate, 1);
        let reciprocal = self.refine_reciprocal(b, odd, 1.0);
        let mut quotient = self.fmul(a, reciprocal);
        if ty == Type::B32 {
            let error = self.residual(a, b, quotient);
            quotient = self.fma(error, reciprocal, quotient);
        }
        [self.residual(a, b, quotient), reciprocal, quotient]
    }

    /// Without denormals `DivScale` leaves too little room for the residuals, and mantissas leave plenty.
    fn quotient_of_mantissas(&mut self, a: Node, b: Node) -> Node {
        let [dividend, divisor] = [a, b].map(|operand| self.op(Op::FrexpMant, &[operand]));
        let terms = self.last_step(dividend, divisor);
        let quotient = self.op(Op::Fma, &terms);
        self.restore_exponent(quotient, a, b)
    }

    fn restore_exponent(&mut self, quotient: Node, a: Node, b: Node) -> Node {
        let exponents = [a, b].map(|operand| self.op(Op::FrexpExp, &[operand]));
        let exponent = self.op(Op::ISub, &exponents);
        self.op(Op::Ldexp, &[quotient, exponent])
    }

    /// Keeps the reciprocal clear of denormals, which it would flush.
    fn relaxed_quotient(&mut self, a: Node, b: Node) -> Node {
        if !fold::flushes(Type::B32, &self.attributes) {
            let divisor = self.op(Op::FrexpMant, &[b]);
            let reciprocal = self.op(Op::Rcp, &[divisor]);
            if self.is_unit(a) {
                let (quotient, zero) = (self.times_reciprocal(a, reciprocal), self.u32(0));
                return self.restore_exponent(quotient, zero, b);
            }
            let dividend = self.op(Op::FrexpMant, &[a]);
            let quotient = self.fmul(dividend, reciprocal);
            return self.restore_exponent(quotient, a, b);
        }
        if self.is_unit(a) {
            return self.float_quotient(Flags::APPROXIMATE, a, b);
        }
        let magnitude = self.op(Op::FAbs, &[b]);
        let is_huge = self.op_float(Op::FCmp(FloatCond::Ogt), magnitude, 2f64.powi(96));
        let [small, one] = [2f64.powi(-32), 1.0].map(|factor| self.float(Type::B32, factor));
        let scale = self.select(is_huge, small, one);
        let divisor = self.fmul(b, scale);
        let quotient = self.float_quotient(Flags::APPROXIMATE, a, divisor);
        self.fmul(quotient, scale)
    }

    /// A quotient of halves is at least an ulp of a single away from a tie, unless it is one.
    fn half_quotient(&mut self, a: Node, b: Node) -> Node {
        let [a, b] = [a, b].map(|operand| self.typed(Op::FConvert, Type::B32, &[operand]));
        let reciprocal = self.op(Op::Rcp, &[b]);
        let estimate = self.times_reciprocal(a, reciprocal);
        let error = self.residual(a, b, estimate);
        let quotient = self.fma(error, reciprocal, estimate);
        self.typed(Op::FConvert, Type::B16, &[quotient])
    }

    pub(super) fn square_root(&mut self, flags: Flags, x: Node) -> Node {
        let ty = self.ty(x);
        let is_approximate = flags.contains(Flags::APPROXIMATE);
        let is_relaxed = ty == Type::B32 && flags.contains(Flags::RELAXED);
        if ty == Type::B16
            || ty == Type::B32 && is_approximate
            || is_relaxed && fold::flushes(ty, &self.attributes)
        {
            return self.op(Op::NativeSqrt, &[x]);
        }
        // Small operands are scaled up, so that neither they nor their residuals are denormal.
        let (threshold, half_scale) = if ty == Type::B32 { (-72, 32) } else { (-767, 128) };
        let is_small = self.op_float(Op::FCmp(FloatCond::Olt), x, 2f64.powi(threshold));
        let scaled = self.scale_if(is_small, x, 2 * half_scale);
        let root = if ty == Type::B32 {
            self.single_root(scaled, is_relaxed)
        } else {
            self.double_root(scaled, is_approximate)
        };
        self.scale_if(is_small, root, -half_scale)
    }

    /// `root`, or the float `step` away from it if that is nearer to the square root of `x` (Tuckerman's test).
    fn nearer_neighbour(&mut self, x: Node, root: Node, step: i64, otherwise: Node) -> Node {
        let neighbour = self.op_imm(Op::IAdd, root, step as u64);
        let excess = self.residual(x, neighbour, root);
        let is_nearer =
            self.op_float(Op::FCmp(if step > 0 { FloatCond::Ogt } else { FloatCond::Ole }), excess, 0.0);
        self.select(is_nearer, neighbour, otherwise)
    }

    /// Zeros, infinities and NaN pass neither test.
    pub(super) fn single_root(&mut self, x: Node, is_relaxed: bool) -> Node {
        let root = self.op(Op::NativeSqrt, &[x]);
        if is_relaxed {
            root
        } else {
            [-1, 1].into_iter().fold(root, |best, step| self.nearer_neighbour(x, root, step, best))
        }
    }

    /// One step of Goldschmidt's method and one of Newton's. Aiming low leaves only the upper neighbour to test.
    fn double_root(&mut self, x: Node, is_approximate: bool) -> Node {
        let inverse = self.op(Op::Rsq, &[x]);
        let estimates = [self.fmul(x, inverse), self.op_float(Op::FMul, inverse, 0.5)];
        let half = self.float(Type::B64, if is_approximate { 0.5 } else { 0.5 - 2f64.powi(-42) });
        let error = self.residual(half, estimates[0], estimates[1]);
        let [root, half_inverse] = estimates.map(|estimate| self.fma(estimate, error, estimate));
        let error = self.residual(x, root, root);
        let mut root = self.fma(error, half_inverse, root);
        if !is_approximate {
            root = self.nearer_neighbour(x, root, 1, root);
        }
        let classes = self.u32(ZERO_OR_INFINITY);
        let is_own_root = self.op(Op::FClass, &[x, classes]);
        self.select(is_own_root, x, root)
    }
}
