//! Sets of registers.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

use wavesmith_isa::{Operand, Reg, RegRange};

/// A set of scalar registers, by [`Reg::index`].
pub type Scalars = u128;

pub const VCC: Scalars = 0b11 << Reg::VCC_LO.index();
pub const EXEC: Scalars = 0b11 << Reg::EXEC_LO.index();
pub const M0: Scalars = 1 << Reg::M0.index();
/// SCC borrows an index that no register has.
pub const SCC: Scalars = M0 << 1;

/// The scalar registers in `operand`. Flat scratch and the apertures are left out: no rule concerns them.
#[inline]
pub fn scalars(operand: Operand) -> Scalars {
    match operand {
        Operand::Reg(range) if range.first <= Reg::EXEC_HI => {
            Scalars::from((1u64 << range.len) - 1) << range.first.index()
        }
        Operand::Reg(range) if range.first == Reg::SCC => SCC,
        _ => 0,
    }
}

/// A set of VGPRs. To keep it small, AGPRs share their bits, from the last downwards: with those it may seem to hold
/// more than it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vgprs([u64; 4]);

impl Vgprs {
    pub const NONE: Vgprs = Vgprs([0; 4]);
    pub const ALL: Vgprs = Vgprs([u64::MAX; 4]);

    /// Adds `range`, if it is made of VGPRs.
    #[inline]
    pub fn insert(&mut self, range: RegRange) {
        let shared = || range.first.as_agpr().map(|first| (!first).wrapping_sub(range.len - 1));
        let Some(first) = range.first.as_vgpr().or_else(shared).map(usize::from) else { return };
        if range.len == 1 {
            return self.0[first / 64] |= 1 << (first % 64);
        }
        let bits = u128::from((1u64 << range.len) - 1) << (first % 64);
        self.0[first / 64] |= bits as u64;
        self.0[(first / 64 + 1) % 4] |= (bits >> 64) as u64;
    }

    #[inline]
    pub fn of(operand: Operand) -> Vgprs {
        let mut set = Vgprs::NONE;
        operand.regs().into_iter().for_each(|range| set.insert(range));
        set
    }

    #[inline]
    pub fn meets(&self, other: &Vgprs) -> bool {
        (0..4).fold(0, |common, index| common | self.0[index] & other.0[index]) != 0
    }
}

impl BitOr for Vgprs {
    type Output = Vgprs;

    #[inline]
    fn bitor(self, other: Vgprs) -> Vgprs {
        Vgprs(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitOrAssign for Vgprs {
    #[inline]
    fn bitor_assign(&mut self, other: Vgprs) {
        *self = *self | other;
    }
}

/// A set of registers of both files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub scalars: Scalars,
    pub vgprs: Vgprs,
}

impl Registers {
    pub const ALL: Registers = Registers { scalars: Scalars::MAX, vgprs: Vgprs::ALL };

    #[inline]
    pub fn insert(&mut self, range: RegRange) {
        if range.is_vgpr() { self.vgprs.insert(range) } else { self.scalars |= scalars(range.into()) }
    }

    #[inline]
    pub fn meets(&self, other: &Registers) -> bool {
        self.scalars & other.scalars != 0 || self.vgprs.meets(&other.vgprs)
    }

    #[inline]
    pub fn overlaps(&self, range: RegRange) -> bool {
        match range.first.as_vgpr().map(usize::from) {
            None if !range.is_vgpr() => self.scalars & scalars(range.into()) != 0,
            Some(number) if range.len == 1 => self.vgprs.0[number / 64] >> (number % 64) & 1 == 1,
            _ => self.vgprs.meets(&Vgprs::of(range.into())),
        }
    }

    pub fn contains(&self, reg: Reg) -> bool {
        self.overlaps(reg.range(1))
    }

    pub fn is_empty(&self) -> bool {
        *self == Registers::default()
    }

    pub fn sgprs(numbers: Range<u32>) -> Registers {
        numbers.map(|number| Reg::sgpr(number as u8)).collect()
    }

    pub fn vgprs(numbers: Range<u32>) -> Registers {
        numbers.map(|number| Reg::vgpr(number as u8)).collect()
    }

    /// A bit for each of its VGPRs, or else for each of its scalar registers.
    pub fn bits(&self, of_vgprs: bool) -> [u64; 4] {
        if of_vgprs { self.vgprs.0 } else { [self.scalars as u64, (self.scalars >> 64) as u64, 0, 0] }
    }

    /// The numbers of its VGPRs, or else of its scalar registers, in order.
    pub fn numbers(&self, of_vgprs: bool) -> impl Iterator<Item = u32> + use<> {
        let lowest_first = |word: u64| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(u64::trailing_zeros)
        };
        let words = self.bits(of_vgprs).into_iter().zip((0..).step_by(64));
        words.flat_map(move |(word, first)| lowest_first(word).map(move |bit| first + bit))
    }

    pub fn count(&self, of_vgprs: bool) -> u32 {
        self.bits(of_vgprs).iter().map(|word| word.count_ones()).sum()
    }

    /// The scalar registers, and then the VGPRs.
    pub fn iter(&self) -> impl Iterator<Item = Reg> + use<> {
        let scalars = self.numbers(false).map(|number| Reg::sgpr(number as u8));
        scalars.chain(self.numbers(true).map(|number| Reg::vgpr(number as u8)))
    }
}

impl FromIterator<Reg> for Registers {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Registers {
        let mut set = Registers::default();
        regs.into_iter().for_each(|reg| set.insert(reg.range(1)));
        set
    }
}

macro_rules! set_operator {
    ($name:ident, $method:ident, |$a:ident, $b:ident| $bits:expr) => {
        impl $name for Registers {
            type Output = Registers;

            fn $method(self, other: Registers) -> Registers {
                let word = |index: usize| {
                    let ($a, $b) = (self.vgprs.0[index], other.vgprs.0[index]);
                    $bits
                };
                let ($a, $b) = (self.scalars, other.scalars);
                Registers { scalars: $bits, vgprs: Vgprs(std::array::from_fn(word)) }
            }
        }
    };
}

set_operator!(BitOr, bitor, |a, b| a | b);
set_operator!(BitAnd, bitand, |a, b| a & b);
set_operator!(Sub, sub, |a, b| a & !b);

impl BitOrAssign for Registers {
    #[inline]
    fn bitor_assign(&mut self, other: Registers) {
        self.scalars |= other.scalars;
        self.vgprs |= other.vgprs;
    }
}
