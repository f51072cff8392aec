//! Kernels that try an intrinsic on each lane's own inputs. Each must give its stated results, first from llc's code,
//! which judges the emulator, and then from ours.

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith::{Input, OptLevel};
use wavesmith_emulator::{Argument, Device, Dispatch, Options};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, OUTPUT, llvm_target_args};

use crate::case::{Case, Outcome, wave_sizes};
use crate::context::Context;
use crate::{compile, encoding};

const LLC: &str = "llc-22";

/// So many `lanes` run `@k`, in workgroups of one wave. It takes a buffer for each input and one for the output.
pub struct Kernel {
    pub name: String,
    pub text: String,
    pub lanes: u32,
    pub inputs: Vec<Vec<u32>>,
    /// Each dword of the output, and the bits of it that matter.
    pub expected: Vec<(u32, u32)>,
}

pub fn run(context: &Context, kernels_of: impl Fn(Target) -> Vec<Kernel>) -> Result<Vec<Case>> {
    context.tools.require(&[LLC])?;
    context.tools.require(&encoding::TOOLS)?;
    let targets = context.targets.iter().flat_map(|&processor| wave_sizes(processor));
    let mut jobs: Vec<_> =
        targets.flat_map(|target| kernels_of(target).into_iter().map(move |it| (target, it))).collect();
    jobs.retain(|(_, kernel)| context.wants_stage("kernel") && context.wants_case(&kernel.name));
    let case = |(target, kernel): &(Target, Kernel)| {
        let name = format!("{} in wave{}", kernel.name, target.wave_size().lanes());
        Case::new(name, *target, Outcome::of(|| check(context, kernel, *target)))
    };
    Ok(jobs.par_iter().map(case).collect())
}

fn check(context: &Context, kernel: &Kernel, target: Target) -> Result<Outcome> {
    let text = format!("target triple = \"amdgcn-amd-amdhsa\"\n{}", kernel.text);
    context.keep(&kernel.name, target, "ll", text.as_bytes())?;
    let options = ["-O2", "-filetype=obj", INPUT, "-o", OUTPUT].map(String::from);
    let args: Vec<_> = llvm_target_args(target).into_iter().chain(options).collect();
    let theirs = context.tools.run(LLC, &args, text.as_bytes())?;
    kernel.run(target, &theirs, Options::for_any_compiler()).context("llc's code")?;
    for opt_level in [OptLevel::Full, OptLevel::Minimal] {
        let mut options = compile::options();
        options.opt_level = opt_level;
        match compile::compile(context, &kernel.name, Input::LlvmIr(text.as_bytes()), target, &options)? {
            Ok(ours) => kernel
                .run(target, ours.elf(), Options::default())
                .with_context(|| format!("{opt_level:?}"))?,
            Err(refusal) => return Ok(refusal),
        }
    }
    Ok(Outcome::Passed)
}

impl Kernel {
    fn run(&self, target: Target, object: &[u8], options: Options) -> Result<()> {
        let mut device = Device::new(options);
        let program = device.load(object)?;
        let blank = vec![0xcdcd_cdcd; self.expected.len()];
        let bytes = |dwords: &Vec<u32>| dwords.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
        let buffers: Vec<_> =
            self.inputs.iter().chain([&blank]).map(|it| device.memory.allocate(&bytes(it))).collect();
        let arguments = buffers.iter().copied().map(Argument::Buffer).collect();
        let group = [target.wave_size().lanes(), 1, 1];
        device.dispatch(&program, &Dispatch::new("k", [self.lanes, 1, 1], group, arguments))?;
        let output = device.memory.read(buffers[self.inputs.len()], 4 * blank.len())?;
        for (index, (&found, &(wanted, mask))) in output.as_chunks().0.iter().zip(&self.expected).enumerate()
        {
            let found = u32::from_le_bytes(found);
            ensure!((found ^ wanted) & mask == 0, "dword {index} is {found:#010x}, not {wanted:#010x}");
        }
        Ok(())
    }
}

/// The text of `@k`. It loads this lane's `%in0`, `%in1` and so on, runs `body`, and stores `%out`.
pub fn kernel_text(inputs: &[&str], output: &str, body: &str) -> String {
    let mut text = "define amdgpu_kernel void @k(".to_owned();
    text.extend((0..inputs.len()).map(|index| format!("ptr addrspace(1) %buffer{index}, ")));
    text += "ptr addrspace(1) %results) {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %size = call i32 @llvm.amdgcn.wavefrontsize()
  %first = mul i32 %group, %size
  %id = add i32 %first, %lane\n";
    text.extend(inputs.iter().enumerate().map(|(index, ty)| {
        format!(
            "  %at{index} = getelementptr {ty}, ptr addrspace(1) %buffer{index}, i32 %id
  %in{index} = load {ty}, ptr addrspace(1) %at{index}, align 4\n"
        )
    }));
    text + &format!(
        "  {body}
  %to = getelementptr {output}, ptr addrspace(1) %results, i32 %id
  store {output} %out, ptr addrspace(1) %to, align 4
  ret void
}}\n"
    )
}
