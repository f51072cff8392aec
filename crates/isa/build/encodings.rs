//! `LayoutKind`, `Field`, and where each field lies in each layout of each generation.

use crate::{camel_case, join, option};
use std::collections::BTreeSet;
use wavesmith_isa_defs::{Row, Tree};

pub fn generate(tree: &Tree) -> String {
    let rows = wavesmith_isa_defs::encodings();
    let kinds: BTreeSet<_> = rows.iter().map(|row| row.cells[0]).collect();
    let names: BTreeSet<_> = rows.iter().flat_map(fields).map(|(name, _)| name).collect();
    let mut generations: Vec<_> = tree.generations().map(|_| Vec::new()).collect();
    for &kind in &kinds {
        let entries: Vec<_> =
            rows.iter().filter(|row| row.cells[0] == kind).map(|row| (row.cells[1], row)).collect();
        for (layouts, row) in generations.iter_mut().zip(tree.inherit(&entries)) {
            layouts.push(option(row.filter(|row| row.cells[2] != "-").map(|row| layout(row, &names))));
        }
    }
    let variants = |names: &BTreeSet<&str>, prefix| {
        join(names.iter().map(|name| format!("{prefix}{}", camel_case(name))), ",")
    };
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum LayoutKind {{ {} }}
        const LAYOUT_KINDS: [LayoutKind; {kind_count}] = [{}];
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Field {{ {} }}
        const FIELD_NAMES: [&str; {}] = {:?};
        static LAYOUTS: [[Option<BitLayout>; {kind_count}]; Generation::ALL.len()] = [{}];",
        variants(&kinds, ""),
        variants(&kinds, "LayoutKind::"),
        variants(&names, ""),
        names.len(),
        Vec::from_iter(&names),
        join(generations.into_iter().map(|layouts| format!("[{}]", join(layouts, ",\n"))), ",\n"),
        kind_count = kinds.len(),
    )
}

fn fields(row: &Row<5>) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
    row.cells[4].split_whitespace().map(|field| field.split_once('=').expect("a field is `name=bits`"))
}

fn layout(row: &Row<5>, names: &BTreeSet<&str>) -> String {
    let [_, _, words, pattern, _] = row.cells;
    let bits_where = |wanted: &str| -> u32 {
        pattern
            .char_indices()
            .filter(|&(_, bit)| wanted.contains(bit))
            .map(|(index, _)| 1 << (31 - index))
            .sum()
    };
    let places = names.iter().map(|&name| {
        let place = fields(row).find(|field| field.0 == name).map_or("0:0", |field| field.1);
        let (low, high) = place.split_once('+').unwrap_or((place, "0:0"));
        format!("[Piece({}), Piece({})]", low.replace(':', ","), high.replace(':', ","))
    });
    format!(
        "BitLayout {{ words: {words}, fixed: {:#x}, fixed_mask: {:#x}, fields: [{}] }}",
        bits_where("1"),
        bits_where("01"),
        join(places, ",")
    )
}
