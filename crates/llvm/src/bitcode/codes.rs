//! The numbers that bitcode gives to blocks, records and keywords. LLVM only ever adds to them.

use wavesmith_ir::Flags;
use wavesmith_ir::op::{FloatCond, IntCond};

use crate::syntax::opcode::FAST;

macro_rules! codes {
    ($($group:ident: $ty:ty { $($name:ident = $code:literal,)* })*) => {
        $(pub mod $group { $(pub const $name: $ty = $code;)* })*
    };
}

codes! {
    block: u16 {
        INFO = 0, MODULE = 8, ATTRIBUTE_LISTS = 9, ATTRIBUTE_GROUPS = 10, CONSTANTS = 11, FUNCTION = 12,
        IDENTIFICATION = 13, VALUE_NAMES = 14, METADATA = 15, ATTACHMENTS = 16, TYPES = 17, USE_ORDER = 18,
        SUMMARY = 20, BUNDLE_TAGS = 21, METADATA_KINDS = 22, NAMES = 23, FULL_SUMMARY = 24, SCOPES = 26,
    }
    module: u32 {
        VERSION = 1, TRIPLE = 2, DATA_LAYOUT = 3, ASSEMBLY = 4, SECTION = 5, VARIABLE = 7, FUNCTION = 8,
        COLLECTOR = 11, COMDAT = 12, NAMES_OFFSET = 13, ALIAS = 14, SOURCE_FILE = 16, HASH = 17, IFUNC = 18,
        ASSEMBLY_PROPERTY = 19, GUIDS = 20,
    }
    ty: u32 {
        COUNT = 1, VOID = 2, FLOAT = 3, DOUBLE = 4, LABEL = 5, OPAQUE = 6, INTEGER = 7, TYPED_POINTER = 8, HALF = 10,
        ARRAY = 11, VECTOR = 12, X86_FP80 = 13, FP128 = 14, PPC_FP128 = 15, METADATA = 16, STRUCT = 18, NAME = 19,
        NAMED_STRUCT = 20, FUNCTION = 21, TOKEN = 22, BFLOAT = 23, X86_AMX = 24, POINTER = 25, TARGET = 26, BYTE = 27,
    }
    constant: u32 {
        SET_TYPE = 1, NULL = 2, UNDEF = 3, INTEGER = 4, WIDE_INTEGER = 5, FLOAT = 6, AGGREGATE = 7, STRING = 8,
        C_STRING = 9, BINARY = 10, CAST = 11, OLD_GEP = 12, SELECT = 13, EXTRACT_ELEMENT = 14, INSERT_ELEMENT = 15,
        SHUFFLE = 16, COMPARE = 17, RESIZING_SHUFFLE = 19, OLD_INBOUNDS_GEP = 20, BLOCK_ADDRESS = 21, DATA = 22,
        OLD_RANGED_GEP = 24, UNARY = 25, POISON = 26, DSO_LOCAL = 27, NO_CFI = 29, ASSEMBLY = 30, RANGED_GEP = 31,
        GEP = 32, PTRAUTH = 33, PTRAUTH2 = 34, BYTE = 35, WIDE_BYTE = 36,
    }
    inst: u32 {
        BLOCKS = 1, BINARY = 2, CAST = 3, EXTRACT_ELEMENT = 6, INSERT_ELEMENT = 7, SHUFFLE = 8, RETURN = 10,
        BRANCH = 11, SWITCH = 12, UNREACHABLE = 15, PHI = 16, ALLOCA = 19, LOAD = 20, VA_ARG = 23,
        EXTRACT_VALUE = 26, INSERT_VALUE = 27, COMPARE = 28, SELECT = 29, SAME_LOCATION = 33, CALL = 34,
        LOCATION = 35, FENCE = 36, ATOMIC_LOAD = 41, GEP = 43, STORE = 44, ATOMIC_STORE = 45, COMPARE_EXCHANGE = 46,
        BUNDLE = 55, UNARY = 56, FREEZE = 58, UPDATE = 59, BLOCK_ADDRESS_USERS = 60, FIRST_DEBUG_RECORD = 61,
        LAST_DEBUG_RECORD = 66,
    }
    metadata: u32 {
        STRING = 1, VALUE = 2, TUPLE = 3, NAME = 4, DISTINCT_TUPLE = 5, KIND = 6, LOCATION = 7, NAMED_LIST = 10,
        FILE = 16, COMPILE_UNIT = 20, SUBPROGRAM = 21, LEXICAL_BLOCK = 22, LEXICAL_BLOCK_FILE = 23, NAMESPACE = 24,
        STRINGS = 35, SYMBOL_ATTACHMENT = 36, INDEX_OFFSET = 38, INDEX = 39,
    }
}

fn nth<T: Copy>(table: &[T], number: u64) -> Option<T> {
    table.get(usize::try_from(number).ok()?).copied()
}

/// The instructions that are never compiled.
pub fn refused_instruction(code: u32) -> Option<&'static str> {
    Some(match code {
        13 => "invoke",
        31 => "indirectbr",
        39 => "resume",
        47 => "landingpad",
        48 => "cleanupret",
        49 => "catchret",
        50 => "catchpad",
        51 => "cleanuppad",
        52 => "catchswitch",
        57 => "callbr",
        _ => return None,
    })
}

pub fn binary(number: u64, is_float: bool) -> Option<&'static str> {
    let integer =
        ["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"];
    nth(if is_float { &["fadd", "fsub", "fmul", "", "fdiv", "", "frem"] } else { &integer }, number)
}

pub fn cast(number: u64) -> Option<&'static str> {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "ptrtoint", "inttoptr",
        "bitcast", "addrspacecast", "ptrtoaddr",
    ];
    nth(WORDS, number)
}

pub fn update(number: u64) -> Option<&'static str> {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax", "fmin",
        "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum", "fmaximumnum", "fminimumnum",
    ];
    const ELEMENTWISE: u64 = 1 << 5;
    if number & ELEMENTWISE == 0 { nth(WORDS, number) } else { Some("elementwise") }
}

pub fn float_condition(number: u64) -> Option<FloatCond> {
    use FloatCond::*;
    nth(&[False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True], number)
}

pub fn integer_condition(number: u64) -> Option<IntCond> {
    use IntCond::*;
    nth(&[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle], number.checked_sub(32)?)
}

/// The flags that the bits stand for, the lowest first.
#[inline]
pub fn flags(bits: u64, meanings: &[Flags]) -> Flags {
    let set = meanings.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
    set.fold(Flags::empty(), |flags, (_, &flag)| flags | flag)
}

pub const WRAP_FLAGS: &[Flags] = &[Flags::NO_UNSIGNED_WRAP, Flags::NO_SIGNED_WRAP];
pub const GEP_FLAGS: &[Flags] = &[Flags::IN_BOUNDS, Flags::empty(), Flags::NO_UNSIGNED_WRAP];
pub const FLOAT_FLAGS: &[Flags] = &[
    FAST,
    Flags::NO_NANS,
    Flags::NO_INFS,
    Flags::NO_SIGNED_ZEROS,
    Flags::RECIPROCAL,
    Flags::CONTRACT,
    Flags::APPROXIMATE,
    Flags::REASSOCIATE,
];

pub fn linkage(number: u64) -> Option<&'static str> {
    Some(match number {
        0 => "",
        2 => "appending",
        3 => "internal",
        7 => "extern_weak",
        8 => "common",
        9 => "private",
        12 => "available_externally",
        1 | 16 => "weak",
        10 | 17 => "weak_odr",
        4 | 18 => "linkonce",
        11 | 19 => "linkonce_odr",
        _ => return None,
    })
}

/// It is `cc` for those of other machines.
pub fn convention(number: u64) -> &'static str {
    match number {
        0 => "",
        8 => "fastcc",
        9 => "coldcc",
        10 => "ghccc",
        13 => "anyregcc",
        14 => "preserve_mostcc",
        15 => "preserve_allcc",
        16 => "swiftcc",
        17 => "cxx_fast_tlscc",
        18 => "tailcc",
        20 => "swifttailcc",
        21 => "preserve_nonecc",
        71 => "ptx_kernel",
        75 => "spir_func",
        76 => "spir_kernel",
        87 => "amdgpu_vs",
        88 => "amdgpu_gs",
        89 => "amdgpu_ps",
        90 => "amdgpu_cs",
        91 => "amdgpu_kernel",
        93 => "amdgpu_hs",
        95 => "amdgpu_ls",
        96 => "amdgpu_es",
        100 => "amdgpu_gfx",
        104 => "amdgpu_cs_chain",
        105 => "amdgpu_cs_chain_preserve",
        124 => "amdgpu_gfx_whole_wave",
        _ => "cc",
    }
}

pub fn denormal_mode(bits: u64) -> &'static str {
    ["ieee", "preservesign", "positivezero", "dynamic"][bits as usize & 3]
}

pub fn attribute(number: u64) -> Option<&'static str> {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        /* 1 */ "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias",
        /* 10 */ "nobuiltin", "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone",
        "noreturn", "nounwind", "optsize",
        /* 20 */ "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq",
        "sspstrong", "sret",
        /* 30 */ "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin", "cold",
        "optnone", "inalloca", "nonnull",
        /* 40 */ "jumptable", "dereferenceable", "dereferenceable_or_null", "convergent", "safestack", "argmemonly",
        "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
        /* 50 */ "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp",
        "sanitize_hwaddress", "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening",
        /* 60 */ "immarg", "willreturn", "nofree", "nosync", "sanitize_memtag", "preallocated", "nomerge",
        "null_pointer_is_valid", "noundef", "byref",
        /* 70 */ "mustprogress", "nocallback", "hot", "noprofile", "vscale_range", "swiftasync",
        "nosanitize_coverage", "elementtype", "disable_sanitizer_instrumentation", "nosanitize_bounds",
        /* 80 */ "allocalign", "allocptr", "allockind", "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile",
        "memory", "nofpclass", "optdebug", "writable",
        /* 90 */ "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability",
        "initializes", "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe",
        "noext",
        /* 100 */ "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
        "nocreateundeforpoison", "denormal_fpenv", "nooutline", "flatten", "noipa",
        /* 110 */ "nofreeobj",
    ];
    nth(WORDS, number.checked_sub(1)?)
}
