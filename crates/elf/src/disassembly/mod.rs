//! A code object as assembly. The code comes first, for the reader, and then all else that the assembler needs.

mod addresses;

use std::fmt::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_debug::{Annotator, Lines, SourceReader};
use wavesmith_isa::{Half, Os, WaveSize};

use crate::assembly::{Name, write_bytes};
use crate::metadata::write_yaml;
use crate::read::{Fixup, Label, LoadedSection, Source};
use crate::write::CodePadding;
use crate::{
    Binding, CODE_ALIGN, CODE_FILL, CodeObject, DESCRIPTOR_SUFFIX, KernelDescriptor, KernelDirectives,
    Section, SymbolKind, Visibility,
};

/// A reference does not repeat a longer name, so that the text stays in proportion to the object.
const MAX_ANCHOR_BYTES: usize = 1024;

/// For each function with metadata: its lanes, and its SGPRs, VGPRs, LDS and scratch.
type Notes<'a> = FxHashMap<&'a str, (u32, [u32; 4])>;

impl CodeObject<'_> {
    /// The instructions of each function, under what its metadata says of it; then the data, symbols and metadata.
    pub fn disassemble(&self) -> String {
        self.disassemble_with(&mut |_| None)
    }

    /// Likewise, and shows also the source that `read` gives.
    pub fn disassemble_with(&self, read: &mut SourceReader<'_>) -> String {
        let mut out = format!("; {}, {:?} ABI\n", self.target, self.abi);
        let lines = self.lines().unwrap_or_else(|error| {
            out += &format!("; {error}\n");
            None
        });
        let descriptors =
            self.kernels.iter().map(|it| (it.descriptor_address, &*it.metadata.symbol)).collect();
        let placed = vec![false; self.labels.len()];
        let mut writer = Writer {
            object: self,
            notes: self.notes(),
            descriptors,
            out,
            sized: placed.clone(),
            placed,
            pieces: 0,
            table: None,
            source: lines.as_ref().map(|lines| (lines, Annotator::new(&lines.table, read))),
        };
        writer.table = self.sections.iter().find(|section| writer.is_address_table(section));
        // Writing to a string cannot fail.
        _ = writer.write();
        writer.out
    }

    fn notes(&self) -> Notes<'_> {
        let kernels = self.kernels.iter().map(|kernel| {
            let of = &kernel.metadata;
            let counts =
                [of.sgpr_count, of.vgpr_count, of.group_segment_fixed_size, of.private_segment_fixed_size];
            (of.name.as_str(), (of.wavefront_size, counts))
        });
        let stages = self.pipeline().into_iter().flat_map(|pipeline| &pipeline.hardware_stages);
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
}

struct Writer<'o, 'a> {
    object: &'o CodeObject<'a>,
    notes: Notes<'o>,
    /// The symbol of the kernel descriptor at an address.
    descriptors: FxHashMap<u64, &'o str>,
    out: String,
    /// For each label, whether it has been defined.
    placed: Vec<bool>,
    /// Likewise for its size.
    sized: Vec<bool>,
    /// How many runs of code have been written.
    pieces: usize,
    /// The section that the assembler makes again, from the references with `@gotpcrel32`.
    table: Option<&'o LoadedSection<'a>>,
    source: Option<(&'o Lines, Annotator<'o>)>,
}

impl<'o, 'a> Writer<'o, 'a> {
    fn write(&mut self) -> fmt::Result {
        let object = self.object;
        let mut sections: Vec<_> = object.sections.iter().enumerate().collect();
        sections.retain(|&(_, section)| self.table.is_none_or(|table| !std::ptr::eq(table, section)));
        sections.sort_by_key(|(_, section)| section.kind != Section::Text);
        // Functions that kernels call have no metadata of their own.
        let lanes = self.notes.values().map(|note| note.0).max();
        for (position, (index, section)) in sections.into_iter().enumerate() {
            let is_code = section.kind == Section::Text;
            if position > 0 || !is_code {
                let align = section.align.max(1).ilog2();
                writeln!(self.out, "\n\t.section {}\n\t.p2align {align}", section.kind.declaration())?;
            }
            let labels = &object.labels[self.labels_in(section.address, section.address + section.size)];
            if labels.first().is_none_or(|first| first.address != section.address)
                || labels.iter().any(|label| label.name.len() > MAX_ANCHOR_BYTES)
            {
                writeln!(self.out, ".Lsection{index}:")?;
            }
            if is_code { self.write_code(section, lanes) } else { self.write_data(section) }?;
        }
        self.write_symbols()?;
        self.write_imports()?;

        writeln!(self.out, "\n\t.amdgcn_target \"{}--{}\"", object.abi.triple(), object.target)?;
        if object.abi == Os::Hsa {
            writeln!(self.out, "\t.amdhsa_code_object_version {}", object.version)?;
        }
        if !object.config.is_empty() {
            writeln!(self.out, "\t.section .AMDGPU.config")?;
        }
        object
            .config
            .iter()
            .try_for_each(|(address, value)| writeln!(self.out, "\t.long {address:#x}, {value:#x}"))?;
        let Some(document) = &object.document else { return Ok(()) };
        let directive = if object.abi == Os::Hsa { "amdgpu_metadata" } else { "amdgpu_pal_metadata" };
        writeln!(self.out, "\t.{directive}")?;
        write_yaml(document, &mut self.out)?;
        writeln!(self.out, "\t.end_{directive}")
    }

    /// The indices of the labels in a range of addresses.
    fn labels_in(&self, start: u64, end: u64) -> std::ops::Range<usize> {
        let first_from = |address| self.object.labels.partition_point(|label| label.address < address);
        first_from(start)..first_from(end)
    }

    fn fixups_in(&self, start: u64, end: u64) -> &'o [Fixup<'a>] {
        let first_from = |address| self.object.fixups.partition_point(|fixup| fixup.place < address);
        &self.object.fixups[first_from(start)..first_from(end)]
    }

    /// Defines the labels at `address`, and gives them.
    fn write_labels(&mut self, address: u64) -> Result<&'o [Label<'a>], fmt::Error> {
        let range = self.labels_in(address, address + 1);
        for index in range.clone() {
            if !std::mem::replace(&mut self.placed[index], true) {
                writeln!(self.out, "{}:", Name(self.object.labels[index].name))?;
            }
        }
        Ok(&self.object.labels[range])
    }

    fn write_code(&mut self, section: &LoadedSection, default_lanes: Option<u32>) -> fmt::Result {
        let (words, rest) = section.bytes.as_chunks();
        let words: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let end = section.address + 4 * words.len() as u64;
        // A run of code ends at each function's start and end.
        let labels = &self.object.labels[self.labels_in(section.address, end)];
        let starts = labels.iter().filter(|it| it.kind.is_some() || it.binding != Binding::Local);
        let cuts =
            starts.flat_map(|label| [label.address, label.address.saturating_add(label.size).min(end)]);
        let mut cuts: Vec<_> =
            cuts.chain([section.address, end]).map(|it| (it - section.address) as usize / 4).collect();
        cuts.sort_unstable();
        cuts.dedup();
        for run in cuts.windows(2) {
            let (address, code) = (section.address + 4 * run[0] as u64, &words[run[0]..run[1]]);
            let is_named = !self.labels_in(address, address + 1).is_empty();
            if !is_named && code.iter().all(|word| [CODE_FILL, CodePadding::CODE_END].contains(word)) {
                self.write_padding(code, 4 * run[1] as u64)?;
                continue;
            }
            writeln!(self.out)?;
            let labels = self.write_labels(address)?;
            let mut lanes = default_lanes;
            if let Some(&(own, [sgprs, vgprs, lds, scratch])) =
                labels.iter().find_map(|it| self.notes.get(it.name))
            {
                write!(self.out, "\t; wave{own}, {sgprs} SGPRs, {vgprs} VGPRs, ")?;
                writeln!(self.out, "{lds} bytes of LDS, {scratch} bytes of scratch")?;
                lanes = Some(own);
            }
            let target = self.object.target;
            let target = lanes
                .and_then(WaveSize::from_lanes)
                .and_then(|it| target.with_wave_size(it).ok())
                .unwrap_or(target);
            self.source.iter_mut().for_each(|(_, annotator)| annotator.restart());
            self.listing(target, code, address).write(&mut self.out, Some(address), |out, offset| {
                let Some((lines, annotator)) = &mut self.source else { return Ok(()) };
                lines.place_at(address + offset).map_or(Ok(()), |place| annotator.write(out, place))
            })?;
            self.pieces += 1;
            for (index, label) in self.labels_in(address, address + 1).zip(labels) {
                if label.size == 4 * code.len() as u64 {
                    writeln!(self.out, "\t.size {0}, .-{0}", Name(label.name))?;
                    self.sized[index] = true;
                }
            }
        }
        write_bytes(&mut self.out, rest, rest.len())
    }

    fn write_padding(&mut self, words: &[u32], end: u64) -> fmt::Result {
        if end.is_multiple_of(CODE_ALIGN)
            && words.len() < CODE_ALIGN as usize / 4
            && words.iter().all(|&it| it == CODE_FILL)
        {
            return writeln!(self.out, "\t.p2align {}", CODE_ALIGN.ilog2());
        }
        words
            .chunk_by(|a, b| a == b)
            .try_for_each(|run| writeln!(self.out, "\t.fill {}, 4, {:#x}", run.len(), run[0]))
    }

    fn write_data(&mut self, section: &LoadedSection) -> fmt::Result {
        let (object, end) = (self.object, section.address + section.size);
        let mut address = section.address;
        while address < end {
            let stored = section.bytes.get((address - section.address) as usize..).unwrap_or_default();
            let labels = self.labels_in(address, address + 1);
            let symbol = self.descriptors.get(&address).copied();
            let own = labels.clone().find(|&index| Some(object.labels[index].name) == symbol);
            let kernel = symbol.and_then(|symbol| symbol.strip_suffix(DESCRIPTOR_SUFFIX));
            if let (Some(own), Some(kernel), Some(bytes)) = (own, kernel, stored.first_chunk()) {
                // The block defines that label itself.
                self.placed[own] = true;
                self.write_labels(address)?;
                KernelDirectives::from_bytes(bytes, object.target, None).write(&mut self.out, kernel)?;
                address += KernelDescriptor::SIZE as u64;
                continue;
            }
            self.write_labels(address)?;
            if let [Fixup { source: Some((base, addend)), is_address, half, .. }, ..] =
                *self.fixups_in(address, address + 1)
            {
                let (directive, bytes) = if half.is_some() { ("long", 4) } else { ("quad", 8) };
                let (specifier, origin) = match (is_address, half) {
                    (true, Some(Half::High)) => ("@abs32@hi", ""),
                    (false, Some(Half::High)) => ("@rel32@hi", ""),
                    (true, _) => ("", ""),
                    (false, _) => ("", "-."),
                };
                let reference = self.reference(base, addend, specifier);
                writeln!(self.out, "\t.{directive} {reference}{origin}")?;
                address += bytes;
                continue;
            }
            let label = object.labels.get(labels.end).map(|label| label.address);
            let fixup = self.fixups_in(address + 1, end).first().map(|fixup| fixup.place);
            let next = [label, fixup].into_iter().flatten().fold(end, u64::min);
            write_bytes(&mut self.out, stored, (next - address) as usize)?;
            address = next;
        }
        Ok(())
    }

    fn write_imports(&mut self) -> fmt::Result {
        let mut seen = FxHashSet::default();
        for fixup in &self.object.fixups {
            if let Some((Source::Undefined { name, binding, visibility }, _)) = fixup.source
                && seen.insert(name)
            {
                write_reach(&mut self.out, name, binding, visibility)?;
            }
        }
        Ok(())
    }

    fn write_symbols(&mut self) -> fmt::Result {
        writeln!(self.out)?;
        for (index, label) in self.object.labels.iter().enumerate() {
            let name = Name(label.name);
            if !self.placed[index] {
                let sections = &self.object.sections;
                let section = sections.partition_point(|section| section.address <= label.address) - 1;
                let LoadedSection { address: start, size, .. } = sections[section];
                let base = match self.object.labels[self.labels_in(start, start + size.min(1))].first() {
                    Some(first) if first.name.len() <= MAX_ANCHOR_BYTES => Name(first.name).to_string(),
                    _ => format!(".Lsection{section}"),
                };
                writeln!(self.out, "\t.set {name}, {base}+{}", label.address - start)?;
            }
            write_reach(&mut self.out, label.name, label.binding, label.visibility)?;
            if let Some(kind) = label.kind {
                let kind = if kind == SymbolKind::Function { "function" } else { "object" };
                writeln!(self.out, "\t.type {name},@{kind}")?;
            }
            if !self.sized[index] {
                writeln!(self.out, "\t.size {name}, {}", label.size)?;
            }
        }
        Ok(())
    }
}

fn write_reach(out: &mut String, name: &str, binding: Binding, visibility: Visibility) -> fmt::Result {
    let words = [
        (binding == Binding::Global, "globl"),
        (binding == Binding::Weak, "weak"),
        (visibility == Visibility::Hidden, "hidden"),
        (visibility == Visibility::Protected, "protected"),
    ];
    words.iter().filter(|word| word.0).try_for_each(|(_, word)| writeln!(out, "\t.{word} {}", Name(name)))
}
