use crate::{Error, ErrorKind, foreign};

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const SPIRV_MAGIC: u32 = 0x0723_0203;

/// The most bytes that one input may have.
pub const MAX_INPUT_BYTES: usize = wavesmith_ir::limits::MAX_INPUT_BYTES;

/// What to compile.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A SPIR-V module. Needs the `spirv` feature.
    SpirV(&'a [u8]),
    /// LLVM IR, as bitcode (`clang -c -emit-llvm`) or as text (`clang -S -emit-llvm`). Needs the `llvm` feature.
    LlvmIr(&'a [u8]),
    /// Wavesmith's own IR as text.
    IrText(&'a [u8]),
    /// Wavesmith's own IR, from a builder.
    Module(&'a crate::ir::Module),
    /// One of clang's [offload bundles](crate::bundle). The entry that fits the target is compiled.
    Bundle(&'a [u8]),
}

impl<'a> Input<'a> {
    /// Tells the format of a file from its first words. For a format that is not read, such as
    /// GLSL, the error says how to convert it.
    pub fn detect(bytes: &'a [u8]) -> Result<Input<'a>, Error> {
        if [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic))
        {
            return Ok(Input::SpirV(bytes));
        }
        if crate::bundle::is_bundle(bytes) {
            return Ok(Input::Bundle(bytes));
        }
        #[cfg(feature = "llvm")]
        if wavesmith_llvm::is_bitcode(bytes) {
            return Ok(Input::LlvmIr(bytes));
        }
        let mut words = words(bytes);
        // OpenCL can start with `kernel` too.
        if let Some(
            b"ir" | b"global" | b"func" | b"kernel" | b"compute" | b"vertex" | b"primitive" | b"pixel",
        ) = words.next()
            && !words.next().is_some_and(|word| word == b"void" || word.starts_with(b"__attribute__"))
        {
            return Ok(Input::IrText(bytes));
        }
        match foreign::recognize(bytes) {
            Some(format) => Err(Error::new(
                ErrorKind::Unsupported,
                format!("the input is {}, which is not read", format.name),
            )
            .with_help(format.advice)),
            None => Ok(Input::LlvmIr(bytes)),
        }
    }

    pub(crate) fn bytes(&self) -> &'a [u8] {
        match *self {
            Input::SpirV(bytes) | Input::LlvmIr(bytes) | Input::IrText(bytes) | Input::Bundle(bytes) => bytes,
            Input::Module(_) => &[],
        }
    }
}

/// The lines of a text, trimmed, without those that are comments in the style of LLVM or of C.
pub(crate) fn code_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).split(|&byte| byte == b'\n');
    let mut in_comment = false;
    lines.map(<[u8]>::trim_ascii).filter_map(move |mut line| {
        if in_comment || line.starts_with(b"/*") {
            let end = line.windows(2).position(|pair| pair == b"*/");
            in_comment = end.is_none();
            line = line[end? + 2..].trim_ascii();
        }
        (!matches!(line.first(), None | Some(b';' | b'/'))).then_some(line)
    })
}

pub(crate) fn words(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    code_lines(bytes).flat_map(|line| line.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_are_told_apart() {
        let detect = |text: &'static str| Input::detect(text.as_bytes());
        assert!(matches!(detect("\u{feff}; ModuleID = 'k.cl'\r\ntarget triple"), Ok(Input::LlvmIr(_))));
        assert!(matches!(detect("; a comment\nkernel \"k\" {"), Ok(Input::IrText(_))));
        assert!(matches!(detect("\x03\x02\x23\x07"), Ok(Input::SpirV(_))));
        for llvm in ["@compute = global i32 0", "%cbuffer = type { i32 }", "declare void @SV_Target()", ""] {
            assert!(matches!(detect(llvm), Ok(Input::LlvmIr(_))), "{llvm}");
        }
    }

    #[test]
    fn each_foreign_format_gets_its_own_advice() {
        for (text, name, tool) in [
            (&b"// blur\n#version 450"[..], "GLSL", "glslangValidator"),
            (b"layout(location = 0) out vec4 o;", "GLSL", "glslangValidator"),
            (b"; SPIR-V\n   OpCapability Shader", "SPIR-V assembly", "spirv-as"),
            (b"/* add\n */\nkernel void add(", "OpenCL", "-target amdgcn"),
            (b"#pragma once\ntypedef int t;\n__kernel void add(", "OpenCL", "-target amdgcn"),
            (
                b"#include <hip/hip_runtime.h>\nextern \"C\" __global__ void k()",
                "HIP",
                "--offload-device-only",
            ),
            (b"#include \"common.hlsli\"\nRWStructuredBuffer<uint> v;", "HLSL", "dxc -spirv"),
            (b"float4 main(float2 t : TEXCOORD0) : SV_TARGET {", "HLSL", "dxc -spirv"),
            (b"struct S { a: u32 }\n@group(0) @binding(0) var<storage> s: S;", "WGSL", "naga"),
            (b"@compute @workgroup_size(1)\nfn main() {}", "WGSL", "naga"),
            (b"#include <metal_stdlib>\nkernel void k(", "Metal", "SPIR-V"),
            (b"#include \"k.h\"\nint f();", "source code", "SPIR-V"),
            (b"float4 main(float4 p : POSITION) : COLOR {", "HLSL", "dxc -spirv"),
            (b"/* from a\n #version 450 shader\n*/ [ numthreads(1, 1, 1) ]", "HLSL", "dxc -spirv"),
            (b"uniform texture2D t;", "GLSL", "glslangValidator"),
            (b"fn half(x: f32) -> f32 {", "WGSL", "naga"),
            (b"kernel void f(device float *a [[buffer(0)]])", "Metal", "SPIR-V"),
            (b"module {\n  tt.func @k()", "MLIR", "mlir-translate"),
            (b"DXBC\x01\x02", "DXBC or DXIL", "dxil-spirv"),
            (b"\x10\xff\x10\xad\x01", "offload binary", "--no-offload-new-driver"),
            (b"# RUN: llc\n--- |\n  define void @f() {", "machine IR", "LLVM IR"),
            (b"\t.amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"", "assembly", "wavesmith asm"),
        ] {
            let message = Input::detect(text).unwrap_err().to_string();
            assert!(message.contains(name) && message.contains(tool), "{name}: {message}");
        }
    }
}
