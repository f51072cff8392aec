use std::ffi::{CString, c_char, c_void};

use wavesmith::Library;

use crate::{Failure, WavesmithOptions, c_string, caught, items, string};

/// Functions and variables that inputs may use without defining them. It is parsed once, and any number of options,
/// compilers and threads may use it at once.
pub struct WavesmithLibrary(Result<Library, (Failure, CString)>);

fn library_of(make: impl FnOnce() -> Result<Library, Failure>) -> Box<WavesmithLibrary> {
    Box::new(WavesmithLibrary(caught(make).map_err(|failure| (failure.clone(), c_string(&failure.1)))))
}

/// Makes a library of LLVM bitcode, LLVM IR text or Wavesmith's IR text, which is copied. Messages call it `name`.
/// The result is never null, and must be freed even if `wavesmith_library_error` reports an error.
///
/// # Safety
/// `name` is null or ends in a NUL. `data` is null or points at `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_library_new(
    name: *const c_char,
    data: *const c_void,
    size: usize,
) -> Box<WavesmithLibrary> {
    // SAFETY: the caller's promise.
    let (name, bytes) = unsafe { (string(name), items::<u8>(data.cast(), size)) };
    library_of(|| {
        Ok(Library::new(
            name.ok_or_else(|| Failure::null("name"))?,
            bytes.ok_or_else(|| Failure::null("library"))?,
        )?)
    })
}

/// Likewise for ROCm's device libraries, from the folder that holds `ocml.bc`. Each compile sets their control
/// constants from its target and its input.
///
/// # Safety
/// `folder` is null or ends in a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_device_libraries_new(folder: *const c_char) -> Box<WavesmithLibrary> {
    // SAFETY: the caller's promise.
    let folder = unsafe { string(folder) };
    library_of(|| Ok(Library::device_libraries(folder.ok_or_else(|| Failure::null("folder"))?)?))
}

/// Why the library could not be made, or null if it was. The text lives as long as the library.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_library_error(library: Option<&WavesmithLibrary>) -> *const c_char {
    match library {
        Some(WavesmithLibrary(Ok(_))) => std::ptr::null(),
        Some(WavesmithLibrary(Err((_, text)))) => text.as_ptr(),
        None => c"the library is null".as_ptr(),
    }
}

/// Frees a library. Options that have it keep what they need.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_library_free(library: Option<Box<WavesmithLibrary>>) {
    drop(library);
}

/// Links what each input uses of this library. If it could not be made, each compile reports why.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_add_library(
    options: Option<&mut WavesmithOptions>,
    library: Option<&WavesmithLibrary>,
) {
    let Some(options) = options else { return };
    match library {
        Some(WavesmithLibrary(Ok(library))) => options.options.libraries.push(library.clone()),
        Some(WavesmithLibrary(Err((failure, _)))) => options.library_fault = Some(failure.clone()),
        None => options.library_fault = Some(Failure::null("library")),
    }
}

/// Leaves symbols that nothing defines to a linker or the loader. They are otherwise an error.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_allow_undefined(
    options: Option<&mut WavesmithOptions>,
    enabled: bool,
) {
    if let Some(options) = options {
        options.options.allow_undefined = enabled;
    }
}

/// Compiles every function that is not internal, and gives it a symbol.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_export_functions(
    options: Option<&mut WavesmithOptions>,
    enabled: bool,
) {
    if let Some(options) = options {
        options.options.export_functions = enabled;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::*;

    #[test]
    fn options_keep_a_library_or_its_error() {
        let kernel = "declare void @f() define amdgpu_kernel void @k() { call void @f() ret void }"
            .replace(" define", "\ndefine");
        let compile = |text: &str| {
            let (mut options, mut compiler) = (wavesmith_options_new(), wavesmith_compiler_new());
            // SAFETY: the pointers come from references, and the result is alive.
            unsafe {
                let library = wavesmith_library_new(c"f.ll".as_ptr(), text.as_ptr().cast(), text.len());
                let error = string(wavesmith_library_error(Some(&library)));
                wavesmith_options_add_library(Some(&mut options), Some(&library));
                wavesmith_library_free(Some(library));
                let (input, size) = (kernel.as_ptr().cast(), kernel.len());
                let result =
                    wavesmith_compile(Some(&mut compiler), c"gfx900".as_ptr(), input, size, Some(&options));
                (
                    error,
                    wavesmith_result_status(Some(&result)),
                    string(wavesmith_result_log(Some(&result))).unwrap(),
                )
            }
        };
        assert_eq!(compile("define void @f() { ret void }"), (None, WavesmithStatus::Ok, String::new()));
        let (error, status, log) = compile("define void @f() {");
        assert!(
            status == WavesmithStatus::Invalid && log.contains(&error.unwrap()) && log.contains("f.ll: "),
            "{log}"
        );
        let (error, _, log) = compile("define void @g() { ret void }");
        assert!(error.is_none() && log.contains("`f` is undefined"), "{log}");
    }
}
