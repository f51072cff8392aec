//! Image instructions with a sampler: from each lane's addresses to a point and a level of detail.

use half::f16;
use wavesmith_isa::{Feature, ImageOp, Lod, ModifierFlags};

use super::Machine;
use super::image::{ImageAccess, Slot};
use crate::column::MAX_LANES;
use crate::error::Fault;
use crate::resource::texture::{CUBE_LAYER_STEP, Point, Texture};
use crate::resource::{Dimension, Sampler};
use crate::word::{lanes, sign_extend, whole_quads};

/// One lane's address values.
#[derive(Debug, Clone, Copy, Default)]
struct Request {
    point: Point,
    bias: f32,
    gradients: [[f32; 3]; 2],
    /// The level of `_l`, or the least level of `_cl`.
    level: f32,
    poisoned: bool,
    /// Whether the coordinates, which the other lanes of the quad read, are undefined.
    coordinates_poisoned: bool,
}

impl Machine<'_> {
    pub(super) fn sample(&mut self, access: &ImageAccess) -> Result<(), Fault> {
        let (inst, variant, exec) = (access.inst, access.variant, self.wave.exec());
        let sampler = Sampler::decode(&self.descriptor(inst.sources[1])?, self.generation());
        let mut sampler = sampler.ok_or(Fault::Illegal("the sampler descriptor is not supported"))?;
        sampler.unnormalized |= inst.modifiers.has(ModifierFlags::UNORM);
        if variant.op == ImageOp::Gather4 {
            self.check_gather(access, &sampler)?;
        }
        // Derivatives read the registers of a quad whether its lanes are active or not.
        let mut requests = [Request::default(); MAX_LANES];
        for lane in lanes(if variant.needs_quad() { whole_quads(exec) } else { exec }) {
            requests[lane] = self.request(access, lane);
        }
        for lane in lanes(exec) {
            let texture = Texture { memory: self.memory, image: access.image, sampler };
            let (request, quad) = (requests[lane], &requests[lane & !3..][..3]);
            let lod = sampler.lod_bias + level_of_detail(&texture, variant.lod, &request, quad);
            let lod = if variant.clamp { lod.max(request.level) } else { lod };
            let values = match variant.op {
                // Derivatives of zero give no infinity.
                ImageOp::GetLod if lod == f32::NEG_INFINITY => {
                    [texture.level(lod), 0.0, 0.0, 0.0].map(f32::to_bits)
                }
                ImageOp::GetLod => [texture.level(lod), lod, 0.0, 0.0].map(f32::to_bits),
                ImageOp::Gather4 => {
                    let point = texture.gather_point(request.point, self.target);
                    texture.gather(point, lod, inst.modifiers.dmask.trailing_zeros() as usize % 4)?
                }
                _ => texture.sample(request.point, lod)?,
            };
            let quad_poisoned = variant.needs_quad() && quad.iter().any(|other| other.coordinates_poisoned);
            self.write_channels(access, lane, values, request.poisoned || quad_poisoned)?;
        }
        Ok(())
    }

    fn check_gather(&self, access: &ImageAccess, sampler: &Sampler) -> Result<(), Fault> {
        let image = &access.image;
        let is_byte_cube =
            image.dimension == Dimension::Cube && image.format.is_integer() && image.format.bits == [8; 4];
        if sampler.truncates && !self.options.conformant_truncation {
            Err(Fault::Illegal("a gather's sampler has TRUNC_COORD, which can move its footprint"))
        } else if is_byte_cube && self.target.has_feature(Feature::IntegerGatherBug) {
            Err(Fault::Illegal("a gather from a cube of 8-bit integers needs a scaled format"))
        } else {
            Ok(())
        }
    }

    fn request(&self, access: &ImageAccess, lane: usize) -> Request {
        let (variant, axes) = (access.variant, access.shape.axes());
        let mut request = Request::default();
        let mut slots = access.addresses.slots().iter().copied();
        if let Some(slot) = variant.offset.then(|| slots.next()).flatten() {
            let packed = self.address_value(slot, lane);
            for (axis, offset) in (0..).zip(&mut request.point.offset[..axes]) {
                let field = packed.field(8 * axis, 6);
                *offset = sign_extend(field.bits.into(), 6) as i32;
                request.poisoned |= field.poison != 0;
            }
        }
        let mut next =
            |poisoned: &mut bool| slots.next().map_or(0.0, |slot| self.float_address(slot, lane, poisoned));
        if variant.lod == Lod::Bias {
            request.bias = next(&mut request.poisoned);
        }
        request.point.reference = variant.compare.then(|| next(&mut request.poisoned));
        if matches!(variant.lod, Lod::Derivatives | Lod::CoarseDerivatives) {
            for gradient in &mut request.gradients {
                gradient[..axes].fill_with(|| next(&mut request.poisoned));
            }
        }
        request.point.coordinates[..axes].fill_with(|| next(&mut request.coordinates_poisoned));
        if access.shape.is_layered() {
            request.point.coordinates[2] = self.layer(access, next(&mut request.poisoned));
        }
        request.level = next(&mut request.poisoned);
        request.poisoned |= request.coordinates_poisoned;
        request
    }

    /// The third coordinate of an array or a cube, as the filter takes it.
    fn layer(&self, access: &ImageAccess, given: f32) -> f32 {
        let layer = if self.options.conformant_truncation { given.round_ties_even() } else { given };
        let keeps_face =
            access.image.dimension == Dimension::Cube && self.target.has_feature(Feature::SignedCubeLayers);
        if keeps_face && layer < 0.0 { layer.rem_euclid(CUBE_LAYER_STEP as f32) } else { layer }
    }

    fn float_address(&self, slot: Slot, lane: usize, poisoned: &mut bool) -> f32 {
        let word = self.address_value(slot, lane);
        *poisoned |= word.poison != 0;
        if slot.is_half() { f16::from_bits(word.bits as u16).to_f32() } else { f32::from_bits(word.bits) }
    }
}

/// `quad` holds the top left, top right and bottom left lanes.
fn level_of_detail(texture: &Texture, lod: Lod, request: &Request, quad: &[Request]) -> f32 {
    match lod {
        Lod::Zero => 0.0,
        Lod::Level => request.level,
        Lod::Derivatives | Lod::CoarseDerivatives => texture.level_of_detail(request.gradients),
        Lod::Implicit | Lod::Bias => {
            let origin = quad[0].point.coordinates;
            let gradients = [1, 2].map(|other| texture.difference(origin, quad[other].point.coordinates));
            texture.level_of_detail(gradients) + request.bias
        }
    }
}
