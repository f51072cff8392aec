//! Random expressions and statements, which keep to what the place in the shader allows.

use super::Author;
use super::interfaces::Plan;
use crate::Features;
use crate::pipeline::Expression::{Constant, Local};
use crate::pipeline::Operator::{Add, Less, Multiply, Remainder, ShiftRight, Xor};
use crate::pipeline::{
    COUNTERS, Expression, Operator, PUSHED_WORDS, Place, Rate, Role, Shader, Source, Stage, Statement,
};

/// The locals that hold random words. Those after them are counters of loops, and temporaries.
pub const WORDS: u32 = 3;
const MAX_DEPTH: u32 = 3;

impl Expression {
    pub(super) fn with(self, operator: Operator, other: impl Into<Expression>) -> Expression {
        Expression::Binary(operator, Box::new([self, other.into()]))
    }

    /// Each bit of it depends on the low bits of both.
    pub(super) fn mix(self, other: impl Into<Expression>) -> Expression {
        self.with(Multiply, 0x01f3_5a7d).with(Add, other)
    }
}

impl From<u32> for Expression {
    fn from(word: u32) -> Expression {
        Constant(word)
    }
}

impl From<Source> for Expression {
    fn from(source: Source) -> Expression {
        Expression::Source(source)
    }
}

impl From<Place> for Expression {
    fn from(place: Place) -> Expression {
        Expression::Load(Box::new(place))
    }
}

impl Place {
    pub(super) fn whole(variable: usize, item: Option<Expression>) -> Place {
        Place { variable, item, element: None, component: None }
    }
}

/// Writes the body of one shader.
pub struct Coder<'a> {
    pub author: &'a mut Author,
    pub shader: Shader,
    pub sources: Vec<Source>,
    /// What may be read here, without a race.
    pub readable: Vec<usize>,
    /// What may be written here: a variable, with the vertex or the element that the invocation owns.
    pub writable: Vec<Place>,
    /// The first input vertex of a geometry shader, if the shader must find it.
    pub first_vertex: Option<Expression>,
    pub may_return: bool,
    /// How often this point may run, and how many more vertices may be emitted.
    pub repeats: u32,
    pub vertices_left: u32,
    depth: u32,
    is_in_loop: bool,
    locals: u32,
}

impl<'a> Coder<'a> {
    pub fn new(author: &'a mut Author, shader: Shader, sources: Vec<Source>) -> Self {
        let (readable, writable, first_vertex, may_return, vertices_left, depth, is_in_loop) =
            Default::default();
        let (repeats, locals) = (1, WORDS);
        Coder {
            author,
            shader,
            sources,
            readable,
            writable,
            first_vertex,
            may_return,
            repeats,
            vertices_left,
            depth,
            is_in_loop,
            locals,
        }
    }

    pub fn temporary(&mut self) -> u32 {
        self.locals += 1;
        self.locals - 1
    }

    pub fn below(&mut self, count: u32) -> u32 {
        self.author.rng.u32(..count)
    }

    pub fn pushed(&mut self) -> Expression {
        Source::Pushed(self.below(PUSHED_WORDS)).into()
    }

    /// A word that is the same in all invocations of a patch or a workgroup.
    pub fn uniform(&mut self) -> Expression {
        let ids = self
            .sources
            .clone()
            .into_iter()
            .filter(|it| matches!(it, Source::Primitive | Source::Workgroup(_)));
        let word = ids.fold(self.pushed(), Expression::mix);
        if self.author.rng.bool() { Expression::Noise(Box::new(word)) } else { word }
    }

    /// One that depends on all that the invocation has read, as far as it was kept.
    pub fn digest(&mut self) -> Expression {
        (0..WORDS).fold(Constant(self.below(1000)), |so_far, local| so_far.mix(Local(local)))
    }

    pub fn expression(&mut self, depth: u32) -> Expression {
        match self.below(if depth == 0 { 6 } else { 12 }) {
            0 => self.pushed(),
            1 if !self.sources.is_empty() => self.author.pick(&self.sources).into(),
            1..6 => Local(self.below(WORDS)),
            6 => Expression::Noise(Box::new(self.expression(depth - 1))),
            7 => self.expression(depth - 1).with(ShiftRight, self.below(12)),
            8 if !self.readable.is_empty() => {
                let variable = self.author.pick(&self.readable);
                self.scalar(variable).into()
            }
            _ => self.expression(depth - 1).with(self.author.pick(&[Add, Xor]), self.expression(depth - 1)),
        }
    }

    pub fn condition(&mut self) -> Expression {
        let (word, range) = (self.expression(1), self.author.pick(&[2, 3, 7]));
        word.with(Remainder, range).with(Less, 1 + self.below(range - 1))
    }

    fn index(&mut self, count: u32) -> Expression {
        if self.author.rng.bool() {
            Constant(self.below(count))
        } else {
            self.expression(0).with(Remainder, count)
        }
    }

    /// One of the vertices that have the variable.
    fn item(&mut self, id: usize) -> Option<Expression> {
        let (pipeline, stage) = (&self.author.pipeline, self.shader.stage);
        let variable = pipeline.variables[id];
        pipeline.items(&self.shader, &variable)?;
        let count = pipeline.shader(variable.owner)?.corners;
        Some(match (self.below(4), self.first_vertex.clone()) {
            (_, Some(first)) => first.with(Add, self.index(count)).with(Remainder, count),
            (0 | 1, _) if stage == Stage::Control && count >= self.shader.invocations => {
                Source::Invocation.into()
            }
            (2, _) if stage != Stage::Geometry && variable.owner != stage => {
                self.expression(0).with(Remainder, Source::PatchVertices)
            }
            _ => self.index(count),
        })
    }

    /// A random scalar of a variable.
    pub fn scalar(&mut self, id: usize) -> Place {
        let item = self.item(id);
        self.narrow(Place::whole(id, item))
    }

    fn narrow(&mut self, place: Place) -> Place {
        let variable = self.author.pipeline.variables[place.variable];
        // Only the first two levels count in every domain.
        let elements = if variable.role == Role::OuterLevels { Some(2) } else { variable.elements };
        let element = place.element.or_else(|| elements.map(|count| self.index(count)));
        Place {
            element,
            component: (variable.components > 1).then(|| self.index(variable.components)),
            ..place
        }
    }

    pub fn absorb(&mut self, word: impl Into<Expression>) -> Statement {
        let local = self.below(WORDS);
        Statement::Assign(local, Local(local).mix(word))
    }

    /// Reads all, some or none of each variable's scalars.
    pub fn read_variables(&mut self) -> Vec<Statement> {
        let mut places = Vec::new();
        for id in self.readable.clone() {
            let variable = self.author.pipeline.variables[id];
            if variable.scalars() > 8 || variable.role == Role::OuterLevels || self.author.rng.bool() {
                places.extend((0..self.below(4)).map(|_| self.scalar(id)));
                continue;
            }
            let item = self.item(id);
            places.extend((0..variable.scalars()).map(|scalar| Place {
                element: variable.elements.map(|_| Constant(scalar / variable.components)),
                component: (variable.components > 1).then_some(Constant(scalar % variable.components)),
                ..Place::whole(id, item.clone())
            }));
        }
        places.into_iter().map(|place| self.absorb(place)).collect()
    }

    /// Writes all scalars of each place, as the variable's plan says.
    pub fn fill(&mut self, places: Vec<Place>) -> Vec<Statement> {
        let (mut code, word) = (Vec::new(), self.temporary());
        for place in places {
            let variable = self.author.pipeline.variables[place.variable];
            let count = if place.element.is_some() { variable.components } else { variable.scalars() };
            let (first, step) = match self.author.plans[place.variable] {
                Plan::Unwritten | Plan::Special => continue,
                Plan::Constant(first) => (Constant(first), first / 2),
                Plan::Pushed => (self.pushed(), 5),
                Plan::Duplicate if !code.is_empty() => (Local(word), 37),
                Plan::Computed | Plan::Duplicate => {
                    let own = place.item.iter().chain(&place.element).cloned();
                    code.push(Statement::Assign(word, own.fold(self.digest(), Expression::mix)));
                    (Local(word), 37)
                }
            };
            let values = (0..count).map(|scalar| first.clone().with(Add, scalar * step));
            code.push(Statement::Store(place, values.collect()));
        }
        code
    }

    /// The shader's own variables of a rate.
    pub fn outputs(&self, rate: Rate, item: Option<Expression>) -> Vec<Place> {
        let variables = &self.author.pipeline.variables;
        let ids = self.shader.variables.iter().copied();
        let ids = ids.filter(|&id| variables[id].owner == self.shader.stage && variables[id].rate == rate);
        ids.map(|id| Place::whole(id, item.clone())).collect()
    }

    /// A block that may also write to the computed ones of `places`.
    pub fn block_over(&mut self, mut places: Vec<Place>, most: u32) -> Vec<Statement> {
        places.retain(|place| self.author.plans[place.variable] == Plan::Computed);
        let outer = std::mem::replace(&mut self.writable, places);
        let code = self.block(most);
        self.writable = outer;
        code
    }

    pub fn block(&mut self, most: u32) -> Vec<Statement> {
        (0..self.below(most + 1)).flat_map(|_| self.statements()).collect()
    }

    fn statements(&mut self) -> Vec<Statement> {
        let (may_nest, escapes) = (self.depth < MAX_DEPTH, self.author.has(Features::ESCAPES));
        // Vulkan does not say how often the other stages run.
        let counts = !matches!(self.shader.stage, Stage::Vertex | Stage::Evaluation | Stage::Fragment);
        vec![match self.below(16) {
            0 | 1 if may_nest && self.author.has(Features::BRANCHES) => {
                Statement::If(self.condition(), self.nested(1, 3), self.nested(1, 1))
            }
            2 if may_nest && self.author.has(Features::LOOPS) => {
                let most = if self.repeats == 1 && self.author.one_in(4) { 12 } else { 3 };
                let (counter, end) = (self.temporary(), self.index(most + 1));
                let outer = std::mem::replace(&mut self.is_in_loop, true);
                let body = [vec![self.absorb(Local(counter))], self.nested(most, 3)].concat();
                self.is_in_loop = outer;
                Statement::Loop { counter, bounds: [Constant(0), end], step: 1, body }
            }
            3 if escapes && self.is_in_loop => Statement::BreakIf(self.condition()),
            4 if escapes && self.may_return && self.depth > 0 => Statement::ReturnIf(self.condition()),
            5 if counts && self.author.has(Features::ATOMICS) => {
                Statement::Count(self.below(COUNTERS), self.digest())
            }
            6..9 if !self.writable.is_empty() => {
                let index = self.author.rng.usize(..self.writable.len());
                Statement::Store(self.narrow(self.writable[index].clone()), vec![self.expression(1)])
            }
            9..13 if self.vertices_left >= self.repeats => return self.strip(),
            _ => {
                let word = self.expression(2);
                self.absorb(word)
            }
        }]
    }

    fn nested(&mut self, repeats: u32, most: u32) -> Vec<Statement> {
        (self.depth, self.repeats) = (self.depth + 1, self.repeats * repeats);
        let code = self.block(most);
        (self.depth, self.repeats) = (self.depth - 1, self.repeats / repeats);
        code
    }
}
