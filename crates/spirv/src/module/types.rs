//! Types: their scalars, and their layout where the module gives none.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use spirv::{CooperativeMatrixUse, Dim, FPEncoding, ImageFormat, Op, StorageClass};
use wavesmith_ir::Type;
use wavesmith_ir::limits::{MAX_AGGREGATE_SCALARS, MAX_NESTING};
use wavesmith_ir::op::Element;
use wavesmith_ir::op::stage::RAY_BYTES;

use super::ids::Def;
use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, name_of, require, unsupported, within};
use crate::reader::Reader;

/// Sizes and counts stop growing here, far above every limit, so that sums of them cannot overflow.
const HUGE: u64 = 1 << 40;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

impl TypeId {
    pub const VOID: TypeId = TypeId(0);
    /// An integer of 32 bits, which a module need not declare.
    pub const DWORD: TypeId = TypeId(1);
    /// What an untyped pointer points to. Where nothing says more, that is a byte.
    pub const UNTYPED: TypeId = TypeId(2);
    pub const BUFFER: TypeId = TypeId(3);
}

/// What the scalars of a scalar, vector or matrix are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bool,
    Int,
    Float,
    /// A bfloat16 or a float8, which is only moved, converted and multiplied.
    Encoded(Element),
    Other,
}

/// A cooperative matrix. Its scalars are words of at least 32 bits, which hold its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cooperative {
    pub component: TypeId,
    pub word: TypeId,
    pub per_word: u8,
    pub usage: CooperativeMatrixUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageType {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    pub texel: TypeId,
    /// Those of the format that it declares, which its view must have too.
    pub channels: u8,
}

impl ImageType {
    /// A storage image is never compressed with one.
    pub fn uses_fmask(self) -> bool {
        self.multisampled && (!self.storage || self.dim == Dim::DimSubpassData)
    }

    /// Those of its descriptor, then of its FMASK's.
    pub fn dwords(self) -> u32 {
        match self.dim {
            Dim::DimBuffer => 4,
            _ => 8 << u32::from(self.uses_fmask()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Scalar,
    Vector(TypeId, u32),
    /// The type and number of its columns.
    Matrix(TypeId, u32),
    Cooperative(Cooperative),
    /// A runtime array has the length 0.
    Array(TypeId, u32),
    /// A range of `Types::members`.
    Struct {
        first: u32,
        count: u32,
    },
    /// It points to `TypeId::VOID` until a forward declaration is completed.
    Pointer(StorageClass, TypeId),
    /// The value of this and the next two is the dwords of the descriptors.
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    /// A buffer's descriptor in a heap.
    Buffer,
    /// The halves of its address.
    AccelerationStructure,
    RayQuery,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeData {
    pub kind: Kind,
    pub class: Class,
    /// Of each scalar, unless it is an array or a struct.
    pub width: Type,
    pub signed: bool,
    pub has_array: bool,
    pub has_query: bool,
    depth: u8,
    /// The layout in private and shared memory, which is ours to choose.
    pub align: u32,
    pub size: u64,
    pub scalars: u64,
    /// Members and elements at all depths, empty ones included.
    parts: u64,
    /// An index into `Annotations`.
    pub decorations: u32,
    undef: Option<Run>,
}

impl TypeData {
    /// `count` scalars of one width.
    fn flat(kind: Kind, class: Class, width: Type, count: u32) -> TypeData {
        let bytes = stored_width(width).bytes();
        TypeData {
            kind,
            class,
            width,
            signed: false,
            has_array: false,
            has_query: false,
            depth: 0,
            align: if count.is_power_of_two() { (bytes * count).min(16) } else { bytes },
            size: (bytes * count).into(),
            scalars: count.into(),
            parts: 1,
            decorations: 0,
            undef: None,
        }
    }

    /// The element type and length of a vector, matrix or array. Those of a cooperative matrix are its words.
    pub fn elements(&self) -> Option<(TypeId, u32)> {
        match self.kind {
            Kind::Vector(element, count) | Kind::Matrix(element, count) | Kind::Array(element, count) => {
                Some((element, count))
            }
            Kind::Cooperative(matrix) => Some((matrix.word, self.scalars as u32)),
            _ => None,
        }
    }
}

/// A boolean takes a dword in memory.
pub fn stored_width(width: Type) -> Type {
    if width == Type::Bool { Type::B32 } else { width }
}

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: TypeId,
    /// An index into `Annotations`.
    pub decorations: u32,
    pub first_scalar: u64,
    /// In our own layout.
    pub offset: u64,
}

#[derive(Default)]
pub struct Types {
    table: PrimaryMap<TypeId, TypeData>,
    members: Vec<Member>,
}

impl Index<TypeId> for Types {
    type Output = TypeData;

    fn index(&self, ty: TypeId) -> &TypeData {
        &self.table[ty]
    }
}

impl Types {
    /// Leaves those that every module has.
    pub fn reset(&mut self) {
        self.members.clear();
        self.table.clear();
        self.table.extend([
            TypeData::flat(Kind::Void, Class::Other, Type::B32, 0),
            TypeData::flat(Kind::Scalar, Class::Int, Type::B32, 1),
            TypeData::flat(Kind::Scalar, Class::Int, Type::B8, 1),
            TypeData::flat(Kind::Buffer, Class::Other, Type::B32, 4),
        ]);
    }

    /// Empty unless `ty` is a struct.
    pub fn members(&self, ty: TypeId) -> &[Member] {
        match self[ty].kind {
            Kind::Struct { first, count } => &self.members[first as usize..][..count as usize],
            _ => &[],
        }
    }

    /// The type and first scalar of one member or element of a value.
    pub fn part(&self, ty: TypeId, index: u32) -> Result<(TypeId, usize)> {
        match (self[ty].elements(), self.members(ty).get(index as usize)) {
            (Some((element, count)), _) if index < count => {
                Ok((element, self[element].scalars.saturating_mul(index.into()) as usize))
            }
            (_, Some(member)) => Ok((member.ty, member.first_scalar as usize)),
            _ => invalid(format_args!("the index {index} is out of range")),
        }
    }

    /// The columns and rows of a matrix. A vector is one column.
    pub fn shape(&self, ty: TypeId) -> (usize, usize) {
        match self[ty].kind {
            Kind::Matrix(column, count) => (count as usize, self[column].scalars as usize),
            _ => (1, self[ty].scalars as usize),
        }
    }

    /// Types nest to `MAX_NESTING` at most, which bounds this recursion and the others over types.
    fn widths(&self, ty: TypeId, visit: &mut impl FnMut(Type)) {
        match self[ty].kind {
            Kind::Array(element, count) => (0..count).for_each(|_| self.widths(element, visit)),
            Kind::Struct { .. } => self.members(ty).iter().for_each(|member| self.widths(member.ty, visit)),
            _ => (0..self[ty].scalars).for_each(|_| visit(self[ty].width)),
        }
    }

    /// It counts as an array, for it is indexed like one.
    pub fn cooperative(&self, matrix: Cooperative, words: u32) -> TypeData {
        let data = TypeData::flat(Kind::Cooperative(matrix), Class::Other, self[matrix.word].width, words);
        TypeData { has_array: true, ..data }
    }

    fn repeated(&self, kind: Kind, element: TypeId, count: u32) -> TypeData {
        let inner = self[element];
        let times = |amount: u64| amount.saturating_mul(count.into()).min(HUGE);
        TypeData {
            kind,
            depth: inner.depth + 1,
            size: times(inner.size),
            scalars: times(inner.scalars),
            parts: times(inner.parts) + 1,
            undef: None,
            ..inner
        }
    }
}

impl Reader<'_> {
    /// An undefined value of type `ty`. Its scalars also tell the width of each scalar of the type.
    #[inline]
    pub fn undef(&mut self, ty: TypeId) -> Result<Run> {
        self.types[ty].undef.map_or_else(|| self.first_undef(ty), Ok)
    }

    #[inline(never)]
    fn first_undef(&mut self, ty: TypeId) -> Result<Run> {
        let (TypeData { scalars, parts, .. }, limit) = (self.types[ty], MAX_AGGREGATE_SCALARS as u64);
        within(scalars.max(parts / 4), limit, "the number of scalars in a value")?;
        self.work += parts as usize;
        let mut values = Scalars::new();
        self.types.widths(ty, &mut |width| values.push(self.code.func.undef(width)));
        let run = self.code.run_of(&values);
        self.types.table[ty].undef = Some(run);
        Ok(run)
    }

    pub fn null(&mut self, ty: TypeId) -> Result<Run> {
        // 0 is a valid address in shared memory.
        let is_shared = matches!(self.types[ty].kind, Kind::Pointer(StorageClass::Workgroup, _));
        let shape = self.undef(ty)?;
        Ok(self.code.zip([shape], |code, [scalar]| code.int_like(scalar, -i64::from(is_shared))))
    }

    pub(super) fn declare_type(&mut self, inst: Instruction) -> Result<()> {
        let id = inst.word(0)?;
        let mut data = self.parse_type(inst)?;
        within(data.depth.into(), MAX_NESTING as u64, "the nesting of types")?;
        data.decorations = self.ids.get(id).decorations;
        self.resolve_layout_ids(data.decorations)?;
        if let (Def::Type(forward), Kind::Pointer(class, _)) = (self.ids.get(id).def, data.kind)
            && self.types[forward].kind == Kind::Pointer(class, TypeId::VOID)
        {
            self.types.table[forward] = data;
            return Ok(());
        }
        let ty = self.types.table.push(data);
        self.bind(id, TypeId::VOID, Def::Type(ty))
    }

    fn parse_type(&mut self, inst: Instruction) -> Result<TypeData> {
        let opaque = |kind, dwords| TypeData::flat(kind, Class::Other, Type::B32, dwords);
        Ok(match inst.op {
            Op::TypeVoid | Op::TypeFunction => self.types[TypeId::VOID],
            Op::TypeBool => TypeData::flat(Kind::Scalar, Class::Bool, Type::Bool, 1),
            Op::TypeInt => match Type::from_bits(inst.word(1)?) {
                None | Some(Type::Bool) => {
                    return unsupported(format_args!("an integer of {} bits", inst.word(1)?));
                }
                Some(width) => TypeData {
                    signed: inst.word(2)? != 0,
                    ..TypeData::flat(Kind::Scalar, Class::Int, width, 1)
                },
            },
            Op::TypeFloat => self.parse_float(inst)?,
            Op::TypeCooperativeMatrixKHR => self.parse_cooperative_matrix(inst)?,
            Op::TypeVector | Op::TypeMatrix => self.parse_vector_or_matrix(inst)?,
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.type_of(inst.word(1)?)?;
                let mut length = 0;
                if inst.op == Op::TypeArray {
                    length = self.constant(inst.word(2)?)?;
                    require(length > 0, "its length is 0")?;
                    within(length, u32::MAX.into(), "the length of an array")?;
                }
                let data = self.types.repeated(Kind::Array(element, length as u32), element, length as u32);
                TypeData { class: Class::Other, has_array: true, ..data }
            }
            Op::TypeStruct => self.parse_struct(inst)?,
            Op::TypePointer | Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => {
                let class = storage_class(inst.word(1)?)?;
                let pointee = match (inst.op, class) {
                    (Op::TypePointer, _) => self.type_of(inst.word(2)?)?,
                    (Op::TypeForwardPointer, _) => TypeId::VOID,
                    (
                        _,
                        StorageClass::Input
                        | StorageClass::Output
                        | StorageClass::Private
                        | StorageClass::Function
                        | StorageClass::RayPayloadKHR
                        | StorageClass::IncomingRayPayloadKHR
                        | StorageClass::CallableDataKHR
                        | StorageClass::IncomingCallableDataKHR
                        | StorageClass::HitAttributeKHR,
                    ) => {
                        return unsupported(format_args!("an untyped pointer into {class:?} storage"));
                    }
                    _ => TypeId::UNTYPED,
                };
                let kind = Kind::Pointer(class, pointee);
                match class {
                    StorageClass::PhysicalStorageBuffer => TypeData::flat(kind, Class::Other, Type::B64, 1),
                    // A descriptor and an offset.
                    StorageClass::StorageBuffer | StorageClass::Uniform => opaque(kind, 5),
                    _ => opaque(kind, 1),
                }
            }
            Op::TypeImage => {
                let image = self.parse_image(inst)?;
                opaque(Kind::Image(image), image.dwords())
            }
            Op::TypeBufferEXT => self.types[TypeId::BUFFER],
            Op::TypeAccelerationStructureKHR => opaque(Kind::AccelerationStructure, 2),
            Op::TypeRayQueryKHR => TypeData { has_query: true, ..opaque(Kind::RayQuery, RAY_BYTES / 4) },
            Op::TypeSampler => opaque(Kind::Sampler, 4),
            _ => match self.types[self.type_of(inst.word(1)?)?].kind {
                Kind::Image(image) if image.dim == Dim::DimBuffer => opaque(Kind::SampledImage(image), 4),
                Kind::Image(image) => opaque(Kind::SampledImage(image), image.dwords() + 4),
                _ => return invalid("its operand is not an image type"),
            },
        })
    }

    fn parse_float(&self, inst: Instruction) -> Result<TypeData> {
        let bits = inst.word(1)?;
        let Some(number) = inst.optional(2) else {
            return match Type::from_bits(bits).filter(|&width| width >= Type::B16) {
                Some(width) => Ok(TypeData::flat(Kind::Scalar, Class::Float, width, 1)),
                None => unsupported(format_args!("a float of {bits} bits")),
            };
        };
        let (name, unit) = (name_of(number, FPEncoding::from_u32), self.options.matrix_unit);
        let (encoding, width) = match FPEncoding::from_u32(number) {
            Some(FPEncoding::BFloat16KHR) => (Element::BFloat16, Type::B16),
            Some(FPEncoding::Float8E4M3EXT) => (Element::E4M3, Type::B8),
            Some(FPEncoding::Float8E5M2EXT) => (Element::E5M2, Type::B8),
            _ => return unsupported(format_args!("the float encoding {name}")),
        };
        require(bits == width.bits(), "its width does not suit its encoding")?;
        if !unit.is_some_and(|unit| encoding == Element::BFloat16 || unit.has_float8) {
            return unsupported(format_args!("the float encoding {name} on this processor"));
        }
        Ok(TypeData::flat(Kind::Scalar, Class::Encoded(encoding), width, 1))
    }

    fn parse_vector_or_matrix(&self, inst: Instruction) -> Result<TypeData> {
        let (element, count) = (self.type_of(inst.word(1)?)?, inst.word(2)?);
        let inner = self.types[element];
        require(count >= 2, "it must have at least 2 components")?;
        if count > 4 {
            return unsupported(format_args!("having {count} components"));
        } else if matches!(inner.kind, Kind::Pointer(..)) {
            return unsupported("a vector of pointers");
        }
        if inst.op == Op::TypeMatrix {
            let is_column = matches!(inner.kind, Kind::Vector(..)) && inner.class == Class::Float;
            require(is_column, "its columns are not vectors of floats")?;
            return Ok(self.types.repeated(Kind::Matrix(element, count), element, count));
        }
        require(inner.kind == Kind::Scalar, "its components are not scalars")?;
        let data = TypeData::flat(Kind::Vector(element, count), inner.class, inner.width, count);
        // Vulkan's limit on hit attributes assumes the scalar layout.
        let align = if self.interface.stage.is_ray() { inner.align } else { data.align };
        Ok(TypeData { signed: inner.signed, align, ..data })
    }

    fn parse_struct(&mut self, inst: Instruction) -> Result<TypeData> {
        let kind = Kind::Struct { first: self.types.members.len() as u32, count: inst.len() as u32 - 1 };
        let mut data = TypeData::flat(kind, Class::Other, Type::B8, 0);
        for (index, id) in inst.rest(1).enumerate() {
            let ty = self.type_of(id)?;
            let inner = self.types[ty];
            let offset = data.size.next_multiple_of(inner.align.into());
            let decorations = self.annotations.of_member(inst.word(0)?, index as u32);
            self.check_decorations(decorations)?;
            self.resolve_layout_ids(decorations)?;
            self.types.members.push(Member { ty, decorations, first_scalar: data.scalars, offset });
            data.size = (offset + inner.size).min(HUGE);
            data.scalars = (data.scalars + inner.scalars).min(HUGE);
            data.parts = (data.parts + inner.parts).min(HUGE);
            data.align = data.align.max(inner.align);
            data.depth = data.depth.max(inner.depth + 1);
            data.has_array |= inner.has_array;
            data.has_query |= inner.has_query;
        }
        data.size = data.size.next_multiple_of(data.align.into());
        Ok(data)
    }

    fn parse_image(&self, inst: Instruction) -> Result<ImageType> {
        let texel = self.type_of(inst.word(1)?)?;
        require(matches!(self.types[texel].class, Class::Int | Class::Float), "its texels are not numbers")?;
        let dim = match Dim::from_u32(inst.word(2)?) {
            None | Some(Dim::DimRect | Dim::DimTileImageDataEXT) => {
                return unsupported(format_args!("the dimension {}", name_of(inst.word(2)?, Dim::from_u32)));
            }
            Some(dim) => dim,
        };
        let (arrayed, multisampled, storage) = (inst.word(4)? != 0, inst.word(5)? != 0, inst.word(6)? == 2);
        let channels = ImageFormat::from_u32(inst.word(7)?).map_or(4, channels_of);
        Ok(ImageType { dim, arrayed, multisampled, storage, texel, channels })
    }
}

fn channels_of(format: ImageFormat) -> u8 {
    use ImageFormat::*;
    match format {
        R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui | R8ui => 1,
        Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i | Rg32ui | Rg16ui
        | Rg8ui => 2,
        R11fG11fB10f => 3,
        _ => 4,
    }
}

fn storage_class(number: u32) -> Result<StorageClass> {
    use StorageClass::*;
    match StorageClass::from_u32(number) {
        Some(
            class @ (UniformConstant
            | Input
            | Uniform
            | Output
            | Workgroup
            | Private
            | Function
            | PushConstant
            | Image
            | StorageBuffer
            | TaskPayloadWorkgroupEXT
            | RayPayloadKHR
            | IncomingRayPayloadKHR
            | CallableDataKHR
            | IncomingCallableDataKHR
            | HitAttributeKHR
            | ShaderRecordBufferKHR
            | PhysicalStorageBuffer),
        ) => Ok(class),
        _ => unsupported(format_args!("the storage class {}", name_of(number, StorageClass::from_u32))),
    }
}
