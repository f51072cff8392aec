//! Compiles a pipeline, draws with it on the emulator, and holds what that leaves against the model.

use anyhow::{Context, Result};
use wavesmith::vulkan::{self, ColorTarget, Primitives, ProvokingVertex};
use wavesmith::{Compiler, Output};
use wavesmith_emulator::draw::{self, Draw, FeedbackBuffer};
use wavesmith_emulator::resource::{Buffer, Dimension, Format, Image, Number};
use wavesmith_emulator::{Device, Options, UndefinedValues};
use wavesmith_isa::{Feature, WaveSize};
use wavesmith_test_support::{assemble, bind, compile_apart, set_patch_size};

use super::model::{self, Results};
use super::spirv::BINDINGS;
use super::{COUNTERS, Call, LAYERS, PipelineCase, RESTART, SIDE, Stage, Topology};
use crate::check::TIGHT_LIMITS;
use crate::{Checker, Compiled, Failure, Optimization, Outcome};

impl Topology {
    fn on_emulator(self) -> draw::Topology {
        use draw::Topology::*;
        match self {
            Topology::List(1) | Topology::Strip(1) => Points,
            Topology::List(2) => Lines,
            Topology::List(3) => Triangles,
            Topology::List(4) => AdjacentLines,
            Topology::List(_) => AdjacentTriangles,
            Topology::Strip(2) => LineStrip,
            Topology::Strip(3) => TriangleStrip,
            Topology::Strip(4) => AdjacentLineStrip,
            Topology::Strip(_) => AdjacentTriangleStrip,
            Topology::Fan => TriangleFan,
            Topology::Patches(size) => Patches(size as u8),
        }
    }
}

impl Checker {
    pub fn check_pipeline(&mut self, case: &PipelineCase) -> Outcome {
        let expected = match model::results(case) {
            Ok(expected) => expected,
            Err(error) => return Outcome::Undefined(error.to_string()),
        };
        self.guarded(|checker| {
            let output = checker.compile_pipeline(case)?;
            let actual = case.draw(&output).map_err(|error| Failure::new("emulator", error))?;
            compare(&actual, &expected)?;
            let statistics = output.entry_points().iter().map(|entry| entry.statistics);
            let statistics = statistics.max_by_key(|it| it.instructions);
            let spirv = Some(case.spirv().map(|stage| stage.1).collect());
            Ok(statistics.map(|statistics| Compiled { spirv, statistics, has_functions: false }))
        })
    }

    /// Compiles with all verifiers on.
    pub fn compile_pipeline(&mut self, case: &PipelineCase) -> Result<Output, Failure> {
        let modules = case.spirv().map(|stage| assemble(&stage.1)).collect::<Result<Vec<_>>>();
        let modules = modules.map_err(|error| Failure::new("assembler", format!("{error:#}")))?;
        case.compile(&mut self.compiler, &modules).map_err(|error| Failure::new("compiler", error))
    }
}

fn compare(actual: &Results, expected: &Results) -> Result<(), Failure> {
    for (index, (actual, expected)) in actual.captured.iter().zip(&expected.captured).enumerate() {
        if let Some((at, (actual, expected))) =
            actual.iter().zip(expected).enumerate().find(|(_, (a, b))| a != b)
        {
            return Err(Failure::mismatch(format!(
                "dword {at} of feedback buffer {index} is {actual:#x}, not {expected:#x}"
            )));
        }
    }
    let words =
        |results: &Results| [&results.sums[..], results.picture.as_deref().unwrap_or_default()].concat();
    let pairs = (0u32..).zip(words(actual).into_iter().zip(words(expected)));
    let mut wrong = pairs.filter(|(_, (actual, expected))| actual != expected);
    let Some((index, (actual, expected))) = wrong.next() else { return Ok(()) };
    let place = index.checked_sub(COUNTERS).map_or(format!("counter {index}"), |pixel| {
        let what = if pixel < SIDE * SIDE { "sum" } else { "last colour" };
        format!("the {what} of pixel {},{}", pixel % SIDE, pixel / SIDE % SIDE)
    });
    Err(Failure::mismatch(format!(
        "{place} is {actual:#x}, not {expected:#x}; {} more differ",
        wrong.count()
    )))
}

impl PipelineCase {
    fn compile(&self, compiler: &mut Compiler, modules: &[Vec<u8>]) -> Result<Output> {
        let (setup, state, mut options) = (&self.setup, &self.pipeline.state, wavesmith::Options::default());
        options.verify = true;
        options.max_vgprs = setup.tight.then_some(TIGHT_LIMITS.0);
        options.skip_optimizer = setup.optimization == Optimization::None;
        options.opt_level = setup.optimization.level();

        let description = &mut options.pipeline;
        description.color_targets = Some(vec![ColorTarget::new(0, "R32_UINT".parse()?)]);
        description.ngg =
            (state.avoids_ngg && setup.target.has_feature(Feature::LegacyVertexStage)).then_some(false);
        description.ngg_culling = state.ngg_culling;
        description.provoking_vertex =
            [ProvokingVertex::First, ProvokingVertex::Last][usize::from(state.last_vertex_provokes)];
        description.tessellation.lower_left_origin = state.tessellator.is_some_and(|it| it.starts_lower_left);
        if state.mixes_waves && setup.target.with_wave_size(WaveSize::Wave32).is_ok() {
            let (sizes, other) = (&mut description.subgroup_sizes, Some(32 + 64 - setup.lanes()));
            (sizes.task, sizes.fragment) = (other, other);
            sizes.tessellation_control = self.pipeline.shader(Stage::Control).and(other);
        }
        match self.pipeline.call {
            Call::Vertices { topology: Topology::Patches(size), .. } => {
                description.tessellation.control_points = (!state.patch_size_is_dynamic).then_some(size);
            }
            Call::Vertices { topology, .. } => {
                let kinds = [Primitives::Points, Primitives::Lines, Primitives::Triangles];
                description.primitives = kinds[topology.on_emulator().corners() - 1];
            }
            Call::Meshes(_) => {}
        }
        let shaders: Vec<_> = modules.iter().map(|module| vulkan::Shader::new(module)).collect();
        let linked = compiler.link(&setup.target.into(), &shaders, &options)?;
        if !state.is_apart {
            return Ok(linked);
        }
        compile_apart(&linked, &shaders, &options, true, |shader, options| {
            Ok(compiler.link(&setup.target.into(), &[shader], options)?)
        })
    }

    fn draw(&self, output: &Output) -> Result<Results> {
        let (state, pixels) = (&self.pipeline.state, SIDE * SIDE);
        let (wave_order, undefined) = (self.setup.wave_order(), UndefinedValues::Forbid);
        let mut device = Device::new(Options { wave_order, undefined, ..Options::default() });
        let bytes = |words: Vec<u32>| words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>();
        let ([noise, pushed], zeros) = (self.data().map(bytes), |words: u32| vec![0; 4 * words as usize]);
        let [sums, noise, picture] = [zeros(COUNTERS + pixels), noise, zeros(LAYERS * pixels)]
            .map(|it| (device.memory.allocate(&it), it.len()));

        let mut draw = Draw::new(draw::Topology::Triangles, 0, [SIDE; 2]);
        let description = output.pipeline().context("no pipeline is described")?;
        draw.user_data =
            bind(&mut device, description.layout.as_ref().context("no layout")?, &pushed, |it, _| {
                let (address, size) = if it.binding == BINDINGS[0] { sums } else { noise };
                Ok(Buffer::raw(address, size as u32).encode(self.setup.target.generation()).into())
            })?;
        match &self.pipeline.call {
            Call::Vertices { topology, indices, instances, .. } => {
                (draw.topology, draw.instances) = (topology.on_emulator(), 0..*instances);
                draw.indices = indices.iter().map(|&index| (index != RESTART).then_some(index)).collect();
                if let Topology::Patches(size) = topology {
                    set_patch_size(description, &mut draw.user_data, *size);
                }
            }
            &Call::Meshes([columns, rows]) => draw.mesh_groups = [columns, rows, 1],
        }
        if state.last_vertex_provokes {
            draw.provoking_vertex = draw::ProvokingVertex::Last;
        }
        draw.viewports = draw.viewports.repeat(LAYERS as usize);
        draw.scissors.resize(LAYERS as usize, [0..SIDE, 0..SIDE]);
        draw.depth_limits.clear();
        draw.cull = state.cull;
        let image =
            Image::new(Dimension::D2Array, Format::uniform(1, 32, Number::Uint), [SIDE, SIDE, LAYERS]);
        draw.color_targets = vec![Some(Image { address: picture.0, ..image }.into())];
        let captured: Vec<_> = state
            .feedback
            .iter()
            .map(|it| bytes(it.blank()))
            .map(|it| (device.memory.allocate(&it), it.len()))
            .collect();
        for (buffer, &(address, length)) in draw.feedback.iter_mut().zip(&captured) {
            let size = length as u32 - 4;
            *buffer = Some(FeedbackBuffer { address, size, counter: Some(address + u64::from(size)) });
        }
        let program = device.load(output.elf())?;
        device.draw(&program, &draw)?;

        let read = |(address, size)| -> Result<Vec<u32>> {
            Ok(device
                .memory
                .read(address, size)?
                .as_chunks()
                .0
                .iter()
                .map(|&it| u32::from_le_bytes(it))
                .collect())
        };
        let captured = captured.into_iter().map(read).collect::<Result<_>>()?;
        Ok(Results { sums: read(sums)?, picture: Some(read(picture)?), captured })
    }
}
