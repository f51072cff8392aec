//! The size and register use of a code object, measured the same way whoever compiled it.

use anyhow::Result;
use wavesmith_elf::{CodeObject, SymbolKind};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, Tools, llvm_target_args};

#[derive(Clone, Copy)]
pub struct Code {
    /// In all its functions, without padding.
    pub instructions: u64,
    pub matrix_loop: Option<MatrixLoop>,
    pub registers: Option<Registers>,
    /// The mean over its kernels.
    pub waves_per_simd: f64,
}

/// The innermost loop that multiplies matrices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatrixLoop {
    pub instructions: u32,
    /// Its matrix instructions. They show if one side has unrolled it.
    pub products: u32,
}

impl MatrixLoop {
    /// `lines` are those of llvm-objdump with their addresses. A loop runs from a backward branch's target to it.
    fn find(lines: &[(u64, &str)]) -> Option<MatrixLoop> {
        let closed_by = |(last, &(address, line)): (usize, &(u64, &str))| {
            let mut words = line.split_whitespace();
            words.next().filter(|name| *name == "s_branch" || name.starts_with("s_cbranch"))?;
            let offset = words.next()?.parse::<u16>().ok()?.cast_signed();
            let target = address.checked_add_signed(4 + 4 * i64::from(offset))?;
            let body = lines.get(lines.partition_point(|line| line.0 < target)..=last)?;
            let products =
                body.iter().filter(|line| ["wmma", "mfma"].iter().any(|it| line.1.contains(it))).count()
                    as u32;
            (products > 0).then_some(MatrixLoop { instructions: body.len() as u32, products })
        };
        lines.iter().enumerate().filter_map(closed_by).min_by_key(|found| found.instructions)
    }
}

/// The most of any kernel.
#[derive(Clone, Copy)]
pub struct Registers {
    pub vgprs: u32,
    pub sgprs: u32,
    pub scratch_bytes: u32,
}

impl Code {
    /// Two stages of a pipeline together.
    pub fn followed_by(self, next: Code) -> Code {
        let waves_per_simd = self.waves_per_simd.min(next.waves_per_simd);
        Code { instructions: self.instructions + next.instructions, waves_per_simd, ..self }
    }

    pub fn of(tools: &Tools, file: &[u8], target: Target) -> Result<Code> {
        let object = CodeObject::parse(file)?;
        let mut args = llvm_target_args(target).to_vec();
        args.extend(["--disassemble", INPUT].map(String::from));
        let listing = tools.run("llvm-objdump-22", &args, file)?;
        let address = |line: &str| u64::from_str_radix(line.split_once("// ")?.1.split_once(':')?.0, 16).ok();
        let listing = String::from_utf8_lossy(&listing);
        let lines: Vec<_> = listing.lines().filter_map(|line| Some((address(line)?, line))).collect();
        let before = |limit: u64| lines.partition_point(|line| line.0 < limit) as u64;
        let functions = object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);

        let kernels = || object.kernels.iter().map(|kernel| &kernel.metadata);
        let waves = kernels().map(|of| {
            target.waves_per_simd(
                of.vgpr_count,
                of.sgpr_count,
                of.group_segment_fixed_size,
                of.max_flat_workgroup_size,
            )
        });
        Ok(Code {
            instructions: functions
                .map(|function| before(function.address + function.size) - before(function.address))
                .sum(),
            matrix_loop: MatrixLoop::find(&lines),
            registers: Some(Registers {
                vgprs: kernels().map(|of| of.vgpr_count).max().unwrap_or(0),
                sgprs: kernels().map(|of| of.sgpr_count).max().unwrap_or(0),
                scratch_bytes: kernels().map(|of| of.private_segment_fixed_size).max().unwrap_or(0),
            }),
            waves_per_simd: f64::from(waves.sum::<u32>()) / object.kernels.len().max(1) as f64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_matrix_loop_is_the_innermost_with_a_product() {
        let code = [
            "s_cbranch_scc0 6",
            "s_nop 0",
            "v_wmma_f32",
            "s_nop 0",
            "s_branch 65534",
            "s_cbranch_scc1 65532",
            "s_branch 65530",
        ];
        let lines: Vec<_> = (0..).step_by(4).zip(code).collect();
        assert_eq!(MatrixLoop::find(&lines), Some(MatrixLoop { instructions: 4, products: 1 }));
        assert_eq!(MatrixLoop::find(&lines[..5]), None);
    }
}
