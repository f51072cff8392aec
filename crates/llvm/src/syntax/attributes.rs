//! The attributes of functions and calls, and of their parameters and results.

use std::borrow::Cow;

use wavesmith_ir::{Attributes, Convention, Denormals, Flags, Inlining, KernelRole, LaunchValues, Services};

use super::ignored::Ignorable;
use crate::error::{Error, Result};
use crate::types::Ty;

/// The room that every kernel has for hidden arguments.
const HIDDEN_ARGUMENT_BYTES: u32 = 256;

/// The attributes of a parameter, argument or result that change what is compiled.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParamAttributes {
    pub in_sgprs: bool,
    pub no_alias: bool,
    pub read_only: bool,
    pub write_only: bool,
    /// `Some(true)` for `signext`, `Some(false)` for `zeroext`.
    pub extension: Option<bool>,
    pub align: Option<u32>,
    pub by_value: Option<Ty>,
    pub by_reference: Option<Ty>,
}

impl ParamAttributes {
    /// Obeys or ignores a keyword, and says whether it is known. `align` and those with a `type_field` are not.
    pub fn keyword(&mut self, word: &str) -> bool {
        match word {
            "inreg" => self.in_sgprs = true,
            "noalias" => self.no_alias = true,
            "readonly" => self.read_only = true,
            "writeonly" => self.write_only = true,
            "signext" => self.extension = Some(true),
            "zeroext" => self.extension = Some(false),
            _ => return Ignorable::ParamKeyword.contains(word),
        }
        true
    }

    /// Where the type goes that follows a keyword, if it matters.
    pub fn type_field(&mut self, word: &str) -> Option<&mut Option<Ty>> {
        match word {
            "byval" => Some(&mut self.by_value),
            "byref" => Some(&mut self.by_reference),
            _ => None,
        }
    }
}

/// Some attributes of a function, call or variable, for `Outline::attributes`.
#[derive(Clone, Copy, Debug)]
pub struct AttributeSet {
    /// The number of their group, unless one is written in place.
    pub group: Option<u32>,
    pub at: u32,
}

/// What the attributes of a call, or of a function that is no entry point, come to.
#[derive(Clone, Copy)]
pub struct CalleeAttributes {
    pub attributes: Attributes,
    pub unsafe_float_atomics: bool,
}

/// What the attributes of a function say. Those that come later win.
#[derive(Default)]
pub struct FunctionAttributes<'a> {
    modes: Attributes,
    /// It wins over the general mode wherever it stands.
    f32_denormals: Option<Denormals>,
    /// Float atomics may use the hardware's own instructions.
    pub unsafe_float_atomics: bool,
    /// This and the next two matter only in a function that is called.
    inlining: Inlining,
    unused_launch_values: LaunchValues,
    is_strict: bool,
    /// How much LDS the input has laid out for this kernel, if it says.
    pub lds_size: Option<u32>,
    /// What all float arithmetic may assume. It chooses the device libraries' variants.
    pub float_flags: Flags,
    pub processor: Option<Cow<'a, str>>,
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
}

impl<'a> FunctionAttributes<'a> {
    pub fn new(convention: Convention) -> Self {
        let modes = Attributes {
            ieee: convention == Convention::Kernel || !convention.is_entry(),
            ..Attributes::default()
        };
        FunctionAttributes { modes, ..Self::default() }
    }

    pub fn to_ir(&self) -> Attributes {
        Attributes {
            f32_denormals: self.f32_denormals.unwrap_or(self.modes.f16_f64_denormals),
            reserved_lds: self.lds_size.unwrap_or(0),
            ..self.modes
        }
    }

    /// Those that a function which is no entry point can have.
    pub fn of_function(&self) -> CalleeAttributes {
        let Attributes {
            f32_denormals,
            f16_f64_denormals,
            ieee,
            max_workgroup_size,
            min_waves,
            min_agprs,
            max_agprs,
            cu_mode,
            ..
        } = self.to_ir();
        let attributes = Attributes {
            f32_denormals,
            f16_f64_denormals,
            ieee,
            max_workgroup_size,
            min_waves,
            min_agprs,
            max_agprs,
            cu_mode,
            inlining: self.inlining,
            unused_launch_values: self.unused_launch_values,
            dynamic_rounding: self.is_strict,
            ..Attributes::default()
        };
        CalleeAttributes { attributes, unsafe_float_atomics: self.unsafe_float_atomics }
    }

    /// Whatever follows the keyword does not matter.
    pub fn keyword(&mut self, word: &str, at: u32) -> Result<()> {
        match word {
            "noinline" => self.inlining = Inlining::Never,
            "alwaysinline" => self.inlining = Inlining::Always,
            "strictfp" => self.is_strict = true,
            _ => {}
        }
        Ignorable::FunctionKeyword.check(word, at)
    }

    /// `"key"="value"`. The value is empty if there is none.
    pub fn string(&mut self, key: &str, value: Cow<'a, str>, at: u32) -> Result<()> {
        let number = |position: usize| {
            let number =
                value.split(',').nth(position).and_then(|digits| match digits.trim().strip_prefix("0x") {
                    Some(hex) => u32::from_str_radix(hex, 16).ok(),
                    None => digits.trim().parse().ok(),
                });
            number.ok_or_else(|| Error::invalid(at, format!("the attribute `{key}` has a malformed value")))
        };
        let denormals = || {
            let (output, input) = value.split_once(',').unwrap_or((&value, &value));
            denormals(output.trim(), input.trim(), at)
        };
        // For an attribute with one value, or a range of them, that is what we do anyway.
        let require = |holds: bool| {
            let construct = || format!("the attribute `{key}` with the value `{}`", value.escape_debug());
            if holds { Ok(()) } else { Err(Error::unsupported(at, construct())) }
        };
        self.unused_launch_values |= key.strip_prefix("amdgpu-no-").map(launch_value).unwrap_or_default();
        let modes = &mut self.modes;
        match key {
            "target-cpu" => {
                self.processor = Some(value).filter(|name| !name.is_empty() && !name.starts_with("generic"))
            }
            "target-features" => self.features(&value, at)?,
            "denormal-fp-math" => modes.f16_f64_denormals = denormals()?,
            "denormal-fp-math-f32" => self.f32_denormals = Some(denormals()?),
            "amdgpu-ieee" => modes.ieee = value == "true",
            "amdgpu-flat-work-group-size" => {
                modes.max_workgroup_size = Some(number(1)?).filter(|size| (1..=1024).contains(size));
            }
            "amdgpu-waves-per-eu" => modes.min_waves = Some(number(0)?).filter(|&waves| waves > 0),
            "amdgpu-agpr-alloc" => {
                let (least, most) = (number(0)?, value.contains(',').then(|| number(1)).transpose()?);
                (modes.min_agprs, modes.max_agprs) = (Some(least), most.map(|most| most.max(least)));
            }
            "uniform-work-group-size" => modes.uniform_workgroups = value != "false",
            "InitialPSInputAddr" => modes.pixel_inputs.addressed = number(0)? as u16,
            "amdgpu-ps-wqm-outputs" => modes.wqm_outputs = true,
            "amdgpu-unsafe-fp-atomics" => self.unsafe_float_atomics = value == "true",
            "no-infs-fp-math" => self.float_flags.set(Flags::NO_INFS, value == "true"),
            "no-nans-fp-math" => self.float_flags.set(Flags::NO_NANS, value == "true"),
            "no-signed-zeros-fp-math" => self.float_flags.set(Flags::NO_SIGNED_ZEROS, value == "true"),
            "unsafe-fp-math" => self.float_flags.set(Flags::REASSOCIATE, value == "true"),
            "amdgpu-lds-size" => self.lds_size = Some(number(0)?),
            "device-init" => modes.role = KernelRole::Init,
            "device-fini" => modes.role = KernelRole::Fini,
            "amdgpu-no-hostcall-ptr" => modes.unused_services |= Services::HOSTCALL,
            "amdgpu-no-multigrid-sync-arg" => modes.unused_services |= Services::MULTIGRID_SYNC,
            "amdgpu-no-heap-ptr" => modes.unused_services |= Services::HEAP,
            "amdgpu-no-default-queue" => modes.unused_services |= Services::DEFAULT_QUEUE,
            "amdgpu-no-completion-action" => modes.unused_services |= Services::COMPLETION_ACTION,
            "amdgpu-no-queue-ptr" => modes.unused_services |= Services::QUEUE,
            "amdgpu-implicitarg-num-bytes" => require(number(0)? <= HIDDEN_ARGUMENT_BYTES)?,
            "amdgpu-dx10-clamp" => require(value == "true")?,
            "amdgpu-color-export" => require(number(0)? == 1)?,
            "amdgpu-depth-export" | "amdgpu-dynamic-vgpr-block-size" => require(number(0)? == 0)?,
            "amdgpu-git-ptr-high" => require(number(0)? == u32::MAX)?,
            "amdgpu-cluster-dims" => require(matches!(&*value, "0,0,0" | "1,1,1"))?,
            "use-soft-float" => require(value == "false")?,
            key => Ignorable::FunctionString.check(key, at)?,
        }
        Ok(())
    }

    fn features(&mut self, list: &str, at: u32) -> Result<()> {
        for feature in list.split(',').filter(|feature| !feature.is_empty()) {
            let (name, enabled) = match feature.strip_prefix('-') {
                Some(name) => (name, false),
                None => (feature.strip_prefix('+').unwrap_or(feature), true),
            };
            match name {
                "wavefrontsize32" | "wavefrontsize64" if enabled => {
                    let lanes = if name == "wavefrontsize32" { 32 } else { 64 };
                    if *self.modes.wave_size.get_or_insert(lanes) != lanes {
                        return Err(Error::invalid(at, "the features name both wave sizes"));
                    }
                }
                "cumode" => self.modes.cu_mode = enabled,
                "xnack" => self.xnack = Some(enabled),
                "sramecc" => self.sramecc = Some(enabled),
                "wavefrontsize16" | "wavefrontsize32" | "wavefrontsize64" | "tgsplit" | "precise-memory"
                | "dynamic-vgpr"
                    if !enabled => {}
                _ if Ignorable::Feature.contains(name) => {}
                _ => return Err(Ignorable::Feature.refusal(feature, at)),
            }
        }
        Ok(())
    }

    /// One mode of `denormal_fpenv`.
    pub fn denormals(&mut self, is_for_singles: bool, output: &str, input: &str, at: u32) -> Result<()> {
        let mode = denormals(output, input, at)?;
        if is_for_singles {
            self.f32_denormals = Some(mode);
        } else {
            self.modes.f16_f64_denormals = mode;
        }
        Ok(())
    }
}

/// What `"amdgpu-no-NAME"` says that a function does not read.
fn launch_value(name: &str) -> LaunchValues {
    match name {
        "dispatch-ptr" => LaunchValues::DISPATCH_PTR,
        "queue-ptr" => LaunchValues::QUEUE_PTR,
        "implicitarg-ptr" => LaunchValues::HIDDEN_ARG_PTR,
        "dispatch-id" => LaunchValues::DISPATCH_ID,
        "workgroup-id-x" => LaunchValues::GROUP_ID_X,
        "workgroup-id-y" => LaunchValues::GROUP_ID_Y,
        "workgroup-id-z" => LaunchValues::GROUP_ID_Z,
        "lds-kernel-id" => LaunchValues::LDS_KERNEL_ID,
        "workitem-id-x" => LaunchValues::LOCAL_ID_X,
        "workitem-id-y" => LaunchValues::LOCAL_ID_Y,
        "workitem-id-z" => LaunchValues::LOCAL_ID_Z,
        _ => LaunchValues::empty(),
    }
}

/// Code for a dynamic mode is right in any. The hardware cannot flush to positive zero, which is only a permission
/// for an output, but a demand for an input.
fn denormals(output: &str, input: &str, at: u32) -> Result<Denormals> {
    let flushes = |mode: &str, is_input: bool| match mode {
        "preserve-sign" | "preservesign" => Ok(true),
        "ieee" | "dynamic" | "" => Ok(false),
        "positive-zero" | "positivezero" if !is_input => Ok(false),
        _ => Err(Error::unsupported(at, format!("the denormal mode `{}`", mode.escape_debug()))),
    };
    Ok(match (flushes(output, false)?, flushes(input, true)?) {
        (false, false) => Denormals::Preserve,
        (false, true) => Denormals::FlushInputs,
        (true, false) => Denormals::FlushOutputs,
        (true, true) => Denormals::Flush,
    })
}
