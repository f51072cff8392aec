//! One file as the linker sees it: names to look up, and definitions that are read when they are first needed.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use wavesmith_debug::SourceMap;
use wavesmith_ir::{Convention, FuncId, KernelRole, LifetimeCall, Linkage, Links, Module, Symbol};

use super::fold::{Arguments, Controls, Folded};
use crate::source::{MadeFor, Source};
use crate::{Error, ErrorKind, Input, Options};

/// The priority of a constructor that states none.
const LAST_PRIORITY: u32 = 65535;

pub(crate) type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

pub(crate) struct File {
    /// The input has none.
    pub name: Option<String>,
    pub is_device_library: bool,
    bytes: Bytes,
    contents: OnceLock<Result<Contents, Error>>,
    pub(super) folded: Cache<(usize, Controls, Arguments), Arc<Folded>>,
}

enum Contents {
    /// Read as a whole. The aliases are the members from 0 up.
    Ir { piece: Arc<Piece>, names: FxHashMap<String, (usize, Linkage)>, aliases: Vec<(Symbol, u64)> },
    /// The key `None` has the constructors and destructors.
    #[cfg(feature = "llvm")]
    Llvm(wavesmith_llvm::Parsed, Cache<Option<usize>, Definition>),
}

/// Some definitions of a file, with declarations of all else that they name.
#[derive(Default)]
pub(super) struct Piece {
    pub module: Module,
    pub links: Links,
    pub made_for: MadeFor,
    pub source_map: SourceMap,
}

/// What a name stands for: a symbol of a piece, and for an alias an offset into it.
pub(super) type Definition = (Arc<Piece>, Symbol, u64);

impl Piece {
    /// What tells a symbol from the others of its file, and its linkage there.
    pub fn member(&self, symbol: Symbol) -> (usize, Linkage) {
        let own = || match symbol {
            Symbol::Function(id) => (!(2 * id.as_u32() as usize), self.module.linkage(symbol)),
            Symbol::Global(id) => (!(2 * id.as_u32() as usize + 1), self.module.linkage(symbol)),
        };
        self.links.members.get(&symbol).map_or_else(own, |member| (member.index, member.linkage))
    }

    /// The inverse of `member`, for a piece that is all of its file.
    fn symbol(index: usize) -> Symbol {
        match (!index % 2, (!index / 2) as u32) {
            (0, id) => Symbol::Function(FuncId::from_u32(id)),
            (_, id) => Symbol::Global(wavesmith_ir::GlobalId::from_u32(id)),
        }
    }
}

impl File {
    pub fn new(name: String, bytes: Vec<u8>) -> Result<File, Error> {
        let file = File::unread(Some(name), Arc::new(bytes));
        file.contents()?;
        Ok(file)
    }

    /// It is looked into when the files before it lack a name. HIP never needs the largest.
    pub fn of_device_library(name: String, bytes: Bytes) -> File {
        File { is_device_library: true, ..File::unread(Some(name), bytes) }
    }

    #[cfg(feature = "llvm")]
    pub fn of_llvm_input(parsed: wavesmith_llvm::Parsed, bytes: Bytes) -> File {
        File { contents: Ok(Contents::Llvm(parsed, Cache::default())).into(), ..File::unread(None, bytes) }
    }

    pub(super) fn of_piece(piece: Arc<Piece>) -> File {
        File { contents: Ok(Contents::of_piece(piece)).into(), ..File::unread(None, Arc::new([])) }
    }

    fn unread(name: Option<String>, bytes: Bytes) -> File {
        File { name, is_device_library: false, bytes, contents: OnceLock::new(), folded: Cache::default() }
    }

    fn contents(&self) -> Result<&Contents, Error> {
        let read = || Contents::new(&self.bytes).map_err(|error| error.in_library(self.name.as_deref()));
        self.contents.get_or_init(read).as_ref().map_err(Error::clone)
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// What messages call it.
    pub fn title(&self) -> &str {
        self.name.as_deref().unwrap_or("the input")
    }

    /// The member that other files know by this name.
    pub(super) fn find(&self, name: &str) -> Result<Option<(usize, Linkage)>, Error> {
        match self.contents()? {
            Contents::Ir { names, .. } => Ok(names.get(name).copied()),
            #[cfg(feature = "llvm")]
            Contents::Llvm(parsed, _) => parsed.find(name).map_err(|error| self.refusal(error)),
        }
    }

    pub(super) fn read(&self, member: usize) -> Result<Definition, Error> {
        match self.contents()? {
            Contents::Ir { piece, aliases, .. } => {
                let (symbol, offset) =
                    aliases.get(member).copied().unwrap_or_else(|| (Piece::symbol(member), 0));
                Ok((piece.clone(), symbol, offset))
            }
            #[cfg(feature = "llvm")]
            Contents::Llvm(parsed, cache) => cache.get(Some(member), || {
                let (output, symbol, offset) =
                    parsed.read_member(member).map_err(|error| self.refusal(error))?;
                Ok((Piece::of_llvm(output), symbol, offset))
            }),
        }
    }

    /// A piece that lists the constructors and destructors.
    pub(super) fn read_lifetime_calls(&self) -> Result<Arc<Piece>, Error> {
        match self.contents()? {
            Contents::Ir { piece, .. } => Ok(piece.clone()),
            #[cfg(feature = "llvm")]
            Contents::Llvm(parsed, cache) => {
                let read = || parsed.read_lifetime_calls().map_err(|error| self.refusal(error));
                Ok(cache.get(None, || Ok((Piece::of_llvm(read()?), Symbol::default(), 0)))?.0)
            }
        }
    }

    #[cfg(feature = "llvm")]
    fn refusal(&self, error: wavesmith_llvm::Error) -> Error {
        crate::source::llvm_refusal(self.bytes(), error).in_library(self.name.as_deref())
    }
}

#[cfg(feature = "llvm")]
impl Piece {
    fn of_llvm(mut output: wavesmith_llvm::Output) -> Arc<Piece> {
        let made_for = MadeFor::take(&mut output);
        Arc::new(Piece {
            module: output.module,
            links: output.links,
            made_for,
            source_map: output.source_map,
        })
    }
}

impl Contents {
    fn new(shared: &Bytes) -> Result<Contents, Error> {
        let bytes = (**shared).as_ref();
        let mut module = match Input::detect(bytes)? {
            #[cfg(feature = "llvm")]
            Input::LlvmIr(_) => {
                let parsed = wavesmith_llvm::Parsed::new(shared.clone());
                let parsed = parsed.map_err(|error| crate::source::llvm_refusal(bytes, error))?;
                return Ok(Contents::Llvm(parsed, Cache::default()));
            }
            Input::SpirV(_) => return Err(Error::new(ErrorKind::Unsupported, "a library cannot be SPIR-V")),
            input => Source::read(input, &Options::default())?.module,
        };
        let mut links = Links::default();
        for (function, kernel) in
            module.functions.iter_mut().filter(|it| it.1.attributes.role != KernelRole::Normal)
        {
            let role = std::mem::take(&mut kernel.attributes.role);
            kernel.signature.convention = Convention::Function;
            links.lifetime_calls.push(LifetimeCall {
                role,
                priority: LAST_PRIORITY,
                function,
                loc: kernel.loc,
            });
        }
        Ok(Contents::of_piece(Arc::new(Piece { module, links, ..Piece::default() })))
    }

    fn of_piece(piece: Arc<Piece>) -> Contents {
        let (mut names, mut aliases) = (FxHashMap::default(), Vec::new());
        for symbol in piece.module.symbols() {
            let (member, linkage) = piece.member(symbol);
            if linkage.is_public() {
                names.insert(piece.module.name(symbol).to_owned(), (member, linkage));
            }
            let own = match symbol {
                Symbol::Function(id) => &piece.module.functions[id].aliases,
                Symbol::Global(id) => &piece.module.globals[id].aliases,
            };
            for alias in own {
                let linkage = if alias.weak { Linkage::Weak } else { Linkage::Exported };
                names.insert(alias.name.clone(), (aliases.len(), linkage));
                aliases.push((symbol, alias.offset));
            }
        }
        Contents::Ir { piece, names, aliases }
    }
}

/// Threads that miss the same key at once both do the work, and get the same result.
pub(super) struct Cache<K, V>(RwLock<FxHashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Cache(RwLock::default())
    }
}

impl<K: std::hash::Hash + Eq, V: Clone> Cache<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V, Error>) -> Result<V, Error> {
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(known.clone());
        }
        let value = make()?;
        Ok(self.0.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(value).clone())
    }
}
