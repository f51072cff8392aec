//! How a function is launched or called, and the modes that it runs in.

use crate::op::{Space, SystemValue};
use crate::{Op, Type, named_enum, named_flags, owning_record, record};

named_enum! {
    pub enum Convention {
        /// AMDGPU's convention for C.
        Function = "func",
        /// A function that shaders call: `amdgpu_gfx`. It gets no launch values.
        GraphicsFunction = "graphics_func",
        /// An HSA kernel. It has no parameters: it loads its arguments from `SystemValue::KernargPtr`.
        Kernel = "kernel",
        Compute = "compute",
        /// This and the next five are the hardware's stages LS, HS, ES, GS, VS and NGG.
        Local = "local",
        Hull = "hull",
        Export = "export",
        Geometry = "geometry",
        Vertex = "vertex",
        Primitive = "primitive",
        Pixel = "pixel",
    }
}

impl Convention {
    /// The dwords that a function can return in registers.
    pub fn max_result_dwords(self) -> usize {
        if self == Convention::GraphicsFunction { 136 } else { 32 }
    }

    /// The SGPRs that the launch fills before the user SGPRs, on a processor that merges LS into HS and ES into GS
    /// or on one that does not.
    pub fn system_sgprs(self, merges_stages: bool) -> u8 {
        match self {
            Convention::Primitive => 8,
            Convention::Hull | Convention::Geometry if merges_stages => 8,
            _ => 0,
        }
    }

    pub fn is_entry(self) -> bool {
        !matches!(self, Convention::Function | Convention::GraphicsFunction)
    }
}

/// The register in which a shader receives a value, or leaves one for its epilog.
///
/// The value is 32 bits wide or less. A `Bool` is bit 0 of its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Sgpr(u8),
    Vgpr(u8),
}

named_enum! {
    /// Where a call puts a parameter. Each dword takes the next register of its kind, or else of the stack.
    pub enum Passing {
        Vector = "vector",
        /// The same in all lanes. When the SGPRs run out, it goes as a `Vector`.
        Scalar = "scalar",
        Stack = "stack",
    }
}

named_enum! {
    pub enum Inlining {
        ByCost = "by_cost",
        Always = "always",
        Never = "never",
    }
}

named_flags! {
    /// What a kernel's launch gives it, and its calls must pass on.
    pub struct LaunchValues: u16 {
        DISPATCH_PTR = "dispatch_ptr",
        QUEUE_PTR = "queue_ptr",
        HIDDEN_ARG_PTR = "hidden_arg_ptr",
        DISPATCH_ID = "dispatch_id",
        GROUP_ID_X = "group_id_x",
        GROUP_ID_Y = "group_id_y",
        GROUP_ID_Z = "group_id_z",
        LDS_KERNEL_ID = "lds_kernel_id",
        LOCAL_ID_X = "local_id_x",
        LOCAL_ID_Y = "local_id_y",
        LOCAL_ID_Z = "local_id_z",
    }
}

impl LaunchValues {
    /// In the order of the flags.
    const VALUES: [SystemValue; 11] = {
        use SystemValue::*;
        [
            DispatchPtr,
            QueuePtr,
            HiddenArgPtr,
            DispatchId,
            GroupIdX,
            GroupIdY,
            GroupIdZ,
            LdsKernelId,
            LocalIdX,
            LocalIdY,
            LocalIdZ,
        ]
    };

    pub const LOCAL_IDS: LaunchValues = Self::LOCAL_ID_X.union(Self::LOCAL_ID_Y).union(Self::LOCAL_ID_Z);

    /// Those from which a function gets the result of `op`.
    pub fn read_by(op: Op) -> LaunchValues {
        match op {
            Op::System(SystemValue::WaveId) => Self::LOCAL_IDS | Self::DISPATCH_PTR,
            Op::System(value) => {
                let bit = Self::VALUES.iter().position(|&known| known == value);
                Self::from_bits_retain(bit.map_or(0, |bit| 1 << bit))
            }
            _ => Self::empty(),
        }
    }

    pub fn values(self) -> impl Iterator<Item = SystemValue> {
        self.iter().map(|flag| Self::VALUES[flag.bits().ilog2() as usize])
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub convention: Convention,
    /// Functions only: one for each parameter of the entry block, or empty if all are `Passing::Vector`.
    pub passing: Vec<Passing>,
    /// Shaders only: one for each parameter of the entry block.
    pub inputs: Vec<Location>,
    pub returns: Vec<Type>,
    /// Shaders only: one for each of `returns`. With any, the code runs on into an epilog instead of ending.
    pub outputs: Vec<Location>,
    /// Kernels only: the explicit arguments.
    pub kernel_args: Vec<KernelArg>,
    /// Kernels only: OpenCL's `vec_type_hint`, which the host can ask for, or empty.
    pub vector_hint: String,
}

owning_record! {
    /// One argument in the kernarg segment, as the code object's metadata describes it.
    pub struct KernelArg {
        name: String,
        /// The type in the source language, or empty.
        type_name: String,
        offset: u32,
        size: u32,
        align: u32,
        kind: ArgKind,
        /// Where a pointer points.
        space: Space,
        /// For `ArgKind::DynamicLds`.
        pointee_align: u32,
        /// What the source declares of an image or a pipe.
        access: ArgAccess,
        /// What the code does with the memory behind a pointer.
        actual_access: ArgAccess,
        qualifiers: ArgQualifiers,
        /// Worth passing in SGPRs, on a target that can. Only the first arguments count.
        preloaded: bool,
    }
}

named_enum! {
    pub enum ArgAccess {
        Unstated = "none",
        ReadOnly = "read_only",
        WriteOnly = "write_only",
        ReadWrite = "read_write",
    }
}

named_flags! {
    /// As the source declares them. The host can ask for them, and they mean nothing to the code.
    pub struct ArgQualifiers: u8 {
        CONST = "const",
        RESTRICT = "restrict",
        VOLATILE = "volatile",
    }
}

named_enum! {
    /// Who launches a kernel.
    pub enum KernelRole {
        /// The application.
        Normal = "normal",
        /// The runtime, on one lane, when it has loaded the object.
        Init = "init",
        /// Likewise, before it unloads the object.
        Fini = "fini",
    }
}

named_flags! {
    /// The hidden arguments for which a runtime sets something up, or refuses the launch if it cannot.
    pub struct Services: u8 {
        PRINTF = "printf",
        HOSTCALL = "hostcall",
        MULTIGRID_SYNC = "multigrid_sync",
        HEAP = "heap",
        DEFAULT_QUEUE = "default_queue",
        COMPLETION_ACTION = "completion_action",
        QUEUE = "queue",
    }
}

named_enum! {
    /// Named as in the metadata. Hidden arguments are found from the code, and are not listed here.
    pub enum ArgKind {
        ByValue = "by_value",
        Buffer = "global_buffer",
        DynamicLds = "dynamic_shared_pointer",
        Image = "image",
        Sampler = "sampler",
        Pipe = "pipe",
        Queue = "queue",
    }
}

named_enum! {
    pub enum Denormals {
        Preserve = "preserve",
        /// Arithmetic reads and writes denormals as zero, keeping the sign.
        Flush = "flush",
        FlushInputs = "flush_inputs",
        FlushOutputs = "flush_outputs",
    }
}

impl Denormals {
    pub fn flushes_inputs(self) -> bool {
        matches!(self, Denormals::Flush | Denormals::FlushInputs)
    }

    pub fn flushes_outputs(self) -> bool {
        matches!(self, Denormals::Flush | Denormals::FlushOutputs)
    }
}

record! {
    /// `SPI_PS_INPUT_ADDR` and `SPI_PS_INPUT_ENA`: the inputs that have VGPRs, and those that get values.
    pub struct PixelInputs {
        addressed: u16,
        enabled: u16,
    }
}

record! {
    pub struct Attributes {
        f32_denormals: Denormals,
        /// The hardware has one mode for 16 and 64 bits.
        f16_f64_denormals: Denormals,
        /// Sums, products and conversions that give singles round toward zero. What is otherwise correctly rounded
        /// by several instructions may then be an ulp off.
        f32_toward_zero: bool,
        /// Likewise for the other widths.
        f16_f64_toward_zero: bool,
        /// IEEE mode: signalling NaNs are quieted. The default of kernels, but not of shaders.
        ieee: bool,
        /// The exact size of a workgroup, when it is known.
        workgroup_size: Option<[u32; 3]>,
        /// An upper bound on the lanes of a workgroup; without one it is 1024.
        max_workgroup_size: Option<u32>,
        /// The grid is a multiple of the workgroup size.
        uniform_workgroups: bool,
        /// The wave size that the code was written for.
        wave_size: Option<u32>,
        /// Nothing depends on what an access outside a buffer does, or on its neighbours being unaffected.
        buffers_in_bounds: bool,
        /// Registers must leave room for this many waves on a SIMD.
        min_waves: Option<u32>,
        /// Where AGPRs share a file with the VGPRs: so many are set aside for them, and at most so many are used.
        min_agprs: Option<u32>,
        max_agprs: Option<u32>,
        /// Shaders: the SGPRs that the launch fills, used or not. Workgroup ids and the scratch offset follow.
        input_sgprs: u8,
        pixel_inputs: PixelInputs,
        /// Pixel shaders: the VGPRs that arrive filled, if a prolog delivers others than `pixel_inputs` would.
        input_vgprs: Option<u32>,
        /// Pixel shaders: helper lanes must compute the returned VGPRs too.
        wqm_outputs: bool,
        /// Shaders with outputs: they jump to the address that they leave in this SGPR and the next.
        epilog_address: Option<u32>,
        /// Shaders: other code jumps to it, so it sets its own float modes, and allows for what that has left under way.
        is_second_half: bool,
        /// A workgroup stays on one compute unit, whatever the target says.
        cu_mode: bool,
        /// The bytes at the start of LDS that the code addresses by number. Variables follow them.
        reserved_lds: u32,
        role: KernelRole,
        /// Kernels: a load at an unknown place among the hidden arguments reads none of these.
        unused_services: Services,
        /// Kernels: the size that the host is advised to launch with.
        workgroup_size_hint: Option<[u32; 3]>,
        inlining: Inlining,
        /// Functions: what a call must pass, because this function or its callees read it.
        launch_values: LaunchValues,
        /// Declarations: what the function promises not to read.
        unused_launch_values: LaunchValues,
        /// The rounding mode may be another than to nearest when it starts, or after a call.
        dynamic_rounding: bool,
        /// Functions: launch values whose SGPRs scalar parameters take instead.
        omitted_values: LaunchValues,
        /// Kernels: their `SystemValue::LdsKernelId`.
        lds_kernel_id: u32,
        /// Its producer has unrolled its loops as far as it wants, so none is unrolled in part.
        rolled_loops: bool,
        /// Functions: a driver hands out its address, so it gets code, and unknown shaders may call it. They call it,
        /// and it calls them, rounding to nearest and with `DENORMALS_AT_HANDLES`. In between it has its own modes.
        has_handle: bool,
    }
}

impl Attributes {
    /// At 32 bits, and at the other widths.
    pub const DENORMALS_AT_HANDLES: [Denormals; 2] = [Denormals::Flush, Denormals::Preserve];

    /// The most lanes in a workgroup.
    pub fn workgroup_lanes(&self) -> u32 {
        let exact = self.workgroup_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        exact.or(self.max_workgroup_size).unwrap_or(1024).max(1)
    }

    pub fn rounds_toward_zero(&self, ty: Type) -> bool {
        if ty == Type::B32 { self.f32_toward_zero } else { self.f16_f64_toward_zero }
    }

    /// The lanes that must fit on one compute unit together. A graphics shader that states none is launched by waves.
    pub fn resident_lanes(&self, convention: Convention, wave_size: u32) -> u32 {
        let has_workgroups =
            matches!(convention, Convention::Kernel | Convention::Compute | Convention::Function);
        let has_groups =
            matches!(convention, Convention::Hull | Convention::Geometry | Convention::Primitive);
        if has_workgroups || has_groups && self.max_workgroup_size.is_some() {
            self.workgroup_lanes()
        } else {
            wave_size
        }
    }

    /// The mode of arithmetic of this width.
    pub fn denormals(&self, ty: Type) -> Denormals {
        if ty == Type::B32 { self.f32_denormals } else { self.f16_f64_denormals }
    }
}
