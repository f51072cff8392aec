//! Float literals, conversions and intrinsics.

use wavesmith_ir::{Flags, Op};

use crate::{Function, read};

fn single(value: f32) -> u128 {
    value.to_bits().into()
}

fn double(value: f64) -> u128 {
    value.to_bits().into()
}

fn cast(name: &str, from: &str, to: &str) -> Function {
    Function::new(&[from], to, &format!("%r = {name} {from} %a to {to}"))
}

#[test]
fn literals_keep_their_bits() {
    let literals = [
        ("float", "-1.5e+00", 0xbfc0_0000),
        ("float", "0x3FB99999A0000000", 0x3dcc_cccd),
        ("float", "0x36A0000000000000", 1),
        ("float", "0xFFF4000020000000", 0xffa0_0001),
        ("half", "0xH7D01", 0x7d01),
        ("half", "0.5", 0x3800),
        ("bfloat", "0xR3F81", 0x3f81),
        ("bfloat", "-2.0", 0xc000),
        ("double", "0.1", double(0.1)),
    ];
    for (ty, literal, bits) in literals {
        Function::new(&[], ty, &format!("%r = bitcast {ty} {literal} to {ty}")).check(&[], bits);
    }
}

#[test]
fn wide_integers_round_once() {
    let tie = (1u128 << 100) + (1 << 76);
    for value in [
        0,
        1,
        u64::MAX.into(),
        tie,
        tie + 1,
        (1 << 100) + (1 << 47) + 1,
        u128::MAX >> 1,
        1 << 127,
        u128::MAX - 77,
    ] {
        cast("uitofp", "i128", "float").check(&[value], single(value as f32));
        cast("uitofp", "i128", "double").check(&[value], double(value as f64));
        cast("sitofp", "i128", "float").check(&[value], single(value as i128 as f32));
        cast("sitofp", "i128", "double").check(&[value], double(value as i128 as f64));
    }
    cast("sitofp", "i128", "half").check(&[-2049i128 as u128], 0xe800);
    cast("sitofp", "i5", "float").check(&[0b10011], single(-13.0));
    cast("sitofp", "i1", "double").check(&[1], double(-1.0));
}

#[test]
fn floats_become_integers_of_any_width() {
    for value in [0.0, -0.9, 1.5, 1.8e19, -1.234_567e30, 1.7e38] {
        cast("fptosi", "double", "i128").check(&[double(value)], value as i128 as u128);
        cast("fptoui", "float", "i128").check(&[single(value.abs() as f32)], value.abs() as f32 as u128);
    }
    cast("fptosi", "float", "i5").check(&[single(-13.7)], 0b10011);
    let saturating = |name, to| {
        Function::new(&["float"], to, &format!("%r = call {to} @llvm.{name}.sat.{to}.f32(float %a)"))
    };
    for value in [f32::NAN, f32::NEG_INFINITY, -129.0, -128.0, -0.5, 127.9, 128.0, 256.0, 9.3e18, 3e38] {
        saturating("fptosi", "i8").check(&[single(value)], (value as i8 as u8).into());
        saturating("fptoui", "i8").check(&[single(value)], (value as u8).into());
        saturating("fptosi", "i64").check(&[single(value)], (value as i64 as u64).into());
        saturating("fptoui", "i128").check(&[single(value)], value as u128);
    }
}

#[test]
fn bfloats_round_to_nearest_even() {
    let narrow = cast("fptrunc", "float", "bfloat");
    for (bits, rounded) in [
        (0x3f80_8000, 0x3f80),
        (0x3f81_8000, 0x3f82),
        (0x3f80_8001, 0x3f81),
        (0x7f7f_ffff, 0x7f80),
        (0x7f80_0001, 0x7fc0),
    ] {
        narrow.check(&[bits], rounded);
    }
    // Each lies just beside a tie, which rounding to a float first would make exact.
    cast("fptrunc", "double", "bfloat").check(&[double(1.0 + 2f64.powi(-8) + 2f64.powi(-40))], 0x3f81);
    cast("fptrunc", "double", "bfloat").check(&[double(1.0 + 3.0 * 2f64.powi(-8) - 2f64.powi(-40))], 0x3f81);
    cast("uitofp", "i32", "bfloat").check(&[0x8080_0001], 0x4f01);
    Function::new(&["<2 x bfloat>"; 2], "<2 x bfloat>", "%r = fadd <2 x bfloat> %a, %b")
        .check(&[0x3f80_4000, 0x3b80_4040], 0x3f80_40a0);
}

#[test]
fn directed_narrowing() {
    let narrow = |mode| {
        Function::new(
            &["float"],
            "half",
            &format!("%r = call half @llvm.fptrunc.round.f16.f32(float %a, metadata !\"round.{mode}\")"),
        )
    };
    for (value, down, up) in
        [(1.0001, 0x3c00, 0x3c01), (-1.0001, 0xbc01, 0xbc00), (2.0, 0x4000, 0x4000), (1e9, 0x7bff, 0x7c00)]
    {
        narrow("downward").check(&[single(value)], down);
        narrow("upward").check(&[single(value)], up);
    }
}

#[test]
fn intrinsics_without_an_operation_of_their_own() {
    let minimum =
        Function::new(&["float"; 2], "float", "%r = call float @llvm.minimumnum.f32(float %a, float %b)");
    minimum.check(&[single(0.0), single(-0.0)], single(-0.0));
    minimum.check(&[0x7f80_0001, single(3.0)], single(3.0));
    Function::new(&["double"], "double", "%r = call double @llvm.powi.f64.i32(double %a, i32 -5)")
        .check(&[double(2.0)], double(1.0 / 32.0));
    Function::new(&["float"], "i64", "%r = call i64 @llvm.llround.i64.f32(float %a)")
        .check(&[single(-2.5)], (-3i64 as u64).into());
    Function::new(&["float", "i64"], "float", "%r = call float @llvm.ldexp.f32.i64(float %a, i64 %b)")
        .check(&[single(1.0), 1 << 32], single(f32::INFINITY));
    Function::new(&["float"], "{ float, i32 }", "%r = call { float, i32 } @llvm.frexp.f32.i32(float %a)")
        .check(&[single(12.0)], 4 << 32 | single(0.75));
    // In any other order the two small terms would add up to something.
    let sum = "%r = call float @llvm.vector.reduce.fadd.v2f32(float 16777216.0, <2 x float> %a)";
    Function::new(&["<2 x float>"], "float", sum)
        .check(&[single(1.0) << 32 | single(1.0)], single(16_777_216.0));
}

#[test]
fn flags_and_accuracy_reach_the_instruction() {
    let module = read(
        "define amdgpu_ps float @f(float %x) {
          %a = fdiv nnan arcp float %x, %x, !fpmath !0
          %b = fdiv float %a, %x, !fpmath !1
          %c = call afn float @llvm.sqrt.f32(float %b), !fpmath !0
          ret float %c
        }
        !0 = !{float 2.500000e+00}
        !1 = !{float 1.0}",
    )
    .module;
    let func = module.functions.values().next().unwrap();
    let found: Vec<_> = func
        .blocks
        .values()
        .flat_map(|block| &block.insts)
        .map(|&inst| (func[inst].op, func[inst].flags))
        .collect();
    let expected = [
        (Op::FDiv, Flags::NO_NANS | Flags::RECIPROCAL | Flags::RELAXED),
        (Op::FDiv, Flags::empty()),
        (Op::Sqrt, Flags::APPROXIMATE | Flags::RELAXED),
    ];
    assert_eq!(found, expected);
}
