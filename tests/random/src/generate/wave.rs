//! Operations across lanes.

use wavesmith_ir::op::{Bank, Dpp, IntCond, MachineOp, Permlane, ReduceOp, Reduction, Scan, SystemValue};
use wavesmith_ir::{Op, Type, Value};
use wavesmith_isa::{Feature, Opcode};

use super::{Class, PINNED, Writer};
use crate::Features;

impl Writer<'_> {
    pub(super) fn wave_statement(&mut self) {
        if self.has(Features::ASSEMBLY) && self.chance(20) {
            return self.assembly();
        }
        let (value, class) = match self.below(10) {
            0..6 if self.has(Features::SUBGROUP) => self.subgroup(),
            6 if self.shared.is_spirv && self.has(Features::SUBGROUP) => return self.quad_move(),
            7 if self.has(Features::SUBGROUP) && !self.has(Features::CROSS_LANE) => {
                (self.vote(), Class::BOOL)
            }
            6..9 if self.has(Features::CROSS_LANE) => {
                let value = if self.chance(25) { self.whole_wave() } else { self.lane_movement() };
                (value, Class::Int(self.code.ty(value)))
            }
            9 if self.has(Features::HARDWARE) && self.chance(30) => {
                let class = Class::Int(self.pick(&[Type::B8, Type::B16, Type::B32, Type::B64]));
                let (bank, value) = (self.pick(Bank::ALL), self.expression(class, 2));
                (self.code.op(Op::Opaque(bank), &[value]), class)
            }
            9 if self.has(Features::HARDWARE) => {
                let op = self.pick(&[
                    MachineOp::ScheduleBarrier,
                    MachineOp::Nop,
                    MachineOp::Sleep,
                    MachineOp::SetPriority,
                ]);
                return self.code.effect(Op::Machine(op, 1), &[]);
            }
            _ => return,
        };
        self.consume_unless_pixel(value, class);
    }

    /// For a value that helper lanes may or may not influence or get.
    pub(super) fn consume_unless_pixel(&mut self, value: Value, class: Class) {
        if self.shared.is_pixel { self.observe(value) } else { self.consume(value, class) }
    }

    fn lanes(&self) -> u32 {
        self.shared.target.wave_size().lanes()
    }

    fn lane_id(&mut self) -> Value {
        self.code.op(Op::System(SystemValue::LaneId), &[])
    }

    fn agreed(&mut self, value: Value) -> Value {
        self.at(PINNED, |writer| writer.code.op(Op::ReadFirstLane, &[value]))
    }

    /// The number of an active lane: a random one if that is active, or else the lane's own.
    pub(super) fn active_lane(&mut self) -> Value {
        let (word, yes) = (self.word(0), self.code.bool(true));
        let wanted = self.code.op_imm(Op::And, word, (self.lanes() - 1).into());
        let active = self.code.typed(Op::Ballot, Type::B64, &[yes]);
        let shifted = self.code.op(Op::LShr, &[active, wanted]);
        let bit = self.code.op_imm(Op::And, shifted, 1);
        let (is_active, own) = (self.code.op_imm(Op::ICmp(IntCond::Ne), bit, 0), self.lane_id());
        self.code.select(is_active, wanted, own)
    }

    fn subgroup(&mut self) -> (Value, Class) {
        let (ty, uniform) = (self.int_type(), self.chance(15));
        let operand = self.uniformly(uniform, |writer| writer.expression(Class::Int(ty), 1));
        let value = match self.below(14) {
            0..3 => {
                let (vote, ty) = (self.expression(Class::BOOL, 2), self.pick(&[Type::B32, Type::B64]));
                self.code.typed(Op::Ballot, ty, &[vote])
            }
            3 | 4 => self.code.op(Op::ReadFirstLane, &[operand]),
            5 => {
                let lane = self.active_lane();
                let lane = self.agreed(lane);
                self.code.op(Op::ReadLane, &[operand, lane])
            }
            6 if !self.shared.is_spirv => {
                let (written, lane) = (self.leaf(Class::Int(ty)), self.active_lane());
                let args = [self.agreed(written), self.agreed(lane), operand];
                self.code.op(Op::WriteLane, &args)
            }
            7 | 8 => {
                let lane = self.active_lane();
                self.code.op(Op::Shuffle, &[operand, lane])
            }
            9 if !self.shared.is_pixel => {
                let mask = self.read_input(if self.lanes() == 64 { Type::B64 } else { Type::B32 });
                let mask = self.agreed(mask);
                self.code.op(Op::InverseBallot, &[mask])
            }
            10 => {
                let vote = self.expression(Class::BOOL, 1);
                self.code.op(Op::QuadAny, &[vote])
            }
            _ => return self.reduction(operand),
        };
        (value, Class::Int(self.code.ty(value)))
    }

    /// Whether something holds in some lane, or in none.
    fn vote(&mut self) -> Value {
        let (holds, cond) = (self.expression(Class::BOOL, 2), self.pick(&[IntCond::Ne, IntCond::Eq]));
        let lanes = self.code.typed(Op::Ballot, Type::B64, &[holds]);
        self.code.op_imm(Op::ICmp(cond), lanes, 0)
    }

    /// A broadcast or a swap within quads. What it reads from an inactive lane is unspecified.
    pub(super) fn quad_move(&mut self) {
        let (ty, lane, is_swap) = (self.int_type(), self.below(4) as u8, self.chance(60));
        let lanes = [0, 1, 2, 3].map(|own| if is_swap && lane != 0 { own ^ lane } else { lane });
        let args = [self.code.func.undef(ty), self.expression(Class::Int(ty), 1)];
        let moved = self.code.op(Op::Dpp(Dpp { bound_zero: false, ..Dpp::quad(lanes) }), &args);
        let moved = self.with_helpers(moved);
        self.observe(moved);
    }

    fn reduction(&mut self, integer: Value) -> (Value, Class) {
        let ops =
            if self.has(Features::FLOAT) { ReduceOp::ALL } else { &ReduceOp::ALL[..ReduceOp::FAdd as usize] };
        let (op, scan) = (self.pick(ops), self.pick(Scan::ALL));
        let cluster =
            if scan == Scan::None && self.chance(40) { 1 << self.below(self.lanes().ilog2() + 1) } else { 0 };
        let reduce = Op::Reduce(Reduction { op, scan, cluster });
        if (op as usize) < ReduceOp::FAdd as usize {
            return (self.code.op(reduce, &[integer]), Class::Int(self.code.ty(integer)));
        }
        // Small integers add up alike in any order; factors are 1 or -1.
        let (ty, word) = (self.float_type(), self.word(0));
        let small = self.code.op_imm(Op::AShr, word, if op == ReduceOp::FMul { 31 } else { 28 });
        let odd = self.code.op_imm(Op::Or, small, 1);
        let operand = self.code.typed(Op::SToF, ty, &[odd]);
        (self.code.op(reduce, &[operand]), Class::Float(ty))
    }

    fn dpp(&mut self) -> Dpp {
        let has_rows_only = self.shared.target.has_feature(Feature::Dpp8);
        let amount = 1 + self.below(15) as u16;
        let control = match self.below(8) {
            _ if !self.shared.target.has_feature(Feature::Dpp) => self.below(0x100) as u16,
            0 | 1 => self.below(0x100) as u16,
            2..6 => self.pick(&[0x100, 0x110, 0x120]) + amount,
            6 => self.pick(&[0x140, 0x141]),
            _ if has_rows_only => self.pick(&[0x150, 0x160]) + amount,
            _ => self.pick(&[0x130, 0x134, 0x138, 0x13c, 0x142, 0x143]),
        };
        let [mut row_mask, bank_mask] =
            [(); 2].map(|()| if self.chance(75) { 15 } else { self.below(16) as u8 });
        // A broadcast has no source for the rows before it.
        row_mask &= match control {
            0x142 => 0b1110,
            0x143 => 0b1100,
            _ => 0b1111,
        };
        Dpp { control, row_mask, bank_mask, bound_zero: self.chance(50) }
    }

    fn lane_movement(&mut self) -> Value {
        let (target, ty) = (self.shared.target, self.int_type());
        let [old, source] = [(); 2].map(|()| self.expression(Class::Int(ty), 1));
        match self.below(10) {
            0 | 1 if target.has(Opcode::DsPermuteB32) => {
                // Each lane names one lane of its own half, and is named by one.
                let (op, lane, flip) =
                    (self.pick(&[Op::Bpermute, Op::Permute]), self.lane_id(), self.below(32));
                let partner = self.code.op_imm(Op::Xor, lane, flip.into());
                let args = [self.code.op_imm(Op::Shl, partner, 2), self.word(1)];
                self.code.op(op, &args)
            }
            0 | 1 => {
                // The partner may be inactive.
                let (lane, flip) = (self.lane_id(), self.below(self.lanes()));
                let partner = self.code.op_imm(Op::Xor, lane, flip.into());
                let moved = self.code.op(Op::Shuffle, &[source, partner]);
                self.observe(moved);
                old
            }
            2 => {
                let pattern = if self.chance(40) { 0x8000 + self.below(0x100) } else { self.below(0x8000) };
                let word = self.word(1);
                let moved = self.code.op(Op::Swizzle(pattern as u16), &[word]);
                self.with_helpers(moved)
            }
            3 if target.has_feature(Feature::Dpp8) => {
                let selectors = self.below(1 << 24);
                self.code.op(Op::Dpp8(selectors), &[source])
            }
            4 if target.has(Opcode::VPermlane16B32) => {
                let permlane =
                    Permlane { cross: self.chance(50), fetch_inactive: false, bound_zero: self.chance(50) };
                let selector = self.constant(Class::WORD);
                self.code.op(Op::Permlane(permlane), &[old, source, selector, self.anchors.uniform_noise])
            }
            5 if target.has(Opcode::VPermlane64B32) => {
                let swapped = self.code.op(Op::Permlane64, &[source]);
                self.observe(swapped);
                old
            }
            _ => {
                let dpp = self.dpp();
                let moved = self.code.op(Op::Dpp(dpp), &[old, source]);
                self.with_helpers(moved)
            }
        }
    }

    /// A move within a quad may read a helper lane, which runs only if it is asked for.
    fn with_helpers(&mut self, moved: Value) -> Value {
        if self.shared.is_pixel { self.at(PINNED, |writer| writer.code.op(Op::Wqm, &[moved])) } else { moved }
    }

    /// A few steps that every lane of the wave takes, as in a hand-written scan.
    fn whole_wave(&mut self) -> Value {
        let ty = self.int_type().max(Type::B32);
        let (own, filler) = (self.expression(Class::Int(ty), 1), self.constant(Class::Int(ty)));
        self.at(PINNED, |writer| {
            let mut value = writer.code.op(Op::SetInactive, &[own, filler]);
            for _ in 0..1 + writer.below(3) {
                let (dpp, op) = (writer.dpp(), writer.pick(&[Op::IAdd, Op::Xor, Op::UMax]));
                let moved = writer.code.op(Op::Dpp(dpp), &[filler, value]);
                value = writer.code.op(op, &[value, moved]);
            }
            if writer.chance(30) {
                let last = writer.code.u32(writer.lanes() - 1);
                value = writer.code.op(Op::ReadLane, &[value, last]);
            }
            writer.code.op(Op::StrictWwm, &[value])
        })
    }
}
