//! The words of assembly other than mnemonics and registers. The printer and the parser both read them here.

use std::fmt::{self, Display};

use crate::{
    Counter, DataFormat, DppControl, ExportTarget, Feature, Format, ModifierFlags, Opcode, OpcodeFlags,
    Scope, Target, ValueType,
};

/// In the order in which they are printed.
pub const FLAGS: &[(ModifierFlags, &str)] = &[
    (ModifierFlags::IDXEN, "idxen"),
    (ModifierFlags::OFFEN, "offen"),
    (ModifierFlags::UNORM, "unorm"),
    (ModifierFlags::R128, "r128"),
    (ModifierFlags::A16, "a16"),
    (ModifierFlags::GDS, "gds"),
    (ModifierFlags::LDS, "lds"),
    (ModifierFlags::TFE, "tfe"),
    (ModifierFlags::LWE, "lwe"),
    (ModifierFlags::D16, "d16"),
    (ModifierFlags::DONE, "done"),
    (ModifierFlags::COMPRESSED, "compr"),
    (ModifierFlags::VALID_MASK, "vm"),
    (ModifierFlags::ROW, "row_en"),
    (ModifierFlags::HIGH, "high"),
];

pub const WAIT_COUNTERS: [(Counter, &str); 3] =
    [(Counter::Load, "vmcnt"), (Counter::Export, "expcnt"), (Counter::Lds, "lgkmcnt")];

// Each of these lists is indexed by the value of its field.
pub const SELECTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
pub const UNUSED: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
pub const DIMS: [&str; 8] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
pub const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];
pub const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
pub const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];
pub const NUMBER_FORMATS: [&str; 8] =
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];
pub const SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
pub const DELAYS: [&str; 12] = [
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];

/// What `glc`, `slc` and `dlc` are called in an instruction of `format`.
pub fn cache_bits(target: Target, format: Format) -> [&'static str; 3] {
    match format {
        Format::Smem => ["glc", "slc", "dlc"],
        _ if target.has_feature(Feature::ScopeBits) => ["sc0", "nt", "sc1"],
        _ => ["glc", "slc", if target.has_feature(Feature::NoncoherentL2) { "scc" } else { "dlc" }],
    }
}

/// The two parts of `TH_LOAD_NT`: the kind of access, and the name of each hint.
pub fn hints(opcode: Opcode, scope: Scope) -> (&'static str, [&'static str; 8]) {
    let bypass_or = |name| if scope == Scope::System { "BYPASS" } else { name };
    if opcode.is_atomic() {
        ("ATOMIC", ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""])
    } else if opcode.is(OpcodeFlags::STORES) {
        ("STORE", ["RT", "NT", "HT", bypass_or("WB"), "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
    } else {
        ("LOAD", ["RT", "NT", "HT", bypass_or("LU"), "NT_RT", "RT_NT", "NT_HT", ""])
    }
}

/// The widths, as in `_8_8`.
pub fn data_format(format: DataFormat) -> impl Display {
    fmt::from_fn(move |f| format.component_bits().iter().rev().try_for_each(|bits| write!(f, "_{bits}")))
}

pub fn export_target(bits: u16) -> impl Display {
    fmt::from_fn(move |f| match ExportTarget::from_bits(bits) {
        Some(ExportTarget::Mrt(index)) => write!(f, "mrt{index}"),
        Some(ExportTarget::MrtZ) => f.write_str("mrtz"),
        Some(ExportTarget::Null) => f.write_str("null"),
        Some(ExportTarget::Position(index)) => write!(f, "pos{index}"),
        Some(ExportTarget::Primitive) => f.write_str("prim"),
        Some(ExportTarget::DualSourceBlend(index)) => write!(f, "dual_src_blend{index}"),
        Some(ExportTarget::Parameter(index)) => write!(f, "param{index}"),
        None => write!(f, "invalid_target_{bits}"),
    })
}

/// The name, and the number after its colon.
pub fn dpp_control(target: Target, control: DppControl) -> (&'static str, Option<u8>) {
    match control {
        DppControl::QuadPerm(_) => ("quad_perm", None),
        DppControl::RowShl(count) => ("row_shl", Some(count)),
        DppControl::RowShr(count) => ("row_shr", Some(count)),
        DppControl::RowRor(count) => ("row_ror", Some(count)),
        DppControl::RowMirror => ("row_mirror", None),
        DppControl::RowHalfMirror => ("row_half_mirror", None),
        DppControl::WaveShl => ("wave_shl", Some(1)),
        DppControl::WaveRol => ("wave_rol", Some(1)),
        DppControl::WaveShr => ("wave_shr", Some(1)),
        DppControl::WaveRor => ("wave_ror", Some(1)),
        DppControl::RowBcast15 => ("row_bcast", Some(15)),
        DppControl::RowBcast31 => ("row_bcast", Some(31)),
        DppControl::RowShare(lane) if target.has_feature(Feature::WideDpp) => ("row_newbcast", Some(lane)),
        DppControl::RowShare(lane) => ("row_share", Some(lane)),
        DppControl::RowXmask(mask) => ("row_xmask", Some(mask)),
    }
}

/// The bits of `Modifiers::op_sel` in the order of the list `op_sel:[…]`, outside packed math.
pub fn op_sel_bits(opcode: Opcode) -> impl Iterator<Item = usize> + Clone {
    let has_result = !opcode.is_row_permute() && opcode.format() != Format::Vopc;
    let info = opcode.info();
    let sources = match info.op_sel {
        0 => info.sources.iter().filter(|row| row.ty != ValueType::LaneMask).count(),
        bits => info.encoded_sources().count().max(if bits & 0b100 != 0 { 3 } else { 0 }),
    };
    (0..if has_result { sources } else { 2 }).chain(has_result.then_some(3))
}
