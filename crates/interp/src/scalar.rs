//! One lane's value, with the freedom that the IR leaves to an implementation.

use wavesmith_ir::Type;

use crate::pure::format::Format;

/// What is known of a float beyond its specified bits. Copies keep it; most other operations lose it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tolerance {
    /// Nothing.
    #[default]
    None,
    /// It is a NaN.
    Nan,
    /// It is at most this many representable values away from `bits`.
    Ulps(u8),
    /// It differs from `bits` by at most two to the minus this power.
    Absolute(u8),
    /// It is `bits`, but an addition that fuses with it sees it unrounded.
    Fusable,
}

/// The set of values that one lane may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// One value of the set. Bits above the type's width are zero.
    pub bits: u64,
    /// The bits that may be otherwise.
    pub unspecified: u64,
    /// Narrows what the unspecified bits may be.
    pub tolerance: Tolerance,
}

impl Scalar {
    /// Exactly these bits.
    pub const fn exact(bits: u64) -> Scalar {
        Scalar::partial(bits, 0)
    }

    /// Any value of the type.
    pub const fn any(ty: Type) -> Scalar {
        Scalar::partial(0, ty.mask())
    }

    pub(crate) const fn partial(bits: u64, unspecified: u64) -> Scalar {
        Scalar { bits, unspecified, tolerance: Tolerance::None }
    }

    pub(crate) const fn near(ty: Type, bits: u64, tolerance: Tolerance) -> Scalar {
        Scalar { bits, unspecified: ty.mask(), tolerance }
    }

    /// The bits, if all are specified.
    pub fn known(self) -> Option<u64> {
        (self.unspecified == 0).then_some(self.bits)
    }

    /// Whether an implementation may give `actual`.
    pub fn admits(self, ty: Type, actual: u64) -> bool {
        let format = Format::of(ty);
        match self.tolerance {
            Tolerance::None | Tolerance::Fusable => (self.bits ^ actual) & !self.unspecified & ty.mask() == 0,
            Tolerance::Nan => format.is_nan(actual),
            Tolerance::Ulps(ulps) => {
                !format.is_nan(actual) && format.distance(self.bits, actual) <= ulps.into()
            }
            Tolerance::Absolute(power) => {
                (format.widen(self.bits) - format.widen(actual)).abs() <= 0.5f64.powi(power.into())
            }
        }
    }

    /// A set that holds both.
    pub(crate) fn either(self, other: Scalar) -> Scalar {
        if self == other {
            return self;
        }
        let both_nan = self.tolerance == Tolerance::Nan && other.tolerance == Tolerance::Nan;
        Scalar {
            bits: self.bits,
            unspecified: self.unspecified | other.unspecified | self.bits ^ other.bits,
            tolerance: if both_nan { Tolerance::Nan } else { Tolerance::None },
        }
    }

    /// Applies a function that only moves, repeats or drops bits.
    pub(crate) fn rearranged(self, move_bits: impl Fn(u64) -> u64) -> Scalar {
        Scalar::partial(move_bits(self.bits), move_bits(self.unspecified))
    }

    /// The part of type `ty` that starts at bit `offset`.
    pub(crate) fn field(self, offset: u32, ty: Type) -> Scalar {
        self.rearranged(|bits| bits >> offset & ty.mask())
    }

    /// With `high` placed from bit `offset` up.
    pub(crate) fn joined(self, high: Scalar, offset: u32) -> Scalar {
        Scalar::partial(self.bits | high.bits << offset, self.unspecified | high.unspecified << offset)
    }
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Scalar {
        Scalar::exact(value.into())
    }
}

impl From<u32> for Scalar {
    fn from(value: u32) -> Scalar {
        Scalar::exact(value.into())
    }
}
