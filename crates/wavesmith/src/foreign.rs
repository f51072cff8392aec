//! The formats that people give us and that we do not read, with what to do about each.

use crate::input::code_lines;

pub(crate) struct Format {
    pub name: &'static str,
    pub advice: &'static str,
    /// A binary file starts with one of these.
    magic: &'static [&'static [u8]],
    /// A text has a line with one of these, in any case.
    marks: &'static [&'static str],
}

/// How much of a text is searched for marks.
const LINES: usize = 2000;
const LINE_BYTES: usize = 200;

/// Source whose language does not show.
const SOURCE: Format = Format {
    name: "source code",
    advice: "compile a shader to SPIR-V first, and a kernel to LLVM IR",
    magic: &[],
    marks: &["#include", "#define", "#pragma", "#if"],
};

const fn binary(name: &'static str, magic: &'static [&'static [u8]], advice: &'static str) -> Format {
    Format { name, advice, magic, marks: &[] }
}

const fn text(name: &'static str, marks: &'static [&'static str], advice: &'static str) -> Format {
    Format { name, advice, magic: &[], marks }
}

const FORMATS: &[Format] = &[
    binary(
        "an offload binary of clang's new driver",
        &[b"\x10\xff\x10\xad"],
        "make a bundle with --no-offload-new-driver, or take an image out with llvm-offload-binary",
    ),
    binary(
        "an ELF file",
        &[b"\x7fELF"],
        "`wavesmith disasm` shows a code object; a host object needs clang's --no-offload-new-driver",
    ),
    binary(
        "an archive",
        &[b"!<arch>\n", b"!<thin>\n"],
        "take its members out with llvm-ar x, and give each as a library",
    ),
    binary("UTF-16 text", &[b"\xff\xfe", b"\xfe\xff"], "save it as UTF-8"),
    binary(
        "DXBC or DXIL",
        &[b"DXBC"],
        "compile its HLSL to SPIR-V with dxc -spirv, or translate it: DXBC with vkd3d-compiler, DXIL with dxil-spirv",
    ),
    text("SPIR-V assembly", &["opcapability "], "assemble it first: spirv-as FILE -o FILE.spv"),
    text(
        "GLSL",
        &["#version", "#extension", "layout(", "layout (", "uniform texture", "gl_position", "gl_frag"],
        "compile it to SPIR-V first: glslangValidator -V FILE -o FILE.spv",
    ),
    text(
        "WGSL",
        &[
            "@compute",
            "@vertex",
            "@fragment",
            "@group(",
            "@builtin(",
            "@location(",
            "var<",
            ": f32",
            ": u32",
            ": i32",
            ": vec",
            "-> f32",
            "-> vec",
        ],
        "compile it to SPIR-V first: naga FILE FILE.spv",
    ),
    text(
        "HLSL",
        &[
            "numthreads",
            "rwbuffer<",
            "rwtexture",
            ": position",
            ": texcoord",
            ": color",
            "[shader(",
            "[[vk::",
            ".hlsl",
            "cbuffer ",
            "structuredbuffer<",
            "byteaddressbuffer ",
            "texture2d<",
            "texture2d ",
            "samplerstate ",
            ": register(",
            ":register(",
            ": sv_",
            ":sv_",
        ],
        "compile it to SPIR-V first: dxc -spirv -T PROFILE -E ENTRY FILE -Fo FILE.spv",
    ),
    text(
        "Metal",
        &["metal_stdlib", "[[buffer(", "[[thread_", "[[stage_in"],
        "write the shader in a language that compiles to SPIR-V, such as GLSL or HLSL",
    ),
    text(
        "HIP or CUDA",
        &["__global__", "__device__", "hip_runtime.h"],
        "compile it to LLVM IR first: clang -x hip --offload-arch=PROCESSOR --offload-device-only -O2 -S -emit-llvm FILE",
    ),
    text(
        "OpenCL",
        &["__kernel", "kernel void", "kernel __attribute__", "#pragma opencl", "get_global_id"],
        "compile it to LLVM IR first: clang -target amdgcn-amd-amdhsa -mcpu=PROCESSOR -O2 -S -emit-llvm FILE",
    ),
    text(
        "LLVM's machine IR",
        &["--- |", "tracksregliveness:", "body: "],
        "give the LLVM IR that it was made from",
    ),
    text(
        "MLIR",
        &["module {", "module attributes", "func.func"],
        "lower it to the LLVM dialect, then run mlir-translate --mlir-to-llvmir FILE",
    ),
    text(
        "AMDGPU assembly",
        &[".amdgcn_target", ".amdhsa_kernel", "s_endpgm"],
        "assemble it with `wavesmith asm`",
    ),
];

pub(crate) fn recognize_binary(bytes: &[u8]) -> Option<&'static Format> {
    FORMATS.iter().find(|format| format.magic.iter().any(|magic| bytes.starts_with(magic)))
}

/// The first line that shows a language decides, so LLVM IR costs one line.
pub(crate) fn recognize(bytes: &[u8]) -> Option<&'static Format> {
    if let Some(format) = recognize_binary(bytes) {
        return Some(format);
    }
    let mut guess = None;
    for line in code_lines(bytes).take(LINES) {
        if is_llvm(line) {
            return None;
        }
        let line = String::from_utf8_lossy(&line[..line.len().min(LINE_BYTES)]).to_ascii_lowercase();
        let shows = |format: &&Format| format.marks.iter().any(|mark| line.contains(mark));
        if let Some(format) = FORMATS.iter().find(shows) {
            return Some(format);
        }
        guess = guess.or(Some(&SOURCE).filter(shows));
    }
    guess
}

fn is_llvm(line: &[u8]) -> bool {
    const STARTS: [&[u8]; 7] =
        [b"source_filename", b"target ", b"define ", b"declare ", b"attributes #", b"module asm", b"@\""];
    // The name of a global, a type, a comdat or a metadata node, and then `=`.
    let name = line.split(|&byte| byte == b'=').next().unwrap_or_default();
    let defines = name.len() < line.len() && !name.trim_ascii().contains(&b' ');
    STARTS.iter().any(|start| line.starts_with(start)) || defines && b"@%$!".contains(&line[0])
}
