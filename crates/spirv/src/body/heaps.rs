//! Descriptor heaps: constant memory, in which a shader finds descriptors by their offsets in bytes.

use spirv::{BuiltIn, StorageClass};
use wavesmith_ir::op::stage::Heap;
use wavesmith_ir::op::{Space, StageOp};
use wavesmith_ir::{Op as Ir, Type};

use super::memory::Hints;
use super::pointer::{Base, OffsetUnit, Pointer};
use super::variables::WIDE_ALIGN;
use crate::binary::Instruction;
use crate::code::Run;
use crate::error::{Result, invalid, require};
use crate::module::decorations::Marks;
use crate::module::types::{Kind, TypeId};
use crate::reader::Reader;

/// The size of the descriptor of a buffer, a sampler or an acceleration structure. An image's has twice as much, and so has its FMASK's.
const SMALL_DESCRIPTOR_BYTES: u64 = 16;

impl Reader<'_> {
    /// The start of the heap that the variable `id` stands for, if it stands for one.
    pub(super) fn heap_variable(&mut self, id: u32) -> Option<Pointer> {
        let heap = match BuiltIn::from_u32(self.decorations(id).built_in?)? {
            BuiltIn::ResourceHeapEXT => Heap::Resources,
            BuiltIn::SamplerHeapEXT => Heap::Samplers,
            _ => return None,
        };
        self.interface.uses_heaps = true;
        let base = Base::Memory(Space::Constant32, self.code.op(Ir::Stage(StageOp::Heap(heap)), &[]));
        Some(Pointer::new(base, OffsetUnit::Explicit, TypeId::UNTYPED, 4, Marks::NON_WRITABLE))
    }

    /// `OpConstantSizeOfEXT`.
    pub fn descriptor_size(&mut self, inst: Instruction, width: Type) -> Result<Run> {
        let bytes = match self.types[self.type_of(inst.word(0)?)?].kind {
            Kind::Sampler | Kind::Buffer | Kind::AccelerationStructure => SMALL_DESCRIPTOR_BYTES,
            Kind::Image(_) => (2 * SMALL_DESCRIPTOR_BYTES) << u32::from(self.options.heap_has_fmasks),
            _ => return invalid("its operand is not the type of a descriptor"),
        };
        let size = self.code.constant(width, bytes);
        Ok(self.code.run([size]))
    }

    /// An FMASK's descriptor follows that of its image, if the heap has any.
    pub(super) fn load_from_heap(&mut self, pointer: &Pointer, hints: Hints) -> Result<Run> {
        let mut fields = self.fields(pointer)?;
        let count = fields.len();
        if matches!(self.types[pointer.place.ty].kind, Kind::Image(image) if image.uses_fmask())
            && !self.options.heap_has_fmasks
        {
            fields.truncate(count / 2);
        }
        let (loaded, zero) = (self.load_fields(pointer, &fields, hints)?, self.code.u32(0));
        let absent = self.code.run(std::iter::repeat_n(zero, count - fields.len()));
        Ok(self.code.concat(&[loaded, absent]))
    }

    /// `OpBufferPointerEXT`, whose result is `id`, of type `ty`.
    pub(super) fn buffer_pointer(&mut self, inst: Instruction, id: u32, ty: TypeId) -> Result<Pointer> {
        let Kind::Pointer(class @ (StorageClass::Uniform | StorageClass::StorageBuffer), pointee) =
            self.types[ty].kind
        else {
            return invalid("its type is not a pointer into a buffer");
        };
        let mut place = self.pointer(inst.word(0)?)?;
        require(matches!(place.base, Base::Memory(Space::Constant32, _)), "its pointer is not into a heap")?;
        place.place = place.place.holding(TypeId::BUFFER);
        let descriptor = self.load(place, Hints::default())?;
        let marks =
            if class == StorageClass::Uniform { Marks::NON_WRITABLE } else { self.decorations(id).marks };
        self.note_buffer_marks(pointee, marks);
        Ok(Pointer::new(
            Base::Buffer(self.code.array(descriptor)),
            OffsetUnit::Explicit,
            pointee,
            WIDE_ALIGN,
            marks,
        ))
    }
}
