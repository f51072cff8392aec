//! The graph of the blocks made so far, and the values of variables that live in registers.
//!
//! Blocks are started in reverse postorder, so only loop headers have edges that are still to come. Values are
//! found on demand, as in Braun et al., "Simple and Efficient Construction of Static Single Assignment Form",
//! but for a whole variable at a time, and mostly without a search: the latest store usually dominates the
//! load. A loop's parameter that turns out to have one value is left for the optimiser.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavesmith_ir::{Block, Edge, Terminator, Value, ValueList};

use crate::code::{Code, Run};
use crate::module::survey::UNCOUNTED;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

#[derive(Clone, Copy)]
struct VariableData {
    /// The latest block in which its value is known, and that value. Earlier ones are in `Flow::known`.
    latest: (Block, Run),
    /// The `order` of the latest block that stores to it.
    stored_at: u32,
    /// How many of the instructions that write it are still to be translated.
    stores_left: u32,
}

#[derive(Clone, Default)]
struct Node {
    /// Counts the blocks that were started before it.
    order: u32,
    /// In the dominator tree, with `parent`.
    depth: u32,
    parent: Block,
    is_loop_header: bool,
    /// Indices into `Flow::arrivals`.
    arrivals: SmallVec<[u32; 2]>,
}

/// An edge, whose arguments are collected here until the function is complete.
pub struct Arrival {
    pub from: Block,
    /// The SPIR-V block that `from` is a part of.
    pub source: u32,
    /// Which of the terminator's edges it is.
    position: usize,
    args: SmallVec<[Value; 4]>,
}

#[derive(Default)]
pub struct Flow {
    nodes: SecondaryMap<Block, Node>,
    arrivals: Vec<Arrival>,
    started: u32,
    /// The dominators of the latest block, from the entry down to itself.
    path: Vec<Block>,
    /// Loop headers that lack back edges, in order, each with the variables that it has parameters for.
    open: Vec<(Block, Vec<Variable>)>,
    variables: PrimaryMap<Variable, VariableData>,
    /// Values at the ends of blocks.
    known: FxHashMap<(Variable, Block), Run>,
    /// Steps taken, for the limit on a shader's size.
    pub work: usize,
}

impl Flow {
    fn arrive(&mut self, from: Block, source: u32, position: usize, block: Block) -> Edge {
        self.nodes[block].arrivals.push(self.arrivals.len() as u32);
        self.arrivals.push(Arrival { from, source, position, args: SmallVec::new() });
        Edge { block, args: ValueList::default() }
    }

    pub fn jump(&mut self, code: &mut Code, source: u32, target: Block) {
        code.func[code.block].terminator = Terminator::Jump(self.arrive(code.block, source, 0, target));
    }

    pub fn branch(&mut self, code: &mut Code, source: u32, condition: Value, targets: [Block; 2]) {
        let edges = [0, 1].map(|position| self.arrive(code.block, source, position, targets[position]));
        code.func[code.block].terminator = Terminator::Branch(condition, edges);
    }

    pub fn arrival_count(&self, block: Block) -> usize {
        self.nodes[block].arrivals.len()
    }

    pub fn arrival(&self, block: Block, index: usize) -> &Arrival {
        &self.arrivals[self.nodes[block].arrivals[index] as usize]
    }

    /// Goes on in `block`, which has all its forward edges, and at least one.
    pub fn start(&mut self, code: &mut Code, block: Block, is_loop_header: bool) {
        // From the latest edge back, the walks for a chain of tests add up to the chain's length.
        let mut sources = (0..self.arrival_count(block)).rev();
        let mut parent = sources.next().map_or(code.block, |index| self.arrival(block, index).from);
        for index in sources {
            parent = self.common_dominator(parent, self.arrival(block, index).from);
        }
        self.started += 1;
        let depth = self.nodes[parent].depth + 1;
        let node = &mut self.nodes[block];
        (node.order, node.depth, node.parent, node.is_loop_header) =
            (self.started, depth, parent, is_loop_header);
        if is_loop_header {
            self.open.push((block, Vec::new()));
        }
        self.path.resize(depth as usize + 1, Block::default());
        let mut above = block;
        while !self.is_on_path(above) {
            self.path[self.nodes[above].depth as usize] = above;
            above = self.nodes[above].parent;
            self.work += 1;
        }
        code.block = block;
    }

    fn common_dominator(&mut self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.nodes[a].order > self.nodes[b].order { &mut a } else { &mut b };
            *later = self.nodes[*later].parent;
            self.work += 1;
        }
        a
    }

    fn is_on_path(&self, block: Block) -> bool {
        self.path.get(self.nodes[block].depth as usize) == Some(&block)
    }

    /// Whether what `block` has computed is known to be usable where `code` is being appended.
    pub fn is_available(&self, code: &Code, block: Block) -> bool {
        self.path.last() == Some(&code.block) && self.is_on_path(block)
    }

    /// The value at the start of `block`, given one of the same shape for each of its edges.
    pub fn join(&mut self, code: &mut Code, block: Block, inputs: &[Run]) -> Run {
        let first = inputs[0];
        if inputs.iter().all(|&input| input == first) {
            return first;
        }
        self.work += inputs.len() * first.len();
        code.map(first.len(), |code, index| {
            let value = code.at(first, index);
            if inputs.iter().all(|&input| code.at(input, index) == value) {
                return value;
            }
            for (&arrival, &input) in self.nodes[block].arrivals.iter().zip(inputs) {
                self.arrivals[arrival as usize].args.push(code.at(input, index));
            }
            code.func.add_param(block, code.ty(value))
        })
    }

    /// New parameters of a loop header, in the shape of `like`. `pass` must follow, in the same order.
    pub fn add_parameters(&mut self, code: &mut Code, header: Block, like: Run) -> Run {
        code.zip([like], |code, [scalar]| code.func.add_param(header, code.ty(scalar)))
    }

    /// Adds arguments to one edge of `block`.
    pub fn pass(&mut self, code: &Code, block: Block, index: usize, values: Run) {
        self.work += values.len();
        self.arrivals[self.nodes[block].arrivals[index] as usize].args.extend_from_slice(code.get(values));
    }

    /// Says that a loop header has all its edges.
    pub fn close(&mut self, code: &mut Code, header: Block) {
        if let Some(position) = self.open.iter().rposition(|open| open.0 == header) {
            for variable in self.open.remove(position).1 {
                self.complete(code, variable, vec![header]);
            }
        }
    }

    /// Puts the arguments on the edges.
    pub fn finish(&mut self, code: &mut Code) {
        for arrival in self.arrivals.iter().filter(|arrival| !arrival.args.is_empty()) {
            let args = code.func.new_list(&arrival.args);
            code.func[arrival.from].terminator.edges_mut()[arrival.position].args = args;
        }
    }

    /// A variable that holds `initial` from `block` on, and that `stores` instructions write.
    pub fn declare(&mut self, block: Block, initial: Run, stores: u32) -> Variable {
        let stored_at = self.nodes[block].order;
        self.variables.push(VariableData { latest: (block, initial), stored_at, stores_left: stores })
    }

    pub fn scalars(&self, variable: Variable) -> usize {
        self.variables[variable].latest.1.len()
    }

    #[inline]
    pub fn write(&mut self, code: &Code, variable: Variable, value: Run) {
        self.note(variable, code.block, value);
        let data = &mut self.variables[variable];
        data.stored_at = self.started;
        if data.stores_left != UNCOUNTED {
            data.stores_left = data.stores_left.saturating_sub(1);
        }
    }

    #[inline]
    fn note(&mut self, variable: Variable, block: Block, value: Run) {
        let (earlier, old) = std::mem::replace(&mut self.variables[variable].latest, (block, value));
        if earlier != block {
            self.known.insert((variable, earlier), old);
        }
    }

    #[inline]
    pub fn read(&mut self, code: &mut Code, variable: Variable) -> Run {
        let (block, value) = self.variables[variable].latest;
        if block == code.block || self.is_on_path(block) && self.is_settled_after(variable, block) {
            return value;
        }
        let mut headers = Vec::new();
        let value = self.search(code, variable, code.block, &mut headers);
        self.note(variable, code.block, value);
        self.complete(code, variable, headers);
        value
    }

    fn is_settled_after(&self, variable: Variable, block: Block) -> bool {
        self.is_settled_from(variable, self.nodes[block].order + 1)
    }

    /// Whether no block from `order` on stores to the variable, and no loop that starts there still can.
    fn is_settled_from(&self, variable: Variable, order: u32) -> bool {
        let VariableData { stored_at, stores_left, .. } = self.variables[variable];
        let is_in_open_loop = self.open.last().is_some_and(|open| self.nodes[open.0].order >= order);
        stored_at < order && (stores_left == 0 || !is_in_open_loop)
    }

    fn known_at(&self, variable: Variable, block: Block) -> Option<Run> {
        let (latest, value) = self.variables[variable].latest;
        if latest == block { Some(value) } else { self.known.get(&(variable, block)).copied() }
    }

    /// The value at the end of `goal`. Closed loop headers that get parameters are added to `headers`.
    fn search(&mut self, code: &mut Code, variable: Variable, goal: Block, headers: &mut Vec<Block>) -> Run {
        let mut stack: SmallVec<[Block; 16]> = SmallVec::from_slice(&[goal]);
        let mut found = self.variables[variable].latest.1;
        while let Some(&block) = stack.last() {
            self.work += 1;
            if let Some(value) = self.known_at(variable, block) {
                found = value;
                stack.pop();
                continue;
            }
            let node = &self.nodes[block];
            if node.is_loop_header && !self.is_settled_from(variable, node.order) {
                let parameters = self.add_parameters(code, block, found);
                self.known.insert((variable, block), parameters);
                match self.open.iter_mut().rfind(|open| open.0 == block) {
                    Some(open) => open.1.push(variable),
                    None => headers.push(block),
                }
                continue;
            }
            let sources = self.sources(variable, block);
            let inputs: SmallVec<[Run; 4]> =
                sources.iter().filter_map(|&from| self.known_at(variable, from)).collect();
            if inputs.len() < sources.len() {
                stack.extend(sources);
            } else if self.nodes[block].is_loop_header && inputs.iter().any(|&input| input != inputs[0]) {
                // Its back edges need arguments too.
                self.variables[variable].stored_at = self.nodes[block].order;
            } else {
                let value = self.join(code, block, &inputs);
                self.known.insert((variable, block), value);
            }
        }
        found
    }

    /// The blocks whose values decide the variable's at the start of `block`, back edges aside.
    fn sources(&self, variable: Variable, block: Block) -> SmallVec<[Block; 4]> {
        let node = &self.nodes[block];
        if self.is_settled_after(variable, node.parent) {
            return SmallVec::from_slice(&[node.parent]);
        }
        let sources = node.arrivals.iter().map(|&arrival| self.arrivals[arrival as usize].from);
        sources.filter(|&from| self.nodes[from].order < node.order).collect()
    }

    /// Gives the edges of closed loop headers their arguments for the variable.
    fn complete(&mut self, code: &mut Code, variable: Variable, mut headers: Vec<Block>) {
        while let Some(header) = headers.pop() {
            for index in 0..self.arrival_count(header) {
                let value = self.search(code, variable, self.arrival(header, index).from, &mut headers);
                self.pass(code, header, index, value);
            }
        }
    }
}
