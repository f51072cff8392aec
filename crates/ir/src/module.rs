//! A module: functions and the globals that they share.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::assembly::{Assembly, AssemblyId};
use crate::op::Space;
use crate::{Function, Linkage, Op, SourceLoc, Type, named_enum, owning_record};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct FuncId(u32);
entity_impl!(FuncId, "f");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "g");

#[derive(Clone, Default, Debug)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub assemblies: PrimaryMap<AssemblyId, Assembly>,
    /// What the runtime needs to print the records in a kernel's printf buffer, in the metadata's syntax.
    pub printf_formats: Vec<String>,
    /// If there is one, the inliner notes in it where each copy came from. Only debug information needs that.
    pub inlinings: Option<crate::Inlinings>,
}

/// A variable in global, constant or LDS memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Global {
    pub name: String,
    pub space: Space,
    /// In bytes. An LDS variable of size 0 is dynamic: it starts where the fixed ones end.
    pub size: u64,
    /// In bytes; a power of two.
    pub align: u32,
    /// The first bytes of its value. The rest are zero, except in LDS, which starts undefined.
    pub init: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Nothing writes it, not even the host, so loads from it may be folded.
    pub read_only: bool,
    pub linkage: Linkage,
    /// A linker can find it by its name, but the host cannot.
    pub hidden: bool,
    pub aliases: Vec<Alias>,
    pub loc: SourceLoc,
}

impl Global {
    /// Whether the host can look it up by its own name.
    pub fn is_exported(&self) -> bool {
        self.linkage.is_public() && !self.hidden && self.space != Space::Lds
    }

    /// Whether the host can find it, by any name.
    pub fn is_visible(&self) -> bool {
        self.is_exported() || !self.aliases.is_empty()
    }
}

owning_record! {
    /// A further name by which the host can look up a function, a global, or a part of one.
    pub struct Alias {
        name: String,
        offset: u64,
        size: u64,
        weak: bool,
    }
}

/// Something that has an address in the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(GlobalId),
    Function(FuncId),
}

impl Default for Symbol {
    fn default() -> Symbol {
        Symbol::Global(GlobalId::default())
    }
}

impl Op {
    /// The function or global that it names.
    pub fn symbol(self) -> Option<Symbol> {
        match self {
            Op::GlobalAddr(id) => Some(Symbol::Global(id)),
            Op::Call(id) | Op::CallIndirect(id) | Op::FunctionAddr(id) => Some(Symbol::Function(id)),
            _ => None,
        }
    }
}

impl std::fmt::Display for Symbol {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Symbol::Global(id) => id.fmt(f),
            Symbol::Function(id) => id.fmt(f),
        }
    }
}

/// An address that is stored in the value of a global.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub target: Symbol,
    pub addend: i64,
    pub form: AddressForm,
}

named_enum! {
    pub enum AddressForm {
        /// All 64 bits.
        Absolute = "pointer",
        /// Counted from the place where it is stored.
        Distance32 = "distance32",
        Distance64 = "distance64",
    }
}

impl AddressForm {
    pub fn ty(self) -> Type {
        if self == AddressForm::Distance32 { Type::B32 } else { Type::B64 }
    }
}

impl Module {
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> + use<> {
        self.functions.keys().map(Symbol::Function).chain(self.globals.keys().map(Symbol::Global))
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Global(id) => &self.globals[id].name,
            Symbol::Function(id) => &self.functions[id].name,
        }
    }

    pub fn linkage(&self, symbol: Symbol) -> Linkage {
        match symbol {
            Symbol::Global(id) => self.globals[id].linkage,
            Symbol::Function(id) => self.functions[id].linkage,
        }
    }

    /// Whether the object holds what `symbol` names, or leaves that to a linker.
    pub fn defines(&self, symbol: Symbol) -> bool {
        self.linkage(symbol).has_body()
    }

    /// The functions that the hardware launches, in the order of the input.
    pub fn entry_points(&self) -> impl Iterator<Item = FuncId> {
        self.functions
            .iter()
            .filter(|(_, func)| func.signature.convention.is_entry() && func.linkage.has_body())
            .map(|(id, _)| id)
    }
}
