//! Why an input is refused.

/// The kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The input is not valid LLVM IR.
    Invalid,
    /// It is valid, but holds something that we do not compile.
    Unsupported,
    /// It exceeds one of `wavesmith_ir::limits`.
    Limit,
}

/// A refusal. Boxed, so that results stay small on the paths that succeed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    offset: usize,
    message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The byte of the input at which the construct starts.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, offset: u32, message: String) -> Error {
        Error(Box::new(Details { kind, offset: offset as usize, message }))
    }

    #[cold]
    pub(crate) fn invalid(offset: u32, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, offset, message.into())
    }

    #[cold]
    pub(crate) fn unsupported(offset: u32, construct: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Unsupported, offset, format!("{construct} is not supported"))
    }

    #[cold]
    pub(crate) fn limit(offset: u32, what: &str, limit: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Limit, offset, format!("{what} exceeds the limit of {limit}"))
    }
}

#[inline]
pub(crate) fn within<T: Ord + std::fmt::Display>(amount: T, limit: T, at: u32, what: &str) -> Result<()> {
    if amount <= limit { Ok(()) } else { Err(Error::limit(at, what, limit)) }
}

/// Something that was read, but perhaps not as its author meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// A byte of the input.
    pub offset: usize,
    pub message: String,
}
