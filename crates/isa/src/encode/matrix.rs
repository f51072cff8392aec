//! MFMA and SMFMAC, which have fields of their own in the layout of VOP3P.

use super::{AGPR_RESULT, Checked, Encoder, Fields, Illegal, require};
use crate::layout::{Field, LOAD_SCALES, LayoutKind, code};
use crate::{Element, Encoding, Feature, Matrix, MatrixControls, MatrixFamily, Operand};
use std::mem::take;

impl Encoder<'_> {
    pub(super) fn mfma(&mut self, matrix: Matrix) -> Checked {
        require(self.inst.encoding == Encoding::Long, Illegal::Encoding)?;
        let MatrixControls { cbsz, mut abid, blgp } = self.left.controls();
        self.left.imm &= !0xfff;
        let chosen = matrix.chosen(MatrixControls { cbsz, abid, blgp });
        require(chosen.a != Element::Chosen, Illegal::Field("cbsz"))?;
        require(chosen.b != Element::Chosen, Illegal::Field("blgp"))?;
        require(abid == 0 || matrix.a != Element::Chosen, Illegal::Field("abid"))?;
        let negates = self.target.negates_matrices(matrix);
        require(blgp == 0 || !(negates || matrix.sparse), Illegal::Field("blgp"))?;
        if matrix.family == MatrixFamily::ScaledMfma {
            self.load_scales()?;
            abid = 1;
        }
        let mut fields = self.start(LayoutKind::Vop3p)?;
        fields.set(Field::Dst, self.defs[0] as u8)?;
        self.set_sources(&mut fields)?;
        fields.set(Field::Cbsz, cbsz)?;
        fields.set(Field::Abid, abid)?;
        fields.set(Field::Blgp, if negates { take(&mut self.left.neg) } else { blgp })?;
        fields.set(Field::FactorAcc, self.agprs & 0b11)?;
        let in_agprs = self.agprs & AGPR_RESULT != 0;
        let accumulator = if matrix.sparse { 3 } else { 2 };
        self.check_accumulator(accumulator, in_agprs)?;
        self.agprs &= !(0b11 | AGPR_RESULT | 1 << accumulator);
        if self.target.has_feature(Feature::UnifiedRegisters) {
            fields.set(Field::Acc, in_agprs)?;
        } else {
            require(in_agprs, Illegal::Agpr)?;
        }
        self.finish(fields)
    }

    fn check_accumulator(&self, index: usize, in_agprs: bool) -> Checked {
        let (inst, wrong) = (self.inst, Illegal::Source(index));
        match inst.sources[index] {
            Operand::Const(bits) => require(
                inst.opcode.takes_as_accumulator(bits) && !self.target.has_feature(Feature::MfmaConstantBug),
                wrong,
            ),
            Operand::Reg(range) if range.is_vgpr() => {
                require(range.is_agpr() == in_agprs, Illegal::Agpr)?;
                // A wide result is written while the accumulator is still being read.
                let is_shifted = inst.def_regs().any(|result| result != range && result.overlaps(range));
                require(range.len <= 4 || !is_shifted, Illegal::Tie)
            }
            _ => Err(wrong),
        }
    }

    fn load_scales(&mut self) -> Checked {
        let &[first] = self.inst.nsa.vgprs() else { return Err(Illegal::Encoding) };
        require(self.left.op_sel | self.left.op_sel_hi < 0b100, Illegal::Modifier)?;
        let mut fields = Fields::new(self.target, LayoutKind::Vop3p)?;
        fields.set(Field::Op, LOAD_SCALES)?;
        fields.set(Field::Src0, code::FIRST_VGPR + u16::from(first))?;
        fields.set(Field::Src1, self.sources[3])?;
        fields.set(Field::OpSel, take(&mut self.left.op_sel))?;
        fields.set(Field::OpSelHi, take(&mut self.left.op_sel_hi))?;
        self.finish(fields)
    }
}
