//! Splits a text into labels, assignments, directives and instructions.

use std::borrow::Cow;

use super::cursor::{Cursor, is_word_byte};
use super::{Error, Result, Symbol};

/// A label, or all else that a line holds.
#[derive(Clone, Debug)]
pub struct Statement<'a> {
    /// Where it starts, in bytes.
    pub offset: usize,
    pub kind: StatementKind<'a>,
    /// The expression of an assignment, the arguments of a directive, or a whole instruction.
    pub rest: Cursor<'a>,
}

/// What a statement is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatementKind<'a> {
    Label(Symbol<'a>),
    /// `name = value`
    Assignment(Cow<'a, str>),
    /// Its name, with the dot.
    Directive(&'a str),
    Instruction,
}

/// The statements of a text. A copy goes on from the same place.
#[derive(Clone, Debug)]
pub struct Statements<'a> {
    text: &'a str,
    /// What is left of the line after its labels.
    line: Cursor<'a>,
    next_line: usize,
}

/// The statements of `text`, without the comments: `;` or `//` to the line's end, `/* */`, and lines that start with `#`.
pub fn statements(text: &str) -> Statements<'_> {
    let next_line = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    Statements { text, line: Cursor::new(""), next_line }
}

impl<'a> Statements<'a> {
    /// Where the line after the last statement starts.
    pub fn next_line(&self) -> usize {
        self.next_line
    }

    /// Passes the lines up to and with the one that starts with `end`. Gives those before it, as they are.
    pub fn verbatim_until(&mut self, end: &str) -> Option<&'a str> {
        let start = self.next_line;
        for line in self.text[start..].split_inclusive('\n') {
            self.next_line += line.len();
            if Cursor::new(line).token() == end {
                return Some(&self.text[start..self.next_line - line.len()]);
            }
        }
        None
    }

    fn read_line(&mut self) -> Result {
        let (bytes, start) = (self.text.as_bytes(), self.next_line);
        let is_comment = self.text[start..].trim_start_matches([' ', '\t']).starts_with('#');
        let (mut end, mut in_string) = (start, false);
        while !is_comment && end < bytes.len() {
            end += match bytes[end..] {
                [byte, ..] if is_word_byte(byte) => 1,
                [b'\n', ..] => break,
                [b'\\', b'"' | b'\\', ..] if in_string => 2,
                [b'"', ..] => {
                    in_string = !in_string;
                    1
                }
                _ if in_string => 1,
                [b'\'', b';' | b'"', b'\'', ..] => 3,
                [b';', ..] | [b'/', b'/', ..] => break,
                [b'/', b'*', ..] => match self.text[end + 2..].find("*/") {
                    Some(length) => length + 4,
                    None => {
                        self.next_line = bytes.len();
                        return Err(Error::new(end, "the comment does not end"));
                    }
                },
                _ => 1,
            };
        }
        self.line = Cursor::at(&self.text[..end], start);
        self.next_line = self.text[end..].find('\n').map_or(bytes.len(), |length| end + length + 1);
        Ok(())
    }

    fn read_statement(&mut self) -> Statement<'a> {
        let start = std::mem::replace(&mut self.line, Cursor::new(""));
        let (offset, mut rest) = (start.offset(), start);
        let symbol = match start.token().parse() {
            Ok(number) => {
                rest.advance(start.token().len());
                Some(Symbol::Numbered(number))
            }
            Err(_) => rest.name().ok().map(Symbol::Named),
        };
        let kind = match symbol {
            Some(symbol) if rest.eat(":") => {
                self.line = rest;
                rest.advance(rest.text().len());
                StatementKind::Label(symbol)
            }
            Some(Symbol::Named(name)) if !rest.text().starts_with("==") && rest.eat("=") => {
                StatementKind::Assignment(name)
            }
            Some(Symbol::Named(Cow::Borrowed(name))) if name.starts_with('.') => {
                StatementKind::Directive(name)
            }
            _ => {
                rest = start;
                StatementKind::Instruction
            }
        };
        Statement { offset, kind, rest }
    }
}

impl<'a> Iterator for Statements<'a> {
    type Item = Result<Statement<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.line.is_at_end() {
            if self.next_line == self.text.len() {
                return None;
            }
            if let Err(error) = self.read_line() {
                return Some(Err(error));
            }
        }
        Some(Ok(self.read_statement()))
    }
}
