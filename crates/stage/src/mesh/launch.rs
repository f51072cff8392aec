//! Makes a workgroup of a primitive shader's group: its ids, its barriers, and the counts that it hands on.

use cranelift_entity::EntityRef;
use wavesmith_ir::op::stage::BuiltIn;
use wavesmith_ir::op::{Access, IntCond, MachineOp, Scope, Space, Spaces, StageOp};
use wavesmith_ir::{Block, Location, Op, Terminator, Type, Value};
use wavesmith_isa::Feature;

use super::{Shape, task};
use crate::exchange::{new_variable, read_variable, write_variable};
use crate::flow::Field;
use crate::lowering::Lowering;
use crate::vertex::ngg;

/// With `Feature::MeshletLaunch`.
const GROUP_IDS: [Field; 3] =
    [(Location::Sgpr(4), 0, 16), (Location::Sgpr(4), 16, 16), (Location::Sgpr(5), 16, 16)];
const LOCAL_ID_BITS: u32 = 10;
/// Without it, the group's first thread gets the workgroup's number.
const GROUP_NUMBER: Location = Location::Vgpr(5);

/// A dword in LDS that the group's first thread writes for all.
#[derive(Clone, Copy)]
struct Notice(Value);

impl Notice {
    fn new(lowering: &mut Lowering, name: &str) -> Notice {
        Notice(lowering.allocate_lds(name, 4, 4))
    }

    fn post(lowering: &mut Lowering, thread: Value, notices: &[(Notice, Value)]) {
        let after = lowering.begin_if_zero(thread);
        for &(Notice(address), value) in notices {
            lowering.code.store(Access::new(Space::Lds, 4), address, value);
        }
        lowering.end_if(after);
    }

    fn read(self, lowering: &mut Lowering) -> Value {
        let value = lowering.code.load(Access::new(Space::Lds, 4), Type::B32, self.0);
        lowering.code.op(Op::ReadFirstLane, &[value])
    }
}

pub(super) struct Ids {
    size: [u32; 3],
    pub thread: Value,
    pub wave: Value,
    /// Those that the shader reads.
    pub group: [Value; 3],
}

impl Ids {
    /// With `is_linear`, every grid is a single row.
    pub fn new(lowering: &mut Lowering, shape: Shape, is_linear: bool) -> Ids {
        let zero = lowering.code.u32(0);
        let (thread, wave) = match shape.waves {
            1 => (lowering.lane(), zero),
            _ => (lowering.thread(ngg::WAVE_INDEX), lowering.read(ngg::WAVE_INDEX)),
        };
        let mut ids = Ids { size: shape.size, thread, wave, group: [zero; 3] };
        if !lowering.needs.reads(BuiltIn::WorkgroupId) {
            return ids;
        } else if lowering.target.has_feature(Feature::MeshletLaunch) {
            ids.group = GROUP_IDS.map(|field| lowering.read(field));
            return ids;
        }
        let mut number = lowering.register(GROUP_NUMBER);
        if shape.working_waves == 1 {
            number = lowering.code.op(Op::ReadFirstLane, &[number]);
        } else {
            let notice = Notice::new(lowering, "workgroup");
            Notice::post(lowering, thread, &[(notice, number)]);
            lowering.share_lds(Scope::Workgroup);
            number = notice.read(lowering);
        }
        if is_linear {
            ids.group[0] = number;
            return ids;
        }
        let [width, height] = [0, 1].map(|axis| lowering.user_sgpr(task::COUNTS[axis]));
        let code = &mut lowering.code;
        let row = code.op(Op::UDiv, &[number, width]);
        let layer = code.op(Op::UDiv, &[row, height]);
        let mut rest = |whole, parts, size| {
            let covered = code.op(Op::IMul, &[parts, size]);
            code.op(Op::ISub, &[whole, covered])
        };
        ids.group = [rest(number, row, width), rest(row, layer, height), layer];
        ids
    }

    pub fn local(&self, lowering: &mut Lowering, axis: usize) -> Value {
        let (before, after): (u32, u32) =
            (self.size[..axis].iter().product(), self.size[axis + 1..].iter().product());
        if before * after == 1 {
            return self.thread;
        } else if lowering.target.has_feature(Feature::MeshletLaunch) {
            let bits = self.size[axis].next_power_of_two().ilog2();
            return lowering.read((Location::Vgpr(0), LOCAL_ID_BITS * axis as u32, bits));
        }
        let steps = lowering.code.op_imm(Op::UDiv, self.thread, before.into());
        if after == 1 { steps } else { lowering.code.op_imm(Op::URem, steps, self.size[axis].into()) }
    }
}

/// Waves that only export must still join each barrier of those that run the shader. Every wave counts the barriers
/// that it has passed, and the first says which one is the last.
#[derive(Clone, Copy)]
pub(super) struct Stragglers {
    passed: Value,
    last: Notice,
}

fn body_blocks(lowering: &Lowering) -> impl Iterator<Item = Block> + use<> {
    lowering.part.blocks.clone().map(Block::new)
}

fn has_barrier(lowering: &Lowering, block: Block) -> bool {
    let func = &*lowering.code.func;
    func[block].insts.iter().any(|&inst| func[inst].op == Op::Barrier)
}

impl Stragglers {
    pub fn new(lowering: &mut Lowering, shape: Shape, thread: Value) -> Option<Stragglers> {
        let is_possible = (2..shape.waves).contains(&shape.working_waves);
        (is_possible && body_blocks(lowering).any(|block| has_barrier(lowering, block))).then(|| {
            let (passed, last) = (new_variable(lowering), Notice::new(lowering, "last_barrier"));
            let zero = lowering.code.u32(0);
            write_variable(lowering, passed, zero);
            // The first barrier of any wave comes after this.
            Notice::post(lowering, thread, &[(last, zero)]);
            Stragglers { passed, last }
        })
    }

    fn next(self, lowering: &mut Lowering) -> Value {
        let passed = read_variable(lowering, self.passed);
        lowering.code.op_imm(Op::IAdd, passed, 1)
    }

    /// Joins barriers from the one with the number `next` to the last.
    fn catch_up(self, lowering: &mut Lowering, next: Value) {
        let next = lowering.code.op(Op::ReadFirstLane, &[next]);
        let [header, after] = [(); 2].map(|()| lowering.code.func.new_block());
        lowering.code.jump(header, &[next]);
        lowering.code.block = header;
        lowering.code.func[header].merge = Some(after);
        let current = lowering.code.func.add_param(header, Type::B32);
        lowering.share_lds(Scope::Workgroup);
        let last = self.last.read(lowering);
        let (is_last, next) =
            (lowering.code.icmp(IntCond::Eq, current, last), lowering.code.op_imm(Op::IAdd, current, 1));
        lowering.code.branch(is_last, (after, &[]), (header, &[next]));
        lowering.code.block = after;
    }
}

/// Fits the shader's own barriers to the waves that run it. With `writes_ring`, some outputs are in global memory.
pub(super) fn adapt_barriers(
    lowering: &mut Lowering,
    shape: Shape,
    stragglers: Option<Stragglers>,
    writes_ring: bool,
) {
    let (current, is_alone) = (lowering.code.block, shape.working_waves == 1);
    for block in body_blocks(lowering) {
        lowering.code.block = block;
        for inst in std::mem::take(&mut lowering.code.func[block].insts) {
            lowering.code.keep(inst);
            match &mut lowering.code.func[inst].op {
                Op::Fence(fence) if is_alone && fence.spaces == Spaces::LDS => fence.scope = Scope::Wave,
                Op::Fence(fence) if !is_alone && writes_ring && fence.ordering.releases() => {
                    fence.spaces |= Spaces::GLOBAL;
                }
                op @ Op::Barrier if is_alone => *op = Op::Machine(MachineOp::ScheduleBarrier, 0),
                Op::Barrier if let Some(stragglers) = stragglers => {
                    let next = stragglers.next(lowering);
                    write_variable(lowering, stragglers.passed, next);
                }
                _ => {}
            }
        }
    }
    lowering.code.block = current;
}

/// What `OpSetMeshOutputsEXT` has been given, packed as `GS_ALLOC_REQ` takes it.
#[derive(Clone, Copy)]
pub(super) enum Counts {
    /// Every invocation sets this constant.
    Fixed(Value),
    /// The address of a variable. The first invocation's counts.
    Held(Value),
}

/// There must be both vertices and primitives, or neither.
fn packed(lowering: &mut Lowering, [vertices, primitives]: [Value; 2]) -> Value {
    let (both, zero) = (ngg::pack_counts(lowering, vertices, primitives), lowering.code.u32(0));
    let least = lowering.code.op(Op::UMin, &[vertices, primitives]);
    let is_empty = lowering.code.icmp(IntCond::Eq, least, zero);
    lowering.code.select(is_empty, zero, both)
}

impl Counts {
    pub fn new(lowering: &mut Lowering, shape: Shape) -> Counts {
        let func = &*lowering.code.func;
        let mut sets = lowering.needs.operations.iter().filter(|it| it.1 == StageOp::SetMeshOutputs);
        let next = |&block: &Block| {
            if let Terminator::Jump(edge) = func[block].terminator { Some(edge.block) } else { None }
        };
        let mut certain = std::iter::successors(Some(lowering.part.body), next).take(func.blocks.len());
        if let (Some(&(set, _)), None) = (sets.next(), sets.next())
            && let &[vertices, primitives] = func.args(set)
            && func.as_constant(vertices).is_some_and(|count| count <= shape.vertices.into())
            && func.as_constant(primitives).is_some_and(|count| count <= shape.primitives.into())
            && certain.any(|block| func[block].insts.contains(&set))
        {
            return Counts::Fixed(packed(lowering, [vertices, primitives]));
        }
        let (address, zero) = (new_variable(lowering), lowering.code.u32(0));
        write_variable(lowering, address, zero);
        Counts::Held(address)
    }

    pub fn set(self, lowering: &mut Lowering, counts: [Value; 2]) {
        if let Counts::Held(address) = self {
            let both = packed(lowering, counts);
            write_variable(lowering, address, both);
        }
    }

    /// Brings the group together after the shader's code, if anything needs that, and gives each wave the counts.
    pub fn share(
        self,
        lowering: &mut Lowering,
        shape: Shape,
        thread: Value,
        stragglers: Option<Stragglers>,
        has_outputs_in_lds: bool,
    ) -> Value {
        let (own, is_fixed) = match self {
            Counts::Fixed(counts) => (counts, true),
            Counts::Held(address) => (read_variable(lowering, address), false),
        };
        let notice = (shape.waves > 1 && !is_fixed).then(|| Notice::new(lowering, "counts"));
        let ending = stragglers.map(|stragglers| (stragglers, stragglers.next(lowering)));
        let notices = notice.map(|it| (it, own)).into_iter().chain(ending.map(|(it, next)| (it.last, next)));
        let notices = Vec::from_iter(notices);
        if !notices.is_empty() {
            Notice::post(lowering, thread, &notices);
        }
        match ending {
            Some((stragglers, next)) => stragglers.catch_up(lowering, next),
            None if notice.is_none() && !has_outputs_in_lds => {}
            None => lowering.share_lds(if shape.waves > 1 { Scope::Workgroup } else { Scope::Wave }),
        }
        match notice {
            Some(notice) => notice.read(lowering),
            None if is_fixed => own,
            None => lowering.code.op(Op::ReadFirstLane, &[own]),
        }
    }
}
