//! Source lines in a listing: `.file` and `.loc`, of which an assembler makes a line table, and comments.

use std::fmt::{self, Write};

use wavesmith_debug::{Annotator, Lines, SourceReader};

/// The most that `.loc` takes for a column.
const MAX_COLUMN: u32 = u16::MAX as u32;

pub(crate) struct LineWriter<'a> {
    lines: &'a Lines,
    annotator: Annotator<'a>,
}

impl<'a> LineWriter<'a> {
    pub fn new(lines: &'a Lines, read: &'a mut SourceReader<'a>) -> Self {
        LineWriter { lines, annotator: Annotator::new(&lines.table, read) }
    }

    /// Call this at the start of the code. File 0 is the unit's own, and asks for DWARF 5.
    pub fn begin(&self, out: &mut String) -> fmt::Result {
        let has_source = self.lines.table.files().any(|(_, file)| file.text.is_some());
        for (id, file) in self.lines.table.files() {
            write!(out, "\t.file {} {} {}", id.as_u32(), Quoted(&file.directory), Quoted(&file.name))?;
            if has_source {
                write!(out, " source {}", Quoted(file.text.as_deref().unwrap_or_default()))?;
            }
            writeln!(out)?;
        }
        writeln!(out, ".Lcode_start:")
    }

    /// Call this before each instruction.
    pub fn instruction(&mut self, out: &mut String, function: usize, offset: u64) -> fmt::Result {
        let rows = &self.lines.sequences[function].rows;
        if offset == 0 {
            self.annotator.restart();
        }
        let Ok(index) = rows.binary_search_by_key(&offset, |row| row.offset) else {
            // The row of the function before would run on.
            return if offset == 0 { writeln!(out, "\t.loc 0 0 0") } else { Ok(()) };
        };
        let place = self.lines.table[rows[index].place];
        self.annotator.write(out, rows[index].place)?;
        let column = if place.column > MAX_COLUMN { 0 } else { place.column };
        writeln!(out, "\t.loc {} {} {column}", place.file.as_u32(), place.line)
    }

    /// Call this at the end of the code. Tools find a line table only through a unit, so this writes the least of one.
    pub fn end(&self, out: &mut String) -> fmt::Result {
        let Some((_, main)) = self.lines.table.files().next() else { return Ok(()) };
        let (name, directory) = (Quoted(&main.name), Quoted(&main.directory));
        write!(
            out,
            ".Lcode_end:

\t.section .debug_abbrev,\"\",@progbits
.Labbreviations:
\t.byte 1, 0x11, 0 ; a compile unit without children
\t.byte 0x03, 0x08, 0x1b, 0x08, 0x10, 0x17 ; name, comp_dir, stmt_list
\t.byte 0x11, 0x01, 0x12, 0x06, 0, 0, 0 ; low_pc, high_pc
\t.section .debug_info,\"\",@progbits
\t.4byte .Lunit_end-.Lunit_start
.Lunit_start:
\t.byte 5, 0, 1, 8 ; version 5, a full unit, 8-byte addresses
\t.4byte .Labbreviations
\t.byte 1
\t.asciz {name}, {directory}
\t.4byte .Lline_table
\t.quad .Lcode_start
\t.4byte .Lcode_end-.Lcode_start
.Lunit_end:
\t.section .debug_line,\"\",@progbits
.Lline_table:
\t.text
"
        )
    }
}

/// A string that an assembler reads back byte for byte.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for byte in self.0.bytes() {
            match byte {
                b'"' | b'\\' => write!(f, "\\{}", char::from(byte)),
                b'\n' => f.write_str("\\n"),
                b' '..=b'~' => f.write_char(byte.into()),
                _ => write!(f, "\\{byte:03o}"),
            }?;
        }
        f.write_char('"')
    }
}
