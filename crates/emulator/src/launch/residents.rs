//! Interleaves the workgroups of a dispatch. They start in order, and only as many at once as is needed, because
//! each costs memory: the next joins when one waits for memory to change, or has run for long.

use super::runner::Runner;
use super::turns::Turns;
use crate::column::Column;
use crate::device::Device;
use crate::error::Error;
use crate::exec::ScratchPlace;
use crate::options::WaveOrder;

/// The most that are resident at once.
const MAX_WAVES: usize = 2048;
const MAX_GROUPS: usize = 256;
const MAX_BYTES: usize = 256 << 20;
/// How many are resident from the start, unless the order is forward.
const EAGER_GROUPS: usize = 4;
/// After this many instructions of a wave, its workgroup may be waiting in a way that is not recognised.
const LONG_RUN: u64 = 160_000;

/// The state of the interleaving.
#[derive(Default)]
pub(super) struct Residents {
    /// The rooms that are taken, from the oldest workgroup on.
    pub rooms: Vec<usize>,
    rounds: u64,
    wants_another: bool,
    /// The age of the oldest at which another joins.
    overdue_at: u64,
    /// How long the oldest waits in its turn. It doubles while nothing changes, so that a deadlock soon hits the step limit.
    patience: u64,
}

/// A run grows with the age, so that an endless loop does not fill the device before it hits the step limit.
fn end_of_run(age: u64) -> u64 {
    age + LONG_RUN.max(age / 4)
}

impl Runner<'_> {
    /// Lets the started group join those that run, and runs them until the next may start.
    pub fn admit_group(&mut self, device: &mut Device, id: [u32; 3]) -> Result<(), Error> {
        self.place_group(device, id)?;
        self.residents.rooms.push(self.room);
        self.residents.wants_another = false;
        let capacity = self.capacity();
        let eager =
            if device.options.wave_order == WaveOrder::Forward { 1 } else { EAGER_GROUPS.min(capacity) };
        while self.residents.rooms.len() >= if self.residents.wants_another { capacity } else { eager } {
            self.run_residents(device)?;
        }
        self.residents.patience = 0;
        Ok(())
    }

    /// Runs the admitted groups to their end.
    pub fn finish_groups(&mut self, device: &mut Device) -> Result<(), Error> {
        while !self.residents.rooms.is_empty() {
            self.run_residents(device)?;
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        let (setup, waves) = (&self.setup, self.scratch.offsets.len().max(1));
        // Scratch and LDS keep a byte of undefined bits for each byte.
        let wave_bytes =
            setup.vgprs as usize * size_of::<Column>() + 2 * setup.scratch_bytes as usize * setup.lanes();
        let bytes = waves * wave_bytes + 2 * setup.lds_bytes as usize;
        let groups = (MAX_WAVES / waves).min(MAX_BYTES / bytes.max(1)).clamp(2, MAX_GROUPS);
        match setup.scratch {
            ScratchPlace::Ring { waves: held, .. } if setup.scratch_bytes != 0 => {
                groups.min(held as usize / waves)
            }
            _ => groups,
        }
    }

    /// Offers as many turns as there are resident groups.
    fn run_residents(&mut self, device: &mut Device) -> Result<(), Error> {
        let Runner { groups, residents, shared, setup, .. } = self;
        let (order, count, changes) =
            (device.options.wave_order, residents.rooms.len(), shared.launch.changes);
        residents.rounds += 1;
        let (mut turns, mut all_wait) = (Turns::new(order, !residents.rounds), true);
        for _ in 0..count {
            let place = turns.next(count).0;
            let group = &mut groups[residents.rooms[place]];
            let end = if let WaveOrder::Shuffled(_) = order { 0 } else { end_of_run(group.age()) };
            let patience = if place == 0 { residents.patience } else { 0 };
            let waits = loop {
                let waits = group.run_round(device, shared, setup, patience)?;
                if waits || group.has_ended() || group.age() >= end {
                    break waits;
                }
            };
            residents.wants_another |= waits;
            all_wait &= waits;
        }
        let is_stuck = all_wait && shared.launch.changes == changes;
        residents.patience =
            if is_stuck { (2 * residents.patience + 1).min(device.options.step_limit) } else { 0 };

        let oldest = &groups[residents.rooms[0]];
        if oldest.has_ended() {
            residents.overdue_at = 0;
        } else if oldest.age() >= residents.overdue_at.max(LONG_RUN) {
            (residents.wants_another, residents.overdue_at) = (true, end_of_run(oldest.age()));
        }
        for place in (0..count).rev() {
            if self.groups[self.residents.rooms[place]].has_ended() {
                let room = self.residents.rooms.remove(place);
                self.retire(room);
            }
        }
        Ok(())
    }
}
