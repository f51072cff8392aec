//! The decoded records of a function, or of what a module has outside its functions.

use super::codes::{block, constant, inst, metadata};
use super::stream::{Block, Cursor, Entry, Record, Span};
use super::{File, damaged};
use crate::error::Result;

/// Values and metadata are numbered in the order of their records, a function's after the module's.
#[derive(Default)]
pub struct Unit {
    pub operands: Vec<u64>,
    /// Each with the number of its type.
    pub constants: Vec<(u32, Record)>,
    /// For one of the code `STRINGS`, `start` and `end` are the offsets of one string in the file.
    pub metadata: Vec<Record>,
    /// The name and the list of each named metadata.
    pub named_metadata: Vec<(Record, Record)>,
    /// Each starts with the number of an instruction, or in the module of a symbol. They are sorted by that.
    pub attachments: Vec<Record>,
    /// A function's own.
    pub own_attachments: Vec<Record>,
    /// With the locations and operand bundles among them. Their offsets rise.
    pub instructions: Vec<Record>,
    pub blocks: u32,
    pub value_names: Option<Span>,
}

impl Unit {
    pub fn function(file: &File, span: Span) -> Result<Unit> {
        let mut unit = Unit::default();
        let bytes = ((span.end - span.start) as usize).min(1 << 20);
        unit.operands.reserve(bytes);
        unit.instructions.reserve(bytes / 4);
        let (mut block, mut blocks, mut next_offset) = (file.block(span), 0, 0);
        loop {
            match block.next()? {
                Entry::End => break,
                Entry::Block(inner) => unit.inner_block(file, inner)?,
                Entry::Record(position) => match block.record(position, &mut unit.operands)? {
                    record if record.code == inst::BLOCKS => blocks = record.fields(&unit.operands).next()?,
                    // Debug records say where variables are, and use no value.
                    Record { code: inst::FIRST_DEBUG_RECORD..=inst::LAST_DEBUG_RECORD, start, .. }
                    | Record { code: inst::BLOCK_ADDRESS_USERS, start, .. } => {
                        unit.operands.truncate(start as usize)
                    }
                    record => {
                        let at = record.at.max(next_offset);
                        unit.instructions.push(Record { at, ..record });
                        next_offset = at + 1;
                    }
                },
            }
        }
        if blocks == 0 || blocks > unit.instructions.len() as u64 {
            return Err(damaged(span.start, "the function has a wrong number of blocks"));
        }
        unit.blocks = blocks as u32;
        unit.sort_attachments();
        Ok(unit)
    }

    fn inner_block(&mut self, file: &File, span: Span) -> Result<()> {
        let mut block = file.block(span);
        match span.id {
            block::CONSTANTS if self.instructions.is_empty() => self.add_constants(block)?,
            block::METADATA => self.add_metadata(file.bytes, block)?,
            block::ATTACHMENTS => {
                while let Some(record) = block.next_record(&mut self.operands)? {
                    let is_own = (record.end - record.start) % 2 == 0;
                    if is_own { &mut self.own_attachments } else { &mut self.attachments }.push(record);
                }
            }
            block::VALUE_NAMES => self.value_names = Some(span),
            // The order of a value's uses means nothing to the program.
            block::USE_ORDER => {}
            id => return Err(file.unknown(span.start, "block", id.into())),
        }
        Ok(())
    }

    pub fn add_constants(&mut self, mut block: Block) -> Result<()> {
        let mut ty = u32::MAX;
        while let Some(record) = block.next_record(&mut self.operands)? {
            match record.code {
                constant::SET_TYPE => {
                    ty = record.fields(&self.operands).next()?.try_into().unwrap_or(u32::MAX)
                }
                _ => self.constants.push((ty, record)),
            }
        }
        Ok(())
    }

    pub fn add_metadata(&mut self, bytes: &[u8], mut block: Block) -> Result<()> {
        let mut name = None;
        while let Some(record) = block.next_record(&mut self.operands)? {
            match record.code {
                metadata::STRINGS => {
                    self.add_strings(bytes, record, block.offset())
                        .ok_or_else(|| damaged(record.at, "a string is out of range"))?;
                }
                metadata::NAME => name = Some(record),
                metadata::NAMED_LIST => {
                    let name = name.take().ok_or_else(|| damaged(record.at, "named metadata has no name"))?;
                    self.named_metadata.push((name, record));
                }
                metadata::SYMBOL_ATTACHMENT if record.start < record.end => self.attachments.push(record),
                metadata::KIND | metadata::INDEX_OFFSET | metadata::INDEX => {}
                // Any other is a node, of a kind that only matters if something asks for its fields.
                _ => self.metadata.push(record),
            }
        }
        Ok(())
    }

    /// The blob has the lengths, and then the letters.
    fn add_strings(&mut self, bytes: &[u8], record: Record, limit: u32) -> Option<()> {
        let &[count, letters, start, end] = record.of(&self.operands) else { return None };
        // Only a real blob lies within its record, so that the file's size bounds the work.
        let blob = blob(bytes, &[start, end]).filter(|_| start > record.at.into() && end <= limit.into())?;
        let (lengths, rest) = blob.split_at_checked(letters.try_into().ok()?)?;
        let (mut cursor, mut start) = (Cursor::new(lengths, 0), end - rest.len() as u64);
        for _ in 0..count {
            let next =
                start.checked_add(cursor.variable(6)).filter(|&next| next <= end && !cursor.is_overrun())?;
            self.metadata.push(Record { start: start as u32, end: next as u32, ..record });
            start = next;
        }
        Some(())
    }

    pub fn sort_attachments(&mut self) {
        self.attachments.sort_by_key(|record| self.operands[record.start as usize]);
    }

    /// The pairs of a kind and a node on the instruction or symbol with this number.
    #[inline]
    pub fn attached_to(&self, number: u64) -> impl Iterator<Item = &[u64]> {
        let key = |record: &Record| self.operands[record.start as usize];
        let records = &self.attachments[self.attachments.partition_point(|record| key(record) < number)..];
        records
            .iter()
            .take_while(move |record| key(record) == number)
            .map(|record| &record.of(&self.operands)[1..])
    }
}

impl Record {
    #[inline]
    pub fn fields(self, operands: &[u64]) -> Fields<'_> {
        Fields { rest: self.of(operands), at: self.at }
    }
}

/// The operands of a record that have not been read yet.
pub struct Fields<'u> {
    pub rest: &'u [u64],
    /// For errors.
    pub at: u32,
}

impl<'u> Fields<'u> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.take(1).map(|taken| taken[0])
    }

    /// Zero if the record has ended.
    #[inline]
    pub fn optional(&mut self) -> u64 {
        self.rest.split_off_first().copied().unwrap_or(0)
    }

    #[inline]
    pub fn take(&mut self, count: u64) -> Result<&'u [u64]> {
        let taken = self.rest.split_off(..usize::try_from(count).unwrap_or(usize::MAX));
        taken.ok_or_else(|| damaged(self.at, "a record is too short"))
    }

    /// Passes the two ends of a range of integers of this width.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words = if bits > 64 { self.next().map(|both| (both >> 32) + (both & 0xffff_ffff))? } else { 2 };
        self.take(words).map(drop)
    }
}

/// Signed numbers have their sign in the lowest bit.
#[inline]
pub fn signed(operand: u64) -> i64 {
    match operand {
        1 => i64::MIN,
        _ if operand & 1 == 0 => (operand >> 1) as i64,
        _ => -((operand >> 1) as i64),
    }
}

pub fn text(letters: &[u64]) -> String {
    let bytes: Vec<u8> = letters.iter().map(|&letter| letter as u8).collect();
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub fn blob<'a>(bytes: &'a [u8], operands: &[u64]) -> Option<&'a [u8]> {
    let &[start, end] = operands else { return None };
    bytes.get(start.try_into().ok()?..end.try_into().ok()?)
}
