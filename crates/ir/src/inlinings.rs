//! Which calls an instruction was inlined at, for debug information.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::SourceLoc;

/// The `SourceLoc`s from this one on are no offsets, but stand for entries. An input and its libraries end below it.
const FIRST: u32 = 0xe000_0000;
/// Beyond this many, a copy stands where its original does.
const MAX_ENTRIES: usize = 1 << 26;

/// A table that only grows, and that its clones share, so that an inliner can add to it while it reads the module.
#[derive(Clone, Debug, Default)]
pub struct Inlinings(Arc<Mutex<Vec<Inlined>>>);

/// The copy of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inlined {
    /// Where the instruction stood in the callee. This and the call may have been inlined themselves.
    pub original: SourceLoc,
    pub call: SourceLoc,
    /// Where the instruction stands in the input.
    origin: SourceLoc,
}

impl Inlinings {
    fn entries(&self) -> MutexGuard<'_, Vec<Inlined>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The `SourceLoc` of a copy of what stands at `original`, for the call that stands at `call`.
    pub fn add(&self, original: SourceLoc, call: SourceLoc) -> SourceLoc {
        let entry = Inlined { original, call, origin: self.origin(original) };
        let mut entries = self.entries();
        if entries.len() == MAX_ENTRIES {
            return original;
        }
        if entries.last() != Some(&entry) {
            entries.push(entry);
        }
        SourceLoc(FIRST + entries.len() as u32 - 1)
    }

    /// `None` for an offset in the input.
    pub fn get(&self, loc: SourceLoc) -> Option<Inlined> {
        let index = loc.0.checked_sub(FIRST)?;
        self.entries().get(index as usize).copied()
    }

    /// The offset in the input that `loc` is, or is a copy of.
    pub fn origin(&self, loc: SourceLoc) -> SourceLoc {
        self.get(loc).map_or(loc, |inlined| inlined.origin)
    }
}
