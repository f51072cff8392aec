//! Buffers, images, attributes and exports, as the hardware has them.

use super::{AtomicOp, MemFlags, Scope};
use crate::{Type, named_enum, named_flags, record};

named_enum! {
    pub enum BufferFormat {
        /// Bytes as they are.
        Raw = "raw",
        /// Converted by the descriptor's format; to or from 16 bits if the values are `B16`.
        Described = "described",
        /// Converted by `BufferAccess::typed_format`.
        Typed = "typed",
        /// A `Described` load of `B32` values, with one more result that tells whether they were resident.
        Sparse = "sparse",
        /// Likewise a `Raw` load of one narrow value, or of up to four dwords.
        RawSparse = "raw_sparse",
    }
}

impl BufferFormat {
    pub fn has_status(self) -> bool {
        matches!(self, BufferFormat::Sparse | BufferFormat::RawSparse)
    }
}

record! {
    /// The offset is checked against the descriptor's range; the scalar offset may not be.
    pub struct BufferAccess {
        format: BufferFormat,
        /// The target's own number for the format.
        typed_format: u8,
        /// Whether the index operand is used.
        indexed: bool,
        /// The descriptor interleaves lanes, so that neighbouring accesses must not be merged.
        swizzled: bool,
        /// The sum of the offsets is a multiple of `1 << align_log2`.
        align_log2: u8,
        /// With `INVARIANT`, a raw load whose operands are uniform may use the scalar unit.
        flags: MemFlags,
        /// The target's own cache bits, as LLVM's intrinsics number them, on top of what `flags` ask for.
        policy: u8,
        /// Beyond `Lane`, the access is a relaxed atomic one at this scope.
        scope: Scope,
    }
}

record! {
    /// Each active lane moves `bytes` from memory to its own place after one LDS address, which all agree on.
    pub struct LdsLoad {
        /// 1, 2, 4, 12 or 16. Fewer than 4 are zero-extended to a dword.
        bytes: u8,
        /// It reads through a descriptor, and not from a global address.
        is_buffer: bool,
        /// This and the rest as in `BufferAccess`.
        indexed: bool,
        swizzled: bool,
        flags: MemFlags,
        policy: u8,
    }
}

impl LdsLoad {
    /// The distance between the places of two lanes.
    pub fn stride(self) -> u32 {
        u32::from(self.bytes).next_power_of_two().max(4)
    }

    /// The type and the number of the values that a lane moves.
    pub fn values(self) -> (Type, usize) {
        (
            Type::from_bits(8 * u32::from(self.bytes.min(4))).unwrap_or(Type::B32),
            self.bytes.div_ceil(4).into(),
        )
    }

    /// The access that reads the same through a descriptor.
    pub fn as_buffer(self) -> BufferAccess {
        let LdsLoad { indexed, swizzled, flags, policy, .. } = self;
        BufferAccess { indexed, swizzled, flags, policy, ..BufferAccess::default() }
    }
}

impl BufferAccess {
    /// The descriptor's four dwords, the index, the offset and the scalar offset.
    pub const ADDRESS_OPERANDS: usize = 7;
    /// Which of them is the offset.
    pub const OFFSET: usize = 5;

    /// Neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        self.scope == Scope::Lane && !self.flags.contains(MemFlags::VOLATILE)
    }
}

named_enum! {
    /// In the hardware's order.
    pub enum Dim {
        D1 = "d1",
        D2 = "d2",
        D3 = "d3",
        Cube = "cube",
        D1Array = "d1_array",
        D2Array = "d2_array",
        D2Msaa = "d2_msaa",
        D2MsaaArray = "d2_msaa_array",
    }
}

impl Dim {
    /// Counts the layer, face and sample too.
    pub fn coordinates(self) -> usize {
        [1, 2, 3, 3, 2, 3, 3, 4][self as usize]
    }

    /// Derivatives along one screen axis.
    pub fn gradients(self) -> usize {
        [1, 2, 3, 2, 1, 2, 2, 2][self as usize]
    }
}

named_enum! {
    pub enum ImageKind {
        Sample = "sample",
        Gather = "gather",
        /// The level of detail that a sample would use.
        Lod = "lod",
        Load = "load",
        /// The size of the mip level that is its only address.
        Size = "size",
        Store = "store",
        Atomic = "atomic",
    }
}

named_flags! {
    /// The first six each add addresses, in this order, with the coordinates after `GRADIENTS`.
    pub struct ImageFlags: u16 {
        OFFSET = "offset",
        BIAS = "bias",
        COMPARE = "compare",
        GRADIENTS = "gradients",
        /// An explicit level of detail, or for a load or store the mip level.
        LEVEL = "level",
        CLAMP = "clamp",
        LEVEL_ZERO = "level_zero",
        UNNORMALIZED = "unnormalized",
        /// One more `B32` result tells whether the texels were resident.
        FAULT_STATUS = "tfe",
        /// The same result tells whether the level of detail was clamped.
        LOD_STATUS = "lwe",
        /// With `GRADIENTS`: one lane's gradients may serve its whole quad (to gfx10).
        COARSE = "coarse",
        /// The texels are known to be floats, so the hardware can convert them to and from 16 bits.
        FLOATS = "floats",
    }
}

record! {
    /// Operands: the image descriptor (8), the sampler (4) if there is one, the data, then the addresses.
    ///
    /// Data and results are one value for each channel (a gather gives 4), all `B32` or all `B16`. Coordinates
    /// and gradients may each be `B16` too. An atomic has the data of `Op::Atomic`, and gives the old value.
    pub struct ImageAccess {
        kind: ImageKind,
        dim: Dim,
        /// Bit 0 is red.
        channels: u8,
        variant: ImageFlags,
        atomic: AtomicOp,
        flags: MemFlags,
        /// As in `BufferAccess`, as is the next.
        policy: u8,
        scope: Scope,
    }
}

impl ImageAccess {
    pub const DESCRIPTOR_DWORDS: usize = 8;

    /// Neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        self.scope == Scope::Lane && !self.flags.contains(MemFlags::VOLATILE)
    }

    pub fn sampler_dwords(self) -> usize {
        if matches!(self.kind, ImageKind::Sample | ImageKind::Gather | ImageKind::Lod) { 4 } else { 0 }
    }

    pub fn data_operands(self) -> usize {
        match self.kind {
            ImageKind::Store => self.channels.count_ones() as usize,
            ImageKind::Atomic => self.atomic.operand_count(),
            _ => 0,
        }
    }

    pub fn address_operands(self) -> usize {
        if self.kind == ImageKind::Size {
            return 1;
        }
        let single = ImageFlags::OFFSET
            | ImageFlags::BIAS
            | ImageFlags::COMPARE
            | ImageFlags::LEVEL
            | ImageFlags::CLAMP;
        let gradients =
            if self.variant.contains(ImageFlags::GRADIENTS) { 2 * self.dim.gradients() } else { 0 };
        (self.variant & single).bits().count_ones() as usize + gradients + self.dim.coordinates()
    }

    pub fn has_status(self) -> bool {
        self.variant.intersects(ImageFlags::FAULT_STATUS | ImageFlags::LOD_STATUS)
    }

    /// Without the status.
    pub fn data_results(self) -> usize {
        match self.kind {
            ImageKind::Store => 0,
            ImageKind::Atomic => 1,
            ImageKind::Gather => 4,
            _ => self.channels.count_ones() as usize,
        }
    }

    pub fn has_implicit_derivatives(self) -> bool {
        let explicit = ImageFlags::GRADIENTS | ImageFlags::LEVEL | ImageFlags::LEVEL_ZERO;
        self.sampler_dwords() > 0 && !self.variant.intersects(explicit)
    }
}

record! {
    /// One channel of a pixel shader's input.
    pub struct Attribute {
        index: u8,
        channel: u8,
        /// For `InterpMov`, as the hardware numbers them: 0 is P10, 1 is P20, 2 is P0.
        term: u8,
        /// The channel holds two 16-bit values, and `high` picks one.
        half: bool,
        high: bool,
    }
}

record! {
    pub struct Export {
        /// As the hardware numbers them: 0 to 7 colour, 8 depth, 9 null, 12 position, 20 primitive, 32 parameter.
        target: u8,
        channels: u8,
        /// The first two operands hold four 16-bit channels (to gfx10).
        compressed: bool,
        done: bool,
        valid_mask: bool,
    }
}
