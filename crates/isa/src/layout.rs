//! The bit layouts of `isa-defs/encodings.txt`, and the operand codes that fill their fields.

use crate::{
    Feature, FlatScratchSetup, Format, Generation, Image, ImageOp, ModifierFlags, Opcode, Reg, Target,
};

include!(concat!(env!("OUT_DIR"), "/layouts.rs"));

/// The lowest bit and the width of a part of a field.
#[derive(Clone, Copy)]
struct Piece(u8, u8);

/// Where the fields of one format lie on one generation. A field that is absent has width 0.
pub(crate) struct BitLayout {
    pub words: usize,
    pub fixed: u32,
    pub fixed_mask: u32,
    fields: [[Piece; 2]; FIELD_NAMES.len()],
}

impl Field {
    pub fn name(self) -> &'static str {
        FIELD_NAMES[self as usize]
    }
}

impl BitLayout {
    #[inline]
    pub fn get(target: Target, kind: LayoutKind) -> Option<&'static BitLayout> {
        LAYOUTS[target.generation() as usize][kind as usize].as_ref()
    }

    /// The layout whose fixed bits match `word`. Where one pattern extends another, the longer wins.
    pub fn identify(target: Target, word: u32) -> Option<(LayoutKind, &'static BitLayout)> {
        let layouts = LAYOUT_KINDS.into_iter().filter_map(|kind| Some((kind, BitLayout::get(target, kind)?)));
        layouts
            .filter(|(_, layout)| layout.fixed_mask != 0 && word & layout.fixed_mask == layout.fixed)
            .max_by_key(|(_, layout)| layout.fixed_mask)
    }

    #[inline]
    pub fn width(&self, field: Field) -> u32 {
        let [low, high] = self.fields[field as usize];
        u32::from(low.1 + high.1)
    }

    pub fn has(&self, field: Field) -> bool {
        self.width(field) != 0
    }

    /// The SGPRs in one step of a field that names a descriptor. A narrow one counts them in fours.
    pub fn descriptor_unit(&self, field: Field) -> u16 {
        if self.width(field) > 5 { 1 } else { 4 }
    }

    /// The bits of an instruction whose `field` is `value`, which must fit.
    #[inline]
    pub fn deposit(&self, field: Field, value: u64) -> u128 {
        let [low, high] = self.fields[field as usize];
        if high.1 == 0 {
            return u128::from(value) << low.0;
        }
        u128::from(value & ones(low.1.into())) << low.0 | u128::from(value >> low.1) << high.0
    }

    pub fn extract(&self, field: Field, bits: u128) -> u64 {
        let [low, high] = self.fields[field as usize];
        let piece = |Piece(start, width)| (bits >> start) as u64 & ones(width.into());
        piece(low) | piece(high) << low.1
    }
}

#[inline]
pub(crate) fn ones(width: u32) -> u64 {
    (1 << width) - 1
}

/// Values of a source field that are not registers or constants.
pub(crate) mod code {
    pub const DPP8: u16 = 233;
    pub const DPP8_FETCH_INACTIVE: u16 = 234;
    pub const SDWA: u16 = 249;
    pub const DPP16: u16 = 250;
    pub const LITERAL: u16 = 255;
    pub const FIRST_VGPR: u16 = 256;
    /// No field is this wide: a bit elsewhere, or the opcode, says that a vector register is an AGPR.
    pub const FIRST_AGPR: u16 = 512;
    /// In a short encoding, this bit of a 16-bit VGPR operand selects the high half.
    pub const HIGH_HALF: u16 = 128;
    /// A scalar base that is left out, on gfx9; on gfx10.3, a scratch access with no address at all.
    pub const NO_BASE: u16 = 127;
}

/// The opcode of the two words that bring a scaled MFMA its scales.
pub(crate) const LOAD_SCALES: u16 = 0x2c;

/// The bit of `op_sel` for the result.
pub(crate) const RESULT_BIT: u8 = 1 << 3;

pub(crate) const IMAGE_FLAGS: [(Field, ModifierFlags); 6] = [
    (Field::Unorm, ModifierFlags::UNORM),
    (Field::R128, ModifierFlags::R128),
    (Field::A16, ModifierFlags::A16),
    (Field::D16, ModifierFlags::D16),
    (Field::Tfe, ModifierFlags::TFE),
    (Field::Lwe, ModifierFlags::LWE),
];

pub(crate) const EXPORT_FLAGS: [(Field, ModifierFlags); 4] = [
    (Field::Done, ModifierFlags::DONE),
    (Field::Row, ModifierFlags::ROW),
    (Field::ValidMask, ModifierFlags::VALID_MASK),
    (Field::Compressed, ModifierFlags::COMPRESSED),
];

/// The formats of the `segment` field.
pub(crate) const SEGMENTS: [Format; 3] = [Format::Flat, Format::Scratch, Format::Global];

impl Target {
    #[inline]
    pub(crate) fn has_field(self, kind: LayoutKind, field: Field) -> bool {
        BitLayout::get(self, kind).is_some_and(|layout| layout.has(field))
    }

    /// The operand code of `null`.
    pub(crate) fn null_code(self) -> Option<u16> {
        self.has_feature(Feature::NullRegister).then_some(self.properties().m0_code ^ 1)
    }

    /// The runs of scalar registers: first register, count and first operand code. A range stays within one.
    #[inline]
    pub(crate) fn scalar_runs(self) -> [(Reg, u16, u16); 12] {
        let properties = self.properties();
        let aperture = self.has_feature(Feature::ApertureRegisters).into();
        let names_flat_scratch = properties.flat_scratch_setup != FlatScratchSetup::HardwareRegisters
            && self.has(Opcode::FlatLoadB32);
        [
            (Reg::sgpr(0), self.addressable_sgprs() as u16, 0),
            (Reg::VCC_LO, 2, 106),
            (Reg::EXEC_LO, 2, 126),
            (Reg::M0, 1, properties.m0_code),
            (Reg::ttmp(0), properties.trap_temporaries, 124 - properties.trap_temporaries),
            (
                Reg::FLAT_SCRATCH_LO,
                if names_flat_scratch { 2 } else { 0 },
                108 - properties.special_sgprs as u16,
            ),
            (Reg::SHARED_BASE, aperture, 235),
            (Reg::SHARED_LIMIT, aperture, 236),
            (Reg::PRIVATE_BASE, aperture, 237),
            (Reg::PRIVATE_LIMIT, aperture, 238),
            (Reg::EXITING_WAVE, self.has_feature(Feature::ExitingWaveRegister).into(), 239),
            (Reg::SCC, 1, 253),
        ]
    }

    /// Where the opcodes of a short format start among those of VOP3.
    #[inline]
    pub(crate) fn long_opcode_base(self, format: Format) -> u16 {
        match format {
            Format::Vop2 => 0x100,
            Format::Vop1 => self.properties().long_vop1_base,
            _ => 0,
        }
    }

    /// The sources in the two data fields of an LDS instruction.
    pub(crate) fn lds_data_order(self, opcode: Opcode) -> [u8; 2] {
        if opcode.is_atomic()
            && opcode.info().sources.len() == 3
            && self.has_feature(Feature::LdsCompareFirst)
        {
            [2, 1]
        } else {
            [1, 2]
        }
    }

    /// The sources of a memory instruction that are data, and so in the same kind of register as its result.
    pub fn data_sources(opcode: Opcode) -> std::ops::Range<usize> {
        match opcode.format() {
            Format::Ds if opcode.is(crate::OpcodeFlags::GDS_ONLY) => 0..1,
            Format::Ds => 1..3,
            Format::Mubuf | Format::Mtbuf => 3..4,
            Format::Mimg | Format::Flat | Format::Global | Format::Scratch => 2..3,
            _ => 0..0,
        }
    }

    /// The layout of an image instruction.
    pub(crate) fn image_layout(self, image: Image) -> LayoutKind {
        let uses_sampler_path = image.has_sampler() || image.op == ImageOp::MsaaLoad;
        if uses_sampler_path && self.has_field(LayoutKind::Vsample, Field::Op) {
            LayoutKind::Vsample
        } else {
            LayoutKind::Mimg
        }
    }
}
