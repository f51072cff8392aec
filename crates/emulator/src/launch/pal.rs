//! Does what PAL does with a pipeline's metadata: register settings, user data and its own tables.

use wavesmith_elf::SystemValues;
use wavesmith_elf::pal::{HardwareStage, Pipeline, Stage, UserData};
use wavesmith_isa::WaveSize;

use super::compute::{Grid, Inputs};
use super::runner::{Runner, split};
use crate::alu::float::Mode;
use crate::device::{Device, Program};
use crate::error::Error;
use crate::exec::Setup;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::resource::Buffer;
use crate::word::Word;

/// Where descriptors lie in the global table, in dwords.
const GRAPHICS_SCRATCH: usize = 0;
const COMPUTE_SCRATCH: usize = 4;
const ATTRIBUTE_RING: usize = 44;
const MAX_USER_SGPRS: usize = 32;

/// What the driver knows when it fills user SGPRs. A shader that asks for more gets undefined values.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct DriverValues<'a> {
    pub entries: &'a [u32],
    pub workgroup_counts: Option<u64>,
    pub vertex_buffer_table: Option<u64>,
    pub attribute_ring: Option<Buffer>,
    pub base_vertex: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub view_index: u32,
}

pub(crate) fn pipeline(program: &Program) -> Result<&Pipeline, Error> {
    program.pipeline().ok_or_else(|| Error::Launch("the object is no PAL pipeline".into()))
}

/// The settings of a stage, checked against what the hardware can hold.
pub(crate) fn setup(program: &Program, settings: &HardwareStage) -> Result<Setup, Error> {
    let wave_size = WaveSize::from_lanes(settings.wavefront_size);
    let wave_size = wave_size.ok_or_else(|| Error::Launch("the metadata gives no wave size".into()))?;
    let vgpr_granule = program.target().properties().vgpr_encoding_granule * 64 / wave_size.lanes();
    Ok(Setup {
        entry: program.function(&settings.entry_point_symbol)?.address,
        epilog: None,
        wave_size,
        mode: Mode::new(settings.float_mode, true, settings.ieee_mode.unwrap_or(false)),
        wgp: settings.wgp_mode.unwrap_or(false),
        sgprs: program.target().counts_sgprs().then(|| settings.sgpr_count.clamp(1, 128).next_multiple_of(8)),
        vgprs: settings.vgpr_count.clamp(1, 512).next_multiple_of(vgpr_granule),
        lds_bytes: settings.lds_size,
        scratch_bytes: if settings.scratch_en { settings.scratch_memory_size } else { 0 },
        queue: None,
        follows_parameters: false,
        unformatted_targets: [None; 2],
    })
}

/// PAL describes scratch for wave64, and leaves it to a wave32 shader to change that.
pub(crate) fn allocate_global_table(
    memory: &mut Memory,
    runner: &Runner,
    attribute_ring: Option<Buffer>,
) -> u64 {
    let generation = runner.target().generation();
    let scratch = Some(Buffer::scratch(runner.scratch.base, 64));
    let mut table = [0; ATTRIBUTE_RING + 4];
    for (offset, buffer) in
        [(GRAPHICS_SCRATCH, scratch), (COMPUTE_SCRATCH, scratch), (ATTRIBUTE_RING, attribute_ring)]
    {
        table[offset..][..4].copy_from_slice(&buffer.map_or([0; 4], |buffer| buffer.encode(generation)));
    }
    memory.allocate_words(&table)
}

/// The user SGPRs of a stage. The tables that they point to are temporaries of the device.
pub(crate) fn user_sgprs(
    memory: &mut Memory,
    runner: &Runner,
    settings: &HardwareStage,
    values: &DriverValues,
) -> Vec<Word> {
    let map = &settings.user_data_reg_map.0[..MAX_USER_SGPRS.min(settings.user_sgprs as usize)];
    let value = |(index, &meaning): (usize, &UserData)| match meaning {
        UserData::Entry(entry) => values.entries.get(usize::from(entry)).copied(),
        UserData::GlobalTable => Some(allocate_global_table(memory, runner, values.attribute_ring) as u32),
        UserData::SpillTable => Some(memory.allocate_words(values.entries) as u32),
        UserData::VertexBufferTable => values.vertex_buffer_table.map(|address| address as u32),
        UserData::BaseVertex => Some(values.base_vertex),
        UserData::BaseInstance => Some(values.base_instance),
        UserData::DrawIndex => Some(values.draw_index),
        UserData::ViewId => Some(values.view_index),
        UserData::WorkgroupCounts => values.workgroup_counts.map(|address| split(address)[0]),
        UserData::Unmapped if map[..index].last() == Some(&UserData::WorkgroupCounts) => {
            values.workgroup_counts.map(|address| split(address)[1])
        }
        UserData::Unmapped | UserData::Other(_) => None,
    };
    map.iter().enumerate().map(value).map(|value| value.map_or(Word::UNDEFINED, Word::new)).collect()
}

impl Device {
    /// Runs `groups` workgroups of a PAL compute pipeline, from its metadata alone.
    ///
    /// `user_data` holds the client's entries: set pointers, push constants and the like. A 32-bit pointer
    /// is the low half of an address from [`Memory::allocate_table`].
    pub fn dispatch_pipeline(
        &mut self,
        program: &Program,
        groups: [u32; 3],
        user_data: &[u32],
    ) -> Result<Statistics, Error> {
        let pipeline = pipeline(program)?;
        let missing = |what: &str| Error::Launch(format!("the pipeline has no {what}"));
        let settings = pipeline.stage(Stage::Cs).ok_or_else(|| missing("compute stage"))?;
        let group_size = settings.threadgroup_dimensions.ok_or_else(|| missing("workgroup size"))?;
        let grid =
            Grid::new([0, 1, 2].map(|axis| groups[axis].saturating_mul(group_size[axis])), group_size)?;
        let setup = setup(program, settings)?;
        let system = SystemValues::from(pipeline.compute_registers.unwrap_or_default());
        self.with_temporaries(|device| {
            let waves = (grid.group_items() as usize).div_ceil(setup.lanes());
            let mut runner = Runner::new(&mut device.memory, program, setup, waves)?;
            let workgroup_counts = Some(device.memory.allocate_words(&groups));
            let values = DriverValues { entries: user_data, workgroup_counts, ..DriverValues::default() };
            let user_sgprs = user_sgprs(&mut device.memory, &runner, settings, &values);
            let system_sgprs =
                system.workgroup_id.into_iter().chain([system.workgroup_info]).filter(|&on| on);
            runner.check_input_sgprs(user_sgprs.len() + system_sgprs.count());
            grid.run(
                device,
                &mut runner,
                &Inputs { user_sgprs: &user_sgprs, system, scratch: settings.scratch_en },
            )
        })
    }
}
