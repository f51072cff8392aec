//! Converts addresses between the spaces.

use wavesmith_elf::hsa::{HIDDEN_ARGS, ValueKind};
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{Access, IntCond, Space, SystemValue};
use wavesmith_ir::{Flags, Op, Type};
use wavesmith_isa::Feature;

use crate::dag::{Dag, Kind, Node};

impl Dag {
    pub(super) fn convert_address(&mut self, op: Op, address: Node) -> Node {
        const NULL: u64 = u32::MAX as u64;
        match op {
            Op::ToFlat(Space::Constant32) => self.complete_address(address),
            Op::FromFlat(Space::Constant32) => self.low(address),
            Op::ToFlat(space) => {
                let aperture = self.aperture(space);
                let (flat, null) = (self.concat(address, aperture), self.constant(Type::B64, 0));
                let is_valid = self.op_imm(Op::ICmp(IntCond::Ne), address, NULL);
                self.select(is_valid, flat, null)
            }
            Op::IsSpace(space) => {
                let (high, aperture) = (self.op(Op::High, &[address]), self.aperture(space));
                self.icmp(IntCond::Eq, high, aperture)
            }
            _ => {
                let (low, null) = (self.low(address), self.constant(Type::B32, NULL));
                let is_valid = self.op_imm(Op::ICmp(IntCond::Ne), address, 0);
                self.select(is_valid, low, null)
            }
        }
    }

    /// A 32-bit constant address with the high half of the program counter. Nothing lies across a 4 GiB line,
    /// so a small offset is added afterwards, where a load can take it.
    pub(super) fn complete_address(&mut self, address: Node) -> Node {
        let stays_inside = self[address].flags.intersects(Flags::IN_BOUNDS | Flags::NO_UNSIGNED_WRAP);
        let split =
            self.matching_imm(address, Op::IAdd).filter(|&(_, offset)| stays_inside && offset < 1 << 31);
        let (base, offset) = split.unwrap_or((address, 0));
        let indexed =
            self.matching(base, Op::IAdd).filter(|_| self[base].flags.contains(Flags::NO_UNSIGNED_WRAP));
        let whole = if let Some(table) = self.table(base) {
            table
        } else if let Some([start, index]) = indexed
            && let Some(table) = self.table(start)
        {
            let index = self.resize(index, Type::B64, false);
            self.op(Op::IAdd, &[table, index])
        } else {
            let counter = self.system(SystemValue::ProgramCounter);
            let high = self.op(Op::High, &[counter]);
            self.concat(base, high)
        };
        self.op_imm(Op::IAdd, whole, offset)
    }

    fn table(&mut self, address: Node) -> Option<Node> {
        let Kind::Input(reg) = self[address].kind else { return None };
        (!reg.is_vgpr()).then(|| self.launch_value(Kind::Table(reg), Type::B64))
    }

    fn aperture(&mut self, space: Space) -> Node {
        if self.target.has_feature(Feature::ApertureRegisters) {
            return self.launch_value(Kind::Aperture(space), Type::B32);
        }
        let wanted =
            if space == Space::Lds { ValueKind::HiddenSharedBase } else { ValueKind::HiddenPrivateBase };
        let found = HIDDEN_ARGS.iter().find(|&&(kind, ..)| kind == wanted && self.is_hsa);
        let Some(&(_, offset, _)) = found else {
            return self.refuse("flat addresses of LDS or private memory outside a kernel", Type::B32);
        };
        let hidden = self.system(SystemValue::HiddenArgPtr);
        let address = self.op_imm(Op::IAdd, hidden, offset.into());
        let load = self.push_parts(Op::Load(Access::new(Space::Constant, 4)), &[address], [Type::B32]);
        self.part(load, 0)
    }
}
