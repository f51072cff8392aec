//! What a block does with EXEC.
//!
//! The code after a block always runs with the lanes that began it. If the block was meant to change them, that
//! would be wrong. So one that writes EXEC must declare it, or be seen to set it back.

use std::collections::BTreeSet;

use wavesmith_isa::{Format, Opcode, OpcodeFlags, Target};

use super::touch::{Declared, Dword, Dwords, Touch};
use super::{Checked, Refusal};

/// The refusal of a block that sets EXEC for the code after it.
pub(crate) const MEANT_TO_LAST: &str =
    "EXEC cannot stay changed after a block; put what needs the change in the same block";

/// Gives a line whose change of EXEC is neither used nor undone in the block.
pub(super) fn check(touches: &[Touch], declared: &Declared) -> Checked<Option<usize>> {
    let writes_exec = |touch: &Touch| touch.written().any(Dword::is_exec);
    let Some((first, last)) = touches.iter().position(writes_exec).zip(touches.iter().rposition(writes_exec))
    else {
        return Ok(None);
    };
    let line = touches[last].step.line;
    if sets_back(&touches[last], &touches[..last]) || declared.outputs.iter().any(|it| it.is_exec()) {
        return Ok(None);
    }
    if !declared.clobbers.iter().any(|it| it.is_exec()) {
        return Err(Refusal::at(
            line,
            "it leaves EXEC changed; set it back, or clobber `exec` to have that done",
        ));
    }
    let uses_exec = |touch: &Touch| {
        let format = touch.step.inst.opcode.format();
        !(format.is_salu() || format == Format::Smem)
            || touch.step.destination.is_some()
            || touch.read().any(Dword::is_exec)
    };
    if touches[first + 1..].iter().any(uses_exec) {
        Ok(None)
    } else if touches[last].step.inst.opcode.format().is_salu()
        && touches[last].read().any(|it| declared.inputs.contains(&it))
    {
        Err(Refusal::at(line, MEANT_TO_LAST))
    } else {
        Ok(Some(line))
    }
}

/// Whether `last` undoes an earlier write of EXEC, with all lanes or with a register that was computed from EXEC.
fn sets_back(last: &Touch, earlier: &[Touch]) -> bool {
    use Opcode::*;
    let inst = &last.step.inst;
    let saves = |touch: &Touch| {
        (touch.read().any(Dword::is_exec) || touch.step.inst.opcode.is(OpcodeFlags::WRITES_EXEC))
            && touch.written().any(|dword| !dword.is_exec() && last.read().any(|it| it == dword))
    };
    matches!(inst.opcode, SMovB32 | SMovB64 | SOrB32 | SOrB64)
        && (inst.sources[0].constant().is_some_and(|bits| bits as u32 == u32::MAX)
            || earlier.iter().any(saves))
        && earlier
            .iter()
            .flat_map(Touch::written)
            .any(|it| it.is_exec() && last.written().any(|own| own == it))
}

/// A line that may write a VGPR in lanes that were off at the start.
pub(super) fn writes_other_lanes(target: Target, touches: &[Touch], declared: &Declared) -> Option<usize> {
    // It ignores EXEC.
    if let Some(touch) = touches.iter().find(|it| it.step.inst.opcode == Opcode::VWritelaneB32) {
        return Some(touch.step.line);
    }
    let writes_vgpr = |touch: &Touch| touch.written().any(|dword| dword.reg().is_vgpr());
    let last = touches.iter().rposition(writes_vgpr)?;
    let loops =
        touches.iter().enumerate().any(|(index, it)| it.step.destination.is_some_and(|to| to <= index));
    let before = if loops { touches } else { &touches[..last] };
    may_widen(target, before, declared).then_some(touches[last].step.line)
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
