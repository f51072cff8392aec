//! The options of `wavesmith compile` that are about Vulkan shaders.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};
use wavesmith::vulkan::{Pipeline, Shader, SpecValue};
use wavesmith::{Options, Stage};

use crate::diagnostics::Source;
use crate::files;

/// The version of the pipeline description's JSON form.
const VERSION: u64 = 1;

#[derive(clap::Args)]
#[command(next_help_heading = "Vulkan shaders")]
#[group(skip)]
pub struct Args {
    /// Make one pipeline of a vertex and a fragment shader; --entry may then name both, as VERTEX,FRAGMENT
    #[arg(long)]
    pub link: bool,
    /// Set a specialisation constant to a number, true or false
    #[arg(long = "spec", value_name = "ID=VALUE", value_delimiter = ',', value_parser = parse_constant)]
    constants: Vec<(u32, SpecValue)>,
    /// Read the descriptor layout, vertex input and colour targets from this JSON file
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// Write the description that was used, with the layout that was chosen, to this file or `-`
    #[arg(long, value_name = "FILE")]
    pub pipeline_out: Option<PathBuf>,
}

impl Args {
    pub fn apply(&self, options: &mut Options) -> Result<()> {
        options.specialization.clone_from(&self.constants);
        if let Some(path) = &self.pipeline {
            options.pipeline = read_pipeline(path)?;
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

pub fn read_pipeline(path: &Path) -> Result<Pipeline> {
    let bytes = files::read(path)?;
    let parse = || {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut fields: Map<String, Value> = serde_json::from_slice(text)?;
        let version = fields.remove("version").context("it needs \"version\": 1")?;
        ensure!(version == VERSION, "its version is {version}, and this release reads {VERSION}");
        Ok(serde_json::from_value(fields.into())?)
    };
    parse().with_context(|| format!("{} is no pipeline description", files::display_name(path)))
}

/// The form that `read_pipeline` reads, without the fields that have no value.
pub fn to_json(pipeline: &Pipeline) -> Result<Value> {
    let mut json = serde_json::to_value(pipeline)?;
    json["version"] = VERSION.into();
    let mut pending = vec![&mut json];
    while let Some(value) = pending.pop() {
        match value {
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                pending.extend(fields.values_mut());
            }
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    Ok(json)
}
