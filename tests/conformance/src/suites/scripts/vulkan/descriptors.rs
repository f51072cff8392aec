//! Has the driver lay out and write a pipeline's descriptors, and tells the compiler where they are.
//!
//! They are in descriptor buffers, for which a driver states its offsets and sizes. Those have no dynamic buffers,
//! so the driver's code gets plain ones with the offset added, and ours finds the same descriptors in user data.

use anyhow::{Context, Result, bail};
use ash::vk::{self, DescriptorType as Type};
use wavesmith::vulkan::{self as description, DescriptorKind, Layout, PushConstants, SetLayout};
use wavesmith_emulator::resource::{AddressMode, Filter};

use super::Vulkan;
use super::device::Device;
use super::resources::{self, Access, HostBuffer, LAYOUT};
use crate::suites::scripts::driver::Driver;
use crate::suites::scripts::script::{Binding, Descriptor, Pipeline, Sampler};
use crate::suites::scripts::unsupported;

const USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT.as_raw()
        | vk::BufferUsageFlags::SAMPLER_DESCRIPTOR_BUFFER_EXT.as_raw(),
);

/// A pipeline's resources, as the driver's code and as ours finds them.
#[derive(Default)]
pub struct Bound {
    pub pipeline_layout: vk::PipelineLayout,
    address: u64,
    /// Of each set, from `address`.
    offsets: Vec<u64>,
    push_constants: Vec<u8>,
    pub layout: Layout,
    pub user_data: Vec<u32>,
}

impl Bound {
    pub fn record(&self, device: &Device, commands: vk::CommandBuffer, point: vk::PipelineBindPoint) {
        let (layout, all) = (self.pipeline_layout, vk::ShaderStageFlags::ALL);
        unsafe { device.raw.cmd_push_constants(commands, layout, all, 0, &self.push_constants) };
        if !self.offsets.is_empty() {
            let buffers = [vk::DescriptorBufferBindingInfoEXT::default().address(self.address).usage(USAGE)];
            let (descriptors, indices) = (&device.descriptors, vec![0; self.offsets.len()]);
            unsafe {
                descriptors.cmd_bind_descriptor_buffers(commands, &buffers);
                descriptors.cmd_set_descriptor_buffer_offsets(
                    commands,
                    point,
                    layout,
                    0,
                    &indices,
                    &self.offsets,
                );
            }
        }
    }
}

fn dwords(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes))
}

impl Vulkan<'_> {
    /// Vulkan's name for a kind of descriptor, and its size in this driver.
    fn kind(&self, kind: DescriptorKind) -> Result<(Type, usize)> {
        let sizes = &self.device.descriptor_sizes;
        Ok(match kind {
            DescriptorKind::UniformBuffer => (Type::UNIFORM_BUFFER, sizes.uniform_buffer_descriptor_size),
            DescriptorKind::StorageBuffer => (Type::STORAGE_BUFFER, sizes.storage_buffer_descriptor_size),
            DescriptorKind::UniformTexelBuffer => {
                (Type::UNIFORM_TEXEL_BUFFER, sizes.uniform_texel_buffer_descriptor_size)
            }
            DescriptorKind::StorageTexelBuffer => {
                (Type::STORAGE_TEXEL_BUFFER, sizes.storage_texel_buffer_descriptor_size)
            }
            DescriptorKind::Sampler => (Type::SAMPLER, sizes.sampler_descriptor_size),
            DescriptorKind::SampledImage => (Type::SAMPLED_IMAGE, sizes.sampled_image_descriptor_size),
            DescriptorKind::StorageImage => (Type::STORAGE_IMAGE, sizes.storage_image_descriptor_size),
            DescriptorKind::CombinedImageSampler => {
                (Type::COMBINED_IMAGE_SAMPLER, sizes.combined_image_sampler_descriptor_size)
            }
            DescriptorKind::AccelerationStructure => {
                (Type::ACCELERATION_STRUCTURE_KHR, sizes.acceleration_structure_descriptor_size)
            }
            DescriptorKind::InlineUniformBlock => (Type::INLINE_UNIFORM_BLOCK, 1),
            other => bail!("scripts have no {other:?}"),
        })
    }

    /// Its descriptors, or the bytes of an inline uniform block.
    fn count(&self, given: &Binding) -> usize {
        match (given.kind, given.elements[0].buffer) {
            (DescriptorKind::InlineUniformBlock, Some(id)) => self.script.buffers[id].bytes.len(),
            _ => given.elements.len(),
        }
    }

    pub(super) fn bind(&mut self, pipeline: &Pipeline) -> Result<Bound> {
        let (device, mut bound) = (self.device, Bound::default());
        let (mut table, mut set_layouts) = (Vec::new(), Vec::new());
        for set in 0..pipeline.bindings.iter().map(|binding| binding.set + 1).max().unwrap_or(0) {
            let bindings: Vec<_> = pipeline.bindings.iter().filter(|binding| binding.set == set).collect();
            let set_layout = self.set_layout(&bindings)?;
            let alignment = device.descriptor_sizes.descriptor_buffer_offset_alignment as usize;
            let start = table.len().next_multiple_of(alignment);
            table.resize(
                start + unsafe { device.descriptors.get_descriptor_set_layout_size(set_layout) } as usize,
                0,
            );
            let mut described = Vec::new();
            for given in bindings {
                let offset = unsafe {
                    device.descriptors.get_descriptor_set_layout_binding_offset(set_layout, given.binding)
                };
                let (ty, size) = self.kind(given.kind)?;
                let bytes = &mut table[start + offset as usize..][..size * self.count(given)];
                let mut binding = description::Binding::new(given.binding, given.kind, offset as u32);
                binding.count = Some(self.count(given) as u32);
                if let (Type::INLINE_UNIFORM_BLOCK, Some(id)) = (ty, given.elements[0].buffer) {
                    bytes.copy_from_slice(&self.read(id)?);
                    described.push(binding);
                    continue;
                }
                for (element, place) in given.elements.iter().zip(bytes.chunks_mut(size)) {
                    self.write_descriptor(ty, element, place)?;
                }
                binding.stride = Some(size as u32);
                // RADV ends a combined element with its sampler.
                binding.sampler_offset = (ty == Type::COMBINED_IMAGE_SAMPLER)
                    .then(|| (size - device.descriptor_sizes.sampler_descriptor_size) as u32);
                if given.is_dynamic {
                    binding.dynamic_entry = Some(bound.user_data.len() as u32);
                    bound.user_data.extend(dwords(bytes));
                }
                described.push(binding);
            }
            bound.layout.sets.push(SetLayout::new(set, bound.user_data.len() as u32, described));
            bound.user_data.push(start as u32);
            bound.offsets.push(start as u64);
            set_layouts.push(set_layout);
        }
        bound.address = HostBuffer::new(&self.objects, &table, USAGE)?.address;
        for set in &bound.layout.sets {
            bound.user_data[set.entry as usize] += bound.address as u32;
        }

        let given = pipeline.push_constants.map(|buffer| self.read(buffer)).transpose()?;
        bound.push_constants = Pipeline::padded_push_constants(given.unwrap_or_default());
        let bytes = bound.push_constants.len() as u32;
        bound.layout.push_constants = Some(PushConstants::new(bound.user_data.len() as u32, bytes));
        bound.user_data.extend(dwords(&bound.push_constants));
        let ranges = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(bytes)];
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&ranges);
        let made = unsafe { device.raw.create_pipeline_layout(&info, None) };
        bound.pipeline_layout = self.objects.own(made, ash::Device::destroy_pipeline_layout)?;
        Ok(bound)
    }

    fn set_layout(&self, bindings: &[&Binding]) -> Result<vk::DescriptorSetLayout> {
        let describe = |given: &&Binding| {
            Ok(vk::DescriptorSetLayoutBinding::default()
                .binding(given.binding)
                .descriptor_type(self.kind(given.kind)?.0)
                .descriptor_count(self.count(given) as u32)
                .stage_flags(vk::ShaderStageFlags::ALL))
        };
        let bindings = bindings.iter().map(describe).collect::<Result<Vec<_>>>()?;
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::DESCRIPTOR_BUFFER_EXT)
            .bindings(&bindings);
        let made = unsafe { self.device.raw.create_descriptor_set_layout(&info, None) };
        self.objects.own(made, ash::Device::destroy_descriptor_set_layout)
    }

    fn write_descriptor(&mut self, ty: Type, descriptor: &Descriptor, place: &mut [u8]) -> Result<()> {
        let sampler = descriptor.sampler.map(|it| self.sampler(it)).transpose()?.unwrap_or_default();
        let is_storage =
            matches!(ty, Type::STORAGE_BUFFER | Type::STORAGE_TEXEL_BUFFER | Type::STORAGE_IMAGE);
        let access = if is_storage { Access::Write } else { Access::Read };
        let (image, range);
        // The members of the union that point at one type are alike.
        let data = match (ty, descriptor.buffer) {
            (Type::SAMPLER, _) => vk::DescriptorDataEXT { p_sampler: &sampler },
            (Type::ACCELERATION_STRUCTURE_KHR, _) => vk::DescriptorDataEXT {
                acceleration_structure: descriptor.structure.map_or(0, |id| self.structures[id]),
            },
            (Type::COMBINED_IMAGE_SAMPLER, None) => {
                image = vk::DescriptorImageInfo::default().sampler(sampler);
                vk::DescriptorDataEXT { p_combined_image_sampler: &image }
            }
            (_, None) => vk::DescriptorDataEXT { p_storage_buffer: std::ptr::null() },
            (Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER | Type::STORAGE_IMAGE, Some(id)) => {
                let usage =
                    if is_storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
                let image_view = self.view(id, descriptor.view, usage, access)?;
                image = vk::DescriptorImageInfo { sampler, image_view, image_layout: LAYOUT };
                vk::DescriptorDataEXT { p_sampled_image: &image }
            }
            (_, Some(id)) => {
                self.buffer(id, access)?;
                range = self.range(ty, descriptor)?;
                vk::DescriptorDataEXT { p_storage_buffer: &range }
            }
        };
        let info = vk::DescriptorGetInfoEXT::default().ty(ty).data(data);
        unsafe { self.device.descriptors.get_descriptor(&info, place) };
        Ok(())
    }

    fn range(&self, ty: Type, descriptor: &Descriptor) -> Result<vk::DescriptorAddressInfoEXT<'static>> {
        let id = descriptor.buffer.context("the descriptor has no buffer")?;
        let (buffer, address) = (&self.script.buffers[id], self.resources[id].host.address);
        let range = vk::DescriptorAddressInfoEXT::default().address(address + u64::from(descriptor.offset));
        let bytes = u64::from(descriptor.bytes(buffer));
        let feature = match ty {
            Type::UNIFORM_TEXEL_BUFFER => vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER,
            Type::STORAGE_TEXEL_BUFFER => vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER,
            _ => return Ok(range.range(bytes.next_multiple_of(4))),
        };
        let format = resources::format(buffer.format()?)?;
        if !self.device.buffer_features(format).contains(feature) {
            return unsupported(format!("the device has no texel buffers of {format:?}"));
        }
        Ok(range.range(bytes).format(format))
    }

    fn sampler(&self, Sampler { state, compares, has_integer_border }: Sampler) -> Result<vk::Sampler> {
        let [u, v, w] = state.address_modes.map(|mode| match mode {
            AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
            AddressMode::MirroredRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
            AddressMode::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            AddressMode::MirrorClampToEdge => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
            // No script can ask for the second.
            AddressMode::ClampToBorder | AddressMode::MirrorClampToBorder => {
                vk::SamplerAddressMode::CLAMP_TO_BORDER
            }
        });
        // Vulkan numbers filters and comparisons as the hardware does, and has two forms of each border.
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::from_raw(state.mag_filter as i32))
            .min_filter(vk::Filter::from_raw(state.min_filter as i32))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(state.mip_filter.unwrap_or(Filter::Nearest) as i32))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .compare_enable(compares)
            .compare_op(vk::CompareOp::from_raw(state.compare as i32))
            .min_lod(state.min_lod)
            .max_lod(state.max_lod)
            .border_color(vk::BorderColor::from_raw(2 * state.border as i32 + i32::from(has_integer_border)))
            .unnormalized_coordinates(state.unnormalized);
        self.objects.own(unsafe { self.device.raw.create_sampler(&info, None) }, ash::Device::destroy_sampler)
    }
}
