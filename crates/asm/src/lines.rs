//! `.file` and `.loc`, which become a line table.

use rustc_hash::FxHashMap;
use wavesmith_debug::{File, FileId, Lines, Place, Row, Sequence, Subprogram, Table};
use wavesmith_elf::{Object, Section, SymbolKind};
use wavesmith_isa::parse::Cursor;

use crate::symbols::Position;
use crate::{Assembler, Error, Result};

#[derive(Default)]
pub struct State {
    table: Table,
    files: FxHashMap<u64, FileId>,
    /// Each with its line and column.
    rows: Vec<(Position, FileId, [u32; 2])>,
}

fn string(text: &mut Cursor) -> Result<String> {
    Ok(String::from_utf8_lossy(&text.string()?).into_owned())
}

impl Assembler<'_> {
    /// `NUMBER ["DIRECTORY"] "NAME" [md5 SUM] [source "TEXT"]`. Without a number it says nothing of the code.
    pub(crate) fn file_directive(&mut self, text: &mut Cursor) -> Result {
        if text.text().starts_with('"') {
            return string(text).map(drop);
        }
        let number = self.count(text)?;
        let mut file = File { name: string(text)?, ..File::default() };
        if text.text().starts_with('"') {
            file.directory = std::mem::replace(&mut file.name, string(text)?);
        } else if let Some(&main) = self.lines.files.get(&0) {
            file.directory.clone_from(&self.lines.table[main].directory);
        }
        while !text.is_at_end() {
            if text.keyword(&["md5", "source"])? == 0 {
                // The sum is wider than any number.
                text.advance(text.text().find(char::is_whitespace).unwrap_or(text.text().len()));
            } else {
                file.text = Some(string(text)?.into());
            }
        }
        self.lines.files.insert(number, self.lines.table.add_file(file));
        Ok(())
    }

    /// `FILE LINE [COLUMN]`, and then hints for a debugger.
    pub(crate) fn loc_directive(&mut self, offset: usize, text: &mut Cursor) -> Result {
        let number = self.count(text)?;
        let mut numbers = [0; 2];
        for number in &mut numbers {
            if text.text().starts_with(|c: char| c.is_ascii_digit()) {
                let offset = text.offset();
                *number = self
                    .count(text)?
                    .try_into()
                    .map_err(|_| Error::new(offset, "the number is too large"))?;
            }
        }
        text.advance(text.text().len());
        let cause = match self.lines.files.get(&number) {
            Some(&file) if wavesmith_elf::HAS_DWARF => {
                self.lines.rows.push((self.sections.position(), file, numbers));
                return Ok(());
            }
            Some(_) => "this build lacks the cargo feature `dwarf`".into(),
            None => format!("no `.file` has the number {number}"),
        };
        self.warn(Some(self.origin.place(offset)), format!("debug information is left out: {cause}"));
        Ok(())
    }

    /// Gives `object`, which has its code and its symbols, a sequence for each function that has lines.
    pub(crate) fn finish_lines(&mut self, object: &mut Object) {
        let State { mut table, rows, .. } = std::mem::take(&mut self.lines);
        let end = object.contents(Section::Text).size;
        let mut rows = Vec::from_iter(rows.into_iter().filter_map(|(position, file, numbers)| {
            let (section, address) = self.place(position.section, position.offset as i64)?;
            (section == Section::Text && address < end).then_some((address, file, numbers))
        }));
        if rows.is_empty() {
            return;
        }
        rows.sort_by_key(|row| row.0);
        let mut functions = Vec::from_iter(object.symbols.iter().filter_map(|symbol| match symbol.place {
            wavesmith_elf::Place::In(Section::Text, start) if symbol.kind == Some(SymbolKind::Function) => {
                Some((start, symbol.size, &*symbol.name))
            }
            _ => None,
        }));
        functions.sort_by_key(|function| function.0);
        let next_function = |address| functions.partition_point(|function| function.0 <= address);
        let mut sequences = Vec::new();
        for rows in rows.chunk_by(|a, b| next_function(a.0) == next_function(b.0)) {
            let (address, next) = (rows[0].0, next_function(rows[0].0));
            let (start, size, name) = functions[..next].last().copied().unwrap_or_default();
            let limit = functions.get(next).map_or(end, |next| next.0.min(end));
            let end = Some(start.saturating_add(size))
                .filter(|&own| own > rows[rows.len() - 1].0)
                .map_or(limit, |own| own.min(limit));
            let subprogram = table.add_subprogram(Subprogram { name: name.into(), ..Subprogram::default() });
            // Of several lines for one instruction, the last counts.
            let rows = rows.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last).map(
                |&(at, file, [line, column])| {
                    let place = table.add_place(Place { file, line, column, subprogram, inlined_at: None });
                    Row { offset: at - address, place }
                },
            );
            sequences.push(Sequence { address, size: end - address, rows: rows.collect() });
        }
        object.lines = Some(Box::new(Lines { table, sequences }));
    }
}
