//! Fragment shaders, on the hardware's pixel stage.

mod discard;
mod dual_source;
mod inputs;
mod outputs;

use wavesmith_elf::pal::{DbShaderControl, GraphicsRegisters};
use wavesmith_ir::op::StageOp;
use wavesmith_ir::op::stage::{BuiltInPart, Varying};
use wavesmith_ir::shader::DepthPromise;
use wavesmith_ir::{Block, Value};
use wavesmith_isa::registers::db_shader_control::PRE_SHADER_DEPTH_COVERAGE_ENABLE;

use self::inputs::Inputs;
use self::outputs::Outputs;
use crate::lowering::{Lowering, StageCode};
use crate::varyings::Slots;
use crate::{Error, Result};

/// Values of `DB_SHADER_CONTROL.Z_ORDER`.
const LATE_Z: u8 = 0;
const EARLY_Z_THEN_LATE_Z: u8 = 1;

struct Fragment {
    inputs: Inputs,
    outputs: Outputs,
    /// Where discarded lanes go, if the exports need them.
    meeting: Option<Block>,
}

pub fn lower(lowering: &mut Lowering, slots: &Slots, registers: &mut GraphicsRegisters) -> Result<()> {
    let mut stage =
        Fragment { inputs: Inputs::new(lowering)?, outputs: Outputs::collect(lowering)?, meeting: None };
    stage.inputs.describe(registers, slots, lowering.target);
    stage.outputs.describe(registers, lowering);
    lowering.rewrite(&mut stage);
    if lowering.needs.kills {
        discard::lower(lowering.code.func);
    }
    if let Some(meeting) = stage.meeting {
        dual_source::divert_kills(&mut lowering.code, meeting);
    }

    let interface = lowering.interface;
    let [depth, stencil, mask, _] = stage.outputs.depth.map(|part| part.is_some());
    let has_field = PRE_SHADER_DEPTH_COVERAGE_ENABLE.exists(lowering.target.generation());
    if interface.post_depth_coverage && !has_field && registers.reads_sample_mask() {
        return Err(Error::Unsupported(format!("{} has no `PostDepthCoverage`", lowering.target.name())));
    }
    // A shader with effects must run for the fragments that fail the tests, unless it asks for early ones.
    let always_runs = interface.writes_memory && !interface.early_fragment_tests;
    registers.db_shader_control = Some(DbShaderControl {
        z_export_enable: depth,
        stencil_test_val_export_enable: stencil,
        mask_export_enable: mask,
        z_order: if always_runs { LATE_Z } else { EARLY_Z_THEN_LATE_Z },
        kill_enable: lowering.needs.kills,
        exec_on_hier_fail: always_runs,
        exec_on_noop: interface.writes_memory,
        alpha_to_mask_disable: !lowering.pipeline.multisample.alpha_to_coverage,
        depth_before_shader: interface.early_fragment_tests,
        conservative_z_export: match interface.depth_promise {
            DepthPromise::Any => 0,
            DepthPromise::Less => 1,
            DepthPromise::Greater => 2,
        },
        pre_shader_depth_coverage_enable: interface.post_depth_coverage,
    });
    Ok(())
}

impl StageCode for Fragment {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        self.inputs.built_in(lowering, part)
    }

    fn input(&mut self, lowering: &mut Lowering, varying: Varying, args: &[Value]) -> Value {
        self.inputs.read(lowering, StageOp::Input(varying), args).unwrap_or_else(|| lowering.code.u32(0))
    }

    fn end(&mut self, lowering: &mut Lowering) {
        self.meeting = self.outputs.emit(lowering);
    }
}
