//! What Wavesmith's test suites and benchmarks share: outside tools, a SPIR-V assembler, and launches with their data.

mod apart;
mod assemble;
mod directives;
mod launch;
mod pixels;
mod programs;
mod radv;
mod tools;
pub mod triton;
mod values;
mod vulkan;

pub use apart::compile_apart;
pub use assemble::assemble;
pub use directives::{Directive, directives, launches};
pub use launch::{Arg, Buffer, Launch};
pub use pixels::shade;
pub use programs::Programs;
pub use radv::{Compiled, Radv, Work, patch_points, radv_environment};
pub use tools::{INPUT, OUTPUT, Tools, installed, llvm_disassembles, llvm_target_args, output};
pub use values::{Scalar, Tolerance, Values};
pub use vulkan::{bind, fragment_sgprs, set_patch_size};
