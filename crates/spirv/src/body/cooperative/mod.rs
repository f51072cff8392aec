//! Cooperative matrices: all but their loads and stores.
//!
//! A matrix's value is the words that one lane gives to the hardware's multiply, so narrow components stay packed
//! through phis, calls and variables. They are taken apart only by an instruction that works on each.

mod memory;

use spirv::{CooperativeMatrixOperands as Operands, CooperativeMatrixUse as Use, Op, Scope};
use wavesmith_ir::op::{Element, Packed};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Flags, Op as Ir, Type, Value};

use super::arithmetic::binary;
use super::convert::is_conversion;
use crate::binary::Instruction;
use crate::code::{Code, Run, Scalars};
use crate::error::{Result, invalid, known_bits, name_of, require, unsupported};
use crate::matrices::{ComponentType, CooperativeMatrix, SIDE, Spread};
use crate::module::types::{Class, Cooperative, Kind, TypeData, TypeId};
use crate::reader::Reader;

/// A matrix type, with all that follows from it.
#[derive(Clone, Copy)]
struct Tile {
    usage: Use,
    component: TypeData,
    spread: Spread,
    /// The width of a word, and the components in each.
    word: Type,
    per_word: u32,
}

impl Tile {
    /// Whether its words hold nothing but components.
    fn is_dense(&self) -> bool {
        self.component.width.bits() * self.per_word == self.word.bits()
    }

    fn unpack(&self, code: &mut Code, words: Run) -> Run {
        match self.is_dense() {
            true => code.bitcast(words, self.component.width),
            false => code.zip([words], |code, [word]| code.resize(word, self.component.width, false)),
        }
    }

    fn pack(&self, code: &mut Code, components: Run) -> Run {
        match self.is_dense() {
            true => code.bitcast(components, self.word),
            false => code.zip([components], |code, [it]| code.padded(it)),
        }
    }

    fn component_type(&self, signed: bool) -> Option<ComponentType> {
        use ComponentType::*;
        Some(match (self.component.class, self.component.width, signed) {
            (Class::Float, Type::B16, _) => Float16,
            (Class::Float, Type::B32, _) => Float32,
            (Class::Encoded(Element::BFloat16), ..) => BFloat16,
            (Class::Encoded(Element::E4M3), ..) => Float8E4M3,
            (Class::Encoded(Element::E5M2), ..) => Float8E5M2,
            (Class::Int, Type::B8, true) => Sint8,
            (Class::Int, Type::B8, false) => Uint8,
            (Class::Int, Type::B32, true) => Sint32,
            (Class::Int, Type::B32, false) => Uint32,
            _ => return None,
        })
    }

    fn describe(&self, signed: bool) -> String {
        let kind = match self.component.class {
            Class::Int if signed => "sint",
            Class::Int => "uint",
            _ => "float",
        };
        let other = || format!("{kind}{}", self.component.width.bits());
        self.component_type(signed).map_or_else(other, |known| known.to_string())
    }
}

impl Reader<'_> {
    pub fn parse_cooperative_matrix(&mut self, inst: Instruction) -> Result<TypeData> {
        let Some(unit) = self.options.matrix_unit else {
            return unsupported("a cooperative matrix on this processor");
        };
        if self.interface.stage != ShaderStage::Compute {
            return unsupported("a cooperative matrix outside a compute shader");
        }
        let component = self.type_of(inst.word(1)?)?;
        let TypeData { kind, class, width, .. } = self.types[component];
        require(kind == Kind::Scalar && class != Class::Bool, "its components are not numbers")?;
        let mut operand = |index| self.small_constant(inst.word(index)?);
        let (scope, rows, columns, usage) = (operand(2)?, operand(3)?, operand(4)?, operand(5)?);
        if scope != Scope::Subgroup as u32 {
            let scope = name_of(scope, Scope::from_u32);
            return unsupported(format_args!("a cooperative matrix with the scope {scope}"));
        } else if [rows, columns] != [SIDE; 2] {
            return unsupported(format_args!(
                "a cooperative matrix of {rows} by {columns}, rather than {SIDE} by {SIDE},"
            ));
        }
        let Some(usage) = Use::from_u32(usage) else {
            return unsupported(format_args!("the use {usage} of a cooperative matrix"));
        };
        let spread = unit.spread(usage);
        let per_word = if spread.is_packed { (Type::B32.bits() / width.bits()).max(1) } else { 1 };
        let word = if width < Type::B32 { TypeId::DWORD } else { component };
        self.variables.has_matrices = true;
        let matrix = Cooperative { component, word, usage, per_word: per_word as u8 };
        Ok(self.types.cooperative(matrix, spread.length / per_word))
    }

    fn tile(&self, ty: TypeId) -> Result<Tile> {
        let (Kind::Cooperative(matrix), Some(unit)) = (self.types[ty].kind, self.options.matrix_unit) else {
            return invalid("an operand or its result is not a cooperative matrix");
        };
        Ok(Tile {
            usage: matrix.usage,
            component: self.types[matrix.component],
            spread: unit.spread(matrix.usage),
            word: self.types[ty].width,
            per_word: matrix.per_word.into(),
        })
    }

    fn tile_operand(&mut self, inst: Instruction, index: usize) -> Result<(Tile, Run)> {
        let operand = self.operand(inst.word(index)?)?;
        Ok((self.tile(operand.ty)?, operand.run))
    }

    /// An operand whose components correspond to those of `result`.
    fn matching_operand(&mut self, inst: Instruction, index: usize, result: &Tile) -> Result<(Tile, Run)> {
        let (tile, words) = self.tile_operand(inst, index)?;
        if tile.usage != result.usage {
            return unsupported("changing the use of a cooperative matrix");
        }
        Ok((tile, words))
    }

    /// Likewise, if they are also of its width and of `class`.
    fn like_result(&mut self, inst: Instruction, index: usize, result: &Tile, class: Class) -> Result<Run> {
        let (Tile { component, .. }, words) = self.matching_operand(inst, index, result)?;
        self.code.expect(component.width == result.component.width);
        self.code.expect(component.class == class && result.component.class == class);
        Ok(words)
    }

    /// An instruction that computes a matrix, `id` of type `ty`. `None` if it does so as for any composite.
    #[cold]
    pub(super) fn matrix_result(&mut self, inst: Instruction, id: u32, ty: TypeId) -> Result<Option<Run>> {
        use Op::*;
        let tile = self.tile(ty)?;
        let class = tile.component.class;
        self.code.float_flags = self.float_flags(id, tile.component.width);
        Ok(Some(match inst.op {
            CooperativeMatrixMulAddKHR => self.multiply_add(inst, &tile)?,
            CooperativeMatrixLoadKHR => self.load_matrix(inst, &tile)?,
            FAdd | FSub | FMul | FDiv | IAdd | ISub | IMul | SDiv | UDiv
                if let Some((op, class)) = binary(inst.op) =>
            {
                let operands =
                    [self.like_result(inst, 0, &tile, class)?, self.like_result(inst, 1, &tile, class)?];
                self.code.on_components(&tile, op, operands)
            }
            FNegate => {
                let words = self.like_result(inst, 0, &tile, Class::Float)?;
                self.code.on_components(&tile, Ir::FNeg, [words])
            }
            SNegate => {
                let operands = [self.null(ty)?, self.like_result(inst, 0, &tile, Class::Int)?];
                self.code.on_components(&tile, Ir::ISub, operands)
            }
            MatrixTimesScalar => {
                let (op, class) =
                    if class == Class::Int { (Ir::IMul, class) } else { (Ir::FMul, Class::Float) };
                let operands =
                    [self.like_result(inst, 0, &tile, class)?, self.fill_matrix(ty, inst.word(1)?)?];
                self.code.on_components(&tile, op, operands)
            }
            Bitcast => {
                let (source, words) = self.matching_operand(inst, 0, &tile)?;
                self.code.expect(source.component.width == tile.component.width);
                words
            }
            op if is_conversion(op) => {
                let (source, words) = self.matching_operand(inst, 0, &tile)?;
                let components = source.unpack(&mut self.code, words);
                let converted = self.convert(op, id, source.component.class, components, &tile.component)?;
                tile.pack(&mut self.code, converted)
            }
            Select
            | CopyLogical
            | CompositeConstruct
            | CompositeConstructReplicateEXT
            | CompositeExtract
            | CompositeInsert => return Ok(None),
            _ => return unsupported("this instruction on a cooperative matrix"),
        }))
    }

    /// A matrix whose components are all `id`.
    pub(super) fn fill_matrix(&mut self, ty: TypeId, id: u32) -> Result<Run> {
        let (tile, scalar) = (self.tile(ty)?, self.operand(id)?);
        let ([value], given) = (self.code.array(scalar.run), &self.types[scalar.ty]);
        self.code.expect((given.class, given.width) == (tile.component.class, tile.component.width));
        let components = self.code.run(std::iter::repeat_n(value, tile.per_word as usize));
        let word = tile.pack(&mut self.code, components);
        Ok(self.code.map(self.types[ty].scalars as usize, |code, _| code.at(word, 0)))
    }

    pub(super) fn matrix_length(&mut self, inst: Instruction) -> Result<Run> {
        let tile = self.tile(self.type_of(inst.word(0)?)?)?;
        let length = self.code.u32(tile.spread.length);
        Ok(self.code.run([length]))
    }

    /// The word of `matrix` that holds component `index`, and the component's first bit in it.
    pub(super) fn find_component(&mut self, matrix: Cooperative, index: Value) -> (Value, Value) {
        let (index, per_word) = (self.code.dword(index), u64::from(matrix.per_word));
        if per_word == 1 {
            return (index, self.code.u32(0));
        }
        let inside = self.code.op_imm(Ir::And, index, per_word - 1);
        let shift = self.code.op_imm(Ir::IMul, inside, self.types[matrix.component].width.bits().into());
        (self.code.op_imm(Ir::LShr, index, per_word.ilog2().into()), shift)
    }

    /// Component `index` of a matrix. A module cannot know the length, so an index beyond it is no error.
    pub(super) fn extract_component(&mut self, ty: TypeId, words: Run, index: u32) -> Result<Run> {
        let tile = self.tile(ty)?;
        let word = words.part((index / tile.per_word) as usize, 1);
        Ok(match word.len() {
            0 => self.code.run([self.code.func.undef(tile.component.width)]),
            _ => tile.unpack(&mut self.code, word).part((index % tile.per_word) as usize, 1),
        })
    }

    pub(super) fn insert_component(&mut self, ty: TypeId, words: Run, index: u32, new: Run) -> Result<Run> {
        let tile = self.tile(ty)?;
        self.code.expect(new.len() == 1);
        if index >= tile.spread.length {
            return Ok(words);
        }
        let position = (index / tile.per_word) as usize;
        let old = tile.unpack(&mut self.code, words.part(position, 1));
        let components = self.code.insert(old, (index % tile.per_word) as usize, new);
        let word = tile.pack(&mut self.code, components);
        Ok(self.code.insert(words, position, word))
    }

    fn multiply_add(&mut self, inst: Instruction, result: &Tile) -> Result<Run> {
        let bits = inst.optional(3).unwrap_or(0);
        known_bits!(Operands, bits, Operands::all())?;
        let has = |bit| Operands::from_bits_truncate(bits).contains(bit);
        let [(a, a_words), (b, b_words), (c, c_words)] =
            [self.tile_operand(inst, 0)?, self.tile_operand(inst, 1)?, self.tile_operand(inst, 2)?];
        let accumulator = Use::MatrixAccumulatorKHR;
        let fits = [a.usage, b.usage, c.usage, result.usage]
            == [Use::MatrixAKHR, Use::MatrixBKHR, accumulator, accumulator];
        require(fits, "the use of a matrix does not suit its place")?;
        let saturating = has(Operands::SATURATING_ACCUMULATION_KHR);
        let parts = [
            (&a, has(Operands::MATRIX_A_SIGNED_COMPONENTS_KHR)),
            (&b, has(Operands::MATRIX_B_SIGNED_COMPONENTS_KHR)),
            (&c, has(Operands::MATRIX_C_SIGNED_COMPONENTS_KHR)),
            (result, has(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR)),
        ];
        let types = parts.map(|(tile, signed)| tile.component_type(signed));
        let is_it = |it: &CooperativeMatrix| {
            [it.a, it.b, it.c, it.result].map(Some) == types && it.saturating == saturating
        };
        let Some(shape) = self.options.matrix_unit.and_then(|unit| unit.multiplies().find(is_it)) else {
            let [a, b, c, result] = parts.map(|(tile, signed)| tile.describe(signed));
            let manner = if saturating { ", with saturation," } else { "" };
            return unsupported(format_args!(
                "multiplying {a} by {b} and adding {c} to give {result}{manner}"
            ));
        };
        let args: Scalars = [a_words, b_words, c_words].iter().flat_map(|&run| self.code.copy(run)).collect();
        let sums = self.code.several(shape.operation(a_words.len()), &args, Type::B32, c_words.len());
        Ok(self.code.run(sums))
    }
}

impl Code {
    /// A dword that starts with `value`. Nothing reads the rest.
    fn padded(&mut self, mut value: Value) -> Value {
        self.expect(self.ty(value) != Type::Bool);
        while !self.is_mistyped() && self.ty(value) < Type::B32 {
            let rest = self.func.as_constant(value).map_or(self.func.undef(self.ty(value)), |_| value);
            value = self.op(Ir::Concat, &[value, rest]);
        }
        value
    }

    /// The component of `width` that starts at bit `shift` of a word.
    pub(super) fn component(&mut self, word: Value, shift: Value, width: Type) -> Value {
        let moved = self.op(Ir::LShr, &[word, shift]);
        self.resize(moved, width, false)
    }

    /// `word` with `new` from bit `shift` on.
    pub(super) fn with_component(&mut self, word: Value, shift: Value, new: Value) -> Value {
        let (ones, new) = (self.constant(Type::B32, self.ty(new).mask()), self.dword(new));
        let [mask, new] = [ones, new].map(|bits| self.op(Ir::Shl, &[bits, shift]));
        let others = self.not(mask);
        let kept = self.op(Ir::And, &[word, others]);
        self.op(Ir::Or, &[kept, new])
    }

    fn on_components<const N: usize>(&mut self, tile: &Tile, op: Ir, operands: [Run; N]) -> Run {
        let apply = |code: &mut Code, op, args: [Value; N]| match tile.component.class {
            Class::Float => code.float_op(op, &args),
            _ => code.op(op, &args),
        };
        if let Some(packed) = Packed::of(op).filter(|_| tile.per_word == 2) {
            let flags = if tile.component.class == Class::Float { self.float_flags } else { Flags::empty() };
            return self
                .zip(operands, |code, args| code.inst(Ir::Packed(packed), flags, &args, &[Type::B32]).at(0));
        }
        let components = operands.map(|words| tile.unpack(self, words));
        let results = self.zip(components, |code, args| apply(code, op, args));
        tile.pack(self, results)
    }
}
