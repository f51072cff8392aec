//! GFX11. The rules for parameter loads and matrices hold on GFX12 too.

use std::collections::VecDeque;

use wavesmith_isa::Feature;

use super::{EXEC_SET, VCC_SET, forbid};
use crate::check::effects::{Class, Effects, VectorSet};
use crate::check::queue::Queue;
use crate::error::Fault;
use crate::registers::{M0, NULL};

/// The most VALU instructions that are under way at once.
const PIPELINE_DEPTH: usize = 15;

#[derive(Debug, Clone, Copy)]
struct Valu {
    reads: VectorSet,
    writes: VectorSet,
    transcendental: bool,
    /// Whether a scalar instruction wrote EXEC between the VALU instruction before and this one.
    after_exec_write: bool,
}

/// The rules about VGPRs that the vector pipeline has yet to read or write.
#[derive(Debug, Default)]
pub(super) struct Forwarding {
    /// The newest first.
    under_way: VecDeque<Valu>,
    exec_written: bool,
    used_by_memory: VectorSet,
}

impl Forwarding {
    pub const ERRATA: [Feature; 4] = [
        Feature::TransUseHazard,
        Feature::PartialForwardingHazard,
        Feature::LdsDirectValuHazard,
        Feature::LdsDirectVmemHazard,
    ];

    pub fn record(&mut self, next: &Effects) {
        if next.is(Class::VALU) {
            self.under_way.truncate(PIPELINE_DEPTH - 1);
            self.under_way.push_front(Valu {
                reads: next.reads.vector,
                writes: next.writes.vector,
                transcendental: next.is(Class::TRANSCENDENTAL),
                after_exec_write: std::mem::take(&mut self.exec_written),
            });
        } else if next.is(Class::VMEM | Class::LDS) {
            self.used_by_memory = self.used_by_memory | next.reads.vector | next.writes.vector;
        } else {
            self.exec_written |= next.writes.scalar & EXEC_SET != 0;
        }
    }

    pub fn apply_waits(&mut self, next: &Effects) {
        let allowed =
            if next.is(Class::VMEM | Class::LDS | Class::EXPORT) { 0 } else { next.alu_waits.va_vdst.into() };
        // A transcendental overtakes others, after which only a wait for all of them is sure.
        if allowed < self.under_way.len()
            && (allowed == 0 || !self.under_way.iter().take(allowed + 1).any(|valu| valu.transcendental))
        {
            self.under_way.truncate(allowed);
        }
        let drained =
            next.counter_waits.is_some_and(|waits| waits.drains(Queue::Load) && waits.drains(Queue::Lds));
        if next.is(Class::VALU | Class::EXPORT) || next.alu_waits.vm_vsrc || drained {
            self.used_by_memory = VectorSet::default();
        }
    }

    pub fn trans_use(&self, next: &Effects) -> Result<(), Fault> {
        if !next.is(Class::VALU) {
            return Ok(());
        }
        let mut sources = next.reads.vector;
        let mut transcendentals = 0;
        for valu in self.under_way.iter().take(6) {
            forbid(
                valu.transcendental && transcendentals <= 1 && valu.writes.meets(sources),
                Feature::TransUseHazard,
                "VALU reads a transcendental's result too soon, with no wait for va_vdst 0",
            )?;
            transcendentals += u32::from(valu.transcendental);
            sources = sources & !valu.writes;
        }
        Ok(())
    }

    pub fn partial_forwarding(&self, next: &Effects) -> Result<(), Fault> {
        if !next.is(Class::VALU) {
            return Ok(());
        }
        let writes_source = |valu: &Valu| valu.writes.meets(next.reads.vector);
        let Some(newest) = self.under_way.iter().take(5).position(writes_source) else { return Ok(()) };
        let mut sources = next.reads.vector;
        let mut before_exec_write = false;
        for valu in self.under_way.iter().skip(newest).take(4) {
            forbid(
                before_exec_write && valu.writes.meets(sources),
                Feature::PartialForwardingHazard,
                "VALU reads VGPRs written just before and just after a write of EXEC",
            )?;
            sources = sources & !valu.writes;
            before_exec_write |= valu.after_exec_write;
        }
        Ok(())
    }

    pub fn parameter_after_valu(&self, next: &Effects) -> Result<(), Fault> {
        forbid(
            next.is(Class::PARAMETER_LOAD)
                && self.under_way.iter().any(|valu| (valu.reads | valu.writes).meets(next.writes.vector)),
            Feature::LdsDirectValuHazard,
            "a parameter load overwrites a VGPR that VALU still uses",
        )
    }

    pub fn parameter_after_memory(&self, next: &Effects) -> Result<(), Fault> {
        forbid(
            next.is(Class::PARAMETER_LOAD) && self.used_by_memory.meets(next.writes.vector),
            Feature::LdsDirectVmemHazard,
            "a parameter load overwrites a VGPR that a memory instruction still uses",
        )
    }
}

/// What the last VALU instruction wrote, if that was a matrix instruction.
#[derive(Debug, Default)]
pub(super) struct MatrixResult(VectorSet);

impl MatrixResult {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        if !next.is(Class::VALU) {
            return Ok(());
        }
        let written = if next.is(Class::MATRIX) { next.writes.vector } else { VectorSet::default() };
        forbid(
            std::mem::replace(&mut self.0, written).meets(next.factors),
            Feature::MatrixOperandHazard,
            "a matrix instruction multiplies the result of the one before, with no VALU instruction between",
        )
    }
}

/// In wave64 the second half of a VALU instruction reads its lane mask late.
#[derive(Debug, Default)]
pub(super) struct MaskWrite {
    read_as_mask: u128,
    rewritten_by_salu: u128,
    rewritten_by_valu: u128,
}

impl MaskWrite {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        if next.alu_waits.sa_sdst {
            self.rewritten_by_salu = 0;
        }
        if next.alu_waits.va_vcc {
            self.rewritten_by_valu &= !VCC_SET;
        }
        if next.alu_waits.va_sdst {
            self.rewritten_by_valu &= VCC_SET;
        }
        if !next.is(Class::SALU | Class::VALU | Class::BRANCH) {
            self.read_as_mask &= !next.writes.scalar;
            return Ok(());
        }
        let is_valu = next.is(Class::VALU);
        let unsettled = self.rewritten_by_salu | self.rewritten_by_valu;
        forbid(
            next.reads.scalar & unsettled != 0,
            Feature::MaskWriteHazard,
            "an SGPR that was read as a lane mask and then rewritten is read with no wait",
        )?;
        let rewritten = if is_valu { &mut self.rewritten_by_valu } else { &mut self.rewritten_by_salu };
        *rewritten |= next.writes.scalar & self.read_as_mask;
        self.read_as_mask &= !next.writes.scalar;
        self.read_as_mask |= next.lane_mask & !(next.writes.scalar | EXEC_SET | 1 << M0 | 1 << NULL);
        Ok(())
    }
}
