//! Gives the names of a function's values and blocks their numbers.

use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::syntax::instruction::LocalId;
use crate::syntax::name::Name;

#[derive(Default)]
pub struct Names<'a> {
    numbered: Vec<PackedOption<LocalId>>,
    /// Numbers from here on are kept in `named`, so that a huge one allocates nothing.
    dense_numbers: usize,
    named: FxHashMap<Name<'a>, LocalId>,
    count: u32,
    /// What the next value or block without a name is called.
    next_number: u32,
}

impl<'a> Names<'a> {
    /// `bytes` is the size of the function's text.
    pub fn new(bytes: usize) -> Names<'a> {
        Names { dense_numbers: bytes, ..Names::default() }
    }

    #[inline]
    pub fn local(&mut self, name: Name<'a>) -> LocalId {
        let mut new = || {
            self.count += 1;
            LocalId::from_u32(self.count - 1)
        };
        match name {
            Name::Number(number) if (number as usize) < self.dense_numbers => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize((number as usize + 32).next_power_of_two(), None.into());
                }
                let slot = &mut self.numbered[number as usize];
                slot.expand().unwrap_or_else(|| {
                    let id = new();
                    *slot = id.into();
                    id
                })
            }
            _ => *self.named.entry(name).or_insert_with(new),
        }
    }

    /// A definition has the given name, or the next number.
    #[inline]
    pub fn definition(&mut self, name: Option<Name<'a>>, at: u32) -> Result<LocalId> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            if number < self.next_number {
                let message = format!("`%{number}` must be numbered {} or more", self.next_number);
                return Err(Error::invalid(at, message));
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(self.local(name))
    }

    pub fn name(&self, id: LocalId) -> String {
        let number =
            self.numbered.iter().position(|&known| known == id.into()).map(|number| number.to_string());
        let text = || self.named.iter().find(|&(_, &known)| known == id).map(|(name, _)| name.to_string());
        number.or_else(text).unwrap_or_default()
    }
}
