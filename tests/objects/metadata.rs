//! The metadata and the descriptor of a kernel.

use wavesmith_elf::CodeObject;
use wavesmith_elf::hsa::{Access, KernelMetadata};

use crate::{compile, try_compile};

fn metadata(text: &str) -> KernelMetadata {
    CodeObject::parse(compile(text, "gfx1030").elf()).unwrap().kernels[0].metadata.clone()
}

/// `body` computes `%field` from `%hidden`, `%c` and `%n`, and a short is loaded from there.
fn hidden_arguments(body: &str, attributes: &str) -> Vec<&'static str> {
    let kernel = metadata(&format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %c, i64 %n) {attributes} {{
        entry:
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          {body}
          %value = load i16, ptr addrspace(4) %field, align 2
          store i16 %value, ptr addrspace(1) %out
          ret void
        }}"
    ));
    kernel.args[3..].iter().map(|arg| &arg.value_kind.keyword()["hidden_".len()..]).collect()
}

#[test]
fn only_hidden_arguments_that_can_be_read_are_listed() {
    let promises = r#""amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-heap-ptr"
        "amdgpu-no-hostcall-ptr" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr""#;
    let at = |offset: &str| format!("%field = getelementptr i8, ptr addrspace(4) %hidden, i64 {offset}");
    let chosen = hidden_arguments(&format!("%offset = select i1 %c, i64 12, i64 18\n{}", at("%offset")), "");
    assert!(chosen.contains(&"group_size_x") && chosen.contains(&"remainder_x"), "{chosen:?}");
    assert!(
        chosen.iter().all(|name| name.starts_with("group_size") || name.starts_with("remainder")),
        "{chosen:?}"
    );

    let walked = "br label %loop
        loop:
          %field = phi ptr addrspace(4) [ %hidden, %entry ], [ %next, %loop ]
          %next = getelementptr i8, ptr addrspace(4) %field, i64 %n
          %word = load i32, ptr addrspace(4) %next
          %again = icmp eq i32 %word, 0
          br i1 %again, label %loop, label %done
        done:";
    for anywhere in [&at("%n"), walked] {
        let promised = hidden_arguments(anywhere, promises);
        assert_eq!((promised.len(), promised.last()), (13, Some(&"grid_dims")));
        assert_eq!(
            hidden_arguments(anywhere, "")[13..],
            [
                "hostcall_buffer",
                "multigrid_sync_arg",
                "heap_v1",
                "default_queue",
                "completion_action",
                "queue_ptr"
            ]
        );
    }
    assert_eq!(hidden_arguments(&at("96"), promises), ["heap_v1"], "the code outweighs its attributes");
}

#[test]
fn printf_formats_reach_the_runtime() {
    let text = r#"define amdgpu_kernel void @k() { ret void }
        !llvm.printf.fmts = !{!0, !1}
        !0 = !{!"1:0:hello\5Cn"}
        !1 = !{!"2:1:4:\22%d\22"}"#;
    let output = compile(text, "gfx1030");
    for expected in [&b"amdhsa.printf"[..], br"1:0:hello\n", br#"2:1:4:"%d""#] {
        assert!(output.elf().windows(expected.len()).any(|bytes| bytes == expected));
    }
    let refusal = try_compile(text, "amdgcn-amd-amdpal--gfx1030", &Default::default()).unwrap_err();
    assert!(refusal.to_string().contains("printf formats"));
}

#[test]
fn arguments_keep_their_qualifiers() {
    let kernel = metadata(
        r#"define amdgpu_kernel void @k(ptr addrspace(4) %from, ptr addrspace(4) %to, ptr addrspace(1) noalias readonly %in,
            ptr addrspace(1) readonly %shared, ptr addrspace(1) %pipe) !kernel_arg_access_qual !0 !kernel_arg_base_type !1
            !kernel_arg_type_qual !2 !vec_type_hint !{<4 x i32> poison, i32 0} !work_group_size_hint !{i32 8, i32 2, i32 1} {
          ret void
        }
        !0 = !{!"read_only", !"write_only", !"none", !"none", !"read_only"}
        !1 = !{!"image2d_t", !"image2d_t", !"int*", !"int*", !"int"}
        !2 = !{!"", !"", !"restrict const", !"volatile", !"pipe"}"#,
    );
    let (read, write) = (Some(Access::ReadOnly), Some(Access::WriteOnly));
    let accesses: Vec<_> = kernel.args.iter().map(|arg| (arg.access, arg.actual_access)).collect();
    assert_eq!(accesses, [(read, None), (write, None), (None, read), (None, None), (read, None)]);
    let flags = kernel.args.iter().map(|arg| [arg.is_const, arg.is_restrict, arg.is_volatile, arg.is_pipe]);
    let flags: Vec<_> = flags.map(|flags| flags.map(|flag| u8::from(flag == Some(true)))).collect();
    assert_eq!(flags, [[0; 4], [0; 4], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]);
    assert_eq!(
        (kernel.vec_type_hint.as_deref(), kernel.workgroup_size_hint),
        (Some("uint4"), Some([8, 2, 1]))
    );
}

#[test]
fn each_kernel_has_its_own_modes() {
    let output = compile(
        r#"define amdgpu_kernel void @a() "target-features"="+cumode" "denormal-fp-math-f32"="ieee,preserve-sign" { ret void }
           define amdgpu_kernel void @b() "target-features"="-cumode" "denormal-fp-math"="preserve-sign,ieee" { ret void }"#,
        "gfx1030",
    );
    let object = CodeObject::parse(output.elf()).unwrap();
    let modes = ["a", "b"].map(|name| object.kernel(name).unwrap().descriptor.mode);
    assert_eq!(
        modes.map(|mode| (mode.wgp, mode.float.denorm_32, mode.float.denorm_16_64)),
        [(false, 2, 3), (true, 1, 1)]
    );
}
