//! LLVM's maths functions in each format and denormal mode, against C's.

use std::f64::consts::PI;

use anyhow::{Context, Result};
use wavesmith::{Compiler, Input, Options, Output};
use wavesmith_emulator::Approximation;

use crate::run::{GENERATIONS, emulate, runs_kernels};
use crate::sweep::Bound::{self, Absolute, Rounded, Ulps, Undefined};
use crate::sweep::{Format, Function, Mode, TARGETS, fraction, report, scaled, split};

/// A kernel in which `body` computes `%r`, of type `result`, from a row's `%a`, `%b` and `%c`, of type `T`.
pub fn compile(target: &str, [operand, result]: [&str; 2], body: &str, flushes: bool) -> Result<Output> {
    let denormals = if flushes { "preserve-sign" } else { "ieee" };
    let (os, head) = match runs_kernels(target)? {
        true => ("amdhsa", "amdgpu_kernel void @k(ptr addrspace(1) %rows)"),
        false => ("amdpal", "amdgpu_cs void @k(i64 inreg %table, ptr addrspace(1) inreg %rows)"),
    };
    let text = format!(
        r#"target triple = "amdgcn-amd-{os}"
        !0 = !{{i32 64, i32 1, i32 1}}
        define {head} "denormal-fp-math"="{denormals},{denormals}" !reqd_work_group_size !0 {{
          %group = call i32 @llvm.amdgcn.workgroup.id.x()
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %a.at = getelementptr [64 x [4 x i64]], ptr addrspace(1) %rows, i32 %group, i32 %lane
          %b.at = getelementptr i64, ptr addrspace(1) %a.at, i32 1
          %c.at = getelementptr i64, ptr addrspace(1) %a.at, i32 2
          %r.at = getelementptr i64, ptr addrspace(1) %a.at, i32 3
          %a = load T, ptr addrspace(1) %a.at
          %b = load T, ptr addrspace(1) %b.at
          %c = load T, ptr addrspace(1) %c.at
          {body}
          store {result} %r, ptr addrspace(1) %r.at
          ret void
        }}"#
    )
    .replace('T', operand);
    let mut options = Options::default();
    options.verify = true;
    Ok(Compiler::new().compile(&target.parse()?, Input::LlvmIr(text.as_bytes()), &options)?)
}

/// `code` is a body for `compile`, or the name of an intrinsic whose operands and result are alike.
fn sweep(code: &str, formats: &[Format], function: Function) -> Vec<Result<()>> {
    let operands = ["T %a", "T %b", "T %c"][..function.arity].join(", ");
    let body =
        if code.contains('%') { code.to_owned() } else { format!("%r = call T @llvm.{code}({operands})") };
    let check = |format: Format, flushes| {
        let mode = Mode { format, flushes, keeps_special_values: true };
        TARGETS.into_iter().try_for_each(|target| {
            compile(target, [&format.name(), "T"], &body, flushes)
                .and_then(|output| {
                    mode.check(function, |rows, model| emulate(output.elf(), rows, false, model))
                })
                .with_context(|| format!("`{code}` on {target}, {mode:?}"))
        })
    };
    formats.iter().flat_map(|&format| [false, true].map(|flushes| check(format, flushes))).collect()
}

fn member(call: &str, second: &str, index: usize) -> String {
    format!(
        "%pair = call {{T, {second}}} @llvm.{call}(T %a)\n%r = extractvalue {{T, {second}}} %pair, {index}"
    )
}

/// Calls an intrinsic with `%b` as an integer.
fn with_integer(name: &str) -> String {
    format!("%n = call i32 @llvm.fptosi.sat(T %b)\n%r = call T @llvm.{name}(T %a, i32 %n)")
}

const APPROXIMATED: &[Format] = &[Format::Half, Format::BFloat, Format::Float];

#[test]
fn exact_functions() {
    let exponent = member("frexp", "i32", 1).replace("%r", "%n") + "\n%r = sitofp i32 %n to T";
    let functions = [
        ("%r = fdiv T %a, %b", Function::rounded(2, |[x, y, _]| x / y)),
        ("%r = frem T %a, %b", Function::rounded(2, |[x, y, _]| x % y)),
        ("sqrt", Function::rounded(1, |[x, ..]| x.sqrt())),
        ("floor", Function::rounded(1, |[x, ..]| x.floor())),
        ("ceil", Function::rounded(1, |[x, ..]| x.ceil())),
        ("trunc", Function::rounded(1, |[x, ..]| x.trunc())),
        ("round", Function::rounded(1, |[x, ..]| x.round())),
        ("rint", Function::rounded(1, |[x, ..]| x.round_ties_even())),
        ("copysign", Function::rounded(2, |[x, y, _]| x.copysign(y))),
        (&member("modf", "T", 0), Function::rounded(1, fraction)),
        (&member("modf", "T", 1), Function::rounded(1, |[x, ..]| x.trunc())),
        (&member("frexp", "i32", 0), Function::rounded(1, |[x, ..]| split(x)[0])),
        (&exponent, Function::rounded(1, |[x, ..]| split(x)[1])),
        (&with_integer("ldexp"), Function::rounded(2, scaled)),
    ];
    report(functions.into_iter().flat_map(|(code, function)| sweep(code, &Format::ALL, function)));
}

#[test]
fn minima_and_maxima() {
    fn least([x, y, _]: [f64; 3]) -> f64 {
        if x == y { std::cmp::min_by(x, y, f64::total_cmp) } else { x.min(y) }
    }
    fn strictly_least(args: [f64; 3]) -> f64 {
        if args[0].is_nan() || args[1].is_nan() { f64::NAN } else { least(args) }
    }
    let functions = [
        ("minnum", Function::rounded(2, least)),
        ("maxnum", Function::rounded(2, |args| -least(args.map(|x| -x)))),
        ("minimumnum", Function::rounded(2, least)),
        ("maximumnum", Function::rounded(2, |args| -least(args.map(|x| -x)))),
        ("minimum", Function::rounded(2, strictly_least)),
        ("maximum", Function::rounded(2, |args| -strictly_least(args.map(|x| -x)))),
    ];
    report(functions.into_iter().flat_map(|(code, function)| sweep(code, &Format::ALL, function)));
}

#[test]
fn exponentials_and_logarithms() {
    let within_3_ulp = |exact| Function { arity: 1, exact, bound: |_, _| Ulps(3.0) };
    let functions = [
        ("exp", within_3_ulp(|[x, ..]| x.exp())),
        ("exp2", within_3_ulp(|[x, ..]| x.exp2())),
        ("exp10", within_3_ulp(|[x, ..]| 10f64.powf(x))),
        ("log", within_3_ulp(|[x, ..]| x.ln())),
        ("log2", within_3_ulp(|[x, ..]| x.log2())),
        ("log10", within_3_ulp(|[x, ..]| x.log10())),
    ];
    report(functions.into_iter().flat_map(|(code, function)| sweep(code, APPROXIMATED, function)));
}

#[test]
fn powers() {
    let exact = |[x, y, _]: [f64; 3]| x.powf(y);
    let bound = |_, format| Ulps(if format == Format::Float { 8.0 } else { 1.0 });
    let mut results = sweep("pow", APPROXIMATED, Function { arity: 2, exact, bound });
    // The largest errors are where a base far from any power of two meets the largest exponents.
    let near_root_of_two = "%pair = call {T, i32} @llvm.frexp(T %a)\n%m = extractvalue {T, i32} %pair, 0
        %r = call T @llvm.pow(T %m, T -250.0)";
    let function = Function { arity: 1, exact: |[x, ..]| split(x)[0].powf(-250.0), bound };
    results.extend(sweep(near_root_of_two, &[Format::Float], function));
    let bound = |[x, y, _]: [f64; 3], format: Format| match x.abs().min(x.powf(y).abs()) {
        least if least != 0.0 && least < format.least_normal() => Undefined,
        _ => Ulps(2.0 + 4.0 * (y * x.abs().log2()).abs().min(256.0)),
    };
    results.extend(sweep(
        "%r = call afn T @llvm.pow(T %a, T %b)",
        APPROXIMATED,
        Function { arity: 2, exact, bound },
    ));
    report(results);
}

#[test]
fn whole_powers_of_a_negative_power_of_two_are_exact() -> Result<()> {
    let rows = [[-2.0, 2.0], [-2.0, 3.0], [-1.0, 0.0], [-0.5, -1.0]]
        .map(|[x, y]| [x, y, 0.0].map(|it| Format::Float.bits(it)));
    for target in GENERATIONS {
        let output = compile(target, ["float"; 2], "%r = call T @llvm.pow.f32(T %a, T %b)", false)?;
        let results = emulate(output.elf(), &rows, false, Approximation::Nearest)?;
        assert_eq!(results, [4.0, -8.0, 1.0, -2.0].map(|it| Format::Float.bits(it)), "{target}");
    }
    Ok(())
}

#[test]
fn whole_powers() {
    fn bound(x: f64, power: i32, format: Format) -> Bound {
        // A negative power is the reciprocal of the positive one, as in C's runtime libraries.
        let positive = x.abs().powf(f64::from(power).abs());
        let is_extreme = !(format.least_normal()..1.0 / format.least_normal()).contains(&positive);
        match power {
            _ if x == 0.0 || x.abs() == 1.0 || !x.is_finite() => Rounded,
            ..0 if is_extreme && format != Format::Half => Undefined,
            _ => Ulps(1.0 + f64::from(power).abs()),
        }
    }
    let variable = Function {
        arity: 2,
        exact: |[x, y, _]| x.powf((y as i32).into()),
        bound: |[x, y, _], format| bound(x, y as i32, format),
    };
    let constant =
        Function { arity: 1, exact: |[x, ..]| x.powf(-5.0), bound: |[x, ..], format| bound(x, -5, format) };
    let functions =
        [(&with_integer("powi")[..], variable), ("%r = call T @llvm.powi(T %a, i16 -5)", constant)];
    report(functions.into_iter().flat_map(|(code, function)| sweep(code, &Format::ALL, function)));
}

/// They are the hardware's, whose angle is a single that counts turns.
#[test]
fn sines_and_cosines() {
    let angular = |exact| Function {
        arity: 1,
        exact,
        bound: |[x, ..], format| match x.abs() {
            small if small < 0.25 && small > 1e-30 => Ulps(4.0),
            angle => Absolute((4.0 + angle) * f64::from(f32::EPSILON) / format.epsilon()),
        },
    };
    let functions = [
        ("sin", angular(|[x, ..]| x.sin())),
        ("cos", angular(|[x, ..]| x.cos())),
        (&member("sincos", "T", 0), angular(|[x, ..]| x.sin())),
        (&member("sincos", "T", 1), angular(|[x, ..]| x.cos())),
        (&member("sincospi", "T", 1), angular(|[x, ..]| (x % 2.0 * PI).cos())),
    ];
    report(functions.into_iter().flat_map(|(code, function)| sweep(code, APPROXIMATED, function)));
}
