//! Metadata as MessagePack.

use rmp::{Marker, decode, encode};

use super::Value;

/// Real documents nest six deep. The limit keeps a damaged one off the end of the stack.
const MAX_DEPTH: u32 = 32;

impl<'a> Value<'a> {
    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut out = encode::ByteBuf::with_capacity(4096);
        self.write(&mut out);
        out.into_vec()
    }

    fn write(&self, out: &mut encode::ByteBuf) {
        // Writing to a `ByteBuf` cannot fail.
        match self {
            Value::Bool(value) => _ = encode::write_bool(out, *value),
            Value::UInt(value) => _ = encode::write_uint(out, *value),
            Value::Str(text) => _ = encode::write_str(out, text),
            Value::Array(items) => {
                _ = encode::write_array_len(out, items.len() as u32);
                items.iter().for_each(|item| item.write(out));
            }
            Value::Map(entries) => {
                _ = encode::write_map_len(out, entries.len() as u32);
                for (key, value) in entries {
                    key.write(out);
                    value.write(out);
                }
            }
            Value::Other => _ = encode::write_nil(out),
        }
    }

    /// Parses one document, or gives `None` if it is damaged.
    pub fn from_msgpack(mut bytes: &'a [u8]) -> Option<Self> {
        read(&mut bytes, MAX_DEPTH)
    }
}

// Lengths are never trusted for a reservation: vectors grow only as items really arrive.
fn read<'a>(input: &mut &'a [u8], depth: u32) -> Option<Value<'a>> {
    let depth = depth.checked_sub(1)?;
    Some(match Marker::from_u8(*input.first()?) {
        Marker::True | Marker::False => Value::Bool(decode::read_bool(input).ok()?),
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
            let length = decode::read_str_len(input).ok()?;
            str::from_utf8(input.split_off(..length as usize)?).map_or(Value::Other, Value::Str)
        }
        Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
            let length = decode::read_array_len(input).ok()?;
            Value::Array((0..length).map(|_| read(input, depth)).collect::<Option<_>>()?)
        }
        Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
            let length = decode::read_map_len(input).ok()?;
            let entries = (0..length).map(|_| Some((read(input, depth)?, read(input, depth)?)));
            Value::Map(entries.collect::<Option<_>>()?)
        }
        Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
            let length = decode::read_bin_len(input).ok()?;
            skip(input, length as usize)?
        }
        Marker::Null => skip(input, 1)?,
        Marker::F32 => skip(input, 5)?,
        Marker::F64 => skip(input, 9)?,
        _ => u64::try_from(decode::read_int::<i128, _>(input).ok()?).map_or(Value::Other, Value::UInt),
    })
}

fn skip<'a>(input: &mut &'a [u8], length: usize) -> Option<Value<'a>> {
    input.split_off(..length).map(|_| Value::Other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_survives_the_round_trip() {
        let items = vec![Value::UInt(u64::MAX), Value::Bool(true), Value::Str("é"), Value::Other];
        let document = Value::Map(vec![(Value::UInt(0x2c0a), Value::Array(items))]);
        assert_eq!(Value::from_msgpack(&document.to_msgpack()), Some(document));
    }

    #[test]
    fn huge_lengths_and_deep_nests_are_damage() {
        assert_eq!(Value::from_msgpack(&[0xdd, 0xff, 0xff, 0xff, 0xff, 1]), None);
        assert_eq!(Value::from_msgpack(&[0x91; 100_000]), None);
    }
}
