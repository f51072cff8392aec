//! How a function is launched or called, and the modes that it runs in.

use crate::op::Space;
use crate::{Type, named_enum, named_flags, owning_record, record};

named_enum! {
    pub enum Convention {
        /// Only ever inlined.
        Function = "func",
        /// An HSA kernel. It has no parameters: it loads its arguments from `SystemValue::KernargPtr`.
        Kernel = "kernel",
        Compute = "compute",
        Vertex = "vertex",
        /// A vertex shader that runs on the hardware's geometry stage (NGG).
        Primitive = "primitive",
        Pixel = "pixel",
    }
}

impl Convention {
    pub fn is_entry(self) -> bool {
        self != Convention::Function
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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub convention: Convention,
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
        /// Shaders: the SGPRs that the launch fills, used or not. Workgroup ids and the scratch offset follow.
        input_sgprs: u8,
        pixel_inputs: PixelInputs,
        /// Pixel shaders: the VGPRs that arrive filled, if a prolog delivers others than `pixel_inputs` would.
        input_vgprs: Option<u32>,
        /// Pixel shaders: helper lanes must compute the returned VGPRs too.
        wqm_outputs: bool,
        /// A workgroup stays on one compute unit, whatever the target says.
        cu_mode: bool,
        /// The bytes at the start of LDS that the code addresses by number. Variables follow them.
        reserved_lds: u32,
        role: KernelRole,
        /// Kernels: a load at an unknown place among the hidden arguments reads none of these.
        unused_services: Services,
        /// Kernels: the size that the host is advised to launch with.
        workgroup_size_hint: Option<[u32; 3]>,
    }
}

impl Attributes {
    /// The most lanes in a workgroup.
    pub fn workgroup_lanes(&self) -> u32 {
        let exact = self.workgroup_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        exact.or(self.max_workgroup_size).unwrap_or(1024).max(1)
    }

    /// The mode of arithmetic of this width.
    pub fn denormals(&self, ty: Type) -> Denormals {
        if ty == Type::B32 { self.f32_denormals } else { self.f16_f64_denormals }
    }
}
