//! Runs scripts on one of Mesa's drivers, in copies of this program that have Mesa's own C library.
//!
//! A child reads a line with a set's folder and a file, or with a shader to measure and a file for the results. It
//! answers with a line, and serves one target until it crashes or hangs, which fails that script alone.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context as _, Result, bail, ensure};
use tempfile::NamedTempFile;
use wavesmith_isa::Target;
use wavesmith_test_support::radv_environment;

use super::shaders::Shaders;
use super::vulkan::{Instance, Substitute, Vulkan};
use super::{driver, measure, outcome, parse};
use crate::case::Outcome;
use crate::context::Context;
use crate::driver::{Mesa, mesa_folder};
use crate::manifest::{self, Row};

const LOADER: &str = "ld-linux-x86-64.so.2";
const GPU: &str = "libwavesmith_gpu.so";
const SHIM: &str = "libamdgpu_noop_drm_shim.so";
/// Without compression, a tiled image is opaque to the driver, and can have the emulator's layout.
const RADV_DEBUG: &str = "nodcc,nohiz,nofmask,nofastclears,noatocdithering,novrsflatshading";
/// The shim never frees memory that was mapped, so a child ends after this many scripts.
const LIFETIME: u32 = 50;
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Starts a line that is meant for the parent. A driver may print others.
const ANSWER: &str = "answer\t";
/// Stands for a line break in an answer.
const BREAK: &str = "\r";

/// Cargo leaves the library of a dependency in `deps`. One beside the program may be older.
fn gpu_library(program: &Path) -> Result<PathBuf> {
    let places = [program.with_file_name("deps").join(GPU), program.with_file_name(GPU)];
    places.into_iter().find(|path| path.is_file()).with_context(|| format!("{GPU} is not built"))
}

struct Child {
    mesa: Mesa,
    target: Target,
    process: process::Child,
    answers: Receiver<String>,
    messages: NamedTempFile,
    scripts: u32,
}

impl Child {
    fn start(context: &Context, mesa: Mesa, target: Target) -> Result<Child> {
        let (folder, program) = (mesa_folder()?, env::current_exe()?);
        ensure!(folder.join(LOADER).is_file(), "$WAVESMITH_MESA lacks {LOADER}; .ci/tools installs it");
        // The loader's options, unlike its variables, do not reach the tools that the child runs.
        let mut command = Command::new(folder.join(LOADER));
        command.arg("--library-path").arg(&folder);
        // Otherwise each child would compile the driver's builders of acceleration structures again.
        command.env("MESA_SHADER_CACHE_DIR", context.tools.cache_folder("mesa"));
        // What is not compiled is not printed either.
        command.env("MESA_SHADER_CACHE_DISABLE", context.keep.is_some().to_string());
        if mesa == Mesa::Lavapipe {
            // Its usual levels of detail are approximations, which Vulkan allows.
            command.env("GALLIVM_PERF", "no_quad_lod").env("LP_NUM_THREADS", "1");
        } else {
            let preloaded = [gpu_library(&program)?, folder.join(SHIM)];
            command.arg("--preload").arg(env::join_paths(preloaded)?);
            // Otherwise RADV hides the halves of gfx803, which are no faster than singles.
            command.env("radv_enable_float16_gfx8", "true");
            // Likewise bfloat16 on gfx1100, whose dot products are not precise.
            command.env("RADV_EXPERIMENTAL", "bfloat16");
            // Its primitive shaders cull in the second wave size.
            let culling = if target.is_wave64() { "" } else { "nonggc" };
            let debug = format!("{RADV_DEBUG},{culling},{}", env::var("RADV_DEBUG").unwrap_or_default());
            command
                .envs(radv_environment(target)?)
                .env("RADV_DEBUG", debug)
                .env("WAVESMITH_GPU", target.name());
        }
        let wave = format!("{}:wave{}", target.name(), target.wave_size().lanes());
        command.arg(program).args(mesa.arguments()).args(["--serve", "--target", &wave]);
        command.arg("--corpus").arg(&context.corpus);
        command.args(context.keep.iter().flat_map(|keep| [OsString::from("--keep"), keep.into()]));

        let messages = NamedTempFile::new()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(messages.reopen()?);
        let mut process = command.spawn().context("cannot start the driver's process")?;
        let (output, (sender, answers)) = (process.stdout.take().context("no output")?, mpsc::channel());
        thread::spawn(move || {
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            lines
                .filter_map(|line| Some(line.strip_prefix(ANSWER)?.to_owned()))
                .try_for_each(|it| sender.send(it))
        });
        let mut child = Child { mesa, target, process, answers, messages, scripts: 0 };
        child.answer().0.context("the driver did not start")?;
        Ok(child)
    }

    /// The next answer, or why there is none; and what the child wrote to its standard error meanwhile.
    fn answer(&mut self) -> (Result<Outcome>, String) {
        let (answer, mut bytes) = (self.answers.recv_timeout(TIME_LIMIT), Vec::new());
        _ = self.messages.read_to_end(&mut bytes);
        let messages = String::from_utf8_lossy(&bytes).into_owned();
        (self.interpret(answer, &messages), messages)
    }

    fn interpret(&mut self, answer: Result<String, RecvTimeoutError>, messages: &str) -> Result<Outcome> {
        match answer {
            Ok(line) => Ok(match line.replace(BREAK, "\n").split_once('\t') {
                Some(("passed", _)) => Outcome::Passed,
                Some(("unsupported", reason)) => Outcome::Unsupported(reason.to_owned()),
                Some(("failed", reason)) => Outcome::Failed(reason.to_owned()),
                _ => bail!("`{line}` is no answer"),
            }),
            Err(RecvTimeoutError::Timeout) => bail!("the driver hangs: no answer in {TIME_LIMIT:?}"),
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.process.wait()?;
                match messages.lines().rev().find_map(|line| line.strip_prefix("error: ")) {
                    Some(fault) => bail!("{fault}"),
                    None => bail!("the driver's process ended with {status}\n{}", messages.trim_end()),
                }
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The children that no thread is using. They end when this process closes their input.
static IDLE: Mutex<Vec<Child>> = Mutex::new(Vec::new());

fn take(context: &Context, mesa: Mesa, target: Target) -> Result<Child> {
    let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let found = idle
        .iter()
        .position(|child| (child.mesa, child.target) == (mesa, target))
        .map(|index| idle.swap_remove(index));
    drop(idle);
    found.map_or_else(|| Child::start(context, mesa, target), Ok)
}

fn release(child: Child) {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner).push(child);
}

/// Fails unless the driver starts, so that a missing one is not taken for failed cases.
pub fn require(context: &Context, mesa: Mesa) -> Result<()> {
    take(context, mesa, context.targets[0]).map(release)
}

pub fn run(context: &Context, mesa: Mesa, row: &Row, target: Target) -> Result<Outcome> {
    ask(context, mesa, target, row.file(), &format!("{}\t{}", row.folder.display(), row.file()))
}

pub fn ask(context: &Context, mesa: Mesa, target: Target, name: &str, request: &str) -> Result<Outcome> {
    let mut child = take(context, mesa, target)?;
    writeln!(child.process.stdin.as_ref().context("no input")?, "{request}")?;
    let (outcome, messages) = child.answer();
    if !messages.is_empty() {
        context.keep(name, target, "log", messages.as_bytes())?;
    }
    child.scripts += 1;
    if outcome.is_ok() && child.scripts < LIFETIME {
        release(child);
    }
    outcome
}

/// The child's side.
pub fn serve(context: &Context, mesa: Mesa) -> Result<()> {
    let target = context.targets[0];
    let mut instance = Instance::load(&mesa_folder()?.join(mesa.library()))?;
    let substitute = mesa.runs_our_code().then(|| Substitute::find(target.generation())).transpose()?;
    let answer = |outcome: Outcome| {
        let status = match outcome {
            Outcome::Passed => "passed",
            Outcome::Unsupported(_) => "unsupported",
            Outcome::Failed(_) => "failed",
        };
        println!("{ANSWER}{status}\t{}", outcome.reason().unwrap_or_default().replace('\n', BREAK));
    };
    answer(Outcome::Passed);
    for request in io::stdin().lines() {
        let request = request?;
        if let Some((shader, results)) =
            request.split_once('\t').filter(|(first, _)| measure::is_input(first))
        {
            let substitute = substitute.as_ref();
            answer(Outcome::of(|| {
                outcome(measure::execute(
                    context,
                    mesa,
                    shader,
                    &mut instance,
                    substitute,
                    Path::new(results),
                ))
            }));
            continue;
        }
        let (folder, file) = request.split_once('\t').context("the request names no file")?;
        let rows = manifest::read(Path::new(folder))?;
        let row = rows.iter().find(|row| row.file() == file).context("the manifest lacks the file")?;
        answer(Outcome::of(|| {
            outcome(parse(row).and_then(|script| {
                let shaders = Shaders::new(context, row, &script, target);
                driver::run(&script, &mut Vulkan::new(&script, shaders, &mut instance, substitute.as_ref())?)
            }))
        }));
    }
    Ok(())
}
