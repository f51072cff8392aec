//! Linked pipelines, beside RADV's: the time of each as a whole, and the code of each hardware stage.

mod discover;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use wavesmith::vulkan::{Shader, VertexAttribute, VertexInput};
use wavesmith::{Compiler, EntryPoint, Options, Stage};
use wavesmith_ir::shader::MAX_LOCATIONS;
use wavesmith_isa::{Feature, Target};
use wavesmith_test_support::{Compiled, Radv, Work, patch_points};

pub use self::discover::Kind;
use self::discover::Module;
use crate::code::Code;
use crate::cost::timed;
use crate::report::{self, Comparison, Overview, Results, Sample};
use crate::{Args, shaders};

const COPY_SHADER: &str = "copy";

/// Prints a table for each kind and then one of all, and gives the number of pipelines that were left out.
pub fn run(args: &Args, files: &[(String, PathBuf)], target: Target) -> Result<usize> {
    let work = match (&args.keep, args.no_timing) {
        (Some(_), _) => Work::Listing,
        (None, true) => Work::Statistics,
        (None, false) => Work::Timing,
    };
    let warm_up = &shaders::WARM_UP[..2];
    let start = || {
        let mut radv = Radv::start_culling(args.mesa.as_deref(), target, work, args.ngg_culling)?;
        radv.link(warm_up)?;
        anyhow::Ok(radv)
    };
    let (mut radv, mut compiler) = (start()?, Compiler::new());
    let shaders = Vec::from_iter(warm_up.iter().map(|spirv| Shader::new(spirv)));
    compiler.link(&target.into(), &shaders, &options(args, warm_up)?)?;
    let modules = Module::read_all(files)?;
    let mut pipelines = discover::pipelines(&modules);
    pipelines.retain(|(kind, _)| args.kinds.is_empty() || args.kinds.contains(kind));
    ensure!(!pipelines.is_empty(), "the inputs make no pipeline");
    println!("{target}, wave{}: Wavesmith / RADV with ACO, {}", target.wave_size().lanes(), radv.version);

    let (mut summary, mut failures) = (Overview::default(), 0);
    for same in pipelines.chunk_by(|a, b| a.0 == b.0) {
        let kind = same[0].0;
        if kind == Kind::Mesh && !radv.has_mesh_shaders
            || kind == Kind::Rays && !target.has_feature(Feature::Rays)
        {
            println!("{target} has no {} pipelines, so {} are not compared.\n", kind.name(), same.len());
            continue;
        }
        let (mut whole, mut stages) = (Results::new(String::new()), BTreeMap::<_, Vec<_>>::new());
        // These read the modules, which must not warm the caches for the timed compile.
        let options = Vec::from_iter(same.iter().map(|(_, modules)| options(args, &bytes_of(modules))));
        for ((_, modules), options) in same.iter().zip(options) {
            let names = modules[1..].iter().map(|module| module.file_name());
            let name = names.fold(modules[0].name.clone(), |all, name| all + "+" + name).replace(".spv", "");
            let compared =
                options.and_then(|it| compare(args, &name, modules, &it, target, &mut compiler, &mut radv));
            let compared = compared.map(|(pipeline, parts)| {
                parts.into_iter().for_each(|(stage, part)| stages.entry(stage).or_default().push(part));
                pipeline
            });
            whole.add(&name, compared);
            if radv.has_ended()? {
                radv = start()?;
            }
        }
        let parts = stages.into_iter().map(|((_, stage), comparisons)| (stage, comparisons));
        for (part, comparisons) in [("whole", whole.comparisons)].into_iter().chain(parts) {
            println!("{} pipelines, {part}:\n{}", kind.name(), report::render_whole(&comparisons));
            summary.add(
                &format!("{} {part}", kind.name()),
                &comparisons,
                if part == "whole" { whole.failures } else { 0 },
            );
        }
        failures += whole.failures;
    }
    println!("{}", summary.render());
    Ok(failures)
}

/// A hardware stage: its place in the pipeline, and the name of the last stage that it runs.
type Part = (usize, &'static str);

fn compare(
    args: &Args,
    name: &str,
    modules: &[&Module],
    options: &Options,
    target: Target,
    compiler: &mut Compiler,
    radv: &mut Radv,
) -> Result<(Comparison, Vec<(Part, Comparison)>)> {
    let spirv = bytes_of(modules);
    let shaders = Vec::from_iter(spirv.iter().map(|it| Shader::new(it)));
    let (output, time) = timed(|| Ok(compiler.link(&target.into(), &shaders, options)?))?;
    let theirs = radv.link(&spirv)?;
    let costs = shaders::costs(time, theirs.last().context("RADV gives no code")?)?;
    if let Some(folder) = &args.keep {
        let path = |side| folder.join(format!("{}.{target}.{side}.s", name.replace('/', "-")));
        let listings =
            theirs.iter().map(|it| Ok(format!("; {}\n{}", it.text("Name")?, it.text("Assembly")?)));
        fs::create_dir_all(folder)?;
        fs::write(path("ours"), output.assembly()?)?;
        fs::write(path("aco"), listings.collect::<Result<String>>()?.replace('\r', "\n"))?;
    }

    let whole = |codes: [Vec<Code>; 2]| {
        let sample = |side: usize| {
            let code =
                codes[side].iter().copied().reduce(|a, b| a.followed_by(b)).context("there is no code")?;
            anyhow::Ok(Sample { code, cost: costs[side], run: None })
        };
        anyhow::Ok(Comparison { name: name.to_owned(), stage: None, ours: sample(0)?, peer: sample(1)? })
    };
    // The two sides inline different shaders, so no parts correspond.
    if output.rays().is_some() {
        let ours = output.entry_points().iter().chain(output.functions()).map(shaders::our_code).collect();
        return Ok((
            whole([ours, theirs.iter().map(shaders::their_code).collect::<Result<_>>()?])?,
            Vec::new(),
        ));
    }

    let mut peers = theirs.iter().map(|it| Ok((their_part(it)?, it))).collect::<Result<BTreeMap<_, _>>>()?;
    let mut parts = Vec::new();
    for entry in output.entry_points() {
        let part = our_part(entry);
        let peer = peers.remove(part).with_context(|| format!("RADV has no {part} stage"))?;
        let lanes = [entry.statistics.wave_size.into(), peer.figure("Lanes")?];
        ensure!(lanes[0] == lanes[1], "the {part} stages differ in their wave sizes: {lanes:?}");
        let [ours, peer] = [shaders::our_code(entry), shaders::their_code(peer)?].map(|code| Sample {
            code,
            cost: None,
            run: None,
        });
        parts.push(((position(part), part), Comparison { name: name.to_owned(), stage: None, ours, peer }));
    }
    // RADV makes up a fragment shader where a pipeline has none.
    peers.remove(Stage::Fragment.name());
    ensure!(peers.is_empty(), "RADV has more stages: {:?}", peers.keys());
    let codes = [0, 1].map(|side| parts.iter().map(|part| [&part.1.ours, &part.1.peer][side].code).collect());
    Ok((whole(codes)?, parts))
}

fn bytes_of<'a>(modules: &[&'a Module]) -> Vec<&'a [u8]> {
    modules.iter().map(|module| &module.bytes[..]).collect()
}

/// The state that `radv.c` sets.
fn options(args: &Args, modules: &[&[u8]]) -> Result<Options> {
    let (mut options, mut input, format) =
        (Options::default(), VertexInput::default(), "R32G32B32A32_SFLOAT".parse()?);
    input.attributes.extend((0..MAX_LOCATIONS as u32).map(|at| VertexAttribute::new(at, 0, format, 16 * at)));
    options.pipeline.ngg_culling = args.ngg_culling;
    options.pipeline.vertex_input = Some(input);
    options.pipeline.tessellation.control_points = patch_points(modules)?;
    Ok(options)
}

fn our_part(entry: &EntryPoint) -> &'static str {
    let is_copy = entry.stage == Stage::Geometry && entry.hardware_stage == Some("vs");
    if is_copy { COPY_SHADER } else { entry.stage.name() }
}

fn their_part(compiled: &Compiled) -> Result<&'static str> {
    Ok(if compiled.text("Name")?.ends_with(COPY_SHADER) { COPY_SHADER } else { compiled.stage()?.name() })
}

fn position(part: &str) -> usize {
    let name = if part == COPY_SHADER { Stage::Mesh.name() } else { part };
    wavesmith_ir::shader::ShaderStage::ALL.iter().position(|stage| stage.name() == name).unwrap_or(0)
}
