//! A script's buffers as images: their memory, clearing and resolving.

use anyhow::{Context, Result};
use wavesmith_emulator::resource::{Dimension, Image, Select};
use wavesmith_isa::Feature;

use super::Direct;
use crate::suites::scripts::format::TexelFormat;
use crate::suites::scripts::script::{Buffer, BufferId, ClearValues, Pipeline, View};

/// The buffer's texels or depths, at address 0.
fn unplaced(buffer: &Buffer) -> Option<Image> {
    let format = buffer.element.format.as_ref()?;
    let dimension = match (buffer.samples, buffer.dimension) {
        (1, dimension) => dimension,
        (_, Dimension::D2Array) => Dimension::D2MultisampleArray,
        _ => Dimension::D2Multisample,
    };
    let image = Image::new(dimension, format.hardware(), buffer.size);
    Some(Image { select: format.select(), levels: buffer.levels, samples: buffer.samples, ..image })
}

fn layer_bytes(image: &Image, level: u32) -> usize {
    (image.level_offset(level + 1) - image.level_offset(level)) as usize
}

/// Where a script's bytes are in the buffer's memory: an offset and a size for each part. Further levels lie between.
pub fn parts(buffer: &Buffer) -> Vec<(u64, usize)> {
    match unplaced(buffer).filter(|image| image.levels > 1) {
        Some(image) => (0..buffer.layers())
            .map(|z| (image.texel_address(0, [0, 0, z], 0), layer_bytes(&image, 0)))
            .collect(),
        None => vec![(0, buffer.bytes.len())],
    }
}

/// What a buffer's memory starts with.
pub fn storage(buffer: &Buffer) -> Vec<u8> {
    let mut bytes = buffer.bytes.repeat(buffer.samples as usize);
    if let Some(image) = unplaced(buffer).filter(|image| image.levels > 1) {
        let parts = (0..buffer.layers() as usize).flat_map(|layer| {
            let sizes = (0..image.levels).map(move |level| layer_bytes(&image, level));
            sizes.flat_map(move |size| buffer.bytes.iter().skip(layer * size).take(size))
        });
        bytes = parts.copied().collect();
    }
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

impl Direct<'_> {
    pub(super) fn image(&self, id: BufferId, view: View) -> Result<Image> {
        let mut image = unplaced(&self.script.buffers[id]).context("the image has no format")?;
        if self.target.has_feature(Feature::Promotes1dImages) {
            image.dimension = match image.dimension {
                Dimension::D1 => Dimension::D2,
                Dimension::D1Array => Dimension::D2Array,
                other => other,
            };
        }
        Ok(Image { address: self.addresses[id], base_level: view.level, base_layer: view.layer, ..image })
    }

    /// Moves `image` to a copy whose samples lie in reverse order, and gives the FMASK that says so.
    pub(super) fn compress(&mut self, image: &mut Image) -> Result<Image> {
        let (memory, samples, size) = (&mut self.device.memory, image.samples, image.format.bytes());
        let pixels = memory.read(image.address, image.bytes())?.chunks(size * samples as usize);
        let reversed: Vec<u8> = pixels.flat_map(|pixel| pixel.rchunks(size)).flatten().copied().collect();
        image.address = memory.allocate(&reversed);
        let (fmask, bits) = (image.fmask(), Image::fragment_bits(samples));
        let mask: u32 = (0..samples).map(|sample| (samples - 1 - sample) << (bits * sample)).sum();
        let texel = &mask.to_le_bytes()[..fmask.format.bytes()];
        Ok(Image { address: memory.allocate(&texel.repeat(fmask.bytes() / texel.len())), ..fmask })
    }

    /// The depths and the stencil values of a pipeline, as far as it has them.
    pub(super) fn depth_and_stencil(&self, pipeline: &Pipeline) -> Result<[Option<Image>; 2]> {
        let Some(id) = pipeline.depth_stencil else { return Ok([None; 2]) };
        let (image, format) =
            (self.image(id, View::default())?, self.script.buffers[id].element.format.as_ref());
        let depth = format.is_some_and(TexelFormat::has_depth).then_some(image);
        let address = image.address + depth.map_or(0, |depth| depth.bytes() as u64);
        let stencil = Image { address, format: TexelFormat::STENCIL, select: Select::IDENTITY, ..image };
        Ok([depth, format.is_some_and(|format| format.has_stencil).then_some(stencil)])
    }

    pub(super) fn clear_attachments(&mut self, pipeline: &Pipeline, values: ClearValues) -> Result<()> {
        for color in &pipeline.colors {
            self.fill(self.image(color.buffer, color.view)?, values.color.map(f32::to_bits))?;
        }
        for (image, value) in
            self.depth_and_stencil(pipeline)?.into_iter().zip([values.depth.to_bits(), values.stencil])
        {
            image.map_or(Ok(()), |image| self.fill(image, [value, 0, 0, 0]))?;
        }
        self.resolve(pipeline)
    }

    fn fill(&mut self, image: Image, values: [u32; 4]) -> Result<()> {
        let (size, level) = (image.format.bytes(), image.base_level);
        let texel = image.format.pack(Select::scatter(image.select, values)).to_le_bytes();
        let bytes = texel[..size].repeat(layer_bytes(&image, level) / size);
        for layer in image.base_layer..image.size[2] {
            self.device.memory.write(image.texel_address(level, [0, 0, layer], 0), &bytes)?;
        }
        Ok(())
    }

    /// Averages the samples of each colour attachment that has somewhere to resolve to.
    pub(super) fn resolve(&mut self, pipeline: &Pipeline) -> Result<()> {
        for (from, to) in self.script.resolves(pipeline) {
            let image = self.image(from, View::default())?;
            let (format, size) = (image.format, image.format.bytes());
            let mut resolved = Vec::new();
            for pixel in
                self.device.memory.read(image.address, image.bytes())?.chunks(size * image.samples as usize)
            {
                let mean = pixel.chunks(size).fold([0.0; 4], |sum, sample| {
                    let channels = format.unpack_bytes(sample).map(f32::from_bits);
                    [0, 1, 2, 3].map(|channel| sum[channel] + channels[channel] / image.samples as f32)
                });
                let texel = format.pack(mean.map(f32::to_bits)).to_le_bytes();
                resolved.extend(if format.is_integer() { &pixel[..size] } else { &texel[..size] });
            }
            self.device.memory.write(self.addresses[to], &resolved)?;
        }
        Ok(())
    }
}
