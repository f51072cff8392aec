//! GFX10.1, and the rules that GFX10.3 keeps.

use wavesmith_isa::Feature;

use super::{EXEC_SET, forbid};
use crate::check::effects::{Class, Effects};
use crate::check::queue::Queue;
use crate::error::Fault;

#[derive(Debug, Default)]
pub(super) struct Rdna1 {
    /// SGPRs that loads, stores and LDS instructions may not have read yet.
    read_by_memory: [u128; 3],
    read_by_smem: u128,
    exec_read_by_scalar: bool,
    /// The class of the last LDS or vector memory access, and whether a branch has followed it.
    last_access: Option<(Class, bool)>,
    clause_left: u8,
}

const MEMORY_QUEUES: [Queue; 3] = [Queue::Load, Queue::Store, Queue::Lds];

impl Rdna1 {
    pub fn vmem_to_scalar_write(&mut self, next: &Effects) -> Result<(), Fault> {
        if next.is(Class::VMEM | Class::LDS) {
            let stores = next.writes.vector.is_empty();
            let queue = if next.is(Class::LDS) { 2 } else { usize::from(stores) };
            self.read_by_memory[queue] |= next.reads.scalar | EXEC_SET;
        } else if next.is(Class::VALU) || next.alu_waits.vm_vsrc {
            self.read_by_memory = [0; 3];
        } else if let Some(waits) = next.counter_waits {
            let everything = waits.drains(Queue::Load) && waits.drains(Queue::Lds);
            for (read, queue) in self.read_by_memory.iter_mut().zip(MEMORY_QUEUES) {
                if everything || waits.drains(queue) {
                    *read = 0;
                }
            }
        }
        let named = next.writes.scalar & if next.is(Class::IMPLIES_EXEC) { !EXEC_SET } else { u128::MAX };
        forbid(
            next.is(Class::SALU | Class::SMEM) && self.read_by_memory.iter().any(|read| read & named != 0),
            Feature::VmemToScalarWriteHazard,
            "a scalar instruction overwrites what vector memory or LDS has yet to read",
        )
    }

    /// It goes by what `vmem_to_scalar_write` has recorded.
    pub fn vmem_to_saveexec(&self, next: &Effects) -> Result<(), Fault> {
        forbid(
            next.class.contains(Class::SALU | Class::IMPLIES_EXEC) && self.read_by_memory != [0; 3],
            Feature::VmemToSaveexecHazard,
            "a scalar instruction narrows EXEC, which vector memory or LDS has yet to read",
        )
    }

    pub fn smem_to_vector_write(&mut self, next: &Effects) -> Result<(), Fault> {
        if next.is(Class::SMEM) {
            self.read_by_smem |= next.reads.scalar;
        } else if next.is(Class::SALU) || next.counter_waits.is_some_and(|waits| waits.drains(Queue::Scalar))
        {
            self.read_by_smem = 0;
        }
        forbid(
            next.is(Class::VALU) && next.writes.scalar & self.read_by_smem != 0,
            Feature::SmemToVectorWriteHazard,
            "VALU overwrites an SGPR that a scalar load has yet to read",
        )
    }

    pub fn vcmpx_exec_war(&mut self, next: &Effects) -> Result<(), Fault> {
        if !next.is(Class::VALU) {
            self.exec_read_by_scalar &= !next.alu_waits.sa_sdst;
            self.exec_read_by_scalar |= next.reads.scalar & EXEC_SET != 0;
        } else if next.writes.scalar != 0 {
            forbid(
                self.exec_read_by_scalar && next.writes.scalar & EXEC_SET != 0,
                Feature::VcmpxExecWarHazard,
                "VALU overwrites EXEC before a scalar instruction has read it",
            )?;
            self.exec_read_by_scalar = false;
        }
        Ok(())
    }

    pub fn lds_branch_vmem_war(&mut self, next: &Effects) -> Result<(), Fault> {
        if next.is(Class::LDS | Class::BUFFER | Class::IMAGE | Class::SEGMENT) {
            let class = next.class & Class::LDS;
            forbid(
                self.last_access.is_some_and(|(last, branched)| branched && last != class),
                Feature::LdsBranchVmemWarHazard,
                "a branch parts an LDS and a vector memory access with no wait for vscnt 0",
            )?;
            self.last_access = Some((class, false));
        } else if next.is(Class::FLAT) {
            // Compilers differ on whether this is vector memory, so only an access that a branch has parted stays.
            self.last_access = self.last_access.filter(|&(_, branched)| branched);
        } else if next.is(Class::CALL) || next.counter_waits.is_some_and(|waits| waits.drains(Queue::Store)) {
            self.last_access = None;
        } else if let Some((_, branched)) = &mut self.last_access {
            *branched |= next.is(Class::BRANCH);
        }
        Ok(())
    }

    pub fn nsa_in_clause(&mut self, next: &Effects) -> Result<(), Fault> {
        forbid(
            self.clause_left > 0 && next.is(Class::ADDRESS_LIST),
            Feature::NsaClauseBug,
            "an image instruction with an address list is in a clause",
        )?;
        self.clause_left = self.clause_left.saturating_sub(1).max(next.clause_length);
        Ok(())
    }
}

pub(super) fn nsa_after_writelane(previous: Option<&Effects>, next: &Effects) -> Result<(), Fault> {
    forbid(
        next.is(Class::ADDRESS_LIST) && previous.is_some_and(|previous| previous.is(Class::WRITE_LANE)),
        Feature::NsaAfterWritelaneHazard,
        "an image instruction with an address list directly follows v_writelane_b32",
    )
}

pub(super) fn nsa_after_exec_write(previous: Option<&Effects>, next: &Effects) -> Result<(), Fault> {
    let sets_exec = |previous: &Effects| previous.is(Class::SALU) && previous.writes.scalar & EXEC_SET != 0;
    forbid(
        next.is(Class::LONG_ADDRESS_LIST) && previous.is_some_and(sets_exec),
        Feature::NsaAfterExecWriteHazard,
        "an image instruction of 4 or more dwords directly follows a scalar write of EXEC",
    )
}

#[derive(Debug, Default)]
pub(super) struct DenormMode {
    states_left: u8,
}

impl DenormMode {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        forbid(
            self.states_left > 0 && next.is(Class::DENORM_MODE),
            Feature::FloatAtomicDenormHazard,
            "s_denorm_mode follows a float atomic within 3 states",
        )?;
        self.states_left = match next.is(Class::VALU) || next.counter_waits.is_some() {
            true => 0,
            false if next.is(Class::FLOAT_ATOMIC) => 3,
            false => self.states_left.saturating_sub(1 + next.extra_states),
        };
        Ok(())
    }
}
