//! Holds known bits and the rules against `fold`, on random expressions of two variables.

use cranelift_entity::EntityRef;

use super::*;
use crate::Value;
use crate::op::IntCond;

const INPUTS: usize = 24;

struct Node {
    op: Option<Op>,
    args: Vec<Value>,
    ty: Type,
    is_constant: bool,
    possible: u64,
    signed_width: u32,
    /// Its value for each input, where that is specified.
    samples: [Option<u64>; INPUTS],
}

#[derive(Default)]
struct Sampled {
    nodes: Vec<Node>,
    attributes: Attributes,
    depth: u32,
    rewrites: u32,
}

impl Sampled {
    fn leaf(&mut self, ty: Type, is_constant: bool, samples: [u64; INPUTS]) -> Value {
        let possible = if is_constant { samples[0] & ty.mask() } else { ty.mask() };
        let (signed_width, samples) = (ty.bits(), samples.map(|bits| Some(bits & ty.mask())));
        self.nodes.push(Node {
            op: None,
            args: Vec::new(),
            ty,
            is_constant,
            possible,
            signed_width,
            samples,
        });
        Value::new(self.nodes.len() - 1)
    }
}

impl ValueGraph for Sampled {
    type Value = Value;

    fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    fn ty(&self, value: Value) -> Type {
        self.nodes[value.index()].ty
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        Some(&self.nodes[value.index()]).filter(|node| node.is_constant)?.samples[0]
    }

    fn is_undef(&self, _: Value) -> bool {
        false
    }

    fn source(&self, value: Value) -> Option<(Op, &[Value])> {
        let node = &self.nodes[value.index()];
        Some((node.op?, &node.args))
    }

    fn flags_of(&self, _: Value) -> Flags {
        Flags::empty()
    }

    fn possible_bits(&self, value: Value) -> u64 {
        self.nodes[value.index()].possible
    }

    fn signed_width(&self, value: Value) -> u32 {
        self.nodes[value.index()].signed_width
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(ty, true, [bits; INPUTS])
    }

    fn undef(&mut self, ty: Type) -> Value {
        self.constant(ty, 0)
    }

    fn emit(&mut self, op: Op, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let samples: [_; INPUTS] = std::array::from_fn(|input| {
            let bits: Option<Vec<_>> =
                args.iter().map(|arg| self.nodes[arg.index()].samples[input]).collect();
            fold::evaluate(op, self.ty(args[0]), ty, &bits?, &self.attributes)
        });
        let expr = Expr::new(self, op, ty, flags, args);
        let (op, args) = (expr.op, expr.operands().to_vec());
        let possible = possible_bits(self, op, ty, flags, &args);
        let signed_width = signed_width(self, op, ty, &args, possible);
        for bits in samples.into_iter().flatten() {
            assert_eq!(bits & !possible, 0, "{op:?} at {ty} gave {bits:#x}");
            assert!(matches!(ty.signed(bits) >> (signed_width - 1), 0 | -1), "{op:?} at {ty} gave {bits:#x}");
        }
        if let Some(simpler) = simplify(self, expr, possible) {
            self.rewrites += 1;
            for (before, after) in samples.into_iter().zip(self.nodes[simpler.index()].samples) {
                assert!(before.is_none() || before == after, "{op:?} at {ty}: {before:?} became {after:?}");
            }
            return simpler;
        }
        self.nodes.push(Node { op: Some(op), args, ty, is_constant: false, possible, signed_width, samples });
        Value::new(self.nodes.len() - 1)
    }

    fn own_rules(&mut self, _: Expr<Value>) -> Option<Value> {
        None
    }

    fn depth(&mut self) -> &mut u32 {
        &mut self.depth
    }
}

/// Mostly numbers at which something changes.
fn number(rng: &mut fastrand::Rng, ty: Type) -> u64 {
    let power = 1u64 << rng.u32(..ty.bits());
    [0, 1, u64::MAX, power, power - 1, power.wrapping_neg(), rng.u64(..40), rng.u64(..)][rng.usize(..8)]
}

#[test]
fn facts_and_rules_agree_with_evaluation() {
    use Op::*;
    const BINARY: [Op; 15] =
        [IAdd, ISub, IMul, UMulHi, UDiv, SDiv, URem, SRem, And, Or, Xor, UMin, UMax, SMin, SMax];
    const TYPES: [Type; 4] = [Type::B8, Type::B16, Type::B32, Type::B64];
    let (rng, mut rewrites) = (&mut fastrand::Rng::with_seed(1), 0);
    for ty in TYPES.into_iter().cycle().take(2000) {
        let g = &mut Sampled::default();
        let mut values =
            Vec::from([0; 2].map(|_| g.leaf(ty, false, std::array::from_fn(|_| number(rng, ty)))));
        for _ in 0..10 {
            let (a, constant) = (values[values.len() - 1 - rng.usize(..2)], g.constant(ty, number(rng, ty)));
            let b = if rng.bool() { constant } else { values[rng.usize(..values.len())] };
            values.push(match rng.u32(..8) {
                0 | 1 => {
                    let amount = g.resize(b, Type::B32, false);
                    g.op([Shl, LShr, AShr][rng.usize(..3)], &[a, amount])
                }
                2 => {
                    let resized = g.resize(a, TYPES[rng.usize(..4)], rng.bool());
                    g.resize(resized, ty, rng.bool())
                }
                3 => {
                    let condition = g.op(ICmp(IntCond::ALL[rng.usize(..IntCond::ALL.len())]), &[a, b]);
                    g.op(Select, &[condition, if rng.bool() { a } else { constant }, b])
                }
                _ => g.op(BINARY[rng.usize(..BINARY.len())], &[a, b]),
            });
        }
        rewrites += g.rewrites;
    }
    assert!(rewrites > 5000, "only {rewrites} rewrites were checked");
}
