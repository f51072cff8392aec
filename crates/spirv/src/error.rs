//! Why a module is refused, and where.

use std::fmt;

/// A module that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// The offset in words and the name of the instruction at fault, if one is.
    pub instruction: Option<(u32, String)>,
    pub cause: Cause,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((offset, name)) = &self.instruction {
            write!(f, "word {offset}, {name}: ")?;
        }
        self.cause.fmt(f)
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Error {
        Error { instruction: None, cause }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("this is SPIR-V assembly; make a binary first: spirv-as FILE -o FILE.spv")]
    Assembly,
    #[error("this is shader source; compile it to SPIR-V first, for GLSL with: glslang -V FILE -o FILE.spv")]
    Source,
    #[error("this is not SPIR-V: it does not start with the magic number 0x07230203")]
    NotSpirv,
    /// The module breaks a rule of SPIR-V or Vulkan.
    #[error("{0}")]
    Invalid(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("{what} is over the limit of {limit}")]
    Limit { what: &'static str, limit: u64 },
    /// The options do not suit the module.
    #[error("{0}")]
    Options(String),
}

/// The driver adds the place. The box keeps results small.
pub(crate) type Result<T> = std::result::Result<T, Box<Cause>>;

#[cold]
pub(crate) fn invalid<T>(message: impl fmt::Display) -> Result<T> {
    Err(Box::new(Cause::Invalid(message.to_string())))
}

#[cold]
pub(crate) fn unsupported<T>(what: impl fmt::Display) -> Result<T> {
    Err(Box::new(Cause::Unsupported(what.to_string())))
}

#[inline]
pub(crate) fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { invalid(otherwise) }
}

#[inline]
pub(crate) fn within(amount: u64, limit: u64, what: &'static str) -> Result<()> {
    if amount <= limit { Ok(()) } else { Err(Box::new(Cause::Limit { what, limit })) }
}

/// Refuses the lowest bit that `$bits` has beyond `$known`, a mask of the type `$mask`.
macro_rules! known_bits {
    ($mask:ty, $bits:expr, $known:expr) => {
        match $bits & !$known.bits() {
            0 => Ok(()),
            others => {
                let bit = 1 << others.trailing_zeros();
                let name = <$mask>::from_bits_retain(bit).iter_names().next().map(|named| named.0);
                $crate::error::unsupported_bit(stringify!($mask), bit, name)
            }
        }
    };
}
pub(crate) use known_bits;

#[cold]
pub(crate) fn unsupported_bit(mask: &str, bit: u32, name: Option<&str>) -> Result<()> {
    let bit = name.map_or_else(|| format!("{bit:#x}"), str::to_owned);
    unsupported(format_args!("the bit {bit} of {mask}"))
}

/// The name of an enumerant, or its number if it has none.
pub(crate) fn name_of<T: fmt::Debug>(number: u32, lookup: fn(u32) -> Option<T>) -> String {
    lookup(number).map_or_else(|| number.to_string(), |known| format!("{known:?}"))
}
