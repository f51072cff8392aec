//! Inline constants and literals.

use crate::{Feature, Target, ValueType};

/// How a constant is stored in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantForm {
    /// This operand code stands for it.
    Inline(u8),
    /// This word follows the instruction.
    Literal(u32),
}

pub(crate) const ZERO_CODE: u8 = 128;
const MINUS_ONE_CODE: u8 = 193;
pub(crate) const FIRST_FLOAT_CODE: u8 = 240;
pub(crate) const LAST_FLOAT_CODE: u8 = FIRST_FLOAT_CODE + FLOATS.len() as u8 - 1;

/// The inline floats as assembly, and as f16, f32 and f64 bits. The last is 1/(2 pi).
const FLOATS: [(&str, u16, u32, u64); 9] = [
    ("0.5", 0x3800, 0x3f00_0000, 0x3fe0 << 48),
    ("-0.5", 0xb800, 0xbf00_0000, 0xbfe0 << 48),
    ("1.0", 0x3c00, 0x3f80_0000, 0x3ff0 << 48),
    ("-1.0", 0xbc00, 0xbf80_0000, 0xbff0 << 48),
    ("2.0", 0x4000, 0x4000_0000, 0x4000 << 48),
    ("-2.0", 0xc000, 0xc000_0000, 0xc000 << 48),
    ("4.0", 0x4400, 0x4080_0000, 0x4010 << 48),
    ("-4.0", 0xc400, 0xc080_0000, 0xc010 << 48),
    ("0.15915494", 0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

impl ValueType {
    pub(crate) fn constant_bits(self) -> u32 {
        match self {
            Self::B16 | Self::F16 | Self::BF16 => 16,
            Self::B64 | Self::I64 | Self::F64 => 64,
            _ => 32,
        }
    }

    fn truncate(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - self.constant_bits())
    }

    fn sign_extend(self, bits: u64) -> i64 {
        let spare = 64 - self.constant_bits();
        (bits << spare) as i64 >> spare
    }

    /// `bits` at this width, unless it is neither zero- nor sign-extended from there.
    fn narrow(self, bits: u64) -> Option<u64> {
        let narrow = self.truncate(bits);
        (narrow == bits || self.sign_extend(bits) as u64 == bits).then_some(narrow)
    }

    /// Integer operands of 16 bits see the f32 patterns, and packed floats a zero high half.
    fn inline_float(self, index: usize) -> Option<u64> {
        let &(_, half, single, double) = FLOATS.get(index)?;
        Some(match self {
            Self::F16 | Self::V2F16 => half.into(),
            Self::BF16 | Self::V2BF16 => (single >> 16).into(),
            Self::B64 | Self::I64 | Self::F64 => double,
            _ => single.into(),
        })
    }

    /// The operand code that gives an operand of this type the value `bits`.
    #[inline]
    pub fn inline_code(self, bits: u64) -> Option<u8> {
        let bits = self.narrow(bits)?;
        match self.sign_extend(bits) {
            value @ 0..=64 => Some(ZERO_CODE + value as u8),
            value @ -16..0 => Some(MINUS_ONE_CODE + (-1 - value) as u8),
            _ => {
                let index = match self {
                    Self::B32 | Self::F32 => FLOATS.iter().position(|float| u64::from(float.2) == bits),
                    _ => (0..FLOATS.len()).find(|&index| self.inline_float(index) == Some(bits)),
                };
                index.map(|index| FIRST_FLOAT_CODE + index as u8)
            }
        }
    }

    /// Whether `bits` is an inline constant of this type, on a target that has them all: see [`Target::is_inline`].
    #[inline]
    pub fn is_inline(self, bits: u64) -> bool {
        self.inline_code(bits).is_some()
    }

    /// The literal word that gives an operand of this type the value `bits`.
    pub fn literal(self, bits: u64) -> Option<u32> {
        let bits = self.narrow(bits)?;
        let word = if self == Self::F64 { (bits >> 32) as u32 } else { bits as u32 };
        (self.literal_value(word) == bits).then_some(word)
    }

    /// What an operand of this type sees when its code is `code`, if that is an inline constant.
    pub fn inline_value(self, code: u8) -> Option<u64> {
        let value = match inline_integer(code) {
            Some(value) => value as u64,
            None => self.inline_float(code.checked_sub(FIRST_FLOAT_CODE)?.into())?,
        };
        Some(self.truncate(value))
    }

    /// What an operand of this type sees of the literal `word`.
    pub fn literal_value(self, word: u32) -> u64 {
        match self {
            Self::F64 => u64::from(word) << 32,
            Self::I64 => word as i32 as u64,
            _ => self.truncate(word.into()),
        }
    }
}

impl Target {
    /// Whether an operand of type `ty` takes the inline constant `code` here. Without 16-bit arithmetic the floats
    /// have no 16-bit form.
    #[inline]
    pub(crate) fn has_inline_code(self, ty: ValueType, code: u8) -> bool {
        code < FIRST_FLOAT_CODE
            || (code != LAST_FLOAT_CODE || self.has_feature(Feature::InlineInv2pi))
                && (ty != ValueType::F16 || self.has_feature(Feature::HalfAlu))
    }

    /// The operand code that gives an operand of type `ty` the value `bits` here.
    #[inline]
    pub fn inline_code(self, ty: ValueType, bits: u64) -> Option<u8> {
        ty.inline_code(bits).filter(|&code| self.has_inline_code(ty, code))
    }

    /// Whether `bits` is an inline constant of type `ty` here.
    #[inline]
    pub fn is_inline(self, ty: ValueType, bits: u64) -> bool {
        self.inline_code(ty, bits).is_some()
    }

    /// The shortest way to give an operand of type `ty` the value `bits`.
    #[inline]
    pub fn constant_form(self, ty: ValueType, bits: u64) -> Option<ConstantForm> {
        self.inline_code(ty, bits)
            .map(ConstantForm::Inline)
            .or_else(|| ty.literal(bits).map(ConstantForm::Literal))
    }
}

fn inline_integer(code: u8) -> Option<i64> {
    match code {
        ZERO_CODE..MINUS_ONE_CODE => Some((code - ZERO_CODE).into()),
        MINUS_ONE_CODE..=208 => Some(-1 - i64::from(code - MINUS_ONE_CODE)),
        _ => None,
    }
}

/// Writes the inline constant `code` of an operand of type `ty` as assembly.
pub(crate) fn write_inline(f: &mut std::fmt::Formatter, ty: ValueType, code: u8) -> std::fmt::Result {
    match inline_integer(code) {
        Some(value) => write!(f, "{value}"),
        None if code == LAST_FLOAT_CODE && ty.constant_bits() == 64 => f.write_str("0.15915494309189532"),
        None => f.write_str(FLOATS[usize::from(code - FIRST_FLOAT_CODE)].0),
    }
}
