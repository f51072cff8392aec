//! Checks the emulator against LLVM, with no part of our compiler involved.

pub mod folding;
pub mod hazards;
pub mod shaders;

use anyhow::{Context, Result};
use wavesmith_elf::CodeObject;
use wavesmith_isa::{Inst, Opcode, Target, Wait};

/// `file` with `s_nop` in the place of each instruction that waits on a counter.
pub fn without_waits(file: &[u8], target: Target) -> Result<Vec<u8>> {
    let mut nop = Vec::new();
    wavesmith_isa::encode(target, &Inst::with_imm(Opcode::SNop, 0), &mut nop)?;
    let mut patched = file.to_vec();
    for segment in CodeObject::parse(file)?.segments.iter().filter(|segment| segment.executable) {
        let start = file.element_offset(&segment.bytes[0]).context("a segment lies outside its file")?;
        let words: Vec<u32> =
            segment.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let mut at = 0;
        while at < words.len() {
            let decoded = wavesmith_isa::decode(target, &words[at..]).ok();
            if decoded.as_ref().is_some_and(|decoded| Wait::from_inst(target, &decoded.inst).is_some()) {
                patched[start + 4 * at..][..4].copy_from_slice(&nop[0].to_le_bytes());
            }
            at += decoded.map_or(1, |decoded| decoded.words);
        }
    }
    Ok(patched)
}

/// A number that depends on all bits of `seed`.
fn scramble(seed: u64) -> u64 {
    let mix = |value: u64| (value ^ value >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(seed.wrapping_add(1)))) >> 16
}
