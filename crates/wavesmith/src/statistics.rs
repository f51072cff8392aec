use std::time::Duration;

use wavesmith_elf::Resources;
use wavesmith_isa::{Category, Target};

use crate::package::Compiled;

/// What an entry point costs. Registers, scratch and LDS cover the functions that it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Lanes in a wave.
    pub wave_size: u32,
    /// Machine instructions, waits included.
    pub instructions: u32,
    /// The same, by kind.
    pub mix: InstructionMix,
    /// An estimate for one wave that runs alone and executes each instruction once, with its stalls.
    pub cycles: u32,
    /// The part of `cycles` in which it issues, which other waves cannot hide.
    pub issue_cycles: u32,
    /// As `cycles`, for the first trip of the longest innermost loop. It is 0 without a loop.
    pub loop_cycles: u32,
    /// The size of the code, without padding.
    pub code_bytes: u32,
    /// SGPRs, with VCC and the other special ones.
    pub sgprs: u32,
    /// VGPRs.
    pub vgprs: u32,
    /// Accumulation registers, which only CDNA has.
    pub agprs: u32,
    /// Scalar values that are kept in lanes of VGPRs.
    pub spilled_sgprs: u32,
    /// Vector values that are kept in scratch memory.
    pub spilled_vgprs: u32,
    /// Values that got a register, one for each dword.
    pub values: u32,
    /// Those whose register regalloc2 chose.
    pub regalloc2_values: u32,
    /// Scratch memory for each lane.
    pub scratch_bytes: u32,
    /// The stack can grow beyond `scratch_bytes`, by recursion, an unknown callee or an `alloca` of variable size.
    pub dynamic_stack: bool,
    /// LDS for each workgroup, without what a launch adds.
    pub lds_bytes: u32,
    /// How many of its waves fit on one SIMD.
    pub waves_per_simd: u32,
    /// Why no more do.
    pub occupancy_limit: OccupancyLimit,
    /// The time that it took, with an equal share of reading the input and writing the object.
    pub compile_time: Duration,
}

impl Statistics {
    pub(crate) fn of(entry: &Compiled, target: Target) -> Statistics {
        let (function, waves) = (&entry.code.function, entry.code.waves_per_simd);
        let (resources, cost) = (function.resources, &entry.code.cost);
        let sgprs = resources.total_sgprs(target);
        Statistics {
            wave_size: target.wave_size().lanes(),
            instructions: entry.code.instructions,
            mix: InstructionMix::from_fn(|category| cost.counts[category as usize]),
            cycles: cost.cycles,
            issue_cycles: cost.issue_cycles,
            loop_cycles: cost.loop_cycles,
            code_bytes: function.code_bytes(),
            sgprs,
            vgprs: resources.vgprs,
            agprs: resources.agprs,
            spilled_sgprs: resources.spilled_sgprs,
            spilled_vgprs: resources.spilled_vgprs,
            values: resources.values,
            regalloc2_values: resources.regalloc2_values,
            scratch_bytes: resources.scratch_bytes,
            dynamic_stack: resources.uses_dynamic_stack,
            lds_bytes: resources.lds_bytes,
            waves_per_simd: waves,
            occupancy_limit: OccupancyLimit::of(&resources, waves, target),
            compile_time: entry.time,
        }
    }

    /// Those of a first half and the second together, without the jump between them.
    #[cfg(feature = "spirv")]
    pub(crate) fn followed_by(self, second: Statistics) -> Statistics {
        let tighter = if self.waves_per_simd < second.waves_per_simd { self } else { second };
        Statistics {
            instructions: self.instructions - 1 + second.instructions,
            mix: InstructionMix::from_fn(|it| {
                self.mix.of(it) - u32::from(it == Category::Branch) + second.mix.of(it)
            }),
            cycles: self.cycles.saturating_add(second.cycles),
            issue_cycles: self.issue_cycles.saturating_add(second.issue_cycles),
            loop_cycles: self.loop_cycles.max(second.loop_cycles),
            code_bytes: self.code_bytes - 4 + second.code_bytes,
            vgprs: self.vgprs.max(second.vgprs),
            spilled_sgprs: self.spilled_sgprs + second.spilled_sgprs,
            spilled_vgprs: self.spilled_vgprs + second.spilled_vgprs,
            values: self.values + second.values,
            regalloc2_values: self.regalloc2_values + second.regalloc2_values,
            scratch_bytes: self.scratch_bytes.max(second.scratch_bytes),
            lds_bytes: self.lds_bytes.max(second.lds_bytes),
            compile_time: self.compile_time + second.compile_time,
            ..tighter
        }
    }

    /// What to tell the author of an entry point that does not fit in registers.
    pub(crate) fn warning(&self, name: &str) -> Option<String> {
        let spills = [(self.spilled_sgprs, "SGPRs"), (self.spilled_vgprs, "VGPRs")];
        let spills =
            spills.iter().filter(|spill| spill.0 > 0).map(|(count, file)| format!("spills {count} {file}"));
        let scratch = (self.scratch_bytes > 0)
            .then(|| format!("uses {} bytes of scratch memory per lane", self.scratch_bytes));
        let costs: Vec<_> = spills.chain(scratch).collect();
        (!costs.is_empty()).then(|| format!("`{name}` {}", costs.join(", ")))
    }
}

/// How many instructions are of each kind. Together they are [`Statistics::instructions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InstructionMix {
    /// Vector ALU, with interpolation and matrix products. A dual-issue pair counts once.
    pub valu: u32,
    /// Scalar ALU.
    pub salu: u32,
    /// Accesses to buffers, images, and flat, global and scratch memory.
    pub vector_memory: u32,
    /// Those of the scalar unit.
    pub scalar_memory: u32,
    /// Accesses to LDS, with the loads of a pixel's parameters.
    pub lds: u32,
    /// Exports of positions, parameters and colours.
    pub exports: u32,
    /// Branches, calls and returns.
    pub branches: u32,
    /// Waits for memory and exports.
    pub waits: u32,
    /// `s_delay_alu`, `s_wait_alu` and `s_nop`.
    pub delays: u32,
    /// Barriers, messages, clauses, the end and the like.
    pub other: u32,
}

impl InstructionMix {
    fn from_fn(count: impl Fn(Category) -> u32) -> InstructionMix {
        InstructionMix {
            valu: count(Category::Valu),
            salu: count(Category::Salu),
            vector_memory: count(Category::VectorMemory),
            scalar_memory: count(Category::ScalarMemory),
            lds: count(Category::Lds),
            exports: count(Category::Export),
            branches: count(Category::Branch),
            waits: count(Category::Wait),
            delays: count(Category::Delay),
            other: count(Category::Other),
        }
    }

    #[cfg(feature = "spirv")]
    fn of(&self, category: Category) -> u32 {
        match category {
            Category::Valu => self.valu,
            Category::Salu => self.salu,
            Category::VectorMemory => self.vector_memory,
            Category::ScalarMemory => self.scalar_memory,
            Category::Lds => self.lds,
            Category::Export => self.exports,
            Category::Branch => self.branches,
            Category::Wait => self.waits,
            Category::Delay => self.delays,
            Category::Other => self.other,
        }
    }
}

/// What keeps more waves from fitting on a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OccupancyLimit {
    /// The SIMD is full.
    Hardware,
    /// The VGPRs and AGPRs of each wave.
    Vgprs,
    /// The SGPRs of each wave.
    Sgprs,
    /// The LDS of each workgroup.
    Lds,
    /// Only whole workgroups fit.
    WorkgroupSize,
}

impl OccupancyLimit {
    pub(crate) fn of(resources: &Resources, waves: u32, target: Target) -> OccupancyLimit {
        let limits = [
            (target.max_waves_per_simd() <= waves, OccupancyLimit::Hardware),
            (target.waves_for_vgprs(resources.total_vgprs(target)) <= waves, OccupancyLimit::Vgprs),
            (target.waves_for_sgprs(resources.total_sgprs(target)) <= waves, OccupancyLimit::Sgprs),
            (resources.lds_bytes > 0, OccupancyLimit::Lds),
        ];
        limits.iter().find(|limit| limit.0).map_or(OccupancyLimit::WorkgroupSize, |limit| limit.1)
    }

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            OccupancyLimit::Hardware => "hardware",
            OccupancyLimit::Vgprs => "vgprs",
            OccupancyLimit::Sgprs => "sgprs",
            OccupancyLimit::Lds => "lds",
            OccupancyLimit::WorkgroupSize => "workgroup_size",
        }
    }
}
