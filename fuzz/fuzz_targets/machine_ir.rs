#![no_main]

use wavesmith::inspect::run_passes;
use wavesmith_fuzz::{accepted, target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let target = target(bytes);
    if let Some(text) = accepted(run_passes(&target, bytes, &[])) {
        run_passes(&target, text.as_bytes(), &[]).expect("what is printed can be read");
    }
});
