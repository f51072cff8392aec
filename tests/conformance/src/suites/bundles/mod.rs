//! Offload bundles: we read each form that clang writes, and clang's and AMD's tools read ours.

use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use wavesmith::{Compiler, Input, Library, Options, bundle};
use wavesmith_emulator::{Argument, Device, Dispatch};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, OUTPUT, output};

use super::clients::comgr_client;
use crate::case::{Case, Outcome};
use crate::context::Context;

const BUNDLER: &str = "clang-offload-bundler-22";
/// The targets of each bundle. A kernel stores the place of its own in this list.
const TARGETS: [&str; 7] =
    ["gfx803", "gfx900:xnack+", "gfx900:xnack-", "gfx10-1-generic", "gfx1030", "gfx11-generic", "gfx1201"];
/// A GPU for each of them.
const GPUS: [&str; 7] =
    ["gfx803", "gfx900:xnack+", "gfx900:xnack-", "gfx1012:xnack-", "gfx1030", "gfx1151", "gfx1201"];

const SOURCE: &str = r#"
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);
extern "C" __attribute__((device, used)) int place() {
#if defined __gfx803__
    return 0;
#elif defined __gfx900__
    return 2 - __amdgcn_feature_xnack__;
#elif defined __gfx10_1_generic__
    return 3;
#elif defined __gfx1030__
    return 4;
#elif defined __gfx11_generic__
    return 5;
#else
    return 6;
#endif
}
extern "C" __attribute__((global)) void which(int *out) { *out = place(); }
"#;

const CALLER: &[u8] = b"declare i32 @place()
define amdgpu_kernel void @ask(ptr addrspace(1) %out) {
  %place = call i32 @place()
  store i32 %place, ptr addrspace(1) %out
  ret void
}";

/// How an entry becomes a code object.
#[derive(Clone, Copy)]
enum Step {
    Compile,
    Link,
    Assemble,
    Extract,
}

const FORMS: [(&str, &str, Step); 9] = [
    ("objects", "--offload-device-only -c", Step::Extract),
    ("compressed objects", "--offload-device-only -c --offload-compress", Step::Extract),
    ("host object", "-c", Step::Extract),
    ("bitcode", "--offload-device-only -c -emit-llvm --gpu-bundle-output", Step::Compile),
    ("compressed bitcode beside the host's", "-c -emit-llvm -fgpu-rdc --offload-compress", Step::Compile),
    ("bitcode in a host object", "-c -fgpu-rdc", Step::Compile),
    ("library", "--offload-device-only -c -emit-llvm -fgpu-rdc --gpu-bundle-output", Step::Link),
    ("text", "--offload-device-only -S -emit-llvm --gpu-bundle-output", Step::Compile),
    ("assembly", "--offload-device-only -S --gpu-bundle-output", Step::Assemble),
];

pub fn run(context: &Context) -> Result<Vec<Case>> {
    context.tools.require(&["clang-22", BUNDLER])?;
    let folder = tempfile::tempdir()?;
    let client = comgr_client(folder.path(), include_bytes!("lookup.c"))?;
    // A case covers all generations at once.
    let case = |name: &str, check: &dyn Fn() -> Result<()>| {
        let is_wanted = context.wants_stage("kernel") && context.wants_case(name);
        is_wanted
            .then(|| Case::new(name, context.targets[0], Outcome::of(|| check().map(|()| Outcome::Passed))))
    };
    let read =
        |&(name, flags, step): &(&str, &str, Step)| case(name, &|| read(&clang(context, flags)?, step));
    let mut cases: Vec<_> = FORMS.par_iter().filter_map(read).collect();
    cases.extend(case("ours", &|| write(context, &client)));
    Ok(cases)
}

fn clang(context: &Context, flags: &str) -> Result<Vec<u8>> {
    let args = format!(
        "-x hip -nogpuinc -nogpulib -O1 --offload-arch={} {flags} {INPUT} -o {OUTPUT}",
        TARGETS.join(",")
    );
    context.tools.run("clang-22", &Vec::from_iter(args.split(' ')), SOURCE.as_bytes())
}

fn read(file: &[u8], step: Step) -> Result<()> {
    let mut options = Options::default();
    if let Step::Link = step {
        options.libraries.push(Library::new("bundle", file)?);
    }
    for (place, (target, gpu)) in (0u32..).zip(TARGETS.into_iter().zip(GPUS)) {
        let object = match step {
            Step::Compile => {
                Compiler::new().compile(&gpu.parse()?, Input::detect(file)?, &options)?.into_elf()
            }
            Step::Link => Compiler::new().compile(&gpu.parse()?, Input::LlvmIr(CALLER), &options)?.into_elf(),
            Step::Assemble => wavesmith::assemble(&target.parse()?, file)?.into_elf(),
            Step::Extract => bundle::extract(file, Some(&gpu.parse()?))?.contents,
        };
        let mut device = Device::default();
        let mut program = device.load(&object)?;
        program.move_to(gpu.parse::<Target>()?)?;
        let out = device.memory.allocate(&[0xff; 4]);
        device.run(
            &program,
            &Dispatch::new(program.kernel_names()[0], [1; 3], [1; 3], vec![Argument::Buffer(out)]),
        )?;
        ensure!(device.memory.read(out, 4)? == place.to_le_bytes(), "{gpu} runs another entry");
    }
    Ok(())
}

fn write(context: &Context, client: &Path) -> Result<()> {
    let text = clang(context, "--offload-device-only -S -emit-llvm --gpu-bundle-output")?;
    let compile =
        |target: &str| Compiler::new().compile(&target.parse()?, Input::Bundle(&text), &Options::default());
    let objects =
        TARGETS.into_iter().map(|target| Ok(compile(target)?.into_elf())).collect::<Result<Vec<_>>>()?;
    let ours = bundle::write(&objects)?;
    read(&ours, Step::Extract)?;

    let list = |file: &[u8]| {
        let listed =
            String::from_utf8(context.tools.run(BUNDLER, &["-list", "-type=o", "-input", INPUT], file)?)?;
        let mut ids: Vec<_> =
            listed.lines().filter(|id| !id.starts_with("host-")).map(String::from).collect();
        ids.sort();
        anyhow::Ok(ids)
    };
    ensure!(
        list(&ours)? == list(&clang(context, "--offload-device-only -c")?)?,
        "clang names its entries otherwise"
    );
    for (target, object) in TARGETS.into_iter().zip(&objects) {
        let isa = format!("amdgcn-amd-amdhsa--{target}");
        let args =
            ["-unbundle", "-type=o", &format!("-targets=hipv4-{isa}"), "-input", INPUT, "-output", OUTPUT];
        ensure!(context.tools.run(BUNDLER, &args, &ours)? == *object, "the bundler gives another {target}");
        let found = output(Command::new(client).arg(isa), &ours)?;
        let (offset, size) = found.trim().split_once(' ').context("comgr gives no place")?;
        ensure!(ours[offset.parse()?..][..size.parse()?] == *object, "comgr finds another {target}");
    }
    Ok(())
}
