//! Floating-point arithmetic, vector and scalar.

use rustc_apfloat::{Float, Round};
use wavesmith_isa::{Feature, Opcode, Target};

use super::float::{self, Real, approximate, approximate_double, cube, maximum, minimum};
use super::types::{F16, Flushed, Input, Singles, Unflushed, each_half, flush_half};
use super::{Env, Operation, op};

pub(super) fn operation(opcode: Opcode, target: Target) -> Option<Operation> {
    match opcode {
        Opcode::VMinF32 if target.has_feature(Feature::UnflushedMinMax) => {
            Some(op!(Unflushed<f32>, |a, b; env| min(a, b, env)))
        }
        Opcode::VMaxF32 if target.has_feature(Feature::UnflushedMinMax) => {
            Some(op!(Unflushed<f32>, |a, b; env| max(a, b, env)))
        }
        // The manuals do not say what the flag holds there. A division that relies on it goes wrong with this one.
        Opcode::VDivScaleF64 if target.has_feature(Feature::DivScaleBug) => {
            Some(op!(f64 => (Unflushed<f64>, bool), |a, b, c| {
                let (value, is_scaled) = float::div_scale(a, b, c);
                (value, !is_scaled)
            }))
        }
        _ => target
            .has_feature(Feature::FractBug)
            .then(|| faulty_fraction(opcode))
            .flatten()
            .or_else(|| single(opcode))
            .or_else(|| double(opcode))
            .or_else(|| half(opcode))
            .or_else(|| packed(opcode)),
    }
}

/// A fraction may round up to 1, and what is not finite has no usable mantissa or exponent.
fn faulty_fraction(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    fn frexp(value: f64) -> (f64, i32) {
        if value.is_finite() { float::frexp(value) } else { (f64::NAN, -1) }
    }
    Some(match opcode {
        VFractF32 => op!(f32, |a| a - a.floor()),
        VFractF64 => op!(f64, |a| a - a.floor()),
        VFrexpMantF32 => op!(f32, |a| frexp(a.into()).0 as f32),
        VFrexpMantF64 => op!(f64, |a| frexp(a).0),
        VFrexpExpI32F32 => op!(f32 => i32, |a| frexp(a.into()).1),
        VFrexpExpI32F64 => op!(f64 => i32, |a| frexp(a).1),
        _ => return None,
    })
}

/// `value`, or with its sign `magnitude` if it is infinite.
fn finite_or<T: Real>(value: T, magnitude: T) -> T {
    if value.infinite() { magnitude.with_sign(value.negative()) } else { value }
}

fn min<T: Real>(a: T, b: T, env: &Env) -> T {
    float::min(a, b, env.mode.ieee())
}

fn max<T: Real>(a: T, b: T, env: &Env) -> T {
    float::max(a, b, env.mode.ieee())
}

fn single(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VAddF32 | SAddF32 => op!(fast f32, |a, b| a + b),
        VSubF32 | SSubF32 => op!(fast f32, |a, b| a - b),
        VSubrevF32 => op!(fast f32, |a, b| b - a),
        VMulF32 | SMulF32 => op!(fast f32, |a, b| a * b),
        VFmaF32 | VFmacF32 | VFmamkF32 | VFmaakF32 | SFmacF32 | SFmamkF32 | SFmaakF32 => {
            op!(fast f32, |a, b, c| a.mul_add(b, c))
        }
        VMadF32 | VMacF32 | VMadmkF32 | VMadakF32 => op!(fast Flushed, |a, b, c| (a * b).flushed() + c),
        VMulDx9ZeroF32 => op!(f32, |a, b| float::legacy_product(a, b)),
        VMadLegacyF32 => op!(Flushed, |a, b, c| float::legacy_product(a, b).flushed() + c),
        VFmaDx9ZeroF32 | VFmacDx9ZeroF32 => {
            op!(f32, |a, b, c| if a == 0.0 || b == 0.0 { c } else { a.mul_add(b, c) })
        }
        VMinF32 | SMinF32 => op!(fast f32, |a, b; env| min(a, b, env)),
        VMaxF32 | SMaxF32 => op!(fast f32, |a, b; env| max(a, b, env)),
        VMinLegacyF32 => op!(Unflushed<f32>, |a, b| if a < b { a } else { b }),
        VMaxLegacyF32 => op!(Unflushed<f32>, |a, b| if a >= b { a } else { b }),
        VMin3F32 => op!(f32, |a, b, c; env| min(min(a, b, env), c, env)),
        VMax3F32 => op!(f32, |a, b, c; env| max(max(a, b, env), c, env)),
        VMinmaxF32 => op!(f32, |a, b, c; env| max(min(a, b, env), c, env)),
        VMaxminF32 => op!(f32, |a, b, c; env| min(max(a, b, env), c, env)),
        VMed3F32 => op!(f32, |a, b, c; env| float::median(a, b, c, env.mode.ieee())),
        VMinimumF32 | SMinimumF32 => op!(f32, |a, b| minimum(a, b)),
        VMaximumF32 | SMaximumF32 => op!(f32, |a, b| maximum(a, b)),
        VMinimum3F32 => op!(f32, |a, b, c| minimum(minimum(a, b), c)),
        VMaximum3F32 => op!(f32, |a, b, c| maximum(maximum(a, b), c)),
        VMinimummaximumF32 => op!(f32, |a, b, c| maximum(minimum(a, b), c)),
        VMaximumminimumF32 => op!(f32, |a, b, c| minimum(maximum(a, b), c)),
        VTruncF32 | STruncF32 => op!(f32, |a| a.trunc()),
        VCeilF32 | SCeilF32 => op!(f32, |a| a.ceil()),
        VFloorF32 | SFloorF32 => op!(fast f32, |a| a.floor()),
        VRndneF32 | SRndneF32 => op!(f32, |a| a.round_ties_even()),
        VFractF32 => op!(f32, |a| float::fract(a.into(), 1f32.next_down().into()) as f32),
        VLdexpF32 => op!(fn(f32, i32) -> f32, |a, exponent| float::ldexp(a, exponent)),
        VFrexpMantF32 => op!(f32, |a| float::frexp(a.into()).0 as f32),
        VFrexpExpI32F32 => op!(f32 => i32, |a| float::frexp(a.into()).1),
        VRcpF32 | VRcpIflagF32 | VSRcpF32 => op!(fast Flushed, |a; env| near(a, env, f64::recip)),
        VRsqF32 | VSRsqF32 => op!(Flushed, |a; env| near(a, env, |a| a.sqrt().recip())),
        VSqrtF32 | VSSqrtF32 => op!(Flushed, |a; env| near(a, env, f64::sqrt)),
        VExpF32 | VSExpF32 => op!(Flushed, |a; env| near(a, env, f64::exp2)),
        VLogF32 | VSLogF32 => op!(Flushed, |a; env| near(a, env, f64::log2)),
        VLogClampF32 => op!(Flushed, |a; env| finite_or(near(a, env, f64::log2), f32::MAX)),
        VRcpClampF32 => op!(Flushed, |a; env| finite_or(near(a, env, f64::recip), f32::MAX)),
        VRcpLegacyF32 => op!(Flushed, |a; env| finite_or(near(a, env, f64::recip), 0.0)),
        VRsqClampF32 => op!(Flushed, |a; env| finite_or(near(a, env, |a| a.sqrt().recip()), f32::MAX)),
        VRsqLegacyF32 => op!(Flushed, |a; env| finite_or(near(a, env, |a| a.sqrt().recip()), 0.0)),
        VSinF32 => op!(f32, |a; env| near(a, env, float::sin_turns)),
        VCosF32 => op!(f32, |a; env| near(a, env, float::cos_turns)),
        VDivScaleF32 => op!(f32 => (Unflushed<f32>, bool), |a, b, c| float::div_scale(a, b, c)),
        VDivFmasF32 => {
            op!(fn(Unflushed<f32>, Unflushed<f32>, Unflushed<f32>, bool) -> f32, |a, b, c, scaled| {
                float::div_fmas(a, b, c, scaled)
            })
        }
        VDivFixupF32 => op!(f32, |a, b, c| float::div_fixup(a, b, c)),
        VCubeidF32 => op!(f32, |x, y, z| cube(x, y, z).face),
        VCubescF32 => op!(f32, |x, y, z| cube(x, y, z).s),
        VCubetcF32 => op!(f32, |x, y, z| cube(x, y, z).t),
        VCubemaF32 => op!(f32, |x, y, z| 2.0 * cube(x, y, z).major),
        _ => return None,
    })
}

#[inline(always)]
fn near(argument: f32, env: &Env, function: impl Fn(f64) -> f64) -> f32 {
    approximate(function(argument.into()), env.approximation)
}

fn double(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VAddF64 => op!(f64, |a, b| a + b),
        VMulF64 => op!(f64, |a, b| a * b),
        VFmaF64 | VFmacF64 => op!(f64, |a, b, c| a.mul_add(b, c)),
        VPkAddF32 => op!(fast Singles, |a, b| each_half(a, b, |a, b| a + b)),
        VPkMulF32 => op!(fast Singles, |a, b| each_half(a, b, |a, b| a * b)),
        VPkFmaF32 => op!(Singles, |a, b, c| [0, 1].map(|i| a[i].mul_add(b[i], c[i]))),
        VMinF64 => op!(f64, |a, b; env| min(a, b, env)),
        VMaxF64 => op!(f64, |a, b; env| max(a, b, env)),
        VMinimumF64 => op!(f64, |a, b| minimum(a, b)),
        VMaximumF64 => op!(f64, |a, b| maximum(a, b)),
        VTruncF64 => op!(f64, |a| a.trunc()),
        VCeilF64 => op!(f64, |a| a.ceil()),
        VFloorF64 => op!(f64, |a| a.floor()),
        VRndneF64 => op!(f64, |a| a.round_ties_even()),
        VFractF64 => op!(f64, |a| float::fract(a, 1f64.next_down())),
        VLdexpF64 => op!(fn(f64, i32) -> f64, |a, exponent| float::ldexp(a, exponent)),
        VFrexpMantF64 => op!(f64, |a| float::frexp(a).0),
        VFrexpExpI32F64 => op!(f64 => i32, |a| float::frexp(a).1),
        VRcpF64 => op!(f64, |a; env| approximate_double(a.recip(), env.approximation)),
        VRsqF64 => op!(f64, |a; env| approximate_double(a.sqrt().recip(), env.approximation)),
        VRcpClampF64 => {
            op!(f64, |a; env| finite_or(approximate_double(a.recip(), env.approximation), f64::MAX))
        }
        VRsqClampF64 => {
            op!(f64, |a; env| finite_or(approximate_double(a.sqrt().recip(), env.approximation), f64::MAX))
        }
        VSqrtF64 => op!(f64, |a; env| approximate_double(a.sqrt(), env.approximation)),
        VDivScaleF64 => op!(f64 => (Unflushed<f64>, bool), |a, b, c| float::div_scale(a, b, c)),
        VDivFmasF64 => {
            op!(fn(Unflushed<f64>, Unflushed<f64>, Unflushed<f64>, bool) -> f64, |a, b, c, scaled| {
                float::div_fmas(a, b, c, scaled)
            })
        }
        VDivFixupF64 => op!(f64, |a, b, c| float::div_fixup(a, b, c)),
        VTrigPreopF64 => op!(fn(f64, u32) -> f64, |a, segment| float::trig_preop(a, segment)),
        _ => return None,
    })
}

/// The transcendentals of halves are accurate to 0.51 units, so they always round to nearest here.
fn half(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VAddF16 | SAddF16 => op!(F16, |a, b| a + b),
        VSubF16 | SSubF16 => op!(F16, |a, b| a - b),
        VSubrevF16 => op!(F16, |a, b| b - a),
        VMulF16 | SMulF16 => op!(F16, |a, b| a * b),
        VFmaF16 | VFmaLegacyF16 | VFmacF16 | VFmamkF16 | VFmaakF16 | SFmacF16 => {
            op!(F16, |a, b, c| a * b + c)
        }
        VMadF16 | VMadLegacyF16 | VMacF16 | VMadmkF16 | VMadakF16 => {
            op!(F16, |a, b, c| flushed_half(
                flushed_half(flushed_half(a) * flushed_half(b)) + flushed_half(c)
            ))
        }
        VMinF16 | SMinF16 => op!(F16, |a, b; env| min(a, b, env)),
        VMaxF16 | SMaxF16 => op!(F16, |a, b; env| max(a, b, env)),
        VMin3F16 => op!(F16, |a, b, c; env| min(min(a, b, env), c, env)),
        VMax3F16 => op!(F16, |a, b, c; env| max(max(a, b, env), c, env)),
        VMinmaxF16 => op!(F16, |a, b, c; env| max(min(a, b, env), c, env)),
        VMaxminF16 => op!(F16, |a, b, c; env| min(max(a, b, env), c, env)),
        VMed3F16 => op!(F16, |a, b, c; env| float::median(a, b, c, env.mode.ieee())),
        VMinimumF16 | SMinimumF16 => op!(F16, |a, b| minimum(a, b)),
        VMaximumF16 | SMaximumF16 => op!(F16, |a, b| maximum(a, b)),
        VMinimum3F16 => op!(F16, |a, b, c| minimum(minimum(a, b), c)),
        VMaximum3F16 => op!(F16, |a, b, c| maximum(maximum(a, b), c)),
        VMinimummaximumF16 => op!(F16, |a, b, c| maximum(minimum(a, b), c)),
        VMaximumminimumF16 => op!(F16, |a, b, c| minimum(maximum(a, b), c)),
        VTruncF16 | STruncF16 => op!(F16, |a| a.trunc()),
        VCeilF16 | SCeilF16 => op!(F16, |a| a.ceil()),
        VFloorF16 | SFloorF16 => op!(F16, |a| a.floor()),
        VRndneF16 | SRndneF16 => op!(F16, |a| a.round_ties_even()),
        VFractF16 => op!(F16, |a| float::fract(a, float::widen_half(0x3bff))),
        VLdexpF16 => op!(fn(F16, i16) -> F16, |a, exponent| float::ldexp(a, exponent.clamp(-99, 99).into())),
        VFrexpMantF16 => op!(F16, |a| float::frexp(a).0),
        VFrexpExpI16F16 => op!(F16 => i16, |a| float::frexp(a).1 as i16),
        VRcpF16 | VSRcpF16 => op!(F16, |a| a.recip()),
        VRsqF16 | VSRsqF16 => op!(F16, |a| a.sqrt().recip()),
        VSqrtF16 | VSSqrtF16 => op!(F16, |a| a.sqrt()),
        VExpF16 | VSExpF16 => op!(F16, |a| a.exp2()),
        VLogF16 | VSLogF16 => op!(F16, |a| a.log2()),
        VSinF16 => op!(F16, |a| float::sin_turns(a)),
        VCosF16 => op!(F16, |a| float::cos_turns(a)),
        VDivFixupF16 | VDivFixupLegacyF16 => op!(F16, |a, b, c| float::div_fixup(a, b, c)),
        _ => return None,
    })
}

fn flushed_half(value: f64) -> f64 {
    float::widen_half(flush_half(float::narrow_to_half(value, Round::NearestTiesToEven), true))
}

fn packed(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VPkAddF16 => op!([F16; 2], |a, b| each_half(a, b, |a, b| a + b)),
        VPkMulF16 => op!([F16; 2], |a, b| each_half(a, b, |a, b| a * b)),
        VPkFmaF16 | VPkFmacF16 => op!([F16; 2], |a, b, c| [0, 1].map(|i| a[i] * b[i] + c[i])),
        VPkMinF16 => op!([F16; 2], |a, b; env| each_half(a, b, |a, b| min(a, b, env))),
        VPkMaxF16 => op!([F16; 2], |a, b; env| each_half(a, b, |a, b| max(a, b, env))),
        VPkMinimumF16 => op!([F16; 2], |a, b| each_half(a, b, minimum)),
        VPkMaximumF16 => op!([F16; 2], |a, b| each_half(a, b, maximum)),
        VPkMinimum3F16 => op!([F16; 2], |a, b, c| [0, 1].map(|i| minimum(minimum(a[i], b[i]), c[i]))),
        VPkMaximum3F16 => op!([F16; 2], |a, b, c| [0, 1].map(|i| maximum(maximum(a[i], b[i]), c[i]))),
        VDot2F32F16 | VDot2accF32F16 => op!(fn([F16; 2], [F16; 2], Flushed) -> Flushed, |a, b, c| {
            (a[0] * b[0] + a[1] * b[1] + f64::from(c)) as f32
        }),
        VDot2F16F16 => op!(fn([F16; 2], [F16; 2], F16) -> F16, |a, b, c| a[0] * b[0] + a[1] * b[1] + c),
        VInterpP10F32 | VInterpP2F32 => op!(fast f32, |slope, weight, base| slope.mul_add(weight, base)),
        VInterpP10F16F32 => op!(fn(F16, f32, F16) -> f32, |a, b, c| (a * f64::from(b) + c) as f32),
        VInterpP2F16F32 => op!(fn(F16, f32, f32) -> F16, |a, b, c| a * f64::from(b) + f64::from(c)),
        VInterpP10RtzF16F32 => op!(fn(F16, f32, F16) -> f32, |a, b, c| {
            float::narrow_to_single(a * f64::from(b) + c, Round::TowardZero)
        }),
        VInterpP2RtzF16F32 => op!(fn(F16, f32, f32) -> F16, |a, b, c| {
            float::widen_half(float::narrow_to_half(a * f64::from(b) + f64::from(c), Round::TowardZero))
        }),
        VFmaMixF32 => op!(u64 => f32, |a, b, c; env| mixed_fma([a, b, c], env)),
        VFmaMixloF16 | VFmaMixhiF16 => op!(u64 => F16, |a, b, c; env| mixed_fma([a, b, c], env).into()),
        VMadMixF32 => op!(u64 => Flushed, |a, b, c; env| mixed_mad([a, b, c], env)),
        VMadMixloF16 | VMadMixhiF16 => op!(u64 => F16, |a, b, c; env| mixed_mad([a, b, c], env).into()),
        _ => return None,
    })
}

fn mixed_sources(sources: [u64; 3], env: &Env) -> [f32; 3] {
    [0, 1, 2].map(|i| match env.source_kinds >> i & 1 {
        0 => f32::read(sources[i], env),
        _ => F16::read(sources[i], env) as f32,
    })
}

fn mixed_fma(sources: [u64; 3], env: &Env) -> f32 {
    let [a, b, c] = mixed_sources(sources, env);
    a.mul_add(b, c)
}

fn mixed_mad(sources: [u64; 3], env: &Env) -> f32 {
    let [a, b, c] = mixed_sources(sources, env).map(Real::flushed);
    (a * b).flushed() + c
}

/// The operations that round differently in each mode. A sum of halves can be inexact as a double, or a zero whose
/// sign depends on the mode.
pub(super) fn directed(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VAddF32 | SAddF32 => op!(f32, |a, b; env| sum(a, b, env)),
        VSubF32 | SSubF32 => op!(f32, |a, b; env| sum(a, -b, env)),
        VSubrevF32 => op!(f32, |a, b; env| sum(-a, b, env)),
        VMulF32 | SMulF32 => op!(f32, |a, b; env| product(a, b, env)),
        VFmaF32 | VFmacF32 | VFmamkF32 | VFmaakF32 | SFmacF32 | SFmamkF32 | SFmaakF32 => {
            op!(f32, |a, b, c; env| fused(a, b, c, env))
        }
        VMadF32 | VMacF32 | VMadmkF32 | VMadakF32 => {
            op!(Flushed, |a, b, c; env| sum(product(a, b, env).flushed(), c, env))
        }
        VAddF64 => op!(f64, |a, b; env| sum(a, b, env)),
        VMulF64 => op!(f64, |a, b; env| product(a, b, env)),
        VFmaF64 | VFmacF64 => op!(f64, |a, b, c; env| fused(a, b, c, env)),
        VPkAddF32 => op!(Singles, |a, b; env| each_half(a, b, |a, b| sum(a, b, env))),
        VPkMulF32 => op!(Singles, |a, b; env| each_half(a, b, |a, b| product(a, b, env))),
        VPkFmaF32 => op!(Singles, |a, b, c; env| [0, 1].map(|i| fused(a[i], b[i], c[i], env))),
        VAddF16 | SAddF16 => op!(F16, |a, b; env| sum(a, b, env)),
        VSubF16 | SSubF16 => op!(F16, |a, b; env| sum(a, -b, env)),
        VSubrevF16 => op!(F16, |a, b; env| sum(-a, b, env)),
        VFmaF16 | VFmaLegacyF16 | VFmacF16 | VFmamkF16 | VFmaakF16 | SFmacF16 => {
            op!(F16, |a, b, c; env| fused(a, b, c, env))
        }
        VPkAddF16 => op!([F16; 2], |a, b; env| each_half(a, b, |a, b| sum(a, b, env))),
        VPkFmaF16 | VPkFmacF16 => op!([F16; 2], |a, b, c; env| [0, 1].map(|i| fused(a[i], b[i], c[i], env))),
        VCvtF32F64 => op!(f64 => f32, |a; env| narrowed(a, env)),
        VCvtF32I32 | SCvtF32I32 => op!(i32 => f32, |a; env| narrowed(a.into(), env)),
        VCvtF32U32 | SCvtF32U32 => op!(u32 => f32, |a; env| narrowed(a.into(), env)),
        _ => return None,
    })
}

fn sum<T: Real>(a: T, b: T, env: &Env) -> T {
    T::from_soft(a.soft().add_r(b.soft(), env.mode.rounding(T::PRECISION)).value)
}

fn product<T: Real>(a: T, b: T, env: &Env) -> T {
    T::from_soft(a.soft().mul_r(b.soft(), env.mode.rounding(T::PRECISION)).value)
}

fn fused<T: Real>(a: T, b: T, c: T, env: &Env) -> T {
    T::from_soft(a.soft().mul_add_r(b.soft(), c.soft(), env.mode.rounding(T::PRECISION)).value)
}

fn narrowed(value: f64, env: &Env) -> f32 {
    float::narrow_to_single(value, env.mode.rounding(f32::PRECISION))
}
