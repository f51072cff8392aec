//! The matrix instructions of a processor, as cooperative matrices see them.

use std::fmt;

use spirv::CooperativeMatrixUse as Use;
use wavesmith_ir::Op;
use wavesmith_ir::op::{Element, MatrixProduct};

/// The rows and the columns of every matrix.
pub const SIDE: u32 = 16;

/// What the reader must know of a processor that multiplies matrices. Each such has bfloat16.
#[derive(Clone, Copy, Debug)]
pub struct MatrixUnit {
    pub lanes: u32,
    /// Each 16 lanes hold both factors whole, and each component of an accumulator takes a dword.
    pub is_replicated: bool,
    pub has_float8: bool,
}

/// Which components of a matrix a lane holds. Lane `n` has some of column `n % 16`, or for A of that row.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub length: u32,
    /// The first row, for each 16 lanes. The others follow at a distance of `step`.
    pub firsts: [u8; 4],
    pub step: u32,
    /// Narrow components share dwords.
    pub is_packed: bool,
}

impl MatrixUnit {
    pub(crate) fn spread(self, usage: Use) -> Spread {
        let (length, groups) = (SIDE * SIDE / self.lanes, self.lanes / SIDE);
        match (self.is_replicated, usage) {
            (true, Use::MatrixAccumulatorKHR) => {
                Spread { length, firsts: [0, 1, 2, 3], step: groups, is_packed: false }
            }
            (true, _) => Spread { length: SIDE, firsts: [0; 4], step: 1, is_packed: true },
            // The hardware has another order for the factors. No product can tell, as long as A and B agree.
            (false, _) => Spread { length, firsts: [0, 8, 4, 12], step: 1, is_packed: true },
        }
    }

    /// The fastest come first, as Vulkan asks.
    pub fn multiplies(self) -> impl Iterator<Item = CooperativeMatrix> {
        use ComponentType::*;
        let pairs = |[x, y]: [ComponentType; 2]| [[x, x], [x, y], [y, x], [y, y]].into_iter();
        let float8s = pairs([Float8E4M3, Float8E5M2]).filter(move |_| self.has_float8);
        let integers = pairs([Sint8, Uint8])
            .flat_map(|pair| [(pair, Sint32, false), (pair, Sint32, true), (pair, Uint32, false)]);
        let halves = [(Float16, Float16), (BFloat16, BFloat16), (Float16, Float32), (BFloat16, Float32)];
        (float8s.map(|pair| (pair, Float32, false)))
            .chain(integers)
            .chain(halves.map(|(factor, sum)| ([factor; 2], sum, false)))
            .map(|([a, b], c, saturating)| CooperativeMatrix {
                m: SIDE,
                n: SIDE,
                k: SIDE,
                a,
                b,
                c,
                result: c,
                saturating,
            })
    }
}

/// The type of a cooperative matrix's components. As a number, it is Vulkan's `VkComponentTypeKHR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum ComponentType {
    Float16 = 0,
    Float32 = 1,
    Sint8 = 3,
    Sint32 = 5,
    Uint8 = 7,
    Uint32 = 9,
    BFloat16 = 1_000_141_000,
    Float8E4M3 = 1_000_491_002,
    Float8E5M2 = 1_000_491_003,
}

impl ComponentType {
    fn facts(self) -> (&'static str, Element) {
        match self {
            Self::Float16 => ("float16", Element::F16),
            Self::Float32 => ("float32", Element::F32),
            Self::Sint8 => ("sint8", Element::I8),
            Self::Sint32 => ("sint32", Element::I32),
            Self::Uint8 => ("uint8", Element::U8),
            // Sums that wrap have the same bits with and without a sign.
            Self::Uint32 => ("uint32", Element::I32),
            Self::BFloat16 => ("bfloat16", Element::BFloat16),
            Self::Float8E4M3 => ("float8_e4m3", Element::E4M3),
            Self::Float8E5M2 => ("float8_e5m2", Element::E5M2),
        }
    }
}

/// Vulkan's name for it, such as `float16`.
impl fmt::Display for ComponentType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.facts().0)
    }
}

/// A form of `result = a * b + c`: the fields of `VkCooperativeMatrixPropertiesKHR`. The scope is the subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CooperativeMatrix {
    /// The rows of `a`, `c` and the result.
    pub m: u32,
    /// The columns of `b`, `c` and the result.
    pub n: u32,
    /// The columns of `a`, and the rows of `b`.
    pub k: u32,
    pub a: ComponentType,
    pub b: ComponentType,
    pub c: ComponentType,
    pub result: ComponentType,
    /// The instruction must have `SaturatingAccumulation`; otherwise it must not.
    pub saturating: bool,
}

impl CooperativeMatrix {
    pub(crate) fn operation(self, a_dwords: usize) -> Op {
        let [a, b, c] = [self.a, self.b, self.c].map(|it| it.facts().1);
        let (depth, a_dwords, saturate) = (self.k as u8, a_dwords as u8, self.saturating);
        Op::MatrixProduct(MatrixProduct { a, b, c, depth, a_dwords, saturate, ..MatrixProduct::default() })
    }
}
