//! Links an input with its libraries, on the IR.
//!
//! It starts from what the object will have names for, and copies each definition that is reached into a new module,
//! so the order of the libraries matters only among weak definitions. What nothing defines stays declared.
//! A library's functions become internal, and its `SourceLoc`s follow those of the files before it.

mod copy;
mod device;
mod file;
mod fold;
mod printf;
mod resolve;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavesmith_debug::SourceMap;
use wavesmith_ir::limits::MAX_DATA_BYTES;
use wavesmith_ir::op::Space;
use wavesmith_ir::{
    Convention, Global, KernelRole, LifetimeCall, Linkage, Links, Module, Services, SourceLoc, Symbol,
};
use wavesmith_isa as isa;

pub(crate) use self::device::is_device_library_name;
pub(crate) use self::file::File;
use self::file::Piece;
use self::fold::Arguments;
use crate::source::MadeFor;
use crate::{Diagnostic, Error, ErrorKind, Input, Options};

/// A byte that is no UTF-8 is read as a character of three.
const LOCS_PER_BYTE: usize = 3;
const MAX_LINKED_BYTES: usize = 1 << 30;

/// What the linker needs of an input beside its module.
#[derive(Default)]
pub(crate) struct Unlinked {
    pub links: Links,
    /// Has the definitions that the module leaves out, which a library may ask for.
    pub file: Option<File>,
}

/// A symbol as one piece has it. File 0 is the input.
#[derive(Clone)]
struct Place {
    file: usize,
    piece: Arc<Piece>,
    symbol: Symbol,
    /// Of a function: the constants that this variant of it is for.
    arguments: Arguments,
}

impl Place {
    fn new(file: usize, piece: Arc<Piece>, symbol: Symbol) -> Place {
        Place { file, piece, symbol, arguments: Arguments::new() }
    }

    fn with(&self, symbol: Symbol) -> Place {
        Place::new(self.file, self.piece.clone(), symbol)
    }

    fn name(&self) -> &str {
        self.piece.module.name(self.symbol)
    }

    fn linkage(&self) -> Linkage {
        self.piece.module.linkage(self.symbol)
    }
}

struct Linker<'a> {
    source: Input<'a>,
    /// The input, the user's libraries, the control constants and the device libraries.
    files: Vec<&'a File>,
    /// The first `SourceLoc` of each.
    starts: Vec<u32>,
    input: Arc<Piece>,
    /// The members of the input that this piece defines.
    read_with_input: FxHashMap<usize, Symbol>,
    output: Module,
    source_map: &'a mut SourceMap,
    /// What each member of each file has become.
    copies: FxHashMap<(usize, usize, Arguments), Symbol>,
    /// The first declaration of each name that nothing defines, and what it has become.
    declarations: FxHashMap<String, (Place, Symbol)>,
    /// The symbols of the output that are still to be filled.
    pending: VecDeque<(Place, Symbol)>,
    is_used: Vec<bool>,
    lifetime_calls: Vec<LifetimeCall>,
    made_for: Vec<(Option<String>, MadeFor)>,
}

/// The files of the libraries in the order of the search, each with its first `SourceLoc`.
fn library_files<'a>(input: Input<'_>, options: &'a Options) -> impl Iterator<Item = (&'a File, usize)> {
    let of_kind = |is_device| {
        let files = options.libraries.iter().flat_map(|library| &*library.files);
        files.filter(move |file| file.is_device_library == is_device)
    };
    let span = |bytes: &[u8]| LOCS_PER_BYTE * bytes.len() + 1;
    let files = of_kind(false).chain(of_kind(true));
    files.scan(span(input.bytes()), move |next, file| {
        Some((file, std::mem::replace(next, *next + span(file.bytes()))))
    })
}

/// The library in which `loc` lies, and the offset there.
pub(crate) fn library_at<'a>(
    input: Input<'_>,
    options: &'a Options,
    loc: SourceLoc,
) -> Option<(&'a File, usize)> {
    let (file, start) =
        library_files(input, options).take_while(|&(_, start)| start <= loc.0 as usize).last()?;
    Some((file, loc.0 as usize - start))
}

/// Moves a diagnostic whose place lies beyond the input to the library that holds it.
pub(crate) fn find_library(diagnostic: &mut Diagnostic, input: Input<'_>, options: &Options) {
    if let Some((file, offset)) = library_at(input, options, diagnostic.source) {
        diagnostic.library.clone_from(&file.name);
        diagnostic.place_in(file.bytes(), offset);
    }
}

/// Replaces `module` by one that has `roots` and all that they reach. Gives what the code that was added was made
/// for, by library.
pub(crate) fn link(
    source: Input<'_>,
    module: &mut Module,
    source_map: &mut SourceMap,
    unlinked: Unlinked,
    roots: &[Symbol],
    machine: isa::Target,
    options: &Options,
) -> Result<Vec<(Option<String>, MadeFor)>, Error> {
    let mut output = std::mem::take(module);
    let (functions, globals) = (std::mem::take(&mut output.functions), std::mem::take(&mut output.globals));
    let symbols = Module { functions, globals, ..Module::default() };
    let input = Arc::new(Piece { module: symbols, links: unlinked.links, ..Piece::default() });
    let own_file = unlinked.file.unwrap_or_else(|| File::of_piece(input.clone()));
    let (mut files, mut starts) = (vec![&own_file], vec![0]);
    for (file, start) in library_files(source, options) {
        if start / LOCS_PER_BYTE + file.bytes().len() > MAX_LINKED_BYTES {
            let message = format!("the input and its libraries exceed the limit of {MAX_LINKED_BYTES} bytes");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        files.push(file);
        starts.push(start as u32);
    }
    let controls =
        files.iter().any(|file| file.is_device_library).then(|| device::control_constants(&input, machine));
    if let Some(controls) = &controls {
        let first = files.partition_point(|file| !file.is_device_library);
        files.insert(first, controls);
        starts.insert(first, 0);
    }
    let defined = input.module.symbols().filter(|&symbol| input.module.linkage(symbol).has_body());
    let mut linker = Linker {
        source,
        read_with_input: defined.map(|symbol| (input.member(symbol).0, symbol)).collect(),
        is_used: vec![false; files.len()],
        files,
        starts,
        input: input.clone(),
        output,
        source_map,
        copies: FxHashMap::default(),
        declarations: FxHashMap::default(),
        pending: VecDeque::new(),
        lifetime_calls: Vec::new(),
        made_for: Vec::new(),
    };
    linker.run(roots)?;
    *module = linker.output;
    Ok(linker.made_for)
}

impl Linker<'_> {
    fn run(&mut self, roots: &[Symbol]) -> Result<(), Error> {
        let input = Place::new(0, self.input.clone(), Symbol::default());
        for &root in roots {
            let root = input.with(root);
            // An entry point is compiled as it stands, but no library may define it again.
            if matches!(root.symbol, Symbol::Function(id) if input.piece.module.functions[id].signature.convention.is_entry())
            {
                self.choose(root.name())?;
                self.import(root)?;
            } else {
                self.reference(&root)?;
            }
        }
        self.check_piece(&input)?;
        self.take_lifetime_calls(&input)?;
        while let Some((place, symbol)) = self.pending.pop_front() {
            self.copy(&place, symbol)?;
            if place.file != 0 && !std::mem::replace(&mut self.is_used[place.file], true) {
                self.take_lifetime_calls(&Place {
                    piece: self.files[place.file].read_lifetime_calls()?,
                    ..place
                })?;
            }
        }
        self.finish()
    }

    /// Those of a library come before those of what uses it.
    fn take_lifetime_calls(&mut self, list: &Place) -> Result<(), Error> {
        for (position, call) in list.piece.links.lifetime_calls.iter().enumerate() {
            let (Symbol::Function(function), _) =
                self.reference(&list.with(Symbol::Function(call.function)))?
            else {
                unreachable!("a function is resolved to a function")
            };
            let loc = self.moved(list, call.loc);
            self.lifetime_calls.insert(position, LifetimeCall { function, loc, ..*call });
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.output.add_lifetime_kernels(&self.lifetime_calls);
        let prints = !self.output.printf_formats.is_empty();
        for function in
            self.output.functions.values_mut().filter(|it| it.signature.convention == Convention::Kernel)
        {
            if prints || function.attributes.role != KernelRole::Normal {
                function.attributes.unused_services.set(Services::PRINTF, !prints);
            }
        }
        if self.output.globals.values().map(|global| global.size).sum::<u64>() > MAX_DATA_BYTES {
            let message = format!("the linked globals exceed the limit of {MAX_DATA_BYTES} bytes");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    /// The symbol of the output that a piece means, and the offset into it.
    fn reference(&mut self, named: &Place) -> Result<(Symbol, u64), Error> {
        let (found, offset) = self.resolve(named)?;
        Ok((self.admit(found)?, offset))
    }

    /// The symbol of the output for what a name was resolved to.
    fn admit(&mut self, found: Place) -> Result<Symbol, Error> {
        let is_declared_lds = matches!(found.symbol, Symbol::Global(id)
            if found.piece.module.globals[id].space == Space::Lds && found.linkage() == Linkage::Common);
        if found.linkage().is_undefined() || is_declared_lds {
            self.declare(found)
        } else {
            self.import(found)
        }
    }

    /// Joins the declarations of one name.
    fn declare(&mut self, place: Place) -> Result<Symbol, Error> {
        let Some((first, symbol)) = self.declarations.get(place.name()).cloned() else {
            let symbol = self.import(place.clone())?;
            self.declarations.insert(place.name().to_owned(), (place, symbol));
            return Ok(symbol);
        };
        let (source, is_needed) = (&place.piece.module, place.linkage() == Linkage::Undefined);
        let linkage = match (symbol, place.symbol) {
            (Symbol::Function(id), Symbol::Function(_)) => &mut self.output.functions[id].linkage,
            (Symbol::Global(id), Symbol::Global(other))
                if self.output.globals[id].space.address_type()
                    == source.globals[other].space.address_type() =>
            {
                let (global, other) = (&mut self.output.globals[id], &source.globals[other]);
                (global.size, global.align) = (global.size.max(other.size), global.align.max(other.align));
                &mut global.linkage
            }
            _ => return self.check_fit(&place, &first, 0).map(|()| symbol),
        };
        if is_needed {
            *linkage = Linkage::Undefined;
        }
        Ok(symbol)
    }

    /// Gives a symbol its place in the output, with all but its body or the pointers in its value.
    fn import(&mut self, place: Place) -> Result<Symbol, Error> {
        let key = (place.file, place.piece.member(place.symbol).0, place.arguments.clone());
        // Each piece numbers its prototypes anew.
        let has_identity = place.linkage() != Linkage::Prototype;
        if let Some(&symbol) = self.copies.get(&key).filter(|_| has_identity) {
            return Ok(symbol);
        }
        let (source, linkage) = (&place.piece.module, self.linkage_after(&place)?);
        let symbol = match place.symbol {
            Symbol::Function(id) => {
                let mut function = source.functions[id].stub();
                (function.linkage, function.loc) = (linkage, self.moved(&place, source.functions[id].loc));
                if place.file != 0 && function.signature.convention.is_entry() {
                    let message =
                        format!("the use of a library's entry point (`{}`) is not supported", function.name);
                    return Err(self.place(Error::new(ErrorKind::Unsupported, message), &place));
                }
                Symbol::Function(self.output.functions.push(function))
            }
            Symbol::Global(id) => {
                let global = Global {
                    linkage,
                    loc: self.moved(&place, source.globals[id].loc),
                    ..source.globals[id].clone()
                };
                Symbol::Global(self.output.globals.push(global))
            }
        };
        if has_identity {
            self.copies.insert(key, symbol);
        }
        if linkage.has_body() {
            self.pending.push_back((place, symbol));
        }
        Ok(symbol)
    }

    /// A library's function keeps its name only in the place of one of the input's. The host may want its variables.
    fn linkage_after(&self, place: &Place) -> Result<Linkage, Error> {
        let keeps_name = place.file == 0
            || !place.linkage().has_body()
            || !self.files[place.file].is_device_library
                && (matches!(place.symbol, Symbol::Global(_)) || self.files[0].find(place.name())?.is_some());
        Ok(if keeps_name { place.linkage() } else { Linkage::Internal })
    }

    /// Notes what a piece was made for, and checks that its aliases still stand for what it took them for.
    fn check_piece(&mut self, place: &Place) -> Result<(), Error> {
        let (name, made_for) = (&self.files[place.file].name, &place.piece.made_for);
        if *made_for != MadeFor::default()
            && !self.made_for.iter().any(|known| (&known.0, &known.1) == (name, made_for))
        {
            self.made_for.push((name.clone(), made_for.clone()));
        }
        for alias in &place.piece.links.followed_aliases {
            if let Some((other, _)) = self.choose(alias)?.filter(|&(file, _)| file != place.file) {
                let [here, there] = [place.file, other].map(|file| self.files[file].title());
                let message = format!(
                    "{there} replaces `{alias}`, a weak alias that {here} uses; that is not supported"
                );
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        }
        Ok(())
    }

    fn moved(&self, place: &Place, loc: SourceLoc) -> SourceLoc {
        SourceLoc(self.starts[place.file] + loc.0)
    }
}
