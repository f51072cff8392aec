//! The values of the graphics registers that PAL puts together from several fields, or by generation.

use wavesmith_isa::{Feature, Generation, Target};

use super::GraphicsRegisters;

/// In `GE_CNTL`: the number of vertices does not end a group.
const UNGROUPED_VERTICES: u32 = 256;

/// A bit of `SPI_PS_INPUT_ENA`.
const COVERAGE_INPUT: usize = 14;

/// Puts each value at its bit.
fn pack<const N: usize>(fields: [(u32, u32); N]) -> u32 {
    fields.into_iter().map(|(value, shift)| value << shift).sum()
}

impl GraphicsRegisters {
    /// `VGT_SHADER_STAGES_EN`
    pub fn shader_stages_bits(&self, target: Target) -> Option<u32> {
        let stages = self.vgt_shader_stages_en.as_ref()?;
        let wave32 = (!target.is_wave64()).into();
        let common = pack([
            (stages.gs_stage_en.into(), 5),
            (wave32, if stages.primgen_en { 22 } else { 23 }),
            (stages.primgen_passthru_no_msg.into(), 26),
        ]);
        let groups =
            if target.has_feature(Feature::PrimgroupsInWave) { stages.max_primgroup_in_wave } else { 0 };
        let legacy = pack([
            (stages.es_stage_en.into(), 3),
            (stages.vs_stage_en.into(), 6),
            (stages.primgen_en.into(), 13),
            (groups.into(), 15),
            (stages.primgen_passthru_en.into(), 25),
        ]);
        Some(if target.has_feature(Feature::RegroupedGraphicsRegisters) { common } else { common | legacy })
    }

    /// `VGT_PRIMITIVEID_EN`
    pub fn primitive_id_bits(&self, target: Target) -> Option<u32> {
        let enabled = self.vgt_primitive_id_en? && !target.has_feature(Feature::RegroupedGraphicsRegisters);
        Some(pack([(enabled.into(), 0), (self.ngg_disable_provok_reuse.unwrap_or(false).into(), 2)]))
    }

    /// `VGT_GS_ONCHIP_CNTL`, which gfx11 drops.
    pub fn on_chip_bits(&self, target: Target) -> Option<u32> {
        let group =
            self.vgt_gs_onchip_cntl.as_ref().filter(|_| target.has_feature(Feature::OnChipControl))?;
        Some(pack([
            (group.es_verts_per_subgroup, 0),
            (group.gs_prims_per_subgroup, 11),
            (group.gs_inst_prims_per_subgrp, 22),
        ]))
    }

    /// `GE_CNTL`, from gfx10 on. A driver adds the bit for stippled lines.
    pub fn group_size_bits(&self, target: Target) -> Option<u32> {
        let (primitives, vertices) = match &self.vgt_gs_onchip_cntl {
            Some(group) => (group.gs_prims_per_subgroup, group.es_verts_per_subgroup),
            None => (self.ia_multi_vgt_param.as_ref()?.primgroup_size + 1, UNGROUPED_VERTICES),
        };
        let (vertices, per_engine) = match target.generation() {
            Generation::Gfx8 | Generation::Gfx9 => return None,
            // It tests the count only after it has let a whole primitive in, which may have six vertices.
            Generation::Gfx10 if self.vgt_gs_onchip_cntl.is_some() => (vertices.saturating_sub(5), 0),
            Generation::Gfx10 | Generation::Gfx10_3 => (vertices, 0),
            Generation::Gfx11 => (vertices, 252),
            Generation::Gfx12 => (vertices, 256),
        };
        Some(pack([(primitives, 0), (vertices, 9), (per_engine, 21)]))
    }

    /// The fields that lie in registers which are otherwise the driver's, each named `REGISTER.FIELD`.
    pub fn pixel_fields(&self, target: Target) -> [(&'static str, Option<u32>); 2] {
        let is_regrouped = target.has_feature(Feature::RegroupedGraphicsRegisters);
        let per_sample = if is_regrouped {
            "PA_SC_SHADER_CONTROL.PS_ITER_SAMPLE"
        } else {
            "PA_SC_MODE_CNTL_1.PS_ITER_SAMPLE"
        };
        let depth =
            self.db_shader_control.filter(|_| is_regrouped).map(|control| control.conservative_z_export);
        [
            (per_sample, self.ps_iter_sample.map(u32::from)),
            ("PA_SC_HISZ_CONTROL.CONSERVATIVE_Z_EXPORT", depth.map(u32::from)),
        ]
    }

    /// The register that counts the vertex stage's attributes, and its value.
    pub fn attribute_count_register(&self, target: Target) -> Option<(&'static str, u32)> {
        let config = self.spi_vs_out_config.as_ref()?;
        let count = config.vs_export_count.into();
        let has_none = (config.no_pc_export && target.has_feature(Feature::OptionalParameters)).into();
        let read = self.spi_ps_in_control.as_ref().map_or(0, |control| control.num_interps.into());
        Some(if target.has_feature(Feature::RegroupedGraphicsRegisters) {
            ("SPI_SHADER_GS_OUT_CONFIG_PS", pack([(count, 0), (has_none, 10), (read, 11)]))
        } else {
            ("SPI_VS_OUT_CONFIG", pack([(count, 1), (has_none, 7)]))
        })
    }

    /// Whether the pixel shader reads or writes the sample mask.
    pub fn uses_sample_mask(&self) -> bool {
        self.spi_ps_input_ena.is_some_and(|inputs| inputs.0[COVERAGE_INPUT])
            || self.db_shader_control.is_some_and(|control| control.mask_export_enable)
    }

    /// `SPI_PS_IN_CONTROL`
    pub fn pixel_control_bits(&self, target: Target) -> Option<u32> {
        let control = self.spi_ps_in_control.as_ref()?;
        let count =
            if target.has_feature(Feature::RegroupedGraphicsRegisters) { 0 } else { control.num_interps };
        Some(pack([
            (count.into(), 0),
            (control.param_gen.into(), 6),
            (control.bc_optimize_disable.into(), 14),
            ((!target.is_wave64()).into(), 15),
        ]))
    }

    /// `SPI_INTERP_CONTROL_0`, with flat shading on, as the attributes' own controls expect.
    pub fn point_sprite_bits(&self) -> Option<u32> {
        let control = self.spi_interp_control.as_ref()?;
        Some(pack([
            (1, 0),
            (control.point_sprite_ena.into(), 1),
            (control.point_sprite_override_x? as u32, 2),
            (control.point_sprite_override_y? as u32, 5),
            (control.point_sprite_override_z? as u32, 8),
            (control.point_sprite_override_w? as u32, 11),
        ]))
    }
}
