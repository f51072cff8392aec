//! Finds the three exclusive ors that exchange two registers. Taken one by one, they would spread the undefined bits
//! of each register to the other.

use wavesmith_isa::{Modifiers, Opcode, Reg};

use super::{Action, Op};
use crate::check::effects::scalar_set;

/// The first of the three does the whole exchange, and the others nothing. All keep their checks.
pub(super) fn fuse(ops: &mut [Op]) {
    let mut is_entered = vec![false; ops.len()];
    for op in ops.iter() {
        if let Action::Branch(Some(index)) = op.action {
            is_entered[index] = true;
        }
    }
    for first in 0..ops.len() {
        let Some([a, b]) = xor_in_place(&ops[first]) else { continue };
        // A scheduler may put vector instructions among scalar ones.
        let pair = a.as_sgpr().zip(b.as_sgpr()).map(|(a, b)| scalar_set(a, 1) | scalar_set(b, 1));
        let is_unrelated = |op: &Op| match op.action {
            Action::Vector(_) | Action::Dual(_) => {
                pair.is_some_and(|pair| (op.effects.reads.scalar | op.effects.writes.scalar) & pair == 0)
            }
            _ => matches!(op.action, Action::Nothing),
        };
        let mut later = (first + 1..ops.len())
            .take_while(|&index| !is_entered[index])
            .filter(|&index| !is_unrelated(&ops[index]));
        if let (Some(second), Some(third)) = (later.next(), later.next())
            && xor_in_place(&ops[second]) == Some([b, a])
            && xor_in_place(&ops[third]) == Some([a, b])
        {
            ops[first].action = Action::Exchange([a, b]);
            (ops[second].action, ops[third].action) = (Action::Nothing, Action::Nothing);
        }
    }
}

/// The register that is written, and the other source.
fn xor_in_place(op: &Op) -> Option<[Reg; 2]> {
    let inst = &op.inst;
    let is_xor = matches!(
        (&op.action, inst.opcode),
        (Action::Scalar(_), Opcode::SXorB32) | (Action::Vector(_), Opcode::VXorB32)
    );
    if !is_xor || inst.modifiers != Modifiers::default() {
        return None;
    }
    let (written, x, y) =
        (inst.defs[0].regs()?.first, inst.sources[0].regs()?.first, inst.sources[1].regs()?.first);
    let is_ordinary = |reg: Reg| reg.as_sgpr().or(reg.as_vgpr()).is_some();
    (x != y && [x, y].contains(&written) && is_ordinary(x) && is_ordinary(y))
        .then_some([written, if written == x { y } else { x }])
}
