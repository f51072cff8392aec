//! The boundary: the functions of the C library and of libdrm that this library stands in for, and its own exports.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{c_int, c_ulong, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use anyhow::{Context, Result, bail, ensure};
use wavesmith_elf::pal::Stage;
use wavesmith_emulator::draw::FeedbackBuffer;
use wavesmith_emulator::{Device, Memory, Options};
use wavesmith_isa::{Feature, Target};

use crate::addresses::{Addresses, Area};
use crate::processor::{Processor, Substitute};

const FAULT_STATUS: c_int = 3;
const PAGE: u64 = 4096;

// From the kernel's `amdgpu_drm.h`. A request has its type and number in the low 16 bits.
const GEM_CREATE: u16 = 0x6440;
const GEM_MMAP: c_ulong = 0xc008_6441;
const SUBMIT: u16 = 0x6444;
const INFO: u16 = 0x6445;
const GEM_VA: u16 = 0x6448;
const VA_MAP: u32 = 1;
const VA_UNMAP: u32 = 2;
const PAGE_WRITEABLE: u32 = 1 << 2;
const CHUNK_IB: u32 = 1;
const LAST_PM4_RING: u32 = 1;
const INFO_DEVICE: u32 = 22;
/// In `drm_amdgpu_info_device`, and one of its bits.
const IDS_FLAGS_OFFSET: u64 = 136;
const CONFORMANT_TRUNC_COORD: u64 = 8;
// From libdrm's `amdgpu.h`.
const RANGE_32_BIT: u64 = 1;
const SW_INFO_ADDRESS32_HI: c_int = 0;

#[repr(C)]
struct VaRequest {
    handle: u32,
    padding: u32,
    operation: u32,
    flags: u32,
    address: u64,
    offset: u64,
    size: u64,
}

#[repr(C)]
struct SubmitRequest {
    context: u32,
    buffer_list: u32,
    chunk_count: u32,
    flags: u32,
    chunks: *const *const Chunk,
}

#[repr(C)]
struct Chunk {
    id: u32,
    dwords: u32,
    data: *const IndirectBuffer,
}

#[repr(C)]
struct IndirectBuffer {
    padding: u32,
    flags: u32,
    address: u64,
    bytes: u32,
    ring: u32,
}

#[repr(C)]
struct InfoRequest {
    answer: u64,
    size: u32,
    query: u32,
}

/// Our own mapping of a buffer that the driver has given a GPU address.
struct Mapping {
    start: usize,
    size: usize,
    is_writable: bool,
}

struct Gpu {
    addresses: Addresses,
    /// By GPU address.
    mappings: BTreeMap<u64, Mapping>,
    conformant_truncation: bool,
    substitute: Option<Substitute>,
    feedback: [Option<FeedbackBuffer>; 4],
    /// Instructions and cycles.
    executed: [u64; 2],
    step_limit: Option<u64>,
}

static GPU: Mutex<Gpu> = Mutex::new(Gpu {
    addresses: Addresses::new(),
    mappings: BTreeMap::new(),
    conformant_truncation: false,
    substitute: None,
    feedback: [None; 4],
    executed: [0; 2],
    step_limit: None,
});

fn gpu() -> MutexGuard<'static, Gpu> {
    GPU.lock().unwrap_or_else(PoisonError::into_inner)
}

type Ioctl = unsafe extern "C" fn(c_int, c_ulong, *mut c_void) -> c_int;

// SAFETY: the next library's `ioctl` has this signature, since one pointer is passed as in a variadic call.
static NEXT_IOCTL: LazyLock<Ioctl> = LazyLock::new(|| unsafe {
    std::mem::transmute::<*mut c_void, Ioctl>(libc::dlsym(libc::RTLD_NEXT, c"ioctl".as_ptr()))
});

/// # Safety
/// `argument` is what the kernel expects with `request`.
#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    // SAFETY: each cast is to the start of the structure that the request takes.
    unsafe {
        let result = match request as u16 {
            GEM_CREATE => {
                // The shim cannot map a part of a page.
                let size = &mut *argument.cast::<u64>();
                *size = size.next_multiple_of(PAGE);
                Ok(())
            }
            GEM_VA => change_mapping(file, &*argument.cast()),
            SUBMIT => submit(&*argument.cast()),
            _ => Ok(()),
        };
        if let Err(error) = result {
            eprintln!("error: {error:#}");
            libc::_exit(FAULT_STATUS);
        }
        let status = NEXT_IOCTL(file, request, argument);
        if request as u16 == INFO
            && let InfoRequest { answer, query: INFO_DEVICE, .. } = *argument.cast()
        {
            gpu().conformant_truncation =
                *((answer + IDS_FLAGS_OFFSET) as *const u64) & CONFORMANT_TRUNC_COORD != 0;
        }
        status
    }
}

unsafe fn change_mapping(file: c_int, request: &VaRequest) -> Result<()> {
    let size = request.size as usize;
    match request.operation {
        VA_MAP => {
            ensure!(request.handle != 0 && request.offset == 0, "sparse memory is not modelled");
            let mut place = u64::from(request.handle);
            // SAFETY: the request takes a handle and gives a file offset, in eight bytes. The new mapping overlaps nothing.
            let start = unsafe {
                NEXT_IOCTL(file, GEM_MMAP, (&raw mut place).cast());
                libc::mmap(
                    ptr::null_mut(),
                    size,
                    libc::PROT_READ | libc::PROT_WRITE,
                    libc::MAP_SHARED,
                    file,
                    place as i64,
                )
            };
            ensure!(start != libc::MAP_FAILED, "cannot map {size} bytes of the driver's memory");
            let is_writable = request.flags & PAGE_WRITEABLE != 0;
            gpu().mappings.insert(request.address, Mapping { start: start as usize, size, is_writable });
        }
        VA_UNMAP => {
            let mut gpu = gpu();
            for (_, mapping) in
                gpu.mappings.extract_if(request.address..request.address + request.size, |_, _| true)
            {
                // SAFETY: a submit borrows the mapping only while it holds the lock.
                unsafe { libc::munmap(mapping.start as *mut c_void, mapping.size) };
            }
        }
        other => bail!("the operation {other} on GPU addresses is not modelled"),
    }
    Ok(())
}

fn target() -> Result<Target> {
    let target: Target =
        std::env::var("WAVESMITH_GPU").context("WAVESMITH_GPU must name the processor")?.parse()?;
    // No Vulkan driver turns xnack on.
    Ok(target.with_xnack(false).unwrap_or(target))
}

unsafe fn submit(request: &SubmitRequest) -> Result<()> {
    let (target, gpu) = (target()?, &mut *gpu());
    let mut device =
        Device::new(Options { conformant_truncation: gpu.conformant_truncation, ..Options::default() });
    device.memory = Addresses::empty_memory();
    device.options.step_limit = gpu.step_limit.unwrap_or(device.options.step_limit);
    for (&address, &Mapping { start, size, is_writable }) in &gpu.mappings {
        // SAFETY: nothing else uses our mapping, and the device ends before the lock does.
        device.memory.map(address, unsafe { slice::from_raw_parts_mut(start as *mut u8, size) }, is_writable);
    }
    let mut processor = Processor::new(target, device, gpu.substitute.as_mut());
    let mut rings: [Vec<(u64, u32)>; LAST_PM4_RING as usize + 1] = Default::default();
    // SAFETY: the request points to that many chunks, and one of this kind to an indirect buffer.
    for &chunk in unsafe { list(request.chunks, request.chunk_count as usize) } {
        if let Chunk { id: CHUNK_IB, data, .. } = unsafe { chunk.read() } {
            let IndirectBuffer { address, bytes, ring, .. } = unsafe { data.read() };
            ensure!(
                ring <= LAST_PM4_RING,
                "only the graphics and compute rings are modelled, not ring {ring}"
            );
            rings[ring as usize].push((address, bytes / 4));
        }
    }
    processor.run(rings.each_ref().map(Vec::as_slice))?;
    gpu.executed[0] += processor.executed.executed_instructions;
    gpu.executed[1] += processor.executed.cycles;
    Ok(())
}

/// C may pass null for an empty array.
unsafe fn list<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(start, count) } }
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_va_range_alloc(
    _device: *mut c_void,
    _kind: c_int,
    size: u64,
    alignment: u64,
    required: u64,
    address: &mut u64,
    handle: &mut u64,
    flags: u64,
) -> c_int {
    let area = match target() {
        _ if flags & RANGE_32_BIT != 0 => Area::Window,
        Ok(target) if target.has_feature(Feature::Rays) => Area::Upper,
        _ => Area::Lower,
    };
    let found = (required == 0).then(|| gpu().addresses.allocate(size, alignment, area));
    let Some(start) = found.flatten() else { return -libc::ENOMEM };
    (*address, *handle) = (start, start);
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_va_range_free(handle: u64) -> c_int {
    gpu().addresses.free(handle);
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_query_sw_info(_device: *mut c_void, what: c_int, value: &mut u32) -> c_int {
    if what != SW_INFO_ADDRESS32_HI {
        return -libc::EINVAL;
    }
    *value = Memory::table_address_high();
    0
}

/// Until `wavesmith_gpu_restore`, draws and dispatches run this PAL object in place of the driver's shaders.
///
/// # Safety
/// Each pointer is to as many elements as the count after it says.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavesmith_gpu_substitute(
    elf: *const u8,
    elf_size: usize,
    user_data: *const u32,
    entries: usize,
    vertex_buffers: *const [u32; 4],
    bindings: usize,
    base_vertex: i32,
    base_instance: u32,
    draw_index: u32,
    view_mask: u32,
) {
    // SAFETY: the caller's.
    let (elf, user_data, vertex_buffers) = unsafe {
        (
            list(elf, elf_size).to_vec(),
            list(user_data, entries).to_vec(),
            list(vertex_buffers, bindings).to_vec(),
        )
    };
    let feedback = gpu().feedback;
    gpu().substitute = Some(Substitute {
        feedback,
        elf,
        user_data,
        vertex_buffers,
        base_vertex,
        base_instance,
        draw_index,
        view_mask,
        launches: 0,
    });
}

/// Where the entry point of this compute object will be as a substitute, or 0 if it has none.
///
/// # Safety
/// `elf` points to `size` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn wavesmith_gpu_entry_address(elf: *const u8, size: usize) -> u64 {
    let mut device = Device::default();
    device.memory = Addresses::empty_memory();
    // SAFETY: the caller's.
    let program = device.load(unsafe { list(elf, size) });
    program.ok().and_then(|program| program.entry_address(Stage::Cs)).unwrap_or(0)
}

/// The buffers of transform feedback for later substitutes: each one's address or 0, size, and counter's address or 0.
#[unsafe(no_mangle)]
extern "C" fn wavesmith_gpu_capture(buffers: &[[u64; 3]; 4]) {
    gpu().feedback = buffers.map(|[address, size, counter]| {
        (address != 0).then_some(FeedbackBuffer {
            address,
            size: size as u32,
            counter: (counter != 0).then_some(counter),
        })
    });
}

/// Gives the number of draws and dispatches that ran the substitute.
#[unsafe(no_mangle)]
extern "C" fn wavesmith_gpu_restore() -> u32 {
    gpu().substitute.take().map_or(0, |substitute| substitute.launches)
}

/// Gives the instructions and the cycles that were executed since the last call. Later waves get this step limit.
#[unsafe(no_mangle)]
extern "C" fn wavesmith_gpu_meter(executed: &mut [u64; 2], step_limit: u64) {
    let mut gpu = gpu();
    (*executed, gpu.step_limit) = (std::mem::take(&mut gpu.executed), Some(step_limit));
}
