//! Runs one wave of a lone shader function on registers that the caller gives: the way to test a shader
//! that is no whole pipeline, LLVM's included.

use wavesmith_elf::FloatMode;
use wavesmith_elf::pal::{HardwareStage, Stage};
use wavesmith_isa::{Feature, WaveSize};

use super::pal;
use super::pixel_inputs::{InputLayout, parameter_bytes, primitive_mask, store_attribute};
use super::runner::Runner;
use super::shader::PAL_SCRATCH_BASE;
use crate::alu::float::Mode;
use crate::column::MAX_LANES;
use crate::device::{Device, Program};
use crate::error::Error;
use crate::exec::{ScratchPlace, Setup};
use crate::options::Statistics;
use crate::output::{Export, Message};
use crate::registers::VCC;
use crate::wave::Wave;
use crate::word::{Word, whole_quads};

/// The scratch memory and the LDS of a function that the metadata does not describe.
const DEFAULT_MEMORY_BYTES: u32 = 4096;

/// What one input SGPR holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sgpr {
    /// These bits.
    Value(u32),
    /// The pointer to PAL's global table. Before GFX11 a shader with scratch expects it in s0.
    GlobalTable,
    /// What a pixel shader moves to m0 for interpolation.
    PrimitiveMask,
}

/// The input VGPRs, each by lane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Vgprs {
    /// From v0 on, defined in the active lanes.
    Plain(Vec<[u32; MAX_LANES]>),
    /// From v0 on, defined in every quad that has an active lane.
    Quads(Vec<[u32; MAX_LANES]>),
    /// Like `Quads`, but in the order of [`PixelInput::vgprs`](crate::PixelInput::vgprs). The metadata says
    /// which of them the shader gets, and where. Inputs past the end of the list are 0.
    PixelInputs(Vec<[u32; MAX_LANES]>),
}

/// The part of a pixel wave that belongs to one primitive.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Primitive {
    /// Its first quad. The first primitive starts at quad 0, and the others follow in order.
    pub first_quad: u32,
    /// For each attribute and channel, the bits of P0, P10 and P20: the value is `P0 + i * P10 + j * P20`.
    pub attributes: Vec<[[u32; 3]; 4]>,
}

/// One wave of one function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WaveLaunch {
    /// The function's symbol.
    pub function: String,
    /// The size that it was compiled for.
    pub wave_size: WaveSize,
    /// The lanes that start active: for a pixel shader, the covered pixels.
    pub exec: u64,
    /// From s0 on. Before GFX11 the scratch offset follows them.
    pub sgprs: Vec<Sgpr>,
    /// The vector inputs.
    pub vgprs: Vgprs,
    /// What a pixel shader interpolates.
    pub primitives: Vec<Primitive>,
    /// The float mode where the metadata gives none for this function.
    pub float_mode: FloatMode,
}

impl WaveLaunch {
    /// A full wave with no inputs.
    pub fn new(function: &str, wave_size: WaveSize) -> WaveLaunch {
        WaveLaunch {
            function: function.to_owned(),
            wave_size,
            exec: u64::MAX,
            sgprs: Vec::new(),
            vgprs: Vgprs::Plain(Vec::new()),
            primitives: Vec::new(),
            float_mode: FloatMode::IEEE,
        }
    }
}

/// What a wave left behind, at `s_endpgm` or where it runs into its epilog.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WaveResult {
    /// In the order of their execution.
    pub exports: Vec<Export>,
    /// Likewise.
    pub messages: Vec<Message>,
    /// The final EXEC.
    pub exec: u64,
    /// The numbered SGPRs, among them those that the shader returns.
    pub sgprs: Vec<Word>,
    /// The VGPRs by lane, among them those that the shader returns.
    pub vgprs: Vec<[Word; MAX_LANES]>,
    /// What it executed.
    pub statistics: Statistics,
}

impl Device {
    /// Runs one wave of a function of a PAL object.
    pub fn run_wave(&mut self, program: &Program, launch: &WaveLaunch) -> Result<WaveResult, Error> {
        let setup = setup(program, launch)?;
        self.with_temporaries(|device| {
            let mut runner = Runner::new(&mut device.memory, program, setup, 1)?;
            let table = pal::allocate_global_table(&mut device.memory, program.target().generation(), &[]);
            let passes_offset =
                setup.scratch_bytes != 0 && !runner.target().has_feature(Feature::ArchitectedScratch);
            let (waves, scratch) = runner.start_group(&mut device.memory, 1)?;
            let starts = launch
                .primitives
                .iter()
                .skip(1)
                .map(|primitive| 1 << (primitive.first_quad.clamp(1, 15) - 1));
            let mask = primitive_mask(starts.fold(0, |starts, start| starts | start));
            let sgprs = launch.sgprs.iter().take(VCC.into()).map(|sgpr| match *sgpr {
                Sgpr::Value(bits) => bits,
                Sgpr::GlobalTable => table as u32,
                Sgpr::PrimitiveMask => mask,
            });
            waves[0].set_inputs(0, sgprs.chain(passes_offset.then_some(scratch.offsets[0])));
            set_vgprs(&mut waves[0], program, launch)?;
            for (index, primitive) in launch.primitives.iter().enumerate() {
                for (attribute, terms) in primitive.attributes.iter().enumerate() {
                    let terms = terms.map(|channel| channel.map(Word::new));
                    store_attribute(runner.lds(), attribute, index, launch.primitives.len(), &terms);
                }
            }
            let wave = &runner.run_group(device, [0; 3])?[0];
            Ok(WaveResult {
                exports: wave.exports.clone(),
                messages: wave.messages.clone(),
                exec: wave.exec(),
                sgprs: (0..VCC).map(|register| wave.scalar(register)).collect(),
                vgprs: wave.vectors.iter().map(|column| column.words()).collect(),
                statistics: runner.statistics(),
            })
        })
    }
}

fn set_vgprs(wave: &mut Wave, program: &Program, launch: &WaveLaunch) -> Result<(), Error> {
    wave.set_exec(launch.exec);
    let lanes = if matches!(launch.vgprs, Vgprs::Plain(_)) { wave.exec() } else { whole_quads(wave.exec()) };
    match &launch.vgprs {
        Vgprs::Plain(registers) | Vgprs::Quads(registers) => {
            registers
                .iter()
                .enumerate()
                .for_each(|(register, values)| wave.set_input(register, lanes, |lane| values[lane]));
        }
        Vgprs::PixelInputs(inputs) => {
            let layout = InputLayout::of(pal::pipeline(program)?)?;
            layout.fill(wave, lanes, |index, lane| inputs.get(index).map_or(0, |values| values[lane]));
        }
    }
    Ok(())
}

/// Takes from the metadata what it says about this function, in either of its versions.
fn setup(program: &Program, launch: &WaveLaunch) -> Result<Setup, Error> {
    let (pipeline, function) = (pal::pipeline(program)?, program.function(&launch.function)?);
    let stage =
        pipeline.hardware_stages.iter().find(|(_, settings)| settings.entry_point_symbol == launch.function);
    let unlinked =
        pipeline.shader_functions.iter().find(|(name, _)| *name == launch.function).map(|entry| &entry.1);
    let mut settings = stage.map_or_else(
        || HardwareStage {
            float_mode: launch.float_mode.bits(),
            sgpr_count: unlinked
                .map_or(program.target().fixed_sgprs().unwrap_or(u32::MAX), |function| function.sgpr_count),
            vgpr_count: unlinked.map_or(256, |function| function.vgpr_count),
            lds_size: unlinked.map_or(DEFAULT_MEMORY_BYTES, |function| function.lds_size),
            scratch_memory_size: unlinked
                .map_or(DEFAULT_MEMORY_BYTES, |function| function.stack_frame_size_in_bytes),
            ..HardwareStage::default()
        },
        |(_, settings)| settings.clone(),
    );
    let numbered = stage.and_then(|&(stage, _)| {
        pipeline.registers.iter().find(|entry| entry.0 == first_resource_register(stage))
    });
    if let Some(&(_, bits)) = numbered {
        (settings.float_mode, settings.ieee_mode) = ((bits >> 12) as u8, Some(bits >> 23 & 1 != 0));
        settings.lds_size = settings.lds_size.max(DEFAULT_MEMORY_BYTES);
    }
    let attributes = launch.primitives.iter().map(|primitive| primitive.attributes.len()).max();
    settings.lds_size +=
        attributes.map_or(0, |attributes| parameter_bytes(attributes, launch.primitives.len()));
    let vgpr_granule = super::target_in(program.target(), launch.wave_size)?.vgpr_encoding_granule();
    Ok(Setup {
        entry: function.address,
        epilog: Some(function.address + function.size),
        wave_size: launch.wave_size,
        mode: Mode::new(settings.float_mode, true, settings.ieee_mode.unwrap_or(false)),
        wgp: settings.wgp_mode.unwrap_or(false),
        sgprs: program.target().counts_sgprs().then(|| settings.sgpr_count.clamp(1, 128).next_multiple_of(8)),
        vgprs: settings.vgpr_count.clamp(1, 512).next_multiple_of(vgpr_granule),
        shared_vgprs: 0,
        lds_bytes: settings.lds_size,
        agprs: 0,
        scratch_bytes: settings.scratch_memory_size,
        scratch: ScratchPlace::After(PAL_SCRATCH_BASE),
        queue: None,
        has_dynamic_stack: false,
        follows_parameters: false,
        follows_vertices: false,
        unformatted_targets: [None; 2],
    })
}

/// The number of `PGM_RSRC1` in version 2 of the metadata.
fn first_resource_register(stage: Stage) -> u32 {
    match stage {
        Stage::Ps => 0x2c0a,
        Stage::Vs => 0x2c4a,
        Stage::Gs => 0x2c8a,
        Stage::Es => 0x2cca,
        Stage::Hs => 0x2d0a,
        Stage::Ls => 0x2d4a,
        Stage::Cs => 0x2e12,
    }
}
