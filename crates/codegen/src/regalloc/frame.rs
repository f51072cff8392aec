//! Which registers the banks get, and which are set aside for the frame.
//!
//! VGPRs, from 0: the vector bank; the whole-wave bank; those that the frame takes for spilled SGPRs.

use smallvec::SmallVec;
use wavesmith_elf::Resources;
use wavesmith_isa::{Feature, Opcode, Reg, Target};

use super::bank::{Bank, PerBank, Place};
use super::{Usage, saves};
use crate::mir::registers::Registers;
use crate::mir::{DescriptorSource, Frame, Function, SpillArea, convention};
use crate::{Limit, Result};

/// With fewer SGPRs than this, the widest tuples may need all that are free to be consecutive.
const SMALL_FILE: u32 = 64;

/// The most VGPRs that hold spilled SGPRs: a sixth of the limit, or what values leave of half.
pub(super) fn lane_vgprs(limit: u32, for_values: u32) -> u32 {
    (limit / 6).max((limit / 2).saturating_sub(for_values)).max(1)
}

pub(super) struct RegisterLayout {
    pub usage: PerBank<Usage>,
    target: Target,
    /// Without its slots, which `usage` has.
    frame: Frame,
    /// The registers that arrive filled.
    pub launched: PerBank<u32>,
    max_vgprs: u32,
    /// A further bound on the VGPRs for spilled SGPRs.
    max_lane_vgprs: u32,
    reserved_sgprs: SmallVec<[u16; 8]>,
    reserved_vgprs: Vec<u16>,
    reserved_agprs: Vec<u16>,
    /// What copies between AGPRs pass through. A move takes the first, and a swap the last.
    pub copy_vgprs: SmallVec<[Reg; 2]>,
    /// A bit for each SGPR that a piece names, which the frame therefore cannot have.
    named_sgprs: u128,
    /// What calls that come back may change.
    clobbered: Registers,
    /// Where the VGPRs for spilled SGPRs start, if calls make a higher place better.
    first_spill_vgpr: u32,
    /// In a function that is called: all that it changes in the active lanes.
    written: Registers,
}

impl RegisterLayout {
    pub fn new(func: &Function, max_lane_vgprs: u32) -> RegisterLayout {
        let set_up = [func.frame.wave_offset, func.frame.flat_init.map(|pair| pair.offset(1))];
        let launch_sgprs = set_up.into_iter().flatten().map(|reg| reg.index() as u32 + 1);
        RegisterLayout {
            usage: PerBank::default(),
            target: func.target,
            frame: func.frame,
            launched: PerBank::new(launch_sgprs.fold(func.launch_sgprs, u32::max), func.launch_vgprs, 0, 0),
            max_vgprs: func.max_vgprs,
            max_lane_vgprs,
            reserved_sgprs: func.kept.iter().filter_map(|reg| reg.as_sgpr()).map(u16::from).collect(),
            reserved_vgprs: func.kept.iter().filter_map(|reg| reg.as_vgpr()).map(u16::from).collect(),
            reserved_agprs: func.kept.iter().filter_map(|reg| reg.as_agpr()).map(u16::from).collect(),
            copy_vgprs: SmallVec::new(),
            named_sgprs: func.named_registers().filter_map(Reg::as_sgpr).fold(0, |set, it| set | 1 << it),
            clobbered: func.clobbered_by_calls(),
            first_spill_vgpr: 0,
            written: Registers::default(),
        }
    }

    /// The registers of `bank` that no value may have.
    pub fn reserved(&self, bank: Bank) -> &[u16] {
        match bank {
            Bank::Scalar => &self.reserved_sgprs,
            Bank::Vector => &self.reserved_vgprs,
            Bank::Accumulator => &self.reserved_agprs,
            _ => &[],
        }
    }

    /// Once the AGPRs are allocated, sets aside the VGPRs that their copies need, and takes theirs from a shared file.
    pub fn follow_agprs(&mut self, func: &mut Function, has_edge_copies: bool) {
        let (target, usage) = (self.target, self.usage[Bank::Accumulator]);
        let for_moves = (usage.has_copies || has_edge_copies) && !target.has(Opcode::VAccvgprMovB32);
        let inputs = func.inputs.iter().map(|input| input.1);
        let named = inputs.chain(func.named_registers()).chain(func.outputs.iter().copied());
        let named: Registers = named.filter(|reg| !reg.is_agpr()).collect();
        let free = (0..=u8::MAX).filter(|&number| !named.contains(Reg::vgpr(number)));
        for number in free.take(usize::from(for_moves) + usize::from(has_edge_copies)) {
            self.reserved_vgprs.push(number.into());
            self.copy_vgprs.push(Reg::vgpr(number));
        }
        if target.has_feature(Feature::UnifiedRegisters) && usage.registers > 0 {
            func.max_vgprs =
                func.max_vgprs.min(target.vgprs_beside(usage.registers, func.max_vector_registers));
            self.max_vgprs = func.max_vgprs;
        }
    }

    /// Up to the last that holds a value or a spill.
    pub fn agprs(&self) -> u32 {
        self.usage[Bank::Accumulator].registers.max(self.usage[Bank::Vector].spills.agprs)
    }

    /// How many AGPRs may differ when the function returns.
    pub fn clobbered_agprs(&self, func: &Function) -> u32 {
        let by_callees = func.calls.values().map(|call| call.clobbered_agprs);
        by_callees.fold(self.agprs(), u32::max).min(convention::clobbered_agprs(self.target))
    }

    /// Makes the whole-wave bank start where its tuples may.
    pub fn align_whole_wave(&mut self) {
        let widest = self.usage[Bank::WholeWave].registers.clamp(1, 2) as u8;
        let below = &mut self.usage[Bank::Vector].registers;
        *below = below.next_multiple_of(self.target.vgpr_alignment(widest).into());
    }

    /// Sets aside the SGPRs that scratch and the VGPR banks need, once those are allocated.
    pub fn reserve_sgprs(&mut self, func: &Function, scalars_in_memory: bool) {
        let (frame, scratch_bytes) = (self.frame(), self.frame().scratch_bytes());
        if scratch_bytes > 0 || scalars_in_memory || frame.callable {
            self.frame.descriptor_sgprs = func.frame.descriptor.map(|source| match source {
                DescriptorSource::Caller => convention::SCRATCH_DESCRIPTOR,
                DescriptorSource::Launch if self.named_sgprs & 0b1111 == 0 => self.reserve_at(0, 4),
                DescriptorSource::Launch | DescriptorSource::GlobalTable { .. } => self.reserve(func, 4),
                DescriptorSource::BaseInGlobalTable { .. } => self.reserve(func, 2),
            });
        }
        let whole_wave = self.usage[Bank::WholeWave];
        if scalars_in_memory || whole_wave.has_copies || whole_wave.spills.slots > 0 {
            let width = self.target.wave_size().mask_dwords();
            self.frame.saved_exec = Some(self.reserve(func, width));
        }
        let end = frame.start_of_saves();
        let has_far_slots = end > frame.start_of(SpillArea::Vector) && frame.is_far(self.target, end - 4);
        if scalars_in_memory || has_far_slots {
            self.frame.far_offset = Some(self.reserve(func, 1));
        }
    }

    /// Whether the frame has come to need a descriptor since `reserve_sgprs`.
    pub fn lacks_sgprs(&self) -> bool {
        !self.frame.saved_at_calls.is_empty()
            && self.frame.descriptor.is_some()
            && self.frame.descriptor_sgprs.is_none()
    }

    /// Decides what is saved for the caller and across calls, given the banks that are allocated so far.
    pub fn plan_saves(&mut self, func: &Function) {
        if !func.frame.callable && func.calls.is_empty() {
            return;
        }
        if func.frame.callable {
            let by_frame = [
                self.frame.saved_exec.map(|first| first.range(2)),
                self.frame.far_offset.map(|it| it.range(1)),
            ];
            self.written = self.usage[Bank::Scalar].written | self.usage[Bank::Vector].written;
            self.written |= func.overwritten | self.clobbered | func.outputs.iter().copied().collect();
            by_frame.into_iter().flatten().for_each(|range| self.written.insert(range));
            self.written.insert(func.frame.call_sgprs.spare().range(1));
            self.written |= self.copy_vgprs.iter().copied().collect();
            if func.frame.has_stack {
                self.written.insert(convention::FRAME_POINTER.range(1));
            }
            // No callee reaches beyond the limits either.
            let within_limits = Registers::sgprs(0..func.max_sgprs) | Registers::vgprs(0..func.max_vgprs);
            if !func.frame.never_returns {
                self.frame.saved = saves::to_save(func, self.written) & within_limits;
                self.frame.saved_agprs =
                    self.agprs().saturating_sub(convention::clobbered_agprs(self.target));
            }
        }
        let (first, count) = (self.bank_vgprs(), self.frame().spill_vgprs(self.target));
        let is_safe = |start: &u32| !Registers::vgprs(*start..start + count).meets(&self.clobbered);
        self.first_spill_vgpr = (first..=func.max_vgprs.saturating_sub(count)).find(is_safe).unwrap_or(first);
        let within = |start: u32, end: u32| Registers::vgprs(start..end.min(self.target.addressable_vgprs()));
        let whole_wave = within(self.usage[Bank::Vector].registers, first)
            | within(self.first_spill_vgpr, self.first_spill_vgpr + count);
        self.frame.saved_at_calls = whole_wave & self.clobbered;
        if func.frame.callable && !func.frame.never_returns {
            // Assembly may write the VGPRs that are kept for it in any lane.
            let kept = func
                .kept
                .iter()
                .copied()
                .filter(|reg| reg.as_vgpr().is_some() && !func.outputs.contains(reg));
            self.frame.whole_wave = whole_wave | (func.overwritten & kept.collect());
            self.frame.saved = self.frame.saved - self.frame.whole_wave;
        }
    }

    /// What may differ when the function returns, its tail calls included.
    pub fn clobbers(&self, func: &Function) -> Registers {
        let own = self.written - self.frame.saved - self.frame.whole_wave;
        func.calls.values().filter(|call| call.is_tail).fold(own, |all, call| all | call.clobbers)
    }

    /// Finds room above the launch's SGPRs: as low as possible, unless that would cut a small file in two.
    fn reserve(&mut self, func: &Function, width: u8) -> Reg {
        let (step, reserved) = (u32::from(width), &self.reserved_sgprs);
        let is_free = |first: &u32| {
            self.named_sgprs >> first & ((1 << step) - 1) == 0
                && !reserved.iter().any(|&it| (*first..first + step).contains(&it.into()))
        };
        let lowest = self.launched[Bank::Scalar].next_multiple_of(step);
        let mut within = (lowest..func.max_sgprs / step * step).step_by(width.into()).filter(is_free);
        let found = if func.max_sgprs < SMALL_FILE { within.next_back() } else { within.next() };
        self.reserve_at(found.unwrap_or(lowest.max(func.max_sgprs).next_multiple_of(step)) as u16, width)
    }

    fn reserve_at(&mut self, first: u16, width: u8) -> Reg {
        self.reserved_sgprs.extend(first..first + u16::from(width));
        Reg::sgpr(first as u8)
    }

    /// The most SGPRs that are spilled to lanes.
    fn lane_slots(&self) -> u32 {
        lane_vgprs(self.max_vgprs, self.bank_vgprs()).min(self.max_lane_vgprs)
            * self.target.wave_size().lanes()
    }

    fn scalar_slots(&self) -> u32 {
        self.frame.mask_slots + self.usage[Bank::Scalar].spills.slots
    }

    pub fn scalar_slots_in_memory(&self) -> u32 {
        self.scalar_slots().saturating_sub(self.lane_slots())
    }

    /// The VGPRs that hold values.
    pub fn bank_vgprs(&self) -> u32 {
        self.usage[Bank::Vector].registers + self.usage[Bank::WholeWave].registers
    }

    pub fn vgprs(&self) -> u32 {
        self.frame().vgprs(self.target)
    }

    pub fn frame(&self) -> Frame {
        let slots = |bank| self.usage[bank].spills.slots;
        Frame {
            vector_slots: slots(Bank::Vector),
            whole_wave_slots: slots(Bank::WholeWave),
            scalars_in_lanes: self.scalar_slots().min(self.lane_slots()),
            scalars_in_memory: self.scalar_slots_in_memory(),
            first_spill_vgpr: self.bank_vgprs().max(self.first_spill_vgpr),
            ..self.frame
        }
    }

    /// The register of `place`. That of `Bank::Null` means nothing.
    pub fn reg(&self, place: Place) -> Reg {
        let number = place.number as u8;
        match place.bank {
            Bank::Scalar => Reg::sgpr(number),
            Bank::Vector => Reg::vgpr(number),
            Bank::WholeWave => Reg::vgpr(self.usage[Bank::Vector].registers as u8 + number),
            Bank::Accumulator => Reg::agpr(number),
            Bank::Vcc | Bank::Null => Reg::VCC_LO.offset(number),
        }
    }

    pub fn bank_of(&self, reg: Reg) -> Bank {
        match reg.as_vgpr() {
            Some(number) if u32::from(number) < self.usage[Bank::Vector].registers => Bank::Vector,
            Some(_) => Bank::WholeWave,
            None if reg.is_agpr() => Bank::Accumulator,
            None => Bank::Scalar,
        }
    }

    pub fn resources(&self) -> Result<Resources> {
        let (scratch_bytes, limit) = (self.frame().scratch_bytes(), self.target.max_scratch_per_lane());
        if scratch_bytes > limit {
            return Err(
                Limit::Scratch { bytes: scratch_bytes.into(), limit, processor: self.target.name() }.into()
            );
        }
        let frame = self.frame();
        let saves = !(frame.whole_wave | frame.saved_at_calls).is_empty();
        let highest = |of_vgprs| frame.saved.numbers(of_vgprs).last().map_or(0, |last| last + 1);
        let far = if (frame.callable || saves) && frame.is_far(self.target, scratch_bytes) {
            frame.call_sgprs.end()
        } else {
            0
        };
        Ok(Resources {
            sgprs: self.usage[Bank::Scalar].registers.max(highest(false)).max(far),
            vgprs: self.vgprs().max(highest(true)),
            agprs: self.agprs(),
            uses_vcc: saves,
            uses_flat_scratch: scratch_bytes > 0 && self.frame.flat_init.is_some(),
            spilled_sgprs: self.frame.mask_slots + self.usage[Bank::Scalar].spills.values,
            spilled_vgprs: self.usage[Bank::Vector].spills.values + self.usage[Bank::WholeWave].spills.values,
            values: self.usage.0.iter().map(|it| it.values).sum(),
            regalloc2_values: self.usage.0.iter().map(|it| it.regalloc2_values).sum(),
            scratch_bytes,
            ..Resources::default()
        })
    }
}
