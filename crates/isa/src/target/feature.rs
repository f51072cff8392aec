//! What `isa-defs/processors.txt` can say about a processor.

/// A capability or a fault that some processors have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    /// Can replay memory instructions after a page fault.
    Xnack,
    /// Can protect registers with ECC; d16 loads then clear the other half.
    Sramecc,
    /// `v_mad_mix*`
    MadMix,
    /// `v_fmac_f32`, `v_fma_mix*` and `v_xnor_b32`.
    FusedMac,
    /// `v_fma_f32` runs at full rate.
    FastFma,
    /// `v_dot*`
    DotProducts,
    /// Floats on the scalar unit.
    ScalarFloat,
    /// Sub-dword addressing.
    Sdwa,
    /// SDWA takes scalar sources, inline constants, an output modifier and any compare result.
    SdwaScalar,
    /// DPP within groups of eight, `row_share` and `row_xmask`, but no DPP across rows.
    Dpp8,
    /// DPP on the long encodings.
    LongDpp,
    /// 16-bit operands name half a VGPR, and the short encodings reach only v0 to v127 with them.
    True16,
    /// LLVM 22 writes those halves as `v0.l` and `v0.h`.
    True16Syntax,
    /// VOPD, in wave32.
    DualIssue,
    /// `s_delay_alu`
    DelayAlu,
    /// `s_set_gpr_idx_on`
    VgprIndexMode,
    /// `v_movrel*`
    Movrel,
    /// 16-bit image addresses.
    A16,
    /// 16-bit derivatives, chosen apart from the addresses.
    G16,
    /// d16 buffer and image data takes a register for each component.
    UnpackedD16,
    /// m0 bounds LDS accesses.
    LdsNeedsM0,
    /// Vector stores have their own wait counter.
    StoreCounter,
    /// Samples and scalar memory have their own wait counters too, and each counter its own instruction.
    SplitCounters,
    /// Cache controls are a scope and a hint.
    CacheScopes,
    /// v0 holds all three work-item ids.
    PackedWorkItemIds,
    /// Scratch instructions work without set-up.
    ArchitectedScratch,
    /// Workgroup ids arrive in trap temporaries.
    ArchitectedSgprs,
    /// Software keeps certain instructions a number of wait states apart.
    GcnWaitStates,
    /// Interpolation and `s_movrel` need a wait state after a scalar write of m0.
    ReadM0Hazards,
    /// A negative scratch immediate fails together with an SGPR offset.
    NegativeScratchOffsetBug,
    /// A negative scratch immediate must be a multiple of 4.
    NegativeUnalignedScratchOffsetBug,
    /// d16 `image_gather4` writes unpacked.
    Gather4D16Bug,
    /// A scalar write can overtake vector memory's read of the register.
    VmemToScalarWriteHazard,
    /// A VALU write can overtake a scalar load's read of the register.
    SmemToVectorWriteHazard,
    /// A VALU write of EXEC can overtake a scalar read of it.
    VcmpxExecWarHazard,
    /// `v_permlane*` may not directly follow `v_cmpx`.
    VcmpxPermlaneHazard,
    /// LDS and vector memory accesses race across a branch.
    LdsBranchVmemWarHazard,
    /// A branch must not have the offset 0x3f.
    Offset3fBug,
    /// Flat instructions ignore their offset for global memory.
    FlatOffsetBug,
    /// Non-sequential image addresses are limited to five, stay out of clauses and upset a following buffer access.
    NsaBugs,
    /// In WGP mode, multi-dword LDS and flat accesses must be aligned.
    LdsMisalignedBug,
    /// `s_denorm_mode` must not closely follow a float atomic.
    FloatAtomicDenormHazard,
    /// A transcendental's result can be read too early.
    TransUseHazard,
    /// In wave64, forwarding fails across a scalar write of EXEC.
    PartialForwardingHazard,
    /// In wave64, rewriting an SGPR that was read as a lane mask needs a wait.
    MaskWriteHazard,
    /// A parameter load can overtake earlier uses of its destination.
    LdsDirectHazards,
    /// The result of `v_mad_u64_u32` and `v_mad_i64_i32` must not overlap their sources.
    MadIntraForwardingBug,
    /// In wave32, user and system SGPRs must total at least 16.
    UserSgprInit16Bug,
    /// `image_msaa_load` ignores the descriptor's swizzle.
    MsaaLoadSwizzleBug,
    /// A wave must lower its priority after its exports.
    ExportPriorityBug,
    /// Rewriting an SGPR that VALU has read needs a wait before the next read.
    ReadSgprHazard,
}

impl Feature {
    pub(super) const fn bit(self) -> u128 {
        1 << self as u32
    }
}
