//! What only the stages of a ray-tracing pipeline have: their variables, their built-ins and their calls.
//!
//! Payloads, callable data and hit attributes are private memory in our own layout, and a call passes an address.
//! Where the callee is inlined, the optimiser makes registers of them.

use spirv::{BuiltIn as Spv, Op, StorageClass};
use wavesmith_ir::op::stage::BuiltIn;
use wavesmith_ir::op::{IntCond, Space, StageOp};
use wavesmith_ir::shader::MAX_HIT_ATTRIBUTE_BYTES;
use wavesmith_ir::shader::ShaderStage::{
    self, AnyHit, Callable, ClosestHit, Intersection, Miss, RayGeneration,
};
use wavesmith_ir::{Op as Ir, Type, Value};

use super::pointer::{Base, OffsetUnit, Pointer};
use super::variables::Declaration;
use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, require, within};
use crate::module::decorations::Marks;
use crate::module::types::{Class, Kind};
use crate::reader::Reader;

const TRACING: &[ShaderStage] = &[RayGeneration, ClosestHit, Miss];
const CALLING: &[ShaderStage] = &[RayGeneration, ClosestHit, Miss, Callable];
const WITH_HIT: &[ShaderStage] = &[Intersection, AnyHit, ClosestHit];

/// What an input of a ray stage is, and its number of components.
pub(super) fn built_in(built_in: Spv, stage: ShaderStage) -> Option<(BuiltIn, u8)> {
    let has_hit = WITH_HIT.contains(&stage);
    let (has_ray, has_kind) = (has_hit || stage == Miss, has_hit && stage != Intersection);
    Some(match built_in {
        Spv::LaunchIdKHR if stage.is_ray() => (BuiltIn::LaunchId, 3),
        Spv::LaunchSizeKHR if stage.is_ray() => (BuiltIn::LaunchSize, 3),
        Spv::IncomingRayFlagsKHR if has_ray => (BuiltIn::RayFlags, 1),
        Spv::CullMaskKHR if has_ray => (BuiltIn::CullMask, 1),
        Spv::WorldRayOriginKHR if has_ray => (BuiltIn::WorldOrigin, 3),
        Spv::WorldRayDirectionKHR if has_ray => (BuiltIn::WorldDirection, 3),
        Spv::RayTminKHR if has_ray => (BuiltIn::TMin, 1),
        Spv::RayTmaxKHR if has_ray => (BuiltIn::TMax, 1),
        Spv::ObjectRayOriginKHR if has_hit => (BuiltIn::ObjectOrigin, 3),
        Spv::ObjectRayDirectionKHR if has_hit => (BuiltIn::ObjectDirection, 3),
        Spv::PrimitiveId if has_hit => (BuiltIn::PrimitiveId, 1),
        Spv::InstanceId if has_hit => (BuiltIn::InstanceId, 1),
        Spv::InstanceCustomIndexKHR if has_hit => (BuiltIn::CustomIndex, 1),
        Spv::RayGeometryIndexKHR if has_hit => (BuiltIn::GeometryIndex, 1),
        Spv::ObjectToWorldKHR if has_hit => (BuiltIn::ObjectToWorld, 12),
        Spv::WorldToObjectKHR if has_hit => (BuiltIn::WorldToObject, 12),
        Spv::HitKindKHR if has_kind => (BuiltIn::HitKind, 1),
        Spv::HitTriangleVertexPositionsKHR if has_kind => (BuiltIn::HitPositions, 9),
        _ => return None,
    })
}

impl Reader<'_> {
    fn require_stage(&self, stages: &[ShaderStage]) -> Result<()> {
        match self.interface.stage {
            stage if stages.contains(&stage) => Ok(()),
            stage => invalid(format_args!("it is not allowed in the {stage} stage")),
        }
    }

    /// A variable of one of the storage classes of ray tracing.
    pub(super) fn ray_stage_variable(&mut self, variable: Declaration) -> Result<Pointer> {
        let data = self.types[variable.ty];
        let (stages, built_in): (&[ShaderStage], _) = match variable.class {
            StorageClass::RayPayloadKHR | StorageClass::CallableDataKHR => {
                return self.slot_variable(variable);
            }
            StorageClass::ShaderRecordBufferKHR => return self.record_variable(variable),
            StorageClass::HitAttributeKHR => (WITH_HIT, BuiltIn::HitAttributes),
            StorageClass::IncomingRayPayloadKHR => (&[AnyHit, ClosestHit, Miss], BuiltIn::IncomingData),
            _ => (&[Callable], BuiltIn::IncomingData),
        };
        self.require_stage(stages)?;
        require(variable.initializer.is_none(), "its storage class allows no initialiser")?;
        self.count_data(data.size)?;
        let bytes = if built_in == BuiltIn::HitAttributes {
            within(data.size, MAX_HIT_ATTRIBUTE_BYTES.into(), "the size of the hit attributes in bytes")?;
            &mut self.interface.hit_attribute_bytes
        } else {
            &mut self.interface.incoming_bytes
        };
        *bytes = (data.size as u32).max(*bytes);
        let base = Base::Memory(Space::Private, self.stage_built_in(built_in, 0));
        Ok(Pointer::new(base, OffsetUnit::Natural, variable.ty, 4, Marks::empty()))
    }

    fn record_variable(&mut self, variable: Declaration) -> Result<Pointer> {
        require(self.interface.stage.is_ray(), "only the stages of ray tracing have a shader record")?;
        let halves = [0, 1].map(|half| self.stage_built_in(BuiltIn::ShaderRecord, half));
        let base = Base::Memory(Space::Global, self.code.op(Ir::Concat, &halves));
        Ok(Pointer::new(base, OffsetUnit::Explicit, variable.ty, 4, Marks::NON_WRITABLE))
    }

    /// The address of the variable that a call passes, which must be of one of `classes`.
    fn passed_data(&mut self, id: u32, classes: [StorageClass; 2]) -> Result<Value> {
        let pointer = self.pointer(id)?;
        match (self.types[self.ids.get(id).ty].kind, pointer.base) {
            (Kind::Pointer(class, _), Base::Memory(Space::Private, base)) if classes.contains(&class) => {
                Ok(self.address(&pointer, base, pointer.place.offset))
            }
            _ => invalid(format_args!("its last operand is not in {:?} storage", classes[0])),
        }
    }

    pub(super) fn trace_ray(&mut self, inst: Instruction) -> Result<()> {
        self.require_stage(TRACING)?;
        let mut args = Scalars::from_slice(&self.structure(inst, 0)?);
        args.push(self.ray_flags(inst, 1)?);
        for index in 2..6 {
            args.push(self.dword(inst, index)?);
        }
        for (index, count) in (6..).zip([3, 1, 3, 1]) {
            let floats = self.numbers(inst, index, Class::Float)?;
            self.code.expect(floats.len() == count);
            args.extend_from_slice(self.code.get(floats));
        }
        let classes = [StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR];
        args.push(self.passed_data(inst.word(10)?, classes)?);
        self.code.effect(Ir::Stage(StageOp::Trace), &args);
        Ok(())
    }

    pub(super) fn execute_callable(&mut self, inst: Instruction) -> Result<()> {
        self.require_stage(CALLING)?;
        let classes = [StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR];
        let args = [self.dword(inst, 0)?, self.passed_data(inst.word(1)?, classes)?];
        self.code.effect(Ir::Stage(StageOp::ExecuteCallable), &args);
        Ok(())
    }

    pub(super) fn report_intersection(&mut self, inst: Instruction) -> Result<Run> {
        self.require_stage(&[Intersection])?;
        let args = [self.scalar(inst, 0, Class::Float)?, self.dword(inst, 1)?];
        let accepted = self.code.several(Ir::Stage(StageOp::ReportHit), &args, Type::B32, 1).at(0);
        let accepted = self.code.icmp_imm(IntCond::Ne, accepted, 0);
        Ok(self.code.run([accepted]))
    }

    /// `OpIgnoreIntersectionKHR` or `OpTerminateRayKHR`.
    pub(super) fn end_any_hit(&mut self, op: Op) -> Result<()> {
        self.require_stage(&[AnyHit])?;
        let op = if op == Op::TerminateRayKHR { StageOp::EndRay } else { StageOp::IgnoreHit };
        self.code.effect(Ir::Stage(op), &[]);
        Ok(())
    }
}
