//! Instructions with any number of operands, some of them in fixed registers.
//!
//! Such an instruction has all its VGPR results in def 0 and its scalar ones in def 1, and likewise its sources in
//! sources 0 and 1. A list of *pieces* cuts these four into the real operands, and says where each must be. A clobber
//! is a fixed result that nothing reads. One of VCC or m0, which are not allocated, is an `Arg::Fixed`.

use std::ops::Range;

use wavesmith_ir::named_enum;
use wavesmith_isa::Reg;

use super::{Class, Function, Inst, Op, Pseudo};

named_enum! {
    /// The four lists of dwords, in the order of the instruction's operands.
    pub enum List {
        VectorResults = "vector_result",
        ScalarResults = "scalar_result",
        VectorSources = "vector_source",
        ScalarSources = "scalar_source",
    }
}

impl List {
    pub fn new(is_result: bool, class: Class) -> List {
        List::ALL[2 * usize::from(!is_result) + usize::from(class != Class::Vgpr)]
    }

    pub fn is_result(self) -> bool {
        matches!(self, List::VectorResults | List::ScalarResults)
    }

    pub fn class(self) -> Class {
        if matches!(self, List::VectorResults | List::VectorSources) { Class::Vgpr } else { Class::Sgpr }
    }

    pub(super) fn dwords(self, inst: &Inst) -> Range<usize> {
        let index = usize::from(self.class() != Class::Vgpr);
        if self.is_result() { inst.def_dwords(index) } else { inst.source_dwords(index) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// Any consecutive registers.
    Any,
    /// Any consecutive AGPRs.
    Agprs,
    /// One dword in this register. A source may have that of a result, even an early one.
    Fixed(Reg),
    /// A source in the registers of this earlier piece, which is a result.
    Tied(u16),
}

/// The next dwords of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub list: List,
    pub dwords: u8,
    pub site: Site,
}

impl Piece {
    pub const MAX_DWORDS: u8 = 32;

    pub fn fixed(&self) -> Option<Reg> {
        if let Site::Fixed(reg) = self.site { Some(reg) } else { None }
    }

    pub(crate) fn is_in_agprs(&self, pieces: &Located) -> bool {
        match self.site {
            Site::Any => false,
            Site::Agprs => true,
            Site::Fixed(reg) => reg.is_agpr(),
            Site::Tied(result) => pieces[usize::from(result)].0.site == Site::Agprs,
        }
    }

    /// Whether it is a source that one of `pieces` is meant to overwrite.
    pub(crate) fn is_replaced(&self, pieces: &Located) -> bool {
        match self.site {
            Site::Any | Site::Agprs => false,
            Site::Fixed(_) => pieces.iter().any(|(it, _)| it.list.is_result() && it.site == self.site),
            Site::Tied(_) => true,
        }
    }
}

/// Each piece, with where its dwords lie in the function's pool.
pub(crate) type Located = Vec<(Piece, Range<usize>)>;

pub(crate) fn locate(inst: &Inst, pieces: &[Piece]) -> Located {
    let mut next = [0, 1, 2, 3].map(|index| List::ALL[index].dwords(inst).start);
    let located = pieces.iter().map(|&piece| {
        let start = next[piece.list as usize];
        next[piece.list as usize] += usize::from(piece.dwords);
        (piece, start..next[piece.list as usize])
    });
    located.collect()
}

impl Function {
    /// The pieces of `inst`, if it is such an instruction.
    #[inline]
    pub fn pieces(&self, inst: &Inst) -> Option<&[Piece]> {
        match inst.op {
            Op::Pseudo(Pseudo::Assembly) => self.assembly(inst).map(|it| &it.pieces[..]),
            Op::Pseudo(Pseudo::Call) => self.call(inst).map(|it| &it.pieces[..]),
            _ => None,
        }
    }

    /// The registers that some piece is fixed to, and those that are kept.
    pub(crate) fn named_registers(&self) -> impl Iterator<Item = Reg> {
        let pieces = self.assemblies.values().flat_map(|it| &it.pieces);
        let pieces = pieces.chain(self.calls.values().flat_map(|it| &it.pieces));
        pieces.filter_map(Piece::fixed).chain(self.kept.iter().copied())
    }

    /// Whether `reg` is an SGPR, a VGPR or an AGPR within the function's limits.
    pub(crate) fn may_allocate(&self, reg: Reg) -> bool {
        reg.as_sgpr().is_some_and(|number| u32::from(number) < self.max_sgprs)
            || reg.as_vgpr().is_some_and(|number| u32::from(number) < self.max_vgprs)
            || reg.as_agpr().is_some_and(|number| u32::from(number) < self.max_agprs)
    }
}
