//! Whole programs, against results worked out from the IR's definition.

use wavesmith_interp::{Argument, Dispatch, Error, Fault, Machine, Options, Scalar, WaveLaunch, WaveOutput};
use wavesmith_ir::text::parse_module;
use wavesmith_ir::{FuncId, Type};

/// Runs `body` with `id` defined, and gives the `result` of each work-item.
fn run(items: u32, declarations: &str, body: &str) -> Result<Vec<Scalar>, Error> {
    let text = format!(
        "{declarations}
        kernel \"k\" {{}}
            arg {{size=8 align=8 kind=global_buffer}}
        entry:
            id = system.local_id_x
            {body}
            arguments:b64 = system.kernarg_ptr
            out:b64 = load.{{space=constant align_log2=3}} arguments
            offset = shl id, 2
            wide:b64 = zext offset
            address:b64 = ptradd out, wide
            store.{{align_log2=2}} address, result
            return
        end"
    );
    let module = parse_module(&text).unwrap();
    let mut machine = Machine::new(&module, Options { wave_size: 32, step_limit: 10_000 });
    let out = machine.memory.allocate(&vec![0; 4 * items as usize]);
    let dispatch = Dispatch::new([items, 1, 1], [items, 1, 1], vec![Argument::Buffer(out)]);
    machine.dispatch(module.entry_points().next().unwrap(), &dispatch)?;
    (0..items).map(|item| machine.memory.read_scalar(out + 4 * u64::from(item), Type::B32)).collect()
}

fn exact(values: impl IntoIterator<Item = u32>) -> Result<Vec<Scalar>, Error> {
    Ok(values.into_iter().map(Scalar::from).collect())
}

fn fault(body: &str) -> Fault {
    match run(4, "", body) {
        Err(Error::Run { fault, .. }) => fault,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_merge_block_decides_who_meets_on_the_way_out_of_a_loop() {
    let body = |merge: &str| {
        format!(
            "half = lshr id, 1
            jump head(0)
        head(trip): {merge}
            leaves:bool = icmp.eq trip, half
            next = iadd trip, 1
            branch leaves, out_of_loop, head(next)
        out_of_loop:
            result = ballot true
            jump after
        after:"
        )
    };
    assert_eq!(run(5, "", &body("")), exact([31; 5]));
    assert_eq!(run(5, "", &body("merge after")), exact([3, 3, 12, 12, 16]));
}

#[test]
fn lanes_that_continue_wait_for_the_rest_of_the_trip() {
    let body = "jump head(0, 0)
        head(trip, seen):
            lanes = ballot true
            all = iadd seen, lanes
            next = iadd trip, 1
            skips:bool = icmp.eq trip, id
            branch skips, head(next, all), rest
        rest:
            more:bool = icmp.ult next, 3
            branch more, head(next, all), after(all)
        after(result):";
    assert_eq!(run(3, "", body), exact([21, 21, 25]));
}

#[test]
fn a_cycle_with_two_entries_runs_each_lane_as_if_alone() {
    let body = "odd = and id, 1
            is_odd:bool = icmp.ne odd, 0
            branch is_odd, double(id), add(id)
        add(a):
            sum = iadd a, 3
            jump double(sum)
        double(b):
            twice = shl b, 1
            small:bool = icmp.ult twice, 20
            branch small, add(twice), after(twice)
        after(result):";
    assert_eq!(run(4, "", body), exact([42, 26, 26, 42]));
}

#[test]
fn lanes_meet_again_after_a_cycle_with_two_entries() {
    let body = "is_low:bool = icmp.ult id, 2
            branch is_low, side, test
        side:
            jump test
        test:
            branch true, after, side
        after:
            result = ballot true";
    assert_eq!(run(4, "", body), exact([15; 4]));
}

#[test]
fn waves_exchange_through_lds_at_a_barrier_inside_a_call() {
    let declarations = "global g0 \"shared\" lds size 160 align 4
        func \"wait\" {}
        entry:
            barrier
            return
        end";
    let body = "base = global_addr.g0
            own = shl id, 2
            to = ptradd base, own
            store.{space=lds align_log2=2} to, id
            call.f0
            other = isub 156, own
            from = ptradd base, other
            result = load.{space=lds align_log2=2} from";
    assert_eq!(run(40, declarations, body), exact((0..40).rev()));
}

#[test]
fn scans_and_whole_wave_regions_see_the_right_lanes() {
    assert_eq!(run(4, "", "result = reduce.{op=iadd scan=exclusive} id"), exact([0, 0, 1, 3]));
    assert_eq!(run(4, "", "result = reduce.{op=umax cluster=2} id"), exact([1, 1, 3, 3]));
    let body = "filled = set_inactive id, 9
            shifted = dpp.{control=257 row_mask=15 bank_mask=15} 7, filled
            result = strict_wwm shifted";
    assert_eq!(run(3, "", body), exact([1, 2, 9]));
}

#[test]
fn what_hangs_on_an_unspecified_value_is_an_error() {
    let divides = "result = udiv 6, id";
    assert_eq!(run(2, "", divides), Ok(vec![Scalar::any(Type::B32), Scalar::exact(6)]));
    let branches = format!("{divides}\n zero:bool = icmp.eq result, 0\n branch zero, after, after\n after:");
    assert_eq!(fault(&branches), Fault::Unspecified("a branch's condition"));
    assert!(matches!(fault("result = load.{} 64:b64"), Fault::WildAddress { .. }));
    let spins = "jump spin\n spin:\n branch true, spin, after(0)\n after(result):";
    assert_eq!(fault(spins), Fault::StepLimit);
}

fn shade(body: &str) -> WaveOutput {
    let module =
        parse_module(&format!("pixel \"p\" {{}}\n entry(x in vgpr.0):\n {body}\n return\n end")).unwrap();
    let inputs = vec![[1.0f32, 3.0, 7.0, 15.0].map(f32::to_bits).into()];
    let launch = WaveLaunch { lanes: 0b0110, inputs, attributes: Vec::new() };
    Machine::new(&module, Options::default()).run_wave(FuncId::default(), &launch).unwrap()
}

#[test]
fn helpers_feed_derivatives_but_may_or_may_not_vote() {
    let output = shade(
        "stays:bool = fcmp.one x, 0x40e00000
        demote stays
        across = derivative.{axis=x fine=true} x
        down = derivative.{axis=y fine=true} x
        votes = ballot true
        export.{channels=15} across, down, votes, 0",
    );
    let exported = &output.exports[0];
    assert_eq!((output.live, exported.lanes), (0b0010, 0b0010));
    assert_eq!(exported.data[1][..2], [2.0f32, 12.0].map(|value| value.to_bits().into()));
    assert_eq!(exported.data[1][2].unspecified, 0b1101);
}

#[test]
fn a_killed_lane_leaves_its_neighbours_no_derivative() {
    let output = shade(
        "stays:bool = fcmp.one x, 0x3f800000
        kill stays
        across = derivative.{axis=x fine=true} x
        export.{channels=1} across, 0, 0, 0",
    );
    assert_eq!(output.exports[0].data[1][0], Scalar::any(Type::B32));
    assert_eq!(output.exports[0].data[2][0], 8.0f32.to_bits().into());
}

#[test]
fn lanes_with_the_same_target_call_it_together() {
    let declarations = "func \"like\" prototype -> (b32) {}
        entry(x):
            unreachable
        end
        func \"lanes\" -> (b32) {}
        entry(x):
            mask = ballot true
            return mask
        end
        func \"negated\" -> (b32) {}
        entry(x):
            minus = isub 0, x
            return minus
        end";
    let body = |second: &str| {
        format!(
            "low = and id, 1
            odd:bool = icmp.ne low, 0
            one:b64 = function_addr.f1
            other:b64 = {second}
            target:b64 = select odd, one, other
            result = call_indirect.f0 target, id"
        )
    };
    assert_eq!(run(4, declarations, &body("function_addr.f2")), exact([0, 0b1010, -2i32 as u32, 0b1010]));
    let wild = run(4, declarations, &body("iadd one, 4:b64"));
    assert!(matches!(wild, Err(Error::Run { fault: Fault::WildCall(_), .. })), "{wild:?}");
}

#[test]
fn each_depth_of_a_recursion_has_its_own_stack() {
    let declarations = "func \"sum\" -> (b32) {}
        entry(n):
            is_last:bool = icmp.eq n, 0
            branch is_last, last, deeper
        last:
            return 0
        deeper:
            bytes = shl n, 2
            block = stack_alloc.2 bytes
            store.{space=private align_log2=2} block, n
            less = isub n, 1
            rest = call.f0 less
            own = load.{space=private align_log2=2} block
            sum = iadd own, rest
            return sum
        end";
    assert_eq!(run(5, declarations, "result = call.f0 id"), exact([0, 1, 3, 6, 10]));
}

#[test]
fn a_restore_frees_what_was_allocated_since_its_save() {
    let body = "mark = stack_save
        block = stack_alloc.2 4
        stack_restore mark
        result = load.{space=private align_log2=2} block";
    assert!(matches!(fault(body), Fault::WildAddress { .. }));
}
