//! Operations that round, in each mode and each way of asking for it, against arithmetic in 128 bits.

use anyhow::{Context, Result, ensure};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};
use wavesmith_emulator::Approximation::{High, Low};
use wavesmith_ir::Type;

use crate::intrinsics::compile;
use crate::operands::{Operand, Random};
use crate::run::{GENERATIONS, Row, emulate};
use crate::sweep::{Format, TARGETS, report};

/// In the order of `llvm.set.rounding`'s numbers.
const MODES: [(Round, &str); 4] = [
    (Round::TowardZero, "towardzero"),
    (Round::NearestTiesToEven, "tonearest"),
    (Round::TowardPositive, "upward"),
    (Round::TowardNegative, "downward"),
];
const WIDTHS: [Format; 3] = [Format::Half, Format::Float, Format::Double];

type Exact = fn([Quad; 3], Round) -> StatusAnd<Quad>;

fn widen(format: Format, bits: u64) -> Quad {
    Double::from_bits(format.value(bits).to_bits().into()).convert(&mut false).value
}

/// What is inexact in 128 bits is made odd, so that it can be rounded again.
fn rounded(format: Format, round: Round, compute: impl Fn(Round) -> StatusAnd<Quad>) -> u64 {
    let mut value = compute(round);
    if value.status.contains(Status::INEXACT) {
        value.value = Quad::from_bits(compute(Round::TowardZero).value.to_bits() | 1);
    }
    fn narrow<F: Float>(value: Quad, round: Round) -> u64
    where
        Quad: FloatConvert<F>,
    {
        value.convert_r(round, &mut false).value.to_bits() as u64
    }
    [narrow::<Half>, narrow::<BFloat>, narrow::<Single>, narrow::<Double>][format as usize](
        value.value,
        round,
    )
}

/// The host's root, and a nudge that has the sign of what is left over.
fn root([x, ..]: [Quad; 3], round: Round) -> StatusAnd<Quad> {
    let double: Double = x.convert(&mut false).value;
    let root = widen(Format::Double, f64::from_bits(double.to_bits() as u64).sqrt().to_bits());
    match (-root).mul_add(root, x).value {
        rest if rest.is_finite_non_zero() => root.add_r(root.scalbn(-110).copy_sign(rest), round),
        _ => Status::OK.and(root),
    }
}

/// Runs each body, and compares the bits. All NaNs are alike.
fn check(
    bodies: &[String],
    operand: &str,
    result: Format,
    rows: &[Row],
    expected: impl Fn(&Row) -> u64,
) -> Result<()> {
    let expected: Vec<u64> = rows.iter().map(expected).collect();
    for (body, target) in bodies.iter().flat_map(|body| TARGETS.map(|target| (body, target))) {
        let place = || format!("`{body}` of {operand} on {target}");
        let output = compile(target, [operand, &result.name()], body, false).with_context(place)?;
        for model in [Low, High] {
            let results = emulate(output.elf(), rows, false, model).with_context(place)?;
            for ((row, &expected), actual) in rows.iter().zip(&expected).zip(results) {
                let is_right =
                    actual == expected || [actual, expected].iter().all(|&bits| result.value(bits).is_nan());
                ensure!(is_right, "{}: {row:x?} gave {actual:#x}, not {expected:#x}", place());
            }
        }
    }
    Ok(())
}

fn in_mode(number: usize, code: &str) -> String {
    format!(
        "call void @llvm.set.rounding(i32 {number})\n{code}\ncall void @llvm.set.rounding(i32 {})",
        3 - number
    )
}

/// The constrained intrinsic with the mode's name, and with `round.dynamic` after the mode is set.
fn constrained(number: usize, name: &str, result: Format, operands: &str) -> [String; 2] {
    let call = |mode| {
        let (result, name) = (result.name(), format!("llvm.experimental.constrained.{name}"));
        format!(
            r#"%r = call {result} @{name}({operands}, metadata !"round.{mode}", metadata !"fpexcept.strict")"#
        )
    };
    [call(MODES[number].1), in_mode(number, &call("dynamic"))]
}

fn each_mode() -> impl Iterator<Item = (usize, Round)> {
    MODES.into_iter().map(|mode| mode.0).enumerate()
}

#[test]
fn arithmetic_follows_the_mode() {
    let operations: [(&str, usize, Exact); 7] = [
        ("fadd", 2, |[x, y, _], round| x.add_r(y, round)),
        ("fsub", 2, |[x, y, _], round| x.sub_r(y, round)),
        ("fmul", 2, |[x, y, _], round| x.mul_r(y, round)),
        ("fdiv", 2, |[x, y, _], round| x.div_r(y, round)),
        ("fma", 3, |[x, y, z], round| x.mul_add_r(y, z, round)),
        ("sqrt", 1, root),
        ("rint", 1, |[x, ..], round| Status::OK.and(x.round_to_integral(round).value)),
    ];
    let mut results = Vec::new();
    for (format, (name, arity, exact)) in
        Format::ALL.into_iter().flat_map(|format| operations.map(|it| (format, it)))
    {
        let rows = format.rows(arity);
        for (number, round) in each_mode() {
            let bodies = constrained(number, name, format, &["T %a", "T %b", "T %c"][..arity].join(", "));
            let bodies = match format {
                Format::BFloat if round == Round::NearestTiesToEven => &bodies[..1],
                Format::BFloat => continue,
                _ => &bodies,
            };
            let expected =
                |row: &Row| rounded(format, round, |round| exact(row.map(|bits| widen(format, bits)), round));
            results.push(check(bodies, &format.name(), format, &rows, expected));
        }
    }
    report(results);
}

/// The product is a tie between two results, which an addend of any smallness breaks.
#[test]
fn a_fused_bfloat_rounds_once() -> Result<()> {
    let rows = [1e-30, -1e-30].map(|addend| [1.0625, 1.0625, addend].map(|it| Format::BFloat.bits(it)));
    let expected = |row: &Row| Format::BFloat.bits(if row == &rows[0] { 1.1328125 } else { 1.125 });
    check(&["%r = call T @llvm.fma(T %a, T %b, T %c)".to_owned()], "bfloat", Format::BFloat, &rows, expected)
}

#[test]
fn scaling_follows_the_mode() {
    report(WIDTHS.into_iter().flat_map(|format| {
        let rows = format.rows(2);
        each_mode().map(move |(number, round)| {
            let bodies = constrained(number, "ldexp", format, "T %a, i32 %n")
                .map(|call| format!("%n = call i32 @llvm.fptosi.sat(T %b)\n{call}"));
            check(&bodies, &format.name(), format, &rows, |&[x, exponent, _]| {
                let scaled = widen(format, x).scalbn((format.value(exponent) as i32).clamp(-4096, 4096));
                rounded(format, round, |_| Status::OK.and(scaled))
            })
        })
    }));
}

#[test]
fn conversions_follow_the_mode() {
    use Format::*;
    let mut results = Vec::new();
    for (number, round) in each_mode() {
        for (from, to) in [(Float, Half), (Double, Half), (Double, Float)] {
            let named = format!(
                r#"%r = call {} @llvm.fptrunc.round(T %a, metadata !"round.{}")"#,
                to.name(),
                MODES[number].1
            );
            let [fixed, dynamic] = constrained(number, "fptrunc", to, "T %a");
            let bodies = [in_mode((number + 1) % 4, &named), named, fixed, dynamic];
            let expected = |row: &Row| rounded(to, round, |_| Status::OK.and(widen(from, row[0])));
            results.push(check(&bodies, &from.name(), to, &from.rows(1), expected));
        }
        for (ty, to) in [Type::B16, Type::B32, Type::B64].into_iter().flat_map(|ty| WIDTHS.map(|to| (ty, to)))
        {
            for name in ["sitofp", "uitofp"] {
                let whole =
                    |bits: u64| if name == "sitofp" { i128::from(ty.signed(bits)) } else { bits.into() };
                let expected = |row: &Row| rounded(to, round, |_| Quad::from_i128(whole(row[0])));
                let bodies = &constrained(number, name, to, "T %a")[1..];
                results.push(check(bodies, &format!("i{}", ty.bits()), to, &integer_rows(ty), expected));
            }
        }
    }
    report(results);
}

fn integer_rows(ty: Type) -> Vec<Row> {
    let (operand, random) = (Operand::Integer(ty), &mut Random(1));
    let edges = operand.edges();
    let pairs = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y, 0]));
    pairs
        .chain(std::iter::repeat_with(|| [operand.random(random), operand.random(random), 0]))
        .take(1024)
        .collect()
}

/// Their expansions hold float arithmetic.
#[test]
fn exact_operations_ignore_the_mode() {
    let mut results = Vec::new();
    for (number, _) in each_mode() {
        for (format, ty) in [(Format::Float, Type::B32), (Format::Double, Type::B64)] {
            let (name, rows) = (format.name(), format.rows(2));
            let remainder = |row: &Row| format.bits(format.value(row[0]) % format.value(row[1]));
            results.push(check(&[in_mode(number, "%r = frem T %a, %b")], &name, format, &rows, remainder));
            let roundings = [
                ("round", f64::round as fn(f64) -> f64),
                ("roundeven", f64::round_ties_even),
                ("floor", f64::floor),
                ("ceil", f64::ceil),
                ("trunc", f64::trunc),
            ];
            for (intrinsic, rounding) in roundings {
                let body = in_mode(number, &format!("%r = call T @llvm.{intrinsic}(T %a)"));
                let whole = |row: &Row| format.bits(rounding(format.value(row[0])));
                results.push(check(&[body], &name, format, &rows, whole));
            }
            let body = format!("%odd = or T %b, 1\n%q = udiv T %a, %odd\n%r = bitcast T %q to {name}");
            let (integer, quotient) = (format!("i{}", ty.bits()), |row: &Row| row[0] / (row[1] | 1));
            results.push(check(&[in_mode(number, &body)], &integer, format, &integer_rows(ty), quotient));
        }
    }
    report(results);
}

/// clang writes plain instructions after `__builtin_set_flt_rounds`.
#[test]
fn plain_arithmetic_is_neither_folded_nor_merged_nor_hoisted() -> Result<()> {
    let body = "%down = fdiv T 1.0, 3.0
        br label %loop
      loop:
        %mode = phi i32 [ 2, %0 ], [ 3, %loop ]
        %up = phi T [ 0.0, %0 ], [ %sum, %loop ]
        call void @llvm.set.rounding(i32 %mode)
        %sum = fadd T %a, %b
        %again = icmp eq i32 %mode, 2
        br i1 %again, label %loop, label %done
      done:
        %third = fdiv T 1.0, 3.0
        %gap = fsub T %up, %sum
        %other = fsub T %down, %third
        %r = fadd T %gap, %other";
    let rows = [[1.0, 1e-20, 0.0].map(|it| Format::Float.bits(it))];
    check(&[body.to_owned()], "float", Format::Float, &rows, |_| {
        Format::Float.bits(2f64.powi(-23) + 2f64.powi(-25))
    })
}

/// From 8 on, singles round one way and the other widths another.
#[test]
fn every_mode_is_set_and_read_back() -> Result<()> {
    let body = "call void @llvm.set.rounding(i32 %a)
        %mode = call i32 @llvm.get.rounding()
        %field = call i32 @llvm.amdgcn.s.getreg(i32 6145)
        %high = shl i32 %field, 8
        %r = or i32 %mode, %high";
    let fields = [15, 0, 5, 10, 4, 8, 12, 1, 9, 13, 2, 6, 14, 3, 7, 11];
    let rows: Vec<Row> = (0..4).chain(8..20).flat_map(|number| [[number, 0, 0]; 64]).collect();
    for target in GENERATIONS {
        let results = emulate(compile(target, ["i32"; 2], body, false)?.elf(), &rows, false, Low)?;
        let expected = rows.iter().enumerate().map(|(index, row)| row[0] | fields[index / 64] << 8);
        ensure!(expected.eq(results), "on {target}");
    }
    Ok(())
}
