//! Loads and stores, through any kind of pointer.

use smallvec::SmallVec;
use spirv::MemoryAccess;
use wavesmith_ir::limits::MAX_ACCESS_VALUES;
use wavesmith_ir::op::{Access, BufferAccess, IntCond, MemFlags, Space, StageOp};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Op as Ir, Type, Value};

use super::pointer::{Base, OffsetUnit, Place, Pointer};
use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, known_bits, require};
use crate::module::types::{Kind, TypeId, stored_width};
use crate::reader::Reader;

/// What an instruction's memory operands add to what the pointer says.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    pub flags: MemFlags,
    /// Of the whole address; 0 if not given.
    pub align: u32,
    /// An acquire may bring it others' writes, even through a variable that this shader cannot write.
    pub non_private: bool,
}

/// One scalar of an object in memory.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub offset: u64,
    pub width: Type,
    pub flags: MemFlags,
}

pub(super) type Fields = SmallVec<[Field; 16]>;

/// How to reach some fields: the operands before the data, and the access.
pub(super) enum Route {
    Memory(Value, Access),
    Buffer([Value; BufferAccess::ADDRESS_OPERANDS], BufferAccess),
    PushConstants(Value, u8),
}

const MEMORY_OPERANDS: MemoryAccess = MemoryAccess::VOLATILE
    .union(MemoryAccess::ALIGNED)
    .union(MemoryAccess::NONTEMPORAL)
    .union(MemoryAccess::MAKE_POINTER_AVAILABLE)
    .union(MemoryAccess::MAKE_POINTER_VISIBLE)
    .union(MemoryAccess::NON_PRIVATE_POINTER);

/// Reads the memory operands at `index`, and gives the index after them.
pub(super) fn hints(inst: Instruction, index: usize) -> Result<(Hints, usize)> {
    let Some(bits) = inst.optional(index) else { return Ok((Hints::default(), index)) };
    known_bits!(MemoryAccess, bits, MEMORY_OPERANDS)?;
    let (mask, mut hints) = (MemoryAccess::from_bits_truncate(bits), Hints::default());
    let scoped = mask & (MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE);
    let is_aligned = mask.contains(MemoryAccess::ALIGNED);
    if is_aligned {
        hints.align = inst.word(index + 1)?;
        require(hints.align.is_power_of_two(), "its alignment is not a power of two")?;
    }
    hints.flags.set(MemFlags::VOLATILE, mask.contains(MemoryAccess::VOLATILE));
    hints.flags.set(MemFlags::NON_TEMPORAL, mask.contains(MemoryAccess::NONTEMPORAL));
    hints.flags.set(MemFlags::COHERENT, !scoped.is_empty() || mask.contains(MemoryAccess::VOLATILE));
    hints.non_private = mask.contains(MemoryAccess::NON_PRIVATE_POINTER);
    Ok((hints, index + 1 + usize::from(is_aligned) + scoped.iter().count()))
}

/// Those of a copy's target and of its source.
pub(super) fn copy_hints(inst: Instruction, index: usize) -> Result<[Hints; 2]> {
    let (target, next) = hints(inst, index)?;
    Ok([target, if next < inst.len() { hints(inst, next)?.0 } else { target }])
}

/// Splits fields into those that one access can move.
fn accesses(fields: &[Field]) -> impl Iterator<Item = &[Field]> {
    let follows = |a: &Field, b: &Field| {
        let end = a.offset.wrapping_add(stored_width(a.width).bytes().into());
        (a.width, a.flags, end) == (b.width, b.flags, b.offset)
    };
    fields.chunk_by(follows).flat_map(|run| run.chunks(MAX_ACCESS_VALUES))
}

impl Reader<'_> {
    pub(super) fn load_instruction(&mut self, inst: Instruction, ty: TypeId) -> Result<Run> {
        let pointer = self.pointer_to(inst.word(0)?, ty)?;
        self.load(pointer, hints(inst, 1)?.0)
    }

    pub(super) fn store_instruction(&mut self, inst: Instruction) -> Result<()> {
        let pointer = self.pointer_to(inst.word(0)?, self.ids.get(inst.word(1)?).ty)?;
        // DXC has every invocation copy the whole payload onto itself.
        if pointer.base == Base::Payload
            && self.frame.last_load == [inst.offset, inst.word(0)?, inst.word(1)?]
        {
            return Ok(());
        }
        let value = self.operand(inst.word(1)?)?;
        self.code.expect(self.types[value.ty].class == self.types[pointer.place.ty].class);
        self.store(pointer, value.run, hints(inst, 2)?.0)
    }

    pub(super) fn copy_memory(&mut self, inst: Instruction) -> Result<()> {
        let ty = self.pointer(inst.word(usize::from(self.is_untyped(inst.word(0)?)))?)?.place.ty;
        let (target, source) = (self.pointer_to(inst.word(0)?, ty)?, self.pointer_to(inst.word(1)?, ty)?);
        let [target_hints, source_hints] = copy_hints(inst, 2)?;
        let value = self.load(source, source_hints)?;
        self.store(target, value, target_hints)
    }

    #[inline]
    pub(super) fn load(&mut self, mut pointer: Pointer, hints: Hints) -> Result<Run> {
        if let Some(shift) = pointer.shift {
            return self.load_component(pointer, shift, hints);
        }
        match pointer.base {
            Base::Registers(variable) | Base::Output(variable, _) => self
                .pick(&pointer, |reader, offset, count| Ok(reader.read_registers(variable, offset, count))),
            Base::Input(first) => self.load_input(&pointer, first, None),
            Base::Bank(bank) => self.load_bank(&pointer, bank),
            Base::Memory(Space::Constant32, _) => self.load_from_heap(&pointer, hints),
            Base::Texel(_) => invalid("only atomic instructions can use a texel pointer"),
            _ => {
                self.open_buffer(&mut pointer);
                match pointer.base {
                    Base::Resource(resource) => self.load_descriptors(&pointer, resource),
                    _ => self.fields(&pointer).and_then(|fields| self.load_fields(&pointer, &fields, hints)),
                }
            }
        }
    }

    /// The word of a cooperative matrix that holds the narrow component which `pointer` points to.
    fn word_of(mut pointer: Pointer) -> Pointer {
        (pointer.place.ty, pointer.shift) = (TypeId::DWORD, None);
        pointer
    }

    #[cold]
    fn load_component(&mut self, pointer: Pointer, shift: Value, hints: Hints) -> Result<Run> {
        let (word, width) = (self.load(Self::word_of(pointer), hints)?, self.types[pointer.place.ty].width);
        Ok(self.code.zip([word], |code, [word]| code.component(word, shift, width)))
    }

    pub(super) fn store(&mut self, mut pointer: Pointer, mut value: Run, hints: Hints) -> Result<()> {
        let shape = self.undef(pointer.place.ty)?;
        require(self.code.same_types(shape, value), "the value is not of the type that is pointed to")?;
        if let Some(shift) = pointer.shift {
            pointer = Self::word_of(pointer);
            let word = self.load(pointer, hints)?;
            value = self.code.zip([word, value], |code, [word, new]| code.with_component(word, shift, new));
        }
        self.open_buffer(&mut pointer);
        match pointer.base {
            Base::Registers(variable) => self.store_registers(&pointer, variable, value),
            Base::Output(variable, first) => {
                self.store_registers(&pointer, variable, value);
                self.mark_written(&pointer, first);
            }
            Base::Bank(bank) => return self.store_bank(&pointer, bank, value),
            // Constant data holds from the start what the variable's only store writes.
            Base::Memory(Space::Constant, _) => {}
            Base::Payload if self.interface.stage == ShaderStage::Mesh => {
                return invalid("a mesh shader cannot write the payload");
            }
            Base::Memory(..) | Base::Buffer(_) | Base::Payload => {
                return self
                    .fields(&pointer)
                    .and_then(|fields| self.store_fields(&pointer, &fields, value, hints));
            }
            _ => return invalid("what it points to cannot be written"),
        }
        Ok(())
    }

    /// Chooses among the candidates of a pointer whose offset counts scalars. `get` gives each from its range.
    #[inline]
    pub(super) fn pick(
        &mut self,
        pointer: &Pointer,
        mut get: impl FnMut(&mut Self, usize, usize) -> Result<Run>,
    ) -> Result<Run> {
        let count = self.types[pointer.place.ty].scalars as usize;
        let mut chosen = get(self, pointer.place.offset as usize, count)?;
        let Some(dynamic) = pointer.dynamic else { return Ok(chosen) };
        for (offset, selector) in pointer.candidates().skip(1) {
            let candidate = get(self, offset, count)?;
            if self.code.same_types(chosen, candidate) {
                let is_it = self.code.icmp_imm(IntCond::Eq, dynamic.value, selector);
                chosen = self.code.zip([candidate, chosen], |code, [new, old]| code.select(is_it, new, old));
            }
        }
        Ok(chosen)
    }

    /// An image or a sampler, or an array of them.
    fn load_descriptors(&mut self, pointer: &Pointer, resource: u32) -> Result<Run> {
        self.undef(pointer.place.ty)?;
        let (ty, count) = self.descriptor_count(pointer.place.ty);
        require(
            self.types.members(ty).is_empty() && self.types[ty].scalars > 0,
            "it loads several buffers at once",
        )?;
        let (first, count) = (pointer.place.offset, count.unwrap_or(0));
        if count == 1 {
            return Ok(self.descriptor(pointer, resource, first));
        }
        let elements = (0..count).map(|element| first.wrapping_add(element.into()));
        let runs = Vec::from_iter(elements.map(|element| self.descriptor(pointer, resource, element)));
        Ok(self.code.concat(&runs))
    }

    /// The scalars of the object that a pointer into memory points to.
    pub(super) fn fields(&mut self, pointer: &Pointer) -> Result<Fields> {
        self.undef(pointer.place.ty)?;
        let mut fields = Fields::new();
        self.collect_fields(pointer.layout, pointer.place, &mut fields)?;
        Ok(fields)
    }

    fn collect_fields(&mut self, layout: OffsetUnit, place: Place, fields: &mut Fields) -> Result<()> {
        let data = self.types[place.ty];
        self.work += 1;
        match data.kind {
            Kind::Struct { count, .. } => (0..count as usize).try_for_each(|index| {
                self.collect_fields(layout, self.member(layout, place, index)?, fields)
            }),
            Kind::RayQuery => invalid("a ray query cannot be loaded, stored or copied"),
            Kind::Matrix(..) | Kind::Array(..) => {
                let (mut element, stride, count) = self.elements(layout, place)?;
                for _ in 0..count {
                    self.collect_fields(layout, element, fields)?;
                    element.offset = element.offset.wrapping_add(stride);
                }
                Ok(())
            }
            kind => {
                let is_vector = matches!(kind, Kind::Vector(..));
                let stride =
                    if is_vector { self.elements(layout, place)?.1 } else { data.width.bytes().into() };
                let (width, flags) = (data.width, place.marks.memory_flags());
                let offsets = (0..data.scalars).map(|index| place.offset.wrapping_add(index * stride));
                offsets.for_each(|offset| fields.push(Field { offset, width, flags }));
                Ok(())
            }
        }
    }

    /// The offset at which an explicitly laid out object ends.
    pub(super) fn explicit_size(&mut self, place: Place) -> Result<u64> {
        let data = self.types[place.ty];
        self.settle()?;
        match data.kind {
            Kind::Struct { count, .. } => (0..count as usize).try_fold(0, |end: u64, index| {
                Ok(end.max(self.explicit_size(self.member(OffsetUnit::Explicit, place, index)?)?))
            }),
            Kind::Vector(..) | Kind::Matrix(..) | Kind::Array(..) => {
                let (first, stride, count) = self.elements(OffsetUnit::Explicit, place)?;
                Ok(self.explicit_size(first)?.saturating_add(stride * u64::from(count.saturating_sub(1))))
            }
            _ => Ok(place.offset + data.size),
        }
    }

    pub(super) fn route(&mut self, pointer: &Pointer, field: Field, hints: Hints) -> Route {
        let known = (field.offset | u64::from(pointer.varying_align())).trailing_zeros();
        let hinted = (field.offset.wrapping_sub(pointer.place.offset) | u64::from(hints.align.max(1)))
            .trailing_zeros();
        let align_log2 = known.max(hinted).max(stored_width(field.width).bytes().ilog2()) as u8;
        let mut flags = field.flags | hints.flags;
        if flags.contains(MemFlags::COHERENT) || hints.non_private {
            flags -= MemFlags::INVARIANT;
        }
        let base = match pointer.base {
            Base::Payload => {
                let descriptor = self.code.several(Ir::Stage(StageOp::TaskPayload), &[], Type::B32, 4);
                Base::Buffer(std::array::from_fn(|index| descriptor.at(index)))
            }
            base => base,
        };
        match base {
            Base::Memory(space, base) => {
                let kept = match space {
                    Space::Global => MemFlags::all(),
                    Space::Lds => MemFlags::VOLATILE,
                    Space::Constant32 => MemFlags::INVARIANT,
                    _ => MemFlags::empty(),
                };
                let access = Access { space, align_log2, flags: flags & kept, ..Access::default() };
                Route::Memory(self.address(pointer, base, field.offset), access)
            }
            Base::Buffer([a, b, c, d]) => {
                let zero = self.code.u32(0);
                let operands = [a, b, c, d, zero, self.offset_value(pointer, field.offset), zero];
                Route::Buffer(operands, BufferAccess { align_log2, flags, ..BufferAccess::default() })
            }
            _ => Route::PushConstants(self.offset_value(pointer, field.offset), align_log2),
        }
    }

    pub(super) fn load_fields(&mut self, pointer: &Pointer, fields: &[Field], hints: Hints) -> Result<Run> {
        let mut values = Scalars::new();
        for fields in accesses(fields) {
            let (width, count) = (stored_width(fields[0].width), fields.len());
            let loaded = match self.route(pointer, fields[0], hints) {
                Route::Memory(address, access) => {
                    self.code.several(Ir::Load(access), &[address], width, count)
                }
                Route::Buffer(operands, access) => {
                    self.code.several(Ir::BufferLoad(access), &operands, width, count)
                }
                Route::PushConstants(offset, align_log2) => {
                    if let Some(dynamic) = pointer.dynamic {
                        let bytes = count as u64 * u64::from(width.bytes());
                        let end = fields[0].offset.saturating_add(dynamic.greatest).saturating_add(bytes);
                        let known = &mut self.interface.indexed_push_constant_bytes;
                        *known = end.max(*known);
                    }
                    self.code.several(Ir::Stage(StageOp::PushConstant(align_log2)), &[offset], width, count)
                }
            };
            if fields[0].width == Type::Bool {
                values.extend(loaded.map(|dword| self.code.icmp_imm(IntCond::Ne, dword, 0)));
            } else {
                loaded.for_each(|value| values.push(value));
            }
        }
        Ok(self.code.run_of(&values))
    }

    pub(super) fn store_fields(
        &mut self,
        pointer: &Pointer,
        fields: &[Field],
        value: Run,
        hints: Hints,
    ) -> Result<()> {
        let mut values = self.code.copy(value).into_iter();
        for fields in accesses(fields) {
            let first = Field { flags: fields[0].flags - MemFlags::INVARIANT, ..fields[0] };
            let (op, mut args) = match self.route(pointer, first, hints) {
                Route::Memory(_, access) if access.space.is_constant() => {
                    return invalid("a heap cannot be written");
                }
                Route::Memory(address, access) => (Ir::Store(access), Scalars::from_slice(&[address])),
                Route::Buffer(operands, access) => (Ir::BufferStore(access), Scalars::from_slice(&operands)),
                Route::PushConstants(..) => return invalid("push constants cannot be written"),
            };
            let width = stored_width(first.width);
            args.extend(
                values.by_ref().take(fields.len()).map(|value| self.code.resize(value, width, false)),
            );
            self.code.effect(op, &args);
        }
        self.note_write(pointer);
        Ok(())
    }

    pub(super) fn note_write(&mut self, pointer: &Pointer) {
        let is_shared = !matches!(pointer.base, Base::Memory(Space::Lds | Space::Private, _) | Base::Payload);
        self.interface.writes_memory |= is_shared;
        self.interface.may_write_buffers |= is_shared && !matches!(pointer.base, Base::Texel(_));
    }
}
