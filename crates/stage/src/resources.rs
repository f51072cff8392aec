//! Descriptors and push constants, as user SGPRs and loads from tables.

use wavesmith_ir::op::stage::{DescriptorPart, DescriptorUse, Heap};
use wavesmith_ir::op::{Access, BufferAccess, BufferFormat, IntCond, MemFlags, Space, StageOp, SystemValue};
use wavesmith_ir::shader::Interface;
use wavesmith_ir::{Flags, Function, Inst, Op, Type, Value};
use wavesmith_isa::descriptor::buffer::BASE;

use crate::description::{Binding, DescriptorKind, Heaps, PushConstants, UserSgpr};
use crate::layout::Place;
use crate::lowering::{Lowering, Values};
use crate::needs::Needs;
use crate::user_data::Demand;
use crate::{Result, buffer, mismatch};

/// The entries that a shader's descriptors and push constants come from.
pub fn demand(
    func: &Function,
    needs: &Needs,
    interface: &Interface,
    places: &[Place],
    push: PushConstants,
    heaps: Option<Heaps>,
) -> Result<Demand> {
    let (mut demand, mut push_bytes) = (Demand::default(), 0);
    for &(inst, op) in &needs.operations {
        let constant = func.args(inst).first().and_then(|&arg| func.as_constant(arg));
        match op {
            StageOp::Descriptor(used) => {
                let Place { set_entry, binding } = places[used.resource as usize];
                match (binding.dynamic_entry, constant) {
                    _ if constant_descriptor(&binding, used).is_some() => {}
                    (None, _) => demand.pointers.add(set_entry.into(), 1),
                    (Some(first), None) => demand.indexed.add(first.into(), binding.dynamic_dwords()),
                    (Some(first), Some(element)) => {
                        if element >= binding.count.unwrap_or(1).into() {
                            let number = binding.binding;
                            return mismatch(format!(
                                "the dynamic binding {number} has no element {element}"
                            ));
                        }
                        demand.constants.add(dynamic_entry(first, &binding, element).into(), 4);
                    }
                }
            }
            StageOp::Heap(heap) => match heaps {
                Some(heaps) => demand.pointers.add(heap_entry(heaps, heap).into(), 1),
                None => return mismatch("the shader uses a descriptor heap, which the layout lacks"),
            },
            StageOp::PushConstant(_) if push.bytes == 0 => {
                return mismatch("the shader reads push constants, which the layout lacks");
            }
            StageOp::PushConstant(_) => match constant {
                None => {
                    demand.indexed.add(push.entry.into(), push.bytes.div_ceil(4).into());
                    push_bytes = push_bytes.max(interface.indexed_push_constant_bytes);
                }
                Some(offset) => {
                    let places = constant_places(func, offset, func.results(inst));
                    for (_, offset, ty) in places.filter(|place| needs.is_used(place.0)) {
                        let dwords = (offset % 4 + u64::from(ty.bytes())).div_ceil(4);
                        demand.constants.add(u64::from(push.entry) + offset / 4, dwords);
                        push_bytes = push_bytes.max(offset + u64::from(ty.bytes()));
                    }
                }
            },
            _ => {}
        }
    }
    if push_bytes > push.bytes.into() {
        return mismatch(format!(
            "the shader reads {push_bytes} bytes of push constants, and the layout has {}",
            push.bytes
        ));
    }
    Ok(demand)
}

/// Each of `results` with its offset and type.
fn constant_places(
    func: &Function,
    offset: u64,
    results: impl Iterator<Item = Value>,
) -> impl Iterator<Item = (Value, u64, Type)> {
    results.zip(0..).map(move |(value, index)| {
        let ty = func.ty(value);
        (value, offset + index * u64::from(ty.bytes()), ty)
    })
}

/// The dwords of a descriptor that is not loaded.
fn constant_descriptor(binding: &Binding, used: DescriptorUse) -> Option<&[u32]> {
    match used.part {
        DescriptorPart::Sampler => binding.immutable_sampler.as_ref().map(|dwords| &dwords[..]),
        DescriptorPart::Fmask if binding.fmask_offset.is_none() => Some(&[0; 8]),
        _ => None,
    }
}

fn heap_entry(heaps: Heaps, heap: Heap) -> u32 {
    match heap {
        Heap::Resources => heaps.resource_entry,
        Heap::Samplers => heaps.sampler_entry,
    }
}

fn dynamic_entry(first: u32, binding: &Binding, element: u64) -> u32 {
    first + element as u32 * binding.element_bytes() / 4
}

impl Lowering<'_> {
    /// `count` dwords at a fixed offset in a table.
    pub fn load_table(&mut self, table: Value, offset: u32, count: usize) -> Values {
        self.load_constants(table, offset, MemFlags::SPECULATABLE, 4, &[Type::B32; 8][..count])
    }

    fn load_constants(
        &mut self,
        base: Value,
        offset: u32,
        flags: MemFlags,
        align: u32,
        types: &[Type],
    ) -> Values {
        let address = if offset == 0 { base } else { self.add_offset(base, None, offset) };
        let access = Access { flags: flags | MemFlags::INVARIANT, ..Access::new(Space::Constant32, align) };
        self.code.inst(Op::Load(access), Flags::empty(), &[address], types).collect()
    }

    /// `base + scaled * factor`, or without `scaled`, `base + factor`; within one table.
    fn add_offset(&mut self, base: Value, scaled: Option<Value>, factor: u32) -> Value {
        let mut offset = self.code.u32(factor);
        if let Some(scaled) = scaled {
            offset = self.code.flagged(Op::IMul, Flags::NO_UNSIGNED_WRAP, &[scaled, offset]);
        }
        self.code.flagged(Op::PtrAdd, Flags::NO_UNSIGNED_WRAP | Flags::IN_BOUNDS, &[base, offset])
    }

    /// One entry of user data, from wherever the stage has it.
    pub fn entry(&mut self, entry: u32) -> Value {
        self.find_user_sgpr(UserSgpr::Entry(entry)).unwrap_or_else(|| {
            let table = self.user_sgpr(UserSgpr::SpillTable);
            self.load_table(table, 4 * entry, 1)[0]
        })
    }

    pub fn heap_address(&mut self, heap: Heap) -> Value {
        self.entry(self.heaps.map_or(0, |heaps| heap_entry(heaps, heap)))
    }

    pub fn descriptor(&mut self, used: DescriptorUse, element: Value) -> Values {
        let Place { set_entry, binding } = self.places[used.resource as usize];
        let (constant, stride) = (self.code.func.as_constant(element), binding.element_bytes());
        if let Some(dwords) = constant_descriptor(&binding, used) {
            return dwords.iter().map(|&dword| self.code.u32(dword)).collect();
        }
        if binding.kind == DescriptorKind::InlineUniformBlock {
            return self.inline_block(set_entry, binding);
        }
        let (table, mut offset) = match (binding.dynamic_entry, constant) {
            (Some(first), Some(element)) => {
                return (dynamic_entry(first, &binding, element)..)
                    .take(4)
                    .map(|entry| self.entry(entry))
                    .collect();
            }
            (Some(first), None) => (self.user_sgpr(UserSgpr::SpillTable), 4 * first),
            (None, _) => (self.entry(set_entry), binding.offset),
        };
        offset = offset.wrapping_add(match used.part {
            DescriptorPart::Sampler => binding.sampler_start(),
            DescriptorPart::Fmask => binding.fmask_offset.unwrap_or(0),
            DescriptorPart::Buffer | DescriptorPart::Image | DescriptorPart::Address => 0,
        });
        let is_inside = constant.is_some_and(|element| element < binding.count.unwrap_or(1).into());
        let flags = if is_inside { MemFlags::SPECULATABLE } else { MemFlags::empty() };
        let (base, offset) = match constant {
            Some(element) => (table, offset.wrapping_add((element as u32).wrapping_mul(stride))),
            None => (self.add_offset(table, Some(element), stride), offset),
        };
        self.load_constants(base, offset, flags, 4, &[Type::B32; 8][..used.part.dwords()])
    }

    /// A descriptor of a part of the set itself, so that the block is checked as any other buffer is.
    fn inline_block(&mut self, set_entry: u32, binding: Binding) -> Values {
        let set = self.entry(set_entry);
        let low = self.add_offset(set, None, binding.offset);
        let counter = self.code.op(Op::System(SystemValue::ProgramCounter), &[]);
        let high = self.descriptor_high(counter);
        let rest = [binding.count.unwrap_or(0), buffer::raw_format_word(self.target)];
        [low, high].into_iter().chain(rest.map(|dword| self.code.u32(dword))).collect()
    }

    /// Under `scalar-bounds-bug` a scalar load touches even a buffer without bytes, so that gets the address of the code.
    pub fn guard_null_buffer(&mut self, load: Inst, access: BufferAccess) {
        let may_be_scalar = access.format == BufferFormat::Raw && access.flags.contains(MemFlags::INVARIANT);
        if !may_be_scalar || !self.pipeline.descriptors.null {
            return;
        }
        let [low, high, bytes] = [0, 1, 2].map(|dword| self.code.func.args(load)[dword]);
        let is_empty = self.code.op_imm(Op::ICmp(IntCond::Eq), bytes, 0);
        let counter = self.code.op(Op::System(SystemValue::ProgramCounter), &[]);
        let stand_in = [self.code.resize(counter, Type::B32, false), self.descriptor_high(counter)];
        let address =
            [(stand_in[0], low), (stand_in[1], high)].map(|(a, b)| self.code.select(is_empty, a, b));
        self.code.func.args_mut(load)[..2].copy_from_slice(&address);
    }

    /// The second dword of the descriptor of a buffer at `address`, without a stride.
    fn descriptor_high(&mut self, address: Value) -> Value {
        let high = self.code.op(Op::High, &[address]);
        self.field(high, 0, BASE.1 - u32::BITS)
    }

    pub fn push_constant(&mut self, offset: Value, align_log2: u8, results: &[Value]) -> Values {
        let (push, ty) = (self.push_constants, self.code.ty(results[0]));
        let Some(offset) = self.code.func.as_constant(offset) else {
            let table = self.user_sgpr(UserSgpr::SpillTable);
            let base = self.add_offset(table, Some(offset), 1);
            let types = &[ty; 16][..results.len()];
            return self.load_constants(
                base,
                4 * push.entry,
                MemFlags::empty(),
                1 << align_log2.min(2),
                types,
            );
        };
        let mut values = Values::from_elem(self.code.constant(ty, 0), results.len());
        let places: smallvec::SmallVec<[_; 16]> =
            constant_places(self.code.func, offset, results.iter().copied()).collect();
        for (value, (_, offset, _)) in
            values.iter_mut().zip(places).filter(|pair| self.needs.is_used(pair.1.0))
        {
            let entry = push.entry + offset as u32 / 4;
            let low = self.entry(entry);
            *value = match ty {
                Type::B32 => low,
                Type::B64 => {
                    let high = self.entry(entry + 1);
                    self.code.op(Op::Concat, &[low, high])
                }
                _ => {
                    let moved = self.code.op_imm(Op::LShr, low, offset % 4 * 8);
                    self.code.resize(moved, ty, false)
                }
            };
        }
        values
    }
}
