//! The emulator's arithmetic against LLVM's constant folder.
//!
//! Each expression is folded by `opt` on edge values. llc compiles it twice, for values that differ by lane
//! and for uniform ones, and the emulator must give the folded results with every approximation.

use std::fmt::Write;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith_emulator::{Approximation, Argument, Device, Dispatch, Options};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, OUTPUT};

use super::scramble;
use crate::case::{Case, Outcome, wave_sizes};
use crate::context::Context;

const EXPRESSIONS: &str = include_str!("folding-expressions.txt");
const SAMPLES: usize = 256;
const OPERANDS: [&str; 3] = ["a", "b", "c"];

/// One row of the table, for one of its types.
struct Expression {
    name: String,
    processors: &'static str,
    ty: &'static str,
    /// Instructions that end by defining `%r`, of type `ty`.
    body: String,
}

/// The bits of a type, and of the fraction if it is a float.
fn widths(ty: &str) -> (u32, Option<u32>) {
    match ty {
        "half" => (16, Some(10)),
        "float" => (32, Some(23)),
        "double" => (64, Some(52)),
        "v2i16" | "v2f16" => (32, None),
        _ => (ty[1..].parse().unwrap_or(32), None),
    }
}

fn spelling(ty: &str) -> &str {
    match ty {
        "v2i16" => "<2 x i16>",
        "v2f16" => "<2 x half>",
        _ => ty,
    }
}

fn expressions() -> Vec<Expression> {
    let rows = EXPRESSIONS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let [processors, name, types, body] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(types.split(' ').map(move |ty| Expression {
            name: format!("{name}.{ty}"),
            processors,
            ty,
            body: body.replace("$T", spelling(ty)).replace("; ", "\n"),
        }))
    });
    rows.flatten().collect()
}

/// Mostly edge values. No float is a signalling NaN, whose treatment LLVM leaves open.
fn sample(ty: &str, seed: u64) -> u64 {
    if let Some(element) = [("v2i16", "i16"), ("v2f16", "half")].iter().find(|pair| pair.0 == ty) {
        return sample(element.1, seed) | sample(element.1, !seed) << 16;
    }
    let (width, fraction) = widths(ty);
    let (choice, random) = (scramble(seed), scramble(seed ^ 1 << 40) << 32 ^ scramble(seed ^ 1 << 41));
    let edge = |width: u32, choice: u64| {
        let ones = u64::MAX >> (64 - width);
        [0, 1, ones, ones >> 1, !(ones >> 1), random % 40, random >> (choice / 16 % 64), random, random]
            [choice as usize % 9]
            & ones
    };
    let Some(fraction) = fraction else { return edge(width, choice) };
    let all_ones = (1 << (width - 1 - fraction)) - 1;
    let exponent = if choice >> 20 & 1 == 0 {
        edge(width - 1 - fraction, choice >> 8)
    } else {
        all_ones / 2 - 2 + random % 13
    };
    let digits = edge(fraction, choice);
    let quiet = u64::from(exponent == all_ones && digits != 0) << (fraction - 1);
    (choice >> 21 & 1) << (width - 1) | exponent << fraction | digits | quiet
}

impl Expression {
    fn inputs(&self) -> impl Iterator<Item = [u64; 3]> {
        (0..SAMPLES as u64).map(|index| [0, 1, 2].map(|operand| sample(self.ty, index * 3 + operand)))
    }

    /// The expression as a function on bits, which turns every NaN into the same one.
    fn function(&self) -> Result<String> {
        let (ty, bits) = (spelling(self.ty), format!("i{}", widths(self.ty).0));
        let resize = |cast| if bits == "i64" { "bitcast" } else { cast };
        let mut text =
            format!("define internal i64 @\"{}\"(i64 %a64, i64 %b64, i64 %c64) alwaysinline {{\n", self.name);
        for name in OPERANDS {
            writeln!(text, "%{name}.bits = {} i64 %{name}64 to {bits}", resize("trunc"))?;
            writeln!(text, "%{name} = bitcast {bits} %{name}.bits to {ty}")?;
        }
        writeln!(text, "{}", self.body)?;
        if self.ty.starts_with('i') || self.ty == "v2i16" {
            writeln!(text, "%clean = bitcast {ty} %r to {ty}")?;
        } else {
            let (flag, marker) =
                if self.ty == "v2f16" { ("<2 x i1>", "splat (half 77.0)") } else { ("i1", "77.0") };
            writeln!(
                text,
                "%nan = fcmp uno {ty} %r, %r\n%clean = select {flag} %nan, {ty} {marker}, {ty} %r"
            )?;
        }
        writeln!(
            text,
            "%bits = bitcast {ty} %clean to {bits}\n%wide = {} {bits} %bits to i64\nret i64 %wide\n}}",
            resize("zext")
        )?;
        Ok(text)
    }

    /// The result for each input; `None` where LLVM calls it poison.
    fn fold(&self, context: &Context) -> Result<Vec<Option<u64>>> {
        let mut module = self.function()?;
        for (index, [a, b, c]) in self.inputs().enumerate() {
            let call = format!("call i64 @\"{}\"(i64 {a}, i64 {b}, i64 {c})", self.name);
            writeln!(module, "define i64 @f{index}() {{\n%r = {call}\nret i64 %r\n}}")?;
        }
        let args =
            ["-mtriple=amdgcn-amd-amdhsa", "-passes=always-inline,instcombine", "-S", INPUT, "-o", OUTPUT];
        let folded = String::from_utf8(context.tools.run("opt-22", &args, module.as_bytes())?)?;
        let results =
            folded.lines().filter_map(|line| line.strip_prefix("  ret i64 ")).map(|value| match value {
                "poison" | "undef" => Ok(None),
                _ => Ok(Some(value.parse::<i64>().context("opt does not fold it")? as u64)),
            });
        let results: Vec<_> = results.collect::<Result<_>>()?;
        ensure!(
            results.len() == SAMPLES && results.iter().flatten().count() > SAMPLES / 4,
            "too few results are defined"
        );
        Ok(results)
    }

    fn kernels(&self) -> Result<String> {
        let mut text = self.function()?;
        for unit in ["workitem", "workgroup"] {
            let name = &self.name;
            writeln!(
                text,
                "define amdgpu_kernel void @\"{name}.{unit}\"(ptr addrspace(4) %in, ptr addrspace(1) %out) {{"
            )?;
            writeln!(text, "%id = call i32 @llvm.amdgcn.{unit}.id.x()")?;
            for (index, name) in OPERANDS.iter().enumerate() {
                writeln!(
                    text,
                    "%{name}.at = getelementptr [3 x i64], ptr addrspace(4) %in, i32 %id, i32 {index}"
                )?;
                writeln!(text, "%{name} = load i64, ptr addrspace(4) %{name}.at")?;
            }
            writeln!(text, "%r = call i64 @\"{name}\"(i64 %a, i64 %b, i64 %c)")?;
            writeln!(
                text,
                "%at = getelementptr i64, ptr addrspace(1) %out, i32 %id\nstore i64 %r, ptr addrspace(1) %at\nret void\n}}"
            )?;
        }
        Ok(text)
    }

    fn check(
        &self,
        device: &mut Device,
        program: &wavesmith_emulator::Program,
        expected: &[Option<u64>],
    ) -> Result<()> {
        let input =
            device.memory.allocate(&self.inputs().flatten().flat_map(u64::to_le_bytes).collect::<Vec<_>>());
        let (near, low, high) = (Approximation::Nearest, Approximation::Low, Approximation::High);
        for (unit, group, approximation) in
            [("workgroup", 1, near), ("workitem", SAMPLES, low), ("workitem", SAMPLES, high)]
        {
            device.options.approximation = approximation;
            let output = device.memory.allocate(&[0; 8 * SAMPLES]);
            let arguments = vec![Argument::Buffer(input), Argument::Buffer(output)];
            let kernel = format!("{}.{unit}", self.name);
            device.dispatch(
                program,
                &Dispatch::new(&kernel, [SAMPLES as u32, 1, 1], [group as u32, 1, 1], arguments),
            )?;
            let results = device
                .memory
                .read(output, 8 * SAMPLES)?
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| u64::from_le_bytes(bytes));
            for ((result, expected), operands) in results.zip(expected).zip(self.inputs()) {
                let expected = expected.unwrap_or(result);
                ensure!(
                    result == expected,
                    "{unit}, {approximation:?}: {operands:x?} give {result:#x}, not {expected:#x}"
                );
            }
        }
        Ok(())
    }
}

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["opt-22", "llc-22"])?;
    let mut expressions = expressions();
    expressions.retain(|expression| context.wants_case(&expression.name));
    let folded =
        expressions.par_iter().map(|expression| Outcome::attempt(|| expression.fold(context).map(Ok)));
    let folded: Vec<_> = expressions.iter().zip(folded.collect::<Vec<_>>()).collect();
    let cases = context.targets.par_iter().map(|&processor| {
        let applies = |expression: &Expression| {
            expression.processors.split(' ').any(|prefix| processor.name().starts_with(prefix))
        };
        let chosen: Vec<_> = folded.iter().filter(|(expression, _)| applies(expression)).collect();
        let module: String =
            chosen.iter().map(|(expression, _)| expression.kernels()).collect::<Result<_>>()?;
        let mut device = Device::new(Options::for_any_compiler());
        let load = |target: Target| {
            let object = context.tools.llc(module.as_bytes(), "amdgcn-amd-amdhsa", target)?;
            context.keep("folding", target, "o", &object)?;
            Ok(device.load(&object)?)
        };
        let programs: Vec<_> = wave_sizes(processor).map(load).collect::<Result<_>>()?;
        let case = |(expression, expected): &(&Expression, Result<Vec<_>, Outcome>)| {
            let outcome = expected.as_ref().map_or_else(Outcome::clone, |expected| {
                Outcome::of(|| {
                    programs
                        .iter()
                        .try_for_each(|program| expression.check(&mut device, program, expected))
                        .map(|()| Outcome::Passed)
                })
            });
            Case::new(&expression.name, processor, outcome)
        };
        Ok(chosen.into_iter().map(case).collect::<Vec<_>>())
    });
    Ok(cases.collect::<Result<Vec<_>>>()?.concat())
}
