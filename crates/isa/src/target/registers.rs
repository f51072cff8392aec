//! Register files and occupancy.

use super::{Feature, Target};

/// What every wave has under [`Feature::SgprInitBug`], the extra ones included.
const FIXED_SGPRS: u32 = 96;
/// In a unified file, the AGPRs start at a multiple of this.
const AGPR_OFFSET_GRANULE: u32 = 4;

impl Target {
    /// The ordinary SGPRs that an instruction can name. VCC is not among them.
    pub fn addressable_sgprs(self) -> u32 {
        self.properties().sgprs
    }

    /// The SGPRs that every wave must have, the extra ones included, where there is no choice.
    pub fn fixed_sgprs(self) -> Option<u32> {
        self.has_feature(Feature::SgprInitBug).then_some(FIXED_SGPRS)
    }

    /// The most SGPRs that a wave can have, the extra ones included.
    pub fn max_wave_sgprs(self) -> u32 {
        self.fixed_sgprs().unwrap_or(self.properties().wave_sgprs)
    }

    /// The most ordinary SGPRs that a wave can have beside all the extra ones.
    pub fn allocatable_sgprs(self) -> u32 {
        (self.max_wave_sgprs() - self.extra_sgprs(true, true)).min(self.addressable_sgprs())
    }

    /// The fewest SGPRs that the launch of a compute or pixel wave may fill.
    pub fn min_input_sgprs(self) -> u32 {
        if self.has_feature(Feature::UserSgprInit16Bug) && !self.is_wave64() { 16 } else { 0 }
    }

    /// The VGPRs that an instruction can name.
    pub fn addressable_vgprs(self) -> u32 {
        self.properties().vgprs
    }

    /// The AGPRs that an instruction can name.
    #[inline]
    pub fn addressable_agprs(self) -> u32 {
        self.properties().agprs
    }

    /// The multiple that the first of `dwords` consecutive VGPRs or AGPRs must be.
    #[inline]
    pub fn vgpr_alignment(self, dwords: u8) -> u8 {
        if dwords > 1 && self.has_feature(Feature::AlignedVgprs) { 2 } else { 1 }
    }

    /// Where the AGPRs of a wave with `vgprs` start in a unified file.
    pub fn first_agpr(self, vgprs: u32) -> u32 {
        vgprs.max(1).next_multiple_of(AGPR_OFFSET_GRANULE)
    }

    /// The most VGPRs that leave room for `agprs` among `registers` of a unified file.
    pub fn vgprs_beside(self, agprs: u32, registers: u32) -> u32 {
        let left = registers.saturating_sub(agprs);
        if agprs == 0 { left } else { left - left % AGPR_OFFSET_GRANULE }
    }

    /// The most AGPRs that fit beside `vgprs`, if [`Target::vector_registers`] may come to `registers`.
    pub fn agprs_beside(self, vgprs: u32, registers: u32) -> u32 {
        let taken = if self.has_feature(Feature::UnifiedRegisters) { self.first_agpr(vgprs) } else { 0 };
        registers.saturating_sub(taken).min(self.addressable_agprs())
    }

    /// What a wave takes of the file that limits occupancy. Separate files are handed out in step.
    pub fn vector_registers(self, vgprs: u32, agprs: u32) -> u32 {
        match agprs != 0 && self.has_feature(Feature::UnifiedRegisters) {
            true => self.first_agpr(vgprs) + agprs,
            false => vgprs.max(agprs),
        }
    }

    /// Whether a wave takes the SGPRs that it asks for from a shared file, the extra ones among them.
    pub fn counts_sgprs(self) -> bool {
        self.properties().sgprs_per_simd != 0
    }

    /// The SGPRs that a wave holds beyond the ordinary ones, for VCC, the xnack mask and flat scratch.
    pub fn extra_sgprs(self, uses_vcc: bool, uses_flat_scratch: bool) -> u32 {
        match self.counts_sgprs() {
            true if uses_flat_scratch || self.has_feature(Feature::ArchitectedScratch) => {
                self.properties().special_sgprs
            }
            true if self.may_replay() => 4,
            _ => 2 * u32::from(uses_vcc),
        }
    }

    /// The multiple that the first register of `dwords` consecutive SGPRs must be.
    #[inline]
    pub fn sgpr_alignment(self, dwords: u8) -> u8 {
        dwords.min(4).next_power_of_two()
    }

    fn vgprs_per_simd(self) -> u32 {
        self.properties().vgprs_per_simd * self.by_wave_size(2, 1)
    }

    /// The unit in which the hardware hands out VGPRs.
    pub fn vgpr_allocation_granule(self) -> u32 {
        self.properties().vgpr_granule * self.by_wave_size(2, 1)
    }

    /// The unit of the VGPR count in `PGM_RSRC1`.
    pub fn vgpr_encoding_granule(self) -> u32 {
        self.properties().vgpr_encoding_granule * self.by_wave_size(2, 1)
    }

    /// The VGPR field of `PGM_RSRC1`.
    pub fn vgpr_blocks(self, vgprs: u32) -> u32 {
        vgprs.max(1).div_ceil(self.vgpr_encoding_granule()) - 1
    }

    /// The SGPR field of `PGM_RSRC1`, for a count that includes [`Target::extra_sgprs`].
    pub fn sgpr_blocks(self, sgprs: u32) -> u32 {
        if self.counts_sgprs() { sgprs.max(self.fixed_sgprs().unwrap_or(1)).div_ceil(8) - 1 } else { 0 }
    }

    /// The most waves that a SIMD holds.
    pub fn max_waves_per_simd(self) -> u32 {
        self.properties().waves_per_simd
    }

    /// The waves that fit a SIMD if each uses `vgprs`.
    pub fn waves_for_vgprs(self, vgprs: u32) -> u32 {
        let allocated = vgprs.max(1).next_multiple_of(self.vgpr_allocation_granule());
        (self.vgprs_per_simd() / allocated).clamp(1, self.max_waves_per_simd())
    }

    /// The waves that fit a SIMD if each uses `sgprs`, extra ones included.
    pub fn waves_for_sgprs(self, sgprs: u32) -> u32 {
        if !self.counts_sgprs() {
            return self.max_waves_per_simd();
        }
        let allocated = sgprs.max(1).next_multiple_of(self.properties().sgpr_granule);
        (self.properties().sgprs_per_simd / allocated).clamp(1, self.max_waves_per_simd())
    }

    fn workgroup_compute_units(self) -> u32 {
        if self.cu_mode { 1 } else { 2 }
    }

    /// The bytes of LDS that a workgroup must have, so that no more fit a compute unit than it has barriers.
    pub fn min_workgroup_lds(self, workgroup_size: u32) -> u32 {
        let is_padded = self.has_feature(Feature::BarrierCountBug) && workgroup_size > self.wave_size.lanes();
        if is_padded { 4 << 10 } else { 0 }
    }

    /// The waves that fit a SIMD if workgroups of `workgroup_size` lanes use `lds_bytes` each.
    pub fn waves_for_workgroups(self, lds_bytes: u32, workgroup_size: u32) -> u32 {
        let compute_units = self.workgroup_compute_units();
        let simds = self.properties().simds_per_cu * compute_units;
        let waves = workgroup_size.max(1).div_ceil(self.wave_size.lanes());
        let by_slots = self.max_waves_per_simd() * simds / waves;
        let by_barriers = if waves == 1 { by_slots } else { 16 * compute_units };
        let by_lds = self.properties().lds_bytes * compute_units / lds_bytes.max(1);
        (by_slots.min(by_barriers).min(by_lds) * waves).div_ceil(simds).clamp(1, self.max_waves_per_simd())
    }

    /// The occupancy of a shader: the least of what registers and LDS allow.
    pub fn waves_per_simd(self, vgprs: u32, sgprs: u32, lds_bytes: u32, workgroup_size: u32) -> u32 {
        let by_registers = self.waves_for_vgprs(vgprs).min(self.waves_for_sgprs(sgprs));
        by_registers.min(self.waves_for_workgroups(lds_bytes, workgroup_size))
    }

    /// The most VGPRs that still let a SIMD hold `waves`.
    pub fn max_vgprs_for_waves(self, waves: u32) -> u32 {
        self.max_vector_registers_for_waves(waves).min(self.addressable_vgprs())
    }

    /// The same for [`Target::vector_registers`].
    pub fn max_vector_registers_for_waves(self, waves: u32) -> u32 {
        let granule = self.vgpr_allocation_granule();
        let share = self.vgprs_per_simd() / waves.clamp(1, self.max_waves_per_simd());
        (share / granule * granule)
            .min(self.vector_registers(self.addressable_vgprs(), self.addressable_agprs()))
    }

    /// The most ordinary SGPRs that still let a SIMD hold `waves`, with room for all the extra ones.
    pub fn max_sgprs_for_waves(self, waves: u32) -> u32 {
        if !self.counts_sgprs() {
            return self.addressable_sgprs();
        }
        let share = self.properties().sgprs_per_simd / waves.clamp(1, self.max_waves_per_simd());
        let granule = self.properties().sgpr_granule;
        (share / granule * granule - self.extra_sgprs(true, true)).min(self.allocatable_sgprs())
    }

    /// The waves that each SIMD must hold for one workgroup of `workgroup_size` lanes to run at all.
    pub fn min_waves_for_workgroup(self, workgroup_size: u32) -> u32 {
        let simds = self.properties().simds_per_cu * self.workgroup_compute_units();
        workgroup_size.max(1).div_ceil(self.wave_size.lanes()).div_ceil(simds)
    }
}
