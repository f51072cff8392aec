//! Which functions an object holds, and what its kernels reserve for them.

use wavesmith::{ErrorKind, Options, Output, Statistics};
use wavesmith_elf::CodeObject;
use wavesmith_test_support::{directives, launches};

use crate::{compile, try_compile};

fn functions(output: &Output) -> Vec<&str> {
    output.functions().iter().map(|function| function.name.as_str()).collect()
}

fn kernel(text: &str) -> Statistics {
    let output = compile(text, "gfx1030");
    let (statistics, object) =
        (output.entry_points()[0].statistics, CodeObject::parse(output.elf()).unwrap());
    let metadata = &object.kernels[0].metadata;
    assert_eq!(metadata.uses_dynamic_stack, statistics.dynamic_stack);
    assert_eq!(
        (metadata.private_segment_fixed_size, metadata.vgpr_count),
        (statistics.scratch_bytes, statistics.vgprs)
    );
    statistics
}

/// A function with a frame of at least so many bytes.
fn framed(name: &str, bytes: u32, body: &str) -> String {
    format!(
        "define internal void @{name}() noinline {{
          %frame = alloca [{bytes} x i8], addrspace(5)
          {body}
          store volatile i8 0, ptr addrspace(5) %frame
          ret void
        }}\n"
    )
}

fn calling(body: &str) -> String {
    format!("define amdgpu_kernel void @k(ptr %p) {{\n{body}\nret void\n}}\n")
}

/// A function of so many instructions, none of which can go.
fn sized(name: &str, instructions: usize, attributes: &str) -> String {
    let body = "store volatile i32 0, ptr %p\n".repeat(instructions);
    format!("define internal void @{name}(ptr %p) {attributes} {{\n{body}ret void\n}}\n")
}

#[test]
fn a_kernel_reserves_its_deepest_chain_and_its_widest_callee() {
    let wide = r#"call void asm sideeffect "", "~{v100}"()"#;
    let statistics = kernel(
        &[
            framed("leaf", 1000, wide),
            framed("middle", 2000, "call void @leaf()"),
            framed("beside", 2500, ""),
            calling("call void @middle()\ncall void @beside()"),
        ]
        .concat(),
    );
    assert!((3000..3200).contains(&statistics.scratch_bytes), "{statistics:?}");
    assert!(
        statistics.vgprs > 100 && statistics.waves_per_simd < 16 && !statistics.dynamic_stack,
        "{statistics:?}"
    );
}

#[test]
fn an_unbounded_stack_is_declared() {
    let recursive = framed("even", 100, "call void @odd()") + &framed("odd", 200, "call void @even()");
    let statistics = kernel(&(recursive + &calling("call void @even()")));
    assert!(statistics.dynamic_stack && statistics.scratch_bytes >= 300, "{statistics:?}");

    let variable = "%n = load volatile i32, ptr null\n%a = alloca i8, i32 %n, addrspace(5)\nstore volatile i8 0, ptr addrspace(5) %a";
    assert!(kernel(&(framed("f", 4, variable) + &calling("call void @f()"))).dynamic_stack);

    let table = "@table = addrspace(1) global ptr @target\n";
    let statistics = kernel(&[table, &framed("target", 700, ""), &calling("call void %p()")].concat());
    assert!(statistics.dynamic_stack && statistics.scratch_bytes >= 700, "{statistics:?}");
}

#[test]
fn an_unknown_callee_gets_all_registers_that_the_kernel_can_have() {
    let mut options = Options::default();
    options.allow_undefined = true;
    let text = "declare void @elsewhere()\n".to_owned() + &calling("call void @elsewhere()");
    let statistics = try_compile(&text, "gfx900", &options).unwrap().entry_points()[0].statistics;
    assert_eq!((statistics.vgprs, statistics.dynamic_stack), (64, true));
}

#[test]
fn an_unknown_callee_gets_agprs_as_far_as_the_workgroup_allows() {
    let mut options = Options::default();
    options.allow_undefined = true;
    let registers = |target, callee: &str, attributes: &str| {
        let text = format!(
            "declare void @f() {callee}\ndefine amdgpu_kernel void @k() {attributes} {{\ncall void @f()\nret void\n}}"
        );
        let statistics = try_compile(&text, target, &options).unwrap().entry_points()[0].statistics;
        (statistics.vgprs, statistics.agprs)
    };
    assert_eq!(registers("gfx908", "", ""), (64, 64));
    assert_eq!(registers("gfx942", "", ""), (96, 32));
    assert_eq!(registers("gfx942", "", r#""amdgpu-waves-per-eu"="8""#), (96, 32));
    assert_eq!(registers("gfx942", r#""amdgpu-agpr-alloc"="0""#, ""), (128, 0));
    assert_eq!(registers("gfx942", r#""amdgpu-agpr-alloc"="30""#, ""), (96, 30));
    assert_eq!(registers("gfx942", "", r#""amdgpu-flat-work-group-size"="1,512""#), (128, 64));
}

#[test]
fn a_chain_of_frames_is_held_to_the_limit_of_scratch() {
    let text = framed("inner", 100_000, "")
        + &framed("outer", 100_000, "call void @inner()")
        + &calling("call void @outer()");
    let error = try_compile(&text, "gfx900", &Options::default()).unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("in `k`"), "{error}");
}

#[test]
fn a_kernel_lists_the_hidden_arguments_of_its_own_callees() {
    let reading = |name: &str, offset: u32| {
        let body = format!(
            "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
            %field = getelementptr i8, ptr addrspace(4) %hidden, i64 {offset}
            %value = load i64, ptr addrspace(4) %field
            store volatile i64 %value, ptr addrspace(5) %frame"
        );
        framed(name, 8, &body)
    };
    let other = "define amdgpu_kernel void @other() {\ncall void @printf()\nret void\n}".to_owned();
    let text = [
        reading("heap", 96),
        reading("printf", 72),
        framed("between", 4, "call void @heap()"),
        calling("call void @between()"),
        other,
    ];
    let output = compile(&text.concat(), "gfx1030");
    let object = CodeObject::parse(output.elf()).unwrap();
    let hidden = |index: usize| {
        let kinds = object.kernels[index].metadata.args.iter().map(|arg| arg.value_kind);
        Vec::from_iter(kinds.filter(|kind| kind.is_hidden()).map(|kind| kind.keyword()))
    };
    assert_eq!([hidden(0), hidden(1)], [["hidden_heap_v1"], ["hidden_printf_buffer"]]);
}

#[test]
fn a_callee_keeps_within_the_registers_of_its_largest_workgroup() {
    let values = (0..90).map(|index| format!("%v{index} = load volatile i32, ptr addrspace(1) null\n"));
    let stores = (0..90).map(|index| format!("store volatile i32 %v{index}, ptr addrspace(1) null\n"));
    let callee = framed("f", 4, &values.chain(stores).collect::<String>());
    let kernel = |name: &str, lanes: u32| {
        let size = format!(r#""amdgpu-flat-work-group-size"="1,{lanes}""#);
        format!("define amdgpu_kernel void @{name}() {size} {{\ncall void @f()\nret void\n}}\n")
    };
    let vgprs = |kernels: String| compile(&(kernels + &callee), "gfx900").functions()[0].statistics.vgprs;
    assert!(vgprs(kernel("small", 64)) >= 90);
    assert!(vgprs(kernel("small", 64) + &kernel("large", 1024)) <= 64);
}

#[test]
fn inlining_goes_by_cost() {
    let callees = [
        sized("small", 20, ""),
        sized("large", 600, ""),
        sized("once", 600, ""),
        sized("asked", 600, "alwaysinline"),
        sized("on_slot", 600, ""),
        sized("refused", 1, "noinline"),
        sized("refused_here", 1, ""),
        sized("unreached", 1, "noinline"),
    ];
    let twice =
        ["small", "large", "asked"].map(|name| format!("call void @{name}(ptr %p)\n").repeat(2)).concat();
    let body = format!(
        "%slot = alloca i32, addrspace(5)
        %flat = addrspacecast ptr addrspace(5) %slot to ptr
        {twice}
        call void @on_slot(ptr %flat)
        call void @on_slot(ptr %flat)
        call void @once(ptr %p)
        call void @refused(ptr %p)
        call void @refused_here(ptr %p) noinline
        br i1 false, label %never, label %done
        never:
        call void @unreached(ptr %p)
        br label %done
        done:"
    );
    let output = try_compile(&(callees.concat() + &calling(&body)), "gfx1030", &Options::default()).unwrap();
    assert_eq!(functions(&output), ["large", "refused", "refused_here"]);
    let raw = output.raw().unwrap();
    assert_eq!((raw.entry_offsets.len(), raw.function_offsets.len()), (1, 3));
}

#[test]
fn a_tree_of_calls_stays_small() {
    for (attributes, most) in [("", 5000), ("alwaysinline", 40_000)] {
        let level = |n: usize| {
            let call = format!("call void @f{}(ptr %p)\n", n + 1);
            format!("define internal void @f{n}(ptr %p) {attributes} {{\n{call}{call}ret void\n}}\n")
        };
        let text =
            (0..24).map(level).collect::<String>() + &sized("f24", 1, "") + &calling("call void @f0(ptr %p)");
        let output = try_compile(&text, "gfx1030", &Options::default()).unwrap();
        let all = output.entry_points().iter().chain(output.functions());
        let instructions: u32 = all.map(|it| it.statistics.instructions).sum();
        assert!(instructions <= most, "{instructions} with `{attributes}`");
    }
}

#[test]
fn a_shader_calls_only_functions_for_shaders_that_a_call_can_carry() {
    let text = "define internal float @plain(float %x) noinline {
          %y = fadd float %x, 1.0
          ret float %y
        }
        define internal amdgpu_gfx float @kept(float %x) noinline {
          %y = call float @plain(float %x)
          ret float %y
        }
        define internal amdgpu_gfx void @discards(i1 %stays) noinline {
          call void @llvm.amdgcn.kill(i1 %stays)
          ret void
        }
        define amdgpu_ps float @main(float %x) {
          %y = call amdgpu_gfx float @kept(float %x)
          %stays = fcmp ogt float %y, 0.0
          call amdgpu_gfx void @discards(i1 %stays)
          %z = call float @plain(float %y)
          ret float %z
        }";
    let output = compile(text, "gfx1030");
    assert_eq!(functions(&output), ["kept"]);
    assert_eq!(output.entry_points()[0].symbol, "_amdgpu_ps_main");
}

#[test]
fn dynamic_lds_in_a_function_starts_after_the_variables_of_all_its_kernels() {
    let kernel = |name: &str, bytes: u32, call: &str| {
        format!(
            "@{name}.own = internal addrspace(3) global [{bytes} x i8] poison
            define amdgpu_kernel void @{name}() {{
              store volatile i8 0, ptr addrspace(3) @{name}.own
              {call}
              ret void
            }}\n"
        )
    };
    let text = [
        "@dynamic = external addrspace(3) global [0 x i32], align 64\n".to_owned(),
        framed("f", 4, "store volatile ptr addrspace(3) @dynamic, ptr addrspace(5) %frame"),
        kernel("small", 4, "call void @f()"),
        kernel("large", 1000, "call void @f()"),
        kernel("apart", 8, ""),
    ];
    let output = compile(&text.concat(), "gfx1030");
    assert_eq!(
        Vec::from_iter(output.entry_points().iter().map(|it| it.statistics.lds_bytes)),
        [1024, 1024, 8]
    );
    assert!(output.assembly().unwrap().contains(", 0x400"));
}

#[test]
fn a_function_follows_the_rounding_mode_that_another_has_set() {
    let text = "; run: rounds grid=1
; arg: out u32[2] 0x3f800001 0x3f800000
        define internal void @set_rounding(i32 %mode) noinline {
          call void @llvm.set.rounding(i32 %mode)
          ret void
        }
        define internal float @above_one() noinline {
          %sum = fadd float 1.0, 0x3E10000000000000
          ret float %sum
        }
        define amdgpu_kernel void @rounds(ptr addrspace(1) %out) {
          call void @set_rounding(i32 2)
          %up = call float @above_one()
          call void @set_rounding(i32 1)
          %nearest = call float @above_one()
          store float %up, ptr addrspace(1) %out
          %next = getelementptr float, ptr addrspace(1) %out, i32 1
          store float %nearest, ptr addrspace(1) %next
          ret void
        }";
    let (output, launch) = (compile(text, "gfx1030"), launches(&directives(text, ";")).unwrap().remove(0));
    assert_eq!(functions(&output), ["set_rounding", "above_one"]);
    launch.check(&launch.emulate(output.elf(), Default::default()).unwrap().0).unwrap();
}

#[test]
fn calls_are_inlined_under_a_limit_that_leaves_them_no_room() {
    let mut options = Options::default();
    options.max_sgprs = Some(32);
    let text = sized("f", 1, "noinline") + &calling("call void @f(ptr %p)");
    let output = try_compile(&text, "gfx1030", &options).unwrap();
    assert!(functions(&output).is_empty() && output.entry_points()[0].statistics.sgprs <= 32);
}

fn exporting(text: &str, target: &str) -> String {
    let mut options = Options::default();
    (options.export_functions, options.allow_undefined) = (true, true);
    try_compile(text, target, &options).unwrap().assembly().unwrap()
}

#[test]
fn a_weak_function_keeps_its_name_in_any_float_mode() {
    let text = format!(
        "define weak void @f(ptr %p) noinline {{ store volatile i8 0, ptr %p ret void }}
        define amdgpu_kernel void @flushing(ptr %p) \"denormal-fp-math-f32\"=\"preserve-sign\" {{
          call void @f(ptr %p)
          ret void
        }}\n{}",
        calling("call void @f(ptr %p)")
    );
    assert_eq!(exporting(&text, "gfx1030").matches(" f@rel32@lo").count(), 2);
}

#[test]
fn an_exported_function_sees_the_ids_of_larger_workgroups_than_it_states() {
    let text = format!(
        "define void @f(ptr %p) noinline \"amdgpu-flat-work-group-size\"=\"64,64\" {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %wave = lshr i32 %id, 6
          store i32 %wave, ptr %p
          ret void
        }}\n{}",
        calling("call void @f(ptr %p)")
    );
    assert!(exporting(&text, "gfx1030").contains("v31, 0, 10"));
}

#[test]
fn a_wish_for_waves_does_not_bind_foreign_code() {
    let text = "declare void @other()
        define amdgpu_kernel void @k() \"amdgpu-waves-per-eu\"=\"8\" \"amdgpu-flat-work-group-size\"=\"1,256\" {
          call void @other()
          ret void
        }";
    assert!(exporting(text, "gfx900").contains(".amdhsa_next_free_vgpr 64"));
}

#[test]
fn a_graphics_function_aborts_the_kernel_that_calls_it() {
    let callee = "define internal amdgpu_gfx void @f() noinline { call void @llvm.trap() ret void }\n";
    assert!(
        exporting(&[callee, &calling("call amdgpu_gfx void @f()")].concat(), "gfx1030").contains("s_trap 2")
    );
}
