//! A constant for each register, and a module with one for each of its fields.

use crate::join;
use wavesmith_isa_defs::Tree;

pub fn generate(tree: &Tree) -> String {
    let mut registers: Vec<(&str, &str, Vec<&str>)> = Vec::new();
    for row in wavesmith_isa_defs::registers() {
        let [name, places, fields] = row.cells;
        if !name.is_empty() {
            registers.push((name, places, Vec::new()));
        }
        registers.last_mut().expect("the first row has a name").2.extend(fields.split_whitespace());
    }
    let identifier = |name: &str| name.replace("_#", "").replace('#', "");
    let items = registers.iter().map(|(name, places, fields)| {
        let places = by_generation(tree, places);
        let constant = |identifier: &str, field: &str, bits: &str| {
            let places = places.iter().zip(by_generation(tree, bits)).map(|(&at, bits)| place(at.zip(bits)));
            format!(
                "pub const {identifier}: Field = Field {{ row: &Row {{ name: {:?}, places: [{}] }}, index: 0 }};\n",
                format!("{name}{field}"),
                join(places, ",")
            )
        };
        let fields = fields.iter().map(|field| field.split_once('=').expect("a field is `NAME=bits`"));
        let fields = join(fields.map(|(field, bits)| constant(field, &format!(".{field}"), bits)), "");
        let (whole, module) = (constant(&identifier(name), "", "0:32"), identifier(name).to_lowercase());
        if fields.is_empty() { whole } else { format!("{whole}pub mod {module} {{ use super::*;\n{fields} }}\n") }
    });
    let all = join(registers.iter().map(|register| identifier(register.0)), ",");
    format!("{}/// Each register of the table.\npub const ALL: &[Field] = &[{all}];", join(items, ""))
}

/// Reads `VALUE,GENERATION=VALUE,...`, in which `-` is nothing.
fn by_generation<'a>(tree: &Tree, text: &'a str) -> Vec<Option<&'a str>> {
    let (first, rest) = text.split_once(',').unwrap_or((text, ""));
    let changes: Vec<_> = rest.split(',').filter_map(|entry| entry.split_once('=')).collect();
    let values = tree.inherit(&changes).into_iter();
    values.map(|value| Some(value.unwrap_or(first)).filter(|&value| value != "-")).collect()
}

fn place(place: Option<(&str, &str)>) -> String {
    let Some((address, bits)) = place else { return "Place::ABSENT".into() };
    let (address, array) = address.split_once('+').unwrap_or((address, "0*1"));
    let (stride, count) = array.split_once('*').expect("an array is `address+stride*count`");
    let (shift, width) = bits.split_once(':').unwrap_or((bits, "1"));
    format!(
        "Place {{ address: {address}, stride: {stride}, count: {count}, shift: {shift}, width: {width} }}"
    )
}
