//! What instructions ask of the registers of their operands.

use smallvec::SmallVec;
use wavesmith_isa::{Access, Feature, Format, ImageOp, ModifierFlags, Nsa, Opcode, Operand};

use crate::mir::{Arg, Function, Inst, InstFlags, Value};

/// The source of an image instruction that holds its addresses.
pub(super) const IMAGE_ADDRESSES: usize = 3;
const IMAGE_DATA: usize = 2;
const BUFFER_DATA: usize = 3;

/// The registers of one instruction. Loose image addresses come before the rest of their source.
pub(super) struct Operands {
    pub defs: [Operand; Inst::MAX_DEFS],
    pub sources: [Operand; Inst::MAX_SOURCES],
    pub loose: SmallVec<[u8; Nsa::CAPACITY]>,
}

/// The source that must start at the same register as def 0.
#[inline]
pub(super) fn tied_source(func: &Function, inst: &Inst) -> Option<usize> {
    let opcode = inst.opcode()?;
    let returns = || !func.def(inst, 0).is_empty();
    match opcode.format() {
        Format::Mubuf if opcode.memory().is_some_and(|it| matches!(it.access, Access::Atomic(..))) => {
            returns().then_some(BUFFER_DATA)
        }
        Format::Mimg if opcode.image().is_some_and(|it| matches!(it.op, ImageOp::Atomic(..))) => {
            returns().then_some(IMAGE_DATA)
        }
        _ => inst.tied_source(),
    }
}

/// Whether the results must stay apart from every source but a tied one.
#[inline]
pub(super) fn clobbers_early(func: &Function, inst: &Inst) -> bool {
    use Opcode::*;
    inst.flags.intersects(InstFlags::EARLY_CLOBBER | InstFlags::WATERFALL)
        || match inst.opcode() {
            Some(VQsadPkU16U8 | VMqsadPkU16U8 | VMqsadU32U8) => true,
            Some(VMadU64U32 | VMadI64I32) => func.target.has_feature(Feature::MadIntraForwardingBug),
            Some(VInterpP1F32) => func.target.has_feature(Feature::LdsBanksBug),
            // Part of the result may have arrived when a page fault replays the load.
            Some(opcode) if opcode.format() == Format::Smem => {
                func.target.may_replay() && func.def(inst, 0).len() > 1
            }
            _ => false,
        }
}

/// How many of the `len` dwords of source `index` the instruction names. The rest are padding.
#[inline]
pub(super) fn named_dwords(func: &Function, inst: &Inst, index: usize, len: usize) -> u8 {
    if len == 2 && even_source(func, inst) == Some(index) {
        return 1;
    }
    let is_padded = index == IMAGE_DATA
        && inst.modifiers.has(ModifierFlags::D16)
        && func.target.has_feature(Feature::StoreD16Bug);
    if is_padded { func.target.d16_dwords(len as u8) } else { len as u8 }
}

/// The source of one VGPR that must be aligned as a pair would be. It is allocated as one, with an `Undef`.
#[inline]
pub(super) fn even_source(func: &Function, inst: &Inst) -> Option<usize> {
    use Opcode::*;
    let index = match inst.opcode().filter(|_| func.target.has_feature(Feature::AlignedVgprs))? {
        DsGwsInit | DsGwsBarrier => 0,
        VLshlrevB64 | VLshrrevB64 | VAshrrevI64 if func.target.has_feature(Feature::ShiftAmountBug) => 0,
        opcode if opcode.format() == Format::Mimg => IMAGE_ADDRESSES,
        _ => return None,
    };
    matches!(*func.source(inst, index), [only] | [only, Arg::Undef] if func.is_vgpr(only)).then_some(index)
}

/// How many of the first dwords of source `index` may lie anywhere.
pub(super) fn loose_dwords(inst: &Inst, index: usize, len: usize) -> usize {
    if index == IMAGE_ADDRESSES { usize::from(inst.loose_addresses).min(len.saturating_sub(1)) } else { 0 }
}

/// The source that the result would best replace: that of a copy, or the addend of a multiply-add that then has a
/// short encoding.
pub(super) fn accumulator(func: &Function, inst: &Inst) -> Option<Value> {
    let short = match inst.opcode()? {
        _ if inst.flags.contains(InstFlags::KEPT_COPY) => return func.sources(inst)[0].value(),
        Opcode::VFmaF32 => Opcode::VFmacF32,
        Opcode::VMadF32 => Opcode::VMacF32,
        Opcode::VFmaF16 => Opcode::VFmacF16,
        _ => return None,
    };
    let is_plain = inst.modifiers.neg | inst.modifiers.abs | inst.modifiers.op_sel == 0;
    func.source(inst, 2)[0].value().filter(|_| is_plain && func.target.has(short))
}

pub(super) fn is_move(inst: &Inst) -> bool {
    matches!(inst.opcode(), Some(Opcode::VMovB32 | Opcode::SMovB32 | Opcode::SMovB64))
        && inst.source_count() == 1
        && inst.modifiers == Default::default()
}

/// How many instructions at the start of a function it takes to turn on all the lanes that have inputs. None of them
/// names a VGPR.
pub(super) fn launch_length(func: &Function, insts: &[Inst]) -> usize {
    // A called function has them from the start, and what other lanes hold is its caller's.
    if func.frame.callable {
        return 0;
    }
    let is_scalar = |inst: &&Inst| {
        func.pieces(inst).is_none() && !func.operands(inst).iter().any(|&arg| func.is_vgpr(arg))
    };
    let leading = &insts[..insts.iter().take_while(is_scalar).count()];
    let enters_wqm = |inst: &Inst| {
        matches!(inst.opcode(), Some(Opcode::SWqmB32 | Opcode::SWqmB64)) && func.writes_exec(inst)
    };
    let last =
        leading.iter().position(enters_wqm).or(leading.iter().rposition(|inst| func.writes_exec(inst)));
    last.map_or(0, |position| position + 1)
}
