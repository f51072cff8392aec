//! gfx11. The rules for parameter loads and matrices hold on gfx12 too.

use super::{Issue, Remedy, Rule};
use crate::finish::footprint::{EXEC, Scalars, VCC, Vgprs, scalars};
use crate::mir::convention::RETURN_ADDRESS;
use crate::mir::program::{Exit, Instruction, Program};
use std::array;
use wavesmith_isa::{
    Dependency, Encoding, Feature, Format, Inst, ModifierFlags, Modifiers, Opcode, OpcodeFlags, Operand,
    Target, ValueType,
};

/// Trigger: VALU reads a transcendental's result with at most 5 VALU instructions between, of which at most
/// one is transcendental.
/// Remedy: wait for `va_vdst`.
#[derive(Clone, Default, PartialEq)]
pub struct ValuTransUse {
    /// Results, by the number of transcendentals and then of all VALU instructions since.
    results: [[Vgprs; 6]; 2],
    /// The number of VALU instructions after which all of them are safe.
    lifetime: u8,
}

impl Rule for ValuTransUse {
    const ERRATUM: Option<Feature> = Some(Feature::TransUseHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        let is_read = |results: &Vgprs| results.meets(&next.footprint.reads.vgprs);
        if self.lifetime != 0 && next.is_valu && self.results.as_flattened().iter().any(is_read) {
            remedy.drain(Dependency::VaVdst);
        }
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        if self.lifetime != 0 {
            remedy.drain(Dependency::VaVdst);
        }
    }

    fn after_unknown_code() -> Self {
        Self { results: [[Vgprs::ALL; 6]; 2], lifetime: 6 }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if self.lifetime != 0 && issued.drains_valu() {
            *self = Self::default();
        } else if self.lifetime != 0 && issued.is_valu {
            self.lifetime -= 1;
            for results in &mut self.results {
                results.rotate_right(1);
                results[0] = Vgprs::NONE;
            }
        }
        if issued.inst.opcode.is(OpcodeFlags::TRANSCENDENTAL) {
            self.results = [[Vgprs::NONE; 6], self.results[0]];
            self.results[0][0] = issued.footprint.writes.vgprs;
            self.lifetime = 6;
        }
    }

    fn merge(&mut self, other: &Self) {
        let own = self.results.as_flattened_mut();
        own.iter_mut().zip(other.results.as_flattened()).for_each(|(own, &other)| *own |= other);
        self.lifetime = self.lifetime.max(other.lifetime);
    }
}

/// Trigger: a matrix instruction whose factors or index overlap the result of the VALU instruction before it, if that
/// is one too.
/// Remedy: `v_nop`.
#[derive(Clone, Default, PartialEq)]
pub struct MatrixOperand(Vgprs);

impl Rule for MatrixOperand {
    const ERRATUM: Option<Feature> = Some(Feature::MatrixOperandHazard);

    #[inline]
    fn guards(_target: Target, inst: &Inst) -> bool {
        inst.opcode.matrix().is_some()
    }

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        let Some(matrix) = next.inst.opcode.matrix() else { return };
        let inputs = &next.inst.sources[..2 + usize::from(matrix.sparse)];
        if inputs.iter().any(|&input| Vgprs::of(input).meets(&self.0)) {
            remedy.separator = Some(Inst::new(Opcode::VNop, &[], &[]).with_encoding(Encoding::Short));
        }
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        if self.0 != Vgprs::NONE {
            remedy.separator = Some(Inst::new(Opcode::VNop, &[], &[]).with_encoding(Encoding::Short));
        }
    }

    fn after_unknown_code() -> Self {
        Self(Vgprs::ALL)
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.is_valu {
            self.0 = if Self::guards(issued.target, issued.inst) {
                issued.footprint.writes.vgprs
            } else {
                Vgprs::NONE
            };
        }
    }

    merge_by_union!(0);
}

/// Trigger: in wave64, VALU reads two VGPRs, one written before and one after a scalar write of EXEC, with at
/// most 2 VALU instructions between the two writes and at most 4 after the second.
/// Remedy: wait for `va_vdst`.
#[derive(Clone, Default, PartialEq)]
pub struct ValuPartialForwarding {
    /// The results of the last VALU instructions, the newest first.
    results: [Vgprs; 8],
    /// Bit n is set if EXEC was written just after result n.
    exec_writes: u8,
}

impl Rule for ValuPartialForwarding {
    fn applies(target: Target) -> bool {
        target.is_wave64() && target.has_feature(Feature::PartialForwardingHazard)
    }

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if self.exec_writes == 0 || !next.is_valu {
            return;
        }
        let is_read = |age: usize| self.results[age].meets(&next.footprint.reads.vgprs);
        let is_parted =
            |newer: usize, older: usize| (newer + 1..=older).any(|age| self.exec_writes >> age & 1 != 0);
        if (0..=4).any(|newer| {
            is_read(newer) && (newer + 1..=newer + 3).any(|older| is_read(older) && is_parted(newer, older))
        }) {
            remedy.drain(Dependency::VaVdst);
        }
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        if self.results != [Vgprs::NONE; 8] {
            remedy.drain(Dependency::VaVdst);
        }
    }

    fn after_unknown_code() -> Self {
        Self { results: [Vgprs::ALL; 8], exec_writes: u8::MAX }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.is_valu {
            self.results =
                array::from_fn(
                    |age| if age == 0 { issued.footprint.writes.vgprs } else { self.results[age - 1] },
                );
            self.exec_writes <<= 1;
        } else if issued.drains_valu() {
            *self = Self::default();
        } else {
            self.exec_writes |= u8::from(issued.footprint.writes.scalars & EXEC != 0);
        }
    }

    fn merge(&mut self, other: &Self) {
        self.results.iter_mut().zip(other.results).for_each(|(own, other)| *own |= other);
        self.exec_writes |= other.exec_writes;
    }
}

/// Trigger: in wave64, an SGPR that VALU has read as a lane mask is rewritten and then read.
/// Remedy: before the read, wait for `sa_sdst`, or for `va_sdst` or `va_vcc` if VALU did the rewriting.
#[derive(Clone, Default, PartialEq)]
pub struct ValuMaskWrite {
    masks: Scalars,
    rewritten: PendingWrites,
}

impl Rule for ValuMaskWrite {
    fn applies(target: Target) -> bool {
        target.is_wave64() && target.has_feature(Feature::MaskWriteHazard)
    }

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        self.rewritten.check(next, next.is_valu || next.format.is_salu(), remedy);
    }

    fn settle(&self, _target: Target, remedy: &mut Remedy) {
        self.rewritten.settle(remedy);
    }

    fn after_unknown_code() -> Self {
        Self { masks: Scalars::MAX, ..Self::default() }
    }

    /// The caller may have had a mask where the call puts the return address.
    fn at_entry() -> Self {
        let rewritten = PendingWrites { by_salu: scalars(RETURN_ADDRESS.range(2).into()), by_valu: 0 };
        Self { rewritten, ..Self::after_unknown_code() }
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        self.rewritten.note_waits(issued);
        if issued.is_valu {
            let info = issued.inst.opcode.info();
            self.masks |= match info.sources.get(2) {
                _ if info.flags.contains(OpcodeFlags::READS_VCC) => VCC,
                Some(source) if source.ty == ValueType::LaneMask => scalars(issued.inst.sources[2]),
                _ => 0,
            };
        }
        // Until a wait has passed, a second write can overtake the read as well as the first.
        let rewritten = issued.sgpr_writes() & (self.masks | self.rewritten.by_salu | self.rewritten.by_valu);
        self.rewritten.add(issued, rewritten);
        self.masks &= !rewritten;
    }

    merge_by_union!(masks, rewritten);
}

/// Writes of SGPRs that must be waited for before an ALU instruction reads them.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PendingWrites {
    pub by_salu: Scalars,
    pub by_valu: Scalars,
}

impl PendingWrites {
    /// `can_overtake_valu` tells whether `next` must wait for the writes by VALU too.
    #[inline]
    pub fn check(&self, next: &Issue, can_overtake_valu: bool, remedy: &mut Remedy) {
        let reads = if next.is_valu || next.format.is_salu() { next.sgpr_reads() } else { 0 };
        if reads & self.by_salu != 0 {
            remedy.drain(Dependency::SaSdst);
        }
        if can_overtake_valu && reads & self.by_valu & VCC != 0 {
            remedy.drain(Dependency::VaVcc);
        }
        if can_overtake_valu && reads & self.by_valu & !VCC != 0 {
            remedy.drain(Dependency::VaSdst);
        }
    }

    pub fn settle(&self, remedy: &mut Remedy) {
        let writes = [
            (self.by_salu, Dependency::SaSdst),
            (self.by_valu & VCC, Dependency::VaVcc),
            (self.by_valu & !VCC, Dependency::VaSdst),
        ];
        writes.into_iter().filter(|it| it.0 != 0).for_each(|(_, dependency)| remedy.drain(dependency));
    }

    #[inline]
    pub fn note_waits(&mut self, issued: &Issue) {
        if issued.drains(Dependency::SaSdst) {
            self.by_salu = 0;
        }
        if issued.drains(Dependency::VaVcc) {
            self.by_valu &= !VCC;
        }
        if issued.drains(Dependency::VaSdst) {
            self.by_valu &= VCC;
        }
    }

    #[inline]
    pub fn add(&mut self, issued: &Issue, written: Scalars) {
        if issued.is_valu {
            self.by_valu |= written;
        } else if issued.format.is_salu() {
            self.by_salu |= written;
        }
    }
}

impl std::ops::BitOrAssign for PendingWrites {
    fn bitor_assign(&mut self, other: Self) {
        self.by_salu |= other.by_salu;
        self.by_valu |= other.by_valu;
    }
}

/// Trigger: a parameter load overwrites a VGPR that VALU may still be using.
/// Remedy: wait for `va_vdst`, in the load's own field.
#[derive(Clone, Default, PartialEq)]
pub struct LdsDirectValu(Vgprs);

impl Rule for LdsDirectValu {
    const ERRATUM: Option<Feature> = Some(Feature::LdsDirectValuHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if next.format == Format::Ldsdir
            && next.inst.modifiers.wait != 0
            && self.0.meets(&next.footprint.writes.vgprs)
        {
            remedy.drain(Dependency::VaVdst);
        }
    }

    fn after_unknown_code() -> Self {
        Self(Vgprs::ALL)
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.is_valu {
            self.0 |= issued.footprint.reads.vgprs | issued.footprint.writes.vgprs;
        } else if issued.drains_valu() {
            self.0 = Vgprs::NONE;
        }
    }

    merge_by_union!(0);
}

/// Trigger: a parameter load overwrites a VGPR that vector memory or LDS may still be using.
/// Remedy: wait for `vm_vsrc`, in the load's own field where it has one.
#[derive(Clone, Default, PartialEq)]
pub struct LdsDirectVmem(Vgprs);

impl Rule for LdsDirectVmem {
    const ERRATUM: Option<Feature> = Some(Feature::LdsDirectVmemHazard);

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if next.format == Format::Ldsdir
            && !next.inst.modifiers.has(ModifierFlags::WAIT_VMEM_SOURCES)
            && self.0.meets(&next.footprint.writes.vgprs)
        {
            remedy.drain(Dependency::VmVsrc);
        }
    }

    fn after_unknown_code() -> Self {
        Self(Vgprs::ALL)
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if issued.is_valu
            || issued.format == Format::Exp
            || issued.drains(Dependency::VmVsrc)
            || issued.inst.modifiers.has(ModifierFlags::WAIT_VMEM_SOURCES)
        {
            self.0 = Vgprs::NONE;
        } else if issued.is_vector_access() {
            self.0 |= issued.footprint.reads.vgprs | issued.footprint.writes.vgprs;
        }
    }

    merge_by_union!(0);
}

/// Trigger: on gfx11.5, waves that export can starve one another.
/// Remedy: such a shader runs at priority 2 or above, and drops to 0 after each run of exports until that has
/// gone out.
pub fn lower_priority_after_exports(program: &mut Program) {
    if !super::contains(program, |inst| inst.opcode == Opcode::Exp) {
        return;
    }
    let located = |inst| Instruction::new(inst, Default::default());
    let [low, normal] = [0, 2].map(|priority| Inst::with_imm(Opcode::SSetprio, priority));
    let nop = Inst::with_imm(Opcode::SNop, 0);
    let wait = Inst::new(Opcode::SWaitcntExpcnt, &[], &[Operand::Null]).with_modifiers(Modifiers::imm(0));
    for (number, block) in program.blocks.values_mut().enumerate() {
        let mut insts = std::mem::take(&mut block.insts).into_iter().peekable();
        block.insts.extend((number == 0).then(|| located(normal)));
        while let Some(mut instruction) = insts.next() {
            if instruction.inst.opcode == Opcode::SSetprio {
                instruction.inst.modifiers.imm = ((instruction.inst.modifiers.imm & 3) + 2).min(3);
            }
            block.insts.push(instruction);
            let remedy = match (instruction.inst.opcode, insts.peek().map(|next| next.inst.opcode)) {
                (Opcode::Exp, Some(Opcode::Exp)) => &[][..],
                (Opcode::Exp, None) if block.exit == Exit::End => &[low, nop, nop],
                (Opcode::Exp, _) => &[low, wait, nop, nop, normal],
                _ => &[],
            };
            block.insts.extend(remedy.iter().copied().map(located));
        }
    }
}
