//! Global variables, and aliases of them.

use wavesmith_ir::op::Space;
use wavesmith_ir::{Global, GlobalId, Linkage, SourceLoc, limits};

use super::Context;
use super::expression::Constant;
use super::initializer::Initializer;
use crate::error::{Error, Result, within};
use crate::syntax::header::linkage_of_word;
use crate::syntax::ignored::Ignorable;
use crate::syntax::metadata::Item;
use crate::syntax::outline::{Outline, Symbol};
use crate::syntax::tokens::{Name, Token, Tokens};
use crate::types::{Scalar, Ty};

/// What stands before `global`, `constant` or `alias`.
pub struct Prefix {
    pub pointer: Scalar,
    pub linkage: Linkage,
    pub hidden: bool,
    /// Only its value matters, and not its address.
    pub unnamed: bool,
    externally_initialized: bool,
}

impl Prefix {
    /// Also gives a cursor at the keyword after it.
    pub fn of<'a>(outline: &Outline<'a>, symbol: &Symbol) -> Result<(Prefix, Tokens<'a>)> {
        let mut tokens = outline.tokens(symbol.at);
        tokens.expect(Token::Global)?;
        tokens.expect(Token::Equals)?;
        let (pointer, linkage) = (Scalar::Ptr(Space::Flat), Linkage::Exported);
        let mut prefix =
            Prefix { pointer, linkage, hidden: false, unnamed: false, externally_initialized: false };
        loop {
            match tokens.word() {
                "global" | "constant" | "alias" => return Ok((prefix, tokens)),
                "" => return Err(tokens.expected("`global`")),
                "hidden" => prefix.hidden = true,
                "unnamed_addr" => prefix.unnamed = true,
                "externally_initialized" => prefix.externally_initialized = true,
                "addrspace" => {
                    prefix.pointer = tokens.address_space()?;
                    continue;
                }
                "thread_local" => return Err(Error::unsupported(tokens.offset(), "a thread-local variable")),
                word if let Some(linkage) = linkage_of_word(word) => prefix.linkage = linkage,
                word => Ignorable::SymbolKeyword.check(word, tokens.offset())?,
            }
            tokens.advance();
        }
    }
}

/// What follows a variable's value.
#[derive(Default)]
pub struct Suffix {
    align: Option<u32>,
    /// Where in LDS the input has put it.
    address: Option<u32>,
}

/// A global whose initialiser is still to be read.
pub struct Pending {
    id: GlobalId,
    ty: Ty,
    /// The offset after its type.
    at: u32,
}

impl<'a> Context<'a> {
    /// The address and the memory of the global that an operand at `at` names with the pointer type `ty`.
    pub fn global(&mut self, name: &Name<'a>, ty: Ty, at: u32) -> Result<(Constant, Space)> {
        let index = self.resolve(name, at)?;
        let (address, space) = self.address(index)?;
        if ty == Ty::Scalar(Scalar::Ptr(space))
            || (space, ty) == (Space::Global, Ty::Scalar(Scalar::Ptr(Space::Flat)))
        {
            return Ok((address, space));
        }
        let (actual, used) = (Scalar::Ptr(space), self.types.show(ty));
        Err(Error::invalid(at, format!("`@{name}` has the type `{actual}`, but is used as `{used}`")))
    }

    /// Asks for a function, a variable or the alias of an expression.
    pub(super) fn address(&mut self, index: usize) -> Result<(Constant, Space)> {
        if !self.is_function(index) {
            return self.request_global(index);
        }
        let symbol = &self.outline.symbols[index];
        if symbol.name.text().starts_with("llvm.") {
            return Err(Error::invalid(symbol.at, format!("the intrinsic `{}` has no address", symbol.name)));
        }
        let base = Some(wavesmith_ir::Symbol::Function(self.request_function(index)?.0));
        Ok((Constant { base, ..Constant::default() }, Space::Flat))
    }

    /// The memory in which a symbol lies.
    pub(super) fn space(&self, symbol: wavesmith_ir::Symbol) -> Space {
        match symbol {
            wavesmith_ir::Symbol::Global(id) => self.output.module.globals[id].space,
            wavesmith_ir::Symbol::Function(_) => Space::Flat,
        }
    }

    /// Asks for a variable, or for the alias of an expression.
    pub(super) fn request_global(&mut self, index: usize) -> Result<(Constant, Space)> {
        if let Some(&known) = self.globals.get(&index) {
            return Ok(known);
        }
        let symbol = &self.outline.symbols[index];
        let (prefix, mut tokens) = Prefix::of(self.outline, symbol)?;
        let place = if tokens.eat_word("alias") {
            self.aliasee(symbol, &mut tokens)?
        } else {
            self.variable(index, &prefix, &mut tokens)?
        };
        self.globals.insert(index, place);
        Ok(place)
    }

    fn aliasee(&mut self, symbol: &Symbol<'a>, tokens: &mut Tokens<'a>) -> Result<(Constant, Space)> {
        self.types.parse(self.outline, tokens)?;
        tokens.expect(Token::Comma)?;
        match self.typed_constant(tokens)? {
            (Scalar::Ptr(space), address @ Constant { base: Some(base), origin: None, .. })
                if space.address_type() == self.space(base).address_type() =>
            {
                Ok((address, if space == Space::Flat { Space::Global } else { space }))
            }
            _ => Err(Error::unsupported(symbol.at, format!("an alias of no variable (`@{}`)", symbol.name))),
        }
    }

    fn variable(
        &mut self,
        index: usize,
        prefix: &Prefix,
        tokens: &mut Tokens<'a>,
    ) -> Result<(Constant, Space)> {
        let symbol = &self.outline.symbols[index];
        let refuse = |what| Err(Error::unsupported(symbol.at, format!("{what} (`@{}`)", symbol.name)));
        let space = match prefix.pointer {
            Scalar::Ptr(Space::Flat) => Space::Global,
            Scalar::Ptr(space @ (Space::Global | Space::Constant | Space::Lds)) => space,
            _ => return refuse("a global in this address space"),
        };
        let (in_lds, has_value) = (space == Space::Lds, prefix.linkage.has_body());
        let read_only = tokens.take() == "constant" && !prefix.externally_initialized && !in_lds;
        let stated = match prefix.linkage {
            // LDS has no value, and so needs no definition.
            _ if in_lds && !has_value => Linkage::Common,
            // A copy of a variable would go stale.
            Linkage::Copy if !read_only => Linkage::Undefined,
            linkage => linkage,
        };
        let linkage = if in_lds { stated } else { self.reach.linkage(index, stated) };
        let ty = self.types.parse_sized(self.outline, tokens)?;
        if in_lds && has_value && !matches!(tokens.word(), "undef" | "poison") {
            return refuse("an initial value in LDS");
        }
        let (layout, suffix) = (self.types.layout(ty), self.suffix(symbol)?);
        if let Some(address) = suffix.address {
            if !in_lds {
                return refuse("`!absolute_symbol` outside LDS");
            }
            let end = u32::try_from(layout.size).map_or(u32::MAX, |size| size.saturating_add(address));
            self.laid_out_lds = self.laid_out_lds.max(end);
            return Ok((Constant::number(address.into()), space));
        }
        let mut align = suffix.align.unwrap_or(layout.align);
        // More alignment lets wider accesses be used, and costs no padding at such a size.
        if in_lds && layout.size > 0 {
            align = align.max(1 << layout.size.trailing_zeros().min(4));
        }
        self.data_bytes += layout.size + u64::from(align);
        within(self.data_bytes, limits::MAX_DATA_BYTES, symbol.at, "the size of the globals in bytes")?;
        let id = self.output.module.globals.push(Global {
            name: symbol.name.symbol(),
            space,
            size: layout.size,
            align,
            read_only,
            linkage,
            hidden: prefix.hidden,
            loc: SourceLoc(symbol.at),
            ..Global::default()
        });
        self.note_variable(wavesmith_ir::Symbol::Global(id), index, stated);
        if !in_lds && linkage.has_body() {
            self.pending_globals.push(Pending { id, ty, at: tokens.offset() });
        }
        Ok((Constant { base: Some(wavesmith_ir::Symbol::Global(id)), ..Constant::default() }, space))
    }

    pub(super) fn suffix(&mut self, symbol: &Symbol<'a>) -> Result<Suffix> {
        let (outline, mut suffix) = (self.outline, Suffix::default());
        let tokens = &mut outline.tokens(outline.after_value(symbol));
        while tokens.offset() < symbol.end {
            let at = tokens.offset();
            if tokens.peek() == Token::AttributeGroup {
                self.check_attribute(tokens)?;
            } else if tokens.peek() == Token::Attachment {
                let name = tokens.attachment();
                let node = outline.node(tokens)?;
                match name {
                    "absolute_symbol" => match outline.tuple(node)?[..] {
                        [Item::Integer(start @ 0..0xffff_ffff), Item::Integer(end)] if end == start + 1 => {
                            suffix.address = Some(start as u32);
                        }
                        _ => {
                            return Err(Error::unsupported(
                                at,
                                "`!absolute_symbol` with a range of addresses",
                            ));
                        }
                    },
                    _ => Ignorable::Attachment.check(name, at)?,
                }
            } else {
                tokens.expect(Token::Comma)?;
                if tokens.eat_word("align") {
                    suffix.align = Some(tokens.alignment()?);
                } else if tokens.eat_word("section") {
                    Ignorable::Section.check(&tokens.string()?, at)?;
                } else {
                    Ignorable::SymbolKeyword.check(tokens.text(), tokens.offset())?;
                    tokens.skip_keyword()?;
                    tokens.eat(Token::String);
                }
            }
        }
        Ok(suffix)
    }

    pub(super) fn read_initializers(&mut self) -> Result<()> {
        while let Some(Pending { id, ty, at }) = self.pending_globals.pop() {
            let tokens = &mut self.outline.tokens(at);
            Initializer { context: self, tokens, id }.value(ty, 0)?;
        }
        Ok(())
    }
}
