//! Translates one function, an instruction at a time, checking types as it goes.
//!
//! A value that is used before its definition gets placeholders, which are replaced at the end. That is also when
//! phis become the arguments of edges, and when dominance is checked.

mod abi;
mod aggregate;
mod arith;
mod assembly;
mod attachments;
mod call;
mod callee;
mod cast;
mod control;
mod convention;
mod invariant;
mod locals;
mod memory;
mod old_arguments;
mod operand;
mod printf;
mod stack;
mod switch;

use std::fmt::Display;

use wavesmith_ir::{Builder, Function, Op, SourceLoc, Value, limits};

use crate::error::{Error, Result, within};
use crate::lower::{FREE_EXPANSION, Operand};
use crate::symbols::Context;
use crate::syntax::header::Header;
use crate::syntax::instruction::{Body, Instruction, Operation};
use crate::syntax::opcode::Opcode;
use crate::types::{PartTypes, Scalar, ScalarClass, Ty};
use control::Flow;
use locals::Locals;
pub use stack::StackIntrinsic;

pub fn translate<'a>(context: &mut Context<'a>, header: &Header<'a>) -> Result<Function> {
    let mut func = Function::new(header.name.clone(), header.convention);
    func.attributes = header.attributes;
    func.signature.vector_hint.clone_from(&header.vector_hint);
    func.loc = header.loc();
    if let Some(locations) = context.debug_locations.as_mut().filter(|_| header.linkage.has_body()) {
        locations.extend(header.subprogram.map(|node| (header.loc().0, node)));
    }
    // The runtime can launch every entry point that is defined, whatever its linkage.
    if !header.convention.is_entry() || !header.linkage.has_body() {
        (func.linkage, func.hidden) = (header.linkage, header.hidden);
    }
    let reader = match header.linkage.has_body() {
        true => context.outline.body(header)?,
        false if header.convention.is_entry() => return Ok(func),
        false => Body::none(),
    };
    let size = reader.estimate().min(limits::MAX_INSTRUCTIONS);
    func.reserve(size + 2 * header.params.len());
    let mut b = Builder::new(&mut func, Function::ENTRY);
    b.loc = header.loc();
    let mut translator = Translator {
        reader,
        context,
        header,
        b,
        locals: Locals::new(size + header.params.len()),
        flow: Flow::default(),
        hidden_params: callee::HiddenParams::default(),
        old_hidden_pointers: Vec::new(),
        at: header.at,
        keyword: "define",
    };
    let params = translator.receive_params()?;
    if !header.linkage.has_body() {
        func[Function::ENTRY].insts.clear();
        func.slots.clear();
        return Ok(func);
    }
    translator.blocks()?;
    translator.finish_control_flow()?;
    translator.finish_params(&params)?;
    if !translator.old_hidden_pointers.is_empty() {
        translator.move_hidden_arguments()?;
    }
    Ok(func)
}

pub struct Translator<'t, 'a> {
    pub context: &'t mut Context<'a>,
    pub b: Builder<'t>,
    header: &'t Header<'a>,
    reader: Body<'a>,
    locals: Locals,
    flow: Flow,
    hidden_params: callee::HiddenParams,
    /// What `llvm.amdgcn.implicitarg.ptr` has given, in IR for code object version 4.
    pub old_hidden_pointers: Vec<Value>,
    /// The offset of the current instruction.
    at: u32,
    /// Its opcode or intrinsic, for messages.
    keyword: &'a str,
}

impl<'a> Translator<'_, 'a> {
    fn blocks(&mut self) -> Result<()> {
        let (mut inst, mut is_entry) = (Instruction::default(), true);
        while let Some(label) = self.reader.block(is_entry)? {
            self.start_block(label, is_entry)?;
            is_entry = false;
            while !self.statement(&mut inst)? {}
        }
        Ok(())
    }

    /// Reads one instruction, and says whether it ended the block.
    #[inline]
    fn statement(&mut self, inst: &mut Instruction<'a>) -> Result<bool> {
        self.reader.instruction(&mut self.context.types, inst)?;
        let Operation { keyword, opcode, .. } = inst.operation;
        (self.at, self.b.loc, self.keyword) = (inst.at, SourceLoc(inst.at), keyword);
        let first_inst = self.b.func.inst_count();
        self.flow.accepts_phis &= matches!(opcode, Opcode::Phi);
        let result = self.instruction(inst)?;
        if !inst.attachments.is_empty() {
            self.attachments(&inst.attachments, first_inst)?;
        }
        if let Some(local) = self.reader.result(inst, result.ty)? {
            self.define(local, result)?;
        }
        self.context.expansion += (self.b.func.inst_count() - first_inst).saturating_sub(FREE_EXPANSION);
        let what = "the number of scalar instructions that wide vectors and integers expand to";
        within(self.context.expansion, limits::MAX_EXPANSION, self.at, what)?;
        self.check_size().map(|()| opcode.is_terminator())
    }

    /// One of LLVM's instructions can stand for thousands of scalar ones.
    #[inline]
    fn check_size(&self) -> Result<()> {
        let func = &self.b.func;
        let size = func.value_count().max(func.inst_count()).max(self.locals.copied_parts / 8);
        within(size, limits::MAX_INSTRUCTIONS, self.at, "the number of scalar instructions")
    }

    #[inline]
    fn instruction(&mut self, inst: &Instruction<'a>) -> Result<Operand> {
        let Instruction { operation, labels, memory, .. } = inst;
        let (terms, void) = (&operation.operands[..], |()| Operand::void());
        match operation.opcode {
            Opcode::Freeze => self.freeze(&terms[0]),
            Opcode::ExtractValue => self.extract_value(terms),
            Opcode::InsertValue => self.insert_value(terms),
            Opcode::Alloca(pointer) => self.alloca(operation.ty, terms.first(), memory.align, pointer),
            Opcode::Load => self.load(operation.ty, &terms[0], memory),
            Opcode::Store => self.store(&terms[0], &terms[1], memory).map(void),
            Opcode::Update(op) => self.atomic_rmw(op, terms, memory),
            Opcode::CompareExchange(on_failure) => self.compare_exchange(terms, memory, on_failure),
            Opcode::Fence => self.fence(memory).map(void),
            Opcode::Call => self.call(operation, &inst.call),
            Opcode::VaArg => self.va_arg(&terms[0], operation.ty),
            Opcode::Phi => self.phi(operation.ty, terms, labels),
            Opcode::Branch => self.branch(terms.first(), labels).map(void),
            Opcode::Switch => self.switch(terms, labels).map(void),
            Opcode::Return => self.ret(terms.first()).map(void),
            Opcode::Unreachable => Ok(Operand::void()),
            _ => self.expression(operation),
        }
    }

    /// An operation that may also stand in a constant.
    fn expression(&mut self, operation: &Operation) -> Result<Operand> {
        let (flags, terms) = (operation.flags, &operation.operands[..]);
        match operation.opcode {
            Opcode::Integer(op) => self.arithmetic(op, flags, Scalar::is_int, terms),
            Opcode::Float(op) => self.arithmetic(op, flags, Scalar::is_float, terms),
            Opcode::Negate => self.arithmetic(Op::FNeg, flags, Scalar::is_float, terms),
            Opcode::Cast(cast) => self.cast(cast, flags, &terms[0], operation.ty),
            Opcode::IntCompare(cond) => self.integer_compare(cond, terms),
            Opcode::FloatCompare(cond) => self.float_compare(cond, flags, terms),
            Opcode::Select => self.select(flags, terms),
            Opcode::ExtractElement => self.extract_element(terms),
            Opcode::InsertElement => self.insert_element(terms),
            Opcode::Shuffle => self.shuffle_vector(terms),
            Opcode::ElementPointer => self.element_pointer(flags, operation.ty, terms),
            _ => Err(self.unsupported(format_args!("the instruction `{}`", self.keyword))),
        }
    }

    pub fn part_types(&self, ty: Ty) -> Result<PartTypes> {
        self.context.types.part_types(ty, self.at)
    }

    /// An error in the current instruction.
    #[cold]
    pub fn invalid(&self, message: impl Display) -> Error {
        Error::invalid(self.at, format!("`{}`: {message}", self.keyword))
    }

    #[cold]
    pub fn unsupported(&self, construct: impl Display) -> Error {
        Error::unsupported(self.at, construct)
    }

    /// Refuses this use of the current instruction or intrinsic.
    #[cold]
    pub fn unsupported_use(&self, how: impl Display) -> Error {
        self.unsupported(format_args!("`{}` {how}", self.keyword))
    }

    #[cold]
    pub fn wrong_type(&self, ty: Ty) -> Error {
        self.invalid(format_args!("the type `{}` does not fit here", self.context.types.show(ty)))
    }

    #[inline]
    pub fn require_type(&self, actual: Ty, expected: Ty) -> Result<()> {
        if actual == expected {
            return Ok(());
        }
        let [actual, expected] = [actual, expected].map(|ty| self.context.types.show(ty));
        Err(self.invalid(format_args!("expected `{expected}`, found `{actual}`")))
    }

    /// The element of a scalar or vector, which must be of the class.
    #[inline]
    pub fn element(&self, ty: Ty, class: ScalarClass) -> Result<Scalar> {
        ty.element().filter(|&element| class(element)).ok_or_else(|| self.wrong_type(ty))
    }

    /// As `element`, but not for a vector.
    pub fn scalar(&self, ty: Ty, class: ScalarClass) -> Result<Scalar> {
        match ty {
            Ty::Scalar(scalar) if class(scalar) => Ok(scalar),
            _ => Err(self.wrong_type(ty)),
        }
    }
}
