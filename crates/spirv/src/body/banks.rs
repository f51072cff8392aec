//! The inputs and outputs that are accessed as memory is: those that are indexed by vertex, those that the invocations
//! of a patch share, and those that a geometry shader emits.

use smallvec::SmallVec;
use spirv::{BuiltIn as Spv, Op, StorageClass};
use wavesmith_ir::limits::MAX_ACCESS_VALUES;
use wavesmith_ir::op::stage::{BuiltIn, Number, Port, PortBank, Ports};
use wavesmith_ir::op::{Fence, IntCond, Ordering, Scope, Spaces, StageOp};
use wavesmith_ir::shader::{MAX_STREAMS, ShaderStage};
use wavesmith_ir::{Flags, Op as Ir, Type, Value};

use super::pointer::{Base, INSIDE, OffsetUnit, Pointer};
use super::ports::Role;
use super::variables::Declaration;
use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, require, within};
use crate::module::decorations::Marks;
use crate::module::types::{Kind, TypeId};
use crate::reader::Reader;

/// What a pointer into a bank starts from. Its offset counts the scalars of one element.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Bank {
    kind: PortBank,
    /// The index of the variable's first scalar among the ports.
    pub(super) first: u32,
    pub element: Element,
}

/// Which vertex or primitive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Element {
    /// The pointer is to the whole array.
    All,
    One(Value),
    /// The bank has no others.
    Only,
}

/// One dword of an access.
#[derive(Clone, Copy)]
struct Dword {
    port: u8,
    stream: u8,
}

type Dwords = SmallVec<[Dword; 16]>;

/// Splits dwords into those that one operation can move.
fn runs(dwords: &[Dword]) -> impl Iterator<Item = &[Dword]> {
    dwords
        .chunk_by(|a, b| (a.port + 1, a.stream) == (b.port, b.stream))
        .flat_map(|run| run.chunks(MAX_ACCESS_VALUES))
}

impl Reader<'_> {
    /// The bank of an input or output, if it has one, and its type for one vertex.
    pub(super) fn bank_of(&self, variable: Declaration) -> Result<Option<(PortBank, TypeId)>> {
        use ShaderStage::{Geometry, TessellationControl, TessellationEvaluation};
        let is_input = variable.class == StorageClass::Input;
        let (vertex, patch) = match (self.interface.stage, is_input) {
            (Geometry, false) => return Ok(Some((PortBank::VertexOutput, variable.ty))),
            (ShaderStage::Mesh, false) if self.is_of_primitive(variable) => (PortBank::PrimitiveOutput, None),
            (ShaderStage::Mesh, false) => (PortBank::VertexOutput, None),
            (TessellationControl, false) => (PortBank::VertexOutput, Some(PortBank::PatchOutput)),
            (TessellationEvaluation, true) => (PortBank::VertexInput, Some(PortBank::PatchInput)),
            (TessellationControl | Geometry, true) => (PortBank::VertexInput, None),
            _ => return Ok(None),
        };
        let is_patch = match self.decorations(variable.id).built_in.map(Spv::from_u32) {
            Some(Some(Spv::TessLevelOuter | Spv::TessLevelInner)) => true,
            Some(Some(Spv::Position | Spv::PointSize | Spv::ClipDistance | Spv::CullDistance)) => false,
            Some(_) if is_input => return Ok(None),
            _ => self.is_marked(variable, Marks::PATCH),
        };
        match (is_patch, patch, self.types[variable.ty].kind) {
            (true, Some(patch), _) => Ok(Some((patch, variable.ty))),
            (true, None, _) => invalid("this stage's inputs do not belong to a patch"),
            (false, _, Kind::Array(element, _)) => Ok(Some((vertex, element))),
            _ => invalid("it is not an array of vertices"),
        }
    }

    /// The indices need not be marked.
    fn is_of_primitive(&self, variable: Declaration) -> bool {
        use Spv::{PrimitiveLineIndicesEXT, PrimitivePointIndicesEXT, PrimitiveTriangleIndicesEXT};
        let built_in = self.decorations(variable.id).built_in.and_then(Spv::from_u32);
        matches!(
            built_in,
            Some(PrimitivePointIndicesEXT | PrimitiveLineIndicesEXT | PrimitiveTriangleIndicesEXT)
        ) || self.is_marked(variable, Marks::PER_PRIMITIVE)
    }

    /// Whether a variable has a mark, which front ends put on a block or on all its members.
    pub(super) fn is_marked(&self, variable: Declaration, mark: Marks) -> bool {
        let mut ty = variable.ty;
        while let Kind::Array(element, _) = self.types[ty].kind {
            ty = element;
        }
        let member = self.types.members(ty).first().map(|member| self.annotations.get(member.decorations));
        member.into_iter().chain([self.decorations(variable.id)]).any(|it| it.marks.contains(mark))
    }

    /// `ty` is what `bank_of` gave, and its ports start at `first`.
    pub(super) fn bank_variable(
        &mut self,
        variable: Declaration,
        kind: PortBank,
        ty: TypeId,
        first: u32,
    ) -> Result<Pointer> {
        let bank =
            Bank { kind, first, element: if ty == variable.ty { Element::Only } else { Element::All } };
        let pointer = Pointer::new(Base::Bank(bank), OffsetUnit::Scalars, variable.ty, 1, Marks::empty());
        if variable.initializer.is_some() && variable.class == StorageClass::Output {
            let value = self.initial_value(variable)?;
            self.store_bank(&pointer, bank, value)?;
            if self.interface.stage != ShaderStage::Geometry {
                // Or a slow invocation's initial value could replace what another has written.
                let fence = |ordering| Fence { ordering, scope: Scope::Workgroup, spaces: Spaces::LDS };
                for op in
                    [Ir::Fence(fence(Ordering::Release)), Ir::Barrier, Ir::Fence(fence(Ordering::Acquire))]
                {
                    self.code.effect(op, &[]);
                }
            }
        }
        Ok(pointer)
    }

    pub(super) fn load_bank(&mut self, pointer: &Pointer, bank: Bank) -> Result<Run> {
        let mut scalars = Scalars::new();
        self.for_each_element(pointer, bank, |reader, vertex, count| {
            let dwords = reader.dwords(pointer, bank, count)?;
            let (offset, ports) = reader.port_offset(pointer, bank, &dwords);
            let mut loaded = Scalars::new();
            for run in runs(&dwords) {
                let op = StageOp::LoadPorts(Ports { first: run[0].port, stream: run[0].stream, ..ports });
                loaded.extend(reader.code.several(Ir::Stage(op), &[vertex, offset], Type::B32, run.len()));
            }
            let mut loaded = loaded.as_slice();
            for index in 0..count {
                let (width, number) = reader.scalar_at(pointer, bank, index);
                let own;
                (own, loaded) = loaded.split_at(width.bytes().div_ceil(4) as usize);
                scalars.push(match own {
                    &[dword] => reader.narrow_port(dword, number, width),
                    halves => reader.code.op(Ir::Concat, halves),
                });
            }
            Ok(())
        })?;
        Ok(self.code.run(scalars))
    }

    pub(super) fn store_bank(&mut self, pointer: &Pointer, bank: Bank, value: Run) -> Result<()> {
        require(
            !matches!(bank.kind, PortBank::VertexInput | PortBank::PatchInput),
            "an input cannot be written",
        )?;
        let mut scalars = self.code.copy(value).into_iter();
        self.for_each_element(pointer, bank, |reader, vertex, count| {
            let dwords = reader.dwords(pointer, bank, count)?;
            let (offset, ports) = reader.port_offset(pointer, bank, &dwords);
            let mut values = Scalars::new();
            for (index, scalar) in scalars.by_ref().take(count).enumerate() {
                match reader.scalar_at(pointer, bank, index) {
                    (Type::B64, _) => values.extend(reader.code.halves(scalar)),
                    (_, number) => values.push(reader.widen_port(scalar, number)),
                }
            }
            let mut values = values.into_iter();
            for run in runs(&dwords) {
                let op = StageOp::StorePorts(Ports { first: run[0].port, stream: run[0].stream, ..ports });
                let args: Scalars =
                    [vertex, offset].into_iter().chain(values.by_ref().take(run.len())).collect();
                reader.code.effect(Ir::Stage(op), &args);
            }
            Ok(())
        })
    }

    /// Calls `visit` with each vertex that the pointer covers, and the number of its scalars.
    fn for_each_element(
        &mut self,
        pointer: &Pointer,
        bank: Bank,
        mut visit: impl FnMut(&mut Self, Value, usize) -> Result<()>,
    ) -> Result<()> {
        let (scalars, zero) = (self.undef(pointer.place.ty)?.len(), self.code.u32(0));
        self.work += scalars;
        match (bank.element, self.types[pointer.place.ty].kind) {
            (Element::All, Kind::Array(_, count)) => (0..count).try_for_each(|index| {
                let vertex = self.code.u32(index);
                visit(self, vertex, scalars / count as usize)
            }),
            (Element::One(vertex), _) => visit(self, vertex, scalars),
            _ => visit(self, zero, scalars),
        }
    }

    fn scalar_at(&self, pointer: &Pointer, bank: Bank, index: usize) -> (Type, Number) {
        let scalar =
            self.variables.ports.scalars[bank.first as usize + pointer.place.offset as usize + index];
        (
            scalar.width,
            if let Role::Varying(varying) = scalar.role { varying.number } else { Number::Unsigned },
        )
    }

    /// The port of the variable's scalar `index`.
    fn port_of(&self, bank: Bank, index: usize) -> Result<Port> {
        let scalar = self.variables.ports.scalars[bank.first as usize + index];
        match scalar.role {
            Role::Varying(varying) => Ok(Port::at(varying.location, varying.component)),
            Role::BuiltIn(number, index) => {
                let part = self.built_in_output(number, index, scalar.width)?;
                let is_level = matches!(part.built_in, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner);
                let is_patch = matches!(bank.kind, PortBank::PatchInput | PortBank::PatchOutput);
                let is_of_vertex = matches!(
                    part.built_in,
                    BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance
                );
                let suits_mesh = is_of_vertex == (bank.kind == PortBank::VertexOutput);
                Port::of(part)
                    .filter(|_| {
                        is_level == is_patch && (suits_mesh || self.interface.stage != ShaderStage::Mesh)
                    })
                    .map_or_else(|| invalid("its built-in is out of place"), Ok)
            }
        }
    }

    /// Those of `count` scalars from the pointer's constant offset on.
    fn dwords(&self, pointer: &Pointer, bank: Bank, count: usize) -> Result<Dwords> {
        let mut dwords = Dwords::new();
        for index in (pointer.place.offset as usize..).take(count) {
            let (Port(port), scalar) =
                (self.port_of(bank, index)?, self.variables.ports.scalars[bank.first as usize + index]);
            dwords.push(Dword { port, stream: scalar.stream });
            dwords.extend(
                (scalar.width == Type::B64).then_some(Dword { port: port + 1, stream: scalar.stream }),
            );
        }
        Ok(dwords)
    }

    /// The pointer's dynamic offset in ports, and its bounds.
    fn port_offset(&mut self, pointer: &Pointer, bank: Bank, dwords: &[Dword]) -> (Value, Ports) {
        let (ports, zero) = (Ports { bank: bank.kind, ..Ports::default() }, self.code.u32(0));
        let (Some(dynamic), Some(first)) = (pointer.dynamic, dwords.first()) else { return (zero, ports) };
        let room = u8::MAX - dwords.iter().fold(0, |last, dword| dword.port.max(last));
        let distance =
            |scalar| self.port_of(bank, scalar).ok()?.0.checked_sub(first.port).filter(|&it| it <= room);
        let offsets: Vec<(u64, u8)> =
            pointer.candidates().filter_map(|(scalar, part)| Some((part, distance(scalar)?))).collect();
        let reach = offsets.iter().fold(0, |reach, offset| offset.1.max(reach));
        let step = offsets.get(1).map_or(0, |offset| u64::from(offset.1));
        if offsets.iter().all(|&(part, offset)| part * step == u64::from(offset) * dynamic.step) {
            let (divisor, factor) = match step.is_multiple_of(dynamic.step) && step > 0 {
                true => (1, step / dynamic.step),
                false => (dynamic.step.max(1), step),
            };
            let [divisor, factor] = [divisor, factor].map(|it| self.code.u32(it as u32));
            let steps = self.code.flagged(Ir::UDiv, Flags::EXACT, &[dynamic.value, divisor]);
            return (
                self.code.flagged(Ir::IMul, INSIDE, &[steps, factor]),
                Ports { step: step as u8, reach, ..ports },
            );
        }
        let chosen = offsets.into_iter().fold(zero, |chosen, (part, offset)| {
            let (is_it, offset) =
                (self.code.icmp_imm(IntCond::Eq, dynamic.value, part), self.code.u32(offset.into()));
            self.code.select(is_it, offset, chosen)
        });
        (chosen, Ports { step: 1, reach, ..ports })
    }

    pub(super) fn emit_to_stream(&mut self, inst: Instruction) -> Result<()> {
        require(self.interface.stage == ShaderStage::Geometry, "it is only allowed in a geometry shader")?;
        let stream = match inst.op {
            Op::EmitStreamVertex | Op::EndStreamPrimitive => self.small_constant(inst.word(0)?)?,
            _ => 0,
        };
        within(u64::from(stream) + 1, MAX_STREAMS as u64, "the number of streams")?;
        let emits = matches!(inst.op, Op::EmitVertex | Op::EmitStreamVertex);
        let op = if emits { StageOp::EmitVertex(stream as u8) } else { StageOp::EndPrimitive(stream as u8) };
        self.code.effect(Ir::Stage(op), &[]);
        Ok(())
    }
}
