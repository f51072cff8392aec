//! What the checkers know about an instruction.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use wavesmith_isa::{Element, Half, Opcode, Target};

use super::queue::{Queue, Waits};
use crate::error::{Fault, Register};
use crate::registers::{VECTORS, Vector};
use crate::word::low_bits;

/// A set of registers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Registers {
    pub scalar: u128,
    pub vector: VectorSet,
}

/// A set of VGPRs and AGPRs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct VectorSet([u128; VECTORS / 128]);

/// The set of `count` scalar registers from `first`.
pub(crate) fn scalar_set(first: u8, count: u32) -> u128 {
    u128::from(low_bits(count)) << first
}

/// The numbers of the registers in a set, ascending.
#[inline]
pub(crate) fn members(mut set: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        first
    })
}

impl VectorSet {
    /// `count` registers from `first`.
    pub fn range(first: Vector, count: u32) -> VectorSet {
        let (run, word, shift) =
            (u128::from(low_bits(count)), usize::from(first / 128), u32::from(first % 128));
        let mut set = VectorSet::default();
        set.0[word] = run << shift;
        if let Some(next) = set.0.get_mut(word + 1) {
            *next = run.checked_shr(128 - shift).unwrap_or(0);
        }
        set
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0[0] | self.0[1] | self.0[2] | self.0[3] == 0
    }

    #[inline]
    pub fn meets(self, other: VectorSet) -> bool {
        !(self & other).is_empty()
    }

    #[inline]
    pub fn members(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let word = self.0.iter().position(|&bits| bits != 0)?;
            let bit = self.0[word].trailing_zeros() as usize;
            self.0[word] &= self.0[word] - 1;
            Some(128 * word + bit)
        })
    }

    /// One more than the highest VGPR, or 0, and the same for AGPRs.
    pub fn ends(self) -> [u32; 2] {
        [0, 2].map(|low| match self.0[low + 1] {
            0 => 128 - self.0[low].leading_zeros(),
            high => 256 - high.leading_zeros(),
        })
    }
}

impl BitAnd for VectorSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        VectorSet([a[0] & b[0], a[1] & b[1], a[2] & b[2], a[3] & b[3]])
    }
}

impl BitOr for VectorSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        VectorSet([a[0] | b[0], a[1] | b[1], a[2] | b[2], a[3] | b[3]])
    }
}

impl Not for VectorSet {
    type Output = Self;
    fn not(self) -> Self {
        VectorSet(self.0.map(|bits| !bits))
    }
}

impl Registers {
    pub const ALL: Registers = Registers { scalar: u128::MAX, vector: VectorSet([u128::MAX; _]) };

    #[inline]
    pub fn meets(&self, other: &Registers) -> bool {
        (self.scalar & other.scalar != 0) | self.vector.meets(other.vector)
    }

    /// A register that is in both sets.
    pub fn common(&self, other: &Registers) -> Option<Register> {
        let (scalar, vector) = (self.scalar & other.scalar, self.vector & other.vector);
        if scalar != 0 {
            return Some(Register::Scalar(scalar.trailing_zeros()));
        }
        vector.members().last().map(|number| Register::of_vector(number as u32))
    }
}

impl BitOrAssign for Registers {
    fn bitor_assign(&mut self, other: Self) {
        self.scalar |= other.scalar;
        self.vector = self.vector | other.vector;
    }
}

bitflags::bitflags! {
    /// The kinds of instruction that some rule names.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Class: u32 {
        const SALU = 1 << 0;
        /// Waits, branches, messages and the like, which do not pass through the scalar ALU.
        const CONTROL = 1 << 1;
        const VALU = 1 << 2;
        const SMEM = 1 << 3;
        const BUFFER = 1 << 4;
        const IMAGE = 1 << 5;
        /// Flat addressing that may reach any address space.
        const FLAT = 1 << 6;
        /// `global_*` and `scratch_*`.
        const SEGMENT = 1 << 7;
        const LDS = 1 << 8;
        const EXPORT = 1 << 9;
        const PARAMETER_LOAD = 1 << 10;
        const BRANCH = 1 << 11;
        /// A call or a return.
        const CALL = 1 << 12;
        const TRANSCENDENTAL = 1 << 13;
        const DPP = 1 << 14;
        const PERMLANE = 1 << 15;
        const DIV_FMAS = 1 << 16;
        const VECTOR_NOP = 1 << 17;
        const SET_REGISTER = 1 << 18;
        const GET_REGISTER = 1 << 19;
        const MESSAGE = 1 << 20;
        /// Reads m0 too early on GFX9: interpolation, loads into LDS and `s_movrel*`.
        const EARLY_M0 = 1 << 21;
        const FLOAT_ATOMIC = 1 << 22;
        const DENORM_MODE = 1 << 23;
        /// An image instruction with a list of address registers.
        const ADDRESS_LIST = 1 << 24;
        /// One whose list makes it 4 or more dwords long.
        const LONG_ADDRESS_LIST = 1 << 25;
        const WRITE_LANE = 1 << 26;
        const SET_VSKIP = 1 << 27;
        const BARRIER = 1 << 28;
        /// `GS_ALLOC_REQ`
        const ALLOCATION = 1 << 29;
        /// It writes EXEC without naming it.
        const IMPLIES_EXEC = 1 << 30;
        const MATRIX = 1 << 31;

        const VMEM = Self::BUFFER.bits() | Self::IMAGE.bits() | Self::FLAT.bits() | Self::SEGMENT.bits();
    }
}

/// What an instruction waits for before it issues. `u8::MAX` does not wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct AluWaits {
    /// How many VALU results may still be under way.
    pub va_vdst: u8,
    pub va_sdst: bool,
    pub va_vcc: bool,
    pub vm_vsrc: bool,
    pub sa_sdst: bool,
}

impl Default for AluWaits {
    fn default() -> Self {
        AluWaits { va_vdst: u8::MAX, va_sdst: false, va_vcc: false, vm_vsrc: false, sa_sdst: false }
    }
}

/// One of CDNA's matrix instructions.
#[derive(Debug, Clone)]
pub(crate) struct Product {
    pub target: Target,
    /// The type of the first.
    pub factors: Element,
    pub passes: u8,
    pub accumulator: VectorSet,
}

/// The instructions that only CDNA's rules name.
#[derive(Debug, Clone, Default)]
pub(crate) enum Role {
    #[default]
    None,
    Product(Box<Product>),
    Dot(Opcode),
    ToAgpr,
    FromAgpr,
    ReadLane,
    SwapLanes,
    FusedDouble,
}

/// The registers that an instruction touches, and the rules that it falls under.
#[derive(Debug, Clone, Default)]
pub(crate) struct Effects {
    pub class: Class,
    /// Without the EXEC mask of a vector instruction.
    pub reads: Registers,
    pub writes: Registers,
    /// The SGPRs that a VALU instruction reads as a lane mask.
    pub lane_mask: u128,
    /// The SGPR that picks the lane of `v_readlane` or `v_writelane`.
    pub lane_select: u128,
    /// The data of a store that GCN reads late: by a cycle, or on GFX6 until the export counter falls.
    pub late_store_data: VectorSet,
    /// Whether it is a scalar load through a descriptor.
    pub reads_scalar_buffer: bool,
    /// Whether it is `v_readlane` or `v_readfirstlane`.
    pub reads_one_lane: bool,
    /// The factors of a matrix instruction or a dot product, with any index or scales.
    pub factors: VectorSet,
    pub role: Role,
    /// Its result goes to a part of a register other than the lowest, or by the same path.
    pub shifts_result: bool,
    /// The hardware register of `s_setreg` or `s_getreg`.
    pub hardware_register: u8,
    /// The wait states that `s_nop` adds to its own.
    pub extra_states: u8,
    /// How many instructions `s_clause` groups.
    pub clause_length: u8,
    /// What `s_setprio` sets.
    pub priority: Option<u8>,
    /// The erratum that it runs into wherever it stands.
    pub erratum: Option<Box<Fault>>,
    pub alu_waits: AluWaits,
    pub counter_waits: Option<Waits>,
    /// Loads with the same order write their registers one after the other.
    pub return_order: Option<Queue>,
    /// A load from memory fills only this half of its register. One into the other half need not wait for it.
    pub loaded_half: Option<Half>,
    pub loads_to_lds: bool,
}

impl Effects {
    #[inline]
    pub fn is(&self, class: Class) -> bool {
        self.class.intersects(class)
    }
}
