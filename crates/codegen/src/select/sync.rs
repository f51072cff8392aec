//! Fences, barriers, and the other operations that stay in order.

use wavesmith_ir::algebra::ValueGraph;
use wavesmith_ir::op::{Bank, Fence, MachineOp, MemFlags, Scope, Spaces};
use wavesmith_ir::{Convention, Op, Type};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{
    AccessKind, CachePolicy, Counter, Feature, Hwreg, ModifierFlags, Modifiers, Opcode, Reach, Reg, Wait,
    message,
};

use super::Selector;
use super::emit::Dwords;
use crate::abi::TRAP_ABORT;
use crate::analysis::legality::reach;
use crate::dag::Node;
use crate::mir::convention::STACK_POINTER;
use crate::mir::{Arg, Class, InstFlags, Pseudo};

/// In the offset of `ds_ordered_count`: the next group may go on, and this one will not count again.
const RELEASE_AND_DONE: i32 = 0x300;

/// The immediate of `s_wait_event`. gfx11 waits unless bit 0 is set, and gfx12 if bit 1 is.
const EXPORT_READY: u16 = 0b10;

impl Selector<'_> {
    pub(super) fn ordered(&mut self, node: Node, op: Op) -> Dwords {
        let args = self.dag.args(node);
        match op {
            Op::Barrier => self.barrier(),
            op @ (Op::Demote | Op::Kill) => {
                let keep = Arg::from(self.mask_value(args[0]));
                self.emit(if op == Op::Kill { Pseudo::Kill } else { Pseudo::Demote }, &[], &[&[keep]]);
            }
            Op::IsLive => return self.new_mask(Pseudo::IsLive, &[]),
            Op::QuadIsLive => {
                let live = self.new_mask(Pseudo::IsLive, &[]);
                return self.compute_mask([SWqmB32, SWqmB64], &[&live]);
            }
            Op::InitExec => self.init_exec(self.arg(node, 0)),
            Op::InitExecFromInput => self.init_exec_from_input(args[0], args[1]),
            Op::Export(export) | Op::ExportRow(export) => self.export(node, export),
            Op::SendMessage(message) => {
                self.set_m0(self.arg(node, 0));
                self.emit_imm(SSendmsg, message);
            }
            Op::Call(_) | Op::CallIndirect(_) => return self.call(node, op),
            Op::StackSave => return self.stack_address(STACK_POINTER),
            Op::StackRestore => self.set_stack_pointer(self.arg(node, 0)[0]),
            Op::Opaque(bank) => return self.opaque(node, bank),
            Op::Machine(op, imm) => return self.machine(node, op, imm),
            _ => self.refuse(&format!("`{}` at this stage", op.name())),
        }
        Dwords::NONE
    }

    /// Only constants need hiding here: later passes fold nothing else, and move nothing past a change of mode.
    fn opaque(&mut self, node: Node, bank: Bank) -> Dwords {
        self.arg(node, 0).map(|arg| match arg {
            _ if bank == Bank::Vector => self.vgpr(arg),
            Arg::Value(_) => arg,
            _ => self.copy(Class::Sgpr, arg).into(),
        })
    }

    /// `scope` is that of an atomic access.
    pub(super) fn cache_policy(
        &self,
        kind: AccessKind,
        flags: MemFlags,
        scope: Option<Scope>,
    ) -> CachePolicy {
        let target = self.func.target;
        let mut policy = scope.map(|scope| target.coherent_policy(kind, reach(scope))).unwrap_or_default();
        if flags.contains(MemFlags::COHERENT) {
            policy = policy.union(target.device_policy(kind));
        }
        if flags.contains(MemFlags::VOLATILE) && kind != AccessKind::Atomic {
            policy = policy.union(target.volatile_policy(kind));
        }
        if flags.contains(MemFlags::NON_TEMPORAL) && scope.is_none() {
            policy = policy.union(target.streaming_policy(kind));
        }
        policy
    }

    /// Volatile loads and stores become visible in program order, so each is waited for.
    pub(super) fn complete_volatile(&mut self, kind: AccessKind, flags: MemFlags) {
        if flags.contains(MemFlags::VOLATILE) && kind != AccessKind::Atomic {
            self.wait_for_memory(Spaces::GLOBAL);
        }
    }

    /// Waits for `counters` to drain. `finish` drops the part of it that has nothing to wait for.
    fn wait(&mut self, counters: &[Counter]) {
        let target = self.func.target;
        let wait = counters.iter().fold(Wait::NONE, |wait, &counter| wait.with(counter, 0));
        wait.on(target).emit(target, |physical| {
            let sources: &[&[Arg]] = &[&[]];
            let inst =
                self.func.new_inst(physical.opcode, &[], &sources[..physical.opcode.info().sources.len()]);
            self.push(inst.with_modifiers(physical.modifiers));
        });
    }

    fn wait_for_memory(&mut self, spaces: Spaces) {
        let all = [Counter::Load, Counter::Store, Counter::Sample, Counter::Lds];
        let first = if spaces.contains(Spaces::GLOBAL) { 0 } else { 3 };
        // A flat access also counts as one of LDS, wherever it goes.
        let is_flat = spaces.contains(Spaces::GLOBAL)
            && !self.func.target.has(GlobalLoadB32)
            && self.func.target.has(FlatLoadB32);
        self.wait(&all[first..if spaces.contains(Spaces::LDS) || is_flat { 4 } else { 3 }]);
    }

    /// A vector store can overtake a scalar load of the same place, so such loads finish before one may follow.
    pub(super) fn drain_scalar_loads(&mut self) {
        if std::mem::take(&mut self.scalar_load_may_race) {
            self.wait(&[Counter::Scalar]);
        }
    }

    pub(super) fn fence(&mut self, fence: Fence) {
        let (target, reach) = (self.func.target, reach(fence.scope));
        self.emit(Pseudo::ScheduleBarrier, &[], &[]);
        if reach == Reach::Wave {
            return;
        }
        let mut spaces = fence.spaces;
        // Where one cache keeps a workgroup's accesses in order, ACO still waits, as another wave may signal in LDS.
        // Without graphics only LLVM's account holds, in which it need not.
        let follows_llvm = !target.has_feature(Feature::Graphics);
        if (self.is_lone_wave() || follows_llvm) && !target.reorders_memory_within(reach) {
            spaces.remove(Spaces::GLOBAL);
        }
        if self.loads_to_lds && spaces.contains(Spaces::LDS) && fence.ordering.releases() {
            self.wait(&[Counter::Load]);
        }
        let maintain = |this: &mut Self, (opcode, cache)| {
            let inst = this.func.new_inst(opcode, &[], &[]);
            this.push(inst.with_modifiers(Modifiers { cache, ..Modifiers::default() }));
        };
        if spaces.contains(Spaces::GLOBAL) && fence.ordering.releases() {
            target.release_steps(reach).for_each(|step| maintain(self, step));
        }
        self.wait_for_memory(spaces);
        if spaces.contains(Spaces::GLOBAL) && fence.ordering.acquires() {
            target.acquire_steps(reach, self.dag.is_hsa).for_each(|step| maintain(self, step));
        }
    }

    /// Whether the workgroup has only this wave.
    fn is_lone_wave(&self) -> bool {
        let is_compute = self.dag.is_hsa || self.dag.convention == Convention::Compute;
        is_compute && self.dag.attributes.workgroup_lanes() <= self.func.target.wave_size().lanes()
    }

    fn barrier(&mut self) {
        let target = self.func.target;
        if self.is_lone_wave() {
            self.emit(Pseudo::ScheduleBarrier, &[], &[]);
        } else if target.has(SBarrier) {
            self.emit(SBarrier, &[], &[]);
        } else {
            // Barrier -1 is the workgroup's.
            self.emit(SBarrierSignal, &[], &[&[Arg::Const(u32::MAX)]]);
            self.emit_imm(SBarrierWait, u16::MAX);
        }
    }

    /// The barrier's number goes in bits 16 to 21 of m0.
    fn global_wave_sync(&mut self, node: Node, opcode: Opcode) {
        if !self.func.target.has(opcode) {
            return self.refuse("the global wave sync");
        }
        let count = self.arg(node, 0)[0];
        let count = self.vgpr(count);
        let base = self.compute(SLshlB32, &[&self.arg(node, 1), &[Arg::Const(16)]]);
        self.set_m0(base);
        let inst = self.func.new_inst(opcode, &[], &[&[count]]);
        self.push(inst.with_modifiers(Modifiers { flags: ModifierFlags::GDS, ..Modifiers::default() }));
    }

    /// An instruction on the streamout registers in GDS, with this value of its offset field.
    fn stream_register(&mut self, opcode: Opcode, data: Arg, offset: i32) -> Dwords {
        if !self.func.target.has(DsAddGsRegRtn) {
            self.refuse("streamout registers");
            return Arg::Undef.into();
        }
        let sources: [&[Arg]; 2] = [&[], &[self.vgpr(data)]];
        let (inst, [old, _]) = self.with_defs(opcode, &sources[2 - opcode.info().sources.len()..]);
        let modifiers = Modifiers { offset, flags: ModifierFlags::GDS, ..Modifiers::default() };
        self.push(inst.with_modifiers(modifiers).with_flags(InstFlags::ORDERED));
        old.low()
    }

    fn hint(&mut self, pseudo: Pseudo, imm: u16, offset: i32) {
        let inst = self.func.new_inst(pseudo, &[], &[]);
        self.push(inst.with_modifiers(Modifiers { imm, offset, ..Modifiers::default() }));
    }

    fn machine(&mut self, node: Node, op: MachineOp, imm: u16) -> Dwords {
        let target = self.func.target;
        let read = |this: &mut Self, opcode, ty, imm| {
            let result = this.new_place(ty, Class::Sgpr);
            let inst = this.func.new_inst(opcode, &[&result], &[]);
            this.push(inst.with_modifiers(Modifiers::imm(imm)).with_flags(InstFlags::ORDERED));
            result
        };
        match op {
            MachineOp::ScheduleBarrier => self.emit(Pseudo::ScheduleBarrier, &[], &[]),
            MachineOp::ScheduleGroup => match self.dag.as_constant(self.dag.arg(node, 0)) {
                Some(size) => self.hint(Pseudo::ScheduleGroup, imm, size as i32),
                None => self.refuse("scheduling group whose size varies"),
            },
            MachineOp::ScheduleInterleaved => self.hint(Pseudo::ScheduleInterleaved, imm, 0),
            MachineOp::Nop => self.emit_imm(SNop, imm),
            MachineOp::Sleep => self.emit_imm(SSleep, imm),
            MachineOp::SetPriority => self.emit_imm(SSetprio, imm),
            MachineOp::Wait => self.emit_imm(SWaitcnt, imm),
            MachineOp::Trap => match (self.dag.is_hsa, imm == TRAP_ABORT) {
                (true, true) => {
                    let queue = self.queue;
                    self.emit(Pseudo::Abort, &[], &[&queue[..]][..usize::from(!queue.is_empty())]);
                }
                (true, false) => self.emit_imm(STrap, imm),
                // Shaders have no trap handler.
                (false, true) => self.emit(SEndpgm, &[], &[]),
                (false, false) => {}
            },
            MachineOp::EndProgram => self.emit(SEndpgm, &[], &[]),
            MachineOp::SendAndHalt => {
                self.set_m0(self.arg(node, 0));
                self.emit_imm(SSendmsghalt, imm);
            }
            MachineOp::InitGridBarrier => self.global_wave_sync(node, DsGwsInit),
            MachineOp::GridBarrier => self.global_wave_sync(node, DsGwsBarrier),
            MachineOp::OrderedTurn => {
                self.set_m0(self.arg(node, 0));
                self.stream_register(
                    DsOrderedCount,
                    Arg::Const(0),
                    if imm == 0 { 0 } else { RELEASE_AND_DONE },
                );
            }
            MachineOp::AddToStreamRegister => {
                let old = self.stream_register(DsAddGsRegRtn, self.arg(node, 0)[0], 4 * i32::from(imm & 0xf));
                return self.compute(VReadfirstlaneB32, &[&old]);
            }
            MachineOp::SetRegister | MachineOp::SetRounding => {
                let field = if op == MachineOp::SetRounding { Hwreg::ROUNDING.bits() } else { imm };
                self.compute_with(SSetregB32, &[&self.arg(node, 0)], Modifiers::imm(field));
            }
            MachineOp::AwaitOverlapped if target.has(SWaitEvent) => self.emit_imm(SWaitEvent, EXPORT_READY),
            MachineOp::ExitingWave if target.has_feature(Feature::ExitingWaveRegister) => {
                let result = self.new_place(Type::B32, Class::Sgpr);
                let inst = self.func.new_inst(SMovB32, &[&result], &[&[Arg::Fixed(Reg::EXITING_WAVE)]]);
                self.push(inst.with_flags(InstFlags::ORDERED));
                return result;
            }
            MachineOp::AwaitOverlapped | MachineOp::ExitingWave => self.refuse(&format!("`{op}`")),
            MachineOp::GetRounding => return read(self, SGetregB32, Type::B32, Hwreg::ROUNDING.bits()),
            MachineOp::GetRegister => return read(self, SGetregB32, Type::B32, imm),
            MachineOp::Clock if target.has(SMemtime) => return read(self, SMemtime, Type::B64, 0),
            MachineOp::Clock if target.has_feature(Feature::WideCycleCounter) => {
                let [before, low, high] =
                    [Hwreg::SHADER_CYCLES_HI, Hwreg::SHADER_CYCLES, Hwreg::SHADER_CYCLES_HI]
                        .map(|id| read(self, SGetregB32, Type::B32, Hwreg::whole(id).bits()));
                // If the low half wrapped between the reads, it was 0 at some moment among them.
                self.emit(SCmpEqU32, &[], &[&before, &high]);
                return Dwords::pair(self.compute(SCselectB32, &[&low, &[Arg::Const(0)]])[0], high[0]);
            }
            MachineOp::Clock => {
                let low = read(self, SGetregB32, Type::B32, Hwreg::NARROW_CYCLES.bits());
                return Dwords::pair(low[0], Arg::Const(0));
            }
            MachineOp::RealTime if target.has(SMemrealtime) => return read(self, SMemrealtime, Type::B64, 0),
            MachineOp::RealTime if target.has(SSendmsgRtnB64) => {
                return read(self, SSendmsgRtnB64, Type::B64, message::RTN_GET_REALTIME);
            }
            MachineOp::RealTime => {
                self.refuse("real-time clock");
                return self.new_place(Type::B64, Class::Sgpr);
            }
        }
        Dwords::NONE
    }
}
