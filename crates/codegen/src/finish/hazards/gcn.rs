//! GCN.

use super::{Issue, Remedy, Rule};
use crate::finish::footprint::{EXEC, M0, Scalars, VCC, Vgprs, scalars};
use std::ops::BitOrAssign;
use wavesmith_isa::{Extension, Feature, Format, Hwreg, Inst, Opcode, OpcodeFlags, Operand, Target};

/// What happened in each of the last `N` wait states, the newest first.
#[derive(Clone, PartialEq)]
pub(super) struct History<T, const N: usize>([T; N]);

impl<T: Copy + Default, const N: usize> Default for History<T, N> {
    fn default() -> Self {
        Self([T::default(); N])
    }
}

impl<T: Copy + Default + BitOrAssign, const N: usize> History<T, N> {
    #[inline]
    pub fn push(&mut self, newest: T) {
        self.0.copy_within(..N - 1, 1);
        self.0[0] = newest;
    }

    /// Notes what `issued` did, which is nothing if it takes several wait states.
    #[inline]
    pub fn advance(&mut self, issued: &Issue, newest: T) {
        (0..N.min(issued.wait_states().into())).for_each(|_| self.push(newest));
    }

    /// With only a jump since `done`.
    pub fn before_jump(done: T) -> Self {
        Self(std::array::from_fn(|passed| if passed == 1 { done } else { T::default() }))
    }

    /// How many wait states are missing, if `required` must pass after what `matches`.
    #[inline]
    pub fn missing(&self, required: u8, matches: impl Fn(&T) -> bool) -> u8 {
        self.0.iter().position(matches).map_or(0, |passed| required.saturating_sub(passed as u8))
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }
}

/// The remedy for all of these is `s_nop`.
///
/// | First | Then | Wait states |
/// |---|---|---|
/// | VALU writes an SGPR | vector memory reads it | 5 |
/// | VALU writes an SGPR | it selects the lane of `v_readlane` or `v_writelane` | 4 |
/// | VALU writes VCC | `v_div_fmas` | 4 |
/// | VALU writes EXEC | DPP | 5 |
/// | a VGPR is written | DPP reads it, or keeps some of its lanes | 2 |
/// | `s_setreg` | `s_getreg` or `s_setreg` of that register | 2 |
/// | a store of more than 64 bits | VALU overwrites its data | 1 |
/// | SALU writes m0 | a message | 1 |
/// | `s_setreg` of the VSKIP bit | a vector instruction | 2 |
#[derive(Clone, Default, PartialEq)]
pub struct WaitStates {
    valu_scalar_writes: History<Scalars, 5>,
    vgpr_writes: History<Vgprs, 2>,
    /// A bit for each hardware register.
    register_sets: History<u64, 2>,
    wide_store_data: Vgprs,
    wrote_m0: bool,
    /// The wait states until a new VSKIP bit holds.
    vskip_settles: u8,
}

fn covers_vskip(inst: &Inst) -> bool {
    const VSKIP: u8 = 28;
    let Hwreg { id, offset, size } = Hwreg::from_bits(inst.modifiers.imm);
    id == Hwreg::MODE && (offset..offset + size).contains(&VSKIP)
}

fn hardware_register(inst: &Inst) -> u64 {
    1 << Hwreg::from_bits(inst.modifiers.imm).id
}

/// The data that a store reads a cycle late.
pub(super) fn wide_store_data(issue: &Issue) -> Vgprs {
    let sources = issue.inst.sources;
    let data = match issue.format {
        _ if !issue.inst.opcode.is(OpcodeFlags::STORES) => Operand::Off,
        // Reading an offset register takes up that cycle.
        Format::Mubuf | Format::Mtbuf if sources[2].regs().is_none() => sources[3],
        format if format.is_flat_like() => sources[2],
        _ => Operand::Off,
    };
    if data.regs().is_some_and(|range| range.len > 2) { Vgprs::of(data) } else { Vgprs::NONE }
}

impl Rule for WaitStates {
    const ERRATUM: Option<Feature> = Some(Feature::WaitStateHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        use Opcode::*;
        let (inst, footprint) = (next.inst, &next.footprint);
        let after_valu_write =
            |required, set: Scalars| self.valu_scalar_writes.missing(required, |written| written & set != 0);
        remedy.wait_states(match inst.opcode {
            VReadlaneB32 | VWritelaneB32 => after_valu_write(4, scalars(inst.sources[1])),
            VDivFmasF32 | VDivFmasF64 => after_valu_write(4, VCC),
            SGetregB32 | SSetregB32 | SSetregImm32B32 => {
                self.register_sets.missing(2, |set| set & hardware_register(inst) != 0)
            }
            SSendmsg | SSendmsghalt | STtracedata | DsGwsInit | DsGwsBarrier => self.wrote_m0.into(),
            _ if next.format.is_vmem() => after_valu_write(5, footprint.reads.scalars),
            _ if matches!(inst.modifiers.extension, Extension::Dpp(_)) => {
                let used = footprint.reads.vgprs | footprint.writes.vgprs;
                after_valu_write(5, EXEC).max(self.vgpr_writes.missing(2, |written| written.meets(&used)))
            }
            _ => 0,
        });
        if self.vskip_settles != 0 && !next.format.is_salu() && next.format != Format::Smem {
            remedy.wait_states(self.vskip_settles);
        }
        remedy.wait_states(u8::from(next.is_valu && self.wide_store_data.meets(&footprint.writes.vgprs)));
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        // The jump is a wait state itself.
        remedy.wait_states(self.valu_scalar_writes.missing(4, |&written| written != 0));
        remedy.wait_states(self.register_sets.missing(1, |&set| set != 0));
    }

    fn after_unknown_code() -> Self {
        Self { vgpr_writes: History([Vgprs::NONE, Vgprs::ALL]), ..Self::default() }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        let writes = issued.footprint.writes;
        let sets_register = matches!(issued.inst.opcode, Opcode::SSetregB32 | Opcode::SSetregImm32B32);
        for _ in 0..issued.wait_states() {
            self.valu_scalar_writes.push(if issued.is_valu { writes.scalars } else { 0 });
            self.vgpr_writes.push(writes.vgprs);
            self.register_sets.push(if sets_register { hardware_register(issued.inst) } else { 0 });
        }
        self.vskip_settles = match sets_register && covers_vskip(issued.inst) {
            true => 2,
            false => self.vskip_settles.saturating_sub(issued.wait_states()),
        };
        self.wide_store_data = wide_store_data(issued);
        self.wrote_m0 = !issued.is_valu && writes.scalars & M0 != 0;
    }

    fn merge(&mut self, other: &Self) {
        self.valu_scalar_writes.merge(&other.valu_scalar_writes);
        self.vgpr_writes.merge(&other.vgpr_writes);
        self.register_sets.merge(&other.register_sets);
        self.wide_store_data |= other.wide_store_data;
        self.wrote_m0 |= other.wrote_m0;
        self.vskip_settles = self.vskip_settles.max(other.vskip_settles);
    }
}

/// Trigger: SALU writes m0, and the next instruction interpolates, loads into LDS or is `s_movrel`.
/// Remedy: 1 wait state.
#[derive(Clone, Default, PartialEq)]
pub struct ReadM0(bool);

impl Rule for ReadM0 {
    const ERRATUM: Option<Feature> = Some(Feature::ReadM0Hazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if self.0 {
            let loads_to_lds = next.inst.modifiers.has(wavesmith_isa::ModifierFlags::LDS);
            let reads_m0 = next.inst.opcode.is(OpcodeFlags::READS_M0) && next.format != Format::Vop1;
            remedy.wait_states(u8::from(reads_m0 || loads_to_lds));
        }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        self.0 = !issued.is_valu && issued.footprint.writes.scalars & M0 != 0;
    }

    merge_by_union!(0);
}

/// Trigger: half of VCC is written, which does not update its zero flag, and then a branch tests that flag.
/// Remedy: copy VCC onto itself.
#[derive(Clone, Default, PartialEq)]
pub struct StaleVccz(bool);

impl Rule for StaleVccz {
    const ERRATUM: Option<Feature> = Some(Feature::PartialVccHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if self.0 && matches!(next.inst.opcode, Opcode::SCbranchVccz | Opcode::SCbranchVccnz) {
            remedy.separator = Some(Inst::new(Opcode::SMovB64, &[next.target.vcc()], &[next.target.vcc()]));
        }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        match issued.footprint.writes.scalars & VCC {
            0 => {}
            written => self.0 = written != VCC,
        }
    }

    merge_by_union!(0);
}
