//! Compares our assembler's object with llvm-mc's relocatable one. Theirs is laid over ours section by section, and
//! each relocated field must point at the same place or symbol. This shares no code with the writer or with our reader.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::{ElfFile64, ElfSection64, FileHeader};
use object::{
    LittleEndian as LE, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationFlags,
    RelocationTarget, SectionFlags, SectionIndex, SymbolSection, elf,
};

type File<'a> = ElfFile64<'a, LE>;

/// What an address counts from.
#[derive(Clone, Debug, PartialEq)]
enum Base {
    /// One of our sections.
    Section(&'static str),
    Symbol(String),
}

/// A relocation's type, with what it points at.
type Field = (u32, Base, i64);

const SECTIONS: [&str; 5] = [".text", ".rodata", ".data", ".bss", ".got"];
const ABS64: u32 = 3;
const REL32: u32 = 4;
const REL64: u32 = 5;
const GOTPCREL32: [u32; 2] = [8, 9];
const REL32_HALVES: [u32; 2] = [10, 11];
const RELATIVE64: u32 = 13;

pub fn compare(ours: &[u8], theirs: &[u8]) -> Result<()> {
    let (ours, theirs) = (File::parse(ours)?, File::parse(theirs)?);
    let identity = |file: &File| {
        let (header, ident) = (file.elf_header(), file.elf_header().e_ident());
        (header.e_flags(LE), ident.os_abi, ident.abi_version)
    };
    ensure!(
        identity(&ours) == identity(&theirs),
        "the headers differ: {:?}, {:?}",
        identity(&ours),
        identity(&theirs)
    );
    for name in [".note", ".AMDGPU.config"] {
        let [our, their] =
            [&ours, &theirs].map(|file| file.section_by_name(name).and_then(|it| it.data().ok()));
        ensure!(our.unwrap_or_default() == their.unwrap_or_default(), "{name} differs");
    }
    let is_linked = ours.elf_header().e_type(LE) == elf::ET_DYN;
    let mut pair =
        Pair { ours: &ours, theirs: &theirs, is_linked, homes: HashMap::new(), fields: BTreeMap::new() };
    pair.lay_out()?;
    pair.read_our_fields()?;
    theirs.sections().try_for_each(|section| pair.compare_section(&section))?;
    let stray = pair.fields.keys().find(|(section, _)| *section != ".got");
    ensure!(stray.is_none(), "only we have a relocation at {stray:?}");
    pair.compare_symbols()
}

struct Pair<'f, 'a> {
    ours: &'f File<'a>,
    theirs: &'f File<'a>,
    is_linked: bool,
    /// Where each of their sections lies in ours.
    homes: HashMap<SectionIndex, (&'static str, u64)>,
    /// Our relocations that have not been matched yet.
    fields: BTreeMap<(&'static str, u64), Field>,
}

impl<'a> Pair<'_, 'a> {
    fn address(&self, section: &str) -> u64 {
        self.ours.section_by_name(section).map_or(0, |section| section.address())
    }

    /// Sections of one kind follow each other in the order of their names' first use.
    fn lay_out(&mut self) -> Result<()> {
        let mut ends = HashMap::<_, u64>::new();
        let can_hold_pointers = self.theirs.elf_header().e_ident().os_abi.0 == 64;
        for section in self.theirs.sections() {
            let SectionFlags::Elf { sh_flags, .. } = section.flags() else { continue };
            let has = |flag: elf::SectionFlags| sh_flags.0 & flag.0 != 0;
            let has_pointers = section.relocations().any(|(_, relocation)| kind(&relocation) == ABS64);
            let home = match () {
                // We leave out unwinding information.
                () if !has(elf::SHF_ALLOC) || [".note", ".eh_frame"].contains(&section.name()?) => continue,
                () if has(elf::SHF_EXECINSTR) => ".text",
                () if section.file_range().is_none() => ".bss",
                () if has(elf::SHF_WRITE) || has_pointers && can_hold_pointers => ".data",
                () => ".rodata",
            };
            let end = ends.entry(home).or_default();
            let start = end.next_multiple_of(section.align().max(1));
            *end = if section.size() > 0 { start + section.size() } else { *end };
            self.homes.insert(section.index(), (home, start));
            let our_align = self.ours.section_by_name(home).map_or(u64::MAX, |ours| ours.align());
            ensure!(our_align >= section.align() || section.size() == 0, "{home} is less aligned");
        }
        // We give common symbols their room ourselves.
        let has_common = self.theirs.symbols().any(|symbol| symbol.is_common());
        for name in &SECTIONS[..4] {
            let size = self.ours.section_by_name(name).map_or(0, |section| section.size());
            let expected = ends.get(name).copied().unwrap_or(0);
            ensure!(
                size == expected || *name == ".bss" && has_common,
                "{name} has {size} bytes, and {expected} from llvm-mc"
            );
        }
        Ok(())
    }

    /// An address of our linked object.
    fn place_of(&self, address: u64) -> Result<(&'static str, u64)> {
        let sections =
            SECTIONS.into_iter().filter_map(|name| Some((name, self.ours.section_by_name(name)?.address())));
        let nearest = sections.filter(|&(_, start)| start <= address).max_by_key(|&(_, start)| start);
        nearest.map(|(name, start)| (name, address - start)).context("an address is in no section")
    }

    fn our_symbol(&self, symbol: &impl ObjectSymbol<'a>) -> Result<(Base, i64)> {
        let SymbolSection::Section(index) = symbol.section() else {
            return Ok((Base::Symbol(symbol.name()?.into()), 0));
        };
        let section = self.ours.section_by_index(index)?;
        let name =
            SECTIONS.into_iter().find(|&name| section.name() == Ok(name)).context("an unknown section")?;
        Ok((Base::Section(name), symbol.address().wrapping_sub(section.address()) as i64))
    }

    fn their_symbol(&self, symbol: &impl ObjectSymbol<'a>) -> Result<(Base, i64)> {
        match symbol.section() {
            SymbolSection::Section(index) => {
                let &(home, start) = self.homes.get(&index).context("a symbol is in no loaded section")?;
                Ok((Base::Section(home), start.wrapping_add(symbol.address()) as i64))
            }
            SymbolSection::Common => {
                self.our_symbol(&self.ours.symbol_by_name(symbol.name()?).context("no common symbol")?)
            }
            _ => Ok((Base::Symbol(symbol.name()?.into()), 0)),
        }
    }

    fn read_our_fields(&mut self) -> Result<()> {
        for name in SECTIONS {
            for (offset, relocation) in self.ours.section_by_name(name).iter().flat_map(|it| it.relocations())
            {
                let RelocationTarget::Symbol(index) = relocation.target() else {
                    bail!("a relocation has no symbol")
                };
                let (base, start) = self.our_symbol(&self.ours.symbol_by_index(index)?)?;
                self.fields.insert((name, offset), (kind(&relocation), base, start + relocation.addend()));
            }
        }
        for (address, relocation) in self.ours.dynamic_relocations().into_iter().flatten() {
            let field = match (kind(&relocation), relocation.target(), self.ours.dynamic_symbol_table()) {
                (RELATIVE64, ..) => (RELATIVE64, Base::Section(""), relocation.addend()),
                (ABS64, RelocationTarget::Symbol(index), Some(table)) => {
                    (ABS64, Base::Symbol(table.symbol_by_index(index)?.name()?.into()), relocation.addend())
                }
                (other, ..) => bail!("a loader does not know relocation type {other}"),
            };
            self.fields.insert(self.place_of(address)?, field);
        }
        Ok(())
    }

    /// What a loader must be told, for a pointer to this.
    fn pointer(&self, base: Base, offset: i64) -> Field {
        match base {
            Base::Section(name) => (RELATIVE64, Base::Section(""), self.address(name) as i64 + offset),
            symbol => (ABS64, symbol, offset),
        }
    }

    fn compare_section(&mut self, section: &ElfSection64<'a, '_, LE>) -> Result<()> {
        let (Some(&(home, start)), mut expected) =
            (self.homes.get(&section.index()), section.data()?.to_vec())
        else {
            return Ok(());
        };
        let ours = self.ours.section_by_name(home).map_or(Ok(&[][..]), |section| section.data())?;
        let ours = ours.get(start as usize..).unwrap_or_default();
        for (offset, relocation) in section.relocations() {
            let (kind, at) = (kind(&relocation), offset as usize);
            let width = if [ABS64, REL64].contains(&kind) { 8 } else { 4 };
            let RelocationTarget::Symbol(index) = relocation.target() else {
                bail!("a relocation has no symbol")
            };
            let (base, symbol) = self.their_symbol(&self.theirs.symbol_by_index(index)?)?;
            let signed = |bytes: &[u8]| match width {
                8 => bytes[at..].first_chunk().map(|it| i64::from_le_bytes(*it)),
                _ => bytes[at..].first_chunk().map(|it| i32::from_le_bytes(*it).into()),
            };
            let addend =
                if relocation.has_implicit_addend() { signed(&expected) } else { Some(relocation.addend()) };
            let addend = addend.context("stray relocation")?;
            let (ours_here, place) =
                (self.fields.remove(&(home, start + offset)), self.address(home) + start + offset);
            let (field, value) = match (kind, &base) {
                _ if !self.is_linked => (Some((kind, base, symbol + addend)), 0),
                (ABS64, _) => (Some(self.pointer(base, symbol + addend)), 0),
                _ if GOTPCREL32.contains(&kind) => {
                    let pointer = self.pointer(base, symbol);
                    let slot = self
                        .fields
                        .iter()
                        .find(|((section, _), field)| *section == ".got" && **field == pointer);
                    (
                        None,
                        (self.address(".got") + slot.context("a pointer is missing")?.0.1) as i64 + addend
                            - place as i64,
                    )
                }
                (REL32 | REL64 | 10 | 11, Base::Section(name)) => {
                    (None, self.address(name) as i64 + symbol + addend - place as i64)
                }
                _ => bail!("relocation type {kind} of {base:?} cannot be in a linked object"),
            };
            ensure!(
                ours_here == field,
                "{home}+{:#x} is {ours_here:?}, and {field:?} from llvm-mc",
                start + offset
            );
            let is_high = [GOTPCREL32[1], REL32_HALVES[1]].contains(&kind);
            expected[at..][..width]
                .copy_from_slice(&(if is_high { value >> 32 } else { value }).to_le_bytes()[..width]);
        }
        // llvm-mc fills in a distance within one section itself.
        let own =
            self.fields.extract_if((home, start)..(home, start + section.size()), |_, (kind, base, _)| {
                *base == Base::Section(home) && [REL32, REL64].contains(kind)
            });
        for ((_, offset), (kind, _, target)) in own {
            let field = &mut expected[(offset - start) as usize..][..if kind == REL64 { 8 } else { 4 }];
            ensure!(
                *field == (target - offset as i64).to_le_bytes()[..field.len()],
                "{home}+{offset:#x} points elsewhere"
            );
            field.fill(0);
        }
        if let Some(at) = (0..expected.len()).find(|&at| ours.get(at) != Some(&expected[at])) {
            let word = |bytes: &[u8]| {
                bytes.get(at & !3..).and_then(<[u8]>::first_chunk).map_or(0, |it| u32::from_le_bytes(*it))
            };
            bail!(
                "{home}+{:#x} is {:08x}, and {:08x} from llvm-mc",
                start as usize + (at & !3),
                word(ours),
                word(&expected)
            );
        }
        Ok(())
    }

    /// Each symbol of theirs with an address is ours too, at that address and with the same size, type and reach.
    fn compare_symbols(&self) -> Result<()> {
        let ours: HashMap<_, _> = self.ours.symbols().filter_map(|it| Some((it.name().ok()?, it))).collect();
        let exported: Vec<_> = self.ours.dynamic_symbols().filter_map(|it| it.name().ok()).collect();
        for theirs in self.theirs.symbols() {
            let name = theirs.name()?;
            let is_loaded = theirs.section_index().is_some_and(|index| self.homes.contains_key(&index));
            if !is_loaded
                || name.is_empty()
                || name.starts_with(".L")
                || theirs.kind() == object::SymbolKind::Section
            {
                continue;
            }
            let our = ours.get(name).with_context(|| format!("`{name}` is missing"))?;
            let (our_entry, their_entry) = (our.elf_symbol(), theirs.elf_symbol());
            let becomes_local = self.is_linked && their_entry.st_visibility() == elf::STV_HIDDEN;
            let agrees = self.our_symbol(our)? == self.their_symbol(&theirs)?
                && (our.size(), our_entry.st_type()) == (theirs.size(), their_entry.st_type())
                && our_entry.st_visibility() == their_entry.st_visibility()
                && our_entry.st_bind() == if becomes_local { elf::STB_LOCAL } else { their_entry.st_bind() }
                && exported.contains(&name) == (self.is_linked && !our.is_local());
            ensure!(agrees, "`{name}` is {our_entry:?}, and {their_entry:?} from llvm-mc");
        }
        Ok(())
    }
}

fn kind(relocation: &Relocation) -> u32 {
    if let RelocationFlags::Elf { r_type } = relocation.flags() { r_type.0 } else { 0 }
}
