use wavesmith_opt::Error;

use crate::{kernel, optimize_with, try_optimize};

#[test]
fn lanes_that_return_from_a_loop_meet_after_the_call() {
    let callee = "func \"f\" -> (b32) {}
        entry(n):
            jump head(0)
        head(trip): merge never
            leaves:bool = icmp.eq trip, n
            next = iadd trip, 1
            branch leaves, out, head(next)
        out:
            together = ballot true
            return together
        end";
    let body = "half = lshr id, 1
        inside = call.f0 half
        outside = ballot true
        scaled = shl outside, 16
        result = or inside, scaled";
    optimize_with(callee, "", body).has(0, "call").has(2, "ballot");
}

/// A function that stays a call. It adds 1 to the dword at its private address, and to that at its global one.
const COUNT: &str = "func \"count\" {inlining=never}
    entry(private, global:b64):
        a = load.{space=private align_log2=2} private
        b = iadd a, 1
        store.{space=private align_log2=2} private, b
        c = load.{align_log2=2} global
        d = iadd c, 1
        store.{align_log2=2} global, d
        return
    end";

#[test]
fn a_call_may_change_global_memory_and_the_slots_that_it_is_given() {
    let body = "given = slot_addr.slot0
        kept = slot_addr.slot1
        store.{space=private align_log2=2} given, x
        store.{space=private align_log2=2} kept, id
        call.f0 given, data
        a = load.{space=private align_log2=2} given
        b = load.{space=private align_log2=2} kept
        c = load.{align_log2=2} data
        ab = iadd a, b
        result = xor ab, c";
    optimize_with(COUNT, "slot slot0 size 4 align 4\nslot slot1 size 4 align 4", body)
        .has(1, "call")
        .has(1, "load{space=private");
}

#[test]
fn an_inlined_call_is_a_tail_call_only_if_its_caller_was() {
    let callees =
        format!("{COUNT}\nfunc \"pass_on\" {{}}\nentry(p, g:b64):\ncall.f0 p, g !tail\nreturn\nend");
    let body = "given = slot_addr.slot0
        store.{space=private align_log2=2} given, x
        call.f1 given, data
        result = iadd x, 1";
    optimize_with(&callees, "slot slot0 size 4 align 4", body).has(1, "call.f0").has(0, "tail");
}

#[test]
fn recursion_stays_a_call() {
    let callee = "func \"depth\" -> (b32) {}
        entry(n):
            ends:bool = icmp.eq n, 0
            branch ends, done(0), deeper
        deeper:
            less = isub n, 1
            below = call.f0 less
            more = iadd below, 2
            jump done(more)
        done(total):
            return total
        end";
    optimize_with(callee, "", "result = call.f0 id").has(1, "call.f0");
}

#[test]
fn exponential_inlining_that_cannot_be_avoided_is_refused_before_it_starts() {
    let level = |n: usize| format!("func \"f{n}\" {{}}\nentry:\ncall.f{0}\ncall.f{0}\nreturn\nend\n", n + 1);
    let leaf = "func \"leaf\" {}\nentry:\narguments:b64 = system.kernarg_ptr\nreturn\nend";
    let callees = (0..200).map(level).collect::<String>() + leaf;
    let error = try_optimize(&kernel(&callees, "", "call.f0\nresult = iadd x, 1")).err();
    assert!(matches!(error, Some(Error::TooLarge { .. })));
}
