//! Finds the outputs that transform feedback captures, and their places in its buffers.

use spirv::StorageClass;
use wavesmith_ir::Type;
use wavesmith_ir::feedback::{Buffer, MAX_BUFFERS};
use wavesmith_ir::op::stage::Port;

use super::banks::Bank;
use super::pointer::Base;
use super::ports::Role;
use crate::error::{Result, invalid, require, unsupported, within};
use crate::module::decorations::Decorations;
use crate::module::types::{Kind, TypeId};
use crate::reader::Reader;

/// The streamout unit has ten bits for the dwords of a record.
const MAX_STRIDE: u64 = 4 * 1023;

/// What a part of a variable inherits from the whole.
#[derive(Clone, Copy, Default)]
struct Binding {
    buffer: Option<u32>,
    /// An array of blocks takes a buffer for each.
    earlier_blocks: u32,
}

#[derive(Default)]
struct Walk {
    /// The next scalar among the ports.
    port: usize,
    /// Where it goes in its buffer, in bytes, if it is captured.
    offset: Option<u64>,
    strides: [Option<u32>; MAX_BUFFERS],
}

impl Walk {
    /// Takes in the decorations of a variable or a member. An `Offset` counts from `start`.
    fn enter(&mut self, outer: Binding, decorations: &Decorations, start: u64) -> Result<Binding> {
        let buffer = decorations.xfb_buffer.or(outer.buffer);
        let binding = Binding { buffer, ..outer };
        self.offset = decorations.offset.map(|offset| start + u64::from(offset)).or(self.offset);
        if let Some((buffer, stride)) = binding.index()?.zip(decorations.xfb_stride) {
            let other = self.strides[buffer].replace(stride);
            require(other.is_none_or(|other| other == stride), "one XfbBuffer has two values of XfbStride")?;
        }
        Ok(binding)
    }
}

impl Binding {
    fn index(self) -> Result<Option<usize>> {
        let Some(first) = self.buffer else { return Ok(None) };
        let index = u64::from(first) + u64::from(self.earlier_blocks);
        within(index + 1, MAX_BUFFERS as u64, "the number of transform feedback buffers")?;
        Ok(Some(index as usize))
    }
}

impl Reader<'_> {
    /// Fills in the interface's `feedback`. An output that the code never names still takes its room.
    pub(super) fn find_captures(&mut self) -> Result<()> {
        let mut walk = Walk::default();
        for id in self.entry.instruction.rest(self.entry.first_variable) {
            let Kind::Pointer(StorageClass::Output, ty) = self.types[self.ids.get(id).ty].kind else {
                continue;
            };
            let (Base::Output(_, first) | Base::Bank(Bank { first, .. })) = self.pointer(id)?.base else {
                continue;
            };
            (walk.port, walk.offset) = (first as usize, None);
            self.capture_variable(ty, *self.decorations(id), &mut walk)?;
        }
        let buffers = &mut self.interface.feedback.buffers;
        buffers.sort_unstable_by_key(|buffer| buffer.index);
        for buffer in buffers {
            let index = buffer.index;
            let Some(stride) = walk.strides[usize::from(index)] else {
                return invalid(format!("XfbBuffer {index} has no XfbStride"));
            };
            within(stride.into(), MAX_STRIDE, "an XfbStride")?;
            require(stride.is_multiple_of(4), "an XfbStride is no multiple of 4")?;
            buffer.stride = stride / 4;
            buffer.captures.sort_by_key(|capture| capture.0);
            if let Some(pair) = buffer.captures.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return invalid(format!("two outputs share byte {} of XfbBuffer {index}", 4 * pair[0].0));
            } else if buffer.captures.iter().any(|capture| capture.0 >= buffer.stride) {
                return invalid(format!("an output lies beyond the XfbStride of XfbBuffer {index}"));
            }
        }
        Ok(())
    }

    fn capture_variable(&mut self, ty: TypeId, decorations: Decorations, walk: &mut Walk) -> Result<()> {
        let (mut element, mut count) = (ty, 1u32);
        while let Kind::Array(inner, length) = self.types[element].kind {
            (element, count) = (inner, count.saturating_mul(length));
        }
        if !self.is_block(element) || self.types[element].scalars == 0 {
            (element, count) = (ty, 1);
        }
        (0..count).try_for_each(|earlier_blocks| {
            walk.offset = None;
            let binding = walk.enter(Binding { earlier_blocks, ..Binding::default() }, &decorations, 0)?;
            self.capture(element, binding, walk)
        })
    }

    fn capture(&mut self, ty: TypeId, binding: Binding, walk: &mut Walk) -> Result<()> {
        self.work += 1;
        // What holds a 64-bit scalar starts and ends at a multiple of 8 bytes.
        let align = if self.has_wide_scalar(ty) { 8 } else { 4 };
        let round = |walk: &mut Walk| walk.offset = walk.offset.map(|offset| offset.next_multiple_of(align));
        require(walk.offset.is_none_or(|offset| offset % 4 == 0), "an output's Offset is no multiple of 4")?;
        round(walk);
        match self.types[ty].kind {
            Kind::Struct { count, .. } => {
                let start = walk.offset;
                for index in 0..count as usize {
                    let member = self.types.members(ty)[index];
                    let binding =
                        walk.enter(binding, self.annotations.get(member.decorations), start.unwrap_or(0))?;
                    self.capture(member.ty, binding, walk)?;
                    // Of a block without an offset, only the members that have one are captured.
                    walk.offset = start.and(walk.offset);
                }
            }
            Kind::Array(element, count) | Kind::Matrix(element, count) => {
                (0..count).try_for_each(|_| self.capture(element, binding, walk))?
            }
            _ => (0..self.types[ty].scalars).try_for_each(|_| self.capture_scalar(binding, walk))?,
        }
        round(walk);
        Ok(())
    }

    fn has_wide_scalar(&self, ty: TypeId) -> bool {
        match self.types[ty].kind {
            Kind::Struct { .. } => {
                self.types.members(ty).iter().any(|member| self.has_wide_scalar(member.ty))
            }
            Kind::Array(element, _) => self.has_wide_scalar(element),
            _ => self.types[ty].width == Type::B64,
        }
    }

    fn capture_scalar(&mut self, binding: Binding, walk: &mut Walk) -> Result<()> {
        let scalar = self.variables.ports.scalars[walk.port];
        walk.port += 1;
        let (Some(offset), Some(index)) = (&mut walk.offset, binding.index()?) else { return Ok(()) };
        if scalar.width < Type::B32 {
            return unsupported("transform feedback of 8-bit or 16-bit outputs, which Vulkan forbids,");
        }
        let first = match scalar.role {
            Role::Varying(varying) => Some(Port::at(varying.location, varying.component)),
            Role::BuiltIn(number, part) => Port::of(self.built_in_output(number, part, scalar.width)?),
        };
        let Some(first) = first else { return invalid("this built-in cannot be captured") };
        let (index, stream) = (index as u8, scalar.stream);
        let buffers = &mut self.interface.feedback.buffers;
        let place = buffers.iter().position(|buffer| buffer.index == index).unwrap_or_else(|| {
            buffers.push(Buffer { index, stream, stride: 0, captures: Vec::new() });
            buffers.len() - 1
        });
        require(buffers[place].stream == stream, "one XfbBuffer has outputs of two streams")?;
        for half in 0..scalar.width.bytes() as u8 / 4 {
            within(*offset + 4, MAX_STRIDE, "the end of an output in its transform feedback buffer")?;
            buffers[place].captures.push((*offset as u32 / 4, Port(first.0 + half)));
            *offset += 4;
        }
        Ok(())
    }
}
