//! Attributes that say what a compare, memory, image or matrix instruction does, as `Semantics` expressions.
//! Each expression is also a valid pattern, which gives the lookup from meaning to opcode.

use crate::camel_case;

/// The expression for attribute `key=value` of instruction `name`, and the flags that it implies.
pub fn expression(
    name: &str,
    format: &str,
    key: &str,
    value: &str,
) -> Option<(String, &'static [&'static str])> {
    let words: Vec<_> = value.split('.').collect();
    let flags: &[&str] = match key {
        "compare" => return Some((compare(name, &words), &[])),
        "matrix" => return Some((matrix(&words, "Wmma", ["16", "1"]), &["cross-lane"])),
        "mfma" => {
            let family = if words.contains(&"scaled") { "ScaledMfma" } else { "Mfma" };
            return Some((matrix(&words, family, [words[4], words[5]]), &["cross-lane"]));
        }
        "convert" => return Some((conversion(&words), &[])),
        "load-transposed" | "load-columns" => &["loads", "cross-lane"],
        "image" if words[0] == "store" => &["stores"],
        "image" | "load" | "load-pair" | "load-format" => &["loads"],
        "store" | "store-pair" | "store-format" => &["stores"],
        "atomic" | "atomic-return" | "image-atomic" => &["loads", "stores"],
        _ => return None,
    };
    let expression = match key {
        "image" => image(&camel_case(words[0]), &words[1..]),
        "image-atomic" => image(&format!("Atomic({})", atomic(&words)), &[]),
        _ => memory(name, format, key, &words),
    };
    Some((expression, flags))
}

fn compare(name: &str, words: &[&str]) -> String {
    let form = match &name[..6] {
        "s_cmpk" => "ScalarImmediate",
        "s_cmp_" => "Scalar",
        "v_cmpx" => "VectorExec",
        _ => "Vector",
    };
    format!(
        "Semantics::Compare(Compare {{ form: CompareForm::{form}, predicate: Predicate::{}, ty: NumberType::{} }})",
        camel_case(words[0]),
        words[1].to_uppercase()
    )
}

fn matrix(words: &[&str], family: &str, [side, blocks]: [&str; 2]) -> String {
    let [result, a, b] = [0, 1, 2].map(|index| camel_case(words[index]));
    format!(
        "Semantics::Matrix(Matrix {{ result: Element::{result}, a: Element::{a}, b: Element::{b}, depth: {}, sparse: {}, \
         side: {side}, blocks: {blocks}, family: MatrixFamily::{family} }})",
        words[3],
        words.contains(&"sparse")
    )
}

fn conversion(words: &[&str]) -> String {
    let [to, from] = [0, 1].map(|index| camel_case(words[index]));
    let [scaled, stochastic] = ["scaled", "stochastic"].map(|word| words.contains(&word));
    format!(
        "Semantics::Conversion(Conversion {{ from: Element::{from}, to: Element::{to}, count: {}, scaled: {scaled}, \
         stochastic: {stochastic} }})",
        words[2]
    )
}

fn atomic(words: &[&str]) -> String {
    format!("AtomicOp::{}, NumberType::{}", camel_case(words[0]), words[1].to_uppercase())
}

fn memory(name: &str, format: &str, key: &str, words: &[&str]) -> String {
    let space = match format {
        "smem" if name.starts_with("s_buffer") => "scalar-buffer",
        "smem" => "scalar",
        "ds" => "lds",
        "mubuf" => "buffer",
        "mtbuf" => "typed-buffer",
        flat => flat,
    };
    let half = match words.last() {
        Some(&"low") => "Some(Half::Low)",
        Some(&"high") => "Some(Half::High)",
        _ => "None",
    };
    let size = words[0];
    let fields = match key {
        "load" => format!("{{ bytes: {size}, signed: {}, half: {half} }}", words.contains(&"signed")),
        "store" => format!("{{ bytes: {size}, half: {half} }}"),
        "load-pair" | "store-pair" => {
            format!("{{ bytes: {size}, stride64: {} }}", words.contains(&"stride64"))
        }
        "load-transposed" => format!("{{ element_bytes: {size} }}"),
        "load-columns" => format!("{{ element_bits: {size} }}"),
        "load-format" | "store-format" => format!("{{ components: {size}, half: {half} }}"),
        _ => format!("({})", atomic(words)),
    };
    format!(
        "Semantics::Memory(Memory {{ space: Space::{}, access: Access::{} {fields} }})",
        camel_case(space),
        camel_case(key)
    )
}

fn image(op: &str, suffixes: &[&str]) -> String {
    let lod = suffixes.iter().find_map(|&suffix| match suffix {
        "l" | "mip" => Some("Level"),
        "lz" => Some("Zero"),
        "b" => Some("Bias"),
        "d" => Some("Derivatives"),
        "cd" => Some("CoarseDerivatives"),
        _ => None,
    });
    let [compare, offset, clamp, g16] = ["c", "o", "cl", "g16"].map(|suffix| suffixes.contains(&suffix));
    format!(
        "Semantics::Image(Image {{ op: ImageOp::{op}, lod: Lod::{}, compare: {compare}, offset: {offset}, \
         clamp: {clamp}, g16: {g16} }})",
        lod.unwrap_or("Implicit")
    )
}
