#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Loading clears the whole image, which takes long if it is large.
    const MOST_LOADED_BYTES: u64 = 1 << 20;
    _ = wavesmith::bundle::extract(bytes, None);
    if let Ok(object) = wavesmith_elf::CodeObject::parse(bytes) {
        object.disassemble();
        if object.image_bytes() <= MOST_LOADED_BYTES {
            object.image(1 << 32);
        }
    }
});
