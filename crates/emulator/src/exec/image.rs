//! Image instructions: their addresses and data, and those that use no sampler.

use wavesmith_isa::{Access, Feature, Half, Image as Variant, ImageOp, Inst, Lod, ModifierFlags, NumberType};

use super::access::{Place, Transfer};
use super::buffer::Components;
use super::{Machine, required_vgpr, vector_register};
use crate::check::queue::Queue;
use crate::decode::Op;
use crate::error::{Fault, Sink, Space};
use crate::registers::Vector;
use crate::resource::texture::read_texel;
use crate::resource::{Dimension, Image, Number, Select};
use crate::word::{Word, lanes};

/// The most address values that an instruction has.
const MAX_ADDRESSES: usize = 16;

/// Where one address value lies.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Slot {
    register: Vector,
    /// The bit offset of a 16-bit value.
    half: Option<u32>,
}

/// The address values of an instruction, in their order.
#[derive(Debug, Default)]
pub(super) struct Addresses {
    slots: [Slot; MAX_ADDRESSES],
    count: usize,
    /// How many registers they take.
    dwords: u8,
}

impl Addresses {
    /// Adds a group of values, which starts in a new register.
    fn push(&mut self, values: usize, halves: bool) {
        for index in 0..values {
            let half = halves.then_some(index as u32 % 2 * 16);
            self.dwords += u8::from(half != Some(16));
            self.slots[self.count] = Slot { register: Vector::from(self.dwords - 1), half };
            self.count += 1;
        }
    }

    pub fn slots(&self) -> &[Slot] {
        &self.slots[..self.count]
    }
}

impl Slot {
    pub fn is_half(self) -> bool {
        self.half.is_some()
    }
}

/// One image instruction, with its descriptor read.
pub(super) struct ImageAccess<'a> {
    pub inst: &'a Inst,
    pub variant: Variant,
    pub image: Image,
    /// The shape that the addresses are for.
    pub shape: Dimension,
    pub addresses: Addresses,
}

impl ImageAccess<'_> {
    pub fn coordinates(&self) -> usize {
        self.shape.axes() + usize::from(self.shape.is_layered()) + usize::from(self.shape.is_multisample())
    }

    fn components(&self, first: Vector, number: Number) -> Components {
        Components { first, half: self.inst.modifiers.has(ModifierFlags::D16).then_some(Half::Low), number }
    }
}

impl Machine<'_> {
    pub(super) fn image_instruction(&mut self, op: &Op, variant: Variant) -> Result<(), Fault> {
        let inst = &op.inst;
        if self.wave.exec() != 0 {
            let words = self.descriptor(inst.sources[0])?;
            match Image::decode(&words, self.generation()) {
                Some(image) => self.access_image(inst, variant, image)?,
                // A null descriptor reads as zeros and drops writes.
                None if Image::is_null(&words, self.generation()) => {
                    let registers = inst
                        .def_regs()
                        .flat_map(|range| range.iter())
                        .filter_map(|register| register.as_vgpr());
                    registers
                        .for_each(|register| self.wave.set_input(register.into(), self.wave.exec(), |_| 0));
                }
                None => return Err(Fault::Illegal("the image descriptor is invalid")),
            }
        }
        let queue = match inst.defs[0].regs() {
            None => Queue::Store,
            Some(_) if variant.has_sampler() || variant.op == ImageOp::MsaaLoad => Queue::Sample,
            Some(_) => Queue::Load,
        };
        self.issue(queue, op);
        Ok(())
    }

    fn access_image(&mut self, inst: &Inst, variant: Variant, mut image: Image) -> Result<(), Fault> {
        let reads =
            matches!(variant.op, ImageOp::Load | ImageOp::MsaaLoad | ImageOp::Sample | ImageOp::Gather4);
        let what = "an image is read through a descriptor with WRITE_COMPRESS_ENABLE";
        self.avoid(Feature::ImageLoadDccBug, reads && image.write_compression, what)?;
        if image.dimension == Dimension::D3 && self.target.has_feature(Feature::BaseSliceBug) {
            image.base_layer = 0;
        }
        let shape = self.shape(inst, image.dimension);
        let mut access = ImageAccess { inst, variant, image, shape, addresses: Addresses::default() };
        self.lay_out_addresses(&mut access)?;
        match variant.op {
            ImageOp::Sample | ImageOp::Gather4 | ImageOp::GetLod => self.sample(&access)?,
            ImageOp::Gather4h => return Err(Fault::UnknownInstruction),
            _ => lanes(self.wave.exec()).try_for_each(|lane| self.access_texel(&access, lane))?,
        }
        self.clear_fault_status(inst);
        Ok(())
    }

    /// GCN's instructions say only whether there is a layer; the rest comes from the descriptor.
    fn shape(&self, inst: &Inst, described: Dimension) -> Dimension {
        use Dimension::*;
        match (described, inst.modifiers.dim.is_array()) {
            _ if self.target.has_feature(Feature::ImageDim) => {
                Dimension::from_code(inst.modifiers.dim as u32)
            }
            (D1 | D1Array, layered) => [D1, D1Array][usize::from(layered)],
            (D2 | D2Array, layered) => [D2, D2Array][usize::from(layered)],
            (D2Multisample | D2MultisampleArray, layered) => {
                [D2Multisample, D2MultisampleArray][usize::from(layered)]
            }
            (D3 | Cube, _) => described,
        }
    }

    fn lay_out_addresses(&mut self, access: &mut ImageAccess) -> Result<(), Fault> {
        let (inst, variant, axes, coordinates) =
            (access.inst, access.variant, access.shape.axes(), access.coordinates());
        let a16 = inst.modifiers.has(ModifierFlags::A16);
        let addresses = &mut access.addresses;
        addresses.push(variant.offset.into(), false);
        addresses.push((variant.lod == Lod::Bias).into(), a16);
        addresses.push(variant.compare.into(), false);
        if matches!(variant.lod, Lod::Derivatives | Lod::CoarseDerivatives) {
            let g16 = variant.g16 || (a16 && !self.target.has_feature(Feature::G16));
            (0..2).for_each(|_| addresses.push(axes, g16));
        }
        let trailing = usize::from(variant.lod == Lod::Level || variant.clamp);
        addresses.push(if variant.op == ImageOp::ResInfo { 1 } else { coordinates + trailing }, a16);
        // On GCN the length of the list is only known now.
        let (listed, rest) = (inst.nsa.vgprs(), vector_register(inst.sources[3]).map(u32::from));
        for slot in &mut addresses.slots[..addresses.count] {
            let index = usize::from(slot.register);
            let number = listed
                .get(index)
                .map(|&number| number.into())
                .or(rest.map(|first| first + (index - listed.len().min(index)) as u32));
            slot.register = self.claim_vgpr(number.ok_or(Fault::UnknownInstruction)?, false)?;
        }
        Ok(())
    }

    /// One address value of one lane, zero-extended.
    pub(super) fn address_value(&self, slot: Slot, lane: usize) -> Word {
        let word = self.wave.vector(slot.register).get(lane);
        slot.half.map_or(word, |offset| word.field(offset, 16))
    }

    /// Writes the channels of `values` that `dmask` names, or all four for a gather.
    pub(super) fn write_channels(
        &mut self,
        access: &ImageAccess,
        lane: usize,
        values: [u32; 4],
        poisoned: bool,
    ) -> Result<(), Fault> {
        let mask = if access.variant.is_gather() { 0xf } else { access.inst.modifiers.dmask & 0xf };
        let number = match access.variant.op {
            ImageOp::ResInfo => Number::Uint,
            ImageOp::GetLod => Number::Float,
            _ => access.image.format.number,
        };
        let registers = access.components(required_vgpr(access.inst.defs[0])?, number);
        self.write_components(
            registers,
            lane,
            lanes(mask.into()).map(|channel| Word::tainted(values[channel], poisoned)),
        );
        Ok(())
    }

    fn access_texel(&mut self, access: &ImageAccess, lane: usize) -> Result<(), Fault> {
        let (image, dmask) = (&access.image, access.inst.modifiers.dmask & 0xf);
        let mut values = [0; 5];
        let mut poisoned = false;
        for (value, &slot) in values.iter_mut().zip(access.addresses.slots()) {
            let word = self.address_value(slot, lane);
            (*value, poisoned) = (word.bits, poisoned || word.poison != 0);
        }
        let texel = Texel::new(access, values);
        if let (ImageOp::Load, Some(address)) = (access.variant.op, texel.address(image, texel.sample)) {
            self.note_read(Space::Global, address, image.format.bytes())?;
        }
        let read = |sample: u32| match texel.address(image, sample) {
            Some(address) => read_texel(self.memory, image, address),
            None => Ok(image.format.unpack(0)),
        };
        let swizzled = |channels| Select::gather(image.select, channels, image.format.one());
        let result = match access.variant.op {
            ImageOp::ResInfo => resource_info(image, values[0]),
            ImageOp::Load => swizzled(read(texel.sample)?),
            ImageOp::MsaaLoad => {
                let [a, b, c, d] = [0, 1, 2, 3].map(|index| read(texel.sample & !3 | index).map(swizzled));
                [a?, b?, c?, d?].map(|channels| channels[dmask.trailing_zeros() as usize % 4])
            }
            _ => {
                self.forbid_undefined(poisoned, Sink::Address, Some(lane))?;
                return self.write_texel(access, texel.address(image, texel.sample), lane);
            }
        };
        self.write_channels(access, lane, result, poisoned)
    }

    /// A store or an atomic. Outside the image it changes nothing and returns 0.
    fn write_texel(&mut self, access: &ImageAccess, address: Option<u64>, lane: usize) -> Result<(), Fault> {
        let (inst, image) = (access.inst, &access.image);
        let Some(place) = address.map(Place::Global) else {
            let registers =
                inst.def_regs().flat_map(|range| range.iter()).filter_map(crate::registers::vector_number);
            registers.for_each(|register| self.wave.vector_mut(register).set(lane, Word::ZERO));
            return Ok(());
        };
        if let ImageOp::Atomic(op, ty) = access.variant.op {
            let operands = if op == wavesmith_isa::AtomicOp::CompareSwap { 2 } else { 1 };
            let ty = match ty {
                _ if inst.modifiers.dmask.count_ones() <= operands => ty,
                NumberType::I32 => NumberType::I64,
                NumberType::F32 => NumberType::F64,
                _ => NumberType::U64,
            };
            return self.transfer(
                Transfer::new(Access::Atomic(op, ty), inst.defs[0], inst.sources[2])?,
                place,
                lane,
            );
        }
        let registers = access.components(required_vgpr(inst.sources[2])?, image.format.number);
        let mut words = [Word::ZERO; 4];
        for (index, channel) in (0..).zip(lanes(u64::from(inst.modifiers.dmask & 0xf))) {
            words[channel] = self.read_component(registers, index, lane);
        }
        self.store_texel(place, image.format, Select::scatter(image.select, words), lane)
    }
}

/// The texel that integer coordinates name, before the range check.
struct Texel {
    level: u32,
    position: [u32; 3],
    sample: u32,
}

impl Texel {
    fn new(access: &ImageAccess, values: [u32; 5]) -> Texel {
        let (shape, image) = (access.shape, &access.image);
        let mut position = [0; 3];
        position[..shape.axes()].copy_from_slice(&values[..shape.axes()]);
        if shape.is_layered() {
            position[2] = values[shape.axes()];
        }
        position[2] = position[2].saturating_add(image.base_layer);
        Texel {
            level: image.base_level.saturating_add(values[access.coordinates()]),
            position,
            sample: if shape.is_multisample() { values[access.coordinates() - 1] } else { 0 },
        }
    }

    fn address(&self, image: &Image, sample: u32) -> Option<u64> {
        let inside = self.position.iter().zip(image.level_size(self.level)).all(|(&at, extent)| at < extent);
        (inside && self.level < image.levels && sample < image.samples)
            .then(|| image.texel_address(self.level, self.position, sample))
    }
}

/// The size at a level, then the number of levels. A cube counts its faces.
fn resource_info(image: &Image, level: u32) -> [u32; 4] {
    let (level, levels) = (image.base_level.saturating_add(level), image.levels - image.base_level);
    let [width, height, depth] = image.level_size(level);
    let depth = depth.saturating_sub(image.base_layer);
    match image.dimension {
        _ if level >= image.levels => [0, 0, 0, levels],
        Dimension::D1Array => [width, depth, 0, levels],
        _ => [width, height, depth, levels],
    }
}
