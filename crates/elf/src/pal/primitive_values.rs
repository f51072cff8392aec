//! The register values for tessellation, for geometry shaders, and for the groups that they work on.

use wavesmith_isa::Generation;
use wavesmith_isa::registers::*;

use super::GraphicsRegisters;
use super::graphics_values::List;

/// In `GE_CNTL`: the number of vertices does not end a group.
const UNGROUPED_VERTICES: u32 = 256;

impl GraphicsRegisters {
    /// For HS.
    pub(super) fn list_patch_state(&self, list: &mut List) {
        use vgt_ls_hs_config::*;
        let Some(config) = self.vgt_ls_hs_config else { return };
        let drawn = Some(config.hs_num_input_cp).filter(|&points| points != 0);
        let drawn_here = if HS_NUM_INPUT_CP.exists(list.target.generation()) { drawn } else { Some(0) };
        let (patches, made) = (Some(config.num_patches), Some(config.hs_num_output_cp));
        list.pack_known(
            VGT_LS_HS_CONFIG,
            [(NUM_PATCHES, patches), (HS_NUM_INPUT_CP, drawn_here), (HS_NUM_OUTPUT_CP, made)],
        );
        list.add(vgt_primitive_type::NUM_INPUT_CP, drawn);
        list.add(vgt_primitive_type::PRIMS_PER_SUBGROUP, patches);
        self.list_distribution(list, true);
        let bits = |level: Option<u32>| level.map(|level| (level as f32).to_bits());
        list.add(VGT_HOS_MIN_TESS_LEVEL, bits(self.vgt_hos_min_tess_level));
        list.add(VGT_HOS_MAX_TESS_LEVEL, bits(self.vgt_hos_max_tess_level));
        if self.vgt_shader_stages_en.is_none() {
            // The last stage is compiled apart, and cannot know these.
            list.add(vgt_shader_stages_en::HS_W32_EN, Some(!list.target.is_wave64()));
            list.add(ge_cntl::PRIMS_PER_SUBGRP, patches.filter(|_| groups_patches(list)));
        }
    }

    /// For both tessellation stages. The driver adds how patches are spread over the shader engines.
    pub(super) fn list_tessellator(&self, list: &mut List) {
        if let Some(settings) = self.vgt_tf_param {
            list.add(vgt_tf_param::TYPE, settings.domain);
            list.add(vgt_tf_param::PARTITIONING, settings.partitioning);
            list.add(vgt_tf_param::TOPOLOGY, settings.topology);
        }
    }

    pub(super) fn list_geometry_state(&self, list: &mut List) {
        use vgt_gs_mode::*;
        let mode = self.vgt_gs_mode.map(|mode| {
            [
                (MODE, mode.mode.into()),
                (CUT_MODE, mode.cut_mode.unwrap_or(0).into()),
                (ES_WRITE_OPTIMIZE, mode.es_write_optimize.unwrap_or(false).into()),
                (GS_WRITE_OPTIMIZE, mode.gs_write_optimize.into()),
                (ONCHIP, mode.onchip.unwrap_or(0).into()),
            ]
        });
        list.pack(VGT_GS_MODE, mode);
        list.add(VGT_GS_INSTANCE_CNT, self.vgt_gs_instance_cnt.map(|register| register.bits()));
        for (stream, dwords) in self.vgt_gs_vert_itemsize.into_iter().flatten().enumerate() {
            list.add(VGT_GS_VERT_ITEMSIZE.at(stream), Some(dwords));
        }
        for (stream, dwords) in self.vgt_gsvs_ring_offset.into_iter().flatten().enumerate() {
            list.add(VGT_GSVS_RING_OFFSET.at(stream), Some(dwords));
        }
        list.add(VGT_GSVS_RING_ITEMSIZE, self.vgt_gsvs_ring_itemsize);
        list.add(VGT_GS_PER_VS, self.vgt_gs_per_vs);
        list.add(VGT_GS_MAX_PRIMS_PER_SUBGROUP, self.max_prims_per_subgroup);
    }

    /// The fields of `IA_MULTI_VGT_PARAM` that the shaders decide, for the stages that know them.
    pub(super) fn list_distribution(&self, list: &mut List, knows_size: bool) {
        use ia_multi_vgt_param::*;
        if let Some(parameters) = &self.ia_multi_vgt_param {
            list.add(PRIMGROUP_SIZE, knows_size.then_some(parameters.primgroup_size));
            list.add(PARTIAL_ES_WAVE_ON, parameters.partial_es_wave_on);
            list.add(SWITCH_ON_EOI, parameters.switch_on_eoi);
        }
    }

    /// `GE_CNTL`. A driver adds the bit for stippled lines.
    pub(super) fn list_group_size(&self, list: &mut List) {
        use ge_cntl::*;
        let Some(stages) = &self.vgt_shader_stages_en else { return };
        let tessellates = stages.hs_stage_en == Some(true);
        if self.vgt_ls_hs_config.is_none() {
            self.list_distribution(list, !tessellates);
        }
        let (per_engine, overshoot) = match list.target.generation() {
            Generation::Gfx6
            | Generation::Gfx7
            | Generation::Gfx8
            | Generation::Gfx9
            | Generation::Cdna1
            | Generation::Cdna2
            | Generation::Cdna3 => return,
            // It tests the count of vertices only after it has let a whole primitive in, which may have six.
            Generation::Gfx10 => (0, 5),
            Generation::Gfx10_3 => (0, 0),
            Generation::Gfx11 => (252, 0),
            Generation::Gfx12 => (256, 0),
        };
        let (primitives, vertices) = match (&self.vgt_gs_onchip_cntl, &self.ia_multi_vgt_param) {
            _ if tessellates && groups_patches(list) => {
                (self.vgt_ls_hs_config.map(|it| it.num_patches), UNGROUPED_VERTICES)
            }
            (Some(group), _) if stages.primgen_en => {
                (Some(group.gs_prims_per_subgroup), group.es_verts_per_subgroup.saturating_sub(overshoot))
            }
            // `VGT_GS_ONCHIP_CNTL` has its limit, which may be too low for this register.
            (Some(group), _) => (Some(group.gs_prims_per_subgroup), UNGROUPED_VERTICES),
            (None, Some(parameters)) => {
                (Some(parameters.primgroup_size.saturating_add(1)), UNGROUPED_VERTICES)
            }
            (None, None) => return,
        };
        let amplification = self.ge_ngg_subgrp_cntl.map_or(1, |control| control.prim_amp_factor.max(1));
        let breaks = if groups_patches(list) { BREAK_WAVE_AT_EOI } else { BREAK_PRIMGRP_AT_EOI };
        let fields = [
            (PRIMS_PER_SUBGRP, primitives),
            (VERTS_PER_SUBGRP, Some(vertices)),
            (PRIM_GRP_SIZE, Some((per_engine / amplification).max(1))),
            (breaks, Some(tessellates.into())),
        ];
        list.pack_known(GE_CNTL, fields);
    }
}

/// Whether `GE_CNTL` counts patches when there are any.
fn groups_patches(list: &List) -> bool {
    !ge_cntl::PRIM_GRP_SIZE.exists(list.target.generation())
}
