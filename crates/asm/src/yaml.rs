//! Metadata from YAML to MessagePack, with the types and the order of keys that LLVM gives it.

use std::cmp::Ordering;

use rmpv::Value;
use wavesmith_isa::Os;
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::{Marker, TScalarStyle};

use crate::{Error, ErrorKind, Result, limit};

/// Real documents nest six deep.
const MAX_DEPTH: usize = 24;
/// The values of these keys are text, even if they look like `n` or `12`.
const TEXT_KEYS: [&str; 5] = [".name", ".symbol", ".type_name", ".entry_point", ".entry_point_symbol"];

const REGISTERS: &str = ".registers";

/// A list or a map that has not ended yet. A map has its keys and values in turn.
struct Open {
    is_map: bool,
    items: Vec<Value>,
    start: Marker,
}

/// The one document in `text`. An error's offset is in `text`.
pub(crate) fn to_msgpack(text: &str, system: Os) -> Result<Vec<u8>> {
    let place = |marker: Marker| {
        let line: usize =
            text.split_inclusive('\n').take(marker.line().saturating_sub(1)).map(str::len).sum();
        line + text[line..].chars().take(marker.col()).map(char::len_utf8).sum::<usize>()
    };
    let fault = |marker, message: &str| Error::new(place(marker), message);
    let mut parser = Parser::new(without_comments(text));
    let (mut open, mut document) = (Vec::<Open>::new(), None);
    loop {
        let (event, marker) =
            parser.next_token().map_err(|it| fault(*it.marker(), &format!("YAML: {}", it.info())))?;
        let value = match event {
            Event::StreamEnd => break,
            Event::Scalar(word, style, _, tag) => {
                let key =
                    open.last().filter(|it| it.is_map).map(|it| (it.items.len() % 2 == 0, it.items.last()));
                match key {
                    Some((true, _)) if let Some(address) = register_address(&word) => address.into(),
                    Some((false, Some(key))) if key.as_str().is_some_and(|key| TEXT_KEYS.contains(&key)) => {
                        word.into()
                    }
                    _ => scalar(word, style, tag)
                        .ok_or_else(|| fault(marker, "the value does not fit its tag"))?,
                }
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_DEPTH => {
                return Err(limit(
                    place(marker),
                    format!("the metadata nests deeper than the limit of {MAX_DEPTH}"),
                ));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Open {
                    is_map: matches!(event, Event::MappingStart(..)),
                    items: Vec::new(),
                    start: marker,
                });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => match open.pop() {
                Some(Open { is_map: true, mut items, start }) => {
                    // LLVM gives a pipeline its map of registers, even if that stays empty.
                    if system == Os::Pal && is_first_pipeline(&open) && !items.contains(&REGISTERS.into()) {
                        items.extend([REGISTERS.into(), Value::Map(Vec::new())]);
                    }
                    map(items).map_err(|key| fault(start, &format!("this map has the key {key} twice")))?
                }
                list => Value::Array(list.map_or_else(Vec::new, |list| list.items)),
            },
            Event::Alias(_) => {
                return Err(fault(marker, "YAML aliases are not supported").of_kind(ErrorKind::Unsupported));
            }
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => parent.items.push(value),
            None if value.is_map() && document.is_none() => document = Some(value),
            None => return Err(fault(marker, "the metadata must be one map")),
        }
    }
    let mut bytes = Vec::new();
    // Writing to a `Vec` cannot fail.
    _ = rmpv::encode::write_value(
        &mut bytes,
        &document.ok_or_else(|| Error::new(0, "the metadata is empty"))?,
    );
    Ok(bytes)
}

/// Whether a value that ends inside these is the first of `amdpal.pipelines`.
fn is_first_pipeline(open: &[Open]) -> bool {
    matches!(open, [top, list] if list.items.is_empty() && top.items.last() == Some(&"amdpal.pipelines".into()))
}

/// The text without the assembler's own comments, outside quotes.
fn without_comments(text: &str) -> impl Iterator<Item = char> {
    text.split_inclusive('\n').flat_map(|line| {
        let unquoted = &line[..line.find(['"', '\'']).unwrap_or(line.len())];
        let end = [unquoted.find(';'), unquoted.find("//")].into_iter().flatten().min().unwrap_or(line.len());
        line[..end].chars().chain((end < line.len()).then_some('\n'))
    })
}

/// PAL's registers have keys such as `0x2e12 (COMPUTE_PGM_RSRC1)`.
fn register_address(key: &str) -> Option<u64> {
    unsigned(key.strip_suffix(')')?.split_once(" (")?.0)
}

fn unsigned(word: &str) -> Option<u64> {
    let (digits, radix) = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&word[2..], 16),
        [b'0', b'b' | b'B', ..] => (&word[2..], 2),
        [b'0', b'o', ..] => (&word[2..], 8),
        [b'0', ..] => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

/// Without a tag, LLVM takes a word for a number or a truth value if it can, in quotes too.
fn scalar(word: String, style: TScalarStyle, tag: Option<Tag>) -> Option<Value> {
    let integer = || match word.strip_prefix('-') {
        Some(digits) => 0i64.checked_sub_unsigned(unsigned(digits)?).map(Value::from),
        None => unsigned(&word).map(Value::from),
    };
    let truth = || match &*word {
        "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
            Some(Value::from(true))
        }
        "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Some(Value::from(false))
        }
        _ => None,
    };
    let float = || word.parse().ok().filter(|_| word.contains(|c: char| c.is_ascii_digit())).map(Value::F32);
    match tag.as_ref().map(|tag| &*tag.suffix) {
        None if word == "~" && style == TScalarStyle::Plain => Some(Value::Nil),
        None => Some(integer().or_else(truth).or_else(float).unwrap_or_else(|| word.as_str().into())),
        Some("str") => Some(word.into()),
        Some("int") => integer(),
        Some("bool") => truth(),
        Some("float") => float(),
        Some("nil" | "null") => Some(Value::Nil),
        Some(_) => None,
    }
}

/// Numbers come before names, and each in rising order. An error is a key that is there twice.
fn map(items: Vec<Value>) -> std::result::Result<Value, String> {
    let mut items = items.into_iter();
    let mut entries: Vec<_> = std::iter::from_fn(|| items.next().zip(items.next())).collect();
    let order =
        |a: &Value, b: &Value| -> Ordering { (a.as_str(), a.as_u64()).cmp(&(b.as_str(), b.as_u64())) };
    entries.sort_by(|a, b| order(&a.0, &b.0));
    match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(pair[0].0.to_string()),
        None => Ok(Value::Map(entries)),
    }
}
