//! Interleaves the workgroups of a dispatch. They start in order, and only as many at once as is needed, because
//! each costs memory: the next joins when one waits for memory to change, or has run for long.

use super::group::{Group, Shared};
use super::turns::Turns;
use crate::column::Column;
use crate::device::Device;
use crate::error::Error;
use crate::exec::{ScratchPlace, Setup};
use crate::options::WaveOrder;

/// The most that are resident at once.
pub(super) const MAX_WAVES: usize = 2048;
const MAX_GROUPS: usize = 256;
const MAX_BYTES: usize = 256 << 20;
/// Those that wait at a barrier of the grid may take this much.
const MAX_COOPERATIVE_BYTES: usize = 2 << 30;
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

/// How many groups of `waves` can be resident.
fn capacity(setup: &Setup, waves: usize, is_cooperative: bool) -> usize {
    // Scratch and LDS keep a byte of undefined bits for each byte.
    let wave_bytes =
        setup.vgprs as usize * size_of::<Column>() + 2 * setup.scratch_bytes as usize * setup.lanes();
    let bytes = waves * wave_bytes + 2 * setup.lds_bytes as usize;
    let (most, room) =
        if is_cooperative { (MAX_WAVES, MAX_COOPERATIVE_BYTES) } else { (MAX_GROUPS, MAX_BYTES) };
    let groups = (MAX_WAVES / waves).min(room / bytes.max(1)).clamp(2, most);
    match setup.scratch {
        ScratchPlace::Ring { waves: held, .. } if setup.scratch_bytes != 0 => {
            groups.min(held as usize / waves)
        }
        _ => groups,
    }
}

impl Residents {
    pub fn admit(&mut self, room: usize) {
        self.rooms.push(room);
        (self.wants_another, self.patience) = (false, 0);
    }

    /// Whether another group of `waves` should start now.
    pub fn takes_another(&self, device: &Device, setup: &Setup, waves: usize) -> Result<bool, Error> {
        let eager = if device.options.wave_order == WaveOrder::Forward { 1 } else { EAGER_GROUPS };
        let (count, grid) = (self.rooms.len(), &device.host.grid);
        let waiting = grid.waiting(&device.memory);
        let most = capacity(setup, waves, waiting > 0);
        if waiting >= most && grid.groups > most as u64 {
            return Err(Error::Launch(format!(
                "a barrier of the grid needs all {} workgroups at once, and the limit for this kernel is {most}",
                grid.groups
            )));
        }
        Ok((self.wants_another || count < eager) && count < most)
    }

    /// Offers as many turns as there are resident groups.
    pub fn run_round<'a>(
        &mut self,
        device: &mut Device,
        groups: &mut [Group<'a>],
        shared: &mut Shared<'a>,
        setup: &Setup,
    ) -> Result<(), Error> {
        let (order, count, changes) = (device.options.wave_order, self.rooms.len(), shared.launch.changes);
        self.rounds += 1;
        let (mut turns, mut all_wait) = (Turns::new(order, !self.rounds), true);
        for _ in 0..count {
            let place = turns.next(count).0;
            let group = &mut groups[self.rooms[place]];
            let end = if let WaveOrder::Shuffled(_) = order { 0 } else { end_of_run(group.age()) };
            let patience = if place == 0 { self.patience } else { 0 };
            let waits = loop {
                let waits = group.run_round(device, shared, setup, patience)?;
                if waits || group.has_ended() || group.age() >= end {
                    break waits;
                }
            };
            self.wants_another |= waits;
            all_wait &= waits;
        }
        let is_stuck = all_wait && shared.launch.changes == changes;
        self.patience = if is_stuck { (2 * self.patience + 1).min(device.options.step_limit) } else { 0 };

        let oldest = &groups[self.rooms[0]];
        if oldest.has_ended() {
            self.overdue_at = 0;
        } else if oldest.age() >= self.overdue_at.max(LONG_RUN) {
            (self.wants_another, self.overdue_at) = (true, end_of_run(oldest.age()));
        }
        Ok(())
    }
}
