//! What a kernel's attributes tell about the sizes that its launch leaves in memory.

use cranelift_entity::EntityRef;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{Access, IntCond, SystemValue};
use wavesmith_ir::{Flags, Inst, Op, Type, Value};

use super::{Node, Walk};
use crate::address::Address;

/// Among the hidden arguments: three dwords with the numbers of whole workgroups, three 16-bit sizes of a workgroup,
/// and three of the partial one that follows them.
const GROUP_COUNTS: i64 = 0;
const GROUP_SIZES: i64 = 12;
const REMAINDERS: i64 = 18;
/// In the dispatch packet.
const PACKET_GROUP_SIZES: i64 = 4;

impl Walk<'_> {
    /// The block that an address lies in, and how far into it.
    fn launch_place(&self, address: Value) -> Option<(SystemValue, i64)> {
        let address = Address::of(self.func, address);
        let (Op::System(block), _) = self.source(address.base?)? else { return None };
        Some((block, address.offset))
    }

    /// The bits that the 16 at this place may have, and whether they have them all.
    fn launch_field(&self, block: SystemValue, offset: i64) -> (u64, bool) {
        let attributes = &self.func.attributes;
        let axis = |first: i64| [first, first + 2, first + 4].iter().position(|&field| field == offset);
        let (size, remainder) = match block {
            SystemValue::HiddenArgPtr => (axis(GROUP_SIZES), axis(REMAINDERS)),
            SystemValue::DispatchPtr => (axis(PACKET_GROUP_SIZES), None),
            _ => (None, None),
        };
        match (size, attributes.workgroup_size) {
            (Some(axis), Some(sizes)) => (sizes[axis].into(), true),
            _ if remainder.is_some() && attributes.uniform_workgroups => (0, true),
            _ if size.or(remainder).is_some() => {
                (u64::from(u32::MAX >> attributes.workgroup_lanes().leading_zeros()) & 0xffff, false)
            }
            _ => (0xffff, false),
        }
    }

    /// Replaces a load of sizes that are known, and else notes their bounds.
    pub(super) fn read_launch_sizes(&mut self, load: Inst) -> Option<()> {
        let (block, offset) = self.launch_place(self.func.args(load)[0])?;
        let result = self.func.result(load);
        if self.func.results(load).len() > 1 || self.ty(result) < Type::B16 {
            return None;
        }
        let fields = (0..i64::from(self.ty(result).bytes() / 2)).rev();
        let (bits, is_known) = fields.fold((0, true), |(bits, is_known), index| {
            let field = self.launch_field(block, offset.wrapping_add(2 * index));
            (bits << 16 | field.0, is_known && field.1)
        });
        if !is_known {
            self.state.possible.resize(self.func.value_count(), u64::MAX);
            self.state.possible[result.index()] = bits;
            return None;
        }
        let known = self.constant(self.ty(result), bits);
        self.replace(result, known);
        Some(())
    }

    /// Reads one of two hidden arguments by reading both, which scalar loads can do.
    pub(super) fn choose_hidden_argument(&mut self, load: Inst, access: Access) -> Option<()> {
        let [base, offset] = self.matching(self.func.args(load)[0], Op::PtrAdd)?;
        let [condition, first, second] = self.matching(offset, Op::Select)?;
        let (offsets, result) =
            ([self.as_constant(first)?, self.as_constant(second)?], self.func.result(load));
        let is_size = |offset: u64| offset.is_multiple_of(2) && offset < REMAINDERS as u64 + 6;
        if self.launch_place(base)? != (SystemValue::HiddenArgPtr, 0)
            || !offsets.into_iter().all(is_size)
            || (self.func.results(load).len(), self.ty(result)) != (1, Type::B16)
        {
            return None;
        }
        let [first, second] = offsets.map(|offset| {
            let address = self.flagged_imm(Op::PtrAdd, Flags::IN_BOUNDS, base, offset);
            let half =
                self.func.new_inst(Op::Load(access), Flags::empty(), &[address], &[Type::B16], self.loc);
            self.visit_impure(half);
            self.cast(Op::ZExt, Type::B32, self.func.resolve(self.func.result(half)))
        });
        let chosen = self.op(Op::Select, &[condition, first, second]);
        let chosen = self.cast(Op::Trunc, Type::B16, chosen);
        self.replace(result, chosen);
        Some(())
    }

    /// Where all workgroups are whole, each one's id is below the number of whole ones.
    pub(super) fn compare_group_id(&mut self, cond: IntCond, node: Node) -> Option<Value> {
        let [a, b, _] = node.args;
        let is_below = |id: Value, count: Value| {
            let (Op::System(id), _) = self.source(id)? else { return None };
            let ids = [SystemValue::GroupIdX, SystemValue::GroupIdY, SystemValue::GroupIdZ];
            let offset = GROUP_COUNTS + 4 * ids.iter().position(|&known| known == id)? as i64;
            let (Op::Load(access), &[address]) = self.source(count)? else { return None };
            let is_first = self.func.result(self.func.producer(count)?) == count;
            (access.is_plain()
                && is_first
                && self.launch_place(address)? == (SystemValue::HiddenArgPtr, offset))
                .then_some(())
        };
        let holds = match cond {
            _ if !self.func.attributes.uniform_workgroups => return None,
            IntCond::Ult | IntCond::Uge => is_below(a, b).map(|()| cond == IntCond::Ult)?,
            IntCond::Ugt | IntCond::Ule => is_below(b, a).map(|()| cond == IntCond::Ugt)?,
            _ => return None,
        };
        Some(self.constant(Type::Bool, holds.into()))
    }
}
