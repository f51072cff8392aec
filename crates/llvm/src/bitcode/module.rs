//! The walk over a module.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::codes::{self, block, module};
use super::container::Container;
use super::stream::{Block, BlockInfo, Entry, Passed, Record, Span};
use super::unit::{Unit, text};
use super::{damaged, metadata};
use crate::error::{Error, Result};
use crate::syntax::header::is_notable_convention;
use crate::syntax::name::Name;
use crate::syntax::outline::Directory;
use crate::syntax::symbol::{Symbol, SymbolKind};
use crate::syntax::symbol_table::SymbolTable;
use crate::types::Ty;

pub struct File<'a> {
    pub(super) bytes: &'a [u8],
    producer: String,
    info: BlockInfo,
    /// The blocks of the module and of its attribute groups, whose records are decoded on demand.
    module_block: Passed,
    group_block: Passed,
    /// It also holds the operands of the tables below.
    pub(super) unit: Unit,
    /// Each with what it means, if it is a scalar or a vector that we support.
    pub(super) types: Vec<(Record, Option<Ty>)>,
    pub(super) has_byte_types: bool,
    attribute_groups: FxHashMap<u64, Group>,
    pub(super) attribute_lists: Vec<Record>,
    pub(super) metadata_kinds: FxHashMap<u64, String>,
    pub(super) sections: Vec<String>,
    pub(super) bundle_tags: Vec<Record>,
    pub(super) scopes: Vec<String>,
    /// The address space of an `alloca` that names none.
    pub(super) stack_space: u64,
    /// In the order of the directory's, which is that of their numbers as values.
    pub(super) symbols: Vec<Place>,
    bodies: Vec<Span>,
    /// Those that have been decoded, in batches that are made when they are first needed.
    units: Vec<OnceLock<Box<Batch>>>,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    /// That of its record, in bits.
    position: u32,
    /// How many functions with bodies come before it.
    pub body: u32,
}

const BATCH: usize = 32;

type Batch = [Decoded<Box<Unit>>; BATCH];
type Decoded<T> = OnceLock<Result<T>>;

struct Group {
    position: u32,
    operands: Decoded<Vec<u64>>,
}

/// The state of the walk.
struct Walk<'w, 'a> {
    directory: &'w mut Directory<'a>,
    names: &'a [u8],
    /// The same, if they are UTF-8.
    valid_names: &'a str,
    /// The lengths of the names so far.
    name_bytes: u64,
    unnamed: u32,
    definitions: u32,
}

impl<'a> File<'a> {
    pub fn scan(bytes: &'a [u8], directory: &mut Directory<'a>) -> Result<File<'a>> {
        let Container { producer, info, module: span, names } = Container::read(bytes)?;
        // Room that is not used is not touched.
        let estimate = (names.len() / 8).min(1 << 16);
        let mut file = File {
            bytes,
            producer,
            info,
            module_block: Passed::default(),
            group_block: Passed::default(),
            unit: Unit::default(),
            types: Vec::new(),
            has_byte_types: false,
            attribute_groups: FxHashMap::default(),
            attribute_lists: Vec::new(),
            metadata_kinds: FxHashMap::default(),
            sections: Vec::new(),
            bundle_tags: Vec::new(),
            scopes: Vec::new(),
            stack_space: 0,
            symbols: Vec::with_capacity(estimate),
            bodies: Vec::with_capacity(estimate),
            units: Vec::new(),
        };
        let valid_names = str::from_utf8(names).unwrap_or_default();
        directory.symbols = SymbolTable::new(valid_names, estimate);
        let mut walk = Walk { directory, names, valid_names, name_bytes: 0, unnamed: 0, definitions: 0 };
        file.walk(span, &mut walk)?;
        if file.bodies.len() != walk.definitions as usize {
            return Err(damaged(span.start, "its functions and their bodies differ in number"));
        }
        file.units.resize_with(file.bodies.len().div_ceil(BATCH), OnceLock::new);
        file.unit.sort_attachments();
        for (index, (name, list)) in file.unit.named_metadata.iter().enumerate() {
            let name = text(name.of(&file.unit.operands));
            directory.named_metadata.push((name.into(), list.at, metadata::named_list(index)));
        }
        Ok(file)
    }

    fn walk(&mut self, module: Span, walk: &mut Walk<'_, 'a>) -> Result<()> {
        let none = BlockInfo::default();
        let (mut block, mut operands, mut has_version) =
            (Block::new(self.bytes, module, &none), Vec::new(), false);
        loop {
            let position = match block.next()? {
                Entry::End => break,
                Entry::Block(span @ Span { id: block::FUNCTION, .. }) => {
                    self.bodies.push(span);
                    continue;
                }
                Entry::Block(span) => {
                    self.table(span)?;
                    continue;
                }
                Entry::Record(position) => position,
            };
            if let Some(start) = block.start_of_record::<5>(position, module::FUNCTION) {
                self.add_symbol(walk, position, module::FUNCTION, &start)?;
                continue;
            }
            operands.clear();
            let Record { code, at, .. } = block.record(position, &mut operands)?;
            match code {
                // The first with relative operands and a table of names.
                module::VERSION if operands == [2] => has_version = true,
                module::VERSION => {
                    return Err(self.unknown(at, "version", operands.first().map_or(0, |&it| it)));
                }
                module::TRIPLE => walk.directory.set_triple(text(&operands).into(), at)?,
                module::DATA_LAYOUT => {
                    let layout = text(&operands);
                    let stack_space = layout.split('-').find_map(|part| part.strip_prefix('A')?.parse().ok());
                    self.stack_space = stack_space.unwrap_or(0);
                    walk.directory.data_layout = Some((layout.into(), at));
                }
                module::ASSEMBLY => walk.directory.add_assembly(&text(&operands), at)?,
                module::SECTION => self.sections.push(text(&operands)),
                module::VARIABLE | module::FUNCTION | module::ALIAS | module::IFUNC => {
                    self.add_symbol(walk, position, code, &operands)?;
                }
                // A function that names a collector is refused, and so is assembly that is not blank.
                module::COLLECTOR | module::ASSEMBLY_PROPERTY => {}
                // For linkers and other tools.
                module::COMDAT
                | module::NAMES_OFFSET
                | module::SOURCE_FILE
                | module::HASH
                | module::GUIDS => {}
                _ => return Err(self.unknown(at, "module record", code.into())),
            }
        }
        self.module_block = block.into_passed();
        if has_version { Ok(()) } else { Err(damaged(module.start, "the module states no version")) }
    }

    #[inline]
    fn add_symbol(
        &mut self,
        walk: &mut Walk<'_, 'a>,
        position: u32,
        code: u32,
        operands: &[u64],
    ) -> Result<()> {
        let at = position / 8;
        let &[start, length, _, convention, is_declaration, ..] = operands else {
            return Err(damaged(at, "a record is too short"));
        };
        if !self.unit.constants.is_empty() {
            return Err(damaged(at, "a symbol follows the constants"));
        }
        walk.name_bytes = walk.name_bytes.saturating_add(length);
        if walk.name_bytes > self.bytes.len() as u64 {
            return Err(damaged(at, "the names are longer than the file"));
        }
        let index = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        let range = index(start)..index(start.saturating_add(length));
        let name = match walk.valid_names.get(range.clone()) {
            _ if length == 0 => {
                walk.unnamed += 1;
                Name::Number(walk.unnamed - 1)
            }
            Some(name) => Name::Text(Cow::Borrowed(name)),
            None => {
                let name = walk.names.get(range).ok_or_else(|| damaged(at, "a name is out of range"))?;
                Name::Text(String::from_utf8_lossy(name))
            }
        };
        self.symbols.push(Place { position, body: walk.definitions });
        let kind = match code {
            module::FUNCTION if is_declaration != 0 => SymbolKind::Declaration,
            module::FUNCTION => {
                walk.definitions += 1;
                let convention = Some(convention).filter(|&number| number != 0).map(codes::convention);
                SymbolKind::Definition {
                    convention: convention.filter(|word| is_notable_convention(word)).unwrap_or(""),
                }
            }
            _ => SymbolKind::Data,
        };
        walk.directory.symbols.push(Symbol { name, kind, at, end: at });
        Ok(())
    }

    fn table(&mut self, span: Span) -> Result<()> {
        let mut block = Block::new(self.bytes, span, &self.info);
        match span.id {
            block::INFO => self.info = BlockInfo::read(self.bytes, span)?,
            block::CONSTANTS => self.unit.add_constants(block)?,
            block::METADATA => self.unit.add_metadata(self.bytes, block)?,
            block::TYPES => {
                let mut records = Vec::new();
                while let Some(record) = block.next_record(&mut self.unit.operands)? {
                    records.push(record);
                }
                records.into_iter().for_each(|record| self.add_type(record));
            }
            block::ATTRIBUTE_GROUPS if self.attribute_groups.is_empty() => {
                const GROUP: u32 = 3;
                let mut operands = Vec::new();
                while let Entry::Record(position) = block.next()? {
                    operands.clear();
                    let number = match block.start_of_record(position, GROUP) {
                        Some([number]) => number,
                        None => block.record(position, &mut operands)?.fields(&operands).next()?,
                    };
                    self.attribute_groups.insert(number, Group { position, operands: OnceLock::new() });
                }
                self.group_block = block.into_passed();
            }
            block::ATTRIBUTE_LISTS | block::BUNDLE_TAGS | block::METADATA_KINDS | block::SCOPES => {
                while let Some(record) = block.next_record(&mut self.unit.operands)? {
                    let mut fields = record.fields(&self.unit.operands);
                    match span.id {
                        block::ATTRIBUTE_LISTS => self.attribute_lists.push(record),
                        block::BUNDLE_TAGS => self.bundle_tags.push(record),
                        block::METADATA_KINDS => {
                            _ = self.metadata_kinds.insert(fields.next()?, text(fields.rest))
                        }
                        _ => self.scopes.push(text(fields.rest)),
                    }
                }
            }
            // Where the bodies are, the order of uses, and summaries for a linker: all follow from the rest.
            block::VALUE_NAMES | block::USE_ORDER | block::SUMMARY | block::FULL_SUMMARY => {}
            id => return Err(self.unknown(span.start, "block", id.into())),
        }
        Ok(())
    }

    pub(super) fn block(&self, span: Span) -> Block<'_> {
        Block::new(self.bytes, span, &self.info)
    }

    /// The code and the operands of a symbol's record.
    pub(super) fn symbol_record(&self, symbol: usize) -> Result<(Record, Vec<u64>)> {
        self.module_block.record(self.bytes, self.symbols[symbol].position)
    }

    /// The operands of the attribute group with this number, or none.
    pub(super) fn attribute_group(&self, number: u64) -> Result<&[u64]> {
        let Some(Group { position, operands }) = self.attribute_groups.get(&number) else { return Ok(&[]) };
        let decode = || self.group_block.record(self.bytes, *position).map(|(_, operands)| operands);
        operands.get_or_init(decode).as_deref().map_err(Error::clone)
    }

    /// Decodes a body, unless some thread already has.
    pub(super) fn function(&self, body: u32) -> Result<&Unit> {
        let body = body as usize;
        let unit = &self.units[body / BATCH].get_or_init(Box::default)[body % BATCH];
        unit.get_or_init(|| Unit::function(self, self.bodies[body]).map(Box::new))
            .as_deref()
            .map_err(Error::clone)
    }

    /// The symbol whose record or body holds an offset.
    pub fn symbol_at(&self, offset: u32) -> Option<usize> {
        let body = self.bodies.partition_point(|body| body.end <= offset);
        if self.bodies.get(body).is_some_and(|body| body.start <= offset) {
            return self.symbols.partition_point(|place| place.body as usize <= body).checked_sub(1);
        }
        self.symbols.binary_search_by_key(&offset, |place| place.position / 8).ok()
    }

    /// Refuses a number that a later LLVM may have added.
    #[cold]
    pub(super) fn unknown(&self, at: u32, what: &str, number: u64) -> Error {
        Error::unsupported(
            at,
            format_args!("{what} {number} in the bitcode of `{}`", self.producer.escape_debug()),
        )
    }
}
