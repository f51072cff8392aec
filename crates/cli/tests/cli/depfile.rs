//! `--depfile`, as text and under Make.

use crate::pipelines::{PLAIN, shaders};
use crate::{BAD_KERNEL, Folder, SAXPY};

#[test]
fn each_output_lists_all_that_was_read() {
    let folder =
        Folder::with(&[("a.ll", SAXPY), ("b.ll", BAD_KERNEL), ("lib.ll", "define void @f() { ret void }")]);
    folder.write("p.json", b"{}");
    folder.expect(1, "compile a.ll b.ll -t gfx900 --emit raw --library lib.ll --pipeline p.json --depfile d");
    let rule = |output: &str| format!("{output}: \\\n  {} \\\n  p.json \\\n  lib.ll\n", &output[..4]);
    let rules = ["a.ll.bin.json", "a.ll.bin", "b.ll.bin.json", "b.ll.bin"].map(rule).concat();
    assert_eq!(folder.text("d"), rules + "\na.ll:\n\np.json:\n\nlib.ll:\n\nb.ll:\n");

    folder
        .expect(2, "compile a.ll -t gfx900 --emit asm --depfile d")
        .says(&["needs an output that is a file"]);
    folder.expect(2, "compile a.ll -t gfx900 --depfile a.ll").says(&["would overwrite"]);
    folder.expect(1, "compile a.ll -t gfx900 -o a;b --depfile d").says(&["cannot name a;b"]);
}

#[cfg(unix)]
#[test]
#[ignore = "it needs make, so .ci/run starts it"]
fn make_rebuilds_when_a_named_file_changes() {
    use std::fs::{self, File};
    use std::time::{Duration, SystemTime};

    let (folder, odd) = (shaders(), "spv/a b#c$d:eé.spv");
    fs::rename(folder.path("spv/f.spv"), folder.path(odd)).unwrap();
    folder.write("in/state.json", b"{}");
    let text = PLAIN.replace("spv/f.spv", odd).replacen('{', r#"{ "state": "state.json","#, 1);
    folder.write("in/p.json", text.as_bytes());
    let recipe =
        format!("'{}' compile in/p.json -t gfx900 -o \"$@\" --depfile out.d && echo built", crate::PROGRAM);
    folder.write("Makefile", format!("my\\ out.co:\n\t@{recipe}\n-include out.d\n").as_bytes());
    let builds = || {
        let ended = std::process::Command::new("make").current_dir(&folder.0).output().unwrap();
        assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        String::from_utf8_lossy(&ended.stdout).contains("built")
    };
    let date = |name: &str, seconds_ago| {
        let time = SystemTime::now() - Duration::from_secs(seconds_ago);
        File::options().write(true).open(folder.path(name)).unwrap().set_modified(time).unwrap();
    };
    assert!(builds());
    let inputs = ["in/p.json", "in/state.json", "spv/v.spv", odd];
    for changed in inputs {
        inputs.iter().for_each(|input| date(input, 100));
        date("my out.co", 50);
        assert!(!builds(), "before {changed}");
        date(changed, 10);
        assert!(builds(), "{changed}");
    }
    // A file that is no longer named may go.
    fs::rename(folder.path(odd), folder.path("spv/f.spv")).unwrap();
    folder.write("in/p.json", PLAIN.as_bytes());
    assert!(builds());
}
