//! Reads small modules, and runs what they become on the reference interpreter.

mod bitcode;
mod floats;
mod integers;
mod interfaces;
mod memory;
mod modules;
mod refusals;
mod spelling;
mod vectors;

use wavesmith_interp::{Argument, Dispatch, Machine, Options};
use wavesmith_ir::{Module, verify_module};
use wavesmith_llvm::Output;

#[track_caller]
fn read(text: &str) -> Output {
    let output = wavesmith_llvm::read(text.as_bytes(), &Default::default()).unwrap_or_else(|error| {
        panic!("{error} at `{}` in\n{text}", text[error.offset()..].lines().next().unwrap_or_default())
    });
    verify_module(&output.module).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    output
}

/// Runs the first kernel on one work-item, with a pointer to `memory`, and gives what is there afterwards.
#[track_caller]
fn run(module: &Module, memory: &[u8]) -> Vec<u8> {
    let mut machine = Machine::new(module, Options::default());
    let address = machine.memory.allocate(memory);
    let dispatch = Dispatch::new([1; 3], [1; 3], vec![Argument::Buffer(address)]);
    machine.dispatch(module.entry_points().next().unwrap(), &dispatch).unwrap();
    machine.memory.read(address, memory.len() as _).unwrap()
}

/// A function from up to three values of at most 128 bits to one, by way of memory.
struct Function {
    module: Module,
    body: String,
}

impl Function {
    /// `body` computes `%r` of type `result` from `%a`, `%b` and `%c`, which have the types `params`.
    #[track_caller]
    fn new(params: &[&str], result: &str, body: &str) -> Function {
        let mut text = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\nentry:\n".to_owned();
        for ((ty, name), offset) in params.iter().zip(["a", "b", "c"]).zip([16, 32, 48]) {
            text += &format!("%p{name} = getelementptr i8, ptr addrspace(1) %p, i32 {offset}\n");
            text += &format!("%{name} = load {ty}, ptr addrspace(1) %p{name}, align 16\n");
        }
        text += &format!("{body}\nstore {result} %r, ptr addrspace(1) %p, align 16\nret void\n}}");
        Function { module: read(&text).module, body: body.to_owned() }
    }

    #[track_caller]
    fn check(&self, args: &[u128], expected: u128) {
        let memory: Vec<u8> = [0].iter().chain(args).flat_map(|arg| arg.to_le_bytes()).collect();
        let actual = u128::from_le_bytes(run(&self.module, &memory)[..16].try_into().unwrap());
        assert!(actual == expected, "`{}` of {args:#x?} gives {actual:#x}, not {expected:#x}", self.body);
    }
}
