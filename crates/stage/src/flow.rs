//! Branches, barriers and lanes, for the code that goes round a stage's own.

use wavesmith_ir::op::{Fence, IntCond, Ordering, Scope, Space, Spaces, SystemValue};
use wavesmith_ir::{Block, Flags, Global, Location, Op, Type, Value};

use crate::lowering::Lowering;

/// A field of a register that the launch fills: the register, the offset and the width.
pub type Field = (Location, u32, u32);

/// Of two stages that share their waves, the lanes of this wave that run the first, and the second.
pub const FIRST_LANES: Field = (Location::Sgpr(3), 0, 8);
pub const SECOND_LANES: Field = (Location::Sgpr(3), 8, 8);

/// An index times a stride, or a sum of such, which stays far below 2²⁴.
const SMALL: Flags = Flags::NO_UNSIGNED_WRAP.union(Flags::NO_SIGNED_WRAP);

impl Lowering<'_> {
    pub fn read(&mut self, (register, offset, width): Field) -> Value {
        let register = self.register(register);
        self.field(register, offset, width)
    }

    pub fn lane(&mut self) -> Value {
        self.code.op(Op::System(SystemValue::LaneId), &[])
    }

    /// This lane's number in its group, given where the wave's is.
    pub fn thread(&mut self, wave: Field) -> Value {
        let (lane, wave) = (self.lane(), self.read(wave));
        self.pack(lane, wave, self.target.wave_size().lanes().ilog2())
    }

    /// `index * stride`, of small numbers.
    pub fn scaled(&mut self, index: Value, stride: u32) -> Value {
        let stride = self.code.u32(stride);
        self.product(index, stride)
    }

    pub fn product(&mut self, a: Value, b: Value) -> Value {
        let folds = self.code.func.as_constant(a).is_some()
            || self.code.func.as_constant(b).is_some_and(|it| it == 0 || it.is_power_of_two());
        if folds { self.code.flagged(Op::IMul, SMALL, &[a, b]) } else { self.code.op(Op::UMul24, &[a, b]) }
    }

    pub fn sum(&mut self, a: Value, b: Value) -> Value {
        self.code.flagged(Op::IAdd, SMALL, &[a, b])
    }

    /// The address `offset` bytes further on in one object.
    pub fn advance(&mut self, address: Value, offset: Value) -> Value {
        self.code.flagged(Op::PtrAdd, Flags::NO_UNSIGNED_WRAP | Flags::IN_BOUNDS, &[address, offset])
    }

    /// The address of new LDS.
    pub fn allocate_lds(&mut self, name: &str, bytes: u32, align: u32) -> Value {
        let name = format!("{name}.{}", self.module.globals.len());
        let global =
            Global { name, space: Space::Lds, size: bytes.max(4).into(), align, ..Global::default() };
        let id = self.module.globals.push(global);
        self.code.typed(Op::GlobalAddr(id), Type::B32, &[])
    }

    /// A launch of merged stages leaves EXEC to the shader.
    pub fn activate_all_lanes(&mut self) {
        let all = self.code.constant(Type::B64, u64::MAX);
        self.code.effect(Op::InitExec, &[all]);
    }

    /// Goes on in a block that only the lanes for which `condition` holds enter. Gives the block after it.
    pub fn begin_if(&mut self, condition: Value) -> Block {
        let code = &mut self.code;
        if code.func[code.block].continue_at.is_some() {
            // The merge block of a loop's header is the loop's.
            let next = code.func.new_block();
            code.jump(next, &[]);
            code.block = next;
        }
        let [inside, after] = [(); 2].map(|()| code.func.new_block());
        code.branch(condition, (inside, &[]), (after, &[]));
        code.func[code.block].merge = Some(after);
        code.block = inside;
        after
    }

    pub fn end_if(&mut self, after: Block) {
        self.code.jump(after, &[]);
        self.code.block = after;
    }

    pub fn begin_if_zero(&mut self, value: Value) -> Block {
        let is_zero = self.code.op_imm(Op::ICmp(IntCond::Eq), value, 0);
        self.begin_if(is_zero)
    }

    pub fn begin_lanes_below(&mut self, count: Field) -> Block {
        let (lane, count) = (self.lane(), self.read(count));
        let is_below = self.code.icmp(IntCond::Ult, lane, count);
        self.begin_if(is_below)
    }

    pub fn fence(&mut self, ordering: Ordering, scope: Scope, spaces: Spaces) {
        self.code.effect(Op::Fence(Fence { ordering, scope, spaces }), &[]);
    }

    /// Lets the lanes of the group, or with `Scope::Wave` those of one wave, see what the others have put in LDS.
    pub fn share_lds(&mut self, scope: Scope) {
        self.fence(Ordering::Release, scope, Spaces::LDS);
        if scope > Scope::Wave {
            self.code.effect(Op::Barrier, &[]);
        }
        self.fence(Ordering::Acquire, scope, Spaces::LDS);
    }
}
