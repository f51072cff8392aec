//! Cache controls, and what fences have to do.

use super::{Feature, Generation, Target};
use crate::layout::{Field, LayoutKind};
use crate::{CachePolicy, Opcode, Scope};

/// What a memory instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// The lanes that must agree on the contents of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Wave,
    Workgroup,
    Device,
    System,
}

/// An instruction that writes back or invalidates a cache.
pub type CacheStep = (Opcode, CachePolicy);

impl CachePolicy {
    /// Goes past each cache that either goes past. The hint is that of `self`, if it has one.
    pub fn union(self, other: CachePolicy) -> CachePolicy {
        CachePolicy {
            glc: self.glc || other.glc,
            slc: self.slc || other.slc,
            dlc: self.dlc || other.dlc,
            scope: self.scope.max(other.scope),
            hint: if self.hint == 0 { other.hint } else { self.hint },
        }
    }
}

impl Target {
    /// Whether lanes within `reach` read through different caches. Each compute unit has one of its own.
    fn spans_caches(self, reach: Reach) -> bool {
        reach > Reach::Workgroup || (reach == Reach::Workgroup && !self.cu_mode)
    }

    /// Whether lanes within `reach` may see global accesses out of order unless each is waited for.
    pub fn reorders_memory_within(self, reach: Reach) -> bool {
        reach > Reach::Workgroup || (reach == Reach::Workgroup && self.has_feature(Feature::Wgp))
    }

    /// For an access that all lanes within `reach` must see alike.
    pub fn coherent_policy(self, kind: AccessKind, reach: Reach) -> CachePolicy {
        if self.has_feature(Feature::CacheScopes) {
            let scope = match reach {
                Reach::System => Scope::System,
                Reach::Device => Scope::Device,
                _ if self.spans_caches(reach) => Scope::ShaderEngine,
                _ => Scope::ComputeUnit,
            };
            return CachePolicy { scope, ..CachePolicy::default() };
        }
        if self.has_feature(Feature::ScopeBits) {
            // `sc0` and `sc1` count from the wave to the system. An atomic has only `sc1`, for the system.
            let (glc, dlc) = match kind {
                AccessKind::Atomic => (false, reach == Reach::System),
                _ => (matches!(reach, Reach::Workgroup | Reach::System), reach >= Reach::Device),
            };
            return CachePolicy { glc, dlc, ..CachePolicy::default() };
        }
        // Stores and atomics always reach the shared cache.
        let glc = kind == AccessKind::Load && self.spans_caches(reach);
        let dlc = glc && reach > Reach::Workgroup && self.has_feature(Feature::DlcBypass);
        CachePolicy { glc, dlc, ..CachePolicy::default() }
    }

    /// For Vulkan's coherent memory.
    pub fn device_policy(self, kind: AccessKind) -> CachePolicy {
        let policy = self.coherent_policy(kind, Reach::Device);
        let evicts = kind == AccessKind::Store && self.has_feature(Feature::GlcStoreEvicts);
        CachePolicy { glc: policy.glc || evicts, ..policy }
    }

    /// Whether every atomic works within `reach` on another device's fine-grained memory.
    pub fn has_remote_atomics(self, reach: Reach) -> bool {
        self.has_feature(Feature::RemoteAtomics) && reach < Reach::System
    }

    /// For a volatile access.
    pub fn volatile_policy(self, kind: AccessKind) -> CachePolicy {
        let policy = self.coherent_policy(kind, Reach::System);
        CachePolicy { dlc: policy.dlc || self.has_feature(Feature::DlcNoAlloc), ..policy }
    }

    /// For data that is not worth keeping in a cache.
    pub fn streaming_policy(self, kind: AccessKind) -> CachePolicy {
        let cached = CachePolicy::default();
        if kind == AccessKind::Atomic {
            return cached;
        }
        let (is_store, dlc) = (kind == AccessKind::Store, self.has_feature(Feature::DlcNoAlloc));
        match self.generation() {
            Generation::Gfx6
            | Generation::Gfx7
            | Generation::Gfx8
            | Generation::Gfx9
            | Generation::Cdna1
            | Generation::Cdna2 => CachePolicy { glc: true, slc: true, ..cached },
            Generation::Cdna3 => CachePolicy { slc: true, ..cached },
            Generation::Gfx10 | Generation::Gfx10_3 | Generation::Gfx11 => {
                CachePolicy { glc: is_store, slc: true, dlc, ..cached }
            }
            Generation::Gfx12 => CachePolicy { hint: 1, ..cached },
        }
    }

    /// `policy` with the cache bits of one of LLVM's intrinsics. Bit 0 of an atomic follows from its result.
    pub fn with_llvm_policy(self, policy: CachePolicy, kind: AccessKind, bits: u8) -> CachePolicy {
        let bits = if kind == AccessKind::Atomic { bits & !1 } else { bits };
        if self.has_feature(Feature::CacheScopes) {
            let scopes = [Scope::ComputeUnit, Scope::ShaderEngine, Scope::Device, Scope::System];
            // A load has no hint 7.
            let is_stated = bits & 7 != 0 && (bits & 7, kind) != (7, AccessKind::Load);
            let hint = if is_stated { bits & 7 } else { policy.hint };
            return CachePolicy {
                hint,
                scope: policy.scope.max(scopes[usize::from(bits >> 3 & 3)]),
                ..policy
            };
        }
        let takes_dlc = self.has_field(LayoutKind::Mubuf, Field::Dlc)
            && (kind != AccessKind::Atomic || self.has_feature(Feature::NoncoherentL2))
            && (kind == AccessKind::Load || !self.has_feature(Feature::StoreDlcBug));
        // `scc` and `sc1` have a bit of their own.
        let dlc_bit = if self.has_feature(Feature::NoncoherentL2) { 16 } else { 4 };
        let dlc = policy.dlc || (bits & dlc_bit != 0 && takes_dlc);
        CachePolicy { glc: policy.glc || bits & 1 != 0, slc: policy.slc || bits & 2 != 0, dlc, ..policy }
    }

    /// What a release does before it waits.
    pub fn release_steps(self, reach: Reach) -> impl Iterator<Item = CacheStep> {
        let opcode = match reach {
            Reach::System if self.has_feature(Feature::CacheScopes) => Some(Opcode::GlobalWb),
            Reach::System if self.has_feature(Feature::NoncoherentL2) => Some(Opcode::BufferWbl2),
            // Each die has an L2 of its own.
            Reach::Device if self.has_feature(Feature::ScopeBits) => Some(Opcode::BufferWbl2),
            _ => None,
        };
        opcode.map(|opcode| (opcode, self.coherent_policy(AccessKind::Store, reach))).into_iter()
    }

    /// What an acquire does after it has waited. Only HSA marks shared memory so that the rest can stay cached.
    pub fn acquire_steps(self, reach: Reach, is_hsa: bool) -> impl Iterator<Item = CacheStep> {
        let is_marked = is_hsa && self.has_feature(Feature::Hsa);
        let first_level: &[Opcode] =
            if is_marked { &[Opcode::BufferWbinvl1Vol] } else { &[Opcode::BufferWbinvl1] };
        let opcodes: &[Opcode] = match self.generation() {
            Generation::Cdna2 if reach == Reach::System => &[Opcode::BufferInvl2, Opcode::BufferWbinvl1Vol],
            Generation::Cdna3 => &[Opcode::BufferInv],
            Generation::Gfx6
            | Generation::Gfx7
            | Generation::Gfx8
            | Generation::Gfx9
            | Generation::Cdna1
            | Generation::Cdna2 => first_level,
            Generation::Gfx10 | Generation::Gfx10_3 | Generation::Gfx11 => match reach {
                Reach::Workgroup => &[Opcode::BufferGl0Inv],
                _ => &[Opcode::BufferGl1Inv, Opcode::BufferGl0Inv],
            },
            Generation::Gfx12 => &[Opcode::GlobalInv],
        };
        let opcodes = if self.spans_caches(reach) { opcodes } else { &[] };
        let policy = self.coherent_policy(AccessKind::Store, reach);
        opcodes.iter().map(move |&opcode| (opcode, policy))
    }
}
