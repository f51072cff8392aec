//! A fault that the compiler once had, which the emulator must report with its default options.

use anyhow::{Result, bail, ensure};
use wavesmith_emulator::{Argument, Device, Dispatch, Error, Fault, Staleness};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, OUTPUT, Tools, llvm_target_args};

pub const NAME: &str = "scalar-load-after-acquire";
pub const PROCESSOR: &str = "gfx1030";

pub fn check(tools: &Tools, target: Target) -> Result<()> {
    let mut args = llvm_target_args(target).to_vec();
    args.extend(["--triple=amdgcn-amd-amdhsa", "--filetype=obj", INPUT, "-o", OUTPUT].map(String::from));
    let object = tools.run("llvm-mc-22", &args, include_bytes!("scalar-load-after-acquire.s"))?;
    let mut device = Device::default();
    let program = device.load(&object)?;
    let arguments = [(); 3].map(|()| Argument::Buffer(device.memory.allocate(&[0; 8])));
    let result = device.dispatch(&program, &Dispatch::new("k", [128, 1, 1], [128, 1, 1], arguments.into()));
    let Err(Error::Trap(trap)) = &result else { bail!("it gives {result:?}") };
    let names_both = matches!(&trap.fault, Fault::Stale(read)
        if read.cause == Staleness::ScalarCache
            && read.write.instruction == "global_store_dword v0, v1, s[0:1] offset:4"
            && trap.site.instruction == "s_load_dword s0, s[0:1], 0x4");
    ensure!(names_both, "it gives {trap:?}");
    Ok(())
}
