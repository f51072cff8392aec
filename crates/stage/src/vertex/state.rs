//! The state that the last stage before the rasteriser sets, whichever that is.

use wavesmith_elf::pal::{
    GraphicsRegisters, PaClClipCntl, PaClVteCntl, PaSuVtxCntl, PrimitiveType, VgtGsMode, VgtGsOnchipCntl,
    VgtGsOutPrimType, VgtShaderStagesEn,
};
use wavesmith_ir::op::stage::BuiltIn;
use wavesmith_ir::shader::{Primitive, ShaderStage};
use wavesmith_isa::Feature;

use crate::lowering::Lowering;
use crate::tessellation;

/// Pixel centres are at halves, and vertices round to even at 1/256 of a pixel.
const VERTEX_SNAPPING: PaSuVtxCntl = PaSuVtxCntl { pix_center: true, round_mode: 2, quant_mode: 5 };

/// The primitives that go to one shader engine together. The hardware needs at least 4.
const PRIMITIVE_GROUP: u32 = 128;

/// What gfx10 needs for tessellation without GS.
const LEGACY_GROUP: VgtGsOnchipCntl =
    VgtGsOnchipCntl { es_verts_per_subgroup: 250, gs_prims_per_subgroup: 126, gs_inst_prims_per_subgrp: 126 };

/// Values of `VGT_GS_MODE.MODE`. The legacy stage gets primitive ids only in scenario A.
const NO_GEOMETRY: u8 = 0;
const SCENARIO_A: u8 = 1;
const SCENARIO_G: u8 = 3;

/// Values of `VGT_SHADER_STAGES_EN.ES_EN` and `VS_EN`.
const DOMAIN_SHADER: u8 = 1;
const ES_VERTEX_SHADER: u8 = 2;
const VS_VERTEX_SHADER: u8 = 0;
const VS_COPY_SHADER: u8 = 2;

/// `passes_id`: the launch's primitive id goes on to the fragment shader.
pub fn describe_stages(lowering: &Lowering, registers: &mut GraphicsRegisters, passes_id: bool) {
    let (plan, target) = (lowering.plan, lowering.target);
    let (tessellates, has_geometry) =
        (plan.has(ShaderStage::TessellationEvaluation), plan.has(ShaderStage::Geometry));
    let has_es = (plan.is_ngg || has_geometry) && !target.has_feature(Feature::PackedNggInputs);
    registers.vgt_shader_stages_en = Some(VgtShaderStagesEn {
        ls_stage_en: tessellates.then_some(true),
        hs_stage_en: tessellates.then_some(true),
        dynamic_hs: tessellates.then_some(true),
        es_stage_en: u8::from(has_es) * if tessellates { DOMAIN_SHADER } else { ES_VERTEX_SHADER },
        gs_stage_en: has_geometry || plan.has(ShaderStage::Mesh),
        vs_stage_en: match (plan.is_ngg, has_geometry, tessellates) {
            (false, true, _) => VS_COPY_SHADER,
            (false, false, true) => DOMAIN_SHADER,
            _ => VS_VERTEX_SHADER,
        },
        max_primgroup_in_wave: 2,
        primgen_en: plan.is_ngg,
        ..VgtShaderStagesEn::default()
    });
    let uses_id = passes_id || lowering.needs.reads(BuiltIn::PrimitiveId);
    let is_geometry_stage = plan.is_ngg || has_geometry;
    registers.vgt_gs_mode = target.has_feature(Feature::LegacyVertexStage).then_some(VgtGsMode {
        mode: if is_geometry_stage {
            SCENARIO_G
        } else if uses_id {
            SCENARIO_A
        } else {
            NO_GEOMETRY
        },
        gs_write_optimize: is_geometry_stage,
        ..VgtGsMode::default()
    });
    registers.vgt_primitive_id_en = Some(uses_id);
    if tessellates {
        tessellation::describe_ids(registers, uses_id);
    } else {
        registers.ia_multi_vgt_param.get_or_insert_default().primgroup_size = PRIMITIVE_GROUP - 1;
    }
    if tessellates && !is_geometry_stage {
        describe_primitive(registers, plan.assembled(lowering.pipeline));
        registers.vgt_gs_onchip_cntl = target.has_feature(Feature::Ngg).then_some(LEGACY_GROUP);
    }
    describe_fixed_state(registers);
}

pub fn describe_primitive(registers: &mut GraphicsRegisters, primitive: Primitive) {
    let outprim_type = Some(match primitive {
        Primitive::Point => PrimitiveType::PointList,
        Primitive::Line | Primitive::AdjacentLine => PrimitiveType::LineStrip,
        Primitive::Triangle | Primitive::AdjacentTriangle => PrimitiveType::TriStrip,
    });
    registers.vgt_gs_out_prim_type = Some(VgtGsOutPrimType { outprim_type });
}

/// What Vulkan's rules fix, and PAL takes from the pipeline.
pub fn describe_fixed_state(registers: &mut GraphicsRegisters) {
    registers.pa_su_vtx_cntl = Some(VERTEX_SNAPPING);
    registers.pa_cl_clip_cntl =
        Some(PaClClipCntl { dx_linear_attr_clip_ena: true, rasterization_kill: false });
    registers.pa_cl_vte_cntl = Some(PaClVteCntl {
        x_scale_ena: true,
        x_offset_ena: true,
        y_scale_ena: true,
        y_offset_ena: true,
        z_scale_ena: true,
        z_offset_ena: true,
        vtx_w0_fmt: true,
    });
}
