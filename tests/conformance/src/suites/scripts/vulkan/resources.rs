//! A script's buffer is a Vulkan buffer, and an image too once it is used as one. The newer is copied to the other.

use anyhow::{Context, Result, ensure};
use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use wavesmith::vulkan::DescriptorKind;
use wavesmith_emulator::resource::{Dimension, Image};

use super::Vulkan;
use super::device::Objects;
use crate::suites::scripts::format::TexelFormat;
use crate::suites::scripts::script::{Buffer, BufferId, View};
use crate::suites::scripts::unsupported;

pub const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
const FACES: u32 = 6;

pub fn format(format: &TexelFormat) -> Result<vk::Format> {
    let core = (0..=vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw()).map(vk::Format::from_raw);
    let mut all = core.chain([vk::Format::A4R4G4B4_UNORM_PACK16, vk::Format::A4B4G4R4_UNORM_PACK16]);
    let found = all.find(|known| format!("{known:?}") == format.name);
    found.map_or_else(|| unsupported(format!("Vulkan has no format {}", format.name)), Ok)
}

/// The planes of an image, in the order in which its buffer holds them.
pub fn aspects(format: &TexelFormat) -> &'static [Aspect] {
    match (format.has_depth(), format.has_stencil) {
        (false, false) => &[Aspect::COLOR],
        (true, false) => &[Aspect::DEPTH],
        (false, true) => &[Aspect::STENCIL],
        (true, true) => &[Aspect::DEPTH, Aspect::STENCIL],
    }
}

fn all_of(format: &TexelFormat) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(aspects(format).iter().fold(Aspect::empty(), |all, &aspect| all | aspect))
        .level_count(vk::REMAINING_MIP_LEVELS)
        .layer_count(vk::REMAINING_ARRAY_LAYERS)
}

pub fn extent(buffer: &Buffer, level: u32) -> Result<vk::Extent3D> {
    let image = Image::new(buffer.dimension, buffer.format()?.hardware(), buffer.size);
    let [width, height, depth] = image.level_size(level);
    Ok(vk::Extent3D { width, height, depth: depth / buffer.layers() })
}

/// A buffer that stays mapped. The device is idle whenever the host touches it.
pub struct HostBuffer {
    pub handle: vk::Buffer,
    pub address: u64,
    start: *mut u8,
    size: usize,
}

impl HostBuffer {
    pub fn new(objects: &Objects, bytes: &[u8], usage: vk::BufferUsageFlags) -> Result<HostBuffer> {
        let (device, size) = (&objects.device.raw, bytes.len().max(1).next_multiple_of(4));
        let usage = usage | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        let flags = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let mut buffer = unsafe {
            let handle = objects.own(device.create_buffer(&info, None), ash::Device::destroy_buffer)?;
            let memory = objects.allocate(device.get_buffer_memory_requirements(handle), flags)?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let start = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast::<u8>();
            start.write_bytes(0, size);
            let info = vk::BufferDeviceAddressInfo::default().buffer(handle);
            HostBuffer { handle, address: device.get_buffer_device_address(&info), start, size }
        };
        buffer.write(0, bytes)?;
        Ok(buffer)
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let memory = unsafe { std::slice::from_raw_parts_mut(self.start, self.size) };
        let place = memory.get_mut(offset..offset + bytes.len()).context("the write leaves its buffer")?;
        place.copy_from_slice(bytes);
        Ok(())
    }

    pub fn read(&self, count: usize) -> Vec<u8> {
        let memory = unsafe { std::slice::from_raw_parts(self.start, self.size) };
        memory[..count].to_vec()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// Writes all of it, so that the old contents need not be brought.
    Replace,
}

#[derive(Clone, Copy, PartialEq)]
enum Newest {
    Buffer,
    Image,
    Both,
}

pub struct Resource {
    pub host: HostBuffer,
    image: Option<vk::Image>,
    newest: Newest,
}

impl Resource {
    pub fn new(objects: &Objects, buffer: &Buffer) -> Result<Resource> {
        use vk::BufferUsageFlags as Use;
        let usage = (Use::TRANSFER_SRC | Use::TRANSFER_DST | Use::UNIFORM_BUFFER | Use::STORAGE_BUFFER)
            | (Use::UNIFORM_TEXEL_BUFFER | Use::STORAGE_TEXEL_BUFFER)
            | (Use::VERTEX_BUFFER | Use::INDEX_BUFFER | Use::INDIRECT_BUFFER)
            | (Use::TRANSFORM_FEEDBACK_BUFFER_EXT | Use::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT);
        Ok(Resource {
            host: HostBuffer::new(objects, &buffer.bytes, usage)?,
            image: None,
            newest: Newest::Buffer,
        })
    }
}

/// The copies between a buffer and the first `levels` of its image. Each level is at the buffer's start.
fn regions(buffer: &Buffer, levels: u32) -> Result<Vec<vk::BufferImageCopy>> {
    let (format, mut regions) = (buffer.format()?, Vec::new());
    for level in 0..levels {
        for (plane, &aspect) in aspects(format).iter().enumerate() {
            let part = vk::ImageSubresourceLayers::default().aspect_mask(aspect).mip_level(level);
            regions.push(
                vk::BufferImageCopy::default()
                    .buffer_offset((plane * buffer.texels() * format.hardware().bytes()) as u64)
                    .image_subresource(part.layer_count(buffer.layers()))
                    .image_extent(extent(buffer, level)?),
            );
        }
    }
    Ok(regions)
}

impl Vulkan<'_> {
    /// The Vulkan buffer, with the newest contents.
    pub(super) fn buffer(&mut self, id: BufferId, access: Access) -> Result<vk::Buffer> {
        let (device, resource, buffer) = (self.device, &mut self.resources[id], &self.script.buffers[id]);
        let handle = resource.host.handle;
        if let (Some(image), Newest::Image) = (resource.image, resource.newest) {
            if buffer.samples > 1 {
                return unsupported("Vulkan copies no image with several samples");
            }
            let regions = regions(buffer, 1)?;
            device.submit(|commands| unsafe {
                device.raw.cmd_copy_image_to_buffer(commands, image, LAYOUT, handle, &regions)
            })?;
            resource.newest = Newest::Both;
        }
        if access != Access::Read {
            resource.newest = Newest::Buffer;
        }
        Ok(handle)
    }

    /// The image, with the newest contents.
    pub(super) fn image(&mut self, id: BufferId, access: Access) -> Result<vk::Image> {
        let (image, levels) = match self.resources[id].image {
            Some(image) => (image, 1),
            None => (self.create_image(id)?, self.script.buffers[id].levels),
        };
        if self.resources[id].newest == Newest::Buffer && access != Access::Replace {
            self.upload(id, image, levels)?;
        }
        let resource = &mut self.resources[id];
        let stays_newer = access != Access::Read || resource.newest == Newest::Image;
        (resource.image, resource.newest) =
            (Some(image), if stays_newer { Newest::Image } else { Newest::Both });
        Ok(image)
    }

    fn upload(&self, id: BufferId, image: vk::Image, levels: u32) -> Result<()> {
        let (device, host, buffer) = (&self.device.raw, &self.resources[id].host, &self.script.buffers[id]);
        ensure!(buffer.bytes.len() >= buffer.texels() * buffer.element.stride, "the image lacks texels");
        if buffer.samples == 1 {
            let regions = regions(buffer, levels)?;
            return self.device.submit(|commands| unsafe {
                device.cmd_copy_buffer_to_image(commands, host.handle, image, LAYOUT, &regions)
            });
        } else if host.read(buffer.bytes.len()).iter().any(|&byte| byte != 0) {
            return unsupported("Vulkan copies no image with several samples");
        }
        let all = all_of(buffer.format()?);
        self.device.submit(|commands| match all.aspect_mask {
            Aspect::COLOR => unsafe {
                device.cmd_clear_color_image(commands, image, LAYOUT, &Default::default(), &[all])
            },
            _ => unsafe {
                device.cmd_clear_depth_stencil_image(commands, image, LAYOUT, &Default::default(), &[all])
            },
        })
    }

    /// All that the script's pipelines do with an image.
    fn usage(&self, id: BufferId) -> Usage {
        let mut usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        for pipeline in &self.script.pipelines {
            if pipeline.colors.iter().any(|color| color.buffer == id) || pipeline.resolves.contains(&id) {
                usage |= Usage::COLOR_ATTACHMENT;
            } else if pipeline.depth_stencil == Some(id) {
                usage |= Usage::DEPTH_STENCIL_ATTACHMENT;
            }
            let bindings = pipeline.bindings.iter();
            for binding in bindings.filter(|it| it.elements.iter().any(|element| element.buffer == Some(id)))
            {
                usage |= match binding.kind {
                    DescriptorKind::StorageImage => Usage::STORAGE,
                    DescriptorKind::SampledImage | DescriptorKind::CombinedImageSampler => Usage::SAMPLED,
                    _ => Usage::empty(),
                };
            }
        }
        usage
    }

    fn create_image(&self, id: BufferId) -> Result<vk::Image> {
        let (device, buffer) = (self.device, &self.script.buffers[id]);
        let (ty, flags) = match buffer.dimension {
            Dimension::D1 | Dimension::D1Array => (vk::ImageType::TYPE_1D, Default::default()),
            Dimension::D3 => (vk::ImageType::TYPE_3D, Default::default()),
            Dimension::Cube => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
            _ => (vk::ImageType::TYPE_2D, Default::default()),
        };
        // RADV then keeps the image's first texel at the start of its memory, where the emulator has it.
        let flags = flags | vk::ImageCreateFlags::ALIAS;
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(ty)
            .format(format(buffer.format()?)?)
            .extent(extent(buffer, 0)?)
            .mip_levels(buffer.levels)
            .array_layers(buffer.layers())
            .samples(vk::SampleCountFlags::from_raw(buffer.samples))
            .usage(self.usage(id));
        let (instance, physical) = (&device.instance, device.physical);
        let limits = unsafe {
            instance.get_physical_device_image_format_properties(
                physical,
                info.format,
                ty,
                info.tiling,
                info.usage,
                flags,
            )
        };
        if !limits.is_ok_and(|limits| limits.sample_counts.contains(info.samples)) {
            let samples =
                if buffer.samples > 1 { format!(" with {} samples", buffer.samples) } else { String::new() };
            let uses = info.usage & !(Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
            return unsupported(format!(
                "the device has no images of {:?}{samples} for {uses:?}",
                info.format
            ));
        }
        let raw = &device.raw;
        let image = self.objects.own(unsafe { raw.create_image(&info, None) }, ash::Device::destroy_image)?;
        let needs = unsafe { raw.get_image_memory_requirements(image) };
        unsafe { raw.bind_image_memory(image, self.objects.allocate(needs, Default::default())?, 0) }?;
        let barrier = vk::ImageMemoryBarrier::default().image(image).new_layout(LAYOUT);
        let (barriers, all) =
            ([barrier.subresource_range(all_of(buffer.format()?))], vk::PipelineStageFlags::ALL_COMMANDS);
        device.submit(|commands| unsafe {
            raw.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &barriers)
        })?;
        Ok(image)
    }

    /// An attachment has one level and all planes. A shader sees all later levels, and the first plane.
    pub(super) fn view(
        &mut self,
        id: BufferId,
        view: View,
        usage: Usage,
        access: Access,
    ) -> Result<vk::ImageView> {
        let (image, buffer) = (self.image(id, access)?, &self.script.buffers[id]);
        let mut range = all_of(buffer.format()?).base_mip_level(view.level).base_array_layer(view.layer);
        match usage {
            Usage::SAMPLED | Usage::STORAGE => range.aspect_mask = aspects(buffer.format()?)[0],
            _ => range.level_count = 1,
        }
        let ty = match buffer.dimension {
            Dimension::D1 => vk::ImageViewType::TYPE_1D,
            Dimension::D2 | Dimension::D2Multisample => vk::ImageViewType::TYPE_2D,
            Dimension::D3 => vk::ImageViewType::TYPE_3D,
            Dimension::D1Array => vk::ImageViewType::TYPE_1D_ARRAY,
            Dimension::D2Array | Dimension::D2MultisampleArray => vk::ImageViewType::TYPE_2D_ARRAY,
            Dimension::Cube if buffer.layers() == FACES => vk::ImageViewType::CUBE,
            Dimension::Cube => vk::ImageViewType::CUBE_ARRAY,
        };
        let info = vk::ImageViewCreateInfo::default().image(image).view_type(ty).subresource_range(range);
        let info = info.format(format(buffer.format()?)?);
        let made = unsafe { self.device.raw.create_image_view(&info, None) };
        self.objects.own(made, ash::Device::destroy_image_view)
    }
}
