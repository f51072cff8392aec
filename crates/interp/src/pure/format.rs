//! The three float formats, carried in an `f64`.

use wavesmith_ir::Type;

use crate::{Scalar, Tolerance};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub ty: Type,
    pub fraction_bits: u32,
}

impl Format {
    pub const HALF: Format = Format::of(Type::B16);
    pub const SINGLE: Format = Format::of(Type::B32);

    /// Types that hold no float count as halves.
    pub const fn of(ty: Type) -> Format {
        match ty {
            Type::B64 => Format { ty, fraction_bits: 52 },
            Type::B32 => Format { ty, fraction_bits: 23 },
            _ => Format { ty: Type::B16, fraction_bits: 10 },
        }
    }

    pub fn sign(self) -> u64 {
        self.ty.sign_bit()
    }

    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    pub fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    pub fn infinity(self) -> u64 {
        self.sign() - self.least_normal()
    }

    pub fn quiet_bit(self) -> u64 {
        self.least_normal() >> 1
    }

    pub fn biased_exponent(self, bits: u64) -> i32 {
        (self.magnitude(bits) >> self.fraction_bits) as i32
    }

    pub fn bias(self) -> i32 {
        self.biased_exponent(self.infinity()) / 2
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    pub fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    pub fn is_denormal(self, bits: u64) -> bool {
        (1..self.least_normal()).contains(&self.magnitude(bits))
    }

    pub fn flushed(self, bits: u64) -> u64 {
        if self.is_denormal(bits) { bits & self.sign() } else { bits }
    }

    /// Any NaN, or any quiet one.
    pub fn nan(self, quiet: bool) -> Scalar {
        let bits = self.infinity() | self.quiet_bit();
        let specified = if quiet { bits } else { self.infinity() };
        Scalar { bits, unspecified: self.ty.mask() & !specified, tolerance: Tolerance::Nan }
    }

    /// How many steps lie between two values that are not NaN.
    pub fn distance(self, a: u64, b: u64) -> u64 {
        let (x, y) = (self.magnitude(a), self.magnitude(b));
        if (a ^ b) & self.sign() == 0 { x.abs_diff(y) } else { x + y }
    }

    pub fn widen(self, bits: u64) -> f64 {
        match self.ty {
            Type::B64 => f64::from_bits(bits),
            Type::B32 => f32::from_bits(bits as u32).into(),
            _ => {
                let fraction = (bits & 0x3ff) as f64;
                let magnitude = match self.biased_exponent(bits) {
                    0 => fraction * power_of_two(-24),
                    31 if fraction == 0.0 => f64::INFINITY,
                    31 => f64::NAN,
                    exponent => (1024.0 + fraction) * power_of_two(exponent - 25),
                };
                if bits & self.sign() == 0 { magnitude } else { -magnitude }
            }
        }
    }

    /// Rounds to nearest even.
    pub fn narrow(self, value: f64) -> u64 {
        match self.ty {
            Type::B64 => value.to_bits(),
            Type::B32 => (value as f32).to_bits().into(),
            _ => half_from(value, f64::round_ties_even, self.infinity()),
        }
    }
}

/// The half that `round` picks; a finite value gives a magnitude of at most `largest`.
pub(crate) fn half_from(value: f64, round: fn(f64) -> f64, largest: u64) -> u64 {
    let sign = value.to_bits() >> 63 << 15;
    if !value.is_finite() {
        return sign | if value.is_nan() { 0x7e00 } else { 0x7c00 };
    }
    let exponent = (Format::of(Type::B64).biased_exponent(value.to_bits()) - 1023).max(-14);
    let steps = round(value.abs() * power_of_two(10 - exponent)) as u64;
    sign | ((((exponent + 14) as u64) << 10) + steps).min(largest)
}

/// For exponents of normal doubles.
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A fraction in 0.5..1 and an exponent; zero, infinities and NaN give themselves and 0.
pub(crate) fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.is_normal() { 0 } else { 64 };
    let bits = (value * power_of_two(boost)).to_bits();
    let exponent = (bits >> 52 & 0x7ff) as i32;
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), exponent - 1022 - boost)
}

/// `value` times two to the `power`, rounded once.
pub(crate) fn scale(value: f64, power: i32) -> f64 {
    let (fraction, exponent) = split(value);
    let total = exponent.saturating_add(power).clamp(-1200, 1200);
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}
