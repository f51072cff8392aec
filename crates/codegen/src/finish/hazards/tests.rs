//! Each rule in a straight line, across the short arm of a diamond, and around a loop.

use super::resolve;
use crate::finish::testing::*;
use wavesmith_isa::{Dim, Dpp, DppControl, Extension, Hwreg, Modifiers, Nsa};

/// The lines that the pass adds to a program.
fn added(target: &str, blocks: Vec<(Vec<Inst>, Exit)>) -> String {
    let before = after(target, blocks.clone(), |_, _| {});
    let mut original = before.split("; ").peekable();
    let resolved = after(target, blocks, resolve);
    resolved.split("; ").filter(|line| original.next_if_eq(line).is_none()).collect::<Vec<_>>().join("; ")
}

fn in_line(target: &str, insts: &[Inst]) -> String {
    added(target, vec![(insts.to_vec(), Exit::End)])
}

/// The last of `insts` needs `remedy`, and still needs one if a branch is all that is certain to come before it.
#[track_caller]
fn check(target: &str, insts: &[Inst], remedy: &str) {
    assert_eq!(in_line(target, insts), remedy);
    let (victim, cause) = insts.split_last().unwrap();
    let filler =
        [vec![op(SMovB32, &[s(90)], &[s(91)])], vec![op(VAddF32, &[v(90)], &[s(92), v(91)]); 8]].concat();
    let diamond =
        vec![(cause.to_vec(), branch(SCbranchScc1, 2, 1)), (filler, jump(2)), (vec![*victim], Exit::End)];
    let looped = vec![([&[*victim], cause].concat(), branch(SCbranchScc1, 0, 1)), (vec![], Exit::End)];
    // The branch itself is a wait state.
    let remedy = match remedy.strip_prefix("s_nop ").map(|count| count.parse::<u8>().unwrap()) {
        Some(0) => return assert_eq!(added(target, diamond), ""),
        Some(count) => format!("s_nop {}", count - 1),
        None => remedy.to_string(),
    };
    assert_eq!(added(target, diamond), remedy);
    assert!(added(target, looped).starts_with(&remedy));
}

fn read_first(to: u8) -> Inst {
    op(VReadfirstlaneB32, &[s(to)], &[v(0)])
}

fn pair(first: u8) -> Operand {
    Operand::sgprs(first, 2)
}

#[test]
fn gcn_wait_states() {
    let vcc = Reg::VCC_LO.range(2).into();
    let dpp = mov(1, 0).with_modifiers(Modifiers {
        extension: Extension::Dpp(Dpp::new(DppControl::RowMirror)),
        ..Modifiers::default()
    });
    let mode = Modifiers::imm(Hwreg::whole(Hwreg::MODE).bits());
    let wide_store = op(GlobalStoreB96, &[], &[v(9), pair(20), Operand::vgprs(0, 3)]);
    check("gfx900", &[read_first(20), load(1)], "s_nop 4");
    check("gfx900", &[read_first(20), mov(2, 3), load(1)], "s_nop 3");
    check("gfx803", &[read_first(4), op(VReadlaneB32, &[s(0)], &[v(1), s(4)])], "s_nop 3");
    check(
        "gfx803",
        &[op(VCmpEqU32, &[vcc], &[v(0), v(1)]), op(VDivFmasF32, &[v(0)], &[v(1), v(2), v(3)])],
        "s_nop 3",
    );
    check("gfx900", &[mov(0, 5), dpp], "s_nop 1");
    check("gfx900", &[op(VCmpxEqU32, &[vcc], &[v(0), v(1)]), dpp], "s_nop 4");
    check(
        "gfx900",
        &[
            op(SSetregB32, &[], &[s(0)]).with_modifiers(mode),
            op(SGetregB32, &[s(1)], &[]).with_modifiers(mode),
        ],
        "s_nop 1",
    );
    check("gfx803", &[op(SSetregB32, &[], &[s(0)]).with_modifiers(mode), mov(0, 1)], "s_nop 1");
    check("gfx900", &[wide_store, mov(2, 5)], "s_nop 0");
    check("gfx900", &[op(SMovB32, &[Operand::M0], &[s(0)]), op(VInterpMovF32, &[v(0)], &[])], "s_nop 0");
    assert_eq!(
        in_line("gfx803", &[op(SMovB32, &[Operand::M0], &[s(0)]), op(VInterpMovF32, &[v(0)], &[])]),
        ""
    );
    assert_eq!(in_line("gfx1030", &[read_first(20), load(1)]), "");
}

#[test]
fn a_half_written_vcc_is_refreshed() {
    let blocks = vec![
        (vec![op(SMovB32, &[Reg::VCC_HI.into()], &[s(0)])], branch(SCbranchVccz, 0, 1)),
        (vec![], Exit::End),
    ];
    assert_eq!(added("gfx900", blocks), "s_mov_b64 vcc, vcc");
}

#[test]
fn replayed_runs_keep_their_inputs() {
    check("gfx900", &[scalar_load(4, 0), scalar_load(1, 2)], "s_nop 0");
    check("gfx1010", &[load(0), load(100)], "s_nop 0");
    assert_eq!(in_line("gfx900", &[load(0), load(1)]), "");
    assert_eq!(in_line("gfx900:xnack-", &[load(0), load(100)]), "");
}

#[test]
fn rdna1() {
    let cmpx = op(VCmpxEqU32, &[], &[v(0), v(1)]);
    let permlane = op(VPermlane16B32, &[v(2)], &[v(3), s(0), s(1), v(2)]);
    let atomic = op(GlobalAtomicMinF32, &[], &[v(0), pair(0), v(1)]);
    let mut image = op(ImageLoad, &[v(9)], &[Operand::sgprs(0, 8), Operand::Off, Operand::Off, v(0)]);
    (image.nsa, image.modifiers.dim, image.modifiers.dmask) = (Nsa::new(&[5]).unwrap(), Dim::D2, 1);
    let buffer = op(BufferLoadB32, &[v(10)], &[Operand::sgprs(0, 4), Operand::Off, s(4)])
        .with_modifiers(Modifiers::offset(4));
    check("gfx1010", &[load(0), op(SMovB32, &[s(20)], &[s(0)])], "s_waitcnt_depctr depctr_vm_vsrc(0)");
    check("gfx1010", &[scalar_load(0, 2), read_first(3)], "s_mov_b32 null, 0");
    check(
        "gfx1010",
        &[op(SMovB32, &[s(0)], &[Reg::EXEC_LO.into()]), cmpx],
        "s_waitcnt_depctr depctr_sa_sdst(0)",
    );
    check("gfx1010", &[cmpx, permlane], "v_mov_b32_e32 v3, v3");
    check("gfx1201", &[cmpx, permlane], "v_mov_b32_e32 v3, v3");
    check("gfx1010", &[image, buffer], "s_nop 0");
    check("gfx1010", &[op(VWritelaneB32, &[v(5)], &[s(0), Operand::int(3), v(5)]), image], "s_nop 0");
    let mut long =
        op(ImageSampleD, &[v(9)], &[Operand::sgprs(0, 8), Operand::sgprs(8, 4), Operand::Off, v(0)]);
    (long.nsa, long.modifiers) = (Nsa::new(&[2, 4, 6, 8, 10]).unwrap(), image.modifiers);
    let set_exec = op(SMovB32, &[Reg::EXEC_LO.into()], &[s(12)]);
    check("gfx1030", &[set_exec, long], "s_nop 0");
    assert_eq!(in_line("gfx1030", &[set_exec, image]), "");
    check("gfx1030", &[atomic, Inst::with_imm(SDenormMode, 0)], "s_nop 2");
    check("gfx1030:cumode", &[store(0), op(SBarrier, &[], &[])], "s_waitcnt_depctr depctr_vm_vsrc(0)");

    let lds = op(DsLoadB32, &[v(0)], &[v(1)]);
    let parted = |second| {
        added(
            "gfx1010",
            vec![(vec![lds], branch(SCbranchScc1, 2, 1)), (vec![second], jump(2)), (vec![], Exit::End)],
        )
    };
    assert_eq!(parted(store(5)), "s_waitcnt_vscnt null, 0x0");
    assert_eq!(parted(lds), "");
    assert_eq!(in_line("gfx1010", &[lds, store(5)]), "");
}

#[test]
fn rdna3() {
    const VA_VDST: &str = "s_waitcnt_depctr depctr_va_vdst(0)";
    let rcp = |to| op(VRcpF32, &[v(to)], &[v(9)]);
    let other = mov(7, 8);
    check("gfx1100", &[rcp(0), other, other, other, other, rcp(2), mov(1, 0)], VA_VDST);
    assert_eq!(in_line("gfx1100", &[rcp(0), other, other, other, other, other, other, mov(1, 0)]), "");
    assert_eq!(in_line("gfx1100", &[rcp(0), rcp(2), rcp(3), mov(1, 0)]), "");
    assert_eq!(in_line("gfx1150", &[rcp(0), mov(1, 0)]), "");

    let (set_exec, add) =
        (op(SMovB64, &[Reg::EXEC_LO.range(2).into()], &[pair(0)]), op(VAddF32, &[v(2)], &[v(0), v(1)]));
    check("gfx1100:wave64", &[mov(0, 9), set_exec, mov(1, 9), add], VA_VDST);
    assert_eq!(in_line("gfx1100:wave64", &[mov(0, 9), mov(1, 9), set_exec, add]), "");

    let select = op(VCndmaskB32, &[v(0)], &[v(1), v(2), pair(4)]);
    let rewrite = op(SMovB64, &[pair(4)], &[pair(6)]);
    check(
        "gfx1100:wave64",
        &[select, rewrite, op(SMovB32, &[s(0)], &[s(5)])],
        "s_waitcnt_depctr depctr_sa_sdst(0)",
    );
}

#[test]
fn parameter_loads_wait_in_their_own_fields() {
    let parameter = op(LdsParamLoad, &[v(0)], &[]);
    assert_eq!(
        in_line("gfx1100", &[mov(1, 2), parameter]),
        "lds_param_load v0, attr0.x wait_vdst:15; s_endpgm"
    );
    assert_eq!(in_line("gfx1100", &[mov(1, 0), parameter]), "");
    assert!(in_line("gfx1100", &[store(0), parameter]).starts_with("s_waitcnt_depctr depctr_vm_vsrc(0)"));
    assert!(
        in_line("gfx1201", &[store(0), parameter])
            .starts_with("ds_param_load v0, attr0.x wait_va_vdst:15 wait_vm_vsrc:0")
    );
}

#[test]
fn exports_lower_the_priority() {
    let export = op(Exp, &[], &[v(0)]);
    assert_eq!(in_line("gfx1150", &[export, export]), "s_setprio 2; s_setprio 0; s_nop 0; s_nop 0");
    assert_eq!(in_line("gfx1100", &[export]), "");
    let asked = vec![(vec![Inst::with_imm(SSetprio, 1), export], Exit::End)];
    assert!(after("gfx1150", asked, resolve).starts_with("s_setprio 2; s_setprio 3; exp"));
}

#[test]
fn rdna4() {
    let read = |from| op(VMovB32, &[v(0)], &[s(from)]);
    let write = |to| op(SMovB32, &[s(to)], &[s(30)]);
    check("gfx1201", &[read(0), write(1), read(1)], "s_wait_alu depctr_sa_sdst(0)");
    check("gfx1201", &[read(0), read_first(0), read(0)], "s_wait_alu depctr_va_sdst(0)");
    assert_eq!(in_line("gfx1201", &[read(0), write(2), read(2)]), "");
}
