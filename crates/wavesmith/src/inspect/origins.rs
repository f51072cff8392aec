//! The instructions of an input that rows came from.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use wavesmith_debug::{SourceMap, numbered_lines};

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
    /// Its file and its line there, if the input embeds the source.
    pub source: Option<(Arc<SourceFile>, u32)>,
}

/// Source that an input embeds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its path, as the input states it.
    pub name: String,
    /// Each with its number, unless it is a `#line` or counts as another file's.
    pub lines: Vec<(Option<u32>, String)>,
}

/// The instructions at these offsets, in their order.
pub fn origins(input: Input<'_>, offsets: &BTreeSet<u32>) -> Vec<Origin> {
    let (map, mut files, mut origins) = (source_map(input), HashMap::new(), instructions(input, offsets));
    for origin in &mut origins {
        let frames = map.get(origin.offset).map(|place| map.table.frames(place));
        let Some(place) = frames.into_iter().flatten().find(|place| place.line != 0) else { continue };
        let file = &map.table[place.file];
        origin.place = format!("{}:{}", file.short_name(), place.line);
        let embedded = files.entry(place.file).or_insert_with(|| {
            let lines =
                numbered_lines(file, file.text.as_ref()?).map(|(number, line)| (number, line.to_owned()));
            Some(Arc::new(SourceFile { name: file.path(), lines: lines.collect() }))
        });
        origin.source = embedded.clone().map(|file| (file, place.line));
    }
    origins
}

fn instructions(input: Input<'_>, offsets: &BTreeSet<u32>) -> Vec<Origin> {
    #[cfg(feature = "spirv")]
    if let Input::SpirV(bytes) = input {
        let origin = |wavesmith_spirv::Line { offset, text }| Origin {
            offset,
            text,
            place: format!("word {offset}"),
            source: None,
        };
        return wavesmith_spirv::lines(bytes, |offset| offsets.contains(&offset))
            .into_iter()
            .map(origin)
            .collect();
    }
    #[cfg(feature = "llvm")]
    if wavesmith_llvm::is_bitcode(input.bytes()) {
        let offsets = Vec::from_iter(offsets.iter().copied());
        let origin = |(symbol, &offset): (Option<String>, &u32)| Origin {
            offset,
            text: symbol.map(|name| format!("in @{name}")).unwrap_or_default(),
            place: format!("byte {offset}"),
            source: None,
        };
        return wavesmith_llvm::symbols_at(input.bytes(), &offsets)
            .into_iter()
            .zip(&offsets)
            .map(origin)
            .collect();
    }
    let text = String::from_utf8_lossy(input.bytes());
    let bytes = text.as_bytes();
    let line_ends: Vec<_> = (0..bytes.len()).filter(|&index| bytes[index] == b'\n').collect();
    let origin = |&offset: &u32| {
        let rest = bytes.get(offset as usize..).unwrap_or_default();
        let line = rest[..rest.len().min(LINE_BYTES)].split(|&byte| byte == b'\n').next().unwrap_or_default();
        let number = line_ends.partition_point(|&end| end < offset as usize) + 1;
        Origin {
            offset,
            text: String::from_utf8_lossy(line).trim_end().to_owned(),
            place: format!("line {number}"),
            source: None,
        }
    };
    offsets.iter().map(origin).collect()
}

fn source_map(input: Input<'_>) -> SourceMap {
    match input {
        #[cfg(feature = "spirv")]
        Input::SpirV(bytes) => wavesmith_spirv::source_map(bytes),
        #[cfg(feature = "llvm")]
        Input::LlvmIr(bytes) => {
            let read = |export_functions| {
                wavesmith_llvm::read(
                    bytes,
                    &wavesmith_llvm::Options { entry: None, source_lines: true, export_functions },
                )
            };
            read(true).or_else(|_| read(false)).map(|output| output.source_map).unwrap_or_default()
        }
        _ => SourceMap::default(),
    }
}
