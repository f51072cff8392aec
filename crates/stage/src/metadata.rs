//! What a driver must know of lowered shaders, and PAL's metadata for it.

use wavesmith_elf::SystemValues;
use wavesmith_elf::pal::{self, ApiStage, GraphicsRegisters, HardwareStage, PipelineKind};
use wavesmith_ir::Convention;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Port, PortBank};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_isa::{Feature, Target};

use crate::description::{GraphicsStage, Pipeline, Varying};
use crate::lowering::{Context, Lowering};
use crate::{Lowered, tessellation, user_data};

#[derive(Debug)]
pub struct State {
    /// The description, with all that has been chosen.
    pub pipeline: Pipeline,
    kind: PipelineKind,
    passes_primitive_id: bool,
    primitives_have_viewports: bool,
    feedback_strides: Option<[u32; 4]>,
    stages: Vec<StageState>,
    graphics: Option<GraphicsRegisters>,
    spill_threshold: u32,
    user_data_limit: u32,
}

#[derive(Debug)]
struct StageState {
    apis: Vec<ShaderStage>,
    hardware: pal::Stage,
    target: Target,
    user_sgprs: Vec<pal::UserData>,
    workgroup_size: Option<[u32; 3]>,
    writes_memory: bool,
}

fn api_stage(stage: ShaderStage) -> ApiStage {
    match stage {
        ShaderStage::Vertex => ApiStage::Vertex,
        ShaderStage::TessellationControl => ApiStage::Hull,
        ShaderStage::TessellationEvaluation => ApiStage::Domain,
        ShaderStage::Geometry => ApiStage::Geometry,
        ShaderStage::Task => ApiStage::Task,
        ShaderStage::Mesh => ApiStage::Mesh,
        ShaderStage::Fragment => ApiStage::Pixel,
        _ => ApiStage::Compute,
    }
}

impl State {
    pub(crate) fn new(Context { pipeline, layout, plan, slots, entries }: Context) -> State {
        let kind = match (plan.has(ShaderStage::TessellationControl), plan.has(ShaderStage::Geometry)) {
            _ if plan.has(ShaderStage::Compute) => PipelineKind::Compute,
            _ if plan.has(ShaderStage::Task) => PipelineKind::TaskMesh,
            _ if plan.has(ShaderStage::Mesh) => PipelineKind::Mesh,
            (true, _) if plan.is_ngg => PipelineKind::NggTess,
            _ if plan.is_ngg => PipelineKind::Ngg,
            (true, true) => PipelineKind::GsTess,
            (true, false) => PipelineKind::Tess,
            (false, true) => PipelineKind::Gs,
            (false, false) => PipelineKind::VsPs,
        };
        let mut state = State {
            pipeline: pipeline.clone(),
            kind,
            passes_primitive_id: slots.contents.contains(&Varying::PrimitiveId),
            primitives_have_viewports: false,
            feedback_strides: None,
            stages: Vec::new(),
            graphics: None,
            spill_threshold: pal::NO_SPILL,
            user_data_limit: 0,
        };
        state.pipeline.layout.get_or_insert_with(|| layout.clone());
        // A fragment shader that is compiled alone cannot see these in the stages before it.
        (state.pipeline.primitives, state.pipeline.coarse_shading) = (plan.rasterised, plan.shades_coarsely);
        state.pipeline.varyings = Some(slots.reported[0].clone()).filter(|slots| !slots.is_empty());
        state.pipeline.primitive_varyings = slots.reported[1].clone();
        for stage in [ShaderStage::TessellationControl, ShaderStage::TessellationEvaluation] {
            if plan.compiles(stage) {
                tessellation::describe(plan, pipeline, state.registers());
            }
            if plan.compiles(stage) && tessellation::reads_state(stage, plan, pipeline) {
                state.pipeline.tessellation.state_entry = Some(entries.tessellation);
            }
        }
        let stages = Vec::from_iter(
            GraphicsStage::BEFORE_RASTERIZER.into_iter().filter(|&stage| plan.has(stage.into())),
        );
        if stages.len() > 1 {
            state.pipeline.apart.stages = stages;
        }
        if plan.has(ShaderStage::TessellationControl) {
            let (reported, modes) = (&mut state.pipeline.tessellation, plan.tessellation);
            (reported.domain, reported.point_mode) = (modes.domain.map(Into::into), modes.point_mode);
            reported.output_points = plan.output_points;
        }
        if plan.programs.iter().any(|program| !plan.compiles(program.last)) {
            state.pipeline.apart.next_stage_entry = Some(entries.next_stage);
        }
        state
    }

    pub(crate) fn registers(&mut self) -> &mut GraphicsRegisters {
        self.graphics.get_or_insert_default()
    }

    /// Ends the lowering of a program.
    pub(crate) fn add(&mut self, lowering: Lowering) {
        let (program, writes_memory) = (lowering.program, lowering.writes_memory());
        let viewport = Port::of(BuiltInPart { built_in: BuiltIn::ViewportIndex, index: 0 });
        self.primitives_have_viewports |= lowering
            .needs
            .stores(lowering.code.func, PortBank::PrimitiveOutput)
            .any(|store| store.ports.fixed() == viewport);
        self.feedback_strides =
            self.feedback_strides.or(crate::feedback::strides(&lowering.interface.feedback));
        let hardware = match program.convention {
            Convention::Local => pal::Stage::Ls,
            Convention::Hull => pal::Stage::Hs,
            Convention::Export => pal::Stage::Es,
            Convention::Geometry | Convention::Primitive => pal::Stage::Gs,
            Convention::Vertex => pal::Stage::Vs,
            Convention::Pixel => pal::Stage::Ps,
            _ => pal::Stage::Cs,
        };
        let stages = lowering.parts.iter().map(|part| part.interface.stage);
        let apis = stages.filter(|&stage| !program.is_copy || stage == program.last).collect();
        let (workgroup_size, user_data) = (lowering.code.func.attributes.workgroup_size, lowering.finish());
        self.spill_threshold = self.spill_threshold.min(user_data.spill_threshold);
        self.user_data_limit = self.user_data_limit.max(user_data.limit);
        let user_sgprs = user_data.sgprs.iter().map(|&sgpr| user_data::to_pal(sgpr)).collect();
        if !program.is_copy {
            self.pipeline.layout.get_or_insert_default().user_sgprs.set(program.last, user_data.sgprs);
        }
        self.stages.push(StageState {
            apis,
            hardware,
            target: program.target,
            user_sgprs,
            workgroup_size,
            writes_memory,
        });
    }

    /// Puts the functions in the order of the shaders that they come from.
    pub fn follow_inputs(&mut self, lowered: &mut Vec<Lowered>) {
        if lowered.is_sorted_by_key(|lowered| lowered.shaders[0].0) {
            return;
        }
        let mut both = Vec::from_iter(lowered.drain(..).zip(self.stages.drain(..)));
        both.sort_by_key(|(lowered, _)| lowered.shaders[0].0);
        (*lowered, self.stages) = both.into_iter().unzip();
    }

    /// The metadata for the compiled functions, in their order, each with the system values that it takes.
    /// The functions get the names that PAL expects.
    pub fn metadata<'a>(
        &self,
        compiled: impl Iterator<Item = (&'a mut wavesmith_elf::Function, SystemValues)>,
    ) -> pal::Pipeline {
        let mut pipeline = pal::Pipeline {
            api: Some("Vulkan".to_owned()),
            graphics_registers: self.graphics.clone(),
            hardware_stages: Vec::with_capacity(self.stages.len()),
            kind: Some(self.kind),
            spill_threshold: self.spill_threshold,
            streamout_vertex_strides: self.feedback_strides,
            user_data_limit: self.user_data_limit,
            ..pal::Pipeline::default()
        };
        let graphics = self.graphics.as_ref();
        for (stage, (function, system)) in self.stages.iter().zip(compiled) {
            function.name = stage.hardware.entry_symbol();
            let mut settings = HardwareStage::new(function, stage.target, &stage.user_sgprs);
            if stage.hardware != pal::Stage::Cs {
                (settings.uses_uavs, settings.writes_uavs) =
                    (Some(stage.writes_memory), Some(stage.writes_memory));
            }
            // These get the start of their patches in an SGPR only on request.
            let is_lone_hull =
                stage.hardware == pal::Stage::Hs && !stage.target.has_feature(Feature::MergedStages);
            settings.offchip_lds_en =
                (is_lone_hull || stage.apis.contains(&ShaderStage::TessellationEvaluation)).then_some(true);
            match stage.hardware {
                pal::Stage::Cs => {
                    settings.threadgroup_dimensions = stage.workgroup_size;
                    pipeline.compute_registers = Some(system.into());
                }
                pal::Stage::Ps => {
                    settings.uses_prim_id = Some(self.passes_primitive_id);
                    pipeline.ps_sample_mask = graphics.map(GraphicsRegisters::uses_sample_mask);
                    settings.writes_depth =
                        graphics.and_then(|state| Some(state.db_shader_control?.z_export_enable));
                    pipeline.num_interpolants = graphics.map(|state| state.spi_ps_input_cntl.len() as u32);
                }
                _ => {
                    let ngg = graphics.filter(|state| state.ge_ngg_subgrp_cntl.is_some());
                    let is_mesh = stage.apis == [ShaderStage::Mesh];
                    pipeline.ngg_subgroup_size =
                        ngg.and_then(|state| if is_mesh { Some(1) } else { state.max_verts_per_subgroup });
                    pipeline.uses_viewport_array_index = graphics.and_then(|state| {
                        Some(state.pa_cl_vs_out_cntl?.use_vtx_viewport_indx || self.primitives_have_viewports)
                    });
                }
            }
            pipeline.hardware_stages.push((stage.hardware, settings));
            for api in stage.apis.iter().copied().map(api_stage) {
                if pipeline.shaders.last().is_none_or(|last| last.0 != api) {
                    pipeline.shaders.push((api, pal::Shader::default()));
                }
                if let Some((_, shader)) = pipeline.shaders.last_mut() {
                    shader.hardware_mapping.push(stage.hardware);
                }
            }
        }
        pipeline
    }
}
