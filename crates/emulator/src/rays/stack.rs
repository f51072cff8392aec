//! A lane's short stack of nodes: a ring in LDS, which loses its oldest entries when it is full.
//!
//! Nodes come nearest first, and are pushed from the last. If the shader names the last node that it visited, it has
//! come back up to their parent, and only those after that one are pushed.

use super::{HALF_BOXES, INSTANCE, INVALID, field, type_of};
use crate::error::Fault;
use crate::word::Word;

/// What an empty stack gives, unless it has lost entries.
const DONE: u32 = 0xffff_fffe;
/// The bytes from one entry to the next.
const STRIDE: u32 = 128;

/// The LDS of one lane.
pub(crate) trait Entries {
    fn read(&mut self, address: u32) -> Result<u32, Fault>;
    fn write(&mut self, address: u32, node: u32) -> Result<(), Fault>;
    /// The value of a node that has an effect.
    fn need(&self, node: Word) -> Result<u32, Fault>;
}

pub(crate) struct Update<'a> {
    pub offset: u32,
    pub word: u32,
    pub last: u32,
    pub nodes: &'a [Word],
}

impl Update<'_> {
    /// The nodes that the walk has yet to visit.
    fn unvisited(
        &self,
        lds: &impl Entries,
        is_visited: impl Fn(u32) -> bool,
    ) -> Result<Option<&[Word]>, Fault> {
        for (index, &node) in self.nodes.iter().enumerate().rev() {
            if is_visited(lds.need(node)?) {
                return Ok(Some(&self.nodes[index + 1..]));
            }
        }
        Ok(None)
    }

    /// RDNA 3: the word is a base above a count that does not wrap. An entry is emptied as it is popped, so one
    /// that was lost reads as no node. Gives the next node and the new word.
    pub fn counted(&self, lds: &mut impl Entries) -> Result<(u32, u32), Fault> {
        const COUNT: u32 = (1 << 18) - 1;
        if self.offset & !0x3000 != 0 {
            return Err(Fault::Unmodelled("a stack's immediate with more than its size"));
        }
        let address = |count: u32| 4 * (self.word >> 18) + count % (8 << (self.offset >> 12)) * STRIDE;
        let nodes = match self.last {
            INVALID => self.nodes,
            last => self.unvisited(lds, |node| node == last)?.unwrap_or_default(),
        };
        let (mut count, mut next) = (self.word & COUNT, INVALID);
        for (&node, place) in nodes.iter().rev().zip((0..4).rev()) {
            match lds.need(node)? {
                INVALID => {}
                node if place == 0 => next = node,
                node => {
                    lds.write(address(count), node)?;
                    count = COUNT.min(count + 1);
                }
            }
        }
        if next == INVALID && count == 0 {
            next = DONE;
        } else if next == INVALID {
            count -= 1;
            next = lds.read(address(count))?;
            lds.write(address(count), INVALID)?;
        }
        Ok((next, self.word & !COUNT | count))
    }

    /// RDNA 4: see [`Ring`]. Gives the next nodes and the new word.
    pub fn tracked(&self, lds: &mut impl Entries, pops_two: bool) -> Result<([u32; 2], u32), Fault> {
        const RANGES: u32 = 1 << 9;
        let (size, has_ranges) = (field(self.offset, 0, 5), self.offset & RANGES != 0);
        if self.offset & !(RANGES | 31) != 0
            || size == 0
            || (has_ranges && (pops_two || self.nodes.len() < 8))
        {
            return Err(Fault::Unmodelled("this immediate of a stack instruction"));
        }
        let mut ring = Ring::new(self.word, size)?;
        let is_leaf = |node: u32| has_ranges && type_of(node) < HALF_BOXES;
        if is_marker(self.last) && is_leaf(self.last) {
            // The last node is in a range of primitives, and the marker says where that goes on.
            let node = lds.need(self.nodes[7])?;
            match self.last & 3 {
                _ if is_marker(node) => {}
                0 => ring.push(lds, if node & 0xf == 3 { node + 5 } else { node + 1 })?,
                1 => ring.push(lds, (node | 0xf).wrapping_add(1))?,
                _ => {}
            }
        } else {
            let nodes = match self.last {
                last if is_marker(last) => self.nodes,
                // Leaves are sorted first, so all of them are done with.
                last => match self.unvisited(lds, |node| node == last || is_leaf(node))? {
                    None if is_leaf(last) => self.nodes,
                    rest => rest.unwrap_or_default(),
                },
            };
            // A marker can skip the rest of the first four, by a clear bit 1, and of the second, by bit 2.
            let mut wanted = 0b110;
            for (&node, place) in nodes.iter().rev().zip((0..self.nodes.len()).rev()) {
                if wanted & 2 << (place / 4) != 0 {
                    match lds.need(node)? {
                        marker if is_marker(marker) => wanted &= marker,
                        node => ring.push(lds, node)?,
                    }
                }
            }
        }
        let first = ring.pop(lds)?;
        let popped = match first {
            _ if !pops_two => [first, INVALID],
            // The second triangle of a node brings the first along.
            _ if type_of(first) == 1 => [first - 1, first],
            _ => ring.pop_beside(lds)?.map_or([first, INVALID], |second| [second, first]),
        };
        Ok((popped, ring.word()))
    }
}

fn is_marker(node: u32) -> bool {
    node | 7 == INVALID
}

/// The fields of the word on RDNA 4.
#[derive(Clone, Copy)]
struct Ring {
    size: u32,
    /// The entries that are not lost, and those of them that lie above the last instance.
    valid: u32,
    inner: u32,
    top: u32,
    base: u32,
    /// Some entries are of the hierarchy around that instance.
    has_outer: bool,
    has_lost: bool,
    /// The last pop has left the instance.
    has_left: bool,
}

impl Ring {
    fn new(word: u32, size: u32) -> Result<Ring, Fault> {
        let [valid, inner, top] = [0, 5, 10].map(|at| field(word, at, 5));
        let [has_outer, has_lost, has_left] = [29, 30, 31].map(|at| field(word, at, 1) != 0);
        if valid.max(inner).max(top + 1) > size {
            return Err(Fault::Illegal("a stack's word does not fit its size"));
        }
        Ok(Ring { size, valid, inner, top, base: field(word, 15, 14), has_outer, has_lost, has_left })
    }

    fn word(self) -> u32 {
        let flags = u32::from(self.has_outer) | u32::from(self.has_lost) << 1 | u32::from(self.has_left) << 2;
        self.valid | self.inner << 5 | self.top << 10 | self.base << 15 | flags << 29
    }

    fn address(self) -> u32 {
        4 * self.base + self.top * STRIDE
    }

    fn push(&mut self, lds: &mut impl Entries, node: u32) -> Result<(), Fault> {
        lds.write(self.address(), node)?;
        self.has_lost |= self.valid == self.size;
        self.has_outer &= self.inner < self.size;
        self.top = (self.top + 1) % self.size;
        [self.valid, self.inner] = [self.valid, self.inner].map(|count| self.size.min(count + 1));
        Ok(())
    }

    fn take(&mut self, lds: &mut impl Entries) -> Result<u32, Fault> {
        self.top = (self.top + self.size - 1) % self.size;
        (self.valid, self.inner) = (self.valid - 1, self.inner.saturating_sub(1));
        lds.read(self.address())
    }

    fn pop(&mut self, lds: &mut impl Entries) -> Result<u32, Fault> {
        self.has_left = self.has_outer && self.inner == 0 && self.valid > 0;
        self.has_outer &= self.inner > 0 && self.valid > 0;
        if self.valid == 0 {
            return Ok(if self.has_lost { INVALID } else { DONE });
        }
        let node = self.take(lds)?;
        if type_of(node) == INSTANCE {
            // Only one level of instances is tracked, so the entries of a further one are given up.
            if self.has_outer {
                (self.valid, self.has_lost) = (self.inner, true);
            }
            (self.has_outer, self.inner) = (true, 0);
        }
        Ok(node)
    }

    /// Pops a node that the same ray can be tested against.
    fn pop_beside(&mut self, lds: &mut impl Entries) -> Result<Option<u32>, Fault> {
        if self.valid == 0 || (self.has_outer && self.inner == 0) {
            return Ok(None);
        }
        let mut after = *self;
        let node = Some(after.take(lds)?).filter(|&node| type_of(node) != INSTANCE);
        if node.is_some() {
            *self = after;
        }
        Ok(node)
    }
}
