//! Many inputs and targets at once, and the comparison of two builds.

use crate::{BAD_KERNEL, EMPTY_KERNEL, Folder, SAXPY, json_lines};

#[test]
fn a_batch_goes_on_past_a_bad_file() {
    let folder = Folder::with(&[("a.ll", SAXPY), ("b.ll", BAD_KERNEL), ("c.ll", EMPTY_KERNEL)]);
    folder
        .expect(1, "compile a.ll b.ll absent.ll c.ll --target gfx900 --out-dir out --stats s.jsonl")
        .says(&["b.ll:2", "absent.ll"]);
    assert_eq!(folder.list("out"), ["a.ll.co", "c.ll.co"]);
    let records = json_lines(&folder.text("s.jsonl"));
    assert_eq!(records.iter().map(|record| &record["file"]).collect::<Vec<_>>(), ["a.ll", "c.ll"]);
}

#[test]
fn folders_keep_their_shape_under_each_target() {
    let folder = Folder::with(&[("in/k.ll", SAXPY), ("in/deep/k.ll", EMPTY_KERNEL), ("in/notes.txt", "")]);
    assert_eq!(folder.expect(0, "compile in --target gfx900,gfx1100:wave64 --out-dir out").stderr, "");
    let expected =
        ["gfx1100-wave64/deep/k.ll.co", "gfx1100-wave64/k.ll.co", "gfx900/deep/k.ll.co", "gfx900/k.ll.co"];
    assert_eq!(folder.list("out"), expected);
}

#[test]
fn two_inputs_never_share_an_output() {
    let folder = Folder::with(&[("a/k.ll", SAXPY), ("b/k.ll", EMPTY_KERNEL)]);
    folder.expect(2, "compile a/k.ll b/k.ll --target gfx900 --out-dir out").says(&[
        "a/k.ll",
        "b/k.ll",
        "overwrite",
    ]);
    assert!(folder.list("out").is_empty());
    folder.expect(0, "compile a/k.ll ./a/k.ll --target gfx900 --out-dir out");
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let folder = Folder::with(&[]);
    for index in 0..12 {
        folder.write(&format!("in/{index}.ll"), [SAXPY, EMPTY_KERNEL][index % 2].as_bytes());
    }
    folder.expect(0, "compile in --target gfx1201 --out-dir one -j 1");
    folder.expect(0, "compile in --target gfx1201 --out-dir four -j 4");
    assert_eq!(folder.list("one").len(), 12);
    for name in folder.list("one") {
        assert_eq!(folder.read(&format!("one/{name}")), folder.read(&format!("four/{name}")), "{name}");
    }
}

#[test]
fn compare_fails_a_build_only_when_asked_and_only_for_a_regression() {
    let folder = Folder::with(&[("k.ll", &EMPTY_KERNEL.replace("empty", "saxpy"))]);
    folder.expect(0, "compile k.ll --target gfx900 --stats short.jsonl");
    folder.write("k.ll", SAXPY.as_bytes());
    folder.expect(0, "compile k.ll --target gfx900 --stats long.jsonl");

    folder.expect(0, "compare short.jsonl long.jsonl").prints(&[
        "Worse:",
        "saxpy",
        "instructions 1 -> ",
        "0 better, 1 worse",
    ]);
    folder.expect(1, "compare short.jsonl long.jsonl --fail-on-regression");
    folder.expect(0, "compare short.jsonl long.jsonl --fail-on-regression --tolerance 10000");
    folder.expect(0, "compare long.jsonl short.jsonl --fail-on-regression").prints(&["1 better, 0 worse"]);
    folder.expect(1, "compare long.jsonl k.ll").says(&["k.ll is not what"]);
}
