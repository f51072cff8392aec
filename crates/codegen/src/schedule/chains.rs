//! The dependences within a block, as `interleave` needs them. Those that reach beyond its window are left out, since
//! the window alone keeps them.

use std::collections::VecDeque;

use wavesmith_isa::{Format, Opcode, OpcodeFlags};

use super::live::Pressure;
use super::region::{Latency, Region, latency};
use crate::mir::dual::Half;
use crate::mir::{Block, Class, Function, Inst, InstFlags, Value};

/// How many instructions `interleave` sees at once.
pub(super) const WINDOW: usize = u64::BITS as usize;
/// What comes before an access is more urgent than any chain after it.
const ACCESS_URGENCY: u32 = 256;
/// About how many wait states a reader of an MFMA's result needs beyond its passes.
const MFMA_DRAIN: u8 = 3;

/// From the freest to the strictest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Arithmetic with one result. Compares and scalar work that go ahead together also share one wait for their SGPRs.
    Free,
    /// Other arithmetic. It keeps its order, which keeps SCC intact and carries short-lived enough for VCC.
    InOrder,
    /// Arithmetic that never goes ahead.
    Pinned,
    /// Memory or an export. It never goes ahead, nor is it held back, so clauses stay whole.
    Access,
    /// Nothing passes it.
    Barrier,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub role: Role,
    pub half: Option<Half>,
    is_compare: bool,
    /// A bit for each instruction that reads its result, by distance.
    pub readers: u64,
    /// Likewise for those that must only come after it.
    pub followers: u64,
    /// How many unplaced instructions have it in those sets.
    pub needs: u8,
    pub latency: u8,
    /// When its sources can be read without a stall.
    pub ready: u32,
    pub urgency: u32,
    /// What it adds to the pressure for as long as it is early.
    pub growth: Pressure,
    /// Whether it is the first to need some load.
    pub waits: bool,
    /// The source whose register its result should get. It stays the last to read that.
    heir_of: Option<Value>,
    load: Option<Latency>,
    /// For a load, the instruction that waits for it.
    waiter: Option<u32>,
}

#[derive(Default)]
pub(super) struct Chains {
    pub nodes: Vec<Node>,
    /// The loads of each `Latency` that nothing has waited for.
    in_flight: [VecDeque<u32>; 3],
}

/// The numbers of the bits of `set`.
pub(super) fn members(set: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

fn role(func: &Function, inst: &Inst) -> Role {
    let Some(opcode) = inst.opcode() else { return Role::Barrier };
    let (format, defs) = (opcode.format(), func.defs(inst));
    if opcode.is(OpcodeFlags::WRITES_EXEC | OpcodeFlags::WRITES_M0)
        || (opcode.is(OpcodeFlags::SIDE_EFFECTS) && format != Format::Exp)
        || inst.flags.intersects(InstFlags::TAIL | InstFlags::ORDERED | InstFlags::WATERFALL)
        || defs.iter().any(|def| def.value().is_none())
    {
        return Role::Barrier;
    }
    match *defs {
        _ if !format.is_valu() && !format.is_salu() => Role::Access,
        [_] if !opcode.is(OpcodeFlags::READS_SCC | OpcodeFlags::WRITES_SCC) => Role::Free,
        _ if opcode.matrix().is_some() => Role::Pinned,
        _ => Role::InOrder,
    }
}

impl Node {
    #[inline(always)]
    fn new(func: &Function, inst: &Inst, index: u32, region: &Region) -> Node {
        let mut node = Node {
            role: role(func, inst),
            half: None,
            is_compare: inst.opcode().is_some_and(|opcode| opcode.format() == Format::Vopc),
            readers: 0,
            followers: 0,
            needs: 0,
            latency: 0,
            ready: 0,
            urgency: 0,
            growth: Pressure::default(),
            waits: false,
            heir_of: None,
            load: None,
            waiter: None,
        };
        let Some(opcode) = inst.opcode().filter(|_| node.role < Role::Access) else {
            // Interpolation has the wait for its parameters built in.
            node.load = latency(func, inst).filter(|_| inst.opcode() != Some(Opcode::LdsParamLoad));
            return node;
        };
        // Time is counted in instructions.
        let timing = func.target.timing(opcode);
        node.latency = match opcode.is_mfma() {
            true => timing.latency / timing.issue + MFMA_DRAIN,
            false => (timing.latency + 1).saturating_sub(timing.issue),
        };
        let dies = |value: Value| region.locals[value].last_use == index && !region.locals[value].outlives;
        if func.target.has_dual_issue() {
            node.half = Half::of(func, inst, dies);
            node.heir_of = node.half.and_then(|half| half.ports[2]).filter(|&addend| dies(addend));
        }
        for def in func.defined_values(inst) {
            node.growth += Pressure::of(func, def);
            // It may be the next value of something that a loop carries.
            if region.locals[def].outlives && node.heir_of.is_none() {
                let carried = func.used_values(inst).filter(|&source| {
                    let local = &region.locals[source];
                    local.definition.is_none() && !local.outlives && func.classes[source] == func.classes[def]
                });
                for source in carried {
                    if dies(source) {
                        node.heir_of = node.heir_of.or(Some(source));
                    } else if func.classes[def] == Class::Sgpr {
                        // The later readers of a count get their chance to go first.
                        node.role = Role::Pinned;
                    }
                }
            }
        }
        node
    }
}

impl Chains {
    /// Needs `region` measured.
    pub fn read(&mut self, func: &Function, block: Block, region: &Region) {
        let insts = &func[block].insts;
        self.nodes.clear();
        self.nodes.extend(insts.iter().zip(0..).map(|(inst, index)| Node::new(func, inst, index, region)));
        self.in_flight.iter_mut().for_each(|loads| loads.clear());
        let (mut last_in_order, mut last_access) = (None, None);
        for (index, inst) in insts.iter().enumerate() {
            for value in func.used_values(inst) {
                self.add_source(func, region, index, value);
            }
            let node = &self.nodes[index];
            let (role, load) = (node.role, node.load);
            // A wait holds back no load.
            if let Some(access) = last_access.filter(|_| node.waits) {
                self.link(access, index, false);
            }
            if role >= Role::Access {
                last_access = Some(index);
                load.into_iter().for_each(|load| self.in_flight[load as usize].push_back(index as u32));
            } else if role != Role::Free
                && let Some(earlier) = last_in_order.replace(index)
            {
                self.link(earlier, index, false);
            }
        }
        self.rank();
    }

    fn add_source(&mut self, func: &Function, region: &Region, index: usize, value: Value) {
        let local = &region.locals[value];
        let node = &mut self.nodes[index];
        if node.heir_of == Some(value) || (local.uses == 1 && !local.outlives) {
            node.growth = (node.growth - Pressure::of(func, value)).max(Pressure::default());
        }
        let last = local.last_use as usize;
        if last > index && self.nodes[last].heir_of == Some(value) {
            self.link(index, last, false);
        }
        let Some(definer) = local.definition.map(|it| it as usize) else { return };
        self.link(definer, index, true);
        match (self.nodes[definer].load, self.nodes[definer].waiter) {
            (None, _) => {}
            (Some(_), Some(waiter)) => self.link(waiter as usize, index, false),
            (Some(kind), None) => {
                self.nodes[index].waits = true;
                // Scalar loads return in any order, so a wait is for them all.
                let loads = &mut self.in_flight[kind as usize];
                while let Some(&load) =
                    loads.front().filter(|&&it| it as usize <= definer || kind == Latency::Scalar)
                {
                    self.nodes[load as usize].waiter = Some(index as u32);
                    loads.pop_front();
                }
            }
        }
    }

    #[inline]
    fn link(&mut self, earlier: usize, later: usize, reads: bool) {
        if (1..WINDOW).contains(&(later - earlier)) {
            let (node, bit) = (&mut self.nodes[earlier], 1 << (later - earlier));
            let is_new = (node.readers | node.followers) & bit == 0;
            *(if reads { &mut node.readers } else { &mut node.followers }) |= bit;
            self.nodes[later].needs += u8::from(is_new);
        }
    }

    /// Sets the urgency: the length of the longest chain from each instruction, and more for each access that it holds up.
    fn rank(&mut self) {
        let (mut floor, mut is_last) = (0, true);
        for index in (0..self.nodes.len()).rev() {
            let Node { readers, followers, latency, role, .. } = self.nodes[index];
            if role == Role::Access {
                floor += ACCESS_URGENCY;
            }
            let mut urgency = floor + u32::from(latency);
            for later in members(readers | followers) {
                let delay = if readers >> later & 1 == 1 { latency } else { 0 };
                urgency = urgency.max(self.nodes[index + later].urgency + u32::from(delay));
            }
            let node = &mut self.nodes[index];
            node.urgency = urgency;
            // A compare stays beside the write of EXEC that it may be fused with.
            is_last = role == Role::Barrier || (is_last && (role == Role::InOrder || node.is_compare));
            if is_last {
                node.role = role.max(Role::Pinned);
            }
        }
    }
}
