//! The numbers of a wave's registers, and how many it needs.

use wavesmith_isa::Reg;

use crate::error::Register;

// Scalar registers are numbered as GFX10 encodes them, on every generation.
/// Only GCN has FLAT_SCRATCH among the SGPRs.
pub(crate) const FLAT_SCRATCH: u8 = 104;
pub(crate) const VCC: u8 = 106;
pub(crate) const TTMP: u8 = 108;
pub(crate) const M0: u8 = 124;
pub(crate) const NULL: u8 = 125;
pub(crate) const EXEC: u8 = 126;

/// The streamout registers from here on have 64 bits.
pub(crate) const FIRST_WIDE_REGISTER: usize = 8;

/// A scalar register's number in a wave, unless it is a read-only constant such as an aperture.
pub(crate) fn scalar_number(register: Reg) -> Option<u8> {
    match register {
        Reg::FLAT_SCRATCH_LO => Some(FLAT_SCRATCH),
        Reg::FLAT_SCRATCH_HI => Some(FLAT_SCRATCH + 1),
        _ => (register <= Reg::EXEC_HI).then_some(register.index() as u8),
    }
}

/// The number of a vector register in a wave: the VGPRs, and from [`FIRST_AGPR`] on the AGPRs.
pub(crate) type Vector = u16;
pub(crate) const FIRST_AGPR: Vector = 256;
pub(crate) const VECTORS: usize = 2 * FIRST_AGPR as usize;

pub(crate) fn vector_number(register: Reg) -> Option<Vector> {
    register.is_vgpr().then(|| (register.index() - Reg::vgpr(0).index()) as Vector)
}

impl Register {
    pub(crate) fn of_vector(number: u32) -> Register {
        number.checked_sub(FIRST_AGPR.into()).map_or(Register::Vector(number), Register::Accumulation)
    }
}

/// How many registers a wave must have.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Needs {
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    /// GCN keeps VCC, the XNACK mask and FLAT_SCRATCH at the top of a wave's SGPRs.
    pub special_sgprs: u32,
}
