//! What can go wrong, before a launch and during one.

use std::fmt;

use wavesmith_isa::Feature;

/// Why an object could not be loaded, launched or run to its end.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes are not a code object that can run.
    #[error("cannot load the code object: {0}")]
    Load(String),
    /// The object has no such entry point.
    #[error("no entry point `{name}`; the object has: {}", available.join(", "))]
    NoSuchEntry {
        /// The name that was asked for.
        name: String,
        /// The names that exist.
        available: Vec<String>,
    },
    /// The launch does not fit the code: its sizes, arguments or state.
    #[error("cannot launch: {0}")]
    Launch(String),
    /// What a shader exported does not fit its registers or the fixed-function hardware.
    #[error("the shader breaks its contract: {0}")]
    Contract(&'static str),
    /// The host touched device memory outside every allocation.
    #[error("no allocation holds {size} bytes at {address:#x}")]
    HostAccess {
        /// The first byte.
        address: u64,
        /// How many bytes.
        size: usize,
    },
    /// A wave broke a rule.
    #[error("{}: {}", .0.site, .0.fault)]
    Trap(Box<Trap>),
}

impl Error {
    /// The rule that a wave broke, if that is what happened.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Error::Trap(trap) => Some(&trap.fault),
            _ => None,
        }
    }
}

/// A broken rule and the instruction that broke it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trap {
    /// Where it happened.
    pub site: Site,
    /// What happened.
    pub fault: Fault,
}

/// An instruction as one wave executed it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    /// The address in the object, as a disassembler shows it.
    pub address: u64,
    /// The instruction as assembly.
    pub instruction: String,
    /// The id of the workgroup. In a draw: a batch's first primitive and its instance, or a wave's first pixel.
    pub workgroup: [u32; 3],
    /// The wave's index in its workgroup.
    pub wave: u32,
    /// Its line in the source and the calls that it was inlined at, if the object has debug information.
    pub source: Option<String>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Site { address, instruction, workgroup: [x, y, z], wave, source } = self;
        write!(f, "`{instruction}` at {address:#x} (workgroup {x},{y},{z}, wave {wave})")?;
        source.iter().try_for_each(|source| write!(f, " from {source}"))
    }
}

/// A rule that a wave broke.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// A value that nothing wrote had an effect.
    #[error("an undefined value reaches {sink}{}", in_lane(*lane))]
    Undefined {
        /// What it affected.
        sink: Sink,
        /// The first lane in which it did, for a vector value.
        lane: Option<u32>,
    },
    /// A register was touched while a memory instruction or an export still owned it.
    #[error("missing wait: {register} is still owned by the instruction at {issued_at:#x} ({counter})")]
    MissingWait {
        /// The register.
        register: Register,
        /// The counter to wait on.
        counter: &'static str,
        /// The address of the instruction in flight.
        issued_at: u64,
    },
    /// A read could miss a write that the program has put before it, or that it waits for.
    #[error("stale read: {:#x} in {} could lack the write of {}: {}", .0.address, .0.space, .0.write, .0.cause)]
    Stale(Box<StaleRead>),
    /// The code runs into this erratum of its processor, in the way that the text says.
    #[error("{}: {}", .0.name(), .1)]
    Erratum(Feature, &'static str),
    /// Likewise, where the sequence spans a call or a return, or is longer than llc's hazard pass looks back.
    #[error("{}: {}, across a call or a long run", .0.name(), .1)]
    DistantErratum(Feature, &'static str),
    /// A register lies beyond what the launch allocated.
    #[error("{register} is beyond the {allocated} that are allocated")]
    RegisterOutOfRange {
        /// The register.
        register: Register,
        /// How many of its kind the wave has.
        allocated: u32,
    },
    /// An access lies outside every allocation, or writes a read-only one.
    #[error("wild address: {size} bytes at {address:#x} in {space}{}", in_lane(*lane))]
    WildAddress {
        /// The address space.
        space: Space,
        /// The first byte.
        address: u64,
        /// How many bytes.
        size: u32,
        /// The lane, for a vector access.
        lane: Option<u32>,
    },
    /// A kernel with a dynamic stack went past its scratch memory: see [`Options::stack_bytes`](crate::Options::stack_bytes).
    #[error("stack overflow: each lane has {0} bytes")]
    StackOverflow(u32),
    /// The hardware gives the instruction no defined meaning in this state.
    #[error("{0}")]
    Illegal(&'static str),
    /// No source says what the hardware does with this.
    #[error("the emulator does not model {0}")]
    Unmodelled(&'static str),
    /// The words are no instruction of this processor, or one that the emulator does not model.
    #[error("unknown or unsupported instruction")]
    UnknownInstruction,
    /// The program counter left the code.
    #[error("jump to {0:#x}, where no instruction starts")]
    WildJump(u64),
    /// The program executed `s_trap`.
    #[error("the program trapped")]
    Trapped,
    /// A wave did not end within [`Options::step_limit`](crate::Options::step_limit).
    #[error("endless loop: no end after {0} instructions")]
    StepLimit(u64),
}

/// The write that a read could miss.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StaleRead {
    /// The address space.
    pub space: Space,
    /// The first byte of the read.
    pub address: u64,
    /// The instruction that wrote there last.
    pub write: Site,
    /// What could hide it.
    pub cause: Staleness,
}

/// Why a read could miss a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Staleness {
    /// A wait is missing: for the write, or for the read that told of it.
    #[error("no wait keeps the read from overtaking it")]
    InFlight,
    /// The read goes through L1 on GCN or L0 on RDNA, which was not invalidated in time.
    #[error("the compute unit's vector cache may hold the old value")]
    VectorCache,
    /// Likewise for GL1, or for one of several L2 caches.
    #[error("the shader array's cache may hold the old value")]
    ArrayCache,
    /// Likewise for the scalar cache.
    #[error("the scalar cache may hold the old value")]
    ScalarCache,
    /// The wave waits for a store whose scope does not include it.
    #[error("its scope does not reach the wave that waits for it")]
    NarrowStore,
    /// On a chip with several L2 caches.
    #[error("the write may still be in another L2 cache, which `buffer_wbl2 sc1` has not written back")]
    NotWrittenBack,
}

fn in_lane(lane: Option<u32>) -> String {
    lane.map(|lane| format!(" in lane {lane}")).unwrap_or_default()
}

/// Where an undefined value must not arrive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Sink {
    /// The data of a store or an atomic.
    #[error("memory")]
    Memory,
    /// An address, an index or a descriptor.
    #[error("an address")]
    Address,
    /// The data of an export or a message.
    #[error("an export")]
    Export,
    /// A branch condition, the EXEC mask or the mode register.
    #[error("a branch")]
    Branch,
    /// A request to the host, such as an argument of `printf`.
    #[error("the host")]
    Host,
}

/// An address space.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Space {
    /// Device memory.
    #[error("global memory")]
    Global,
    /// A workgroup's local data share.
    #[error("LDS")]
    Local,
    /// A lane's private memory.
    #[error("scratch")]
    Private,
}

/// A register, by its number in the operand encoding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Register {
    /// An SGPR; 106 and 107 are VCC.
    #[error("s{0}")]
    Scalar(u32),
    /// A VGPR.
    #[error("v{0}")]
    Vector(u32),
    /// An AGPR.
    #[error("a{0}")]
    Accumulation(u32),
    /// No register, but the place in LDS that a load fills.
    #[error("LDS at {0:#x}")]
    Lds(u32),
}
