//! Arithmetic on halves, for processors that can only convert them.
//!
//! Every half is a normal single, so the conversions alone apply the denormal mode of halves. Results are rounded as
//! if once: a single has more than twice the bits of a half, which is enough for all but `Fma` (Figueroa).

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Flags, Op, Type};
use wavesmith_isa::Feature;

use crate::dag::walk::Nodes;
use crate::dag::{Dag, Node};

const HALF_EXPONENT: u64 = 0x7c00;
/// A single has three more bits of exponent than a half. These are the top three.
const EXTRA_EXPONENT: u64 = 0x7000_0000;
/// A power of two past which every half has overflowed or vanished, and no single has.
const EXPONENT_LIMIT: u64 = 64;

impl Dag {
    /// Whether the target computes at 16 bits.
    pub fn has_16_bit_arithmetic(&self) -> bool {
        self.target.has_feature(Feature::HalfAlu)
    }

    /// `op` in a wider type, if other targets would have an instruction for it on halves.
    pub(super) fn promote(&mut self, op: Op, ty: Type, flags: Flags, args: &[Node]) -> Option<Node> {
        use Op::*;
        let takes_halves = self.ty(args[0]) == Type::B16;
        let wide = match op {
            SToF | UToF if ty == Type::B16 => self.typed(op, Type::B32, args),
            _ if !takes_halves => return None,
            FClass => {
                let single = self.single_of_same_class(args[0]);
                return Some(self.op(op, &[single, args[1]]));
            }
            FCmp(_) | FrexpExp | FToS | FToU => {
                let singles = self.converted(args, Type::B32);
                let result = self.make(op, if ty == Type::Bool { ty } else { Type::B32 }, flags, &singles);
                return Some(self.resize(result, ty, op == FToS));
            }
            Canonicalize => self.typed(FConvert, Type::B32, args),
            Ldexp => {
                let capped = self.op_imm(SMin, args[1], EXPONENT_LIMIT);
                let exponent = self.op_imm(SMax, capped, EXPONENT_LIMIT.wrapping_neg());
                let single = self.typed(FConvert, Type::B32, &args[..1]);
                self.op(op, &[single, exponent])
            }
            Fract => {
                let single = self.typed(FConvert, Type::B32, args);
                self.fraction_below_one(single, ty)
            }
            Sqrt => {
                let single = self.typed(FConvert, Type::B32, args);
                self.single_root(single, flags.contains(Flags::APPROXIMATE))
            }
            // Where a double must round the sum, the lesser term is too small to bring it near a tie.
            Fma => {
                let factors = self.converted(&args[..2], Type::B32);
                let product = self.op(FMul, &factors);
                let terms = self.converted(&[product, args[2]], Type::B64);
                self.op(FAdd, &terms)
            }
            // Doubles share the rounding mode of halves. Rounding to nearest first would spoil a directed one.
            FAdd | FSub if self.may_round_halves_apart() => {
                let terms = self.converted(args, Type::B64);
                self.op(op, &terms)
            }
            FAdd | FSub | FMul | FMin | FMax | FMed3 | Saturate | Floor | Ceil | FTrunc | RoundEven
            | FrexpMant | DivFixup | Rcp | Rsq | NativeSqrt | NativeExp2 | NativeLog2 | SinTurns
            | CosTurns => {
                let singles = self.converted(args, Type::B32);
                self.op(op, &singles)
            }
            _ => return None,
        };
        Some(self.typed(FConvert, Type::B16, &[wide]))
    }

    fn converted(&mut self, floats: &[Node], ty: Type) -> Nodes {
        floats.iter().map(|&float| self.typed(Op::FConvert, ty, &[float])).collect()
    }

    fn may_round_halves_apart(&self) -> bool {
        let attributes = &self.attributes;
        attributes.dynamic_rounding || (attributes.f16_f64_toward_zero && !attributes.f32_toward_zero)
    }

    /// A conversion would make denormals normal, and NaNs quiet.
    fn single_of_same_class(&mut self, half: Node) -> Node {
        let bits = self.low(half);
        let raised = self.op_imm(Op::Shl, bits, 16);
        let spread = self.op_imm(Op::AShr, raised, EXTRA_EXPONENT.count_ones().into());
        let exponent = self.op_imm(Op::And, bits, HALF_EXPONENT);
        let is_finite = self.op_imm(Op::ICmp(IntCond::Ne), exponent, HALF_EXPONENT);
        let arms =
            [self.op_imm(Op::And, spread, !EXTRA_EXPONENT), self.op_imm(Op::Or, spread, EXTRA_EXPONENT)];
        self.select(is_finite, arms[0], arms[1])
    }
}
