//! The operations that are one instruction each.

use wavesmith_ir::op::{Pack, Packed};
use wavesmith_ir::{Op, Type};
use wavesmith_isa::Opcode::{self, *};

/// The vector instruction for `op` with this first operand and result, taking the operands in order.
pub(super) fn vector(op: Op, from: Type, to: Type) -> Option<Opcode> {
    use Type::{B16, B32, B64};
    let by_width = |opcodes: &[Opcode]| opcodes.get((from as usize).checked_sub(B16 as usize)?).copied();
    let dword = |opcode| (from == B32).then_some(opcode);
    match op {
        Op::And => dword(VAndB32),
        Op::Or => dword(VOrB32),
        Op::Xor => dword(VXorB32),
        Op::IMul => dword(VMulLoU32),
        Op::UMulHi => dword(VMulHiU32),
        Op::SMulHi => dword(VMulHiI32),
        Op::FunnelShr => dword(VAlignbitB32),
        Op::UMin => by_width(&[VMinU16, VMinU32]),
        Op::UMax => by_width(&[VMaxU16, VMaxU32]),
        Op::SMin => by_width(&[VMinI16, VMinI32]),
        Op::SMax => by_width(&[VMaxI16, VMaxI32]),
        Op::LeadingZeros => dword(VClzI32U32),
        Op::TrailingZeros => dword(VCtzI32B32),
        Op::LeadingSigns => dword(VClsI32),
        Op::BitReverse => dword(VBfrevB32),
        Op::UBitField => dword(VBfeU32),
        Op::SBitField => dword(VBfeI32),
        Op::FAdd => by_width(&[VAddF16, VAddF32, VAddF64]),
        Op::FSub => by_width(&[VSubF16, VSubF32]),
        Op::FMul => by_width(&[VMulF16, VMulF32, VMulF64]),
        Op::Fma => by_width(&[VFmaF16, VFmaF32, VFmaF64]),
        Op::FMad => by_width(&[VMadF16, VMadF32]),
        Op::FMin => by_width(&[VMinF16, VMinF32, VMinF64]),
        Op::FMax => by_width(&[VMaxF16, VMaxF32, VMaxF64]),
        Op::FMinimum => by_width(&[VMinimumF16, VMinimumF32, VMinimumF64]),
        Op::FMaximum => by_width(&[VMaximumF16, VMaximumF32, VMaximumF64]),
        Op::FMed3 => by_width(&[VMed3F16, VMed3F32]),
        Op::Floor => by_width(&[VFloorF16, VFloorF32, VFloorF64]),
        Op::Ceil => by_width(&[VCeilF16, VCeilF32, VCeilF64]),
        Op::FTrunc => by_width(&[VTruncF16, VTruncF32, VTruncF64]),
        Op::RoundEven => by_width(&[VRndneF16, VRndneF32, VRndneF64]),
        Op::Fract => by_width(&[VFractF16, VFractF32, VFractF64]),
        Op::Ldexp => by_width(&[VLdexpF16, VLdexpF32, VLdexpF64]),
        Op::FrexpMant => by_width(&[VFrexpMantF16, VFrexpMantF32, VFrexpMantF64]),
        Op::FrexpExp => by_width(&[VFrexpExpI16F16, VFrexpExpI32F32, VFrexpExpI32F64]),
        Op::FClass => by_width(&[VCmpClassF16, VCmpClassF32, VCmpClassF64]),
        Op::Rcp => by_width(&[VRcpF16, VRcpF32, VRcpF64]),
        Op::Rsq => by_width(&[VRsqF16, VRsqF32, VRsqF64]),
        Op::NativeSqrt => by_width(&[VSqrtF16, VSqrtF32, VSqrtF64]),
        Op::NativeExp2 => by_width(&[VExpF16, VExpF32]),
        Op::NativeLog2 => by_width(&[VLogF16, VLogF32]),
        Op::SinTurns => by_width(&[VSinF16, VSinF32]),
        Op::CosTurns => by_width(&[VCosF16, VCosF32]),
        Op::DivFixup => by_width(&[VDivFixupF16, VDivFixupF32, VDivFixupF64]),
        Op::FConvert | Op::FToS | Op::FToU | Op::SToF | Op::UToF => Some(match (op, from, to) {
            (Op::FConvert, B16, B32) => VCvtF32F16,
            (Op::FConvert, B32, B16) => VCvtF16F32,
            (Op::FConvert, B32, B64) => VCvtF64F32,
            (Op::FConvert, B64, B32) => VCvtF32F64,
            (Op::FToS, B16, B16) => VCvtI16F16,
            (Op::FToS, B32, B32) => VCvtI32F32,
            (Op::FToS, B64, B32) => VCvtI32F64,
            (Op::FToU, B16, B16) => VCvtU16F16,
            (Op::FToU, B32, B32) => VCvtU32F32,
            (Op::FToU, B64, B32) => VCvtU32F64,
            (Op::SToF, B16, B16) => VCvtF16I16,
            (Op::SToF, B32, B32) => VCvtF32I32,
            (Op::SToF, B32, B64) => VCvtF64I32,
            (Op::UToF, B16, B16) => VCvtF16U16,
            (Op::UToF, B32, B32) => VCvtF32U32,
            (Op::UToF, B32, B64) => VCvtF64U32,
            _ => return None,
        }),
        _ => named(op),
    }
}

fn named(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::FMulLegacy => VMulDx9ZeroF32,
        Op::FmaLegacy => VFmaDx9ZeroF32,
        Op::TrigPreop => VTrigPreopF64,
        Op::CubeId => VCubeidF32,
        Op::CubeSc => VCubescF32,
        Op::CubeTc => VCubetcF32,
        Op::CubeMa => VCubemaF32,
        Op::UMul24 => VMulU32U24,
        Op::SMul24 => VMulI32I24,
        Op::UMulHi24 => VMulHiU32U24,
        Op::SMulHi24 => VMulHiI32I24,
        Op::Perm => VPermB32,
        Op::Lerp => VLerpU8,
        Op::SadU8 => VSadU8,
        Op::SadHiU8 => VSadHiU8,
        Op::SadU16 => VSadU16,
        Op::MsadU8 => VMsadU8,
        Op::CvtPkU8 => VCvtPkU8F32,
        Op::Prng => VPrngB32,
        Op::ShiftToBytes(true) => VAshrPkI8I32,
        Op::ShiftToBytes(false) => VAshrPkU8I32,
        Op::MbcntLo => VMbcntLoU32B32,
        Op::MbcntHi => VMbcntHiU32B32,
        Op::Pack(Pack::HalfTowardZero) => VCvtPkRtzF16F32,
        Op::Pack(Pack::Snorm) => VCvtPkNormI16F32,
        Op::Pack(Pack::Unorm) => VCvtPkNormU16F32,
        Op::Pack(Pack::Signed) => VCvtPkI16I32,
        Op::Pack(Pack::Unsigned) => VCvtPkU16U32,
        _ => return None,
    })
}

/// The scalar instruction for an integer operation on this first operand.
pub(super) fn scalar_integer(op: Op, from: Type) -> Option<Opcode> {
    let opcodes: &[Opcode] = match op {
        Op::IAdd => &[SAddI32],
        Op::ISub => &[SSubI32],
        Op::IMul => &[SMulI32, SMulU64],
        Op::UMulHi => &[SMulHiU32],
        Op::SMulHi => &[SMulHiI32],
        Op::And => &[SAndB32, SAndB64],
        Op::Or => &[SOrB32, SOrB64],
        Op::Xor => &[SXorB32, SXorB64],
        Op::Shl => &[SLshlB32, SLshlB64],
        Op::LShr => &[SLshrB32, SLshrB64],
        Op::AShr => &[SAshrI32, SAshrI64],
        Op::UMin => &[SMinU32],
        Op::UMax => &[SMaxU32],
        Op::SMin => &[SMinI32],
        Op::SMax => &[SMaxI32],
        Op::IAbs => &[SAbsI32],
        Op::Popcount => &[SBcnt1I32B32, SBcnt1I32B64],
        Op::LeadingZeros => &[SClzI32U32, SClzI32U64],
        Op::TrailingZeros => &[SCtzI32B32, SCtzI32B64],
        Op::LeadingSigns => &[SClsI32],
        Op::BitReverse => &[SBrevB32, SBrevB64],
        _ => &[],
    };
    opcodes.get((from as usize).checked_sub(Type::B32 as usize)?).copied()
}

/// The scalar instruction for a float operation, on the targets that have them.
pub(super) fn scalar_float(op: Op, from: Type, to: Type) -> Option<Opcode> {
    let [half, single] = match (op, from, to) {
        (_, Type::B64, _) | (_, _, Type::B64) => return None,
        (Op::FAdd, ..) => [SAddF16, SAddF32],
        (Op::FSub, ..) => [SSubF16, SSubF32],
        (Op::FMul, ..) => [SMulF16, SMulF32],
        (Op::Fma, ..) => [SFmacF16, SFmacF32],
        (Op::FMin, ..) => [SMinF16, SMinF32],
        (Op::FMax, ..) => [SMaxF16, SMaxF32],
        (Op::Floor, ..) => [SFloorF16, SFloorF32],
        (Op::Ceil, ..) => [SCeilF16, SCeilF32],
        (Op::FTrunc, ..) => [STruncF16, STruncF32],
        (Op::RoundEven, ..) => [SRndneF16, SRndneF32],
        (Op::FConvert, ..) => [SCvtF32F16, SCvtF16F32],
        (Op::FToS, Type::B32, _) => return Some(SCvtI32F32),
        (Op::FToU, Type::B32, _) => return Some(SCvtU32F32),
        (Op::SToF, Type::B32, _) => return Some(SCvtF32I32),
        (Op::UToF, Type::B32, _) => return Some(SCvtF32U32),
        _ => return None,
    };
    Some(if from == Type::B16 { half } else { single })
}

/// Shifts take their operands the other way round, `FSub` negates its second, the saturating ones clamp, and `FNeg`
/// takes the sign bits.
pub(super) fn packed(op: Packed) -> Opcode {
    match op {
        Packed::IAdd | Packed::UAddSat => VPkAddU16,
        Packed::ISub | Packed::USubSat => VPkSubU16,
        Packed::SAddSat => VPkAddI16,
        Packed::SSubSat => VPkSubI16,
        Packed::IMul => VPkMulLoU16,
        Packed::Shl => VPkLshlrevB16,
        Packed::LShr => VPkLshrrevB16,
        Packed::AShr => VPkAshrrevI16,
        Packed::UMin => VPkMinU16,
        Packed::UMax => VPkMaxU16,
        Packed::SMin => VPkMinI16,
        Packed::SMax => VPkMaxI16,
        Packed::FAdd | Packed::FSub => VPkAddF16,
        Packed::FMul => VPkMulF16,
        Packed::Fma => VPkFmaF16,
        Packed::FMin => VPkMinF16,
        Packed::FMax | Packed::Saturate => VPkMaxF16,
        Packed::FNeg => VXorB32,
    }
}
