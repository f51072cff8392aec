//! Code that many compiles link with.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::link::File;
use crate::{CacheKey, Error, ErrorKind, MAX_INPUT_BYTES, Options, Target, bundle};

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
    /// In place of the files, until the target is known.
    bundle: Option<Arc<Bundled>>,
    digest: Arc<OnceLock<CacheKey>>,
}

struct Bundled {
    name: String,
    bytes: Vec<u8>,
    entries: Mutex<FxHashMap<Target, Library>>,
}

impl Options {
    /// The same options, with the entry for `target` in place of each library that is an offload bundle.
    pub(crate) fn unbundled(&self, target: &Target) -> Result<Cow<'_, Options>, Error> {
        let mut options = Cow::Borrowed(self);
        for (index, library) in self.libraries.iter().enumerate() {
            let Some(Bundled { name, bytes, entries }) = library.bundle.as_deref() else { continue };
            let mut entries = entries.lock().unwrap_or_else(PoisonError::into_inner);
            if !entries.contains_key(target) {
                let entry = bundle::extract(bytes, Some(target)).map_err(|it| it.in_library(Some(name)))?;
                let files = [File::new(name.clone(), entry.contents)?].into();
                entries.insert(*target, Library::of(files, None));
            }
            options.to_mut().libraries[index] = entries[target].clone();
        }
        Ok(options)
    }
}

impl Library {
    fn of(files: Arc<[File]>, bundle: Option<Arc<Bundled>>) -> Library {
        Library { files, bundle, digest: Arc::default() }
    }

    /// Of the names, which warnings quote, and the contents.
    pub(crate) fn digest(&self) -> CacheKey {
        *self.digest.get_or_init(|| {
            let files = self.files.iter().map(|file| (&file.name, file.is_device_library, file.bytes()));
            CacheKey::of((Vec::from_iter(files), self.bundle.as_ref().map(|it| (&it.name, &it.bytes))))
        })
    }

    /// From LLVM bitcode, LLVM IR text or Wavesmith's IR text, or an offload bundle of those. Messages call it `name`.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Result<Library, Error> {
        let (name, bytes) = (name.into(), bytes.into());
        Ok(match bundle::is_bundle(&bytes) {
            true => {
                let bundle = Bundled { name, bytes, entries: Mutex::default() };
                Library::of(Arc::default(), Some(Arc::new(bundle)))
            }
            false => Library::of([File::new(name, bytes)?].into(), None),
        })
    }

    /// ROCm's device libraries, from the folder that holds `ocml.bc` or from the ROCm installation above it.
    ///
    /// They supply only what nothing else defines. Each compile sets their control constants from its target and its
    /// input.
    pub fn device_libraries(folder: impl AsRef<Path>) -> Result<Library, Error> {
        let paths = Library::device_library_paths(folder)?;
        let files = paths.iter().map(|path| Ok((path.display().to_string(), read(path)?)));
        Ok(Library::device_libraries_from(files.collect::<Result<Vec<_>, Error>>()?))
    }

    /// Likewise from the names and the contents of their files, which may be embedded or mapped. Bitcode is not copied.
    pub fn device_libraries_from(
        files: impl IntoIterator<Item = (String, impl AsRef<[u8]> + Send + Sync + 'static)>,
    ) -> Library {
        let files = files.into_iter().map(|(name, bytes)| File::of_device_library(name, Arc::new(bytes)));
        Library::of(files.collect(), None)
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
        let names =
            self.files.iter().flat_map(|file| &file.name).chain(self.bundle.as_ref().map(|it| &it.name));
        f.debug_tuple("Library").field(&Vec::from_iter(names)).finish()
    }
}
