//! Operands: the edge values of each kind, and random ones that cluster round edges.

use wavesmith_ir::{Type, fold};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Integer(Type),
    /// The compiler can see that it has only this many bits.
    Unsigned(Type, u32),
    Signed(Type, u32),
    Float(Type),
    Constant(Type, u64),
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    /// Plain random bits, or long runs of ones and zeros.
    fn pattern(&mut self) -> u64 {
        match self.below(3) {
            0 => self.next(),
            _ => (0..3).fold(0, |bits, _| bits ^ u64::MAX >> self.below(64)),
        }
    }
}

impl Operand {
    pub fn ty(self) -> Type {
        let (Operand::Integer(ty)
        | Operand::Unsigned(ty, _)
        | Operand::Signed(ty, _)
        | Operand::Float(ty)
        | Operand::Constant(ty, _)) = self;
        ty
    }

    /// The value that the kernel makes of `bits`.
    pub fn fit(self, bits: u64) -> u64 {
        self.ty().mask()
            & match self {
                Operand::Unsigned(_, width) => bits & u64::MAX >> (64 - width),
                Operand::Signed(_, width) => ((bits << (64 - width)) as i64 >> (64 - width)) as u64,
                Operand::Constant(_, constant) => constant,
                _ => bits,
            }
    }

    pub fn edges(self) -> Vec<u64> {
        let ty = self.ty();
        let top = match self {
            Operand::Constant(_, constant) => return vec![constant],
            Operand::Float(_) => {
                let [one, infinity, nan] =
                    [1.0, f64::INFINITY, f64::NAN].map(|value| fold::float_bits(ty, value));
                let (least_normal, half) = (1 << infinity.trailing_zeros(), fold::float_bits(ty, 0.5));
                let small = [0, 1, least_normal - 1, least_normal, half - 1, half];
                let negative = [0, one, infinity].map(|bits| bits | ty.sign_bit());
                return [&small[..], &[one - 1, one, one + 1, infinity - 1, infinity, nan], &negative]
                    .concat();
            }
            Operand::Unsigned(_, width) | Operand::Signed(_, width) => 1 << (width - 1),
            Operand::Integer(_) => ty.sign_bit(),
        };
        [0, 1, 2, 3, 0xc32, 0xe3170d, 0xffff_ffff, top - 1, top, top + 1, u64::MAX - 1, u64::MAX]
            .map(|bits| self.fit(bits))
            .into()
    }

    pub fn random(self, random: &mut Random) -> u64 {
        let bits = random.pattern();
        self.fit(match self {
            Operand::Float(ty) if random.below(2) == 0 => {
                let exponent = if random.below(2) == 0 { random.below(10) } else { random.below(66) };
                let infinity = fold::float_bits(ty, f64::INFINITY);
                bits & !infinity | fold::float_bits(ty, 2f64.powi(exponent as i32 - 2)) & infinity
            }
            Operand::Float(ty) => bits.rotate_left(ty.bits()),
            _ if random.below(2) == 0 => ((bits as i64) >> random.below(64)) as u64,
            _ => bits,
        })
    }
}
