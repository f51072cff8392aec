//! Vulkan tests that state their own results, in AmberScript and VkScript. Their shaders are compiled for the
//! pipelines that they describe, and run on the emulator, or they run on one of Mesa's drivers.

mod amber;
mod child;
mod data;
mod direct;
mod driver;
mod expect;
mod format;
mod measure;
mod rays;
mod script;
mod shaders;
mod shapes;
mod state;
mod vkscript;
mod vulkan;
mod words;

use std::fmt;

use anyhow::{Context as _, Result};
use wavesmith_isa::Target;

pub use self::child::serve;
use self::data::Dialect;
use self::direct::Direct;
pub use self::measure::measure;
use self::script::Script;
use self::shaders::Shaders;
use self::words::Words;
use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::driver::Mesa;
use crate::manifest::Row;
use crate::spirv;

pub const CTS: &str = "cts-amber";
pub const AMBER: &str = "amber";
pub const VKRUNNER: &str = "vkrunner";
pub const PIGLIT: &str = "piglit-vulkan";
pub const OWN_SET: &str = "own-scripts";
pub const SETS: [&str; 5] = [CTS, AMBER, VKRUNNER, PIGLIT, OWN_SET];
/// An absolute path, which takes the place of the corpus.
pub const OWN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts");

/// What the compiler refuses, or the hardware or this runner lacks.
#[derive(Debug)]
struct Unsupported(String);

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unsupported {}

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Unsupported(what.into()).into())
}

pub fn run(context: &Context, folder: &str) -> Result<Vec<Case>> {
    context.tools.require(&spirv::TOOLS)?;
    context.mesa.map_or(Ok(()), |mesa| child::require(context, mesa))?;
    context.for_each_file(folder, |row, processor| {
        let script = Outcome::attempt(|| parse(row).map(Ok).or_else(|error| outcome(Err(error)).map(Err)));
        let result = match (context.mesa, &script) {
            (_, Err(outcome)) => outcome.clone(),
            (Some(mesa @ Mesa::Lavapipe), _) => Outcome::of(|| child::run(context, mesa, row, processor)),
            (Some(mesa), _) => {
                Outcome::in_each_wave_size(processor, |target| child::run(context, mesa, row, target))
            }
            (None, Ok(script)) => {
                let run = |target, is_apart| {
                    let mut shaders = Shaders::new(context, row, script, target);
                    shaders.is_apart = is_apart;
                    outcome(driver::run(script, &mut Direct::new(script, shaders, target)?))
                };
                let linked = Outcome::in_each_wave_size(processor, |target| run(target, false));
                let has_more_stages = ["tessellation", "geometry", "mesh", "rays"].contains(&row.stage());
                let apart = || {
                    Outcome::of(|| run(Target::new(processor.processor()), true).context("compiled apart"))
                };
                if has_more_stages && linked == Outcome::Passed { apart() } else { linked }
            }
        };
        vec![Case {
            part: Some(format!("{} scripts", row.part("graphics"))),
            compiled_only: script.is_ok_and(|script| !script.runs_shaders()),
            device: context.mesa.filter(|&mesa| mesa == Mesa::Lavapipe).map(Mesa::name),
            ..Case::new(row.file(), processor, result)
        }]
    })
}

/// An error stays one, unless it is a refusal.
fn outcome(result: Result<()>) -> Result<Outcome> {
    match result {
        Ok(()) => Ok(Outcome::Passed),
        Err(error) => Ok(Outcome::Unsupported(error.downcast::<Unsupported>()?.0)),
    }
}

fn parse(row: &Row) -> Result<Script> {
    let bytes = row.contents()?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    if text.starts_with("#!amber") {
        return amber::parse(text, &row.folder.join(row.file()).with_file_name(""));
    }
    vkscript::parse(
        text,
        if row.file().ends_with("shader_test") { Dialect::VkRunner } else { Dialect::Amber },
    )
}

/// A module that is written as hexadecimal numbers of `size` bytes each.
fn from_hex(text: &str, size: usize) -> Result<Vec<u8>> {
    let (mut words, mut bytes) = (Words::new(text, 1), Vec::new());
    while let Some(word) = words.any_word() {
        bytes.extend(&u32::from_str_radix(word.trim_start_matches("0x"), 16)?.to_le_bytes()[..size]);
    }
    Ok(bytes)
}
