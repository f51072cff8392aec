#![no_main]

use wavesmith::inspect::disassemble;
use wavesmith_fuzz::{accepted, target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A few bytes of text can ask for large sections, whose listing takes long.
    const MOST_LISTED_BYTES: usize = 1 << 16;
    if let Some(object) = accepted(wavesmith::assemble(&target(bytes), bytes))
        && object.elf().len() <= MOST_LISTED_BYTES
    {
        accepted(disassemble(object.elf()));
    }
});
