//! The functions that a built kernel calls.

use wavesmith_ir::{Convention, Flags, FuncId, Function, Inlining, Linkage, Op, Type, Value};

use super::KernelBuilder;

/// A function that [`KernelBuilder::declare`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Callee(FuncId);

impl KernelBuilder {
    /// Declares a function, which can be called from here on. Unless it is [defined](Self::define) too, a library or
    /// a linker must supply it.
    ///
    /// ```
    /// use wavesmith::ir::op::{Axis, IntCond};
    /// use wavesmith::ir::{Op, Type};
    /// use wavesmith::{Compiler, Input, KernelBuilder, Options};
    ///
    /// let mut k = KernelBuilder::new("factorials", [64, 1, 1]);
    /// let factorial = k.declare("factorial", &[Type::B32], &[Type::B32]);
    /// k.define(factorial, |k, params| {
    ///     let (n, one) = (params[0], k.u32(1));
    ///     let (product, goes_on) = (k.variable(one), k.icmp(IntCond::Ugt, n, one));
    ///     k.if_then(goes_on, |k| {
    ///         let less = k.op(Op::ISub, &[n, one]);
    ///         let rest = k.call(factorial, &[less])[0];
    ///         let all = k.op(Op::IMul, &[n, rest]);
    ///         k.set(product, all);
    ///     });
    ///     vec![k.get(product)]
    /// });
    /// let (out, i) = (k.buffer_argument("out"), k.global_id(Axis::X));
    /// let result = k.call(factorial, &[i])[0];
    /// k.store(out, i, result);
    ///
    /// let output = Compiler::new().compile(&"gfx1100".parse()?, Input::Module(&k.finish()), &Options::default())?;
    /// assert_eq!(output.functions()[0].name, "factorial");
    /// assert!(output.entry_points()[0].statistics.dynamic_stack);
    /// # Ok::<(), wavesmith::Error>(())
    /// ```
    pub fn declare(&mut self, name: &str, params: &[Type], results: &[Type]) -> Callee {
        let mut function = Function::new(name, Convention::Function);
        (function.linkage, function.signature.returns) = (Linkage::Undefined, results.to_vec());
        params.iter().for_each(|&ty| _ = function.add_param(Function::ENTRY, ty));
        Callee(self.module.functions.push(function))
    }

    /// Builds the body of a function. `body` is given the parameters, and gives the results. It can use no value or
    /// variable from outside, and must add no argument to the kernel.
    pub fn define(&mut self, callee: Callee, body: impl FnOnce(&mut KernelBuilder, &[Value]) -> Vec<Value>) {
        let mut function = self.module.functions[callee.0].stub();
        function.linkage = Linkage::Internal;
        let params = function[Function::ENTRY].params.clone();
        let outer = (
            std::mem::replace(&mut self.function, function),
            std::mem::replace(&mut self.block, Function::ENTRY),
        );
        let results = body(self, &params);
        self.ir().ret(&results);
        let mut function = std::mem::replace(&mut self.function, outer.0);
        function.attributes.inlining = self.module.functions[callee.0].attributes.inlining;
        (self.module.functions[callee.0], self.block) = (function, outer.1);
    }

    /// Keeps the calls of a function, which are otherwise inlined where that pays.
    pub fn never_inline(&mut self, callee: Callee) {
        self.module.functions[callee.0].attributes.inlining = Inlining::Never;
    }

    /// Calls a function, and gives its results.
    pub fn call(&mut self, callee: Callee, arguments: &[Value]) -> Vec<Value> {
        self.emit_call(Op::Call(callee.0), callee.0, arguments)
    }

    /// The 64-bit address of a function.
    pub fn address_of(&mut self, callee: Callee) -> Value {
        self.op(Op::FunctionAddr(callee.0), &[])
    }

    /// Calls the function at an address, which may differ by work-item. It must take such arguments, and give
    /// such results.
    pub fn call_indirect(&mut self, address: Value, arguments: &[Value], results: &[Type]) -> Vec<Value> {
        let params: Vec<Type> = arguments.iter().map(|&argument| self.function.ty(argument)).collect();
        let Callee(prototype) = self.declare("", &params, results);
        self.module.functions[prototype].linkage = Linkage::Prototype;
        self.emit_call(Op::CallIndirect(prototype), prototype, &[&[address], arguments].concat())
    }

    fn emit_call(&mut self, op: Op, signature: FuncId, operands: &[Value]) -> Vec<Value> {
        let results = self.module.functions[signature].signature.returns.clone();
        self.ir().inst(op, Flags::empty(), operands, &results).collect()
    }
}
