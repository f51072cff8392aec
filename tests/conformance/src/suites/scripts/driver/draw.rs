//! A draw, as the compiler and as the emulator are told of it.

use anyhow::{Context, Result};
use wavesmith::vulkan::{self, Primitives, VertexAttribute, VertexBinding, VertexInput};
use wavesmith_emulator::draw::{ColorTarget, DepthTarget, Draw, StencilTarget};
use wavesmith_emulator::resource::{Buffer, Compare};
use wavesmith_isa::Feature;

use super::Driver;
use crate::suites::scripts::script::{Attribute, DrawCall, Pipeline};
use crate::suites::scripts::unsupported;

/// The emulator's limit.
const MAX_SAMPLES: u32 = 8;

impl Driver<'_> {
    pub(super) fn draw(&mut self, pipeline: &Pipeline, call: &DrawCall) -> Result<()> {
        let attributes = call.positions.as_ref().map_or(&pipeline.attributes[..], std::slice::from_ref);
        let (index, user_data) = self.prepare(pipeline, self.describe(pipeline, call, attributes)?)?;
        let state = &pipeline.state;
        let mut draw = Draw {
            base_vertex: call.first as i32,
            instances: call.instances.clone(),
            user_data,
            vertex_buffers: attributes.iter().map(|attribute| self.vertex_buffer(attribute)).collect(),
            polygon_mode: state.polygon_mode,
            front_is_clockwise: state.front_is_clockwise,
            cull: state.cull,
            line_width: state.line_width,
            depth_clip: !state.depth_clamp,
            depth_bias: state.depth_bias.get().unwrap_or_default(),
            ..Draw::new(call.topology, call.count, pipeline.size)
        };
        draw.viewports[0] = state.viewport.unwrap_or(draw.viewports[0]);
        if state.depth_clamp {
            let [near, far] = draw.viewports[0].depth;
            draw.depth_limits = vec![[near.min(far), near.max(far)]];
        } else if self.script.has_feature("VK_EXT_depth_range_unrestricted") {
            draw.depth_limits.clear();
        }
        if state.discards_primitives {
            draw.scissors.fill([0..0, 0..0]);
        }
        if call.is_indexed {
            draw.indices = self.indices(pipeline, call.count)?;
        }
        self.attach_targets(pipeline, &mut draw)?;
        self.device.draw(&self.compiled[index].program, &draw)?;
        self.resolve(pipeline)
    }

    fn describe(
        &self,
        pipeline: &Pipeline,
        call: &DrawCall,
        attributes: &[Attribute],
    ) -> Result<vulkan::Pipeline> {
        let mut input = VertexInput::default();
        for (number, attribute) in (0..).zip(attributes) {
            let mut binding = VertexBinding::new(number, attribute.rate);
            binding.alignment =
                (!self.is_second_run).then_some(1 << (attribute.stride | 16).trailing_zeros());
            input.bindings.push(binding);
            let format = attribute.format.name.parse()?;
            input.attributes.push(VertexAttribute::new(attribute.location, number, format, attribute.offset));
        }
        let (mut description, mut targets) = (vulkan::Pipeline::default(), Vec::new());
        for color in &pipeline.colors {
            let buffer = &self.script.buffers[color.buffer];
            let format = buffer.element.format.as_ref().context("a colour attachment has no format")?;
            if buffer.samples > MAX_SAMPLES {
                return unsupported(format!("{} samples", buffer.samples));
            }
            let mut target = vulkan::ColorTarget::new(color.location, format.name.parse()?);
            (target.blend, target.dual_source) =
                (pipeline.state.blend.is_on, pipeline.state.reads_second_source());
            targets.push(target);
            description.multisample.samples = Some(buffer.samples);
        }
        (description.vertex_input, description.color_targets) = (Some(input), Some(targets));
        description.primitives =
            [Primitives::Points, Primitives::Lines, Primitives::Triangles][call.topology.corners() - 1];
        description.ngg =
            (self.is_second_run && self.target.has_feature(Feature::LegacyVertexStage)).then_some(false);
        Ok(description)
    }

    fn vertex_buffer(&self, attribute: &Attribute) -> Buffer {
        let count =
            (self.script.buffers[attribute.buffer].bytes.len() as u32).div_ceil(attribute.stride.max(1));
        Buffer::structured(
            self.target.generation(),
            self.addresses[attribute.buffer],
            attribute.stride,
            count,
        )
    }

    fn indices(&self, pipeline: &Pipeline, count: u32) -> Result<Vec<Option<u32>>> {
        let id = pipeline.indices.context("the pipeline has no indices")?;
        let (fields, bytes) = (self.script.buffers[id].element.places(0), self.contents(id)?);
        let indices = fields.take(count as usize).map(|field| {
            let index = field.read(bytes)?;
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
                image: self.image(color.buffer, color.level)?,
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
