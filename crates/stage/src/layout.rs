//! Chooses a layout where the caller gave none, and finds each resource in a layout.

use wavesmith_ir::shader::{Resource, ResourceKind, Shader};
use wavesmith_isa::{Feature, Target};

use crate::description::{Binding, DescriptorKind, Heaps, Layout, PushConstants, SetLayout, check_entries};
use crate::{Result, mismatch, within};

/// The room that a chosen layout leaves for an array without a size, unless that is the last in its set.
const UNSIZED_COUNT: u32 = 1024;

fn descriptor_kind(kind: ResourceKind) -> DescriptorKind {
    match kind {
        ResourceKind::UniformBuffer => DescriptorKind::UniformBuffer,
        ResourceKind::StorageBuffer => DescriptorKind::StorageBuffer,
        ResourceKind::UniformTexelBuffer => DescriptorKind::UniformTexelBuffer,
        ResourceKind::StorageTexelBuffer => DescriptorKind::StorageTexelBuffer,
        ResourceKind::Sampler => DescriptorKind::Sampler,
        ResourceKind::SampledImage => DescriptorKind::SampledImage,
        ResourceKind::CombinedImageSampler => DescriptorKind::CombinedImageSampler,
        ResourceKind::StorageImage => DescriptorKind::StorageImage,
        ResourceKind::InputAttachment => DescriptorKind::InputAttachment,
        ResourceKind::AccelerationStructure => DescriptorKind::AccelerationStructure,
    }
}

/// The kind of binding that serves variables of both kinds.
fn common_kind(a: DescriptorKind, b: DescriptorKind) -> DescriptorKind {
    use DescriptorKind::*;
    match (a, b) {
        _ if a == b => a,
        (CombinedImageSampler, _)
        | (_, CombinedImageSampler)
        | (Sampler, SampledImage)
        | (SampledImage, Sampler) => CombinedImageSampler,
        _ => Mutable,
    }
}

/// The sets that the shaders use take the first entries, in order, and heaps and push constants follow. In a set the
/// bindings that are used are packed in order, but arrays without a size go last.
pub fn choose(shaders: &[Shader], target: Target) -> Result<Layout> {
    let mut resources: Vec<Resource> =
        shaders.iter().flat_map(|shader| &shader.interface.resources).copied().collect();
    resources.sort_by_key(|resource| (resource.set, resource.binding));
    let mut layout = Layout::default();
    for (entry, set) in (0..).zip(resources.chunk_by(|a, b| a.set == b.set)) {
        let mut bindings: Vec<Binding> =
            set.chunk_by(|a, b| a.binding == b.binding).map(|aliases| binding_for(aliases, target)).collect();
        bindings.sort_by_key(|binding| binding.count.is_none());
        let (mut offset, last) = (0u64, bindings.len() - 1);
        for (index, binding) in bindings.iter_mut().enumerate() {
            binding.count = binding.count.or((index < last).then_some(UNSIZED_COUNT));
            binding.offset = offset as u32;
            offset += u64::from(binding.count.unwrap_or(1)) * u64::from(binding.element_bytes());
            within(offset, u32::MAX.into(), "the size of a descriptor set in bytes")?;
        }
        layout.sets.push(SetLayout::new(set[0].set, entry, bindings));
    }
    let bytes = shaders.iter().map(|shader| shader.interface.push_constant_bytes).max().unwrap_or(0);
    let mut entry = layout.sets.len() as u32;
    if shaders.iter().any(|shader| shader.interface.uses_heaps) {
        layout.heaps = Some(Heaps { fmasks: heap_has_fmasks(None, target), ..Heaps::new(entry, entry + 1) });
        entry += 2;
    }
    check_entries(entry, bytes.div_ceil(4).into())?;
    layout.push_constants = (bytes > 0).then(|| PushConstants::new(entry, bytes.next_multiple_of(4)));
    Ok(layout)
}

/// Whether images in the resource heap have room for an FMASK, which a shader's constants depend on.
pub fn heap_has_fmasks(layout: Option<&Layout>, target: Target) -> bool {
    layout.map_or(target.has_feature(Feature::Fmask), |layout| layout.heaps.is_some_and(|heaps| heaps.fmasks))
}

fn binding_for(aliases: &[Resource], target: Target) -> Binding {
    let first = descriptor_kind(aliases[0].kind);
    let kind = aliases.iter().fold(first, |kind, alias| common_kind(kind, descriptor_kind(alias.kind)));
    let mut binding = Binding::new(aliases[0].binding, kind, 0);
    binding.count = aliases.iter().try_fold(1, |most: u32, alias| Some(most.max(alias.count?)));
    let has_fmask = target.has_feature(Feature::Fmask) && aliases.iter().any(|alias| alias.uses_fmask);
    binding.fmask_offset = has_fmask.then_some(kind.bytes());
    binding.stride = Some(binding.element_bytes());
    binding
}

/// Where a resource is.
#[derive(Clone, Copy)]
pub struct Place {
    /// The entry with its set's address.
    pub set_entry: u32,
    pub binding: Binding,
}

/// The place of each resource.
pub fn locate(layout: &Layout, resources: &[Resource]) -> Result<Vec<Place>> {
    let mut places: Vec<(u32, Place)> = (layout.sets.iter())
        .flat_map(|set| {
            set.bindings.iter().map(|&binding| (set.set, Place { set_entry: set.entry, binding }))
        })
        .collect();
    let key = |(set, place): &(u32, Place)| (*set, place.binding.binding);
    places.sort_unstable_by_key(key);
    let find = |resource: &Resource| {
        let Resource { set, binding, kind, .. } = *resource;
        let Ok(index) = places.binary_search_by_key(&(set, binding), key) else {
            return mismatch(format!("the shader uses set {set}, binding {binding}, which the layout lacks"));
        };
        let (place, wanted) = (places[index].1, descriptor_kind(kind));
        let serves = match place.binding.kind {
            DescriptorKind::Mutable => wanted != DescriptorKind::CombinedImageSampler,
            DescriptorKind::CombinedImageSampler => wanted != DescriptorKind::AccelerationStructure,
            DescriptorKind::InlineUniformBlock if resource.count != Some(1) => {
                return mismatch(format!(
                    "set {set}, binding {binding} is an inline uniform block in the layout, but an array in the shader"
                ));
            }
            DescriptorKind::InlineUniformBlock => wanted == DescriptorKind::UniformBuffer,
            // These have the same descriptors.
            DescriptorKind::StorageBuffer if wanted == DescriptorKind::UniformBuffer => true,
            given => given == wanted,
        };
        if serves {
            return Ok(place);
        }
        let given = place.binding.kind;
        mismatch(format!(
            "set {set}, binding {binding} is a {given:?} in the layout, but a {wanted:?} in the shader"
        ))
    };
    resources.iter().map(find).collect()
}
