//! Floating-point behaviour that the host does not have: modes, approximations and the helper
//! instructions for division, trigonometry and cube maps.

use std::ops::{Add, Div, Mul, Neg, Sub};

use half::f16;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use crate::options::Approximation;

/// The MODE register.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Mode(pub u32);

/// The two groups of formats that MODE controls apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    Single = 0,
    HalfAndDouble = 2,
}

impl Mode {
    pub fn new(float_mode: u8, dx10_clamp: bool, ieee: bool) -> Mode {
        Mode(u32::from(float_mode) | u32::from(dx10_clamp) << 8 | u32::from(ieee) << 9)
    }

    pub fn rounding(self, precision: Precision) -> Round {
        [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero]
            [(self.0 >> precision as u32 & 3) as usize]
    }

    pub fn rounds_to_nearest(self) -> bool {
        self.0 & 0xf == 0
    }

    pub fn flushes_inputs(self, precision: Precision) -> bool {
        self.0 >> (4 + precision as u32) & 1 == 0
    }

    pub fn flushes_results(self, precision: Precision) -> bool {
        self.0 >> (5 + precision as u32) & 1 == 0
    }

    /// Whether clamping turns NaN into zero.
    pub fn dx10_clamp(self) -> bool {
        self.0 >> 8 & 1 != 0
    }

    /// `FP16_OVFL`, which only the conversions to 8-bit floats obey here.
    pub fn clamps_overflow(self) -> bool {
        self.0 >> 23 & 1 != 0
    }

    pub fn ieee(self) -> bool {
        self.0 >> 9 & 1 != 0
    }
}

/// What `f32` and `f64` share.
pub(crate) trait Real:
    Copy
    + PartialOrd
    + From<f32>
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The same format with every rounding mode.
    type Soft: Float + FloatConvert<Quad>;
    const WIDTH: u32;
    const FRACTION_BITS: u32;
    /// How far `div_scale` moves an exponent, from which difference of exponents, and up to which of the numerator.
    const DIVISION_SCALE: (i32, i32, i32);
    const PRECISION: Precision;
    const SIGN: u64 = 1 << (Self::WIDTH - 1);
    const QUIET: u64 = 1 << (Self::FRACTION_BITS - 1);
    const BIAS: i32 = (1 << (Self::WIDTH - Self::FRACTION_BITS - 2)) - 1;

    fn raw(self) -> u64;
    fn from_raw(bits: u64) -> Self;
    fn fused(self, factor: Self, addend: Self) -> Self;
    fn from_quad(value: Quad) -> Self;

    fn soft(self) -> Self::Soft {
        Self::Soft::from_bits(self.raw().into())
    }
    fn from_soft(value: Self::Soft) -> Self {
        Self::from_raw(value.to_bits() as u64)
    }
    fn nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
    fn signalling(self) -> bool {
        self.nan() && self.raw() & Self::QUIET == 0
    }
    fn quieted(self) -> Self {
        Self::from_raw(self.raw() | Self::QUIET)
    }
    fn negative(self) -> bool {
        self.raw() & Self::SIGN != 0
    }
    fn zero(self) -> bool {
        self.raw() & !Self::SIGN == 0
    }
    fn infinite(self) -> bool {
        self.into().is_infinite()
    }
    fn with_sign(self, negative: bool) -> Self {
        Self::from_raw(self.raw() & !Self::SIGN | if negative { Self::SIGN } else { 0 })
    }
    /// The biased exponent field.
    fn exponent(self) -> i32 {
        ((self.raw() & !Self::SIGN) >> Self::FRACTION_BITS) as i32
    }
    fn flushed(self) -> Self {
        if self.exponent() == 0 { Self::from_raw(self.raw() & Self::SIGN) } else { self }
    }
}

macro_rules! real {
    ($type:ty, $soft:ty, $width:expr, $scale:expr, $precision:expr) => {
        impl Real for $type {
            type Soft = $soft;
            const WIDTH: u32 = $width;
            const FRACTION_BITS: u32 = <$type>::MANTISSA_DIGITS - 1;
            const DIVISION_SCALE: (i32, i32, i32) = $scale;
            const PRECISION: Precision = $precision;

            fn raw(self) -> u64 {
                self.to_bits().into()
            }
            fn from_raw(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
            fn fused(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
            fn from_quad(value: Quad) -> Self {
                Self::from_soft(value.convert(&mut false).value)
            }
        }
    };
}
real!(f32, Single, 32, (64, 96, 23), Precision::Single);
real!(f64, Double, 64, (128, 768, 53), Precision::HalfAndDouble);

/// The value of a half. A signalling NaN stays one.
pub(crate) fn widen_half(bits: u16) -> f64 {
    let half = f16::from_bits(bits);
    if half.is_nan() {
        let bits = u64::from(bits);
        return f64::from_bits(bits >> 15 << 63 | 0x7ff << 52 | (bits & 0x3ff) << 42);
    }
    half.to_f32().into()
}

/// `value` rounded once to a half.
pub(crate) fn narrow_to_half(value: f64, round: Round) -> u16 {
    let single = value as f32;
    if value.is_nan() || (round == Round::NearestTiesToEven && f64::from(single) == value) {
        return f16::from_f32(single).to_bits();
    }
    let half: Half = value.soft().convert_r(round, &mut false).value;
    half.to_bits() as u16
}

/// `value` rounded to a single.
pub(crate) fn narrow_to_single(value: f64, round: Round) -> f32 {
    f32::from_soft(value.soft().convert_r(round, &mut false).value)
}

/// The lesser operand, with -0 below +0; NaN if either is.
pub(crate) fn minimum<T: Real>(a: T, b: T) -> T {
    match (a.nan(), b.nan()) {
        (true, _) => a.quieted(),
        (_, true) => b.quieted(),
        _ if a < b || (a == b && a.negative()) => a,
        _ => b,
    }
}

pub(crate) fn maximum<T: Real>(a: T, b: T) -> T {
    -minimum(-a, -b)
}

/// The lesser operand that is a number. With `ieee`, a signalling NaN gives NaN instead.
pub(crate) fn min<T: Real>(a: T, b: T, ieee: bool) -> T {
    match (a.nan(), b.nan()) {
        _ if ieee && (a.signalling() || b.signalling()) => minimum(a, b),
        (true, false) => b,
        (false, true) => a,
        _ => minimum(a, b),
    }
}

pub(crate) fn max<T: Real>(a: T, b: T, ieee: bool) -> T {
    -min(-a, -b, ieee)
}

pub(crate) fn median<T: Real>(a: T, b: T, c: T, ieee: bool) -> T {
    if a.nan() || b.nan() || c.nan() {
        return min(min(a, b, ieee), c, ieee);
    }
    maximum(minimum(a, b), minimum(maximum(a, b), c))
}

/// The `clamp` modifier.
pub(crate) fn saturate<T: Real>(value: T, mode: Mode) -> T {
    match value.nan() {
        true if mode.dx10_clamp() => 0.0.into(),
        true => value,
        false => minimum(maximum(value, 0.0.into()), 1.0.into()),
    }
}

/// A product in which zero times anything is zero.
pub(crate) fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// `value - floor(value)`, kept at or below `below_one`.
pub(crate) fn fract(value: f64, below_one: f64) -> f64 {
    minimum(value - value.floor(), below_one)
}

pub(crate) fn ldexp<T: Real>(value: T, exponent: i32) -> T {
    if exponent.unsigned_abs() < T::BIAS as u32 {
        return value * T::from_raw(((exponent + T::BIAS) as u64) << T::FRACTION_BITS);
    }
    T::from_soft(value.soft().scalbn(exponent.clamp(-0x4000, 0x4000)))
}

/// A fraction in [0.5, 1) and its exponent; zero, infinity and NaN keep their value.
pub(crate) fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let exponent = value.soft().ilogb() + 1;
    (ldexp(value, -exponent), exponent)
}

/// Whether a float with these bits is in one of the classes in `mask`.
pub(crate) fn in_class(bits: u64, width: u32, fraction_bits: u32, mask: u32) -> bool {
    let magnitude = bits & ((1 << (width - 1)) - 1);
    let infinity = ((1 << (width - 1)) - 1) >> fraction_bits << fraction_bits;
    let class = if magnitude > infinity {
        magnitude >> (fraction_bits - 1) & 1
    } else {
        let rank =
            [1, 1 << fraction_bits, infinity].iter().filter(|&&least| magnitude >= least).count() as u64;
        if bits >> (width - 1) & 1 != 0 { 5 - rank } else { 6 + rank }
    };
    mask >> class & 1 != 0
}

/// A single within one unit in the last place of `exact`. Exact results stay exact, as in hardware.
pub(crate) fn approximate(exact: f64, approximation: Approximation) -> f32 {
    let nearest = exact as f32;
    if !nearest.is_normal() {
        return nearest;
    }
    let magnitude = f64::from(nearest.abs());
    match approximation {
        Approximation::Low if magnitude > exact.abs() => f32::from_bits(nearest.to_bits() - 1),
        Approximation::High if magnitude < exact.abs() => f32::from_bits(nearest.to_bits() + 1),
        _ => nearest,
    }
}

/// The double-precision approximations are only as good as a single.
pub(crate) fn approximate_double(exact: f64, approximation: Approximation) -> f64 {
    let error = f64::from(f32::EPSILON) / 2.0;
    match approximation {
        Approximation::Nearest => exact,
        Approximation::Low => exact * (1.0 - error),
        Approximation::High => exact * (1.0 + error),
    }
}

/// The sine of `turns` whole turns, exact at the quarters.
pub(crate) fn sin_turns(turns: f64) -> f64 {
    if turns == 0.0 {
        return turns;
    }
    let reduced = turns - turns.round();
    let mirrored = if reduced.abs() > 0.25 { 0.5f64.copysign(reduced) - reduced } else { reduced };
    (mirrored * std::f64::consts::TAU).sin()
}

pub(crate) fn cos_turns(turns: f64) -> f64 {
    sin_turns(0.25 - (turns - turns.round()).abs())
}

/// Scales `value`, which is the numerator or the denominator, so that the steps of a division meet no
/// denormal. The flag says that the quotient has to be scaled back.
pub(crate) fn div_scale<T: Real>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let (scale, gap, tiny_numerator) = T::DIVISION_SCALE;
    if numerator.zero() || denominator.zero() {
        return (f32::NAN.into(), false);
    }
    let scale_only = |operand: T, by| (if value == operand { ldexp(value, by) } else { value }, true);
    let tiny_reciprocal = (T::from(1.0) / denominator).exponent() == 0;
    let tiny_quotient = (numerator / denominator).exponent() == 0;
    if numerator.exponent() - denominator.exponent() >= gap {
        scale_only(denominator, scale)
    } else if denominator.exponent() == 0 {
        (ldexp(value, scale), false)
    } else if tiny_reciprocal && tiny_quotient {
        scale_only(denominator, -scale)
    } else if tiny_reciprocal {
        (ldexp(value, -scale), false)
    } else if tiny_quotient {
        scale_only(numerator, scale)
    } else if numerator.exponent() <= tiny_numerator {
        (ldexp(value, scale), false)
    } else {
        (value, false)
    }
}

/// The last step of a division, which undoes [`div_scale`] before it rounds.
pub(crate) fn div_fmas<T: Real>(a: T, b: T, quotient: T, scaled: bool) -> T {
    if !scaled {
        return a.fused(b, quotient);
    }
    let wide = |value: T| -> Quad { value.soft().convert(&mut false).value };
    let scale = if quotient.exponent() > T::BIAS { T::DIVISION_SCALE.0 } else { -T::DIVISION_SCALE.0 };
    // Rounding to odd keeps a result that is just beside a tie from being rounded twice.
    let sum = wide(a).mul_add_r(wide(b), wide(quotient), Round::TowardZero);
    let odd = Quad::from_bits(sum.value.to_bits() | u128::from(sum.status.contains(Status::INEXACT)));
    T::from_quad(odd.scalbn(scale))
}

/// Gives a quotient its sign and its special cases.
pub(crate) fn div_fixup<T: Real>(quotient: T, denominator: T, numerator: T) -> T {
    let underflow = -T::BIAS - T::FRACTION_BITS as i32;
    let magnitude = if numerator.nan() || denominator.nan() {
        return minimum(numerator, denominator);
    } else if (numerator.zero() && denominator.zero()) || (numerator.infinite() && denominator.infinite()) {
        return (-f32::NAN).into();
    } else if denominator.zero() || numerator.infinite() {
        f32::INFINITY.into()
    } else if denominator.infinite()
        || numerator.zero()
        || numerator.exponent() - denominator.exponent() < underflow
    {
        0.0.into()
    } else if quotient.nan() {
        f32::INFINITY.into()
    } else {
        quotient
    };
    magnitude.with_sign(numerator.negative() != denominator.negative())
}

/// The first 1201 bits of 2/pi after the binary point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The `segment`th 53 bits of 2/pi that matter when reducing `argument`.
pub(crate) fn trig_preop(argument: f64, segment: u32) -> f64 {
    let shift = (segment & 31) as i32 * 53 + (argument.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = (word(shift / 64) << 64 | word(shift / 64 + 1)) << (shift % 64);
    let boost = if argument.exponent() >= 1968 { 128 } else { 0 };
    ldexp((window >> 75) as f64, boost - 53 - shift)
}

/// Where a direction meets the cube.
pub(crate) struct CubePoint {
    pub face: f32,
    pub s: f32,
    pub t: f32,
    /// The coordinate along the face's axis.
    pub major: f32,
}

pub(crate) fn cube(x: f32, y: f32, z: f32) -> CubePoint {
    let (axis, major) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (2, z)
    } else if y.abs() >= x.abs() {
        (1, y)
    } else {
        (0, x)
    };
    let face = 2 * axis + usize::from(major < 0.0);
    let (s, t) = [(-z, -y), (z, -y), (x, z), (x, -z), (x, -y), (-x, -y)][face];
    CubePoint { face: face as f32, s, t, major }
}
