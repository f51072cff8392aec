//! A vertex's position exports, and its varyings as exports or as stores to the attribute ring.

use wavesmith_elf::pal::{GraphicsRegisters, PaClVsOutCntl, SpiVsOutConfig};
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart, Port};
use wavesmith_ir::op::{BufferAccess, Export, Fence, MemFlags, Ordering, Scope, Spaces};
use wavesmith_ir::{Op, SourceLoc, Value};
use wavesmith_isa::{ExportTarget, Feature, Target};

use super::ngg;
use crate::description::UserSgpr;
use crate::exchange::Outputs;
use crate::lowering::{Channels, Lowering};
use crate::texture::STRIDE_FIELD;
use crate::{Result, within};

/// Clip and cull distances together.
const MAX_DISTANCES: usize = 8;
/// A value of `SPI_SHADER_POS_FORMAT`.
const FOUR_COMPONENTS: u8 = 4;
/// Where the attribute ring's descriptor is in the global table, in bytes.
const RING_DESCRIPTOR: u32 = 44 * 4;
const SLOT_BYTES: u32 = 16;

pub struct Exports {
    position: Channels,
    point_size: Option<Value>,
    layer: Option<Value>,
    viewport: Option<Value>,
    /// Clip distances, then cull distances.
    distances: Vec<Option<Value>>,
    clip_count: usize,
    slots: Vec<Channels>,
    /// Where each is written.
    locs: Vec<SourceLoc>,
    /// Likewise the position, the miscellany and the distances.
    position_locs: [Option<SourceLoc>; 3],
}

impl Exports {
    pub fn new(lowering: &mut Lowering, outputs: &Outputs) -> Result<Exports> {
        let (slots, zero) = (lowering.slots, lowering.code.u32(0));
        let view = lowering.pipeline.multiview.then(|| lowering.user_sgpr(UserSgpr::ViewIndex));
        let loc_of =
            |is_wanted: &dyn Fn(Port) -> bool| outputs.0.iter().find(|it| is_wanted(it.0)).map(|it| it.2);
        let value = |port: Option<Port>| outputs.get(port?).or(slots.is_linked.then_some(zero));
        let values = slots.sources.iter().map(|ports| ports.map(value)).collect();
        let locs = slots.sources.iter().map(|ports| loc_of(&|port| ports.contains(&Some(port))));
        let locs = locs.map(|loc| loc.unwrap_or(lowering.code.func.loc)).collect();
        let groups: [&[_]; 3] = [
            &[BuiltIn::Position],
            &[BuiltIn::PointSize, BuiltIn::Layer, BuiltIn::ViewportIndex],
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
            clip_count: clip.len(),
            distances: [clip, cull].concat(),
            slots: values,
            locs,
        })
    }

    fn has_miscellany(&self) -> bool {
        self.point_size.or(self.layer).or(self.viewport).is_some()
    }

    pub fn describe(&self, registers: &mut GraphicsRegisters, target: Target) {
        let count = 1 + usize::from(self.has_miscellany()) + self.distances.len().div_ceil(4);
        registers.spi_shader_pos_format =
            Some(std::array::from_fn(|index| u8::from(index < count) * FOUR_COMPONENTS));
        registers.spi_vs_out_config = Some(SpiVsOutConfig {
            no_pc_export: self.slots.is_empty(),
            vs_export_count: self.slots.len().saturating_sub(1) as u8,
            prim_export_count: None,
        });
        // A primitive that lies wholly outside a clip plane can be culled as well.
        let culls: u32 =
            self.distances.iter().rev().fold(0, |bits, distance| bits << 1 | u32::from(distance.is_some()));
        let clips = culls & ((1 << self.clip_count) - 1);
        registers.pa_cl_vs_out_cntl = Some(PaClVsOutCntl {
            use_vtx_point_size: self.point_size.is_some(),
            use_vtx_render_target_indx: self.layer.is_some(),
            use_vtx_viewport_indx: self.viewport.is_some(),
            vs_out_misc_vec_ena: self.has_miscellany(),
            vs_out_cc_dist0_vec_ena: !self.distances.is_empty(),
            vs_out_cc_dist1_vec_ena: self.distances.len() > 4,
            vs_out_misc_side_bus_ena: self.has_miscellany()
                || count > 1 && target.has_feature(Feature::DistanceSideBus),
            ..PaClVsOutCntl::from_flags(clips | culls << MAX_DISTANCES)
        });
        registers.vgt_reuse_off = Some(self.viewport.is_some());
    }

    pub fn emit(&self, lowering: &mut Lowering) {
        let target = lowering.target;
        let stores_first = target.has_feature(Feature::AttributeRingHazard) && !self.slots.is_empty();
        if stores_first {
            self.store_to_ring(lowering);
        }
        // With no attribute to wait for, pixels could be shaded before the vertex's own stores have landed.
        let rasterizes_early = self.slots.is_empty() && target.has_feature(Feature::EarlyRasterizationHazard);
        if stores_first || lowering.writes_memory() && rasterizes_early {
            let fence = Fence { ordering: Ordering::Release, scope: Scope::Agent, spaces: Spaces::GLOBAL };
            lowering.code.effect(Op::Fence(fence), &[]);
        }
        self.export_positions(lowering);
        if !target.has_feature(Feature::AttributeRing) {
            for (slot, channels) in self.written_slots() {
                lowering.code.loc = self.locs[slot as usize];
                lowering.export(ExportTarget::Parameter(slot as u8), channels, Export::default());
            }
        } else if !stores_first && !self.slots.is_empty() {
            self.store_to_ring(lowering);
        }
    }

    fn written_slots(&self) -> impl Iterator<Item = (u32, Channels)> {
        (0..).zip(self.slots.iter().copied()).filter(|slot| slot.1 != [None; 4])
    }

    fn export_positions(&self, lowering: &mut Lowering) {
        let origin = [0.0, 0.0, 0.0, 1.0].map(|part| lowering.code.f32(part));
        let mut vectors = vec![std::array::from_fn(|index| self.position[index].or(Some(origin[index])))];
        match self.viewport {
            Some(viewport) if lowering.target.has_feature(Feature::ViewportWithLayer) => {
                let both = lowering.pack(self.layer.unwrap_or(origin[0]), viewport, 16);
                vectors.push([self.point_size, None, Some(both), None]);
            }
            viewport => {
                vectors.extend(self.has_miscellany().then_some([self.point_size, None, self.layer, viewport]))
            }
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
        let table = lowering.user_sgpr(UserSgpr::GlobalTable);
        let mut element = lowering.load_table(table, RING_DESCRIPTOR, 4);
        if self.slots.len() > 1 {
            // The driver's descriptor has the stride of one slot.
            let more = (self.slots.len() as u32 - 1) * SLOT_BYTES;
            element[1] = lowering.code.op_imm(Op::IAdd, element[1], u64::from(more) << STRIDE_FIELD[0]);
        }
        element.push(lowering.thread(ngg::WAVE_INDEX));
        let (base, zero) = (ngg::ring_offset(lowering), lowering.code.u32(0));
        let flags = MemFlags::COHERENT;
        let access =
            BufferAccess { indexed: true, swizzled: true, align_log2: 4, flags, ..BufferAccess::default() };
        for (slot, channels) in self.written_slots() {
            lowering.code.loc = self.locs[slot as usize];
            let mut args = element.clone();
            args.extend([lowering.code.u32(slot * SLOT_BYTES), base]);
            // Whole slots fill cache lines, which then need not be read first.
            let filler = channels.into_iter().flatten().next().unwrap_or(zero);
            args.extend(channels.map(|channel| channel.unwrap_or(filler)));
            lowering.code.effect(Op::BufferStore(access), &args);
        }
    }
}
