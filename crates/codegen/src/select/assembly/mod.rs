//! Inline assembly. Each block becomes one pseudo-instruction with pieces.
//!
//! An operand in a register that is never allocated gets a free one, and moves to and from it are added to the text.
//! Nothing can then come between them and the block. Likewise, the text saves and restores EXEC if it changes it.

mod immediates;
mod plan;

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use wavesmith_ir::assembly::{AssemblyKind, Place, Role};
use wavesmith_ir::{Convention, Module, Op, limits};
use wavesmith_isa::{Opcode, OpcodeFlags, Reg};

use super::Selector;
use super::emit::{Args, Dwords};
use crate::assembly::survey::is_numbered;
use crate::assembly::touch::Dword;
use crate::assembly::{Checked, Refusal, lanes};
use crate::dag::{Dag, Node};
use crate::mir::registers::Registers;
use crate::mir::{self, Accesses, Arg, Class, InstFlags, List, Piece, Pseudo, Site};
use crate::{Limit, Result};
use plan::{Home, Part, Plan};

#[derive(Default)]
pub(super) struct Plans<'a> {
    plans: FxHashMap<Node, Plan<'a>>,
    /// A block that reads what another left in m0.
    m0_heir: Option<Node>,
}

impl<'a> Plans<'a> {
    /// Checks all blocks, and enters in `func` what they ask of the whole function.
    pub fn new(module: &'a Module, dag: &Dag, func: &mut mir::Function) -> Result<Plans<'a>> {
        let (mut all, mut bytes, mut sets_m0) = (Plans::default(), 0, false);
        if module.assemblies.is_empty() {
            return Ok(all);
        }
        let (may_widen, mut leaves_exec) = (strict_sources(dag), None);
        for &node in
            dag.blocks.keys().flat_map(|block| dag.nodes_of(block)).filter(|&&node| dag.is_live(node))
        {
            let Some(Op::Assembly(_, id)) = dag.op_of(node) else { continue };
            let assembly = &module.assemblies[id];
            bytes += assembly.text.len() + assembly.operands.len() + assembly.clobbers.len();
            if bytes > limits::MAX_ASSEMBLY_BYTES {
                return Err(Limit::Assembly(limits::MAX_ASSEMBLY_BYTES).into());
            }
            let plan = Plan::new(dag, node, assembly)
                .and_then(|plan| claim(&plan, may_widen.contains(node), func).map(|()| plan));
            let plan = plan.map_err(|refusal| refusal.into_error(&assembly.text, dag[node].loc))?;
            // One such block only clobbers EXEC. Two of them set it and set it back, for the code between.
            if plan.survey.leaves_exec.is_some()
                && *leaves_exec.get_or_insert(&assembly.text) != &assembly.text
            {
                let refusal =
                    Refusal { line: plan.survey.leaves_exec, message: lanes::MEANT_TO_LAST.to_owned() };
                return Err(refusal.into_error(&assembly.text, dag[node].loc));
            }
            sets_m0 |= plan.survey.written.contains(&Reg::M0);
            all.m0_heir = all.m0_heir.or(plan.survey.inherited.contains(&Reg::M0).then_some(node));
            all.plans.insert(node, plan);
        }
        all.m0_heir = all.m0_heir.filter(|_| sets_m0);
        func.kept.sort_unstable();
        func.kept.dedup();
        Ok(all)
    }

    /// m0 passes from one block to another only if the selected code leaves it alone.
    pub fn check_m0(&self, dag: &Dag, func: &mir::Function) -> Result<()> {
        let sets_m0 = |inst: &mir::Inst| {
            inst.opcode().is_some() && (func.writes_fixed(inst, Reg::M0) || inst.is(OpcodeFlags::WRITES_M0))
        };
        match self.m0_heir.filter(|_| func.insts().any(sets_m0)) {
            Some(node) => {
                let message = "it reads `m0`, which is not an input, and which other code here needs too";
                Err(Refusal::new(message).into_error("", dag[node].loc))
            }
            None => Ok(()),
        }
    }
}

/// The nodes that `wqm` may run in more lanes than their block has.
fn strict_sources(dag: &Dag) -> EntitySet<Node> {
    let mut sources = EntitySet::new();
    for &node in dag.blocks.keys().rev().flat_map(|block| dag.nodes_of(block).iter().rev()) {
        let op = dag.op_of(node);
        if sources.contains(node) || matches!(op, Some(Op::StrictWwm | Op::StrictWqm | Op::ParamLoad(_))) {
            sources.extend(dag.args(node).iter().copied().skip(usize::from(op == Some(Op::SetInactive))));
        }
    }
    sources
}

/// A clobbered register that the text does not write only counts as used. One that it reads first is kept for it. So
/// are all the VGPRs that it names if it `may_widen`, since other lanes could have values there.
fn claim(plan: &Plan, may_widen: bool, func: &mut mir::Function) -> Checked<()> {
    let (declared, survey) = (&plan.declared, &plan.survey);
    let operands = declared.inputs.iter().chain(&declared.outputs).filter(|it| matches!(it, Dword::Named(_)));
    let used = operands.map(|it| it.reg()).chain(survey.written.union(&survey.inherited).copied());
    if let Some(reg) = used.clone().find(|&reg| is_numbered(reg) && !func.may_allocate(reg)) {
        let (limit, file) = match reg {
            _ if reg.is_agpr() => (func.max_agprs, "AGPRs"),
            _ if reg.is_vgpr() => (func.max_vgprs, "VGPRs"),
            _ => (func.max_sgprs, "SGPRs"),
        };
        return Err(Refusal::new(format!("`{reg}` is beyond this function's limit of {limit} {file}")));
    }
    let has_free_agprs = plan.assembly.operands.iter().any(|it| it.place == Place::Accumulator);
    if has_free_agprs && func.max_agprs == 0 {
        return Err(Refusal::new(format!(
            "it needs AGPRs, and this function has none on {}",
            func.target.name()
        )));
    }
    if may_widen && used.clone().any(Reg::is_agpr) {
        return Err(Refusal::new("it cannot name AGPRs with all lanes on"));
    }
    for reg in declared.clobbers.iter().map(|it| it.reg()) {
        let count = |number: Option<u8>, limit: u32| number.map_or(0, |it| limit.min(u32::from(it) + 1));
        func.min_vgprs = func.min_vgprs.max(count(reg.as_vgpr(), func.max_vgprs));
        func.min_agprs = func.min_agprs.max(count(reg.as_agpr(), func.max_agprs));
        func.min_sgprs = func.min_sgprs.max(count(reg.as_sgpr(), func.max_sgprs));
    }
    func.kept.extend(used.filter(|reg| may_widen && reg.is_vgpr()));
    func.kept.extend(survey.inherited.iter().filter(|&&reg| is_numbered(reg)));
    let named = declared.inputs.iter().chain(&declared.outputs).filter(|it| matches!(it, Dword::Named(_)));
    let written = named
        .map(|it| it.reg())
        .chain(survey.written.iter().copied())
        .filter(|&reg| is_numbered(reg) && !reg.is_agpr());
    let written: Registers = written.collect();
    if let Some(reg) = (written & func.frame.stack_registers()).iter().next() {
        return Err(Refusal::new(format!("it changes `{reg}`, which holds the place of the stack")));
    }
    func.overwritten |= written;
    Ok(())
}

/// The pseudo-instruction, as it grows.
#[derive(Default)]
pub(super) struct Draft {
    pub pieces: Vec<Piece>,
    pub lists: [Vec<Arg>; 4],
    /// The lines to add before the text, and after it.
    before: String,
    after: String,
}

impl Draft {
    /// Gives the number of the piece.
    pub fn add(&mut self, is_result: bool, class: Class, site: Site, args: &[Arg]) -> usize {
        let list = List::new(is_result, class);
        self.lists[list as usize].extend_from_slice(args);
        self.pieces.push(Piece { list, dwords: args.len() as u8, site });
        self.pieces.len() - 1
    }
}

pub(super) fn class_of(reg: Reg) -> Class {
    if reg.is_vgpr() { Class::Vgpr } else { Class::Sgpr }
}

fn is_exec(reg: &Reg) -> bool {
    Dword::Named(*reg).is_exec()
}

impl Selector<'_> {
    pub(super) fn assembly(&mut self, node: Node, kind: AssemblyKind) -> Dwords {
        let Some(plan) = self.plans.plans.remove(&node) else { return Dwords::NONE };
        if let Err(refusal) = self.check_lanes(&plan).and_then(|()| self.emit_assembly(node, kind, &plan)) {
            self.error.get_or_insert(refusal.into_error(&plan.assembly.text, self.loc));
            self.set_parts(node, std::iter::repeat(Dwords::constant(0)));
        }
        Dwords::NONE
    }

    fn check_lanes(&self, Plan { survey, .. }: &Plan) -> Checked<()> {
        // The lanes that wait on other paths keep their values in the same registers.
        if let Some(line) = survey.writes_other_lanes.filter(|_| self.func.has_waiting_lanes(self.block)) {
            let message =
                "it may write a VGPR in lanes that were off, within divergent control flow or a call";
            return Err(Refusal::at(line, message));
        }
        if self.dag.convention == Convention::Pixel
            && survey.needs_quads
            && survey.accesses.contains(Accesses::STORES)
        {
            return Err(Refusal::new("it both stores and needs helper lanes; make two blocks of it"));
        }
        Ok(())
    }

    fn emit_assembly(&mut self, node: Node, kind: AssemblyKind, plan: &Plan) -> Checked<()> {
        let (survey, mut draft) = (&plan.survey, Draft::default());
        let (mut outputs, mut inputs) = (BTreeMap::new(), BTreeMap::new());
        // The piece of each free operand, and for each result its dword and whether it is the high half of that.
        let (mut numbers, mut results) = (vec![0; plan.homes.len()], Vec::new());
        for (index, ((operand, span), home)) in plan.assembly.spans().zip(&plan.homes).enumerate() {
            let args = if operand.is_output() {
                Args::new()
            } else {
                self.tuple(&self.dag.args(node)[span.clone()])
            };
            let free = if operand.place == Place::Accumulator { Site::Agprs } else { Site::Any };
            match *home {
                Home::Immediate(_) => {}
                Home::Free(class, dwords) if operand.is_output() => {
                    let values = self.new_tuple(class, dwords.into());
                    numbers[index] = draft.add(true, class, free, &values);
                    results.extend(values.iter().map(|&value| (value, false)));
                }
                Home::Free(class, dwords) => {
                    let values: Args =
                        args[..dwords.into()].iter().map(|&arg| self.value_in(class, arg)).collect();
                    let site = match operand.place {
                        Place::Tied(output) => Site::Tied(numbers[usize::from(output)] as u16),
                        _ => free,
                    };
                    numbers[index] = draft.add(false, class, site, &values);
                }
                Home::Named(range, part) if operand.is_output() => {
                    for reg in range.iter() {
                        let value =
                            outputs.entry(reg).or_insert_with(|| self.func.new_value(class_of(reg)).into());
                        results.push((*value, part == Part::High));
                    }
                }
                Home::Named(range, part) => {
                    range
                        .iter()
                        .zip(args)
                        .for_each(|(reg, arg)| self.named_input(&mut inputs, reg, part, arg));
                }
            }
            if operand.is_output() {
                // In wave32 a lane mask has no high dword.
                results.resize(span.end, (Arg::Const(0), false));
            }
        }
        let has_clobbers = self.bind_named(&mut draft, plan, &outputs, &inputs);
        let text = plan.text(|index| format!("${}", numbers[index]), "$$")?;
        let text =
            [draft.before.as_str(), &text, if draft.after.is_empty() { "" } else { "\n" }, &draft.after]
                .concat();

        if survey.accesses.contains(Accesses::STORES) {
            self.drain_scalar_loads();
        }
        let id = self.func.assemblies.push(mir::Assembly {
            text,
            pieces: draft.pieces,
            accesses: survey.accesses,
        });
        let lists = &draft.lists;
        if lists.iter().map(Vec::len).sum::<usize>() >= mir::Inst::MAX_DWORDS {
            return Err(Refusal::new("its operands take too many registers"));
        }
        let sources: [&[Arg]; 3] = [&lists[2], &lists[3], &[Arg::Assembly(id)]];
        let mut inst = self.func.new_inst(Pseudo::Assembly, &[&lists[0], &lists[1]], &sources);
        let is_early = plan.assembly.operands.iter().any(|it| it.role == Role::EarlyOutput);
        inst.flags.set(InstFlags::EARLY_CLOBBER, is_early || has_clobbers || survey.writes_early);
        inst.flags.set(InstFlags::ORDERED, kind != AssemblyKind::Pure || survey.has_side_effect);
        inst.flags.set(InstFlags::NEEDS_WQM, survey.needs_quads && self.dag.convention == Convention::Pixel);
        self.push(inst);
        let places: Vec<Dwords> = (results.into_iter())
            .map(|(dword, is_high)| match is_high {
                true => self.compute(Opcode::VLshrrevB32, &[&[Arg::Const(16)], &[dword]]),
                false => dword.into(),
            })
            .collect();
        self.set_parts(node, places);
        Ok(())
    }

    /// `arg` as a value of `class`.
    pub(super) fn value_in(&mut self, class: Class, arg: Arg) -> Arg {
        match (class, arg) {
            (Class::Vgpr, _) => self.vgpr(arg),
            (_, Arg::Value(_)) => self.first_lane(arg),
            _ => self.copy(class, arg).into(),
        }
    }

    /// Two inputs may be the halves of one register.
    fn named_input(&mut self, inputs: &mut BTreeMap<Reg, Arg>, reg: Reg, part: Part, arg: Arg) {
        let mut value = self.value_in(class_of(reg), arg);
        if part == Part::High {
            value = self.compute(Opcode::VLshlrevB32, &[&[Arg::Const(16)], &[value]])[0];
        }
        if let Some(&other) = inputs.get(&reg) {
            value = self.compute(Opcode::VOrB32, &[&[other], &[value]])[0];
        }
        inputs.insert(reg, value);
    }

    /// Adds the named operands and the clobbers. Tells whether allocated registers are among the latter.
    fn bind_named(
        &mut self,
        draft: &mut Draft,
        Plan { survey, .. }: &Plan,
        outputs: &BTreeMap<Reg, Arg>,
        inputs: &BTreeMap<Reg, Arg>,
    ) -> bool {
        let is_allocated = |func: &mir::Function, reg: Reg| is_numbered(reg) && !func.kept.contains(&reg);
        let changed = || survey.written.iter().chain(inputs.keys()).chain(outputs.keys()).copied();
        let (target, mut has_clobbers, mut restore) = (self.func.target, false, String::new());
        if survey.written.iter().chain(inputs.keys()).any(is_exec) {
            let saved = self.new_tuple(Class::Sgpr, self.func.exec().len());
            let piece = draft.add(true, Class::Sgpr, Site::Any, &saved);
            let (mov, exec) = target.by_wave_size(("s_mov_b32", "exec_lo"), ("s_mov_b64", "exec"));
            draft.before += &format!("{mov} ${piece}, {exec}\n");
            (restore, has_clobbers) = (format!("{mov} {exec}, ${piece}\n"), true);
        }
        if survey.needs_lds_limit {
            draft.before += "s_mov_b32 m0, -1\n";
        }
        // VGPRs have the highest numbers, so their moves run with the lanes of the code around the block.
        for (&reg, &value) in inputs.iter().rev() {
            let site = if is_allocated(self.func, reg) { Site::Fixed(reg) } else { Site::Any };
            let piece = draft.add(false, class_of(reg), site, &[value]);
            draft.before += &match reg {
                _ if site != Site::Any => continue,
                Reg::SCC => format!("s_bitcmp1_b32 ${piece}, 0\n"),
                _ if reg.is_agpr() => format!("v_accvgpr_write_b32 {reg}, ${piece}\n"),
                _ => format!("{}_mov_b32 {reg}, ${piece}\n", class_of(reg)),
            };
        }
        for (&reg, &value) in outputs {
            let site = if is_allocated(self.func, reg) { Site::Fixed(reg) } else { Site::Any };
            let piece = draft.add(true, class_of(reg), site, &[value]);
            match reg {
                _ if site != Site::Any => {}
                Reg::SCC => draft.after += &format!("s_cselect_b32 ${piece}, 1, 0\n"),
                _ if reg.is_agpr() => restore += &format!("v_accvgpr_read_b32 ${piece}, {reg}\n"),
                _ if reg.is_vgpr() => restore += &format!("v_mov_b32 ${piece}, {reg}\n"),
                _ => draft.after += &format!("s_mov_b32 ${piece}, {reg}\n"),
            }
        }
        draft.after += &restore;
        for &reg in survey.written.iter().filter(|reg| !outputs.contains_key(reg)) {
            if is_allocated(self.func, reg) {
                let unread = self.new_tuple(class_of(reg), 1);
                draft.add(true, class_of(reg), Site::Fixed(reg), &unread);
                has_clobbers = true;
            }
        }
        let uses_m0 = survey.needs_lds_limit
            || survey.inherited.contains(&Reg::M0)
            || changed().any(|it| it == Reg::M0);
        let uses_vcc = changed().any(|reg| matches!(reg, Reg::VCC_LO | Reg::VCC_HI));
        for (_, reg) in [(uses_m0, Reg::M0), (uses_vcc, Reg::VCC_LO)].into_iter().filter(|it| it.0) {
            draft.add(true, Class::Sgpr, Site::Any, &[Arg::Fixed(reg)]);
        }
        has_clobbers
    }
}
