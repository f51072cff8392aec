//! Opcodes, and what the tables say about each.
//!
//! Defs and sources have one order on every generation and in every encoding:
//!
//! | Format | Defs | Sources |
//! |---|---|---|
//! | SOP1, SOP2, SOPC | result | as in assembly |
//! | SOPK, SOPP | result | the register that is read; the 16-bit field is `Modifiers::imm` |
//! | SMEM | data | base or descriptor, offset register or `Off` |
//! | VOP1, VOP2, VOP3, VOP3P | result, carry mask | as in assembly; a carry or select mask is source 2 |
//! | VOP3P matrices | result | the two factors, the index of a sparse one, the accumulator, the scale of the second factor (see `Inst::scales`) |
//! | VOPC | mask (`Off` for `v_cmpx` from gfx10) | left, right |
//! | VINTRP, VOP3 interpolation | result | barycentric coordinate, value to add to |
//! | VINTERP | result | as in assembly |
//! | DS | data | address, data, second data (compare-and-store: new value, then compared value) |
//! | MUBUF, MTBUF | data | descriptor, index and/or offset VGPRs, 64-bit address or `Off`, scalar offset, data |
//! | FLAT, GLOBAL, SCRATCH | data | vector address or `Off`, scalar base or `Off`, data |
//! | MIMG | data | descriptor, sampler or `Off`, data or `Off`, addresses (see `Inst::nsa`) |
//! | EXP | | four channels, each a VGPR or `Off`; compressed, only the first two |
//!
//! - The VCC of a short encoding is an explicit operand. SCC, EXEC and m0 are implicit: see [`OpcodeFlags`].
//! - An instruction that reads its destination has a last, *tied* source equal to def 0. In a load of half a
//!   register it takes the place of the data.
//! - A buffer, flat or image atomic returns a value unless its def is `Off`; the encoder sets the bit for
//!   that. A buffer or image atomic returns it in the first registers of its data.

use crate::layout::RESULT_BIT;
use crate::semantics::*;
use crate::{Conversion, Element, Feature, Generation, Matrix, MatrixFamily, Target, WaveSize};

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

/// An instruction format, as AMD's manuals name it. The gfx12 formats go by the names of their forerunners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vintrp,
    /// 16-bit interpolation before gfx11: VOP3 with the attribute in place of source 0.
    Vop3interp,
    Vinterp,
    Ldsdir,
    Ds,
    Mubuf,
    Mtbuf,
    Flat,
    Global,
    Scratch,
    Mimg,
    Exp,
}

impl Format {
    /// Scalar ALU, program control included.
    #[inline]
    pub fn is_salu(self) -> bool {
        matches!(self, Self::Sop1 | Self::Sop2 | Self::Sopk | Self::Sopc | Self::Sopp)
    }

    /// Vector ALU, interpolation included.
    #[inline]
    pub const fn is_valu(self) -> bool {
        self.is_vop() || matches!(self, Self::Vintrp | Self::Vop3interp | Self::Vinterp)
    }

    /// Vector ALU other than interpolation.
    #[inline]
    pub const fn is_vop(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc | Self::Vop3 | Self::Vop3p)
    }

    /// Flat, global or scratch.
    #[inline]
    pub fn is_flat_like(self) -> bool {
        matches!(self, Self::Flat | Self::Global | Self::Scratch)
    }

    /// Buffer, image, flat, global or scratch.
    #[inline]
    pub fn is_vmem(self) -> bool {
        self.is_flat_like() || matches!(self, Self::Mubuf | Self::Mtbuf | Self::Mimg)
    }
}

/// What may stand in an operand's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandClass {
    /// A VGPR, a scalar register or a constant.
    Any,
    /// VGPRs only, or AGPRs where the encoding has a bit for that.
    Vgpr,
    /// AGPRs only.
    Agpr,
    /// Scalar registers only.
    Sgpr,
    /// A scalar register or a constant.
    Scalar,
    /// A constant that is always stored as a literal.
    Literal,
    /// Always `Off`. It keeps later operands in their usual places.
    Absent,
}

/// The type of an operand, which decides its width, its inline constants and how a literal is widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    B16,
    F16,
    B32,
    F32,
    /// A literal is zero-extended.
    B64,
    /// A literal is sign-extended.
    I64,
    /// A literal is the high half.
    F64,
    V2B16,
    V2F16,
    BF16,
    V2BF16,
    /// This and the next take two registers. A constant is the low one, and the high one is not to be read.
    V2B32,
    V2F32,
    /// One bit for each lane of the wave.
    LaneMask,
    /// A fixed number of registers.
    Dwords(u8),
    /// As many registers as the modifiers and the other operands call for.
    Variable,
}

impl ValueType {
    /// The number of registers, if the type fixes it.
    #[inline]
    pub fn dwords(self, wave_size: WaveSize) -> Option<u8> {
        match self {
            Self::B64 | Self::I64 | Self::F64 | Self::V2B32 | Self::V2F32 => Some(2),
            Self::LaneMask => Some(wave_size.mask_dwords()),
            Self::Dwords(count) => Some(count),
            Self::Variable => None,
            _ => Some(1),
        }
    }

    /// Whether it is a float, or a pair of them.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(
            self,
            Self::F16 | Self::F32 | Self::F64 | Self::V2F16 | Self::BF16 | Self::V2BF16 | Self::V2F32
        )
    }

    /// Whether it fills half a register.
    #[inline]
    pub const fn is_16_bit(self) -> bool {
        matches!(self, Self::B16 | Self::F16 | Self::BF16)
    }
}

/// One def or source of an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandInfo {
    pub class: OperandClass,
    pub ty: ValueType,
    /// Whether it may be `Off`.
    pub optional: bool,
}

bitflags::bitflags! {
    /// Implicit operands and other properties of an opcode.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct OpcodeFlags: u32 {
        const READS_SCC = 1 << 0;
        const WRITES_SCC = 1 << 1;
        /// Reads VCC without naming it.
        const READS_VCC = 1 << 2;
        const READS_EXEC = 1 << 3;
        const WRITES_EXEC = 1 << 4;
        /// On every target; see also [`Target::reads_m0`].
        const READS_M0 = 1 << 5;
        const WRITES_M0 = 1 << 6;
        const LOADS = 1 << 7;
        const STORES = 1 << 8;
        /// Has an effect that its defs and the other flags do not show.
        const SIDE_EFFECTS = 1 << 9;
        const TRANSCENDENTAL = 1 << 10;
        const BRANCH = 1 << 11;
        /// Moves values between lanes.
        const CROSS_LANE = 1 << 12;
        /// A VOP1 or VOP2 instruction without a long encoding.
        const SHORT_ONLY = 1 << 13;
        /// Takes `neg` and `abs` although its sources are untyped.
        const FLOAT_MODIFIERS = 1 << 14;
        /// `neg` marks a source as signed.
        const SIGN_MODIFIERS = 1 << 15;
        /// A source is an f16 if its `op_sel_hi` bit is set, and an f32 otherwise.
        const MIXED = 1 << 16;
        /// Takes `clamp`.
        const CLAMP = 1 << 17;
        /// Takes an output modifier.
        const OMOD = 1 << 18;
        /// Takes no DPP, although its operands would allow it.
        const NO_DPP = 1 << 19;
        /// `op_sel` picks a byte of source 0: see [`crate::Modifiers::byte`].
        const READS_BYTE = 1 << 20;
        /// `op_sel` picks the byte of the result that changes.
        const WRITES_BYTE = 1 << 21;
        /// A dot product.
        const DOT = 1 << 28;
        /// `Modifiers::imm` is its truth table: `bitop3` in assembly.
        const TRUTH_TABLE = 1 << 29;
        /// It must have [`crate::ModifierFlags::GDS`].
        const GDS_ONLY = 1 << 30;
        /// It is only assembled and disassembled: its row does not tell all that it reads and writes.
        const UNMODELLED = 1 << 31;
    }
}

/// The meaning of `Modifiers::imm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    Decimal,
    Hex,
    /// A signed distance in words from the next instruction.
    Branch,
    Waitcnt,
    Depctr,
    Delay,
    Hwreg,
    Message,
    /// Which operands `s_set_gpr_idx_on` indexes: bits 0 to 2 for the sources, bit 3 for the result.
    IndexMode,
}

/// An opcode's format, number and mnemonic on one generation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub format: Format,
    pub number: u16,
    pub mnemonic: &'static str,
}

/// One mnemonic of an opcode.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spelling {
    pub opcode: Opcode,
    /// The index of a generation that uses it.
    pub generation: u8,
    /// A bit for each generation that uses it, or that descends from one that does.
    pub heirs: u16,
}

impl Spelling {
    /// The opcodes that some generation calls `mnemonic`.
    pub fn all(mnemonic: &str) -> impl Iterator<Item = Spelling> + Clone {
        let text = |spelling: &Spelling| {
            spelling.opcode.info().placements[usize::from(spelling.generation)].map(|it| it.mnemonic)
        };
        let first = BY_MNEMONIC.partition_point(|spelling| text(spelling) < Some(mnemonic));
        BY_MNEMONIC[first..].iter().copied().take_while(move |spelling| text(spelling) == Some(mnemonic))
    }
}

/// One row of the instruction tables.
#[derive(Debug)]
pub struct OpcodeInfo {
    /// The mnemonic that the opcode is named after.
    pub name: &'static str,
    /// The format on gfx11. A few opcodes move between VOP2 and VOP3: see [`Target::format`].
    pub format: Format,
    pub defs: &'static [OperandInfo],
    pub sources: &'static [OperandInfo],
    /// The source that must be the same register as def 0.
    pub tied: Option<u8>,
    pub flags: OpcodeFlags,
    /// The opcode that gives the same result with sources 0 and 1 exchanged. A target may lack it.
    pub swapped: Option<Opcode>,
    pub immediate: Option<Immediate>,
    pub semantics: Option<Semantics>,
    pub(crate) feature: Option<Feature>,
    /// Its number in a dual-issue pair.
    pub(crate) dual: Option<u8>,
    /// The bits of `op_sel` that it takes, unless they follow from its operands.
    pub(crate) op_sel: u8,
    /// Its number as a load into LDS, with [`Feature::LdsLoadOpcodes`].
    pub(crate) to_lds: Option<u8>,
    pub(crate) placements: [Option<Placement>; Generation::ALL.len()],
    summary: Summary,
}

/// What the rows of the operands imply, worked out as the table is built. Sets have a bit for each source.
#[derive(Debug)]
struct Summary {
    encoded: u8,
    floats: u8,
    has_masks: bool,
    has_halves: bool,
    has_scalar_sources: bool,
}

impl Summary {
    const NONE: Summary =
        Summary { encoded: 0, floats: 0, has_masks: false, has_halves: false, has_scalar_sources: false };
}

impl OpcodeInfo {
    const fn summarised(mut self) -> Self {
        let mut index = 0;
        while index < self.sources.len() + self.defs.len() {
            let is_source = index < self.sources.len();
            let row = if is_source { self.sources[index] } else { self.defs[index - self.sources.len()] };
            self.summary.has_masks |= matches!(row.ty, ValueType::LaneMask);
            self.summary.has_halves |= row.ty.is_16_bit();
            self.summary.has_scalar_sources |=
                is_source && matches!(row.class, OperandClass::Sgpr | OperandClass::Scalar);
            if is_source && !matches!(self.tied, Some(tied) if tied as usize == index) {
                let has_field = !matches!(row.class, OperandClass::Literal | OperandClass::Absent);
                let is_float =
                    row.ty.is_float() || (self.flags.contains(OpcodeFlags::FLOAT_MODIFIERS) && index < 2);
                let has_modifiers = self.format.is_valu() && !matches!(self.format, Format::Vintrp);
                self.summary.encoded |= (has_field as u8) << index;
                self.summary.floats |= ((is_float && has_modifiers) as u8) << index;
            }
            index += 1;
        }
        self
    }

    /// Whether any operand is a lane mask.
    #[inline]
    pub fn has_masks(&self) -> bool {
        self.summary.has_masks
    }

    /// Whether any operand has 16 bits.
    #[inline]
    pub fn has_halves(&self) -> bool {
        self.summary.has_halves
    }

    /// Whether no source has to be scalar.
    #[inline]
    pub fn takes_vgprs_anywhere(&self) -> bool {
        !self.summary.has_scalar_sources
    }

    /// The sources that have a field of their own in an encoding.
    #[inline]
    pub(crate) fn encoded_sources(&self) -> impl Iterator<Item = usize> + '_ {
        let mut rest = self.summary.encoded;
        std::iter::from_fn(move || {
            let index = (rest != 0).then(|| rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(index)
        })
    }

    /// A bit for each source that takes `neg` and `abs`.
    #[inline]
    pub(crate) fn float_sources(&self) -> u8 {
        self.summary.floats
    }

    /// The bits of `op_sel` that mean something outside packed math.
    pub(crate) fn selectable_halves(&self) -> u8 {
        if self.op_sel != 0 {
            return self.op_sel;
        }
        if self.flags.contains(OpcodeFlags::CROSS_LANE) && self.format == Format::Vop3 {
            return 0b11;
        }
        if self.flags.intersects(OpcodeFlags::READS_BYTE | OpcodeFlags::WRITES_BYTE) {
            return if self.flags.contains(OpcodeFlags::READS_BYTE) { 0b0011 } else { 0b1100 };
        }
        let sources =
            self.encoded_sources().map(|index| u8::from(self.sources[index].ty.is_16_bit()) << index);
        sources.sum::<u8>() | if self.defs[0].ty.is_16_bit() { RESULT_BIT } else { 0 }
    }

    /// Whether it can be half of a dual-issue pair.
    #[inline]
    pub fn can_pair(&self) -> bool {
        self.dual.is_some()
    }

    /// Whether it can be the first half of a pair, whose opcode has four bits.
    pub fn can_lead_pair(&self) -> bool {
        self.dual.is_some_and(|number| number < 16)
    }

    /// Whether `neg` and `abs` apply to source `index` as to a float.
    #[inline]
    pub fn takes_float_modifiers(&self, index: usize) -> bool {
        self.summary.floats >> index & 1 == 1
    }
}

impl Opcode {
    /// The opcode's row.
    #[inline]
    pub const fn info(self) -> &'static OpcodeInfo {
        &INFOS[self as usize]
    }

    /// Shorthand for `info().name`.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Shorthand for `info().format`.
    #[inline]
    pub fn format(self) -> Format {
        self.info().format
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub fn is(self, flags: OpcodeFlags) -> bool {
        self.info().flags.intersects(flags)
    }

    /// The opcode called `name` in the tables. This is a linear search, meant for text forms.
    pub fn from_name(name: &str) -> Option<Opcode> {
        Self::ALL.iter().copied().find(|opcode| opcode.name() == name)
    }

    /// What it compares, if it is a compare.
    #[inline]
    pub fn compare(self) -> Option<Compare> {
        if let Some(Semantics::Compare(compare)) = self.info().semantics { Some(compare) } else { None }
    }

    /// How it accesses memory, if it is a load, store or atomic on anything but an image.
    #[inline]
    pub fn memory(self) -> Option<Memory> {
        if let Some(Semantics::Memory(memory)) = self.info().semantics { Some(memory) } else { None }
    }

    /// The half of a register that it fills, if it is an unformatted load of that alone.
    #[inline]
    pub fn loaded_half(self) -> Option<Half> {
        if let Access::Load { half, .. } = self.memory()?.access { half } else { None }
    }

    /// Its variant, if it is an image instruction.
    #[inline]
    pub fn image(self) -> Option<Image> {
        if let Some(Semantics::Image(image)) = self.info().semantics { Some(image) } else { None }
    }

    /// Whether it exchanges two registers. Its second def is then its first source, which its text names once.
    #[inline]
    pub fn is_exchange(self) -> bool {
        matches!(self, Opcode::VSwapB32 | Opcode::VSwapB16) || self.is_row_swap()
    }

    /// Whether it exchanges some rows of one register with other rows of a second.
    #[inline]
    pub fn is_row_swap(self) -> bool {
        matches!(self, Opcode::VPermlane16SwapB32 | Opcode::VPermlane32SwapB32)
    }

    /// Whether it reads and writes memory in one step.
    #[inline]
    pub fn is_atomic(self) -> bool {
        self.info().flags.contains(OpcodeFlags::LOADS | OpcodeFlags::STORES)
    }

    /// Its operation and type, if it is an atomic on any kind of memory.
    pub fn atomic(self) -> Option<(AtomicOp, NumberType)> {
        match self.info().semantics? {
            Semantics::Memory(Memory {
                access: Access::Atomic(op, ty) | Access::AtomicReturn(op, ty),
                ..
            })
            | Semantics::Image(Image { op: ImageOp::Atomic(op, ty), .. }) => Some((op, ty)),
            _ => None,
        }
    }

    /// The conditional branch that is taken exactly when this one is not.
    pub fn opposite_branch(self) -> Option<Opcode> {
        use Opcode::*;
        let pairs =
            [[SCbranchScc0, SCbranchScc1], [SCbranchVccz, SCbranchVccnz], [SCbranchExecz, SCbranchExecnz]];
        pairs.into_iter().find(|pair| pair.contains(&self)).map(|pair| pair[usize::from(pair[0] == self)])
    }

    /// Whether source 1 names the one lane that it reads or writes. Such an instruction has one encoding, which
    /// counts as the long one even where it is VOP2.
    #[inline]
    pub fn selects_lane(self) -> bool {
        matches!(self, Opcode::VReadlaneB32 | Opcode::VWritelaneB32)
    }

    /// Whether it is one of the `v_permlane*16*` instructions.
    pub fn is_row_permute(self) -> bool {
        use Opcode::*;
        matches!(self, VPermlane16B32 | VPermlanex16B32 | VPermlane16VarB32 | VPermlanex16VarB32)
    }

    pub(crate) fn from_dual_number(number: u8) -> Option<Opcode> {
        Self::ALL.iter().copied().find(|opcode| opcode.info().dual == Some(number))
    }

    /// The opcode that has `number` in `format` on `target`.
    pub fn from_number(target: Target, format: Format, number: u16) -> Option<Opcode> {
        let list = BY_NUMBER[target.generation() as usize];
        let first = list.partition_point(|entry| entry.0 < number);
        let mut candidates = list[first..].iter().take_while(|entry| entry.0 == number).map(|entry| entry.1);
        candidates.find(|&opcode| target.format(opcode) == Some(format))
    }
}
