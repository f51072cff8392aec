//! How the vector unit does the work of a scalar instruction. A lane mask takes the place of SCC.

use smallvec::{SmallVec, smallvec};
use wavesmith_isa::{Compare, CompareForm, Opcode};

use crate::mir::{Arg, Class, Function, Inst, Value, constant_bits};

/// A source of the vector instruction.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// This source of the scalar one.
    Own(u8),
    Const(u32),
    /// What stands for the SCC that the scalar one reads.
    Scc,
}

#[derive(Clone, Copy)]
pub(super) enum Recipe {
    /// One instruction. If it gives a mask, that stands for SCC.
    Whole(Opcode, [Option<Source>; 3]),
    /// One instruction for each dword.
    Dwords(Opcode, [Option<Source>; 3]),
    /// A 64-bit sum or difference: the instructions for the low and the high half.
    Carrying(Opcode, Opcode),
    /// A mask that is SCC in every lane.
    SccMask,
}

impl Recipe {
    /// `gives_scc` says whether anything reads the SCC that `inst` writes.
    pub fn of(func: &Function, inst: &Inst, gives_scc: bool) -> Option<Recipe> {
        let opcode = inst.opcode()?;
        let is_plain = |arg: &Arg| match *arg {
            Arg::Value(value) => func.classes[value] != Class::Mask,
            Arg::Const(_) | Arg::Undef => true,
            _ => false,
        };
        if !opcode.format().is_salu() || !func.sources(inst).iter().all(is_plain) {
            return None;
        }
        if !func.defs(inst).iter().all(is_plain) {
            let is_constant = |index, set| func.source(inst, index) == func.constant_mask(set);
            let spreads_scc = matches!(opcode, Opcode::SCselectB32 | Opcode::SCselectB64)
                && func.class_of(func.defs(inst)[0]) == Some(Class::Mask)
                && is_constant(0, true)
                && is_constant(1, false);
            return spreads_scc.then_some(Recipe::SccMask);
        }
        let recipe =
            with_scc(func, opcode, gives_scc).or_else(|| plain(func, inst, opcode).filter(|_| !gives_scc))?;
        Some(recipe).filter(|recipe| match *recipe {
            Recipe::Whole(opcode, _) | Recipe::Dwords(opcode, _) => func.target.has(opcode),
            Recipe::Carrying(..) | Recipe::SccMask => true,
        })
    }

    /// How many vector instructions it takes.
    pub fn length(self, func: &Function, inst: &Inst) -> usize {
        match self {
            Recipe::Whole(Opcode::VMovB32, _) | Recipe::Dwords(Opcode::VMovB32, _) | Recipe::SccMask => 0,
            Recipe::Whole(..) => 1,
            Recipe::Dwords(..) | Recipe::Carrying(..) => func.defs(inst).len(),
        }
    }

    /// The instructions that replace `inst`, whose defs have become VGPRs. Their sources may not be legal yet.
    pub fn expand(self, func: &mut Function, inst: &Inst, scc: &mut Option<Value>) -> SmallVec<[Inst; 2]> {
        let defs: SmallVec<[Arg; 2]> = func.defs(inst).into();
        let incoming = *scc;
        let mut emit = |opcode: Opcode,
                        def: &[Arg],
                        sources: [Option<Source>; 3],
                        dword: Option<usize>,
                        scc: &mut Option<Value>| {
            let operands = sources.into_iter().flatten().map(|source| match (source, dword) {
                (Source::Own(index), None) => func.source(inst, index.into()).into(),
                (Source::Own(index), Some(dword)) => smallvec![func.source(inst, index.into())[dword]],
                (Source::Const(bits), _) => smallvec![Arg::Const(bits)],
                (Source::Scc, _) => scc.iter().map(|&mask| mask.into()).collect(),
            });
            let operands: SmallVec<[SmallVec<[Arg; 2]>; 3]> = operands.collect();
            let operands: SmallVec<[&[Arg]; 3]> = operands.iter().map(|operand| &operand[..]).collect();
            if opcode.info().defs.len() == usize::from(!def.is_empty()) {
                return func.new_inst(opcode, &[def], &operands);
            }
            let mask = [Arg::Value(*scc.insert(func.new_value(Class::Mask)))];
            func.new_inst(opcode, &[def, &mask][usize::from(def.is_empty())..], &operands)
        };
        match self {
            Recipe::Whole(opcode, sources) => smallvec![emit(opcode, &defs, sources, None, scc)],
            Recipe::Dwords(opcode, sources) => (0..defs.len())
                .map(|dword| emit(opcode, &defs[dword..=dword], sources, Some(dword), scc))
                .collect(),
            Recipe::Carrying(low, high) => {
                smallvec![
                    emit(low, &defs[..1], BOTH, Some(0), scc),
                    emit(high, &defs[1..], CARRY_IN, Some(1), scc)
                ]
            }
            Recipe::SccMask => {
                let copy = func.target.by_wave_size(Opcode::SMovB32, Opcode::SMovB64);
                incoming.iter().map(|&mask| func.new_inst(copy, &[&defs], &[&[mask.into()]])).collect()
            }
        }
    }
}

const FIRST: Option<Source> = Some(Source::Own(0));
const SECOND: Option<Source> = Some(Source::Own(1));
const THIRD: Option<Source> = Some(Source::Own(2));
const ONLY: [Option<Source>; 3] = [FIRST, None, None];
const BOTH: [Option<Source>; 3] = [FIRST, SECOND, None];
const REVERSED: [Option<Source>; 3] = [SECOND, FIRST, None];
const CARRY_IN: [Option<Source>; 3] = [FIRST, SECOND, Some(Source::Scc)];

const fn constant(bits: u32) -> Option<Source> {
    Some(Source::Const(bits))
}

/// The recipes that can give SCC's value too.
fn with_scc(func: &Function, opcode: Opcode, gives_scc: bool) -> Option<Recipe> {
    use Opcode::*;
    let needs_carry = gives_scc || !func.target.has(VAddNcU32);
    Some(match opcode {
        SAddI32 | SSubI32 if gives_scc => return None,
        SAddU32 | SAddI32 => Recipe::Whole(if needs_carry { VAddCoU32 } else { VAddNcU32 }, BOTH),
        SSubU32 | SSubI32 => Recipe::Whole(if needs_carry { VSubCoU32 } else { VSubNcU32 }, BOTH),
        SAddcU32 => Recipe::Whole(VAddCoCiU32, CARRY_IN),
        SSubbU32 => Recipe::Whole(VSubCoCiU32, CARRY_IN),
        _ => {
            let compare = opcode.compare().filter(|compare| compare.form == CompareForm::Scalar)?;
            Recipe::Whole(Compare { form: CompareForm::Vector, ..compare }.opcode()?, BOTH)
        }
    })
}

/// Scalar instructions with a 16-bit result have no recipe: they clear the upper half, and vector ones may not.
fn plain(func: &Function, inst: &Inst, opcode: Opcode) -> Option<Recipe> {
    use Opcode::*;
    use Recipe::{Carrying, Dwords, Whole};
    let shift_add = |amount| Whole(VLshlAddU32, [FIRST, constant(amount), SECOND]);
    let pack = |bytes| Whole(VPermB32, [SECOND, FIRST, constant(bytes)]);
    Some(match opcode {
        SMovB32 | SMovB64 => Dwords(VMovB32, ONLY),
        SNotB32 | SNotB64 => Dwords(VNotB32, ONLY),
        SAndB32 | SAndB64 => Dwords(VAndB32, BOTH),
        SOrB32 | SOrB64 => Dwords(VOrB32, BOTH),
        SXorB32 | SXorB64 => Dwords(VXorB32, BOTH),
        SXnorB32 | SXnorB64 => Dwords(VXnorB32, BOTH),
        SAndNot1B32 | SAndNot1B64 => Dwords(VBfiB32, [SECOND, constant(0), FIRST]),
        SOrNot1B32 | SOrNot1B64 => Dwords(VBfiB32, [SECOND, FIRST, constant(u32::MAX)]),
        SCselectB32 | SCselectB64 => Dwords(VCndmaskB32, [SECOND, FIRST, Some(Source::Scc)]),
        SAddNcU64 => Carrying(VAddCoU32, VAddCoCiU32),
        SSubNcU64 => Carrying(VSubCoU32, VSubCoCiU32),
        SLshlB32 => Whole(VLshlrevB32, REVERSED),
        SLshrB32 => Whole(VLshrrevB32, REVERSED),
        SAshrI32 => Whole(VAshrrevI32, REVERSED),
        SLshlB64 if func.target.has(VLshlB64) => Whole(VLshlB64, BOTH),
        SLshrB64 if func.target.has(VLshrB64) => Whole(VLshrB64, BOTH),
        SAshrI64 if func.target.has(VAshrI64) => Whole(VAshrI64, BOTH),
        SLshlB64 => Whole(VLshlrevB64, REVERSED),
        SLshrB64 => Whole(VLshrrevB64, REVERSED),
        SAshrI64 => Whole(VAshrrevI64, REVERSED),
        SLshl1AddU32 => shift_add(1),
        SLshl2AddU32 => shift_add(2),
        SLshl3AddU32 => shift_add(3),
        SLshl4AddU32 => shift_add(4),
        SPackLlB32B16 => pack(0x0504_0100),
        SPackLhB32B16 => pack(0x0706_0100),
        SPackHlB32B16 => pack(0x0504_0302),
        SPackHhB32B16 => pack(0x0706_0302),
        SSextI32I8 => Whole(VBfeI32, [FIRST, constant(0), constant(8)]),
        SSextI32I16 => Whole(VBfeI32, [FIRST, constant(0), constant(16)]),
        SBfeU32 | SBfeI32 => {
            let field = constant_bits(func.source(inst, 1))? as u32;
            let (offset, width) = (field & 0xffff, field >> 16);
            let opcode = if opcode == SBfeU32 { VBfeU32 } else { VBfeI32 };
            (width < 32 && offset + width <= 32)
                .then_some(Whole(opcode, [FIRST, constant(offset), constant(width)]))?
        }
        SBcnt1I32B32 => Whole(VBcntU32B32, [FIRST, constant(0), None]),
        SFmacF32 | SFmaakF32 | SFmamkF32 => Whole(VFmaF32, [FIRST, SECOND, THIRD]),
        _ => {
            let opcode = twin(opcode)?;
            Whole(opcode, if opcode.info().sources.len() == 1 { ONLY } else { BOTH })
        }
    })
}

/// The vector instruction with the same operands and result.
fn twin(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        SMulI32 => VMulLoU32,
        SMulHiU32 => VMulHiU32,
        SMulHiI32 => VMulHiI32,
        SMinI32 => VMinI32,
        SMinU32 => VMinU32,
        SMaxI32 => VMaxI32,
        SMaxU32 => VMaxU32,
        SBfmB32 => VBfmB32,
        SBrevB32 => VBfrevB32,
        SCtzI32B32 => VCtzI32B32,
        SClzI32U32 => VClzI32U32,
        SClsI32 => VClsI32,
        SAddF32 => VAddF32,
        SSubF32 => VSubF32,
        SMulF32 => VMulF32,
        SMinF32 => VMinF32,
        SMaxF32 => VMaxF32,
        SMinimumF32 => VMinimumF32,
        SMaximumF32 => VMaximumF32,
        SCeilF32 => VCeilF32,
        SFloorF32 => VFloorF32,
        STruncF32 => VTruncF32,
        SRndneF32 => VRndneF32,
        SCvtF32I32 => VCvtF32I32,
        SCvtF32U32 => VCvtF32U32,
        SCvtI32F32 => VCvtI32F32,
        SCvtU32F32 => VCvtU32F32,
        SCvtF32F16 => VCvtF32F16,
        SCvtPkRtzF16F32 => VCvtPkRtzF16F32,
        _ => return None,
    })
}
