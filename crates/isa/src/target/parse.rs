//! Targets from text: `gfx1030`, `gfx900:xnack-`, `gfx1100:wave64`, `amdgcn-amd-amdhsa--gfx1030`.

use super::{OTHER_NAMES, Processor, Target, WaveSize};
use std::str::FromStr;
use target_lexicon::{Architecture, OperatingSystem, Triple};

/// The runtime that a triple names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Os {
    Hsa,
    Pal,
    Mesa,
}

/// Why a text names no target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("unknown processor `{name}`{}", suggestion.map_or(String::new(), |name| format!("; did you mean `{name}`?")))]
    UnknownProcessor { name: String, suggestion: Option<&'static str> },
    #[error("`{name}` is an AMD processor ({architecture}) that Wavesmith does not support")]
    UnsupportedProcessor { name: &'static str, architecture: &'static str },
    #[error("`{0}` names no generation; name a processor, or a generic target such as `gfx11-generic`")]
    GenericTarget(&'static str),
    #[error(
        "unknown target option `{0}`; the options are xnack+, xnack-, sramecc+, sramecc-, wave32, wave64, cumode"
    )]
    UnknownOption(String),
    #[error("{processor} does not support {mode}")]
    Unsupported { processor: &'static str, mode: &'static str },
    #[error("`{0}` is not an amdgcn triple for amdhsa, amdpal or mesa3d")]
    ForeignTriple(String),
    #[error("the triple `{0}` names no processor; write it as in `amdgcn-amd-amdhsa--gfx1030`")]
    MissingProcessor(String),
}

impl Os {
    /// Reads a triple without a processor. `None` is an amdgcn triple that leaves the runtime open.
    pub fn from_triple(triple: &str) -> Result<Option<Os>, TargetError> {
        // target-lexicon knows neither PAL nor Mesa, and refuses empty parts.
        let parts: Vec<_> = triple.split('-').filter(|part| !part.is_empty()).collect();
        match parts[..] {
            ["amdgcn", .., "amdpal"] | ["amdgcn", _, "amdpal", _] => return Ok(Some(Os::Pal)),
            ["amdgcn", .., "mesa3d"] | ["amdgcn", _, "mesa3d", _] => return Ok(Some(Os::Mesa)),
            _ => {}
        }
        match Triple::from_str(&parts.join("-")).map(|parsed| (parsed.architecture, parsed.operating_system))
        {
            Ok((Architecture::AmdGcn, OperatingSystem::AmdHsa)) => Ok(Some(Os::Hsa)),
            Ok((Architecture::AmdGcn, OperatingSystem::Unknown)) => Ok(None),
            _ => Err(TargetError::ForeignTriple(triple.to_string())),
        }
    }

    /// The triple, without a processor.
    pub fn triple(self) -> &'static str {
        match self {
            Os::Hsa => "amdgcn-amd-amdhsa",
            Os::Pal => "amdgcn-amd-amdpal",
            Os::Mesa => "amdgcn-mesa-mesa3d",
        }
    }
}

impl FromStr for Processor {
    type Err = TargetError;

    fn from_str(name: &str) -> Result<Self, TargetError> {
        let supported = |name| Self::ALL.iter().copied().find(|processor| processor.name() == name);
        if let Some(processor) = supported(name) {
            return Ok(processor);
        }
        let typed = name.to_lowercase();
        if let Some(other) = OTHER_NAMES.iter().find(|other| other.name == typed) {
            return supported(other.processor).ok_or(match other.processor {
                "generic" => TargetError::GenericTarget(other.name),
                _ => TargetError::UnsupportedProcessor { name: other.name, architecture: other.architecture },
            });
        }
        // A whole processor number that we have never heard of may be a newer chip, and is no slip of the hand.
        let is_numbered = name.strip_prefix("gfx").is_some_and(|number| {
            number.chars().all(|digit| digit.is_ascii_hexdigit())
                && number.len() == if number.starts_with('1') { 4 } else { 3 }
        });
        let distances =
            Self::ALL.iter().map(|known| (strsim::levenshtein(&typed, known.name()), known.name()));
        let nearest = distances.min_by_key(|&(distance, _)| distance);
        let suggestion = nearest.filter(|&(distance, _)| distance <= 3 && !is_numbered).map(|(_, name)| name);
        Err(TargetError::UnknownProcessor { name: name.to_string(), suggestion })
    }
}

impl Target {
    /// Reads a processor with options, alone or at the end of a triple, and the runtime that the triple names.
    pub fn parse_with_os(text: &str) -> Result<(Target, Option<Os>), TargetError> {
        let mut parts = text.split(':');
        let head = parts.next().unwrap_or_default();
        // The names of generic targets hold hyphens themselves.
        let (os, name) = match head.rfind("gfx").map(|start| head.split_at(start)) {
            Some(("", name)) => (None, name),
            Some((triple, name)) if triple.ends_with('-') => {
                (Os::from_triple(&triple[..triple.len() - 1])?, name)
            }
            _ => match head.rsplit_once('-') {
                Some((triple, name))
                    if triple.contains('-') && OTHER_NAMES.iter().any(|other| other.name == name) =>
                {
                    (Os::from_triple(triple)?, name)
                }
                Some((triple, _)) if triple.contains('-') => {
                    Os::from_triple(head)?;
                    return Err(TargetError::MissingProcessor(head.to_string()));
                }
                _ => (None, head),
            },
        };
        Ok((parts.try_fold(Target::new(name.parse()?), Target::with_option)?, os))
    }

    /// The same target with sramecc on or off.
    pub fn with_sramecc(self, enabled: bool) -> Result<Self, TargetError> {
        Ok(Self { sramecc: self.choose(self.sramecc, enabled, "sramecc")?, ..self })
    }

    /// The sramecc setting.
    pub fn sramecc(self) -> super::Setting {
        self.sramecc
    }

    fn with_option(self, option: &str) -> Result<Target, TargetError> {
        let enabled = option.ends_with('+');
        match option {
            "xnack+" | "xnack-" => self.with_xnack(enabled),
            "sramecc+" | "sramecc-" => self.with_sramecc(enabled),
            "wave32" => self.with_wave_size(WaveSize::Wave32),
            "wave64" => self.with_wave_size(WaveSize::Wave64),
            "cumode" => Ok(self.with_cu_mode(true)),
            _ => Err(TargetError::UnknownOption(option.to_string())),
        }
    }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, TargetError> {
        Ok(Self::parse_with_os(text)?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_options_and_triples() {
        let read = |text| {
            Target::parse_with_os(text).map(|(target, os)| (target.e_flags(), target.wave_size().lanes(), os))
        };
        assert_eq!(read("gfx1030"), Ok((0x036, 32, None)));
        assert_eq!(read("gfx1100:wave64"), Ok((0x041, 64, None)));
        assert_eq!(read("amdgcn-amd-amdhsa--gfx10-1-generic:xnack-"), Ok((0x252, 32, Some(Os::Hsa))));
        assert_eq!(read("gfx900"), Ok((0x12c, 64, None)));
        assert_eq!(read("amdgcn-amd-amdhsa--gfx900:xnack-"), Ok((0x22c, 64, Some(Os::Hsa))));
        assert_eq!(read("amdgcn--amdpal-gfx1201"), Ok((0x04e, 32, Some(Os::Pal))));
        assert_eq!(read("amdgcn-mesa-mesa3d--gfx803"), Ok((0x02a, 64, Some(Os::Mesa))));
    }

    #[test]
    fn a_real_processor_is_not_corrected_to_another() {
        let message = |text: &str| text.parse::<Target>().unwrap_err().to_string();
        assert_eq!(
            message("gfx940:xnack-"),
            "`gfx940` is an AMD processor (CDNA 3) that Wavesmith does not support"
        );
        assert!(message("amdgcn-amd-amdhsa--cayman").starts_with("`cayman` is an AMD processor (TeraScale)"));
        for generic in ["generic", "generic-hsa"] {
            assert!(message(generic).contains("names no generation"), "{generic}");
        }
        assert!(message("amdgcn-amd-amdhsa--gfx12-5-generic").contains("(gfx12.5)"));
        assert_eq!(message("gfx1310"), "unknown processor `gfx1310`");
        assert_eq!(message("gfx8030"), "unknown processor `gfx8030`; did you mean `gfx803`?");
        assert_eq!("polaris10".parse(), Ok(Processor::Gfx803));
    }

    #[test]
    fn says_what_is_wrong() {
        let message = |text: &str| text.parse::<Target>().unwrap_err().to_string();
        assert_eq!(message("gxf1030"), "unknown processor `gxf1030`; did you mean `gfx1030`?");
        assert_eq!(message("sm_80"), "unknown processor `sm_80`");
        assert_eq!(message("gfx900:wave32"), "gfx900 does not support wave32");
        assert_eq!(message("gfx1030:xnack+"), "gfx1030 does not support xnack");
        assert!(message("amdgcn-amd-amdhsa").contains("names no processor"));
        assert!(message("x86_64-unknown-linux-gnu").contains("not an amdgcn triple"));
    }
}
