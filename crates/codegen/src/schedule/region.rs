//! One block, as the scheduler sees it: units that move as a whole, and the pressure between instructions.
//!
//! A unit is an instruction, or a run of them from a write of SCC to its last read, so SCC is dead between units.
//! A unit that writes anything but values and SCC never moves. The others move freely within SSA, but not past a
//! unit that writes what they read. That makes a graph of dependences unnecessary.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use wavesmith_ir::reset;
use wavesmith_isa::{Format, Opcode, OpcodeFlags, Reg};

use super::live::{LiveOut, Pressure};
use crate::mir::{Accesses, Arg, Block, Function, Inst, InstFlags, Op, Pseudo, Test, Value};

bitflags::bitflags! {
    /// State that is not in SSA form.
    #[derive(Clone, Copy, Default)]
    pub(super) struct Resources: u8 {
        /// Every instruction reads it, so nothing passes a write.
        const ORDER = 1 << 0;
        const EXEC = 1 << 1;
        const M0 = 1 << 2;
        const GLOBAL = 1 << 3;
        const LDS = 1 << 4;
        const PRIVATE = 1 << 5;
        const MEMORY = Self::GLOBAL.bits() | Self::LDS.bits() | Self::PRIVATE.bits();
    }
}

/// For each resource, a position.
#[derive(Clone, Copy)]
pub(super) struct Writers([u32; u8::BITS as usize]);

impl Writers {
    pub fn all(position: u32) -> Writers {
        Writers([position; _])
    }

    pub fn set(&mut self, resources: Resources, position: u32) {
        resources.positions().for_each(|bit| self.0[bit] = position);
    }

    pub fn of(&self, resources: Resources) -> impl Iterator<Item = u32> {
        resources.positions().map(|bit| self.0[bit])
    }
}

impl Resources {
    /// The numbers of its bits.
    pub fn positions(self) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(self.bits()), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }
}

/// How long a result takes, shortest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Latency {
    Scalar,
    Lds,
    Vector,
}

/// Nothing for an instruction whose result needs no wait.
pub(super) fn latency(func: &Function, inst: &Inst) -> Option<Latency> {
    let latency = match inst.opcode()?.format() {
        Format::Smem => Latency::Scalar,
        Format::Ds | Format::Ldsdir => Latency::Lds,
        format if format.is_vmem() => Latency::Vector,
        _ => return None,
    };
    (!func.def(inst, 0).is_empty()).then_some(latency)
}

#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub start: u32,
    pub end: u32,
    pub reads: Resources,
    pub writes: Resources,
    pub is_movable: bool,
    pub latency: Option<Latency>,
}

impl Unit {
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A value within the block. Positions are those of instructions.
#[derive(Clone, Copy, Default)]
pub(super) struct Local {
    /// The other fields are from the walk with this number.
    walk: u32,
    /// The reads by instructions that a scheduler has not taken yet.
    pub uses: u32,
    pub last_use: u32,
    pub definition: Option<u32>,
    /// Whether it is needed after the block.
    pub outlives: bool,
}

#[derive(Default)]
pub(super) struct Region {
    pub units: Vec<Unit>,
    /// The unit of each instruction.
    pub unit_of: Vec<u32>,
    /// What is live before each instruction, and after the last.
    pub pressure: Vec<Pressure>,
    pub locals: SecondaryMap<Value, Local>,
    walk: u32,
    /// The block that `pressure` and `locals` are fresh for. Whoever changes its code clears this.
    pub measured: Option<Block>,
}

impl Region {
    /// Fills `pressure` and `locals`, and returns the highest pressure.
    pub fn measure(&mut self, func: &Function, block: Block, live_out: &LiveOut) -> Pressure {
        let data = &func[block];
        self.start_walk(func);
        self.measured = Some(block);
        let outliving = Local { walk: self.walk, outlives: true, ..Local::default() };
        let mut live = live_out.total(block);
        live_out.mentioned(block).for_each(|value| self.locals[value] = outliving);
        for value in data.lane.args.iter().chain(&data.wave.args).filter_map(|arg| arg.value()) {
            if std::mem::replace(&mut self.locals[value], outliving).walk != self.walk {
                live += Pressure::of(func, value);
            }
        }

        reset(&mut self.pressure, data.insts.len() + 1, live);
        let mut peak = live;
        for (position, inst) in data.insts.iter().enumerate().rev() {
            let mut at_write = live;
            for value in func.defined_values(inst) {
                let local = &mut self.locals[value];
                if local.walk == self.walk {
                    live -= Pressure::of(func, value);
                } else {
                    *local = Local { walk: self.walk, ..Local::default() };
                    at_write += Pressure::of(func, value);
                }
                local.definition = Some(position as u32);
            }
            for value in func.used_values(inst) {
                let local = &mut self.locals[value];
                if local.walk != self.walk {
                    *local = Local { walk: self.walk, last_use: position as u32, ..Local::default() };
                    live += Pressure::of(func, value);
                }
                local.uses += 1;
            }
            self.pressure[position] = live;
            peak = peak.max(at_write);
        }
        peak.max(live)
    }

    fn start_walk(&mut self, func: &Function) {
        if self.walk == u32::MAX {
            self.locals.clear();
            self.walk = 0;
        }
        self.walk += 1;
        if self.locals.capacity() < func.classes.len() {
            self.locals.resize(func.classes.len());
        }
    }

    /// Fills everything.
    pub fn read(&mut self, func: &Function, block: Block, live_out: &LiveOut) {
        if self.measured != Some(block) {
            self.measure(func, block, live_out);
        }
        let data = &func[block];
        self.measured = None;
        self.units.clear();
        let mut scc_is_live = data.test == Test::Scc;
        // What ends the block is one unit, so that nothing lands inside it.
        let mut is_final = scc_is_live;
        for (position, inst) in data.insts.iter().enumerate().rev() {
            let mut unit = describe(func, inst, position as u32);
            let in_tail = inst.flags.contains(InstFlags::TAIL);
            unit.is_movable &= !in_tail && !is_final;
            match self.units.last_mut() {
                Some(later) if scc_is_live || in_tail => {
                    later.start = unit.start;
                    later.reads |= unit.reads;
                    later.writes |= unit.writes;
                    later.is_movable &= unit.is_movable;
                    later.latency = later.latency.max(unit.latency);
                }
                _ => self.units.push(unit),
            }
            scc_is_live = inst.reads_scc() || (scc_is_live && !inst.writes_scc());
            is_final = false;
        }
        self.units.reverse();
        self.unit_of.clear();
        for (unit, index) in self.units.iter().zip(0..) {
            self.unit_of.resize(unit.end as usize, index);
        }
    }

    /// The index of the unit that defines `value`, if that is in the block.
    pub fn definer(&self, value: Value) -> Option<usize> {
        self.locals[value].definition.map(|position| self.unit_of[position as usize] as usize)
    }
}

fn describe(func: &Function, inst: &Inst, position: u32) -> Unit {
    let (mut reads, mut writes) = (Resources::ORDER, Resources::empty());
    let fixed = |args: &[Arg]| {
        args.iter().fold(Resources::empty(), |resources, arg| match *arg {
            Arg::Fixed(Reg::EXEC_LO | Reg::EXEC_HI) => resources | Resources::EXEC,
            Arg::Fixed(Reg::M0) => resources | Resources::M0,
            Arg::Fixed(_) => resources | Resources::ORDER,
            _ => resources,
        })
    };
    reads |= fixed(func.sources(inst));
    writes |= fixed(func.defs(inst));
    match inst.op {
        Op::Machine(opcode) => {
            let flagged = |flag, resources| if opcode.is(flag) { resources } else { Resources::empty() };
            reads |= flagged(OpcodeFlags::READS_EXEC, Resources::EXEC);
            reads.set(
                Resources::M0,
                reads.contains(Resources::M0) || func.target.reads_m0(opcode, inst.modifiers.flags),
            );
            writes |= flagged(OpcodeFlags::WRITES_EXEC, Resources::EXEC)
                | flagged(OpcodeFlags::WRITES_M0, Resources::M0);
            if opcode.is(OpcodeFlags::LOADS | OpcodeFlags::STORES)
                && !inst.flags.contains(InstFlags::INVARIANT)
            {
                reads |= memory(func, inst, opcode);
                writes |= flagged(OpcodeFlags::STORES, memory(func, inst, opcode));
            }
            if opcode.is(OpcodeFlags::SIDE_EFFECTS) {
                writes |= if orders_only_memory(opcode) { Resources::MEMORY } else { Resources::ORDER };
            }
        }
        Op::Pseudo(Pseudo::DataAddress | Pseudo::ScheduleGroup | Pseudo::ScheduleInterleaved) => {}
        Op::Pseudo(Pseudo::Assembly) if !inst.flags.contains(InstFlags::ORDERED) => {
            reads |= Resources::EXEC;
            reads.extend(func.assembly_makes(inst, Accesses::LOADS).then_some(Resources::MEMORY));
        }
        Op::Pseudo(_) => writes |= Resources::ORDER,
    }
    if inst.flags.contains(InstFlags::ORDERED) {
        writes |= Resources::MEMORY;
    }
    Unit {
        start: position,
        end: position + 1,
        reads,
        writes,
        is_movable: writes.is_empty(),
        latency: latency(func, inst),
    }
}

fn memory(func: &Function, inst: &Inst, opcode: Opcode) -> Resources {
    match opcode.format() {
        Format::Ds => Resources::LDS,
        // No store reaches the parameters of a pixel shader.
        Format::Ldsdir => Resources::empty(),
        Format::Scratch => Resources::PRIVATE,
        Format::Mubuf if func.source(inst, 0) == [Arg::ScratchDescriptor] => Resources::PRIVATE,
        Format::Flat => Resources::MEMORY,
        _ => Resources::GLOBAL,
    }
}

/// Whether arithmetic and invariant loads may pass `opcode`, which has a side effect.
fn orders_only_memory(opcode: Opcode) -> bool {
    use Opcode::*;
    !opcode.format().is_salu() && !opcode.format().is_valu() && !matches!(opcode, SMemtime | SMemrealtime)
        || matches!(
            opcode,
            SBarrier
                | SBarrierSignal
                | SBarrierWait
                | SWaitcnt
                | SWaitcntVscnt
                | SWaitcntDepctr
                | SWaitLoadcnt
                | SWaitStorecnt
                | SWaitSamplecnt
                | SWaitBvhcnt
                | SWaitDscnt
                | SWaitKmcnt
                | SWaitLoadcntDscnt
                | SWaitStorecntDscnt
        )
}
