//! The operands of an instruction that can be AGPRs.

use std::ops::Range;

use smallvec::SmallVec;
use wavesmith_isa::{Feature, ModifierFlags, Target};

use crate::mir::{Function, Inst, InstFlags, Site, pieces};
use crate::regalloc::operands;

#[derive(Clone)]
pub(super) struct Port {
    /// In the function's pool.
    pub dwords: Range<usize>,
    /// The ports of one set are in the same file. Sets are numbered from 0, without a gap.
    pub set: u32,
    pub is_result: bool,
    /// A source that a result replaces.
    pub is_tied: bool,
    /// It cannot be VGPRs.
    pub is_required: bool,
    /// Its register is named, so no value can stay there.
    pub is_fixed: bool,
}

pub(super) type Ports = SmallVec<[Port; 4]>;

pub(super) fn sets(ports: &Ports) -> u32 {
    ports.iter().map(|port| port.set + 1).max().unwrap_or(0)
}

/// The port that has the dword at `position`.
pub(super) fn at(ports: &Ports, position: usize) -> Option<&Port> {
    ports.iter().find(|port| port.dwords.contains(&position))
}

pub(super) fn of(func: &Function, inst: &Inst) -> Ports {
    let mut ports = Ports::new();
    let Some(opcode) = inst.opcode() else {
        add_pieces(func, inst, &mut ports);
        return ports;
    };
    let is_shared = func.target.has_feature(Feature::UnifiedRegisters);
    let mut add = |dwords: Range<usize>, set, is_result, is_tied, is_required| {
        if func.pool()[dwords.clone()].iter().any(|&arg| func.is_vgpr(arg)) {
            ports.push(Port { dwords, set, is_result, is_tied, is_required, is_fixed: false });
        }
    };
    if opcode.matrix().is_some() {
        let tied = operands::tied_source(func, inst);
        add(inst.def_dwords(0), 0, true, false, !is_shared);
        add(inst.source_dwords(tied.unwrap_or(Inst::ACCUMULATOR)), 0, false, tied.is_some(), !is_shared);
        add(inst.source_dwords(0), 1, false, false, false);
        add(inst.source_dwords(1), 2, false, false, false);
    } else if is_shared
        && opcode.memory().is_some()
        && !opcode.is_atomic()
        && inst.tied_source().is_none()
        && !inst.flags.contains(InstFlags::WATERFALL)
        && !inst.modifiers.has(ModifierFlags::TFE)
    {
        add(inst.def_dwords(0), 0, true, false, false);
        for index in Target::data_sources(opcode) {
            add(inst.source_dwords(index), 0, false, false, false);
        }
    }
    ports
}

fn add_pieces(func: &Function, inst: &Inst, ports: &mut Ports) {
    let Some(assembly) = func.assembly(inst) else { return };
    let (located, mut next_set) = (pieces::locate(inst, &assembly.pieces), 0);
    for (piece, dwords) in located.iter().filter(|it| it.0.is_in_agprs(&located)) {
        let result = match piece.site {
            Site::Tied(result) => at(ports, located[usize::from(result)].1.start).map(|port| port.set),
            _ => None,
        };
        ports.push(Port {
            dwords: dwords.clone(),
            set: result.unwrap_or(next_set),
            is_result: piece.list.is_result(),
            is_tied: result.is_some(),
            is_required: true,
            is_fixed: piece.fixed().is_some(),
        });
        next_set += u32::from(result.is_none());
    }
}
