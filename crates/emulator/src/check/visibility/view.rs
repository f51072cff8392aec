//! One wave's side of the memory model: what its accesses tell it and others, and which of its reads could be stale.

use std::cell::Cell;
use std::rc::Rc;

use wavesmith_isa::{Feature, Target};

use super::clock::{Clock, Counts};
use super::knowledge::{Agent, Distance, Knowledge, Message};
use super::polls::{Poll, Polls};
use super::shadow::pieces;
use super::{Caches, History, Kind, Launch, Record, Request};
use crate::check::counters::Counters;
use crate::check::queue::Queue;
use crate::error::{Fault, Site, Space, StaleRead, Staleness};
use crate::options::Synchronization;

/// Up to 16 bytes that one lane reads or writes.
pub(crate) struct Touch<'a> {
    pub launch: &'a mut Launch,
    /// That of the workgroup's LDS, if the bytes lie there.
    pub lds: Option<&'a mut History>,
    pub counters: &'a Counters,
    pub address: u64,
    pub size: usize,
}

/// The instruction that is executing.
#[derive(Debug, Default)]
struct Current {
    instruction: u64,
    request: Request,
    /// For global memory and for LDS, as a flat access may reach both.
    records: [Option<Rc<Record>>; 2],
    /// The time of its first read.
    read_at: Option<u64>,
    /// Its last execution, if that read the same place.
    repeats: Option<Poll>,
}

/// What a wave will know once an event has finished.
#[derive(Debug)]
struct Pending {
    queue: Queue,
    event: u32,
    news: Knowledge,
}

#[derive(Debug)]
pub(crate) struct View {
    pub agent: Agent,
    knows: Knowledge,
    pending: Vec<Pending>,
    /// The events that have left the wave, by its last wait for `vm_vsrc`.
    sent: Counts,
    /// GCN's vector memory instructions reach their cache in the order of their issue, across waves.
    sends_at_issue: bool,
    /// A store that does not go past L2 stays there until it is written back.
    holds_stores: bool,
    polls: Polls,
    current: Current,
}

fn issued(counters: &Counters) -> Counts {
    Counts::new(|queue| counters.in_flight(queue).end)
}

fn finished(counters: &Counters) -> Counts {
    Counts::new(|queue| counters.in_flight(queue).start)
}

impl View {
    pub fn new(target: Target) -> View {
        View {
            agent: Agent::default(),
            knows: Knowledge::default(),
            pending: Vec::new(),
            sent: Counts::default(),
            sends_at_issue: !target.has_feature(Feature::Wgp),
            holds_stores: target.has_feature(Feature::ScopeBits),
            polls: Polls::default(),
            current: Current::default(),
        }
    }

    /// Starts the memory instruction at `instruction`.
    pub fn begin(&mut self, counters: &Counters, instruction: u64, request: Request) {
        self.settle(counters);
        self.current = Current { instruction, request, ..Current::default() };
    }

    /// Whether the instruction that has just run is part of a wait for another wave.
    pub fn is_waiting(&self) -> bool {
        let Request { kind, passes } = self.current.request;
        // Loops often load their constants again.
        let may_change = kind != Kind::ScalarLoad || passes.contains(Caches::SCALAR);
        self.current.read_at.is_some() && may_change && self.polls.is_waiting()
    }

    pub fn note_change(&mut self, launch: &mut Launch) {
        launch.changes += 1;
        self.polls.move_on();
    }

    /// A wait for `vm_vsrc`.
    pub fn send_all(&mut self, counters: &Counters) {
        self.sent = issued(counters);
    }

    pub fn invalidate(&mut self, counters: &Counters, caches: Caches) {
        self.settle(counters);
        self.polls.invalidate(caches);
        let knows = &mut self.knows;
        if caches.contains(Caches::ARRAY) {
            knows.past_array.join(&knows.done);
        }
        if caches.contains(Caches::UNIT) {
            knows.past_unit.join(&knows.done);
            knows.past_both.join(&knows.past_array);
        }
        if caches.contains(Caches::SCALAR) {
            knows.past_scalar.join(&knows.done);
            knows.past_scalar.raise(self.agent.serial, finished(counters));
        }
    }

    /// Starts to write back L2, with the wave's own stores and those that it knows to be there.
    pub fn write_back(&mut self, counters: &Counters) {
        self.settle(counters);
        let mut news = Knowledge { written_back: self.knows.done.clone(), ..Knowledge::default() };
        news.written_back.raise(self.agent.serial, issued(counters));
        self.pending.push(Pending { queue: Queue::Store, event: counters.in_flight(Queue::Store).end, news });
    }

    /// Adds what the wave knows to what those who leave the barrier will.
    pub fn arrive(&mut self, counters: &Counters, barrier: &mut Knowledge) {
        self.settle(counters);
        let message = self.message(issued(counters), finished(counters), false);
        barrier.join(&message.knew);
        // This way the barrier's nodes are changed in place.
        *barrier =
            Message { knew: std::mem::take(barrier), ..message }.heard_at(self.agent.distance_in_group());
    }

    pub fn leave(&mut self, barrier: &Knowledge) {
        self.knows.join(barrier);
    }

    #[inline]
    pub fn read(&mut self, touch: Touch) -> Result<(), Fault> {
        let Touch { launch, lds, counters, address, size } = touch;
        let now = *self.current.read_at.get_or_insert_with(|| {
            launch.time += 1;
            self.current.repeats = self.polls.note(self.current.instruction, address, launch.time);
            launch.time
        });
        let (synchronization, in_lds) = (launch.synchronization, lds.is_some());
        let history = lds.unwrap_or(&mut launch.global);
        for (page, bytes) in pieces(address, size) {
            for write in history.writes.get(page, bytes.clone()).iter().flatten() {
                if write.seen_at.replace(now) != now {
                    let seeing = self.see(counters, write, synchronization);
                    seeing.map_err(|cause| stale(write, address, cause))?;
                }
            }
            if synchronization == Synchronization::Sequential {
                let record = self.record(counters, &mut launch.time, in_lds).clone();
                history.reads.get_mut(page, bytes, self.agent.group()).fill(Some(record));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn write(&mut self, touch: Touch) {
        let Touch { launch, lds, counters, address, size } = touch;
        let (agent, is_atomic) = (self.agent, self.current.request.kind.is_atomic());
        if !is_atomic {
            self.note_change(launch);
        }
        if launch.synchronization == Synchronization::Unchecked {
            return;
        }
        let record = self.record(counters, &mut launch.time, lds.is_some()).clone();
        let history = lds.unwrap_or(&mut launch.global);
        for (page, bytes) in pieces(address, size) {
            // In a total order, a write follows the reads that have missed it.
            if launch.synchronization == Synchronization::Sequential {
                history
                    .reads
                    .get(page, bytes.clone())
                    .iter()
                    .flatten()
                    .for_each(|read| self.hear(counters, read));
            }
            for cell in history.writes.get_mut(page, bytes, agent.group()) {
                let earlier = cell.take().filter(|earlier| {
                    let distance = agent.distance(earlier.message.from);
                    let can_be_heard = distance < Distance::Device || launch.hears_other_groups;
                    is_atomic && can_be_heard && distance.max(earlier.span) > Distance::Wave
                });
                *cell = Some(earlier.map_or_else(|| record.clone(), |earlier| continued(earlier, &record)));
            }
        }
    }

    /// Takes in the news whose events have finished.
    fn settle(&mut self, counters: &Counters) {
        self.pending.retain(|pending| {
            let is_in_flight = pending.event >= counters.in_flight(pending.queue).start;
            if !is_in_flight {
                self.knows.join(&pending.news);
            }
            is_in_flight
        });
    }

    /// `is_vector` says that a vector memory instruction carries it, which its cache keeps behind earlier ones.
    fn message(&self, issued: Counts, done: Counts, is_vector: bool) -> Message {
        let is_sent = |queue| queue != Queue::Lds && (is_vector || self.sends_at_issue);
        let sent = Counts::new(|queue| if is_sent(queue) { issued } else { self.sent }.of(queue));
        Message { from: self.agent, knew: self.knows.clone(), issued, done, done_in_unit: done.max(sent) }
    }

    fn queue(&self, in_lds: bool) -> Queue {
        match self.current.request.kind {
            _ if in_lds => Queue::Lds,
            Kind::Load | Kind::AtomicWithResult => Queue::Load,
            Kind::Store | Kind::Atomic => Queue::Store,
            Kind::ScalarLoad => Queue::Scalar,
        }
    }

    #[inline]
    fn record(&mut self, counters: &Counters, time: &mut u64, in_lds: bool) -> &Rc<Record> {
        let record = self.current.records[usize::from(in_lds)].take().unwrap_or_else(|| {
            let (queue, issued, finished) = (self.queue(in_lds), issued(counters), finished(counters));
            // LDS serves all waves in one order.
            let done = Counts::new(|it| if in_lds && it == Queue::Lds { issued } else { finished }.of(it));
            *time += 1;
            Rc::new(Record {
                message: self.message(issued, done, matches!(queue, Queue::Load | Queue::Store)),
                instruction: self.current.instruction,
                request: self.current.request,
                queue,
                event: counters.in_flight(queue).end,
                time: *time,
                span: Distance::Wave,
                seen_at: Cell::new(0),
            })
        });
        self.current.records[usize::from(in_lds)].insert(record)
    }

    /// The current instruction reads what `write` wrote.
    fn see(&mut self, counters: &Counters, write: &Record, checks: Synchronization) -> Result<(), Staleness> {
        let (Request { kind, passes }, in_lds) = (self.current.request, write.queue == Queue::Lds);
        let distance = self.agent.distance(write.message.from);
        let repeats = self.current.repeats.filter(|poll| poll.time < write.time && distance > Distance::Wave);
        let has_waited = repeats.is_some() && self.polls.is_waiting();
        // Those who fail to take a lock write it too.
        let are_atomics = kind.is_atomic() && write.request.kind.is_atomic();
        if repeats.is_some() && !are_atomics {
            self.polls.move_on();
        }
        let is_ordered = distance == Distance::Wave || holds(&self.knows.ordered, write);
        if is_ordered {
            // A relaxed atomic may be stale. Its cache bits tell that a read could be one. Within a compute unit it
            // needs none, and only the write tells.
            let may_be_atomic = kind.is_atomic()
                || passes.intersects(Caches::UNIT | Caches::SCALAR)
                || write.request.kind.is_atomic() && between(kind, distance).is_empty();
            let is_coherent =
                !in_lds && distance > Distance::Wave && passes.contains(between(kind, distance));
            let is_excused =
                (checks == Synchronization::Relaxed && may_be_atomic && is_coherent) || are_atomics;
            match self.staleness(counters, write, distance) {
                Some(cause) if !is_excused => return Err(cause),
                None if write.span == Distance::Wave => return Ok(()),
                _ => {}
            }
        }
        let reach = distance.max(write.span);
        let passes = passes | self.current.repeats.map_or(Caches::empty(), |poll| poll.invalidated);
        let hidden = match in_lds {
            true => None,
            false if !write.request.passes.contains(distance.caches()) => Some(Staleness::NarrowStore),
            false => first_of(between(kind, reach) - passes),
        };
        match hidden {
            Some(cause) if has_waited && !is_ordered => return Err(cause),
            None if kind != Kind::Atomic => self.hear(counters, write),
            _ => {}
        }
        Ok(())
    }

    /// Why the current instruction could miss a write that is ordered before it.
    fn staleness(&self, counters: &Counters, write: &Record, distance: Distance) -> Option<Staleness> {
        let (Request { kind, passes }, knows) = (self.current.request, &self.knows);
        let is_done = match (distance, write.queue) {
            (Distance::Wave, _) => {
                kind != Kind::ScalarLoad || finished(counters).of(write.queue) > write.event
            }
            (_, Queue::Lds) => holds(&knows.done_in_lds, write),
            _ => holds(&knows.done, write),
        };
        if !is_done {
            return Some(Staleness::InFlight);
        }
        let is_held = self.holds_stores
            && distance == Distance::Device
            && !write.request.passes.contains(Caches::ARRAY);
        if is_held && !holds(&knows.written_back, write) {
            return Some(Staleness::NotWrittenBack);
        }
        let crossed =
            if write.queue == Queue::Lds { Caches::empty() } else { between(kind, distance) - passes };
        let past = |cache| match cache {
            Caches::ARRAY => &knows.past_array,
            Caches::SCALAR => &knows.past_scalar,
            _ if crossed.contains(Caches::ARRAY) => &knows.past_both,
            _ => &knows.past_unit,
        };
        first_of(crossed.iter().filter(|&cache| !holds(past(cache), write)).collect())
    }

    /// The current instruction takes in the message of `record`. Later accesses can overtake it until it has finished,
    /// unless they go the same way.
    fn hear(&mut self, counters: &Counters, record: &Record) {
        let distance = self.agent.distance(record.message.from);
        let mut news = record.message.clone().heard_at(distance);
        let queue = self.queue(record.queue == Queue::Lds);
        if matches!(queue, Queue::Load | Queue::Store) && distance.max(record.span) <= Distance::Unit {
            return self.knows.join(&news);
        }
        self.knows.ordered.join(&std::mem::take(&mut news.ordered));
        if queue == Queue::Lds {
            self.knows.done_in_lds.join(&std::mem::take(&mut news.done_in_lds));
        }
        let event = counters.in_flight(queue).end;
        match self.pending.last_mut().filter(|last| (last.queue, last.event) == (queue, event)) {
            Some(last) => last.news.join(&news),
            None => self.pending.push(Pending { queue, event, news }),
        }
    }
}

fn holds(clock: &Clock, write: &Record) -> bool {
    clock.get(write.message.from.serial).of(write.queue) > write.event
}

/// The caches that a read goes through, and a write from `distance` does not.
fn between(read: Kind, distance: Distance) -> Caches {
    match read {
        Kind::ScalarLoad => distance.caches() & Caches::ARRAY | Caches::SCALAR,
        _ => distance.caches(),
    }
}

/// The outermost is the first to mend.
fn first_of(caches: Caches) -> Option<Staleness> {
    let causes = [
        (Caches::ARRAY, Staleness::ArrayCache),
        (Caches::UNIT, Staleness::VectorCache),
        (Caches::SCALAR, Staleness::ScalarCache),
    ];
    causes.into_iter().find_map(|(cache, cause)| caches.contains(cache).then_some(cause))
}

/// The record of an atomic that replaces `earlier`.
fn continued(earlier: Rc<Record>, atomic: &Record) -> Rc<Record> {
    let Record { message, span, seen_at, .. } = Rc::unwrap_or_clone(earlier);
    let distance = atomic.message.from.distance(message.from);
    let mut knew = message.heard_at(distance);
    knew.join(&atomic.message.knew);
    Rc::new(Record {
        message: Message { knew, ..atomic.message },
        span: span.max(distance),
        seen_at,
        ..*atomic
    })
}

/// The runner adds the text of the instruction.
#[cold]
fn stale(write: &Record, address: u64, cause: Staleness) -> Fault {
    let Agent { workgroup, index, .. } = write.message.from;
    Fault::Stale(Box::new(StaleRead {
        space: if write.queue == Queue::Lds { Space::Local } else { Space::Global },
        address,
        write: Site {
            address: write.instruction,
            instruction: String::new(),
            workgroup,
            wave: index.into(),
            source: None,
        },
        cause,
    }))
}
