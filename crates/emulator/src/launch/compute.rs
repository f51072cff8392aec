//! Walks a grid of workgroups and gives each wave its ids: what HSA and PAL dispatches share.

use wavesmith_elf::SystemValues;
use wavesmith_isa::{Feature, Target};

use super::runner::Runner;
use crate::device::Device;
use crate::error::Error;
use crate::options::Statistics;
use crate::registers::TTMP;
use crate::wave::Wave;
use crate::word::{Word, low_bits};

const MAX_GROUP_SIZE: u64 = 1024;

/// The work-items of a dispatch. The last workgroup along an axis may be partial.
#[derive(Debug, Clone, Copy)]
pub(super) struct Grid {
    pub size: [u32; 3],
    pub group_size: [u32; 3],
    /// Each four lanes are a square of work-items, and not part of a row.
    pub in_squares: bool,
    /// The number of the first workgroup that runs, and that after the last.
    pub part: [usize; 2],
}

/// The SGPRs that a compute wave starts with.
pub(super) struct Inputs<'a> {
    pub user_sgprs: &'a [Word],
    pub system: SystemValues,
    pub scratch: bool,
}

impl Grid {
    pub fn new(size: [u32; 3], group_size: [u32; 3]) -> Result<Grid, Error> {
        let items = group_size.iter().fold(1u64, |items, &extent| items.saturating_mul(extent.into()));
        if !(1..=MAX_GROUP_SIZE).contains(&items) {
            return Err(Error::Launch(format!(
                "a workgroup has 1 to {MAX_GROUP_SIZE} work-items, not {items}"
            )));
        }
        Ok(Grid { size, group_size, in_squares: false, part: [0, usize::MAX] })
    }

    pub fn group_items(&self) -> u32 {
        self.group_size.iter().product()
    }

    /// The workgroups along each axis.
    pub fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.size[axis].div_ceil(self.group_size[axis]))
    }

    pub fn run(
        &self,
        device: &mut Device,
        runner: &mut Runner,
        inputs: &Inputs,
    ) -> Result<Statistics, Error> {
        let [columns, rows, layers] = self.groups();
        let (target, lanes) = (runner.target(), runner.setup.lanes());
        let ids = (0..layers).flat_map(|z| (0..rows).flat_map(move |y| (0..columns).map(move |x| [x, y, z])));
        for id in ids.take(self.part[1]).skip(self.part[0]) {
            let size = [0, 1, 2].map(|i| self.group_size[i].min(self.size[i] - id[i] * self.group_size[i]));
            let count = (size.iter().product::<u32>() as usize).div_ceil(lanes);
            let (waves, scratch) = runner.start_group(&mut device.memory, count)?;
            for (wave, &scratch_offset) in waves.iter_mut().zip(&scratch.offsets) {
                let next = set_group_ids(wave, inputs, id, count as u32, target);
                if inputs.scratch && !target.has_feature(Feature::ArchitectedScratch) {
                    wave.set_inputs(next, [scratch_offset]);
                }
                set_item_ids(wave, inputs.system, size, self.in_squares, target);
            }
            runner.admit_group(device, id)?;
        }
        runner.finish_groups(device)?;
        Ok(runner.statistics())
    }
}

/// Fills the user SGPRs and those that follow them, and returns the next one.
fn set_group_ids(wave: &mut Wave, inputs: &Inputs, id: [u32; 3], waves: u32, target: Target) -> u8 {
    wave.set_user_sgprs(inputs.user_sgprs);
    let mut next = inputs.user_sgprs.len() as u8;
    let enabled = inputs.system.workgroup_id;
    if target.has_feature(Feature::ArchitectedSgprs) {
        if enabled[1] || enabled[2] {
            wave.set_inputs(TTMP + 7, [id[1] | if enabled[2] { id[2] << 16 } else { 0 }]);
        }
        wave.set_inputs(TTMP + 8, [wave.index << 25, id[0]]);
    } else {
        next = wave.set_inputs(next, (0..3).filter(|&axis| enabled[axis]).map(|axis| id[axis]));
    }
    // The wave's index is there once for ordered append, and from GFX10.3 again in a field of its own.
    let own_field = if target.has_feature(Feature::WaveIdField) { wave.index << 20 } else { 0 };
    let info = u32::from(wave.index == 0) << 31 | own_field | wave.index << 6 | waves;
    wave.set_inputs(next, inputs.system.workgroup_info.then_some(info))
}

/// Whether the `INTERLEAVE_BITS` for x and y make a square of each four lanes.
pub(crate) fn in_squares(interleave: [u32; 2], size: [u32; 3]) -> Result<bool, Error> {
    match interleave {
        [0, 0] => Ok(false),
        [1, 1] if (size[0] | size[1]) & 1 == 0 => Ok(true),
        _ => Err(Error::Launch("these INTERLEAVE_BITS are not modelled".into())),
    }
}

pub(crate) fn item_id(item: u32, size: [u32; 3], in_squares: bool) -> [u32; 3] {
    let (x, row) = match in_squares {
        true => (item / 4 * 2 % size[0] + item % 2, item / (2 * size[0]) * 2 + item / 2 % 2),
        false => (item % size[0], item / size[0]),
    };
    [x, row % size[1], row / size[1]]
}

fn set_item_ids(wave: &mut Wave, system: SystemValues, size: [u32; 3], in_squares: bool, target: Target) {
    let first = wave.index * wave.lanes as u32;
    let active = low_bits((size.iter().product::<u32>() - first).min(wave.lanes as u32));
    wave.set_exec(active);
    let id = |lane: usize| item_id(first + lane as u32, size, in_squares);
    let axes = 0..=usize::from(system.workitem_id.min(2));
    if target.has_feature(Feature::PackedWorkItemIds) {
        wave.set_input(0, active, |lane| axes.clone().map(|axis| id(lane)[axis] << (10 * axis)).sum());
    } else {
        axes.for_each(|axis| wave.set_input(axis, active, |lane| id(lane)[axis]));
    }
}
