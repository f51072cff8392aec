//! Instructions as text in LLVM's syntax, from which `llvm-mc` makes the same words as `encode`.

mod memory;
mod scalar;
mod vector;

use crate::constant::write_inline;
use crate::{
    Decoded, Encoding, Format, Half, Inst, ModifierFlags, Modifiers, OpcodeInfo, Operand, OperandClass,
    OperandInfo, Target, spelling,
};
use std::fmt::{self, Display, Formatter, Write};

impl Inst {
    /// The instruction as assembly for `target`. A branch shows its distance.
    pub fn display(&self, target: Target) -> impl Display + '_ {
        fmt::from_fn(move |f| {
            let info = self.opcode.info();
            let mut printer =
                Printer { f, target, inst: self, info, modifiers: &self.modifiers, operands: 0 };
            printer.mnemonic()?;
            match info.format {
                format if format.is_salu() => printer.scalar(),
                format if format.is_vop() => printer.vector(),
                Format::Vintrp | Format::Vop3interp | Format::Vinterp | Format::Ldsdir => {
                    printer.interpolation()
                }
                Format::Smem => printer.scalar_memory(),
                Format::Ds => printer.lds(),
                Format::Mubuf | Format::Mtbuf => printer.buffer(),
                Format::Mimg => printer.image(),
                Format::Exp => printer.export(),
                _ => printer.flat(),
            }
        })
    }
}

impl Decoded {
    /// The instruction or the pair as assembly for `target`.
    pub fn display(&self, target: Target) -> impl Display + '_ {
        fmt::from_fn(move |f| {
            write!(f, "{}", self.inst.display(target))?;
            self.dual.iter().try_for_each(|second| write!(f, " :: {}", second.display(target)))
        })
    }
}

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    target: Target,
    inst: &'a Inst,
    info: &'static OpcodeInfo,
    modifiers: &'a Modifiers,
    /// How many operands have been written.
    operands: usize,
}

impl Printer<'_, '_> {
    fn mnemonic(&mut self) -> fmt::Result {
        let mnemonic = self.target.mnemonic(self.inst.opcode);
        match mnemonic.strip_prefix("v_") {
            None if self.names_lds() => self.f.write_str(&mnemonic.replace("_load_", "_load_lds_")),
            Some(operation) if self.inst.encoding == Encoding::Dual => write!(self.f, "v_dual_{operation}"),
            _ => self.f.write_str(mnemonic),
        }
    }

    /// Whether the mnemonic says that it loads into LDS, and no modifier does.
    fn names_lds(&self) -> bool {
        self.modifiers.has(ModifierFlags::LDS) && self.target.lds_load_number(self.inst.opcode).is_some()
    }

    /// Writes the next operand, after its separator.
    fn operand(&mut self, text: impl Display) -> fmt::Result {
        self.operands += 1;
        write!(self.f, "{}{text}", if self.operands == 1 { " " } else { ", " })
    }

    /// Writes def `index`, unless it is left out.
    fn def(&mut self, index: usize) -> fmt::Result {
        match (self.inst.defs[index], self.info.defs.get(index)) {
            (Operand::Off, _) | (_, None) => Ok(()),
            (def, Some(&row)) => self.operand(operand_text(self.target, def, row)),
        }
    }

    /// Writes source `index`, unless assembly has no place for it.
    fn source(&mut self, index: usize) -> fmt::Result {
        match self.info.sources.get(index) {
            Some(&row) if row.class != OperandClass::Absent && self.info.tied != Some(index as u8) => {
                self.operand(operand_text(self.target, self.inst.sources[index], row))
            }
            _ => Ok(()),
        }
    }

    fn word_if(&mut self, condition: bool, word: &str) -> fmt::Result {
        if condition { write!(self.f, " {word}") } else { Ok(()) }
    }

    fn flags(&mut self, flags: ModifierFlags) -> fmt::Result {
        let set = flags & self.modifiers.flags;
        spelling::FLAGS.iter().try_for_each(|&(flag, word)| self.word_if(set.contains(flag), word))
    }

    /// Writes ` name:value`, unless the value is zero.
    fn number(&mut self, name: &str, value: i32) -> fmt::Result {
        if value != 0 { write!(self.f, " {name}:{value}") } else { Ok(()) }
    }
}

fn operand_text(target: Target, operand: Operand, row: OperandInfo) -> impl Display {
    let ty = target.resolve(row.ty);
    fmt::from_fn(move |f| match operand {
        Operand::Off => f.write_str("off"),
        Operand::Null => f.write_str("null"),
        Operand::Reg(range) => range.fmt(f),
        Operand::Symbol(data, Half::Low) => write!(f, ".Ldata{data}@rel32@lo"),
        Operand::Symbol(data, Half::High) => write!(f, ".Ldata{data}@rel32@hi"),
        Operand::Const(bits) | Operand::Literal(bits) => {
            let word = ty.literal(bits).map_or(bits, u64::from);
            let inline = target.inline_code(ty, bits).filter(|_| row.class != OperandClass::Literal);
            // The assembler reads the literal word of a 64-bit operand as if it were the value.
            let looks_inline = row.class != OperandClass::Literal && ty.is_inline(word);
            match inline {
                Some(code) if operand == Operand::Const(bits) => write_inline(f, ty, code),
                _ if inline.is_some() || looks_inline => write!(f, "lit({word:#x})"),
                _ => write!(f, "{word:#x}"),
            }
        }
    })
}

/// `[a,b,c]`
fn list<T: Display>(items: impl IntoIterator<Item = T> + Clone, separator: &str) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('[')?;
        for (index, item) in items.clone().into_iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { separator })?;
        }
        f.write_char(']')
    })
}
