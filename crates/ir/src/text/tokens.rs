//! The lexer, and a cursor over its tokens.

use logos::Logos;

use super::Text;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    /// In bytes from the start of the text.
    pub offset: usize,
    pub message: String,
}

pub type Parsed<T> = Result<T, ParseError>;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\u{feff}]+")]
#[logos(skip(r";[^\n]*", allow_greedy = true))]
pub enum Token {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"-?(0x[0-9a-fA-F]+|[0-9]+)")]
    Integer,
    #[regex(r"-?[0-9]+\.[0-9]+(e-?[0-9]+)?")]
    Float,
    #[regex(r#""([^"\\\n]|\\[0-9a-fA-F][0-9a-fA-F])*""#)]
    Quoted,
    #[regex(r"[(){}\[\],:=.|@%!?$*]|->")]
    Symbol,
    #[token("\n")]
    Newline,
    Invalid,
    End,
}

/// A cursor with one token of look-ahead. Lines matter: `end_line` passes over their ends.
#[derive(Clone)]
pub struct Tokens<'a> {
    lexer: logos::Lexer<'a, Token>,
    next: Token,
    previous_offset: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        let mut tokens = Tokens { lexer: Token::lexer(text), next: Token::Newline, previous_offset: 0 };
        while tokens.next == Token::Newline {
            tokens.advance();
        }
        tokens
    }

    pub fn peek(&self) -> Token {
        self.next
    }

    pub fn peek_text(&self) -> &'a str {
        self.lexer.slice()
    }

    /// Of the next token.
    pub fn offset(&self) -> usize {
        self.lexer.span().start
    }

    pub fn advance(&mut self) -> &'a str {
        let text = self.peek_text();
        self.previous_offset = self.offset();
        self.next = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid));
        text
    }

    /// An error at the token that was just taken.
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError { offset: self.previous_offset, message: message.into() }
    }

    /// An error at the next token.
    pub fn expected(&self, what: &str) -> ParseError {
        let found = match self.next {
            Token::End => "the end of the file".to_owned(),
            Token::Newline => "the end of the line".to_owned(),
            _ => format!("`{}`", self.peek_text().escape_debug()),
        };
        ParseError { offset: self.offset(), message: format!("expected {what}, found {found}") }
    }

    /// Takes the next token if it reads `text`.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek_text() == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn take(&mut self, token: Token, what: &str) -> Parsed<&'a str> {
        if self.next == token { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub fn word(&mut self) -> Parsed<&'a str> {
        self.take(Token::Word, "a name")
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.next, Token::Newline | Token::End)
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        if !self.at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        while self.next == Token::Newline {
            self.advance();
        }
        Ok(())
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let text = self.take(Token::Integer, "an integer")?;
        let digits = text.trim_start_matches('-');
        let magnitude = match digits.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16),
            None => digits.parse(),
        };
        let sign = if digits.len() < text.len() { -1 } else { 1 };
        let value = magnitude.ok().and_then(|magnitude| T::try_from(sign * i128::from(magnitude)).ok());
        value.ok_or_else(|| self.error(format!("`{text}` is out of range")))
    }

    pub fn parse<T: Text>(&mut self) -> Parsed<T> {
        T::parse(self)
    }

    /// A part of an operation's name: `.part`, or a record in braces.
    pub fn after_dot<T: Text>(&mut self) -> Parsed<T> {
        self.eat(".");
        self.parse()
    }

    /// Items parted by commas, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
