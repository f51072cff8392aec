//! What is wrong is refused at its place. `cargo conformance --set assembler` has llvm-mc judge what is right.

use wavesmith_asm::{Assembled, Error, ErrorKind, Request, assemble};
use wavesmith_elf::CodeObject;

const KERNEL: &str =
    "k: s_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n";

fn run(text: &str) -> Result<Assembled, Error> {
    assemble(Request { target: "gfx1100".parse().unwrap(), wave_size_is_fixed: false, system: None }, text)
}

#[test]
fn gfx6_has_no_kernels() {
    let request = Request { target: "tahiti".parse().unwrap(), wave_size_is_fixed: false, system: None };
    let error = assemble(request, KERNEL).unwrap_err();
    assert!(error.kind == ErrorKind::Unsupported && error.message.contains("gfx600 has no HSA"), "{error:?}");
}

#[test]
fn errors_point_at_their_cause() {
    let in_kernel = |line| format!("{KERNEL}{line}\n.end_amdhsa_kernel");
    for (text, place, message) in [
        ("s_branch nowhere", "nowhere", "`nowhere` is not defined"),
        ("v_mov_b32 v0, vv1", "vv1", "`vv1` is not defined"),
        ("s_mov_b32 s0, 2*typo", "2*", "`typo` is not defined"),
        ("s_branch 1f", "1f", "`1f` is not defined"),
        ("s_branch 1b", "1b", "no label `1:`"),
        ("s_branch far\n.zero 0x20000\nfar:", "far\n", "reaches only"),
        ("s_branch data\n.data\ndata:", "data\n.d", "its own section"),
        ("a:\nb: a: s_nop 0", "a: s_nop", "already defined"),
        ("a = b\nb = a + 1\n.long a ; here", "a ; here", "depends on itself"),
        (".byte 1, 256", "256", "does not fit 8 bits"),
        (".byte late\nlate = 256", "late\n", "does not fit 8 bits"),
        (".byte 1\ns_nop 0", "s_nop", "multiple of 4"),
        (".zero late\nlate = 1", "late\n", "not defined yet"),
        (".bss\n.long 1", "1", "only zeros"),
        (".balign 3", "3", "power of two"),
        (".text x", "x", "expected the end of the line"),
        (".rept 2\n.exitm\n.endr", ".exitm", "cannot end this block"),
        (".bogus", ".bogus", "unknown directive"),
        (".if 1\ns_nop 0", ".if", "no `.endif`"),
        ("s_nop 0 /* open", "/*", "does not end"),
        (".rept 2\ns_nop 0\ns_bad\n.endr", "s_bad", "unknown instruction"),
        (".macro m r\nv_mov_b32 \\r, 0\n.endm\nm v0\nm s0", "m s0", "at `v_mov_b32 s0, 0`"),
        (".macro m\ns_branch x\n.endm\n m", "m", "`x` is not defined"),
        (&in_kernel(".amdhsa_ieee_mode 2"), ".amdhsa_ieee", "not between 0 and 1"),
        (&in_kernel(".amdhsa_reserve_flat_scratch 0"), ".amdhsa_res", "gfx1100 has no such"),
        (&in_kernel(".amdhsa_next_free_vgpr 2"), ".amdhsa_next_free_vgpr 2", "twice"),
        (&in_kernel("")[2..], ".amdhsa_kernel", "no label `k:`"),
        (KERNEL, ".amdhsa_kernel", "no `.end_amdhsa_kernel`"),
        (".amdgpu_metadata\na: 1\nb: [é, }\n.end_amdgpu_metadata", "}", "YAML"),
        (".amdgpu_metadata\namdhsa.kernels:\n - .sgpr_count: x\n.end_amdgpu_metadata", ".sgpr", "wrong type"),
    ] {
        let error = run(text).unwrap_err();
        let is_right = text[error.offset..].starts_with(place) && error.message.contains(message);
        assert!(is_right && error.kind == ErrorKind::Invalid, "{text}: {error:?}");
    }
    assert_eq!(run(".include \"a.s\"").unwrap_err().kind, ErrorKind::Unsupported);
}

#[test]
fn text_past_a_limit_is_refused_before_it_takes_memory() {
    for text in [
        ".zero 1 << 40",
        ".fill 1 << 62, 8, 1",
        ".bss\n.zero 1 << 31",
        ".p2align 40",
        ".rept 1 << 40\n.endr",
        ".macro m\nm\n.endm\nm",
        ".macro m a\nm \\a\\a\\a\\a\\a\\a\\a\\a\n.endm\nm x",
        &format!(".long {}1", "-".repeat(1000)),
        &format!(".amdgpu_metadata\na: {}{}\n.end_amdgpu_metadata", "[".repeat(99), "]".repeat(99)),
    ] {
        assert_eq!(run(text).unwrap_err().kind, ErrorKind::Limit, "{text}");
    }
}

#[test]
fn a_long_chain_of_variables_takes_no_stack() {
    let chain: String = (0..20_000).map(|index| format!("a{index} = a{} + 1\n", index + 1)).collect();
    let object = run(&format!(".long a0\n{chain}a20000 = 5")).unwrap().elf;
    assert_eq!(CodeObject::parse(&object).unwrap().image(0), 20_005u32.to_le_bytes());
}

#[test]
fn an_object_that_cannot_be_loaded_comes_with_a_warning() {
    let kernel = format!("{KERNEL}.end_amdhsa_kernel");
    for (code, warning) in [
        ("", "no metadata"),
        ("s_mov_b32 s0, f@rel32@lo\n.p2align 8\n", "must be linked"),
        ("s_nop 0\n", ".p2align 8"),
    ] {
        let warnings = run(&format!("{code}{kernel}")).unwrap().warnings;
        assert!(warnings[0].1.contains(warning), "{warnings:?}");
    }
}
