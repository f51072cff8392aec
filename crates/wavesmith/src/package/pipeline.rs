//! PAL metadata for shaders that were written against the hardware, as those in LLVM IR are. All
//! that is known of their pipeline is what their code does.

use wavesmith_elf::pal::{
    self, ApiStage, GraphicsRegisters, HardwareStage, Pipeline, PipelineKind, Stage, UserData,
};
use wavesmith_ir::op::{Effect, Export};
use wavesmith_ir::{Convention, Function, Op};
use wavesmith_isa::{Feature, Target};

use super::Compiled;
use crate::source::operations;

/// Values of `SPI_SHADER_COL_FORMAT` and `SPI_SHADER_Z_FORMAT`.
const FORMAT_32_R: u8 = 1;
const FORMAT_32_GR: u8 = 2;
const FORMAT_FP16_ABGR: u8 = 4;
const FORMAT_32_ABGR: u8 = 9;
/// A value of `SPI_SHADER_POS_FORMAT`.
const FORMAT_4_COMPONENTS: u8 = 4;

/// What a shader hands on to fixed-function hardware, and takes from it.
#[derive(Default)]
pub(super) struct Exports {
    color_formats: [u8; 8],
    color_channels: [u8; 8],
    /// Depth, stencil and sample mask, from bit 0.
    depth_channels: u8,
    position_formats: [u8; 5],
    parameters: u8,
    attributes: u8,
    kills: bool,
    writes_memory: bool,
}

impl Exports {
    pub fn of(function: &Function) -> Exports {
        let mut exports = Exports::default();
        for op in operations(function) {
            match op {
                Op::Export(export) | Op::ExportRow(export) if export.channels != 0 => exports.add(export),
                Op::InterpP1(read) | Op::InterpMov(read) | Op::ParamLoad(read) => {
                    exports.attributes = exports.attributes.max(read.index.saturating_add(1));
                }
                Op::Kill | Op::Demote => exports.kills = true,
                _ => exports.writes_memory |= op.effect() == Effect::Write || op.is_call(),
            }
        }
        exports
    }

    fn add(&mut self, export: Export) {
        match usize::from(export.target) {
            color @ 0..8 => {
                self.color_formats[color] = if export.compressed { FORMAT_FP16_ABGR } else { FORMAT_32_ABGR };
                self.color_channels[color] |= export.channels & 0xf;
            }
            8 => self.depth_channels |= export.channels,
            position @ 12..17 => self.position_formats[position - 12] = FORMAT_4_COMPONENTS,
            32..64 => self.parameters = self.parameters.max(export.target - 31),
            _ => {}
        }
    }
}

/// A loadable pipeline if the entry points make one, which gives them the names that PAL expects.
/// Otherwise an unlinked object.
pub(crate) fn infer(target: Target, compiled: &mut [Compiled]) -> Pipeline {
    let mut pipeline = Pipeline { spill_threshold: pal::NO_SPILL, ..Pipeline::default() };
    let stages: Vec<_> = compiled.iter().map(|entry| stages(entry.interface.convention)).collect();
    let is_pipeline = matches!(
        stages[..],
        [_] | [(ApiStage::Vertex, Stage::Vs | Stage::Gs), (_, Stage::Ps)]
            | [(_, Stage::Ps), (ApiStage::Vertex, Stage::Vs | Stage::Gs)]
    );
    let user_data: Option<Vec<_>> = compiled.iter().map(|entry| user_data(entry, target)).collect();
    let Some(user_data) = user_data.filter(|_| is_pipeline) else { return pipeline };

    for ((entry, (api_stage, stage)), user_data) in compiled.iter_mut().zip(stages).zip(user_data) {
        entry.code.function.name = stage.entry_symbol();
        let mut settings = HardwareStage::new(&entry.code.function, target, &user_data);
        if stage == Stage::Cs {
            settings.threadgroup_dimensions = entry.interface.attributes.workgroup_size;
            pipeline.compute_registers = Some(entry.code.system.into());
        } else {
            add_graphics_state(pipeline.graphics_registers.get_or_insert_default(), entry, stage, target);
        }
        pipeline.hardware_stages.push((stage, settings));
        pipeline
            .shaders
            .push((api_stage, pal::Shader { hardware_mapping: vec![stage], ..pal::Shader::default() }));
        let entries = user_data.iter().filter(|data| matches!(data, UserData::Entry(_))).count();
        pipeline.user_data_limit = pipeline.user_data_limit.max(entries as u32);
    }
    pipeline.kind = Some(
        compiled.iter().map(kind).find(|&kind| kind != PipelineKind::VsPs).unwrap_or(PipelineKind::VsPs),
    );
    pipeline
}

/// The simplest pipeline that has this stage.
fn kind(entry: &Compiled) -> PipelineKind {
    match entry.interface.convention {
        Convention::Local | Convention::Hull => PipelineKind::Tess,
        Convention::Geometry if entry.interface.exports.position_formats != [0; 5] => PipelineKind::Ngg,
        Convention::Export | Convention::Geometry => PipelineKind::Gs,
        Convention::Primitive => PipelineKind::Ngg,
        Convention::Vertex | Convention::Pixel => PipelineKind::VsPs,
        _ => PipelineKind::Compute,
    }
}

pub(super) fn stages(convention: Convention) -> (ApiStage, Stage) {
    match convention {
        Convention::Kernel | Convention::Compute | Convention::Function | Convention::GraphicsFunction => {
            (ApiStage::Compute, Stage::Cs)
        }
        Convention::Local => (ApiStage::Vertex, Stage::Ls),
        Convention::Hull => (ApiStage::Hull, Stage::Hs),
        Convention::Export => (ApiStage::Vertex, Stage::Es),
        Convention::Geometry => (ApiStage::Geometry, Stage::Gs),
        Convention::Vertex => (ApiStage::Vertex, Stage::Vs),
        Convention::Primitive => (ApiStage::Vertex, Stage::Gs),
        Convention::Pixel => (ApiStage::Pixel, Stage::Ps),
    }
}

/// A shader's first user SGPR is PAL's global table, and the rest are the client's entries in order.
/// A kernel gets all that HSA would give it from the client. `None` if no stage has that many.
fn user_data(entry: &Compiled, target: Target) -> Option<Vec<UserData>> {
    let inputs = u32::from(entry.interface.attributes.input_sgprs);
    let (count, limit) = match entry.interface.convention {
        Convention::Kernel | Convention::Function | Convention::GraphicsFunction => {
            let count = entry.code.function.kernel.as_ref()?.inputs.user_sgpr_count;
            return Some((0..count as u8).map(UserData::Entry).collect());
        }
        Convention::Compute => (inputs, 16),
        // The last one is the primitive mask.
        Convention::Pixel => (inputs.saturating_sub(1), 32),
        other => {
            let system = other.system_sgprs(target.has_feature(Feature::MergedStages));
            (inputs.saturating_sub(system.into()).max((system > 0).into()), 32)
        }
    };
    let meanings = [UserData::GlobalTable].into_iter().chain((0..=u8::MAX).map(UserData::Entry));
    let mut data: Vec<_> = meanings.take(count as usize).collect();
    if entry.interface.convention == Convention::Compute {
        data.resize(count.max(target.min_input_sgprs()) as usize, UserData::Unmapped);
    }
    (count <= limit).then_some(data)
}

fn add_graphics_state(registers: &mut GraphicsRegisters, entry: &Compiled, stage: Stage, target: Target) {
    let exports = &entry.interface.exports;
    if stage != Stage::Ps {
        // Nothing says which input VGPRs the shader takes for what, so it gets them all.
        match stage {
            Stage::Vs => registers.vs_vgpr_comp_cnt = Some(3),
            Stage::Ls | Stage::Hs => registers.ls_vgpr_comp_cnt = Some(3),
            Stage::Es => registers.es_vgpr_comp_cnt = Some(3),
            _ => (registers.es_vgpr_comp_cnt, registers.gs_vgpr_comp_cnt) = (Some(3), Some(3)),
        }
        if matches!(kind(entry), PipelineKind::Tess | PipelineKind::Gs) {
            return;
        }
        registers.spi_shader_pos_format = Some(exports.position_formats);
        // An attribute that nothing exports holds the pixels back until the shader's stores have landed.
        let must_finish = exports.writes_memory && target.has_feature(Feature::EarlyRasterizationHazard);
        registers.spi_vs_out_config = Some(pal::SpiVsOutConfig {
            prim_export_count: None,
            no_pc_export: exports.parameters == 0 && !must_finish,
            vs_export_count: exports.parameters.saturating_sub(1),
        });
        return;
    }
    let inputs = entry.interface.attributes.pixel_inputs;
    registers.spi_ps_input_addr = Some(pal::PsInputs::from_bits(inputs.addressed.into()));
    registers.spi_ps_input_ena = Some(pal::PsInputs::from_bits(inputs.enabled.into()));
    let has_lds = entry.code.function.resources.lds_bytes != 0;
    let param_gen = has_lds && exports.attributes == 0 && target.has_feature(Feature::PixelLdsBug);
    registers.spi_ps_in_control =
        Some(pal::SpiPsInControl { num_interps: exports.attributes, param_gen, ..Default::default() });
    registers.spi_ps_input_cntl =
        (0..exports.attributes).map(|offset| pal::SpiPsInputCntl { offset, ..Default::default() }).collect();
    let mut formats = exports.color_formats;
    if formats == [0; 8]
        && exports.depth_channels == 0
        && (exports.kills || !target.has_feature(Feature::OptionalPixelExport))
    {
        // Without room for an export the hardware would ignore which lanes are left.
        formats[0] = FORMAT_32_R;
    }
    registers.spi_shader_col_format = Some(pal::SpiShaderColFormat(formats));
    registers.cb_shader_mask = Some(pal::CbShaderMask(exports.color_channels));
    registers.spi_shader_z_format = Some(match exports.depth_channels {
        0 => 0,
        1 => FORMAT_32_R,
        2 | 3 => FORMAT_32_GR,
        _ => FORMAT_32_ABGR,
    });
    registers.db_shader_control = Some(pal::DbShaderControl {
        z_export_enable: exports.depth_channels & 1 != 0,
        stencil_test_val_export_enable: exports.depth_channels & 2 != 0,
        mask_export_enable: exports.depth_channels & 4 != 0,
        kill_enable: exports.kills,
        z_order: u8::from(!exports.writes_memory),
        exec_on_hier_fail: exports.writes_memory,
        exec_on_noop: exports.writes_memory,
        ..Default::default()
    });
}
