//! Internal to Wavesmith: source lines, and their form in DWARF.
//!
//! A [`Table`] holds places in the source, each with the calls that it was inlined at. A reader gives a [`SourceMap`]
//! from the offsets of its input to such places, and an object has [`Lines`] from its addresses to them. The compiler
//! between the two carries only offsets, so debug information cannot change the code.

#[cfg(feature = "dwarf")]
pub mod dwarf;
mod lines;
mod table;
mod text;

pub use lines::{Lines, Row, Sequence};
pub use table::{Copier, File, FileId, Place, PlaceId, SourceMap, Subprogram, SubprogramId, Table};
pub use text::{Annotator, SourceReader, numbered_lines};

/// The most frames that a place has. A deeper one takes the place of its caller.
pub const MAX_FRAMES: usize = 128;
