use std::fmt;

use wavesmith_elf::{ReadError, WriteError};
use wavesmith_ir::SourceLoc;

use crate::Input;

/// Why a compile gave no output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input breaks the rules of its language.
    Invalid,
    /// The input is valid, but holds something that Wavesmith does not compile for this target.
    Unsupported,
    /// The input exceeds a limit of the compiler or of the processor, or one that was asked for.
    Limit,
    /// The target or the options are wrong, or do not fit the input.
    Options,
    /// [`Cancel::cancel`](crate::Cancel::cancel) was called.
    Cancelled,
    /// A fault in Wavesmith.
    Internal,
}

impl ErrorKind {
    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            ErrorKind::Invalid => "invalid",
            ErrorKind::Unsupported => "unsupported",
            ErrorKind::Limit => "limit",
            ErrorKind::Options => "options",
            ErrorKind::Cancelled => "cancelled",
            ErrorKind::Internal => "internal",
        }
    }
}

/// A place in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// In text.
    Text {
        /// In bytes, from 0.
        offset: usize,
        /// From 1.
        line: usize,
        /// In characters, from 1.
        column: usize,
    },
    /// In SPIR-V: the offset of an instruction, in words.
    Word(usize),
    /// In LLVM bitcode: the offset of a record, in bytes.
    Byte(usize),
}

impl Location {
    /// `offset` counts in the text that the readers see, where a fault in the UTF-8 has become one character.
    pub(crate) fn in_text(text: &[u8], mut offset: usize) -> Location {
        let mut passed = 0;
        for chunk in text.utf8_chunks() {
            passed += chunk.valid().len();
            if passed >= offset || chunk.invalid().is_empty() {
                break;
            }
            passed += chunk.invalid().len();
            offset = (offset + chunk.invalid().len()).saturating_sub(char::REPLACEMENT_CHARACTER.len_utf8());
        }
        let before = &text[..offset.min(text.len())];
        let before = before.strip_prefix(crate::input::BYTE_ORDER_MARK).unwrap_or(before);
        let lines = before.split(|&byte| byte == b'\n');
        let column =
            lines.clone().next_back().map_or(0, |line| String::from_utf8_lossy(line).chars().count()) + 1;
        Location::Text { offset: offset.min(text.len()), line: lines.count(), column }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Text { line, column, .. } => write!(f, "line {line}, column {column}"),
            Location::Word(word) => write!(f, "word {word}"),
            Location::Byte(byte) => write!(f, "byte {byte}"),
        }
    }
}

/// What is said about an input, be it an error or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong, naming the construct.
    pub message: String,
    /// Where, if it is at one place.
    pub location: Option<Location>,
    /// In bitcode, which has no lines: the function or variable that the location belongs to.
    pub symbol: Option<String>,
    /// Which of several linked inputs it is about, counting from 0.
    pub input: usize,
    /// The name of the library that it is about, if it is not about an input. The location is then in that library.
    pub library: Option<String>,
    /// What the user can do about it.
    pub help: Option<String>,
    /// The place in the input and its libraries, laid end to end.
    pub(crate) source: SourceLoc,
}

impl Diagnostic {
    pub(crate) fn new(message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            message: message.into(),
            location: None,
            symbol: None,
            input: 0,
            library: None,
            help: None,
            source: SourceLoc::default(),
        }
    }

    pub(crate) fn at_source(mut self, input: Input<'_>, source: SourceLoc) -> Diagnostic {
        (self.source, self.location, self.symbol) = (source, None, None);
        match input {
            _ if source == SourceLoc::default() => {}
            Input::LlvmIr(bytes) | Input::IrText(bytes) => self.place_in(bytes, source.0 as usize),
            Input::SpirV(_) => self.location = Some(Location::Word(source.0 as usize)),
            Input::Module(_) | Input::Bundle(_) => {}
        }
        self
    }

    /// Points at an offset in a text or in bitcode.
    pub(crate) fn place_in(&mut self, bytes: &[u8], offset: usize) {
        #[cfg(feature = "llvm")]
        if wavesmith_llvm::is_bitcode(bytes) {
            self.location = Some(Location::Byte(offset));
            self.symbol = wavesmith_llvm::symbols_at(bytes, &[offset as u32]).remove(0);
            return;
        }
        // Nor has any other binary file a line to show.
        let is_text = !bytes[..bytes.len().min(64)].contains(&0);
        (self.location, self.symbol) = (is_text.then(|| Location::in_text(bytes, offset)), None);
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(library) = &self.library {
            write!(f, "{library}: ")?;
        }
        match (&self.symbol, self.location) {
            (Some(symbol), Some(location)) => write!(f, "`@{symbol}`, {location}: ")?,
            (None, Some(location)) => write!(f, "{location}: ")?,
            (_, None) => {}
        }
        f.write_str(&self.message)?;
        self.help.as_ref().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

/// A compile that gave no output.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{diagnostic}")]
pub struct Error {
    kind: ErrorKind,
    diagnostic: Box<Diagnostic>,
}

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong, and where.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.diagnostic
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error { kind, diagnostic: Box::new(Diagnostic::new(message.to_string())) }
    }

    pub(crate) fn at(mut self, location: Option<Location>) -> Error {
        self.diagnostic.location = location;
        self
    }

    #[cfg(feature = "spirv")]
    pub(crate) fn in_input(mut self, input: usize) -> Error {
        self.diagnostic.input = input;
        self
    }

    pub(crate) fn at_source(mut self, input: Input<'_>, source: SourceLoc) -> Error {
        *self.diagnostic = self.diagnostic.at_source(input, source);
        self
    }

    pub(crate) fn diagnostic_mut(&mut self) -> &mut Diagnostic {
        &mut self.diagnostic
    }

    pub(crate) fn in_library(mut self, name: Option<&str>) -> Error {
        self.diagnostic.library = name.map(String::from);
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Error {
        self.diagnostic.help = Some(help.into());
        self
    }
}

#[doc(hidden)]
impl From<wavesmith_isa::TargetError> for Error {
    fn from(error: wavesmith_isa::TargetError) -> Error {
        Error::new(ErrorKind::Options, error)
    }
}

#[doc(hidden)]
impl From<WriteError> for Error {
    fn from(error: WriteError) -> Error {
        let kind = match error {
            WriteError::DuplicateSymbol(_) | WriteError::SymbolName(_) | WriteError::Undefined(_) => {
                ErrorKind::Invalid
            }
            WriteError::TooLarge | WriteError::Dwarf(_) => ErrorKind::Limit,
            WriteError::Malformed(_) | WriteError::Elf(_) => ErrorKind::Internal,
        };
        Error::new(kind, error)
    }
}

#[doc(hidden)]
impl From<ReadError> for Error {
    fn from(error: ReadError) -> Error {
        Error::new(ErrorKind::Invalid, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_and_ignore_the_byte_order_mark() {
        let text = "\u{feff}ab\r\né x".as_bytes();
        assert_eq!(Location::in_text(text, 4), Location::Text { offset: 4, line: 1, column: 2 });
        assert_eq!(Location::in_text(text, 10), Location::Text { offset: 10, line: 2, column: 3 });
        assert_eq!(Location::in_text(text, 99), Location::Text { offset: 11, line: 2, column: 4 });
    }

    #[test]
    fn offsets_count_the_bytes_of_the_input() {
        let text = b"; \xe9\xff\nx";
        let offset = String::from_utf8_lossy(text).find('x').unwrap();
        assert_eq!(Location::in_text(text, offset), Location::Text { offset: 5, line: 2, column: 1 });
    }
}
