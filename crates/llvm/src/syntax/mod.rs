//! What a module states, whichever format it came in: records that `text` and `bitcode` fill, and the meaning of
//! the keywords in them.

pub mod attributes;
pub mod constraints;
pub mod header;
pub mod ignored;
pub mod instruction;
mod layout;
pub mod metadata;
pub mod name;
pub mod opcode;
pub mod outline;
pub mod source_map;
pub mod symbol;
pub mod symbol_table;
