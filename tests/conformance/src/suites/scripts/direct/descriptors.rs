//! Lays out a pipeline's resources, and writes their descriptors as RADV does.

use std::cmp::Reverse;

use anyhow::Result;
use wavesmith::vulkan::{self, DescriptorKind, Layout, PushConstants, SetLayout};
use wavesmith_emulator::resource::{Buffer, Image};
use wavesmith_isa::Feature;

use super::Direct;
use crate::suites::scripts::script::{Binding, Descriptor, Pipeline};
use crate::suites::scripts::unsupported;

impl Direct<'_> {
    /// The layout, and the user data that goes with it. Sets and bindings lie in falling order, so that
    /// nothing can be right by being derived from its number.
    pub(super) fn bind(&mut self, pipeline: &Pipeline) -> Result<(Layout, Vec<u32>)> {
        let (mut layout, mut user_data) = (Layout::default(), Vec::new());
        let mut bindings: Vec<&Binding> = pipeline.bindings.iter().collect();
        bindings.sort_by_key(|binding| Reverse((binding.set, binding.binding)));
        for set in bindings.chunk_by(|a, b| a.set == b.set) {
            let (mut table, mut described) = (Vec::new(), Vec::new());
            for given in set {
                let mut binding = vulkan::Binding::new(given.binding, given.kind, 4 * table.len() as u32);
                binding.count = Some(given.elements.len() as u32);
                binding.dynamic_entry = given.is_dynamic.then_some(user_data.len() as u32);
                if let (DescriptorKind::InlineUniformBlock, Some(id)) = (given.kind, given.elements[0].buffer)
                {
                    let bytes = self.contents(id)?;
                    table.extend(bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
                    binding.count = Some(bytes.len() as u32);
                    described.push(binding);
                    continue;
                }
                let is_sampled =
                    matches!(given.kind, DescriptorKind::SampledImage | DescriptorKind::CombinedImageSampler);
                if is_sampled && self.target.has_feature(Feature::Fmask) {
                    let image = DescriptorKind::SampledImage.bytes();
                    (binding.fmask_offset, binding.sampler_offset) = (Some(image), Some(2 * image));
                    binding.stride = Some(given.kind.bytes() + image);
                }
                described.push(binding);
                for element in &given.elements {
                    let mut words = self.descriptor(&binding, element)?;
                    words.resize(binding.element_bytes() as usize / 4, 0);
                    if given.is_dynamic { &mut user_data } else { &mut table }.extend(words);
                }
            }
            layout.sets.push(SetLayout::new(set[0].set, user_data.len() as u32, described));
            let bytes: Vec<u8> = table.into_iter().flat_map(u32::to_le_bytes).collect();
            user_data.push(self.device.memory.allocate_table(&bytes) as u32);
        }
        let given = pipeline.push_constants.map(|buffer| self.contents(buffer)).transpose()?;
        let push = Pipeline::padded_push_constants(given.unwrap_or_default());
        layout.push_constants = Some(PushConstants::new(user_data.len() as u32, push.len() as u32));
        user_data.extend(push.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        Ok((layout, user_data))
    }

    fn descriptor(&mut self, binding: &vulkan::Binding, descriptor: &Descriptor) -> Result<Vec<u32>> {
        let (generation, kind) = (self.target.generation(), binding.kind);
        let sampler =
            descriptor.sampler.iter().flat_map(|sampler| sampler.state.with_truncation().encode(generation));
        if let Some(address) = descriptor.structure.map(|id| self.structures[id]) {
            return Ok(vec![address as u32, (address >> 32) as u32]);
        }
        let Some(id) = descriptor.buffer else {
            let image = match kind {
                DescriptorKind::CombinedImageSampler => DescriptorKind::SampledImage.bytes(),
                _ => 0,
            };
            let zeros = vec![0; binding.sampler_offset.unwrap_or(image) as usize / 4];
            return Ok(zeros.into_iter().chain(sampler).collect());
        };
        let (buffer, address) = (&self.script.buffers[id], self.addresses[id] + u64::from(descriptor.offset));
        let (bytes, format) = (descriptor.bytes(buffer), || buffer.format());
        match kind {
            DescriptorKind::UniformBuffer | DescriptorKind::StorageBuffer => {
                Ok(Buffer::raw(address, bytes.next_multiple_of(4)).encode(generation).into())
            }
            DescriptorKind::UniformTexelBuffer | DescriptorKind::StorageTexelBuffer => {
                let (format, stride) = (format()?, buffer.element.stride as u32);
                if !format.hardware().suits_buffers(generation) {
                    return unsupported(format!("the hardware has no texel buffers of {}", format.name));
                }
                let records = Buffer::structured(generation, address, stride, bytes / stride);
                Ok(Buffer { format: Some(format.hardware()), select: format.select(), ..records }
                    .encode(generation)
                    .into())
            }
            _ => {
                if !format()?.hardware().suits_images(generation) {
                    return unsupported(format!("the hardware has no images of {}", format()?.name));
                }
                // PAL allows it in any image.
                let write_compression = kind == DescriptorKind::StorageImage || self.is_second_run;
                let mut image = Image { write_compression, ..self.image(id, descriptor.view)? };
                let fmask = match binding.fmask_offset {
                    Some(_) if image.samples > 1 => self.compress(&mut image)?.encode(generation).into(),
                    Some(_) => vec![0; 8],
                    None => Vec::new(),
                };
                Ok(image.encode(generation).into_iter().chain(fmask).chain(sampler).collect())
            }
        }
    }
}
