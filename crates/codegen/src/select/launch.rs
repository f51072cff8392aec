//! The values that a launch gives, and those computed from them at the start.

use cranelift_entity::EntityRef;
use wavesmith_ir::op::{Space, SystemValue};
use wavesmith_ir::{Op, Type};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{Feature, Reg};

use super::Selector;
use super::emit::Dwords;
use crate::abi::{Field, Launch};
use crate::dag::Kind;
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
