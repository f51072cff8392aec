//! A physical instruction.

use crate::{Extension, Format, ModifierFlags, Modifiers, Opcode, OpcodeFlags, Operand, Reg, RegRange};

/// Which form of a vector ALU instruction is meant. DPP and SDWA are in `Modifiers::extension`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// VOP1, VOP2 or VOPC; also the only encoding of every format that is not VOP*.
    #[default]
    Short,
    /// VOP3 or VOP3P. It takes DPP from gfx11, and never SDWA.
    Long,
    /// One half of a dual-issue pair.
    Dual,
}

/// The leading addresses of an image instruction whose addresses are not consecutive, one VGPR each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Nsa {
    len: u8,
    vgprs: [u8; Nsa::CAPACITY],
}

impl Nsa {
    /// The most that any target takes.
    pub const CAPACITY: usize = 12;

    /// From VGPR numbers, unless there are too many.
    pub fn new(vgprs: &[u8]) -> Option<Self> {
        let mut list = Self { len: vgprs.len() as u8, ..Self::default() };
        list.vgprs.get_mut(..vgprs.len())?.copy_from_slice(vgprs);
        Some(list)
    }

    /// The VGPR numbers.
    #[inline]
    pub fn vgprs(&self) -> &[u8] {
        &self.vgprs[..self.len.into()]
    }
}

/// An instruction on physical registers. [`crate::opcode`] gives the order of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub opcode: Opcode,
    pub encoding: Encoding,
    /// `Off` past the opcode's count.
    pub defs: [Operand; 2],
    /// `Off` past the opcode's count.
    pub sources: [Operand; 4],
    /// An image's addresses are these, followed by the registers of source 3.
    pub nsa: Nsa,
    pub modifiers: Modifiers,
}

const _: () = assert!(size_of::<Inst>() <= 144);

impl Inst {
    /// Whether source `index` of a mixed-precision instruction is a 32-bit float. An inline constant there is still
    /// given as a half, as its row says, but an [`Operand::Literal`] has all 32 bits.
    pub fn reads_single_for_half(&self, index: usize) -> bool {
        self.opcode.is(crate::OpcodeFlags::MIXED) && index < 3 && self.modifiers.op_sel_hi >> index & 1 == 0
    }

    /// Whether the tables tell all that it does. The passes and the emulator must refuse it otherwise.
    pub fn is_modelled(&self) -> bool {
        !self.opcode.is(OpcodeFlags::UNMODELLED)
            && (!self.modifiers.has(ModifierFlags::GDS) || self.opcode.is(OpcodeFlags::GDS_ONLY))
            && (self.opcode.format().is_salu() || !self.sources.contains(&Reg::EXITING_WAVE.into()))
    }

    /// An instruction with plain modifiers, in the long encoding if it has one.
    #[inline]
    pub fn new(opcode: Opcode, defs: &[Operand], sources: &[Operand]) -> Self {
        let has_long = opcode.format().is_vop() && !opcode.is(OpcodeFlags::SHORT_ONLY);
        debug_assert!(defs.len() <= 2 && sources.len() <= 4);
        let padded = |operands: &[Operand], index: usize| operands.get(index).copied().unwrap_or_default();
        Self {
            opcode,
            encoding: if has_long { Encoding::Long } else { Encoding::Short },
            defs: std::array::from_fn(|index| padded(defs, index)),
            sources: std::array::from_fn(|index| padded(sources, index)),
            nsa: Nsa::default(),
            modifiers: Modifiers::for_opcode(opcode),
        }
    }

    /// An instruction that has only a 16-bit immediate, such as `s_nop`.
    pub fn with_imm(opcode: Opcode, imm: u16) -> Self {
        Self::new(opcode, &[], &[]).with_modifiers(Modifiers::imm(imm))
    }

    /// Replaces the modifiers. With DPP or SDWA the encoding becomes the short one, if the opcode has one.
    #[inline]
    pub fn with_modifiers(mut self, modifiers: Modifiers) -> Self {
        self.modifiers = modifiers;
        let is_long_only = matches!(self.opcode.format(), Format::Vop3 | Format::Vop3p);
        match modifiers.extension {
            Extension::None => {}
            Extension::Dpp(_) | Extension::Dpp8(_) if is_long_only && !self.opcode.is_ever_short() => {}
            _ => self.encoding = Encoding::Short,
        }
        self
    }

    /// Replaces the encoding.
    #[inline]
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// The address registers of an image instruction, in order.
    pub fn image_addresses(&self) -> impl Iterator<Item = Reg> + Clone + '_ {
        let leading = self.nsa.vgprs().iter().map(|&number| Reg::vgpr(number));
        leading.chain(self.sources[3].regs().into_iter().flat_map(RegRange::iter))
    }

    /// The registers that it names as results.
    #[inline]
    pub fn def_regs(&self) -> impl Iterator<Item = RegRange> + '_ {
        self.defs.iter().filter_map(|def| def.regs())
    }

    /// Where the origin and the direction start among the addresses of a test that gives its ray back.
    pub const RAY_VECTORS: [usize; 2] = [4, 7];

    /// The sources that it also writes: the word of a stack, or a ray that an instance may transform.
    #[inline]
    pub fn updated_regs(&self) -> impl Iterator<Item = RegRange> + use<> {
        let ranges = match self.opcode {
            opcode if opcode.keeps_bvh_stack() => [self.sources[0].regs(), None],
            Opcode::ImageBvhDualIntersectRay | Opcode::ImageBvh8IntersectRay => {
                Self::RAY_VECTORS.map(|first| Some(self.image_addresses().nth(first)?.range(3)))
            }
            _ => [None; 2],
        };
        ranges.into_iter().flatten()
    }

    /// Its results, and the sources that it also writes.
    pub fn written_regs(&self) -> impl Iterator<Item = RegRange> + '_ {
        self.def_regs().chain(self.updated_regs())
    }

    /// The registers that it names as sources.
    #[inline]
    pub fn source_regs(&self) -> impl Iterator<Item = RegRange> + '_ {
        let leading = self.nsa.vgprs().iter().map(|&number| Reg::vgpr(number).range(1));
        self.sources.iter().filter_map(|source| source.regs()).chain(leading)
    }

    /// The same operation with sources 0 and 1 exchanged, if an opcode for that exists on any target.
    pub fn commuted(&self) -> Option<Inst> {
        let mut inst = Inst { opcode: self.opcode.info().swapped?, ..*self };
        inst.sources.swap(0, 1);
        let swap_bits = |bits: &mut u8| *bits = *bits & !3 | (*bits & 1) << 1 | *bits >> 1 & 1;
        let Modifiers { neg, abs, neg_hi, op_sel, op_sel_hi, extension, .. } = &mut inst.modifiers;
        [neg, abs, neg_hi, op_sel, op_sel_hi].into_iter().for_each(swap_bits);
        match extension {
            Extension::None => {}
            Extension::Dpp(_) | Extension::Dpp8(_) => return None,
            Extension::Sdwa(sdwa) => {
                sdwa.sources.swap(0, 1);
                swap_bits(&mut sdwa.sext);
            }
        }
        Some(inst)
    }
}

impl Opcode {
    fn is_ever_short(self) -> bool {
        self.info().placements.iter().flatten().any(|placement| placement.format == Format::Vop2)
    }
}
