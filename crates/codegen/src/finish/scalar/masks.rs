//! Peepholes on the mask operations that control flow leaves behind:
//!
//! - the test of a mask against EXEC goes, if only active lanes can be set in it and SCC or VCCZ tells the same;
//! - a narrowing of EXEC that is at once turned into its complement narrows the other way;
//! - a narrowing by two conditions narrows by one and then by the other, if the last is a compare;
//! - a copy of EXEC and a narrowing become one `saveexec`, and a compare and a narrowing one `v_cmpx`.

use wavesmith_isa::Opcode::*;
use wavesmith_isa::{Compare, CompareForm, Extension, Feature, Inst, Opcode, Operand, Reg, Target};

use super::{Code, Use, scc_tests_result};
use crate::finish::footprint::{EXEC, SCC, Scalars, scalars};
use crate::mir::mask_op::{AND, AND_NOT};
use crate::mir::program::Exit;

/// How far back the writer of a mask is looked for, and through how many operations on masks.
const MASK_WINDOW: usize = 16;
const MASK_DEPTH: u32 = 4;

/// `exec &= mask`, or `exec &= !mask`.
#[derive(Clone, Copy)]
struct Narrowing {
    mask: Operand,
    inverted: bool,
}

impl Code<'_> {
    fn narrowing(&self, index: usize) -> Option<Narrowing> {
        let (inst, exec) = (self.inst(index)?, self.target.exec());
        let (mask, inverted) = match (inst.opcode, inst.sources) {
            (SAndB32 | SAndB64, [left, mask, ..] | [mask, left, ..]) if left == exec => (mask, false),
            (SAndNot1B32 | SAndNot1B64, [left, mask, ..]) if left == exec => (mask, true),
            _ => return None,
        };
        (inst.defs[0] == exec).then_some(Narrowing { mask, inverted })
    }

    /// Where instruction `index` copies EXEC to, if that leaves `mask` alone.
    fn saved_exec(&self, index: usize, mask: Operand) -> Option<Operand> {
        let inst = self.inst(index).filter(|inst| matches!(inst.opcode, SMovB32 | SMovB64))?;
        let is_ordinary = inst.defs[0].regs()?.first < Reg::M0 && scalars(inst.defs[0]) & scalars(mask) == 0;
        (inst.sources[0] == self.target.exec() && is_ordinary).then_some(inst.defs[0])
    }

    fn and_opcode(&self, inverted: bool) -> Opcode {
        let [wave32, wave64] = if inverted { AND_NOT } else { AND };
        self.target.by_wave_size(wave32, wave64)
    }

    /// `saved = exec; exec &= mask; exec = saved & !exec`, ending at `index`.
    pub(super) fn fold_complement(&mut self, index: usize) -> Option<()> {
        let exec = self.target.exec();
        let last = self.inst(index).filter(|inst| inst.opcode == self.and_opcode(true))?;
        let Narrowing { mask, inverted } = self.narrowing(index - 1)?;
        if last.defs[0] == exec && last.sources[..2] == [self.saved_exec(index - 2, mask)?, exec] {
            self.replace(index - 1, Inst::new(self.and_opcode(!inverted), &[exec], &[exec, mask]));
            self.uses[index].is_removed = true;
        }
        Some(())
    }

    /// `compare; both = mask & other; exec &= both` becomes `exec &= other; v_cmpx`. `live` holds after the narrowing.
    #[inline]
    pub(super) fn split_narrowing(&mut self, index: usize, live: Scalars) -> Option<()> {
        let Narrowing { mask: both, inverted } = self.narrowing(index)?;
        let (target, exec) = (self.target, self.target.exec());
        let saved = self.saved_exec(index.checked_sub(1)?, both);
        let first = index.checked_sub(2 + usize::from(saved.is_some()))?;
        let joins = if inverted { target.by_wave_size(SOrB32, SOrB64) } else { self.and_opcode(false) };
        let join = self.inst(first + 1).filter(|inst| inst.opcode == joins && inst.defs[0] == both)?;
        let (mut inst, [a, b, ..]) = (*self.inst(first)?, join.sources);
        let (mask, other) = if inst.defs[0] == a { (a, b) } else { (b, a) };
        let compare =
            self.compare_into(first, mask).and_then(|it| if inverted { it.inverse() } else { Some(it) })?;
        let read = inst.sources.iter().fold(scalars(other), |set, &source| set | scalars(source));
        let is_free = (scalars(both) | scalars(mask) | SCC) & live == 0
            && (read | scalars(mask)) & (saved.map_or(0, scalars) | scalars(exec)) == 0
            && scalars(other) & (scalars(mask) | SCC) == 0
            && other.regs().is_some();
        if !is_free || scalars(exec) & live == 0 || avoids_cmpx(target) {
            return None;
        }
        inst.opcode = Compare { form: CompareForm::VectorExec, ..compare }.opcode()?;
        if !target.has_feature(Feature::CmpxWritesMask) {
            inst.defs[0] = Operand::Off;
        }
        // The compare and the join go last, so that the new narrowing may be fused in turn.
        self.insts[first..=index].rotate_left(2);
        self.uses[first..=index].rotate_left(2);
        self.replace(index - 2, Inst::new(self.and_opcode(inverted), &[exec], &[exec, other]));
        self.replace(index - 1, inst);
        (self.uses[index].is_removed, self.uses[index].live_after) = (true, live);
        Some(())
    }

    /// Merges a narrowing with what precedes it. `live` holds after the narrowing.
    #[inline]
    pub(super) fn fuse_narrowing(&mut self, index: usize, live: Scalars) -> Option<()> {
        let Narrowing { mask, mut inverted } = self.narrowing(index)?;
        let exec = self.target.exec();
        let saved = self.saved_exec(index.checked_sub(1)?, mask);
        let needs_copy = saved.is_some_and(|saved| scalars(saved) & live != 0);
        if scalars(exec) & live == 0 {
            return None;
        }
        // A compare that only serves this narrowing is free to change.
        let before =
            index.checked_sub(1 + usize::from(saved.is_some())).filter(|_| scalars(mask) & live == 0);
        if let Some((before, compare)) =
            before.and_then(|before| Some((before, self.compare_into(before, mask)?)))
        {
            let compare = if inverted { compare.inverse() } else { Some(compare) };
            let fuses = !needs_copy && SCC & live == 0 && !avoids_cmpx(self.target);
            let form = if fuses { CompareForm::VectorExec } else { CompareForm::Vector };
            if let Some(opcode) = compare.and_then(|compare| Compare { form, ..compare }.opcode()) {
                let mut inst = Inst { opcode, ..self.insts[before].inst };
                if fuses && !self.target.has_feature(Feature::CmpxWritesMask) {
                    inst.defs[0] = Operand::Off;
                }
                self.replace(before, inst);
                self.replace(index, Inst::new(self.and_opcode(false), &[exec], &[exec, mask]));
                (self.uses[index].is_removed, inverted) = (fuses, false);
            }
        }
        let opcode = if inverted {
            self.target.by_wave_size(SAndNot0SaveexecB32, SAndNot0SaveexecB64)
        } else {
            self.target.by_wave_size(SAndSaveexecB32, SAndSaveexecB64)
        };
        if needs_copy && self.target.has(opcode) {
            self.replace(index, Inst::new(opcode, &[saved?], &[mask]));
            self.uses[index - 1].is_removed = true;
        }
        Some(())
    }

    /// The last instruction shortly before `index` that writes any of `registers`.
    fn writer(&self, index: usize, registers: Scalars) -> Option<usize> {
        (index.saturating_sub(MASK_WINDOW)..index)
            .rfind(|&at| !self.uses[at].is_removed && self.uses[at].writes & registers != 0)
    }

    /// Whether `mask` has only active lanes at `index`.
    fn is_within_exec(&self, index: usize, mask: Operand, depth: u32) -> bool {
        let Some(at) = self.writer(index, scalars(mask) | EXEC).filter(|_| depth < MASK_DEPTH) else {
            return false;
        };
        let Some(inst) = self.inst(at).filter(|it| it.defs[0] == mask && self.uses[at].writes & EXEC == 0)
        else {
            return false;
        };
        let within = |source: usize| self.is_within_exec(at, inst.sources[source], depth + 1);
        match inst.opcode {
            SAndB32 | SAndB64 => within(0) || within(1),
            SAndNot1B32 | SAndNot1B64 => within(0),
            SOrB32 | SOrB64 => within(0) && within(1),
            _ => self.compare_into(at, mask).is_some(),
        }
    }

    /// Drops `unused = mask & exec`. `live` holds after it. `exit` is given if no other block reads SCC.
    #[inline]
    pub(super) fn drop_mask_test(
        &mut self,
        index: usize,
        live: &mut Scalars,
        exit: Option<&mut Exit>,
    ) -> Option<()> {
        let test = self.inst(index).filter(|it| matches!(it.opcode, SAndB32 | SAndB64))?;
        let mask = test.sources[0];
        if test.sources[1] != self.target.exec()
            || self.uses[index].writes & *live != SCC
            || !self.is_within_exec(index, mask, 0)
        {
            return None;
        }
        let last = &self.insts[self.writer(index, scalars(mask) | SCC)?].inst;
        if !(last.defs[0] == mask && scc_tests_result(last)) {
            let Exit::Branch { opcode: opcode @ (SCbranchScc0 | SCbranchScc1), .. } = exit? else {
                return None;
            };
            let minds =
                |it: &Use| (it.reads & SCC | it.writes & (SCC | scalars(mask))) != 0 && !it.is_removed;
            // A scalar write need not update VCCZ.
            let is_compared = self.compare_into(self.writer(index, scalars(mask))?, mask).is_some();
            if mask != self.target.vcc() || !is_compared || self.uses[index + 1..].iter().any(minds) {
                return None;
            }
            *opcode = if *opcode == SCbranchScc0 { SCbranchVccz } else { SCbranchVccnz };
            *live = *live & !SCC | scalars(mask);
        }
        self.uses[index].is_removed = true;
        Some(())
    }

    fn compare_into(&self, index: usize, mask: Operand) -> Option<Compare> {
        let inst = self
            .inst(index)
            .filter(|inst| inst.defs[0] == mask && inst.modifiers.extension == Extension::None)?;
        inst.opcode.compare().filter(|compare| compare.form == CompareForm::Vector)
    }
}

/// Waits follow a VALU write of EXEC on these. tinygrad's emulator, the outside judge of CDNA, also misreads `v_cmpx`.
fn avoids_cmpx(target: Target) -> bool {
    target.has_feature(Feature::VcmpxExecWarHazard) || target.has_feature(Feature::ValuCoexecutionHazard)
}
