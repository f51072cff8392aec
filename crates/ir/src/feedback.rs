//! What a shader hands to transform feedback.

use crate::op::stage::{Port, PortSet};

pub const MAX_BUFFERS: usize = 4;

/// A buffer that gets a record for each vertex of one stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Below `MAX_BUFFERS`.
    pub index: u8,
    pub stream: u8,
    /// The size of a record, in dwords.
    pub stride: u32,
    /// By rising offset in the record, in dwords. The shader need not write them all.
    pub captures: Vec<(u32, Port)>,
}

/// The buffers by rising index. A shader without transform feedback has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Feedback {
    pub buffers: Vec<Buffer>,
}

impl Feedback {
    pub fn is_empty(&self) -> bool {
        self.buffers.is_empty()
    }

    /// All that some buffer gets.
    pub fn ports(&self) -> PortSet {
        self.buffers.iter().flat_map(|buffer| &buffer.captures).map(|capture| capture.1).collect()
    }
}
