//! What either format states of a function, variable or alias.

use std::borrow::Cow;

use smallvec::SmallVec;
use wavesmith_ir::op::Space;

use super::attributes::{AttributeSet, ParamAttributes};
use super::header::Param;
use super::metadata::Attachment;
use super::name::Name;
use crate::types::{Scalar, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind<'a> {
    /// A variable or an alias.
    Data,
    Declaration,
    /// `convention` is its keyword if that is one of AMDGPU's, a kernel's or `cc`, and else empty.
    Definition {
        convention: &'a str,
    },
}

/// Something named with `@`.
pub struct Symbol<'a> {
    pub name: Name<'a>,
    pub kind: SymbolKind<'a>,
    /// The offset at which its definition starts. No two symbols have the same.
    pub at: u32,
    /// The offset after it.
    pub end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Function,
    Variable,
    Constant,
    Alias,
}

/// Who else can name a symbol, and which of several definitions counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    External,
    /// A declaration, whose address is null if nobody defines it.
    ExternWeak,
    Local,
    /// Another module defines it, and this is a copy of its value.
    Copy,
    /// Weak, and a module that does not use it may drop it.
    LinkOnce,
    Weak,
    Common,
    Appending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

/// What stands before a symbol's type.
#[derive(Clone, Copy, Debug)]
pub struct Prefix {
    pub form: Form,
    /// It has a body or a value.
    pub is_defined: bool,
    pub linkage: Linkage,
    /// All definitions of this name mean the same.
    pub is_odr: bool,
    pub visibility: Visibility,
    /// Only a variable's value matters, and not its address.
    pub unnamed: bool,
    pub externally_initialized: bool,
    /// The type of a variable's address.
    pub pointer: Scalar,
}

impl Prefix {
    /// With no keywords.
    pub fn new(form: Form, is_defined: bool) -> Prefix {
        Prefix {
            form,
            is_defined,
            linkage: Linkage::External,
            is_odr: false,
            visibility: Visibility::Default,
            unnamed: false,
            externally_initialized: false,
            pointer: Scalar::Ptr(Space::Flat),
        }
    }

    /// Obeys a keyword for linkage or visibility, and says whether it is one.
    pub fn keyword(&mut self, word: &str) -> bool {
        match word {
            "hidden" => self.visibility = Visibility::Hidden,
            "protected" => self.visibility = Visibility::Protected,
            "external" => self.linkage = Linkage::External,
            "extern_weak" => self.linkage = Linkage::ExternWeak,
            "private" | "internal" => self.linkage = Linkage::Local,
            "available_externally" => self.linkage = Linkage::Copy,
            "linkonce" | "linkonce_odr" => self.linkage = Linkage::LinkOnce,
            "weak" | "weak_odr" => self.linkage = Linkage::Weak,
            "common" => self.linkage = Linkage::Common,
            "appending" => self.linkage = Linkage::Appending,
            _ => return false,
        }
        self.is_odr |= word.ends_with("_odr");
        true
    }

    /// Whether the host may look it up.
    pub fn is_exported(&self) -> bool {
        let is_own = self.is_defined && !matches!(self.linkage, Linkage::Local | Linkage::Copy);
        is_own && self.visibility != Visibility::Hidden
    }

    pub fn is_weak(&self) -> bool {
        matches!(self.linkage, Linkage::Weak | Linkage::LinkOnce)
    }
}

/// What follows a variable's value, or a function's parameters.
#[derive(Default)]
pub struct Suffix<'a> {
    /// A variable's.
    pub align: Option<u32>,
    /// With its offset.
    pub section: Option<(Cow<'a, str>, u32)>,
    pub comdat: Option<Name<'a>>,
    pub attributes: SmallVec<[AttributeSet; 2]>,
    pub attachments: Vec<Attachment<'a>>,
}

/// All of a function but its prefix and its body.
pub struct Declaration<'a> {
    /// As in `SymbolKind::Definition`.
    pub convention: &'a str,
    pub result: Ty,
    pub result_attributes: ParamAttributes,
    pub params: Vec<Param<'a>>,
    pub is_variadic: bool,
    pub suffix: Suffix<'a>,
    /// For `Outline::body`.
    pub body_start: u32,
}
