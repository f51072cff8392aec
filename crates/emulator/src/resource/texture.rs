//! Filtering: from coordinates and a level of detail to a colour, for one lane.

use wavesmith_isa::{Feature, Target};

use super::{AddressMode, Border, Dimension, Filter, Image, Sampler, Select};
use crate::alu::float;
use crate::error::{Fault, Space};
use crate::memory::Memory;

/// Filter weights have eight bits, as in hardware.
const WEIGHT_STEPS: f32 = 256.0;
/// A cube's face coordinates run from 1 to 2, and its third coordinate is `8 * layer + face`.
const CUBE_CENTRE: f32 = 1.5;
pub(crate) const CUBE_LAYER_STEP: u32 = 8;

/// [`Image::read`], as a shader does it.
pub(crate) fn read_texel(memory: &Memory, image: &Image, address: u64) -> Result<[u32; 4], Fault> {
    let size = image.format.bytes() as u32;
    image.read(memory, address).map_err(|_| Fault::WildAddress {
        space: Space::Global,
        address,
        size,
        lane: None,
    })
}

/// Where one lane samples.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Point {
    /// The third is the layer or the face, for an image that has them.
    pub coordinates: [f32; 3],
    /// In texels.
    pub offset: [i32; 3],
    /// What texels are compared with.
    pub reference: Option<f32>,
}

/// An image seen through a sampler.
pub(crate) struct Texture<'a> {
    pub memory: &'a Memory,
    pub image: Image,
    pub sampler: Sampler,
}

/// Along one axis: the first of two texels, and the weight of the second.
type Span = (i32, f32);

impl Texture<'_> {
    /// The level of detail for these changes of the coordinates along x and along y.
    pub fn level_of_detail(&self, gradients: [[f32; 3]; 2]) -> f32 {
        let size = self.image.level_size(self.image.base_level);
        let squared_length = |gradient: [f32; 3]| {
            (0..self.image.dimension.axes())
                .map(|axis| (gradient[axis] * self.scale(size[axis])).powi(2))
                .sum::<f32>()
        };
        0.5 * squared_length(gradients[0]).max(squared_length(gradients[1])).log2()
    }

    /// The change of the coordinates from one lane to another. On a cube it is measured on the first's face.
    pub fn difference(&self, from: [f32; 3], mut to: [f32; 3]) -> [f32; 3] {
        if self.image.dimension == Dimension::Cube && from[2] != to[2] {
            let towards = direction(face_of(to[2]), to[0] - CUBE_CENTRE, to[1] - CUBE_CENTRE);
            let [s, t, major] =
                FACE_AXES[face_of(from[2])].map(|axis| (0..3).map(|i| axis[i] * towards[i]).sum::<f32>());
            to = [s / (2.0 * major) + CUBE_CENTRE, t / (2.0 * major) + CUBE_CENTRE, from[2]];
        }
        [0, 1, 2].map(|axis| to[axis] - from[axis])
    }

    /// `lod` within the sampler's range.
    fn clamp_lod(&self, lod: f32) -> f32 {
        lod.max(self.sampler.min_lod).min(self.sampler.max_lod)
    }

    /// The level, perhaps between two, that `lod` reads.
    pub fn level(&self, lod: f32) -> f32 {
        let level = self.clamp_lod(lod).min((self.image.levels - 1 - self.image.base_level) as f32);
        match self.sampler.mip_filter {
            None => 0.0,
            Some(Filter::Nearest) => (level + 0.5).floor(),
            Some(Filter::Linear) => (level * WEIGHT_STEPS).round() / WEIGHT_STEPS,
        }
    }

    pub fn sample(&self, point: Point, lod: f32) -> Result<[u32; 4], Fault> {
        let filter = match self.clamp_lod(lod) > 0.0 {
            _ if self.image.format.is_integer() => Filter::Nearest,
            true => self.sampler.min_filter,
            false => self.sampler.mag_filter,
        };
        let level = self.level(lod);
        let first = self.image.base_level + level as u32;
        let channels = mix(level.fract(), |next| {
            let level = first + next as u32;
            let [x, y, z] = self.spans(point, level, filter);
            mix(z.1, |k| mix(y.1, |j| mix(x.1, |i| self.texel(point, level, [x.0 + i, y.0 + j, z.0 + k]))))
        })?;
        Ok(Select::gather(self.image.select, channels, self.image.format.one()))
    }

    /// GFX8 filters integers by the nearest texel even in a gather, which then starts half a texel further on.
    pub fn gather_point(&self, mut point: Point, target: Target) -> Point {
        if target.has_feature(Feature::IntegerGatherBug) && self.image.format.is_integer() {
            let size = self.image.level_size(self.image.base_level);
            (0..2).for_each(|axis| point.coordinates[axis] += 0.5 / self.scale(size[axis]));
        }
        point
    }

    /// One channel of the four texels that a linear filter would read.
    pub fn gather(&self, point: Point, lod: f32, channel: usize) -> Result<[u32; 4], Fault> {
        let level = self.image.base_level + self.level(lod) as u32;
        let [x, y, z] = self.spans(point, level, Filter::Linear);
        let mut gathered = [0; 4];
        for (value, (i, j)) in gathered.iter_mut().zip([(0, 1), (1, 1), (1, 0), (0, 0)]) {
            let channels = self.texel(point, level, [x.0 + i, y.0 + j, z.0])?;
            *value = Select::gather(self.image.select, channels, self.image.format.one())[channel];
        }
        Ok(gathered)
    }

    fn scale(&self, extent: u32) -> f32 {
        if self.sampler.unnormalized { 1.0 } else { extent as f32 }
    }

    fn spans(&self, point: Point, level: u32, filter: Filter) -> [Span; 3] {
        let size = self.image.level_size(level);
        let origin = if self.image.dimension == Dimension::Cube { CUBE_CENTRE - 0.5 } else { 0.0 };
        let mut spans = [(0, 0.0); 3];
        for (axis, span) in spans.iter_mut().enumerate().take(self.image.dimension.axes()) {
            let position = (point.coordinates[axis] - origin) * self.scale(size[axis]);
            let position = if position.is_nan() { 0.0 } else { position.clamp(-1e9, 1e9) };
            let position = match filter {
                Filter::Nearest if origin != 0.0 => position.floor().clamp(0.0, size[axis] as f32 - 1.0),
                Filter::Nearest => position.floor(),
                Filter::Linear => ((position - 0.5) * WEIGHT_STEPS).round() / WEIGHT_STEPS,
            };
            *span = (position.floor() as i32 + point.offset[axis], position - position.floor());
        }
        spans
    }

    /// The texel at a position that may lie outside the image, compared if the point asks for that.
    fn texel(&self, point: Point, level: u32, position: [i32; 3]) -> Result<[u32; 4], Fault> {
        let one = self.image.format.one();
        if self.image.dimension == Dimension::Cube && !self.image.format.is_integer() {
            let ([x, y, z], last) = (position, self.image.level_size(level)[0] as i32 - 1);
            let [near_x, near_y] = [x, y].map(|at| at.clamp(0, last));
            // Beyond a cube's corner there is no texel, and the mean of the three around it stands in.
            if near_x != x && near_y != y {
                let [a, b, c] = [[near_x, near_y, z], [x, near_y, z], [near_x, y, z]]
                    .map(|at| self.texel(point, level, at));
                let around = [a?, b?, c?];
                return Ok([0, 1, 2, 3].map(|i| {
                    (around.iter().map(|texel| f32::from_bits(texel[i])).sum::<f32>() / 3.0).to_bits()
                }));
            }
        }
        let channels = match (self.resolve(point, level, position), self.sampler.border) {
            (Some(position), _) => {
                read_texel(self.memory, &self.image, self.image.texel_address(level, position, 0))?
            }
            (None, Border::TransparentBlack) => [0; 4],
            (None, Border::OpaqueBlack) => [0, 0, 0, one],
            (None, Border::OpaqueWhite) => [one; 4],
        };
        let Some(reference) = point.reference else { return Ok(channels) };
        let passes = self.sampler.compare.passes(reference, f32::from_bits(channels[0]));
        Ok([f32::from(passes).to_bits(); 4])
    }

    /// Applies the address modes and picks the layer. `None` is the border.
    fn resolve(&self, point: Point, level: u32, position: [i32; 3]) -> Option<[u32; 3]> {
        let size = self.image.level_size(level);
        let layer = |index: u32| index.saturating_add(self.image.base_layer).min(size[2] - 1);
        let third = point.coordinates[2];
        if self.image.dimension == Dimension::Cube {
            let [x, y, face] = across_cube_edge(face_of(third), position[0], position[1], size[0]);
            let last_cube = ((size[2] - self.image.base_layer) / 6).saturating_sub(1);
            return Some([x, y, layer((third as u32 / CUBE_LAYER_STEP).min(last_cube) * 6 + face)]);
        }
        // Hardware may truncate the layer, so a compiler has to round it.
        let mut resolved = [0, 0, layer(if self.image.dimension.is_layered() { third as u32 } else { 0 })];
        for axis in 0..self.image.dimension.axes() {
            resolved[axis] = wrap(self.sampler.address_modes[axis], position[axis], size[axis] as i32)?;
        }
        Some(resolved)
    }
}

/// Blends `value(0)` with `value(1)`. A weight of zero keeps the first one's bits, which may be integers.
fn mix(weight: f32, value: impl Fn(i32) -> Result<[u32; 4], Fault>) -> Result<[u32; 4], Fault> {
    let first = value(0)?;
    if weight == 0.0 {
        return Ok(first);
    }
    let (first, second) = (first.map(f32::from_bits), value(1)?.map(f32::from_bits));
    Ok([0, 1, 2, 3].map(|i| (first[i] * (1.0 - weight) + second[i] * weight).to_bits()))
}

fn wrap(mode: AddressMode, position: i32, extent: i32) -> Option<u32> {
    let mirrored = if position < 0 { !position } else { position };
    let wrapped = match mode {
        AddressMode::Repeat => position.rem_euclid(extent),
        AddressMode::MirroredRepeat => {
            let phase = position.rem_euclid(2 * extent);
            phase.min(2 * extent - 1 - phase)
        }
        AddressMode::ClampToEdge => position.clamp(0, extent - 1),
        AddressMode::MirrorClampToEdge => mirrored.min(extent - 1),
        AddressMode::ClampToBorder => position,
        AddressMode::MirrorClampToBorder => mirrored,
    };
    (0..extent).contains(&wrapped).then_some(wrapped as u32)
}

/// For each face, the directions of s, of t and of its normal.
const FACE_AXES: [[[f32; 3]; 3]; 6] = [
    [[0.0, 0.0, -1.0], [0.0, -1.0, 0.0], [1.0, 0.0, 0.0]],
    [[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [-1.0, 0.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
    [[-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, -1.0]],
];

fn face_of(coordinate: f32) -> usize {
    (coordinate as u32 % CUBE_LAYER_STEP).min(5) as usize
}

/// The direction through a point of a face, whose coordinates run from -0.5 to 0.5.
fn direction(face: usize, s: f32, t: f32) -> [f32; 3] {
    let [along_s, along_t, normal] = FACE_AXES[face];
    [0, 1, 2].map(|i| s * along_s[i] + t * along_t[i] + 0.5 * normal[i])
}

/// The column, row and face of a texel that may lie beyond its face's edge.
fn across_cube_edge(face: usize, x: i32, y: i32, size: u32) -> [u32; 3] {
    let centred = |texel: i32| (texel as f32 + 0.5) / size as f32 - 0.5;
    let [x, y, z] = direction(face, centred(x), centred(y));
    let hit = float::cube(x, y, z);
    let texel = |c: f32| (((c / (2.0 * hit.major.abs()) + 0.5) * size as f32) as u32).min(size - 1);
    [texel(hit.s), texel(hit.t), hit.face as u32]
}
