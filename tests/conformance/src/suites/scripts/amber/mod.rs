//! Reads AmberScript, with the additions that `docs/testing.md` lists.

mod buffers;
mod commands;
mod pipelines;
mod rays;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use self::buffers::Structure;
use self::pipelines::Declared;
use super::rays::StructureId;
use super::script::{BufferId, Sampler, Script, Shader, Source};
use super::words::{Words, choose};
use super::{from_hex, unsupported};

const STAGES: &[(&str, &str)] = &[
    ("compute", "comp"),
    ("vertex", "vert"),
    ("fragment", "frag"),
    ("geometry", "geom"),
    ("tessellation_control", "tesc"),
    ("tessellation_evaluation", "tese"),
    ("task", "task"),
    ("mesh", "mesh"),
    ("ray_generation", "rgen"),
    ("any_hit", "rahit"),
    ("closest_hit", "rchit"),
    ("miss", "rmiss"),
    ("intersection", "rint"),
    ("callable", "rcall"),
    ("multi", "multi"),
];

type Names<'a, T> = HashMap<&'a str, T>;

struct Parser<'a> {
    words: Words<'a>,
    /// Where the files that the script names are.
    folder: &'a Path,
    script: Script,
    files: Names<'a, &'a str>,
    shaders: Names<'a, Shader>,
    structures: Names<'a, Structure<'a>>,
    buffers: Names<'a, BufferId>,
    samplers: Names<'a, Sampler>,
    scenes: Names<'a, StructureId>,
    pipelines: Names<'a, Declared<'a>>,
}

pub fn parse(text: &str, folder: &Path) -> Result<Script> {
    let mut parser = Parser {
        words: Words::new(text, 1),
        folder,
        script: Script::default(),
        files: Names::new(),
        shaders: Names::new(),
        structures: Names::new(),
        buffers: Names::new(),
        samplers: Names::new(),
        scenes: Names::new(),
        pipelines: Names::new(),
    };
    parser.statements().with_context(|| format!("line {}", parser.words.line))?;
    Ok(parser.script)
}

fn find<'m, T>(names: &'m Names<T>, name: &str) -> Result<&'m T> {
    names.get(name).with_context(|| format!("`{name}` is not declared"))
}

impl<'a> Parser<'a> {
    fn statements(&mut self) -> Result<()> {
        while let Some(keyword) = self.words.next_line()? {
            match keyword {
                "DEVICE_FEATURE" | "DEVICE_PROPERTY" | "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                    self.script.features.push(self.words.word()?.to_owned());
                }
                // Only a timeout can be set.
                "SET" => _ = self.words.rest_of_line(),
                "VIRTUAL_FILE" => {
                    let path = self.path()?;
                    self.files.insert(path, self.words.text_block()?);
                }
                "SHADER" => self.shader()?,
                "STRUCT" => self.structure()?,
                "BUFFER" | "IMAGE" => self.buffer()?,
                "SAMPLER" => self.sampler()?,
                "PIPELINE" => self.pipeline()?,
                "DERIVE_PIPELINE" => self.derived_pipeline()?,
                "ACCELERATION_STRUCTURE" => self.acceleration_structure()?,
                _ => self.command(keyword)?,
            }
        }
        Ok(())
    }

    fn path(&mut self) -> Result<&'a str> {
        Ok(self.words.word()?.trim_matches('"'))
    }

    fn file(&mut self) -> Result<Vec<u8>> {
        let name = self.path()?;
        fs::read(self.folder.join(name)).with_context(|| format!("cannot read {name}"))
    }

    fn buffer_id(&mut self) -> Result<BufferId> {
        find(&self.buffers, self.words.word()?).copied()
    }

    /// Puts each virtual file in the place of its `#include`.
    fn with_includes(&self, text: String) -> String {
        self.files.iter().fold(text, |text, (name, file)| text.replace(&format!("#include \"{name}\""), file))
    }

    fn shader(&mut self) -> Result<()> {
        let [stage, name, format] = self.words.several(Words::word)?;
        let mut shader = Shader::new(choose(stage, STAGES)?, Source::passthrough());
        if self.words.eat("TARGET_ENV") {
            shader.environment = Some(self.words.word()?.to_owned());
        }
        if format != "PASSTHROUGH" {
            let bytes = if self.words.eat("VIRTUAL_FILE") {
                let path = self.path()?;
                find(&self.files, path)?.as_bytes().to_vec()
            } else if self.words.eat("FILE") {
                self.file()?
            } else {
                self.words.text_block()?.as_bytes().to_vec()
            };
            let text = String::from_utf8_lossy(&bytes).into_owned();
            shader.source = match format {
                "GLSL" => Source::Glsl(self.with_includes(text)),
                "HLSL" => Source::Hlsl(text),
                "SPIRV-ASM" => Source::Assembly(text),
                "SPIRV-HEX" => Source::Binary(from_hex(&text, 1)?),
                "SPIRV-BIN" => Source::Binary(bytes),
                "OPENCL-C" => return unsupported("OpenCL C, which needs clspv"),
                _ => bail!("`{format}` is no shader format"),
            };
        }
        self.shaders.insert(name, shader);
        Ok(())
    }
}
