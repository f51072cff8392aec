//! Rules of the design that the compiler cannot enforce, held against the source as rustfmt lays it out.

mod generations;
mod imports;

use std::fs;
use std::path::{Path, PathBuf};

/// The Rust files below `folder` of the repository: each one's path from there, and its code without comments.
fn files(folder: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let paths = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.lines().map(|line| if line.trim_start().starts_with("//") { "" } else { line });
        (path.strip_prefix(&root).unwrap().to_owned(), lines.collect::<Vec<_>>().join("\n"))
    };
    let files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(read).collect();
    assert!(!files.is_empty(), "no code in {folder}");
    files
}
