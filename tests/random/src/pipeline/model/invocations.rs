//! Runs the invocations of a patch or a workgroup, or one invocation of another stage.
//!
//! Each statement runs in all invocations before the next. That is one of the orders that Vulkan allows, and the
//! others give the same unless there is a race, which is an error.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::Model;
use crate::pipeline::{Expression, NOISE_WORDS, Operator, Place, Rate, Shader, Source, Stage, Statement};

/// A variable, its vertex or primitive, and one of its scalars.
type Address = (usize, u32, u32);

#[derive(Clone)]
pub struct Cell {
    word: u32,
    /// The invocations that wrote it, and those that read it, since the last barrier.
    writers: Vec<usize>,
    readers: Vec<usize>,
}

pub type Cells = Rc<BTreeMap<Address, Cell>>;

/// One vertex or primitive among the outputs of a stage.
#[derive(Clone, Default)]
pub struct Item(pub Cells, pub u32);

impl Item {
    pub fn read(&self, variable: Option<usize>, scalar: u32) -> Result<u32> {
        let cell = variable.and_then(|variable| self.0.get(&(variable, self.1, scalar)));
        Ok(cell.context("an output that was not written is read")?.word)
    }
}

#[derive(Clone, Default)]
pub struct Inputs {
    pub vertices: Vec<Item>,
    /// Has the variables of the patch, the primitive or the task.
    pub whole: Item,
    pub sources: Vec<(Source, u32)>,
}

#[derive(Default)]
pub struct Outputs {
    pub cells: Cells,
    /// The strips of each stream of a geometry shader.
    pub streams: [Vec<Vec<Item>>; 4],
    /// What a task shader launches, or the sizes of a mesh.
    pub counts: Option<[u32; 2]>,
}

struct Group<'a, 'b> {
    model: &'a mut Model<'b>,
    shader: &'a Shader,
    inputs: &'a Inputs,
    outputs: Outputs,
    /// By invocation.
    locals: Vec<BTreeMap<u32, u32>>,
}

impl Model<'_> {
    pub(super) fn run(&mut self, shader: &Shader, inputs: &Inputs) -> Result<Outputs> {
        let count = if shader.stage == Stage::Geometry { 1 } else { shader.invocations as usize };
        let outputs = Outputs { streams: std::array::from_fn(|_| vec![Vec::new()]), ..Outputs::default() };
        let mut group = Group { model: self, shader, inputs, outputs, locals: vec![BTreeMap::new(); count] };
        group.block(&shader.body, (0..count).collect(), &mut Vec::new())?;
        Ok(group.outputs)
    }
}

impl Group<'_, '_> {
    /// Gives the invocations that reach the end. Those that leave the loop go to `broken`.
    fn block(
        &mut self,
        body: &[Statement],
        mut active: Vec<usize>,
        broken: &mut Vec<usize>,
    ) -> Result<Vec<usize>> {
        for statement in body {
            if active.is_empty() {
                break;
            }
            match statement {
                Statement::If(condition, then, otherwise) => {
                    let [taken, others] = self.split(condition, active)?;
                    active =
                        [self.block(then, taken, broken)?, self.block(otherwise, others, broken)?].concat();
                }
                Statement::Loop { counter, bounds: [start, end], step, body } => {
                    let binary = |operator, other| {
                        Expression::Binary(operator, Box::new([Expression::Local(*counter), other]))
                    };
                    let goes_on = binary(Operator::Less, end.clone());
                    let advance =
                        Statement::Assign(*counter, binary(Operator::Add, Expression::Constant(*step)));
                    self.each(&Statement::Assign(*counter, start.clone()), &active)?;
                    let mut running = std::mem::take(&mut active);
                    while !running.is_empty() {
                        let [inside, done] = self.split(&goes_on, running)?;
                        active.extend(done);
                        running = self.block(body, inside, &mut active)?;
                        self.each(&advance, &running)?;
                    }
                }
                Statement::BreakIf(condition) | Statement::ReturnIf(condition) => {
                    let leaving;
                    [leaving, active] = self.split(condition, active)?;
                    broken.extend(leaving.into_iter().filter(|_| matches!(statement, Statement::BreakIf(_))));
                }
                Statement::Barrier => {
                    ensure!(active.len() == self.locals.len(), "not all invocations reach a barrier");
                    for cell in Rc::make_mut(&mut self.outputs.cells).values_mut() {
                        (cell.writers, cell.readers) = Default::default();
                    }
                }
                _ => self.each(statement, &active)?,
            }
        }
        Ok(active)
    }

    /// The invocations in which the condition holds, and the others.
    fn split(&mut self, condition: &Expression, active: Vec<usize>) -> Result<[Vec<usize>; 2]> {
        let mut sides = [Vec::new(), Vec::new()];
        for id in active {
            sides[usize::from(self.value(condition, id)? == 0)].push(id);
        }
        Ok(sides)
    }

    fn each(&mut self, statement: &Statement, active: &[usize]) -> Result<()> {
        for &id in active {
            match statement {
                Statement::Assign(local, value) => {
                    let word = self.value(value, id)?;
                    self.locals[id].insert(*local, word);
                }
                Statement::Store(place, values) => self.store(place, values, id)?,
                Statement::Count(counter, value) => {
                    let word = self.value(value, id)?;
                    self.model.add(*counter, word);
                }
                Statement::EmitVertex(stream) => {
                    let Outputs { cells, streams, .. } = &mut self.outputs;
                    ensure!(
                        streams.iter().flatten().flatten().count() < self.shader.vertices as usize,
                        "too many vertices"
                    );
                    streams[*stream as usize]
                        .last_mut()
                        .context("there is no strip")?
                        .push(Item(std::mem::take(cells), 0));
                }
                Statement::EndPrimitive(stream) => self.outputs.streams[*stream as usize].push(Vec::new()),
                Statement::SetOutputs([first, second]) | Statement::Launch([first, second]) => {
                    let counts = [self.value(first, id)?, self.value(second, id)?];
                    ensure!(
                        *self.outputs.counts.get_or_insert(counts) == counts,
                        "the counts are not uniform"
                    );
                }
                _ => bail!("{statement:?} is control flow"),
            }
        }
        Ok(())
    }

    fn address(&mut self, place: &Place, id: usize) -> Result<Address> {
        let variable = self.model.pipeline.variables[place.variable];
        let mut index = |index: &Option<Expression>| index.as_ref().map_or(Ok(0), |it| self.value(it, id));
        let (item, element, component) =
            (index(&place.item)?, index(&place.element)?, index(&place.component)?);
        let fits = element < variable.elements.unwrap_or(1) && component < variable.components;
        ensure!(fits, "an index is out of range");
        Ok((place.variable, item, element * variable.components + component))
    }

    fn store(&mut self, place: &Place, values: &[Expression], id: usize) -> Result<()> {
        let (index, item, first) = self.address(place, id)?;
        let variable = self.model.pipeline.variables[index];
        let exists = match (self.shader.stage, variable.rate) {
            (Stage::Control, Rate::Vertex) => place.item == Some(Expression::Source(Source::Invocation)),
            (Stage::Mesh, Rate::Vertex | Rate::Primitive) => {
                self.outputs.counts.is_some_and(|counts| item < counts[variable.rate as usize])
            }
            _ => true,
        };
        ensure!(exists, "the invocation has no such vertex or primitive");
        let words = values.iter().map(|value| self.value(value, id)).collect::<Result<Vec<_>>>()?;
        for (scalar, word) in (first..).zip(words) {
            let word = word & variable.number.mask();
            let blank = Cell { word, writers: Vec::new(), readers: Vec::new() };
            let cell = Rc::make_mut(&mut self.outputs.cells).entry((index, item, scalar)).or_insert(blank);
            // Several may write the same.
            let writers = cell.writers.iter().filter(|_| cell.word != word);
            ensure!(writers.chain(&cell.readers).all(|&other| other == id), "a write races");
            cell.word = word;
            cell.writers.push(id);
        }
        Ok(())
    }

    fn load(&mut self, place: &Place, id: usize) -> Result<u32> {
        let address @ (index, item, scalar) = self.address(place, id)?;
        let variable = self.model.pipeline.variables[index];
        if variable.owner != self.shader.stage {
            let vertex = self.inputs.vertices.get(item as usize).context("there is no such vertex");
            return if variable.rate == Rate::Vertex { vertex? } else { &self.inputs.whole }
                .read(Some(index), scalar);
        }
        let cell = Rc::make_mut(&mut self.outputs.cells).get_mut(&address).context("it was not written")?;
        ensure!(cell.writers.iter().all(|&other| other == id), "a read races");
        cell.readers.push(id);
        Ok(cell.word)
    }

    fn value(&mut self, expression: &Expression, id: usize) -> Result<u32> {
        Ok(match expression {
            Expression::Constant(word) => *word,
            Expression::Local(local) => *self.locals[id].get(local).context("a local has no value")?,
            Expression::Source(Source::Pushed(index)) => self.model.pushed[*index as usize],
            Expression::Source(Source::Invocation) if self.shader.stage != Stage::Geometry => id as u32,
            Expression::Source(source) => {
                self.inputs.sources.iter().find(|it| it.0 == *source).context("the stage lacks a built-in")?.1
            }
            Expression::Noise(index) => {
                let index = self.value(index, id)? % NOISE_WORDS;
                self.model.noise[index as usize]
            }
            Expression::Load(place) => self.load(place, id)?,
            Expression::Binary(operator, operands) => {
                let (a, b) = (self.value(&operands[0], id)?, self.value(&operands[1], id)?);
                match operator {
                    Operator::Add => a.wrapping_add(b),
                    Operator::Multiply => a.wrapping_mul(b),
                    Operator::Xor => a ^ b,
                    Operator::ShiftRight => a.checked_shr(b).context("a shift is too long")?,
                    Operator::Remainder => a.checked_rem(b).context("a division by zero")?,
                    Operator::Less => (a < b).into(),
                    Operator::Equal => (a == b).into(),
                }
            }
        })
    }
}
