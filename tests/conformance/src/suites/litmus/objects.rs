//! A litmus program's code from each compiler, and how to run it.

use anyhow::{Context as _, Result};
use wavesmith::{Compiler, Input};
use wavesmith_elf::pal::{ComputeRegisters, HardwareStage, Pipeline, Stage, UserData};
use wavesmith_elf::{CodeObject, Container, Function, Mode, Resources};
use wavesmith_emulator::{Argument, Device, Dispatch, Error, Options, Step, WaveOrder};
use wavesmith_isa::Target;
use wavesmith_test_support::{INPUT, OUTPUT, Radv, Tools, llvm_target_args};

use super::programs::{CELL_BYTES, Language, Program};
use crate::suites::memory_model::in_mode_of;
use crate::{compile, spirv};

/// No test needs a hundredth of this.
const STEP_LIMIT: u64 = 200_000;
/// RADV's first two user SGPRs point to its rings. Push constants follow.
const RADV_PUSH_SGPR: usize = 2;

#[derive(Clone)]
pub struct Object {
    pub file: Vec<u8>,
    /// With the wave size and the mode of the code.
    pub target: Target,
    /// The entry of the user data that takes the pointer. A kernel has it as its argument.
    pointer_entry: Option<usize>,
    /// With the errata that its compiler does not avoid.
    options: Options,
}

/// The cells after a run, and its trace.
pub type Run = (Vec<u8>, Vec<Step>);

/// LLVM IR or a SPIR-V module.
pub fn input(tools: &Tools, program: &Program) -> Result<Vec<u8>> {
    let source = program.source();
    match program.language {
        Language::Llvm => {
            let options = "-x c -target amdgcn-amd-amdhsa -nogpulib -O2 -S -emit-llvm".split(' ');
            tools.run(
                "clang-22",
                &options.chain([INPUT, "-o", OUTPUT]).collect::<Vec<_>>(),
                source.as_bytes(),
            )
        }
        Language::Spirv => spirv::from_glsl(tools, source.as_bytes(), "comp", "vulkan1.3"),
    }
}

impl Object {
    pub fn ours(program: &Program, input: &[u8], target: Target) -> Result<Object> {
        let input =
            if program.language == Language::Llvm { Input::LlvmIr(input) } else { Input::SpirV(input) };
        let output = Compiler::new().compile(&target.into(), input, &compile::options())?;
        let push = output.pipeline().and_then(|pipeline| pipeline.layout.as_ref()?.push_constants);
        let pointer_entry = push.map(|push| push.entry as usize);
        let target = in_mode_of(&CodeObject::parse(output.elf())?, target);
        Ok(Object { file: output.elf().to_vec(), target, pointer_entry, options: Options::default() })
    }

    pub fn from_llc(tools: &Tools, ir: &[u8], target: Target) -> Result<Object> {
        // llc 22 overlooks an acquire in a loop of compare-and-swaps, and reads a lock's data through the scalar cache.
        let options = ["-O2", "-amdgpu-scalarize-global-loads=false", "-filetype=obj", INPUT, "-o", OUTPUT];
        let args: Vec<_> = llvm_target_args(target).into_iter().chain(options.map(String::from)).collect();
        Ok(Object {
            file: tools.run("llc-22", &args, ir)?,
            target,
            pointer_entry: None,
            options: Options::for_any_compiler(),
        })
    }

    /// Wraps RADV's listing as a PAL pipeline.
    pub fn from_aco(radv: &mut Radv, program: &Program, module: &[u8], target: Target) -> Result<Object> {
        let compiled = radv.compile(module)?;
        let figure = |name| compiled.figure(name).map(|figure| figure as u32);
        let resources = Resources {
            sgprs: target.properties().sgprs,
            vgprs: figure("VGPRs")?,
            lds_bytes: figure("LDS size")?,
            uses_vcc: true,
            ..Resources::default()
        };
        // RADV's own choice.
        let target = target.with_cu_mode(resources.lds_bytes != 0);
        let function = Function {
            name: "litmus".into(),
            code: compiled.instructions(target)?.into_iter().flat_map(|(_, words)| words).collect(),
            references: Vec::new(),
            resources,
            mode: Mode { wgp: !target.cu_mode(), ..Mode::kernel(target.wave_size()) },
            kernel: None,
            callable: None,
        };
        let user_data: Vec<_> = (0..RADV_PUSH_SGPR + 2).map(|entry| UserData::Entry(entry as _)).collect();
        let stage = HardwareStage {
            threadgroup_dimensions: Some([program.launch().1, 1, 1]),
            ..HardwareStage::new(&function, target, &user_data)
        };
        let pipeline = Pipeline {
            hardware_stages: vec![(Stage::Cs, stage)],
            compute_registers: Some(ComputeRegisters {
                tgid_x_en: program.spans_groups(),
                tg_size_en: true,
                ..Default::default()
            }),
            ..Pipeline::default()
        };
        let object = wavesmith_elf::Program::new(target, Container::Pal(Box::new(pipeline)), vec![function]);
        let file = object.to_elf().context("cannot wrap ACO's code")?;
        Ok(Object { file, target, pointer_entry: Some(RADV_PUSH_SGPR), options: Options::for_aco() })
    }

    /// Runs it in each order.
    pub fn runs(
        &self,
        program: &Program,
        orders: impl Iterator<Item = WaveOrder>,
    ) -> Result<impl Iterator<Item = Result<Run, Error>>> {
        let synchronization = program.synchronization();
        let mut device = Device::new(Options { synchronization, step_limit: STEP_LIMIT, ..self.options });
        let (loaded, (groups, size), entry) =
            (device.load(&self.file)?, program.launch(), self.pointer_entry);
        Ok(orders.map(move |order| {
            (device.options.wave_order, device.trace) = (order, Some(Vec::new()));
            let cells = device.memory.allocate(&[0; CELL_BYTES]);
            if let Some(entry) = entry {
                let user_data = [vec![0; entry], vec![cells as u32, (cells >> 32) as u32]].concat();
                device.dispatch_pipeline(&loaded, [groups, 1, 1], &user_data)?;
            } else {
                let arguments = vec![Argument::Buffer(cells)];
                device.dispatch(
                    &loaded,
                    &Dispatch::new("litmus", [groups * size, 1, 1], [size, 1, 1], arguments),
                )?;
            }
            Ok((device.memory.read(cells, CELL_BYTES)?.to_vec(), device.trace.take().unwrap_or_default()))
        }))
    }
}
