//! Operations: one row each, with the types that it takes and what it may do.
//!
//! In a row, `T` is any one type but `Bool`, `F` any one float width, `Any` any one type, and `Free` a type of
//! its own. A row with `..` has a shape that the comment gives and `verify` checks.
//!
//! No operation traps or poisons: where a result is "unspecified", it is some value and nothing else happens.

mod arith;
mod matrix;
mod memory;
mod ray;
mod resource;
pub mod stage;
mod table;
mod wave;

pub use arith::{Dot, Flags, FloatCond, IntCond, Pack, Packed, Rounding};
pub use matrix::{Conversion, Element, Float8, FloatDot, MatrixProduct};
pub use memory::{Access, AtomicOp, Fence, MemFlags, Ordering, Scope, Space, Spaces};
pub use ray::{BvhStack, RayForm, RayTest, StackForm};
pub use resource::{
    Attribute, BufferAccess, BufferFormat, Dim, Export, ImageAccess, ImageFlags, ImageKind, LdsLoad,
};
pub use stage::StageOp;
pub use table::{Effect, Shape, TypeRule};
pub use wave::{Axis, Bank, Derivative, Dpp, MachineOp, Permlane, ReduceOp, Reduction, Scan, SystemValue};

use crate::assembly::{AssemblyId, AssemblyKind};
use crate::{FuncId, GlobalId, Slot};

table::operations! {
    Pure {
        IAdd = "iadd" (T, T) -> T,
        ISub = "isub" (T, T) -> T,
        IMul = "imul" (T, T) -> T,
        UMulHi = "umulhi" (T, T) -> T,
        SMulHi = "smulhi" (T, T) -> T,
        /// Unspecified for a zero divisor, as are the next three; and the signed ones for `MIN / -1`.
        UDiv = "udiv" (T, T) -> T,
        SDiv = "sdiv" (T, T) -> T,
        URem = "urem" (T, T) -> T,
        SRem = "srem" (T, T) -> T,
        /// Adds an offset to an address. The result points into the same object as the first operand.
        PtrAdd = "ptradd" (T, T) -> T,
        And = "and" (Any, Any) -> Any,
        Or = "or" (Any, Any) -> Any,
        Xor = "xor" (Any, Any) -> Any,
        /// Shifts take their amount modulo the width; below 32 bits a larger amount is unspecified.
        Shl = "shl" (T, B32) -> T,
        LShr = "lshr" (T, B32) -> T,
        AShr = "ashr" (T, B32) -> T,
        /// The low half of `high:low >> amount`, with the amount modulo the width.
        FunnelShr = "fshr" (T, T, B32) -> T,
        UMin = "umin" (T, T) -> T,
        UMax = "umax" (T, T) -> T,
        SMin = "smin" (T, T) -> T,
        SMax = "smax" (T, T) -> T,
        IAbs = "iabs" (T) -> T,
        UAddSat = "uadd_sat" (T, T) -> T,
        SAddSat = "sadd_sat" (T, T) -> T,
        USubSat = "usub_sat" (T, T) -> T,
        SSubSat = "ssub_sat" (T, T) -> T,
        Popcount = "popcount" (T) -> B32,
        /// Zeros above the highest one, or all ones (-1) if there is no one.
        LeadingZeros = "leading_zeros" (T) -> B32,
        /// Zeros below the lowest one, or all ones (-1) if there is no one.
        TrailingZeros = "trailing_zeros" (T) -> B32,
        /// Leading bits that equal the sign bit, itself included, or -1 if all do.
        LeadingSigns = "leading_signs" (B32) -> B32,
        BitReverse = "bit_reverse" (T) -> T,
        ByteSwap = "byte_swap" (T) -> T,
        /// Value, offset, width: `(value >> offset)` cut to `width` bits. Offset and width are modulo 32.
        UBitField = "ubfe" (B32, B32, B32) -> B32,
        /// As `UBitField`, with an arithmetic shift, and the field's top bit extended.
        SBitField = "sbfe" (B32, B32, B32) -> B32,
        ICmp(IntCond) = "icmp" (T, T) -> Bool,
        Select = "select" (Bool, Any, Any) -> Any,
        /// To a wider type; the source may be `Bool`.
        ZExt = "zext" (Any) -> Free,
        SExt = "sext" (Any) -> Free,
        /// To a narrower type, but not to `Bool`.
        Trunc = "trunc" (T) -> Free,
        /// Low half, high half.
        Concat = "concat" (T, T) -> Double,
        /// The upper half; `Trunc` gives the lower.
        High = "high" (T) -> Half,

        /// Float arithmetic rounds to nearest even unless the mode is changed, in the function's denormal modes.
        /// NaN payloads are unspecified.
        FAdd = "fadd" (F, F) -> F,
        FSub = "fsub" (F, F) -> F,
        FMul = "fmul" (F, F) -> F,
        /// Correctly rounded, unless flags allow less.
        FDiv = "fdiv" (F, F) -> F,
        /// C's `fmod`, exact.
        FRem = "frem" (F, F) -> F,
        Fma = "fma" (F, F, F) -> F,
        /// A multiply and an add, fused or not, whichever is faster.
        FMulAdd = "fmuladd" (F, F, F) -> F,
        /// This and the next two change only the sign bit.
        FNeg = "fneg" (F) -> F,
        FAbs = "fabs" (F) -> F,
        CopySign = "copysign" (F, F) -> F,
        /// The other operand if one is a quiet NaN; either zero if they differ only in sign.
        FMin = "fmin" (F, F) -> F,
        FMax = "fmax" (F, F) -> F,
        /// NaN if either is; -0 is less than +0.
        FMinimum = "fminimum" (F, F) -> F,
        FMaximum = "fmaximum" (F, F) -> F,
        /// Clamps to 0..=1; NaN gives 0.
        Saturate = "saturate" (F) -> F,
        Canonicalize = "canonicalize" (F) -> F,
        /// Correctly rounded, unless flags allow less.
        Sqrt = "sqrt" (F) -> F,
        Floor = "floor" (F) -> F,
        Ceil = "ceil" (F) -> F,
        FTrunc = "ftrunc" (F) -> F,
        RoundEven = "round_even" (F) -> F,
        /// Halves go away from zero.
        Round = "round" (F) -> F,
        /// `x - floor(x)`, kept below 1. An infinity gives NaN.
        Fract = "fract" (F) -> F,
        Ldexp = "ldexp" (F, B32) -> F,
        /// Zero, infinities and NaN give themselves, and the exponent 0.
        FrexpMant = "frexp_mant" (F) -> F,
        FrexpExp = "frexp_exp" (F) -> B32,
        /// This and the next five: 16 or 32 bits, within 3 ulp, denormals included, unless flags allow less.
        Exp2 = "exp2" (F) -> F,
        Exp = "exp" (F) -> F,
        Exp10 = "exp10" (F) -> F,
        Log2 = "log2" (F) -> F,
        Log = "log" (F) -> F,
        Log10 = "log10" (F) -> F,
        FCmp(FloatCond) = "fcmp" (F, F) -> Bool,
        /// Tests against a set of classes. From bit 0: signalling NaN, quiet NaN, -inf, -normal, -denormal,
        /// -0, +0, +denormal, +normal, +inf.
        FClass = "fclass" (F, B32) -> Bool,
        FConvert = "fconvert" (F) -> Free,
        /// Rounds toward zero. To 32 bits it saturates and NaN gives 0; to other widths that is unspecified.
        FToS = "ftos" (F) -> Free,
        FToU = "ftou" (F) -> Free,
        SToF = "stof" (T) -> Free,
        UToF = "utof" (T) -> Free,

        /// The hardware's approximations. At 16 and 32 bits within 1 ulp; at 32 bits denormals are flushed.
        Rcp = "rcp" (F) -> F,
        Rsq = "rsq" (F) -> F,
        NativeSqrt = "native_sqrt" (F) -> F,
        NativeExp2 = "native_exp2" (F) -> F,
        NativeLog2 = "native_log2" (F) -> F,
        /// The sine of `2 pi x`.
        SinTurns = "sin_turns" (F) -> F,
        CosTurns = "cos_turns" (F) -> F,
        /// Operations from here to `Dot` are the instructions of the same name.
        FMed3 = "fmed3" (F, F, F) -> F,
        /// `v_mad_f32`: rounds twice and flushes denormals.
        FMad = "fmad" (F, F, F) -> F,
        /// Zero times anything is zero.
        FMulLegacy = "fmul_legacy" (B32, B32) -> B32,
        FmaLegacy = "fma_legacy" (B32, B32, B32) -> B32,
        /// Value to scale, denominator, numerator; gives the scaled value and a flag for `DivFmas`.
        DivScale = "div_scale" (..),
        DivFmas = "div_fmas" (F, F, F, Bool) -> F,
        DivFixup = "div_fixup" (F, F, F) -> F,
        TrigPreop = "trig_preop" (B64, B32) -> B64,
        CubeId = "cube_id" (B32, B32, B32) -> B32,
        CubeSc = "cube_sc" (B32, B32, B32) -> B32,
        CubeTc = "cube_tc" (B32, B32, B32) -> B32,
        CubeMa = "cube_ma" (B32, B32, B32) -> B32,
        UMul24 = "umul24" (B32, B32) -> B32,
        SMul24 = "smul24" (B32, B32) -> B32,
        UMulHi24 = "umulhi24" (B32, B32) -> B32,
        SMulHi24 = "smulhi24" (B32, B32) -> B32,
        Perm = "perm" (B32, B32, B32) -> B32,
        Lerp = "lerp" (B32, B32, B32) -> B32,
        SadU8 = "sad_u8" (B32, B32, B32) -> B32,
        SadHiU8 = "sad_hi_u8" (B32, B32, B32) -> B32,
        SadU16 = "sad_u16" (B32, B32, B32) -> B32,
        MsadU8 = "msad_u8" (B32, B32, B32) -> B32,
        CvtPkU8 = "cvt_pk_u8" (B32, B32, B32) -> B32,
        /// Converts two values, and packs them with the first in the low half.
        Pack(Pack) = "pack" (B32, B32) -> B32,
        /// Two packed vectors and an accumulator.
        Dot(Dot) = "dot" (B32, B32, B32) -> B32,
        /// The same for the floats that `Dot` lacks.
        FloatDot(FloatDot) = "float_dot" (B32, B32, F) -> F,
        /// One 8-bit float as a single.
        FromFloat8(Float8) = "from_float8" (B32) -> B32,
        /// Two of them, the first in the low half.
        FromFloat8Pair(Float8) = "from_float8_pair" (B32) -> B64,
        /// Two singles, and a dword in which they replace two bytes. They round to nearest even, and beyond the
        /// largest value give infinity, or NaN where there is none.
        ToFloat8Pair(Float8) = "to_float8_pair" (B32, B32, B32) -> B32,
        /// A single, random bits whose top ones are added below its last kept bit, and a dword to replace a byte in.
        ToFloat8Stochastic(Float8) = "to_float8_stochastic" (B32, B32, B32) -> B32,
        /// See `Conversion`.
        ConvertFloats(Conversion) = "convert_floats" (..),
        /// The nearest `BFloat16` to a single, or the even one of two, as a `B16`.
        ToBFloat = "to_bfloat" (B32) -> Free,
        /// A step of a shift register: twice the value, xor 197 if its top bit was set.
        Prng = "prng" (B32) -> B32,
        /// Two signed values and an amount: both shifted right and saturated to a byte, which is signed if it says so,
        /// as a `B16`.
        ShiftToBytes(bool) = "shift_to_bytes" (B32, B32, B32) -> Free,
        /// One operation on both 16-bit halves of one to three `B32` operands.
        Packed(Packed) = "packed" (..),

        /// The bits of the mask below this lane, among lanes 0 to 31, counted and added to the second operand.
        MbcntLo = "mbcnt_lo" (B32, B32) -> B32,
        /// The same for lanes 32 to 63.
        MbcntHi = "mbcnt_hi" (B32, B32) -> B32,
        /// This lane's bit of a mask that all lanes agree on.
        InverseBallot = "inverse_ballot" (T) -> Bool,
        System(SystemValue) = "system" () -> Free,
        /// `B32` in LDS, else `B64`.
        GlobalAddr(GlobalId) = "global_addr" () -> Free,
        FunctionAddr(FuncId) = "function_addr" () -> B64,
        SlotAddr(Slot) = "slot_addr" () -> B32,
        /// An address in the given space as a flat one. All ones, the null of LDS and private memory, gives 0.
        ToFlat(Space) = "to_flat" (T) -> B64,
        FromFlat(Space) = "from_flat" (B64) -> Free,
        /// Whether a flat address lies in LDS or in private memory.
        IsSpace(Space) = "is_space" (B64) -> Bool,
        /// The first step of interpolation, to gfx10: `i`, primitive mask. With `half`, of 16-bit attributes.
        InterpP1(Attribute) = "interp_p1" (B32, B32) -> B32,
        /// The result of `InterpP1`, `j`, primitive mask.
        InterpP2(Attribute) = "interp_p2" (B32, B32, B32) -> Free,
        /// One vertex's term of an attribute, to gfx10, given the primitive mask.
        InterpMov(Attribute) = "interp_mov" (B32) -> B32,
    }
    Read {
        /// Address; gives 1 to 16 values of one type from consecutive addresses.
        Load(Access) = "load" (..),
        /// Descriptor (4), index, offset, scalar offset; gives 1 to 16 values, at most 4 with a format.
        BufferLoad(BufferAccess) = "buffer_load" (..),
        /// Reads an image or its size: see `ImageAccess`.
        ImageRead(ImageAccess) = "image_read" (..),
        /// A global address; gives this lane's dwords of a matrix of 16 by 16 elements of so many bytes, 1 or 2.
        /// The first 32 lanes fetch 8 elements each, and each 8 lanes transpose theirs. All lanes must be active.
        LoadTransposed(u8) = "load_transposed" (..),
        /// An address in LDS; each lane fetches 2 dwords of elements of so many bits, 4, 8 or 16, or 3 dwords of 6.
        /// What 16 lanes fetch is a matrix by rows of 16, and each gets its column. All lanes must be active.
        LoadColumns(u8) = "load_columns" (..),
        /// See `RayTest`.
        IntersectRay(RayTest) = "intersect_ray" (..),
    }
    Write {
        /// Address, then 1 to 16 values of one type.
        Store(Access) = "store" (..),
        /// Address, operand; for `CompareSwap` address, expected, new. Gives the old value.
        Atomic(AtomicOp, Access) = "atomic" (..),
        /// Descriptor (4), index, offset, scalar offset, then the values.
        BufferStore(BufferAccess) = "buffer_store" (..),
        /// Descriptor (4), index, offset, scalar offset, then the operands of `Atomic`.
        BufferAtomic(AtomicOp, BufferAccess) = "buffer_atomic" (..),
        /// Stores to an image, or updates it atomically: see `ImageAccess`.
        ImageWrite(ImageAccess) = "image_write" (..),
        /// See `BvhStack`.
        BvhStack(BvhStack) = "bvh_stack" (..),
        /// A global address or the address operands of `BufferLoad`, then an LDS address: see `LdsLoad`.
        LoadToLds(LdsLoad) = "load_to_lds" (..),
        Fence(Fence) = "fence" (),
    }
    Convergent {
        /// The active lanes for which the operand holds, as `B32` or `B64`, whatever the wave size.
        Ballot = "ballot" (Bool) -> Free,
        ReadFirstLane = "read_first_lane" (T) -> T,
        /// Value, and a lane that all lanes agree on.
        ReadLane = "read_lane" (T, B32) -> T,
        /// A uniform value, a uniform lane, and the value that the other lanes get.
        WriteLane = "write_lane" (T, B32, T) -> T,
        /// The value in any active lane of the wave, modulo the wave size.
        Shuffle = "shuffle" (T, B32) -> T,
        /// `ds_bpermute_b32` and `ds_permute_b32`: byte address, value.
        Bpermute = "bpermute" (B32, B32) -> B32,
        Permute = "permute" (B32, B32) -> B32,
        /// `ds_swizzle_b32` with this pattern.
        Swizzle(u16) = "swizzle" (B32) -> B32,
        /// The value for lanes that are not written, and the source.
        Dpp(Dpp) = "dpp" (T, T) -> T,
        Dpp8(u32) = "dpp8" (T) -> T,
        /// The value for lanes that are not written, the source, and two uniform selectors.
        Permlane(Permlane) = "permlane" (T, T, B32, B32) -> T,
        /// Swaps the halves of a wave64.
        Permlane64 = "permlane64" (T) -> T,
        /// Takes and gives two `B32`. In runs of so many lanes, 16 or 32, each odd run of the first changes places with
        /// the run before it in the second.
        SwapRuns(u8, Permlane) = "swap_runs" (..),
        Reduce(Reduction) = "reduce" (T) -> T,
        /// See `MatrixProduct`.
        MatrixProduct(MatrixProduct) = "matrix_product" (..),
        /// Whether the operand holds in any active lane of the quad.
        QuadAny = "quad_any" (Bool) -> Bool,
        Derivative(Derivative) = "derivative" (F) -> F,
        /// A copy whose operand helper lanes compute too.
        Wqm = "wqm" (Any) -> Any,
        /// As `Wqm` if the shader needs helper lanes anyway; else a plain copy.
        SoftWqm = "soft_wqm" (Any) -> Any,
        /// A copy whose operand is computed by whole quads, whatever branch their lanes are on.
        StrictWqm = "strict_wqm" (Any) -> Any,
        /// A copy whose operand is computed by every lane of the wave.
        StrictWwm = "strict_wwm" (Any) -> Any,
        /// The first operand in active lanes and the second in the others, for `StrictWwm` to read.
        SetInactive = "set_inactive" (T, T) -> T,
        /// From gfx11: an attribute's three vertex terms, spread over each quad, given the primitive mask.
        ParamLoad(Attribute) = "param_load" (B32) -> B32,
        /// `v_interp_p10`: parameter, `i`, parameter.
        InterpP10(Attribute) = "interp_p10" (B32, B32, B32) -> B32,
        /// `v_interp_p2` of gfx11: parameter, `j`, the result of `InterpP10`.
        InterpP20(Attribute) = "interp_p20" (B32, B32, B32) -> Free,
        /// Whether this lane was launched for a covered pixel, and not as a helper.
        WasLive = "was_live" () -> Bool,
        /// Made by the structurizer: the operand as it was on the last trip that this lane took round a loop.
        LoopOut = "loop_out" (Any) -> Any,
    }
    Ordered {
        /// Waits for the workgroup. It orders no memory: see `Fence`.
        Barrier = "barrier" (),
        /// Ends the lanes for which the operand is false.
        Kill = "kill" (Bool),
        /// Makes helpers of the lanes for which the operand is false.
        Demote = "demote" (Bool),
        /// Whether this lane is neither a helper nor demoted.
        IsLive = "is_live" () -> Bool,
        /// Whether any lane of this one's quad is, active or not.
        QuadIsLive = "quad_is_live" () -> Bool,
        /// First in the entry block: the active lanes, as a constant.
        InitExec = "init_exec" (B64),
        /// First in the entry block: activates as many lanes as a 7-bit field says; input, constant offset.
        InitExecFromInput = "init_exec_from_input" (B32, B32),
        Export(Export) = "export" (B32, B32, B32, B32),
        /// Also takes the row of the group's lanes that the wave exports for, which is uniform.
        ExportRow(Export) = "export_row" (B32, B32, B32, B32, B32),
        /// `s_sendmsg` with this immediate, and the value of m0.
        SendMessage(u16) = "send_message" (B32),
        /// A copy that no pass sees through. It is not ordered with memory.
        Opaque(Bank) = "opaque" (T) -> T,
        /// A scalar instruction with this immediate: see `MachineOp`.
        Machine(MachineOp, u16) = "machine" (..),
        /// Inline assembly: the dwords of its inputs, and of its outputs. A `Pure` one is only convergent.
        Assembly(AssemblyKind, AssemblyId) = "assembly" (..),
        /// Arguments and results as the callee declares them.
        Call(FuncId) = "call" (..),
        /// The address of a function, which may differ by lane, and then as `Call`. The id gives the signature.
        CallIndirect(FuncId) = "call_indirect" (..),
        /// The private address of this many new bytes, aligned to `1 << n`. They last until the function returns.
        StackAlloc(u8) = "stack_alloc" (B32) -> B32,
        /// A mark for `StackRestore`, which frees what `StackAlloc` has given since.
        StackSave = "stack_save" () -> B32,
        StackRestore = "stack_restore" (B32),
        /// An operation of Vulkan's, which only stage lowering sees: see `StageOp`.
        Stage(StageOp) = "stage" (..),
    }
}

impl Op {
    /// The operand that holds the address of an access, or its offset into a buffer.
    pub fn address_operand(self) -> usize {
        let is_buffer = matches!(self, Op::BufferLoad(_) | Op::BufferStore(_) | Op::BufferAtomic(..));
        if is_buffer { BufferAccess::OFFSET } else { 0 }
    }

    /// The alignment of a load or a store.
    pub fn align_log2_mut(&mut self) -> Option<&mut u8> {
        match self {
            Op::Load(access) | Op::Store(access) => Some(&mut access.align_log2),
            Op::BufferLoad(buffer) | Op::BufferStore(buffer) => Some(&mut buffer.align_log2),
            _ => None,
        }
    }

    /// Whether the first two operands may be swapped.
    #[inline]
    pub fn is_commutative(self) -> bool {
        use Op::*;
        match self {
            IAdd | IMul | UMulHi | SMulHi | And | Or | Xor | UMin | UMax | SMin | SMax | UAddSat
            | SAddSat | FAdd | FMul | Fma | FMulAdd | FMad | FMin | FMax | FMinimum | FMaximum
            | FMulLegacy | UMul24 | SMul24 | UMulHi24 | SMulHi24 => true,
            ICmp(cond) => cond.swapped() == cond,
            FCmp(cond) => cond.swapped() == cond,
            _ => false,
        }
    }

    pub fn is_call(self) -> bool {
        matches!(self, Op::Call(_) | Op::CallIndirect(_))
    }

    #[inline]
    pub fn is_shift(self) -> bool {
        matches!(self, Op::Shl | Op::LShr | Op::AShr)
    }

    #[inline(always)]
    pub fn effect(self) -> Effect {
        match self.listed_effect() {
            Effect::Pure => Effect::Pure,
            listed => self.refined_effect(listed),
        }
    }

    fn refined_effect(&self, listed: Effect) -> Effect {
        match self {
            Op::Load(access) if !access.is_plain() => Effect::Write,
            Op::BufferLoad(buffer) if !buffer.is_plain() => Effect::Write,
            Op::ImageRead(image) if !image.is_plain() => Effect::Write,
            Op::Assembly(AssemblyKind::Pure, _) => Effect::Convergent,
            _ => listed,
        }
    }

    /// Whether it must stay although nothing uses its results.
    #[inline]
    pub fn has_side_effect(self) -> bool {
        matches!(self.effect(), Effect::Write | Effect::Ordered)
    }

    /// Whether it depends on which other lanes run it. Such an operation never changes its block's set of lanes:
    /// it is not hoisted, sunk, merged with one in another block, or copied into branches.
    #[inline]
    pub fn is_convergent(self) -> bool {
        matches!(self.effect(), Effect::Convergent | Effect::Ordered)
            || matches!(self, Op::LoadTransposed(_) | Op::LoadColumns(_) | Op::LoadToLds(_))
            || self.needs_helper_lanes()
    }

    /// Whether float arithmetic may round differently after it.
    #[inline]
    pub fn changes_float_mode(self) -> bool {
        match self {
            // The modes are the first eight bits of register 1. The immediate has the register, then the offset.
            Op::Machine(MachineOp::SetRegister, field) => field & 0x3f == 1 && field >> 6 & 0x1f < 8,
            op => matches!(op, Op::Machine(MachineOp::SetRounding, _)),
        }
    }

    /// Whether it has its full meaning only in the code of an entry point.
    pub fn needs_entry_point(self) -> bool {
        use Op::*;
        match self {
            System(SystemValue::KernargPtr | SystemValue::FixedLdsSize) => true,
            Export(_) | ExportRow(_) | SoftWqm | Stage(_) => true,
            InterpP1(_) | InterpP2(_) | InterpMov(_) | InterpP10(_) | InterpP20(_) => true,
            _ => self.needs_helper_lanes() || self.concerns_live_lanes(),
        }
    }

    /// Whether it reads or changes which lanes the launch has left.
    pub fn concerns_live_lanes(self) -> bool {
        use Op::*;
        matches!(self, Kill | Demote | IsLive | QuadIsLive | WasLive | InitExec | InitExecFromInput)
    }

    /// Whether it reads values that helper lanes compute.
    #[inline]
    pub fn needs_helper_lanes(self) -> bool {
        match self {
            Op::Derivative(_) | Op::Wqm | Op::StrictWqm | Op::ParamLoad(_) => true,
            Op::ImageRead(image) => image.has_implicit_derivatives(),
            _ => false,
        }
    }
}

const _: () = assert!(size_of::<Op>() <= 16);
