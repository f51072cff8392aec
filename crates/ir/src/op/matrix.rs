//! Variants of the operations on matrices, and on the narrow floats that they are made of.

use crate::{Type, named_enum, record};

named_enum! {
    pub enum Element {
        F32 = "f32",
        F16 = "f16",
        BFloat16 = "bf16",
        /// 8 bits, with no infinity, and a NaN where all but the sign are set.
        E4M3 = "e4m3",
        /// The upper byte of a half.
        E5M2 = "e5m2",
        I32 = "i32",
        I8 = "i8",
        U8 = "u8",
        I4 = "i4",
        U4 = "u4",
    }
}

impl Element {
    pub fn bits(self) -> u32 {
        use Element::*;
        match self {
            F32 | I32 => 32,
            F16 | BFloat16 => 16,
            E4M3 | E5M2 | I8 | U8 => 8,
            I4 | U4 => 4,
        }
    }

    pub fn is_float8(self) -> bool {
        matches!(self, Element::E4M3 | Element::E5M2)
    }
}

record! {
    /// `a * b + c` on matrices whose result has 16 rows and columns. The operands are this lane's dwords of them, in
    /// the layout of the target and its wave size: `a`, `b`, an index if `sparse`, and `c`. The results are like `c`.
    /// All lanes of the wave must be active.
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
    }
}

impl MatrixProduct {
    /// The most dwords of one matrix.
    pub const MAX_DWORDS: usize = 8;

    /// `a`, `b`, the index and `c`, if the operands can be those of so many `results`.
    pub fn split<T>(self, operands: &[T], results: usize) -> Option<[&[T]; 4]> {
        let (a, rest) = operands.split_at_checked(self.a_dwords.into())?;
        let (rest, c) = rest.split_at(rest.len().checked_sub(results)?);
        let (b, index) = rest.split_at(rest.len().checked_sub(self.sparse.into())?);
        [a, b, c].iter().all(|it| (1..=Self::MAX_DWORDS).contains(&it.len())).then_some([a, b, index, c])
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
