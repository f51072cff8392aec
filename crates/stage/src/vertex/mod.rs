//! Vertex shaders, on the hardware's vertex stage or as primitive shaders (NGG).

mod fetch;
mod ngg;
mod outputs;

use wavesmith_elf::pal::{
    GraphicsRegisters, IaMultiVgtParam, PaClClipCntl, PaClVteCntl, PaSuVtxCntl, VgtGsMode, VgtShaderStagesEn,
};
use wavesmith_ir::op::stage::{self, BuiltIn, BuiltInPart};
use wavesmith_ir::shader::MAX_LOCATIONS;
use wavesmith_ir::{Convention, Location, Module, Op, Value};
use wavesmith_isa::{Feature, Target};

use self::outputs::Outputs;
use crate::description::{Pipeline, UserSgpr, Varying};
use crate::lowering::{Channels, Lowering, StageCode};
use crate::varyings::Slots;
use crate::{Result, mismatch};

/// The VGPRs in which the legacy stage gets its primitive, vertex and instance ids.
const LEGACY_ID_VGPRS: [u8; 3] = [2, 0, 3];

/// Pixel centres are at halves, and vertices round to even at 1/256 of a pixel.
const VERTEX_SNAPPING: PaSuVtxCntl = PaSuVtxCntl { pix_center: true, round_mode: 2, quant_mode: 5 };

/// The primitives that go to one shader engine together. The hardware needs at least 4.
const PRIMITIVE_GROUP: u32 = 128;

/// Values of `VGT_GS_MODE`. The legacy stage gets primitive ids only in scenario A.
const NO_GEOMETRY: VgtGsMode = VgtGsMode { mode: 0, gs_write_optimize: false };
const SCENARIO_A: VgtGsMode = VgtGsMode { mode: 1, gs_write_optimize: false };
const SCENARIO_G: VgtGsMode = VgtGsMode { mode: 3, gs_write_optimize: true };

pub fn uses_ngg(pipeline: &Pipeline, target: Target) -> Result<bool> {
    match pipeline.ngg {
        Some(true) if !target.has_feature(Feature::Ngg) => mismatch(format!("{} has no NGG", target.name())),
        Some(false) if !target.has_feature(Feature::LegacyVertexStage) => {
            mismatch(format!("{} has only NGG", target.name()))
        }
        chosen => {
            Ok(chosen.unwrap_or(target.has_feature(Feature::Ngg) && !target.has_feature(Feature::NggBug)))
        }
    }
}

/// The VGPRs of the launch.
#[derive(Clone, Copy)]
struct Ids {
    primitive: Location,
    vertex: Location,
    instance: Location,
}

impl Ids {
    fn vertex_index(self, lowering: &mut Lowering) -> Value {
        let parts = [lowering.register(self.vertex), lowering.user_sgpr(UserSgpr::BaseVertex)];
        lowering.code.op(Op::IAdd, &parts)
    }

    /// The first instance, plus the instance's number in the draw divided by `divisor`.
    fn instance_index(self, lowering: &mut Lowering, divisor: u32) -> Value {
        let base = lowering.user_sgpr(UserSgpr::BaseInstance);
        if divisor == 0 {
            return base;
        }
        let instance = lowering.register(self.instance);
        let steps = lowering.code.op_imm(Op::UDiv, instance, divisor.into());
        lowering.code.op(Op::IAdd, &[steps, base])
    }
}

struct Vertex {
    ids: Ids,
    attributes: [Channels; MAX_LOCATIONS],
    outputs: Outputs,
}

pub fn lower(
    lowering: &mut Lowering,
    module: &mut Module,
    slots: &Slots,
    registers: &mut GraphicsRegisters,
) -> Result<()> {
    let is_ngg = lowering.code.func.signature.convention == Convention::Primitive;
    let vgprs = if is_ngg { lowering.target.ngg_id_vgprs() } else { LEGACY_ID_VGPRS };
    let [primitive, vertex, instance] = vgprs.map(Location::Vgpr);
    let ids = Ids { primitive, vertex, instance };
    let passes_primitive_id = slots.find(Varying::PrimitiveId).is_some();
    let primitive_id = if is_ngg {
        ngg::prologue(lowering, module, passes_primitive_id.then_some(ids.primitive))
    } else {
        passes_primitive_id.then(|| lowering.register(ids.primitive))
    };
    let attributes = fetch::attributes(lowering, ids)?;
    let outputs = Outputs::collect(lowering, slots, primitive_id)?;
    outputs.describe(registers, lowering.target);
    lowering.rewrite(&mut Vertex { ids, attributes, outputs });

    // Each count is that of the input VGPRs after the first.
    let inputs = &lowering.code.func.signature.inputs;
    let reach = |id: Location, vgprs: u8| if inputs.contains(&id) { vgprs } else { 0 };
    let mut stages = VgtShaderStagesEn { max_primgroup_in_wave: 2, ..VgtShaderStagesEn::default() };
    if is_ngg {
        registers.es_vgpr_comp_cnt = Some(reach(instance, vgprs[2] - vgprs[1]));
        registers.gs_vgpr_comp_cnt = Some(reach(primitive, vgprs[0]));
        ngg::describe(registers, &mut stages, lowering, passes_primitive_id);
    } else {
        registers.vs_vgpr_comp_cnt = Some(reach(instance, vgprs[2]).max(reach(primitive, vgprs[0])));
    }
    registers.vgt_gs_mode = lowering.target.has_feature(Feature::LegacyVertexStage).then_some(
        match (is_ngg, passes_primitive_id) {
            (true, _) => SCENARIO_G,
            (false, true) => SCENARIO_A,
            (false, false) => NO_GEOMETRY,
        },
    );
    registers.vgt_shader_stages_en = Some(stages);
    registers.vgt_primitive_id_en = Some(passes_primitive_id);
    describe_fixed_state(registers);
    Ok(())
}

/// What Vulkan's rules fix, and PAL takes from the pipeline.
fn describe_fixed_state(registers: &mut GraphicsRegisters) {
    registers.ia_multi_vgt_param = Some(IaMultiVgtParam { primgroup_size: PRIMITIVE_GROUP - 1 });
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

impl StageCode for Vertex {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        match part.built_in {
            BuiltIn::VertexIndex => self.ids.vertex_index(lowering),
            BuiltIn::InstanceIndex => self.ids.instance_index(lowering, 1),
            BuiltIn::BaseVertex => lowering.user_sgpr(UserSgpr::BaseVertex),
            BuiltIn::BaseInstance => lowering.user_sgpr(UserSgpr::BaseInstance),
            BuiltIn::DrawIndex => lowering.user_sgpr(UserSgpr::DrawIndex),
            _ => lowering.common_built_in(part),
        }
    }

    fn input(&mut self, lowering: &mut Lowering, varying: stage::Varying, _: &[Value]) -> Value {
        self.attributes[usize::from(varying.location)][usize::from(varying.component)].unwrap_or_else(|| {
            let one = if varying.number == stage::Number::Float { 1f32.to_bits() } else { 1 };
            lowering.code.u32(if varying.component == 3 { one } else { 0 })
        })
    }

    fn end(&mut self, lowering: &mut Lowering) {
        self.outputs.emit(lowering);
    }
}
