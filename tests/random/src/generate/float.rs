//! Float expressions. No value that is kept for reuse is a signalling NaN.

use wavesmith_ir::op::{Dot, FloatCond, Pack, Packed, TypeRule};
use wavesmith_ir::{Flags, Op, Type, Value};
use wavesmith_isa::{Feature, Opcode};

use super::{Class, Writer};
use crate::Features;
use crate::data::float_bits;

const COMMON: &[Op] = &[Op::FAdd, Op::FAdd, Op::FSub, Op::FMul, Op::FMul, Op::Fma, Op::FNeg, Op::FAbs];
const RARE: &[Op] = &[
    Op::FDiv,
    Op::Sqrt,
    Op::Canonicalize,
    Op::Floor,
    Op::Ceil,
    Op::FTrunc,
    Op::RoundEven,
    Op::Round,
    Op::Fract,
];
/// These may hand a denormal operand on without flushing it.
const SELECTING: &[Op] =
    &[Op::FMin, Op::FMax, Op::FMin, Op::FMax, Op::FMinimum, Op::FMaximum, Op::Saturate, Op::FrexpMant];
const ANY_WIDTH: &[Op] = &[
    Op::FMulAdd,
    Op::FDiv,
    Op::Sqrt,
    Op::FRem,
    Op::FrexpExp,
    Op::Rcp,
    Op::Rsq,
    Op::NativeSqrt,
    Op::Canonicalize,
];
const UP_TO_SINGLE: &[Op] = &[
    Op::Exp2,
    Op::Exp,
    Op::Exp10,
    Op::Log2,
    Op::Log,
    Op::Log10,
    Op::NativeExp2,
    Op::NativeLog2,
    Op::SinTurns,
    Op::CosTurns,
    Op::FMed3,
    Op::FMad,
];
const ON_SINGLES: &[Op] = &[
    Op::FMulLegacy,
    Op::CubeId,
    Op::CubeSc,
    Op::CubeTc,
    Op::CubeMa,
    Op::CvtPkU8,
    Op::Pack(Pack::HalfTowardZero),
    Op::Pack(Pack::Snorm),
    Op::Pack(Pack::Unorm),
];
const FAST_MATH: &[Flags] = &[
    Flags::NO_NANS,
    Flags::NO_INFS,
    Flags::NO_SIGNED_ZEROS,
    Flags::RECIPROCAL,
    Flags::CONTRACT,
    Flags::APPROXIMATE,
    Flags::RELAXED,
];

impl Writer<'_> {
    pub(super) fn float_constant(&mut self, ty: Type, value: f64) -> Value {
        self.code.constant(ty, float_bits(ty, value))
    }

    /// A multiple of a quarter between -32 and 32.
    pub(super) fn tame_float(&mut self, ty: Type, depth: u32) -> Value {
        let (word, amount) = (self.word(depth), self.below(25));
        let raised = self.code.op_imm(Op::Shl, word, amount.into());
        let small = self.code.op_imm(Op::AShr, raised, 24);
        let (whole, quarter) = (self.code.typed(Op::SToF, ty, &[small]), self.float_constant(ty, 0.25));
        self.code.op(Op::FMul, &[whole, quarter])
    }

    pub(super) fn bits_as_float(&mut self, bits: Value) -> Value {
        let is_signalling = if self.shared.is_spirv {
            self.code.fcmp(FloatCond::Uno, bits, bits)
        } else {
            let signalling = self.code.u32(1);
            self.code.op(Op::FClass, &[bits, signalling])
        };
        let otherwise = self.float_constant(self.code.ty(bits), 1.5);
        self.code.select(is_signalling, otherwise, bits)
    }

    pub(super) fn float(&mut self, ty: Type, depth: u32) -> Value {
        let op = match self.below(100) {
            0..8 => return self.tame_float(ty, depth),
            8..14 => {
                let (op, from) = (self.pick(&[Op::SToF, Op::UToF]), self.int_type());
                let value = if self.chance(40) {
                    self.masked(from, depth)
                } else {
                    self.expression(Class::Int(from), depth)
                };
                return self.code.typed(op, ty, &[value]);
            }
            14..22 => {
                let from = self.float_type();
                let value = self.expression(Class::Float(from), depth);
                return if from == ty { value } else { self.code.typed(Op::FConvert, ty, &[value]) };
            }
            22..25 => {
                let bits = if ty == Type::B32 { self.word(depth) } else { self.read_input(ty) };
                return self.bits_as_float(bits);
            }
            25..27 if !self.shared.is_spirv => {
                let [size, sign] = [(); 2].map(|()| self.expression(Class::Float(ty), depth));
                let sign = self.settled(sign);
                return self.code.op(Op::CopySign, &[size, sign]);
            }
            27..30 if !self.shared.is_spirv => {
                let (value, power, amount) =
                    (self.expression(Class::Float(ty), depth), self.word(depth), self.pick(&[0, 20, 27]));
                let power = self.code.op_imm(Op::AShr, power, amount);
                return self.code.op(Op::Ldexp, &[value, power]);
            }
            30..42 if !(self.shared.is_spirv && self.flushes(ty)) => return self.selecting(ty, depth),
            42..54 => self.pick_op(RARE, ty),
            _ => self.pick(COMMON),
        };
        let args = self.float_operands(op, ty, depth);
        self.code.op(op, &args)
    }

    fn float_operands(&mut self, op: Op, ty: Type, depth: u32) -> Vec<Value> {
        let rules = op.shape().map_or(&[][..], |shape| shape.args);
        let class = |index, rule: TypeRule| match (op, index) {
            (Op::CvtPkU8, 1..) | (Op::TrigPreop, 1) => Class::WORD,
            _ if rule == TypeRule::Bool => Class::BOOL,
            _ => Class::Float(ty),
        };
        rules.iter().enumerate().map(|(index, &rule)| self.expression(class(index, rule), depth)).collect()
    }

    fn flushes(&self, ty: Type) -> bool {
        let attributes = &self.code.func.attributes;
        wavesmith_ir::Denormals::Flush
            == if ty == Type::B32 { attributes.f32_denormals } else { attributes.f16_f64_denormals }
    }

    fn selecting(&mut self, ty: Type, depth: u32) -> Value {
        if !self.shared.is_spirv && self.chance(20) {
            return self.bounded_by_select(ty, depth);
        }
        let op = self.pick_op(SELECTING, ty);
        let mut args = self.float_operands(op, ty, depth);
        if self.flushes(ty) {
            args.iter_mut().for_each(|arg| *arg = self.code.op(Op::Canonicalize, &[*arg]));
        }
        self.code.op(op, &args)
    }

    /// As a front end writes a maximum or a minimum with a constant.
    fn bounded_by_select(&mut self, ty: Type, depth: u32) -> Value {
        let (op, cond) = (self.pick(&[Op::FAdd, Op::FMul]), self.pick(FloatCond::ALL));
        let (args, bound) = (self.float_operands(op, ty, depth), self.pick(&[0.0, 0.0, -0.0, 1.0, -2.0]));
        let (x, bound) = (self.code.op(op, &args), self.float_constant(ty, bound));
        let (holds, [a, b]) = (self.code.fcmp(cond, x, bound), self.pick(&[[x, bound], [bound, x]]));
        self.code.select(holds, a, b)
    }

    pub(super) fn float_predicate(&mut self, depth: u32) -> Value {
        let ty = self.float_type();
        if self.shared.is_spirv || self.chance(85) {
            let comparisons: Vec<Op> = FloatCond::ALL.iter().copied().map(Op::FCmp).collect();
            let op = self.pick_op(&comparisons, ty);
            let args = self.float_operands(op, ty, depth);
            let holds = self.code.op(op, &args);
            if self.chance(85) {
                return holds;
            }
            let other = self.leaf(Class::Float(ty));
            let other_holds = self.code.op(op, &[other, args[1]]);
            return self.code.op(Op::Or, &[holds, other_holds]);
        }
        // Both zeros, and both kinds of NaN, are in the set or neither is.
        let classes = self.below(1 << 10) & !0b00_0100_0001;
        let classes = self.code.u32(classes | (classes & 0b10) >> 1 | (classes & 0b10_0000) << 1);
        let value = self.expression(Class::Float(ty), depth);
        self.code.op(Op::FClass, &[value, classes])
    }

    /// A result that is approximate, or that flags or its operands may leave unspecified.
    pub(super) fn loose_float(&mut self) -> Value {
        let (mut ty, hardware) = (self.float_type(), self.has(Features::HARDWARE));
        let op = match self.below(20) {
            0 | 1 => return self.contracted(ty),
            17..20 if self.chance(70) => return self.rearranged(ty, 3),
            2 if hardware => return self.division_step(),
            3 | 4 if hardware && self.has(Features::HALF) => return self.on_pairs_of_halves(),
            5..8 if hardware => {
                ty = Type::B32;
                let has_fused = self.shared.target.has(Opcode::VFmaDx9ZeroF32);
                if has_fused && self.chance(10) { Op::FmaLegacy } else { self.pick(ON_SINGLES) }
            }
            8..13 if ty != Type::B64 => self.pick(UP_TO_SINGLE),
            13 | 14 => self.pick(COMMON),
            15 => self.pick(SELECTING),
            16 => Op::FCmp(self.pick(FloatCond::ALL)),
            _ => self.pick(ANY_WIDTH),
        };
        let args = self.float_operands(op, ty, 1);
        let flags = if self.chance(50) { self.fast_math() } else { Flags::empty() };
        self.code.flagged(op, flags, &args)
    }

    fn fast_math(&mut self) -> Flags {
        FAST_MATH.iter().copied().filter(|_| self.chance(35)).collect()
    }

    fn contracted(&mut self, ty: Type) -> Value {
        let is_exact = self.chance(60);
        let [a, b, c] =
            [(); 3].map(|()| if is_exact { self.tame_float(ty, 0) } else { self.leaf(Class::Float(ty)) });
        let flags = self.fast_math() | Flags::CONTRACT;
        let product = self.code.flagged(Op::FMul, flags, &[a, b]);
        let (op, args) = (self.pick(&[Op::FAdd, Op::FSub]), self.pick(&[[product, c], [c, product]]));
        self.code.flagged(op, flags, &args)
    }

    /// Arithmetic that may be rearranged, on conditions and on numbers so small that every order is exact.
    fn rearranged(&mut self, ty: Type, depth: u32) -> Value {
        let conditions = [(); 2].map(|()| self.leaf(Class::BOOL));
        let numbers = [(); 2].map(|()| {
            let word = self.word(0);
            let small = self.code.op_imm(Op::AShr, word, 30);
            self.code.typed(Op::SToF, ty, &[small])
        });
        let value = self.exact_expression(ty, depth, conditions, numbers);
        match self.below(6) {
            0 => {
                let (zero, cond) = (self.float_constant(ty, 0.0), self.pick(FloatCond::ALL));
                self.code.fcmp(cond, value, zero)
            }
            // Selects with an arm in common.
            1 => conditions.into_iter().fold(value, |nested, condition| {
                let [a, b] = self.pick(&[[nested, numbers[0]], [numbers[0], nested]]);
                self.code.select(condition, a, b)
            }),
            _ => value,
        }
    }

    fn exact_expression(
        &mut self,
        ty: Type,
        depth: u32,
        conditions: [Value; 2],
        numbers: [Value; 2],
    ) -> Value {
        use Op::*;
        if depth == 0 || self.chance(15) {
            let constants = [(); 2].map(|()| self.pick(&[0.0, 0.0, 1.0, 1.0, -1.0, 2.0, 0.5, -1.5]));
            let [a, b] = constants.map(|number| self.float_constant(ty, number));
            let condition = self.pick(&conditions);
            return match self.below(3) {
                0 => a,
                1 => self.code.select(condition, a, b),
                _ => self.pick(&numbers),
            };
        }
        let op = self.pick(&[FAdd, FSub, FSub, FMul, FMul, FMulAdd, FNeg, FAbs, FMin, FMax, Saturate, Floor]);
        let count = op.shape().map_or(0, |shape| shape.args.len());
        let mut args =
            Vec::from_iter((0..count).map(|_| self.exact_expression(ty, depth - 1, conditions, numbers)));
        if count > 1 && self.chance(40) {
            args[1] = match self.pick(&[0.0, 1.0, 1.0, 2.0, 0.25, -3.0, f64::NAN]) {
                number if number.is_nan() => self.code.op(Floor, &[args[0]]),
                number => self.float_constant(ty, number),
            };
        }
        self.code.flagged(
            op,
            Flags::NO_NANS | Flags::NO_SIGNED_ZEROS | Flags::REASSOCIATE | Flags::CONTRACT,
            &args,
        )
    }

    fn division_step(&mut self) -> Value {
        let ty = self.float_type().max(Type::B32);
        let op = match self.below(4) {
            0 => {
                let [denominator, numerator] = [(); 2].map(|()| self.leaf(Class::Float(ty)));
                let args = [self.pick(&[denominator, numerator]), denominator, numerator];
                let results = self.code.inst(Op::DivScale, Flags::empty(), &args, &[ty, Type::Bool]);
                if ty == Type::B32 || !self.shared.target.has_feature(Feature::DivScaleBug) {
                    self.observe(results.at(1));
                }
                return results.at(0);
            }
            1 if ty == Type::B64 => Op::TrigPreop,
            2 => Op::DivFixup,
            _ => Op::DivFmas,
        };
        let mut args = self.float_operands(op, ty, 0);
        match op {
            // What the hardware does past the end of its table, or with no estimate to fix, is not the IR's matter.
            Op::TrigPreop => args[1] = self.code.op_imm(Op::And, args[1], 1),
            Op::DivFixup => args[0] = self.code.op(Op::FDiv, &[args[2], args[1]]),
            _ => {}
        }
        self.code.op(op, &args)
    }

    fn on_pairs_of_halves(&mut self) -> Value {
        let pair = |writer: &mut Self| {
            let halves = [(); 2].map(|()| writer.expression(Class::Float(Type::B16), 1));
            writer.code.op(Op::Concat, &halves)
        };
        if self.shared.target.has_feature(Feature::DotProducts) && self.chance(20) {
            let args = [pair(self), pair(self), self.tame_float(Type::B32, 0)];
            return self.code.op(Op::Dot(Dot { bits: 16, float: true, ..Dot::default() }), &args);
        }
        let packed = self.pick(&Packed::ALL[Packed::FAdd as usize..]);
        let args: Vec<Value> = (0..packed.arity()).map(|_| pair(self)).collect();
        self.code.op(Op::Packed(packed), &args)
    }
}
