//! The words, numbers and strings of one statement.

use std::borrow::Cow;
use std::fmt::Display;

use super::{Error, Result};

/// The most characters of the input that a message quotes.
const QUOTED: usize = 40;

/// A place in a statement. It always rests on a token, or at the statement's end.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    /// From the start of the whole text to the end of the statement.
    text: &'a str,
    position: usize,
}

/// A number as it was written, without a sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(u64),
    Float(f64),
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

impl<'a> Cursor<'a> {
    /// Takes all of `text` for one statement without a line comment.
    pub fn new(text: &'a str) -> Cursor<'a> {
        Cursor::at(text, 0)
    }

    pub(super) fn at(text: &'a str, position: usize) -> Cursor<'a> {
        let mut cursor = Cursor { text, position };
        cursor.advance(0);
        cursor
    }

    /// In bytes from the start of the whole text.
    pub fn offset(&self) -> usize {
        self.position
    }

    /// What is left of the statement.
    pub fn text(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// Whether nothing is left.
    pub fn is_at_end(&self) -> bool {
        self.position == self.text.len()
    }

    /// Passes `bytes` bytes, and the spaces and comments after them.
    pub fn advance(&mut self, bytes: usize) {
        self.position += bytes;
        loop {
            match &self.text.as_bytes()[self.position..] {
                [b' ' | b'\t'..=b'\r', ..] => self.position += 1,
                [b'/', b'*', ..] => {
                    self.position += self.text()[2..].find("*/").map_or(self.text().len(), |end| end + 4)
                }
                _ => return,
            }
        }
    }

    /// An error at this place.
    pub fn error(&self, message: impl Display) -> Error {
        Error::new(self.position, message)
    }

    /// The error that `what` is not at this place.
    pub fn expected(&self, what: impl Display) -> Error {
        let token = match self.token() {
            "" => self.text().chars().next().map(String::from),
            token => Some(token.chars().take(QUOTED).collect()),
        };
        match token {
            Some(token) => self.error(format_args!("expected {what}, found `{}`", token.escape_debug())),
            None => self.error(format_args!("expected {what} before the end of the line")),
        }
    }

    /// Passes `punctuation` if it comes next.
    pub fn eat(&mut self, punctuation: &str) -> bool {
        let found = self.text().starts_with(punctuation);
        if found {
            self.advance(punctuation.len());
        }
        found
    }

    /// Passes `punctuation`, which must come next.
    pub fn expect(&mut self, punctuation: &str) -> Result {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(format_args!("`{punctuation}`"))) }
    }

    /// Fails unless the statement ends here.
    pub fn end(&mut self) -> Result {
        if self.is_at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The letters and digits that come next.
    pub fn token(&self) -> &'a str {
        let text = self.text();
        &text[..text.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(text.len())]
    }

    /// Passes an identifier if one comes next.
    pub fn word(&mut self) -> Option<&'a str> {
        let word = Some(self.token()).filter(|word| !word.is_empty() && !self.is_at_number())?;
        self.advance(word.len());
        Some(word)
    }

    /// Passes `name(` if it comes next.
    pub fn eat_call(&mut self, name: &str) -> bool {
        let mut after = *self;
        let found = self.text().starts_with(name) && after.word() == Some(name) && after.eat("(");
        if found {
            *self = after;
        }
        found
    }

    /// The index of the next token among `names`.
    pub fn keyword(&mut self, names: &[&str]) -> Result<usize> {
        let token = self.token();
        let index = names.iter().position(|name| *name == token && !name.is_empty());
        let index = index.ok_or_else(|| self.expected(format_args!("one of {}", names.join(", "))))?;
        self.advance(token.len());
        Ok(index)
    }

    /// A symbol's name, plain or in quotes.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        let start = *self;
        if !self.text().starts_with('"') {
            return self.word().map(Cow::Borrowed).ok_or_else(|| start.expected("a name"));
        }
        match String::from_utf8(self.string()?) {
            Ok(name) if !name.is_empty() && !name.contains('\0') => Ok(Cow::Owned(name)),
            _ => Err(start.error("a name must be UTF-8, not be empty, and hold no NUL")),
        }
    }

    /// The bytes of a string in double quotes, with C's escapes.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        let mut rest = self.text().as_bytes().strip_prefix(b"\"").ok_or_else(|| self.expected("a string"))?;
        let mut bytes = Vec::new();
        loop {
            if let [b'"', after @ ..] = rest {
                self.advance(self.text().len() - after.len());
                return Ok(bytes);
            }
            let place = self.text.len() - rest.len();
            bytes.push(character(&mut rest).ok_or_else(|| match rest {
                [] => self.error("the string does not end on its line"),
                _ => Error::new(place, "unknown escape in a string"),
            })?);
        }
    }

    /// Whether a digit comes next, or a point and a digit.
    pub fn is_at_number(&self) -> bool {
        match self.text().as_bytes() {
            [b'.', b'0'..=b'9', ..] => self.token()[1..]
                .trim_start_matches(|c: char| c.is_ascii_digit())
                .bytes()
                .all(|it| it == b'e'),
            bytes => matches!(bytes, [b'0'..=b'9', ..]),
        }
    }

    /// An integer in base 2, 8, 10 or 16, a character in single quotes, or a decimal float.
    pub fn number(&mut self) -> Result<Number> {
        let (text, mut token) = (self.text(), self.token());
        if let Some(mut rest) = text.as_bytes().strip_prefix(b"'")
            && let Some(byte) = character(&mut rest)
            && let [b'\'', after @ ..] = rest
        {
            self.advance(text.len() - after.len());
            return Ok(Number::Integer(byte.into()));
        }
        let integer = |digits, radix| u64::from_str_radix(digits, radix).ok().map(Number::Integer);
        let number = match token.as_bytes() {
            _ if !self.is_at_number() => None,
            [b'0', b'x' | b'X', ..] => integer(&token[2..], 16),
            [b'0', b'b' | b'B', ..] => integer(&token[2..], 2),
            _ if token.contains(['.', 'e', 'E']) => {
                if token.ends_with(['e', 'E']) && text[token.len()..].starts_with(['+', '-']) {
                    let digits = text[token.len() + 1..].bytes().take_while(u8::is_ascii_digit).count();
                    token = &text[..token.len() + 1 + digits];
                }
                token.parse().ok().map(Number::Float)
            }
            [b'0', _, ..] => integer(token, 8),
            _ => integer(token, 10),
        };
        let number = number.ok_or_else(|| self.expected("a number of at most 64 bits"))?;
        self.advance(token.len());
        Ok(number)
    }
}

/// Takes one byte, or one escape, from the front of `rest`.
fn character(rest: &mut &[u8]) -> Option<u8> {
    let digits = |text: &[u8], radix: u32, most: usize| {
        let values = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        values.fold((0u8, 0), |(value, count), digit| {
            (value.wrapping_mul(radix as u8).wrapping_add(digit as u8), count + 1)
        })
    };
    let (byte, length) = match **rest {
        [b'\\', b'0'..=b'7', ..] => {
            let (byte, count) = digits(&rest[1..], 8, 3);
            (byte, 1 + count)
        }
        [b'\\', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => {
            let (byte, count) = digits(&rest[2..], 16, usize::MAX);
            (byte, 2 + count)
        }
        [b'\\', letter, ..] => {
            let index = b"bfnrt\"'\\".iter().position(|&known| known == letter)?;
            (b"\x08\x0c\n\r\t\"'\\"[index], 2)
        }
        [byte, ..] => (byte, 1),
        [] => return None,
    };
    *rest = &rest[length..];
    Some(byte)
}
