//! Launches a kernel on the emulator. `python/wavesmith/_run.py` has turned numpy's objects into bytes.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyFloat, PyInt};
use wavesmith::{ErrorKind, Target, bundle};
use wavesmith_emulator::{Argument, Device, Dispatch, Options, Program, Synchronization, UndefinedValues};

use crate::error::{Failure, detached, in_range};
use crate::memory::{self, Array};

/// An argument that points at so many bytes of LDS, as for OpenCL's `local` parameters.
#[pyclass(frozen, get_all, module = "wavesmith")]
pub struct Local {
    size: u32,
}

#[pymethods]
impl Local {
    #[new]
    fn new(#[pyo3(from_py_with = in_range)] size: u32) -> Local {
        Local { size }
    }
}

/// What a launch executed.
#[pyclass(frozen, get_all, module = "wavesmith")]
#[derive(Debug)]
pub struct Statistics {
    /// Counted once for each wave that executed them.
    executed_instructions: u64,
    /// Modelled, for one SIMD that runs all the waves.
    cycles: u64,
    waves: u64,
    /// The errata that could make this code fail on a GPU, and printed text that was lost.
    warnings: Vec<String>,
}

#[pymethods]
impl Statistics {
    fn __repr__(&self) -> String {
        format!("<{self:?}>")
    }
}

#[derive(FromPyObject)]
pub enum Given<'py> {
    Int(Bound<'py, PyInt>),
    Float(Bound<'py, PyFloat>),
    Value(Bound<'py, PyBytes>),
    Local(Bound<'py, Local>),
    Array(PyBuffer<u8>),
}

impl Given<'_> {
    /// A Python number takes the size of its parameter. An array gets its address later.
    fn to_argument(&self, size: u32) -> Result<Argument, String> {
        let bytes = match self {
            Given::Int(number) => {
                let half = 1 << (8 * size.clamp(1, 8) - 1);
                let value = number
                    .extract::<i128>()
                    .ok()
                    .filter(|value| size <= 8 && (-half..2 * half).contains(value));
                let value = value.ok_or_else(|| format!("{number} is no integer of {size} bytes"))?;
                value.to_le_bytes()[..size as usize].into()
            }
            Given::Float(number) if size == 4 => (number.value() as f32).to_le_bytes().into(),
            Given::Float(number) if size == 8 => number.value().to_le_bytes().into(),
            Given::Float(_) => return Err(format!("a float of {size} bytes must be a numpy scalar")),
            Given::Value(bytes) => bytes.as_bytes().into(),
            Given::Local(local) => return Ok(Argument::Local(local.get().size)),
            Given::Array(_) => return Ok(Argument::Buffer(0)),
        };
        Ok(Argument::Value(bytes))
    }
}

/// What `wavesmith.run` calls.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
pub fn launch(
    py: Python<'_>,
    elf: PyBackedBytes,
    args: Vec<Given<'_>>,
    kernel: Option<&str>,
    #[pyo3(from_py_with = in_range)] groups: Vec<i64>,
    #[pyo3(from_py_with = in_range)] group_size: Option<Vec<i64>>,
    #[pyo3(from_py_with = in_range)] lds: u32,
    #[pyo3(from_py_with = in_range)] stack: Option<u32>,
    #[pyo3(from_py_with = in_range)] step_limit: Option<u64>,
    allow_undefined_stores: bool,
    allow_stale_reads: bool,
    target: Option<&str>,
) -> PyResult<Statistics> {
    let mut options = Options::for_any_compiler();
    options.stack_bytes = stack.unwrap_or(options.stack_bytes);
    options.step_limit = step_limit.unwrap_or(options.step_limit);
    if allow_undefined_stores {
        options.undefined = UndefinedValues::AllowStores;
    }
    if allow_stale_reads {
        options.synchronization = Synchronization::Unchecked;
    }
    let mut device = Device::new(options);
    let program = detached(py, || load(&mut device, &elf, target))?;
    let mut dispatch = plan(&program, kernel, &groups, group_size.as_deref(), &args)?;
    dispatch.dynamic_lds_bytes = lds;

    let arrays = args.iter().enumerate().filter_map(|(argument, given)| match given {
        Given::Array(bytes) => Some(Array { argument, bytes, address: 0 }),
        _ => None,
    });
    let mut arrays: Vec<_> = arrays.collect();
    memory::upload(py, &mut arrays, &mut device.memory)?;
    arrays.iter().for_each(|array| dispatch.arguments[array.argument] = Argument::Buffer(array.address));
    let outcome = detached(py, || Ok(device.run(&program, &dispatch)?));
    for (stream, bytes) in [("stdout", &device.console.output), ("stderr", &device.console.errors)] {
        if !bytes.is_empty() {
            let stream = py.import("sys")?.getattr(stream)?;
            if !stream.is_none() {
                stream.call_method1("write", (String::from_utf8_lossy(bytes),))?;
            }
        }
    }
    let wavesmith_emulator::Statistics { executed_instructions, cycles, waves } = outcome?;
    memory::download(py, &arrays, &device.memory)?;
    let warnings = device.tolerated.iter().map(ToString::to_string).chain(device.console.losses()).collect();
    Ok(Statistics { executed_instructions, cycles, waves, warnings })
}

/// `target` chooses among the objects of a bundle, and among the members of a generic target.
fn load(device: &mut Device, file: &[u8], target: Option<&str>) -> Result<Program, Failure> {
    let target: Option<Target> = target.map(str::parse).transpose()?;
    let entry = bundle::is_bundle(file).then(|| bundle::extract(file, target.as_ref())).transpose()?;
    let mut program = device.load(entry.as_ref().map_or(file, |entry| &entry.contents))?;
    target.map_or(Ok(()), |target| program.move_to(target.into()))?;
    Ok(program)
}

fn plan(
    program: &Program,
    kernel: Option<&str>,
    groups: &[i64],
    group_size: Option<&[i64]>,
    args: &[Given<'_>],
) -> Result<Dispatch, Failure> {
    let name = match (kernel, &program.kernel_names()[..]) {
        (Some(name), _) | (None, &[name]) => name,
        (None, []) => {
            let message = "the object holds no HSA kernel; the command line runs shaders";
            return Err(Failure::new(ErrorKind::Unsupported, message));
        }
        (None, names) => return Err(Failure::options(format!("choose a `kernel`: {}", names.join(", ")))),
    };
    let kernel = program.kernel(name)?;
    let size =
        group_size.map(|given| extent("group_size", given)).transpose()?.or(kernel.reqd_workgroup_size);
    let size =
        size.ok_or_else(|| Failure::options(format!("`{name}` has no fixed size; give `group_size`")))?;
    let grid = Dispatch::grid_of(extent("groups", groups)?, size)?;

    let parameters: Vec<_> = kernel.args.iter().filter(|arg| !arg.value_kind.is_hidden()).collect();
    if parameters.len() != args.len() {
        return Err(Failure::options(format!(
            "`{name}` takes {} arguments, not {}",
            parameters.len(),
            args.len()
        )));
    }
    let arguments = (1..).zip(args.iter().zip(parameters)).map(|(number, (given, parameter))| {
        given
            .to_argument(parameter.size)
            .map_err(|problem| Failure::options(format!("argument {number}: {problem}")))
    });
    let mut dispatch = Dispatch::new(name, grid, size, arguments.collect::<Result<_, _>>()?);
    dispatch.dimensions = dispatch.dimensions.max(groups.len().max(group_size.map_or(1, <[_]>::len)) as u32);
    Ok(dispatch)
}

fn extent(name: &str, given: &[i64]) -> Result<[u32; 3], Failure> {
    let sizes: Option<Vec<u32>> =
        given.iter().map(|&size| size.try_into().ok().filter(|&size| size > 0)).collect();
    let sizes = sizes.filter(|sizes| (1..=3).contains(&sizes.len()));
    let sizes = sizes.ok_or_else(|| {
        Failure::options(format!("`{name}` must be one to three numbers from 1 to 2^32 - 1"))
    })?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}
