//! Does a driver's work for one draw: descriptor sets, push constants, vertex buffers and indices.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::MAX_INPUT_BYTES;
use wavesmith::vulkan::{Binding, DescriptorKind, Layout, Pipeline, SetLayout};
use wavesmith_elf::pal::UserData;
use wavesmith_emulator::draw::Draw;
use wavesmith_emulator::resource::{self, Buffer, Dimension, Filter, Format, Image, Number};
use wavesmith_emulator::{Device, Program};

use super::MAX_VERTICES;
use super::picture::Picture;
use crate::{files, numbers};

/// The widest stride that a buffer descriptor holds.
const MAX_STRIDE: u32 = (1 << 14) - 1;
const RESTART: u32 = u32::MAX;

#[derive(clap::Args)]
#[command(next_help_heading = "What the shaders read")]
#[group(skip)]
pub struct Args {
    /// Bind a buffer, or a PNG file as a mip-mapped texture that repeats
    #[arg(long = "bind", value_name = "[SET.]BINDING=DATA")]
    descriptors: Vec<Descriptor>,
    /// The next push constants
    #[arg(long, value_name = "DATA")]
    push: Vec<Data>,
    /// The next vertex buffer, counting bindings from 0
    #[arg(long = "vertex-buffer", value_name = "STRIDE:DATA")]
    vertex_buffers: Vec<VertexBuffer>,
    /// Indices of 32 bits; 0xffffffff ends a strip or a fan
    #[arg(long, value_name = "DATA")]
    indices: Option<Data>,
}

#[derive(Clone)]
enum Data {
    Numbers(numbers::Number, Vec<u8>),
    File(PathBuf),
}

impl FromStr for Data {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Data> {
        let typed =
            text.split_once(':').and_then(|(name, list)| Some((numbers::Number::from_name(name)?, list)));
        Ok(match typed {
            Some((number, list)) => Data::Numbers(number, number.parse_list(list)?),
            None => Data::File(text.into()),
        })
    }
}

impl Data {
    fn load(&self) -> Result<Vec<u8>> {
        match self {
            Data::Numbers(_, bytes) => Ok(bytes.clone()),
            Data::File(path) => files::read(path),
        }
    }
}

#[derive(Clone)]
struct Descriptor {
    /// The set and the binding.
    place: (u32, u32),
    data: Data,
}

impl FromStr for Descriptor {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Descriptor> {
        let parts = text.split_once('=').and_then(|(place, data)| {
            let (set, binding) = place.split_once('.').unwrap_or(("0", place));
            Some((set.parse().ok().zip(binding.parse().ok())?, data))
        });
        let (place, data) = parts.context("expected BINDING=DATA or SET.BINDING=DATA")?;
        Ok(Descriptor { place, data: data.parse()? })
    }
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
        (self.descriptors.iter().map(|descriptor| &descriptor.data))
            .chain(self.vertex_buffers.iter().map(|buffer| &buffer.data))
            .chain(self.push.iter().chain(&self.indices))
            .filter_map(|data| if let Data::File(path) = data { Some(path.as_path()) } else { None })
    }

    /// Fills in all that `draw` reads, and its vertices: `count` of them, if that is given.
    pub fn bind(
        &self,
        device: &mut Device,
        program: &Program,
        pipeline: &Pipeline,
        draw: &mut Draw,
        count: Option<u32>,
    ) -> Result<()> {
        let metadata = program.pipeline().filter(|metadata| metadata.graphics_registers.is_some());
        let metadata =
            metadata.context("the object is no graphics pipeline; `wavesmith run` launches kernels")?;
        ensure!(
            metadata.hardware_stages.len() == 2,
            "the object has only one stage; give the SPIR-V, or link two stages with `wavesmith compile --link`"
        );
        ensure!(
            pipeline.layout.is_some() || metadata.user_data_limit == 0,
            "the shaders read resources, so give --pipeline the file that `wavesmith compile --pipeline-out` wrote"
        );
        draw.user_data = self.user_data(device, program, &pipeline.layout.clone().unwrap_or_default())?;

        let stages = metadata.hardware_stages.iter();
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
        let mut available = None;
        for VertexBuffer { stride, data } in &self.vertex_buffers {
            let mut bytes = data.load()?;
            let elements = (bytes.len() as u32).div_ceil(*stride);
            // A location without a described format reads 16 bytes, also from the last element.
            bytes.resize((elements * stride) as usize + 16, 0);
            let address = device.memory.allocate(&bytes);
            draw.vertex_buffers.push(Buffer::structured(
                program.target().generation(),
                address,
                *stride,
                elements,
            ));
            available.get_or_insert(elements);
        }
        draw.indices = self.vertex_ids(count, available.unwrap_or(3))?;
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

    fn user_data(&self, device: &mut Device, program: &Program, layout: &Layout) -> Result<Vec<u32>> {
        for (index, Descriptor { place: (set, binding), .. }) in self.descriptors.iter().enumerate() {
            let mut bindings = layout.sets.iter().filter(|of| of.set == *set).flat_map(|of| &of.bindings);
            ensure!(
                bindings.any(|of| of.binding == *binding),
                "the shaders do not use set {set}, binding {binding}"
            );
            let is_repeat = self.descriptors[..index].iter().any(|other| other.place == (*set, *binding));
            ensure!(!is_repeat, "set {set}, binding {binding} is bound twice");
        }
        let mut entries = vec![0; 4 * UserData::ENTRIES as usize];
        for set in &layout.sets {
            let mut table = Vec::new();
            for binding in &set.bindings {
                let place = || format!("set {}, binding {}", set.set, binding.binding);
                let element = self.element(device, program, set, binding).with_context(place)?;
                let (bytes, start) = match binding.dynamic_entry {
                    Some(entry) => (&mut entries, 4 * u64::from(entry)),
                    None => (&mut table, binding.offset.into()),
                };
                let stride = u64::from(binding.stride.unwrap_or(binding.kind.bytes()));
                // Every element of an array gets the same resource.
                for index in
                    0..u64::from(binding.count.unwrap_or(1).min(if stride == 0 { 1 } else { u32::MAX }))
                {
                    for (offset, words) in &element {
                        put(bytes, start + index * stride + offset, &to_bytes(words)).with_context(place)?;
                    }
                }
            }
            let address = device.memory.allocate_table(&table) as u32;
            put(&mut entries, 4 * u64::from(set.entry), &address.to_le_bytes())?;
        }
        let constants = self.push.iter().map(Data::load).collect::<Result<Vec<_>>>()?.concat();
        if let Some(push) = layout.push_constants {
            ensure!(
                constants.len().next_multiple_of(4) >= push.bytes as usize,
                "the shaders take {} bytes of push constants, and --push gives {}",
                push.bytes,
                constants.len()
            );
            put(
                &mut entries,
                4 * u64::from(push.entry),
                &constants[..constants.len().min(push.bytes as usize)],
            )?;
        }
        Ok(entries.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect())
    }

    /// The descriptors of one element of a binding, each with its offset.
    fn element(
        &self,
        device: &mut Device,
        program: &Program,
        set: &SetLayout,
        binding: &Binding,
    ) -> Result<Vec<(u64, Vec<u32>)>> {
        use DescriptorKind::*;
        let generation = program.target().generation();
        let given = self.descriptors.iter().find(|descriptor| descriptor.place == (set.set, binding.binding));
        let data = |what: &str| {
            let advice = || format!("give {what} with --bind {}.{}=...", set.set, binding.binding);
            given.map(|descriptor| &descriptor.data).with_context(advice)
        };
        let sampler = resource::Sampler::new(Filter::Linear).encode(generation).to_vec();
        Ok(match binding.kind {
            Sampler => vec![(0, sampler)],
            UniformBuffer | StorageBuffer => {
                let bytes = data("a buffer")?.load()?;
                let buffer = Buffer::raw(device.memory.allocate(&bytes), bytes.len() as u32);
                vec![(0, buffer.encode(generation).to_vec())]
            }
            CombinedImageSampler | SampledImage | StorageImage | InputAttachment => {
                let Data::File(path) = data("a PNG file")? else { bail!("an image must be a PNG file") };
                let image = (0, texture(device, path)?.encode(generation).to_vec());
                let sampler = (binding.sampler_offset.unwrap_or(SampledImage.bytes()).into(), sampler);
                [image].into_iter().chain((binding.kind == CombinedImageSampler).then_some(sampler)).collect()
            }
            other => bail!("`wavesmith draw` cannot bind a {other:?}"),
        })
    }
}

fn texture(device: &mut Device, path: &Path) -> Result<Image> {
    let picture = Picture::from_png(&files::read(path)?)
        .with_context(|| format!("cannot read {} as a PNG file", files::display_name(path)))?;
    let [width, height] = picture.size;
    let levels: Vec<_> =
        std::iter::successors(Some(picture), Picture::halved).map(|level| level.pixels).collect();
    Ok(Image {
        address: device.memory.allocate(levels.concat().as_flattened()),
        levels: levels.len() as u32,
        ..Image::new(Dimension::D2, Format::uniform(4, 8, Number::Unorm), [width, height, 1])
    })
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Writes `part` at `offset`, and grows `bytes` to hold it.
fn put(bytes: &mut Vec<u8>, offset: u64, part: &[u8]) -> Result<()> {
    ensure!(
        offset <= MAX_INPUT_BYTES as u64,
        "the layout is larger than the limit of {MAX_INPUT_BYTES} bytes"
    );
    let range = offset as usize..offset as usize + part.len();
    bytes.resize(bytes.len().max(range.end), 0);
    bytes[range].copy_from_slice(part);
    Ok(())
}
