//! The checked-in lists of cases that do not pass, one file for each set, and a folder of them for each driver.
//!
//! A line has the case, its processors, `unsupported` or `failed`, and the start of the case's message. A fifth
//! column may explain it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::case::{Case, Outcome};
use crate::driver::Mesa;

const UNSUPPORTED: &str = "unsupported";
const FAILED: &str = "failed";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    status: &'static str,
    message: String,
    explanation: Option<String>,
}

pub struct KnownFailures {
    path: PathBuf,
    /// By case and processor.
    entries: BTreeMap<(String, String), Entry>,
}

impl Entry {
    /// What a case with this outcome must be listed with, if anything.
    fn of(outcome: &Outcome) -> Option<Entry> {
        let (status, reason) = match outcome {
            Outcome::Passed => return None,
            Outcome::Unsupported(reason) => (UNSUPPORTED, reason),
            Outcome::Failed(reason) => (FAILED, reason),
        };
        let message = reason.lines().next().unwrap_or(status).replace('\t', " ");
        Some(Entry { status, message, explanation: None })
    }

    fn parse(columns: &[&str]) -> Option<Entry> {
        let ([status, message], explanation) = columns.split_first_chunk()?;
        let status = [UNSUPPORTED, FAILED].into_iter().find(|known| known == status)?;
        (!message.is_empty() && explanation.len() < 2).then(|| Entry {
            status,
            message: message.to_string(),
            explanation: explanation.first().map(ToString::to_string),
        })
    }
}

fn key(case: &Case) -> (String, String) {
    (case.name.clone(), case.device_name().to_owned())
}

impl KnownFailures {
    pub fn load(set: &str, mesa: Option<Mesa>) -> Result<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("known-failures");
        let path = folder.join(mesa.map_or("", Mesa::name)).join(format!("{set}.tsv"));
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::parse(path, ""),
            text => Self::parse(path, &text?),
        }
    }

    fn parse(path: PathBuf, text: &str) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for (index, line) in text.lines().enumerate() {
            let columns: Vec<_> = line.split('\t').collect();
            let entry = columns.get(2..).and_then(Entry::parse).with_context(|| {
                format!(
                    "{}:{}: expected a case, processors, a status and a message",
                    path.display(),
                    index + 1
                )
            })?;
            for target in columns[1].split(' ') {
                entries.insert((columns[0].to_owned(), target.to_owned()), entry.clone());
            }
        }
        Ok(Self { path, entries })
    }

    /// How the case's outcome differs from the recorded one, if it does.
    pub fn surprise(&self, case: &Case) -> Option<String> {
        let reason = case.outcome.reason().unwrap_or("it passes");
        match (self.entries.get(&key(case)), Entry::of(&case.outcome)) {
            (None, None) => None,
            (None, _) if case.is_foreign && matches!(case.outcome, Outcome::Unsupported(_)) => None,
            (None, Some(actual)) => Some(format!("{}: {reason}", actual.status)),
            (Some(listed), None) => Some(format!("listed as {}, but {reason}", listed.status)),
            (Some(listed), Some(actual)) => {
                let is_same = listed.status == actual.status && fits(&actual.message, &listed.message);
                (!is_same).then(|| {
                    format!(
                        "listed as {} ({}), but {}: {reason}",
                        listed.status, listed.message, actual.status
                    )
                })
            }
        }
    }

    /// Rewrites the file to match these cases. An entry that is still right stays as it is.
    pub fn update(&mut self, cases: &[Case]) -> Result<()> {
        for case in cases {
            match Entry::of(&case.outcome) {
                _ if self.surprise(case).is_none() => {}
                None => _ = self.entries.remove(&key(case)),
                Some(entry) => _ = self.entries.insert(key(case), entry),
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
            lines.entry((case, entry)).or_default().push(target);
        }
        let line = |((case, entry), mut targets): ((_, &Entry), Vec<&str>)| {
            targets.sort_by_key(|target| (target.len(), *target));
            let explanation = entry.explanation.as_ref().map(|text| format!("\t{text}")).unwrap_or_default();
            format!("{case}\t{}\t{}\t{}{explanation}\n", targets.join(" "), entry.status, entry.message)
        };
        lines.into_iter().map(line).collect()
    }
}

/// Whether `message` starts as `pattern` does, in which `...` stands for any text.
fn fits(message: &str, pattern: &str) -> bool {
    let mut parts = pattern.split("...");
    let rest = parts.next().and_then(|start| message.strip_prefix(start));
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_can_be_wrong_in_either_direction() {
        let text = "a.cl#1\tgfx1100\tfailed\twrong value\tthe test is at fault\n\
                    a.cl#1\tgfx900 gfx1030\tunsupported\tinline assembly\n";
        let known = KnownFailures::parse(PathBuf::new(), text).unwrap();
        let surprises = |target: &str, outcome| {
            known.surprise(&Case::new("a.cl#1", target.parse().unwrap(), outcome)).is_some()
        };
        assert!(!surprises("gfx1030", Outcome::Unsupported("inline assembly is not supported".into())));
        assert!(surprises("gfx1030", Outcome::Unsupported("another cause".into())));
        assert!(!surprises("gfx1100", Outcome::Failed("wrong value at 3".into())));
        assert!(surprises("gfx1100", Outcome::Failed("panic: wrong value".into())));
        assert!(surprises("gfx1030", Outcome::Passed));
        assert!(surprises("gfx1030", Outcome::Failed("wrong value".into())));
        assert!(surprises("gfx803", Outcome::Unsupported("inline assembly".into())));
        assert!(!surprises("gfx803", Outcome::Passed));
        assert_eq!(known.to_text(), text);
        assert!(fits("wave64: `v_mov` at 0x10: a hazard", "wave64: ...a hazard"));
        assert!(!fits("wave64: `v_mov` at 0x10: a wild address", "wave64: ...a hazard"));
    }
}
