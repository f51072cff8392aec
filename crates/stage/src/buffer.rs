//! The buffer descriptors that the compiler makes itself.

use wavesmith_isa::descriptor::buffer::{
    BOUNDS_CHECK, BoundsCheck, BufferFields, DATA_FORMAT, NUMBER_FORMAT, Records,
};
use wavesmith_isa::descriptor::{SELECT, SELECT_X};
use wavesmith_isa::{BufferFormat, DataFormat, Feature, NumberFormat, Target};

/// The last dword of a descriptor, which says how to read the buffer. It is `None` if the target lacks the format.
pub fn format_word(target: Target, format: BufferFormat, select: [u8; 4], check: BoundsCheck) -> Option<u32> {
    let (fields, bits, mut words) = (BufferFields::of(target.generation()), format.bits(target)?, [0; 4]);
    SELECT.set(&mut words, select.into_iter().rev().fold(0, |bits, part| bits << 3 | u32::from(part)));
    if target.has_feature(Feature::UnifiedFormats) {
        fields.unified_format.set(&mut words, bits);
        fields.resource_level.set(&mut words, true);
        BOUNDS_CHECK.set(&mut words, check as u32);
    } else {
        DATA_FORMAT.set(&mut words, format.data as u32);
        NUMBER_FORMAT.set(&mut words, format.number as u32);
    }
    Some(words[3])
}

/// Whether an indexed access is out of range where it reaches beyond the stride. Its scalar offset does not count.
pub fn checks_strides(target: Target) -> bool {
    BufferFields::of(target.generation()).records == Records::WithinStride
}

/// That of a buffer which is addressed in bytes.
pub fn raw_format_word(target: Target) -> u32 {
    let format = BufferFormat { data: DataFormat::D32, number: NumberFormat::Float };
    format_word(target, format, [0, 1, 2, 3].map(|channel| SELECT_X + channel), BoundsCheck::Raw)
        .unwrap_or_else(|| unreachable!("every target has 32-bit floats"))
}
