//! Workgroups that wait for one another, and reads that could be stale.

use wavesmith_emulator::{Error, Fault, Options, Staleness, Synchronization, WaveOrder};
use wavesmith_isa::Opcode::{self, *};
use wavesmith_isa::{CachePolicy, Counter, Inst, Modifiers, Operand};

use crate::assemble::*;
use crate::workgroups::{GROUP, ORDERS, dispatch_with};

/// Cells in the buffer, past the results.
const DATA: i32 = 0;
const FLAG: i32 = 4;
const CELLS: Operand = Operand::sgprs(6, 2);

fn at(offset: i32, is_coherent: bool, inst: Inst) -> Inst {
    let cache = CachePolicy { glc: is_coherent, dlc: is_coherent, ..CachePolicy::default() };
    inst.with_modifiers(Modifiers { offset, cache, ..inst.modifiers })
}

fn load(offset: i32, is_coherent: bool) -> Vec<Inst> {
    vec![at(offset, is_coherent, op(GlobalLoadB32, v(2), [v(5), CELLS])), drain(Counter::Load)]
}

/// Stores 1.
fn store(offset: i32) -> Inst {
    at(offset, false, effect(GlobalStoreB32, [v(5), CELLS, v(6)]))
}

fn drain(counter: Counter) -> Inst {
    wait(target("gfx1030"), counter, 0)
}

fn bare(opcode: Opcode) -> Inst {
    Inst::new(opcode, &[], &[])
}

fn length(code: &[Inst]) -> u16 {
    function(target("gfx1030"), "", code).code.len() as u16 - 1
}

fn if_equal(register: Operand, value: u32, code: &[Inst]) -> Vec<Inst> {
    [&[effect(SCmpEqU32, [register, int(value.into())]), Inst::with_imm(SCbranchScc0, length(code))], code]
        .concat()
}

fn in_group(group: u32, code: &[Inst]) -> Vec<Inst> {
    if_equal(s(2), group, code)
}

/// Repeats `code` until v2 is not 0.
fn spin(code: &[Inst]) -> Vec<Inst> {
    let body = [code, &[op(VReadfirstlaneB32, s(8), [v(2)]), effect(SCmpEqU32, [s(8), int(0)])]].concat();
    [&body[..], &[Inst::with_imm(SCbranchScc1, !length(&body))]].concat()
}

/// Gives the v2 of the first work-item of each workgroup.
fn run(options: Options, groups: u32, parts: &[&[Inst]]) -> Result<Vec<u32>, Error> {
    let start = [
        mov(v(2), int(0)),
        mov(v(5), int(0)),
        mov(v(6), int(1)),
        drain(Counter::Lds),
        op(SAddU32, s(6), [s(4), int((4 * groups * GROUP).into())]),
        op(SAddcU32, s(7), [s(5), int(0)]),
    ];
    let values = dispatch_with(options, groups * GROUP, &[&start[..], &parts.concat()].concat())?;
    Ok(values.into_iter().step_by(GROUP as usize).collect())
}

fn ordered(wave_order: WaveOrder) -> Options {
    Options { wave_order, ..Options::default() }
}

fn cause(result: Result<Vec<u32>, Error>) -> Option<Staleness> {
    result.err().map(|error| match error.fault() {
        Some(Fault::Stale(read)) => read.cause,
        _ => panic!("{error}"),
    })
}

/// The second workgroup sends to the first.
fn message(
    options: Options,
    release: &[Inst],
    acquire: &[Inst],
    is_coherent: bool,
) -> Result<Vec<u32>, Error> {
    // One wave sends, so that the last write of the data is the one before the flag.
    let send = if_equal(s(9), 0, &[&[store(DATA)], release, &[store(FLAG)]].concat());
    let receive = [&spin(&load(FLAG, true)), acquire, &load(DATA, is_coherent)].concat();
    run(options, 2, &[&[op(VReadfirstlaneB32, s(9), [v(0)])], &in_group(1, &send), &in_group(0, &receive)])
}

#[test]
fn a_workgroup_can_wait_for_a_much_later_one() {
    for order in ORDERS {
        let parts = [in_group(199, &[store(FLAG)]), spin(&load(FLAG, true))];
        assert_eq!(run(ordered(order), 200, &[&parts.concat()]), Ok(vec![1; 200]));
    }
}

#[test]
fn so_can_one_that_stores_while_it_waits() {
    let waits = spin(&[&[store(DATA)][..], &load(FLAG, true)].concat());
    let values = run(Options::default(), 2, &[&in_group(1, &[store(FLAG)]), &in_group(0, &waits)]);
    assert_eq!(values, Ok(vec![1, 0]));
}

#[test]
fn a_deadlock_ends_at_the_step_limit() {
    let error = run(Options { step_limit: 100_000, ..Options::default() }, 1000, &[&spin(&load(FLAG, true))]);
    assert_eq!(error.unwrap_err().fault(), Some(&Fault::StepLimit(100_000)));
}

#[test]
fn a_message_needs_its_wait_and_both_invalidates_in_their_order() {
    let (release, outer, inner) = ([drain(Counter::Store)], bare(BufferGl1Inv), bare(BufferGl0Inv));
    for options in ORDERS.map(ordered) {
        assert_eq!(message(options, &release, &[outer, inner], false), Ok(vec![1, 0]));
        assert_eq!(message(options, &release, &[], true), Ok(vec![1, 0]));
        assert_eq!(cause(message(options, &[], &[outer, inner], false)), Some(Staleness::InFlight));
        assert_eq!(cause(message(options, &release, &[inner], false)), Some(Staleness::ArrayCache));
        assert_eq!(cause(message(options, &release, &[outer], false)), Some(Staleness::VectorCache));
        assert_eq!(cause(message(options, &release, &[inner, outer], false)), Some(Staleness::VectorCache));
    }
}

#[test]
fn a_report_names_both_instructions() {
    let text = message(Options::default(), &[], &[], false).unwrap_err().to_string();
    let (read, write) = text.split_once("stale read").unwrap();
    assert!(read.contains("`global_load_dword v2") && read.contains("workgroup 0,0,0"), "{text}");
    assert!(write.contains("`global_store_dword v5") && write.contains("workgroup 1,0,0"), "{text}");
}

#[test]
fn the_options_say_which_reads_are_checked() {
    use Synchronization::*;
    let is_reported = |synchronization, is_coherent| {
        cause(message(Options { synchronization, ..Options::default() }, &[], &[], is_coherent)).is_some()
    };
    assert_eq!([Unchecked, Relaxed, AcquireRelease].map(|it| is_reported(it, false)), [false, true, true]);
    assert_eq!([Unchecked, Relaxed, AcquireRelease].map(|it| is_reported(it, true)), [false, false, true]);
}

#[test]
fn one_wave_can_acquire_for_its_workgroup_but_not_for_the_other_compute_unit() {
    let send = if_equal(s(9), 0, &[store(DATA), drain(Counter::Store), store(FLAG)]);
    let acquire = [spin(&load(FLAG, true)), vec![bare(BufferGl1Inv), bare(BufferGl0Inv)]].concat();
    let relay = |order, after: &[Inst]| {
        let receive =
            [&if_equal(s(9), 0, &acquire)[..], &[Inst::with_imm(SBarrier, 0)], after, &load(DATA, false)];
        let first = [op(VReadfirstlaneB32, s(9), [v(0)])];
        run(ordered(order), 2, &[&first, &in_group(1, &send), &in_group(0, &receive.concat())])
    };
    for order in ORDERS {
        assert_eq!(relay(order, &[bare(BufferGl0Inv)]), Ok(vec![1, 0]));
        assert_eq!(cause(relay(order, &[])), Some(Staleness::VectorCache));
    }
}

#[test]
fn a_wait_through_a_cache_is_reported() {
    let parts = [in_group(0, &spin(&load(FLAG, false))), in_group(1, &[store(FLAG)])];
    assert_eq!(cause(run(Options::default(), 2, &[&parts.concat()])), Some(Staleness::ArrayCache));
}

#[test]
fn a_race_is_not_reported() {
    for order in ORDERS {
        let options = Options { synchronization: Synchronization::AcquireRelease, ..ordered(order) };
        let parts = [load(FLAG, false), load(DATA, false), vec![store(DATA), store(FLAG)], load(DATA, false)];
        assert_eq!(run(options, 8, &[&parts.concat()]), Ok(vec![1; 8]));
    }
}

#[test]
fn the_scalar_cache_misses_a_wave_s_own_store_but_only_where_it_lies() {
    let read = |stored: Inst, between: &[Inst]| {
        let scalar = [op(SLoadB32, s(8), [CELLS, Operand::Off]), drain(Counter::Lds)];
        cause(run(Options::default(), 1, &[&[stored], between, &scalar]))
    };
    assert_eq!(read(store(DATA), &[bare(SDcacheInv)]), Some(Staleness::InFlight));
    assert_eq!(read(store(DATA), &[drain(Counter::Store)]), Some(Staleness::ScalarCache));
    assert_eq!(read(store(DATA), &[drain(Counter::Store), bare(SDcacheInv)]), None);
    let byte = |offset| at(offset, false, effect(GlobalStoreB8, [v(5), CELLS, v(6)]));
    assert_eq!([3, 4].map(|offset| read(byte(offset), &[]).is_some()), [true, false]);
}

#[test]
fn atomics_in_flight_at_a_barrier_matter_only_to_a_load() {
    let (barrier, add) = (Inst::with_imm(SBarrier, 0), effect(DsAddU32, [v(5), v(6)]));
    let start = [effect(DsStoreB32, [v(5), v(5)]), drain(Counter::Lds), barrier, add, barrier];
    for options in ORDERS.map(ordered) {
        assert_eq!(cause(run(options, 1, &[&start, &[add]])), None);
        assert_eq!(
            cause(run(options, 1, &[&start, &[op(DsLoadB32, v(2), [v(5)])]])),
            Some(Staleness::InFlight)
        );
    }
}
