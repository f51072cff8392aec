//! The table from which a shader with dynamic vertex input learns its attributes.
//!
//! Most attributes take one load through one descriptor. If any that a shader reads is *split*, it loads all of
//! them a component at a time, each with a format and an offset of its own, and divides the instance.

use wavesmith_ir::shader::MAX_LOCATIONS;
use wavesmith_isa::descriptor::buffer::{BASE, BoundsCheck, RECORDS, STRIDE};
use wavesmith_isa::descriptor::{SELECT_ONE, SELECT_X, SELECT_ZERO};
use wavesmith_isa::{BufferFormat, DataFormat, Feature, NumberFormat, Target};

use super::{Format, Numeric, Rate, VertexAttribute, VertexBinding, VertexInput};
use crate::buffer::{checks_strides, format_word};
use crate::{Result, mismatch, within};

/// The table starts with masks of locations: those that advance with each instance, and those that are split.
pub(crate) const PER_INSTANCE: usize = 0;
pub(crate) const SPLIT: usize = 1;
const HEADER_DWORDS: usize = 4;

/// Each location then has an entry: a descriptor, and what is used only for split attributes.
const ENTRY_DWORDS: usize = 12;
/// The last dword of each component's descriptor.
pub(crate) const FORMATS: usize = 4;
/// A byte for each component.
pub(crate) const OFFSETS: usize = 8;
/// With the shifts, it divides the instance: `t = n * multiplier >> 32`, and then `(n - t >> first) + t >> second`.
pub(crate) const MULTIPLIER: usize = 9;
pub(crate) const FIRST_SHIFT: usize = 10;
/// The second shift is in its low bits.
pub(crate) const FLAGS: usize = 11;
pub(crate) const SHIFT_BITS: u32 = 5;

/// The index includes the vertex's, or the first instance.
pub(crate) const ADDS_VERTEX: u32 = 1 << 5;
pub(crate) const ADDS_BASE_INSTANCE: u32 = 1 << 6;
/// For `unsigned-alpha-bug`: the last component is the whole dword, whose top bits are a signed integer. It may
/// then be converted, and clamped.
pub(crate) const RAW_ALPHA: u32 = 1 << 7;
pub(crate) const FLOAT_ALPHA: u32 = 1 << 8;
pub(crate) const NORMALIZED_ALPHA: u32 = 1 << 9;

/// The size of the table for dynamic vertex input.
pub const VERTEX_TABLE_DWORDS: usize = entry_start(MAX_LOCATIONS);

pub(crate) const fn entry_start(location: usize) -> usize {
    HEADER_DWORDS + ENTRY_DWORDS * location
}

/// What is bound to one vertex binding, as `vkCmdBindVertexBuffers2` gives it. The default is a null buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexBuffer {
    /// The first byte.
    pub address: u64,
    /// An attribute that does not lie wholly within this size is not read.
    pub bytes: u64,
    /// From one element to the next.
    pub stride: u32,
}

impl VertexBuffer {
    /// `bytes` bytes at `address`.
    pub fn new(address: u64, bytes: u64, stride: u32) -> VertexBuffer {
        VertexBuffer { address, bytes, stride }
    }
}

/// `buffers` go by binding, and those past their end are null. The entry of a location without an attribute is 0.
pub fn vertex_table(
    target: Target,
    input: &VertexInput,
    buffers: &[VertexBuffer],
) -> Result<[u32; VERTEX_TABLE_DWORDS]> {
    input.check()?;
    let mut table = [0; VERTEX_TABLE_DWORDS];
    for &attribute in &input.attributes {
        let (binding, format) = (input.binding(attribute.binding), attribute.format);
        let buffer = buffers.get(attribute.binding as usize).copied().unwrap_or_default();
        for half in 0..format.bytes().div_ceil(16) as usize {
            let location = attribute.location as usize + half;
            within(location as u64 + 1, MAX_LOCATIONS as u64, "the number of vertex attributes")?;
            let entry = &mut table[entry_start(location)..][..ENTRY_DWORDS];
            if entry != [0; ENTRY_DWORDS] {
                return mismatch(format!("two vertex attributes cover location {location}"));
            }
            set_range(entry, target, attribute, half, buffer)?;
            let spacing = BASE.wide(entry) | u64::from(buffer.stride);
            let Some(is_whole) = set_formats(entry, target, format, half, spacing) else {
                return mismatch(format!("{format} is no vertex format"));
            };
            let is_plain = set_index(entry, binding, buffer.stride);
            let overhangs = checks_strides(target) && buffer.stride < format.bytes();
            table[PER_INSTANCE] |= u32::from(binding.rate == Rate::Instance) << location;
            table[SPLIT] |= u32::from(!(is_whole && is_plain) || overhangs) << location;
        }
    }
    Ok(table)
}

/// The address, the stride and the number of elements. `half` counts the locations of a long attribute.
fn set_range(
    entry: &mut [u32],
    target: Target,
    attribute: VertexAttribute,
    half: usize,
    buffer: VertexBuffer,
) -> Result<()> {
    let VertexAttribute { location, format, offset, .. } = attribute;
    within(buffer.stride.into(), (1 << STRIDE.1) - 1, "the stride of a vertex buffer")?;
    let (address, size) = (buffer.address.wrapping_add(offset.into()), u64::from(format.bytes()));
    let unit = if format.is_even() { u32::from(format.widest().clamp(8, 32) / 8) } else { format.bytes() };
    if buffer.bytes > 0 && !(address | u64::from(buffer.stride)).is_multiple_of(unit.into()) {
        return mismatch(format!(
            "the vertex attribute at location {location} is {format}, so its address and stride must be multiples of {unit}"
        ));
    }
    // Chips differ in how they check a buffer without a stride, so the shader takes element 0 of one that has one.
    let (stride, most) = if buffer.stride == 0 { (size, 0) } else { (buffer.stride.into(), u64::MAX) };
    let last = buffer.bytes.checked_sub(u64::from(offset) + size).map(|room| (room / stride).min(most));
    let (in_bytes, skipped) = (target.has_feature(Feature::RecordsInBytes), 16 * half as u64);
    let records =
        last.map_or(0, |last| if in_bytes { last * stride + (size - skipped).min(16) } else { last + 1 });
    BASE.set(entry, address.wrapping_add(skipped));
    STRIDE.set(entry, stride);
    RECORDS.set(entry, records.min(u32::MAX.into()));
    Ok(())
}

/// Gives whether one load suffices. `spacing` has the bits of the address and of the stride.
fn set_formats(entry: &mut [u32], target: Target, format: Format, half: usize, spacing: u64) -> Option<bool> {
    use DataFormat::*;
    let word = |format, select| format_word(target, format, select, BoundsCheck::Index);
    let count = format.widths().len();
    let (whole, single, positions) = if format.widest() == 64 {
        // No such format has its channels in another order.
        (0..count).all(|channel| format.position(channel) == Some(channel)).then_some(())?;
        let dwords = (2 * count - 4 * half).min(4);
        let bits = |data| Some(BufferFormat { data, number: NumberFormat::Uint });
        let positions = std::array::from_fn(|at| (at < dwords).then_some(at));
        (bits(if dwords == 2 { D32_32 } else { D32_32_32_32 }), bits(D32), positions)
    } else {
        let positions: [_; 4] = std::array::from_fn(|channel| format.position(channel));
        (format.of_buffer(count), format.of_buffer(if format.is_even() { 1 } else { count }), positions)
    };
    let select = |channel: usize, position: Option<usize>| match position {
        Some(position) => SELECT_X + position as u8,
        None if channel == 3 => SELECT_ONE,
        None => SELECT_ZERO,
    };
    let step = if format.is_even() { single?.data.bytes() } else { 0 };
    for (channel, position) in positions.into_iter().enumerate() {
        let select = select(channel, position.map(|position| if step == 0 { position } else { 0 }));
        entry[FORMATS + channel] = word(single?, [select; 4])?;
        entry[OFFSETS] |= (step * position.unwrap_or(0) as u32) << (8 * channel);
    }
    let alpha = match format.numeric {
        Numeric::Sint => RAW_ALPHA,
        Numeric::Sscaled => RAW_ALPHA | FLOAT_ALPHA,
        Numeric::Snorm => RAW_ALPHA | FLOAT_ALPHA | NORMALIZED_ALPHA,
        _ => 0,
    };
    if alpha != 0 && format.widths().nth(3) == Some(2) && target.has_feature(Feature::UnsignedAlphaBug) {
        entry[FORMATS + 3] = word(BufferFormat { data: D32, number: NumberFormat::Uint }, [SELECT_X; 4])?;
        entry[FLAGS] |= alpha;
        return Some(false);
    }
    let is_aligned = format.widest() >= 32
        || !target.has_feature(Feature::TypedLoadAlignmentBug)
        || spacing.is_multiple_of(format.bytes().into());
    let selects = std::array::from_fn(|channel| select(channel, positions[channel]));
    let whole = whole.and_then(|whole| word(whole, selects)).filter(|_| is_aligned);
    entry[3] = whole.unwrap_or(0);
    Some(whole.is_some())
}

/// Gives whether the index is simply the vertex's or the instance's.
fn set_index(entry: &mut [u32], binding: VertexBinding, stride: u32) -> bool {
    let (adds, divisor) = match binding.rate {
        _ if stride == 0 => (0, 0),
        Rate::Vertex => (ADDS_VERTEX, 0),
        Rate::Instance => (ADDS_BASE_INSTANCE, binding.divisor.unwrap_or(1)),
    };
    let (multiplier, first, second) = division(divisor);
    (entry[MULTIPLIER], entry[FIRST_SHIFT]) = (multiplier, first);
    entry[FLAGS] |= adds | second;
    adds == ADDS_VERTEX || divisor == 1
}

/// Granlund and Montgomery's multiplier and shifts, which are exact for all 32 bits. For 0 they give 0.
fn division(divisor: u32) -> (u32, u32, u32) {
    if divisor == 0 {
        return (0, 31, 31);
    }
    let divisor = u64::from(divisor);
    let power = divisor.next_power_of_two();
    let multiplier = ((power - divisor) << 32) / divisor + 1;
    (multiplier as u32, power.ilog2().min(1), power.ilog2().saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_is_exact() {
        let numbers =
            || (0..40).chain([641, 65_535, (1 << 31) - 1, 1 << 31, (1 << 31) + 1, u32::MAX - 1, u32::MAX]);
        for (divisor, number) in numbers().flat_map(|divisor| numbers().map(move |number| (divisor, number)))
        {
            let (multiplier, first, second) = division(divisor);
            let high = ((u64::from(number) * u64::from(multiplier)) >> 32) as u32;
            assert_eq!(
                (((number - high) >> first) + high) >> second,
                number.checked_div(divisor).unwrap_or(0)
            );
        }
    }
}
