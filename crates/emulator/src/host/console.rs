//! Where the output of `printf` goes.

use super::format::{Arguments, format};

/// What kernels have printed.
#[derive(Debug, Default)]
pub struct Console {
    /// Their standard output.
    pub output: Vec<u8>,
    /// Their standard error, such as the message of a failed `assert`.
    pub errors: Vec<u8>,
    is_cut: bool,
    pub(super) has_filled_buffer: bool,
}

impl Console {
    /// The most bytes that each of the two keeps.
    pub const LIMIT: usize = 16 << 20;

    /// A warning for each way in which text was lost.
    pub fn losses(&self) -> impl Iterator<Item = String> {
        let cut = self
            .is_cut
            .then(|| format!("printed text beyond the limit of {} bytes was dropped", Self::LIMIT));
        let full = self.has_filled_buffer.then(|| {
            format!(
                "the printf buffer of {} bytes is full, so text may be missing",
                super::records::BUFFER_BYTES
            )
        });
        cut.into_iter().chain(full)
    }

    /// Gives what C's `printf` returns.
    pub(super) fn print(&mut self, is_error: bool, text: &[u8], arguments: Arguments) -> i64 {
        let stream = if is_error { &mut self.errors } else { &mut self.output };
        let start = stream.len();
        if start < Self::LIMIT {
            format(text, arguments, stream, Self::LIMIT);
        }
        if start == Self::LIMIT || stream.len() > Self::LIMIT {
            stream.truncate(Self::LIMIT);
            self.is_cut = true;
            return -1;
        }
        (stream.len() - start) as i64
    }

    /// Likewise for a format that is followed by its arguments, as HIP packs them.
    pub(super) fn print_packed(&mut self, is_error: bool, bytes: &[u8]) -> i64 {
        let mut arguments = Arguments::Packed(bytes);
        let text = arguments.string().unwrap_or_default();
        self.print(is_error, text, arguments)
    }
}
