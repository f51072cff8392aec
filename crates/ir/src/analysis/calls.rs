//! Which functions use which: by calls, and through addresses in code and in data.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Cfg;
use crate::{Block, FuncId, Function, GlobalId, Module, Op, Symbol};

/// What the graph knows of one function.
#[derive(Clone, Default)]
pub struct CallNode {
    /// Its reachable blocks, definitions before uses. Empty if it has no body.
    pub blocks: Vec<Block>,
    /// One for each direct call.
    pub callees: Vec<FuncId>,
    pub calls_indirectly: bool,
    pub is_address_taken: bool,
    is_reached: bool,
}

impl CallNode {
    pub fn operations<'a>(&'a self, func: &'a Function) -> impl Iterator<Item = Op> + 'a {
        self.blocks.iter().flat_map(|&block| &func[block].insts).map(|&inst| func[inst].op)
    }
}

/// Functions that each reach all the others, or one that is in no cycle.
pub struct Component {
    pub members: Vec<FuncId>,
    pub is_cyclic: bool,
}

/// Grows from its roots: `reach` them, and then `add` each function that is `pending`.
#[derive(Default)]
pub struct CallGraph {
    nodes: SecondaryMap<FuncId, CallNode>,
    reached: Vec<FuncId>,
    handed_out: usize,
    data: EntitySet<GlobalId>,
}

impl CallGraph {
    /// All that the roots and the exported variables reach.
    pub fn of(module: &Module, roots: &[FuncId]) -> CallGraph {
        let mut graph = CallGraph::from_roots(module, roots);
        graph.complete(module);
        graph
    }

    /// The roots, in their order, and the functions in exported variables are pending.
    pub fn from_roots(module: &Module, roots: &[FuncId]) -> CallGraph {
        let mut graph = CallGraph::default();
        roots.iter().for_each(|&id| graph.reach(id));
        for (id, _) in module.globals.iter().filter(|(_, global)| global.is_visible()) {
            graph.take_address(module, Symbol::Global(id));
        }
        graph
    }

    /// Adds the pending functions as they are in the module, and all that they reach.
    pub fn complete(&mut self, module: &Module) {
        while let Some(id) = self.pending() {
            self.add(module, id, &module.functions[id]);
        }
    }

    pub fn reach(&mut self, id: FuncId) {
        if !std::mem::replace(&mut self.nodes[id].is_reached, true) {
            self.reached.push(id);
        }
    }

    /// Gives each function that has been reached once.
    pub fn pending(&mut self) -> Option<FuncId> {
        let next = *self.reached.get(self.handed_out)?;
        self.handed_out += 1;
        Some(next)
    }

    /// Notes what `func`, which need not be in the module, uses.
    pub fn add(&mut self, module: &Module, id: FuncId, func: &Function) {
        if !func.linkage.has_body() {
            return;
        }
        let blocks = Cfg::of(func).order().to_vec();
        for &inst in blocks.iter().flat_map(|&block| &func[block].insts) {
            match func[inst].op {
                Op::Call(callee) => {
                    self.nodes[id].callees.push(callee);
                    self.reach(callee);
                }
                Op::CallIndirect(_) => self.nodes[id].calls_indirectly = true,
                Op::FunctionAddr(target) => self.take_address(module, Symbol::Function(target)),
                Op::GlobalAddr(target) => self.take_address(module, Symbol::Global(target)),
                _ => {}
            }
        }
        self.nodes[id].blocks = blocks;
    }

    /// Reaches a function through its address, or the functions whose addresses a global leads to.
    pub fn take_address(&mut self, module: &Module, symbol: Symbol) {
        let (mut next, mut work) = (Some(symbol), Vec::new());
        while let Some(symbol) = next {
            match symbol {
                Symbol::Function(id) => {
                    self.nodes[id].is_address_taken = true;
                    self.reach(id);
                }
                Symbol::Global(id) if self.data.insert(id) => {
                    work.extend(module.globals[id].relocations.iter().rev().map(|pointer| pointer.target));
                }
                Symbol::Global(_) => {}
            }
            next = work.pop();
        }
    }

    /// In the order in which they were reached.
    pub fn functions(&self) -> &[FuncId] {
        &self.reached
    }

    /// The components of the direct calls, callees first.
    pub fn direct_components(&self) -> Vec<Component> {
        components(&self.reached, |id| &self.nodes[id].callees)
    }
}

impl std::ops::Index<FuncId> for CallGraph {
    type Output = CallNode;

    fn index(&self, id: FuncId) -> &CallNode {
        &self.nodes[id]
    }
}

/// The strongly connected components that `roots` reach, each after all that it reaches (Tarjan, 1972).
pub fn components<'a>(roots: &[FuncId], successors: impl Fn(FuncId) -> &'a [FuncId]) -> Vec<Component> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    // For an open function, the least depth of the stack that it is known to reach.
    let mut lowest = SecondaryMap::<FuncId, usize>::new();
    let (mut found, mut open, mut path) = (Vec::new(), Vec::new(), Vec::new());
    for &root in roots {
        let mut entering = Some(root).filter(|&root| lowest[root] == UNSEEN);
        loop {
            if let Some(id) = entering.take() {
                open.push(id);
                lowest[id] = open.len();
                path.push((id, open.len(), successors(id)));
            }
            let Some((id, depth, rest)) = path.last_mut() else { break };
            match rest.split_first() {
                Some((&next, _)) if lowest[next] == UNSEEN => entering = Some(next),
                Some((&next, later)) => (lowest[*id], *rest) = (lowest[*id].min(lowest[next]), later),
                None => {
                    if lowest[*id] == *depth {
                        let members = open.split_off(*depth - 1);
                        members.iter().for_each(|&member| lowest[member] = DONE);
                        let is_cyclic = members.len() > 1 || successors(*id).contains(id);
                        found.push(Component { members, is_cyclic });
                    }
                    path.pop();
                }
            }
        }
    }
    found
}
