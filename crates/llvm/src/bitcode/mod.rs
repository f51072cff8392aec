//! LLVM's bitcode. One walk lists the symbols and decodes the module's tables, and jumps over the functions. A
//! function's records are decoded when it is first asked for, and are kept.
//!
//! Numbers become the keywords of the text wherever `syntax` gives those a meaning, so that both formats obey,
//! ignore and refuse the same things. An offset is the byte in which a record starts. A constant, type or attribute
//! takes that of the instruction or symbol that uses it, so each error lies within a symbol.

mod attributes;
mod body;
mod call;
mod codes;
mod constant;
mod container;
mod memory;
mod metadata;
mod module;
mod operation;
mod stream;
mod symbol;
mod types;
mod unit;

pub use body::Body;
pub use container::is_bitcode;
pub use module::File;

use crate::error::Error;

#[cold]
fn damaged(at: u32, what: &str) -> Error {
    Error::invalid(at, format!("the bitcode is damaged: {what}"))
}
