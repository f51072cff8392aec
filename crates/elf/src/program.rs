//! What goes into a code object.

use rustc_hash::FxHashSet;
use wavesmith_debug::Lines;
pub use wavesmith_isa::Half;
use wavesmith_isa::{Feature, Target};

use crate::hsa::{self, KernelArg, KernelKind, KernelMetadata};
use crate::metadata::to_msgpack;
use crate::registers::RegisterFields;
use crate::{
    Binding, CODE_ALIGN, DESCRIPTOR_SUFFIX, KernelDescriptor, KernelInputs, MAX_IMAGE_BYTES, Mode, Resources,
    Section, WriteError, pal,
};

/// Finished code with its data.
#[derive(Clone, Debug)]
pub struct Program {
    pub target: Target,
    pub container: Container,
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    pub imports: Vec<Import>,
    /// HSA only: the entries of `amdhsa.printf`.
    pub printf_formats: Vec<String>,
    /// HSA only.
    pub version: hsa::Version,
    /// Where the code came from: a sequence for each function, whose address the writers fill in.
    pub lines: Option<Box<Lines>>,
}

/// The kind of object to write.
#[derive(Clone, Debug)]
pub enum Container {
    /// A linked HSA code object. Each entry point has a [`Kernel`].
    Hsa,
    /// A relocatable PAL object. Without hardware stages it is an unlinked collection of functions.
    Pal(Box<pal::Pipeline>),
}

/// An entry point, or a function that code calls.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its symbol.
    pub name: String,
    pub code: Vec<u32>,
    pub references: Vec<Reference>,
    pub resources: Resources,
    pub mode: Mode,
    pub kernel: Option<Kernel>,
    /// `None` for an entry point.
    pub callable: Option<Callable>,
}

/// The symbols of a function that code calls.
#[derive(Clone, Debug, Default)]
pub struct Callable {
    pub binding: Binding,
    pub aliases: Vec<(String, Binding)>,
    /// In bytes, if it needs more than an instruction does.
    pub align: Option<u64>,
}

/// A function or variable that another object defines.
#[derive(Clone, Debug)]
pub struct Import {
    pub name: String,
    /// Its address is null if none does.
    pub weak: bool,
}

/// Something with an address, by its index in [`Program::data`], [`Program::functions`] or [`Program::imports`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Data(usize),
    Function(usize),
    Import(usize),
}

/// How a runtime calls an HSA kernel.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub inputs: KernelInputs,
    /// Explicit and hidden, by ascending offset.
    pub args: Vec<KernelArg>,
    pub kernarg_bytes: u32,
    pub kernarg_align: u32,
    pub max_workgroup_size: u32,
    pub required_workgroup_size: Option<[u32; 3]>,
    /// The code assumes that the grid is a whole number of workgroups.
    pub uniform_workgroups: bool,
    pub kind: Option<KernelKind>,
    pub workgroup_size_hint: Option<[u32; 3]>,
    pub vector_hint: Option<String>,
}

/// A literal in code that holds half of the distance from a result of `s_getpc_b64` to an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// Byte offset of the literal in its function.
    pub literal_offset: u32,
    /// Byte offset of the instruction after the `s_getpc_b64`.
    pub pc_offset: u32,
    pub half: Half,
    pub item: Item,
    /// The distance is to a pointer to the item, which the code loads. Imports are reached so, and nothing else is.
    pub indirect: bool,
    pub addend: i64,
}

/// A global variable or constant in device memory.
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// The names by which the host finds it.
    pub symbols: Vec<DataSymbol>,
    /// The initial value. Zeros follow, up to `size`.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    pub writable: bool,
    /// Another object's definition of its first symbol takes its place, so references name that symbol.
    pub replaceable: bool,
    pub pointers: Vec<DataPointer>,
}

/// A name for some data, or for a part of it.
#[derive(Clone, Debug, Default)]
pub struct DataSymbol {
    pub name: String,
    pub offset: u64,
    pub size: u64,
    pub weak: bool,
}

/// How an address is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerForm {
    /// All 64 bits, which the loader fills in.
    Absolute,
    /// Counted from the place where it is stored.
    Distance32,
    Distance64,
}

impl PointerForm {
    pub(crate) fn bytes(self) -> u64 {
        if self == PointerForm::Distance32 { 4 } else { 8 }
    }
}

/// An address that is stored in data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataPointer {
    pub form: PointerForm,
    pub offset: u64,
    pub item: Item,
    pub addend: i64,
}

impl Data {
    pub(crate) fn section(&self) -> Section {
        // The loader has to write to a constant that holds pointers.
        match (self.writable, self.pointers.is_empty()) {
            (false, true) => Section::ReadOnly,
            (true, true) if self.bytes.iter().all(|&byte| byte == 0) => Section::Zeroed,
            _ => Section::Writable,
        }
    }
}

impl Reference {
    /// The addend of a relocation at the literal, which counts from there and not from `pc_offset`.
    pub(crate) fn relocation_addend(&self) -> i64 {
        self.addend.wrapping_add(i64::from(self.literal_offset) - i64::from(self.pc_offset))
    }
}

impl Function {
    /// Size of the code, without padding.
    pub fn code_bytes(&self) -> u32 {
        4 * self.code.len() as u32
    }

    /// What its address must be a multiple of.
    pub(crate) fn align(&self) -> u64 {
        self.callable.as_ref().map_or(CODE_ALIGN, |callable| callable.align.unwrap_or(0).max(4))
    }

    /// Its own symbol, and then its aliases.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = (&String, Binding)> {
        let binding = self.callable.as_ref().map_or(Binding::Global, |callable| callable.binding);
        let aliases = self.callable.iter().flat_map(|callable| &callable.aliases);
        [(&self.name, binding)].into_iter().chain(aliases.map(|(name, binding)| (name, *binding)))
    }

    pub(crate) fn descriptor(&self, kernel: &Kernel, target: Target, entry_offset: i64) -> KernelDescriptor {
        let layout = RegisterFields::of(target);
        KernelDescriptor {
            lds_bytes: self.resources.lds_bytes,
            scratch_bytes: self.resources.scratch_bytes,
            kernarg_bytes: kernel.kernarg_bytes,
            entry_offset,
            vgprs: self.resources.total_vgprs(target),
            first_agpr: target
                .has_feature(Feature::UnifiedRegisters)
                .then(|| target.first_agpr(self.resources.vgprs)),
            splits_workgroups: false,
            sgprs: layout.sgpr_blocks.then(|| self.resources.total_sgprs(target)),
            mode: self.mode,
            inputs: kernel.inputs,
            uses_dynamic_stack: self.resources.uses_dynamic_stack,
            prefetch_lines: layout.prefetch_lines(self.code_bytes()),
        }
    }

    fn kernel_metadata(&self, kernel: &Kernel, target: Target) -> KernelMetadata {
        KernelMetadata {
            agpr_count: (target.addressable_agprs() != 0).then_some(self.resources.agprs),
            args: kernel.args.clone(),
            group_segment_fixed_size: self.resources.lds_bytes,
            kernarg_segment_align: kernel.kernarg_align.max(4),
            kernarg_segment_size: kernel.kernarg_bytes,
            kind: kernel.kind,
            max_flat_workgroup_size: kernel.max_workgroup_size,
            name: self.name.clone(),
            private_segment_fixed_size: self.resources.scratch_bytes,
            reqd_workgroup_size: kernel.required_workgroup_size,
            sgpr_count: self.resources.total_sgprs(target),
            sgpr_spill_count: self.resources.spilled_sgprs,
            symbol: self.descriptor_symbol(),
            uniform_work_group_size: kernel.uniform_workgroups.then_some(1),
            uses_dynamic_stack: self.resources.uses_dynamic_stack,
            vec_type_hint: kernel.vector_hint.clone(),
            vgpr_count: self.resources.total_vgprs(target),
            vgpr_spill_count: self.resources.spilled_vgprs,
            wavefront_size: self.mode.wave_size.lanes(),
            workgroup_processor_mode: RegisterFields::of(target).rdna_modes.then_some(self.mode.wgp.into()),
            workgroup_size_hint: kernel.workgroup_size_hint,
        }
    }

    pub(crate) fn descriptor_symbol(&self) -> String {
        [&self.name, DESCRIPTOR_SUFFIX].concat()
    }
}

impl Program {
    /// One without data.
    pub fn new(target: Target, container: Container, functions: Vec<Function>) -> Program {
        let (data, imports, printf_formats) = Default::default();
        Program {
            target,
            container,
            functions,
            data,
            imports,
            printf_formats,
            version: hsa::Version::least_for(target),
            lines: None,
        }
    }

    /// The functions that get a descriptor, with their indices.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = (usize, &Function, &Kernel)> {
        let functions = if matches!(self.container, Container::Hsa) { &self.functions[..] } else { &[] };
        functions
            .iter()
            .enumerate()
            .filter_map(|(index, function)| Some((index, function, function.kernel.as_ref()?)))
    }

    /// The triple and processor, as LLVM and the HSA runtime spell them.
    pub(crate) fn target_id(&self) -> String {
        let system = if matches!(self.container, Container::Hsa) { "amdhsa" } else { "amdpal" };
        format!("amdgcn-amd-{system}--{}", self.target)
    }

    /// The contents of the note.
    pub(crate) fn metadata(&self) -> Vec<u8> {
        match &self.container {
            Container::Hsa => {
                let kernels =
                    self.kernels().map(|(_, function, kernel)| function.kernel_metadata(kernel, self.target));
                to_msgpack(&hsa::Metadata {
                    kernels: kernels.collect(),
                    printf: self.printf_formats.clone(),
                    target: self.target_id(),
                    version: [1, 2],
                })
            }
            Container::Pal(pipeline) => to_msgpack(&pal::Metadata::new(pipeline, self)),
        }
    }

    /// Establishes what the writers rely on: usable names, bounded sizes and indices in range.
    pub(crate) fn check(&self) -> Result<(), WriteError> {
        self.check_names()?;
        let code = self.functions.iter().map(|it| it.align().saturating_add(4 * it.code.len() as u64));
        let data = self.data.iter().map(|data| data.size.saturating_add(data.align));
        if code.chain(data).fold(0, u64::saturating_add) > MAX_IMAGE_BYTES {
            return Err(WriteError::TooLarge);
        }
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(WriteError::Malformed(fault)) };
        let sequences = self.lines.as_ref().map_or(self.functions.len(), |lines| lines.sequences.len());
        require(sequences == self.functions.len(), "the source lines are for other functions")?;
        let exists = |item| match item {
            Item::Data(index) => index < self.data.len(),
            Item::Function(index) => index < self.functions.len(),
            Item::Import(index) => index < self.imports.len(),
        };
        for function in &self.functions {
            let is_hsa = matches!(self.container, Container::Hsa);
            let is_launched = function.callable.is_none();
            require(
                !is_hsa || function.kernel.is_some() == is_launched,
                "HSA launches kernels, and only those",
            )?;
            require(function.align().is_power_of_two(), "an alignment is not a power of two")?;
            let fits = |reference: &Reference| {
                exists(reference.item) && reference.literal_offset / 4 < function.code.len() as u32
            };
            require(function.references.iter().all(fits), "a reference is out of range")?;
            let is_reachable = |it: &Reference| it.indirect == matches!(it.item, Item::Import(_));
            require(
                function.references.iter().all(is_reachable),
                "imports, and only those, are reached indirectly",
            )?;
        }
        for data in &self.data {
            require(data.align.is_power_of_two(), "an alignment is not a power of two")?;
            require(data.bytes.len() as u64 <= data.size, "data is longer than its size")?;
            require(!data.replaceable || !data.symbols.is_empty(), "replaceable data has no symbol")?;
            let fits = |pointer: &DataPointer| {
                exists(pointer.item) && pointer.offset.saturating_add(pointer.form.bytes()) <= data.size
            };
            require(data.pointers.iter().all(fits), "a pointer in data is out of range")?;
        }
        Ok(())
    }

    fn check_names(&self) -> Result<(), WriteError> {
        let functions = self.functions.iter().flat_map(Function::symbols).map(|(name, _)| name);
        let data = self.data.iter().flat_map(|data| &data.symbols).map(|symbol| &symbol.name);
        let mut names = FxHashSet::default();
        for name in functions.chain(data).chain(self.imports.iter().map(|import| &import.name)) {
            if name.is_empty() || name.contains('\0') {
                return Err(WriteError::SymbolName(name.clone()));
            }
            if !names.insert(name) {
                return Err(WriteError::DuplicateSymbol(name.clone()));
            }
        }
        match self
            .kernels()
            .map(|(_, function, _)| function.descriptor_symbol())
            .find(|name| names.contains(name))
        {
            Some(name) => Err(WriteError::DuplicateSymbol(name)),
            None => Ok(()),
        }
    }
}
