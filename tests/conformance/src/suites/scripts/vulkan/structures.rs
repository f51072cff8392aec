//! Has the driver build a script's acceleration structures, on its device.

use anyhow::Result;
use ash::vk::{self, AccelerationStructureTypeKHR as Type, BufferUsageFlags as Usage};

use super::device::Objects;
use super::resources::HostBuffer;
use crate::suites::scripts::rays::{Geometry, Instance, Level, Shape, Structure};

const CORNER_BYTES: u64 = 12;

/// A geometry as a build takes it, and the number of its primitives.
type Input = (vk::AccelerationStructureGeometryKHR<'static>, u32);

/// Gives the address of each.
pub fn build(objects: &Objects, structures: &[Structure]) -> Result<Vec<u64>> {
    let mut addresses = vec![0; structures.len()];
    // The builds of one command share their dispatches.
    for ty in [Type::BOTTOM_LEVEL, Type::TOP_LEVEL] {
        let mut builds = Vec::new();
        for (id, structure) in structures.iter().enumerate() {
            let inputs = match (&structure.level, ty) {
                (Level::Bottom(geometries), Type::BOTTOM_LEVEL) => {
                    geometries.iter().map(|it| primitives(objects, it)).collect::<Result<_>>()?
                }
                (Level::Top(list), Type::TOP_LEVEL) => vec![instances(objects, list, &addresses)?],
                _ => continue,
            };
            let (geometries, counts): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
            let range = |&count| vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count);
            builds.push((id, geometries, Vec::from_iter(counts.iter().map(range))));
        }
        let (mut infos, mut ranges) = (Vec::new(), Vec::new());
        for (id, geometries, counts) in &builds {
            let info = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(ty);
            let mut info = info.flags(structures[*id].flags).geometries(geometries);
            addresses[*id] = allocate(objects, &mut info, counts)?;
            infos.push(info);
            ranges.push(&counts[..]);
        }
        if !infos.is_empty() {
            objects.device.submit(|commands| unsafe {
                objects.device.structures.cmd_build_acceleration_structures(commands, &infos, &ranges)
            })?;
        }
    }
    Ok(addresses)
}

/// Gives a build its structure and its scratch memory, and returns the structure's address.
fn allocate(
    objects: &Objects,
    info: &mut vk::AccelerationStructureBuildGeometryInfoKHR,
    ranges: &[vk::AccelerationStructureBuildRangeInfoKHR],
) -> Result<u64> {
    let (functions, mut sizes) = (&objects.device.structures, Default::default());
    let counts = Vec::from_iter(ranges.iter().map(|range| range.primitive_count));
    let place = vk::AccelerationStructureBuildTypeKHR::DEVICE;
    unsafe { functions.get_acceleration_structure_build_sizes(place, info, &counts, &mut sizes) };
    let buffer = |size, usage| HostBuffer::new(objects, &vec![0; size as usize], usage);
    info.scratch_data.device_address = buffer(sizes.build_scratch_size, Usage::STORAGE_BUFFER)?.address;
    let size = sizes.acceleration_structure_size;
    let storage = buffer(size, Usage::ACCELERATION_STRUCTURE_STORAGE_KHR)?;
    let wanted =
        vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.handle).size(size).ty(info.ty);
    let made = unsafe { functions.create_acceleration_structure(&wanted, None) }?;
    objects.at_end(move |device| unsafe { device.structures.destroy_acceleration_structure(made, None) });
    info.dst_acceleration_structure = made;
    let which = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(made);
    Ok(unsafe { functions.get_acceleration_structure_device_address(&which) })
}

fn upload(objects: &Objects, words: impl Iterator<Item = u32>) -> Result<vk::DeviceOrHostAddressConstKHR> {
    let bytes = Vec::from_iter(words.flat_map(u32::to_le_bytes));
    let buffer = HostBuffer::new(objects, &bytes, Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR)?;
    Ok(vk::DeviceOrHostAddressConstKHR { device_address: buffer.address })
}

fn primitives(objects: &Objects, given: &Geometry) -> Result<Input> {
    let data = upload(objects, given.corners.as_flattened().iter().map(|it| it.to_bits()))?;
    let mut input = vk::AccelerationStructureGeometryKHR::default().flags(given.flags);
    if given.shape == Shape::Triangles {
        input.geometry.triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R32G32B32_SFLOAT)
            .vertex_data(data)
            .vertex_stride(CORNER_BYTES)
            .max_vertex(given.corners.len().saturating_sub(1) as u32)
            .index_type(vk::IndexType::NONE_KHR);
    } else {
        input.geometry_type = vk::GeometryTypeKHR::AABBS;
        input.geometry.aabbs =
            vk::AccelerationStructureGeometryAabbsDataKHR::default().data(data).stride(2 * CORNER_BYTES);
    }
    Ok((input, (given.corners.len() / given.shape.corners()) as u32))
}

fn instances(objects: &Objects, list: &[Instance], addresses: &[u64]) -> Result<Input> {
    let words = list.iter().flat_map(|it| {
        let (transform, address) = (it.transform.as_flattened().iter(), addresses[it.bottom]);
        transform.map(|number| number.to_bits()).chain([
            it.custom_index | u32::from(it.mask) << 24,
            it.record_offset | it.flags.as_raw() << 24,
            address as u32,
            (address >> 32) as u32,
        ])
    });
    let mut input =
        vk::AccelerationStructureGeometryKHR::default().geometry_type(vk::GeometryTypeKHR::INSTANCES);
    input.geometry.instances =
        vk::AccelerationStructureGeometryInstancesDataKHR::default().data(upload(objects, words)?);
    Ok((input, list.len() as u32))
}
