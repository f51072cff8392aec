//! Loads a vertex's attributes, ahead of the shader's own code.

mod dynamic;

use wavesmith_ir::op::{self, BufferAccess, IntCond, MemFlags};
use wavesmith_ir::shader::MAX_LOCATIONS;
use wavesmith_ir::{Flags, Op, Type, Value};
use wavesmith_isa::Feature;
use wavesmith_isa::descriptor::buffer::STRIDE;

use super::Launch;
use crate::buffer::checks_strides;
use crate::description::{Format, Numeric, Rate, UserSgpr, VertexAttribute, VertexBinding, VertexInput};
use crate::lowering::{Channels, Lowering, Values};
use crate::{Result, mismatch};

const DESCRIPTOR_BYTES: u32 = 16;

/// The components that the shader reads and that the attributes have, by location.
pub(super) fn attributes(lowering: &mut Lowering, launch: Launch) -> Result<[Channels; MAX_LOCATIONS]> {
    // One more, for an attribute of 64-bit components at the last location.
    let mut read = [0u8; MAX_LOCATIONS + 1];
    lowering.needs.inputs().for_each(|input| read[usize::from(input.location)] |= 1 << input.component);
    let input = lowering.pipeline.vertex_input.as_ref();
    if input.is_some_and(|input| input.dynamic) {
        return Ok(dynamic::attributes(lowering, launch, &read[..MAX_LOCATIONS]));
    }
    let mut values = [[None; 4]; MAX_LOCATIONS];
    for location in (0..MAX_LOCATIONS).filter(|&location| read[location] | read[location + 1] != 0) {
        let number = location as u32;
        let attribute = match input {
            Some(input) => input.attributes.iter().find(|attribute| attribute.location == number).copied(),
            None => Some(VertexAttribute::new(number, number, Format::WIDEST, 0)),
        };
        let Some(attribute) = attribute else { continue };
        let is_long = attribute.format.bytes() > 16;
        let wanted = read[location] | if is_long { read[location + 1] << 4 } else { 0 };
        if wanted != 0 {
            let binding = input.unwrap_or(&VertexInput::default()).binding(attribute.binding);
            let dwords = Fetch::new(lowering, launch, attribute, binding).channels(wanted)?;
            let places = values[location..].as_flattened_mut().iter_mut();
            places.zip(dwords).for_each(|(place, dword)| *place = dword.or(*place));
        }
    }
    Ok(values)
}

/// Drops the descriptor's stride and the index, and gives the offset that stands for them. The index is checked as the
/// hardware would check it.
fn address_in_bytes(lowering: &mut Lowering, element: &mut [Value], attribute_end: u32) -> Value {
    let (stride, records, index) =
        (lowering.field(element[1], STRIDE.shift(), STRIDE.1), element[2], element[4]);
    let code = &mut lowering.code;
    // As far out as the attribute's own offset leaves room for, and the same for most.
    let [outside, most, zero] = [!(attribute_end | 0xffff), u32::MAX, 0].map(|it| code.u32(it));
    // Without a stride, the records count bytes already.
    let has_stride = code.icmp(IntCond::Ne, stride, zero);
    let count = code.select(has_stride, records, most);
    let (is_inside, start) = (code.icmp(IntCond::Ult, index, count), code.op(Op::IMul, &[index, stride]));
    element[1] = code.op_imm(Op::And, element[1], (!STRIDE.mask() as u32).into());
    (element[2], element[4]) = (code.select(has_stride, outside, records), zero);
    code.select(is_inside, start, outside)
}

struct Fetch<'a, 'b> {
    lowering: &'a mut Lowering<'b>,
    attribute: VertexAttribute,
    /// Of the attribute's address, as far as it is known.
    alignment: u32,
    /// The buffer's descriptor, and the element's index.
    element: Values,
    /// Where the element starts, if it is addressed in bytes.
    start: Option<Value>,
    is_indexed: bool,
}

impl<'a, 'b> Fetch<'a, 'b> {
    fn new(
        lowering: &'a mut Lowering<'b>,
        launch: Launch,
        attribute: VertexAttribute,
        binding: VertexBinding,
    ) -> Self {
        let table = lowering.user_sgpr(UserSgpr::VertexBufferTable);
        let mut element = lowering.load_table(table, attribute.binding * DESCRIPTOR_BYTES, 4);
        element.push(match binding.rate {
            Rate::Vertex => launch.vertex_index(lowering),
            Rate::Instance => launch.instance_index(lowering, binding.divisor.unwrap_or(1)),
        });
        let alignment = 1 << (binding.alignment.unwrap_or(1).max(1) | attribute.offset).trailing_zeros();
        // Only the draw knows the stride, of which the alignment is the least.
        let end = attribute.offset.saturating_add(attribute.format.bytes());
        let may_overhang = binding.alignment.unwrap_or(1) < end;
        let start = (may_overhang && checks_strides(lowering.target))
            .then(|| address_in_bytes(lowering, &mut element, end));
        // An index keeps a uniform load off the scalar unit, which would touch memory out of range.
        let is_indexed = start.is_none() || binding.divisor == Some(0);
        Fetch { lowering, attribute, alignment, element, start, is_indexed }
    }

    /// The dwords that have a bit in `wanted`, in the shader's order; there are eight for 64-bit components.
    fn channels(&mut self, wanted: u8) -> Result<[Option<Value>; 8]> {
        let format = self.attribute.format;
        let position = |dword: usize| match format.widest() {
            _ if wanted >> dword & 1 == 0 => None,
            64 => format.position(dword / 2).map(|position| 2 * position + dword % 2),
            _ => format.position(dword).filter(|_| dword < 4),
        };
        let positions: [Option<usize>; 8] = std::array::from_fn(position);
        let Some(last) = positions.into_iter().flatten().max() else { return Ok([None; 8]) };
        let components =
            if format.widest() >= 32 { self.load(None, 0, last + 1) } else { self.convert(last + 1)? };
        Ok(positions.map(|position| position.map(|position| components[position])))
    }

    /// Raw dwords, or the components of a format with this number.
    fn load(&mut self, typed_format: Option<u8>, offset: u32, count: usize) -> Values {
        let code = &mut self.lowering.code;
        let access = BufferAccess {
            format: if typed_format.is_some() { op::BufferFormat::Typed } else { op::BufferFormat::Raw },
            typed_format: typed_format.unwrap_or(0),
            indexed: self.is_indexed,
            align_log2: if typed_format.is_some() { 0 } else { 2 },
            flags: MemFlags::INVARIANT,
            ..BufferAccess::default()
        };
        let mut args = Values::from_slice(&self.element);
        let offset = code.u32(self.attribute.offset + offset);
        let offset = self.start.map_or(offset, |start| code.op(Op::IAdd, &[start, offset]));
        args.extend_from_slice(&[offset, code.u32(0)]);
        code.inst(Op::BufferLoad(access), Flags::empty(), &args, &[Type::B32; 8][..count]).collect()
    }

    /// The first `count` components of a format that the hardware converts.
    fn convert(&mut self, count: usize) -> Result<Values> {
        let (format, target) = (self.attribute.format, self.lowering.target);
        let widths: Vec<u8> = format.widths().collect();
        let (is_even, hardware_format) = (format.is_even(), |count| format.of_buffer(count)?.bits(target));
        let is_aligned = !is_even
            || !target.has_feature(Feature::TypedLoadAlignmentBug)
            || self.alignment >= format.bytes();
        if let Some(whole) = hardware_format(widths.len()).filter(|_| is_aligned) {
            let mut components = self.load(Some(whole), 0, count);
            if let Some(alpha) = components
                .get_mut(3)
                .filter(|_| widths[3] == 2 && target.has_feature(Feature::UnsignedAlphaBug))
            {
                *alpha = self.signed_alpha().unwrap_or(*alpha);
            }
            return Ok(components);
        }
        let Some(single) = hardware_format(1).filter(|_| is_even) else {
            return mismatch(format!("{format} is no vertex format"));
        };
        Ok((0..count as u32)
            .map(|index| self.load(Some(single), index * u32::from(widths[0] / 8), 1)[0])
            .collect())
    }

    /// The top two bits as a number of the format's kind, if that is signed.
    fn signed_alpha(&mut self) -> Option<Value> {
        let numeric = self.attribute.format.numeric;
        matches!(numeric, Numeric::Snorm | Numeric::Sscaled | Numeric::Sint).then(|| {
            let packed = self.load(None, 0, 1)[0];
            let code = &mut self.lowering.code;
            let mut alpha = code.op_imm(Op::AShr, packed, 30);
            if numeric == Numeric::Snorm {
                alpha = code.op_imm(Op::SMax, alpha, u64::MAX);
            }
            if numeric == Numeric::Sint { alpha } else { code.typed(Op::SToF, Type::B32, &[alpha]) }
        })
    }
}
