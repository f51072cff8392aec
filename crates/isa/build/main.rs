//! Turns the tables of `wavesmith-isa-defs` into Rust. Most words of a table are the kebab-case names of
//! enum variants or flags, so the compiler reports a misspelt one.

mod encodings;
mod instructions;
mod processors;
mod semantics;

use std::{env, fs, io, path::PathBuf};
use wavesmith_isa_defs::GENERATIONS;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("opcodes.rs"), instructions::generate())?;
    fs::write(out.join("layouts.rs"), encodings::generate())?;
    fs::write(out.join("processors.rs"), processors::generate())
}

fn camel_case(name: &str) -> String {
    name.split(['_', '-']).map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn generation_index(name: &str) -> usize {
    GENERATIONS.iter().position(|&known| known == name).unwrap_or_else(|| panic!("no generation `{name}`"))
}

fn join(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    items.into_iter().collect::<Vec<_>>().join(separator)
}
