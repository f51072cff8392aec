//! A stage's inputs and outputs, built-in or not.
//!
//! An input is read one scalar at a time, where it is needed. An output is a variable in registers, whose
//! written scalars are handed over when the shader ends. Those that are indexed by vertex, shared or emitted are in `banks`.

use smallvec::SmallVec;
use spirv::{BuiltIn as Spv, StorageClass};
use wavesmith_ir::op::stage::{
    self, BuiltIn, BuiltInPart, Interpolation, Number, PortBank, PortSet, Sampling, Varying, Weight,
};
use wavesmith_ir::op::{Axis, IntCond, StageOp, SystemValue};
use wavesmith_ir::shader::{MAX_LOCATIONS, MAX_STREAMS, ShaderStage};
use wavesmith_ir::{Flags, Op as Ir, SourceLoc, Terminator, Type, Value, ValueList};

use super::control::Site;
use super::pointer::{Base, OffsetUnit, Pointer};
use super::ray_stages;
use super::registers::Variable;
use super::variables::Declaration;
use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, name_of, require, unsupported, within};
use crate::module::decorations::{Decorations, Marks};
use crate::module::entry::DerivativeGroup;
use crate::module::ids::Def;
use crate::module::types::{Class, Kind, TypeId};
use crate::reader::Reader;

/// Clip and cull distances together.
const MAX_DISTANCES: u8 = 8;

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// A 64-bit scalar takes this component and the next.
    Varying(Varying),
    /// SPIR-V's number for it, and the component or element.
    BuiltIn(u32, u8),
}

/// One scalar of an input or output.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub role: Role,
    pub width: Type,
    pub stream: u8,
    /// Those that say where a built-in is interpolated.
    marks: Marks,
    /// For a fragment shader's input that is read at one vertex.
    vertex: Option<u8>,
    /// Where an output was last written.
    written: Option<SourceLoc>,
    /// Where an input was last read, and its value.
    read: Option<(Site, Value)>,
}

#[derive(Default)]
pub struct Ports {
    pub(super) scalars: Vec<Port>,
    /// Each with the index of its first scalar.
    outputs: Vec<(Variable, usize)>,
}

impl Ports {
    pub fn clear(&mut self) {
        self.scalars.clear();
        self.outputs.clear();
    }
}

/// What hands over each output, and where that was written.
type Writes = SmallVec<[(StageOp, Value, SourceLoc); 32]>;

/// Where an input is to be interpolated instead of where it was declared to be, and the operands for that.
pub(super) type Resampling<'a> = (Sampling, &'a [Value]);

/// How far the walk over a variable's type has come.
#[derive(Clone, Copy)]
struct Cursor {
    location: Option<u32>,
    component: u32,
    built_in: Option<(u32, u8)>,
    marks: Marks,
    second_source: bool,
    stream: u32,
}

impl Cursor {
    fn apply(&mut self, decorations: &Decorations, inherited: Marks) {
        self.location = decorations.location.or(self.location);
        self.component = decorations.component.unwrap_or(0);
        self.built_in = decorations.built_in.map(|built_in| (built_in, 0));
        self.stream = decorations.stream.unwrap_or(self.stream);
        self.marks = inherited | decorations.marks;
    }
}

fn sampling(marks: Marks) -> Sampling {
    let marked = [(Marks::SAMPLE, Sampling::Sample), (Marks::CENTROID, Sampling::Centroid)];
    marked.into_iter().find(|pair| marks.contains(pair.0)).map_or(Sampling::Center, |pair| pair.1)
}

/// What one component of a built-in is, if it is a barycentric coordinate. AMD's leave out the first vertex.
fn weight(built_in: u32, part: u8, marks: Marks) -> Option<Weight> {
    use Interpolation::{Linear, Perspective};
    let (interpolation, fixed) = match Spv::from_u32(built_in)? {
        Spv::BaryCoordKHR => (Perspective, None),
        Spv::BaryCoordNoPerspKHR => (Linear, None),
        Spv::BaryCoordSmoothAMD => (Perspective, Some(Sampling::Center)),
        Spv::BaryCoordSmoothCentroidAMD => (Perspective, Some(Sampling::Centroid)),
        Spv::BaryCoordSmoothSampleAMD => (Perspective, Some(Sampling::Sample)),
        Spv::BaryCoordNoPerspAMD => (Linear, Some(Sampling::Center)),
        Spv::BaryCoordNoPerspCentroidAMD => (Linear, Some(Sampling::Centroid)),
        Spv::BaryCoordNoPerspSampleAMD => (Linear, Some(Sampling::Sample)),
        _ => return None,
    };
    let explicit = fixed.is_some();
    Some(Weight {
        vertex: part + u8::from(explicit),
        explicit,
        interpolation,
        sampling: fixed.unwrap_or(sampling(marks)),
    })
}

impl Reader<'_> {
    /// Lists the scalars of an input or output. Gives its bank and type as `bank_of` does, and its first scalar.
    fn declare_ports(&mut self, variable: Declaration) -> Result<(Option<PortBank>, TypeId, usize)> {
        let bank = self.bank_of(variable)?;
        let is_per_vertex = self.is_fragment() && self.is_marked(variable, Marks::PER_VERTEX);
        let (ty, vertices) = match self.types[variable.ty].kind {
            Kind::Array(element, count @ 1..=3) if is_per_vertex => (element, count as u8),
            _ if is_per_vertex => return invalid("it is not an array of up to 3 vertices"),
            _ => (bank.map_or(variable.ty, |bank| bank.1), 0),
        };
        let scalars = self.undef(ty)?.len();
        within(scalars as u64, 4 * MAX_LOCATIONS as u64, "the number of components in an input or output")?;
        let (first, decorations) = (self.variables.ports.scalars.len(), *self.decorations(variable.id));
        let second_source = decorations.index == Some(1);
        let mut cursor = Cursor {
            location: None,
            component: 0,
            built_in: None,
            marks: Marks::empty(),
            second_source,
            stream: 0,
        };
        cursor.apply(&decorations, Marks::empty());
        let is_input = variable.class == StorageClass::Input;
        self.add_ports(ty, &mut cursor, is_input && self.is_fragment())?;
        if is_per_vertex {
            let one = self.variables.ports.scalars.split_off(first);
            let all = (0..vertices)
                .flat_map(|vertex| one.iter().map(move |&port| Port { vertex: Some(vertex), ..port }));
            self.variables.ports.scalars.extend(all);
        }
        let kind = bank.map(|bank| bank.0);
        let declared = &mut self.interface.declared_outputs[usize::from(kind == Some(PortBank::PatchOutput))];
        for scalar in self.variables.ports.scalars[first..].iter().filter(|_| !is_input) {
            if let Role::Varying(Varying { location, component, .. }) = scalar.role {
                let dwords = 0..scalar.width.bytes().div_ceil(4) as u8;
                dwords.for_each(|dword| declared.insert(stage::Port::at(location, component + dword)));
            }
        }
        let is_rate = |port: &Port| matches!(port.role, Role::BuiltIn(number, _) if number == Spv::PrimitiveShadingRateKHR as u32);
        self.interface.has_shading_rate |= self.variables.ports.scalars[first..].iter().any(is_rate);
        Ok((kind, ty, first))
    }

    pub(super) fn port_variable(&mut self, variable: Declaration) -> Result<Pointer> {
        let ((bank, ty, first), is_input) =
            (self.declare_ports(variable)?, variable.class == StorageClass::Input);
        let new = |base| Pointer::new(base, OffsetUnit::Scalars, variable.ty, 1, Marks::empty());
        if let Some(kind) = bank {
            return self.bank_variable(variable, kind, ty, first as u32);
        } else if is_input {
            return Ok(new(Base::Input(first as u32)));
        }
        require(!self.interface.stage.has_workgroups(), "compute and task shaders have no outputs")?;
        require(!self.interface.stage.is_ray(), "the stages of ray tracing have no outputs")?;
        let registers = self.register_variable(variable)?;
        self.variables.ports.outputs.push((registers, first));
        let pointer = new(Base::Output(registers, first as u32));
        if variable.initializer.is_some() {
            self.mark_written(&pointer, first as u32);
        }
        Ok(pointer)
    }

    fn add_ports(&mut self, ty: TypeId, cursor: &mut Cursor, is_interpolated: bool) -> Result<()> {
        self.work += 1;
        match self.types[ty].kind {
            Kind::Struct { count, .. } => {
                let (inherited, stream) = (cursor.marks, cursor.stream);
                for index in 0..count as usize {
                    let member = self.types.members(ty)[index];
                    cursor.apply(self.annotations.get(member.decorations), inherited);
                    self.add_ports(member.ty, cursor, is_interpolated)?;
                    cursor.stream = stream;
                }
                cursor.marks = inherited;
                Ok(())
            }
            Kind::Array(element, count) | Kind::Matrix(element, count) => {
                (0..count).try_for_each(|_| self.add_ports(element, cursor, is_interpolated))
            }
            Kind::Scalar | Kind::Vector(..) => self.add_vector_ports(ty, cursor, is_interpolated),
            _ => invalid("an input or output cannot have this type"),
        }
    }

    fn add_vector_ports(&mut self, ty: TypeId, cursor: &mut Cursor, is_interpolated: bool) -> Result<()> {
        let data = self.types[ty];
        within(u64::from(cursor.stream) + 1, MAX_STREAMS as u64, "the number of streams")?;
        let (stream, marks) = (cursor.stream as u8, cursor.marks);
        let port =
            |role| Port { role, width: data.width, stream, marks, vertex: None, written: None, read: None };
        self.interface.per_sample |= is_interpolated && cursor.marks.contains(Marks::SAMPLE);
        if let Some((built_in, index)) = &mut cursor.built_in {
            for _ in 0..data.scalars {
                self.variables.ports.scalars.push(port(Role::BuiltIn(*built_in, *index)));
                *index += 1;
            }
            return Ok(());
        }
        let Some(location) = cursor.location else {
            return invalid("it has neither a Location nor a BuiltIn");
        };
        let dwords = data.width.bytes().div_ceil(4);
        let fits =
            data.class != Class::Bool && cursor.component < 4 && cursor.component.is_multiple_of(dwords);
        require(fits, "its type and Component do not suit an input or output")?;
        let end = u64::from(location)
            + (u64::from(cursor.component) + data.scalars * u64::from(dwords)).div_ceil(4);
        within(end, MAX_LOCATIONS as u64, "the number of locations")?;
        let number = match (data.class, data.signed) {
            _ if dwords == 2 => Number::Unsigned,
            (Class::Float, _) => Number::Float,
            (_, true) => Number::Signed,
            (_, false) => Number::Unsigned,
        };
        let has = |mark| is_interpolated && cursor.marks.contains(mark);
        if cursor.marks.contains(Marks::PER_PRIMITIVE) {
            let is_allowed = is_interpolated || self.interface.stage == ShaderStage::Mesh;
            require(
                is_allowed,
                "only a mesh shader's outputs and a fragment shader's inputs are per primitive",
            )?;
            self.interface.primitive_locations |= ((1 << end) - (1u64 << location)) as u32;
        }
        let is_flat = has(Marks::FLAT) || has(Marks::PER_PRIMITIVE);
        let (interpolation, sampling) = if !is_interpolated || number != Number::Float || is_flat {
            (Interpolation::Flat, Sampling::Center)
        } else {
            (
                if has(Marks::NO_PERSPECTIVE) { Interpolation::Linear } else { Interpolation::Perspective },
                sampling(marks),
            )
        };
        for index in 0..data.scalars as u32 {
            let dword = location * 4 + cursor.component + index * dwords;
            let (location, component, second_source) =
                ((dword / 4) as u8, (dword % 4) as u8, cursor.second_source);
            let varying = Varying { location, component, second_source, number, interpolation, sampling };
            self.variables.ports.scalars.push(port(Role::Varying(varying)));
        }
        cursor.location = Some(end as u32);
        Ok(())
    }

    pub(super) fn mark_written(&mut self, pointer: &Pointer, first: u32) {
        let count = self.types[pointer.place.ty].scalars as usize;
        for (offset, _) in pointer.candidates() {
            let ports = self.variables.ports.scalars.iter_mut().skip(first as usize + offset).take(count);
            ports.for_each(|port| port.written = Some(self.code.loc));
        }
    }

    pub(super) fn load_input(
        &mut self,
        pointer: &Pointer,
        first: u32,
        at: Option<Resampling>,
    ) -> Result<Run> {
        self.pick(pointer, |reader, offset, count| {
            let mut values = Scalars::new();
            for index in (first as usize + offset..reader.variables.ports.scalars.len()).take(count) {
                values.push(reader.read_port(index, at)?);
            }
            Ok(reader.code.run_of(&values))
        })
    }

    fn read_port(&mut self, index: usize, at: Option<Resampling>) -> Result<Value> {
        let Port { role, width, read, marks, vertex, .. } = self.variables.ports.scalars[index];
        let value = match (role, at, read) {
            (Role::Varying(varying), ..) if let Some(vertex) = vertex => {
                let (interpolation, vertex) = (Interpolation::PerVertex, self.code.u32(vertex.into()));
                return Ok(self.read_varying(
                    Varying { interpolation, sampling: Sampling::AtVertex, ..varying },
                    width,
                    &[vertex],
                ));
            }
            (Role::Varying(varying), Some((sampling @ Sampling::AtVertex, args)), _) => {
                return Ok(self.read_varying(
                    Varying { interpolation: Interpolation::Explicit, sampling, ..varying },
                    width,
                    args,
                ));
            }
            (Role::BuiltIn(built_in, part), ..) if let Some(weight) = weight(built_in, part, marks) => {
                return self.read_weight(weight, at);
            }
            (Role::Varying(varying), Some((sampling, args)), _)
                if varying.interpolation != Interpolation::Flat =>
            {
                return Ok(self.read_varying(Varying { sampling, ..varying }, width, args));
            }
            // Demotion changes it.
            (Role::BuiltIn(built_in, _), ..) if built_in == Spv::HelperInvocation as u32 => {
                self.require_fragment()?;
                return Ok(self.is_helper());
            }
            // A hit that is reported changes it.
            (Role::BuiltIn(built_in, part), ..) if built_in == Spv::RayTmaxKHR as u32 => {
                return self.read_built_in(built_in, part, width);
            }
            (_, _, Some((site, value))) if self.is_available(site) => return Ok(value),
            (Role::Varying(varying), ..) => {
                require(
                    !self.interface.stage.has_workgroups() && !self.interface.stage.is_ray(),
                    "compute, task, mesh and ray-tracing shaders have only built-in inputs",
                )?;
                self.read_varying(varying, width, &[])
            }
            (Role::BuiltIn(built_in, part), ..) => {
                match (self.read_built_in(built_in, part, width)?, width) {
                    (value, Type::Bool) => self.code.icmp_imm(IntCond::Ne, value, 0),
                    (value, _) => self.code.resize(value, width, false),
                }
            }
        };
        self.variables.ports.scalars[index].read = Some((self.site(), value));
        Ok(value)
    }

    fn read_weight(&mut self, weight: Weight, at: Option<Resampling>) -> Result<Value> {
        self.require_fragment()?;
        within(u64::from(weight.vertex) + 1, 3, "the number of barycentric coordinates")?;
        self.interface.per_sample |= weight.sampling == Sampling::Sample;
        let (sampling, args) = at.unwrap_or((weight.sampling, &[]));
        require(sampling != Sampling::AtVertex, "a built-in has no value at a vertex")?;
        Ok(self.code.op(Ir::Stage(StageOp::Weight(Weight { sampling, ..weight })), args))
    }

    pub(super) fn is_helper(&mut self) -> Value {
        let is_live = self.code.op(Ir::IsLive, &[]);
        self.code.not(is_live)
    }

    fn read_varying(&mut self, varying: Varying, width: Type, args: &[Value]) -> Value {
        let low = self.code.op(Ir::Stage(StageOp::Input(varying)), args);
        if width != Type::B64 {
            return self.narrow_port(low, varying.number, width);
        }
        let upper = Varying { component: varying.component + 1, ..varying };
        let high = self.code.op(Ir::Stage(StageOp::Input(upper)), args);
        self.code.op(Ir::Concat, &[low, high])
    }

    /// The scalar of `width` that a port's dword holds.
    pub(super) fn narrow_port(&mut self, dword: Value, number: Number, width: Type) -> Value {
        match number {
            Number::Float => self.code.convert_float(dword, width),
            _ => self.code.resize(dword, width, false),
        }
    }

    pub(super) fn widen_port(&mut self, value: Value, number: Number) -> Value {
        match number {
            Number::Float => self.code.convert_float(value, Type::B32),
            number => self.code.resize(value, Type::B32, number == Number::Signed),
        }
    }

    pub(super) fn stage_built_in(&mut self, built_in: BuiltIn, index: u8) -> Value {
        self.code.op(Ir::Stage(StageOp::ReadBuiltIn(BuiltInPart { built_in, index })), &[])
    }

    fn read_built_in(&mut self, number: u32, index: u8, width: Type) -> Result<Value> {
        use ShaderStage::{Geometry, TessellationControl as Control, TessellationEvaluation as Evaluation};
        let stage = self.interface.stage;
        let (built_in, parts) = match (Spv::from_u32(number), stage) {
            (Some(Spv::NumWorkgroups), _) if stage.has_workgroups() => (BuiltIn::WorkgroupCount, 3),
            (Some(Spv::DeviceIndex), _) => (BuiltIn::DeviceIndex, 1),
            (Some(Spv::ViewIndex), _)
                if !matches!(stage, ShaderStage::Compute | ShaderStage::Task) && !stage.is_ray() =>
            {
                (BuiltIn::ViewIndex, 1)
            }
            (Some(Spv::InvocationId), Control | Geometry) => (BuiltIn::InvocationId, 1),
            (Some(Spv::PrimitiveId), Control | Evaluation | Geometry) => (BuiltIn::PrimitiveId, 1),
            (Some(Spv::PatchVertices), Control | Evaluation) => (BuiltIn::PatchVertices, 1),
            (Some(Spv::TessCoord), Evaluation) => (BuiltIn::TessCoord, 3),
            (Some(Spv::VertexIndex), ShaderStage::Vertex) => (BuiltIn::VertexIndex, 1),
            (Some(Spv::InstanceIndex), ShaderStage::Vertex) => (BuiltIn::InstanceIndex, 1),
            (Some(Spv::BaseVertex), ShaderStage::Vertex) => (BuiltIn::BaseVertex, 1),
            (Some(Spv::BaseInstance), ShaderStage::Vertex) => (BuiltIn::BaseInstance, 1),
            (Some(Spv::DrawIndex), ShaderStage::Vertex | ShaderStage::Task | ShaderStage::Mesh) => {
                (BuiltIn::DrawIndex, 1)
            }
            (Some(Spv::FragCoord), ShaderStage::Fragment) => (BuiltIn::FragCoord, 4),
            (Some(Spv::BaryCoordPullModelAMD), ShaderStage::Fragment) => (BuiltIn::PullModel, 3),
            (Some(Spv::ShadingRateKHR), ShaderStage::Fragment) => (BuiltIn::ShadingRate, 1),
            (Some(Spv::FragSizeEXT), ShaderStage::Fragment) => (BuiltIn::FragmentSize, 2),
            (Some(Spv::FragInvocationCountEXT), ShaderStage::Fragment) => (BuiltIn::FragmentInvocations, 1),
            (Some(Spv::PointCoord), ShaderStage::Fragment) => (BuiltIn::PointCoord, 2),
            (Some(Spv::FrontFacing), ShaderStage::Fragment) => (BuiltIn::FrontFacing, 1),
            (Some(Spv::SampleId), ShaderStage::Fragment) => (BuiltIn::SampleId, 1),
            (Some(Spv::SamplePosition), ShaderStage::Fragment) => (BuiltIn::SamplePosition, 2),
            (Some(Spv::SampleMask), ShaderStage::Fragment) if index > 0 => return Ok(self.code.u32(0)),
            (Some(Spv::SampleMask), ShaderStage::Fragment) => (BuiltIn::SampleMask, 1),
            (Some(Spv::ClipDistance), ShaderStage::Fragment) => (BuiltIn::ClipDistance, MAX_DISTANCES),
            (Some(Spv::CullDistance), ShaderStage::Fragment) => (BuiltIn::CullDistance, MAX_DISTANCES),
            (Some(Spv::Layer), ShaderStage::Fragment) => (BuiltIn::Layer, 1),
            (Some(Spv::ViewportIndex), ShaderStage::Fragment) => (BuiltIn::ViewportIndex, 1),
            (Some(Spv::PrimitiveId), ShaderStage::Fragment) => (BuiltIn::PrimitiveId, 1),
            (Some(other), _) if let Some(found) = ray_stages::built_in(other, stage) => found,
            (other, _) => {
                let value = other.and_then(|other| self.derived_built_in(other, index, width));
                let name = || name_of(number, Spv::from_u32);
                return value.map_or_else(|| unsupported(format_args!("{} as a {stage} input", name())), Ok);
            }
        };
        within(u64::from(index) + 1, parts.into(), "the number of components in this built-in")?;
        self.interface.per_sample |= matches!(built_in, BuiltIn::SampleId | BuiltIn::SamplePosition);
        Ok(self.stage_built_in(built_in, index))
    }

    pub(super) fn system(&mut self, value: SystemValue) -> Value {
        use SystemValue::*;
        // A mesh shader's launch is not that of a compute shader.
        let (built_in, first) = match value {
            _ if self.interface.stage != ShaderStage::Mesh => return self.code.op(Ir::System(value), &[]),
            GroupIdX | GroupIdY | GroupIdZ => (BuiltIn::WorkgroupId, GroupIdX),
            LocalIdX | LocalIdY | LocalIdZ => (BuiltIn::LocalId, LocalIdX),
            WaveId => (BuiltIn::SubgroupId, WaveId),
            _ => return self.code.op(Ir::System(value), &[]),
        };
        self.stage_built_in(built_in, value as u8 - first as u8)
    }

    /// The built-ins that follow from system values.
    fn derived_built_in(&mut self, built_in: Spv, index: u8, width: Type) -> Option<Value> {
        let axis = Axis::ALL.get(usize::from(index)).copied();
        let size = self.code.func.attributes.workgroup_size;
        Some(match built_in {
            Spv::SubgroupSize => self.system(SystemValue::WaveSize),
            Spv::SubgroupLocalInvocationId => self.system(SystemValue::LaneId),
            Spv::SubgroupEqMask
            | Spv::SubgroupGeMask
            | Spv::SubgroupGtMask
            | Spv::SubgroupLeMask
            | Spv::SubgroupLtMask => {
                let mask = self.relative_lanes(built_in);
                let dwords = if width == Type::B64 { return Some(mask) } else { self.code.halves(mask) };
                dwords.get(usize::from(index)).copied().unwrap_or_else(|| self.code.u32(0))
            }
            Spv::WorkgroupSize => self.code.u32(size?[axis? as usize]),
            Spv::WorkgroupId => self.system(SystemValue::group_id(size.and(axis)?)),
            Spv::LocalInvocationId => self.local_id(size.and(axis)?),
            Spv::LocalInvocationIndex => size.map(|_| self.local_index())?,
            Spv::GlobalInvocationId => {
                let (group, local) = (self.system(SystemValue::group_id(axis?)), self.local_id(axis?));
                self.scale_and_add(group, size?[axis? as usize], local)
            }
            Spv::SubgroupId => size.map(|_| self.system(SystemValue::WaveId))?,
            Spv::NumSubgroups => {
                let wave = self.system(SystemValue::WaveSize);
                let rounded = self.code.op_imm(Ir::IAdd, wave, u64::from(size?.iter().product::<u32>() - 1));
                self.code.op(Ir::UDiv, &[rounded, wave])
            }
            _ => return None,
        })
    }

    fn scale_and_add(&mut self, major: Value, factor: u32, minor: Value) -> Value {
        if self.code.func.as_constant(major) == Some(0) {
            return minor;
        }
        let factor = self.code.u32(factor);
        let scaled = self.code.flagged(Ir::IMul, Flags::NO_UNSIGNED_WRAP, &[major, factor]);
        self.code.flagged(Ir::IAdd, Flags::NO_UNSIGNED_WRAP, &[scaled, minor])
    }

    fn extent(&self, axis: Axis) -> u32 {
        self.code.func.attributes.workgroup_size.map_or(1, |size| size[axis as usize])
    }

    fn local_id(&mut self, axis: Axis) -> Value {
        match self.modes.derivative_group {
            _ if self.extent(axis) == 1 => self.code.u32(0),
            Some(DerivativeGroup::Quads) if axis != Axis::Z => self.id_in_quads(axis),
            _ => self.system(SystemValue::local_id(axis)),
        }
    }

    /// The hardware numbers lanes along rows. Those of each pair of rows are dealt out again, in squares of four.
    fn id_in_quads(&mut self, axis: Axis) -> Value {
        let [x, y] = [Axis::X, Axis::Y].map(|axis| self.system(SystemValue::local_id(axis)));
        let row = self.code.op_imm(Ir::And, y, 1);
        let in_pair = self.scale_and_add(row, self.extent(Axis::X), x);
        let halved = self.code.op_imm(Ir::LShr, in_pair, 1);
        let [upper, lowest] = if axis == Axis::X { [halved, in_pair] } else { [y, halved] };
        let parts = [self.code.op_imm(Ir::And, upper, !1), self.code.op_imm(Ir::And, lowest, 1)];
        self.code.op(Ir::Or, &parts)
    }

    pub(super) fn local_index(&mut self) -> Value {
        let is_in_order = self.modes.derivative_group != Some(DerivativeGroup::Quads);
        if self.interface.stage == ShaderStage::Mesh && is_in_order {
            return self.stage_built_in(BuiltIn::LocalIndex, 0);
        }
        [Axis::Y, Axis::X].into_iter().fold(self.local_id(Axis::Z), |index, axis| {
            let id = self.local_id(axis);
            self.scale_and_add(index, self.extent(axis), id)
        })
    }

    /// Hands over the outputs, and returns.
    pub(super) fn end_shader(&mut self) -> Result<()> {
        self.fetch(self.entry.instruction.offset)?;
        for id in self.entry.instruction.rest(self.entry.first_variable) {
            // An initialiser writes an output that the code never names, or a shared block that others alias.
            let entry = *self.ids.get(id);
            if !matches!(entry.def, Def::Global | Def::Refused(_)) {
                continue;
            }
            let variable = Instruction::at(self.words, entry.offset)?;
            let is_seen =
                match (variable.optional(2).and_then(StorageClass::from_u32), self.types[entry.ty].kind) {
                    (Some(StorageClass::Workgroup), Kind::Pointer(_, TypeId::UNTYPED)) => variable.len() > 4,
                    (Some(StorageClass::Workgroup), Kind::Pointer(_, ty)) => self.is_block(ty),
                    (class, _) => class == Some(StorageClass::Output),
                };
            if is_seen
                && matches!(variable.op, spirv::Op::Variable | spirv::Op::UntypedVariableKHR)
                && variable.len() > 3
            {
                self.pointer(id)?;
            } else if let (Kind::Pointer(class @ StorageClass::Output, ty), false) =
                (self.types[entry.ty].kind, self.is_fragment())
                && self.declare_ports(Declaration { id, class, ty, initializer: None }).is_err()
            {
                // What is not used is not judged. It could be anywhere.
                self.interface.declared_outputs = [PortSet::ALL; 2];
            }
        }
        if self.modes.has_feedback {
            self.find_captures()?;
        }
        let mut outputs = SmallVec::<[(Run, usize); 16]>::new();
        for index in 0..self.variables.ports.outputs.len() {
            let (variable, first) = self.variables.ports.outputs[index];
            outputs.push((self.read_registers(variable, 0, usize::MAX), first));
        }
        self.finish_registers()?;
        let (end, mut writes) = (self.code.loc, Writes::new());
        for &(values, first) in &outputs {
            for index in 0..values.len().min(self.variables.ports.scalars.len() - first) {
                let port = self.variables.ports.scalars[first + index];
                let value = self.code.func.resolve(self.code.at(values, index));
                if let Some(loc) = port.written.filter(|_| value != self.code.func.undef(self.code.ty(value)))
                {
                    self.write_port(port, value, loc, &mut writes)?;
                }
            }
        }
        for &(op, value, loc) in &writes {
            self.code.loc = loc;
            self.code.effect(Ir::Stage(op), &[value]);
        }
        self.code.loc = end;
        self.code.effect(Ir::Stage(StageOp::End), &[]);
        self.code.func[self.code.block].terminator = Terminator::Return(ValueList::default());
        Ok(())
    }

    fn write_port(&mut self, port: Port, value: Value, loc: SourceLoc, writes: &mut Writes) -> Result<()> {
        match port.role {
            Role::Varying(varying) if port.width == Type::B64 => {
                let upper = Varying { component: varying.component + 1, ..varying };
                let [low, high] = self.code.halves(value);
                writes.extend([(StageOp::Output(varying), low, loc), (StageOp::Output(upper), high, loc)]);
            }
            Role::Varying(varying) => {
                writes.push((StageOp::Output(varying), self.widen_port(value, varying.number), loc));
            }
            Role::BuiltIn(number, index) => {
                if self.is_fragment() && number == Spv::SampleMask as u32 && index > 0 {
                    return Ok(());
                }
                writes.push((
                    StageOp::WriteBuiltIn(self.built_in_output(number, index, port.width)?),
                    value,
                    loc,
                ));
            }
        }
        Ok(())
    }

    /// A built-in that this stage writes, or reads from the one before.
    pub(super) fn built_in_output(&self, number: u32, index: u8, width: Type) -> Result<BuiltInPart> {
        use ShaderStage::{Fragment, Geometry, Mesh, TessellationControl, TessellationEvaluation, Vertex};
        let corners = self.interface.output_primitive.map_or(0, |primitive| primitive.vertices());
        let stage = self.interface.stage;
        let (built_in, parts) = match (Spv::from_u32(number), stage) {
            (Some(Spv::FragDepth), Fragment) => (BuiltIn::FragDepth, 1),
            (Some(Spv::FragStencilRefEXT), Fragment) => (BuiltIn::StencilRef, 1),
            (Some(Spv::SampleMask), Fragment) => (BuiltIn::SampleMask, 1),
            (Some(Spv::Position), _) if stage != Fragment => (BuiltIn::Position, 4),
            (Some(Spv::PointSize), _) if stage != Fragment => (BuiltIn::PointSize, 1),
            (Some(Spv::ClipDistance), _) if stage != Fragment => (BuiltIn::ClipDistance, MAX_DISTANCES),
            (Some(Spv::CullDistance), _) if stage != Fragment => (BuiltIn::CullDistance, MAX_DISTANCES),
            (Some(Spv::Layer), _) if stage != Fragment => (BuiltIn::Layer, 1),
            (Some(Spv::ViewportIndex), _) if stage != Fragment => (BuiltIn::ViewportIndex, 1),
            (Some(Spv::PrimitiveShadingRateKHR), Vertex | TessellationEvaluation | Geometry | Mesh) => {
                (BuiltIn::ShadingRate, 1)
            }
            (Some(Spv::PrimitiveId), Geometry | Mesh) => (BuiltIn::PrimitiveId, 1),
            (Some(Spv::CullPrimitiveEXT), Mesh) if width == Type::Bool && index == 0 => {
                return Ok(BuiltInPart { built_in: BuiltIn::CullPrimitive, index });
            }
            (Some(Spv::PrimitivePointIndicesEXT), Mesh) if corners == 1 => (BuiltIn::PrimitiveIndices, 1),
            (Some(Spv::PrimitiveLineIndicesEXT), Mesh) if corners == 2 => (BuiltIn::PrimitiveIndices, 2),
            (Some(Spv::PrimitiveTriangleIndicesEXT), Mesh) if corners == 3 => (BuiltIn::PrimitiveIndices, 3),
            (
                Some(
                    Spv::PrimitivePointIndicesEXT
                    | Spv::PrimitiveLineIndicesEXT
                    | Spv::PrimitiveTriangleIndicesEXT,
                ),
                Mesh,
            ) => {
                return invalid("its indices are not those of the shader's kind of primitive");
            }
            (Some(Spv::TessLevelOuter), TessellationControl | TessellationEvaluation) => {
                (BuiltIn::TessLevelOuter, 4)
            }
            (Some(Spv::TessLevelInner), TessellationControl | TessellationEvaluation) => {
                (BuiltIn::TessLevelInner, 2)
            }
            _ => return unsupported(format_args!("{} as a {stage} output", name_of(number, Spv::from_u32))),
        };
        within(u64::from(index) + 1, parts.into(), "the number of components in a built-in output")?;
        require(width == Type::B32, "a built-in output is not 32 bits wide")?;
        Ok(BuiltInPart { built_in, index })
    }
}
