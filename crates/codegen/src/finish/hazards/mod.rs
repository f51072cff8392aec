//! Keeps apart the instructions that the hardware does not interlock.
//!
//! Each rule is a type that answers for one erratum, and remembers just enough of the past to recognise its
//! trigger. The rules run together over the wave CFG; where paths join, each keeps the worse of what it knows. A
//! remedy is itself an instruction, and passes through all the rules like any other. A *wait state* is one issued
//! instruction.
//!
//! Code on the other side of a call may be another compiler's. So each rule clears its dangers before a call or a
//! return, and assumes afterwards those that LLVM would not have cleared.

/// `Rule::merge` for a rule whose fields are all sets of dangers.
macro_rules! merge_by_union {
    ($($field:tt),*) => {
        fn merge(&mut self, other: &Self) {
            $(self.$field |= other.$field;)*
        }
    };
}

mod cdna;
mod early_gcn;
pub(crate) mod fill;
mod gcn;
mod mfma;
mod rdna1;
mod rdna3;
mod rdna4;
mod shared;
#[cfg(test)]
mod tests;

use self::{cdna::*, early_gcn::*, gcn::*, mfma::*, rdna1::*, rdna3::*, rdna4::*, shared::*};
use super::dataflow::{Change, Editor, Edits, State};
use super::footprint::{EXEC, Footprint, M0, SCC, Scalars, issues};
use crate::mir::Function;
use crate::mir::program::{Exit, Program};
use wavesmith_ir::Block;
use wavesmith_isa::{
    Depctr, Dependency, Encoding, Feature, Format, Inst, ModifierFlags, Opcode, Reg, Target,
};

/// Runs this pass alone, for checks against other compilers.
pub fn resolve(program: &mut Program, target: Target) {
    run(&mut Editor::default(), program, target);
}

// Rules that processors have together. A bundle only saves time and space: each rule still asks for its own erratum.
type Gcn = (WaitStates, (ReadM0, StaleVccz));
type EarlyGcn = (ScalarLoadVccz, (ScalarLoadOperand, InterpolatedLane));
type Cdna3 = ((TransForwarding, DstSelForwarding), (Coexecution, LongStore));
type Cdna = ((Gcn, XnackReplay), Cdna3);
/// Few programs set these off.
type CdnaMatrices = (Products, PermlaneSwap);
type Rdna2 = (FloatAtomicToDenormMode, NsaAfterExecWrite);
type ScalarRaces = (VmemToScalarWrite, (SmemToVectorWrite, VcmpxExecWar));
type Rdna1 = ((ScalarRaces, LdsBranchVmemWar), (NsaToBuffer, NsaAfterWritelane));
type Rdna3 = (ValuTransUse, (ValuPartialForwarding, ValuMaskWrite));
type LdsDirect = (LdsDirectValu, LdsDirectVmem);
type Rdna = (VcmpxPermlane, ReleaseBeforeBarrier);
type Every = (((Cdna, EarlyGcn), (Rdna1, Rdna2)), ((Rdna, LdsDirect), (Rdna3, ValuReadSgpr)));

pub(crate) fn run(editor: &mut Editor, program: &mut Program, target: Target) {
    if target.has_feature(Feature::ExportPriorityBug) {
        lower_priority_after_exports(program);
    }
    // Few programs have a matrix, so this rule runs alone. Its remedy sets off no other.
    if MatrixOperand::applies(target) {
        apply::<MatrixOperand>(editor, program, target, 1);
    }
    let needed = Every::count(target);
    if Products::applies(target) && contains(program, |inst| CdnaMatrices::guards(target, inst)) {
        let needed = needed + CdnaMatrices::count(target);
        let is_done = apply::<(Cdna, CdnaMatrices)>(editor, program, target, needed);
        return assert!(is_done, "{} has a hazard that is not CDNA's", target.name());
    }
    _ = apply::<(Rdna2, ReleaseBeforeBarrier)>(editor, program, target, needed)
        || apply::<(Gcn, XnackReplay)>(editor, program, target, needed)
        || apply::<Cdna>(editor, program, target, needed)
        || apply::<((Rdna, XnackReplay), (Rdna1, Rdna2))>(editor, program, target, needed)
        || apply::<((Rdna, LdsDirect), Rdna3)>(editor, program, target, needed)
        || apply::<((Rdna, LdsDirect), ValuReadSgpr)>(editor, program, target, needed)
        || apply::<(Gcn, EarlyGcn)>(editor, program, target, needed)
        || apply::<Every>(editor, program, target, needed);
}

fn contains(program: &Program, matches: impl Fn(&Inst) -> bool) -> bool {
    program.blocks.values().flat_map(|block| &block.insts).any(|instruction| matches(&instruction.inst))
}

/// One instruction, or a dual-issue pair, about to be issued.
struct Issue<'a> {
    target: Target,
    /// The first half of a pair.
    inst: &'a Inst,
    format: Format,
    is_valu: bool,
    footprint: Footprint,
}

impl<'a> Issue<'a> {
    #[inline]
    fn new(target: Target, inst: &'a Inst) -> Self {
        let format = inst.opcode.format();
        Self { target, inst, format, is_valu: format.is_valu(), footprint: Footprint::of(target, inst) }
    }

    /// The SGPRs and VCC that it reads.
    fn sgpr_reads(&self) -> Scalars {
        self.footprint.reads.scalars & !(EXEC | M0 | SCC)
    }

    fn sgpr_writes(&self) -> Scalars {
        self.footprint.writes.scalars & !(EXEC | M0 | SCC)
    }

    fn wait_states(&self) -> u8 {
        if self.inst.opcode == Opcode::SNop {
            self.inst.modifiers.imm as u8 % longest_nop(self.target) + 1
        } else {
            1
        }
    }

    /// Whether it is an explicit wait for `dependency` to reach zero.
    #[inline]
    fn drains(&self, dependency: Dependency) -> bool {
        self.inst.opcode == Opcode::SWaitcntDepctr && Depctr(self.inst.modifiers.imm).drains(dependency)
    }

    /// Whether it goes to the vector memory unit or to LDS.
    fn is_vector_access(&self) -> bool {
        self.format.is_vmem() || self.format == Format::Ds
    }

    /// Whether every earlier VALU result has been written once it issues.
    #[inline]
    fn drains_valu(&self) -> bool {
        let is_waiting_load = self.format == Format::Ldsdir && self.inst.modifiers.wait == 0;
        !self.is_valu
            && (self.is_vector_access()
                || self.format == Format::Exp
                || is_waiting_load
                || self.drains(Dependency::VaVdst))
    }
}

/// The wait states of one `s_nop` that we count on. Only MFMA needs more than every processor has.
fn longest_nop(target: Target) -> u8 {
    if target.has_feature(Feature::MfmaHazard) { 16 } else { 8 }
}

/// What must come before an instruction.
#[derive(Default)]
struct Remedy {
    wait_states: u8,
    /// The fields of `s_waitcnt_depctr` to clear.
    dependencies: u16,
    separator: Option<Inst>,
}

impl Remedy {
    fn wait_states(&mut self, count: u8) {
        self.wait_states = self.wait_states.max(count);
    }

    fn drain(&mut self, dependency: Dependency) {
        self.dependencies |= !Depctr(u16::MAX).drain(dependency).0;
    }

    /// The next instruction to insert. The rules are asked again after each, since one may serve several.
    #[inline]
    fn first_step(&self, target: Target) -> Option<Inst> {
        if self.wait_states == 0 && self.dependencies == 0 && self.separator.is_none() {
            return None;
        }
        let depctr = || Inst::with_imm(Opcode::SWaitcntDepctr, Depctr::none(target).0 & !self.dependencies);
        let nop = || Inst::with_imm(Opcode::SNop, u16::from(self.wait_states.min(longest_nop(target))) - 1);
        self.separator
            .or_else(|| (self.dependencies != 0).then(depctr))
            .or_else(|| (self.wait_states != 0).then(nop))
    }
}

/// A hazard. Its default is the state with nothing to fear.
trait Rule: Clone + Default + PartialEq {
    /// A bundle has none, and a rule that depends on a mode as well answers `applies` itself.
    const ERRATUM: Option<Feature> = None;

    /// Whether `target` has its erratum, in a mode in which that matters.
    fn applies(target: Target) -> bool {
        Self::ERRATUM.is_none_or(|erratum| target.has_feature(erratum))
    }

    /// How many rules apply, of those that it is made of.
    fn count(target: Target) -> u32 {
        Self::applies(target).into()
    }

    /// Whether it may ask for anything before `inst`. A program with no such instruction is not walked.
    fn guards(_target: Target, _inst: &Inst) -> bool {
        true
    }

    /// Adds what `next` needs before it.
    fn check(&self, next: &Issue, remedy: &mut Remedy);

    /// Adds what must come before a jump to unknown code.
    fn settle(&self, _target: Target, _remedy: &mut Remedy) {}

    /// What to fear after such code.
    fn after_unknown_code() -> Self {
        Self::default()
    }

    /// What to fear at the start of a function, which the call itself can add to.
    fn at_entry() -> Self {
        Self::after_unknown_code()
    }

    /// Takes note of an instruction.
    fn record(&mut self, issued: &Issue);

    /// Takes on the dangers of another path.
    fn merge(&mut self, other: &Self);
}

impl<A: Rule, B: Rule> Rule for (A, B) {
    fn count(target: Target) -> u32 {
        A::count(target) + B::count(target)
    }

    #[inline]
    fn guards(target: Target, inst: &Inst) -> bool {
        (A::guards(target, inst) && A::applies(target)) || (B::guards(target, inst) && B::applies(target))
    }

    #[inline]
    fn check(&self, next: &Issue, remedy: &mut Remedy) {
        if A::applies(next.target) {
            self.0.check(next, remedy);
        }
        if B::applies(next.target) {
            self.1.check(next, remedy);
        }
    }

    fn settle(&self, target: Target, remedy: &mut Remedy) {
        if A::applies(target) {
            self.0.settle(target, remedy);
        }
        if B::applies(target) {
            self.1.settle(target, remedy);
        }
    }

    fn after_unknown_code() -> Self {
        (A::after_unknown_code(), B::after_unknown_code())
    }

    fn at_entry() -> Self {
        (A::at_entry(), B::at_entry())
    }

    #[inline]
    fn record(&mut self, issued: &Issue) {
        if A::applies(issued.target) {
            self.0.record(issued);
        }
        if B::applies(issued.target) {
            self.1.record(issued);
        }
    }

    fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
        self.1.merge(&other.1);
    }
}

impl<R: Rule> State for R {
    fn join(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.merge(other);
        *self != before
    }
}

/// Runs the bundle `R` if it holds all the `needed` rules, and tells whether it does.
fn apply<R: Rule>(editor: &mut Editor, program: &mut Program, target: Target, needed: u32) -> bool {
    let suffices = R::count(target) == needed;
    if suffices && contains(program, |inst| R::guards(target, inst)) {
        editor
            .run(program, |program, block, rules: &mut R, edits| visit(program, block, target, rules, edits));
    }
    suffices
}

fn visit<R: Rule>(program: &Program, block: Block, target: Target, rules: &mut R, edits: &mut Edits) {
    let data = &program.blocks[block];
    if (program.frame.callable || program.frame.is_second_half) && block == Function::ENTRY {
        *rules = R::at_entry();
    }
    for (index, halves) in issues(&data.insts) {
        let mut next = Issue::new(target, &halves[0].inst);
        if let [_, second] = halves {
            next.footprint.add(target, &second.inst);
        }
        if next.format == Format::Ldsdir {
            let inst = with_built_in_waits(rules, &next);
            issue(rules, &Issue::new(target, &inst), index, edits);
            edits.push((index, Change::Replace(inst)));
        } else if leaves_function(next.inst) {
            leave(rules, &next, index, edits);
        } else {
            issue(rules, &next, index, edits);
        }
    }
    // A second branch instruction lies on only one of the paths, so it is not counted.
    if let Some((opcode, _)) = program.exit_instructions(block).next().filter(|_| data.exit != Exit::End) {
        issue(rules, &Issue::new(target, &Inst::new(opcode, &[], &[])), data.insts.len(), edits);
    }
}

/// Inserts the remedies for `next`, and records it. Remedies nest at most two deep.
fn issue<R: Rule>(rules: &mut R, next: &Issue, index: usize, edits: &mut Edits) {
    loop {
        let mut remedy = Remedy::default();
        rules.check(next, &mut remedy);
        let Some(inst) = remedy.first_step(next.target) else { break };
        issue(rules, &Issue::new(next.target, &inst), index, edits);
        edits.push((index, Change::InsertBefore(inst)));
    }
    rules.record(next);
}

#[inline]
fn leaves_function(inst: &Inst) -> bool {
    matches!(inst.opcode, Opcode::SSwappcB64 | Opcode::SSetpcB64)
}

#[cold]
fn leave<R: Rule>(rules: &mut R, jump: &Issue, index: usize, edits: &mut Edits) {
    loop {
        let mut remedy = Remedy::default();
        rules.check(jump, &mut remedy);
        rules.settle(jump.target, &mut remedy);
        let Some(inst) = remedy.first_step(jump.target) else { break };
        issue(rules, &Issue::new(jump.target, &inst), index, edits);
        edits.push((index, Change::InsertBefore(inst)));
    }
    *rules = R::after_unknown_code();
}

/// A VALU instruction that any function can run.
pub(super) fn harmless_move() -> Inst {
    let v0 = [Reg::vgpr(0).into()];
    Inst::new(Opcode::VMovB32, &v0, &v0).with_encoding(Encoding::Short)
}

/// A parameter load has fields for the waits that it needs.
fn with_built_in_waits<R: Rule>(rules: &R, load: &Issue) -> Inst {
    const NO_WAIT: u8 = 15;
    let mut inst = *load.inst;
    inst.modifiers.wait = NO_WAIT;
    inst.modifiers.flags.remove(ModifierFlags::WAIT_VMEM_SOURCES);
    let mut remedy = Remedy::default();
    rules.check(&Issue::new(load.target, &inst), &mut remedy);
    let needed = Depctr(!remedy.dependencies);
    if needed.drains(Dependency::VaVdst) {
        inst.modifiers.wait = 0;
    }
    let has_field = load.target.has_feature(Feature::SplitCounters);
    inst.modifiers
        .flags
        .set(ModifierFlags::WAIT_VMEM_SOURCES, has_field && needed.drains(Dependency::VmVsrc));
    inst
}
