//! The inputs of a run, with edge values mixed in.

use fastrand::Rng;
use wavesmith_interp::{Scalar, evaluate};
use wavesmith_ir::{Attributes, Flags, Op, Type};

use crate::Setup;
use crate::layout::{ATTRIBUTES, COUNTER_BYTES, INPUT_BYTES, RECORD_BYTES, UNIFORM_WORDS};

/// Enough for the largest sampled image, from either of two starts.
const TEXEL_WORDS: u32 = 1024;

/// Small values, values near powers of two, and the ends of the inline constants are all likely.
pub fn edge_integer(rng: &mut Rng, ty: Type) -> u64 {
    let power = 1u64 << rng.u32(..ty.bits());
    let bits = match rng.u32(..12) {
        0 => 0,
        1 => u64::MAX,
        2..5 => rng.i64(-18..67) as u64,
        5 => power,
        6 => power - 1,
        7 => power.wrapping_neg(),
        8 => ty.sign_bit().wrapping_sub(rng.u64(..2)),
        9 => rng.u64(..) & (power - 1),
        _ => rng.u64(..),
    };
    bits & ty.mask()
}

/// Never a signalling NaN.
pub fn edge_float(rng: &mut Rng, ty: Type) -> u64 {
    let sign = if rng.u32(..3) == 0 { ty.sign_bit() } else { 0 };
    let infinity = float_bits(ty, f64::INFINITY);
    let least_normal = ty.sign_bit() - infinity;
    sign | match rng.u32(..24) {
        0 => [infinity, infinity - 1, float_bits(ty, f64::NAN)][rng.usize(..3)],
        1 => [1, least_normal - 1, least_normal][rng.usize(..3)],
        2 => rng.u64(..infinity),
        3 => float_bits(ty, 0.5 / std::f64::consts::PI),
        4..6 => 0,
        6..14 => float_bits(ty, [0.5, 1.0, 1.0, 2.0, 4.0][rng.usize(..5)]),
        _ => float_bits(ty, rng.f64() * 10.0),
    }
}

/// The nearest float of a type.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    let double = Scalar::exact(value.to_bits());
    evaluate(Op::FConvert, Flags::empty(), &Attributes::default(), &[Type::B64], ty, &[double]).bits
}

/// What memory and registers hold at the start.
pub struct Data {
    pub records: Vec<u8>,
    pub input: Vec<u8>,
    pub counters: Vec<u8>,
    pub words: Vec<u8>,
    /// Floats from 0 to 1.
    pub texels: Vec<u8>,
    /// These and the attributes are coarse, so that interpolation is exact.
    pub barycentrics: [[u32; 64]; 2],
    pub attributes: Vec<[[u32; 3]; 4]>,
}

impl Data {
    pub fn new(setup: &Setup) -> Data {
        let rng = &mut Rng::with_seed(setup.data.into());
        let mut input = words(INPUT_BYTES / 8, || match rng.u32(..8) {
            0..3 => edge_integer(rng, Type::B32) as u32,
            3 => edge_float(rng, Type::B32) as u32,
            _ => rng.u32(..),
        });
        // Each work-item's noise lies in the second half.
        input.extend(words(INPUT_BYTES / 8, || rng.u32(..)));
        let coarse =
            |rng: &mut Rng, steps: std::ops::Range<i16>| (f32::from(rng.i16(steps)) / 16.0).to_bits();
        Data {
            input,
            counters: words(COUNTER_BYTES / 4, || rng.u32(..)),
            words: words(UNIFORM_WORDS, || rng.u32(..)),
            texels: words(TEXEL_WORDS, || rng.f32().to_bits()),
            barycentrics: [(); 2].map(|()| [(); 64].map(|()| coarse(rng, 0..17))),
            attributes: (0..ATTRIBUTES)
                .map(|_| [(); 4].map(|()| [(); 3].map(|()| coarse(rng, -99..99))))
                .collect(),
            records: words(setup.items() * RECORD_BYTES / 4, || rng.u32(..)),
        }
    }
}

fn words(count: u32, mut next: impl FnMut() -> u32) -> Vec<u8> {
    (0..count).flat_map(|_| next().to_le_bytes()).collect()
}
