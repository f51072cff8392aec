//! Computes the address of a global or a function from the program counter and a symbol, which the encoder gives a relocation.

use wavesmith_isa::{Feature, Half, Inst, Opcode, Operand, Target};

use crate::Result;
use crate::mir::Phase;
use crate::mir::program::{LatePseudo, Program, symbol_number};

pub(crate) fn run(program: &mut Program, target: Target) -> Result<()> {
    program.expand(Phase::Addresses, |pseudo, out| {
        let LatePseudo::DataAddress(first, global) = pseudo else { return Ok(()) };
        let (low, high) = (first.into(), first.offset(1).into());
        let symbol = |half| Operand::Symbol(symbol_number(global), half);
        out.push(Inst::new(Opcode::SGetpcB64, &[first.range(2).into()], &[]));
        if target.has_feature(Feature::GetpcZeroExtendBug) {
            out.push(Inst::new(Opcode::SSextI32I16, &[high], &[high]));
        }
        out.push(Inst::new(Opcode::SAddU32, &[low], &[low, symbol(Half::Low)]));
        out.push(Inst::new(Opcode::SAddcU32, &[high], &[high, symbol(Half::High)]));
        Ok(())
    })
}
