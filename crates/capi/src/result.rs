use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;

use wavesmith::{Assembled, Diagnostic, EntryPoint, ErrorKind, Output, Raw};

/// How a compile ended. Later versions may add reasons for a failure.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WavesmithStatus {
    /// There is code.
    #[default]
    Ok = 0,
    /// The input breaks the rules of its language.
    Invalid = 1,
    /// The input is valid, but holds something that Wavesmith does not compile for this target.
    Unsupported = 2,
    /// The input exceeds a limit of the compiler or of the processor, or one that was asked for.
    Limit = 3,
    /// An argument or an option is wrong, or does not fit the input.
    Options = 4,
    /// The cancel flag was set.
    Cancelled = 5,
    /// A fault in Wavesmith.
    Internal = 6,
}

/// Memory that a result owns.
#[repr(C)]
pub struct WavesmithBytes {
    pub data: *const u8,
    pub size: usize,
}

/// Code followed by its data, with every PC-relative reference resolved.
#[repr(C)]
pub struct WavesmithRaw {
    /// What to copy to the GPU.
    pub image: WavesmithBytes,
    /// Its address there must be a multiple of this.
    pub align: u64,
    /// The offsets of the 64-bit words to which that address must be added.
    pub pointer_offsets: *const u64,
    pub pointer_count: usize,
}

/// The value of a hardware register.
#[repr(C)]
pub struct WavesmithRegister {
    /// AMD's name for it, such as "COMPUTE_PGM_RSRC1".
    pub name: *const c_char,
    pub value: u32,
}

/// One compiled kernel or shader. Later versions may add fields at the end.
#[repr(C)]
pub struct WavesmithEntryPoint {
    /// Its name in the input.
    pub name: *const c_char,
    /// Its symbol in the ELF file.
    pub symbol: *const c_char,
    /// "kernel", "compute", "vertex", "tessellation_control", "tessellation_evaluation", "geometry", "task", "mesh",
    /// "fragment" or "ray_generation". Of stages that run as one program, it is the last.
    pub stage: *const c_char,
    /// What a driver must program to start it.
    pub registers: *const WavesmithRegister,
    pub register_count: usize,
    /// Where it starts in the raw image.
    pub raw_offset: u64,
    pub wave_size: u32,
    pub instructions: u32,
    pub code_bytes: u32,
    pub sgprs: u32,
    pub vgprs: u32,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// For each workgroup.
    pub lds_bytes: u32,
    pub waves_per_simd: u32,
    /// Why no more fit: "hardware", "vgprs", "sgprs", "lds" or "workgroup_size".
    pub occupancy_limit: *const c_char,
    /// Values that got a register, one for each dword.
    pub values: u32,
    /// Those whose register regalloc2 chose.
    pub regalloc2_values: u32,
    /// Where a shader runs: "ls", "hs", "es", "gs", "vs", "ps" or "cs". It is null for a kernel.
    pub hardware_stage: *const c_char,
    /// The kinds of `instructions`, from here to `other`. This one is the vector ALU; a dual-issue pair counts once.
    pub valu: u32,
    /// Scalar ALU.
    pub salu: u32,
    /// Accesses to buffers, images, and flat, global and scratch memory.
    pub vector_memory: u32,
    /// Those of the scalar unit.
    pub scalar_memory: u32,
    /// Accesses to LDS, with the loads of a pixel's parameters.
    pub lds: u32,
    /// Exports of positions, parameters and colours.
    pub exports: u32,
    /// Branches, calls and returns.
    pub branches: u32,
    /// Waits for memory and exports.
    pub waits: u32,
    /// `s_delay_alu`, `s_wait_alu` and `s_nop`.
    pub delays: u32,
    /// Barriers, messages, clauses, the end and the like.
    pub other: u32,
    /// An estimate for one wave that runs alone and executes each instruction once, with its stalls.
    pub cycles: u32,
    /// The part of `cycles` in which it issues, which other waves cannot hide.
    pub issue_cycles: u32,
    /// As `cycles`, for the first trip of the longest innermost loop. It is 0 without a loop.
    pub loop_cycles: u32,
    /// Accumulation registers, which only CDNA has.
    pub agprs: u32,
}

/// What a compile gave. Every pointer that it hands out is valid until it is freed. One thread may use it at
/// a time.
#[derive(Default)]
pub struct WavesmithResult {
    status: WavesmithStatus,
    log: CString,
    code: Option<(Output, Raw)>,
    /// In place of `code`, from the assembler or the bundler.
    object: Option<Vec<u8>>,
    assembly: Option<CString>,
    pipeline: Option<CString>,
    entry_points: Vec<WavesmithEntryPoint>,
    /// What `entry_points` points into.
    strings: Vec<CString>,
    registers: Vec<Vec<WavesmithRegister>>,
}

/// A status other than `Ok`, and the message for it.
#[derive(Clone)]
pub(crate) struct Failure(pub WavesmithStatus, pub String);

impl Failure {
    pub fn null(argument: &str) -> Failure {
        Failure(WavesmithStatus::Options, format!("the {argument} is null"))
    }
}

impl From<wavesmith::Error> for Failure {
    fn from(error: wavesmith::Error) -> Failure {
        let status = match error.kind() {
            ErrorKind::Invalid => WavesmithStatus::Invalid,
            ErrorKind::Unsupported => WavesmithStatus::Unsupported,
            ErrorKind::Limit => WavesmithStatus::Limit,
            ErrorKind::Options => WavesmithStatus::Options,
            ErrorKind::Cancelled => WavesmithStatus::Cancelled,
            _ => WavesmithStatus::Internal,
        };
        Failure(status, error.to_string())
    }
}

/// A message can quote a NUL from the input.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

impl WavesmithResult {
    pub(crate) fn failed(Failure(status, message): Failure) -> Self {
        Self { status, log: c_string(&format!("error: {message}\n")), ..Self::default() }
    }

    pub(crate) fn new(output: Output) -> Result<Self, Failure> {
        let raw = output.raw()?;
        let mut result = Self::with_warnings(output.warnings());
        for (entry, &offset) in output.entry_points().iter().zip(&raw.entry_offsets) {
            result.add_entry_point(entry, offset);
        }
        Ok(Self { code: Some((output, raw)), ..result })
    }

    pub(crate) fn assembled(object: Assembled) -> Self {
        let result = Self::with_warnings(object.warnings());
        Self { object: Some(object.into_elf()), ..result }
    }

    pub(crate) fn bundled(bundle: Vec<u8>) -> Self {
        Self { object: Some(bundle), ..Self::default() }
    }

    pub(crate) fn output(&self) -> Option<&Output> {
        self.code.as_ref().map(|code| &code.0)
    }

    /// It is empty after a failure.
    pub(crate) fn elf(&self) -> &[u8] {
        self.code.as_ref().map(|code| code.0.elf()).or(self.object.as_deref()).unwrap_or_default()
    }

    fn with_warnings(warnings: &[Diagnostic]) -> Self {
        let log: String = warnings.iter().map(|warning| format!("warning: {warning}\n")).collect();
        Self { log: c_string(&log), ..Self::default() }
    }

    fn keep(&mut self, text: &str) -> *const c_char {
        self.strings.push_mut(c_string(text)).as_ptr()
    }

    fn add_entry_point(&mut self, entry: &EntryPoint, raw_offset: u64) {
        let register = |register: &wavesmith::Register| WavesmithRegister {
            name: self.keep(&register.name),
            value: register.value,
        };
        let registers = entry.registers.iter().map(register).collect();
        let of = entry.statistics;
        let entry_point = WavesmithEntryPoint {
            name: self.keep(&entry.name),
            symbol: self.keep(&entry.symbol),
            stage: self.keep(entry.stage.name()),
            registers: self.registers.push_mut(registers).as_ptr(),
            register_count: entry.registers.len(),
            raw_offset,
            wave_size: of.wave_size,
            instructions: of.instructions,
            code_bytes: of.code_bytes,
            sgprs: of.sgprs,
            vgprs: of.vgprs,
            agprs: of.agprs,
            spilled_sgprs: of.spilled_sgprs,
            spilled_vgprs: of.spilled_vgprs,
            scratch_bytes: of.scratch_bytes,
            lds_bytes: of.lds_bytes,
            waves_per_simd: of.waves_per_simd,
            occupancy_limit: self.keep(of.occupancy_limit.name()),
            values: of.values,
            regalloc2_values: of.regalloc2_values,
            hardware_stage: entry.hardware_stage.map_or(null(), |name| self.keep(name)),
            valu: of.mix.valu,
            salu: of.mix.salu,
            vector_memory: of.mix.vector_memory,
            scalar_memory: of.mix.scalar_memory,
            lds: of.mix.lds,
            exports: of.mix.exports,
            branches: of.mix.branches,
            waits: of.mix.waits,
            delays: of.mix.delays,
            other: of.mix.other,
            cycles: of.cycles,
            issue_cycles: of.issue_cycles,
            loop_cycles: of.loop_cycles,
        };
        self.entry_points.push(entry_point);
    }
}

impl WavesmithBytes {
    fn of(bytes: Option<&[u8]>) -> Self {
        Self { data: bytes.map_or(null(), <[u8]>::as_ptr), size: bytes.map_or(0, <[u8]>::len) }
    }
}

/// How the compile ended.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_status(result: Option<&WavesmithResult>) -> WavesmithStatus {
    result.map_or(WavesmithStatus::Options, |result| result.status)
}

/// The error, or the warnings, one on each line. It may be empty, but is never null.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_log(result: Option<&WavesmithResult>) -> *const c_char {
    result.map_or(c"", |result| &result.log).as_ptr()
}

/// The code object. It is empty after a failure.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_elf(result: Option<&WavesmithResult>) -> WavesmithBytes {
    let compiled = result.and_then(|result| result.code.as_ref()).map(|(output, _)| output.elf());
    WavesmithBytes::of(compiled.or_else(|| result?.object.as_deref()))
}

/// The same code as one flat image. It is empty after a failure.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_raw(result: Option<&WavesmithResult>) -> WavesmithRaw {
    let raw = result.and_then(|result| result.code.as_ref()).map(|(_, raw)| raw);
    WavesmithRaw {
        image: WavesmithBytes::of(raw.map(|raw| &raw.image[..])),
        align: raw.map_or(1, |raw| raw.align),
        pointer_offsets: raw.map_or(null(), |raw| raw.pointer_offsets.as_ptr()),
        pointer_count: raw.map_or(0, |raw| raw.pointer_offsets.len()),
    }
}

/// The same object as assembly, which is made on the first call. It is null after a failure.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_assembly(result: Option<&mut WavesmithResult>) -> *const c_char {
    let Some(WavesmithResult { code: Some((output, _)), assembly, .. }) = result else { return null() };
    if assembly.is_none() {
        *assembly =
            catch_unwind(AssertUnwindSafe(|| Some(c_string(&output.assembly().ok()?)))).unwrap_or(None);
    }
    assembly.as_ref().map_or(null(), |text| text.as_ptr())
}

/// For a pipeline from SPIR-V, its description as JSON, with the layout that was chosen. It is made on the first
/// call. It is null for any other result.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_pipeline(result: Option<&mut WavesmithResult>) -> *const c_char {
    let Some(WavesmithResult { code: Some((output, _)), pipeline, .. }) = result else { return null() };
    let Some(description) = output.pipeline() else { return null() };
    pipeline.get_or_insert_with(|| c_string(&description.to_json())).as_ptr()
}

/// How many entry points were compiled.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_entry_point_count(result: Option<&WavesmithResult>) -> usize {
    result.map_or(0, |result| result.entry_points.len())
}

/// One of them, in the order of the input. It is null past the last.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_entry_point(
    result: Option<&WavesmithResult>,
    index: usize,
) -> Option<&WavesmithEntryPoint> {
    result?.entry_points.get(index)
}

/// Frees a result.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_free(result: Option<Box<WavesmithResult>>) {
    drop(result);
}
