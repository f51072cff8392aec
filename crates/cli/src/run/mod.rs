//! `wavesmith run`: launches one kernel, compute shader or ray-tracing pipeline on the emulator.

mod kernel;
mod rays;
mod shader;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use wavesmith::Target;
use wavesmith_emulator::{Device, Dispatch, Options, Synchronization, UndefinedValues};

use crate::claims::Claims;
use crate::data::{Data, Resource, Results};
use crate::diagnostics::{Format, Status, warn_of_errata, wrong_usage};
use crate::extent::Extent;
use crate::settings::{DEFAULT_TARGET, Settings};
use crate::unit::{Request, Unit};
use crate::{bind, stats};

const ARGUMENT_FORMS: &str = "\
A buffer for --arg or --bind is one of these. TYPE is u8, u16, u32, u64, i8, i16, i32, i64, f32 or f64.
  in:FILE                     the file's contents
  out:BYTES:FILE              zeros, written to the file after the run
  inout:FILE                  the file's contents, written back after the run
  list:TYPE:VALUE[,VALUE...]  these numbers
  show:TYPE:VALUE[,VALUE...]  these numbers, printed after the run
  print:TYPE:COUNT            zeros, printed after the run

An --arg may also be:
  TYPE:VALUE[,VALUE...]       a number, or a vector
  value:FILE                  the file's bytes, as for a struct
  local:BYTES                 a pointer to LDS

An image for --bind is a PNG file, inout:FILE.png, or out:WIDTHxHEIGHT:FILE.png.
An acceleration structure is a mesh: FILE.obj, or a buffer with nine f32 for each triangle.

Examples:
  wavesmith run add.ll --group-size 4 --arg print:f32:4 --arg list:f32:1,2,3,4 --arg f32:0.5
  wavesmith run scale.comp.spv --groups 2 --bind 0=in:x.bin --bind 3=print:f32:8 --push f32:2
  wavesmith run a.rgen.spv a.rmiss.spv a.rchit.spv --launch 64,64 --bind 0=room.obj --bind 1=out:64x64:a.png";

#[derive(clap::Args)]
#[command(after_help = ARGUMENT_FORMS)]
pub struct Args {
    /// Anything that `compile` reads, or a code object from Wavesmith or from LLVM. Several are the shaders of a ray-tracing pipeline.
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The processor to compile for and to emulate [default: gfx1030]
    #[arg(short, long, value_name = "NAME")]
    target: Option<Target>,
    /// The kernel or shader to launch [default: the only one]
    #[arg(long, value_name = "NAME", conflicts_with = "entry")]
    kernel: Option<String>,
    /// The number of workgroups
    #[arg(long, value_name = "X[,Y,Z]", default_value = "1")]
    groups: Extent,
    /// The work-items in each [default: the size that the input fixes]
    #[arg(long, value_name = "X[,Y,Z]")]
    group_size: Option<Extent>,
    /// The size of a ray-tracing pipeline's launch [default: 1]
    #[arg(long, value_name = "X[,Y,Z]", conflicts_with_all = ["groups", "group_size"])]
    launch: Option<Extent>,
    /// The kernel's next argument
    #[arg(long = "arg", value_name = "KIND:VALUE")]
    args: Vec<Arg>,
    /// LDS beyond the kernel's own, as for HIP's `extern __shared__`
    #[arg(long, visible_alias = "dynamic-lds", value_name = "BYTES", default_value_t = 0)]
    lds: u32,
    /// Each lane's stack, for a kernel with recursion, indirect calls or allocations of variable size, or a ray-tracing pipeline that calls
    #[arg(long, value_name = "BYTES", default_value_t = Options::default().stack_bytes)]
    stack: u32,
    /// Take a wave that executes more instructions than this for an endless loop
    #[arg(long, value_name = "N", default_value_t = Options::default().step_limit)]
    step_limit: u64,
    /// Let the kernel store values that nothing wrote, such as a struct's padding
    #[arg(long)]
    allow_undefined_stores: bool,
    /// Let a read miss a write that a barrier or a flag has put before it, as in a race on purpose
    #[arg(long)]
    allow_stale_reads: bool,
    /// Write executed instructions and modelled cycles to this file, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    bindings: bind::Args,
}

impl Args {
    fn entry(&self) -> Option<&str> {
        self.kernel.as_deref().or(self.settings.entry.as_deref())
    }

    fn grid_size(&self, group_size: [u32; 3]) -> Result<[u32; 3]> {
        Dispatch::grid_of(self.groups.sizes, group_size).map_err(|error| wrong_usage(error.to_string()))
    }

    fn claim_files(&self, request: &Request) -> Result<()> {
        let values =
            self.args.iter().filter_map(|arg| if let Arg::Value(data) = arg { data.file() } else { None });
        let buffers = self
            .args
            .iter()
            .filter_map(|arg| if let Arg::Buffer(buffer) = arg { Some(buffer) } else { None });
        let mut claims =
            Claims::of_inputs(self.settings.files().iter().chain(request.files()).map(PathBuf::as_path));
        claims.read(values.chain(self.bindings.push_files()));
        Resource::claim(buffers.chain(self.bindings.resources()), &mut claims)?;
        self.stats.iter().try_for_each(|path| claims.append(path, "--stats"))
    }
}

#[derive(Clone)]
enum Arg {
    Value(Data),
    Buffer(Resource),
    Local(u32),
}

impl FromStr for Arg {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Arg> {
        if let Some(buffer) = Resource::parse(text)? {
            return Ok(Arg::Buffer(buffer));
        }
        let (kind, rest) =
            text.split_once(':').filter(|parts| !parts.1.is_empty()).context("expected KIND:VALUE")?;
        Ok(match (kind, text.parse()?) {
            ("value", _) => Arg::Value(Data::File(rest.into())),
            ("local", _) => Arg::Local(rest.parse().map_err(|_| anyhow!("`{rest}` is not a size"))?),
            (_, numbers @ Data::Numbers(..)) => Arg::Value(numbers),
            _ => bail!("`{kind}` is no kind of argument; `wavesmith run --help` lists them"),
        })
    }
}

/// The input, and the target to compile it for. The only entry of a bundle names its own.
fn read_input(args: &Args) -> Result<(Unit, Target)> {
    let request = Request::new(args.inputs.clone(), args.inputs.len() > 1)?;
    args.claim_files(&request)?;
    let mut options = args.settings.options()?;
    options.entry = args.entry().map(String::from);
    let unit = request.read(&args.settings, &options)?;
    let target = args.target.map_or_else(|| DEFAULT_TARGET.parse(), Ok)?;
    let entry = unit.unbundled(args.target.as_ref()).or_else(|_| unit.unbundled(Some(&target)))?;
    Ok(entry.map_or((unit, target), |(entry, named)| (entry, args.target.or(named).unwrap_or(target))))
}

pub fn run(args: &Args, format: Format) -> Result<Status> {
    let (unit, target) = read_input(args)?;
    let mut compiled;
    let (object, description, rays) = if unit.is_object() {
        args.settings.check_for_object()?;
        if unit.options.pipeline.rays.launch_entry.is_some() {
            bail!(
                "the description is of a ray-tracing pipeline, whose object does not say where its groups are; give its shaders"
            );
        }
        (&unit.sources[0].bytes[..], Some(&unit.options.pipeline), None)
    } else {
        compiled = unit.compile_alone(&args.settings, target, format)?;
        if let Some(rays) = compiled.rays().filter(|_| !compiled.functions().is_empty()) {
            compiled.set_ray_stack_size(rays.stack_bytes.max(args.stack))?;
        }
        (compiled.elf(), compiled.pipeline(), compiled.rays())
    };
    if args.launch.is_some() && rays.is_none() {
        return Err(wrong_usage("--launch is for the shaders of a ray-tracing pipeline; give --groups"));
    }

    let undefined =
        if args.allow_undefined_stores { UndefinedValues::AllowStores } else { UndefinedValues::Forbid };
    let synchronization =
        if args.allow_stale_reads { Synchronization::Unchecked } else { Synchronization::Relaxed };
    let options = Options {
        step_limit: args.step_limit,
        stack_bytes: args.stack,
        undefined,
        synchronization,
        ..Options::for_any_compiler()
    };
    let mut device = Device::new(options);
    let mut program = device.load(object).with_context(|| unit.name().to_owned())?;
    if let Some(target) = args.target.filter(|&target| program.move_to(target.into()).is_err()) {
        return Err(wrong_usage(format!(
            "the object is for {}, and not for {target}",
            program.target().name()
        )));
    }
    let mut results = Results::default();
    let statistics = match program.kernels() {
        [] => shader::launch(args, &mut device, &mut program, description, rays, &mut results)
            .with_context(|| unit.name().to_owned())?,
        _ => {
            let outcome = kernel::launch(args, &mut device, &program, &mut results);
            kernel::show_console(&device.console, format)?;
            outcome?
        }
    };
    warn_of_errata(&device, format);
    results.deliver(&device)?;
    args.stats.iter().try_for_each(|path| stats::write_emulated(path, &statistics))?;
    Ok(Status::Done)
}
