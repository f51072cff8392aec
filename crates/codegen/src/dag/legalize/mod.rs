//! Replaces what selection has no instructions for.
//!
//! Needs use counts. Guarantees that integers are 32 bits wide but for the few operations that exist at 16 or 64,
//! that each memory access is one instruction with its fences beside it, and that lanes exchange only dwords.
//! `expand` says which arithmetic remains. Use counts are fresh afterwards.

mod address;
mod integer;
mod memory;
mod wave;

use wavesmith_ir::op::Effect;
use wavesmith_ir::{Flags, Op, Type};

use super::{Dag, Kind, Node, Phase};
use crate::Result;
pub(crate) use wave::identity;

impl Dag {
    pub(crate) fn legalize(&mut self) -> Result<()> {
        self.rewrite(Phase::Legalize, |dag, node| match dag[node] {
            super::NodeData { kind: Kind::Op(op), .. }
                if matches!(op.effect(), Effect::Read | Effect::Write) =>
            {
                dag.legalize_access(node, op)
            }
            data => dag.legalize_value(data.kind, data.ty, data.flags, &dag.operands(node)).into(),
        })?;
        self.count_uses();
        Ok(())
    }

    fn is_within_a_turn(&self, angle: Node) -> bool {
        match (self.op_of(angle), &self.operands(angle)[..]) {
            (Some(Op::FSub), &[from, whole]) => {
                self.op_of(whole) == Some(Op::RoundEven) && self.operands(whole)[0] == from
            }
            (op, _) => op == Some(Op::Fract),
        }
    }

    /// Legal nodes with the same value, or `None` if this one would be legal.
    pub(super) fn legalize_value(
        &mut self,
        kind: Kind,
        ty: Type,
        flags: Flags,
        args: &[Node],
    ) -> Option<Node> {
        use Op::*;
        let Kind::Op(op) = kind else { return None };
        match op {
            ZExt | SExt | Trunc | High | Concat => self.legalize_resize(op, ty, args),
            IAdd | ISub | And | Or | Xor | Shl | LShr | AShr | Select | ICmp(_) => {
                self.legalize_integer(op, ty, args)
            }
            IMul | UMin | UMax | SMin | SMax if ty < Type::B32 => self.legalize_integer(op, ty, args),
            ToFlat(_) | FromFlat(_) | IsSpace(_) => Some(self.convert_address(op, args[0])),
            System(_) | MbcntHi | InverseBallot => self.legalize_lane_value(op, args),
            SinTurns | CosTurns if !self.target.has_full_range_trig() && !self.is_within_a_turn(args[0]) => {
                // The fraction of a small negative half would keep too few of its bits.
                let turn = if ty == Type::B16 {
                    let whole = self.op(RoundEven, args);
                    self.op(FSub, &[args[0], whole])
                } else {
                    self.op(Fract, args)
                };
                Some(self.push(op, ty, flags, &[turn]))
            }
            _ if op.effect() == Effect::Convergent => self.legalize_exchange(op, ty, args),
            _ if op.effect() == Effect::Pure => self.expand(op, ty, flags, args),
            _ => None,
        }
    }
}
