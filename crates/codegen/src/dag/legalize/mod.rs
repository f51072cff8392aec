//! Replaces what selection has no instructions for.
//!
//! Needs use counts. Guarantees that integers are 32 bits wide but for the few operations that exist at 16 or 64,
//! that each memory access is one instruction with its fences beside it, and that lanes exchange only dwords.
//! `expand` says which arithmetic remains, and `halves` which of it is packed. Use counts are fresh afterwards.

mod address;
mod integer;
mod memory;
mod wave;

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::limits::MAX_LEGAL_EXPANSION;
use wavesmith_ir::op::Effect;
use wavesmith_ir::{Flags, Op, Type};
use wavesmith_isa::Feature;

use super::walk::Visit;
use super::{Dag, Kind, Node, Phase};
use crate::{Limit, Result};
pub(crate) use wave::identity;

impl Dag {
    pub(crate) fn legalize(&mut self) -> Result<()> {
        let most = self.node_count() + MAX_LEGAL_EXPANSION;
        self.spares_halves = true;
        self.rewrite(Phase::Legalize, |dag, node| match dag[node] {
            _ if dag.node_count() > most => Visit::Kept,
            super::NodeData { kind: Kind::Op(op), .. }
                if matches!(op.effect(), Effect::Read | Effect::Write) =>
            {
                dag.legalize_access(node, op)
            }
            super::NodeData { kind: kind @ Kind::Op(_), ty, flags, .. } => {
                dag.legalize_value(kind, ty, flags, &dag.operands(node)).into()
            }
            _ => Visit::Kept,
        })?;
        if self.node_count() > most {
            return Err(Limit::Expansion(MAX_LEGAL_EXPANSION).into());
        }
        self.count_uses();
        self.spares_halves = false;
        if self.has_halves { self.pack_halves() } else { Ok(()) }
    }

    /// The angle less its whole turns. The fraction of a small negative angle keeps few of its bits, and loses
    /// the sign of zero.
    fn within_a_turn(&mut self, op: Op, flags: Flags, angle: Node) -> Node {
        if self.op_of(angle) == Some(Op::Fract) {
            return angle;
        }
        if self.ty(angle) == Type::B32 && flags.contains(Flags::APPROXIMATE | Flags::NO_SIGNED_ZEROS) {
            return self.part_of_a_turn(angle);
        }
        let magnitude = self.op(Op::FAbs, &[angle]);
        let fraction = self.part_of_a_turn(magnitude);
        if op == Op::CosTurns { fraction } else { self.op(Op::CopySign, &[fraction, angle]) }
    }

    /// A whole turn will do for a fraction.
    fn part_of_a_turn(&mut self, angle: Node) -> Node {
        match self.target.has_feature(Feature::FractBug) {
            true => self.push(Op::Fract, self.ty(angle), Flags::empty(), &[angle]),
            false => self.op(Op::Fract, &[angle]),
        }
    }

    /// Legal nodes with the same value, or `None` if this one would be legal, or waits for `pack_halves`.
    pub(super) fn legalize_value(
        &mut self,
        kind: Kind,
        ty: Type,
        flags: Flags,
        args: &[Node],
    ) -> Option<Node> {
        use Op::*;
        self.has_halves |= ty == Type::B16;
        let Kind::Op(op) = kind else { return None };
        match op {
            _ if ty == Type::B16 && self.spares_halves && self.may_pack(op, args) => None,
            ZExt | SExt | Trunc | High | Concat => self.legalize_resize(op, ty, args),
            IAdd | ISub | And | Or | Xor | Shl | LShr | AShr | Select | ICmp(_) => {
                self.legalize_integer(op, ty, args)
            }
            IMul | UMin | UMax | SMin | SMax if ty < Type::B32 => self.legalize_integer(op, ty, args),
            ToFlat(_) | FromFlat(_) | IsSpace(_) => Some(self.convert_address(op, args[0])),
            System(_) | MbcntHi | InverseBallot => self.legalize_lane_value(op, args),
            SinTurns | CosTurns if ty == Type::B16 && !self.has_16_bit_arithmetic() => {
                self.expand(op, ty, flags, args)
            }
            SinTurns | CosTurns if !self.target.has_feature(Feature::FullRangeTrig) => {
                let turn = self.within_a_turn(op, flags, args[0]);
                (turn != args[0]).then(|| self.push(op, ty, flags, &[turn]))
            }
            _ if op.effect() == Effect::Convergent => self.legalize_exchange(op, ty, args),
            _ if op.effect() == Effect::Pure => self.expand(op, ty, flags, args),
            _ => None,
        }
    }
}
