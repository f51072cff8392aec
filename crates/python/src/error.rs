//! Turns every failure, a panic too, into a `wavesmith.Error`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use wavesmith::{ErrorKind, Location};
use wavesmith_emulator as emulator;

pyo3::import_exception!(wavesmith._error, Error);

pub struct Failure(Box<Arguments>);

/// Those of Python's `Error`.
#[derive(Default)]
struct Arguments {
    kind: &'static str,
    message: String,
    line: Option<usize>,
    column: Option<usize>,
    offset: Option<u64>,
    help: Option<String>,
    library: Option<String>,
    symbol: Option<String>,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl ToString) -> Failure {
        Failure(Box::new(Arguments {
            kind: kind.name(),
            message: message.to_string(),
            ..Arguments::default()
        }))
    }

    /// An offset means nothing without the shader that it is in.
    pub fn of_link(error: wavesmith::Error) -> Failure {
        let place = error.diagnostic().location.map(|_| format!("shader {}: ", error.diagnostic().input));
        let mut failure = Failure::from(error);
        failure.0.message.insert_str(0, &place.unwrap_or_default());
        failure
    }

    pub fn options(message: impl ToString) -> Failure {
        Failure::new(ErrorKind::Options, message)
    }
}

impl From<wavesmith::Error> for Failure {
    fn from(error: wavesmith::Error) -> Failure {
        let diagnostic = error.diagnostic();
        let (line, column, offset) = match diagnostic.location {
            Some(Location::Text { offset, line, column }) => (Some(line), Some(column), Some(offset as u64)),
            Some(Location::Word(word)) => (None, None, Some(4 * word as u64)),
            Some(Location::Byte(byte)) => (None, None, Some(byte as u64)),
            _ => (None, None, None),
        };
        let (help, library) = (diagnostic.help.clone(), diagnostic.library.clone());
        let is_bitcode = matches!(diagnostic.location, Some(Location::Byte(_)));
        let symbol = is_bitcode.then(|| diagnostic.symbol.clone().unwrap_or_default());
        let (kind, message) = (error.kind().name(), diagnostic.message.clone());
        Failure(Box::new(Arguments { kind, message, line, column, offset, help, library, symbol }))
    }
}

impl From<emulator::Error> for Failure {
    fn from(error: emulator::Error) -> Failure {
        use emulator::Error::*;
        match &error {
            Load(_) => Failure::new(ErrorKind::Invalid, error),
            NoSuchEntry { .. } | Launch(_) => Failure::options(error),
            Contract(_) | HostAccess { .. } => Failure::new(ErrorKind::Internal, error),
            Trap(trap) => {
                let offset = Some(trap.site.address);
                Failure(Box::new(Arguments {
                    kind: "fault",
                    message: error.to_string(),
                    offset,
                    ..Arguments::default()
                }))
            }
        }
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> PyErr {
        let Arguments { kind, message, line, column, offset, help, library, symbol } = *failure.0;
        Error::new_err((kind, message, line, column, offset, help, library, symbol))
    }
}

/// Does `work` without the GIL.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, Failure> + Send) -> PyResult<T> {
    let result = py.detach(|| {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Failure::new(ErrorKind::Internal, text.unwrap_or("panic")))
        })
    });
    Ok(result?)
}

/// Reads a keyword that is a number. One out of range is a wrong option like any other.
pub fn in_range<'py, T: FromPyObjectOwned<'py>>(given: &Bound<'py, PyAny>) -> PyResult<T> {
    given.extract::<T>().map_err(Into::into).map_err(|error: PyErr| {
        match error.is_instance_of::<PyOverflowError>(given.py()) {
            true => Failure::options(format!("{given} is out of range")).into(),
            false => error,
        }
    })
}
