//! Decides which scalar code moves to the vector unit.
//!
//! Code moves in *units*: an SGPR parameter, or instructions that SCC ties together. A parameter with a VGPR
//! argument, or in a block where lanes join, must move, and so must all that it reaches. The other units that a VGPR
//! reaches form connected webs, and each web moves whole if that is cheaper than reading the VGPRs that feed it.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use wavesmith_ir::analysis::Groups;
use wavesmith_isa::Opcode;

use super::recipe::Recipe;
use super::{passed, scalar_sources};
use crate::mir::{Block, Class, Function, Inst, InstFlags, Op, Pseudo, Test, Value};
use crate::{Error, Result};

/// The scalar unit works beside the vector unit, and a read makes it wait for that.
const SCALAR_COST: i64 = 1;
const VECTOR_COST: i64 = 2;
const READ_COST: i64 = 5;
/// For a value that would take up a VGPR across blocks.
const PRESSURE_COST: i64 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
struct UnitId(u32);
entity_impl!(UnitId);

struct Unit {
    block: Block,
    /// Where its instructions are listed, and its SGPR results.
    members: Range<usize>,
    results: Range<usize>,
    is_movable: bool,
    /// What moving it adds to the cost.
    extra_cost: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    By(UnitId),
    /// As the argument of this parameter's unit.
    Passed(UnitId),
    /// In a scalar operand of an instruction that cannot move.
    Scalar,
    /// In a descriptor, which a loop can take from VGPRs.
    Descriptor,
    /// In a copy to a VGPR, which a move makes needless.
    Copy,
}

pub(super) struct Choices {
    /// The instructions that move, in order.
    pub moved: Vec<(Block, usize, Recipe)>,
    /// The SGPR values that become VGPRs.
    pub changed: Vec<Value>,
    /// Those of them that may differ by lane.
    pub divergent: EntitySet<Value>,
    /// The values, in VGPRs by then, that are also needed in SGPRs.
    pub read: EntitySet<Value>,
}

#[derive(Default)]
struct Survey {
    units: PrimaryMap<UnitId, Unit>,
    members: Vec<(usize, Option<Recipe>)>,
    results: Vec<Value>,
    uses: Vec<(Value, Use)>,
    param_units: SecondaryMap<Value, PackedOption<UnitId>>,
    homes: SecondaryMap<Value, Block>,
    leaves_home: EntitySet<Value>,
}

impl Survey {
    fn of(func: &Function) -> Survey {
        let mut survey = Survey::default();
        for (block, data) in &func.blocks {
            for value in data.insts.iter().flat_map(|inst| func.defined_values(inst)) {
                survey.homes[value] = block;
            }
            for &param in &data.lane.params {
                survey.homes[param] = block;
                if func.classes[param] == Class::Sgpr {
                    survey.param_units[param] = survey.add_unit(block).into();
                    survey.add_result(param);
                }
            }
        }
        for block in func.blocks.keys() {
            survey.instructions(func, block);
            survey.edge(func, block);
        }
        survey
    }

    fn add_unit(&mut self, block: Block) -> UnitId {
        let (members, results) = (self.members.len(), self.results.len());
        self.units.push(Unit {
            block,
            members: members..members,
            results: results..results,
            is_movable: true,
            extra_cost: 0,
        })
    }

    /// To the latest unit.
    fn add_result(&mut self, value: Value) {
        self.results.push(value);
        self.units.values_mut().next_back().into_iter().for_each(|unit| unit.results.end += 1);
    }

    fn instructions(&mut self, func: &Function, block: Block) {
        let data = &func[block];
        let scc_live = data.scc_liveness();
        // The scalar instructions that SCC ties together so far. Those between them that ignore SCC stand apart.
        let mut chain = Vec::new();
        for (index, inst) in data.insts.iter().enumerate() {
            self.leaves_home.extend(func.used_values(inst).filter(|&value| self.homes[value] != block));
            if inst.reads_scc() || (inst.writes_scc() && scc_live[index + 1]) {
                chain.push(index);
                if !scc_live[index + 1] {
                    self.unit(func, block, &std::mem::take(&mut chain), &scc_live, true);
                }
            } else if inst.opcode().is_some_and(|opcode| opcode.format().is_salu()) {
                self.unit(func, block, &[index], &scc_live, true);
            } else {
                self.fixed_uses(func, inst);
            }
        }
        if data.test == Test::Scc {
            self.unit(func, block, &chain, &scc_live, false);
        }
    }

    fn unit(
        &mut self,
        func: &Function,
        block: Block,
        indices: &[usize],
        scc_live: &[bool],
        is_movable: bool,
    ) {
        let id = self.add_unit(block);
        self.units[id].is_movable = is_movable;
        for &index in indices {
            let inst = &func[block].insts[index];
            let recipe = Recipe::of(func, inst, inst.writes_scc() && scc_live[index + 1]);
            let unit = &mut self.units[id];
            unit.is_movable &= recipe.is_some();
            unit.extra_cost += recipe.map_or(0, |recipe| recipe.length(func, inst) as i64 * VECTOR_COST);
            unit.extra_cost -= if inst.opcode() == Some(Opcode::SMovB32) { 0 } else { SCALAR_COST };
            unit.members.end += 1;
            self.members.push((index, recipe));
            self.uses.extend(func.used_values(inst).map(|value| (value, Use::By(id))));
            for value in func.defined_values(inst).filter(|&value| func.classes[value] == Class::Sgpr) {
                self.add_result(value);
            }
        }
    }

    fn fixed_uses(&mut self, func: &Function, inst: &Inst) {
        let kind = if inst.opcode().is_some_and(|opcode| opcode.format().is_vmem()) {
            Use::Descriptor
        } else {
            Use::Scalar
        };
        for index in scalar_sources(func, inst) {
            let values = func.source(inst, index).iter().filter_map(|arg| arg.value());
            let loops = |value: Value| {
                inst.flags.contains(InstFlags::DIVERGENT_OPERAND) && func.classes[value] == Class::Vgpr
            };
            self.uses.extend(
                values.filter(|&value| kind == Use::Scalar || !loops(value)).map(|value| (value, kind)),
            );
        }
        if inst.opcode() == Some(Opcode::VMovB32) {
            self.uses.extend(func.used_values(inst).map(|value| (value, Use::Copy)));
        }
    }

    fn edge(&mut self, func: &Function, block: Block) {
        let next = func[block].lane.successors.first();
        for (index, (arg, class)) in passed(func, block).enumerate() {
            if let (Some(value), Class::Sgpr) = (arg.value(), class) {
                let unit = next.and_then(|&next| self.param_units[func[next].lane.params[index]].expand());
                self.uses.push((value, unit.map_or(Use::Scalar, Use::Passed)));
                self.leaves_home.insert(value);
            }
        }
    }

    fn results(&self, unit: UnitId) -> &[Value] {
        &self.results[self.units[unit].results.clone()]
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Fate {
    #[default]
    Stays,
    /// A VGPR reaches it, so it moves if its web does.
    Candidate,
    Moves,
}

struct Chooser<'a> {
    func: &'a Function,
    survey: &'a Survey,
    uses: Groups<Value, Use>,
    fates: SecondaryMap<UnitId, Fate>,
    /// A forest whose trees are the webs.
    parents: SecondaryMap<UnitId, PackedOption<UnitId>>,
    keeps_params: bool,
}

pub(super) fn choose(func: &Function) -> Result<Choices> {
    let survey = Survey::of(func);
    let uses = Groups::new(func.classes.len(), &survey.uses);
    let mut chooser = Chooser {
        func,
        survey: &survey,
        uses,
        fates: SecondaryMap::new(),
        parents: SecondaryMap::new(),
        keeps_params: false,
    };
    let is_vgpr = |value: Value| func.classes[value] == Class::Vgpr;

    let joins = func.blocks.values().filter(|data| data.may_join_lanes()).flat_map(|data| &data.lane.params);
    let joined =
        chooser.spread(joins.filter_map(|&param| survey.param_units[param].expand()).collect(), Fate::Moves);
    let mut divergent = EntitySet::new();
    divergent.extend(joined.iter().flat_map(|&unit| survey.results(unit)).copied());

    // Idle lanes can compute a moved instruction again, but a parameter never reaches them.
    chooser.keeps_params =
        func.insts().any(|inst| matches!(inst.op, Op::Pseudo(Pseudo::StrictWqm | Pseudo::StrictWwm)));

    let (mut fed_params, mut fed_code) = (Vec::new(), Vec::new());
    for &(_, used) in survey.uses.iter().filter(|&&(value, _)| is_vgpr(value)) {
        match used {
            Use::Passed(unit) => fed_params.push(unit),
            Use::By(unit) => fed_code.push(unit),
            _ => {}
        }
    }
    chooser.spread(fed_params, Fate::Moves);
    let candidates = chooser.spread(fed_code, Fate::Candidate);
    chooser.weigh(&candidates);
    chooser.conclude(divergent)
}

impl Chooser<'_> {
    /// Gives `fate` to each undecided unit that can move and that one of `work` reaches, and lists those.
    fn spread(&mut self, mut work: Vec<UnitId>, fate: Fate) -> Vec<UnitId> {
        let mut reached = Vec::new();
        while let Some(unit) = work.pop() {
            let data = &self.survey.units[unit];
            let is_kept = self.keeps_params && data.members.is_empty();
            if self.fates[unit] == Fate::Stays && data.is_movable && !is_kept {
                self.fates[unit] = fate;
                reached.push(unit);
                work.extend(self.survey.results(unit).iter().flat_map(|&result| self.users(result)));
            }
        }
        reached
    }

    fn users(&self, value: Value) -> impl Iterator<Item = UnitId> {
        self.uses[value]
            .iter()
            .filter_map(|&used| if let Use::By(unit) | Use::Passed(unit) = used { Some(unit) } else { None })
    }

    fn web(&mut self, mut unit: UnitId) -> UnitId {
        while let Some(parent) = self.parents[unit].expand() {
            self.parents[unit] = self.parents[parent].expand().unwrap_or(parent).into();
            unit = parent;
        }
        unit
    }

    /// Joins the candidates that use `value` with one another and with `unit`. Gives one of them.
    fn join_users(&mut self, value: Value, mut unit: Option<UnitId>) -> Option<UnitId> {
        for index in 0..self.uses[value].len() {
            if let Use::By(user) | Use::Passed(user) = self.uses[value][index]
                && self.fates[user] == Fate::Candidate
            {
                let (first, second) = (self.web(*unit.get_or_insert(user)), self.web(user));
                if first != second {
                    self.parents[second] = first.into();
                }
            }
        }
        unit
    }

    fn weight(&self, block: Block) -> i64 {
        4i64.pow(self.func[block].loop_depth.min(8))
    }

    /// Whether `value` is needed in an SGPR even if all candidates move.
    fn must_be_scalar(&self, value: Value) -> bool {
        self.uses[value].iter().any(|&used| match used {
            Use::By(unit) | Use::Passed(unit) => self.fates[unit] == Fate::Stays,
            Use::Scalar | Use::Descriptor => true,
            Use::Copy => false,
        })
    }

    fn weigh(&mut self, candidates: &[UnitId]) {
        let (func, survey) = (self.func, self.survey);
        // What moving costs more than staying, each part with a unit of the web that bears it.
        let mut costs = Vec::new();
        for value in func.classes.keys().filter(|&value| func.classes[value] == Class::Vgpr) {
            if let Some(unit) = self.join_users(value, None).filter(|_| !self.must_be_scalar(value)) {
                costs.push((unit, -READ_COST * self.weight(survey.homes[value])));
            }
        }
        for &unit in candidates {
            let mut cost = survey.units[unit].extra_cost;
            for &result in survey.results(unit) {
                self.join_users(result, Some(unit));
                cost += if self.must_be_scalar(result) { READ_COST } else { 0 };
                cost += if survey.leaves_home.contains(result) { PRESSURE_COST } else { 0 };
                cost -= if self.uses[result].contains(&Use::Copy) { VECTOR_COST } else { 0 };
            }
            costs.push((unit, cost * self.weight(survey.units[unit].block)));
        }
        let mut totals = SecondaryMap::<UnitId, i64>::new();
        costs.into_iter().for_each(|(unit, cost)| totals[self.web(unit)] += cost);
        for &unit in candidates {
            self.fates[unit] = if totals[self.web(unit)] < 0 { Fate::Moves } else { Fate::Stays };
        }
    }

    fn conclude(&self, divergent: EntitySet<Value>) -> Result<Choices> {
        let (func, survey) = (self.func, self.survey);
        let mut choices =
            Choices { moved: Vec::new(), changed: Vec::new(), divergent, read: EntitySet::new() };
        for (id, unit) in survey.units.iter().filter(|&(id, _)| self.fates[id] == Fate::Moves) {
            let members = survey.members[unit.members.clone()].iter();
            choices.moved.extend(members.filter_map(|&(index, recipe)| Some((unit.block, index, recipe?))));
            choices.changed.extend(survey.results(id));
        }
        choices.moved.sort_unstable_by_key(|&(block, index, _)| (block, index));
        let vgprs = func.classes.keys().filter(|&value| func.classes[value] == Class::Vgpr);
        for value in vgprs.chain(choices.changed.iter().copied()).filter(|&value| self.must_be_scalar(value))
        {
            if !choices.divergent.contains(value) {
                choices.read.insert(value);
            } else if self.uses[value].contains(&Use::Scalar)
                || self.users(value).any(|user| self.fates[user] == Fate::Stays)
            {
                return Err(Error::internal(format!(
                    "{value} differs by lane, but only a scalar can stand where it is used"
                )));
            }
        }
        Ok(choices)
    }
}
