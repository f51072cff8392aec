//! A script's acceleration structures, shader groups and shader binding tables. Flags have Vulkan's bits.

use ash::vk;

use super::script::{PipelineId, Script};

/// An index into [`Script::structures`].
pub type StructureId = usize;

/// The size of a group's handle in every Vulkan driver.
pub const HANDLE_BYTES: usize = 32;
/// The strictest alignment that a driver may ask of a table.
const TABLE_ALIGNMENT: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Triangles,
    Boxes,
}

impl Shape {
    /// The corners of one primitive. A box has its least and its greatest.
    pub fn corners(self) -> usize {
        if self == Shape::Triangles { 3 } else { 2 }
    }
}

pub struct Geometry {
    pub shape: Shape,
    pub flags: vk::GeometryFlagsKHR,
    pub corners: Vec<[f32; 3]>,
}

#[derive(Clone, Copy)]
pub struct Instance {
    pub bottom: StructureId,
    /// Three rows, from the object to the world.
    pub transform: [[f32; 4]; 3],
    pub custom_index: u32,
    pub mask: u8,
    pub record_offset: u32,
    pub flags: vk::GeometryInstanceFlagsKHR,
}

pub enum Level {
    Bottom(Vec<Geometry>),
    Top(Vec<Instance>),
}

pub struct Structure {
    pub level: Level,
    pub flags: vk::BuildAccelerationStructureFlagsKHR,
}

/// What a ray-tracing pipeline has beside its shaders.
#[derive(Clone, Default)]
pub struct RayState {
    /// Each lists indices into the pipeline's shaders.
    pub groups: Vec<Vec<usize>>,
    pub libraries: Vec<PipelineId>,
    pub flags: vk::PipelineCreateFlags,
    pub payload_bytes: u32,
    pub attribute_bytes: u32,
    pub recursion_depth: u32,
}

impl RayState {
    pub fn is_library(&self) -> bool {
        self.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR)
    }
}

impl Script {
    #[expect(dead_code)]
    /// A pipeline and all its libraries, in the order in which Vulkan numbers their groups.
    pub fn with_libraries(&self, id: PipelineId) -> Vec<PipelineId> {
        let libraries = self.pipelines[id].rays.iter().flat_map(|rays| &rays.libraries);
        [id].into_iter().chain(libraries.flat_map(|&library| self.with_libraries(library))).collect()
    }
}

#[derive(Clone)]
pub struct Record {
    /// Without it, the handle is zeros.
    pub group: Option<usize>,
    pub data: Vec<u32>,
}

pub struct Trace {
    /// Those of the ray generation, miss, hit and callable groups.
    pub tables: [Vec<Record>; 4],
    pub size: [u32; 3],
}

impl Trace {
    /// The bytes of all tables, and their regions as offsets into those. Each has the least stride that it can.
    pub fn lay_out(
        &self,
        mut handle: impl FnMut(usize) -> anyhow::Result<Vec<u8>>,
    ) -> anyhow::Result<(Vec<u8>, Regions)> {
        let (mut bytes, mut regions) = (Vec::new(), Regions::default());
        for (records, region) in self.tables.iter().zip(&mut regions.0) {
            let Some(data) = records.iter().map(|record| 4 * record.data.len()).max() else { continue };
            let start = bytes.len().next_multiple_of(TABLE_ALIGNMENT);
            let stride = (HANDLE_BYTES + data).next_multiple_of(HANDLE_BYTES);
            bytes.resize(start + stride * records.len(), 0);
            for (record, place) in records.iter().zip(bytes[start..].chunks_mut(stride)) {
                if let Some(group) = record.group {
                    place[..HANDLE_BYTES].copy_from_slice(&handle(group)?);
                }
                let data = Vec::from_iter(record.data.iter().flat_map(|word| word.to_le_bytes()));
                place[HANDLE_BYTES..][..data.len()].copy_from_slice(&data);
            }
            (region.device_address, region.stride) = (start as u64, stride as u64);
            region.size = (stride * records.len()) as u64;
        }
        Ok((bytes, regions))
    }
}

#[derive(Default)]
pub struct Regions([vk::StridedDeviceAddressRegionKHR; 4]);

impl Regions {
    /// For bytes at `address`. An empty table stays all zeros.
    pub fn at(self, address: u64) -> [vk::StridedDeviceAddressRegionKHR; 4] {
        self.0.map(|it| if it.size == 0 { it } else { it.device_address(address + it.device_address) })
    }
}
