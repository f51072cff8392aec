//! Device memory: sparse allocations with wide gaps, so that a wrong address hits nothing.

use std::ops::{Deref, DerefMut, Range};

use crate::check::rings::KnownRings;
use crate::error::Error;
use crate::word::{GARBAGE, Word};

/// Code, scratch and tables share this 4 GiB window, because 32-bit pointers are completed with the
/// high half of the program counter.
pub(crate) const WINDOW: u64 = 0x0000_1234_0000_0000;
const WINDOW_GAP: u64 = 1 << 16;
/// What kernels allocate lies below the window.
pub(crate) const HEAP: Range<u64> = 0x0000_0100_0000_0000..0x0000_1200_0000_0000;
/// Buffers lie above the window, each across a 4 GiB boundary of its own so that a lost carry shows.
const BUFFERS: u64 = 0x0000_2000_0000_0000;
const BUFFER_SPACING: u64 = 1 << 34;
const ALIGNMENT: u64 = 256;
/// A load that starts inside a region may run on to a multiple of this, as widened loads do.
const OVERREAD: usize = 64;

/// Flat addresses with these high halves reach LDS and scratch.
pub(crate) const SHARED_APERTURE: u32 = 0x0001_0000;
pub(crate) const PRIVATE_APERTURE: u32 = 0x0002_0000;

/// What descriptors, registers and packets hold of an address. A pointer repeats the last of them.
const ADDRESS_BITS: u32 = 48;

/// Whether it is an address in the upper half, without the bits that a pointer must have.
#[inline]
pub(crate) fn is_cut_short(address: u64) -> bool {
    address >> (ADDRESS_BITS - 1) == 1
}

/// The emulator's own bytes, or those of a driver in this process.
#[derive(Debug)]
enum Bytes {
    Owned(Vec<u8>),
    Mapped(&'static mut [u8]),
}

impl Default for Bytes {
    fn default() -> Self {
        Bytes::Owned(Vec::new())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Owned(bytes) => bytes,
            Bytes::Mapped(bytes) => bytes,
        }
    }
}

impl DerefMut for Bytes {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Bytes::Owned(bytes) => bytes,
            Bytes::Mapped(bytes) => bytes,
        }
    }
}

/// A run of bytes, with a record of which bits are undefined if it can hold such bits.
#[derive(Debug, Default)]
pub(crate) struct Region {
    bytes: Bytes,
    /// As long as `bytes`, or empty.
    poison: Vec<u8>,
    /// How many bytes at the start shaders may not write.
    constant_bytes: usize,
}

impl Region {
    /// Makes this `size` bytes that nothing has written.
    pub fn reset_undefined(&mut self, size: usize) {
        if self.bytes.len() != size {
            self.bytes = Bytes::Owned(vec![0; size]);
        }
        self.poison.resize(size, 0);
        self.forget();
    }

    /// Makes every byte undefined again, if the region keeps a record of that.
    pub fn forget(&mut self) {
        self.bytes[..self.poison.len()].fill(GARBAGE as u8);
        self.poison.fill(0xff);
    }

    pub fn tracks_poison(&self) -> bool {
        !self.poison.is_empty()
    }

    /// Loads 1, 2 or 4 bytes that are part of an access which begins at `start`.
    #[inline]
    pub fn load(&self, start: usize, offset: usize, size: usize) -> Option<Word> {
        let Some(bytes) = self.bytes.get(offset..offset + size) else {
            return self.load_past_end(start, offset, size);
        };
        let poison = self.poison.get(offset..offset + size).map_or(0, from_bytes);
        Some(Word { bits: from_bytes(bytes), poison })
    }

    #[cold]
    fn load_past_end(&self, start: usize, offset: usize, size: usize) -> Option<Word> {
        let length = self.bytes.len();
        if start >= length || offset + size > length.next_multiple_of(OVERREAD) {
            return None;
        }
        let byte =
            |at: usize| if at < length { self.load(at, at, 1) } else { Some(Word::UNDEFINED.field(0, 8)) };
        (0..size).try_fold(Word::ZERO, |word, i| Some(word.with_field(8 * i as u32, 8, byte(offset + i)?)))
    }

    /// Stores the low 1, 2 or 4 bytes of `word`.
    #[inline]
    pub fn store(&mut self, offset: usize, size: usize, word: Word) -> Option<()> {
        if offset < self.constant_bytes {
            return None;
        }
        to_bytes(word.bits, self.bytes.get_mut(offset..offset + size)?);
        if let Some(poison) = self.poison.get_mut(offset..offset + size) {
            to_bytes(word.poison, poison);
        }
        Some(())
    }
}

#[inline]
fn from_bytes(bytes: &[u8]) -> u32 {
    match bytes.try_into() {
        Ok(dword) => u32::from_le_bytes(dword),
        Err(_) => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)),
    }
}

#[inline]
fn to_bytes(value: u32, bytes: &mut [u8]) {
    match <&mut [u8; 4]>::try_from(&mut *bytes) {
        Ok(dword) => *dword = value.to_le_bytes(),
        Err(_) => bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(to, from)| *to = from),
    }
}

/// The memory of one emulated GPU.
#[derive(Debug, Default)]
pub struct Memory {
    /// The first address of each region, ascending.
    bases: Vec<u64>,
    regions: Vec<Region>,
    buffers_allocated: u64,
    pub(crate) rings: KnownRings,
}

impl Memory {
    /// Copies `contents` into a new buffer and returns its address, a multiple of 256.
    pub fn allocate(&mut self, contents: &[u8]) -> u64 {
        self.buffers_allocated += 1;
        let boundary = BUFFERS + self.buffers_allocated * BUFFER_SPACING;
        let base = boundary - contents.len() as u64 / 2 / ALIGNMENT * ALIGNMENT;
        self.insert(base, Region { bytes: Bytes::Owned(contents.to_vec()), ..Region::default() })
    }

    /// Like [`allocate`](Self::allocate), but the address has the same high half as all code, so that
    /// shaders can reach it through a 32-bit pointer.
    pub fn allocate_table(&mut self, contents: &[u8]) -> u64 {
        self.insert_in_window(Region { bytes: Bytes::Owned(contents.to_vec()), ..Region::default() })
    }

    /// Puts a driver's own memory at `address`: below the window of tables, or in it.
    pub fn map(&mut self, address: u64, bytes: &'static mut [u8], is_writable: bool) {
        let constant_bytes = if is_writable { 0 } else { usize::MAX };
        self.insert(address, Region { bytes: Bytes::Mapped(bytes), poison: Vec::new(), constant_bytes });
    }

    /// The high half of the address of all code and of every table.
    pub const fn table_address_high() -> u32 {
        (WINDOW >> 32) as u32
    }

    /// Releases the allocation that starts at `address`, if there is one.
    pub fn free(&mut self, address: u64) {
        if let Ok(index) = self.bases.binary_search(&address) {
            self.bases.remove(index);
            self.regions.remove(index);
        }
    }

    /// The `size` bytes at `address`.
    pub fn read(&self, address: u64, size: usize) -> Result<&[u8], Error> {
        self.find(address)
            .and_then(|(region, offset)| region.bytes.get(offset..)?.get(..size))
            .ok_or(Error::HostAccess { address, size })
    }

    /// The bytes from `address` to the end of their allocation.
    pub(crate) fn read_to_end(&self, address: u64) -> Result<&[u8], Error> {
        let found = self.find(address).and_then(|(region, offset)| region.bytes.get(offset..));
        found.ok_or(Error::HostAccess { address, size: 4 })
    }

    /// Overwrites the bytes at `address`.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        let size = bytes.len();
        self.find_mut(address)
            .and_then(|(region, offset)| region.bytes.get_mut(offset..)?.get_mut(..size))
            .map(|to| to.copy_from_slice(bytes))
            .ok_or(Error::HostAccess { address, size })
    }

    /// A table whose first `constant_bytes` shaders may not write.
    pub(crate) fn allocate_protected(&mut self, bytes: Vec<u8>, constant_bytes: usize) -> u64 {
        self.insert_in_window(Region { bytes: Bytes::Owned(bytes), constant_bytes, ..Region::default() })
    }

    pub(crate) fn allocate_zeros_at(&mut self, address: u64, size: usize) {
        self.insert(address, Region { bytes: Bytes::Owned(vec![0; size]), ..Region::default() });
    }

    /// A table of dwords that shaders may only read.
    pub(crate) fn allocate_words(&mut self, words: &[u32]) -> u64 {
        self.allocate_protected(words.iter().flat_map(|word| word.to_le_bytes()).collect(), usize::MAX)
    }

    /// The address that the next table will get.
    pub(crate) fn next_table_address(&self) -> u64 {
        let used = match self.bases.partition_point(|&base| base < BUFFERS).checked_sub(1) {
            Some(last) => self.bases[last] + self.regions[last].bytes.len() as u64,
            None => WINDOW,
        };
        used.max(WINDOW).next_multiple_of(WINDOW_GAP) + WINDOW_GAP
    }

    pub(crate) fn free_tables_from(&mut self, first: u64) {
        let [start, end] = [first, BUFFERS].map(|bound| self.bases.partition_point(|&base| base < bound));
        self.bases.drain(start..end);
        self.regions.drain(start..end);
    }

    /// A table that starts undefined and may hold undefined values.
    pub(crate) fn allocate_undefined(&mut self, size: usize) -> u64 {
        let mut region = Region::default();
        region.reset_undefined(size);
        self.insert_in_window(region)
    }

    /// The only region that could hold `address`, and the offset into it.
    #[inline]
    pub(crate) fn find(&self, address: u64) -> Option<(&Region, usize)> {
        let (index, offset) = self.locate(address)?;
        Some((&self.regions[index], offset))
    }

    #[inline]
    pub(crate) fn find_mut(&mut self, address: u64) -> Option<(&mut Region, usize)> {
        let (index, offset) = self.locate(address)?;
        Some((&mut self.regions[index], offset))
    }

    #[inline]
    fn locate(&self, address: u64) -> Option<(usize, usize)> {
        let address = if is_cut_short(address) { address | u64::MAX << ADDRESS_BITS } else { address };
        let index = self.bases.partition_point(|&base| base <= address).checked_sub(1)?;
        let offset = address - self.bases[index];
        (offset < BUFFER_SPACING).then_some((index, offset as usize))
    }

    fn insert_in_window(&mut self, region: Region) -> u64 {
        self.insert(self.next_table_address(), region)
    }

    fn insert(&mut self, base: u64, region: Region) -> u64 {
        let index = self.bases.partition_point(|&other| other < base);
        self.bases.insert(index, base);
        self.regions.insert(index, region);
        base
    }
}
