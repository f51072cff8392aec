//! A kernel descriptor as the lines of an `.amdhsa_kernel` block.

use std::fmt;

use wavesmith_isa::{Feature, Target, WaveSize};

use crate::assembly::Name;
use crate::descriptor::{DYNAMIC_STACK, FIRST_PRELOADED_DWORD, PRELOADED_DWORDS, WAVE32, word};
use crate::registers::{Bits, RegisterFields, rsrc1, rsrc2, rsrc3};
use crate::{KernelDescriptor, Resources, UserSgprs};

const MAX_USER_SGPRS: u32 = 16;

/// Where a directive's value goes.
#[derive(Clone, Copy)]
enum Home {
    Word(usize),
    Field(usize, Bits),
    /// Into a count of register blocks. This is its largest value.
    Counted(fn(Target) -> u32),
}

#[derive(Clone, Copy)]
struct Directive {
    /// After `.amdhsa_`.
    name: &'static str,
    home: Home,
    exists: fn(Target) -> bool,
    /// `None` if it must be given, or follows from others.
    default: fn(Target) -> Option<u32>,
    /// It is written only if it has another value than its default.
    is_rare: bool,
}

impl Directive {
    const fn new(name: &'static str, home: Home) -> Self {
        Directive { name, home, exists: |_| true, default: |_| Some(0), is_rare: false }
    }

    const fn field(name: &'static str, word: usize, bits: Bits) -> Self {
        Directive::new(name, Home::Field(word, bits))
    }

    const fn user(name: &'static str, value: UserSgprs) -> Self {
        Directive::field(name, word::PROPERTIES, Bits::new(value.bits().trailing_zeros(), 1))
    }

    const fn exception(name: &'static str, index: u32) -> Self {
        Directive::field(name, word::RSRC2, Bits::new(rsrc2::FIRST_EXCEPTION + index, 1)).rare()
    }

    const fn only(self, exists: fn(Target) -> bool) -> Self {
        Directive { exists, ..self }
    }

    const fn or(self, default: fn(Target) -> Option<u32>) -> Self {
        Directive { default, ..self }
    }

    const fn rare(self) -> Self {
        Directive { is_rare: true, ..self }
    }
}

const ON: fn(Target) -> Option<u32> = |_| Some(1);
const RDNA: fn(Target) -> bool = |target| RegisterFields::of(target).rdna_modes;
const IEEE: fn(Target) -> bool = |target| RegisterFields::of(target).ieee_and_clamp;
const PRELOADS: fn(Target) -> bool = |target| target.has_feature(Feature::PreloadedArguments);
const SETS_UP_SCRATCH: fn(Target) -> bool = |target| !RegisterFields::of(target).architected_scratch;

/// In the order in which they are written.
const DIRECTIVES: &[Directive] = {
    use Directive as D;
    use word::{PROPERTIES, RSRC1, RSRC2, RSRC3};
    &[
        D::new("group_segment_fixed_size", Home::Word(word::LDS_BYTES)),
        D::new("private_segment_fixed_size", Home::Word(word::SCRATCH_BYTES)),
        D::new("kernarg_size", Home::Word(word::KERNARG_BYTES)),
        D::field("user_sgpr_count", RSRC2, rsrc2::USER_SGPRS).or(|_| None),
        D::user("user_sgpr_private_segment_buffer", UserSgprs::PRIVATE_SEGMENT_BUFFER).only(SETS_UP_SCRATCH),
        D::user("user_sgpr_dispatch_ptr", UserSgprs::DISPATCH_PTR),
        D::user("user_sgpr_queue_ptr", UserSgprs::QUEUE_PTR),
        D::user("user_sgpr_kernarg_segment_ptr", UserSgprs::KERNARG_SEGMENT_PTR),
        D::user("user_sgpr_dispatch_id", UserSgprs::DISPATCH_ID),
        D::user("user_sgpr_flat_scratch_init", UserSgprs::FLAT_SCRATCH_INIT).only(SETS_UP_SCRATCH),
        D::field("user_sgpr_kernarg_preload_length", PROPERTIES, PRELOADED_DWORDS).only(PRELOADS),
        D::field("user_sgpr_kernarg_preload_offset", PROPERTIES, FIRST_PRELOADED_DWORD).only(PRELOADS),
        D::user("user_sgpr_private_segment_size", UserSgprs::PRIVATE_SEGMENT_SIZE),
        D::field("wavefront_size32", PROPERTIES, WAVE32).only(RDNA).or(|it| Some((!it.is_wave64()).into())),
        D::field("uses_dynamic_stack", PROPERTIES, DYNAMIC_STACK).rare(),
        D::field("system_sgpr_private_segment_wavefront_offset", RSRC2, rsrc2::SCRATCH).only(SETS_UP_SCRATCH),
        D::field("enable_private_segment", RSRC2, rsrc2::SCRATCH).only(|it| !SETS_UP_SCRATCH(it)),
        D::field("system_sgpr_workgroup_id_x", RSRC2, rsrc2::WORKGROUP_ID[0]).or(ON),
        D::field("system_sgpr_workgroup_id_y", RSRC2, rsrc2::WORKGROUP_ID[1]),
        D::field("system_sgpr_workgroup_id_z", RSRC2, rsrc2::WORKGROUP_ID[2]),
        D::field("system_sgpr_workgroup_info", RSRC2, rsrc2::WORKGROUP_INFO),
        D::field("system_vgpr_workitem_id", RSRC2, rsrc2::WORKITEM_ID),
        D::new(
            "next_free_vgpr",
            Home::Counted(|it| it.vector_registers(it.addressable_vgprs(), it.addressable_agprs())),
        )
        .or(|_| None),
        D::new(
            "next_free_sgpr",
            Home::Counted(|it| if it.counts_sgprs() { it.addressable_sgprs() } else { u32::MAX }),
        )
        .or(|_| None),
        D::new("accum_offset", Home::Counted(Target::addressable_vgprs))
            .only(|it| it.has_feature(Feature::UnifiedRegisters))
            .or(|_| None),
        D::new("reserve_vcc", Home::Counted(|_| 1)).or(ON),
        D::new("reserve_flat_scratch", Home::Counted(|_| 1)).only(SETS_UP_SCRATCH).or(ON),
        D::new("reserve_xnack_mask", Home::Counted(|_| 1)).or(|it| Some(it.may_replay().into())).rare(),
        D::field("float_round_mode_32", RSRC1, rsrc1::FLOAT_MODE.part(0, 2)),
        D::field("float_round_mode_16_64", RSRC1, rsrc1::FLOAT_MODE.part(2, 2)),
        D::field("float_denorm_mode_32", RSRC1, rsrc1::FLOAT_MODE.part(4, 2)),
        D::field("float_denorm_mode_16_64", RSRC1, rsrc1::FLOAT_MODE.part(6, 2)).or(|_| Some(3)),
        D::field("dx10_clamp", RSRC1, rsrc1::DX10_CLAMP).only(IEEE).or(ON),
        D::field("ieee_mode", RSRC1, rsrc1::IEEE_MODE).only(IEEE).or(ON),
        D::field("fp16_overflow", RSRC1, rsrc1::FP16_OVERFLOW)
            .only(|it| it.has_feature(Feature::HalfOverflowMode))
            .rare(),
        D::field("tg_split", RSRC3, rsrc3::SPLIT_WORKGROUPS)
            .only(|it| it.has_feature(Feature::SplitWorkgroups)),
        D::field("workgroup_processor_mode", RSRC1, rsrc1::WGP_MODE)
            .only(RDNA)
            .or(|it| Some((!it.cu_mode()).into())),
        D::field("memory_ordered", RSRC1, rsrc1::MEM_ORDERED).only(RDNA).or(ON),
        D::field("forward_progress", RSRC1, rsrc1::FORWARD_PROGRESS).only(RDNA).or(ON),
        D::field("shared_vgpr_count", RSRC3, Bits::new(0, 4))
            .only(|it| it.has_feature(Feature::HalfWavePermute))
            .rare(),
        D::field("inst_pref_size", RSRC3, Bits::new(4, 6)).only(|it| it.properties().prefetch_size_bits == 6),
        D::field("inst_pref_size", RSRC3, Bits::new(4, 8)).only(|it| it.properties().prefetch_size_bits == 8),
        D::field("round_robin_scheduling", RSRC1, rsrc1::ROUND_ROBIN).only(|it| !IEEE(it)).rare(),
        D::exception("exception_fp_ieee_invalid_op", 0),
        D::exception("exception_fp_denorm_src", 1),
        D::exception("exception_fp_ieee_div_zero", 2),
        D::exception("exception_fp_ieee_overflow", 3),
        D::exception("exception_fp_ieee_underflow", 4),
        D::exception("exception_fp_ieee_inexact", 5),
        D::exception("exception_int_div_zero", 6),
    ]
};

/// Why directives make no descriptor.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DirectiveError {
    #[error("{0} has no such kernel directive")]
    Unknown(&'static str),
    #[error("the directive is given twice")]
    Repeated,
    #[error("{0} is not between 0 and {1}")]
    Range(i64, u32),
    #[error("the kernel needs `.amdhsa_{0}`")]
    Missing(&'static str),
    #[error(
        "the user SGPRs that are enabled take {0} registers, which is more than `.amdhsa_user_sgpr_count`"
    )]
    UserSgprs(u32),
    #[error("the kernel needs {0} SGPRs with the special ones, and a wave has {1}")]
    Sgprs(u32, u32),
    #[error("the value must be {0}, to agree with the target's xnack setting")]
    Xnack(u32),
    #[error("`.amdhsa_accum_offset` must be a multiple of 4 from 4 to {0}, where the kernel's registers end")]
    FirstAgpr(u32),
    #[error("the preloaded arguments end at byte {0}, past `.amdhsa_kernarg_size`")]
    Preload(u32),
    #[error("the kernel needs {0} user SGPRs, and a wave has {MAX_USER_SGPRS}")]
    TooManyUserSgprs(u32),
}

/// The values of one kernel's directives.
#[derive(Clone, Debug)]
pub struct KernelDirectives {
    target: Target,
    values: [Option<u32>; DIRECTIVES.len()],
}

impl KernelDirectives {
    /// None is given yet.
    pub fn new(target: Target) -> Self {
        KernelDirectives { target, values: [None; DIRECTIVES.len()] }
    }

    fn index(&self, name: &str) -> Option<usize> {
        DIRECTIVES.iter().position(|directive| directive.name == name && (directive.exists)(self.target))
    }

    /// Gives `.amdhsa_NAME` its value.
    pub fn set(&mut self, name: &str, value: i64) -> Result<(), DirectiveError> {
        let index = self.index(name).ok_or(DirectiveError::Unknown(self.target.name()))?;
        let most = match DIRECTIVES[index].home {
            Home::Word(_) => u32::MAX,
            Home::Field(_, bits) => bits.max(),
            Home::Counted(most) => most(self.target),
        };
        let value =
            u32::try_from(value).ok().filter(|&it| it <= most).ok_or(DirectiveError::Range(value, most))?;
        if name == "reserve_xnack_mask" && value != u32::from(self.target.may_replay()) {
            return Err(DirectiveError::Xnack(1 - value));
        }
        self.values[index].replace(value).map_or(Ok(()), |_| Err(DirectiveError::Repeated))
    }

    fn get(&self, name: &str) -> Option<u32> {
        let index = self.index(name)?;
        self.values[index].or((DIRECTIVES[index].default)(self.target))
    }

    /// The wave size that the descriptor states.
    pub fn wave_size(&self) -> WaveSize {
        if self.get("wavefront_size32") == Some(1) { WaveSize::Wave32 } else { WaveSize::Wave64 }
    }

    /// The descriptor, without the distance to its code.
    pub fn to_bytes(&self) -> Result<[u8; KernelDescriptor::SIZE], DirectiveError> {
        let target = RegisterFields::of(self.target).target_in(self.wave_size());
        let mut words = [0; KernelDescriptor::SIZE / 4];
        for (directive, value) in DIRECTIVES.iter().zip(self.values).filter(|(it, _)| (it.exists)(target)) {
            match (directive.home, value.or((directive.default)(self.target))) {
                (Home::Word(word), Some(value)) => words[word] = value,
                (Home::Field(word, bits), Some(value)) => words[word] |= bits.put(value),
                _ => {}
            }
        }
        let (properties, kernarg_bytes) = (words[word::PROPERTIES], words[word::KERNARG_BYTES]);
        let preloaded = PRELOADED_DWORDS.get(properties);
        let preload_end = 4 * (FIRST_PRELOADED_DWORD.get(properties) + preloaded);
        if preloaded != 0 && kernarg_bytes != 0 && preload_end > kernarg_bytes {
            return Err(DirectiveError::Preload(preload_end));
        }
        let enabled = UserSgprs::from_bits_truncate(properties as u8).count() + preloaded;
        if enabled > MAX_USER_SGPRS {
            return Err(DirectiveError::TooManyUserSgprs(enabled));
        }
        match self.get("user_sgpr_count") {
            Some(count) if count < enabled => return Err(DirectiveError::UserSgprs(enabled)),
            Some(_) => {}
            None => words[word::RSRC2] |= rsrc2::USER_SGPRS.put(enabled),
        }
        let required = |name| self.get(name).ok_or(DirectiveError::Missing(name));
        let is_set = |name| self.get(name) == Some(1);
        let (vgprs, sgprs) = (required("next_free_vgpr")?, required("next_free_sgpr")?);
        let sgprs =
            sgprs.saturating_add(target.extra_sgprs(is_set("reserve_vcc"), is_set("reserve_flat_scratch")));
        if target.counts_sgprs() && sgprs > target.max_wave_sgprs() {
            return Err(DirectiveError::Sgprs(sgprs, target.max_wave_sgprs()));
        }
        if target.has_feature(Feature::UnifiedRegisters) {
            let (first, end) = (required("accum_offset")?, target.first_agpr(vgprs));
            if first != target.first_agpr(first) || first > end {
                return Err(DirectiveError::FirstAgpr(end.min(target.addressable_vgprs())));
            }
            words[word::RSRC3] |= rsrc3::FIRST_AGPR.put(first / 4 - 1);
        }
        words[word::RSRC1] |= rsrc1::VGPR_BLOCKS.put(target.vgpr_blocks(vgprs))
            | rsrc1::SGPR_BLOCKS.put(target.sgpr_blocks(sgprs));
        Ok(std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4]))
    }

    /// The directives for a descriptor. Without `resources` the registers are counted from its blocks.
    pub(crate) fn from_bytes(
        bytes: &[u8; KernelDescriptor::SIZE],
        target: Target,
        resources: Option<Resources>,
    ) -> Self {
        let resources = resources.unwrap_or_else(|| {
            let descriptor = KernelDescriptor::from_bytes(bytes, target);
            let total = descriptor.sgprs.unwrap_or(target.addressable_sgprs());
            let uses_special = total > target.addressable_sgprs();
            let sgprs = total.saturating_sub(target.extra_sgprs(uses_special, uses_special));
            Resources {
                vgprs: descriptor.vgprs,
                sgprs: sgprs.min(target.addressable_sgprs()),
                uses_vcc: uses_special,
                uses_flat_scratch: uses_special,
                ..Resources::default()
            }
        });
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let value = |directive: &Directive| match (directive.home, directive.name) {
            (Home::Word(index), _) => Some(word(index)),
            (Home::Field(index, bits), _) => Some(bits.get(word(index))),
            (_, "next_free_vgpr") => Some(resources.total_vgprs(target)),
            (_, "accum_offset") => KernelDescriptor::from_bytes(bytes, target).first_agpr,
            (_, "next_free_sgpr") => Some(resources.sgprs),
            (_, "reserve_vcc") => Some(resources.uses_vcc.into()),
            (_, "reserve_flat_scratch") => Some(resources.uses_flat_scratch.into()),
            _ => None,
        };
        let is_written = |directive: &Directive, value| {
            (directive.exists)(target) && !(directive.is_rare && (directive.default)(target) == Some(value))
        };
        let values = std::array::from_fn(|index| {
            value(&DIRECTIVES[index]).filter(|&it| is_written(&DIRECTIVES[index], it))
        });
        KernelDirectives { target, values }
    }

    /// Writes the block for the kernel with this symbol.
    pub(crate) fn write(&self, out: &mut impl fmt::Write, kernel: &str) -> fmt::Result {
        writeln!(out, "\t.amdhsa_kernel {}", Name(kernel))?;
        for (directive, value) in DIRECTIVES.iter().zip(self.values) {
            value.map_or(Ok(()), |value| writeln!(out, "\t\t.amdhsa_{} {value}", directive.name))?;
        }
        writeln!(out, "\t.end_amdhsa_kernel")
    }
}
