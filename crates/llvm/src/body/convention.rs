//! How a call of an ordinary function carries its values, which is as llc's code does.
//!
//! Aggregates come apart. Each element of a vector takes registers of its own, except that those of 16 bits go in
//! pairs. A `byval` object goes as its dwords, on the stack. A result that exceeds the registers is stored through a
//! first parameter, and the further arguments of a variadic function lie behind a last one.

use smallvec::SmallVec;
use wavesmith_ir::op::{Access, Space};
use wavesmith_ir::{Builder, Convention, Function, LaunchValues, Passing, Type, Value, limits};

use super::Translator;
use crate::error::{Result, within};
use crate::lower::access::Place;
use crate::lower::bits::{Bits, resize};
use crate::lower::int::Int;
use crate::lower::{Operand, Parts, single};
use crate::syntax::attributes::ParamAttributes;
use crate::types::{PartTypes, Scalar, Ty};

pub const PRIVATE_POINTER: Ty = Ty::Scalar(Scalar::Ptr(Space::Private));
pub const FLAT_POINTER: Ty = Ty::Scalar(Scalar::Ptr(Space::Flat));

/// How one scalar or vector lies in registers.
#[derive(Clone, Copy)]
enum Form {
    /// As its parts do.
    Parts,
    /// One integer, with `signext` or `zeroext`.
    Extended { to: Int, signed: bool },
    /// The bits of each group of so many elements, cut into dwords.
    Dwords { group: usize },
    /// The descriptors of buffer pointers come before their offsets.
    Buffers,
}

impl Form {
    fn of(ty: Ty, extension: Option<bool>) -> Form {
        match (ty, extension) {
            (Ty::Scalar(Scalar::Int(bits)), Some(signed)) if bits % 32 != 0 => {
                Form::Extended { to: Int(u32::from(bits).next_multiple_of(32)), signed }
            }
            _ => match ty.element().map(|element| (element, element.bits())) {
                Some((_, 16)) if ty.length() > 1 && !ty.is_packed() => Form::Dwords { group: ty.length() },
                Some((Scalar::Int(_), 65..)) => Form::Dwords { group: 1 },
                Some((Scalar::BufferPtr, _)) => Form::Buffers,
                _ => Form::Parts,
            },
        }
    }

    /// The number of values, and their type.
    fn registers(self, ty: Ty) -> (usize, Type) {
        let (count, bits) = ty.parts();
        match self {
            Form::Parts | Form::Buffers => (count, Int(bits).part_type()),
            Form::Extended { to, .. } => (to.0 as usize / 32, Type::B32),
            Form::Dwords { group } => {
                let groups = ty.length() / group;
                (groups * (ty.bits() as usize / groups).div_ceil(32), Type::B32)
            }
        }
    }

    fn send(self, b: &mut Builder, ty: Ty, parts: &[Value]) -> Parts {
        match self {
            Form::Parts => Parts::from_slice(parts),
            Form::Extended { to, signed } => {
                let parts = Int(ty.bits()).resize(b, parts, to, signed);
                Bits { parts: &parts, stride: to.0.min(64) }.split(b, 0, to.0, 32)
            }
            Form::Dwords { group } => {
                let groups = ty.length() / group;
                let bits = ty.bits() / groups as u32;
                parts
                    .chunks(parts.len() / groups)
                    .flat_map(|it| Bits::of(ty, it).split(b, 0, bits, 32))
                    .collect()
            }
            Form::Buffers => {
                let pointers = || parts.chunks(Scalar::BufferPtr.part_count());
                pointers().flat_map(|it| &it[1..]).copied().chain(pointers().map(|it| it[0])).collect()
            }
        }
    }

    /// The bits above a value are not trusted.
    fn receive(self, b: &mut Builder, ty: Ty, registers: &[Value]) -> Parts {
        match self {
            Form::Parts => match ty.element() {
                Some(Scalar::Int(bits)) if !Int(bits.into()).is_native() => {
                    registers.iter().map(|&part| Int(bits.into()).masked(b, single(part))[0]).collect()
                }
                _ => Parts::from_slice(registers),
            },
            Form::Extended { .. } if ty == Ty::BOOL => single(resize(b, registers[0], Type::Bool, false)),
            Form::Extended { .. } => Bits { parts: registers, stride: 32 }.read(b, 0, ty),
            Form::Dwords { group } => {
                let one = ty.element().filter(|_| group == 1).map_or(ty, Ty::Scalar);
                let groups = registers.chunks(registers.len() * group / ty.length());
                groups.flat_map(|parts| Bits { parts, stride: 32 }.read(b, 0, one)).collect()
            }
            Form::Buffers => {
                let (descriptors, offsets) = registers.split_at(registers.len() - ty.length());
                let pointers = offsets.iter().zip(descriptors.chunks(Scalar::Resource.part_count()));
                pointers
                    .flat_map(|(offset, descriptor)| [offset].into_iter().chain(descriptor))
                    .copied()
                    .collect()
            }
        }
    }
}

/// Follows where the parameters of one call go, as far as the alignment of a `byval` object depends on it.
pub struct Cursor {
    passing: Vec<Passing>,
    convention: Convention,
    free_vgprs: usize,
    free_sgprs: usize,
    stack_dwords: usize,
}

impl Cursor {
    pub fn new(convention: Convention) -> Cursor {
        let (free_vgprs, free_sgprs) =
            if convention == Convention::GraphicsFunction { (32, 26) } else { (31, 14) };
        Cursor { passing: Vec::new(), convention, free_vgprs, free_sgprs, stack_dwords: 0 }
    }

    pub fn add(&mut self, ty: Type, passing: Passing) {
        self.passing.push(passing);
        for _ in 0..ty.bytes().div_ceil(4) {
            match passing {
                Passing::Scalar if self.free_sgprs > 0 => self.free_sgprs -= 1,
                Passing::Scalar if self.convention == Convention::GraphicsFunction => self.stack_dwords += 1,
                Passing::Scalar | Passing::Vector if self.free_vgprs > 0 => self.free_vgprs -= 1,
                _ => self.stack_dwords += 1,
            }
        }
    }

    /// Makes room for an object, and gives the dwords that stay empty before it and those that it takes.
    fn add_object(&mut self, object: Object) -> (usize, usize) {
        let start = self.stack_dwords.next_multiple_of(object.align.div_ceil(4) as usize);
        let (padding, dwords) = (start - self.stack_dwords, object.size.div_ceil(4).max(1) as usize);
        (0..padding + dwords).for_each(|_| self.add(Type::B32, Passing::Stack));
        (padding, dwords)
    }

    /// For `Attributes::omitted_values`, which only scalar parameters notice.
    pub fn omitted(&self, unused: LaunchValues) -> LaunchValues {
        let matters = self.convention == Convention::Function && self.passing.contains(&Passing::Scalar);
        if matters { unused } else { LaunchValues::empty() }
    }

    /// For `Signature::passing`.
    pub fn finish(self) -> Vec<Passing> {
        if self.passing.iter().all(|&passing| passing == Passing::Vector) { Vec::new() } else { self.passing }
    }
}

/// What a `byval` pointer points at.
#[derive(Clone, Copy)]
struct Object {
    size: u64,
    align: u32,
}

impl Translator<'_, '_> {
    fn forms(&self, ty: Ty, attributes: &ParamAttributes) -> Result<SmallVec<[(Ty, Form); 4]>> {
        let leaves = self.context.types.leaves(ty, self.at)?;
        Ok(leaves.iter().map(|&(leaf, _)| (leaf, Form::of(leaf, attributes.extension))).collect())
    }

    pub(super) fn register_types(&self, ty: Ty, attributes: &ParamAttributes) -> Result<PartTypes> {
        let mut types = PartTypes::new();
        for (count, ty) in self.forms(ty, attributes)?.into_iter().map(|(leaf, form)| form.registers(leaf)) {
            types.extend(std::iter::repeat_n(ty, count));
        }
        Ok(types)
    }

    pub(super) fn put_in_registers(
        &mut self,
        value: &Operand,
        attributes: &ParamAttributes,
    ) -> Result<Parts> {
        let (mut registers, mut rest) = (Parts::new(), &value.parts[..]);
        for (leaf, form) in self.forms(value.ty, attributes)? {
            let parts;
            (parts, rest) = rest.split_at(leaf.parts().0);
            registers.extend(form.send(&mut self.b, leaf, parts));
        }
        Ok(registers)
    }

    pub(super) fn take_from_registers(
        &mut self,
        ty: Ty,
        attributes: &ParamAttributes,
        mut registers: &[Value],
    ) -> Result<Operand> {
        let mut parts = Parts::new();
        for (leaf, form) in self.forms(ty, attributes)? {
            let own;
            (own, registers) = registers.split_at(form.registers(leaf).0);
            parts.extend(form.receive(&mut self.b, leaf, own));
        }
        Ok(Operand { ty, parts })
    }

    /// The values that are returned, or `None` if the result goes through memory.
    pub(super) fn result_types(
        &self,
        convention: Convention,
        ty: Ty,
        attributes: &ParamAttributes,
    ) -> Result<Option<PartTypes>> {
        let types = self.register_types(ty, attributes)?;
        let dwords: usize = types.iter().map(|ty| ty.bytes().div_ceil(4) as usize).sum();
        let has_no_registers = convention == Convention::GraphicsFunction && attributes.in_sgprs;
        Ok((dwords <= if has_no_registers { 0 } else { convention.max_result_dwords() }).then_some(types))
    }

    fn object(&self, ty: Ty, attributes: &ParamAttributes) -> Result<Object> {
        let layout = self.context.types.layout(ty);
        let object = Object { size: layout.size, align: attributes.align.unwrap_or(layout.align) };
        let most = 4 * limits::MAX_AGGREGATE_SCALARS as u64;
        within(
            object.size.max(object.align.into()),
            most,
            self.at,
            "the size of a `byval` argument in bytes",
        )?;
        Ok(object)
    }

    /// The attributes that hold for an argument, and where each of its values goes. `amdgpu_gfx` has no register for
    /// an `i1`, and does not extend it.
    fn ways(
        &self,
        cursor: &Cursor,
        ty: Ty,
        attributes: &ParamAttributes,
    ) -> Result<(ParamAttributes, SmallVec<[Passing; 8]>)> {
        let is_in_memory = |ty| cursor.convention == Convention::GraphicsFunction && ty == Ty::BOOL;
        let attributes =
            ParamAttributes { extension: attributes.extension.filter(|_| !is_in_memory(ty)), ..*attributes };
        let usual = if attributes.in_sgprs { Passing::Scalar } else { Passing::Vector };
        let ways = self.forms(ty, &attributes)?.into_iter().flat_map(|(leaf, form)| {
            std::iter::repeat_n(
                if is_in_memory(leaf) { Passing::Stack } else { usual },
                form.registers(leaf).0,
            )
        });
        Ok((attributes, ways.collect()))
    }

    /// Appends what a call passes for one argument.
    pub(super) fn send_argument(
        &mut self,
        cursor: &mut Cursor,
        argument: &Operand,
        attributes: &ParamAttributes,
        values: &mut Parts,
    ) -> Result<()> {
        let Some(ty) = attributes.by_value else {
            let (attributes, ways) = self.ways(cursor, argument.ty, attributes)?;
            for (register, passing) in self.put_in_registers(argument, &attributes)?.into_iter().zip(ways) {
                cursor.add(self.b.ty(register), passing);
                values.push(register);
            }
            return Ok(());
        };
        let object = self.object(ty, attributes)?;
        let (place, b) = (self.place(argument, object.align)?, &mut self.b);
        let (padding, dwords) = cursor.add_object(object);
        let (end, undefined) = (values.len() + padding + dwords, b.func.undef(Type::B32));
        values.extend(std::iter::repeat_n(undefined, padding));
        values.extend(place.load_units(b, (object.size / 4) as usize, Type::B32));
        if let rest @ 1.. = object.size % 4 {
            let bytes = place.offset(b, object.size - rest).load_units(b, rest as usize, Type::B8);
            values.extend(Bits { parts: &bytes, stride: 8 }.split(b, 0, 32, 32));
        }
        values.resize(end, undefined);
        self.check_size()
    }

    /// Adds the parameters that carry one value.
    pub(super) fn receive_argument(
        &mut self,
        cursor: &mut Cursor,
        ty: Ty,
        attributes: &ParamAttributes,
    ) -> Result<Operand> {
        let Some(pointee) = attributes.by_value else {
            let (mut registers, (attributes, ways)) = (Parts::new(), self.ways(cursor, ty, attributes)?);
            for (ty, passing) in self.register_types(ty, &attributes)?.into_iter().zip(ways) {
                cursor.add(ty, passing);
                registers.push(self.b.func.add_param(Function::ENTRY, ty));
            }
            return self.take_from_registers(ty, &attributes, &registers);
        };
        let object = self.object(pointee, attributes)?;
        let (padding, dwords) = cursor.add_object(object);
        let values: Parts =
            (0..padding + dwords).map(|_| self.b.func.add_param(Function::ENTRY, Type::B32)).collect();
        let align = object.align.max(4);
        let copy = self.new_slot(4 * dwords as u64, align)?;
        Place::new(copy, Access::new(Space::Private, align)).store_units(&mut self.b, &values[padding..]);
        match ty {
            PRIVATE_POINTER => Ok(Operand::single(ty, copy)),
            FLAT_POINTER => self.cast_address_space(Operand::single(PRIVATE_POINTER, copy), ty),
            _ => Err(self.unsupported("`byval` outside private memory")),
        }
    }
}
