//! Reads the rasteriser's state from its registers.

use std::ops::Range;

use anyhow::{Result, ensure};
use wavesmith_emulator::draw::{
    DepthBias, Draw, PolygonMode, ProvokingVertex, RateCombiner, Topology, Viewport,
};
use wavesmith_emulator::resource::Number;
use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target};

use crate::contract::{choose, require};
use crate::packet::bits;
use crate::targets;

/// By `PRIM_TYPE`.
const TOPOLOGIES: [Option<Topology>; 18] = {
    use Topology::*;
    let mut list = [None; 18];
    (list[1], list[2], list[3]) = (Some(Points), Some(Lines), Some(LineStrip));
    (list[4], list[5], list[6]) = (Some(Triangles), Some(TriangleFan), Some(TriangleStrip));
    (list[10], list[11]) = (Some(AdjacentLines), Some(AdjacentLineStrip));
    (list[12], list[13], list[17]) = (Some(AdjacentTriangles), Some(AdjacentTriangleStrip), Some(Rectangles));
    list
};
const PATCHES: u32 = 9;
/// The same threshold for each pixel of a quad: no dithering.
const EVEN_ALPHA_OFFSETS: u32 = 0xaa;
/// A register holds half a line's width, in sixteenths of a pixel; and a depth slope for one sixteenth.
const SIXTEENTHS: f32 = 16.0;

/// A draw without vertices.
pub fn read(target: Target, registers: &RegisterFile) -> Result<Draw> {
    use pa_su_sc_mode_cntl::*;
    let control_points =
        registers.either([vgt_ls_hs_config::HS_NUM_INPUT_CP, vgt_primitive_type::NUM_INPUT_CP]);
    let topology = match registers.get(vgt_primitive_type::PRIM_TYPE) {
        PATCHES => Topology::Patches(control_points as u8),
        _ => choose(registers, vgt_primitive_type::PRIM_TYPE, &TOPOLOGIES)?,
    };
    let is_ngg =
        registers.is_set(vgt_shader_stages_en::PRIMGEN_EN) || !target.has_feature(Feature::LegacyVertexStage);
    let keeps_primitives =
        registers.either([vgt_shader_stages_en::GS_EN, vgt_shader_stages_en::GS_FAST_LAUNCH]) == 0
            && !matches!(topology, Topology::Rectangles | Topology::Patches(_));
    if is_ngg && keeps_primitives {
        require(registers, vgt_gs_out_prim_type::OUTPRIM_TYPE, topology.corners() as u32 - 1)?;
    }
    require(registers, POLYMODE_BACK_PTYPE, registers.get(POLYMODE_FRONT_PTYPE))?;
    require(
        registers,
        pa_cl_clip_cntl::ZCLIP_FAR_DISABLE,
        registers.get(pa_cl_clip_cntl::ZCLIP_NEAR_DISABLE),
    )?;
    let modes = [PolygonMode::Point, PolygonMode::Line, PolygonMode::Fill].map(Some);
    let mut draw = Draw {
        polygon_mode: if registers.is_set(POLY_MODE) {
            choose(registers, POLYMODE_FRONT_PTYPE, &modes)?
        } else {
            PolygonMode::Fill
        },
        provoking_vertex: if registers.is_set(PROVOKING_VTX_LAST) {
            ProvokingVertex::Last
        } else {
            ProvokingVertex::First
        },
        front_is_clockwise: registers.is_set(FACE),
        cull: [CULL_FRONT, CULL_BACK].map(|field| registers.is_set(field)),
        line_width: 2.0 * registers.get(pa_su_line_cntl::WIDTH) as f32 / SIXTEENTHS,
        strict_lines: registers.is_set(pa_sc_line_cntl::PERPENDICULAR_ENDCAP_ENA),
        depth_clip: !registers.is_set(pa_cl_clip_cntl::ZCLIP_NEAR_DISABLE),
        ..Draw::new(topology, 0, [0; 2])
    };
    read_viewports(target, registers, &mut draw);
    read_samples(registers, &mut draw)?;
    read_shading_rate(registers, &mut draw)?;
    targets::read(target, registers, &mut draw)?;
    draw.depth_bias = depth_bias(registers, &draw)?;
    Ok(draw)
}

fn read_viewports(target: Target, registers: &RegisterFile, draw: &mut Draw) {
    let count = (0..).take_while(|&index| registers.written(PA_CL_VPORT_XSCALE.at(index)).is_some()).count();
    let floats =
        |fields: [Field; 2], index| fields.map(|field| f32::from_bits(registers.get(field.at(index))));
    let viewport = |index| {
        let (scale, centre) = (
            floats([PA_CL_VPORT_XSCALE, PA_CL_VPORT_YSCALE], index),
            floats([PA_CL_VPORT_XOFFSET, PA_CL_VPORT_YOFFSET], index),
        );
        let [range, near] = floats([PA_CL_VPORT_ZSCALE, PA_CL_VPORT_ZOFFSET], index);
        Viewport {
            origin: [0, 1].map(|axis| centre[axis] - scale[axis]),
            size: scale.map(|half| 2.0 * half),
            depth: [near, near + range],
        }
    };
    draw.viewports = (0..count).map(viewport).collect();
    draw.scissors = (0..count).map(|index| scissor(target, registers, index)).collect();
    let clamps = registers
        .either([db_render_override::DISABLE_VIEWPORT_CLAMP, db_viewport_control::DISABLE_VIEWPORT_CLAMP])
        == 0;
    draw.depth_limits = (0..count)
        .filter(|_| clamps)
        .map(|index| floats([PA_SC_VPORT_ZMIN, PA_SC_VPORT_ZMAX], index))
        .collect();
    // Without rasterisation a driver need not set a viewport.
    if registers.is_set(pa_cl_clip_cntl::DX_RASTERIZATION_KILL) {
        (draw.viewports, draw.scissors) = (vec![viewport(0)], vec![[0..0, 0..0]]);
    }
}

/// What lies inside all four scissors.
fn scissor(target: Target, registers: &RegisterFile, index: usize) -> [Range<u32>; 2] {
    let starts = [
        [pa_sc_vport_scissor_tl::X.at(index), pa_sc_vport_scissor_tl::Y.at(index)],
        [pa_sc_window_scissor_tl::X, pa_sc_window_scissor_tl::Y],
        [pa_sc_generic_scissor_tl::X, pa_sc_generic_scissor_tl::Y],
        [pa_sc_screen_scissor_tl::X, pa_sc_screen_scissor_tl::Y],
    ];
    let ends = [
        [pa_sc_vport_scissor_br::X.at(index), pa_sc_vport_scissor_br::Y.at(index)],
        [pa_sc_window_scissor_br::X, pa_sc_window_scissor_br::Y],
        [pa_sc_generic_scissor_br::X, pa_sc_generic_scissor_br::Y],
        [pa_sc_screen_scissor_br::X, pa_sc_screen_scissor_br::Y],
    ];
    [0, 1].map(|axis| {
        let [starts, ends] =
            [starts, ends].map(|corners| corners.map(|corner| registers.get(corner[axis])).into_iter());
        starts.fold(0, u32::max)
            ..ends.fold(u32::MAX, u32::min) + u32::from(target.has_feature(Feature::InclusiveScissors))
    })
}

fn read_samples(registers: &RegisterFile, draw: &mut Draw) -> Result<()> {
    let is_multisampled = registers.is_set(pa_sc_mode_cntl_0::MSAA_ENABLE);
    let log_samples = if is_multisampled { registers.get(pa_sc_aa_config::MSAA_NUM_SAMPLES) } else { 0 };
    let iterations = registers.either([db_eqaa::PS_ITER_SAMPLES, pa_sc_aa_config::PS_ITER_SAMPLES]);
    ensure!(
        [0, log_samples].contains(&iterations),
        "PS_ITER_SAMPLES for only some of the samples is not modelled"
    );
    let position = |pixel: usize, sample: usize| {
        let word =
            if is_multisampled { registers.get(PA_SC_AA_SAMPLE_LOCS.at(4 * pixel + sample / 4)) } else { 0 };
        // Signed, from the pixel's centre.
        [0, 4].map(|axis| bits(word, 8 * (sample as u32 % 4) + axis, 4) as u8 ^ 8)
    };
    let patterns: [Vec<_>; 4] =
        std::array::from_fn(|pixel| (0..1 << log_samples).map(|sample| position(pixel, sample)).collect());
    ensure!(
        patterns.iter().all(|pattern| *pattern == patterns[0]),
        "PA_SC_AA_SAMPLE_LOCS that differ by pixel are not modelled"
    );
    [draw.sample_positions, ..] = patterns;
    let mask = registers.get(PA_SC_AA_MASK) & 0xffff;
    (0..2).try_for_each(|pair| require(registers, PA_SC_AA_MASK.at(pair), mask << 16 | mask))?;
    draw.sample_mask = mask as u8;
    draw.alpha_to_coverage = registers.is_set(db_alpha_to_mask::ALPHA_TO_MASK_ENABLE);
    if draw.alpha_to_coverage {
        require(registers, db_alpha_to_mask::ALPHA_TO_MASK_OFFSETS, EVEN_ALPHA_OFFSETS)?;
    }
    Ok(())
}

fn read_shading_rate(registers: &RegisterFile, draw: &mut Draw) -> Result<()> {
    use RateCombiner::*;
    use pa_cl_vrs_cntl::*;
    // The rate of the samples, which is one pixel, may override all others.
    if choose(registers, SAMPLE_ITER_COMBINER_MODE, &[Some(false), Some(true)])? {
        return Ok(());
    }
    // A mesh shader's rate goes through the second of two combiners.
    let mut modes = [VERTEX_RATE_COMBINER_MODE, PRIMITIVE_RATE_COMBINER_MODE];
    if registers.is_set(modes[1]) {
        require(registers, pa_cl_vs_out_cntl::USE_VTX_VRS_RATE, 0)?;
        modes.reverse();
    }
    require(registers, modes[1], 0)?;
    draw.rate_combiner = choose(registers, modes[0], &[Keep, Replace, Min, Max, Multiply].map(Some))?;
    draw.shading_rate = [ge_vrs_rate::RATE_X, ge_vrs_rate::RATE_Y].map(|field| registers.get(field));
    Ok(())
}

fn depth_bias(registers: &RegisterFile, draw: &Draw) -> Result<DepthBias> {
    use pa_su_poly_offset_db_fmt_cntl::*;
    use pa_su_sc_mode_cntl::{POLY_OFFSET_BACK_ENABLE, POLY_OFFSET_FRONT_ENABLE, POLY_OFFSET_PARA_ENABLE};
    require(registers, POLY_OFFSET_PARA_ENABLE, registers.get(POLY_OFFSET_FRONT_ENABLE))?;
    require(registers, POLY_OFFSET_BACK_ENABLE, registers.get(POLY_OFFSET_FRONT_ENABLE))?;
    let Some(target) = draw.depth.filter(|_| registers.is_set(POLY_OFFSET_FRONT_ENABLE)) else {
        return Ok(DepthBias::default());
    };
    require(registers, PA_SU_POLY_OFFSET_BACK_SCALE, registers.get(PA_SU_POLY_OFFSET_FRONT_SCALE))?;
    require(registers, PA_SU_POLY_OFFSET_BACK_OFFSET, registers.get(PA_SU_POLY_OFFSET_FRONT_OFFSET))?;
    // The unit of the constant must be the depth buffer's own.
    let is_float = target.image.format.number == Number::Float;
    let precision = if is_float { f32::MANTISSA_DIGITS as u8 - 1 } else { target.image.format.bits[0] };
    require(registers, POLY_OFFSET_DB_IS_FLOAT_FMT, is_float.into())?;
    require(registers, POLY_OFFSET_NEG_NUM_DB_BITS, precision.wrapping_neg().into())?;
    let [constant, slope, clamp] =
        [PA_SU_POLY_OFFSET_FRONT_OFFSET, PA_SU_POLY_OFFSET_FRONT_SCALE, PA_SU_POLY_OFFSET_CLAMP]
            .map(|field| f32::from_bits(registers.get(field)));
    Ok(DepthBias { constant, slope: slope / SIXTEENTHS, clamp })
}
