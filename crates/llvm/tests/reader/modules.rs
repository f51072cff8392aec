//! What a module says beside its instructions is obeyed, known to be harmless, or refused by name.

use wavesmith_ir::Denormals::{Flush, FlushInputs, FlushOutputs, Preserve};
use wavesmith_llvm::ErrorKind::{Invalid, Limit, Unsupported};

use crate::refusals::{refused, refused_body};
use crate::{Function, read};

const KERNEL: &str = "define amdgpu_kernel void @k() { ret void }\n";

#[test]
fn unknown_attributes_are_refused_wherever_they_stand() {
    for attribute in ["novel", "novel(1)", "naked", r#""novel""#, r#""amdgpu-no-novel"="1""#] {
        let name = attribute.trim_start_matches('"').split(['"', '(']).next().unwrap();
        let message = format!("the attribute `{name}`");
        let group = format!("\nattributes #0 = {{ nounwind ^{attribute} }}");
        let calls = |call: &str, callee: &str| {
            format!(
                "define amdgpu_kernel void @k() {{\ncall void @f() {call}\nret void }}\ndefine void @f() {callee} {{ ret void }}"
            )
        };
        for text in [
            format!("define amdgpu_kernel void @k() ^{attribute} {{ ret void }}"),
            format!("define amdgpu_kernel void @k(i32 ^{attribute} %x) {{ ret void }}"),
            format!("define amdgpu_kernel void @k() #0 {{ ret void }}{group}"),
            calls(&format!("^{attribute}"), ""),
            calls("#0", "") + &group,
            calls("", "#0") + &group,
        ] {
            refused(&text, Unsupported, &message);
        }
    }
}

#[test]
fn values_that_we_do_not_obey_are_refused() {
    for (attribute, message) in [
        (r#""target-features"="+dpp,+precise-memory""#, "the target feature `+precise-memory`"),
        (r#""target-features"="-novel""#, "the target feature `-novel`"),
        (r#""amdgpu-dx10-clamp"="false""#, "`amdgpu-dx10-clamp` with the value `false`"),
        (r#""amdgpu-dynamic-vgpr-block-size"="16""#, "with the value `16`"),
        (r#""amdgpu-32bit-address-high-bits"="0xffff8000""#, "`amdgpu-32bit-address-high-bits`"),
        (r#""denormal-fp-math"="positive-zero""#, "the denormal mode `positive-zero`"),
        ("!intel_reqd_sub_group_size !{i32 16}", "the metadata `intel_reqd_sub_group_size`"),
        (r#"section ".init""#, "the section `.init`"),
    ] {
        refused(&format!("define amdgpu_kernel void @k() ^{attribute} {{ ret void }}"), Unsupported, message);
    }
    refused_body("store i32 0, ptr %p^, !novel !{}", Unsupported, "the metadata `novel`");
    refused_body(
        r#"call void @llvm.assume(i1 %c) [ "cold"(), ^"deopt"(i32 1) ]"#,
        Unsupported,
        "bundle `deopt`",
    );
    refused_body("call ^swiftcc void @elsewhere()", Unsupported, "the calling convention `swiftcc`");
}

#[test]
fn unknown_parts_of_a_module_are_refused() {
    let flag = |flag: &str| format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, {flag}}}");
    for (text, message) in [
        (&*flag(r#"!"novel", i32 1"#), "the module flag `novel`"),
        (&flag(r#"!"amdgpu_code_object_version", i32 300"#), "code object version 3"),
        (&flag(r#"!"amdgpu.buffer.oob.mode", i32 2"#), "`amdgpu.buffer.oob.mode`"),
        ("@__oclc_ABI_version = weak_odr hidden addrspace(4) constant i32 200", "code object version 2"),
        ("!amdgpu.pal.metadata = !{}", "the named metadata `amdgpu.pal.metadata`"),
        ("@llvm.novel = appending global [0 x i8] zeroinitializer", "the special global `llvm.novel`"),
        ("@i = ifunc void (), ptr @k", "`ifunc`"),
        ("@g = global i32 0, !associated !{}", "the metadata `associated`"),
        ("@g = global i32 0, !absolute_symbol !{i64 8, i64 9}", "outside LDS"),
        ("@g = global i32 0, sanitize_memtag", "`sanitize_memtag`"),
        (
            "@g = internal global ptr null, section \".init_array\"\n@llvm.used = appending global [1 x ptr] [ptr @g]",
            "the section `.init_array`",
        ),
        ("@g = global i64 xor (i64 ptrtoint (ptr @g to i64), i64 1)", "this `xor`"),
        ("@g = global i32 ptrtoint (ptr @g to i32)", "a part of an address"),
        (r#"target datalayout = "E""#, "`E` in the data layout"),
        (r#"target datalayout = "e-p:32:32""#, "`p:32:32`"),
        (r#"target datalayout = "e-i64:32""#, "`i64:32`"),
        (r#"target triple = "amdgpux-amd-amdhsa""#, "not an `amdgcn` triple"),
    ] {
        refused(&format!("{KERNEL}{text}"), Unsupported, message);
    }
    refused(&format!("{KERNEL}@a = alias i8, getelementptr (i8, ptr @a, i64 1)"), Limit, "nesting");
    let mesa = "target triple = \"amdgcn-mesa-mesa3d\"\ndefine amdgpu_kernel void @k() {
        %p = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\nret void }";
    refused(mesa, Unsupported, "hidden arguments of `mesa3d`");
    let both = r#"define amdgpu_kernel void @k() "target-features"="+xnack" { ret void }"#;
    refused(&format!("{both}\n{}", flag(r#"!"amdgpu.xnack", i32 0"#)), Invalid, "both on and off");
}

#[test]
fn both_halves_of_a_denormal_mode_are_read() {
    for (attribute, singles, others) in [
        (r#""denormal-fp-math"="preserve-sign""#, Flush, Flush),
        (
            r#""denormal-fp-math-f32"="preserve-sign,ieee" "denormal-fp-math"="ieee,preserve-sign""#,
            FlushOutputs,
            FlushInputs,
        ),
        (r#""denormal-fp-math"="positive-zero,dynamic""#, Preserve, Preserve),
        ("denormal_fpenv(ieee|preservesign)", FlushInputs, FlushInputs),
        ("denormal_fpenv(preservesign|ieee, float: dynamic)", Preserve, FlushOutputs),
    ] {
        let module = read(&format!("define amdgpu_kernel void @k() {attribute} {{ ret void }}")).module;
        let modes = module.functions.values().next().unwrap().attributes;
        assert_eq!((modes.f32_denormals, modes.f16_f64_denormals), (singles, others), "{attribute}");
    }
}

/// The bits are those that LLVM 24 gives.
#[test]
fn float_literals_of_every_release() {
    for (ty, literal, bits) in [
        ("float", "+inf", 0x7f80_0000u64),
        ("float", "-qnan", 0xffc0_0000),
        ("float", "+nan(0x1)", 0x7fc0_0001),
        ("float", "+snan(0x1)", 0x7f80_0001),
        ("double", "-snan(0x5)", 0xfff0_0000_0000_0005),
        ("float", "-0x1.8p1", 0xc040_0000),
        ("float", "+0x1.p-149", 1),
        ("float", "0.1", 0x3dcc_cccd),
        ("float", "-0.000000e+00", 0x8000_0000),
        ("float", "1.0000000596046448", 0x3f80_0001),
        ("float", "0x36A0000000000000", 1),
        ("half", "0.1", 0x2e66),
        ("half", "f0x3C01", 0x3c01),
        ("bfloat", "0.1", 0x3dcd),
    ] {
        Function::new(&[], ty, &format!("%r = freeze {ty} {literal}")).check(&[], bits.into());
    }
    for literal in ["1.0e50", "1.0e-50", "f0x1", "f0x3FF0000000000000"] {
        refused_body(&format!("%a = fadd float %f, ^{literal}"), Invalid, "not a value of type `float`");
    }
}

#[test]
fn constant_expressions_of_llvm_15() {
    let body = "%r = freeze i32 select (i1 icmp ult (i32 and (i32 7, i32 12), i32 5), i32 lshr (i32 64, i32 2), i32 9)";
    Function::new(&[], "i32", body).check(&[], 16);
}

#[test]
fn a_copy_of_another_modules_variable_is_only_a_declaration() {
    let module = crate::read("@c = available_externally global i32 1\n@g = global ptr @c").module;
    let copy = module.globals.values().find(|global| global.name == "c").unwrap();
    assert!(copy.linkage.is_undefined() && copy.init.is_empty());
}
