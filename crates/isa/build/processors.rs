//! `Processor` and its table.

use crate::{camel_case, join};

pub fn generate() -> String {
    let (mut variants, mut all, mut table) = (String::new(), String::new(), String::new());
    let mut shared = "";
    for row in wavesmith_isa_defs::processors() {
        let [name, machine, vgprs, own] = row.cells;
        if name == "all" {
            shared = own;
            continue;
        }
        let variant = camel_case(name);
        let generation = camel_case(row.section).replace('.', "_");
        let features = shared.split_whitespace().chain(own.split_whitespace());
        let features = join(features.map(|word| format!("Feature::{}.bit()", camel_case(word))), " | ");
        variants += &format!("/// `{name}`\n{variant},\n");
        all += &format!("Processor::{variant},");
        table += &format!(
            "ProcessorInfo {{ name: {name:?}, generation: Generation::{generation}, machine: {machine}, \
             wave64_vgprs: {vgprs}, features: {features} }},\n"
        );
    }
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
        static PROCESSORS: [ProcessorInfo; Processor::ALL.len()] = [{table}];
        static OTHER_NAMES: &[OtherName] = &[{other_names}];"
    )
}
