//! Metadata as the YAML that LLVM's assembler reads.

use std::fmt::{self, Write};

use super::{Value, as_text};

/// Words that LLVM would take for something other than a string, in any letter case.
const RESERVED: [&str; 12] =
    ["y", "n", "yes", "no", "true", "false", "on", "off", "null", "inf", "infinity", "nan"];

pub(crate) fn write_yaml(value: &Value, out: &mut impl Write) -> fmt::Result {
    out.write_str("---\n")?;
    write_block(value, out, 0)?;
    out.write_str("...\n")
}

fn fits_on_a_line(value: &Value) -> bool {
    match value {
        Value::Map(entries) => entries.is_empty(),
        Value::Array(items) => items.iter().all(fits_on_a_line),
        _ => true,
    }
}

/// Writes whole lines. The cursor is already at `indent` on the first.
fn write_block(value: &Value, out: &mut impl Write, indent: usize) -> fmt::Result {
    let margin = |index: usize| if index == 0 { 0 } else { indent };
    match value {
        Value::Map(entries) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                write!(out, "{:1$}", "", margin(index))?;
                write_inline(key, out)?;
                if fits_on_a_line(value) {
                    out.write_str(": ")?;
                } else {
                    write!(out, ":\n{:1$}", "", indent + 2)?;
                }
                write_block(value, out, indent + 2)?;
            }
            Ok(())
        }
        Value::Array(items) if !fits_on_a_line(value) => {
            items.iter().enumerate().try_for_each(|(index, item)| {
                write!(out, "{:1$}- ", "", margin(index))?;
                write_block(item, out, indent + 2)
            })
        }
        _ => {
            write_inline(value, out)?;
            out.write_char('\n')
        }
    }
}

fn write_inline(value: &Value, out: &mut impl Write) -> fmt::Result {
    match value {
        Value::Boolean(value) => write!(out, "{value}"),
        Value::Integer(value) => write!(out, "{value}"),
        _ if let Some(text) = as_text(value) => write_string(out, text),
        Value::Array(items) => {
            out.write_char('[')?;
            for (index, item) in items.iter().enumerate() {
                out.write_str(if index == 0 { "" } else { ", " })?;
                write_inline(item, out)?;
            }
            out.write_char(']')
        }
        Value::Map(_) => out.write_str("{}"),
        _ => out.write_str("!nil ''"),
    }
}

fn write_string(out: &mut impl Write, text: &str) -> fmt::Result {
    let word = text.strip_prefix('.').unwrap_or(text);
    let plain = word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        && !RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(word))
        && !word.starts_with("end_amdgpu");
    if plain {
        return out.write_str(text);
    }
    out.write_str("!str \"")?;
    for c in text.chars() {
        match c {
            ' '..='~' if c != '"' && c != '\\' => out.write_char(c)?,
            _ => write!(out, "\\U{:08x}", u32::from(c))?,
        }
    }
    out.write_char('"')
}
