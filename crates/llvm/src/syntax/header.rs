//! What stands before a function's body: its linkage, convention, parameters and attributes.

use std::borrow::Cow;

use wavesmith_ir::{Attributes, Convention, Linkage};

use super::attributes::{FunctionAttributes, ParamAttributes};
use super::ignored::Ignorable;
use super::metadata::{Item, Node};
use super::outline::{Outline, Symbol, SymbolKind};
use super::tokens::{Name, Token, Tokens};
use crate::error::{Error, Result};
use crate::symbols::{Context, Prefix};
use crate::types::{Scalar, Ty, Types};

pub fn linkage_of_word(word: &str) -> Option<Linkage> {
    Some(match word {
        "private" | "internal" => Linkage::Internal,
        "appending" => Linkage::Exported,
        "common" => Linkage::Common,
        "weak" | "linkonce" => Linkage::Weak,
        "weak_odr" => Linkage::WeakOdr,
        "linkonce_odr" => Linkage::LinkOnce,
        "available_externally" => Linkage::Copy,
        "external" => Linkage::Undefined,
        "extern_weak" => Linkage::UndefinedWeak,
        _ => return None,
    })
}

impl<'a> Outline<'a> {
    /// The linkage of the symbol with this index.
    pub fn linkage(&self, index: usize) -> Result<Linkage> {
        let symbol = &self.symbols[index];
        if symbol.kind == SymbolKind::Data {
            return Ok(Prefix::of(self, symbol)?.0.linkage);
        }
        Ok(function_linkage(symbol, self.function_keywords(symbol)?.word()))
    }

    /// A cursor after `define` or `declare`, and after the metadata of a declaration.
    fn function_keywords(&self, symbol: &Symbol) -> Result<Tokens<'a>> {
        let mut tokens = self.tokens(symbol.at);
        tokens.advance();
        while tokens.eat(Token::MetadataName) {
            self.node(&mut tokens)?;
        }
        Ok(tokens)
    }
}

fn function_linkage(symbol: &Symbol, first_word: &str) -> Linkage {
    match (symbol.kind, linkage_of_word(first_word)) {
        (SymbolKind::Declaration, stated) => {
            stated.filter(|it| it.is_undefined()).unwrap_or(Linkage::Undefined)
        }
        (_, stated) => stated.filter(|it| it.has_body()).unwrap_or(Linkage::Exported),
    }
}

pub struct Param<'a> {
    pub name: Option<Name<'a>>,
    pub ty: Ty,
    pub attributes: ParamAttributes,
    pub at: u32,
}

pub struct Header<'a> {
    pub name: String,
    pub at: u32,
    pub linkage: Linkage,
    pub hidden: bool,
    pub convention: Convention,
    pub result: Ty,
    pub result_attributes: ParamAttributes,
    pub params: Vec<Param<'a>>,
    /// A callee has the defaults: its modes are those of the entry point that it is inlined into.
    pub attributes: Attributes,
    /// Float atomics may use the hardware's own instructions.
    pub unsafe_float_atomics: bool,
    pub is_never_inlined: bool,
    /// `attributes.reserved_lds` is the input's own figure.
    pub states_lds_size: bool,
    pub vector_hint: String,
    /// The `!kernel_arg_*` attachments, by the rest of their names.
    argument_metadata: Vec<(&'a str, Node)>,
    /// The offsets after the opening and the closing brace.
    pub body: std::ops::Range<u32>,
}

/// The convention that a keyword from the outline names.
pub fn convention(keyword: &str, at: u32) -> Result<Convention> {
    match keyword {
        "" | "amdgpu_gfx" => Ok(Convention::Function),
        "amdgpu_kernel" | "spir_kernel" => Ok(Convention::Kernel),
        "amdgpu_cs" => Ok(Convention::Compute),
        "amdgpu_vs" => Ok(Convention::Vertex),
        "amdgpu_ps" => Ok(Convention::Pixel),
        "cc" => Err(Error::unsupported(at, "a numbered calling convention")),
        _ => Err(Ignorable::Convention.refusal(keyword, at)),
    }
}

/// Whether a word says how a function is called. The callee's own convention is checked when it is read.
pub fn is_convention(word: &str) -> bool {
    Ignorable::Convention.contains(word) || word == "spir_kernel" || word.starts_with("amdgpu_")
}

impl<'a> Header<'a> {
    pub fn parse(context: &mut Context<'a>, symbol: &Symbol<'a>) -> Result<Header<'a>> {
        let (outline, types) = (context.outline, &mut context.types);
        let tokens = &mut outline.function_keywords(symbol)?;
        let (linkage, mut hidden) = (function_linkage(symbol, tokens.word()), false);
        let mut keyword =
            if let SymbolKind::Definition { convention } = symbol.kind { convention } else { "" };
        while let word = tokens.word()
            && (is_convention(word)
                || linkage_of_word(word).is_some()
                || word == "hidden"
                || Ignorable::SymbolKeyword.contains(word))
        {
            hidden |= word == "hidden";
            if is_convention(word) && !Ignorable::Convention.contains(word) {
                keyword = word;
            }
            tokens.advance();
        }
        let convention = convention(keyword, symbol.at)?;
        let result_attributes = ParamAttributes::parse(outline, types, tokens)?;
        let result = types.parse(outline, tokens)?;
        tokens.expect(Token::Global)?;
        let mut header = Header {
            name: symbol.name.symbol(),
            at: symbol.at,
            linkage,
            hidden,
            convention,
            result,
            result_attributes,
            params: parse_params(outline, types, tokens)?,
            attributes: Attributes::default(),
            unsafe_float_atomics: false,
            is_never_inlined: false,
            states_lds_size: false,
            vector_hint: String::new(),
            argument_metadata: Vec::new(),
            body: 0..symbol.end,
        };
        header.parse_tail(context, tokens)?;
        header.body.start = tokens.offset() + 1;
        Ok(header)
    }

    /// Reads from the end of the parameters up to the opening brace.
    fn parse_tail(&mut self, context: &mut Context<'a>, tokens: &mut Tokens<'a>) -> Result<()> {
        let (outline, is_entry) = (context.outline, self.convention.is_entry());
        let mut attributes = FunctionAttributes::new(self.convention);
        let (mut workgroup_size, mut workgroup_size_hint) = (None, None);
        loop {
            let at = tokens.offset();
            match (tokens.peek(), tokens.word()) {
                _ if at >= self.body.end => break,
                (Token::OpenBrace, _) => break,
                (Token::AttributeGroup, _) if is_entry => {
                    context.read_attribute_group(tokens, &mut attributes)?
                }
                (Token::AttributeGroup, _) => {
                    attributes.is_never_inlined |= context.check_attribute(tokens)?
                }
                (Token::MetadataName, _) => {
                    let name = &tokens.take()[1..];
                    let node = outline.node(tokens)?;
                    match name {
                        "reqd_work_group_size" => workgroup_size = Some(sizes(&outline.tuple(node)?, at)?),
                        "work_group_size_hint" => {
                            if let [Item::Integer(x), Item::Integer(y), Item::Integer(z)] =
                                outline.tuple(node)?[..]
                            {
                                workgroup_size_hint = Some([x, y, z].map(|size| size as u32));
                            }
                        }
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
                (_, word @ ("prefix" | "prologue" | "personality" | "gc")) => {
                    return Err(Error::unsupported(at, format!("a function with `{word}`")));
                }
                (_, "section") => {
                    tokens.advance();
                    Ignorable::Section.check(&tokens.string()?, at)?;
                }
                (Token::Word | Token::String, _) => attributes.read(tokens)?,
                _ => return Err(tokens.expected("an attribute or `{`")),
            }
        }
        if is_entry {
            self.attributes = Attributes { workgroup_size, workgroup_size_hint, ..attributes.to_ir() };
            self.states_lds_size = attributes.lds_size.is_some();
        }
        self.unsafe_float_atomics = attributes.unsafe_float_atomics;
        self.is_never_inlined = attributes.is_never_inlined;
        context.note_origin(&attributes, self.at)
    }

    /// The strings of `!kernel_arg_NAME`, one for each parameter. Missing ones are empty.
    pub fn argument_strings(&self, outline: &Outline<'a>, name: &str) -> Result<Vec<Cow<'a, str>>> {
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

fn parse_params<'a>(
    outline: &Outline<'a>,
    types: &mut Types,
    tokens: &mut Tokens<'a>,
) -> Result<Vec<Param<'a>>> {
    tokens.expect(Token::OpenParen)?;
    let mut params = Vec::new();
    while tokens.list_continues(params.len(), Token::CloseParen)? {
        let at = tokens.offset();
        if tokens.peek() == Token::Ellipsis {
            return Err(Error::unsupported(at, "a variadic function"));
        }
        let ty = types.parse_sized(outline, tokens)?;
        let attributes = ParamAttributes::parse(outline, types, tokens)?;
        let name = match tokens.peek() {
            Token::Word => return Err(Ignorable::ParamKeyword.refusal(tokens.text(), tokens.offset())),
            Token::Local => Some(tokens.name(Token::Local)?),
            _ => None,
        };
        params.push(Param { name, ty, attributes, at });
    }
    Ok(params)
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
    let ty = context.types.parse(outline, &mut outline.elements(node)?)?;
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
