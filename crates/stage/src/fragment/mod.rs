//! Fragment shaders, on the hardware's pixel stage.

mod barycentrics;
mod discard;
mod dual_source;
mod inputs;
mod interlock;
mod outputs;

use wavesmith_elf::pal::{DbShaderControl, GraphicsRegisters};
use wavesmith_ir::op::StageOp;
use wavesmith_ir::op::stage::{BuiltInPart, Varying, Weight};
use wavesmith_ir::shader::DepthPromise;
use wavesmith_ir::{Block, Value};
use wavesmith_isa::registers::db_shader_control::{
    PRE_SHADER_DEPTH_COVERAGE_ENABLE, PRIMITIVE_ORDERED_PIXEL_SHADER,
};

use self::inputs::Inputs;
use self::outputs::Outputs;
use crate::Result;
use crate::lowering::{Lowering, StageCode};
use crate::varyings::Slots;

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
    if lowering.interface.interlocks {
        lowering.require_field(PRIMITIVE_ORDERED_PIXEL_SHADER, "fragment shader interlock")?;
    }
    let mut stage =
        Fragment { inputs: Inputs::new(lowering)?, outputs: Outputs::collect(lowering)?, meeting: None };
    stage.inputs.describe(registers, slots, lowering.target);
    stage.outputs.describe(registers, lowering);
    lowering.rewrite(&mut stage);
    if lowering.interface.interlocks {
        let collision = stage.inputs.collision.map(|sgpr| lowering.register(sgpr));
        interlock::enter(lowering, collision);
    }
    if lowering.needs.kills {
        discard::lower(lowering.code.func);
    }
    if let Some(meeting) = stage.meeting {
        dual_source::divert_kills(&mut lowering.code, meeting);
    }

    let interface = lowering.interface;
    let [depth, stencil, mask, _] = stage.outputs.depth.map(|part| part.is_some());
    if interface.post_depth_coverage && registers.reads_sample_mask() {
        lowering.require_field(PRE_SHADER_DEPTH_COVERAGE_ENABLE, "`PostDepthCoverage`")?;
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
        primitive_ordered_pixel_shader: interface.interlocks,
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

    fn weight(&mut self, lowering: &mut Lowering, weight: Weight, args: &[Value]) -> Value {
        self.inputs.weight(lowering, weight, args)
    }

    fn end(&mut self, lowering: &mut Lowering) {
        self.meeting = self.outputs.emit(lowering);
    }
}
