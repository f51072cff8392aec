//! Moves registers to and from their slots in the frame. The moves keep SCC.

use wavesmith_isa::{Inst, Modifiers, Opcode, Operand, Reg, Target};

use crate::mir::program::Builder;
use crate::mir::{Frame, SpillArea};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Slots {
    pub frame: Frame,
    pub target: Target,
    /// The register from which offsets count, unless they count from 0.
    pub base: Option<Reg>,
}

impl Slots {
    pub fn transfer(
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
            SpillArea::Agprs => {
                let (vgpr, agpr) = (reg.into(), Reg::agpr(index as u8).into());
                out.push(match direction {
                    Direction::Load => Inst::new(Opcode::VAccvgprReadB32, &[vgpr], &[agpr]),
                    Direction::Store => Inst::new(Opcode::VAccvgprWriteB32, &[agpr], &[vgpr]),
                });
                Ok(())
            }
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
    pub fn with_lanes(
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
        let is_buffer = self.frame.is_buffer();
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
