//! Single operations on edge values, and how much freedom their results have.

use wavesmith_interp::{Memory, Scalar, evaluate};
use wavesmith_ir::Type::{B8, B16, B32, B64};
use wavesmith_ir::op::FloatCond;
use wavesmith_ir::{Attributes, Denormals, Flags, Op, Type};

fn flagged(op: Op, flags: Flags, from: Type, to: Type, args: &[u64]) -> Scalar {
    let args: Vec<Scalar> = args.iter().copied().map(Scalar::exact).collect();
    evaluate(op, flags, &Attributes::default(), &[from], to, &args)
}

fn plain(op: Op, ty: Type, args: &[u64]) -> Scalar {
    flagged(op, Flags::empty(), ty, ty, args)
}

#[test]
fn exact_results() {
    let cases: &[(Op, Type, Type, &[u64], u64)] = &[
        (Op::SMulHi, B8, B8, &[0x80, 0x7f], 0xc0),
        (Op::SRem, B16, B16, &[0xfff9, 2], 0xffff),
        (Op::SAddSat, B64, B64, &[i64::MAX as u64, 1], i64::MAX as u64),
        (Op::FunnelShr, B16, B16, &[0x1234, 0x5678, 20], 0x4567),
        (Op::LeadingZeros, B16, B32, &[0], 0xffff_ffff),
        (Op::LeadingSigns, B32, B32, &[0xfff0_0000], 12),
        (Op::SBitField, B32, B32, &[0x0000_0a00, 8, 4], 0xffff_fffa),
        (Op::Perm, B32, B32, &[0x8877_6655, 0x4433_2211, 0x0b0c_0400], 0xff00_5511),
        // Just above a tie, where rounding through a single would go down.
        (Op::FConvert, B64, B16, &[0x3ff0_0200_0000_0001], 0x3c01),
        (Op::FConvert, B32, B16, &[0x477f_f000], 0x7c00),
        (Op::FConvert, B16, B32, &[0x0001], 0x3380_0000),
        (Op::UToF, B64, B32, &[0x8000_0080_0000_0001], 0x5f00_0001),
        (Op::FToS, B32, B32, &[0xff80_0000], 0x8000_0000),
        (Op::Fract, B32, B32, &[0xb000_0000], 0x3f7f_ffff),
        (Op::Ldexp, B64, B64, &[0x3ff8_0000_0000_0000, -1074i32 as u32 as u64], 2),
        (Op::FrexpExp, B64, B32, &[1], -1073i32 as u32 as u64),
        (Op::FMinimum, B16, B16, &[0, 0x8000], 0x8000),
        (Op::TrigPreop, B64, B64, &[0x3ff0_0000_0000_0000, 0], 0x3fe4_5f30_6dc9_c882),
    ];
    for &(op, from, to, args, expected) in cases {
        assert_eq!(flagged(op, Flags::empty(), from, to, args), Scalar::exact(expected), "{op:?}");
    }
}

#[test]
fn broken_promises_give_any_value() {
    assert_eq!(plain(Op::SDiv, B8, &[0x80, 0xff]), Scalar::any(B8));
    assert_eq!(plain(Op::Shl, B16, &[1, 16]), Scalar::any(B16));
    assert_eq!(flagged(Op::IAdd, Flags::NO_SIGNED_WRAP, B8, B8, &[0x7f, 1]), Scalar::any(B8));
    assert_eq!(flagged(Op::IAdd, Flags::NO_UNSIGNED_WRAP, B8, B8, &[0x7f, 1]), Scalar::exact(0x80));
    assert_eq!(flagged(Op::FMul, Flags::NO_INFS, B16, B16, &[0x7000, 0x7000]), Scalar::any(B16));
}

#[test]
fn a_nan_is_any_nan_and_still_compares_unordered() {
    let nan = plain(Op::FSub, B32, &[0x7f80_0000, 0x7f80_0000]);
    assert!(nan.admits(B32, 0xffc0_1234) && !nan.admits(B32, 0x7f80_0000));
    let op = Op::FCmp(FloatCond::Uno);
    assert_eq!(
        evaluate(op, Flags::empty(), &Attributes::default(), &[B32], Type::Bool, &[nan, nan]),
        true.into()
    );
}

#[test]
fn an_approximation_admits_its_error_and_no_more() {
    let third = plain(Op::Rcp, B32, &[0x4040_0000]);
    let admitted: Vec<u64> = (0x3eaa_aaa0..0x3eaa_aab0).filter(|&bits| third.admits(B32, bits)).collect();
    assert_eq!(admitted, [0x3eaa_aaaa, 0x3eaa_aaab, 0x3eaa_aaac]);
}

#[test]
fn flushing_applies_to_operands_and_results() {
    let attributes = Attributes { f32_denormals: Denormals::Flush, ..Attributes::default() };
    let product = |args: [u32; 2]| {
        evaluate(Op::FMul, Flags::empty(), &attributes, &[B32], B32, &args.map(Scalar::from))
    };
    assert_eq!(product([0x8000_0001, 0x7000_0000]), Scalar::exact(0x8000_0000));
    assert_eq!(product([0x0080_0000, 0x3f00_0000]), Scalar::exact(0));
}

#[test]
fn a_comparison_of_memory_names_the_first_wrong_byte() {
    let mut memory = Memory::default();
    let address = memory.allocate(&[1, 2, 3]);
    assert_eq!(memory.first_mismatch(address, &[1, 2, 3]), Ok(None));
    assert_eq!(memory.first_mismatch(address, &[1, 2, 4]).unwrap().map(|mismatch| mismatch.offset), Some(2));
}
