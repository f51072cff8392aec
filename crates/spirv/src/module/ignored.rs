//! All that the reader passes over, each with the reason why that is safe. Whatever it neither obeys nor finds
//! here is refused by name.

use spirv::{Decoration, ExecutionMode, FPFastMathMode, FunctionControl, LoopControl, Op};

#[rustfmt::skip]
pub fn instruction(op: Op) -> bool {
    use Op::*;
    matches!(op,
        // Debug information.
        Name | MemberName | Source | SourceContinued | SourceExtension | String | Line | NoLine | ModuleProcessed | Nop
        // These only permit. What they permit is judged where the entry point uses it.
        | Capability | Extension
        // A group is only its decorations.
        | DecorationGroup
        // Promises.
        | AssumeTrueKHR | LifetimeStart | LifetimeStop
        // A hint.
        | UntypedPrefetchKHR
    )
}

/// Their instructions have no effect, by their own specifications.
pub fn instruction_set(name: &str) -> bool {
    name.starts_with("NonSemantic.") || matches!(name, "DebugInfo" | "OpenCL.DebugInfo.100")
}

#[rustfmt::skip]
pub fn decoration(decoration: Decoration) -> bool {
    use Decoration::*;
    matches!(decoration,
        // It allows less precision.
        RelaxedPrecision
        // The default, and layouts that `Offset` and the strides spell out.
        | ColMajor | GLSLShared | GLSLPacked
        // Promises.
        | Restrict | RestrictPointer | NonReadable | Uniform | UniformId | Alignment | AlignmentId | MaxByteOffset
        | MaxByteOffsetId
        // Every device address is taken to alias.
        | AliasedPointer
        // An input attachment is read through its descriptor.
        | InputAttachmentIndex
        // For reflection.
        | CounterBuffer | UserSemantic | UserTypeGOOGLE
    )
}

#[rustfmt::skip]
pub fn execution_mode(mode: ExecutionMode) -> bool {
    use ExecutionMode::*;
    matches!(mode,
        // What always holds.
        OriginUpperLeft | SubgroupUniformControlFlowKHR | QuadDerivativesKHR
        // The outputs that are written say the same.
        | DepthReplacing | StencilRefReplacingEXT
        // They allow tests before the shader, beside those after it.
        | EarlyAndLateFragmentTestsAMD | DepthUnchanged | StencilRefUnchangedFrontAMD | StencilRefGreaterFrontAMD
        | StencilRefLessFrontAMD | StencilRefUnchangedBackAMD | StencilRefGreaterBackAMD | StencilRefLessBackAMD
    )
}

/// Hints on unrolling, and promises about iterations.
pub const LOOP_CONTROL: LoopControl = LoopControl::UNROLL
    .union(LoopControl::DONT_UNROLL)
    .union(LoopControl::PEEL_COUNT)
    .union(LoopControl::PARTIAL_COUNT)
    .union(LoopControl::DEPENDENCY_INFINITE)
    .union(LoopControl::DEPENDENCY_LENGTH)
    .union(LoopControl::MIN_ITERATIONS)
    .union(LoopControl::MAX_ITERATIONS)
    .union(LoopControl::ITERATION_MULTIPLE);

/// Hints on flattening.
pub const SELECTION_CONTROL: spirv::SelectionControl =
    spirv::SelectionControl::FLATTEN.union(spirv::SelectionControl::DONT_FLATTEN);

/// Hints on inlining and optimising, and promises of no side effects.
pub const FUNCTION_CONTROL: FunctionControl = FunctionControl::INLINE
    .union(FunctionControl::DONT_INLINE)
    .union(FunctionControl::OPT_NONE_EXT)
    .union(FunctionControl::PURE)
    .union(FunctionControl::CONST);

/// Vulkan's precision for a division allows the reciprocal anyway, and the other is a freedom that is not taken.
pub const FAST_MATH: FPFastMathMode = FPFastMathMode::ALLOW_RECIP.union(FPFastMathMode::ALLOW_TRANSFORM);
