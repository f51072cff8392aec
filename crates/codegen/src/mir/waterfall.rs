//! The operands of a `WATERFALL` instruction.

use wavesmith_isa::{Operand, OperandClass, OperandInfo, RegRange, Target};

/// The lanes at the start, those that agree, and a spare one. An address is done with before the spare is written,
/// so it lies there too.
const MASKS: usize = 3;

pub(crate) const ADDRESS_DWORDS: u8 = 2;

/// The VGPRs that stand in a scalar source.
pub(crate) fn looped(source: Operand, row: &OperandInfo) -> Option<RegRange> {
    source
        .regs()
        .filter(|regs| regs.is_vgpr() && matches!(row.class, OperandClass::Sgpr | OperandClass::Scalar))
}

/// Whether a source of this many dwords is the address of its descriptor. All such sources hold the same address.
pub(crate) fn is_address(row: &OperandInfo, dwords: usize) -> bool {
    row.class == OperandClass::Sgpr && dwords == ADDRESS_DWORDS.into()
}

pub(crate) fn scalar_dwords(target: Target, row: &OperandInfo, given: u8) -> u8 {
    row.ty.dwords(target.wave_size()).unwrap_or(given)
}

/// The SGPRs that a loop needs, given the row and the dwords of each source that it reads: the operands, an address
/// if there is one, and the masks.
pub(crate) fn temporaries(target: Target, sources: &[(&OperandInfo, usize)]) -> usize {
    let operands: u8 = sources.iter().map(|&(row, dwords)| scalar_dwords(target, row, dwords as u8)).sum();
    let has_address = sources.iter().any(|&(row, dwords)| is_address(row, dwords));
    let width = target.wave_size().mask_dwords();
    let beyond_spare = if has_address { ADDRESS_DWORDS - width } else { 0 };
    usize::from(operands.next_multiple_of(2) + beyond_spare) + MASKS * usize::from(width)
}
