//! `wavesmith run`: launches one kernel on the emulator.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavesmith::MAX_INPUT_BYTES;
use wavesmith_emulator::{Argument, Device, Dispatch, Options, UndefinedValues};

use crate::diagnostics::{Status, wrong_usage};
use crate::files;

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

/// A type of number, with its size in bytes.
#[derive(Clone, Copy)]
enum Number {
    Unsigned(usize),
    Signed(usize),
    Single,
    Double,
}

impl Number {
    fn from_name(name: &str) -> Result<Number> {
        Ok(match (name, name.get(1..).and_then(|bits| bits.parse::<usize>().ok())) {
            ("u8" | "u16" | "u32" | "u64", Some(bits)) => Number::Unsigned(bits / 8),
            ("i8" | "i16" | "i32" | "i64", Some(bits)) => Number::Signed(bits / 8),
            ("f32", _) => Number::Single,
            ("f64", _) => Number::Double,
            _ => bail!("`{name}` is no kind of argument; `wavesmith run --help` lists them"),
        })
    }

    fn size(self) -> usize {
        match self {
            Number::Unsigned(size) | Number::Signed(size) => size,
            Number::Single => 4,
            Number::Double => 8,
        }
    }

    fn parse(self, text: &str) -> Option<u64> {
        let bits = 8 * self.size();
        let (range, hex) = match self {
            Number::Single => return Some(text.parse::<f32>().ok()?.to_bits().into()),
            Number::Double => return Some(text.parse::<f64>().ok()?.to_bits()),
            // Hexadecimal gives the bits, whatever the sign.
            Number::Signed(_) if !text.starts_with("0x") => (-1 << (bits - 1)..1 << (bits - 1), None),
            _ => (0..1 << bits, text.strip_prefix("0x")),
        };
        let value = hex.map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16)).ok()?;
        range.contains(&value).then_some(value as u64)
    }

    fn parse_list(self, text: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for item in text.split(',').map(str::trim) {
            let value = self.parse(item).with_context(|| format!("`{item}` is not a number of that type"))?;
            bytes.extend(&value.to_le_bytes()[..self.size()]);
        }
        Ok(bytes)
    }

    fn format(self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.size();
        match self {
            Number::Unsigned(_) => bits.to_string(),
            Number::Signed(_) => ((bits << unused) as i64 >> unused).to_string(),
            Number::Single => format!("{:?}", f32::from_bits(bits as u32)),
            Number::Double => format!("{:?}", f64::from_bits(bits)),
        }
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
                Arg::Buffer(Contents::Bytes(Number::from_name(name)?.parse_list(values)?), None)
            }
            "print" => {
                let (name, count) = two("TYPE:COUNT")?;
                let number = Number::from_name(name)?;
                Arg::Buffer(Contents::zeros(count, number.size())?, Some(Sink::Print(number)))
            }
            "local" => Arg::Local(rest.parse().map_err(|_| anyhow!("`{rest}` is not a size"))?),
            name => Arg::Value(Contents::Bytes(Number::from_name(name)?.parse_list(rest)?)),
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
    if let Some(path) = &args.stats {
        let json = serde_json::json!({
            "executed_instructions": statistics.executed_instructions,
            "cycles": statistics.cycles,
            "waves": statistics.waves,
        });
        files::write(path, format!("{json}\n").as_bytes())?;
    }
    Ok(Status::Done)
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
