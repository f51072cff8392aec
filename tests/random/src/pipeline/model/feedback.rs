//! Transform feedback.

use anyhow::Result;

use super::Model;
use super::invocations::Item;
use super::primitives::Primitive;
use crate::pipeline::{CLIP_STEPS, Number, SPREAD};

impl Number {
    /// The bits with which it holds a word.
    fn bits(self, word: u32) -> u64 {
        match self {
            Number::F32 => (word as f32).to_bits().into(),
            Number::Clip => (word as f32 / CLIP_STEPS - 1.0).to_bits().into(),
            Number::F64 => f64::from(word).to_bits(),
            Number::U64 => u64::from(word).wrapping_mul(SPREAD),
            _ => word.into(),
        }
    }
}

impl Model<'_> {
    /// A primitive is written to all buffers of its stream, or to none. Its provoking vertex keeps its place.
    pub(super) fn capture(&mut self, stream: u32, primitive: &Primitive<Item>) -> Result<()> {
        let (state, mut vertices) = (&self.pipeline.state, primitive.vertices.clone());
        let buffers = || (0..).zip(&state.feedback).filter(|it| it.1.stream == stream);
        // The last dword of each counts the bytes that are filled.
        let filled = |words: &[u32]| words[words.len() - 1] / 4;
        let captured = &mut self.results.captured;
        if buffers().any(|(index, it)| filled(&captured[index]) + vertices.len() as u32 * it.stride > it.size)
        {
            return Ok(());
        }
        if state.last_vertex_provokes {
            vertices.rotate_left(primitive.last + 1);
        }
        for ((index, buffer), vertex) in
            buffers().flat_map(|buffer| vertices.iter().map(move |it| (buffer, it)))
        {
            let words = &mut captured[index];
            for (id, variable) in self.pipeline.variables.iter().enumerate() {
                let Some([_, offset]) = variable.capture.filter(|it| it[0] as usize == index) else {
                    continue;
                };
                let (start, dwords) = (filled(words) + offset, variable.number.dwords());
                for dword in 0..variable.scalars() * dwords {
                    let bits = variable.number.bits(vertex.read(Some(id), dword / dwords)?);
                    words[(start + dword) as usize] = (bits >> (32 * (dword % dwords))) as u32;
                }
            }
            words[buffer.size as usize] += 4 * buffer.stride;
        }
        Ok(())
    }
}
