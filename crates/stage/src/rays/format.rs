//! Version 1 of the format of acceleration structures: where its fields are, and the code that reads them.
//!
//! A *pointer* is an address in units of 8 bytes, as the hardware takes it. The *id* of a node is its distance from
//! the root in those units, plus its type.

use wavesmith_ir::op::stage::RayField;
use wavesmith_ir::op::{Access, IntCond, MemFlags, Space};
use wavesmith_ir::{Builder, Flags, Op, Type, Value};
use wavesmith_isa::{Feature, Target};

use crate::lowering::Values;

/// The bits of an id. Without `INNER` it is of a triangle, or where boxes are wide of any primitive.
pub const INNER: u32 = 4;
/// With `INNER`: it is not a node of boxes.
pub const USER: u32 = 2;
/// With both: it is one procedural box, and not an instance.
pub const PROCEDURAL: u32 = 1;
const TYPE_BITS: u32 = 7;
pub const UNIT_LOG2: u64 = 3;

pub const ROOT: u32 = 5;
pub const NO_NODE: u32 = u32::MAX;

/// The bits of a pointer's high half that are of the address.
pub const HIGH_ADDRESS_BITS: u32 = 13;
/// Where its flags start in that half.
pub const POINTER_FLAGS_SHIFT: u32 = 22;

/// An index in the low bits of a dword.
pub const INDEX_MASK: u32 = (1 << 24) - 1;

/// Where boxes are four wide.
pub mod narrow {
    /// An instance starts with the pointer to its bottom level, these two, and the matrix into the object's space.
    pub const INDEX_AND_MASK: u32 = 8;
    pub const OFFSET_AND_FLAGS: u32 = 12;
    pub const TO_OBJECT: u32 = 16;
    pub const INSTANCE_ID: u32 = 64;
    pub const TO_WORLD: u32 = 80;

    /// An instance's flags.
    pub const FLIPS_FACING_BIT: u32 = 28;
    pub const KEEPS_BOTH_FACES: u32 = 1 << 29;
    /// Both are set in the union of an instance's flags and a primitive's geometry word if the primitive is opaque.
    pub const OPAQUE: u32 = 3 << 30;

    /// Where a leaf has its primitive's index, and after it the geometry word.
    pub const TRIANGLE_INDICES: u32 = 48;
    pub const BOX_INDICES: u32 = 0;
}

/// Where they are eight wide.
pub mod wide {
    pub const BOX_PARENT: u32 = 8;
    pub const TO_OBJECT: u32 = 0;
    pub const INSTANCE_PARENT: u32 = 56;
    pub const OFFSET_AND_MASK: u32 = 60;
    pub const TO_WORLD: u32 = 128;
    pub const CUSTOM_INDEX: u32 = 176;
    pub const INSTANCE_ID: u32 = 180;
    /// Where the vertices start in a primitive node that is not compressed.
    pub const VERTICES_BIT: u32 = 52;
}

pub fn is_wide(target: Target) -> bool {
    target.has_feature(Feature::WideBvh)
}

/// `count` dwords of a structure.
pub fn load(code: &mut Builder, address: Value, offset: u32, count: usize) -> Values {
    let address = if offset == 0 { address } else { code.op_imm(Op::PtrAdd, address, offset.into()) };
    let access = Access { flags: MemFlags::INVARIANT, ..Access::new(Space::Global, 4) };
    code.inst(Op::Load(access), Flags::empty(), &[address], &[Type::B32; 16][..count]).collect()
}

pub fn halves(code: &mut Builder, value: Value) -> [Value; 2] {
    [code.typed(Op::Trunc, Type::B32, &[value]), code.op(Op::High, &[value])]
}

pub fn pointer_to(code: &mut Builder, address: Value) -> [Value; 2] {
    let units = code.op_imm(Op::LShr, address, UNIT_LOG2);
    let [low, high] = halves(code, units);
    [low, code.op_imm(Op::And, high, (1 << HIGH_ADDRESS_BITS) - 1)]
}

/// Drops a pointer's type and flags. An address repeats its highest bit.
pub fn address_of(code: &mut Builder, [low, high]: [Value; 2]) -> Value {
    let low = code.op_imm(Op::And, low, (!TYPE_BITS).into());
    let args = [high, code.u32(0), code.u32(HIGH_ADDRESS_BITS)];
    let high = code.op(Op::SBitField, &args);
    let units = code.op(Op::Concat, &[low, high]);
    code.op_imm(Op::Shl, units, UNIT_LOG2)
}

pub fn in_bytes(code: &mut Builder, id: Value) -> Value {
    code.op_imm(Op::Shl, id, UNIT_LOG2)
}

/// The address of a node, from that of its root and its id in bytes.
pub fn node_at(code: &mut Builder, root: Value, id: Value) -> Value {
    let bytes = code.op_imm(Op::And, id, (!TYPE_BITS << UNIT_LOG2).into());
    moved(code, root, bytes)
}

pub fn moved(code: &mut Builder, address: Value, bytes: Value) -> Value {
    let bytes = code.typed(Op::ZExt, Type::B64, &[bytes]);
    code.op(Op::PtrAdd, &[address, bytes])
}

/// Whether any of `bits` is set.
pub fn has_any(code: &mut Builder, value: Value, bits: u32) -> Value {
    let masked = code.op_imm(Op::And, value, bits.into());
    code.op_imm(Op::ICmp(IntCond::Ne), masked, 0)
}

/// The id of the parent of `id`, or `NO_NODE` for a root. Where boxes are wide, primitives have none.
pub fn parent(code: &mut Builder, target: Target, root: [Value; 2], id: Value) -> Value {
    let root = address_of(code, root);
    let address = if is_wide(target) {
        let bytes = in_bytes(code, id);
        let (node, is_instance) = (node_at(code, root, bytes), has_any(code, id, USER));
        let [of_instance, of_box] = [wide::INSTANCE_PARENT, wide::BOX_PARENT].map(|it| code.u32(it));
        let offset = code.select(is_instance, of_instance, of_box);
        moved(code, node, offset)
    } else {
        // A table runs backwards from the root, with a dword for each 64 bytes.
        let index = code.op_imm(Op::LShr, id, UNIT_LOG2);
        let back = code.not(index);
        let bytes = code.op_imm(Op::Shl, back, 2);
        let bytes = code.typed(Op::SExt, Type::B64, &[bytes]);
        code.op(Op::PtrAdd, &[root, bytes])
    };
    load(code, address, 0, 1)[0]
}

/// A point or a direction, through a matrix of three rows.
pub fn transform(code: &mut Builder, rows: &[Value], vector: [Value; 3], is_point: bool) -> [Value; 3] {
    [0, 4, 8].map(|row| {
        let last = match is_point {
            true => code.op(Op::Fma, &[rows[row + 2], vector[2], rows[row + 3]]),
            false => code.op(Op::FMul, &[rows[row + 2], vector[2]]),
        };
        [1, 0].into_iter().fold(last, |sum, at| code.op(Op::Fma, &[rows[row + at], vector[at], sum]))
    })
}

fn rows(code: &mut Builder, target: Target, instance: [Value; 2], to_world: bool) -> Values {
    let offsets = match is_wide(target) {
        true => [wide::TO_OBJECT, wide::TO_WORLD],
        false => [narrow::TO_OBJECT, narrow::TO_WORLD],
    };
    let address = code.op(Op::Concat, &instance);
    load(code, address, offsets[usize::from(to_world)], 12)
}

/// A point or a direction of the world, in the space of `instance`, which is a `RayField::Instance`.
pub fn to_object(
    code: &mut Builder,
    target: Target,
    instance: [Value; 2],
    vector: [Value; 3],
    is_point: bool,
) -> [Value; 3] {
    let rows = rows(code, target, instance, false);
    transform(code, &rows, vector, is_point)
}

/// One of the two matrices, `InstanceId`, `CustomIndex` or `RecordOffset`, from a `RayField::Instance`.
pub fn of_instance(code: &mut Builder, target: Target, field: RayField, instance: [Value; 2]) -> Values {
    let (offsets, mask) = match field {
        RayField::ObjectToWorld | RayField::WorldToObject => {
            let rows = rows(code, target, instance, field == RayField::ObjectToWorld);
            return (0..rows.len()).map(|index| rows[index % 3 * 4 + index / 3]).collect();
        }
        RayField::InstanceId => ([narrow::INSTANCE_ID, wide::INSTANCE_ID], u32::MAX),
        RayField::CustomIndex => ([narrow::INDEX_AND_MASK, wide::CUSTOM_INDEX], INDEX_MASK),
        RayField::RecordOffset => ([narrow::OFFSET_AND_FLAGS, wide::OFFSET_AND_MASK], INDEX_MASK),
        _ => unreachable!("an instance has no {field}"),
    };
    let address = code.op(Op::Concat, &instance);
    let dword = load(code, address, offsets[usize::from(is_wide(target))], 1)[0];
    Values::from_slice(&[code.op_imm(Op::And, dword, mask.into())])
}

/// The vertices of a triangle, from a `RayField::Primitive`.
pub fn positions(code: &mut Builder, target: Target, primitive: [Value; 2]) -> Values {
    let (address, count) = (address_of(code, primitive), RayField::Positions.dwords());
    if !is_wide(target) {
        return load(code, address, 0, count);
    }
    let (dwords, shift) =
        (load(code, address, wide::VERTICES_BIT / 32 * 4, count + 1), wide::VERTICES_BIT % 32);
    let shift = code.u32(shift);
    dwords.windows(2).map(|pair| code.op(Op::FunnelShr, &[pair[1], pair[0], shift])).collect()
}
