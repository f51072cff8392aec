//! Task shaders, which run as compute shaders, and the two rings that lead from them to the mesh shaders.
//!
//! A task has one entry in each ring: its payload, and the grid that the command processor is to start.

use cranelift_entity::EntityRef;
use wavesmith_elf::pal::GraphicsRegisters;
use wavesmith_ir::op::stage::{BuiltIn, BuiltInPart};
use wavesmith_ir::op::{
    Axis, BufferAccess, IntCond, MemFlags, Ordering, Scope, Spaces, StageOp, SystemValue,
};
use wavesmith_ir::shader::MAX_PAYLOAD_BYTES;
use wavesmith_ir::{Block, Op, Type, Value};

use crate::description::UserSgpr;
use crate::exchange::{Ring, RingSlot};
use crate::lowering::{Lowering, StageCode};

pub const COUNTS: [UserSgpr; 3] =
    [UserSgpr::WorkgroupCountX, UserSgpr::WorkgroupCountY, UserSgpr::WorkgroupCountZ];

/// Three counts, then the byte with the ready bit.
const DRAW_ENTRY_BYTES: u32 = 16;
const READY_OFFSET: u32 = 12;
/// The dword of a descriptor that has the ring's size, which is a power of two.
const SIZE: usize = 2;

/// A ring, with the place of the entry that has this number. Also gives that place before it is wrapped round.
fn entry_of(lowering: &mut Lowering, slot: RingSlot, number: Value, entry_bytes: u32) -> (Ring, Value) {
    let distance = lowering.code.op_imm(Op::IMul, number, entry_bytes.into());
    let ring = Ring::new(lowering, slot, distance);
    let mask = lowering.code.op_imm(Op::ISub, ring.descriptor[SIZE], 1);
    (Ring { base: lowering.code.op(Op::And, &[distance, mask]), ..ring }, distance)
}

/// A descriptor that starts at the payload of the entry with this number.
fn payload(lowering: &mut Lowering, number: Value) -> [Value; 4] {
    let (Ring { mut descriptor, base, .. }, _) =
        entry_of(lowering, RingSlot::TaskPayloads, number, MAX_PAYLOAD_BYTES);
    let code = &mut lowering.code;
    let parts = [code.op(Op::Concat, &descriptor[..2]), code.resize(base, Type::B64, false)];
    let start = code.op(Op::IAdd, &parts);
    let high = code.op_imm(Op::LShr, start, 32);
    [descriptor[0], descriptor[1]] = [start, high].map(|half| code.resize(half, Type::B32, false));
    descriptor
}

fn uses_payload(lowering: &Lowering) -> bool {
    lowering.needs.operations.iter().any(|operation| operation.1 == StageOp::TaskPayload)
}

/// For a mesh shader.
pub(super) fn read_payload(lowering: &mut Lowering) -> Option<[Value; 4]> {
    uses_payload(lowering).then(|| {
        let number = lowering.user_sgpr(UserSgpr::TaskRingEntry);
        payload(lowering, number)
    })
}

/// The built-ins that both stages get from the driver.
pub(super) fn grid_built_in(lowering: &mut Lowering, part: BuiltInPart) -> Value {
    match part.built_in {
        BuiltIn::WorkgroupCount => lowering.user_sgpr(COUNTS[usize::from(part.index)]),
        BuiltIn::DrawIndex => lowering.user_sgpr(UserSgpr::DrawIndex),
        _ => lowering.common_built_in(part),
    }
}

struct Task {
    payload: Option<[Value; 4]>,
    /// It takes the three counts.
    exit: Block,
}

pub fn lower(lowering: &mut Lowering, registers: &mut GraphicsRegisters) {
    let func = &*lowering.code.func;
    let mut emits = lowering.needs.operations.iter().filter(|it| it.1 == StageOp::EmitMeshTasks);
    let is_linear =
        emits.all(|it| func.args(it.0)[1..].iter().all(|&count| func.as_constant(count) == Some(1)));
    registers.mesh_linear_dispatch_from_task = Some(is_linear);

    let number = entry_number(lowering);
    let payload = uses_payload(lowering).then(|| payload(lowering, number));
    if payload.is_some() {
        order_payload(lowering);
    }
    let exit = lowering.code.func.new_block();
    let counts = [(); 3].map(|()| lowering.code.func.add_param(exit, Type::B32));
    lowering.run(&mut Task { payload, exit });
    // The command processor would wait for ever for a task that only returned.
    let none = [0, 1, 1].map(|count| lowering.code.u32(count));
    lowering.code.jump(exit, &none);
    lowering.code.block = exit;
    if payload.is_some() || lowering.writes_memory() {
        lowering.fence(Ordering::Release, Scope::Agent, Spaces::GLOBAL);
        lowering.code.effect(Op::Barrier, &[]);
    }
    start_grid(lowering, number, counts);
    lowering.code.ret(&[]);
}

/// The workgroups of a draw take consecutive entries.
fn entry_number(lowering: &mut Lowering) -> Value {
    let id = |lowering: &mut Lowering, axis| lowering.code.op(Op::System(SystemValue::group_id(axis)), &[]);
    let mut number = id(lowering, Axis::Z);
    for axis in [Axis::Y, Axis::X] {
        let size = lowering.user_sgpr(COUNTS[axis as usize]);
        let parts = [lowering.code.op(Op::IMul, &[number, size]), id(lowering, axis)];
        number = lowering.code.op(Op::IAdd, &parts);
    }
    let first = lowering.user_sgpr(UserSgpr::TaskRingEntry);
    lowering.code.op(Op::IAdd, &[first, number])
}

/// Whatever orders shared memory orders the payload too.
fn order_payload(lowering: &mut Lowering) {
    for block in lowering.part.blocks.clone().map(Block::new) {
        for index in 0..lowering.code.func[block].insts.len() {
            let inst = lowering.code.func[block].insts[index];
            if let Op::Fence(fence) = &mut lowering.code.func[inst].op {
                fence.spaces |= Spaces::GLOBAL;
            }
        }
    }
}

/// The first invocation writes its counts, and then flips the ready bit, as each pass over the ring does.
fn start_grid(lowering: &mut Lowering, number: Value, [x, y, z]: [Value; 3]) {
    let (size, zero) = (lowering.code.func.attributes.workgroup_size.unwrap_or([1; 3]), lowering.code.u32(0));
    let code = &mut lowering.code;
    let ids = Axis::ALL.iter().filter(|&&axis| size[axis as usize] > 1).fold(zero, |ids, &axis| {
        let id = code.op(Op::System(SystemValue::local_id(axis)), &[]);
        code.op(Op::Or, &[ids, id])
    });
    let after = lowering.begin_if_zero(ids);
    let (mut ring, distance) = entry_of(lowering, RingSlot::TaskDraws, number, DRAW_ENTRY_BYTES);
    // The command processor reads them, and on gfx12 not through L2.
    ring.access = BufferAccess {
        scope: Scope::System,
        flags: MemFlags::COHERENT,
        align_log2: 2,
        ..BufferAccess::default()
    };
    let code = &mut lowering.code;
    let least = code.op(Op::UMin, &[y, z]);
    let is_empty = code.icmp(IntCond::Eq, least, zero);
    let x = code.select(is_empty, zero, x);
    let pass = code.op(Op::And, &[distance, ring.descriptor[SIZE]]);
    let is_odd = code.op_imm(Op::UMin, pass, 1);
    let (ready, offset) = (code.resize(is_odd, Type::B8, false), code.u32(READY_OFFSET));
    ring.store(lowering, zero, &[x, y, z]);
    ring.store(lowering, offset, &[ready]);
    lowering.end_if(after);
}

impl StageCode for Task {
    fn built_in(&mut self, lowering: &mut Lowering, part: BuiltInPart) -> Value {
        grid_built_in(lowering, part)
    }

    fn act(&mut self, lowering: &mut Lowering, _: StageOp, counts: &[Value]) {
        lowering.code.jump(self.exit, counts);
    }

    fn payload(&self) -> Option<[Value; 4]> {
        self.payload
    }
}
