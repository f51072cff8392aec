//! Joins LDS loads, and stores, that share an address register into instructions with two offsets.
//!
//! Needs machine IR on the lane graph, in which m0 is still set right before each reader. A pair of loads stands
//! where the first did, and a pair of stores where the second did.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavesmith_isa::{Access, Format, Memory, Modifiers, Opcode, OpcodeFlags, Space};

use crate::mir::{Arg, Block, Class, Function, Inst, InstFlags, Value};

/// The most instructions between the two, since registers are held all that way.
const MAX_DISTANCE: usize = 48;
/// An offset counts this many elements at most.
const ELEMENTS: i32 = 256;
/// Or it counts in steps of this many.
const STRIDE: i32 = 64;

#[derive(Clone, Copy)]
struct Single {
    position: usize,
    stores: bool,
    bytes: i32,
    base: Value,
    offset: i32,
}

struct Pair {
    halves: [Single; 2],
    /// What must be added to the base to bring both offsets within reach.
    shift: i32,
    step: i32,
}

pub(crate) fn run(func: &mut Function) {
    let mut homes = None;
    for block in func.blocks.keys() {
        let mut pairs = find_pairs(func, block);
        if func[block].loop_depth > 0 && pairs.iter().any(|pair| pair.shift != 0) {
            homes.get_or_insert_with(|| find_homes(func));
        }
        // A shifted base takes an instruction, which one pair alone repays only if that stands outside its loop.
        let mut shifted: Vec<_> = pairs.iter().map(Pair::base).collect();
        shifted.sort_unstable();
        pairs.retain(|pair| {
            let next = shifted.partition_point(|&base| base < pair.base()) + 1;
            pair.shift == 0
                || shifted.get(next) == Some(&pair.base())
                || outer_home(func, &homes, pair.base().0, block).is_some()
        });
        if !pairs.is_empty() {
            rewrite(func, block, pairs, &homes);
        }
    }
}

impl Single {
    fn of(func: &Function, inst: &Inst, position: usize) -> Option<Single> {
        let (stores, bytes) = match inst.opcode()? {
            Opcode::DsLoadB32 => (false, 4),
            Opcode::DsLoadB64 => (false, 8),
            Opcode::DsStoreB32 => (true, 4),
            Opcode::DsStoreB64 => (true, 8),
            _ => return None,
        };
        let (base, offset) = (func.source(inst, 0)[0].value()?, inst.modifiers.offset);
        let is_plain = !inst.flags.contains(InstFlags::ORDERED) && offset % bytes == 0;
        is_plain.then_some(Single { position, stores, bytes, base, offset })
    }

    /// Whether `self`, which comes first, and a `later` access may change places.
    fn commutes_with(&self, later: &Single) -> bool {
        let is_apart = self.offset + self.bytes <= later.offset || later.offset + later.bytes <= self.offset;
        !(self.stores || later.stores) || (self.stores && self.base == later.base && is_apart)
    }
}

impl Pair {
    fn new(func: &Function, first: Single, second: Single) -> Option<Pair> {
        if (first.stores, first.bytes, first.base) != (second.stores, second.bytes, second.base) {
            return None;
        }
        let (near, far) = (first.bytes, first.bytes * STRIDE);
        let lowest = first.offset.min(second.offset);
        let choices = [(0, near), (0, far), (lowest - lowest % (ELEMENTS * near), near), (lowest % far, far)];
        let fits = |&(shift, step): &(i32, i32)| {
            let reaches =
                |half: Single| (half.offset - shift) % step == 0 && half.offset - shift < ELEMENTS * step;
            reaches(first) && reaches(second) && (shift == 0 || func.target.has(Opcode::VAddNcU32))
        };
        choices.into_iter().find(fits).map(|(shift, step)| Pair { halves: [first, second], shift, step })
    }

    fn base(&self) -> (Value, i32) {
        (self.halves[0].base, self.shift)
    }

    fn position(&self) -> usize {
        self.halves[usize::from(self.halves[0].stores)].position
    }
}

fn find_pairs(func: &Function, block: Block) -> Vec<Pair> {
    let (mut open, mut pairs) = (Vec::<Single>::new(), Vec::new());
    for (position, inst) in func[block].insts.iter().enumerate() {
        let Some(single) = Single::of(func, inst, position) else {
            if !open.is_empty() && is_obstacle(func, inst) {
                open.clear();
            }
            continue;
        };
        open.retain(|earlier| position - earlier.position <= MAX_DISTANCE && earlier.commutes_with(&single));
        let found = open.iter().zip(0..).find_map(|(&it, index)| Some((Pair::new(func, it, single)?, index)));
        match found {
            Some((pair, index)) => {
                open.remove(index);
                pairs.push(pair);
            }
            None => open.push(single),
        }
    }
    pairs
}

/// Whether it may touch LDS, order memory or change the active lanes.
fn is_obstacle(func: &Function, inst: &Inst) -> bool {
    let Some(opcode) = inst.opcode() else { return true };
    let is_elsewhere = opcode.is(OpcodeFlags::STORES) && !inst.flags.contains(InstFlags::ORDERED);
    matches!(opcode.format(), Format::Ds | Format::Flat)
        || (inst.has_side_effect() && !is_elsewhere)
        || func.defs(inst).iter().any(|&def| def.value().is_none() && def != Arg::M0)
}

/// The block that defines each value.
type Homes = SecondaryMap<Value, Option<Block>>;

fn find_homes(func: &Function) -> Homes {
    let mut homes = Homes::new();
    for (block, data) in &func.blocks {
        let defs = data.insts.iter().flat_map(|inst| func.defs(inst));
        defs.filter_map(|def| def.value()).for_each(|value| homes[value] = Some(block));
    }
    homes
}

/// The block that defines `base`, if that lies in fewer loops than `block`.
fn outer_home(func: &Function, homes: &Option<Homes>, base: Value, block: Block) -> Option<Block> {
    homes.as_ref()?[base].filter(|&home| func[home].loop_depth < func[block].loop_depth)
}

fn rewrite(func: &mut Function, block: Block, mut pairs: Vec<Pair>, homes: &Option<Homes>) {
    let old = std::mem::take(&mut func[block].insts);
    let mut is_paired = vec![false; old.len()];
    pairs.iter().flat_map(|pair| pair.halves).for_each(|half| is_paired[half.position] = true);
    pairs.sort_unstable_by_key(|pair| std::cmp::Reverse(pair.position()));
    let mut shifted = rustc_hash::FxHashMap::default();
    let mut code = Vec::with_capacity(old.len());
    for (position, inst) in old.iter().enumerate() {
        let Some(pair) = pairs.pop_if(|pair| pair.position() == position) else {
            code.extend(Some(*inst).filter(|_| !is_paired[position]));
            continue;
        };
        let base = *shifted.entry(pair.base()).or_insert_with(|| match pair.base() {
            (base, 0) => base,
            (base, shift) => {
                let sum = func.new_value(Class::Vgpr);
                let sources: [&[Arg]; 2] = [&[Arg::Const(shift as u32)], &[base.into()]];
                let add = func.new_inst(Opcode::VAddNcU32, &[&[sum.into()]], &sources).at(inst.loc);
                // A base from before the loop is shifted there.
                match outer_home(func, homes, base, block) {
                    Some(home) => {
                        let end = func[home].tail_start();
                        func[home].insts.insert(end, add);
                    }
                    None => code.push(add),
                }
                sum
            }
        });
        code.push(join(func, &pair, pair.halves.map(|half| &old[half.position]), base).at(inst.loc));
    }
    func[block].insts = code;
}

fn join(func: &mut Function, pair: &Pair, halves: [&Inst; 2], base: Value) -> Inst {
    let Single { stores, bytes, .. } = pair.halves[0];
    let (stride64, bytes) = (pair.step != bytes, bytes as u8);
    let access =
        if stores { Access::StorePair { bytes, stride64 } } else { Access::LoadPair { bytes, stride64 } };
    let opcode =
        Memory { space: Space::Lds, access }.opcode().expect("every target has pairs of 4 and 8 bytes");
    let data = halves.map(|half| {
        SmallVec::<[Arg; 2]>::from_slice(if stores { func.source(half, 1) } else { func.def(half, 0) })
    });
    let inst = match stores {
        true => func.new_inst(opcode, &[], &[&[base.into()], &data[0], &data[1]]),
        false => func.new_inst(opcode, &[&data.concat()], &[&[base.into()]]),
    };
    let [first, second] = pair.halves.map(|half| ((half.offset - pair.shift) / pair.step) as u8);
    inst.with_modifiers(Modifiers::pair(first, second))
}
