//! Writes a shader of a pipeline as SPIR-V assembly.

use std::collections::HashMap;
use std::fmt::{self, Write};

use wavesmith_ir::Type;

use super::{
    CLIP_STEPS, COUNTERS, DOMAIN_STEPS, Expression, Interpolation, NOISE_WORDS, Number, Operator,
    PUSHED_WORDS, Pipeline, Place, Rate, Role, SIDE, SPREAD, Shader, Source, Stage, Statement, Variable,
};
use crate::generate::Class;
use crate::spirv::declarations::{Declarations, Id, Ty, list};

const WORD: Class = Class::WORD;
const FLOAT: Class = Class::Float(Type::B32);

/// The bindings of the results and of the noise.
pub const BINDINGS: [u32; 2] = [0, 1];

impl Number {
    fn class(self) -> Class {
        match self {
            Number::Bool => Class::BOOL,
            Number::U16 => Class::Int(Type::B16),
            Number::Index | Number::U32 => WORD,
            Number::U64 => Class::Int(Type::B64),
            Number::F16 => Class::Float(Type::B16),
            Number::F32 | Number::Clip => FLOAT,
            Number::F64 => Class::Float(Type::B64),
        }
    }
}

struct Writer<'a> {
    pipeline: &'a Pipeline,
    shader: &'a Shader,
    declarations: Declarations,
    /// The pipeline's variables, with their storage classes.
    variables: HashMap<usize, (Id, &'static str)>,
    locals: HashMap<u32, Id>,
    /// What opens the first block, and what follows it.
    head: String,
    code: String,
    /// The merge block of the innermost loop.
    exit: Option<Id>,
}

pub fn write(pipeline: &Pipeline, shader: &Shader) -> String {
    let (declarations, variables, locals, head, code, exit) = Default::default();
    let mut writer = Writer { pipeline, shader, declarations, variables, locals, head, code, exit };
    shader.variables.iter().for_each(|&id| writer.declare(id));
    writer.block(&shader.body);
    if shader.stage == Stage::Fragment {
        writer.add_color();
    }
    if !matches!(shader.body.last(), Some(Statement::Launch(_))) {
        writer.effect("OpReturn");
    }
    let (model, modes) = modes(pipeline, shader);
    let modes: String = modes.iter().map(|mode| format!("OpExecutionMode %main {mode}\n")).collect();
    let capabilities: String =
        capabilities(pipeline, shader).iter().map(|it| format!("OpCapability {it}\n")).collect();
    let extension = pipeline.shader(Stage::Mesh).map_or("", |_| "OpExtension \"SPV_EXT_mesh_shader\"\n");
    let Writer { declarations: Declarations { interface, annotations, text, .. }, head, code, .. } = writer;
    format!(
        "{capabilities}{extension}OpMemoryModel Logical GLSL450\nOpEntryPoint {model} %main \"main\" {}\n\
         {modes}{annotations}%void = OpTypeVoid\n%function = OpTypeFunction %void\n{text}\
         %main = OpFunction %void None %function\n%start = OpLabel\n{head}{code}OpFunctionEnd\n",
        list(interface)
    )
}

fn captures(pipeline: &Pipeline, shader: &Shader) -> bool {
    pipeline.variables.iter().any(|it| it.owner == shader.stage && it.capture.is_some())
}

fn capabilities(pipeline: &Pipeline, shader: &Shader) -> Vec<&'static str> {
    let mut names = vec!["Shader", "Geometry", "Tessellation", "GeometryPointSize", "TessellationPointSize"];
    names.extend(pipeline.shader(Stage::Mesh).map(|_| "MeshShadingEXT"));
    if captures(pipeline, shader) {
        names.extend(["TransformFeedback", "GeometryStreams"]);
    }
    for variable in shader.variables.iter().map(|&id| pipeline.variables[id]) {
        names.extend_from_slice(match variable.number {
            Number::U16 => &["Int16", "StorageInputOutput16"],
            Number::F16 => &["Float16", "StorageInputOutput16"],
            Number::U64 => &["Int64"],
            Number::F64 => &["Float64"],
            Number::Index => &["MultiViewport", "ShaderLayer", "ShaderViewportIndex"],
            Number::Clip => &["ClipDistance", "CullDistance"],
            Number::Bool | Number::U32 | Number::F32 => &[],
        });
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// The execution model and its modes.
fn modes(pipeline: &Pipeline, shader: &Shader) -> (&'static str, Vec<String>) {
    let &Shader { stage, invocations, vertices, primitives, corners, .. } = shader;
    let by_corners = |names: [&str; 3]| names[corners as usize - 1].to_owned();
    let size = format!("LocalSize {invocations} 1 1");
    let (model, mut modes) = match stage {
        Stage::Vertex => ("Vertex", Vec::new()),
        Stage::Control => ("TessellationControl", vec![format!("OutputVertices {invocations}")]),
        Stage::Evaluation => ("TessellationEvaluation", Vec::new()),
        Stage::Geometry => {
            let input = match pipeline.previous(stage).map(|it| it.corners) {
                Some(1) => "InputPoints",
                Some(2) => "InputLines",
                Some(3) => "Triangles",
                Some(4) => "InputLinesAdjacency",
                _ => "InputTrianglesAdjacency",
            };
            let output = by_corners(["OutputPoints", "OutputLineStrip", "OutputTriangleStrip"]);
            (
                "Geometry",
                vec![
                    input.to_owned(),
                    output,
                    format!("Invocations {invocations}"),
                    format!("OutputVertices {vertices}"),
                ],
            )
        }
        Stage::Task => ("TaskEXT", vec![size]),
        Stage::Mesh => {
            let output = by_corners(["OutputPoints", "OutputLinesEXT", "OutputTrianglesEXT"]);
            (
                "MeshEXT",
                vec![
                    size,
                    output,
                    format!("OutputVertices {vertices}"),
                    format!("OutputPrimitivesEXT {primitives}"),
                ],
            )
        }
        Stage::Fragment => ("Fragment", vec!["OriginUpperLeft".to_owned()]),
    };
    if let Some(it) = pipeline.state.tessellator.filter(|it| it.declared_by == stage) {
        let order = if it.is_clockwise { "VertexOrderCw" } else { "VertexOrderCcw" };
        modes.extend([format!("{:?}", it.domain), format!("Spacing{:?}", it.spacing), order.to_owned()]);
        modes.extend(it.point_mode.then(|| "PointMode".to_owned()));
    }
    modes.extend(captures(pipeline, shader).then(|| "Xfb".to_owned()));
    (model, modes)
}

/// The type of a variable for one vertex, or of the part of it that these indices choose.
fn shape(variable: &Variable, has_element: bool, has_component: bool) -> Ty {
    let vector = Ty::vector(variable.number.class(), if has_component { 1 } else { variable.components });
    match variable.elements {
        Some(count) if !has_element => Ty::Array(Box::new(vector), count),
        _ => vector,
    }
}

impl Writer<'_> {
    fn declare(&mut self, index: usize) {
        let (variable, stage) = (&self.pipeline.variables[index], self.shader.stage);
        let mut ty = shape(variable, false, false);
        if let Some(count) = self.pipeline.items(self.shader, variable) {
            ty = Ty::Array(Box::new(ty), count);
        }
        let is_input = variable.owner != stage;
        let storage = match variable.role {
            Role::Workgroup => "Workgroup",
            Role::Payload => "TaskPayloadWorkgroupEXT",
            _ if is_input => "Input",
            _ => "Output",
        };
        let ty = self.declarations.ty(&ty);
        let id = self.declarations.variable(storage, ty, None);
        self.variables.insert(index, (id, storage));

        let built_in = |name: &str| vec![format!("BuiltIn {name}")];
        let mut decorations = match variable.role {
            Role::Varying { location, component: 0, .. } => vec![format!("Location {location}")],
            Role::Varying { location, component, .. } => {
                vec![format!("Location {location}"), format!("Component {component}")]
            }
            Role::Position => built_in("Position"),
            Role::PointSize => built_in("PointSize"),
            Role::ClipDistances => built_in("ClipDistance"),
            Role::CullDistances => built_in("CullDistance"),
            Role::Layer => built_in("Layer"),
            Role::Viewport => built_in("ViewportIndex"),
            Role::OuterLevels => built_in("TessLevelOuter"),
            Role::InnerLevels => built_in("TessLevelInner"),
            Role::PrimitiveId => built_in("PrimitiveId"),
            Role::Cull => built_in("CullPrimitiveEXT"),
            Role::Indices => built_in(&format!(
                "Primitive{}IndicesEXT",
                ["Point", "Line", "Triangle"][variable.components as usize - 1]
            )),
            Role::Workgroup | Role::Payload => return,
        };
        let interpolation = match variable.role {
            Role::Varying { interpolation: Interpolation::Smooth, .. } => None,
            Role::Varying { interpolation: Interpolation::Linear, .. } => Some("NoPerspective"),
            _ => Some("Flat"),
        };
        let rate = match variable.rate {
            Rate::Group => Some("Patch"),
            Rate::Primitive if variable.role != Role::Indices => Some("PerPrimitiveEXT"),
            Rate::Vertex | Rate::Primitive => None,
        };
        decorations.extend(
            interpolation.filter(|_| stage == Stage::Fragment).into_iter().chain(rate).map(str::to_owned),
        );
        if let Some([buffer, offset]) = variable.capture.filter(|_| !is_input) {
            let stride = 4 * self.pipeline.state.feedback[buffer as usize].stride;
            decorations.extend([
                format!("XfbBuffer {buffer}"),
                format!("XfbStride {stride}"),
                format!("Offset {}", 4 * offset),
            ]);
            decorations.extend((stage == Stage::Geometry).then(|| format!("Stream {}", variable.stream)));
        }
        decorations.iter().for_each(|decoration| self.declarations.decorate(id, decoration));
    }

    fn effect(&mut self, text: impl fmt::Display) {
        _ = writeln!(self.code, "{text}");
    }

    fn emit_as(&mut self, ty: Id, opcode: &str, operands: &[Id]) -> Id {
        let id = self.declarations.fresh();
        self.effect(format_args!("{id} = Op{opcode} {ty} {}", list(operands)));
        id
    }

    fn emit(&mut self, ty: impl Into<Ty>, opcode: &str, operands: &[Id]) -> Id {
        let ty = self.declarations.ty(&ty.into());
        self.emit_as(ty, opcode, operands)
    }

    fn word(&mut self, word: u32) -> Id {
        self.declarations.integer(Type::B32, word.into())
    }

    fn with_word(&mut self, opcode: &str, value: Id, word: u32) -> Id {
        let word = self.word(word);
        self.emit(WORD, opcode, &[value, word])
    }

    fn with_float(&mut self, opcode: &str, value: Id, float: f32) -> Id {
        let ty = self.declarations.ty(&FLOAT.into());
        let float = self.declarations.declare(format!("OpConstant {ty} {float:e}"));
        self.emit(FLOAT, opcode, &[value, float])
    }

    fn chain(&mut self, storage: &str, pointee: Ty, operands: &[Id]) -> Id {
        let pointee = self.declarations.ty(&pointee);
        let ty = self.declarations.pointer(storage, pointee);
        if let [whole] = *operands { whole } else { self.emit_as(ty, "AccessChain", operands) }
    }

    /// A word of a buffer or, without a binding, of the push constants.
    fn memory(&mut self, binding: Option<u32>, words: u32, index: Id) -> Id {
        let storage = binding.map_or("PushConstant", |_| "StorageBuffer");
        let variable = self.declarations.once(&format!("{binding:?}"), |declarations| {
            let (word, count) =
                (declarations.ty(&WORD.into()), declarations.integer(Type::B32, words.into()));
            let array = declarations.unique(format_args!("OpTypeArray {word} {count}"));
            declarations.decorate(array, "ArrayStride 4");
            let block = declarations.block(&[(array, 0)]);
            let variable = declarations.variable(storage, block, None);
            if let Some(binding) = binding {
                declarations.decorate(variable, "DescriptorSet 0");
                declarations.decorate(variable, format_args!("Binding {binding}"));
            }
            if binding == Some(BINDINGS[1]) {
                declarations.decorate(variable, "NonWritable");
            }
            variable
        });
        let member = self.word(0);
        self.chain(storage, WORD.into(), &[variable, member, index])
    }

    fn add(&mut self, index: Id, value: Id) {
        let pointer = self.memory(Some(BINDINGS[0]), COUNTERS + SIDE * SIDE, index);
        let [device, relaxed] = [1, 0].map(|word| self.word(word));
        self.emit(WORD, "AtomicIAdd", &[pointer, device, relaxed, value]);
    }

    /// Adds a fragment shader's output to the sum of its pixel.
    fn add_color(&mut self) {
        let [x, y] = [0, 1].map(|axis| {
            let coordinate = self.built_in("FragCoord", FLOAT, 4, axis);
            self.emit(WORD, "ConvertFToU", &[coordinate])
        });
        let row = self.with_word("IMul", y, SIDE);
        let pixel = self.emit(WORD, "IAdd", &[row, x]);
        let index = self.with_word("IAdd", pixel, COUNTERS);
        let output = self.variables[self.shader.variables.last().unwrap()].0;
        let color = self.emit(WORD, "Load", &[output]);
        self.add(index, color);
    }

    fn built_in(&mut self, name: &str, class: Class, components: u32, component: u32) -> Id {
        let is_flat = self.shader.stage == Stage::Fragment && class == WORD;
        let variable = self.declarations.once(name, |declarations| {
            let ty = declarations.ty(&Ty::vector(class, components));
            let variable = declarations.variable("Input", ty, None);
            declarations.decorate(variable, format_args!("BuiltIn {name}"));
            is_flat.then(|| declarations.decorate(variable, "Flat"));
            variable
        });
        let operands = [variable, self.word(component)];
        let pointer = self.chain("Input", class.into(), &operands[..components.min(2) as usize]);
        self.emit(class, "Load", &[pointer])
    }

    fn source(&mut self, source: Source) -> Id {
        let name = match source {
            Source::Vertex => "VertexIndex",
            Source::Instance => "InstanceIndex",
            Source::Invocation if matches!(self.shader.stage, Stage::Task | Stage::Mesh) => {
                "LocalInvocationIndex"
            }
            Source::Invocation => "InvocationId",
            Source::Primitive => "PrimitiveId",
            Source::PatchVertices => "PatchVertices",
            Source::Workgroup(axis) => return self.built_in("WorkgroupId", WORD, 3, axis),
            Source::Pushed(index) => {
                let index = self.word(index);
                let pointer = self.memory(None, PUSHED_WORDS, index);
                return self.emit(WORD, "Load", &[pointer]);
            }
            Source::Coordinate(axis) => {
                let coordinate = self.built_in("TessCoord", FLOAT, 3, axis);
                let steps = self.with_float("FMul", coordinate, DOMAIN_STEPS as f32);
                return self.decode(Number::F32, steps);
            }
            Source::IsFront => {
                let is_front = self.built_in("FrontFacing", Class::BOOL, 1, 0);
                return self.decode(Number::Bool, is_front);
            }
        };
        self.built_in(name, WORD, 1, 0)
    }

    fn encode(&mut self, number: Number, word: Id) -> Id {
        let word =
            if number.mask() == u32::MAX { word } else { self.with_word("BitwiseAnd", word, number.mask()) };
        let class = number.class();
        match number {
            Number::Bool => self.is_true(word),
            Number::Index | Number::U32 => word,
            Number::U16 => self.emit(class, "UConvert", &[word]),
            Number::U64 => {
                let operands =
                    [self.emit(class, "UConvert", &[word]), self.declarations.integer(Type::B64, SPREAD)];
                self.emit(class, "IMul", &operands)
            }
            Number::F16 | Number::F32 | Number::F64 => self.emit(class, "ConvertUToF", &[word]),
            Number::Clip => {
                let steps = self.emit(class, "ConvertUToF", &[word]);
                let halves = self.with_float("FMul", steps, 1.0 / CLIP_STEPS);
                self.with_float("FAdd", halves, -1.0)
            }
        }
    }

    fn decode(&mut self, number: Number, value: Id) -> Id {
        match number {
            Number::Bool => {
                let operands = [value, self.word(1), self.word(0)];
                self.emit(WORD, "Select", &operands)
            }
            Number::Index | Number::U32 => value,
            Number::U16 => self.emit(WORD, "UConvert", &[value]),
            Number::U64 => {
                // The inverse of `SPREAD`, and a high half that is not zero if the value was damaged.
                let inverse =
                    (0..6).fold(SPREAD, |it, _| it.wrapping_mul(2u64.wrapping_sub(SPREAD.wrapping_mul(it))));
                let operands = [value, self.declarations.integer(Type::B64, inverse)];
                let operands = [self.emit(number.class(), "IMul", &operands), self.word(32)];
                let high = self.emit(number.class(), "ShiftRightLogical", &operands);
                let halves = [operands[0], high].map(|half| self.emit(WORD, "UConvert", &[half]));
                self.emit(WORD, "IAdd", &halves)
            }
            Number::F64 => self.emit(WORD, "ConvertFToU", &[value]),
            Number::F16 => {
                let wide = self.emit(FLOAT, "FConvert", &[value]);
                self.decode(Number::F32, wide)
            }
            Number::F32 => {
                let rounded = self.with_float("FAdd", value, 0.5);
                self.emit(WORD, "ConvertFToU", &[rounded])
            }
            Number::Clip => {
                let halves = self.with_float("FAdd", value, 1.0);
                let steps = self.with_float("FMul", halves, CLIP_STEPS);
                self.decode(Number::F32, steps)
            }
        }
    }

    fn is_true(&mut self, word: Id) -> Id {
        let zero = self.word(0);
        self.emit(Class::BOOL, "INotEqual", &[word, zero])
    }

    fn local(&mut self, local: u32) -> Id {
        *self.locals.entry(local).or_insert_with(|| {
            let (id, word) = (self.declarations.fresh(), self.declarations.ty(&WORD.into()));
            _ = writeln!(
                self.head,
                "{id} = OpVariable {} Function",
                self.declarations.pointer("Function", word)
            );
            id
        })
    }

    fn pointer(&mut self, place: &Place) -> (Id, Ty) {
        let (variable, storage) = self.variables[&place.variable];
        let indices = [&place.item, &place.element, &place.component].into_iter().flatten();
        let operands: Vec<_> = [variable].into_iter().chain(indices.map(|it| self.value(it))).collect();
        let ty = shape(
            &self.pipeline.variables[place.variable],
            place.element.is_some(),
            place.component.is_some(),
        );
        (self.chain(storage, ty.clone(), &operands), ty)
    }

    fn value(&mut self, expression: &Expression) -> Id {
        match expression {
            Expression::Constant(word) => self.word(*word),
            Expression::Source(source) => self.source(*source),
            Expression::Local(local) => {
                let pointer = self.local(*local);
                self.emit(WORD, "Load", &[pointer])
            }
            Expression::Noise(index) => {
                let index = self.value(index);
                let index = self.with_word("UMod", index, NOISE_WORDS);
                let pointer = self.memory(Some(BINDINGS[1]), NOISE_WORDS, index);
                self.emit(WORD, "Load", &[pointer])
            }
            Expression::Load(place) => {
                let (pointer, ty) = self.pointer(place);
                let value = self.emit(ty, "Load", &[pointer]);
                self.decode(self.pipeline.variables[place.variable].number, value)
            }
            Expression::Binary(operator, operands) => {
                let operands = operands.each_ref().map(|operand| self.value(operand));
                let (number, opcode) = match operator {
                    Operator::Add => (Number::U32, "IAdd"),
                    Operator::Multiply => (Number::U32, "IMul"),
                    Operator::Xor => (Number::U32, "BitwiseXor"),
                    Operator::ShiftRight => (Number::U32, "ShiftRightLogical"),
                    Operator::Remainder => (Number::U32, "UMod"),
                    Operator::Less => (Number::Bool, "ULessThan"),
                    Operator::Equal => (Number::Bool, "IEqual"),
                };
                let result = self.emit(number.class(), opcode, &operands);
                self.decode(number, result)
            }
        }
    }

    fn construct(&mut self, ty: Ty, number: Number, values: &[Expression]) -> Id {
        let Some(member) = ty.element() else {
            let word = self.value(&values[0]);
            return self.encode(number, word);
        };
        let parts = values.chunks(member.scalars() as usize);
        let parts: Vec<_> = parts.map(|part| self.construct(member.clone(), number, part)).collect();
        self.emit(ty, "CompositeConstruct", &parts)
    }

    fn assign(&mut self, local: u32, value: Id) {
        let pointer = self.local(local);
        self.effect(format_args!("OpStore {pointer} {value}"));
    }

    fn block(&mut self, body: &[Statement]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    /// Starts a selection, and its first side. Gives the labels of its second side and of its end.
    fn branch(&mut self, condition: &Expression) -> [Id; 2] {
        let [then, otherwise, merge] = [(); 3].map(|()| self.declarations.fresh());
        let word = self.value(condition);
        let holds = self.is_true(word);
        self.effect(format_args!(
            "OpSelectionMerge {merge} None\nOpBranchConditional {holds} {then} {otherwise}\n{then} = OpLabel"
        ));
        [otherwise, merge]
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(local, value) => {
                let value = self.value(value);
                self.assign(*local, value);
            }
            Statement::Store(place, values) => {
                let (pointer, ty) = self.pointer(place);
                let value = self.construct(ty, self.pipeline.variables[place.variable].number, values);
                self.effect(format_args!("OpStore {pointer} {value}"));
            }
            Statement::Count(counter, value) => {
                let (index, value) = (self.word(*counter), self.value(value));
                self.add(index, value);
            }
            Statement::If(condition, then, otherwise) => {
                let [second, merge] = self.branch(condition);
                for (side, next) in [(then, second), (otherwise, merge)] {
                    self.block(side);
                    self.effect(format_args!("OpBranch {merge}\n{next} = OpLabel"));
                }
            }
            Statement::BreakIf(condition) | Statement::ReturnIf(condition) => {
                let [second, merge] = self.branch(condition);
                let exit = self.exit.filter(|_| matches!(statement, Statement::BreakIf(_)));
                self.effect(exit.map_or("OpReturn".to_owned(), |exit| format!("OpBranch {exit}")));
                self.effect(format_args!("{second} = OpLabel\nOpBranch {merge}\n{merge} = OpLabel"));
            }
            Statement::Loop { counter, bounds, step, body } => self.repeat(*counter, bounds, *step, body),
            Statement::Barrier => {
                // A control shader's barrier orders its outputs by itself. The others acquire and release workgroup memory.
                let operands = if self.shader.stage == Stage::Control { [2, 4, 0] } else { [2, 2, 0x108] };
                let operands = operands.map(|word| self.word(word));
                self.effect(format_args!("OpControlBarrier {}", list(operands)));
            }
            Statement::EmitVertex(stream) => self.on_stream("Emit", "Vertex", *stream),
            Statement::EndPrimitive(stream) => self.on_stream("End", "Primitive", *stream),
            Statement::SetOutputs(counts) => {
                let counts = counts.each_ref().map(|count| self.value(count));
                self.effect(format_args!("OpSetMeshOutputsEXT {}", list(counts)));
            }
            Statement::Launch([columns, rows]) => {
                let counts = [self.value(columns), self.value(rows), self.word(1)];
                let payload =
                    self.pipeline.find(Stage::Task, Role::Payload).and_then(|it| self.variables.get(&it));
                let operands = list(counts.into_iter().chain(payload.map(|it| it.0)));
                self.effect(format_args!("OpEmitMeshTasksEXT {operands}"));
            }
        }
    }

    fn on_stream(&mut self, verb: &str, noun: &str, stream: u32) {
        let stream = captures(self.pipeline, self.shader).then(|| self.word(stream));
        self.effect(format_args!("Op{verb}{}{noun} {}", stream.map_or("", |_| "Stream"), list(stream)));
    }

    fn repeat(&mut self, counter: u32, [start, end]: &[Expression; 2], step: u32, body: &[Statement]) {
        let [header, test, inside, latch, exit] = [(); 5].map(|()| self.declarations.fresh());
        let start = self.value(start);
        self.assign(counter, start);
        self.effect(format_args!("OpBranch {header}\n{header} = OpLabel\nOpLoopMerge {exit} {latch} None"));
        self.effect(format_args!("OpBranch {test}\n{test} = OpLabel"));
        let operands = [self.value(&Expression::Local(counter)), self.value(end)];
        let goes_on = self.emit(Class::BOOL, "ULessThan", &operands);
        self.effect(format_args!("OpBranchConditional {goes_on} {inside} {exit}\n{inside} = OpLabel"));
        let outer = self.exit.replace(exit);
        self.block(body);
        self.exit = outer;
        self.effect(format_args!("OpBranch {latch}\n{latch} = OpLabel"));
        let next = self.with_word("IAdd", operands[0], step);
        self.assign(counter, next);
        self.effect(format_args!("OpBranch {header}\n{exit} = OpLabel"));
    }
}
