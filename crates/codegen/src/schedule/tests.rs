use super::Scheduler;
use crate::mir;

fn scheduled(body: &str, max_vgprs: u32) -> mir::Function {
    scheduled_for("gfx1030", body, max_vgprs)
}

fn scheduled_for(target: &str, body: &str, max_vgprs: u32) -> mir::Function {
    let source = format!("machine compute\ninput %v0 v0\ninput %s0 s0\ninput %s1 s1\nb0:\n{body}\nend");
    let mut func = mir::parse_function(&source, target.parse().unwrap()).unwrap();
    func.max_vgprs = max_vgprs;
    Scheduler::default().run(&mut func, super::Pressure::default());
    func.phase = mir::Phase::M0;
    mir::verify(&func).unwrap();
    func
}

/// The opcodes of block 0 after scheduling.
fn schedule(body: &str, max_vgprs: u32) -> Vec<&'static str> {
    scheduled(body, max_vgprs)[mir::Function::ENTRY]
        .insts
        .iter()
        .filter_map(|inst| inst.opcode())
        .map(|it| it.name())
        .collect()
}

const TWO_LOADS: &str = "
    %va = global_load_b32 %v0, [%s0 %s1]
    %vb = v_not_b32 %va
    BETWEEN
    %vc = v_lshlrev_b32 2, %v0
    %vd = global_load_b32 %vc, [%s0 %s1] FLAGS
    ds_store_b32 %vb, %vd";

fn position_of_second_load(between: &str, flags: &str) -> usize {
    let order = schedule(&TWO_LOADS.replace("BETWEEN", between).replace("FLAGS", flags), 256);
    order.iter().rposition(|&name| name == "global_load_b32").unwrap()
}

#[test]
fn independent_loads_form_a_clause() {
    let order = schedule(&TWO_LOADS.replace("BETWEEN", "").replace("FLAGS", ""), 256);
    assert_eq!(order, ["v_lshlrev_b32", "global_load_b32", "global_load_b32", "v_not_b32", "ds_store_b32"]);
}

#[test]
fn a_load_passes_only_what_cannot_affect_it() {
    let store = "global_store_b32 %v0, [%s0 %s1], %vb";
    for (between, flags, position) in [
        ("ds_store_b32 %v0, %vb", "", 2),
        (store, "", 4),
        (store, "!invariant", 2),
        ("s_barrier", "", 4),
        ("exec_lo = s_mov_b32 %s0", "!invariant", 4),
        ("", "!ordered", 3),
    ] {
        assert_eq!(position_of_second_load(between, flags), position, "{between} {flags}");
    }
}

#[test]
fn a_carry_stays_with_its_sum() {
    let order = schedule(
        "%va = v_not_b32 %v0
        s_cmp_eq_u32 %s0, 0
        %sa = s_cselect_b32 1, 2
        %sb = s_add_u32 %s0, 4
        %sc = s_addc_u32 %s1, 0
        %sd = s_load_b32 [%sb %sc], off
        %vb = v_add3_u32 %va, %sa, %sd
        ds_store_b32 %v0, %vb",
        256,
    );
    assert_eq!(order[..5], ["s_add_u32", "s_addc_u32", "s_load_b32", "v_not_b32", "s_cmp_eq_u32"]);
}

#[test]
fn loads_are_spread_out_where_registers_are_short() {
    let loads = (0..8).map(|n| format!("[%va{n} %vb{n} %vc{n} %vd{n}] = global_load_b128 %v0, [%s0 %s1]\n"));
    let stores = (0..8).map(|n| format!("ds_store_b128 %v0, [%va{n} %vb{n} %vc{n} %vd{n}]\n"));
    let body: String = loads.chain(stores).collect();
    let loads_before_first_store =
        |limit| schedule(&body, limit).iter().position(|&name| name == "ds_store_b128");
    assert_eq!([256, 24].map(loads_before_first_store), [Some(8), Some(4)]);
}

/// How many additions are left of a block that uses `count` sums twice, far apart.
fn additions(count: u32, second_use: &str) -> usize {
    let first = (0..count).map(|n| format!("%va{n} = v_add_nc_u32 {n}, %v0\nds_store_b32 %va{n}, %v0\n"));
    let second = (0..count).map(|n| second_use.replace('$', &n.to_string()) + "\n");
    let between = "ds_store_b32 %v0, %v0\n".repeat(40);
    let order = schedule(&first.chain([between]).chain(second).collect::<String>(), 256);
    order.iter().filter(|&&name| name == "v_add_nc_u32").count()
}

#[test]
fn cheap_values_are_computed_again_only_for_a_wave() {
    assert_eq!([20, 100].map(|count| additions(count, "ds_store_b32 %va$, %v0")), [20, 200]);
}

#[test]
fn a_value_whose_other_lanes_are_read_is_held() {
    assert_eq!(additions(100, "%sa$ = v_readlane_b32 %va$, 3"), 100);
}

#[test]
fn a_sum_that_is_copied_for_its_carry_is_still_read_across_lanes_from_the_original() {
    let sums = (0..100).map(|n| format!("%va{n} = v_add_nc_u32 {n}, %v0\nds_store_b32 %va{n}, %v0\n"));
    let uses = (0..100).map(|n| format!("ds_store_b32 %va{n}, %v0\n"));
    let wide = "%vlow, %mcarry = v_add_co_u32 %s0, %v0
        %vhigh, %mrest = v_add_co_ci_u32 0, 0, %mcarry
        ds_store_b32 %vlow, %vhigh\n";
    let narrowed = "exec_lo = s_mov_b32 1\nds_store_b32 %v0, %vhigh\n%sa = v_readlane_b32 %vlow, 3";
    let func = scheduled(&[wide, &sums.chain(uses).collect::<String>(), narrowed].concat(), 256);
    let named = |name| {
        let insts = func[mir::Function::ENTRY].insts.iter();
        insts.filter(|inst| inst.opcode().is_some_and(|it| it.name() == name)).collect::<Vec<_>>()
    };
    let (sums, reads) = (named("v_add_co_u32"), named("v_readlane_b32"));
    assert_eq!(sums.len(), 2);
    assert_eq!(func.source(reads[0], 0), func.def(sums[0], 0));
}

/// The opcodes after scheduling for dual issue, without their prefix and type. The halves of a pair are joined by `+`.
fn interleaved(body: &str, max_vgprs: u32) -> String {
    let func = scheduled_for("gfx1201", body, max_vgprs);
    let words = func[mir::Function::ENTRY].insts.iter().flat_map(|inst| {
        let name = inst.opcode().unwrap().name().split('_').nth(1).unwrap();
        [name, if inst.flags.contains(mir::InstFlags::PAIRED) { "+" } else { " " }]
    });
    words.collect::<String>().trim_end().to_owned()
}

const TWO_CHAINS: &str = "
    %va = v_mul_f32 %s0, %v0
    %vb = v_mul_f32 %s0, %va
    BETWEEN
    %vc = v_add_f32 %v0, %v0
    %vd = v_add_f32 %s1, %vc
    ds_store_b32 %vb, %vd";

#[test]
fn independent_chains_are_paired_where_they_read_different_vgprs() {
    assert_eq!(interleaved(&TWO_CHAINS.replace("BETWEEN", ""), 256), "mul add+mul add store");
}

#[test]
fn arithmetic_passes_no_change_of_state() {
    for (between, name) in
        [("exec_lo = s_mov_b32 %s0", "mov"), ("s_sendmsg", "sendmsg"), ("s_barrier_wait", "barrier")]
    {
        let order = interleaved(&TWO_CHAINS.replace("BETWEEN", between), 256);
        assert_eq!(order, format!("mul mul {name} add add store"));
    }
}

#[test]
fn nothing_goes_ahead_without_room() {
    assert_eq!(interleaved(&TWO_CHAINS.replace("BETWEEN", ""), 3), "mul mul add add store");
}
