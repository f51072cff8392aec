//! Which instructions and operands a target has.

use super::{Feature, Target};
use crate::opcode::Placement;
use crate::{
    DppControl, Format, Opcode, OpcodeFlags, Operand, OperandClass, OperandInfo, Reg, ValueType, WaveSize,
};

impl Target {
    #[inline]
    pub(crate) fn placement(self, opcode: Opcode) -> Option<&'static Placement> {
        let info = opcode.info();
        let placement = info.placements[self.generation() as usize].as_ref();
        placement.filter(|_| info.feature.is_none_or(|feature| self.has_feature(feature)))
    }

    /// Whether it has `opcode`.
    #[inline]
    pub fn has(self, opcode: Opcode) -> bool {
        self.placement(opcode).is_some()
    }

    /// The shortest format that `opcode` has here.
    #[inline]
    pub fn format(self, opcode: Opcode) -> Option<Format> {
        self.placement(opcode).map(|placement| placement.format)
    }

    /// Whether `opcode` has a VOP1, VOP2 or VOPC encoding here, as DPP before gfx11 and SDWA need.
    #[inline]
    pub fn has_short(self, opcode: Opcode) -> bool {
        matches!(self.format(opcode), Some(Format::Vop1 | Format::Vop2 | Format::Vopc))
            && !opcode.selects_lane()
    }

    /// What it calls `opcode`.
    pub fn mnemonic(self, opcode: Opcode) -> &'static str {
        self.placement(opcode).map_or(opcode.name(), |placement| placement.mnemonic)
    }

    /// How many different scalar registers and literals `opcode`, a vector instruction, may read. Lane masks
    /// and an implicit VCC or m0 count.
    #[inline]
    pub fn constant_bus_limit(self, opcode: Opcode) -> u8 {
        let is_wide_shift = matches!(opcode, Opcode::VLshlrevB64 | Opcode::VLshrrevB64 | Opcode::VAshrrevI64);
        if is_wide_shift { 1 } else { self.properties().constant_bus }
    }

    /// Whether `opcode` takes `clamp` here.
    #[inline]
    pub fn takes_clamp(self, opcode: Opcode) -> bool {
        opcode.is(OpcodeFlags::CLAMP)
            && (self.has_feature(Feature::IntegerClamp)
                || matches!(opcode.info().defs, [only] if only.ty.is_float()))
    }

    /// Whether two vector instructions can be issued as one.
    #[inline]
    pub fn has_dual_issue(self) -> bool {
        self.has_feature(Feature::DualIssue) && !self.is_wave64()
    }

    /// Whether `opcode` takes DPP, in its short encoding or, with [`Feature::LongDpp`], in its long one.
    pub fn has_dpp(self, opcode: Opcode) -> bool {
        let has_form = match self.format(opcode) {
            Some(Format::Vop1 | Format::Vop2) => self.has_feature(Feature::Dpp),
            Some(Format::Vopc | Format::Vop3 | Format::Vop3p) => self.has_feature(Feature::LongDpp),
            _ => false,
        };
        has_form && takes_extension(opcode) && !opcode.is(OpcodeFlags::NO_DPP)
    }

    /// Whether `opcode` has a 64-bit operand, and still takes [`DppControl::RowShare`].
    pub fn has_wide_dpp(self, opcode: Opcode) -> bool {
        let info = opcode.info();
        let is_wide = |row: &OperandInfo| matches!(row.ty, ValueType::B64 | ValueType::F64);
        self.has_feature(Feature::WideDpp)
            && matches!(self.format(opcode), Some(Format::Vop1 | Format::Vop2))
            && info.defs.iter().chain(info.sources).any(is_wide)
    }

    /// Whether `opcode` takes SDWA.
    pub fn has_sdwa(self, opcode: Opcode) -> bool {
        let may_accumulate = !self.has_feature(Feature::SdwaScalar);
        self.has_feature(Feature::Sdwa)
            && self.has_short(opcode)
            && (takes_extension(opcode) || opcode.widens_fp8())
            && !opcode.is(OpcodeFlags::DOT)
            && (may_accumulate || opcode.info().tied.is_none())
    }

    /// Whether it has this kind of DPP.
    pub fn has_dpp_control(self, control: DppControl) -> bool {
        use DppControl::*;
        match control {
            _ if !self.has_feature(Feature::Dpp) => false,
            WaveShl | WaveRol | WaveShr | WaveRor | RowBcast15 | RowBcast31 => {
                !self.has_feature(Feature::Dpp8)
            }
            RowShare(_) if self.has_feature(Feature::WideDpp) => true,
            RowShare(_) | RowXmask(_) => self.has_feature(Feature::Dpp8),
            _ => true,
        }
    }

    /// Whether `ds_bpermute_b32` reaches every lane, and not only those of the same half of a wave64.
    pub fn permutes_whole_wave(self) -> bool {
        self.has(Opcode::DsBpermuteB32) && !(self.has_feature(Feature::HalfWavePermute) && self.is_wave64())
    }

    /// Whether `opcode` reads m0 here, with these modifiers.
    #[inline]
    pub fn reads_m0(self, opcode: Opcode, flags: crate::ModifierFlags) -> bool {
        opcode.is(OpcodeFlags::READS_M0)
            || flags.contains(crate::ModifierFlags::LDS)
            || (opcode == Opcode::Exp && flags.contains(crate::ModifierFlags::ROW))
            || (opcode.format() == Format::Ds
                && self.has_feature(Feature::LdsNeedsM0)
                && opcode.memory().is_some())
    }

    /// Whether the long encoding of `opcode` can select halves of its 16-bit operands with `op_sel`. On gfx12
    /// the hardware could for every opcode, but LLVM 22 has no spelling for many of them.
    pub fn has_op_sel(self, opcode: Opcode) -> bool {
        use Opcode::*;
        let info = opcode.info();
        match (self.format(opcode), opcode) {
            (None, _) => false,
            _ if opcode.is(OpcodeFlags::DOT) && self.has_feature(Feature::PlainDotProducts) => false,
            (Some(Format::Vop3p), _) => info.sources[0].ty != ValueType::B32,
            _ if opcode.widens_fp8() => self.has_feature(Feature::ByteSelect),
            _ if info.op_sel != 0
                || opcode.is_row_permute()
                || opcode.is(OpcodeFlags::READS_BYTE | OpcodeFlags::WRITES_BYTE) =>
            {
                true
            }
            _ if self.has_feature(Feature::True16Syntax) => info.format.is_valu() && info.has_halves(),
            (_, VMadLegacyF16 | VMadLegacyU16 | VMadLegacyI16 | VFmaLegacyF16 | VDivFixupLegacyF16) => false,
            (_, VSExpF16 | VSLogF16 | VSRcpF16 | VSRsqF16 | VSSqrtF16) => false,
            (_, VCndmaskB16 | VAndB16 | VOrB16 | VXorB16) => false,
            (
                Some(format),
                VMulLoU16 | VMaxU16 | VMaxI16 | VMinU16 | VMinI16 | VLshlrevB16 | VLshrrevB16 | VAshrrevI16,
            ) => format == Format::Vop3 && !self.has_feature(Feature::True16),
            (Some(Format::Vop3 | Format::Vinterp), _) => {
                self.has_feature(Feature::OpSel) && info.has_halves()
            }
            _ => false,
        }
    }

    /// `ty`, with a lane mask replaced by the integer of its width.
    #[inline]
    pub fn resolve(self, ty: ValueType) -> ValueType {
        match ty {
            ValueType::LaneMask => self.by_wave_size(ValueType::B32, ValueType::B64),
            _ => ty,
        }
    }

    /// `wave32` or `wave64`, such as `SAndB32` or `SAndB64` for lane masks.
    #[inline]
    pub fn by_wave_size<T>(self, wave32: T, wave64: T) -> T {
        if self.is_wave64() { wave64 } else { wave32 }
    }

    /// VCC, as wide as a lane mask.
    #[inline]
    pub fn vcc(self) -> Operand {
        Reg::VCC_LO.range(self.wave_size.mask_dwords()).into()
    }

    /// EXEC, as wide as a lane mask.
    #[inline]
    pub fn exec(self) -> Operand {
        Reg::EXEC_LO.range(self.wave_size.mask_dwords()).into()
    }
}

/// DPP and SDWA work on plain operations with 32-bit lanes.
fn takes_extension(opcode: Opcode) -> bool {
    let info = opcode.info();
    let is_plain = |operand: &OperandInfo| {
        let is_narrow = operand.ty.dwords(WaveSize::Wave32) == Some(1);
        is_narrow
            && (operand.ty == ValueType::LaneMask
                || matches!(operand.class, OperandClass::Any | OperandClass::Vgpr))
    };
    let is_special = opcode.is(OpcodeFlags::CROSS_LANE | OpcodeFlags::READS_M0 | OpcodeFlags::SIDE_EFFECTS);
    !is_special && !opcode.is_exchange() && info.defs.iter().chain(info.sources).all(is_plain)
}
