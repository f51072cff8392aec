//! The `PGM_RSRC` registers, which tell the hardware how to start a wave.

use wavesmith_isa::{Feature, Target, WaveSize};

/// What one function occupies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// One more than the highest numbered SGPR that is used or arrives filled.
    pub sgprs: u32,
    /// One more than the highest VGPR that is used or arrives filled.
    pub vgprs: u32,
    /// One more than the highest AGPR that is used.
    pub agprs: u32,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    /// Values that got a register, one for each dword.
    pub values: u32,
    /// Those whose register regalloc2 chose.
    pub regalloc2_values: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// The stack may grow beyond `scratch_bytes`: by recursion, an unknown callee or an `alloca` of variable size.
    pub uses_dynamic_stack: bool,
    /// For each workgroup, without what a launch adds.
    pub lds_bytes: u32,
}

impl Resources {
    /// The vector registers that a wave allocates, with the AGPRs.
    pub fn total_vgprs(&self, target: Target) -> u32 {
        target.vector_registers(self.vgprs, self.agprs)
    }

    /// The SGPRs that a wave allocates, with VCC and the other special ones.
    pub fn total_sgprs(&self, target: Target) -> u32 {
        let needed = self.sgprs + target.extra_sgprs(self.uses_vcc, self.uses_flat_scratch);
        needed.max(target.fixed_sgprs().unwrap_or(0))
    }
}

/// The rounding and denormal fields of the MODE register, two bits each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode {
    /// 0 to nearest even, 1 up, 2 down, 3 towards zero.
    pub round_32: u8,
    pub round_16_64: u8,
    /// Bit 0 keeps denormal inputs, bit 1 keeps denormal results.
    pub denorm_32: u8,
    pub denorm_16_64: u8,
}

impl FloatMode {
    /// Rounds to nearest even and keeps all denormals.
    pub const IEEE: Self = Self { round_32: 0, round_16_64: 0, denorm_32: 3, denorm_16_64: 3 };

    /// The low byte of the MODE register.
    pub fn bits(self) -> u8 {
        self.round_32 | self.round_16_64 << 2 | self.denorm_32 << 4 | self.denorm_16_64 << 6
    }

    /// The inverse of [`Self::bits`].
    pub fn from_bits(bits: u8) -> Self {
        Self {
            round_32: bits & 3,
            round_16_64: bits >> 2 & 3,
            denorm_32: bits >> 4 & 3,
            denorm_16_64: bits >> 6,
        }
    }
}

/// The modes that a function's code assumes. One that the processor lacks is not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub wave_size: WaveSize,
    pub float: FloatMode,
    /// Up to gfx11.
    pub ieee: bool,
    /// Up to gfx11.
    pub dx10_clamp: bool,
    /// From gfx10: a workgroup may spread over both compute units of a workgroup processor.
    pub wgp: bool,
}

impl Mode {
    /// What compute kernels use unless they ask for something else.
    pub fn kernel(wave_size: WaveSize) -> Self {
        Self { wave_size, float: FloatMode::IEEE, ieee: true, dx10_clamp: true, wgp: true }
    }
}

/// The values that the hardware gives a compute wave after its user SGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SystemValues {
    pub workgroup_id: [bool; 3],
    /// The SGPR with the wave's index in its workgroup.
    pub workgroup_info: bool,
    /// The highest dimension whose work-item id is filled: 0 for X alone, 2 for all three.
    pub workitem_id: u8,
}

/// Values for `PGM_RSRC1` to `PGM_RSRC3` of one hardware stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProgramRegisters {
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub rsrc3: u32,
}

/// A run of bits in a register.
#[derive(Clone, Copy)]
pub(crate) struct Bits {
    shift: u32,
    width: u32,
}

impl Bits {
    pub const fn new(shift: u32, width: u32) -> Self {
        Self { shift, width }
    }

    /// `width` of its bits, from the `first`.
    pub const fn part(self, first: u32, width: u32) -> Self {
        Self::new(self.shift + first, width)
    }

    pub fn max(self) -> u32 {
        (1 << self.width) - 1
    }

    pub fn put(self, value: impl Into<u32>) -> u32 {
        (value.into() & self.max()) << self.shift
    }

    pub fn get(self, register: u32) -> u32 {
        register >> self.shift & self.max()
    }

    pub fn is_set(self, register: u32) -> bool {
        self.get(register) != 0
    }
}

/// Fields of `PGM_RSRC1`. Those from `ROUND_ROBIN` on are at these places for compute only.
pub(crate) mod rsrc1 {
    use super::Bits;

    pub const VGPR_BLOCKS: Bits = Bits::new(0, 6);
    pub const SGPR_BLOCKS: Bits = Bits::new(6, 4);
    pub const FLOAT_MODE: Bits = Bits::new(12, 8);
    pub const DX10_CLAMP: Bits = Bits::new(21, 1);
    pub const IEEE_MODE: Bits = Bits::new(23, 1);
    /// In the place of `DX10_CLAMP`, where that mode is gone.
    pub const ROUND_ROBIN: Bits = Bits::new(21, 1);
    pub const FP16_OVERFLOW: Bits = Bits::new(26, 1);
    pub const WGP_MODE: Bits = Bits::new(29, 1);
    pub const MEM_ORDERED: Bits = Bits::new(30, 1);
    pub const FORWARD_PROGRESS: Bits = Bits::new(31, 1);
}

/// Fields of `PGM_RSRC2`. Those from `WORKGROUP_ID` on are for compute only.
pub(crate) mod rsrc2 {
    use super::Bits;

    pub const SCRATCH: Bits = Bits::new(0, 1);
    pub const USER_SGPRS: Bits = Bits::new(1, 5);
    pub const WORKGROUP_ID: [Bits; 3] = [Bits::new(7, 1), Bits::new(8, 1), Bits::new(9, 1)];
    pub const WORKGROUP_INFO: Bits = Bits::new(10, 1);
    pub const WORKITEM_ID: Bits = Bits::new(11, 2);
    pub const LDS_BLOCKS: Bits = Bits::new(15, 9);
    /// The lowest of the bits that turn traps on.
    pub const FIRST_EXCEPTION: u32 = 24;
}

/// Fields of `PGM_RSRC3` where VGPRs and AGPRs share a file.
pub(crate) mod rsrc3 {
    use super::Bits;

    /// In fours, less one.
    pub const FIRST_AGPR: Bits = Bits::new(0, 6);
    pub const SPLIT_WORKGROUPS: Bits = Bits::new(16, 1);
}

/// Which optional fields a processor's registers have.
#[derive(Clone, Copy)]
pub(crate) struct RegisterFields {
    target: Target,
    /// SGPRs are allocated by count, with the special ones among them.
    pub sgpr_blocks: bool,
    /// The IEEE and DX10 clamp modes.
    pub ieee_and_clamp: bool,
    /// Wave32, WGP mode, memory order and forward progress.
    pub rdna_modes: bool,
    /// The hardware sets up scratch addressing itself.
    pub architected_scratch: bool,
    /// The instruction prefetch size in `PGM_RSRC3` of compute.
    pub prefetch: Option<Bits>,
}

impl RegisterFields {
    /// Bytes in one unit of the prefetch size.
    pub const PREFETCH_LINE: u32 = 128;
    pub const SGPR_GRANULE: u32 = 8;

    pub fn of(target: Target) -> Self {
        let prefetch_bits = target.properties().prefetch_size_bits;
        Self {
            target,
            sgpr_blocks: target.counts_sgprs(),
            ieee_and_clamp: target.has_feature(Feature::IeeeMode),
            rdna_modes: target.has_feature(Feature::Wgp),
            architected_scratch: target.has_feature(Feature::ArchitectedScratch),
            prefetch: (prefetch_bits != 0).then(|| Bits::new(4, prefetch_bits)),
        }
    }

    /// The target in a wave size, if it has that one.
    pub fn target_in(self, wave_size: WaveSize) -> Target {
        self.target.with_wave_size(wave_size).unwrap_or(self.target)
    }

    /// How many lines of a function's `code_bytes` the hardware fetches ahead of its start.
    pub fn prefetch_lines(self, code_bytes: u32) -> u32 {
        self.prefetch.map_or(0, |field| code_bytes.div_ceil(Self::PREFETCH_LINE).min(field.max()))
    }

    /// The fields of `PGM_RSRC1` that all stages share. `sgprs` includes the special ones.
    pub fn common_rsrc1(self, sgprs: u32, vgprs: u32, mode: Mode) -> u32 {
        rsrc1::VGPR_BLOCKS.put(self.target_in(mode.wave_size).vgpr_blocks(vgprs))
            | rsrc1::SGPR_BLOCKS.put(self.target.sgpr_blocks(sgprs))
            | rsrc1::FLOAT_MODE.put(mode.float.bits())
            | rsrc1::DX10_CLAMP.put(self.ieee_and_clamp && mode.dx10_clamp)
            | rsrc1::IEEE_MODE.put(self.ieee_and_clamp && mode.ieee)
    }

    /// The fields of `PGM_RSRC1` that only compute has.
    pub fn compute_rsrc1(self, mode: Mode) -> u32 {
        rsrc1::WGP_MODE.put(self.rdna_modes && mode.wgp)
            | rsrc1::MEM_ORDERED.put(self.rdna_modes)
            | rsrc1::FORWARD_PROGRESS.put(self.rdna_modes)
    }
}

impl SystemValues {
    pub(crate) fn rsrc2(self) -> u32 {
        let ids = rsrc2::WORKGROUP_ID
            .iter()
            .zip(self.workgroup_id)
            .fold(0, |bits, (field, on)| bits | field.put(on));
        ids | rsrc2::WORKGROUP_INFO.put(self.workgroup_info) | rsrc2::WORKITEM_ID.put(self.workitem_id)
    }

    /// Reads the fields of a compute `PGM_RSRC2`.
    pub fn from_rsrc2(register: u32) -> Self {
        Self {
            workgroup_id: rsrc2::WORKGROUP_ID.map(|field| field.is_set(register)),
            workgroup_info: rsrc2::WORKGROUP_INFO.is_set(register),
            workitem_id: rsrc2::WORKITEM_ID.get(register) as u8,
        }
    }
}
