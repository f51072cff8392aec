//! `strict_wwm` and `strict_wqm`: operands that inactive lanes compute too.
//!
//! The instructions of the same block that lead to the operand are evaluated again with more lanes, and the
//! results are kept apart from the lanes' own values. Whatever else they read is unspecified in inactive lanes.

use std::collections::BTreeMap;

use wavesmith_ir::op::Effect;
use wavesmith_ir::{Inst, Op, Value};

use super::{Group, Lanes, MAX_LANES, Wave, has, whole_quads};
use crate::Scalar;

impl Wave<'_> {
    pub(super) fn with_more_lanes(&self, group: &Group, inst: Inst) -> Lanes {
        let func = self.frame.func;
        let enabled =
            if func[inst].op == Op::StrictWwm { self.all_lanes() } else { whole_quads(self.frame.active) };
        let mut computed: BTreeMap<Value, Lanes> = BTreeMap::new();
        let operand = |computed: &BTreeMap<Value, Lanes>, value| {
            computed.get(&value).copied().unwrap_or_else(|| self.as_it_stands(value))
        };
        for step in self.leading_to(func.args(inst)[0]) {
            let args = func.args(step);
            let operands: Vec<Lanes> = args.iter().map(|&arg| operand(&computed, arg)).collect();
            let mut result = [Scalar::any(func.ty(func.result(step))); MAX_LANES];
            if func[step].op == Op::SetInactive {
                result = std::array::from_fn(|lane| match has(self.frame.active, lane) {
                    true if has(self.helpers, lane) => self.get(args[0], lane).either(operands[1][lane]),
                    true => self.get(args[0], lane),
                    false if has(self.strays, lane) => result[lane],
                    false => operands[1][lane],
                });
            } else {
                let operands: Vec<&[Scalar]> = operands.iter().map(|lanes| &lanes[..self.size]).collect();
                self.compute(group, step, &operands, enabled, &mut result);
            }
            computed.insert(func.result(step), result);
        }
        operand(&computed, func.args(inst)[0])
    }

    fn as_it_stands(&self, value: Value) -> Lanes {
        let holders = if self.is_everywhere(value) { self.all_lanes() } else { self.frame.active };
        let any = Scalar::any(self.frame.func.ty(value));
        std::array::from_fn(|lane| if has(holders, lane) { self.get(value, lane) } else { any })
    }

    /// The instructions to evaluate again, in their order.
    fn leading_to(&self, value: Value) -> Vec<Inst> {
        let func = self.frame.func;
        let mut needed = std::collections::BTreeSet::from([value]);
        let mut steps = Vec::new();
        for &inst in func[self.frame.block].insts[..self.frame.next].iter().rev() {
            let op = func[inst].op;
            let can_repeat = matches!(op.effect(), Effect::Pure | Effect::Convergent)
                && !matches!(op, Op::DivScale | Op::StrictWwm | Op::StrictWqm);
            if can_repeat && needed.contains(&func.result(inst)) {
                needed.extend(&func.args(inst)[usize::from(op == Op::SetInactive)..]);
                steps.push(inst);
            }
        }
        steps.reverse();
        steps
    }
}
