//! `Processor` and its table, and the names of features.

use std::collections::BTreeSet;

use crate::{camel_case, join};

pub fn generate() -> String {
    let (mut variants, mut all, mut table) = (String::new(), String::new(), String::new());
    let rows = wavesmith_isa_defs::processors();
    for row in rows.iter().filter(|row| row.cells[0] != "all") {
        let [name, machine, vgprs, own] = row.cells;
        let shared = rows.iter().filter(|other| other.section == row.section && other.cells[0] == "all");
        let variant = camel_case(name);
        let generation = camel_case(row.section).replace('.', "_");
        let features = shared.map(|other| other.cells[3]).chain([own]).flat_map(str::split_whitespace);
        let features = join(features.map(|word| format!("Feature::{}.bit()", camel_case(word))), " | ");
        variants += &format!("/// `{name}`\n{variant},\n");
        all += &format!("Processor::{variant},");
        table += &format!(
            "ProcessorInfo {{ name: {name:?}, generation: Generation::{generation}, machine: {machine}, \
             wave64_vgprs: {vgprs}, features: {features} }},\n"
        );
    }
    let words: BTreeSet<_> = rows.iter().flat_map(|row| row.cells[3].split_whitespace()).collect();
    let features = join(words.iter().map(|word| format!("Feature::{}", camel_case(word))), ", ");
    let names = join(words.iter().map(|word| format!("Feature::{} => {word:?}", camel_case(word))), ",\n");
    let other_names = wavesmith_isa_defs::other_names().into_iter().flat_map(|row| {
        let [processor, others] = row.cells;
        let names = others.split_whitespace().chain([processor]);
        names.map(move |name| {
            format!(
                "OtherName {{ name: {name:?}, processor: {processor:?}, architecture: {:?} }}",
                row.section
            )
        })
    });
    let other_names = join(other_names, ",\n");
    format!(
        "/// A GPU that we generate code for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Processor {{ {variants} }}
        impl Processor {{
            /// Every processor, oldest generation first.
            pub const ALL: &[Processor] = &[{all}];
        }}
        impl Feature {{
            /// Every feature.
            pub const ALL: &[Feature] = &[{features}];
            /// Its name in the table of processors.
            pub fn name(self) -> &'static str {{ match self {{ {names} }} }}
        }}
        static PROCESSORS: [ProcessorInfo; Processor::ALL.len()] = [{table}];
        static OTHER_NAMES: &[OtherName] = &[{other_names}];"
    )
}
