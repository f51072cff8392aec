//! The bits of a value that are always zero. They follow from the operands alone, never from a flag.

use cranelift_entity::EntityRef;
use wavesmith_ir::op::SystemValue;
use wavesmith_ir::{Op, Type, Value};

use super::{Node, Walk};

/// The bits that a number up to `bound` may have.
fn up_to(bound: u64) -> u64 {
    u64::MAX.unbounded_shr(bound.leading_zeros())
}

fn multiple_of_power(log2: u32) -> u64 {
    u64::MAX.unbounded_shl(log2)
}

impl Walk<'_> {
    /// The bits of `value` that may be set, which is also a bound on it.
    pub(super) fn possible(&self, value: Value) -> u64 {
        match self.constant_of(value) {
            Some(bits) => bits,
            None => !self.state.zeros.get(value.index()).unwrap_or(&0) & self.func.ty(value).mask(),
        }
    }

    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        self.possible(value) & self.func.ty(value).sign_bit() == 0
    }

    pub(super) fn zeros_of(&self, node: Node) -> u64 {
        use Op::*;
        let [first, second, third] = node.args;
        let (a, b) = (|| self.possible(first), || self.possible(second));
        let amount = || self.constant_of(second).filter(|&amount| amount < node.ty.bits().into());
        let bounded = |bound: Option<u64>| bound.map_or(u64::MAX, up_to);
        !match node.op {
            And => a() & b(),
            Or | Xor | UMax | SMin | SMax => a() | b(),
            IAdd | PtrAdd => bounded(a().checked_add(b())) & multiple_of_power((a() | b()).trailing_zeros()),
            ISub => multiple_of_power((a() | b()).trailing_zeros()),
            IMul => {
                bounded(a().checked_mul(b())) & multiple_of_power(a().trailing_zeros() + b().trailing_zeros())
            }
            UDiv => bounded(self.constant_of(second).and_then(|divisor| a().checked_div(divisor))),
            URem => bounded(self.constant_of(second).and_then(|divisor| divisor.checked_sub(1))),
            UMin => up_to(a().min(b())) & (a() | b()),
            Shl => amount().map_or(u64::MAX, |amount| a() << amount),
            LShr => amount()
                .map_or(if node.ty >= Type::B32 { up_to(a()) } else { u64::MAX }, |amount| a() >> amount),
            UBitField => self.constant_of(third).map_or(u64::MAX, |width| (1 << (width % 32)) - 1),
            Popcount => up_to(64),
            Select => b() | self.possible(third),
            ZExt | Trunc => a(),
            SExt => self.func.ty(first).signed(a()) as u64,
            High => a() >> node.ty.bits(),
            Concat => a() | b() << (node.ty.bits() / 2),
            MbcntLo | MbcntHi => up_to(b() + 32),
            System(value) => self.possible_system_value(value),
            SlotAddr(slot) => multiple_of_power(self.func.slots[slot].align.trailing_zeros().min(2)),
            GlobalAddr(id) => multiple_of_power(self.module.globals[id].align.trailing_zeros().min(8)),
            _ => u64::MAX,
        }
    }

    fn possible_system_value(&self, value: SystemValue) -> u64 {
        let attributes = &self.func.attributes;
        let local_id = |axis: usize| {
            let size = attributes.workgroup_size.map(|size| size[axis]).or(attributes.max_workgroup_size);
            up_to(size.unwrap_or(1024).saturating_sub(1).into())
        };
        match value {
            SystemValue::LocalIdX => local_id(0),
            SystemValue::LocalIdY => local_id(1),
            SystemValue::LocalIdZ => local_id(2),
            SystemValue::LaneId => (attributes.wave_size.unwrap_or(64) - 1).into(),
            SystemValue::KernargPtr => multiple_of_power(4),
            SystemValue::HiddenArgPtr | SystemValue::DispatchPtr => multiple_of_power(3),
            _ => u64::MAX,
        }
    }
}
