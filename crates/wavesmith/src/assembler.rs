use std::panic::catch_unwind;

use wavesmith_asm::{self as asm, Request};
use wavesmith_isa::Os;

use crate::{Abi, Diagnostic, Error, ErrorKind, Location, MAX_INPUT_BYTES, Target, bundle};

/// The result of [`assemble`].
#[derive(Clone, Debug)]
pub struct Assembled {
    elf: Vec<u8>,
    warnings: Vec<Diagnostic>,
}

impl Assembled {
    /// The code object.
    pub fn elf(&self) -> &[u8] {
        &self.elf
    }

    /// The code object, without a copy.
    pub fn into_elf(self) -> Vec<u8> {
        self.elf
    }

    /// What the user should know although there is an object, such as that it must still be linked.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

/// Makes a code object of assembly in LLVM's syntax, as llc and [`Output::assembly`](crate::Output::assembly) write it.
///
/// Of an offload bundle, the entry that fits `target` is read. The text decides the ABI and the wave size, unless `target` does. Needs the `assembler` feature.
///
/// ```
/// let target = "gfx1100".parse()?;
/// assert!(wavesmith::assemble(&target, b"v_mov_b32 v0, 1\ns_endpgm")?.elf().starts_with(b"\x7fELF"));
///
/// let error = wavesmith::assemble(&target, b"s_nop 0\ns_branch nowhere").unwrap_err();
/// assert_eq!(error.to_string(), "line 2, column 10: `nowhere` is not defined");
/// # Ok::<(), wavesmith::Error>(())
/// ```
pub fn assemble(target: &Target, text: &[u8]) -> Result<Assembled, Error> {
    if text.len() > MAX_INPUT_BYTES {
        return Err(Error::new(
            ErrorKind::Limit,
            format!("the input is larger than the limit of {MAX_INPUT_BYTES} bytes"),
        ));
    }
    let entry = bundle::is_bundle(text).then(|| bundle::extract(text, Some(target))).transpose()?;
    let text = entry.as_ref().map_or(text, |entry| &entry.contents);
    if let Some(format) = crate::foreign::recognize_binary(text) {
        let error =
            Error::new(ErrorKind::Unsupported, format!("the input is {}, and not assembly", format.name));
        return Err(error.with_help(format.advice));
    }
    let request = Request {
        target: target.machine,
        wave_size_is_fixed: target.wave_size().is_some(),
        system: target.abi.map(|abi| if abi == Abi::Hsa { Os::Hsa } else { Os::Pal }),
    };
    let place = |offset| Location::in_text(text, offset);
    let result = catch_unwind(|| asm::assemble(request, &String::from_utf8_lossy(text)))
        .map_err(|_| Error::new(ErrorKind::Internal, "panic in the assembler"))?;
    let asm::Assembled { elf, warnings } = result.map_err(|error| {
        let kind = match error.kind {
            asm::ErrorKind::Invalid => ErrorKind::Invalid,
            asm::ErrorKind::Unsupported => ErrorKind::Unsupported,
            asm::ErrorKind::Limit => ErrorKind::Limit,
        };
        Error::new(kind, error.message).at(Some(place(error.offset)))
    })?;
    let warning = |(offset, message): (Option<_>, _)| Diagnostic {
        location: offset.map(place),
        ..Diagnostic::new(message)
    };
    Ok(Assembled { elf, warnings: warnings.into_iter().map(warning).collect() })
}
