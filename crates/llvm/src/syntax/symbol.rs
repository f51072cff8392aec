//! What either format states of a function, variable or alias.

use std::borrow::Cow;

use smallvec::SmallVec;
use wavesmith_ir::Linkage;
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
    /// In text, the offset after it.
    pub end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Function,
    Variable,
    Constant,
    Alias,
}

/// What stands before a symbol's type.
#[derive(Clone, Copy, Debug)]
pub struct Prefix {
    pub form: Form,
    pub linkage: Linkage,
    pub hidden: bool,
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
            linkage: if is_defined { Linkage::Exported } else { Linkage::Undefined },
            hidden: false,
            unnamed: false,
            externally_initialized: false,
            pointer: Scalar::Ptr(Space::Flat),
        }
    }

    /// Obeys a keyword for linkage or visibility, and says whether it is one.
    pub fn keyword(&mut self, word: &str) -> bool {
        let linkage = match word {
            "hidden" => {
                self.hidden = true;
                return true;
            }
            "private" | "internal" => Linkage::Internal,
            "appending" => Linkage::Exported,
            "common" => Linkage::Common,
            "weak" | "linkonce" => Linkage::Weak,
            "weak_odr" => Linkage::WeakOdr,
            "linkonce_odr" => Linkage::LinkOnce,
            "available_externally" => Linkage::Copy,
            "external" => Linkage::Undefined,
            "extern_weak" => Linkage::UndefinedWeak,
            _ => return false,
        };
        // Only for a variable does the keyword say whether there is a definition.
        if self.form == Form::Variable || linkage.has_body() == self.linkage.has_body() {
            self.linkage = linkage;
        }
        true
    }
}

/// What follows a variable's value, or a function's parameters.
#[derive(Default)]
pub struct Suffix<'a> {
    /// A variable's.
    pub align: Option<u32>,
    /// With its offset.
    pub section: Option<(Cow<'a, str>, u32)>,
    pub attributes: SmallVec<[AttributeSet; 2]>,
    pub attachments: Vec<Attachment<'a>>,
}

/// All of a function but its body.
pub struct Declaration<'a> {
    /// As in `SymbolKind::Definition`.
    pub convention: &'a str,
    pub prefix: Prefix,
    pub result: Ty,
    pub result_attributes: ParamAttributes,
    pub params: Vec<Param<'a>>,
    pub is_variadic: bool,
    pub suffix: Suffix<'a>,
    /// For `Outline::body`.
    pub body_start: u32,
}
