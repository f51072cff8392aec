//! The command processor: carries out packets, and keeps the registers that they write.
//!
//! Each packet is complete before the next begins, so those that flush caches or wait for idle have nothing to do.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Result, ensure};
use wavesmith_emulator::draw::FeedbackBuffer;
use wavesmith_emulator::{Device, Statistics};
use wavesmith_isa::Target;
use wavesmith_isa::registers::*;

use crate::packet::{Opcode, Packet, address};

/// The byte addresses of the four kinds of register.
const CONFIG_REGISTERS: Range<u32> = 0x8000..0xb000;
pub const SHADER_REGISTERS: Range<u32> = 0xb000..0xc000;
const CONTEXT_REGISTERS: Range<u32> = 0x28000..0x30000;
const USER_CONFIG_REGISTERS: Range<u32> = 0x30000..0x40000;
/// In `SET_BASE`: the arguments of indirect draws and dispatches.
const ARGUMENT_BASE: u32 = 1;

/// What `CLEAR_STATE` leaves in the context registers that we read, where that is not 0.
const CLEARED: [(Field, u32); 14] = [
    (PA_SC_SCREEN_SCISSOR_BR, 0x4000_4000),
    (PA_SC_WINDOW_SCISSOR_BR, 0x4000_4000),
    (PA_SC_GENERIC_SCISSOR_BR, 0x4000_4000),
    (PA_SC_CLIPRECT_RULE, 0xffff),
    (PA_SC_EDGERULE, 0xaa99_aaaa),
    (PA_SC_LINE_CNTL, 0x1000),
    (PA_SC_AA_MASK, u32::MAX),
    (PA_SU_SC_MODE_CNTL, 4),
    (PA_SU_VTX_CNTL, 5),
    (PA_CL_CLIP_CNTL, 0x9_0000),
    (SPI_PS_IN_CONTROL, 2),
    (DB_STENCILREFMASK, 0x100_0000),
    (CB_SHADER_MASK, u32::MAX),
    (CB_TARGET_MASK, u32::MAX),
];

/// A PAL object to run in place of the driver's shaders, and what its user data is made of.
pub struct Substitute {
    pub elf: Vec<u8>,
    pub user_data: Vec<u32>,
    pub vertex_buffers: Vec<[u32; 4]>,
    pub feedback: [Option<FeedbackBuffer>; 4],
    pub base_vertex: i32,
    pub base_instance: u32,
    pub draw_index: u32,
    /// The driver draws once for each of these views, in rising order.
    pub view_mask: u32,
    /// How often it has run.
    pub launches: u32,
}

impl Substitute {
    /// That of the last launch.
    pub fn view_index(&self) -> u32 {
        let mut views = (0..u32::BITS).filter(|view| self.view_mask >> view & 1 != 0);
        views.nth(self.launches as usize - 1).unwrap_or(0)
    }
}

/// It lasts for one submit, since a driver may count on no state from the one before.
pub struct Processor<'a> {
    pub target: Target,
    pub device: Device,
    pub registers: RegisterFile,
    /// The addresses of all the registers that `isa-defs` lists.
    known: HashSet<u32>,
    pub substitute: Option<&'a mut Substitute>,
    pub argument_base: u64,
    /// For indirect draws: the address of the indices, and their number.
    pub index_buffer: (u64, u32),
    /// The control buffer of the task rings.
    pub task_control: Option<u64>,
    /// By all its draws and dispatches.
    pub executed: Statistics,
}

impl<'a> Processor<'a> {
    pub fn new(target: Target, device: Device, substitute: Option<&'a mut Substitute>) -> Self {
        let generation = target.generation();
        let known = ALL
            .iter()
            .flat_map(|array| (0..).map_while(|index| array.at(index).address(generation)))
            .collect();
        Processor {
            target,
            device,
            registers: RegisterFile::new(generation),
            known,
            substitute,
            argument_base: 0,
            index_buffer: (0, 0),
            task_control: None,
            executed: Statistics::default(),
        }
    }

    pub fn read(&self, address: u64, dwords: u32) -> Result<Vec<u32>> {
        let bytes = self.device.memory.read(address, 4 * dwords as usize)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }

    pub fn write(&mut self, address: u64, words: &[u32]) -> Result<()> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Ok(self.device.memory.write(address, &bytes)?)
    }

    /// Any packet but those that steer or hold up its queue.
    pub fn execute(&mut self, packet: Packet) -> Result<()> {
        use Opcode::*;
        let space = match packet.opcode {
            SetContextReg | SetContextRegPairs | SetContextRegPairsPacked | LoadContextRegIndex => {
                CONTEXT_REGISTERS
            }
            SetUconfigReg | SetUconfigRegIndex | SetUconfigRegPairs => USER_CONFIG_REGISTERS,
            SetConfigReg => CONFIG_REGISTERS,
            _ => SHADER_REGISTERS,
        };
        match packet.opcode {
            Nop
            | ContextControl
            | PfpSyncMe
            | SurfaceSync
            | AcquireMem
            | UpdateDbSummarizerTimeout
            | IndirectBuffer
            | CondExec
            | DispatchTaskmeshGfx
            | DispatchTaskmeshDirectAce
            | DispatchTaskmeshIndirectMultiAce
            | WaitRegMem => {}
            ClearState => self.clear_state(),
            SetConfigReg | SetContextReg | SetShReg | SetShRegIndex | SetUconfigReg | SetUconfigRegIndex => {
                self.set(space, packet.body[0], &packet.body[1..])?;
            }
            SetContextRegPairs | SetShRegPairs | SetUconfigRegPairs => {
                for &[register, value] in packet.body.as_chunks().0 {
                    self.set(space.clone(), register, &[value])?;
                }
            }
            SetContextRegPairsPacked | SetShRegPairsPacked | SetShRegPairsPackedN => {
                for &[registers, first, second] in packet.body[1..].as_chunks().0 {
                    self.set(space.clone(), registers, &[first])?;
                    self.set(space.clone(), registers >> 16, &[second])?;
                }
            }
            LoadShRegIndex | LoadContextRegIndex => {
                let [low, high, register, count] = packet.words()?;
                ensure!(
                    low % 4 == 0 && register >> 31 == 0,
                    "only a run of registers from an address is modelled"
                );
                self.set(space, register, &self.read(address(low, high), count)?)?;
            }
            SetBase => {
                let [which, low, high] = packet.words()?;
                ensure!(which == ARGUMENT_BASE, "the base {which} is not modelled");
                self.argument_base = address(low, high);
            }
            IndexBase => self.index_buffer.0 = packet.words().map(|[low, high]| address(low, high))?,
            IndexBufferSize => self.index_buffer.1 = packet.body[0],
            IndexType => self.registers.set(VGT_INDEX_TYPE, packet.body[0]),
            NumInstances => self.registers.set(VGT_NUM_INSTANCES, packet.body[0]),
            DispatchDirect => {
                packet.words().and_then(|[x, y, z, initiator]| self.dispatch([x, y, z], initiator))?
            }
            DispatchIndirect => self.dispatch_indirect(packet)?,
            DrawIndexAuto => {
                packet.words().and_then(|[count, initiator]| self.draw(count, (0, 0), initiator))?
            }
            DrawIndex2 => {
                let [room, low, high, count, initiator] = packet.words()?;
                self.draw(count, (address(low, high), room), initiator)?;
            }
            DrawIndirect | DrawIndexIndirect | DrawIndirectMulti | DrawIndexIndirectMulti => {
                self.draw_indirect(packet)?
            }
            DispatchMeshDirect => {
                packet.words().and_then(|[x, y, z, initiator]| self.draw_mesh([x, y, z], initiator))?
            }
            DispatchMeshIndirectMulti => self.draw_mesh_indirect(packet)?,
            DispatchTaskStateInit => {
                self.task_control = Some(packet.words().map(|[low, high]| address(low, high))?)
            }
            WriteData => self.write_data(packet)?,
            StrmoutBufferUpdate => self.update_feedback_buffer(packet)?,
            CopyData => self.copy_data(packet)?,
            DmaData | CpDma => self.dma(packet)?,
            EventWrite => self.event(packet)?,
            EventWriteEop | EventWriteEos | ReleaseMem => self.fence(packet)?,
        }
        Ok(())
    }

    /// Writes a run of registers. The low half of `first` counts dwords from the start of `space`.
    pub fn set(&mut self, space: Range<u32>, first: u32, values: &[u32]) -> Result<()> {
        for (address, &value) in (space.start + 4 * (first & 0xffff)..).step_by(4).zip(values) {
            ensure!(space.contains(&address), "the register {address:#x} is not of the packet's kind");
            ensure!(
                value == 0 || self.known.contains(&address),
                "the register {address:#x} = {value:#x} is not modelled"
            );
            self.registers.values.insert(address, value);
        }
        Ok(())
    }

    fn clear_state(&mut self) {
        self.registers.values.retain(|address, _| !CONTEXT_REGISTERS.contains(address));
        for (array, value) in CLEARED {
            (0..array.count(self.target.generation()))
                .for_each(|index| self.registers.set(array.at(index), value));
        }
    }
}
