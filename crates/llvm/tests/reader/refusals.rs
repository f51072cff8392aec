//! What must be refused, and where.

use wavesmith_ir::verify_module;
use wavesmith_llvm::ErrorKind::{self, Invalid, Limit, Unsupported};

use crate::spelling::CLEAN;

/// `^` marks where the error must point.
#[track_caller]
pub fn refused(marked: &str, kind: ErrorKind, message: &str) {
    let error =
        wavesmith_llvm::read(marked.replace('^', "").as_bytes(), &Default::default()).expect_err(marked);
    assert!(error.to_string().contains(message) && error.kind() == kind, "{error:?} in {marked}");
    assert!(marked.find('^').is_none_or(|offset| offset == error.offset()), "{error:?} in {marked}");
}

#[track_caller]
pub fn refused_body(body: &str, kind: ErrorKind, message: &str) {
    let text = format!(
        "define amdgpu_kernel void @k(i32 %i, float %f, i1 %c, ptr %p) {{\nentry:\n{body}\nret void\n}}"
    );
    refused(&(text + "\ndeclare void @elsewhere()\n@g = external addrspace(1) global i32"), kind, message);
}

#[test]
fn ill_typed_instructions() {
    refused_body("%a = add i64 ^%i, 1", Invalid, "`%i` is `i64` here, but `i32` elsewhere");
    refused_body("^%a = add float %f, %f", Invalid, "`add`: the type `float` does not fit");
    refused_body("%a = fadd float %f, ^1.0e60", Invalid, "not a value of type `float`");
    refused_body("^%a = zext i32 %i to i16", Invalid, "cannot turn `i32` into `i16`");
    refused_body("^%a = bitcast ptr %p to i64", Invalid, "cannot turn");
    refused_body("^%a = load i32, i32 %i", Invalid, "`load`");
    refused_body("^%a = store i32 0, ptr %p", Invalid, "no value");
    refused_body("^%a = getelementptr { i32 }, ptr %p, i32 0, i32 %i", Invalid, "index");
    refused_body("^%a = extractvalue { i32 } poison, 1", Invalid, "no member");
    refused_body("^%a = call float @llvm.fma.f32(float %f, float %f)", Invalid, "number of arguments");
    refused_body("^%a = call i64 @llvm.amdgcn.workitem.id.x()", Invalid, "llvm.amdgcn.workitem.id.x");
    refused_body("^%a = call i32 @llvm.amdgcn.ds.swizzle(i32 %i, i32 %i)", Invalid, "constant");
    refused_body("^ret i32 0", Invalid, "expected `void`, found `i32`");
}

#[test]
fn ill_formed_control_flow() {
    refused_body("%a = add i32 ^%missing, 1", Invalid, "`%missing` is not defined");
    refused_body("^%i = add i32 1, 1", Invalid, "defined twice");
    refused_body("%a = bitcast i32 ^%b to float\n%b = add i32 %i, 1", Invalid, "does not dominate");
    refused_body(
        "br i1 %c, label %x, label %y\nx: %a = freeze i32 %i\nbr label %y\ny: %b = add i32 ^%a, 1",
        Invalid,
        "does not dominate",
    );
    refused_body(
        "br i1 %c, label %x, label %y\nx: br label %y\ny: ^%a = phi i32 [ 0, %x ]",
        Invalid,
        "lacks a value",
    );
    refused_body("br label %y\ny: %a = phi i32 [ 0, %entry ], [ ^1, %y ]", Invalid, "no predecessor");
    refused_body("^br label %entry", Invalid, "entry block");
    refused_body("%a = add i32 %i, 1\n^next:", Invalid, "expected an instruction");
    refused_body("^switch i32 %i, label %y [ i32 1, label %y i32 1, label %y ]\ny:", Invalid, "twice");
}

#[test]
fn unsupported_constructs_are_named() {
    refused_body("^call void asm \"\", \"*m\"(ptr null)", Unsupported, "assembly constraint `*m`");
    refused_body("^call void asm \"\", \"0\"(i32 1)", Invalid, "tied to no free output");
    refused_body("^call void @k(i32 0, float 0.0, i1 0, ptr null)", Unsupported, "entry point `@k`");
    refused_body("^call amdgpu_kernel void %p()", Unsupported, "convention of an entry point");
    refused_body("^call void @llvm.va_start(ptr %p)", Invalid, "not variadic");
    refused_body("^call void (i32, ...) %p()", Invalid, "number of arguments");
    refused_body("^call void %p(ptr byval([99999 x i8]) %p)", Limit, "`byval`");
    refused_body(
        "%a = call float ^@llvm.amdgcn.rcp.legacy(float %f)",
        Unsupported,
        "`llvm.amdgcn.rcp.legacy`",
    );
    refused_body("%a = call float @llvm.amdgcn.tanh.f32(float %f)", Unsupported, "amdgcn.tanh");
    refused_body("%a = fpext float %f to ^fp128", Unsupported, "`fp128`");
    refused("^define amdgpu_cs_chain void @f() { ret void }", Unsupported, "`amdgpu_cs_chain`");
    refused("^target triple = \"x86_64-linux-gnu\"", Unsupported, "`x86_64-linux-gnu`");
    refused("^__kernel void k() {}", Invalid, "LLVM IR");
}

#[test]
fn limits_hold_on_a_small_stack() {
    let check = || {
        let nested = |open: &str, inner: &str, close: &str| open.repeat(5000) + inner + &close.repeat(5000);
        refused_body(&format!("%a = load {}, ptr %p", nested("[1 x ", "i8", "]")), Limit, "nesting");
        refused_body(
            &format!("store i32 {}, ptr %p", nested("add (i32 1, i32 ", "1", ")")),
            Limit,
            "nesting",
        );
        refused_body(
            &format!("store ptr {}, ptr %p", nested("getelementptr (i8, ptr ", "null", ", i32 1)")),
            Limit,
            "nesting",
        );
        refused_body("%a = load <5000 x i8>, ptr %p", Limit, "length of the vector");
        refused_body("%a = load [4000000000 x {}], ptr %p", Limit, "scalars");
        refused_body("%a = load i5000, ptr %p", Limit, "width");
        refused("%a = type { %a }\ndefine amdgpu_kernel void @k(%a %x) { ret void }", Limit, "nesting");
        refused(
            "@g = global [4000000000 x i32] zeroinitializer\ndefine amdgpu_kernel void @k() { ret void }",
            Limit,
            "globals",
        );
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_text_that_is_cut_short_gives_no_code() {
    for length in 0..CLEAN.len() {
        let output = wavesmith_llvm::read(&CLEAN.as_bytes()[..length], &Default::default());
        assert!(
            output.is_err() || output.is_ok_and(|output| output.module.functions.is_empty()),
            "{}",
            &CLEAN[..length]
        );
    }
}

#[test]
fn a_damaged_text_is_refused_or_well_formed() {
    for position in 0..CLEAN.len() {
        for byte in *b" 0%{\"x" {
            let mut text = CLEAN.as_bytes().to_vec();
            text[position] = byte;
            if let Ok(output) = wavesmith_llvm::read(&text, &Default::default()) {
                verify_module(&output.module).unwrap();
            }
        }
    }
}
