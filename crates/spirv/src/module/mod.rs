//! What a module declares ahead of its code.

mod declarations;
pub mod decorations;
pub mod entry;
pub mod ids;
pub mod ignored;
mod primitives;
pub mod refusals;
pub mod survey;
pub mod types;
