//! Why a function was not compiled.

use wavesmith_ir::SourceLoc;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input needs something that the target or the compiler lacks.
    #[error("{message}")]
    Unsupported { message: String, loc: SourceLoc },
    /// The input does not fit a limit of the hardware or one that the caller set.
    #[error("{0}")]
    Limit(String),
    #[error("the compile was cancelled")]
    Cancelled,
    /// A fault of the compiler.
    #[error("{0}")]
    Internal(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn unsupported(message: impl Into<String>, loc: SourceLoc) -> Error {
        Error::Unsupported { message: message.into(), loc }
    }

    pub fn internal(message: impl ToString) -> Error {
        Error::Internal(message.to_string())
    }
}
