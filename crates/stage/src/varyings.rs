//! Gives each varying an attribute slot on which both stages agree.

use std::ops::Range;

use wavesmith_ir::op::StageOp;
use wavesmith_ir::op::stage::{self, BuiltIn, BuiltInPart, Interpolation, Port, PortBank, PortSet};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Function, Op};
use wavesmith_isa::{Feature, Target};

use crate::description::{Pipeline, Varying};
use crate::link::Writes;
use crate::part::Part;
use crate::plan::Plan;
use crate::{Result, mismatch, within};

pub const MAX_SLOTS: usize = 32;
/// What an empty slot holds.
const NOTHING: Varying = Varying::Location(u32::MAX);

/// The varying and component that an operation reads or writes.
pub fn component(op: StageOp) -> Option<(Varying, u8)> {
    match op {
        StageOp::Input(varying) | StageOp::Output(varying) => {
            Some((Varying::Location(varying.location.into()), varying.component))
        }
        StageOp::ReadBuiltIn(part) | StageOp::WriteBuiltIn(part) => {
            let varying = match part.built_in {
                BuiltIn::ClipDistance => Varying::ClipDistances(u32::from(part.index / 4)),
                BuiltIn::CullDistance => Varying::CullDistances(u32::from(part.index / 4)),
                BuiltIn::ViewportIndex => Varying::ViewportIndex,
                BuiltIn::PrimitiveId => Varying::PrimitiveId,
                _ => return None,
            };
            Some((varying, part.index % 4))
        }
        _ => None,
    }
}

/// The port of each component.
fn ports(varying: Varying) -> [Option<Port>; 4] {
    [0, 1, 2, 3].map(|component| {
        let (built_in, four) = match varying {
            Varying::Location(location) => {
                return ((location as usize) < MAX_SLOTS).then(|| Port::at(location as u8, component));
            }
            Varying::ClipDistances(four) => (BuiltIn::ClipDistance, four),
            Varying::CullDistances(four) => (BuiltIn::CullDistance, four),
            Varying::ViewportIndex => (BuiltIn::ViewportIndex, 0),
            Varying::PrimitiveId => (BuiltIn::PrimitiveId, 0),
        };
        Port::of(BuiltInPart { built_in, index: 4 * four.min(2) as u8 + component })
    })
}

/// The varying that has this port.
fn varying_of(port: Port) -> Option<Varying> {
    match port.location() {
        Some((location, _)) => Some(Varying::Location(location.into())),
        None => Some(component(StageOp::WriteBuiltIn(port.built_in()?))?.0),
    }
}

/// What a fragment shader reads, each with a bit for each component.
fn read_by(fragment: &Part) -> Vec<(Varying, u8)> {
    let mut all: Vec<(Varying, u8)> = Vec::new();
    let operations = fragment.needs.operations.iter().map(|operation| operation.1);
    let reads = operations.filter(|op| !matches!(op, StageOp::Output(_) | StageOp::WriteBuiltIn(_)));
    for (varying, component) in reads.filter_map(component) {
        match all.iter_mut().find(|entry| entry.0 == varying) {
            Some(entry) => entry.1 |= 1 << component,
            None => all.push((varying, 1 << component)),
        }
    }
    all
}

/// Which varyings belong to a primitive, and not to its vertices. They come from a mesh shader.
#[derive(Clone, Copy)]
pub struct Owners {
    has_mesh: bool,
    locations: u32,
}

impl Owners {
    /// `ends` are the indices of the parts before and after the rasteriser.
    pub fn new(parts: &[Part], ends: [Option<usize>; 2], plan: &Plan, pipeline: &Pipeline) -> Owners {
        let [written, read] = ends.map(|end| end.map(|index| parts[index].interface.primitive_locations));
        let locations = read.or(written).unwrap_or(0);
        let has_mesh =
            plan.has(ShaderStage::Mesh) || locations != 0 || !pipeline.primitive_varyings.is_empty();
        Owners { has_mesh, locations }
    }

    fn is_of_primitive(self, varying: Varying) -> bool {
        match varying {
            Varying::Location(location) => {
                self.locations.checked_shr(location).is_some_and(|bits| bits & 1 == 1)
            }
            Varying::ViewportIndex | Varying::PrimitiveId => self.has_mesh,
            Varying::ClipDistances(_) | Varying::CullDistances(_) => false,
        }
    }

    /// Those of vertices, then those of primitives.
    pub fn split(self, all: Vec<Varying>) -> [Vec<Varying>; 2] {
        let (of_primitive, of_vertex) = all.into_iter().partition(|&varying| self.is_of_primitive(varying));
        [of_vertex, of_primitive]
    }
}

fn location_of(varying: Varying) -> Option<u32> {
    if let Varying::Location(location) = varying { Some(location) } else { None }
}

#[derive(Default)]
pub struct Slots {
    /// As the fragment shader names them. In a linked pipeline its locations have been renumbered.
    pub contents: Vec<Varying>,
    /// For each slot, where its components come from.
    pub sources: Vec<[Option<Port>; 4]>,
    /// The fragment shader reads exactly those.
    pub is_linked: bool,
    /// What the same shaders would need if they were compiled apart, for vertices and for primitives.
    pub reported: [Vec<Varying>; 2],
    /// The slots of vertices come before this one, and those of primitives from it on.
    first_of_primitive: usize,
}

impl Slots {
    /// `last` and `fragment` are indices of the parts before and after the rasteriser.
    pub fn assign(
        parts: &mut [Part],
        funcs: &mut [Function],
        [last, fragment]: [Option<usize>; 2],
        (owners, pipeline): (Owners, &Pipeline),
        target: Target,
    ) -> Result<Slots> {
        let banks = [PortBank::VertexOutput, PortBank::PrimitiveOutput];
        let written =
            last.map(|last| (Writes::of(&parts[last], &funcs[last], &banks), parts[last].interface.stage));
        let read = fragment.map(|fragment| read_by(&parts[fragment]));
        let given = pipeline.varyings.clone().or((!pipeline.primitive_varyings.is_empty()).then(Vec::new));
        // The ring has room for one attribute of a vertex, even if there is none.
        let least = usize::from(target.has_feature(Feature::AttributeRing));
        let slots = match (given, written, read.zip(fragment)) {
            (_, None, None) => Slots::default(),
            (_, Some((writes, stage)), Some((read, fragment))) => {
                let has_own_id = matches!(stage, ShaderStage::Geometry | ShaderStage::Mesh);
                let fragment = (&mut parts[fragment], &mut funcs[fragment]);
                Slots::packed(&writes, has_own_id, read, fragment, (owners, least))
            }
            (Some(given), written, read) => {
                let lists = [given, pipeline.primitive_varyings.clone()];
                let list = |varying, is_own| &lists[usize::from(owners.is_of_primitive(varying) == is_own)];
                let name =
                    |varying| if owners.is_of_primitive(varying) { "primitive varyings" } else { "varyings" };
                let mut read = read.iter().flat_map(|it| &it.0).map(|entry| entry.0);
                if let Some(missing) = read.find(|&varying| !list(varying, true).contains(&varying)) {
                    return mismatch(format!(
                        "the fragment shader reads {missing:?}, which the {} lack",
                        name(missing)
                    ));
                }
                let mut written = written.iter().flat_map(|it| it.0.ports.iter()).filter_map(varying_of);
                if let Some(stray) = written.find(|&varying| list(varying, false).contains(&varying)) {
                    return mismatch(format!("the shader's output {stray:?} belongs in the {}", name(stray)));
                }
                Slots::whole(lists, least)
            }
            (None, Some((writes, stage)), _) => {
                let has_use = |&varying: &Varying| {
                    location_of(varying).is_some()
                        || varying == Varying::PrimitiveId && stage == ShaderStage::Mesh
                };
                Slots::by_location(writes.ports.iter().filter_map(varying_of).filter(has_use), owners, least)
            }
            (None, _, Some((read, _))) => {
                Slots::by_location(read.into_iter().map(|entry| entry.0), owners, least)
            }
        };
        within(slots.contents.len() as u64, MAX_SLOTS as u64, "the number of attribute slots")?;
        let of_primitive = slots.of(PortBank::PrimitiveOutput).len();
        within(of_primitive as u64, MAX_SLOTS as u64 - 1, "the number of a primitive's attribute slots")?;
        Ok(slots)
    }

    fn whole(reported: [Vec<Varying>; 2], least: usize) -> Slots {
        let mut slots = Slots::default();
        reported[0].iter().for_each(|&varying| slots.push(varying, ports(varying)));
        slots.end_vertices(least * usize::from(!reported[1].is_empty()));
        reported[1].iter().for_each(|&varying| slots.push(varying, ports(varying)));
        Slots { reported, ..slots }
    }

    fn push(&mut self, varying: Varying, sources: [Option<Port>; 4]) {
        self.contents.push(varying);
        self.sources.push(sources);
    }

    /// Vertices get at least `least` slots.
    fn end_vertices(&mut self, least: usize) {
        (self.contents.len()..least).for_each(|_| self.push(NOTHING, [None; 4]));
        self.first_of_primitive = self.contents.len();
    }

    /// A vertex has all locations up to the last that is used. A primitive has only those that are.
    fn by_location(used: impl Iterator<Item = Varying>, owners: Owners, least: usize) -> Slots {
        let (mut end, mut others) = (0, Vec::new());
        for varying in used {
            match varying {
                Varying::Location(location) if !owners.is_of_primitive(varying) => {
                    end = end.max(location + 1)
                }
                _ if others.contains(&varying) => {}
                _ => others.push(varying),
            }
        }
        let locations = (0..end).map(Varying::Location).filter(|&varying| !owners.is_of_primitive(varying));
        let [of_vertex, mut of_primitive] = owners.split(locations.chain(others).collect());
        of_primitive.sort_by_key(|&varying| location_of(varying).unwrap_or(u32::MAX));
        Slots::whole([of_vertex, of_primitive], least)
    }

    /// Gives a component only to what one stage writes and the other reads, and only one to equal values.
    fn packed(
        writes: &Writes,
        has_own_id: bool,
        read: Vec<(Varying, u8)>,
        (fragment, func): (&mut Part, &mut Function),
        (owners, least): (Owners, usize),
    ) -> Slots {
        // A slot has one setting for all its components, but each can have its own weights.
        let kind = |input: stage::Varying| {
            let stage::Varying { location, component, number, sampling, .. } = Default::default();
            let is_linear = input.interpolation == Interpolation::Linear;
            let interpolation = if is_linear { Interpolation::Perspective } else { input.interpolation };
            stage::Varying { location, component, number, sampling, interpolation, ..input }
        };
        let mut slots = Slots { is_linked: true, ..Slots::default() };
        let inputs = (fragment.needs.operations.iter_mut()).filter_map(|(inst, op)| {
            if let StageOp::Input(input) = op { Some((*inst, input)) } else { None }
        });
        let (of_primitive, of_vertex): (Vec<_>, Vec<_>) =
            inputs.partition(|(_, input)| owners.is_of_primitive(Varying::Location(input.location.into())));
        let is_passed = |varying| {
            let is_written = ports(varying).into_iter().flatten().any(|port| writes.ports.contains(port));
            location_of(varying).is_none() && (is_written || varying == Varying::PrimitiveId && !has_own_id)
        };
        let built_ins = |is_of_primitive| {
            read.iter().filter(move |it| is_passed(it.0) && owners.is_of_primitive(it.0) == is_of_primitive)
        };
        let least = least * usize::from(!of_primitive.is_empty() || built_ins(true).next().is_some());
        for (mut inputs, is_of_primitive) in [(of_vertex, false), (of_primitive, true)] {
            if is_of_primitive {
                slots.end_vertices(least);
            }
            let (first, mut kinds) = (slots.sources.len(), Vec::new());
            inputs.sort_by_key(|(_, input)| (input.location, input.component));
            for (inst, input) in inputs {
                let (port, kind) = (Port::at(input.location, input.component), kind(*input));
                let value = writes.value(port);
                let is_same = |other: Port| other == port || value.is_some() && writes.value(other) == value;
                let find = |is_wanted: &dyn Fn(Option<Port>) -> bool| {
                    let all = slots.sources[first..].as_flattened().iter().enumerate();
                    all.filter(|&(index, _)| kinds[index / 4] == kind)
                        .find(|it| is_wanted(*it.1))
                        .map(|it| it.0)
                };
                let found =
                    find(&|other| other.is_some_and(is_same)).or_else(|| find(&|other| other.is_none()));
                let index = 4 * first
                    + found.unwrap_or_else(|| {
                        slots.push(Varying::Location(slots.sources.len() as u32), [None; 4]);
                        kinds.push(kind);
                        4 * (kinds.len() - 1)
                    });
                slots.sources.as_flattened_mut()[index].get_or_insert(port);
                (input.location, input.component) = ((index / 4) as u8, (index % 4) as u8);
                func[inst].op = Op::Stage(StageOp::Input(*input));
            }
            for &(varying, components) in built_ins(is_of_primitive) {
                let sources = std::array::from_fn(|index| {
                    ports(varying)[index].filter(|_| components >> index & 1 == 1)
                });
                slots.push(varying, sources);
            }
        }
        slots
    }

    /// The slots of vertices, or those of primitives.
    pub fn of(&self, bank: PortBank) -> Range<usize> {
        match bank {
            PortBank::PrimitiveOutput => self.first_of_primitive..self.sources.len(),
            _ => 0..self.first_of_primitive,
        }
    }

    pub fn find(&self, varying: Varying) -> Option<usize> {
        self.contents.iter().position(|&other| other == varying)
    }

    /// The ports that the rasteriser or a slot takes.
    pub fn needed(&self) -> PortSet {
        let built_ins =
            PortSet::ALL - (PortSet::below(Port::at(MAX_SLOTS as u8, 0)) - PortSet::below(Port::at(0, 0)));
        let only_in_slots = PortSet::from_iter(ports(Varying::PrimitiveId)[0]);
        (built_ins - only_in_slots) | self.sources.as_flattened().iter().flatten().copied().collect()
    }
}

/// All that a fragment shader reads, before the linker has folded or moved any of it.
pub fn declared(fragment: &Part) -> Vec<Varying> {
    read_by(fragment).into_iter().map(|entry| entry.0).collect()
}
