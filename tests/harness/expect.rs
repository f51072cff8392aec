//! Claims about the output that must hold however the goldens are rewritten, and refusals.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::{ErrorKind, Statistics, inspect};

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
            "agprs" => Subject::Statistic(|of| of.agprs),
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

/// The dump after each pass on machine IR must read back as it is, and go through the remaining passes. From
/// allocation on, where no value is numbered anew, that must give the code of an unbroken compile.
pub fn resumption(file: &TestFile, view: View) -> Result<()> {
    let passes: Vec<&str> = inspect::pass_names().skip_while(|&name| name != "select").collect();
    let dump = |pass: &str| {
        let all = file.render(&View { passes: Some(pass.to_owned()), ..view.clone() })?;
        anyhow::Ok(Vec::from_iter(
            all.split_inclusive("\nend\n").map(|function| function.trim_start().to_owned()),
        ))
    };
    let unnumbered = |text: &str| {
        let names = text.split('%').map(|rest| (&rest[..1], rest[1..].trim_start_matches(char::is_numeric)));
        names.flat_map(<[&str; 2]>::from).collect::<String>()
    };
    let finished = dump(passes[passes.len() - 1])?;
    for (index, pass) in passes.iter().enumerate().filter(|&(index, pass)| !passes[..index].contains(pass)) {
        for (text, finished) in dump(pass)?.into_iter().zip(&finished) {
            let run = |passes| {
                inspect::run_passes(&view.target.into(), text.as_bytes(), passes).context(text.clone())
            };
            let (again, resumed) = (run(&[])?, run(&passes[index + 1..])?);
            ensure!(unnumbered(&again) == unnumbered(&text), "after {pass},\n{text}reads back as\n{again}");
            ensure!(text.contains('%') || resumed == *finished, "after {pass}, it goes on to\n{resumed}");
        }
    }
    Ok(())
}
