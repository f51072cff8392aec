//! The values that PAL writes to the graphics registers, from the named fields of the metadata.

use wavesmith_isa::Target;
use wavesmith_isa::registers::*;

use super::GraphicsRegisters;

/// A bit of `SPI_PS_INPUT_ENA`.
const COVERAGE_INPUT: usize = 14;

/// Registers or fields with their values. What the target lacks is left out.
pub(super) struct List {
    pub target: Target,
    pub values: Vec<(Field, u32)>,
}

impl List {
    pub fn add(&mut self, field: Field, value: Option<impl Into<u32>>) {
        let value = value.filter(|_| field.exists(self.target.generation()));
        self.values.extend(value.map(|value| (field, value.into())));
    }

    /// Likewise if all are known, and else those that are, one by one.
    pub fn pack_known<const N: usize>(&mut self, register: Field, fields: [(Field, Option<u32>); N]) {
        if fields.iter().all(|field| field.1.is_some()) {
            return self.pack(register, Some(fields.map(|(field, value)| (field, value.unwrap_or(0)))));
        }
        fields.into_iter().for_each(|(field, value)| self.add(field, value));
    }

    /// Adds a register that is made of these fields.
    pub fn pack<const N: usize>(&mut self, register: Field, fields: Option<[(Field, u32); N]>) {
        let put = |(field, value): (Field, u32)| field.put(self.target.generation(), value);
        self.add(register, fields.map(|fields| fields.into_iter().map(put).sum::<u32>()));
    }
}

impl GraphicsRegisters {
    /// For the last stage before the rasteriser.
    pub(super) fn list_vertex_state(&self, list: &mut List, hull_is_wave32: bool) {
        let nibbles =
            |formats: [u8; 5]| formats.iter().rev().fold(0, |bits, &format| bits << 4 | u32::from(format));
        list.add(SPI_SHADER_POS_FORMAT, self.spi_shader_pos_format.map(nibbles));
        list.add(SPI_SHADER_IDX_FORMAT, self.spi_shader_idx_format);
        list.add(vgt_draw_payload_cntl::EN_PRIM_PAYLOAD, self.vgt_draw_prim_payload_en);
        // The metadata has no key for this, since PAL always sets it.
        let has_rate = self.pa_cl_vs_out_cntl.is_some_and(|register| register.bypass_vtx_rate_combiner);
        list.add(vgt_draw_payload_cntl::EN_VRS_RATE, has_rate.then_some(true));
        list.add(SPI_SHADER_GS_MESHLET_DIM, self.spi_shader_gs_meshlet_dim.map(|register| register.bits()));
        list.add(
            SPI_SHADER_GS_MESHLET_EXP_ALLOC,
            self.spi_shader_gs_meshlet_exp_alloc.map(|register| register.bits()),
        );
        list.add(PA_CL_VS_OUT_CNTL, self.pa_cl_vs_out_cntl.map(|register| register.bits()));
        list.add(PA_CL_VTE_CNTL, self.pa_cl_vte_cntl.map(|register| register.bits()));
        list.add(PA_SU_VTX_CNTL, self.pa_su_vtx_cntl.map(|register| register.bits()));
        list.pack(VGT_SHADER_STAGES_EN, self.shader_stages(list.target, hull_is_wave32));
        let reuse = (
            vgt_primitiveid_en::NGG_DISABLE_PROVOK_REUSE,
            self.ngg_disable_provok_reuse.unwrap_or(false).into(),
        );
        list.pack(
            VGT_PRIMITIVEID_EN,
            self.vgt_primitive_id_en.map(|on| [(vgt_primitiveid_en::PRIMITIVEID_EN, on.into()), reuse]),
        );
        list.add(VGT_REUSE_OFF, self.vgt_reuse_off);
        list.add(VGT_STRMOUT_CONFIG, self.vgt_strmout_config.map(|register| register.bits()));
        list.add(VGT_STRMOUT_BUFFER_CONFIG, self.vgt_strmout_buffer_config.map(|register| register.bits()));
        list.add(VGT_GS_MAX_VERT_OUT, self.vgt_gs_max_vert_out);
        list.add(VGT_ESGS_RING_ITEMSIZE, self.vgt_esgs_ring_itemsize);
        let primitives = self.vgt_gs_out_prim_type.as_ref().and_then(|register| register.outprim_type);
        list.add(VGT_GS_OUT_PRIM_TYPE, primitives.map(|class| class as u32));
        list.add(GE_NGG_SUBGRP_CNTL, self.ge_ngg_subgrp_cntl.map(|register| register.bits()));
        list.add(GE_MAX_OUTPUT_PER_SUBGROUP, self.max_verts_per_subgroup);
        self.list_geometry_state(list);
        let on_chip = self.vgt_gs_onchip_cntl.as_ref().map(|group| {
            use vgt_gs_onchip_cntl::*;
            [
                (ES_VERTS_PER_SUBGRP, group.es_verts_per_subgroup),
                (GS_PRIMS_PER_SUBGRP, group.gs_prims_per_subgroup),
                (GS_INST_PRIMS_IN_SUBGRP, group.gs_inst_prims_per_subgrp),
            ]
        });
        list.pack(VGT_GS_ONCHIP_CNTL, on_chip);
        self.list_group_size(list);
        if let Some(config) = &self.spi_vs_out_config {
            use {spi_shader_gs_out_config_ps as new, spi_vs_out_config as old};
            let (count, has_none) = (config.vs_export_count.into(), config.no_pc_export.into());
            let of_primitive = config.prim_export_count.unwrap_or(0).into();
            let read = self.spi_ps_in_control.as_ref().map_or(0, |control| control.num_interps.into());
            list.pack(
                SPI_VS_OUT_CONFIG,
                Some([
                    (old::VS_EXPORT_COUNT, count),
                    (old::NO_PC_EXPORT, has_none),
                    (old::PRIM_EXPORT_COUNT, of_primitive),
                ]),
            );
            let fields = [
                (new::VS_EXPORT_COUNT, count),
                (new::NO_PC_EXPORT, has_none),
                (new::PRIM_EXPORT_COUNT, of_primitive),
                (new::NUM_INTERP, read),
            ];
            list.pack(SPI_SHADER_GS_OUT_CONFIG_PS, Some(fields));
        }
        let clipping = self.pa_cl_clip_cntl.as_ref().map(|control| control.dx_linear_attr_clip_ena);
        list.add(pa_cl_clip_cntl::DX_LINEAR_ATTR_CLIP_ENA, clipping);
    }

    /// The bits of `SPI_SHADER_PGM_RSRC2_VS` that ask for the streamout unit's SGPRs.
    pub(super) fn streamout_inputs(&self, target: Target) -> u32 {
        use spi_shader_pgm_rsrc2_vs::{SO_BASE_EN, SO_EN};
        let bit = |flag: Option<bool>| u32::from(flag == Some(true));
        let bases = [self.vs_so_base3_en, self.vs_so_base2_en, self.vs_so_base1_en, self.vs_so_base0_en];
        SO_BASE_EN.put(target.generation(), bases.into_iter().fold(0, |bits, flag| bits << 1 | bit(flag)))
            | SO_EN.put(target.generation(), bit(self.vs_streamout_en))
    }

    fn shader_stages(&self, target: Target, hull_is_wave32: bool) -> Option<[(Field, u32); 14]> {
        use vgt_shader_stages_en::*;
        let stages = self.vgt_shader_stages_en.as_ref()?;
        Some([
            (LS_EN, stages.ls_stage_en.unwrap_or(false).into()),
            (HS_EN, stages.hs_stage_en.unwrap_or(false).into()),
            (DYNAMIC_HS, stages.dynamic_hs.unwrap_or(false).into()),
            (HS_W32_EN, hull_is_wave32.into()),
            (ES_EN, stages.es_stage_en.into()),
            (GS_EN, stages.gs_stage_en.into()),
            (VS_EN, stages.vs_stage_en.into()),
            (GS_FAST_LAUNCH, stages.gs_fast_launch.unwrap_or(0).into()),
            (PRIMGEN_EN, stages.primgen_en.into()),
            (MAX_PRIMGRP_IN_WAVE, stages.max_primgroup_in_wave.into()),
            (if stages.primgen_en { GS_W32_EN } else { VS_W32_EN }, (!target.is_wave64()).into()),
            (PRIMGEN_PASSTHRU_EN, stages.primgen_passthru_en.into()),
            (PRIMGEN_PASSTHRU_NO_MSG, stages.primgen_passthru_no_msg.into()),
            (NGG_WAVE_ID_EN, stages.ngg_wave_id_en.unwrap_or(false).into()),
        ])
    }

    pub(super) fn list_pixel_state(&self, list: &mut List) {
        list.add(SPI_PS_INPUT_ENA, self.spi_ps_input_ena.map(|register| register.bits()));
        list.add(SPI_PS_INPUT_ADDR, self.spi_ps_input_addr.map(|register| register.bits()));
        for (index, register) in self.spi_ps_input_cntl.iter().enumerate() {
            list.add(SPI_PS_INPUT_CNTL.at(index), Some(register.bits()));
        }
        list.add(SPI_SHADER_COL_FORMAT, self.spi_shader_col_format.map(|register| register.bits()));
        list.add(SPI_SHADER_Z_FORMAT, self.spi_shader_z_format);
        list.add(CB_SHADER_MASK, self.cb_shader_mask.map(|register| register.bits()));
        // Fragments are ordered by whole pixels: the rate is overridden with one sample.
        let by_pixels = db_shader_control::OVERRIDE_INTRINSIC_RATE_ENABLE.put(list.target.generation(), 1);
        let control = self
            .db_shader_control
            .map(|it| it.bits() | if it.primitive_ordered_pixel_shader { by_pixels } else { 0 });
        list.add(DB_SHADER_CONTROL, control);
        let collisions = self.pa_sc_shader_control.as_ref().map(|control| control.load_collision_waveid);
        list.add(pa_sc_shader_control::LOAD_COLLISION_WAVEID, collisions);
        let control = self.spi_ps_in_control.as_ref().map(|control| {
            use spi_ps_in_control::*;
            [
                (NUM_INTERP, control.num_interps.into()),
                (NUM_PRIM_INTERP, control.num_prim_interp.unwrap_or(0).into()),
                (PARAM_GEN, control.param_gen.into()),
                (BC_OPTIMIZE_DISABLE, control.bc_optimize_disable.into()),
                (PS_W32_EN, (!list.target.is_wave64()).into()),
            ]
        });
        list.pack(SPI_PS_IN_CONTROL, control);
        list.add(SPI_BARYC_CNTL, self.spi_baryc_cntl.map(|register| register.bits()));
        list.pack(SPI_INTERP_CONTROL_0, self.point_sprites());
        let per_sample = [pa_sc_shader_control::PS_ITER_SAMPLE, pa_sc_mode_cntl_1::PS_ITER_SAMPLE];
        list.add(
            per_sample[usize::from(!per_sample[0].exists(list.target.generation()))],
            self.ps_iter_sample,
        );
        let promise = self.db_shader_control.map(|control| control.conservative_z_export);
        list.add(pa_sc_hisz_control::CONSERVATIVE_Z_EXPORT, promise);
    }

    /// The fields of `SPI_INTERP_CONTROL_0`, with flat shading on, as the attributes' own controls expect.
    fn point_sprites(&self) -> Option<[(Field, u32); 6]> {
        use spi_interp_control_0::*;
        let control = self.spi_interp_control.as_ref()?;
        Some([
            (FLAT_SHADE_ENA, 1),
            (PNT_SPRITE_ENA, control.point_sprite_ena.into()),
            (PNT_SPRITE_OVRD_X, control.point_sprite_override_x? as u32),
            (PNT_SPRITE_OVRD_Y, control.point_sprite_override_y? as u32),
            (PNT_SPRITE_OVRD_Z, control.point_sprite_override_z? as u32),
            (PNT_SPRITE_OVRD_W, control.point_sprite_override_w? as u32),
        ])
    }

    pub fn reads_sample_mask(&self) -> bool {
        self.spi_ps_input_ena.is_some_and(|inputs| inputs.0[COVERAGE_INPUT])
    }

    /// Whether the pixel shader reads or writes the sample mask.
    pub fn uses_sample_mask(&self) -> bool {
        self.reads_sample_mask() || self.db_shader_control.is_some_and(|control| control.mask_export_enable)
    }
}
