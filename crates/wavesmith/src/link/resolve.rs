//! Which definition a name stands for, and whether it fits its declaration.

use wavesmith_ir::op::Space;
use wavesmith_ir::{Convention, Linkage, Symbol};

use super::{Linker, Place};
use crate::{Error, ErrorKind};

/// The greatest wins, and of equals the first.
fn rank(linkage: Linkage) -> u8 {
    match linkage {
        Linkage::Exported => 2,
        Linkage::Common => 1,
        _ => 0,
    }
}

impl Linker<'_> {
    /// The definition that a symbol stands for and the offset into it, or else the symbol itself.
    pub(super) fn resolve(&mut self, named: &Place) -> Result<(Place, u64), Error> {
        let (member, linkage) = named.piece.member(named.symbol);
        let is_private = matches!(linkage, Linkage::Internal | Linkage::Prototype);
        match if is_private { None } else { self.choose(named.name())? } {
            Some((file, chosen)) if (file, chosen) != (named.file, member) => {
                let (found, offset) = self.definition(file, chosen)?;
                self.check_fit(named, &found, offset).map(|()| (found, offset))
            }
            _ if linkage.has_body() && !named.linkage().has_body() => self.definition(named.file, member),
            _ => Ok((named.clone(), 0)),
        }
    }

    fn definition(&self, file: usize, member: usize) -> Result<(Place, u64), Error> {
        if let Some(&symbol) = self.read_with_input.get(&member).filter(|_| file == 0) {
            return Ok((Place::new(file, self.input.clone(), symbol), 0));
        }
        let (piece, symbol, offset) = self.files[file].read(member)?;
        let place = Place::new(file, piece, symbol);
        let (target, linkage) = place.piece.member(symbol);
        if target == member || !linkage.has_body() {
            return Ok((place, offset));
        }
        // An alias, of something that is none.
        Ok((self.definition(file, target)?.0, offset))
    }

    /// The file and the member that define a name.
    pub(super) fn choose(&self, name: &str) -> Result<Option<(usize, usize)>, Error> {
        let mut best: Option<(usize, usize, Linkage)> = None;
        for (file, contents) in self.files.iter().enumerate() {
            if contents.is_device_library && best.is_some() {
                break;
            }
            let Some((member, linkage)) = contents.find(name)? else { continue };
            let is_better = match best {
                Some((first, _, Linkage::Exported)) if linkage == Linkage::Exported => {
                    let (first, second) = (self.files[first].title(), contents.title());
                    let message =
                        format!("`{}` is defined twice: in {first} and in {second}", name.escape_debug());
                    let error =
                        Error::new(ErrorKind::Invalid, message).with_help("remove one, or make one weak");
                    return Err(match self.definition(file, member) {
                        Ok((place, _)) => self.place(error, &place),
                        Err(_) => error,
                    });
                }
                Some((first, other, Linkage::Common)) if linkage == Linkage::Common => {
                    self.definition(file, member)?.0.size() > self.definition(first, other)?.0.size()
                }
                _ => best.is_none_or(|best| rank(linkage) > rank(best.2)),
            };
            if is_better {
                best = Some((file, member, linkage));
            }
        }
        Ok(best.map(|(file, member, _)| (file, member)))
    }

    pub(super) fn check_fit(&self, declared: &Place, defined: &Place, offset: u64) -> Result<(), Error> {
        let fits = match (declared.symbol, defined.symbol) {
            (Symbol::Function(ours), Symbol::Function(theirs)) => {
                let (ours, theirs) =
                    (&declared.piece.module.functions[ours], &defined.piece.module.functions[theirs]);
                let is_builtin = self.files[defined.file].is_device_library;
                ours.signature.convention == theirs.signature.convention
                    && match (declared.source_type(), defined.source_type()) {
                        (Some(a), Some(b)) if a == b => true,
                        // Headers and releases of the device libraries differ in how they spell the same bits.
                        (Some(_), Some(_)) if !is_builtin => false,
                        _ => ours.is_called_like(theirs),
                    }
            }
            (Symbol::Global(ours), Symbol::Global(theirs)) => {
                let (ours, theirs) =
                    (&declared.piece.module.globals[ours], &defined.piece.module.globals[theirs]);
                let has_room = ours.size <= theirs.size.saturating_sub(offset) || !theirs.linkage.has_body();
                (ours.space == Space::Lds) == (theirs.space == Space::Lds) && has_room
            }
            _ => false,
        };
        if fits {
            return Ok(());
        }
        let [here, there] =
            [declared, defined].map(|it| format!("{} in {}", it.describe(), self.files[it.file].title()));
        let message = format!("`{}` is {here}, but {there}", declared.name().escape_debug());
        Err(self.place(Error::new(ErrorKind::Invalid, message), declared))
    }

    /// Makes `error` point at a symbol.
    pub(super) fn place(&self, error: Error, place: &Place) -> Error {
        let loc = match place.symbol {
            Symbol::Function(id) => place.piece.module.functions[id].loc,
            Symbol::Global(id) => place.piece.module.globals[id].loc,
        };
        error.at_source(self.source, self.moved(place, loc))
    }
}

impl Place {
    fn source_type(&self) -> Option<&str> {
        self.piece.links.members.get(&self.symbol).map(|member| &*member.ty)
    }

    fn size(&self) -> u64 {
        if let Symbol::Global(id) = self.symbol { self.piece.module.globals[id].size } else { 0 }
    }

    fn describe(&self) -> String {
        match self.symbol {
            Symbol::Global(id) => {
                let in_lds = self.piece.module.globals[id].space == Space::Lds;
                format!("{} variable of {} bytes", if in_lds { "an LDS" } else { "a" }, self.size())
            }
            Symbol::Function(id) => {
                let function = &self.piece.module.functions[id];
                let params = function.param_types().map(|ty| ty.name());
                let returns =
                    Vec::from_iter(function.signature.returns.iter().map(|ty| ty.name())).join(", ");
                let shape = format!("({}) -> ({returns})", Vec::from_iter(params).join(", "));
                let kind = match function.signature.convention {
                    Convention::Function => "function",
                    Convention::GraphicsFunction => "graphics function",
                    Convention::Kernel => "kernel",
                    _ => "shader",
                };
                format!("a {kind} of type `{}`", self.source_type().unwrap_or(&shape))
            }
        }
    }
}
