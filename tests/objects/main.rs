//! What an HSA object tells its runtime: symbols, metadata and modes.

mod calls;
mod linking;
mod metadata;
mod retargeting;
mod symbols;

use wavesmith::{Compiler, Error, Input, Options, Output};

fn try_compile(text: &str, target: &str, options: &Options) -> Result<Output, Error> {
    Compiler::new().compile(&target.parse()?, Input::LlvmIr(text.as_bytes()), options)
}

/// Also checks that the IR's text form holds all that the object needs.
#[track_caller]
fn compile(text: &str, target: &str) -> Output {
    let output = try_compile(text, target, &Options::default()).unwrap();
    let module = wavesmith_llvm::read(text.as_bytes(), &Default::default()).unwrap().module;
    let printed = wavesmith_ir::text::print_module(&module);
    let again = Compiler::new().compile(
        &target.parse().unwrap(),
        Input::IrText(printed.as_bytes()),
        &Options::default(),
    );
    assert_eq!(again.unwrap().assembly().unwrap(), output.assembly().unwrap());
    output
}
