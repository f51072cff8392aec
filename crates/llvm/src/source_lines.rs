//! The lines of the original source, from `!dbg` attachments.

use wavesmith_ir::SourceLoc;

/// A place in the source that the IR was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// An index into `SourceLines::files`.
    pub file: usize,
    pub line: u32,
    /// 0 if it is not known.
    pub column: u32,
}

/// Maps instructions to source lines.
#[derive(Clone, Debug, Default)]
pub struct SourceLines {
    pub files: Vec<String>,
    /// Sorted by the offset of the instruction.
    lines: Vec<(u32, SourceLine)>,
}

impl SourceLines {
    pub fn get(&self, loc: SourceLoc) -> Option<SourceLine> {
        let index = self.lines.binary_search_by_key(&loc.0, |&(offset, _)| offset).ok()?;
        Some(self.lines[index].1)
    }
}
