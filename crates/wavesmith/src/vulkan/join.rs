//! Joins stages that were compiled apart, as a driver does with pipeline libraries.

use wavesmith_elf::{Container, pal};
use wavesmith_isa::Opcode;

use super::{GraphicsStage, Pipeline, STAGES, Varying};
use crate::{EntryPoint, Error, ErrorKind, Output, Stage, package};

/// Makes one pipeline of outputs that each have some of its stages, and compiles nothing. They need the same target
/// and layout, and those before the rasteriser must name the others in [`Pipeline::apart`]. Source lines are dropped.
///
/// In [`EntryPoint::shaders`], the indices are then those of `parts`.
///
/// It also joins ray-tracing libraries that have the same target and layout. Their shaders and their groups are then
/// numbered through all parts, in the order given.
pub fn join(parts: &[&Output]) -> Result<Output, Error> {
    if parts.iter().any(|part| part.rays().is_some()) {
        return super::rays::join::join(parts);
    }
    let mut sorted = Vec::with_capacity(parts.len());
    for (index, &output) in parts.iter().enumerate() {
        match (&output.pipeline, &output.program.container) {
            (Some(description), Container::Pal(metadata))
                if !stages(output).any(|it| it == Stage::Compute) =>
            {
                sorted.push(Part { index, output, description, metadata });
            }
            _ => {
                return Err(
                    refusal("only stages of a graphics pipeline from SPIR-V can be joined").in_input(index)
                );
            }
        }
    }
    sorted.sort_by_key(|part| stages(part.output).map(order).min());
    let Some(first) = sorted.first() else { return Err(refusal("there is nothing to join")) };
    let all = Vec::from_iter(sorted.iter().flat_map(|part| stages(part.output)));
    let last = sorted.iter().rfind(|part| stages(part.output).any(|stage| stage != Stage::Fragment));

    let mut joined =
        Output { compiled: Vec::new(), origins: Vec::new(), warnings: Vec::new(), ..first.output.clone() };
    let mut description = first.description.clone();
    for (position, part) in sorted.iter().enumerate() {
        let checks = || {
            part.check_stages(&all)?;
            sorted[..position].iter().try_for_each(|earlier| part.check_beside(earlier))?;
            last.iter().try_for_each(|last| part.check_varyings(last))
        };
        checks().map_err(|error| error.in_input(part.index))?;
        if position > 0 {
            joined.program.join(part.output.program.clone())?;
        }
        part.add_entry_points(&mut joined);
        description.absorb(part.description);
    }
    for (entry, function) in joined.compiled.iter_mut().zip(&joined.program.functions) {
        entry.statistics.sgprs = function.resources.total_sgprs(joined.program.target);
    }
    package::list_registers(&joined.program, &mut joined.compiled);
    joined.elf = joined.program.to_elf()?;
    joined.pipeline = Some(description);
    Ok(joined)
}

pub(super) fn refusal(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Options, message)
}

fn order(stage: Stage) -> Option<usize> {
    STAGES.iter().position(|known| known.0 == stage)
}

/// In the order of the pipeline, each once.
fn stages(output: &Output) -> impl Iterator<Item = Stage> {
    let has =
        |stage| output.entry_points().iter().flat_map(|entry| &entry.shaders).any(|shader| shader.1 == stage);
    STAGES.iter().map(|known| known.0).filter(move |&stage| has(stage))
}

struct Part<'a> {
    index: usize,
    output: &'a Output,
    description: &'a Pipeline,
    metadata: &'a pal::Pipeline,
}

impl Part<'_> {
    fn name(&self) -> &'static str {
        stages(self.output).next().map_or("", Stage::name)
    }

    /// It must have been compiled for the stages that it now gets.
    fn check_stages(&self, all: &[Stage]) -> Result<(), Error> {
        let has = |stage| stages(self.output).any(|own| own == stage);
        let is_early = has(Stage::Vertex) && all.contains(&Stage::TessellationControl)
            || has(Stage::TessellationControl);
        let is_late = has(Stage::TessellationEvaluation) || has(Stage::Geometry);
        for (stage, named) in [
            (Stage::Vertex, GraphicsStage::Vertex),
            (Stage::TessellationControl, GraphicsStage::TessellationControl),
            (Stage::TessellationEvaluation, GraphicsStage::TessellationEvaluation),
            (Stage::Geometry, GraphicsStage::Geometry),
            (Stage::Task, GraphicsStage::Task),
            (Stage::Mesh, GraphicsStage::Mesh),
        ] {
            // What comes before the tessellator is the same whatever comes after it.
            let matters = stages(self.output).any(|own| own != Stage::Fragment)
                && !(stage == Stage::Geometry && is_early && !is_late);
            let is_expected = has(stage) || self.description.apart.stages.contains(&named);
            if matters && is_expected != all.contains(&stage) {
                let (own, kind, other) =
                    (self.name(), if is_expected { "with" } else { "without" }, stage.name());
                return Err(refusal(format!(
                    "the {own} shader was compiled for a pipeline {kind} a {other} shader"
                )));
            }
        }
        Ok(())
    }

    fn check_beside(&self, earlier: &Part) -> Result<(), Error> {
        let differ = |what| {
            Err(refusal(format!("the {} and {} shaders differ in {what}", earlier.name(), self.name())))
        };
        let (own, other) = (self.description, earlier.description);
        let resources = |it: &Pipeline| {
            it.layout.clone().map(|mut layout| {
                layout.user_sgprs = Default::default();
                layout
            })
        };
        let targets = [self, earlier].map(|part| part.output.program.target);
        let passes_ports = stages(self.output).next() != Some(Stage::Fragment);
        let state_entries = own.tessellation.state_entry.zip(other.tessellation.state_entry);
        if stages(earlier.output).map(order).max() >= stages(self.output).map(order).min() {
            return Err(refusal(format!(
                "the {} shader is there twice, or between linked ones",
                self.name()
            )));
        } else if targets[0].with_wave_size(targets[1].wave_size()) != Ok(targets[1]) {
            return differ("their targets");
        } else if resources(own) != resources(other) || state_entries.is_some_and(|(a, b)| a != b) {
            return differ("their layouts");
        } else if passes_ports && own.apart.locations != other.apart.locations {
            return differ("the number of locations that they pass");
        }
        let patches = |it: &Pipeline| (it.tessellation.output_points, it.tessellation.domain);
        match (patches(own), patches(other)) {
            ((Some(a), _), (Some(b), _)) if passes_ports && a != b => {
                return differ("the number of control points");
            }
            ((_, Some(a)), (_, Some(b))) if passes_ports && a != b => return differ("the domain"),
            _ => {}
        }
        for (stage, first) in &earlier.metadata.hardware_stages {
            let Some(second) = self.metadata.stage(*stage) else { continue };
            if (first.user_data_reg_map, first.wavefront_size)
                != (second.user_data_reg_map, second.wavefront_size)
            {
                return differ("their user SGPRs or wave sizes, although they share their waves");
            }
            if *stage == pal::Stage::Gs && self.metadata.kind != earlier.metadata.kind {
                return differ("their use of NGG");
            }
            let program = &earlier.output.program;
            let index =
                program.functions.iter().position(|function| function.name == first.entry_point_symbol);
            let last = index
                .and_then(|index| Some(program.listing(index).lines.last()?.decoded.as_ref()?.inst.opcode));
            if last != Some(Opcode::SSetpcB64) {
                return Err(Error::new(ErrorKind::Internal, "a first half does not end with its jump"));
            }
        }
        Ok(())
    }

    /// A fragment shader must find each varying where `last` puts it. One with a location may be missing.
    fn check_varyings(&self, last: &Part) -> Result<(), Error> {
        let slots = |it: &Pipeline| [it.varyings.clone().unwrap_or_default(), it.primitive_varyings.clone()];
        let reads = stages(self.output).any(|stage| stage == Stage::Fragment);
        for (read, written) in
            slots(self.description).into_iter().zip(slots(last.description)).filter(|_| reads)
        {
            let fits = |(slot, varying): &(usize, &Varying)| {
                written.get(*slot).map_or(matches!(varying, Varying::Location(_)), |other| other == *varying)
            };
            if let Some((slot, varying)) = read.iter().enumerate().find(|it| !fits(it)) {
                let message =
                    format!("the fragment shader reads {varying:?} from slot {slot}, which does not have it");
                return Err(refusal(message).with_help("give both stages the same `varyings`"));
            }
        }
        Ok(())
    }

    fn add_entry_points(&self, joined: &mut Output) {
        let warnings = self.output.warnings.iter().cloned();
        joined.warnings.extend(warnings.map(|mut warning| {
            warning.input = self.index;
            warning
        }));
        for (entry, origins) in self.output.compiled.iter().zip(&self.output.origins) {
            let shaders = Vec::from_iter(entry.shaders.iter().map(|shader| (self.index, shader.1)));
            let mut entry = EntryPoint { shaders, ..entry.clone() };
            let Some(index) = joined.compiled.iter().position(|first| first.symbol == entry.symbol) else {
                joined.compiled.push(entry);
                joined.origins.push(origins.clone());
                continue;
            };
            let first = &mut joined.compiled[index];
            entry.shaders.splice(..0, first.shaders.drain(..));
            entry.statistics = first.statistics.followed_by(entry.statistics);
            *first = entry;
            joined.origins[index].pop();
            joined.origins[index].extend(origins);
        }
    }
}
