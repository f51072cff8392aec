//! Required subgroup sizes.

use wavesmith_ir::shader::ShaderStage;

described! {
    /// The lanes in each stage's waves, 32 or 64. A stage without a size has that of a stage whose waves it
    /// shares, or else the target's.
    #[derive(Copy, Default)]
    #[cfg_attr(feature = "serde", serde(default))]
    #[allow(missing_docs)]
    pub struct SubgroupSizes {
        /// Also that of a ray-tracing pipeline.
        pub compute: Option<u32>,
        pub vertex: Option<u32>,
        pub tessellation_control: Option<u32>,
        pub tessellation_evaluation: Option<u32>,
        pub geometry: Option<u32>,
        pub task: Option<u32>,
        pub mesh: Option<u32>,
        pub fragment: Option<u32>,
    }
}

impl SubgroupSizes {
    pub(crate) fn of(&self, stage: ShaderStage) -> Option<u32> {
        match stage {
            ShaderStage::Vertex => self.vertex,
            ShaderStage::TessellationControl => self.tessellation_control,
            ShaderStage::TessellationEvaluation => self.tessellation_evaluation,
            ShaderStage::Geometry => self.geometry,
            ShaderStage::Task => self.task,
            ShaderStage::Mesh => self.mesh,
            ShaderStage::Fragment => self.fragment,
            _ => self.compute,
        }
    }
}
