//! RADV with ACO as a peer. `radv.c` drives it, in a process of its own.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use wavesmith_ir::shader::{Interface, Primitive, Resource, ResourceKind, ShaderStage};
use wavesmith_isa::{Target, decode};

use crate::llvm_disassembles;

/// The elements of a descriptor array without a size.
const UNSIZED_COUNT: u32 = 1024;

/// Where LLVM cannot disassemble, ACO lists its code through a program named `clrxdisasm`, and adds the words of each
/// line itself. This one calls the whole code a single instruction.
const LISTER: &str = "#!/bin/sh\necho '/*0*/ code'\n";

/// What to find out about each shader, besides RADV's statistics.
#[derive(Clone, Copy)]
pub enum Work {
    /// Nothing.
    Statistics,
    /// The time of its first compile, as the figure `Nanoseconds`.
    Timing,
    /// Its machine code.
    Listing,
}

/// What RADV says about the program of one hardware stage. The last of a pipeline has its `Nanoseconds`.
pub struct Compiled(HashMap<String, String>);

impl Compiled {
    pub fn text(&self, name: &str) -> Result<&str> {
        Ok(self.0.get(name).with_context(|| format!("RADV gives no `{name}`"))?)
    }

    pub fn figure(&self, name: &str) -> Result<u64> {
        Ok(self.text(name)?.parse()?)
    }

    /// The last of the stages that it runs.
    pub fn stage(&self) -> Result<ShaderStage> {
        let bits = self.figure("Stages")?;
        ShaderStage::ALL
            .iter()
            .copied()
            .rfind(|&stage| bits & stage_bit(stage) != 0)
            .context("it has no stage")
    }

    /// The text of each instruction, and its words.
    pub fn instructions(&self, target: Target) -> Result<Vec<(String, Vec<u32>)>> {
        let lines = self.listing()?;
        ensure!(!lines.is_empty(), "RADV lists no code");
        if llvm_disassembles(target) {
            return Ok(lines.into_iter().map(|(text, words)| (text.into(), words)).collect());
        }
        let words: Vec<_> = lines.into_iter().flat_map(|(_, words)| words).collect();
        let (mut all, mut rest) = (Vec::new(), &words[..]);
        while !rest.is_empty() {
            let decoded = decode(target, rest)?;
            all.push((decoded.display(target).to_string(), rest[..decoded.words].to_vec()));
            rest = &rest[decoded.words..];
        }
        Ok(all)
    }

    /// The text of each line, and the words that it has in a comment.
    fn listing(&self) -> Result<Vec<(&str, Vec<u32>)>> {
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
    pub has_mesh_shaders: bool,
    process: Child,
    answers: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Radv {
    /// `mesa` is a folder of libraries to use instead of the system's.
    pub fn start(mesa: Option<&Path>, target: Target, work: Work) -> Result<Radv> {
        Radv::start_culling(mesa, target, work, false)
    }

    /// With `culls`, its primitive shaders cull where it sees fit.
    pub fn start_culling(mesa: Option<&Path>, target: Target, work: Work, culls: bool) -> Result<Radv> {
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
        if !llvm_disassembles(target) {
            let lister = folder.path().join("clrxdisasm");
            fs::write(&lister, LISTER)?;
            fs::set_permissions(&lister, fs::Permissions::from_mode(0o755))?;
            command.env("PATH", folder.path());
        }
        command.env("RADV_DEBUG", if culls { "nocache" } else { "nocache,nonggc" });
        command.env("MESA_SHADER_CACHE_DISABLE", "true").envs(mesa.map(|mesa| ("LD_LIBRARY_PATH", mesa)));
        command.arg(target.wave_size().lanes().to_string()).arg(match work {
            Work::Statistics => "statistics",
            Work::Timing => "timing",
            Work::Listing => "listing",
        });
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(process.stdout.take().context("no output")?);
        let mut radv = Radv { version: String::new(), has_mesh_shaders: false, process, answers, folder };
        let greeting = radv.answer().context("RADV did not start")?;
        let (version, has_mesh) = greeting.split_once('\t').context("RADV did not start")?;
        (radv.version, radv.has_mesh_shaders) = (version.to_owned(), has_mesh == "1");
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

    /// A compute shader, or a vertex or fragment shader as a library.
    pub fn compile(&mut self, spirv: &[u8]) -> Result<Compiled> {
        self.link(&[spirv])?.into_iter().next().context("RADV gives no code")
    }

    /// A whole pipeline. A patch has [`patch_points`] control points.
    pub fn link(&mut self, modules: &[&[u8]]) -> Result<Vec<Compiled>> {
        let request = request(modules, self.folder.path())?;
        writeln!(self.process.stdin.as_ref().context("no input")?, "{request}")?;
        let answer = self.answer()?;
        let pairs = Vec::from_iter(answer.split('\t').filter_map(|pair| pair.split_once('=')));
        let owned = |&(name, value): &(&str, &str)| (name.to_owned(), value.to_owned());
        let executables = pairs.chunk_by(|_, next| next.0 != "Stages");
        Ok(executables.map(|pairs| Compiled(pairs.iter().map(owned).collect())).collect())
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
    let sizes = if target.is_wave64() { "gpl,nggc,rtwave64" } else { "gpl,nggc,cswave32,pswave32,gewave32" };
    Ok([
        ("AMDGPU_GPU_ID", family(target)?),
        ("RADV_PERFTEST", sizes),
        ("MESA_VK_IGNORE_CONFORMANCE_WARNING", "true"),
    ])
}

fn family(target: Target) -> Result<&'static str> {
    Ok(match target.name() {
        // These have the instructions of gfx600 and gfx700, and all their errata.
        "gfx600" | "gfx601" => "pitcairn",
        "gfx700" | "gfx704" => "bonaire",
        "gfx803" => "polaris10",
        "gfx810" => "stoney",
        "gfx900" => "vega10",
        "gfx902" => "raven",
        "gfx906" => "vega20",
        "gfx909" => "raven2",
        "gfx90c" => "renoir",
        "gfx1010" => "navi10",
        "gfx1030" => "navi21",
        "gfx1100" => "navi31",
        "gfx1201" => "gfx1201",
        other => bail!("RADV's name for {other} is not known here"),
    })
}

/// The name of a module's only entry point, and its interface, which is the same for any processor.
fn interface(spirv: &[u8]) -> Result<(String, Interface)> {
    let matrix_unit = Some(wavesmith_spirv::MatrixUnit { lanes: 32, is_replicated: false, has_float8: true });
    let shader =
        wavesmith_spirv::read(spirv, &wavesmith_spirv::Options { matrix_unit, ..Default::default() })?;
    Ok((shader.function().name.clone(), shader.interface))
}

/// A patch is taken to have as many control points as the control shader makes.
pub fn patch_points(modules: &[&[u8]]) -> Result<Option<u32>> {
    let interfaces = modules.iter().map(|spirv| Ok(interface(spirv)?.1)).collect::<Result<Vec<_>>>()?;
    let control = interfaces.iter().find(|it| it.stage == ShaderStage::TessellationControl);
    Ok(control.and_then(|it| it.output_vertices))
}

fn stage_bit(stage: ShaderStage) -> u64 {
    match stage {
        ShaderStage::Vertex => 0x1,
        ShaderStage::TessellationControl => 0x2,
        ShaderStage::TessellationEvaluation => 0x4,
        ShaderStage::Geometry => 0x8,
        ShaderStage::Fragment => 0x10,
        ShaderStage::Compute => 0x20,
        ShaderStage::Task => 0x40,
        ShaderStage::Mesh => 0x80,
        ShaderStage::RayGeneration => 0x100,
        ShaderStage::AnyHit => 0x200,
        ShaderStage::ClosestHit => 0x400,
        ShaderStage::Miss => 0x800,
        ShaderStage::Intersection => 0x1000,
        ShaderStage::Callable => 0x2000,
    }
}

/// A line of input for `radv.c`, whose files are written to `folder`.
fn request(modules: &[&[u8]], folder: &Path) -> Result<String> {
    let (mut stages, mut resources, mut input) = (String::new(), Vec::new(), None);
    for (index, spirv) in modules.iter().enumerate() {
        let ((name, interface), path) = (interface(spirv)?, folder.join(format!("{index}.spv")));
        fs::write(&path, spirv)?;
        stages += &format!(" {} {name} {}", stage_bit(interface.stage), path.display());
        resources.extend(interface.resources);
        input = input.or(interface.input_primitive);
    }
    let patch = if modules.len() > 1 { patch_points(modules)? } else { None };
    let topology = match input {
        _ if patch.is_some() => 10,
        Some(Primitive::Point) => 0,
        Some(Primitive::Line) => 1,
        Some(Primitive::Triangle) | None => 3,
        Some(Primitive::AdjacentLine) => 6,
        Some(Primitive::AdjacentTriangle) => 8,
    };
    let mut bindings = BTreeMap::new();
    for Resource { set, binding, kind, count, .. } in resources {
        let count = count.unwrap_or(UNSIZED_COUNT);
        let (known, most) = bindings.entry((set, binding)).or_insert((kind, count));
        *most = count.max(*most);
        if *known != kind {
            *known = ResourceKind::CombinedImageSampler;
        }
    }
    let mut line = format!("{} {} {topology} {}{stages}", modules.len(), bindings.len(), patch.unwrap_or(0));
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
        ResourceKind::AccelerationStructure => 1_000_150_000,
    }
}
