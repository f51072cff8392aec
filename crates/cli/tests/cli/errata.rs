//! The errata that decide a pipeline's metadata, on every processor. `glslangValidator -V` made each `.spv` file
//! from the source beside it.

use wavesmith::Target;

use crate::{Folder, pixels};

/// Those with graphics.
fn processors() -> impl Iterator<Item = &'static str> {
    all_but("CDNA")
}

fn all_but(architecture: &str) -> impl Iterator<Item = &'static str> {
    Target::all()
        .filter(move |target| !target.architecture().starts_with(architecture))
        .map(|target| target.name())
}

fn assembly(input: &[u8], target: &str) -> String {
    let folder = Folder::with(&[]);
    folder.write("input", input);
    folder.expect(0, &format!("compile input --target {target} --emit asm -o -")).text().to_owned()
}

/// The value of the first such key in the metadata.
fn value<'a>(assembly: &'a str, key: &str) -> Option<&'a str> {
    assembly.lines().find_map(|line| line.trim().strip_prefix(key)?.strip_prefix(':')).map(str::trim)
}

#[test]
fn vertex_shaders_keep_out_of_the_modes_that_hang() {
    for processor in processors() {
        let text = assembly(include_bytes!("shaders/position.vert.spv"), processor);
        let is_legacy = processor.len() == "gfx900".len()
            || ["gfx9-generic", "gfx1012", "gfx10-1-generic"].contains(&processor);
        assert!(
            text.contains(if is_legacy { "_amdgpu_vs_main:" } else { "_amdgpu_gs_main:" }),
            "{processor}"
        );
        let is_rdna1 = processor.starts_with("gfx101") || processor == "gfx10-1-generic";
        assert_eq!(value(&text, ".wgp_mode") == Some("true"), is_rdna1, "{processor}");
    }
}

#[test]
fn wave32_gets_16_user_sgprs_where_it_must() {
    const IN_LLVM_IR: &[u8] = b"declare i32 @llvm.amdgcn.workgroup.id.x()
        define amdgpu_cs void @main(i32 inreg %table, ptr addrspace(1) inreg %out) {
          %id = call i32 @llvm.amdgcn.workgroup.id.x()
          store i32 %id, ptr addrspace(1) %out
          ret void
        }";
    let shaders = [
        &include_bytes!("shaders/ones.comp.spv")[..],
        include_bytes!("shaders/depth-only.frag.spv"),
        IN_LLVM_IR,
    ];
    for target in ["gfx1030", "gfx1100", "gfx1100:wave64", "gfx1101", "gfx1102", "gfx1150"] {
        let must_pad = ["gfx1100", "gfx1102"].contains(&target);
        for shader in shaders {
            assert_eq!(value(&assembly(shader, target), ".user_sgprs") == Some("16"), must_pad, "{target}");
        }
        assert_eq!(assembly(IN_LLVM_IR, target).contains("s16"), must_pad, "{target}");
    }
}

#[test]
fn dead_pixels_export_to_a_target_that_has_a_format() {
    for processor in processors() {
        let text = assembly(include_bytes!("shaders/depth-only.frag.spv"), processor);
        let is_rdna3_or_later = processor.starts_with("gfx11") || processor.starts_with("gfx12");
        let empty = if is_rdna3_or_later {
            "mrtz off, off, off, off done"
        } else {
            "null off, off, off, off done vm"
        };
        assert!(text.contains(empty) && !text.contains("mrt0 "), "{processor}:\n{text}");
    }
}

#[test]
fn metadata_for_llvm_ir_avoids_the_errata_too() {
    const STORING_VERTEX: &[u8] = b"declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
        define amdgpu_vs void @main(i32 inreg %table, ptr addrspace(1) inreg %out, float %x) {
          store float %x, ptr addrspace(1) %out
          call void @llvm.amdgcn.exp.f32(i32 12, i32 15, float %x, float %x, float %x, float %x, i1 true, i1 false)
          ret void
        }";
    const PIXEL_WITH_LDS: &[u8] = b"@shared = addrspace(3) global float poison
        declare void @llvm.amdgcn.kill(i1)
        define amdgpu_ps void @main(i32 inreg %table, i32 inreg %mask, float %x) {
          store volatile float %x, ptr addrspace(3) @shared
          %keep = fcmp olt float %x, 0.0
          call void @llvm.amdgcn.kill(i1 %keep)
          ret void
        }";
    assert_eq!(value(&assembly(STORING_VERTEX, "gfx1030"), ".no_pc_export"), Some("false"));
    for (target, param_gen) in [("gfx1101", "true"), ("gfx1150", "false")] {
        let text = assembly(PIXEL_WITH_LDS, target);
        assert_eq!(value(&text, ".param_gen"), Some(param_gen));
        assert_eq!(value(&text, ".col_0_export_format"), Some("1"));
    }
}

/// A vertex that provokes nothing exports an undefined id, which no pixel reads.
#[test]
fn a_primitive_id_is_drawn_without_a_warning() {
    let folder = Folder::with(&[]);
    folder.write("f.spv", include_bytes!("shaders/primitive-id.frag.spv"));
    for processor in processors() {
        let ended = folder.expect(0, &format!("draw f.spv --size 1 --target {processor} -o -"));
        assert_eq!((pixels(&ended.stdout), ended.stderr.as_str()), (vec![[255; 4]], ""), "{processor}");
    }
}

#[test]
fn an_object_that_runs_into_a_widespread_erratum_gets_a_warning() {
    let folder = Folder::with(&[("paint.json", include_str!("stored/0.1/paint.json"))]);
    folder.write("paint.co", include_bytes!("stored/0.1/paint.co"));
    let data = "--vertex-buffer 16:f32:-1,-1,0,1,3,-1,0,1,-1,3,0,1 --vertex-buffer 4:u8:255,0,255,255";
    let words = format!("draw paint.co --pipeline paint.json --size 1 {data} --bind 1.2=f32:1,1,1,1 -o -");
    folder.expect(0, &words).says(&["warning", "ngg-wgp-mode-bug", "user-sgpr-init16-bug"]);
}

#[test]
fn an_abort_stops_the_dispatch_on_every_processor() {
    let folder = Folder::with(&[("trap.ll", include_str!("../../../../tests/files/errata/trap.ll"))]);
    for processor in all_but("GCN 1") {
        let words = format!("run trap.ll --target {processor} --groups 1 --group-size 1 --arg list:u32:0");
        folder.expect(1, &words).says(&["the program trapped"]);
    }
}
