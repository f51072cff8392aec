//! `wavesmith compile`: many inputs for many targets, on all cores.

mod describe;
mod plan;
mod report;
mod watch;

use std::collections::BTreeSet;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use wavesmith::{Abi, Compiler, Input, Options, Output, Target};

use self::plan::Job;
use self::watch::Times;
use crate::claims::Claims;
use crate::diagnostics::{Fault, Format, Message, Source, Status};
use crate::files;
use crate::settings::{self, Settings};
use crate::stats::{self, Record};

const EXAMPLES: &str = "\
Examples:
  wavesmith compile saxpy.ll --target gfx1030 -o saxpy.co
  wavesmith compile blur.comp.spv --target gfx1100 --wave 64 --emit asm
  wavesmith compile saxpy.ll --target gfx10-3-generic,gfx11-generic --emit bundle -o saxpy.hipfb
  wavesmith compile --link lit.vert.spv lit.frag.spv --pipeline lit.json --target gfx1201 -o lit.co
  wavesmith compile shaders --target gfx900,gfx1030 --out-dir build --stats - --stats-format table";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// LLVM bitcode or text, SPIR-V or IR text; a folder for all its .ll, .bc, .spv and .wsir files; `-` for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The processor, as `wavesmith targets` lists it. Each of several gets a folder in --out-dir, or an entry in a bundle
    #[arg(short, long = "target", required = true, value_name = "NAME", value_delimiter = ',')]
    targets: Vec<Target>,
    /// The output file, or `-` for standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    output: Option<PathBuf>,
    /// The folder for the outputs, each named after its input plus .co, .hipfb, .s, .bin or .json [default: .]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t, value_name = "FORM")]
    emit: Emit,
    /// The runtime that loads the object [default: hsa for kernels, pal for shaders]
    #[arg(long, value_parser = PossibleValuesParser::new(["hsa", "pal"]).map(|name| if name == "hsa" { Abi::Hsa } else { Abi::Pal }))]
    abi: Option<Abi>,
    #[command(flatten)]
    settings: Settings,
    /// Write the statistics of each entry point to this file, or `-` for standard output
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// The form of --stats
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT", requires = "stats")]
    stats_format: StatsFormat,
    /// Files to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Make one pipeline of a vertex and a fragment shader
    #[arg(long, help_heading = settings::VULKAN)]
    link: bool,
    /// Write the description that was used, with the layout that was chosen, to this file or `-`
    #[arg(long, value_name = "FILE", help_heading = settings::VULKAN)]
    pipeline_out: Option<PathBuf>,
    #[command(flatten)]
    inside: watch::Args,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Emit {
    /// An ELF code object
    #[default]
    Obj,
    /// One offload bundle with the code objects for all targets, as HIP loads it
    Bundle,
    /// Assembly that llvm-mc reads
    Asm,
    /// Bare code and data, with `json` in a second file
    Raw,
    /// Register values, offsets and sizes
    Json,
}

impl Emit {
    fn extension(self) -> &'static str {
        match self {
            Emit::Obj => "co",
            Emit::Bundle => "hipfb",
            Emit::Asm => "s",
            Emit::Raw => "bin",
            Emit::Json => "json",
        }
    }

    fn is_text(self) -> bool {
        matches!(self, Emit::Asm | Emit::Json)
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum StatsFormat {
    /// One JSON object on each line
    #[default]
    Json,
    /// Aligned columns
    Table,
}

impl Args {
    /// An option that was given and that names the file for one compile's result.
    fn single_output_option(&self, has_one_output: bool) -> Option<&'static str> {
        let options = [
            ("-o", if has_one_output { &None } else { &self.output }),
            ("--pipeline-out", &self.pipeline_out),
            ("--graphviz", &self.inside.graphviz),
            ("--report", &self.inside.report),
        ];
        options.into_iter().find(|option| option.1.is_some()).map(|option| option.0)
    }

    /// The files that are written beside the outputs.
    fn side_outputs(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        [("--stats", &self.stats), ("--pipeline-out", &self.pipeline_out), ("--report", &self.inside.report)]
            .into_iter()
            .filter_map(|(option, path)| Some((option, path.as_deref()?)))
    }
}

/// What one input leaves for the end of the batch.
#[derive(Default)]
struct Summary {
    status: Status,
    records: Vec<Record>,
    times: Times,
    constants: BTreeSet<u32>,
}

/// What all threads of a batch share.
struct Batch<'a> {
    args: &'a Args,
    options: Options,
    claims: Claims,
    format: Format,
    progress: ProgressBar,
}

pub fn run(args: &Args, format: Format) -> Result<Status> {
    let jobs = plan::jobs(args)?;
    let claims = plan::claim_files(&jobs, args)?;
    let mut options = args.settings.options()?;
    options.verify = args.inside.verify;
    options.allow_undefined |= args.emit == Emit::Asm;
    let batch = Batch { args, options, claims, format, progress: progress_bar(jobs.len(), format)? };
    let threads = args.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);

    // Each thread keeps one compiler warm, and takes the next file when it is free.
    let mut summaries: Vec<Summary> = jobs.iter().map(|_| Summary::default()).collect();
    let queue = Mutex::new(jobs.iter().zip(&mut summaries));
    let work = || {
        let mut compiler = Compiler::new();
        while let Some((job, summary)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            batch.run_job(&mut compiler, job, summary);
            batch.progress.inc(1);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(jobs.len()) {
            // With fewer threads than were asked for, the batch only takes longer.
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    batch.progress.finish_and_clear();

    let status = summaries.iter().map(|summary| summary.status).max().unwrap_or_default();
    if status == Status::Done {
        let constants = summaries.iter().flat_map(|summary| &summary.constants).copied().collect();
        args.settings.warn_of_other_constants(&constants, format);
    }
    let mut times = Times::default();
    summaries.iter().for_each(|summary| times.merge(&summary.times));
    files::print_message(&times.to_table());
    let records: Vec<_> = summaries.into_iter().flat_map(|summary| summary.records).collect();
    if let Some(path) = args.stats.as_ref().filter(|_| !records.is_empty()) {
        let text = match args.stats_format {
            StatsFormat::Json => stats::to_json_lines(&records)?,
            StatsFormat::Table => stats::to_table(&records),
        };
        files::write(path, text.as_bytes())?;
    }
    Ok(status)
}

/// It shows only on a terminal.
fn progress_bar(files: usize, format: Format) -> Result<ProgressBar> {
    Ok(match format {
        Format::Human if files > 1 => ProgressBar::new(files as u64)
            .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} files")?),
        _ => ProgressBar::hidden(),
    })
}

impl Batch<'_> {
    fn run_job(&self, compiler: &mut Compiler, job: &Job, summary: &mut Summary) {
        let sources = match job.inputs().map(|path| Source::read(path)).collect::<Result<Vec<_>>>() {
            Ok(sources) => sources,
            Err(error) => return self.say(error.into(), summary),
        };
        summary.constants = self.args.settings.constants_of(&sources);
        let mut objects = Vec::new();
        for (target, path) in &job.outputs {
            let say = |mut fault: Fault, summary: &mut Summary| {
                fault.message.target = (job.outputs.len() > 1).then(|| target.to_string());
                self.say(fault, summary);
            };
            let entry = match sources[0].unbundled(Some(target)) {
                Ok(entry) => entry.filter(|_| sources.len() == 1).map(|entry| [entry.0]),
                Err(fault) => {
                    say(fault, summary);
                    continue;
                }
            };
            let sources = entry.as_ref().map_or(&sources[..], |entry| entry);
            match self.compile(compiler, sources, target, summary) {
                Ok(output) => {
                    let written = self.write(&output, &job.input, path);
                    for warning in output.warnings() {
                        say(
                            Fault {
                                message: Box::new(Message::warning(warning, sources)),
                                status: Status::Done,
                            },
                            summary,
                        );
                    }
                    match written {
                        Ok(()) => summary.records.extend(Record::all(sources, &output)),
                        Err(error) => say(error.into(), summary),
                    }
                    objects.extend((self.args.emit == Emit::Bundle).then(|| output.into_elf()));
                }
                Err(error) => say(Message::refusal(&error, sources), summary),
            }
        }
        // A bundle that lacks a target would pass for a whole one.
        if objects.len() == job.outputs.len() {
            let bundle =
                wavesmith::bundle::write(&objects).map_err(|error| Message::refusal(&error, &sources));
            let written = bundle.and_then(|bundle| Ok(files::write_binary(&job.outputs[0].1, &bundle)?));
            written.unwrap_or_else(|fault| self.say(fault, summary));
        }
    }

    fn say(&self, Fault { message, status }: Fault, summary: &mut Summary) {
        self.progress.suspend(|| message.print(self.format));
        summary.status = summary.status.max(status);
    }

    fn compile(
        &self,
        compiler: &mut Compiler,
        sources: &[Source],
        target: &Target,
        summary: &mut Summary,
    ) -> Result<Output, wavesmith::Error> {
        let input = Input::detect(&sources[0].bytes)?;
        let linked = self.args.link.then(|| settings::shaders(sources, &self.options));
        let Some(mut watch) = self.args.inside.watch() else {
            return match &linked {
                Some(shaders) => compiler.link(target, shaders, &self.options),
                None => compiler.compile(target, input, &self.options),
            };
        };
        let output = match &linked {
            Some(shaders) => {
                compiler.link_observed(target, shaders, &self.options, &mut |step| watch.observe(step))
            }
            None => compiler.compile_observed(target, input, &self.options, &mut |step| watch.observe(step)),
        };
        self.progress.suspend(|| files::print_message(&watch.dumps));
        summary.times.merge(&watch.times);
        if let Err(error) = watch.write_files(self.claims.clone(), sources, output.as_ref().ok()) {
            self.say(error.into(), summary);
        }
        output
    }

    fn write(&self, output: &Output, input: &Path, path: &Path) -> Result<()> {
        if let Some(folder) = path.parent().filter(|_| self.args.output.is_none()) {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        if let Some(path) = &self.args.pipeline_out {
            let pipeline =
                output.pipeline().context("--pipeline-out needs SPIR-V that makes one pipeline")?;
            files::write(path, pipeline.to_json().as_bytes())?;
        }
        match self.args.emit {
            Emit::Obj => files::write_binary(path, output.elf()),
            // It is written when all its targets are done.
            Emit::Bundle => Ok(()),
            Emit::Asm => files::write(
                path,
                output.assembly_with_source(|source| files::read_source(source, input))?.as_bytes(),
            ),
            Emit::Json => files::write(path, describe::to_json(output, &output.raw()?)?.as_bytes()),
            Emit::Raw => {
                let raw = output.raw()?;
                if files::is_regular(path) {
                    files::write(&plan::description_path(path), describe::to_json(output, &raw)?.as_bytes())?;
                }
                files::write_binary(path, &raw.image)
            }
        }
    }
}
