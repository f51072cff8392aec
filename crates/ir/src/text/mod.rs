//! The text form of the IR, and the pieces from which the machine IR builds its own.

mod assembly;
mod declare;
mod parse;
mod print;
mod tokens;

pub use declare::{Text, print_after_dot, to_text};
pub use parse::parse_module;
pub use print::{print_function, print_header, print_module};
pub use tokens::{ParseError, Parsed, Token, Tokens};

#[doc(hidden)]
pub use bitflags;

/// Stands in the first line of a printed module. Text without that line is of this version.
pub const FORMAT_VERSION: u32 = 1;
