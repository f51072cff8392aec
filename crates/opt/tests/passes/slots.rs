use crate::optimize_with;

#[test]
fn a_variable_is_carried_round_a_loop() {
    let body = "sum = slot_addr.slot0
        store.{space=private} sum, x
        jump head(0)
    head(trip):
        more:bool = icmp.ult trip, id
        branch more, again, after
    again:
        old = load.{space=private} sum
        new = imul old, 3
        store.{space=private} sum, new
        next = iadd trip, 1
        jump head(next)
    after:
        result = load.{space=private} sum";
    optimize_with("", "slot slot0 size 4 align 4", body).has(0, "slot").has(0, "private");
}

#[test]
fn accesses_may_overlap_at_any_width_and_offset() {
    let body = "at0 = slot_addr.slot0
        first:b64, second:b64 = load.{align_log2=3} data
        store.{space=private} at0, first, second
        at5 = ptradd at0, 5
        store.{space=private} at5, id
        at3 = ptradd at0, 3
        across:b64 = load.{space=private} at3
        store.{align_log2=3} data, across
        result = load.{space=private} at0";
    optimize_with("", "slot slot0 size 16 align 8", body).has(0, "private");
}

#[test]
fn a_pointer_kept_in_a_slot_is_followed_through_flat_addresses() {
    let body = "target = slot_addr.slot0
        holder = slot_addr.slot1
        flat:b64 = to_flat.private target
        store.{space=private} holder, flat
        pointer:b64 = load.{space=private} holder
        field:b64 = ptradd pointer, 4:b64
        store.{space=flat} field, x
        at4 = ptradd target, 4
        result = load.{space=private} at4";
    optimize_with("", "slot slot0 size 8 align 4\nslot slot1 size 8 align 8", body)
        .has(0, "slot")
        .has(0, "flat");
}

const INDEXED: &str = "array = slot_addr.slot0
    store.{space=private align_log2=2} array, 10, 20, 30, 40
    low = and id, 3
    written = shl low, 2
    written_at = ptradd array, written
    store.{space=private align_log2=2} written_at, x
    read = and x, 12
    read_at = ptradd array, read
    result = load.{space=private align_log2=2} read_at";

#[test]
fn a_small_indexed_array_becomes_selects() {
    optimize_with("", "slot slot0 size 16 align 4", INDEXED).has(0, "private").has(7, "select");
}

#[test]
fn a_large_indexed_array_stays_in_memory() {
    optimize_with("", "slot slot0 size 4096 align 4", INDEXED).has(3, "private");
}

#[test]
fn unrolling_lets_an_array_become_values() {
    let body = "array = slot_addr.slot0
        jump fill(0)
    fill(offset):
        at = ptradd array, offset
        value = xor x, offset
        store.{space=private align_log2=2} at, value
        next = iadd offset, 4
        more:bool = icmp.ult next, 400
        branch more, fill(next), after
    after:
        last = ptradd array, 396
        result = load.{space=private align_log2=2} last";
    optimize_with("", "slot slot0 size 400 align 4", body).has(0, "private").has(1, "xor");
}
