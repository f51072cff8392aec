//! The formats of a library's buffered `printf`.

use rustc_hash::FxHashSet;
use wavesmith_ir::Op;
use wavesmith_ir::op::SystemValue;

use super::{Linker, Place};
use crate::source::operations;
use crate::{Error, ErrorKind};

impl Linker<'_> {
    /// HIP knows a format by its hash, and gives each the number 0. OpenCL's numbers are in the code, and start at 1
    /// in each file, so only one file can have them.
    pub(super) fn take_printf_formats(&mut self, place: &Place) -> Result<(), Error> {
        let module = &place.piece.module;
        let may_print = || {
            let reads_buffer = |op| op == Op::System(SystemValue::HiddenArgPtr);
            module.functions.values().any(|it| it.name == "__printf_alloc" || operations(it).any(reads_buffer))
        };
        let known = &mut self.output.printf_formats;
        if module.printf_formats.is_empty() || known.ends_with(&module.printf_formats) || !may_print() {
            return Ok(());
        }
        fn number(entry: &str) -> &str {
            entry.split(':').next().unwrap_or_default()
        }
        let (entries, numbers): (FxHashSet<_>, FxHashSet<_>) = known.iter().map(|it| (it.as_str(), number(it))).unzip();
        let new: Vec<_> = module.printf_formats.iter().filter(|it| !entries.contains(it.as_str())).cloned().collect();
        if new.iter().any(|entry| number(entry) != "0" && numbers.contains(number(entry))) {
            let message =
                format!("OpenCL's `printf` in {} and in another file is not supported", self.files[place.file].title());
            return Err(Error::new(ErrorKind::Unsupported, message).with_help("compile their sources as one file"));
        }
        known.extend(new);
        Ok(())
    }
}
