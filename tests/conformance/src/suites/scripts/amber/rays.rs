//! Acceleration structures, and the statements of ray-tracing pipelines.

use anyhow::{Context, Result, bail, ensure};
use ash::vk::{
    BuildAccelerationStructureFlagsKHR as BuildFlags, GeometryFlagsKHR as GeometryFlags,
    GeometryInstanceFlagsKHR as InstanceFlags, PipelineCreateFlags as PipelineFlags,
};

use super::pipelines::Declared;
use super::{Parser, find};
use crate::suites::scripts::rays::{Geometry, Instance, Level, Record, Shape, Structure, Trace};
use crate::suites::scripts::script::Pipeline;
use crate::suites::scripts::words::{Words, choose};

const BUILD_FLAGS: &[(&str, u32)] = &[
    ("ALLOW_UPDATE", BuildFlags::ALLOW_UPDATE.as_raw()),
    ("ALLOW_DATA_ACCESS", BuildFlags::ALLOW_DATA_ACCESS.as_raw()),
    ("PREFER_FAST_BUILD", BuildFlags::PREFER_FAST_BUILD.as_raw()),
];
const GEOMETRY_FLAGS: &[(&str, u32)] = &[
    ("OPAQUE", GeometryFlags::OPAQUE.as_raw()),
    ("NO_DUPLICATE_ANY_HIT", GeometryFlags::NO_DUPLICATE_ANY_HIT_INVOCATION.as_raw()),
];
const INSTANCE_FLAGS: &[(&str, u32)] = &[
    ("TRIANGLE_FACING_CULL_DISABLE", InstanceFlags::TRIANGLE_FACING_CULL_DISABLE.as_raw()),
    ("TRIANGLE_FLIP_FACING", InstanceFlags::TRIANGLE_FLIP_FACING.as_raw()),
    ("FORCE_OPAQUE", InstanceFlags::FORCE_OPAQUE.as_raw()),
    ("FORCE_NO_OPAQUE", InstanceFlags::FORCE_NO_OPAQUE.as_raw()),
];
const PIPELINE_FLAGS: &[(&str, u32)] = &[
    ("LIBRARY", PipelineFlags::LIBRARY_KHR.as_raw()),
    ("SKIP_TRIANGLES", PipelineFlags::RAY_TRACING_SKIP_TRIANGLES_KHR.as_raw()),
    ("SKIP_AABBS", PipelineFlags::RAY_TRACING_SKIP_AABBS_KHR.as_raw()),
];
const TABLES: &[(&str, usize)] = &[("RAYGEN", 0), ("MISS", 1), ("HIT", 2), ("CALL", 3)];
const IDENTITY: [[f32; 4]; 3] = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

/// The rest of the line or, if that is empty, a block.
fn flags(words: &mut Words, table: &[(&str, u32)]) -> Result<u32> {
    let names = if words.peek().is_some() { words.rest_of_line() } else { words.rest_of_block()? };
    names
        .into_iter()
        .try_fold(0, |all, name| Ok(all | Words::new(name, 0).integer().or_else(|_| choose(name, table))?))
}

fn floats(names: Vec<&str>) -> Result<Vec<f32>> {
    names.into_iter().map(|name| Words::new(name, 0).float()).collect()
}

/// What follows `REPEAT`: the offset of each copy.
fn copies(words: &mut Words) -> Result<Vec<[f32; 3]>> {
    let count = words.integer()?;
    words.expect("STEP")?;
    let step: [f32; 3] = words.several(Words::float)?;
    Ok((0..count).map(|copy| step.map(|length| copy as f32 * length)).collect())
}

fn moved(point: [f32; 3], offset: [f32; 3]) -> [f32; 3] {
    [0, 1, 2].map(|axis| point[axis] + offset[axis])
}

impl<'a> Parser<'a> {
    pub(super) fn acceleration_structure(&mut self) -> Result<()> {
        let is_top = choose(self.words.word()?, &[("BOTTOM_LEVEL", false), ("TOP_LEVEL", true)])?;
        let mut level = if is_top { Level::Top(Vec::new()) } else { Level::Bottom(Vec::new()) };
        let (name, mut build) = (self.words.word()?, 0);
        while let Some(keyword) = self.words.in_block()? {
            match (keyword, &mut level) {
                ("FLAGS", _) => build = flags(&mut self.words, BUILD_FLAGS)?,
                ("GEOMETRY", Level::Bottom(geometries)) => geometries.push(self.geometry()?),
                ("OBJ_FILE", Level::Bottom(geometries)) => {
                    let objects = wavesmith_scene::read_obj(str::from_utf8(&self.file()?)?)?.into_iter();
                    let (shape, flags) = (Shape::Triangles, GeometryFlags::OPAQUE);
                    geometries.extend(objects.map(|all| Geometry {
                        shape,
                        flags,
                        corners: all.into_flattened(),
                    }));
                }
                ("BOTTOM_LEVEL_INSTANCE", Level::Top(instances)) => instances.extend(self.instances()?),
                _ => bail!("`{keyword}` is not expected here"),
            }
        }
        let is_mixed = matches!(&level, Level::Bottom(all) if all.iter().any(|it| it.shape != all[0].shape));
        ensure!(!is_mixed, "a bottom level has triangles or boxes, not both");
        self.scenes.insert(name, self.script.structures.len());
        self.script.structures.push(Structure { level, flags: BuildFlags::from_raw(build) });
        Ok(())
    }

    fn geometry(&mut self) -> Result<Geometry> {
        let shape = choose(self.words.word()?, &[("TRIANGLES", Shape::Triangles), ("AABBS", Shape::Boxes)])?;
        let (mut bits, mut corners, mut numbers) = (0, Vec::new(), Vec::new());
        while let Some(word) = self.words.in_block()? {
            match word {
                "FLAGS" => bits = flags(&mut self.words, GEOMETRY_FLAGS)?,
                "REPEAT" => {
                    let offsets = copies(&mut self.words)?.into_iter();
                    corners = offsets.flat_map(|by| corners.iter().map(move |&it| moved(it, by))).collect();
                }
                _ => numbers.push(Words::new(word, 0).float()?),
            }
            if let [x, y, z] = numbers[..] {
                corners.push([x, y, z]);
                numbers.clear();
            }
        }
        ensure!(numbers.is_empty() && corners.len() % shape.corners() == 0, "a primitive is not whole");
        Ok(Geometry { shape, flags: GeometryFlags::from_raw(bits), corners })
    }

    fn instances(&mut self) -> Result<Vec<Instance>> {
        let (bottom, words) = (*find(&self.scenes, self.words.word()?)?, &mut self.words);
        ensure!(matches!(self.script.structures[bottom].level, Level::Bottom(_)), "that is a top level");
        let mut instance = Instance {
            bottom,
            transform: IDENTITY,
            custom_index: 0,
            mask: u8::MAX,
            record_offset: 0,
            flags: InstanceFlags::empty(),
        };
        let mut offsets = vec![[0.0; 3]];
        while let Some(keyword) = words.in_block()? {
            match keyword {
                "INDEX" => instance.custom_index = words.integer()?,
                "OFFSET" => instance.record_offset = words.integer()?,
                "MASK" => instance.mask = words.integer()?.try_into()?,
                "FLAGS" => instance.flags = InstanceFlags::from_raw(flags(words, INSTANCE_FLAGS)?),
                "TRANSFORM" => {
                    let numbers = floats(words.rest_of_block()?)?;
                    ensure!(numbers.len() == 12, "a transform has 12 numbers");
                    instance.transform = numbers.as_chunks().0.try_into()?;
                }
                "REPEAT" => {
                    let more = copies(words)?.into_iter();
                    offsets = more.flat_map(|by| offsets.iter().map(move |&it| moved(it, by))).collect();
                }
                _ => bail!("`{keyword}` is no part of an instance"),
            }
        }
        ensure!(
            (instance.custom_index | instance.record_offset) >> 24 == 0,
            "indices and offsets have 24 bits"
        );
        let copy = |offset: [f32; 3]| {
            let mut copy = instance;
            copy.transform.iter_mut().zip(offset).for_each(|(row, length)| row[3] += length);
            copy
        };
        Ok(offsets.into_iter().map(copy).collect())
    }

    /// A statement that only a ray-tracing pipeline has.
    pub(super) fn ray_state(
        &mut self,
        keyword: &str,
        declared: &mut Declared<'a>,
        pipeline: &mut Pipeline,
    ) -> Result<()> {
        let (rays, words) = (pipeline.rays.as_mut().context("it traces no rays")?, &mut self.words);
        match keyword {
            "FLAGS" => rays.flags = PipelineFlags::from_raw(flags(words, PIPELINE_FLAGS)?),
            "MAX_RAY_PAYLOAD_SIZE" => rays.payload_bytes = words.integer()?,
            "MAX_RAY_HIT_ATTRIBUTE_SIZE" => rays.attribute_bytes = words.integer()?,
            "MAX_RAY_RECURSION_DEPTH" => rays.recursion_depth = words.integer()?,
            "USE_LIBRARY" => {
                for name in words.rest_of_line() {
                    let library = find(&self.pipelines, name)?;
                    let state = self.script.pipelines[library.index].rays.as_ref();
                    ensure!(state.is_some_and(|it| it.is_library()), "`{name}` is no library");
                    rays.libraries.push(library.index);
                    declared.group_names.extend(&library.group_names);
                }
            }
            "SHADER_GROUP" => {
                // Those of libraries follow the pipeline's own.
                declared.group_names.insert(rays.groups.len(), words.word()?);
                let mut group = Vec::new();
                for name in words.rest_of_line() {
                    let attached = declared.shader_names.iter().rposition(|&other| other == name);
                    group.push(attached.unwrap_or(pipeline.shaders.len()));
                    if attached.is_none() {
                        pipeline.shaders.push(find(&self.shaders, name)?.clone());
                        declared.shader_names.push(name);
                    }
                }
                rays.groups.push(group);
            }
            "SHADER_BINDING_TABLE" => {
                let (name, mut records) = (words.word()?, Vec::new());
                while let Some(group) = words.in_block()? {
                    let mut data = Vec::new();
                    while words.at_number() {
                        data.push(words.integer()?);
                    }
                    records.push((group, data));
                }
                declared.tables.insert(name, records);
            }
            _ => bail!("`{keyword}` is no part of a ray-tracing pipeline"),
        }
        Ok(())
    }

    /// What follows `RUN` and the name of a ray-tracing pipeline.
    pub(super) fn trace(&mut self, pipeline: &str) -> Result<Trace> {
        let (declared, mut tables) = (find(&self.pipelines, pipeline)?, <[Vec<Record>; 4]>::default());
        while !self.words.at_number() {
            let table = &mut tables[choose(self.words.word()?, TABLES)?];
            for (name, data) in find(&declared.tables, self.words.word()?)? {
                let group = declared.group_names.iter().position(|other| other == name);
                ensure!(group.is_some() || *name == "NULL", "`{name}` is no shader group");
                table.push(Record { group, data: data.clone() });
            }
        }
        // Only the first record counts, and Vulkan wants no more.
        tables[0].truncate(1);
        ensure!(!tables[0].is_empty(), "`RAYGEN` is missing");
        Ok(Trace { tables, size: self.words.several(Words::integer)? })
    }
}
