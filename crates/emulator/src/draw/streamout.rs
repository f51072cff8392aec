//! The hardware's share of transform feedback.
//!
//! To GFX10.3 the streamout unit counts, and tells each wave of the vertex stage what to write. From GFX11 the primitive
//! shader counts, and the hardware only numbers its groups.

use wavesmith_isa::registers::spi_shader_pgm_rsrc2_vs::{SO_BASE_EN, SO_EN};
use wavesmith_isa::registers::*;

use super::batch::Batch;
use super::require;
use crate::device::Device;
use crate::error::Error;
use crate::exec::Turn;
use crate::registers::FIRST_WIDE_REGISTER;

pub(super) const BUFFERS: usize = 4;
const ORDERED_IDS: u32 = 1 << 12;

/// The register that says how far a buffer is filled, on the generations that have one.
fn counters(buffer: usize) -> [Field; 2] {
    [VGT_STRMOUT_BUFFER_OFFSET.at(buffer), GDS_STRMOUT_DWORDS_WRITTEN.at(buffer)]
}

impl Device {
    pub(super) fn load_stream_counters(&mut self, registers: &RegisterFile) {
        self.streams = Default::default();
        for buffer in 0..BUFFERS {
            self.streams.values[buffer] = registers.either(counters(buffer)).into();
        }
        self.streams.next_id = registers.get(ge_gs_ordered_id_base::BASE);
    }

    /// Writes back the registers that the last draw has advanced by transform feedback.
    pub fn save_stream_counters(&self, registers: &mut RegisterFile) {
        for buffer in 0..BUFFERS {
            counters(buffer)
                .into_iter()
                .for_each(|field| registers.set(field, self.streams.values[buffer] as u32));
        }
        registers.set(ge_gs_ordered_id_base::BASE, self.streams.next_id);
    }

    /// For each stream, how many primitives the last draw of a PAL pipeline offered to transform feedback, and how many
    /// of them were written. This is what a driver's queries count.
    pub fn captured_primitives(&self) -> [[u64; 2]; 4] {
        std::array::from_fn(|stream| {
            [0, 1].map(|half| self.streams.values[FIRST_WIDE_REGISTER + 2 * stream + half])
        })
    }
}

/// The low bits of s2 in an NGG group.
pub(super) fn begin_group(device: &mut Device, registers: &RegisterFile) -> u32 {
    let (id, streams) = (device.streams.next_id, &mut device.streams);
    if !registers.is_set(vgt_shader_stages_en::NGG_WAVE_ID_EN) {
        return 0;
    }
    streams.next_id = (id + 1) % ORDERED_IDS;
    streams.turn = if registers.has(GDS_STRMOUT_DWORDS_WRITTEN) { Turn::Due(id) } else { Turn::None };
    id
}

pub(super) fn end_group(device: &Device) -> Result<(), Error> {
    require(device.streams.turn == Turn::None, "a group with an ordered id must take its turn and end it")
}

/// The streamout unit, for one draw.
pub(super) struct Streamout<'a> {
    registers: &'a RegisterFile,
    /// The vertices of each stream so far.
    written: [u32; 4],
}

impl<'a> Streamout<'a> {
    pub fn new(registers: &'a RegisterFile) -> Result<Self, Error> {
        let (unit, bases) = (Streamout { registers, written: [0; 4] }, registers.get(SO_BASE_EN));
        require(registers.is_set(SO_EN) || bases == 0, "SO_BASE_EN needs SO_EN")?;
        let mut buffers = (0..4).filter(|&stream| unit.is_on(stream)).flat_map(|stream| unit.buffers(stream));
        require(
            buffers.all(|buffer| bases >> buffer & 1 == 1 && unit.stride(buffer) != 0),
            "a buffer of the streamout unit needs its stride and its SO_BASE_EN",
        )?;
        Ok(unit)
    }

    pub fn is_on(&self, stream: usize) -> bool {
        self.registers.get(vgt_strmout_config::STREAMOUT_EN) >> stream & 1 == 1
    }

    pub fn is_rasterised(&self, stream: usize) -> bool {
        self.registers.get(vgt_strmout_config::RAST_STREAM) as usize == stream
    }

    fn buffers(&self, stream: usize) -> impl Iterator<Item = usize> + use<> {
        let mask = self.registers.get(VGT_STRMOUT_BUFFER_CONFIG) >> (BUFFERS * stream);
        (0..BUFFERS).filter(move |buffer| mask >> buffer & 1 == 1)
    }

    fn stride(&self, buffer: usize) -> u32 {
        self.registers.get(vgt_strmout_vtx_stride::STRIDE.at(buffer))
    }

    /// Makes room for those of a wave's primitives that fit. Gives the SGPRs that follow the wave's user data.
    pub fn admit(&mut self, device: &mut Device, stream: usize, wave: &Batch) -> Vec<u32> {
        let (registers, counters, corners) = (self.registers, &mut device.streams.values, wave.size as u32);
        if !registers.is_set(SO_EN) {
            return Vec::new();
        }
        let offered = if self.is_on(stream) { wave.primitives.len() as u32 } else { 0 };
        let room = |buffer| {
            let free =
                registers.get(VGT_STRMOUT_BUFFER_SIZE.at(buffer)).saturating_sub(counters[buffer] as u32);
            free / (corners * self.stride(buffer)).max(1)
        };
        let taken = self.buffers(stream).map(room).fold(offered, u32::min);
        let (first, vertices) = (self.written[stream], taken * corners);
        self.written[stream] += vertices;
        self.buffers(stream).for_each(|buffer| counters[buffer] += u64::from(vertices * self.stride(buffer)));
        counters[FIRST_WIDE_REGISTER + 2 * stream] += u64::from(offered);
        counters[FIRST_WIDE_REGISTER + 2 * stream + 1] += u64::from(taken);
        let bases = (0..BUFFERS).filter(|buffer| registers.get(SO_BASE_EN) >> buffer & 1 == 1);
        let offsets = bases.map(|buffer| registers.get(VGT_STRMOUT_BUFFER_OFFSET.at(buffer)));
        [vertices << 16 | (stream as u32) << 24, first].into_iter().chain(offsets).collect()
    }
}
