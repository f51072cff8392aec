//! What a compile costs: CPU time on one thread from input bytes to ELF bytes, and peak memory.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::time::{ClockId, clock_gettime};
use tempfile::NamedTempFile;
use wait4::Wait4;
use wavesmith::{Compiler, Input, Library, Options, Output};
use wavesmith_isa::Target;
use wavesmith_test_support::{installed, llvm_target_args};

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    /// With libraries: the time of a new compiler that must also read them from their files.
    pub first_time: Option<Duration>,
    /// The resident peak of a whole process that compiles only this input.
    pub memory_bytes: Option<u64>,
}

impl Cost {
    pub fn of_time(time: Duration) -> Cost {
        Cost { time, first_time: None, memory_bytes: None }
    }
}

/// One compiler serves all inputs, as it does in a driver.
pub struct Wavesmith {
    pub target: Target,
    compiler: Compiler,
    options: Options,
}

impl Wavesmith {
    pub fn new(target: Target) -> Self {
        Self { target, compiler: Compiler::new(), options: Options::default() }
    }

    pub fn with_device_libraries(target: Target) -> Result<Self> {
        let mut wavesmith = Self::new(target);
        wavesmith
            .options
            .libraries
            .push(Library::device_libraries(installed("WAVESMITH_DEVICE_LIBS", "ocml.bc")?)?);
        Ok(wavesmith)
    }

    pub fn compile(&mut self, input: Input) -> Result<Output> {
        Ok(self.compiler.compile(&self.target.into(), input, &self.options)?)
    }

    /// The fastest of `runs` compiles.
    pub fn time(&mut self, input: Input, runs: u32) -> Result<Duration> {
        fastest(runs, || self.compile(input))
    }

    pub fn cost(&mut self, ir: &[u8], runs: u32) -> Result<Cost> {
        let time = self.time(Input::LlvmIr(ir), runs)?;
        let links = !self.options.libraries.is_empty();
        let first_compile = || Self::with_device_libraries(self.target)?.compile(Input::LlvmIr(ir));
        let first_time = links.then(|| fastest(runs, first_compile)).transpose()?;
        let (file, target) = (temporary(ir)?, wavesmith::Target::from(self.target).to_string());
        let probe = Command::new(std::env::current_exe()?)
            .args(["--target", &target, "--memory-probe"])
            .arg(file.path())
            .args(links.then_some("--unlinked"))
            .output()?;
        let peak = String::from_utf8(probe.stdout)?.trim().parse().context("the memory probe failed")?;
        Ok(Cost { time, first_time, memory_bytes: Some(peak) })
    }
}

pub fn fastest(runs: u32, mut compile: impl FnMut() -> Result<Output>) -> Result<Duration> {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime));
    let mut time = Duration::MAX;
    for _ in 0..runs {
        let started = now()?;
        compile()?;
        time = time.min(now()? - started);
    }
    Ok(time)
}

/// The child process of [`Wavesmith::cost`]. It asks the kernel itself, because the peak that a
/// parent is told is never below the parent's own size.
pub fn probe_memory(file: &Path, target: Target, links: bool) -> Result<()> {
    let mut wavesmith =
        if links { Wavesmith::with_device_libraries(target)? } else { Wavesmith::new(target) };
    wavesmith.compile(Input::LlvmIr(&fs::read(file)?))?;
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    println!("{}", 1024 * peak.context("the system does not report peak memory")?);
    Ok(())
}

#[derive(Clone, Copy)]
pub enum Program {
    Link,
    Opt,
    Llc,
}

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Program::Link => "llvm-link-22",
            Program::Opt => "opt-22",
            Program::Llc => "llc-22",
        }
    }

    pub fn args(self, target: Target) -> Vec<String> {
        if matches!(self, Program::Link) {
            return ["--only-needed", "--internalize", "--suppress-warnings"].map(String::from).into();
        }
        let mut args = vec!["-mtriple=amdgcn-amd-amdhsa".into(), "-O2".into()];
        args.extend(llvm_target_args(target));
        args.push(String::from(match self {
            // tinygrad's allocas are in an address space that the verifier refuses once it knows the triple.
            Program::Opt | Program::Link => "-disable-verify",
            Program::Llc => "-filetype=obj",
        }));
        args
    }
}

/// Times one of LLVM's programs.
pub struct Llvm {
    program: Program,
    target: Target,
    runs: u32,
    /// Its time for an empty module.
    pub start_up: Duration,
}

impl Llvm {
    /// Every figure has the start-up time in it, so that gets more runs.
    const START_UP_RUNS: u32 = 15;

    pub fn new(program: Program, target: Target, runs: u32) -> Result<Self> {
        let start_up = Self { program, target, runs: Self::START_UP_RUNS, start_up: Duration::ZERO }
            .cost(b"", &[])?
            .time;
        Ok(Self { program, target, runs, start_up })
    }

    pub fn cost(&self, ir: &[u8], more_args: &[String]) -> Result<Cost> {
        let (input, output) = (temporary(ir)?, NamedTempFile::new()?);
        let mut command = Command::new(self.program.name());
        command.args(self.program.args(self.target));
        command.arg(input.path()).args(more_args).arg("-o").arg(output.path()).stderr(Stdio::null());
        let mut cost = Cost::of_time(Duration::MAX);
        for _ in 0..self.runs {
            let ended = command.spawn()?.wait4()?;
            ensure!(ended.status.success(), "{} ended with {}", self.program.name(), ended.status);
            let time = (ended.rusage.utime + ended.rusage.stime).saturating_sub(self.start_up);
            cost = Cost { time: cost.time.min(time), memory_bytes: Some(ended.rusage.maxrss), ..cost };
        }
        Ok(cost)
    }
}

fn temporary(bytes: &[u8]) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    file.write_all(bytes)?;
    Ok(file)
}
