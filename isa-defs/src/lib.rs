//! Internal to Wavesmith: the tables of instructions, bit layouts and processors, split into rows.
//!
//! `wavesmith-isa` turns the rows into Rust at build time. `README.md` explains the notation.

mod tree;

pub use tree::{Facts, Node, Tree, is_erratum};

const INSTRUCTIONS: &[&str] = &[
    include_str!("../instructions/scalar.txt"),
    include_str!("../instructions/vector.txt"),
    include_str!("../instructions/compare.txt"),
    include_str!("../instructions/memory.txt"),
    include_str!("../instructions/graphics.txt"),
    include_str!("../instructions/matrix.txt"),
    include_str!("../instructions/cdna.txt"),
    include_str!("../instructions/rays.txt"),
    include_str!("../instructions/unmodelled.txt"),
];

/// One line of a table.
#[derive(Clone, Copy, Debug)]
pub struct Row<const COLUMNS: usize> {
    /// The nearest `[heading]` above the line.
    pub section: &'static str,
    /// The text between the bars, trimmed.
    pub cells: [&'static str; COLUMNS],
}

/// Rows of name, operands, attributes and opcode numbers. The section is the format.
pub fn instructions() -> Vec<Row<4>> {
    INSTRUCTIONS.iter().copied().flat_map(rows).collect()
}

/// Rows of layout, generation, words, fixed bits and fields.
pub fn encodings() -> Vec<Row<5>> {
    rows(include_str!("../encodings.txt"))
}

/// Rows of register, address and fields. A row without a name continues the one above.
pub fn registers() -> Vec<Row<3>> {
    rows(include_str!("../registers.txt"))
}

/// Rows of a name and its numbers. The section is the part of an immediate that it names.
pub fn immediates() -> Vec<Row<2>> {
    rows(include_str!("../immediates.txt"))
}

/// The generations and processors.
pub fn tree() -> Tree {
    Tree::read(include_str!("../processors.txt"))
}

/// Rows of a feature and its meaning.
pub fn features() -> Vec<Row<2>> {
    rows(include_str!("../features.txt"))
}

/// Rows of a processor and its other names, for processors that we lack too. The section is the architecture.
pub fn other_names() -> Vec<Row<2>> {
    rows(include_str!("../other-names.txt"))
}

/// The tables are part of this crate, so a malformed line is a build failure and not an error value.
fn rows<const COLUMNS: usize>(table: &'static str) -> Vec<Row<COLUMNS>> {
    let mut section = "";
    let mut rows = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            section = line.trim_matches(['[', ']']);
            continue;
        }
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let cells = cells.try_into().unwrap_or_else(|_| panic!("expected {COLUMNS} columns in `{line}`"));
        rows.push(Row { section, cells });
    }
    rows
}
