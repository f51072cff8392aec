//! What a block does with EXEC.
//!
//! The code after a block always runs with the lanes that began it. If the block was meant to change them, that
//! would be wrong. So one that writes EXEC must declare it, or be seen to set it back.

use std::collections::BTreeSet;

use wavesmith_isa::{Opcode, Target};

use super::touch::{Declared, Dword, Dwords, Touch};
use super::{Checked, Refusal};

/// Gives a line that may write a VGPR in lanes that were off at the start.
pub(super) fn check(target: Target, touches: &[Touch], declared: &Declared) -> Checked<Option<usize>> {
    let writes_exec = |touch: &&Touch| touch.written().any(Dword::is_exec);
    let mut writers = touches.iter().filter(writes_exec);
    let is_declared = declared.outputs.iter().chain(&declared.clobbers).any(|it| it.is_exec());
    if let Some(last) = writers.next_back().filter(|_| !is_declared) {
        use Opcode::*;
        let inst = &last.step.inst;
        let sets_back = matches!(inst.opcode, SMovB32 | SMovB64 | SOrB32 | SOrB64)
            && inst.sources[0].constant().is_none_or(|bits| bits as u32 == u32::MAX)
            && writers.any(|earlier| {
                earlier.written().any(|it| it.is_exec() && last.written().any(|own| own == it))
            });
        if !sets_back {
            let message = "it leaves EXEC changed; set it back, or clobber `exec` to have that done";
            return Err(Refusal::at(last.step.line, message));
        }
    }
    let writes_vgpr = |touch: &Touch| touch.written().any(|dword| dword.reg().is_vgpr());
    let Some(last) = touches.iter().rposition(writes_vgpr) else { return Ok(None) };
    let loops =
        touches.iter().enumerate().any(|(index, it)| it.step.destination.is_some_and(|to| to <= index));
    let before = if loops { touches } else { &touches[..last] };
    Ok(may_widen(target, before, declared).then_some(touches[last].step.line))
}

/// Whether EXEC may ever get a lane that it lacked at the start. A register is *narrow* while nothing shows that a
/// write of it, anywhere in the block, could have such a lane.
fn may_widen(target: Target, touches: &[Touch], declared: &Declared) -> bool {
    let Some(exec) = target.exec().regs() else { return true };
    let exec: Dwords = exec.iter().map(Dword::Named).collect();
    let written = touches.iter().flat_map(Touch::written).filter(|dword| !dword.reg().is_vgpr());
    let mut narrow: BTreeSet<Dword> =
        written.chain(exec.clone()).filter(|it| !declared.inputs.contains(it)).collect();
    while exec.iter().all(|dword| narrow.contains(dword)) {
        let count = narrow.len();
        for touch in touches {
            for result in &touch.writes {
                let is_narrow = |source: &&Dwords| source.iter().all(|dword| narrow.contains(dword));
                if result.len() != exec.len() || !stays_narrow(touch, *result == exec, is_narrow) {
                    result.iter().for_each(|dword| _ = narrow.remove(dword));
                }
            }
        }
        if narrow.len() == count {
            return false;
        }
    }
    true
}

/// Whether a result of `touch` is narrow, given that EXEC is.
fn stays_narrow(touch: &Touch, is_exec: bool, is_narrow: impl Fn(&&Dwords) -> bool) -> bool {
    use Opcode::*;
    let inst = &touch.step.inst;
    let mut registers = touch.reads.iter();
    let [first, second] = [0, 1].map(|index| match inst.sources[index].regs() {
        Some(_) => registers.next().is_some_and(|it| is_narrow(&it)),
        None => inst.sources[index].constant() == Some(0),
    });
    match inst.opcode {
        opcode if opcode.compare().is_some() => opcode.format().is_valu(),
        SMovB32 | SMovB64 | SAndNot1B32 | SAndNot1B64 => first,
        SAndB32 | SAndB64 => first || second,
        SOrB32 | SOrB64 | SXorB32 | SXorB64 | SCselectB32 | SCselectB64 => first && second,
        SAndSaveexecB32 | SAndSaveexecB64 | SAndNot0SaveexecB32 | SAndNot0SaveexecB64 => true,
        SOrSaveexecB32 | SOrSaveexecB64 | SXorSaveexecB32 | SXorSaveexecB64 | SAndNot1SaveexecB32
        | SAndNot1SaveexecB64 => first || !is_exec,
        _ => false,
    }
}
