//! Illegal instructions are refused for the right reason, and their legal neighbours are not.

use wavesmith_isa::Opcode::*;
use wavesmith_isa::*;

fn verdict(target: &str, inst: Inst) -> Result<Vec<u32>, Illegal> {
    let mut words = Vec::new();
    encode(target.parse().unwrap(), &inst, &mut words).map(|()| words).map_err(|error| error.reason)
}

const V0: Operand = Operand::vgpr(0);

#[test]
fn constant_bus_and_literals() {
    let fma = |a, b, c| Inst::new(VFmaF32, &[V0], &[a, b, c]);
    let [s0, s1, s2] = [0, 1, 2].map(Operand::sgpr);
    assert_eq!(verdict("gfx900", fma(s0, s0, V0)), Ok(vec![0xd1cb_0000, 0x0400_0000]));
    assert_eq!(verdict("gfx900", fma(s0, s1, V0)), Err(Illegal::ConstantBus));
    assert!(verdict("gfx1030", fma(s0, s1, V0)).is_ok());
    assert_eq!(verdict("gfx1030", fma(s0, s1, s2)), Err(Illegal::ConstantBus));
    assert_eq!(verdict("gfx900", fma(Operand::Const(99), V0, V0)), Err(Illegal::Literal));
    assert_eq!(verdict("gfx1030", fma(Operand::Const(99), Operand::Const(98), V0)), Err(Illegal::Literal));
    assert_eq!(verdict("gfx900", Inst::new(VDivFmasF32, &[V0], &[s0, V0, V0])), Err(Illegal::ConstantBus));
    let wide = |bits| Inst::new(SMovB64, &[Operand::sgprs(0, 2)], &[Operand::Const(bits)]);
    assert_eq!(verdict("gfx1030", wide(0xffff_ffff)), Ok(vec![0xbe80_04ff, 0xffff_ffff]));
    assert_eq!(verdict("gfx1030", wide(-17i64 as u64)), Err(Illegal::Constant));
}

#[test]
fn registers() {
    let load = |first| Inst::new(SLoadB128, &[Operand::sgprs(first, 4)], &[Operand::sgprs(0, 2)]);
    assert_eq!(verdict("gfx900", load(2)), Err(Illegal::Register));
    assert_eq!(verdict("gfx900", load(100)), Err(Illegal::Register));
    assert!(verdict("gfx1030", load(100)).is_ok());
    assert_eq!(verdict("gfx900", Inst::new(SMovB32, &[Operand::sgpr(0)], &[V0])), Err(Illegal::Source(0)));
    assert_eq!(
        verdict("gfx1030", Inst::new(VFmacF32, &[V0], &[V0, V0, Operand::vgpr(1)])),
        Err(Illegal::Tie)
    );
    let half = Inst::new(VRcpF16, &[V0], &[Operand::vgpr(128)]).with_encoding(Encoding::Short);
    assert!(verdict("gfx1030", half).is_ok());
    assert_eq!(verdict("gfx1201", half), Err(Illegal::Register));
}

#[test]
fn opcodes_encodings_and_modifiers() {
    let add = Inst::new(VAddNcU32, &[V0], &[V0, V0]);
    assert_eq!(verdict("gfx803", add), Err(Illegal::Opcode));
    assert_eq!(
        verdict("gfx900", add.with_modifiers(Modifiers { neg: 1, ..Modifiers::default() })),
        Err(Illegal::Modifier)
    );
    let compare = Inst::new(VCmpEqU32, &[Operand::sgprs(0, 2)], &[V0, V0]);
    assert_eq!(verdict("gfx900", compare.with_encoding(Encoding::Short)), Err(Illegal::Encoding));
    let load =
        Inst::new(GlobalLoadB32, &[V0], &[Operand::vgprs(0, 2)]).with_modifiers(Modifiers::offset(2048));
    assert!(verdict("gfx900", load).is_ok());
    assert_eq!(verdict("gfx1030", load), Err(Illegal::Field("offset")));
}

#[test]
fn dual_issue_needs_different_banks() {
    let target: Target = "gfx1100".parse().unwrap();
    let mov = |to, from| Inst::new(VMovB32, &[Operand::vgpr(to)], &[Operand::vgpr(from)]);
    assert!(can_dual_issue(target, &mov(0, 4), &mov(1, 5)));
    assert!(!can_dual_issue(target, &mov(0, 4), &mov(2, 5)));
    assert!(!can_dual_issue(target, &mov(0, 4), &mov(1, 8)));
    assert!(!can_dual_issue("gfx1100:wave64".parse().unwrap(), &mov(0, 4), &mov(1, 5)));
}
