//! Conditions. Each is a lane mask; a uniform one is also put in SCC, right before each use of it there.

use cranelift_entity::EntityRef;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{FloatCond, IntCond};
use wavesmith_ir::{Op, Type};
use wavesmith_isa::Opcode::{self, *};
use wavesmith_isa::{Compare, CompareForm, Modifiers, NumberType, Predicate};

use super::emit::Dwords;
use super::{Selector, opcodes};
use crate::dag::Node;
use crate::mir::mask_op::{AND, AND_NOT, MOV, OR, OR_NOT};
use crate::mir::{Arg, Class, Value};

fn integer_compare(cond: IntCond, ty: Type) -> (Predicate, NumberType) {
    use NumberType::*;
    use Predicate::*;
    let predicate = [Eq, Lg, Lt, Le, Gt, Ge, Lt, Le, Gt, Ge][cond as usize];
    let types = if cond.is_signed() { [I16, I32, I64] } else { [U16, U32, U64] };
    (predicate, types[(ty as usize).saturating_sub(Type::B16 as usize)])
}

fn float_compare(cond: FloatCond, ty: Type) -> (Predicate, NumberType) {
    use Predicate::*;
    let predicate = [False, Lt, Eq, Le, Gt, Lg, Ge, O, U, Nge, Nlg, Ngt, Nle, Neq, Nlt, True][cond as usize];
    (
        predicate,
        [NumberType::F16, NumberType::F32, NumberType::F64][(ty as usize).saturating_sub(Type::B16 as usize)],
    )
}

impl Selector<'_> {
    /// The instruction of this form for `node` or its inverse, if it is a compare and the target has one.
    pub(super) fn compare_opcode(&self, node: Node, form: CompareForm, invert: bool) -> Option<Opcode> {
        let from = || self.dag.ty(self.dag.arg(node, 0));
        let (predicate, ty) = match self.dag.op_of(node)? {
            Op::ICmp(cond) => integer_compare(if invert { cond.inverse() } else { cond }, from()),
            Op::FCmp(FloatCond::False | FloatCond::True) => return None,
            Op::FCmp(cond) => float_compare(if invert { cond.inverse() } else { cond }, from()),
            _ => return None,
        };
        let fits_form = form == CompareForm::Vector
            || if ty.is_float() { self.is_all_scalar(node) } else { !self.dag.is_divergent(node) };
        fits_form
            .then(|| Compare { form, predicate, ty }.opcode())
            .flatten()
            .filter(|&opcode| self.func.target.has(opcode))
    }

    pub(super) fn compare(&mut self, node: Node, invert: bool) -> Option<Dwords> {
        let vector = self.compare_opcode(node, CompareForm::Vector, invert);
        // The scalar unit takes two instructions to make a mask.
        let is_shorter = self.feeds_lanes[node.index()]
            && vector.is_some_and(|opcode| self.fits_bus(opcode, self.dag.args(node)));
        if !is_shorter && self.compare_opcode(node, CompareForm::Scalar, false).is_some() {
            let is_clear_if_true = self.set_scc(node) != invert;
            let arms = [!is_clear_if_true, is_clear_if_true].map(|set| self.func.constant_mask(set));
            return Some(self.compute_mask([SCselectB32, SCselectB64], &arms));
        }
        Some(self.alu(vector?, self.dag.args(node)))
    }

    pub(super) fn boolean(&mut self, node: Node, op: Op) -> Dwords {
        let (dag, args) = (self.dag, self.dag.args(node));
        if let Some(value) = self.dag.complement_of(node) {
            let inverse = self.is_foldable(value).then(|| self.compare(value, true)).flatten();
            return inverse.unwrap_or_else(|| self.compute_mask([SNotB32, SNotB64], &[&self.place(value)]));
        }
        let [plain, with_inverse] = match op {
            Op::And => [AND, AND_NOT],
            Op::Or => [OR, OR_NOT],
            Op::Xor => [[SXorB32, SXorB64], [SXnorB32, SXnorB64]],
            Op::InverseBallot => {
                let mask = self.arg(node, 0).map(|dword| self.first_lane(dword));
                return self.compute_mask(MOV, &[&mask]);
            }
            Op::FClass if let Some(opcode) = opcodes::vector(op, dag.ty(args[0]), Type::Bool) => {
                return self.alu(opcode, args);
            }
            _ => {
                let constant = Dwords::of(self.func.constant_mask(op == Op::FCmp(FloatCond::True)));
                return self.compare(node, false).unwrap_or_else(|| self.compute_mask(MOV, &[&constant]));
            }
        };
        let (opcodes, a, b) = match (self.dag.complement_of(args[0]), self.dag.complement_of(args[1])) {
            (_, Some(b)) => (with_inverse, args[0], b),
            (Some(a), None) => (with_inverse, args[1], a),
            (None, None) => (plain, args[0], args[1]),
        };
        self.compute_mask(opcodes, &[&self.place(a), &self.place(b)])
    }

    /// The mask of a condition, in registers even if it is constant.
    pub(super) fn mask_value(&mut self, condition: Node) -> Value {
        let first = self.place(condition)[0];
        first.value().unwrap_or_else(|| self.copy(Class::Mask, first))
    }

    /// Puts a uniform condition in SCC, and says whether it is inverted there.
    pub(super) fn set_scc(&mut self, condition: Node) -> bool {
        let (condition, flips) =
            self.dag.complement_of(condition).map_or((condition, false), |inner| (inner, true));
        // Most scalar instructions leave "not zero" in SCC, which makes that test free.
        let tests_zero =
            self.dag.matching_imm(condition, Op::ICmp(IntCond::Eq)).is_some_and(|(_, it)| it == 0);
        let opcode = self.compare_opcode(condition, CompareForm::Scalar, tests_zero);
        if self.scc != Some(condition) {
            match opcode {
                Some(opcode) => self.alu(opcode, self.dag.args(condition)),
                None => self.compute_mask(AND, &[&self.place(condition), self.func.exec()]),
            };
            self.scc = Some(condition);
        }
        flips != (tests_zero && opcode.is_some())
    }

    pub(super) fn select(&mut self, node: Node) -> Dwords {
        let (dag, args) = (self.dag, self.dag.args(node));
        let (condition, if_true, if_false) = match self.dag.complement_of(args[0]) {
            Some(inner) => (inner, args[2], args[1]),
            None => (args[0], args[1], args[2]),
        };
        let compares_on_vector_unit = matches!(dag.op_of(condition), Some(Op::FCmp(_) | Op::FClass))
            && self.compare_opcode(condition, CompareForm::Scalar, false).is_none();
        let has_float_arm = [if_true, if_false].iter().any(|&arm| self.in_vgpr(arm));
        if dag.is_divergent(node) || compares_on_vector_unit || has_float_arm {
            let mut modifiers = Modifiers::default();
            let [if_false, if_true] = [(0, if_false), (1, if_true)]
                .map(|(index, arm)| self.source(VCndmaskB32, index, arm, &mut modifiers));
            let mask = Arg::from(self.mask_value(condition));
            return self.compute_with(VCndmaskB32, &[&if_false, &if_true, &[mask]], modifiers);
        }
        let arms = if self.set_scc(condition) { [if_false, if_true] } else { [if_true, if_false] };
        self.alu(SCselectB32, &arms)
    }
}
