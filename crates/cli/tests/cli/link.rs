//! `--library` and `--device-libs`.

use crate::{Folder, json_lines};

const MAIN: &str = "declare i32 @__ocml_seven()
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %x = call i32 @__ocml_seven()
  store i32 %x, ptr addrspace(1) %out
  ret void
}";
const SEVEN: &str = "define i32 @__ocml_seven() { ret i32 7 }";

#[test]
fn every_command_that_compiles_links() {
    let folder =
        Folder::with(&[("in/a.ll", MAIN), ("in/b.ll", MAIN), ("rocm/ocml.bc", SEVEN), ("rocm/ockl.bc", "")]);
    for option in ["--library rocm/ocml.bc", "--device-libs rocm"] {
        folder.expect(0, &format!("run in/a.ll {option} --group-size 1 --arg print:u32:1")).prints(&["7"]);
        folder.expect(0, &format!("compile in {option} --target gfx900,gfx1201 --out-dir out"));
        assert_eq!(folder.list("out").len(), 4);
        folder.expect(2, &format!("run out/gfx900/a.ll.co {option}")).says(&["does not apply"]);
        folder
            .expect(2, &format!("compile in/a.ll {option} --target gfx900 -o rocm/ocml.bc"))
            .says(&["overwrite"]);
    }
}

#[test]
fn a_message_names_both_files() {
    let needy = "define i32 @__ocml_seven() {\n  %x = call i32 @six()\n  ret i32 %x\n}\ndeclare i32 @six()";
    let folder =
        Folder::with(&[("main.ll", MAIN), ("one.ll", SEVEN), ("two.ll", SEVEN), ("needy.ll", needy)]);
    let compile =
        |status, options: &str| folder.expect(status, &format!("compile main.ll --target gfx900 {options}"));
    compile(1, "").says(&["`__ocml_seven` is undefined", "main.ll:3:3", "--device-libs"]);
    compile(1, "--library needy.ll").says(&["`six` is undefined", "needy.ll:2:3", "main.ll"]);
    compile(1, "--library one.ll --library two.ll").says(&[
        "`__ocml_seven` is defined twice",
        "one.ll",
        "two.ll",
    ]);
    compile(1, "--library main.ll").says(&["`k` is defined twice"]);
    compile(1, "--library absent.bc").says(&["cannot read absent.bc"]);
    compile(1, "--device-libs absent").says(&["absent", "ocml.bc"]);
    let message = &json_lines(&compile(1, "--library needy.ll --message-format json").stderr)[0];
    assert_eq!([&message["file"], &message["input"]], ["needy.ll", "main.ll"]);
    compile(0, "--allow-undefined");
    compile(0, "--emit asm");
}
