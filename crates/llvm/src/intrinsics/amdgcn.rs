//! `llvm.amdgcn.*`: single instructions, the state of the launch, and the wave's machinery.

use wavesmith_ir::op::{
    AtomicOp, Dot, IntCond, MachineOp, MemFlags, Ordering, Pack, Scope, Space, SystemValue,
};
use wavesmith_ir::{Op, Type};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::bits::{Bits, concat, half, resize, sign_extend};
use crate::lower::{Operand, Parts, float, if_then, single};
use crate::types::{Scalar, Ty};

/// What `s_sendmsg_rtn` is asked for the fixed-rate clock.
const GET_REAL_TIME: u64 = 0x83;
/// The barrier of the whole workgroup, as `i32` and as `i16`.
const WORKGROUP_BARRIER: [u64; 2] = [u32::MAX as u64, u16::MAX as u64];

#[derive(Clone, Copy, Debug)]
pub enum Amdgcn {
    /// Takes and gives what the operation does.
    Direct(Op),
    /// An instruction whose first argument is its immediate.
    Immediate(MachineOp),
    /// For the loads into LDS before a mark. All are waited for, so the marks mean nothing.
    WaitForMark,
    /// Only affects speed. Any result is unspecified.
    Hint,
    /// Nothing may be scheduled across it.
    ScheduleBarrier,
    ScheduleGroup,
    /// Half of a split barrier. The wait stands for both.
    SplitBarrier {
        waits: bool,
    },
    SendMessage,
    ReadMessage,
    /// As `Direct`, with the result resized to the call's type; `true` extends its sign.
    Resized(Op, bool),
    /// A 24-bit product: the operations for its low and high dwords.
    Multiply24(Op, Op),
    BitField {
        signed: bool,
    },
    AlignByte,
    /// Any function of three bits, given as a table.
    BitTable,
    DivScale,
    /// The operation, with infinities turned into the largest finite values.
    Clamped(Op),
    NibbleToOffset,
    /// Its signs are arguments if `mixed`.
    Dot {
        dot: Dot,
        mixed: bool,
    },
    /// Four sums of absolute differences, at successive bytes.
    QuadSad {
        op: Op,
        packed: bool,
    },
    /// The ordering holds unless an argument gives one.
    Atomic(AtomicOp, Ordering),
    /// `ds_append` or `ds_consume`.
    Counter(AtomicOp),
    LoadToLds,
    CastNonNull,
    MakeResource,
}

impl Amdgcn {
    pub fn from_name(name: &str) -> Option<Amdgcn> {
        use Amdgcn::*;
        let dot = |bits, signed| Dot {
            dot: wavesmith_ir::op::Dot {
                bits,
                float: name == "fdot2",
                first_signed: signed,
                second_signed: signed,
                saturate: false,
            },
            mixed: name.starts_with("sudot"),
        };
        // LLVM reads these as an `atomicrmw` with the strongest ordering.
        let atomic = |op| Atomic(op, Ordering::SeqCst);
        Some(match name {
            _ if let Some(value) = system_value(name) => Direct(Op::System(value)),
            _ if let Some(op) = arithmetic(name) => Direct(op),
            "s.barrier" => Direct(Op::Barrier),
            "s.barrier.signal" => SplitBarrier { waits: false },
            "s.barrier.wait" => SplitBarrier { waits: true },
            "is.shared" => Direct(Op::IsSpace(Space::Lds)),
            "is.private" => Direct(Op::IsSpace(Space::Private)),
            "s.memtime" => Direct(Op::Machine(MachineOp::Clock, 0)),
            "s.memrealtime" => Direct(Op::Machine(MachineOp::RealTime, 0)),
            "endpgm" => Direct(Op::Machine(MachineOp::EndProgram, 0)),
            "ds.gws.init" => Direct(Op::Machine(MachineOp::InitGridBarrier, 0)),
            "ds.gws.barrier" => Direct(Op::Machine(MachineOp::GridBarrier, 0)),
            "s.nop" => Immediate(MachineOp::Nop),
            "s.sleep" => Immediate(MachineOp::Sleep),
            "s.setprio" => Immediate(MachineOp::SetPriority),
            "s.waitcnt" => Immediate(MachineOp::Wait),
            "s.getreg" => Immediate(MachineOp::GetRegister),
            "s.setreg" => Immediate(MachineOp::SetRegister),
            "wave.barrier" | "sched.barrier" => ScheduleBarrier,
            "sched.group.barrier" => ScheduleGroup,
            "iglp.opt" => Immediate(MachineOp::ScheduleInterleaved),
            "unreachable" | "dead" | "s.prefetch.data" | "s.incperflevel" | "s.decperflevel" => Hint,
            // A sample whose result is dropped only warms the cache.
            _ if name.starts_with("image.sample.") && name.ends_with(".nortn") => Hint,
            "s.sendmsg" => SendMessage,
            "s.sendmsghalt" => Immediate(MachineOp::SendAndHalt),
            "s.sendmsg.rtn" => ReadMessage,
            "frexp.exp" => Resized(Op::FrexpExp, true),
            "mul.u24" => Multiply24(Op::UMul24, Op::UMulHi24),
            "mul.i24" => Multiply24(Op::SMul24, Op::SMulHi24),
            "ubfe" | "sbfe" => BitField { signed: name == "sbfe" },
            "alignbyte" => AlignByte,
            "bitop3" => BitTable,
            "div.scale" => DivScale,
            "rsq.clamp" => Clamped(Op::Rsq),
            "cvt.off.f32.i4" => NibbleToOffset,
            "fdot2" | "udot2" => dot(16, false),
            "sdot2" => dot(16, true),
            "udot4" | "sudot4" => dot(8, false),
            "sdot4" => dot(8, true),
            "udot8" | "sudot8" => dot(4, false),
            "sdot8" => dot(4, true),
            "qsad.pk.u16.u8" => QuadSad { op: Op::SadU8, packed: true },
            "mqsad.pk.u16.u8" => QuadSad { op: Op::MsadU8, packed: true },
            "mqsad.u32.u8" => QuadSad { op: Op::MsadU8, packed: false },
            "atomic.inc" => atomic(AtomicOp::IncWrap),
            "atomic.dec" => atomic(AtomicOp::DecWrap),
            "atomic.cond.sub.u32" => atomic(AtomicOp::SubIfAbove),
            "global.atomic.csub" => atomic(AtomicOp::SubSat),
            "ds.append" => Counter(AtomicOp::Add),
            "ds.consume" => Counter(AtomicOp::Sub),
            "global.load.lds" | "load.to.lds" | "global.load.async.lds" | "load.async.to.lds" => LoadToLds,
            "asyncmark" => Hint,
            "wait.asyncmark" => WaitForMark,
            "addrspacecast.nonnull" => CastNonNull,
            "make.buffer.rsrc" => MakeResource,
            _ => match ["ds.", "global.atomic.", "flat.atomic."]
                .iter()
                .find_map(|family| name.strip_prefix(family))?
            {
                "fadd" => atomic(AtomicOp::FAdd),
                "fmin" => atomic(AtomicOp::FMin),
                "fmin.num" => Atomic(AtomicOp::FMin, Ordering::Relaxed),
                "fmax" => atomic(AtomicOp::FMax),
                "fmax.num" => Atomic(AtomicOp::FMax, Ordering::Relaxed),
                _ => return None,
            },
        })
    }
}

fn system_value(name: &str) -> Option<SystemValue> {
    use SystemValue::*;
    Some(match name {
        "workitem.id.x" => LocalIdX,
        "workitem.id.y" => LocalIdY,
        "workitem.id.z" => LocalIdZ,
        "workgroup.id.x" => GroupIdX,
        "workgroup.id.y" => GroupIdY,
        "workgroup.id.z" => GroupIdZ,
        "wave.id" => WaveId,
        "wavefrontsize" => WaveSize,
        "groupstaticsize" => FixedLdsSize,
        "kernarg.segment.ptr" => KernargPtr,
        "implicitarg.ptr" => HiddenArgPtr,
        "dispatch.ptr" => DispatchPtr,
        "queue.ptr" => QueuePtr,
        "dispatch.id" => DispatchId,
        "lds.kernel.id" => LdsKernelId,
        "s.getpc" => ProgramCounter,
        _ => return None,
    })
}

fn arithmetic(name: &str) -> Option<Op> {
    Some(match name {
        "rcp" => Op::Rcp,
        "rsq" => Op::Rsq,
        "sqrt" => Op::NativeSqrt,
        "exp2" => Op::NativeExp2,
        "log" => Op::NativeLog2,
        "sin" => Op::SinTurns,
        "cos" => Op::CosTurns,
        "fract" => Op::Fract,
        "ldexp" => Op::Ldexp,
        "frexp.mant" => Op::FrexpMant,
        "class" => Op::FClass,
        "fmed3" => Op::FMed3,
        "fmad.ftz" => Op::FMad,
        "fmul.legacy" => Op::FMulLegacy,
        "fma.legacy" => Op::FmaLegacy,
        "div.fmas" => Op::DivFmas,
        "div.fixup" => Op::DivFixup,
        "trig.preop" => Op::TrigPreop,
        "cubeid" => Op::CubeId,
        "cubesc" => Op::CubeSc,
        "cubetc" => Op::CubeTc,
        "cubema" => Op::CubeMa,
        "mulhi.u24" => Op::UMulHi24,
        "mulhi.i24" => Op::SMulHi24,
        "sffbh" => Op::LeadingSigns,
        "alignbit" => Op::FunnelShr,
        "perm" => Op::Perm,
        "lerp" => Op::Lerp,
        "sad.u8" => Op::SadU8,
        "sad.hi.u8" => Op::SadHiU8,
        "sad.u16" => Op::SadU16,
        "msad.u8" => Op::MsadU8,
        "prng.b32" => Op::Prng,
        "ashr.pk.i8.i32" => Op::ShiftToBytes(true),
        "ashr.pk.u8.i32" => Op::ShiftToBytes(false),
        "cvt.pk.u8.f32" => Op::CvtPkU8,
        "cvt.pkrtz" => Op::Pack(Pack::HalfTowardZero),
        "cvt.pknorm.i16" => Op::Pack(Pack::Snorm),
        "cvt.pknorm.u16" => Op::Pack(Pack::Unorm),
        "cvt.pk.i16" => Op::Pack(Pack::Signed),
        "cvt.pk.u16" => Op::Pack(Pack::Unsigned),
        "mbcnt.lo" => Op::MbcntLo,
        "mbcnt.hi" => Op::MbcntHi,
        _ => return None,
    })
}

/// Plain logic for a truth table, whose upper half holds where the first input is set. Selection puts it together again.
fn by_table(
    b: &mut wavesmith_ir::Builder,
    ty: Type,
    table: u8,
    inputs: &[wavesmith_ir::Value],
) -> wavesmith_ir::Value {
    let Some((&first, rest)) = inputs.split_first() else {
        return b.constant(ty, ty.mask() * u64::from(table & 1));
    };
    let half = 1 << rest.len();
    let [clear, change] =
        [table, table ^ table >> half].map(|it| by_table(b, ty, it & ((1 << half) - 1), rest));
    let change = b.op(Op::And, &[first, change]);
    b.op(Op::Xor, &[change, clear])
}

impl Translator<'_, '_> {
    pub(super) fn amdgcn_intrinsic(&mut self, intrinsic: Amdgcn, call: &Call) -> Result<Parts> {
        // The IR's 16-bit operations are on halves.
        if call.args.iter().any(|arg| arg.ty.element() == Some(Scalar::BFloat))
            && !matches!(intrinsic, Amdgcn::Atomic(..))
        {
            return Err(self.unsupported_use("on `bfloat`"));
        }
        match intrinsic {
            Amdgcn::Direct(op @ Op::System(SystemValue::HiddenArgPtr)) if self.context.is_for_version_4 => {
                let pointer = self.direct(op, call, &call.args)?;
                self.old_hidden_pointers.extend(&pointer);
                Ok(pointer)
            }
            Amdgcn::Direct(op) => self.direct(op, call, &call.args),
            Amdgcn::Immediate(op) => {
                let (immediate, rest) = call.args.split_first().ok_or_else(|| self.wrong_count())?;
                self.direct(Op::Machine(op, self.immediate(immediate)? as u16), call, rest)
            }
            Amdgcn::WaitForMark => self.direct(Op::Machine(MachineOp::Wait, 0), call, []),
            Amdgcn::Hint => self.undefined(call.result),
            Amdgcn::ScheduleBarrier => self.direct(Op::Machine(MachineOp::ScheduleBarrier, 0), call, []),
            // Groups keep their order whatever their ids, which satisfies each id.
            Amdgcn::ScheduleGroup => {
                let [kinds, size, _id] = self.exactly(&call.args)?;
                self.direct(
                    Op::Machine(MachineOp::ScheduleGroup, self.immediate(kinds)? as u16),
                    call,
                    [size],
                )
            }
            Amdgcn::SplitBarrier { waits } => match self.exactly(&call.args)? {
                [id] if !WORKGROUP_BARRIER.contains(&self.immediate(id)?) => {
                    Err(self.unsupported("a named barrier"))
                }
                _ if waits => self.direct(Op::Barrier, call, []),
                _ => Ok(Parts::new()),
            },
            Amdgcn::SendMessage => {
                let [message, m0] = self.exactly(&call.args)?;
                self.direct(Op::SendMessage(self.field(message, 16)?), call, [m0])
            }
            Amdgcn::ReadMessage => match self.exactly(&call.args)? {
                [message] if self.immediate(message)? == GET_REAL_TIME => {
                    self.resized(Op::Machine(MachineOp::RealTime, 0), false, Type::B64, call, &[])
                }
                _ => Err(self.unsupported_use("with this message")),
            },
            Amdgcn::Resized(op, signed) => self.resized(op, signed, Type::B32, call, &call.args),
            Amdgcn::Multiply24(low, _) if call.result.bits() != 64 => self.direct(low, call, &call.args),
            Amdgcn::Multiply24(low, high) => {
                let [x, y] = self.exactly(&call.args)?;
                let args = [self.dword(x)?, self.dword(y)?];
                let (low, high) = (self.b.op(low, &args), self.b.op(high, &args));
                Ok(single(concat(&mut self.b, low, high)))
            }
            Amdgcn::BitField { signed } if call.result.bits() == 64 => self.long_bit_field(signed, call),
            Amdgcn::BitField { signed } => {
                self.direct(if signed { Op::SBitField } else { Op::UBitField }, call, &call.args)
            }
            Amdgcn::AlignByte => {
                let [high, low, bytes] = self.exactly(&call.args)?;
                let (high, low, bytes) = (self.dword(high)?, self.dword(low)?, self.dword(bytes)?);
                let bits = self.b.op_imm(Op::Shl, bytes, 3);
                Ok(single(self.b.op(Op::FunnelShr, &[high, low, bits])))
            }
            Amdgcn::BitTable => {
                let (inputs, rest) = self.like_result(call, 3)?;
                self.scalar(call.result, |scalar| matches!(scalar, Scalar::Int(16 | 32)))?;
                // Only the low byte of the table counts.
                let table = self.immediate(&self.exactly::<1>(rest)?[0])? as u8;
                let inputs = [0, 1, 2].map(|index| inputs[index].parts[0]);
                let ty = self.b.ty(inputs[0]);
                Ok(Parts::from_elem(by_table(&mut self.b, ty, table, &inputs), 1))
            }
            Amdgcn::DivScale => {
                let [numerator, denominator, scales_numerator] = self.exactly(&call.args)?;
                let scaled = if self.switch_argument(scales_numerator)? { numerator } else { denominator };
                self.direct(Op::DivScale, call, [scaled, denominator, numerator])
            }
            Amdgcn::Clamped(op) => {
                self.scalar(call.result, |scalar| matches!(scalar, Scalar::Float | Scalar::Double))?;
                let value = self.direct(op, call, &call.args)?[0];
                let (b, ty) = (&mut self.b, call.result.bits());
                let largest = if ty == 64 { f64::MAX } else { f32::MAX.into() };
                let [upper, lower] = [largest, -largest].map(|bound| float::constant(b, b.ty(value), bound));
                let capped = b.op(Op::FMin, &[value, upper]);
                Ok(single(b.op(Op::FMax, &[capped, lower])))
            }
            Amdgcn::NibbleToOffset => {
                let [nibble] = self.exactly(&call.args)?;
                let (nibble, b) = (self.dword(nibble)?, &mut self.b);
                let sixteenths = sign_extend(b, nibble, 4);
                let args = [b.typed(Op::SToF, Type::B32, &[sixteenths]), b.f32(1.0 / 16.0)];
                Ok(single(b.op(Op::FMul, &args)))
            }
            Amdgcn::Dot { dot, mixed } => self.dot(dot, mixed, call),
            Amdgcn::QuadSad { op, packed } => self.quad_sad(op, packed, call),
            Amdgcn::Atomic(op, ordering) => self.atomic_intrinsic(op, ordering, call),
            Amdgcn::Counter(op) => self.counter(op, call),
            Amdgcn::LoadToLds => self.pointer_load_to_lds(call),
            Amdgcn::CastNonNull => {
                let [pointer] = self.exactly(&call.args)?;
                Ok(self.cast_address_space(pointer.clone(), call.result)?.parts)
            }
            Amdgcn::MakeResource => self.make_resource(call),
        }
    }

    /// `ty` is the type that the operation gives.
    fn resized(&mut self, op: Op, signed: bool, ty: Type, call: &Call, args: &[Operand]) -> Result<Parts> {
        let to = self.scalar(call.result, |scalar| matches!(scalar, Scalar::Int(16 | 32 | 64)))?.part_type();
        let args = args.iter().map(|arg| self.value(arg)).collect::<Result<Parts>>()?;
        let value = self.checked(op, call.flags, &args, &[ty])?[0];
        Ok(single(resize(&mut self.b, value, to, signed)))
    }

    /// Offset and width count modulo 64.
    fn long_bit_field(&mut self, signed: bool, call: &Call) -> Result<Parts> {
        let [value, offset, width] = self.exactly(&call.args)?;
        self.require_type(value.ty, call.result)?;
        let (value, offset, width) = (self.value(value)?, self.dword(offset)?, self.dword(width)?);
        let (b, down) = (&mut self.b, if signed { Op::AShr } else { Op::LShr });
        let shifted = b.op(down, &[value, offset]);
        // Up by 64 - width, in two steps so that a width of 0 gives 0.
        let spare = b.not(width);
        let raised = b.op(Op::Shl, &[shifted, spare]);
        let raised = b.op_imm(Op::Shl, raised, 1);
        let lowered = b.op(down, &[raised, spare]);
        Ok(single(b.op_imm(down, lowered, 1)))
    }

    fn dot(&mut self, mut dot: Dot, mixed: bool, call: &Call) -> Result<Parts> {
        let [x, y, sum, saturate] = if mixed {
            let [x_signed, x, y_signed, y, sum, saturate] = self.exactly(&call.args)?;
            (dot.first_signed, dot.second_signed) =
                (self.switch_argument(x_signed)?, self.switch_argument(y_signed)?);
            [x, y, sum, saturate]
        } else {
            self.exactly(&call.args)?.each_ref()
        };
        dot.saturate = self.switch_argument(saturate)?;
        self.direct(Op::Dot(dot), call, [x, y, sum])
    }

    fn quad_sad(&mut self, op: Op, packed: bool, call: &Call) -> Result<Parts> {
        let [bytes, reference, sums] = self.exactly(&call.args)?;
        self.require_type(bytes.ty, Ty::int(64))?;
        let expected = if packed { bytes.ty } else { Ty::Vector(4, Scalar::Int(32)) };
        self.require_type(sums.ty, expected)?;
        let (reference, b) = (self.dword(reference)?, &mut self.b);
        let (low, high) = (half(b, bytes.parts[0], false), half(b, bytes.parts[0], true));
        let stride = if packed { 16 } else { 32 };
        let mut results = Bits::of(sums.ty, &sums.parts).split(b, 0, 4 * stride, stride);
        for (index, result) in results.iter_mut().enumerate() {
            let distance = b.u32(8 * index as u32);
            let args = [
                b.op(Op::FunnelShr, &[high, low, distance]),
                reference,
                resize(b, *result, Type::B32, false),
            ];
            let sum = b.op(op, &args);
            *result = resize(b, sum, b.ty(*result), false);
        }
        Ok(Bits { parts: &results, stride }.read(b, 0, sums.ty))
    }

    /// The older ones also take an ordering, a scope and whether they are volatile.
    fn atomic_intrinsic(&mut self, op: AtomicOp, ordering: Ordering, call: &Call) -> Result<Parts> {
        let [pointer, value, rest @ ..] = &call.args[..] else { return Err(self.wrong_count()) };
        self.require_type(value.ty, call.result)?;
        let mut place = self.writable_place(pointer, value.ty.bits() / 8)?;
        (place.access.ordering, place.access.scope) = (ordering, Scope::Agent);
        place.access.flags = MemFlags::NATIVE_FLOAT | MemFlags::NOT_PRIVATE | MemFlags::NOT_REMOTE;
        if !rest.is_empty() {
            let [ordering, _, is_volatile] = self.exactly(rest)?;
            place.access.ordering = match self.immediate(ordering)? {
                2 => Ordering::Relaxed,
                4 => Ordering::Acquire,
                5 => Ordering::Release,
                6 => Ordering::AcqRel,
                _ => Ordering::SeqCst,
            };
            place.access.flags.set(MemFlags::VOLATILE, self.switch_argument(is_volatile)?);
        }
        // These intrinsics are older than the type `bfloat`.
        let is_bfloat = op == AtomicOp::FAdd && value.ty == Ty::Vector(2, Scalar::Int(16));
        let ty = if is_bfloat { Ty::Vector(2, Scalar::BFloat) } else { value.ty };
        Ok(self.atomic_update(place, op, Operand { ty, ..value.clone() })?.parts)
    }

    /// Moves a counter in LDS by the number of active lanes, and gives all of them its old value.
    fn counter(&mut self, op: AtomicOp, call: &Call) -> Result<Parts> {
        let [pointer, is_volatile] = self.exactly(&call.args)?;
        let mut place = self.place(pointer, 4)?;
        self.scalar(pointer.ty, |scalar| scalar == Scalar::Ptr(Space::Lds))?;
        (place.access.ordering, place.access.scope) = (Ordering::Relaxed, Scope::Workgroup);
        place.access.flags.set(MemFlags::VOLATILE, self.switch_argument(is_volatile)?);
        let b = &mut self.b;
        let (all, zero) = (b.bool(true), b.u32(0));
        let active = b.typed(Op::Ballot, Type::B64, &[all]);
        let (count, first) = (b.op(Op::Popcount, &[active]), b.op(Op::TrailingZeros, &[active]));
        let lane = b.typed(Op::System(SystemValue::LaneId), Type::B32, &[]);
        let is_first = b.icmp(IntCond::Eq, lane, first);
        let old = if_then(b, is_first, &[zero], &mut |b| single(place.atomic(b, op, &[count])));
        Ok(single(b.op(Op::ReadFirstLane, &old)))
    }

    /// Base, stride, number of records and flags.
    fn make_resource(&mut self, call: &Call) -> Result<Parts> {
        let [base, stride, records, flags] = self.exactly(&call.args)?;
        self.scalar(base.ty, |scalar| scalar.is_pointer() && scalar.bits() == 64)?;
        self.scalar(stride.ty, |scalar| scalar == Scalar::Int(16))?;
        self.scalar(records.ty, |scalar| matches!(scalar, Scalar::Int(32 | 64)))?;
        let (flags, b) = (self.dword(flags)?, &mut self.b);
        let (low, high) = (half(b, base.parts[0], false), half(b, base.parts[0], true));
        let high = half(b, high, false);
        let descriptor =
            [low, concat(b, high, stride.parts[0]), resize(b, records.parts[0], Type::B32, false), flags];
        let offset = (call.result.element() == Some(Scalar::BufferPtr)).then(|| b.u32(0));
        Ok(offset.into_iter().chain(descriptor).collect())
    }
}
