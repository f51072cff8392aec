//! A run of many programs, and its report.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use wavesmith_ir::Op;
use wavesmith_ir::analysis::Cfg;
use wavesmith_isa::{Feature, Processor, Target};

use crate::{
    Case, Failure, Features, Format, Generated, Optimization, Outcome, Program, Setup, Subject, generate,
    pipeline,
};

/// What seeds stand for.
#[derive(Clone, Debug)]
pub struct Campaign {
    pub features: Features,
    pub targets: Vec<Target>,
    /// Whether a fifth of the programs go to any processor of the target's generation, in either CU mode.
    pub has_siblings: bool,
    /// Settings that all programs get, as in the text form.
    pub settings: Vec<String>,
}

impl Default for Campaign {
    /// Every feature, on every generation in each wave size.
    fn default() -> Campaign {
        Campaign {
            features: Features::all(),
            targets: Target::representatives().collect(),
            has_siblings: true,
            settings: Vec::new(),
        }
    }
}

impl Campaign {
    pub fn program_for(&self, subject: Subject, seed: u64) -> anyhow::Result<Program> {
        Ok(match subject {
            Subject::Compiler | Subject::Optimizer => Program::Function(self.program(seed)?),
            Subject::Pipelines => {
                let targets = Vec::from_iter(
                    self.targets.iter().copied().filter(|it| it.has_feature(Feature::Graphics)),
                );
                anyhow::ensure!(!targets.is_empty(), "pipelines need a processor with graphics");
                Program::Pipeline(pipeline::generate(seed, self.features, self.setup(seed, &targets)?))
            }
        })
    }

    pub fn program(&self, seed: u64) -> anyhow::Result<Generated> {
        Ok(generate(seed, self.features, self.setup(seed, &self.targets)?))
    }

    /// Consecutive seeds go through all combinations of target, register limits, optimisation and format.
    /// One in three becomes SPIR-V.
    fn setup(&self, seed: u64, targets: &[Target]) -> anyhow::Result<Setup> {
        let (round, target) = (seed as usize / targets.len(), targets[seed as usize % targets.len()]);
        let mut setup =
            Setup { tight: round % 2 == 1, optimization: Optimization::ALL[round % 3], ..Setup::new(target) };
        if (seed as usize + round / 3) % 3 == 2 {
            setup.format = Format::Spirv;
        }
        if self.has_siblings && round % 5 == 4 {
            setup.target = sibling(target, seed)?;
        }
        for setting in &self.settings {
            setup.set(setting)?;
        }
        Ok(setup)
    }
}

fn sibling(target: Target, seed: u64) -> anyhow::Result<Target> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let family: Vec<_> =
        Processor::ALL.iter().filter(|other| other.generation() == target.generation()).collect();
    let sibling = Target::new(*family[rng.usize(..family.len())]).with_wave_size(target.wave_size())?;
    Ok(if rng.bool() { sibling.with_cu_mode(true) } else { sibling })
}

/// What a SPIR-V program may hold, and a piece of text that shows it.
const SPIRV_TRAITS: [(&str, &str); 12] = [
    ("fragment shaders", "OpEntryPoint Fragment"),
    ("loops", "OpLoopMerge"),
    ("switches", "OpSwitch"),
    ("phis", "OpPhi"),
    ("calls", "OpFunctionCall"),
    ("private variables", "OpTypePointer Private"),
    ("workgroup variables", "OpTypePointer Workgroup"),
    ("composites", "OpCompositeInsert"),
    ("subgroup operations", "OpGroupNonUniform"),
    ("derivatives", "OpDPd"),
    ("images", "OpTypeImage"),
    ("descriptors by lane", " NonUniform\n"),
];

/// Likewise for a pipeline.
const PIPELINE_TRAITS: [(&str, &str); 13] = [
    ("tessellation", "OpEntryPoint TessellationControl"),
    ("geometry shaders", "OpEntryPoint Geometry"),
    ("task shaders", "OpEntryPoint TaskEXT"),
    ("mesh shaders", "OpEntryPoint MeshEXT"),
    ("transform feedback", "XfbBuffer"),
    ("point mode", "PointMode"),
    ("adjacency", "Adjacency"),
    ("loops", "OpLoopMerge"),
    ("barriers", "OpControlBarrier"),
    ("components", " Component "),
    ("16-bit variables", "StorageInputOutput16"),
    ("64-bit variables", "OpTypeFloat 64"),
    ("outputs of primitives", "PerPrimitiveEXT"),
];

/// Counts outcomes, and describes the programs that passed.
#[derive(Default)]
pub struct Report {
    pub passed: u64,
    pub undefined: u64,
    /// For each kind of failure, its seeds and its first message.
    pub failures: BTreeMap<String, (Vec<u64>, String)>,
    pub spilling: u64,
    pub nested_divergent_loops: u64,
    /// Programs that still have functions once they are compiled.
    pub calling: u64,
    pixel_shaders: u64,
    ir_sizes: Vec<u32>,
    machine_sizes: Vec<u32>,
    operations: BTreeSet<&'static str>,
    pub spirv: u64,
    /// How many of those have each of `SPIRV_TRAITS`.
    pub spirv_traits: [u64; SPIRV_TRAITS.len()],
    spirv_opcodes: HashSet<String>,
    pipelines: u64,
    /// Those that colour a pixel.
    pub drawing: u64,
    pub pipeline_traits: [u64; PIPELINE_TRAITS.len()],
}

fn count_traits(counts: &mut [u64], traits: &[(&str, &str)], text: &str) {
    for (count, (_, sign)) in counts.iter_mut().zip(traits) {
        *count += u64::from(text.contains(sign));
    }
}

fn shares(counts: &[u64], traits: &[(&str, &str)], total: u64) -> String {
    let shares =
        traits.iter().zip(counts).map(|((name, _), count)| format!("{}% {name}", 100 * count / total));
    shares.collect::<Vec<_>>().join(", ")
}

impl Report {
    pub fn add(&mut self, seed: u64, program: &Program, outcome: &Outcome) {
        match outcome {
            Outcome::Undefined(_) => self.undefined += 1,
            Outcome::Failed(Failure { kind, message }) => {
                self.failures
                    .entry(kind.clone())
                    .or_insert_with(|| (Vec::new(), message.clone()))
                    .0
                    .push(seed);
            }
            Outcome::Passed(compiled) => {
                let statistics = compiled.as_ref().map(|compiled| compiled.statistics);
                self.passed += 1;
                self.calling += u64::from(compiled.as_ref().is_some_and(|compiled| compiled.has_functions));
                self.spilling +=
                    u64::from(statistics.is_some_and(|costs| costs.spilled_sgprs + costs.spilled_vgprs > 0));
                self.machine_sizes.extend(statistics.map(|costs| costs.instructions));
                let spirv = compiled.iter().flat_map(|compiled| &compiled.spirv);
                match program {
                    Program::Function(Generated { case, has_nested_divergent_loops }) => {
                        spirv.for_each(|text| self.add_spirv(text));
                        self.nested_divergent_loops += u64::from(*has_nested_divergent_loops);
                        self.pixel_shaders += u64::from(case.is_pixel());
                        self.add_operations(case);
                    }
                    Program::Pipeline(case) => {
                        self.drawing += u64::from(case.draws());
                        self.pipelines += 1;
                        spirv
                            .for_each(|text| count_traits(&mut self.pipeline_traits, &PIPELINE_TRAITS, text));
                    }
                }
            }
        }
    }

    fn add_operations(&mut self, case: &Case) {
        let mut size = 0;
        for func in case.module.functions.values() {
            for &inst in Cfg::of(func).order().iter().flat_map(|&block| &func[block].insts) {
                self.operations.insert(func[inst].op.name());
                size += 1;
            }
        }
        self.ir_sizes.push(size);
    }

    fn add_spirv(&mut self, text: &str) {
        self.spirv += 1;
        count_traits(&mut self.spirv_traits, &SPIRV_TRAITS, text);
        for opcode in text.lines().filter_map(|line| line.split(' ').find(|word| word.starts_with("Op"))) {
            if !self.spirv_opcodes.contains(opcode) {
                self.spirv_opcodes.insert(opcode.to_owned());
            }
        }
    }

    pub fn failed(&self) -> usize {
        self.failures.values().map(|(seeds, _)| seeds.len()).sum()
    }

    /// The operations of the IR that no passing program holds.
    pub fn missing_operations(&self) -> Vec<&'static str> {
        Op::NAMES.iter().copied().filter(|name| !self.operations.contains(name)).collect()
    }

    fn describe_functions(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = |count: u64| 100.0 * count as f64 / self.passed.max(1) as f64;
        let [spilling, nested, calling, pixel] =
            [self.spilling, self.nested_divergent_loops, self.calling, self.pixel_shaders].map(share);
        writeln!(
            f,
            "{spilling:.1}% spill, {nested:.1}% have nested divergent loops, {calling:.1}% make calls, {pixel:.1}% are pixel shaders"
        )?;
        if self.spirv > 0 {
            let traits = shares(&self.spirv_traits, &SPIRV_TRAITS, self.spirv);
            let (share, opcodes) = (share(self.spirv), self.spirv_opcodes.len());
            writeln!(f, "{share:.1}% are SPIR-V, with {opcodes} opcodes; of those, {traits}")?;
        }
        let missing = self.missing_operations();
        writeln!(
            f,
            "{} of {} operations; not covered: {}",
            self.operations.len(),
            Op::NAMES.len(),
            missing.join(" ")
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (seeds, message) in self.failures.values() {
            writeln!(f, "{} failed like seed {}: {message}", seeds.len(), seeds[0])?;
        }
        for (name, sizes) in [("IR", &self.ir_sizes), ("machine", &self.machine_sizes)] {
            let mut sizes = sizes.clone();
            sizes.sort_unstable();
            if let Some(last) = sizes.len().checked_sub(1) {
                let [least, median, high, most] = [0, 50, 99, 100].map(|percent| sizes[last * percent / 100]);
                writeln!(
                    f,
                    "{name} instructions: least {least}, median {median}, 99th percentile {high}, most {most}"
                )?;
            }
        }
        if self.pipelines > 0 {
            let traits = shares(&self.pipeline_traits, &PIPELINE_TRAITS, self.pipelines);
            let [spilling, drawing] = [self.spilling, self.drawing].map(|count| 100 * count / self.pipelines);
            writeln!(f, "{spilling}% spill, {drawing}% colour a pixel; they have {traits}")?;
        }
        if !self.ir_sizes.is_empty() {
            self.describe_functions(f)?;
        }
        writeln!(
            f,
            "{} passed, {} failed, {} had no defined result",
            self.passed,
            self.failed(),
            self.undefined
        )
    }
}
