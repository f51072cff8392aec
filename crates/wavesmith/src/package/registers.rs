//! The registers that a driver programs for an entry point, by AMD's names.

use wavesmith_elf::pal::{GraphicsRegisters, Stage};
use wavesmith_elf::{Container, Program, ProgramRegisters};
use wavesmith_isa::Target;

use crate::Register;

pub(super) fn of(program: &Program, function: usize) -> Vec<Register> {
    let Some(ProgramRegisters { rsrc1, rsrc2, rsrc3 }) = program.registers(function) else {
        return Vec::new();
    };
    let pipeline = match &program.container {
        Container::Hsa => None,
        Container::Pal(pipeline) => Some(pipeline),
    };
    let stage = pipeline.and_then(|pipeline| pipeline.stage_of(&program.functions[function]));
    let graphics = pipeline.and_then(|pipeline| pipeline.graphics_registers.as_ref());

    let mut list = List::default();
    match (stage.map(|entry| entry.0), graphics) {
        (Some(Stage::Ps), Some(graphics)) => {
            list.add_all([("SPI_SHADER_PGM_RSRC1_PS", rsrc1), ("SPI_SHADER_PGM_RSRC2_PS", rsrc2)]);
            list.add_pixel_state(graphics, program.target);
        }
        (Some(Stage::Vs), Some(graphics)) => {
            list.add_all([("SPI_SHADER_PGM_RSRC1_VS", rsrc1), ("SPI_SHADER_PGM_RSRC2_VS", rsrc2)]);
            list.add_vertex_state(graphics, program.target);
        }
        (Some(Stage::Gs), Some(graphics)) => {
            list.add_all([("SPI_SHADER_PGM_RSRC1_GS", rsrc1), ("SPI_SHADER_PGM_RSRC2_GS", rsrc2)]);
            list.add_vertex_state(graphics, program.target);
        }
        _ => {
            let names = ["COMPUTE_PGM_RSRC1", "COMPUTE_PGM_RSRC2", "COMPUTE_PGM_RSRC3"];
            list.add_all(names.into_iter().zip([rsrc1, rsrc2, rsrc3]));
            if let Some(size) = stage.and_then(|entry| entry.1.threadgroup_dimensions) {
                let names = ["COMPUTE_NUM_THREAD_X", "COMPUTE_NUM_THREAD_Y", "COMPUTE_NUM_THREAD_Z"];
                list.add_all(names.into_iter().zip(size));
            }
        }
    }
    list.0
}

#[derive(Default)]
struct List(Vec<Register>);

impl List {
    fn add(&mut self, name: impl Into<String>, value: Option<u32>) {
        self.0.extend(value.map(|value| Register { name: name.into(), value }));
    }

    fn add_all(&mut self, registers: impl IntoIterator<Item = (&'static str, u32)>) {
        registers.into_iter().for_each(|(name, value)| self.add(name, Some(value)));
    }

    fn add_vertex_state(&mut self, state: &GraphicsRegisters, target: Target) {
        let nibbles =
            |formats: [u8; 5]| formats.iter().rev().fold(0, |bits, &format| bits << 4 | u32::from(format));
        self.add("SPI_SHADER_POS_FORMAT", state.spi_shader_pos_format.map(nibbles));
        self.add("SPI_SHADER_IDX_FORMAT", state.spi_shader_idx_format.map(u32::from));
        self.add("PA_CL_VS_OUT_CNTL", state.pa_cl_vs_out_cntl.map(|register| register.bits()));
        self.add("PA_CL_VTE_CNTL", state.pa_cl_vte_cntl.map(|register| register.bits()));
        self.add("PA_SU_VTX_CNTL", state.pa_su_vtx_cntl.map(|register| register.bits()));
        self.add("VGT_SHADER_STAGES_EN", state.shader_stages_bits(target));
        self.add("VGT_PRIMITIVEID_EN", state.primitive_id_bits(target));
        self.add("VGT_REUSE_OFF", state.vgt_reuse_off.map(u32::from));
        self.add("VGT_GS_MAX_VERT_OUT", state.vgt_gs_max_vert_out);
        self.add("VGT_ESGS_RING_ITEMSIZE", state.vgt_esgs_ring_itemsize);
        let primitives = state.vgt_gs_out_prim_type.as_ref().and_then(|register| register.outprim_type);
        self.add("VGT_GS_OUT_PRIM_TYPE", primitives.map(|class| class as u32));
        self.add("GE_NGG_SUBGRP_CNTL", state.ge_ngg_subgrp_cntl.map(|register| register.bits()));
        self.add("GE_MAX_OUTPUT_PER_SUBGROUP", state.max_verts_per_subgroup);
        self.add("VGT_GS_MODE", state.vgt_gs_mode.map(|register| register.bits()));
        self.add("VGT_GS_ONCHIP_CNTL", state.on_chip_bits(target));
        self.add("GE_CNTL", state.group_size_bits(target));
        self.add_all(state.attribute_count_register(target));
        let clipping = state.pa_cl_clip_cntl.as_ref().map(|control| control.dx_linear_attr_clip_ena.into());
        self.add("PA_CL_CLIP_CNTL.DX_LINEAR_ATTR_CLIP_ENA", clipping);
    }

    fn add_pixel_state(&mut self, state: &GraphicsRegisters, target: Target) {
        self.add("SPI_PS_INPUT_ENA", state.spi_ps_input_ena.map(|register| register.bits()));
        self.add("SPI_PS_INPUT_ADDR", state.spi_ps_input_addr.map(|register| register.bits()));
        for (index, register) in state.spi_ps_input_cntl.iter().enumerate() {
            self.add(format!("SPI_PS_INPUT_CNTL_{index}"), Some(register.bits()));
        }
        self.add("SPI_SHADER_COL_FORMAT", state.spi_shader_col_format.map(|register| register.bits()));
        self.add("SPI_SHADER_Z_FORMAT", state.spi_shader_z_format.map(u32::from));
        self.add("CB_SHADER_MASK", state.cb_shader_mask.map(|register| register.bits()));
        self.add("DB_SHADER_CONTROL", state.db_shader_control.map(|register| register.bits()));
        self.add("SPI_PS_IN_CONTROL", state.pixel_control_bits(target));
        self.add("SPI_BARYC_CNTL", state.spi_baryc_cntl.map(|register| register.bits()));
        self.add("SPI_INTERP_CONTROL_0", state.point_sprite_bits());
        state.pixel_fields(target).into_iter().for_each(|(name, value)| self.add(name, value));
    }
}
