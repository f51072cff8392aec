//! Starts a compute dispatch from register values.

use std::ops::Range;

use wavesmith_elf::SystemValues;
use wavesmith_elf::pal::Stage;
use wavesmith_isa::Target;
use wavesmith_isa::registers::compute_dispatch_initiator::*;
use wavesmith_isa::registers::*;

use super::compute::{Grid, Inputs, in_squares};
use super::runner::Runner;
use super::shader::{Shader, Source};
use crate::device::Device;
use crate::error::Error;
use crate::options::Statistics;

/// For each axis: the first workgroup, the size of a workgroup, and that of the last one.
const AXES: [[Field; 3]; 3] = [
    [COMPUTE_START_X, compute_num_thread_x::NUM_THREAD_FULL, compute_num_thread_x::NUM_THREAD_PARTIAL],
    [COMPUTE_START_Y, compute_num_thread_y::NUM_THREAD_FULL, compute_num_thread_y::NUM_THREAD_PARTIAL],
    [COMPUTE_START_Z, compute_num_thread_z::NUM_THREAD_FULL, compute_num_thread_z::NUM_THREAD_PARTIAL],
];

impl Device {
    /// Runs the compute shader that a driver has put in memory and set up in `registers`.
    /// `COMPUTE_DISPATCH_INITIATOR` says whether `size` counts workgroups or work-items.
    pub fn dispatch_registers(
        &mut self,
        target: Target,
        registers: &RegisterFile,
        size: [u32; 3],
    ) -> Result<Statistics, Error> {
        self.with_temporaries(|device| dispatch(device, Source::Driver(target), registers, size))
    }
}

pub(super) fn dispatch(
    device: &mut Device,
    source: Source,
    registers: &RegisterFile,
    size: [u32; 3],
) -> Result<Statistics, Error> {
    dispatch_part(device, source, registers, size, 0..usize::MAX)
}

/// Runs the workgroups whose numbers are in `part`.
pub(crate) fn dispatch_part(
    device: &mut Device,
    source: Source,
    registers: &RegisterFile,
    size: [u32; 3],
    part: Range<usize>,
) -> Result<Statistics, Error> {
    let shader = Shader::read(&device.memory, source, registers, Stage::Cs)?;
    let mut starts = AXES.iter().map(|axis| axis[0]).filter(|_| !registers.is_set(FORCE_START_AT_000));
    if let Some(start) = starts.find(|&start| registers.is_set(start)) {
        return Err(Error::Launch(format!("{start} is not modelled")));
    }
    let items = [0, 1, 2].map(|axis| {
        let [_, full, partial] = AXES[axis].map(|field| registers.get(field));
        let missing =
            if registers.is_set(PARTIAL_TG_EN) && partial != 0 { full.saturating_sub(partial) } else { 0 };
        match registers.is_set(USE_THREAD_DIMENSIONS) {
            true => size[axis],
            false => size[axis].saturating_mul(full).saturating_sub(missing),
        }
    });
    let mut grid = Grid::new(items, AXES.map(|axis| registers.get(axis[1])))?;
    grid.part = [part.start, part.end];
    let interleave = [compute_num_thread_x::INTERLEAVE_BITS, compute_num_thread_y::INTERLEAVE_BITS];
    grid.in_squares = in_squares(interleave.map(|it| registers.get(it)), grid.group_size)?;
    let system = {
        use compute_pgm_rsrc2::*;
        SystemValues {
            workgroup_id: [TGID_X_EN, TGID_Y_EN, TGID_Z_EN].map(|field| registers.is_set(field)),
            workgroup_info: registers.is_set(TG_SIZE_EN),
            workitem_id: registers.get(TIDIG_COMP_CNT) as u8,
        }
    };
    let waves = (grid.group_items() as usize).div_ceil(shader.setup.lanes());
    let mut runner = Runner::new(&mut device.memory, shader.program(), shader.setup, waves)?;
    let system_sgprs = system.workgroup_id.into_iter().chain([system.workgroup_info]).filter(|&on| on);
    runner.check_input_sgprs(shader.user_sgprs.len() + system_sgprs.count());
    runner.check_barrier_share(grid.group_items() as usize, registers.get(compute_pgm_rsrc2::LDS_SIZE));
    grid.run(
        device,
        &mut runner,
        &Inputs { user_sgprs: &shader.user_sgprs, system, scratch: shader.has_scratch },
    )
}
