//! Cuts slots into cells, so that every access is made of whole ones.
//!
//! A slot starts as 8-byte cells, and a cell is halved when some access takes less than all of it.

use cranelift_entity::EntityRef;
use wavesmith_ir::ssa::{SsaBuilder, Variable};
use wavesmith_ir::{Function, Slot, Type, reset};

use super::survey::Survey;

/// What some bytes of a slot are made of.
pub enum Piece {
    Whole(Variable),
    Halves(Type),
}

#[derive(Default)]
pub struct Cells {
    /// Where each slot starts in the next two tables, which have an entry for each byte.
    starts: Vec<u32>,
    /// Whether a cell starts here.
    cuts: Vec<bool>,
    cell_at: Vec<(Variable, Type)>,
}

fn half_of(ty: Type) -> Type {
    Type::from_bits(ty.bits() / 2).unwrap_or(ty)
}

impl Cells {
    pub fn cut(&mut self, func: &Function, survey: &Survey, ssa: &mut SsaBuilder) {
        self.starts.clear();
        let mut bytes = 0;
        for (slot, data) in &func.slots {
            self.starts.push(bytes);
            bytes += if survey.needs_cells(slot) { data.size.next_multiple_of(8) } else { 0 };
        }
        reset(&mut self.cuts, bytes as usize, false);
        for &access in &survey.accesses {
            for start in survey.places(func, access) {
                for offset in access.offsets(func, start) {
                    self.isolate(self.starts[access.slot.index()] + offset, access.ty.bytes());
                }
            }
        }
        self.cell_at.clear();
        for word in self.cuts.chunks(8) {
            for cell in word.chunk_by(|_, &starts_cell| !starts_cell) {
                let ty = Type::from_bits(8 * cell.len() as u32).unwrap_or(Type::B8);
                self.cell_at.extend(std::iter::repeat_n((ssa.declare(&[func.undef(ty)]), ty), cell.len()));
            }
        }
    }

    fn isolate(&mut self, at: u32, bytes: u32) {
        if !at.is_multiple_of(bytes) {
            self.isolate(at, bytes / 2);
            self.isolate(at + bytes / 2, bytes / 2);
            return;
        }
        for around in [8, 4, 2].into_iter().take_while(|&around| around > bytes) {
            self.cuts[(at / around * around + around / 2) as usize] = true;
        }
    }

    pub fn piece(&self, slot: Slot, offset: u32, ty: Type) -> Piece {
        let (cell, cell_type) = self.cell_at[(self.starts[slot.index()] + offset) as usize];
        if cell_type == ty && offset.is_multiple_of(ty.bytes()) {
            Piece::Whole(cell)
        } else {
            Piece::Halves(half_of(ty))
        }
    }
}
