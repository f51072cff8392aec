//! The text of a block of assembly, `"TEXT" ACCESSES`, and of a call, `[CLOBBERS] IS_TAIL`, perhaps with `agprs COUNT`. Each piece follows after
//! a comma.

use wavesmith_ir::text::{Parsed, Tokens, to_text};
use wavesmith_isa::Reg;

use super::fields::Field;
use crate::mir::{Assembly, Call, Piece, Site};

impl Field for Assembly {
    fn text(&self) -> String {
        format!("{} {}{}", to_text(&self.text), to_text(&self.accesses), self.pieces.text())
    }

    fn read(tokens: &mut Tokens) -> Parsed<Assembly> {
        Ok(Assembly { text: tokens.parse()?, accesses: tokens.parse()?, pieces: Field::read(tokens)? })
    }
}

impl Field for Call {
    fn text(&self) -> String {
        let agprs =
            if self.clobbered_agprs > 0 { format!(" agprs {}", self.clobbered_agprs) } else { String::new() };
        format!("{} {}{agprs}{}", self.clobbers.text(), self.is_tail, self.pieces.text())
    }

    fn read(tokens: &mut Tokens) -> Parsed<Call> {
        let (clobbers, is_tail) = (Field::read(tokens)?, tokens.parse()?);
        let clobbered_agprs = if tokens.eat("agprs") { tokens.parse::<u32>()?.min(256) } else { 0 };
        Ok(Call { clobbers, clobbered_agprs, is_tail, pieces: Field::read(tokens)? })
    }
}

impl Field for Vec<Piece> {
    fn text(&self) -> String {
        let texts = self.iter().map(|&Piece { list, dwords, site }| match site {
            Site::Any => format!(", {list} {dwords}"),
            Site::Agprs => format!(", {list} {dwords} agprs"),
            Site::Fixed(reg) => format!(", {list} {dwords} in {reg}"),
            Site::Tied(result) => format!(", {list} {dwords} tied {result}"),
        });
        texts.collect()
    }

    fn read(tokens: &mut Tokens) -> Parsed<Vec<Piece>> {
        let mut pieces = Vec::new();
        while tokens.eat(",") {
            let (list, dwords) = (tokens.parse()?, tokens.parse()?);
            let site = match () {
                () if tokens.eat("in") => Site::Fixed(Reg::read(tokens)?),
                () if tokens.eat("agprs") => Site::Agprs,
                () if tokens.eat("tied") => Site::Tied(tokens.parse()?),
                () => Site::Any,
            };
            pieces.push(Piece { list, dwords, site });
        }
        Ok(pieces)
    }
}
