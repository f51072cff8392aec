//! A draw, as the compiler and as the emulator are told of it.

use anyhow::{Context, Result};
use wavesmith_emulator::draw::{
    ColorTarget, DepthTarget, Draw, ProvokingVertex, RateCombiner, StencilTarget, Topology,
};
use wavesmith_emulator::resource::Compare;
use wavesmith_isa::Feature;
use wavesmith_test_support::set_patch_size;

use super::Direct;
use crate::suites::scripts::script::{Assembly, DrawCall, Pipeline};

impl Direct<'_> {
    pub(super) fn launch_draw(&mut self, pipeline: &Pipeline, call: &DrawCall) -> Result<()> {
        let (mut description, state) = (self.shaders.describe(pipeline, call)?, &pipeline.state);
        if self.is_second_run {
            description.vertex_input.iter_mut().for_each(|input| input.dynamic = true);
            let may_avoid_ngg =
                self.target.has_feature(Feature::LegacyVertexStage) && !pipeline.has_stage("mesh");
            (description.ngg, description.ngg_culling) =
                ((may_avoid_ngg && !state.ngg_culling).then_some(false), true);
            let patch_size = &mut description.tessellation.control_points;
            *patch_size = patch_size.xor((call.assembly == Assembly::Patches).then_some(state.patch_size));
        }
        let table =
            self.shaders.vertex_table(&description, call.attributes(pipeline), |id| self.addresses[id])?;
        let (index, mut user_data) = self.prepare(pipeline, description)?;
        let (output, program) = &self.loaded[index];
        set_patch_size(
            output.pipeline().context("no pipeline is described")?,
            &mut user_data,
            state.patch_size,
        );
        let (topology, mesh_groups) = match call.assembly {
            Assembly::Vertices(topology) => (topology, [0; 3]),
            Assembly::Patches => (Topology::Patches(state.patch_size.try_into()?), [0; 3]),
            Assembly::MeshTasks(groups) => (Topology::Triangles, groups),
        };
        let vertex_buffers = (call.attributes(pipeline).iter())
            .map(|it| it.descriptor(self.script, self.target.generation(), self.addresses[it.buffer]));
        let mut draw = Draw {
            base_vertex: call.first as i32,
            instances: call.instances.clone(),
            mesh_groups,
            provoking_vertex: [ProvokingVertex::First, ProvokingVertex::Last]
                [usize::from(state.last_vertex_provokes)],
            user_data,
            vertex_buffers: vertex_buffers.collect(),
            shading_rate: state
                .shading_rate
                .map_or([0; 2], |rate| rate.0.map(|pixels| pixels.max(1).ilog2())),
            rate_combiner: state.shading_rate.map_or(RateCombiner::Keep, |rate| rate.1),
            polygon_mode: state.polygon_mode,
            front_is_clockwise: state.front_is_clockwise,
            cull: state.cull,
            line_width: state.line_width,
            feedback: pipeline.feedback.map(|it| Some(it?.locate(|id| self.addresses[id]))),
            depth_clip: !state.depth_clamp,
            alpha_to_coverage: state.alpha_to_coverage,
            depth_bias: state.depth_bias.get().unwrap_or_default(),
            ..Draw::new(topology, call.count, pipeline.size)
        };
        if let Some(table) = table {
            (draw.vertex_buffers, draw.vertex_table) = (Vec::new(), table);
        }
        (draw.viewports, draw.scissors) = pipeline.viewports().into_iter().unzip();
        let ranges = draw.viewports.iter().map(|viewport| viewport.depth);
        draw.depth_limits = match state.depth_clamp {
            true => ranges.map(|[near, far]| [near.min(far), near.max(far)]).collect(),
            false if self.script.has_feature("VK_EXT_depth_range_unrestricted") => Vec::new(),
            false => ranges.map(|_| [0.0, 1.0]).collect(),
        };
        if state.discards_primitives {
            draw.scissors.fill([0..0, 0..0]);
        }
        if call.is_indexed {
            draw.indices = self.indices(pipeline, call)?;
        }
        self.attach_targets(pipeline, &mut draw)?;
        for view_index in state.views() {
            draw.view_index = view_index;
            self.device.draw(program, &draw)?;
        }
        self.resolve(pipeline)
    }

    fn indices(&self, pipeline: &Pipeline, call: &DrawCall) -> Result<Vec<Option<u32>>> {
        let id = pipeline.indices.context("the pipeline has no indices")?;
        let (fields, bytes) = (self.script.buffers[id].element.places(0), self.contents(id)?);
        let indices = fields.skip(call.first_index as usize).take(call.count as usize).map(|field| {
            let index = field.read(&bytes)?;
            let restarts = pipeline.state.primitive_restart && index + 1 == 1 << (8 * field.scalar.size());
            Ok((!restarts).then_some(index as u32))
        });
        indices.collect()
    }

    fn attach_targets(&self, pipeline: &Pipeline, draw: &mut Draw) -> Result<()> {
        let state = &pipeline.state;
        for color in &pipeline.colors {
            let location = color.location as usize;
            draw.color_targets.resize(draw.color_targets.len().max(location + 1), None);
            draw.color_targets[location] = Some(ColorTarget {
                image: self.image(color.buffer, color.view)?,
                write_mask: state.write_mask,
                blend: state.blend.get(),
                logic_op: state.logic_op.get(),
            });
        }
        let [depth, stencil] = self.depth_and_stencil(pipeline)?;
        draw.depth = depth.map(|image| DepthTarget {
            image,
            compare: state.depth_test.get().unwrap_or(Compare::Always),
            write: state.depth_test.is_on && state.depth_write,
            bounds: state.depth_bounds.get(),
        });
        draw.stencil = stencil.zip(state.stencil.get()).map(|(image, faces)| StencilTarget { image, faces });
        Ok(())
    }
}
