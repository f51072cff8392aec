//! Packs a stage's named settings into register values, as PAL does when it loads a pipeline.

use wavesmith_isa::registers::*;
use wavesmith_isa::{Target, WaveSize};

use super::graphics_values::List;
use super::{GraphicsRegisters, HardwareStage, Pipeline, Stage};
use crate::registers::{Bits, RegisterFields, rsrc2};
use crate::{FloatMode, Mode, ProgramRegisters, SystemValues};

const PS_MEM_ORDERED: Bits = Bits::new(25, 1);
const PS_FORWARD_PROGRESS: Bits = Bits::new(26, 1);
const VS_MEM_ORDERED: Bits = Bits::new(27, 1);
const VS_FORWARD_PROGRESS: Bits = Bits::new(28, 1);
const GS_MEM_ORDERED: Bits = Bits::new(25, 1);
const GS_FORWARD_PROGRESS: Bits = Bits::new(26, 1);

/// The value of `LDS_SIZE` for a group of this many lanes.
fn group_lds_blocks(target: Target, bytes: u32, lanes: u32) -> u32 {
    bytes.max(target.min_workgroup_lds(lanes)).div_ceil(target.properties().lds_encoding_granule)
}

impl HardwareStage {
    /// The modes that PAL gives its waves; `None` without a valid wave size.
    pub fn mode(&self) -> Option<Mode> {
        Some(Mode {
            wave_size: WaveSize::from_lanes(self.wavefront_size)?,
            float: FloatMode::from_bits(self.float_mode),
            ieee: self.ieee_mode.unwrap_or(false),
            dx10_clamp: true,
            wgp: self.wgp_mode.unwrap_or(false),
        })
    }
}

impl ProgramRegisters {
    /// As the registers of a compute shader.
    pub fn compute_values(self) -> Vec<(Field, u32)> {
        vec![
            (COMPUTE_PGM_RSRC1, self.rsrc1),
            (COMPUTE_PGM_RSRC2, self.rsrc2),
            (COMPUTE_PGM_RSRC3, self.rsrc3),
        ]
    }
}

impl Pipeline {
    /// What a driver writes for a stage whose code has these modes and this size, besides addresses and user data.
    pub fn register_values(
        &self,
        stage: Stage,
        mode: Mode,
        code_bytes: u32,
        target: Target,
    ) -> Vec<(Field, u32)> {
        let Some(program) = self.program_registers(stage, mode, code_bytes, target) else {
            return Vec::new();
        };
        let mut list = List {
            target: RegisterFields::of(target).target_in(mode.wave_size),
            values: Vec::with_capacity(32),
        };
        let (resources, graphics) = match (stage, &self.graphics_registers) {
            (Stage::Ps, Some(graphics)) => ([SPI_SHADER_PGM_RSRC1_PS, SPI_SHADER_PGM_RSRC2_PS], graphics),
            (Stage::Vs, Some(graphics)) => ([SPI_SHADER_PGM_RSRC1_VS, SPI_SHADER_PGM_RSRC2_VS], graphics),
            (Stage::Gs, Some(graphics)) => ([SPI_SHADER_PGM_RSRC1_GS, SPI_SHADER_PGM_RSRC2_GS], graphics),
            (Stage::Ls, Some(graphics)) => ([SPI_SHADER_PGM_RSRC1_LS, SPI_SHADER_PGM_RSRC2_LS], graphics),
            (Stage::Hs, Some(graphics)) => ([SPI_SHADER_PGM_RSRC1_HS, SPI_SHADER_PGM_RSRC2_HS], graphics),
            (Stage::Es, Some(graphics)) => ([SPI_SHADER_PGM_RSRC1_ES, SPI_SHADER_PGM_RSRC2_ES], graphics),
            _ => {
                let size = self.stage(stage).and_then(|settings| settings.threadgroup_dimensions);
                let axes = [COMPUTE_NUM_THREAD_X, COMPUTE_NUM_THREAD_Y, COMPUTE_NUM_THREAD_Z];
                let size = axes.into_iter().zip(size.into_iter().flatten());
                return program.compute_values().into_iter().chain(size).collect();
            }
        };
        list.values.extend(resources.into_iter().zip([program.rsrc1, program.rsrc2]));
        let hull = self.stage(Stage::Hs);
        match stage {
            Stage::Ps => graphics.list_pixel_state(&mut list),
            Stage::Hs => graphics.list_patch_state(&mut list),
            Stage::Gs if self.stage(Stage::Vs).is_some() => {}
            Stage::Gs | Stage::Vs => {
                graphics.list_vertex_state(&mut list, hull.is_some_and(|it| it.wavefront_size == 32))
            }
            Stage::Ls | Stage::Es | Stage::Cs => {}
        }
        if stage == Stage::Hs
            || hull.is_none() && self.stage(stage).is_some_and(|it| it.offchip_lds_en == Some(true))
        {
            graphics.list_tessellator(&mut list);
        }
        if stage == Stage::Hs && self.stage(Stage::Ls).is_none() {
            list.add(spi_shader_pgm_rsrc2_ls::LDS_SIZE, Some(self.hull_lds_blocks(target)));
        }
        for (index, stride) in self.streamout_vertex_strides.into_iter().flatten().enumerate() {
            list.add(VGT_STRMOUT_VTX_STRIDE.at(index), (stage == Stage::Vs).then_some(stride));
        }
        list.values
    }

    /// The LDS that LS allocates for HS.
    fn hull_lds_blocks(&self, target: Target) -> u32 {
        let config = self.graphics_registers.as_ref().and_then(|graphics| graphics.vgt_ls_hs_config);
        let lanes = config.map_or(0, |it| it.num_patches.saturating_mul(it.hs_num_output_cp));
        group_lds_blocks(target, self.stage(Stage::Hs).map_or(0, |hull| hull.lds_size), lanes)
    }

    /// For a graphics stage `rsrc3` stays zero: it holds only the driver's own choices.
    pub(crate) fn program_registers(
        &self,
        stage: Stage,
        mode: Mode,
        code_bytes: u32,
        target: Target,
    ) -> Option<ProgramRegisters> {
        let settings = self.stage(stage)?;
        let HardwareStage { sgpr_count, vgpr_count, scratch_en, user_sgprs, lds_size, .. } = *settings;
        let (layout, properties) = (RegisterFields::of(target), target.properties());
        let put = |field: Field, value: u32| field.put(target.generation(), value);
        let graphics = self.graphics_registers.as_ref();
        // gfx12 always returns memory results in order, and has given the graphics bit away.
        let ordered = layout.rdna_modes && layout.ieee_and_clamp;
        let progress = settings.forward_progress.unwrap_or(false);
        let many_user_sgprs = (user_sgprs > rsrc2::USER_SGPRS.max()).into();
        let lanes = settings.threadgroup_dimensions.into_iter().flatten().fold(1, u32::saturating_mul);
        let lds_blocks = group_lds_blocks(target, lds_size, lanes);
        let has_patches = settings.offchip_lds_en.unwrap_or(false).into();
        let inputs =
            |count: fn(&GraphicsRegisters) -> Option<u8>| graphics.and_then(count).unwrap_or(0).into();
        let (first, second, rsrc3) = match stage {
            Stage::Cs => (
                layout.compute_rsrc1(mode),
                SystemValues::from(self.compute_registers.unwrap_or_default()).rsrc2()
                    | rsrc2::LDS_BLOCKS.put(lds_blocks),
                layout.prefetch.map_or(0, |field| field.put(layout.prefetch_lines(code_bytes))),
            ),
            Stage::Ps => (
                PS_MEM_ORDERED.put(ordered)
                    | PS_FORWARD_PROGRESS.put(progress)
                    | put(
                        spi_shader_pgm_rsrc1_ps::LOAD_PROVOKING_VTX,
                        graphics.and_then(|it| it.ps_load_provoking_vtx).unwrap_or(false).into(),
                    ),
                put(
                    spi_shader_pgm_rsrc2_ps::LOAD_COLLISION_WAVEID,
                    graphics
                        .and_then(|it| it.pa_sc_shader_control.as_ref())
                        .is_some_and(|it| it.load_collision_waveid)
                        .into(),
                ) | put(spi_shader_pgm_rsrc2_ps::USER_SGPR_MSB, many_user_sgprs)
                    | put(
                        spi_shader_pgm_rsrc2_ps::EXTRA_LDS_SIZE,
                        lds_size.div_ceil(properties.pixel_lds_granule),
                    ),
                0,
            ),
            Stage::Vs => (
                put(spi_shader_pgm_rsrc1_vs::VGPR_COMP_CNT, inputs(|it| it.vs_vgpr_comp_cnt))
                    | VS_MEM_ORDERED.put(ordered)
                    | VS_FORWARD_PROGRESS.put(progress),
                put(spi_shader_pgm_rsrc2_vs::USER_SGPR_MSB, many_user_sgprs)
                    | put(spi_shader_pgm_rsrc2_vs::OC_LDS_EN, has_patches)
                    | graphics.map_or(0, |it| it.streamout_inputs(target)),
                0,
            ),
            Stage::Gs => (
                GS_MEM_ORDERED.put(ordered)
                    | GS_FORWARD_PROGRESS.put(progress)
                    | put(spi_shader_pgm_rsrc1_gs::WGP_MODE, settings.wgp_mode.unwrap_or(false).into())
                    | put(spi_shader_pgm_rsrc1_gs::GS_VGPR_COMP_CNT, inputs(|it| it.gs_vgpr_comp_cnt)),
                put(spi_shader_pgm_rsrc2_gs::USER_SGPR_MSB, many_user_sgprs)
                    | put(spi_shader_pgm_rsrc2_gs::OC_LDS_EN, has_patches)
                    | put(spi_shader_pgm_rsrc2_gs::ES_VGPR_COMP_CNT, inputs(|it| it.es_vgpr_comp_cnt))
                    | put(spi_shader_pgm_rsrc2_gs::LDS_SIZE, lds_blocks),
                0,
            ),
            Stage::Ls => (
                put(spi_shader_pgm_rsrc1_ls::VGPR_COMP_CNT, inputs(|it| it.ls_vgpr_comp_cnt)),
                put(spi_shader_pgm_rsrc2_ls::LDS_SIZE, lds_blocks.max(self.hull_lds_blocks(target))),
                0,
            ),
            Stage::Hs => (
                put(spi_shader_pgm_rsrc1_hs::MEM_ORDERED, ordered.into())
                    | put(spi_shader_pgm_rsrc1_hs::FWD_PROGRESS, progress.into())
                    | put(spi_shader_pgm_rsrc1_hs::WGP_MODE, settings.wgp_mode.unwrap_or(false).into())
                    | put(spi_shader_pgm_rsrc1_hs::LS_VGPR_COMP_CNT, inputs(|it| it.ls_vgpr_comp_cnt)),
                put(spi_shader_pgm_rsrc2_hs::USER_SGPR_MSB, many_user_sgprs)
                    | put(spi_shader_pgm_rsrc2_hs::OC_LDS_EN, has_patches)
                    | put(spi_shader_pgm_rsrc2_hs::LDS_SIZE, lds_blocks),
                0,
            ),
            Stage::Es => (
                put(spi_shader_pgm_rsrc1_es::VGPR_COMP_CNT, inputs(|it| it.es_vgpr_comp_cnt)),
                put(spi_shader_pgm_rsrc2_es::OC_LDS_EN, has_patches),
                0,
            ),
        };
        Some(ProgramRegisters {
            rsrc1: first | layout.common_rsrc1(sgpr_count, vgpr_count, mode),
            rsrc2: second | rsrc2::SCRATCH.put(scratch_en) | rsrc2::USER_SGPRS.put(user_sgprs),
            rsrc3,
        })
    }
}
