//! Task shaders: a dispatch whose workgroups each fill an entry of two rings, from which the command processor then
//! starts a grid of mesh shaders.
//!
//! As many tasks run as the rings have entries, then their mesh shaders in order, and so on.

use wavesmith_elf::pal::{Pipeline, Stage, UserData};
use wavesmith_isa::Generation;
use wavesmith_isa::registers::{COMPUTE_USER_DATA, Field, RegisterFile, SPI_SHADER_USER_DATA_GS};

use super::{mesh, require};
use crate::device::Device;
use crate::error::Error;
use crate::launch::dispatch::dispatch_part;
use crate::launch::pal::Slot;
use crate::launch::shader::Source;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::resource::Buffer;

/// Three counts, and a byte whose lowest bit flips with each pass over the ring.
const DRAW_ENTRY_BYTES: u32 = 16;
const PAYLOAD_ENTRY_BYTES: u32 = 16 << 10;
/// In our own rings: few, so that small draws wrap round.
const ENTRIES: u32 = 4;

/// The dwords of the control buffer. It starts with three 64-bit counts of entries: written, read and freed.
const POINTERS: [usize; 3] = [0, 2, 4];
const ENTRY_COUNT: usize = 6;
const DRAW_RING: usize = 7;
const CONTROL_DWORDS: usize = 9;

/// The byte addresses of the user data registers that the command processor writes for a task or a mesh shader.
#[derive(Debug, Clone, Copy, Default)]
pub struct MeshRegisters {
    /// The first of three, for the workgroup counts.
    pub counts: Option<u32>,
    /// For the entry of the task rings.
    pub ring_entry: Option<u32>,
}

impl MeshRegisters {
    /// Those that a PAL pipeline maps for its task and its mesh shader.
    pub(super) fn of(pipeline: &Pipeline, generation: Generation) -> [MeshRegisters; 2] {
        let of = |(stage, first): (Stage, Field)| {
            let find = |wanted| {
                let index = pipeline.stage(stage)?.user_data_reg_map.0.iter().position(|&it| it == wanted)?;
                first.at(index).address(generation)
            };
            MeshRegisters { counts: find(UserData::MeshCounts), ring_entry: find(UserData::TaskRingEntry) }
        };
        [(Stage::Cs, COMPUTE_USER_DATA), (Stage::Gs, SPI_SHADER_USER_DATA_GS)].map(of)
    }

    /// Writes those that there are.
    pub fn write(self, registers: &mut RegisterFile, counts: [u32; 3], ring_entry: u32) {
        registers.values.extend(self.counts.into_iter().flat_map(|first| (first..).step_by(4).zip(counts)));
        registers.values.extend(self.ring_entry.map(|address| (address, ring_entry)));
    }
}

/// The task shader of a draw, as a driver has set it up.
#[derive(Debug, Clone, Copy)]
pub struct Tasks<'a> {
    /// Those of the compute queue.
    pub registers: &'a RegisterFile,
    /// The address of the rings' control buffer.
    pub control: u64,
    /// Where the task shader gets its values.
    pub task: MeshRegisters,
    /// Where the mesh shader does.
    pub mesh: MeshRegisters,
}

/// Makes the rings as PAL does, adds their descriptors to `table`, and gives the control buffer.
pub(super) fn allocate_rings(memory: &mut Memory, table: &mut Vec<(Slot, Buffer)>) -> u64 {
    let (draw_bytes, payload_bytes) = (ENTRIES * DRAW_ENTRY_BYTES, ENTRIES * PAYLOAD_ENTRY_BYTES);
    // As if a pass had just been made, in which the ready bit was 0.
    let draws = memory.allocate_protected(vec![0; draw_bytes as usize], 0);
    let payloads = memory.allocate_undefined(payload_bytes as usize);
    table.extend([
        (Slot::TaskDraws, Buffer::raw(draws, draw_bytes)),
        (Slot::TaskPayloads, Buffer::raw(payloads, payload_bytes)),
    ]);
    let mut control = [0; CONTROL_DWORDS];
    POINTERS.into_iter().chain([ENTRY_COUNT]).for_each(|index| control[index] = ENTRIES);
    control[DRAW_RING..].copy_from_slice(&[draws as u32, (draws >> 32) as u32]);
    memory.allocate_words(&control)
}

fn read<const N: usize>(memory: &Memory, address: u64) -> Result<[u32; N], Error> {
    let bytes = memory.read(address, 4 * N)?.as_chunks().0;
    Ok(std::array::from_fn(|index| u32::from_le_bytes(bytes[index])))
}

/// Runs `groups` tasks. `draw` runs a grid of mesh shaders with the registers that it gets.
pub(super) fn run(
    device: &mut Device,
    source: Source,
    (tasks, graphics): (&Tasks, &RegisterFile),
    groups: [u32; 3],
    mut draw: impl FnMut(&mut Device, &RegisterFile, [u32; 3]) -> Result<Statistics, Error>,
) -> Result<Statistics, Error> {
    let mut control: [u32; CONTROL_DWORDS] = read(&device.memory, tasks.control)?;
    let (first, entries, total) = (control[POINTERS[0]], control[ENTRY_COUNT], mesh::count(groups)?);
    require(entries.is_power_of_two(), "the task rings' number of entries must be a power of two")?;
    require(tasks.task.ring_entry.is_some(), "a task shader needs a user SGPR for its entry of the rings")?;
    let ring = u64::from(control[DRAW_RING]) | u64::from(control[DRAW_RING + 1]) << 32;
    let (mut compute, mut graphics) = (tasks.registers.clone(), graphics.clone());
    tasks.task.write(&mut compute, groups, first);
    let mut statistics = Statistics::default();
    for start in (0..total).step_by(entries as usize) {
        let part = start..total.min(start.saturating_add(entries));
        statistics +=
            dispatch_part(device, source, &compute, groups, part.start as usize..part.end as usize)?;
        for entry in part.map(|task| first.wrapping_add(task)) {
            let [x, y, z, ready] =
                read(&device.memory, ring + u64::from(entry % entries * DRAW_ENTRY_BYTES))?;
            require(ready & 1 == entry / entries % 2, "a task must flip the ready bit of its entry")?;
            require(ready >> 1 == 0, "a task may write only the ready bit of its entry's last dword")?;
            if mesh::count([x, y, z])? > 0 {
                tasks.mesh.write(&mut graphics, [x, y, z], entry);
                statistics += draw(device, &graphics, [x, y, z])?;
            }
        }
    }
    POINTERS.into_iter().for_each(|index| control[index] = first.wrapping_add(total));
    device.memory.write(tasks.control, control.map(u32::to_le_bytes).as_flattened())?;
    Ok(statistics)
}
