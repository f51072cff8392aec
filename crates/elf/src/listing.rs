//! Machine code as lines of text, with labels for branch targets.

use std::fmt::{self, Write};

use wavesmith_isa::{Decoded, Immediate, Operand, Target, WaveSize, decode};

use crate::assembly::Name;
use crate::{CodeObject, DataReference, Symbol, SymbolKind, pal};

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
    /// By ascending offset.
    references: Vec<DataReference>,
    /// Keeps this function's labels apart from those of the others in its file.
    number: usize,
    /// The instructions in order.
    pub lines: Vec<Line>,
    /// The offsets that have a label, ascending.
    labels: Vec<u32>,
}

impl<'a> Listing<'a> {
    /// Decodes function `number` of an object.
    pub fn new(target: Target, number: usize, code: &'a [u32], references: &[DataReference]) -> Self {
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
        let mut references = references.to_vec();
        references.sort_by_key(|reference| reference.literal_offset);
        Self { target, code, references, number, lines, labels }
    }

    /// The label at an offset, if a branch goes there.
    pub fn label(&self, offset: u32) -> Option<impl fmt::Display> {
        let index = self.labels.binary_search(&offset).ok()?;
        Some(fmt::from_fn(move |f| write!(f, ".L{}_{index}", self.number)))
    }

    /// The instruction as the assembler reads it.
    pub fn text(&self, line: &Line) -> String {
        let Some(decoded) = line.decoded else {
            return format!(".long {:#010x}", self.code[line.offset as usize / 4]);
        };
        let text = decoded.display(self.target).to_string();
        let reference =
            self.references.binary_search_by_key(&(line.offset + 4), |reference| reference.literal_offset);
        // Both a branch's distance and the literal of an address computation are the last operand.
        let symbolic = match (line.branch_target().and_then(|offset| self.label(offset)), reference) {
            (Some(label), _) => label.to_string(),
            (None, Ok(index))
                if matches!(decoded.inst.sources[1], Operand::Const(_) | Operand::Literal(_)) =>
            {
                self.references[index].to_string()
            }
            _ => return text,
        };
        format!("{} {symbolic}", text.rsplit_once(' ').map_or(&*text, |(start, _)| start))
    }

    /// Writes labels and instructions. With an address, each line ends in its place and its words.
    pub(crate) fn write(&self, out: &mut String, address: Option<u64>) -> fmt::Result {
        let label =
            |out: &mut String, offset| self.label(offset).map_or(Ok(()), |label| writeln!(out, "{label}:"));
        for line in &self.lines {
            label(out, line.offset)?;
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

impl CodeObject<'_> {
    /// The instructions of each function, under what its metadata says of it.
    pub fn disassemble(&self) -> String {
        let mut out = format!("; {}, {:?} ABI\n", self.target, self.abi);
        let functions: Vec<_> =
            self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function).collect();
        let notes = self.notes();
        for (number, symbol) in functions.iter().enumerate() {
            // Functions that overlap are cut short, so that no byte is listed twice.
            let room = functions.get(number + 1).map_or(u64::MAX, |next| next.address - symbol.address);
            let symbol = Symbol { size: symbol.size.min(room), ..**symbol };
            // Writing to a string cannot fail.
            _ = self.write_function(&mut out, number, &symbol, &notes);
        }
        out
    }

    /// The wave size and the resources of the functions that have metadata.
    fn notes(&self) -> Notes<'_> {
        let kernels = self.kernels.iter().map(|kernel| {
            let of = &kernel.metadata;
            let counts =
                [of.sgpr_count, of.vgpr_count, of.group_segment_fixed_size, of.private_segment_fixed_size];
            (of.name.as_str(), (of.wavefront_size, counts))
        });
        let stages =
            self.pipeline().into_iter().flat_map(|pipeline: &pal::Pipeline| &pipeline.hardware_stages);
        let stages = stages.filter(|(_, of)| of.wavefront_size != 0).map(|(_, of)| {
            let counts = [of.sgpr_count, of.vgpr_count, of.lds_size, of.scratch_memory_size];
            (of.entry_point_symbol.as_str(), (of.wavefront_size, counts))
        });
        let unlinked = self.pipeline().into_iter().flat_map(|pipeline| &pipeline.shader_functions);
        let unlinked = unlinked.filter(|(_, of)| of.wavefront_size != 0).map(|(name, of)| {
            let counts = [of.sgpr_count, of.vgpr_count, of.lds_size, of.stack_frame_size_in_bytes];
            (name.as_str(), (of.wavefront_size, counts))
        });
        kernels.chain(stages).chain(unlinked).collect()
    }

    fn write_function(
        &self,
        out: &mut String,
        number: usize,
        symbol: &Symbol<'_>,
        notes: &Notes<'_>,
    ) -> fmt::Result {
        writeln!(out, "\n{}:", Name(symbol.name))?;
        let mut target = self.target;
        if let Some((lanes, [sgprs, vgprs, lds, scratch])) = notes.get(symbol.name) {
            write!(out, "\t; wave{lanes}, {sgprs} SGPRs, {vgprs} VGPRs, ")?;
            writeln!(out, "{lds} bytes of LDS, {scratch} bytes of scratch")?;
            target = WaveSize::from_lanes(*lanes)
                .and_then(|size| target.with_wave_size(size).ok())
                .unwrap_or(target);
        }
        let Some(bytes) = self.bytes(symbol.address, symbol.size) else {
            return writeln!(out, "\t; its code is not in the file");
        };
        let code: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        Listing::new(target, number, &code, &[]).write(out, Some(symbol.address))
    }
}

type Notes<'a> = rustc_hash::FxHashMap<&'a str, (u32, [u32; 4])>;
