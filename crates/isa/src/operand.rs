//! Registers and operands, numbered the same way on every generation.

use std::fmt;

use crate::Half;

/// One 32-bit register. [`Reg::index`] is dense, so that tables can be indexed by it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub(crate) u16);

impl Reg {
    /// One more than the largest index.
    pub const COUNT: usize = 768;
    /// The same for a target without AGPRs.
    pub const BEFORE_AGPRS: usize = 512;
    pub const VCC_LO: Reg = Reg(106);
    pub const VCC_HI: Reg = Reg(107);
    pub const M0: Reg = Reg(124);
    pub const EXEC_LO: Reg = Reg(126);
    pub const EXEC_HI: Reg = Reg(127);
    /// An operand from gfx7 to gfx9.
    pub const FLAT_SCRATCH_LO: Reg = Reg(128);
    pub const FLAT_SCRATCH_HI: Reg = Reg(129);
    /// The apertures are read-only, exist from gfx9, and are read as 64-bit values.
    pub const SHARED_BASE: Reg = Reg(232);
    pub const SHARED_LIMIT: Reg = Reg(234);
    pub const PRIVATE_BASE: Reg = Reg(236);
    pub const PRIVATE_LIMIT: Reg = Reg(238);
    /// Read-only, with `Feature::ExitingWaveRegister`.
    pub const EXITING_WAVE: Reg = Reg(250);
    /// Read-only as an operand.
    pub const SCC: Reg = Reg(253);

    /// `s0` to `s105`.
    pub const fn sgpr(number: u8) -> Reg {
        Reg(number as u16)
    }

    /// `ttmp0` to `ttmp15`.
    pub const fn ttmp(number: u8) -> Reg {
        Reg(108 + number as u16)
    }

    /// `v0` to `v255`.
    pub const fn vgpr(number: u8) -> Reg {
        Reg(256 + number as u16)
    }

    /// `a0` to `a255`: the accumulation registers of CDNA.
    pub const fn agpr(number: u8) -> Reg {
        Reg(Self::BEFORE_AGPRS as u16 + number as u16)
    }

    /// SGPRs come first, from 0, then VGPRs from 256, and AGPRs from 512.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether it is a vector register: a VGPR or an AGPR.
    pub const fn is_vgpr(self) -> bool {
        self.0 >= 256
    }

    /// Whether it is an AGPR.
    pub const fn is_agpr(self) -> bool {
        self.index() >= Self::BEFORE_AGPRS
    }

    /// Its number, if it is an AGPR.
    #[inline]
    pub fn as_agpr(self) -> Option<u8> {
        u8::try_from(self.0.checked_sub(Self::BEFORE_AGPRS as u16)?).ok()
    }

    /// Its number, if it is an ordinary VGPR.
    #[inline]
    pub fn as_vgpr(self) -> Option<u8> {
        u8::try_from(self.0.checked_sub(256)?).ok()
    }

    /// Its number, if it is an ordinary SGPR.
    #[inline]
    pub fn as_sgpr(self) -> Option<u8> {
        (self < Self::VCC_LO).then_some(self.0 as u8)
    }

    /// Its number, if it is a trap temporary.
    pub fn as_ttmp(self) -> Option<u8> {
        (Self::ttmp(0)..=Self::ttmp(15)).contains(&self).then(|| (self.0 - Self::ttmp(0).0) as u8)
    }

    /// The register `count` places on.
    pub const fn offset(self, count: u8) -> Reg {
        Reg(self.0 + count as u16)
    }

    /// `len` registers, starting with this one.
    pub const fn range(self, len: u8) -> RegRange {
        RegRange { first: self, len }
    }
}

/// Consecutive registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegRange {
    pub first: Reg,
    pub len: u8,
}

impl RegRange {
    /// The indices of its registers.
    #[inline]
    pub fn indices(self) -> std::ops::Range<usize> {
        self.first.index()..self.first.index() + usize::from(self.len)
    }

    /// Its registers.
    pub fn iter(self) -> impl Iterator<Item = Reg> + Clone {
        (0..self.len).map(move |count| self.first.offset(count))
    }

    /// Whether `reg` is one of its registers.
    pub fn contains(self, reg: Reg) -> bool {
        self.indices().contains(&reg.index())
    }

    /// Whether the two share a register.
    pub fn overlaps(self, other: RegRange) -> bool {
        self.contains(other.first) || other.contains(self.first)
    }

    /// Whether it is made of VGPRs, or of AGPRs.
    #[inline]
    pub fn is_vgpr(self) -> bool {
        self.first.is_vgpr()
    }

    /// Whether it is made of AGPRs.
    #[inline]
    pub fn is_agpr(self) -> bool {
        self.first.is_agpr()
    }
}

/// A def or source of a physical instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
// Two whole words. With fields at odd offsets, a copy reads across the stores that made it, which stalls the host.
#[repr(u64)]
pub enum Operand {
    /// Left out.
    #[default]
    Off,
    /// The scalar register that reads as zero and drops writes, from gfx10.
    Null,
    Reg(RegRange),
    /// The bits that the instruction sees, at the operand's width. The encoder chooses between an inline
    /// constant and a literal. It also accepts the value sign-extended; the decoder zero-extends.
    Const(u64),
    /// A constant stored as a literal even though it may fit inline, so that it can be patched.
    Literal(u64),
    /// A literal that a relocation fills in: half of the distance from the result of the last `s_getpc_b64` to the
    /// data with this number. It is encoded as zero.
    Symbol(u32, Half),
}

impl Operand {
    pub const M0: Operand = Operand::Reg(Reg::M0.range(1));

    /// One SGPR.
    pub const fn sgpr(number: u8) -> Self {
        Self::sgprs(number, 1)
    }

    /// `len` SGPRs.
    pub const fn sgprs(first: u8, len: u8) -> Self {
        Self::Reg(Reg::sgpr(first).range(len))
    }

    /// One VGPR.
    pub const fn vgpr(number: u8) -> Self {
        Self::vgprs(number, 1)
    }

    /// `len` VGPRs.
    pub const fn vgprs(first: u8, len: u8) -> Self {
        Self::Reg(Reg::vgpr(first).range(len))
    }

    /// `len` AGPRs.
    pub const fn agprs(first: u8, len: u8) -> Self {
        Self::Reg(Reg::agpr(first).range(len))
    }

    /// An integer constant of any width.
    pub const fn int(value: i64) -> Self {
        Self::Const(value as u64)
    }

    /// Its registers, if it has any.
    #[inline]
    pub fn regs(self) -> Option<RegRange> {
        if let Self::Reg(range) = self { Some(range) } else { None }
    }

    /// Its bits, if it is a constant of either kind.
    #[inline]
    pub fn constant(self) -> Option<u64> {
        if let Self::Const(bits) | Self::Literal(bits) = self { Some(bits) } else { None }
    }

    /// Whether it is made of VGPRs, or of AGPRs.
    #[inline]
    pub fn is_vgpr(self) -> bool {
        self.regs().is_some_and(RegRange::is_vgpr)
    }

    /// Whether it is made of AGPRs.
    #[inline]
    pub fn is_agpr(self) -> bool {
        self.regs().is_some_and(RegRange::is_agpr)
    }
}

impl From<RegRange> for Operand {
    fn from(range: RegRange) -> Self {
        Self::Reg(range)
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg.range(1))
    }
}

/// The registers that have a name in place of a number. A pair comes before its first half.
pub(crate) const NAMED_REGISTERS: [(&str, RegRange); 16] = [
    ("vcc", Reg::VCC_LO.range(2)),
    ("vcc_lo", Reg::VCC_LO.range(1)),
    ("vcc_hi", Reg::VCC_HI.range(1)),
    ("exec", Reg::EXEC_LO.range(2)),
    ("exec_lo", Reg::EXEC_LO.range(1)),
    ("exec_hi", Reg::EXEC_HI.range(1)),
    ("flat_scratch", Reg::FLAT_SCRATCH_LO.range(2)),
    ("flat_scratch_lo", Reg::FLAT_SCRATCH_LO.range(1)),
    ("flat_scratch_hi", Reg::FLAT_SCRATCH_HI.range(1)),
    ("m0", Reg::M0.range(1)),
    ("src_shared_base", Reg::SHARED_BASE.range(1)),
    ("src_shared_limit", Reg::SHARED_LIMIT.range(1)),
    ("src_private_base", Reg::PRIVATE_BASE.range(1)),
    ("src_private_limit", Reg::PRIVATE_LIMIT.range(1)),
    ("src_pops_exiting_wave_id", Reg::EXITING_WAVE.range(1)),
    ("src_scc", Reg::SCC.range(1)),
];

impl fmt::Display for RegRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let first = self.first;
        let numbered = [
            ("v", first.as_vgpr()),
            ("a", first.as_agpr()),
            ("s", first.as_sgpr()),
            ("ttmp", first.as_ttmp()),
        ];
        if let Some((file, Some(number))) = numbered.into_iter().find(|(_, number)| number.is_some()) {
            return match self.len {
                0 | 1 => write!(f, "{file}{number}"),
                len => write!(f, "{file}[{number}:{}]", u32::from(number) + u32::from(len) - 1),
            };
        }
        let fits = |named: &RegRange| named.first == first && (named.len == self.len || named.len == 1);
        match NAMED_REGISTERS.iter().find(|(_, named)| fits(named)) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "register{}", first.0),
        }
    }
}

impl fmt::Debug for RegRange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.range(1))
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self}")
    }
}
