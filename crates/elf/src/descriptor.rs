//! The 64 bytes from which the command processor launches an HSA kernel.

use wavesmith_isa::{Feature, Target, WaveSize};

use crate::registers::{Bits, RegisterFields, rsrc1, rsrc2, rsrc3};
use crate::{FloatMode, Mode, ProgramRegisters, SystemValues};

bitflags::bitflags! {
    /// What the command processor puts in a kernel's first SGPRs, packed in this order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct UserSgprs: u8 {
        const PRIVATE_SEGMENT_BUFFER = 1 << 0;
        const DISPATCH_PTR = 1 << 1;
        const QUEUE_PTR = 1 << 2;
        const KERNARG_SEGMENT_PTR = 1 << 3;
        const DISPATCH_ID = 1 << 4;
        const FLAT_SCRATCH_INIT = 1 << 5;
        const PRIVATE_SEGMENT_SIZE = 1 << 6;
    }
}

impl UserSgprs {
    /// How many SGPRs these values take.
    pub fn count(self) -> u32 {
        self.iter()
            .map(|value| match value {
                Self::PRIVATE_SEGMENT_BUFFER => 4,
                Self::PRIVATE_SEGMENT_SIZE => 1,
                _ => 2,
            })
            .sum()
    }
}

/// The registers that arrive filled when a kernel starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelInputs {
    pub user_sgprs: UserSgprs,
    /// How many dwords of the arguments follow those, and the first of them. Firmware that copies them starts the
    /// kernel [`KernelInputs::PRELOAD_SKIP`] bytes after its entry.
    pub preloaded_dwords: u32,
    pub first_preloaded_dword: u32,
    /// The first system SGPR. It leaves a gap where padding is needed.
    pub user_sgpr_count: u32,
    pub system: SystemValues,
    /// The wave gets scratch memory. Up to gfx10 its offset arrives in the last system SGPR.
    pub scratch: bool,
}

impl KernelInputs {
    /// The room for code that loads the preloaded arguments, which only older firmware runs.
    pub const PRELOAD_SKIP: u32 = 256;
}

/// A kernel descriptor, for any generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelDescriptor {
    pub lds_bytes: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    pub kernarg_bytes: u32,
    /// From the descriptor to the kernel's first instruction.
    pub entry_offset: i64,
    /// With the AGPRs. The descriptor stores this in blocks, so it reads back rounded up.
    pub vgprs: u32,
    /// How many of those are ordinary VGPRs, where the two kinds share a file.
    pub first_agpr: Option<u32>,
    /// The waves of a workgroup may be on different compute units.
    pub splits_workgroups: bool,
    /// With the special registers, and likewise rounded up. `None` where a wave always gets all of them.
    pub sgprs: Option<u32>,
    pub mode: Mode,
    pub inputs: KernelInputs,
    /// `scratch_bytes` is only a lower bound.
    pub uses_dynamic_stack: bool,
    /// From gfx11: how many 128-byte lines of code are fetched ahead of the launch.
    pub prefetch_lines: u32,
}

/// Indices of the descriptor's dwords.
pub(crate) mod word {
    pub const LDS_BYTES: usize = 0;
    pub const SCRATCH_BYTES: usize = 1;
    pub const KERNARG_BYTES: usize = 2;
    pub const ENTRY_LOW: usize = 4;
    pub const ENTRY_HIGH: usize = 5;
    pub const RSRC3: usize = 11;
    pub const RSRC1: usize = 12;
    pub const RSRC2: usize = 13;
    pub const PROPERTIES: usize = 14;
}

const USER_SGPRS: Bits = Bits::new(0, 7);
pub(crate) const WAVE32: Bits = Bits::new(10, 1);
pub(crate) const DYNAMIC_STACK: Bits = Bits::new(11, 1);
pub(crate) const PRELOADED_DWORDS: Bits = Bits::new(16, 7);
pub(crate) const FIRST_PRELOADED_DWORD: Bits = Bits::new(23, 9);

impl KernelDescriptor {
    /// Size and alignment in bytes.
    pub const SIZE: usize = 64;
    /// Where `entry_offset` is stored.
    pub const ENTRY_OFFSET_AT: u64 = 4 * word::ENTRY_LOW as u64;

    /// The register values inside. The LDS size is left for the dispatcher to fill in.
    pub fn registers(&self, target: Target) -> ProgramRegisters {
        let layout = RegisterFields::of(target);
        ProgramRegisters {
            rsrc1: layout.common_rsrc1(self.sgprs.unwrap_or(0), self.vgprs, self.mode)
                | layout.compute_rsrc1(self.mode),
            rsrc2: rsrc2::SCRATCH.put(self.inputs.scratch)
                | rsrc2::USER_SGPRS.put(self.inputs.user_sgpr_count)
                | self.inputs.system.rsrc2(),
            rsrc3: layout.prefetch.map_or(0, |field| field.put(self.prefetch_lines))
                | self.first_agpr.map_or(0, |first| rsrc3::FIRST_AGPR.put(first / 4 - 1))
                | rsrc3::SPLIT_WORKGROUPS.put(self.splits_workgroups),
        }
    }

    /// Encodes the descriptor for `target`.
    pub fn to_bytes(&self, target: Target) -> [u8; Self::SIZE] {
        let registers = self.registers(target);
        let mut words = [0; Self::SIZE / 4];
        words[word::LDS_BYTES] = self.lds_bytes;
        words[word::SCRATCH_BYTES] = self.scratch_bytes;
        words[word::KERNARG_BYTES] = self.kernarg_bytes;
        words[word::ENTRY_LOW] = self.entry_offset as u32;
        words[word::ENTRY_HIGH] = (self.entry_offset >> 32) as u32;
        words[word::RSRC1] = registers.rsrc1;
        words[word::RSRC2] = registers.rsrc2;
        words[word::RSRC3] = registers.rsrc3;
        words[word::PROPERTIES] = USER_SGPRS.put(self.inputs.user_sgprs.bits())
            | WAVE32.put(self.mode.wave_size == WaveSize::Wave32)
            | DYNAMIC_STACK.put(self.uses_dynamic_stack)
            | PRELOADED_DWORDS.put(self.inputs.preloaded_dwords)
            | FIRST_PRELOADED_DWORD.put(self.inputs.first_preloaded_dword);
        std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4])
    }

    /// Decodes a descriptor for `target`. A mode that the processor lacks reads as off.
    pub fn from_bytes(bytes: &[u8; Self::SIZE], target: Target) -> Self {
        let layout = RegisterFields::of(target);
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let (first, second, properties) = (word(word::RSRC1), word(word::RSRC2), word(word::PROPERTIES));
        let wave_size =
            if layout.rdna_modes && WAVE32.is_set(properties) { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let third = word(word::RSRC3);
        let preload = if target.has_feature(Feature::PreloadedArguments) { properties } else { 0 };
        Self {
            lds_bytes: word(word::LDS_BYTES),
            scratch_bytes: word(word::SCRATCH_BYTES),
            kernarg_bytes: word(word::KERNARG_BYTES),
            entry_offset: i64::from(word(word::ENTRY_HIGH)) << 32 | i64::from(word(word::ENTRY_LOW)),
            vgprs: (rsrc1::VGPR_BLOCKS.get(first) + 1) * layout.target_in(wave_size).vgpr_encoding_granule(),
            first_agpr: target
                .has_feature(Feature::UnifiedRegisters)
                .then(|| (rsrc3::FIRST_AGPR.get(third) + 1) * 4),
            splits_workgroups: target.has_feature(Feature::SplitWorkgroups)
                && rsrc3::SPLIT_WORKGROUPS.is_set(third),
            sgprs: layout
                .sgpr_blocks
                .then(|| (rsrc1::SGPR_BLOCKS.get(first) + 1) * RegisterFields::SGPR_GRANULE),
            mode: Mode {
                wave_size,
                float: FloatMode::from_bits(rsrc1::FLOAT_MODE.get(first) as u8),
                ieee: layout.ieee_and_clamp && rsrc1::IEEE_MODE.is_set(first),
                dx10_clamp: layout.ieee_and_clamp && rsrc1::DX10_CLAMP.is_set(first),
                wgp: layout.rdna_modes && rsrc1::WGP_MODE.is_set(first),
            },
            inputs: KernelInputs {
                user_sgprs: UserSgprs::from_bits_truncate(USER_SGPRS.get(properties) as u8),
                preloaded_dwords: PRELOADED_DWORDS.get(preload),
                first_preloaded_dword: FIRST_PRELOADED_DWORD.get(preload),
                user_sgpr_count: rsrc2::USER_SGPRS.get(second),
                system: SystemValues::from_rsrc2(second),
                scratch: rsrc2::SCRATCH.is_set(second),
            },
            uses_dynamic_stack: DYNAMIC_STACK.is_set(properties),
            prefetch_lines: layout.prefetch.map_or(0, |field| field.get(third)),
        }
    }
}
