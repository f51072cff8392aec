//! Writes the instructions that copy and swap registers.

use wavesmith_isa::{Inst, Modifiers, Opcode, Operand, Reg};

use super::Lowering;
use crate::regalloc::bank::Bank;

impl Lowering<'_> {
    pub(super) fn copy(&mut self, to: Reg, from: Operand) {
        let from_agpr = from.regs().is_some_and(|range| range.first.is_agpr());
        let opcode = match (to.is_agpr(), from_agpr) {
            (true, true) if self.func.target.has(Opcode::VAccvgprMovB32) => Opcode::VAccvgprMovB32,
            (true, true) => {
                let between = self.layout.copy_vgprs[0];
                self.copy(between, from);
                return self.copy(to, between.into());
            }
            (true, false) => Opcode::VAccvgprWriteB32,
            (false, true) => Opcode::VAccvgprReadB32,
            _ if to.is_vgpr() => return self.vector_move(to, from),
            _ => return self.scalar_move(to, from),
        };
        self.out.push(Inst::new(opcode, &[to.into()], &[from]));
    }

    /// Joins the move with the one before it where the two make an aligned pair.
    fn scalar_move(&mut self, to: Reg, from: Operand) {
        let pair = |low: Operand, high: Operand| {
            let (low, high) = (low.regs()?.first, high.regs()?.first);
            (high.as_sgpr()? % 2 == 1 && low.offset(1) == high).then_some(Operand::from(low.range(2)))
        };
        if let Some(last) = self.out.last_mut().filter(|it| it.opcode == Opcode::SMovB32)
            && let Some((to, from)) = pair(last.defs[0], to.into()).zip(pair(last.sources[0], from))
        {
            *last = Inst::new(Opcode::SMovB64, &[to], &[from]);
        } else {
            self.out.push(Inst::new(Opcode::SMovB32, &[to.into()], &[from]));
        }
    }

    /// Likewise, in either order, where the target can move a pair.
    pub(super) fn vector_move(&mut self, to: Reg, from: Operand) {
        let is_plain = |it: &&mut Inst| it.opcode == Opcode::VMovB32 && it.modifiers == Modifiers::default();
        let is_high = to.index() % 2 == 1;
        let pair = |earlier: Operand, later: Operand| {
            let (low, high) = if is_high { (earlier, later) } else { (later, earlier) };
            if (low, high) == (Operand::Const(0), Operand::Const(0)) {
                return Some(low);
            }
            let (low, high) = (low.regs()?.first, high.regs()?.first);
            (high.as_vgpr().or(high.as_sgpr())? % 2 == 1 && low.offset(1) == high)
                .then_some(low.range(2).into())
        };
        if let Some(opcode) = self.pair_move
            && let Some(last) = self.out.last_mut().filter(is_plain)
            && let Some((to, from)) = pair(last.defs[0], to.into()).zip(pair(last.sources[0], from))
        {
            *last = Inst::new(opcode, &[to], &[from, from][..opcode.info().sources.len()]);
            if opcode == Opcode::VPkMovB32 && from.regs().is_some() {
                last.modifiers.op_sel = 0b10;
            }
        } else {
            self.out.push(Inst::new(Opcode::VMovB32, &[to.into()], &[from]));
        }
    }

    /// Swaps happen on edges only, where SCC is dead.
    pub(super) fn swap(&mut self, a: Reg, b: Reg) {
        let (x, y) = (a.into(), b.into());
        if let Some(&spare) = self.layout.copy_vgprs.last().filter(|_| a.is_agpr()) {
            [(spare, x), (a, y), (b, spare.into())].into_iter().for_each(|(to, from)| self.copy(to, from));
        } else if a.is_vgpr() && self.func.target.has(Opcode::VSwapB32) {
            self.out.push(Inst::new(Opcode::VSwapB32, &[x, y], &[y, x]));
        } else if let Some(spare) = self.spare(a.is_vgpr()) {
            for (to, from) in [(spare, a), (a, b), (b, spare)] {
                let mov = if a.is_vgpr() { Opcode::VMovB32 } else { Opcode::SMovB32 };
                self.out.push(Inst::new(mov, &[to.into()], &[from.into()]));
            }
        } else {
            let xor = if a.is_vgpr() { Opcode::VXorB32 } else { Opcode::SXorB32 };
            [x, y, x].into_iter().for_each(|to| self.out.push(Inst::new(xor, &[to], &[x, y])));
        }
    }

    /// A register above all others, if one can be had without losing a wave or saving it.
    fn spare(&mut self, is_vgpr: bool) -> Option<Reg> {
        let (func, target) = (self.func, self.func.target);
        if func.frame.callable || !func.calls.is_empty() {
            None
        } else if is_vgpr {
            let number = self.layout.vgprs();
            let fits = number < func.max_vgprs
                && target.waves_for_vgprs(number + 1) == target.waves_for_vgprs(number);
            self.resources.vgprs = number + u32::from(fits);
            fits.then(|| Reg::vgpr(number as u8))
        } else {
            let number = self.layout.usage[Bank::Scalar].registers;
            let fits = number < func.max_sgprs;
            self.resources.sgprs = number + u32::from(fits);
            fits.then(|| Reg::sgpr(number as u8))
        }
    }
}
