//! Rules for the messages and exports of graphics stages.

use wavesmith_isa::Feature;

use super::forbid;
use crate::check::effects::{Class, Effects};
use crate::error::Fault;

/// Only a barrier tells a wave that the others of its group have started.
#[derive(Debug, Default)]
pub(super) struct Launch {
    has_met_others: bool,
}

impl Launch {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        self.has_met_others |= next.is(Class::BARRIER);
        let broken = next.is(Class::ALLOCATION) && !self.has_met_others;
        forbid(broken, Feature::NggLaunchHazard, "GS_ALLOC_REQ is sent before any barrier")
    }
}

#[derive(Debug, Default)]
pub(super) struct Priority {
    level: u8,
    is_exporting: bool,
}

impl Priority {
    pub fn step(&mut self, next: &Effects) -> Result<(), Fault> {
        self.level = next.priority.unwrap_or(self.level);
        if next.is(Class::EXPORT) {
            self.is_exporting = true;
            return forbid(
                self.level < 2,
                Feature::ExportPriorityBug,
                "a wave exports at a priority below 2",
            );
        }
        let has_ended = !next.is(Class::BRANCH) && std::mem::take(&mut self.is_exporting);
        forbid(
            has_ended && self.level != 0,
            Feature::ExportPriorityBug,
            "a wave keeps its priority after its exports",
        )
    }
}
