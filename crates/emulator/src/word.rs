//! Values that know which of their bits nothing has written.

/// What an unwritten register holds: large as an integer, as a float and as an address.
pub(crate) const GARBAGE: u32 = 0x6b6b_6b6b;

/// A 32-bit value. A set bit in `poison` marks that bit of `bits` as undefined.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Word {
    /// The value, with arbitrary bits where it is undefined.
    pub bits: u32,
    /// The undefined bits.
    pub poison: u32,
}

impl Word {
    pub(crate) const ZERO: Word = Word::new(0);
    pub(crate) const UNDEFINED: Word = Word { bits: GARBAGE, poison: u32::MAX };

    pub(crate) const fn new(bits: u32) -> Word {
        Word { bits, poison: 0 }
    }

    /// `bits`, wholly undefined if `tainted`.
    pub(crate) fn tainted(bits: u32, tainted: bool) -> Word {
        Word { bits, poison: if tainted { u32::MAX } else { 0 } }
    }

    /// The value, if all of it is defined.
    pub fn defined(self) -> Option<u32> {
        (self.poison == 0).then_some(self.bits)
    }

    /// This word, but wholly undefined if the index that picked it is.
    pub(crate) fn chosen_by(self, index: Word) -> Word {
        if index.poison == 0 { self } else { Word::tainted(self.bits, true) }
    }

    /// Moves or masks bits and their poison alike.
    #[inline]
    pub(crate) fn map(self, rearrange: impl Fn(u32) -> u32) -> Word {
        Word { bits: rearrange(self.bits), poison: rearrange(self.poison) }
    }

    /// `width` bits from `offset`, zero-extended.
    #[inline]
    pub(crate) fn field(self, offset: u32, width: u32) -> Word {
        self.map(|x| x >> offset & low_bits(width) as u32)
    }

    /// The low `width` bits, sign-extended.
    #[inline]
    pub(crate) fn sign_extended(self, width: u32) -> Word {
        self.map(|x| sign_extend(x.into(), width) as u32)
    }

    /// This word with `width` bits from `offset` replaced by the low bits of `field`.
    #[inline]
    pub(crate) fn with_field(self, offset: u32, width: u32, field: Word) -> Word {
        let mask = (low_bits(width) as u32) << offset;
        Word {
            bits: self.bits & !mask | field.bits << offset & mask,
            poison: self.poison & !mask | field.poison << offset & mask,
        }
    }
}

/// A value of up to 64 bits, with its undefined bits marked as in [`Word`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Wide {
    pub bits: u64,
    pub poison: u64,
}

impl Wide {
    pub const fn new(bits: u64) -> Wide {
        Wide { bits, poison: 0 }
    }

    #[inline]
    pub fn join(low: Word, high: Word) -> Wide {
        let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        Wide { bits: join(low.bits, high.bits), poison: join(low.poison, high.poison) }
    }

    #[inline]
    pub fn map(self, rearrange: impl Fn(u64) -> u64) -> Wide {
        Wide { bits: rearrange(self.bits), poison: rearrange(self.poison) }
    }

    #[inline]
    pub fn low(self) -> Word {
        Word { bits: self.bits as u32, poison: self.poison as u32 }
    }

    #[inline]
    pub fn high(self) -> Word {
        self.map(|x| x >> 32).low()
    }
}

impl From<Word> for Wide {
    #[inline]
    fn from(word: Word) -> Wide {
        Wide { bits: word.bits.into(), poison: word.poison.into() }
    }
}

/// A mask of the `count` lowest bits, for a count of up to 64.
#[inline]
pub(crate) fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count).unwrap_or(0)
}

/// The low `width` bits of `value` as a signed number; 0 for a width of 0.
#[inline]
pub(crate) fn sign_extend(value: u64, width: u32) -> i64 {
    if width == 0 { 0 } else { (value << (64 - width)) as i64 >> (64 - width) }
}

/// The indices of the set bits, ascending.
#[inline]
pub(crate) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 64)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// `mask` with every quad that has a set bit filled.
pub(crate) fn whole_quads(mask: u64) -> u64 {
    let pairs = mask | mask >> 1;
    ((pairs | pairs >> 2) & 0x1111_1111_1111_1111) * 0xf
}
