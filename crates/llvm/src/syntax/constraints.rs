//! The constraint string of inline assembly.

use wavesmith_ir::assembly::{Constraint, Immediates, Place, Role};

/// The codes for constants. The longer ones come first.
const IMMEDIATES: [(&str, Immediates); 9] = [
    ("DA", Immediates::INLINE_DWORDS),
    ("DB", Immediates::ANY),
    ("i", Immediates::NUMBER),
    ("n", Immediates::NUMBER),
    ("I", Immediates::INLINE_INTEGER),
    ("J", Immediates::SIGNED16),
    ("A", Immediates::INLINE),
    ("B", Immediates::SIGNED32),
    ("C", Immediates::UNSIGNED32),
];

/// VGPRs or AGPRs.
const EITHER_FILE: &str = "^VA";

pub enum Entry {
    /// Without its width, which its type gives.
    Operand(Constraint),
    Clobber(String),
}

/// One entry between commas, unless it offers nothing that we have.
pub fn entry(text: &str) -> Option<Entry> {
    if let Some(clobber) = text.strip_prefix('~') {
        return Some(Entry::Clobber(clobber.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase()));
    }
    let (role, mut codes) = match text.strip_prefix('=') {
        Some(codes) => codes.strip_prefix('&').map_or((Role::Output, codes), |it| (Role::EarlyOutput, it)),
        None => (Role::Input, text),
    };
    // An operand in memory, or a label.
    if codes.starts_with(['*', '!']) {
        return None;
    }
    let mut constraint = Constraint { role, ..Constraint::default() };
    // The codes are alternatives. As in LLVM, a constant that fits wins, and then the first place.
    while let Some(first) = codes.chars().next() {
        let immediate = IMMEDIATES.iter().find(|row| codes.starts_with(row.0));
        let length = match first {
            '^' if codes.starts_with(EITHER_FILE) => EITHER_FILE.len(),
            '{' => codes.find('}')? + 1,
            '0'..='9' => codes.bytes().take_while(u8::is_ascii_digit).count(),
            _ => immediate.map_or(first.len_utf8(), |row| row.0.len()),
        };
        let (code, rest) = codes.split_at(length);
        constraint.immediates.extend(immediate.map(|row| row.1));
        constraint.immediates.extend((first == 'X').then_some(Immediates::NUMBER));
        if constraint.place == Place::None {
            constraint.place = match first {
                'v' => Place::Vector,
                '^' if code == EITHER_FILE => Place::Vector,
                'a' => Place::Accumulator,
                's' => Place::Scalar,
                'r' | 'X' => Place::Either,
                '{' => Place::Named(code[1..length - 1].to_ascii_lowercase()),
                '0'..='9' => Place::Tied(code.parse().ok()?),
                _ => Place::None,
            };
        }
        codes = rest;
    }
    let is_usable = constraint.place != Place::None || !constraint.immediates.is_empty();
    is_usable.then_some(Entry::Operand(constraint))
}

/// The file, `s`, `v` or `a`, and the numbers of the registers in a name such as `s4` or `v[2:3]`.
pub fn numbered_registers(name: &str) -> Option<(char, std::ops::RangeInclusive<u8>)> {
    let file = name.chars().next().filter(|file| matches!(file, 's' | 'v' | 'a'))?;
    let numbers = name[1..].trim_matches(['[', ']']).trim_end_matches(['.', 'l', 'h']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    Some((file, first.trim().parse().ok()?..=last.trim().parse().ok()?))
}

/// Whether a text of assembly holds only white space and comments.
pub fn is_blank(mut text: &str) -> bool {
    loop {
        text = text.trim_start();
        let rest = match text.strip_prefix("/*") {
            Some(comment) => comment.split_once("*/").map(|(_, rest)| rest),
            None if text.starts_with([';', '#']) || text.starts_with("//") => {
                Some(text.split_once(['\n', '\r']).map_or("", |(_, rest)| rest))
            }
            None => return text.is_empty(),
        };
        let Some(rest) = rest else { return false };
        text = rest;
    }
}
