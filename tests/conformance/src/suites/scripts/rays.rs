//! A script's acceleration structures, shader groups and shader binding tables. Flags have Vulkan's bits.

use anyhow::{Context, Result};
use ash::vk;
use wavesmith::Output;
use wavesmith::vulkan::RayGroup;
use wavesmith_scene::Launch;

use super::script::{Pipeline, PipelineId};

/// An index into a script's structures.
pub type StructureId = usize;

/// The size of a group's handle in every Vulkan driver.
pub const HANDLE_BYTES: usize = 32;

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

impl Pipeline {
    /// Its own groups.
    pub fn ray_groups(&self) -> Vec<RayGroup> {
        let group = |members: &Vec<usize>| {
            let find = |stages: &[&str]| {
                members.iter().find(|&&it| stages.contains(&self.shaders[it].stage)).map(|&it| it as u32)
            };
            let (closest_hit, any_hit) = (find(&["rchit"]), find(&["rahit"]));
            match (find(&["rgen", "rmiss", "rcall"]), find(&["rint"])) {
                (Some(shader), _) => RayGroup::General(shader),
                (None, Some(intersection)) => RayGroup::Procedural { intersection, closest_hit, any_hit },
                (None, None) => RayGroup::Triangles { closest_hit, any_hit },
            }
        };
        self.rays.iter().flat_map(|rays| &rays.groups).map(group).collect()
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
    /// `handle` gives that of a group.
    pub fn with_handles(&self, mut handle: impl FnMut(usize) -> Result<Vec<u8>>) -> Result<Launch> {
        let mut record = |record: &Record| {
            let mut bytes = record.group.map_or_else(|| Ok(vec![0; HANDLE_BYTES]), &mut handle)?;
            bytes.extend(record.data.iter().flat_map(|word| word.to_le_bytes()));
            Ok(bytes)
        };
        let [first, miss, hit, callable] =
            self.tables.each_ref().map(|table| table.iter().map(&mut record).collect::<Result<Vec<_>>>());
        Ok(Launch {
            generation: first?.concat(),
            miss: miss?,
            hit: hit?,
            callable: callable?,
            size: self.size,
        })
    }

    /// For a pipeline whose entry point is at `code`.
    pub fn for_our_code(&self, output: &Output, code: u64) -> Result<Launch> {
        let pipeline = output.rays().context("it is no ray-tracing pipeline")?;
        self.with_handles(|group| Ok(pipeline.handle(group, code).context("a group is missing")?.into()))
    }
}

/// Puts the address of a launch's command where our code looks for it.
pub fn set_launch(output: &Output, user_data: &mut Vec<u32>, command: u64) -> Result<()> {
    let entry =
        output.pipeline().and_then(|it| it.rays.launch_entry).context("the launch has no entry")? as usize;
    user_data.resize(user_data.len().max(entry + 2), 0);
    user_data[entry..][..2].copy_from_slice(&[command as u32, (command >> 32) as u32]);
    Ok(())
}
