//! Words to instructions. A set bit that means nothing to us is an error, never ignored; but the rules that
//! `encode` enforces beyond the bit fields, such as the constant bus, are not checked here.

mod matrix;
mod memory;
mod vector;

use crate::layout::{BitLayout, Field, LayoutKind, code, ones};
use crate::{Format, Inst, ModifierFlags, Opcode, Operand, OperandClass, Reg, Target, ValueType};

/// One decoded instruction, or a dual-issue pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub inst: Inst,
    /// The second half of a pair. Both halves read their sources before either writes.
    pub dual: Option<Inst>,
    /// The number of words that it takes.
    pub words: usize,
}

/// Why words are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends inside an instruction")]
    Truncated,
    #[error("unknown instruction {0:#010x}")]
    Unknown(u32),
    #[error("unsupported operand or modifier in instruction {0:#010x}")]
    Unsupported(u32),
}

type Read<T = ()> = Result<T, DecodeError>;

/// Decodes the instruction at the start of `words`.
pub fn decode(target: Target, words: &[u32]) -> Result<Decoded, DecodeError> {
    let first = *words.first().ok_or(DecodeError::Truncated)?;
    let (kind, _) = BitLayout::identify(target, first).ok_or(DecodeError::Unknown(first))?;
    let mut decoder = Decoder { target, words, position: 0, literal: None };
    let fields = &mut decoder.fields(kind)?;
    let mut dual = None;
    let mut inst = match kind {
        LayoutKind::Sop1 => decoder.scalar(fields, Format::Sop1, Field::Src0),
        LayoutKind::Sop2 => decoder.scalar(fields, Format::Sop2, Field::Imm),
        LayoutKind::Sopc => decoder.scalar(fields, Format::Sopc, Field::Src1),
        LayoutKind::Sopk => decoder.scalar(fields, Format::Sopk, Field::Imm),
        LayoutKind::Sopp => decoder.scalar(fields, Format::Sopp, Field::Imm),
        LayoutKind::Smem => decoder.scalar_memory(fields),
        LayoutKind::Vop1 => decoder.short(fields, Format::Vop1),
        LayoutKind::Vop2 => decoder.short(fields, Format::Vop2),
        LayoutKind::Vopc => decoder.short(fields, Format::Vopc),
        LayoutKind::Vop3 => decoder.long(fields),
        LayoutKind::Vop3p => decoder.packed(fields),
        LayoutKind::Vopd => decoder.dual(fields).map(|[x, y]| {
            dual = Some(y);
            x
        }),
        LayoutKind::Vintrp => decoder.attribute_read(fields, Format::Vintrp),
        LayoutKind::Ldsdir => decoder.attribute_read(fields, Format::Ldsdir),
        LayoutKind::Vinterp => decoder.register_interpolation(fields),
        LayoutKind::Ds => decoder.lds(fields),
        LayoutKind::Mubuf => decoder.buffer(fields, Format::Mubuf),
        LayoutKind::Mtbuf => decoder.buffer(fields, Format::Mtbuf),
        LayoutKind::Flat => decoder.flat(fields),
        LayoutKind::Mimg | LayoutKind::Vsample => decoder.image(fields),
        LayoutKind::Exp => decoder.export(fields),
        LayoutKind::Dpp16 | LayoutKind::Dpp8 | LayoutKind::Sdwa => Err(DecodeError::Unknown(first)),
    }?;
    decoder.require(fields.is_spent())?;
    for inst in [Some(&mut inst), dual.as_mut()].into_iter().flatten() {
        if let Some(tied) = inst.opcode.info().tied {
            inst.sources[usize::from(tied)] = inst.defs[0];
        }
    }
    Ok(Decoded { inst, dual, words: decoder.position })
}

/// The fields of one layout, with a record of the bits that have been read.
struct Fields {
    layout: &'static BitLayout,
    bits: u128,
    read: u128,
}

impl Fields {
    fn wide(&mut self, field: Field) -> u64 {
        self.read |= self.layout.deposit(field, ones(self.layout.width(field)));
        self.layout.extract(field, self.bits)
    }

    fn get(&mut self, field: Field) -> u16 {
        self.wide(field) as u16
    }

    fn byte(&mut self, field: Field) -> u8 {
        self.wide(field) as u8
    }

    fn flag(&mut self, field: Field) -> bool {
        self.wide(field) != 0
    }

    fn flags(&mut self, flags: &[(Field, ModifierFlags)]) -> ModifierFlags {
        flags.iter().filter(|&&(field, _)| self.flag(field)).map(|&(_, flag)| flag).collect()
    }

    /// The operand code of the VGPR in an 8-bit field.
    fn vgpr(&mut self, field: Field) -> u16 {
        code::FIRST_VGPR + u16::from(self.byte(field))
    }

    /// The same for the data or the result of a memory instruction, which may be in AGPRs.
    fn data(&mut self, field: Field) -> u16 {
        self.vgpr(field) + self.get(Field::Acc) * (code::FIRST_AGPR - code::FIRST_VGPR)
    }

    fn is_spent(&self) -> bool {
        self.bits & !self.read == 0
    }
}

/// The code of a VGPR names an AGPR where the opcode takes only those.
fn in_class(code: u16, class: OperandClass) -> u16 {
    if class == OperandClass::Agpr && code >= code::FIRST_VGPR { code % 256 + code::FIRST_AGPR } else { code }
}

struct Decoder<'a> {
    target: Target,
    words: &'a [u32],
    position: usize,
    literal: Option<u32>,
}

impl Decoder<'_> {
    fn word(&mut self) -> Read<u32> {
        self.position += 1;
        self.words.get(self.position - 1).copied().ok_or(DecodeError::Truncated)
    }

    fn unsupported(&self) -> DecodeError {
        DecodeError::Unsupported(self.words[0])
    }

    fn require(&self, condition: bool) -> Read {
        if condition { Ok(()) } else { Err(self.unsupported()) }
    }

    fn fields(&mut self, kind: LayoutKind) -> Read<Fields> {
        let layout = BitLayout::get(self.target, kind).ok_or(self.unsupported())?;
        let mut bits = 0;
        for index in 0..layout.words {
            bits |= u128::from(self.word()?) << (32 * index);
        }
        Ok(Fields { layout, bits, read: layout.fixed_mask.into() })
    }

    /// The instruction that the `op` field names in `format`, without operands.
    fn start(&self, fields: &mut Fields, format: Format) -> Read<Inst> {
        let opcode = Opcode::from_number(self.target, format, fields.get(Field::Op));
        Ok(Inst::new(opcode.ok_or(DecodeError::Unknown(self.words[0]))?, &[], &[]))
    }

    fn register(&self, code: u16, dwords: u8) -> Read<Operand> {
        if code >= code::FIRST_VGPR {
            self.require(code % 256 + u16::from(dwords) <= 256)?;
            return Ok(Reg(code).range(dwords).into());
        }
        if Some(code) == self.target.null_code() {
            return Ok(Operand::Null);
        }
        let runs = self.target.scalar_runs();
        let run = runs.into_iter().find(|&(_, count, first)| (first..first + count).contains(&code));
        let (start, count, first) = run.ok_or(self.unsupported())?;
        // Where VCC follows the last SGPR, a range may run into it. ACO has such ranges, and LLVM refuses them.
        let count = if first + count == Reg::VCC_LO.0 && start == Reg::sgpr(0) { count + 2 } else { count };
        self.require(
            code - first + u16::from(dwords) <= count || (start > Reg::FLAT_SCRATCH_HI && dwords == 2),
        )?;
        Ok(Reg(start.0 + code - first).range(dwords).into())
    }

    fn literal(&mut self, ty: ValueType) -> Read<u64> {
        if self.literal.is_none() {
            self.literal = Some(self.word()?);
        }
        Ok(ty.literal_value(self.literal.unwrap_or(0)))
    }

    fn set_def(&self, inst: &mut Inst, index: usize, code: u16) -> Read {
        let code = in_class(code, inst.opcode.info().defs[index].class);
        inst.defs[index] = self.register(code, self.target.def_dwords(inst, index))?;
        Ok(())
    }

    fn set_source(&mut self, inst: &mut Inst, index: usize, code: u16) -> Read {
        let row = inst.opcode.info().sources[index];
        let ty = self.target.resolve(row.ty);
        let inline = u8::try_from(code).ok().filter(|&code| self.target.has_inline_code(ty, code));
        let inline = inline.and_then(|code| ty.inline_value(code));
        inst.sources[index] = match inline {
            Some(bits) => Operand::Const(bits),
            None if code == code::LITERAL && inst.reads_single_for_half(index) => {
                Operand::Literal(self.literal(ValueType::F32)?)
            }
            None if code == code::LITERAL => match self.literal(ty)? {
                // `op_sel` reaches the upper half of a literal too.
                _ if ty.is_16_bit()
                    && inst.modifiers.op_sel >> index & 1 != 0
                    && self.literal(ValueType::B32)? >> 16 != 0 =>
                {
                    Operand::Literal(self.literal(ValueType::B32)?)
                }
                bits if self.target.is_inline(ty, bits) => Operand::Literal(bits),
                bits => Operand::Const(bits),
            },
            None => self.register(in_class(code, row.class), self.target.source_dwords(inst, index))?,
        };
        let is_vgpr = inst.sources[index].is_vgpr();
        self.require(
            row.class == OperandClass::Any
                || is_vgpr == matches!(row.class, OperandClass::Vgpr | OperandClass::Agpr),
        )
    }

    /// Sets the sources that have a field from `codes`, in order, and then the one that is always a literal.
    fn set_sources(&mut self, inst: &mut Inst, mut code: impl FnMut(usize) -> u16) -> Read {
        let info = inst.opcode.info();
        for (position, index) in info.encoded_sources().enumerate() {
            self.set_source(inst, index, code(position))?;
        }
        if let Some(index) = info.sources.iter().position(|row| row.class == OperandClass::Literal) {
            inst.sources[index] = Operand::Const(self.literal(info.sources[index].ty)?);
        }
        Ok(())
    }

    fn scalar(&mut self, fields: &mut Fields, format: Format, immediate: Field) -> Read<Inst> {
        let mut inst = self.start(fields, format)?;
        let info = inst.opcode.info();
        if !info.defs.is_empty() {
            self.set_def(&mut inst, 0, fields.get(Field::Dst))?;
        }
        let source_fields = if format == Format::Sopk { [Field::Dst; 2] } else { [Field::Src0, Field::Src1] };
        self.set_sources(&mut inst, |position| fields.get(source_fields[position]))?;
        if info.immediate.is_some() {
            inst.modifiers.imm = fields.get(immediate);
        }
        Ok(inst)
    }
}
