//! Finished code as assembly. The text is made from the words, so the two cannot drift apart.

use std::fmt::Write;
use wavesmith_elf::DataReference;
use wavesmith_isa::{Decoded, Immediate, Target, decode};

/// Appends the instructions of function number `function`, with labels for branches and symbols for data.
pub fn write_assembly(
    words: &[u32],
    references: &[DataReference],
    target: Target,
    function: usize,
    out: &mut String,
) {
    let mut labels: Vec<_> =
        instructions(words, target).filter_map(|(start, decoded)| destination(start, &decoded?)).collect();
    labels.sort_unstable();
    labels.dedup();
    let label =
        |position| labels.binary_search(&position).ok().map(|number| format!(".LBB{function}_{number}"));
    let mut references = references.iter().peekable();

    for (start, decoded) in instructions(words, target) {
        if let Some(label) = label(start) {
            _ = writeln!(out, "{label}:");
        }
        let Some(decoded) = decoded else {
            _ = writeln!(out, "\t.long {:#010x}", words[start]);
            continue;
        };
        let text = decoded.display(target);
        _ = if let Some(label) = destination(start, &decoded).and_then(label) {
            writeln!(out, "\t{} {label}", target.mnemonic(decoded.inst.opcode))
        } else if let Some(reference) =
            references.next_if(|next| next.literal_offset as usize / 4 < start + decoded.words)
        {
            writeln!(out, "\t{}", text.to_string().replace(UNPATCHED_LITERAL, &reference.to_string()))
        } else {
            writeln!(out, "\t{text}")
        };
    }
    if let Some(label) = label(words.len()) {
        _ = writeln!(out, "{label}:");
    }
}

/// How the zero that stands in for an address is printed.
const UNPATCHED_LITERAL: &str = "lit(0x0)";

/// Each instruction with the index of its first word. A word that starts none stands alone.
fn instructions(words: &[u32], target: Target) -> impl Iterator<Item = (usize, Option<Decoded>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let decoded = decode(target, words.get(start..).filter(|rest| !rest.is_empty())?).ok();
        next += decoded.map_or(1, |decoded| decoded.words);
        Some((start, decoded))
    })
}

fn destination(start: usize, decoded: &Decoded) -> Option<usize> {
    let distance = decoded.inst.modifiers.imm.cast_signed();
    (start + 1)
        .checked_add_signed(distance.into())
        .filter(|_| decoded.inst.opcode.info().immediate == Some(Immediate::Branch))
}
