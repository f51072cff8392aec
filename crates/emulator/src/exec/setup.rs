//! The settings that a launch gives its waves.

use wavesmith_isa::{ExportTarget, WaveSize};

use crate::alu::float::Mode;

/// What all the waves of a launch have in common.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Setup {
    /// An address in the object.
    pub entry: u64,
    /// Where a shader that returns values runs into its epilog.
    pub epilog: Option<u64>,
    pub wave_size: WaveSize,
    pub mode: Mode,
    pub wgp: bool,
    /// With the special registers. `None` where a wave has them all.
    pub sgprs: Option<u32>,
    pub vgprs: u32,
    /// How many of those, at their end, are shared.
    pub shared_vgprs: u32,
    pub agprs: u32,
    pub lds_bytes: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    pub scratch: ScratchPlace,
    /// Whether the launch has chosen how much of it there is.
    pub has_dynamic_stack: bool,
    /// The address of a kernel's queue.
    pub queue: Option<u64>,
    /// Whether a pixel shader follows, which faults if it uses an undefined parameter. Their export then does not.
    pub follows_parameters: bool,
    /// Likewise for positions and primitives.
    pub follows_vertices: bool,
    /// Those of the first colour target and the depth target for which a draw has no format.
    pub unformatted_targets: [Option<ExportTarget>; 2],
}

/// Where the waves' scratch memory lies.
#[derive(Debug, Clone, Copy)]
pub(crate) enum ScratchPlace {
    /// In temporaries of the device, which start undefined and have gaps between them.
    Anywhere,
    /// Likewise, with offsets from this base.
    After(u64),
    /// Side by side in a driver's memory. Before GFX11 only the shader knows the base.
    Ring { base: u64, waves: u32 },
}

impl Setup {
    pub fn lanes(&self) -> usize {
        self.wave_size.lanes() as usize
    }

    pub fn wave_scratch_bytes(&self) -> usize {
        self.scratch_bytes.next_multiple_of(4) as usize * self.lanes()
    }
}
