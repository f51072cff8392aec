//! The directives that write numbers, strings and padding.

use wavesmith_elf::Section;
use wavesmith_isa::parse::{Cursor, Number};

use crate::sections::Fate;
use crate::symbols::Value;
use crate::{Assembler, Error, Field, Fixup, Result};

/// Whether `value` fits so many bytes, with or without a sign.
pub(crate) fn check_width(value: i64, bytes: usize, offset: usize) -> Result {
    match bytes >= 8 || (-1 << (8 * bytes - 1)..1 << (8 * bytes)).contains(&value) {
        true => Ok(()),
        false => Err(Error::new(offset, format_args!("{value} does not fit {} bits", 8 * bytes))),
    }
}

impl Assembler<'_> {
    /// Does the directive `name`, if it is one of these.
    pub(crate) fn data(&mut self, name: &str, offset: usize, text: &mut Cursor) -> Result<bool> {
        match name {
            ".byte" => self.each(text, |this, text| this.integer(1, text)),
            ".short" | ".2byte" | ".value" => self.each(text, |this, text| this.integer(2, text)),
            ".long" | ".int" | ".4byte" => self.each(text, |this, text| this.integer(4, text)),
            ".quad" | ".8byte" => self.each(text, |this, text| this.integer(8, text)),
            ".float" | ".single" => {
                self.each(text, |this, text| this.sections.push(&(float(text)? as f32).to_le_bytes(), offset))
            }
            ".double" => {
                self.each(text, |this, text| this.sections.push(&float(text)?.to_le_bytes(), offset))
            }
            ".uleb128" | ".sleb128" => self.each(text, |this, text| this.leb128(name == ".sleb128", text)),
            ".ascii" | ".asciz" | ".string" => self.each(text, |this, text| {
                this.sections.push(&text.string()?, offset)?;
                this.sections.repeat(&[0], (name != ".ascii").into(), offset)
            }),
            ".zero" | ".space" | ".skip" => {
                let (count, byte) = (self.count(text)?, self.optional(text)?.unwrap_or(0));
                self.sections.repeat(&[byte as u8], count, offset)
            }
            ".fill" => {
                let (count, size) = (self.count(text)?, self.optional(text)?.unwrap_or(1));
                // Only 32 bits of the value count, whatever the size.
                let pattern = u64::from(self.optional(text)?.unwrap_or(0) as u32).to_le_bytes();
                let pattern = usize::try_from(size).ok().and_then(|size| pattern.get(..size));
                self.sections.repeat(
                    pattern.ok_or_else(|| Error::new(offset, "the size is 0 to 8 bytes"))?,
                    count,
                    offset,
                )
            }
            ".org" => self.origin_directive(text),
            ".align" | ".balign" | ".p2align" => self.align(name, 1, text),
            ".balignw" | ".p2alignw" => self.align(name, 2, text),
            ".balignl" | ".p2alignl" => self.align(name, 4, text),
            _ => return Ok(false),
        }
        .map(|()| true)
    }

    fn each(&mut self, text: &mut Cursor, mut item: impl FnMut(&mut Self, &mut Cursor) -> Result) -> Result {
        let mut has_more = !text.is_at_end();
        while has_more {
            item(self, text)?;
            has_more = text.eat(",");
        }
        Ok(())
    }

    /// A comma and a number, either of which may be missing.
    fn optional(&mut self, text: &mut Cursor) -> Result<Option<i64>> {
        (text.eat(",") && !text.text().starts_with(',')).then(|| self.number(text)).transpose()
    }

    fn integer(&mut self, bytes: usize, text: &mut Cursor) -> Result {
        let (start, position) = (text.offset(), self.sections.position());
        let (value, offset) = self.expression(text)?;
        let known =
            self.symbols.evaluate(&value, offset).map_err(|error| Error { offset: start, ..error })?;
        let number = match (
            known.filter(|known| known.specifier.is_none()).and_then(Value::as_number),
            self.sections.fate(),
        ) {
            (Some(number), _) => number,
            (None, Fate::Dropped) => 0,
            (None, Fate::Loaded(Section::Zeroed)) => {
                return Err(Error::new(start, "this section can hold only zeros"));
            }
            (None, _) => {
                self.fixups.push(Fixup { position, field: Field::Data(bytes), value, offset });
                0
            }
        };
        check_width(number, bytes, start)?;
        self.sections.push(&number.to_le_bytes()[..bytes], start)
    }

    fn leb128(&mut self, is_signed: bool, text: &mut Cursor) -> Result {
        let offset = text.offset();
        if self.sections.fate() == Fate::Dropped {
            return text.expression().map(drop);
        }
        let number = self.number(text)?;
        let mut rest = if is_signed { i128::from(number) } else { i128::from(number as u64) };
        loop {
            let is_last = if is_signed { (-64..64).contains(&rest) } else { rest < 128 };
            self.sections.push(&[rest as u8 & 0x7f | u8::from(!is_last) << 7], offset)?;
            if is_last {
                return Ok(());
            }
            rest >>= 7;
        }
    }

    /// `ALIGN[, FILL[, MOST]]`
    fn align(&mut self, name: &str, width: usize, text: &mut Cursor) -> Result {
        let (offset, amount) = (text.offset(), self.count(text)?);
        let align = if name.starts_with(".p2") { 1 << amount.min(63) } else { amount.max(1) };
        let fill = self.optional(text)?.map(i64::to_le_bytes).or((width > 1).then_some([0; 8]));
        let most = self.optional(text)?.filter(|&most| most > 0).map_or(u64::MAX, |most| most as u64);
        self.sections.align(align, fill.as_ref().map(|fill| &fill[..width]), most, offset)
    }

    /// `.org PLACE[, FILL]`
    fn origin_directive(&mut self, text: &mut Cursor) -> Result {
        let (offset, here) = (text.offset(), self.sections.position());
        let (place, in_file) = self.expression(text)?;
        let place = self.symbols.evaluate(&place, in_file).map_err(|error| Error { offset, ..error })?;
        let place = place.filter(|it| it.minus.is_none() && [None, here.value().plus].contains(&it.plus));
        let gap = place.and_then(|place| u64::try_from(place.number).ok()?.checked_sub(here.offset));
        let gap =
            gap.ok_or_else(|| Error::new(offset, "expected a known place further on in this section"))?;
        let byte = self.optional(text)?.unwrap_or(0);
        self.sections.repeat(&[byte as u8], gap, offset)
    }
}

fn float(text: &mut Cursor) -> Result<f64> {
    let sign = if text.eat("-") { -1.0 } else { 1.0 };
    text.eat("+");
    let magnitude = match text.word().map(str::parse) {
        Some(named) => named.map_err(|_| text.error("expected a number"))?,
        None => match text.number()? {
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        },
    };
    Ok(f64::copysign(magnitude, sign))
}
