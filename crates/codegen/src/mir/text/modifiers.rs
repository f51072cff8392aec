//! Modifiers as a record of numbers.

use wavesmith_ir::record;
use wavesmith_isa::{
    CachePolicy, Dim, Dpp, Dpp8, DppControl, Extension, ModifierFlags, Modifiers, Omod, Scope, Sdwa, Select,
    Unused,
};

use crate::mir::Inst;

const OMODS: [Omod; 4] = [Omod::None, Omod::Mul2, Omod::Mul4, Omod::Div2];
const SCOPES: [Scope; 4] = [Scope::ComputeUnit, Scope::ShaderEngine, Scope::Device, Scope::System];
const UNUSED: [Unused; 3] = [Unused::Pad, Unused::Sext, Unused::Preserve];
const SELECTS: [Select; 7] =
    [Select::Byte0, Select::Byte1, Select::Byte2, Select::Byte3, Select::Word0, Select::Word1, Select::Dword];

record! {
    pub(super) struct Fields {
        neg: u8,
        abs: u8,
        neg_hi: u8,
        op_sel: u8,
        op_sel_hi: u8,
        clamp: bool,
        omod: u8,
        /// Control, row mask, bank mask, bound control, fetch inactive.
        dpp: Option<[u16; 5]>,
        /// Selectors, fetch inactive.
        dpp8: Option<[u32; 2]>,
        /// Result, unused bits, both sources, sign extension.
        sdwa: Option<[u8; 5]>,
        offset: i32,
        imm: u16,
        glc: bool,
        slc: bool,
        dlc: bool,
        scope: u8,
        hint: u8,
        bits: u16,
        dmask: u8,
        dim: u8,
        attribute: u8,
        channel: u8,
        wait: u8,
        loose: u8,
    }
}

impl Fields {
    pub(super) fn of(inst: &Inst) -> Fields {
        let Modifiers {
            neg,
            abs,
            neg_hi,
            op_sel,
            op_sel_hi,
            clamp,
            offset,
            imm,
            dmask,
            attribute,
            channel,
            wait,
            ..
        } = inst.modifiers;
        let CachePolicy { glc, slc, dlc, scope, hint } = inst.modifiers.cache;
        let (mut dpp, mut dpp8, mut sdwa) = (None, None, None);
        match inst.modifiers.extension {
            Extension::None => {}
            Extension::Dpp(it) => {
                let (rows, banks) = (it.row_mask.into(), it.bank_mask.into());
                dpp = it
                    .control
                    .bits()
                    .map(|bits| [bits, rows, banks, it.bound_ctrl.into(), it.fetch_inactive.into()]);
            }
            Extension::Dpp8(it) => dpp8 = Some([it.bits(), it.fetch_inactive.into()]),
            Extension::Sdwa(it) => {
                sdwa =
                    Some([it.dst as u8, it.unused as u8, it.sources[0] as u8, it.sources[1] as u8, it.sext]);
            }
        }
        let (omod, scope, dim) = (inst.modifiers.omod as u8, scope as u8, inst.modifiers.dim as u8);
        let (bits, loose) = (inst.modifiers.flags.bits(), inst.loose_addresses);
        Fields {
            neg,
            abs,
            neg_hi,
            op_sel,
            op_sel_hi,
            clamp,
            omod,
            dpp,
            dpp8,
            sdwa,
            offset,
            imm,
            glc,
            slc,
            dlc,
            scope,
            hint,
            bits,
            dmask,
            dim,
            attribute,
            channel,
            wait,
            loose,
        }
    }

    /// `None` if a number is out of range.
    pub(super) fn modifiers(self) -> Option<Modifiers> {
        let Fields {
            neg,
            abs,
            neg_hi,
            op_sel,
            op_sel_hi,
            clamp,
            offset,
            imm,
            dmask,
            attribute,
            channel,
            wait,
            ..
        } = self;
        let Fields { glc, slc, dlc, hint, .. } = self;
        let (omod, dim) = (pick(&OMODS, self.omod)?, pick(&Dim::ALL, self.dim)?);
        let cache = CachePolicy { glc, slc, dlc, hint, scope: pick(&SCOPES, self.scope)? };
        let (extension, flags) = (self.extension()?, ModifierFlags::from_bits(self.bits)?);
        Some(Modifiers {
            neg,
            abs,
            neg_hi,
            op_sel,
            op_sel_hi,
            clamp,
            omod,
            extension,
            offset,
            imm,
            cache,
            flags,
            dmask,
            dim,
            attribute,
            channel,
            wait,
        })
    }

    fn extension(self) -> Option<Extension> {
        Some(match (self.dpp, self.dpp8, self.sdwa) {
            (Some([control, rows, banks, bound, fetch]), ..) => Extension::Dpp(Dpp {
                control: DppControl::from_bits(control)?,
                row_mask: rows as u8,
                bank_mask: banks as u8,
                bound_ctrl: bound != 0,
                fetch_inactive: fetch != 0,
            }),
            (_, Some([selectors, fetch]), _) => Extension::Dpp8(Dpp8::from_bits(selectors, fetch != 0)),
            (.., Some([dst, unused, first, second, sext])) => Extension::Sdwa(Sdwa {
                dst: pick(&SELECTS, dst)?,
                unused: pick(&UNUSED, unused)?,
                sources: [pick(&SELECTS, first)?, pick(&SELECTS, second)?],
                sext,
            }),
            _ => Extension::None,
        })
    }
}

fn pick<T: Copy>(choices: &[T], index: u8) -> Option<T> {
    choices.get(usize::from(index)).copied()
}
