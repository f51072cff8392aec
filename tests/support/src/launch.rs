//! One run of a kernel: its grid, its arguments and the results that it must leave.

use anyhow::{Context, Result};

use crate::{Tolerance, Values};

/// What a buffer holds where a test gives it no contents. A missing store cannot pass for a zero.
const FILLER: u8 = 0xcd;

/// One run of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: String,
    /// In work-items.
    pub grid: [u32; 3],
    pub group: [u32; 3],
    pub offset: [u64; 3],
    pub dimensions: u16,
    pub args: Vec<Arg>,
}

/// One explicit argument.
#[derive(Clone, Debug)]
pub enum Arg {
    Value(Values),
    Buffer(Buffer),
    /// So many bytes of LDS if the kernel takes a local pointer here, and otherwise a null pointer.
    Unbacked(u32),
}

/// Global memory that the kernel gets a pointer to.
#[derive(Clone, Debug, Default)]
pub struct Buffer {
    pub before: Option<Values>,
    pub after: Option<(Values, Tolerance)>,
}

impl Buffer {
    /// The contents at the start of the run.
    pub fn initial_bytes(&self) -> Vec<u8> {
        let mut bytes = self.before.as_ref().map(Values::to_bytes).unwrap_or_default();
        bytes.resize(self.after.as_ref().map_or(0, |(values, _)| values.size()).max(bytes.len()), FILLER);
        bytes
    }
}

impl Launch {
    /// The buffers with their argument numbers.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        self.args.iter().enumerate().filter_map(|(index, arg)| match arg {
            Arg::Buffer(buffer) => Some((index, buffer)),
            _ => None,
        })
    }

    /// Fails unless `results`, the contents of [`Self::buffers`] after a run, are the expected ones.
    pub fn check(&self, results: &[Vec<u8>]) -> Result<()> {
        for ((index, buffer), bytes) in self.buffers().zip(results) {
            if let Some((expected, tolerance)) = &buffer.after {
                expected
                    .check(&bytes[..expected.size()], *tolerance)
                    .with_context(|| format!("argument {index}"))?;
            }
        }
        Ok(())
    }
}
