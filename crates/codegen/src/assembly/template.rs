//! Fills the operands into a text, in LLVM's notation.

use super::{Checked, Refusal};

/// What stands in the text for an operand.
#[derive(Clone)]
pub(crate) enum Filling {
    Text(String),
    /// A constant as a signed number, and as it is written without a modifier.
    Constant(i64, String),
}

/// `dollar` is what `$$` becomes.
pub(crate) fn fill(template: &str, fillings: &[Filling], dollar: &str) -> Checked<String> {
    let (mut out, mut rest) = (String::with_capacity(template.len()), template);
    // In `$(a$|b$)`, which has a text for each dialect, all but the first are dropped.
    let mut dropped_from = None;
    while let Some((plain, escape)) = rest.split_once('$') {
        out += plain;
        let refuse = |message: String| {
            Refusal::at(template[..template.len() - escape.len()].matches('\n').count(), message)
        };
        let digits = escape.bytes().take_while(u8::is_ascii_digit).count();
        let (name, length) = match escape.as_bytes().first() {
            Some(b'{') if let Some(end) = escape.find('}') => (&escape[1..end], end + 1),
            Some(b'$' | b'(' | b'|' | b')') => (&escape[..1], 1),
            _ => (&escape[..digits], digits),
        };
        rest = &escape[length..];
        match name {
            "$" => out += dollar,
            "(" => {}
            "|" => _ = dropped_from.get_or_insert(out.len()),
            ")" => out.truncate(dropped_from.take().unwrap_or(out.len())),
            // Each block has labels of its own, so one number serves all.
            ":uid" => out += "0",
            ":comment" => out += ";",
            ":private" => out += ".L",
            _ => {
                let (number, modifier) = name.split_once(':').unwrap_or((name, ""));
                let written = || format!("${}", escape[..length].escape_debug());
                let filling = number.parse().ok().and_then(|number: usize| fillings.get(number));
                match (filling.ok_or_else(|| refuse(format!("`{}` is no operand", written())))?, modifier) {
                    (Filling::Text(text) | Filling::Constant(_, text), "" | "r") => out += text,
                    (Filling::Constant(value, _), "c") => out += &value.to_string(),
                    (Filling::Constant(value, _), "n") => out += &value.wrapping_neg().to_string(),
                    _ => return Err(refuse(format!("the modifier of `{}` does not fit", written()))),
                }
            }
        }
    }
    Ok(out + rest)
}
