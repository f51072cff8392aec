//! Holds a compiled function of floats against the host's, on every pair of edge values and on random ones.

use std::f64::consts::{FRAC_PI_2, PI};

use anyhow::{Result, ensure};
use wavesmith_emulator::Approximation;
use wavesmith_ir::{Type, fold};

use crate::operands::{Operand, Random};
use crate::run::Row;

/// Between them they take each path of the expansions.
pub const TARGETS: [&str; 4] = ["gfx600", "gfx803", "gfx1030", "gfx1201"];
const RANDOM_ROWS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    BFloat,
    Float,
    Double,
}

impl Format {
    pub const ALL: [Format; 4] = [Format::Half, Format::BFloat, Format::Float, Format::Double];

    /// As LLVM spells it.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn ty(self) -> Type {
        [Type::B16, Type::B16, Type::B32, Type::B64][self as usize]
    }

    pub fn epsilon(self) -> f64 {
        2f64.powi([-10, -7, -23, -52][self as usize])
    }

    pub fn least_normal(self) -> f64 {
        let single = f32::MIN_POSITIVE.into();
        [2f64.powi(-14), single, single, f64::MIN_POSITIVE][self as usize]
    }

    fn greatest(self) -> f64 {
        2.0 / self.least_normal() * (2.0 - self.epsilon())
    }

    fn ulp(self, value: f64) -> f64 {
        let power = f64::from_bits(value.abs().min(self.greatest()).to_bits() & f64::INFINITY.to_bits());
        power.max(self.least_normal()) * self.epsilon()
    }

    fn nearest(self, value: f64) -> f64 {
        let rounded = (value / self.ulp(value)).round_ties_even() * self.ulp(value);
        if rounded.abs() > self.greatest() { f64::INFINITY.copysign(value) } else { rounded }
    }

    pub fn value(self, bits: u64) -> f64 {
        match self {
            Format::BFloat => fold::float_value(Type::B32, bits << 16),
            _ => fold::float_value(self.ty(), bits),
        }
    }

    pub fn bits(self, value: f64) -> u64 {
        match self {
            Format::BFloat => fold::float_bits(Type::B32, self.nearest(value)) >> 16,
            _ => fold::float_bits(self.ty(), value),
        }
    }

    fn edges(self) -> Vec<u64> {
        let (least, greatest, epsilon) = (self.least_normal(), self.greatest(), self.epsilon());
        let with_neighbours = [least, 0.5, 1.0, 1.0 / epsilon].map(|value| self.bits(value));
        let overflows =
            [greatest.ln() + 0.5, greatest.log2(), 2.0 * greatest.sqrt(), greatest / 3.0, greatest];
        let others = [0.0, least * epsilon, epsilon, 1.5, FRAC_PI_2, 2.0, 2.5, 3.0, PI, 10.0, f64::INFINITY];
        (with_neighbours.into_iter().flat_map(|bits| bits - 1..=bits + 1))
            .chain(overflows.into_iter().chain(others).map(|value| self.bits(value)))
            .flat_map(|bits| [bits, bits | self.ty().sign_bit()])
            .chain([self.bits(f64::NAN)])
            .collect()
    }

    /// A third operand takes the edge values in turn.
    pub fn rows(self, arity: usize) -> Vec<Row> {
        let (edges, mut random) = (self.edges(), Random(1));
        let count = edges.len();
        let mut rows: Vec<Row> = (0..count.pow(arity.min(2) as u32))
            .map(|row| [row, row / count, row + 3 * (row / count)].map(|index| edges[index % count]))
            .collect();
        let mut next = || match self {
            Format::BFloat => Operand::Float(Type::B32).random(&mut random) >> 16,
            _ => Operand::Float(self.ty()).random(&mut random),
        };
        let mut quiet =
            || std::iter::repeat_with(&mut next).find(|&bits| !self.value(bits).is_nan()).unwrap();
        rows.resize_with((rows.len() + RANDOM_ROWS).next_multiple_of(64), || [quiet(), quiet(), quiet()]);
        rows
    }
}

/// How far a result may be from the exact one.
#[derive(Clone, Copy)]
pub enum Bound {
    /// It is correctly rounded.
    Rounded,
    Ulps(f64),
    /// So many times the format's epsilon, and one ulp more.
    Absolute(f64),
    Undefined,
}

#[derive(Clone, Copy)]
pub struct Function {
    pub arity: usize,
    pub exact: fn([f64; 3]) -> f64,
    pub bound: fn([f64; 3], Format) -> Bound,
}

impl Function {
    pub fn rounded(arity: usize, exact: fn([f64; 3]) -> f64) -> Function {
        Function { arity, exact, bound: |_, _| Bound::Rounded }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub format: Format,
    /// Denormal operands and results may be taken for zero.
    pub flushes: bool,
    /// Infinities, NaNs and the sign of zero must be right.
    pub keeps_special_values: bool,
}

impl Mode {
    /// The operands less their denormals, and then less the signs of zeros, where the mode lets code ignore those.
    fn readings(self, args: [f64; 3]) -> [[f64; 3]; 2] {
        let is_flushed = |arg: f64| self.flushes && arg.abs() < self.format.least_normal();
        let flushed = args.map(|arg| if is_flushed(arg) { 0f64.copysign(arg) } else { arg });
        [flushed, flushed.map(|arg| if self.keeps_special_values { arg } else { arg + 0.0 })]
    }

    /// `None` if any result will do.
    fn admits(self, function: Function, args: [f64; 3], actual: f64) -> Option<bool> {
        let (format, exact) = (self.format, (function.exact)(args));
        let nearest = format.nearest(exact);
        let is_ordinary = args[..function.arity].iter().all(|arg| arg.is_finite()) && nearest.is_finite();
        let error = match (function.bound)(args, format) {
            Bound::Undefined => return None,
            _ if !is_ordinary && !self.keeps_special_values => return None,
            Bound::Rounded => 0.0,
            Bound::Ulps(ulps) => ulps * format.ulp(exact),
            Bound::Absolute(epsilons) => epsilons * format.epsilon() + format.ulp(exact),
        };
        if exact.is_nan() || actual.is_nan() {
            return Some(exact.is_nan() && actual.is_nan());
        }
        if exact.is_infinite() || exact == 0.0 && self.keeps_special_values {
            return Some(actual.to_bits() == exact.to_bits());
        }
        let [exact, near] = [exact, actual].map(|value| value.clamp(-format.greatest(), format.greatest()));
        let is_flushed = self.flushes && actual == 0.0 && exact.abs() - error <= format.least_normal();
        Some(actual == nearest || is_flushed || error > 0.0 && (near - exact).abs() <= error)
    }

    /// `run` gives the result for each row.
    pub fn check(
        self,
        function: Function,
        run: impl Fn(&[Row], Approximation) -> Result<Vec<u64>>,
    ) -> Result<()> {
        let (format, rows) = (self.format, self.format.rows(function.arity));
        let mut results = Vec::new();
        for approximation in [Approximation::Nearest, Approximation::Low, Approximation::High] {
            let earlier = std::mem::replace(&mut results, run(&rows, approximation)?);
            let mut checked = 0;
            for (index, (row, &bits)) in rows.iter().zip(&results).enumerate() {
                if earlier.get(index) == Some(&bits) {
                    continue;
                }
                let (args, actual) = (row.map(|bits| format.value(bits)), format.value(bits));
                let verdict = self.admits(function, args, actual);
                let is_right_for = |args| self.admits(function, args, actual) != Some(false);
                ensure!(
                    verdict != Some(false) || self.readings(args).into_iter().any(is_right_for),
                    "{:?} gave {actual:e}, not {:e} ({approximation:?})",
                    &args[..function.arity],
                    (function.exact)(args)
                );
                checked += usize::from(verdict.is_some());
            }
            ensure!(!earlier.is_empty() || checked > 50, "only {checked} rows are checked");
        }
        Ok(())
    }
}

/// Reports every failure.
pub fn report(results: impl IntoIterator<Item = Result<()>>) {
    let failures: Vec<_> =
        results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// C's `modf`.
pub fn fraction([x, ..]: [f64; 3]) -> f64 {
    if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x)
}

/// C's `frexp`: the mantissa and the exponent.
pub fn split(x: f64) -> [f64; 2] {
    if x == 0.0 || !x.is_finite() {
        return [x, 0.0];
    }
    let (normal, lift) = if x.is_normal() { (x, 0.0) } else { (x * 2f64.powi(64), 64.0) };
    let (bits, field) = (normal.to_bits(), f64::INFINITY.to_bits());
    [f64::from_bits(bits & !field | 0.5f64.to_bits()), ((bits & field) >> 52) as f64 - 1022.0 - lift]
}

/// C's `ldexp`.
pub fn scaled([x, exponent, _]: [f64; 3]) -> f64 {
    use rustc_apfloat::{Float, ieee::Double};
    f64::from_bits(
        Double::from_bits(x.to_bits().into()).scalbn((exponent as i32).clamp(-4096, 4096)).to_bits() as u64,
    )
}
