//! The keys by which a cache knows a compile.

use std::ffi::{c_char, c_void};

use wavesmith::{CacheKey, Input, Options, Target};

use crate::vulkan::Member;
use crate::{Failure, WavesmithOptions, WavesmithStage, caught, items, string, with_settings};

/// A digest of a compile's inputs, target and options, and of the library's build. Compiles with the same key give
/// the same result, in any process.
#[repr(C)]
#[derive(Default)]
pub struct WavesmithCacheKey {
    pub bytes: [u8; 32],
}

/// Writes the key of `wavesmith_compile` with these arguments. It gives false only if that would fail.
///
/// # Safety
/// As for `wavesmith_compile`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_compile_key(
    target: *const c_char,
    input: *const c_void,
    size: usize,
    options: Option<&WavesmithOptions>,
    key: Option<&mut WavesmithCacheKey>,
) -> bool {
    // SAFETY: the caller's promise.
    let (target, input) = unsafe { (string(target), items(input.cast(), size)) };
    write(key, target, options, |target, options| {
        Ok(CacheKey::of_compile(
            target,
            Input::detect(input.ok_or_else(|| Failure::null("input"))?)?,
            options,
        ))
    })
}

/// Likewise for `wavesmith_link_stages`, or for `wavesmith_link` with a vertex and then a fragment stage.
///
/// # Safety
/// As for `wavesmith_link_stages`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_link_key(
    target: *const c_char,
    stages: *const WavesmithStage,
    count: usize,
    options: Option<&WavesmithOptions>,
    key: Option<&mut WavesmithCacheKey>,
) -> bool {
    // SAFETY: the caller's promise.
    let (target, members) = unsafe { (string(target), Member::all(stages, count)) };
    write(key, target, options, |target, options| {
        Ok(CacheKey::of_link(target, &Vec::from_iter(members?.iter().map(Member::shader)), options))
    })
}

fn write(
    key: Option<&mut WavesmithCacheKey>,
    target: Option<String>,
    options: Option<&WavesmithOptions>,
    make: impl FnOnce(&Target, &Options) -> Result<CacheKey, Failure>,
) -> bool {
    let made = caught(|| with_settings(target, options, make)).ok();
    key.zip(made).map(|(key, made)| key.bytes = *made.as_bytes()).is_some()
}
