//! The options about Vulkan shaders that `compile` and `draw` share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use wavesmith::vulkan::{Pipeline, Shader, SpecValue};
use wavesmith::{Options, Stage};

use crate::diagnostics::Source;
use crate::files;

pub const HEADING: &str = "Vulkan shaders";

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct State {
    /// Set a specialisation constant to a number, true or false
    #[arg(long = "spec", value_name = "ID=VALUE", value_delimiter = ',', value_parser = parse_constant)]
    constants: Vec<(u32, SpecValue)>,
    /// Read the descriptor layout, vertex input and colour targets from this JSON file
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
}

impl State {
    pub fn apply(&self, options: &mut Options) -> Result<()> {
        options.specialization.clone_from(&self.constants);
        if let Some(path) = &self.pipeline {
            options.pipeline = Pipeline::from_json(&files::read_text(path)?)
                .with_context(|| format!("{} is no pipeline description", files::display_name(path)))?;
        }
        Ok(())
    }

    /// The file that is read beside the shaders.
    pub fn input(&self) -> Option<&Path> {
        self.pipeline.as_deref()
    }
}

fn parse_constant(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').context("expected ID=VALUE")?;
    let value = match (value.parse(), value.parse(), value.parse(), value.strip_prefix("0x")) {
        (Ok(truth), ..) => SpecValue::Bool(truth),
        (_, Ok(integer), ..) => SpecValue::Int(integer),
        (.., Ok(float), _) => SpecValue::Float(float),
        (.., Some(digits)) => SpecValue::Int(u64::from_str_radix(digits, 16)?.into()),
        _ => bail!("the value must be a number, true or false"),
    };
    Ok((id.parse().context("the id must be the constant's number, its `constant_id`")?, value))
}

/// The stages to link: one from each file, or both from the only one.
pub fn shaders<'a>(sources: &'a [Source], options: &'a Options) -> Vec<Shader<'a>> {
    let stages = match sources {
        [_] => [Some(Stage::Vertex), Some(Stage::Fragment)],
        _ => [None; 2],
    };
    let names = options.entry.as_deref().and_then(|names| names.split_once(','));
    let shader = |(index, source): (usize, &'a Source)| {
        let mut shader = Shader::new(&source.bytes);
        (shader.stage, shader.entry) = (stages[index], names.map(|(first, second)| [first, second][index]));
        shader
    };
    sources.iter().cycle().take(2).enumerate().map(shader).collect()
}
