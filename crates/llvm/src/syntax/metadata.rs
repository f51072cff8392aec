//! Metadata, of which only the few nodes that matter are read, on demand.

use std::borrow::Cow;

use smallvec::SmallVec;

/// Only the format that made it knows what the numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub(crate) owner: u32,
    pub(crate) position: u32,
}

/// An element of a tuple, or the value of a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Item<'a> {
    Integer(i64),
    Float(f32),
    String(Cow<'a, str>),
    Node(Node),
    Other,
}

pub type Items<'a> = SmallVec<[Item<'a>; 4]>;

/// `!name !node` on an instruction or a symbol.
#[derive(Clone, Copy)]
pub struct Attachment<'a> {
    pub name: &'a str,
    pub node: Node,
    pub at: u32,
}
