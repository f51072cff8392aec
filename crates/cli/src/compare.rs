//! `wavesmith compare`: what changed between two builds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::diagnostics::Status;
use crate::files;
use crate::stats::Record;
use crate::table::{self, row};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  wavesmith compare main.jsonl branch.jsonl --fail-on-regression --tolerance 2"
)]
pub struct Args {
    /// The statistics of the earlier build
    before: PathBuf,
    /// The statistics of the later build
    after: PathBuf,
    /// Exit with 1 if an entry point got worse or is gone
    #[arg(long)]
    fail_on_regression: bool,
    /// Ignore changes of up to this many percent in an entry point's instructions
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = parse_percent)]
    tolerance: f64,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|&percent: &f64| percent >= 0.0)
        .ok_or("expected a number from 0 up")
}

/// How a figure bears on whether an entry point got better.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// Less is better, beyond the tolerance.
    Short,
    Low,
    High,
    /// It matters only through another figure, or is noisy.
    None,
}

struct Metric(&'static str, Goal, fn(&Record) -> u64);

const METRICS: [Metric; 10] = [
    Metric("instructions", Goal::Short, |record| record.instructions.into()),
    Metric("code_bytes", Goal::None, |record| record.code_bytes.into()),
    Metric("sgprs", Goal::None, |record| record.sgprs.into()),
    Metric("vgprs", Goal::None, |record| record.vgprs.into()),
    Metric("spilled_sgprs", Goal::Low, |record| record.spilled_sgprs.into()),
    Metric("spilled_vgprs", Goal::Low, |record| record.spilled_vgprs.into()),
    Metric("scratch_bytes", Goal::Low, |record| record.scratch_bytes.into()),
    Metric("lds_bytes", Goal::None, |record| record.lds_bytes.into()),
    Metric("waves_per_simd", Goal::High, |record| record.waves_per_simd.into()),
    Metric("compile_us", Goal::None, |record| record.compile_us),
];

/// File, entry point, stage, processor and wave size.
type Key = (String, String, String, String, u32);

pub fn run(args: &Args) -> Result<Status> {
    let (before, after) = (read(&args.before)?, read(&args.after)?);
    let pairs: Vec<_> = before.iter().filter_map(|(key, old)| Some((old, after.get(key)?))).collect();
    ensure!(
        !pairs.is_empty(),
        "the files have no entry point in common; both builds must name their inputs alike"
    );

    let (mut better, mut worse) = (Vec::new(), Vec::new());
    for &(old, new) in &pairs {
        let changes = changes(old, new, args.tolerance);
        let line = [label(new), vec![changes.iter().map(|change| &*change.1).collect::<Vec<_>>().join(", ")]]
            .concat();
        match changes.iter().any(|change| change.0) {
            true => worse.push(line),
            false if !changes.is_empty() => better.push(line),
            false => {}
        }
    }
    let only = |these: &BTreeMap<Key, Record>, those: &BTreeMap<Key, Record>| -> Vec<_> {
        these.iter().filter(|(key, _)| !those.contains_key(key)).map(|(_, record)| label(record)).collect()
    };
    let (gone, added) = (only(&before, &after), only(&after, &before));

    let mut out = totals(&pairs);
    for (title, rows) in [("Better", &better), ("Worse", &worse), ("Gone", &gone), ("New", &added)] {
        if !rows.is_empty() {
            out += &format!("\n{title}:\n{}", table::render(rows, usize::MAX));
        }
    }
    let same = pairs.len() - better.len() - worse.len();
    out += &format!("\n{} better, {} worse, {same} unchanged\n", better.len(), worse.len());
    files::print(out.as_bytes())?;
    let regressions = worse.len() + gone.len();
    ensure!(
        !args.fail_on_regression || regressions == 0,
        "entry points that got worse or are gone: {regressions}"
    );
    Ok(Status::Done)
}

fn read(path: &Path) -> Result<BTreeMap<Key, Record>> {
    let name = files::display_name(path);
    let text = files::read_text(path)?;
    let mut records = BTreeMap::new();
    for record in serde_json::Deserializer::from_str(&text).into_iter::<Record>() {
        let record = record.with_context(|| format!("{name} is not what `compile --stats` writes"))?;
        let Record { file, entry, target, wave_size, .. } = record.clone();
        let stage = record.role().to_owned();
        let label = label(&record).join(" ");
        ensure!(
            records.insert((file, entry, stage, target, wave_size), record).is_none(),
            "{name} lists {label} twice"
        );
    }
    Ok(records)
}

fn label(record: &Record) -> Vec<String> {
    row![record.file, record.entry, record.role(), format!("{}:wave{}", record.target, record.wave_size)]
}

/// Each figure that changed for better or worse: whether for worse, and its description.
fn changes(old: &Record, new: &Record, tolerance: f64) -> Vec<(bool, String)> {
    let change = |Metric(name, goal, value): &Metric| {
        let (old, new) = (value(old), value(new));
        let allowed = if *goal == Goal::Short { old as f64 * tolerance / 100.0 } else { 0.0 };
        let counts = *goal != Goal::None && old.abs_diff(new) as f64 > allowed;
        counts.then(|| ((new > old) != (*goal == Goal::High), format!("{name} {old} -> {new}")))
    };
    METRICS.iter().filter_map(change).collect()
}

fn totals(pairs: &[(&Record, &Record)]) -> String {
    let mut rows = vec![row![format!("{} entry points", pairs.len()), "before", "after", "change"]];
    for Metric(name, _, value) in &METRICS {
        let (old, new) = pairs
            .iter()
            .fold((0.0, 0.0), |sums, pair| (sums.0 + value(pair.0) as f64, sums.1 + value(pair.1) as f64));
        let change = if old == 0.0 { String::new() } else { format!("{:+.2}%", 100.0 * (new - old) / old) };
        rows.push(row![name, old, new, change]);
    }
    table::render(&rows, 1)
}
