//! The source as comments in a listing.

use std::fmt::{self, Write};
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::{File, FileId, Place, PlaceId, Table};

/// The most characters that are shown of a line or a name.
const SHOWN_CHARS: usize = 240;

/// Gives the contents of a source file that is not embedded, if they can be had.
pub type SourceReader<'a> = dyn FnMut(&Path) -> Option<Vec<u8>> + 'a;

/// The start of `text`, without what could end a comment, steer a terminal or turn the text round.
pub(crate) fn printable(text: &str) -> String {
    let is_special = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut chars = text.chars().map(|c| if is_special(c) { ' ' } else { c });
    let shown: String = chars.by_ref().take(SHOWN_CHARS).collect();
    if chars.next().is_some() { shown + "..." } else { shown }
}

/// The lines of a source as a C preprocessor counts them, whichever way they end.
pub fn source_lines(text: &str) -> impl Iterator<Item = &str> {
    text.strip_prefix('\u{feff}').unwrap_or(text).lines().flat_map(|line| line.split('\r'))
}

/// The lines that can be shown, by the numbers that `#line` gives them.
fn numbered_lines(text: &str, file: &File) -> FxHashMap<u32, String> {
    let (mut lines, mut next) = (FxHashMap::default(), Some(1u32));
    for line in source_lines(text).map(str::trim) {
        let directive = line.strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("line "));
        let mut words = directive.unwrap_or_default().splitn(2, '"');
        match words.next().and_then(|words| words.split_whitespace().next()?.parse().ok()) {
            Some(number) => next = words.next().is_none_or(|name| name.contains(file.short_name())).then_some(number),
            None => {
                lines.extend(next.map(|number| (number, printable(line))));
                next = next.and_then(|number| number.checked_add(1));
            }
        }
    }
    lines
}

/// Writes a comment wherever the code turns to another line.
pub struct Annotator<'a> {
    table: &'a Table,
    read: &'a mut SourceReader<'a>,
    texts: FxHashMap<FileId, FxHashMap<u32, String>>,
    last: Option<Place>,
}

impl<'a> Annotator<'a> {
    pub fn new(table: &'a Table, read: &'a mut SourceReader<'a>) -> Self {
        Annotator { table, read, texts: FxHashMap::default(), last: None }
    }

    /// Makes the next place show, whatever came before it.
    pub fn restart(&mut self) {
        self.last = None;
    }

    /// Call this before an instruction.
    pub fn write(&mut self, out: &mut String, id: PlaceId) -> fmt::Result {
        let (table, place) = (self.table, Place { column: 0, ..self.table[id] });
        if self.last.replace(place) == Some(place) {
            return Ok(());
        }
        if place.line == 0 {
            return writeln!(out, "\t; no one line");
        }
        let name = |place: &Place| format!("{}:{}", printable(table[place.file].short_name()), place.line);
        write!(out, "\t; {}", name(&place))?;
        if let Some(call) = table.frames(id).skip(1).filter(|call| call.line != 0).last() {
            write!(out, " ({}, inlined at {})", printable(&table[place.subprogram].name), name(call))?;
        }
        let lines = self.texts.entry(place.file).or_insert_with(|| {
            let file = &table[place.file];
            let mut stored = || Some(String::from_utf8_lossy(&(self.read)(Path::new(&file.path()))?).into());
            numbered_lines(&file.text.clone().or_else(&mut stored).unwrap_or_default(), file)
        });
        match lines.get(&place.line).filter(|text| !text.is_empty()) {
            Some(text) => writeln!(out, ": {text}"),
            None => writeln!(out),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_as_the_compiler_saw_them() {
        let text = "\u{feff}a\r\n\tb \x1b[0m\u{2028}\rc\n# line 40\nd\n#line 1 \"other.h\"\ne\n#line 7 \"k.cl\"\nf";
        let lines = numbered_lines(text, &File { name: "src/k.cl".into(), ..File::default() });
        let expected = [(1, "a"), (2, "b  [0m"), (3, "c"), (40, "d"), (7, "f")];
        assert_eq!(lines, expected.into_iter().map(|(number, text)| (number, text.to_owned())).collect());
    }
}
