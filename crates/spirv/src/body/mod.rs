//! Translates the instructions of functions.
//!
//! Most handlers get an instruction without its result type and id, so that their operands count from 0.

mod amd;
mod arithmetic;
mod atomics;
mod banks;
pub mod calls;
mod captures;
mod composite;
mod control;
pub mod convert;
mod cooperative;
mod extended;
mod heaps;
mod image;
mod integer;
mod memory;
mod mesh;
pub mod pointer;
pub mod ports;
mod queries;
mod ray_stages;
pub mod registers;
mod subgroup;
mod untyped;
pub mod variables;

use spirv::Op;
use wavesmith_ir::Op as Ir;

use crate::binary::Instruction;
use crate::error::{Result, invalid, require, unsupported};
use crate::module::ids::{Def, InstructionSet};
use crate::module::ignored;
use crate::reader::Reader;

impl Reader<'_> {
    /// Any instruction of a block but a call or a terminator.
    fn translate(&mut self, inst: Instruction) -> Result<()> {
        use Op::*;
        match inst.op {
            Store => self.store_instruction(inst),
            _ if self.has_no_effect(inst) => Ok(()),
            SelectionMerge | LoopMerge => self.merge_instruction(inst),
            CopyMemory => self.copy_memory(inst),
            CopyMemorySized => self.copy_sized(inst),
            CooperativeMatrixStoreKHR => self.store_matrix(inst),
            ImageWrite => self.write_image(inst),
            ControlBarrier | MemoryBarrier => self.barrier(inst),
            AtomicStore => {
                let ty = self.operand(inst.word(3)?)?.ty;
                self.atomic(inst, atomics::Action::Store, ty).map(drop)
            }
            DemoteToHelperInvocation => {
                self.require_fragment()?;
                let never = self.code.bool(false);
                self.code.effect(Ir::Demote, &[never]);
                Ok(())
            }
            EmitVertex | EmitStreamVertex | EndPrimitive | EndStreamPrimitive => self.emit_to_stream(inst),
            TraceRayKHR => self.trace_ray(inst),
            ExecuteCallableKHR => self.execute_callable(inst),
            SetMeshOutputsEXT => self.set_mesh_outputs(inst),
            BeginInvocationInterlockEXT | EndInvocationInterlockEXT => self.interlock(inst),
            RayQueryInitializeKHR
            | RayQueryConfirmIntersectionKHR
            | RayQueryGenerateIntersectionKHR
            | RayQueryTerminateKHR => self.change_query(inst),
            Phi => invalid("it is not at the start of its block"),
            _ => self.translate_with_result(inst),
        }
    }

    fn translate_with_result(&mut self, whole: Instruction) -> Result<()> {
        use Op::*;
        let ty = match whole.optional(0).map(|id| self.ids.get(id).def) {
            Some(Def::Type(ty)) => ty,
            Some(Def::None | Def::Refused(_)) => return self.unfit(whole.word(0)?, "defined here"),
            // It has no result.
            _ => return unsupported("this instruction"),
        };
        let (id, inst) = (whole.word(1)?, whole.nested(whole.op, 2));
        let run = match inst.op {
            Load => {
                self.frame.last_load = [whole.end(), inst.word(0)?, id];
                self.load_instruction(inst, ty)?
            }
            Variable => return self.local_variable(inst, id, ty),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                let pointer = self.pointer(inst.word(0)?).and_then(|base| self.access_chain(inst, base))?;
                return self.define_pointer(id, ty, pointer);
            }
            UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR => {
                let pointer =
                    self.typed_operands(inst).and_then(|(inst, base)| self.access_chain(inst, base))?;
                return self.define_pointer(id, ty, pointer);
            }
            ImageTexelPointer => {
                let pointer =
                    self.pointer(inst.word(0)?).and_then(|image| self.texel_pointer(inst, image))?;
                return self.define_pointer(id, ty, pointer);
            }
            UntypedImageTexelPointerEXT => {
                let pointer =
                    self.typed_operands(inst).and_then(|(inst, image)| self.texel_pointer(inst, image))?;
                return self.define_pointer(id, ty, pointer);
            }
            BufferPointerEXT => {
                let pointer = self.buffer_pointer(inst, id, ty)?;
                return self.define_pointer(id, ty, pointer);
            }
            Bitcast if let Some(pointer) = self.cast_pointer(inst, ty)? => {
                return self.define_pointer(id, ty, pointer);
            }
            CopyObject | ExpectKHR => match self.known_pointer(inst.word(0)?)? {
                Some(pointer) => return self.define_pointer(id, ty, pointer),
                None => self.operand(inst.word(0)?)?.run,
            },
            Undef => return self.bind(id, ty, Def::Undef),
            ExtInst => self.lookup(inst.word(0)?).and_then(|_| self.extended(inst, id, ty))?,
            ArrayLength => {
                self.pointer(inst.word(0)?).and_then(|block| self.array_length(inst, block, ty))?
            }
            UntypedArrayLengthKHR => {
                self.typed_operands(inst).and_then(|(inst, block)| self.array_length(inst, block, ty))?
            }
            ReportIntersectionKHR => self.report_intersection(inst)?,
            PtrEqual | PtrNotEqual | PtrDiff => self.compare_pointers(inst, ty)?,
            ConvertUToAccelerationStructureKHR => self.structure_at_address(inst)?,
            RayQueryProceedKHR => self.proceed(inst)?,
            op if let Some(field) = queries::field(op) => self.read_query(inst, field, ty)?,
            op if image::is_image_operation(op) => self.image_operation(inst, id, ty)?,
            op if let Some(action) = atomics::action(op) => {
                self.atomic(inst, action, ty).map(|old| self.code.run(old))?
            }
            op if subgroup::is_subgroup_operation(op) => {
                let run = self.subgroup_operation(inst, ty)?;
                if self.modes.keeps_helpers {
                    self.code.zip([run], |code, [it]| code.op(Ir::Wqm, &[it]))
                } else {
                    run
                }
            }
            _ => self.arithmetic(inst, id, ty)?,
        };
        self.define(id, ty, run)
    }

    #[inline]
    pub fn has_no_effect(&self, inst: Instruction) -> bool {
        match inst.op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let set = inst.optional(2).map(|id| self.ids.get(id).def);
                set == Some(Def::InstructionSet(InstructionSet::NonSemantic))
            }
            op => ignored::instruction(op),
        }
    }

    /// Whether there are neighbours to take derivatives from.
    fn has_quads(&self) -> Result<bool> {
        if self.modes.derivative_group.is_none() {
            return Ok(self.is_fragment());
        }
        let is_whole = self.code.func.attributes.max_workgroup_size.is_some_and(|lanes| lanes % 4 == 0);
        require(is_whole, "derivatives need a workgroup whose size is a multiple of 4")?;
        Ok(true)
    }

    fn require_fragment(&self) -> Result<()> {
        require(self.is_fragment(), "it is only allowed in a fragment shader")
    }
}
