//! Interpolation and exports.

use wavesmith_ir::Op;
use wavesmith_ir::op::{Attribute, Export};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{ExportTarget, Feature, ModifierFlags, Modifiers};

use super::Selector;
use super::emit::Dwords;
use crate::dag::Node;
use crate::mir::{Arg, InstFlags};

/// The term of an attribute that is its value at the first vertex.
const P0: u16 = 2;

fn attribute_fields(attribute: Attribute) -> Modifiers {
    let flags = if attribute.half && attribute.high { ModifierFlags::HIGH } else { ModifierFlags::empty() };
    Modifiers { attribute: attribute.index, channel: attribute.channel, flags, ..Modifiers::default() }
}

impl Selector<'_> {
    pub(super) fn interpolate(&mut self, node: Node, op: Op) -> Dwords {
        let args = self.dag.args(node);
        if !matches!(op, Op::InterpP10(_) | Op::InterpP20(_)) {
            self.set_m0(self.arg(node, args.len() - 1));
        }
        if let Op::InterpP1(attribute) = op
            && attribute.half
            && self.func.target.has_feature(Feature::LdsBanksBug)
        {
            // One instruction cannot fetch both terms.
            let fields = attribute_fields(attribute);
            let base = Modifiers { imm: P0, flags: ModifierFlags::empty(), ..fields };
            let base = self.compute_with(VInterpMovF32, &[], base);
            return self.compute_with(VInterpP1lvF16, &[&self.arg(node, 0), &base], fields);
        }
        let high = |attribute: Attribute, sources: u8| Modifiers {
            op_sel: if attribute.half && attribute.high { sources } else { 0 },
            ..Modifiers::default()
        };
        let (opcode, operands, modifiers): (_, &[usize], _) = match op {
            Op::InterpP1(it) => {
                (if it.half { VInterpP1llF16 } else { VInterpP1F32 }, &[0], attribute_fields(it))
            }
            Op::InterpP2(it) => {
                (if it.half { VInterpP2F16 } else { VInterpP2LegacyF32 }, &[1, 0], attribute_fields(it))
            }
            Op::InterpMov(it) => (
                VInterpMovF32,
                &[],
                Modifiers { imm: it.term.into(), ..attribute_fields(Attribute { half: false, ..it }) },
            ),
            Op::ParamLoad(it) => (LdsParamLoad, &[], attribute_fields(Attribute { half: false, ..it })),
            Op::InterpP10(it) => {
                (if it.half { VInterpP10F16F32 } else { VInterpP10F32 }, &[0, 1, 2], high(it, 0b101))
            }
            Op::InterpP20(it) => {
                (if it.half { VInterpP2F16F32 } else { VInterpP2F32 }, &[0, 1, 2], high(it, 0b001))
            }
            _ => return Dwords::NONE,
        };
        let sources = [0, 1, 2]
            .map(|index| operands.get(index).map_or(Dwords::NONE, |&operand| self.arg(node, operand)));
        let (mut inst, [result, _]) =
            self.with_defs(opcode, &sources.each_ref().map(|source| &source[..])[..operands.len()]);
        inst.flags.set(InstFlags::NEEDS_STRICT_WQM, opcode == LdsParamLoad);
        self.push(inst.with_modifiers(modifiers));
        result
    }

    pub(super) fn export(&mut self, node: Node, export: Export) {
        let target = self.func.target;
        let destination = match ExportTarget::from_bits(export.target.into()) {
            Some(ExportTarget::Null) if !target.has_export_modes() => Some(ExportTarget::Mrt(0)),
            destination => destination.filter(|&destination| target.has_export(destination)),
        };
        let Some(destination) = destination else {
            return self.refuse(&format!("export target {}", export.target));
        };
        let mut sources = [0, 1, 2, 3].map(|index| {
            let channels = if export.compressed { 0b11 << (2 * index) & 0xf } else { 1 << index };
            if export.channels & channels == 0 { Dwords::NONE } else { self.arg(node, index) }
        });
        if target.has_feature(Feature::ExportMaskBug)
            && matches!(destination, ExportTarget::Mrt(_) | ExportTarget::MrtZ)
            && let Some(first) = sources.iter().find(|source| !source.is_empty())
        {
            // The first channel must be enabled, with whatever value.
            sources[0] = Dwords::of(first);
        }
        let mut modifiers = Modifiers::imm(destination.bits());
        modifiers.flags.set(ModifierFlags::DONE, export.done);
        modifiers.flags.set(ModifierFlags::VALID_MASK, export.valid_mask && target.has_export_modes());
        modifiers.flags.set(ModifierFlags::COMPRESSED, export.compressed && target.has_export_modes());
        if self.dag.args(node).len() > sources.len() {
            if !target.has_feature(Feature::MeshletLaunch) {
                return self.refuse("an export to a row");
            }
            self.set_m0(self.arg(node, sources.len()));
            modifiers.flags |= ModifierFlags::ROW;
        }
        let sources: [&[Arg]; 4] = sources.each_ref().map(|source| &source[..]);
        let inst = self.func.new_inst(Exp, &[], &sources);
        self.push(inst.with_modifiers(modifiers));
    }
}
