//! Variants of the operations that know about lanes, waves and the launch.

use crate::{Op, Type, named_enum, record};

named_enum! {
    pub enum Axis {
        X = "x",
        Y = "y",
        Z = "z",
    }
}

named_enum! {
    pub enum SystemValue {
        LocalIdX = "local_id_x",
        LocalIdY = "local_id_y",
        LocalIdZ = "local_id_z",
        GroupIdX = "group_id_x",
        GroupIdY = "group_id_y",
        GroupIdZ = "group_id_z",
        LaneId = "lane_id",
        /// Within the workgroup.
        WaveId = "wave_id",
        WaveSize = "wave_size",
        /// Bytes of LDS that the fixed variables take.
        FixedLdsSize = "fixed_lds_size",
        /// The explicit arguments of a kernel.
        KernargPtr = "kernarg_ptr",
        /// The hidden arguments, which follow the explicit ones at a multiple of 8 bytes.
        HiddenArgPtr = "hidden_arg_ptr",
        DispatchPtr = "dispatch_ptr",
        QueuePtr = "queue_ptr",
        DispatchId = "dispatch_id",
        /// An address within the shader's code.
        ProgramCounter = "program_counter",
        /// The kernel's row in the tables of LDS addresses that LLVM's link-time optimisation makes.
        LdsKernelId = "lds_kernel_id",
    }
}

impl SystemValue {
    pub fn local_id(axis: Axis) -> SystemValue {
        [SystemValue::LocalIdX, SystemValue::LocalIdY, SystemValue::LocalIdZ][axis as usize]
    }

    pub fn group_id(axis: Axis) -> SystemValue {
        [SystemValue::GroupIdX, SystemValue::GroupIdY, SystemValue::GroupIdZ][axis as usize]
    }

    pub fn ty(self) -> Type {
        use SystemValue::*;
        match self {
            KernargPtr | HiddenArgPtr | DispatchPtr | QueuePtr | DispatchId | ProgramCounter => Type::B64,
            _ => Type::B32,
        }
    }
}

record! {
    /// The fields of a 16-lane DPP instruction.
    pub struct Dpp {
        control: u16,
        row_mask: u8,
        bank_mask: u8,
        /// A lane whose source is missing or inactive gets 0, instead of not being written.
        bound_zero: bool,
    }
}

impl Dpp {
    /// Lane `i` of each quad reads lane `lanes[i]` of it.
    pub fn quad(lanes: [u8; 4]) -> Dpp {
        let control = lanes.iter().rev().fold(0, |control, &lane| control << 2 | u16::from(lane & 3));
        Dpp { control, row_mask: 0xf, bank_mask: 0xf, bound_zero: true }
    }
}

record! {
    pub struct Permlane {
        /// Reads the other row of 16 lanes (`v_permlanex16_b32`).
        cross: bool,
        fetch_inactive: bool,
        bound_zero: bool,
    }
}

named_enum! {
    pub enum ReduceOp {
        IAdd = "iadd",
        IMul = "imul",
        And = "and",
        Or = "or",
        Xor = "xor",
        UMin = "umin",
        UMax = "umax",
        SMin = "smin",
        SMax = "smax",
        FAdd = "fadd",
        FMul = "fmul",
        FMin = "fmin",
        FMax = "fmax",
    }
}

impl ReduceOp {
    pub fn op(self) -> Op {
        use Op::*;
        [IAdd, IMul, And, Or, Xor, UMin, UMax, SMin, SMax, FAdd, FMul, FMin, FMax][self as usize]
    }
}

named_enum! {
    pub enum Scan {
        /// Every lane gets the whole result.
        None = "none",
        Inclusive = "inclusive",
        Exclusive = "exclusive",
    }
}

record! {
    /// Combines the active lanes' values, in an unspecified order.
    pub struct Reduction {
        op: ReduceOp,
        scan: Scan,
        /// Without a scan: combines aligned groups of this many lanes, a power of two. 0 is the whole wave.
        cluster: u8,
    }
}

record! {
    pub struct Derivative {
        axis: Axis,
        /// Each row or column of the quad has its own; else all four lanes get the top left one's.
        fine: bool,
    }
}

named_enum! {
    /// Where the result of `Op::Opaque` is held.
    pub enum Bank {
        /// Wherever its operand is.
        Any = "any",
        /// In a VGPR. It counts as divergent.
        Vector = "vector",
    }
}

named_enum! {
    /// Instructions that talk to the wave's machinery. They take and give nothing unless said.
    pub enum MachineOp {
        /// Emits nothing, and nothing moves across it.
        ScheduleBarrier = "schedule_barrier",
        /// Takes a constant `B32`: so many instructions of the kinds in the immediate, from those before it, go after
        /// those of the block's earlier groups. The kinds are the bits of `llvm.amdgcn.sched.group.barrier`.
        ScheduleGroup = "schedule_group",
        /// Matrix instructions alternate with LDS accesses if the immediate is 0 or 1, and else with transcendentals.
        ScheduleInterleaved = "schedule_interleaved",
        Nop = "nop",
        Sleep = "sleep",
        SetPriority = "set_priority",
        /// `s_waitcnt` with the target's own immediate.
        Wait = "wait",
        Trap = "trap",
        /// Ends the whole wave.
        EndProgram = "end_program",
        /// Takes `B32` for m0, sends this message, and halts the wave.
        SendAndHalt = "send_and_halt",
        /// Gives `B32`.
        GetRegister = "get_register",
        /// Takes `B32`.
        SetRegister = "set_register",
        /// Gives `B32`: the wave's `Rounding` of singles in bits 0 and 1, and of other floats in bits 2 and 3.
        GetRounding = "get_rounding",
        /// Takes such a `B32`, which all lanes agree on.
        SetRounding = "set_rounding",
        /// Gives `B64`: a count of shader clocks.
        Clock = "clock",
        /// Gives `B64`: a count at a fixed rate.
        RealTime = "real_time",
        /// Gives `B32`: the oldest pixel wave that is still in its ordered section. A wave that has asked, and then
        /// ends because all its lanes are dead, leaves its own section first.
        ExitingWave = "exiting_wave",
        /// Waits until the pixel waves that this one overlaps have made their last export.
        AwaitOverlapped = "await_overlapped",
        /// Takes two `B32` from the first active lane, a count and the number of a barrier in the global wave sync.
        /// So many waves will wait there for one more.
        InitGridBarrier = "init_grid_barrier",
        /// Takes the same, and waits at that barrier. The count holds for the next time.
        GridBarrier = "grid_barrier",
        /// Takes a primitive shader's ordered id. With the immediate 0 it waits until all earlier groups have had their
        /// turn, and with 1 it ends this group's. One lane of the group runs each, once.
        OrderedTurn = "ordered_turn",
        /// Takes a `B32` from the first active lane, and adds it to the streamout register that the immediate numbers.
        /// Gives `B32`: the low half of the old value.
        AddToStreamRegister = "add_to_stream_register",
    }
}

impl MachineOp {
    /// The immediate of the `Trap` that ends a program.
    pub const ABORT: u16 = 2;

    pub fn operands(self) -> &'static [Type] {
        use MachineOp::*;
        match self {
            SetRegister | SetRounding | ScheduleGroup | SendAndHalt | OrderedTurn | AddToStreamRegister => {
                &[Type::B32]
            }
            InitGridBarrier | GridBarrier => &[Type::B32; 2],
            _ => &[],
        }
    }

    pub fn result(self) -> Option<Type> {
        match self {
            MachineOp::GetRegister
            | MachineOp::GetRounding
            | MachineOp::ExitingWave
            | MachineOp::AddToStreamRegister => Some(Type::B32),
            MachineOp::Clock | MachineOp::RealTime => Some(Type::B64),
            _ => None,
        }
    }
}
