//! Where everything lies once the banks are allocated, and the code that reaches scratch and spill slots.
//!
//! VGPRs, from 0: the vector bank; the whole-wave bank; those whose lanes hold spilled SGPRs; one through which
//! SGPRs pass on their way to memory. Scratch, from 0: the function's own frame; the slots of the vector and the
//! whole-wave bank; SGPRs, one in each of a dword's first lanes.

use smallvec::SmallVec;
use wavesmith_elf::Resources;
use wavesmith_isa::{FlatScratchSetup, Hwreg, Inst, Modifiers, Opcode, Operand, Reg, Space, Target};

use super::Usage;
use super::bank::{Bank, PerBank, Place};
use super::spill::Slot;
use crate::mir::{DescriptorSource, Frame, Function};
use crate::{Error, Result};

/// The lanes of a scratch dword that hold SGPRs. The mask of each is a positive literal.
const SCALARS_PER_DWORD: u32 = 16;
/// The bit of a descriptor's last dword that makes the stride of its swizzle 64 lanes rather than 32.
const WAVE64_STRIDE_BIT: i64 = 21;

/// With fewer SGPRs than this, the widest tuples may need all that are free to be consecutive.
const SMALL_FILE: u32 = 64;

pub(super) struct Layout {
    pub usage: PerBank<Usage>,
    target: Target,
    frame: Frame,
    launched: PerBank<u32>,
    /// The most SGPRs that are spilled to lanes.
    lane_slots: u32,
    reserved_sgprs: SmallVec<[u16; 8]>,
    descriptor: Option<Reg>,
    /// Holds EXEC while all lanes are on, or a single one.
    saved_exec: Option<Reg>,
    /// Holds a scratch offset that is too large for an immediate.
    far_offset: Option<Reg>,
}

impl Layout {
    pub fn new(func: &Function) -> Layout {
        let set_up = [func.frame.wave_offset, func.frame.flat_init.map(|pair| pair.offset(1))];
        let launch_sgprs = set_up.into_iter().flatten().map(|reg| reg.index() as u32 + 1);
        Layout {
            usage: PerBank::default(),
            target: func.target,
            frame: func.frame,
            launched: PerBank::new(launch_sgprs.fold(func.launch_sgprs, u32::max), func.launch_vgprs, 0),
            lane_slots: (func.max_vgprs / 6).max(1) * func.target.wave_size().lanes(),
            reserved_sgprs: SmallVec::new(),
            descriptor: None,
            saved_exec: None,
            far_offset: None,
        }
    }

    /// The registers of `bank` that arrive filled.
    pub fn launched(&self, bank: Bank) -> u32 {
        self.launched[bank]
    }

    /// The registers of `bank` that no value may have.
    pub fn reserved(&self, bank: Bank) -> &[u16] {
        if bank == Bank::Scalar { &self.reserved_sgprs } else { &[] }
    }

    /// Sets aside the SGPRs that scratch and the VGPR banks need, once those are allocated.
    pub fn reserve_sgprs(&mut self, func: &Function, scalars_in_memory: bool) {
        if self.scratch_bytes() > 0 || scalars_in_memory {
            self.descriptor = func.frame.descriptor.map(|source| match source {
                DescriptorSource::Launch => self.reserve_at(0, 4),
                DescriptorSource::GlobalTable { .. } => self.reserve(func, 4),
            });
        }
        let whole_wave = self.usage[Bank::WholeWave];
        if scalars_in_memory || whole_wave.has_copies || whole_wave.spills.slots > 0 {
            let width = self.target.wave_size().mask_dwords();
            self.saved_exec = Some(self.reserve(func, width));
        }
        let has_far_slots =
            self.scratch_bytes() > self.slots_start() && self.is_far(self.scratch_bytes() - 4);
        if scalars_in_memory || has_far_slots {
            self.far_offset = Some(self.reserve(func, 1));
        }
    }

    /// Finds room above the launch's SGPRs: as low as possible, unless that would cut a small file in two.
    fn reserve(&mut self, func: &Function, width: u8) -> Reg {
        let (step, reserved) = (u32::from(width), &self.reserved_sgprs);
        let is_free = |first: &u32| !reserved.iter().any(|&it| (*first..first + step).contains(&it.into()));
        let lowest = self.launched[Bank::Scalar].next_multiple_of(step);
        let mut within = (lowest..func.max_sgprs / step * step).step_by(width.into()).filter(is_free);
        let found = if func.max_sgprs < SMALL_FILE { within.next_back() } else { within.next() };
        self.reserve_at(found.unwrap_or(lowest.max(func.max_sgprs).next_multiple_of(step)) as u16, width)
    }

    fn reserve_at(&mut self, first: u16, width: u8) -> Reg {
        self.reserved_sgprs.extend(first..first + u16::from(width));
        Reg::sgpr(first as u8)
    }

    pub fn scalar_slots_in_memory(&self) -> u32 {
        self.usage[Bank::Scalar].spills.slots.saturating_sub(self.lane_slots)
    }

    /// The VGPRs that hold values.
    pub fn bank_vgprs(&self) -> u32 {
        self.usage[Bank::Vector].registers + self.usage[Bank::WholeWave].registers
    }

    pub fn vgprs(&self) -> u32 {
        let in_lanes = self.usage[Bank::Scalar].spills.slots.min(self.lane_slots);
        self.bank_vgprs()
            + in_lanes.div_ceil(self.target.wave_size().lanes())
            + u32::from(self.scalar_slots_in_memory() > 0)
    }

    /// The register of `place`. That of `Bank::Null` means nothing.
    pub fn reg(&self, place: Place) -> Reg {
        let number = place.number as u8;
        match place.bank {
            Bank::Scalar => Reg::sgpr(number),
            Bank::Vector => Reg::vgpr(number),
            Bank::WholeWave => Reg::vgpr(self.usage[Bank::Vector].registers as u8 + number),
            Bank::Vcc | Bank::Null => Reg::VCC_LO.offset(number),
        }
    }

    pub fn bank_of(&self, reg: Reg) -> Bank {
        match reg.as_vgpr() {
            Some(number) if u32::from(number) < self.usage[Bank::Vector].registers => Bank::Vector,
            Some(_) => Bank::WholeWave,
            None => Bank::Scalar,
        }
    }

    pub fn descriptor(&self) -> Result<Operand> {
        Ok(reserved(self.descriptor)?.range(4).into())
    }

    fn slots_start(&self) -> u32 {
        self.frame.bytes.next_multiple_of(4)
    }

    /// Where the dwords of `bank` start in scratch.
    fn area(&self, bank: Bank) -> u32 {
        let before: &[Bank] = match bank {
            Bank::Vector => &[],
            Bank::WholeWave => &[Bank::Vector],
            _ => &[Bank::Vector, Bank::WholeWave],
        };
        self.slots_start() + 4 * before.iter().map(|&bank| self.usage[bank].spills.slots).sum::<u32>()
    }

    fn scratch_bytes(&self) -> u32 {
        self.area(Bank::Scalar) + 4 * self.scalar_slots_in_memory().div_ceil(SCALARS_PER_DWORD)
    }

    fn is_far(&self, offset: u32) -> bool {
        let space = if self.frame.descriptor.is_some() { Space::Buffer } else { Space::Scratch };
        !self.target.offset_range(space).contains(&(offset as i32))
    }

    pub fn resources(&self) -> Result<Resources> {
        let (scratch_bytes, limit) = (self.scratch_bytes(), self.target.max_scratch_per_lane());
        if scratch_bytes > limit {
            return Err(Error::Limit(format!(
                "private memory and spills take {scratch_bytes} bytes for each lane, but {} allows {limit}",
                self.target.name()
            )));
        }
        Ok(Resources {
            sgprs: self.usage[Bank::Scalar].registers,
            vgprs: self.vgprs(),
            uses_flat_scratch: scratch_bytes > 0 && self.frame.flat_init.is_some(),
            spilled_sgprs: self.usage[Bank::Scalar].spills.values,
            spilled_vgprs: self.usage[Bank::Vector].spills.values + self.usage[Bank::WholeWave].spills.values,
            values: 0,
            regalloc2_values: 0,
            scratch_bytes,
            ..Resources::default()
        })
    }

    /// The code that makes scratch usable. It overwrites no input.
    pub fn set_up(&self, emit: &mut impl FnMut(Inst)) {
        let Some(wave_offset) = self.frame.wave_offset.filter(|_| self.scratch_bytes() > 0) else { return };
        let add_offset = |to: Reg, from: Reg| {
            [
                Inst::new(Opcode::SAddU32, &[to.into()], &[from.into(), wave_offset.into()]),
                Inst::new(
                    Opcode::SAddcU32,
                    &[to.offset(1).into()],
                    &[from.offset(1).into(), Operand::int(0)],
                ),
            ]
        };
        if let Some(init) = self.frame.flat_init {
            match self.target.properties().flat_scratch_setup {
                FlatScratchSetup::SizeAndOffset => {
                    emit(Inst::new(
                        Opcode::SMovB32,
                        &[Reg::FLAT_SCRATCH_LO.into()],
                        &[init.offset(1).into()],
                    ));
                    emit(add_offset(init, init)[0]);
                    emit(Inst::new(
                        Opcode::SLshrB32,
                        &[Reg::FLAT_SCRATCH_HI.into()],
                        &[init.into(), Operand::int(8)],
                    ));
                }
                FlatScratchSetup::Address => {
                    add_offset(Reg::FLAT_SCRATCH_LO, init).into_iter().for_each(&mut *emit)
                }
                FlatScratchSetup::HardwareRegisters => {
                    add_offset(init, init).into_iter().for_each(&mut *emit);
                    for (id, half) in
                        [(Hwreg::FLAT_SCRATCH_LO, init), (Hwreg::FLAT_SCRATCH_HI, init.offset(1))]
                    {
                        let modifiers = Modifiers::imm(Hwreg::whole(id).bits());
                        emit(Inst::new(Opcode::SSetregB32, &[], &[half.into()]).with_modifiers(modifiers));
                    }
                }
            }
        }
        let Some(descriptor) = self.descriptor else { return };
        if let Some(DescriptorSource::GlobalTable { table, offset }) = self.frame.descriptor {
            // The table shares the high half of its address with the code.
            let address = descriptor.range(2).into();
            emit(Inst::new(Opcode::SGetpcB64, &[address], &[]));
            emit(Inst::new(Opcode::SMovB32, &[descriptor.into()], &[table.into()]));
            let load = Inst::new(Opcode::SLoadB128, &[descriptor.range(4).into()], &[address]);
            emit(load.with_modifiers(Modifiers::offset(offset as i32)));
            if !self.target.is_wave64() {
                let last = descriptor.offset(3).into();
                emit(Inst::new(Opcode::SBitset0B32, &[last], &[Operand::int(WAVE64_STRIDE_BIT), last]));
            }
        }
        add_offset(descriptor, descriptor).into_iter().for_each(emit);
    }

    /// Moves `reg` to or from `slot`. SCC is kept.
    pub fn transfer(
        &self,
        direction: Direction,
        reg: Reg,
        slot: Slot,
        emit: &mut impl FnMut(Inst),
    ) -> Result<()> {
        let offset = self.area(slot.bank) + 4 * slot.index;
        match slot.bank {
            Bank::Vector => self.access(direction, reg, offset, emit),
            Bank::WholeWave => self.with_lanes(-1, emit, |emit| self.access(direction, reg, offset, emit)),
            _ if slot.index < self.lane_slots => {
                let lanes = self.target.wave_size().lanes();
                let vgpr = Reg::vgpr((self.bank_vgprs() + slot.index / lanes) as u8);
                emit(direction.lane_move(reg, vgpr, slot.index % lanes));
                Ok(())
            }
            _ => {
                let index = slot.index - self.lane_slots;
                let (vgpr, lane) = (Reg::vgpr((self.vgprs() - 1) as u8), index % SCALARS_PER_DWORD);
                let offset = self.area(Bank::Scalar) + 4 * (index / SCALARS_PER_DWORD);
                if direction == Direction::Store {
                    emit(direction.lane_move(reg, vgpr, lane));
                }
                self.with_lanes(1 << lane, emit, |emit| self.access(direction, vgpr, offset, emit))?;
                if direction == Direction::Load {
                    emit(direction.lane_move(reg, vgpr, lane));
                }
                Ok(())
            }
        }
    }

    /// Runs `body` with EXEC set to `lanes`. SCC is kept.
    pub fn with_lanes<E: FnMut(Inst)>(
        &self,
        lanes: i64,
        emit: &mut E,
        body: impl FnOnce(&mut E) -> Result<()>,
    ) -> Result<()> {
        let (mov, exec) = (self.target.by_wave_size(Opcode::SMovB32, Opcode::SMovB64), self.target.exec());
        let saved = reserved(self.saved_exec)?.range(self.target.wave_size().mask_dwords()).into();
        emit(Inst::new(mov, &[saved], &[exec]));
        emit(Inst::new(mov, &[exec], &[Operand::int(lanes)]));
        body(emit)?;
        emit(Inst::new(mov, &[exec], &[saved]));
        Ok(())
    }

    fn access(
        &self,
        direction: Direction,
        vgpr: Reg,
        offset: u32,
        emit: &mut impl FnMut(Inst),
    ) -> Result<()> {
        let is_buffer = self.frame.descriptor.is_some();
        let (mut immediate, mut base) = (offset, None);
        if self.is_far(offset) {
            // A buffer's scalar offset is added after swizzling, so it counts the bytes of all lanes.
            let scale = if is_buffer { self.target.wave_size().lanes() } else { 1 };
            let reg = reserved(self.far_offset)?.into();
            emit(Inst::new(Opcode::SMovB32, &[reg], &[Operand::Const(u64::from(offset) * u64::from(scale))]));
            (immediate, base) = (0, Some(reg));
        }
        let (data, off) = (vgpr.into(), Operand::Off);
        let inst = match (is_buffer, direction) {
            (true, Direction::Load) => Inst::new(
                Opcode::BufferLoadB32,
                &[data],
                &[self.descriptor()?, off, base.unwrap_or(Operand::int(0))],
            ),
            (true, Direction::Store) => Inst::new(
                Opcode::BufferStoreB32,
                &[],
                &[self.descriptor()?, off, base.unwrap_or(Operand::int(0)), data],
            ),
            (false, Direction::Load) => {
                Inst::new(Opcode::ScratchLoadB32, &[data], &[off, base.unwrap_or(off)])
            }
            (false, Direction::Store) => {
                Inst::new(Opcode::ScratchStoreB32, &[], &[off, base.unwrap_or(off), data])
            }
        };
        emit(inst.with_modifiers(Modifiers::offset(immediate as i32)));
        Ok(())
    }
}

fn reserved(reg: Option<Reg>) -> Result<Reg> {
    reg.ok_or_else(|| Error::internal("no SGPR was set aside for reaching scratch"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Load,
    Store,
}

impl Direction {
    fn lane_move(self, sgpr: Reg, vgpr: Reg, lane: u32) -> Inst {
        let (sgpr, vgpr, lane) = (sgpr.into(), vgpr.into(), Operand::Const(lane.into()));
        match self {
            Direction::Load => Inst::new(Opcode::VReadlaneB32, &[sgpr], &[vgpr, lane]),
            Direction::Store => Inst::new(Opcode::VWritelaneB32, &[vgpr], &[sgpr, lane, vgpr]),
        }
    }
}
