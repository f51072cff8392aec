//! The checked-in lists of cases that do not pass, one file for each set.
//!
//! A line has four columns: the case, its processors, `unsupported` or `failed`, and the reason.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};

use crate::case::{Case, Outcome};

const UNSUPPORTED: &str = "unsupported";
const FAILED: &str = "failed";

struct Entry {
    status: &'static str,
    reason: String,
}

pub struct KnownFailures {
    path: PathBuf,
    /// By case and processor.
    entries: BTreeMap<(String, String), Entry>,
}

/// The word that a case with this outcome must be listed with, if any.
fn status(outcome: &Outcome) -> Option<&'static str> {
    match outcome {
        Outcome::Passed | Outcome::Skipped(_) => None,
        Outcome::Unsupported(_) => Some(UNSUPPORTED),
        Outcome::Failed(_) => Some(FAILED),
    }
}

fn key(case: &Case) -> (String, String) {
    (case.name.clone(), case.target.name().to_owned())
}

impl KnownFailures {
    pub fn load(set: &str) -> Result<Self> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("known-failures").join(format!("{set}.tsv"));
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::parse(path, ""),
            text => Self::parse(path, &text?),
        }
    }

    fn parse(path: PathBuf, text: &str) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for (index, line) in text.lines().enumerate() {
            let (case, targets, status, reason) = match line.split('\t').collect::<Vec<_>>()[..] {
                [case, targets, UNSUPPORTED, reason] if !reason.is_empty() => {
                    (case, targets, UNSUPPORTED, reason)
                }
                [case, targets, FAILED, reason] if !reason.is_empty() => (case, targets, FAILED, reason),
                _ => bail!(
                    "{}:{}: expected a case, processors, a status and a reason",
                    path.display(),
                    index + 1
                ),
            };
            for target in targets.split(' ') {
                entries.insert(
                    (case.to_owned(), target.to_owned()),
                    Entry { status, reason: reason.to_owned() },
                );
            }
        }
        Ok(Self { path, entries })
    }

    /// How the case's outcome differs from the recorded one, if it does.
    pub fn surprise(&self, case: &Case) -> Option<String> {
        let reason = case.outcome.reason().unwrap_or("it passes");
        match (self.entries.get(&key(case)).map(|entry| entry.status), status(&case.outcome)) {
            (listed, actual) if listed == actual => None,
            (None, Some(actual)) => Some(format!("{actual}: {reason}")),
            (Some(listed), Some(actual)) => Some(format!("listed as {listed}, but {actual}: {reason}")),
            (listed, None) => Some(format!("listed as {}, but {reason}", listed?)),
        }
    }

    /// Rewrites the file to match these cases. An entry that is still right keeps its reason.
    pub fn update(&mut self, cases: &[Case]) -> Result<()> {
        for case in cases {
            match status(&case.outcome) {
                _ if self.surprise(case).is_none() => {}
                None => _ = self.entries.remove(&key(case)),
                Some(status) => {
                    let reason =
                        case.outcome.reason().and_then(|reason| reason.lines().next()).unwrap_or(status);
                    self.entries.insert(key(case), Entry { status, reason: reason.replace('\t', " ") });
                }
            }
        }
        let written = match self.entries.is_empty() {
            true if self.path.exists() => fs::remove_file(&self.path),
            true => Ok(()),
            false => fs::create_dir_all(self.path.with_file_name(""))
                .and_then(|()| fs::write(&self.path, self.to_text())),
        };
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn to_text(&self) -> String {
        let mut lines: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for ((case, target), entry) in &self.entries {
            lines.entry((case, entry.status, &entry.reason)).or_default().push(target);
        }
        let line = |((case, status, reason), mut targets): (_, Vec<&str>)| {
            targets.sort_by_key(|target| (target.len(), *target));
            format!("{case}\t{}\t{status}\t{reason}\n", targets.join(" "))
        };
        lines.into_iter().map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_can_be_wrong_in_either_direction() {
        let text = "a.cl#1\tgfx900 gfx1030\tunsupported\tinline assembly\n";
        let known = KnownFailures::parse(PathBuf::new(), text).unwrap();
        let surprises = |target: &str, outcome| {
            known.surprise(&Case::new("a.cl#1", target.parse().unwrap(), outcome)).is_some()
        };
        assert!(!surprises("gfx1030", Outcome::Unsupported("worded otherwise".into())));
        assert!(surprises("gfx1030", Outcome::Passed));
        assert!(surprises("gfx1030", Outcome::Failed("wrong value".into())));
        assert!(surprises("gfx803", Outcome::Unsupported("inline assembly".into())));
        assert!(!surprises("gfx803", Outcome::Passed));
        assert_eq!(known.to_text(), text);
    }
}
