//! Reads the lines of any producer's DWARF. The input may be hostile: nothing recurses, and since entries can share
//! strings, lists and tables, all work is taken from a budget in proportion to the sections.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::{AttributeValue, EndianSlice, LittleEndian, UnitOffset};
use rustc_hash::FxHashMap;

use crate::{File, FileId, Lines, Place, PlaceId, Row, Sequence, Subprogram, SubprogramId};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'u, 'a> = gimli::UnitRef<'u, Bytes<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;
type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
/// A subprogram, and the call that it is inlined at.
type Frame = (SubprogramId, Option<PlaceId>);

/// Steps and bytes of strings, for each byte of the sections.
const BUDGET_PER_BYTE: usize = 64;
/// An inlined copy names its abstract entry, which may name a declaration.
const MAX_REFERENCES: usize = 4;

/// `section` gives the relocated bytes of the section with a name, or none.
pub fn read<'a>(section: impl Fn(&str) -> &'a [u8]) -> std::result::Result<Lines, String> {
    let mut budget = 0usize;
    let Ok(dwarf) = gimli::Dwarf::load(|id| {
        budget = budget.saturating_add(section(id.name()).len().saturating_mul(BUDGET_PER_BYTE));
        Ok::<_, std::convert::Infallible>(Bytes::new(section(id.name()), LittleEndian))
    });
    // Each unit reads its abbreviations and the head of its line table.
    let unit_cost = (section(".debug_abbrev").len() + section(".debug_line").len()) / BUDGET_PER_BYTE;
    let mut reader = Reader { budget, ..Reader::default() };
    reader.units(&dwarf, unit_cost).map_err(|error| error.to_string())?;
    reader.lines.sequences.sort_by_key(|sequence| sequence.address);
    Ok(reader.lines)
}

#[derive(Default)]
struct Reader {
    lines: Lines,
    budget: usize,
    /// The rest is of the current unit. These are by their numbers in its line table.
    files: FxHashMap<u64, FileId>,
    subprograms: FxHashMap<UnitOffset, SubprogramId>,
    /// The innermost frame from each address up to the next.
    frames: BTreeMap<u64, Option<Frame>>,
}

impl Reader {
    fn spend(&mut self, cost: usize) -> Result {
        self.budget = self.budget.checked_sub(cost).ok_or("its parts overlap")?;
        Ok(())
    }

    fn units(&mut self, dwarf: &gimli::Dwarf<Bytes<'_>>, unit_cost: usize) -> Result {
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            self.spend(unit_cost)?;
            let unit = dwarf.unit(header)?;
            (self.files, self.subprograms, self.frames) = Default::default();
            self.read_frames(unit.unit_ref(dwarf))?;
            self.read_rows(unit.unit_ref(dwarf))?;
        }
        Ok(())
    }

    fn string<'a>(&mut self, unit: Unit<'_, 'a>, value: Option<AttributeValue<Bytes<'a>>>) -> Result<String> {
        let Some(value) = value else { return Ok(String::new()) };
        let bytes = unit.attr_string(value)?;
        self.spend(bytes.len())?;
        Ok(bytes.to_string_lossy().into_owned())
    }

    fn file(&mut self, unit: Unit<'_, '_>, number: u64) -> Result<FileId> {
        if let Some(&id) = self.files.get(&number) {
            return Ok(id);
        }
        let mut file = File::default();
        if let Some(header) = unit.line_program.as_ref().map(|program| program.header())
            && let Some(entry) = header.file(number)
        {
            file.name = self.string(unit, Some(entry.path_name()))?;
            file.text = Some(self.string(unit, entry.source())?.into());
            file.directory = self.string(unit, entry.directory(header))?;
            if entry.directory_index() != 0 {
                let directory = self.string(unit, header.directory(0))?;
                file.directory = File { directory, name: file.directory, text: None }.path();
            }
        }
        Ok(*self.files.entry(number).or_insert(self.lines.table.add_file(file)))
    }

    fn subprogram<'a>(&mut self, unit: Unit<'_, 'a>, entry: &Entry<'a>) -> Result<SubprogramId> {
        let mut entry = entry.clone();
        for _ in 0..MAX_REFERENCES {
            let origin = entry
                .attr_value(gimli::DW_AT_abstract_origin)
                .or(entry.attr_value(gimli::DW_AT_specification));
            let Some(AttributeValue::UnitRef(origin)) = origin else { break };
            if let Some(&id) = self.subprograms.get(&origin) {
                return Ok(id);
            }
            entry = unit.entry(origin)?;
            self.spend(entry.attrs().len())?;
        }
        if let Some(&id) = self.subprograms.get(&entry.offset()) {
            return Ok(id);
        }
        let name = self.string(unit, entry.attr_value(gimli::DW_AT_name))?.into();
        let id = self.lines.table.add_subprogram(Subprogram { name, ..Subprogram::default() });
        Ok(*self.subprograms.entry(entry.offset()).or_insert(id))
    }

    fn read_frames(&mut self, unit: Unit<'_, '_>) -> Result {
        let (mut entries, mut open) = (unit.entries(), Vec::<(isize, Frame)>::new());
        while let Some(entry) = entries.next_dfs()? {
            self.spend(entry.attrs().len())?;
            open.truncate(open.partition_point(|frame| frame.0 < entry.depth()));
            let number = |name| match entry.attr_value(name) {
                Some(AttributeValue::FileIndex(number)) => number,
                value => value.and_then(|value| value.udata_value()).unwrap_or(0),
            };
            let call = match (entry.tag(), open.last()) {
                (gimli::DW_TAG_subprogram, _) => None,
                (gimli::DW_TAG_inlined_subroutine, Some(&(_, (subprogram, inlined_at)))) => {
                    let file = self.file(unit, number(gimli::DW_AT_call_file))?;
                    let [line, column] =
                        [gimli::DW_AT_call_line, gimli::DW_AT_call_column].map(|it| number(it) as u32);
                    Some(self.lines.table.add_place(Place { file, line, column, subprogram, inlined_at }))
                }
                _ => continue,
            };
            let frame = (self.subprogram(unit, entry)?, call);
            open.push((entry.depth(), frame));
            let mut ranges = unit.die_ranges(entry)?;
            while let Some(range) = ranges.next()? {
                self.spend(1)?;
                self.paint(range.begin..range.end, frame);
            }
        }
        Ok(())
    }

    fn frame_at(&self, address: u64) -> Option<Frame> {
        *self.frames.range(..=address).next_back()?.1
    }

    /// An entry comes after those that enclose it, so the last one wins.
    fn paint(&mut self, range: Range<u64>, frame: Frame) {
        if !range.is_empty() {
            let after = self.frame_at(range.end);
            self.frames.extract_if(range.clone(), |_, _| true).for_each(drop);
            self.frames.extend([(range.start, Some(frame)), (range.end, after)]);
        }
    }

    fn read_rows(&mut self, unit: Unit<'_, '_>) -> Result {
        let Some(program) = unit.line_program.clone() else { return Ok(()) };
        self.spend(program.header().unit_length())?;
        let nameless = (self.lines.table.add_subprogram(Subprogram::default()), None);
        let (mut rows, mut open) = (program.rows(), None);
        while let Some((_, row)) = rows.next_row()? {
            let sequence =
                open.get_or_insert_with(|| Sequence { address: row.address(), ..Sequence::default() });
            sequence.size = row.address().checked_sub(sequence.address).ok_or("its addresses descend")?;
            if row.end_sequence() {
                self.lines.sequences.extend(open.take());
                continue;
            }
            let (subprogram, inlined_at) = self.frame_at(row.address()).unwrap_or(nameless);
            let (file, line) =
                (self.file(unit, row.file_index())?, row.line().map_or(0, |line| line.get() as u32));
            let column =
                if let gimli::ColumnType::Column(column) = row.column() { column.get() as u32 } else { 0 };
            let place = self.lines.table.add_place(Place { file, line, column, subprogram, inlined_at });
            sequence.rows.push(Row { offset: sequence.size, place });
        }
        Ok(())
    }
}
