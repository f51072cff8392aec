//! The commands of the `[test]` section.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use wavesmith::vulkan::DescriptorKind::{self, StorageBuffer, UniformBuffer};
use wavesmith_emulator::resource::Compare;

use super::{Parser, STAGES, element};
use crate::suites::scripts::data::{Dialect, Element, Rules};
use crate::suites::scripts::expect::{Expectation, Relation, Tolerance, Tolerances};
use crate::suites::scripts::script::{
    Assembly, Binding, Buffer, BufferId, ClearValues, Command, Descriptor, DrawCall, Groups, SubgroupSize,
};
use crate::suites::scripts::shapes::Rectangle;
use crate::suites::scripts::state;
use crate::suites::scripts::words::{Words, choose};

const COMPARES: &[(&str, Compare)] = &[
    ("==", Compare::Equal),
    ("!=", Compare::NotEqual),
    ("<", Compare::Less),
    ("<=", Compare::LessOrEqual),
    (">", Compare::Greater),
    (">=", Compare::GreaterOrEqual),
];

/// What commands leave for later ones.
pub struct Settings {
    pub subgroup_size: Option<u32>,
    clear: ClearValues,
    tolerances: Option<Tolerances>,
    push_rules: Rules,
    uniform_rules: Rules,
    storage_rules: Rules,
    /// In bytes for VkRunner, and for Amber in elements of the buffer's type.
    sizes: HashMap<BufferId, usize>,
}

impl Settings {
    pub fn new(dialect: Dialect) -> Settings {
        Settings {
            subgroup_size: None,
            clear: ClearValues::default(),
            tolerances: (dialect == Dialect::VkRunner).then_some([Tolerance::Absolute(0.01); 4]),
            push_rules: Rules::default(),
            uniform_rules: Rules { std140: true, row_major: false },
            storage_rules: Rules::default(),
            sizes: HashMap::new(),
        }
    }
}

fn rules(words: &mut Words) -> Rules {
    let given = words.rest_of_line();
    Rules { std140: given.contains(&"std140"), row_major: given.contains(&"row_major") }
}

impl Parser {
    pub(super) fn test(&mut self, words: &mut Words) -> Result<()> {
        while let Some(keyword) = words.next_line()? {
            let line = words.line;
            if let Some(command) = self.command(keyword, words)? {
                self.script.commands.push((line, command));
            }
        }
        Ok(())
    }

    fn command(&mut self, keyword: &str, words: &mut Words) -> Result<Option<Command>> {
        let settings = &mut self.settings;
        match keyword {
            "clear" if words.eat("color") => settings.clear.color = words.several(Words::float)?,
            "clear" if words.eat("depth") => settings.clear.depth = words.float()?,
            "clear" if words.eat("stencil") => settings.clear.stencil = words.integer()?,
            "tolerance" => settings.tolerances = Some(Tolerance::read(words)?),
            "push" if words.eat("layout") => settings.push_rules = rules(words),
            "ssbo" if words.eat("layout") => settings.storage_rules = rules(words),
            "ubo" if words.eat("layout") => {
                let is_std140 = !words.clone().rest_of_line().contains(&"std430");
                settings.uniform_rules = Rules { std140: is_std140, ..rules(words) };
            }
            "patch" => {
                ["parameter", "vertices"].into_iter().try_for_each(|word| words.expect(word))?;
                self.pipeline.state.set("patchControlPoints", words)?;
            }
            _ if words.clone().rest_of_line().contains(&"entrypoint") => {
                let [stage @ .., "entrypoint", name] = &[vec![keyword], words.rest_of_line()].concat()[..]
                else {
                    bail!("the entry point's name is missing");
                };
                let stage = choose(&stage.join(" "), STAGES)?;
                let shader = self.pipeline.shaders.iter_mut().find(|shader| shader.stage == stage);
                shader.context("the stage has no shader")?.entry = (*name).to_owned();
            }
            "ssbo" | "ubo" => {
                let kind = if keyword == "ubo" { UniformBuffer } else { StorageBuffer };
                let buffer = self.bound(kind, words)?;
                if words.eat("subdata") {
                    return self.write(buffer, self.rules_of(kind), words).map(Some);
                }
                self.settings.sizes.insert(buffer, words.integer()? as usize);
            }
            "clear" | "compute" | "draw" | "probe" | "relative" | "uniform" | "push" => {
                return self.action(keyword, words).map(Some);
            }
            _ => self.pipeline.state.set(keyword, words)?,
        }
        Ok(None)
    }

    fn action(&mut self, keyword: &str, words: &mut Words) -> Result<Command> {
        Ok(match keyword {
            "clear" => Command::Clear { pipeline: self.snapshot(false), values: self.settings.clear },
            "compute" => Command::Dispatch {
                pipeline: self.snapshot(true),
                groups: Groups::Direct(words.several(Words::integer)?),
            },
            "draw" => {
                let (pipeline, call) = (self.snapshot(false), self.draw(words)?);
                if call.positions.is_some() {
                    // A rectangle is one patch.
                    self.script.pipelines[pipeline].state.patch_size = call.count;
                }
                Command::Draw { pipeline, call }
            }
            "probe" if words.eat("ssbo") => self.probe_buffer(words)?,
            "probe" => self.probe_pixels(words, false)?,
            "relative" => words.expect("probe").and_then(|()| self.probe_pixels(words, true))?,
            "uniform" if words.eat("ubo") => {
                let buffer = self.bound(UniformBuffer, words)?;
                self.write(buffer, self.settings.uniform_rules, words)?
            }
            _ => {
                let empty = || self.script.add_buffer(Buffer::new(Element::default(), Vec::new()));
                let buffer = *self.pipeline.push_constants.get_or_insert_with(empty);
                self.write(buffer, self.settings.push_rules, words)?
            }
        })
    }

    /// A pipeline with the present state.
    fn snapshot(&mut self, is_compute: bool) -> usize {
        let mut pipeline = self.pipeline.clone();
        pipeline.shaders.retain(|shader| (shader.stage == "comp") == is_compute);
        for shader in &mut pipeline.shaders {
            shader.subgroup_size = self.settings.subgroup_size.map(SubgroupSize::Exactly);
        }
        self.script.pipelines.push(pipeline);
        self.script.pipelines.len() - 1
    }

    fn rules_of(&self, kind: DescriptorKind) -> Rules {
        if kind == UniformBuffer { self.settings.uniform_rules } else { self.settings.storage_rules }
    }

    /// The buffer at `BINDING` or `SET:BINDING`, which is made when it is first named.
    fn bound(&mut self, kind: DescriptorKind, words: &mut Words) -> Result<BufferId> {
        let place = words.word()?;
        let (set, binding) = place.split_once(':').unwrap_or(("0", place));
        let (binding, index) = binding.split_once('.').unwrap_or((binding, "0"));
        let (set, binding, index): (u32, u32, usize) = (set.parse()?, binding.parse()?, index.parse()?);
        let bindings = &mut self.pipeline.bindings;
        let at = bindings
            .iter()
            .position(|other| (other.set, other.binding) == (set, binding))
            .unwrap_or_else(|| {
                bindings.push(Binding { set, binding, kind, is_dynamic: false, elements: Vec::new() });
                bindings.len() - 1
            });
        let elements = &mut bindings[at].elements;
        elements.resize(elements.len().max(index + 1), Descriptor::default());
        let empty = || self.script.add_buffer(Buffer::new(Element::default(), Vec::new()));
        Ok(*elements[index].buffer.get_or_insert_with(empty))
    }

    /// Amber pads only matrices for std140, and gives a buffer the first type that it is used with.
    fn element_in(&mut self, buffer: BufferId, name: &str, rules: Rules) -> Result<Element> {
        let (element, own) = (element(name, rules)?, &mut self.script.buffers[buffer].element);
        if self.dialect == Dialect::Amber && own.fields.is_empty() {
            *own = element.clone();
        }
        Ok(if self.dialect == Dialect::VkRunner { element.padded(rules) } else { element })
    }

    fn write(&mut self, buffer: BufferId, rules: Rules, words: &mut Words) -> Result<Command> {
        let element = self.element_in(buffer, words.word()?, rules)?;
        let (offset, values) = (words.integer()? as usize, words.rest_of_line());
        let last = element.places(0).take(values.len()).map(|field| field.offset + field.scalar.size()).max();
        let mut bytes = element.encode(values.into_iter(), |scalar, text| self.dialect.bits(scalar, text))?;
        let padded = bytes.len();
        // The padding after the last value may hold an earlier command's data.
        bytes.truncate(last.context("the values are missing")?);
        let end = offset + if self.dialect == Dialect::Amber { padded } else { bytes.len() };
        let contents = &mut self.script.buffers[buffer].bytes;
        contents.resize(contents.len().max(end), 0);
        Ok(Command::Write { buffer, offset, bytes })
    }

    pub(super) fn apply_sizes(&mut self) {
        for (&buffer, &count) in &self.settings.sizes {
            let Buffer { bytes, element, .. } = &mut self.script.buffers[buffer];
            bytes.resize(bytes.len().max(count * element.stride.max(1)), 0);
        }
    }

    fn draw(&mut self, words: &mut Words) -> Result<DrawCall> {
        let (shape, mut flags) = (words.word()?, Vec::new());
        while let Some("ortho" | "patch" | "indexed" | "instanced") = words.peek() {
            flags.push(words.word()?);
        }
        if shape == "rect" {
            let mut rectangle = Rectangle(words.several(Words::float)?);
            if flags.contains(&"ortho") {
                rectangle = Rectangle::from_pixels(rectangle.0, self.pipeline.size);
            }
            let call = rectangle.whole(&mut self.script, self.dialect);
            let assembly = if flags.contains(&"patch") { Assembly::Patches } else { call.assembly };
            return Ok(DrawCall { assembly, ..call });
        }
        let (assembly, [first, count]) = (state::assembly(words.word()?)?, words.several(Words::integer)?);
        let instances = 0..if words.at_number() { words.integer()? } else { 1 };
        let is_indexed = flags.contains(&"indexed");
        Ok(DrawCall { assembly, is_indexed, first, count, instances, ..DrawCall::default() })
    }

    fn probe_buffer(&mut self, words: &mut Words) -> Result<Command> {
        let (ty, buffer) = (words.word()?, self.bound(StorageBuffer, words)?);
        let (element, offset) = (self.element_in(buffer, ty, self.settings.storage_rules)?, words.integer()?);
        let tolerances = self.settings.tolerances.unwrap_or([Tolerance::EQUAL; 4]);
        let relation = match (words.word()?, self.dialect) {
            ("~=", Dialect::Amber) => Relation::Near([tolerances[0]; 4]),
            ("~=", Dialect::VkRunner) => Relation::Near(tolerances),
            (name, _) => Relation::Exactly(choose(name, COMPARES)?),
        };
        let expectation = Expectation::values(words, &element, offset, relation, self.dialect)?;
        Ok(Command::Expect { buffer, expectation })
    }

    fn probe_pixels(&mut self, words: &mut Words, is_relative: bool) -> Result<Command> {
        let (is_all, is_rectangle, size) = (words.eat("all"), words.eat("rect"), self.pipeline.size);
        let channels = choose(words.word()?, &[("rgb", 3), ("rgba", 4)])?;
        let mut area = if is_all { [0, 0, size[0], size[1]] } else { [0, 0, 1, 1] };
        let given = if is_rectangle { 4 } else { 2 * usize::from(!is_all) };
        for (part, extent) in area.iter_mut().zip(size.repeat(2)).take(given) {
            *part = (words.float()? * if is_relative { extent as f32 } else { 1.0 }) as u32;
        }
        let color = (0..channels).map(|_| words.float()).collect::<Result<_>>()?;
        let tolerances = self.settings.tolerances.unwrap_or([Tolerance::PIXEL; 4]);
        let expectation = Expectation::Pixels { area, color, tolerances };
        Ok(Command::Expect { buffer: self.pipeline.colors[0].buffer, expectation })
    }
}
