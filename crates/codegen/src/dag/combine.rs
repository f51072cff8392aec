//! Combines that need to know a node's users.
//!
//! Needs use counts. Guarantees that 64-bit arithmetic is done in 32 bits where its high half is unused or known,
//! and that multiplies are fused into adds where the flags allow. Use counts are fresh afterwards.

use cranelift_entity::EntityRef;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{IntCond, Pack};
use wavesmith_ir::{Denormals, Flags, Op, Type};
use wavesmith_isa::{Feature, Opcode};

use super::walk::Nodes;
use super::{Dag, Kind, Node, Phase};
use crate::Result;

const REARRANGES: Flags = Flags::REASSOCIATE.union(Flags::CONTRACT);
/// Bounds on a sum of products that is rebuilt: its terms, and the nodes since its end.
const MAX_PRODUCTS: usize = 8;
const MAX_DELAY: usize = 24;
const HALF_PRECISION: u32 = 11;

impl Dag {
    pub(crate) fn combine(&mut self) -> Result<()> {
        let needs_high = self.high_halves_needed();
        let narrowings = self.has_halves.then(|| self.count_narrowings());
        self.rewrite(Phase::Combine, |dag, node| {
            let Some(op) = dag.op_of(node) else { return None.into() };
            match op {
                Op::FAdd | Op::FSub => dag.sum(node, op),
                Op::FMul if dag.may_rearrange(node) => {
                    dag.rearranged_product(dag.arg(node, 0), dag.arg(node, 1))
                }
                Op::ImageRead(access) | Op::ImageWrite(access) if let Some(narrowings) = &narrowings => {
                    return dag.narrow_image(node, op, access, narrowings);
                }
                Op::FConvert if dag.ty(node) == Type::B16 => dag.exact_half(dag.arg(node, 0)),
                Op::FConvert if dag.ty(node) == Type::B32 => dag.convert_at_once(dag.arg(node, 0)),
                Op::Pack(Pack::HalfTowardZero) if dag.has_halves => dag.pack_exact_halves(node),
                Op::FMulAdd => dag.multiply_add(node),
                Op::Or if dag.ty(node) == Type::Bool => dag.join_comparisons(node),
                Op::FCmp(_) => dag.compare_terms(node, op),
                Op::Select if let Some(joined) = dag.join_selects(node) => Some(joined),
                Op::ICmp(cond) => dag.narrow_compare(node, cond),
                _ if dag.ty(node) != Type::B64 => None,
                _ if !needs_high[node.index()] => dag.low_half_only(node, op),
                _ => dag.narrow_known(node, op).or_else(|| dag.widening_multiply(node, op)),
            }
            .into()
        })?;
        self.count_uses();
        Ok(())
    }

    /// For each `B64` node, whether anything depends on its high half.
    fn high_halves_needed(&self) -> Vec<bool> {
        let mut needed = vec![false; self.node_count()];
        for &node in self.order.iter().rev().filter(|&&node| self.is_live(node)) {
            let amount = || self.as_constant(self.arg(node, 1));
            let passes_on = match self.op_of(node) {
                Some(Op::Trunc) => false,
                Some(Op::And) if amount().is_some_and(|mask| mask >> 32 == 0) => false,
                Some(Op::Shl) if let Some(amount) = amount() => amount < 32 && needed[node.index()],
                Some(Op::IAdd | Op::ISub | Op::IMul | Op::And | Op::Or | Op::Xor | Op::Select) => {
                    needed[node.index()]
                }
                _ => true,
            };
            for arg in self.args(node) {
                needed[arg.index()] |= passes_on;
            }
        }
        needed
    }

    fn on_low_halves(&mut self, node: Node, op: Op, flags: Flags) -> Node {
        let mut args = self.operands(node);
        for arg in &mut args {
            *arg = if self.ty(*arg) == Type::B64 { self.low(*arg) } else { *arg };
        }
        self.flagged(op, flags, &args)
    }

    fn low_half_only(&mut self, node: Node, op: Op) -> Option<Node> {
        let low = match op {
            Op::IAdd | Op::ISub | Op::IMul | Op::And | Op::Or | Op::Xor | Op::Select => {
                self.on_low_halves(node, op, Flags::empty())
            }
            Op::Shl if self.as_constant(self.arg(node, 1))? < 32 => {
                self.on_low_halves(node, op, Flags::empty())
            }
            Op::LShr | Op::AShr if self.is_divergent(node) && self.as_constant(self.arg(node, 1))? < 32 => {
                let [low, high] = self.halves(self.arg(node, 0));
                self.op(Op::FunnelShr, &[high, low, self.arg(node, 1)])
            }
            _ => return None,
        };
        let high = self.undef(Type::B32);
        Some(self.concat(low, high))
    }

    /// Arithmetic whose result is known to fit in 32 bits, and the idioms that extend a low half in place.
    fn narrow_known(&mut self, node: Node, op: Op) -> Option<Node> {
        if let Some((shifted, down)) = self.matching_imm(node, Op::AShr)
            && let Some((value, 32)) = self.matching_imm(shifted, Op::Shl)
            && down <= 32
        {
            let low = self.low(value);
            let extended = self.resize(low, Type::B64, true);
            return Some(self.op_imm(Op::Shl, extended, 32 - down));
        }
        let is_ring_op = matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::And)
            || self.matching_imm(node, Op::Shl).is_some_and(|(_, amount)| amount < 32);
        let (unsigned, signed) = (self.unsigned_width(node) <= 32, self.signed_width(node) <= 32);
        (is_ring_op && (unsigned || signed)).then(|| {
            let low =
                self.on_low_halves(node, op, if unsigned { Flags::NO_UNSIGNED_WRAP } else { Flags::empty() });
            self.resize(low, Type::B64, !unsigned)
        })
    }

    /// Two selects with an arm in common are one. The selects of a vector share the new condition.
    fn join_selects(&mut self, node: Node) -> Option<Node> {
        let [outer, a, b] = self.matching(node, Op::Select).filter(|&[it, _, _]| self.is_divergent(it))?;
        [(a, b, true), (b, a, false)].into_iter().find_map(|(nested, common, is_if_true)| {
            let is_own = self[nested].uses == 1 && self[nested].block == self.block;
            let [inner, x, y] =
                self.matching::<3>(nested, Op::Select).filter(|it| is_own && it[1..].contains(&common))?;
            let (rare, is_rare_if_true) = if y == common { (x, true) } else { (y, false) };
            if !is_if_true && !is_rare_if_true {
                let either = self.op(Op::Or, &[outer, inner]);
                return Some(self.select(either, common, rare));
            }
            // Simplifying would make a second comparison of what is only a modifier of the `and`.
            let conditions = [(outer, is_if_true), (inner, is_rare_if_true)]
                .map(|(condition, is_kept)| if is_kept { condition } else { self.complement(condition) });
            let both = self.op(Op::And, &conditions);
            Some(self.select(both, rare, common))
        })
    }

    fn complement(&mut self, condition: Node) -> Node {
        let all = self.constant(Type::Bool, 1);
        let key = (Op::Xor.into(), Type::Bool, Flags::empty(), [condition, all, all]);
        let known = self.complement_of(condition).or(self.made.get(&key).copied());
        known.unwrap_or_else(|| {
            let complement = self.push(Op::Xor, Type::Bool, Flags::empty(), &[condition, all]);
            self.made.insert(key, complement);
            complement
        })
    }

    fn narrow_compare(&mut self, node: Node, cond: IntCond) -> Option<Node> {
        let [a, b] = self.matching(node, Op::ICmp(cond)).filter(|&[a, _]| self.ty(a) == Type::B64)?;
        let unsigned_width = self.unsigned_width(a).max(self.unsigned_width(b));
        let fits = self.signed_width(a).max(self.signed_width(b)) <= 32
            || (unsigned_width <= 32 && !cond.is_signed());
        fits.then(|| self.on_low_halves(node, Op::ICmp(cond), Flags::empty()))
    }

    /// An index that is extended, scaled and added to an address takes one vector instruction.
    fn widening_multiply(&mut self, node: Node, op: Op) -> Option<Node> {
        let [a, b] = self.matching(node, Op::IAdd).filter(|_| op == Op::IAdd && self.is_divergent(node))?;
        if !self.target.has(Opcode::VMadU64U32) {
            return None;
        }
        [(a, b), (b, a)].into_iter().find_map(|(product, addend)| {
            let (x, y) = match self.matching_imm(product, Op::Shl) {
                Some((index, amount)) => (index, self.constant(Type::B64, 1 << amount)),
                None => self.matching(product, Op::IMul)?.into(),
            };
            let unsigned = self.unsigned_width(x).max(self.unsigned_width(y)) <= 32;
            let signed = self.signed_width(x).max(self.signed_width(y)) <= 32;
            let is_offset = self.as_constant(addend).is_some() && self[product].uses > 1;
            let is_local = self[product].block == self.block && self.is_divergent(product);
            ((unsigned || signed) && is_local && !is_offset).then(|| {
                let (x, y) = (self.low(x), self.low(y));
                self.mad_wide(x, y, addend, !unsigned)
            })
        })
    }

    /// The single for a half that is converted from an integer which it holds exactly.
    fn convert_at_once(&mut self, half: Node) -> Option<Node> {
        let [integer] = self.matching(half, Op::UToF).filter(|_| self.ty(half) == Type::B16)?;
        (self.unsigned_width(integer) <= HALF_PRECISION).then(|| self.typed(Op::UToF, Type::B32, &[integer]))
    }

    fn pack_exact_halves(&mut self, node: Node) -> Option<Node> {
        let [low, high] = [0, 1].map(|index| self.exact_half(self.arg(node, index)));
        Some(self.concat(low?, high?))
    }

    /// The fastest way to multiply and add in one instruction. `FMad` rounds as the two operations would.
    pub(super) fn fused_op(&self, ty: Type, may_contract: bool) -> Option<Op> {
        let flushes = self.attributes.f32_denormals == Denormals::Flush;
        let fma_is_fast = match ty {
            Type::B16 => self.has_16_bit_arithmetic(),
            Type::B32 => self.target.has_feature(Feature::FastFma),
            _ => true,
        };
        match () {
            () if ty == Type::B32 && flushes && self.target.has(Opcode::VMadF32) => Some(Op::FMad),
            () => (may_contract && fma_is_fast).then_some(Op::Fma),
        }
    }

    fn sum(&mut self, node: Node, op: Op) -> Option<Node> {
        let [a, b] = self.matching(node, op)?;
        let joined = self.may_rearrange(node).then(|| self.join_terms(op, a, b));
        joined.flatten().or_else(|| self.fuse_multiply(node, op)).or_else(|| self.sink_addend(node, op))
    }

    fn multiply_add(&mut self, node: Node) -> Option<Node> {
        let (args, flags) = (self.operands(node), self[node].flags);
        if self.may_rearrange(node)
            && let Some(product) = self.rearranged_product(args[0], args[1])
        {
            let sum = self.flagged(Op::FAdd, flags, &[product, args[2]]);
            return self.sum(sum, Op::FAdd).or(Some(sum));
        }
        if let Some(fused) = self.fused_op(self.ty(node), true) {
            self.nodes[node].kind = fused.into();
            return None;
        }
        let product = self.flagged(Op::FMul, flags, &args[..2]);
        Some(self.flagged(Op::FAdd, flags, &[product, args[2]]))
    }

    pub(super) fn fuse_multiply(&mut self, node: Node, op: Op) -> Option<Node> {
        let [a, b] = self.matching(node, op)?;
        let is_difference = op == Op::FSub;
        let candidates = [(a, false, b, is_difference), (b, is_difference, a, false)].map(
            |(term, negated, other, negate_other)| {
                let (product, negated) =
                    self.matching(term, Op::FNeg).map_or((term, negated), |[it]| (it, !negated));
                let is_local = self[product].kind == Kind::Op(Op::FMul) && self[product].block == self.block;
                let may_contract = (self[node].flags & self[product].flags).contains(Flags::CONTRACT);
                let fused = self.fused_op(self.ty(node), may_contract).filter(|_| is_local)?;
                Some((fused, product, negated, other, negate_other))
            },
        );
        let (fused, product, negated, other, negate_other) =
            candidates.into_iter().flatten().min_by_key(|&(_, product, ..)| self[product].uses)?;
        let [x, y] = self.matching(product, Op::FMul)?;
        let [y, addend] = [(y, negated), (other, negate_other)]
            .map(|(it, negate)| if negate { self.op(Op::FNeg, &[it]) } else { it });
        Some(self.flagged(fused, self[node].flags & self[product].flags, &[x, y, addend]))
    }

    /// Adds to a sum of products at its start, where a lone multiply has room for an addend.
    fn sink_addend(&mut self, node: Node, op: Op) -> Option<Node> {
        let ([a, b], flags) = (self.matching(node, op)?, self[node].flags);
        let fused = self.fused_op(self.ty(node), true).filter(|_| flags.contains(REARRANGES))?;
        // Two chains of halves may run as one packed chain.
        if self.ty(node) == Type::B16 && [a, b].iter().all(|&term| self.op_of(term) == Some(fused)) {
            return None;
        }
        let orders = [(a, b), (b, a)].into_iter().take(if op == Op::FAdd { 2 } else { 1 });
        let (chain, other) =
            { orders }.find_map(|(sum, other)| Some((self.products_of(sum, fused)?, other)))?;
        let addend = if op == Op::FSub { self.op(Op::FNeg, &[other]) } else { other };
        Some(chain.into_iter().rev().fold(addend, |sum, link| {
            self.flagged(fused, flags & self[link].flags, &[self.arg(link, 0), self.arg(link, 1), sum])
        }))
    }

    /// The links of a chain of multiply-adds that ends in `sum`, back to the multiply that starts it.
    fn products_of(&self, sum: Node, fused: Op) -> Option<Nodes> {
        // The chain moves down to the current node, and its factors stay in registers until then.
        self.order.iter().rev().take(MAX_DELAY).find(|&&recent| recent == sum)?;
        let (mut chain, mut link) = (Nodes::new(), sum);
        loop {
            let data = &self[link];
            if data.uses != 1 || data.block != self.block || !data.flags.contains(REARRANGES) {
                return None;
            }
            chain.push(link);
            match self.op_of(link)? {
                Op::FMul => return Some(chain),
                op if op == fused && chain.len() < MAX_PRODUCTS => link = self.arg(link, 2),
                _ => return None,
            }
        }
    }
}
