//! The keywords of instructions, and the flags that follow them.

use wavesmith_ir::{Flags, Op};

use super::Translator;
use crate::error::Result;
use crate::lower::Operand;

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

/// Reads what follows an opcode.
type Read<T> = fn(&mut Translator) -> Result<T>;

#[derive(Clone, Copy)]
pub enum Opcode {
    Integer(Op),
    /// With its number of operands.
    Float(Op, usize),
    Cast(Cast),
    Compare(Read<Operand>),
    /// Like those above, it may also stand in a constant.
    Expression(Read<Operand>),
    Statement(Read<Operand>),
    Effect(Read<()>),
    Terminator(Read<()>),
    Phi,
    Unsupported,
}

impl Opcode {
    pub fn from_word(word: &str) -> Option<Opcode> {
        Some(match word.as_bytes() {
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
            b"fadd" => Opcode::Float(Op::FAdd, 2),
            b"fsub" => Opcode::Float(Op::FSub, 2),
            b"fmul" => Opcode::Float(Op::FMul, 2),
            b"fdiv" => Opcode::Float(Op::FDiv, 2),
            b"frem" => Opcode::Float(Op::FRem, 2),
            b"fneg" => Opcode::Float(Op::FNeg, 1),
            b"icmp" => Opcode::Compare(|body| body.integer_compare()),
            b"fcmp" => Opcode::Compare(|body| body.float_compare()),
            b"select" => Opcode::Expression(|body| body.select()),
            b"freeze" => Opcode::Statement(|body| body.freeze()),
            b"trunc" => Opcode::Cast(Cast::Trunc),
            b"zext" => Opcode::Cast(Cast::Extend { signed: false }),
            b"sext" => Opcode::Cast(Cast::Extend { signed: true }),
            b"fptrunc" => Opcode::Cast(Cast::FloatTrunc),
            b"fpext" => Opcode::Cast(Cast::FloatExtend),
            b"fptoui" => Opcode::Cast(Cast::FloatToInt { signed: false }),
            b"fptosi" => Opcode::Cast(Cast::FloatToInt { signed: true }),
            b"uitofp" => Opcode::Cast(Cast::IntToFloat { signed: false }),
            b"sitofp" => Opcode::Cast(Cast::IntToFloat { signed: true }),
            // The address is a pointer's low bits, and the result's type says how many.
            b"ptrtoint" | b"ptrtoaddr" => Opcode::Cast(Cast::PtrToInt),
            b"inttoptr" => Opcode::Cast(Cast::IntToPtr),
            b"bitcast" => Opcode::Cast(Cast::Bits),
            b"addrspacecast" => Opcode::Cast(Cast::AddressSpace),
            b"extractelement" => Opcode::Expression(|body| body.extract_element()),
            b"insertelement" => Opcode::Expression(|body| body.insert_element()),
            b"shufflevector" => Opcode::Expression(|body| body.shuffle_vector()),
            b"extractvalue" => Opcode::Statement(|body| body.extract_value()),
            b"insertvalue" => Opcode::Statement(|body| body.insert_value()),
            b"alloca" => Opcode::Statement(|body| body.alloca()),
            b"getelementptr" => Opcode::Expression(|body| body.element_pointer()),
            b"load" => Opcode::Statement(|body| body.load()),
            b"store" => Opcode::Effect(|body| body.store()),
            b"atomicrmw" => Opcode::Statement(|body| body.atomic_rmw()),
            b"cmpxchg" => Opcode::Statement(|body| body.compare_exchange()),
            b"fence" => Opcode::Effect(|body| body.fence()),
            b"call" => Opcode::Statement(|body| body.call()),
            b"tail" | b"musttail" | b"notail" => {
                Opcode::Statement(|body| body.tokens.expect_word("call").and_then(|()| body.call()))
            }
            b"va_arg" => Opcode::Statement(|body| body.next_argument()),
            b"phi" => Opcode::Phi,
            b"br" => Opcode::Terminator(|body| body.branch()),
            b"switch" => Opcode::Terminator(|body| body.switch()),
            b"ret" => Opcode::Terminator(|body| body.ret()),
            b"unreachable" => Opcode::Terminator(|_| Ok(())),
            b"indirectbr" | b"callbr" | b"invoke" | b"resume" | b"landingpad"
            | b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret" => {
                Opcode::Unsupported
            }
            _ => return None,
        })
    }
}

const FAST: Flags = Flags::NO_NANS
    .union(Flags::NO_INFS)
    .union(Flags::NO_SIGNED_ZEROS)
    .union(Flags::RECIPROCAL)
    .union(Flags::CONTRACT)
    .union(Flags::APPROXIMATE)
    .union(Flags::REASSOCIATE);

impl Translator<'_, '_> {
    /// Reads the promises and fast-math flags after an opcode.
    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        loop {
            flags |= match self.tokens.word().as_bytes() {
                b"nuw" => Flags::NO_UNSIGNED_WRAP,
                b"nsw" => Flags::NO_SIGNED_WRAP,
                b"exact" | b"disjoint" => Flags::EXACT,
                b"inbounds" => Flags::IN_BOUNDS,
                b"nneg" | b"samesign" | b"nusw" | b"nonnull" => Flags::empty(),
                b"nnan" => Flags::NO_NANS,
                b"ninf" => Flags::NO_INFS,
                b"nsz" => Flags::NO_SIGNED_ZEROS,
                b"arcp" => Flags::RECIPROCAL,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::APPROXIMATE,
                b"reassoc" => Flags::REASSOCIATE,
                b"fast" => FAST,
                _ => return flags,
            };
            self.tokens.advance();
        }
    }
}
