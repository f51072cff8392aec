//! RADV with ACO as a peer. `radv.c` drives it, in a process of its own.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use wavesmith_ir::shader::{Resource, ResourceKind, ShaderStage};
use wavesmith_isa::Target;

use crate::code::Code;
use crate::cost::Cost;
use crate::report::Sample;

/// The elements of a descriptor array without a size.
const UNSIZED_COUNT: u32 = 1024;

pub struct Radv {
    /// Mesa's version.
    pub version: String,
    process: Child,
    answers: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Radv {
    /// `mesa` is a folder of libraries to use instead of the system's. With no runs, nothing is timed.
    pub fn start(mesa: Option<&Path>, target: Target, runs: u32) -> Result<Radv> {
        let folder = tempfile::tempdir()?;
        let (source, program) = (folder.path().join("radv.c"), folder.path().join("radv"));
        fs::write(&source, include_str!("radv.c"))?;
        let built = Command::new("cc").arg("-O1").arg(&source).arg("-o").arg(&program).status()?;
        ensure!(built.success(), "cannot build the program that drives RADV; it needs libvulkan-dev");

        let inside = |name| mesa.map(|mesa| mesa.join(name)).filter(|path| path.exists());
        // A newer Mesa comes with a newer C library, and so with its own loader.
        let mut command = Command::new(inside("ld-linux-x86-64.so.2").unwrap_or(program.clone()));
        if command.get_program() != program {
            command.arg(&program);
        }
        match inside("libamdgpu_noop_drm_shim.so") {
            Some(shim) => command.env("LD_PRELOAD", shim).env("AMDGPU_GPU_ID", family(target)?),
            None => command.env("RADV_FORCE_FAMILY", family(target)?),
        };
        let sizes = if target.is_wave64() { "gpl" } else { "gpl,cswave32,pswave32,gewave32" };
        // Wavesmith adds no code for culling primitives, so RADV must not either.
        command.env("RADV_DEBUG", "nocache,nonggc").env("RADV_PERFTEST", sizes);
        command.env("MESA_SHADER_CACHE_DISABLE", "true").envs(mesa.map(|mesa| ("LD_LIBRARY_PATH", mesa)));
        command.args([target.wave_size().lanes(), runs].map(|number| number.to_string()));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(process.stdout.take().context("no output")?);
        let mut radv = Radv { version: String::new(), process, answers, folder };
        radv.version = radv.answer().context("RADV did not start")?;
        Ok(radv)
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        match line.strip_suffix('\n') {
            Some(line) => Ok(line.to_owned()),
            None => bail!("RADV ended with {}", self.process.wait()?),
        }
    }

    pub fn has_ended(&mut self) -> Result<bool> {
        Ok(self.process.try_wait()?.is_some())
    }

    pub fn compile(&mut self, spirv: &[u8]) -> Result<Sample> {
        let path = self.folder.path().join("shader.spv");
        fs::write(&path, spirv)?;
        let request = request(spirv, &path)?;
        writeln!(self.process.stdin.as_ref().context("no input")?, "{request}")?;
        let answer = self.answer()?;
        let figures: HashMap<_, _> = answer.split('\t').filter_map(|pair| pair.split_once('=')).collect();
        let figure = |name: &str| {
            anyhow::Ok(figures.get(name).with_context(|| format!("RADV gives no `{name}`"))?.parse::<u64>()?)
        };
        let time = Duration::from_nanos(figure("Nanoseconds")?);
        let code = Code {
            instructions: figure("Instructions")?,
            // RADV gives what it allocates, which is not comparable with what Wavesmith uses.
            registers: None,
            waves_per_simd: figure("Subgroups per SIMD")? as f64,
        };
        let cost = (!time.is_zero()).then_some(Cost { time, memory_bytes: None });
        Ok(Sample { code, cost, cycles: None })
    }
}

impl Drop for Radv {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.process.wait();
    }
}

fn family(target: Target) -> Result<&'static str> {
    Ok(match target.name() {
        "gfx803" => "polaris10",
        "gfx900" => "vega10",
        "gfx1010" => "navi10",
        "gfx1030" => "navi21",
        "gfx1100" => "navi31",
        "gfx1201" => "gfx1201",
        other => bail!("RADV's name for {other} is not known here"),
    })
}

/// A line of input for `radv.c`.
fn request(spirv: &[u8], path: &Path) -> Result<String> {
    let shader = wavesmith_spirv::read(spirv, &Default::default())?;
    let stage = match shader.interface.stage {
        ShaderStage::Vertex => 0x1,
        ShaderStage::Fragment => 0x10,
        ShaderStage::Compute => 0x20,
    };
    let mut bindings = BTreeMap::new();
    for &Resource { set, binding, kind, count } in &shader.interface.resources {
        let count = count.unwrap_or(UNSIZED_COUNT);
        let (known, most) = bindings.entry((set, binding)).or_insert((kind, count));
        *most = count.max(*most);
        if *known != kind {
            *known = ResourceKind::CombinedImageSampler;
        }
    }
    let mut line = format!("{stage} {} {} {}", shader.function().name, path.display(), bindings.len());
    for ((set, binding), (kind, count)) in bindings {
        line += &format!(" {set} {binding} {} {count}", descriptor_type(kind));
    }
    Ok(line)
}

/// Vulkan's number for it.
fn descriptor_type(kind: ResourceKind) -> u32 {
    match kind {
        ResourceKind::Sampler => 0,
        ResourceKind::CombinedImageSampler => 1,
        ResourceKind::SampledImage => 2,
        ResourceKind::StorageImage => 3,
        ResourceKind::UniformTexelBuffer => 4,
        ResourceKind::StorageTexelBuffer => 5,
        ResourceKind::UniformBuffer => 6,
        ResourceKind::StorageBuffer => 7,
        ResourceKind::InputAttachment => 10,
    }
}
