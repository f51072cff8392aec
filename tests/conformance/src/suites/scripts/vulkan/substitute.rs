//! Tells the preloaded command processor to run our code in place of the driver's.

use anyhow::{Result, ensure};
use libloading::os::unix::Library;
use wavesmith_emulator::draw::FeedbackBuffer;
use wavesmith_isa::Generation;

use crate::suites::scripts::script::{Attribute, DrawCall, Script};

/// The object, the user data and the vertex buffers, each with its length; then the base vertex, the base instance,
/// the draw's index and the mask of views.
type Begin = unsafe extern "C" fn(*const u8, usize, *const u32, usize, *const u32, usize, i32, u32, u32, u32);
/// For each buffer its address or 0, its size, and its counter's address or 0.
type Capture = unsafe extern "C" fn(&[[u64; 3]; 4]);
/// Gives the number of draws and dispatches since.
type End = unsafe extern "C" fn() -> u32;
/// Gives where the entry point of this compute object will be, or 0.
type Locate = unsafe extern "C" fn(*const u8, usize) -> u64;

pub struct Substitute {
    generation: Generation,
    begin: Begin,
    capture: Capture,
    end: End,
    locate: Locate,
}

impl Substitute {
    pub fn find(generation: Generation) -> Result<Substitute> {
        let process = Library::this();
        let begin = *unsafe { process.get(b"wavesmith_gpu_substitute") }?;
        let end = *unsafe { process.get(b"wavesmith_gpu_restore") }?;
        let capture = *unsafe { process.get(b"wavesmith_gpu_capture") }?;
        let locate = *unsafe { process.get(b"wavesmith_gpu_entry_address") }?;
        Ok(Substitute { generation, begin, capture, end, locate })
    }

    pub(super) fn entry_address(&self, elf: &[u8]) -> Result<u64> {
        let address = unsafe { (self.locate)(elf.as_ptr(), elf.len()) };
        ensure!(address != 0, "the object has no compute shader that can be loaded");
        Ok(address)
    }

    /// A driver does not show its descriptors of vertex buffers, so these are made from each one's address.
    pub(super) fn vertex_buffers<'a>(
        &self,
        script: &Script,
        attributes: impl Iterator<Item = (&'a Attribute, u64)>,
    ) -> Vec<[u32; 4]> {
        let generation = self.generation;
        attributes
            .map(|(it, address)| it.descriptor(script, generation, address).encode(generation))
            .collect()
    }

    /// Sets the buffers of transform feedback for the launches that follow.
    pub(super) fn capture(&self, buffers: [Option<FeedbackBuffer>; 4]) {
        let numbers = |it: FeedbackBuffer| [it.address, it.size.into(), it.counter.unwrap_or(0)];
        unsafe { (self.capture)(&buffers.map(|buffer| buffer.map_or([0; 3], numbers))) };
    }

    /// `submit` must launch once for each view.
    pub(super) fn during(
        &self,
        elf: &[u8],
        user_data: &[u32],
        vertex_buffers: &[[u32; 4]],
        call: Option<&DrawCall>,
        view_mask: u32,
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (vertex, instance) = call.map_or((0, 0), |call| (call.first as i32, call.instances.start));
        let (buffers, bindings) = (vertex_buffers.as_ptr().cast(), vertex_buffers.len());
        let (entries, count) = (user_data.as_ptr(), user_data.len());
        unsafe {
            (self.begin)(
                elf.as_ptr(),
                elf.len(),
                entries,
                count,
                buffers,
                bindings,
                vertex,
                instance,
                0,
                view_mask,
            )
        };
        let (result, launches) = (submit(), unsafe { (self.end)() });
        result?;
        let views = view_mask.count_ones().max(1);
        ensure!(
            launches == views,
            "our code took the place of the driver's in {launches} launches, not in {views}"
        );
        Ok(())
    }
}
