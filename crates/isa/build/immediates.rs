//! The names of hardware registers and messages.

use crate::{join, option};
use wavesmith_isa_defs::Tree;

/// One table for each heading, of names with their numbers on each generation.
pub fn generate(tree: &Tree) -> String {
    let table = |rows: &[wavesmith_isa_defs::Row<2>]| {
        let entries = rows.iter().map(|row| {
            let [name, numbers] = row.cells;
            let changes = numbers.split_whitespace().map(|change| {
                let (generation, number) = change.split_once('=').expect("a number is `generation=number`");
                (generation, (number != "-").then_some(number))
            });
            let numbers = tree.inherit(&Vec::from_iter(changes)).into_iter();
            format!("({name:?}, [{}])", join(numbers.map(|it| option(it.flatten().map(String::from))), ","))
        });
        format!("const {}S: &Names = &[{}];", rows[0].section.to_uppercase(), join(entries, ",\n"))
    };
    join(wavesmith_isa_defs::immediates().chunk_by(|a, b| a.section == b.section).map(table), "\n")
}
