//! Decodes a program once, into a form that needs no table look-up and no allocation to execute.

pub(crate) mod alu;
mod caches;
mod effects;
mod errata;
mod exchange;

use wavesmith_isa::{
    Conversion, Decoded, Extension, Feature, Format, Image, Immediate, Inst, Matrix, Memory, Opcode,
    OpcodeFlags, Reg, RegRange, Target,
};

use self::alu::Alu;
use crate::check::effects::{Class, Effects};
use crate::check::visibility::{Caches, Request};
use crate::error::Fault;
use crate::registers::{FLAT_SCRATCH, Needs, VCC};
use crate::timing::Pace;

/// The instructions of one object, by ascending address. After each segment stands one that faults.
#[derive(Debug)]
pub(crate) struct Code {
    pub ops: Vec<Op>,
    /// Whether any of them can see what another workgroup writes.
    pub hears_other_groups: bool,
}

/// One instruction, ready to execute.
#[derive(Debug)]
pub(crate) struct Op {
    /// In the object.
    pub address: u64,
    pub bytes: u8,
    pub pace: Pace,
    pub needs: Needs,
    pub action: Action,
    pub effects: Effects,
    pub request: Request,
    pub invalidates: Caches,
    pub inst: Inst,
}

/// Which part of the emulator executes an instruction.
#[derive(Debug)]
pub(crate) enum Action {
    Scalar(Alu),
    Vector(Alu),
    Dual(Box<[Alu; 2]>),
    /// Of two SGPRs or two VGPRs.
    Exchange([Reg; 2]),
    /// A branch to this instruction, or to none.
    Branch(Option<usize>),
    /// Waits, hints and the like: only the checkers care.
    Nothing,
    Control,
    CrossLane,
    Matrix(Matrix),
    Convert(Conversion),
    Memory(Memory),
    Image(Image),
    BvhStack,
    Interpolate,
    Export,
    Refuse(Fault),
}

impl Code {
    /// Decodes segments of (address, words). Words that are no instruction fault if they are executed.
    pub fn decode(target: Target, text: &[(u64, Vec<u32>)]) -> Code {
        let mut ops = Vec::new();
        for (start, words) in text {
            let mut at = 0;
            while at < words.len() {
                let address = start + 4 * at as u64;
                let op = match wavesmith_isa::decode(target, &words[at..]) {
                    Ok(decoded) if decoded.inst.is_modelled() => Op::new(target, address, &decoded),
                    Ok(decoded) => Op {
                        bytes: 4 * decoded.words as u8,
                        ..Op::refusal(address, Fault::UnknownInstruction)
                    },
                    Err(_) => Op::refusal(address, Fault::UnknownInstruction),
                };
                at += usize::from(op.bytes / 4);
                // Padding is long, and one instruction of it is enough to fault on.
                if op.inst.opcode == Opcode::SCodeEnd {
                    at += words[at..].iter().take_while(|&&word| word == words[at - 1]).count();
                }
                ops.push(op);
            }
            let end = start + 4 * words.len() as u64;
            ops.push(Op::refusal(end, Fault::WildJump(end)));
        }
        let outermost = if target.has_feature(Feature::Wgp) { Caches::ARRAY } else { Caches::UNIT };
        let hears_other_groups = ops.iter().any(|op| {
            let reaches_memory = matches!(op.action, Action::Memory(_) | Action::Image(_));
            op.invalidates.intersects(outermost | Caches::SCALAR)
                || (reaches_memory && op.request.hears_other_groups())
        });
        let mut code = Code { ops, hears_other_groups };
        for index in 0..code.ops.len() {
            if let Action::Branch(_) = code.ops[index].action {
                code.ops[index].action = Action::Branch(code.index_of(code.ops[index].branch_target()).ok());
            }
        }
        exchange::fuse(&mut code.ops);
        code
    }

    /// The instruction that starts at `address`.
    pub fn index_of(&self, address: u64) -> Result<usize, Fault> {
        let index = self.ops.partition_point(|op| op.address <= address).checked_sub(1);
        index.filter(|&index| self.ops[index].address == address).ok_or(Fault::WildJump(address))
    }
}

impl Op {
    fn new(target: Target, address: u64, decoded: &Decoded) -> Op {
        let inst = &decoded.inst;
        let effects = effects::of(target, decoded);
        let action = match &decoded.dual {
            Some(second) => Alu::new(target, inst)
                .zip(Alu::new(target, second))
                .map(|pair| Action::Dual(Box::new(pair.into()))),
            None if is_misaligned(target, inst) => {
                Some(Action::Refuse(Fault::Illegal("a run of vector registers starts at an odd one")))
            }
            None => action(target, inst, &effects),
        };
        Op {
            address,
            bytes: 4 * decoded.words as u8,
            pace: Pace::of(target, decoded, &effects),
            needs: needs(target, &effects),
            action: action.unwrap_or(Action::Refuse(Fault::UnknownInstruction)),
            effects,
            request: caches::request(target, inst),
            invalidates: caches::invalidated(inst),
            inst: *inst,
        }
    }

    fn refusal(address: u64, fault: Fault) -> Op {
        let inst = Inst::with_imm(Opcode::SNop, 0);
        let (needs, effects, request, invalidates) = Default::default();
        Op {
            address,
            bytes: 4,
            pace: Pace::default(),
            needs,
            action: Action::Refuse(fault),
            effects,
            request,
            invalidates,
            inst,
        }
    }

    /// Whether it touches only the active lanes of its VGPRs.
    pub fn keeps_to_its_lanes(&self) -> bool {
        let crosses = matches!(self.inst.modifiers.extension, Extension::Dpp(_) | Extension::Dpp8(_))
            || self.inst.opcode.format() == Format::Vinterp;
        !crosses
            && matches!(
                self.action,
                Action::Vector(_)
                    | Action::Convert(_)
                    | Action::Dual(_)
                    | Action::Memory(_)
                    | Action::Image(_)
                    | Action::BvhStack
            )
    }

    pub fn next_address(&self) -> u64 {
        self.address + u64::from(self.bytes)
    }

    pub fn branch_target(&self) -> u64 {
        self.next_address().wrapping_add_signed(4 * i64::from(self.inst.modifiers.imm as i16))
    }
}

fn is_misaligned(target: Target, inst: &Inst) -> bool {
    let is_odd = |range: RegRange| range.is_vgpr() && range.len > 1 && range.first.index() % 2 == 1;
    // These count as a pair even if they are one register.
    let wide = match inst.opcode {
        Opcode::DsGwsInit | Opcode::DsGwsBarrier => inst.sources[0].regs(),
        opcode if opcode.image().is_some() => inst.sources[3].regs(),
        _ => None,
    };
    target.has_feature(Feature::AlignedVgprs)
        && inst.opcode != Opcode::DsReadB96TrB6
        && inst.def_regs().chain(inst.source_regs()).chain(wide.map(|it| it.first.range(2))).any(is_odd)
}

fn action(target: Target, inst: &Inst, effects: &Effects) -> Option<Action> {
    use Opcode::*;
    let opcode = inst.opcode;
    if let Some(memory) = opcode.memory() {
        return Some(Action::Memory(memory));
    }
    if let Some(image) = opcode.image() {
        return Some(Action::Image(image));
    }
    if let Some(matrix) = opcode.matrix() {
        return Some(Action::Matrix(matrix));
    }
    if let Some(conversion) = opcode.conversion() {
        return Some(Action::Convert(conversion));
    }
    if let Some(alu) = Alu::new(target, inst) {
        let is_vector = opcode.format().is_valu() && opcode.is(OpcodeFlags::READS_EXEC);
        return Some(if is_vector { Action::Vector(alu) } else { Action::Scalar(alu) });
    }
    Some(match opcode {
        _ if opcode.info().immediate == Some(Immediate::Branch) => Action::Branch(None),
        _ if effects.is(Class::EARLY_M0 | Class::PARAMETER_LOAD) && !effects.is(Class::SALU) => {
            Action::Interpolate
        }
        _ if effects.counter_waits.is_some() => Action::Nothing,
        SNop
        | VNop
        | SClause
        | SDelayAlu
        | SWaitcntDepctr
        | SSetprio
        | SSetInstPrefetchDistance
        | STtracedata
        | STtracedataImm
        | SIcacheInv => Action::Nothing,
        Exp => Action::Export,
        _ if opcode.keeps_bvh_stack() => Action::BvhStack,
        VSwapB32 | VSwapB16 | DsAppend | DsConsume => Action::CrossLane,
        _ if opcode.is(OpcodeFlags::CROSS_LANE) => Action::CrossLane,
        _ if opcode.format().is_valu() => return None,
        _ => Action::Control,
    })
}

fn needs(target: Target, effects: &Effects) -> Needs {
    let scalars = effects.reads.scalar | effects.writes.scalar;
    let numbered = target.properties().sgprs;
    let [vgprs, agprs] = (effects.reads.vector | effects.writes.vector).ends();
    Needs {
        vgprs,
        agprs,
        sgprs: u128::BITS - (scalars & ((1 << numbered) - 1)).leading_zeros(),
        special_sgprs: if scalars >> FLAT_SCRATCH & 3 != 0 {
            target.extra_sgprs(true, true)
        } else {
            2 * u32::from(scalars >> VCC & 3 != 0)
        },
    }
}

#[cfg(test)]
mod tests {
    use wavesmith_isa::{OpcodeFlags, Processor};

    use super::*;

    #[test]
    fn every_modelled_opcode_but_two_has_an_action() {
        for target in Processor::ALL.iter().map(|&processor| Target::new(processor)) {
            let is_modelled = |opcode: Opcode| target.has(opcode) && !opcode.is(OpcodeFlags::UNMODELLED);
            for &opcode in Opcode::ALL.iter().filter(|&&opcode| is_modelled(opcode)) {
                let op =
                    Op::new(target, 0, &Decoded { inst: Inst::new(opcode, &[], &[]), dual: None, words: 1 });
                let is_unknown = matches!(op.action, Action::Refuse(Fault::UnknownInstruction));
                assert_eq!(
                    is_unknown,
                    matches!(opcode, Opcode::VMullitF32 | Opcode::VMqsadU32U8),
                    "{opcode:?}"
                );
            }
        }
    }
}
