//! One instruction with its operands and constants, as either format states it.

use std::borrow::Cow;

use cranelift_entity::entity_impl;
use smallvec::SmallVec;
use wavesmith_ir::Flags;
use wavesmith_ir::op::{Ordering, Scope};

use super::attributes::{AttributeSet, ParamAttributes};
use super::header::Param;
use super::metadata::Attachment;
use super::name::Name;
use super::opcode::{Cast, Opcode};
use crate::error::Result;
use crate::types::{Ty, Types};
use crate::{bitcode, text};

/// A value or block of a function. A reader keeps the numbers in proportion to the function's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalId(u32);
entity_impl!(LocalId);

/// 64 bits each, the lowest first, with zeros above the width of the type.
pub type Limbs = SmallVec<[u64; 2]>;

/// An operand, or the value of a global. Its nesting is within `limits::MAX_NESTING`.
#[derive(Clone, Debug)]
pub struct Term {
    pub ty: Ty,
    pub at: u32,
    pub kind: TermKind,
}

#[derive(Clone, Debug)]
pub enum TermKind {
    /// Never within a constant.
    Local(LocalId),
    /// An index into `Outline::symbols`.
    Global(usize),
    /// An integer or float of up to 64 bits.
    Bits(u64),
    Undefined,
    Zero,
    Compound(Box<Compound>),
}

/// It has the shape and the length that its type asks for. The types of the terms within are not checked yet.
#[derive(Clone, Debug)]
pub enum Compound {
    /// An integer of more than 64 bits.
    Limbs(Limbs),
    /// An array or vector of numbers of 1, 2, 4 or 8 bytes, as it lies in memory.
    Data(Vec<u8>),
    Splat(Term),
    /// The elements of a vector, or the members of an aggregate.
    List(Vec<Term>),
    Expression(Operation),
}

impl From<Compound> for TermKind {
    fn from(compound: Compound) -> TermKind {
        TermKind::Compound(Box::new(compound))
    }
}

impl Term {
    /// The value of a plain number.
    pub fn bits(&self) -> Option<u64> {
        match self.kind {
            TermKind::Bits(bits) => Some(bits),
            TermKind::Zero => Some(0),
            _ => None,
        }
    }

    /// The terms directly within it.
    pub fn children(&self) -> &[Term] {
        let TermKind::Compound(compound) = &self.kind else { return &[] };
        match &**compound {
            Compound::Limbs(_) | Compound::Data(_) => &[],
            Compound::Splat(element) => std::slice::from_ref(element),
            Compound::List(terms) | Compound::Expression(Operation { operands: terms, .. }) => terms,
        }
    }
}

/// What instructions and constant expressions have in common.
#[derive(Clone, Debug, Default)]
pub struct Operation {
    pub keyword: &'static str,
    pub opcode: Opcode,
    /// Empty in a constant, which gains nothing from them.
    pub flags: Flags,
    /// The type that stands on its own: what a `getelementptr` steps over, what an `alloca` holds, or the result of
    /// a cast, `load`, `phi`, `va_arg` or call.
    pub ty: Ty,
    pub operands: Vec<Term>,
}

impl Operation {
    /// As a constant of the type `ty`. A cast between typed pointers is none between ours.
    pub fn into_kind(mut self, ty: Ty) -> TermKind {
        if self.opcode == Opcode::Cast(Cast::Bits) && self.ty == ty && self.operands[0].ty == ty {
            return self.operands.remove(0).kind;
        }
        Compound::Expression(self).into()
    }
}

/// A reader fills the same one again and again, and sets only the fields that the opcode has.
#[derive(Default)]
pub struct Instruction<'a> {
    pub at: u32,
    pub operation: Operation,
    pub labels: Vec<Mention>,
    pub memory: Memory,
    pub call: CallSite<'a>,
    pub attachments: Vec<Attachment<'a>>,
}

/// A block, and where it is named.
#[derive(Clone, Copy)]
pub struct Mention {
    pub local: LocalId,
    pub at: u32,
}

/// What an access, a fence or an `alloca` says of itself.
#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub align: Option<u32>,
    pub is_volatile: bool,
    /// If it is atomic.
    pub sync: Option<(Scope, Ordering)>,
}

#[derive(Default)]
pub struct CallSite<'a> {
    pub callee: Callee<'a>,
    /// The offset of the callee.
    pub at: u32,
    pub tail: Tail,
    /// Its keyword, or empty.
    pub convention: &'a str,
    /// If the type of the call is variadic: how many arguments come before the `...`.
    pub fixed_params: Option<usize>,
    pub result_attributes: ParamAttributes,
    /// One for each operand.
    pub param_attributes: Vec<ParamAttributes>,
    pub attributes: Vec<AttributeSet>,
    /// The metadata strings among the arguments.
    pub strings: Vec<Cow<'a, str>>,
}

pub enum Callee<'a> {
    /// A function is a `TermKind::Global`.
    Value(Term),
    /// Any name that starts with `llvm.`. It need not be declared.
    Intrinsic(Name<'a>),
    Assembly(InlineAssembly<'a>),
}

impl Default for Callee<'_> {
    fn default() -> Self {
        Callee::Intrinsic(Name::Number(0))
    }
}

/// Its other keywords concern stacks and dialects, which these targets lack.
pub struct InlineAssembly<'a> {
    pub text: Cow<'a, str>,
    pub constraints: Cow<'a, str>,
    pub has_side_effects: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    #[default]
    None,
    /// `tail`
    May,
    /// `musttail`
    Must,
    /// `notail`
    Never,
}

/// A cursor in a function. It is asked for the parameters, then for a block and its instructions up to the
/// terminator, and so on, and after each instruction for its result.
pub enum Body<'a> {
    Text(text::Body<'a>),
    Bitcode(bitcode::Body<'a>),
}

macro_rules! either {
    ($body:expr, $reader:ident => $action:expr) => {
        match $body {
            Body::Text($reader) => $action,
            Body::Bitcode($reader) => $action,
        }
    };
}

impl<'a> Body<'a> {
    /// That of a declaration, which has only parameters.
    pub fn none() -> Body<'a> {
        Body::Text(text::Body::empty())
    }

    /// Roughly how many instructions there are.
    pub fn estimate(&self) -> usize {
        either!(self, reader => reader.estimate())
    }

    pub fn parameter(&mut self, param: &Param<'a>) -> Result<LocalId> {
        either!(self, reader => reader.parameter(param))
    }

    /// Starts the next block, if there is one. There is always a first.
    pub fn block(&mut self, is_entry: bool) -> Result<Option<Mention>> {
        either!(self, reader => reader.block(is_entry))
    }

    #[inline]
    pub fn instruction(&mut self, types: &mut Types, inst: &mut Instruction<'a>) -> Result<()> {
        either!(self, reader => reader.instruction(types, inst))
    }

    /// Learns the type of the last instruction, and gives the local that it defines unless that is `void`.
    #[inline]
    pub fn result(&mut self, inst: &Instruction, ty: Ty) -> Result<Option<LocalId>> {
        either!(self, reader => reader.result(inst, ty))
    }

    /// For messages.
    #[cold]
    pub fn name(&self, local: LocalId) -> String {
        either!(self, reader => reader.name(local))
    }
}
