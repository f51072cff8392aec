//! Finds the cut, and the instructions before it that helper lanes must run.
//!
//! Marks spread backwards from dword to dword, so the components of a vector are followed one by one, and so is
//! each argument of a parameter.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use wavesmith_ir::Convention;
use wavesmith_ir::analysis::{Cfg, Groups};
use wavesmith_isa::{Format, Opcode, OpcodeFlags, Reg};

use super::{Origin, origins, scc_writer};
use crate::mir::{Accesses, Arg, Block, Class, Function, Inst, InstFlags, Op, Pseudo, Test, Value};
use crate::{Error, Result};

/// A place between instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub block: Block,
    pub index: usize,
}

pub(super) struct Marks {
    /// From here on everything is exact.
    pub cut: Point,
    /// For each block before the cut, the instructions that run in WQM.
    pub in_wqm: SecondaryMap<Block, Vec<bool>>,
    /// The values that helper lanes need.
    pub needed: EntitySet<Value>,
    /// The values that helper lanes cannot have, because they derive from the result of an atomic.
    pub unavailable: EntitySet<Value>,
    /// The program asks that helper lanes have some value, which an instruction after the cut might read.
    pub names_values: bool,
}

fn is_private(func: &Function, inst: &Inst) -> bool {
    inst.opcode().is_some_and(|opcode| opcode.format() == Format::Scratch)
        || func.sources(inst).contains(&Arg::ScratchDescriptor)
}

fn is_private_store(func: &Function, inst: &Inst) -> bool {
    inst.is(OpcodeFlags::STORES) && is_private(func, inst)
}

pub(super) fn is_export(inst: &Inst) -> bool {
    inst.opcode().map(Opcode::format) == Some(Format::Exp)
}

/// Whether others could see it if a helper lane ran `inst`.
pub(super) fn needs_exact(func: &Function, inst: &Inst) -> bool {
    // A ray's stack is its lane's own, and without it a helper lane would never end its walk.
    (inst.is(OpcodeFlags::STORES) && !is_private_store(func, inst) && !inst.walks_bvh())
        || is_export(inst)
        || func.assembly_makes(inst, Accesses::STORES)
        || inst.op == Op::Pseudo(Pseudo::Call)
}

/// A callee may store, so helper lanes do not run it. They then lack its results, and what it wrote to private memory.
pub(super) fn refuse_needed_calls(func: &Function) -> Result<()> {
    let Some(marks) = Marks::of(func) else { return Ok(()) };
    let before_cut = || {
        let blocks = func.blocks.iter().take(marks.cut.block.index() + 1);
        let all = blocks.flat_map(|(block, data)| {
            data.insts.iter().enumerate().map(move |(index, inst)| (Point { block, index }, inst))
        });
        all.filter(|(point, _)| *point < marks.cut)
    };
    let helpers_load = before_cut().any(|(point, inst)| {
        let may_be_private =
            is_private(func, inst) || inst.opcode().is_some_and(|it| it.format() == Format::Flat);
        marks.in_wqm[point.block][point.index] && inst.is(OpcodeFlags::LOADS) && may_be_private
    });
    let is_needed =
        |inst: &&Inst| helpers_load || func.defined_values(inst).any(|value| marks.needed.contains(value));
    match before_cut().map(|(_, inst)| inst).filter(|inst| func.call(inst).is_some()).find(is_needed) {
        Some(call) => {
            Err(Error::unsupported("a call whose effect helper lanes need is not supported", call.loc))
        }
        None => Ok(()),
    }
}

/// Whether every lane that the wave has runs the block.
pub(super) fn is_top_level(func: &Function, block: Block) -> bool {
    func[block].plan.stop.is_none()
}

impl Marks {
    /// Nothing if the function needs no helper lanes.
    pub fn of(func: &Function) -> Option<Marks> {
        let cut = find_cut(func)?;
        let mut marker = Marker {
            func,
            cfg: Cfg::new(func.blocks.len(), |block| func[block].lane.successors.iter().copied()),
            origins: origins(func),
            marks: Marks {
                cut,
                in_wqm: SecondaryMap::new(),
                needed: EntitySet::new(),
                unavailable: unavailable(func),
                names_values: false,
            },
            work: Vec::new(),
        };
        let blocks = || func.blocks.keys().take(cut.block.index() + 1);
        blocks().for_each(|block| marker.marks.in_wqm[block] = vec![false; func[block].insts.len()]);
        blocks().for_each(|block| marker.seed(block));
        marker.spread();
        Some(marker.marks)
    }
}

/// Whether `inst` takes a scalar for an address or a lane's number even when no lane is on.
fn addresses_without_lanes(func: &Function, inst: &Inst) -> bool {
    match inst.opcode() {
        Some(Opcode::VReadlaneB32 | Opcode::VWritelaneB32) => {
            !matches!(func.source(inst, 1), [Arg::Const(_)])
        }
        None => func.assembly_makes(inst, Accesses::LOADS),
        Some(opcode) => opcode.format() == Format::Smem,
    }
}

fn needs_helpers(inst: &Inst) -> bool {
    inst.flags.contains(InstFlags::NEEDS_WQM)
        || matches!(inst.op, Op::Pseudo(Pseudo::Wqm | Pseudo::StrictWqm))
}

/// The first point after the last need that every lane passes exactly once, and all together.
fn find_cut(func: &Function) -> Option<Point> {
    let last = |test: &dyn Fn(&Inst) -> bool| {
        func.blocks
            .iter()
            .rev()
            .find_map(|(block, data)| Some(Point { block, index: data.insts.iter().rposition(test)? + 1 }))
    };
    // A lane that is demoted, and not killed, goes on through branches, which only WQM provides for.
    let need = last(&|inst| needs_helpers(inst) || inst.op == Op::Pseudo(Pseudo::Demote));
    let need = need.filter(|_| func.convention == Convention::Pixel)?;
    let need = need.max(last(&|inst| inst.op == Op::Pseudo(Pseudo::SoftWqm)).unwrap_or(need));
    let mut furthest = Function::ENTRY;
    for (block, data) in &func.blocks {
        if block >= need.block.max(furthest) && is_top_level(func, block) && data.loop_depth == 0 {
            return Some(need.max(Point { block, index: 0 }));
        }
        furthest = data.lane.successors.iter().copied().fold(furthest, Block::max);
    }
    func.blocks.iter().next_back().map(|(block, data)| Point { block, index: data.insts.len() })
}

fn unavailable(func: &Function) -> EntitySet<Value> {
    let mut work: Vec<Value> = func
        .insts()
        .filter(|inst| needs_exact(func, inst))
        .flat_map(|inst| func.defined_values(inst))
        .collect();
    let mut reached = EntitySet::new();
    if work.is_empty() {
        return reached;
    }
    let mut flows = Vec::new();
    for inst in func.insts() {
        flows.extend(
            func.used_values(inst).flat_map(|source| func.defined_values(inst).map(move |def| (source, def))),
        );
    }
    for links in func.blocks.values().map(|data| &data.lane) {
        let params = links.successors.iter().flat_map(|&next| &func[next].lane.params);
        flows.extend(links.args.iter().zip(params).filter_map(|(arg, &param)| Some((arg.value()?, param))));
    }
    let flows = Groups::new(func.classes.len(), &flows);
    while let Some(value) = work.pop() {
        // What is in an SGPR, every lane has.
        if func.classes[value] != Class::Sgpr && reached.insert(value) {
            work.extend(&flows[value]);
        }
    }
    reached
}

struct Marker<'a> {
    func: &'a Function,
    cfg: Cfg,
    origins: SecondaryMap<Value, Origin>,
    marks: Marks,
    work: Vec<Value>,
}

impl Marker<'_> {
    fn seed(&mut self, block: Block) {
        let (func, cut) = (self.func, self.marks.cut);
        let data = &func[block];
        for (index, inst) in data.insts.iter().enumerate().filter(|&(index, _)| Point { block, index } < cut)
        {
            // In a branch that only helpers take, exact mode has no lane from which an operand could be read.
            let needs_a_lane = !is_top_level(func, block) && addresses_without_lanes(func, inst);
            let is_seed = needs_helpers(inst)
                || matches!(inst.op, Op::Pseudo(Pseudo::SoftWqm))
                || needs_a_lane
                || is_private_store(func, inst);
            if is_seed {
                self.marks.names_values |= inst.opcode().is_none();
                self.mark(block, index);
            }
        }
        // Helper lanes take every branch before the cut.
        match data.test {
            Test::Lanes(mask) if block < cut.block => self.work.push(mask),
            Test::Scc if block < cut.block => {
                scc_writer(func, block, data.insts.len())
                    .into_iter()
                    .for_each(|index| self.mark(block, index));
            }
            _ => {}
        }
    }

    fn mark(&mut self, block: Block, index: usize) {
        let mut next = Some(index);
        while let Some(index) = next {
            let inst = &self.func[block].insts[index];
            if needs_exact(self.func, inst) || std::mem::replace(&mut self.marks.in_wqm[block][index], true) {
                return;
            }
            self.work.extend(self.func.used_values(inst));
            if self.func.sources(inst).contains(&Arg::M0) {
                let mut before = self.func[block].insts[..index].iter();
                let init = before.rfind(|init| self.func.writes_fixed(init, Reg::M0));
                self.work.extend(init.into_iter().flat_map(|init| self.func.used_values(init)));
            }
            next = inst.reads_scc().then(|| scc_writer(self.func, block, index)).flatten();
        }
    }

    fn spread(&mut self) {
        while let Some(value) = self.work.pop() {
            if !self.marks.needed.insert(value) {
                continue;
            }
            match self.origins[value] {
                Origin::Launch => {}
                Origin::Inst(block, index) => self.mark(block, index as usize),
                Origin::Param(block, index) => {
                    let args = self
                        .cfg
                        .predecessors(block)
                        .iter()
                        .map(|&from| self.func[from].lane.args[index as usize]);
                    self.work.extend(args.filter_map(Arg::value));
                }
            }
        }
    }
}
