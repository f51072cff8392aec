//! The buffered `printf` of OpenCL, and of HIP with `-mprintf-kind=buffered`.
//!
//! The buffer starts with two dwords, the bytes in use and the bytes there are. Records follow. One of OpenCL's is the
//! number of a format and its arguments. One of HIP's starts with its size and two flags, and has the format or its hash.

use rustc_hash::FxHashMap;

use super::Console;
use super::format::Arguments;
use crate::error::Error;
use crate::memory::Memory;

/// As in ROCm.
pub(super) const BUFFER_BYTES: usize = 4 << 20;
const HEADER_BYTES: usize = 8;
/// Of a record of HIP's.
const TO_ERRORS: u32 = 1 << 0;
const HAS_HASH: u32 = 1 << 1;
const SIZE_SHIFT: u32 = 2;

#[derive(Debug)]
pub(super) struct Records {
    pub address: u64,
}

/// The entries of `amdhsa.printf`.
#[derive(Default)]
struct Formats<'a> {
    /// OpenCL's `ID:COUNT:SIZE:...:TEXT`.
    numbered: FxHashMap<u32, (Vec<usize>, String)>,
    /// HIP's `0:0:HASH,TEXT`.
    hashed: FxHashMap<u64, &'a str>,
}

impl Records {
    pub fn new(memory: &mut Memory) -> Records {
        let mut buffer = vec![0; BUFFER_BYTES];
        buffer[4..HEADER_BYTES].copy_from_slice(&((BUFFER_BYTES - HEADER_BYTES) as u32).to_le_bytes());
        Records { address: memory.allocate_protected(buffer, 0) }
    }

    pub fn print(&self, memory: &Memory, entries: &[String], console: &mut Console) -> Result<(), Error> {
        let damaged = || Error::Contract("a record in the printf buffer matches no format of the object");
        let mut buffer = memory.read(self.address, BUFFER_BYTES)?;
        let used = take(&mut buffer).map(u64::from_le_bytes).ok_or_else(damaged)? as u32 as usize;
        let (mut records, room) = buffer.split_at_checked(used).ok_or_else(damaged)?;
        let mut formats = Formats::default();
        for entry in entries.iter().filter(|_| used > 0) {
            formats.add(entry);
        }
        while !records.is_empty() {
            let before = records.len();
            formats.print_one(&mut records, console).ok_or_else(damaged)?;
            // A record that does not fit leaves no trace.
            console.has_filled_buffer |= before - records.len() + HEADER_BYTES > room.len();
        }
        Ok(())
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

impl<'a> Formats<'a> {
    /// An entry that is not understood is an error only once a record needs it.
    fn add(&mut self, entry: &'a str) -> Option<()> {
        if let Some(rest) = entry.strip_prefix("0:0:") {
            let (hash, text) = rest.split_once(',')?;
            self.hashed.insert(u64::from_str_radix(hash, 16).ok()?, text);
            return Some(());
        }
        // The count also covers arguments that have no conversion, and so no size.
        let (numbers, text) = entry.rsplit_once(':')?;
        let numbers: Vec<u32> =
            numbers.split(':').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let sizes = numbers.get(2..)?.iter().map(|&size| size as usize).collect();
        let escapes = [
            ("\\72", ":"),
            ("\\a", "\x07"),
            ("\\b", "\x08"),
            ("\\f", "\x0c"),
            ("\\n", "\n"),
            ("\\r", "\r"),
            ("\\v", "\x0b"),
        ];
        let text = escapes.iter().fold(text.to_owned(), |text, (escape, plain)| text.replace(escape, plain));
        self.numbered.insert(numbers[0], (sizes, text));
        Some(())
    }

    fn print_one(&self, records: &mut &[u8], console: &mut Console) -> Option<()> {
        let first = u32::from_le_bytes(take(records)?);
        if self.hashed.is_empty() {
            let (sizes, text) = self.numbered.get(&first)?;
            console.print(
                false,
                text.as_bytes(),
                Arguments::Sized(records.split_off(..sizes.iter().sum())?, sizes),
            );
            return Some(());
        }
        let mut record = records.split_off(..((first >> SIZE_SHIFT) as usize).checked_sub(4)?)?;
        if first & HAS_HASH == 0 {
            console.print_packed(first & TO_ERRORS != 0, record);
        } else {
            let text = self.hashed.get(&u64::from_le_bytes(take(&mut record)?))?;
            console.print(first & TO_ERRORS != 0, text.as_bytes(), Arguments::Packed(record));
        }
        Some(())
    }
}
