//! Code that many compiles link with.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::link::File;
use crate::{Error, ErrorKind, MAX_INPUT_BYTES};

/// ROCm's device libraries in the order in which they are searched, and whether each must be there.
const DEVICE_LIBRARIES: [(&str, bool); 4] =
    [("ocml", true), ("ockl", true), ("opencl", false), ("hip", false)];

/// Functions and variables that an input may use without defining them. Put it into
/// [`Options::libraries`](crate::Options::libraries).
///
/// Making one only finds its symbols. A function is read when a compile first needs it, and then kept. Clones share
/// all that, and any number of threads and targets can use them at once.
///
/// ```
/// use wavesmith::{Compiler, Input, Library, Options};
///
/// let mut options = Options::default();
/// options.libraries.push(Library::new("answer.ll", "define i32 @answer() { ret i32 42 }")?);
/// let kernel = b"declare i32 @answer()
/// define amdgpu_kernel void @ask(ptr addrspace(1) %out) {
///     %answer = call i32 @answer()
///     store i32 %answer, ptr addrspace(1) %out
///     ret void
/// }";
/// let output = Compiler::new().compile(&"gfx1030".parse()?, Input::LlvmIr(kernel), &options)?;
/// assert_eq!(output.entry_points()[0].name, "ask");
/// # Ok::<(), wavesmith::Error>(())
/// ```
#[derive(Clone)]
pub struct Library {
    pub(crate) files: Arc<[File]>,
}

impl Library {
    /// From LLVM bitcode, LLVM IR text or Wavesmith's IR text. Messages call it `name`.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Library, Error> {
        Ok(Library { files: [File::new(name.into(), bytes.into())?].into() })
    }

    /// ROCm's device libraries, from the folder that holds `ocml.bc` or from the ROCm installation above it.
    ///
    /// They supply only what nothing else defines. Each compile sets their control constants from its target and its
    /// input.
    pub fn device_libraries(folder: impl AsRef<Path>) -> Result<Library, Error> {
        let files = Library::device_library_paths(folder)?.into_iter().map(|path| {
            let mut file = File::new(path.display().to_string(), read(&path)?)?;
            file.is_device_library = true;
            Ok(file)
        });
        Ok(Library { files: files.collect::<Result<_, Error>>()? })
    }

    /// The files that [`Library::device_libraries`] reads.
    pub fn device_library_paths(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
        let given = folder.as_ref();
        let folders = [given.to_owned(), given.join("amdgcn/bitcode"), given.join("lib/amdgcn/bitcode")];
        let folder = folders.iter().find(|folder| folder.join("ocml.bc").exists()).unwrap_or(&folders[0]);
        let mut paths = Vec::new();
        for (name, is_needed) in DEVICE_LIBRARIES {
            let path = folder.join(name).with_extension("bc");
            if path.exists() {
                paths.push(path);
            } else if is_needed {
                let message =
                    format!("{} does not hold ROCm's device libraries: it has no {name}.bc", given.display());
                return Err(Error::new(ErrorKind::Options, message)
                    .with_help("they are usually in /opt/rocm/amdgcn/bitcode"));
            }
        }
        Ok(paths)
    }
}

/// Reads a file, but never much more than the limit.
fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let limit = MAX_INPUT_BYTES as u64 + 1;
    let read = std::fs::File::open(path).and_then(|file| {
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize);
        file.take(limit).read_to_end(&mut bytes).map(|_| bytes)
    });
    read.map_err(|error| Error::new(ErrorKind::Options, format!("cannot read {}: {error}", path.display())))
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Library").field(&Vec::from_iter(self.files.iter().map(|file| &file.name))).finish()
    }
}
