//! What CDNA 3 adds to the wait states of GCN for ordinary vector instructions. The remedy for each is `s_nop`.

use super::gcn::{History, wide_store_data};
use super::{Issue, Remedy, Rule};
use crate::finish::footprint::{EXEC, Scalars, Vgprs, scalars};
use wavesmith_isa::{Extension, Feature, Format, Inst, Opcode, OpcodeFlags, Select, Target, ValueType};

/// Trigger: a VALU instruction other than a transcendental one reads the result of one.
/// Remedy: 1 wait state.
#[derive(Clone, Default, PartialEq)]
pub struct TransForwarding(Vgprs);

impl Rule for TransForwarding {
    const ERRATUM: Option<Feature> = Some(Feature::TransForwardingHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if next.is_valu && self.0.meets(&next.footprint.reads.vgprs) {
            remedy.wait_states(u8::from(!next.inst.opcode.is(OpcodeFlags::TRANSCENDENTAL)));
        }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        let is_late = issued.inst.opcode.is(OpcodeFlags::TRANSCENDENTAL);
        self.0 = if is_late { issued.footprint.writes.vgprs } else { Vgprs::NONE };
    }

    merge_by_union!(0);
}

/// Trigger: a VALU instruction reads or writes a register in which the one before has shifted its result into place.
/// Remedy: 1 wait state.
#[derive(Clone, Default, PartialEq)]
pub struct DstSelForwarding(Vgprs);

#[inline]
pub(super) fn shifts_result(inst: &Inst) -> bool {
    let (info, modifiers) = (inst.opcode.info(), &inst.modifiers);
    match modifiers.extension {
        Extension::Sdwa(sdwa) => sdwa.dst != Select::Dword,
        // LLVM counts packed math too, so no chip is known to run that without the wait.
        _ if info.format == Format::Vop3p => {
            use ValueType::*;
            let is_packed = |ty| matches!(ty, V2B16 | V2F16 | V2BF16 | V2B32 | V2F32);
            inst.opcode == Opcode::VFmaMixhiF16
                || modifiers.op_sel_hi & 1 != 0
                    && (is_packed(info.sources[0].ty) || info.flags.contains(OpcodeFlags::MIXED))
        }
        _ => {
            modifiers.op_sel & 0b1000 != 0
                || modifiers.byte(inst.opcode).is_some_and(|byte| byte != 0)
                    && inst.opcode.is(OpcodeFlags::WRITES_BYTE)
                || inst.opcode.conversion().is_some_and(|it| {
                    it.result_bits() == 8 && (modifiers.op_sel & 0b100 != 0 || it.stochastic && it.count == 2)
                })
        }
    }
}

impl Rule for DstSelForwarding {
    const ERRATUM: Option<Feature> = Some(Feature::DstSelForwardingHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        let used = next.footprint.reads.vgprs | next.footprint.writes.vgprs;
        remedy.wait_states(u8::from(next.is_valu && self.0.meets(&used)));
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        let is_late = issued.is_valu && shifts_result(issued.inst);
        self.0 = if is_late { issued.footprint.writes.vgprs } else { Vgprs::NONE };
    }

    merge_by_union!(0);
}

/// | VALU writes | Then | Wait states |
/// |---|---|---|
/// | an SGPR or VCC | VALU reads it | 2 |
/// | EXEC | `v_readlane`, `v_readfirstlane` or `v_writelane` | 4 |
/// | a VGPR | `v_readlane` or `v_readfirstlane` reads it | 1 |
#[derive(Clone, Default, PartialEq)]
pub struct Coexecution {
    scalars: History<Scalars, 2>,
    vgprs: Vgprs,
    /// The wait states until a lane may be named.
    exec_settles: u8,
}

impl Rule for Coexecution {
    const ERRATUM: Option<Feature> = Some(Feature::ValuCoexecutionHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        use Opcode::*;
        if !next.is_valu {
            return;
        }
        let (inst, reads) = (next.inst, &next.footprint.reads);
        // EXEC counts only as an operand.
        remedy.wait_states(self.scalars.missing(2, |written| {
            written & reads.scalars & !EXEC != 0
                || written & EXEC != 0 && inst.sources.iter().any(|&source| scalars(source) & EXEC != 0)
        }));
        if matches!(inst.opcode, VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32) {
            remedy.wait_states(self.exec_settles);
            remedy.wait_states(u8::from(inst.opcode != VWritelaneB32 && self.vgprs.meets(&reads.vgprs)));
        }
    }

    // `WaitStates` settles for longer before a jump.

    #[inline]
    fn record(&mut self, issued: &Issue) {
        let writes = if issued.is_valu { issued.footprint.writes } else { Default::default() };
        self.scalars.advance(issued, writes.scalars);
        self.vgprs = writes.vgprs;
        self.exec_settles = countdown(self.exec_settles, issued, writes.scalars & EXEC != 0, 4);
    }

    fn merge(&mut self, other: &Self) {
        self.scalars.merge(&other.scalars);
        self.vgprs |= other.vgprs;
        self.exec_settles = self.exec_settles.max(other.exec_settles);
    }
}

/// The wait states that are `left` after `issued`, which may start them again from `full`.
#[inline]
pub(super) fn countdown(left: u8, issued: &Issue, restarts: bool, full: u8) -> u8 {
    if restarts { full } else { left.saturating_sub(issued.wait_states()) }
}

/// Trigger: VALU overwrites the data of a store of more than 64 bits.
/// Remedy: 2 wait states, where GCN needs 1.
#[derive(Clone, Default, PartialEq)]
pub struct LongStore(History<Vgprs, 2>);

impl Rule for LongStore {
    const ERRATUM: Option<Feature> = Some(Feature::LongStoreHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if next.is_valu {
            remedy.wait_states(self.0.missing(2, |data| data.meets(&next.footprint.writes.vgprs)));
        }
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        remedy.wait_states(self.0.missing(1, |&data| data != Vgprs::NONE));
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        self.0.advance(issued, wide_store_data(issued));
    }

    fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }
}

/// Trigger: `v_permlane16_swap` or `v_permlane32_swap` after VALU has written one of its registers, or EXEC.
/// Remedy: 2 wait states, or 4.
#[derive(Clone, Default, PartialEq)]
pub struct PermlaneSwap {
    vgprs: History<Vgprs, 2>,
    exec_settles: u8,
}

impl Rule for PermlaneSwap {
    const ERRATUM: Option<Feature> = Some(Feature::PermlaneSwapHazard);

    #[inline]
    fn guards(_target: Target, inst: &Inst) -> bool {
        inst.opcode.is_row_swap()
    }

    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if Self::guards(next.target, next.inst) {
            remedy.wait_states(self.exec_settles);
            remedy.wait_states(self.vgprs.missing(2, |written| written.meets(&next.footprint.writes.vgprs)));
        }
    }

    fn after_unknown_code() -> Self {
        Self { vgprs: History::before_jump(Vgprs::ALL), exec_settles: 0 }
    }

    fn record(&mut self, issued: &Issue) {
        let writes = if issued.is_valu { issued.footprint.writes } else { Default::default() };
        self.vgprs.advance(issued, writes.vgprs);
        self.exec_settles = countdown(self.exec_settles, issued, writes.scalars & EXEC != 0, 4);
    }

    fn merge(&mut self, other: &Self) {
        self.vgprs.merge(&other.vgprs);
        self.exec_settles = self.exec_settles.max(other.exec_settles);
    }
}
