//! What compares, memory accesses and image instructions do, as data that leads back to the opcode.

use crate::{Conversion, Dim, Matrix, Opcode};

/// The structured meaning of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semantics {
    Compare(Compare),
    Memory(Memory),
    Image(Image),
    Matrix(Matrix),
    Conversion(Conversion),
}

/// The type that a compare or an atomic works on. Untyped atomics are unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumberType {
    F16,
    F32,
    F64,
    I16,
    I32,
    I64,
    U16,
    U32,
    U64,
    V2F16,
    V2BF16,
}

impl NumberType {
    /// The width of a value.
    pub fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::I16 | Self::U16 => 16,
            Self::F32 | Self::I32 | Self::U32 | Self::V2F16 | Self::V2BF16 => 32,
            Self::F64 | Self::I64 | Self::U64 => 64,
        }
    }

    /// Whether it is a float, or a pair of them.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::V2F16 | Self::V2BF16)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }
}

/// A comparison. Up to `True`, the discriminant's bits say whether it holds for less (1), equal (2),
/// greater (4) and unordered (8) operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    False,
    Lt,
    Eq,
    Le,
    Gt,
    /// Less or greater: "not equal" for integers.
    Lg,
    Ge,
    O,
    U,
    Nge,
    Nlg,
    Ngt,
    Nle,
    Neq,
    Nlt,
    True,
    /// Tests a float against a mask of classes.
    Class,
}

impl Predicate {
    /// Whether it holds for operands so ordered; `None` is unordered. Meaningless for `Class`.
    pub fn holds(self, ordering: Option<std::cmp::Ordering>) -> bool {
        self as u8 >> ordering.map_or(3, |ordering| ordering as i8 + 1) & 1 != 0
    }
}

/// Where a compare's result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareForm {
    /// `s_cmp`: SCC.
    Scalar,
    /// `s_cmpk`: SCC, with `Modifiers::imm` on the right, extended as the type's sign says.
    ScalarImmediate,
    /// `v_cmp`: a lane mask.
    Vector,
    /// `v_cmpx`: EXEC, and before gfx10 a lane mask as well.
    VectorExec,
}

/// A compare instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compare {
    pub form: CompareForm,
    pub predicate: Predicate,
    pub ty: NumberType,
}

impl Compare {
    /// Its opcode, if any target has one.
    pub fn opcode(self) -> Option<Opcode> {
        Opcode::with_semantics(Semantics::Compare(self))
    }

    /// The compare that holds exactly when this one does not.
    pub fn inverse(self) -> Option<Compare> {
        use Predicate::*;
        const BY_BITS: [Predicate; 16] =
            [False, Lt, Eq, Le, Gt, Lg, Ge, O, U, Nge, Nlg, Ngt, Nle, Neq, Nlt, True];
        let predicate = match self.predicate {
            Class => return None,
            False => True,
            True => False,
            other => BY_BITS[other as usize ^ if self.ty.is_float() { 15 } else { 7 }],
        };
        Some(Compare { predicate, ..self })
    }
}

/// How a memory instruction finds its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Scalar,
    ScalarBuffer,
    Lds,
    Buffer,
    TypedBuffer,
    Flat,
    Global,
    Scratch,
}

/// One half of a register, or of a 64-bit value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

impl Half {
    /// This dword of `value`.
    pub fn of(self, value: u64) -> u32 {
        match self {
            Half::Low => value as u32,
            Half::High => (value >> 32) as u32,
        }
    }
}

/// The operation of an atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Swap,
    /// The data is the new value, then the value to compare with.
    CompareSwap,
    Add,
    Sub,
    /// `data - old`
    ReverseSub,
    /// `old - data`, or 0 if that would wrap.
    SubClamp,
    /// `old - data`, or `old` if that would wrap.
    CondSub,
    /// The low dwords are 12-bit ids. If they are equal, the id advances and the high dwords are added.
    OrderedAdd,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// `if old >= data { 0 } else { old + 1 }`
    Inc,
    /// `if old == 0 || old > data { data } else { old - 1 }`
    Dec,
}

/// What a memory instruction moves. `half` marks the d16 forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// With a `half`, the other half of the register is kept.
    Load {
        bytes: u8,
        signed: bool,
        half: Option<Half>,
    },
    /// `half` is never `Low`: that is the ordinary store.
    Store {
        bytes: u8,
        half: Option<Half>,
    },
    /// Two LDS elements of `bytes` each. The two offsets count elements, or groups of 64.
    LoadPair {
        bytes: u8,
        stride64: bool,
    },
    StorePair {
        bytes: u8,
        stride64: bool,
    },
    /// Converts from the buffer's format. With a `half`, components are 16 bits wide and start there.
    LoadFormat {
        components: u8,
        half: Option<Half>,
    },
    StoreFormat {
        components: u8,
        half: Option<Half>,
    },
    /// A whole matrix. Each of the first 32 lanes fetches 8 elements, and each 8 lanes exchange theirs as a square is
    /// transposed. In wave64 the last 4 elements of a lane then go 32 lanes further.
    LoadTransposed {
        element_bytes: u8,
    },
    /// What each 16 lanes fetch is a matrix by rows of 16, and each of them gets its column.
    LoadColumns {
        element_bits: u8,
    },
    /// Returns the old value if it has a def.
    Atomic(AtomicOp, NumberType),
    /// LDS has separate opcodes for atomics that return the old value.
    AtomicReturn(AtomicOp, NumberType),
}

impl Access {
    /// A load that zero-extends to whole registers.
    pub const fn load(bytes: u8) -> Self {
        Self::Load { bytes, signed: false, half: None }
    }

    /// A store from the low end of its registers.
    pub const fn store(bytes: u8) -> Self {
        Self::Store { bytes, half: None }
    }
}

/// A load, store or atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub space: Space,
    pub access: Access,
}

impl Memory {
    /// Its opcode, if any target has one.
    pub fn opcode(self) -> Option<Opcode> {
        Opcode::with_semantics(Semantics::Memory(self))
    }
}

/// The family of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageOp {
    Load,
    Store,
    Sample,
    Gather4,
    Gather4h,
    MsaaLoad,
    ResInfo,
    GetLod,
    /// This and the next three test a ray against a node of a bounding volume hierarchy.
    Intersect,
    Intersect64,
    IntersectDual,
    Intersect8,
    /// The type is the 32-bit one; `dmask` selects 64-bit data.
    Atomic(AtomicOp, NumberType),
}

/// How an image instruction chooses its level of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lod {
    /// No suffix: from the quad's coordinates when sampling, else level 0.
    Implicit,
    /// `_l` or `_mip`
    Level,
    /// `_lz`
    Zero,
    /// `_b`
    Bias,
    /// `_d`
    Derivatives,
    /// `_cd`
    CoarseDerivatives,
}

/// An image instruction. Its addresses are, in order: offset, bias, reference value, derivatives,
/// coordinates, level or clamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub op: ImageOp,
    pub lod: Lod,
    /// `_c`
    pub compare: bool,
    /// `_o`
    pub offset: bool,
    /// `_cl`
    pub clamp: bool,
    /// `_g16`: 16-bit derivatives.
    pub g16: bool,
}

impl Image {
    /// The variant of `op` without suffixes.
    pub const fn plain(op: ImageOp) -> Self {
        Self { op, lod: Lod::Implicit, compare: false, offset: false, clamp: false, g16: false }
    }

    /// Its opcode, if any target has one.
    pub fn opcode(self) -> Option<Opcode> {
        Opcode::with_semantics(Semantics::Image(self))
    }

    /// The widths of the parts of its address, if it tests a ray.
    pub(crate) fn ray_parts(self, a16: bool) -> Option<&'static [u8]> {
        let parts: &[u8] = match self.op {
            ImageOp::Intersect => &[1, 1, 3, 3, 3],
            ImageOp::Intersect64 => &[2, 1, 3, 3, 3],
            ImageOp::IntersectDual => &[2, 2, 3, 3, 2],
            ImageOp::Intersect8 => &[2, 2, 3, 3, 1],
            _ => return None,
        };
        // The direction and its inverse then share their registers.
        Some(&parts[..parts.len() - usize::from(a16)])
    }

    /// Whether it tests a ray.
    pub fn is_ray(self) -> bool {
        self.ray_parts(false).is_some()
    }

    /// Whether it writes the ray's origin and direction, which an instance transforms.
    pub fn gives_ray_back(self) -> bool {
        matches!(self.op, ImageOp::IntersectDual | ImageOp::Intersect8)
    }

    /// Whether it takes a sampler.
    pub fn has_sampler(self) -> bool {
        matches!(self.op, ImageOp::Sample | ImageOp::Gather4 | ImageOp::Gather4h | ImageOp::GetLod)
    }

    /// Whether it derives the level of detail from the lanes of a quad.
    pub fn needs_quad(self) -> bool {
        self.has_sampler() && matches!(self.lod, Lod::Implicit | Lod::Bias)
    }

    /// Whether it gathers one component of four texels.
    pub fn is_gather(self) -> bool {
        matches!(self.op, ImageOp::Gather4 | ImageOp::Gather4h)
    }

    /// Whether its data is twice as wide as its result.
    pub fn is_compare_swap(self) -> bool {
        matches!(self.op, ImageOp::Atomic(AtomicOp::CompareSwap, _))
    }

    /// The number of address registers, with 16-bit coordinates (`a16`) or derivatives packed in pairs.
    pub fn address_dwords(self, dim: Dim, a16: bool, packed_derivatives: bool) -> u8 {
        if let Some(parts) = self.ray_parts(a16) {
            return parts.iter().sum();
        }
        let leading = u8::from(self.offset) + u8::from(self.lod == Lod::Bias) + u8::from(self.compare);
        let derivatives = match self.lod {
            Lod::Derivatives | Lod::CoarseDerivatives if packed_derivatives => {
                2 * dim.derivatives().div_ceil(2)
            }
            Lod::Derivatives | Lod::CoarseDerivatives => 2 * dim.derivatives(),
            _ => 0,
        };
        let trailing = match self.op {
            ImageOp::ResInfo => 1,
            _ => dim.coordinates() + u8::from(self.lod == Lod::Level || self.clamp),
        };
        leading + derivatives + if a16 { trailing.div_ceil(2) } else { trailing }
    }
}
