//! What generated programs may contain.

wavesmith_ir::named_flags! {
    /// Without any, a program is straight-line 32-bit integer arithmetic on a kernel's arguments.
    pub struct Features: u64 {
        /// 8- and 16-bit integers.
        NARROW = "narrow",
        /// 64-bit integers.
        WIDE = "wide",
        /// Integer division and remainder.
        DIVISION = "division",
        /// 32-bit floats.
        FLOAT = "float",
        HALF = "half",
        DOUBLE = "double",
        /// Approximate operations, and flags that promise or allow something.
        LOOSE = "loose",
        /// Operations that stand for one instruction, such as `perm` and `dot`.
        HARDWARE = "hardware",
        /// Ifs and switch-like chains.
        BRANCHES = "branches",
        LOOPS = "loops",
        /// Breaks and continues over several levels, and early returns.
        ESCAPES = "escapes",
        /// Unstructured control flow without cycles.
        GOTO = "goto",
        IRREDUCIBLE = "irreducible",
        /// Merge and continue blocks.
        MERGES = "merges",
        /// Functions. Those of a kernel are mostly not inlined.
        CALLS = "calls",
        /// Calls through pointers, which may differ by lane.
        INDIRECT = "indirect",
        RECURSION = "recursion",
        /// Allocations of variable size.
        STACK = "stack",
        UNDEF = "undef",
        /// Global and constant memory, beyond the inputs and results.
        GLOBAL = "global",
        LDS = "lds",
        PRIVATE = "private",
        FLAT = "flat",
        UNALIGNED = "unaligned",
        ATOMICS = "atomics",
        BARRIERS = "barriers",
        /// Ballots, lane reads, shuffles, reductions and scans.
        SUBGROUP = "subgroup",
        /// DPP, swizzles, permutes and whole-wave regions.
        CROSS_LANE = "cross_lane",
        BUFFERS = "buffers",
        IMAGES = "images",
        /// Pixel shaders, with interpolation, derivatives, kills and exports.
        PIXEL = "pixel",
        /// Dozens to hundreds of live values.
        PRESSURE = "pressure",
        /// Releases and acquires between waves and between workgroups.
        MESSAGES = "messages",
        /// Inline assembly, with named registers and clobbers.
        ASSEMBLY = "assembly",
        /// The stages of pipelines. Meshes may have a task shader.
        TESSELLATION = "tessellation",
        GEOMETRY = "geometry",
        MESH = "mesh",
        /// Transform feedback, and the streams of a geometry shader.
        FEEDBACK = "feedback",
    }
}

impl Features {
    /// Those that only pipelines have.
    pub const STAGES: Features =
        Features::TESSELLATION.union(Features::GEOMETRY).union(Features::MESH).union(Features::FEEDBACK);

    /// Those that SPIR-V has no exact way to say.
    pub const NOT_IN_SPIRV: Features = Features::LOOSE
        .union(Features::HARDWARE)
        .union(Features::GOTO)
        .union(Features::IRREDUCIBLE)
        .union(Features::FLAT)
        .union(Features::UNALIGNED)
        .union(Features::CROSS_LANE)
        .union(Features::ASSEMBLY);
}
