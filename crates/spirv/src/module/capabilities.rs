//! The capabilities that a module may declare.

use spirv::Capability::{self, *};

use crate::error::{Result, name_of, unsupported};

/// `Geometry` and `Tessellation` are here because fragment shaders declare them to read built-ins.
#[rustfmt::skip]
const SUPPORTED: &[Capability] = &[
    Shader, Matrix, Geometry, Tessellation, Linkage, ExpectAssumeKHR, ReplicatedCompositesEXT, UniformDecoration,
    OptNoneEXT, ShaderClockKHR,
    // Arithmetic
    Float16, Float64, Int8, Int16, Int64, BitInstructions, FMAKHR, DotProduct, DotProductInputAll,
    DotProductInput4x8Bit, DotProductInput4x8BitPacked, DenormPreserve, DenormFlushToZero,
    SignedZeroInfNanPreserve, RoundingModeRTE, FloatControls2,
    // Memory
    StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16,
    StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8, VariablePointers,
    VariablePointersStorageBuffer, PhysicalStorageBufferAddresses, VulkanMemoryModel, VulkanMemoryModelDeviceScope,
    WorkgroupMemoryExplicitLayoutKHR, WorkgroupMemoryExplicitLayout8BitAccessKHR,
    WorkgroupMemoryExplicitLayout16BitAccessKHR, Int64Atomics, AtomicFloat16AddEXT, AtomicFloat32AddEXT,
    AtomicFloat64AddEXT, AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT,
    // Descriptor arrays
    ShaderNonUniform, RuntimeDescriptorArray, UniformBufferArrayDynamicIndexing, SampledImageArrayDynamicIndexing,
    StorageBufferArrayDynamicIndexing, StorageImageArrayDynamicIndexing, InputAttachmentArrayDynamicIndexing,
    UniformTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayDynamicIndexing,
    UniformBufferArrayNonUniformIndexing, SampledImageArrayNonUniformIndexing, StorageBufferArrayNonUniformIndexing,
    StorageImageArrayNonUniformIndexing, InputAttachmentArrayNonUniformIndexing,
    UniformTexelBufferArrayNonUniformIndexing, StorageTexelBufferArrayNonUniformIndexing,
    // Images
    Sampled1D, Image1D, SampledBuffer, ImageBuffer, SampledCubeArray, ImageCubeArray, ImageMSArray, InputAttachment,
    StorageImageMultisample, StorageImageExtendedFormats, StorageImageReadWithoutFormat,
    StorageImageWriteWithoutFormat, ImageGatherExtended, ImageQuery, MinLod, SparseResidency, Int64ImageEXT,
    Float16ImageAMD, ImageGatherBiasLodAMD, ImageReadWriteLodAMD, FragmentMaskAMD,
    // Subgroups
    GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot, GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad, GroupNonUniformRotateKHR,
    SubgroupBallotKHR, SubgroupVoteKHR, QuadControlKHR, Groups,
    // Graphics
    ClipDistance, CullDistance, DrawParameters, MultiView, MultiViewport, DeviceGroup, ShaderLayer,
    ShaderViewportIndex, ShaderViewportIndexLayerEXT, SampleRateShading, InterpolationFunction, DerivativeControl,
    DemoteToHelperInvocation, StencilExportEXT, SampleMaskPostDepthCoverage,
];

/// `DotProductFloat16AccFloat32VALVE` and `DotProductFloat16AccFloat16VALVE`, which `spirv` lacks.
const MIXED_DOTS: [u32; 2] = [6912, 6913];

pub fn check(number: u32) -> Result<()> {
    if MIXED_DOTS.contains(&number) || SUPPORTED.iter().any(|&capability| capability as u32 == number) {
        return Ok(());
    }
    unsupported(format_args!("the capability {}", name_of(number, Capability::from_u32)))
}
