//! GFX12: the vector unit keeps copies of the SGPR pairs that it has read, and a write reaches them late.

use wavesmith_isa::Feature;

use super::{VCC_SET, forbid};
use crate::check::effects::{Class, Effects};
use crate::error::Fault;
use crate::registers::M0;

/// m0, null and EXEC are not copied.
const COPIED: u128 = (1 << M0) - 1;
const EVEN: u128 = u128::MAX / 3;

#[derive(Debug, Default)]
pub(super) struct SgprRead {
    read_by_valu: u128,
    written_by_salu: u128,
    written_by_valu: u128,
}

impl SgprRead {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        let waits = next.alu_waits;
        let drains = next.is(Class::SMEM | Class::VMEM);
        if drains || waits.sa_sdst {
            self.written_by_salu = 0;
        }
        // A scalar read waits for the vector unit by itself.
        let scalar_reads = if next.is(Class::SALU | Class::BRANCH) { next.reads.scalar & COPIED } else { 0 };
        if drains || waits.va_vcc || scalar_reads & VCC_SET != 0 {
            self.written_by_valu &= !VCC_SET;
        }
        if drains || waits.va_sdst || scalar_reads & !VCC_SET != 0 {
            self.written_by_valu &= VCC_SET;
        }
        if !next.is(Class::SALU | Class::VALU | Class::BRANCH) {
            return Ok(());
        }
        forbid(
            next.reads.scalar & self.written_by_salu != 0,
            Feature::ReadSgprHazard,
            "an SGPR that VALU has read and SALU has rewritten is read with no wait for sa_sdst 0",
        )?;
        forbid(
            next.reads.scalar & self.written_by_valu != 0,
            Feature::ReadSgprHazard,
            "VALU reads an SGPR that it has read and rewritten, with no wait for va_sdst or va_vcc 0",
        )?;
        // The return address of a call is ready by the time that the callee starts.
        if !next.is(Class::CALL) {
            self.record(next);
        }
        Ok(())
    }

    fn record(&mut self, next: &Effects) {
        if next.is(Class::VALU) {
            let reads = next.reads.scalar & COPIED;
            self.read_by_valu |= ((reads | reads >> 1) & EVEN) * 3;
        }
        let stale = next.writes.scalar & self.read_by_valu;
        if stale & VCC_SET != 0 {
            self.written_by_salu &= !VCC_SET;
            self.written_by_valu &= !VCC_SET;
        }
        *if next.is(Class::VALU) { &mut self.written_by_valu } else { &mut self.written_by_salu } |= stale;
    }
}
