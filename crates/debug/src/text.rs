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
    let is_special =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut chars = text.chars().map(|c| if is_special(c) { ' ' } else { c });
    let shown: String = chars.by_ref().take(SHOWN_CHARS).collect();
    if chars.next().is_some() { shown + "..." } else { shown }
}

/// The lines of a file's text, whichever way they end, with the numbers that a preprocessor gives them. A `#line` has
/// none, nor has what it makes part of another file.
pub fn numbered_lines<'a>(file: &'a File, text: &'a str) -> impl Iterator<Item = (Option<u32>, &'a str)> {
    let lines = text.strip_prefix('\u{feff}').unwrap_or(text).lines().flat_map(|line| line.split('\r'));
    lines.scan(Some(1u32), |next, line| {
        let directive =
            line.trim_start().strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("line "));
        let mut parts = directive.unwrap_or_default().splitn(2, '"');
        let (own, following) =
            match parts.next().and_then(|part| part.split_whitespace().next()?.parse().ok()) {
                Some(number) => {
                    (None, parts.next().is_none_or(|name| name.contains(file.short_name())).then_some(number))
                }
                None => (*next, next.and_then(|number| number.checked_add(1))),
            };
        *next = following;
        Some((own, line))
    })
}

fn shown_lines(file: &File, text: &str) -> FxHashMap<u32, String> {
    numbered_lines(file, text).filter_map(|(number, line)| Some((number?, printable(line.trim())))).collect()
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
        // clang inlines the body of an OpenCL kernel into a stub of the same name, which is no call of the user's.
        let function = &table[place.subprogram].name;
        if let Some(call) =
            table.frames(id).find(|call| call.line != 0 && table[call.subprogram].name != *function)
        {
            write!(out, " ({}, inlined at {})", printable(function), name(call))?;
        }
        let lines = self.texts.entry(place.file).or_insert_with(|| {
            let file = &table[place.file];
            let mut stored = || Some(String::from_utf8_lossy(&(self.read)(Path::new(&file.path()))?).into());
            shown_lines(file, &file.text.clone().or_else(&mut stored).unwrap_or_default())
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
        let text =
            "\u{feff}a\r\n\tb \x1b[0m\u{2028}\rc\n# line 40\nd\n#line 1 \"other.h\"\ne\n#line 7 \"k.cl\"\nf";
        let lines = shown_lines(&File { name: "src/k.cl".into(), ..File::default() }, text);
        let expected = [(1, "a"), (2, "b  [0m"), (3, "c"), (40, "d"), (7, "f")];
        assert_eq!(lines, expected.into_iter().map(|(number, text)| (number, text.to_owned())).collect());
    }
}
