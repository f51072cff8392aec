//! The image intrinsics: `image.OPERATION[.MODIFIER...].DIMENSION`.

use smallvec::SmallVec;
use wavesmith_ir::op::{Dim, ImageAccess, ImageFlags, ImageKind};
use wavesmith_ir::{Flags, Op, Type, Value};

use super::Call;
use super::buffer::{atomic_op, cache_policy};
use crate::body::Translator;
use crate::error::Result;
use crate::lower::{Operand, Parts};
use crate::types::{Scalar, Ty};

/// In the order of `Dim`.
const DIMENSIONS: [&str; 8] = ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"];

pub fn from_name(name: &str) -> Option<ImageAccess> {
    let (operation, dimension) = name.strip_prefix("image.")?.rsplit_once('.')?;
    let dim = Dim::ALL[DIMENSIONS.iter().position(|&known| known == dimension)?];
    let mut image = ImageAccess { dim, ..ImageAccess::default() };
    if let Some(name) = operation.strip_prefix("atomic.") {
        return Some(ImageAccess { kind: ImageKind::Atomic, atomic: atomic_op(name)?, ..image });
    }
    let mut words = operation.split('.');
    image.kind = match words.next()? {
        "sample" => ImageKind::Sample,
        "gather4" => ImageKind::Gather,
        "getlod" => ImageKind::Lod,
        "load" => ImageKind::Load,
        "store" => ImageKind::Store,
        "getresinfo" => ImageKind::Size,
        _ => return None,
    };
    for word in words {
        image.variant |= match (image.kind, word) {
            (ImageKind::Load | ImageKind::Store, "mip") => ImageFlags::LEVEL,
            (ImageKind::Sample, "d") => ImageFlags::GRADIENTS,
            (ImageKind::Sample, "cd") => ImageFlags::GRADIENTS | ImageFlags::COARSE,
            (ImageKind::Sample | ImageKind::Gather, _) => match word {
                "o" => ImageFlags::OFFSET,
                "b" => ImageFlags::BIAS,
                "c" => ImageFlags::COMPARE,
                "l" => ImageFlags::LEVEL,
                "lz" => ImageFlags::LEVEL_ZERO,
                "cl" => ImageFlags::CLAMP,
                _ => return None,
            },
            _ => return None,
        };
    }
    Some(image)
}

impl Translator<'_, '_> {
    /// The arguments are: data, channel mask, addresses, image, sampler, unnormalized, status bits, cache policy.
    pub(super) fn image_intrinsic(&mut self, mut image: ImageAccess, call: &Call) -> Result<Parts> {
        let is_atomic = image.kind == ImageKind::Atomic;
        let data_count = if image.kind == ImageKind::Store { 1 } else { image.data_operands() };
        let has_sampler = image.sampler_dwords() > 0;
        let first_address = data_count + usize::from(!is_atomic);
        if call.args.len() != first_address + image.address_operands() + if has_sampler { 5 } else { 3 } {
            return Err(self.wrong_count());
        }
        let data = &call.args[..data_count];
        let (mut addresses, tail) = call.args[first_address..].split_at(image.address_operands());
        if tail[0].ty == Ty::Vector(4, Scalar::Int(32)) {
            return Err(self.unsupported_use("with a 128-bit image descriptor"));
        }
        let mut operands = SmallVec::<[Value; 32]>::from_slice(self.descriptor(&tail[0], 8)?);
        if has_sampler {
            operands.extend_from_slice(self.descriptor(&tail[1], 4)?);
            image.variant.set(ImageFlags::UNNORMALIZED, self.switch_argument(&tail[2])?);
        }
        let status: u8 = self.field(&tail[tail.len() - 2], 2)?;
        image.variant.set(ImageFlags::FAULT_STATUS, status & 1 != 0);
        image.variant.set(ImageFlags::LOD_STATUS, status & 2 != 0);
        (image.flags, image.policy) = cache_policy(self.immediate(&tail[tail.len() - 1])?);
        image.channels = if is_atomic { 1 } else { self.immediate(&call.args[data_count])? as u8 & 0xf };

        if let [rest @ .., level] = addresses
            && image.variant.contains(ImageFlags::LEVEL)
            && self.b.func.as_constant(self.value(level)?) == Some(0)
        {
            image.variant.remove(ImageFlags::LEVEL);
            image.variant.set(ImageFlags::LEVEL_ZERO, has_sampler);
            addresses = rest;
        }
        let addresses = addresses.iter().map(|arg| self.value(arg)).collect::<Result<Parts>>()?;

        match image.kind {
            ImageKind::Atomic => {
                for arg in data {
                    self.scalar(arg.ty, |_| true)?;
                }
                operands.extend(self.atomic_operands(data)?);
                operands.extend(addresses);
                self.checked(Op::ImageWrite(image), Flags::empty(), &operands, &self.part_types(call.result)?)
            }
            ImageKind::Store if image.channels == 0 => Err(self.unsupported_use("with no channel")),
            ImageKind::Store => {
                let filler = self.b.func.undef(self.texel_element(data[0].ty)?);
                let mut channels = data[0].unpacked(&mut self.b);
                channels.resize(image.data_operands(), filler);
                operands.extend(channels.into_iter().chain(addresses));
                self.checked(Op::ImageWrite(image), Flags::empty(), &operands, &[])
            }
            _ => {
                operands.extend(addresses);
                self.read_image(image, call.result, &operands)
            }
        }
    }

    fn texel_element(&self, ty: Ty) -> Result<Type> {
        Ok(self
            .element(ty, |element| !element.is_pointer() && matches!(element.bits(), 16 | 32))?
            .part_type())
    }

    /// The enabled channels fill the result from its start; elements beyond them are unspecified.
    fn read_image(&mut self, mut image: ImageAccess, result: Ty, operands: &[Value]) -> Result<Parts> {
        let ty = self.without_status(result)?;
        let element = self.texel_element(ty)?;
        if image.channels == 0 {
            if !image.has_status() {
                return self.undefined(result);
            }
            image.channels = 1;
        }
        while image.kind != ImageKind::Gather && image.data_results() > ty.length() {
            image.channels &= !(1 << image.channels.ilog2());
        }
        let mut types = SmallVec::<[Type; 8]>::from_elem(element, image.data_results());
        types.extend(image.has_status().then_some(Type::B32));
        let mut channels = self.checked(Op::ImageRead(image), Flags::empty(), operands, &types)?;
        let status = if image.has_status() { channels.pop() } else { None };
        channels.resize(ty.length(), self.b.func.undef(element));
        let mut parts = Operand::pack(&mut self.b, ty, channels).parts;
        parts.extend((ty != result).then(|| status.unwrap_or(self.b.func.undef(Type::B32))));
        Ok(parts)
    }
}
