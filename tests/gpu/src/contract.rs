//! The register values that change results, and of which only one is modelled.
//!
//! A register that `isa-defs` does not list may only be 0, which the command processor sees to.

use anyhow::{Result, ensure};
use wavesmith_isa::registers::*;

const DISPATCH: &[(Field, u32)] = &[
    (compute_dispatch_initiator::COMPUTE_SHADER_EN, 1),
    (compute_dispatch_initiator::ORDERED_APPEND_ENBL, 0),
    (compute_pgm_rsrc2::DYNAMIC_VGPR, 0),
];

const DRAW: &[(Field, u32)] = &[
    (vgt_strmout_config::USE_RAST_STREAM_MASK, 0),
    (vgt_draw_payload_cntl::EN_REG_RT_INDEX, 0),
    (vgt_draw_payload_cntl::EN_DRAW_VP, 0),
    (pa_stereo_cntl::STEREO_MODE, 1),
    (vgt_draw_initiator::USE_OPAQUE, 0),
    (vgt_multi_prim_ib_reset_en::MATCH_ALL_BITS, 0),
    (VGT_MAX_VTX_INDX, u32::MAX),
    (VGT_INSTANCE_STEP_RATE_0, 1),
    (pa_cl_vs_out_cntl::USE_VTX_EDGE_FLAG, 0),
    (pa_cl_vs_out_cntl::USE_VTX_KILL_FLAG, 0),
    (pa_cl_vs_out_cntl::USE_VTX_LINE_WIDTH, 0),
    // Vulkan's usual clip space, pixel centres, snapping and fill rule.
    (pa_cl_clip_cntl::UCP_ENA, 0),
    (pa_cl_clip_cntl::CLIP_DISABLE, 0),
    (pa_cl_clip_cntl::VTX_KILL_OR, 0),
    (pa_cl_clip_cntl::DX_CLIP_SPACE_DEF, 1),
    (pa_cl_clip_cntl::DX_LINEAR_ATTR_CLIP_ENA, 1),
    (PA_CL_VTE_CNTL, 0x43f),
    (PA_SU_VTX_CNTL, 0x2d),
    (pa_sc_edgerule::ER_TRI, 0xa),
    (pa_sc_mode_cntl_0::VPORT_SCISSOR_ENABLE, 1),
    (pa_su_sc_mode_cntl::PERSP_CORR_DIS, 0),
    // Points of one pixel unless the shader says otherwise, and plain lines.
    (PA_SU_POINT_SIZE, 0x8_0008),
    (PA_SU_POINT_MINMAX, 0xffff_0000),
    (pa_sc_mode_cntl_0::LINE_STIPPLE_ENABLE, 0),
    (pa_sc_line_cntl::EXPAND_LINE_WIDTH, 0),
    (pa_sc_line_cntl::LAST_PIXEL, 0),
    (pa_sc_line_cntl::DX10_DIAMOND_TEST_ENA, 0),
    // No conservative rasterisation and no shading rates from an attachment.
    (pa_sc_conservative_rasterization_cntl::OVER_RAST_ENABLE, 0),
    (pa_sc_conservative_rasterization_cntl::UNDER_RAST_ENABLE, 0),
    (db_eqaa::OVERRASTERIZATION_AMOUNT, 0),
    (pa_sc_vrs_override_cntl::VRS_RATE, 0),
    (pa_cl_vrs_cntl::HTILE_RATE_COMBINER_MODE, 0),
    (pa_sc_vrs_override_cntl::VRS_SURFACE_ENABLE, 0),
    // The pixel shader's inputs.
    (spi_shader_pgm_rsrc2_ps::WAVE_CNT_EN, 0),
    (spi_shader_pgm_rsrc2_ps::LOAD_INTRAWAVE_COLLISION, 0),
    (spi_baryc_cntl::CENTER_AND_CENTROID_CNTL, 0),
    (spi_baryc_cntl::POS_FLOAT_ULC, 0),
    (spi_baryc_ssaa_cntl::SSAA_MODES, 0),
    (spi_interp_control_0::FLAT_SHADE_ENA, 1),
    (spi_interp_control_0::PNT_SPRITE_OVRD_X, 2),
    (spi_interp_control_0::PNT_SPRITE_OVRD_Y, 3),
    (spi_interp_control_0::PNT_SPRITE_OVRD_Z, 0),
    (spi_interp_control_0::PNT_SPRITE_OVRD_W, 1),
    (spi_interp_control_0::PNT_SPRITE_TOP_1, 0),
    (spi_ps_input_ena::COVERAGE_TO_SHADER_SELECT, 0),
    (pa_sc_aa_config::COVERAGE_TO_SHADER_SELECT, 0),
    // No queries, compression or fast clears.
    (db_shader_control::STENCIL_OP_VAL_EXPORT_ENABLE, 0),
    (db_count_control::ZPASS_ENABLE, 0),
    (db_depth_control::COLOR_WRITES_ON_DEPTH, 0),
    (db_render_control::CLEAR_AND_COPY, 0),
    (db_z_info::TILE_SURFACE_ENABLE, 0),
    (pa_sc_hiz_info::SURFACE_ENABLE, 0),
    (cb_color_control::DEGAMMA_ENABLE, 0),
];

/// Only the shaders limit the factors.
const TESSELLATION: &[(Field, u32)] =
    &[(VGT_HOS_MIN_TESS_LEVEL, 0), (VGT_HOS_MAX_TESS_LEVEL, 64f32.to_bits())];

/// Fails unless `field` has the one value that is modelled, or the generation lacks it.
pub fn require(registers: &RegisterFile, field: Field, modelled: u32) -> Result<()> {
    let value = registers.get(field);
    ensure!(!registers.has(field) || value == modelled, "{field} = {value:#x} is not modelled");
    Ok(())
}

/// What the field's value stands for. Values past the end of `meanings`, and those that are `None`, are not modelled.
pub fn choose<T: Copy>(registers: &RegisterFile, field: Field, meanings: &[Option<T>]) -> Result<T> {
    let value = registers.get(field);
    let meaning = meanings.get(value as usize).copied().flatten();
    meaning.ok_or_else(|| anyhow::anyhow!("{field} = {value:#x} is not modelled"))
}

pub fn check_dispatch(registers: &RegisterFile) -> Result<()> {
    DISPATCH.iter().try_for_each(|&(field, value)| require(registers, field, value))
}

pub fn check_draw(registers: &RegisterFile) -> Result<()> {
    // Without rasterisation a driver need not set it.
    if !registers.is_set(pa_cl_clip_cntl::DX_RASTERIZATION_KILL) {
        require(registers, PA_SC_CLIPRECT_RULE, 0xffff)?;
    }
    let tessellation = if registers.is_set(vgt_shader_stages_en::HS_EN) { TESSELLATION } else { &[] };
    DRAW.iter().chain(tessellation).try_for_each(|&(field, value)| require(registers, field, value))
}
