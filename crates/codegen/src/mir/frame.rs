//! Where private memory and spilled registers lie.
//!
//! Scratch, from the frame's base: the arguments and the function's own variables; the vector and the whole-wave slots;
//! SGPRs, one in each of a dword's first lanes; the VGPRs that are saved for the caller, and those saved across calls.
//! The base of an entry point is 0. Most SGPRs go to the lanes of VGPRs instead, and the rest pass through one more VGPR.

use wavesmith_ir::named_enum;
use wavesmith_isa::{Hwreg, Inst, Modifiers, Opcode, Operand, Reg, Space, Target};

use super::convention::{CallSgprs, FRAME_POINTER, SCRATCH_DESCRIPTOR, STACK_ALIGN, STACK_POINTER};
use super::registers::Registers;

named_enum! {
    pub enum SpillArea {
        Scalar = "scalar",
        Vector = "vector",
        /// VGPRs that are saved in all lanes.
        WholeWave = "whole_wave",
        /// Not in the frame: its slots are the AGPRs of the same numbers.
        Agprs = "agprs",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Of the arguments on the stack and the function's own variables, for each lane.
    pub bytes: u32,
    /// Nothing on targets whose scratch instructions need no set-up.
    pub descriptor: Option<DescriptorSource>,
    /// Holds the wave's offset in scratch if the launch enables scratch. It is not one of the `inputs`.
    pub wave_offset: Option<Reg>,
    /// A shader with outputs jumps to the address that it leaves in this pair.
    pub epilog_address: Option<Reg>,
    /// A shader that other code jumps to. It sets the float modes, to these, when it starts.
    pub is_second_half: bool,
    pub float_mode: u32,
    /// A function that sets them too, and goes back to those of its callers for each call and return.
    pub switches_float_mode: bool,
    pub callers_float_mode: u32,
    /// A pair with "flat scratch init", if flat instructions may reach private memory.
    pub flat_init: Option<Reg>,
    /// It belongs to a function that is called.
    pub callable: bool,
    /// That function saves nothing for its caller.
    pub never_returns: bool,
    /// The stack pointer stands at its end, for callees or for variables of any size.
    pub has_stack: bool,
    /// The stack pointer may rise further.
    pub is_dynamic: bool,
    pub call_sgprs: CallSgprs,
    /// The first scalar slots, in which `masks` keeps variables.
    pub mask_slots: u32,

    /// Allocation fills in the rest. The slots of each area are numbered from 0.
    pub vector_slots: u32,
    pub whole_wave_slots: u32,
    /// The scalar slots that are lanes of the VGPRs from `first_spill_vgpr` on, and the further ones.
    pub scalars_in_lanes: u32,
    pub scalars_in_memory: u32,
    pub first_spill_vgpr: u32,
    pub descriptor_sgprs: Option<Reg>,
    /// Holds EXEC while all lanes are on, or a single one.
    pub saved_exec: Option<Reg>,
    /// Holds a scratch offset that is too large for an immediate.
    pub far_offset: Option<Reg>,
    /// Saved for the caller: SGPRs in the lanes after the scalar slots, and VGPRs in the active lanes.
    pub saved: Registers,
    /// Likewise this many AGPRs, from the first that a callee preserves.
    pub saved_agprs: u32,
    /// VGPRs that are saved for the caller in all lanes.
    pub whole_wave: Registers,
    /// VGPRs that matter in all lanes, and that a callee may change.
    pub saved_at_calls: Registers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorSource {
    /// It arrives in s0 to s3, which are not among the `inputs`.
    Launch,
    /// It arrives there with the wave's offset added.
    Caller,
    /// It lies `offset` bytes into PAL's global table, whose low address bits arrive in `table`.
    GlobalTable { table: Reg, offset: u32 },
    /// Likewise, but only its base is read, for FLAT_SCRATCH.
    BaseInGlobalTable { table: Reg, offset: u32 },
}

impl Frame {
    /// The instruction that sets the modes for rounding and denormals.
    pub fn set_float_mode(bits: u32) -> Inst {
        let field = Modifiers::imm(Hwreg { id: Hwreg::MODE, offset: 0, size: 8 }.bits());
        Inst::new(Opcode::SSetregImm32B32, &[], &[Operand::Literal(bits.into())]).with_modifiers(field)
    }

    /// The lanes of a scratch dword that hold SGPRs. The mask of each is a positive literal.
    pub const SCALARS_PER_DWORD: u32 = 16;

    /// Where `area` starts in scratch.
    pub fn start_of(&self, area: SpillArea) -> u32 {
        let before = match area {
            SpillArea::Vector | SpillArea::Agprs => 0,
            SpillArea::WholeWave => self.vector_slots,
            SpillArea::Scalar => self.vector_slots + self.whole_wave_slots,
        };
        self.bytes.next_multiple_of(4) + 4 * before
    }

    pub fn start_of_saves(&self) -> u32 {
        self.start_of(SpillArea::Scalar) + 4 * self.scalars_in_memory.div_ceil(Frame::SCALARS_PER_DWORD)
    }

    pub fn start_of_call_saves(&self) -> u32 {
        self.start_of_saves() + 4 * (self.whole_wave.count(true) + self.saved.count(true) + self.saved_agprs)
    }

    pub fn scratch_bytes(&self) -> u32 {
        if !self.callable && !self.has_stack && self.saved_at_calls.is_empty() {
            return self.start_of_saves();
        }
        let bytes = self.start_of_call_saves() + 4 * self.saved_at_calls.count(true);
        if self.has_stack { bytes.next_multiple_of(STACK_ALIGN) } else { bytes }
    }

    /// The register that holds its base, unless that is 0.
    pub fn base(&self) -> Option<Reg> {
        self.callable.then_some(if self.has_stack { FRAME_POINTER } else { STACK_POINTER })
    }

    /// The registers by which the code finds the stack.
    pub fn stack_registers(&self) -> Registers {
        let pointer = (self.callable || self.has_stack).then_some(STACK_POINTER);
        let is_passed = self.descriptor == Some(DescriptorSource::Caller);
        let descriptor = SCRATCH_DESCRIPTOR.range(4).iter().filter(|_| is_passed);
        descriptor.chain(pointer).chain(self.base()).collect()
    }

    /// Whether buffer instructions reach it, and not scratch instructions.
    pub fn is_buffer(&self) -> bool {
        !matches!(self.descriptor, None | Some(DescriptorSource::BaseInGlobalTable { .. }))
    }

    /// What a byte of each lane adds to a scalar offset. A buffer's is added after swizzling.
    pub fn scale(&self, target: Target) -> u32 {
        if self.is_buffer() { target.wave_size().lanes() } else { 1 }
    }

    /// The VGPRs that hold SGPRs, or that they pass through.
    pub fn spill_vgprs(&self, target: Target) -> u32 {
        let lanes = self.scalars_in_lanes + self.saved.count(false);
        lanes.div_ceil(target.wave_size().lanes()) + u32::from(self.scalars_in_memory > 0)
    }

    /// All VGPRs, up to the last that spilling takes.
    pub fn vgprs(&self, target: Target) -> u32 {
        self.first_spill_vgpr + self.spill_vgprs(target)
    }

    /// Whether no immediate can hold this offset in scratch.
    pub fn is_far(&self, target: Target, offset: u32) -> bool {
        let space = if self.is_buffer() { Space::Buffer } else { Space::Scratch };
        !target.offset_range(space).contains(&(offset as i32))
    }
}
