//! The bitstream: blocks, abbreviations and records, with no meaning yet.
//!
//! Reading past the end gives zeros, and is noticed once for each record. No length is believed before it has been
//! held against the bits that remain.

use super::damaged;
use crate::error::{Result, within};

/// Of the records that are held at one time: those of a function, or of all of a module's tables.
const MAX_OPERANDS: usize = 64 << 20;
const PEEKED_BITS: u32 = 57;
const MAX_FIELD_BITS: u64 = 32;
/// The lowest bit of each of nine chunks of six bits.
const CHUNKS: u64 = 0o01_01_01_01_01_01_01_01_01;

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;

#[derive(Clone, Copy)]
pub struct Cursor<'b> {
    bytes: &'b [u8],
    /// In bits.
    pub position: u64,
}

impl<'b> Cursor<'b> {
    pub fn new(bytes: &'b [u8], byte: u32) -> Cursor<'b> {
        Cursor { bytes, position: u64::from(byte) * 8 }
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        (self.position / 8) as u32
    }

    #[inline]
    pub fn is_overrun(&self) -> bool {
        self.position > self.bytes.len() as u64 * 8
    }

    fn remaining(&self) -> u64 {
        (self.bytes.len() as u64 * 8).saturating_sub(self.position)
    }

    /// At least `PEEKED_BITS`.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = (self.position / 8) as usize;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    #[inline]
    pub fn fixed(&mut self, bits: u32) -> u64 {
        let value = self.peek() & ((1 << bits) - 1);
        self.position += u64::from(bits);
        value
    }

    /// A number in chunks, each of whose top bit says that another follows.
    #[inline(always)]
    pub fn variable(&mut self, bits: u32) -> u64 {
        let (word, more, mut value) = (self.peek(), 1 << (bits - 1), 0);
        for index in 0..4 {
            if (index + 1) * bits > PEEKED_BITS {
                break;
            }
            let chunk = word >> (index * bits);
            value |= (chunk & (more - 1)) << (index * (bits - 1));
            if chunk & more == 0 {
                self.position += u64::from((index + 1) * bits);
                return value;
            }
        }
        // By value, so that the caller's cursor can stay in registers.
        (value, self.position) = self.long_variable(bits);
        value
    }

    /// Also gives the position after it.
    #[inline(never)]
    fn long_variable(mut self, bits: u32) -> (u64, u64) {
        let (more, mut value, mut shift) = (1 << (bits - 1), 0, 0);
        while shift < 64 {
            let chunk = self.fixed(bits);
            value |= (chunk & (more - 1)) << shift;
            if chunk < more {
                return (value, self.position);
            }
            shift += bits - 1;
        }
        (0, self.bytes.len() as u64 * 8 + 1)
    }

    /// Passes numbers in chunks of six bits, nine chunks at a time.
    #[inline]
    fn skip_numbers(&mut self, mut count: u64) {
        while count > 0 {
            let mut last_chunks = !self.peek() >> 5 & CHUNKS;
            // The product sums the chunks in its ninth.
            let ended = last_chunks.wrapping_mul(CHUNKS) >> 48 & 63;
            if ended < count {
                (count, self.position) = (count - ended, self.position + 54);
                continue;
            }
            for _ in 1..count {
                last_chunks &= last_chunks - 1;
            }
            self.position += u64::from(last_chunks.trailing_zeros()) + 6;
            return;
        }
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// Reads what follows the number that enters a block, and jumps over the block.
    #[inline]
    pub fn block(&mut self) -> Result<Span> {
        let at = self.offset();
        let (id, width) = (self.variable(8), self.variable(4));
        self.align();
        let length = self.fixed(32) * 32;
        let start = self.offset();
        self.position += length;
        if self.is_overrun() {
            return Err(damaged(at, "it ends before a block does; is it cut short?"));
        }
        if !(2..=MAX_FIELD_BITS).contains(&width) {
            return Err(damaged(at, "a block has a wrong header"));
        }
        Ok(Span { id: id.min(u16::MAX.into()) as u16, width: width as u8, start, end: self.offset() })
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).unwrap_or_default().iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Where the contents of a block lie, in bytes.
#[derive(Clone, Copy)]
pub struct Span {
    pub id: u16,
    width: u8,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Letter,
}

impl Field {
    #[inline(always)]
    fn read(self, cursor: &mut Cursor) -> u64 {
        const LETTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match self {
            Field::Literal(value) => value,
            Field::Fixed(bits) => cursor.fixed(bits),
            Field::Variable(bits) => cursor.variable(bits),
            Field::Letter => LETTERS[cursor.fixed(6) as usize].into(),
        }
    }
}

#[derive(Clone, Copy)]
enum Ending {
    None,
    Array(Field),
    Blob,
}

#[derive(Clone)]
struct Abbreviation {
    code: Field,
    fields: Vec<Field>,
    ending: Ending,
}

impl Abbreviation {
    fn read(cursor: &mut Cursor) -> Option<Abbreviation> {
        let count = cursor.variable(5);
        let (mut fields, mut ending) = (Vec::new(), Ending::None);
        for left in (0..count).rev() {
            let encoding = if cursor.fixed(1) == 1 { None } else { Some(cursor.fixed(3)) };
            match encoding {
                None => fields.push(Field::Literal(cursor.variable(8))),
                Some(encoding @ (1 | 2)) => fields.push(match cursor.variable(5) {
                    0 => Field::Literal(0),
                    bits @ ..=MAX_FIELD_BITS if encoding == 1 => Field::Fixed(bits as u32),
                    bits @ 2..=MAX_FIELD_BITS => Field::Variable(bits as u32),
                    _ => return None,
                }),
                Some(3) if left == 1 => ending = Ending::Array(Field::Letter),
                Some(4) => fields.push(Field::Letter),
                Some(5) if left == 0 && matches!(ending, Ending::None) => ending = Ending::Blob,
                _ => return None,
            }
        }
        if let Ending::Array(element) = &mut ending {
            // One of no width would let a few bits stand for any length.
            *element = fields.pop().filter(|field| !matches!(field, Field::Literal(_)))?;
        }
        let code = (!fields.is_empty()).then(|| fields.remove(0))?;
        Some(Abbreviation { code, fields, ending })
    }
}

/// The abbreviations that all blocks of a kind start with, by the number of the kind.
#[derive(Default)]
pub struct BlockInfo(Vec<Vec<Abbreviation>>);

impl BlockInfo {
    pub fn read(bytes: &[u8], span: Span) -> Result<BlockInfo> {
        const SELECT_KIND: u32 = 1;
        const KINDS: usize = 32;
        let (none, mut info) = (BlockInfo::default(), BlockInfo(vec![Vec::new(); KINDS]));
        let (mut block, mut operands, mut kind) = (Block::new(bytes, span, &none), Vec::new(), usize::MAX);
        loop {
            let entry = block.next()?;
            if let Some(abbreviations) = info.0.get_mut(kind) {
                abbreviations.append(&mut block.own);
            }
            block.own.clear();
            match entry {
                Entry::End => return Ok(info),
                Entry::Block(_) => {}
                Entry::Record(position) => {
                    let record = block.record(position, &mut operands)?;
                    if let (SELECT_KIND, &[selected]) = (record.code, record.of(&operands)) {
                        kind = usize::try_from(selected).unwrap_or(usize::MAX);
                    }
                }
            }
        }
    }
}

/// A record whose operands stand in some list. A blob is two of them: the offsets of its start and its end.
#[derive(Clone, Copy)]
pub struct Record {
    pub code: u32,
    pub at: u32,
    pub start: u32,
    pub end: u32,
}

impl Record {
    #[inline]
    pub fn of(self, operands: &[u64]) -> &[u64] {
        &operands[self.start as usize..self.end as usize]
    }
}

pub enum Entry {
    End,
    /// It has been jumped over.
    Block(Span),
    /// Its position, in bits. It must be read next.
    Record(u32),
}

/// A cursor over the entries of one block.
pub struct Block<'b> {
    cursor: Cursor<'b>,
    width: u32,
    inherited: &'b [Abbreviation],
    own: Vec<Abbreviation>,
    /// How many more operands its records may have. Literals take no bits, but no writer has that many.
    allowance: u64,
}

impl<'b> Block<'b> {
    pub fn new(bytes: &'b [u8], span: Span, info: &'b BlockInfo) -> Block<'b> {
        Block {
            cursor: Cursor::new(&bytes[..span.end as usize], span.start),
            width: span.width.into(),
            inherited: info.0.get(usize::from(span.id)).map_or(&[], Vec::as_slice),
            own: Vec::new(),
            allowance: u64::from(span.end - span.start) * 8,
        }
    }

    pub fn offset(&self) -> u32 {
        self.cursor.offset()
    }

    /// Passes the definitions of abbreviations.
    #[inline]
    pub fn next(&mut self) -> Result<Entry> {
        loop {
            let start = self.cursor;
            match self.cursor.fixed(self.width) {
                END_BLOCK if self.cursor.is_overrun() || self.cursor.remaining() >= 32 => {
                    return Err(damaged(start.offset(), "a block does not end where it says"));
                }
                END_BLOCK => return Ok(Entry::End),
                ENTER_BLOCK => return self.cursor.block().map(Entry::Block),
                DEFINE_ABBREVIATION => self.define(start.offset())?,
                _ => return Ok(Entry::Record(start.position as u32)),
            }
        }
    }

    fn define(&mut self, at: u32) -> Result<()> {
        let abbreviation = Abbreviation::read(&mut self.cursor);
        self.own.push(abbreviation.ok_or_else(|| damaged(at, "an abbreviation is ill-formed"))?);
        Ok(())
    }

    /// The next record, in a block whose inner blocks do not matter.
    #[inline]
    pub fn next_record(&mut self, operands: &mut Vec<u64>) -> Result<Option<Record>> {
        loop {
            match self.next()? {
                Entry::End => return Ok(None),
                Entry::Block(_) => {}
                Entry::Record(position) => return self.record(position, operands).map(Some),
            }
        }
    }

    /// Reads the record at a position, and adds its operands to the list.
    pub fn record(&mut self, position: u32, operands: &mut Vec<u64>) -> Result<Record> {
        let mut cursor = Cursor { position: position.into(), ..self.cursor };
        let record = read_record(&mut cursor, self.width, [self.inherited, &self.own], operands)?;
        self.cursor = cursor;
        let left = self.allowance.checked_sub((record.end - record.start).into());
        self.allowance = left.ok_or_else(|| damaged(record.at, "a block has more operands than bits"))?;
        Ok(record)
    }

    /// Once it has ended.
    pub fn into_passed(self) -> Passed {
        Passed {
            end: self.cursor.bytes.len(),
            width: self.width,
            abbreviations: [self.inherited, &self.own].concat(),
        }
    }

    /// If the record at a position is unabbreviated, has this code and is long enough: passes it, and gives its first
    /// operands. A library has thousands of records that no compile will need.
    #[inline]
    pub fn start_of_record<const N: usize>(&mut self, position: u32, code: u32) -> Option<[u64; N]> {
        let mut cursor = Cursor { position: position.into(), ..self.cursor };
        if cursor.fixed(self.width) != UNABBREVIATED || cursor.variable(6) != code.into() {
            return None;
        }
        let rest = cursor.variable(6).checked_sub(N as u64).filter(|&rest| rest < cursor.remaining())?;
        let mut first = [0; N];
        for operand in &mut first {
            *operand = cursor.variable(6);
        }
        cursor.skip_numbers(rest);
        (!cursor.is_overrun()).then(|| self.cursor = cursor).map(|()| first)
    }
}

/// What it takes to read the records of a block that has been walked.
#[derive(Default)]
pub struct Passed {
    end: usize,
    width: u32,
    abbreviations: Vec<Abbreviation>,
}

impl Passed {
    /// The record at a position, with its operands.
    pub fn record(&self, bytes: &[u8], position: u32) -> Result<(Record, Vec<u64>)> {
        let (mut cursor, mut operands) =
            (Cursor { bytes: &bytes[..self.end], position: position.into() }, Vec::new());
        read_record(&mut cursor, self.width, [&self.abbreviations, &[]], &mut operands)
            .map(|record| (record, operands))
    }
}

#[inline]
fn read_record(
    cursor: &mut Cursor,
    width: u32,
    [inherited, own]: [&[Abbreviation]; 2],
    operands: &mut Vec<u64>,
) -> Result<Record> {
    let (at, start) = (cursor.offset(), operands.len() as u32);
    let overrun = || damaged(at, "a record reaches beyond its block");
    let (code, ending) = match cursor.fixed(width) {
        UNABBREVIATED => (cursor.variable(6), Ending::Array(Field::Variable(6))),
        id => {
            let index = id.wrapping_sub(UNABBREVIATED + 1) as usize;
            let abbreviation = inherited.get(index).or_else(|| own.get(index - inherited.len()));
            let abbreviation = abbreviation.ok_or_else(|| damaged(at, "an abbreviation is not defined"))?;
            let code = abbreviation.code.read(cursor);
            operands.extend(abbreviation.fields.iter().map(|field| field.read(cursor)));
            (code, abbreviation.ending)
        }
    };
    let length = if let Ending::None = ending { 0 } else { cursor.variable(6) };
    if length > cursor.remaining() {
        return Err(overrun());
    }
    let added = if let Ending::Array(_) = ending { length as usize } else { 0 };
    within(operands.len() + added, MAX_OPERANDS, at, "the number of operands in a block of bitcode")?;
    match ending {
        Ending::None => {}
        Ending::Array(Field::Variable(6)) => read_array(cursor, added, operands, |cursor| cursor.variable(6)),
        Ending::Array(element) => read_array(cursor, added, operands, |cursor| element.read(cursor)),
        Ending::Blob => {
            cursor.align();
            operands.extend([cursor.position / 8, cursor.position / 8 + length]);
            cursor.position += length * 8;
            cursor.align();
        }
    }
    if cursor.is_overrun() {
        return Err(overrun());
    }
    Ok(Record { code: code.min(u32::MAX.into()) as u32, at, start, end: operands.len() as u32 })
}

#[inline(always)]
fn read_array(cursor: &mut Cursor, count: usize, operands: &mut Vec<u64>, read: impl Fn(&mut Cursor) -> u64) {
    let (start, mut copy) = (operands.len(), *cursor);
    operands.resize(start + count, 0);
    for operand in &mut operands[start..] {
        *operand = read(&mut copy);
    }
    *cursor = copy;
}
