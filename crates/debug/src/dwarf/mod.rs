//! [`Lines`](crate::Lines) as DWARF: a line table, and the entries of subprograms and of their inlined copies.

mod read;
mod write;

pub use read::read;
pub use write::{Base, Field, Section, write};
