//! The switches of a run, and what a run reports.

use wavesmith_isa::Feature;

use crate::error::Fault;

/// The errata that most objects of some other compiler run into: of llc 22, of a driver, or of Wavesmith 0.1.
const WIDESPREAD_ERRATA: &[Feature] = &[
    Feature::DualIssueInterlockHazard,
    Feature::VmemToSaveexecHazard,
    Feature::NsaAfterExecWriteHazard,
    Feature::InterpolatedLaneHazard,
    Feature::UserSgprInit16Bug,
    Feature::NggBug,
    Feature::NggWgpModeBug,
    Feature::EmptyExportBug,
];

/// The errata for which the emulator follows LLVM or LLPC, whose rule Mesa lacks or has in a narrower form.
const WIDER_THAN_ACO: &[Feature] = &[
    Feature::BarrierCountBug,
    Feature::BarrierDrainHazard,
    Feature::DualIssueInterlockHazard,
    Feature::MaskWriteHazard,
    Feature::PartialForwardingHazard,
    Feature::ReadSgprHazard,
    Feature::ScalarLoadOperandHazard,
    Feature::ScalarLoadVcczHazard,
    Feature::UserSgprInit16Bug,
    Feature::VcmpxExecWarHazard,
    Feature::WaitStateHazard,
];

/// How the emulator uses the freedom that the hardware has, and how strict it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// The results of `rcp`, `rsq`, `sqrt`, `exp`, `log`, `sin` and `cos`.
    pub approximation: Approximation,
    /// The order in which waves and workgroups advance.
    pub wave_order: WaveOrder,
    /// Which reads must see the writes that are ordered before them.
    pub synchronization: Synchronization,
    /// The most instructions that one wave may execute.
    pub step_limit: u64,
    /// What each lane of a kernel that `uses_dynamic_stack` gets beyond its fixed scratch memory.
    pub stack_bytes: u32,
    /// Without it the launch is that of older firmware, and a kernel's own code loads its preloaded arguments.
    pub preloads_arguments: bool,
    /// Where undefined values are errors.
    pub undefined: UndefinedValues,
    /// Whether a load owns only its own lanes of a register, as in hardware. Otherwise a missing wait shows whatever the data.
    pub waits_by_lane: bool,
    /// Whether a load from outside the LDS of a workgroup gives an undefined value, and is no fault.
    pub loads_outside_lds: bool,
    /// A mode that the kernel may set from GFX11: samplers round the layer, and gathers ignore `TRUNC_COORD`.
    pub conformant_truncation: bool,
    /// Errata that are noted in [`Device::tolerated`](crate::Device::tolerated), and do not stop the run.
    pub tolerate: &'static [Feature],
    /// Likewise for each [`Fault::DistantErratum`], which llc's hazard pass does not see.
    pub tolerate_distant: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            approximation: Approximation::Nearest,
            wave_order: WaveOrder::Forward,
            synchronization: Synchronization::default(),
            step_limit: 20_000_000,
            stack_bytes: 16 << 10,
            preloads_arguments: true,
            undefined: UndefinedValues::Forbid,
            waits_by_lane: false,
            loads_outside_lds: false,
            conformant_truncation: false,
            tolerate: &[],
            tolerate_distant: false,
        }
    }
}

impl Options {
    /// The defaults, for an object that may be another compiler's.
    pub fn for_any_compiler() -> Options {
        Options { tolerate: WIDESPREAD_ERRATA, tolerate_distant: true, ..Options::default() }
    }

    /// The defaults, for Mesa's code. It stores and exports values that nothing wrote, where nothing reads them either.
    pub fn for_aco() -> Options {
        Options {
            tolerate: WIDER_THAN_ACO,
            waits_by_lane: true,
            loads_outside_lds: true,
            undefined: UndefinedValues::AllowStores,
            ..Options::default()
        }
    }

    /// Passes `fault` on, unless it is an erratum to tolerate. The first fault of each such erratum joins `noted`.
    #[cold]
    pub(crate) fn raise(&self, fault: Fault, noted: &mut Vec<Fault>) -> Result<(), Fault> {
        let tolerated = |fault: &Fault| match *fault {
            Fault::Erratum(erratum, _) | Fault::DistantErratum(erratum, _)
                if self.tolerate.contains(&erratum) =>
            {
                Some(erratum)
            }
            Fault::DistantErratum(erratum, _) if self.tolerate_distant => Some(erratum),
            _ => None,
        };
        let Some(erratum) = tolerated(&fault) else { return Err(fault) };
        if !noted.iter().any(|known| tolerated(known) == Some(erratum)) {
            noted.push(fault);
        }
        Ok(())
    }
}

/// Which of the results within its allowed error an approximating instruction gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approximation {
    /// The correctly rounded one.
    Nearest,
    /// The one with the least magnitude.
    Low,
    /// The one with the greatest magnitude.
    High,
}

/// How waves and workgroups take turns. A turn always ends, so they may spin on one another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WaveOrder {
    /// The first wave runs far ahead of the second, and so on.
    Forward,
    /// The last wave runs far ahead, in the last of a few workgroups.
    Backward,
    /// The waves of a few workgroups take short turns in an order drawn from this seed.
    Shuffled(u64),
}

/// What the program's atomics promise. Machine code does not say, so the caller does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Synchronization {
    /// No read is checked: for programs that race on purpose after they have synchronised.
    Unchecked,
    /// Some may be relaxed. Atomics and loads that go past the caches may then miss a write that is in flight.
    #[default]
    Relaxed,
    /// All release and acquire, so every read is checked but an atomic that follows another.
    AcquireRelease,
    /// All shared accesses have one total order, so a write also follows the read that has missed it.
    Sequential,
}

/// Where a value that nothing wrote is an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UndefinedValues {
    /// In global memory, exports, addresses and branches.
    Forbid,
    /// In addresses and branches only: programs may store padding or `undef`.
    AllowStores,
    /// Nowhere: unwritten registers hold arbitrary bits.
    Allow,
}

/// An instruction that a wave executed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step {
    /// The waves of a launch are numbered as they start.
    pub wave: u32,
    /// The instruction's address in the object.
    pub address: u64,
}

/// What a launch executed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Instructions, counted once for each wave that executed them.
    pub executed_instructions: u64,
    /// Modelled cycles for one SIMD to run all the waves.
    pub cycles: u64,
    /// Waves launched.
    pub waves: u64,
}

impl std::ops::AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        self.executed_instructions += other.executed_instructions;
        self.cycles += other.cycles;
        self.waves += other.waves;
    }
}
