//! Inserts the waits that keep an instruction away from registers that belong to one still in flight.
//!
//! Operations of one kind finish in order, and different kinds in any order, even on one counter. So to wait
//! for an operation is to let its counter fall to the number of later ones of its kind; where paths join, the
//! smaller number holds. The waits that fences ask for are merged in, less the counters that must be zero anyway.
//! Those of inline assembly stay as they are. A function waits for all but stores when it starts and when it leaves,
//! so nothing else is in flight after a call.

use super::dataflow::{Change, Editor, Edits, State};
use super::footprint::{Footprint, Registers, Vgprs};
use crate::mir::Function;
use crate::mir::program::{BlockData, Exit, Instruction, Program};
use smallvec::SmallVec;
use wavesmith_isa::{
    Counter, Encoding, ExportTarget, Feature, Format, Half, ImageOp, Inst, ModifierFlags, Modifiers, Opcode,
    OpcodeFlags, Operand, Reg, RegRange, Scope, Target, Wait,
};

/// A wait may come this many instructions early to save another. That bounds the overlap which it can cost.
const LOOKAHEAD: usize = 5;

/// Stands for all of LDS among the registers that a load will write. No instruction names it.
const LDS: RegRange = Reg::FLAT_SCRATCH_HI.offset(1).range(1);

/// A kind of operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Load,
    Sample,
    Ray,
    Store,
    Lds,
    /// Scalar loads and messages, in any order.
    Scalar,
    /// A flat access counts as vector memory and as LDS, and is in order with neither.
    FlatMemory,
    FlatLds,
    /// Exports hold their sources rather than a result.
    ColorExport,
    PositionExport,
    ParameterExport,
    PrimitiveExport,
    /// So does a store, under [`Feature::StoreDataHazard`].
    StoreData,
    ParameterLoad,
}

impl Kind {
    fn counter(self, target: Target) -> Counter {
        target.counter(self.own_counter())
    }

    /// On a target that has all counters.
    fn own_counter(self) -> Counter {
        match self {
            Kind::Load | Kind::FlatMemory => Counter::Load,
            Kind::Sample => Counter::Sample,
            Kind::Ray => Counter::Ray,
            Kind::Store => Counter::Store,
            Kind::Lds | Kind::FlatLds => Counter::Lds,
            Kind::Scalar => Counter::Scalar,
            Kind::ColorExport
            | Kind::PositionExport
            | Kind::ParameterExport
            | Kind::PrimitiveExport
            | Kind::StoreData
            | Kind::ParameterLoad => Counter::Export,
        }
    }

    /// Whether an operation of this kind cannot finish before an earlier one of kind `earlier`.
    fn follows(self, earlier: Kind, target: Target) -> bool {
        use Kind::*;
        match (self, earlier) {
            (Load | Sample | Ray | Store, Load | Sample | Ray | Store) => {
                self.counter(target) == earlier.counter(target)
            }
            (Scalar | FlatMemory | FlatLds, _) => false,
            _ => self == earlier,
        }
    }

    fn holds_sources(self) -> bool {
        matches!(
            self,
            Kind::ColorExport
                | Kind::PositionExport
                | Kind::ParameterExport
                | Kind::PrimitiveExport
                | Kind::StoreData
        )
    }

    /// The kind of `inst`, unless it is a flat access or a cache control.
    fn of(inst: &Inst) -> Option<Kind> {
        let opcode = inst.opcode;
        Some(match opcode.format() {
            Format::Smem => Kind::Scalar,
            Format::Ds => Kind::Lds,
            Format::Ldsdir => Kind::ParameterLoad,
            Format::Exp => match ExportTarget::from_bits(inst.modifiers.imm) {
                Some(ExportTarget::Position(_)) => Kind::PositionExport,
                Some(ExportTarget::Parameter(_)) => Kind::ParameterExport,
                Some(ExportTarget::Primitive) => Kind::PrimitiveExport,
                _ => Kind::ColorExport,
            },
            _ if matches!(
                opcode,
                Opcode::SSendmsg | Opcode::SSendmsghalt | Opcode::SSendmsgRtnB32 | Opcode::SSendmsgRtnB64
            ) =>
            {
                Kind::Scalar
            }
            _ if !opcode.is(OpcodeFlags::LOADS | OpcodeFlags::STORES) || opcode.format() == Format::Flat => {
                return None;
            }
            _ if opcode.image().is_some_and(|image| image.has_sampler() || image.op == ImageOp::MsaaLoad) => {
                Kind::Sample
            }
            _ if opcode.walks_bvh() => Kind::Ray,
            _ if inst.defs[0] == Operand::Off && !inst.modifiers.has(ModifierFlags::LDS) => Kind::Store,
            _ => Kind::Load,
        })
    }
}

/// What `inst` counts on, where a target has all counters. A flat access counts as one to memory.
pub(super) fn counter_of(inst: &Inst) -> Option<Counter> {
    match inst.opcode.format() {
        Format::Flat if inst.defs[0] == Operand::Off => Some(Counter::Store),
        Format::Flat => Some(Counter::Load),
        _ => Kind::of(inst).map(Kind::own_counter),
    }
}

/// Registers that an operation in flight will write, or that an export has yet to read.
#[derive(Clone, Copy, Debug)]
struct Pending {
    range: RegRange,
    kind: Kind,
    /// The least number of operations issued since that cannot finish before it.
    later: u8,
    /// The half of its one register that it keeps to.
    half: Option<Half>,
}

#[derive(Clone, Default)]
struct InFlight {
    pending: SmallVec<[Pending; 8]>,
    /// All registers in `pending`, for a quick test.
    registers: Registers,
    /// A bit for each counter that may not be zero.
    busy: u8,
}

impl State for InFlight {
    fn join(&mut self, other: &Self) -> bool {
        let mut grew = other.busy & !self.busy != 0;
        self.busy |= other.busy;
        for &pending in &other.pending {
            grew |= self.hold(pending);
        }
        grew
    }
}

impl InFlight {
    /// What other code leaves behind.
    fn of_stores(target: Target) -> InFlight {
        let has_counter = target.counter(Counter::Store) == Counter::Store;
        InFlight { busy: u8::from(has_counter) << Counter::Store as u8, ..InFlight::default() }
    }

    /// Tells whether that is news.
    fn hold(&mut self, new: Pending) -> bool {
        self.registers.insert(new.range);
        match self.pending.iter_mut().find(|old| old.range == new.range && old.kind == new.kind) {
            Some(old) => {
                let before = (old.later, old.half);
                (old.later, old.half) = (old.later.min(new.later), old.half.filter(|_| old.half == new.half));
                return (old.later, old.half) != before;
            }
            None => self.pending.push(new),
        }
        true
    }

    fn issue(
        &mut self,
        target: Target,
        kind: Kind,
        half: Option<Half>,
        ranges: impl Iterator<Item = RegRange>,
    ) {
        let counter = kind.counter(target);
        self.busy |= 1 << counter as u8;
        // The largest value of a counter does not wait at all.
        let limit = target.counter_max(counter) - 1;
        for pending in self.pending.iter_mut().filter(|pending| kind.follows(pending.kind, target)) {
            pending.later = limit.min(pending.later + 1);
        }
        ranges.for_each(|range| _ = self.hold(Pending { range, kind, later: 0, half }));
    }

    #[inline]
    fn record(&mut self, target: Target, inst: &Inst) {
        match (Kind::of(inst), inst.opcode) {
            (Some(kind), _) if kind.holds_sources() => {
                // An export reads EXEC late as well.
                self.issue(target, kind, None, inst.source_regs().chain([Reg::EXEC_LO.range(2)]));
            }
            (Some(kind), _) if inst.modifiers.has(ModifierFlags::LDS) => {
                self.issue(target, kind, None, [LDS].into_iter());
            }
            (Some(kind), opcode) if opcode.walks_bvh() => {
                self.issue(target, kind, None, inst.written_regs());
            }
            (Some(kind), opcode) => {
                self.issue(target, kind, loaded_half(target, inst), inst.def_regs());
                if target.has_feature(Feature::StoreDataHazard)
                    && kind != Kind::Lds
                    && opcode.is(OpcodeFlags::STORES)
                {
                    let data = inst.sources[if opcode.format() == Format::Mimg { 2 } else { 3 }];
                    self.issue(target, Kind::StoreData, None, data.regs().into_iter());
                }
            }
            (None, opcode) if opcode.format().is_vmem() => {
                let only_invalidates = matches!(
                    opcode,
                    Opcode::BufferGl0Inv | Opcode::BufferGl1Inv | Opcode::GlobalInv | Opcode::BufferInv
                );
                self.busy |= u8::from(!only_invalidates) << target.counter(Counter::Store) as u8
                    | 1 << Counter::Load as u8;
                if opcode.format() == Format::Flat {
                    self.issue(target, Kind::FlatMemory, None, inst.def_regs());
                    self.issue(target, Kind::FlatLds, None, inst.def_regs());
                }
            }
            (None, Opcode::SSwappcB64) => *self = InFlight::of_stores(target),
            (None, _) => {}
        }
    }

    /// What must have finished before `inst` can start.
    fn needed_by(&self, target: Target, inst: &Inst) -> Wait {
        let (Some(half), Some(tied)) = (loaded_half(target, inst), inst.opcode.info().tied) else {
            return self.needed(target, inst, Kind::of(inst), None);
        };
        // It leaves the other half alone, and does not read it.
        let mut untied = *inst;
        untied.sources[usize::from(tied)] = Operand::Off;
        self.needed(target, &untied, Kind::of(inst), Some(half))
    }

    /// The same if it counts as of this kind, and writes only this half.
    fn needed(&self, target: Target, inst: &Inst, kind: Option<Kind>, half: Option<Half>) -> Wait {
        let footprint = Footprint::of(target, inst);
        if !self.registers.meets(&footprint.reads) && !self.registers.meets(&footprint.writes) {
            return Wait::NONE;
        }
        let may_overlap = |earlier: &Pending| {
            let is_ordered = earlier.kind == Kind::Lds
                || (earlier.kind == Kind::Load && target.has_feature(Feature::OrderedLoads));
            let is_apart = half.zip(earlier.half).is_some_and(|(own, other)| own != other);
            kind == Some(earlier.kind) && (is_ordered || is_apart)
        };
        // A footprint confuses AGPRs with VGPRs.
        let is_real = |range: RegRange| {
            target.addressable_agprs() == 0
                || !range.is_vgpr()
                || footprint.reads.vgprs == Vgprs::ALL
                || footprint.writes.vgprs == Vgprs::ALL
                || inst.def_regs().chain(inst.source_regs()).any(|it| it.overlaps(range))
        };
        let conflicts = self.pending.iter().filter(|pending| {
            ((footprint.reads.overlaps(pending.range) && !pending.kind.holds_sources())
                || (footprint.writes.overlaps(pending.range) && !may_overlap(pending)))
                && is_real(pending.range)
        });
        wait_for(target, conflicts)
    }

    /// What must have finished before LDS is read or written.
    fn needed_for_lds(&self, target: Target) -> Wait {
        wait_for(target, self.pending.iter().filter(|pending| pending.range == LDS))
    }

    /// Makes `wait` serve the next few vector instructions and exports too, as far as they need the same counters.
    fn anticipate(&self, target: Target, wait: Wait, rest: &[Instruction]) -> Wait {
        let next = rest.iter().take(LOOKAHEAD).take_while(|next| shares_waits(next.inst.opcode.format()));
        let later =
            next.fold(Wait::NONE, |later, next| later.merge(self.needed(target, &next.inst, None, None)));
        let others = Counter::ALL.into_iter().filter(|&counter| wait.get(counter).is_none());
        wait.merge(others.fold(later, Wait::without))
    }

    /// Forgets what `wait` finishes, and returns the part of it that has something to wait for.
    fn settle(&mut self, target: Target, mut wait: Wait) -> Wait {
        for counter in Counter::ALL {
            if self.busy >> counter as u8 & 1 == 0 {
                wait = wait.without(counter);
            } else if wait.get(counter) == Some(0) {
                self.busy &= !(1 << counter as u8);
            }
        }
        self.pending.retain(|pending| {
            wait.get(pending.kind.counter(target)).is_none_or(|count| count > pending.later)
        });
        self.registers = Registers::default();
        self.pending.iter().for_each(|pending| self.registers.insert(pending.range));
        wait
    }
}

fn wait_for<'a>(target: Target, all: impl Iterator<Item = &'a Pending>) -> Wait {
    all.fold(Wait::NONE, |wait, pending| wait.with(pending.kind.counter(target), pending.later))
}

fn shares_waits(format: Format) -> bool {
    format.is_vop() || format == Format::Exp
}

/// The half of a register that `inst` fills, if it is a load that keeps the other.
#[inline]
fn loaded_half(target: Target, inst: &Inst) -> Option<Half> {
    inst.opcode.loaded_half().filter(|_| !target.has_feature(Feature::EccD16Bug))
}

pub fn run(editor: &mut Editor, program: &mut Program, target: Target) {
    editor.run(program, |program, block, state: &mut InFlight, edits| {
        if program.frame.is_second_half && block == Function::ENTRY {
            *state = InFlight::of_stores(target);
        } else if program.frame.callable && block == Function::ENTRY {
            *state = InFlight::of_stores(target);
            insert(target, all_but_stores(target), 0, edits);
        }
        visit(target, &program.blocks[block], state, edits);
    });
}

/// Where stores have no counter of their own, it waits for them too.
fn all_but_stores(target: Target) -> Wait {
    Wait::ALL.without(Counter::Store).on(target)
}

fn visit(target: Target, block: &BlockData, state: &mut InFlight, edits: &mut Edits) {
    // What explicit waits have asked for since the last other instruction.
    let mut asked = Wait::NONE;
    let mut is_first_half = false;
    for (index, instruction) in block.insts.iter().enumerate() {
        let inst = &instruction.inst;
        let format = inst.opcode.format();
        is_first_half = inst.encoding == Encoding::Dual && !is_first_half;
        if matches!(format, Format::Sopp | Format::Sopk)
            && let Some(wait) = Wait::from_inst(target, inst)
        {
            if instruction.is_verbatim {
                let asked = std::mem::take(&mut asked);
                let needed = state.needed(target, inst, None, None);
                insert(target, state.settle(target, asked.merge(needed)), index, edits);
                // A register adds to the count.
                if inst.source_regs().next().is_none() {
                    state.settle(target, wait);
                }
                continue;
            }
            asked = asked.merge(wait);
            // What must follow all samples must follow the reads of nodes too. Only code with rays pays for it so.
            if wait.get(Counter::Sample) == Some(0) {
                asked = asked.with(Counter::Ray, 0);
            }
            edits.push((index, Change::Remove));
            continue;
        }
        let mut wait = std::mem::take(&mut asked);
        if !state.pending.is_empty() {
            wait = wait.merge(state.needed_by(target, inst));
            if matches!(format, Format::Ds | Format::Flat)
                && inst.opcode.is(OpcodeFlags::LOADS | OpcodeFlags::STORES)
            {
                wait = wait.merge(state.needed_for_lds(target));
            }
            // The remedy for a hazard may move v0 onto itself before a call.
            if inst.opcode == Opcode::SSwappcB64 && target.has_feature(Feature::VcmpxPermlaneHazard) {
                wait = wait.merge(state.needed_by(target, &super::hazards::harmless_move()));
            }
            // Inline assembly may hold pairs already, and nothing can stand between their halves.
            if is_first_half {
                wait = wait.merge(state.needed_by(target, &block.insts[index + 1].inst));
            }
            if wait != Wait::NONE && shares_waits(format) {
                wait = state.anticipate(target, wait, &block.insts[index + 1..]);
            }
        }
        if !format.is_vop() {
            wait = wait.merge(required_by_hardware(target, inst));
        }
        if wait != Wait::NONE {
            wait = state.settle(target, wait);
        }
        if format == Format::Vinterp {
            // It has a field for this count.
            let count = wait.get(Counter::Export).unwrap_or(target.counter_max(Counter::Export));
            let count = if block.insts[index].is_verbatim { count.min(inst.modifiers.wait) } else { count };
            insert(target, wait.without(Counter::Export), index, edits);
            edits.push((
                index,
                Change::Replace(inst.with_modifiers(Modifiers { wait: count, ..inst.modifiers })),
            ));
        } else {
            insert(target, wait, index, edits);
        }
        if !format.is_vop() {
            state.record(target, inst);
        }
        // The hardware demands that this wait directly follows.
        if inst.opcode.is(OpcodeFlags::GDS_ONLY) {
            let wait = Wait::ALL.without(Counter::Store).on(target);
            state.settle(target, wait);
            insert(target, wait, index + 1, edits);
        }
    }
    let wait = asked.merge(match block.exit {
        Exit::Branch { opcode, .. } => state.needed(target, &Inst::new(opcode, &[], &[]), None, None),
        Exit::Epilog => wait_for(target, state.pending.iter()),
        Exit::Jump(_) | Exit::End | Exit::Return => Wait::NONE,
    });
    if wait != Wait::NONE {
        insert(target, state.settle(target, wait), block.insts.len(), edits);
    }
}

#[inline]
fn insert(target: Target, wait: Wait, index: usize, edits: &mut Edits) {
    if wait != Wait::NONE {
        wait.emit(target, |inst| edits.push((index, Change::InsertBefore(inst))));
    }
}

/// Waits that have nothing to do with registers.
#[inline]
fn required_by_hardware(target: Target, inst: &Inst) -> Wait {
    let is_plain_store = inst.opcode.is(OpcodeFlags::STORES) && !inst.opcode.is_atomic();
    if inst.opcode == Opcode::SBarrier && target.has_feature(Feature::BarrierDrainHazard) {
        Wait::ALL.on(target)
    } else if is_plain_store
        && inst.modifiers.cache.scope == Scope::System
        && target.has_feature(Feature::SystemStoreHazard)
    {
        Wait::ALL.without(Counter::Export).without(Counter::Lds)
    } else if inst.opcode == Opcode::SSetpcB64 {
        all_but_stores(target)
    } else {
        Wait::NONE
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    /// The waits in the result, in order.
    fn waits(target: &str, blocks: Vec<(Vec<Inst>, Exit)>) -> Vec<String> {
        let text = after(target, blocks, |program, target| run(&mut Editor::default(), program, target));
        text.split("; ").filter_map(|line| Some(line.strip_prefix("s_wait")?.to_string())).collect()
    }

    fn straight(target: &str, insts: Vec<Inst>) -> Vec<String> {
        waits(target, vec![(insts, Exit::End)])
    }

    fn lds_load(to: u8) -> Inst {
        op(DsLoadB32, &[v(to)], &[v(100)])
    }

    #[test]
    fn counts_later_operations_of_the_same_kind() {
        let code = vec![load(0), load(1), store(9), mov(2, 0), Inst::with_imm(SNop, 0), mov(3, 1)];
        assert_eq!(straight("gfx900", code.clone()), ["cnt vmcnt(2)", "cnt vmcnt(1)"]);
        assert_eq!(straight("gfx1030", code.clone()), ["cnt vmcnt(1)", "cnt vmcnt(0)"]);
        assert_eq!(straight("gfx1201", code), ["_loadcnt 0x1", "_loadcnt 0x0"]);
        assert_eq!(
            straight("gfx1030", vec![lds_load(0), scalar_load(0, 2), lds_load(1), mov(2, 0)]),
            ["cnt lgkmcnt(1)"]
        );
    }

    #[test]
    fn neighbours_share_a_wait() {
        assert_eq!(straight("gfx1030", vec![load(0), load(1), mov(2, 0), mov(3, 1)]), ["cnt vmcnt(0)"]);
    }

    #[test]
    fn unordered_operations_need_zero() {
        let use_first = op(VMovB32, &[v(0)], &[s(0)]);
        assert_eq!(
            straight("gfx1030", vec![scalar_load(0, 2), scalar_load(1, 2), use_first]),
            ["cnt lgkmcnt(0)"]
        );
        let flat = op(FlatLoadB32, &[v(0)], &[Operand::vgprs(100, 2)]);
        assert_eq!(straight("gfx900", vec![flat, load(1), mov(2, 0)]), ["cnt vmcnt(0) lgkmcnt(0)"]);
        assert_eq!(straight("gfx900", vec![load(1), flat, mov(2, 1)]), ["cnt vmcnt(0)"]);
    }

    #[test]
    fn overwriting_waits_too() {
        assert_eq!(straight("gfx1030", vec![load(0), mov(0, 1)]), ["cnt vmcnt(0)"]);
        assert!(straight("gfx1030", vec![load(0), load(0)]).is_empty());
        assert_eq!(straight("gfx1201", vec![load(0), load(0)]), ["_loadcnt 0x0"]);
        let export = op(Exp, &[], &[v(0)]);
        assert!(straight("gfx1030", vec![export, mov(1, 0)]).is_empty());
        assert_eq!(straight("gfx1030", vec![export, mov(0, 1)]), ["cnt expcnt(0)"]);
    }

    #[test]
    fn a_parameter_may_overtake_a_primitive() {
        let export = |target: ExportTarget, source| {
            op(Exp, &[], &[v(source)]).with_modifiers(Modifiers::imm(target.bits()))
        };
        for (first, wait) in
            [(ExportTarget::Parameter(0), "cnt expcnt(1)"), (ExportTarget::Primitive, "cnt expcnt(0)")]
        {
            let code = vec![export(first, 0), export(ExportTarget::Parameter(1), 1), mov(0, 2)];
            assert_eq!(straight("gfx1030", code), [wait]);
        }
    }

    #[test]
    fn takes_the_worst_path_back_edges_included() {
        let diamond = vec![
            (vec![load(0)], branch(SCbranchScc0, 2, 1)),
            (vec![load(1)], jump(2)),
            (vec![mov(2, 0)], Exit::End),
        ];
        assert_eq!(waits("gfx1030", diamond), ["cnt vmcnt(0)"]);
        let looped =
            vec![(vec![mov(2, 0), load(0), load(1)], branch(SCbranchScc0, 0, 1)), (vec![], Exit::End)];
        assert_eq!(waits("gfx1030", looped), ["cnt vmcnt(1)"]);
    }

    #[test]
    fn a_fence_waits_only_for_what_can_be_in_flight() {
        let mut fence = Vec::new();
        Wait::ALL.emit("gfx1030".parse().unwrap(), |inst| fence.push(inst));
        assert!(straight("gfx1030", fence.clone()).is_empty());
        let body = [fence, vec![store(0)]].concat();
        assert_eq!(
            waits("gfx1030", vec![(body, branch(SCbranchScc0, 0, 1)), (vec![], Exit::End)]),
            ["cnt_vscnt null, 0x0"]
        );
    }

    #[test]
    fn a_store_holds_its_data_on_gfx6() {
        let store = |data| op(BufferStoreB32, &[], &[Operand::sgprs(0, 4), Operand::Off, s(4), v(data)]);
        let code = vec![store(0), store(1), mov(2, 0), Inst::with_imm(SNop, 0), mov(0, 2)];
        assert_eq!(straight("gfx600", code.clone()), ["cnt expcnt(1)"]);
        assert!(straight("gfx700", code).is_empty());
    }

    #[test]
    fn a_count_never_saturates() {
        let loads = (0..20)
            .map(|number| op(BufferLoadB32, &[v(number)], &[Operand::sgprs(0, 4), Operand::Off, s(4)]));
        assert_eq!(straight("gfx803", loads.chain([mov(30, 0)]).collect()), ["cnt vmcnt(14)"]);
    }
}
