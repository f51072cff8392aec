//! `Opcode`, the table behind `Opcode::info`, and the lookups by meaning and by number.

use crate::{camel_case, join, option, semantics};
use std::collections::BTreeMap;
use wavesmith_isa_defs::{Row, Tree};

/// An instruction's format, number and mnemonic on one generation.
#[derive(Clone, Copy)]
struct Placement {
    format: &'static str,
    number: u16,
    mnemonic: &'static str,
}

pub fn generate(tree: &Tree) -> String {
    let (mut variants, mut all, mut infos, mut by_meaning) = <(String, String, String, String)>::default();
    let mut by_number: Vec<_> = tree.generations().map(|_| Vec::new()).collect();
    let mut by_mnemonic = Vec::new();
    for row in wavesmith_isa_defs::instructions() {
        let [name, operands, ..] = row.cells;
        let variant = camel_case(name);
        let placements = placements(tree, &row);
        let (info, meaning) = info(&row, &placements);
        variants += &format!("/// `{name}`: `{operands}`\n{variant},\n");
        all += &format!("Opcode::{variant},");
        infos += &info;
        if let Some(meaning) = meaning {
            by_meaning += &format!("{meaning} => Some(Opcode::{variant}),\n");
        }
        by_mnemonic.extend(spellings(tree, &variant, &placements));
        for (list, placement) in by_number.iter_mut().zip(placements) {
            list.extend(placement.map(|placement| (placement.number, variant.clone())));
        }
    }
    by_mnemonic.sort();
    let by_mnemonic = join(by_mnemonic.into_iter().map(|(_, spelling)| spelling), ",\n");
    let by_number = by_number.into_iter().map(|mut list| {
        list.sort();
        format!(
            "&[{}]",
            join(list.iter().map(|(number, variant)| format!("({number}, Opcode::{variant})")), ",")
        )
    });
    format!(
        "/// An instruction, by meaning. It is named after its gfx11 mnemonic, or else its newest one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u16)]
        pub enum Opcode {{ {variants} }}
        impl Opcode {{
            /// Every opcode, in table order.
            pub const ALL: &[Opcode] = &[{all}];
            /// The opcode with this meaning, on any target.
            pub fn with_semantics(semantics: Semantics) -> Option<Opcode> {{
                match semantics {{ {by_meaning} _ => None }}
            }}
        }}
        static INFOS: [OpcodeInfo; Opcode::ALL.len()] = [{infos}];
        static BY_MNEMONIC: &[Spelling] = &[{by_mnemonic}];
        static BY_NUMBER: [&[(u16, Opcode)]; Generation::ALL.len()] = [{}];",
        join(by_number, ",\n")
    )
}

/// Each mnemonic of an instruction, with its `Spelling`.
fn spellings(tree: &Tree, variant: &str, placements: &[Option<Placement>]) -> Vec<(&'static str, String)> {
    let mut found = BTreeMap::new();
    for (index, (generation, placement)) in tree.generations().zip(placements).enumerate() {
        let Some(placement) = placement else { continue };
        let heirs = tree.inherit(&[(generation.name, ())]).into_iter().enumerate();
        let heirs: u32 = heirs.map(|(bit, heir)| u32::from(heir.is_some()) << bit).sum();
        found.entry(placement.mnemonic).or_insert((index, 0)).1 |= heirs;
    }
    let spelling = |(generation, heirs)| {
        format!("Spelling {{ opcode: Opcode::{variant}, generation: {generation}, heirs: {heirs} }}")
    };
    found.into_iter().map(|(mnemonic, entry)| (mnemonic, spelling(entry))).collect()
}

/// Expands `gfx8=vop2.0x19:v_add_u32 gfx10=0x30f gfx12=-` to one entry for each generation.
fn placements(tree: &Tree, row: &Row<4>) -> Vec<Option<Placement>> {
    let entries = row.cells[3].split_whitespace().map(|change| {
        let (generation, text) = change.split_once('=').expect("a number is `generation=number`");
        let placement = (text != "-").then(|| {
            let (text, mnemonic) = text.split_once(':').unwrap_or((text, row.cells[0]));
            let (format, number) = text.split_once('.').unwrap_or((row.section, text));
            let number =
                u16::from_str_radix(number.trim_start_matches("0x"), 16).expect("a hexadecimal number");
            Placement { format, number, mnemonic }
        });
        (generation, placement)
    });
    tree.inherit(&Vec::from_iter(entries)).into_iter().map(Option::flatten).collect()
}

/// The row's `OpcodeInfo`, and its `Semantics` if it has any.
fn info(row: &Row<4>, placements: &[Option<Placement>]) -> (String, Option<String>) {
    let [name, operands, attributes, _] = row.cells;
    let mut flags = Vec::new();
    let (mut swapped, mut feature, mut dual, mut immediate, mut meaning) = (None, None, None, None, None);
    let (mut op_sel, mut to_lds) = ("0", None);
    for attribute in attributes.split_whitespace() {
        match attribute.split_once('=') {
            None if attribute == "commutes" => swapped = Some(format!("Opcode::{}", camel_case(name))),
            None => flags.push(attribute),
            Some(("swap", other)) => swapped = Some(format!("Opcode::{}", camel_case(other))),
            Some(("needs", word)) => feature = Some(format!("Feature::{}", camel_case(word))),
            Some(("imm", word)) => immediate = Some(format!("Immediate::{}", camel_case(word))),
            Some(("op-sel", bits)) => op_sel = bits,
            Some(("to-lds", number)) => to_lds = Some(number.to_string()),
            Some(("dual", number)) => dual = Some(number.to_string()),
            Some((key, value)) => {
                let (expression, implied) = semantics::expression(name, row.section, key, value)
                    .unwrap_or_else(|| panic!("{name}: no attribute `{key}`"));
                meaning = Some(expression);
                flags.extend(implied);
            }
        }
    }
    let is_scalar = row.section.starts_with("sop") || row.section == "smem";
    if !is_scalar && !flags.contains(&"ignores-exec") {
        flags.push("reads-exec");
    }
    if name.starts_with("v_dot") {
        flags.push("dot");
    }
    if flags.contains(&"unmodelled") {
        flags.push("side-effects");
    }
    flags.retain(|&flag| flag != "ignores-exec");
    let flags =
        flags.iter().map(|flag| format!(".union(OpcodeFlags::{})", flag.to_uppercase().replace('-', "_")));

    let (defs, sources) = operands.split_once('=').expect("operands are `defs = sources`");
    let defs: Vec<_> = defs.split_whitespace().collect();
    let tied = sources.split_whitespace().position(|word| word == "tied");
    let sources = sources.split_whitespace().map(|word| if word == "tied" { defs[0] } else { word });
    let placements = placements.iter().map(|placement| {
        option(placement.map(|Placement { format, number, mnemonic }| {
            format!(
                "Placement {{ format: Format::{}, number: {number}, mnemonic: {mnemonic:?} }}",
                camel_case(format)
            )
        }))
    });
    let info = format!(
        "OpcodeInfo {{ name: {name:?}, format: Format::{}, defs: &[{}], sources: &[{}], tied: {tied:?}, \
         flags: OpcodeFlags::empty(){}, swapped: {}, immediate: {}, semantics: {}, feature: {}, dual: {}, \
         op_sel: {op_sel}, to_lds: {}, placements: [{}], summary: Summary::NONE }}.summarised(),\n",
        camel_case(row.section),
        join(defs.iter().copied().map(operand), ","),
        join(sources.map(operand), ","),
        join(flags, ""),
        option(swapped),
        option(immediate),
        option(meaning.clone()),
        option(feature),
        option(dual),
        option(to_lds),
        join(placements, ","),
    );
    (info, meaning)
}

fn operand(word: &str) -> String {
    let optional = word.ends_with(['?', '_']);
    let (class, ty) = match word.trim_end_matches('?') {
        "_" => ("Absent", "b32"),
        "mask" => ("Sgpr", "mask"),
        word => match word.split_once(':') {
            None => ("Any", word),
            Some(("v", ty)) => ("Vgpr", ty),
            Some(("a", ty)) => ("Agpr", ty),
            Some(("s", ty)) => ("Sgpr", ty),
            Some(("c", ty)) => ("Scalar", ty),
            Some(("k", ty)) => ("Literal", ty),
            Some(_) => panic!("no operand `{word}`"),
        },
    };
    let ty = match (ty, ty.strip_prefix('x')) {
        (_, Some(dwords)) => format!("Dwords({dwords})"),
        ("*", _) => "Variable".to_string(),
        ("mask", _) => "LaneMask".to_string(),
        _ => ty.to_uppercase(),
    };
    format!("OperandInfo {{ class: OperandClass::{class}, ty: ValueType::{ty}, optional: {optional} }}")
}
