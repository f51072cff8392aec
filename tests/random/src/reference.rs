//! A run on the interpreter, and the comparison of other runs with it.

use std::collections::BTreeMap;

use wavesmith_interp::{Argument, Dispatch, Error, Machine, Memory, Options, Scalar, WaveLaunch, WaveOutput};
use wavesmith_ir::{Module, Type};

use crate::emulate::World;
use crate::layout::{COUNTER_BYTES, Pointer, RECORD_BYTES};
use crate::{Case, Failure};

const STEP_LIMIT: u64 = 100_000;

/// What the IR says that a program leaves.
pub struct Reference {
    memory: Memory,
    /// Of a pixel shader.
    wave: Option<WaveOutput>,
    /// The address and size of the records, and of the counters.
    outputs: [(u64, usize); 2],
}

/// What an implementation left.
pub struct Actual {
    /// The records and the counters.
    pub outputs: [Vec<u8>; 2],
    /// The four channels of each pixel that was exported, by lane.
    pub pixels: Vec<(usize, [u32; 4])>,
}

impl Reference {
    /// Runs `module`, which is the case's own or stands in for it.
    pub fn run(case: &Case, module: &Module, world: &World) -> Result<Reference, Error> {
        let setup = &case.setup;
        let without_text =
            (!module.assemblies.is_empty()).then(|| crate::generate::assembly::without_text(module));
        let mut machine = Machine::new(
            without_text.as_ref().unwrap_or(module),
            Options { wave_size: setup.lanes(), step_limit: STEP_LIMIT },
        );
        world.buffers.iter().for_each(|(address, bytes)| machine.memory.map(*address, bytes));
        machine.resources = world.resources.clone();
        let wave = if case.is_pixel() {
            let scalars = [world.arguments as u32, (world.arguments >> 32) as u32, 0].map(|bits| vec![bits]);
            let inputs = scalars.into_iter().chain(world.data.barycentrics.map(Vec::from)).collect();
            let launch =
                WaveLaunch { lanes: setup.coverage, inputs, attributes: world.data.attributes.clone() };
            Some(machine.run_wave(case.entry(), &launch)?)
        } else {
            let arguments = world
                .pointers
                .map(Argument::Buffer)
                .into_iter()
                .chain([Argument::Value(world.data.words.clone())]);
            machine.dispatch(case.entry(), &Dispatch::new(setup.grid(), setup.group, arguments.collect()))?;
            None
        };
        let outputs = [(Pointer::Records, setup.items() * RECORD_BYTES), (Pointer::Counters, COUNTER_BYTES)];
        let outputs = outputs.map(|(pointer, bytes)| (world.pointers[pointer as usize], bytes as usize));
        Ok(Reference { memory: machine.memory, wave, outputs })
    }

    pub fn outputs(&self) -> [(u64, usize); 2] {
        self.outputs
    }

    fn pixels(&self) -> impl Iterator<Item = (usize, [Scalar; 4])> {
        let pixels = self.wave.iter().flat_map(|wave| &wave.exports).flat_map(|exported| {
            let lanes = (0..exported.data.len()).filter(|lane| exported.lanes >> lane & 1 != 0);
            let is_on = |channel: usize| exported.export.channels >> channel & 1 != 0;
            lanes.map(move |lane| {
                (
                    lane,
                    std::array::from_fn(|channel| {
                        if is_on(channel) { exported.data[lane][channel] } else { Scalar::any(Type::B32) }
                    }),
                )
            })
        });
        // Lanes that return early export apart from the others.
        pixels.collect::<BTreeMap<_, _>>().into_iter()
    }

    /// One of the outcomes that this run allows.
    pub fn representative(&self) -> Actual {
        Actual {
            outputs: self.outputs.map(|(address, size)| self.memory.read(address, size).unwrap_or_default()),
            pixels: self
                .pixels()
                .map(|(lane, channels)| (lane, channels.map(|channel| channel.bits as u32)))
                .collect(),
        }
    }

    pub fn compare(&self, actual: &Actual) -> Result<(), Failure> {
        for (((address, _), bytes), name) in
            self.outputs.into_iter().zip(&actual.outputs).zip(["record", "counters"])
        {
            let mismatch =
                self.memory.first_mismatch(address, bytes).map_err(|error| Failure::new("harness", error))?;
            if let Some(mut mismatch) = mismatch {
                let item = mismatch.offset / RECORD_BYTES as usize;
                mismatch.offset %= RECORD_BYTES as usize;
                return Err(Failure::mismatch(format!("{name} {item} {mismatch}")));
            }
        }
        let expected_lanes = self.pixels().fold(0u64, |lanes, (lane, _)| lanes | 1 << lane);
        let lanes = actual.pixels.iter().fold(0u64, |lanes, (lane, _)| lanes | 1 << lane);
        if lanes != expected_lanes {
            return Err(Failure::mismatch(format!(
                "lanes {lanes:#x} were exported, not {expected_lanes:#x}"
            )));
        }
        for ((lane, expected), (_, channels)) in self.pixels().zip(&actual.pixels) {
            if !expected
                .iter()
                .zip(channels)
                .all(|(expected, &actual)| expected.admits(Type::B32, actual.into()))
            {
                let expected = expected.map(|channel| channel.bits);
                return Err(Failure::mismatch(format!(
                    "lane {lane} exported {channels:x?}, not {expected:x?}"
                )));
            }
        }
        Ok(())
    }
}
