//! The Vulkan drivers that can run the scripts in place of our own stand-in.

use std::env;
use std::path::{self, PathBuf};

use anyhow::{Context as _, Result, bail};
use clap::ValueEnum;

use crate::case::Evidence;

pub fn mesa_folder() -> Result<PathBuf> {
    let advice = "set WAVESMITH_MESA to the folder of Mesa's libraries; .ci/tools installs it";
    let folder = env::var_os("WAVESMITH_MESA").map(PathBuf::from).filter(|it| it.is_dir());
    Ok(path::absolute(folder.context(advice)?)?)
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Driver {
    /// Mesa's driver for AMD, with the emulator as its GPU
    Radv,
    /// Mesa's software driver
    Lavapipe,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Code {
    /// RADV's own
    Aco,
    /// Ours, with RADV's descriptors and state
    Wavesmith,
}

/// A driver, and whose code it runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Mesa {
    Lavapipe,
    Radv,
    RadvWithOurCode,
}

impl Mesa {
    pub fn choose(driver: Option<Driver>, code: Option<Code>) -> Result<Option<Mesa>> {
        Ok(match (driver, code) {
            (None, None) => None,
            (Some(Driver::Lavapipe), None) => Some(Mesa::Lavapipe),
            (Some(Driver::Radv), None | Some(Code::Aco)) => Some(Mesa::Radv),
            (Some(Driver::Radv), Some(Code::Wavesmith)) => Some(Mesa::RadvWithOurCode),
            (_, Some(_)) => bail!("--code needs --driver radv"),
        })
    }

    /// The options that choose it.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Mesa::Lavapipe => &["--driver", "lavapipe"],
            Mesa::Radv => &["--driver", "radv"],
            Mesa::RadvWithOurCode => &["--driver", "radv", "--code", "wavesmith"],
        }
    }

    /// Also that of its folder in `known-failures/`.
    pub fn name(self) -> &'static str {
        match self {
            Mesa::Lavapipe => "lavapipe",
            Mesa::Radv => "radv",
            Mesa::RadvWithOurCode => "radv-wavesmith",
        }
    }

    pub fn library(self) -> &'static str {
        if self == Mesa::Lavapipe { "libvulkan_lvp.so" } else { "libvulkan_radeon.so" }
    }

    pub fn runs_our_code(self) -> bool {
        self == Mesa::RadvWithOurCode
    }

    pub fn evidence(self) -> Evidence {
        match self {
            Mesa::Lavapipe => Evidence::Scripts,
            Mesa::Radv => Evidence::Judges,
            Mesa::RadvWithOurCode => Evidence::Executed,
        }
    }
}
