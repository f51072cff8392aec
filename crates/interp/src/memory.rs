//! Memories: objects with gaps between them, whose bytes remember what is unspecified.

use wavesmith_ir::Type;

use crate::{Error, Scalar, Tolerance};

/// Constants and tables share this high half with the code, so that 32 bits can address them.
pub(crate) const WINDOW: u64 = 0x0000_7000_0000_0000;
const BUFFERS: u64 = 0x0000_7100_0000_0000;
const GAP: u64 = 1 << 16;

#[derive(Clone, Copy, Debug)]
struct Byte {
    bits: u8,
    unspecified: u8,
    /// Of the value that was stored over this byte, with that value's type and this byte's place in it.
    tolerance: Tolerance,
    ty: Type,
    index: u8,
}

impl Byte {
    const UNWRITTEN: Byte = Byte { unspecified: 0xff, ..Byte::exact(0) };

    const fn exact(bits: u8) -> Byte {
        Byte { bits, unspecified: 0, tolerance: Tolerance::None, ty: Type::B8, index: 0 }
    }
}

#[derive(Clone, Debug)]
struct Object {
    address: u64,
    bytes: Vec<Byte>,
    writable: bool,
}

/// One address space.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// In the order of their addresses.
    objects: Vec<Object>,
}

/// A value in memory that the IR does not allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at byte {offset}: expected {:#x}{}, found {actual:#x}", .expected.bits, describe_freedom(.expected))]
pub struct Mismatch {
    /// From the start of the bytes that were compared.
    pub offset: usize,
    pub expected: Scalar,
    pub actual: u64,
}

fn describe_freedom(value: &Scalar) -> String {
    match value.tolerance {
        _ if value.unspecified == 0 => String::new(),
        Tolerance::None => format!(" outside {:#x}", value.unspecified),
        tolerance => format!(" ({tolerance:?})"),
    }
}

impl Memory {
    /// Copies `contents` into a new buffer and returns its address.
    pub fn allocate(&mut self, contents: &[u8]) -> u64 {
        let address = self.next_address(BUFFERS, u64::MAX);
        self.map(address, contents);
        address
    }

    /// As `allocate`, at an address whose low half serves as a pointer to `Space::Constant32`.
    pub fn allocate_table(&mut self, contents: &[u8]) -> u64 {
        let address = self.next_address(WINDOW, BUFFERS);
        self.map(address, contents);
        address
    }

    /// Copies `contents` into a new buffer at an address that the caller chooses, clear of all others.
    pub fn map(&mut self, address: u64, contents: &[u8]) {
        self.insert(address, contents.iter().map(|&bits| Byte::exact(bits)).collect());
    }

    /// The bytes at `address`, with some value for those that are unspecified.
    pub fn read(&self, address: u64, size: usize) -> Result<Vec<u8>, Error> {
        Ok(self.host_bytes(address, size)?.iter().map(|byte| byte.bits).collect())
    }

    /// The value at `address`.
    pub fn read_scalar(&self, address: u64, ty: Type) -> Result<Scalar, Error> {
        self.host_bytes(address, ty.bytes() as usize).map(|bytes| assemble(bytes, ty))
    }

    /// Overwrites the bytes at `address`.
    pub fn write(&mut self, address: u64, contents: &[u8]) -> Result<(), Error> {
        let size = contents.len();
        let (object, offset) = self.find(address, size).ok_or(Error::HostAccess { address, size })?;
        let bytes = self.objects[object].bytes[offset..].iter_mut();
        bytes.zip(contents).for_each(|(byte, &bits)| *byte = Byte::exact(bits));
        Ok(())
    }

    /// How many of the bytes at `address` a comparison would accept with any value.
    pub fn unchecked_bytes(&self, address: u64, size: usize) -> Result<usize, Error> {
        let is_unchecked = |byte: &&Byte| byte.unspecified == 0xff && byte.tolerance == Tolerance::None;
        Ok(self.host_bytes(address, size)?.iter().filter(is_unchecked).count())
    }

    /// Compares what an implementation left at `address` with what the IR allows.
    pub fn first_mismatch(&self, address: u64, actual: &[u8]) -> Result<Option<Mismatch>, Error> {
        let bytes = self.host_bytes(address, actual.len())?;
        let mut offset = 0;
        while let Some(first) = bytes.get(offset) {
            if first.ty == Type::B8 && first.bits == actual[offset] {
                offset += 1;
                continue;
            }
            let is_whole = first.index == 0 && offset + first.ty.bytes() as usize <= bytes.len();
            let ty = if is_whole { first.ty } else { Type::B8 };
            let range = offset..offset + ty.bytes() as usize;
            let expected = assemble(&bytes[range.clone()], ty);
            let actual =
                actual[range.clone()].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
            if !expected.admits(ty, actual) {
                return Ok(Some(Mismatch { offset, expected, actual }));
            }
            offset = range.end;
        }
        Ok(None)
    }

    pub(crate) fn load(&self, address: u64, ty: Type) -> Option<Scalar> {
        self.read_scalar(address, ty).ok()
    }

    pub(crate) fn store(&mut self, address: u64, ty: Type, value: Scalar) -> Option<()> {
        let (object, offset) = self.find(address, ty.bytes() as usize)?;
        let object = Some(&mut self.objects[object]).filter(|object| object.writable)?;
        for (index, byte) in (0..).zip(&mut object.bytes[offset..][..ty.bytes() as usize]) {
            let [bits, unspecified] = [value.bits, value.unspecified].map(|bits| (bits >> (8 * index)) as u8);
            *byte = Byte { bits, unspecified, tolerance: value.tolerance, ty, index };
        }
        Some(())
    }

    /// Adds an object that nothing has written.
    pub(crate) fn reserve(&mut self, address: u64, size: usize) {
        self.insert(address, vec![Byte::UNWRITTEN; size]);
    }

    /// Forbids shaders to write the object at `address`.
    pub(crate) fn protect(&mut self, address: u64) {
        if let Some((object, _)) = self.find(address, 0) {
            self.objects[object].writable = false;
        }
    }

    /// Drops the objects that start in `range`.
    pub(crate) fn release(&mut self, range: std::ops::Range<u64>) {
        let [start, end] = [range.start, range.end]
            .map(|address| self.objects.partition_point(|object| object.address < address));
        self.objects.drain(start..end);
    }

    fn insert(&mut self, address: u64, bytes: Vec<Byte>) {
        let index = self.objects.partition_point(|object| object.address <= address);
        self.objects.insert(index, Object { address, bytes, writable: true });
    }

    fn next_address(&self, start: u64, end: u64) -> u64 {
        let last = self.objects.iter().rev().find(|object| (start..end).contains(&object.address));
        last.map_or(start, |object| object.address + object.bytes.len() as u64).next_multiple_of(GAP) + GAP
    }

    fn find(&self, address: u64, size: usize) -> Option<(usize, usize)> {
        let index = self.objects.partition_point(|object| object.address <= address).checked_sub(1)?;
        let offset = usize::try_from(address - self.objects[index].address).ok()?;
        (offset.checked_add(size)? <= self.objects[index].bytes.len()).then_some((index, offset))
    }

    fn host_bytes(&self, address: u64, size: usize) -> Result<&[Byte], Error> {
        match self.find(address, size) {
            Some((object, offset)) => Ok(&self.objects[object].bytes[offset..][..size]),
            None => Err(Error::HostAccess { address, size }),
        }
    }
}

/// A tolerance survives only if the bytes are still those of one stored value of this type.
fn assemble(bytes: &[Byte], ty: Type) -> Scalar {
    let mut value = Scalar { tolerance: bytes[0].tolerance, ..Scalar::exact(0) };
    for (index, byte) in (0..).zip(bytes) {
        value.bits |= u64::from(byte.bits) << (8 * index);
        value.unspecified |= u64::from(byte.unspecified) << (8 * index);
        if (byte.tolerance, byte.ty, byte.index) != (value.tolerance, ty, index) {
            value.tolerance = Tolerance::None;
        }
    }
    value
}
