//! Printing and the barriers of a grid, without the device libraries. The conformance set `runtime` has them.

use crate::{Folder, json_lines};

const HOSTCALL: &str = include_str!("kernels/hostcall.ll");
const GRID_BARRIER: &str = include_str!("kernels/grid_barrier.ll");
const GENERATIONS: [&str; 6] = ["gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1201"];

/// A kernel that prints `count` times. `format` has no escapes but those of LLVM.
fn printing(format: &str, arguments: &str) -> Folder {
    let length = format.len() - 2 * format.matches('\\').count() + 1;
    let kernel = format!(
        "@format = private addrspace(4) constant [{length} x i8] c\"{format}\\00\"
        @text = private addrspace(4) constant [7 x i8] c\"abcdef\\00\"
        declare i32 @printf(ptr addrspace(4), ...)
        define amdgpu_kernel void @k(ptr addrspace(1) %result, i32 %count) {{
        entry:
          br label %loop
        loop:
          %i = phi i32 [1, %entry], [%next, %loop]
          %status = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format{arguments})
          %next = add i32 %i, 1
          %again = icmp ult i32 %i, %count
          br i1 %again, label %loop, label %done
        done:
          store i32 %status, ptr addrspace(1) %result
          ret void
        }}"
    );
    Folder::with(&[("k.ll", &kernel)])
}

#[test]
fn a_format_stays_text_through_the_assembly() {
    let arguments = ", i8 -3, i16 -1, <2 x i8> <i8 -1, i8 2>, half 1.5, \
        ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @text, i64 2)";
    let folder = printing(r"- \22%d\22: '%x' #%v2hhd {%g} \5C%s\09é\0A.end_amdgpu_metadata\0A", arguments);
    for target in GENERATIONS {
        folder.expect(0, &format!("compile k.ll -t {target} --emit asm -o k.s"));
        folder.expect(0, &format!("asm k.s -t {target} -o k.co"));
        let ended = folder.expect(0, "run k.co --group-size 1 --arg print:i32:1 --arg u32:1");
        assert_eq!(ended.text(), "- \"-3\": 'ffff' #-1,2 {1.5} \\cdef\té\n.end_amdgpu_metadata\n0\n");
    }
}

#[test]
fn output_has_limits() {
    let run = "run k.ll --group-size 64 --arg print:i32:1 --arg u32:";
    let wide = printing("%16000d", ", i32 %i").expect(0, &format!("{run}17"));
    assert_eq!(wide.says(&["beyond the limit of 16777216 bytes"]).stdout.len(), (16 << 20) + "0\n".len());

    let folder = printing("%v16ld", ", <16 x i64> zeroinitializer");
    folder.expect(0, &format!("{run}600")).says(&["the printf buffer", "is full"]).prints(&["0-1\n"]);
    assert_eq!(folder.expect(0, &format!("{run}2")).stderr, "");
}

#[test]
fn linked_files_keep_their_own_formats() {
    let folder = printing("kernel", "");
    let library = "@format = private addrspace(4) constant [9 x i8] c\"library\\0A\\00\"
        declare i32 @printf(ptr addrspace(4), ...)
        define void @say() {
          call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format)
          ret void
        }";
    let caller =
        "\ndeclare void @say()\ndefine amdgpu_kernel void @caller() {\ncall void @say()\nret void\n}";
    folder.write("library.ll", library.as_bytes());
    folder.write("both.ll", (folder.text("k.ll") + caller).as_bytes());
    folder.expect(0, "compile both.ll --library library.ll -t gfx1030 -o both.co");
    assert_eq!(folder.expect(0, "run both.co --kernel caller --group-size 1").text(), "library\n");
    let own = folder.expect(0, "run both.co --kernel k --group-size 1 --arg list:u32:0 --arg u32:1");
    assert_eq!(own.text(), "kernel");
}

#[test]
fn what_a_kernel_says_before_it_traps_is_shown() {
    let folder = Folder::with(&[("k.ll", HOSTCALL)]);
    let run = |status, service: u32, stream: u32, rest: &str| {
        folder
            .expect(status, &format!("run k.ll --group-size 1 --arg u32:{service} --arg u64:{stream} {rest}"))
    };
    for target in GENERATIONS {
        assert_eq!(run(0, 2, 0, &format!("-t {target}")).text(), "code 7\n");
        assert_eq!(run(1, 2, 1, &format!("-t {target}")).says(&["code 7\nerror", "trapped"]).text(), "");
    }
    let messages = json_lines(&run(1, 2, 1, "--message-format json").stderr);
    assert_eq!(messages[0]["message"], "the kernel printed: code 7\n");
    run(1, 4, 0, "").says(&["only the hostcalls of printf and malloc"]);
    run(1, 3, 0, "").says(&["freed that is not allocated"]);
}

#[test]
fn workgroups_meet_at_the_barrier_of_the_grid() {
    let folder = Folder::with(&[("k.ll", GRID_BARRIER)]);
    let run = |status, target: &str, groups: u32, present: u32| {
        let arguments = format!("--arg print:u32:{} --arg u32:{groups} --arg u32:{present}", 2 * groups);
        folder.expect(status, &format!("run k.ll -t {target} --groups {groups} --group-size 1 {arguments}"))
    };
    for target in &GENERATIONS[..5] {
        assert_eq!(run(0, target, 3, 3).text(), "10 11 12 12 11 10\n");
    }
    run(0, "gfx1030", 300, 300).prints(&[" 309 309 308 "]);
    run(1, "gfx1030", 3, 2).says(&["too few waves reach"]);
    run(1, "gfx1030", 2049, 2049).says(&["all 2049 workgroups", "2048"]);
    run(1, "gfx1201", 3, 3).says(&["global wave sync"]);

    folder.expect(0, "compile k.ll -t gfx803 --emit asm").prints(&["s_getreg_b32", "hwreg(3, 8, 1)"]);
    let listing =
        folder.expect(0, "compile k.ll -t gfx1030 --emit asm").text().replace("gds\n", "gds\ns_nop 0\n");
    folder.write("late.s", listing.as_bytes());
    folder.expect(0, "asm late.s -t gfx1030 -o late.co");
    let late = folder.expect(1, "run late.co --group-size 1 --arg print:u32:2 --arg u32:1 --arg u32:1");
    late.says(&["must directly follow"]);
}
