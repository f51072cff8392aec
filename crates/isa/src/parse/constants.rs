//! What a number means to an operand of each type. Where there is a choice of words, it is `llvm-mc`'s.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Status};

use super::Result;
use super::operands::{Term, Written};
use crate::constant::{FIRST_FLOAT_CODE, LAST_FLOAT_CODE};
use crate::{ConstantForm, Feature, Format, Inst, Opcode, Operand, OperandClass, Target, ValueType};

/// Source `index` of `inst`, whose modifiers are set, for the number in `written`. If `folds`, `neg` and `abs` change
/// the number itself.
pub(super) fn source(
    target: Target,
    inst: &Inst,
    index: usize,
    written: &Written,
    folds: bool,
) -> Result<Operand> {
    let row = inst.opcode.info().sources[index];
    let ty = target.resolve(row.ty);
    let sign = 1i64 << (ty.constant_bits() - 1);
    let signed = |bits: i64| match folds {
        true => bits & !(if written.abs { sign } else { 0 }) ^ if written.neg { sign } else { 0 },
        false => bits,
    };
    let must_be_literal = written.lit || row.class == OperandClass::Literal;
    let too_wide = || written.error("the number does not fit this operand");

    // LLVM has the halves of these scalar formats for integers, so the bits of a float are no inline constant there.
    let is_integer = ty == ValueType::B16
        || ty == ValueType::F16
            && matches!(inst.opcode.format(), Format::Sop1 | Format::Sopc)
            && matches!(written.term, Term::Integer(_));

    let word = match written.term {
        Term::Float(value) => {
            let bits = signed(float_bits(ty, value).ok_or_else(too_wide)? as i64) as u64;
            match ty.constant_bits() {
                64 if target.is_inline(ty, bits) && !must_be_literal => return Ok(Operand::Const(bits)),
                64 if ty == ValueType::F64 => (bits >> 32) as u32,
                64 => return Err(too_wide()),
                _ => bits as u32,
            }
        }
        Term::Integer(value) if ty.constant_bits() == 64 => match signed(value) {
            value if target.is_inline(ty, value as u64) && !must_be_literal => {
                return Ok(Operand::Const(value as u64));
            }
            value if fits(value, 32) => value as u32,
            _ => return Err(too_wide()),
        },
        Term::Integer(value) => {
            // These take a whole word where the tables say half of one.
            let is_wide = inst.reads_single_for_half(index)
                || is_integer && inst.opcode.format() == Format::Sop1
                || ty == ValueType::B16 && inst.opcode.info().sources.iter().any(|other| other.ty != ty);
            if !fits(value, if is_wide { 32 } else { ty.constant_bits() }) {
                return Err(too_wide());
            }
            let is_cut = ty.is_16_bit() && !is_integer && !must_be_literal && fits(value, 16);
            signed(value) as u32 & if is_cut { 0xffff } else { u32::MAX }
        }
        _ => return Err(written.error("expected a number")),
    };

    let value = ty.literal_value(word);
    let is_whole = !ty.is_16_bit() || word >> 16 == 0;
    let literal = match is_whole {
        true if inst.reads_single_for_half(index) => Operand::Literal(word.into()),
        true if target.is_inline(ty, value) && row.class != OperandClass::Literal => Operand::Literal(value),
        true => Operand::Const(value),
        false => Operand::Literal(word.into()),
    };
    let inline = match ty {
        _ if must_be_literal => None,
        ValueType::B64 | ValueType::I64 => None,
        _ if is_integer => (-16..=64).contains(&(word as i32)).then_some(value),
        // An inline float is spelt as the value that both halves get.
        _ if inst.opcode == Opcode::VPkFmacF16 && target.has_feature(Feature::SplatFmac) => {
            let low = u64::from(word & 0xffff);
            match target.constant_form(ty, value) {
                Some(ConstantForm::Inline(code)) => (code < FIRST_FLOAT_CODE).then_some(value),
                _ => (word >> 16 == word & 0xffff && target.is_inline(ty, low)).then_some(low),
            }
        }
        _ => (is_whole && target.is_inline(ty, value)).then_some(value),
    };
    Ok(inline.map_or(literal, Operand::Const))
}

/// Whether `value` has `bits` bits, with or without a sign.
fn fits(value: i64, bits: u32) -> bool {
    (-1 << (bits - 1)..1 << bits).contains(&value)
}

/// The nearest float of the operand's kind, unless `value` is too large or too small for it.
fn float_bits(ty: ValueType, value: f64) -> Option<u64> {
    fn narrow<T: Float>(value: f64) -> Option<u64>
    where
        Double: FloatConvert<T>,
    {
        let rounded = Double::from_bits(value.to_bits().into()).convert(&mut false);
        (!rounded.status.intersects(Status::OVERFLOW | Status::UNDERFLOW))
            .then(|| rounded.value.to_bits() as u64)
    }
    match ty {
        ValueType::F16 | ValueType::V2F16 => narrow::<Half>(value),
        // The inline 1/(2 pi) is cut off, and not rounded.
        ValueType::BF16 | ValueType::V2BF16 => match narrow::<Single>(value)? >> 16 {
            cut if ty.inline_code(cut) == Some(LAST_FLOAT_CODE) => Some(cut),
            _ => narrow::<BFloat>(value),
        },
        _ if ty.constant_bits() == 64 => Some(value.to_bits()),
        _ => narrow::<Single>(value),
    }
}
