//! `llvm.amdgcn.*` across lanes. Those that move data work on any type, part by part.

use wavesmith_ir::op::{Dpp, FloatCond, IntCond, Permlane, ReduceOp, Reduction};
use wavesmith_ir::{Flags, Op, Type, Value};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::bits::resize;
use crate::lower::int::Int;
use crate::lower::{Operand, Parts, single};
use crate::types::{Scalar, Ty};

#[derive(Clone, Copy, Debug)]
pub enum Wave {
    /// Takes and gives what the operation does.
    Direct(Op),
    /// Moves data. The bits say which arguments have the result's type; the others are `i32`.
    Move {
        op: Op,
        data: u8,
    },
    /// A ballot of a comparison.
    Compare {
        float: bool,
    },
    Swizzle,
    /// `mov.dpp`, or with `updates` `update.dpp`.
    Dpp {
        updates: bool,
    },
    Dpp8,
    Permlane {
        cross: bool,
    },
    /// Gives the negated result if `negated`.
    Reduce {
        op: ReduceOp,
        negated: bool,
    },
    /// Doubles each bit of a dword.
    BitReplicate,
    /// `s_wqm` or `s_quadmask`: which groups of four bits are not empty, spread over the group or packed.
    Quads {
        packed: bool,
    },
}

impl Wave {
    pub fn from_name(name: &str) -> Option<Wave> {
        use Wave::*;
        let copy = |op| Move { op, data: 0b1 };
        Some(match name {
            "ballot" => Direct(Op::Ballot),
            "inverse.ballot" => Direct(Op::InverseBallot),
            "ds.bpermute" => Direct(Op::Bpermute),
            "ds.permute" => Direct(Op::Permute),
            "wqm.vote" => Direct(Op::QuadAny),
            "readfirstlane" => copy(Op::ReadFirstLane),
            "readlane" => copy(Op::ReadLane),
            "wave.shuffle" => copy(Op::Shuffle),
            "permlane64" => copy(Op::Permlane64),
            "wqm" => copy(Op::Wqm),
            "softwqm" => copy(Op::SoftWqm),
            "strict.wqm" => copy(Op::StrictWqm),
            "strict.wwm" | "wwm" => copy(Op::StrictWwm),
            "writelane" => Move { op: Op::WriteLane, data: 0b101 },
            "set.inactive" => Move { op: Op::SetInactive, data: 0b11 },
            "icmp" | "fcmp" => Compare { float: name == "fcmp" },
            "ds.swizzle" => Swizzle,
            "mov.dpp" | "update.dpp" => Dpp { updates: name == "update.dpp" },
            "mov.dpp8" => Dpp8,
            "permlane16" | "permlanex16" => Permlane { cross: name == "permlanex16" },
            "s.bitreplicate" => BitReplicate,
            "s.wqm" | "s.quadmask" => Quads { packed: name == "s.quadmask" },
            _ => {
                let operation = name.strip_prefix("wave.reduce.")?;
                let op = match operation {
                    "add" | "sub" => ReduceOp::IAdd,
                    "fadd" | "fsub" => ReduceOp::FAdd,
                    "min" => ReduceOp::SMin,
                    "max" => ReduceOp::SMax,
                    "umin" | "umax" | "and" | "or" | "xor" | "fmin" | "fmax" => {
                        ReduceOp::from_name(operation)?
                    }
                    _ => return None,
                };
                Reduce { op, negated: operation.ends_with("sub") }
            }
        })
    }
}

impl Translator<'_, '_> {
    pub(super) fn wave_intrinsic(&mut self, intrinsic: Wave, call: &Call) -> Result<Parts> {
        match intrinsic {
            Wave::Direct(op) => self.direct(op, call, &call.args),
            Wave::Move { op, data } => self.move_parts(op, call, &call.args, data),
            Wave::Compare { float } => self.ballot_of_compare(float, call),
            Wave::Swizzle => {
                let [value, pattern] = self.exactly(&call.args)?;
                self.direct(Op::Swizzle(self.field(pattern, 16)?), call, [value])
            }
            Wave::Dpp { updates } => {
                let (data, fields) = self.like_result(call, 1 + usize::from(updates))?;
                let [control, rows, banks, bound_zero] = self.exactly(fields)?;
                let dpp = Dpp {
                    control: self.field(control, 9)?,
                    row_mask: self.immediate(rows)? as u8 & 0xf,
                    bank_mask: self.immediate(banks)? as u8 & 0xf,
                    bound_zero: self.switch_argument(bound_zero)?,
                };
                self.move_parts(Op::Dpp(dpp), call, &[data[0].clone(), data[data.len() - 1].clone()], 0b11)
            }
            Wave::Dpp8 => {
                let [_, lanes] = self.exactly(&call.args)?;
                self.move_parts(Op::Dpp8(self.field(lanes, 24)?), call, &call.args[..1], 0b1)
            }
            Wave::Permlane { cross } => {
                let [.., fetch_inactive, bound_zero] = self.exactly::<6>(&call.args)?;
                let (fetch_inactive, bound_zero) =
                    (self.switch_argument(fetch_inactive)?, self.switch_argument(bound_zero)?);
                self.move_parts(
                    Op::Permlane(Permlane { cross, fetch_inactive, bound_zero }),
                    call,
                    &call.args[..4],
                    0b11,
                )
            }
            Wave::Reduce { op, negated } => {
                let [value, _strategy] = self.exactly(&call.args)?;
                let scalar = self
                    .scalar(value.ty, |scalar| scalar != Scalar::BFloat && Int(scalar.bits()).is_native())?;
                let total =
                    self.direct(Op::Reduce(Reduction { op, ..Reduction::default() }), call, [value])?;
                let zero = self.b.constant(scalar.part_type(), 0);
                let subtract = if op == ReduceOp::FAdd { Op::FSub } else { Op::ISub };
                Ok(if negated { single(self.b.op(subtract, &[zero, total[0]])) } else { total })
            }
            Wave::BitReplicate => {
                let [value] = self.exactly(&call.args)?;
                let (value, b) = (self.dword(value)?, &mut self.b);
                let mut spread = resize(b, value, Type::B64, false);
                for distance in [16, 8, 4, 2, 1] {
                    let doubled = self.or_shifted(spread, Op::Shl, distance);
                    spread = self.b.op_imm(Op::And, doubled, runs_of_ones(distance, 2 * distance));
                }
                Ok(single(self.or_shifted(spread, Op::Shl, 1)))
            }
            Wave::Quads { packed } => self.quads(packed, call),
        }
    }

    fn move_parts(&mut self, op: Op, call: &Call, args: &[Operand], data: u8) -> Result<Parts> {
        let is_data = |position: usize| position < 8 && data >> position & 1 == 1;
        for (position, arg) in args.iter().enumerate() {
            self.require_type(arg.ty, if is_data(position) { call.result } else { Ty::I32 })?;
        }
        let moves_masks = matches!(op, Op::Wqm | Op::SoftWqm | Op::StrictWqm | Op::StrictWwm);
        let mut results = Parts::new();
        for (index, ty) in self.part_types(call.result)?.into_iter().enumerate() {
            let carrier = if ty == Type::Bool && !moves_masks { Type::B32 } else { ty };
            let column = args.iter().enumerate().map(|(position, arg)| {
                if is_data(position) {
                    resize(&mut self.b, arg.parts[index], carrier, false)
                } else {
                    arg.parts[0]
                }
            });
            let column: Parts = column.collect();
            let moved = self.checked(op, Flags::empty(), &column, &[carrier])?[0];
            results.push(resize(&mut self.b, moved, ty, false));
        }
        Ok(results)
    }

    /// The condition has LLVM's own number. With any other number the result is unspecified.
    fn ballot_of_compare(&mut self, float: bool, call: &Call) -> Result<Parts> {
        use IntCond::*;
        let [x, y, number] = self.exactly(&call.args)?;
        self.require_type(y.ty, x.ty)?;
        let number = self.immediate(number)? as usize;
        let holds = if float {
            self.scalar(x.ty, |scalar| scalar.is_float() && scalar != Scalar::BFloat)?;
            // LLVM's bits are equal, greater, less, unordered.
            let outcomes = number & !0b111 | (number & 0b11) << 1 | (number & 0b100) >> 2;
            FloatCond::ALL.get(outcomes).map(|&cond| self.b.fcmp(cond, x.parts[0], y.parts[0]))
        } else {
            let int = Int(self.scalar(x.ty, Scalar::is_int)?.bits());
            let cond = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle].get(number.wrapping_sub(32));
            cond.map(|&cond| int.compare(&mut self.b, cond, &x.parts, &y.parts))
        };
        match holds {
            Some(holds) => self.checked(Op::Ballot, Flags::empty(), &[holds], &self.part_types(call.result)?),
            None => self.undefined(call.result),
        }
    }

    fn or_shifted(&mut self, value: Value, shift: Op, distance: u32) -> Value {
        let shifted = self.b.op_imm(shift, value, distance.into());
        self.b.op(Op::Or, &[value, shifted])
    }

    fn quads(&mut self, packed: bool, call: &Call) -> Result<Parts> {
        let [mask] = self.exactly(self.like_result(call, 1)?.0)?;
        let bits = self.scalar(mask.ty, |scalar| matches!(scalar, Scalar::Int(32 | 64)))?.bits();
        let pairs = self.or_shifted(mask.parts[0], Op::LShr, 1);
        let quads = self.or_shifted(pairs, Op::LShr, 2);
        let mut result = self.b.op_imm(Op::And, quads, runs_of_ones(1, 4));
        if !packed {
            return Ok(single(self.b.op_imm(Op::IMul, result, 0xf)));
        }
        for run in [1, 2, 4, 8].into_iter().filter(|run| 8 * run <= bits) {
            let merged = self.or_shifted(result, Op::LShr, 3 * run);
            result = self.b.op_imm(Op::And, merged, runs_of_ones(2 * run, 8 * run));
        }
        Ok(single(result))
    }
}

/// The lowest `ones` bits of every `period`.
fn runs_of_ones(ones: u32, period: u32) -> u64 {
    (0..64).filter(|bit| bit % period < ones).fold(0, |mask, bit| mask | 1 << bit)
}
