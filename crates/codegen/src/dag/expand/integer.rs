//! Integer operations at the widths that the hardware lacks.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Op, Type};
use wavesmith_isa::{Feature, Opcode};

use crate::dag::{Dag, Node};

impl Dag {
    /// `a * b + addend` in 64 bits, from dwords. The scalar unit has no one instruction for it.
    fn wide_product(&mut self, a: Node, b: Node, addend: Option<Node>, signed: bool) -> Node {
        let addend = match addend {
            Some(addend) => self.resize(addend, Type::B64, false),
            None => self.constant(Type::B64, 0),
        };
        if self.possible_bits(a) == 0 || self.possible_bits(b) == 0 {
            return addend;
        }
        if self.any_divergent(&[a, b]) && self.target.has(Opcode::VMadU64U32) {
            return self.mad_wide(a, b, addend, signed);
        }
        let halves = [Op::IMul, if signed { Op::SMulHi } else { Op::UMulHi }].map(|op| self.op(op, &[a, b]));
        let product = self.op(Op::Concat, &halves);
        self.op(Op::IAdd, &[product, addend])
    }

    pub(super) fn multiply_wide(&mut self, a: Node, b: Node) -> Option<Node> {
        if !self.any_divergent(&[a, b]) && self.target.has(Opcode::SMulU64) {
            return None;
        }
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        if self.signed_width(a).max(self.signed_width(b)) <= 32 {
            return Some(self.wide_product(a_low, b_low, None, true));
        }
        let product = self.wide_product(a_low, b_low, None, false);
        let [low, high] = self.halves(product);
        let high = [[a_low, b_high], [a_high, b_low]].iter().fold(high, |sum, factors| {
            let cross = self.op(Op::IMul, factors);
            self.op(Op::IAdd, &[sum, cross])
        });
        Some(self.concat(low, high))
    }

    pub(super) fn multiply_high(&mut self, a: Node, b: Node, signed: bool) -> Node {
        let ty = self.ty(a);
        if ty < Type::B32 {
            let factors = [a, b].map(|factor| self.resize(factor, Type::B32, signed));
            let product = self.op(Op::IMul, &factors);
            let high = self.op_imm(Op::LShr, product, ty.bits().into());
            return self.resize(high, ty, false);
        }
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        let carry = self.op(Op::UMulHi, &[a_low, b_low]);
        let first = self.wide_product(a_high, b_low, Some(carry), false);
        let [middle, first_carry] = self.halves(first);
        let second = self.wide_product(a_low, b_high, Some(middle), false);
        let second_carry = self.op_imm(Op::LShr, second, 32);
        let top = self.wide_product(a_high, b_high, Some(first_carry), false);
        let mut high = self.op(Op::IAdd, &[top, second_carry]);
        // Read as unsigned, a negative factor is too large by 2^64.
        for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| signed) {
            let is_negative = self.sign_mask(factor);
            let excess = self.op(Op::And, &[is_negative, other]);
            high = self.op(Op::ISub, &[high, excess]);
        }
        high
    }

    pub(super) fn funnel_shift(&mut self, high: Node, low: Node, amount: Node) -> Node {
        let ty = self.ty(low);
        if ty < Type::B32 {
            let both = self.concat(low, high);
            let both = self.low(both);
            let amount = self.op_imm(Op::And, amount, (ty.bits() - 1).into());
            let shifted = self.op(Op::LShr, &[both, amount]);
            return self.resize(shifted, ty, false);
        }
        let dwords = [self.halves(low), self.halves(high)];
        let dwords = dwords.as_flattened();
        let whole = self.op_imm(Op::And, amount, 32);
        let skips_dword = self.op_imm(Op::ICmp(IntCond::Ne), whole, 0);
        let window = [0, 1, 2].map(|index| self.select(skips_dword, dwords[index + 1], dwords[index]));
        let halves = [0, 1].map(|index| self.op(Op::FunnelShr, &[window[index + 1], window[index], amount]));
        self.op(Op::Concat, &halves)
    }

    pub(super) fn wide_extremum(&mut self, op: Op, a: Node, b: Node) -> Node {
        let cond = match op {
            Op::UMin => IntCond::Ult,
            Op::UMax => IntCond::Ugt,
            Op::SMin => IntCond::Slt,
            _ => IntCond::Sgt,
        };
        let takes_first = self.icmp(cond, a, b);
        self.select(takes_first, a, b)
    }

    pub(super) fn magnitude(&mut self, value: Node) -> Node {
        let ty = self.ty(value);
        if ty == Type::B64 {
            let sign = self.sign_mask(value);
            return self.negate_by_mask(value, sign);
        }
        let wide = self.resize(value, Type::B32, true);
        let magnitude = self.op(Op::IAbs, &[wide]);
        self.resize(magnitude, ty, false)
    }

    pub(super) fn saturating(&mut self, op: Op, a: Node, b: Node) -> Option<Node> {
        let ty = self.ty(a);
        let signed = matches!(op, Op::SAddSat | Op::SSubSat);
        let plain = if matches!(op, Op::UAddSat | Op::SAddSat) { Op::IAdd } else { Op::ISub };
        let can_clamp = self.any_divergent(&[a, b])
            && self.target.has_feature(Feature::IntegerClamp)
            && (!signed || self.target.has(Opcode::VAddNcI32));
        Some(match op {
            _ if ty == Type::B32 && can_clamp => return None,
            _ if ty < Type::B32 && can_clamp => {
                // At the top of a dword, they overflow when it does.
                let unused = u64::from(32 - ty.bits());
                let raised = [a, b].map(|operand| {
                    let wide = self.low(operand);
                    self.op_imm(Op::Shl, wide, unused)
                });
                let result = self.op(op, &raised);
                let lowered = self.op_imm(Op::LShr, result, unused);
                self.resize(lowered, ty, false)
            }
            _ if ty < Type::B32 && signed => {
                let wide = [a, b].map(|operand| self.resize(operand, Type::B32, true));
                let exact = self.op(plain, &wide);
                let capped = self.op_imm(Op::SMin, exact, ty.sign_bit() - 1);
                let clamped = self.op_imm(Op::SMax, capped, ty.sign_bit().wrapping_neg());
                self.resize(clamped, ty, false)
            }
            Op::UAddSat => {
                let room = self.not(a);
                let step = self.op(Op::UMin, &[b, room]);
                self.op(Op::IAdd, &[a, step])
            }
            Op::USubSat => {
                let enough = self.op(Op::UMax, &[a, b]);
                self.op(Op::ISub, &[enough, b])
            }
            _ => {
                let wrapped = self.op(plain, &[a, b]);
                let went_down = self.icmp(IntCond::Slt, wrapped, a);
                let should_go_down =
                    self.op_imm(Op::ICmp(if plain == Op::IAdd { IntCond::Slt } else { IntCond::Sgt }), b, 0);
                let overflows = self.op(Op::Xor, &[went_down, should_go_down]);
                let wrong_sign = self.sign_mask(wrapped);
                let limit = self.op_imm(Op::Xor, wrong_sign, ty.sign_bit());
                self.select(overflows, limit, wrapped)
            }
        })
    }

    /// Counts bits, or reverses them.
    pub(super) fn count_bits(&mut self, op: Op, value: Node) -> Option<Node> {
        let ty = self.ty(value);
        if ty == Type::B32 || ty == Type::B64 && !self.is_divergent(value) {
            return None;
        }
        if ty < Type::B32 {
            let wide = if matches!(op, Op::LeadingZeros | Op::BitReverse) {
                let wide = self.low(value);
                self.op_imm(Op::Shl, wide, (32 - ty.bits()).into())
            } else {
                self.resize(value, Type::B32, false)
            };
            let result = self.op(op, &[wide]);
            return Some(if op == Op::BitReverse { self.resize(result, ty, false) } else { result });
        }
        let [low, high] = self.halves(value).map(|half| self.op(op, &[half]));
        let (near, far) = match op {
            Op::Popcount => return Some(self.op(Op::IAdd, &[low, high])),
            Op::BitReverse => return Some(self.concat(high, low)),
            Op::LeadingZeros => (high, low),
            _ => (low, high),
        };
        // The count of an empty half is all ones, and stays so.
        let far = self.op_imm(Op::Or, far, 32);
        Some(self.op(Op::UMin, &[near, far]))
    }

    pub(super) fn swap_bytes(&mut self, value: Node) -> Node {
        let ty = self.ty(value);
        let selectors = match ty {
            Type::Bool | Type::B8 => return value,
            Type::B16 => 0x0c0c_0001,
            Type::B32 => 0x0001_0203,
            Type::B64 => {
                let [low, high] = self.halves(value).map(|half| self.op(Op::ByteSwap, &[half]));
                return self.concat(high, low);
            }
        };
        if !self.target.has(Opcode::VPermB32) {
            return self.swap_by_rotation(value);
        }
        let args = [self.u32(0), self.low(value), self.u32(selectors)];
        let swapped = self.op(Op::Perm, &args);
        self.resize(swapped, ty, false)
    }

    fn swap_by_rotation(&mut self, value: Node) -> Node {
        let (ty, dword) = (self.ty(value), self.low(value));
        let bytes = if ty == Type::B16 {
            let shifted = self.op_imm(Op::LShr, dword, 8);
            [self.op_imm(Op::Shl, dword, 8), self.op_imm(Op::And, shifted, 0xff)]
        } else {
            [(8, 0xff00_ff00), (24, 0x00ff_00ff)].map(|(amount, mask)| {
                let amount = self.u32(amount);
                let rotated = self.op(Op::FunnelShr, &[dword, dword, amount]);
                self.op_imm(Op::And, rotated, mask)
            })
        };
        let swapped = self.op(Op::Or, &bytes);
        self.resize(swapped, ty, false)
    }
}
