//! The table of a run: each input, then totals, geometric means and the worst cases.

use crate::code::Code;
use crate::cost::Cost;

/// An input this many times as long as the peer's counts as much longer.
const MUCH_LONGER: f64 = 1.3;
const WORST_SHOWN: usize = 3;

/// What one compiler made of one input.
pub struct Sample {
    pub code: Code,
    pub cost: Option<Cost>,
    /// On the emulator's timing model, if the input says how to launch it.
    pub cycles: Option<u64>,
}

pub struct Comparison {
    pub name: String,
    pub ours: Sample,
    pub peer: Sample,
}

impl Comparison {
    /// The first folder below the one that was given.
    fn folder(&self) -> Option<&str> {
        self.name.split_once('/').map(|(folder, _)| folder)
    }
}

struct Metric {
    name: &'static str,
    decimals: usize,
    /// It makes sense to add it up. Otherwise the summary gives the largest.
    adds_up: bool,
    more_is_better: bool,
    value: fn(&Sample) -> Option<f64>,
}

const fn metric(name: &'static str, decimals: usize, value: fn(&Sample) -> Option<f64>) -> Metric {
    Metric { name, decimals, adds_up: true, more_is_better: false, value }
}

const TIME: Metric = metric("CPU ms", 2, |sample| Some(sample.cost?.time.as_secs_f64() * 1e3));
const INSTRUCTIONS: Metric = metric("instructions", 0, |sample| Some(sample.code.instructions as f64));
const WAVES: Metric =
    Metric { more_is_better: true, ..metric("waves/SIMD", 1, |sample| Some(sample.code.waves_per_simd)) };
const METRICS: [Metric; 11] = [
    TIME,
    metric("first ms", 2, |sample| Some(sample.cost?.first_time?.as_secs_f64() * 1e3)),
    INSTRUCTIONS,
    metric("matrix loop", 0, |sample| Some(sample.code.matrix_loop?.instructions.into())),
    metric("its WMMAs", 0, |sample| Some(sample.code.matrix_loop?.products.into())),
    metric("VGPRs", 0, |sample| Some(sample.code.registers?.vgprs.into())),
    metric("SGPRs", 0, |sample| Some(sample.code.registers?.sgprs.into())),
    metric("scratch", 0, |sample| Some(sample.code.registers?.scratch_bytes.into())),
    WAVES,
    metric("cycles", 0, |sample| Some(sample.cycles? as f64)),
    Metric { adds_up: false, ..metric("peak MB", 1, |sample| Some(sample.cost?.memory_bytes? as f64 / 1e6)) },
];

impl Metric {
    fn pair(&self, comparison: &Comparison) -> Option<(f64, f64)> {
        (self.value)(&comparison.ours).zip((self.value)(&comparison.peer))
    }

    fn show(&self, (ours, peer): (f64, f64)) -> String {
        format!("{ours:.0$} / {peer:.0$}", self.decimals)
    }

    fn total(&self, comparisons: &[Comparison]) -> Option<(f64, f64)> {
        let combine = |a: f64, b: f64| if self.adds_up { a + b } else { a.max(b) };
        comparisons
            .iter()
            .filter_map(|comparison| self.pair(comparison))
            .reduce(|a, b| (combine(a.0, b.0), combine(a.1, b.1)))
    }

    /// Ours over the peer's for each input where neither is zero, the worst first.
    fn ratios<'a>(&self, comparisons: &'a [Comparison]) -> Vec<(f64, &'a str)> {
        let ratio = |comparison: &'a Comparison| {
            let (ours, peer) = self.pair(comparison).filter(|pair| pair.0 > 0.0 && pair.1 > 0.0)?;
            Some((ours / peer, comparison.name.as_str()))
        };
        let mut ratios: Vec<_> = comparisons.iter().filter_map(ratio).collect();
        ratios.sort_by(|a, b| if self.more_is_better { a.0.total_cmp(&b.0) } else { b.0.total_cmp(&a.0) });
        ratios
    }

    fn summary(&self, comparisons: &[Comparison]) -> Vec<String> {
        let (ratios, total) = (self.ratios(comparisons), self.total(comparisons).unwrap_or_default());
        let worst: Vec<_> =
            ratios.iter().take(WORST_SHOWN).map(|(ratio, name)| format!("{name} {ratio:.3}")).collect();
        let name = if self.adds_up { self.name.into() } else { format!("{} (largest)", self.name) };
        vec![
            name,
            self.show(total),
            number(total.0 / total.1),
            number(geometric_mean(&ratios)),
            worst.join(", "),
        ]
    }
}

fn geometric_mean(ratios: &[(f64, &str)]) -> f64 {
    (ratios.iter().map(|ratio| ratio.0.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn number(ratio: f64) -> String {
    if ratio.is_finite() { format!("{ratio:.3}") } else { "-".into() }
}

fn metrics_of(comparisons: &[Comparison]) -> Vec<&'static Metric> {
    METRICS.iter().filter(|metric| metric.total(comparisons).is_some()).collect()
}

/// Each input and their summary, and then a summary for each folder.
pub fn render(comparisons: &[Comparison]) -> String {
    let (mut out, metrics) = (render_whole(comparisons), metrics_of(comparisons));
    let folders: Vec<_> = comparisons.chunk_by(|a, b| a.folder() == b.folder()).collect();
    for part in folders.iter().filter(|_| folders.len() > 1) {
        out += &format!("\nOnly {}:\n{}", part[0].folder().unwrap_or("."), summarize(&metrics, part));
    }
    out
}

/// One line for each of several sets.
pub fn overview(sets: &[(String, Vec<Comparison>)]) -> String {
    let titles =
        ["", "inputs", "times as fast", "instructions: geometric mean", "total", "worst", "fewer waves"];
    let line = |(name, set): &(String, Vec<Comparison>)| {
        let (ratios, quotient) = (INSTRUCTIONS.ratios(set), |pair: (f64, f64)| pair.0 / pair.1);
        vec![
            name.clone(),
            set.len().to_string(),
            TIME.total(set).map_or("-".into(), |time| format!("{:.1}", time.1 / time.0)),
            number(geometric_mean(&ratios)),
            number(INSTRUCTIONS.total(set).map_or(f64::NAN, quotient)),
            number(ratios.first().map_or(f64::NAN, |worst| worst.0)),
            WAVES.ratios(set).iter().filter(|ratio| ratio.0 < 1.0).count().to_string(),
        ]
    };
    columns(&Vec::from_iter([titles.map(String::from).to_vec()].into_iter().chain(sets.iter().map(line))))
}

pub fn render_whole(comparisons: &[Comparison]) -> String {
    let metrics = metrics_of(comparisons);
    let row = |first: &str, cell: &dyn Fn(&Metric) -> String| {
        [first.to_owned()].into_iter().chain(metrics.iter().map(|metric| cell(metric))).collect::<Vec<_>>()
    };
    let mut inputs = vec![row("input", &|metric| metric.name.into())];
    for comparison in comparisons {
        inputs.push(row(&comparison.name, &|metric| {
            metric.pair(comparison).map_or("-".into(), |pair| metric.show(pair))
        }));
    }
    format!("{}\n{}", columns(&inputs), summarize(&metrics, comparisons))
}

fn summarize(metrics: &[&Metric], comparisons: &[Comparison]) -> String {
    let mut summary = vec![["", "total", "ratio", "geometric mean", "worst"].map(String::from).to_vec()];
    summary.extend(metrics.iter().map(|metric| metric.summary(comparisons)));

    let mut out = columns(&summary);
    if let (Some(time), Some(instructions)) = (TIME.total(comparisons), INSTRUCTIONS.total(comparisons)) {
        let (ours, peer) = (1e3 * time.0 / instructions.0, 1e3 * time.1 / instructions.1);
        out +=
            &format!("{:.1} times as fast: {ours:.2} / {peer:.2} µs for each instruction\n", time.1 / time.0);
    }
    let longer = INSTRUCTIONS.ratios(comparisons).iter().filter(|ratio| ratio.0 > MUCH_LONGER).count();
    let fewer = WAVES.ratios(comparisons).iter().filter(|ratio| ratio.0 < 1.0).count();
    out + &format!(
        "Of {} inputs, {longer} are over {MUCH_LONGER} times as long and {fewer} fit fewer waves.\n",
        comparisons.len()
    )
}

fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells: Vec<_> =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect();
        cells.join("   ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
