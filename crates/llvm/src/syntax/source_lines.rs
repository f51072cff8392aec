//! The lines of the original source, from `!dbg` attachments.

use rustc_hash::FxHashMap;
use wavesmith_ir::SourceLoc;

use super::metadata::{Item, Node};
use super::outline::Outline;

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

    /// Resolves the `!DILocation` of the instruction at each offset. One that names no line or file is left out.
    pub(crate) fn resolve(outline: &Outline, locations: &[(u32, Node)]) -> SourceLines {
        let mut table = SourceLines::default();
        let mut scope_files = FxHashMap::default();
        let mut file_indices = FxHashMap::default();
        let number = |node, name| match outline.field(node, name) {
            Some(Item::Integer(number)) => u32::try_from(number).unwrap_or(0),
            _ => 0,
        };
        for &(offset, location) in locations {
            let Some(Item::Node(scope)) = outline.field(location, "scope") else { continue };
            let file = *scope_files.entry(scope).or_insert_with(|| {
                let Item::Node(file) = outline.field(scope, "file")? else { return None };
                let Item::String(name) = outline.field(file, "filename")? else { return None };
                Some(*file_indices.entry(name).or_insert_with_key(|name| {
                    table.files.push(name.to_string());
                    table.files.len() - 1
                }))
            });
            if let (Some(file), line @ 1..) = (file, number(location, "line")) {
                table.lines.push((offset, SourceLine { file, line, column: number(location, "column") }));
            }
        }
        table.lines.sort_unstable_by_key(|&(offset, _)| offset);
        table
    }
}
