//! Output that is kept beside its input, so that a change to it is seen and read.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, bail};
use similar::TextDiff;

use crate::file::View;

const SWITCH: &str = "WAVESMITH_BLESS";

pub struct Golden {
    pub path: PathBuf,
}

impl Golden {
    pub fn of(input: &Path, view: &View) -> Golden {
        Golden {
            path: input.with_extension(format!("{view}.{}", if view.passes.is_some() { "out" } else { "s" })),
        }
    }

    pub fn check(&self, actual: &str) -> Result<()> {
        let expected = fs::read_to_string(&self.path).unwrap_or_default().replace("\r\n", "\n");
        if expected == actual {
            return Ok(());
        }
        if env::var_os(SWITCH).is_some_and(|value| value == "1") {
            return Ok(fs::write(&self.path, actual)?);
        }
        let diff = TextDiff::from_lines(expected.as_str(), actual);
        bail!("{} differs; {SWITCH}=1 rewrites it\n{}", self.path.display(), diff.unified_diff())
    }
}
