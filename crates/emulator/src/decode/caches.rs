//! Which caches an instruction goes past or empties. The sources are the memory model of LLVM's AMDGPUUsage, and
//! Mesa's account of the cache bits in `ac_shader_util.c`.

use wavesmith_isa::{Feature, Format, Inst, Opcode, OpcodeFlags, Scope, Target};

use crate::check::visibility::{Caches, Kind, Request};

/// `first` is the cache that the instruction meets first.
fn within(scope: Scope, first: Caches) -> Caches {
    match scope {
        Scope::ComputeUnit => Caches::empty(),
        Scope::ShaderEngine => first,
        Scope::Device | Scope::System => first | Caches::ARRAY,
    }
}

/// It means nothing unless the instruction reaches memory.
pub(super) fn request(target: Target, inst: &Inst) -> Request {
    let (opcode, policy) = (inst.opcode, inst.modifiers.cache);
    let kind = match inst.defs[0].regs() {
        _ if opcode.format() == Format::Smem => Kind::ScalarLoad,
        _ if matches!(opcode, Opcode::DsAppend | Opcode::DsConsume) => Kind::AtomicWithResult,
        Some(_) if opcode.is_atomic() => Kind::AtomicWithResult,
        None if opcode.is_atomic() => Kind::Atomic,
        _ if opcode.is(OpcodeFlags::STORES) => Kind::Store,
        _ => Kind::Load,
    };
    let first = if kind == Kind::ScalarLoad { Caches::SCALAR } else { Caches::UNIT };
    let passes = match kind {
        _ if opcode.format() == Format::Ds => Caches::empty(),
        // The shared cache performs them, whatever their scope.
        Kind::Atomic | Kind::AtomicWithResult => first | Caches::ARRAY,
        _ if target.has_feature(Feature::CacheScopes) => within(policy.scope, first),
        // With scope bits L2 is one of several, and stands where GL1 does on RDNA. `dlc` is `sc1`.
        Kind::Load | Kind::Store if target.has_feature(Feature::ScopeBits) => {
            if policy.dlc {
                first | Caches::ARRAY
            } else {
                Caches::empty()
            }
        }
        Kind::Store => first | Caches::ARRAY,
        Kind::Load | Kind::ScalarLoad => {
            let mut passes = Caches::empty();
            let bit = if target.has_feature(Feature::DlcBypass) { policy.dlc } else { policy.glc };
            passes.set(Caches::ARRAY, bit || !target.has_feature(Feature::Wgp));
            passes.set(first, policy.glc);
            passes
        }
    };
    Request { kind, passes }
}

pub(super) fn invalidated(inst: &Inst) -> Caches {
    use Opcode::*;
    match inst.opcode {
        BufferWbinvl1 | BufferWbinvl1Vol | BufferGl0Inv => Caches::UNIT,
        BufferInv if inst.modifiers.cache.dlc => Caches::UNIT | Caches::ARRAY,
        BufferGl1Inv | SGl1Inv => Caches::ARRAY,
        SDcacheInv | SDcacheInvVol => Caches::SCALAR,
        GlobalInv | GlobalWbinv => within(inst.modifiers.cache.scope, Caches::UNIT),
        _ => Caches::empty(),
    }
}
