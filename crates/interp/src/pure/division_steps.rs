//! The hardware's steps of a division and of a range reduction, after AMD's instruction set guides.

use wavesmith_ir::{Attributes, Op, Type};

use super::format::{Format, scale};
use super::{MAX_OPERANDS, Pure};
use crate::{Scalar, Tolerance};

/// The leading bits of 2/pi.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// The power of two by which `DivScale` scales.
fn scaling(ty: Type) -> i32 {
    if ty == Type::B64 { 128 } else { 64 }
}

/// Both results of `Op::DivScale`.
pub(crate) fn div_scale(attributes: &Attributes, ty: Type, args: [Scalar; 3]) -> [Scalar; 2] {
    let (format, pure) = (Format::of(ty), Pure::plain(Op::DivScale, attributes, ty));
    let [value, denominator, numerator] = args.map(|arg| pure.read(arg.bits));
    let is_ordinary = |value: f64| value != 0.0 && value.is_finite();
    if args.iter().any(|arg| arg.unspecified != 0) || !is_ordinary(denominator) || !is_ordinary(numerator) {
        return [Scalar::any(ty), Scalar::any(Type::Bool)];
    }
    let is_tiny = |value: f64| value.abs() < format.widen(format.least_normal());
    let exponents = args.map(|arg| format.biased_exponent(arg.bits));
    let only = |operand: f64| i32::from(value == operand);
    let (direction, quotient_is_scaled) = if exponents[2] - exponents[1] >= (format.bias() + 1) / 4 * 3 {
        (only(denominator), true)
    } else if is_tiny(denominator) {
        (1, false)
    } else {
        match (is_tiny(1.0 / denominator), is_tiny(numerator / denominator)) {
            (true, true) => (-only(denominator), true),
            (true, false) => (-1, false),
            (false, true) => (only(numerator), true),
            (false, false) => (i32::from(exponents[2] <= if ty == Type::B64 { 53 } else { 23 }), false),
        }
    };
    [pure.write(scale(value, direction * scaling(ty))), quotient_is_scaled.into()]
}

impl Pure<'_> {
    pub(super) fn division_step(&self, bits: [u64; MAX_OPERANDS]) -> Scalar {
        let format = Format::of(self.ty);
        // The last step takes denormals as they are, whatever the mode.
        let read = |bits| if self.op == Op::DivFmas { format.widen(bits) } else { self.read(bits) };
        let [a, b, c] = [bits[0], bits[1], bits[2]].map(read);
        match self.op {
            Op::TrigPreop => {
                self.write(segment_of_two_over_pi(format.biased_exponent(bits[0]), bits[1] as i32 & 31))
            }
            Op::DivFmas if bits[3] == 0 => self.write(self.fused(a, b, c)),
            // The hardware scales before it rounds, so a sum that overflows here may not there.
            Op::DivFmas if self.read(self.write(self.fused(a, b, c)).bits).is_infinite() => self.any(),
            Op::DivFmas => {
                let direction = if format.biased_exponent(bits[2]) > format.bias() { 1 } else { -1 };
                let result = self.write(scale(self.fused(a, b, c), direction * scaling(self.ty)));
                // The hardware rounds once, and this has rounded a denormal twice.
                let is_tiny = format.biased_exponent(result.bits) == 0;
                if is_tiny { Scalar::near(self.ty, result.bits, Tolerance::Ulps(1)) } else { result }
            }
            _ if [b, c].iter().any(|value| *value == 0.0 || !value.is_finite()) => self.write(c / b),
            _ if self.read(self.write(c / b).bits) == 0.0 => self.write(c / b),
            _ if !a.is_finite() => self.write(f64::INFINITY.copysign(c / b)),
            _ => self.write(a.copysign(c / b)),
        }
    }
}

/// The 53 bits that matter to an angle with this exponent, after `segment` earlier such runs.
fn segment_of_two_over_pi(exponent: i32, segment: i32) -> f64 {
    let skipped = segment * 53 + (exponent - 1077).max(0);
    let bit = |at: i32| TWO_OVER_PI.get(at as usize / 64).map_or(0, |word| word >> (63 - at % 64) & 1);
    let digits = (skipped..skipped + 53).fold(0, |digits, at| digits << 1 | bit(at));
    scale(digits as f64, -53 - skipped + if exponent >= 1968 { 128 } else { 0 })
}
