//! The workgroup size of a compute pipeline, which its metadata may leave to the driver.

use wavesmith_elf::pal::Stage;

use crate::device::Program;

impl Program {
    /// Gives the size. A pipeline that has none takes `chosen`.
    pub fn fix_group_size(&mut self, chosen: Option<[u32; 3]>) -> Option<[u32; 3]> {
        let mut stages = self.pipeline.as_mut()?.hardware_stages.iter_mut();
        let size = &mut stages.find(|stage| stage.0 == Stage::Cs)?.1.threadgroup_dimensions;
        *size = size.or(chosen);
        *size
    }
}
