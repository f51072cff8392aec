//! Sets the SGPRs that stand in for literals before an innermost loop, and not on each trip. Where the long vector
//! encodings take no literal, selection has put them beside their users.
//!
//! Needs machine IR on the lane graph.

use wavesmith_isa::{Feature, Opcode, ValueType};

use crate::mir::{Arg, Block, Function, Inst};

/// A loop with more keeps them all, since each takes a register throughout.
const MOST_LITERALS: usize = 3;

pub(crate) fn run(func: &mut Function) {
    if func.target.has_feature(Feature::Vop3Literal) {
        return;
    }
    for latch in func.blocks.keys() {
        let &[header] = &func[latch].lane.successors[..] else { continue };
        let body = || (header.as_u32()..=latch.as_u32()).map(Block::from_u32);
        // Stopping at the first deeper block keeps a nest linear.
        if header > latch || body().any(|block| func[block].loop_depth != func[header].loop_depth) {
            continue;
        }
        let insts = body().flat_map(|block| &func[block].insts);
        let literals: Vec<Inst> = insts.filter(|inst| is_literal(func, inst)).copied().collect();
        if (1..=MOST_LITERALS).contains(&literals.len())
            && let Some(before) = preheader(func, header)
        {
            for block in body() {
                let mut insts = std::mem::take(&mut func[block].insts);
                insts.retain(|inst| !is_literal(func, inst));
                func[block].insts = insts;
            }
            let end = func[before].tail_start();
            func[before].insts.splice(end..end, literals);
        }
    }
}

fn preheader(func: &Function, header: Block) -> Option<Block> {
    let before = Block::from_u32(header.as_u32().checked_sub(1)?);
    (func[before].lane.successors[..] == [header]).then_some(before)
}

fn is_literal(func: &Function, inst: &Inst) -> bool {
    inst.opcode() == Some(Opcode::SMovB32)
        && matches!(*func.operands(inst), [Arg::Value(_), Arg::Const(bits)] if !ValueType::B32.is_inline(bits.into()))
}
