use crate::{Error, ErrorKind};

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
    /// LLVM IR text, as `clang -S -emit-llvm` writes it. Needs the `llvm` feature.
    LlvmIr(&'a [u8]),
    /// Wavesmith's own IR as text.
    IrText(&'a [u8]),
    /// Wavesmith's own IR, from a builder.
    Module(&'a crate::ir::Module),
}

impl<'a> Input<'a> {
    /// Tells the format of a file from its first words. For a format that is not read, such as
    /// GLSL, the error says how to convert it.
    pub fn detect(bytes: &'a [u8]) -> Result<Input<'a>, Error> {
        if [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic))
        {
            return Ok(Input::SpirV(bytes));
        }
        let refuse = |what: &str, help: &str| {
            Err(Error::new(ErrorKind::Unsupported, format!("the input is {what}, which is not read"))
                .with_help(help))
        };
        match first_word(bytes) {
            _ if bytes.starts_with(b"\x7fELF") => {
                refuse("an ELF file", "`wavesmith disasm` shows a code object")
            }
            _ if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") => {
                refuse("UTF-16 text", "save it as UTF-8")
            }
            b"ir" | b"global" | b"func" | b"kernel" | b"compute" | b"vertex" | b"primitive" | b"pixel"
                if !is_opencl(bytes) =>
            {
                Ok(Input::IrText(bytes))
            }
            b"OpCapability" => refuse("SPIR-V assembly", "assemble it first: spirv-as FILE -o FILE.spv"),
            b"#version" => refuse("GLSL", "compile it to SPIR-V first: glslangValidator -V FILE -o FILE.spv"),
            b"#include" | b"#define" | b"#pragma" | b"kernel" | b"__kernel" | b"__global__" => refuse(
                "source code",
                "compile it to LLVM IR first; for OpenCL: clang -target amdgcn-amd-amdhsa -mcpu=PROCESSOR -O2 -S -emit-llvm FILE",
            ),
            _ => Ok(Input::LlvmIr(bytes)),
        }
    }

    pub(crate) fn bytes(&self) -> &'a [u8] {
        match *self {
            Input::SpirV(bytes) | Input::LlvmIr(bytes) | Input::IrText(bytes) => bytes,
            Input::Module(_) => &[],
        }
    }
}

/// The words of a text, without comment lines in the style of LLVM or of C.
pub(crate) fn words(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).split(|&byte| byte == b'\n');
    let code = lines.filter(|line| !matches!(line.trim_ascii_start().first(), Some(b';' | b'/' | b'*')));
    code.flat_map(|line| line.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty())
}

fn first_word(bytes: &[u8]) -> &[u8] {
    words(bytes).next().unwrap_or_default()
}

/// OpenCL and our own text can both start with `kernel`.
fn is_opencl(bytes: &[u8]) -> bool {
    words(bytes).nth(1) == Some(b"void")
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
        for (text, tool) in [
            ("// blur\n#version 450", "glslangValidator"),
            ("; SPIR-V\n   OpCapability Shader", "spirv-as"),
            ("/* add\n */\nkernel void add(", "clang"),
        ] {
            assert!(detect(text).unwrap_err().to_string().contains(tool));
        }
    }
}
