//! The names of a function's values and blocks.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use wavesmith_ir::{Block, Function};

use super::Translator;
use super::control::{Label, LabelId, Site, Use};
use crate::error::{Error, Result};
use crate::lower::{Operand, Parts};
use crate::syntax::tokens::{Name, Token};
use crate::types::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalId(u32);
entity_impl!(LocalId);

pub enum Meaning {
    Value(Operand),
    Label(LabelId),
}

pub struct Local {
    pub meaning: Meaning,
    /// The block in which a value is defined, or which a label starts, once that has been read.
    pub defined_in: PackedOption<Block>,
    pub is_used: bool,
    /// Where it was first named.
    pub at: u32,
}

#[derive(Default)]
pub struct Locals<'a> {
    pub all: PrimaryMap<LocalId, Local>,
    numbered: Vec<PackedOption<LocalId>>,
    /// Numbers from here on are kept in `named`, so that a huge one allocates nothing.
    dense_numbers: usize,
    named: FxHashMap<Name<'a>, LocalId>,
    /// What the next value or block without a name is called.
    next_number: u32,
    /// Locals that have been named but not defined.
    undefined: usize,
    /// The parts of large values, counted once for each copy that is kept. Each `insertvalue` makes one.
    pub copied_parts: usize,
    pub has_placeholders: bool,
}

impl<'a> Locals<'a> {
    /// `bytes` is the size of the function's text.
    pub fn new(bytes: usize) -> Locals<'a> {
        let all = PrimaryMap::with_capacity(bytes / super::BYTES_PER_INSTRUCTION + 4);
        Locals { all, dense_numbers: bytes, ..Locals::default() }
    }

    #[inline]
    pub fn note_copy(&mut self, parts: &Parts) {
        if parts.spilled() {
            self.copied_parts += parts.len();
        }
    }

    #[inline]
    fn find(&self, name: &Name<'a>) -> Option<LocalId> {
        match *name {
            Name::Number(number) if (number as usize) < self.dense_numbers => {
                self.numbered.get(number as usize)?.expand()
            }
            _ => self.named.get(name).copied(),
        }
    }

    /// Adds a local that is not defined yet.
    fn add(&mut self, name: Name<'a>, meaning: Meaning, at: u32) -> LocalId {
        let id = self.all.push(Local { meaning, defined_in: None.into(), is_used: false, at });
        self.undefined += 1;
        match name {
            Name::Number(number) if (number as usize) < self.dense_numbers => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize((number as usize + 32).next_power_of_two(), None.into());
                }
                self.numbered[number as usize] = id.into();
            }
            _ => drop(self.named.insert(name, id)),
        }
        id
    }

    /// The name of a definition: the given one, or the next number.
    fn definition_name(&mut self, name: Option<Name<'a>>, at: u32) -> Result<Name<'a>> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            if number < self.next_number {
                return Err(Error::invalid(
                    at,
                    format!("`%{number}` must be numbered {} or more", self.next_number),
                ));
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    fn mark_defined(&mut self, id: LocalId, block: Block, at: u32) -> Result<()> {
        if std::mem::replace(&mut self.all[id].defined_in, block.into()).is_some() {
            return Err(Error::invalid(at, format!("`%{}` is defined twice", self.name(id))));
        }
        self.undefined -= 1;
        Ok(())
    }

    /// For messages.
    #[cold]
    pub fn name(&self, id: LocalId) -> String {
        let number =
            self.numbered.iter().position(|&known| known == id.into()).map(|number| number.to_string());
        let text = || self.named.iter().find(|&(_, &known)| known == id).map(|(name, _)| name.to_string());
        number.or_else(text).unwrap_or_default()
    }

    pub fn check_all_defined(&self) -> Result<()> {
        let missing =
            (self.undefined > 0).then(|| self.all.iter().find(|(_, local)| local.defined_in.is_none()));
        match missing.flatten() {
            Some((id, local)) => {
                Err(Error::invalid(local.at, format!("`%{}` is not defined", self.name(id))))
            }
            None => Ok(()),
        }
    }
}

impl<'a> Translator<'_, 'a> {
    /// Reads the name of a value of type `ty`. The caller notes where it is used.
    #[inline]
    pub(super) fn local(&mut self, ty: Ty) -> Result<(LocalId, Parts)> {
        let at = self.tokens.offset();
        let name = self.tokens.name(Token::Local)?;
        let id = match self.locals.find(&name) {
            Some(id) => id,
            None => {
                let parts = self.part_types(ty)?.iter().map(|&part| self.b.func.placeholder(part)).collect();
                self.locals.has_placeholders = true;
                self.locals.add(name, Meaning::Value(Operand { ty, parts }), at)
            }
        };
        let local = &mut self.locals.all[id];
        local.is_used = true;
        match &local.meaning {
            Meaning::Value(operand) if operand.ty == ty => Ok((id, Parts::from_slice(&operand.parts))),
            _ => Err(self.mismatch(id, &format!("`{}`", self.context.types.show(ty)), at)),
        }
    }

    /// Reads the name of a value that the current instruction uses.
    #[inline]
    pub(super) fn used_local(&mut self, ty: Ty) -> Result<Parts> {
        let at = self.tokens.offset();
        let (local, parts) = self.local(ty)?;
        let site = match self.locals.all[local].defined_in.expand() {
            Some(block) if block == self.b.block || block == Function::ENTRY => return Ok(parts),
            Some(_) => Site::Within(self.b.block),
            None => Site::BeforeDefinition(self.b.block),
        };
        self.flow.uses.push(Use { local, site, at });
        Ok(parts)
    }

    #[cold]
    fn mismatch(&self, id: LocalId, here: &str, at: u32) -> Error {
        let elsewhere = match &self.locals.all[id].meaning {
            Meaning::Value(operand) => format!("`{}`", self.context.types.show(operand.ty)),
            Meaning::Label(_) => "a label".to_owned(),
        };
        let (keyword, name) = (self.keyword, self.locals.name(id));
        Error::invalid(at, format!("`{keyword}`: `%{name}` is {here} here, but {elsewhere} elsewhere"))
    }

    #[inline]
    pub(super) fn define(&mut self, name: Option<Name<'a>>, value: Operand) -> Result<LocalId> {
        let name = self.locals.definition_name(name, self.at)?;
        self.locals.note_copy(&value.parts);
        let Some(id) = self.locals.find(&name) else {
            let id = self.locals.add(name, Meaning::Value(value), self.at);
            return self.locals.mark_defined(id, self.b.block, self.at).map(|()| id);
        };
        self.locals.mark_defined(id, self.b.block, self.at)?;
        match &mut self.locals.all[id].meaning {
            Meaning::Value(early) if early.ty == value.ty => {
                for (&placeholder, &part) in early.parts.iter().zip(&value.parts) {
                    self.b.func.replace(placeholder, part);
                }
                *early = value;
                Ok(id)
            }
            _ => Err(self.mismatch(id, &format!("`{}`", self.context.types.show(value.ty)), self.at)),
        }
    }

    /// Reads the name of a block.
    pub(super) fn label(&mut self) -> Result<LabelId> {
        let at = self.tokens.offset();
        let name = self.tokens.name(Token::Local)?;
        self.named_label(name, None, at).map(|(_, label)| label)
    }

    /// Reads the label that starts a block, if it has one.
    pub(super) fn define_label(&mut self, is_entry: bool) -> Result<LabelId> {
        let at = self.tokens.offset();
        let name =
            if self.tokens.peek() == Token::Label { Some(self.tokens.name(Token::Label)?) } else { None };
        let name = self.locals.definition_name(name, at)?;
        let (id, label) = self.named_label(name, is_entry.then_some(Function::ENTRY), at)?;
        self.locals.mark_defined(id, self.flow.labels[label].start, at).map(|()| label)
    }

    fn named_label(&mut self, name: Name<'a>, start: Option<Block>, at: u32) -> Result<(LocalId, LabelId)> {
        let id = self.locals.find(&name).unwrap_or_else(|| {
            let start = start.unwrap_or_else(|| self.b.func.new_block());
            let label = self.flow.labels.push(Label { start, end: start, phis: 0, at: 0 });
            self.locals.add(name, Meaning::Label(label), at)
        });
        match self.locals.all[id].meaning {
            Meaning::Label(label) => Ok((id, label)),
            Meaning::Value(_) => Err(self.mismatch(id, "a label", at)),
        }
    }
}
