//! Global variables and their initialisers.

use wavesmith_ir::op::Space;
use wavesmith_ir::{Global, GlobalId, Relocation, limits};

use super::Context;
use crate::error::{Error, Result};
use crate::syntax::header::is_linkage_or_convention;
use crate::syntax::literal;
use crate::syntax::outline::SymbolKind;
use crate::syntax::tokens::{Name, Token, Tokens, unescape};
use crate::types::{AggregateId, Members, Scalar, Ty};

/// What stands before `global`, `constant` or `alias`.
pub struct Prefix {
    pointer: Scalar,
    /// It is defined in another module.
    external: bool,
    /// The host may look it up, so it stays even if no code uses it.
    exported: bool,
    externally_initialized: bool,
}

impl Prefix {
    pub fn parse(tokens: &mut Tokens) -> Result<Prefix> {
        tokens.expect(Token::Global)?;
        tokens.expect(Token::Equals)?;
        let pointer = Scalar::Ptr(Space::Flat);
        let mut prefix = Prefix { pointer, external: false, exported: true, externally_initialized: false };
        loop {
            match tokens.word() {
                "external" | "extern_weak" => prefix.external = true,
                "private"
                | "internal"
                | "linkonce"
                | "linkonce_odr"
                | "available_externally"
                | "appending"
                | "hidden" => prefix.exported = false,
                "externally_initialized" => prefix.externally_initialized = true,
                "addrspace" => {
                    prefix.pointer = tokens.address_space()?;
                    continue;
                }
                "thread_local" => return Err(Error::unsupported(tokens.offset(), "a thread-local variable")),
                "unnamed_addr" | "local_unnamed_addr" => {}
                word if is_linkage_or_convention(word) => {}
                _ => return Ok(prefix),
            }
            tokens.advance();
        }
    }
}

/// A global whose initialiser and alignment are still to be read.
pub struct Pending {
    id: GlobalId,
    ty: Ty,
    /// The offset after its type.
    at: u32,
    has_initializer: bool,
}

/// A constant address: a number, or an offset from a global.
#[derive(Clone, Copy)]
struct Address {
    base: Option<GlobalId>,
    offset: u64,
}

impl<'a> Context<'a> {
    /// Asks for the global that an operand at `at` names, with the pointer type that the operand gives it.
    pub fn global(&mut self, name: &Name<'a>, ty: Ty, at: u32) -> Result<GlobalId> {
        let index = self.resolve(name, at)?;
        if self.outline.symbols[index].kind != SymbolKind::Data {
            return Err(Error::unsupported(at, format!("taking the address of the function `@{name}`")));
        }
        let id = self.request_global(index)?;
        let space = self.output.module.globals[id].space;
        if ty == Ty::Scalar(Scalar::Ptr(space))
            || (space, ty) == (Space::Global, Ty::Scalar(Scalar::Ptr(Space::Flat)))
        {
            return Ok(id);
        }
        let (actual, used) = (Scalar::Ptr(space), self.types.show(ty));
        Err(Error::invalid(at, format!("`@{name}` has the type `{actual}`, but is used as `{used}`")))
    }

    fn request_global(&mut self, index: usize) -> Result<GlobalId> {
        if let Some(&id) = self.globals.get(&index) {
            return Ok(id);
        }
        let symbol = &self.outline.symbols[index];
        let refuse = |what| Err(Error::unsupported(symbol.at, format!("{what} (`@{}`)", symbol.name)));
        let mut tokens = self.outline.tokens(symbol.at);
        let prefix = Prefix::parse(&mut tokens)?;
        let space = match prefix.pointer {
            Scalar::Ptr(Space::Flat) => Space::Global,
            Scalar::Ptr(space @ (Space::Global | Space::Constant | Space::Lds)) => space,
            _ => return refuse("a global in this address space"),
        };
        if prefix.external && space != Space::Lds {
            return refuse("a global that another module defines");
        }
        let is_constant = tokens.eat_word("constant");
        if !is_constant {
            tokens.expect_word("global")?;
        }
        let ty = self.types.parse_sized(self.outline, &mut tokens)?;
        let layout = self.types.layout(ty);
        self.add_data(layout.size, symbol.at)?;
        let id = self.output.module.globals.push(Global {
            name: symbol.name.symbol(),
            space,
            size: layout.size,
            align: layout.align,
            init: Vec::new(),
            relocations: Vec::new(),
            read_only: is_constant && !prefix.externally_initialized && space != Space::Lds,
            exported: prefix.exported && space != Space::Lds,
        });
        self.globals.insert(index, id);
        self.pending_globals.push(Pending { id, ty, at: tokens.offset(), has_initializer: !prefix.external });
        Ok(id)
    }

    fn add_data(&mut self, bytes: u64, at: u32) -> Result<()> {
        self.data_bytes += bytes;
        if self.data_bytes > limits::MAX_DATA_BYTES {
            return Err(Error::limit(at, "the size of the globals in bytes", limits::MAX_DATA_BYTES));
        }
        Ok(())
    }

    pub(super) fn request_exported_globals(&mut self) -> Result<()> {
        for (index, symbol) in self.outline.symbols.iter().enumerate() {
            if symbol.kind == SymbolKind::Data && !symbol.name.text().starts_with("llvm.") {
                let mut tokens = self.outline.tokens(symbol.at);
                let Prefix { pointer, external, exported, .. } = Prefix::parse(&mut tokens)?;
                let in_memory = matches!(pointer, Scalar::Ptr(Space::Flat | Space::Global | Space::Constant));
                if exported && !external && in_memory && tokens.word() != "alias" {
                    self.request_global(index)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn read_initializers(&mut self) -> Result<()> {
        while let Some(Pending { id, ty, at, has_initializer }) = self.pending_globals.pop() {
            let mut tokens = self.outline.tokens(at);
            if has_initializer {
                let global = &self.output.module.globals[id];
                if global.space == Space::Lds && !matches!(tokens.word(), "undef" | "poison") {
                    return Err(Error::unsupported(
                        at,
                        format!("an initial value in LDS (`@{}`)", global.name),
                    ));
                }
                Initializer { context: self, tokens: &mut tokens, id, depth: 0 }.value(ty, 0)?;
            }
            while tokens.eat(Token::Comma) {
                if tokens.eat_word("align") {
                    self.output.module.globals[id].align = tokens.alignment()?;
                } else {
                    tokens.skip_keyword()?;
                    tokens.eat(Token::String);
                }
            }
            // More alignment lets wider accesses be used, and costs no padding at such a size.
            let global = &mut self.output.module.globals[id];
            if global.space == Space::Lds && global.size > 0 {
                global.align = global.align.max(1 << global.size.trailing_zeros().min(4));
            }
            self.add_data(self.output.module.globals[id].align.into(), at)?;
        }
        Ok(())
    }
}

/// Writes a constant into the bytes of a global.
struct Initializer<'i, 'a> {
    context: &'i mut Context<'a>,
    tokens: &'i mut Tokens<'a>,
    id: GlobalId,
    depth: usize,
}

impl Initializer<'_, '_> {
    /// Sets `bits` bits, which are still zero, from the bit at `position` on.
    fn write(&mut self, position: u64, bytes: impl Iterator<Item = u8>, bits: u64) {
        let init = &mut self.context.output.module.globals[self.id].init;
        let end = (position + bits).div_ceil(8) as usize;
        init.resize(init.len().max(end), 0);
        let mut carry = 0;
        for (target, byte) in init[(position / 8) as usize..end].iter_mut().zip(bytes.chain([0])) {
            let shifted = u16::from(byte) << (position % 8) | carry;
            *target |= shifted as u8;
            carry = shifted >> 8;
        }
    }

    fn ty(&mut self) -> Result<Ty> {
        self.context.types.parse(self.context.outline, self.tokens)
    }

    fn typed_value(&mut self, ty: Ty, position: u64) -> Result<()> {
        let at = self.tokens.offset();
        if self.ty()? != ty {
            return Err(Error::invalid(
                at,
                format!("expected a constant of type `{}`", self.context.types.show(ty)),
            ));
        }
        self.value(ty, position)
    }

    /// `position` counts bits, because the elements of a vector need not fill whole bytes.
    fn value(&mut self, ty: Ty, position: u64) -> Result<()> {
        match (ty, self.tokens.word()) {
            (_, "zeroinitializer" | "undef" | "poison") => self.tokens.advance(),
            (Ty::Aggregate(id), "c") => self.string(id, position)?,
            (Ty::Aggregate(id), _) => self.aggregate(id, position)?,
            (Ty::Vector(length, element), word) => {
                let is_splat = word == "splat";
                self.tokens.eat_word("splat");
                self.tokens.expect(if is_splat { Token::OpenParen } else { Token::OpenAngle })?;
                let first = self.tokens.clone();
                for index in 0..u64::from(length) {
                    if is_splat {
                        *self.tokens = first.clone();
                    } else if index > 0 {
                        self.tokens.expect(Token::Comma)?;
                    }
                    self.typed_value(Ty::Scalar(element), position + index * u64::from(element.bits()))?;
                }
                self.tokens.expect(if is_splat { Token::CloseParen } else { Token::CloseAngle })?;
            }
            (Ty::Scalar(scalar), word) if scalar.is_pointer() || word == "ptrtoint" => {
                self.stored_address(scalar, position)?;
            }
            (Ty::Scalar(scalar), _) => {
                let limbs = literal::scalar(self.tokens, scalar)?;
                self.write(position, limbs.iter().flat_map(|limb| limb.to_le_bytes()), scalar.bits().into());
            }
            _ => return Err(self.tokens.expected("a constant")),
        }
        Ok(())
    }

    fn string(&mut self, id: AggregateId, position: u64) -> Result<()> {
        self.tokens.advance();
        let (at, text) = (self.tokens.offset(), self.tokens.text());
        self.tokens.expect(Token::String)?;
        let bytes = unescape(text);
        let length = bytes.len() as u64;
        if *self.context.types.members(id) != Members::Array(length, Ty::int(8)) {
            return Err(Error::invalid(at, format!("the string has the type `[{length} x i8]`")));
        }
        self.write(position, bytes.into_iter(), length * 8);
        Ok(())
    }

    fn aggregate(&mut self, id: AggregateId, position: u64) -> Result<()> {
        let (open, close) = self.context.types.members(id).brackets();
        open.iter().try_for_each(|&token| self.tokens.expect(token))?;
        let mut index = 0;
        while let Some(member) = self.context.types.member(id, index) {
            if index > 0 {
                self.tokens.expect(Token::Comma)?;
            }
            self.typed_value(member.ty, position + member.offset * 8)?;
            index += 1;
        }
        close.iter().try_for_each(|&token| self.tokens.expect(token))
    }

    fn stored_address(&mut self, ty: Scalar, position: u64) -> Result<()> {
        let at = self.tokens.offset();
        let Address { base, offset } = self.address(Ty::Scalar(ty))?;
        let globals = &mut self.context.output.module.globals;
        match base {
            None => self.write(position, offset.to_le_bytes().into_iter(), ty.bits().min(64).into()),
            Some(target) if ty.bits() == 64 && globals[target].space != Space::Lds => {
                globals[self.id].relocations.push(Relocation {
                    offset: position / 8,
                    target,
                    addend: offset as i64,
                });
            }
            Some(_) => {
                return Err(Error::unsupported(at, "an LDS or partial address in the value of a global"));
            }
        }
        Ok(())
    }

    fn typed_address(&mut self) -> Result<(Ty, Address)> {
        self.depth += 1;
        if self.depth > limits::MAX_NESTING {
            return Err(Error::limit(
                self.tokens.offset(),
                "the nesting of the constant",
                limits::MAX_NESTING,
            ));
        }
        let ty = self.ty()?;
        let address = self.address(ty)?;
        self.depth -= 1;
        Ok((ty, address))
    }

    fn address(&mut self, ty: Ty) -> Result<Address> {
        let at = self.tokens.offset();
        match (self.tokens.peek(), self.tokens.word(), ty) {
            (Token::Global, ..) => {
                let name = self.tokens.name(Token::Global)?;
                Ok(Address { base: Some(self.context.global(&name, ty, at)?), offset: 0 })
            }
            (Token::Integer, _, Ty::Scalar(scalar)) => {
                Ok(Address { base: None, offset: literal::scalar(self.tokens, scalar)?[0] })
            }
            (_, "null", _) => {
                self.tokens.advance();
                Ok(Address { base: None, offset: 0 })
            }
            (_, "addrspacecast" | "bitcast" | "inttoptr" | "ptrtoint", _) => self.cast(ty),
            (_, "getelementptr", _) => self.element_address(),
            (Token::Word, word, _) => {
                Err(Error::unsupported(at, format!("`{word}` in the value of a global")))
            }
            _ => Err(self.tokens.expected("an address")),
        }
    }

    fn cast(&mut self, to: Ty) -> Result<Address> {
        let at = self.tokens.offset();
        let changes_space = self.tokens.take() == "addrspacecast";
        self.tokens.expect(Token::OpenParen)?;
        let (from, address) = self.typed_address()?;
        self.tokens.expect_word("to")?;
        if self.ty()? != to {
            return Err(Error::invalid(at, "the cast does not give the type that is expected here"));
        }
        self.tokens.expect(Token::CloseParen)?;
        match (address, to) {
            _ if from.bits() == to.bits() || (!changes_space && address.base.is_none()) => Ok(address),
            (Address { base: None, offset: 0 }, Ty::Scalar(Scalar::Ptr(Space::Lds | Space::Private))) => {
                Ok(Address { base: None, offset: u32::MAX.into() })
            }
            _ => Err(Error::unsupported(at, "an address that changes its width in the value of a global")),
        }
    }

    fn element_address(&mut self) -> Result<Address> {
        while self.tokens.peek() == Token::Word {
            if self.tokens.take() == "inrange" {
                self.tokens.skip_group()?;
            }
        }
        self.tokens.expect(Token::OpenParen)?;
        let mut ty = self.ty()?;
        self.tokens.expect(Token::Comma)?;
        let (_, mut address) = self.typed_address()?;
        let mut is_first = true;
        while self.tokens.eat(Token::Comma) {
            let at = self.tokens.offset();
            self.tokens.expect(Token::IntType)?;
            let index: i64 = self.tokens.integer()?;
            let types = &self.context.types;
            let step = if is_first { Some(types.stride(ty)) } else { types.step(ty, Some(index)) };
            let step = step.ok_or_else(|| Error::invalid(at, "the index does not fit the type"))?;
            address.offset = address.offset.wrapping_add(step.bytes(index));
            (ty, is_first) = (step.ty, false);
        }
        self.tokens.expect(Token::CloseParen).map(|()| address)
    }
}
