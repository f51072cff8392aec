//! Gives the outputs of the last stage their streams, and their places in the buffers of transform feedback.

use super::Author;
use super::interfaces::Plan;
use crate::pipeline::{FeedbackBuffer, Number, Role, Stage};

/// Vulkan's least limit on the data of one vertex in a stream, in dwords.
const STREAM_DWORDS: u32 = 128;

impl Author {
    /// The stage's outputs are the variables from `first` on.
    pub(super) fn add_feedback(&mut self, stage: Stage, first: usize) {
        let streams = if stage == Stage::Geometry && self.rng.bool() { 4 } else { 1 };
        let mut buffers: Vec<_> = (0..self.rng.u32(1..=4))
            .map(|_| FeedbackBuffer {
                stream: self.rng.u32(..streams),
                stride: 0,
                size: self.pick(&[50, 700, 5000]),
            })
            .collect();
        let (mut ids, mut room): (Vec<_>, _) =
            ((first..self.pipeline.variables.len()).collect(), STREAM_DWORDS - 8);
        self.rng.shuffle(&mut ids);
        for id in ids {
            let (mut variable, index) = (self.pipeline.variables[id], self.rng.usize(..buffers.len()));
            let buffer = &mut buffers[index];
            let start =
                (buffer.stride + u32::from(self.one_in(5))).next_multiple_of(variable.number.dwords());
            let end = start + variable.scalars() * variable.number.dwords();
            let is_wide = matches!(
                variable.number,
                Number::U32 | Number::U64 | Number::F32 | Number::F64 | Number::Clip
            );
            let may_move = buffer.stream == 0 || matches!(variable.role, Role::Varying { .. });
            if is_wide
                && may_move
                && self.plans[id] != Plan::Unwritten
                && end - buffer.stride <= room
                && !self.one_in(4)
            {
                (variable.stream, variable.capture) = (buffer.stream, Some([index as u32, start]));
                (room, buffer.stride) = (room - (end - buffer.stride), end);
                self.pipeline.variables[id] = variable;
            }
        }
        for (index, buffer) in (0..).zip(&mut buffers).filter(|it| it.1.stride > 0) {
            let captured =
                self.pipeline.variables.iter().filter(|it| it.capture.is_some_and(|at| at[0] == index));
            let alignment = captured.map(|it| it.number.dwords()).max().unwrap_or(1);
            buffer.stride = (buffer.stride + u32::from(self.one_in(4))).next_multiple_of(alignment);
        }
        self.pipeline.state.feedback = buffers;
    }
}
