//! AMD's instruction sets for vertex parameters, cubes and lanes.

use spirv::{
    SpvAmdGcnShaderOp as Gcn, SpvAmdShaderBallotOp as Ballot,
    SpvAmdShaderExplicitVertexParameterOp as Parameter,
};
use wavesmith_ir::op::stage::Sampling;
use wavesmith_ir::op::{IntCond, MachineOp, SystemValue};
use wavesmith_ir::{Op as Ir, Type};

use super::pointer::Base;
use crate::binary::Instruction;
use crate::code::Run;
use crate::error::{Result, invalid, require, unsupported};
use crate::module::types::Class;
use crate::reader::Reader;

fn unknown(number: u32) -> Result<Run> {
    unsupported(format_args!("the extended instruction {number}"))
}

impl Reader<'_> {
    pub(super) fn at_vertex(&mut self, number: u32, inst: Instruction) -> Result<Run> {
        let Some(Parameter::InterpolateAtVertexAMD) = Parameter::from_u32(number) else {
            return unknown(number);
        };
        self.require_fragment()?;
        let (pointer, vertex) = (self.pointer(inst.word(0)?)?, self.small_constant(inst.word(1)?)?);
        let Base::Input(first) = pointer.base else { return invalid("its pointer is not to an input") };
        require(vertex < 3, "a primitive has no such vertex")?;
        let vertex = self.code.u32(vertex);
        self.load_input(&pointer, first, Some((Sampling::AtVertex, &[vertex])))
    }

    pub(super) fn gcn_instruction(&mut self, number: u32, inst: Instruction) -> Result<Run> {
        let Some(op) = Gcn::from_u32(number) else { return unknown(number) };
        if op == Gcn::TimeAMD {
            let time = self.code.typed(Ir::Machine(MachineOp::Clock, 0), Type::B64, &[]);
            return Ok(self.code.run([time]));
        }
        let (direction, code) = (self.numbers(inst, 0, Class::Float)?, &mut self.code);
        let direction = code.array::<3>(direction);
        if op == Gcn::CubeFaceIndexAMD {
            let face = code.op(Ir::CubeId, &direction);
            return Ok(code.run([face]));
        }
        // As in AMD's compiler and in Mesa, the major axis keeps its sign.
        let major = code.op(Ir::CubeMa, &direction);
        let (scale, half) = (code.reciprocal(major), code.float_like(major, 0.5));
        Ok(code.map(2, |code, axis| {
            let across = code.op([Ir::CubeSc, Ir::CubeTc][axis], &direction);
            code.mad(across, scale, half)
        }))
    }

    pub(super) fn ballot_instruction(&mut self, number: u32, inst: Instruction) -> Result<Run> {
        let Some(op) = Ballot::from_u32(number) else { return unknown(number) };
        let (values, own) = (self.operand(inst.word(0)?)?.run, self.system(SystemValue::LaneId));
        if op == Ballot::MbcntAMD {
            let mask = self.code.resize(self.code.at(values, 0), Type::B64, false);
            let ([low, high], zero) = (self.code.halves(mask), self.code.u32(0));
            let below = self.code.op(Ir::MbcntLo, &[low, zero]);
            let count = self.code.op(Ir::MbcntHi, &[high, below]);
            return Ok(self.code.run([count]));
        }
        let second = self.operand(inst.word(1)?)?.run;
        let source = match op {
            Ballot::WriteInvocationAMD => {
                let lane = self.dword(inst, 2)?;
                let is_it = self.code.icmp(IntCond::Eq, own, lane);
                return Ok(self.code.zip([second, values], |code, [new, old]| code.select(is_it, new, old)));
            }
            Ballot::SwizzleInvocationsAMD => {
                let code = &mut self.code;
                let (offsets, place) = (code.array::<4>(second), code.op_imm(Ir::And, own, 3));
                let offset = (1..4).fold(offsets[0], |chosen, index| {
                    let is_it = code.icmp_imm(IntCond::Eq, place, index as u64);
                    code.select(is_it, offsets[index], chosen)
                });
                let parts = [code.op_imm(Ir::And, own, !3), code.op_imm(Ir::And, offset, 3)];
                code.op(Ir::Or, &parts)
            }
            // The masks apply within each 32 lanes.
            _ => {
                let code = &mut self.code;
                let [keep, set, flip] = code.array(second).map(|mask| code.op_imm(Ir::And, mask, 31));
                let keep = code.op_imm(Ir::Or, keep, 32);
                [(Ir::And, keep), (Ir::Or, set), (Ir::Xor, flip)]
                    .into_iter()
                    .fold(own, |lane, (op, mask)| code.op(op, &[lane, mask]))
            }
        };
        // An inactive lane gives 0.
        let active = self.code.active_lanes();
        let is_active = self.code.has_lane(active, source);
        Ok(self.code.zip([values], |code, [value]| {
            let moved = code.as_number(value, |code, number| code.op(Ir::Shuffle, &[number, source]));
            let zero = code.int_like(value, 0);
            code.select(is_active, moved, zero)
        }))
    }
}
