//! The vertex buffers and the indices of a draw.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use wavesmith::vulkan::{self, Pipeline};
use wavesmith_elf::pal::UserData;
use wavesmith_emulator::draw::{Draw, Topology};
use wavesmith_emulator::resource::Buffer;
use wavesmith_emulator::{Device, Program};

use super::call::MAX_VERTICES;
use crate::data::Data;
use crate::numbers;

/// The widest stride that a buffer descriptor holds.
const MAX_STRIDE: u32 = (1 << 14) - 1;
const RESTART: u32 = u32::MAX;

#[derive(clap::Args)]
#[command(next_help_heading = "What the shaders read")]
#[group(skip)]
pub struct Args {
    /// The next vertex buffer, counting bindings from 0
    #[arg(long = "vertex-buffer", value_name = "STRIDE:DATA")]
    vertex_buffers: Vec<VertexBuffer>,
    /// Indices of 32 bits; 0xffffffff ends a strip or a fan
    #[arg(long, value_name = "DATA")]
    indices: Option<Data>,
}

#[derive(Clone)]
struct VertexBuffer {
    stride: u32,
    data: Data,
}

impl FromStr for VertexBuffer {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<VertexBuffer> {
        let parts = text.split_once(':').and_then(|(stride, data)| Some((stride.parse().ok()?, data)));
        let (stride, data) = parts
            .filter(|parts| (1..=MAX_STRIDE).contains(&parts.0))
            .with_context(|| format!("expected STRIDE:DATA, with a stride of 1 to {MAX_STRIDE} bytes"))?;
        Ok(VertexBuffer { stride, data: data.parse()? })
    }
}

impl Args {
    /// The files that are read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.vertex_buffers.iter().map(|buffer| &buffer.data).chain(&self.indices).filter_map(Data::file)
    }

    /// Fills in the vertices of `draw`: `count` of them, if that is given.
    pub fn bind(
        &self,
        device: &mut Device,
        program: &Program,
        pipeline: &Pipeline,
        draw: &mut Draw,
        count: Option<u32>,
    ) -> Result<()> {
        let stages = program.pipeline().into_iter().flat_map(|metadata| metadata.hardware_stages.iter());
        let fetches = stages
            .flat_map(|stage| stage.1.user_data_reg_map.0)
            .any(|sgpr| sgpr == UserData::VertexBufferTable);
        let attributes = pipeline.vertex_input.iter().flat_map(|input| &input.attributes);
        let needed = attributes.map(|attribute| attribute.binding as usize + 1).max().unwrap_or(1);
        ensure!(
            !fetches || self.vertex_buffers.len() >= needed,
            "the vertex shader reads vertex buffer {}; give it with --vertex-buffer",
            self.vertex_buffers.len()
        );
        let (mut available, mut buffers) = (None, Vec::new());
        for VertexBuffer { stride, data } in &self.vertex_buffers {
            let mut bytes = data.load()?;
            let (size, elements) = (bytes.len() as u64, (bytes.len() as u32).div_ceil(*stride));
            // A location without a described format reads 16 bytes, also from the last element.
            bytes.resize((elements * stride) as usize + 16, 0);
            let address = device.memory.allocate(&bytes);
            draw.vertex_buffers.push(Buffer::structured(
                program.target().generation(),
                address,
                *stride,
                elements,
            ));
            buffers.push(vulkan::VertexBuffer::new(address, size, *stride));
            available.get_or_insert(elements);
        }
        if let Some(input) = pipeline.vertex_input.as_ref().filter(|input| input.dynamic && fetches) {
            ensure!(
                !input.attributes.is_empty(),
                "the vertex input is dynamic; list this draw's attributes in the description"
            );
            draw.vertex_buffers.clear();
            draw.vertex_table =
                wavesmith::Target::from(program.target()).vertex_table(input, &buffers)?.into();
        }
        let one_primitive = match draw.topology {
            Topology::Patches(points) => points.into(),
            Topology::AdjacentLines | Topology::AdjacentLineStrip => 4,
            Topology::AdjacentTriangles | Topology::AdjacentTriangleStrip => 6,
            _ => 3,
        };
        draw.indices = self.vertex_ids(count, available.unwrap_or(one_primitive))?;
        Ok(())
    }

    fn vertex_ids(&self, count: Option<u32>, default: u32) -> Result<Vec<Option<u32>>> {
        let Some(data) = &self.indices else {
            let count = count.unwrap_or(default);
            ensure!(i64::from(count) <= MAX_VERTICES, "a draw is limited to {MAX_VERTICES} vertices");
            return Ok((0..count).map(Some).collect());
        };
        let bytes = data.load()?;
        let (indices, rest) = bytes.as_chunks();
        let is_u32 = matches!(data, Data::File(_) | Data::Numbers(numbers::Number::Unsigned(4), _));
        ensure!(is_u32 && rest.is_empty(), "--indices takes numbers of the type u32");
        let wanted = indices.get(..count.map_or(indices.len(), |count| count as usize));
        let wanted = wanted.with_context(|| format!("there are only {} indices", indices.len()))?;
        Ok(wanted.iter().map(|&bytes| Some(u32::from_le_bytes(bytes)).filter(|&id| id != RESTART)).collect())
    }
}
