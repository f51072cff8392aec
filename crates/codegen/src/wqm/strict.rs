//! Regions that run with whole quads or the whole wave, whatever branch their lanes are on.
//!
//! What such a region writes would destroy other branches' values in the same register, so its VGPRs are listed as
//! `whole_wave`. They are not safe to keep either: the next trip of a loop overwrites the lanes that have left. So
//! whatever leaves the block, other than for a strict instruction of the same trip, is first copied in the block's
//! own lanes.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;
use wavesmith_ir::Convention;
use wavesmith_isa::{Format, Opcode, OpcodeFlags};

use super::mark::is_top_level;
use super::{Code, Origin, depends_on_exec, names_exec, origins, plain_copy, scc_writer};
use crate::mir::mask_op::{MOV, OR_SAVE_EXEC, WHOLE_QUADS};
use crate::mir::{Accesses, Arg, Block, Class, Function, Inst, InstFlags, Op, Pseudo, Value};

/// The lanes that a strict region turns on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Quads,
    Wave,
}

impl Extent {
    /// The extent that `inst` asks for, of itself or of its source.
    pub fn of(inst: &Inst) -> Option<Extent> {
        match inst.op {
            Op::Pseudo(Pseudo::StrictWwm) => Some(Extent::Wave),
            Op::Pseudo(Pseudo::StrictWqm) => Some(Extent::Quads),
            _ => inst.flags.contains(InstFlags::NEEDS_STRICT_WQM).then_some(Extent::Quads),
        }
    }
}

fn reads_quad(inst: &Inst) -> bool {
    inst.opcode().is_some_and(|opcode| opcode.format() == Format::Vinterp)
}

/// In a block that all lanes run, WQM has whole quads already. A parameter that is loaded and used there needs no
/// region of its own, if its users run in WQM too.
pub(super) fn relax_parameter_loads(func: &mut Function) {
    let is_load = |inst: &Inst| inst.flags.contains(InstFlags::NEEDS_STRICT_WQM);
    if func.convention != Convention::Pixel || !func.insts().any(is_load) {
        return;
    }
    let escaping = escaping(func, &origins(func), |_, _, _| false);
    for block in func.blocks.keys() {
        let mut insts = std::mem::take(&mut func[block].insts);
        let mut relaxed = EntitySet::new();
        for inst in insts.iter_mut().filter(|_| is_top_level(func, block)) {
            if is_load(inst) && !func.defined_values(inst).any(|value| escaping.contains(value)) {
                relaxed.extend(func.defined_values(inst));
                inst.flags = (inst.flags - InstFlags::NEEDS_STRICT_WQM) | InstFlags::NEEDS_WQM;
            } else if reads_quad(inst) && func.used_values(inst).any(|value| relaxed.contains(value)) {
                inst.flags |= InstFlags::NEEDS_WQM;
            }
        }
        func[block].insts = insts;
    }
}

/// The results that are passed along an edge, or used in another block by an instruction that is not `exempt` for them.
fn escaping(
    func: &Function,
    origins: &SecondaryMap<Value, Origin>,
    exempt: impl Fn(Block, usize, Value) -> bool,
) -> EntitySet<Value> {
    let mut escaping = EntitySet::new();
    for (block, data) in &func.blocks {
        let exempt = &exempt;
        let used = data.insts.iter().enumerate().flat_map(|(index, inst)| {
            func.used_values(inst).filter(move |&value| !exempt(block, index, value))
        });
        escaping
            .extend(used.filter(|&value| matches!(origins[value], Origin::Inst(home, _) if home != block)));
        escaping.extend(data.lane.args.iter().filter_map(|arg| arg.value()));
    }
    escaping
}

/// Knows which values a strict instruction may have computed with more lanes.
struct Reach {
    origins: SecondaryMap<Value, Origin>,
    /// For a block that lanes may have left for good, the last block of its innermost loop.
    loop_ends: SecondaryMap<Block, PackedOption<Block>>,
}

impl Reach {
    fn of(func: &Function) -> Reach {
        let (mut loop_ends, mut open) = (SecondaryMap::new(), Vec::new());
        for (block, data) in func.blocks.iter().rev() {
            open.extend(
                data.lane.successors.iter().filter(|&&next| next <= block).map(|&header| (header, block)),
            );
            loop_ends[block] = open.last().filter(|_| !is_top_level(func, block)).map(|&(_, end)| end).into();
            open.pop_if(|&mut (header, _)| header == block);
        }
        Reach { origins: origins(func), loop_ends }
    }

    /// Whether `value` comes to `user` from the same trip of every loop.
    fn extends(&self, value: Value, user: Block) -> bool {
        !matches!(self.origins[value], Origin::Inst(home, _) if self.loop_ends[home].expand().is_some_and(|end| user > end))
    }
}

/// The values that no region can compute for more lanes: what derives from a parameter, a side effect or a loop that
/// has been left.
fn confined(func: &Function, reach: &Reach) -> EntitySet<Value> {
    let mut confined = EntitySet::new();
    let is_per_lane = |value: &Value| func.classes[*value] != Class::Sgpr;
    for (block, data) in &func.blocks {
        confined.extend(data.lane.params.iter().copied().filter(is_per_lane));
        for inst in data.insts.iter().filter(|inst| inst.op != Op::Pseudo(Pseudo::SetInactive)) {
            if keeps_own_lanes(func, inst) || reads_confined(func, reach, &confined, block, inst) {
                confined.extend(func.defined_values(inst).filter(is_per_lane));
            }
        }
    }
    confined
}

fn reads_confined(
    func: &Function,
    reach: &Reach,
    confined: &EntitySet<Value>,
    block: Block,
    inst: &Inst,
) -> bool {
    let mut per_lane = func.used_values(inst).filter(|&value| func.classes[value] != Class::Sgpr);
    per_lane.any(|value| confined.contains(value) || !reach.extends(value, block))
}

fn keeps_own_lanes(func: &Function, inst: &Inst) -> bool {
    if let Some(assembly) = func.assembly(inst) {
        return assembly.accesses.contains(Accesses::STORES);
    }
    inst.has_side_effect()
        || matches!(inst.op, Op::Pseudo(Pseudo::HoldMask | Pseudo::StrictWqm | Pseudo::StrictWwm))
}

/// Whether a lane that runs `inst` needs a valid address.
fn loads_by_address(func: &Function, inst: &Inst) -> bool {
    func.assembly_makes(inst, Accesses::LOADS)
        || inst.opcode().is_some_and(|opcode| {
            opcode.is(OpcodeFlags::LOADS)
                && !opcode.is(OpcodeFlags::CROSS_LANE)
                && opcode.format() != Format::Mimg
        })
}

/// For each instruction, the lanes that must run it.
type Extents = SecondaryMap<Block, Vec<Option<Extent>>>;

/// Gives the extents, and the launch inputs that strict instructions read.
fn mark(func: &Function, reach: &Reach) -> (Extents, Vec<Value>) {
    let origins = &reach.origins;
    let mut extents = Extents::new();
    let mut work = Vec::new();
    // What derives from a `SetInactive`, and so has a meaning in every lane.
    let mut is_wide = EntitySet::new();
    let producers = |block: Block, inst: &Inst, skipped: usize, extent: Extent| {
        let sources = func.sources(inst)[skipped..].iter().filter_map(|arg| arg.value());
        sources.filter(move |&value| reach.extends(value, block)).map(move |value| (origins[value], extent))
    };
    for (block, data) in &func.blocks {
        extents[block] = vec![None; data.insts.len()];
        for (index, inst) in (0..).zip(&data.insts) {
            match (Extent::of(inst), inst.op) {
                (Some(extent), Op::Pseudo(_)) => work.extend(producers(block, inst, 0, extent)),
                (Some(extent), _) => work.push((Origin::Inst(block, index), extent)),
                _ if inst.op == Op::Pseudo(Pseudo::SetInactive)
                    || func.used_values(inst).any(|value| is_wide.contains(value)) =>
                {
                    is_wide.extend(func.defined_values(inst));
                }
                _ => {}
            }
        }
    }
    let (mut inputs, confined) = (Vec::new(), confined(func, reach));
    while let Some((origin, extent)) = work.pop() {
        let Origin::Inst(block, index) = origin else { continue };
        let inst = &func[block].insts[index as usize];
        // A ballot or a first lane of the program's own lanes means what it did.
        let counts_lanes = inst.opcode() == Some(Opcode::VReadfirstlaneB32) || names_exec(func, inst);
        let stays_out = keeps_own_lanes(func, inst)
            || (loads_by_address(func, inst) && reads_confined(func, reach, &confined, block, inst))
            || (counts_lanes && !func.used_values(inst).any(|value| is_wide.contains(value)));
        if stays_out || extents[block][index as usize] >= Some(extent) {
            continue;
        }
        extents[block][index as usize] = Some(extent);
        let skipped = usize::from(inst.op == Op::Pseudo(Pseudo::SetInactive));
        work.extend(producers(block, inst, skipped, extent));
        let sources = func.sources(inst)[skipped..].iter().filter(|&&arg| func.is_vgpr(arg));
        inputs.extend(
            sources.filter_map(|arg| arg.value()).filter(|&value| matches!(origins[value], Origin::Launch)),
        );
        let scc = inst.reads_scc().then(|| scc_writer(func, block, index as usize)).flatten();
        work.extend(scc.map(|writer| (Origin::Inst(block, writer as u32), extent)));
    }
    inputs.sort_unstable();
    inputs.dedup();
    (extents, inputs)
}

pub(super) fn widen(func: &mut Function) {
    let reach = Reach::of(func);
    let (mut extents, inputs) = mark(func, &reach);
    let reads_directly = |block: Block, index: usize, value| {
        (extents[block][index].is_some() && reach.extends(value, block))
            || reads_quad(&func[block].insts[index])
    };
    let escaping = escaping(func, &reach.origins, reads_directly);
    let mut widener = Widener {
        code: Code { func, insts: Vec::new() },
        reach,
        escaping,
        narrow: SecondaryMap::new(),
        wide_inputs: SecondaryMap::new(),
        region: None,
        uncopied: Vec::new(),
    };
    for block in widener.code.func.blocks.keys() {
        let inputs = if block == Function::ENTRY { &inputs[..] } else { &[] };
        widener.block(block, std::mem::take(&mut extents[block]), inputs);
    }
}

struct Widener<'a> {
    code: Code<'a>,
    reach: Reach,
    escaping: EntitySet<Value>,
    /// For a whole-wave value that escapes, its ordinary copy.
    narrow: SecondaryMap<Value, PackedOption<Value>>,
    /// For a launch input, a whole-wave copy, made before other branches can reuse its register.
    wide_inputs: SecondaryMap<Value, PackedOption<Value>>,
    /// The open region, and the lanes that were on before it.
    region: Option<(Extent, [Arg; 1])>,
    /// What the open region has written that escapes.
    uncopied: Vec<Value>,
}

impl Widener<'_> {
    fn block(&mut self, block: Block, extents: Vec<Option<Extent>>, inputs: &[Value]) {
        let scc_live = self.code.func[block].scc_liveness();
        let old = std::mem::take(&mut self.code.func[block].insts);
        for &input in inputs {
            self.enter(Some(Extent::Wave), false);
            let (copy, inst) = self.code.func.copy_to(Class::Vgpr, input.into());
            self.wide_inputs[input] = copy.into();
            self.push_wide(inst);
        }
        for (index, (inst, extent)) in old.into_iter().zip(extents).enumerate() {
            let func = &*self.code.func;
            if !depends_on_exec(func, &inst)
                && !func.writes_exec(&inst)
                && inst.op != Op::Pseudo(Pseudo::EndUnlessScc)
            {
                self.redirect(block, &inst, extent.is_some());
                self.code.insts.push(inst);
                continue;
            }
            self.enter(extent, scc_live[index]);
            self.redirect(block, &inst, extent.is_some());
            match (inst.op, self.region) {
                (Op::Pseudo(Pseudo::SetInactive), Some((_, active))) => self.set_inactive(&inst, active),
                (Op::Pseudo(Pseudo::StrictWqm | Pseudo::StrictWwm), _) => {
                    self.code.insts.push(plain_copy(self.code.func, &inst))
                }
                (_, Some(_)) => self.push_wide(inst),
                (_, None) => self.code.insts.push(inst),
            }
        }
        self.enter(None, false);
        let data = &mut self.code.func[block];
        for arg in &mut data.lane.args {
            *arg = arg.value().and_then(|value| self.narrow[value].expand()).map_or(*arg, Arg::Value);
        }
        data.insts = std::mem::take(&mut self.code.insts);
    }

    /// Makes `inst` read the copies that suit it.
    fn redirect(&mut self, block: Block, inst: &Inst, is_strict: bool) {
        for arg in self.code.func.sources_mut(inst) {
            let Some(value) = arg.value() else { continue };
            let is_wide = (is_strict && self.reach.extends(value, block)) || reads_quad(inst);
            let copies = if is_wide { &self.wide_inputs } else { &self.narrow };
            *arg = copies[value].expand().map_or(*arg, Arg::Value);
        }
    }

    fn enter(&mut self, extent: Option<Extent>, is_scc_live: bool) {
        if self.region.map(|(open, _)| open) == extent {
            return;
        }
        if let Some((_, lanes)) = self.region.take() {
            self.code.set_exec(MOV, &lanes);
            for value in self.uncopied.drain(..) {
                let copy = self.code.func.push_copy(Class::Vgpr, value.into(), &mut self.code.insts);
                self.narrow[value] = copy.into();
            }
        }
        self.region = extent.map(|extent| {
            let lanes = self.code.around_scc(is_scc_live, |code| match extent {
                Extent::Wave => code.define(OR_SAVE_EXEC, &[code.func.constant_mask(true)]),
                Extent::Quads => {
                    let lanes = code.define(MOV, &[code.func.exec()]);
                    code.set_exec(WHOLE_QUADS, &lanes);
                    lanes
                }
            });
            (extent, lanes)
        });
    }

    fn push_wide(&mut self, inst: Inst) {
        let func = &mut *self.code.func;
        let written: SmallVec<[Value; 4]> =
            func.defined_values(&inst).filter(|&value| func.classes[value] == Class::Vgpr).collect();
        self.uncopied.extend(written.iter().filter(|&&value| self.escaping.contains(value)));
        func.whole_wave.extend(written);
        self.code.insts.push(inst.with_flags(InstFlags::WHOLE_WAVE));
    }

    fn set_inactive(&mut self, inst: &Inst, active: [Arg; 1]) {
        let func = &mut *self.code.func;
        let (def, own, other) = (func.defs(inst)[0], func.source(inst, 0)[0], func.source(inst, 1)[0]);
        let select = func.new_inst(Opcode::VCndmaskB32, &[&[def]], &[&[other], &[own], &active]).at(inst.loc);
        let mut copies = Vec::new();
        func.legalize_sources(&select, |func, class, arg, _| func.push_copy(class, arg, &mut copies));
        copies.into_iter().chain([select]).for_each(|inst| self.push_wide(inst));
    }
}
