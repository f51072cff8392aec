//! The rings between the stages before the rasteriser, as PAL makes them for a pipeline.

use wavesmith_isa::registers::vgt_shader_stages_en::{GS_EN, HS_EN, PRIMGEN_EN};
use wavesmith_isa::registers::*;
use wavesmith_isa::{Feature, Target};

use super::inputs::MAX_GROUP_LANES;
use crate::check::rings::Contents;
use crate::launch::pal::Slot;
use crate::memory::Memory;
use crate::resource::{BoundsCheck, Buffer, Swizzle};

/// Of a wave of the legacy geometry stage.
pub(super) const LANES: usize = 64;
/// The unit of the rings' sizes, which is a dword for each lane of a wave.
pub(super) const RING_UNIT: u32 = 4 * LANES as u32;
/// The GSVS ring interleaves the dwords of this many lanes.
pub(super) const INTERLEAVED_LANES: u32 = 16;
/// What a group gets of the off-chip ring if `OFFCHIP_GRANULARITY` is 0. Each step halves it.
pub(super) const OFF_CHIP_BYTES: u32 = 32 << 10;

/// Enough for 255 quads. A group's place in it is never 0.
const FACTOR_DWORDS: u32 = 2048;
const OFF_CHIP_BLOCKS: u32 = 2;

/// Their addresses. There are none for a driver's own rings, whose contents are always defined.
#[derive(Debug, Default)]
pub(super) struct Rings {
    /// It stands for `VGT_TF_MEMORY_BASE`, which before GFX9 cannot hold the emulator's addresses.
    pub factors: Option<u64>,
    pub off_chip: Option<u64>,
    pub es_to_gs: Option<u64>,
    pub gs_to_vs: Option<u64>,
}

impl Rings {
    /// Makes those that the stages in `registers` need, writes their registers, and adds their descriptors to `table`.
    pub fn allocate(
        memory: &mut Memory,
        target: Target,
        registers: &mut RegisterFile,
        table: &mut Vec<(Slot, Buffer)>,
    ) -> Rings {
        let mut rings = Rings::default();
        let mut allocate = |bytes: u32, contents| {
            let address = memory.allocate_undefined(bytes as usize);
            memory.rings.add(address, bytes, contents);
            Buffer { bounds_check: BoundsCheck::Disabled, ..Buffer::raw(address, bytes) }
        };
        if registers.is_set(HS_EN) {
            let (factors, off_chip) = (
                allocate(4 * FACTOR_DWORDS, Contents::Factors),
                allocate(OFF_CHIP_BLOCKS * OFF_CHIP_BYTES, Contents::Patches),
            );
            registers.set(vgt_tf_ring_size::SIZE, FACTOR_DWORDS);
            registers.set(vgt_hs_offchip_param::OFFCHIP_BLOCKS, OFF_CHIP_BLOCKS);
            registers.set(vgt_hs_offchip_param::OFFCHIP_BUFFERING, OFF_CHIP_BLOCKS - 1);
            table.extend([(Slot::TessellationFactors, factors), (Slot::OffChip, off_chip)]);
            (rings.factors, rings.off_chip) = (Some(factors.address), Some(off_chip.address));
        }
        if !registers.is_set(GS_EN)
            || registers.is_set(PRIMGEN_EN)
            || !target.has_feature(Feature::LegacyVertexStage)
        {
            return rings;
        }
        // For the largest group, and a little before it.
        let mut ring = |[ring_size, item_size]: [Field; 2]| {
            let units = registers.get(item_size).min(1 << 15) * (MAX_GROUP_LANES / LANES) as u32 + 1;
            registers.set(ring_size, units);
            allocate(units * RING_UNIT, Contents::Vertices)
        };
        let for_lanes = |ring, records| Buffer {
            swizzle: Some(Swizzle { element_bytes: 4, records }),
            add_lane: true,
            ..ring
        };
        if !target.has_feature(Feature::MergedStages) {
            let read = ring([VGT_ESGS_RING_SIZE, VGT_ESGS_RING_ITEMSIZE]);
            table.extend([(Slot::EsOutput, for_lanes(read, LANES as u32)), (Slot::GsInput, read)]);
            rings.es_to_gs = Some(read.address);
        }
        // The shader adds each stream's offset and stride.
        let read = ring([VGT_GSVS_RING_SIZE, VGT_GSVS_RING_ITEMSIZE]);
        let write = Buffer { records: LANES as u32, ..for_lanes(read, INTERLEAVED_LANES) };
        table.extend(
            [Slot::GsOutput0, Slot::GsOutput1, Slot::GsOutput2, Slot::GsOutput3].map(|slot| (slot, write)),
        );
        table.push((Slot::CopyInput, read));
        rings.gs_to_vs = Some(read.address);
        rings
    }

    /// Makes what the last group left in a ring undefined.
    pub fn forget(memory: &mut Memory, ring: Option<u64>) {
        if let Some((region, _)) = ring.and_then(|address| memory.find_mut(address)) {
            region.forget();
        }
    }
}
