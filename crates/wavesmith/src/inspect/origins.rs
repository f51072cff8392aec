//! The instructions of an input that rows came from.

use std::collections::BTreeSet;

use crate::Input;

/// The most bytes that are shown of one line.
const LINE_BYTES: usize = 400;

/// One instruction of the input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// As in [`Row::origin`](super::Row::origin).
    pub offset: u32,
    /// The instruction.
    pub text: String,
    /// `file:line` if the input has debug information, and otherwise its place in the input.
    pub place: String,
}

/// The instructions at these offsets, in their order.
pub fn origins(input: Input<'_>, offsets: &BTreeSet<u32>) -> Vec<Origin> {
    #[cfg(feature = "spirv")]
    if let Input::SpirV(bytes) = input {
        let origin = |wavesmith_spirv::Line { offset, text, source }| {
            let place = source.map_or_else(|| format!("word {offset}"), |(file, line)| place(&file, line));
            Origin { offset, text, place }
        };
        return wavesmith_spirv::lines(bytes, |offset| offsets.contains(&offset))
            .into_iter()
            .map(origin)
            .collect();
    }
    let text = String::from_utf8_lossy(input.bytes());
    let (bytes, debug_line) = (text.as_bytes(), debug_lines(input));
    let line_ends: Vec<_> = (0..bytes.len()).filter(|&index| bytes[index] == b'\n').collect();
    let origin = |&offset: &u32| {
        let rest = bytes.get(offset as usize..).unwrap_or_default();
        let line = rest[..rest.len().min(LINE_BYTES)].split(|&byte| byte == b'\n').next().unwrap_or_default();
        let number = line_ends.partition_point(|&end| end < offset as usize) + 1;
        Origin {
            offset,
            text: String::from_utf8_lossy(line).trim_end().to_owned(),
            place: debug_line(offset).unwrap_or_else(|| format!("line {number}")),
        }
    };
    offsets.iter().map(origin).collect()
}

#[cfg(any(feature = "llvm", feature = "spirv"))]
fn place(path: &str, line: u32) -> String {
    format!("{}:{line}", path.rsplit(['/', '\\']).next().unwrap_or_default())
}

#[cfg(feature = "llvm")]
fn debug_lines(input: Input<'_>) -> impl Fn(u32) -> Option<String> {
    let options = wavesmith_llvm::Options { source_lines: true, ..Default::default() };
    let read = matches!(input, Input::LlvmIr(_)).then(|| wavesmith_llvm::read(input.bytes(), &options).ok());
    let lines = read.flatten().map(|output| output.source_lines).unwrap_or_default();
    move |origin| {
        let found = lines.get(wavesmith_ir::SourceLoc(origin))?;
        Some(place(lines.files.get(found.file)?, found.line))
    }
}

#[cfg(not(feature = "llvm"))]
fn debug_lines(_: Input<'_>) -> impl Fn(u32) -> Option<String> {
    |_| None
}
