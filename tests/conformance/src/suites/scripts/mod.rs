//! Vulkan tests that state their own results, in AmberScript and VkScript. Their shaders are compiled for the
//! pipelines that they describe, and run on the emulator.

mod amber;
mod data;
mod driver;
mod expect;
mod format;
mod script;
mod shapes;
mod state;
mod vkscript;
mod words;

use std::fmt;

use anyhow::Result;
use wavesmith_emulator::UndefinedValues;

use self::data::Dialect;
use self::driver::Driver;
use self::script::{Command, Script};
use self::words::Words;
use crate::case::{Case, Outcome};
use crate::context::Context;
use crate::manifest::Row;
use crate::spirv;

pub const CTS: &str = "cts-amber";
pub const AMBER: &str = "amber";
pub const VKRUNNER: &str = "vkrunner";
pub const PIGLIT: &str = "piglit-vulkan";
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
    context.for_each_file(folder, |row, processor| {
        let mut compiled_only = false;
        let outcome = Outcome::in_each_wave_size(processor, |target| {
            let result = parse(row).and_then(|script| {
                let runs =
                    |command: &Command| matches!(command, Command::Dispatch { .. } | Command::Draw { .. });
                compiled_only = !script.commands.iter().any(|(_, command)| runs(command));
                Driver::new(context, row, &script, target, UndefinedValues::Forbid).run()
            });
            match result {
                Ok(()) => Ok(Outcome::Passed),
                Err(error) => Ok(Outcome::Unsupported(error.downcast::<Unsupported>()?.0)),
            }
        });
        let part = Some(format!("{} scripts", row.part("graphics")));
        vec![Case { part, compiled_only, ..Case::new(row.file(), processor, outcome) }]
    })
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
