//! The packed 16-bit immediates other than wait counts.

use crate::{Feature, Target};

/// A dependency counter of `s_waitcnt_depctr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependency {
    /// Scalar ALU writes of SGPRs.
    SaSdst,
    /// Vector ALU writes of VGPRs.
    VaVdst,
    /// Vector ALU writes of SGPRs.
    VaSdst,
    /// Vector ALU reads of SGPRs.
    VaSsrc,
    /// Vector ALU writes of VCC.
    VaVcc,
    /// Vector memory reads of registers.
    VmVsrc,
}

impl Dependency {
    /// Every counter, in the order of assembly.
    pub const ALL: [Dependency; 6] =
        [Self::SaSdst, Self::VaVdst, Self::VaSdst, Self::VaSsrc, Self::VaVcc, Self::VmVsrc];

    /// Its name in assembly, and its bits.
    pub(crate) fn field(self) -> (&'static str, u16) {
        match self {
            Self::SaSdst => ("sa_sdst", 0x0001),
            Self::VaVcc => ("va_vcc", 0x0002),
            Self::VmVsrc => ("vm_vsrc", 0x001c),
            Self::VaSsrc => ("va_ssrc", 0x0100),
            Self::VaSdst => ("va_sdst", 0x0e00),
            Self::VaVdst => ("va_vdst", 0xf000),
        }
    }
}

/// The immediate of `s_waitcnt_depctr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Depctr(pub u16);

impl Depctr {
    /// The bits of `hold_cnt`, with `Feature::HoldCount`.
    pub(crate) const HOLD_COUNT: u16 = 0x0080;

    /// Waits for nothing. Unused bits are zero.
    pub fn none(target: Target) -> Self {
        Self(0xff1f | if target.has_feature(Feature::HoldCount) { Self::HOLD_COUNT } else { 0 })
    }

    /// Also waits until `dependency` is zero.
    #[must_use]
    pub fn drain(self, dependency: Dependency) -> Self {
        Self(self.0 & !dependency.field().1)
    }

    /// The value that `dependency` must fall to.
    pub fn get(self, dependency: Dependency) -> u16 {
        let mask = dependency.field().1;
        (self.0 & mask) >> mask.trailing_zeros()
    }

    /// Whether it waits until `dependency` is zero.
    pub fn drains(self, dependency: Dependency) -> bool {
        self.get(dependency) == 0
    }
}

/// The bits of a hardware register that `s_getreg` or `s_setreg` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hwreg {
    pub id: u8,
    pub offset: u8,
    /// 1 to 32.
    pub size: u8,
}

impl Hwreg {
    /// Rounding in bits 0 to 3, denormals in bits 4 to 7.
    pub const MODE: u8 = 1;
    /// The wave's exceptions.
    pub const TRAP_STATUS: u8 = 3;
    /// The apertures, on gfx9 to gfx11.
    pub const SH_MEM_BASES: u8 = 15;
    /// From gfx10.
    pub const FLAT_SCRATCH_LO: u8 = 20;
    pub const FLAT_SCRATCH_HI: u8 = 21;
    /// With `Feature::PackerRegister`.
    pub const POPS_PACKER: u8 = 25;
    /// From gfx10.3.
    pub const SHADER_CYCLES: u8 = 29;
    /// With `Feature::WideCycleCounter`.
    pub const SHADER_CYCLES_HI: u8 = 30;

    /// The rounding of singles, then that of the other widths.
    pub const ROUNDING: Self = Self { id: Self::MODE, offset: 0, size: 4 };
    /// Whether an ordered pixel wave has joined a packer, then which.
    pub const PACKER: Self = Self { id: Self::POPS_PACKER, offset: 0, size: 3 };
    /// Without `Feature::PackerRegister`: a bit for each packer that it has joined.
    pub const PACKERS_IN_MODE: Self = Self { id: Self::MODE, offset: 24, size: 2 };
    /// Whether an access has failed.
    pub const MEMORY_VIOLATION: Self = Self { id: Self::TRAP_STATUS, offset: 8, size: 1 };
    /// The whole cycle counter, without `Feature::WideCycleCounter`.
    pub const NARROW_CYCLES: Self = Self { id: Self::SHADER_CYCLES, offset: 0, size: 20 };

    /// All of register `id`.
    pub const fn whole(id: u8) -> Self {
        Self { id, offset: 0, size: 32 }
    }

    /// The immediate.
    pub fn bits(self) -> u16 {
        u16::from(self.id) | u16::from(self.offset) << 6 | u16::from(self.size - 1) << 11
    }

    /// Reads the immediate.
    pub fn from_bits(bits: u16) -> Self {
        Self { id: bits as u8 & 0x3f, offset: (bits >> 6) as u8 & 0x1f, size: (bits >> 11) as u8 + 1 }
    }
}

/// Immediates of `s_sendmsg` and `s_sendmsg_rtn`.
pub mod message {
    /// Interrupts the host.
    pub const INTERRUPT: u16 = 1;
    /// To gfx10.3: the active lanes of a legacy geometry shader emit a vertex, end a strip or both.
    pub const GS: u16 = 2;
    /// Added to [`GS`].
    pub const GS_CUT: u16 = 1 << 4;
    /// Likewise.
    pub const GS_EMIT: u16 = 2 << 4;
    /// Where [`GS`] has the stream.
    pub const GS_STREAM_SHIFT: u16 = 8;
    /// To gfx10.3: the wave of a legacy geometry shader has stored all its vertices.
    pub const GS_DONE: u16 = 3;
    /// From gfx11: all tessellation factors of the group are bit 0 of m0, and none is in memory.
    pub const HS_TESSFACTOR: u16 = 2;
    /// From gfx11: frees the wave's VGPRs before its stores have finished.
    pub const DEALLOC_VGPRS: u16 = 3;
    /// gfx9 to gfx10.3: a pixel wave leaves its ordered section.
    pub const ORDERED_PS_DONE: u16 = 7;
    /// From gfx9: reserves room for the vertices and primitives counted in m0.
    pub const GS_ALLOC_REQ: u16 = 9;
    /// Returns the doorbell of the wave's queue.
    pub const RTN_GET_DOORBELL: u16 = 128;
    /// From gfx11: returns the constant-rate clock.
    pub const RTN_GET_REALTIME: u16 = 131;
}

/// What `s_delay_alu` makes an instruction wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Delay {
    #[default]
    None,
    /// The result of the nth vector instruction back, 1 to 4.
    Valu(u8),
    /// The result of the nth transcendental back, 1 to 3.
    Transcendental(u8),
    /// One cycle for an accumulating FMA.
    FmaAccumulate,
    /// 1 to 3 cycles for a scalar result.
    SaluCycles(u8),
}

impl Delay {
    pub(crate) fn bits(self) -> u16 {
        u16::from(match self {
            Self::None => 0,
            Self::Valu(distance) => distance,
            Self::Transcendental(distance) => 4 + distance,
            Self::FmaAccumulate => 8,
            Self::SaluCycles(cycles) => 8 + cycles,
        })
    }

    fn from_bits(bits: u16) -> Option<Self> {
        Some(match bits as u8 & 0xf {
            0 => Self::None,
            bits @ 1..=4 => Self::Valu(bits),
            bits @ 5..=7 => Self::Transcendental(bits - 4),
            8 => Self::FmaAccumulate,
            bits @ 9..=11 => Self::SaluCycles(bits - 8),
            _ => return None,
        })
    }
}

/// The immediate of `s_delay_alu`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DelayAlu {
    /// For the next instruction.
    pub first: Delay,
    /// How many instructions later the second delay applies, up to [`DelayAlu::MAX_SKIP`].
    pub skip: u8,
    pub second: Delay,
}

impl DelayAlu {
    pub const MAX_SKIP: u8 = 5;

    /// The immediate.
    pub fn bits(self) -> u16 {
        self.first.bits() | u16::from(self.skip) << 4 | self.second.bits() << 7
    }

    /// Reads the immediate, unless it holds reserved values.
    pub fn from_bits(bits: u16) -> Option<Self> {
        let skip = (bits >> 4) as u8 & 7;
        let delay = Self { first: Delay::from_bits(bits)?, skip, second: Delay::from_bits(bits >> 7)? };
        (skip <= Self::MAX_SKIP && delay.bits() == bits).then_some(delay)
    }
}
