//! Blocks of inline assembly, once their constraints are resolved.

use cranelift_entity::entity_impl;
use wavesmith_ir::named_flags;

use super::{Arg, Function, Inst, Op, Piece, Pseudo};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AssemblyId(u32);
entity_impl!(AssemblyId, "a");

#[derive(Clone, Debug, Default)]
pub struct Assembly {
    /// `$N` stands for the registers of piece `N`, and `$$` for a dollar sign. It leaves EXEC as it was.
    pub text: String,
    pub pieces: Vec<Piece>,
    pub accesses: Accesses,
}

named_flags! {
    pub struct Accesses: u8 {
        LOADS = "loads",
        /// Or exports.
        STORES = "stores",
    }
}

impl Function {
    /// The block that `inst` stands for, if it is a `Pseudo::Assembly`.
    #[inline]
    pub fn assembly(&self, inst: &Inst) -> Option<&Assembly> {
        if !matches!(inst.op, Op::Pseudo(Pseudo::Assembly)) {
            return None;
        }
        if let [Arg::Assembly(id)] = *self.source(inst, 2) { self.assemblies.get(id) } else { None }
    }

    /// Whether `inst` is a block of assembly that makes any of `accesses`.
    #[inline]
    pub fn assembly_makes(&self, inst: &Inst, accesses: Accesses) -> bool {
        self.assembly(inst).is_some_and(|it| it.accesses.intersects(accesses))
    }
}
