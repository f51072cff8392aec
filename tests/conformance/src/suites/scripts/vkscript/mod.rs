//! Reads VkScript: VkRunner's language, which Amber also reads.

mod test;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::vulkan::Rate;
use wavesmith_emulator::resource::Compare;
use wavesmith_test_support::Scalar;

use self::test::Settings;
use super::data::{Dialect, Element, Rules};
use super::format::TexelFormat;
use super::script::{Attachment, Attribute, Buffer, DEFAULT_COLOR_FORMAT, Pipeline, Script, Shader, Source};
use super::words::{Words, choose};
use super::{from_hex, unsupported};

const STAGES: &[(&str, &str)] = &[
    ("compute", "comp"),
    ("vertex", "vert"),
    ("fragment", "frag"),
    ("geometry", "geom"),
    ("tessellation control", "tesc"),
    ("tessellation evaluation", "tese"),
    ("task", "task"),
    ("mesh", "mesh"),
];

const GL_TYPES: &[(&str, Scalar)] = &[
    ("byte", Scalar::Signed(1)),
    ("ubyte", Scalar::Unsigned(1)),
    ("short", Scalar::Signed(2)),
    ("ushort", Scalar::Unsigned(2)),
    ("int", Scalar::Signed(4)),
    ("uint", Scalar::Unsigned(4)),
    ("half", Scalar::Float(2)),
    ("float", Scalar::Float(4)),
    ("double", Scalar::Float(8)),
];

struct Parser {
    dialect: Dialect,
    script: Script,
    /// With the shaders of all stages, and the state that the next command would use.
    pipeline: Pipeline,
    settings: Settings,
}

/// The name, the text and the line of each section. The text starts at the end of that line.
fn sections(text: &str) -> Vec<(&str, String, usize)> {
    let mut sections: Vec<(&str, String, usize)> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        match (line.strip_prefix('[').and_then(|line| line.trim_end().strip_suffix(']')), sections.last_mut())
        {
            (Some(name), _) => sections.push((name, String::from("\n"), index + 1)),
            (None, Some(section)) => section.1.extend([line, "\n"]),
            (None, None) => {}
        }
    }
    sections
}

pub fn parse(text: &str, dialect: Dialect) -> Result<Script> {
    let mut parser = Parser {
        dialect,
        script: Script::default(),
        pipeline: Pipeline::default(),
        settings: Settings::new(dialect),
    };
    let buffer = parser.script.add_buffer(attachment(DEFAULT_COLOR_FORMAT)?);
    parser.pipeline.colors.push(Attachment { location: 0, buffer, view: Default::default() });
    if dialect == Dialect::VkRunner {
        parser.pipeline.state.depth_test.setting = Compare::Less;
    }
    let mut sections = sections(text);
    sections.sort_by_key(|section| section.0 == "test");
    for (name, text, line) in &sections {
        let mut words = Words::new(text, *line);
        let result = match *name {
            "comment" => Ok(()),
            "require" => parser.require(&mut words),
            "indices" => parser.indices(&mut words),
            "vertex data" => parser.vertex_data(&mut words),
            "test" => parser.test(&mut words),
            _ => parser.shader(name, text),
        };
        result.with_context(|| format!("line {}", words.line))?;
    }
    Ok(parser.finish())
}

fn attachment(format: &str) -> Result<Buffer> {
    Ok(Buffer::new(Element::texel(TexelFormat::parse(format)?), Vec::new()))
}

/// A GLSL type such as `float`, `u16vec3` or `dmat2x4`.
fn element(name: &str, rules: Rules) -> Result<Element> {
    let shape = || {
        let (prefix, columns, rows) = match (name.split_once("vec"), name.split_once("mat")) {
            (Some((prefix, rows)), _) => (prefix, "1", if rows.is_empty() { "1" } else { rows }),
            (_, Some((prefix, size))) => {
                size.split_once('x').map_or((prefix, size, size), |(c, r)| (prefix, c, r))
            }
            _ => (name, "1", "1"),
        };
        let scalar = match prefix {
            "" | "float" => Scalar::Float(4),
            "d" | "double" => Scalar::Float(8),
            "i" | "int" => Scalar::Signed(4),
            "u" | "uint" => Scalar::Unsigned(4),
            _ => {
                let bits: String = prefix.chars().filter(char::is_ascii_digit).collect();
                Scalar::from_name(&format!("{}{bits}", prefix.get(..1)?))?
            }
        };
        Some(Element::numbers(scalar, columns.parse().ok()?, rows.parse().ok()?, rules))
    };
    shape().with_context(|| format!("`{name}` is no type"))
}

impl Parser {
    fn require(&mut self, words: &mut Words) -> Result<()> {
        while let Some(keyword) = words.next_line()? {
            match keyword {
                "framebuffer" => {
                    self.script.buffers[self.pipeline.colors[0].buffer] = attachment(words.word()?)?
                }
                "depthstencil" => {
                    self.pipeline.depth_stencil = Some(self.script.add_buffer(attachment(words.word()?)?));
                }
                "fbsize" => self.pipeline.size = words.several(Words::integer)?,
                "fence_timeout" | "vulkan" => _ = words.word()?,
                "subgroup_size" => self.settings.subgroup_size = Some(words.integer()?),
                feature => self.script.features.push(feature.to_owned()),
            }
        }
        Ok(())
    }

    fn shader(&mut self, section: &str, text: &str) -> Result<()> {
        let (stage, format) =
            section.split_once(" shader").with_context(|| format!("`{section}` is no section"))?;
        let source = match format.trim() {
            "" => Source::Glsl(text.to_owned()),
            "passthrough" => Source::passthrough(),
            "spirv" => Source::Assembly(text.to_owned()),
            "spirv hex" => Source::Binary(from_hex(text, 1)?),
            "binary" => Source::Binary(from_hex(text, 4)?),
            other => bail!("`{other}` is no shader format"),
        };
        let stage = choose(stage, STAGES)?;
        if self.pipeline.shaders.iter().any(|shader| shader.stage == stage) {
            return unsupported("several GLSL shaders for one stage");
        }
        self.pipeline.shaders.push(Shader::new(stage, source));
        Ok(())
    }

    fn add_data(&mut self, element: Element, values: Vec<&str>) -> Result<usize> {
        let bytes = element.encode(values.into_iter(), |scalar, text| self.dialect.bits(scalar, text))?;
        Ok(self.script.add_buffer(Buffer::new(element, bytes)))
    }

    fn indices(&mut self, words: &mut Words) -> Result<()> {
        let ty = if self.dialect == Dialect::VkRunner { "uint16_t" } else { "uint" };
        let values = std::iter::from_fn(|| words.any_word()).collect();
        self.pipeline.indices = Some(self.add_data(element(ty, Rules::default())?, values)?);
        Ok(())
    }

    fn vertex_data(&mut self, words: &mut Words) -> Result<()> {
        let Some(first) = words.any_word() else { return Ok(()) };
        let mut columns = Vec::new();
        for header in [first].into_iter().chain(words.rest_of_line()) {
            let (location, format) = match header.split('/').collect::<Vec<_>>()[..] {
                [location, format] => (location, TexelFormat::parse(format)?),
                [location, scalar, ty] => {
                    let count = element(ty, Rules::default())?.fields.len();
                    (location, TexelFormat::of_numbers(choose(scalar, GL_TYPES)?, count))
                }
                _ => bail!("`{header}` is no header of a column"),
            };
            columns.push((location.parse()?, format, Vec::new()));
        }
        while let Some(first) = words.next_line()? {
            let mut row = [first].into_iter().chain(words.rest_of_line());
            for (_, format, values) in &mut columns {
                for _ in format.scalars() {
                    values.push(row.next().context("the row is too short")?);
                }
            }
            ensure!(row.next().is_none(), "the row is too long");
        }
        for (location, format, values) in columns {
            let element = Element::texel(format.clone());
            let (stride, buffer) = (element.stride as u32, self.add_data(element, values)?);
            self.pipeline.attributes.push(Attribute {
                location,
                buffer,
                format,
                rate: Rate::Vertex,
                offset: 0,
                stride,
            });
        }
        Ok(())
    }

    /// Every buffer is bound from the start, with the size that it ends with.
    fn finish(mut self) -> Script {
        let Pipeline { colors, depth_stencil, size: [width, height], .. } = &self.pipeline;
        for buffer in depth_stencil.iter().chain([&colors[0].buffer]) {
            self.script.buffers[*buffer].set_size([*width, *height, 1]);
        }
        self.apply_sizes();
        for pipeline in &mut self.script.pipelines {
            pipeline.bindings.clone_from(&self.pipeline.bindings);
            pipeline.push_constants = self.pipeline.push_constants;
        }
        self.script
    }
}
