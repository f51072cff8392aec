//! The text of a block of assembly: `"TEXT" ACCESSES`, and then each piece after a comma.

use wavesmith_ir::text::{Parsed, Tokens, to_text};
use wavesmith_isa::Reg;

use super::fields::Field;
use crate::mir::{Assembly, Piece, Site};

impl Field for Assembly {
    fn text(&self) -> String {
        let mut out = format!("{} {}", to_text(&self.text), to_text(&self.accesses));
        for &Piece { list, dwords, site } in &self.pieces {
            out += &match site {
                Site::Any => format!(", {list} {dwords}"),
                Site::Fixed(reg) => format!(", {list} {dwords} in {reg}"),
                Site::Tied(result) => format!(", {list} {dwords} tied {result}"),
            };
        }
        out
    }

    fn read(tokens: &mut Tokens) -> Parsed<Assembly> {
        let mut assembly = Assembly { text: tokens.parse()?, accesses: tokens.parse()?, pieces: Vec::new() };
        while tokens.eat(",") {
            let (list, dwords) = (tokens.parse()?, tokens.parse()?);
            let site = match () {
                () if tokens.eat("in") => Site::Fixed(Reg::read(tokens)?),
                () if tokens.eat("tied") => Site::Tied(tokens.parse()?),
                () => Site::Any,
            };
            assembly.pieces.push(Piece { list, dwords, site });
        }
        Ok(assembly)
    }
}
