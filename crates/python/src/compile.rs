//! Compiling, assembling and disassembling.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyList, PyString, PyTuple};
use wavesmith::vulkan::{self, Pipeline, SpecValue};
use wavesmith::{CacheKey, CodeObjectVersion, Compiler, Input, OptLevel, Options, Stage, Target};

use crate::error::{Failure, detached, in_range};
use crate::library::Library;

thread_local! {
    static COMPILER: RefCell<Compiler> = RefCell::default();
}

/// The bytes of a file, or its text in UTF-8.
pub fn contents(source: &Bound<'_, PyAny>) -> PyResult<PyBackedBytes> {
    if let Ok(text) = source.cast::<PyString>() {
        return Ok(text.encode_utf8()?.into());
    }
    let given = source.get_type().name()?;
    source
        .extract()
        .map_err(|_| PyTypeError::new_err(format!("expected a file's contents as str or bytes, not {given}")))
}

#[derive(FromPyObject)]
pub enum Constant {
    Bool(bool),
    Int(i128),
    Float(f64),
}

impl From<Constant> for SpecValue {
    fn from(constant: Constant) -> SpecValue {
        match constant {
            Constant::Bool(value) => SpecValue::Bool(value),
            Constant::Int(value) => SpecValue::Int(value),
            Constant::Float(value) => SpecValue::Float(value),
        }
    }
}

fn specialization(constants: BTreeMap<u32, Constant>) -> Vec<(u32, SpecValue)> {
    constants.into_iter().map(|(id, value)| (id, value.into())).collect()
}

/// One stage of a pipeline. `stage` and `entry` tell it from the module's other entry points, and `constants`
/// take the place of the pipeline's.
#[pyclass(frozen, from_py_object, module = "wavesmith")]
#[derive(Clone)]
pub struct Shader {
    spirv: Arc<[u8]>,
    stage: Option<Stage>,
    entry: Option<String>,
    constants: Option<Vec<(u32, SpecValue)>>,
}

#[pymethods]
impl Shader {
    #[new]
    #[pyo3(signature = (spirv, *, stage=None, entry=None, constants=None))]
    fn new(
        spirv: PyBackedBytes,
        stage: Option<&str>,
        entry: Option<String>,
        constants: Option<BTreeMap<u32, Constant>>,
    ) -> PyResult<Shader> {
        let stage = stage.map(str::parse).transpose().map_err(Failure::from)?;
        Ok(Shader { spirv: spirv[..].into(), stage, entry, constants: constants.map(specialization) })
    }
}

impl Shader {
    fn view(&self) -> vulkan::Shader<'_> {
        let mut shader = vulkan::Shader::new(&self.spirv);
        (shader.stage, shader.entry) = (self.stage, self.entry.as_deref());
        shader.specialization = self.constants.as_deref();
        shader
    }
}

/// What `compile` and `cache_key` take.
enum Source {
    File(PyBackedBytes),
    Pipeline(Vec<Shader>),
}

impl Source {
    fn new(source: &Bound<'_, PyAny>) -> PyResult<Source> {
        if !source.is_instance_of::<PyList>() && !source.is_instance_of::<PyTuple>() {
            return contents(source).map(Source::File);
        }
        let shader = |item: Bound<'_, PyAny>| match item.extract::<Shader>() {
            Ok(shader) => Ok(shader),
            Err(_) => Shader::new(contents(&item)?, None, None, None),
        };
        source.try_iter()?.map(|item| shader(item?)).collect::<PyResult<_>>().map(Source::Pipeline)
    }
}

/// Declares a function that takes a source, a target and the options as keywords, and gives them to `$work`.
macro_rules! with_options {
    ($(#[$doc:meta])* $name:ident -> $result:ty = $work:expr) => {
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = (
            source, target, *, entry=None, opt_level=2, max_vgprs=None, max_sgprs=None, retarget=false, constants=None,
            pipeline=None, code_object_version=None, libraries=Vec::new(), allow_undefined=false, export_functions=false,
            strip_debug=false
        ))]
        #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
        pub fn $name(
            source: &Bound<'_, PyAny>,
            target: &str,
            entry: Option<String>,
            #[pyo3(from_py_with = in_range)] opt_level: u32,
            #[pyo3(from_py_with = in_range)] max_vgprs: Option<u32>,
            #[pyo3(from_py_with = in_range)] max_sgprs: Option<u32>,
            retarget: bool,
            constants: Option<BTreeMap<u32, Constant>>,
            pipeline: Option<&str>,
            #[pyo3(from_py_with = in_range)] code_object_version: Option<u32>,
            libraries: Vec<Py<Library>>,
            allow_undefined: bool,
            export_functions: bool,
            strip_debug: bool,
        ) -> PyResult<$result> {
            let given = Source::new(source)?;
            detached(source.py(), || {
                let mut options = Options::default();
                (options.entry, options.retarget) = (entry, retarget);
                (options.max_vgprs, options.max_sgprs) = (max_vgprs, max_sgprs);
                options.libraries = libraries.iter().map(|library| library.get().0.clone()).collect();
                (options.allow_undefined, options.export_functions) = (allow_undefined, export_functions);
                options.strip_debug = strip_debug;
                options.opt_level = if opt_level == 0 { OptLevel::Minimal } else { OptLevel::Full };
                options.specialization = specialization(constants.unwrap_or_default());
                if let Some(number) = code_object_version {
                    let version = CodeObjectVersion::from_number(number);
                    options.code_object_version =
                        Some(version.ok_or_else(|| Failure::options("`code_object_version` must be 5 or 6"))?);
                }
                if let Some(json) = pipeline {
                    options.pipeline = Pipeline::from_json(json).map_err(|error| {
                        Failure::options(format!("`pipeline` is no pipeline description: {error}"))
                    })?;
                }
                $work(&given, &target.parse()?, &options)
            })
        }
    };
}

with_options! {
    /// Compiles LLVM bitcode or text, SPIR-V or Wavesmith's IR text for a target such as "gfx1100" or "gfx1030:wave64".
    /// A list of shaders is linked into one pipeline.
    compile -> Output = compile_source
}

with_options! {
    /// A digest of the arguments of `compile` and of the compiler's build. Equal keys give equal outputs, in any process.
    cache_key -> String = key_of
}

fn compile_source(source: &Source, target: &Target, options: &Options) -> Result<Output, Failure> {
    COMPILER.with_borrow_mut(|compiler| match source {
        Source::File(bytes) => Ok(Output(compiler.compile(target, Input::detect(bytes)?, options)?)),
        Source::Pipeline(shaders) => {
            let output = compiler.link(target, &Vec::from_iter(shaders.iter().map(Shader::view)), options);
            output.map(Output).map_err(Failure::of_link)
        }
    })
}

fn key_of(source: &Source, target: &Target, options: &Options) -> Result<String, Failure> {
    let key = match source {
        Source::File(bytes) => CacheKey::of_compile(target, Input::detect(bytes)?, options),
        Source::Pipeline(shaders) => {
            CacheKey::of_link(target, &Vec::from_iter(shaders.iter().map(Shader::view)), options)
        }
    };
    Ok(key.to_string())
}

/// Turns a listing, ours or llc's, into a loadable code object.
#[pyfunction]
pub fn assemble(source: &Bound<'_, PyAny>, target: &str) -> PyResult<Vec<u8>> {
    let bytes = contents(source)?;
    let assembled = detached(source.py(), || Ok(wavesmith::assemble(&target.parse()?, &bytes)?))?;
    for warning in assembled.warnings() {
        source.py().import("warnings")?.call_method1("warn", (warning.to_string(),))?;
    }
    Ok(assembled.into_elf())
}

/// Lists the instructions of a code object, ours or LLVM's.
#[pyfunction]
pub fn disassemble(py: Python<'_>, elf: PyBackedBytes) -> PyResult<String> {
    detached(py, || Ok(wavesmith::inspect::disassemble(&elf)?))
}

/// Makes one offload bundle of HSA code objects for different targets, as HIP loads it.
#[pyfunction]
pub fn bundle(py: Python<'_>, objects: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    detached(py, || Ok(wavesmith::bundle::write(&objects)?))
}

/// The names of the supported processors, oldest first.
#[pyfunction]
pub fn targets() -> Vec<&'static str> {
    Target::all().map(|target| target.name()).collect()
}

/// The result of a compile.
#[pyclass(frozen, module = "wavesmith")]
pub struct Output(wavesmith::Output);

#[pymethods]
impl Output {
    /// The code object.
    #[getter]
    fn elf(&self) -> &[u8] {
        self.0.elf()
    }

    /// The same object as a listing, which `assemble` reads.
    #[getter]
    fn assembly(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || Ok(self.0.assembly()?))
    }

    /// The processor, with the wave size that was used.
    #[getter]
    fn target(&self) -> String {
        self.0.target().to_string()
    }

    /// What was compiled, in the order of the input.
    #[getter]
    fn entry_points(&self) -> Vec<EntryPoint> {
        self.0.entry_points().iter().map(EntryPoint::from).collect()
    }

    /// What is worth knowing although the compile succeeded, such as that a kernel spills.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    /// For SPIR-V, the pipeline description as JSON, with the layout that was chosen.
    #[getter]
    fn pipeline(&self) -> Option<String> {
        self.0.pipeline().map(Pipeline::to_json)
    }

    /// For a ray-tracing pipeline, the stack that each shader needs, in the order in which they were given.
    #[getter]
    fn ray_stack_bytes(&self) -> Option<Vec<u32>> {
        Some(self.0.rays()?.shaders.iter().map(|shader| shader.stack_bytes).collect())
    }

    /// Likewise the handle of each group, if the object's `.text` is at this address.
    fn ray_handles(&self, code_address: u64) -> Option<Vec<Vec<u8>>> {
        let rays = self.0.rays()?;
        (0..rays.groups.len()).map(|group| rays.handle(group, code_address).map(Vec::from)).collect()
    }
}

/// One compiled kernel or shader, and what it costs.
#[pyclass(frozen, get_all, module = "wavesmith")]
#[derive(Debug)]
pub struct EntryPoint {
    name: String,
    stage: &'static str,
    hardware_stage: Option<&'static str>,
    wave_size: u32,
    instructions: u32,
    code_bytes: u32,
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
    spilled_sgprs: u32,
    spilled_vgprs: u32,
    /// For each lane.
    scratch_bytes: u32,
    /// For each workgroup, without what a launch adds.
    lds_bytes: u32,
    waves_per_simd: u32,
    /// The kinds of `instructions`, from here to `other`. This one is the vector ALU; a dual-issue pair counts once.
    valu: u32,
    /// Scalar ALU.
    salu: u32,
    /// Accesses to buffers, images, and flat, global and scratch memory.
    vector_memory: u32,
    /// Those of the scalar unit.
    scalar_memory: u32,
    /// Accesses to LDS, with the loads of a pixel's parameters.
    lds: u32,
    /// Exports of positions, parameters and colours.
    exports: u32,
    /// Branches, calls and returns.
    branches: u32,
    /// Waits for memory and exports.
    waits: u32,
    /// `s_delay_alu`, `s_wait_alu` and `s_nop`.
    delays: u32,
    /// Barriers, messages, clauses, the end and the like.
    other: u32,
    /// An estimate for one wave that runs alone and executes each instruction once, with its stalls.
    cycles: u32,
    /// The part of `cycles` in which it issues, which other waves cannot hide.
    issue_cycles: u32,
    /// As `cycles`, for the first trip of the longest innermost loop. It is 0 without a loop.
    loop_cycles: u32,
}

#[pymethods]
impl EntryPoint {
    fn __repr__(&self) -> String {
        format!("<{self:?}>")
    }
}

impl From<&wavesmith::EntryPoint> for EntryPoint {
    fn from(entry: &wavesmith::EntryPoint) -> EntryPoint {
        let statistics = entry.statistics;
        EntryPoint {
            name: entry.name.clone(),
            stage: entry.stage.name(),
            hardware_stage: entry.hardware_stage,
            wave_size: statistics.wave_size,
            instructions: statistics.instructions,
            code_bytes: statistics.code_bytes,
            sgprs: statistics.sgprs,
            vgprs: statistics.vgprs,
            agprs: statistics.agprs,
            spilled_sgprs: statistics.spilled_sgprs,
            spilled_vgprs: statistics.spilled_vgprs,
            scratch_bytes: statistics.scratch_bytes,
            lds_bytes: statistics.lds_bytes,
            waves_per_simd: statistics.waves_per_simd,
            valu: statistics.mix.valu,
            salu: statistics.mix.salu,
            vector_memory: statistics.mix.vector_memory,
            scalar_memory: statistics.mix.scalar_memory,
            lds: statistics.mix.lds,
            exports: statistics.mix.exports,
            branches: statistics.mix.branches,
            waits: statistics.mix.waits,
            delays: statistics.mix.delays,
            other: statistics.mix.other,
            cycles: statistics.cycles,
            issue_cycles: statistics.issue_cycles,
            loop_cycles: statistics.loop_cycles,
        }
    }
}
