//! Decides, before anything is compiled, which files are read and where each result goes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;
use wavesmith::Target;

use super::{Args, Emit};
use crate::claims::Claims;
use crate::diagnostics::wrong_usage;
use crate::files;

/// The files that are taken from a folder.
const EXTENSIONS: [&str; 4] = ["ll", "bc", "spv", "wsir"];

/// One input, and its output for each target.
pub struct Job {
    pub input: PathBuf,
    /// The shader that it is linked with, if that is in another file.
    linked: Option<PathBuf>,
    pub outputs: Vec<(Target, PathBuf)>,
}

impl Job {
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.input].into_iter().chain(&self.linked)
    }
}

pub fn jobs(args: &Args) -> Result<Vec<Job>> {
    let targets = targets(args)?;
    let mut inputs = inputs(&args.inputs)?;
    if args.link && inputs.len() > 2 {
        return Err(wrong_usage("--link takes two shaders, or one module that holds both"));
    }
    let linked = if args.link && inputs.len() == 2 { inputs.pop().map(|input| input.0) } else { None };
    let is_single = inputs.len() == 1 && targets.len() == 1;
    let has_folders = targets.len() > 1 && args.emit != Emit::Bundle;
    let has_one_output = inputs.len() == 1 && !has_folders;
    if !is_single && let Some(option) = args.single_output_option(has_one_output) {
        return Err(wrong_usage(format!(
            "{option} takes one input and one target{}",
            if option == "-o" { "; for more, use --out-dir" } else { "" }
        )));
    }
    let to_terminal = has_one_output && args.out_dir.is_none();
    let job = |(input, name): (PathBuf, PathBuf)| {
        let output = |target: &Target| match &args.output {
            Some(file) => file.clone(),
            None if to_terminal && (args.emit.is_text() || files::is_standard(&input)) => "-".into(),
            None => {
                let mut path = args.out_dir.clone().unwrap_or_default();
                path.extend(has_folders.then(|| target.to_string().replace(':', "-")));
                path.join(&name).with_added_extension(args.emit.extension())
            }
        };
        Job {
            outputs: targets.iter().map(|target| (*target, output(target))).collect(),
            input,
            linked: linked.clone(),
        }
    };
    Ok(inputs.into_iter().map(job).collect())
}

fn targets(args: &Args) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    for &target in &args.targets {
        let target = args.settings.target(target)?;
        let target = args.abi.map_or(target, |abi| target.with_abi(abi));
        if !targets.contains(&target) {
            targets.push(target);
        }
    }
    Ok(targets)
}

/// Each file once, with the name of its output: its own, or its path within the folder that was given.
fn inputs(paths: &[PathBuf]) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut inputs = Vec::new();
    for path in paths {
        if files::is_standard(path) {
            inputs.push((path.clone(), "stdin".into()));
        } else if path.is_dir() {
            let count = inputs.len();
            for entry in WalkDir::new(path).sort_by_file_name() {
                let file = entry.with_context(|| format!("cannot read {}", path.display()))?.into_path();
                if file.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known))
                    && !file.is_dir()
                {
                    inputs.push((file.clone(), file.strip_prefix(path)?.to_owned()));
                }
            }
            ensure!(inputs.len() > count, "{} holds no .{} file", path.display(), EXTENSIONS.join(", ."));
        } else {
            inputs.push((path.clone(), path.file_name().unwrap_or_default().into()));
        }
    }
    let mut seen = HashSet::new();
    inputs.retain(|(file, name)| seen.insert((files::identity(file), name.clone())));
    Ok(inputs)
}

/// Nothing that is written may land on an input or on another output.
pub fn claim_files(jobs: &[Job], args: &Args) -> Result<Claims> {
    let settings = args.settings.files();
    let inputs = jobs.iter().flat_map(Job::inputs).chain(&settings).map(PathBuf::as_path);
    let mut claims = Claims::of_inputs(inputs);
    for job in jobs {
        for (_, output) in job.outputs.iter().take(if args.emit == Emit::Bundle { 1 } else { usize::MAX }) {
            let owner = format!("the output of {}", files::display_name(&job.input));
            if args.emit == Emit::Raw && files::is_regular(output) {
                claims.add(&description_path(output), &owner)?;
            }
            claims.add(output, &owner)?;
        }
    }
    args.side_outputs().try_for_each(|(option, path)| claims.add(path, option))?;
    Ok(claims)
}

/// Where the register values go that belong to a raw image.
pub fn description_path(image: &Path) -> PathBuf {
    image.with_added_extension("json")
}
