//! Reads the text of inline assembly: once for selection, to learn what it touches, and again when its operands have
//! their registers.

pub(crate) mod body;
pub(crate) mod errata;
pub(crate) mod lanes;
mod paths;
pub(crate) mod survey;
pub(crate) mod template;
pub(crate) mod touch;

use wavesmith_ir::SourceLoc;

use crate::Error;

/// Why a block is refused.
pub(crate) struct Refusal {
    /// The line of its text, from 0, if one is to blame.
    pub line: Option<usize>,
    pub message: String,
}

pub(crate) type Checked<T> = Result<T, Refusal>;

impl Refusal {
    pub fn new(message: impl ToString) -> Refusal {
        Refusal { line: None, message: message.to_string() }
    }

    pub fn at(line: usize, message: impl ToString) -> Refusal {
        Refusal { line: Some(line), message: message.to_string() }
    }

    /// Quotes its line of `text`.
    pub fn into_error(self, text: &str, loc: SourceLoc) -> Error {
        const LONGEST_QUOTE: usize = 120;
        let line = self.line.and_then(|line| text.lines().nth(line)).map(|line| {
            let chars = line.trim().chars().take(LONGEST_QUOTE);
            format!(" `{}`", chars.map(|it| if it.is_control() { ' ' } else { it }).collect::<String>())
        });
        Error::unsupported(format!("inline assembly{}: {}", line.unwrap_or_default(), self.message), loc)
    }
}
