//! `wavesmith run`. `glslangValidator -V` made square.comp.spv from the source beside it.

use crate::{BAD_KERNEL, Folder, SAXPY, json_lines, pixels};

const RUN: &str = "run k.co --kernel saxpy --groups 1 --group-size 3";

fn compiled() -> Folder {
    let folder = Folder::with(&[("k.ll", SAXPY)]);
    folder.expect(0, "compile k.ll --target gfx1030 -o k.co");
    folder
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn buffers_come_from_files_and_go_to_them() {
    let folder = compiled();
    folder.write("x.bin", &floats(&[1.0, 2.0, 3.0]));
    folder.write("y.bin", &floats(&[9.0, 9.0, 9.0, 9.0]));
    folder.expect(
        0,
        &format!("{RUN} --arg out:16:r.bin --arg f32:0.5 --arg in:x.bin --arg in:y.bin --stats s.json"),
    );
    assert_eq!(folder.read("r.bin"), floats(&[9.5, 10.0, 10.5, 0.0]));
    let statistics = &json_lines(&folder.text("s.json"))[0];
    assert!(
        statistics["cycles"].as_u64()
            > statistics["executed_instructions"].as_u64().filter(|&count| count > 0)
    );

    folder.expect(0, &format!("{RUN} --arg inout:y.bin --arg u32:0x40000000 --arg in:x.bin --arg in:x.bin"));
    assert_eq!(folder.read("y.bin"), floats(&[3.0, 6.0, 9.0, 9.0]));
}

#[test]
fn a_fault_names_its_instruction_and_writes_nothing() {
    let folder = compiled();
    let too_short = format!("{RUN} --arg out:8:r.bin --arg f32:1 --arg list:f32:1,2,3 --arg list:f32:1,2,3");
    folder.expect(1, &too_short).says(&["global_store_dword", "wild address", "lane 2"]);
    assert_eq!(folder.list(""), ["k.co", "k.ll"]);
}

#[test]
fn wrong_launches_are_refused() {
    let folder = compiled();
    folder.expect(1, &format!("{RUN} --arg f32:1")).says(&["argument"]);
    folder.expect(1, "run k.co --kernel daxpy --groups 1 --group-size 1").says(&["daxpy", "saxpy"]);
    folder.expect(2, "run k.co").says(&["--group-size"]);
    folder.expect(2, &format!("{RUN} --max-vgprs 32")).says(&["compiled object"]);
    folder.expect(2, &format!("{RUN} --target gfx900")).says(&["is for gfx1030"]);
    folder.expect(2, &format!("{RUN} --push f32:1")).says(&["--arg"]);
    folder.expect(2, &format!("{RUN} --arg u8:256")).says(&["`256`"]);
    folder.expect(2, &format!("{RUN} --arg out:99999999999999:r.bin")).says(&["limited"]);
    folder.expect(2, "run k.co --groups 0 --group-size 1").says(&["positive"]);
}

#[test]
fn any_input_of_compile_runs() {
    let folder = Folder::with(&[("k.ll", SAXPY)]);
    folder.expect(0, "opt k.ll -o k.wsir");
    let rest = "--group-size 2 --arg show:f32:0,0,7 --arg f32:2 --arg list:f32:1,2 --arg list:f32:10,20";
    for input in ["k.ll", "k.wsir -t gfx803", "- -t gfx1201 --wave 64 --entry saxpy <k.ll"] {
        assert_eq!(folder.expect(0, &format!("run {input} {rest}")).text(), "12.0 24.0 7.0\n");
    }
    folder.write("bad.ll", BAD_KERNEL.as_bytes());
    let refusal = folder.expect(1, "run bad.ll --message-format json");
    assert_eq!(json_lines(&refusal.stderr)[0]["line"], 2);
}

#[test]
fn dynamic_lds_is_given_by_size() {
    let kernel = "@shared = external addrspace(3) global [0 x i32]
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %at = getelementptr i32, ptr addrspace(3) @shared, i32 1000
          store volatile i32 5, ptr addrspace(3) %at
          %v = load volatile i32, ptr addrspace(3) %at
          store i32 %v, ptr addrspace(1) %out
          ret void
        }";
    let folder = Folder::with(&[("k.ll", kernel)]);
    for option in ["--lds", "--dynamic-lds"] {
        assert_eq!(
            folder.expect(0, &format!("run k.ll --group-size 1 --arg print:u32:1 {option} 4004")).text(),
            "5\n"
        );
    }
    folder.expect(1, "run k.ll --group-size 1 --arg print:u32:1 --lds 16").says(&["wild address"]);
}

fn compute_shaders() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("scale.spv", include_bytes!("../../../../examples/scale.comp.spv"));
    folder.write("square.spv", include_bytes!("shaders/square.comp.spv"));
    folder
}

#[test]
fn a_compute_shader_prints_and_saves_its_results() {
    let folder = compute_shaders();
    for target in ["gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1201:wave64"] {
        let command =
            format!("run square.spv -t {target} --bind 0=show:u32:0,1,2,3 --bind 1.2=out:4x1:p.png");
        assert_eq!(folder.expect(0, &command).text(), "0 1 4 9\n");
        assert_eq!(pixels(&folder.read("p.png")), [0, 1, 4, 9].map(|red| [red, 0, 1, 0]));
    }
    folder.expect(0, "run square.spv --bind 0=u32:1,1,1,1 --bind 1.2=inout:p.png");
    assert_eq!(pixels(&folder.read("p.png")), [1, 2, 5, 10].map(|red| [red, 0, 2, 0]));

    folder.write("x.bin", &floats(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]));
    folder.expect(0, "compile scale.spv -t gfx1100 -o s.co --pipeline-out s.json");
    let rest = "--groups 2 --bind 0=x.bin --bind 3=out:32:r.bin --push f32:2";
    folder.expect(0, &format!("run s.co --pipeline s.json --group-size 4 {rest}"));
    assert_eq!(folder.read("r.bin"), floats(&[2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0]));

    folder.expect(1, &format!("run s.co {rest}")).says(&["--pipeline"]);
    folder.expect(2, "run s.co --arg print:u32:4").says(&["--bind", "--pipeline"]);
    folder.expect(2, &format!("run scale.spv --group-size 8 {rest}")).says(&["4,1,1"]);
    folder.expect(1, "run scale.spv --bind 0=x.bin --push f32:1").says(&["binding 3"]);
    folder.write("f.spv", include_bytes!("shaders/paint.frag.spv"));
    folder.expect(1, "run f.spv").says(&["wavesmith draw"]);
}

#[test]
fn a_compute_shader_in_llvm_ir_takes_its_user_data_from_arguments() {
    let shader =
        "define amdgpu_cs void @main(i32 inreg %table, ptr addrspace(1) inreg %out, i32 inreg %x) #0 {
          store i32 %x, ptr addrspace(1) %out
          ret void
        }
        attributes #0 = { \"amdgpu-flat-work-group-size\"=\"1,1\" }";
    let folder = Folder::with(&[("s.ll", shader)]);
    assert_eq!(folder.expect(0, "run s.ll --group-size 1 --arg print:u32:1 --arg u32:7").text(), "7\n");
}

#[test]
fn a_hexadecimal_constant_is_bits_and_an_unknown_id_gets_a_warning() {
    let folder = compute_shaders();
    let run = "run scale.spv --bind 0=f32:0,0,0,0 --bind 3=print:f32:4 --push f32:1";
    let ended = folder.expect(0, &format!("{run} --spec 7=0x3e4ccccd"));
    assert_eq!((ended.text(), ended.stderr.as_str()), ("0.2 0.2 0.2 0.2\n", ""));
    folder.expect(1, &format!("{run} --spec 7=0x13e4ccccd")).says(&["too narrow"]);
    folder.expect(0, &format!("{run} --spec 8=1")).says(&["warning", "--spec 8"]);

    let batch = "compile scale.spv square.spv -t gfx1030 --out-dir out";
    assert_eq!(folder.expect(0, &format!("{batch} --spec 7=1")).stderr, "");
    let ended = folder.expect(0, &format!("{batch} --spec 7=1,9=2 --message-format json"));
    let [warning] = &json_lines(&ended.stderr)[..] else { panic!("{}", ended.stderr) };
    assert!(warning["level"] == "warning" && warning["message"].as_str().unwrap().contains("--spec 9"));
}

#[test]
fn constructors_run_before_the_kernel() {
    let text = "@answer = addrspace(1) global i32 0
        @llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @set, ptr null }]
        define internal void @set() {
          store i32 42, ptr addrspace(1) @answer
          ret void
        }
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %value = load i32, ptr addrspace(1) @answer
          store i32 %value, ptr addrspace(1) %out
          ret void
        }";
    let folder = Folder::with(&[("k.ll", text)]);
    folder.expect(0, "run k.ll --group-size 1 --arg print:u32:1").prints(&["42"]);
    folder.expect(0, "compile k.ll --target gfx803 -o k.co");
    folder.expect(0, "run k.co --kernel k --group-size 1 --arg print:u32:1").prints(&["42"]);
}

#[test]
fn a_stack_that_is_too_small_overflows() {
    let kernel = "define i32 @depth(i32 %n) {
          %is_last = icmp eq i32 %n, 0
          br i1 %is_last, label %last, label %deeper
        last:
          ret i32 0
        deeper:
          %less = sub i32 %n, 1
          %below = call i32 @depth(i32 %less)
          %twice = mul i32 %below, %below
          %mixed = xor i32 %twice, %n
          ret i32 %mixed
        }
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %result = call i32 @depth(i32 100)
          store i32 %result, ptr addrspace(1) %out
          ret void
        }";
    let folder = Folder::with(&[("k.ll", kernel)]);
    let result = (1..=100u32).fold(0u32, |below, n| below.wrapping_mul(below) ^ n);
    folder.expect(0, "run k.ll --group-size 1 --arg print:u32:1").prints(&[&result.to_string()]);
    folder.expect(1, "run k.ll --group-size 1 --arg print:u32:1 --stack 256").says(&["stack overflow"]);
}
