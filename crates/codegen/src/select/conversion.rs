//! Conversions of narrow floats.

use wavesmith_ir::Op;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{Conversion, Element, Float8};
use wavesmith_isa::Opcode::{self, *};
use wavesmith_isa::{self as isa, Extension, Feature, Modifiers, Sdwa, Select};

use super::Selector;
use super::emit::{Args, Dwords};
use super::matrix::in_hardware;
use crate::dag::Node;
use crate::mir::{Arg, Class, InstFlags};

impl Selector<'_> {
    pub(super) fn float8(&mut self, node: Node, op: Op, float: Float8) -> Dwords {
        let pick = |e4m3: Opcode, e5m2: Opcode| if float.format == Element::E4M3 { e4m3 } else { e5m2 };
        let (args, plain, is_high) = (self.dag.args(node), Modifiers::default(), float.byte / 2);
        let by_sdwa = |part: Select| Modifiers {
            extension: Extension::Sdwa(Sdwa { sources: [part, Select::Dword], ..Sdwa::default() }),
            ..plain
        };
        let target = self.func.target;
        match op {
            Op::FromFloat8(_) => {
                let opcode = pick(VCvtF32Fp8, VCvtF32Bf8);
                let modifiers = match float.byte {
                    byte if target.has_feature(Feature::ByteSelect) => plain.with_byte(opcode, byte),
                    0 if !target.has_feature(Feature::Fp8ShortFormBug) => plain,
                    byte => by_sdwa(
                        [Select::Byte0, Select::Byte1, Select::Byte2, Select::Byte3][usize::from(byte)],
                    ),
                };
                let mut source = self.whole_source(opcode, 0, args[0]);
                if modifiers.extension != Extension::None {
                    source = source.map(|arg| self.vgpr(arg));
                }
                self.compute_with(opcode, &[&source], modifiers)
            }
            Op::FromFloat8Pair(_) => {
                let modifiers = match is_high == 0 || target.has_feature(Feature::ByteSelect) {
                    true => Modifiers { op_sel: is_high, ..plain },
                    false => by_sdwa(Select::Word1),
                };
                let source = self.vgpr(self.arg(node, 0)[0]);
                self.compute_with(pick(VCvtPkF32Fp8, VCvtPkF32Bf8), &[&[source]], modifiers)
            }
            Op::ToFloat8Pair(_) => {
                let (opcode, mut modifiers) =
                    (pick(VCvtPkFp8F32, VCvtPkBf8F32), Modifiers { op_sel: is_high << 3, ..plain });
                let [a, b] = [0, 1].map(|index| self.source(opcode, index, args[index], &mut modifiers));
                let old = self.arg(node, 2);
                let keeps_old = old[0] != Arg::Undef;
                let (mut inst, [result, _]) =
                    self.with_defs(opcode, &[&a[..], &b, &old][..2 + usize::from(keeps_old)]);
                inst.flags.set(InstFlags::TIED, keeps_old);
                self.push(inst.with_modifiers(modifiers));
                result
            }
            _ => {
                let opcode = pick(VCvtSrFp8F32, VCvtSrBf8F32);
                self.valu_with(opcode, args, plain.with_byte(opcode, float.byte))
            }
        }
    }

    /// One or two singles as `BFloat16`, from the low half on.
    pub(super) fn bfloats(&mut self, singles: &[Node]) -> Dwords {
        let (mut modifiers, mut sources) = (Modifiers::default(), [Dwords::constant(0); 2]);
        for (index, &single) in singles.iter().enumerate() {
            sources[index] = self.source(VCvtPkBf16F32, index, single, &mut modifiers);
        }
        self.compute_with(VCvtPkBf16F32, &[&sources[0], &sources[1]], modifiers)
    }

    /// A dword whose halves are both rounded from singles.
    pub(super) fn narrowed_pair(&mut self, halves: &[Node]) -> Option<Dwords> {
        let dag = self.dag;
        let singles =
            |op: Op| Some([dag.matching::<1>(halves[0], op)?[0], dag.matching::<1>(halves[1], op)?[0]]);
        if !self.func.target.has(VCvtPkBf16F32) {
            return None;
        }
        if let Some(singles) = singles(Op::ToBFloat) {
            return Some(self.bfloats(&singles));
        }
        // The instruction rounds to nearest, whatever the mode is.
        let attributes = &dag.attributes;
        let is_nearest = !attributes.dynamic_rounding && !attributes.rounds_toward_zero(dag.ty(halves[0]));
        let singles = singles(Op::FConvert).filter(|_| is_nearest)?;
        Some(self.alu(VCvtPkF16F32, &singles))
    }

    pub(super) fn convert_floats(&mut self, node: Node, conversion: Conversion) -> Dwords {
        let Conversion { count, scaled, stochastic, .. } = conversion;
        let [from, to] = [conversion.from, conversion.to].map(|element| in_hardware(element).0);
        let result = self.new_tuple(Class::Vgpr, self.dag[node].parts.into());
        let opcode = isa::Conversion { from, to, count, scaled, stochastic }.opcode();
        let Some(opcode) = opcode.filter(|&opcode| self.func.target.has(opcode)) else {
            let manner = ["", "scaled ", "stochastic ", "scaled stochastic "]
                [usize::from(scaled) + 2 * usize::from(stochastic)];
            self.refuse(&format!("{manner}conversion of {count} {} to {}", conversion.from, conversion.to));
            return self.deliver(node, &result);
        };
        let from_bits = conversion.bits()[0];
        let (floats, others) = self.dag.args(node).split_at(from_bits.div_ceil(32) as usize);
        // How these instructions widen a constant is documented nowhere.
        let floats: Args = self.tuple(floats).into_iter().map(|arg| self.vgpr(arg)).collect();
        let mut sources: Vec<Args> = match conversion.from == Element::F32 && !stochastic {
            true => (0..2).map(|first| floats.iter().copied().skip(first).step_by(2).collect()).collect(),
            false => vec![floats],
        };
        for &other in others {
            let place = self.place(other).map(|arg| if arg == Arg::Undef { Arg::Const(0) } else { arg });
            sources.push(Args::from_slice(&place));
        }
        let op_sel = conversion.from_byte >> u8::from(from_bits == 16) | conversion.to_byte << 2;
        let sources: Vec<&[Arg]> = sources.iter().map(|source| &source[..]).collect();
        let mut inst = self.func.new_inst(opcode, &[&result], &sources);
        // These take several passes, and write before they have read all.
        inst.flags.set(InstFlags::EARLY_CLOBBER, count > 2 || count == 2 && stochastic);
        self.push(inst.with_modifiers(Modifiers { op_sel, ..Modifiers::default() }));
        self.deliver(node, &result)
    }
}
