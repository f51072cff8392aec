mod functions;

use std::ops::Range;

use wavesmith_ir::op::{Access, Axis, FloatCond, IntCond, MemFlags, Space, SystemValue};
use wavesmith_ir::{
    ArgKind, Block, Builder, Convention, Function, KernelArg, Module, Op, Slot, SlotData, Type, Value,
};

pub use self::functions::Callee;

/// Something that a kernel can assign more than once. The compiler keeps it in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    slot: Slot,
    ty: Type,
}

/// Builds one kernel from a front end's own syntax tree. Variables and structured control flow spare
/// it from placing phis and from saying where lanes meet again.
///
/// Code is written for one work-item. A value's [`Type`] is only its width; operations give it meaning.
/// Mismatched types are reported when the module is compiled. Values and variables must come from
/// this builder.
///
/// ```
/// use wavesmith::ir::{Op, Type, op::Axis};
/// use wavesmith::{Compiler, Input, KernelBuilder, Options};
///
/// // out[i] = 0 + 1 + ... + (i - 1)
/// let mut k = KernelBuilder::new("triangle", [64, 1, 1]);
/// let out = k.buffer_argument("out");
/// let (zero, i) = (k.u32(0), k.global_id(Axis::X));
/// let sum = k.variable(zero);
/// k.for_each(zero..i, |k, term| {
///     let before = k.get(sum);
///     let after = k.op(Op::IAdd, &[before, term]);
///     k.set(sum, after);
/// });
/// let total = k.get(sum);
/// k.store(out, i, total);
///
/// let output = Compiler::new().compile(&"gfx1100".parse()?, Input::Module(&k.finish()), &Options::default())?;
/// assert_eq!(output.entry_points()[0].statistics.scratch_bytes, 0);
/// # Ok::<(), wavesmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct KernelBuilder {
    /// The kernel, or the function that is being defined.
    function: Function,
    /// The functions that have been declared.
    module: Module,
    workgroup_size: [u32; 3],
    /// The entry block holds only the loads of arguments, so that they can be declared at any time.
    block: Block,
}

impl KernelBuilder {
    /// Starts a kernel that is always launched with workgroups of this size.
    pub fn new(name: &str, workgroup_size: [u32; 3]) -> KernelBuilder {
        let mut function = Function::new(name, Convention::Kernel);
        function.attributes.workgroup_size = Some(workgroup_size);
        let block = function.new_block();
        Builder::new(&mut function, Function::ENTRY).jump(block, &[]);
        KernelBuilder { function, module: Module::default(), workgroup_size, block }
    }

    /// Ends the kernel. The result is for [`Input::Module`](crate::Input::Module).
    pub fn finish(mut self) -> Module {
        self.ir().ret(&[]);
        self.module.functions.push(self.function);
        self.module
    }

    /// The lower-level builder at the current place, for every operation that has no method here.
    /// Leave control flow to this one.
    pub fn ir(&mut self) -> Builder<'_> {
        Builder::new(&mut self.function, self.block)
    }

    /// Adds a pointer to global memory as the next argument.
    pub fn buffer_argument(&mut self, name: &str) -> Value {
        self.add_argument(name, Type::B64, ArgKind::Buffer)
    }

    /// Adds a number as the next argument.
    pub fn argument(&mut self, name: &str, ty: Type) -> Value {
        self.add_argument(name, ty, ArgKind::ByValue)
    }

    fn add_argument(&mut self, name: &str, ty: Type, kind: ArgKind) -> Value {
        let (args, size) = (&mut self.function.signature.kernel_args, ty.bytes());
        let offset = args.last().map_or(0, |last| last.offset + last.size).next_multiple_of(size);
        args.push(KernelArg {
            name: name.to_owned(),
            offset,
            size,
            align: size,
            kind,
            ..KernelArg::default()
        });

        let mut entry = Builder::new(&mut self.function, Function::ENTRY);
        let segment = entry.typed(Op::System(SystemValue::KernargPtr), Type::B64, &[]);
        let address = entry.op_imm(Op::PtrAdd, segment, offset.into());
        let flags = MemFlags::INVARIANT | MemFlags::SPECULATABLE;
        read(&mut entry, Access { flags, ..Access::new(Space::Constant, size) }, ty, address)
    }

    /// The work-item's position in the whole grid.
    pub fn global_id(&mut self, axis: Axis) -> Value {
        let size = self.workgroup_size[axis as usize];
        let mut ir = self.ir();
        let [group, local] = [SystemValue::group_id(axis), SystemValue::local_id(axis)]
            .map(|id| ir.typed(Op::System(id), Type::B32, &[]));
        let first = ir.op_imm(Op::IMul, group, size.into());
        ir.op(Op::IAdd, &[first, local])
    }

    /// A 32-bit integer constant.
    pub fn u32(&mut self, value: u32) -> Value {
        self.ir().u32(value)
    }

    /// A 32-bit float constant.
    pub fn f32(&mut self, value: f32) -> Value {
        self.ir().f32(value)
    }

    /// An operation whose result type follows from its operands, such as [`Op::FAdd`].
    ///
    /// # Panics
    /// If `op` has no such result, or takes more operands.
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.ir().op(op, operands)
    }

    /// A conversion to `ty`, such as [`Op::UToF`].
    pub fn convert(&mut self, op: Op, ty: Type, value: Value) -> Value {
        self.ir().typed(op, ty, &[value])
    }

    /// Compares integers.
    pub fn icmp(&mut self, condition: IntCond, a: Value, b: Value) -> Value {
        self.ir().icmp(condition, a, b)
    }

    /// Compares floats.
    pub fn fcmp(&mut self, condition: FloatCond, a: Value, b: Value) -> Value {
        self.ir().fcmp(condition, a, b)
    }

    /// Reads element `index` of a buffer of `ty`.
    pub fn load(&mut self, ty: Type, buffer: Value, index: Value) -> Value {
        let address = self.element(ty, buffer, index);
        read(&mut self.ir(), Access::new(Space::Global, ty.bytes()), ty, address)
    }

    /// Writes element `index` of a buffer of values of this one's type.
    pub fn store(&mut self, buffer: Value, index: Value, value: Value) {
        let ty = self.function.ty(value);
        let address = self.element(ty, buffer, index);
        write(&mut self.ir(), Access::new(Space::Global, ty.bytes()), address, value);
    }

    fn element(&mut self, ty: Type, buffer: Value, index: Value) -> Value {
        let mut ir = self.ir();
        let index = ir.resize(index, Type::B64, false);
        let offset = ir.op_imm(Op::IMul, index, ty.bytes().into());
        ir.op(Op::PtrAdd, &[buffer, offset])
    }

    /// Declares a variable, of the type of its first value.
    pub fn variable(&mut self, value: Value) -> Variable {
        let ty = self.function.ty(value);
        let variable =
            Variable { slot: self.function.slots.push(SlotData { size: ty.bytes(), align: ty.bytes() }), ty };
        self.set(variable, value);
        variable
    }

    /// The variable's value at this place.
    pub fn get(&mut self, variable: Variable) -> Value {
        let mut ir = self.ir();
        let address = ir.typed(Op::SlotAddr(variable.slot), Type::B32, &[]);
        read(&mut ir, Access::new(Space::Private, variable.ty.bytes()), variable.ty, address)
    }

    /// Assigns to a variable.
    pub fn set(&mut self, variable: Variable, value: Value) {
        let mut ir = self.ir();
        if ir.ty(value) != variable.ty {
            // A store takes any type. This does not, so the mistake is reported and not compiled.
            let of_variable = ir.func.undef(variable.ty);
            ir.typed(Op::Xor, variable.ty, &[of_variable, value]);
        }
        let address = ir.typed(Op::SlotAddr(variable.slot), Type::B32, &[]);
        write(&mut ir, Access::new(Space::Private, variable.ty.bytes()), address, value);
    }

    /// Builds `then` for the work-items where `condition` holds.
    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut KernelBuilder)) {
        self.if_else(condition, then, |_| {});
    }

    /// Builds `then` for the work-items where `condition` holds, and `otherwise` for the rest.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut KernelBuilder),
        otherwise: impl FnOnce(&mut KernelBuilder),
    ) {
        let [taken, not_taken, after] = [(); 3].map(|()| self.function.new_block());
        self.function[self.block].merge = Some(after);
        self.ir().branch(condition, (taken, &[]), (not_taken, &[]));
        self.fill(taken, then, after);
        self.fill(not_taken, otherwise, after);
        self.block = after;
    }

    /// Builds a loop that runs `body` for as long as `condition` gives true.
    pub fn while_loop(
        &mut self,
        condition: impl FnOnce(&mut KernelBuilder) -> Value,
        body: impl FnOnce(&mut KernelBuilder),
    ) {
        let [header, test, inside, latch, after] = [(); 5].map(|()| self.function.new_block());
        self.ir().jump(header, &[]);
        (self.function[header].merge, self.function[header].continue_at) = (Some(after), Some(latch));
        self.fill(header, |_| {}, test);
        self.block = test;
        let goes_on = condition(self);
        self.ir().branch(goes_on, (inside, &[]), (after, &[]));
        self.fill(inside, body, latch);
        self.fill(latch, |_| {}, header);
        self.block = after;
    }

    /// Builds a loop over a range of unsigned integers. `body` is given the current one.
    pub fn for_each(&mut self, range: Range<Value>, body: impl FnOnce(&mut KernelBuilder, Value)) {
        let counter = self.variable(range.start);
        let in_range = |k: &mut KernelBuilder| {
            let current = k.get(counter);
            k.icmp(IntCond::Ult, current, range.end)
        };
        self.while_loop(in_range, |k| {
            let current = k.get(counter);
            body(k, current);
            let next = k.ir().op_imm(Op::IAdd, current, 1);
            k.set(counter, next);
        });
    }

    fn fill(&mut self, block: Block, contents: impl FnOnce(&mut KernelBuilder), next: Block) {
        self.block = block;
        contents(self);
        self.ir().jump(next, &[]);
    }
}

/// In memory a boolean is a byte.
fn read(ir: &mut Builder<'_>, access: Access, ty: Type, address: Value) -> Value {
    if ty != Type::Bool {
        return ir.load(access, ty, address);
    }
    let (byte, zero) = (ir.load(access, Type::B8, address), ir.constant(Type::B8, 0));
    ir.icmp(IntCond::Ne, byte, zero)
}

fn write(ir: &mut Builder<'_>, access: Access, address: Value, value: Value) {
    let value = if ir.ty(value) == Type::Bool { ir.resize(value, Type::B8, false) } else { value };
    ir.store(access, address, value);
}
