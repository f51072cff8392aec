//! A shader's dump after `stage`, compiled as IR text, must give the shader's own instructions.

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::inspect::{self, Step};
use wavesmith::{Compiler, Input, Options, Output, Target};

/// What `--dump-after stage` prints, for each entry point in turn.
pub struct Dumps {
    texts: Vec<String>,
    limits: Options,
}

impl Dumps {
    pub fn new(options: &Options) -> Dumps {
        let mut limits = Options::default();
        (limits.max_vgprs, limits.max_sgprs) = (options.max_vgprs, options.max_sgprs);
        Dumps { texts: Vec::new(), limits }
    }

    pub fn observe(&mut self, step: &Step<'_>) -> ControlFlow<()> {
        if step.pass == "stage" {
            self.texts.extend(step.text());
        }
        ControlFlow::Continue(())
    }

    /// `output` is that of the compile that was observed. Of its options, the dumps get only the register limits.
    pub fn check(&self, compiler: &mut Compiler, target: &Target, output: &Output) -> Result<()> {
        // One dump holds all functions of a ray-tracing pipeline.
        let entries = Vec::from_iter(output.entry_points().iter().chain(output.functions()));
        let per_dump = if output.rays().is_some() { entries.len() } else { 1 };
        ensure!(
            self.texts.len() * per_dump == entries.len(),
            "{} dumps for {} shaders",
            self.texts.len(),
            entries.len()
        );
        for (index, (dump, entry)) in self.texts.iter().zip(entries).enumerate() {
            let what = || format!("the {} shader's dump after `stage`", entry.stage.name());
            let input = Input::detect(dump.as_bytes()).with_context(what)?;
            let target = target.with_wave_size(entry.statistics.wave_size).with_context(what)?;
            let again = compiler.compile(&target, input, &self.limits).with_context(what)?;
            let [ours, theirs] = [(output, index), (&again, 0)].map(|(output, first)| {
                Vec::from_iter((first..first + per_dump).flat_map(|entry| instructions(output, entry)))
            });
            if let Some((own, other)) = ours.iter().zip(&theirs).find(|(own, other)| own != other) {
                bail!("{} gives `{}` in place of `{}`", what(), other.trim(), own.trim());
            }
            ensure!(ours.len() == theirs.len(), "{} gives code of another length", what());
        }
        Ok(())
    }
}

/// Labels lose the number of their function.
fn instructions(output: &Output, entry: usize) -> Vec<String> {
    let prefix = format!(".L{entry}_");
    inspect::assembly_rows(output, entry).iter().map(|row| row.text.replace(&prefix, ".L")).collect()
}
