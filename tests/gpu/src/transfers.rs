//! The packets that move data, and those that signal and await fences.

use anyhow::{Context, Result, bail, ensure};
use wavesmith_isa::Generation;
use wavesmith_isa::registers::{VGT_STRMOUT_BUFFER_OFFSET, cp_strmout_cntl};

use crate::packet::{Opcode, Packet, address, bits};
use crate::processor::Processor;

/// The codes that `WRITE_DATA` and `COPY_DATA` have for memory, and `COPY_DATA` for data in the packet.
const MEMORY_TARGETS: [u32; 3] = [1, 2, 5];
const MEMORY_SOURCES: [u32; 2] = [1, 2];
const IMMEDIATE_SOURCE: u32 = 5;
/// Their code for a register, whose address then counts dwords.
const REGISTER: u32 = 0;
/// The event after which the streamout unit's offsets can be read.
const STREAMOUT_FLUSH: u32 = 0x1f;
/// The event that dumps the occlusion counters, which GFX9's drivers put before each fence.
const ZPASS_DONE: u32 = 0x15;
/// The event that only chooses what such a dump holds.
const PIXEL_PIPE_STAT_CONTROL: u32 = 0x38;

impl Processor<'_> {
    pub fn write_data(&mut self, packet: Packet) -> Result<()> {
        let [control, low, high] = packet.words()?;
        ensure!(bits(control, 16, 1) == 0, "only consecutive dwords are modelled");
        self.write_to(bits(control, 8, 4), [low, high], &packet.body[3..])
    }

    fn write_to(&mut self, target: u32, [low, high]: [u32; 2], words: &[u32]) -> Result<()> {
        match target {
            REGISTER => self.set(0..u32::MAX, low, words),
            _ if MEMORY_TARGETS.contains(&target) => self.write(address(low, high), words),
            _ => bail!("the destination {target} is not modelled"),
        }
    }

    fn read_register(&self, number: u32) -> Result<u32> {
        let value = self.registers.values.get(&number.wrapping_mul(4));
        value
            .copied()
            .with_context(|| format!("nothing has written the register with the number {number:#x}"))
    }

    /// Saves or sets how far the streamout unit has filled a buffer.
    pub fn update_feedback_buffer(&mut self, packet: Packet) -> Result<()> {
        const FROM_PACKET: u32 = 0;
        const FROM_MEMORY: u32 = 2;
        const UNCHANGED: u32 = 3;
        let [control, low, high, from_low, from_high] = packet.words()?;
        let offset = VGT_STRMOUT_BUFFER_OFFSET.at(bits(control, 8, 2) as usize);
        ensure!(self.registers.has(offset), "the processor has no streamout unit");
        ensure!(bits(control, 7, 1) == 1, "only offsets in bytes are modelled");
        if bits(control, 0, 1) == 1 {
            self.write(address(low, high), &[4 * self.registers.get(offset)])?;
        }
        let bytes = match bits(control, 1, 2) {
            FROM_PACKET => from_low,
            FROM_MEMORY => self.read(address(from_low, from_high), 1)?[0],
            UNCHANGED => return Ok(()),
            source => bail!("the source {source} is not modelled"),
        };
        self.registers.set(offset, bytes / 4);
        Ok(())
    }

    pub fn copy_data(&mut self, packet: Packet) -> Result<()> {
        let [control, from_low, from_high, low, high] = packet.words()?;
        let (source, target, dwords) = (bits(control, 0, 4), bits(control, 8, 4), 1 + bits(control, 16, 1));
        let words = match source {
            REGISTER => {
                (0..dwords).map(|index| self.read_register(from_low + index)).collect::<Result<_>>()?
            }
            IMMEDIATE_SOURCE => [from_low, from_high][..dwords as usize].to_vec(),
            _ if MEMORY_SOURCES.contains(&source) => self.read(address(from_low, from_high), dwords)?,
            _ => bail!("the source {source} is not modelled"),
        };
        self.write_to(target, [low, high], &words)
    }

    pub fn dma(&mut self, packet: Packet) -> Result<()> {
        const MEMORY: u32 = 0;
        const NOWHERE_OR_DATA: u32 = 2;
        const THROUGH_L2: u32 = 3;
        let [control, from_low, from_high, low, high, command] = match packet.opcode {
            // The older packet has its controls above the source's address.
            Opcode::CpDma => packet.words().map(|[from_low, control, low, high, command]| {
                [control, from_low, control, low, high, command]
            })?,
            _ => packet.words()?,
        };
        let size_bits = match self.target.generation() {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => 21,
            Generation::Gfx9
            | Generation::Cdna1
            | Generation::Cdna2
            | Generation::Cdna3
            | Generation::Gfx10
            | Generation::Gfx10_3
            | Generation::Gfx11
            | Generation::Gfx12 => 26,
        };
        let (size, from, to) =
            (bits(command, 0, size_bits) as usize, address(from_low, from_high), address(low, high));
        ensure!(bits(command, 26, 4) == 0, "registers and fixed addresses are not modelled");
        let bytes = match (bits(control, 29, 2), bits(control, 20, 2)) {
            // These only prefetch, or wait for earlier transfers.
            (_, NOWHERE_OR_DATA) => return Ok(()),
            _ if size == 0 || from == to => return Ok(()),
            (MEMORY | THROUGH_L2, MEMORY | THROUGH_L2) => self.device.memory.read(from, size)?.to_vec(),
            (NOWHERE_OR_DATA, MEMORY | THROUGH_L2) => {
                from_low.to_le_bytes().into_iter().cycle().take(size).collect()
            }
            _ => bail!("GDS is not modelled"),
        };
        Ok(self.device.memory.write(to, &bytes)?)
    }

    /// A draw that would move the occlusion counters is refused, so their dump can be left out.
    pub fn event(&mut self, packet: Packet) -> Result<()> {
        let event = bits(packet.body[0], 0, 6);
        if event == STREAMOUT_FLUSH {
            self.registers.set(cp_strmout_cntl::OFFSET_UPDATE_DONE, 1);
        }
        ensure!(
            packet.body.len() == 1 || [ZPASS_DONE, PIXEL_PIPE_STAT_CONTROL].contains(&event),
            "the event {event:#x} writes a query, which is not modelled"
        );
        Ok(())
    }

    pub fn fence(&mut self, packet: Packet) -> Result<()> {
        if packet.opcode == Opcode::EventWriteEos {
            const STORE_DATA: u32 = 2;
            let [_, low, high, value] = packet.words()?;
            ensure!(bits(high, 29, 3) == STORE_DATA, "GDS is not modelled");
            return self.write(address(low, high), &[value]);
        }
        let (control, place, data) = if packet.opcode == Opcode::ReleaseMem {
            packet.words().map(|[_, control, low, high, first, second]| {
                (control, address(low, high), [first, second])
            })?
        } else {
            packet.words().map(|[_, low, high, first, second]| (high, address(low, high), [first, second]))?
        };
        match bits(control, 29, 3) {
            0 => Ok(()),
            dwords @ (1 | 2) => self.write(place, &data[..dwords as usize]),
            _ => bail!("a time stamp is not modelled"),
        }
    }

    pub fn ends_wait(&self, packet: Packet) -> Result<bool> {
        let [control, low, high, reference, mask] = packet.words()?;
        let value = mask
            & match bits(control, 4, 4) {
                0 => self.read_register(low)?,
                1 => self.read(address(low, high), 1)?[0],
                other => bail!("a wait of the kind {other} is not modelled"),
            };
        let outcomes = [
            true,
            value < reference,
            value <= reference,
            value == reference,
            value != reference,
            value >= reference,
            value > reference,
            false,
        ];
        Ok(outcomes[bits(control, 0, 3) as usize])
    }
}
