//! Subgroup and quad operations.

use anyhow::{Context, Result};
use wavesmith_ir::op::{Dpp, IntCond, ReduceOp, Reduction, Scan};
use wavesmith_ir::{Inst, Op, Type, Value};

use super::{Id, Ty, Writer, list};
use crate::generate::Class;

const SUBGROUP_SCOPE: u32 = 3;
const BALLOT: Ty = Ty::Vector(Class::WORD, 4);

impl Writer<'_, '_> {
    fn across_lanes(&mut self, ty: impl Into<Ty>, name: &str, operands: impl std::fmt::Display) -> Id {
        let scope = self.u32(SUBGROUP_SCOPE);
        self.emit(ty, &format!("GroupNonUniform{name}"), format_args!("{scope} {operands}"))
    }

    /// `inst` as a vote, if it compares the whole ballot that `previous` takes with zero.
    pub(super) fn vote(&mut self, inst: Inst, previous: Option<Inst>) -> Result<Option<Id>> {
        let func = self.func;
        let (Op::ICmp(cond), &[lanes, zero]) = (func[inst].op, func.args(inst)) else { return Ok(None) };
        let ballot = func.producer(lanes).filter(|&it| Some(it) == previous && func[it].op == Op::Ballot);
        let Some(ballot) =
            ballot.filter(|_| func.ty(lanes) == Type::B64 && func.as_constant(zero) == Some(0))
        else {
            return Ok(None);
        };
        let holds = self.integer(func.args(ballot)[0])?;
        Ok(match cond {
            IntCond::Ne => Some(self.across_lanes(Class::BOOL, "Any", holds)),
            IntCond::Eq => {
                let fails = self.emit(Class::BOOL, "LogicalNot", holds);
                Some(self.across_lanes(Class::BOOL, "All", fails))
            }
            _ => None,
        })
    }

    pub(super) fn subgroup_operation(
        &mut self,
        op: Op,
        args: &[Value],
        ty: Type,
    ) -> Result<Option<(Id, Class)>> {
        let (class, halves) = (Class::Int(ty), Ty::Vector(Class::WORD, 2));
        let id = match op {
            Op::Reduce(reduction) => return self.reduction(reduction, args[0], ty).map(Some),
            Op::Ballot => {
                let lanes = self.integer(args[0]).map(|holds| self.across_lanes(BALLOT, "Ballot", holds))?;
                if ty == Type::B32 {
                    self.emit(class, "CompositeExtract", format_args!("{lanes} 0"))
                } else {
                    let low = self.emit(halves, "VectorShuffle", format_args!("{lanes} {lanes} 0 1"));
                    self.emit(class, "Bitcast", low)
                }
            }
            Op::InverseBallot => {
                let (mask, zero) = (self.integer(args[0])?, self.u32(0));
                let parts = match self.func.ty(args[0]) {
                    Type::B64 => list([self.emit(halves, "Bitcast", mask), zero, zero]),
                    _ => list([mask, zero, zero, zero]),
                };
                let lanes = self.emit(BALLOT, "CompositeConstruct", parts);
                self.across_lanes(class, "InverseBallot", lanes)
            }
            Op::ReadFirstLane => {
                self.integer(args[0]).map(|it| self.across_lanes(class, "BroadcastFirst", it))?
            }
            Op::ReadLane | Op::Shuffle => {
                let operands = list([self.integer(args[0])?, self.integer(args[1])?]);
                self.across_lanes(class, if op == Op::Shuffle { "Shuffle" } else { "Broadcast" }, operands)
            }
            Op::QuadAny => {
                self.integer(args[0]).map(|it| self.emit(class, "GroupNonUniformQuadAnyKHR", it))?
            }
            Op::Dpp(dpp) => {
                let is = |lanes| Dpp::quad(lanes).control == dpp.control;
                let broadcast = (0..4).find(|&lane| is([lane; 4])).map(|lane| ("QuadBroadcast", lane));
                let swap = (0..3).find(|way| is([0, 1, 2, 3].map(|lane| lane ^ (way + 1))));
                let (name, how) =
                    broadcast.or(swap.map(|way| ("QuadSwap", way))).context("it is no quad move")?;
                let operands = list([self.integer(args[1])?, self.u32(how.into())]);
                self.across_lanes(class, name, operands)
            }
            _ => return Ok(None),
        };
        Ok(Some((id, class)))
    }

    fn reduction(&mut self, reduction: Reduction, operand: Value, ty: Type) -> Result<(Id, Class)> {
        let is_float = reduction.op as usize >= ReduceOp::FAdd as usize;
        let class = if is_float { Class::Float(ty) } else { Class::Int(ty) };
        let name = match reduction.op {
            op @ (ReduceOp::And | ReduceOp::Or | ReduceOp::Xor) => format!("Bitwise{op:?}"),
            op => format!("{op:?}"),
        };
        let value = self.operand(operand, class)?;
        let operands = match (reduction.scan, reduction.cluster) {
            (Scan::None, 0) => format!("Reduce {value}"),
            (Scan::None, cluster) => format!("ClusteredReduce {value} {}", self.u32(cluster.into())),
            (Scan::Inclusive, _) => format!("InclusiveScan {value}"),
            (Scan::Exclusive, _) => format!("ExclusiveScan {value}"),
        };
        Ok((self.across_lanes(class, &name, operands), class))
    }
}
