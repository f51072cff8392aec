//! The values that a launch gives, and those computed from them at the start.

use cranelift_entity::EntityRef;
use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{Space, SystemValue};
use wavesmith_ir::{Op, Type};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{Access, Feature, Memory, Modifiers, Reg};

use super::Selector;
use super::emit::{Args, Dwords};
use crate::abi::{Field, Launch};
use crate::dag::{Kind, Node};
use crate::mir::{Arg, Class, InstFlags, Pseudo};

impl Selector<'_> {
    pub(super) fn launch_values(&mut self, launch: &Launch) {
        let (dag, mut counter) = (self.dag, None);
        if self.func.frame.has_stack && dag.convention.is_entry() {
            self.emit(Pseudo::OpenStack, &[], &[]);
        }
        for &node in dag.launch_values.iter().filter(|&&node| dag.is_live(node)) {
            self.places[node.index()] = match dag[node].kind {
                Kind::Input(reg) => self.input(reg).into(),
                Kind::Aperture(space) => {
                    let base = if space == Space::Lds { Reg::SHARED_BASE } else { Reg::PRIVATE_BASE };
                    self.compute(SMovB64, &[&[Arg::Fixed(base), Arg::Fixed(base.offset(1))]]).high()
                }
                Kind::Table(reg) => {
                    let halves = [self.input(reg), counter.get_or_insert_with(|| self.program_counter())[1]];
                    let [low, high] = halves.map(|half| self.kept_copy(half));
                    Dwords::pair(low, high)
                }
                Kind::Op(Op::System(SystemValue::ProgramCounter)) => {
                    *counter.get_or_insert_with(|| self.program_counter())
                }
                Kind::FrameBase if let Some(base) = self.func.frame.base() => self.stack_address(base),
                Kind::Op(Op::System(value @ SystemValue::HiddenArgPtr)) if !dag.convention.is_entry() => {
                    self.hidden_args.0 = self.system_value(launch, value);
                    self.hidden_args.0
                }
                Kind::Op(Op::System(SystemValue::HiddenArgPtr)) => {
                    self.hidden_args.0 = self.system_value(launch, SystemValue::KernargPtr);
                    let offset = Dwords::pair(Arg::Const(launch.hidden_offset), Arg::Const(0));
                    self.add_wide(Op::IAdd, self.hidden_args.0, offset, false)
                }
                Kind::Op(Op::System(value)) => self.system_value(launch, value),
                _ => Dwords::NONE,
            };
        }
        if launch.aborts_by_queue {
            self.queue = self.system_value(launch, SystemValue::QueuePtr);
        }
    }

    /// The dwords of the scalar load `node`, if it starts among the preloaded arguments.
    pub(super) fn preloaded_arguments(&mut self, node: Node) -> Option<Args> {
        let (dag, address, count) = (self.dag, self.dag.arg(node, 0), usize::from(self.dag[node].parts));
        let (base, offset) = dag.matching_imm(address, Op::IAdd).unwrap_or((address, 0));
        let is_inside = offset % 4 == 0 && offset / 4 < self.preloaded.len.into();
        if dag.op_of(base) != Some(Op::System(SystemValue::KernargPtr))
            || !is_inside
            || dag.ty(node) != Type::B32
        {
            return None;
        }
        let registers = self.preloaded.iter().skip(offset as usize / 4).take(count);
        let mut dwords: Args = registers.map(|reg| self.input(reg)).collect();
        let missing = count - dwords.len();
        if missing > 0 {
            // A narrower load that ends where this one does.
            let length = missing.next_power_of_two().min(count);
            let load = Memory { space: wavesmith_isa::Space::Scalar, access: Access::load(4 * length as u8) };
            let (opcode, rest) = (load.opcode()?, self.new_tuple(Class::Sgpr, length));
            let inst = self.func.new_inst(opcode, &[&rest], &[&self.place(base), &[]]);
            let modifiers = Modifiers::offset(offset as i32 + 4 * (count - length) as i32);
            self.push(inst.with_modifiers(modifiers).with_flags(InstFlags::INVARIANT));
            dwords.extend_from_slice(&rest[length - missing..]);
        }
        Some(dwords)
    }

    fn kept_copy(&mut self, source: Arg) -> Arg {
        let (copy, inst) = self.func.copy_to(Class::Sgpr, source);
        self.push(inst.with_flags(InstFlags::KEPT_COPY));
        copy.into()
    }

    /// What `reg` holds at launch.
    fn input(&mut self, reg: Reg) -> Arg {
        if reg.as_ttmp().is_some() {
            return Arg::Fixed(reg);
        }
        let known = self.func.inputs.iter().find(|input| input.1 == reg).map(|input| input.0);
        Arg::Value(known.unwrap_or_else(|| {
            let value = self.func.new_value(if reg.is_vgpr() { Class::Vgpr } else { Class::Sgpr });
            self.func.add_input(value, reg);
            value
        }))
    }

    fn system_value(&mut self, launch: &Launch, value: SystemValue) -> Dwords {
        let Some(Field { reg, offset, width }) = launch.field(value) else {
            self.refuse(&format!("`{value}` unless the size of the workgroup is known"));
            return self.new_place(value.ty(), Class::Sgpr);
        };
        let dword = self.input(reg);
        match (width, dword) {
            _ if value.ty() == Type::B64 => Dwords::pair(dword, self.input(reg.offset(1))),
            (32, Arg::Fixed(_)) => self.compute(SMovB32, &[&[dword]]),
            (32, _) => dword.into(),
            _ if reg.is_vgpr() => {
                self.compute(VBfeU32, &[&[dword], &[Arg::Const(offset)], &[Arg::Const(width)]])
            }
            _ => self.compute(SBfeU32, &[&[dword], &[Arg::Const(width << 16 | offset)]]),
        }
    }

    fn program_counter(&mut self) -> Dwords {
        let counter = self.compute(SGetpcB64, &[]);
        if !self.func.target.has_feature(Feature::GetpcZeroExtendBug) {
            return counter;
        }
        Dwords::pair(counter[0], self.compute(SSextI32I16, &[&counter.high()])[0])
    }
}
