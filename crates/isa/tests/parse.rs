//! What the printer writes, the parser reads. `cargo conformance --set isa-tables` has LLVM judge both.

use wavesmith_isa::parse::{self, Cursor, ErrorKind, Instruction, PendingField, StatementKind, Symbol};
use wavesmith_isa::*;

fn read(target: Target, text: &str) -> Result<Instruction<'_>, parse::Error> {
    parse::instruction(target, Cursor::new(text), &|name| (name == "four").then_some(4))
}

fn named(target: &str) -> Target {
    Target::parse_with_os(target).unwrap().0
}

#[test]
fn every_printed_opcode_reads_back_on_every_generation() {
    for target in Processor::REPRESENTATIVES.map(Target::new) {
        for &opcode in Opcode::ALL.iter().filter(|&&opcode| target.has(opcode)) {
            let step = if opcode.format().is_vop() { 13 } else { 1 };
            let some = samples::candidates(target, opcode).into_iter().step_by(step);
            for inst in some.filter(|inst| is_encodable(target, inst)) {
                let text = inst.display(target).to_string();
                assert_eq!(
                    read(target, &text),
                    Ok(Instruction { inst, dual: None, pending: None }),
                    "{target}: {text}"
                );
            }
        }
        for [inst, second] in samples::pair_candidates(target).into_iter().step_by(5) {
            if can_dual_issue(target, &inst, &second) {
                let text = Decoded { inst, dual: Some(second), words: 0 }.display(target).to_string();
                assert_eq!(
                    read(target, &text),
                    Ok(Instruction { inst, dual: Some(second), pending: None }),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn a_symbol_without_a_number_is_left_pending() {
    let target = named("gfx1100");
    let branch = read(target, "s_cbranch_scc1 1f").unwrap().pending.unwrap();
    assert_eq!((branch.field, branch.value.as_symbol()), (PendingField::Branch, Some(&Symbol::Forward(1))));
    assert_eq!(read(target, "s_branch four-5").unwrap().inst.modifiers.imm, 0xffff);

    let add = read(target, "s_add_u32 s0, s0, table@rel32@lo+4").unwrap();
    assert_eq!((add.inst.sources[1], add.pending.unwrap().offset), (Operand::Literal(0), 18));
    assert!(read(target, "s_add_u32 s0, lit(0), table").is_err());
}

#[test]
fn errors_point_at_their_cause() {
    for (target, text, place, message) in [
        ("gfx1100", "v_ad_f32 v0, v1, v2", "v_ad", "did you mean `v_add_f32`?"),
        ("gfx900", "s_load_b32 s0, s[0:1], 0", "s_load", "it has `s_load_dword`"),
        ("gfx1100", "ds_cmpst_b32 v0, v1, v2", "ds_", "it has `ds_cmpstore_b32`"),
        ("gfx1100", "v_add_f32 v0, v1, v[2:3]", "v[2", "needs one register or a constant"),
        ("gfx1100", "v_add_f32 v0, v1, v256", "v256", "v0 to v255"),
        ("gfx1100", "v_mov_b32 v0, v1, v2", "v2", "too many operands"),
        ("gfx1100", "v_cmp_eq_u32 vcc, v0, v1", "vcc", "in wave32 a lane mask is one"),
        ("gfx1100", "v_mov_b32 v0, 0x100000000", "0x1", "does not fit"),
        ("gfx1100", "v_mov_b32 v0, -v1", "-v1", "takes no `neg`"),
        ("gfx1100", "global_load_b32 v0, v[0:1], off offset:4096", "offset", "out of range"),
        ("gfx1100", "global_load_b32 v0, v[0:1], off scope:SCOPE_SYS", "scope", "no modifier `scope`"),
        ("gfx1100", "global_atomic_add_u32 v0, v[0:1], v2, off", "off", "without `glc`"),
        ("gfx1100", "s_waitcnt vmcnt(64)", "64", "not between 0 and 63"),
        ("gfx1100", "v_mov_b32 v0, v1 row_mask:1", "row_mask", "needs a DPP control"),
        ("gfx1100", "s_mov_b32 s0, 1/(four-4)", "1/", "division by zero"),
        ("gfx900", "v_fma_f32 v0, s0, s1, v2", "v_fma", "too many scalar values"),
    ] {
        let error = read(named(target), text).unwrap_err();
        assert!(
            text[error.offset..].starts_with(place) && error.message.contains(message),
            "{text}: {error:?}"
        );
    }
    let deep = format!("s_mov_b32 s0, {}1", "(".repeat(100_000));
    assert_eq!(read(named("gfx900"), &deep).unwrap_err().kind, ErrorKind::Limit);
}

#[test]
fn lines_split_into_labels_and_statements() {
    let text = "\u{feff}# note\r\na: 1: s_nop /* x\n; */ 0 ; b:\r\n\"c d\" = 2 // e\n.ascii \"a;b\"";
    let found: Vec<_> =
        parse::statements(text).map(|it| it.map(|it| (it.kind, it.rest.text().trim_end()))).collect();
    let expected = [
        (StatementKind::Label(Symbol::Named("a".into())), ""),
        (StatementKind::Label(Symbol::Numbered(1)), ""),
        (StatementKind::Instruction, "s_nop /* x\n; */ 0"),
        (StatementKind::Assignment("c d".into()), "2"),
        (StatementKind::Directive(".ascii"), "\"a;b\""),
    ];
    assert_eq!(found, expected.map(Ok));
    assert_eq!(parse::register("[s2,s3]"), Some(Reg::sgpr(2).range(2)));
    assert_eq!(parse::register("scc"), Some(Reg::SCC.range(1)));
    assert_eq!(parse::register("s"), None);
}
