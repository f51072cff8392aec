//! Holds `target triple` and `target datalayout` against the machine that we compile for.

use crate::error::{Error, Result};

/// The processor that a triple names, if it does: `amdgpu11.00` is gfx1100, and `amdgpu10.3` is gfx10-3-generic.
pub fn processor_of_triple(triple: &str, at: u32) -> Result<Option<String>> {
    let architecture = triple.split('-').next().unwrap_or_default();
    let is_number = |version: &&str| version.starts_with(|digit: char| digit.is_ascii_digit());
    if matches!(architecture, "amdgcn" | "amdgpu") {
        return Ok(None);
    }
    let Some(version) = architecture.strip_prefix("amdgpu").filter(is_number) else {
        let construct = format!("IR for `{}`, which is not an `amdgcn` triple,", triple.escape_debug());
        return Err(Error::unsupported(at, construct));
    };
    Ok(Some(match version.split_once('.') {
        Some((major, rest)) if rest.len() > 1 => format!("gfx{major}{rest}"),
        _ => format!("gfx{}-generic", version.replace('.', "-")),
    }))
}

/// Refuses a layout under which a type has another size or alignment than we give it.
pub fn check_data_layout(layout: &str, at: u32) -> Result<()> {
    match layout.split('-').find(|part| !part.is_empty() && is_ours(part) != Some(true)) {
        Some(part) => Err(Error::unsupported(at, format!("`{}` in the data layout", part.escape_debug()))),
        None => Ok(()),
    }
}

fn is_ours(part: &str) -> Option<bool> {
    let (letter, rest) = part.split_at_checked(1)?;
    let mut numbers =
        rest.split(':').map(|digits| if digits.is_empty() { Some(0) } else { digits.parse::<u32>().ok() });
    let mut number = || numbers.next().flatten();
    Some(match letter {
        // Names, native widths, the stack and default address spaces, which the rest of the text spells out.
        "e" | "m" | "n" | "S" | "A" | "G" | "P" | "F" => true,
        "p" => match number()? {
            0 | 1 | 4 => (number()?, number()?) == (64, 64),
            2 | 3 | 5 | 6 => (number()?, number()?) == (32, 32),
            // Buffer pointers, whose layout has changed between releases, and spaces that we refuse.
            _ => true,
        },
        "i" => number()?.checked_next_power_of_two()?.clamp(8, 64) == number()?,
        "f" | "v" => number()?.checked_next_power_of_two()? == number()?,
        "a" => number().and(number())? <= 8,
        _ => false,
    })
}
