//! Text in LLVM's syntax to instructions: the inverse of the printer, with the words that `llvm-mc` gives.
//!
//! [`statements`] splits a text, and [`instruction`] reads one statement. Mnemonics, operands and their widths come from
//! the tables, and the encoder decides what is legal. Symbols, sections and directives are the caller's.

mod constants;
mod cursor;
mod expression;
mod immediates;
mod instruction;
mod modifiers;
mod operands;
mod statements;
mod text;

use std::borrow::Cow;
use std::fmt;

pub use cursor::{Cursor, Number};
pub use expression::{Expression, MAX_DEPTH, Specifier, Value};
pub use instruction::instruction;
pub use operands::register;
pub use statements::{Statement, StatementKind, Statements, statements};

use crate::{EncodeError, Inst, Target, encode, encode_dual};

/// Why text is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Invalid,
    /// LLVM may take it, but we do not.
    Unsupported,
    Limit,
}

/// A refusal, with its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// In bytes from the start of the text.
    pub offset: usize,
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    /// An error of the kind [`ErrorKind::Invalid`].
    pub fn new(offset: usize, message: impl fmt::Display) -> Error {
        Error { offset, kind: ErrorKind::Invalid, message: message.to_string() }
    }

    /// Replaces the kind.
    pub fn of_kind(self, kind: ErrorKind) -> Error {
        Error { kind, ..self }
    }
}

type Result<T = ()> = std::result::Result<T, Error>;

/// The value that a symbol has now, if that is a known number.
pub type Constants<'c> = &'c dyn Fn(&str) -> Option<i64>;

/// A name for a place or a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol<'a> {
    Named(Cow<'a, str>),
    /// The label `1:`, which may be defined many times.
    Numbered(u32),
    /// `1b`: the last such label so far.
    Backward(u32),
    /// `1f`: the next such label.
    Forward(u32),
    /// `.`: the place of the statement.
    Here,
}

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symbol::Named(name) => write!(f, "{}", name.escape_debug()),
            Symbol::Numbered(number) => write!(f, "{number}"),
            Symbol::Backward(number) => write!(f, "{number}b"),
            Symbol::Forward(number) => write!(f, "{number}f"),
            Symbol::Here => f.write_str("."),
        }
    }
}

/// An expression as it was written.
pub type Expr<'a> = Expression<Symbol<'a>>;

/// An instruction or a dual-issue pair that the encoder accepts.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction<'a> {
    pub inst: Inst,
    pub dual: Option<Inst>,
    pub pending: Option<Pending<'a>>,
}

impl Instruction<'_> {
    /// Appends its words to `out`, with zero in a pending field.
    pub fn encode(&self, target: Target, out: &mut Vec<u32>) -> std::result::Result<(), EncodeError> {
        match &self.dual {
            Some(second) => encode_dual(target, &self.inst, second, out),
            None => encode(target, &self.inst, out),
        }
    }
}

/// An operand that is not a number yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Pending<'a> {
    pub field: PendingField,
    pub value: Expr<'a>,
    /// Where it was written.
    pub offset: usize,
}

/// Where a pending operand goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PendingField {
    /// Its distance in words from the next instruction goes in `Modifiers::imm`.
    Branch,
    /// The instruction's last word. The source is `Operand::Literal(0)`.
    Literal,
}
