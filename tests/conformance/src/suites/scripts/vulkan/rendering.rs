//! A pipeline's attachments: rendering to them, clearing and resolving.

use anyhow::Result;
use ash::vk::{self, ImageUsageFlags as Usage};

use super::Vulkan;
use super::resources::{self, Access, LAYOUT};
use crate::suites::scripts::script::{BufferId, ClearValues, Pipeline, View};

type Attachment = vk::RenderingAttachmentInfo<'static>;

/// An attachment without a view stands for none.
#[derive(Default)]
pub struct Targets {
    area: vk::Extent2D,
    layers: u32,
    view_mask: u32,
    colors: Vec<Attachment>,
    depth: Attachment,
    stencil: Attachment,
}

impl Targets {
    pub fn render(&self, device: &ash::Device, commands: vk::CommandBuffer, record: impl FnOnce()) {
        let info = vk::RenderingInfo::default()
            .render_area(self.area.into())
            .layer_count(self.layers)
            .view_mask(self.view_mask)
            .color_attachments(&self.colors)
            .depth_attachment(&self.depth)
            .stencil_attachment(&self.stencil);
        unsafe { device.cmd_begin_rendering(commands, &info) };
        record();
        unsafe { device.cmd_end_rendering(commands) };
    }
}

impl Vulkan<'_> {
    /// With `clear`, rendering starts by clearing them.
    pub(super) fn targets(&mut self, pipeline: &Pipeline, clear: Option<ClearValues>) -> Result<Targets> {
        let [width, height] = pipeline.size;
        let mut targets = Targets { area: vk::Extent2D { width, height }, ..Targets::default() };
        let colors = pipeline.colors.iter().map(|color| (color.buffer, color.view));
        let mut layers = Vec::new();
        for (id, view) in colors.chain(pipeline.depth_stencil.map(|id| (id, View::default()))) {
            // Pipelines of several sizes may share an attachment.
            let (buffer, area) = (&self.script.buffers[id], &mut targets.area);
            let extent = resources::extent(buffer, view.level)?;
            (area.width, area.height) = (area.width.min(extent.width), area.height.min(extent.height));
            layers.push(buffer.layers() - view.layer);
        }
        targets.layers = layers.into_iter().min().unwrap_or(1);
        // A clear takes all the layers.
        targets.view_mask = if clear.is_some() { 0 } else { pipeline.state.view_mask };

        for color in &pipeline.colors {
            let value = clear.map(|it| vk::ClearValue { color: vk::ClearColorValue { float32: it.color } });
            let attachment =
                self.attach(&targets, color.buffer, color.view, Usage::COLOR_ATTACHMENT, value)?;
            let location = color.location as usize;
            targets.colors.resize(targets.colors.len().max(location + 1), Attachment::default());
            targets.colors[location] = attachment;
        }
        if let Some(id) = pipeline.depth_stencil {
            let value = clear.map(|ClearValues { depth, stencil, .. }| vk::ClearValue {
                depth_stencil: vk::ClearDepthStencilValue { depth, stencil },
            });
            let attachment =
                self.attach(&targets, id, View::default(), Usage::DEPTH_STENCIL_ATTACHMENT, value)?;
            let format = self.script.buffers[id].format()?;
            [targets.depth, targets.stencil] = [format.has_depth(), format.has_stencil]
                .map(|has| if has { attachment } else { Attachment::default() });
        }
        Ok(targets)
    }

    fn attach(
        &mut self,
        targets: &Targets,
        id: BufferId,
        view: View,
        usage: Usage,
        clear: Option<vk::ClearValue>,
    ) -> Result<Attachment> {
        let buffer = &self.script.buffers[id];
        let is_whole =
            buffer.levels == 1 && buffer.size == [targets.area.width, targets.area.height, targets.layers];
        let access = if clear.is_some() && is_whole { Access::Replace } else { Access::Write };
        Ok(Attachment::default()
            .image_view(self.view(id, view, usage, access)?)
            .image_layout(LAYOUT)
            .load_op(clear.map_or(vk::AttachmentLoadOp::LOAD, |_| vk::AttachmentLoadOp::CLEAR))
            .clear_value(clear.unwrap_or_default()))
    }

    /// It is a submit of its own, since the driver's shaders for it must not be replaced.
    pub(super) fn resolve(&mut self, pipeline: &Pipeline) -> Result<()> {
        for (from, to) in self.script.resolves(pipeline) {
            let part =
                vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
            let region = vk::ImageResolve::default().src_subresource(part).dst_subresource(part);
            let regions = [region.extent(resources::extent(&self.script.buffers[from], 0)?)];
            let (from, to) = (self.image(from, Access::Read)?, self.image(to, Access::Replace)?);
            self.device.submit(|commands| unsafe {
                self.device.raw.cmd_resolve_image(commands, from, LAYOUT, to, LAYOUT, &regions)
            })?;
        }
        Ok(())
    }
}
