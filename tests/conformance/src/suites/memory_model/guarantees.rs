//! What a run of machine code guarantees about memory, in terms that do not depend on who compiled it.
//!
//! A test program has a *subject* between plain accesses, and the size of an access tells which one it is:
//!
//! | Bytes | Channels of a texel | Access |
//! |---|---|---|
//! | 1 | 2 | Before the subject |
//! | 4 or 8 | 1 or 4 | The subject |
//! | 2 or 16 | 3 | After it |
//! | 12 | | Keeps the results alive, and is ignored |
//!
//! The only branches are those of compare-and-swap loops, so the order of the instructions is that of their issue.

use std::collections::{HashMap, HashSet};

use wavesmith_isa::{
    Access, AtomicOp, CachePolicy, Counter, Format, ImageOp, Inst, Opcode, Operand, Scope, Space, Target,
    Wait,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Plain {
    Load,
    /// From an address that all lanes share, which tempts a compiler to use the scalar cache.
    UniformLoad,
    Store,
    LdsLoad,
    LdsStore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Before(Plain),
    /// An access or a barrier.
    Subject,
    After(Plain),
    /// Writes back or invalidates a cache.
    Cache(Opcode),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bit {
    Glc,
    Slc,
    Dlc,
    /// This scope or a wider one.
    Scope(Scope),
    NonTemporal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guarantee {
    /// There is such an instruction, and it is not served by the scalar cache.
    Present(Role),
    Has(Role, Bit),
    /// One instruction of the subject moves 64 bits.
    Whole,
    /// The subject is a compare-and-swap, or a loop round one.
    Swaps,
    /// All of the first role is issued before any of the second.
    Precedes(Role, Role),
    /// And has finished in global memory by then.
    Completes(Role, Role),
    /// And has finished in LDS by then.
    CompletesInLds(Role, Role),
}

pub type Guarantees = HashSet<Guarantee>;

/// An operation's hold on a counter.
struct Pending {
    role: Option<Role>,
    counter: Counter,
    in_lds: bool,
    /// The later operations that cannot finish before it, unless it is in order with none.
    later: Option<u8>,
}

/// The cache bits that `policy` has.
pub fn bits(policy: CachePolicy) -> impl Iterator<Item = Bit> {
    // Each hint that starts with a non-temporal first level is 1 or 4.
    let flags = [
        (Bit::Glc, policy.glc),
        (Bit::Slc, policy.slc),
        (Bit::Dlc, policy.dlc),
        (Bit::NonTemporal, matches!(policy.hint, 1 | 4)),
    ];
    let scopes = [Scope::ShaderEngine, Scope::Device, Scope::System];
    let scopes = scopes.map(|scope| (Bit::Scope(scope), policy.scope >= scope));
    flags.into_iter().chain(scopes).filter_map(|(bit, is_set)| is_set.then_some(bit))
}

pub fn invalidates(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        BufferWbinvl1 | BufferWbinvl1Vol | BufferGl0Inv | BufferGl1Inv | GlobalInv | BufferInvl2 | BufferInv
    )
}

pub fn writes_back(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::GlobalWb | Opcode::BufferWbl2)
}

fn swaps(inst: &Inst) -> bool {
    matches!(inst.opcode.atomic(), Some((AtomicOp::CompareSwap, _)))
}

/// Whether it loads, and its size in bytes as the table above counts them. `None` unless it is a load or a store.
pub fn transfer(inst: &Inst) -> Option<(bool, u8)> {
    let texel = |channels: u8| [4, 1, 2, 4][usize::from(channels) - 1];
    if let Some(image) = inst.opcode.image().filter(|_| !inst.opcode.is_atomic()) {
        return Some((image.op != ImageOp::Store, texel(inst.modifiers.dmask.max(1).ilog2() as u8 + 1)));
    }
    let memory = inst.opcode.memory()?;
    Some(match memory.access {
        Access::Load { bytes, .. } => (true, bytes),
        Access::LoadColumns { element_bits } => (true, if element_bits == 6 { 12 } else { 8 }),
        Access::LoadTransposed { element_bytes } => (true, 8 * element_bytes),
        Access::Store { bytes, .. } => (false, bytes),
        // Two elements are two accesses.
        Access::LoadPair { bytes, .. } => (true, bytes),
        Access::StorePair { bytes, .. } => (false, bytes),
        // ACO's atomic loads and stores of 64 bits are typed.
        Access::LoadFormat { components, .. } if memory.space == Space::TypedBuffer => (true, 4 * components),
        Access::LoadFormat { components, .. } => (true, texel(components)),
        Access::StoreFormat { components, .. } if memory.space == Space::TypedBuffer => {
            (false, 4 * components)
        }
        Access::StoreFormat { components, .. } => (false, texel(components)),
        Access::Atomic(..) | Access::AtomicReturn(..) => return None,
    })
}

/// In a function that `has_swap`, a load of the subject's size is a loop's first guess.
pub fn role(inst: &Inst, has_swap: bool) -> Option<Role> {
    let (opcode, format) = (inst.opcode, inst.opcode.format());
    if invalidates(opcode) || writes_back(opcode) {
        return Some(Role::Cache(opcode));
    }
    if opcode.is_atomic()
        || matches!(opcode, Opcode::SBarrier | Opcode::SBarrierSignal | Opcode::SBarrierWait)
    {
        return Some(Role::Subject);
    }
    if format == Format::Smem && inst.modifiers.cache == CachePolicy::default() {
        return None;
    }
    let (loads, bytes) = transfer(inst)?;
    let plain = match (format == Format::Ds, loads) {
        (false, true) => Plain::Load,
        (false, false) => Plain::Store,
        (true, true) => Plain::LdsLoad,
        (true, false) => Plain::LdsStore,
    };
    match bytes {
        1 => Some(Role::Before(plain)),
        2 => Some(Role::After(plain)),
        16 if plain == Plain::Load => Some(Role::After(Plain::UniformLoad)),
        4 | 8 if !has_swap => Some(Role::Subject),
        _ => None,
    }
}

/// The counters that `inst` holds: each with whether that is for LDS, and whether it keeps its order on the counter.
fn counters(inst: &Inst) -> Vec<(Counter, bool, bool)> {
    let vector = if inst.defs[0] == Operand::Off { Counter::Store } else { Counter::Load };
    match inst.opcode.memory().map(|memory| memory.space) {
        Some(Space::Scalar | Space::ScalarBuffer) => vec![(Counter::Scalar, false, false)],
        Some(Space::Lds) => vec![(Counter::Lds, true, true)],
        Some(Space::Flat) => vec![(vector, false, false), (Counter::Lds, true, false)],
        Some(_) => vec![(vector, false, true)],
        None if inst.opcode.image().is_some() || writes_back(inst.opcode) => {
            vec![(vector, false, true)]
        }
        None => Vec::new(),
    }
}

/// Where no store has 12 bytes: the places of the two that stand for the last one.
fn split_triple(code: &[Inst]) -> Option<[usize; 2]> {
    let last = |opcode| code.iter().rposition(|inst| inst.opcode == opcode);
    let places = [last(Opcode::BufferStoreB64)?, last(Opcode::BufferStoreB32)?];
    let [wide, narrow] = places.map(|at| &code[at]);
    let are_adjacent = matches!(narrow.modifiers.offset - wide.modifiers.offset, 8 | -4);
    (are_adjacent && wide.sources[..3] == narrow.sources[..3]).then_some(places)
}

pub fn of(target: Target, code: &[Inst]) -> Guarantees {
    let has_swap = code.iter().any(swaps);
    let mut roles: Vec<_> = code.iter().map(|inst| role(inst, has_swap)).collect();
    if !target.has(Opcode::BufferStoreB96) {
        split_triple(code).into_iter().flatten().for_each(|at| roles[at] = None);
    }
    let last: HashMap<Role, usize> =
        roles.iter().zip(0..).filter_map(|(role, at)| Some(((*role)?, at))).collect();
    let (mut found, mut pending) = (Guarantees::new(), Vec::<Pending>::new());
    // Each role so far, with each memory that it has been pending in.
    let mut issued = HashSet::new();
    for (at, (inst, &role)) in code.iter().zip(&roles).enumerate() {
        if let Some(wait) = Wait::from_inst(target, inst) {
            pending.retain(|it| wait.get(it.counter).is_none_or(|count| count > it.later.unwrap_or(0)));
        }
        if let Some(role) = role {
            if found.insert(Guarantee::Present(role)) {
                found.extend(bits(inst.modifiers.cache).map(|bit| Guarantee::Has(role, bit)));
                let earlier = last.iter().filter(|(_, last)| **last < at);
                found.extend(earlier.map(|(&earlier, _)| Guarantee::Precedes(earlier, role)));
                for &(earlier, in_lds) in issued.iter().filter(|(earlier, _)| last[earlier] < at) {
                    if !pending.iter().any(|it| it.role == Some(earlier) && it.in_lds == in_lds) {
                        let completes = if in_lds { Guarantee::CompletesInLds } else { Guarantee::Completes };
                        found.insert(completes(earlier, role));
                    }
                }
            }
            if matches!(transfer(inst), Some((_, 8))) {
                found.insert(Guarantee::Whole);
            }
        }
        for (counter, in_lds, is_ordered) in counters(inst) {
            let counter = target.counter(counter);
            let overtaken = pending.iter_mut().filter(|it| is_ordered && it.counter == counter);
            overtaken.for_each(|it| it.later = it.later.map(|later| later + 1));
            pending.push(Pending { role, counter, in_lds, later: is_ordered.then_some(0) });
            issued.extend(role.map(|role| (role, in_lds)));
        }
    }
    found.extend(has_swap.then_some(Guarantee::Swaps));
    found
}

/// The sides of its subject that a program keeps in order. Any other order in a compiler's code is an accident.
#[derive(Clone, Copy, Default)]
pub struct Order {
    pub releases: bool,
    pub acquires: bool,
    /// Its scope is no wider than a wave, whose accesses need only be issued in order.
    pub is_within_wave: bool,
}

impl Order {
    pub fn asks_for(self, guarantee: Guarantee) -> bool {
        use {Guarantee::*, Role::*};
        let (Precedes(first, second) | Completes(first, second) | CompletesInLds(first, second)) = guarantee
        else {
            return true;
        };
        match (first, second) {
            _ if self.is_within_wave && !matches!(guarantee, Precedes(..)) => false,
            (Before(_), Cache(opcode)) if writes_back(opcode) => {
                guarantee == Precedes(Before(Plain::Store), second)
            }
            (Before(_), Subject | Cache(_)) => self.releases,
            (Subject, After(_)) => self.acquires,
            (Before(_), After(_)) => self.releases && self.acquires,
            (Cache(_), Subject | After(_) | Cache(_)) | (Subject, Cache(_)) => true,
            _ => false,
        }
    }
}
