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

#[test]
fn recursion_is_refused_by_name() {
    let callees =
        "func \"even\" {}\nentry:\ncall.f1\nreturn\nend\nfunc \"odd\" {}\nentry:\ncall.f0\nreturn\nend";
    let error = try_optimize(&kernel(callees, "", "call.f0\nresult = iadd x, 1")).err();
    assert!(matches!(error, Some(Error::Recursion { function, .. }) if function == "even"));
}

#[test]
fn exponential_inlining_is_refused_before_it_starts() {
    let level = |n: usize| format!("func \"f{n}\" {{}}\nentry:\ncall.f{0}\ncall.f{0}\nreturn\nend\n", n + 1);
    let callees = (0..200).map(level).collect::<String>() + "func \"leaf\" {}\nentry:\nreturn\nend";
    let error = try_optimize(&kernel(&callees, "", "call.f0\nresult = iadd x, 1")).err();
    assert!(matches!(error, Some(Error::TooLarge { .. })));
}
