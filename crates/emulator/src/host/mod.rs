//! The host's side of a kernel's launch, by the protocols of ROCm's runtime and device library: printing, the heap
//! of `malloc`, and the barriers of a whole grid.

mod console;
mod format;
mod grid;
mod heap;
mod hostcall;
mod records;

use wavesmith_elf::hsa::{KernelMetadata, ValueKind};

pub use self::console::Console;
pub(crate) use self::grid::{GridSync, Ticket};
use self::heap::Heap;
pub(crate) use self::heap::is_slab_header;
use self::hostcall::Hostcalls;
use self::records::Records;
use crate::error::{Error, Fault};
use crate::memory::Memory;

/// What lasts from one launch to the next, and what the running one uses.
#[derive(Debug, Default)]
pub(crate) struct Host {
    heap: Heap,
    hostcalls: Option<Hostcalls>,
    records: Option<Records>,
    pub grid: GridSync,
}

impl Host {
    /// Provides what `kernel` lists among its hidden arguments, for `groups` workgroups with `waves` resident.
    pub fn start(&mut self, memory: &mut Memory, kernel: &KernelMetadata, groups: u64, waves: u64) {
        let lists = |kind| kernel.args.iter().any(|arg| arg.value_kind == kind);
        if lists(ValueKind::HiddenHeapV1) {
            self.heap.prepare(memory);
        }
        self.hostcalls = lists(ValueKind::HiddenHostcallBuffer).then(|| Hostcalls::new(memory, waves));
        self.records = lists(ValueKind::HiddenPrintfBuffer).then(|| Records::new(memory));
        self.grid = GridSync::new(groups, lists(ValueKind::HiddenMultigridSyncArg).then_some(memory));
    }

    /// The value of a hidden argument, if it is one of the host's.
    pub fn address_of(&self, kind: ValueKind) -> Option<u64> {
        match kind {
            ValueKind::HiddenHeapV1 => self.heap.state,
            ValueKind::HiddenHostcallBuffer => self.hostcalls.as_ref().map(|it| it.address),
            ValueKind::HiddenPrintfBuffer => self.records.as_ref().map(|it| it.address),
            ValueKind::HiddenMultigridSyncArg => self.grid.address,
            _ => None,
        }
    }

    /// Answers the waves that wait for the host, and tells whether there were any.
    #[inline]
    pub fn serve(&mut self, memory: &mut Memory, console: &mut Console) -> Result<bool, Fault> {
        self.hostcalls.as_mut().map_or(Ok(false), |calls| calls.serve(memory, &mut self.heap, console))
    }

    /// Prints what the launch has left in its buffer. `formats` are those of the object's metadata.
    pub fn finish(
        &mut self,
        memory: &Memory,
        formats: &[String],
        console: &mut Console,
    ) -> Result<(), Error> {
        (self.hostcalls, self.grid) = Default::default();
        self.records.take().map_or(Ok(()), |records| records.print(memory, formats, console))
    }
}
