//! LLVM's types: how they lie in memory under the `amdgcn` data layout, and which IR values hold them.
//!
//! A value is held as a list of *parts*:
//!
//! - an integer of up to 64 bits sits in the narrowest IR type that fits, with zeros above it;
//! - a wider one is a list of `B64`, the lowest first, again with zeros above;
//! - a vector of an even number of 16-bit elements has two of them in each `B32`;
//! - any other vector, array or struct is the parts of its members, one after another.

use std::fmt;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_ir::op::Space;
use wavesmith_ir::{Type, limits};

use crate::error::{Error, Result, within};

/// The widest integer that is read.
pub const MAX_INTEGER_BITS: u32 = 1024;

/// The address spaces that have plain addresses, by LLVM's numbers.
const SPACES: [(u32, Space); 6] = [
    (0, Space::Flat),
    (1, Space::Global),
    (3, Space::Lds),
    (4, Space::Constant),
    (5, Space::Private),
    (6, Space::Constant32),
];

const GDS: u32 = 2;
const FIRST_UNASSIGNED_SPACE: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u16),
    Half,
    BFloat,
    Float,
    Double,
    Ptr(Space),
    /// `ptr addrspace(8)`: the four dwords of a buffer descriptor.
    Resource,
    /// `ptr addrspace(7)`: an offset, then a buffer descriptor.
    BufferPtr,
    /// A pointer into an address space with this number, which no instruction here reaches. It is only a value.
    Inert(u16),
}

impl Scalar {
    /// The pointer type of an address space, if we support it.
    pub fn pointer(address_space: u32) -> Option<Scalar> {
        match address_space {
            7 => Some(Scalar::BufferPtr),
            8 => Some(Scalar::Resource),
            GDS | FIRST_UNASSIGNED_SPACE.. => address_space.try_into().ok().map(Scalar::Inert),
            _ => SPACES.iter().find(|row| row.0 == address_space).map(|row| Scalar::Ptr(row.1)),
        }
    }

    /// As `pointer`, with a refusal.
    pub fn supported_pointer(address_space: u64, at: u32) -> Result<Scalar> {
        let pointer = address_space.try_into().ok().and_then(Scalar::pointer);
        pointer.ok_or_else(|| Error::unsupported(at, format!("`addrspace({address_space})`")))
    }

    #[inline]
    pub fn integer(bits: u64, at: u32) -> Result<Scalar> {
        match bits {
            0 => Err(Error::invalid(at, "an integer type needs at least one bit")),
            _ if bits <= MAX_INTEGER_BITS.into() => Ok(Scalar::Int(bits as u16)),
            _ => Err(Error::limit(at, "the width of the integer type", MAX_INTEGER_BITS)),
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int(bits) => bits.into(),
            Scalar::Half | Scalar::BFloat => 16,
            Scalar::Float => 32,
            Scalar::Double => 64,
            Scalar::Ptr(space) => space.address_type().bits(),
            Scalar::Resource => 128,
            Scalar::BufferPtr => 160,
            Scalar::Inert(number) if u32::from(number) == GDS => 32,
            Scalar::Inert(_) => 64,
        }
    }

    pub fn is_int(self) -> bool {
        matches!(self, Scalar::Int(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Half | Scalar::BFloat | Scalar::Float | Scalar::Double)
    }

    pub fn is_pointer(self) -> bool {
        !self.is_int() && !self.is_float()
    }

    /// The bits that each part holds. The last part of a wide integer may hold fewer.
    #[inline]
    pub fn part_bits(self) -> u32 {
        if matches!(self, Scalar::Resource | Scalar::BufferPtr) { 32 } else { self.bits().min(64) }
    }

    #[inline]
    pub fn part_type(self) -> Type {
        container(self.part_bits())
    }

    pub fn part_count(self) -> usize {
        self.bits().div_ceil(self.part_bits()) as usize
    }
}

/// Whether a scalar is of some kind, such as [`Scalar::is_int`].
pub type ScalarClass = fn(Scalar) -> bool;

/// The narrowest IR type with at least this many bits, or `B64`.
#[inline]
pub fn container(bits: u32) -> Type {
    match bits {
        ..=1 => Type::Bool,
        2..=8 => Type::B8,
        9..=16 => Type::B16,
        17..=32 => Type::B32,
        _ => Type::B64,
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Half => f.write_str("half"),
            Scalar::BFloat => f.write_str("bfloat"),
            Scalar::Float => f.write_str("float"),
            Scalar::Double => f.write_str("double"),
            Scalar::Ptr(Space::Flat) => f.write_str("ptr"),
            pointer => {
                let number = (0..).find(|&number| Scalar::pointer(number) == Some(pointer));
                write!(f, "ptr addrspace({})", number.unwrap_or_default())
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AggregateId(u32);
entity_impl!(AggregateId);

/// Types are equal if their structure is: the names of structs are forgotten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ty {
    #[default]
    Void,
    Scalar(Scalar),
    Vector(u16, Scalar),
    Aggregate(AggregateId),
    Metadata,
    Token,
    Opaque,
}

impl Ty {
    pub const BOOL: Ty = Ty::int(1);
    pub const I32: Ty = Ty::int(32);

    pub const fn int(bits: u16) -> Ty {
        Ty::Scalar(Scalar::Int(bits))
    }

    /// Checks the length that a vector type states.
    pub fn vector_length(length: u64, at: u32) -> Result<u16> {
        match length {
            0 => Err(Error::invalid(at, "a vector needs at least one element")),
            _ if length <= limits::MAX_VECTOR_LENGTH as u64 => Ok(length as u16),
            _ => Err(Error::limit(at, "the length of the vector", limits::MAX_VECTOR_LENGTH)),
        }
    }

    /// A scalar itself, or the element of a vector.
    #[inline]
    pub fn element(self) -> Option<Scalar> {
        match self {
            Ty::Scalar(scalar) | Ty::Vector(_, scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The length of a vector, or 1.
    pub fn length(self) -> usize {
        if let Ty::Vector(length, _) = self { length.into() } else { 1 }
    }

    /// A vector of this one's length, or else a scalar.
    pub fn with_element(self, element: Scalar) -> Ty {
        if let Ty::Vector(length, _) = self { Ty::Vector(length, element) } else { Ty::Scalar(element) }
    }

    #[inline]
    pub fn is_packed(self) -> bool {
        matches!(self, Ty::Vector(length, element) if length % 2 == 0 && element.bits() == 16)
    }

    /// The bits of a scalar or vector, or 0.
    pub fn bits(self) -> u32 {
        self.element().map_or(0, Scalar::bits) * self.length() as u32
    }

    /// The number of parts of a scalar or vector, and the bits in each.
    #[inline]
    pub fn parts(self) -> (usize, u32) {
        match self {
            Ty::Scalar(scalar) => (scalar.part_count(), scalar.part_bits()),
            Ty::Vector(length, _) if self.is_packed() => (usize::from(length) / 2, 32),
            Ty::Vector(length, element) => (usize::from(length) * element.part_count(), element.part_bits()),
            _ => (0, 0),
        }
    }

    pub fn is_sized(self) -> bool {
        matches!(self, Ty::Scalar(_) | Ty::Vector(..) | Ty::Aggregate(_))
    }
}

/// What an aggregate is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Members {
    Array(u64, Ty),
    Struct { fields: Vec<Ty>, packed: bool },
}

impl Members {
    pub fn count(&self) -> u64 {
        match self {
            Members::Array(length, _) => *length,
            Members::Struct { fields, .. } => fields.len() as u64,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: Ty,
    /// In bytes.
    pub offset: u64,
    /// The parts of the members before it.
    pub first_part: u64,
}

/// What one index of a `getelementptr` selects: `offset + index * stride` bytes on.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub ty: Ty,
    pub offset: u64,
    pub stride: u64,
}

impl Step {
    pub fn bytes(self, index: i64) -> u64 {
        self.offset.wrapping_add(self.stride.wrapping_mul(index as u64))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TypeLayout {
    /// In bytes, with the padding that an array has between its elements.
    pub size: u64,
    pub align: u32,
    /// The alignment under LLVM's default layout, in which `i64` has 4 and every pointer has 64 bits.
    pub default_align: u32,
    pub parts: u64,
    /// As `parts`, but an empty member counts as one: a bound on the work of visiting all members.
    weight: u64,
    depth: usize,
}

struct Aggregate {
    members: Members,
    /// For a struct.
    fields: Vec<Member>,
    layout: TypeLayout,
}

pub type PartTypes = SmallVec<[Type; 16]>;

/// The aggregates of a module.
#[derive(Default)]
pub struct Types {
    aggregates: PrimaryMap<AggregateId, Aggregate>,
    interned: FxHashMap<Members, AggregateId>,
    /// Types that have been read: in text by the offset of a named one's definition, and in bitcode by their numbers.
    pub named: FxHashMap<u32, Ty>,
}

impl Types {
    /// The members must be sized.
    pub fn aggregate(&mut self, members: Members, at: u32) -> Result<Ty> {
        if let Some(&id) = self.interned.get(&members) {
            return Ok(Ty::Aggregate(id));
        }
        let (fields, mut layout) = self.lay_out(&members);
        layout.weight = layout.weight.max(1);
        layout.depth += 1;
        within(layout.depth, limits::MAX_NESTING, at, "the nesting of the type")?;
        if layout.size > 1 << 62 {
            return Err(Error::limit(at, "the size of the type in bytes", "2^62"));
        }
        let id = self.aggregates.push(Aggregate { members: members.clone(), fields, layout });
        self.interned.insert(members, id);
        Ok(Ty::Aggregate(id))
    }

    fn lay_out(&self, members: &Members) -> (Vec<Member>, TypeLayout) {
        let align_up =
            |size: u64, align: u32| size.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX);
        match *members {
            Members::Array(length, element) => {
                let one = self.layout(element);
                let [size, parts, weight] =
                    [one.size, one.parts, one.weight].map(|n| n.saturating_mul(length));
                (Vec::new(), TypeLayout { size, parts, weight, ..one })
            }
            Members::Struct { ref fields, packed } => {
                let mut all = TypeLayout { align: 1, default_align: 1, ..TypeLayout::default() };
                let mut placed = Vec::with_capacity(fields.len());
                for &ty in fields {
                    let field = self.layout(ty);
                    let align = if packed { 1 } else { field.align };
                    let offset = align_up(all.size, align);
                    placed.push(Member { ty, offset, first_part: all.parts });
                    all = TypeLayout {
                        size: offset.saturating_add(field.size),
                        align: all.align.max(align),
                        default_align: if packed { 1 } else { all.default_align.max(field.default_align) },
                        parts: all.parts.saturating_add(field.parts),
                        weight: all.weight.saturating_add(field.weight),
                        depth: all.depth.max(field.depth),
                    };
                }
                (placed, TypeLayout { size: align_up(all.size, all.align), ..all })
            }
        }
    }

    /// A type that is not sized takes no room.
    #[inline]
    pub fn layout(&self, ty: Ty) -> TypeLayout {
        let bytes = ty.bits().div_ceil(8);
        let align = match ty {
            Ty::Aggregate(id) => return self.aggregates[id].layout,
            Ty::Scalar(Scalar::Int(_)) => bytes.next_power_of_two().min(8),
            _ => bytes.next_power_of_two(),
        };
        let default_align = match ty {
            Ty::Scalar(Scalar::Int(_)) => align.min(4),
            _ if ty.element().is_some_and(Scalar::is_pointer) => (8 * ty.length() as u32).next_power_of_two(),
            _ => align,
        };
        let parts = ty.parts().0 as u64;
        TypeLayout {
            size: bytes.next_multiple_of(align).into(),
            align,
            default_align,
            parts,
            weight: parts,
            depth: 0,
        }
    }

    /// The alignment of a plain access in a module without a data layout. llvm-as gives one that states none the
    /// default alignment, so that much is all that either form can be trusted to promise, and no more than ours.
    pub fn align_without_layout(&self, ty: Ty, stated: Option<u32>) -> u32 {
        let TypeLayout { align, default_align, .. } = self.layout(ty);
        stated.filter(|&stated| stated != default_align).unwrap_or(align.min(default_align))
    }

    /// What LLVM gives an `alloca` that states no alignment.
    pub fn preferred_align(&self, ty: Ty) -> u32 {
        match ty {
            Ty::Aggregate(id) if let Members::Array(_, element) = *self.members(id) => {
                self.preferred_align(element)
            }
            Ty::Aggregate(_) => self.layout(ty).align.max(8),
            _ => self.layout(ty).align,
        }
    }

    pub fn members(&self, id: AggregateId) -> &Members {
        &self.aggregates[id].members
    }

    pub fn member(&self, id: AggregateId, index: u64) -> Option<Member> {
        match *self.members(id) {
            Members::Array(length, ty) => (index < length).then(|| {
                let TypeLayout { size, parts, .. } = self.layout(ty);
                Member { ty, offset: index * size, first_part: index.saturating_mul(parts) }
            }),
            Members::Struct { .. } => self.aggregates[id].fields.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// Refuses a type that cannot stand in memory.
    #[inline]
    pub fn require_size(&self, ty: Ty, at: u32) -> Result<Ty> {
        if ty.is_sized() {
            Ok(ty)
        } else {
            Err(Error::invalid(at, format!("the type `{}` has no size", self.show(ty))))
        }
    }

    /// A step over whole values of a type.
    #[inline]
    pub fn stride(&self, ty: Ty) -> Step {
        Step { ty, offset: 0, stride: self.layout(ty).size }
    }

    /// A step into a type, if it has members. A struct needs a constant index.
    pub fn step(&self, ty: Ty, index: Option<i64>) -> Option<Step> {
        match ty {
            Ty::Vector(_, element) if element.bits() % 8 == 0 => {
                Some(Step { ty: Ty::Scalar(element), offset: 0, stride: u64::from(element.bits() / 8) })
            }
            Ty::Aggregate(id) if let Members::Array(_, element) = *self.members(id) => {
                Some(self.stride(element))
            }
            Ty::Aggregate(id) => {
                let Member { ty, offset, .. } = self.member(id, index?.try_into().ok()?)?;
                Some(Step { ty, offset, stride: 0 })
            }
            _ => None,
        }
    }

    /// The scalars and vectors within a value, each with its offset in bytes. Refuses one that is too large.
    pub fn leaves(&self, ty: Ty, at: u32) -> Result<SmallVec<[(Ty, u64); 4]>> {
        let most = limits::MAX_AGGREGATE_SCALARS as u64;
        within(self.layout(ty).weight, most, at, "the number of scalars in a value")?;
        let mut leaves = SmallVec::new();
        self.collect_leaves(ty, 0, &mut leaves);
        Ok(leaves)
    }

    fn collect_leaves(&self, ty: Ty, offset: u64, leaves: &mut SmallVec<[(Ty, u64); 4]>) {
        match ty {
            Ty::Aggregate(id) => {
                for member in (0..).map_while(|index| self.member(id, index)) {
                    self.collect_leaves(member.ty, offset + member.offset, leaves);
                }
            }
            Ty::Scalar(_) | Ty::Vector(..) => leaves.push((ty, offset)),
            _ => {}
        }
    }

    /// The types of a value's parts.
    pub fn part_types(&self, ty: Ty, at: u32) -> Result<PartTypes> {
        let mut types = PartTypes::new();
        match ty {
            Ty::Scalar(scalar) if scalar.bits() <= 64 => types.push(scalar.part_type()),
            _ => {
                for (count, bits) in self.leaves(ty, at)?.iter().map(|(leaf, _)| leaf.parts()) {
                    types.extend(std::iter::repeat_n(container(bits), count));
                }
            }
        }
        Ok(types)
    }

    /// For messages. Nested aggregates are abbreviated.
    pub fn show(&self, ty: Ty) -> String {
        let inner = |ty| if matches!(ty, Ty::Aggregate(_)) { "...".to_owned() } else { self.show(ty) };
        match ty {
            Ty::Void => "void".to_owned(),
            Ty::Metadata => "metadata".to_owned(),
            Ty::Token => "token".to_owned(),
            Ty::Opaque => "opaque".to_owned(),
            Ty::Scalar(scalar) => scalar.to_string(),
            Ty::Vector(length, element) => format!("<{length} x {element}>"),
            Ty::Aggregate(id) => match self.members(id) {
                Members::Array(length, element) => format!("[{length} x {}]", inner(*element)),
                Members::Struct { fields, .. } => {
                    format!(
                        "{{ {} }}",
                        fields.iter().map(|&field| inner(field)).collect::<Vec<_>>().join(", ")
                    )
                }
            },
        }
    }
}
