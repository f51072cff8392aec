//! The table of a run: each input, then totals, geometric means and the worst cases.

use std::collections::BTreeSet;

use anyhow::Result;
use wavesmith_emulator::Statistics;

use crate::code::Code;
use crate::cost::Cost;

/// An input this many times as long as the peer's counts as much longer.
const MUCH_LONGER: f64 = 1.3;
/// An input is large if the peer makes this many instructions of it.
const LARGE: u64 = 200;
const WORST_SHOWN: usize = 3;

/// What one compiler made of one input.
#[derive(Clone)]
pub struct Sample {
    pub code: Code,
    pub cost: Option<Cost>,
    /// On the emulator, if the input says how to launch it.
    pub run: Option<Statistics>,
}

#[derive(Clone)]
pub struct Comparison {
    pub name: String,
    /// That of a lone shader.
    pub stage: Option<&'static str>,
    pub ours: Sample,
    pub peer: Sample,
}

impl Comparison {
    /// The first folder below the one that was given.
    fn folder(&self) -> Option<&str> {
        self.name.split_once('/').map(|(folder, _)| folder)
    }
}

/// What came of the inputs for one peer and target.
pub struct Results {
    pub peer: String,
    pub comparisons: Vec<Comparison>,
    pub failures: usize,
}

impl Results {
    pub fn new(peer: String) -> Results {
        Results { peer, comparisons: Vec::new(), failures: 0 }
    }

    pub fn add(&mut self, name: &str, comparison: Result<Comparison>) {
        match comparison {
            Ok(comparison) => self.comparisons.push(comparison),
            Err(error) => {
                self.failures += 1;
                eprintln!("{name}: {error:#}");
            }
        }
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
const COLD_TIME: Metric = metric("cold ms", 2, |sample| Some(sample.cost?.cold_time?.as_secs_f64() * 1e3));
const EXECUTED: Metric = metric("executed", 0, |sample| Some(sample.run?.executed_instructions as f64));
const CYCLES: Metric = metric("cycles", 0, |sample| Some(sample.run?.cycles as f64));
const METRICS: [Metric; 12] = [
    TIME,
    COLD_TIME,
    INSTRUCTIONS,
    metric("matrix loop", 0, |sample| Some(sample.code.matrix_loop?.instructions.into())),
    metric("its products", 0, |sample| Some(sample.code.matrix_loop?.products.into())),
    metric("VGPRs", 0, |sample| Some(sample.code.registers?.vgprs.into())),
    metric("SGPRs", 0, |sample| Some(sample.code.registers?.sgprs.into())),
    metric("scratch", 0, |sample| Some(sample.code.registers?.scratch_bytes.into())),
    WAVES,
    EXECUTED,
    CYCLES,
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

    fn mean(&self, comparisons: &[Comparison]) -> f64 {
        geometric_mean(self.ratios(comparisons).iter().map(|ratio| ratio.0))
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
            number(self.mean(comparisons)),
            worst.join(", "),
        ]
    }
}

fn geometric_mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = ratios.fold((0.0, 0.0), |(count, sum), ratio| (count + 1.0, sum + ratio.ln()));
    f64::exp(sum / count)
}

/// How many inputs are much longer than the peer's, and how many fit fewer waves.
fn losses(comparisons: &[Comparison]) -> [usize; 2] {
    [
        INSTRUCTIONS.ratios(comparisons).iter().filter(|ratio| ratio.0 > MUCH_LONGER).count(),
        WAVES.ratios(comparisons).iter().filter(|ratio| ratio.0 < 1.0).count(),
    ]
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

/// A line for each of several sets, and for the large inputs and each stage of those.
#[derive(Default)]
pub struct Overview(Vec<Vec<String>>);

impl Overview {
    pub fn add(&mut self, name: &str, set: &[Comparison], failures: usize) {
        self.0.push(Overview::line(name.into(), set, failures.to_string()));
        let mut add_part = |name: String, belongs: &dyn Fn(&Comparison) -> bool| {
            let part = Vec::from_iter(set.iter().filter(|it| belongs(it)).cloned());
            if !part.is_empty() && part.len() < set.len() {
                self.0.push(Overview::line(format!("  {name}"), &part, String::new()));
            }
        };
        add_part(format!("{LARGE} instructions or more"), &|it| it.peer.code.instructions >= LARGE);
        for stage in BTreeSet::from_iter(set.iter().filter_map(|it| it.stage)) {
            add_part(stage.into(), &|it| it.stage == Some(stage));
        }
    }

    fn line(name: String, set: &[Comparison], failures: String) -> Vec<String> {
        let speed = |ratio: f64| if ratio.is_finite() { format!("{:.2}", 1.0 / ratio) } else { "-".into() };
        let over_programs = set.iter().filter_map(|it| {
            Some(TIME.pair(it)?.0 / COLD_TIME.pair(it)?.1).filter(|ratio| ratio.is_finite())
        });
        let [longer, fewer] =
            losses(set).map(|count| format!("{:.1}%", 100.0 * count as f64 / set.len().max(1) as f64));
        vec![
            name,
            set.len().to_string(),
            failures,
            speed(TIME.mean(set)),
            speed(geometric_mean(over_programs)),
            speed(COLD_TIME.mean(set)),
            number(INSTRUCTIONS.mean(set)),
            number(INSTRUCTIONS.total(set).map_or(f64::NAN, |(ours, peer)| ours / peer)),
            longer,
            fewer,
            number(EXECUTED.mean(set)),
            number(CYCLES.mean(set)),
        ]
    }

    pub fn render(&self) -> String {
        let titles = format!(
            "Geometric means,inputs,left out,times as fast,peer cold,both cold,instructions,their total,\
             over {MUCH_LONGER},fewer waves,executed,cycles"
        );
        columns(&[&[titles.split(',').map(String::from).collect()], &self.0[..]].concat())
    }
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
        let speed = 1.0 / TIME.mean(comparisons);
        out += &format!(
            "{speed:.1} times as fast by geometric mean; {ours:.2} / {peer:.2} µs for each instruction\n"
        );
    }
    let [longer, fewer] = losses(comparisons);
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_overview_has_geometric_means_and_shows_parts_apart() {
        let sample = |(instructions, waves_per_simd, milliseconds)| Sample {
            code: Code { instructions, matrix_loop: None, registers: None, waves_per_simd },
            cost: Some(Cost::of_time(Duration::from_millis(milliseconds))),
            run: None,
        };
        let input = |stage, ours, peer| Comparison {
            name: String::new(),
            stage: Some(stage),
            ours: sample(ours),
            peer: sample(peer),
        };
        let set =
            [input("vertex", (10, 16.0, 1), (80, 16.0, 2)), input("compute", (400, 8.0, 9), (200, 16.0, 72))];
        let mut overview = Overview::default();
        overview.add("all", &set, 3);
        let lines = Vec::from_iter(overview.0.iter().map(|line| line.join("|")));
        assert_eq!(lines[0], "all|2|3|4.00|-|-|0.500|1.464|50.0%|50.0%|-|-");
        assert_eq!(lines[1], "  200 instructions or more|1||8.00|-|-|2.000|2.000|100.0%|100.0%|-|-");
        assert_eq!(lines[3], "  vertex|1||2.00|-|-|0.125|0.125|0.0%|0.0%|-|-");
    }
}
