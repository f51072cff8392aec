//! What an instruction on values asks of its partner in a dual-issue pair. It guides the order and the choice of
//! registers; only the encoder decides what is a pair.

use wavesmith_isa::{Feature, Modifiers, Opcode, Target, ValueType};

use super::{Arg, Class, Function, Inst, Value};

/// An instruction that can be half of a pair.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Half {
    pub result: Value,
    /// The VGPR that it reads through each port.
    pub ports: [Option<Value>; 3],
    /// Whether the first two may change places.
    commutes: bool,
    can_lead: bool,
    is_move: bool,
    reads_sgpr: bool,
    reads_mask: bool,
    literal: Option<u32>,
}

impl Half {
    /// `replaces` tells whether the result of a multiply-add takes the register of this addend.
    #[inline]
    pub fn of(func: &Function, inst: &Inst, replaces: impl FnOnce(Value) -> bool) -> Option<Half> {
        let is_fma = inst.opcode()? == Opcode::VFmaF32;
        let opcode = if is_fma { Opcode::VFmacF32 } else { inst.opcode()? };
        if !opcode.info().can_pair() || inst.modifiers != Modifiers::default() {
            return None;
        }
        let mut half = Half {
            result: func.defs(inst)[0].value()?,
            ports: [None; 3],
            commutes: false,
            can_lead: opcode.info().can_lead_pair(),
            is_move: opcode == Opcode::VMovB32,
            reads_sgpr: false,
            reads_mask: false,
            literal: None,
        };
        let sources = func.sources(inst);
        for (port, &source) in half.ports.iter_mut().zip(sources) {
            match source {
                Arg::Value(value) if func.classes[value] == Class::Vgpr => *port = Some(value),
                Arg::Value(value) if func.classes[value] == Class::Mask => half.reads_mask = true,
                Arg::Const(bits) if ValueType::B32.is_inline(bits.into()) => {}
                Arg::Const(bits) => half.literal = Some(bits),
                _ => half.reads_sgpr = true,
            }
        }
        let [left, right, addend] = half.ports;
        let can_swap = opcode.info().swapped.is_some();
        half.commutes = can_swap && left.is_some() && right.is_some();
        if is_fma && !addend.is_some_and(replaces) {
            half.literal?;
            if addend.is_some() {
                // A literal factor takes the place of the second source.
                half.ports = [left.or(right), None, addend];
                return Some(half);
            }
            matches!(sources[2], Arg::Const(bits) if half.literal == Some(bits)).then_some(())?;
        }
        if right.is_none() && !half.is_move {
            half.ports = [None, Some(left.filter(|_| can_swap)?), addend];
        }
        Some(half)
    }

    /// Whether some choice of registers would make the two a pair.
    #[inline]
    pub fn suits(&self, other: &Half, target: Target) -> bool {
        let shared = u8::from(self.reads_mask || other.reads_mask)
            + u8::from(self.literal.or(other.literal).is_some());
        (self.can_lead || other.can_lead)
            && self.literal.zip(other.literal).is_none_or(|(own, other)| own == other)
            && shared + u8::from(self.reads_sgpr) + u8::from(other.reads_sgpr) <= 2
            && self.source_clashes(other, target, |own, other, _| own == other) == 0
    }

    /// In how many places the registers that `number` gives keep the two from being a pair.
    #[inline]
    pub fn clashes(&self, other: &Half, target: Target, number: impl Fn(Value) -> u16) -> u32 {
        let share_bank = |own, other, banks: u16| (number(own) ^ number(other)) & (banks - 1) == 0;
        u32::from(share_bank(self.result, other.result, 2)) + self.source_clashes(other, target, share_bank)
    }

    /// `share_bank` is also given the number of banks.
    #[inline]
    fn source_clashes(
        &self,
        other: &Half,
        target: Target,
        share_bank: impl Fn(Value, Value, u16) -> bool,
    ) -> u32 {
        if self.is_move && other.is_move && target.has_feature(Feature::DualMovePort) {
            return 0;
        }
        let banks = if target.has_feature(Feature::DualIssueInterlockHazard) { 2 } else { 4 };
        let clash = |own: usize, theirs: usize, banks| match (self.ports[own], other.ports[theirs]) {
            (Some(own), Some(theirs)) => u32::from(share_bank(own, theirs, banks)),
            _ => 0,
        };
        let mut factors = clash(0, 0, banks) + clash(1, 1, banks);
        if factors > 0 && (self.commutes || other.commutes) {
            factors = factors.min(clash(0, 1, banks) + clash(1, 0, banks));
        }
        factors + clash(2, 2, 2)
    }
}
