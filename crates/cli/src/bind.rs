//! Does a driver's work for Vulkan shaders: descriptor sets and push constants.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::MAX_INPUT_BYTES;
use wavesmith::vulkan::{Binding, DescriptorKind, Pipeline, SetLayout};
use wavesmith_elf::pal::UserData;
use wavesmith_emulator::resource::{self, Buffer, Filter};
use wavesmith_emulator::{Device, Program};

use crate::data::{Data, Resource, Results};
use crate::mesh::Mesh;

#[derive(clap::Args)]
#[command(next_help_heading = "What the shaders read")]
#[group(skip)]
pub struct Args {
    /// Bind a buffer, a PNG file as a mip-mapped texture that repeats, or a mesh as an acceleration structure
    #[arg(long = "bind", value_name = "[SET.]BINDING=DATA")]
    descriptors: Vec<Descriptor>,
    /// The next push constants
    #[arg(long, value_name = "DATA")]
    push: Vec<Data>,
}

#[derive(Clone)]
struct Descriptor {
    /// The set and the binding.
    place: (u32, u32),
    resource: Resource,
}

impl FromStr for Descriptor {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Descriptor> {
        let parts = text.split_once('=').and_then(|(place, data)| {
            let (set, binding) = place.split_once('.').unwrap_or(("0", place));
            Some((set.parse().ok().zip(binding.parse().ok())?, data))
        });
        let (place, data) = parts.context("expected BINDING=DATA or SET.BINDING=DATA")?;
        let resource = Resource::parse(data)?.map_or_else(|| data.parse::<Data>().map(Resource::from), Ok)?;
        Ok(Descriptor { place, resource })
    }
}

impl Args {
    pub fn is_empty(&self) -> bool {
        self.descriptors.is_empty() && self.push.is_empty()
    }

    pub fn resources(&self) -> impl Iterator<Item = &Resource> + Clone {
        self.descriptors.iter().map(|descriptor| &descriptor.resource)
    }

    pub fn push_files(&self) -> impl Iterator<Item = &Path> {
        self.push.iter().filter_map(Data::file)
    }

    /// Puts the sets into memory, and gives the entries of the user data.
    pub fn user_data<'a>(
        &'a self,
        device: &mut Device,
        program: &Program,
        pipeline: &Pipeline,
        results: &mut Results<'a>,
    ) -> Result<Vec<u32>> {
        ensure!(
            pipeline.layout.is_some()
                || program.pipeline().is_some_and(|metadata| metadata.user_data_limit == 0),
            "the shaders read resources, so give --pipeline the file that `wavesmith compile --pipeline-out` wrote"
        );
        let layout = pipeline.layout.clone().unwrap_or_default();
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
                let element = self.element(device, program, set, binding, results).with_context(place)?;
                let (bytes, start) = match binding.dynamic_entry {
                    Some(entry) => (&mut entries, 4 * u64::from(entry)),
                    None => (&mut table, binding.offset.into()),
                };
                let stride = u64::from(binding.element_bytes());
                // Every element of an array gets the same resource.
                let is_single = stride == 0 || binding.kind == DescriptorKind::InlineUniformBlock;
                for index in
                    0..u64::from(binding.count.unwrap_or(1).min(if is_single { 1 } else { u32::MAX }))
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
        Ok(to_words(&entries))
    }

    /// The descriptors of one element of a binding, each with its offset.
    fn element<'a>(
        &'a self,
        device: &mut Device,
        program: &Program,
        set: &SetLayout,
        binding: &Binding,
        results: &mut Results<'a>,
    ) -> Result<Vec<(u64, Vec<u32>)>> {
        use DescriptorKind::*;
        let generation = program.target().generation();
        let given = self.descriptors.iter().find(|descriptor| descriptor.place == (set.set, binding.binding));
        let data = |what: &str| {
            let advice = || format!("give {what} with --bind {}.{}=...", set.set, binding.binding);
            given.map(|descriptor| &descriptor.resource).with_context(advice)
        };
        let linear = resource::Sampler::new(Filter::Linear).encode(generation);
        // An immutable sampler has no room in the set.
        let sampler =
            |offset: u32| binding.immutable_sampler.is_none().then(|| (offset.into(), linear.to_vec()));
        Ok(match binding.kind {
            Sampler => sampler(0).into_iter().collect(),
            UniformBuffer | StorageBuffer => {
                let (address, size) = results.buffer(device, data("a buffer")?)?;
                let buffer = Buffer::raw(address, size as u32);
                vec![(0, buffer.encode(generation).to_vec())]
            }
            InlineUniformBlock => {
                let (address, size) = results.buffer(device, data("its data")?)?;
                let mut bytes = device.memory.read(address, size)?.to_vec();
                let count = binding.count.unwrap_or(0);
                ensure!(size <= count as usize, "the block has {count} bytes, and --bind gives {size}");
                bytes.resize(size.next_multiple_of(4), 0);
                vec![(0, to_words(&bytes)), (count.into(), Vec::new())]
            }
            CombinedImageSampler | SampledImage | StorageImage | InputAttachment => {
                let mut image = results.image(device, data("a PNG file")?)?;
                // As RADV writes them.
                image.write_compression = binding.kind == StorageImage;
                let fmask = binding.fmask_offset.map(|offset| (offset.into(), vec![0; 8]));
                let sampler = sampler(binding.sampler_offset.unwrap_or(SampledImage.bytes()))
                    .filter(|_| binding.kind == CombinedImageSampler);
                [(0, image.encode(generation).to_vec())].into_iter().chain(fmask).chain(sampler).collect()
            }
            AccelerationStructure => {
                let advice =
                    "it is an acceleration structure, which is only read; give a mesh, such as FILE.obj";
                let mesh = Mesh::read(data("a mesh")?.data().context(advice)?)?;
                results.geometries = results.geometries.max(mesh.geometries());
                let address = mesh.build(device, program)?;
                vec![(0, to_words(&u128::from(address).to_le_bytes()))]
            }
            other => bail!("--bind cannot make a {other:?}"),
        })
    }
}

pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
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
