//! The one list of what a module may say that we neither obey nor refuse, each with the reason why that is safe.
//!
//! Whoever reads a kind of name handles those that it obeys, and hands the rest to [`Ignorable::check`].

use crate::error::{Error, Result};

macro_rules! ignorable {
    ($($kind:ident $noun:literal { $($name:literal)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Ignorable { $($kind,)* }

        impl Ignorable {
            fn lists(self, name: &str) -> bool {
                match self { $(Ignorable::$kind => matches!(name, $($name)|*),)* }
            }

            #[cold]
            pub fn refusal(self, name: &str, at: u32) -> Error {
                let noun = match self { $(Ignorable::$kind => $noun,)* };
                Error::unsupported(at, format!("{noun} `{}`", name.escape_debug()))
            }
        }
    };
}

impl Ignorable {
    pub fn contains(self, name: &str) -> bool {
        self.is_in_family(name) || self.lists(name)
    }

    /// Refuses a name that is not on the list.
    pub fn check(self, name: &str, at: u32) -> Result<()> {
        if self.contains(name) { Ok(()) } else { Err(self.refusal(name, at)) }
    }

    fn is_in_family(self, name: &str) -> bool {
        match self {
            // A library function that must not be recognised, and none is.
            Ignorable::FunctionString => name.starts_with("no-builtin-"),
            // Instructions and faults of a processor, on which the target's own table decides.
            Ignorable::Feature => {
                ["-insts", "-inst", "-bug", "-hazard"].iter().any(|end| name.ends_with(end))
            }
            // A loader finds data by its symbol. The exceptions are the sections that loaders themselves read.
            Ignorable::Section => {
                let special =
                    [".init", ".fini", ".preinit", ".ctors", ".dtors", ".note", ".amdgpu", ".AMDGPU"];
                !special.iter().any(|start| name.starts_with(start))
            }
            _ => false,
        }
    }
}

ignorable! {
    FunctionKeyword "the attribute" {
        // Promises, which only permit.
        "argmemonly" "inaccessiblememonly" "inaccessiblemem_or_argmemonly" "memory" "readnone" "readonly"
        "writeonly" "mustprogress" "nocallback" "nocreateundeforpoison" "nodivergencesource" "nofree"
        "norecurse" "noreturn" "nosync" "nounwind" "speculatable" "willreturn" "allockind" "allocsize"
        "vscale_range"
        // Advice to an optimiser.
        "alwaysinline" "builtin" "cold" "flatten" "hot" "inlinehint" "minsize" "nobuiltin" "noimplicitfloat"
        "noinline" "noipa" "nomerge" "nooutline" "optdebug" "optforfuzzing" "optnone" "optsize"
        // Each operation says for itself whether it looks at other lanes, or at the float environment.
        "convergent" "noduplicate" "strictfp"
        // No address is taken to be invalid.
        "null_pointer_is_valid"
        // For passes that instrument code. They come before a backend, and what they add is in the text.
        "disable_sanitizer_instrumentation" "noprofile" "nosanitize_bounds" "nosanitize_coverage"
        "sanitize_address" "sanitize_alloc_token" "sanitize_hwaddress" "sanitize_memory"
        "sanitize_numerical_stability" "sanitize_realtime" "sanitize_realtime_blocking" "sanitize_thread"
        "sanitize_type" "skipprofile"
        // About guarding return addresses and frames, and unwinding, which AMDGPU does not do.
        "alignstack" "fn_ret_thunk_extern" "nocf_check" "noredzone" "safestack" "shadowcallstack"
        "speculative_load_hardening" "ssp" "sspreq" "sspstrong" "uwtable"
        // About the placing of code, and about linking.
        "addrspace" "align" "comdat" "jumptable" "local_unnamed_addr" "nonlazybind" "partition" "prefalign"
        "unnamed_addr"
    }
    FunctionString "the attribute" {
        // Promises of what the code does not use. That is found from the code.
        "amdgpu-no-agpr" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z"
        "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init"
        "amdgpu-no-fwd-progress" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id"
        "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z"
        "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-no-wwm"
        "amdgpu-calls" "amdgpu-stack-objects"
        // Spellings in LLVM's own tests that no release from 15 on reads.
        "amdgpu-no-work-group-id-x" "amdgpu-no-work-group-id-y" "amdgpu-no-work-group-id-z"
        "amdgpu-no-work-item-id-x" "amdgpu-no-work-item-id-y" "amdgpu-no-work-item-id-z"
        "amdgpu-max-work-group-size" "enable-no-nans-fp-math"
        // A bound on the grid, which only permits.
        "amdgpu-max-num-workgroups"
        // Permissions for float arithmetic. The flags of each instruction are used instead.
        "approx-func-fp-math" "correctly-rounded-divide-sqrt-fp-math" "less-precise-fpmad"
        "no-trapping-math" "reciprocal-estimates"
        // Register budgets, which change no result. The options of a compile set ours.
        "amdgpu-num-sgpr" "amdgpu-num-vgpr"
        // Tuning for LLVM's own passes.
        "amdgpu-expert-scheduling-mode" "amdgpu-hard-clause-length-limit" "amdgpu-max-memory-clause"
        "amdgpu-max-memory-cluster-dwords" "amdgpu-memory-bound" "amdgpu-nsa-threshold"
        "amdgpu-post-sched-strategy" "amdgpu-prealloc-sgpr-spill-vgprs"
        "amdgpu-promote-alloca-to-vector-max-regs" "amdgpu-promote-alloca-to-vector-vgpr-ratio"
        "amdgpu-sched-strategy" "amdgpu-sgpr-hazard-boundary-cull" "amdgpu-sgpr-hazard-mem-wait-cull"
        "amdgpu-sgpr-hazard-mem-wait-cull-threshold" "amdgpu-sgpr-hazard-wait" "amdgpu-unroll-threshold"
        "amdgpu-wave-limiter" "amdgpu-wave-priority-threshold" "alloc-family" "alloc-variant-zeroed"
        "disable-tail-calls" "function-inline-cost" "min-legal-vector-width" "modular-format" "no-builtins"
        "no-inline-line-tables" "no-jump-tables" "prefer-vector-width" "profile-sample-accurate"
        "sample-profile-suffix-elision-policy" "tune-cpu" "use-sample-profile"
        // Every use of GDS is refused.
        "amdgpu-gds-size"
        // About the form of call frames, which no program sees.
        "frame-pointer" "no-realign-stack" "no-stack-arg-probe" "probe-stack" "stack-probe-size"
        "stack-protector-buffer-size" "stackrealign" "warn-stack-size"
        // For OpenMP's optimiser, which comes before a backend. The launch bounds are stated again for AMDGPU.
        "kernel" "llvm.assume" "omp_target_num_teams" "omp_target_thread_limit"
    }
    ParamKeyword "the attribute" {
        // Promises, which only permit.
        "allocalign" "allocptr" "captures" "dead_on_return" "dead_on_unwind" "dereferenceable"
        "dereferenceable_or_null" "immarg" "initializes" "nocapture" "nofpclass" "nofree" "nofreeobj"
        "nonnull" "noundef" "range" "readnone" "returned" "writable"
        // AMDGPU passes such a value like any other.
        "alignstack" "elementtype" "nest" "noext" "sret" "swiftasync" "swiftself"
    }
    Convention "the calling convention" {
        // They all get the convention of C, which is what llc gives those that it knows.
        "ccc" "coldcc" "fastcc" "preserve_allcc" "preserve_mostcc" "preserve_nonecc" "spir_func" "tailcc"
    }
    SymbolKeyword "the keyword" {
        // Symbols are chosen one by one, and none is replaced when the object is loaded.
        "comdat" "default" "dllexport" "dllimport" "dso_local" "dso_preemptable" "local_unnamed_addr"
        "partition" "protected"
        // All data is reached with 64-bit offsets.
        "code_model"
        // For passes that instrument code.
        "no_sanitize_address" "no_sanitize_hwaddress" "sanitize_address_dyninit"
    }
    Attachment "the metadata" {
        // Debug information, and notes for tools.
        "annotation" "dbg" "DIAssignID" "heapallocsite" "inline_history" "srcloc"
        // Promises about values and memory, which only permit.
        "alias.scope" "align" "callees" "callback" "captures" "dereferenceable" "dereferenceable_or_null"
        "invariant.group" "noalias" "noalias.addrspace" "nofpclass" "nofree" "nofreeobj" "nonnull" "noundef"
        "range" "tbaa" "tbaa.struct" "amdgpu.noclobber" "amdgpu.uniform"
        "atomic.ignore.denormal.mode" "structurizecfg.uniform"
        // Advice on loops, branches and caches.
        "amdgpu.expected.active.lanes" "amdgpu.last.use" "block.uniformity.profile" "callsite" "irr_loop"
        "llvm.access.group" "llvm.loop" "llvm.mem.parallel_loop_access" "make.implicit" "mem.cache_hint"
        "memprof" "prof" "section_prefix" "unpredictable"
        // For passes that instrument code, or that come before a backend.
        "alloc_token" "callee_type" "func_sanitize" "nosanitize" "type" "vcall_visibility"
        // The types of the parameters say the same.
        "kernel_arg_addr_space"
    }
    Bundle "the operand bundle" {
        // Promises of `llvm.assume`.
        "align" "cold" "dereferenceable" "dereferenceable_or_null" "ignore" "nonnull" "noundef"
        "separate_storage"
        // Lanes meet as early as the graph lets them, as they do in llc's code.
        "convergencectrl"
        // It keeps laid-out LDS alive, and `"amdgpu-lds-size"` reserves that.
        "ExplicitUse"
    }
    NamedMetadata "the named metadata" {
        // Debug information, and notes on where the module came from.
        "llvm.commandline" "llvm.dbg.cu" "llvm.debugify" "llvm.ident" "opencl.compiler.options"
        "opencl.ocl.version" "opencl.cxx.version" "opencl.spir.version" "opencl.used.extensions"
        "opencl.used.optional.core.features"
        // A promise about memory, which only permits.
        "llvm.errno.tbaa"
        // Lists of kernels for other tools. Here the calling convention says what is one.
        "nvvm.annotations" "omp_offload.info" "opencl.kernels"
    }
    ModuleFlag "the module flag" {
        // Debug information.
        "Debug Info Version" "Dwarf Version" "DWARF64" "debug-info-assignment-tracking"
        // All code is position-independent, and no linking follows.
        "PIC Level" "PIE Level" "Code Model" "direct-access-external-data" "EnableSplitLTOUnit" "RtLibUseGOT"
        "SemanticInterposition" "ThinLTO" "UnifiedLTO" "Virtual Function Elim"
        // About the form of call frames, which no program sees.
        "frame-pointer" "uwtable"
        // What a front end or an optimiser has already acted on.
        "amdgpu_printf_kind" "nosanitize_address" "openmp" "openmp-device" "ProfileSummary" "wchar_size"
        "StrictVTablePointers" "StrictVTablePointersRequirement"
    }
    SpecialGlobal "the special global" {
        // Notes for tools, which no loader reads.
        "llvm.cmdline" "llvm.embedded.module" "llvm.embedded.object" "llvm.global.annotations"
    }
    Section "the section" {
        // What stands here is never emitted.
        "llvm.metadata"
    }
    Feature "the target feature" {
        // What a processor has. The target's own table decides, and an operation that it lacks is expanded or refused.
        "1024-addressable-vgprs" "1536-physical-vgprs" "32-bit-num-records-buffer-resource"
        "45-bit-num-records-buffer-resource" "64-bit-literals" "a16" "addressablelocalmemorysize163840"
        "addressablelocalmemorysize196608" "addressablelocalmemorysize32768"
        "addressablelocalmemorysize327680" "addressablelocalmemorysize65536"
        "agent-scope-fine-grained-remote-memory-atomics" "agpr-alloc" "allocate1_5xvgprs" "aperture-regs"
        "architected-flat-scratch" "architected-sgprs" "asynccnt" "atomic-fmin-fmax-flat-f32"
        "atomic-fmin-fmax-flat-f64" "atomic-fmin-fmax-global-f32" "atomic-fmin-fmax-global-f64"
        "auto-waitcnt-before-barrier" "back-off-barrier" "bf16-from-upper-fp32" "clusters" "cvt-fp8-byte-sel"
        "cvt-fp8-sdwa-src-sel" "d16-write-vgpr32" "datacachelinesize128" "default-component-broadcast"
        "default-component-zero" "dpp" "dpp-64bit" "dpp-row-bcast" "dpp-src1-sgpr" "dpp-wavefront-shifts"
        "dpp8" "dx10-clamp-and-ieee-mode" "emulated-system-scope-atomics" "fast-denormal-f32" "fast-fmaf"
        "flat-address-space" "flat-gvs-mode" "flat-inst-offsets" "flat-offset-bits-12" "flat-offset-bits-24"
        "flat-signed-offset" "fmaf" "force-store-sc0-sc1" "fp64" "full-rate-64-ops" "g16" "gcn3-encoding"
        "gds" "get-doorbell-id" "gfx10" "gfx10_a-encoding" "gfx10_b-encoding" "gfx11" "gfx11-full-vgprs"
        "gfx12" "gfx1250-strict" "gfx125x-lowest-rate-wmma" "gfx13" "gfx9" "globally-addressable-scratch"
        "gws" "half-addressable-physical-local-memory" "half-rate-64-ops" "indexed-resources"
        "instcachelinesize128" "instcachelinesize64" "inv-2pi-inline-imm" "kernarg-preload"
        "lds-atomic-add-f64" "lds-barrier-arrive-atomic" "ldsbankcount16" "ldsbankcount32" "ldsbankcount64"
        "localmemorysize0" "localmemorysize32768" "localmemorysize65536" "max-hard-clause-length-32"
        "max-hard-clause-length-63" "max-waves-per-eu-10" "max-waves-per-eu-16" "max-waves-per-eu-20"
        "max-waves-per-eu-8" "memory-atomic-fadd-f32-denormal-support" "mimg-r128" "min3-max3-pkf16"
        "minimum3-maximum3-f16" "minimum3-maximum3-f32" "minimum3-maximum3-pkf16" "movrel"
        "needs-aligned-2addr-lds" "needs-tdm-drain" "no-f16-pseudo-scalar-trans-inline-constants"
        "no-sdst-cmpx" "no-sleep-forever" "nsa-encoding" "nsa-max-size-13" "nsa-max-size-5" "packed-fp32-ops"
        "packed-fp32-single-sgpr-ops" "packed-fp64-single-sgpr-ops" "packed-tid" "packed-u64-single-sgpr-ops"
        "partial-nsa-encoding" "permlane16-swap" "permlane32-swap" "point-sample-accel" "pops-exiting-wave-id"
        "pseudo-scalar-trans" "r128-a16" "required-export-priority" "requires-initial-unclause-vmem"
        "restricted-soffset" "s-barrier-leave-imm" "s-memrealtime" "s-wakeup-imm" "safe-cu-prefetch"
        "safe-smem-prefetch" "salu-float" "scalar-atomics" "scalar-dwordx3-loads" "scalar-stores" "sdwa"
        "sdwa-mav" "sdwa-omod" "sdwa-out-mods-vopc" "sdwa-scalar" "sdwa-sdst" "sea-islands"
        "setreg-vgpr-msb-fixup" "shader-cycles-hi-lo-registers" "shader-cycles-register" "southern-islands"
        "sramecc-support" "supports-wave32" "supports-wave64" "supports-wgp" "tgsplit-support"
        "trig-reduced-range" "true16" "unaligned-buffer-access" "unaligned-ds-access"
        "unaligned-scratch-access" "unpacked-d16-vmem" "vgpr-align2" "vgpr-index-mode"
        "vmem-write-vgpr-in-order" "volcanic-islands" "vop3-literal" "vop3p"
        "vop3px2-increments-va-vdst-twice" "vopd" "vscnt" "wait-xcnt" "waits-before-system-scope-stores"
        "wmma-coexecution-hazards" "xnack-on-off-modes" "xnack-support"
        // Tuning and permissions for LLVM's own passes.
        "DumpCode" "dumpcode" "assembler-permissive-wavesize" "enable-ds128" "enable-flat-scratch"
        "flat-for-global" "load-store-opt" "promote-alloca" "si-scheduler" "max-private-element-size-4"
        "max-private-element-size-8" "max-private-element-size-16" "real-true16" "unsafe-ds-offset-folding"
        "relaxed-buffer-oob-mode" "block-vgpr-csr" "coexec-friendly-isel" "vgpr-singleuse-hint"
        "requires-cov6" "dynamic-vgpr-block-size-32" "enable-prt-strict-null"
        // Every runtime turns these on, whatever the code says.
        "trap-handler" "unaligned-access-mode"
    }
}
