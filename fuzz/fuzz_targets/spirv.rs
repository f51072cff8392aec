#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| wavesmith_fuzz::compile(bytes, wavesmith::Input::SpirV));
