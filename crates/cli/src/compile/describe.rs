//! What a driver needs to know beside a raw image, as JSON.

use serde_json::{Map, Value, json};
use wavesmith::vulkan::{RayCode, RayPipeline};
use wavesmith::{Output, Raw};

/// Keys may be added within a version.
const VERSION: u32 = 1;

fn describe_rays(rays: &RayPipeline) -> Value {
    let shaders = rays.shaders.iter().map(|shader| {
        let place = if matches!(shader.code, RayCode::Inlined(_)) { "number" } else { "offset" };
        json!({
            "stage": shader.stage.name(),
            place: shader.word(0),
            "stack_bytes": shader.stack_bytes,
            "traces": shader.traces,
        })
    });
    json!({
        "shaders": Value::from_iter(shaders),
        "groups": Value::from_iter(rays.groups.iter().map(|group| json!(group.shaders()))),
        "stack_bytes": rays.stack_bytes,
        "launch_scratch_bytes": rays.scratch_bytes(0),
    })
}

pub fn to_json(output: &Output, raw: &Raw) -> anyhow::Result<String> {
    let entry_points = output.entry_points().iter().zip(&raw.entry_offsets).map(|(entry, offset)| {
        let registers: Map<_, _> =
            entry.registers.iter().map(|register| (register.name.clone(), register.value.into())).collect();
        json!({
            "name": entry.name,
            "stage": entry.stage.name(),
            "stages": Value::from_iter(entry.shaders.iter().map(|shader| shader.1.name())),
            "hardware_stage": entry.hardware_stage,
            "offset": offset,
            "code_bytes": entry.statistics.code_bytes,
            "wave_size": entry.statistics.wave_size,
            "sgprs": entry.statistics.sgprs,
            "vgprs": entry.statistics.vgprs,
            "agprs": entry.statistics.agprs,
            "lds_bytes": entry.statistics.lds_bytes,
            "scratch_bytes": entry.statistics.scratch_bytes,
            "dynamic_stack": entry.statistics.dynamic_stack,
            "registers": registers,
        })
    });
    let mut description = json!({
        "version": VERSION,
        "target": output.target().name(),
        "image_bytes": raw.image.len(),
        "align": raw.align,
        "pointer_offsets": raw.pointer_offsets,
        "entry_points": Value::from_iter(entry_points),
    });
    if !output.functions().is_empty() {
        let functions = output.functions().iter().zip(&raw.function_offsets).map(|(function, offset)| {
            json!({ "name": function.name, "offset": offset, "code_bytes": function.statistics.code_bytes })
        });
        description["functions"] = Value::from_iter(functions);
    }
    if let Some(rays) = output.rays() {
        description["rays"] = describe_rays(rays);
    }
    if let Some(pipeline) = output.pipeline() {
        description["pipeline"] = serde_json::from_str(&pipeline.to_json())?;
    }
    Ok(format!("{description:#}\n"))
}
