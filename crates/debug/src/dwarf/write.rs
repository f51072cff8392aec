//! Writes one unit of DWARF 5.

use std::ops::Range;

use gimli::write::{
    Address, AttributeValue as Value, DwarfUnit, EndianVec, FileInfo, LineProgram, LineString, RangeList,
    RelocateWriter, Relocation, RelocationTarget, Sections, UnitEntryId,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, SectionId};
use rustc_hash::FxHashMap;

use crate::{File, FileId, Lines, PlaceId, Sequence, SubprogramId, Table};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

pub struct Section {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// They hold zero.
    pub fields: Vec<Field>,
}

/// Something that depends on where a section is put.
#[derive(Clone, Copy)]
pub struct Field {
    pub offset: u64,
    pub base: Base,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub enum Base {
    /// The field has 8 bytes, and counts from address 0 of the sequences.
    Code,
    /// It has 4 bytes, and counts from the start of the section with this index.
    Section(usize),
}

#[derive(Clone)]
struct Output(EndianVec<LittleEndian>, Vec<Relocation>);

impl RelocateWriter for Output {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.1.push(relocation);
    }
}

/// The sections that describe `lines`. It fails only if one exceeds 4 GiB.
pub fn write(lines: &Lines) -> Result<Vec<Section>, gimli::write::Error> {
    let Some((_, main)) = lines.table.files().next() else { return Ok(Vec::new()) };
    let mut unit = Unit::new(&lines.table, main);
    let sequences = lines.sequences.iter().filter(|sequence| !sequence.rows.is_empty());
    for sequence in sequences.clone() {
        unit.add_rows(sequence);
        unit.add_frames(sequence);
    }
    let root = unit.dwarf.unit.root();
    unit.set_ranges(root, &Vec::from_iter(sequences.map(|it| it.address..it.address + it.size)));

    let mut sections = Sections::new(Output(EndianVec::new(LittleEndian), Vec::new()));
    unit.dwarf.write(&mut sections)?;
    let mut outputs: Vec<(SectionId, Vec<u8>, Vec<Relocation>)> = Vec::new();
    sections.for_each_mut(|id, Output(bytes, relocations)| {
        outputs.extend((!bytes.slice().is_empty()).then(|| (id, bytes.take(), std::mem::take(relocations))));
        Ok::<(), gimli::write::Error>(())
    })?;
    let ids = Vec::from_iter(outputs.iter().map(|output| output.0));
    let field = |Relocation { offset, target, addend, .. }| {
        let base = match target {
            RelocationTarget::Symbol(_) => Base::Code,
            RelocationTarget::Section(id) => Base::Section(ids.iter().position(|&known| known == id)?),
        };
        Some(Field { offset: offset as u64, base, addend })
    };
    let section = |(id, bytes, relocations): (SectionId, _, Vec<_>)| Section {
        name: id.name(),
        bytes,
        fields: relocations.into_iter().filter_map(field).collect(),
    };
    Ok(outputs.into_iter().map(section).collect())
}

fn address(offset: u64) -> Address {
    Address::Symbol { symbol: 0, addend: offset as i64 }
}

struct Unit<'a> {
    table: &'a Table,
    dwarf: DwarfUnit,
    files: FxHashMap<FileId, gimli::write::FileId>,
    /// The entry that the inlined copies of a subprogram share.
    origins: FxHashMap<SubprogramId, UnitEntryId>,
}

impl<'a> Unit<'a> {
    fn new(table: &'a Table, main: &File) -> Self {
        let string = |text: &str| LineString::String(text.into());
        let encoding = LineEncoding::default();
        let mut program =
            LineProgram::new(ENCODING, encoding, string(&main.directory), None, string(&main.name), None);
        program.file_has_source = table.files().any(|(_, file)| file.text.is_some());
        let mut files = FxHashMap::default();
        for (id, file) in table.files() {
            let directory = match file.directory.is_empty() {
                true => program.default_directory(),
                false => program.add_directory(string(&file.directory)),
            };
            let info = FileInfo {
                source: Some(string(file.text.as_deref().unwrap_or_default())),
                ..FileInfo::default()
            };
            files.insert(id, program.add_file(string(&file.name), directory, Some(info)));
        }
        let mut unit = Unit { table, dwarf: DwarfUnit::new(ENCODING), files, origins: FxHashMap::default() };
        unit.dwarf.unit.line_program = program;
        let root = unit.dwarf.unit.root();
        unit.set_string(root, gimli::DW_AT_producer, concat!("Wavesmith ", env!("CARGO_PKG_VERSION")));
        unit.set_string(root, gimli::DW_AT_name, &main.name);
        unit.set_string(root, gimli::DW_AT_comp_dir, &main.directory);
        unit
    }

    fn set(&mut self, entry: UnitEntryId, name: gimli::DwAt, value: Value) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn set_string(&mut self, entry: UnitEntryId, name: gimli::DwAt, text: &str) {
        if !text.is_empty() {
            let text = self.dwarf.strings.add(text);
            self.set(entry, name, Value::StringRef(text));
        }
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: &[Range<u64>]) {
        if let [only] = ranges {
            self.set(entry, gimli::DW_AT_low_pc, Value::Address(address(only.start)));
            return self.set(entry, gimli::DW_AT_high_pc, Value::Udata(only.end - only.start));
        }
        let Some(base) = ranges.first().map(|first| first.start) else { return };
        let pairs = ranges
            .iter()
            .map(|it| gimli::write::Range::OffsetPair { begin: it.start - base, end: it.end - base });
        let list = [gimli::write::Range::BaseAddress { address: address(base) }].into_iter().chain(pairs);
        let list = self.dwarf.unit.ranges.add(RangeList(list.collect()));
        self.set(entry, gimli::DW_AT_ranges, Value::RangeListRef(list));
    }

    fn add_rows(&mut self, sequence: &Sequence) {
        let program = &mut self.dwarf.unit.line_program;
        program.begin_sequence(Some(address(sequence.address)));
        for row in &sequence.rows {
            let (place, new) = (self.table[row.place], program.row());
            (new.address_offset, new.file) = (row.offset, self.files[&place.file]);
            (new.line, new.column, new.is_statement) =
                (place.line.into(), place.column.into(), place.line != 0);
            program.generate_row();
        }
        program.end_sequence(sequence.size);
    }

    fn add_subprogram(&mut self, id: SubprogramId) -> UnitEntryId {
        let (root, subprogram) = (self.dwarf.unit.root(), &self.table[id]);
        let entry = self.dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        self.set_string(entry, gimli::DW_AT_name, &subprogram.name);
        self.set_string(
            entry,
            gimli::DW_AT_linkage_name,
            subprogram.linkage_name.as_deref().unwrap_or_default(),
        );
        if let Some((file, line)) = subprogram.start {
            self.set(entry, gimli::DW_AT_decl_file, Value::FileIndex(Some(self.files[&file])));
            self.set(entry, gimli::DW_AT_decl_line, Value::Udata(line.into()));
        }
        entry
    }

    fn add_inlined(&mut self, parent: UnitEntryId, id: SubprogramId, call: PlaceId) -> UnitEntryId {
        let origin = self.origins.get(&id).copied().unwrap_or_else(|| {
            let origin = self.add_subprogram(id);
            self.set(origin, gimli::DW_AT_inline, Value::Inline(gimli::DW_INL_inlined));
            origin
        });
        self.origins.insert(id, origin);
        let (entry, call) = (self.dwarf.unit.add(parent, gimli::DW_TAG_inlined_subroutine), self.table[call]);
        self.set(entry, gimli::DW_AT_abstract_origin, Value::UnitRef(origin));
        self.set(entry, gimli::DW_AT_call_file, Value::FileIndex(Some(self.files[&call.file])));
        self.set(entry, gimli::DW_AT_call_line, Value::Udata(call.line.into()));
        self.set(entry, gimli::DW_AT_call_column, Value::Udata(call.column.into()));
        entry
    }

    /// Makes an entry for the function and one for each inlined call, and gives each the code of all below it.
    fn add_frames(&mut self, sequence: &Sequence) {
        let mut frames: Vec<(UnitEntryId, Vec<Range<u64>>)> = Vec::new();
        let mut indices = FxHashMap::default();
        let ends = sequence.rows.iter().skip(1).map(|row| row.offset).chain([sequence.size]);
        for (row, end) in sequence.rows.iter().zip(ends) {
            let (start, end) = (sequence.address + row.offset, sequence.address + end);
            let mut parent = self.dwarf.unit.root();
            for place in Vec::from_iter(self.table.frames(row.place)).into_iter().rev() {
                let index = *indices.entry((place.subprogram, place.inlined_at)).or_insert_with(|| {
                    let entry = match place.inlined_at {
                        Some(call) => self.add_inlined(parent, place.subprogram, call),
                        None => self.add_subprogram(place.subprogram),
                    };
                    frames.push((entry, Vec::new()));
                    frames.len() - 1
                });
                let (entry, ranges) = &mut frames[index];
                match ranges.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => ranges.push(start..end),
                }
                parent = *entry;
            }
        }
        frames.iter().for_each(|(entry, ranges)| self.set_ranges(*entry, ranges));
    }
}
