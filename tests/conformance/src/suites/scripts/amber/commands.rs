//! The statements that do something when the script runs.

use anyhow::{Context, Result, bail};
use wavesmith_emulator::resource::Compare;

use super::{Parser, find};
use crate::suites::scripts::data::Dialect;
use crate::suites::scripts::expect::{Expectation, Relation, Tolerance};
use crate::suites::scripts::script::{Assembly, BufferId, Command, DrawCall, Groups};
use crate::suites::scripts::shapes::Rectangle;
use crate::suites::scripts::state;
use crate::suites::scripts::words::{Words, choose};

const COMPARES: &[(&str, Compare)] = &[
    ("EQ", Compare::Equal),
    ("NE", Compare::NotEqual),
    ("LT", Compare::Less),
    ("LE", Compare::LessOrEqual),
    ("GT", Compare::Greater),
    ("GE", Compare::GreaterOrEqual),
];

/// A channel of a colour, from 0 to 255.
fn channel(words: &mut Words) -> Result<f32> {
    Ok(words.float()? / 255.0)
}

impl Parser<'_> {
    pub(super) fn command(&mut self, keyword: &str) -> Result<()> {
        let line = self.words.line;
        let command = match keyword {
            "REPEAT" => return self.repeat(),
            "CLEAR_COLOR" | "CLEAR_DEPTH" | "CLEAR_STENCIL" => {
                let clear =
                    &mut self.pipelines.get_mut(self.words.word()?).context("no such pipeline")?.clear;
                match keyword {
                    "CLEAR_COLOR" => clear.color = self.words.several(channel)?,
                    "CLEAR_DEPTH" => clear.depth = self.words.float()?,
                    _ => clear.stencil = self.words.integer()?,
                }
                return Ok(());
            }
            "CLEAR" => {
                let declared = find(&self.pipelines, self.words.word()?)?;
                Command::Clear { pipeline: declared.index, values: declared.clear }
            }
            "COPY" if self.words.eat("ADDRESS_OF") => {
                let name = self.words.word()?;
                self.words.expect("TO")?;
                let to = self.buffer_id()?;
                match self.scenes.get(name) {
                    Some(&of) => Command::CopyStructureAddress { of, to },
                    None => Command::CopyAddress { of: *find(&self.buffers, name)?, to },
                }
            }
            "COPY" => {
                let from = self.buffer_id()?;
                self.words.expect("TO")?;
                let to = self.buffer_id()?;
                if self.script.buffers[to].bytes.is_empty() {
                    let size = self.script.buffers[from].size;
                    self.script.buffers[to].set_size(size);
                }
                Command::Copy { from, to }
            }
            "RUN" => self.run()?,
            "EXPECT" => {
                let buffer = self.buffer_id()?;
                Command::Expect { buffer, expectation: self.expectation(buffer)? }
            }
            _ => bail!("`{keyword}` is no command"),
        };
        self.script.commands.push((line, command));
        Ok(())
    }

    fn repeat(&mut self) -> Result<()> {
        let (count, body) = (self.words.integer()?, self.words);
        for _ in 0..count {
            self.words = body;
            while let Some(keyword) = self.words.in_block()? {
                self.command(keyword)?;
            }
        }
        Ok(())
    }

    fn run(&mut self) -> Result<Command> {
        self.words.eat("TIMED_EXECUTION");
        let name = self.words.word()?;
        let pipeline = find(&self.pipelines, name)?.index;
        if self.script.pipelines[pipeline].rays.is_some() {
            return Ok(Command::Trace { pipeline, trace: self.trace(name)? });
        } else if self.words.at_number() {
            return Ok(Command::Dispatch {
                pipeline,
                groups: Groups::Direct(self.words.several(Words::integer)?),
            });
        } else if self.words.eat("INDIRECT") {
            return Ok(Command::Dispatch { pipeline, groups: Groups::Indirect(self.buffer_id()?) });
        }
        let call = match self.words.word()? {
            "DRAW_RECT" => self.rectangle(pipeline)?.whole(&mut self.script, Dialect::Amber),
            "DRAW_GRID" => {
                let rectangle = self.rectangle(pipeline)?;
                self.words.expect("CELLS")?;
                rectangle.grid(&mut self.script, self.words.several(Words::integer)?)
            }
            "DRAW_ARRAY" => self.draw_array(pipeline)?,
            "DRAW_MESH_TASKS" => {
                let indirect = self.words.eat("INDIRECT").then(|| self.buffer_id()).transpose()?;
                let groups = if indirect.is_some() { [0; 3] } else { self.words.several(Words::integer)? };
                DrawCall { assembly: Assembly::MeshTasks(groups), indirect, ..DrawCall::default() }
            }
            other => bail!("`{other}` is no kind of draw"),
        };
        Ok(Command::Draw { pipeline, call })
    }

    fn rectangle(&mut self, pipeline: usize) -> Result<Rectangle> {
        self.words.expect("POS")?;
        let [x, y] = self.words.several(Words::float)?;
        self.words.expect("SIZE")?;
        let [width, height] = self.words.several(Words::float)?;
        Ok(Rectangle::from_pixels([x, y, width, height], self.script.pipelines[pipeline].size))
    }

    fn draw_array(&mut self, pipeline: usize) -> Result<DrawCall> {
        self.words.expect("AS")?;
        let (assembly, is_indexed) = (state::assembly(self.words.word()?)?, self.words.eat("INDEXED"));
        if self.words.eat("INDIRECT") {
            return Ok(DrawCall {
                assembly,
                is_indexed,
                indirect: Some(self.buffer_id()?),
                ..DrawCall::default()
            });
        }
        let (mut first, mut count, mut first_instance, mut instances) = (0, None, 0, 1);
        while let Some(keyword) = self.words.maybe_word() {
            let value = self.words.integer()?;
            match keyword {
                "START_IDX" => first = value,
                "COUNT" => count = Some(value),
                "START_INSTANCE" => first_instance = value,
                "INSTANCE_COUNT" => instances = value,
                _ => bail!("`{keyword}` is not expected here"),
            }
        }
        let pipeline = &self.script.pipelines[pipeline];
        let listed =
            if is_indexed { pipeline.indices } else { pipeline.attributes.first().map(|first| first.buffer) };
        let all =
            listed.map(|id| &self.script.buffers[id]).map(|data| data.bytes.len() / data.element.stride);
        let count =
            count.or(all.map(|all| (all as u32).saturating_sub(first))).context("the count is missing")?;
        let instances = first_instance..first_instance + instances;
        Ok(DrawCall { assembly, is_indexed, first, count, instances, ..DrawCall::default() })
    }

    fn expectation(&mut self, buffer: BufferId) -> Result<Expectation> {
        let with_limit: fn(BufferId, f64) -> Expectation = match self.words.word()? {
            "IDX" => return self.at_index(buffer),
            "EQ_BUFFER" => return Ok(Expectation::SameAs(self.buffer_id()?)),
            "RMSE_BUFFER" => Expectation::RootMeanSquare,
            "EQ_HISTOGRAM_EMD_BUFFER" => Expectation::Histograms,
            other => bail!("`{other}` is no comparison"),
        };
        let other = self.buffer_id()?;
        self.words.expect("TOLERANCE")?;
        Ok(with_limit(other, self.words.float()?.into()))
    }

    fn at_index(&mut self, buffer: BufferId) -> Result<Expectation> {
        let (x, words) = (self.words.integer()?, &mut self.words);
        if words.at_number() {
            let area = [x, words.integer()?, words.integer_after("SIZE")?, words.integer()?];
            let channels = choose(words.word()?, &[("EQ_RGB", 3), ("EQ_RGBA", 4)])?;
            let color = (0..channels).map(|_| channel(words)).collect::<Result<_>>()?;
            let tolerances =
                if words.eat("TOLERANCE") { Tolerance::read(words)? } else { [Tolerance::PIXEL; 4] };
            return Ok(Expectation::Pixels { area, color, tolerances });
        }
        let relation = if words.eat("TOLERANCE") {
            // Amber applies the first to every component.
            let first = Tolerance::read(words)?[0];
            words.expect("EQ")?;
            Relation::Near([first; 4])
        } else {
            Relation::Exactly(choose(words.word()?, COMPARES)?)
        };
        Expectation::values(words, &self.script.buffers[buffer].element, x, relation, Dialect::Amber)
    }
}
