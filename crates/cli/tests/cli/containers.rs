//! Code object versions, generic targets and offload bundles. The conformance set `bundles` has clang's own files.

use wavesmith::Target;

use crate::{EMPTY_KERNEL, Folder};

const ANSWER: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store i32 42, ptr addrspace(1) %out
  ret void
}\n";
const ARGUMENTS: &str = "--group-size 1 --arg print:u32:1";

/// The version, and `e_flags`.
fn header(object: &[u8]) -> (u8, u32) {
    (object[8] + 2, u32::from_le_bytes(object[48..52].try_into().unwrap()))
}

fn text_bundle(entries: &[(&str, &str)]) -> String {
    let entry = |(target, text): &(&str, &str)| {
        let marker =
            |word| format!("\n; __CLANG_OFFLOAD_BUNDLE____{word}__ hip-amdgcn-amd-amdhsa--{target}\n");
        marker("START") + text + &marker("END")
    };
    entries.iter().map(entry).collect()
}

#[test]
fn the_option_the_target_or_the_input_chooses_the_version() {
    let flagged = |version| {
        format!(
            "{EMPTY_KERNEL}!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}"
        )
    };
    let folder = Folder::with(&[("plain", EMPTY_KERNEL), ("five", &flagged(500)), ("six", &flagged(600))]);
    for (words, target, expected) in [
        ("plain", "gfx1030", (5, 0x36)),
        ("six", "gfx1030", (6, 0x36)),
        ("six --code-object-version 5", "gfx1030", (5, 0x36)),
        ("five --code-object-version 6", "gfx1030", (6, 0x36)),
        ("five", "gfx9-generic:xnack-", (6, 0x0100_0251)),
        ("plain", "gfx10-1-generic", (6, 0x0100_0152)),
        ("plain", "gfx10-3-generic", (6, 0x0100_0053)),
        ("plain", "gfx11-generic", (6, 0x0100_0054)),
        ("plain", "gfx12-generic", (6, 0x0100_0059)),
    ] {
        assert_eq!(header(&folder.expect(0, &format!("compile {words} -t {target} -o -")).stdout), expected);
        folder.expect(0, &format!("compile {words} -t {target} --emit asm -o k.s"));
        folder.expect(0, &format!("asm k.s -t {target} -o k.co"));
        folder.write("k.s", &folder.expect(0, "disasm k.co").stdout);
        assert_eq!(header(&folder.expect(0, &format!("asm k.s -t {target} -o -")).stdout), expected);
    }
    folder
        .expect(1, "compile plain -t gfx11-generic --code-object-version 5")
        .says(&["needs code object version 6"]);
    folder.write("old.s", b".amdhsa_code_object_version 5");
    folder.expect(1, "asm old.s -t gfx11-generic").says(&["needs version 6"]);
}

#[test]
fn a_generic_object_runs_on_each_member_and_on_no_other() {
    let folder = Folder::with(&[("k.ll", ANSWER)]);
    for generic in Target::all().filter(|target| target.members().count() > 0) {
        folder.expect(0, &format!("compile k.ll -t {generic} -o k.co"));
        for member in generic.members().chain([generic.name()]) {
            let ended = folder.expect(0, &format!("run k.co -t {member} {ARGUMENTS}"));
            assert_eq!((ended.text(), &*ended.stderr), ("42\n", ""), "{generic} on {member}");
        }
        folder.expect(2, &format!("run k.co -t gfx803 {ARGUMENTS}")).says(&[generic.name()]);
    }
}

#[test]
fn a_generic_object_is_judged_with_the_errata_of_the_member() {
    let folder = Folder::with(&[("k.ll", ANSWER)]);
    let listing = folder.expect(0, "compile k.ll -t gfx11-generic --emit asm").text().to_owned();
    let overlapping = "v_mov_b32 v0, 0\nv_mov_b32 v1, 0\nv_mad_u64_u32 v[0:1], null, v0, v1, 0\ns_endpgm";
    folder.write("k.s", listing.replacen("\nk:", &format!("\nk:\n{overlapping}"), 1).as_bytes());
    folder.expect(0, "asm k.s -t gfx11-generic -o k.co");
    for (status, target) in [(1, ""), (1, "-t gfx1103"), (0, "-t gfx1150")] {
        let ended = folder.expect(status, &format!("run k.co {target} {ARGUMENTS}"));
        assert_eq!(ended.stderr.contains("mad-intra-forwarding-bug"), status == 1, "{}", ended.stderr);
    }
}

#[test]
fn a_bundle_of_texts_becomes_a_bundle_of_objects() {
    let other = ANSWER.replace("42", "43");
    let folder =
        Folder::with(&[("k.ll", &text_bundle(&[("gfx900:xnack-", ANSWER), ("gfx11-generic", &other)]))]);
    folder.expect(0, "compile k.ll -t gfx900,gfx11-generic --emit bundle");
    assert_eq!(folder.list(""), ["k.ll", "k.ll.hipfb"]);
    folder.write("k.s", &folder.expect(0, "disasm k.ll.hipfb").stdout);
    folder.expect(0, "asm k.s -t gfx11-generic -o k.co");
    for file in ["k.ll", "k.ll.hipfb", "k.co"] {
        assert_eq!(folder.expect(0, &format!("run {file} -t gfx1152 {ARGUMENTS}")).text(), "43\n");
    }
    assert_eq!(folder.expect(0, &format!("run k.ll.hipfb -t gfx900 {ARGUMENTS}")).text(), "42\n");
    assert!(!folder.expect(0, "disasm k.ll.hipfb -t gfx900").prints(&["gfx900"]).text().contains("gfx11"));
    folder.expect(1, &format!("run k.ll.hipfb {ARGUMENTS}")).says(&["no entry for gfx1030", "gfx11-generic"]);

    folder.expect(0, "compile k.ll -t gfx1100 --emit bundle -o one.hipfb");
    assert_eq!(folder.expect(0, &format!("run one.hipfb {ARGUMENTS}")).text(), "43\n");
}

#[test]
fn a_bundle_is_written_whole_or_not_at_all() {
    let folder = Folder::with(&[("k.ll", &text_bundle(&[("gfx900", ANSWER), ("gfx1100", "\nnonsense")]))]);
    folder.expect(1, "compile k.ll -t gfx900,gfx1100 --emit bundle -o out").says(&["k.ll:12:1", "nonsense"]);
    folder.expect(1, "compile k.ll -t gfx900,gfx1201 --emit bundle -o out").says(&["no entry for gfx1201"]);
    folder.expect(1, "compile k.ll -t gfx900,gfx900:xnack- --emit bundle -o out").says(&["cannot share"]);
    folder.expect(2, "compile k.ll -t gfx900 --emit bundle -o k.ll");
    assert_eq!(folder.list(""), ["k.ll"]);
}
