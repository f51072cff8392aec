//! `wavesmith run`: launches one kernel on the emulator.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavesmith::MAX_INPUT_BYTES;
use wavesmith_emulator::{Argument, Device, Dispatch, Options, Statistics, UndefinedValues};

use crate::diagnostics::{Status, wrong_usage};
use crate::files;
use crate::numbers::Number;

const ARGUMENT_FORMS: &str = "\
Each --arg is one of these. TYPE is u8, u16, u32, u64, i8, i16, i32, i64, f32 or f64.
  TYPE:VALUE[,VALUE...]       a number, or a vector
  value:FILE                  the file's bytes, as for a struct
  in:FILE                     a buffer with the file's contents
  out:BYTES:FILE              a buffer of zeros, written to the file after the run
  inout:FILE                  a buffer with the file's contents, written back after the run
  list:TYPE:VALUE[,VALUE...]  a buffer of these numbers
  print:TYPE:COUNT            a buffer of zeros, printed after the run
  local:BYTES                 a pointer to LDS

Example:
  wavesmith run add.co --kernel add --groups 1 --group-size 4 --arg print:f32:4 --arg list:f32:1,2,3,4 --arg f32:0.5";

#[derive(clap::Args)]
#[command(after_help = ARGUMENT_FORMS)]
pub struct Args {
    /// An HSA code object, from Wavesmith or from LLVM
    object: PathBuf,
    /// The kernel to launch [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The number of workgroups
    #[arg(long, value_name = "X[,Y,Z]")]
    groups: Extent,
    /// The work-items in each
    #[arg(long, value_name = "X[,Y,Z]")]
    group_size: Extent,
    /// The kernel's next argument
    #[arg(long = "arg", value_name = "KIND:VALUE")]
    args: Vec<Arg>,
    /// LDS beyond the kernel's own, as for HIP's `extern __shared__`
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// Take a wave that executes more instructions than this for an endless loop
    #[arg(long, value_name = "N", default_value_t = Options::default().step_limit)]
    step_limit: u64,
    /// Let the kernel store values that nothing wrote, such as a struct's padding
    #[arg(long)]
    allow_undefined_stores: bool,
    /// Write executed instructions and modelled cycles to this file, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

#[derive(Clone, Copy)]
struct Extent {
    sizes: [u32; 3],
    dimensions: u32,
}

impl FromStr for Extent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Extent, &'static str> {
        let given = text
            .split(',')
            .map(|size| size.trim().parse().ok().filter(|&size| size > 0))
            .collect::<Option<Vec<u32>>>();
        let given = given.filter(|sizes| sizes.len() <= 3).ok_or("expected one to three positive numbers")?;
        Ok(Extent {
            sizes: std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1)),
            dimensions: given.len() as u32,
        })
    }
}

#[derive(Clone)]
enum Contents {
    Bytes(Vec<u8>),
    Zeros(usize),
    File(PathBuf),
}

impl Contents {
    fn zeros(count: &str, item_size: usize) -> Result<Contents> {
        let size =
            count.parse::<usize>().map_err(|_| anyhow!("`{count}` is not a size"))?.saturating_mul(item_size);
        ensure!(size <= MAX_INPUT_BYTES, "a buffer is limited to {MAX_INPUT_BYTES} bytes");
        Ok(Contents::Zeros(size))
    }

    fn load(&self) -> Result<Vec<u8>> {
        match self {
            Contents::Bytes(bytes) => Ok(bytes.clone()),
            Contents::Zeros(size) => Ok(vec![0; *size]),
            Contents::File(path) => files::read(path),
        }
    }
}

/// Where a buffer goes after the run.
#[derive(Clone)]
enum Sink {
    File(PathBuf),
    Print(Number),
}

#[derive(Clone)]
enum Arg {
    Value(Contents),
    Buffer(Contents, Option<Sink>),
    Local(u32),
}

impl FromStr for Arg {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Arg> {
        let (kind, rest) =
            text.split_once(':').filter(|parts| !parts.1.is_empty()).context("expected KIND:VALUE")?;
        let two = |form: &str| {
            rest.split_once(':')
                .filter(|parts| !parts.1.is_empty())
                .with_context(|| format!("expected {kind}:{form}"))
        };
        let number = |name: &str| {
            Number::from_name(name).with_context(|| {
                format!("`{name}` is no kind of argument; `wavesmith run --help` lists them")
            })
        };
        Ok(match kind {
            "value" => Arg::Value(Contents::File(rest.into())),
            "in" => Arg::Buffer(Contents::File(rest.into()), None),
            "inout" => Arg::Buffer(Contents::File(rest.into()), Some(Sink::File(rest.into()))),
            "out" => {
                let (bytes, file) = two("BYTES:FILE")?;
                Arg::Buffer(Contents::zeros(bytes, 1)?, Some(Sink::File(file.into())))
            }
            "list" => {
                let (name, values) = two("TYPE:VALUES")?;
                Arg::Buffer(Contents::Bytes(number(name)?.parse_list(values)?), None)
            }
            "print" => {
                let (name, count) = two("TYPE:COUNT")?;
                let number = number(name)?;
                Arg::Buffer(Contents::zeros(count, number.size())?, Some(Sink::Print(number)))
            }
            "local" => Arg::Local(rest.parse().map_err(|_| anyhow!("`{rest}` is not a size"))?),
            name => Arg::Value(Contents::Bytes(number(name)?.parse_list(rest)?)),
        })
    }
}

pub fn run(args: &Args) -> Result<Status> {
    let undefined =
        if args.allow_undefined_stores { UndefinedValues::AllowStores } else { UndefinedValues::Forbid };
    let mut device = Device::new(Options { step_limit: args.step_limit, undefined, ..Options::default() });
    let program =
        device.load(&files::read(&args.object)?).with_context(|| files::display_name(&args.object))?;
    let names: Vec<_> = program.kernels().iter().map(|kernel| kernel.metadata.name.as_str()).collect();
    let kernel = match (&args.kernel, &names[..]) {
        (_, []) => bail!("{} holds no HSA kernel", files::display_name(&args.object)),
        (Some(name), _) => name,
        (None, [name]) => *name,
        (None, _) => return Err(wrong_usage(format!("choose a kernel with --kernel: {}", names.join(", ")))),
    };

    let (mut arguments, mut results) = (Vec::new(), Vec::new());
    for arg in &args.args {
        arguments.push(match arg {
            Arg::Value(contents) => Argument::Value(contents.load()?),
            Arg::Local(bytes) => Argument::Local(*bytes),
            Arg::Buffer(contents, sink) => {
                let bytes = contents.load()?;
                let address = device.memory.allocate(&bytes);
                results.extend(sink.iter().map(|sink| (address, bytes.len(), sink)));
                Argument::Buffer(address)
            }
        });
    }
    let dispatch = Dispatch {
        dimensions: args.groups.dimensions.max(args.group_size.dimensions),
        dynamic_lds_bytes: args.dynamic_lds,
        ..Dispatch::new(kernel, grid_size(args)?, args.group_size.sizes, arguments)
    };
    let statistics = device.dispatch(&program, &dispatch)?;

    for (address, size, sink) in results {
        let bytes = device.memory.read(address, size)?;
        match sink {
            Sink::File(path) => files::write(path, bytes)?,
            Sink::Print(number) => {
                let items: Vec<_> = bytes.chunks(number.size()).map(|item| number.format(item)).collect();
                files::print((items.join(" ") + "\n").as_bytes())?;
            }
        }
    }
    args.stats.iter().try_for_each(|path| write_statistics(path, &statistics))?;
    Ok(Status::Done)
}

pub fn write_statistics(path: &Path, statistics: &Statistics) -> Result<()> {
    let json = serde_json::json!({
        "executed_instructions": statistics.executed_instructions,
        "cycles": statistics.cycles,
        "waves": statistics.waves,
    });
    files::write(path, format!("{json}\n").as_bytes())
}

fn grid_size(args: &Args) -> Result<[u32; 3]> {
    let mut grid = args.groups.sizes;
    for (extent, size) in grid.iter_mut().zip(args.group_size.sizes) {
        *extent = extent
            .checked_mul(size)
            .ok_or_else(|| wrong_usage("a grid is limited to 2^32 - 1 work-items each way"))?;
    }
    Ok(grid)
}
