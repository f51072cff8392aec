//! Writes the code with which a kernel aborts its dispatch. It never returns, so it may overwrite any register.

use wavesmith_elf::Resources;
use wavesmith_isa::{Feature, Inst, Modifiers, Opcode, Operand, Target, message};

use crate::Result;
use crate::abi::TRAP_ABORT;
use crate::mir::Phase;
use crate::mir::program::{Builder, Exit, LatePseudo, Program};

/// An interrupt's payload: the queue's doorbell, and the bit that makes the kernel driver abort that queue.
const DOORBELL_MASK: u64 = 0x3ff;
const WAVE_ABORT: u64 = 0x400;
/// The immediate of `s_sethalt` for a halt that nothing resumes.
const FATAL_HALT: u16 = 5;

/// The SGPRs that it overwrites, from s0 on.
const SGPRS: u32 = 2;

pub(crate) fn run(program: &mut Program, target: Target, resources: &mut Resources) -> Result<()> {
    program.expand(Phase::Aborts, |pseudo, out| {
        if let LatePseudo::Abort(queue) = pseudo {
            resources.sgprs = resources.sgprs.max(SGPRS);
            abort(target, queue, out);
        }
        Ok(())
    })
}

/// `queue` is the queue's address, where the handler needs it.
fn abort(target: Target, queue: Operand, out: &mut Builder) {
    if target.has_feature(Feature::TrapQueueBug) {
        out.push(Inst::new(Opcode::SMovB64, &[Operand::sgprs(0, 2)], &[queue]));
    }
    out.push(Inst::with_imm(Opcode::STrap, TRAP_ABORT));
    if target.has_feature(Feature::TrapNopBug) {
        // The wave does what the handler would have done.
        let doorbell = Operand::sgpr(0);
        let ask = Inst::new(Opcode::SSendmsgRtnB32, &[doorbell], &[]);
        out.push(ask.with_modifiers(Modifiers::imm(message::RTN_GET_DOORBELL)));
        out.push(Inst::new(Opcode::SAndB32, &[doorbell], &[doorbell, Operand::Const(DOORBELL_MASK)]));
        out.push(Inst::new(Opcode::SOrB32, &[Operand::M0], &[doorbell, Operand::Const(WAVE_ABORT)]));
        out.push(Inst::with_imm(Opcode::SSendmsg, message::INTERRUPT));
        let halt = out.next_block();
        out.end_block(Exit::Jump(halt));
        out.push(Inst::with_imm(Opcode::SSethalt, FATAL_HALT));
        out.end_block(Exit::Jump(halt));
    }
}
