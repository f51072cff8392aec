//! The symbolic forms of 16-bit immediates: waits, delays, hardware registers, messages, swizzles and formats.

use super::cursor::Cursor;
use super::{Constants, Result};
use crate::spelling::{self, DELAYS, NUMBER_FORMATS, SKIPS, WAIT_COUNTERS};
use crate::{
    BufferFormat, DataFormat, Depctr, Dependency, Feature, Generation, Hwreg, Immediate, Target, Wait,
};

type Names = [(&'static str, [Option<u8>; Generation::ALL.len()])];

include!(concat!(env!("OUT_DIR"), "/immediates.rs"));

/// Reads immediates for one target.
#[derive(Clone, Copy)]
pub(super) struct Immediates<'c> {
    pub target: Target,
    pub constants: Constants<'c>,
}

impl Immediates<'_> {
    /// An immediate of this kind, in its symbolic form or as a number.
    pub fn read(self, text: &mut Cursor, kind: Immediate) -> Result<u16> {
        let is_at_call = |text: &Cursor| { *text }.eat_call(text.token()) && !text.token().is_empty();
        match kind {
            Immediate::Waitcnt if is_at_call(text) => self.waitcnt(text),
            Immediate::Depctr if is_at_call(text) => self.depctr(text),
            Immediate::Delay if is_at_call(text) => delay(text),
            Immediate::Hwreg if text.eat_call("hwreg") => self.hwreg(text),
            Immediate::Message if text.eat_call("sendmsg") => self.message(text),
            Immediate::IndexMode if text.eat_call("gpr_idx") => index_mode(text),
            _ => Ok(text.constant_in(self.constants, i16::MIN.into(), u16::MAX.into())? as u16),
        }
    }

    pub fn up_to(self, text: &mut Cursor, most: u16) -> Result<u16> {
        Ok(text.constant_in(self.constants, 0, most.into())? as u16)
    }

    /// A comma and a number.
    fn next(self, text: &mut Cursor, most: u16) -> Result<u16> {
        text.expect(",")?;
        self.up_to(text, most)
    }

    fn waitcnt(self, text: &mut Cursor) -> Result<u16> {
        let mut wait = Wait::NONE;
        each_count(text, "one of vmcnt, expcnt, lgkmcnt", |name, text| {
            let stem = name.strip_suffix("_sat").unwrap_or(name);
            let (counter, _) = WAIT_COUNTERS.into_iter().find(|&(_, known)| known == stem)?;
            let most = u16::from(self.target.counter_max(counter));
            let count = self.up_to(text, if stem == name { most } else { u16::MAX });
            Some(count.map(|count| wait = wait.without(counter).with(counter, count.min(most) as u8)))
        })?;
        Ok(wait.pack(self.target))
    }

    fn depctr(self, text: &mut Cursor) -> Result<u16> {
        let mut bits = Depctr::none(self.target).0;
        let hold = self.target.has_feature(Feature::HoldCount).then_some(("hold_cnt", Depctr::HOLD_COUNT));
        each_count(text, "a counter such as depctr_va_vdst", |name, text| {
            let mut fields = Dependency::ALL.map(Dependency::field).into_iter().chain(hold);
            let (_, mask) = fields.find(|&(known, _)| Some(known) == name.strip_prefix("depctr_"))?;
            let shift = mask.trailing_zeros();
            Some(self.up_to(text, mask >> shift).map(|count| bits = bits & !mask | count << shift))
        })?;
        Ok(bits)
    }

    /// One of `names`, or a number.
    fn named(self, text: &mut Cursor, names: &Names, most: u16) -> Result<u16> {
        let Some((name, numbers)) = names.iter().find(|(name, _)| *name == text.token()) else {
            return self.up_to(text, most);
        };
        let number = numbers[self.target.generation() as usize];
        let number =
            number.ok_or_else(|| text.error(format_args!("{} has no `{name}`", self.target.name())))?;
        text.advance(name.len());
        Ok(number.into())
    }

    fn hwreg(self, text: &mut Cursor) -> Result<u16> {
        let mut field = Hwreg::whole(self.named(text, HWREGS, 63)? as u8);
        if text.text().starts_with(',') {
            field.offset = self.next(text, 31)? as u8;
            text.expect(",")?;
            field.size = text.constant_in(self.constants, 1, 32)? as u8;
        }
        text.expect(")")?;
        Ok(field.bits())
    }

    fn message(self, text: &mut Cursor) -> Result<u16> {
        let mut bits = self.named(text, MESSAGES, 0xff)?;
        if text.eat(",") {
            bits |= self.named(text, OPERATIONS, 7)? << 4;
            if text.eat(",") {
                bits |= self.up_to(text, 3)? << 8;
            }
        }
        text.expect(")")?;
        Ok(bits)
    }

    /// The offset of `ds_swizzle_b32`, after `swizzle(`.
    pub fn swizzle(self, text: &mut Cursor) -> Result<u16> {
        const LANES: u16 = 0x1f;
        let masks = |and: u16, or: u16, xor: u16| and | or << 5 | xor << 10;
        let group = |text: &mut Cursor, least: u16, most: u16| {
            text.expect(",")?;
            let (start, size) = (*text, text.constant_in(self.constants, least.into(), most.into())? as u16);
            if size.is_power_of_two() { Ok(size) } else { Err(start.expected("a power of two")) }
        };
        let modes = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];
        let modes = &modes[..if self.target.has_feature(Feature::SwizzleFft) { 7 } else { 5 }];
        let bits = match modes[text.keyword(modes)?] {
            "QUAD_PERM" => {
                (0..4).try_fold(0x8000, |bits, lane| Ok(bits | self.next(text, 3)? << (2 * lane)))?
            }
            "BITMASK_PERM" => {
                text.expect(",")?;
                let (start, letters) = (*text, text.string()?);
                if letters.len() != 5 || !letters.iter().all(|letter| b"01pi".contains(letter)) {
                    return Err(start.error("the mask has five characters, each of them 0, 1, p or i"));
                }
                let mask =
                    |set: &[u8]| letters.iter().fold(0, |bits, it| bits << 1 | u16::from(set.contains(it)));
                masks(mask(b"pi"), mask(b"1"), mask(b"i"))
            }
            "BROADCAST" => {
                let size = group(text, 2, 32)?;
                masks(LANES + 1 - size, self.next(text, size - 1)?, 0)
            }
            "SWAP" => masks(LANES, 0, group(text, 1, 16)?),
            "REVERSE" => masks(LANES, 0, group(text, 2, 32)? - 1),
            "FFT" => 0xe000 | self.next(text, LANES)?,
            _ => 0xc000 | self.next(text, 1)? << 10 | self.next(text, LANES)? << 5,
        };
        text.expect(")")?;
        Ok(bits)
    }

    /// The format of a typed buffer, after `format:`.
    pub fn buffer_format(self, text: &mut Cursor) -> Result<u16> {
        if !text.eat("[") {
            return self.up_to(text, 0x7f);
        }
        let start = *text;
        let (mut data, mut number) = (None, None);
        while (data, number) == (None, None) || text.eat(",") {
            let word = text.token();
            let number_of = |name| NUMBER_FORMATS.iter().position(|known| *known == name).map(|it| it as u8);
            let (new_data, new_number) = match word.strip_prefix("BUF_FMT") {
                Some("_INVALID") if text.eat(word) => return text.expect("]").map(|()| 0),
                Some(both) if self.target.has_feature(Feature::UnifiedFormats) => {
                    let parts = both.rsplit_once('_');
                    parts.and_then(|(data, number)| data_format(data).zip(number_of(number))).unzip()
                }
                _ => (
                    word.strip_prefix("BUF_DATA_FORMAT").and_then(data_format),
                    word.strip_prefix("BUF_NUM_FORMAT_").and_then(number_of),
                ),
            };
            let is_repeated = data.and(new_data).or(number.and(new_number)).is_some();
            if is_repeated || new_data.or(new_number).is_none() {
                return Err(text.expected(format_args!("a format of {}", self.target.name())));
            }
            (data, number) = (data.or(new_data), number.or(new_number));
            text.advance(word.len());
        }
        text.expect("]")?;
        let (data, number) = (data.unwrap_or(DataFormat::D8 as u8), number.unwrap_or(0));
        if !self.target.has_feature(Feature::UnifiedFormats) {
            return Ok((data | number << 4).into());
        }
        let mut formats = BufferFormat::all(self.target);
        let found = formats.find(|(format, _)| (format.data as u8, format.number as u8) == (data, number));
        Ok(found
            .ok_or_else(|| start.error(format_args!("{} lacks this format", self.target.name())))?
            .1
            .into())
    }
}

fn data_format(widths: &str) -> Option<u8> {
    match widths {
        "_INVALID" => Some(0),
        "_RESERVED_15" => Some(15),
        _ => DataFormat::ALL
            .into_iter()
            .find(|&it| spelling::data_format(it).to_string() == widths)
            .map(|it| it as u8),
    }
}

/// Reads `a(…) b(…)` to the end. `count` reads an argument, unless it does not know the name.
fn each_count(
    text: &mut Cursor,
    expected: &str,
    mut count: impl FnMut(&str, &mut Cursor) -> Option<Result>,
) -> Result {
    loop {
        let (start, name) = (*text, text.token());
        if !text.eat_call(name) {
            return Err(start.expected(expected));
        }
        count(name, text).ok_or_else(|| start.expected(expected))??;
        text.expect(")")?;
        if !["&", ",", "|"].iter().any(|separator| text.eat(separator)) && text.is_at_end() {
            return Ok(());
        }
    }
}

fn delay(text: &mut Cursor) -> Result<u16> {
    let mut bits = 0;
    each_count(text, "one of instid0, instskip, instid1", |name, text| {
        let fields = [("instid0", &DELAYS[..], 0), ("instskip", &SKIPS[..], 4), ("instid1", &DELAYS[..], 7)];
        let (_, values, shift) = fields.into_iter().find(|field| field.0 == name)?;
        Some(text.keyword(values).map(|value| bits |= (value as u16) << shift))
    })?;
    Ok(bits)
}

fn index_mode(text: &mut Cursor) -> Result<u16> {
    let mut bits = 0;
    while !text.eat(")") {
        if bits != 0 {
            text.expect(",")?;
        }
        bits |= 1 << text.keyword(&["SRC0", "SRC1", "SRC2", "DST"])?;
    }
    Ok(bits)
}
