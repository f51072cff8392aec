//! Removes the machine instructions and parameters that nothing needs.
//!
//! Needs SSA in which SCC, and an m0 that is still set right before each reader, are local to a block.

use cranelift_entity::EntityRef;
use wavesmith_isa::Reg;

use crate::Result;
use crate::mir::{Arg, Block, BlockData, Function, Inst, Links, Test, Value};

#[derive(Clone, Copy)]
enum Definition {
    Input,
    Inst(Block, u32),
    Param(Block, u32, Graph),
}

#[derive(Clone, Copy)]
enum Graph {
    Lane,
    Wave,
}

impl Graph {
    fn links(self, data: &BlockData) -> &Links {
        match self {
            Graph::Lane => &data.lane,
            Graph::Wave => &data.wave,
        }
    }
}

/// An instruction's implicit inputs: the earlier ones of its block that wrote SCC and m0.
type Feeders = [Option<u32>; 2];

struct Marker<'a> {
    func: &'a Function,
    definitions: Vec<Definition>,
    /// Instructions are numbered through the function; this is each block's first.
    starts: Vec<u32>,
    feeders: Vec<Feeders>,
    live_insts: Vec<bool>,
    live_values: Vec<bool>,
    work: Vec<Definition>,
}

pub(crate) fn run(func: &mut Function) -> Result<()> {
    let mut marker = Marker {
        func,
        definitions: vec![Definition::Input; func.classes.len()],
        starts: Vec::with_capacity(func.blocks.len()),
        feeders: Vec::with_capacity(func.classes.len()),
        live_insts: Vec::new(),
        live_values: vec![false; func.classes.len()],
        work: Vec::new(),
    };
    func.blocks.keys().for_each(|block| marker.survey(block));
    marker.propagate();
    let Marker { live_insts, live_values, .. } = marker;
    sweep(func, &live_insts, &live_values);
    Ok(())
}

impl Marker<'_> {
    fn survey(&mut self, block: Block) {
        let (func, data) = (self.func, &self.func[block]);
        for graph in [Graph::Lane, Graph::Wave] {
            for (&param, index) in graph.links(data).params.iter().zip(0..) {
                self.definitions[param.index()] = Definition::Param(block, index, graph);
            }
        }
        self.starts.push(self.feeders.len() as u32);
        let [mut scc, mut m0] = Feeders::default();
        for (inst, index) in data.insts.iter().zip(0..) {
            self.feeders.push([scc.filter(|_| inst.reads_scc()), m0.filter(|_| reads_m0(func, inst))]);
            let mut is_needed = inst.has_side_effect();
            for &def in func.defs(inst) {
                match def {
                    Arg::Value(value) => self.definitions[value.index()] = Definition::Inst(block, index),
                    Arg::Fixed(Reg::M0) => m0 = Some(index),
                    _ => is_needed = true,
                }
            }
            scc = if inst.writes_scc() { Some(index) } else { scc };
            self.work.extend(is_needed.then_some(Definition::Inst(block, index)));
        }
        self.work.extend(scc.filter(|_| data.test == Test::Scc).map(|index| Definition::Inst(block, index)));
    }

    fn need(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live_values[value.index()], true) {
            self.work.push(self.definitions[value.index()]);
        }
    }

    fn propagate(&mut self) {
        let func = self.func;
        self.live_insts = vec![false; self.feeders.len()];
        let mut jumps = [Vec::new(), Vec::new()];
        for (block, data) in &func.blocks {
            match (data.test, data.lane.successors.is_empty()) {
                (Test::Lanes(mask), _) => self.need(mask),
                (_, true) => {
                    data.lane.args.iter().filter_map(|arg| arg.value()).for_each(|value| self.need(value))
                }
                _ => {}
            }
            for graph in [Graph::Lane, Graph::Wave] {
                let links = graph.links(data);
                jumps[graph as usize].extend(
                    links.successors.first().filter(|_| !links.args.is_empty()).map(|&next| (next, block)),
                );
            }
        }
        let jumps = jumps.map(|pairs| wavesmith_ir::analysis::Groups::new(func.blocks.len(), &pairs));
        while let Some(definition) = self.work.pop() {
            match definition {
                Definition::Input => {}
                Definition::Inst(block, index) => {
                    let number = (self.starts[block.index()] + index) as usize;
                    if !std::mem::replace(&mut self.live_insts[number], true) {
                        func.used_values(&func[block].insts[index as usize])
                            .for_each(|value| self.need(value));
                        self.work.extend(
                            self.feeders[number]
                                .into_iter()
                                .flatten()
                                .map(|index| Definition::Inst(block, index)),
                        );
                    }
                }
                Definition::Param(block, index, graph) => {
                    let args = jumps[graph as usize][block]
                        .iter()
                        .map(|&from| graph.links(&func[from]).args[index as usize]);
                    args.filter_map(Arg::value).for_each(|value| self.need(value));
                }
            }
        }
    }
}

fn reads_m0(func: &Function, inst: &Inst) -> bool {
    inst.opcode().is_some_and(|opcode| func.target.reads_m0(opcode)) || func.sources(inst).contains(&Arg::M0)
}

fn sweep(func: &mut Function, live_insts: &[bool], live_values: &[bool]) {
    let mut is_live = live_insts.iter();
    for block in func.blocks.keys() {
        func[block].insts.retain(|_| is_live.next() == Some(&true));
        let [lane, wave] = [Graph::Lane, Graph::Wave].map(|graph| {
            let links = graph.links(&func[block]);
            let params = &graph.links(&func[*links.successors.first()?]).params;
            let kept = links.args.iter().zip(params).filter(|(_, param)| live_values[param.index()]);
            params
                .iter()
                .any(|param| !live_values[param.index()])
                .then(|| kept.map(|(&arg, _)| arg).collect())
        });
        let data = &mut func[block];
        for (links, args) in [(&mut data.lane, lane), (&mut data.wave, wave)] {
            if let Some(args) = args {
                links.args = args;
            }
        }
    }
    for data in func.blocks.values_mut() {
        data.lane.params.retain(|param| live_values[param.index()]);
        data.wave.params.retain(|param| live_values[param.index()]);
    }
    func.inputs.retain(|(value, _)| live_values[value.index()]);
}
