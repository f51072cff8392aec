//! Packs a stage's named settings into `PGM_RSRC` values, as PAL does when it loads a pipeline.

use wavesmith_isa::Target;

use super::{HardwareStage, Pipeline, Stage};
use crate::registers::{Bits, RegisterFields, rsrc2};
use crate::{Function, ProgramRegisters, SystemValues};

/// Bytes in one unit of a register's LDS size.
const LDS_GRANULE: u32 = 512;

/// The sixth bit of a graphics stage's user SGPR count.
const USER_SGPRS_MSB: Bits = Bits::new(27, 1);

const PS_MEM_ORDERED: Bits = Bits::new(25, 1);
const PS_FORWARD_PROGRESS: Bits = Bits::new(26, 1);
const VS_INPUT_VGPRS: Bits = Bits::new(24, 2);
const VS_MEM_ORDERED: Bits = Bits::new(27, 1);
const VS_FORWARD_PROGRESS: Bits = Bits::new(28, 1);
const GS_MEM_ORDERED: Bits = Bits::new(25, 1);
const GS_FORWARD_PROGRESS: Bits = Bits::new(26, 1);
const GS_WGP_MODE: Bits = Bits::new(27, 1);
const GS_PRIMITIVE_VGPRS: Bits = Bits::new(29, 2);
const GS_VERTEX_VGPRS: Bits = Bits::new(16, 2);
const GS_LDS_BLOCKS: Bits = Bits::new(19, 8);

impl Pipeline {
    /// For a graphics stage `rsrc3` stays zero: it holds only the driver's own choices.
    pub(crate) fn program_registers(&self, function: &Function, target: Target) -> Option<ProgramRegisters> {
        let (stage, settings) = self.stage_of(function)?;
        let HardwareStage { sgpr_count, vgpr_count, scratch_en, user_sgprs, lds_size, .. } = *settings;
        let layout = RegisterFields::of(target);
        let graphics = self.graphics_registers.as_ref();
        // gfx12 always returns memory results in order, and has given the graphics bit away.
        let ordered = layout.rdna_modes && layout.ieee_and_clamp;
        let progress = settings.forward_progress.unwrap_or(false);
        let many_user_sgprs = USER_SGPRS_MSB.put(user_sgprs > rsrc2::USER_SGPRS.max());
        let lds_blocks = lds_size.div_ceil(LDS_GRANULE);
        let (first, second, rsrc3) = match stage {
            Stage::Cs => (
                layout.compute_rsrc1(function.mode),
                SystemValues::from(self.compute_registers.unwrap_or_default()).rsrc2()
                    | rsrc2::LDS_BLOCKS.put(lds_blocks),
                layout.prefetch.map_or(0, |field| field.put(layout.prefetch_lines(function.code_bytes()))),
            ),
            Stage::Ps => {
                (PS_MEM_ORDERED.put(ordered) | PS_FORWARD_PROGRESS.put(progress), many_user_sgprs, 0)
            }
            Stage::Vs => {
                let inputs = graphics.and_then(|registers| registers.vs_vgpr_comp_cnt).unwrap_or(0);
                (
                    VS_INPUT_VGPRS.put(inputs)
                        | VS_MEM_ORDERED.put(ordered)
                        | VS_FORWARD_PROGRESS.put(progress),
                    many_user_sgprs,
                    0,
                )
            }
            Stage::Gs => {
                let primitive = graphics.and_then(|registers| registers.gs_vgpr_comp_cnt).unwrap_or(0);
                let vertex = graphics.and_then(|registers| registers.es_vgpr_comp_cnt).unwrap_or(0);
                (
                    GS_MEM_ORDERED.put(ordered)
                        | GS_FORWARD_PROGRESS.put(progress)
                        | GS_WGP_MODE.put(settings.wgp_mode.unwrap_or(false))
                        | GS_PRIMITIVE_VGPRS.put(primitive),
                    many_user_sgprs | GS_VERTEX_VGPRS.put(vertex) | GS_LDS_BLOCKS.put(lds_blocks),
                    0,
                )
            }
            Stage::Ls | Stage::Hs | Stage::Es => return None,
        };
        Some(ProgramRegisters {
            rsrc1: first | layout.common_rsrc1(sgpr_count, vgpr_count, function.mode),
            rsrc2: second | rsrc2::SCRATCH.put(scratch_en) | rsrc2::USER_SGPRS.put(user_sgprs),
            rsrc3,
        })
    }
}
