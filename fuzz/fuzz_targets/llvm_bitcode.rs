#![no_main]

// What has lost its magic number would be read as text, which has a target of its own.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b") {
        wavesmith_fuzz::compile(bytes, wavesmith::Input::LlvmIr);
    }
});
