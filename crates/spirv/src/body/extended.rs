//! The extended instruction sets: GLSL.std.450, and AMD's three-way minimum and maximum.

use std::f64::consts::PI;

use spirv::{GlslStd450Op as Glsl, SpvAmdShaderTrinaryMinmaxOp as Trinary};
use wavesmith_ir::op::stage::Sampling;
use wavesmith_ir::op::{FloatCond, Pack};
use wavesmith_ir::{Flags, Op as Ir, Type, Value};

use super::memory::Hints;
use super::pointer::Base;
use crate::binary::Instruction;
use crate::code::{Code, Run, Scalars};
use crate::error::{Result, invalid, name_of, require, unsupported};
use crate::module::ids::{Def, InstructionSet};
use crate::module::types::Class::{Float, Int};
use crate::module::types::TypeId;
use crate::reader::Reader;

/// Functions of one float that are formulas at 32 bits, whatever the operand's width.
fn formula(op: Glsl) -> Option<fn(&mut Code, Value) -> Value> {
    Some(match op {
        Glsl::Tan => Code::tan,
        Glsl::Asin => Code::asin,
        Glsl::Acos => Code::acos,
        Glsl::Atan => Code::atan,
        Glsl::Sinh => Code::sinh,
        Glsl::Cosh => Code::cosh,
        Glsl::Tanh => Code::tanh,
        Glsl::Asinh => Code::asinh,
        Glsl::Acosh => |code, x| code.area_function(x, -1.0),
        Glsl::Atanh => Code::atanh,
        _ => return None,
    })
}

/// Functions of one float that work at its own width.
fn unary(op: Glsl) -> Option<fn(&mut Code, Value) -> Value> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => |code, x| code.op(Ir::RoundEven, &[x]),
        Glsl::Trunc => |code, x| code.op(Ir::FTrunc, &[x]),
        Glsl::Floor => |code, x| code.op(Ir::Floor, &[x]),
        Glsl::Ceil => |code, x| code.op(Ir::Ceil, &[x]),
        Glsl::Fract => |code, x| code.op(Ir::Fract, &[x]),
        Glsl::FAbs => Code::abs,
        Glsl::FSign => Code::sign,
        Glsl::Radians => |code, x| code.float_imm(Ir::FMul, x, PI / 180.0),
        Glsl::Degrees => |code, x| code.float_imm(Ir::FMul, x, 180.0 / PI),
        Glsl::Sin => |code, x| code.sin_or_cos(Ir::SinTurns, x),
        Glsl::Cos => |code, x| code.sin_or_cos(Ir::CosTurns, x),
        Glsl::Exp => Code::exp,
        Glsl::Log => Code::log,
        Glsl::Exp2 => Code::exp2,
        Glsl::Log2 => Code::log2,
        Glsl::Sqrt => Code::sqrt,
        Glsl::InverseSqrt => Code::inverse_sqrt,
        _ => return None,
    })
}

impl Reader<'_> {
    pub(super) fn extended(&mut self, whole: Instruction, id: u32, ty: TypeId) -> Result<Run> {
        let (number, inst) = (whole.word(1)?, whole.nested(whole.op, 2));
        self.code.float_flags = self.float_flags(id, self.types[ty].width);
        if matches!(Glsl::from_u32(number), Some(Glsl::NMin | Glsl::NMax | Glsl::NClamp)) {
            self.code.float_flags -= wavesmith_ir::Flags::NO_NANS;
        }
        match (self.ids.get(whole.word(0)?).def, Glsl::from_u32(number), Trinary::from_u32(number)) {
            (Def::InstructionSet(InstructionSet::Glsl), Some(op), _) => self.glsl(op, inst, ty),
            (Def::InstructionSet(InstructionSet::TrinaryMinMax), _, Some(op)) => self.trinary(op, inst),
            (Def::InstructionSet(InstructionSet::ExplicitVertexParameter), ..) => {
                self.at_vertex(number, inst)
            }
            (Def::InstructionSet(InstructionSet::Gcn), ..) => self.gcn_instruction(number, inst),
            (Def::InstructionSet(InstructionSet::Ballot), ..) => self.ballot_instruction(number, inst),
            (Def::InstructionSet(_), ..) => unsupported(format_args!("the extended instruction {number}")),
            _ => invalid("it names no instruction set"),
        }
    }

    fn glsl(&mut self, op: Glsl, inst: Instruction, ty: TypeId) -> Result<Run> {
        if let Some(function) = unary(op) {
            return self.each(inst, Float, |code, [x]| function(code, x));
        } else if let Some(function) = formula(op) {
            return self.each(inst, Float, |code, [x]| code.in_single([x], |code, [x]| function(code, x)));
        }
        match op {
            Glsl::Atan2 => {
                self.each(inst, Float, |code, args| code.in_single(args, |code, [y, x]| code.atan2(y, x)))
            }
            Glsl::Pow => self.each(inst, Float, |code, [x, y]| code.pow(x, y)),
            Glsl::FMin | Glsl::NMin => {
                self.each(inst, Float, |code, [x, y]| code.float_op(Ir::FMin, &[x, y]))
            }
            Glsl::FMax | Glsl::NMax => {
                self.each(inst, Float, |code, [x, y]| code.float_op(Ir::FMax, &[x, y]))
            }
            Glsl::FClamp | Glsl::NClamp => {
                self.each(inst, Float, |code, [x, low, high]| code.clamp(x, low, high))
            }
            Glsl::FMix => self.each(inst, Float, |code, [x, y, weight]| code.mix(x, y, weight)),
            Glsl::SmoothStep => self.each(inst, Float, |code, [low, high, x]| code.smooth_step(low, high, x)),
            Glsl::Step => self.each(inst, Float, |code, [edge, x]| {
                let is_below = code.op(Ir::FCmp(FloatCond::Olt), &[x, edge]);
                let (zero, one) = (code.float_like(x, 0.0), code.float_like(x, 1.0));
                code.select(is_below, zero, one)
            }),
            Glsl::Fma => self.each(inst, Float, |code, args: [Value; 3]| {
                let is_free = code.float_flags.contains(Flags::CONTRACT);
                code.float_op(if is_free { Ir::FMulAdd } else { Ir::Fma }, &args)
            }),
            Glsl::Ldexp => {
                let operands = [self.numbers(inst, 0, Float)?, self.numbers(inst, 1, Int)?];
                Ok(self.code.zip(operands, |code, [x, exponent]| code.ldexp(x, exponent)))
            }
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => self.split_float(op, inst, ty),
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                self.interpolate(op, inst)
            }
            Glsl::Length
            | Glsl::Distance
            | Glsl::Cross
            | Glsl::Normalize
            | Glsl::FaceForward
            | Glsl::Reflect
            | Glsl::Refract
            | Glsl::Determinant
            | Glsl::MatrixInverse => self.geometric(op, inst),
            _ => self.glsl_integer(op, inst, self.types[ty].width),
        }
    }

    fn glsl_integer(&mut self, op: Glsl, inst: Instruction, width: Type) -> Result<Run> {
        let mut pairwise = |op| self.each(inst, Int, |code, args: [Value; 2]| code.op(op, &args));
        match op {
            Glsl::UMin => pairwise(Ir::UMin),
            Glsl::SMin => pairwise(Ir::SMin),
            Glsl::UMax => pairwise(Ir::UMax),
            Glsl::SMax => pairwise(Ir::SMax),
            Glsl::UClamp => self.each(inst, Int, |code, args| code.chain([Ir::UMax, Ir::UMin], args)),
            Glsl::SClamp => self.each(inst, Int, |code, args| code.chain([Ir::SMax, Ir::SMin], args)),
            Glsl::SAbs => self.each(inst, Int, |code, [x]| code.op(Ir::IAbs, &[x])),
            Glsl::SSign => self.each(inst, Int, |code, [x]| code.signed_clamp(x, 1)),
            Glsl::FindILsb | Glsl::FindUMsb | Glsl::FindSMsb => self.each(inst, Int, |code, [x]| {
                let position = match op {
                    Glsl::FindILsb => code.op(Ir::TrailingZeros, &[x]),
                    Glsl::FindUMsb => code.highest_one(x),
                    _ => code.highest_signed(x),
                };
                code.resize(position, width, true)
            }),
            Glsl::PackDouble2x32 => self.numbers(inst, 0, Int).map(|pair| self.code.bitcast(pair, Type::B64)),
            Glsl::UnpackDouble2x32 => self.numbers(inst, 0, Float).map(|x| self.code.bitcast(x, Type::B32)),
            Glsl::PackHalf2x16 if !self.modes.rounds_to_nearest => self.pack_pair(inst, Pack::HalfTowardZero),
            Glsl::PackHalf2x16 => {
                let halves = self.each(inst, Float, |code, [x]| code.convert_float(x, Type::B16))?;
                Ok(self.code.bitcast(halves, Type::B32))
            }
            Glsl::PackSnorm2x16 => self.pack_pair(inst, Pack::Snorm),
            Glsl::PackUnorm2x16 => self.pack_pair(inst, Pack::Unorm),
            Glsl::PackSnorm4x8 | Glsl::PackUnorm4x8 => {
                let values = self.numbers(inst, 0, Float)?;
                let packed = self.code.pack_bytes(values, op == Glsl::PackSnorm4x8);
                Ok(self.code.run([packed]))
            }
            Glsl::UnpackHalf2x16 => {
                let halves = self.numbers(inst, 0, Int).map(|x| self.code.bitcast(x, Type::B16))?;
                Ok(self.code.zip([halves], |code, [half]| code.convert_float(half, Type::B32)))
            }
            Glsl::UnpackSnorm2x16 => self.unpack(inst, 16, true),
            Glsl::UnpackUnorm2x16 => self.unpack(inst, 16, false),
            Glsl::UnpackSnorm4x8 => self.unpack(inst, 8, true),
            Glsl::UnpackUnorm4x8 => self.unpack(inst, 8, false),
            _ => unsupported(format_args!("GLSL.std.450's {}", name_of(op as u32, Glsl::from_u32))),
        }
    }

    fn pack_pair(&mut self, inst: Instruction, pack: Pack) -> Result<Run> {
        let pair = self.numbers(inst, 0, Float)?;
        let packed = self.code.op(Ir::Pack(pack), &self.code.array::<2>(pair));
        Ok(self.code.run([packed]))
    }

    fn unpack(&mut self, inst: Instruction, bits: u32, signed: bool) -> Result<Run> {
        let packed = self.scalar(inst, 0, Int)?;
        let (extract, convert) = if signed { (Ir::SBitField, Ir::SToF) } else { (Ir::UBitField, Ir::UToF) };
        // The reciprocals of the four greatest values each give exactly 1 when multiplied back.
        let scale = 1.0 / f64::from((1u32 << (bits - u32::from(signed))) - 1);
        Ok(self.code.map(32 / bits as usize, |code, index| {
            let args = [packed, code.u32(index as u32 * bits), code.u32(bits)];
            let field = code.op(extract, &args);
            let number = code.typed(convert, Type::B32, &[field]);
            let value = code.float_imm(Ir::FMul, number, scale);
            if signed { code.float_imm(Ir::FMax, value, -1.0) } else { value }
        }))
    }

    /// `Modf` and `Frexp`, whose second results go in a struct or through a pointer.
    fn split_float(&mut self, op: Glsl, inst: Instruction, ty: TypeId) -> Result<Run> {
        let pointer =
            matches!(op, Glsl::Modf | Glsl::Frexp).then(|| self.pointer(inst.word(1)?)).transpose()?;
        let second_type = match pointer {
            Some(pointer) => pointer.place.ty,
            None => self.types.part(ty, 1)?.0,
        };
        let (values, width) = (self.numbers(inst, 0, Float)?, self.types[second_type].width);
        let code = &mut self.code;
        let (first, second) = if matches!(op, Glsl::Modf | Glsl::ModfStruct) {
            let fractions = code.zip([values], |code, [x]| code.signed_fraction(x));
            (fractions, code.zip([values], |code, [x]| code.op(Ir::FTrunc, &[x])))
        } else {
            let exponents = code.zip([values], |code, [x]| {
                let exponent = code.op(Ir::FrexpExp, &[x]);
                code.resize(exponent, width, true)
            });
            (code.zip([values], |code, [x]| code.op(Ir::FrexpMant, &[x])), exponents)
        };
        match pointer {
            Some(pointer) => self.store(pointer, second, Hints::default()).map(|()| first),
            None => Ok(self.code.concat(&[first, second])),
        }
    }

    fn interpolate(&mut self, op: Glsl, inst: Instruction) -> Result<Run> {
        self.require_fragment()?;
        let pointer = self.pointer(inst.word(0)?)?;
        let Base::Input(first) = pointer.base else { return invalid("its pointer is not to an input") };
        let (sampling, args) = match op {
            Glsl::InterpolateAtCentroid => (Sampling::Centroid, Scalars::new()),
            Glsl::InterpolateAtSample => (Sampling::AtSample, Scalars::from_slice(&[self.dword(inst, 1)?])),
            _ => {
                let offset = self.numbers(inst, 1, Float)?;
                let offset =
                    self.code.array::<2>(offset).map(|part| self.code.convert_float(part, Type::B32));
                (Sampling::AtOffset, Scalars::from_slice(&offset))
            }
        };
        self.load_input(&pointer, first, Some((sampling, &args)))
    }

    fn geometric(&mut self, op: Glsl, inst: Instruction) -> Result<Run> {
        let first = self.matrix(inst, 0)?;
        let (a, (columns, rows)) = (first.run, self.types.shape(first.ty));
        let b = if inst.len() > 1 { self.numbers(inst, 1, Float)? } else { Run::default() };
        let c = if inst.len() > 2 { self.numbers(inst, 2, Float)? } else { Run::default() };
        let needs_square = matches!(op, Glsl::Determinant | Glsl::MatrixInverse);
        require(!needs_square || columns == rows && rows > 1, "its operand is not a square matrix")?;
        let code = &mut self.code;
        let scalar = match op {
            Glsl::Length => code.length(a),
            Glsl::Distance => {
                let difference = code.zip([a, b], |code, [a, b]| code.sub(a, b));
                code.length(difference)
            }
            Glsl::Determinant => code.minor(a, rows, (1 << rows) - 1, (1 << rows) - 1),
            Glsl::MatrixInverse => return Ok(code.inverse(a, rows)),
            Glsl::Cross => return Ok(code.cross(code.array(a), code.array(b))),
            Glsl::Normalize => return Ok(code.normalize(a)),
            Glsl::FaceForward => return Ok(code.face_forward(a, b, c)),
            Glsl::Reflect => return Ok(code.reflect(a, b)),
            _ => return Ok(code.refract(a, b, code.at(c, 0))),
        };
        Ok(code.run([scalar]))
    }

    fn trinary(&mut self, op: Trinary, inst: Instruction) -> Result<Run> {
        use Trinary::*;
        let (class, min, max) = match op {
            FMin3AMD | FMax3AMD | FMid3AMD => (Float, Ir::FMin, Ir::FMax),
            UMin3AMD | UMax3AMD | UMid3AMD => (Int, Ir::UMin, Ir::UMax),
            SMin3AMD | SMax3AMD | SMid3AMD => (Int, Ir::SMin, Ir::SMax),
        };
        self.each(inst, class, |code, [a, b, c]| match op {
            FMin3AMD | UMin3AMD | SMin3AMD => code.chain([min, min], [a, b, c]),
            FMax3AMD | UMax3AMD | SMax3AMD => code.chain([max, max], [a, b, c]),
            _ => {
                let (low, high) = (code.op(min, &[a, b]), code.op(max, &[a, b]));
                code.chain([max, min], [c, low, high])
            }
        })
    }
}

impl Code {
    /// `second(first(a, b), c)`
    fn chain(&mut self, [first, second]: [Ir; 2], [a, b, c]: [Value; 3]) -> Value {
        let inner = self.op(first, &[a, b]);
        self.op(second, &[inner, c])
    }

    /// Clamps to `-limit..=limit`.
    fn signed_clamp(&mut self, x: Value, limit: i64) -> Value {
        let args = [x, self.int_like(x, -limit), self.int_like(x, limit)];
        self.chain([Ir::SMax, Ir::SMin], args)
    }

    pub fn in_single<const N: usize>(
        &mut self,
        args: [Value; N],
        function: impl Fn(&mut Code, [Value; N]) -> Value,
    ) -> Value {
        let singles = args.map(|arg| self.convert_float(arg, Type::B32));
        let result = function(self, singles);
        self.expect(self.ty(args[0]) != Type::B64);
        self.convert_float(result, self.ty(args[0]))
    }

    fn ldexp(&mut self, x: Value, mut exponent: Value) -> Value {
        if self.ty(exponent) == Type::B64 {
            exponent = self.signed_clamp(exponent, i16::MAX.into());
        }
        let exponent = self.resize(exponent, Type::B32, true);
        self.op(Ir::Ldexp, &[x, exponent])
    }

    /// The fraction with the sign of `x`; zero for an infinity.
    fn signed_fraction(&mut self, x: Value) -> Value {
        let magnitude = self.abs(x);
        let (fraction, zero) = (self.op(Ir::Fract, &[magnitude]), self.float_like(x, 0.0));
        let is_infinite = self.fcmp_imm(FloatCond::Oeq, magnitude, f64::INFINITY);
        let fraction = self.select(is_infinite, zero, fraction);
        self.op(Ir::CopySign, &[fraction, x])
    }

    fn pack_bytes(&mut self, values: Run, signed: bool) -> Value {
        let bytes = self.array::<4>(values);
        let placed = self.map(bytes.len(), |code, index| {
            let x = bytes[index];
            let (low, high) = (code.float_like(x, if signed { -1.0 } else { 0.0 }), code.float_like(x, 1.0));
            let clamped = code.clamp(x, low, high);
            let scaled = code.float_imm(Ir::FMul, clamped, if signed { 127.0 } else { 255.0 });
            let rounded = code.op(Ir::RoundEven, &[scaled]);
            let number = code.typed(if signed { Ir::FToS } else { Ir::FToU }, Type::B32, &[rounded]);
            let byte = if signed { code.op_imm(Ir::And, number, 0xff) } else { number };
            code.op_imm(Ir::Shl, byte, 8 * index as u64)
        });
        self.reduce(Ir::Or, placed)
    }

    fn cross(&mut self, a: [Value; 3], b: [Value; 3]) -> Run {
        self.map(3, |code, index| {
            let (next, last) = ((index + 1) % 3, (index + 2) % 3);
            code.product_difference([a[next], b[last]], [a[last], b[next]])
        })
    }

    fn normalize(&mut self, vector: Run) -> Run {
        if vector.len() == 1 {
            return self.zip([vector], |code, [x]| code.sign(x));
        }
        let square = self.dot(vector, vector);
        let factor = self.inverse_sqrt(square);
        self.scale(vector, factor)
    }

    fn face_forward(&mut self, normal: Run, incident: Run, reference: Run) -> Run {
        let cosine = self.dot(reference, incident);
        let is_facing = self.fcmp_imm(FloatCond::Olt, cosine, 0.0);
        self.zip([normal], |code, [x]| {
            let opposite = code.neg(x);
            code.select(is_facing, x, opposite)
        })
    }

    fn reflect(&mut self, incident: Run, normal: Run) -> Run {
        let cosine = self.dot(normal, incident);
        let factor = self.float_imm(Ir::FMul, cosine, -2.0);
        self.zip([incident, normal], |code, [incident, normal]| code.mad(factor, normal, incident))
    }

    fn refract(&mut self, incident: Run, normal: Run, ratio: Value) -> Run {
        let cosine = self.dot(normal, incident);
        let ratio = self.convert_float(ratio, self.ty(cosine));
        let (minus_one, one) = (self.float_like(cosine, -1.0), self.float_like(cosine, 1.0));
        let (minus_sine_squared, ratio_squared) =
            (self.mad(cosine, cosine, minus_one), self.mul(ratio, ratio));
        let discriminant = self.mad(ratio_squared, minus_sine_squared, one);
        let root = self.sqrt(discriminant);
        let along_normal = self.mad(ratio, cosine, root);
        let (is_reflected, zero) =
            (self.fcmp_imm(FloatCond::Olt, discriminant, 0.0), self.float_like(cosine, 0.0));
        self.zip([incident, normal], |code, [incident, normal]| {
            let refracted = code.product_difference([ratio, incident], [along_normal, normal]);
            code.select(is_reflected, zero, refracted)
        })
    }
}
