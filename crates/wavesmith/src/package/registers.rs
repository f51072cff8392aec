//! The registers that a driver programs for an entry point, by AMD's names.

use wavesmith_elf::pal::{GraphicsRegisters, Stage};
use wavesmith_elf::{Container, Program, ProgramRegisters};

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
            list.add_pixel_state(graphics);
        }
        (Some(Stage::Vs), Some(graphics)) => {
            list.add_all([("SPI_SHADER_PGM_RSRC1_VS", rsrc1), ("SPI_SHADER_PGM_RSRC2_VS", rsrc2)]);
            list.add_vertex_state(graphics);
        }
        (Some(Stage::Gs), Some(graphics)) => {
            list.add_all([("SPI_SHADER_PGM_RSRC1_GS", rsrc1), ("SPI_SHADER_PGM_RSRC2_GS", rsrc2)]);
            list.add_vertex_state(graphics);
        }
        _ => {
            list.add_all([
                ("COMPUTE_PGM_RSRC1", rsrc1),
                ("COMPUTE_PGM_RSRC2", rsrc2),
                ("COMPUTE_PGM_RSRC3", rsrc3),
            ]);
            if let Some(size) = stage.and_then(|entry| entry.1.threadgroup_dimensions) {
                list.add_all(
                    ["COMPUTE_NUM_THREAD_X", "COMPUTE_NUM_THREAD_Y", "COMPUTE_NUM_THREAD_Z"]
                        .into_iter()
                        .zip(size),
                );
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

    fn add_vertex_state(&mut self, state: &GraphicsRegisters) {
        let nibbles =
            |formats: [u8; 5]| formats.iter().rev().fold(0, |bits, &format| bits << 4 | u32::from(format));
        self.add("SPI_SHADER_POS_FORMAT", state.spi_shader_pos_format.map(nibbles));
        self.add("SPI_SHADER_IDX_FORMAT", state.spi_shader_idx_format.map(u32::from));
        self.add("PA_CL_VS_OUT_CNTL", state.pa_cl_vs_out_cntl.map(|register| register.bits()));
        self.add("PA_CL_VTE_CNTL", state.pa_cl_vte_cntl.map(|register| register.bits()));
        self.add("PA_SU_VTX_CNTL", state.pa_su_vtx_cntl.map(|register| register.bits()));
    }

    fn add_pixel_state(&mut self, state: &GraphicsRegisters) {
        self.add("SPI_PS_INPUT_ENA", state.spi_ps_input_ena.map(|register| register.bits()));
        self.add("SPI_PS_INPUT_ADDR", state.spi_ps_input_addr.map(|register| register.bits()));
        for (index, register) in state.spi_ps_input_cntl.iter().enumerate() {
            self.add(format!("SPI_PS_INPUT_CNTL_{index}"), Some(register.bits()));
        }
        self.add("SPI_SHADER_COL_FORMAT", state.spi_shader_col_format.map(|register| register.bits()));
        self.add("SPI_SHADER_Z_FORMAT", state.spi_shader_z_format.map(u32::from));
        self.add("CB_SHADER_MASK", state.cb_shader_mask.map(|register| register.bits()));
        self.add("DB_SHADER_CONTROL", state.db_shader_control.map(|register| register.bits()));
    }
}
