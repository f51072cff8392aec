//! Which entry points of the files on a command line make the pipeline.

use anyhow::Result;
use wavesmith::Stage;
use wavesmith::vulkan::{SpecValue, entry_points};

use crate::diagnostics::{Source, wrong_usage};

/// One shader of a pipeline. What is left open is the compiler's to find, or to report.
#[derive(Clone, Default)]
pub struct Member {
    /// Its file, among the unit's sources.
    pub source: usize,
    pub stage: Option<Stage>,
    pub entry: Option<String>,
    pub constants: Vec<(u32, SpecValue)>,
    /// Those of them that a pipeline file's list gives to this shader alone.
    pub own_constants: Vec<(u32, SpecValue)>,
}

/// `names` is the value of `--entry`: one name for all, one for each file, or several of the only file.
pub fn of_files(sources: &[Source], names: Option<&str>) -> Result<Vec<Member>> {
    let names = Vec::from_iter(names.into_iter().flat_map(|names| names.split(',')));
    let mut members = Vec::<Member>::new();
    if names.len() < 2 {
        for (source, file) in sources.iter().enumerate() {
            let entries = named(file, names.first().copied());
            let for_rays = ray_members(source, &entries);
            if !for_rays.is_empty() {
                members.extend(for_rays);
                continue;
            }
            let mut stages = Vec::from_iter(stages(&entries).into_iter().map(Some));
            stages.resize(stages.len().max(1), None);
            members.extend(stages.into_iter().map(|stage| Member { source, stage, ..Member::default() }));
        }
        return Ok(members);
    } else if sources.len() > 1 && sources.len() != names.len() {
        let counts = format!("--entry has {} names for {} files", names.len(), sources.len());
        return Err(wrong_usage(counts + "; give one for each file, or one for all"));
    }
    for (name, source) in names.into_iter().zip((0..sources.len()).cycle()) {
        // Entry points of several stages may share a name.
        let is_free = |&stage: &Stage| members.iter().all(|member| member.stage != Some(stage));
        let entries = named(&sources[source], Some(name));
        let stage = stages(&entries).into_iter().find(is_free);
        let stage = stage.or_else(|| ray_members(source, &entries).first()?.stage);
        members.push(Member { source, stage, entry: Some(name.into()), ..Member::default() });
    }
    Ok(members)
}

type EntryPoint = (String, Option<Stage>);

/// The entry points that `name` leaves. What is wrong with a file is the compiler's to report.
fn named(file: &Source, name: Option<&str>) -> Vec<EntryPoint> {
    let mut entries = entry_points(&file.bytes).unwrap_or_default();
    entries.retain(|entry| name.is_none_or(|name| name == entry.0));
    entries
}

/// The stage of the entry point that `name` leaves, if it leaves one.
pub fn only_stage(file: &Source, name: Option<&str>) -> Option<Stage> {
    if let [(_, stage)] = named(file, name)[..] { stage } else { None }
}

/// All entry points of a module, in its order, if they are for ray tracing. Several may be of one stage.
fn ray_members(source: usize, entries: &[EntryPoint]) -> Vec<Member> {
    let members = entries.iter().map(|&(ref entry, stage)| {
        Stage::RAYS.contains(&stage?).then(|| Member {
            source,
            stage,
            entry: Some(entry.clone()),
            ..Member::default()
        })
    });
    members.collect::<Option<_>>().unwrap_or_default()
}

/// The stages that a module gives to a pipeline, in its order. It may hold shaders for other pipelines too, so a
/// vertex shader wins over task and mesh shaders, and any over a compute shader.
fn stages(entries: &[EntryPoint]) -> Vec<Stage> {
    let has = |stage| entries.iter().any(|entry| entry.1 == Some(stage));
    let is_outranked = |stage| match stage {
        Stage::Compute => Stage::SHADERS.into_iter().any(|other| other != stage && has(other)),
        Stage::Task | Stage::Mesh => has(Stage::Vertex),
        _ => false,
    };
    Stage::SHADERS.into_iter().filter(|&stage| has(stage) && !is_outranked(stage)).collect()
}
