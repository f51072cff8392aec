//! Vertex input that is set at draw time.

use std::ffi::c_char;

use wavesmith::Target;
use wavesmith::vulkan::{Format, Rate, VertexAttribute, VertexBinding, VertexBuffer, VertexInput};

use crate::{Failure, WavesmithResult, WavesmithStatus, caught, items, string};

/// The fields of `VkVertexInputAttributeDescription`, so an array of those will do.
#[repr(C)]
pub struct WavesmithVertexAttribute {
    pub location: u32,
    pub binding: u32,
    /// A `VkFormat`.
    pub format: u32,
    pub offset: u32,
}

/// A vertex binding and its buffer. A null buffer has no bytes.
#[repr(C)]
pub struct WavesmithVertexBuffer {
    pub address: u64,
    pub bytes: u64,
    pub stride: u32,
    /// It advances after every `divisor` instances, or with 0 never. Otherwise it advances with each vertex.
    pub per_instance: bool,
    pub divisor: u32,
}

/// The vertex buffer table of a shader with dynamic vertex input. A shader whose last input is at location n reads
/// only the first `4 + 12 * (n + 1)` dwords.
#[repr(C)]
pub struct WavesmithVertexTable {
    pub dwords: [u32; 388],
}

/// Writes the table for a draw. `buffers` go by binding. It gives null, or else a result that says why the table
/// cannot be made, and that must be freed.
///
/// # Safety
/// `target` is null or ends in a NUL. `attributes` and `buffers` are null, or point at as many as their counts say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_vertex_table(
    target: *const c_char,
    attributes: *const WavesmithVertexAttribute,
    attribute_count: usize,
    buffers: *const WavesmithVertexBuffer,
    buffer_count: usize,
    table: Option<&mut WavesmithVertexTable>,
) -> Option<Box<WavesmithResult>> {
    // SAFETY: the caller's promise.
    let (target, attributes, buffers) =
        unsafe { (string(target), items(attributes, attribute_count), items(buffers, buffer_count)) };
    let made = caught(|| {
        let target: Target = target.ok_or_else(|| Failure::null("target"))?.parse()?;
        let (mut input, mut bound) = (VertexInput::default(), Vec::new());
        for it in attributes.unwrap_or_default() {
            let format = Format::of_vertex_attribute(it.format).ok_or_else(|| {
                Failure(WavesmithStatus::Options, format!("{} is no vertex format", it.format))
            })?;
            input.attributes.push(VertexAttribute::new(it.location, it.binding, format, it.offset));
        }
        for (number, it) in (0..).zip(buffers.unwrap_or_default()) {
            let rate = if it.per_instance { Rate::Instance } else { Rate::Vertex };
            input.bindings.push_mut(VertexBinding::new(number, rate)).divisor = Some(it.divisor);
            bound.push(VertexBuffer::new(it.address, it.bytes, it.stride));
        }
        table.ok_or_else(|| Failure::null("table"))?.dwords = target.vertex_table(&input, &bound)?;
        Ok(())
    });
    made.err().map(|failure| Box::new(WavesmithResult::failed(failure)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wavesmith_result_log;

    #[test]
    fn the_table_is_that_of_the_rust_api() {
        let mut table = WavesmithVertexTable { dwords: [0; 388] };
        let buffer =
            WavesmithVertexBuffer { address: 4096, bytes: 64, stride: 8, per_instance: true, divisor: 3 };
        let mut write = |format| {
            let attribute = WavesmithVertexAttribute { location: 2, binding: 0, format, offset: 4 };
            // SAFETY: the pointers come from references, and the result is alive.
            unsafe {
                let fault =
                    wavesmith_vertex_table(c"gfx900".as_ptr(), &attribute, 1, &buffer, 1, Some(&mut table))?;
                string(wavesmith_result_log(Some(&fault)))
            }
        };
        assert_eq!([write(44), write(43)], [None, Some("error: 43 is no vertex format\n".into())]);
        let mut input = VertexInput::default();
        input.attributes.push(VertexAttribute::new(2, 0, "B8G8R8A8_UNORM".parse().unwrap(), 4));
        input.bindings.push_mut(VertexBinding::new(0, Rate::Instance)).divisor = Some(3);
        let expected =
            "gfx900".parse::<Target>().unwrap().vertex_table(&input, &[VertexBuffer::new(4096, 64, 8)]);
        assert_eq!(table.dwords, expected.unwrap());
    }
}
