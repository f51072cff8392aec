//! MFMA and SMFMAC.

use super::{Decoder, Fields, Read};
use crate::layout::{Field, LayoutKind, code};
use crate::{Element, Feature, Format, Inst, Matrix, MatrixControls, MatrixFamily};

impl Decoder<'_> {
    pub(super) fn mfma(&mut self, fields: &mut Fields, mut inst: Inst, matrix: Matrix) -> Read<Inst> {
        let [cbsz, abid, mut blgp] = [Field::Cbsz, Field::Abid, Field::Blgp].map(|field| fields.byte(field));
        if self.target.negates_matrices(matrix) {
            inst.modifiers.neg = std::mem::take(&mut blgp);
        }
        // With chosen types, `abid` says that scales came before.
        let is_chosen = matrix.a == Element::Chosen;
        self.require(!is_chosen || abid == u8::from(matrix.family == MatrixFamily::ScaledMfma))?;
        let controls = MatrixControls { cbsz, abid: if is_chosen { 0 } else { abid }, blgp };
        let chosen = matrix.chosen(controls);
        self.require(chosen.a != Element::Chosen && chosen.b != Element::Chosen)?;
        inst.modifiers = inst.modifiers.with_controls(controls);

        let in_agprs = !self.target.has_feature(Feature::UnifiedRegisters) || fields.flag(Field::Acc);
        let agprs = fields.byte(Field::FactorAcc) | u8::from(in_agprs && !matrix.sparse) << 2;
        let moved = |code: u16, is_agpr: bool| match is_agpr && code >= code::FIRST_VGPR {
            true => code - code::FIRST_VGPR + code::FIRST_AGPR,
            false => code,
        };
        self.set_def(&mut inst, 0, moved(fields.vgpr(Field::Dst), in_agprs))?;
        for (index, field) in [Field::Src0, Field::Src1, Field::Src2].into_iter().enumerate() {
            self.set_source(&mut inst, index, moved(fields.get(field), agprs >> index & 1 != 0))?;
        }
        Ok(inst)
    }

    /// `scales` are the first two of its four words.
    pub(super) fn scaled_mfma(&mut self, scales: &mut Fields) -> Read<Inst> {
        let fields = &mut self.fields(LayoutKind::Vop3p)?;
        self.require(fields.bits as u32 & fields.layout.fixed_mask == fields.layout.fixed)?;
        let plain = self.start(fields, Format::Vop3p)?.opcode.matrix().ok_or(self.unsupported())?;
        let matrix = Matrix { family: MatrixFamily::ScaledMfma, ..plain };
        let mut inst = Inst::new(matrix.opcode().ok_or(self.unsupported())?, &[], &[]);
        let codes = [Field::Src0, Field::Src1].map(|field| scales.get(field));
        self.require(codes.iter().all(|&code| code >= code::FIRST_VGPR))?;
        inst.set_scales(codes.map(|code| code as u8));
        (inst.modifiers.op_sel, inst.modifiers.op_sel_hi) =
            (scales.byte(Field::OpSel), scales.byte(Field::OpSelHi) & 0b11);
        let inst = self.mfma(fields, inst, matrix)?;
        self.require(fields.is_spent())?;
        Ok(inst)
    }
}
