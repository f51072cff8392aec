//! What only task and mesh shaders have: the payload, and the instructions that give their counts.

use spirv::StorageClass;
use wavesmith_ir::Op as Ir;
use wavesmith_ir::op::StageOp;
use wavesmith_ir::shader::{MAX_PAYLOAD_BYTES, ShaderStage};

use super::pointer::{Base, OffsetUnit, Pointer};
use super::variables::{Declaration, WIDE_ALIGN};
use crate::binary::Instruction;
use crate::error::{Result, require, within};
use crate::module::decorations::Marks;
use crate::module::types::Kind;
use crate::reader::Reader;

impl Reader<'_> {
    /// Both stages lay it out in our own way. Other compute units read it, and a ring's entries are used again.
    pub(super) fn payload_variable(&mut self, variable: Declaration) -> Result<Pointer> {
        let has_payload = matches!(self.interface.stage, ShaderStage::Task | ShaderStage::Mesh);
        require(has_payload, "only task and mesh shaders have a payload")?;
        require(self.interface.payload_bytes.is_none(), "the entry point has another payload")?;
        let size = self.types[variable.ty].size;
        within(size, MAX_PAYLOAD_BYTES.into(), "the size of the task payload in bytes")?;
        self.interface.payload_bytes = Some(size as u32);
        Ok(Pointer::new(Base::Payload, OffsetUnit::Natural, variable.ty, WIDE_ALIGN, Marks::COHERENT))
    }

    pub(super) fn set_mesh_outputs(&mut self, inst: Instruction) -> Result<()> {
        require(self.interface.stage == ShaderStage::Mesh, "it is only allowed in a mesh shader")?;
        let counts = [self.dword(inst, 0)?, self.dword(inst, 1)?];
        self.code.effect(Ir::Stage(StageOp::SetMeshOutputs), &counts);
        Ok(())
    }

    pub(super) fn emit_mesh_tasks(&mut self, inst: Instruction) -> Result<()> {
        require(self.interface.stage == ShaderStage::Task, "it is only allowed in a task shader")?;
        if let Some(payload) = inst.optional(3) {
            self.pointer(payload)?;
            let kind = self.types[self.ids.get(payload).ty].kind;
            let is_payload = matches!(kind, Kind::Pointer(StorageClass::TaskPayloadWorkgroupEXT, _));
            require(is_payload, "its last operand is no payload")?;
        }
        let counts = [self.dword(inst, 0)?, self.dword(inst, 1)?, self.dword(inst, 2)?];
        self.code.effect(Ir::Stage(StageOp::EmitMeshTasks), &counts);
        Ok(())
    }
}
