//! The control constants of ROCm's device libraries.

use std::sync::Arc;

use wavesmith_ir::op::Space;
use wavesmith_ir::{Denormals, Flags, Global, Linkage, Module};
use wavesmith_isa as isa;

use super::file::{File, Piece};

pub(super) const CONTROL_PREFIX: &str = "__oclc_";
/// Code object versions 5 and 6 have the same hidden arguments, and the libraries ask nothing else of it.
pub(super) const ABI_VERSION: u32 = 500;

/// Whether ROCm's libraries are likely to define this name. OpenCL's built-ins are overloads without a namespace.
pub(crate) fn is_device_library_name(name: &str) -> bool {
    let is_overload =
        name.strip_prefix("_Z").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_overload
        || [
            CONTROL_PREFIX,
            "__ocml_",
            "__ockl_",
            "__printf_alloc",
            "__translate_sampler",
            "__to_",
            "__read_pipe",
            "__write_pipe",
            "__enqueue_kernel",
        ]
        .iter()
        .any(|start| name.starts_with(start))
}

/// The constants as clang's driver would choose them for this input.
pub(super) fn control_constants(input: &Piece, machine: isa::Target) -> File {
    let functions = || input.module.functions.values().filter(|function| function.linkage.has_body());
    let has_instruction = |wanted: Flags| {
        functions().any(|it| {
            it.blocks.values().flat_map(|block| &block.insts).any(|&inst| it[inst].flags.contains(wanted))
        })
    };
    let stated = input.links.float_flags.unwrap_or_default();
    // From LLVM 22 on, only the instructions tell unsafe arithmetic from that which ignores the sign of zero.
    let unsafe_flags = Flags::REASSOCIATE | Flags::RECIPROCAL | Flags::APPROXIMATE | Flags::NO_SIGNED_ZEROS;
    let is_unsafe = stated.contains(Flags::REASSOCIATE)
        || stated.contains(Flags::NO_SIGNED_ZEROS) && has_instruction(unsafe_flags);
    let mut entries = input.module.entry_points().map(|id| &input.module.functions[id].attributes).peekable();
    let flushes = entries.peek().is_some() && entries.all(|it| it.f32_denormals == Denormals::Flush);

    let number = |name, value: u32| (name, value.to_le_bytes().to_vec());
    let switch = |name, is_on: bool| (name, vec![u8::from(is_on)]);
    let constants = [
        number("ISA_version", isa_version(machine)),
        number("ABI_version", ABI_VERSION),
        number("wavefrontsize_log2", machine.wave_size().lanes().ilog2()),
        switch("wavefrontsize64", machine.is_wave64()),
        switch("daz_opt", flushes),
        switch("finite_only_opt", stated.contains(Flags::NO_NANS | Flags::NO_INFS)),
        switch("unsafe_math_opt", is_unsafe),
        switch("correctly_rounded_sqrt32", !has_instruction(Flags::RELAXED)),
    ];
    let globals = constants.into_iter().map(|(name, init)| Global {
        name: [CONTROL_PREFIX, name].concat(),
        space: Space::Constant,
        size: init.len() as u64,
        align: init.len() as u32,
        init,
        read_only: true,
        linkage: Linkage::LinkOnce,
        ..Global::default()
    });
    let module = Module { globals: globals.collect(), ..Module::default() };
    let mut file = File::of_piece(Arc::new(Piece { module, ..Piece::default() }));
    (file.name, file.is_device_library) = (Some("the control constants".into()), true);
    file
}

/// 9012 for gfx90c. A generic target has that of its first processor, but for gfx11, where it is gfx1103's.
fn isa_version(machine: isa::Target) -> u32 {
    let name = machine.name().trim_start_matches("gfx");
    let number = |digits: &str, radix| u32::from_str_radix(digits, radix).unwrap_or(0);
    let (major, minor, stepping) = match name.strip_suffix("-generic") {
        Some("11") => ("11", "0", "3"),
        Some(family) => {
            family.split_once('-').map_or((family, "0", "0"), |(major, minor)| (major, minor, "0"))
        }
        None => (&name[..name.len() - 2], &name[name.len() - 2..][..1], &name[name.len() - 1..]),
    };
    1000 * number(major, 10) + 100 * number(minor, 16) + number(stepping, 16)
}
