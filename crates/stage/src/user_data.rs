//! Decides which entries of user data a stage gets in SGPRs.

use wavesmith_elf::pal;

use crate::description::UserSgpr;
use crate::{Result, mismatch, within};

pub const ENTRIES: u32 = pal::UserData::ENTRIES;

/// A set of entries.
#[derive(Clone, Copy, Default)]
pub struct Entries(u128);

impl Entries {
    /// Adds those of `count` entries from `first` on that exist.
    pub fn add(&mut self, first: u64, count: u64) {
        let end = first.saturating_add(count).min(ENTRIES.into());
        self.0 |= (first..end).fold(0, |bits, entry| bits | 1 << entry);
    }

    fn iter(self) -> impl Iterator<Item = u32> {
        let rests = std::iter::successors(Some(self.0), |&bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|&bits| bits != 0).map(u128::trailing_zeros)
    }
}

/// What a stage reads.
#[derive(Default)]
pub struct Demand {
    /// Values that only an SGPR can bring.
    pub special: Vec<UserSgpr>,
    /// Set pointers, which get SGPRs first because another load waits for each.
    pub pointers: Entries,
    pub constants: Entries,
    /// Entries that are indexed dynamically, and so are read from the spill table.
    pub indexed: Entries,
}

pub struct UserData {
    pub sgprs: Vec<UserSgpr>,
    /// The first entry that is read from the spill table.
    pub spill_threshold: u32,
    /// One more than the last entry that is used.
    pub limit: u32,
}

impl UserData {
    /// Uses the caller's list if there is one, and else fills at most `room` SGPRs.
    pub fn assign(demand: &Demand, given: Option<&[UserSgpr]>, room: usize, stage: &str) -> Result<UserData> {
        let sgprs = given.map_or_else(|| choose(demand, room), <[UserSgpr]>::to_vec);
        within(sgprs.len() as u64, room as u64, "the number of user SGPRs")?;
        let mut held = Entries::default();
        for (index, &sgpr) in sgprs.iter().enumerate() {
            match sgpr {
                UserSgpr::Entry(entry) => {
                    within(u64::from(entry) + 1, ENTRIES.into(), "the number of user data entries")?;
                    held.add(entry.into(), 1);
                }
                UserSgpr::WorkgroupCountsLow
                    if sgprs.get(index + 1) != Some(&UserSgpr::WorkgroupCountsHigh) =>
                {
                    return mismatch("WorkgroupCountsHigh must follow WorkgroupCountsLow in the user SGPRs");
                }
                _ => {}
            }
        }
        let direct = demand.pointers.0 | demand.constants.0;
        let spilled = Entries(direct & !held.0 | demand.indexed.0).iter().next();
        if sgprs.first() != Some(&UserSgpr::GlobalTable) {
            return mismatch(format!("the {stage} shader's first user SGPR must be the GlobalTable"));
        } else if let Some(missing) = demand.special.iter().find(|special| !sgprs.contains(special)) {
            return mismatch(format!("the {stage} shader needs a user SGPR for {missing:?}"));
        } else if let Some(entry) = spilled.filter(|_| !sgprs.contains(&UserSgpr::SpillTable)) {
            return mismatch(format!(
                "the {stage} shader needs a user SGPR for the SpillTable, to read entry {entry}"
            ));
        }
        let limit = u128::BITS - (direct | demand.indexed.0 | held.0).leading_zeros();
        Ok(UserData { sgprs, spill_threshold: spilled.unwrap_or(pal::NO_SPILL), limit })
    }
}

/// PAL writes the entries to consecutive SGPRs, so they stand together.
fn choose(demand: &Demand, room: usize) -> Vec<UserSgpr> {
    let constants = Entries(demand.constants.0 & !demand.pointers.0);
    let mut entries: Vec<u32> = demand.pointers.iter().chain(constants.iter()).collect();
    let room = room - 1 - demand.special.len();
    let spills = demand.indexed.0 != 0 || entries.len() > room;
    entries.truncate(room - usize::from(spills));
    entries.sort_unstable();
    let entries = entries.into_iter().map(UserSgpr::Entry).chain(spills.then_some(UserSgpr::SpillTable));
    [UserSgpr::GlobalTable].into_iter().chain(entries).chain(demand.special.iter().copied()).collect()
}

pub fn to_pal(sgpr: UserSgpr) -> pal::UserData {
    match sgpr {
        UserSgpr::GlobalTable => pal::UserData::GlobalTable,
        UserSgpr::Entry(entry) => pal::UserData::Entry(entry as u8),
        UserSgpr::SpillTable => pal::UserData::SpillTable,
        UserSgpr::VertexBufferTable => pal::UserData::VertexBufferTable,
        UserSgpr::BaseVertex => pal::UserData::BaseVertex,
        UserSgpr::BaseInstance => pal::UserData::BaseInstance,
        UserSgpr::DrawIndex => pal::UserData::DrawIndex,
        UserSgpr::ViewIndex => pal::UserData::ViewId,
        UserSgpr::WorkgroupCountsLow => pal::UserData::WorkgroupCounts,
        UserSgpr::WorkgroupCountsHigh | UserSgpr::Unused => pal::UserData::Unmapped,
    }
}
