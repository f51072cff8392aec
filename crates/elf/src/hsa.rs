//! The metadata of an HSA code object, versions 5 and 6.

use wavesmith_isa::Target;

use crate::metadata::{keywords, record};

/// The version of an HSA code object. Both have the same descriptors, metadata and hidden arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Version {
    /// Version 5.
    #[default]
    V5 = 5,
    /// Version 6, which adds the generic targets.
    V6 = 6,
}

impl Version {
    /// The version with this number, if it can be written.
    pub fn from_number(number: u32) -> Option<Version> {
        [Version::V5, Version::V6].into_iter().find(|&version| version as u32 == number)
    }

    /// The oldest that can hold code for `target`.
    #[doc(hidden)]
    pub fn least_for(target: Target) -> Version {
        if target.processor().is_generic() { Version::V6 } else { Version::V5 }
    }
}

/// Size of the block of hidden arguments.
pub const HIDDEN_ARGS_BYTES: u32 = 256;
/// The block follows the explicit arguments at this alignment.
pub const HIDDEN_ARGS_ALIGN: u32 = 8;

record! {
    /// The whole note.
    pub struct Metadata {
        pub kernels: Vec<KernelMetadata> = "amdhsa.kernels" always,
        pub printf: Vec<String> = "amdhsa.printf",
        pub target: String = "amdhsa.target",
        pub version: [u32; 2] = "amdhsa.version",
    }
}

record! {
    /// What a runtime reads to launch one kernel.
    pub struct KernelMetadata {
        /// Where the processor has AGPRs.
        pub agpr_count: Option<u32>,
        pub args: Vec<KernelArg>,
        pub group_segment_fixed_size: u32,
        pub kernarg_segment_align: u32,
        pub kernarg_segment_size: u32,
        /// Absent from the kernels that only the application launches.
        pub kind: Option<KernelKind>,
        pub max_flat_workgroup_size: u32,
        pub name: String,
        pub private_segment_fixed_size: u32,
        pub reqd_workgroup_size: Option<[u32; 3]>,
        /// Includes VCC and the other special registers that the wave allocates.
        pub sgpr_count: u32,
        pub sgpr_spill_count: u32,
        /// The descriptor's symbol.
        pub symbol: String,
        /// 1 if the grid must be a whole number of workgroups.
        pub uniform_work_group_size: Option<u32>,
        pub uses_dynamic_stack: bool,
        pub vec_type_hint: Option<String>,
        /// Includes the AGPRs, where the two share a file.
        pub vgpr_count: u32,
        pub vgpr_spill_count: u32,
        pub wavefront_size: u32,
        pub workgroup_processor_mode: Option<u32>,
        pub workgroup_size_hint: Option<[u32; 3]>,
    }
}

keywords! {
    /// Whether the runtime launches a kernel itself: after it loads the object, or before it unloads it.
    pub enum KernelKind {
        Normal = "normal",
        Init = "init",
        Fini = "fini",
    }
}

record! {
    /// One explicit or hidden kernel argument.
    pub struct KernelArg {
        /// Of an image or a pipe, as the source declares it.
        pub access: Option<Access>,
        /// What the code does with the memory behind a pointer.
        pub actual_access: Option<Access>,
        /// Of a pointer.
        pub address_space: Option<AddressSpace>,
        pub is_const: Option<bool>,
        pub is_pipe: Option<bool>,
        pub is_restrict: Option<bool>,
        pub is_volatile: Option<bool>,
        pub name: Option<String>,
        pub offset: u32,
        /// Of a [`ValueKind::DynamicSharedPointer`].
        pub pointee_align: Option<u32>,
        pub size: u32,
        /// The type as the source language spells it.
        pub type_name: Option<String>,
        pub value_kind: ValueKind,
    }
}

keywords! {
    /// How a kernel uses the memory behind an argument.
    pub enum Access {
        ReadOnly = "read_only",
        WriteOnly = "write_only",
        ReadWrite = "read_write",
    }
}

keywords! {
    /// What a pointer argument points into.
    pub enum AddressSpace {
        Private = "private",
        Global = "global",
        Constant = "constant",
        Local = "local",
        Generic = "generic",
        Region = "region",
    }
}

keywords! {
    /// Who supplies an argument, and what it means.
    #[derive(Default)]
    pub enum ValueKind {
        #[default]
        ByValue = "by_value",
        GlobalBuffer = "global_buffer",
        DynamicSharedPointer = "dynamic_shared_pointer",
        Sampler = "sampler",
        Image = "image",
        Pipe = "pipe",
        Queue = "queue",
        HiddenNone = "hidden_none",
        HiddenBlockCountX = "hidden_block_count_x",
        HiddenBlockCountY = "hidden_block_count_y",
        HiddenBlockCountZ = "hidden_block_count_z",
        HiddenGroupSizeX = "hidden_group_size_x",
        HiddenGroupSizeY = "hidden_group_size_y",
        HiddenGroupSizeZ = "hidden_group_size_z",
        HiddenRemainderX = "hidden_remainder_x",
        HiddenRemainderY = "hidden_remainder_y",
        HiddenRemainderZ = "hidden_remainder_z",
        HiddenGlobalOffsetX = "hidden_global_offset_x",
        HiddenGlobalOffsetY = "hidden_global_offset_y",
        HiddenGlobalOffsetZ = "hidden_global_offset_z",
        HiddenGridDims = "hidden_grid_dims",
        HiddenPrintfBuffer = "hidden_printf_buffer",
        HiddenHostcallBuffer = "hidden_hostcall_buffer",
        HiddenMultigridSyncArg = "hidden_multigrid_sync_arg",
        HiddenHeapV1 = "hidden_heap_v1",
        HiddenDefaultQueue = "hidden_default_queue",
        HiddenCompletionAction = "hidden_completion_action",
        HiddenDynamicLdsSize = "hidden_dynamic_lds_size",
        HiddenPrivateBase = "hidden_private_base",
        HiddenSharedBase = "hidden_shared_base",
        HiddenQueuePtr = "hidden_queue_ptr",
    }
}

impl ValueKind {
    /// Whether the runtime supplies the value, not the caller.
    pub fn is_hidden(self) -> bool {
        self >= ValueKind::HiddenNone
    }
}

/// Each hidden argument with its offset in the block and its size.
pub const HIDDEN_ARGS: [(ValueKind, u32, u32); 23] = [
    (ValueKind::HiddenBlockCountX, 0, 4),
    (ValueKind::HiddenBlockCountY, 4, 4),
    (ValueKind::HiddenBlockCountZ, 8, 4),
    (ValueKind::HiddenGroupSizeX, 12, 2),
    (ValueKind::HiddenGroupSizeY, 14, 2),
    (ValueKind::HiddenGroupSizeZ, 16, 2),
    (ValueKind::HiddenRemainderX, 18, 2),
    (ValueKind::HiddenRemainderY, 20, 2),
    (ValueKind::HiddenRemainderZ, 22, 2),
    (ValueKind::HiddenGlobalOffsetX, 40, 8),
    (ValueKind::HiddenGlobalOffsetY, 48, 8),
    (ValueKind::HiddenGlobalOffsetZ, 56, 8),
    (ValueKind::HiddenGridDims, 64, 2),
    (ValueKind::HiddenPrintfBuffer, 72, 8),
    (ValueKind::HiddenHostcallBuffer, 80, 8),
    (ValueKind::HiddenMultigridSyncArg, 88, 8),
    (ValueKind::HiddenHeapV1, 96, 8),
    (ValueKind::HiddenDefaultQueue, 104, 8),
    (ValueKind::HiddenCompletionAction, 112, 8),
    (ValueKind::HiddenDynamicLdsSize, 120, 4),
    (ValueKind::HiddenPrivateBase, 192, 4),
    (ValueKind::HiddenSharedBase, 196, 4),
    (ValueKind::HiddenQueuePtr, 200, 8),
];

/// The hidden arguments in a block at `block_offset` for which `is_read` accepts the kind and the byte
/// range within the block. A runtime fills only those that are listed.
pub fn hidden_args(
    block_offset: u32,
    is_read: impl Fn(ValueKind, std::ops::Range<u32>) -> bool,
) -> impl Iterator<Item = KernelArg> {
    HIDDEN_ARGS.into_iter().filter(move |&(kind, offset, size)| is_read(kind, offset..offset + size)).map(
        move |(value_kind, offset, size)| KernelArg {
            offset: block_offset + offset,
            size,
            value_kind,
            ..KernelArg::default()
        },
    )
}
