//! The spelling of attributes.

use std::borrow::Cow;

use super::File;
use super::tokens::{Token, Tokens};
use crate::error::Result;
use crate::syntax::attributes::{AttributeSet, FunctionAttributes, ParamAttributes};
use crate::syntax::ignored::Ignorable;
use crate::types::Types;

impl<'a> File<'a> {
    /// Stops at the first word that is no attribute, which may be a type or a value.
    #[inline]
    pub(super) fn param_attributes(
        &self,
        types: &mut Types,
        tokens: &mut Tokens<'a>,
    ) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        if matches!(tokens.peek(), Token::Word | Token::String) {
            self.add_param_attributes(types, tokens, &mut attributes)?;
        }
        Ok(attributes)
    }

    fn add_param_attributes(
        &self,
        types: &mut Types,
        tokens: &mut Tokens<'a>,
        attributes: &mut ParamAttributes,
    ) -> Result<()> {
        loop {
            let at = tokens.offset();
            match tokens.word() {
                "" if tokens.peek() == Token::String => {
                    return Err(Ignorable::ParamKeyword.refusal(&tokens.string()?, at));
                }
                // The words that most often end the list.
                "" | "float" | "double" | "ptr" | "void" => return Ok(()),
                "align" => {
                    tokens.advance();
                    let parenthesised = tokens.eat(Token::OpenParen);
                    attributes.align = Some(tokens.alignment()?);
                    if parenthesised {
                        tokens.expect(Token::CloseParen)?;
                    }
                }
                word if let Some(field) = attributes.type_field(word) => {
                    tokens.advance();
                    tokens.expect(Token::OpenParen)?;
                    *field = Some(types.parse_sized(self, tokens)?);
                    tokens.expect(Token::CloseParen)?;
                }
                word if attributes.keyword(word) => tokens.skip_keyword()?,
                word @ ("inalloca" | "preallocated" | "swifterror") => {
                    return Err(Ignorable::ParamKeyword.refusal(word, at));
                }
                word if word.ends_with("cc") => return Err(Ignorable::Convention.refusal(word, at)),
                _ => return Ok(()),
            }
        }
    }

    pub fn attributes(&self, set: AttributeSet, attributes: &mut FunctionAttributes<'a>) -> Result<bool> {
        let Some(group) = set.group else { return self.tokens(set.at).attribute(attributes).map(|()| true) };
        let Some(&start) = self.attribute_groups.get(&group) else { return Ok(false) };
        let mut tokens = self.tokens(start);
        tokens.expect(Token::OpenBrace)?;
        while tokens.peek() != Token::CloseBrace {
            tokens.attribute(attributes)?;
        }
        Ok(true)
    }
}

impl<'a> Tokens<'a> {
    /// Passes a reference to a group, or one attribute.
    pub(super) fn attribute_set(&mut self) -> Result<AttributeSet> {
        let at = self.offset();
        if self.peek() == Token::AttributeGroup {
            return Ok(AttributeSet { group: Some(self.id(Token::AttributeGroup)?), at });
        }
        self.attribute(&mut FunctionAttributes::default()).map(|()| AttributeSet { group: None, at })
    }

    /// Reads a keyword, `"key"` or `"key"="value"`.
    fn attribute(&mut self, attributes: &mut FunctionAttributes<'a>) -> Result<()> {
        let at = self.offset();
        match self.word() {
            "" if self.peek() == Token::String => {
                let key = self.string()?;
                let value = if self.eat(Token::Equals) { self.string()? } else { Cow::Borrowed("") };
                attributes.string(&key, value, at)
            }
            "" => Err(self.expected("an attribute")),
            "denormal_fpenv" => self.denormal_environment(attributes),
            word => {
                attributes.keyword(word, at)?;
                self.skip_keyword()?;
                if self.eat(Token::Equals) || matches!(word, "align" | "partition") {
                    self.advance();
                }
                Ok(())
            }
        }
    }

    /// Reads `denormal_fpenv([MODE][,] [float: MODE])`, in which a mode is `OUTPUT[|INPUT]`.
    fn denormal_environment(&mut self, attributes: &mut FunctionAttributes) -> Result<()> {
        self.advance();
        self.expect(Token::OpenParen)?;
        let mut count = 0;
        while self.list_continues(count, Token::CloseParen)? {
            count += 1;
            let is_for_singles = self.text() == "float:" && self.eat(Token::Label);
            let (at, output) = (self.offset(), self.take());
            let input = if self.eat(Token::Bar) { self.take() } else { output };
            attributes.denormals(is_for_singles, output, input, at)?;
        }
        Ok(())
    }
}
