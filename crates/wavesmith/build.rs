//! Gives the cache key a digest of the compiler's sources, so that two builds of one version have different keys.
//!
//! A crate from a registry has no others beside it. There the version tells builds apart.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

const CRATES: [&str; 11] =
    ["asm", "codegen", "debug", "elf", "ir", "isa", "llvm", "opt", "spirv", "stage", "wavesmith"];

fn add(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.file_name().hash(hasher);
    if !path.is_dir() {
        // An editor's lock file may be a link to nothing.
        fs::read(path).ok().hash(hasher);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| add(entry, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    let sources = CRATES.map(|name| format!("../{name}/src"));
    let others = ["build.rs", "../isa/build", "../../isa-defs"];
    for path in sources.iter().map(String::as_str).chain(others).filter(|path| Path::new(path).exists()) {
        println!("cargo::rerun-if-changed={path}");
        add(Path::new(path), &mut hasher)?;
    }
    println!("cargo::rustc-env=WAVESMITH_SOURCES={:016x}", hasher.finish());
    Ok(())
}
