//! How operations read their sources and write their results: denormals, `omod` and `clamp` live here.

use std::marker::PhantomData;

use wavesmith_isa::Omod;

use super::Env;
use super::float::{self, Precision, Real};

/// A way to read a source.
pub(super) trait Input {
    type Value;
    fn read(bits: u64, env: &Env) -> Self::Value;
}

/// A way to write a result, zero-extended, and its flag.
pub(super) trait Output {
    type Value;
    const WIDE: bool = false;
    const FLAG: bool = false;
    fn write(value: Self::Value, env: &Env) -> (u64, bool);
}

/// An integer result that is computed exactly. It saturates with `clamp` and wraps without.
pub(super) struct Saturating<T>(PhantomData<T>);

macro_rules! integers {
    ($($type:ty: $unsigned:ty),*) => {$(
        impl Input for $type {
            type Value = $type;
            #[inline(always)]
            fn read(bits: u64, _: &Env) -> $type {
                bits as $type
            }
        }

        impl Output for $type {
            type Value = $type;
            const WIDE: bool = <$type>::BITS > 32;
            #[inline(always)]
            fn write(value: $type, _: &Env) -> (u64, bool) {
                (value as $unsigned as u64, false)
            }
        }

        impl Input for Saturating<$type> {
            type Value = i64;
            #[inline(always)]
            fn read(bits: u64, _: &Env) -> i64 {
                bits as $type as i64
            }
        }

        impl Output for Saturating<$type> {
            type Value = i64;
            #[inline(always)]
            fn write(exact: i64, env: &Env) -> (u64, bool) {
                let value = if env.clamp { exact.clamp(<$type>::MIN as i64, <$type>::MAX as i64) } else { exact };
                (value as $unsigned as u64, false)
            }
        }
    )*};
}
integers!(u16: u16, i16: u16, u32: u32, i32: u32, u64: u64, i64: u64);

impl Input for bool {
    type Value = bool;
    #[inline(always)]
    fn read(bits: u64, _: &Env) -> bool {
        bits & 1 != 0
    }
}

impl Output for bool {
    type Value = bool;
    const FLAG: bool = true;
    #[inline(always)]
    fn write(flag: bool, _: &Env) -> (u64, bool) {
        (0, flag)
    }
}

impl<T: Output> Output for (T, bool) {
    type Value = (T::Value, bool);
    const WIDE: bool = T::WIDE;
    const FLAG: bool = true;
    #[inline(always)]
    fn write((value, flag): Self::Value, env: &Env) -> (u64, bool) {
        (T::write(value, env).0, flag)
    }
}

/// A result that sets the flag unless it is zero.
pub(super) struct Tested<T>(PhantomData<T>);

impl<T: Output> Output for Tested<T> {
    type Value = T::Value;
    const WIDE: bool = T::WIDE;
    const FLAG: bool = true;
    #[inline(always)]
    fn write(value: T::Value, env: &Env) -> (u64, bool) {
        let (bits, _) = T::write(value, env);
        (bits, bits != 0)
    }
}

/// Two 16-bit values, the low one first.
impl<T: Input> Input for [T; 2] {
    type Value = [T::Value; 2];
    #[inline(always)]
    fn read(bits: u64, env: &Env) -> Self::Value {
        [T::read(bits, env), T::read(bits >> 16, env)]
    }
}

impl<T: Output> Output for [T; 2] {
    type Value = [T::Value; 2];
    #[inline(always)]
    fn write([low, high]: Self::Value, env: &Env) -> (u64, bool) {
        (T::write(low, env).0 | T::write(high, env).0 << 16, false)
    }
}

/// Two singles, the low one first.
pub(super) struct Singles;

impl Input for Singles {
    type Value = [f32; 2];
    #[inline(always)]
    fn read(bits: u64, env: &Env) -> [f32; 2] {
        [f32::read(bits, env), f32::read(bits >> 32, env)]
    }
}

impl Output for Singles {
    type Value = [f32; 2];
    const WIDE: bool = true;
    #[inline(always)]
    fn write([low, high]: [f32; 2], env: &Env) -> (u64, bool) {
        (f32::write(low, env).0 | f32::write(high, env).0 << 32, false)
    }
}

/// A float whose denormals are kept whatever the mode says.
pub(super) struct Unflushed<T>(PhantomData<T>);

/// A single whose denormals are flushed whatever the mode says.
pub(super) struct Flushed;

/// A half, computed as a double and rounded once.
pub(super) struct F16;

/// Applies `omod`, which hardware ignores in IEEE mode and with denormal results, and then `clamp`.
#[inline(always)]
fn adjust<T: Real>(value: T, precision: Precision, env: &Env) -> T {
    let factor = match env.omod {
        Omod::None => None,
        _ if env.mode.ieee() || !env.mode.flushes_results(precision) => None,
        Omod::Mul2 => Some(2.0),
        Omod::Mul4 => Some(4.0),
        Omod::Div2 => Some(0.5),
    };
    let scaled = factor.map_or(value, |factor| value * factor.into() + 0.0.into());
    if env.clamp { float::saturate(scaled, env.mode) } else { scaled }
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Input for $type {
            type Value = $type;
            #[inline(always)]
            fn read(bits: u64, env: &Env) -> $type {
                let value = <$type>::from_raw(bits);
                if env.mode.flushes_inputs(<$type>::PRECISION) { value.flushed() } else { value }
            }
        }

        impl Output for $type {
            type Value = $type;
            const WIDE: bool = <$type>::WIDTH > 32;
            #[inline(always)]
            fn write(value: $type, env: &Env) -> (u64, bool) {
                let value = adjust(value, <$type>::PRECISION, env);
                (if env.mode.flushes_results(<$type>::PRECISION) { value.flushed() } else { value }.raw(), false)
            }
        }
    )*};
}
floats!(f32, f64);

impl<T: Real> Input for Unflushed<T> {
    type Value = T;
    fn read(bits: u64, _: &Env) -> T {
        T::from_raw(bits)
    }
}

impl<T: Real> Output for Unflushed<T> {
    type Value = T;
    const WIDE: bool = T::WIDTH > 32;
    fn write(value: T, env: &Env) -> (u64, bool) {
        (adjust(value, T::PRECISION, env).raw(), false)
    }
}

impl Input for Flushed {
    type Value = f32;
    #[inline(always)]
    fn read(bits: u64, _: &Env) -> f32 {
        f32::from_raw(bits).flushed()
    }
}

impl Output for Flushed {
    type Value = f32;
    #[inline(always)]
    fn write(value: f32, env: &Env) -> (u64, bool) {
        (adjust(value, Precision::Single, env).flushed().raw(), false)
    }
}

pub(super) fn flush_half(bits: u16, flush: bool) -> u16 {
    if flush && bits & 0x7c00 == 0 { bits & 0x8000 } else { bits }
}

impl Input for F16 {
    type Value = f64;
    #[inline(never)]
    fn read(bits: u64, env: &Env) -> f64 {
        float::widen_half(flush_half(bits as u16, env.mode.flushes_inputs(Precision::HalfAndDouble)))
    }
}

impl Output for F16 {
    type Value = f64;
    #[inline(never)]
    fn write(value: f64, env: &Env) -> (u64, bool) {
        let precision = Precision::HalfAndDouble;
        let bits = float::narrow_to_half(adjust(value, precision, env), env.mode.rounding(precision));
        (flush_half(bits, env.mode.flushes_results(precision)).into(), false)
    }
}

/// Applies `function` to the low halves and to the high halves.
#[inline(always)]
pub(super) fn each_half<T: Copy, R>(a: [T; 2], b: [T; 2], function: impl Fn(T, T) -> R) -> [R; 2] {
    [function(a[0], b[0]), function(a[1], b[1])]
}
