//! Holds `isa-defs/processors.txt` against `docs/errata.md`, and against the code that must read its features.

use std::fs;
use std::path::{Path, PathBuf};

use wavesmith_isa::{Feature, Processor, Target};

const PAGE: &str = include_str!("../../../docs/errata.md");

struct Row {
    name: &'static str,
    remedy: &'static str,
    processors: &'static str,
    is_emulated: bool,
    stops_emulator: bool,
}

fn rows() -> Vec<Row> {
    let row = |line: &'static str| {
        let cells: Vec<_> = line.trim_matches('|').split('|').map(str::trim).collect();
        let [name, _, remedy, processors, _, emulator @ ("yes" | "shows" | "no")] = cells[..] else {
            panic!(
                "a row has a name, a trigger, a remedy, processors, a source, and yes, shows or no: {line}"
            );
        };
        assert!(!cells.contains(&""), "an empty cell: {line}");
        Row {
            name: name.trim_matches('`'),
            remedy,
            processors,
            is_emulated: emulator != "no",
            stops_emulator: emulator == "yes",
        }
    };
    PAGE.lines().filter(|line| line.starts_with("| `")).map(row).collect()
}

fn feature(name: &str) -> Feature {
    let found = Feature::ALL.iter().find(|feature| feature.name() == name);
    *found.unwrap_or_else(|| panic!("there is no feature `{name}`"))
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The text of the files below `folder`, less comments and unit tests.
fn code(folder: &Path) -> String {
    let mut text = String::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            text += &code(&path);
        } else if !path.ends_with("tests.rs") {
            let file = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
            let lines = file.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            text.extend(
                lines.filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]),
            );
        }
    }
    text
}

fn code_of(crates: &[&str]) -> String {
    crates.iter().map(|name| code(&root().join("crates").join(name))).collect()
}

/// The text before each mention of `feature`.
fn mentions(code: &str, feature: Feature) -> Vec<&str> {
    let path = format!("Feature::{feature:?}");
    let is_whole = |at: &usize| !code[at + path.len()..].starts_with(char::is_alphanumeric);
    code.match_indices(&path).map(|found| found.0).filter(is_whole).map(|at| &code[..at]).collect()
}

/// The compiler's code, in the two parts that ask and answer questions about a target.
struct Compiler {
    passes: String,
    isa: String,
}

impl Compiler {
    fn new() -> Compiler {
        Compiler {
            passes: code_of(&["codegen/src", "stage/src", "elf/src", "wavesmith/src"]),
            isa: code_of(&["isa/src"]),
        }
    }

    /// Whether a pass reads it, or a function of `wavesmith-isa` that has a caller.
    fn reads(&self, feature: Feature) -> bool {
        let is_called = |before: &str| {
            let function = before.rsplit("fn ").next().unwrap().split(['(', '<']).next().unwrap();
            let count = |lead: &str| {
                let text = format!("{lead}{function}(");
                self.passes.matches(&text).count() + self.isa.matches(&text).count()
            };
            count(".") + count("::") + count(" ") > count("fn ")
        };
        !mentions(&self.passes, feature).is_empty() || mentions(&self.isa, feature).into_iter().any(is_called)
    }
}

#[test]
fn each_erratum_has_one_row() {
    let mut listed: Vec<_> = rows().iter().map(|row| row.name).collect();
    let errata = Feature::ALL.iter().filter(|feature| feature.is_erratum());
    let mut errata: Vec<_> = errata.map(|erratum| erratum.name()).collect();
    listed.sort_unstable();
    errata.sort_unstable();
    assert_eq!(listed, errata);
}

#[test]
fn each_row_names_its_processors() {
    for row in rows() {
        let patterns = || row.processors.split_whitespace();
        let fits = |pattern: &str, processor: &Processor| {
            let name = processor.name();
            pattern == "all"
                || (pattern.len() == name.len() && name.starts_with(pattern.trim_end_matches('x')))
        };
        for processor in Processor::ALL {
            let meant = || processor.members().iter().chain([processor]);
            let is_listed = patterns().any(|pattern| meant().any(|processor| fits(pattern, processor)));
            assert_eq!(
                is_listed,
                Target::new(*processor).has_feature(feature(row.name)),
                "{} on {processor:?}",
                row.name
            );
        }
        assert!(
            patterns().all(|pattern| Processor::ALL.iter().any(|processor| fits(pattern, processor))),
            "{}",
            row.name
        );
    }
}

#[test]
fn each_erratum_is_read_where_its_row_says() {
    let (compiler, emulator, tests) =
        (Compiler::new(), code_of(&["emulator/src"]), code_of(&["emulator/tests"]));
    let assembly = code_of(&["codegen/src/assembly"]);
    for row in rows() {
        let (name, erratum) = (row.name, feature(row.name));
        let is_unused = row.remedy.starts_with("Unused");
        // Only inline assembly can hold a form that is unused.
        let is_only_refused = mentions(&compiler.passes, erratum).len() == mentions(&assembly, erratum).len();
        assert!(
            if is_unused { is_only_refused } else { compiler.reads(erratum) },
            "whether the compiler reads `{name}`"
        );
        assert_eq!(
            !mentions(&emulator, erratum).is_empty(),
            row.is_emulated,
            "whether the emulator reads `{name}`"
        );
        assert!(row.is_emulated || !is_unused, "nothing reads `{name}`");
        assert!(
            !row.stops_emulator || !mentions(&tests, erratum).is_empty(),
            "no test makes the emulator fault on `{name}`"
        );
    }
}

#[test]
fn each_capability_is_read() {
    let (compiler, tables) = (Compiler::new(), code(&root().join("isa-defs/instructions")));
    let emulator = code_of(&["emulator/src", "../tests/gpu/src"]);
    for &feature in Feature::ALL.iter().filter(|feature| !feature.is_erratum()) {
        let is_needed = tables.contains(&format!("needs={}", feature.name()));
        let is_emulated = !mentions(&emulator, feature).is_empty();
        assert!(is_needed || is_emulated || compiler.reads(feature), "nothing reads `{}`", feature.name());
    }
}

#[test]
fn some_processor_has_each_feature() {
    for &feature in Feature::ALL {
        let is_used = Processor::ALL.iter().any(|&processor| Target::new(processor).has_feature(feature));
        assert!(is_used, "no processor has `{}`", feature.name());
    }
}
