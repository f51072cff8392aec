//! Subgroup and quad instructions. A subgroup is a wave, and a set of its lanes is 64 bits in either wave size.

use spirv::{BuiltIn, GroupOperation, Op};
use wavesmith_ir::op::{Dpp, FloatCond, IntCond, ReduceOp, Reduction, Scan, SystemValue};
use wavesmith_ir::{Op as Ir, Type, Value};

use crate::binary::Instruction;
use crate::code::{Code, Run};
use crate::error::{Result, name_of, require, unsupported};
use crate::module::types::{Class, TypeId};
use crate::reader::Reader;

/// The lanes of the largest wave.
const MAX_LANES: u32 = 64;

fn reduction(op: Op) -> Option<(ReduceOp, Class)> {
    use Op::*;
    Some(match op {
        GroupNonUniformIAdd | GroupIAdd | GroupIAddNonUniformAMD => (ReduceOp::IAdd, Class::Int),
        GroupNonUniformSMin | GroupSMin | GroupSMinNonUniformAMD => (ReduceOp::SMin, Class::Int),
        GroupNonUniformUMin | GroupUMin | GroupUMinNonUniformAMD => (ReduceOp::UMin, Class::Int),
        GroupNonUniformSMax | GroupSMax | GroupSMaxNonUniformAMD => (ReduceOp::SMax, Class::Int),
        GroupNonUniformUMax | GroupUMax | GroupUMaxNonUniformAMD => (ReduceOp::UMax, Class::Int),
        GroupNonUniformFAdd | GroupFAdd | GroupFAddNonUniformAMD => (ReduceOp::FAdd, Class::Float),
        GroupNonUniformFMin | GroupFMin | GroupFMinNonUniformAMD => (ReduceOp::FMin, Class::Float),
        GroupNonUniformFMax | GroupFMax | GroupFMaxNonUniformAMD => (ReduceOp::FMax, Class::Float),
        GroupNonUniformIMul => (ReduceOp::IMul, Class::Int),
        GroupNonUniformFMul => (ReduceOp::FMul, Class::Float),
        GroupNonUniformBitwiseAnd => (ReduceOp::And, Class::Int),
        GroupNonUniformBitwiseOr => (ReduceOp::Or, Class::Int),
        GroupNonUniformBitwiseXor => (ReduceOp::Xor, Class::Int),
        GroupNonUniformLogicalAnd => (ReduceOp::And, Class::Bool),
        GroupNonUniformLogicalOr => (ReduceOp::Or, Class::Bool),
        GroupNonUniformLogicalXor => (ReduceOp::Xor, Class::Bool),
        _ => return None,
    })
}

/// These have no operand for the scope.
fn is_unscoped(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        SubgroupBallotKHR
            | SubgroupFirstInvocationKHR
            | SubgroupReadInvocationKHR
            | SubgroupAllKHR
            | SubgroupAnyKHR
            | SubgroupAllEqualKHR
            | GroupNonUniformQuadAllKHR
            | GroupNonUniformQuadAnyKHR
    )
}

pub(super) fn is_subgroup_operation(op: Op) -> bool {
    let is_between = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    is_between(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap)
        || is_between(Op::GroupAll, Op::GroupSMax)
        || is_between(Op::GroupIAddNonUniformAMD, Op::GroupSMaxNonUniformAMD)
        || op == Op::GroupNonUniformRotateKHR
        || is_unscoped(op)
}

impl Reader<'_> {
    pub(super) fn subgroup_operation(&mut self, mut inst: Instruction, ty: TypeId) -> Result<Run> {
        use Op::*;
        if !is_unscoped(inst.op) {
            if self.small_constant(inst.word(0)?)? != spirv::Scope::Subgroup as u32 {
                return unsupported("a scope other than Subgroup");
            }
            inst = inst.nested(inst.op, 1);
        }
        if let Some((op, class)) = reduction(inst.op) {
            return self.reduce_lanes(inst, op, class);
        }
        let value = match inst.op {
            GroupNonUniformElect => {
                let (active, lane) = (self.code.active_lanes(), self.system(SystemValue::LaneId));
                let first = self.code.op(Ir::TrailingZeros, &[active]);
                self.code.icmp(IntCond::Eq, lane, first)
            }
            GroupNonUniformAny | SubgroupAnyKHR | GroupAny => {
                self.scalar(inst, 0, Class::Bool).map(|condition| self.code.in_any_lane(condition))?
            }
            GroupNonUniformAll | SubgroupAllKHR | GroupAll => {
                self.scalar(inst, 0, Class::Bool).map(|condition| self.code.in_all_lanes(condition))?
            }
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => self.all_equal(inst)?,
            GroupNonUniformQuadAnyKHR | GroupNonUniformQuadAllKHR => self.quad_vote(inst)?,
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let mask = self.scalar(inst, 0, Class::Bool).map(|condition| self.code.ballot(condition))?;
                let ([low, high], zero) = (self.code.halves(mask), self.code.u32(0));
                return Ok(self.code.run([low, high, zero, zero]));
            }
            GroupNonUniformInverseBallot
            | GroupNonUniformBallotBitExtract
            | GroupNonUniformBallotBitCount
            | GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB => {
                let value = self.inspect_ballot(inst)?;
                self.code.resize(value, self.types[ty].width, false)
            }
            _ => return self.move_between_lanes(inst),
        };
        Ok(self.code.run([value]))
    }

    fn all_equal(&mut self, inst: Instruction) -> Result<Value> {
        let values = self.operand(inst.word(0)?)?;
        let is_float = self.types[values.ty].class == Class::Float;
        let tests = self.code.zip([values.run], |code, [value]| {
            let value = if code.ty(value) == Type::Bool { code.dword(value) } else { value };
            let first = code.op(Ir::ReadFirstLane, &[value]);
            code.op(if is_float { Ir::FCmp(FloatCond::Oeq) } else { Ir::ICmp(IntCond::Eq) }, &[value, first])
        });
        let is_equal = self.code.reduce(Ir::And, tests);
        Ok(self.code.in_all_lanes(is_equal))
    }

    fn quad_vote(&mut self, inst: Instruction) -> Result<Value> {
        let is_all = inst.op == Op::GroupNonUniformQuadAllKHR;
        let condition = self.scalar(inst, 0, Class::Bool)?;
        let sought = if is_all { self.code.not(condition) } else { condition };
        let mut found = self.code.op(Ir::QuadAny, &[sought]);
        if self.is_fragment() {
            found = self.code.op(Ir::Wqm, &[found]);
        }
        Ok(if is_all { self.code.not(found) } else { found })
    }

    /// The lanes that the wave has.
    fn whole_wave(&mut self) -> Value {
        let lanes = self.system(SystemValue::WaveSize);
        self.code.low_ones(Type::B64, lanes)
    }

    /// One of the five masks that compare a lane's number with this lane's.
    pub(super) fn relative_lanes(&mut self, mask: BuiltIn) -> Value {
        let (lane, wave) = (self.system(SystemValue::LaneId), self.whole_wave());
        let (pattern, is_inverted) = match mask {
            BuiltIn::SubgroupEqMask => (1, false),
            BuiltIn::SubgroupGeMask => (!0, false),
            BuiltIn::SubgroupGtMask => (!1, false),
            BuiltIn::SubgroupLtMask => (!0, true),
            _ => (!1, true),
        };
        let pattern = self.code.constant(Type::B64, pattern);
        let moved = self.code.op(Ir::Shl, &[pattern, lane]);
        let lanes = if is_inverted { self.code.not(moved) } else { moved };
        self.code.op(Ir::And, &[lanes, wave])
    }

    fn inspect_ballot(&mut self, inst: Instruction) -> Result<Value> {
        let is_count = inst.op == Op::GroupNonUniformBallotBitCount;
        let dwords = self.numbers(inst, usize::from(is_count), Class::Int)?;
        let ([low, high, ..], wave) = (self.code.array::<4>(dwords), self.whole_wave());
        let mask = self.code.op(Ir::Concat, &[low, high]);
        let mask = self.code.op(Ir::And, &[mask, wave]);
        Ok(match inst.op {
            Op::GroupNonUniformBallotFindLSB => self.code.op(Ir::TrailingZeros, &[mask]),
            Op::GroupNonUniformBallotFindMSB => self.code.highest_one(mask),
            Op::GroupNonUniformBallotBitExtract => {
                self.dword(inst, 1).map(|lane| self.code.has_lane(mask, lane))?
            }
            Op::GroupNonUniformInverseBallot => {
                let uniform = self.code.op(Ir::ReadFirstLane, &[mask]);
                self.code.op(Ir::InverseBallot, &[uniform])
            }
            _ => match self.scan(inst)? {
                Scan::None => self.code.op(Ir::Popcount, &[mask]),
                scan => {
                    let mut own = self.code.u32(0);
                    if scan == Scan::Inclusive {
                        let lane = self.system(SystemValue::LaneId);
                        let is_set = self.code.has_lane(mask, lane);
                        own = self.code.dword(is_set);
                    }
                    let below = self.code.op(Ir::MbcntLo, &[low, own]);
                    self.code.op(Ir::MbcntHi, &[high, below])
                }
            },
        })
    }

    fn scan(&self, inst: Instruction) -> Result<Scan> {
        match GroupOperation::from_u32(inst.word(0)?) {
            Some(GroupOperation::Reduce | GroupOperation::ClusteredReduce) => Ok(Scan::None),
            Some(GroupOperation::InclusiveScan) => Ok(Scan::Inclusive),
            Some(GroupOperation::ExclusiveScan) => Ok(Scan::Exclusive),
            _ => unsupported(format_args!(
                "the group operation {}",
                name_of(inst.word(0)?, GroupOperation::from_u32)
            )),
        }
    }

    /// The size of the cluster that operand `index` gives, if there is one and it is smaller than any wave.
    fn cluster(&mut self, inst: Instruction, index: usize) -> Result<Option<u32>> {
        let Some(id) = inst.optional(index) else { return Ok(None) };
        let size = self.small_constant(id)?;
        require(size.is_power_of_two(), "the cluster size is not a power of two")?;
        Ok(Some(size).filter(|&size| size < MAX_LANES))
    }

    fn reduce_lanes(&mut self, inst: Instruction, op: ReduceOp, class: Class) -> Result<Run> {
        let (scan, values) = (self.scan(inst)?, self.numbers(inst, 1, class)?);
        let cluster = self.cluster(inst, 2)?.filter(|_| scan == Scan::None).unwrap_or(0) as u8;
        let reduce = Ir::Reduce(Reduction { op, scan, cluster });
        Ok(self.code.zip([values], |code, [value]| match (class, op, scan, cluster) {
            (.., 1) => value,
            (Class::Bool, ReduceOp::And, Scan::None, 0) => code.in_all_lanes(value),
            (Class::Bool, ReduceOp::Or, Scan::None, 0) => code.in_any_lane(value),
            _ => code.as_number(value, |code, number| code.op(reduce, &[number])),
        }))
    }

    fn move_between_lanes(&mut self, inst: Instruction) -> Result<Run> {
        use Op::*;
        let values = self.operand(inst.word(0)?)?.run;
        let (op, lane) = match inst.op {
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => (Ir::ReadFirstLane, None),
            GroupNonUniformBroadcast | SubgroupReadInvocationKHR | GroupBroadcast => {
                let lane = self.dword(inst, 1)?;
                let is_constant = self.code.func.as_constant(lane).is_some();
                (
                    Ir::ReadLane,
                    Some(if is_constant { lane } else { self.code.op(Ir::ReadFirstLane, &[lane]) }),
                )
            }
            _ => self.permutation(inst)?,
        };
        let is_quad = matches!(inst.op, GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap);
        let needs_helpers = is_quad && self.is_fragment();
        Ok(self.code.zip([values], |code, [value]| {
            let moved = code.as_number(value, |code, number| match (op, lane) {
                (Ir::Dpp(_), _) => code.op(op, &[code.func.undef(code.ty(number)), number]),
                (Ir::Swizzle(_), _) => code.by_dwords(number, |code, dword| code.op(op, &[dword])),
                (_, Some(lane)) => code.op(op, &[number, lane]),
                (_, None) => code.op(op, &[number]),
            });
            if needs_helpers { code.op(Ir::Wqm, &[moved]) } else { moved }
        }))
    }

    /// The operation for a shuffle, and the lane that it reads if it takes one.
    fn permutation(&mut self, inst: Instruction) -> Result<(Ir, Option<Value>)> {
        use Op::*;
        let operand = self.dword(inst, 1)?;
        let within_quad = |lanes| Ok((Ir::Dpp(Dpp::quad(lanes)), None));
        let exchanged = |bits: u64| within_quad([0, 1, 2, 3].map(|lane| lane ^ bits as u8));
        match (inst.op, self.code.func.as_constant(operand)) {
            (GroupNonUniformShuffle, _) => return Ok((Ir::Shuffle, Some(operand))),
            (GroupNonUniformQuadBroadcast, Some(lane)) => return within_quad([lane as u8; 4]),
            (GroupNonUniformQuadSwap, Some(direction @ 0..3)) => return exchanged(direction + 1),
            (GroupNonUniformShuffleXor, Some(bits @ 0..4)) => return exchanged(bits),
            // The swizzle's fields: the bits of the lane's number to keep, then at bit 10 those to flip.
            (GroupNonUniformShuffleXor, Some(bits @ 4..32)) => {
                return Ok((Ir::Swizzle(0x1f | (bits as u16) << 10), None));
            }
            _ => {}
        }
        let own = self.system(SystemValue::LaneId);
        let (lane, cluster) = match inst.op {
            GroupNonUniformShuffleXor => (self.code.op(Ir::Xor, &[own, operand]), None),
            GroupNonUniformShuffleUp => (self.code.op(Ir::ISub, &[own, operand]), None),
            GroupNonUniformShuffleDown => (self.code.op(Ir::IAdd, &[own, operand]), None),
            GroupNonUniformRotateKHR => (self.code.op(Ir::IAdd, &[own, operand]), self.cluster(inst, 2)?),
            GroupNonUniformQuadBroadcast => (operand, Some(4)),
            _ => return unsupported("this form of the instruction"),
        };
        let Some(low_bits) = cluster.map(|size| u64::from(size - 1)) else {
            return Ok((Ir::Shuffle, Some(lane)));
        };
        let parts = [self.code.op_imm(Ir::And, own, !low_bits), self.code.op_imm(Ir::And, lane, low_bits)];
        Ok((Ir::Shuffle, Some(self.code.op(Ir::Or, &parts))))
    }
}

impl Code {
    fn ballot(&mut self, condition: Value) -> Value {
        self.typed(Ir::Ballot, Type::B64, &[condition])
    }

    pub(super) fn active_lanes(&mut self) -> Value {
        let always = self.bool(true);
        self.ballot(always)
    }

    fn in_any_lane(&mut self, condition: Value) -> Value {
        let lanes = self.ballot(condition);
        self.icmp_imm(IntCond::Ne, lanes, 0)
    }

    fn in_all_lanes(&mut self, condition: Value) -> Value {
        let fails = self.not(condition);
        let lanes = self.ballot(fails);
        self.icmp_imm(IntCond::Eq, lanes, 0)
    }

    pub(super) fn has_lane(&mut self, mask: Value, lane: Value) -> Value {
        let moved = self.op(Ir::LShr, &[mask, lane]);
        let low = self.dword(moved);
        let bit = self.op_imm(Ir::And, low, 1);
        self.icmp_imm(IntCond::Ne, bit, 0)
    }

    /// Applies `cross`, which takes 32 bits, to a number of any width.
    fn by_dwords(&mut self, number: Value, cross: impl Fn(&mut Code, Value) -> Value) -> Value {
        if self.ty(number) == Type::B64 {
            let crossed = self.halves(number).map(|half| cross(self, half));
            return self.op(Ir::Concat, &crossed);
        }
        let dword = self.dword(number);
        let crossed = cross(self, dword);
        self.resize(crossed, self.ty(number), false)
    }

    /// Applies `cross`, which takes no booleans, to any scalar.
    pub(super) fn as_number(&mut self, value: Value, cross: impl FnOnce(&mut Code, Value) -> Value) -> Value {
        if self.ty(value) != Type::Bool {
            return cross(self, value);
        }
        let number = self.dword(value);
        let crossed = cross(self, number);
        self.icmp_imm(IntCond::Ne, crossed, 0)
    }
}
