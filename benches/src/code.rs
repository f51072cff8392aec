//! The size and register use of a code object, measured the same way whoever compiled it.

use anyhow::Result;
use wavesmith_elf::{CodeObject, SymbolKind};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, Tools, llvm_target_args};

#[derive(Clone, Copy)]
pub struct Code {
    /// In all its functions, without padding.
    pub instructions: u64,
    pub registers: Option<Registers>,
    /// The mean over its kernels.
    pub waves_per_simd: f64,
}

/// The most of any kernel.
#[derive(Clone, Copy)]
pub struct Registers {
    pub vgprs: u32,
    pub sgprs: u32,
    pub scratch_bytes: u32,
}

impl Code {
    pub fn of(tools: &Tools, file: &[u8], target: Target) -> Result<Code> {
        let object = CodeObject::parse(file)?;
        let mut args = llvm_target_args(target).to_vec();
        args.extend(["--disassemble", INPUT].map(String::from));
        let listing = tools.run("llvm-objdump-22", &args, file)?;
        let address = |line: &str| u64::from_str_radix(line.split_once("// ")?.1.split_once(':')?.0, 16).ok();
        let addresses: Vec<u64> = String::from_utf8_lossy(&listing).lines().filter_map(address).collect();
        let before = |limit: u64| addresses.partition_point(|&address| address < limit) as u64;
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
            registers: Some(Registers {
                vgprs: kernels().map(|of| of.vgpr_count).max().unwrap_or(0),
                sgprs: kernels().map(|of| of.sgpr_count).max().unwrap_or(0),
                scratch_bytes: kernels().map(|of| of.private_segment_fixed_size).max().unwrap_or(0),
            }),
            waves_per_simd: f64::from(waves.sum::<u32>()) / object.kernels.len().max(1) as f64,
        })
    }
}
