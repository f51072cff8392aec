//! Image accesses, for the simple images of `Resources`.

use wavesmith_ir::op::{Dim, ImageAccess, ImageFlags, ImageKind, Space};
use wavesmith_ir::{Inst, Type, Value};

use super::access::Place;
use super::{Group, Wave, has};
use crate::pure::format::Format;
use crate::{Fault, Image, Scalar};

/// Hardware picks texels and levels in fixed point, so a choice closer than this to a tie is unspecified.
const TEXEL_MARGIN: f64 = 1.0 / 64.0;
const LEVEL_MARGIN: f64 = 1.0 / 8.0;

/// The address operands of an access, by what they mean.
struct Addresses<'a> {
    offset: Option<Value>,
    bias: Option<Value>,
    reference: Option<Value>,
    gradients: &'a [Value],
    coordinates: &'a [Value],
    level: Option<Value>,
    clamp: Option<Value>,
}

impl Addresses<'_> {
    fn split(access: ImageAccess, mut rest: &[Value]) -> Addresses<'_> {
        let mut take = |count: usize| rest.split_off(..count).unwrap_or_default();
        let count = |flag| usize::from(access.variant.contains(flag));
        Addresses {
            offset: take(count(ImageFlags::OFFSET)).first().copied(),
            bias: take(count(ImageFlags::BIAS)).first().copied(),
            reference: take(count(ImageFlags::COMPARE)).first().copied(),
            gradients: take(count(ImageFlags::GRADIENTS) * 2 * access.dim.gradients()),
            coordinates: take(access.dim.coordinates()),
            level: take(count(ImageFlags::LEVEL)).first().copied(),
            clamp: take(count(ImageFlags::CLAMP)).first().copied(),
        }
    }
}

/// An image as one access sees it.
#[derive(Clone, Copy)]
struct View<'a> {
    image: &'a Image,
    dim: Dim,
}

impl View<'_> {
    /// The extent along each coordinate. Layers do not shrink.
    fn extents(self, level: usize) -> [u32; 3] {
        let [width, height, depth] = self.image.size;
        let shrunk = |extent: u32| (extent >> level.min(31)).max(1);
        match self.dim {
            Dim::D1Array => [shrunk(width), depth, 1],
            Dim::D3 => [shrunk(width), shrunk(height), shrunk(depth)],
            _ => [shrunk(width), shrunk(height), depth],
        }
    }

    fn place(self, level: usize, [x, y, z]: [u32; 3], channel: u32) -> Place {
        let [width, height, depth] = self.extents(level);
        match self.image.levels.get(level) {
            Some((start, slice)) if x < width && y < height && z < depth && channel < self.image.channels => {
                let (y, z) = if self.dim == Dim::D1Array { (0, y) } else { (y, z) };
                let index = (y * width + x) * self.image.channels + channel;
                Place::At(Space::Global, start + slice * u64::from(z) + 4 * u64::from(index))
            }
            _ => Place::Outside(if channel < 3 { Scalar::exact(0) } else { Scalar::any(Type::B32) }),
        }
    }
}

/// The channel that the value at `index` of an access stands for.
fn channel_at(access: ImageAccess, index: usize) -> u32 {
    (0..4).filter(|channel| access.channels >> channel & 1 != 0).nth(index).unwrap_or(0)
}

/// `value` rounded down, unless it is within `margin` of an integer.
fn clear_floor(value: f64, margin: f64) -> Option<i64> {
    ((value - value.round()).abs() >= margin && value.abs() < 4096.0).then_some(value.floor() as i64)
}

impl Wave<'_> {
    pub(super) fn access_image(
        &mut self,
        group: &mut Group,
        inst: Inst,
        access: ImageAccess,
    ) -> Result<(), Fault> {
        let (func, resources) = (self.frame.func, group.resources);
        let (descriptors, rest) =
            func.args(inst).split_at(ImageAccess::DESCRIPTOR_DWORDS + access.sampler_dwords());
        let (data, addresses) = rest.split_at(access.data_operands());
        let has_halves =
            data.iter().copied().chain(func.results(inst)).any(|value| func.ty(value) != Type::B32);
        if has_halves
            || access.has_status()
            || matches!(access.dim, Dim::Cube | Dim::D2Msaa | Dim::D2MsaaArray)
        {
            return Err(Fault::NotModelled(
                "cubes, multisampling, residency, or texels other than 32-bit channels",
            ));
        }
        self.for_each_lane(inst, |wave, lane| {
            let image =
                resources.images.get(&wave.words(descriptors, lane)?).ok_or(Fault::UnboundDescriptor)?;
            let view = View { image, dim: access.dim };
            match access.kind {
                ImageKind::Size => {
                    let [level] = wave.words(addresses, lane)?;
                    let [x, y, z] = view.extents(level as usize);
                    for (index, result) in func.results(inst).enumerate() {
                        let channel = channel_at(access, index) as usize;
                        let is_specified = (level as usize) < image.levels.len()
                            && (channel < access.dim.coordinates() || channel == 3);
                        let size = [x, y, z, image.levels.len() as u32][channel];
                        wave.set(
                            result,
                            lane,
                            if is_specified { size.into() } else { Scalar::any(Type::B32) },
                        );
                    }
                    Ok(())
                }
                ImageKind::Load | ImageKind::Store | ImageKind::Atomic => {
                    let addresses = Addresses::split(access, addresses);
                    let texel = wave.words(addresses.coordinates, lane)?;
                    let [level] = wave.words(addresses.level.as_slice(), lane)?;
                    wave.transfer(group, inst, data, lane, |offset, _| {
                        view.place(level as usize, texel, channel_at(access, offset as usize / 4))
                    })
                }
                _ => wave.sample(group, inst, view, access, &Addresses::split(access, addresses), lane),
            }
        })
    }

    fn sample(
        &mut self,
        group: &mut Group,
        inst: Inst,
        view: View,
        access: ImageAccess,
        addresses: &Addresses,
        lane: usize,
    ) -> Result<(), Fault> {
        let level = self.level(view, access, addresses, lane).filter(|_| access.kind != ImageKind::Lod);
        for (index, result) in self.frame.func.results(inst).enumerate() {
            // A gather goes round the four texels from the lower left.
            let (nudge, channel) = match access.kind {
                ImageKind::Gather => {
                    ([[-0.5, 0.5, 0.0], [0.5, 0.5, 0.0], [0.5, -0.5, 0.0], [-0.5, -0.5, 0.0]][index], 0)
                }
                _ => ([0.0; 3], index),
            };
            let channel = channel_at(access, channel);
            let place = level.and_then(|level| {
                Some(view.place(level, self.texel(view, access, addresses, level, nudge, lane)?, channel))
            });
            let mut value =
                self.load(group, place.unwrap_or(Place::Outside(Scalar::any(Type::B32))), lane, Type::B32)?;
            if let Some(reference) = addresses.reference {
                let stored = value.known().filter(|_| channel == 0).map(|bits| Format::SINGLE.widen(bits));
                let passes =
                    self.float(reference, lane).zip(stored).map(|(reference, stored)| reference <= stored);
                value = passes.map_or(Scalar::any(Type::B32), |passes| f32::from(passes).to_bits().into());
            }
            self.set(result, lane, value);
        }
        Ok(())
    }

    /// A finite float in an active lane.
    fn float(&self, value: Value, lane: usize) -> Option<f64> {
        let scalar = self.get(value, lane);
        let format = Format::of(self.frame.func.ty(value));
        let is_signed_zero = format.magnitude(scalar.bits | scalar.unspecified) == 0;
        let is_known = has(self.frame.active, lane) && (scalar.unspecified == 0 || is_signed_zero);
        Some(format.widen(scalar.bits)).filter(|value| is_known && value.is_finite())
    }

    fn texel(
        &self,
        view: View,
        access: ImageAccess,
        addresses: &Addresses,
        level: usize,
        nudge: [f64; 3],
        lane: usize,
    ) -> Option<[u32; 3]> {
        let offsets = addresses.offset.map_or(Some(0), |offset| self.get(offset, lane).known())?;
        let mut texel = [0; 3];
        for (axis, (&coordinate, extent)) in addresses.coordinates.iter().zip(view.extents(level)).enumerate()
        {
            let (coordinate, extent) = (self.float(coordinate, lane)?, i64::from(extent));
            texel[axis] = if axis < view.dim.gradients() {
                let scale = if access.variant.contains(ImageFlags::UNNORMALIZED) { 1 } else { extent };
                let offset = (offsets << (58 - 8 * axis)) as i64 >> 58;
                (clear_floor(coordinate * scale as f64 + nudge[axis], TEXEL_MARGIN)? + offset)
                    .rem_euclid(extent)
            } else {
                clear_floor(coordinate + 0.5, TEXEL_MARGIN)?.clamp(0, extent - 1)
            } as u32;
        }
        Some(texel)
    }

    fn level(&self, view: View, access: ImageAccess, addresses: &Addresses, lane: usize) -> Option<usize> {
        let optional =
            |value: Option<Value>, absent| value.map_or(Some(absent), |value| self.float(value, lane));
        let detail = match addresses.level {
            _ if access.variant.contains(ImageFlags::LEVEL_ZERO) => 0.0,
            Some(level) => self.float(level, lane)?,
            None => self.footprint(view, addresses, lane)?.log2() + optional(addresses.bias, 0.0)?,
        };
        let last = (view.image.levels.len() - 1) as f64;
        let detail = detail.max(optional(addresses.clamp, 0.0)?).clamp(0.0, last);
        Some(clear_floor(detail + 0.5, LEVEL_MARGIN)? as usize)
    }

    /// How many texels of level 0 lie between neighbouring pixels, along the screen axis with more.
    fn footprint(&self, view: View, addresses: &Addresses, lane: usize) -> Option<f64> {
        let (axes, corner) = (view.dim.gradients(), lane & !3);
        let mut squares = [0.0f64; 2];
        for (screen_axis, square) in squares.iter_mut().enumerate() {
            for (axis, extent) in view.extents(0).into_iter().enumerate().take(axes) {
                let at = |index| self.float(addresses.coordinates[axis], corner + index);
                let gradient = match addresses.gradients.get(screen_axis * axes + axis) {
                    Some(&gradient) => self.float(gradient, lane)?,
                    None => at(3).and(at(1 + screen_axis))? - at(0)?,
                };
                *square += (gradient * f64::from(extent)).powi(2);
            }
        }
        Some(squares[0].max(squares[1]).sqrt())
    }
}
