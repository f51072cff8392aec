//! Gives each function the float modes of its callers, since no call changes them.
//!
//! A function that is called in several modes is copied for each. One that others can find, by its name or its
//! address, keeps its identity in modes of its own.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use wavesmith_ir::analysis::CallGraph;
use wavesmith_ir::{Attributes, Denormals, FuncId, Linkage, Module, Op};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Modes {
    denormals: [Denormals; 2],
    toward_zero: [bool; 2],
    ieee: bool,
    dynamic_rounding: bool,
}

impl Modes {
    pub fn of(attributes: &Attributes) -> Modes {
        let &Attributes { f32_denormals, f16_f64_denormals, ieee, dynamic_rounding, .. } = attributes;
        let toward_zero = [attributes.f32_toward_zero, attributes.f16_f64_toward_zero];
        Modes { denormals: [f32_denormals, f16_f64_denormals], toward_zero, ieee, dynamic_rounding }
    }

    fn apply(self, attributes: &mut Attributes) {
        [attributes.f32_denormals, attributes.f16_f64_denormals] = self.denormals;
        [attributes.f32_toward_zero, attributes.f16_f64_toward_zero] = self.toward_zero;
        (attributes.ieee, attributes.dynamic_rounding) = (self.ieee, self.dynamic_rounding);
    }

    /// Whether code for these modes is right for a caller that has the others. Code for IEEE mode is right without it.
    pub fn serve(self, caller: Modes) -> bool {
        self == Modes { ieee: self.ieee || caller.ieee, ..caller }
    }

    /// Modes whose code is right in both.
    fn join(self, other: Modes) -> Modes {
        let either = |index: usize| {
            let mode = self.denormals[index];
            if mode == other.denormals[index] { mode } else { Denormals::Preserve }
        };
        Modes {
            denormals: [either(0), either(1)],
            toward_zero: self.toward_zero,
            ieee: self.ieee || other.ieee,
            dynamic_rounding: self.dynamic_rounding
                || other.dynamic_rounding
                || self.toward_zero != other.toward_zero,
        }
    }
}

/// The functions after whose call the rounding mode may have changed.
fn changing_rounding(module: &Module, graph: &CallGraph) -> EntitySet<FuncId> {
    let changes = |&id: &FuncId| graph[id].operations(&module.functions[id]).any(Op::changes_float_mode);
    let mut changing = EntitySet::new();
    changing.extend(graph.functions().iter().copied().filter(changes));
    if changing.is_empty() {
        return changing;
    }
    for component in graph.direct_components() {
        let reaches_change = component.members.iter().any(|&id| {
            let node = &graph[id];
            node.calls_indirectly || node.callees.iter().chain([&id]).any(|&used| changing.contains(used))
        });
        changing.extend(component.members.into_iter().filter(|_| reaches_change));
    }
    changing
}

/// Tells whether it copied a function, which outdates the graph.
pub fn settle(module: &mut Module, graph: &CallGraph, roots: &[FuncId]) -> bool {
    let changing = changing_rounding(module, graph);
    let own = |id: FuncId| {
        let stated = Modes::of(&module.functions[id].attributes);
        Modes { dynamic_rounding: stated.dynamic_rounding || changing.contains(id), ..stated }
    };
    let mut settled = SecondaryMap::<FuncId, Option<Modes>>::new();
    roots.iter().for_each(|&id| settled[id] = Some(own(id)));
    let any_root = roots.iter().map(|&id| own(id)).reduce(Modes::join);
    let mut work = roots.to_vec();
    for &id in graph.functions().iter().filter(|&&id| graph[id].is_address_taken) {
        if settled[id].is_none() {
            let modes = any_root.unwrap_or(own(id));
            settled[id] =
                Some(Modes { dynamic_rounding: modes.dynamic_rounding || changing.contains(id), ..modes });
            work.push(id);
        }
    }

    let (mut copies, mut originals) = (FxHashMap::default(), FxHashMap::default());
    while let Some(id) = work.pop() {
        let Some(modes) = settled[id] else { continue };
        modes.apply(&mut module.functions[id].attributes);
        let node = &graph[*originals.get(&id).unwrap_or(&id)];
        for &callee in &node.callees {
            if settled[callee].is_none() {
                settled[callee] = Some(modes);
                work.push(callee);
            } else if !settled[callee].is_some_and(|it| it.serve(modes))
                && module.functions[callee].linkage.has_body()
                && !module.functions[callee].is_replaceable()
            {
                copies.entry((callee, modes)).or_insert_with(|| {
                    let mut copy = module.functions[callee].clone();
                    (copy.linkage, copy.aliases) = (Linkage::Internal, Vec::new());
                    let copy = module.functions.push(copy);
                    settled[copy] = Some(modes);
                    originals.insert(copy, callee);
                    work.push(copy);
                    copy
                });
            }
        }
    }
    for (id, func) in module.functions.iter_mut().filter(|_| !copies.is_empty()) {
        let Some(modes) = settled[id] else { continue };
        for &block in &graph[*originals.get(&id).unwrap_or(&id)].blocks {
            for index in 0..func[block].insts.len() {
                let inst = func[block].insts[index];
                if let Op::Call(callee) = &mut func[inst].op {
                    *callee = *copies.get(&(*callee, modes)).unwrap_or(callee);
                }
            }
        }
    }
    !copies.is_empty()
}
