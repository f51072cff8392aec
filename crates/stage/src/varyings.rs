//! Gives each varying an attribute slot on which both stages agree.

use wavesmith_ir::op::StageOp;
use wavesmith_ir::op::stage::{self, BuiltIn, BuiltInPart, Interpolation, Port, PortBank, PortSet};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Function, Op};

use crate::description::{Pipeline, Varying};
use crate::link::Writes;
use crate::part::Part;
use crate::{Result, mismatch, within};

pub const MAX_SLOTS: usize = 32;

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

#[derive(Default)]
pub struct Slots {
    /// As the fragment shader names them. In a linked pipeline its locations have been renumbered.
    pub contents: Vec<Varying>,
    /// For each slot, where its components come from.
    pub sources: Vec<[Option<Port>; 4]>,
    /// The fragment shader reads exactly those.
    pub is_linked: bool,
    /// What the same shaders would need if they were compiled apart.
    pub reported: Vec<Varying>,
}

impl Slots {
    /// `last` and `fragment` are indices of the parts before and after the rasteriser.
    pub fn assign(
        parts: &mut [Part],
        funcs: &mut [Function],
        last: Option<usize>,
        fragment: Option<usize>,
        pipeline: &Pipeline,
    ) -> Result<Slots> {
        let banks = [PortBank::VertexOutput, PortBank::PrimitiveOutput];
        let written =
            last.map(|last| (Writes::of(&parts[last], &funcs[last], &banks), parts[last].interface.stage));
        let read = fragment.map(|fragment| read_by(&parts[fragment]));
        let slots = match (&pipeline.varyings, written, read.zip(fragment)) {
            (_, None, None) => Slots::default(),
            (_, Some((writes, stage)), Some((read, fragment))) => {
                let has_own_id = matches!(stage, ShaderStage::Geometry | ShaderStage::Mesh);
                Slots::packed(&writes, has_own_id, read, &mut parts[fragment], &mut funcs[fragment])
            }
            (Some(given), _, read) => {
                if let Some((missing, _)) =
                    read.iter().flat_map(|it| &it.0).find(|entry| !given.contains(&entry.0))
                {
                    return mismatch(format!(
                        "the fragment shader reads {missing:?}, which the varyings lack"
                    ));
                }
                Slots::whole(given.clone())
            }
            (None, Some((writes, _)), _) => {
                let locations = writes.ports.iter().filter_map(Port::location);
                Slots::by_location(locations.map(|port| Varying::Location(port.0.into())))
            }
            (None, _, Some((read, _))) => Slots::by_location(read.into_iter().map(|entry| entry.0)),
        };
        within(slots.contents.len() as u64, MAX_SLOTS as u64, "the number of attribute slots")?;
        Ok(slots)
    }

    fn whole(contents: Vec<Varying>) -> Slots {
        let sources = contents.iter().copied().map(ports).collect();
        Slots { reported: contents.clone(), contents, sources, is_linked: false }
    }

    fn by_location(used: impl Iterator<Item = Varying>) -> Slots {
        let (mut end, mut built_ins) = (0, Vec::new());
        for varying in used {
            match varying {
                Varying::Location(location) => end = end.max(location + 1),
                _ => built_ins.push(varying),
            }
        }
        Slots::whole((0..end).map(Varying::Location).chain(built_ins).collect())
    }

    /// Gives a component only to what one stage writes and the other reads, and only one to equal values.
    fn packed(
        writes: &Writes,
        has_own_id: bool,
        read: Vec<(Varying, u8)>,
        fragment: &mut Part,
        func: &mut Function,
    ) -> Slots {
        // A slot has one setting for all its components, but each can have its own weights.
        let kind = |input: stage::Varying| {
            let stage::Varying { location, component, number, sampling, .. } = Default::default();
            let is_linear = input.interpolation == Interpolation::Linear;
            let interpolation = if is_linear { Interpolation::Perspective } else { input.interpolation };
            stage::Varying { location, component, number, sampling, interpolation, ..input }
        };
        let (mut slots, mut kinds) = (Slots { is_linked: true, ..Slots::default() }, Vec::new());
        let mut inputs: Vec<_> = (fragment.needs.operations.iter_mut())
            .filter_map(|(inst, op)| if let StageOp::Input(input) = op { Some((*inst, input)) } else { None })
            .collect();
        inputs.sort_by_key(|(_, input)| (input.location, input.component));
        for (inst, input) in inputs {
            let (port, kind) = (Port::at(input.location, input.component), kind(*input));
            let value = writes.value(port);
            let is_same = |other: Port| other == port || value.is_some() && writes.value(other) == value;
            let find = |is_wanted: &dyn Fn(Option<Port>) -> bool| {
                let all = slots.sources.as_flattened().iter().enumerate();
                all.filter(|&(index, _)| kinds[index / 4] == kind).find(|it| is_wanted(*it.1)).map(|it| it.0)
            };
            let found = find(&|other| other.is_some_and(is_same)).or_else(|| find(&|other| other.is_none()));
            let index = found.unwrap_or_else(|| {
                slots.contents.push(Varying::Location(kinds.len() as u32));
                slots.sources.push([None; 4]);
                kinds.push(kind);
                4 * (kinds.len() - 1)
            });
            slots.sources.as_flattened_mut()[index].get_or_insert(port);
            (input.location, input.component) = ((index / 4) as u8, (index % 4) as u8);
            func[inst].op = Op::Stage(StageOp::Input(*input));
        }
        for (varying, components) in read.into_iter().filter(|entry| !matches!(entry.0, Varying::Location(_)))
        {
            let is_written = ports(varying).into_iter().flatten().any(|port| writes.ports.contains(port));
            if is_written || varying == Varying::PrimitiveId && !has_own_id {
                slots.contents.push(varying);
                slots.sources.push(std::array::from_fn(|index| {
                    ports(varying)[index].filter(|_| components >> index & 1 == 1)
                }));
            }
        }
        slots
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
