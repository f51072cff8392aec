//! Machine code as lines of text, with labels for branch targets.

use std::fmt::{self, Write};

use wavesmith_isa::{Decoded, Half, Immediate, Operand, Target, decode};

use crate::Reference;

/// One instruction of a [`Listing`].
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// In bytes from the function's start.
    pub offset: u32,
    /// `None` for a word that is no instruction.
    pub decoded: Option<Decoded>,
}

impl Line {
    fn words(&self) -> usize {
        self.decoded.map_or(1, |decoded| decoded.words)
    }

    /// The offset that a branch goes to.
    pub fn branch_target(&self) -> Option<u32> {
        let inst = self.decoded?.inst;
        (inst.opcode.info().immediate == Some(Immediate::Branch)).then_some(())?;
        (self.offset + 4).checked_add_signed(4 * i32::from(inst.modifiers.imm as i16))
    }
}

/// The decoded code of one function.
pub struct Listing<'a> {
    target: Target,
    code: &'a [u32],
    /// The literals that hold an address, by ascending offset, each with its expression.
    symbols: Vec<(u32, String)>,
    /// Keeps this function's labels apart from those of the others in its file.
    number: usize,
    /// The instructions in order.
    pub lines: Vec<Line>,
    /// The offsets that have a label, ascending.
    labels: Vec<u32>,
}

impl<'a> Listing<'a> {
    /// Decodes function `number` of an object.
    pub fn new(target: Target, number: usize, code: &'a [u32], references: &[Reference]) -> Self {
        let (mut lines, mut position) = (Vec::new(), 0);
        while position < code.len() {
            let line = Line { offset: 4 * position as u32, decoded: decode(target, &code[position..]).ok() };
            position += line.words();
            lines.push(line);
        }
        let starts_a_line = |offset: &u32| {
            *offset as usize == 4 * code.len()
                || lines.binary_search_by_key(offset, |line| line.offset).is_ok()
        };
        let mut labels: Vec<_> = lines.iter().filter_map(Line::branch_target).filter(starts_a_line).collect();
        labels.sort_unstable();
        labels.dedup();
        let mut listing = Self { target, code, symbols: Vec::new(), number, lines, labels };
        listing.set_symbols(references.iter().map(|it| (it.literal_offset, it.operand(it.item))).collect());
        listing
    }

    pub(crate) fn set_symbols(&mut self, mut symbols: Vec<(u32, String)>) {
        symbols.sort_by_key(|symbol| symbol.0);
        self.symbols = symbols;
    }

    /// The label at an offset, if a branch goes there.
    pub fn label(&self, offset: u32) -> Option<impl fmt::Display> {
        let index = self.labels.binary_search(&offset).ok()?;
        Some(fmt::from_fn(move |f| write!(f, ".L{}_{index}", self.number)))
    }

    /// The instruction as the assembler reads it.
    pub fn text(&self, line: &Line) -> String {
        let Some(mut decoded) = line.decoded else {
            return format!(".long {:#010x}", self.code[line.offset as usize / 4]);
        };
        if let Some(label) = line.branch_target().and_then(|offset| self.label(offset)) {
            // A branch's distance is its last operand.
            let text = decoded.display(self.target).to_string();
            return format!("{} {label}", text.rsplit_once(' ').map_or(&*text, |(start, _)| start));
        }
        let last = line.offset + 4 * (decoded.words as u32 - 1);
        let Ok(index) = self.symbols.binary_search_by_key(&last, |symbol| symbol.0) else {
            return decoded.display(self.target).to_string();
        };
        let word = u64::from(self.code[last as usize / 4]);
        for inst in [&mut decoded.inst].into_iter().chain(&mut decoded.dual) {
            for (source, row) in inst.sources.iter_mut().zip(inst.opcode.info().sources) {
                if *source == Operand::Literal(word)
                    || *source == Operand::Const(word) && !self.target.is_inline(row.ty, word)
                {
                    *source = Operand::Symbol(0, Half::Low);
                }
            }
        }
        decoded.display(self.target).to_string().replace(".Ldata0@rel32@lo", &self.symbols[index].1)
    }

    /// Writes labels and instructions. With an address, each line ends in its place and its words.
    /// `introduce` may write before the instruction at an offset.
    pub(crate) fn write(
        &self,
        out: &mut String,
        address: Option<u64>,
        mut introduce: impl FnMut(&mut String, u64) -> fmt::Result,
    ) -> fmt::Result {
        let label =
            |out: &mut String, offset| self.label(offset).map_or(Ok(()), |label| writeln!(out, "{label}:"));
        for line in &self.lines {
            label(out, line.offset)?;
            introduce(out, line.offset.into())?;
            match address {
                None => write!(out, "\t{}", self.text(line))?,
                Some(address) => {
                    write!(out, "\t{:64} ; {:06x}:", self.text(line), address + u64::from(line.offset))?;
                    let words = &self.code[line.offset as usize / 4..][..line.words()];
                    words.iter().try_for_each(|word| write!(out, " {word:08x}"))?;
                }
            }
            writeln!(out)?;
        }
        label(out, 4 * self.code.len() as u32)
    }
}
