//! Conversions. Rust's casts saturate and turn NaN into 0, as the hardware's do.

use rustc_apfloat::Round;
use wavesmith_isa::Opcode;

use super::float::{self, Precision};
use super::types::{F16, flush_half};
use super::{Operation, op};
use crate::word::sign_extend;

pub(super) fn operation(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        VCvtF32I32 | SCvtF32I32 => op!(fast i32 => f32, |a| a as f32),
        VCvtF32U32 | SCvtF32U32 => op!(fast u32 => f32, |a| a as f32),
        VCvtI32F32 | SCvtI32F32 => op!(fast f32 => i32, |a| a as i32),
        VCvtU32F32 | SCvtU32F32 => op!(fast f32 => u32, |a| a as u32),
        VCvtNearestI32F32 => op!(f32 => i32, |a| (a + 0.5).floor() as i32),
        VCvtFloorI32F32 => op!(f32 => i32, |a| a.floor() as i32),
        VCvtF64I32 => op!(i32 => f64, |a| a.into()),
        VCvtF64U32 => op!(u32 => f64, |a| a.into()),
        VCvtI32F64 => op!(f64 => i32, |a| a as i32),
        VCvtU32F64 => op!(f64 => u32, |a| a as u32),
        VCvtF32F64 => op!(f64 => f32, |a| a as f32),
        VCvtF64F32 => op!(f32 => f64, |a| a.into()),
        VCvtF16F32 | SCvtF16F32 => op!(f32 => F16, |a| a.into()),
        VCvtPkF16F32 => op!(f32 => [F16; 2], |a, b| [a.into(), b.into()]),
        VCvtF32F16 | SCvtF32F16 => op!(F16 => f32, |a| a as f32),
        SCvtHiF32F16 => op!([F16; 2] => f32, |a| a[1] as f32),
        VCvtF16I16 => op!(i16 => F16, |a| a.into()),
        VCvtF16U16 => op!(u16 => F16, |a| a.into()),
        VCvtI16F16 => op!(F16 => i16, |a| a as i16),
        VCvtU16F16 => op!(F16 => u16, |a| a as u16),
        VCvtI32I16 | SSextI32I16 => op!(i16 => i32, |a| a.into()),
        VCvtU32U16 => op!(u16 => u32, |a| a.into()),
        VCvtF32Ubyte0 => op!(u32 => f32, |a| a.to_le_bytes()[0].into()),
        VCvtF32Ubyte1 => op!(u32 => f32, |a| a.to_le_bytes()[1].into()),
        VCvtF32Ubyte2 => op!(u32 => f32, |a| a.to_le_bytes()[2].into()),
        VCvtF32Ubyte3 => op!(u32 => f32, |a| a.to_le_bytes()[3].into()),
        VCvtOffF32I4 => op!(u64 => f32, |a| sign_extend(a, 4) as f32 / 16.0),
        VCvtNormI16F16 => op!(F16 => i16, |a| snorm(a)),
        VCvtNormU16F16 => op!(F16 => u16, |a| unorm(a)),
        VCvtPkNormI16F16 => op!(F16 => [i16; 2], |a, b| [a, b].map(snorm)),
        VCvtPkNormU16F16 => op!(F16 => [u16; 2], |a, b| [a, b].map(unorm)),
        VCvtPkNormI16F32 => op!(f32 => [i16; 2], |a, b| [snorm(a.into()), snorm(b.into())]),
        VCvtPkNormU16F32 => op!(f32 => [u16; 2], |a, b| [unorm(a.into()), unorm(b.into())]),
        VCvtPkI16F32 => op!(f32 => [i16; 2], |a, b| [a as i16, b as i16]),
        VCvtPkU16F32 => op!(f32 => [u16; 2], |a, b| [a as u16, b as u16]),
        VCvtPkI16I32 => {
            op!(i32 => [i16; 2], |a, b| [a, b].map(|x| x.clamp(i16::MIN.into(), i16::MAX.into()) as i16))
        }
        VCvtPkU16U32 => op!(u32 => [u16; 2], |a, b| [a, b].map(|x| x.min(u16::MAX.into()) as u16)),
        VCvtPkRtzF16F32 | SCvtPkRtzF16F32 => op!(f32 => [u16; 2], |a, b; env| [a, b].map(|x| {
            let x = if env.clamp { float::saturate(x, env.mode) } else { x };
            let bits = float::narrow_to_half(x.into(), Round::TowardZero);
            flush_half(bits, env.mode.flushes_results(Precision::HalfAndDouble))
        })),
        VPackB32F16 => op!(u16 => [u16; 2], |a, b; env| {
            [a, b].map(|x| flush_half(x, env.mode.flushes_inputs(Precision::HalfAndDouble)))
        }),
        VCvtPkU8F32 => op!(fn(f32, u32, u32) -> u32, |a, index, old| {
            let mut bytes = old.to_le_bytes();
            bytes[index as usize % 4] = a.round_ties_even() as u8;
            u32::from_le_bytes(bytes)
        }),
        VSatPkU8I16 => op!([i16; 2] => u16, |a| u16::from_le_bytes(a.map(|x| x.clamp(0, 255) as u8))),
        _ => return None,
    })
}

fn snorm(value: f64) -> i16 {
    (value.clamp(-1.0, 1.0) * f64::from(i16::MAX)).round_ties_even() as i16
}

fn unorm(value: f64) -> u16 {
    (value * f64::from(u16::MAX)).round_ties_even() as u16
}
