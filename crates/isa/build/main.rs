//! Turns the tables of `wavesmith-isa-defs` into Rust. Most words of a table are the kebab-case names of
//! enum variants or flags, so the compiler reports a misspelt one.

mod encodings;
mod immediates;
mod instructions;
mod processors;
mod registers;
mod semantics;

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let tree = wavesmith_isa_defs::tree();
    fs::write(out.join("opcodes.rs"), instructions::generate(&tree))?;
    fs::write(out.join("immediates.rs"), immediates::generate(&tree))?;
    fs::write(out.join("layouts.rs"), encodings::generate(&tree))?;
    fs::write(out.join("registers.rs"), registers::generate(&tree))?;
    fs::write(out.join("processors.rs"), processors::generate(&tree))
}

fn camel_case(name: &str) -> String {
    name.split(['_', '-']).map(|word| word[..1].to_uppercase() + &word[1..].replace('.', "_")).collect()
}

fn join(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    items.into_iter().collect::<Vec<_>>().join(separator)
}

fn option(expression: Option<String>) -> String {
    expression.map_or("None".to_string(), |expression| format!("Some({expression})"))
}
