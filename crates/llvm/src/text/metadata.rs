//! Reads the few metadata nodes that matter, on demand.

use super::tokens::{Token, Tokens};
use super::{File, literal};
use crate::error::{Error, Result};
use crate::syntax::metadata::{Attachment, Item, Items, Node};
use crate::types::{Scalar, Ty, Types};

/// The node that is defined at an offset.
pub fn node_at(position: u32) -> Node {
    Node { owner: 0, position }
}

impl<'a> File<'a> {
    /// Reads `!name !node`, with or without a comma before it.
    #[inline]
    pub(super) fn attachment(&self, tokens: &mut Tokens<'a>) -> Result<Attachment<'a>> {
        let (at, spelling) = (tokens.offset(), tokens.take());
        let start = spelling.bytes().position(|byte| byte == b'!').map_or(0, |bang| bang + 1);
        Ok(Attachment { name: &spelling[start..], node: self.node(tokens)?, at })
    }

    /// Reads a reference to a node, or passes a node that is written in place.
    fn node(&self, tokens: &mut Tokens<'a>) -> Result<Node> {
        let at = tokens.offset();
        match tokens.peek() {
            Token::Bang | Token::MetadataName => {
                tokens.advance();
                tokens.skip_group().map(|()| node_at(at))
            }
            _ => {
                let id = tokens.id(Token::MetadataId)?;
                let undefined = || Error::invalid(at, format!("metadata `!{id}` is not defined"));
                self.metadata.get(&id).map(|&start| node_at(start)).ok_or_else(undefined)
            }
        }
    }

    /// A cursor at the first element of `!{...}`.
    fn elements(&self, node: Node) -> Result<Tokens<'a>> {
        let mut tokens = self.tokens(node.position);
        tokens.eat_word("distinct");
        tokens.expect(Token::Bang)?;
        tokens.expect(Token::OpenBrace).map(|()| tokens)
    }

    pub fn tuple(&self, node: Node) -> Result<Items<'a>> {
        let mut tokens = self.elements(node)?;
        let mut items = Items::new();
        while tokens.list_continues(items.len(), Token::CloseBrace)? {
            items.push(self.item(&mut tokens)?);
        }
        Ok(items)
    }

    pub fn first_type(&self, types: &mut Types, node: Node) -> Result<Ty> {
        types.parse(self, &mut self.elements(node)?)
    }

    pub fn node_kind(&self, node: Node) -> &'a str {
        let mut tokens = self.tokens(node.position);
        tokens.eat_word("distinct");
        if tokens.peek() == Token::MetadataName { &tokens.text()[1..] } else { "" }
    }

    pub fn node_offset(&self, node: Node) -> u32 {
        node.position
    }

    pub fn field(&self, node: Node, name: &str) -> Option<Item<'a>> {
        let mut tokens = self.tokens(node.position);
        tokens.eat_word("distinct");
        tokens.eat(Token::MetadataName).then(|| tokens.advance())?;
        while tokens.peek() != Token::CloseParen {
            if tokens.peek() == Token::Label && tokens.text().strip_suffix(':') == Some(name) {
                tokens.advance();
                return self.item(&mut tokens).ok();
            }
            tokens.skip_group().ok()?;
        }
        None
    }

    fn item(&self, tokens: &mut Tokens<'a>) -> Result<Item<'a>> {
        if tokens.eat_word("float") {
            let bits = literal::scalar(tokens, Scalar::Float)?[0];
            return Ok(Item::Float(f32::from_bits(bits as u32)));
        }
        let (at, first) = (tokens.offset(), tokens.peek());
        if matches!(first, Token::IntType | Token::Bang) {
            tokens.advance();
        }
        Ok(match tokens.peek() {
            Token::Integer => Item::Integer(tokens.integer()?),
            Token::String => Item::String(tokens.string()?),
            Token::Word if first == Token::IntType && matches!(tokens.text(), "true" | "false") => {
                Item::Integer((tokens.take() == "true").into())
            }
            Token::OpenBrace if first == Token::Bang => {
                tokens.skip_group().map(|()| Item::Node(node_at(at)))?
            }
            Token::MetadataId | Token::MetadataName => Item::Node(self.node(tokens)?),
            _ => {
                while !matches!(tokens.peek(), Token::Comma | Token::CloseBrace | Token::CloseParen) {
                    tokens.skip_group()?;
                }
                Item::Other
            }
        })
    }
}
