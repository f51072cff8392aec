//! The stages before the tessellator. LS leaves the control points in LDS, and HS stores its patches to the off-chip
//! ring and their factors to a ring of their own.
//!
//! A group always gets the end of each ring, so that what it writes beyond its share hits nothing.

use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target, message};

use super::batch::{Batch, Input, Primitive};
use super::inputs::{self, Launcher, MAX_GROUP_LANES, Start};
use super::require;
use super::rings::{LANES, OFF_CHIP_BYTES, Rings};
use super::stages::Pair;
use super::tessellator::{Domain, Output, Spacing, Tessellator};
use crate::check::rings::Contents;
use crate::device::Device;
use crate::error::Error;
use crate::memory::Memory;
use crate::options::Statistics;
use crate::wave::Wave;
use crate::word::Word;

pub(super) const MAX_CONTROL_POINTS: usize = 32;
/// It says that the patches are off the chip.
const CONTROL_WORD: u32 = 1 << 31;
/// The most LDS that a group can reach where LS and HS are apart.
const MAX_UNMERGED_LDS: u32 = 32 << 10;

pub(super) struct HullStage<'a> {
    /// Only where it is not merged.
    first: Option<Launcher<'a>>,
    launcher: Launcher<'a>,
    registers: &'a RegisterFile,
    rings: &'a Rings,
    factor_ring: u64,
    pub tessellator: Tessellator,
    /// Of a group.
    patches: usize,
    input_points: usize,
    output_points: usize,
}

/// What the waves of one group start from.
struct Group<'a> {
    target: Target,
    registers: &'a RegisterFile,
    ids: &'a [u32],
    instance: u32,
    first_patch: u32,
    /// For each lane of HS: its patch in the group, and its control point.
    threads: Vec<[u32; 2]>,
    /// In bytes.
    off_chip: u32,
    factors: u32,
}

impl<'a> HullStage<'a> {
    /// `input_points` is the size of the draw's patches.
    pub fn new(
        memory: &mut Memory,
        shaders: &'a Pair,
        (registers, rings): (&'a RegisterFile, &'a Rings),
        input_points: usize,
    ) -> Result<Self, Error> {
        use vgt_ls_hs_config::{HS_NUM_INPUT_CP, HS_NUM_OUTPUT_CP, NUM_PATCHES};
        let [patches, output_points] =
            [NUM_PATCHES, HS_NUM_OUTPUT_CP].map(|field| registers.get(field) as usize);
        require(
            registers.either([HS_NUM_INPUT_CP, vgt_primitive_type::NUM_INPUT_CP]) as usize == input_points,
            "the draw's patches must have the number of control points that the registers give",
        )?;
        require((1..=MAX_CONTROL_POINTS).contains(&output_points), "a patch has 1 to 32 control points")?;
        let lanes = patches * input_points.max(output_points);
        require((1..=MAX_GROUP_LANES).contains(&lanes), "a group of patches must have 1 to 256 lanes")?;
        require(!registers.is_set(spi_shader_pgm_rsrc2_hs::TG_SIZE_EN), "TG_SIZE_EN of HS is not modelled")?;
        let first = shaders.first.as_ref().map(|first| Launcher::new(memory, first, registers, None, lanes));
        let first = first.transpose()?;
        let system = first.is_none().then_some(SPI_SHADER_USER_DATA_ADDR_HS);
        let mut launcher = Launcher::new(memory, &shaders.second, registers, system, lanes)?;
        if let Some(first) = &first {
            launcher.runner.setup.lds_bytes = first.runner.setup.lds_bytes;
            require(
                first.runner.setup.lds_bytes <= MAX_UNMERGED_LDS,
                "LS and HS can reach only 32 KiB of LDS",
            )?;
            require(registers.is_set(spi_shader_pgm_rsrc2_hs::OC_LDS_EN), "a hull shader needs OC_LDS_EN")?;
            launcher.runner.avoid(
                Feature::HullGroupBug,
                lanes > LANES,
                "a group of patches has several waves",
            );
            let lds_blocks = registers.get(spi_shader_pgm_rsrc2_ls::LDS_SIZE);
            launcher.runner.check_barrier_share(patches * output_points, lds_blocks);
        }
        let factor_ring = rings.factors.unwrap_or_else(|| {
            // The only one of a driver's rings whose place is in the registers.
            let address = registers.address([VGT_TF_MEMORY_BASE, vgt_tf_memory_base_hi::BASE_HI]);
            memory.rings.add(address, 4 * registers.get(vgt_tf_ring_size::SIZE), Contents::Factors);
            address
        });
        let tessellator = read_tessellator(registers)?;
        Ok(HullStage {
            first,
            launcher,
            registers,
            rings,
            factor_ring,
            tessellator,
            patches,
            input_points,
            output_points,
        })
    }

    pub fn statistics(&self) -> Statistics {
        let mut statistics = self.launcher.runner.statistics();
        self.first.iter().for_each(|first| statistics += first.runner.statistics());
        statistics
    }

    /// `ids` holds the control points of each patch. `next` gets what the tessellator makes of each group.
    pub fn shade(
        &mut self,
        device: &mut Device,
        ids: &[u32],
        instance: u32,
        mut next: impl FnMut(&mut Device, &Batch) -> Result<(), Error>,
    ) -> Result<(), Error> {
        use vgt_hs_offchip_param::{OFFCHIP_BLOCKS, OFFCHIP_BUFFERING, OFFCHIP_GRANULARITY};
        let (registers, target) = (self.registers, self.launcher.runner.target());
        let dwords = usize::from(target.has_feature(Feature::TessControlWord))
            + self.patches * self.tessellator.domain.factors();
        let factors = registers.get(vgt_tf_ring_size::SIZE).checked_sub(dwords as u32);
        let factors = 4 * factors.ok_or(Error::Contract("the ring of tessellation factors is too small"))?;
        let last_block = registers.get(OFFCHIP_BLOCKS).saturating_sub(1) + registers.get(OFFCHIP_BUFFERING);
        let off_chip = last_block * (OFF_CHIP_BYTES >> registers.get(OFFCHIP_GRANULARITY));
        for (first_patch, ids) in
            (0..).step_by(self.patches).zip(ids.chunks(self.patches * self.input_points))
        {
            let (patches, points) = ((ids.len() / self.input_points) as u32, self.output_points as u32);
            let threads = (0..patches * points).map(|thread| [thread / points, thread % points]).collect();
            let group = Group { target, registers, ids, instance, first_patch, threads, off_chip, factors };
            self.run(device, &group)?;
            let batch = self.tessellate(&device.memory, &group, patches)?;
            next(device, &batch)?;
        }
        Ok(())
    }

    fn run(&mut self, device: &mut Device, group: &Group) -> Result<(), Error> {
        Rings::forget(&mut device.memory, self.rings.factors);
        Rings::forget(&mut device.memory, self.rings.off_chip);
        let name = [group.first_patch, group.instance, 0];
        let Some(first) = &mut self.first else {
            let lanes = group.ids.len().max(group.threads.len());
            return self
                .launcher
                .run(device, name, lanes, |wave, start| group.set_merged(wave, start))
                .map(drop);
        };
        first.run(device, name, group.ids.len(), |wave, start| {
            wave.set_inputs(start.next_sgpr, start.scratch_offset);
            inputs::activate(wave, inputs::share(wave, group.ids.len()).len());
            group.set_vertices(wave, 0, group.registers.get(spi_shader_pgm_rsrc1_ls::VGPR_COMP_CNT));
        })?;
        self.launcher.start(&mut device.memory, group.threads.len(), |wave, start| {
            wave.set_inputs(
                start.next_sgpr,
                [group.off_chip, group.factors].into_iter().chain(start.scratch_offset),
            );
            inputs::activate(wave, inputs::share(wave, group.threads.len()).len());
            group.set_patches(wave);
        })?;
        std::mem::swap(&mut first.runner.lds().region, &mut self.launcher.runner.lds().region);
        self.launcher.runner.run_group(device, name).map(drop)
    }

    /// The one value of all the group's factors, if a message has given it.
    fn announced_factor(&self) -> Result<Option<Word>, Error> {
        let runner = &self.launcher.runner;
        let messages = runner.waves().iter().flat_map(|wave| &wave.messages);
        let sent: Vec<_> = messages.filter(|sent| sent.code == message::HS_TESSFACTOR).collect();
        let most = usize::from(runner.target().has_feature(Feature::TessFactorMessage));
        require(sent.len() <= most, "a group sends HS_TESSFACTOR at most once, and only from GFX11")?;
        let bit = sent.first().map(|sent| sent.payload.field(0, 1));
        Ok(bit.map(|bit| Word::tainted((bit.bits as f32).to_bits(), bit.poison != 0)))
    }

    fn tessellate(&self, memory: &Memory, group: &Group, patches: u32) -> Result<Batch, Error> {
        let mut stored = (self.factor_ring + u64::from(group.factors)..).step_by(4).map(|address| {
            let found = memory.find(address).and_then(|(region, at)| region.load(at, at, 4));
            found.unwrap_or(Word::UNDEFINED)
        });
        if group.target.has_feature(Feature::TessControlWord) {
            require(
                stored.next() == Some(Word::new(CONTROL_WORD)),
                "the control word must come before a group's tessellation factors",
            )?;
        }
        let (announced, domain) = (self.announced_factor()?, self.tessellator.domain);
        let (size, off_chip) = (self.tessellator.corners(), Some(group.off_chip));
        let mut batch = Batch { size, instance: group.instance, off_chip, ..Batch::default() };
        for patch in 0..patches {
            let mut words: Vec<_> =
                stored.by_ref().take(domain.factors()).map(|word| announced.unwrap_or(word)).collect();
            // The ring has the segments of a line first, and then the number of lines.
            if domain == Domain::Isolines {
                words.reverse();
            }
            // An undefined factor cannot discard the patch, and does no harm if another one does.
            let level = |word: &Word| if word.poison == 0 { f32::from_bits(word.bits) } else { 1.0 };
            let levels: Vec<f32> = words.iter().map(level).collect();
            let Some(mesh) = self.tessellator.subdivide(&levels) else { continue };
            require(words.iter().all(|word| word.poison == 0), "a patch lacks a tessellation factor")?;
            let (first, patch_id) = (batch.inputs.len() as u32, group.first_patch + patch);
            batch.inputs.extend(mesh.points.iter().map(|&coordinates| Input::Domain {
                coordinates,
                patch,
                patch_id,
            }));
            let indices: Vec<u32> = mesh.indices.iter().map(|index| first + index).collect();
            batch.primitives.extend(indices.chunks(size).map(|corners| Primitive::new(corners, patch_id)));
        }
        Ok(batch)
    }
}

impl Group<'_> {
    fn set_merged(&self, wave: &mut Wave, start: Start) {
        let [vertices, threads] =
            [self.ids.len(), self.threads.len()].map(|count| inputs::share(wave, count).len() as u32);
        wave.set_exec(1);
        wave.set_inputs(2, [self.off_chip]);
        wave.set_scalar(3, Word::UNDEFINED.with_field(0, 16, Word::new(vertices | threads << 8)));
        wave.set_inputs(4, [self.factors].into_iter().chain(start.scratch_offset));
        if self.target.has_feature(Feature::HullWaveId) {
            wave.set_scalar(5, Word::UNDEFINED.with_field(0, 5, Word::new(wave.index)));
        }
        self.set_patches(wave);
        let first = if threads == 0 && self.target.has_feature(Feature::LsVgprInitBug) { 0 } else { 2 };
        self.set_vertices(wave, first, self.registers.get(spi_shader_pgm_rsrc1_hs::LS_VGPR_COMP_CNT));
    }

    /// The VGPRs of LS, from `first` on. `last` is its `VGPR_COMP_CNT`.
    fn set_vertices(&self, wave: &mut Wave, first: usize, last: u32) {
        let has = |feature| self.target.has_feature(feature);
        let threads: Vec<usize> = inputs::share(wave, self.ids.len()).collect();
        for index in 0..=last as usize {
            inputs::fill(wave, first + index, &threads, |&thread| {
                let value = match index {
                    0 => Some(self.ids[thread]),
                    _ if has(Feature::PackedNggInputs) => (index == 1).then_some(self.instance),
                    1 => (!has(Feature::HullWaveId)).then_some(thread as u32),
                    2 => has(Feature::InstanceIdInV1).then_some(self.instance),
                    _ => Some(self.instance),
                };
                value.map(Word::new)
            });
        }
    }

    /// The VGPRs of HS.
    fn set_patches(&self, wave: &mut Wave) {
        let threads = &self.threads[inputs::share(wave, self.threads.len())];
        inputs::fill(wave, 0, threads, |[patch, _]| Some(Word::new(self.first_patch + patch)));
        inputs::fill(wave, 1, threads, |[patch, point]| {
            Some(Word::UNDEFINED.with_field(0, 13, Word::new(patch | point << 8)))
        });
    }
}

fn read_tessellator(registers: &RegisterFile) -> Result<Tessellator, Error> {
    use vgt_tf_param::{PARTITIONING, TOPOLOGY, TYPE};
    let domain = [Domain::Isolines, Domain::Triangles, Domain::Quads].get(registers.get(TYPE) as usize);
    let spacings = [Some(Spacing::Equal), None, Some(Spacing::FractionalOdd), Some(Spacing::FractionalEven)];
    let spacing = spacings.get(registers.get(PARTITIONING) as usize).copied().flatten();
    let outputs = [Output::Points, Output::Lines, Output::Clockwise, Output::CounterClockwise];
    let (Some(&domain), Some(spacing), Some(&output)) =
        (domain, spacing, outputs.get(registers.get(TOPOLOGY) as usize))
    else {
        return Err(Error::Contract("VGT_TF_PARAM must name one of Vulkan's domains, spacings and outputs"));
    };
    require(
        output == Output::Points || (output == Output::Lines) == (domain == Domain::Isolines),
        "the tessellator makes lines of isolines, and triangles of the other domains",
    )?;
    Ok(Tessellator { domain, spacing, output })
}
