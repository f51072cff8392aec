//! Symbols and their values. A variable may name symbols that come later, so it is evaluated when it is needed.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use wavesmith_elf::{Binding, SymbolKind, Visibility};
use wavesmith_isa::parse::{self, Expr, Expression, Symbol};
use wavesmith_isa::{RegRange, Target};

use crate::{Error, Result, limit};

/// How many terms all evaluations together may look at. Only long chains of unfinished variables come near it.
const MAX_STEPS: u64 = 1 << 26;

/// The variables that count the registers which instructions have named so far.
const NEXT_FREE: [(&str, Id); 2] = [(".amdgcn.next_free_vgpr", Id(0)), (".amdgcn.next_free_sgpr", Id(1))];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Id(pub usize);

/// An address that only a linker or the loader knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The start of the section with this index.
    Section(usize),
    /// A symbol that the text does not define, or not yet.
    Outside(Id),
}

pub type Value = parse::Value<Base>;

/// A place in one of the text's sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub section: usize,
    pub offset: u64,
}

impl Position {
    pub fn value(self) -> Value {
        Value::address(Base::Section(self.section), self.offset as i64)
    }
}

#[derive(Default)]
pub enum Definition {
    #[default]
    None,
    Label,
    /// With its place in the file.
    Variable(Option<Expression<Id>>, usize),
    Lds {
        align: u64,
    },
}

#[derive(Default)]
pub struct Entry {
    pub name: String,
    /// It is a numbered label, an earlier value of a variable, or starts with `.L`.
    pub is_temporary: bool,
    pub definition: Definition,
    pub kind: Option<SymbolKind>,
    pub binding: Option<Binding>,
    pub visibility: Option<Visibility>,
    /// With its place in the file.
    pub size: Option<(Expression<Id>, usize)>,
    value: Cell<Option<Value>>,
    is_being_evaluated: Cell<bool>,
}

pub struct Symbols {
    target: Target,
    pub entries: Vec<Entry>,
    by_name: FxHashMap<String, Id>,
    /// For each number, the last such label and the next one.
    numbered: FxHashMap<u32, [Option<Id>; 2]>,
    next_free: [Id; 2],
    /// The text has ended, so a symbol without a definition belongs to another object.
    pub is_complete: bool,
    steps: Cell<u64>,
}

impl Symbols {
    pub fn new(target: Target) -> Self {
        let (by_name, numbered, steps) = Default::default();
        let next_free = NEXT_FREE.map(|(_, id)| id);
        let mut symbols =
            Symbols { target, entries: Vec::new(), by_name, numbered, next_free, is_complete: false, steps };
        let digits = target.name().trim_start_matches("gfx");
        let (major, rest) = digits.split_at(digits.len() - 2);
        let number = |digits, radix| i64::from_str_radix(digits, radix).unwrap_or(0);
        let versions = [
            (".amdgcn.gfx_generation_number", number(major, 10)),
            (".amdgcn.gfx_generation_minor", number(&rest[..1], 16)),
            (".amdgcn.gfx_generation_stepping", number(&rest[1..], 16)),
        ];
        for (name, value) in NEXT_FREE.map(|(name, _)| (name, 0)).into_iter().chain(versions) {
            let id = symbols.named(name);
            let entry = &mut symbols.entries[id.0];
            (entry.definition, entry.value) =
                (Definition::Variable(None, 0), Cell::new(Some(Value::number(value))));
        }
        symbols
    }

    fn add(&mut self, name: String, is_temporary: bool) -> Id {
        self.entries.push(Entry { name, is_temporary, ..Entry::default() });
        Id(self.entries.len() - 1)
    }

    pub fn named(&mut self, name: &str) -> Id {
        self.by_name.get(name).copied().unwrap_or_else(|| {
            let id = self.add(name.to_owned(), name.starts_with(".L"));
            self.by_name.insert(name.to_owned(), id);
            id
        })
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.by_name.get(name).is_some_and(|id| !matches!(self.entries[id.0].definition, Definition::None))
    }

    /// Gives a symbol its one definition.
    pub fn define(&mut self, id: Id, definition: Definition, offset: usize) -> Result {
        let entry = &mut self.entries[id.0];
        if !matches!(entry.definition, Definition::None) {
            return Err(Error::new(
                offset,
                format_args!("`{}` is already defined", entry.name.escape_debug()),
            ));
        }
        entry.definition = definition;
        Ok(())
    }

    pub fn define_label(&mut self, symbol: &Symbol, position: Position, offset: usize) -> Result<Id> {
        let id = match *symbol {
            Symbol::Named(ref name) => self.named(name),
            Symbol::Numbered(number) => {
                let id = self.next_numbered(number);
                self.numbered.insert(number, [Some(id), None]);
                id
            }
            _ => self.add(".".into(), true),
        };
        self.define(id, Definition::Label, offset)?;
        self.entries[id.0].value.set(Some(position.value()));
        Ok(id)
    }

    fn next_numbered(&mut self, number: u32) -> Id {
        let [last, next] = self.numbered.get(&number).copied().unwrap_or_default();
        let next = next.unwrap_or_else(|| self.add(format!("{number}f"), true));
        self.numbered.insert(number, [last, Some(next)]);
        next
    }

    /// Gives a variable a value, or a new one. What named it so far keeps the old one. `place` is in the file.
    pub fn assign(&mut self, name: &str, value: Expression<Id>, offset: usize, place: usize) -> Result {
        let mut id = self.named(name);
        if let Definition::Variable(..) = self.entries[id.0].definition {
            let old = &mut self.entries[id.0];
            let (kind, binding, visibility) = (old.kind, old.binding, old.visibility);
            let is_temporary = std::mem::replace(&mut old.is_temporary, true);
            let size = old.size.take();
            let counter = self.next_free.iter_mut().find(|counter| **counter == id);
            id = Id(self.entries.len());
            counter.into_iter().for_each(|counter| *counter = id);
            self.entries.push(Entry {
                name: name.into(),
                is_temporary,
                kind,
                binding,
                visibility,
                size,
                ..Entry::default()
            });
            self.by_name.insert(name.to_owned(), id);
        }
        self.define(id, Definition::Variable(Some(value), place), offset)
    }

    /// Raises `.amdgcn.next_free_vgpr` or `.amdgcn.next_free_sgpr` past `range`.
    pub fn count(&mut self, range: RegRange) {
        let (id, first) = match (range.first.as_vgpr(), range.first.as_sgpr()) {
            (Some(first), _) => (self.next_free[0], first),
            (_, Some(first)) => (self.next_free[1], first),
            _ => return,
        };
        let so_far = self.value(id).ok().flatten().and_then(Value::as_number).unwrap_or(0);
        self.entries[id.0]
            .value
            .set(Some(Value::number(so_far.max(i64::from(first) + i64::from(range.len)))));
    }

    /// Ties each name in `expression` to the symbol that it means here.
    pub fn bind(&mut self, expression: Expr, here: Position, offset: usize) -> Result<Expression<Id>> {
        expression.rename(|symbol| match symbol {
            Symbol::Named(name) => {
                let id = self.named(&name);
                if !self.next_free.contains(&id) {
                    return Ok(id);
                }
                // A count goes on changing, so it is taken as it stands.
                let (value, copy) = (self.value(id)?, self.add(name.into_owned(), true));
                let entry = &mut self.entries[copy.0];
                (entry.definition, entry.value) = (Definition::Variable(None, 0), Cell::new(value));
                Ok(copy)
            }
            Symbol::Forward(number) => Ok(self.next_numbered(number)),
            Symbol::Backward(number) | Symbol::Numbered(number) => {
                let last = self.numbered.get(&number).and_then(|labels| labels[0]);
                last.ok_or_else(|| Error::new(offset, format_args!("no label `{number}:` comes before this")))
            }
            Symbol::Here => self.define_label(&symbol, here, offset),
        })
    }

    /// The number that a name stands for, if that is known by now.
    pub fn constant(&self, name: &str) -> Option<i64> {
        self.value(*self.by_name.get(name)?).ok()??.as_number()
    }

    /// `None` while it depends on a symbol that may still be defined. An error's offset is in the file.
    pub fn value(&self, id: Id) -> Result<Option<Value>> {
        if let Some(value) = self.entries[id.0].value.get() {
            return Ok(Some(value));
        }
        let mut stack = vec![(id, false)];
        let result = self.settle(&mut stack);
        stack.iter().for_each(|(id, _)| self.entries[id.0].is_being_evaluated.set(false));
        result.map(|()| self.entries[id.0].value.get())
    }

    /// Evaluates the symbols on `stack`, each after those that it names. The flag says that those are done.
    fn settle(&self, stack: &mut Vec<(Id, bool)>) -> Result {
        while let Some(&(id, is_ready)) = stack.last() {
            let entry = &self.entries[id.0];
            match &entry.definition {
                _ if entry.value.get().is_some() => {}
                &Definition::Variable(Some(ref expression), offset) if is_ready => {
                    entry.value.set(Some(self.combine(expression, offset)?));
                }
                &Definition::Variable(Some(ref expression), offset) => {
                    if entry.is_being_evaluated.replace(true) {
                        return Err(Error::new(
                            offset,
                            format_args!("`{}` depends on itself", entry.name.escape_debug()),
                        ));
                    }
                    stack.pop();
                    stack.push((id, true));
                    if self.steps.get() > MAX_STEPS {
                        return Err(limit(
                            offset,
                            format!("the variables take more than the limit of {MAX_STEPS} steps"),
                        ));
                    }
                    stack.extend(expression.symbols().map(|&named| (named, false)));
                    self.steps.set(self.steps.get() + expression.terms() as u64);
                    continue;
                }
                Definition::None if !self.is_complete => return Ok(()),
                _ => entry.value.set(Some(Value::address(Base::Outside(id), 0))),
            }
            entry.is_being_evaluated.set(false);
            stack.pop();
        }
        Ok(())
    }

    /// The value of an expression whose symbols all have theirs.
    fn combine(&self, expression: &Expression<Id>, offset: usize) -> Result<Value> {
        let known = |id: &Id| self.entries[id.0].value.get().unwrap_or(Value::address(Base::Outside(*id), 0));
        expression.evaluate(Some(self.target), known).map_err(|fault| {
            let missing = expression.symbols().find_map(|id| self.undefined_in(known(id)));
            missing.map_or_else(|| Error::new(offset, fault), |entry| entry.undefined(offset))
        })
    }

    /// The value of an expression at `offset` in the file, unless a symbol in it may still be defined.
    pub fn evaluate(&self, expression: &Expression<Id>, offset: usize) -> Result<Option<Value>> {
        for &id in expression.symbols() {
            if self.value(id)?.is_none() {
                return Ok(None);
            }
        }
        self.combine(expression, offset).map(Some)
    }

    /// Likewise for an expression that must be a number by now.
    pub fn number(&self, expression: &Expression<Id>, offset: usize) -> Result<i64> {
        let value = self.evaluate(expression, offset)?;
        value.and_then(Value::as_number).ok_or_else(|| match value.map(|value| self.undefined_in(value)) {
            Some(Some(entry)) => entry.undefined(offset),
            Some(None) => Error::new(offset, "expected a number, found an address"),
            None => Error::new(offset, "the value is needed here, but a symbol in it is not defined yet"),
        })
    }

    /// The symbol that a variable is made from, if that is only one, and then the one for that.
    pub fn aliased(&self, id: Id) -> impl Iterator<Item = &Entry> {
        const MAX_ALIASES: usize = 64;
        let source = |entry: &&Entry| {
            let Definition::Variable(Some(expression), _) = &entry.definition else { return None };
            let mut named = expression.symbols();
            named.next().filter(|_| named.next().is_none()).map(|id| &self.entries[id.0])
        };
        std::iter::successors(Some(&self.entries[id.0]), source).skip(1).take(MAX_ALIASES)
    }

    pub fn undefined_in(&self, value: Value) -> Option<&Entry> {
        [value.plus, value.minus].into_iter().find_map(|base| match base? {
            Base::Outside(id) => {
                Some(&self.entries[id.0]).filter(|it| matches!(it.definition, Definition::None))
            }
            Base::Section(_) => None,
        })
    }
}

impl Entry {
    pub fn undefined(&self, offset: usize) -> Error {
        Error::new(offset, format_args!("`{}` is not defined", self.name.escape_debug()))
    }
}
