//! Where private memory and spilled registers lie.
//!
//! Scratch, from 0: the function's own variables; the vector and the whole-wave slots; SGPRs, one in each of a
//! dword's first lanes. Most SGPRs go to the lanes of VGPRs instead, and the rest pass through one more VGPR.

use wavesmith_ir::named_enum;
use wavesmith_isa::{Reg, Space, Target};

named_enum! {
    pub enum SpillArea {
        Scalar = "scalar",
        Vector = "vector",
        /// VGPRs that are saved in all lanes.
        WholeWave = "whole_wave",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Of the function's own variables, for each lane.
    pub bytes: u32,
    /// Nothing on targets whose scratch instructions need no set-up.
    pub descriptor: Option<DescriptorSource>,
    /// Holds the wave's offset in scratch if the launch enables scratch. It is not one of the `inputs`.
    pub wave_offset: Option<Reg>,
    /// A pair with "flat scratch init", if flat instructions may reach private memory.
    pub flat_init: Option<Reg>,

    /// Allocation fills in the rest. The slots of each area are numbered from 0.
    pub vector_slots: u32,
    pub whole_wave_slots: u32,
    /// The scalar slots that are lanes of the VGPRs from `first_spill_vgpr` on, and the further ones.
    pub scalars_in_lanes: u32,
    pub scalars_in_memory: u32,
    pub first_spill_vgpr: u32,
    pub descriptor_sgprs: Option<Reg>,
    /// Holds EXEC while all lanes are on, or a single one.
    pub saved_exec: Option<Reg>,
    /// Holds a scratch offset that is too large for an immediate.
    pub far_offset: Option<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorSource {
    /// It arrives in s0 to s3, which are not among the `inputs`.
    Launch,
    /// It lies `offset` bytes into PAL's global table, whose low address bits arrive in `table`.
    GlobalTable { table: Reg, offset: u32 },
}

impl Frame {
    /// The lanes of a scratch dword that hold SGPRs. The mask of each is a positive literal.
    pub const SCALARS_PER_DWORD: u32 = 16;

    /// Where `area` starts in scratch.
    pub fn start_of(&self, area: SpillArea) -> u32 {
        let before = match area {
            SpillArea::Vector => 0,
            SpillArea::WholeWave => self.vector_slots,
            SpillArea::Scalar => self.vector_slots + self.whole_wave_slots,
        };
        self.bytes.next_multiple_of(4) + 4 * before
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.start_of(SpillArea::Scalar) + 4 * self.scalars_in_memory.div_ceil(Frame::SCALARS_PER_DWORD)
    }

    /// All VGPRs, up to the last that spilling takes.
    pub fn vgprs(&self, target: Target) -> u32 {
        let lanes = target.wave_size().lanes();
        self.first_spill_vgpr + self.scalars_in_lanes.div_ceil(lanes) + u32::from(self.scalars_in_memory > 0)
    }

    /// Whether no immediate can hold this offset in scratch.
    pub fn is_far(&self, target: Target, offset: u32) -> bool {
        let space = if self.descriptor.is_some() { Space::Buffer } else { Space::Scratch };
        !target.offset_range(space).contains(&(offset as i32))
    }
}
