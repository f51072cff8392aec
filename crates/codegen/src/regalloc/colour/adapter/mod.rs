//! Has regalloc2 allocate the ungrouped values: it gets the bank's graph, computes their liveness, coalesces their
//! block parameters and chooses their registers.
//!
//! A class of regalloc2 has at most 64 registers, so a larger budget is offered in windows, from the top down, and
//! what gets a spill slot in one goes on to the next. Every operand of theirs is `Any`, which Ion never splits or
//! evicts. What first fit placed appears as values fixed to their registers, or as clobbers if few values
//! start during its life.

mod chains;
mod view;

use cranelift_entity::EntityRef;
use regalloc2::checker::Checker;
use regalloc2::{
    MachineEnv, Operand, OperandConstraint, OperandKind, OperandPos, PReg, PRegSet, RegallocOptions, VReg,
};

use super::context::Context;
use super::group::Groups;
use crate::mir::Value;
use crate::regalloc::bank::{Assignment, Bank};
use crate::regalloc::graph::{self, Node};
use crate::regalloc::liveness::{Phi, Use};
use crate::{Error, Result};
use chains::Chains;
use view::{CLASS, Code, Kind, View};

/// The class's last register is named as the scratch for edge moves, so that Ion does not go looking for one.
const WINDOW: u32 = PReg::MAX as u32;
/// A placed value costs less as clobbers if it needs at most this many.
const MOST_CLOBBERS: usize = 16;

/// This many SGPRs with nothing to coalesce are left over at once: starting regalloc2 costs more than placing them.
const FEW_VALUES: usize = 32;

/// An ungrouped value without a register.
#[derive(Clone, Copy)]
pub(super) struct Leftover {
    pub value: Value,
    /// Values that regalloc2 coalesced have the same.
    pub slot: u32,
}

/// What a value is in one run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Absent,
    Free(VReg),
    /// It goes on in the register of an earlier value.
    Chained(VReg),
    Fixed(VReg, PReg),
}

#[derive(Default)]
pub(super) struct Adapter {
    context: regalloc2::Ctx,
    code: Code,
    pending: Vec<Leftover>,
    roles: Vec<Role>,
    /// For each `Free` value, an operand that names it.
    operand_of: Vec<u32>,
    /// For each point, the registers of the window that it clobbers.
    clobbers: Vec<u64>,
    /// The points at which chains of pending values start, in order.
    starts: Vec<u32>,
    /// For each point, how many earlier ones have a pending value live.
    pending_before: Vec<i32>,
    chains: Chains,
}

impl Adapter {
    /// Uses the first `budget` registers, and returns the values that found no room, in order of definition.
    pub fn run(
        &mut self,
        cx: &Context,
        groups: &Groups,
        budget: u32,
        assignment: &mut Assignment,
    ) -> Result<&[Leftover]> {
        let Context { bank, liveness, .. } = *cx;
        let ungrouped = cx.liveness.values.iter().filter(|&&value| groups.is_ungrouped(value));
        self.pending.clear();
        self.pending.extend(ungrouped.zip(0..).map(|(&value, slot)| Leftover { value, slot }));
        let is_trivial = bank == Bank::Scalar && liveness.phis.is_empty() && self.pending.len() <= FEW_VALUES;
        // A whole-wave value's definition need not dominate its uses along the wave graph, as regalloc2 demands.
        let mut top = if bank == Bank::WholeWave || is_trivial { 0 } else { budget };
        while top > 0 && !self.pending.is_empty() {
            let window = top.saturating_sub(WINDOW) as u16..top as u16;
            self.assign_roles(cx, groups, &window, assignment);
            self.write_code(cx, bank);
            self.solve(cx, &window, assignment)?;
            top = window.start.into();
        }
        Ok(&self.pending)
    }

    /// Decides each value's role.
    fn assign_roles(
        &mut self,
        cx: &Context,
        groups: &Groups,
        window: &std::ops::Range<u16>,
        assignment: &Assignment,
    ) {
        let liveness = cx.liveness;
        self.code.clear();
        self.roles.clear();
        self.roles.resize(cx.func.classes.len(), Role::Absent);
        self.operand_of.resize(cx.func.classes.len(), 0);
        // Ion coalesces along edges in the order of the arguments' numbers. Back edges matter most.
        self.chains.find(cx, self.pending.iter().map(|it| it.value));
        for &Leftover { value, .. } in self.pending.iter().rev() {
            let head = self.chains.head(value);
            let vreg = self.vreg(head).unwrap_or_else(|| self.code.new_vreg());
            self.roles[value.index()] = Role::Chained(vreg);
            self.roles[head.index()] = Role::Free(vreg);
        }
        self.count_pending(cx);
        let heads = self.pending.iter().filter(|it| matches!(self.roles[it.value.index()], Role::Free(_)));
        self.starts.clear();
        self.starts.extend(heads.map(|it| liveness.life(it.value).home.start));
        self.starts.dedup();

        self.clobbers.clear();
        self.clobbers.resize(cx.graph.points() as usize, 0);
        for &value in liveness.values.iter().filter(|&&value| !groups.is_ungrouped(value)) {
            let (number, hull) = (assignment[value].number, liveness.hull(value));
            let meets_pending =
                self.pending_before[hull.start as usize] != self.pending_before[hull.end as usize];
            if !window.contains(&number) || !meets_pending {
                continue;
            }
            let index = usize::from(number - window.start);
            let [first, end] = [hull.start, hull.end].map(|at| self.starts.partition_point(|&it| it < at));
            if liveness.life(value).is_local() && end - first < MOST_CLOBBERS {
                // Within a block, whatever overlaps it is live at its start or starts during it.
                for &point in self.starts[first..end].iter().chain([&hull.start]) {
                    self.clobbers[point as usize] |= 1 << index;
                }
            } else {
                self.roles[value.index()] = Role::Fixed(self.code.new_vreg(), PReg::new(index, CLASS));
            }
        }
        for temporary in groups.temporaries.iter().filter(|it| window.contains(&it.number)) {
            for point in temporary.range.start..temporary.range.end {
                self.clobbers[point as usize] |= 1 << (temporary.number - window.start);
            }
        }
    }

    fn count_pending(&mut self, cx: &Context) {
        let counts = &mut self.pending_before;
        counts.clear();
        counts.resize(cx.graph.points() as usize + 1, 0);
        for range in self.pending.iter().flat_map(|pending| cx.liveness.ranges(pending.value)) {
            counts[range.start as usize] += 1;
            counts[range.end as usize] -= 1;
        }
        let (mut live, mut before) = (0, 0);
        for count in counts {
            live += std::mem::replace(count, before);
            before += i32::from(live > 0);
        }
    }

    fn vreg(&self, value: Value) -> Option<VReg> {
        match self.roles[value.index()] {
            Role::Free(vreg) | Role::Chained(vreg) | Role::Fixed(vreg, _) => Some(vreg),
            Role::Absent => None,
        }
    }

    fn is_free(&self, value: Value) -> bool {
        matches!(self.roles[value.index()], Role::Free(_) | Role::Chained(_))
    }

    fn write_code(&mut self, cx: &Context, bank: Bank) {
        let liveness = cx.liveness;
        let (mut values, mut uses, mut phis) = (&liveness.values[..], &liveness.uses[..], &liveness.phis[..]);
        for node in cx.graph.nodes() {
            let span = cx.graph.span(node);
            let has_params = !graph::links(&cx.func[cx.graph.block(node)], bank).params.is_empty();
            self.code.start_block();
            for write in (span.start..span.end).step_by(2) {
                if write > span.start {
                    self.clobber(write - 1);
                    self.add_uses(cx, node, &mut uses, write);
                }
                while let Some((&value, rest)) = values.split_first()
                    && liveness.life(value).home.start == write
                {
                    self.add_def(value, has_params && write == span.start);
                    values = rest;
                }
                self.clobber(write);
            }
            self.add_uses(cx, node, &mut uses, span.end);
            let (edge, rest) = phis.split_at(phis.iter().take_while(|phi| phi.from == node).count());
            self.add_edge(edge);
            self.code
                .push_inst(0, if cx.graph.successors(node).is_empty() { Kind::Return } else { Kind::Branch });
            phis = rest;
        }
        self.code.start_block();
    }

    /// Ends an instruction that has the operands so far and the clobbers of `point`, unless it would have nothing.
    #[inline]
    fn clobber(&mut self, point: u32) {
        let point = point as usize;
        let matters = self.pending_before[point] != self.pending_before[point + 1];
        self.code.end_inst(if matters { self.clobbers[point] } else { 0 });
    }

    /// Takes the uses of the instruction that writes at `write`.
    fn add_uses(&mut self, cx: &Context, node: Node, uses: &mut &[Use], write: u32) {
        while let Some((&Use { value, end }, rest)) = uses.split_first()
            && uses[0].point() < write
        {
            *uses = rest;
            let Some(vreg) = self.vreg(value) else { continue };
            // With no constraint to meet, an earlier use in the block of the definition says nothing.
            let life = cx.liveness.life(value);
            if life.node != node || (life.home.end == end && !self.chains.is_covered(value)) {
                let position = if end > write { OperandPos::Late } else { OperandPos::Early };
                self.code.operands.push(Operand::new(
                    vreg,
                    OperandConstraint::Any,
                    OperandKind::Use,
                    position,
                ));
            }
        }
    }

    fn add_def(&mut self, value: Value, is_param: bool) {
        self.operand_of[value.index()] = self.code.operands.len() as u32;
        self.code.operands.push(match self.roles[value.index()] {
            Role::Absent | Role::Chained(_) => return,
            Role::Fixed(vreg, preg) => Operand::reg_fixed_def(vreg, preg),
            Role::Free(vreg) if !is_param => Operand::any_def(vreg),
            Role::Free(vreg) => {
                // Only operands are told their registers.
                self.code.params.push(vreg);
                Operand::new(vreg, OperandConstraint::Any, OperandKind::Use, OperandPos::Late)
            }
        });
    }

    /// To a parameter of this run, an argument from outside is a new value. To any other, an argument is a use.
    fn add_edge(&mut self, edge: &[Phi]) {
        for phi in edge {
            let vreg = phi.arg.and_then(|arg| self.vreg(arg));
            match vreg {
                Some(vreg) if self.is_free(phi.param) && phi.arg.is_some_and(|arg| self.is_free(arg)) => {
                    self.code.args.push(vreg);
                    continue;
                }
                Some(vreg) => self.code.operands.push(Operand::any_use(vreg)),
                None => {}
            }
            if self.is_free(phi.param) {
                let stand_in = self.code.new_vreg();
                self.code.operands.push(Operand::any_def(stand_in));
                self.code.args.push(stand_in);
            }
        }
        self.code.end_inst(0);
    }

    fn solve(
        &mut self,
        cx: &Context,
        window: &std::ops::Range<u16>,
        assignment: &mut Assignment,
    ) -> Result<()> {
        let mut offered = PRegSet::empty();
        for number in window.clone().filter(|number| !cx.reserved.contains(number)) {
            offered.add(PReg::new((number - window.start).into(), CLASS));
        }
        let env = MachineEnv {
            preferred_regs_by_class: [PRegSet::empty(), offered, PRegSet::empty()],
            non_preferred_regs_by_class: [PRegSet::empty(); 3],
            scratch_by_class: [None, Some(PReg::new(PReg::MAX, CLASS)), None],
            fixed_stack_slots: Vec::new(),
        };
        let function = View { code: &self.code, graph: cx.graph };
        let options = RegallocOptions { validate_ssa: cx.verify, ..RegallocOptions::default() };
        let output = regalloc2::run_with_ctx(&function, &env, &options, &mut self.context)
            .map_err(|error| Error::internal(format!("regalloc2 failed: {error}")))?;
        // Its moves for edges are not used: `lower` has to order them together with those of tuples.
        if output.edits.iter().any(|(point, _)| !function.is_on_edge(point.inst())) {
            return Err(Error::internal("regalloc2 split a value"));
        }
        if cx.verify {
            let mut checker = Checker::new(&function, &env);
            checker.prepare(output);
            checker
                .run()
                .map_err(|errors| Error::internal(format!("regalloc2's checker failed: {errors:?}")))?;
        }
        self.pending.retain_mut(|pending| {
            let head = self.chains.head(pending.value);
            let allocation = output.allocs[self.operand_of[head.index()] as usize];
            match allocation.as_reg() {
                Some(preg) => assignment[pending.value].number = window.start + preg.hw_enc() as u16,
                None => pending.slot = allocation.index() as u32,
            }
            allocation.is_stack()
        });
        Ok(())
    }
}
