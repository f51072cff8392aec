//! Matrix instructions: what they multiply, how many registers that takes, and which modifiers they have.

use crate::constant::LAST_FLOAT_CODE;
use crate::{Feature, Opcode, Semantics, Target};

/// The rows and the columns of every result.
pub const MATRIX_SIDE: u32 = 16;

/// The type of a matrix's elements. The modifiers say whether narrow integers are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F32,
    F16,
    Bf16,
    /// E4M3, with one NaN of each sign and no infinity.
    Fp8,
    /// E5M2
    Bf8,
    I32,
    Iu8,
    Iu4,
}

impl Element {
    /// The width of one.
    pub fn bits(self) -> u32 {
        match self {
            Self::F32 | Self::I32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Fp8 | Self::Bf8 | Self::Iu8 => 8,
            Self::Iu4 => 4,
        }
    }
}

/// `result = a * b + c`, over a whole wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    /// The type of `c` too.
    pub result: Element,
    pub a: Element,
    pub b: Element,
    /// The columns of `a`, and the rows of `b`.
    pub depth: u8,
    /// `a` holds two of every four elements, and a further source says which. `c` is tied to the result.
    pub sparse: bool,
}

/// The bits that a matrix instruction may have in each of these modifiers.
pub(crate) struct MatrixModifiers {
    pub neg: u8,
    pub neg_hi: u8,
    pub op_sel: u8,
}

impl Matrix {
    /// The bit of `op_sel` that puts 16-bit accumulators in high halves, where each takes a register.
    pub const HIGH_HALVES: u8 = 0b100;

    /// Its opcode, if any target has one.
    pub fn opcode(self) -> Option<Opcode> {
        Opcode::with_semantics(Semantics::Matrix(self))
    }
}

impl Opcode {
    /// What it multiplies, if it is a matrix instruction.
    #[inline]
    pub fn matrix(self) -> Option<Matrix> {
        if let Some(Semantics::Matrix(matrix)) = self.info().semantics { Some(matrix) } else { None }
    }

    /// Whether a constant can stand for every element of a matrix instruction's accumulator. LLVM cannot spell the
    /// last of the inline ones there.
    pub fn takes_as_accumulator(self, bits: u64) -> bool {
        self.info().sources[2].ty.inline_code(bits).is_some_and(|code| code != LAST_FLOAT_CODE)
            && self.info().tied.is_none()
    }
}

impl Target {
    /// The registers of `a`, of `b`, and of `c` or the result.
    pub fn matrix_dwords(self, matrix: Matrix) -> [u8; 3] {
        let (lanes, depth) = (self.wave_size().lanes(), u32::from(matrix.depth));
        let replicated = self.has_feature(Feature::ReplicatedMatrices);
        let spread =
            |length: u32, bits: u32, lanes: u32| (MATRIX_SIDE * length * bits).div_ceil(32 * lanes) as u8;
        let factor_lanes = if replicated { MATRIX_SIDE } else { lanes };
        [
            spread(depth >> u32::from(matrix.sparse), matrix.a.bits(), factor_lanes),
            spread(depth, matrix.b.bits(), factor_lanes),
            spread(MATRIX_SIDE, if replicated { 32 } else { matrix.result.bits() }, lanes),
        ]
    }

    /// The registers that a transposing load fills.
    pub fn transposed_dwords(self, element_bytes: u8) -> u8 {
        (MATRIX_SIDE * MATRIX_SIDE * u32::from(element_bytes) / (4 * self.wave_size().lanes())) as u8
    }

    /// How many bits of its index register a sparse instruction reads: two for each element of `a`. `op_sel`, which
    /// assembly calls `index_key`, counts fields of this width.
    pub fn sparse_index_bits(self, matrix: Matrix) -> u32 {
        2 * u32::from(self.matrix_dwords(matrix)[0]) * 32 / matrix.a.bits()
    }

    pub(crate) fn matrix_modifiers(self, matrix: Matrix) -> MatrixModifiers {
        let factors = if matrix.a.bits() == 16 { 0b011 } else { 0 };
        // On `c`, `neg_hi` takes the absolute value.
        let floats = factors | if matrix.sparse { 0 } else { 0b100 };
        let (neg, neg_hi) = if matrix.result == Element::I32 { (0b011, 0) } else { (floats, floats) };
        let op_sel = match matrix.result.bits() {
            _ if matrix.sparse => (32 / self.sparse_index_bits(matrix) - 1) as u8,
            16 if self.has_feature(Feature::ReplicatedMatrices) => Matrix::HIGH_HALVES,
            _ => 0,
        };
        MatrixModifiers { neg, neg_hi, op_sel }
    }
}
