//! Dual-source blending on chips where two neighbouring lanes carry both colours of both their pixels.
//!
//! A pixel needs its neighbour's lane even if that one is discarded, so such a lane becomes a helper and goes
//! straight to the exports.

use cranelift_entity::EntityRef;
use wavesmith_ir::op::{Dpp, IntCond, SystemValue};
use wavesmith_ir::{Block, Builder, Function, Op, Type, Value};

use crate::lowering::Channels;

/// Goes on in a new block, whose parameters take the place of `values`.
pub fn start_meeting<'a>(code: &mut Builder, values: impl Iterator<Item = &'a mut Value>) -> Block {
    let meeting = code.func.new_block();
    let args: Vec<Value> = values
        .map(|value| {
            let ty = code.ty(*value);
            std::mem::replace(value, code.func.add_param(meeting, ty))
        })
        .collect();
    code.func[meeting].terminator = code.func[code.block].terminator;
    code.jump(meeting, &args);
    code.block = meeting;
    meeting
}

/// Replaces each `kill` by a way to `meeting` for the lanes that it would end.
pub fn divert_kills(code: &mut Builder, meeting: Block) {
    let types: Vec<Type> = code.func[meeting].params.iter().map(|&param| code.ty(param)).collect();
    let zeros: Vec<Value> = types.into_iter().map(|ty| code.constant(ty, 0)).collect();
    code.func[Function::ENTRY].merge = Some(meeting);
    for block in (0..code.func.blocks.len()).map(Block::new) {
        let terminator = code.func[block].terminator;
        code.block = block;
        for inst in std::mem::take(&mut code.func[block].insts) {
            if code.func[inst].op != Op::Kill {
                code.keep(inst);
                continue;
            }
            let (survives, rest) = (code.func.args(inst)[0], code.func.new_block());
            code.effect(Op::Demote, &[survives]);
            code.branch(survives, (rest, &[]), (meeting, &zeros));
            code.block = rest;
        }
        code.func[code.block].terminator = terminator;
    }
}

/// The first export gets the even pixel's two colours, and the second the odd pixel's.
pub fn interleave(code: &mut Builder, first: Channels, second: Channels) -> [Channels; 2] {
    let lane = code.op(Op::System(SystemValue::LaneId), &[]);
    let parity = code.op_imm(Op::And, lane, 1);
    let is_even = code.op_imm(Op::ICmp(IntCond::Eq), parity, 0);
    let mut exports = [[None; 4]; 2];
    for (index, (first, second)) in first.into_iter().zip(second).enumerate() {
        let Some(either) = first.or(second) else { continue };
        let own = [first.unwrap_or(either), second.unwrap_or(either)];
        let neighbour =
            own.map(|value| code.op(Op::Dpp(Dpp::quad([1, 0, 3, 2])), &[code.func.undef(Type::B32), value]));
        let mixed = [code.select(is_even, own[0], neighbour[1]), code.select(is_even, neighbour[0], own[1])];
        [exports[0][index], exports[1][index]] = mixed.map(|value| Some(code.op(Op::Wqm, &[value])));
    }
    exports
}
