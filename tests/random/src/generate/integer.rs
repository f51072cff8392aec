//! Integer expressions and conditions.

use wavesmith_ir::op::{Dot, FloatCond, IntCond, Pack, Packed, SystemValue, TypeRule};
use wavesmith_ir::{Flags, Op, Type, Value};
use wavesmith_isa::{Feature, Opcode};

use super::{Class, Writer};
use crate::Features;

const COMMON: &[Op] = &[Op::IAdd, Op::IAdd, Op::ISub, Op::IMul, Op::And, Op::Or, Op::Xor];
const RARE: &[Op] = &[
    Op::UMulHi,
    Op::SMulHi,
    Op::UMin,
    Op::UMax,
    Op::SMin,
    Op::SMax,
    Op::IAbs,
    Op::UAddSat,
    Op::SAddSat,
    Op::USubSat,
    Op::SSubSat,
    Op::BitReverse,
    Op::ByteSwap,
    Op::FunnelShr,
];
const SHIFTS: &[Op] = &[Op::Shl, Op::LShr, Op::AShr];
const DIVISIONS: &[Op] = &[Op::UDiv, Op::SDiv, Op::URem, Op::SRem];
const COUNTS: &[Op] = &[Op::Popcount, Op::LeadingZeros, Op::TrailingZeros];
const WORDS: &[Op] = &[
    Op::LeadingSigns,
    Op::UBitField,
    Op::SBitField,
    Op::UMul24,
    Op::SMul24,
    Op::UMulHi24,
    Op::SMulHi24,
    Op::Perm,
    Op::Lerp,
    Op::SadU8,
    Op::SadHiU8,
    Op::SadU16,
    Op::MsadU8,
    Op::Pack(Pack::Signed),
    Op::Pack(Pack::Unsigned),
];

impl Writer<'_> {
    pub(super) fn integer(&mut self, ty: Type, depth: u32) -> Value {
        let op = match self.below(100) {
            0..12 => return self.shift(ty, depth),
            12..24 => return self.resized(ty, depth),
            24..30 => return self.masked(ty, depth),
            30..33 if self.has(Features::DIVISION) => return self.division(ty, depth),
            33..40 if self.has(Features::FLOAT) => return self.integer_from_float(ty, depth),
            40..48 if ty == Type::B32 && self.has(Features::HARDWARE) => return self.hardware_integer(depth),
            48..52 if ty == Type::B32 => {
                let from = if self.shared.is_spirv { Type::B32 } else { self.int_type() };
                let op = self.pick_op(COUNTS, from);
                return self.on_integers(op, from, depth);
            }
            52..54 if ty == Type::B32 => return self.launch_value(),
            54..68 => self.pick_op(RARE, ty),
            _ => self.pick(COMMON),
        };
        self.on_integers(op, ty, depth)
    }

    fn integer_operands(&mut self, op: Op, ty: Type, depth: u32) -> Vec<Value> {
        let rules = op.shape().map_or(&[TypeRule::B32; 3][..], |shape| shape.args);
        rules.iter().map(|rule| self.expression(Class::Int(rule.apply(ty).unwrap_or(ty)), depth)).collect()
    }

    fn on_integers(&mut self, op: Op, ty: Type, depth: u32) -> Value {
        let args = self.integer_operands(op, ty, depth);
        self.code.op(op, &args)
    }

    fn shift(&mut self, ty: Type, depth: u32) -> Value {
        let (op, value) = (self.pick(SHIFTS), self.expression(Class::Int(ty), depth));
        if self.chance(60) {
            let amount = if self.chance(40) { 8 * self.below(ty.bytes()) } else { self.below(ty.bits()) };
            return self.code.op_imm(op, value, amount.into());
        }
        let mut amount = self.word(depth);
        if ty < Type::B32 || self.chance(50) {
            amount = self.code.op_imm(Op::And, amount, (ty.bits() - 1).into());
        }
        self.code.op(op, &[value, amount])
    }

    /// A value with known zeros, which invites narrower instructions.
    pub(super) fn masked(&mut self, ty: Type, depth: u32) -> Value {
        let value = self.expression(Class::Int(ty), depth);
        let any = 1 + self.below(ty.bits());
        let width = self.pick(&[8, 16, 22, 23, 24, 25, 32, any, any]).min(ty.bits());
        self.code.op_imm(Op::And, value, u64::MAX >> (64 - width))
    }

    fn resized(&mut self, ty: Type, depth: u32) -> Value {
        let from = if self.chance(20) { Type::Bool } else { self.int_type() };
        let value = self.expression(Class::Int(from), depth);
        if from.bits() == 2 * ty.bits() && self.chance(50) {
            self.code.op(Op::High, &[value])
        } else if 2 * from.bits() == ty.bits() && self.chance(50) {
            let high = self.expression(Class::Int(from), depth);
            self.code.op(Op::Concat, &[value, high])
        } else {
            let signed = self.chance(50);
            self.code.resize(value, ty, signed)
        }
    }

    fn division(&mut self, ty: Type, depth: u32) -> Value {
        let op = self.pick(DIVISIONS);
        let is_small = self.chance(40);
        let [dividend, divisor] = [(); 2].map(|()| match is_small {
            true => self.masked(ty, depth),
            false => self.expression(Class::Int(ty), depth),
        });
        let divisor = if self.chance(30) { self.constant(Class::Int(ty)) } else { divisor };
        // Signed division needs a divisor that is neither 0 nor -1.
        let excluded = u64::from(matches!(op, Op::SDiv | Op::SRem));
        let divisor = match self.code.func.as_constant(divisor) {
            Some(bits) if bits.wrapping_add(excluded) & ty.mask() > excluded => divisor,
            _ if excluded == 0 => self.code.op_imm(Op::UMax, divisor, 1),
            _ => {
                let shifted = self.code.op_imm(Op::IAdd, divisor, 1);
                let is_safe = self.code.op_imm(Op::ICmp(IntCond::Ugt), shifted, 1);
                let seven = self.code.constant(ty, 7);
                self.code.select(is_safe, divisor, seven)
            }
        };
        self.code.op(op, &[dividend, divisor])
    }

    fn integer_from_float(&mut self, ty: Type, depth: u32) -> Value {
        let from = self.float_type();
        let mut value = self.expression(Class::Float(from), depth);
        if from == ty && self.chance(40) {
            return self.settled(value);
        }
        let op = self.pick(&[Op::FToS, Op::FToU]);
        if ty != Type::B32 || self.shared.is_spirv {
            let bound = 2f64.powi(ty.bits() as i32 - if op == Op::FToS { 1 } else { 0 }).min(match from {
                Type::B16 => 32768.0,
                _ => f64::MAX,
            });
            value = if op == Op::FToU { self.code.op(Op::FAbs, &[value]) } else { value };
            let (size, bound) = (self.code.op(Op::FAbs, &[value]), self.float_constant(from, bound));
            let (fits, otherwise) =
                (self.code.fcmp(FloatCond::Olt, size, bound), self.float_constant(from, 3.0));
            value = self.code.select(fits, value, otherwise);
        }
        self.code.typed(op, ty, &[value])
    }

    fn hardware_integer(&mut self, depth: u32) -> Value {
        let op = match self.below(10) {
            0 | 1 if self.has(Features::NARROW) => {
                let integer_ops = &Packed::ALL[..Packed::FAdd as usize];
                let args = [self.word(depth), self.word(depth)];
                let op = Op::Packed(self.pick(integer_ops));
                return self.code.op(op, &args);
            }
            2 if self.shared.target.has_feature(Feature::DotProducts) => {
                let (bits, signed, saturate) = (self.pick(&[4, 8]), self.chance(50), self.chance(30));
                Op::Dot(Dot { bits, float: false, first_signed: signed, second_signed: signed, saturate })
            }
            3 if !self.uniform => self.pick(&[Op::MbcntLo, Op::MbcntHi]),
            _ => match self.pick(WORDS) {
                Op::Perm if !self.shared.target.has(Opcode::VPermB32) => Op::FunnelShr,
                op => op,
            },
        };
        self.on_integers(op, Type::B32, depth)
    }

    fn launch_value(&mut self) -> Value {
        use SystemValue::*;
        let has_wave_id = self.code.func.attributes.workgroup_size.is_some()
            || self.shared.target.has_feature(wavesmith_isa::Feature::ArchitectedSgprs);
        let value = match (self.shared.is_pixel || self.is_graphics_function(), self.uniform) {
            (true, true) => WaveSize,
            (true, false) => LaneId,
            (false, true) if has_wave_id && self.chance(25) => WaveId,
            (false, true) => self.pick(&[GroupIdX, GroupIdY, GroupIdZ, WaveSize]),
            (false, false) => self.pick(&[LocalIdX, LocalIdY, LocalIdZ, LaneId]),
        };
        self.code.op(Op::System(value), &[])
    }

    pub(super) fn predicate(&mut self, depth: u32) -> Value {
        match self.below(20) {
            0..5 => {
                let op = self.pick(&[Op::And, Op::Or, Op::Xor]);
                self.on_integers(op, Type::Bool, depth)
            }
            5 => {
                let value = self.expression(Class::BOOL, depth);
                self.code.not(value)
            }
            6..10 if self.has(Features::FLOAT) => self.float_predicate(depth),
            10..13 => {
                let (ty, cond) = (self.int_type(), self.pick(&[IntCond::Eq, IntCond::Ne]));
                let (value, bit) = (self.expression(Class::Int(ty), depth), self.below(ty.bits()));
                let tested = self.code.op_imm(Op::And, value, 1 << bit);
                self.code.op_imm(Op::ICmp(cond), tested, 0)
            }
            _ => {
                let (cond, ty) = (self.pick(IntCond::ALL), self.int_type());
                self.on_integers(Op::ICmp(cond), ty, depth)
            }
        }
    }

    /// An operation with a promise that some lanes may break, and a use that could lean on it.
    pub(super) fn loose_integer(&mut self) -> Value {
        let ty = self.int_type();
        let wrap = self.pick(&[Flags::NO_SIGNED_WRAP, Flags::NO_UNSIGNED_WRAP]);
        let (op, flags) = match self.below(8) {
            0 => (self.pick(&[Op::LShr, Op::AShr, Op::Or]), Flags::EXACT),
            1 if self.has(Features::DIVISION) => (self.pick(&[Op::UDiv, Op::SDiv]), Flags::EXACT),
            _ => (self.pick(&[Op::IAdd, Op::IAdd, Op::ISub, Op::IMul, Op::Shl]), wrap),
        };
        let mut args = self.integer_operands(op, ty, 1);
        if self.chance(60) {
            let small = self.below(8);
            args = vec![self.masked(ty, 1), self.code.constant(self.code.ty(args[1]), small.into())];
        }
        let (value, other) = (self.code.flagged(op, flags, &args), self.leaf(Class::Int(ty)));
        match self.below(4) {
            0 if self.has(Features::WIDE) => {
                let signed = self.chance(50);
                self.code.resize(value, Type::B64, signed)
            }
            1 => {
                let cond = self.pick(IntCond::ALL);
                self.code.icmp(cond, value, other)
            }
            2 => self.code.flagged(Op::IAdd, wrap, &[value, other]),
            _ => value,
        }
    }
}
