//! Why a run stopped.

use wavesmith_ir::op::Space;

/// A run that has no defined result, or that the interpreter cannot model.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The launch does not fit the function.
    #[error("cannot launch: {0}")]
    Launch(String),
    /// The host named bytes that it has not allocated.
    #[error("{size} bytes at {address:#x} are not allocated")]
    HostAccess { address: u64, size: usize },
    /// The program went wrong at `place`: a function, a block and an operation.
    #[error("{place}: {fault}")]
    Run { place: String, fault: Fault },
}

/// What a program did wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{0} is unspecified")]
    Unspecified(&'static str),
    #[error("no {space} object that allows the access is at {address:#x}")]
    WildAddress { space: Space, address: u64 },
    #[error("the address {address:#x} is not a multiple of {align}")]
    Misaligned { address: u64, align: u32 },
    #[error("the descriptor is not bound to a resource that allows the access")]
    UnboundDescriptor,
    #[error("a lane reached `unreachable` or a trap")]
    Unreachable,
    #[error("the step limit was reached")]
    StepLimit,
    #[error("calls nest too deeply")]
    CallDepth,
    #[error("a lane's stack is too large")]
    StackOverflow,
    #[error("no function with the signature of the call is at {0:#x}")]
    WildCall(u64),
    #[error("the interpreter does not model {0}")]
    NotModelled(&'static str),
}
