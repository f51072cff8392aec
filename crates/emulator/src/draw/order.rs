//! Primitive ordered pixel shading (POPS): which waves overlap, and when each may run.
//!
//! A few waves run side by side, and the newest always goes first. So one that does not wait overtakes those before it.

use std::collections::HashMap;

use wavesmith_isa::registers::db_shader_control::*;
use wavesmith_isa::registers::{RegisterFile, pa_sc_shader_control, spi_shader_pgm_rsrc2_ps};
use wavesmith_isa::{Feature, Target};

use super::require;
use crate::device::Device;
use crate::error::Error;
use crate::launch::runner::Runner;
use crate::wave::Ranking;

/// How many waves run side by side.
pub(super) const WAVES: usize = 3;
/// The ten bits that waves see wrap at once.
const FIRST_ID: u32 = 1022;
/// Waves further back are forgotten, for their ids would be ambiguous.
const MEMORY: u32 = 512;

/// A pixel of a layer.
pub(super) type Place = [u32; 3];

pub(super) struct Order {
    /// The wave that is being filled, and the newest one that it overlaps.
    id: u32,
    overlapped: Option<u32>,
    /// The newest wave that has covered each sample of each place.
    covered: HashMap<Place, [Option<u32>; 8]>,
    /// Fragments overlap only if they share a sample.
    by_samples: bool,
}

impl Order {
    /// Nothing unless the registers ask for it.
    pub fn new(registers: &RegisterFile, target: Target) -> Result<Option<Order>, Error> {
        let is_ordered = registers.is_set(PRIMITIVE_ORDERED_PIXEL_SHADER);
        let polls = is_ordered && target.has_feature(Feature::ExitingWaveRegister);
        let loads =
            [pa_sc_shader_control::LOAD_COLLISION_WAVEID, spi_shader_pgm_rsrc2_ps::LOAD_COLLISION_WAVEID];
        require(
            loads.iter().all(|&field| registers.is_set(field) == polls),
            "both LOAD_COLLISION_WAVEID must be set exactly if ordered waves poll",
        )?;
        require(
            !is_ordered || polls || registers.is_set(OVERRIDE_INTRINSIC_RATE_ENABLE),
            "ordered pixels need OVERRIDE_INTRINSIC_RATE_ENABLE",
        )?;
        let by_samples = registers.either([POPS_OVERLAP_NUM_SAMPLES, OVERRIDE_INTRINSIC_RATE]) != 0;
        Ok(is_ordered.then(|| Order { id: FIRST_ID, overlapped: None, covered: HashMap::new(), by_samples }))
    }

    fn samples(&self, coverage: u8) -> impl Iterator<Item = usize> + use<> {
        let mask = if self.by_samples { coverage } else { (coverage != 0).into() };
        (0..8).filter(move |sample| mask >> sample & 1 != 0)
    }

    fn newest_at(&self, place: Place, coverage: u8) -> Option<u32> {
        let waves = self.covered.get(&place)?;
        self.samples(coverage)
            .filter_map(|sample| waves[sample])
            .max()
            .filter(|&wave| self.id - wave < MEMORY)
    }

    /// No wave holds two fragments that overlap.
    pub fn collides(&self, place: Place, coverage: u8) -> bool {
        self.newest_at(place, coverage) == Some(self.id)
    }

    pub fn cover(&mut self, place: Place, coverage: u8) {
        self.overlapped = self.overlapped.max(self.newest_at(place, coverage));
        for sample in self.samples(coverage) {
            self.covered.entry(place).or_default()[sample] = Some(self.id);
        }
    }

    /// That of the wave that has been filled.
    pub fn next_turn(&mut self) -> Ranking {
        self.id += 1;
        Ranking::new(self.id - 1, self.overlapped.take())
    }
}

/// Runs the held waves, which are in `rooms` from the oldest on, to their end.
pub(super) fn run(device: &mut Device, runner: &mut Runner, rooms: &[usize]) -> Result<(), Error> {
    let mut running = rooms.to_vec();
    while !running.is_empty() {
        for index in (0..running.len()).rev() {
            let turns = rooms.iter().filter_map(|&room| runner.first_wave(room).turn);
            let exiting = turns.filter(|turn| !turn.has_left).map(|turn| turn.id).min();
            let Some(turn) = &mut runner.first_wave(running[index]).turn else { continue };
            turn.exiting = exiting.unwrap_or(turn.id);
            if !turn.is_blocked() && runner.run_held(device, running[index])? {
                running.remove(index);
            }
        }
    }
    Ok(())
}
