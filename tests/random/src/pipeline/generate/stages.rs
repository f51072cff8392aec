//! The body of each stage. It writes all that the next stage may read, and is free of races.

use super::Author;
use super::code::{Coder, WORDS};
use super::interfaces::{COLOR, KEY, Plan};
use crate::Features;
use crate::pipeline::Expression::{Constant, Local};
use crate::pipeline::Operator::{Add, Equal, Less, Multiply, Remainder, ShiftRight};
use crate::pipeline::Statement::{Assign, Barrier, If, Loop, Store};
use crate::pipeline::{
    DOMAIN_STEPS, Domain, Expression, Place, Rate, Role, SIDE, SUBPIXELS, Source, Spacing, Stage, Statement,
};

/// Vulkan's least limits on what an invocation of a geometry shader emits.
const GEOMETRY_VERTICES: u32 = 256;
const GEOMETRY_DWORDS: u32 = 1024;

impl Author {
    pub(super) fn write_body(&mut self, index: usize) {
        let (shader, pipeline) = (self.pipeline.shaders[index].clone(), &self.pipeline);
        let previous = pipeline.previous(shader.stage).map(|it| it.stage);
        let mut sources = match (shader.stage, previous) {
            (Stage::Vertex, _) => vec![Source::Vertex, Source::Instance],
            (Stage::Control, _) => vec![Source::Invocation, Source::Primitive, Source::PatchVertices],
            // Any corner of a tessellated primitive may provoke it.
            (Stage::Evaluation, _) if shader.corners > 1 && pipeline.shader(Stage::Geometry).is_none() => {
                vec![Source::Primitive, Source::PatchVertices]
            }
            (Stage::Evaluation, _) => vec![Source::Coordinate(0), Source::Coordinate(1), Source::Primitive],
            (Stage::Geometry, Some(Stage::Vertex)) => vec![Source::Invocation, Source::Primitive],
            (Stage::Geometry, _) => vec![Source::Invocation],
            (Stage::Task | Stage::Mesh, _) => {
                vec![Source::Invocation, Source::Workgroup(0), Source::Workgroup(1)]
            }
            (Stage::Fragment, Some(Stage::Geometry | Stage::Mesh)) => vec![Source::IsFront],
            (Stage::Fragment, _) => vec![Source::IsFront, Source::Primitive],
        };
        // What a stage does not use changes how it is launched.
        sources.retain(|&source| source == Source::Vertex || !self.one_in(4));
        let is_input = |&id: &usize| self.pipeline.variables[id].owner != shader.stage;
        let inputs = shader.variables.iter().copied().filter(is_input);
        let inputs = inputs.filter(|&id| self.plans[id] != Plan::Unwritten).collect();

        let mut coder = Coder::new(self, shader, sources);
        coder.readable = inputs;
        let mut body: Vec<_> =
            (0..WORDS).map(|local| Assign(local, Constant(coder.below(1 << 20)))).collect();
        body.extend(coder.sources.clone().into_iter().map(|source| coder.absorb(source)));
        body.extend(coder.find_first_vertex());
        body.extend(coder.read_variables());
        body.extend(match coder.shader.stage {
            Stage::Vertex | Stage::Evaluation => coder.vertex(),
            Stage::Control => coder.control(),
            Stage::Geometry => coder.geometry(),
            Stage::Task => coder.task(),
            Stage::Mesh => coder.mesh(),
            Stage::Fragment => coder.fragment(),
        });
        coder.shader.body = body;
        self.pipeline.shaders[index] = coder.shader;
    }
}

impl Coder<'_> {
    fn own(&self, role: Role, item: Option<Expression>) -> Option<Place> {
        Some(Place::whole(self.author.pipeline.find(self.shader.stage, role)?, item))
    }

    /// Puts a vertex where `word` says, if the stage is the last. A point is at the centre of a pixel, and lines
    /// run along one row from edge to edge of pixels, so that no rule of rasterising them matters.
    fn position(&mut self, item: Option<Expression>, word: Expression) -> Vec<Statement> {
        let place =
            self.own(Role::Position, item).filter(|it| self.author.plans[it.variable] == Plan::Special);
        let Some(place) = place else { return Vec::new() };
        let (local, steps) = (self.temporary(), SIDE * SUBPIXELS);
        let part = |shift: u32, count: u32| Local(local).with(ShiftRight, shift).with(Remainder, count);
        let pixel = |shift| part(shift, SIDE).with(Multiply, SUBPIXELS);
        let [x, y] = match self.shader.corners {
            1 => [12, 22].map(|shift| pixel(shift).with(Add, SUBPIXELS / 2)),
            2 => [pixel(12), Constant(SUBPIXELS / 2)],
            _ => {
                let range = self.author.pick(&[steps / 4, steps / 2, steps + 1]);
                [12, 22].map(|shift| part(shift, range))
            }
        };
        let scattered =
            Expression::Noise(Box::new(Local(local).with(ShiftRight, 3))).mix(Local(local)).mix(0);
        vec![
            Assign(local, word),
            Assign(local, scattered),
            Store(place, vec![x, y, Constant(steps * 3 / 4), Constant(steps)]),
        ]
    }

    /// All outputs of a vertex or a primitive, and then some again.
    fn outputs_of(&mut self, rate: Rate, item: Option<Expression>, most: u32) -> Vec<Statement> {
        let places = self.outputs(rate, item);
        [self.fill(places.clone()), self.block_over(places, most)].concat()
    }

    fn vertex(&mut self) -> Vec<Statement> {
        let key = match self.shader.stage {
            Stage::Vertex => Source::Vertex.into(),
            _ => Expression::from(Source::Coordinate(0))
                .with(Multiply, DOMAIN_STEPS + 1)
                .with(Add, Source::Coordinate(1)),
        };
        let mut code = self.block(3);
        code.extend(self.own(KEY, None).map(|place| Store(place, vec![key.clone()])));
        let word = self.digest().mix(key.mix(0));
        code.extend(self.position(None, word));
        self.may_return = true;
        [code, self.outputs_of(Rate::Vertex, None, 4)].concat()
    }

    fn fragment(&mut self) -> Vec<Statement> {
        let mut code = self.block(2);
        code.extend(self.own(COLOR, None).map(|place| Store(place, vec![self.digest()])));
        code
    }

    /// Where a primitive may start at any corner, the shader starts it at the corner with the least key.
    fn find_first_vertex(&mut self) -> Vec<Statement> {
        let pipeline = &self.author.pipeline;
        let previous =
            pipeline.previous(self.shader.stage).map(|it| (pipeline.find(it.stage, KEY), it.corners));
        let Some((Some(id), corners)) = previous else { return Vec::new() };
        let (first, key) = (self.temporary(), |item| Expression::from(Place::whole(id, Some(item))));
        self.first_vertex = Some(Local(first));
        let choices = (0..corners).step_by(corners.div_ceil(3) as usize).skip(1).map(|corner| {
            If(
                key(Constant(corner)).with(Less, key(Local(first))),
                vec![Assign(first, Constant(corner))],
                Vec::new(),
            )
        });
        [Assign(first, Constant(0))].into_iter().chain(choices).collect()
    }

    fn geometry(&mut self) -> Vec<Statement> {
        let outputs = self
            .outputs(Rate::Vertex, None)
            .into_iter()
            .map(|it| self.author.pipeline.variables[it.variable]);
        let dwords: u32 = outputs.map(|it| it.scalars() * it.number.dwords()).sum();
        let limit = GEOMETRY_VERTICES.min(GEOMETRY_DWORDS / dwords);
        let allowed = limit.min(self.author.pick(&[4, 12, 40]));
        // Most shaders end with a whole primitive.
        let reserved = if self.author.one_in(8) { 0 } else { self.shader.corners.min(allowed) };
        (self.vertices_left, self.may_return) = (allowed - reserved, true);
        let mut code = self.block(5);
        self.vertices_left += reserved;
        if reserved > 0 {
            code.extend(self.strip());
        }
        let needed = (allowed - self.vertices_left).max(1);
        self.shader.vertices =
            if self.author.one_in(4) { self.author.rng.u32(needed..=limit) } else { needed };
        code
    }

    /// Some vertices, in a loop or one after another, and perhaps the end of their strip.
    pub(super) fn strip(&mut self) -> Vec<Statement> {
        let count = (self.shader.corners + self.below(3)).saturating_sub(self.below(4) / 3).max(1);
        let count = count.min(self.vertices_left / self.repeats);
        // No vertex is emitted between the outputs of another.
        let left = std::mem::take(&mut self.vertices_left) - count * self.repeats;
        let mut places = self.outputs(Rate::Vertex, None);
        let streams: Vec<_> =
            places.iter().map(|it| self.author.pipeline.variables[it.variable].stream).collect();
        let stream = self.author.pick(&streams);
        places.retain(|it| self.author.pipeline.variables[it.variable].stream == stream);
        let emit = |coder: &mut Self| {
            let (mut code, word) = (vec![coder.absorb(1)], coder.digest());
            if stream == 0 {
                code.extend(coder.position(None, word));
            }
            let outputs = [coder.fill(places.clone()), coder.block_over(places.clone(), 1)].concat();
            [code, outputs, vec![Statement::EmitVertex(stream)]].concat()
        };
        let mut code = match self.author.has(Features::LOOPS) && self.author.rng.bool() {
            true => vec![Loop {
                counter: self.temporary(),
                bounds: [0, count].map(Constant),
                step: 1,
                body: emit(self),
            }],
            false => (0..count).flat_map(|_| emit(self)).collect(),
        };
        self.vertices_left = left;
        match self.below(4) {
            0 => code.push(Statement::EndPrimitive(stream)),
            1 => code.push(If(self.condition(), vec![Statement::EndPrimitive(stream)], Vec::new())),
            _ => {}
        }
        code
    }

    /// Shares the numbers below `end`, which is at most `most`, among the invocations.
    fn share(
        &mut self,
        (end, most): (Expression, u32),
        body: impl FnOnce(&mut Self, Expression) -> Vec<Statement>,
    ) -> Statement {
        let (step, own) = (self.shader.invocations, Expression::from(Source::Invocation));
        let first =
            if self.author.one_in(3) { own.with(Add, self.below(step)).with(Remainder, step) } else { own };
        if most <= step && !self.author.one_in(4) {
            return If(first.clone().with(Less, end), body(self, first), Vec::new());
        }
        let counter = self.temporary();
        Loop { counter, bounds: [first, end], step, body: body(self, Local(counter)) }
    }

    fn by_one_invocation(&mut self, body: Vec<Statement>) -> Statement {
        let count = self.shader.invocations;
        let chosen = if self.author.one_in(3) {
            self.uniform().with(Remainder, count)
        } else {
            self.below(count).into()
        };
        If(chosen.with(Equal, Source::Invocation), body, Vec::new())
    }

    /// Writes all of a variable of the group.
    fn write_shared(&mut self, place: Place) -> Statement {
        let write = |coder: &mut Self, place: Place| {
            [coder.fill(vec![place.clone()]), coder.block_over(vec![place], 2)].concat()
        };
        match self.author.pipeline.variables[place.variable].elements {
            Some(count) if count > 4 || self.author.rng.bool() => self
                .share((Constant(count), count), |coder, element| {
                    write(coder, Place { element: Some(element), ..place })
                }),
            _ => {
                let body = write(self, place);
                self.by_one_invocation(body)
            }
        }
    }

    /// Writes some variables, while all invocations may read the others that have been written.
    fn phase(&mut self, written: &[Place], is_first: bool) -> Vec<Statement> {
        let (inputs, mut own) = (self.readable.clone(), Vec::new());
        for place in written
            .iter()
            .filter(|it| self.author.plans[it.variable] != Plan::Unwritten)
            .cloned()
            .collect::<Vec<_>>()
        {
            if is_first || self.author.one_in(3) {
                own.push(place)
            } else {
                self.readable.push(place.variable)
            }
        }
        let mut code = if is_first { self.block(2) } else { [self.read_variables(), self.block(2)].concat() };
        let (vertex, group): (Vec<_>, Vec<_>) = own.into_iter().partition(|place| place.item.is_some());
        if is_first {
            code.extend(self.fill(vertex.clone()));
        }
        code.extend(self.block_over(vertex, 3));
        code.extend(group.into_iter().map(|place| self.write_shared(place)));
        self.readable = inputs;
        code
    }

    /// Phases with barriers between them. Some are in a branch or a loop that is uniform in the group.
    fn phases(&mut self, mut shared: Vec<Place>) -> Vec<Statement> {
        shared.retain(|place| self.author.plans[place.variable] != Plan::Special);
        let mut code = self.phase(&shared, true);
        for _ in 0..if self.author.has(Features::BARRIERS) { self.below(3) } else { 0 } {
            let body = [vec![Barrier], self.phase(&shared, false)].concat();
            let word = if self.author.one_in(3) { self.uniform() } else { self.pushed() };
            match self.below(6) {
                0 if self.author.has(Features::BRANCHES) => {
                    code.push(If(word.with(Remainder, 3), body, Vec::new()))
                }
                1 if self.author.has(Features::LOOPS) => {
                    let bounds = [Constant(0), word.with(Remainder, 3)];
                    code.push(Loop { counter: self.temporary(), bounds, step: 1, body });
                }
                _ => code.extend(body),
            }
        }
        code
    }

    fn control(&mut self) -> Vec<Statement> {
        let outputs =
            [self.outputs(Rate::Vertex, Some(Source::Invocation.into())), self.outputs(Rate::Group, None)];
        let mut parts = [self.levels(), self.phases(outputs.concat())];
        self.author.rng.shuffle(&mut parts);
        self.may_return = true;
        [parts.concat(), self.block(2)].concat()
    }

    /// Only levels whose points and primitives Vulkan defines: whole ones that the spacing does not round, and for
    /// triangles a fan round the centre, or a single one.
    fn levels(&mut self) -> Vec<Statement> {
        let Some(tessellator) = self.author.pipeline.state.tessellator else { return Vec::new() };
        let has_triangles = !tessellator.point_mode && tessellator.domain != Domain::Isolines;
        let (least, step) = match tessellator.spacing {
            Spacing::Equal => (1, 1),
            Spacing::FractionalEven => (2, 2),
            Spacing::FractionalOdd => (1, 2),
        };
        let is_whole = least == 1
            && (has_triangles && step == 2 || self.author.one_in(4))
            && !(has_triangles && tessellator.domain == Domain::Quads);
        let (by_all, is_constant) = (self.author.one_in(3), self.author.one_in(4));
        let level = |coder: &mut Self, least: u32, count: u32| match (is_whole, is_constant) {
            (true, _) => Constant(1),
            (_, true) => Constant(least + step * coder.below(count)),
            _ => {
                let word = if by_all { coder.uniform() } else { coder.digest() };
                word.with(Remainder, count).with(Multiply, step).with(Add, least)
            }
        };
        let mut outer: Vec<_> = (0..4).map(|_| level(self, least, 6 / step - 1)).collect();
        let inner = (0..2)
            .map(|_| if has_triangles { level(self, 2, 1) } else { level(self, least + step, 2) })
            .collect();
        if self.author.one_in(3) {
            let (edge, stays) =
                (self.below(2) as usize, Constant(0).with(Less, self.uniform().with(Remainder, 3)));
            outer[edge] = outer[edge].clone().with(Multiply, stays);
        }
        let stores = [(Role::OuterLevels, outer), (Role::InnerLevels, inner)].into_iter();
        let stores: Vec<_> =
            stores.filter_map(|(role, values)| Some(Store(self.own(role, None)?, values))).collect();
        match (by_all, self.author.rng.bool()) {
            (true, _) => stores,
            (_, true) => vec![self.by_one_invocation(stores)],
            _ => stores.into_iter().map(|store| self.by_one_invocation(vec![store])).collect(),
        }
    }

    fn task(&mut self) -> Vec<Statement> {
        let mut code = self.phases(self.outputs(Rate::Group, None));
        let rows =
            if self.author.rng.bool() { Constant(1) } else { self.uniform().with(Remainder, 2).with(Add, 1) };
        code.push(Statement::Launch([self.uniform().with(Remainder, 5), rows]));
        code
    }

    fn mesh(&mut self) -> Vec<Statement> {
        let limits = [self.shader.vertices, self.shader.primitives];
        let counts = [(limits[0], 1), (limits[1], 0)].map(|(most, least)| match self.below(3) {
            0 => Constant(most),
            1 => Constant(1 + self.below(most)),
            _ => self.uniform().with(Remainder, most + 1 - least).with(Add, least),
        });
        let shared = self.outputs(Rate::Group, None);
        let mut parts = [vec![Statement::SetOutputs(counts.clone())], self.phases(shared.clone())];
        self.author.rng.shuffle(&mut parts);
        let mut code = parts.concat();
        if !shared.is_empty() {
            self.readable.extend(shared.iter().map(|place| place.variable));
            code.extend([vec![Barrier], self.read_variables()].concat());
        }
        let vertices = self.share((counts[0].clone(), limits[0]), |coder, item| {
            let word = coder.digest().mix(item.clone().mix(0));
            [coder.position(Some(item.clone()), word), coder.outputs_of(Rate::Vertex, Some(item), 2)].concat()
        });
        let primitives = self.share((counts[1].clone(), limits[1]), |coder, item| {
            let first = coder.digest().mix(item.clone()).with(ShiftRight, 1);
            let indices = (0..coder.shader.corners)
                .map(|it| first.clone().with(Add, it).with(Remainder, counts[0].clone()));
            let store =
                coder.own(Role::Indices, Some(item.clone())).map(|place| Store(place, indices.collect()));
            store.into_iter().chain(coder.outputs_of(Rate::Primitive, Some(item), 2)).collect()
        });
        let mut outputs = [vertices, primitives];
        self.author.rng.shuffle(&mut outputs);
        [code, outputs.into(), self.block(1)].concat()
    }
}
