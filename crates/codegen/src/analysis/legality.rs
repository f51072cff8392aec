//! Which instruction the target has for an operation. Passes before selection ask, to expand what has none.

use wavesmith_ir::Type;
use wavesmith_ir::op::{self as ir, AtomicOp, Dot, ImageAccess, ImageFlags, ImageKind, LdsLoad, Scope};
use wavesmith_isa::Opcode::{self, *};
use wavesmith_isa::{Access, Feature, Image, ImageOp, Lod, Memory, NumberType, Reach, Space, Target};

/// The instructions through which the vector unit reaches `space`.
pub(crate) fn vector_space(target: Target, space: ir::Space) -> Space {
    match space {
        ir::Space::Lds => Space::Lds,
        ir::Space::Private if target.has_feature(Feature::ArchitectedScratch) => Space::Scratch,
        ir::Space::Private => Space::Buffer,
        ir::Space::Flat => Space::Flat,
        _ if target.has(GlobalLoadB32) => Space::Global,
        _ if target.has(FlatLoadB32) => Space::Flat,
        _ => Space::Buffer,
    }
}

pub(crate) fn reach(scope: Scope) -> Reach {
    match scope {
        Scope::Lane | Scope::Wave => Reach::Wave,
        Scope::Workgroup => Reach::Workgroup,
        Scope::Agent => Reach::Device,
        Scope::System => Reach::System,
    }
}

/// The instruction for a dot product, if the target has one.
pub(crate) fn dot_opcode(target: Target, dot: Dot) -> Option<Opcode> {
    let candidates: &[Opcode] = match (dot.bits, dot.first_signed, dot.second_signed) {
        _ if dot.float => &[VDot2F32F16],
        (16, false, false) => &[VDot2U32U16],
        (16, true, true) => &[VDot2I32I16],
        (8, false, false) => &[VDot4U32U8],
        (8, true, true) => &[VDot4I32I8, VDot4I32Iu8],
        (8, ..) => &[VDot4I32Iu8],
        (4, false, false) => &[VDot8U32U4],
        (4, true, true) => &[VDot8I32I4, VDot8I32Iu4],
        (4, ..) => &[VDot8I32Iu4],
        _ => &[],
    };
    candidates.iter().copied().find(|&opcode| target.has(opcode))
}

/// The hardware's name for an atomic operation on `ty`.
fn atomic_kind(op: AtomicOp, ty: Type) -> Option<(wavesmith_isa::AtomicOp, NumberType)> {
    use wavesmith_isa::AtomicOp::*;
    let [unsigned, signed, float] = match ty {
        Type::B32 => [NumberType::U32, NumberType::I32, NumberType::F32],
        Type::B64 => [NumberType::U64, NumberType::I64, NumberType::F64],
        _ => return None,
    };
    Some(match op {
        AtomicOp::Swap => (Swap, unsigned),
        AtomicOp::CompareSwap => (CompareSwap, unsigned),
        AtomicOp::Add => (Add, unsigned),
        AtomicOp::Sub => (Sub, unsigned),
        AtomicOp::And => (And, unsigned),
        AtomicOp::Or => (Or, unsigned),
        AtomicOp::Xor => (Xor, unsigned),
        AtomicOp::SMin => (Min, signed),
        AtomicOp::SMax => (Max, signed),
        AtomicOp::UMin => (Min, unsigned),
        AtomicOp::UMax => (Max, unsigned),
        AtomicOp::IncWrap => (Inc, unsigned),
        AtomicOp::DecWrap => (Dec, unsigned),
        AtomicOp::SubIfAbove => (CondSub, unsigned),
        AtomicOp::SubSat => (SubClamp, unsigned),
        AtomicOp::OrderedAdd => (OrderedAdd, unsigned),
        AtomicOp::FAdd => (Add, float),
        AtomicOp::FMin => (Min, float),
        AtomicOp::FMax => (Max, float),
        AtomicOp::PackedBfloatAdd if ty == Type::B32 => (Add, NumberType::V2BF16),
        AtomicOp::PackedFAdd if ty == Type::B32 => (Add, NumberType::V2F16),
        _ => return None,
    })
}

/// The instruction for an atomic operation, if the target has one.
pub(crate) fn atomic_opcode(
    target: Target,
    space: Space,
    op: AtomicOp,
    ty: Type,
    returns: bool,
) -> Option<Opcode> {
    let (op, ty) = atomic_kind(op, ty)?;
    let access =
        if space == Space::Lds && returns { Access::AtomicReturn(op, ty) } else { Access::Atomic(op, ty) };
    Memory { space, access }.opcode().filter(|&opcode| target.has(opcode))
}

/// The load that can go straight to LDS, if the target has one. Its races with LDS instructions are not tracked.
pub(crate) fn lds_load_opcode(target: Target, load: LdsLoad) -> Option<Opcode> {
    let space = if load.is_buffer { Space::Buffer } else { Space::Global };
    let opcode = Memory { space, access: Access::load(load.bytes) }.opcode();
    opcode.filter(|&it| target.can_load_to_lds(it) && !target.has_feature(Feature::LdsBranchVmemWarHazard))
}

pub(crate) fn image_variant(access: ImageAccess, data: Type, g16: bool) -> Option<Image> {
    let op = match access.kind {
        ImageKind::Sample => ImageOp::Sample,
        ImageKind::Gather => ImageOp::Gather4,
        ImageKind::Lod => ImageOp::GetLod,
        ImageKind::Load => ImageOp::Load,
        ImageKind::Size => ImageOp::ResInfo,
        ImageKind::Store => ImageOp::Store,
        ImageKind::Atomic => {
            let is_float = atomic_kind(access.atomic, data)?.1.is_float();
            let (op, ty) =
                atomic_kind(access.atomic, Type::B32).filter(|_| !is_float || data == Type::B32)?;
            ImageOp::Atomic(op, ty)
        }
    };
    let has = |flag| access.variant.contains(flag);
    let lods = [
        (ImageFlags::COARSE, Lod::CoarseDerivatives),
        (ImageFlags::GRADIENTS, Lod::Derivatives),
        (ImageFlags::LEVEL, Lod::Level),
        (ImageFlags::BIAS, Lod::Bias),
        (ImageFlags::LEVEL_ZERO, Lod::Zero),
    ];
    let lod = lods
        .into_iter()
        .find(|&(flag, _)| has(flag) && op != ImageOp::ResInfo)
        .map_or(Lod::Implicit, |(_, lod)| lod);
    let lod = if lod == Lod::Zero && access.sampler_dwords() == 0 { Lod::Implicit } else { lod };
    Some(Image {
        op,
        lod,
        compare: has(ImageFlags::COMPARE),
        offset: has(ImageFlags::OFFSET),
        clamp: has(ImageFlags::CLAMP),
        g16,
    })
}

/// Whether the atomic is an instruction of the target, or else cannot be made of others.
pub(crate) fn has_image_atomic(target: Target, access: ImageAccess, data: Type) -> bool {
    let opcode = image_variant(access, data, false).and_then(Image::opcode);
    data < Type::B32 || opcode.is_some_and(|opcode| target.has(opcode))
}
