//! The `key=value` words of `isa-defs/processors.txt`.

use std::ops::RangeInclusive;

/// A processor's register files, granules and limits. VGPRs are counted as in wave64.
#[derive(Debug)]
pub struct Properties {
    /// The ordinary SGPRs that an instruction can name. VCC is not among them.
    pub sgprs: u32,
    /// 0 if each wave has a full set of its own.
    pub sgprs_per_simd: u32,
    /// The unit in which occupancy counts SGPRs.
    pub(crate) sgpr_granule: u32,
    /// The last SGPRs of a wave with flat scratch: that, then the xnack mask, then VCC, as far as they exist.
    pub(crate) special_sgprs: u32,
    /// The most that we give a wave, the special ones included.
    pub(crate) wave_sgprs: u32,
    pub(crate) trap_temporaries: u16,
    /// m0 as an operand. `null` is the other code of the same pair.
    pub(crate) m0_code: u16,
    /// The VGPRs that an instruction can name.
    pub vgprs: u32,
    /// The accumulation registers that it can name.
    pub agprs: u32,
    pub vgprs_per_simd: u32,
    /// The unit in which the hardware hands out VGPRs.
    pub vgpr_granule: u32,
    /// The unit of the VGPR count in `PGM_RSRC1`.
    pub vgpr_encoding_granule: u32,
    pub simds_per_cu: u32,
    pub waves_per_simd: u32,
    /// How many times as long as an add double-precision arithmetic takes to issue.
    pub(crate) double_cycles: u8,
    /// The most lanes in a workgroup.
    pub workgroup_size: u32,
    /// Of a compute unit. [`super::Target::lds_size`] is the most for one workgroup.
    pub lds_bytes: u32,
    /// The units, in bytes, of the LDS size in `PGM_RSRC2`: for a pixel shader, and for the others.
    pub pixel_lds_granule: u32,
    pub lds_encoding_granule: u32,
    /// The unit, in bytes, in which a wave is given scratch, and the width of the field that counts them.
    pub scratch_granule: u32,
    pub(crate) scratch_size_bits: u32,
    /// Architected scratch needs none.
    pub flat_scratch_setup: FlatScratchSetup,
    pub(crate) scalar_offsets: RangeInclusive<i32>,
    pub(crate) scalar_buffer_offsets: RangeInclusive<i32>,
    pub(crate) buffer_offsets: RangeInclusive<i32>,
    pub(crate) flat_offsets: RangeInclusive<i32>,
    /// Those of scratch instructions too.
    pub(crate) global_offsets: RangeInclusive<i32>,
    /// The most separate address operands of an image instruction.
    pub(crate) image_addresses: u8,
    /// The largest values of two wait counters.
    pub max_load_count: u8,
    pub max_lds_count: u8,
    /// The scalar registers and literals that a vector instruction may read.
    pub(crate) constant_bus: u8,
    /// Where the opcodes of VOP1 start among those of VOP3.
    pub(crate) long_vop1_base: u16,
    /// The bytes in a line of instructions, or 0 if none are fetched from beyond the code's end.
    pub prefetch_line: u64,
    /// The width of the prefetch size in `PGM_RSRC3`, or 0.
    pub prefetch_size_bits: u32,
    /// The user SGPRs of a graphics stage. A compute shader always has 16.
    pub graphics_user_sgprs: usize,
    /// The width of the layer in a pixel shader's ancillary input.
    pub layer_bits: u32,
    /// Of a generic target, or 0. It rises when a new member needs other code.
    pub generic_version: u8,
}

/// Where the sum of "flat scratch init" and the wave's offset goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlatScratchSetup {
    /// To `flat_scratch_hi`, in units of 256 bytes. `flat_scratch_lo` gets the size for each lane.
    SizeAndOffset,
    /// To `flat_scratch`, as a 64-bit address.
    Address,
    /// Likewise, but by `s_setreg`.
    HardwareRegisters,
}
