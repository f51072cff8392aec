//! What the fuzz targets share. Any input may be refused; none may panic or give an internal error.

use wavesmith::{Compiler, Error, ErrorKind, Input, Options, Target};

/// The length chooses the target, so that an input is an ordinary file.
pub fn target(bytes: &[u8]) -> Target {
    const NAMES: [&str; 7] = ["gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201"];
    NAMES[bytes.len() % NAMES.len()].parse().expect("a supported processor")
}

/// The result, unless the input was refused.
pub fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    result.inspect_err(|error| assert!(error.kind() != ErrorKind::Internal, "{error}")).ok()
}

/// Takes whatever the reader accepts through the whole compiler, with its verifiers on.
pub fn compile<'a>(bytes: &'a [u8], format: fn(&'a [u8]) -> Input<'a>) {
    let mut options = Options::default();
    options.verify = true;
    if let Some(output) = accepted(Compiler::new().compile(&target(bytes), format(bytes), &options)) {
        wavesmith_elf::CodeObject::parse(output.elf()).expect("our own object can be read");
    }
}
