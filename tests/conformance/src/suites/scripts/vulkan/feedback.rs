//! Transform feedback round one draw.

use anyhow::Result;
use ash::vk;

use super::Vulkan;
use super::device::Device;
use super::resources::Access;
use crate::suites::scripts::script::Pipeline;

#[derive(Default)]
pub struct Feedback {
    /// Each with its index, offset and size.
    buffers: Vec<(u32, vk::Buffer, u64, u64)>,
    counters: [vk::Buffer; 4],
}

impl Feedback {
    pub fn capture(&self, device: &Device, commands: vk::CommandBuffer, draw: impl FnOnce()) {
        if self.buffers.is_empty() {
            return draw();
        }
        let (calls, counters, offsets) = (device.feedback.fp(), self.counters.as_ptr(), [0; 4]);
        for (index, buffer, offset, size) in &self.buffers {
            unsafe {
                (calls.cmd_bind_transform_feedback_buffers_ext)(commands, *index, 1, buffer, offset, size)
            };
        }
        unsafe { (calls.cmd_begin_transform_feedback_ext)(commands, 0, 4, counters, offsets.as_ptr()) };
        draw();
        unsafe { (calls.cmd_end_transform_feedback_ext)(commands, 0, 4, counters, offsets.as_ptr()) };
    }
}

impl Vulkan<'_> {
    pub(super) fn feedback(&mut self, pipeline: &Pipeline) -> Result<Feedback> {
        let mut feedback = Feedback::default();
        for (index, target) in (0..).zip(pipeline.feedback) {
            let Some(target) = target else { continue };
            let buffer = self.buffer(target.buffer, Access::Write)?;
            feedback.buffers.push((index, buffer, target.offset.into(), target.size.into()));
            if let Some(counter) = target.counter {
                feedback.counters[index as usize] = self.buffer(counter, Access::Write)?;
            }
        }
        // Our code counts as PAL does and not as RADV does, so the command processor sees to its buffers.
        Ok(if self.substitute.is_some() { Feedback::default() } else { feedback })
    }
}
