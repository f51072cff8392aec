//! What `isa-defs/processors.txt` can say about a processor.

/// A capability or an erratum that some processors have. `docs/errata.md` describes the errata.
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
    /// The cycle counter has 64 bits, in two hardware registers.
    WideCycleCounter,
    /// Images with several samples can be compressed with an FMASK.
    Fmask,

    /// Software keeps certain instructions a number of wait states apart.
    WaitStateHazard,
    /// Interpolation and `s_movrel` need a wait state after a scalar write of m0.
    ReadM0Hazard,
    /// A write of half of VCC does not update its zero flag.
    PartialVccHazard,
    /// A wave cannot take a memory exception while it stands at a barrier.
    BarrierDrainHazard,
    /// A page fault repeats a whole run of memory instructions.
    XnackReplayHazard,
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
    /// `s_denorm_mode` must not closely follow a float atomic.
    FloatAtomicDenormHazard,
    /// In CU mode, a barrier can overtake a vector memory access.
    ReleaseBarrierHazard,
    /// Non-sequential image addresses upset a following buffer access.
    NsaToBufferHazard,
    /// Non-sequential image addresses may not directly follow `v_writelane_b32`.
    NsaAfterWritelaneHazard,
    /// More than five of them may not directly follow a scalar write of EXEC.
    NsaAfterExecWriteHazard,
    /// A transcendental's result can be read too early.
    TransUseHazard,
    /// In wave64, forwarding fails across a scalar write of EXEC.
    PartialForwardingHazard,
    /// In wave64, rewriting an SGPR that was read as a lane mask needs a wait.
    MaskWriteHazard,
    /// A dual-issue pair can read a stale VGPR if like sources have the same parity.
    DualIssueInterlockHazard,
    /// A parameter load can overtake VALU's use of its destination.
    LdsDirectValuHazard,
    /// A parameter load can overtake a memory instruction's use of its destination.
    LdsDirectVmemHazard,
    /// A sample that needs no filtering can overtake other samples.
    PointSampleHazard,
    /// Rewriting an SGPR that VALU has read needs a wait before the next read.
    ReadSgprHazard,
    /// A store at system scope needs earlier accesses to have finished.
    SystemStoreHazard,
    /// DPP moves the second source of reversed integer subtractions and shifts.
    ReversedDppBug,
    /// A negative scratch immediate fails together with an SGPR offset.
    NegativeScratchOffsetBug,
    /// A negative scratch immediate must be a multiple of 4.
    NegativeUnalignedScratchOffsetBug,
    /// The vector and scalar parts of a scratch address must not carry out of their two low bits.
    ScratchSwizzleBug,
    /// A scalar load that runs over the end of its buffer touches the memory there.
    ScalarOverrunBug,
    /// d16 `image_gather4` counts its registers as if it wrote unpacked.
    Gather4D16Bug,
    /// A branch must not have the offset 0x3f.
    Offset3fBug,
    /// `s_inst_prefetch` can hang.
    PrefetchBug,
    /// Flat instructions ignore their offset for global memory.
    FlatOffsetBug,
    /// In WGP mode, multi-dword LDS and flat accesses must be aligned.
    LdsMisalignedBug,
    /// Stores and atomics must not have `dlc`.
    StoreDlcBug,
    /// Non-sequential image addresses are limited to five.
    NsaSizeBug,
    /// Non-sequential image addresses must stay out of clauses.
    NsaClauseBug,
    /// A clause is limited to 32 instructions.
    LongClauseBug,
    /// The result of `v_mad_u64_u32` and `v_mad_i64_i32` must not overlap their sources.
    MadIntraForwardingBug,
    /// Dot products must not select halves.
    DotOpSelBug,
    /// `image_msaa_load` ignores the descriptor's swizzle.
    MsaaLoadSwizzleBug,
    /// `s_getpc_b64` gives 48 bits only, which must be sign-extended to address data.
    GetpcZeroExtendBug,
    /// In wave32, user and system SGPRs must total at least 16.
    UserSgprInit16Bug,
    /// The trap handler cannot find the wave's queue, and takes its address in `s[0:1]`.
    TrapQueueBug,
    /// `s_trap 2` can be a no-op.
    TrapNopBug,
    /// Primitive shaders are unreliable.
    NggBug,
    /// A primitive shader in WGP mode can hang.
    NggWgpModeBug,
    /// All waves of a group must have started before `GS_ALLOC_REQ`.
    NggLaunchHazard,
    /// A wave without lanes skips its first position export and hangs, unless that has `vm` or `done`.
    PositionSkipBug,
    /// Without attributes, pixels can be shaded before the vertex shader's stores have landed.
    EarlyRasterizationHazard,
    /// Stores to the attribute ring must be complete before the position is exported.
    AttributeRingHazard,
    /// A wave must lower its priority after its exports.
    ExportPriorityBug,
    /// There is no null target, and an empty export needs a target that has a format.
    EmptyExportBug,
    /// A pixel shader with LDS needs a parameter.
    PixelLdsBug,
    /// A typed load must be aligned to its whole format, not only to one component.
    TypedLoadAlignmentBug,
    /// Typed loads take a 2-bit alpha as unsigned, whatever the format says.
    UnsignedAlphaBug,
    /// A gather from an integer image starts at the nearest texel, half a texel too far on.
    IntegerGatherBug,
    /// A load from an image whose descriptor allows compressed writes can go wrong.
    ImageLoadDccBug,
    /// A 3D descriptor's first slice is ignored, so a 2D view of one slice shows slice 0.
    BaseSliceBug,
}

impl Feature {
    /// Whether it is a fault, and not a capability.
    pub fn is_erratum(self) -> bool {
        self.name().ends_with("-bug") || self.name().ends_with("-hazard")
    }

    pub(super) const fn bit(self) -> u128 {
        1 << self as u32
    }
}
