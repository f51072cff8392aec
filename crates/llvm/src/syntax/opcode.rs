//! What an instruction does, and the keyword for it.

use wavesmith_ir::op::{AtomicOp, FloatCond, IntCond, Ordering, Scope, Space};
use wavesmith_ir::{Flags, Op};

use crate::error::{Error, Result};
use crate::types::Scalar;

/// All fast-math flags.
pub const FAST: Flags = Flags::NO_NANS
    .union(Flags::NO_INFS)
    .union(Flags::NO_SIGNED_ZEROS)
    .union(Flags::RECIPROCAL)
    .union(Flags::CONTRACT)
    .union(Flags::APPROXIMATE)
    .union(Flags::REASSOCIATE);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Trunc,
    Extend { signed: bool },
    FloatTrunc,
    FloatExtend,
    FloatToInt { signed: bool },
    IntToFloat { signed: bool },
    PtrToInt,
    IntToPtr,
    Bits,
    AddressSpace,
}

/// The operands are those of the text, in its order. A reader sees to their number, and the translation to their
/// types.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Opcode {
    Integer(Op),
    Float(Op),
    Negate,
    Cast(Cast),
    IntCompare(IntCond),
    FloatCompare(FloatCond),
    Select,
    ExtractElement,
    InsertElement,
    Shuffle,
    ElementPointer,
    Freeze,
    /// The indices of this and the next are operands too, with `TermKind::Bits`.
    ExtractValue,
    InsertValue,
    /// With the type of the result. The count is optional.
    Alloca(Scalar),
    Load,
    Store,
    Update(AtomicOp),
    /// With the ordering of a failure.
    CompareExchange(Ordering),
    Fence,
    /// The operands are the arguments, without those of type `metadata`.
    Call,
    VaArg,
    /// Each operand has a label.
    Phi,
    /// One label, or a condition and two.
    Branch,
    /// The value has the default label, and each case its own.
    Switch,
    Return,
    #[default]
    Unreachable,
    Unsupported,
}

macro_rules! keywords {
    ($($word:literal => $opcode:expr,)*) => {
        /// Also gives the keyword for keeps. A reader replaces the conditions and the like, which come later.
        #[inline]
        pub fn from_word(word: &str) -> Option<(&'static str, Opcode)> {
            Some(match word.as_bytes() {
                $($word => (const { ascii($word) }, $opcode),)*
                _ => return None,
            })
        }
    };
}

const fn ascii(word: &[u8]) -> &str {
    match str::from_utf8(word) {
        Ok(word) => word,
        Err(_) => panic!("a keyword is ASCII"),
    }
}

impl Opcode {
    keywords! {
        b"add" => Opcode::Integer(Op::IAdd),
        b"sub" => Opcode::Integer(Op::ISub),
        b"mul" => Opcode::Integer(Op::IMul),
        b"udiv" => Opcode::Integer(Op::UDiv),
        b"sdiv" => Opcode::Integer(Op::SDiv),
        b"urem" => Opcode::Integer(Op::URem),
        b"srem" => Opcode::Integer(Op::SRem),
        b"shl" => Opcode::Integer(Op::Shl),
        b"lshr" => Opcode::Integer(Op::LShr),
        b"ashr" => Opcode::Integer(Op::AShr),
        b"and" => Opcode::Integer(Op::And),
        b"or" => Opcode::Integer(Op::Or),
        b"xor" => Opcode::Integer(Op::Xor),
        b"fadd" => Opcode::Float(Op::FAdd),
        b"fsub" => Opcode::Float(Op::FSub),
        b"fmul" => Opcode::Float(Op::FMul),
        b"fdiv" => Opcode::Float(Op::FDiv),
        b"frem" => Opcode::Float(Op::FRem),
        b"fneg" => Opcode::Negate,
        b"icmp" => Opcode::IntCompare(IntCond::Eq),
        b"fcmp" => Opcode::FloatCompare(FloatCond::False),
        b"select" => Opcode::Select,
        b"freeze" => Opcode::Freeze,
        b"trunc" => Opcode::Cast(Cast::Trunc),
        b"zext" => Opcode::Cast(Cast::Extend { signed: false }),
        b"sext" => Opcode::Cast(Cast::Extend { signed: true }),
        b"fptrunc" => Opcode::Cast(Cast::FloatTrunc),
        b"fpext" => Opcode::Cast(Cast::FloatExtend),
        b"fptoui" => Opcode::Cast(Cast::FloatToInt { signed: false }),
        b"fptosi" => Opcode::Cast(Cast::FloatToInt { signed: true }),
        b"uitofp" => Opcode::Cast(Cast::IntToFloat { signed: false }),
        b"sitofp" => Opcode::Cast(Cast::IntToFloat { signed: true }),
        b"ptrtoint" => Opcode::Cast(Cast::PtrToInt),
        // The address is a pointer's low bits, and the result's type says how many.
        b"ptrtoaddr" => Opcode::Cast(Cast::PtrToInt),
        b"inttoptr" => Opcode::Cast(Cast::IntToPtr),
        b"bitcast" => Opcode::Cast(Cast::Bits),
        b"addrspacecast" => Opcode::Cast(Cast::AddressSpace),
        b"extractelement" => Opcode::ExtractElement,
        b"insertelement" => Opcode::InsertElement,
        b"shufflevector" => Opcode::Shuffle,
        b"extractvalue" => Opcode::ExtractValue,
        b"insertvalue" => Opcode::InsertValue,
        b"alloca" => Opcode::Alloca(Scalar::Ptr(Space::Flat)),
        b"getelementptr" => Opcode::ElementPointer,
        b"load" => Opcode::Load,
        b"store" => Opcode::Store,
        b"atomicrmw" => Opcode::Update(AtomicOp::Swap),
        b"cmpxchg" => Opcode::CompareExchange(Ordering::Relaxed),
        b"fence" => Opcode::Fence,
        b"call" => Opcode::Call,
        b"tail" => Opcode::Call,
        b"musttail" => Opcode::Call,
        b"notail" => Opcode::Call,
        b"va_arg" => Opcode::VaArg,
        b"phi" => Opcode::Phi,
        b"br" => Opcode::Branch,
        b"switch" => Opcode::Switch,
        b"ret" => Opcode::Return,
        b"unreachable" => Opcode::Unreachable,
        b"indirectbr" => Opcode::Unsupported,
        b"callbr" => Opcode::Unsupported,
        b"invoke" => Opcode::Unsupported,
        b"resume" => Opcode::Unsupported,
        b"landingpad" => Opcode::Unsupported,
        b"catchswitch" => Opcode::Unsupported,
        b"catchpad" => Opcode::Unsupported,
        b"catchret" => Opcode::Unsupported,
        b"cleanuppad" => Opcode::Unsupported,
        b"cleanupret" => Opcode::Unsupported,
    }

    pub fn is_terminator(self) -> bool {
        matches!(self, Opcode::Branch | Opcode::Switch | Opcode::Return | Opcode::Unreachable)
    }

    pub fn may_be_constant(self) -> bool {
        use Opcode::*;
        matches!(self, Integer(_) | Float(_) | Negate | Cast(_) | IntCompare(_) | FloatCompare(_))
            || matches!(self, Select | ExtractElement | InsertElement | Shuffle | ElementPointer)
    }
}

/// The operation of an `atomicrmw`.
pub fn atomic_op(word: &str) -> Option<AtomicOp> {
    Some(match word {
        "xchg" => AtomicOp::Swap,
        "min" => AtomicOp::SMin,
        "max" => AtomicOp::SMax,
        "uinc_wrap" => AtomicOp::IncWrap,
        "udec_wrap" => AtomicOp::DecWrap,
        "usub_cond" => AtomicOp::SubIfAbove,
        "usub_sat" => AtomicOp::SubSat,
        "add" | "sub" | "and" | "nand" | "or" | "xor" | "umin" | "umax" | "fadd" | "fsub" | "fmin"
        | "fmax" | "fminimum" | "fmaximum" => return AtomicOp::from_name(word),
        _ => return None,
    })
}

/// What `syncscope` names. Ordering all address spaces where one would do is merely stricter.
pub fn scope(name: &str, at: u32) -> Result<Scope> {
    Ok(match name.trim_end_matches("one-as").trim_end_matches('-') {
        "" => Scope::System,
        "agent" | "cluster" => Scope::Agent,
        "workgroup" => Scope::Workgroup,
        "wavefront" => Scope::Wave,
        "singlethread" => Scope::Lane,
        _ => return Err(Error::unsupported(at, format_args!("the scope `{}`", name.escape_debug()))),
    })
}
