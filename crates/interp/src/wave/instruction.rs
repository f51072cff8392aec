//! Executes one instruction for the active lanes.

use cranelift_entity::EntityRef;
use wavesmith_ir::assembly::{Assembly, Place};
use wavesmith_ir::op::{Attribute, MachineOp, Space, SystemValue};
use wavesmith_ir::{Attributes, Inst, Op, Type, Value};

use super::access::{LDS_APERTURE, PRIVATE_APERTURE};
use super::{Group, Lanes, MAX_LANES, Progress, Wave, has, lanes_of};
use crate::launch::function_address;
use crate::memory::WINDOW;
use crate::pure::{MAX_OPERANDS, Pure, div_scale};
use crate::{Exported, Fault, Scalar};

/// The only rounding mode.
const NEAREST: Scalar = Scalar::exact(0);

impl<'a> Wave<'a> {
    pub(super) fn execute(&mut self, group: &mut Group<'a>, inst: Inst) -> Result<Progress, Fault> {
        let func = self.frame.func;
        let args = func.args(inst);
        match func[inst].op {
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => self.access_memory(group, inst)?,
            Op::BufferLoad(_) | Op::BufferStore(_) | Op::BufferAtomic(..) => {
                self.access_buffer(group, inst)?
            }
            Op::ImageRead(image) | Op::ImageWrite(image) => self.access_image(group, inst, image)?,
            Op::MatrixProduct(_) | Op::LoadTransposed(_) | Op::LoadColumns(_) | Op::SwapRuns(..) => {
                return Err(Fault::NotModelled("the layout of matrices"));
            }
            Op::ConvertFloats(_) => return Err(Fault::NotModelled("conversions of blocks of floats")),
            Op::IntersectRay(_) | Op::BvhStack(_) => {
                return Err(Fault::NotModelled("the nodes that rays visit"));
            }
            Op::LoadToLds(load) => self.load_to_lds(group, inst, load)?,
            Op::Fence(_) => {}
            Op::Barrier => return Ok(Progress::AtBarrier),
            Op::Call(callee) => self.start_call(group, callee, args)?,
            Op::CallIndirect(prototype) => self.call_indirect(group, inst, prototype)?,
            Op::StackAlloc(_) | Op::StackSave | Op::StackRestore => self.use_stack(inst)?,
            Op::Kill => {
                let stays = self.decide(args[0], "the operand of `kill`")?;
                self.live &= stays | !self.frame.active;
                self.frame.active = stays;
            }
            Op::Demote => {
                let demoted = !self.decide(args[0], "the operand of `demote`")? & self.frame.active;
                self.live &= !demoted;
                self.helpers |= demoted;
            }
            Op::InitExec => self.activate(self.get(args[0], 0).bits),
            Op::InitExecFromInput => {
                let count = self.get(args[0], 0).bits >> (self.get(args[1], 0).bits % 32) & 0x7f;
                self.activate(1u64.checked_shl(count as u32).map_or(u64::MAX, |end| end - 1));
            }
            Op::Export(export) => {
                let data = (0..self.size)
                    .map(|lane| [0, 1, 2, 3].map(|index| self.get(args[index], lane)))
                    .collect();
                self.output.exports.push(Exported { export, lanes: self.working(), data });
            }
            Op::ExportRow(_) => return Err(Fault::NotModelled("rows of exports")),
            Op::SendMessage(message) => {
                let payload = self.get(args[0], self.frame.active.trailing_zeros() as usize);
                self.output.messages.push((message, payload));
            }
            Op::Machine(MachineOp::Trap, _) => return Err(Fault::Unreachable),
            Op::Machine(MachineOp::SetRegister, _) => return Err(Fault::NotModelled("hardware registers")),
            Op::Machine(MachineOp::InitGridBarrier | MachineOp::GridBarrier, _) => {
                return Err(Fault::NotModelled("the global wave sync"));
            }
            Op::Machine(MachineOp::OrderedTurn | MachineOp::AddToStreamRegister, _) => {
                return Err(Fault::NotModelled("the streamout registers"));
            }
            Op::Machine(MachineOp::SendAndHalt, _) => return Err(Fault::NotModelled("a halt")),
            Op::Machine(MachineOp::GetRounding, _) => {
                self.set_active(func.result(inst), &[NEAREST; MAX_LANES])
            }
            Op::Machine(MachineOp::SetRounding, _) => {
                if lanes_of(self.frame.active).any(|lane| self.get(args[0], lane) != NEAREST) {
                    return Err(Fault::NotModelled("directed rounding"));
                }
            }
            Op::Machine(MachineOp::EndProgram, _) => return Ok(Progress::Ended),
            // Clocks and registers give any value, which results hold from the start.
            Op::Machine(..) => {}
            Op::Opaque(_) => lanes_of(self.frame.active)
                .for_each(|lane| self.set(func.result(inst), lane, self.get(args[0], lane))),
            Op::Assembly(_, id) => self.pass_through(&group.program.module.assemblies[id], inst)?,
            Op::DivScale => self.scale_for_division(inst),
            _ => {
                let mut result = [Scalar::exact(0); MAX_LANES];
                match func[inst].op {
                    Op::StrictWqm | Op::StrictWwm => result = self.with_more_lanes(group, inst),
                    _ => {
                        let operands =
                            [0, 1, 2, 3].map(|index| args.get(index).map_or(&[][..], |&arg| self.lanes(arg)));
                        self.compute(group, inst, &operands[..args.len()], self.frame.active, &mut result);
                    }
                }
                self.set_active(func.result(inst), &result);
            }
        }
        Ok(Progress::Running)
    }

    /// Without an instruction, a tied output has its input's value, and the others have any.
    fn pass_through(&mut self, assembly: &Assembly, inst: Inst) -> Result<(), Fault> {
        if !assembly.text.is_empty() {
            return Err(Fault::NotModelled("inline assembly"));
        }
        let (func, spans) = (self.frame.func, Vec::from_iter(assembly.spans()));
        for (input, span) in &spans {
            let Place::Tied(output) = input.place else { continue };
            for (from, to) in span.clone().zip(spans[usize::from(output)].1.clone()) {
                let (from, to) = (func.args(inst)[from], func.results(inst).at(to));
                lanes_of(self.frame.active).for_each(|lane| self.set(to, lane, self.get(from, lane)));
            }
        }
        Ok(())
    }

    fn set_active(&mut self, value: Value, result: &Lanes) {
        lanes_of(self.frame.active).for_each(|lane| self.set(value, lane, result[lane]));
    }

    fn activate(&mut self, lanes: u64) {
        let lanes = lanes & self.all_lanes();
        (self.frame.active, self.launched, self.live, self.helpers) = (lanes, lanes, lanes, 0);
        self.private = Default::default();
        self.reserve_slots();
    }

    fn scale_for_division(&mut self, inst: Inst) {
        let func = self.frame.func;
        for lane in lanes_of(self.frame.active) {
            let args = [0, 1, 2].map(|index| self.get(func.args(inst)[index], lane));
            let results = div_scale(&func.attributes, func.ty(func.result(inst)), args);
            func.results(inst).zip(results).for_each(|(value, scalar)| self.set(value, lane, scalar));
        }
    }

    /// The one result of an instruction that changes nothing, in the lanes of `active`.
    pub(super) fn compute(
        &self,
        group: &Group,
        inst: Inst,
        operands: &[&[Scalar]],
        active: u64,
        result: &mut Lanes,
    ) {
        let func = self.frame.func;
        let (op, ty) = (func[inst].op, func.ty(func.result(inst)));
        if op.is_convergent() {
            return self.across_lanes(group, inst, operands, active, result);
        }
        let operand_ty = func.args(inst).first().map_or(ty, |&arg| func.ty(arg));
        // A callee runs in the float modes of the entry point.
        let attributes = self.entry_attributes();
        let pure = Pure { op, flags: func[inst].flags, attributes, ty: operand_ty, result: ty };
        let mut args = [Scalar::exact(0); MAX_OPERANDS];
        for lane in lanes_of(active) {
            args.iter_mut().zip(operands).for_each(|(arg, operand)| *arg = operand[lane]);
            let args = &args[..operands.len()];
            result[lane] = self.placed(group, &pure, args, lane).unwrap_or_else(|| pure.apply(args));
        }
    }

    fn entry_attributes(&self) -> &Attributes {
        &self.callers.first().unwrap_or(&self.frame).func.attributes
    }

    /// The result of a pure operation that depends on the lane or on the launch.
    #[inline]
    fn placed(&self, group: &Group, pure: &Pure, args: &[Scalar], lane: usize) -> Option<Scalar> {
        let through = |op, args: &[Scalar]| Pure::plain(op, pure.attributes, Type::B32).apply(args);
        let on_known = |make: &dyn Fn(u64) -> u64| {
            args[0].known().map_or(Scalar::any(pure.result), |bits| Scalar::exact(make(bits)))
        };
        Some(match pure.op {
            Op::MbcntLo | Op::MbcntHi => {
                let below = ((1u64 << lane) - 1) >> if pure.op == Op::MbcntHi { 32 } else { 0 };
                let count = through(Op::Popcount, &[args[0].rearranged(|mask| mask & below)]);
                through(Op::IAdd, &[count, args[1]])
            }
            Op::InverseBallot => args[0].field(lane as u32, Type::Bool),
            Op::System(value) => self.system_value(group, value, lane),
            Op::GlobalAddr(id) => Scalar::exact(group.program.addresses[id] & pure.result.mask()),
            Op::FunctionAddr(id) => Scalar::exact(function_address(id)),
            Op::SlotAddr(slot) => Scalar::exact(self.frame.slots[slot.index()]),
            Op::ToFlat(space) => on_known(&|address| match space {
                Space::Lds | Space::Private if address == Type::B32.mask() => 0,
                Space::Lds => LDS_APERTURE | address,
                Space::Private => PRIVATE_APERTURE | address,
                Space::Constant32 => WINDOW | address,
                _ => address,
            }),
            Op::FromFlat(space) => on_known(&|address| match space {
                Space::Lds | Space::Private if address == 0 => Type::B32.mask(),
                _ => address & pure.result.mask(),
            }),
            Op::IsSpace(space) => on_known(&|address| {
                u64::from(
                    address >> 32 << 32 == if space == Space::Lds { LDS_APERTURE } else { PRIVATE_APERTURE },
                )
            }),
            Op::InterpMov(attribute) => group.term(attribute, [1, 2, 0][usize::from(attribute.term) % 3]),
            Op::InterpP1(attribute) => {
                let [start, slope] = [0, 1].map(|term| widened(attribute, group.term(attribute, term), pure));
                through(Op::FMulAdd, &[slope, args[0], start])
            }
            Op::InterpP2(attribute) => {
                let slope = widened(attribute, group.term(attribute, 2), pure);
                narrowed(through(Op::FMulAdd, &[slope, args[1], args[0]]), pure)
            }
            _ => return None,
        })
    }

    fn system_value(&self, group: &Group, value: SystemValue, lane: usize) -> Scalar {
        let item = self.index * self.size as u32 + lane as u32;
        let [width, height, _] = group.size;
        let local_id = |id: u32| if has(self.launched, lane) { id.into() } else { Scalar::any(Type::B32) };
        match value {
            SystemValue::LocalIdX => local_id(item % width),
            SystemValue::LocalIdY => local_id(item / width % height),
            SystemValue::LocalIdZ => local_id(item / width / height),
            SystemValue::GroupIdX => group.id[0].into(),
            SystemValue::GroupIdY => group.id[1].into(),
            SystemValue::GroupIdZ => group.id[2].into(),
            SystemValue::LaneId => Scalar::exact(lane as u64),
            SystemValue::WaveId => self.index.into(),
            SystemValue::WaveSize => Scalar::exact(self.size as u64),
            SystemValue::FixedLdsSize => Scalar::exact(group.program.fixed_lds_bytes),
            SystemValue::KernargPtr => Scalar::exact(group.arguments),
            SystemValue::HiddenArgPtr => Scalar::exact(group.hidden_arguments),
            SystemValue::DispatchPtr => Scalar::exact(group.packet),
            SystemValue::LdsKernelId => self.entry_attributes().lds_kernel_id.into(),
            SystemValue::QueuePtr | SystemValue::DispatchId => Scalar::any(Type::B64),
            SystemValue::ProgramCounter => Scalar::partial(WINDOW, Type::B32.mask()),
        }
    }
}

impl Group<'_> {
    /// P0, P10 or P20 of an attribute's channel.
    pub(super) fn term(&self, attribute: Attribute, term: usize) -> Scalar {
        let channels = self.attributes.get(usize::from(attribute.index));
        channels.map_or(Scalar::any(Type::B32), |channels| {
            channels[usize::from(attribute.channel) % 4][term].into()
        })
    }
}

/// A term of an attribute as a single.
pub(super) fn widened(attribute: Attribute, term: Scalar, like: &Pure) -> Scalar {
    if !attribute.half {
        return term;
    }
    let half = term.field(if attribute.high { 16 } else { 0 }, Type::B16);
    Pure { result: Type::B32, ..Pure::plain(Op::FConvert, like.attributes, Type::B16) }.apply(&[half])
}

/// An interpolated single in the result's type.
pub(super) fn narrowed(value: Scalar, like: &Pure) -> Scalar {
    match like.result {
        Type::B32 => value,
        result => Pure { result, ..Pure::plain(Op::FConvert, like.attributes, Type::B32) }.apply(&[value]),
    }
}
