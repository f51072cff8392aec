//! The packets that move data, and those that signal and await fences.

use anyhow::{Result, bail, ensure};
use wavesmith_isa::Generation;

use crate::packet::{Opcode, Packet, address, bits};
use crate::processor::Processor;

/// The codes that `WRITE_DATA` and `COPY_DATA` have for memory, and `COPY_DATA` for data in the packet.
const MEMORY_TARGETS: [u32; 3] = [1, 2, 5];
const MEMORY_SOURCES: [u32; 2] = [1, 2];
const IMMEDIATE_SOURCE: u32 = 5;
/// The event that dumps the occlusion counters, which GFX9's drivers put before each fence.
const ZPASS_DONE: u32 = 0x15;
/// The event that only chooses what such a dump holds.
const PIXEL_PIPE_STAT_CONTROL: u32 = 0x38;

impl Processor<'_> {
    pub fn write_data(&mut self, packet: Packet) -> Result<()> {
        let [control, low, high] = packet.words()?;
        let is_plain = MEMORY_TARGETS.contains(&bits(control, 8, 4)) && bits(control, 16, 1) == 0;
        ensure!(is_plain, "only consecutive dwords of memory are modelled, not the control {control:#x}");
        self.write(address(low, high), &packet.body[3..])
    }

    pub fn copy_data(&mut self, packet: Packet) -> Result<()> {
        let [control, from_low, from_high, low, high] = packet.words()?;
        let (source, target, dwords) = (bits(control, 0, 4), bits(control, 8, 4), 1 + bits(control, 16, 1));
        ensure!(MEMORY_TARGETS.contains(&target), "the destination {target} is not modelled");
        let words = match source {
            IMMEDIATE_SOURCE => [from_low, from_high][..dwords as usize].to_vec(),
            _ if MEMORY_SOURCES.contains(&source) => self.read(address(from_low, from_high), dwords)?,
            _ => bail!("the source {source} is not modelled"),
        };
        self.write(address(low, high), &words)
    }

    pub fn dma(&mut self, packet: Packet) -> Result<()> {
        const MEMORY: u32 = 0;
        const NOWHERE_OR_DATA: u32 = 2;
        const THROUGH_L2: u32 = 3;
        let [control, from_low, from_high, low, high, command] = packet.words()?;
        let size_bits = match self.target.generation() {
            Generation::Gfx8 => 21,
            Generation::Gfx9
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
        ensure!(
            packet.body.len() == 1 || [ZPASS_DONE, PIXEL_PIPE_STAT_CONTROL].contains(&event),
            "the event {event:#x} writes a query, which is not modelled"
        );
        Ok(())
    }

    pub fn fence(&mut self, packet: Packet) -> Result<()> {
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
        ensure!(bits(control, 4, 2) == 1, "a wait for a register is not modelled");
        let value = self.read(address(low, high), 1)?[0] & mask;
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
