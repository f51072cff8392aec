use std::fmt;
use std::str::FromStr;

use wavesmith_isa::{self as isa, Os, Processor, WaveSize};

use crate::{Error, ErrorKind};

/// The conventions by which a runtime loads and launches code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Abi {
    /// A linked code object, for ROCm, HIP and OpenCL. It holds only kernels.
    Hsa,
    /// A pipeline for PAL, AMD's graphics runtime.
    Pal,
}

/// The GPU to compile for. It is a small value that any number of threads can share.
///
/// It is parsed from a processor's name, with options after colons, or from a triple:
///
/// ```
/// # use wavesmith::Target;
/// let steam_deck: Target = "gfx1033".parse()?;
/// let wide: Target = "gfx1100:wave64".parse()?;
/// let vega: Target = "amdgcn-amd-amdhsa--gfx900:xnack-".parse()?;
/// assert_eq!((steam_deck.wave_size(), wide.wave_size()), (None, Some(64)));
/// # Ok::<(), wavesmith::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub(crate) machine: isa::Target,
    /// Otherwise the input decides, and failing that the processor's default holds.
    wave_size_is_fixed: bool,
    pub(crate) abi: Option<Abi>,
}

impl Target {
    /// Every supported processor, oldest first. A generic target follows its members.
    pub fn all() -> impl Iterator<Item = Target> {
        let target = |&processor| Target {
            machine: isa::Target::new(processor),
            wave_size_is_fixed: false,
            abi: None,
        };
        Processor::ALL.iter().map(target)
    }

    /// The processor's name, such as `gfx1030`.
    pub fn name(&self) -> &'static str {
        self.machine.name()
    }

    /// The name of the processor's architecture, such as `RDNA 2`.
    pub fn architecture(&self) -> &'static str {
        self.machine.processor().architecture()
    }

    /// The processors that run the code of a generic target, such as `gfx11-generic`. Another target has none.
    pub fn members(&self) -> impl Iterator<Item = &'static str> {
        self.machine.processor().members().iter().map(|member| member.name())
    }

    /// The wave sizes that the processor runs, the default first.
    pub fn wave_sizes(&self) -> impl Iterator<Item = u32> {
        self.machine.processor().wave_sizes().iter().map(|size| size.lanes())
    }

    /// The wave size, if one was chosen. Otherwise the input decides, or failing that the processor.
    pub fn wave_size(&self) -> Option<u32> {
        self.wave_size_is_fixed.then(|| self.machine.wave_size().lanes())
    }

    /// Chooses waves of 32 or 64 lanes. Input that was made for the other size will be refused.
    pub fn with_wave_size(self, lanes: u32) -> Result<Target, Error> {
        let size = WaveSize::from_lanes(lanes);
        let size = size.ok_or_else(|| {
            Error::new(ErrorKind::Options, format!("a wave has 32 or 64 lanes, not {lanes}"))
        })?;
        Ok(Target { machine: self.machine.with_wave_size(size)?, wave_size_is_fixed: true, ..self })
    }

    /// Chooses the ABI. Otherwise kernels get [`Abi::Hsa`] and shaders [`Abi::Pal`].
    pub fn with_abi(self, abi: Abi) -> Target {
        Target { abi: Some(abi), ..self }
    }

    /// The machine for an input that was made for waves of `input_lanes`.
    pub(crate) fn machine_for(&self, input_lanes: Option<u32>) -> Result<isa::Target, Error> {
        let Some(lanes) = input_lanes else { return Ok(self.machine) };
        let refusal = |problem: String| {
            let flag = if lanes == 64 { "without -mwavefrontsize64" } else { "with -mwavefrontsize64" };
            let error =
                Error::new(ErrorKind::Options, format!("the input was made for wave{lanes}, but {problem}"));
            error.with_help(format!(
                "make it again for this target; with clang, use -mcpu={} {flag}",
                self.name()
            ))
        };
        match (self.with_wave_size(lanes), self.wave_size()) {
            (Err(_), _) => Err(refusal(format!("{} does not run that size", self.name()))),
            (Ok(_), Some(chosen)) if chosen != lanes => Err(refusal(format!("wave{chosen} was asked for"))),
            (Ok(target), _) => Ok(target.machine),
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Target, Error> {
        let (machine, system) = isa::Target::parse_with_os(text)?;
        let abi = system.map(|system| if system == Os::Hsa { Abi::Hsa } else { Abi::Pal });
        Ok(Target { machine, wave_size_is_fixed: text.contains(":wave"), abi })
    }
}

/// The processor with the options that were chosen, in a form that parses again.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.machine)?;
        if self.machine.cu_mode() != isa::Target::new(self.machine.processor()).cu_mode() {
            f.write_str(":cumode")?;
        }
        self.wave_size().map_or(Ok(()), |lanes| write!(f, ":wave{lanes}"))
    }
}

#[doc(hidden)]
impl From<Target> for isa::Target {
    fn from(target: Target) -> isa::Target {
        target.machine
    }
}

#[doc(hidden)]
impl From<isa::Target> for Target {
    fn from(machine: isa::Target) -> Target {
        Target { machine, wave_size_is_fixed: true, abi: None }
    }
}
