//! A program with the way to compile and launch it, and its text form.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use wavesmith_emulator::WaveOrder;
use wavesmith_ir::op::SystemValue;
use wavesmith_ir::text::{parse_module, print_module};
use wavesmith_ir::{Builder, Convention, FuncId, Function, Inlining, Location, Module, Op, Type};
use wavesmith_isa::{Feature, Target};

use crate::layout::ARGUMENT_SGPRS;

/// Starts the comment that holds the setup.
pub(crate) const SETUP_PREFIX: &str = "; setup:";

wavesmith_ir::named_enum! {
    /// How much of the optimiser runs.
    pub enum Optimization {
        /// Only inlining.
        None = "none",
        /// `-O0`.
        Light = "light",
        Full = "full",
    }
}

impl Optimization {
    pub(crate) fn level(self) -> wavesmith::OptLevel {
        if self == Optimization::Light { wavesmith::OptLevel::Minimal } else { wavesmith::OptLevel::Full }
    }
}

wavesmith_ir::named_enum! {
    /// How the compiler is given the program.
    pub enum Format {
        Ir = "ir",
        Spirv = "spirv",
    }
}

/// Everything about a run but the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup {
    pub target: Target,
    pub format: Format,
    /// At most 24 VGPRs and 32 SGPRs, or 40 and 52 with calls.
    pub tight: bool,
    pub optimization: Optimization,
    pub groups: u32,
    pub group: [u32; 3],
    /// The covered pixels of a pixel shader's one wave.
    pub coverage: u64,
    /// Seeds the inputs, the spelling in SPIR-V, and the emulator's order of waves and direction of error.
    pub data: u32,
}

impl Setup {
    /// One partly filled wave, with no limits and no optimisation.
    pub fn new(target: Target) -> Setup {
        Setup {
            target,
            format: Format::Ir,
            tight: false,
            optimization: Optimization::None,
            groups: 1,
            group: [23, 1, 1],
            coverage: 0,
            data: 0,
        }
    }

    /// The one that the comments of a program's text give.
    pub(crate) fn read(text: &str) -> Result<Setup> {
        let mut setup = Setup::new("gfx1030".parse()?);
        let settings =
            text.lines().filter_map(|line| line.strip_prefix(SETUP_PREFIX)).flat_map(str::split_whitespace);
        for setting in settings {
            setup.set(setting)?;
        }
        Ok(setup)
    }

    pub(crate) fn wave_order(&self) -> WaveOrder {
        [WaveOrder::Forward, WaveOrder::Backward, WaveOrder::Shuffled(self.data.into())]
            [self.data as usize / 3 % 3]
    }

    pub fn items(&self) -> u32 {
        self.groups * self.group.iter().product::<u32>()
    }

    pub fn grid(&self) -> [u32; 3] {
        [self.groups * self.group[0], self.group[1], self.group[2]]
    }

    pub fn lanes(&self) -> u32 {
        self.target.wave_size().lanes()
    }

    /// Changes one setting, given as in the text form.
    pub fn set(&mut self, setting: &str) -> Result<()> {
        match setting.split_once('=').with_context(|| format!("`{setting}` is not NAME=VALUE"))? {
            ("target", name) => self.target = name.parse()?,
            ("format", name) => self.format = Format::from_name(name).context("`format` is ir or spirv")?,
            ("tight", holds) => self.tight = holds.parse()?,
            ("optimize", name) => {
                let level = Optimization::ALL.iter().find(|level| level.name() == name);
                self.optimization = *level.context("`optimize` is none, light or full")?;
            }
            ("groups", count) => self.groups = count.parse()?,
            ("group", sizes) => {
                let sizes: Vec<u32> = sizes.split(',').map(str::parse).collect::<Result<_, _>>()?;
                self.group = sizes.try_into().map_err(|_| anyhow!("`group` is X,Y,Z"))?;
            }
            ("coverage", mask) => self.coverage = u64::from_str_radix(mask, 16)?,
            ("data", seed) => self.data = seed.parse()?,
            (name, _) => bail!("there is no setting `{name}`"),
        }
        Ok(())
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Setup { target, format, tight, optimization, groups, group: [x, y, z], coverage, data } = self;
        write!(f, "target={} tight={tight} optimize={optimization} ", wavesmith::Target::from(*target))?;
        write!(f, "format={format} groups={groups} group={x},{y},{z} coverage={coverage:x} data={data}")
    }
}

/// A program whose last function is its entry point, and how it is run.
#[derive(Clone, Debug)]
pub struct Case {
    pub module: Module,
    pub setup: Setup,
}

impl Case {
    pub fn entry(&self) -> FuncId {
        self.module.functions.keys().next_back().unwrap_or_default()
    }

    /// As assembly. Only what was generated for [`Format::Spirv`] has this form.
    pub fn spirv(&self) -> Result<String> {
        crate::spirv::write(self)
    }

    /// Whether it is a kernel that the compiler gets as a compute shader, because the target runs no kernels.
    pub(crate) fn stands_for_shader(&self) -> bool {
        !self.is_pixel() && !self.setup.target.has_feature(Feature::Hsa)
    }

    /// What the compiler gets as IR. A shader finds the kernel's arguments through a pointer.
    pub(crate) fn compiled_module(&self) -> Cow<'_, Module> {
        if !self.stands_for_shader() {
            return Cow::Borrowed(&self.module);
        }
        let mut module = self.module.clone();
        let func = &mut module.functions[self.entry()];
        func.signature.convention = Convention::Compute;
        func.signature.kernel_args.clear();
        func.signature.inputs = ARGUMENT_SGPRS.map(Location::Sgpr).into();
        (func.attributes.input_sgprs, func.attributes.workgroup_size) =
            (ARGUMENT_SGPRS[1] + 1, Some(self.setup.group));
        let halves = ARGUMENT_SGPRS.map(|_| func.add_param(Function::ENTRY, Type::B32));
        let insts = std::mem::take(&mut func[Function::ENTRY].insts);
        let mut code = Builder::new(func, Function::ENTRY);
        let arguments = code.op(Op::Concat, &halves);
        for inst in insts {
            match code.func[inst].op {
                Op::System(SystemValue::KernargPtr) => code.func.replace(code.func.result(inst), arguments),
                _ => code.keep(inst),
            }
        }
        func.resolve_aliases();
        Cow::Owned(module)
    }

    /// Whether a call may remain after inlining, or something else needs the stack pointer.
    pub fn may_call(&self) -> bool {
        self.module.functions.values().any(|func| {
            let mut insts = func.blocks.values().flat_map(|block| &block.insts);
            !func.signature.convention.is_entry() && func.attributes.inlining != Inlining::Always
                || insts.any(|&inst| matches!(func[inst].op, Op::StackAlloc(_) | Op::StackSave))
        })
    }

    pub fn is_pixel(&self) -> bool {
        self.module.functions[self.entry()].signature.convention == Convention::Pixel
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SETUP_PREFIX} {}\n{}", self.setup, print_module(&self.module))
    }
}

impl FromStr for Case {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Case> {
        let module = parse_module(text).map_err(|error| {
            anyhow!(
                "line {}: {}",
                text.bytes().take(error.offset).filter(|&byte| byte == b'\n').count() + 1,
                error.message
            )
        })?;
        anyhow::ensure!(module.entry_points().next().is_some(), "there is no entry point");
        Ok(Case { module, setup: Setup::read(text)? })
    }
}
