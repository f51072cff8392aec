//! The interface of code generation, until `wavesmith_codegen` has its driver.

use std::ops::ControlFlow;

pub use wavesmith_codegen::*;

#[derive(Default)]
pub struct Backend;

pub struct Output {
    pub function: wavesmith_elf::Function,
    pub system: wavesmith_elf::SystemValues,
    pub instructions: u32,
    pub waves_per_simd: u32,
}

pub enum Snapshot<'a> {
    Ir(&'a wavesmith_ir::Function),
}

impl std::fmt::Display for Snapshot<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Snapshot::Ir(function) = self;
        f.write_str(&wavesmith_ir::text::print_function(function, &|_| None))
    }
}

pub fn pass_names() -> impl Iterator<Item = &'static str> {
    [].into_iter()
}

impl Backend {
    pub fn compile(
        &mut self,
        _: &wavesmith_ir::Module,
        function: wavesmith_ir::Function,
        _: wavesmith_isa::Target,
        _: &Options,
        _: &mut dyn FnMut(&'static str, &Snapshot<'_>) -> ControlFlow<()>,
    ) -> Result<Output> {
        Err(Error::unsupported("there is no code generator yet", function.loc))
    }

    pub fn run_machine_pass(&mut self, _: &str, _: &mut mir::Function) -> Result<()> {
        Err(Error::unsupported("there is no code generator yet", Default::default()))
    }
}
