//! The cache bits of accesses to the rings between graphics stages.
//!
//! The hardware hands the same part of a ring to one group after another, on any compute unit, and invalidates no
//! cache in between. Where LLPC and ACO set different bits, the weaker demand holds.

use std::ops::Range;

use wavesmith_isa::{Feature, Scope, Target};

use super::visibility::{Caches, Kind, Request};
use crate::error::Fault;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    /// The tessellator reads them, from outside the caches that shaders share.
    Factors,
    Patches,
    /// Of ES or of GS.
    Vertices,
}

/// Those of the draw that runs.
#[derive(Debug, Default)]
pub(crate) struct KnownRings(Vec<(Range<u64>, Contents)>);

impl KnownRings {
    pub fn add(&mut self, address: u64, bytes: u32, contents: Contents) {
        self.0.push((address..address + u64::from(bytes), contents));
    }

    /// For an instruction whose descriptor starts at `address`.
    #[inline]
    pub fn check(&self, target: Target, address: u64, request: Request, scope: Scope) -> Result<(), Fault> {
        let Some(&(_, contents)) = self.0.iter().find(|(range, _)| range.contains(&address)) else {
            return Ok(());
        };
        let near = if contents == Contents::Vertices { Caches::UNIT } else { Caches::UNIT | Caches::ARRAY };
        if !request.passes.contains(near) {
            return Err(Fault::Illegal("an access to a ring between stages must go past the near caches"));
        }
        let needs_system = contents == Contents::Factors && target.has_feature(Feature::CacheScopes);
        if needs_system && request.kind == Kind::Store && scope != Scope::System {
            return Err(Fault::Illegal("the tessellator sees only factors that are stored at system scope"));
        }
        Ok(())
    }
}
