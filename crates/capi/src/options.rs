use std::ffi::c_char;

use wavesmith::{Abi, Cancel, CodeObjectVersion, OptLevel, Options};

/// The settings of a compile. Any number of compiles may read them at once.
#[derive(Default)]
pub struct WavesmithOptions {
    pub(crate) options: Options,
    pub(crate) abi: Option<Abi>,
    /// Why the last pipeline description was not read. Each compile reports it.
    pub(crate) pipeline_fault: Option<String>,
    /// Likewise for a library that could not be made.
    pub(crate) library_fault: Option<crate::Failure>,
}

/// A flag that stops compiles from another thread.
#[derive(Default)]
pub struct WavesmithCancel(Cancel);

/// Makes the default options.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_new() -> Box<WavesmithOptions> {
    Box::default()
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_free(options: Option<Box<WavesmithOptions>>) {
    drop(options);
}

/// Compiles only the entry point with this name, or with null all of them. The name is copied.
///
/// # Safety
/// `name` is null or ends in a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_options_set_entry(
    options: Option<&mut WavesmithOptions>,
    name: *const c_char,
) {
    if let Some(options) = options {
        // SAFETY: the caller's promise.
        options.options.entry = unsafe { crate::string(name) };
    }
}

/// Level 0 compiles fastest, for debugging and first frames. Any other optimises fully, as is the default.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_opt_level(options: Option<&mut WavesmithOptions>, level: u32) {
    if let Some(options) = options {
        options.options.opt_level = if level == 0 { OptLevel::Minimal } else { OptLevel::Full };
    }
}

/// Limits the registers of each entry point. 0 is no limit.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_register_limits(
    options: Option<&mut WavesmithOptions>,
    vgprs: u32,
    sgprs: u32,
) {
    if let Some(WavesmithOptions { options, .. }) = options {
        [options.max_vgprs, options.max_sgprs] = [vgprs, sgprs].map(|limit| (limit != 0).then_some(limit));
    }
}

/// Writes a PAL object also for kernels, which otherwise get an HSA one.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_pal_abi(options: Option<&mut WavesmithOptions>, enabled: bool) {
    if let Some(options) = options {
        options.abi = enabled.then_some(Abi::Pal);
    }
}

/// Compiles LLVM IR that was made for another generation, or for another xnack or sramecc setting,
/// with a warning. Such IR is otherwise refused.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_retarget(options: Option<&mut WavesmithOptions>, enabled: bool) {
    if let Some(options) = options {
        options.options.retarget = enabled;
    }
}

/// Chooses version 5 or 6 of an HSA code object. With 0 it is 6 for a generic target and for LLVM IR that says so,
/// and else 5. For any other number it changes nothing, and returns false.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_code_object_version(
    options: Option<&mut WavesmithOptions>,
    version: u32,
) -> bool {
    let chosen = CodeObjectVersion::from_number(version);
    let options = options.filter(|_| chosen.is_some() || version == 0);
    options.map(|options| options.options.code_object_version = chosen).is_some()
}

/// Leaves the input's debug information out of the object. The code is the same either way.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_strip_debug(options: Option<&mut WavesmithOptions>, enabled: bool) {
    if let Some(options) = options {
        options.options.strip_debug = enabled;
    }
}

/// Makes compiles watch this flag, or with null none. The flag may be freed at any time.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_options_set_cancel(
    options: Option<&mut WavesmithOptions>,
    cancel: Option<&WavesmithCancel>,
) {
    if let Some(options) = options {
        options.options.cancel = cancel.map(|cancel| cancel.0.clone());
    }
}

/// Makes a flag that is not set.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_cancel_new() -> Box<WavesmithCancel> {
    Box::default()
}

/// Sets the flag. Each compile that watches it ends before its next pass.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_cancel(cancel: Option<&WavesmithCancel>) {
    if let Some(cancel) = cancel {
        cancel.0.cancel();
    }
}

/// Frees a flag.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_cancel_free(cancel: Option<Box<WavesmithCancel>>) {
    drop(cancel);
}
