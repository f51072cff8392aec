//! Instructions that read a byte or a half of a register, and so save the one that would extract it.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::{Denormals, Op, Type};
use wavesmith_isa::{Extension, Feature, Format, Modifiers, Omod, Opcode, Sdwa, Select};

use super::Selector;
use super::emit::Dwords;
use crate::dag::Node;
use crate::mir::Arg;

/// A part of a VGPR, extended to a dword.
#[derive(Clone, Copy)]
struct Part {
    whole: Arg,
    select: Select,
    signed: bool,
}

impl Selector<'_> {
    /// The dword that holds a 16-bit value, and whether it is in the high half.
    pub(super) fn half(&self, node: Node) -> (Arg, bool) {
        let shifted =
            self.dag.matching(node, Op::Trunc).and_then(|[wide]| self.dag.matching_imm(wide, Op::LShr));
        match shifted {
            Some((whole, 16)) if self.dag.ty(whole) >= Type::B32 => (self.place(whole)[0], true),
            _ => (self.place(node)[0], false),
        }
    }

    fn part(&self, node: Node) -> Option<Part> {
        let dag = self.dag;
        let (whole, signed, offset, width) = match (dag.ty(node), dag.op_of(node)?) {
            (Type::B16, _) if let (whole, true) = self.half(node) => (whole, false, 16, 16),
            (Type::B32, _) if dag[node].uses > 2 || dag[node].block != self.block => return None,
            (Type::B32, op) => {
                let (signed, value, offset, width) =
                    self.as_bit_field(node, [false, true]).or_else(|| {
                        let (value, constant) = dag.matching_imm(node, op)?;
                        match (op, constant) {
                            (Op::And, 0xff | 0xffff) => Some((false, value, 0, constant.count_ones())),
                            (Op::LShr | Op::AShr, 16 | 24) => {
                                Some((op == Op::AShr, value, constant as u32, 32 - constant as u32))
                            }
                            _ => None,
                        }
                    })?;
                (self.place(value)[0], signed, offset, width)
            }
            _ => return None,
        };
        let select = match (width, offset) {
            (8, 0 | 8 | 16 | 24) => Select::ALL[offset as usize / 8],
            (16, 0) => Select::Word0,
            (16, 16) => Select::Word1,
            _ => return None,
        };
        self.func.is_vgpr(whole).then_some(Part { whole, select, signed })
    }

    /// `opcode` with sub-dword addressing, if an operand gains by that and the other allows it.
    pub(super) fn with_sdwa(
        &mut self,
        opcode: Opcode,
        nodes: &[Node],
        mut modifiers: Modifiers,
    ) -> Option<Dwords> {
        let (info, target) = (opcode.info(), self.func.target);
        let is_plain = matches!(target.format(opcode), Some(Format::Vop1 | Format::Vop2))
            && info.defs.len() == 1
            && info.sources.len() == nodes.len()
            && nodes.len() <= 2
            && modifiers.omod == Omod::None;
        if !is_plain || !target.has_feature(Feature::Sdwa) {
            return None;
        }
        let (mut sdwa, mut sources) = (Sdwa::default(), [Dwords::NONE; 2]);
        let mut peeled = [nodes[0]; 2];
        for (index, &node) in nodes.iter().enumerate() {
            peeled[index] = self.without_signs(opcode, index, node, &mut modifiers);
            let takes_part = !info.sources[index].ty.is_float() || self.dag.ty(node) == Type::B16;
            if let Some(part) = self.part(peeled[index]).filter(|_| takes_part) {
                (sources[index], sdwa.sources[index]) = (part.whole.into(), part.select);
                sdwa.sext |= u8::from(part.signed) << index;
            }
        }
        if sdwa == Sdwa::default() || !target.has_sdwa(opcode) {
            return None;
        }
        for index in (0..nodes.len()).filter(|&index| sdwa.sources[index] == Select::Dword) {
            sources[index] = self.whole_source(opcode, index, peeled[index]);
            let fits = match sources[index][0] {
                arg if self.func.is_vgpr(arg) => true,
                _ if !target.has_feature(Feature::SdwaScalar) => false,
                Arg::Const(bits) => target.resolve(info.sources[index].ty).is_inline(bits.into()),
                _ => true,
            };
            if !fits {
                return None;
            }
        }
        modifiers.extension = Extension::Sdwa(sdwa);
        Some(self.compute_with(opcode, &[&sources[0][..], &sources[1]][..nodes.len()], modifiers))
    }

    /// Single-precision arithmetic on operands that are converted from halves, as `v_fma_mix_f32`.
    pub(super) fn mixed_precision(&mut self, node: Node, op: Op) -> Option<Dwords> {
        const OPCODE: Opcode = Opcode::VFmaMixF32;
        const HALF_ONE: Arg = Arg::Const(0x3c00);
        let (dag, args) = (self.dag, self.dag.args(node));
        // It is not known to keep single-precision denormals.
        if !dag.target.has(OPCODE)
            || dag.ty(node) != Type::B32
            || dag.attributes.f32_denormals != Denormals::Flush
        {
            return None;
        }
        // A product adds -0, and a sum multiplies by 1.
        let (places, mut sources, mut modifiers): (&[usize], _, _) = match op {
            Op::Fma => (&[0, 1, 2], [Arg::Undef; 3], Modifiers::default()),
            Op::FMul => (&[0, 1], [Arg::Const(0); 3], Modifiers { neg: 0b100, ..Modifiers::default() }),
            _ => {
                let neg = if op == Op::FSub { 0b100 } else { 0 };
                (&[0, 2], [HALF_ONE; 3], Modifiers { neg, op_sel_hi: 0b010, ..Modifiers::default() })
            }
        };
        let mut gains = false;
        for (&index, &arg) in places.iter().zip(args) {
            let (mut value, bit) = (arg, 1 << index);
            if let Some([inner]) = dag.matching(value, Op::FNeg) {
                (value, modifiers.neg) = (inner, modifiers.neg ^ bit);
            }
            sources[index] = match dag.matching(value, Op::FConvert) {
                Some([narrow]) if dag.ty(narrow) == Type::B16 => {
                    let (whole, is_high) = self.half(narrow);
                    modifiers.op_sel_hi |= bit;
                    modifiers.op_sel |= if is_high { bit } else { 0 };
                    gains |= dag[value].uses <= 2;
                    whole
                }
                _ => self.place(value)[0],
            };
            sources[index].value()?;
        }
        gains.then(|| self.compute_with(OPCODE, &sources.each_ref().map(std::slice::from_ref), modifiers))
    }
}
