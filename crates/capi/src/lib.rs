//! The C API of Wavesmith. `include/wavesmith.h` is generated from this crate.
//!
//! Every object is made by one function and freed by another. Any pointer may be null. No panic
//! leaves a function: one that can fail catches it, and reports an internal error.

#![allow(unsafe_code, reason = "C hands in raw pointers, and finds functions by their plain names")]

mod cache_key;
mod library;
mod options;
mod rays;
mod result;
mod vertex_table;
mod vulkan;

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavesmith::{Compiler, Input, Options, Output, Target};

pub use crate::cache_key::*;
pub use crate::library::*;
pub use crate::options::*;
pub use crate::rays::*;
pub use crate::result::*;
pub use crate::vertex_table::*;
pub use crate::vulkan::*;

/// Compiles one input after another, and keeps its working memory between them. One thread may use
/// it at a time.
pub struct WavesmithCompiler(Compiler);

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Makes a compiler.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_compiler_new() -> Box<WavesmithCompiler> {
    Box::new(WavesmithCompiler(Compiler::new()))
}

/// Frees a compiler. Its results stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_compiler_free(compiler: Option<Box<WavesmithCompiler>>) {
    drop(compiler);
}

/// Compiles SPIR-V, LLVM bitcode or text, or Wavesmith's IR text for a target such as "gfx1030" or
/// "gfx1100:wave64". Null options are the defaults. The result is never null, and must be freed
/// whatever its status.
///
/// # Safety
/// `target` is null or ends in a NUL. `input` is null or points at `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_compile(
    compiler: Option<&mut WavesmithCompiler>,
    target: *const c_char,
    input: *const c_void,
    size: usize,
    options: Option<&WavesmithOptions>,
) -> Box<WavesmithResult> {
    // SAFETY: the caller's promise.
    let (target, input) = unsafe { (string(target), items(input.cast(), size)) };
    guarded(compiler, target, options, |compiler, target, options| {
        Ok(compiler.compile(target, Input::detect(input.ok_or_else(|| Failure::null("input"))?)?, options)?)
    })
}

/// Assembles text in LLVM's syntax, as llc and `wavesmith_result_assembly` give it. The result has a status, a
/// log and an ELF file, but no raw image, assembly or entry points. It is never null, and must be freed whatever
/// its status.
///
/// # Safety
/// `target` is null or ends in a NUL. `text` is null or points at `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_assemble(
    target: *const c_char,
    text: *const c_char,
    size: usize,
) -> Box<WavesmithResult> {
    // SAFETY: the caller's promise.
    let (target, text) = unsafe { (string(target), items(text.cast(), size)) };
    result_of(|| {
        let target: Target = target.ok_or_else(|| Failure::null("target"))?.parse()?;
        Ok(WavesmithResult::assembled(wavesmith::assemble(
            &target,
            text.ok_or_else(|| Failure::null("text"))?,
        )?))
    })
}

/// Makes one offload bundle of the HSA code objects of `count` results, as HIP loads it. `wavesmith_result_elf`
/// gives the bundle. The result is never null, and must be freed whatever its status.
///
/// # Safety
/// `results` is null or points at `count` pointers, each null or to a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_bundle(
    results: *const Option<&WavesmithResult>,
    count: usize,
) -> Box<WavesmithResult> {
    // SAFETY: the caller's promise.
    let results = unsafe { items(results, count) };
    result_of(|| {
        let objects: Option<Vec<_>> = results
            .and_then(|results| results.iter().map(|result| result.map(WavesmithResult::elf)).collect());
        Ok(WavesmithResult::bundled(wavesmith::bundle::write(
            &objects.ok_or_else(|| Failure::null("results"))?,
        )?))
    })
}

fn guarded(
    compiler: Option<&mut WavesmithCompiler>,
    target: Option<String>,
    options: Option<&WavesmithOptions>,
    work: impl FnOnce(&mut Compiler, &Target, &Options) -> Result<Output, Failure>,
) -> Box<WavesmithResult> {
    result_of(|| {
        let compiler = compiler.ok_or_else(|| Failure::null("compiler"))?;
        with_settings(target, options, |target, options| {
            WavesmithResult::new(work(&mut compiler.0, target, options)?)
        })
    })
}

fn with_settings<T>(
    target: Option<String>,
    options: Option<&WavesmithOptions>,
    work: impl FnOnce(&Target, &Options) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let target: Target = target.ok_or_else(|| Failure::null("target"))?.parse()?;
    let defaults = WavesmithOptions::default();
    let options = options.unwrap_or(&defaults);
    if let Some(fault) = &options.pipeline_fault {
        return Err(Failure(WavesmithStatus::Options, format!("the pipeline description is wrong: {fault}")));
    }
    if let Some(failure) = &options.library_fault {
        return Err(failure.clone());
    }
    work(&options.abi.map_or(target, |abi| target.with_abi(abi)), &options.options)
}

fn result_of(work: impl FnOnce() -> Result<WavesmithResult, Failure>) -> Box<WavesmithResult> {
    Box::new(caught(work).unwrap_or_else(WavesmithResult::failed))
}

fn caught<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Failure(WavesmithStatus::Internal, "panic".into())))
}

/// # Safety
/// `text` is null or ends in a NUL.
unsafe fn string(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// # Safety
/// `data` is null, or points at `count` items that outlive `'a`.
unsafe fn items<'a, T>(data: *const T, count: usize) -> Option<&'a [T]> {
    // SAFETY: the caller's promise.
    (!data.is_null()).then(|| unsafe { std::slice::from_raw_parts(data, count) })
}

#[cfg(test)]
mod tests {
    use std::ptr::null;

    use super::*;

    const KERNEL: &str = "define amdgpu_kernel void @k() { ret void }";

    fn compile(target: &CStr, input: &str, options: Option<&WavesmithOptions>) -> Box<WavesmithResult> {
        // SAFETY: the pointers come from references.
        unsafe {
            wavesmith_compile(
                Some(&mut wavesmith_compiler_new()),
                target.as_ptr(),
                input.as_ptr().cast(),
                input.len(),
                options,
            )
        }
    }

    fn status(target: &CStr, input: &str, options: Option<&WavesmithOptions>) -> WavesmithStatus {
        wavesmith_result_status(Some(&compile(target, input, options)))
    }

    #[test]
    fn a_result_gives_each_form_of_the_code() {
        let mut result = compile(c"gfx900", KERNEL, None);
        assert_eq!(wavesmith_result_entry_point(Some(&result), 0).map(|entry| entry.instructions), Some(1));
        assert!(wavesmith_result_entry_point(Some(&result), 1).is_none());
        assert_eq!(wavesmith_result_raw(Some(&result)).image.size, 4);
        // SAFETY: the result is alive.
        assert!(
            unsafe { string(wavesmith_result_assembly(Some(&mut result))) }.unwrap().contains("s_endpgm")
        );
    }

    #[test]
    fn a_listing_assembles_to_the_same_object() {
        let assemble = |text: &str| {
            // SAFETY: the pointers come from references.
            unsafe { wavesmith_assemble(c"gfx900".as_ptr(), text.as_ptr().cast(), text.len()) }
        };
        let mut compiled = compile(c"gfx900", KERNEL, None);
        // SAFETY: the results are alive.
        unsafe {
            let assembled = assemble(&string(wavesmith_result_assembly(Some(&mut compiled))).unwrap());
            let [ours, theirs] = [&assembled, &compiled].map(|result| wavesmith_result_elf(Some(result)));
            assert_eq!(ours.size, theirs.size);
            assert!(items(ours.data, ours.size).is_some_and(|elf| elf.starts_with(b"\x7fELF")));
            let refused = assemble("s_endpgm\n s_bogus");
            assert_eq!(wavesmith_result_status(Some(&refused)), WavesmithStatus::Invalid);
            assert!(string(wavesmith_result_log(Some(&refused))).unwrap().contains("line 2, column 2"));
        }
    }

    #[test]
    fn results_make_a_bundle() {
        let mut options = wavesmith_options_new();
        assert!(!wavesmith_options_set_code_object_version(Some(&mut options), 4));
        assert!(wavesmith_options_set_code_object_version(Some(&mut options), 6));
        let [first, second] =
            [c"gfx900", c"gfx11-generic"].map(|target| compile(target, KERNEL, Some(&options)));
        // SAFETY: the pointers come from references.
        let [whole, with_null] = [Some(&*second), None]
            .map(|other| unsafe { wavesmith_bundle([Some(&*first), other].as_ptr(), 2) });
        let entry = wavesmith::bundle::extract(whole.elf(), Some(&"gfx900".parse().unwrap())).unwrap();
        assert_eq!((&entry.contents[..], entry.contents[8]), (first.elf(), 4));
        assert_eq!(wavesmith_result_status(Some(&with_null)), WavesmithStatus::Options);
    }

    #[test]
    fn each_failure_has_its_status() {
        assert_eq!(status(c"gfx9000", KERNEL, None), WavesmithStatus::Options);
        assert_eq!(status(c"gfx900", "define \0", None), WavesmithStatus::Invalid);
        let (mut options, cancel) = (wavesmith_options_new(), wavesmith_cancel_new());
        wavesmith_options_set_cancel(Some(&mut options), Some(&cancel));
        assert_eq!(status(c"gfx900", KERNEL, Some(&options)), WavesmithStatus::Ok);
        wavesmith_cancel(Some(&cancel));
        assert_eq!(status(c"gfx900", KERNEL, Some(&options)), WavesmithStatus::Cancelled);
    }

    #[test]
    fn constants_and_the_description_reach_the_code() {
        let spirv = include_bytes!("../../../examples/scale.comp.spv");
        let (mut compiler, mut options) = (wavesmith_compiler_new(), wavesmith_options_new());
        let mut compile_with = |json: &CStr| {
            // SAFETY: the pointers come from references.
            unsafe {
                wavesmith_options_set_constants(
                    Some(&mut options),
                    &WavesmithConstant { id: 7, bits: 0x4123_4567 },
                    1,
                );
                let is_read = wavesmith_options_set_pipeline(Some(&mut options), json.as_ptr());
                let (input, size) = (spirv.as_ptr().cast(), spirv.len());
                let mut result =
                    wavesmith_compile(Some(&mut compiler), c"gfx900".as_ptr(), input, size, Some(&options));
                let texts = [
                    wavesmith_result_log(Some(&result)),
                    wavesmith_result_assembly(Some(&mut result)),
                    wavesmith_result_pipeline(Some(&mut result)),
                ];
                (is_read, texts.map(|text| string(text).unwrap_or_default()))
            }
        };
        let (is_read, [log, ..]) = compile_with(c"{\"version\": 2}");
        assert!(!is_read && log.contains("the version is 2"), "{log}");
        let (is_read, [_, assembly, pipeline]) = compile_with(c"{\"device_index\": 5}");
        assert!(is_read && assembly.contains("0x41234567"), "{assembly}");
        assert!(
            pipeline.contains("\"device_index\": 5") && pipeline.contains("storage_buffer"),
            "{pipeline}"
        );
    }

    #[test]
    fn stages_link_and_have_the_key_of_the_rust_api() {
        let modules: [&[u8]; 2] = [
            include_bytes!("../../../examples/scene/knot.vert.spv"),
            include_bytes!("../../../examples/scene/knot.frag.spv"),
        ];
        let stages = |bits: [u32; 2]| {
            [0, 1].map(|at| {
                let (spirv, size) = (modules[at].as_ptr().cast(), modules[at].len());
                let shader =
                    WavesmithShader { spirv, size, entry: null(), constants: null(), constant_count: 0 };
                WavesmithStage { stage: bits[at], shader }
            })
        };
        let (mut compiler, target, mut key) =
            (wavesmith_compiler_new(), c"gfx900".as_ptr(), Default::default());
        // SAFETY: the pointers come from references.
        let (pair, [named, open, swapped, unknown]) = unsafe {
            assert!(!wavesmith_link_key(target, null(), 2, None, Some(&mut key)));
            assert!(wavesmith_link_key(target, stages([0, 0]).as_ptr(), 2, None, Some(&mut key)));
            let [vertex, fragment] = stages([0, 0]).map(|it| it.shader);
            let pair = wavesmith_link(Some(&mut compiler), target, Some(&vertex), Some(&fragment), None);
            let link =
                |bits| wavesmith_link_stages(Some(&mut compiler), target, stages(bits).as_ptr(), 2, None);
            (pair, [[1, 0x10], [0, 0], [0x10, 1], [1, 0x4000]].map(link))
        };
        assert!(!pair.elf().is_empty() && pair.elf() == named.elf() && pair.elf() == open.elf());
        assert_eq!(
            [swapped, unknown].map(|it| wavesmith_result_status(Some(&it))),
            [WavesmithStatus::Options; 2]
        );

        let (gfx900, options) = ("gfx900".parse().unwrap(), Options::default());
        let shaders = modules.map(wavesmith::vulkan::Shader::new);
        assert_eq!(&key.bytes, wavesmith::CacheKey::of_link(&gfx900, &shaders, &options).as_bytes());
        // SAFETY: likewise.
        assert!(unsafe {
            wavesmith_compile_key(target, KERNEL.as_ptr().cast(), KERNEL.len(), None, Some(&mut key))
        });
        let input = Input::LlvmIr(KERNEL.as_bytes());
        assert_eq!(&key.bytes, wavesmith::CacheKey::of_compile(&gfx900, input, &options).as_bytes());
    }

    #[test]
    fn a_ray_tracing_library_gives_its_handles() {
        let module = include_bytes!("../../../examples/room/room.rmiss.spirv");
        let stages = [0, 0x800].map(|stage| {
            let (spirv, size) = (module.as_ptr().cast(), module.len());
            WavesmithStage {
                stage,
                shader: WavesmithShader { spirv, size, entry: null(), constants: null(), constant_count: 0 },
            }
        });
        // SAFETY: the pointers come from references.
        let joined = unsafe {
            let part = wavesmith_link_stages(
                Some(&mut wavesmith_compiler_new()),
                c"gfx1030".as_ptr(),
                stages.as_ptr(),
                2,
                None,
            );
            wavesmith_join([Some(&*part); 2].as_ptr(), 2)
        };
        let (result, mut handle) = (Some(&*joined), WavesmithRayHandle::default());
        let pipeline = wavesmith_result_ray_pipeline(result);
        assert_eq!((pipeline.shader_count, pipeline.group_count), (4, 4));
        let [first, last, beyond] =
            [0, 3, 4].map(|index| wavesmith_result_ray_shader(result, index, 1 << 40));
        assert!(first.word == 1 << 40 && last.word > first.word && (last.stage, beyond.stage) == (0x800, 0));
        assert!(wavesmith_result_ray_handle(result, 3, 1 << 40, Some(&mut handle)));
        assert_eq!(handle.bytes[..8], last.word.to_le_bytes());
        assert!(!wavesmith_result_ray_handle(result, 4, 0, Some(&mut handle)));
        assert_eq!(wavesmith_result_ray_pipeline(None), WavesmithRayPipeline::default());
    }

    #[test]
    fn cooperative_matrices_are_listed_as_far_as_there_is_room() {
        let mut found = [WavesmithCooperativeMatrix::default(); 2];
        // SAFETY: there is room for one, and null is allowed.
        let counts = unsafe {
            let count = |target| wavesmith_cooperative_matrices(target, std::ptr::null_mut(), 9);
            let others = [c"gfx1100".as_ptr(), c"gfx1030".as_ptr(), c"gfx".as_ptr(), null()].map(count);
            (wavesmith_cooperative_matrices(c"gfx1201".as_ptr(), found.as_mut_ptr(), 1), others)
        };
        assert_eq!(counts, (20, [16, 0, 0, 0]));
        let [first, second] = found;
        assert_eq!((first.k_size, first.a_type, first.result_type, first.scope), (16, 1_000_491_002, 1, 3));
        assert_eq!(second, WavesmithCooperativeMatrix::default());
    }

    #[test]
    fn null_pointers_are_errors() {
        // SAFETY: null is allowed.
        let result = unsafe { wavesmith_compile(None, null(), null(), 9, None) };
        assert_eq!(wavesmith_result_status(Some(&result)), WavesmithStatus::Options);
        assert_eq!(wavesmith_result_elf(Some(&result)).size, 0);
        assert_eq!(wavesmith_result_entry_point_count(None), 0);
        // SAFETY: likewise.
        let linked = unsafe {
            wavesmith_link(Some(&mut wavesmith_compiler_new()), c"gfx900".as_ptr(), None, None, None)
        };
        assert_eq!(wavesmith_result_status(Some(&linked)), WavesmithStatus::Options);
    }
}
