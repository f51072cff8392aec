//! Links neighbouring stages.
//!
//! It needs the parts in the order of the pipeline. Constants move forwards, into the stages that read them. Then what
//! each stage reads moves backwards, and decides what the one before must compute. It guarantees each part's `inputs`
//! and `outputs`, and gives the attribute slots.

mod liveness;
mod writes;

use wavesmith_ir::op::StageOp;
use wavesmith_ir::op::stage::{Port, PortBank, PortSet};
use wavesmith_ir::shader::{MAX_LOCATIONS, ShaderStage};
use wavesmith_ir::{Function, Value};
use wavesmith_isa::Target;

pub use self::writes::Writes;
use crate::description::Pipeline;
use crate::part::{Part, Passed};
use crate::plan::Plan;
use crate::varyings::{self, Owners, Slots};
use crate::{Result, mismatch};

pub fn link(
    parts: &mut [Part],
    funcs: &mut [Function],
    plan: &Plan,
    pipeline: &Pipeline,
    target: Target,
) -> Result<Slots> {
    let is_linked = |parts: &[Part], index: usize| {
        index > 0 && plan.before(parts[index].interface.stage) == Some(parts[index - 1].interface.stage)
    };
    if let Some((part, func)) =
        parts.last_mut().zip(funcs.last_mut()).filter(|it| it.0.interface.stage == ShaderStage::Fragment)
    {
        liveness::drop_masked_inputs(part, func, pipeline);
    }
    let read =
        parts.last().filter(|part| part.interface.stage == ShaderStage::Fragment).map(varyings::declared);
    for index in 1..parts.len() {
        if is_linked(parts, index)
            && let ([.., producer], [consumer, ..]) = parts.split_at_mut(index)
            && let ([.., source], [func, ..]) = funcs.split_at_mut(index)
        {
            check_declared(producer, consumer, func)?;
            check_owners(producer, source, consumer, func)?;
            forward_constants(producer, source, consumer, func);
        }
    }

    let find = |is_wanted: &dyn Fn(ShaderStage) -> bool| {
        parts.iter().position(|part| is_wanted(part.interface.stage))
    };
    let last = find(&|stage| {
        !matches!(stage, ShaderStage::Compute | ShaderStage::Fragment) && plan.after(stage).is_none()
    });
    let fragment = find(&|stage| stage == ShaderStage::Fragment);
    let owners = Owners::new(parts, [last, fragment], plan, pipeline);
    let mut slots = Slots::assign(parts, funcs, [last, fragment], (owners, pipeline), target)?;
    if slots.is_linked {
        slots.reported = owners.split(read.unwrap_or_default());
    }

    let locations = pipeline.apart.locations.unwrap_or(MAX_LOCATIONS as u32);
    let apart = Passed::below(locations);
    for index in (0..parts.len()).rev().filter(|&index| Some(index) != fragment) {
        let next = (index + 1 < parts.len() && is_linked(parts, index + 1)).then(|| parts[index + 1].inputs);
        let (takes_linked, part, func) = (is_linked(parts, index), &mut parts[index], &mut funcs[index]);
        part.outputs = match next {
            _ if Some(index) == last => {
                Passed { vertex: slots.needed() | part.interface.feedback.ports(), ..Passed::default() }
            }
            Some(read) => read,
            None => {
                let stores =
                    [PortBank::VertexOutput, PortBank::PatchOutput].map(|bank| part.needs.stores(func, bank));
                check_below(
                    part,
                    stores.into_iter().flatten().map(|it| it.ports.span()).collect(),
                    locations,
                )?;
                apart
            }
        };
        if !matches!(plan.before(part.interface.stage), None | Some(ShaderStage::Task)) {
            liveness::drop_dead_loads(part, func);
            let read = |bank| part.needs.loads(func, bank).map(|load| load.ports.span()).collect();
            part.inputs = Passed { vertex: read(PortBank::VertexInput), patch: read(PortBank::PatchInput) };
            if !takes_linked {
                check_below(part, part.inputs.vertex | part.inputs.patch, locations)?;
                part.inputs = apart;
            }
        }
    }
    Ok(slots)
}

fn check_below(part: &Part, used: PortSet, locations: u32) -> Result<()> {
    match used.iter().filter_map(Port::location).find(|port| u32::from(port.0) >= locations) {
        Some((location, _)) => mismatch(format!(
            "the {} shader uses location {location}, and stages that are compiled apart pass only {locations} locations",
            part.interface.stage
        )),
        None => Ok(()),
    }
}

/// The results that come from ports, each with those that it may come from.
fn reads(part: &Part, func: &Function, is_patch: bool) -> impl Iterator<Item = (Value, PortSet)> {
    let bank = if is_patch { PortBank::PatchInput } else { PortBank::VertexInput };
    let inputs = part.needs.operations.iter().filter_map(move |&(inst, op)| match op {
        StageOp::Input(it) if !is_patch => {
            Some((func.result(inst), PortSet::from_iter([Port::at(it.location, it.component)])))
        }
        _ => None,
    });
    part.needs.loads(func, bank).map(|load| (load.value, load.ports.candidates())).chain(inputs)
}

/// Vulkan lets a stage read an output that is not written, but not one that is not declared.
fn check_declared(producer: &Part, consumer: &Part, func: &Function) -> Result<()> {
    let stages = [producer, consumer].map(|part| part.interface.stage);
    // Between these two, it reads zeros.
    if stages == [ShaderStage::Vertex, ShaderStage::Fragment] {
        return Ok(());
    }
    for (is_patch, declared) in [false, true].into_iter().zip(producer.interface.declared_outputs) {
        let mut missing = reads(consumer, func, is_patch).filter(|read| !read.1.meets(declared));
        if let Some((location, component)) = missing.find_map(|read| read.1.iter().next()?.location()) {
            let kind = if is_patch { "patch output" } else { "output" };
            return mismatch(format!(
                "the {} shader reads location {location}, component {component}, where the {} shader has no {kind}",
                stages[1], stages[0]
            ));
        }
    }
    Ok(())
}

/// Both stages must say the same of a location that belongs to a primitive.
fn check_owners(producer: &Part, source: &Function, consumer: &Part, func: &Function) -> Result<()> {
    let differing = producer.interface.primitive_locations ^ consumer.interface.primitive_locations;
    if differing == 0 || consumer.interface.stage != ShaderStage::Fragment {
        return Ok(());
    }
    let written = Writes::of(producer, source, &[PortBank::VertexOutput, PortBank::PrimitiveOutput]).ports;
    let is_mesh = producer.interface.stage == ShaderStage::Mesh;
    let read = reads(consumer, func, false).flat_map(|read| read.1.iter());
    let mut locations = read.filter(|&port| !is_mesh || written.contains(port)).filter_map(Port::location);
    match locations.find(|port| differing >> port.0 & 1 == 1) {
        Some((location, _)) => mismatch(format!(
            "location {location} is per primitive in only one of the {} and fragment shaders",
            producer.interface.stage
        )),
        None => Ok(()),
    }
}

fn forward_constants(producer: &Part, source: &Function, consumer: &mut Part, func: &mut Function) {
    let mut known = Vec::new();
    for is_patch in [false, true] {
        let mut writes = None;
        for (value, ports) in reads(consumer, func, is_patch) {
            let writes = writes.get_or_insert_with(|| match is_patch {
                true => Writes::of(producer, source, &[PortBank::PatchOutput]),
                false => Writes::of(producer, source, &[PortBank::VertexOutput, PortBank::PrimitiveOutput]),
            });
            let mut constants = (ports & writes.ports).iter().map(|port| writes.constant(source, port));
            let first = constants.next().unwrap_or(Some(0));
            known.extend(first.filter(|_| constants.all(|other| other == first)).map(|bits| (value, bits)));
        }
    }
    consumer.needs.settle(func, &known);
}
