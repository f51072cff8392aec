//! Instructions to words. Whatever a target cannot encode, or its manual forbids, is refused.
//!
//! The operands are checked against the opcode's row first. Each format then takes the modifiers that it has
//! room for, and any that are left over make the instruction illegal.

mod dual;
mod matrix;
mod memory;
mod operands;
mod scalar;
mod vector;

pub use dual::{can_dual_issue, encode_dual, share_source_bank};

use crate::layout::{BitLayout, Field, LayoutKind, ones};
use crate::{Encoding, Format, Inst, ModifierFlags, Modifiers, Opcode, OpcodeInfo, Target};

/// Why an instruction cannot be encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Illegal {
    #[error("the target lacks it")]
    Opcode,
    #[error("it has no such encoding on the target")]
    Encoding,
    #[error("def {0} is of the wrong kind or width")]
    Def(usize),
    #[error("source {0} is of the wrong kind or width")]
    Source(usize),
    #[error("a register is misaligned or does not exist on the target")]
    Register,
    #[error("it takes no AGPR there, or its data and its result are in different kinds of register")]
    Agpr,
    #[error("its result must be in the registers of a source")]
    Tie,
    #[error("a constant is neither inline nor fits a literal")]
    Constant,
    #[error("it has more literals than the encoding holds")]
    Literal,
    #[error("it reads too many scalar values")]
    ConstantBus,
    #[error("a modifier does not apply")]
    Modifier,
    #[error("`{0}` is out of range, or absent on the target")]
    Field(&'static str),
    #[error("the two halves of a pair use the same register bank")]
    Bank,
}

/// An instruction that cannot be encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot encode {}: {reason}", opcode.name())]
pub struct EncodeError {
    pub opcode: Opcode,
    pub reason: Illegal,
}

type Checked<T = ()> = Result<T, Illegal>;

/// Appends the words of `inst` to `out`, or nothing if it is illegal on `target`.
pub fn encode(target: Target, inst: &Inst, out: &mut Vec<u32>) -> Result<(), EncodeError> {
    let words = Encoder::run(target, inst).map_err(|reason| EncodeError { opcode: inst.opcode, reason })?;
    out.extend_from_slice(words.as_slice());
    Ok(())
}

/// The number of words that [`encode`] would append.
pub fn encoded_words(target: Target, inst: &Inst) -> Result<usize, EncodeError> {
    Encoder::run(target, inst)
        .map(|words| words.len)
        .map_err(|reason| EncodeError { opcode: inst.opcode, reason })
}

/// Whether [`encode`] accepts `inst`.
pub fn is_encodable(target: Target, inst: &Inst) -> bool {
    Encoder::run(target, inst).is_ok()
}

/// The bit of [`Encoder::agprs`] for the first def.
const AGPR_RESULT: u8 = 1 << 4;

/// The words of one instruction. The longest is an image instruction with 13 separate addresses.
#[derive(Default)]
struct Words {
    words: [u32; 5],
    len: usize,
}

impl Words {
    #[inline]
    fn push(&mut self, word: u32) {
        self.words[self.len] = word;
        self.len += 1;
    }

    fn as_slice(&self) -> &[u32] {
        &self.words[..self.len]
    }
}

/// The fields of one layout, as they are filled.
struct Fields {
    layout: &'static BitLayout,
    bits: u128,
}

impl Fields {
    #[inline]
    fn new(target: Target, kind: LayoutKind) -> Checked<Self> {
        let layout = BitLayout::get(target, kind).ok_or(Illegal::Encoding)?;
        Ok(Self { layout, bits: layout.fixed.into() })
    }

    /// Zero fits any field, even one that the layout lacks.
    #[inline]
    fn set(&mut self, field: Field, value: impl Into<u64>) -> Checked {
        let value = value.into();
        if value != 0 {
            if value >> self.layout.width(field) != 0 {
                return Err(Illegal::Field(field.name()));
            }
            self.bits |= self.layout.deposit(field, value);
        }
        Ok(())
    }

    /// Sets a two's complement value whose range has been checked.
    fn set_signed(&mut self, field: Field, value: i32) -> Checked {
        self.set(field, value as u64 & ones(self.layout.width(field)))
    }

    #[inline]
    fn append_to(&self, words: &mut Words) {
        for index in 0..self.layout.words {
            words.push((self.bits >> (32 * index)) as u32);
        }
    }
}

struct Encoder<'a> {
    target: Target,
    inst: &'a Inst,
    info: &'static OpcodeInfo,
    /// The opcode's format and number on the target.
    format: Format,
    number: u16,
    /// The operand codes: a scalar register or constant below 256, a VGPR from there on. `Off` is 0.
    defs: [u16; 2],
    sources: [u16; 4],
    literal: Option<u32>,
    /// The operands in AGPRs that no field has marked as such yet: a bit for each source, then for each def.
    agprs: u8,
    /// The modifiers that no field has taken yet.
    left: Modifiers,
    words: Words,
}

impl<'a> Encoder<'a> {
    #[inline]
    fn new(target: Target, inst: &'a Inst) -> Checked<Self> {
        let placement = target.placement(inst.opcode).ok_or(Illegal::Opcode)?;
        let mut encoder = Self {
            target,
            inst,
            info: inst.opcode.info(),
            format: placement.format,
            number: placement.number,
            defs: [0; 2],
            sources: [0; 4],
            literal: None,
            agprs: 0,
            left: inst.modifiers,
            words: Words::default(),
        };
        encoder.check_operands()?;
        Ok(encoder)
    }

    fn run(target: Target, inst: &'a Inst) -> Checked<Words> {
        let mut encoder = Self::new(target, inst)?;
        match encoder.format {
            format if format.is_vop() => encoder.vector(),
            _ if inst.encoding != Encoding::Short => Err(Illegal::Encoding),
            format if format.is_salu() => encoder.scalar(),
            Format::Vintrp | Format::Vop3interp | Format::Vinterp | Format::Ldsdir => encoder.interpolation(),
            _ if encoder.literal.is_some() => Err(Illegal::Literal),
            Format::Smem => encoder.scalar_memory(),
            Format::Ds => encoder.lds(),
            Format::Mubuf | Format::Mtbuf => encoder.buffer(),
            Format::Mimg => encoder.image(),
            Format::Exp => encoder.export(),
            _ => encoder.flat(),
        }?;
        require(encoder.agprs == 0, Illegal::Agpr)?;
        if encoder.left != Modifiers::default() {
            return Err(Illegal::Modifier);
        }
        if let Some(literal) = encoder.literal {
            encoder.words.push(literal);
        }
        Ok(encoder.words)
    }

    /// Starts `kind`, with the opcode's number in place.
    #[inline]
    fn start(&self, kind: LayoutKind) -> Checked<Fields> {
        let mut fields = Fields::new(self.target, kind)?;
        fields.set(Field::Op, self.number)?;
        Ok(fields)
    }

    #[inline]
    fn finish(&mut self, fields: Fields) -> Checked {
        fields.append_to(&mut self.words);
        Ok(())
    }

    fn take_flag(&mut self, flag: ModifierFlags) -> bool {
        self.left.flags.remove(flag);
        self.inst.modifiers.has(flag)
    }

    /// Fills the source fields, in order, with the sources that have one.
    #[inline]
    fn set_sources(&self, fields: &mut Fields) -> Checked {
        let mut encoded = self.info.encoded_sources().zip([Field::Src0, Field::Src1, Field::Src2]);
        encoded.try_for_each(|(index, field)| fields.set(field, self.sources[index]))
    }
}

#[inline]
fn require(condition: bool, otherwise: Illegal) -> Checked {
    if condition { Ok(()) } else { Err(otherwise) }
}
