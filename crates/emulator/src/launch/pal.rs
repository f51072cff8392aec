//! Does what PAL does with a pipeline's metadata: it writes registers, user data and its own tables.

use wavesmith_elf::pal::{HardwareStage, Pipeline, Stage, UserData};
use wavesmith_isa::registers::RegisterFile;
use wavesmith_isa::{Generation, WaveSize};

use super::dispatch::dispatch;
use super::runner::split;
use super::shader::{PAL_SCRATCH_BASE, Source, StageRegisters};
use crate::device::{Device, Program};
use crate::error::Error;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::resource::Buffer;

/// Where descriptors lie in the global table, in dwords.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Slot {
    GraphicsScratch = 0,
    ComputeScratch = 4,
    EsOutput = 8,
    GsInput = 12,
    GsOutput0 = 16,
    GsOutput1 = 20,
    GsOutput2 = 24,
    GsOutput3 = 28,
    CopyInput = 32,
    TessellationFactors = 36,
    OffChip = 40,
    Attributes = 44,
    TaskPayloads = 52,
    TaskDraws = 56,
}

const GLOBAL_TABLE_DWORDS: usize = 60;
const MAX_USER_SGPRS: usize = 32;

/// What the driver knows when it fills user SGPRs. A shader that asks for more gets undefined values.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct DriverValues<'a> {
    pub entries: &'a [u32],
    pub workgroup_counts: Option<u64>,
    pub vertex_buffer_table: Option<u64>,
    pub streamout_table: Option<u64>,
    pub streamout_control: Option<u64>,
    pub culling_table: Option<u64>,
    pub rings: &'a [(Slot, Buffer)],
    pub base_vertex: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub view_index: u32,
}

pub(crate) fn pipeline(program: &Program) -> Result<&Pipeline, Error> {
    program.pipeline().ok_or_else(|| Error::Launch("the object is no PAL pipeline".into()))
}

/// PAL describes scratch for wave64, and leaves it to a wave32 shader to change that.
pub(crate) fn allocate_global_table(
    memory: &mut Memory,
    generation: Generation,
    rings: &[(Slot, Buffer)],
) -> u64 {
    let scratch = Buffer::scratch(PAL_SCRATCH_BASE, 64);
    let mut table = [0; GLOBAL_TABLE_DWORDS];
    for (slot, buffer) in
        [(Slot::GraphicsScratch, scratch), (Slot::ComputeScratch, scratch)].iter().chain(rings)
    {
        table[*slot as usize..][..4].copy_from_slice(&buffer.encode(generation));
    }
    memory.allocate_words(&table)
}

/// The registers of each stage, without its user data.
pub(crate) fn stage_registers(program: &Program) -> Result<RegisterFile, Error> {
    let (pipeline, target) = (pipeline(program)?, program.target());
    let mut registers = RegisterFile::new(target.generation());
    for &(stage, ref settings) in &pipeline.hardware_stages {
        let (fields, function) =
            (StageRegisters::of(stage, target)?, program.function(&settings.entry_point_symbol)?);
        let mode = settings.mode().ok_or_else(|| Error::Launch("the metadata gives no wave size".into()))?;
        let scratch_blocks = check_sizes(program, settings, mode.wave_size)?;
        for (field, value) in pipeline.register_values(stage, mode, function.size as u32, target) {
            registers.set(field, value);
        }
        registers.set(fields.wave32, (mode.wave_size == WaveSize::Wave32).into());
        registers.set_address(fields.code, program.base + function.address);
        registers.set_address(fields.scratch_base, PAL_SCRATCH_BASE);
        // The graphics stages share one size.
        registers.set(fields.scratch_ring[1], scratch_blocks.max(registers.get(fields.scratch_ring[1])));
    }
    Ok(registers)
}

/// The tables that the user data points to are temporaries of the device.
pub(crate) fn load_user_data(
    memory: &mut Memory,
    program: &Program,
    values: &DriverValues,
    registers: &mut RegisterFile,
) -> Result<(), Error> {
    let target = program.target();
    for (stage, settings) in &pipeline(program)?.hardware_stages {
        let fields = StageRegisters::of(*stage, target)?;
        for (index, value) in user_data(memory, target.generation(), settings, values).into_iter().enumerate()
        {
            value.inspect(|&value| registers.set(fields.user_data.at(index), value));
        }
    }
    Ok(())
}

/// Refuses what would not fit its field. Gives the scratch memory of a wave, in the units of its register.
fn check_sizes(program: &Program, settings: &HardwareStage, wave_size: WaveSize) -> Result<u32, Error> {
    let target = super::target_in(program.target(), wave_size)?;
    for (what, amount, limit) in [
        ("bytes of LDS", settings.lds_size, target.lds_size()),
        ("bytes of scratch for each lane", settings.scratch_memory_size, target.max_scratch_per_lane()),
        ("VGPRs", settings.vgpr_count, target.addressable_vgprs()),
        ("user SGPRs", settings.user_sgprs, MAX_USER_SGPRS as u32),
    ] {
        if amount > limit {
            return Err(Error::Launch(format!("it needs {amount} {what}, and the limit is {limit}")));
        }
    }
    Ok((settings.scratch_memory_size * wave_size.lanes()).div_ceil(target.properties().scratch_granule))
}

fn user_data(
    memory: &mut Memory,
    generation: Generation,
    settings: &HardwareStage,
    values: &DriverValues,
) -> Vec<Option<u32>> {
    let map = &settings.user_data_reg_map.0[..settings.user_sgprs as usize];
    let value = |(index, &meaning): (usize, &UserData)| match meaning {
        UserData::Entry(entry) => values.entries.get(usize::from(entry)).copied(),
        UserData::GlobalTable => Some(allocate_global_table(memory, generation, values.rings) as u32),
        UserData::SpillTable => Some(memory.allocate_words(values.entries) as u32),
        UserData::VertexBufferTable => values.vertex_buffer_table.map(|address| address as u32),
        UserData::StreamOutTable => values.streamout_table.map(|address| address as u32),
        UserData::StreamOutControl => values.streamout_control.map(|address| address as u32),
        UserData::NggCullingData => values.culling_table.map(|address| split(address)[0]),
        UserData::Unmapped if map[..index].last() == Some(&UserData::NggCullingData) => {
            values.culling_table.map(|address| split(address)[1])
        }
        UserData::BaseVertex => Some(values.base_vertex),
        UserData::BaseInstance => Some(values.base_instance),
        UserData::DrawIndex => Some(values.draw_index),
        UserData::ViewId => Some(values.view_index),
        UserData::WorkgroupCounts => values.workgroup_counts.map(|address| split(address)[0]),
        UserData::Unmapped if map[..index].last() == Some(&UserData::WorkgroupCounts) => {
            values.workgroup_counts.map(|address| split(address)[1])
        }
        // The command processor writes these.
        UserData::MeshCounts | UserData::TaskRingEntry => None,
        UserData::Unmapped | UserData::Other(_) => None,
    };
    map.iter().enumerate().map(value).collect()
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
        let missing = |what: &str| Error::Launch(format!("the pipeline has no {what}"));
        let settings = pipeline(program)?.stage(Stage::Cs).ok_or_else(|| missing("compute stage"))?;
        let group_size = settings.threadgroup_dimensions.ok_or_else(|| missing("workgroup size"))?;
        // A register would cut a wrong size down to its field.
        super::compute::Grid::new(group_size, group_size)?;
        self.with_temporaries(|device| {
            let workgroup_counts = Some(device.memory.allocate_words(&groups));
            let values = DriverValues { entries: user_data, workgroup_counts, ..DriverValues::default() };
            let mut registers = stage_registers(program)?;
            load_user_data(&mut device.memory, program, &values, &mut registers)?;
            dispatch(device, Source::Object(program), &registers, groups)
        })
    }
}
