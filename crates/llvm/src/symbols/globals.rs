//! Global variables, and aliases of them.

use wavesmith_ir::op::Space;
use wavesmith_ir::{Global, GlobalId, Linkage, SourceLoc, limits};

use super::Context;
use super::expression::Constant;
use super::initializer::Initializer;
use crate::error::{Error, Result, within};
use crate::syntax::ignored::Ignorable;
use crate::syntax::instruction::TermKind;
use crate::syntax::metadata::{Attachment, Item};
use crate::syntax::symbol::{Form, Prefix};
use crate::types::{Scalar, Ty};

/// What a variable's suffix says of its address.
#[derive(Default)]
pub struct Placement {
    align: Option<u32>,
    /// Where in LDS the input has put it.
    address: Option<u32>,
}

/// A global whose initialiser is still to be read.
pub struct Pending {
    id: GlobalId,
    symbol: usize,
}

impl<'a> Context<'a> {
    /// The address and the memory of the global that an operand at `at` names with the pointer type `ty`.
    pub fn global(&mut self, symbol: usize, ty: Ty, at: u32) -> Result<(Constant, Space)> {
        let (index, name) = (self.resolve(symbol, at)?, &self.outline.symbols.name(symbol));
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
        let symbol = &self.outline.symbols.get(index);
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
        let prefix = self.outline.prefix(index)?;
        let place =
            if prefix.form == Form::Alias { self.aliasee(index)? } else { self.variable(index, &prefix)? };
        self.globals.insert(index, place);
        Ok(place)
    }

    fn aliasee(&mut self, index: usize) -> Result<(Constant, Space)> {
        let (symbol, value) = (&self.outline.symbols.get(index), self.outline.value(&mut self.types, index)?);
        match self.typed_constant(&value)? {
            (Scalar::Ptr(space), address @ Constant { base: Some(base), origin: None, .. })
                if space.address_type() == self.space(base).address_type() =>
            {
                Ok((address, if space == Space::Flat { Space::Global } else { space }))
            }
            _ => Err(Error::unsupported(symbol.at, format!("an alias of no variable (`@{}`)", symbol.name))),
        }
    }

    fn variable(&mut self, index: usize, prefix: &Prefix) -> Result<(Constant, Space)> {
        let (outline, symbol) = (self.outline, &self.outline.symbols.get(index));
        let refuse = |what| Err(Error::unsupported(symbol.at, format!("{what} (`@{}`)", symbol.name)));
        let space = match prefix.pointer {
            Scalar::Ptr(Space::Flat) => Space::Global,
            Scalar::Ptr(space @ (Space::Global | Space::Constant | Space::Lds)) => space,
            _ => return refuse("a global in this address space"),
        };
        let (in_lds, has_value) = (space == Space::Lds, prefix.linkage.has_body());
        let read_only = prefix.form == Form::Constant && !prefix.externally_initialized && !in_lds;
        let stated = match prefix.linkage {
            // LDS has no value, and so needs no definition.
            _ if in_lds && !has_value => Linkage::Common,
            // A copy of a variable would go stale.
            Linkage::Copy if !read_only => Linkage::Undefined,
            linkage => linkage,
        };
        let linkage = if in_lds { stated } else { self.reach.linkage(index, stated) };
        let ty = outline.value_type(&mut self.types, index)?;
        self.types.require_size(ty, symbol.at)?;
        if in_lds && has_value && !matches!(outline.value(&mut self.types, index)?.kind, TermKind::Undefined)
        {
            return refuse("an initial value in LDS");
        }
        let (layout, placement) = (self.types.layout(ty), self.placement(index)?);
        if let Some(address) = placement.address {
            if !in_lds {
                return refuse("`!absolute_symbol` outside LDS");
            }
            let end = u32::try_from(layout.size).map_or(u32::MAX, |size| size.saturating_add(address));
            self.laid_out_lds = self.laid_out_lds.max(end);
            return Ok((Constant::number(address.into()), space));
        }
        let mut align = placement.align.unwrap_or(layout.align);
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
            self.pending_globals.push(Pending { id, symbol: index });
        }
        Ok((Constant { base: Some(wavesmith_ir::Symbol::Global(id)), ..Constant::default() }, space))
    }

    /// Also checks the rest of the suffix.
    pub(super) fn placement(&mut self, index: usize) -> Result<Placement> {
        let suffix = self.outline.suffix(index)?;
        let mut placement = Placement { align: suffix.align, address: None };
        if let Some((section, at)) = &suffix.section {
            Ignorable::Section.check(section, *at)?;
        }
        for Attachment { name, node, at } in suffix.attachments {
            match name {
                "absolute_symbol" => match self.outline.tuple(node)?[..] {
                    [Item::Integer(start @ 0..0xffff_ffff), Item::Integer(end)] if end == start + 1 => {
                        placement.address = Some(start as u32);
                    }
                    _ => return Err(Error::unsupported(at, "`!absolute_symbol` with a range of addresses")),
                },
                _ => Ignorable::Attachment.check(name, at)?,
            }
        }
        suffix.attributes.iter().try_for_each(|&set| self.callee_attributes(&[set]).map(drop))?;
        Ok(placement)
    }

    pub(super) fn read_initializers(&mut self) -> Result<()> {
        while let Some(Pending { id, symbol }) = self.pending_globals.pop() {
            let value = self.outline.value(&mut self.types, symbol)?;
            Initializer { context: self, id }.value(&value, 0)?;
            // Zeros at the end are implied, however the value is spelt.
            let global = &mut self.output.module.globals[id];
            global.init.truncate(global.init.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
            if global.linkage == Linkage::Common && !(global.init.is_empty() && global.relocations.is_empty())
            {
                return Err(Error::invalid(value.at, "a `common` variable must be zero"));
            }
        }
        Ok(())
    }
}
