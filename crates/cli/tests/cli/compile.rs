//! One input: the forms of output, the rules for targets, and messages.

use serde_json::Value;

use crate::{BAD_KERNEL, EMPTY_KERNEL, Folder, SAXPY, json_lines};

const PIXEL_SHADERS: &str = "
define amdgpu_ps void @red() {
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float 1.0, float 0.0, float 0.0, float 1.0, i1 true, i1 true)
  ret void
}
define amdgpu_ps void @blue() {
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float 0.0, float 0.0, float 1.0, float 1.0, i1 true, i1 true)
  ret void
}";

fn made_for(processor: &str, lanes: u32) -> String {
    EMPTY_KERNEL.replace(
        '{',
        &format!("\"target-cpu\"=\"{processor}\" \"target-features\"=\"+wavefrontsize{lanes}\" {{"),
    )
}

#[test]
fn files_and_standard_streams_give_the_same_object() {
    let folder = Folder::with(&[("k.ll", SAXPY)]);
    assert_eq!(folder.expect(0, "compile k.ll --target gfx1030 -o k.co").stderr, "");
    assert_eq!(folder.expect(0, "compile - --target gfx1030 <k.ll").stdout, folder.read("k.co"));
    folder.expect(0, "compile k.ll --target amdgcn-amd-amdhsa--gfx1030");
    assert_eq!(folder.read("k.ll.co"), folder.read("k.co"));
    folder.expect(0, "disasm k.co").prints(&["saxpy:", "wave32", "global_store_dword", "s_endpgm"]);
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_object() {
    let windows = format!("\u{feff}{}", SAXPY.replace('\n', "\r\n").replace("  ", "\t"));
    let folder = Folder::with(&[("clean.ll", SAXPY), ("windows.ll", &windows)]);
    folder.expect(0, "compile clean.ll windows.ll --target gfx900");
    assert_eq!(folder.read("clean.ll.co"), folder.read("windows.ll.co"));
}

#[test]
fn assembly_and_raw_code_describe_the_same_kernel() {
    let folder = Folder::with(&[("k.ll", SAXPY)]);
    folder
        .expect(0, "compile k.ll --target gfx900 --emit asm")
        .prints(&[".amdhsa_kernel saxpy", ".amdgpu_metadata"]);
    folder.expect(0, "compile k.ll --target gfx900 --emit raw -o k.bin");
    let (code, description) =
        (folder.read("k.bin"), serde_json::from_slice::<Value>(&folder.read("k.bin.json")).unwrap());
    assert!(code.ends_with(&0xbf81_0000u32.to_le_bytes()), "the code ends with s_endpgm");
    assert_eq!(description["entry_points"][0]["code_bytes"], code.len());
    assert!(description["entry_points"][0]["registers"]["COMPUTE_PGM_RSRC1"].is_u64());
}

#[test]
fn statistics_have_the_documented_keys() {
    let folder = Folder::with(&[("k.ll", &format!("{SAXPY}{EMPTY_KERNEL}"))]);
    folder.expect(0, "compile k.ll --target gfx1100 --wave 64 -o k.co --stats k.jsonl");
    let records = json_lines(&folder.text("k.jsonl"));
    let text = |index: usize, key: &str| records[index][key].as_str().unwrap();
    assert_eq!([text(0, "file"), text(0, "entry"), text(1, "entry")], ["k.ll", "saxpy", "empty"]);
    assert_eq!(
        [text(1, "stage"), text(1, "target"), text(1, "occupancy_limit")],
        ["kernel", "gfx1100", "hardware"]
    );
    assert_eq!(["wave_size", "instructions", "code_bytes"].map(|key| &records[1][key]), [64, 1, 4]);
    for key in [
        "sgprs",
        "vgprs",
        "spilled_sgprs",
        "spilled_vgprs",
        "scratch_bytes",
        "lds_bytes",
        "waves_per_simd",
        "compile_us",
    ] {
        assert!(records[0][key].is_u64(), "{key}");
    }
    let [values, chosen] = ["values", "regalloc2_values"].map(|key| records[0][key].as_u64().unwrap());
    assert!(0 < chosen && chosen < values, "{chosen} of {values}");
    folder
        .expect(0, "compile k.ll --target gfx900 -o k.co --stats - --stats-format table")
        .prints(&["limited by", "saxpy"]);
}

#[test]
fn a_refusal_shows_the_place_and_leaves_the_old_output() {
    let folder = Folder::with(&[("bad.ll", BAD_KERNEL), ("k.co", "old")]);
    folder.expect(1, "compile bad.ll --target gfx1030 -o k.co").says(&[
        "error: ",
        "frobnicate",
        "--> bad.ll:2:8",
        "^^^^^^^^^^",
    ]);
    assert_eq!((folder.text("k.co"), folder.list("").len()), ("old".into(), 2));

    let messages =
        json_lines(&folder.expect(1, "compile bad.ll --target gfx1030 --message-format json").stderr);
    assert_eq!(["level", "file"].map(|key| &messages[0][key]), ["error", "bad.ll"]);
    assert_eq!(["line", "column"].map(|key| &messages[0][key]), [2, 8]);
}

#[test]
fn bitcode_is_compiled_and_its_errors_name_the_function() {
    let folder = Folder::with(&[("both/k.ll", include_str!("../../../llvm/tests/reader/bitcode/llvm15.ll"))]);
    let bitcode = include_bytes!("../../../llvm/tests/reader/bitcode/llvm15.bc");
    folder.write("both/k.bc", bitcode);
    folder.expect(0, "compile both --target gfx1030 --out-dir out");
    assert_eq!(folder.read("out/k.ll.co"), folder.read("out/k.bc.co"));
    folder.write("refused.bc", include_bytes!("../../../llvm/tests/reader/bitcode/refused.bc"));
    let refusal = folder.expect(1, "compile refused.bc --target gfx1030 --entry quadruple");
    refusal.says(&["`fp128`", "refused.bc, byte ", "in `@quadruple`"]);
    folder.write("short.bc", &bitcode[..100]);
    folder.expect(1, "compile short.bc --target gfx1030").says(&["cut short"]);
}

#[test]
fn other_formats_get_advice() {
    let folder = Folder::with(&[("a.comp", "#version 450\n"), ("empty.ll", "")]);
    folder.expect(1, "compile a.comp --target gfx1030").says(&["glslangValidator"]);
    folder.expect(1, "compile empty.ll --target gfx1030").says(&["no kernel or shader"]);
    folder.expect(1, "compile absent.ll --target gfx1030").says(&["cannot read absent.ll"]);
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::with(&[("k.ll", SAXPY), ("l.ll", SAXPY)]);
    folder.expect(2, "compile k.ll").says(&["--target"]);
    folder.expect(2, "compile k.ll --target gxf1030").says(&["did you mean"]);
    folder.expect(2, "compile k.ll --target gfx900 --wave 32").says(&["gfx900 does not support wave32"]);
    folder.expect(2, "compile k.ll l.ll --target gfx900 -o k.co").says(&["--out-dir"]);
    folder.expect(2, "compile k.ll --target gfx900 -o ./k.ll").says(&["would overwrite the input"]);
    folder.expect(2, "compile k.ll --target gfx900 -o - --stats -").says(&["would overwrite"]);
    assert_eq!(folder.list(""), ["k.ll", "l.ll"]);
}

#[test]
fn the_input_chooses_the_wave_size_but_not_the_processor() {
    let folder =
        Folder::with(&[("wide.ll", &made_for("gfx1030", 64)), ("narrow.ll", &made_for("gfx1030", 32))]);
    folder.expect(0, "compile wide.ll --target gfx1030 --stats -").prints(&["\"wave_size\":64"]);
    folder.expect(1, "compile wide.ll --target gfx1030 --wave 32").says(&["made for wave64"]);
    folder.expect(1, "compile wide.ll --target gfx1100").says(&["made for gfx1030", "--retarget"]);
    folder.expect(0, "compile wide.ll --target gfx1100 --retarget --stats -").prints(&["gfx1100"]);
    folder
        .expect(0, "compile narrow.ll --target gfx900 --retarget --stats -")
        .says(&["warning: "])
        .prints(&["\"wave_size\":64"]);
}

#[test]
fn several_shaders_of_a_stage_stay_unlinked_until_one_is_chosen() {
    let folder = Folder::with(&[("p.ll", PIXEL_SHADERS)]);
    folder.expect(0, "compile p.ll --target gfx1030 -o all.co");
    folder.expect(0, "disasm all.co").prints(&["Pal", "red:", "blue:"]);
    folder
        .expect(0, "compile p.ll --target gfx1030 --entry blue --emit asm")
        .prints(&["_amdgpu_ps_main:", ".hardware_stages"]);
    folder
        .expect(1, "compile p.ll --target gfx1030 --entry green")
        .says(&["no entry point `green`", "red, blue"]);
    folder.expect(1, "compile p.ll --target gfx1030 --abi hsa").says(&["`red` is a shader"]);
}

#[test]
fn scratch_memory_gets_a_warning() {
    let folder = Folder::with(&[("k.ll", include_str!("../../../../tests/files/kernels/private-array.ll"))]);
    folder.expect(0, "compile k.ll --target gfx1030").says(&["warning: `lookup` uses", "scratch"]);
}

#[test]
fn targets_and_completions_are_listed() {
    let folder = Folder::with(&[]);
    folder.expect(0, "targets").prints(&["gfx803", "gfx1033", "gfx1201"]);
    folder.expect(0, "targets --matrices gfx1201").prints(&["16x16x16  float8_e4m3  float8_e5m2  float32"]);
    folder.expect(0, "targets --matrices gfx1030").prints(&["gfx1030 has no cooperative matrices"]);
    folder.expect(0, "completions bash").prints(&["--max-vgprs"]);
    folder.expect(0, "compile --help").prints(&["Examples:"]);
}
