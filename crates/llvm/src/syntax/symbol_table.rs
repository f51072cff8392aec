//! The symbols of a module, by index and by name.
//!
//! A library has thousands, of which a compile uses a few. Listing them costs mostly the memory that it touches, so
//! they are kept packed.

use std::borrow::Cow;
use std::hash::Hasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;

use super::name::Name;
use super::symbol::{Symbol, SymbolKind};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
struct Packed {
    /// The start and the length of its name in `spellings`. With no length, an index into `other_names`.
    name: (u32, u32),
    /// One of the constants below, or so far beyond the last as its convention is in `conventions`.
    kind: u32,
    at: u32,
    end: u32,
}

const DATA: u32 = 0;
const DECLARATION: u32 = 1;
const DEFINITION: u32 = 2;

#[derive(Default)]
pub struct SymbolTable<'a> {
    /// The part of the file that holds the names.
    spellings: &'a str,
    symbols: Vec<Packed>,
    /// Numbers, and names that the file does not spell as they are.
    other_names: Vec<Name<'a>>,
    conventions: Vec<&'a str>,
    by_name: HashTable<u32>,
}

impl<'a> SymbolTable<'a> {
    pub fn new(spellings: &'a str, capacity: usize) -> SymbolTable<'a> {
        SymbolTable { spellings, symbols: Vec::with_capacity(capacity), ..SymbolTable::default() }
    }

    #[inline]
    pub fn push(&mut self, Symbol { name, kind, at, end }: Symbol<'a>) {
        let start = name.text().as_ptr().addr().wrapping_sub(self.spellings.as_ptr().addr());
        let name = match name {
            Name::Text(Cow::Borrowed(text)) if !text.is_empty() && start < self.spellings.len() => {
                (start as u32, text.len() as u32)
            }
            _ => {
                self.other_names.push(name);
                (self.other_names.len() as u32 - 1, 0)
            }
        };
        let kind = match kind {
            SymbolKind::Data => DATA,
            SymbolKind::Declaration => DECLARATION,
            SymbolKind::Definition { convention: "" } => DEFINITION,
            SymbolKind::Definition { convention } => {
                self.conventions.push(convention);
                DEFINITION + self.conventions.len() as u32
            }
        };
        self.symbols.push(Packed { name, kind, at, end });
    }

    /// Makes `find` work, once all symbols are listed.
    pub fn finish(&mut self) -> Result<()> {
        let mut by_name = HashTable::with_capacity(self.symbols.len());
        for index in 0..self.symbols.len() {
            let name = self.name(index);
            let rehash = |&other: &u32| hash(&self.name(other as usize));
            match by_name.entry(hash(&name), |&other| self.has_name(other, &name), rehash) {
                Entry::Vacant(entry) => _ = entry.insert(index as u32),
                Entry::Occupied(_) => {
                    return Err(Error::invalid(
                        self.symbols[index].at,
                        format!("`@{name}` is defined twice"),
                    ));
                }
            }
        }
        self.by_name = by_name;
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.symbols.len()
    }

    #[inline]
    pub fn name(&self, index: usize) -> Name<'a> {
        match self.symbols[index].name {
            (other, 0) => self.other_names[other as usize].clone(),
            (start, length) => {
                Name::Text(Cow::Borrowed(&self.spellings[start as usize..][..length as usize]))
            }
        }
    }

    #[inline]
    pub fn kind(&self, index: usize) -> SymbolKind<'a> {
        match self.symbols[index].kind {
            DATA => SymbolKind::Data,
            DECLARATION => SymbolKind::Declaration,
            DEFINITION => SymbolKind::Definition { convention: "" },
            kind => SymbolKind::Definition { convention: self.conventions[(kind - DEFINITION - 1) as usize] },
        }
    }

    pub fn get(&self, index: usize) -> Symbol<'a> {
        let Packed { at, end, .. } = self.symbols[index];
        Symbol { name: self.name(index), kind: self.kind(index), at, end }
    }

    /// The index and the kind of each.
    pub fn kinds(&self) -> impl Iterator<Item = (usize, SymbolKind<'a>)> {
        (0..self.count()).map(|index| (index, self.kind(index)))
    }

    pub fn find(&self, name: &Name) -> Option<usize> {
        self.by_name.find(hash(name), |&index| self.has_name(index, name)).map(|&index| index as usize)
    }

    fn has_name(&self, index: u32, name: &Name) -> bool {
        self.name(index as usize) == *name
    }
}

#[inline]
fn hash(name: &Name) -> u64 {
    let mut hasher = FxHasher::default();
    match name {
        Name::Number(number) => hasher.write_u32(*number),
        Name::Text(text) => hasher.write(text.as_bytes()),
    }
    hasher.finish()
}
