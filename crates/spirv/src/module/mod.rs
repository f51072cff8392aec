//! What a module declares ahead of its code.

mod capabilities;
mod declarations;
pub mod decorations;
pub mod entry;
pub mod ids;
pub mod survey;
pub mod types;
