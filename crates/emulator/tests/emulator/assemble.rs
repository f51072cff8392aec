//! Turns lists of instructions into objects.

use wavesmith_elf::{Container, Function, Mode, Program, Resources};
use wavesmith_emulator::{Device, Error, Options, Vgprs, WaveLaunch, WaveResult};
use wavesmith_isa::{Counter, ExportTarget, Inst, ModifierFlags, Modifiers, Opcode, Operand, Target, Wait};

pub const VGPRS: u32 = 16;

pub fn target(name: &str) -> Target {
    Target::new(name.parse().unwrap())
}

pub fn v(number: u8) -> Operand {
    Operand::vgpr(number)
}

pub fn s(number: u8) -> Operand {
    Operand::sgpr(number)
}

pub fn int(value: i64) -> Operand {
    Operand::int(value)
}

pub fn float(value: f32) -> Operand {
    Operand::Const(value.to_bits().into())
}

pub fn op<const N: usize>(opcode: Opcode, def: Operand, sources: [Operand; N]) -> Inst {
    Inst::new(opcode, &[def], &sources)
}

pub fn effect<const N: usize>(opcode: Opcode, sources: [Operand; N]) -> Inst {
    Inst::new(opcode, &[], &sources)
}

/// A move in the short encoding, which takes a literal on every generation.
pub fn mov(def: Operand, source: Operand) -> Inst {
    op(Opcode::VMovB32, def, [source]).with_encoding(wavesmith_isa::Encoding::Short)
}

pub fn wait(target: Target, counter: Counter, count: u8) -> Inst {
    let mut emitted = Vec::new();
    Wait::NONE.with(counter, count).emit(target, |inst| emitted.push(inst));
    emitted[0]
}

pub fn export(target: ExportTarget, sources: [Operand; 4], flags: ModifierFlags) -> Inst {
    effect(Opcode::Exp, sources).with_modifiers(Modifiers { flags, ..Modifiers::imm(target.bits()) })
}

/// Exports one register, which must then be defined.
pub fn observe(register: Operand) -> Inst {
    export(ExportTarget::Mrt(0), [register, Operand::Off, Operand::Off, Operand::Off], ModifierFlags::empty())
}

/// `body` followed by `s_endpgm`.
pub fn function(target: Target, name: &str, body: &[Inst]) -> Function {
    let mut code = Vec::new();
    for inst in body.iter().chain(&[Inst::with_imm(Opcode::SEndpgm, 0)]) {
        wavesmith_isa::encode(target, inst, &mut code).unwrap_or_else(|error| panic!("{inst:?}: {error}"));
    }
    let resources =
        Resources { sgprs: 20, vgprs: VGPRS, lds_bytes: 1024, uses_vcc: true, ..Resources::default() };
    Function {
        name: name.into(),
        code,
        references: Vec::new(),
        resources,
        mode: Mode::kernel(target.wave_size()),
        kernel: None,
        callable: None,
    }
}

pub fn object(target: Target, container: Container, functions: Vec<Function>) -> Vec<u8> {
    Program::new(target, container, functions).to_elf().unwrap()
}

/// A full wave with each lane's number in v0.
pub fn launch(target: Target) -> WaveLaunch {
    WaveLaunch {
        vgprs: Vgprs::Plain(vec![std::array::from_fn(|lane| lane as u32)]),
        ..WaveLaunch::new("main", target.wave_size())
    }
}

pub fn run_on(
    device: &mut Device,
    target: Target,
    launch: &WaveLaunch,
    main: Function,
) -> Result<WaveResult, Error> {
    let program = device.load(&object(target, Container::Pal(Box::default()), vec![main]))?;
    device.run_wave(&program, launch)
}

pub fn run(target: Target, body: &[Inst]) -> Result<WaveResult, Error> {
    let mut device = Device::new(Options { step_limit: 10_000, ..Options::default() });
    run_on(&mut device, target, &launch(target), function(target, "main", body))
}
