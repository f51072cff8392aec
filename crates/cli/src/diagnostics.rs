//! Errors and warnings, for people or as JSON, and the exit status that goes with them.

use std::cell::RefCell;
use std::fmt;
use std::io::IsTerminal;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;
use wavesmith::{Diagnostic, ErrorKind, Location, Target, bundle};

use crate::files;

/// The exit status. A batch ends with the greatest of its files'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Done = 0,
    Failed = 1,
    Usage = 2,
    Internal = 3,
}

/// An error that knows its message and its exit status.
#[derive(Debug)]
pub struct Fault {
    pub message: Box<Message>,
    pub status: Status,
}

impl Fault {
    fn new(status: Status, message: String) -> Fault {
        let help = (status == Status::Internal).then(bug_report);
        Fault { message: Box::new(Message { message, help, ..Message::default() }), status }
    }

    pub fn in_file(self, name: &str) -> Fault {
        Fault { message: Box::new(self.message.in_file(name)), ..self }
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Fault {
        let text = format!("{error:#}");
        let is_internal =
            error.downcast_ref().is_some_and(|error: &wavesmith::Error| error.kind() == ErrorKind::Internal);
        match error.downcast::<Fault>() {
            Ok(fault) => Fault { message: Box::new(Message { message: text, ..*fault.message }), ..fault },
            Err(_) => Fault::new(if is_internal { Status::Internal } else { Status::Failed }, text),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message.message)
    }
}

impl std::error::Error for Fault {}

/// An error for options that do not go together.
pub fn wrong_usage(message: impl Into<String>) -> anyhow::Error {
    Fault::new(Status::Usage, message.into()).into()
}

/// Warns of each erratum that the emulator met and passed over.
pub fn warn_of_errata(device: &wavesmith_emulator::Device, format: Format) {
    for fault in &device.tolerated {
        Message::plain_warning(format!("on a GPU this code may fail, because of {fault}")).print(format);
    }
}

thread_local! {
    /// Where this thread last panicked, for the report of the internal error.
    static PANIC_PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Turns a panic into an internal error. With `RUST_BACKTRACE` set it is also printed as usual.
pub fn catching_panics(command: impl FnOnce() -> anyhow::Result<Status>) -> anyhow::Result<Status> {
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        panic::set_hook(Box::new(|info| PANIC_PLACE.set(info.location().map(ToString::to_string))));
    }
    panic::catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(Fault::new(Status::Internal, format!("internal error: {}", text.unwrap_or("panic"))).into())
    })
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// With the source line, as rustc shows it
    #[default]
    Human,
    /// One JSON object on each line
    Json,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    #[default]
    Error,
    Warning,
}

/// An input as messages refer to it.
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Source {
    pub fn read(path: &Path) -> anyhow::Result<Source> {
        Ok(Source { name: files::display_name(path), bytes: files::read(path)? })
    }

    /// If this is an offload bundle: the entry that fits `target`, and the target that the entry names.
    pub fn unbundled(&self, target: Option<&Target>) -> Result<Option<(Source, Option<Target>)>, Fault> {
        if !bundle::is_bundle(&self.bytes) {
            return Ok(None);
        }
        let entry = bundle::extract(&self.bytes, target)
            .map_err(|error| Message::refusal(&error, std::slice::from_ref(self)))?;
        Ok(Some((Source { name: self.name.clone(), bytes: entry.contents }, entry.target)))
    }

    /// Reads a file, or the entry of a bundle that fits `target`.
    pub fn read_for(path: &Path, target: &Target) -> anyhow::Result<Source> {
        let source = Source::read(path)?;
        Ok(source.unbundled(Some(target))?.map_or(source, |entry| entry.0))
    }

    pub fn is_object(&self) -> bool {
        self.bytes.starts_with(b"\x7fELF")
    }
}

/// One error or warning. Its fields are the keys of the JSON form.
#[derive(Debug, Default, Serialize)]
pub struct Message {
    level: Severity,
    kind: Option<&'static str>,
    message: String,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    word: Option<usize>,
    /// In bitcode.
    #[serde(skip_serializing_if = "Option::is_none")]
    byte: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<String>,
    /// What was being compiled, if `file` is a library or a shader that a pipeline file names.
    pub input: Option<String>,
    /// For a run that has several.
    pub target: Option<String>,
    help: Option<String>,
    #[serde(skip)]
    excerpt: Option<Excerpt>,
}

/// A source line, and the bytes of it to underline.
#[derive(Debug)]
struct Excerpt {
    text: String,
    span: std::ops::Range<usize>,
}

impl Excerpt {
    /// A line can be megabytes long. The renderer cuts it to the terminal's width around the span.
    fn at(source: &[u8], offset: usize) -> Excerpt {
        let (before, after) = source.split_at(offset.min(source.len()));
        let before = String::from_utf8_lossy(before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default());
        let after = String::from_utf8_lossy(after.split(|&byte| byte == b'\n').next().unwrap_or_default());
        let (before, after) = (before.trim_start_matches('\u{feff}'), after.trim_end());
        let word = after.find(|c: char| c.is_whitespace() || ",()[]{}".contains(c)).unwrap_or(after.len());
        Excerpt {
            text: [before, after].concat(),
            span: before.len()..before.len() + word.min(after.floor_char_boundary(60)),
        }
    }
}

impl Message {
    /// The compiler's refusal of one of `sources`.
    pub fn refusal<'a>(error: &wavesmith::Error, sources: impl IntoIterator<Item = &'a Source>) -> Fault {
        let mut message = Message::about(error.diagnostic(), sources);
        message.kind = Some(error.kind().name());
        if error.kind() != ErrorKind::Internal {
            return Fault { message: Box::new(message), status: Status::Failed };
        }
        message.message.insert_str(0, "internal error: ");
        Fault { message: Box::new(Message { help: Some(bug_report()), ..message }), status: Status::Internal }
    }

    pub fn warning<'a>(diagnostic: &Diagnostic, sources: impl IntoIterator<Item = &'a Source>) -> Message {
        Message { level: Severity::Warning, ..Message::about(diagnostic, sources) }
    }

    /// A warning about the command, and not about a place in an input.
    pub fn plain_warning(message: String) -> Message {
        Message { level: Severity::Warning, message, ..Message::default() }
    }

    /// A refusal of text that the command reads itself. The line and the column count from 1, and the column
    /// counts bytes after any byte order mark.
    pub fn in_text(source: &Source, [line, column]: [usize; 2], cause: &str, help: Option<&str>) -> Fault {
        let text = source.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&source.bytes);
        let lines = text.split_inclusive(|&byte| byte == b'\n').take(line.saturating_sub(1));
        let offset = lines.map(<[u8]>::len).sum::<usize>() + column.saturating_sub(1);
        let message = Message {
            kind: Some(ErrorKind::Invalid.name()),
            message: cause.to_owned(),
            line: Some(line),
            column: Some(column.max(1)),
            help: help.map(String::from),
            excerpt: Some(Excerpt::at(text, offset)),
            ..Message::default()
        };
        Fault { message: Box::new(message.in_file(&source.name)), status: Status::Failed }
    }

    pub fn in_file(self, name: &str) -> Message {
        Message { file: Some(name.to_owned()), ..self }
    }

    fn about<'a>(diagnostic: &Diagnostic, sources: impl IntoIterator<Item = &'a Source>) -> Message {
        let source = sources.into_iter().nth(diagnostic.input);
        let mut message = Message {
            message: diagnostic.message.clone(),
            file: source.map(|source| source.name.clone()),
            help: diagnostic.help.clone(),
            ..Message::default()
        };
        if let Some(library) = &diagnostic.library {
            message.input = message.file.replace(library.clone());
        }
        let source = source.filter(|_| diagnostic.library.is_none());
        match diagnostic.location {
            Some(Location::Text { offset, line, column }) => {
                (message.line, message.column) = (Some(line), Some(column));
                message.excerpt = source.map(|source| Excerpt::at(&source.bytes, offset));
            }
            Some(Location::Word(word)) => message.word = Some(word),
            Some(Location::Byte(byte)) => {
                (message.byte, message.symbol) = (Some(byte), diagnostic.symbol.clone())
            }
            _ => {}
        }
        message
    }

    pub fn print(&self, format: Format) {
        let text = match format {
            Format::Json => serde_json::to_string(self).unwrap_or_default(),
            Format::Human => self.render_for_people(),
        };
        files::print_message(&(text + "\n"));
    }

    fn render_for_people(&self) -> String {
        let level = match self.level {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        match (&self.file, &self.excerpt, self.word) {
            (Some(file), Some(Excerpt { text, span }), _) => {
                let snippet = Snippet::source(text).line_start(self.line.unwrap_or(1)).path(file);
                group = group.element(snippet.annotation(AnnotationKind::Primary.span(span.clone())));
            }
            (Some(file), None, Some(word)) => {
                group = group.element(Origin::path(format!("{file}, word {word}")))
            }
            (Some(file), None, None) if let Some(byte) = self.byte => {
                let symbol = self.symbol.as_ref().map(|name| format!(", in `@{name}`")).unwrap_or_default();
                group = group.element(Origin::path(format!("{file}, byte {byte}{symbol}")))
            }
            (Some(file), None, None) => {
                let origin = Origin::path(file);
                group = group.element(match (self.line, self.column) {
                    (Some(line), Some(column)) => origin.line(line).char_column(column),
                    _ => origin,
                })
            }
            (None, ..) => {}
        }
        let group = group
            .elements(self.input.iter().map(|input| Level::NOTE.message(format!("linking {input}"))))
            .elements(self.target.iter().map(|target| Level::NOTE.message(format!("compiling for {target}"))))
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        let coloured = std::io::stderr().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        if coloured { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

fn bug_report() -> String {
    let place = PANIC_PLACE.take().map(|place| format!(", at {place}")).unwrap_or_default();
    format!(
        "this is a bug in Wavesmith {}{place}; please report it with the input",
        env!("CARGO_PKG_VERSION")
    )
}
