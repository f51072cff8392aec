//! What a suite is asked to run, and with which tools.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use wavesmith_isa::Target;
use wavesmith_test_support::Tools;

use crate::case::Case;
use crate::manifest::{self, Row};

/// Separates a file's name from the number of a case in it.
pub const CASE_SEPARATOR: char = '#';

pub struct Context {
    pub corpus: PathBuf,
    /// The processors, each in its default wave size.
    pub targets: Vec<Target>,
    pub stages: Vec<String>,
    pub case_filters: Vec<String>,
    pub keep: Option<PathBuf>,
    pub tools: Tools,
}

impl Context {
    /// Whether `--case` selects this name.
    pub fn wants_case(&self, name: &str) -> bool {
        self.case_filters.is_empty() || self.case_filters.iter().any(|filter| name.contains(filter))
    }

    /// Whether `--stage` selects this stage.
    pub fn wants_stage(&self, stage: &str) -> bool {
        self.stages.is_empty() || self.stages.iter().any(|wanted| wanted == stage)
    }

    fn wants_row(&self, row: &Row) -> bool {
        let could_match = |filter: &String| {
            filter.split(CASE_SEPARATOR).next().is_some_and(|file| row.file().contains(file))
        };
        self.wants_stage(row.stage())
            && (self.case_filters.is_empty() || self.case_filters.iter().any(could_match))
    }

    /// Calls `check` in parallel for each selected row of a set's manifest on each processor.
    pub fn for_each_file(
        &self,
        folder: &str,
        check: impl Fn(&Row, Target) -> Vec<Case> + Sync,
    ) -> Result<Vec<Case>> {
        let mut rows = manifest::read(&self.corpus.join(folder))?;
        rows.retain(|row| self.wants_row(row));
        let jobs: Vec<_> =
            rows.iter().flat_map(|row| self.targets.iter().map(move |&target| (row, target))).collect();
        Ok(jobs.into_par_iter().with_max_len(1).flat_map_iter(|(row, target)| check(row, target)).collect())
    }

    /// Saves something made from `file`, if `--keep` asks for it.
    pub fn keep(&self, file: &str, target: Target, extension: &str, contents: &[u8]) -> Result<()> {
        let Some(folder) = &self.keep else { return Ok(()) };
        let name = format!(
            "{}.{}.wave{}.{extension}",
            file.replace('/', "-"),
            target.name(),
            target.wave_size().lanes()
        );
        fs::create_dir_all(folder)?;
        Ok(fs::write(folder.join(name), contents)?)
    }
}
