//! What only CDNA has: accumulation registers, aligned tuples, preloaded arguments and loads into LDS.

use wavesmith_elf::hsa::{KernelArg, ValueKind};
use wavesmith_elf::{Container, Kernel, KernelInputs, SystemValues, UserSgprs};
use wavesmith_emulator::{Argument, Device, Dispatch, Error, Fault, Options, Register};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{Counter, Inst, ModifierFlags, Modifiers, Operand, Target};

use crate::assemble::*;

const AGPRS: u8 = 8;
/// Starts with each lane's number plus 100, and gets each lane's v2.
const BUFFER: Operand = Operand::sgprs(2, 2);

fn targets() -> [Target; 4] {
    ["gfx908", "gfx90a", "gfx942", "gfx950"].map(|name| name.parse().unwrap())
}

fn fetch_argument(target: Target) -> [Inst; 2] {
    [op(SLoadB64, BUFFER, [Operand::sgprs(0, 2), Operand::Off]), wait(target, Counter::Lds, 0)]
}

/// Runs a wave with four times the lane's number in v1. `patch` may change the code.
fn launch(
    target: Target,
    options: Options,
    preloaded_dwords: u32,
    body: &[Inst],
    patch: impl Fn(&mut [u32]),
) -> Result<Vec<u32>, Error> {
    let end = [Inst::with_imm(SNop, 2), effect(GlobalStoreB32, [v(1), BUFFER, v(2)])];
    let mut main = function(target, "main", &[body, &end].concat());
    patch(&mut main.code);
    main.resources.agprs = AGPRS.into();
    main.kernel = Some(Kernel {
        inputs: KernelInputs {
            preloaded_dwords,
            first_preloaded_dword: 0,
            user_sgprs: UserSgprs::KERNARG_SEGMENT_PTR,
            user_sgpr_count: 2 + preloaded_dwords,
            system: SystemValues::default(),
            scratch: false,
        },
        args: vec![KernelArg { size: 8, value_kind: ValueKind::GlobalBuffer, ..KernelArg::default() }],
        kernarg_bytes: 8,
        kernarg_align: 8,
        max_workgroup_size: 64,
        ..Kernel::default()
    });
    let mut device = Device::new(options);
    let program = device.load(&object(target, Container::Hsa, vec![main]))?;
    let buffer = device.memory.allocate(&(100..164u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    let dispatch = Dispatch::new("main", [64, 1, 1], [64, 1, 1], vec![Argument::Buffer(buffer)]);
    device.dispatch(&program, &dispatch)?;
    Ok(device.memory.read(buffer, 256)?.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect())
}

fn offsets() -> Inst {
    op(VLshlrevB32, v(1), [int(2), v(0)])
}

fn patched(target: Target, body: &[Inst], patch: impl Fn(&mut [u32])) -> Result<Vec<u32>, Fault> {
    let body = [body, &[offsets()], &fetch_argument(target)].concat();
    launch(target, Options::default(), 0, &body, patch).map_err(|error| error.fault().unwrap().clone())
}

#[test]
fn agprs_are_apart_from_vgprs_and_must_be_allocated() {
    for target in targets() {
        let through = |number| {
            let (agpr, pause) = (Operand::agprs(number, 1), Inst::with_imm(SNop, 3));
            let body = [
                op(VAccvgprWriteB32, agpr, [v(0)]),
                mov(v(3), int(0)),
                pause,
                op(VAccvgprReadB32, v(2), [agpr]),
            ];
            patched(target, &body, |_| ())
        };
        assert_eq!(through(3), Ok((0..64).collect()), "{target}");
        // With separate files a wave has as many AGPRs as VGPRs.
        let allocated = if target.name() == "gfx908" { VGPRS } else { AGPRS.into() };
        assert!(through(allocated as u8 - 1).is_ok(), "{target}");
        let beyond = through(allocated as u8);
        assert!(matches!(beyond, Err(Fault::RegisterOutOfRange { .. })), "{target}: {beyond:?}");
    }
}

#[test]
fn a_tuple_starts_at_an_even_register_from_gfx90a_on() {
    let body = [op(VLshlrevB64, Operand::vgprs(2, 2), [v(0), int(1)])];
    for target in targets() {
        assert!(patched(target, &body, |_| ()).is_ok(), "{target}");
        let odd = patched(target, &body, |code| code[0] -= 1);
        assert_eq!(odd.is_ok(), target.name() == "gfx908", "{target}: {odd:?}");
    }
}

#[test]
fn firmware_preloads_arguments_and_skips_the_prologue_or_does_neither() {
    for &target in &targets()[1..] {
        let run = |preloads_arguments, prologue: &[Inst]| {
            let mut body = prologue.to_vec();
            let words = function(target, "", prologue).code.len() - 1;
            body.extend(vec![Inst::with_imm(SNop, 0); KernelInputs::PRELOAD_SKIP as usize / 4 - words]);
            body.extend([offsets(), mov(v(2), v(0))]);
            launch(target, Options { preloads_arguments, ..Options::default() }, 2, &body, |_| ())
        };
        assert_eq!(run(true, &[Inst::with_imm(STrap, 2)]), Ok((0..64).collect()));
        assert_eq!(run(false, &fetch_argument(target)), Ok((0..64).collect()));
        assert!(matches!(run(false, &[]).unwrap_err().fault(), Some(Fault::Undefined { .. })));
    }
}

#[test]
fn a_load_into_lds_must_be_waited_for() {
    for target in targets() {
        let load = Inst::new(GlobalLoadB32, &[], &[v(1), BUFFER])
            .with_modifiers(Modifiers { flags: ModifierFlags::LDS, ..Modifiers::default() });
        let run = |between: Inst| {
            let read =
                op(DsLoadB32, v(2), [v(1)]).with_modifiers(Modifiers { offset: 16, ..Modifiers::default() });
            let rest = [offsets(), load, between, read, wait(target, Counter::Lds, 0)];
            let body = [&[op(SMovB32, Operand::M0, [int(16)])][..], &fetch_argument(target), &rest].concat();
            launch(target, Options::default(), 0, &body, |_| ())
        };
        assert_eq!(run(wait(target, Counter::Load, 0)), Ok((100..164).collect()), "{target}");
        let hasty = run(Inst::with_imm(SNop, 0)).unwrap_err();
        assert!(
            matches!(hasty.fault(), Some(Fault::MissingWait { register: Register::Lds(_), .. })),
            "{hasty}"
        );
    }
}
