//! Which definitions are read, and what a linker is told about each symbol.

use wavesmith_ir::{Linkage, Member, Symbol};

use super::Context;
use crate::error::{Error, Result};
use crate::syntax::header::Header;
use crate::syntax::symbol::SymbolKind;

/// The definitions that are read when something names them. The others are only declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    All,
    AllForLinking,
    /// The symbol with this index.
    Member(usize),
    Nothing,
}

impl Reach {
    pub fn is_in_library(self) -> bool {
        matches!(self, Reach::Member(_) | Reach::Nothing)
    }

    /// The linkage that a symbol gets in the output.
    pub(super) fn linkage(self, index: usize, stated: Linkage) -> Linkage {
        let is_left_out = self.is_in_library() && self != Reach::Member(index);
        if is_left_out && stated.has_body() { Linkage::Undefined } else { stated }
    }
}

impl Context<'_> {
    /// Asks for the function, variable or alias with this index.
    pub fn request_member(&mut self, index: usize) -> Result<(Symbol, u64)> {
        let symbol = &self.outline.symbols.get(index);
        let target = self.resolve(index, symbol.at)?;
        self.output.links.followed_aliases.clear();
        let address = self.address(target)?.0;
        let laid_out = || Error::unsupported(symbol.at, "linking LDS that has been laid out");
        Ok((address.base.ok_or_else(laid_out)?, address.offset))
    }

    pub(super) fn note_function(&mut self, symbol: Symbol, index: usize, header: &Header) {
        if self.reach != Reach::All {
            let params: Vec<_> = header.params.iter().map(|param| self.types.show(param.ty)).collect();
            let ty = format!("{} ({})", self.types.show(header.result), params.join(", "));
            self.output.links.members.insert(symbol, Member { index, linkage: header.linkage, ty });
        }
    }

    pub(super) fn note_variable(&mut self, symbol: Symbol, index: usize, linkage: Linkage) {
        if self.reach != Reach::All {
            self.output.links.members.insert(symbol, Member { index, linkage, ty: String::new() });
        }
    }

    /// The output names what an alias stands for, so the linker must check that no other module defines the alias.
    pub(super) fn note_alias(&mut self, index: usize, linkage: Linkage) {
        if self.reach != Reach::All && matches!(linkage, Linkage::Exported | Linkage::Weak) {
            self.output.links.followed_aliases.insert(self.outline.symbols.name(index).symbol());
        }
    }

    pub(super) fn is_function(&self, index: usize) -> bool {
        self.outline.symbols.kind(index) != SymbolKind::Data
    }
}
