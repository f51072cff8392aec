//! Fills the gaps in chains of vector arithmetic with independent instructions from a little further on. That saves
//! `s_delay_alu`, and gives dual issue its partners. Nothing passes anything but plain arithmetic.

use cranelift_entity::EntityRef;
use wavesmith_ir::reset;
use wavesmith_isa::{Opcode, OpcodeFlags};

use crate::mir::{Arg, Block, Class, Function, Inst, InstFlags};

/// The most VGPRs that it adds to the pressure.
pub(super) const AHEAD: usize = 6;
const WINDOW: usize = 20;
/// In instructions.
const LATENCY: u32 = 5;
/// For a value whose instruction has not been placed, and for a loaded one that nothing has waited for.
const NOT_YET: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Vector arithmetic whose result is one VGPR, or a constant that it may need.
    Movable,
    /// Other arithmetic, which leaves the state of the wave alone.
    Passable,
    Barrier,
    Placed,
}

fn kind(func: &Function, inst: &Inst) -> Kind {
    let Some(opcode) = inst.opcode() else { return Kind::Barrier };
    let is_plain = !opcode.is(OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::WRITES_EXEC | OpcodeFlags::WRITES_M0)
        && !inst.flags.contains(InstFlags::TAIL);
    match *func.defs(inst) {
        _ if !is_plain || !(opcode.format().is_valu() || opcode.format().is_salu()) => Kind::Barrier,
        [Arg::Value(_)] if opcode == Opcode::SMovB32 && matches!(func.sources(inst), [Arg::Const(_)]) => {
            Kind::Movable
        }
        [Arg::Value(def)] if func.classes[def] == Class::Vgpr => Kind::Movable,
        ref defs if defs.iter().all(|def| def.value().is_some()) => Kind::Passable,
        _ => Kind::Barrier,
    }
}

#[derive(Default)]
pub(super) struct Interleaver {
    insts: Vec<Inst>,
    kinds: Vec<Kind>,
    /// The time at which each value can be read without a stall.
    ready: Vec<u32>,
    now: u32,
}

impl Interleaver {
    pub fn start(&mut self, func: &Function) {
        reset(&mut self.ready, func.classes.len(), 0);
        self.now = 0;
    }

    pub fn run(&mut self, func: &mut Function, block: Block) {
        let insts = &func[block].insts;
        self.insts.clear();
        self.kinds.clear();
        for inst in insts {
            self.kinds.push(kind(func, inst));
            func.defined_values(inst).for_each(|value| self.ready[value.index()] = NOT_YET);
        }
        let mut ahead = 0;
        for (index, inst) in insts.iter().enumerate() {
            if self.kinds[index] == Kind::Placed {
                ahead -= 1;
                continue;
            }
            // Whatever was loaded has arrived by the time that its first reader is due.
            let mut due = 0;
            for value in func.used_values(inst) {
                let ready = &mut self.ready[value.index()];
                *ready = if *ready == NOT_YET { 0 } else { *ready };
                due = due.max(*ready);
            }
            for (later, candidate) in insts.iter().enumerate().skip(index + 1).take(WINDOW - 1) {
                if due <= self.now
                    || ahead == AHEAD
                    || [index, later].iter().any(|&at| self.kinds[at] == Kind::Barrier)
                {
                    break;
                }
                let is_ready =
                    || func.used_values(candidate).all(|value| self.ready[value.index()] <= self.now);
                if self.kinds[later] == Kind::Movable && is_ready() {
                    self.place(func, candidate, later);
                    ahead += 1;
                }
            }
            self.now = self.now.max(due);
            self.place(func, inst, index);
        }
        std::mem::swap(&mut self.insts, &mut func[block].insts);
    }

    fn place(&mut self, func: &Function, inst: &Inst, index: usize) {
        let is_vector = inst.opcode().is_some_and(|opcode| opcode.format().is_valu());
        // Interpolation has the wait for its parameters built in.
        if super::region::latency(func, inst).is_none() || inst.opcode() == Some(Opcode::LdsParamLoad) {
            let ready = self.now + if is_vector { LATENCY } else { 0 };
            func.defined_values(inst).for_each(|value| self.ready[value.index()] = ready);
        }
        self.now += 1;
        self.kinds[index] = Kind::Placed;
        self.insts.push(*inst);
    }
}
