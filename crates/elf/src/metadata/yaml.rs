//! Metadata as the YAML that LLVM's assembler reads.

use std::fmt::{self, Write};

use super::Value;

/// Words that LLVM would take for something other than a string, in any letter case.
const RESERVED: [&str; 12] =
    ["y", "n", "yes", "no", "true", "false", "on", "off", "null", "inf", "infinity", "nan"];

impl Value<'_> {
    pub fn write_yaml(&self, out: &mut impl Write) -> fmt::Result {
        out.write_str("---\n")?;
        self.write_block(out, 0)?;
        out.write_str("...\n")
    }

    fn fits_on_a_line(&self) -> bool {
        match self {
            Value::Map(entries) => entries.is_empty(),
            Value::Array(items) => items.iter().all(Value::fits_on_a_line),
            _ => true,
        }
    }

    /// Writes whole lines. The cursor is already at `indent` on the first.
    fn write_block(&self, out: &mut impl Write, indent: usize) -> fmt::Result {
        let margin = |index: usize| if index == 0 { 0 } else { indent };
        match self {
            Value::Map(entries) if !entries.is_empty() => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(out, "{:1$}", "", margin(index))?;
                    key.write_inline(out)?;
                    if value.fits_on_a_line() {
                        out.write_str(": ")?;
                    } else {
                        write!(out, ":\n{:1$}", "", indent + 2)?;
                    }
                    value.write_block(out, indent + 2)?;
                }
                Ok(())
            }
            Value::Array(items) if !self.fits_on_a_line() => {
                items.iter().enumerate().try_for_each(|(index, item)| {
                    write!(out, "{:1$}- ", "", margin(index))?;
                    item.write_block(out, indent + 2)
                })
            }
            _ => {
                self.write_inline(out)?;
                out.write_char('\n')
            }
        }
    }

    fn write_inline(&self, out: &mut impl Write) -> fmt::Result {
        match self {
            Value::Bool(value) => write!(out, "{value}"),
            Value::UInt(value) => write!(out, "{value}"),
            Value::Str(text) => write_string(out, text),
            Value::Array(items) => {
                out.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { ", " })?;
                    item.write_inline(out)?;
                }
                out.write_char(']')
            }
            Value::Map(_) => out.write_str("{}"),
            Value::Other => out.write_str("!nil ''"),
        }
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
