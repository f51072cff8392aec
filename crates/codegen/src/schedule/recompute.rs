//! Computes cheap values again where they are used, instead of holding them in VGPRs over a long way.
//!
//! Value numbering shares an address between accesses however far apart they are. A copy of its instructions gives
//! the same result in the lanes of a later user, provided that no loop is left on the way.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavesmith_isa::{Extension, Format, Opcode, OpcodeFlags};

use crate::mir::{Arg, Block, Class, Function, Inst, InstFlags, Value};

/// A value is held over this many instructions rather than computed again.
const NEAR: u32 = 32;
/// A value with more uses is held, and others may be computed from it.
const MOST_USES: u32 = 4;
/// The most instructions that are copied for one operand.
const MAX_CONE: usize = 6;

/// The instructions of each block.
pub(super) type Code = Vec<Vec<Inst>>;

/// Positions count the instructions of the whole function.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// Its definition, if that is cheap: the block and the index there.
    recipe: Option<(Block, u32)>,
    uses: u32,
    /// Of the latest use that the survey has seen.
    last_use: u32,
    /// Some use cannot take a copy.
    is_pinned: bool,
    /// Of its definition or its latest use that the rewrite has passed.
    mentioned: u32,
    /// The latest copy, with the position of its latest use.
    copy: Option<(Value, u32)>,
}

struct Rewriter<'a> {
    func: &'a mut Function,
    facts: SecondaryMap<Value, Facts>,
    /// The innermost loop of each block.
    loops: SecondaryMap<Block, u32>,
    block: Block,
    position: u32,
    /// No copy from before this position has all the lanes.
    lanes_since: u32,
    code: Vec<Inst>,
}

/// Rewrites the uses that lie in or beyond a block that `is_crowded`. Gives the old code, if any changed.
pub(super) fn run(func: &mut Function, is_crowded: impl Fn(Block) -> bool) -> Option<Code> {
    if !func.whole_wave.is_empty() {
        return None;
    }
    let (loops, values) = (number_loops(func), func.classes.len());
    let facts = survey(func, &loops);
    let mut rewriter = Rewriter {
        func,
        facts,
        loops,
        block: Function::ENTRY,
        position: 0,
        lanes_since: 0,
        code: Vec::new(),
    };
    let (mut code, mut crowded_until) = (Code::new(), 0);
    for block in rewriter.func.blocks.keys() {
        if is_crowded(block) {
            crowded_until = rewriter.position + rewriter.func[block].insts.len() as u32;
        }
        code.push(rewriter.rewrite(block, crowded_until));
    }
    (func.classes.len() > values).then(|| {
        exchange(func, &mut code);
        drop_unused(func);
        code
    })
}

pub(super) fn exchange(func: &mut Function, code: &mut Code) {
    func.blocks.values_mut().zip(code).for_each(|(data, insts)| std::mem::swap(&mut data.insts, insts));
}

fn is_cheap(func: &Function, inst: &Inst) -> bool {
    use Opcode::*;
    let is_listed = inst.opcode().is_some_and(|opcode| {
        matches!(
            opcode,
            SMovB32
                | VMovB32
                | VAddNcU32
                | VSubNcU32
                | VAdd3U32
                | VAddCoU32
                | VAddCoCiU32
                | VLshlAddU32
                | VAddLshlU32
                | VLshlOrB32
                | VLshlrevB32
                | VLshrrevB32
                | VAshrrevI32
                | VLshlrevB64
                | VAndB32
                | VOrB32
                | VXorB32
                | VBfeU32
                | VMadU32U24
                | VMulU32U24
        )
    });
    is_listed
        && (inst.flags - InstFlags::IN_WQM).is_empty()
        && inst.modifiers.extension == Extension::None
        && func.operands(inst).iter().all(|arg| matches!(arg, Arg::Value(_) | Arg::Const(_)))
}

/// Whether `inst` reads only the lanes that run it.
fn reads_own_lanes(inst: &Inst) -> bool {
    let harmless = InstFlags::IN_WQM | InstFlags::INVARIANT | InstFlags::ORDERED | InstFlags::EARLY_CLOBBER;
    let is_plain = |format: Format| match format {
        Format::Mimg | Format::Vinterp => false,
        _ => format == Format::Ds || format.is_valu() || format.is_vmem(),
    };
    inst.opcode().is_some_and(|opcode| is_plain(opcode.format()) && !opcode.is(OpcodeFlags::CROSS_LANE))
        && (inst.flags - harmless).is_empty()
        && inst.modifiers.extension == Extension::None
        && inst.tied_source().is_none()
        && !inst.walks_bvh()
}

/// A block outside all loops gets 0. Between two loops of the same depth there is a preheader.
fn number_loops(func: &Function) -> SecondaryMap<Block, u32> {
    let (mut loops, mut open) = (SecondaryMap::new(), vec![0]);
    for (block, data) in &func.blocks {
        open.resize(data.loop_depth as usize + 1, block.as_u32());
        loops[block] = open[data.loop_depth as usize];
    }
    loops
}

fn survey(func: &Function, loops: &SecondaryMap<Block, u32>) -> SecondaryMap<Value, Facts> {
    let (mut facts, mut position) = (SecondaryMap::<_, Facts>::with_capacity(func.classes.len()), 0);
    for (block, data) in &func.blocks {
        for (inst, index) in data.insts.iter().zip(0..) {
            let takes_copies = reads_own_lanes(inst);
            for value in func.used_values(inst) {
                let it = &mut facts[value];
                (it.uses, it.last_use) = (it.uses + 1, position);
                it.is_pinned |=
                    !takes_copies || it.recipe.is_some_and(|(home, _)| loops[home] != loops[block]);
            }
            if is_cheap(func, inst) {
                func.defined_values(inst).for_each(|value| facts[value].recipe = Some((block, index)));
            }
            position += 1;
        }
        for value in data.lane.args.iter().filter_map(|arg| arg.value()) {
            (facts[value].last_use, facts[value].is_pinned) = (position, true);
        }
    }
    facts
}

impl Rewriter<'_> {
    fn rewrite(&mut self, block: Block, crowded_until: u32) -> Vec<Inst> {
        (self.block, self.lanes_since) = (block, self.position);
        let count = self.func[block].insts.len();
        self.code.reserve(count);
        for index in 0..count {
            let inst = self.func[block].insts[index];
            let sources: SmallVec<[Value; 8]> = self.func.used_values(&inst).collect();
            let mut copies: SmallVec<[(Value, Value); 4]> = SmallVec::new();
            for value in sources {
                let Facts { mentioned, copy, is_pinned, .. } = self.facts[value];
                let is_far = self.position - mentioned > NEAR && mentioned < crowded_until;
                // A pinned sum has a copy too if its carry was needed.
                if self.func.classes[value] == Class::Vgpr
                    && !is_pinned
                    && (is_far || copy.is_some())
                    && let Some(cone) = self.cone(value)
                {
                    cone.iter().for_each(|inst| self.copy(inst));
                    copies.extend(self.take_copy(value).map(|copy| (value, copy)));
                } else {
                    self.facts[value].mentioned = self.position;
                }
            }
            self.func.defined_values(&inst).for_each(|value| self.facts[value].mentioned = self.position);
            let inst = if copies.is_empty() { inst } else { renamed(self.func, &inst, &copies) };
            self.code.push(inst);
            self.position += 1;
            if self.func.writes_exec(&inst) {
                self.lanes_since = self.position;
            }
        }
        std::mem::take(&mut self.code)
    }

    fn near_copy(&self, value: Value) -> Option<Value> {
        let (copy, used) = self.facts[value].copy?;
        (used >= self.lanes_since && self.position - used <= NEAR).then_some(copy)
    }

    fn take_copy(&mut self, value: Value) -> Option<Value> {
        let copy = self.near_copy(value)?;
        self.facts[value].copy = Some((copy, self.position));
        Some(copy)
    }

    /// The instructions that give `value` a copy here, in order.
    fn cone(&self, value: Value) -> Option<SmallVec<[Inst; MAX_CONE]>> {
        let (mut places, mut pending) =
            (SmallVec::<[_; MAX_CONE]>::new(), SmallVec::<[_; 8]>::from_elem(value, 1));
        while let Some(needed) = pending.pop() {
            let (facts, class) = (self.facts[needed], self.func.classes[needed]);
            let is_held = facts.uses > MOST_USES || facts.is_pinned;
            let recipe = facts.recipe.filter(|&(home, _)| self.loops[home] == self.loops[self.block]);
            match recipe {
                _ if self.near_copy(needed).is_some() => {}
                Some(place) if !(is_held && class == Class::Vgpr) => {
                    if !places.contains(&place) {
                        places.push(place);
                        pending.extend(self.func.used_values(&self.func[place.0].insts[place.1 as usize]));
                    }
                }
                _ if needed == value || class == Class::Mask => return None,
                _ if class == Class::Sgpr || facts.uses > MOST_USES || facts.last_use >= self.position => {}
                _ => return None,
            }
            if places.len() > MAX_CONE {
                return None;
            }
        }
        places.sort_unstable();
        Some(places.iter().map(|&(block, index)| self.func[block].insts[index as usize]).collect())
    }

    fn copy(&mut self, inst: &Inst) {
        let mut copies: SmallVec<[(Value, Value); 8]> = SmallVec::new();
        for value in self.func.used_values(inst).collect::<SmallVec<[_; 4]>>() {
            copies.extend(self.take_copy(value).map(|copy| (value, copy)));
        }
        for value in self.func.defined_values(inst).collect::<SmallVec<[_; 4]>>() {
            let copy = self.func.new_value(self.func.classes[value]);
            self.facts[value].copy = Some((copy, self.position));
            copies.push((value, copy));
        }
        self.code.push(renamed(self.func, inst, &copies));
    }
}

fn renamed(func: &mut Function, inst: &Inst, copies: &[(Value, Value)]) -> Inst {
    func.map_operands(inst, |arg, out| {
        out.push(copies.iter().find(|it| arg == it.0.into()).map_or(arg, |it| it.1.into()))
    })
}

/// Removes the cheap instructions whose users all took copies.
fn drop_unused(func: &mut Function) {
    let mut is_used = SecondaryMap::<Value, bool>::with_capacity(func.classes.len());
    for block in func.blocks.keys().rev() {
        let mut insts = std::mem::take(&mut func[block].insts);
        let passed = func[block].lane.args.iter().chain(&func[block].wave.args).filter_map(|arg| arg.value());
        passed.for_each(|value| is_used[value] = true);
        insts.reverse();
        insts.retain(|inst| {
            let stays = func.defined_values(inst).any(|value| is_used[value]) || !is_cheap(func, inst);
            func.used_values(inst).for_each(|value| is_used[value] |= stays);
            stays
        });
        insts.reverse();
        func[block].insts = insts;
    }
}
