//! The parts of the grammar that build no instructions.

pub mod attributes;
pub mod constraints;
pub mod header;
pub mod ignored;
mod layout;
pub mod literal;
pub mod metadata;
pub mod outline;
pub mod source_lines;
pub mod tokens;
mod type_syntax;
