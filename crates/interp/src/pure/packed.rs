//! Operations on the bytes and halves of a dword.

use wavesmith_ir::op::{Dot, Pack};
use wavesmith_ir::{Op, Type};

use super::format::{Format, half_from};
use super::{MAX_OPERANDS, Pure};
use crate::Scalar;

impl Pure<'_> {
    /// `None` if it is not one of these operations.
    pub(super) fn packed_bits(&self, [a, b, c, _]: [u64; MAX_OPERANDS]) -> Option<Scalar> {
        let byte = |value: u64, index: u64| value >> (8 * index) & 0xff;
        let by_byte = |make: &dyn Fn(u64) -> u64| (0..4).map(|index| make(index) << (8 * index)).sum();
        let difference = |index| byte(a, index).abs_diff(byte(b, index));
        let bits: u64 = match self.op {
            Op::Perm => by_byte(&|index| select_byte(a << 32 | b, byte(c, index))),
            Op::Lerp => by_byte(&|index| (byte(a, index) + byte(b, index) + (byte(c, index) & 1)) >> 1),
            Op::SadU8 => (0..4).map(difference).sum::<u64>() + c,
            Op::SadHiU8 => ((0..4).map(difference).sum::<u64>() << 16) + c,
            Op::MsadU8 => (0..4).filter(|&index| byte(b, index) != 0).map(difference).sum::<u64>() + c,
            Op::SadU16 => (a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16) + c,
            Op::Prng => (2 * a) ^ (197 * (a >> 31)),
            Op::ShiftToBytes(signed) => {
                let lowest = if signed { -128 } else { 0 };
                let narrow =
                    |value: u64| u64::from((value as i32 >> (c % 32)).clamp(lowest, lowest + 255) as u8);
                narrow(b) << 8 | narrow(a)
            }
            Op::CvtPkU8 => {
                let (value, offset) = (self.read(a), 8 * (b % 4));
                // The guides do not say how it rounds.
                let [low, high] = [value.floor(), value.ceil()].map(|whole| u64::from(whole as u8) << offset);
                let kept = c & !(0xff << offset);
                return Some(Scalar::exact(kept | low).either(Scalar::exact(kept | high)));
            }
            Op::Pack(pack) => return Some(self.pack_half(pack, a).joined(self.pack_half(pack, b), 16)),
            Op::Dot(dot) if dot.float => return Some(self.float_dot(dot, a, b, c)),
            Op::Dot(dot) => integer_dot(dot, a, b, c),
            _ => return None,
        };
        Some(Scalar::exact(bits & Type::B32.mask()))
    }

    fn pack_half(&self, pack: Pack, bits: u64) -> Scalar {
        let value = self.read(bits);
        let normalized = |lowest: f64, largest: f64| {
            let scaled = value.clamp(lowest, 1.0) * largest;
            let near = |nudge: f64| Scalar::exact((scaled + nudge).round() as i64 as u64 & 0xffff);
            // The product may be rounded to a single first.
            near(-0.01).either(near(0.01))
        };
        match pack {
            Pack::HalfTowardZero if value.is_nan() => Format::HALF.nan(false),
            Pack::HalfTowardZero => {
                let half = half_from(value, f64::trunc, Format::HALF.infinity() - 1);
                let flushed = if self.flushes(Type::B16) { Format::HALF.flushed(half) } else { half };
                Scalar::exact(half).either(Scalar::exact(flushed))
            }
            Pack::Snorm => normalized(-1.0, 32767.0),
            Pack::Unorm => normalized(0.0, 65535.0),
            Pack::Signed => Scalar::exact(Type::B32.signed(bits).clamp(-0x8000, 0x7fff) as u64 & 0xffff),
            Pack::Unsigned => Scalar::exact(bits.min(0xffff)),
        }
    }

    /// The order of the sums and what becomes of denormals are open, so only exact results are specified.
    fn float_dot(&self, dot: Dot, a: u64, b: u64, c: u64) -> Scalar {
        let halves = [a & 0xffff, b & 0xffff, a >> 16, b >> 16];
        let [x0, y0, x1, y1] = halves.map(|half| Format::HALF.widen(half));
        let terms = [x0 * y0, x1 * y1, Format::SINGLE.widen(c)];
        let is_coarse = |term: &f64| term.abs() < 16384.0 && (term * 256.0).fract() == 0.0;
        if !terms.iter().all(is_coarse) || halves.iter().any(|&half| Format::HALF.is_denormal(half)) {
            return self.any();
        }
        let sum: f64 = terms.iter().sum();
        let sum = if dot.saturate { sum.clamp(0.0, 1.0) } else { sum };
        self.write(sum).either(self.write(if sum == 0.0 { -sum } else { sum }))
    }
}

fn select_byte(bytes: u64, selector: u64) -> u64 {
    match selector {
        0..8 => bytes >> (8 * selector) & 0xff,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    }
}

fn integer_dot(dot: Dot, a: u64, b: u64, accumulator: u64) -> u64 {
    let width = u32::from(dot.bits);
    let element = |vector: u64, index: u32, signed: bool| {
        let top = vector << (64 - width * (index + 1));
        if signed { top as i64 >> (64 - width) } else { (top >> (64 - width)) as i64 }
    };
    let products =
        (0..32 / width).map(|i| element(a, i, dot.first_signed) * element(b, i, dot.second_signed));
    let (start, lowest) = match dot.first_signed || dot.second_signed {
        true => (Type::B32.signed(accumulator), i32::MIN.into()),
        false => (accumulator as i64, 0),
    };
    let sum = products.sum::<i64>() + start;
    (if dot.saturate { sum.clamp(lowest, lowest + i64::from(u32::MAX)) } else { sum }) as u64
}
