//! How memory is accessed and ordered.

use crate::{Type, named_enum, named_flags, record};

named_enum! {
    pub enum Space {
        Global = "global",
        /// Global memory that nothing writes while the shader runs.
        Constant = "constant",
        /// Constant memory in the same 4 GiB as the code, so that 32 bits address it.
        Constant32 = "constant32",
        Lds = "lds",
        Private = "private",
        /// Global, LDS or private, decided by the address.
        Flat = "flat",
    }
}

impl Space {
    pub fn address_type(self) -> Type {
        match self {
            Space::Global | Space::Constant | Space::Flat => Type::B64,
            Space::Constant32 | Space::Lds | Space::Private => Type::B32,
        }
    }

    pub fn is_constant(self) -> bool {
        matches!(self, Space::Constant | Space::Constant32)
    }

    /// The writable memories that an address in this space may point into.
    pub fn writable(self) -> Spaces {
        match self {
            Space::Global => Spaces::GLOBAL,
            Space::Constant | Space::Constant32 => Spaces::empty(),
            Space::Lds => Spaces::LDS,
            Space::Private => Spaces::PRIVATE,
            Space::Flat => Spaces::all(),
        }
    }
}

named_flags! {
    /// Buffers and images are global memory.
    pub struct Spaces: u8 {
        GLOBAL = "global",
        LDS = "lds",
        PRIVATE = "private",
    }
}

named_flags! {
    pub struct MemFlags: u16 {
        VOLATILE = "volatile",
        NON_TEMPORAL = "nontemporal",
        /// Nothing writes this location while the shader runs.
        INVARIANT = "invariant",
        /// Goes past the caches that other workgroups do not share.
        COHERENT = "coherent",
        /// The address is valid even where the access is not reached.
        SPECULATABLE = "speculatable",
        /// A float atomic may be the hardware's own, although that can flush denormals and fails on
        /// fine-grained memory.
        NATIVE_FLOAT = "native_float",
        /// A flat address that does not point into private memory.
        NOT_PRIVATE = "not_private",
        /// Nothing has written this location since the launch, although something may do so later.
        UNCLOBBERED = "unclobbered",
        /// An integer atomic may be the hardware's own, although PCIe carries only add, swap and compare-and-swap.
        NOT_REMOTE = "not_remote",
    }
}

named_enum! {
    pub enum Ordering {
        NotAtomic = "not_atomic",
        Relaxed = "relaxed",
        Acquire = "acquire",
        Release = "release",
        AcqRel = "acq_rel",
        SeqCst = "seq_cst",
    }
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    pub fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

named_enum! {
    /// The lanes with which an atomic operation or fence synchronises.
    #[derive(PartialOrd, Ord)]
    pub enum Scope {
        Lane = "lane",
        Wave = "wave",
        Workgroup = "workgroup",
        Agent = "agent",
        System = "system",
    }
}

record! {
    pub struct Access {
        space: Space,
        /// The address is a multiple of `1 << align_log2`.
        align_log2: u8,
        flags: MemFlags,
        ordering: Ordering,
        scope: Scope,
    }
}

impl Access {
    /// An ordinary access to an address that is a multiple of `align` bytes.
    pub fn new(space: Space, align: u32) -> Access {
        Access { space, align_log2: align.max(1).trailing_zeros() as u8, ..Access::default() }
    }

    pub fn align(self) -> u32 {
        1 << self.align_log2.min(31)
    }

    /// The same access, `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Access {
        Access { align_log2: self.align_log2.min(offset.trailing_zeros() as u8), ..self }
    }

    /// Neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        self.ordering == Ordering::NotAtomic && !self.flags.contains(MemFlags::VOLATILE)
    }

    pub fn is_invariant(self) -> bool {
        self.space.is_constant() || self.flags.contains(MemFlags::INVARIANT)
    }
}

record! {
    pub struct Fence {
        ordering: Ordering,
        scope: Scope,
        spaces: Spaces,
    }
}

named_enum! {
    pub enum AtomicOp {
        Swap = "swap",
        CompareSwap = "cmpswap",
        Add = "add",
        Sub = "sub",
        And = "and",
        Nand = "nand",
        Or = "or",
        Xor = "xor",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        /// `old >= operand ? 0 : old + 1`
        IncWrap = "inc_wrap",
        /// `old == 0 || old > operand ? operand : old - 1`
        DecWrap = "dec_wrap",
        /// `old >= operand ? old - operand : old`
        SubIfAbove = "sub_cond",
        SubSat = "sub_sat",
        FAdd = "fadd",
        FSub = "fsub",
        FMin = "fmin",
        FMax = "fmax",
        FMinimum = "fminimum",
        FMaximum = "fmaximum",
        /// On both 16-bit halves, as are the next three.
        PackedFAdd = "packed_fadd",
        PackedFSub = "packed_fsub",
        PackedFMin = "packed_fmin",
        PackedFMax = "packed_fmax",
        /// On a `B64` in global memory whose low half is a 12-bit id. If the operand's is the same, the id advances and the
        /// high halves are added.
        OrderedAdd = "ordered_add",
        /// On two bfloats. Each sum is rounded to nearest even, and may have the denormals of singles flushed.
        PackedBfloatAdd = "packed_bfloat_add",
    }
}

impl AtomicOp {
    pub fn operand_count(self) -> usize {
        if self == AtomicOp::CompareSwap { 2 } else { 1 }
    }
}
