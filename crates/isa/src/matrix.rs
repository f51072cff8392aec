//! Matrix instructions: what they multiply, how many registers that takes, and which modifiers they have.

use crate::constant::LAST_FLOAT_CODE;
use crate::{Feature, Inst, Modifiers, Nsa, Opcode, Operand, Semantics, Target};

/// The rows and the columns of every result of WMMA.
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
    F64,
    /// An f32 of whose fraction the upper 10 bits count.
    Xf32,
    I8,
    /// E2M3
    Fp6,
    /// E3M2
    Bf6,
    /// E2M1
    Fp4,
    /// One of [`Element::CHOICES`]: see [`Matrix::chosen`].
    Chosen,
}

impl Element {
    /// What `cbsz` and `blgp` choose from, in the order of their values.
    pub const CHOICES: [Element; 5] = [Self::Fp8, Self::Bf8, Self::Fp6, Self::Bf6, Self::Fp4];

    /// The width of one, or of the widest choice.
    pub fn bits(self) -> u32 {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::I32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Fp8 | Self::Bf8 | Self::Iu8 | Self::I8 | Self::Chosen => 8,
            Self::Fp6 | Self::Bf6 => 6,
            Self::Iu4 | Self::Fp4 => 4,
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
    /// The rows and the columns of the result.
    pub side: u8,
    /// How many separate products it makes.
    pub blocks: u8,
    pub family: MatrixFamily,
}

/// The instructions that share a way to spread their matrices over lanes, and their modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixFamily {
    /// With SWMMAC.
    Wmma,
    /// With SMFMAC.
    Mfma,
    /// Each 32 elements of a factor also have a power of two: see [`Inst::scales`].
    ScaledMfma,
}

/// Converts `count` packed floats. The sources are those, random bits if `stochastic`, a scale if `scaled`, and the old
/// result if part of it stays. Singles that round to nearest come from two sources in turn. The low bits of `op_sel`
/// pick a part of the source, and the high ones a part of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion {
    pub from: Element,
    pub to: Element,
    pub count: u8,
    pub scaled: bool,
    pub stochastic: bool,
}

impl Conversion {
    /// Of all results together.
    pub fn result_bits(self) -> u32 {
        self.to.bits() * u32::from(self.count)
    }

    /// Its opcode, if any target has one.
    pub fn opcode(self) -> Option<Opcode> {
        Opcode::with_semantics(Semantics::Conversion(self))
    }
}

/// The modifiers of an MFMA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MatrixControls {
    /// Groups of `1 << cbsz` blocks share one block of `a`. For [`Element::Chosen`], the type of `a`.
    pub cbsz: u8,
    /// Which block that is. For a sparse `a`, which field of the index counts.
    pub abid: u8,
    /// How the lanes of `b` are shuffled. For [`Element::Chosen`], the type of `b`.
    pub blgp: u8,
}

impl Modifiers {
    /// Those of an MFMA, which `imm` holds.
    #[inline]
    pub fn controls(&self) -> MatrixControls {
        let [cbsz, abid, blgp] = [0, 4, 8].map(|shift| (self.imm >> shift) as u8 & 0xf);
        MatrixControls { cbsz, abid, blgp }
    }

    /// Replaces those of an MFMA. Each must be below 16.
    pub fn with_controls(self, MatrixControls { cbsz, abid, blgp }: MatrixControls) -> Self {
        Self { imm: u16::from(cbsz) | u16::from(abid) << 4 | u16::from(blgp) << 8, ..self }
    }
}

impl Inst {
    /// The registers with the scales of the two factors of a scaled MFMA. Bit n of `op_sel` and of `op_sel_hi` pick
    /// the byte of scale n. The first is kept as a loose image address is, because no other has five sources.
    pub fn scales(&self) -> [Operand; 2] {
        [self.nsa.vgprs().first().map_or(Operand::Off, |&number| Operand::vgpr(number)), self.sources[3]]
    }

    /// Replaces them by these VGPRs.
    pub fn set_scales(&mut self, [a, b]: [u8; 2]) {
        (self.nsa, self.sources[3]) = (Nsa::new(&[a]).unwrap_or_default(), Operand::vgpr(b));
    }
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

    /// A product as RDNA has them.
    pub fn wmma(result: Element, [a, b]: [Element; 2], depth: u8, sparse: bool) -> Self {
        Self { result, a, b, depth, sparse, side: MATRIX_SIDE as u8, blocks: 1, family: MatrixFamily::Wmma }
    }

    /// With the types of factors that `controls` choose, if they choose any.
    #[inline]
    pub fn chosen(self, controls: MatrixControls) -> Self {
        let choose = |element, code: u8| match element {
            Element::Chosen => Element::CHOICES.get(usize::from(code)).copied().unwrap_or(element),
            _ => element,
        };
        Self { a: choose(self.a, controls.cbsz), b: choose(self.b, controls.blgp), ..self }
    }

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

    /// What it converts, if it is a conversion with a scale, or a stochastic one to 16 bits.
    #[inline]
    pub fn conversion(self) -> Option<Conversion> {
        if let Some(Semantics::Conversion(conversion)) = self.info().semantics {
            Some(conversion)
        } else {
            None
        }
    }

    /// Whether it is one of CDNA's matrix instructions, sparse or not.
    #[inline]
    pub fn is_mfma(self) -> bool {
        self.matrix().is_some_and(|matrix| matrix.family != MatrixFamily::Wmma)
    }

    /// Whether it is an MFMA with [`Inst::scales`].
    #[inline]
    pub fn has_scales(self) -> bool {
        matches!(self, Opcode::VMfmaScaleF3216x16x128F8f6f4 | Opcode::VMfmaScaleF3232x32x64F8f6f4)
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
        let rows = u32::from(matrix.side) * u32::from(matrix.blocks);
        let spread = |length: u32, bits: u32, lanes: u32| (rows * length * bits).div_ceil(32 * lanes) as u8;
        let factor_lanes = if replicated { MATRIX_SIDE } else { lanes };
        [
            spread(depth >> u32::from(matrix.sparse), matrix.a.bits(), factor_lanes),
            spread(depth, matrix.b.bits(), factor_lanes),
            spread(matrix.side.into(), if replicated { 32 } else { matrix.result.bits() }, lanes),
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

    /// Whether an MFMA takes `neg` for its three sources, in place of `blgp`.
    pub fn negates_matrices(self, matrix: Matrix) -> bool {
        matrix.a == Element::F64 && self.has_feature(Feature::FastMfma)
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
