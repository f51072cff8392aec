//! The variables of each stage: their shapes, their locations, and which of them the next stage declares.

use super::Author;
use crate::Features;
use crate::pipeline::{Interpolation, Number, Rate, Role, Stage, Variable};

/// Those that the generator gives out at random.
const LOCATIONS: u32 = 26;
/// Has the number by which a geometry shader tells its input vertices apart.
pub const KEY: Role = Role::Varying { location: 28, component: 0, interpolation: Interpolation::Flat };
pub const COLOR: Role = Role::Varying { location: 0, component: 0, interpolation: Interpolation::Smooth };
/// What Vulkan's least limit leaves for the varyings of a mesh, in locations.
const MESH_LOCATIONS: u32 = 800;

/// What a stage writes to a variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    Computed,
    /// The same wherever it is written, starting from this word.
    Constant(u32),
    Pushed,
    /// What the variable before it first gets.
    Duplicate,
    Unwritten,
    /// Its stage has rules for it.
    Special,
}

impl Author {
    /// Declares the inputs of a shader, and makes its outputs.
    pub(super) fn declare(&mut self, index: usize) {
        let shader = self.pipeline.shaders[index].clone();
        let stage = shader.stage;
        for (id, variable) in self.pipeline.variables.clone().into_iter().enumerate() {
            let is_visible = match variable.role {
                Role::Varying { .. } => variable.stream == 0 && (variable.role == KEY || !self.one_in(6)),
                Role::Position | Role::PointSize | Role::ClipDistances | Role::CullDistances => {
                    stage != Stage::Fragment
                }
                Role::OuterLevels | Role::PrimitiveId | Role::Payload => true,
                Role::Layer | Role::Viewport => self.rng.bool(),
                Role::InnerLevels | Role::Indices | Role::Cull | Role::Workgroup => false,
            };
            if is_visible && self.pipeline.previous(stage).is_some_and(|it| it.stage == variable.owner) {
                self.pipeline.shaders[index].variables.push(id);
            }
        }

        let first = self.pipeline.variables.len();
        let next = self.pipeline.shaders.get(index + 1).map(|next| next.stage);
        let is_last = next == Some(Stage::Fragment);
        let scalar = |role, rate, number| Variable {
            owner: stage,
            role,
            rate,
            number,
            components: 1,
            elements: None,
            stream: 0,
            capture: None,
        };
        let vertex = |role, number, components| Variable { components, ..scalar(role, Rate::Vertex, number) };
        match stage {
            Stage::Fragment => self.add(vertex(COLOR, Number::U32, 1), Plan::Special),
            Stage::Task if self.one_in(5) => {}
            Stage::Task => self.add_memory(scalar(Role::Payload, Rate::Group, Number::U32)),
            _ => self.add_varyings(index, is_last),
        }
        if is_last {
            self.add(vertex(Role::Position, Number::Clip, 4), Plan::Special);
        } else if !matches!(stage, Stage::Task | Stage::Fragment) && self.rng.bool() {
            self.add(vertex(Role::Position, Number::Clip, 4), Plan::Computed);
        }
        if is_last && shader.corners == 1 {
            self.add(vertex(Role::PointSize, Number::F32, 1), Plan::Constant(1));
        }
        // The model clips only points.
        for (role, is_possible) in
            [(Role::ClipDistances, !is_last || shader.corners == 1), (Role::CullDistances, true)]
        {
            if is_possible && !matches!(stage, Stage::Task | Stage::Fragment) && self.one_in(5) {
                let elements = Some(self.size(4));
                self.add(Variable { elements, ..vertex(role, Number::Clip, 1) }, Plan::Computed);
            }
        }
        for role in [Role::Layer, Role::Viewport] {
            if is_last && self.one_in(5) {
                // All vertices of a primitive must agree.
                let rate = if stage == Stage::Mesh { Rate::Primitive } else { Rate::Vertex };
                let may_vary = stage == Stage::Mesh || shader.corners == 1;
                self.add(
                    scalar(role, rate, Number::Index),
                    if may_vary { Plan::Computed } else { Plan::Constant(2) },
                );
            }
        }
        if next == Some(Stage::Geometry) && self.inputs_may_turn() {
            self.add(vertex(KEY, Number::U32, 1), Plan::Special);
        }
        match stage {
            Stage::Control => {
                for (role, count) in [(Role::OuterLevels, 4), (Role::InnerLevels, 2)] {
                    let levels = Variable { elements: Some(count), ..scalar(role, Rate::Group, Number::F32) };
                    self.add(levels, Plan::Special);
                }
            }
            Stage::Geometry if self.one_in(3) => {
                self.add(vertex(Role::PrimitiveId, Number::U32, 1), Plan::Computed)
            }
            Stage::Mesh => {
                let primitive = |role, number| scalar(role, Rate::Primitive, number);
                let indices =
                    Variable { components: shader.corners, ..primitive(Role::Indices, Number::U32) };
                self.add(indices, Plan::Special);
                for (role, number) in [(Role::Cull, Number::Bool), (Role::PrimitiveId, Number::U32)] {
                    if self.one_in(3) {
                        self.add(primitive(role, number), Plan::Computed);
                    }
                }
            }
            _ => {}
        }
        if matches!(stage, Stage::Task | Stage::Mesh) && self.has(Features::LDS) && self.rng.bool() {
            self.add_memory(scalar(Role::Workgroup, Rate::Group, Number::U32));
        }
        // The primitives of a patch would be captured in no defined order.
        if is_last
            && stage != Stage::Mesh
            && self.pipeline.state.tessellator.is_none()
            && self.has(Features::FEEDBACK)
            && self.one_in(3)
        {
            self.add_feedback(stage, first);
        }
        self.pipeline.shaders[index].variables.extend(first..self.pipeline.variables.len());
    }

    fn add(&mut self, variable: Variable, plan: Plan) {
        self.pipeline.variables.push(variable);
        self.plans.push(plan);
    }

    fn add_memory(&mut self, variable: Variable) {
        let (number, components, elements) = (self.number(), self.size(4), Some(self.size(100)));
        self.add(Variable { number, components, elements, ..variable }, Plan::Computed);
    }

    fn number(&mut self) -> Number {
        let (needs, number) = match self.rng.u32(..10) {
            0 => (Features::NARROW, Number::U16),
            1 => (Features::HALF, Number::F16),
            2 => (Features::WIDE, Number::U64),
            3 => (Features::DOUBLE, Number::F64),
            4..7 => (Features::FLOAT, Number::F32),
            _ => (Features::empty(), Number::U32),
        };
        if self.has(needs) { number } else { Number::U32 }
    }

    fn add_varyings(&mut self, index: usize, is_last: bool) {
        let shader = self.pipeline.shaders[index].clone();
        let rates: &[Rate] = match shader.stage {
            Stage::Control => &[Rate::Vertex, Rate::Vertex, Rate::Group],
            Stage::Mesh => &[Rate::Vertex, Rate::Primitive],
            _ => &[Rate::Vertex],
        };
        let limit = LOCATIONS.min(MESH_LOCATIONS / shader.vertices.max(shader.primitives).max(1));
        let count = if self.one_in(10) { self.rng.u32(..20) } else { self.rng.u32(..7) };
        // The first free location, and the last variable with where it starts and the first component after it.
        let (mut free, mut last) = (0, None::<(Variable, u32, u32)>);
        for _ in 0..count {
            let (rate, number, components) = (self.pick(rates), self.number(), self.rng.u32(1..=4));
            let elements = self.one_in(3).then(|| self.size(4));
            // Only a point has the same value in all its pixels.
            let may_interpolate = is_last && shader.corners == 1 && rate == Rate::Vertex;
            let interpolation = match number {
                Number::F16 | Number::F32 if may_interpolate => {
                    self.pick(&[Interpolation::Flat, Interpolation::Smooth, Interpolation::Linear])
                }
                _ => Interpolation::Flat,
            };
            let role = Role::Varying { location: 0, component: 0, interpolation };
            let mut variable = Variable {
                owner: shader.stage,
                role,
                rate,
                number,
                components,
                elements,
                stream: 0,
                capture: None,
            };
            let mut plan = match self.rng.u32(..12) {
                0 => Plan::Unwritten,
                1 | 2 => Plan::Constant(self.pick(&[0, 1, 77_777])),
                3 => Plan::Pushed,
                _ => Plan::Computed,
            };
            let (mut location, mut component) = (free + u32::from(self.one_in(4)), 0);
            match last {
                Some((other, start, end)) if end + other.number.dwords() <= 4 && self.rng.bool() => {
                    let components = self.rng.u32(1..=(4 - end) / other.number.dwords());
                    (variable, location, component) = (Variable { components, ..other }, start, end);
                }
                Some((other, ..)) if self.one_in(5) && self.plans.last() == Some(&Plan::Computed) => {
                    (variable, plan) = (other, Plan::Duplicate);
                }
                _ if number.dwords() == 1 && self.one_in(4) => component = self.rng.u32(..=4 - components),
                _ => {}
            }
            let end = component + variable.components * variable.number.dwords();
            let after = location + end.div_ceil(4) * variable.elements.unwrap_or(1);
            if after > limit {
                break;
            }
            (free, last) = (after, Some((variable, location, end)));
            if let Role::Varying { interpolation, .. } = variable.role {
                self.add(
                    Variable { role: Role::Varying { location, component, interpolation }, ..variable },
                    plan,
                );
            }
        }
    }
}
