//! The operands of the instructions that walk a bounding volume hierarchy, as pieces.
//!
//! A ray's addresses are several tuples, and some sources are results too. Where a test gives the ray back, def 0
//! goes on with its origin and its direction. Def 1 of a stack instruction is the stack's new word.

use std::ops::Range;

use wavesmith_isa::{Inst as Physical, ModifierFlags};

use super::pieces::Located;
use super::{Class, Function, Inst, List, Piece, Site};

pub(crate) const ADDRESSES: usize = 3;

impl Inst {
    #[inline]
    pub(crate) fn walks_bvh(&self) -> bool {
        self.opcode().is_some_and(|opcode| opcode.walks_bvh())
    }
}

/// The pieces of `inst`, results first. `None` if its operands have the wrong widths.
pub(crate) fn locate(func: &Function, inst: &Inst) -> Option<Located> {
    let mut located = Located::new();
    let mut add = |is_result: bool, dwords: Range<usize>, site: Site| {
        let args = func.pool().get(dwords.clone()).filter(|args| !args.is_empty())?;
        let is_scalar = args.iter().any(|&arg| func.class_of(arg) == Some(Class::Sgpr));
        let list = List::new(is_result, if is_scalar { Class::Sgpr } else { Class::Vgpr });
        located.push((Piece { list, dwords: args.len() as u8, site }, dwords));
        Some(())
    };
    let Some(image) = inst.opcode()?.image() else {
        (inst.def_dwords(1).len() == 1).then_some(())?;
        (0..2).try_for_each(|index| add(true, inst.def_dwords(index), Site::Any))?;
        let sites = [Site::Tied(1), Site::Any, Site::Any].into_iter().enumerate();
        sites.into_iter().try_for_each(|(index, site)| add(false, inst.source_dwords(index), site))?;
        return Some(located);
    };
    let (target, modifiers) = (func.target, &inst.modifiers);
    let (results, addresses) = (inst.def_dwords(0), inst.source_dwords(ADDRESSES));
    let data = usize::from(target.image_data_dwords(image, modifiers));
    let updated: &[usize] = if image.gives_ray_back() { &Physical::RAY_VECTORS } else { &[] };
    let has_widths = results.len() == data + 3 * updated.len()
        && addresses.len() == target.image_address_dwords(image, modifiers).into()
        && !(image.gives_ray_back() && modifiers.has(ModifierFlags::A16));
    has_widths.then_some(())?;

    add(true, results.start..results.start + data, Site::Any)?;
    (results.start + data..results.end).step_by(3).try_for_each(|at| add(true, at..at + 3, Site::Any))?;
    // The SGPRs of a loop over descriptors, if there is one.
    add(true, inst.def_dwords(1), Site::Any);
    add(false, inst.source_dwords(0), Site::Any)?;
    let singles = &[1; 12][..addresses.len()];
    let mut at = 0;
    for &width in target.ray_operands(image, modifiers).unwrap_or(singles) {
        let tie = updated.iter().position(|&first| first == at);
        let site = tie.map_or(Site::Any, |index| Site::Tied(1 + index as u16));
        let start = addresses.start + at;
        add(false, start..start + usize::from(width), site)?;
        at += usize::from(width);
    }
    Some(located)
}
