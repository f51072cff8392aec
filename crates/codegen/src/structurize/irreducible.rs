//! Makes a graph reducible without copying code.
//!
//! Where a cycle has several entries, every edge to one of them goes to a new header instead, with the number of
//! the block that it meant. Dominance among the old blocks does not change, so no value needs repair.

use cranelift_entity::{EntityRef, SecondaryMap};
use wavesmith_ir::analysis::Cfg;
use wavesmith_ir::op::IntCond;
use wavesmith_ir::{Block, Builder, Function, Op, Type, Value};

pub(super) fn give_cycles_one_entry(func: &mut Function, cfg: &Cfg) {
    let mut search = Components { group: vec![0; cfg.block_count()], last_group: 0 };
    let mut regions = vec![cfg.order().to_vec()];
    let mut entry_numbers: SecondaryMap<Block, Option<u32>> = SecondaryMap::new();
    let mut dispatches = Vec::new();
    while let Some(region) = regions.pop() {
        for cycle in search.cycles(func, cfg, &region) {
            let is_entry =
                |&block: &Block| cfg.predecessors(block).iter().any(|&from| !search.together(from, block));
            let (entries, inside): (Vec<Block>, Vec<Block>) = cycle.into_iter().partition(is_entry);
            if entries.len() > 1 {
                entries.iter().zip(0..).for_each(|(&entry, number)| entry_numbers[entry] = Some(number));
                dispatches.push(entries);
            }
            regions.push(inside);
        }
    }
    for entries in dispatches {
        dispatch(func, cfg, &entries, &entry_numbers);
    }
}

/// Routes all edges into `entries` through one header. The entries share its parameters, by type.
fn dispatch(func: &mut Function, cfg: &Cfg, entries: &[Block], numbers: &SecondaryMap<Block, Option<u32>>) {
    let header = func.new_block();
    let selector = func.add_param(header, Type::B32);
    let mut shared: [Vec<usize>; Type::ALL.len()] = Default::default();
    let mut places = Vec::new();
    for &entry in entries {
        let mut taken = [0; Type::ALL.len()];
        let types: Vec<Type> = func[entry].params.iter().map(|&param| func.ty(param)).collect();
        let place = |ty: Type| {
            if taken[ty as usize] == shared[ty as usize].len() {
                shared[ty as usize].push(func[header].params.len());
                func.add_param(header, ty);
            }
            taken[ty as usize] += 1;
            shared[ty as usize][taken[ty as usize] - 1]
        };
        places.push(types.into_iter().map(place).collect::<Vec<usize>>());
    }
    let params = func[header].params.clone();
    for (&entry, places) in entries.iter().zip(&places) {
        for &from in cfg.predecessors(entry) {
            let Some(index) = func[from].terminator.successors().position(|next| next == entry) else {
                continue;
            };
            let mut args: Vec<Value> = params.iter().map(|&param| func.undef(func.ty(param))).collect();
            args[0] = func.constant(Type::B32, numbers[entry].unwrap_or_default().into());
            let old = func[from].terminator.edges()[index];
            places.iter().zip(&func[old.args]).for_each(|(&place, &arg)| args[place] = arg);
            let edge = func.edge(header, &args);
            func[from].terminator.edges_mut()[index] = edge;
        }
    }
    let mut work = vec![(header, 0..entries.len())];
    while let Some((block, range)) = work.pop() {
        let mut builder = Builder::new(func, block);
        if range.len() == 1 {
            let args: Vec<Value> = places[range.start].iter().map(|&place| params[place]).collect();
            builder.jump(entries[range.start], &args);
            continue;
        }
        let middle = range.start + range.len() / 2;
        let is_below = builder.op_imm(Op::ICmp(IntCond::Ult), selector, middle as u64);
        let (below, above) = (builder.func.new_block(), builder.func.new_block());
        builder.branch(is_below, (below, &[]), (above, &[]));
        work.extend([(below, range.start..middle), (above, middle..range.end)]);
    }
}

/// Strongly connected components, by Kosaraju's two searches.
struct Components {
    /// Each block's region or component. Numbers are never used twice.
    group: Vec<u32>,
    last_group: u32,
}

impl Components {
    fn together(&self, a: Block, b: Block) -> bool {
        self.group[a.index()] == self.group[b.index()]
    }

    fn next_group(&mut self) -> u32 {
        self.last_group += 1;
        self.last_group
    }

    /// Moves `block` from one group to another, and says whether it was in the first.
    fn claim(&mut self, block: Block, from: u32, to: u32) -> bool {
        let group = &mut self.group[block.index()];
        let claimed = *group == from;
        if claimed {
            *group = to;
        }
        claimed
    }

    /// The components of `region` that have more than one block.
    fn cycles(&mut self, func: &Function, cfg: &Cfg, region: &[Block]) -> Vec<Vec<Block>> {
        let (unseen, seen) = (self.next_group(), self.next_group());
        region.iter().for_each(|block| self.group[block.index()] = unseen);
        let (mut finished, mut stack) = (Vec::new(), Vec::new());
        for &root in region {
            if self.claim(root, unseen, seen) {
                stack.push((root, func[root].terminator.successors()));
            }
            while let Some((block, successors)) = stack.last_mut() {
                match successors.next() {
                    Some(next) if self.claim(next, unseen, seen) => {
                        stack.push((next, func[next].terminator.successors()))
                    }
                    Some(_) => {}
                    None => {
                        finished.push(*block);
                        stack.pop();
                    }
                }
            }
        }
        let mut cycles = Vec::new();
        for &root in finished.iter().rev() {
            let group = self.next_group();
            let mut members = Vec::from_iter(self.claim(root, seen, group).then_some(root));
            let mut done = 0;
            while let Some(&block) = members.get(done) {
                members.extend(cfg.predecessors(block).iter().filter(|&&from| self.claim(from, seen, group)));
                done += 1;
            }
            if members.len() > 1 {
                cycles.push(members);
            }
        }
        cycles
    }
}
