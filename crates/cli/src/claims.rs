//! Keeps a command from writing over its own files.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::diagnostics::wrong_usage;
use crate::files::{display_name, identity, is_standard};

/// The files that a command reads and writes, so that nothing is written over one of them. Every command that
/// writes a file claims it here first, after all its inputs.
#[derive(Clone, Default)]
pub struct Claims(HashMap<PathBuf, String>);

impl Claims {
    pub fn of_inputs<'a>(inputs: impl IntoIterator<Item = &'a Path>) -> Claims {
        let mut claims = Claims::default();
        claims.read(inputs);
        claims
    }

    pub fn read<'a>(&mut self, inputs: impl IntoIterator<Item = &'a Path>) {
        for input in inputs {
            // The shell may have opened a file as standard input.
            let file = if is_standard(input) { Path::new("/dev/stdin") } else { input };
            self.0.insert(identity(file), format!("the input {}", display_name(input)));
        }
    }

    /// Adds a file that will be written. `owner` names it in a message.
    pub fn add(&mut self, path: &Path, owner: &str) -> Result<()> {
        let is_device = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
        let key = if is_standard(path) { PathBuf::new() } else { identity(path) };
        match self.0.insert(key, owner.to_owned()).filter(|_| !is_device) {
            Some(other) => {
                Err(wrong_usage(format!("{owner} would overwrite {other}, at {}", path.display())))
            }
            None => Ok(()),
        }
    }

    /// Likewise for one that may follow others on standard output.
    pub fn append(&mut self, path: &Path, owner: &str) -> Result<()> {
        self.add(path, owner).or_else(|error| if is_standard(path) { Ok(()) } else { Err(error) })
    }
}
