//! Code that many compiles link with.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::compile::contents;
use crate::error::detached;

/// Functions and variables that inputs may use without defining them. It is parsed once, and threads may share it.
#[pyclass(frozen, module = "wavesmith")]
pub struct Library(pub wavesmith::Library);

#[pymethods]
impl Library {
    /// From LLVM bitcode, LLVM IR text or Wavesmith's IR text. Messages call it `name`.
    #[new]
    #[pyo3(signature = (source, name="the library"))]
    fn new(source: &Bound<'_, PyAny>, name: &str) -> PyResult<Library> {
        let bytes = contents(source)?;
        detached(source.py(), || Ok(Library(wavesmith::Library::new(name, &*bytes)?)))
    }

    /// ROCm's device libraries, from the folder that holds `ocml.bc`.
    #[staticmethod]
    fn device_libraries(py: Python<'_>, folder: PathBuf) -> PyResult<Library> {
        detached(py, || Ok(Library(wavesmith::Library::device_libraries(folder)?)))
    }
}
