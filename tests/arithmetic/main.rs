//! Arithmetic that the compiler expands, run on the emulator on edge values and compared with the interpreter.
//!
//! Each case runs on the vector and on the scalar unit, with the hardware's approximations exact, low and high.
//! `WAVESMITH_ARITHMETIC_ROWS` sets how many rows of operands it gets, and runs it on every generation.
//!
//! The modules do the same from the input languages, and compare with the host's arithmetic.

mod glsl;
mod intrinsics;
mod operands;
mod rounding;
mod run;
mod sweep;

use wavesmith_ir::Type::{B8, B16, B32, B64};
use wavesmith_ir::op::{Dot, Packed};
use wavesmith_ir::{Flags, Op, Type};

use operands::Operand::{self, Constant, Float, Integer, Signed, Unsigned};
use run::{Case, check};

const INTEGERS: [Type; 4] = [B8, B16, B32, B64];
const FLOATS: [Type; 3] = [B16, B32, B64];
const DIVISIONS: [Op; 4] = [Op::UDiv, Op::URem, Op::SDiv, Op::SRem];

/// Each of `ops` with as many operands of one kind as it takes.
fn uniform_cases(ops: &[Op], operand: Operand) -> impl Iterator<Item = Case> {
    ops.iter().map(move |&op| Case::new(op, &vec![operand; op.shape().unwrap().args.len()]))
}

#[test]
fn integer_division() {
    check(INTEGERS.into_iter().flat_map(|ty| uniform_cases(&DIVISIONS, Integer(ty))));
}

/// Quotients of 22 to 24 bits are the ones that a plain float reciprocal gets wrong.
#[test]
fn division_of_operands_known_to_be_narrow() {
    let widths = [(B32, 20), (B32, 22), (B32, 23), (B32, 24), (B64, 31), (B64, 32)];
    check(widths.into_iter().flat_map(|(ty, bits)| {
        uniform_cases(&DIVISIONS[..2], Unsigned(ty, bits))
            .chain(uniform_cases(&DIVISIONS[2..], Signed(ty, bits)))
    }));
}

#[test]
fn division_by_constants() {
    let divisors: [i64; 9] = [3, 7, 14, 641, 8, -1, -7, i32::MIN.into(), 0x7fff_ffff_ffff_fffd];
    let dividends = [Integer(B16), Integer(B32), Integer(B64), Unsigned(B32, 10)];
    check(dividends.into_iter().flat_map(|dividend| {
        let ty = dividend.ty();
        let cases =
            move |op, divisor: i64| Case::new(op, &[dividend, Constant(ty, divisor as u64 & ty.mask())]);
        let divisors = divisors.into_iter().filter(move |&divisor| divisor as u64 & ty.mask() != 0);
        divisors.flat_map(move |divisor| [Op::URem, Op::SDiv].map(|op| cases(op, divisor)))
    }));
}

#[test]
fn integer_operations_at_every_width() {
    use Op::*;
    let ops = [
        IMul,
        UMulHi,
        SMulHi,
        UMin,
        UMax,
        SMin,
        SMax,
        IAbs,
        UAddSat,
        USubSat,
        SAddSat,
        SSubSat,
        Popcount,
        LeadingZeros,
        TrailingZeros,
        BitReverse,
        ByteSwap,
    ];
    let funnel = |ty| Case::new(FunnelShr, &[Integer(ty), Integer(ty), Integer(B32)]);
    let widening = [Signed(B64, 32), Unsigned(B64, 32)].map(|operand| Case::new(IMul, &[operand; 2]));
    check(
        INTEGERS
            .into_iter()
            .flat_map(|ty| uniform_cases(&ops, Integer(ty)).chain([funnel(ty)]))
            .chain(widening),
    );
}

#[test]
fn float_division_and_square_root() {
    let cases = |ty| {
        let reciprocal =
            Case::new(Op::FDiv, &[Constant(ty, wavesmith_ir::fold::float_bits(ty, -1.0)), Float(ty)]);
        uniform_cases(&[Op::FDiv, Op::Sqrt], Float(ty)).chain([reciprocal])
    };
    let precisions = [Flags::empty(), Flags::RELAXED, Flags::APPROXIMATE];
    check(
        FLOATS
            .into_iter()
            .flat_map(cases)
            .flat_map(|case| precisions.map(|flags| Case { flags, ..case.clone() })),
    );
}

#[test]
fn exponentials_and_logarithms() {
    let ops = [Op::Exp2, Op::Exp, Op::Exp10, Op::Log2, Op::Log, Op::Log10];
    let cases = [B16, B32].into_iter().flat_map(|ty| uniform_cases(&ops, Float(ty)));
    check(cases.flat_map(|case| [Case { flags: Flags::APPROXIMATE, ..case.clone() }, case]));
}

#[test]
fn other_float_operations() {
    let ops = [Op::FRem, Op::Round, Op::CopySign, Op::FMinimum, Op::FMaximum, Op::FrexpExp];
    let scale = |ty| Case::new(Op::Ldexp, &[Float(ty), Integer(B32)]);
    let cases = FLOATS.into_iter().flat_map(|ty| uniform_cases(&ops, Float(ty)).chain([scale(ty)]));
    let halves = uniform_cases(&[Op::FMed3, Op::FMad], Float(B16));
    check(cases.chain(halves).chain(uniform_cases(&[Op::FMad, Op::FmaLegacy], Float(B32))));
}

/// The first generations compute with halves in wider types, and gfx6 lacks or spoils some of these on any float.
#[test]
fn float_operations_that_are_mostly_one_instruction() {
    use Op::*;
    let parts = [Floor, Ceil, FTrunc, RoundEven, Fract, FrexpMant];
    let cases = FLOATS.into_iter().flat_map(|ty| uniform_cases(&parts, Float(ty)));
    let ops = [FAdd, FSub, FMul, Fma, FMin, FMax, Saturate, Canonicalize, Rcp, Rsq];
    check(cases.chain(uniform_cases(&ops, Float(B16))));
}

#[test]
fn conversions() {
    let convert = |op, operand, result| Case { result, ..Case::new(op, &[operand]) };
    let mut cases = vec![convert(Op::FConvert, Float(B64), B16), convert(Op::FConvert, Float(B16), B64)];
    for (float, integer) in FLOATS.into_iter().flat_map(|float| INTEGERS.map(|integer| (float, integer))) {
        cases.extend([Op::FToS, Op::FToU].map(|op| convert(op, Float(float), integer)));
        cases.extend([Op::SToF, Op::UToF].map(|op| convert(op, Integer(integer), float)));
    }
    check(cases);
}

#[test]
fn dot_products_and_packed_operations() {
    let mut cases: Vec<Case> =
        Packed::ALL.iter().map(|&op| Case::new(Op::Packed(op), &vec![Integer(B32); op.arity()])).collect();
    for (bits, saturate) in [4, 8, 16].into_iter().flat_map(|bits| [(bits, false), (bits, true)]) {
        for (first_signed, second_signed) in [(false, false), (true, false), (true, true)] {
            let dot = Dot { bits, float: false, first_signed, second_signed, saturate };
            cases.push(Case::new(Op::Dot(dot), &[Integer(B32); 3]));
        }
    }
    check(cases);
}
