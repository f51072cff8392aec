//! The text form of a block of assembly.

use super::{Parsed, Text, Token, Tokens, to_text};
use crate::assembly::{Assembly, Place};

/// A word, a name in quotes, or the number of an output.
impl Text for Place {
    fn print(&self, out: &mut String) {
        match self {
            Place::None => out.push_str("none"),
            Place::Vector => out.push_str("vector"),
            Place::Accumulator => out.push_str("accumulator"),
            Place::Scalar => out.push_str("scalar"),
            Place::Either => out.push_str("either"),
            Place::Named(name) => name.print(out),
            Place::Tied(output) => output.print(out),
        }
    }

    fn parse(tokens: &mut Tokens) -> Parsed<Place> {
        Ok(match tokens.peek() {
            Token::Quoted => Place::Named(tokens.parse()?),
            Token::Integer => Place::Tied(tokens.parse()?),
            _ if tokens.eat("none") => Place::None,
            _ if tokens.eat("vector") => Place::Vector,
            _ if tokens.eat("accumulator") => Place::Accumulator,
            _ if tokens.eat("scalar") => Place::Scalar,
            _ if tokens.eat("either") => Place::Either,
            _ => return Err(tokens.expected("a place")),
        })
    }
}

impl Text for Assembly {
    fn print(&self, out: &mut String) {
        let mut words = vec![to_text(&self.text)];
        words.extend(self.operands.iter().map(to_text));
        words.extend((!self.clobbers.is_empty()).then(|| "clobbers".to_owned()));
        words.extend(self.clobbers.iter().map(to_text));
        out.push_str(&words.join(" "));
    }

    fn parse(tokens: &mut Tokens) -> Parsed<Assembly> {
        let mut assembly = Assembly { text: tokens.parse()?, ..Assembly::default() };
        while tokens.peek_text() == "{" {
            assembly.operands.push(tokens.parse()?);
        }
        if tokens.eat("clobbers") {
            while !tokens.at_line_end() {
                assembly.clobbers.push(tokens.parse()?);
            }
        }
        Ok(assembly)
    }
}
