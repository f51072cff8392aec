//! Slots and globals become variables of composite types, whose scalars are words.

use anyhow::{Result, ensure};
use wavesmith_ir::op::Space;
use wavesmith_ir::{Function, GlobalId, Op, Slot, Type, Value};

use super::memory::{Piece, Place, Root};
use super::{Id, Ty, Writer};
use crate::generate::Class;
use crate::layout::{INDEXED_BYTES, PRIVATE_ALIGN};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Function,
    Private,
    /// A private variable that is never written.
    Table,
    Workgroup,
}

impl Storage {
    fn name(self) -> &'static str {
        match self {
            Storage::Function => "Function",
            Storage::Private | Storage::Table => "Private",
            Storage::Workgroup => "Workgroup",
        }
    }
}

/// The largest parts of `ty` that make up its scalars from `start` to `end`, with the indices that lead to each.
fn cover(ty: &Ty, start: u32, end: u32) -> Vec<(Vec<u32>, Ty)> {
    if start == 0 && end >= ty.scalars() {
        return vec![(Vec::new(), ty.clone())];
    }
    let (mut parts, mut first) = (Vec::new(), 0);
    for (index, member) in (0..).zip(ty.members()) {
        if start < first + member.scalars() && first < end {
            let inner = cover(&member, start.saturating_sub(first), end - first).into_iter();
            parts.extend(inner.map(|(path, ty)| ([vec![index], path].concat(), ty)));
        }
        first += member.scalars();
    }
    parts
}

impl Writer<'_, '_> {
    /// The type of all variables of this size. Those that may be indexed hold no struct.
    pub(super) fn shape(&self, words: u32) -> Ty {
        let class = if self.choose("floats", words, 3) == 0 { Class::Float(Type::B32) } else { Class::WORD };
        match (words, self.choose("shape", words, 3)) {
            _ if 4 * words >= INDEXED_BYTES => self.array(class, words),
            (1, _) | (2..=4, 0) => Ty::vector(class, words),
            (_, 1) => Ty::Array(Box::new(class.into()), words),
            _ => {
                let first = 1 + self.choose("first member", words, words - 1);
                Ty::Struct(vec![self.shape(first), self.shape(words - first)])
            }
        }
    }

    fn array(&self, class: Class, words: u32) -> Ty {
        let element = match self.choose("element", words, 3) {
            _ if words == 1 => return class.into(),
            0 => class.into(),
            1 => Ty::Vector(class, 4),
            _ => Ty::Array(Box::new(Ty::Vector(class, 2)), 2),
        };
        Ty::Array(Box::new(element.clone()), words / element.scalars())
    }

    /// Atomics need integers, and so does a table of any bits.
    fn shape_in(&self, storage: Storage, words: u32) -> Ty {
        match storage {
            Storage::Workgroup | Storage::Table => self.array(Class::WORD, words),
            Storage::Function | Storage::Private => self.shape(words),
        }
    }

    /// The constants that the first use of `address` fills its whole slot with.
    fn initial_words(&self, address: Value, words: u32) -> Option<Vec<u64>> {
        let func = self.func;
        let &first = func[Function::ENTRY].insts.iter().find(|&&inst| func.args(inst).contains(&address))?;
        let values = &func.args(first)[1..];
        let fills = matches!(func[first].op, Op::Store(_)) && values.len() == words as usize;
        values.iter().map(|&value| func.as_constant(value)).collect::<Option<_>>().filter(|_| fills)
    }

    pub(super) fn slot(&mut self, slot: Slot, address: Value) -> Root {
        let (data, words) = (self.func.slots[slot], self.func.slots[slot].size / 4);
        let ty = self.shape(words);
        let initial = self.initial_words(address, words);
        let initializer = initial.and_then(|bits| self.shared.declarations.composite(&ty, &bits));
        let (id, storage) = if data.align == PRIVATE_ALIGN {
            let ty = self.ty(ty);
            (self.shared.declarations.variable("Private", ty, initializer), Storage::Private)
        } else {
            (self.local_variable(ty, initializer), Storage::Function)
        };
        self.initialized.extend(initializer.map(|_| id));
        Root::Variable { id, storage, words }
    }

    pub(super) fn global(&mut self, id: GlobalId) -> Root {
        let global = &self.shared.case.module.globals[id];
        let storage = if global.space == Space::Lds { Storage::Workgroup } else { Storage::Table };
        let words = global.size as u32 / 4;
        let ty = self.shape_in(storage, words);
        let id = self.shared.declarations.once(&global.name, |declarations| {
            let mut bits: Vec<u64> =
                global.init.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it).into()).collect();
            bits.resize(words as usize, 0);
            let initializer =
                (storage == Storage::Table).then(|| declarations.composite(&ty, &bits)).flatten();
            let ty = declarations.ty(&ty);
            declarations.variable(storage.name(), ty, initializer)
        });
        Root::Variable { id, storage, words }
    }

    /// The parts of a variable that hold `count` words from `first` on.
    pub(super) fn parts(
        &mut self,
        id: Id,
        storage: Storage,
        words: u32,
        first: u32,
        count: u32,
    ) -> Vec<Piece> {
        let whole = self.shape_in(storage, words);
        if count == 1 && words <= 8 && storage != Storage::Workgroup && self.choose("whole", first, 4) == 0 {
            return vec![Piece { inner: Some(first), ..Piece::new(id, whole) }];
        }
        let piece = |(path, ty): (Vec<u32>, Ty)| {
            let operands: Vec<Id> = [id].into_iter().chain(path.iter().map(|&it| self.u32(it))).collect();
            self.piece(storage.name(), ty, &operands)
        };
        cover(&whole, first, first + count).into_iter().map(piece).collect()
    }

    pub(super) fn indexed(
        &mut self,
        variable: Id,
        storage: Storage,
        words: u32,
        place: Place,
    ) -> Result<Piece> {
        let (mut ty, mut operands) = (self.shape_in(storage, words), vec![variable]);
        while let Some(element) = ty.element() {
            let index = self.index(place, 4 * element.scalars());
            let length = ty.scalars() / element.scalars();
            operands.push(if operands.len() == 1 {
                index
            } else {
                self.with_constant("UMod", index, length)
            });
            ty = element;
        }
        ensure!(matches!(ty, Ty::Scalar(_)), "a struct is indexed");
        Ok(self.piece(storage.name(), ty, &operands))
    }
}
