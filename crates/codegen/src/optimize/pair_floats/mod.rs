//! Joins sums, products and multiply-adds of floats into packed instructions, which work on aligned pairs of registers.
//!
//! Needs machine IR on the lane graph. Two instructions are joined only if each of their operands is one value, or
//! two that share a pair or are free to, so that no copy is needed. The pair stands where one of the two did.

mod seats;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_isa::{Modifiers, Opcode, OpcodeFlags, ValueType};

use crate::mir::{Arg, Block, BlockData, Class, Function, Inst, Op, Pseudo, Value};
use seats::Seats;

/// How many instructions wait for a mate.
const MOST_OPEN: usize = 32;

#[derive(Clone, Copy)]
struct Single {
    position: usize,
    packed: Opcode,
    result: Value,
    sources: [Arg; 3],
    neg: u8,
    clamp: bool,
}

struct Pair {
    position: usize,
    packed: Opcode,
    results: [Value; 2],
    /// A constant stands for both halves, in the low one.
    sources: SmallVec<[[Arg; 2]; 3]>,
    modifiers: Modifiers,
}

struct Pairer {
    seats: Seats,
    /// For the values of the current block: the position after their definition, and whether they have been read.
    ready: SecondaryMap<Value, (Block, usize)>,
    is_read: SecondaryMap<Value, bool>,
}

pub(crate) fn run(func: &mut Function) {
    if !func.target.has(Opcode::VPkFmaF32) {
        return;
    }
    let has_two = |data: &BlockData| data.insts.iter().filter_map(packed_form).nth(1).is_some();
    let blocks: Vec<Block> = func.blocks.keys().filter(|&block| has_two(&func[block])).collect();
    // Inactive lanes would compute the mate of what they need, too.
    let is_strict = |inst: &Inst| matches!(inst.op, Op::Pseudo(Pseudo::StrictWwm | Pseudo::StrictWqm));
    if blocks.is_empty() || func.insts().any(is_strict) {
        return;
    }
    let (ready, is_read) =
        (SecondaryMap::with_capacity(func.classes.len()), SecondaryMap::with_capacity(func.classes.len()));
    let mut pairer = Pairer { seats: Seats::new(func), ready, is_read };
    for block in blocks {
        let (pairs, joined) = pairer.find_pairs(func, block);
        if !pairs.is_empty() {
            rewrite(func, block, pairs, &joined);
        }
    }
}

/// With the sources that it must negate.
fn packed_form(inst: &Inst) -> Option<(Opcode, u8)> {
    Some(match inst.opcode()? {
        Opcode::VAddF32 => (Opcode::VPkAddF32, 0),
        Opcode::VSubF32 => (Opcode::VPkAddF32, 0b10),
        Opcode::VMulF32 => (Opcode::VPkMulF32, 0),
        Opcode::VFmaF32 => (Opcode::VPkFmaF32, 0),
        _ => return None,
    })
}

impl Single {
    fn of(func: &Function, inst: &Inst, position: usize) -> Option<Single> {
        let (packed, flips) = packed_form(inst)?;
        let Modifiers { neg, clamp, .. } = inst.modifiers;
        let is_plain =
            inst.flags.is_empty() && inst.modifiers == Modifiers { neg, clamp, ..Modifiers::default() };
        let sources = [0, 1, 2].map(|index| func.sources(inst).get(index).copied().unwrap_or(Arg::Undef));
        let result = func.defs(inst)[0].value().filter(|_| is_plain)?;
        Some(Single { position, packed, result, sources, neg: neg ^ flips, clamp })
    }

    fn commuted(self) -> Single {
        let [a, b, c] = self.sources;
        Single { sources: [b, a, c], neg: self.neg & 4 | (self.neg & 1) << 1 | self.neg >> 1 & 1, ..self }
    }
}

impl Pairer {
    /// Also gives the positions of the instructions that the pairs replace.
    fn find_pairs(&mut self, func: &Function, block: Block) -> (Vec<Pair>, Vec<usize>) {
        let (mut open, mut pairs, mut joined) = (Vec::<Single>::new(), Vec::new(), Vec::new());
        for (position, inst) in func[block].insts.iter().enumerate() {
            func.used_values(inst).for_each(|value| self.is_read[value] = true);
            func.defined_values(inst).for_each(|value| self.ready[value] = (block, position + 1));
            let Some(single) = Single::of(func, inst, position) else {
                // The active lanes or the float mode may change here.
                if inst.opcode().is_none() || inst.is(OpcodeFlags::SIDE_EFFECTS) || func.writes_exec(inst) {
                    open.clear();
                }
                continue;
            };
            let mate = self.best_mate(block, &open, single);
            let Some((index, pair)) = mate.and_then(|(index, second, place)| {
                let pair = self.join(func, [open[index], second], place);
                self.seats.settle(pair.is_some());
                Some((index, pair?))
            }) else {
                open.drain(..usize::from(open.len() == MOST_OPEN));
                open.push(single);
                continue;
            };
            pair.results.iter().for_each(|&value| self.ready[value] = (block, pair.position + 1));
            joined.extend([open.remove(index).position, position]);
            pairs.push(pair);
        }
        (pairs, joined)
    }

    /// The open instruction with which `single` takes the fewest new seats, `single` with its sources in the order for
    /// that, and where the pair would stand.
    fn best_mate(&self, block: Block, open: &[Single], single: Single) -> Option<(usize, Single, usize)> {
        let defined = single.sources.iter().filter_map(|arg| arg.value()).map(|value| self.ready[value]);
        let earliest = defined.filter(|it| it.0 == block).map(|it| it.1).max().unwrap_or(0);
        let (mut best, mut least, orders) = (None, u32::MAX, [single, single.commuted()]);
        for (index, first) in open.iter().enumerate().rev() {
            let position = if self.is_read[first.result] { first.position } else { single.position };
            if (first.packed, first.clamp) != (single.packed, single.clamp) || position < earliest {
                continue;
            }
            for second in &orders {
                if let Some(cost) = self.cost(first, second).filter(|&cost| cost < least) {
                    (best, least) = (Some((index, *second, position)), cost);
                }
            }
            if least == 0 {
                break;
            }
        }
        best
    }

    /// How many new pairs of registers the two need, if each of their operands can lie right.
    fn cost(&self, first: &Single, second: &Single) -> Option<u32> {
        let mut cost = self.seats.cost([first.result, second.result])?;
        for (&a, &b) in first.sources.iter().zip(&second.sources).filter(|(a, b)| a != b) {
            cost += self.seats.cost([a.value()?, b.value()?])?;
        }
        Some(cost)
    }

    /// It may take seats even if it fails.
    fn join(&mut self, func: &Function, [first, second]: [Single; 2], position: usize) -> Option<Pair> {
        let is_turned = self.seats.seat_both([first.result, second.result])?;
        let [low, high] = if is_turned { [second, first] } else { [first, second] };
        let mut modifiers =
            Modifiers { neg: low.neg, neg_hi: high.neg, clamp: low.clamp, ..Modifiers::default() };
        let (mut sources, mut scalars) = (SmallVec::new(), 0);
        for index in 0..low.packed.info().sources.len() {
            let (a, b) = (low.sources[index], high.sources[index]);
            let halves = match (a, b) {
                (Arg::Const(_), _) if a == b => [false; 2],
                (Arg::Value(value), _) if a == b => [self.seats.seat_alone(value, false); 2],
                (Arg::Value(x), Arg::Value(y)) if func.classes[x] == func.classes[y] => {
                    self.seats.seat_both([x, y]).map(|is_high| [is_high, !is_high])?
                }
                _ => return None,
            };
            let mut source = [Arg::Undef; 2];
            (source[usize::from(halves[0])], source[usize::from(halves[1])]) = (a, b);
            sources.push(source);
            modifiers.op_sel |= u8::from(halves[0]) << index;
            modifiers.op_sel_hi |= u8::from(halves[1]) << index;
            scalars += u8::from(!func.is_vgpr(a) && !is_inline(a));
        }
        let results = [low.result, high.result];
        (scalars <= func.target.constant_bus_limit(low.packed)).then_some(Pair {
            position,
            packed: low.packed,
            results,
            sources,
            modifiers,
        })
    }
}

fn is_inline(arg: Arg) -> bool {
    matches!(arg, Arg::Const(bits) if ValueType::F32.is_inline(bits.into()))
}

fn rewrite(func: &mut Function, block: Block, mut pairs: Vec<Pair>, joined: &[usize]) {
    let old = std::mem::take(&mut func[block].insts);
    let mut is_joined = vec![false; old.len()];
    joined.iter().for_each(|&position| is_joined[position] = true);
    pairs.sort_unstable_by_key(|pair| std::cmp::Reverse(pair.position));
    let (mut literals, mut code) = (FxHashMap::default(), Vec::with_capacity(old.len()));
    for (position, inst) in old.iter().enumerate() {
        let Some(mut pair) = pairs.pop_if(|pair| pair.position == position) else {
            code.extend(Some(*inst).filter(|_| !is_joined[position]));
            continue;
        };
        for source in &mut pair.sources {
            match source[0] {
                constant if is_inline(constant) => source[1] = Arg::Const(0),
                literal @ Arg::Const(_) => {
                    let copy = || func.push_copy(Class::Sgpr, literal, &mut code);
                    source[0] = Arg::Value(*literals.entry(literal).or_insert_with(copy));
                }
                _ => {}
            }
        }
        let sources: SmallVec<[&[Arg]; 3]> = pair.sources.iter().map(|source| &source[..]).collect();
        let packed = func.new_inst(pair.packed, &[&pair.results.map(Arg::Value)], &sources);
        code.push(packed.with_modifiers(pair.modifiers).at(inst.loc));
    }
    func[block].insts = code;
}
