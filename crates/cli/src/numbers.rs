//! Numbers on the command line, as the bytes that a shader reads.

use anyhow::{Context, Result};

/// A type of number, with its size in bytes.
#[derive(Clone, Copy)]
pub enum Number {
    Unsigned(usize),
    Signed(usize),
    Single,
    Double,
}

impl Number {
    pub fn from_name(name: &str) -> Option<Number> {
        Some(match (name, name.get(1..).and_then(|bits| bits.parse::<usize>().ok())) {
            ("u8" | "u16" | "u32" | "u64", Some(bits)) => Number::Unsigned(bits / 8),
            ("i8" | "i16" | "i32" | "i64", Some(bits)) => Number::Signed(bits / 8),
            ("f32", _) => Number::Single,
            ("f64", _) => Number::Double,
            _ => return None,
        })
    }

    pub fn size(self) -> usize {
        match self {
            Number::Unsigned(size) | Number::Signed(size) => size,
            Number::Single => 4,
            Number::Double => 8,
        }
    }

    fn parse(self, text: &str) -> Option<u64> {
        let bits = 8 * self.size();
        let (range, hex) = match self {
            Number::Single => return Some(text.parse::<f32>().ok()?.to_bits().into()),
            Number::Double => return Some(text.parse::<f64>().ok()?.to_bits()),
            // Hexadecimal gives the bits, whatever the sign.
            Number::Signed(_) if !text.starts_with("0x") => (-1 << (bits - 1)..1 << (bits - 1), None),
            _ => (0..1 << bits, text.strip_prefix("0x")),
        };
        let value = hex.map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16)).ok()?;
        range.contains(&value).then_some(value as u64)
    }

    pub fn parse_list(self, text: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for item in text.split(',').map(str::trim) {
            let value = self.parse(item).with_context(|| format!("`{item}` is not a number of that type"))?;
            bytes.extend(&value.to_le_bytes()[..self.size()]);
        }
        Ok(bytes)
    }

    pub fn format(self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.size();
        match self {
            Number::Unsigned(_) => bits.to_string(),
            Number::Signed(_) => ((bits << unused) as i64 >> unused).to_string(),
            Number::Single => format!("{:?}", f32::from_bits(bits as u32)),
            Number::Double => format!("{:?}", f64::from_bits(bits)),
        }
    }
}
