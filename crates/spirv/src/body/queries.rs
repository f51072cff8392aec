//! Ray queries. A query is an object in private memory, on which stage lowering runs the search.

use spirv::{Op, RayFlags, RayQueryIntersection};
use wavesmith_ir::op::stage::{RayAction, RayField, RayOp};
use wavesmith_ir::op::{IntCond, Space, StageOp};
use wavesmith_ir::{Flags, Op as Ir, Type, Value};

use super::pointer::Base;
use crate::binary::Instruction;
use crate::code::{Run, Scalars};
use crate::error::{Result, invalid, known_bits, require};
use crate::module::types::{Class, Kind, TypeId};
use crate::reader::Reader;

/// All but that of opacity micromaps.
const RAY_FLAGS: RayFlags = RayFlags::all().difference(RayFlags::FORCE_OPACITY_MICROMAP2_STATE_EXT);

/// What an instruction reads of a query.
pub(super) fn field(op: Op) -> Option<RayField> {
    use Op::*;
    Some(match op {
        RayQueryGetRayFlagsKHR => RayField::Flags,
        RayQueryGetRayTMinKHR => RayField::TMin,
        RayQueryGetWorldRayOriginKHR => RayField::Origin,
        RayQueryGetWorldRayDirectionKHR => RayField::Direction,
        RayQueryGetIntersectionTypeKHR => RayField::Kind,
        RayQueryGetIntersectionTKHR => RayField::T,
        RayQueryGetIntersectionBarycentricsKHR => RayField::Barycentrics,
        RayQueryGetIntersectionFrontFaceKHR => RayField::FrontFace,
        RayQueryGetIntersectionCandidateAABBOpaqueKHR => RayField::Opaque,
        RayQueryGetIntersectionPrimitiveIndexKHR => RayField::PrimitiveIndex,
        RayQueryGetIntersectionGeometryIndexKHR => RayField::GeometryIndex,
        RayQueryGetIntersectionInstanceIdKHR => RayField::InstanceId,
        RayQueryGetIntersectionInstanceCustomIndexKHR => RayField::CustomIndex,
        RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => RayField::RecordOffset,
        RayQueryGetIntersectionObjectRayOriginKHR => RayField::ObjectOrigin,
        RayQueryGetIntersectionObjectRayDirectionKHR => RayField::ObjectDirection,
        RayQueryGetIntersectionObjectToWorldKHR => RayField::ObjectToWorld,
        RayQueryGetIntersectionWorldToObjectKHR => RayField::WorldToObject,
        RayQueryGetIntersectionTriangleVertexPositionsKHR => RayField::Positions,
        _ => return None,
    })
}

impl Reader<'_> {
    /// Operand `index`, an acceleration structure, as the halves of its address.
    pub(super) fn structure(&mut self, inst: Instruction, index: usize) -> Result<[Value; 2]> {
        let operand = self.operand(inst.word(index)?)?;
        require(
            self.types[operand.ty].kind == Kind::AccelerationStructure,
            "its operand is not an acceleration structure",
        )?;
        Ok(self.code.array(operand.run))
    }

    /// Operand `index`, the flags of a ray.
    pub(super) fn ray_flags(&mut self, inst: Instruction, index: usize) -> Result<Value> {
        let flags = self.dword(inst, index)?;
        if let Some(bits) = self.code.func.as_constant(flags) {
            known_bits!(RayFlags, bits as u32, RAY_FLAGS)?;
        }
        Ok(flags)
    }

    /// `OpConvertUToAccelerationStructureKHR`.
    pub(super) fn structure_at_address(&mut self, inst: Instruction) -> Result<Run> {
        let address = self.numbers(inst, 0, Class::Int)?;
        Ok(self.code.bitcast(address, Type::B32))
    }

    /// Runs `op` on the query that the first operand points to.
    fn on_query(&mut self, inst: Instruction, op: RayOp, rest: &[Value]) -> Result<Run> {
        let pointer = self.pointer(inst.word(0)?)?;
        let (Base::Memory(Space::Private, base), Kind::RayQuery) =
            (pointer.base, self.types[pointer.place.ty].kind)
        else {
            return invalid("its pointer is not to a ray query in Private or Function storage");
        };
        let mut args = Scalars::from_slice(&[self.address(&pointer, base, pointer.place.offset)]);
        args.extend_from_slice(rest);
        self.code.expect(args.len() == op.operands() && args.iter().all(|&it| self.code.ty(it) == Type::B32));
        self.interface.has_ray_queries = true;
        let results = self.code.inst(Ir::Stage(StageOp::Ray(op)), Flags::empty(), &args, op.results());
        Ok(self.code.run(results))
    }

    /// The instructions without a result.
    pub(super) fn change_query(&mut self, inst: Instruction) -> Result<()> {
        let mut args = Scalars::new();
        let action = match inst.op {
            Op::RayQueryInitializeKHR => {
                args.extend(self.structure(inst, 1)?);
                args.extend([self.ray_flags(inst, 2)?, self.dword(inst, 3)?]);
                for first in [4, 6] {
                    let vector = self.numbers(inst, first, Class::Float)?;
                    args.extend(self.code.array::<3>(vector));
                    args.push(self.scalar(inst, first + 1, Class::Float)?);
                }
                RayAction::Start
            }
            Op::RayQueryGenerateIntersectionKHR => {
                args.push(self.scalar(inst, 1, Class::Float)?);
                RayAction::Generate
            }
            Op::RayQueryConfirmIntersectionKHR => RayAction::Confirm,
            _ => RayAction::Terminate,
        };
        self.on_query(inst, RayOp::new(action), &args).map(drop)
    }

    pub(super) fn proceed(&mut self, inst: Instruction) -> Result<Run> {
        self.on_query(inst, RayOp::new(RayAction::Proceed), &[])
    }

    pub(super) fn read_query(&mut self, inst: Instruction, field: RayField, ty: TypeId) -> Result<Run> {
        use RayField::*;
        let committed = !matches!(field, Flags | TMin | Origin | Direction | Opaque)
            && match RayQueryIntersection::from_u32(self.small_constant(inst.word(1)?)?) {
                Some(which) => which == RayQueryIntersection::RayQueryCommittedIntersectionKHR,
                None => return invalid("it names neither the candidate nor the committed intersection"),
            };
        let dwords = self.on_query(inst, RayOp::read(field, committed), &[])?;
        Ok(match self.types[ty].class {
            Class::Bool => self.code.zip([dwords], |code, [it]| code.icmp_imm(IntCond::Ne, it, 0)),
            _ => dwords,
        })
    }
}
