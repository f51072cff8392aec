//! Divergence analysis: which values may differ between the lanes of a wave.
//!
//! This part follows data. `plan` adds what control does: it marks the parameters of blocks where lanes join, and
//! the values that leave a divergent loop.

use cranelift_entity::EntityRef;
use wavesmith_ir::analysis::Groups;
use wavesmith_ir::op::{Bank, Scan, Space, SystemValue};
use wavesmith_ir::{Attributes, Block, Function, Inst, Location, Op, Passing, Terminator, Value};

use super::order::Order;

/// Where the divergence of an operation's results comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variance {
    Source,
    Uniform,
    Operands,
}

impl Variance {
    pub fn of(op: Op) -> Variance {
        use Op::*;
        use SystemValue::{LaneId, LocalIdX, LocalIdY, LocalIdZ};
        match op {
            Ballot | ReadFirstLane | ReadLane | Machine(..) => Variance::Uniform,
            Reduce(reduction) if reduction.scan == Scan::None && reduction.cluster == 0 => Variance::Uniform,
            Load(access) if matches!(access.space, Space::Private | Space::Flat) => Variance::Source,
            // Such a descriptor can add the lane's number to the address.
            BufferLoad(buffer) if buffer.swizzled => Variance::Source,
            System(LaneId | LocalIdX | LocalIdY | LocalIdZ)
            | Atomic(..)
            | BufferAtomic(..)
            | ImageWrite(_)
            | MbcntLo
            | MbcntHi
            | InverseBallot
            | WasLive
            | IsLive
            | QuadIsLive
            | InterpP1(_)
            | InterpP2(_)
            | InterpMov(_)
            | ParamLoad(_)
            | InterpP10(_)
            | InterpP20(_)
            | WriteLane
            | Bpermute
            | Permute
            | Swizzle(_)
            | Dpp(_)
            | Dpp8(_)
            | Permlane(_)
            | Permlane64
            | Reduce(_)
            | Derivative(_)
            | MatrixProduct(_)
            | LoadTransposed(_)
            | Opaque(Bank::Vector)
            | Assembly(..)
            | Call(_)
            | CallIndirect(_)
            | SetInactive => Variance::Source,
            _ => Variance::Operands,
        }
    }
}

/// Whether `op` is a local id along an axis that is one lane long.
fn is_constant_id(op: Op, attributes: &Attributes) -> bool {
    let ids = [SystemValue::LocalIdX, SystemValue::LocalIdY, SystemValue::LocalIdZ];
    attributes
        .workgroup_size
        .is_some_and(|size| ids.into_iter().zip(size).any(|(id, lanes)| op == Op::System(id) && lanes == 1))
}

#[derive(Clone, Copy)]
enum User {
    Inst(Inst),
    Param(Value),
    Branch(Block),
}

pub(super) struct Divergence {
    pub divergent: Vec<bool>,
    users: Groups<Value, User>,
    work: Vec<Value>,
    /// Blocks whose condition has become divergent, for `plan` to take.
    pub new_branches: Vec<Block>,
}

impl Divergence {
    pub fn new(func: &Function, order: &Order) -> Divergence {
        let signature = &func.signature;
        let is_uniform = |index: usize| {
            matches!(signature.inputs.get(index), Some(Location::Sgpr(_)))
                || signature.passing.get(index) == Some(&Passing::Scalar)
        };
        let params = func[Function::ENTRY].params.iter().enumerate();
        let mut sources: Vec<Value> =
            params.filter(|it| !is_uniform(it.0)).map(|(_, &param)| param).collect();
        let mut uses = Vec::with_capacity(2 * func.inst_count());
        for &block in &order.blocks {
            for &inst in &func[block].insts {
                match Variance::of(func[inst].op) {
                    Variance::Source if !is_constant_id(func[inst].op, &func.attributes) => {
                        sources.extend(func.results(inst))
                    }
                    Variance::Operands => {
                        uses.extend(func.args(inst).iter().map(|&arg| (arg, User::Inst(inst))))
                    }
                    _ => {}
                }
            }
            match func[block].terminator {
                Terminator::Branch(condition, _) => uses.push((condition, User::Branch(block))),
                Terminator::Jump(edge) => {
                    uses.extend(
                        func[edge.args]
                            .iter()
                            .zip(&func[edge.block].params)
                            .map(|(&arg, &param)| (arg, User::Param(param))),
                    );
                }
                _ => {}
            }
        }
        let users = Groups::new(func.value_count(), &uses);
        let mut analysis = Divergence {
            divergent: vec![false; func.value_count()],
            users,
            work: Vec::new(),
            new_branches: Vec::new(),
        };
        analysis.mark(func, sources);
        analysis
    }

    /// Makes `values` divergent, and all that depends on them.
    pub fn mark(&mut self, func: &Function, values: impl IntoIterator<Item = Value>) {
        self.work.extend(values);
        while let Some(value) = self.work.pop() {
            if std::mem::replace(&mut self.divergent[value.index()], true) {
                continue;
            }
            for &user in &self.users[value] {
                match user {
                    User::Inst(inst) => self.work.extend(func.results(inst)),
                    User::Param(param) => self.work.push(param),
                    User::Branch(block) => self.new_branches.push(block),
                }
            }
        }
    }
}
