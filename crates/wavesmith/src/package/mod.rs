//! Puts compiled entry points into a code object.

mod data;
mod lines;
pub(crate) mod pipeline;

use std::time::{Duration, Instant};

use wavesmith_codegen as codegen;
use wavesmith_elf::{Container, Program};
use wavesmith_ir::{Attributes, Convention, FuncId, Function, KernelRole, Module, SourceLoc};
use wavesmith_isa as isa;

#[cfg(feature = "spirv")]
pub(crate) use self::data::rename_locals;
use self::pipeline::Exports;
use crate::compiler::in_mode_of;
use crate::source::Source;
use crate::{
    Abi, Diagnostic, EntryPoint, Error, ErrorKind, Input, Options, Output, Register, Stage, Statistics,
    Target,
};

/// What the object says of an entry point that its machine code does not tell.
pub(crate) struct Interface {
    pub name: String,
    /// What references call it, if the module has it.
    pub id: Option<FuncId>,
    pub loc: SourceLoc,
    /// Which of several linked inputs it is from.
    pub input: usize,
    pub convention: Convention,
    /// From SPIR-V: see `EntryPoint::shaders`.
    pub shaders: Vec<(usize, Stage)>,
    pub attributes: Attributes,
    exports: Exports,
}

impl Interface {
    pub fn of(function: &Function, input: Input) -> Interface {
        let convention = function.signature.convention;
        // Stage lowering describes a Vulkan shader.
        let is_inferred =
            convention.is_entry() && convention != Convention::Kernel && !matches!(input, Input::SpirV(_));
        Interface {
            name: function.name.clone(),
            id: None,
            loc: function.loc,
            input: 0,
            shaders: Vec::new(),
            convention,
            attributes: function.attributes,
            exports: if is_inferred { Exports::of(function) } else { Exports::default() },
        }
    }

    fn stage(&self) -> Stage {
        match self.convention {
            Convention::Function | Convention::GraphicsFunction => Stage::Function,
            _ if let Some(&(_, stage)) = self.shaders.last() => stage,
            Convention::Kernel => Stage::Kernel,
            Convention::Compute => Stage::Compute,
            Convention::Local | Convention::Export | Convention::Vertex | Convention::Primitive => {
                Stage::Vertex
            }
            Convention::Hull => Stage::TessellationControl,
            Convention::Geometry => Stage::Geometry,
            Convention::Pixel => Stage::Fragment,
        }
    }
}

/// One entry point after code generation.
pub(crate) struct Compiled {
    pub interface: Interface,
    pub code: codegen::Output,
    /// Its resources without those of its callees.
    #[cfg(feature = "spirv")]
    pub own: wavesmith_elf::Resources,
    pub time: Duration,
}

/// HSA if all entry points are kernels and nothing else was asked for, and otherwise PAL. Without entry points, which
/// come first among the roots, a function for shaders makes it PAL.
pub(crate) fn choose_abi<'a>(
    target: &Target,
    roots: impl Iterator<Item = &'a Function>,
) -> Result<Abi, Error> {
    let mut roots = roots.peekable();
    let machine = target.machine_for(None)?;
    let has_graphics = machine.has_feature(isa::Feature::Graphics);
    let prefers_pal = has_graphics
        && target.abi.is_none()
        && roots.peek().is_some_and(|it| !it.signature.convention.is_entry());
    let needs_pal = |function: &&Function| match function.signature.convention {
        Convention::Kernel | Convention::Function => false,
        Convention::GraphicsFunction => prefers_pal,
        _ => true,
    };
    match (target.abi, roots.find(needs_pal)) {
        (_, Some(shader)) if !has_graphics => {
            Err(no_graphics(machine, &format!("the shader `{}`", shader.name)))
        }
        (Some(Abi::Pal), None) if !has_graphics => Err(no_graphics(machine, "a PAL object")),
        (Some(Abi::Hsa), Some(shader)) => Err(Error::new(
            ErrorKind::Options,
            format!("`{}` is a shader, and the HSA ABI has only kernels", shader.name),
        )
        .with_help("use the PAL ABI")),
        (Some(Abi::Hsa) | None, None) => Ok(Abi::Hsa),
        _ => Ok(Abi::Pal),
    }
}

pub(crate) fn no_graphics(machine: isa::Target, what: &str) -> Error {
    let message = format!("{} has no graphics, so it runs HSA kernels but not {what}", machine.name());
    Error::new(ErrorKind::Unsupported, message)
}

/// Refuses what only the runtimes of the HSA ABI would act on.
pub(crate) fn check_abi(abi: Abi, module: &Module, entries: &[FuncId]) -> Result<(), Error> {
    let has_role = |&id: &FuncId| module.functions[id].attributes.role != KernelRole::Normal;
    let construct = match abi {
        Abi::Pal if entries.iter().any(has_role) => "global constructors and destructors",
        Abi::Pal if !module.printf_formats.is_empty() => "printf formats",
        _ => return Ok(()),
    };
    Err(Error::new(ErrorKind::Unsupported, format!("{construct} are not supported in a PAL object")))
}

/// Writes the object. `started` is when reading began.
pub(crate) fn finish(
    source: Source<'_>,
    machine: isa::Target,
    container: Container,
    compiled: Vec<Compiled>,
    started: Instant,
    options: &Options,
) -> Result<Output, Error> {
    let version = source.version(machine, options)?;
    let Source { input, mut module, mut warnings, maps, .. } = source;
    let (mut functions, mut entry_points, mut origins) =
        (Vec::with_capacity(compiled.len()), Vec::with_capacity(compiled.len()), Vec::new());
    let ids = Vec::from_iter(compiled.iter().map(|entry| entry.interface.id));
    let inlinings = module.inlinings.take();
    let starts = Vec::from_iter(
        inlinings.iter().flat_map(|_| &compiled).map(|it| (it.interface.input, it.interface.loc)),
    );
    for entry in compiled {
        let machine = machine.with_wave_size(entry.code.function.mode.wave_size).unwrap_or(machine);
        let machine = in_mode_of(entry.interface.convention, &entry.interface.attributes, machine);
        let statistics = Statistics::of(&entry, machine);
        let is_entry = entry.interface.convention.is_entry();
        if let Some(message) = statistics.warning(&entry.interface.name).filter(|_| is_entry) {
            warnings.push(Diagnostic {
                input: entry.interface.input,
                ..Diagnostic::new(message).at_source(input, entry.interface.loc)
            });
        }
        let (stage, symbol) = (entry.interface.stage(), String::new());
        entry_points.push(EntryPoint {
            name: entry.interface.name,
            symbol,
            stage,
            shaders: entry.interface.shaders,
            hardware_stage: (is_entry && stage != Stage::Kernel)
                .then(|| &pipeline::stages(entry.interface.convention).1.keyword()[1..]),
            registers: Vec::new(),
            statistics,
        });
        functions.push(entry.code.function);
        origins.push(entry.code.locs);
    }
    let mut program = Program::new(machine, container, functions);
    program.version = version;
    program.printf_formats = std::mem::take(&mut module.printf_formats);
    data::collect(module, &ids, &mut program);
    if let Some(inlinings) = &inlinings {
        let functions = starts.into_iter().zip(&origins);
        let functions =
            functions.map(|((input, start), locs)| lines::Provenance { map: &maps[input], start, locs });
        program.lines = lines::collect(&program, inlinings, functions);
        origins.iter_mut().flatten().for_each(|loc| *loc = inlinings.origin(*loc));
    }
    let elf = program.to_elf()?;

    let own_time: Duration = entry_points.iter().map(|entry| entry.statistics.compile_time).sum();
    let shared_time = started.elapsed().saturating_sub(own_time) / entry_points.len().max(1) as u32;
    entry_points.iter_mut().for_each(|entry| entry.statistics.compile_time += shared_time);
    list_registers(&program, &mut entry_points);
    Ok(Output {
        elf,
        program,
        compiled: entry_points,
        origins,
        warnings,
        #[cfg(feature = "spirv")]
        pipeline: None,
        #[cfg(feature = "spirv")]
        rays: None,
    })
}

/// Gives each of the program's functions its symbol and its register values.
pub(crate) fn list_registers(program: &Program, entry_points: &mut [EntryPoint]) {
    for (index, entry) in entry_points.iter_mut().enumerate() {
        entry.symbol.clone_from(&program.functions[index].name);
        let values = program.register_values(index).into_iter();
        entry.registers = values.map(|(field, value)| Register { name: field.name(), value }).collect();
    }
}
