//! Claims about the output that must hold however the goldens are rewritten, and refusals.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::{ErrorKind, Statistics};

use crate::file::{TestFile, View};

/// `[at most|at least] N SUBJECT`, or `no SUBJECT`. The subject is a statistic, or text in quotes.
#[derive(Clone)]
pub struct Claim {
    allowed: RangeInclusive<u32>,
    subject: Subject,
}

#[derive(Clone)]
enum Subject {
    /// The lines that hold this text.
    Lines(String),
    /// Summed over the entry points.
    Statistic(fn(&Statistics) -> u32),
}

impl Claim {
    pub fn parse(text: &str) -> Result<Claim> {
        let number = |text: &str| -> Result<(u32, String)> {
            let (count, subject) = text.split_once(' ').context("expected a number and a subject")?;
            Ok((if count == "no" { 0 } else { count.parse()? }, subject.to_owned()))
        };
        let (allowed, subject) = match (text.strip_prefix("at most "), text.strip_prefix("at least ")) {
            (Some(rest), _) => number(rest).map(|(count, subject)| (0..=count, subject))?,
            (_, Some(rest)) => number(rest).map(|(count, subject)| (count..=u32::MAX, subject))?,
            _ => number(text).map(|(count, subject)| (count..=count, subject))?,
        };
        let subject = match subject.as_str() {
            "instructions" => Subject::Statistic(|of| of.instructions),
            "sgprs" => Subject::Statistic(|of| of.sgprs),
            "vgprs" => Subject::Statistic(|of| of.vgprs),
            "spilled_sgprs" => Subject::Statistic(|of| of.spilled_sgprs),
            "spilled_vgprs" => Subject::Statistic(|of| of.spilled_vgprs),
            "scratch_bytes" => Subject::Statistic(|of| of.scratch_bytes),
            "lds_bytes" => Subject::Statistic(|of| of.lds_bytes),
            "waves_per_simd" => Subject::Statistic(|of| of.waves_per_simd),
            quoted => match quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
                Some(text) => Subject::Lines(text.to_owned()),
                None => bail!("`{quoted}` is neither a statistic nor text in quotes"),
            },
        };
        Ok(Claim { allowed, subject })
    }

    pub fn check(&self, file: &TestFile, view: &View) -> Result<()> {
        let text = file.render(view)?;
        let found = match &self.subject {
            Subject::Lines(part) => text.lines().filter(|line| line.contains(part)).count() as u32,
            Subject::Statistic(value) => {
                ensure!(view.passes.is_none(), "only finished code has statistics");
                file.compile(view.target, &file.options)?
                    .entry_points()
                    .iter()
                    .map(|entry| value(&entry.statistics))
                    .sum()
            }
        };
        ensure!(self.allowed.contains(&found), "it has {found}:\n{text}");
        Ok(())
    }
}

/// On each of the file's targets the compile must fail, with `message` somewhere in the error's text.
pub fn refusal(file: &TestFile, message: &str) -> Result<()> {
    for &target in &file.targets {
        let Err(error) = file.compile(target, &file.options) else { bail!("it compiles for {target}") };
        ensure!(error.kind() != ErrorKind::Internal, "internal error on {target}: {error}");
        ensure!(error.to_string().contains(message), "on {target} the error is: {error}");
    }
    Ok(())
}
