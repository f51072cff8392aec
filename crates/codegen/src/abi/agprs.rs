//! How many accumulation registers a function may have, and what they take from its VGPRs.

use wavesmith_ir::assembly::{Assembly, Place};
use wavesmith_ir::{Function, Module, Op};
use wavesmith_isa::{Feature, parse};

use crate::mir;

/// A wish for AGPRs that leaves fewer VGPRs gets half of the file instead.
const LEAST_VGPRS: u32 = 16;

/// The AGPRs that must be set aside for `func`: those that its attributes or its assembly ask for.
pub fn agprs_needed(module: &Module, func: &Function) -> u32 {
    func.attributes.min_agprs.unwrap_or(0).max(for_assembly(module, func))
}

fn for_assembly(module: &Module, func: &Function) -> u32 {
    let blocks = func.blocks.values().filter(|_| !module.assemblies.is_empty());
    let needs = blocks.flat_map(|block| &block.insts).map(|&inst| match func[inst].op {
        Op::Assembly(_, id) => for_block(&module.assemblies[id]),
        _ => 0,
    });
    needs.max().unwrap_or(0)
}

/// Up to the last that it names, and then its free operands.
fn for_block(assembly: &Assembly) -> u32 {
    let (mut named, mut free) = (0, 0);
    let mut note = |name: &str| {
        let end =
            parse::register(name).and_then(|it| Some(u32::from(it.first.as_agpr()?) + u32::from(it.len)));
        named = named.max(end.unwrap_or(0));
    };
    assembly.clobbers.iter().for_each(|name| note(name));
    for operand in &assembly.operands {
        match &operand.place {
            Place::Named(name) => note(name),
            Place::Accumulator => free += operand.dwords().next_multiple_of(2) as u32,
            _ => {}
        }
    }
    named.next_multiple_of(2) + free
}

/// Divides `registers`, which is what the waves and the caller allow, between the two files.
pub(super) fn set_limits(
    machine: &mut mir::Function,
    registers: u32,
    module: &Module,
    func: &Function,
    has_calls: bool,
) {
    let target = machine.target;
    let files = target.addressable_agprs();
    machine.max_vgprs = registers.min(target.addressable_vgprs());
    if !target.has_feature(Feature::UnifiedRegisters) {
        machine.max_agprs = registers.min(files);
        return;
    }
    machine.max_vector_registers = registers;
    let by_assembly = for_assembly(module, func);
    let needed = by_assembly.max(func.attributes.min_agprs.unwrap_or(0)).min(files);
    let set_aside = if needed + LEAST_VGPRS <= registers { needed } else { needed.min(registers / 2) };
    machine.max_vgprs = machine.max_vgprs.min(target.vgprs_beside(set_aside, registers));
    let mut most = target.agprs_beside(machine.max_vgprs, registers);
    // Several blocks may each keep accumulators there. But a caller and its callees must divide the file alike.
    if by_assembly > 0 && !has_calls && !machine.frame.callable {
        most = most.max(registers / 2);
    }
    machine.max_agprs = most.min(files).min(func.attributes.max_agprs.unwrap_or(files).max(by_assembly));
}
