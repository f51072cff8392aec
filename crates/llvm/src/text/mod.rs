//! The grammar of LLVM's text. One quick walk finds where each entity stands, and the rest is parsed on demand.

mod attributes;
mod body;
mod call;
mod constant;
mod literal;
mod metadata;
mod names;
mod outline;
mod symbol;
mod tokens;
mod types;

pub use body::Body;
pub use outline::File;
