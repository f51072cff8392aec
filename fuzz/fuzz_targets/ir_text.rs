#![no_main]

use wavesmith_ir::text::{parse_module, print_module};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let module = str::from_utf8(bytes).ok().and_then(|text| parse_module(text).ok());
    if let Some(module) = module.filter(|module| wavesmith_ir::verify_module(module).is_ok()) {
        parse_module(&print_module(&module)).expect("what is printed can be read");
    }
    wavesmith_fuzz::compile(bytes, wavesmith::Input::IrText);
});
