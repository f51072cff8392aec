//! Why a function was not compiled.

use wavesmith_ir::SourceLoc;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input needs something that the target or the compiler lacks.
    #[error("{message}")]
    Unsupported { message: String, loc: SourceLoc },
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error("the compile was cancelled")]
    Cancelled,
    /// A fault of the compiler.
    #[error("{0}")]
    Internal(String),
}

/// A limit of the hardware, the compiler or the caller that the input exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("the limit of {limit} VGPRs cannot be met: {ALL_SPILLED} {needed}")]
    Vgprs { needed: u32, limit: u32 },
    #[error("the limit of {limit} AGPRs cannot be met: the widest instruction needs {needed}")]
    Agprs { needed: u32, limit: u32 },
    #[error("the limit of {limit} SGPRs cannot be met: {ALL_SPILLED} {needed}")]
    Sgprs { needed: u32, limit: u32 },
    #[error("it needs {bytes} bytes of LDS; the limit on {processor} is {limit}")]
    Lds { bytes: u64, limit: u32, processor: &'static str },
    #[error("it needs {bytes} bytes of scratch for each lane; the limit on {processor} is {limit}")]
    Scratch { bytes: u64, limit: u32, processor: &'static str },
    #[error("it has workgroups of {lanes} lanes; the limit is {limit}")]
    Workgroup { lanes: u32, limit: u32 },
    #[error("its expansion into the target's operations exceeds the limit of {0}")]
    Expansion(usize),
    #[error("its inline assembly exceeds the limit of {0} bytes")]
    Assembly(usize),
    #[error("branches to more than {0} far destinations pass one point of the function")]
    FarBranches(usize),
}

const ALL_SPILLED: &str = "with every value spilled, the inputs and the widest instruction still need";

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn unsupported(message: impl Into<String>, loc: SourceLoc) -> Error {
        Error::Unsupported { message: message.into(), loc }
    }

    pub fn internal(message: impl ToString) -> Error {
        Error::Internal(message.to_string())
    }
}
