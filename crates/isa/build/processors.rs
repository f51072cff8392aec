//! `Generation`, `Processor` and `Feature`, and the table of processors.

use wavesmith_isa_defs::{Facts, Node, Tree, is_erratum};

use crate::{camel_case, join};

pub fn generate(tree: &Tree) -> String {
    let features = wavesmith_isa_defs::features();
    let features: Vec<_> = features.iter().map(|row| (row.cells[0], row.cells[1])).collect();
    let generations: Vec<_> = tree.generations().map(|node| (node.name, node.architecture)).collect();
    let processors: Vec<_> = tree.processors().map(|node| (node.name, node.architecture)).collect();
    let other_names = wavesmith_isa_defs::other_names().into_iter().flat_map(|row| {
        let ([processor, others], section) = (row.cells, row.section);
        others.split_whitespace().chain([processor]).map(move |name| {
            format!("OtherName {{ name: {name:?}, processor: {processor:?}, architecture: {section:?} }}")
        })
    });
    format!(
        "/// A set of processors that share their encodings. Generations form a tree, and have no order.
        {}
        /// A GPU that we generate code for, or a generic target that stands for several.
        {}
        /// A capability or an erratum that some processors have. `docs/errata.md` describes the errata.
        {}
        static PROCESSORS: [ProcessorInfo; Processor::ALL.len()] = [{}];
        static IS_ERRATUM: [bool; Feature::ALL.len()] = {:?};
        static OTHER_NAMES: &[OtherName] = &[{}];",
        enumeration("Generation", &generations),
        enumeration("Processor", &processors),
        enumeration("Feature", &features),
        join(tree.processors().map(|node| info(tree, node)), ",\n"),
        Vec::from_iter(features.iter().map(|feature| is_erratum(feature.0))),
        join(other_names, ",\n"),
    )
}

/// An enum with a variant for each name and its description.
fn enumeration(ty: &str, rows: &[(&str, &str)]) -> String {
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum {ty} {{ {} }}
        impl {ty} {{
            /// All of them, in the order of their table.
            pub const ALL: &[{ty}] = &[{}];
            /// Its name in the tables.
            pub fn name(self) -> &'static str {{ const NAMES: &[&str] = &{:?}; NAMES[self as usize] }}
        }}",
        join(rows.iter().map(|(name, text)| format!("#[doc = {text:?}] {}", camel_case(name))), ",\n"),
        join(rows.iter().map(|row| format!("{ty}::{}", camel_case(row.0))), ","),
        Vec::from_iter(rows.iter().map(|row| row.0)),
    )
}

fn info(tree: &Tree, processor: &Node) -> String {
    let Facts { features, properties } = tree.facts(processor);
    // A value that is a word is a variant of the enum that is named after the key.
    let properties = properties.iter().map(|(key, value)| match value.starts_with(char::is_alphabetic) {
        true => format!("{}: {}::{}", key.replace('-', "_"), camel_case(key), camel_case(value)),
        false => format!("{}: {value}", key.replace('-', "_")),
    });
    format!(
        "ProcessorInfo {{ architecture: {:?}, generation: Generation::{}, machine: {}, members: &[{}], \
         features: feature_set(&[{}]), properties: Properties {{ {} }} }}",
        processor.architecture,
        camel_case(tree.generation(processor).name),
        processor.machine.expect("a processor has a machine number"),
        join(processor.members().map(|name| format!("Processor::{}", camel_case(name))), ","),
        join(features.iter().map(|word| format!("Feature::{}", camel_case(word))), ","),
        join(properties, ","),
    )
}
