//! What a suite is asked to run, and with which tools.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;
use wavesmith_isa::Target;
use wavesmith_test_support::Tools;

use crate::case::Case;
use crate::driver::Mesa;
use crate::manifest::{self, Row};

/// Separates a file's name from the number of a case in it.
pub const CASE_SEPARATOR: char = '#';

/// A file that takes longer is named, so that a long run can be explained.
const SLOW: Duration = Duration::from_secs(5);

pub struct Context {
    pub corpus: PathBuf,
    /// The processors, each in its default wave size.
    pub targets: Vec<Target>,
    /// How many of them each file of the corpus runs on.
    pub targets_per_file: usize,
    /// Moves every file on by this many processors.
    pub rotation: usize,
    pub stages: Vec<String>,
    pub case_filters: Vec<String>,
    pub keep: Option<PathBuf>,
    /// The driver that runs the scripts, if it is not our own stand-in.
    pub mesa: Option<Mesa>,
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

    /// The processors for the file, or the row of a table, with this index.
    pub fn targets_of(&self, index: usize) -> impl Iterator<Item = Target> {
        share(&self.targets, self.targets_per_file, index, self.rotation).copied()
    }

    /// Calls `check` in parallel for each selected row of a set's manifest on each of its processors.
    pub fn for_each_file(
        &self,
        folder: &str,
        check: impl Fn(&Row, Target) -> Vec<Case> + Sync,
    ) -> Result<Vec<Case>> {
        let rows = manifest::read(&self.corpus.join(folder))?;
        let jobs: Vec<_> = (rows.iter().enumerate().filter(|(_, row)| self.wants_row(row)))
            .flat_map(|(index, row)| self.targets_of(index).map(move |target| (row, target)))
            .collect();
        let timed = |(row, target): (&Row, Target)| {
            let (started, cases) = (Instant::now(), check(row, target));
            if started.elapsed() > SLOW {
                println!("  slow: {} {}, {:.0?}", row.file(), target.name(), started.elapsed());
            }
            cases
        };
        Ok(jobs.into_par_iter().with_max_len(1).flat_map_iter(timed).collect())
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

/// The `count` processors whose turn it is for the file with this index.
fn share<T>(all: &[T], count: usize, index: usize, rotation: usize) -> impl Iterator<Item = &T> {
    let count = count.min(all.len());
    all.iter().cycle().skip((index * count + rotation) % all.len()).take(count)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rotations_bring_each_file_to_every_processor() {
        let all = [0, 1, 2, 3, 4, 5];
        for index in 0..12 {
            let mut met: Vec<_> =
                (0..6).flat_map(|turn| super::share(&all, 1, index, turn)).copied().collect();
            met.sort();
            assert_eq!(met, all);
        }
    }
}
