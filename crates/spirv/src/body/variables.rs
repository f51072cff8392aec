//! Decides where each variable lives, when it is first used.
//!
//! A private variable is held in registers, unless it is large, has a ray query, or has an array that is indexed dynamically.
//! Such an array becomes constant data if it only ever holds one constant, and else a slot.

use rustc_hash::FxHashMap;
use spirv::{Dim, Op, StorageClass};
use wavesmith_ir::limits::MAX_DATA_BYTES;
use wavesmith_ir::op::stage::{DescriptorPart, DescriptorUse};
use wavesmith_ir::op::{Access, Fence, IntCond, Ordering, Scope, Space, Spaces, StageOp};
use wavesmith_ir::shader::{Resource, ResourceKind};
use wavesmith_ir::{Block, Builder, Function, Global, GlobalId, Op as Ir, SlotData, Type, Value};

use super::control::Site;
use super::pointer::{Base, OffsetUnit, Pointer};
use super::ports::Ports;
use super::registers::{Name, Variable};
use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, require, within};
use crate::module::decorations::Marks;
use crate::module::ids::Def;
use crate::module::survey::Usage;
use crate::module::types::{Kind, TypeId, stored_width};
use crate::reader::Reader;

/// A call passes all the scalars of a variable in registers that its callee uses.
const MAX_REGISTER_SCALARS: u64 = 128;
/// Lets the widest accesses be used.
pub(super) const WIDE_ALIGN: u32 = 16;
/// Shared memory is cleared this many bytes at a time.
const CLEAR_BYTES: u64 = 4;

#[derive(Clone, Copy)]
struct ResourceState {
    marks: Marks,
    /// The site, array element and dwords of the descriptor that was loaded last.
    loaded: Option<(Site, Value, Run)>,
}

#[derive(Default)]
pub struct Variables {
    pub ports: Ports,
    /// One for each of `Interface::resources`.
    resources: Vec<ResourceState>,
    /// The marks of all buffers that have been used, and of their members.
    pub(super) buffer_marks: Marks,
    /// The constant data for each id.
    tables: FxHashMap<u32, GlobalId>,
    /// Shared variables that are blocks all start at one address.
    pub(super) shared_blocks: Option<GlobalId>,
    /// The shared variables that start as zeros.
    cleared: Vec<GlobalId>,
    data_bytes: u64,
    /// The module has cooperative matrices, which count on the alignment of any shared variable.
    pub(super) has_matrices: bool,
}

impl Variables {
    /// `ports` gives its memory.
    pub fn new(mut ports: Ports) -> Variables {
        ports.clear();
        Variables { ports, ..Variables::default() }
    }
}

/// The operands of an `OpVariable`.
#[derive(Clone, Copy)]
pub(super) struct Declaration {
    pub id: u32,
    pub class: StorageClass,
    pub ty: TypeId,
    pub initializer: Option<u32>,
}

impl Reader<'_> {
    fn declaration(&self, inst: Instruction, id: u32, pointer: TypeId) -> Result<Declaration> {
        match self.types[pointer].kind {
            Kind::Pointer(class, TypeId::UNTYPED) if inst.op == Op::UntypedVariableKHR => {
                Ok(Declaration { id, class, ty: self.type_of(inst.word(1)?)?, initializer: inst.optional(2) })
            }
            Kind::Pointer(class, ty) if class as u32 == inst.word(0)? => {
                Ok(Declaration { id, class, ty, initializer: inst.optional(1) })
            }
            _ => invalid("its type is not a pointer into its storage class"),
        }
    }

    pub(super) fn local_variable(&mut self, inst: Instruction, id: u32, ty: TypeId) -> Result<()> {
        let variable = self.declaration(inst, id, ty)?;
        require(variable.class == StorageClass::Function, "its storage class is not Function")?;
        let pointer = self.private_variable(variable)?;
        self.define_pointer(id, ty, pointer)
    }

    /// Sets up a module-scope variable. It must run `at_module_scope`.
    pub(super) fn global_variable(&mut self, id: u32) -> Result<Pointer> {
        let (entry, offset) = (*self.ids.get(id), self.offset);
        let inst = self.fetch(entry.offset)?;
        let pointer = match self.heap_variable(id) {
            Some(pointer) => pointer,
            None => self
                .declaration(inst.nested(inst.op, 2), id, entry.ty)
                .and_then(|it| self.place_global(it))?,
        };
        self.settle()?;
        self.fetch(offset)?;
        self.ids.entry(id)?.def = Def::Pointer(self.pointers.len() as u32);
        self.pointers.push(pointer);
        Ok(pointer)
    }

    fn place_global(&mut self, variable: Declaration) -> Result<Pointer> {
        if let Some(value) =
            variable.initializer.filter(|&value| matches!(self.ids.get(value).def, Def::Refused(_)))
        {
            return self.unfit(value, "a constant");
        }
        let is_constant = variable.initializer.is_none_or(|value| {
            self.is_module_value(value)
                || self.ids.get(value).def == Def::Undef && self.ids.get(value).offset < self.offset
        });
        require(is_constant, "its initialiser is not a constant")?;
        Ok(match variable.class {
            StorageClass::Private => self.private_variable(variable)?,
            StorageClass::Input | StorageClass::Output => self.port_variable(variable)?,
            StorageClass::Workgroup => self.shared_variable(variable)?,
            StorageClass::TaskPayloadWorkgroupEXT => self.payload_variable(variable)?,
            StorageClass::RayPayloadKHR
            | StorageClass::IncomingRayPayloadKHR
            | StorageClass::CallableDataKHR
            | StorageClass::IncomingCallableDataKHR
            | StorageClass::HitAttributeKHR
            | StorageClass::ShaderRecordBufferKHR => self.ray_stage_variable(variable)?,
            StorageClass::PushConstant => {
                let pointer =
                    Pointer::new(Base::PushConstants, OffsetUnit::Explicit, variable.ty, 4, Marks::empty());
                let bytes = self.explicit_size(pointer.place)?;
                within(bytes, u16::MAX.into(), "the size of the push constants")?;
                self.interface.push_constant_bytes = self.interface.push_constant_bytes.max(bytes as u32);
                pointer
            }
            _ => self.resource_variable(variable)?,
        })
    }

    /// The value that a variable starts with.
    pub(super) fn initial_value(&mut self, variable: Declaration) -> Result<Run> {
        let shape = self.undef(variable.ty)?;
        let Some(id) = variable.initializer else { return Ok(shape) };
        let value = self.operand(id)?.run;
        require(self.code.same_types(shape, value), "its initialiser has another type")?;
        Ok(value)
    }

    pub(super) fn register_variable(&mut self, variable: Declaration) -> Result<Variable> {
        let (shape, initial) = (self.undef(variable.ty)?, self.initial_value(variable)?);
        let name = match variable.class {
            StorageClass::Function => self.frame.registers.declare_local(self.offset, self.code.get(shape)),
            _ => self.frame.registers.declare(Name::Module(variable.id), self.code.get(shape)),
        };
        if variable.initializer.is_some() {
            self.write_registers(Variable { name, shape }, 0, initial);
        }
        Ok(Variable { name, shape })
    }

    fn private_variable(&mut self, variable: Declaration) -> Result<Pointer> {
        let Usage { is_written, stored, is_indexed, .. } =
            self.survey.usages[self.ids.get(variable.id).usage as usize];
        let data = self.types[variable.ty];
        let new = |base, layout, align| Pointer::new(base, layout, variable.ty, align, Marks::empty());
        if data.scalars <= MAX_REGISTER_SCALARS && !(is_indexed && data.has_array) && !data.has_query {
            return Ok(new(Base::Registers(self.register_variable(variable)?), OffsetUnit::Scalars, 1));
        }
        let only_value = match variable.initializer {
            initializer if !is_written => initializer,
            initializer => Some(stored).filter(|_| initializer.is_none_or(|id| id == stored)),
        };
        if let Some(id) =
            only_value.filter(|&id| self.is_module_value(id) && self.ids.get(id).ty == variable.ty)
            && let Some(table) = self.table(id)?
        {
            return Ok(new(self.base_of(table), OffsetUnit::Natural, WIDE_ALIGN));
        }
        self.slot_variable(variable)
    }

    pub(super) fn slot_variable(&mut self, variable: Declaration) -> Result<Pointer> {
        let data = self.types[variable.ty];
        self.count_data(data.size)?;
        let slot = self.code.func.slots.push(SlotData { size: data.size as u32, align: data.align.max(4) });
        let address = self.code.op(Ir::SlotAddr(slot), &[]);
        let base = Base::Memory(Space::Private, address);
        let pointer = Pointer::new(base, OffsetUnit::Natural, variable.ty, data.align.max(4), Marks::empty());
        if variable.initializer.is_some() {
            let initial = self.initial_value(variable)?;
            self.store(pointer, initial, Default::default())?;
        }
        Ok(pointer)
    }

    pub(super) fn count_data(&mut self, bytes: u64) -> Result<()> {
        self.variables.data_bytes += bytes + u64::from(WIDE_ALIGN);
        within(self.variables.data_bytes, MAX_DATA_BYTES, "the size of the variables in bytes")
    }

    fn add_global(&mut self, id: u32, space: Space, size: u64, align: u32, init: Vec<u8>) -> GlobalId {
        let (name, read_only) = (format!("spirv.{id}"), space.is_constant());
        self.globals.push(Global { name, space, size, align, init, read_only, ..Global::default() })
    }

    fn base_of(&mut self, global: GlobalId) -> Base {
        let space = self.globals[global].space;
        Base::Memory(space, self.code.typed(Ir::GlobalAddr(global), space.address_type(), &[]))
    }

    /// A copy of the constant `id` in memory, if all its scalars are known.
    fn table(&mut self, id: u32) -> Result<Option<GlobalId>> {
        if let Some(&table) = self.variables.tables.get(&id) {
            return Ok(Some(table));
        }
        let value = self.operand(id)?;
        let size = self.types[value.ty].size;
        self.count_data(size)?;
        let whole = Pointer::new(Base::PushConstants, OffsetUnit::Natural, value.ty, 1, Marks::empty());
        let mut bytes = vec![0; size as usize];
        for (field, &scalar) in self.fields(&whole)?.iter().zip(self.code.get(value.run)) {
            let Some(bits) = self.code.func.as_constant(scalar) else { return Ok(None) };
            let width = stored_width(field.width).bytes() as usize;
            bytes[field.offset as usize..][..width].copy_from_slice(&bits.to_le_bytes()[..width]);
        }
        let table = self.add_global(id, Space::Constant, size, WIDE_ALIGN, bytes);
        self.variables.tables.insert(id, table);
        Ok(Some(table))
    }

    pub(super) fn is_block(&self, ty: TypeId) -> bool {
        self.annotations.get(self.types[ty].decorations).marks.contains(Marks::BLOCK)
    }

    fn shared_variable(&mut self, variable: Declaration) -> Result<Pointer> {
        require(
            self.interface.stage.has_workgroups(),
            "only compute, task and mesh shaders have shared memory",
        )?;
        let data = self.types[variable.ty];
        let is_block = self.is_block(variable.ty);
        let layout = if is_block { OffsetUnit::Explicit } else { OffsetUnit::Natural };
        let mut pointer = Pointer::new(Base::PushConstants, layout, variable.ty, WIDE_ALIGN, Marks::empty());
        // A size of 0 would ask for dynamic shared memory.
        let size = if is_block { self.explicit_size(pointer.place)? } else { data.size }.max(1);
        within(size, MAX_DATA_BYTES, "the size of the variables in bytes")?;
        let size = size.next_multiple_of(CLEAR_BYTES);
        self.count_data(size)?;
        if !is_block && !self.variables.has_matrices && !size.is_multiple_of(WIDE_ALIGN.into()) {
            pointer.align = data.align.max(CLEAR_BYTES as u32);
        }
        let shared = self.variables.shared_blocks.filter(|_| is_block);
        let global = shared
            .unwrap_or_else(|| self.add_global(variable.id, Space::Lds, size, pointer.align, Vec::new()));
        self.globals[global].size = self.globals[global].size.max(size);
        if is_block {
            self.variables.shared_blocks = Some(global);
        }
        self.variables.cleared.extend(variable.initializer.map(|_| global));
        pointer.base = self.base_of(global);
        Ok(pointer)
    }

    /// Ends the entry block: the workgroup clears its shared variables together, then goes on to `body`.
    pub(super) fn finish_prologue(&mut self, body: Block) {
        if self.variables.cleared.is_empty() {
            return Builder::new(&mut self.code.func, Function::ENTRY).jump(body, &[]);
        }
        let lanes = u64::from(self.code.func.attributes.max_workgroup_size.unwrap_or(1));
        let lane = self.local_index();
        let mut code = Builder::new(&mut self.code.func, Function::ENTRY);
        let (start, zero) = (code.op_imm(Ir::IMul, lane, CLEAR_BYTES), code.u32(0));
        for &global in &self.variables.cleared {
            let [header, clear, done] = [(); 3].map(|()| code.func.new_block());
            let base = code.typed(Ir::GlobalAddr(global), Type::B32, &[]);
            code.jump(header, &[start]);
            code.block = header;
            code.func[header].merge = Some(done);
            let offset = code.func.add_param(header, Type::B32);
            let is_inside = code.op_imm(Ir::ICmp(IntCond::Ult), offset, self.globals[global].size);
            code.branch(is_inside, (clear, &[]), (done, &[]));
            code.block = clear;
            let address = code.op(Ir::PtrAdd, &[base, offset]);
            code.store(Access::new(Space::Lds, CLEAR_BYTES as u32), address, zero);
            let next = code.op_imm(Ir::IAdd, offset, lanes * CLEAR_BYTES);
            code.jump(header, &[next]);
            code.block = done;
        }
        let fence = |ordering| Ir::Fence(Fence { ordering, scope: Scope::Workgroup, spaces: Spaces::LDS });
        for op in [fence(Ordering::Release), Ir::Barrier, fence(Ordering::Acquire)] {
            code.effect(op, &[]);
        }
        code.jump(body, &[]);
    }

    /// What is inside all levels of arrays, and how many of them there are.
    pub(super) fn descriptor_count(&self, mut ty: TypeId) -> (TypeId, Option<u32>) {
        let mut count = 1u32;
        while let Kind::Array(element, length) = self.types[ty].kind {
            (ty, count) = (element, count.saturating_mul(length));
        }
        (ty, Some(count).filter(|&count| count > 0))
    }

    fn resource_variable(&mut self, variable: Declaration) -> Result<Pointer> {
        use ResourceKind::*;
        let (ty, count) = self.descriptor_count(variable.ty);
        let is_buffer_block =
            self.annotations.get(self.types[ty].decorations).marks.contains(Marks::BUFFER_BLOCK);
        let is_opaque = variable.class == StorageClass::UniformConstant;
        let kind = match self.types[ty].kind {
            Kind::Struct { .. } if variable.class == StorageClass::Uniform && !is_buffer_block => {
                UniformBuffer
            }
            Kind::Struct { .. }
                if matches!(variable.class, StorageClass::Uniform | StorageClass::StorageBuffer) =>
            {
                StorageBuffer
            }
            Kind::Sampler if is_opaque => Sampler,
            Kind::AccelerationStructure if is_opaque => AccelerationStructure,
            Kind::Image(image) | Kind::SampledImage(image) if is_opaque => match (image.dim, image.storage) {
                (Dim::DimBuffer, true) => StorageTexelBuffer,
                (Dim::DimBuffer, false) => UniformTexelBuffer,
                _ if self.types[ty].kind == Kind::SampledImage(image) => CombinedImageSampler,
                (Dim::DimSubpassData, _) => InputAttachment,
                (_, true) => StorageImage,
                (_, false) => SampledImage,
            },
            _ => return invalid("Vulkan has no descriptor for its type; plain uniforms must be in a block"),
        };
        let decorations = *self.decorations(variable.id);
        let Some(binding) = decorations.binding else { return invalid("it has no Binding") };
        let mut marks = decorations.marks;
        if !matches!(kind, StorageBuffer | StorageTexelBuffer | StorageImage | InputAttachment) {
            marks = Marks::NON_WRITABLE;
        }
        self.note_buffer_marks(ty, marks);
        within(
            self.interface.resources.len() as u64 + 1,
            u16::MAX.into(),
            "the number of resource variables",
        )?;
        let base = Base::Resource(self.interface.resources.len() as u32);
        let uses_fmask = matches!(self.types[ty].kind, Kind::Image(image) | Kind::SampledImage(image) if image.uses_fmask());
        self.interface.resources.push(Resource {
            set: decorations.set.unwrap_or(0),
            binding,
            kind,
            count,
            uses_fmask,
        });
        self.interface.may_write_buffers |= (marks | self.variables.buffer_marks).contains(Marks::ALIASED);
        self.variables.resources.push(ResourceState { marks, loaded: None });
        Ok(Pointer::new(base, OffsetUnit::Descriptors, variable.ty, 1, marks))
    }

    pub(super) fn note_buffer_marks(&mut self, ty: TypeId, marks: Marks) {
        let members =
            self.types.members(ty).iter().map(|member| self.annotations.get(member.decorations).marks);
        self.variables.buffer_marks |= members.fold(marks, Marks::union);
        self.work += self.types.members(ty).len();
    }

    /// A parameter may be coherent or volatile where its argument is not.
    pub(super) fn qualify_parameter(&mut self, id: u32, pointer: &mut Pointer) {
        let marks = self.decorations(id).marks & (Marks::COHERENT | Marks::VOLATILE);
        pointer.place.marks |= marks;
        if let Base::Resource(resource) = pointer.base {
            // A loaded image knows only which resource it is.
            self.variables.resources[resource as usize].marks |= marks;
        }
    }

    /// Turns a pointer to one buffer of a resource into a pointer to its first byte.
    pub(super) fn open_buffer(&mut self, pointer: &mut Pointer) {
        if let (Base::Resource(resource), Kind::Struct { .. }) =
            (pointer.base, self.types[pointer.place.ty].kind)
        {
            let descriptor = self.descriptor(pointer, resource, pointer.place.offset);
            let (base, place) = (Base::Buffer(self.code.array(descriptor)), pointer.place);
            *pointer = Pointer::new(base, OffsetUnit::Explicit, place.ty, WIDE_ALIGN, place.marks);
        }
    }

    /// The dwords of the array element that is `element` past the pointer's dynamic offset.
    pub(super) fn descriptor(&mut self, pointer: &Pointer, resource: u32, element: u64) -> Run {
        let element = self.offset_value(pointer, element);
        if let Some((site, loaded, run)) = self.variables.resources[resource as usize].loaded
            && loaded == element
            && self.is_available(site)
        {
            return run;
        }
        // The lanes that run a ray shader together have hit different things, and have different records.
        let is_promised_uniform =
            pointer.dynamic.is_some() && !self.annotations.has_non_uniform && !self.interface.stage.is_ray();
        let index = if is_promised_uniform { self.code.op(Ir::ReadFirstLane, &[element]) } else { element };
        let Resource { kind, uses_fmask, .. } = self.interface.resources[resource as usize];
        let parts: &[DescriptorPart] = match kind {
            ResourceKind::CombinedImageSampler => {
                &[DescriptorPart::Image, DescriptorPart::Fmask, DescriptorPart::Sampler]
            }
            ResourceKind::Sampler => &[DescriptorPart::Sampler],
            ResourceKind::AccelerationStructure => &[DescriptorPart::Address],
            ResourceKind::SampledImage | ResourceKind::StorageImage | ResourceKind::InputAttachment => {
                &[DescriptorPart::Image, DescriptorPart::Fmask]
            }
            _ => &[DescriptorPart::Buffer],
        };
        let mut dwords = Scalars::new();
        for &part in parts.iter().filter(|&&part| uses_fmask || part != DescriptorPart::Fmask) {
            let op = Ir::Stage(StageOp::Descriptor(DescriptorUse { resource: resource as u16, part }));
            self.code.several(op, &[index], Type::B32, part.dwords()).for_each(|dword| dwords.push(dword));
        }
        let run = self.code.run_of(&dwords);
        self.variables.resources[resource as usize].loaded = Some((self.site(), element, run));
        run
    }

    /// The marks of the variable that a descriptor was loaded from, if that is known.
    pub(super) fn descriptor_marks(&self, descriptor: Run) -> Option<Marks> {
        match self.code.func[self.code.func.producer(self.code.at(descriptor, 0))?].op {
            Ir::Stage(StageOp::Descriptor(used)) => {
                Some(self.variables.resources[used.resource as usize].marks)
            }
            _ => None,
        }
    }
}
