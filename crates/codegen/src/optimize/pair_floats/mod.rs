//! Joins sums, products and multiply-adds of floats into packed instructions, which work on aligned pairs of registers.
//!
//! Needs machine IR on the lane graph. Two instructions are joined only if each of their operands is one value, or
//! two that share a pair or are free to, so that no copy is needed. The pair stands where one of the two did.

mod seats;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_isa::{Modifiers, Opcode, OpcodeFlags, ValueType};

use crate::mir::{Arg, Block, Class, Function, Inst, Op, Pseudo, Value};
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
    let has_singles = || func.insts().filter_map(|inst| Single::of(func, inst, 0)).nth(1).is_some();
    // Inactive lanes would compute the mate of what they need, too.
    let is_strict = |inst: &Inst| matches!(inst.op, Op::Pseudo(Pseudo::StrictWwm | Pseudo::StrictWqm));
    if !func.target.has(Opcode::VPkFmaF32) || !has_singles() || func.insts().any(is_strict) {
        return;
    }
    let mut pairer =
        Pairer { seats: Seats::new(func), ready: SecondaryMap::new(), is_read: SecondaryMap::new() };
    for block in func.blocks.keys() {
        let (pairs, joined) = pairer.find_pairs(func, block);
        if !pairs.is_empty() {
            rewrite(func, block, pairs, &joined);
        }
    }
}

impl Single {
    fn of(func: &Function, inst: &Inst, position: usize) -> Option<Single> {
        let (packed, flips) = match inst.opcode()? {
            Opcode::VAddF32 => (Opcode::VPkAddF32, 0),
            Opcode::VSubF32 => (Opcode::VPkAddF32, 0b10),
            Opcode::VMulF32 => (Opcode::VPkMulF32, 0),
            Opcode::VFmaF32 => (Opcode::VPkFmaF32, 0),
            _ => return None,
        };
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
            let Some((index, second)) = self.best_mate(func, block, &open, single) else {
                open.drain(..usize::from(open.len() == MOST_OPEN));
                open.push(single);
                continue;
            };
            let first = open.remove(index);
            let pair = self.join(func, block, first, second).expect("it was tried");
            self.seats.keep();
            pair.results.iter().for_each(|&value| self.ready[value] = (block, pair.position + 1));
            joined.extend([first.position, position]);
            pairs.push(pair);
        }
        (pairs, joined)
    }

    /// The open instruction with which `single` takes the fewest new seats, and `single` with its sources in the order for that.
    fn best_mate(
        &mut self,
        func: &Function,
        block: Block,
        open: &[Single],
        single: Single,
    ) -> Option<(usize, Single)> {
        let mut best = None;
        let alike =
            open.iter().enumerate().filter(|(_, it)| (it.packed, it.clamp) == (single.packed, single.clamp));
        for (index, &first) in alike.rev() {
            for second in [single, single.commuted()] {
                let (pair, taken) = (self.join(func, block, first, second), self.seats.undo());
                if pair.is_some() && best.is_none_or(|(least, _)| taken < least) {
                    best = Some((taken, (index, second)));
                }
            }
            if matches!(best, Some((0, _))) {
                break;
            }
        }
        best.map(|(_, mate)| mate)
    }

    /// It may take seats even if it fails.
    fn join(&mut self, func: &Function, block: Block, first: Single, second: Single) -> Option<Pair> {
        let is_ready = |value: Value| self.ready[value].0 != block || self.ready[value].1 <= first.position;
        let position = match self.is_read[first.result] {
            false => second.position,
            true if second.sources.iter().filter_map(|arg| arg.value()).all(is_ready) => first.position,
            true => return None,
        };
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
