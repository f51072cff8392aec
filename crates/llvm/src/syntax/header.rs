//! What stands before a function's body: its linkage, convention, parameters and attributes.

use std::borrow::Cow;

use wavesmith_ir::{Attributes, Convention, Linkage};

use super::attributes::{FunctionAttributes, ParamAttributes};
use super::ignored::Ignorable;
use super::metadata::{Attachment, Item, Node};
use super::name::Name;
use super::outline::Outline;
use super::symbol::{Suffix, SymbolKind};
use crate::error::{Error, Result};
use crate::symbols::Context;
use crate::types::{Scalar, Ty};

pub struct Param<'a> {
    pub name: Option<Name<'a>>,
    pub ty: Ty,
    pub attributes: ParamAttributes,
    pub at: u32,
}

pub struct Header<'a> {
    /// Its index in the outline.
    pub symbol: usize,
    pub name: String,
    pub at: u32,
    pub linkage: Linkage,
    pub hidden: bool,
    pub convention: Convention,
    pub result: Ty,
    pub result_attributes: ParamAttributes,
    pub params: Vec<Param<'a>>,
    pub is_variadic: bool,
    /// Its `!dbg` attachment.
    pub subprogram: Option<Node>,
    /// The modes of a function count only if it is exported. Otherwise it has its callers'.
    pub attributes: Attributes,
    /// Float atomics may use the hardware's own instructions.
    pub unsafe_float_atomics: bool,
    /// `attributes.reserved_lds` is the input's own figure.
    pub states_lds_size: bool,
    pub vector_hint: String,
    /// The `!kernel_arg_*` attachments, by the rest of their names.
    argument_metadata: Vec<(&'a str, Node)>,
    /// For `Outline::body`.
    pub body_start: u32,
}

/// The convention that a keyword from the outline names.
pub fn convention(keyword: &str, at: u32) -> Result<Convention> {
    match keyword {
        "" => Ok(Convention::Function),
        "amdgpu_gfx" => Ok(Convention::GraphicsFunction),
        "amdgpu_kernel" | "spir_kernel" => Ok(Convention::Kernel),
        "amdgpu_cs" => Ok(Convention::Compute),
        "amdgpu_ls" => Ok(Convention::Local),
        "amdgpu_hs" => Ok(Convention::Hull),
        "amdgpu_es" => Ok(Convention::Export),
        "amdgpu_gs" => Ok(Convention::Geometry),
        "amdgpu_vs" => Ok(Convention::Vertex),
        "amdgpu_ps" => Ok(Convention::Pixel),
        "cc" => Err(Error::unsupported(at, "a numbered calling convention")),
        _ => Ignorable::Convention.check(keyword, at).map(|()| Convention::Function),
    }
}

/// Whether a word says how a function is called. The callee's own convention is checked when it is read.
pub fn is_convention(word: &str) -> bool {
    Ignorable::Convention.contains(word) || word == "spir_kernel" || word.starts_with("amdgpu_")
}

/// Whether a convention is more than an ordinary function's choice of registers.
pub fn is_notable_convention(word: &str) -> bool {
    word.starts_with("amdgpu_") || word.ends_with("_kernel") || word == "cc"
}

impl<'a> Header<'a> {
    /// That of a function, with or without a body.
    pub fn of(context: &mut Context<'a>, index: usize) -> Result<Header<'a>> {
        let symbol = &context.outline.symbols.get(index);
        // Before the rest, which an unknown convention would make unreadable.
        if let SymbolKind::Definition { convention: keyword } = symbol.kind {
            convention(keyword, symbol.at)?;
        }
        let declaration = context.outline.declaration(&mut context.types, index)?;
        let mut header = Header {
            symbol: index,
            name: symbol.name.symbol(),
            at: symbol.at,
            linkage: declaration.prefix.linkage,
            hidden: declaration.prefix.hidden,
            convention: convention(declaration.convention, symbol.at)?,
            result: declaration.result,
            result_attributes: declaration.result_attributes,
            params: declaration.params,
            is_variadic: declaration.is_variadic,
            subprogram: None,
            attributes: Attributes::default(),
            unsafe_float_atomics: false,
            states_lds_size: false,
            vector_hint: String::new(),
            argument_metadata: Vec::new(),
            body_start: declaration.body_start,
        };
        header.obey(context, declaration.suffix)?;
        Ok(header)
    }

    /// Never 0, which stands for no place: all code without one would get the line of a function that starts the text.
    pub fn loc(&self) -> wavesmith_ir::SourceLoc {
        wavesmith_ir::SourceLoc(self.at.max(1))
    }

    fn obey(&mut self, context: &mut Context<'a>, suffix: Suffix<'a>) -> Result<()> {
        let (outline, is_entry) = (context.outline, self.convention.is_entry());
        let mut attributes = FunctionAttributes::new(self.convention);
        if is_entry {
            suffix.attributes.iter().try_for_each(|&set| context.read_attributes(set, &mut attributes))?;
        } else {
            let stated = context.callee_attributes(&suffix.attributes)?;
            (self.attributes, self.unsafe_float_atomics) = (stated.attributes, stated.unsafe_float_atomics);
        }
        if let Some((section, at)) = &suffix.section {
            Ignorable::Section.check(section, *at)?;
        }
        let (mut workgroup_size, mut workgroup_size_hint, mut lds_kernel_id) = (None, None, 0);
        for Attachment { name, node, at } in suffix.attachments {
            match name {
                "dbg" => self.subprogram = Some(node),
                "reqd_work_group_size" => workgroup_size = Some(sizes(&outline.tuple(node)?, at)?),
                "work_group_size_hint" => {
                    if let [Item::Integer(x), Item::Integer(y), Item::Integer(z)] = outline.tuple(node)?[..] {
                        workgroup_size_hint = Some([x, y, z].map(|size| size as u32));
                    }
                }
                "llvm.amdgcn.lds.kernel.id" => match outline.tuple(node)?[..] {
                    [Item::Integer(id @ 0..=0xffff_ffff)] => lds_kernel_id = id as u32,
                    _ => return Err(Error::invalid(at, format!("`!{name}` must be one number"))),
                },
                "vec_type_hint" => self.vector_hint = vector_hint(context, node)?,
                "kernel_arg_name"
                | "kernel_arg_type"
                | "kernel_arg_base_type"
                | "kernel_arg_type_qual"
                | "kernel_arg_access_qual" => {
                    self.argument_metadata.push((&name["kernel_arg_".len()..], node))
                }
                _ => Ignorable::Attachment.check(name, at)?,
            }
        }
        if !is_entry {
            return Ok(());
        }
        self.attributes =
            Attributes { workgroup_size, workgroup_size_hint, lds_kernel_id, ..attributes.to_ir() };
        self.states_lds_size = attributes.lds_size.is_some();
        self.unsafe_float_atomics = attributes.unsafe_float_atomics;
        context.note_origin(&attributes, self.at)
    }

    /// The strings of `!kernel_arg_NAME`, one for each parameter. Missing ones are empty.
    pub fn argument_strings(&self, outline: &'a Outline<'a>, name: &str) -> Result<Vec<Cow<'a, str>>> {
        let mut strings = vec![Cow::Borrowed(""); self.params.len()];
        if let Some(&(_, node)) = self.argument_metadata.iter().find(|(key, _)| *key == name) {
            for (string, item) in strings.iter_mut().zip(outline.tuple(node)?) {
                if let Item::String(text) = item {
                    *string = text;
                }
            }
        }
        Ok(strings)
    }
}

fn sizes(items: &[Item], at: u32) -> Result<[u32; 3]> {
    match *items {
        [Item::Integer(x @ 1..=1024), Item::Integer(y @ 1..=1024), Item::Integer(z @ 1..=1024)]
            if x * y * z <= 1024 =>
        {
            Ok([x as u32, y as u32, z as u32])
        }
        _ => {
            Err(Error::invalid(at, "`!reqd_work_group_size` must be three sizes with a product of 1 to 1024"))
        }
    }
}

/// OpenCL's name for a type. The node holds a value of it, and whether it is signed.
fn vector_hint(context: &mut Context, node: Node) -> Result<String> {
    let outline = context.outline;
    let ty = outline.first_type(&mut context.types, node)?;
    let sign = if outline.tuple(node)?.get(1) == Some(&Item::Integer(0)) { "u" } else { "" };
    let element = match ty.element() {
        Some(Scalar::Int(8)) => format!("{sign}char"),
        Some(Scalar::Int(16)) => format!("{sign}short"),
        Some(Scalar::Int(32)) => format!("{sign}int"),
        Some(Scalar::Int(64)) => format!("{sign}long"),
        Some(element) => element.to_string(),
        None => "unknown".to_owned(),
    };
    Ok(if let Ty::Vector(length, _) = ty { format!("{element}{length}") } else { element })
}
