//! Reads code objects. The input may be hostile: every offset is checked, and memory is allocated
//! only in proportion to the file, until [`CodeObject::image`] is asked for.

#[cfg(feature = "dwarf")]
mod debug;
mod fixups;
mod layout;
mod memory;

use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;
use wavesmith_debug::Lines;
use wavesmith_isa::{Os, Target};

pub(crate) use self::fixups::{Fixup, Source};
pub(crate) use self::layout::{Label, LoadedSection};
use self::memory::Memory;
pub use self::memory::Segment;
use crate::hsa::{self, KernelMetadata};
use crate::metadata::{Field, Value, from_msgpack};
use crate::{
    Binding, CODE_ALIGN, KernelDescriptor, NOTE_METADATA, NOTE_OWNER, OS_ABI_HSA, OS_ABI_MESA, OS_ABI_PAL,
    ReadError, SymbolKind, pal,
};

type Header = elf::FileHeader64<LE>;
type SectionTable<'a> = object::read::elf::SectionTable<'a, Header>;
type SymbolTable<'a> = object::read::elf::SymbolTable<'a, Header>;

/// A parsed code object. Addresses count from the start of its image.
#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    /// The processor. Each kernel or stage has a wave size of its own.
    pub target: Target,
    /// Whose conventions it follows. LLVM's output for no system at all counts as Mesa's.
    pub abi: Os,
    /// By ascending address, without overlap.
    pub segments: Vec<Segment<'a>>,
    /// The defined functions and variables, by ascending address.
    pub symbols: Vec<Symbol<'a>>,
    /// Of an HSA object, in the order of its metadata.
    pub kernels: Vec<LoadedKernel>,
    /// The entries of `amdhsa.printf`.
    pub printf_formats: Vec<String>,
    /// Of a PAL object.
    pub pal: Option<pal::Metadata>,
    /// The (register address, value) pairs that LLVM writes for Mesa.
    pub config: Vec<(u32, u32)>,
    pub(crate) fixups: Vec<Fixup<'a>>,
    pub(crate) sections: Vec<LoadedSection<'a>>,
    /// The symbols in those sections.
    pub(crate) labels: Vec<Label<'a>>,
    pub(crate) document: Option<Value<'a>>,
    /// HSA only.
    pub(crate) version: u8,
    pub(crate) is_linked: bool,
    #[cfg(feature = "dwarf")]
    file: &'a [u8],
}

/// A function or variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub kind: SymbolKind,
    pub address: u64,
    pub size: u64,
    /// A loader can find it.
    pub exported: bool,
}

/// A kernel of an HSA object.
#[derive(Clone, Debug)]
pub struct LoadedKernel {
    /// Address of the first instruction.
    pub entry: u64,
    pub descriptor_address: u64,
    pub descriptor: KernelDescriptor,
    pub metadata: KernelMetadata,
}

impl<'a> CodeObject<'a> {
    /// Parses a linked or a relocatable object. The sections of the latter are laid out one after another.
    pub fn parse(file: &'a [u8]) -> Result<Self, ReadError> {
        let (header, abi) = parse_header(file)?;
        let flags = header.e_flags(LE).0;
        let target = Target::from_e_flags(flags).ok_or(ReadError::Processor(flags))?;
        let sections = header.sections(LE, file)?;
        let memory = Memory::new(header, &sections, file)?;
        let (mut labels, loaded) =
            (layout::labels(&sections, &memory, file)?, layout::sections(&sections, &memory, file));
        let symbol = |&Label { name, kind, binding, address, size, .. }| {
            Some(Symbol { name, kind: kind?, address, size, exported: binding != Binding::Local })
        };
        let symbols = labels.iter().filter_map(symbol).collect();
        labels.retain(|label| {
            let before = &loaded[..loaded.partition_point(|section| section.address <= label.address)];
            !label.name.is_empty() && before.last().is_some_and(|it| label.address <= it.address + it.size)
        });
        let mut object = Self {
            target,
            abi,
            symbols,
            fixups: fixups::read(&sections, &memory, file)?,
            is_linked: memory.linked,
            #[cfg(feature = "dwarf")]
            file,
            segments: memory.segments,
            kernels: Vec::new(),
            printf_formats: Vec::new(),
            pal: None,
            config: config(&sections, file)?,
            sections: loaded,
            labels,
            document: metadata(&sections, file)?,
            version: header.e_ident().abi_version.wrapping_add(2),
        };
        match (abi, &object.document) {
            (Os::Hsa, Some(document)) => {
                let mut metadata = hsa::Metadata::from_value(document, "amdhsa")?;
                object.printf_formats = std::mem::take(&mut metadata.printf);
                object.kernels = object.load_kernels(metadata)?;
            }
            (Os::Hsa, None) => return Err(ReadError::Damaged("it has no metadata note")),
            (Os::Pal, Some(document)) => object.pal = Some(pal::Metadata::from_value(document, "amdpal")?),
            _ => {}
        }
        Ok(object)
    }

    /// Where its code came from, if it says and this build reads that.
    pub fn lines(&self) -> Result<Option<Lines>, ReadError> {
        #[cfg(feature = "dwarf")]
        return debug::lines(self.file);
        #[cfg(not(feature = "dwarf"))]
        Ok(None)
    }

    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Option<&LoadedKernel> {
        self.kernels.iter().find(|kernel| kernel.metadata.name == name)
    }

    /// The symbol with this name.
    pub fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// The pipeline of a PAL object.
    pub fn pipeline(&self) -> Option<&pal::Pipeline> {
        self.pal.as_ref()?.pipelines.first()
    }

    /// Bytes of the file, before relocation, if one segment has them all.
    pub fn bytes(&self, address: u64, size: u64) -> Option<&'a [u8]> {
        let segment = memory::segment_at(&self.segments, address, size)?;
        segment.bytes.get((address - segment.address) as usize..)?.get(..size as usize)
    }

    /// The size of [`Self::image`]. It is at most [`crate::MAX_IMAGE_BYTES`].
    pub fn image_bytes(&self) -> u64 {
        self.segments.last().map_or(0, |segment| segment.address + segment.size)
    }

    /// Refuses an object that needs another, or a linker, before it can run.
    pub fn check_loadable(&self) -> Result<(), ReadError> {
        // An undefined symbol is the better explanation.
        let open =
            self.fixups.iter().filter(|fixup| matches!(fixup.source, Some((Source::Undefined { .. }, _))));
        open.chain(&self.fixups).try_for_each(Fixup::check)
    }

    /// The object's memory when it is loaded at `base`, with all relocations applied. An undefined symbol is null.
    pub fn image(&self, base: u64) -> Vec<u8> {
        let mut image = vec![0; self.image_bytes() as usize];
        for segment in &self.segments {
            image[segment.address as usize..][..segment.bytes.len()].copy_from_slice(segment.bytes);
        }
        self.fixups.iter().for_each(|fixup| fixup.apply(&mut image, base));
        image
    }

    fn load_kernels(&self, metadata: hsa::Metadata) -> Result<Vec<LoadedKernel>, ReadError> {
        let addresses: FxHashMap<_, _> =
            self.symbols.iter().map(|symbol| (symbol.name, symbol.address)).collect();
        let load = |metadata: KernelMetadata| {
            let fault = |reason| ReadError::Kernel { kernel: metadata.name.clone(), reason };
            let address =
                *addresses.get(&*metadata.symbol).ok_or_else(|| fault("its descriptor has no symbol"))?;
            let descriptor =
                self.descriptor(address).ok_or_else(|| fault("its descriptor is outside the file"))?;
            let entry = address.wrapping_add_signed(descriptor.entry_offset);
            let in_code =
                memory::segment_at(&self.segments, entry, 4).is_some_and(|segment| segment.executable);
            if !in_code || !entry.is_multiple_of(CODE_ALIGN) {
                return Err(fault("its entry point is not aligned code"));
            }
            if metadata
                .args
                .iter()
                .any(|arg| arg.offset.saturating_add(arg.size) > metadata.kernarg_segment_size)
            {
                return Err(fault("an argument lies outside the argument segment"));
            }
            Ok(LoadedKernel { entry, descriptor_address: address, descriptor, metadata })
        };
        metadata.kernels.into_iter().map(load).collect()
    }

    fn descriptor(&self, address: u64) -> Option<KernelDescriptor> {
        let bytes = self.bytes(address, KernelDescriptor::SIZE as u64)?;
        let mut descriptor = KernelDescriptor::from_bytes(bytes.try_into().ok()?, self.target);
        // Until an object is linked, the distance to the code is a relocation.
        if let Some(distance) = fixups::distance_at(&self.fixups, address + KernelDescriptor::ENTRY_OFFSET_AT)
        {
            descriptor.entry_offset = distance;
        }
        Some(descriptor)
    }
}

fn parse_header(file: &[u8]) -> Result<(&Header, Os), ReadError> {
    let class_and_order = file.strip_prefix(&elf::ELFMAG).ok_or(ReadError::NotElf)?.get(..2);
    if class_and_order.is_some_and(|bytes| bytes != [elf::ELFCLASS64.0, elf::ELFDATA2LSB.0]) {
        return Err(ReadError::OtherMachine);
    }
    let header = Header::parse(file)?;
    if header.e_machine(LE) != elf::EM_AMDGPU {
        return Err(ReadError::OtherMachine);
    }
    let abi = match (header.e_ident().os_abi, u32::from(header.e_ident().abi_version) + 2) {
        (OS_ABI_HSA, 4..=6) => Os::Hsa,
        (OS_ABI_HSA, version) => return Err(ReadError::Version(version)),
        (OS_ABI_PAL, _) => Os::Pal,
        (OS_ABI_MESA | elf::ELFOSABI_NONE, _) => Os::Mesa,
        _ => return Err(ReadError::Damaged("its OS ABI is unknown")),
    };
    Ok((header, abi))
}

fn metadata<'a>(sections: &SectionTable<'a>, file: &'a [u8]) -> Result<Option<Value<'a>>, ReadError> {
    let Some((_, section)) = sections.section_by_name(LE, b".note") else { return Ok(None) };
    let Some(mut notes) = section.notes(LE, file)? else { return Ok(None) };
    while let Some(note) = notes.next()? {
        if note.name() == NOTE_OWNER && note.n_type(LE) == NOTE_METADATA {
            return from_msgpack(note.desc())
                .map(Some)
                .ok_or(ReadError::Damaged("its metadata is not MessagePack"));
        }
    }
    Ok(None)
}

fn config(sections: &SectionTable<'_>, file: &[u8]) -> Result<Vec<(u32, u32)>, ReadError> {
    let Some((_, section)) = sections.section_by_name(LE, b".AMDGPU.config") else { return Ok(Vec::new()) };
    let pairs = section.data(LE, file)?.as_chunks().0.iter().map(|pair| u64::from_le_bytes(*pair));
    Ok(pairs.map(|pair| (pair as u32, (pair >> 32) as u32)).collect())
}
