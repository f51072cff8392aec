//! Copies arrays to the emulated device and back. Views of the same host memory share device memory too.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use wavesmith_emulator::Memory;

use crate::error::Failure;

/// The contiguous bytes of one argument.
pub struct Array<'a> {
    /// From 0.
    pub argument: usize,
    pub bytes: &'a PyBuffer<u8>,
    /// On the device, after [`upload`].
    pub address: u64,
}

impl Array<'_> {
    fn start(&self) -> usize {
        self.bytes.buf_ptr().addr()
    }

    fn end(&self) -> usize {
        self.start() + self.bytes.len_bytes()
    }
}

/// Each run of overlapping arrays gets one allocation, so that an access past its ends is caught.
pub fn upload(py: Python<'_>, arrays: &mut [Array<'_>], memory: &mut Memory) -> PyResult<()> {
    let mut sorted: Vec<_> = arrays.iter_mut().collect();
    sorted.sort_by_key(|array| array.start());
    let mut rest = &mut sorted[..];
    while let [first, ..] = rest {
        let (start, mut end, mut count) = (first.start(), first.end(), 1);
        while let Some(next) = rest.get(count).filter(|next| next.start() < end) {
            (end, count) = (end.max(next.end()), count + 1);
        }
        let run;
        (run, rest) = rest.split_at_mut(count);
        let mut contents = vec![0; end - start];
        for array in &*run {
            array.bytes.copy_to_slice(py, &mut contents[array.start() - start..array.end() - start])?;
        }
        let base = memory.allocate(&contents);
        run.iter_mut().for_each(|array| array.address = base + (array.start() - start) as u64);
    }
    Ok(())
}

/// Changes no array unless all that were written are writable.
pub fn download(py: Python<'_>, arrays: &[Array<'_>], memory: &Memory) -> PyResult<()> {
    let mut changed = Vec::new();
    for array in arrays.iter().filter(|array| array.bytes.len_bytes() > 0) {
        let after = memory.read(array.address, array.bytes.len_bytes()).map_err(Failure::from)?;
        if after == array.bytes.to_vec(py)? {
            continue;
        }
        if array.bytes.readonly() {
            let number = array.argument + 1;
            return Err(Failure::options(format!(
                "the kernel wrote to argument {number}, which is read-only"
            ))
            .into());
        }
        changed.push((array.bytes, after));
    }
    changed.into_iter().try_for_each(|(bytes, after)| bytes.copy_from_slice(py, after))
}
