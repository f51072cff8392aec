//! The processor and mode that code is for, and the questions that passes ask about it.

mod caches;
mod generic;
mod graphics;
mod instructions;
mod memory;
mod parse;
mod properties;
mod registers;
mod timing;

pub use caches::{AccessKind, CacheStep, Reach};
pub use parse::{Os, TargetError};
pub use properties::{FlatScratchSetup, Properties};
pub use timing::Timing;

use std::fmt;

include!(concat!(env!("OUT_DIR"), "/processors.rs"));

struct ProcessorInfo {
    architecture: &'static str,
    generation: Generation,
    machine: u8,
    members: &'static [Processor],
    features: [bool; Feature::ALL.len()],
    properties: Properties,
}

const fn feature_set(mut features: &[Feature]) -> [bool; Feature::ALL.len()] {
    let mut set = [false; Feature::ALL.len()];
    while let [first, rest @ ..] = features {
        (set[*first as usize], features) = (true, rest);
    }
    set
}

impl Feature {
    /// Whether it is a fault, and not a capability.
    pub fn is_erratum(self) -> bool {
        IS_ERRATUM[self as usize]
    }
}

/// A name that LLVM has for a processor, which we may not support.
struct OtherName {
    name: &'static str,
    processor: &'static str,
    architecture: &'static str,
}

impl Processor {
    /// One processor of each generation.
    pub const REPRESENTATIVES: [Processor; Generation::ALL.len()] = [
        Self::Gfx600,
        Self::Gfx700,
        Self::Gfx803,
        Self::Gfx900,
        Self::Gfx908,
        Self::Gfx90a,
        Self::Gfx942,
        Self::Gfx1010,
        Self::Gfx1030,
        Self::Gfx1100,
        Self::Gfx1201,
    ];

    #[inline]
    fn info(self) -> &'static ProcessorInfo {
        &PROCESSORS[self as usize]
    }

    #[inline]
    fn has(self, feature: Feature) -> bool {
        self.info().features[feature as usize]
    }

    /// The name of its architecture, such as `RDNA 2`.
    pub fn architecture(self) -> &'static str {
        self.info().architecture
    }

    /// Its generation.
    #[inline]
    pub fn generation(self) -> Generation {
        self.info().generation
    }

    /// The wave sizes that it runs, the default first.
    pub fn wave_sizes(self) -> &'static [WaveSize] {
        if self.has(Feature::Wave32) { &[WaveSize::Wave32, WaveSize::Wave64] } else { &[WaveSize::Wave64] }
    }
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    /// The size with this many lanes.
    pub fn from_lanes(lanes: u32) -> Option<Self> {
        [Self::Wave32, Self::Wave64].into_iter().find(|size| size.lanes() == lanes)
    }

    /// 32 or 64.
    pub fn lanes(self) -> u32 {
        32 * u32::from(self.mask_dwords())
    }

    /// The number of SGPRs in a lane mask.
    pub fn mask_dwords(self) -> u8 {
        match self {
            Self::Wave32 => 1,
            Self::Wave64 => 2,
        }
    }
}

/// What code assumes about a mode that the system chooses, in the order of the ELF flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Unsupported,
    Any,
    Off,
    On,
}

/// A processor with a wave size and its other modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    processor: Processor,
    wave_size: WaveSize,
    xnack: Setting,
    sramecc: Setting,
    cu_mode: bool,
}

const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;

impl Target {
    /// `processor` with LLVM's defaults: wave32 and WGP mode where they exist, and any xnack setting.
    pub fn new(processor: Processor) -> Self {
        let any_if = |feature| if processor.has(feature) { Setting::Any } else { Setting::Unsupported };
        Self {
            processor,
            wave_size: processor.wave_sizes()[0],
            xnack: any_if(Feature::Xnack),
            sramecc: any_if(Feature::Sramecc),
            cu_mode: !processor.has(Feature::Wgp),
        }
    }

    /// One processor of each generation, in each of its wave sizes.
    pub fn representatives() -> impl Iterator<Item = Target> {
        Processor::REPRESENTATIVES.into_iter().flat_map(|processor| {
            processor
                .wave_sizes()
                .iter()
                .map(move |&wave_size| Target { wave_size, ..Target::new(processor) })
        })
    }

    /// The same target with another wave size.
    pub fn with_wave_size(self, wave_size: WaveSize) -> Result<Self, TargetError> {
        if !self.processor.wave_sizes().contains(&wave_size) {
            return Err(TargetError::Unsupported { processor: self.name(), mode: "wave32" });
        }
        Ok(Self { wave_size, ..self })
    }

    /// The same target, with workgroups confined to one compute unit or not. Without WGPs they always are.
    pub fn with_cu_mode(self, cu_mode: bool) -> Self {
        Self { cu_mode: cu_mode || !self.has_feature(Feature::Wgp), ..self }
    }

    /// The same target with xnack on or off.
    pub fn with_xnack(self, enabled: bool) -> Result<Self, TargetError> {
        Ok(Self { xnack: self.choose(self.xnack, enabled, "xnack")?, ..self })
    }

    fn choose(self, current: Setting, enabled: bool, mode: &'static str) -> Result<Setting, TargetError> {
        match (current, enabled) {
            (Setting::Unsupported, true) => Err(TargetError::Unsupported { processor: self.name(), mode }),
            (Setting::Unsupported, false) => Ok(current),
            (_, true) => Ok(Setting::On),
            (_, false) => Ok(Setting::Off),
        }
    }

    /// The processor.
    pub fn processor(self) -> Processor {
        self.processor
    }

    /// The processor's name.
    pub fn name(self) -> &'static str {
        self.processor.name()
    }

    /// The processor's generation.
    #[inline]
    pub fn generation(self) -> Generation {
        self.processor.generation()
    }

    /// The wave size.
    #[inline]
    pub fn wave_size(self) -> WaveSize {
        self.wave_size
    }

    /// Whether a wave has 64 lanes.
    #[inline]
    pub fn is_wave64(self) -> bool {
        self.wave_size == WaveSize::Wave64
    }

    /// Whether a workgroup stays on one compute unit, rather than on a pair of them (WGP mode).
    pub fn cu_mode(self) -> bool {
        self.cu_mode
    }

    /// The xnack setting.
    pub fn xnack(self) -> Setting {
        self.xnack
    }

    /// Whether memory instructions may be replayed after a page fault.
    pub fn may_replay(self) -> bool {
        matches!(self.xnack, Setting::Any | Setting::On)
    }

    /// Whether the processor has a feature or a fault.
    #[inline]
    pub fn has_feature(self, feature: Feature) -> bool {
        self.processor.has(feature)
    }

    /// The processor's register files, granules and limits.
    #[inline]
    pub fn properties(self) -> &'static Properties {
        &self.processor.info().properties
    }

    /// The ELF header's `e_flags`, as of code object version 4.
    pub fn e_flags(self) -> u32 {
        u32::from(self.processor.info().machine)
            | (self.xnack as u32) << XNACK_SHIFT
            | (self.sramecc as u32) << SRAMECC_SHIFT
    }

    /// Those of version 3, which LLVM still writes outside HSA. Each setting is one bit, set unless it is off.
    pub fn short_e_flags(self) -> u32 {
        let bit = |setting| u32::from(matches!(setting, Setting::Any | Setting::On));
        u32::from(self.processor.info().machine) | (bit(self.xnack) | bit(self.sramecc) << 1) << XNACK_SHIFT
    }

    /// The target with these `e_flags`, in its default wave size.
    pub fn from_e_flags(flags: u32) -> Option<Self> {
        let processor = *Processor::ALL.iter().find(|processor| processor.info().machine == flags as u8)?;
        let target = Self::new(processor);
        let read = |default, shift: u32| match (default, flags >> shift & 3) {
            (Setting::Any, 2) => Setting::Off,
            (Setting::Any, 3) => Setting::On,
            _ => default,
        };
        Some(Self {
            xnack: read(target.xnack, XNACK_SHIFT),
            sramecc: read(target.sramecc, SRAMECC_SHIFT),
            ..target
        })
    }

    /// The `-mattr` value that makes LLVM's tools agree with this target.
    pub fn llvm_features(self) -> String {
        let mut features = format!("+wavefrontsize{}", self.wave_size.lanes());
        for (name, sign) in self.chosen_settings() {
            features += &format!(",{sign}{name}");
        }
        if self.cu_mode && self.has_feature(Feature::Wgp) {
            features += ",+cumode";
        }
        features
    }

    fn chosen_settings(self) -> impl Iterator<Item = (&'static str, char)> {
        [("sramecc", self.sramecc), ("xnack", self.xnack)].into_iter().filter_map(|(name, setting)| {
            match setting {
                Setting::On => Some((name, '+')),
                Setting::Off => Some((name, '-')),
                Setting::Any | Setting::Unsupported => None,
            }
        })
    }
}

/// The target ID, such as `gfx900:xnack-`. It leaves out the wave size.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())?;
        self.chosen_settings().try_for_each(|(name, sign)| write!(f, ":{name}{sign}"))
    }
}
