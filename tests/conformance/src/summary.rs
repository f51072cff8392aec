//! Prints each set's results, and the totals at the end.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::case::{Case, Evidence, Outcome};
use crate::driver::Mesa;
use crate::known_failures::KnownFailures;
use crate::suites::Suite;

#[derive(Default)]
struct Counts {
    passed: usize,
    failed: usize,
    unsupported: usize,
}

impl Counts {
    fn add(&mut self, outcome: &Outcome) {
        *match outcome {
            Outcome::Passed => &mut self.passed,
            Outcome::Failed(_) => &mut self.failed,
            Outcome::Unsupported(_) => &mut self.unsupported,
        } += 1;
    }

    fn all(&self) -> usize {
        self.passed + self.failed + self.unsupported
    }

    fn print(&self, device: &str, part: Option<&str>) {
        let Counts { passed, failed, unsupported } = self;
        let share = 100.0 * *passed as f64 / self.all() as f64;
        let part = part.map(|part| format!("  {part}")).unwrap_or_default();
        println!(
            "  {device:8} pass {passed:4} ({share:5.1}%)  fail {failed:4}  unsupported {unsupported:4}{part}"
        );
    }
}

#[derive(Default)]
pub struct Summary {
    mesa: Option<Mesa>,
    total: Counts,
    by_device: BTreeMap<(usize, &'static str), Counts>,
    by_evidence: BTreeMap<Evidence, Counts>,
    surprises: usize,
}

impl Summary {
    pub fn new(mesa: Option<Mesa>) -> Summary {
        Summary { mesa, ..Summary::default() }
    }

    /// With `explain`, every case that does not pass gets its whole reason, expected or not.
    pub fn report(
        &mut self,
        suite: &Suite,
        cases: &[Case],
        known: &KnownFailures,
        explain: bool,
        time: Duration,
    ) {
        println!("{} ({time:.0?})", suite.name);
        let mut rows: BTreeMap<_, Counts> = BTreeMap::new();
        for case in cases {
            self.total.add(&case.outcome);
            let evidence = match self.mesa.map_or(suite.evidence, Mesa::evidence) {
                Evidence::Executed if case.compiled_only => Evidence::Compiled,
                evidence => evidence,
            };
            self.by_evidence.entry(evidence).or_default().add(&case.outcome);
            let device = (case.target.processor() as usize, case.device_name());
            self.by_device.entry(device).or_default().add(&case.outcome);
            rows.entry((case.part.as_deref(), device)).or_default().add(&case.outcome);
            if let Some(surprise) = known.surprise(case) {
                self.surprises += 1;
                let shown = if explain { &surprise } else { surprise.lines().next().unwrap_or_default() };
                println!("  UNEXPECTED {} {}: {shown}", case.name, case.device_name());
            } else if let Some(reason) = case.outcome.reason().filter(|_| explain) {
                println!("  {} {}: {reason}", case.name, case.device_name());
            }
        }
        rows.iter().for_each(|((part, (_, device)), counts)| counts.print(device, *part));
    }

    /// Prints the totals, and tells whether the run succeeded.
    pub fn finish(self) -> bool {
        if let Some(mesa) = self.mesa {
            println!("All scripts on {}", mesa.name());
            self.by_device.iter().for_each(|((_, device), counts)| counts.print(device, None));
        }
        for (evidence, Counts { passed, failed, unsupported }) in &self.by_evidence {
            let what = match evidence {
                Evidence::Executed => "Our code, executed",
                Evidence::Compiled => "Our code, compiled only",
                Evidence::Judges => "The emulator and the tables",
                Evidence::Scripts => "The scripts and their runner",
            };
            println!("{what:28} pass {passed:6}  fail {failed:4}  unsupported {unsupported:4}");
        }
        let Counts { passed, failed, unsupported } = self.total;
        if self.total.all() == 0 {
            println!("No case was selected.");
        } else if self.surprises > 0 {
            println!(
                "{} outcomes differ from tests/conformance/known-failures. `--case NAME` explains one; \
                 `--update-known-failures` records them.",
                self.surprises
            );
        }
        println!("{passed} passed, {failed} failed, {unsupported} skipped");
        self.total.all() > 0 && self.surprises == 0
    }
}
