//! Variants of the operations on matrices, and on the narrow floats that they are made of.

use crate::{Type, named_enum, record};

named_enum! {
    pub enum Element {
        F32 = "f32",
        F16 = "f16",
        BFloat16 = "bf16",
        /// 8 bits, with no infinity, and a NaN where all but the sign are set. On gfx942 this and the next are the
        /// FNUZ formats: their bias is greater by 1, they have no infinity, and their one NaN stands for -0.
        E4M3 = "e4m3",
        /// The upper byte of a half.
        E5M2 = "e5m2",
        I32 = "i32",
        I8 = "i8",
        U8 = "u8",
        I4 = "i4",
        U4 = "u4",
        F64 = "f64",
        /// A single, of whose fraction the top 10 bits count.
        Xf32 = "xf32",
        /// OCP's floats of 6 and 4 bits, which are all finite.
        E2M3 = "e2m3",
        E3M2 = "e3m2",
        E2M1 = "e2m1",
    }
}

impl Element {
    pub fn bits(self) -> u32 {
        use Element::*;
        match self {
            F64 => 64,
            F32 | Xf32 | I32 => 32,
            F16 | BFloat16 => 16,
            E4M3 | E5M2 | I8 | U8 => 8,
            E2M3 | E3M2 => 6,
            I4 | U4 | E2M1 => 4,
        }
    }

    pub fn is_float8(self) -> bool {
        matches!(self, Element::E4M3 | Element::E5M2)
    }
}

record! {
    /// `a * b + c` on matrices whose result is square. The operands are this lane's dwords of them, in the layout of
    /// the target and its wave size: `a`, `b`, an index if `sparse` or two scales if `scaled`, and `c`. The results are
    /// like `c`. All lanes of the wave must be active.
    pub struct MatrixProduct {
        a: Element,
        b: Element,
        /// The type of the result too.
        c: Element,
        /// The columns of `a`.
        depth: u8,
        a_dwords: u8,
        /// `a` holds two of every four elements. The index has two bits for each, from bit 0 on, with its place.
        sparse: bool,
        /// An integer sum does not wrap.
        saturate: bool,
        /// Where a 16-bit accumulator takes a dword, it is in the high half. The other half stays that of `c`.
        high_halves: bool,
        /// The rows and columns of a result on CDNA, where the results may hold several blocks, each with a product
        /// of its own. It is 0 for RDNA's products, which have 16.
        side: u8,
        /// CDNA's fields of these names. Each `1 << cbsz` blocks all take `a` from their block `abid`; if `sparse`,
        /// `abid` picks the field of the index. `blgp` rearranges the lanes of `b`, but from gfx942 on it has a bit
        /// for each matrix of doubles that is negated.
        cbsz: u8,
        abid: u8,
        blgp: u8,
        /// The low byte of each scale is an exponent, with a bias of 127, for 32 elements of `a` or of `b`.
        scaled: bool,
    }
}

impl MatrixProduct {
    /// The most dwords of one matrix.
    pub const MAX_DWORDS: usize = 32;

    /// `a`, `b`, the index or the scales, and `c`, if the operands can be those of so many `results`.
    pub fn split<T>(self, operands: &[T], results: usize) -> Option<[&[T]; 4]> {
        let (a, rest) = operands.split_at_checked(self.a_dwords.into())?;
        let (rest, c) = rest.split_at(rest.len().checked_sub(results)?);
        let (b, index) =
            rest.split_at(rest.len().checked_sub(usize::from(self.sparse) + 2 * usize::from(self.scaled))?);
        [a, b, c].iter().all(|it| (1..=Self::MAX_DWORDS).contains(&it.len())).then_some([a, b, index, c])
    }

    /// Whether it has only the fields of its architecture, each within its width.
    pub(crate) fn is_consistent(self) -> bool {
        match self.side {
            0 => self.cbsz | self.abid | self.blgp == 0 && !self.scaled,
            side => {
                matches!(side, 4 | 16 | 32)
                    && (self.cbsz | self.blgp) < 8
                    && self.abid < 16
                    && !(self.saturate || self.high_halves)
                    && !(self.sparse && (self.scaled || self.blgp != 0))
            }
        }
    }
}

record! {
    /// Which 8-bit floats are meant, and where in a dword.
    pub struct Float8 {
        /// `E4M3` or `E5M2`.
        format: Element,
        /// The number of the byte, or of the first of two. That one is even.
        byte: u8,
    }
}

impl Float8 {
    /// Whether it names `count` floats.
    pub(crate) fn fits(self, count: u8) -> bool {
        self.format.is_float8() && self.byte < 4 && self.byte.is_multiple_of(count)
    }
}

record! {
    /// A dot product of 8-bit floats or of `BFloat16` into a single, or of 16-bit floats into one more of them.
    pub struct FloatDot {
        first: Element,
        second: Element,
        /// From `BFloat16` into a single: clamps it to 0..=1.
        saturate: bool,
    }
}

impl FloatDot {
    pub(crate) fn fits(self, accumulator: Type) -> bool {
        match (self.first, self.second, accumulator) {
            (Element::BFloat16, Element::BFloat16, Type::B32) => true,
            _ if self.saturate => false,
            (Element::BFloat16 | Element::F16, second, Type::B16) => second == self.first,
            (first, second, ty) => first.is_float8() && second.is_float8() && ty == Type::B32,
        }
    }
}

record! {
    /// Converts `count` floats, which are packed from the low bits of the first dword on, and so are the results. The
    /// operands are those dwords, random bits if `stochastic`, a scale if `scaled`, and, if the results fill less than
    /// a dword, the one whose other bits they keep. It rounds to nearest even unless `stochastic`.
    pub struct Conversion {
        from: Element,
        to: Element,
        count: u8,
        /// Where the floats start in their dword if they fill less than one, and likewise the results.
        from_byte: u8,
        to_byte: u8,
        /// Only the exponent of the scale counts, as a single. The narrower float times that power of two is the
        /// wider one.
        scaled: bool,
        /// Each float takes its random bits as for `ToFloat8Stochastic`, and the next one their `Prng`.
        stochastic: bool,
    }
}

impl Conversion {
    /// The bits of all the floats, and of all the results.
    pub fn bits(self) -> [u32; 2] {
        [self.from, self.to].map(|element| element.bits() * u32::from(self.count))
    }

    /// Whether its last operand is the dword that the results go into.
    pub fn keeps_bits(self) -> bool {
        self.bits()[1] < 32
    }

    pub(crate) fn fits(self, operands: usize, results: usize) -> bool {
        let ([from, to], others) = (self.bits(), [self.stochastic, self.scaled, self.keeps_bits()]);
        let is_placed = |bits: u32, byte: u8| {
            bits.is_multiple_of(8) && bits != 0 && byte < 4 && (8 * u32::from(byte)).is_multiple_of(bits)
        };
        is_placed(from, self.from_byte)
            && is_placed(to, self.to_byte)
            && self.count <= 32
            && operands == from.div_ceil(32) as usize + others.into_iter().filter(|&it| it).count()
            && results == to.div_ceil(32) as usize
    }
}
