//! Joins ports and values into webs, each of which is in one file.
//!
//! A value is in a web if a port makes it, if it is a parameter, or if a port reads it in a deeper loop than its own.
//! Any other is better copied where a port reads it.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};

use super::ports;
use crate::analysis::graph::{Graph, Node};
use crate::mir::{Function, InstFlags, Value};
use crate::regalloc::bank::{Assignment, Bank};
use crate::regalloc::liveness::Liveness;
use crate::regalloc::operands;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Web(u32);
entity_impl!(Web);

/// How often something happens, with each loop counted as eight trips.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub count: u64,
    pub depth: u32,
}

impl Tally {
    fn add(&mut self, depth: u32) {
        (self.count, self.depth) = (self.count + (1 << (3 * depth.min(8))), self.depth.max(depth));
    }
}

/// From a point on, so many more values are live.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step {
    pub point: u32,
    pub vgprs: i32,
    pub agprs: i32,
}

#[derive(Default)]
pub(super) struct WebData {
    /// The copies that it takes in AGPRs, and those that it takes in VGPRs.
    pub copies: Tally,
    pub saved_copies: Tally,
    /// The dwords of its ports that take it in either file.
    pub served: Tally,
    /// What moving it does to the pressure, in no order.
    pub steps: Vec<Step>,
    /// The lives of its values, added up.
    pub area: u64,
    /// Whether a matrix product adds to it.
    pub is_accumulator: bool,
    pub is_moved: bool,
}

#[derive(Default)]
pub(super) struct Webs {
    /// Only the first of those that were joined has any data.
    pub all: PrimaryMap<Web, WebData>,
    /// That of each set of ports, in the order of the code.
    pub of_sets: Vec<Web>,
    pub of_values: SecondaryMap<Value, PackedOption<Web>>,
    /// The AGPRs that required ports take while no web is moved.
    pub required: Vec<Step>,
    parents: PrimaryMap<Web, Web>,
}

pub(super) fn find(func: &Function, graph: &Graph, liveness: &Liveness, assignment: &Assignment) -> Webs {
    let mut webs = Webs::default();
    webs.join_all(func, graph, liveness, assignment);
    graph.nodes().fold(0, |first_set, node| webs.count_ports(func, graph, node, first_set));
    webs.count_copies(func, graph, liveness);
    for &value in &liveness.values {
        let Some(web) = webs.of_values[value].expand() else { continue };
        let data = &mut webs.all[web];
        for range in liveness.ranges(value).iter().filter(|_| data.served.count + data.saved_copies.count > 0)
        {
            data.area += u64::from(range.len());
            data.steps.push(Step { point: range.start, vgprs: -1, agprs: 1 });
            data.steps.push(Step { point: range.end, vgprs: 1, agprs: -1 });
        }
    }
    webs
}

impl Webs {
    fn new_web(&mut self) -> Web {
        self.all.push(WebData::default());
        self.parents.push(self.parents.next_key())
    }

    fn root(&mut self, mut web: Web) -> Web {
        while self.parents[web] != web {
            self.parents[web] = self.parents[self.parents[web]];
            web = self.parents[web];
        }
        web
    }

    fn join(&mut self, a: Web, b: Web) {
        let (a, b) = (self.root(a).index(), self.root(b).index());
        self.parents[Web::new(a.max(b))] = Web::new(a.min(b));
    }

    fn join_all(&mut self, func: &Function, graph: &Graph, liveness: &Liveness, assignment: &Assignment) {
        // A copy for an instruction with all lanes on would overwrite the values of other lanes.
        let whole_wave = func.insts().filter(|inst| inst.flags.contains(InstFlags::WHOLE_WAVE));
        let mut stays = EntitySet::new();
        stays.extend(whole_wave.flat_map(|inst| func.used_values(inst)));
        stays.extend(func.inputs.iter().map(|input| input.0));
        let may_move = |value: &Value| assignment[*value].bank == Bank::Vector && !stays.contains(*value);
        let depth = |node: Node| func[graph.block(node)].loop_depth;

        self.of_values.resize(func.classes.len());
        for data in graph.nodes().map(|node| &func[graph.block(node)]) {
            for param in data.lane.params.iter().copied().filter(may_move) {
                self.of_values[param] = self.new_web().into();
            }
            for inst in &data.insts {
                let (ports, first_set) = (ports::of(func, inst), self.of_sets.len());
                for _ in 0..ports::sets(&ports) {
                    let web = self.new_web();
                    self.of_sets.push(web);
                }
                let is_plain = !inst.flags.contains(InstFlags::WHOLE_WAVE);
                for port in ports.iter().filter(|port| is_plain && !port.is_fixed) {
                    let web = self.of_sets[first_set + port.set as usize];
                    let values = func.pool()[port.dwords.clone()].iter().filter_map(|arg| arg.value());
                    for value in values.filter(may_move) {
                        let is_invariant =
                            !port.is_tied && depth(liveness.life(value).node) < data.loop_depth;
                        match self.of_values[value].expand() {
                            Some(other) => self.join(web, other),
                            None if port.is_result || is_invariant => self.of_values[value] = web.into(),
                            None => {}
                        }
                    }
                }
            }
        }
        for phi in &liveness.phis {
            let of_arg = phi.arg.and_then(|arg| self.of_values[arg].expand());
            of_arg.zip(self.of_values[phi.param].expand()).into_iter().for_each(|(a, b)| self.join(a, b));
        }
        // A parent has a lower number than its children.
        for web in self.all.keys() {
            self.parents[web] = self.parents[self.parents[web]];
        }
        self.of_sets.iter_mut().for_each(|web| *web = self.parents[*web]);
        self.of_values.values_mut().for_each(|web| *web = web.map(|web| self.parents[web]).into());
    }

    /// Takes the number of the node's first set, and gives that of the next node's.
    fn count_ports(&mut self, func: &Function, graph: &Graph, node: Node, mut first_set: usize) -> usize {
        let data = &func[graph.block(node)];
        for (inst, point) in data.insts.iter().zip((graph.span(node).start + 1..).step_by(2)) {
            let ports = ports::of(func, inst);
            for port in &ports {
                let web = self.of_sets[first_set + port.set as usize];
                let (own, mut members) = (&mut self.all[web], 0);
                for value in func.pool()[port.dwords.clone()].iter().filter_map(|arg| arg.value()) {
                    let is_member = self.of_values[value] == web.into();
                    members += i32::from(is_member);
                    match (is_member, port.is_required) {
                        (true, true) => own.saved_copies.add(data.loop_depth),
                        (true, false) => own.served.add(data.loop_depth),
                        (false, true) => {}
                        (false, false) => own.copies.add(data.loop_depth),
                    }
                }
                own.is_accumulator |= port.is_result && inst.opcode().is_some_and(|it| it.matrix().is_some());
                let start = point + u32::from(port.is_result);
                let lasts = !port.is_result && !port.is_tied && operands::clobbers_early(func, inst);
                let during = |agprs: i32| {
                    [(start, agprs), (start + 1 + u32::from(lasts), -agprs)].map(|(point, agprs)| Step {
                        point,
                        vgprs: 0,
                        agprs,
                    })
                };
                let dwords = port.dwords.len() as i32;
                if port.is_required {
                    self.required.extend(during(dwords));
                    own.steps.extend(during(-members));
                } else if members < dwords {
                    own.steps.extend(during(dwords - members));
                }
            }
            first_set += ports::sets(&ports) as usize;
        }
        first_set
    }

    /// Counts the copies for what is no port. One serves all the reads in a block.
    fn count_copies(&mut self, func: &Function, graph: &Graph, liveness: &Liveness) {
        let mut last_read = SecondaryMap::<Value, Option<Node>>::new();
        for node in graph.nodes() {
            let data = &func[graph.block(node)];
            for inst in &data.insts {
                let mut ports = None;
                for (arg, position) in func.operands(inst).iter().zip(inst.def_dwords(0).start..) {
                    let Some((value, web)) =
                        arg.value().and_then(|it| Some((it, self.of_values[it].expand()?)))
                    else {
                        continue;
                    };
                    let is_read = position >= inst.source_dwords(0).start;
                    if ports::at(ports.get_or_insert_with(|| ports::of(func, inst)), position).is_none()
                        && !(is_read && last_read[value].replace(node) == Some(node))
                    {
                        self.all[web].copies.add(data.loop_depth);
                    }
                }
            }
        }
        for phi in &liveness.phis {
            let of_arg = phi.arg.map(|arg| self.of_values[arg]);
            if let Some(web) =
                self.of_values[phi.param].expand().filter(|&web| of_arg.is_some_and(|it| it != web.into()))
            {
                self.all[web].copies.add(func[graph.block(phi.from)].loop_depth);
            }
        }
    }
}
