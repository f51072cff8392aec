//! Makes one ray-tracing pipeline of libraries.

use wavesmith_elf::Container;

use super::{RayCode, RayPipeline};
use crate::vulkan::Pipeline;
use crate::vulkan::join::refusal;
use crate::{Error, OccupancyLimit, Output, Stage};

struct Part<'a> {
    output: &'a Output,
    rays: &'a RayPipeline,
    description: &'a Pipeline,
}

impl Part<'_> {
    fn check_beside(&self, first: &Part) -> Result<(), Error> {
        let ([own, other], wishes) = ([self, first].map(|part| part.description), |it: &Pipeline| {
            (it.rays.launch_entry, it.rays.version.unwrap_or(1), it.rays.entries())
        });
        let what = if self.output.program.target != first.output.program.target {
            "their targets or wave sizes"
        } else if own.layout != other.layout {
            "their layouts"
        } else if wishes(own) != wishes(other) {
            "`rays.launch_entry`, `rays.version` or `rays.stack_entries`"
        } else {
            return Ok(());
        };
        Err(refusal(format!("the ray-tracing libraries differ in {what}"))
            .with_help("compile all for one target, with the same `layout` and `rays`"))
    }
}

pub(in crate::vulkan) fn join(outputs: &[&Output]) -> Result<Output, Error> {
    let mut parts = Vec::<Part>::with_capacity(outputs.len());
    for (index, &output) in outputs.iter().enumerate() {
        let (Some(rays), Some(description)) = (output.rays().filter(|it| it.is_joinable), output.pipeline())
        else {
            let error = refusal("only ray-tracing libraries can be joined with one another");
            return Err(error.with_help("compile each part with `rays.library`").in_input(index));
        };
        let part = Part { output, rays, description };
        parts
            .first()
            .iter()
            .try_for_each(|first| part.check_beside(first))
            .map_err(|it| it.in_input(index))?;
        parts.push(part);
    }
    // All parts have the same entry point, if they have one.
    let launching = parts.iter().position(|part| !part.output.entry_points().is_empty());
    let (host, entries) = (&parts[launching.unwrap_or(0)], usize::from(launching.is_some()));
    let (mut joined, mut description) = (host.output.clone(), host.description.clone());
    let mut rays = RayPipeline { shaders: Vec::new(), groups: Vec::new(), ..host.rays.clone() };
    joined.program.functions.truncate(entries);
    joined.compiled.truncate(entries);
    joined.origins.truncate(entries);
    (joined.program.data, joined.program.lines, joined.warnings) = Default::default();
    for Part { output, rays: own, .. } in &parts {
        let (first_shader, first_function) = (rays.shaders.len(), joined.compiled.len() - entries);
        let skipped = output.entry_points().len();
        joined.program.add_functions(&output.program, skipped);
        joined.origins.extend_from_slice(&output.origins[skipped..]);
        for mut function in output.functions().iter().cloned() {
            function.shaders.iter_mut().for_each(|shader| shader.0 += first_shader);
            joined.compiled.push(function);
        }
        rays.groups.extend(own.groups.iter().map(|&group| group.moved(first_shader as u32)));
        for mut shader in own.shaders.iter().copied() {
            if let RayCode::Called { function, .. } = &mut shader.code {
                *function += first_function;
            }
            rays.shaders.push(shader);
        }
    }
    crate::package::rename_locals(&mut joined.program);
    if launching.is_some() {
        reserve_what_is_used(&mut joined, &rays);
    }
    // A part that does not say may recur to any depth.
    let depths = parts.iter().map(|part| part.description.rays.max_recursion_depth);
    let depth = depths.reduce(|a, b| Some(a?.max(b?))).flatten();
    (description.rays.max_recursion_depth, description.rays.groups) = (depth, rays.groups.clone());
    let stack_bytes = RayPipeline::default_stack_bytes(rays.shaders.iter(), depth);
    rays.find_functions(&joined);
    (joined.pipeline, joined.rays) = (Some(description), Some(Box::new(rays)));
    joined.set_ray_stack_size(stack_bytes)?;
    Ok(joined)
}

/// The entry point of a library reserves the registers that any function may use. Now all are known.
fn reserve_what_is_used(joined: &mut Output, rays: &RayPipeline) {
    let (program, entry) = (&mut joined.program, &mut joined.compiled[0]);
    let used = program.functions[1..].iter().map(|function| function.resources).chain([rays.launch]);
    let (sgprs, vgprs) = used.fold((0, 0), |(sgprs, vgprs), it| (it.sgprs.max(sgprs), it.vgprs.max(vgprs)));
    let (resources, machine) = (&mut program.functions[0].resources, program.target);
    (resources.sgprs, resources.vgprs) = (sgprs, vgprs);
    let (of, sgprs) = (&mut entry.statistics, resources.total_sgprs(machine));
    (of.sgprs, of.vgprs) = (sgprs, vgprs);
    of.waves_per_simd = machine.waves_per_simd(vgprs, sgprs, of.lds_bytes, rays.lanes);
    of.occupancy_limit = OccupancyLimit::of(resources, of.waves_per_simd, machine);
    if let Container::Pal(metadata) = &mut program.container {
        let settings = &mut metadata.hardware_stages[0].1;
        (settings.sgpr_count, settings.vgpr_count) = (sgprs, vgprs);
    }
    let generating = rays.shaders.iter().enumerate().filter(|it| it.1.stage == Stage::RayGeneration);
    entry.shaders = generating.map(|(index, shader)| (index, shader.stage)).collect();
}
