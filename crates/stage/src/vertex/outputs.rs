//! A vertex's position exports, and their order with its varyings.

use wavesmith_elf::pal::{GraphicsRegisters, PaClVsOutCntl, SpiVsOutConfig};
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Port, PortBank};
use wavesmith_ir::op::{Export, Fence, Ordering, Scope, Spaces};
use wavesmith_ir::shader::ShaderStage;
use wavesmith_ir::{Op, SourceLoc, Value};
use wavesmith_isa::{ExportTarget, Feature};

use super::attributes::{Attributes, RingElement};
use super::{ngg, rate};
use crate::description::UserSgpr;
use crate::exchange::Outputs;
use crate::lowering::{Channels, Lowering};
use crate::{Result, within};

/// Clip and cull distances together.
const MAX_DISTANCES: usize = 8;
/// A value of `SPI_SHADER_POS_FORMAT`.
const FOUR_COMPONENTS: u8 = 4;
/// Where the shading rate is in the second channel of the miscellany.
const RATE_OFFSET: u64 = 2;

pub struct Exports {
    position: Channels,
    point_size: Option<Value>,
    layer: Option<Value>,
    viewport: Option<Value>,
    shading_rate: Option<Value>,
    /// Clip distances, then cull distances.
    distances: Vec<Option<Value>>,
    clip_count: usize,
    attributes: Attributes,
    /// Where the position, the miscellany and the distances are written.
    position_locs: [Option<SourceLoc>; 3],
}

impl Exports {
    pub fn new(lowering: &mut Lowering, outputs: &Outputs) -> Result<Exports> {
        // A mesh shader's layer belongs to its primitives, and it fills its slots by itself.
        let is_mesh = lowering.program.last == ShaderStage::Mesh;
        let attributes =
            Attributes::new(lowering, outputs, 0..if is_mesh { 0 } else { lowering.slots.sources.len() });
        let view = (lowering.pipeline.multiview && !is_mesh).then(|| lowering.user_sgpr(UserSgpr::ViewIndex));
        let loc_of =
            |is_wanted: &dyn Fn(Port) -> bool| outputs.0.iter().find(|it| is_wanted(it.0)).map(|it| it.2);
        let groups: [&[_]; 3] = [
            &[BuiltIn::Position],
            &[BuiltIn::PointSize, BuiltIn::Layer, BuiltIn::ViewportIndex, BuiltIn::ShadingRate],
            &[BuiltIn::ClipDistance, BuiltIn::CullDistance],
        ];
        let position_locs = groups
            .map(|group| loc_of(&|port| port.built_in().is_some_and(|part| group.contains(&part.built_in))));

        let part =
            |built_in, index: usize| outputs.get(Port::of(BuiltInPart { built_in, index: index as u8 })?);
        let [clip, cull] = [BuiltIn::ClipDistance, BuiltIn::CullDistance].map(|built_in| {
            let all: [_; MAX_DISTANCES] = std::array::from_fn(|index| part(built_in, index));
            all[..all.iter().rposition(Option::is_some).map_or(0, |last| last + 1)].to_vec()
        });
        within(
            (clip.len() + cull.len()) as u64,
            MAX_DISTANCES as u64,
            "the number of clip and cull distances",
        )?;
        let one = |built_in| part(built_in, 0);
        Ok(Exports {
            position: std::array::from_fn(|index| part(BuiltIn::Position, index)),
            position_locs,
            point_size: one(BuiltIn::PointSize),
            layer: view.or(one(BuiltIn::Layer)),
            viewport: one(BuiltIn::ViewportIndex),
            shading_rate: one(BuiltIn::ShadingRate)
                .map(|it| rate::exported(lowering, it, RATE_OFFSET))
                .transpose()?,
            clip_count: clip.len(),
            distances: [clip, cull].concat(),
            attributes,
        })
    }

    /// For a shader that has applied them itself.
    pub fn without_cull_distances(mut self) -> Exports {
        self.distances.truncate(self.clip_count);
        self
    }

    fn has_miscellany(&self) -> bool {
        self.point_size.or(self.layer).or(self.viewport).or(self.shading_rate).is_some()
    }

    pub fn describe(&self, registers: &mut GraphicsRegisters, lowering: &Lowering) {
        let (target, slots) = (lowering.target, lowering.slots);
        let count = 1 + usize::from(self.has_miscellany()) + self.distances.len().div_ceil(4);
        registers.spi_shader_pos_format =
            Some(std::array::from_fn(|index| u8::from(index < count) * FOUR_COMPONENTS));
        registers.spi_vs_out_config = Some(SpiVsOutConfig {
            no_pc_export: slots.sources.is_empty(),
            vs_export_count: slots.of(PortBank::VertexOutput).len().saturating_sub(1) as u8,
            prim_export_count: Some(slots.of(PortBank::PrimitiveOutput).len() as u8)
                .filter(|&count| count > 0),
        });
        // A primitive that lies wholly outside a clip plane can be culled as well.
        let culls: u32 =
            self.distances.iter().rev().fold(0, |bits, distance| bits << 1 | u32::from(distance.is_some()));
        let clips = culls & ((1 << self.clip_count) - 1);
        registers.pa_cl_vs_out_cntl = Some(PaClVsOutCntl {
            use_vtx_point_size: self.point_size.is_some(),
            use_vtx_render_target_indx: self.layer.is_some(),
            use_vtx_viewport_indx: self.viewport.is_some(),
            use_vtx_vrs_rate: self.shading_rate.is_some(),
            bypass_prim_rate_combiner: self.shading_rate.is_some(),
            vs_out_misc_vec_ena: self.has_miscellany(),
            vs_out_cc_dist0_vec_ena: !self.distances.is_empty(),
            vs_out_cc_dist1_vec_ena: self.distances.len() > 4,
            vs_out_misc_side_bus_ena: self.has_miscellany()
                || count > 1 && target.has_feature(Feature::DistanceSideBus),
            ..PaClVsOutCntl::from_flags(clips | culls << MAX_DISTANCES)
        });
        let can_hang = lowering.plan.has(ShaderStage::TessellationEvaluation)
            && target.has_feature(Feature::TessellatedReuseBug);
        registers.vgt_reuse_off = Some(self.viewport.is_some() || lowering.program.is_copy && can_hang);
    }

    pub fn emit(&self, lowering: &mut Lowering) {
        let (target, has_slots) = (lowering.target, !lowering.slots.sources.is_empty());
        let stores_first = target.has_feature(Feature::AttributeRingHazard) && has_slots;
        if stores_first {
            self.store_to_ring(lowering);
        }
        // With no attribute to wait for, pixels could be shaded before the vertex's own stores have landed.
        let rasterizes_early = !has_slots && target.has_feature(Feature::EarlyRasterizationHazard);
        if stores_first || lowering.writes_memory() && rasterizes_early {
            let fence = Fence { ordering: Ordering::Release, scope: Scope::Agent, spaces: Spaces::GLOBAL };
            lowering.code.effect(Op::Fence(fence), &[]);
        }
        self.export_positions(lowering);
        if !target.has_feature(Feature::AttributeRing) {
            self.attributes.export(lowering);
        } else if !stores_first && has_slots {
            self.store_to_ring(lowering);
        }
    }

    pub fn export_positions(&self, lowering: &mut Lowering) {
        let origin = [0.0, 0.0, 0.0, 1.0].map(|part| lowering.code.f32(part));
        let mut vectors = vec![std::array::from_fn(|index| self.position[index].or(Some(origin[index])))];
        match self.viewport {
            Some(viewport) if lowering.target.has_feature(Feature::ViewportWithLayer) => {
                let both = lowering.pack(self.layer.unwrap_or(origin[0]), viewport, 16);
                vectors.push([self.point_size, self.shading_rate, Some(both), None]);
            }
            viewport => vectors.extend(self.has_miscellany().then_some([
                self.point_size,
                self.shading_rate,
                self.layer,
                viewport,
            ])),
        }
        let distances = self.distances.chunks(4);
        vectors.extend(distances.map(|four| std::array::from_fn(|index| four.get(index).copied().flatten())));
        for (index, &channels) in vectors.iter().enumerate() {
            let group = if index == 0 || index == 1 && self.has_miscellany() { index } else { 2 };
            lowering.code.loc = self.position_locs[group].unwrap_or(lowering.code.loc);
            let valid_mask = index == 0 && lowering.target.has_feature(Feature::PositionSkipBug);
            let flags = Export { done: index + 1 == vectors.len(), valid_mask, ..Export::default() };
            lowering.export(ExportTarget::Position(index as u8), channels, flags);
        }
    }

    fn store_to_ring(&self, lowering: &mut Lowering) {
        let element = RingElement::new(lowering, |lowering| lowering.thread(ngg::WAVE_INDEX));
        self.attributes.store(lowering, &element);
    }
}
