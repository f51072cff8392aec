//! Kernels with several waves: their ids, their barriers and their order.

use wavesmith_elf::hsa::{KernelArg, ValueKind};
use wavesmith_elf::{Container, Kernel, KernelInputs, SystemValues, UserSgprs};
use wavesmith_emulator::{Argument, Device, Dispatch, Error, Fault, Options, Staleness, WaveOrder};
use wavesmith_isa::Opcode::*;
use wavesmith_isa::{Counter, Inst, Operand};

use crate::assemble::*;

pub const GROUP: u32 = 64;

fn dispatch(wave_order: WaveOrder, items: u32, body: &[Inst]) -> Result<Vec<u32>, Error> {
    dispatch_with(Options { wave_order, ..Options::default() }, items, body)
}

/// Runs `body` on gfx1030 in wave32, with four times the local id in v1, and returns each work-item's v2. The buffer
/// for those, at s[4:5], has 64 more bytes of zeros.
pub fn dispatch_with(options: Options, items: u32, body: &[Inst]) -> Result<Vec<u32>, Error> {
    let target = target("gfx1030");
    let start = [
        op(SLoadB64, Operand::sgprs(4, 2), [Operand::sgprs(0, 2), Operand::Off]),
        op(VLshlrevB32, v(1), [int(2), v(0)]),
    ];
    let end = [
        op(VLshlAddU32, v(3), [s(2), int(8), v(1)]),
        wait(target, Counter::Lds, 0),
        effect(GlobalStoreB32, [v(3), Operand::sgprs(4, 2), v(2)]),
    ];
    let mut main = function(target, "main", &[&start, body, &end].concat());
    let system = SystemValues { workgroup_id: [true, false, false], ..SystemValues::default() };
    main.kernel = Some(Kernel {
        inputs: KernelInputs {
            preloaded_dwords: 0,
            first_preloaded_dword: 0,
            user_sgprs: UserSgprs::KERNARG_SEGMENT_PTR,
            user_sgpr_count: 2,
            system,
            scratch: false,
        },
        args: vec![KernelArg { size: 8, value_kind: ValueKind::GlobalBuffer, ..KernelArg::default() }],
        kernarg_bytes: 8,
        kernarg_align: 8,
        max_workgroup_size: GROUP,
        ..Kernel::default()
    });
    let mut device = Device::new(options);
    let program = device.load(&object(target, Container::Hsa, vec![main]))?;
    let bytes = 4 * items as usize;
    let output = device.memory.allocate(&vec![0; bytes + 64]);
    device.dispatch(
        &program,
        &Dispatch::new("main", [items, 1, 1], [GROUP, 1, 1], vec![Argument::Buffer(output)]),
    )?;
    Ok(device
        .memory
        .read(output, bytes)?
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect())
}

/// Each work-item reads the id that its counterpart in the other wave stored.
fn exchange(order: WaveOrder, between: &[Inst]) -> Result<Vec<u32>, Error> {
    let store = [effect(DsStoreB32, [v(1), v(0)]), op(VXorB32, v(4), [int(128), v(1)])];
    dispatch(order, GROUP, &[&store, between, &[op(DsLoadB32, v(2), [v(4)])]].concat())
}

pub const ORDERS: [WaveOrder; 4] =
    [WaveOrder::Forward, WaveOrder::Backward, WaveOrder::Shuffled(1), WaveOrder::Shuffled(2)];

#[test]
fn the_last_workgroup_may_be_partial() {
    let ids = dispatch(WaveOrder::Forward, 100, &[op(VLshlAddU32, v(2), [s(2), int(6), v(0)])]);
    assert_eq!(ids, Ok((0..100).collect()));
}

#[test]
fn a_barrier_orders_finished_stores() {
    for order in ORDERS {
        let values =
            exchange(order, &[wait(target("gfx1030"), Counter::Lds, 0), Inst::with_imm(SBarrier, 0)]);
        assert_eq!(values, Ok((0..GROUP).map(|id| id ^ 32).collect()));
    }
}

#[test]
fn a_barrier_is_no_fence() {
    for order in ORDERS {
        let error = exchange(order, &[Inst::with_imm(SBarrier, 0)]).unwrap_err();
        assert!(
            matches!(error.fault(), Some(Fault::Stale(read)) if read.cause == Staleness::InFlight),
            "{error}"
        );
    }
}

#[test]
fn without_a_barrier_the_wave_that_runs_ahead_reads_nothing() {
    for (order, first) in [(WaveOrder::Forward, 0), (WaveOrder::Backward, 1)] {
        let Err(Error::Trap(trap)) = exchange(order, &[]) else { panic!("the race goes unnoticed") };
        assert!(matches!(trap.fault, Fault::Undefined { .. }) && trap.site.wave == first, "{trap:?}");
    }
}
