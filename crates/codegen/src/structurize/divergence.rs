//! Divergence analysis: which values may differ between the lanes of a wave.
//!
//! This part follows data. `plan` adds what control does: it marks the parameters of blocks where lanes join, and
//! the values that leave a divergent loop. Up to the first loop one sweep in layout order finds all. From there on,
//! each value lists its users.

use cranelift_entity::EntityRef;
use wavesmith_ir::analysis::Groups;
use wavesmith_ir::op::{Bank, Scan, Space, SystemValue};
use wavesmith_ir::{Attributes, Block, Function, Inst, Location, Op, Passing, Terminator, Value};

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
            | LoadColumns(_)
            | SwapRuns(..)
            | IntersectRay(_)
            | BvhStack(_)
            | Opaque(Bank::Vector)
            | Assembly(..)
            | Call(_)
            | CallIndirect(_)
            | SetInactive => Variance::Source,
            _ => Variance::Operands,
        }
    }
}

/// As `Variance::of`, but a local id along an axis that is one lane long is uniform.
fn variance(op: Op, attributes: &Attributes) -> Variance {
    let axis = match op {
        Op::System(SystemValue::LocalIdX) => 0,
        Op::System(SystemValue::LocalIdY) => 1,
        Op::System(SystemValue::LocalIdZ) => 2,
        _ => return Variance::of(op),
    };
    if attributes.workgroup_size.is_some_and(|size| size[axis] == 1) {
        Variance::Uniform
    } else {
        Variance::Source
    }
}

#[derive(Clone, Copy)]
enum User {
    Inst(Inst),
    Param(Value),
    Branch(Block),
}

pub(super) struct Divergence {
    pub divergent: Vec<bool>,
    users: Option<Groups<Value, User>>,
    work: Vec<Value>,
    /// Blocks whose condition has become divergent, for `plan` to take.
    pub new_branches: Vec<Block>,
}

impl Divergence {
    /// The blocks that are not `listed` must be swept.
    pub fn new(func: &Function, listed: &[Block]) -> Divergence {
        let mut analysis = Divergence {
            divergent: vec![false; func.value_count()],
            users: None,
            work: Vec::new(),
            new_branches: Vec::new(),
        };
        if !listed.is_empty() {
            analysis.list_users(func, listed);
        }
        let signature = &func.signature;
        let is_uniform = |index: usize| {
            matches!(signature.inputs.get(index), Some(Location::Sgpr(_)))
                || signature.passing.get(index) == Some(&Passing::Scalar)
        };
        let params = func[Function::ENTRY].params.iter().enumerate();
        analysis.mark(func, params.filter(|it| !is_uniform(it.0)).map(|(_, &param)| param));
        analysis
    }

    fn list_users(&mut self, func: &Function, blocks: &[Block]) {
        let mut uses = Vec::with_capacity(2 * func.inst_count());
        for &block in blocks {
            for &inst in &func[block].insts {
                match variance(func[inst].op, &func.attributes) {
                    Variance::Source => self.work.extend(func.results(inst)),
                    Variance::Operands => {
                        uses.extend(func.args(inst).iter().map(|&arg| (arg, User::Inst(inst))))
                    }
                    Variance::Uniform => {}
                }
            }
            terminator_uses(func, block, |value, user| uses.push((value, user)));
        }
        self.users = Some(Groups::new(func.value_count(), &uses));
    }

    /// Follows the data through a block whose operands and parameters are settled.
    pub fn sweep(&mut self, func: &Function, block: Block) {
        for &inst in &func[block].insts {
            let diverges = match variance(func[inst].op, &func.attributes) {
                Variance::Operands => func.args(inst).iter().any(|arg| self.divergent[arg.index()]),
                variance => variance == Variance::Source,
            };
            if diverges {
                self.mark(func, func.results(inst));
            }
        }
        terminator_uses(func, block, |value, user| match user {
            _ if !self.divergent[value.index()] => {}
            User::Param(param) => self.mark(func, [param]),
            _ => self.new_branches.push(block),
        });
    }

    /// Makes `values` divergent, and all that is listed as depending on them.
    #[inline]
    pub fn mark(&mut self, func: &Function, values: impl IntoIterator<Item = Value>) {
        if self.users.is_none() {
            return values.into_iter().for_each(|value| self.divergent[value.index()] = true);
        }
        self.work.extend(values);
        self.spread(func);
    }

    fn spread(&mut self, func: &Function) {
        let Some(users) = &self.users else { return };
        while let Some(value) = self.work.pop() {
            if std::mem::replace(&mut self.divergent[value.index()], true) {
                continue;
            }
            for &user in &users[value] {
                match user {
                    User::Inst(inst) => self.work.extend(func.results(inst)),
                    User::Param(param) => self.work.push(param),
                    User::Branch(block) => self.new_branches.push(block),
                }
            }
        }
    }
}

fn terminator_uses(func: &Function, block: Block, mut visit: impl FnMut(Value, User)) {
    match func[block].terminator {
        Terminator::Branch(condition, _) => visit(condition, User::Branch(block)),
        Terminator::Jump(edge) => {
            let passed = func[edge.args].iter().zip(&func[edge.block].params);
            passed.for_each(|(&arg, &param)| visit(arg, User::Param(param)));
        }
        _ => {}
    }
}
