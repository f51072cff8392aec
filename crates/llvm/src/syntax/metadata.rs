//! Reads the few metadata nodes that matter, on demand.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::literal;
use super::outline::Outline;
use super::tokens::{Token, Tokens};
use crate::error::{Error, Result};
use crate::types::Scalar;

/// The offset of a node's definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(pub u32);

/// An element of a tuple, or the value of a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Item<'a> {
    Integer(i64),
    Float(f32),
    String(Cow<'a, str>),
    Node(Node),
    Other,
}

impl<'a> Outline<'a> {
    /// Reads a reference to a node, or passes a node that is written in place.
    pub fn node(&self, tokens: &mut Tokens<'a>) -> Result<Node> {
        let at = tokens.offset();
        match tokens.peek() {
            Token::Bang | Token::MetadataName => {
                tokens.advance();
                tokens.skip_group().map(|()| Node(at))
            }
            _ => {
                let id = tokens.id(Token::MetadataId)?;
                let undefined = || Error::invalid(at, format!("metadata `!{id}` is not defined"));
                self.metadata.get(&id).map(|&start| Node(start)).ok_or_else(undefined)
            }
        }
    }

    /// A cursor at the first element of `!{...}`.
    pub fn elements(&self, node: Node) -> Result<Tokens<'a>> {
        let mut tokens = self.tokens(node.0);
        tokens.eat_word("distinct");
        tokens.expect(Token::Bang)?;
        tokens.expect(Token::OpenBrace).map(|()| tokens)
    }

    /// The elements of `!{...}`.
    pub fn tuple(&self, node: Node) -> Result<SmallVec<[Item<'a>; 4]>> {
        let mut tokens = self.elements(node)?;
        let mut items = SmallVec::new();
        while tokens.list_continues(items.len(), Token::CloseBrace)? {
            items.push(self.item(&mut tokens)?);
        }
        Ok(items)
    }

    /// A field of a node such as `!DILocation(line: 3)`.
    pub fn field(&self, node: Node, name: &str) -> Option<Item<'a>> {
        let mut tokens = self.tokens(node.0);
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
        if matches!(tokens.peek(), Token::IntType | Token::Bang) {
            tokens.advance();
        }
        Ok(match tokens.peek() {
            Token::Integer => Item::Integer(tokens.integer()?),
            Token::String => Item::String(tokens.string()?),
            Token::MetadataId => Item::Node(self.node(tokens)?),
            _ => {
                while !matches!(tokens.peek(), Token::Comma | Token::CloseBrace | Token::CloseParen) {
                    tokens.skip_group()?;
                }
                Item::Other
            }
        })
    }
}
