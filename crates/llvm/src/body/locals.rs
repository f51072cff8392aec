//! What a function's values and blocks have become.

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use wavesmith_ir::{Block, Function};

use super::Translator;
use super::control::{Label, LabelId, Site, Use};
use crate::error::{Error, Result};
use crate::lower::{Operand, Parts};
use crate::syntax::instruction::{LocalId, Mention};
use crate::types::Ty;

#[derive(Default)]
pub enum Meaning {
    /// It has not been named yet.
    #[default]
    Unknown,
    Value(Operand),
    Label(LabelId),
}

#[derive(Default)]
pub struct Local {
    pub meaning: Meaning,
    /// The block in which a value is defined, or which a label starts, once that has been read.
    pub defined_in: PackedOption<Block>,
    pub is_used: bool,
    /// Where it was first named.
    pub at: u32,
}

#[derive(Default)]
pub struct Locals {
    pub all: PrimaryMap<LocalId, Local>,
    /// Locals that have been named but not defined.
    undefined: usize,
    /// The parts of large values, counted once for each copy that is kept. Each `insertvalue` makes one.
    pub copied_parts: usize,
    pub has_placeholders: bool,
}

impl Locals {
    pub fn new(estimate: usize) -> Locals {
        Locals { all: PrimaryMap::with_capacity(estimate + 4), ..Locals::default() }
    }

    #[inline]
    pub fn note_copy(&mut self, parts: &Parts) {
        if parts.spilled() {
            self.copied_parts += parts.len();
        }
    }

    #[inline]
    fn is_known(&self, id: LocalId) -> bool {
        self.all.get(id).is_some_and(|local| !matches!(local.meaning, Meaning::Unknown))
    }

    /// Adds a local that is not defined yet.
    fn add(&mut self, id: LocalId, meaning: Meaning, at: u32) {
        while !self.all.is_valid(id) {
            self.all.push(Local::default());
        }
        self.all[id] = Local { meaning, at, ..Local::default() };
        self.undefined += 1;
    }
}

impl Translator<'_, '_> {
    /// A value of type `ty`. The caller notes where it is used.
    #[inline]
    pub(super) fn local(&mut self, id: LocalId, ty: Ty, at: u32) -> Result<Parts> {
        match self.locals.all.get_mut(id) {
            Some(Local { meaning: Meaning::Value(operand), is_used, .. }) if operand.ty == ty => {
                *is_used = true;
                Ok(Parts::from_slice(&operand.parts))
            }
            _ => self.early_local(id, ty, at),
        }
    }

    fn early_local(&mut self, id: LocalId, ty: Ty, at: u32) -> Result<Parts> {
        if self.locals.is_known(id) {
            return Err(self.mismatch(id, &format!("`{}`", self.context.types.show(ty)), at));
        }
        let parts: Parts = self.part_types(ty)?.iter().map(|&part| self.b.func.placeholder(part)).collect();
        self.locals.has_placeholders = true;
        self.locals.add(id, Meaning::Value(Operand { ty, parts: parts.clone() }), at);
        self.locals.all[id].is_used = true;
        Ok(parts)
    }

    /// A value that the current instruction uses.
    #[inline]
    pub(super) fn used_local(&mut self, local: LocalId, ty: Ty, at: u32) -> Result<Parts> {
        let parts = self.local(local, ty, at)?;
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
            _ => "a label".to_owned(),
        };
        let (keyword, name) = (self.keyword, self.reader.name(id));
        Error::invalid(at, format!("`{keyword}`: `%{name}` is {here} here, but {elsewhere} elsewhere"))
    }

    fn mark_defined(&mut self, id: LocalId, block: Block, at: u32) -> Result<()> {
        if std::mem::replace(&mut self.locals.all[id].defined_in, block.into()).is_some() {
            return Err(Error::invalid(at, format!("`%{}` is defined twice", self.reader.name(id))));
        }
        self.locals.undefined -= 1;
        Ok(())
    }

    #[inline]
    pub(super) fn define(&mut self, id: LocalId, value: Operand) -> Result<()> {
        self.locals.note_copy(&value.parts);
        if self.locals.all.next_key() != id {
            return self.define_out_of_order(id, value);
        }
        let (meaning, defined_in) = (Meaning::Value(value), self.b.block.into());
        self.locals.all.push(Local { meaning, defined_in, is_used: false, at: self.at });
        Ok(())
    }

    fn define_out_of_order(&mut self, id: LocalId, value: Operand) -> Result<()> {
        if !self.locals.is_known(id) {
            self.locals.add(id, Meaning::Value(value), self.at);
            return self.mark_defined(id, self.b.block, self.at);
        }
        self.mark_defined(id, self.b.block, self.at)?;
        match &mut self.locals.all[id].meaning {
            Meaning::Value(early) if early.ty == value.ty => {
                for (&placeholder, &part) in early.parts.iter().zip(&value.parts) {
                    self.b.func.replace(placeholder, part);
                }
                *early = value;
                Ok(())
            }
            _ => Err(self.mismatch(id, &format!("`{}`", self.context.types.show(value.ty)), self.at)),
        }
    }

    pub(super) fn define_label(&mut self, mention: Mention, is_entry: bool) -> Result<LabelId> {
        let label = self.label(mention, is_entry.then_some(Function::ENTRY))?;
        self.mark_defined(mention.local, self.flow.labels[label].start, mention.at).map(|()| label)
    }

    /// If it is new, it begins with the block `start`, or else with a new one.
    pub(super) fn label(&mut self, Mention { local, at }: Mention, start: Option<Block>) -> Result<LabelId> {
        if !self.locals.is_known(local) {
            let start = start.unwrap_or_else(|| self.b.func.new_block());
            let label = self.flow.labels.push(Label { start, end: start, phis: 0, at: 0 });
            self.locals.add(local, Meaning::Label(label), at);
        }
        match self.locals.all[local].meaning {
            Meaning::Label(label) => Ok(label),
            _ => Err(self.mismatch(local, "a label", at)),
        }
    }

    pub(super) fn check_all_defined(&self) -> Result<()> {
        let locals = &self.locals;
        let is_missing = |(id, local): &(LocalId, &Local)| local.defined_in.is_none() && locals.is_known(*id);
        match (locals.undefined > 0).then(|| locals.all.iter().find(is_missing)).flatten() {
            Some((id, local)) => {
                Err(Error::invalid(local.at, format!("`%{}` is not defined", self.reader.name(id))))
            }
            None => Ok(()),
        }
    }
}
