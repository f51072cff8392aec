use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{CodeObjectVersion, Library, OptLevel};

/// The settings of one compile. Start from [`Options::default`] and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Compiles only this entry point. Otherwise all of them go into one object.
    pub entry: Option<String>,
    /// An input that compiles only with [`OptLevel::Full`] gets that level, whatever this says.
    pub opt_level: OptLevel,
    /// The most VGPRs that an entry point may use. What does not fit is spilled.
    pub max_vgprs: Option<u32>,
    /// The most SGPRs that an entry point may use, with VCC and the other special ones.
    pub max_sgprs: Option<u32>,
    /// Values for the specialisation constants of SPIR-V, by their ids. An id that a module lacks has no effect.
    #[cfg(feature = "spirv")]
    pub specialization: Vec<(u32, crate::vulkan::SpecValue)>,
    /// The pipeline that SPIR-V shaders are for.
    #[cfg(feature = "spirv")]
    pub pipeline: crate::vulkan::Pipeline,
    /// Compiles LLVM IR that was made for another generation, or for another xnack or sramecc setting, with a
    /// warning. Such IR is otherwise refused, because it may hold facts that are wrong on this target.
    pub retarget: bool,
    /// The version of an HSA object. Otherwise it is 6 for a generic target and for LLVM IR that says so, and else 5.
    pub code_object_version: Option<CodeObjectVersion>,
    /// Where to look for what the input uses and does not define.
    pub libraries: Vec<Library>,
    /// Leaves symbols that nothing defines to a linker or the loader. Otherwise they are an error, unless the input
    /// has no entry point.
    pub allow_undefined: bool,
    /// Gives a symbol to each function that is not internal. That is also done if the input has no entry point, or
    /// if undefined symbols remain.
    pub export_functions: bool,
    /// Leaves the input's debug information out of the object. The code is the same either way.
    pub strip_debug: bool,
    /// Checks the compiler's own work after each pass. It is several times slower.
    pub verify: bool,
    /// Only inlines calls, so that tests reach the backend with what the optimiser would remove.
    #[doc(hidden)]
    pub skip_optimizer: bool,
    /// Lets another thread stop the compile.
    pub cancel: Option<Cancel>,
}

impl Options {
    pub(crate) fn keeps_lines(&self) -> bool {
        cfg!(feature = "dwarf") && !self.strip_debug
    }
}

/// Stops compiles from another thread. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes every compile that holds this flag end with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled)
    /// before its next pass.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`Cancel::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
