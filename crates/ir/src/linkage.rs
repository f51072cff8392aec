//! Who can refer to a function or a global, and which of several definitions counts.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::{
    Attributes, Builder, Convention, Flags, FuncId, Function, Inst, KernelRole, Module, Op, SourceLoc,
    Symbol, named_enum,
};

/// The kernels that run constructors and destructors, under the names that runtimes know.
pub const LIFETIME_KERNELS: [(&str, KernelRole); 2] =
    [("amdgcn.device.init", KernelRole::Init), ("amdgcn.device.fini", KernelRole::Fini)];

named_enum! {
    pub enum Linkage {
        Internal = "internal",
        /// Other modules can name it, and none may define it again.
        Exported = "exported",
        /// A variable of zeros. It gives way to an `Exported` one, or to a larger one of its kind.
        Common = "common",
        /// It gives way to another definition, which may do anything.
        Weak = "weak",
        /// Any of its definitions will do, since all mean the same.
        WeakOdr = "weak_odr",
        /// Likewise, and a module that does not use it may drop it.
        LinkOnce = "link_once",
        /// Another module defines it. This copy stands in if that one is not linked, and gets no symbol.
        Copy = "copy",
        /// Declared here, and defined elsewhere. A function has parameters and no body, and a global no value.
        Undefined = "undefined",
        /// Likewise, but its address is null if nothing defines it.
        UndefinedWeak = "undefined_weak",
        /// Only the signature of indirect calls.
        Prototype = "prototype",
    }
}

impl Linkage {
    /// Whether a function has code, or a global a value.
    pub fn has_body(self) -> bool {
        !self.is_undefined() && self != Linkage::Prototype
    }

    pub fn is_undefined(self) -> bool {
        matches!(self, Linkage::Undefined | Linkage::UndefinedWeak)
    }

    /// Whether this is a definition that other modules can name.
    pub fn is_public(self) -> bool {
        self.has_body() && !matches!(self, Linkage::Internal | Linkage::Copy)
    }

    /// Whether its symbol is a weak one.
    pub fn is_weak(self) -> bool {
        matches!(self, Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnce | Linkage::UndefinedWeak)
    }

    /// Whether the body or value that is seen here is the one that will be used.
    pub fn is_final(self) -> bool {
        self.has_body() && !matches!(self, Linkage::Weak | Linkage::Common)
    }
}

/// What a reader tells a linker about a module that holds only a part of its file.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub members: FxHashMap<Symbol, Member>,
    pub lifetime_calls: Vec<LifetimeCall>,
    /// The aliases that other files could define too, and that were taken for what they stand for.
    pub followed_aliases: BTreeSet<String>,
    /// What the attributes of all functions allow of float arithmetic, if any says.
    pub float_flags: Option<Flags>,
    /// If the module defines one function: the stores of printf formats' numbers that the reader has made in it.
    pub printf_id_stores: Vec<Inst>,
}

/// What a symbol is in the file that it was read from.
#[derive(Clone, Debug)]
pub struct Member {
    pub index: usize,
    /// As the file states it, although the module may only declare the symbol.
    pub linkage: Linkage,
    /// A function's type, in the file's language.
    pub ty: String,
}

/// A constructor or a destructor.
#[derive(Clone, Copy, Debug)]
pub struct LifetimeCall {
    pub role: KernelRole,
    pub priority: u32,
    pub function: FuncId,
    pub loc: SourceLoc,
}

impl Module {
    /// Adds the kernels that make the calls. Constructors run by ascending priority and then in the list's order,
    /// and destructors the other way round.
    pub fn add_lifetime_kernels(&mut self, calls: &[LifetimeCall]) {
        for (name, role) in LIFETIME_KERNELS {
            let mut calls: Vec<_> = calls.iter().filter(|call| call.role == role).collect();
            calls.sort_by_key(|call| call.priority);
            if role == KernelRole::Fini {
                calls.reverse();
            }
            let Some(first) = calls.first() else { continue };
            let mut func = Function::new(name, Convention::Kernel);
            func.attributes =
                Attributes { role, ieee: true, max_workgroup_size: Some(1), ..Attributes::default() };
            func.loc = first.loc;
            let mut b = Builder::new(&mut func, Function::ENTRY);
            for call in calls {
                b.loc = call.loc;
                b.inst(Op::Call(call.function), Flags::empty(), &[], &[]);
            }
            b.ret(&[]);
            self.functions.push(func);
        }
    }
}
