//! Operations that only compute. Some are done in one component of a vector.

use anyhow::{Result, bail};
use wavesmith_ir::op::{Axis, Derivative, FloatCond, IntCond};
use wavesmith_ir::{Op, Type, Value};

use super::{Id, Ty, Writer, list};
use crate::generate::Class;

/// An instruction that works on each component by itself.
#[derive(Clone, Copy)]
enum Spelling {
    Core(&'static str),
    Glsl(&'static str),
}

/// For an operation on integers or booleans of type `ty`, whose result is no float.
fn on_integers(op: Op, ty: Type) -> Option<Spelling> {
    use Spelling::{Core, Glsl};
    Some(match (op, ty) {
        (Op::And, Type::Bool) => Core("LogicalAnd"),
        (Op::Or, Type::Bool) => Core("LogicalOr"),
        (Op::Xor, Type::Bool) => Core("LogicalNotEqual"),
        (_, Type::Bool) => return None,
        (Op::IAdd, _) => Core("IAdd"),
        (Op::ISub, _) => Core("ISub"),
        (Op::IMul, _) => Core("IMul"),
        (Op::UDiv, _) => Core("UDiv"),
        (Op::SDiv, _) => Core("SDiv"),
        (Op::URem, _) => Core("UMod"),
        (Op::SRem, _) => Core("SRem"),
        (Op::And, _) => Core("BitwiseAnd"),
        (Op::Or, _) => Core("BitwiseOr"),
        (Op::Xor, _) => Core("BitwiseXor"),
        (Op::Shl, _) => Core("ShiftLeftLogical"),
        (Op::LShr, _) => Core("ShiftRightLogical"),
        (Op::AShr, _) => Core("ShiftRightArithmetic"),
        (Op::UMin, _) => Glsl("UMin"),
        (Op::UMax, _) => Glsl("UMax"),
        (Op::SMin, _) => Glsl("SMin"),
        (Op::SMax, _) => Glsl("SMax"),
        (Op::IAbs, _) => Glsl("SAbs"),
        (Op::ZExt | Op::Trunc, _) => Core("UConvert"),
        (Op::SExt, _) => Core("SConvert"),
        (Op::Popcount, Type::B32) => Core("BitCount"),
        (Op::BitReverse, Type::B32) => Core("BitReverse"),
        (Op::TrailingZeros, Type::B32) => Glsl("FindILsb"),
        (Op::ICmp(cond), _) => Core(match cond {
            IntCond::Eq => "IEqual",
            IntCond::Ne => "INotEqual",
            IntCond::Ult => "ULessThan",
            IntCond::Ule => "ULessThanEqual",
            IntCond::Ugt => "UGreaterThan",
            IntCond::Uge => "UGreaterThanEqual",
            IntCond::Slt => "SLessThan",
            IntCond::Sle => "SLessThanEqual",
            IntCond::Sgt => "SGreaterThan",
            IntCond::Sge => "SGreaterThanEqual",
        }),
        _ => return None,
    })
}

/// For an operation from floats to a float. Those that Vulkan lets be inexact are left out.
fn on_floats(op: Op) -> Option<Spelling> {
    use Spelling::{Core, Glsl};
    Some(match op {
        Op::FAdd => Core("FAdd"),
        Op::FSub => Core("FSub"),
        Op::FMul => Core("FMul"),
        Op::Fma => Core("FmaKHR"),
        Op::FNeg => Core("FNegate"),
        Op::FConvert => Core("FConvert"),
        Op::FAbs => Glsl("FAbs"),
        Op::FMin => Glsl("NMin"),
        Op::FMax => Glsl("NMax"),
        Op::Floor => Glsl("Floor"),
        Op::Ceil => Glsl("Ceil"),
        Op::FTrunc => Glsl("Trunc"),
        Op::RoundEven => Glsl("RoundEven"),
        Op::Derivative(Derivative { axis: Axis::X, fine }) => {
            Core(if fine { "DPdxFine" } else { "DPdxCoarse" })
        }
        Op::Derivative(Derivative { fine, .. }) => Core(if fine { "DPdyFine" } else { "DPdyCoarse" }),
        _ => return None,
    })
}

/// For an operation from floats to an integer or a boolean.
fn from_floats(op: Op) -> Option<Spelling> {
    Some(Spelling::Core(match op {
        Op::FToS => "ConvertFToS",
        Op::FToU => "ConvertFToU",
        Op::FCmp(FloatCond::Oeq) => "FOrdEqual",
        Op::FCmp(FloatCond::One) => "FOrdNotEqual",
        Op::FCmp(FloatCond::Olt) => "FOrdLessThan",
        Op::FCmp(FloatCond::Ole) => "FOrdLessThanEqual",
        Op::FCmp(FloatCond::Ogt) => "FOrdGreaterThan",
        Op::FCmp(FloatCond::Oge) => "FOrdGreaterThanEqual",
        Op::FCmp(FloatCond::Ueq) => "FUnordEqual",
        Op::FCmp(FloatCond::Une) => "FUnordNotEqual",
        Op::FCmp(FloatCond::Ult) => "FUnordLessThan",
        Op::FCmp(FloatCond::Ule) => "FUnordLessThanEqual",
        Op::FCmp(FloatCond::Ugt) => "FUnordGreaterThan",
        Op::FCmp(FloatCond::Uge) => "FUnordGreaterThanEqual",
        _ => return None,
    }))
}

/// Whether arithmetic `op` on `ty` means the same in SPIR-V.
pub fn has_operation(op: Op, ty: Type) -> bool {
    let is_listed = on_integers(op, ty).or(on_floats(op)).or(from_floats(op)).is_some();
    is_listed || matches!(op, Op::UMulHi | Op::SMulHi | Op::FCmp(FloatCond::Uno))
}

impl Writer<'_, '_> {
    /// Any operation with one result of type `ty`, and no effect.
    pub(super) fn computation(&mut self, op: Op, args: &[Value], ty: Type) -> Result<(Id, Class)> {
        let Some(&first) = args.first().filter(|_| !matches!(op, Op::InterpP2(_))) else {
            return self.input(op, ty);
        };
        let from = self.func.ty(first);
        let (int, float) = (Class::Int as fn(_) -> _, Class::Float as fn(_) -> _);
        let (spelling, operands, result) = match op {
            Op::SToF => (Spelling::Core("ConvertSToF"), int, float),
            Op::UToF => (Spelling::Core("ConvertUToF"), int, float),
            Op::Xor if self.func.as_constant(args[1]) == Some(ty.mask()) => {
                let (not, operand) =
                    (if ty == Type::Bool { "LogicalNot" } else { "Not" }, self.integer(first)?);
                return Ok((
                    self.componentwise(Spelling::Core(not), &[(operand, int(ty))], int(ty)),
                    int(ty),
                ));
            }
            _ if let Some(spelling) = on_integers(op, from) => (spelling, int, int),
            _ if let Some(spelling) = on_floats(op) => (spelling, float, float),
            _ if let Some(spelling) = from_floats(op) => (spelling, float, int),
            _ => return self.irregular(op, args, ty),
        };
        let mut ids = Vec::new();
        for &arg in args {
            let class = operands(self.func.ty(arg));
            ids.push((self.operand(arg, class)?, class));
        }
        // SPIR-V leaves a shift by the width or more undefined.
        if op.is_shift() && self.func.as_constant(args[1]).is_none_or(|amount| amount >= ty.bits().into()) {
            let operands = list([ids[1].0, self.u32(ty.bits() - 1)]);
            ids[1].0 = self.emit(Class::WORD, "BitwiseAnd", operands);
        }
        Ok((self.componentwise(spelling, &ids, result(ty)), result(ty)))
    }

    fn componentwise(&mut self, spelling: Spelling, operands: &[(Id, Class)], class: Class) -> Id {
        let (Spelling::Core(name) | Spelling::Glsl(name)) = spelling;
        let count = [2, 3, 4].get(self.choose(name, class.ty().bits(), 24) as usize).copied().unwrap_or(1);
        let lane = self.choose(name, count, count);
        let operands = list(operands.iter().map(|&(id, class)| self.in_lane(id, class, lane, count)));
        let result = match spelling {
            Spelling::Core(_) => self.emit(Ty::vector(class, count), name, operands),
            Spelling::Glsl(_) => {
                self.emit(Ty::vector(class, count), "ExtInst", format_args!("%glsl {name} {operands}"))
            }
        };
        if matches!(name, "FAdd" | "FSub" | "FMul") {
            self.shared.declarations.decorate(result, "NoContraction");
        }
        match (count, self.choose("extract", count, 2)) {
            (1, _) => result,
            (_, 0) => self.emit(class, "CompositeExtract", format_args!("{result} {lane}")),
            _ => {
                let operands = list([result, self.u32(lane)]);
                self.emit(class, "VectorExtractDynamic", operands)
            }
        }
    }

    /// A vector with `value` in `lane`. The other components have the bits 1, for which every operation is defined.
    fn in_lane(&mut self, value: Id, class: Class, lane: u32, count: u32) -> Id {
        let ty = Ty::vector(class, count);
        let ones = (count > 1).then(|| self.shared.declarations.composite(&ty, &vec![1; count as usize]));
        let Some(ones) = ones.flatten() else { return value };
        match self.choose("insert", lane, 3) {
            0 => self.emit(ty, "CompositeInsert", format_args!("{value} {ones} {lane}")),
            1 => {
                let operands = list([ones, value, self.u32(lane)]);
                self.emit(ty, "VectorInsertDynamic", operands)
            }
            _ => {
                let pair = self.emit(Ty::Vector(class, 2), "CompositeConstruct", list([value; 2]));
                let picks = list((0..count).map(|index| if index == lane { count + 1 } else { index }));
                self.emit(ty, "VectorShuffle", format_args!("{ones} {pair} {picks}"))
            }
        }
    }

    fn irregular(&mut self, op: Op, args: &[Value], ty: Type) -> Result<(Id, Class)> {
        let (class, from) = (Class::Int(ty), self.func.ty(args[0]));
        let id = match op {
            Op::Select => {
                let class = self.class(args[1]);
                let (condition, holds) = (self.integer(args[0])?, self.operand(args[1], class)?);
                let operands =
                    [(condition, Class::BOOL), (holds, class), (self.operand(args[2], class)?, class)];
                return Ok((self.componentwise(Spelling::Core("Select"), &operands, class), class));
            }
            Op::Opaque(_) | Op::Wqm => {
                self.integer(args[0]).map(|value| self.emit(class, "CopyObject", value))?
            }
            Op::ZExt | Op::SExt => {
                let bits = [if op == Op::SExt { ty.mask() } else { 1 }, 0];
                let [holds, fails] = bits.map(|bits| self.shared.declarations.integer(ty, bits));
                let condition = self.integer(args[0])?;
                self.emit(class, "Select", list([condition, holds, fails]))
            }
            Op::Concat => {
                let halves = self.construct(&Ty::Vector(Class::Int(from), 2), args)?;
                self.emit(class, "Bitcast", halves)
            }
            Op::High => {
                let halves =
                    self.integer(args[0]).map(|whole| self.emit(Ty::Vector(class, 2), "Bitcast", whole))?;
                self.emit(class, "CompositeExtract", format_args!("{halves} 1"))
            }
            Op::UMulHi | Op::SMulHi => {
                let opcode = if op == Op::UMulHi { "UMulExtended" } else { "SMulExtended" };
                let factors = list([self.integer(args[0])?, self.integer(args[1])?]);
                let product = self.emit(Ty::tuple(&[class; 2]), opcode, factors);
                self.emit(class, "CompositeExtract", format_args!("{product} 1"))
            }
            Op::FCmp(FloatCond::Uno) => {
                let floats =
                    [self.operand(args[0], Class::Float(from))?, self.operand(args[1], Class::Float(from))?];
                let tests = floats.map(|float| self.emit(class, "IsNan", float));
                let tests = self.emit(Ty::Vector(class, 2), "CompositeConstruct", list(tests));
                self.emit(class, "Any", tests)
            }
            _ if let Some(result) = self.subgroup_operation(op, args, ty)? => return Ok(result),
            _ => bail!("`{}` has no spelling", op.name()),
        };
        Ok((id, class))
    }
}
