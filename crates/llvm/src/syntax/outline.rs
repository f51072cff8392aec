//! Finds where each top-level entity of a module starts, without parsing it.
//!
//! Bodies, initialisers, attribute groups and metadata are passed over as bytes, with only brackets, strings
//! and comments understood. That is enough to notice a text that was cut short: a bracket stays open, or a
//! metadata node that something names is missing.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::layout;
use super::literal::is_blank;
use super::metadata::Node;
use super::tokens::{Name, Token, Tokens};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind<'a> {
    /// A variable or an alias.
    Data,
    Declaration,
    /// `convention` is its keyword, or empty.
    Definition {
        convention: &'a str,
    },
}

/// Something named with `@`.
pub struct Symbol<'a> {
    pub name: Name<'a>,
    pub kind: SymbolKind<'a>,
    /// The offset of its first token.
    pub at: u32,
    /// No token of it starts here or later.
    pub end: u32,
}

/// The maps give the offset of what follows the `=`.
#[derive(Default)]
pub struct Outline<'a> {
    pub text: &'a str,
    /// With its offset.
    pub triple: Option<(Cow<'a, str>, u32)>,
    data_layout: Option<(Cow<'a, str>, u32)>,
    /// The one that the triple names.
    pub processor: Option<String>,
    /// Each name, its offset and its list.
    pub named_metadata: Vec<(&'a str, u32, Node)>,
    pub symbols: Vec<Symbol<'a>>,
    /// Indices into `symbols`.
    pub symbol_names: FxHashMap<Name<'a>, usize>,
    pub types: FxHashMap<Name<'a>, u32>,
    pub attribute_groups: FxHashMap<u32, u32>,
    pub metadata: FxHashMap<u32, u32>,
    /// The highest metadata node that is named, and where.
    last_metadata: Option<(u32, u32)>,
}

/// How far `Outline::skip` goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// To the end of the first line on which all brackets are closed.
    Statement,
    /// Over the parameters and attributes of a function, up to its opening brace.
    Header,
    /// Over a function's body, whose opening brace is passed.
    Body,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Result<Outline<'a>> {
        let mut outline = Outline { text, ..Outline::default() };
        outline.metadata.reserve(64);
        let mut tokens = outline.tokens(0);
        while tokens.peek() != Token::End {
            let end = outline.entity(&mut tokens)?;
            tokens = outline.tokens(end);
        }
        // Last, because a foreign triple is the better explanation.
        if let Some((text, at)) = &outline.data_layout {
            layout::check_data_layout(text, *at)?;
        }
        match outline.last_metadata {
            Some((id, at)) if !outline.metadata.contains_key(&id) => {
                Err(Error::invalid(at, format!("metadata `!{id}` is not defined; is the text cut short?")))
            }
            _ => Ok(outline),
        }
    }

    pub fn tokens(&self, offset: u32) -> Tokens<'a> {
        Tokens::at(self.text, offset)
    }

    /// Records one entity, and gives the offset after it.
    fn entity(&mut self, tokens: &mut Tokens<'a>) -> Result<u32> {
        let at = tokens.offset();
        match (tokens.peek(), tokens.word()) {
            (Token::MetadataId, _) => {
                let id = tokens.id(Token::MetadataId)?;
                let start = after_equals(tokens)?;
                if self.metadata.insert(id, start).is_some() {
                    return Err(Error::invalid(at, format!("metadata `!{id}` is defined twice")));
                }
                self.skip_bracketed(start)
            }
            (Token::MetadataName, _) => {
                let name = &tokens.take()[1..];
                let start = after_equals(tokens)?;
                self.named_metadata.push((name, at, Node(start)));
                self.skip_bracketed(start)
            }
            // The order of a value's uses means nothing to the program.
            (Token::Word, "uselistorder" | "uselistorder_bb") => self.skip_bracketed(at),
            (Token::Word, "attributes") => {
                tokens.advance();
                let id = tokens.id(Token::AttributeGroup)?;
                let start = after_equals(tokens)?;
                self.attribute_groups.insert(id, start);
                self.skip_bracketed(start)
            }
            (Token::Word, "define" | "declare") => self.function(tokens),
            (Token::Word, "target" | "source_filename" | "module") => self.setting(tokens),
            (Token::Global, _) => {
                let name = tokens.name(Token::Global)?;
                after_equals(tokens)?;
                let end = self.skip_continued(at)?;
                self.add_symbol(Symbol { name, kind: SymbolKind::Data, at, end }).map(|()| end)
            }
            (Token::Local, _) => {
                let name = tokens.name(Token::Local)?;
                if self.types.insert(name, after_equals(tokens)?).is_some() {
                    return Err(Error::invalid(at, "the type is defined twice"));
                }
                self.skip_continued(at)
            }
            (Token::Comdat | Token::Summary, _) => self.skip_continued(at),
            _ => Err(tokens.expected("a function, global, type, attribute group or metadata of LLVM IR")),
        }
    }

    /// The offset of what follows a variable's value: the first comma or attribute group outside all brackets.
    pub fn after_value(&self, symbol: &Symbol) -> u32 {
        let (mut depth, mut in_string, mut in_comment) = (0, false, false);
        let text = &self.text.as_bytes()[symbol.at as usize..symbol.end as usize];
        let length = text.iter().position(|&byte| {
            match byte {
                _ if in_comment => in_comment = byte != b'\n',
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b';' => in_comment = true,
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                b',' | b'#' => return depth == 0,
                _ => {}
            }
            false
        });
        length.map_or(symbol.end, |length| symbol.at + length as u32)
    }

    fn add_symbol(&mut self, symbol: Symbol<'a>) -> Result<()> {
        if self.symbol_names.insert(symbol.name.clone(), self.symbols.len()).is_some() {
            return Err(Error::invalid(symbol.at, format!("`@{}` is defined twice", symbol.name)));
        }
        self.symbols.push(symbol);
        Ok(())
    }

    fn setting(&mut self, tokens: &mut Tokens<'a>) -> Result<u32> {
        let at = tokens.offset();
        let is_target = tokens.word() == "target";
        let is_triple = match tokens.take() {
            "module" => {
                tokens.expect_word("asm")?;
                if !is_blank(&tokens.string()?) {
                    return Err(Error::unsupported(at, "inline assembly (`module asm`)"));
                }
                return Ok(tokens.offset());
            }
            "target" if tokens.eat_word("triple") => true,
            "target" => tokens.expect_word("datalayout").map(|()| false)?,
            _ => false,
        };
        tokens.expect(Token::Equals)?;
        let value = tokens.string()?;
        if is_triple && !value.is_empty() {
            self.processor = layout::processor_of_triple(&value, at)?;
            self.triple = Some((value, at));
        } else if is_target {
            self.data_layout = Some((value, at));
        }
        Ok(tokens.offset())
    }

    fn function(&mut self, tokens: &mut Tokens<'a>) -> Result<u32> {
        let at = tokens.offset();
        let has_body = tokens.take() == "define";
        let mut convention = "";
        while !matches!(tokens.peek(), Token::Global | Token::End | Token::Invalid) {
            let word = tokens.word();
            if word.starts_with("amdgpu_") || word.ends_with("_kernel") || word == "cc" {
                convention = word;
            }
            tokens.advance();
        }
        let name = tokens.name(Token::Global)?;
        if tokens.peek() != Token::OpenParen {
            return Err(tokens.expected("`(`"));
        }
        let (kind, end) = if has_body {
            let body = self.skip(tokens.offset(), Extent::Header)?;
            let end = self.skip(body, Extent::Body)?;
            (SymbolKind::Definition { convention }, end)
        } else {
            (SymbolKind::Declaration, self.skip_continued(tokens.offset())?)
        };
        self.add_symbol(Symbol { name, kind, at, end })?;
        Ok(end)
    }

    /// Passes a statement whose last part stands in brackets.
    fn skip_bracketed(&mut self, start: u32) -> Result<u32> {
        let end = self.skip(start, Extent::Statement)?;
        if self.text[start as usize..end as usize].trim_ascii_end().ends_with([')', '}']) {
            return Ok(end);
        }
        Err(Error::invalid(start, "the definition is incomplete; is the text cut short?"))
    }

    /// Passes a statement, and the indented lines that continue it.
    fn skip_continued(&mut self, mut start: u32) -> Result<u32> {
        loop {
            let end = self.skip(start, Extent::Statement)?;
            let tokens = self.tokens(end);
            start = tokens.offset();
            let continues = match tokens.peek() {
                Token::OpenBracket | Token::OpenBrace | Token::OpenAngle | Token::Comma => true,
                Token::AttributeGroup | Token::Integer | Token::IntType | Token::Attachment => true,
                _ => matches!(tokens.word(), "align" | "zeroinitializer" | "c" | "section" | "nounwind"),
            };
            if !continues {
                return Ok(start);
            }
        }
    }

    /// Gives the offset after the extent; for a statement, that of its newline or comment.
    fn skip(&mut self, start: u32, extent: Extent) -> Result<u32> {
        let bytes = self.text.as_bytes();
        let stops = if extent == Extent::Body { &BODY_STOPS } else { &STATEMENT_STOPS };
        let mut depth = usize::from(extent == Extent::Body);
        let mut at = start as usize;
        while let Some(distance) = bytes[at..].iter().position(|&byte| stops[usize::from(byte)]) {
            at += distance + 1;
            match bytes[at - 1] {
                b'\n' | b';' if extent == Extent::Statement && depth == 0 => return Ok(at as u32 - 1),
                b'{' if extent == Extent::Header && depth == 0 && bytes[at - 2] != b'!' => {
                    return Ok(at as u32);
                }
                b'}' if extent == Extent::Body && depth == 1 => return Ok(at as u32),
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => {
                    let unmatched = || Error::invalid(at as u32 - 1, "this bracket closes nothing");
                    depth = depth.checked_sub(1).ok_or_else(unmatched)?;
                }
                b';' => at += self.text[at..].find('\n').unwrap_or(bytes.len() - at),
                b'/' if bytes.get(at) == Some(&b'*') => {
                    let unclosed = || Error::invalid(at as u32 - 1, "the comment is not closed");
                    at += 3 + self.text[at + 1..].find("*/").ok_or_else(unclosed)?;
                }
                b'"' => {
                    let unclosed = || Error::invalid(at as u32 - 1, "the string is not closed");
                    at += 1 + bytes[at..].iter().position(|&byte| byte == b'"').ok_or_else(unclosed)?;
                }
                b'!' => self.note_metadata(at),
                _ => {}
            }
        }
        match extent {
            Extent::Statement if depth == 0 => Ok(bytes.len() as u32),
            Extent::Statement => Err(Error::invalid(start, "the text ends before this definition does")),
            _ => Err(Error::invalid(start, "the text ends before this function does")),
        }
    }

    fn note_metadata(&mut self, at: usize) {
        let digits = self.text.as_bytes()[at..].iter().take_while(|byte| byte.is_ascii_digit());
        let id = digits
            .map(|digit| u32::from(digit - b'0'))
            .reduce(|id, d| id.saturating_mul(10).saturating_add(d));
        if id > self.last_metadata.map(|(last, _)| last) {
            self.last_metadata = id.map(|id| (id, at as u32 - 1));
        }
    }
}

fn after_equals(tokens: &Tokens) -> Result<u32> {
    if tokens.peek() == Token::Equals { Ok(tokens.offset() + 1) } else { Err(tokens.expected("`=`")) }
}

static BODY_STOPS: [bool; 256] = byte_set(b"{}\";!/");
static STATEMENT_STOPS: [bool; 256] = byte_set(b"()[]{}\";!/\n");

const fn byte_set(mut members: &[u8]) -> [bool; 256] {
    let mut set = [false; 256];
    while let [first, rest @ ..] = members {
        set[*first as usize] = true;
        members = rest;
    }
    set
}
