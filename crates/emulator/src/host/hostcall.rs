//! Requests that a wave makes of the host while it runs.
//!
//! A wave takes a packet from a stack of free ones, fills a slot for each active lane, pushes it on a stack of ready
//! ones, and waits until the host has cleared its flag. A stack's entries are indices with a tag in the higher bits.

use rustc_hash::FxHashMap;

use super::Console;
use super::heap::Heap;
use crate::error::{Fault, Sink};
use crate::memory::Memory;
use crate::word::{Wide, lanes};

/// The buffer's first six qwords: the addresses of the headers, the payloads and a signal, the two stacks, and the
/// mask of an index.
const READY_STACK: u64 = 32;
/// An `amd_signal_t`. With no mailbox it sends no interrupt.
const SIGNAL: u64 = 64;
const HEADERS: u64 = 128;
/// A header has the next entry of its stack, the active lanes, and then a dword each for the service and the flag.
const HEADER_BYTES: u64 = 24;
const SLOT_BYTES: u64 = 64;
const PAYLOAD_BYTES: u64 = 64 * SLOT_BYTES;

const PRINTF: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

/// A message takes several packets. The first qword of a slot has these, then the count of the others, and an id.
const BEGINS: u64 = 1 << 0;
const ENDS: u64 = 1 << 1;
const LENGTH_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;
/// Of all messages that have begun and not ended.
const MAX_OPEN_BYTES: usize = 256 << 20;
/// What a message counts for before it has any contents.
const MESSAGE_BYTES: usize = 64;

#[derive(Debug)]
pub(super) struct Hostcalls {
    pub address: u64,
    packets: u64,
    messages: FxHashMap<u64, Vec<u8>>,
    begun: u64,
    open_bytes: usize,
}

impl Hostcalls {
    /// Each resident wave has a packet. The payloads start undefined, and may be given undefined values.
    pub fn new(memory: &mut Memory, waves: u64) -> Hostcalls {
        let packets = waves.max(2).next_power_of_two();
        let payloads = HEADERS + packets * HEADER_BYTES;
        let address = memory.allocate_undefined((payloads + packets * PAYLOAD_BYTES) as usize);
        let calls = Hostcalls { address, packets, messages: FxHashMap::default(), begun: 0, open_bytes: 0 };
        // Zero ends a stack, so the first packet has a tag from the start.
        let entry = |index| if index == 0 { packets } else { index };
        let mut qwords =
            vec![address + HEADERS, address + payloads, address + SIGNAL, entry(packets - 1), 0, packets - 1];
        qwords.resize(HEADERS as usize / 8, 0);
        qwords.extend((0..packets).flat_map(|index| [index.checked_sub(1).map_or(0, entry), 0, 0]));
        (0..).step_by(8).zip(qwords).for_each(|(offset, qword)| calls.write(memory, offset, qword));
        calls
    }

    pub fn serve(
        &mut self,
        memory: &mut Memory,
        heap: &mut Heap,
        console: &mut Console,
    ) -> Result<bool, Fault> {
        let (mut entry, mut ready) = (self.read(memory, READY_STACK, None)?, Vec::new());
        while entry != 0 {
            if ready.len() as u64 == self.packets {
                return Err(Fault::Illegal("the stack of hostcalls has no end"));
            }
            ready.push(entry % self.packets);
            entry = self.read(memory, HEADERS + entry % self.packets * HEADER_BYTES, None)?;
        }
        for &index in ready.iter().rev() {
            let header = HEADERS + index * HEADER_BYTES;
            let service = self.read(memory, header + 16, None)? as u32;
            for lane in lanes(self.read(memory, header + 8, None)?) {
                let slot =
                    HEADERS + self.packets * HEADER_BYTES + index * PAYLOAD_BYTES + lane as u64 * SLOT_BYTES;
                let first = self.read(memory, slot, Some(lane))?;
                let answer = match service {
                    PRINTF => self.continue_message(memory, slot, lane, console)?,
                    DEVICE_MEMORY if first == 0 => {
                        heap.allocate(memory, self.read(memory, slot + 8, Some(lane))?).unwrap_or(0)
                    }
                    DEVICE_MEMORY => heap.free(memory, first).map(|()| first)?,
                    _ => return Err(Fault::Illegal("only the hostcalls of printf and malloc are served")),
                };
                self.write(memory, slot, answer);
            }
            self.write(memory, header + 16, service.into());
            self.write(memory, READY_STACK, 0);
        }
        Ok(!ready.is_empty())
    }

    /// Gives the first qword for the message's next packet, or at its end the result of `printf`.
    fn continue_message(
        &mut self,
        memory: &Memory,
        slot: u64,
        lane: usize,
        console: &mut Console,
    ) -> Result<u64, Fault> {
        let mut first = self.read(memory, slot, Some(lane))?;
        if first & BEGINS != 0 {
            (self.begun, self.open_bytes) = (self.begun + 1, self.open_bytes + MESSAGE_BYTES);
            self.messages.insert(self.begun, Vec::new());
            first = self.begun << ID_SHIFT | first & ((1 << ID_SHIFT) - 1) & !BEGINS;
        }
        let id = first >> ID_SHIFT;
        let mut message =
            self.messages.remove(&id).ok_or(Fault::Illegal("a hostcall continues no message"))?;
        for index in 1..=first >> LENGTH_SHIFT & 7 {
            message.extend(self.read(memory, slot + 8 * index, Some(lane))?.to_le_bytes());
            self.open_bytes += 8;
        }
        if self.open_bytes > MAX_OPEN_BYTES {
            return Err(Fault::Illegal("unfinished calls of printf exceed the limit of 256 MiB"));
        }
        if first & ENDS == 0 {
            self.messages.insert(id, message);
            return Ok(first);
        }
        self.open_bytes -= MESSAGE_BYTES + message.len();
        // It starts with the stream: 0 for standard output, 1 for standard error.
        Ok(match message.split_first_chunk().map(|(stream, rest)| (u64::from_le_bytes(*stream), rest)) {
            Some((stream @ (0 | 1), rest)) => console.print_packed(stream == 1, rest) as u64,
            _ => u64::MAX,
        })
    }

    fn read(&self, memory: &Memory, offset: u64, lane: Option<usize>) -> Result<u64, Fault> {
        let qword = memory.find(self.address + offset).and_then(|(region, at)| {
            Some(Wide::join(region.load(at, at, 4)?, region.load(at, at + 4, 4)?)).filter(|it| it.poison == 0)
        });
        qword
            .map(|it| it.bits)
            .ok_or(Fault::Undefined { sink: Sink::Host, lane: lane.map(|lane| lane as u32) })
    }

    fn write(&self, memory: &mut Memory, offset: u64, value: u64) {
        if let Some((region, at)) = memory.find_mut(self.address + offset) {
            region.store(at, 4, Wide::new(value).low());
            region.store(at + 4, 4, Wide::new(value).high());
        }
    }
}
