//! Where the AGPRs hold no value, and so can take spills.

use super::context::Context;
use super::first_fit::{BusyMap, RegisterSet};
use super::group::{Alignment, Temporary};
use crate::analysis::ranges::Range;
use crate::regalloc::bank::Assignment;

pub(in crate::regalloc) struct Vacancies {
    busy: BusyMap,
    limit: u32,
}

impl Vacancies {
    /// Among the first `limit` registers of a bank that is coloured.
    pub(super) fn new(cx: &Context, temporaries: &[Temporary], assignment: &Assignment, limit: u32) -> Self {
        let (mut busy, points) = (BusyMap::default(), cx.graph.points());
        busy.reset(points);
        for &value in &cx.liveness.values {
            busy.occupy(cx.liveness.ranges(value), assignment[value].number);
        }
        temporaries.iter().for_each(|it| busy.occupy(&[it.range], it.number));
        cx.reserved.iter().for_each(|&number| busy.occupy(&[Range { start: 0, end: points }], number));
        for clobber in &cx.liveness.clobbers {
            busy.mark_point(clobber.point, &RegisterSet(clobber.registers.bits(true)));
        }
        Vacancies { busy, limit }
    }

    /// The lowest register that is free throughout `range`, which it then is no more.
    pub fn take(&mut self, range: Range) -> Option<u8> {
        let number = self.busy.busy_in(&[range]).first_absent(Alignment::ANY);
        (u32::from(number) < self.limit).then(|| {
            self.busy.occupy(&[range], number);
            number as u8
        })
    }
}
