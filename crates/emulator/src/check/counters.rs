//! The wait counters: which registers belong to instructions that are still in flight.
//!
//! Events of one kind complete in order, and events of different kinds in any order. So a wait for `n`
//! completes all but the last `n` of each kind that its counter covers, and nothing else.

use std::collections::VecDeque;

use wavesmith_isa::{Half, Target};

use super::effects::{Effects, Registers};
use super::queue::{QUEUES, Queue, Waits};
use crate::error::Fault;

#[derive(Debug, Clone, Copy)]
struct Event {
    queue: Queue,
    owns: Registers,
    /// The lanes of its VGPRs.
    lanes: u64,
    return_order: Option<Queue>,
    half: Option<Half>,
    address: u64,
    /// The cycle at which the timing model completes it.
    ready: u64,
}

/// The events that one wave has in flight.
#[derive(Debug)]
pub(crate) struct Counters {
    target: Target,
    queues: [VecDeque<Event>; QUEUES],
    issued: [u32; QUEUES],
    unreadable: Registers,
    unwritable: Registers,
    /// No register is owned.
    is_idle: bool,
}

impl Counters {
    pub fn new(target: Target) -> Counters {
        let none = Registers::default();
        Counters {
            target,
            queues: Default::default(),
            issued: [0; QUEUES],
            unreadable: none,
            unwritable: none,
            is_idle: true,
        }
    }

    pub fn reset(&mut self) {
        self.queues.iter_mut().for_each(VecDeque::clear);
        self.issued = [0; QUEUES];
        self.recollect();
    }

    /// Faults if the instruction touches a register that an event owns. Of its VGPRs it touches only `lanes`.
    #[inline]
    pub fn check(&self, effects: &Effects, lanes: impl FnOnce() -> u64) -> Result<(), Fault> {
        if self.is_idle || !(effects.reads.meets(&self.unreadable) | effects.writes.meets(&self.unwritable)) {
            return Ok(());
        }
        self.find_owner(effects, lanes())
    }

    #[cold]
    fn find_owner(&self, effects: &Effects, lanes: u64) -> Result<(), Fault> {
        for event in self.queues.iter().flatten() {
            let owns = if lanes & event.lanes == 0 {
                Registers { scalar: event.owns.scalar, ..Registers::default() }
            } else {
                event.owns
            };
            let read = effects.reads.common(&owns).filter(|_| !event.queue.holds_sources());
            let in_order = effects.return_order.is_some() && effects.return_order == event.return_order;
            let is_beside = effects.loaded_half.zip(event.half).is_some_and(|(new, old)| new != old);
            let overwritten = effects.writes.common(&owns).filter(|_| !in_order && !is_beside);
            if let Some(register) = read.or(overwritten) {
                let counter = event.queue.counter(self.target);
                return Err(Fault::MissingWait { register, counter, issued_at: event.address });
            }
        }
        Ok(())
    }

    /// Records the event of the instruction at `address`.
    pub fn issue(&mut self, queue: Queue, effects: &Effects, lanes: u64, address: u64, ready: u64) {
        let queue = queue.on(self.target);
        let owns = match queue.holds_sources() {
            true if queue == Queue::StoreData => Registers { scalar: 0, vector: effects.late_store_data },
            true => Registers { scalar: 0, ..effects.reads },
            false => effects.writes,
        };
        let return_order = effects.return_order.filter(|_| queue != Queue::StoreData);
        let half = effects.loaded_half;
        let mut event = Event { queue, owns, lanes, return_order, half, address, ready };
        let events = &mut self.queues[queue as usize];
        let overflow = if events.len() == queue.capacity(self.target) { events.pop_front() } else { None };
        if let (Some(oldest), Queue::Scalar) = (overflow, queue) {
            // Some scalar load has completed, but not a known one.
            event.owns |= oldest.owns;
        }
        events.push_back(event);
        self.issued[queue as usize] += 1;
        self.own(event);
        if overflow.is_some_and(|oldest| oldest.owns != Registers::default()) {
            self.recollect();
        }
    }

    /// Completes what `waits` guarantees, and returns the cycle by which that has happened.
    pub fn wait(&mut self, waits: Waits) -> u64 {
        let mut ready = None;
        for (events, limit) in self.queues.iter_mut().zip(waits.0) {
            while events.len() > limit.into() {
                ready = ready.max(events.pop_front().map(|event| event.ready));
            }
        }
        if ready.is_some() {
            self.recollect();
        }
        ready.unwrap_or(0)
    }

    /// The events in flight, numbered in the order of their issue from 0.
    pub fn in_flight(&self, queue: Queue) -> std::ops::Range<u32> {
        let index = queue.on(self.target) as usize;
        self.issued[index] - self.queues[index].len() as u32..self.issued[index]
    }

    fn own(&mut self, event: Event) {
        self.unwritable |= event.owns;
        self.is_idle = self.unwritable == Registers::default();
        if !event.queue.holds_sources() {
            self.unreadable |= event.owns;
        }
    }

    fn recollect(&mut self) {
        (self.unreadable, self.unwritable, self.is_idle) = (Registers::default(), Registers::default(), true);
        for queue in 0..QUEUES {
            for index in 0..self.queues[queue].len() {
                self.own(self.queues[queue][index]);
            }
        }
    }
}
