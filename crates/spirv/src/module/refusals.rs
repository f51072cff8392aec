//! What is not supported counts only if the entry point uses it, for a module may hold other stages too.
//!
//! An id whose declaration is refused keeps the refusal, and hands it to whatever names the id.

use std::cell::Cell;

use super::ids::{Def, MODULE_SCOPE};
use crate::error::{Cause, Result, invalid};
use crate::reader::Reader;

#[derive(Default)]
pub struct Refusals {
    /// Each with the offset of the instruction at fault.
    kept: Vec<(u32, Cause)>,
    /// The one that is being handed on.
    raised: Cell<Option<u32>>,
}

impl Reader<'_> {
    /// Keeps `cause` for the users of `id`, unless the module is at fault whoever uses it.
    #[cold]
    pub(super) fn postpone(&mut self, id: u32, cause: Box<Cause>) -> Result<()> {
        if !matches!(*cause, Cause::Unsupported(_) | Cause::Limit { .. }) {
            return Err(cause);
        }
        let Refusals { kept, raised } = &mut self.refusals;
        let index = raised.take().unwrap_or_else(|| {
            kept.push((self.offset, *cause));
            kept.len() as u32 - 1
        });
        let entry = self.ids.entry(id)?;
        (entry.def, entry.home, entry.offset) = (Def::Refused(index), MODULE_SCOPE, self.offset);
        Ok(())
    }

    /// The error for an id that is not `expected`.
    #[cold]
    pub fn unfit<T>(&self, id: u32, expected: &str) -> Result<T> {
        let Def::Refused(index) = self.ids.get(id).def else {
            return invalid(format_args!("%{id} is not {expected}"));
        };
        self.refusals.raised.set(Some(index));
        Err(self.refusals.kept[index as usize].1.clone().into())
    }

    /// The offset of the instruction that the current error is about.
    pub fn blamed(&self) -> u32 {
        self.refusals.raised.get().map_or(self.offset, |index| self.refusals.kept[index as usize].0)
    }
}
