//! Everything about an instruction other than its opcode and operands.

use crate::{Format, Opcode, OpcodeFlags};

/// An instruction's modifiers. Those that do not apply to it stay at their defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// Bit n negates source n, after `abs`. In packed math it applies to the low halves.
    pub neg: u8,
    /// Bit n takes the absolute value of source n.
    pub abs: u8,
    /// `neg` for the high halves in packed math.
    pub neg_hi: u8,
    /// Bit n reads the high half of source n, and bit 3 writes the high half of the result: `v0.h` in
    /// assembly from gfx11. For `v_permlane*16`, bit 0 is "fetch inactive" and bit 1 "bound control".
    /// For a sparse matrix instruction it is the `index_key`.
    pub op_sel: u8,
    /// In packed math, bit n feeds the high half of source n to the high result. Ordinary packed math
    /// sets one bit for each source: start from [`Modifiers::for_opcode`].
    pub op_sel_hi: u8,
    pub clamp: bool,
    pub omod: Omod,
    /// A DPP or SDWA word.
    pub extension: Extension,
    /// The byte offset of a memory access, or the pattern of `ds_swizzle_b32`. For two LDS addresses, see
    /// [`Modifiers::pair`].
    pub offset: i32,
    /// The 16-bit field of SOPK and SOPP; a typed buffer's format number; an export's target; the parameter
    /// of `v_interp_mov_f32` (0 is P10, 1 is P20, 2 is P0); the table of `v_bitop3`; an MFMA's
    /// [`Modifiers::controls`].
    pub imm: u16,
    pub cache: CachePolicy,
    pub flags: ModifierFlags,
    /// The components that an image instruction transfers.
    pub dmask: u8,
    /// Before gfx10 only [`Dim::is_array`] is encoded, and decodes as `D1Array` or `D1`.
    pub dim: Dim,
    /// The attribute to interpolate.
    pub attribute: u8,
    /// The attribute's channel, 0 to 3.
    pub channel: u8,
    /// The count built into a parameter load (`wait_vdst`, up to 15) or a VINTERP (`wait_exp`, up to 7).
    pub wait: u8,
}

impl Modifiers {
    /// With `lwe` alone an image instruction writes a status too, but LLVM's syntax leaves that register out.
    pub(crate) fn hides_status(&self) -> bool {
        self.has(ModifierFlags::LWE) && !self.has(ModifierFlags::TFE)
    }

    /// The modifiers under which `opcode` does what its name says.
    #[inline]
    pub fn for_opcode(opcode: Opcode) -> Self {
        let info = opcode.info();
        let is_packed = info.format == Format::Vop3p && !opcode.is(OpcodeFlags::MIXED) && !opcode.is_mfma();
        Self {
            op_sel_hi: if is_packed { (1 << info.sources.len().min(3)) - 1 } else { 0 },
            ..Self::default()
        }
    }

    /// The byte that `opcode` reads or writes alone, if it is such a one: `byte_sel` in assembly.
    pub fn byte(&self, opcode: Opcode) -> Option<u8> {
        match () {
            () if opcode.is(OpcodeFlags::READS_BYTE) => Some(reversed_pair(self.op_sel)),
            () => opcode.is(OpcodeFlags::WRITES_BYTE).then_some(self.op_sel >> 2),
        }
    }

    /// Chooses that byte, from 0 to 3.
    pub fn with_byte(self, opcode: Opcode, byte: u8) -> Self {
        Self {
            op_sel: if opcode.is(OpcodeFlags::READS_BYTE) { reversed_pair(byte) } else { byte << 2 },
            ..self
        }
    }

    /// Only `imm`.
    pub fn imm(imm: u16) -> Self {
        Self { imm, ..Self::default() }
    }

    /// Only `offset`.
    pub fn offset(offset: i32) -> Self {
        Self { offset, ..Self::default() }
    }

    /// Only the two element offsets of a paired LDS access.
    pub fn pair(first: u8, second: u8) -> Self {
        Self::offset(u16::from_le_bytes([first, second]).into())
    }

    /// The two element offsets of a paired LDS access.
    pub fn pair_offsets(&self) -> [u8; 2] {
        (self.offset as u16).to_le_bytes()
    }

    /// Whether `flag` is set.
    #[inline]
    pub fn has(&self, flag: ModifierFlags) -> bool {
        self.flags.contains(flag)
    }
}

fn reversed_pair(bits: u8) -> u8 {
    (bits & 1) << 1 | bits >> 1 & 1
}

bitflags::bitflags! {
    /// The one-bit modifiers of memory, image, export and interpolation instructions.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ModifierFlags: u16 {
        /// The buffer address holds an offset, after the index if there is one.
        const OFFEN = 1 << 0;
        /// The buffer address holds an index.
        const IDXEN = 1 << 1;
        /// A load returns one more register, which reports a texture fault.
        const TFE = 1 << 2;
        /// As `TFE`, for a level-of-detail warning.
        const LWE = 1 << 3;
        /// Coordinates count texels.
        const UNORM = 1 << 4;
        /// Only the first four registers of the image descriptor are read.
        const R128 = 1 << 5;
        /// Image addresses are 16 bits wide.
        const A16 = 1 << 6;
        /// Image data is 16 bits wide.
        const D16 = 1 << 7;
        /// The last export of its kind.
        const DONE = 1 << 8;
        /// EXEC tells which pixels survive. Before gfx11.
        const VALID_MASK = 1 << 9;
        /// Sources 0 and 1 of an export hold two channels each. Before gfx11.
        const COMPRESSED = 1 << 10;
        /// 16-bit interpolation reads the attribute's high half. Before gfx11.
        const HIGH = 1 << 11;
        /// A parameter load first waits for vector memory to read its sources. From gfx12.
        const WAIT_VMEM_SOURCES = 1 << 12;
        /// The buffer address has 64 bits, is added to the descriptor's base, and is not range checked. Before gfx8.
        /// No format has both this and `WAIT_VMEM_SOURCES`, so they share a bit.
        const ADDR64 = 1 << 12;
        /// An LDS instruction works on the global data share. Before gfx12.
        const GDS = 1 << 13;
        /// A load goes to LDS, and its def is `Off`. Before gfx11.
        const LDS = 1 << 14;
        /// A scalar load with an offset register has the offset field too, although that is zero. On gfx9.
        const ZERO_OFFSET = 1 << 15;
        /// An export goes to the row of lanes that m0 names, instead of its wave's own. From gfx11. No format has
        /// both this and `ZERO_OFFSET`, so they share the last bit.
        const ROW = 1 << 15;
    }
}

/// Scales a float result, before `clamp`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Omod {
    #[default]
    None,
    Mul2,
    Mul4,
    Div2,
}

impl Omod {
    /// Every value, in the hardware's order.
    pub const ALL: [Omod; 4] = [Self::None, Self::Mul2, Self::Mul4, Self::Div2];
}

/// Cache controls: three bits before gfx12, then a scope and a temporal hint. The bit that makes an atomic
/// return its result is not here: it follows from the def.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CachePolicy {
    pub glc: bool,
    pub slc: bool,
    /// From gfx10, and `scc` on gfx90a. With `Feature::ScopeBits` these three are `sc0`, `nt` and `sc1`.
    pub dlc: bool,
    pub scope: Scope,
    /// The `th` field. Non-temporal is 1 for loads and stores, and 2 for atomics.
    pub hint: u8,
}

/// How far a gfx12 access must be coherent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    ComputeUnit,
    ShaderEngine,
    Device,
    System,
}

impl Scope {
    /// Every value, in the hardware's order.
    pub const ALL: [Scope; 4] = [Self::ComputeUnit, Self::ShaderEngine, Self::Device, Self::System];
}

/// The shape of an image, in the hardware's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dim {
    #[default]
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2MsaaArray,
}

impl Dim {
    /// Every shape, in the hardware's order.
    pub const ALL: [Dim; 8] =
        [Dim::D1, Dim::D2, Dim::D3, Dim::Cube, Dim::D1Array, Dim::D2Array, Dim::D2Msaa, Dim::D2MsaaArray];

    /// The number of coordinates, counting the face, layer and sample.
    pub fn coordinates(self) -> u8 {
        match self {
            Dim::D1 => 1,
            Dim::D2 | Dim::D1Array => 2,
            Dim::D3 | Dim::Cube | Dim::D2Array | Dim::D2Msaa => 3,
            Dim::D2MsaaArray => 4,
        }
    }

    /// The number of derivatives in each screen direction.
    pub fn derivatives(self) -> u8 {
        match self {
            Dim::D1 | Dim::D1Array => 1,
            Dim::D3 => 3,
            _ => 2,
        }
    }

    /// Whether its texels have several samples.
    pub fn is_multisampled(self) -> bool {
        matches!(self, Dim::D2Msaa | Dim::D2MsaaArray)
    }

    /// Whether it has layers or faces: the `da` bit before gfx10.
    pub fn is_array(self) -> bool {
        matches!(self, Dim::Cube | Dim::D1Array | Dim::D2Array | Dim::D2MsaaArray)
    }
}

/// A further word of a vector ALU instruction. Lanes and bytes that it does not write keep their value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extension {
    #[default]
    None,
    Dpp(Dpp),
    Dpp8(Dpp8),
    Sdwa(Sdwa),
}

/// Reads source 0 from another lane, in rows of 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp {
    pub control: DppControl,
    /// Bit n lets row n write.
    pub row_mask: u8,
    /// Bit n lets lanes 4n to 4n + 3 of each row write.
    pub bank_mask: u8,
    /// A lane without a valid source reads zero; otherwise it does not write.
    pub bound_ctrl: bool,
    /// Inactive lanes are valid sources. From gfx10.
    pub fetch_inactive: bool,
}

impl Dpp {
    /// `control`, with all rows and banks writing.
    pub fn new(control: DppControl) -> Self {
        Self { control, row_mask: 0xf, bank_mask: 0xf, bound_ctrl: false, fetch_inactive: false }
    }
}

/// Which lane DPP reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DppControl {
    /// Two bits for each lane of a quad, lane 0 lowest.
    QuadPerm(u8),
    /// Lane i reads lane i + n of its row.
    RowShl(u8),
    /// Lane i reads lane i - n of its row.
    RowShr(u8),
    RowRor(u8),
    RowMirror,
    RowHalfMirror,
    /// This and the next five exist before gfx10.
    WaveShl,
    WaveRol,
    WaveShr,
    WaveRor,
    RowBcast15,
    RowBcast31,
    /// From gfx10, and as `row_newbcast` from gfx90a.
    RowShare(u8),
    /// From gfx10.
    RowXmask(u8),
}

impl DppControl {
    /// The `dpp_ctrl` field, unless a count is out of range.
    pub fn bits(self) -> Option<u16> {
        Some(match self {
            Self::QuadPerm(lanes) => lanes.into(),
            Self::RowShl(count @ 1..16) => 0x100 | u16::from(count),
            Self::RowShr(count @ 1..16) => 0x110 | u16::from(count),
            Self::RowRor(count @ 1..16) => 0x120 | u16::from(count),
            Self::WaveShl => 0x130,
            Self::WaveRol => 0x134,
            Self::WaveShr => 0x138,
            Self::WaveRor => 0x13c,
            Self::RowMirror => 0x140,
            Self::RowHalfMirror => 0x141,
            Self::RowBcast15 => 0x142,
            Self::RowBcast31 => 0x143,
            Self::RowShare(lane @ 0..16) => 0x150 | u16::from(lane),
            Self::RowXmask(mask @ 0..16) => 0x160 | u16::from(mask),
            _ => return None,
        })
    }

    /// The control with this `dpp_ctrl` field.
    pub fn from_bits(bits: u16) -> Option<Self> {
        let count = bits as u8 & 0xf;
        Some(match bits {
            0..=0xff => Self::QuadPerm(bits as u8),
            0x101..=0x10f => Self::RowShl(count),
            0x111..=0x11f => Self::RowShr(count),
            0x121..=0x12f => Self::RowRor(count),
            0x130 => Self::WaveShl,
            0x134 => Self::WaveRol,
            0x138 => Self::WaveShr,
            0x13c => Self::WaveRor,
            0x140 => Self::RowMirror,
            0x141 => Self::RowHalfMirror,
            0x142 => Self::RowBcast15,
            0x143 => Self::RowBcast31,
            0x150..=0x15f => Self::RowShare(count),
            0x160..=0x16f => Self::RowXmask(count),
            _ => return None,
        })
    }
}

/// Reads source 0 from any lane in the same group of eight. From gfx10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp8 {
    selectors: [u8; 3],
    /// Inactive lanes give their value rather than zero.
    pub fetch_inactive: bool,
}

impl Dpp8 {
    /// From three bits for each lane, lane 0 lowest.
    pub fn from_bits(bits: u32, fetch_inactive: bool) -> Self {
        let [low, middle, high, _] = bits.to_le_bytes();
        Self { selectors: [low, middle, high], fetch_inactive }
    }

    /// Three bits for each lane, lane 0 lowest.
    pub fn bits(self) -> u32 {
        let [low, middle, high] = self.selectors;
        u32::from_le_bytes([low, middle, high, 0])
    }

    /// The lane that each lane of a group reads.
    pub fn lanes(self) -> [u8; 8] {
        std::array::from_fn(|lane| (self.bits() >> (3 * lane)) as u8 & 7)
    }
}

/// Selects bytes or halves of the sources and the result. Before gfx11.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sdwa {
    pub dst: Select,
    pub unused: Unused,
    pub sources: [Select; 2],
    /// Bit n sign-extends source n.
    pub sext: u8,
}

/// A part of a register, in the hardware's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Select {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl Select {
    /// Every value, in the hardware's order.
    pub const ALL: [Select; 7] =
        [Self::Byte0, Self::Byte1, Self::Byte2, Self::Byte3, Self::Word0, Self::Word1, Self::Dword];
}

/// What becomes of the bits of the result that SDWA does not select.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unused {
    #[default]
    Pad,
    Sext,
    Preserve,
}

impl Unused {
    /// Every value, in the hardware's order.
    pub const ALL: [Unused; 3] = [Self::Pad, Self::Sext, Self::Preserve];
}

/// Where an export goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExportTarget {
    Mrt(u8),
    MrtZ,
    /// Before gfx11.
    Null,
    Position(u8),
    /// From gfx10.
    Primitive,
    /// From gfx11.
    DualSourceBlend(u8),
    /// Before gfx11.
    Parameter(u8),
}

impl ExportTarget {
    /// The value for `Modifiers::imm`.
    pub fn bits(self) -> u16 {
        match self {
            Self::Mrt(index) => index.into(),
            Self::MrtZ => 8,
            Self::Null => 9,
            Self::Position(index) => 12 + u16::from(index),
            Self::Primitive => 20,
            Self::DualSourceBlend(index) => 21 + u16::from(index),
            Self::Parameter(index) => 32 + u16::from(index),
        }
    }

    /// The target with this `Modifiers::imm`.
    pub fn from_bits(bits: u16) -> Option<Self> {
        Some(match u8::try_from(bits).ok()? {
            bits @ 0..8 => Self::Mrt(bits),
            8 => Self::MrtZ,
            9 => Self::Null,
            bits @ 12..17 => Self::Position(bits - 12),
            20 => Self::Primitive,
            bits @ 21..23 => Self::DualSourceBlend(bits - 21),
            bits @ 32..64 => Self::Parameter(bits - 32),
            _ => return None,
        })
    }
}
