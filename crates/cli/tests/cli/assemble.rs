use crate::{Folder, SAXPY};

const TABLE: &str = "@table = addrspace(4) constant [4 x i32] [i32 10, i32 20, i32 30, i32 40]
@pointer = addrspace(1) global ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @table, i64 1)
define amdgpu_kernel void @look(ptr addrspace(1) %out, i32 %index) {
  %base = load ptr addrspace(4), ptr addrspace(1) @pointer
  %place = getelementptr i32, ptr addrspace(4) %base, i32 %index
  %value = load i32, ptr addrspace(4) %place
  %sum = add i32 %value, 1000
  store i32 %sum, ptr addrspace(1) %out
  ret void
}";

#[test]
fn an_edited_listing_runs() {
    let folder = Folder::with(&[("k.ll", TABLE)]);
    for target in ["gfx803", "gfx1030:wave64", "gfx1201"] {
        folder.expect(0, &format!("compile k.ll --target {target} -o k.co"));
        let compiled = folder.expect(0, &format!("compile k.ll --target {target} --emit asm -o -"));
        for listing in [compiled, folder.expect(0, "disasm k.co")] {
            // The edit also moves the code away from its data.
            let edited = listing.text().replace("0x3e8", "2 * 1000").replacen(
                "look:",
                "look:\n.fill 2000, 4, 0xbf800000",
                1,
            );
            folder.write("k.s", edited.replace('\n', "\r\n").as_bytes());
            let processor = target.split(':').next().unwrap();
            assert_eq!(folder.expect(0, &format!("asm k.s --target {processor} -o edited.co")).stderr, "");
            folder.expect(0, "run edited.co --group-size 1 --arg out:4:r.bin --arg u32:2");
            assert_eq!(folder.read("r.bin"), 2040u32.to_le_bytes(), "{target}");
        }
    }
}

#[test]
fn files_and_streams_give_the_same_object() {
    let folder = Folder::with(&[("k.ll", SAXPY)]);
    folder.expect(0, "compile k.ll --target gfx1100 --emit asm -o k.s");
    folder.expect(0, "asm k.s --target gfx1100");
    assert_eq!(folder.expect(0, "asm - --target gfx1100 -o - <k.s").stdout, folder.read("k.s.co"));
    folder.expect(2, "asm k.s --target gfx1100 -o ./k.s");
    folder.expect(2, "asm k.s --target gfx900 --wave 32");
    folder.expect(1, "asm k.s --target gfx1030").says(&["k.s:1:", "the text is for gfx1100"]);
    folder.expect(1, "asm k.s.co --target gfx1100 -o x").says(&["an ELF file"]);
}

#[test]
fn errors_and_warnings_show_their_line() {
    let folder = Folder::with(&[("bad.s", "s_nop 0\n\tv_add_f32 v0, v1, v[2:3]\n"), ("loc.s", ".loc 1 2\n")]);
    folder.expect(1, "asm bad.s --target gfx900 -o bad.co").says(&["bad.s:2:20", "v_add_f32 v0, v1, v[2:3]"]);
    assert!(!folder.path("bad.co").exists());
    let json = folder.expect(1, "asm bad.s --target gfx900 --message-format json");
    json.says(&["\"kind\":\"invalid\"", "\"line\":2,\"column\":20"]);
    folder.expect(0, "asm loc.s --target gfx900").says(&["warning: debug information", "loc.s:1:1"]);
}
