//! Instructions that read a byte or a half of a register, and so save the one that would extract it.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::{Flags, Op, Type};
use wavesmith_isa::{Extension, Feature, Format, Modifiers, Omod, Opcode, Sdwa, Select, ValueType};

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
                Arg::Const(bits) => target.is_inline(target.resolve(info.sources[index].ty), bits.into()),
                _ => true,
            };
            if !fits {
                return None;
            }
        }
        modifiers.extension = Extension::Sdwa(sdwa);
        Some(self.compute_with(opcode, &[&sources[0][..], &sources[1]][..nodes.len()], modifiers))
    }

    /// The conversion of single-precision arithmetic to a half, as part of that arithmetic.
    pub(super) fn narrowed_arithmetic(&mut self, node: Node) -> Option<Dwords> {
        let (dag, source) = (self.dag, self.dag.arg(node, 0));
        let (single, clamp) = dag.matching(source, Op::Saturate).map_or((source, false), |[it]| (it, true));
        // The sum may be rounded only once.
        let may_fuse =
            dag[single].flags.contains(Flags::CONTRACT) && !dag.attributes.rounds_toward_zero(Type::B16);
        let op = dag.op_of(single).filter(|op| matches!(op, Op::FMul | Op::Fma | Op::FAdd | Op::FSub))?;
        let is_own = self.is_foldable(source) && self.is_foldable(single) && self.in_vgpr(single);
        (dag.ty(node) == Type::B16 && may_fuse && is_own)
            .then(|| self.mixed_precision(single, op, Opcode::VFmaMixloF16, clamp))?
    }

    /// Single-precision arithmetic as `opcode`, which can convert operands from halves.
    pub(super) fn mixed_precision(
        &mut self,
        node: Node,
        op: Op,
        opcode: Opcode,
        clamp: bool,
    ) -> Option<Dwords> {
        const HALF_ONE: Arg = Arg::Const(0x3c00);
        let (dag, args) = (self.dag, self.dag.args(node));
        if !dag.has_halves || !dag.target.has(opcode) || dag.ty(node) != Type::B32 {
            return None;
        }
        // A product adds -0, and a sum multiplies by 1.
        let (places, mut sources, mut modifiers): (&[usize], _, _) = match op {
            Op::Fma => (&[0, 1, 2], [Arg::Undef; 3], Modifiers::default()),
            Op::FMul if dag.attributes.dynamic_rounding => return None,
            Op::FMul => (&[0, 1], [Arg::Const(0); 3], Modifiers { neg: 0b100, ..Modifiers::default() }),
            _ => {
                let neg = if op == Op::FSub { 0b100 } else { 0 };
                (&[0, 2], [HALF_ONE; 3], Modifiers { neg, op_sel_hi: 0b010, ..Modifiers::default() })
            }
        };
        let narrows = opcode == Opcode::VFmaMixloF16;
        let mut gains = narrows;
        modifiers.clamp = clamp;
        for (&index, &arg) in places.iter().zip(args) {
            let (mut value, bit) = (arg, 1 << index);
            if let Some([inner]) = dag.matching(value, Op::FNeg) {
                (value, modifiers.neg) = (inner, modifiers.neg ^ bit);
            }
            if let Some([inner]) = dag.matching(value, Op::FAbs) {
                (value, modifiers.abs) = (inner, modifiers.abs | bit);
            }
            sources[index] = match (dag.matching(value, Op::FConvert), dag.as_constant(value)) {
                (Some([narrow]), _) if dag.ty(narrow) == Type::B16 => {
                    let (whole, is_high) = self.half(narrow);
                    modifiers.op_sel_hi |= bit;
                    modifiers.op_sel |= if is_high { bit } else { 0 };
                    gains |= dag[value].uses <= 2;
                    whole.value()?.into()
                }
                (_, Some(bits)) if let Some(half) = dag.as_half(bits) => {
                    modifiers.op_sel_hi |= bit;
                    Arg::Const(half as u32)
                }
                // One that cannot be taken for a half goes to an SGPR.
                (_, Some(bits)) => {
                    ValueType::F16.literal(bits).is_none().then_some(Arg::Const(bits as u32))?
                }
                _ => self.place(value)[0].value()?.into(),
            };
        }
        // What the other half of a narrow result held does not matter.
        let sources: [&[Arg]; 4] = [&sources[..1], &sources[1..2], &sources[2..], &[]];
        gains.then(|| self.compute_with(opcode, &sources[..3 + usize::from(narrows)], modifiers))
    }
}
