//! Writes the code that sets up scratch, that moves registers to and from their slots, and that of `calls`.
//!
//! Needs the `Frame` that allocation filled in. The set-up overwrites no input, and the moves keep SCC.

use wavesmith_isa::{FlatScratchSetup, Hwreg, Inst, Modifiers, Opcode, Operand, Reg, Target};

use super::calls::Linkage;
use crate::mir::convention::RETURN_ADDRESS;
use crate::mir::program::{Builder, Instruction, LatePseudo, Program};
use crate::mir::{DescriptorSource, Frame, Function, Phase, SpillArea};
use crate::{Error, Result};

/// The bit of a descriptor's last dword that makes the stride of its swizzle 64 lanes rather than 32.
const WAVE64_STRIDE_BIT: i64 = 21;

pub(crate) fn run(program: &mut Program, target: Target) -> Result<()> {
    let mut first = Vec::new();
    set_up(&program.frame, target, |inst| first.push(Instruction::new(inst, Default::default())));
    let in_entry = program.pseudos.iter_mut().take_while(|it| it.block == Function::ENTRY);
    in_entry.for_each(|it| it.index += first.len());
    program.blocks[Function::ENTRY].insts.splice(..0, first);

    let slots = Slots { frame: program.frame, target, base: program.frame.base() };
    let linkage = || Linkage::new(&slots.frame, target);
    program.expand(Phase::Frame, |pseudo, out| match pseudo {
        LatePseudo::Spill(reg, area, index) => slots.transfer(Direction::Store, reg, area, index, out),
        LatePseudo::Reload(reg, area, index) => slots.transfer(Direction::Load, reg, area, index, out),
        LatePseudo::WholeWaveCopy(to, from) => slots.with_lanes(-1, out, |out| {
            out.push(Inst::new(Opcode::VMovB32, &[to.into()], &[from.into()]));
            Ok(())
        }),
        LatePseudo::Enter => linkage().enter(out),
        LatePseudo::Call => linkage().call(out),
        LatePseudo::TailCall => linkage().tail_call(out),
        LatePseudo::Return => linkage().leave(RETURN_ADDRESS, out),
        _ => Ok(()),
    })
}

fn set_up(frame: &Frame, target: Target, mut emit: impl FnMut(Inst)) {
    let Some(wave_offset) = frame.wave_offset.filter(|_| frame.scratch_bytes() > 0) else { return };
    let add_offset = |to: Reg, from: Reg| {
        [
            Inst::new(Opcode::SAddU32, &[to.into()], &[from.into(), wave_offset.into()]),
            Inst::new(Opcode::SAddcU32, &[to.offset(1).into()], &[from.offset(1).into(), Operand::int(0)]),
        ]
    };
    if let Some(init) = frame.flat_init {
        match target.properties().flat_scratch_setup {
            FlatScratchSetup::SizeAndOffset => {
                emit(Inst::new(Opcode::SMovB32, &[Reg::FLAT_SCRATCH_LO.into()], &[init.offset(1).into()]));
                emit(add_offset(init, init)[0]);
                emit(Inst::new(
                    Opcode::SLshrB32,
                    &[Reg::FLAT_SCRATCH_HI.into()],
                    &[init.into(), Operand::int(8)],
                ));
            }
            FlatScratchSetup::Address => {
                add_offset(Reg::FLAT_SCRATCH_LO, init).into_iter().for_each(&mut emit)
            }
            FlatScratchSetup::HardwareRegisters => {
                add_offset(init, init).into_iter().for_each(&mut emit);
                for (id, half) in [(Hwreg::FLAT_SCRATCH_LO, init), (Hwreg::FLAT_SCRATCH_HI, init.offset(1))] {
                    let modifiers = Modifiers::imm(Hwreg::whole(id).bits());
                    emit(Inst::new(Opcode::SSetregB32, &[], &[half.into()]).with_modifiers(modifiers));
                }
            }
        }
    }
    let Some(descriptor) = frame.descriptor_sgprs else { return };
    if let Some(DescriptorSource::GlobalTable { table, offset }) = frame.descriptor {
        // The table shares the high half of its address with the code.
        let address = descriptor.range(2).into();
        emit(Inst::new(Opcode::SGetpcB64, &[address], &[]));
        emit(Inst::new(Opcode::SMovB32, &[descriptor.into()], &[table.into()]));
        let load = Inst::new(Opcode::SLoadB128, &[descriptor.range(4).into()], &[address]);
        emit(load.with_modifiers(Modifiers::offset(offset as i32)));
        if !target.is_wave64() {
            let last = descriptor.offset(3).into();
            emit(Inst::new(Opcode::SBitset0B32, &[last], &[Operand::int(WAVE64_STRIDE_BIT), last]));
        }
    }
    if frame.descriptor == Some(DescriptorSource::Launch) && descriptor != Reg::sgpr(0) {
        for half in [0, 2] {
            let (to, from) = (descriptor.offset(half).range(2), Reg::sgpr(half).range(2));
            emit(Inst::new(Opcode::SMovB64, &[to.into()], &[from.into()]));
        }
    }
    add_offset(descriptor, descriptor).into_iter().for_each(emit);
}

#[derive(Clone, Copy)]
pub(super) struct Slots {
    pub frame: Frame,
    pub target: Target,
    /// The register from which offsets count, unless they count from 0.
    pub base: Option<Reg>,
}

impl Slots {
    fn transfer(
        &self,
        direction: Direction,
        reg: Reg,
        area: SpillArea,
        index: u32,
        out: &mut Builder,
    ) -> Result<()> {
        let (frame, start) = (&self.frame, self.frame.start_of(area));
        match area {
            SpillArea::Vector => self.access(direction, reg, start + 4 * index, out),
            SpillArea::WholeWave => {
                self.with_lanes(-1, out, |out| self.access(direction, reg, start + 4 * index, out))
            }
            SpillArea::Scalar if index < frame.scalars_in_lanes => {
                out.push(self.lane_move(direction, reg, index));
                Ok(())
            }
            SpillArea::Scalar => {
                let (index, vgpr) =
                    (index - frame.scalars_in_lanes, Reg::vgpr((frame.vgprs(self.target) - 1) as u8));
                let (dword, lane) = (index / Frame::SCALARS_PER_DWORD, index % Frame::SCALARS_PER_DWORD);
                if direction == Direction::Store {
                    out.push(direction.lane_move(reg, vgpr, lane));
                }
                self.with_lanes(1 << lane, out, |out| self.access(direction, vgpr, start + 4 * dword, out))?;
                if direction == Direction::Load {
                    out.push(direction.lane_move(reg, vgpr, lane));
                }
                Ok(())
            }
        }
    }

    /// Between `sgpr` and the lane that is `index` places into the VGPRs for SGPRs.
    pub fn lane_move(&self, direction: Direction, sgpr: Reg, index: u32) -> Inst {
        let lanes = self.target.wave_size().lanes();
        direction.lane_move(
            sgpr,
            Reg::vgpr((self.frame.first_spill_vgpr + index / lanes) as u8),
            index % lanes,
        )
    }

    /// Runs `body` with EXEC set to `lanes`.
    fn with_lanes(
        &self,
        lanes: i64,
        out: &mut Builder,
        body: impl Fn(&mut Builder) -> Result<()>,
    ) -> Result<()> {
        let (mov, exec) = (self.target.by_wave_size(Opcode::SMovB32, Opcode::SMovB64), self.target.exec());
        let saved = reserved(self.frame.saved_exec)?.range(self.target.wave_size().mask_dwords()).into();
        out.push(Inst::new(mov, &[saved], &[exec]));
        out.push(Inst::new(mov, &[exec], &[Operand::int(lanes)]));
        body(out)?;
        out.push(Inst::new(mov, &[exec], &[saved]));
        Ok(())
    }

    pub fn access(&self, direction: Direction, vgpr: Reg, offset: u32, out: &mut Builder) -> Result<()> {
        let is_buffer = self.frame.descriptor.is_some();
        let (mut immediate, mut base) = (offset, self.base.map(Operand::from));
        if self.frame.is_far(self.target, offset) {
            let reg = reserved(self.frame.far_offset)?.into();
            let distance = Operand::Const(u64::from(offset) * u64::from(self.frame.scale(self.target)));
            if let Some(base) = base {
                // The sum is even, so its lowest bit can carry SCC across the addition.
                let lowest = Operand::int(0);
                out.push(Inst::new(Opcode::SAddcU32, &[reg], &[base, distance]));
                out.push(Inst::new(Opcode::SBitcmp1B32, &[], &[reg, lowest]));
                out.push(Inst::new(Opcode::SBitset0B32, &[reg], &[lowest, reg]));
            } else {
                out.push(Inst::new(Opcode::SMovB32, &[reg], &[distance]));
            }
            (immediate, base) = (0, Some(reg));
        }
        let (data, off) = (vgpr.into(), Operand::Off);
        let (load, store, address) = if is_buffer {
            let descriptor = reserved(self.frame.descriptor_sgprs)?.range(4).into();
            (
                Opcode::BufferLoadB32,
                Opcode::BufferStoreB32,
                vec![descriptor, off, base.unwrap_or(Operand::int(0))],
            )
        } else {
            (Opcode::ScratchLoadB32, Opcode::ScratchStoreB32, vec![off, base.unwrap_or(off)])
        };
        let inst = match direction {
            Direction::Load => Inst::new(load, &[data], &address),
            Direction::Store => Inst::new(store, &[], &[&address[..], &[data]].concat()),
        };
        out.push(inst.with_modifiers(Modifiers::offset(immediate as i32)));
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
