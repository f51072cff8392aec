//! Scalar ALU instructions and their immediates.

use super::Printer;
use crate::spelling::{DELAYS, SKIPS, WAIT_COUNTERS};
use crate::{Delay, DelayAlu, Depctr, Dependency, Feature, Hwreg, Immediate, Target, Wait, message};
use std::fmt::{self, Formatter};

impl Printer<'_, '_> {
    pub(super) fn scalar(&mut self) -> fmt::Result {
        let (target, imm) = (self.target, self.modifiers.imm);
        let text =
            self.info.immediate.map(|kind| fmt::from_fn(move |f| write_immediate(f, target, kind, imm)));
        let is_leading = self.info.immediate == Some(Immediate::Hwreg) && self.info.defs.is_empty();
        self.def(0)?;
        text.iter().filter(|_| is_leading).try_for_each(|text| self.operand(text))?;
        (0..self.info.sources.len()).try_for_each(|index| self.source(index))?;
        text.iter().filter(|_| !is_leading).try_for_each(|text| self.operand(text))
    }
}

/// A value without a symbolic form, such as one with reserved bits set, is written as a number.
fn write_immediate(f: &mut Formatter, target: Target, kind: Immediate, imm: u16) -> fmt::Result {
    match kind {
        Immediate::Decimal | Immediate::Branch => write!(f, "{}", imm as i16),
        Immediate::Hex | Immediate::IndexMode => write!(f, "{imm:#x}"),
        Immediate::Waitcnt => write_waitcnt(f, target, imm),
        Immediate::Depctr => write_depctr(f, target, Depctr(imm)),
        Immediate::Delay => match DelayAlu::from_bits(imm) {
            Some(delay) if imm != 0 => write_delay(f, delay),
            _ => write!(f, "{imm:#x}"),
        },
        Immediate::Hwreg => match Hwreg::from_bits(imm) {
            Hwreg { id: Hwreg::MODE, offset, size } => write!(f, "hwreg(HW_REG_MODE, {offset}, {size})"),
            Hwreg { id, offset, size } => write!(f, "hwreg({id}, {offset}, {size})"),
        },
        Immediate::Message => match imm {
            message::INTERRUPT => f.write_str("sendmsg(MSG_INTERRUPT)"),
            message::DEALLOC_VGPRS if target.has_feature(Feature::DeallocVgprs) => {
                f.write_str("sendmsg(MSG_DEALLOC_VGPRS)")
            }
            message::GS_ALLOC_REQ if target.has_feature(Feature::Ngg) => {
                f.write_str("sendmsg(MSG_GS_ALLOC_REQ)")
            }
            _ => write!(f, "{imm:#x}"),
        },
    }
}

fn write_waitcnt(f: &mut Formatter, target: Target, imm: u16) -> fmt::Result {
    let wait = Wait::unpack(target, imm);
    if wait == Wait::NONE || wait.pack(target) != imm {
        return write!(f, "{imm:#x}");
    }
    write_counts(
        f,
        "",
        WAIT_COUNTERS.into_iter().filter_map(|(counter, name)| Some((name, wait.get(counter)?.into()))),
    )
}

fn write_depctr(f: &mut Formatter, target: Target, depctr: Depctr) -> fmt::Result {
    let none = Depctr::none(target);
    let other_bits = |depctr| Dependency::ALL.into_iter().fold(depctr, Depctr::drain);
    if depctr == none || other_bits(depctr) != other_bits(none) {
        return write!(f, "{:#x}", depctr.0);
    }
    let waited =
        Dependency::ALL.into_iter().filter(|&dependency| depctr.get(dependency) != none.get(dependency));
    write_counts(f, "depctr_", waited.map(|dependency| (dependency.field().0, depctr.get(dependency))))
}

fn write_counts(
    f: &mut Formatter,
    prefix: &str,
    counts: impl Iterator<Item = (&'static str, u16)>,
) -> fmt::Result {
    for (index, (name, count)) in counts.enumerate() {
        write!(f, "{}{prefix}{name}({count})", if index == 0 { "" } else { " " })?;
    }
    Ok(())
}

fn write_delay(f: &mut Formatter, delay: DelayAlu) -> fmt::Result {
    let name = |delay: Delay| DELAYS[usize::from(delay.bits())];
    write!(f, "instid0({})", name(delay.first))?;
    if delay.skip != 0 {
        write!(f, " | instskip({})", SKIPS[usize::from(delay.skip)])?;
    }
    if delay.second == Delay::None { Ok(()) } else { write!(f, " | instid1({})", name(delay.second)) }
}
