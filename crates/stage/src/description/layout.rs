//! Where descriptors and push constants are.

use wavesmith_ir::shader::ShaderStage;

use super::{check_distinct, overlap};
use crate::user_data::ENTRIES;
use crate::{Result, mismatch, within};

described! {
    /// A pipeline layout, in terms of *user data*: 128 dwords that the driver sets for each draw or dispatch.
    /// They hold set pointers, push constants and the descriptors of dynamic buffers. Each stage gets some of
    /// these entries in user SGPRs, and reads the others from a table in memory.
    #[derive(Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct Layout {
        /// In any order.
        pub sets: Vec<SetLayout>,
        /// Needed if a shader reads any.
        pub push_constants: Option<PushConstants>,
        /// Needed if a shader uses a descriptor heap.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub heaps: Option<Heaps>,
        /// What the user SGPRs of each stage hold.
        pub user_sgprs: UserSgprs,
    }
}

described! {
    /// One descriptor set.
    pub struct SetLayout {
        /// Its number in the shaders.
        pub set: u32,
        /// The entry that holds the low half of its address. The high half is that of the shader's code.
        pub entry: u32,
        /// In any order.
        pub bindings: Vec<Binding>,
    }
}

impl SetLayout {
    /// The set `set`, whose address is in `entry`.
    pub fn new(set: u32, entry: u32, bindings: Vec<Binding>) -> SetLayout {
        SetLayout { set, entry, bindings }
    }
}

described! {
    /// One descriptor, or an array of them.
    #[derive(Copy)]
    pub struct Binding {
        /// Its number in the shaders.
        pub binding: u32,
        /// What it holds.
        pub kind: DescriptorKind,
        /// In bytes from the start of the set; a multiple of 4.
        #[cfg_attr(feature = "serde", serde(default))]
        pub offset: u32,
        /// The bytes from one element to the next. By default, [`DescriptorKind::bytes`], or up to the end of an FMASK.
        pub stride: Option<u32>,
        /// The number of elements, if it is fixed. An inline uniform block must have one: its bytes.
        pub count: Option<u32>,
        /// Where the sampler is within an element of a combined image and sampler. By default, after the image.
        pub sampler_offset: Option<u32>,
        /// Where the descriptor of an image's FMASK is, from the start of its element. It is null for an image
        /// without one. Without this, images with several samples must be stored expanded. gfx11 and gfx12 have no FMASK.
        pub fmask_offset: Option<u32>,
        /// The sampler of every element, which is then not loaded.
        pub immutable_sampler: Option<[u32; 4]>,
        /// For a dynamic buffer: its descriptors are not in the set, but in user data from this entry on, with
        /// their dynamic offsets added.
        pub dynamic_entry: Option<u32>,
        /// A descriptor that the shader does not reach may be invalid.
        #[cfg_attr(feature = "serde", serde(default))]
        pub partially_bound: bool,
    }
}

impl Binding {
    /// Descriptors of `kind`, packed from `offset` on.
    pub fn new(binding: u32, kind: DescriptorKind, offset: u32) -> Binding {
        Binding {
            binding,
            kind,
            offset,
            stride: None,
            count: None,
            sampler_offset: None,
            fmask_offset: None,
            immutable_sampler: None,
            dynamic_entry: None,
            partially_bound: false,
        }
    }
}

described! {
    /// Vulkan's descriptor types.
    #[derive(Copy)]
    pub enum DescriptorKind {
        /// A buffer descriptor without a stride.
        UniformBuffer,
        /// Likewise.
        StorageBuffer,
        /// A buffer descriptor with a stride and a format.
        UniformTexelBuffer,
        /// Likewise.
        StorageTexelBuffer,
        /// A sampler descriptor.
        Sampler,
        /// An image descriptor.
        SampledImage,
        /// An image descriptor, then a sampler's.
        CombinedImageSampler,
        /// An image descriptor.
        StorageImage,
        /// Likewise.
        InputAttachment,
        /// Any one descriptor, at the start of its element.
        Mutable,
        /// No descriptor: the data of a uniform block is in the set itself.
        InlineUniformBlock,
        /// The address of a top-level structure, or 0 for a null one, and 8 bytes that are not read.
        AccelerationStructure,
    }
}

impl DescriptorKind {
    /// The size of one element's descriptors. The elements of an inline uniform block are bytes.
    pub fn bytes(self) -> u32 {
        match self {
            Self::CombinedImageSampler => 48,
            Self::SampledImage | Self::StorageImage | Self::InputAttachment | Self::Mutable => 32,
            Self::InlineUniformBlock => 1,
            _ => 16,
        }
    }
}

described! {
    /// Where the push constants are in user data.
    #[derive(Copy)]
    pub struct PushConstants {
        /// The entry that holds their first four bytes.
        pub entry: u32,
        /// Their size.
        pub bytes: u32,
    }
}

impl PushConstants {
    /// `bytes` bytes from `entry` on.
    pub fn new(entry: u32, bytes: u32) -> PushConstants {
        PushConstants { entry, bytes }
    }
}

described! {
    /// The descriptor heaps. A sampler, a buffer or an acceleration structure takes 16 bytes in one, and an image 32.
    #[derive(Copy)]
    pub struct Heaps {
        /// The entry that holds the low half of the resource heap's address, as for a set.
        pub resource_entry: u32,
        /// Likewise for the sampler heap.
        pub sampler_entry: u32,
        /// An image takes 32 more bytes, for the descriptor of its FMASK.
        #[cfg_attr(feature = "serde", serde(default))]
        pub fmasks: bool,
    }
}

impl Heaps {
    /// Heaps without FMASKs, whose addresses are in these entries.
    pub fn new(resource_entry: u32, sampler_entry: u32) -> Heaps {
        Heaps { resource_entry, sampler_entry, fmasks: false }
    }
}

described! {
    /// For each stage, its user SGPRs in order; the first is always the global table. A stage that is left out
    /// gets what it uses, as far as that fits.
    ///
    /// PAL itself loads only lists whose entries stand together, and whose `BaseInstance` follows `BaseVertex`.
    #[derive(Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    pub struct UserSgprs {
        /// At most 16. They serve a ray-tracing pipeline too.
        pub compute: Option<Vec<UserSgpr>>,
        /// At most 32, or 16 on gfx803. A primitive shader gets them from s8 on.
        pub vertex: Option<Vec<UserSgpr>>,
        /// At most 32, or 16 on gfx803.
        pub fragment: Option<Vec<UserSgpr>>,
        /// Likewise. From gfx9 the vertex shader shares them, and they start at s8.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub tessellation_control: Option<Vec<UserSgpr>>,
        /// As for `vertex`.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub tessellation_evaluation: Option<Vec<UserSgpr>>,
        /// Likewise. From gfx9 the stage before shares them, and they start at s8.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub geometry: Option<Vec<UserSgpr>>,
        /// At most 16.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub task: Option<Vec<UserSgpr>>,
        /// At most 32, from s8 on.
        #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
        pub mesh: Option<Vec<UserSgpr>>,
    }
}

impl UserSgprs {
    pub(crate) fn of(&self, stage: ShaderStage) -> &Option<Vec<UserSgpr>> {
        match stage {
            ShaderStage::Vertex => &self.vertex,
            ShaderStage::TessellationControl => &self.tessellation_control,
            ShaderStage::TessellationEvaluation => &self.tessellation_evaluation,
            ShaderStage::Geometry => &self.geometry,
            ShaderStage::Task => &self.task,
            ShaderStage::Mesh => &self.mesh,
            ShaderStage::Fragment => &self.fragment,
            _ => &self.compute,
        }
    }

    pub(crate) fn set(&mut self, stage: ShaderStage, list: Vec<UserSgpr>) {
        let own = match stage {
            ShaderStage::Vertex => &mut self.vertex,
            ShaderStage::TessellationControl => &mut self.tessellation_control,
            ShaderStage::TessellationEvaluation => &mut self.tessellation_evaluation,
            ShaderStage::Geometry => &mut self.geometry,
            ShaderStage::Task => &mut self.task,
            ShaderStage::Mesh => &mut self.mesh,
            ShaderStage::Fragment => &mut self.fragment,
            _ => &mut self.compute,
        };
        *own = Some(list);
    }
}

described! {
    /// What one user SGPR holds. A table is given by the low half of its address, as a set is.
    #[derive(Copy)]
    pub enum UserSgpr {
        /// The driver's table, with the descriptors of scratch memory and of the attribute ring.
        GlobalTable,
        /// This entry of user data.
        Entry(u32),
        /// A table with entry n at byte 4 n, for the entries that are in no SGPR or are indexed dynamically.
        SpillTable,
        /// A table with a buffer descriptor for each vertex binding.
        VertexBufferTable,
        /// The draw's first vertex, or its vertex offset.
        BaseVertex,
        /// The draw's first instance.
        BaseInstance,
        /// The draw's index.
        DrawIndex,
        /// The view's index.
        ViewIndex,
        /// The low half of the address of the three workgroup counts.
        WorkgroupCountsLow,
        /// The high half, which must come next.
        WorkgroupCountsHigh,
        /// Nothing that the shader reads.
        Unused,
        /// The workgroups of a task or mesh shader along x.
        WorkgroupCountX,
        /// Along y. It must come next.
        WorkgroupCountY,
        /// Along z, which must come after that.
        WorkgroupCountZ,
        /// The entry of the task rings that a mesh shader reads, or that the first task of a draw writes.
        TaskRingEntry,
        /// A table with a buffer descriptor for each buffer of transform feedback.
        FeedbackTable,
        /// From gfx11: the memory that says where those buffers start, and on gfx12 has their counters.
        FeedbackControl,
        /// The low half of the address of the state that a primitive shader culls by.
        CullingTableLow,
        /// The high half, which must come next.
        CullingTableHigh,
    }
}

/// Refuses `dwords` entries from `first` on if they do not all exist.
// Inlined, it is run on the payload of an absent entry too, which Valgrind reports in users' programs.
#[inline(never)]
pub(crate) fn check_entries(first: u32, dwords: u64) -> Result<()> {
    within(u64::from(first) + dwords, ENTRIES.into(), "the number of user data entries")
}

impl Layout {
    pub(super) fn check(&self) -> Result<()> {
        use DescriptorKind::*;
        check_distinct("set", self.sets.iter().map(|set| set.set))?;
        for set in &self.sets {
            check_entries(set.entry, 1)?;
            check_distinct("binding", set.bindings.iter().map(|binding| binding.binding))?;
            for binding in &set.bindings {
                let refuse = |what| mismatch(format!("set {}, binding {}: {what}", set.set, binding.binding));
                let is_inline = binding.kind == InlineUniformBlock;
                if is_inline && (binding.count.is_none_or(|bytes| bytes % 4 != 0) || binding.stride.is_some())
                {
                    return refuse(
                        "an inline uniform block has no stride, and its count is its bytes, a multiple of 4",
                    );
                }
                let sizes =
                    [Some(binding.offset), binding.stride, binding.sampler_offset, binding.fmask_offset];
                if sizes.into_iter().flatten().any(|bytes| !bytes.is_multiple_of(4)) {
                    return refuse("offsets and strides must be multiples of 4");
                }
                let can_have_fmask =
                    matches!(binding.kind, SampledImage | CombinedImageSampler | InputAttachment | Mutable);
                if binding.fmask_offset.is_some() && !can_have_fmask {
                    return refuse("only sampled images and input attachments have an FMASK");
                }
                if let Some(entry) = binding.dynamic_entry {
                    if !matches!(binding.kind, UniformBuffer | StorageBuffer) {
                        return refuse("only uniform and storage buffers can be dynamic");
                    }
                    check_entries(entry, binding.dynamic_dwords())?;
                }
            }
        }
        self.push_constants
            .iter()
            .try_for_each(|push| check_entries(push.entry, push.bytes.div_ceil(4).into()))?;
        self.heaps
            .iter()
            .try_for_each(|heaps| check_entries(heaps.resource_entry.max(heaps.sampler_entry), 1))?;
        overlap::check(self)
    }
}

impl Binding {
    /// The bytes from one element to the next: `stride`, or its default.
    pub fn element_bytes(&self) -> u32 {
        let fmask_end =
            self.fmask_offset.map_or(0, |offset| offset.saturating_add(DescriptorKind::SampledImage.bytes()));
        self.stride.unwrap_or(self.kind.bytes().max(fmask_end))
    }

    /// Where the sampler is within an element.
    pub(crate) fn sampler_start(&self) -> u32 {
        match self.kind {
            DescriptorKind::CombinedImageSampler => {
                self.sampler_offset.unwrap_or(DescriptorKind::SampledImage.bytes())
            }
            _ => 0,
        }
    }

    /// The entries that a dynamic binding takes.
    pub(crate) fn dynamic_dwords(&self) -> u64 {
        let elements_before_last = u64::from(self.count.unwrap_or(1).saturating_sub(1));
        (elements_before_last * u64::from(self.element_bytes()) + u64::from(self.kind.bytes())) / 4
    }
}
