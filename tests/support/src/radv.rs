//! RADV with ACO as a peer. `radv.c` drives it, in a process of its own.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use wavesmith_ir::shader::{Resource, ResourceKind, ShaderStage};
use wavesmith_isa::Target;

/// The elements of a descriptor array without a size.
const UNSIZED_COUNT: u32 = 1024;

/// What to find out about each shader, besides RADV's statistics.
#[derive(Clone, Copy)]
pub enum Work {
    /// The fastest of this many compiles, as the figure `Nanoseconds`.
    Timing(u32),
    /// Its machine code.
    Listing,
}

/// What RADV says about a shader.
pub struct Compiled(HashMap<String, String>);

impl Compiled {
    fn text(&self, name: &str) -> Result<&str> {
        Ok(self.0.get(name).with_context(|| format!("RADV gives no `{name}`"))?)
    }

    pub fn figure(&self, name: &str) -> Result<u64> {
        Ok(self.text(name)?.parse()?)
    }

    /// The text of each instruction, and its words, which the listing has in a comment.
    pub fn instructions(&self) -> Result<Vec<(&str, Vec<u32>)>> {
        let mut all = Vec::new();
        for line in self.text("Assembly")?.split('\r') {
            if let Some((text, comment)) = line.rsplit_once(';') {
                let words = comment.split_whitespace().map(|word| u32::from_str_radix(word, 16));
                all.push((text.trim(), words.collect::<Result<Vec<_>, _>>()?));
            } else if let Some(rest) = line.trim().strip_prefix("(then repeated ") {
                let last = all.last().cloned().context("nothing is repeated")?;
                all.extend(std::iter::repeat_n(last, rest.trim_end_matches(" times)").parse()?));
            }
        }
        Ok(all)
    }
}

pub struct Radv {
    /// Mesa's version.
    pub version: String,
    process: Child,
    answers: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Radv {
    /// `mesa` is a folder of libraries to use instead of the system's.
    pub fn start(mesa: Option<&Path>, target: Target, work: Work) -> Result<Radv> {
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
            Some(shim) => command.env("LD_PRELOAD", shim),
            None => command.env("RADV_FORCE_FAMILY", family(target)?),
        };
        command.envs(radv_environment(target)?);
        // Wavesmith adds no code for culling primitives, so RADV must not either.
        command.env("RADV_DEBUG", "nocache,nonggc");
        command.env("MESA_SHADER_CACHE_DISABLE", "true").envs(mesa.map(|mesa| ("LD_LIBRARY_PATH", mesa)));
        command.arg(target.wave_size().lanes().to_string()).arg(match work {
            Work::Timing(runs) => runs.to_string(),
            Work::Listing => "listing".into(),
        });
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

    pub fn compile(&mut self, spirv: &[u8]) -> Result<Compiled> {
        let path = self.folder.path().join("shader.spv");
        fs::write(&path, spirv)?;
        let request = request(spirv, &path)?;
        writeln!(self.process.stdin.as_ref().context("no input")?, "{request}")?;
        let answer = self.answer()?;
        let pairs = answer.split('\t').filter_map(|pair| pair.split_once('='));
        Ok(Compiled(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()))
    }
}

impl Drop for Radv {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.process.wait();
    }
}

/// The variables that make RADV, over Mesa's stand-in for the kernel, compile for a processor and a wave size.
pub fn radv_environment(target: Target) -> Result<[(&'static str, &'static str); 3]> {
    let sizes = if target.is_wave64() { "gpl" } else { "gpl,cswave32,pswave32,gewave32" };
    Ok([
        ("AMDGPU_GPU_ID", family(target)?),
        ("RADV_PERFTEST", sizes),
        ("MESA_VK_IGNORE_CONFORMANCE_WARNING", "true"),
    ])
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
    // Only the interface is wanted, which is the same for any processor.
    let matrix_unit = Some(wavesmith_spirv::MatrixUnit { lanes: 32, is_replicated: false, has_float8: true });
    let shader =
        wavesmith_spirv::read(spirv, &wavesmith_spirv::Options { matrix_unit, ..Default::default() })?;
    let stage = match shader.interface.stage {
        ShaderStage::Vertex => 0x1,
        ShaderStage::TessellationControl => 0x2,
        ShaderStage::TessellationEvaluation => 0x4,
        ShaderStage::Geometry => 0x8,
        ShaderStage::Task => 0x40,
        ShaderStage::Mesh => 0x80,
        ShaderStage::Fragment => 0x10,
        ShaderStage::Compute => 0x20,
    };
    let mut bindings = BTreeMap::new();
    for &Resource { set, binding, kind, count, .. } in &shader.interface.resources {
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
