//! The spelling of variables, aliases, and all that stands before a function's body.

use wavesmith_ir::Linkage;

use super::File;
use super::constant::Parser;
use super::tokens::{Token, Tokens};
use crate::error::{Error, Result};
use crate::syntax::header::{Param, is_convention, is_notable_convention};
use crate::syntax::ignored::Ignorable;
use crate::syntax::instruction::{Compound, Term, TermKind};
use crate::syntax::opcode::Opcode;
use crate::syntax::outline::Directory;
use crate::syntax::symbol::{Declaration, Form, Prefix, Suffix, Symbol, SymbolKind};
use crate::types::{Ty, Types};

impl<'a> File<'a> {
    pub fn prefix(&self, directory: &Directory, symbol: usize) -> Result<Prefix> {
        let symbol = &directory.symbols.get(symbol);
        if symbol.kind == SymbolKind::Data {
            return self.data_prefix(symbol).map(|(prefix, _)| prefix);
        }
        self.function_prefix(symbol, &mut Suffix::default()).map(|(prefix, _)| prefix)
    }

    /// Also gives a cursor at the type.
    fn data_prefix(&self, symbol: &Symbol) -> Result<(Prefix, Tokens<'a>)> {
        let mut tokens = self.tokens(symbol.at);
        tokens.expect(Token::Global)?;
        tokens.expect(Token::Equals)?;
        let mut prefix = Prefix::new(Form::Variable, true);
        prefix.form = loop {
            match tokens.word() {
                "global" => break Form::Variable,
                "constant" => break Form::Constant,
                "alias" => break Form::Alias,
                "" => return Err(tokens.expected("`global`")),
                "unnamed_addr" => prefix.unnamed = true,
                "externally_initialized" => prefix.externally_initialized = true,
                "addrspace" => {
                    prefix.pointer = tokens.address_space()?;
                    continue;
                }
                "thread_local" => return Err(Error::unsupported(tokens.offset(), "a thread-local variable")),
                word if prefix.keyword(word) => {}
                word => Ignorable::SymbolKeyword.check(word, tokens.offset())?,
            }
            tokens.advance();
        };
        if prefix.form == Form::Alias && !prefix.linkage.has_body() {
            prefix.linkage = Linkage::Exported;
        }
        tokens.advance();
        Ok((prefix, tokens))
    }

    /// Also gives a cursor after it. A declaration has its attachments here.
    fn function_prefix(&self, symbol: &Symbol, suffix: &mut Suffix<'a>) -> Result<(Prefix, Tokens<'a>)> {
        let mut tokens = self.tokens(symbol.at);
        let mut prefix = Prefix::new(Form::Function, tokens.take() == "define");
        while tokens.peek() == Token::MetadataName {
            suffix.attachments.push(self.attachment(&mut tokens)?);
        }
        while prefix.keyword(tokens.word()) || Ignorable::SymbolKeyword.contains(tokens.word()) {
            tokens.advance();
        }
        Ok((prefix, tokens))
    }

    pub fn value_type(&self, directory: &Directory, types: &mut Types, symbol: usize) -> Result<Ty> {
        types.parse(self, &mut self.data_prefix(&directory.symbols.get(symbol))?.1)
    }

    pub fn value(&'a self, directory: &'a Directory<'a>, types: &mut Types, symbol: usize) -> Result<Term> {
        let (prefix, tokens) = self.data_prefix(&directory.symbols.get(symbol))?;
        let mut parser = Parser::new(self, directory, tokens);
        let mut ty = parser.ty(types)?;
        let mut has_type = true;
        if prefix.form == Form::Alias {
            parser.comma()?;
            // An operation needs no type before it.
            has_type = Opcode::from_word(parser.tokens.word()).is_none();
            if has_type {
                ty = parser.ty(types)?;
            }
        }
        let (at, kind) = (parser.tokens.offset(), parser.constant(types, ty)?);
        if let (false, TermKind::Compound(compound)) = (has_type, &kind)
            && let Compound::Expression(operation) = &**compound
        {
            ty = if let Opcode::Cast(_) = operation.opcode { operation.ty } else { operation.operands[0].ty };
        }
        Ok(Term { ty, at, kind })
    }

    pub fn suffix(&self, directory: &Directory<'a>, symbol: usize) -> Result<Suffix<'a>> {
        let (symbol, mut suffix) = (&directory.symbols.get(symbol), Suffix::default());
        let tokens = &mut self.tokens(self.after_value(symbol));
        while tokens.offset() < symbol.end {
            let at = tokens.offset();
            if tokens.peek() == Token::AttributeGroup {
                suffix.attributes.push(tokens.attribute_set()?);
            } else if tokens.peek() == Token::Attachment {
                suffix.attachments.push(self.attachment(tokens)?);
            } else {
                tokens.expect(Token::Comma)?;
                if tokens.eat_word("align") {
                    suffix.align = Some(tokens.alignment()?);
                } else if tokens.eat_word("section") {
                    suffix.section = Some((tokens.string()?, at));
                } else {
                    Ignorable::SymbolKeyword.check(tokens.text(), tokens.offset())?;
                    tokens.skip_keyword()?;
                    tokens.eat(Token::String);
                }
            }
        }
        Ok(suffix)
    }

    pub fn declaration(
        &self,
        directory: &Directory<'a>,
        types: &mut Types,
        symbol: usize,
    ) -> Result<Declaration<'a>> {
        let (symbol, mut suffix) = (&directory.symbols.get(symbol), Suffix::default());
        let (prefix, tokens) = &mut self.function_prefix(symbol, &mut suffix)?;
        let mut convention = "";
        while is_convention(tokens.word()) {
            convention = Some(tokens.take()).filter(|word| is_notable_convention(word)).unwrap_or_default();
        }
        let result_attributes = self.param_attributes(types, tokens)?;
        let result = types.parse(self, tokens)?;
        tokens.expect(Token::Global)?;
        let (params, is_variadic) = self.params(types, tokens)?;
        while prefix.linkage.has_body() || tokens.offset() < symbol.end {
            let at = tokens.offset();
            match (tokens.peek(), tokens.word()) {
                (Token::OpenBrace, _) => break,
                (Token::MetadataName, _) => suffix.attachments.push(self.attachment(tokens)?),
                (_, "local_unnamed_addr" | "unnamed_addr" | "comdat") => tokens.skip_keyword()?,
                (_, word @ ("prefix" | "prologue" | "personality" | "gc")) => {
                    return Err(Error::unsupported(at, format!("a function with `{word}`")));
                }
                _ if tokens.eat_word("section") => suffix.section = Some((tokens.string()?, at)),
                (Token::AttributeGroup | Token::Word | Token::String, _) => {
                    suffix.attributes.push(tokens.attribute_set()?);
                }
                _ => return Err(tokens.expected("an attribute or `{`")),
            }
        }
        let body_start = tokens.offset() + 1;
        Ok(Declaration {
            convention,
            prefix: *prefix,
            result,
            result_attributes,
            params,
            is_variadic,
            suffix,
            body_start,
        })
    }

    /// Also tells whether they end in `...`.
    fn params(&self, types: &mut Types, tokens: &mut Tokens<'a>) -> Result<(Vec<Param<'a>>, bool)> {
        tokens.expect(Token::OpenParen)?;
        let mut params = Vec::new();
        while tokens.list_continues(params.len(), Token::CloseParen)? {
            let at = tokens.offset();
            if tokens.eat(Token::Ellipsis) {
                return tokens.expect(Token::CloseParen).map(|()| (params, true));
            }
            let ty = types.parse_sized(self, tokens)?;
            let attributes = self.param_attributes(types, tokens)?;
            let name = match tokens.peek() {
                Token::Word => return Err(Ignorable::ParamKeyword.refusal(tokens.text(), tokens.offset())),
                Token::Local => Some(tokens.take_name()),
                _ => None,
            };
            params.push(Param { name, ty, attributes, at });
        }
        Ok((params, false))
    }
}
