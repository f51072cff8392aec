//! What stands before a function's body: its convention, parameters and attributes.

use std::borrow::Cow;

use wavesmith_ir::{Attributes, Convention, Denormals};

use super::metadata::{Item, Node};
use super::outline::{Outline, Symbol, SymbolKind};
use super::tokens::{Name, Token, Tokens};
use crate::error::{Error, Result, Warning};
use crate::types::{Ty, Types};

/// The attributes of a parameter, argument or result that change what is compiled.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParamAttributes {
    pub in_sgprs: bool,
    pub no_alias: bool,
    pub read_only: bool,
    /// `Some(true)` for `signext`, `Some(false)` for `zeroext`.
    pub extension: Option<bool>,
    pub align: Option<u32>,
    pub by_value: Option<Ty>,
    pub by_reference: Option<Ty>,
}

impl ParamAttributes {
    pub fn parse<'a>(outline: &Outline<'a>, types: &mut Types, tokens: &mut Tokens<'a>) -> Result<Self> {
        let mut attributes = ParamAttributes::default();
        loop {
            match tokens.word() {
                "" if tokens.peek() == Token::String => {
                    string_attribute(tokens)?;
                    continue;
                }
                "" => return Ok(attributes),
                "inreg" => attributes.in_sgprs = true,
                "noalias" => attributes.no_alias = true,
                "readonly" => attributes.read_only = true,
                "signext" => attributes.extension = Some(true),
                "zeroext" => attributes.extension = Some(false),
                "align" => {
                    tokens.advance();
                    let parenthesised = tokens.eat(Token::OpenParen);
                    attributes.align = Some(tokens.alignment()?);
                    if parenthesised {
                        tokens.expect(Token::CloseParen)?;
                    }
                    continue;
                }
                word @ ("byval" | "byref") => {
                    tokens.advance();
                    tokens.expect(Token::OpenParen)?;
                    let ty = Some(types.parse_sized(outline, tokens)?);
                    *(if word == "byval" {
                        &mut attributes.by_value
                    } else {
                        &mut attributes.by_reference
                    }) = ty;
                    tokens.expect(Token::CloseParen)?;
                    continue;
                }
                "noundef"
                | "captures"
                | "nocapture"
                | "writeonly"
                | "readnone"
                | "nonnull"
                | "range"
                | "immarg"
                | "dereferenceable"
                | "dereferenceable_or_null"
                | "nofpclass"
                | "returned"
                | "sret"
                | "nofree"
                | "writable"
                | "initializes"
                | "dead_on_unwind"
                | "dead_on_return"
                | "elementtype"
                | "nest"
                | "noext"
                | "allocalign"
                | "allocptr"
                | "alignstack" => {}
                _ => return Ok(attributes),
            }
            tokens.skip_keyword()?;
        }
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
    pub convention: Convention,
    pub result: Ty,
    pub result_attributes: ParamAttributes,
    pub params: Vec<Param<'a>>,
    pub attributes: Attributes,
    pub target_cpu: Option<Cow<'a, str>>,
    /// Float atomics may use the hardware's own instructions.
    pub unsafe_float_atomics: bool,
    /// The `!kernel_arg_*` attachments, by the rest of their names.
    argument_metadata: Vec<(&'a str, Node)>,
    /// The offsets after the opening and the closing brace.
    pub body: std::ops::Range<u32>,
    /// `"denormal-fp-math-f32"`, which wins over the general mode wherever it stands.
    f32_denormals: Option<Denormals>,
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
        _ => Err(Error::unsupported(at, format!("the calling convention `{keyword}`"))),
    }
}

/// Whether a word says how a symbol is linked or called, which is nothing to a function that we inline.
pub fn is_linkage_or_convention(word: &str) -> bool {
    matches!(
        word,
        "private"
            | "internal"
            | "available_externally"
            | "linkonce"
            | "linkonce_odr"
            | "weak"
            | "weak_odr"
            | "common"
            | "appending"
            | "extern_weak"
            | "external"
            | "dso_local"
            | "dso_preemptable"
            | "default"
            | "hidden"
            | "protected"
            | "dllimport"
            | "dllexport"
            | "ccc"
            | "fastcc"
            | "coldcc"
            | "spir_func"
            | "spir_kernel"
    ) || word.starts_with("amdgpu_")
}

impl<'a> Header<'a> {
    pub fn parse(
        outline: &Outline<'a>,
        types: &mut Types,
        symbol: &Symbol<'a>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Header<'a>> {
        let SymbolKind::Definition { convention: keyword, end } = symbol.kind else {
            return Err(Error::invalid(
                symbol.at,
                format!("`@{}` is not a function with a body", symbol.name),
            ));
        };
        let convention = convention(keyword, symbol.at)?;
        let tokens = &mut outline.tokens(symbol.at);
        tokens.advance();
        while is_linkage_or_convention(tokens.word()) {
            tokens.advance();
        }
        let result_attributes = ParamAttributes::parse(outline, types, tokens)?;
        let result = types.parse(outline, tokens)?;
        tokens.expect(Token::Global)?;
        let mut header = Header {
            name: symbol.name.symbol(),
            at: symbol.at,
            convention,
            result,
            result_attributes,
            params: parse_params(outline, types, tokens)?,
            attributes: Attributes { ieee: convention == Convention::Kernel, ..Attributes::default() },
            target_cpu: None,
            unsafe_float_atomics: false,
            argument_metadata: Vec::new(),
            body: 0..end,
            f32_denormals: None,
        };
        header.parse_tail(outline, tokens, warnings)?;
        header.body.start = tokens.offset() + 1;
        header.attributes.f32_denormals = header.f32_denormals.unwrap_or(header.attributes.f16_f64_denormals);
        Ok(header)
    }

    /// Reads from the end of the parameters up to the opening brace.
    fn parse_tail(
        &mut self,
        outline: &Outline<'a>,
        tokens: &mut Tokens<'a>,
        warnings: &mut Vec<Warning>,
    ) -> Result<()> {
        loop {
            let at = tokens.offset();
            match tokens.peek() {
                Token::OpenBrace => return Ok(()),
                Token::String => self.string_attribute(tokens)?,
                Token::AttributeGroup => {
                    match outline.attribute_groups.get(&tokens.id(Token::AttributeGroup)?) {
                        // The modes of a callee are those of the entry point that it is inlined into.
                        Some(_) if !self.convention.is_entry() => {}
                        Some(&start) => self.attribute_group(&mut outline.tokens(start))?,
                        None => {
                            let message = "this attribute group is not defined, and is taken to be empty";
                            warnings.push(Warning { offset: at as usize, message: message.to_owned() });
                        }
                    }
                }
                Token::MetadataName => {
                    let name = tokens.take();
                    let node = outline.node(tokens)?;
                    if name == "!reqd_work_group_size" {
                        self.attributes.workgroup_size = Some(workgroup_size(&outline.tuple(node)?, at)?);
                    } else if let Some(rest) = name.strip_prefix("!kernel_arg_") {
                        self.argument_metadata.push((rest, node));
                    }
                }
                Token::Word if matches!(tokens.text(), "prefix" | "prologue" | "personality" | "gc") => {
                    return Err(Error::unsupported(at, format!("a function with `{}`", tokens.text())));
                }
                Token::Word => tokens.skip_keyword()?,
                Token::Integer => tokens.advance(),
                _ => return Err(tokens.expected("an attribute or `{`")),
            }
        }
    }

    fn attribute_group(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        tokens.expect(Token::OpenBrace)?;
        while tokens.peek() != Token::CloseBrace {
            if tokens.peek() == Token::String {
                self.string_attribute(tokens)?
            } else {
                tokens.skip_group()?
            }
        }
        Ok(())
    }

    fn string_attribute(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let at = tokens.offset();
        let (key, value) = string_attribute(tokens)?;
        let number = |position: usize| {
            let number =
                value.split(',').nth(position).and_then(|digits| match digits.trim().strip_prefix("0x") {
                    Some(hex) => u32::from_str_radix(hex, 16).ok(),
                    None => digits.trim().parse().ok(),
                });
            number.ok_or_else(|| Error::invalid(at, format!("the attribute `{key}` has a malformed value")))
        };
        let attributes = &mut self.attributes;
        match &*key {
            "target-cpu" if !value.is_empty() => self.target_cpu = Some(value),
            "target-features" => {
                attributes.wave_size = value.rsplit(',').find_map(|feature| match feature {
                    "+wavefrontsize32" => Some(32),
                    "+wavefrontsize64" => Some(64),
                    _ => None,
                });
            }
            "denormal-fp-math" => attributes.f16_f64_denormals = denormals(&value),
            "denormal-fp-math-f32" => self.f32_denormals = Some(denormals(&value)),
            "amdgpu-ieee" => attributes.ieee = value == "true",
            "amdgpu-flat-work-group-size" => {
                attributes.max_workgroup_size = Some(number(1)?).filter(|size| (1..=1024).contains(size));
            }
            "amdgpu-waves-per-eu" => attributes.min_waves = Some(number(0)?).filter(|&waves| waves > 0),
            "uniform-work-group-size" => attributes.uniform_workgroups = value != "false",
            "InitialPSInputAddr" => attributes.pixel_inputs.addressed = number(0)? as u16,
            "amdgpu-ps-wqm-outputs" => attributes.wqm_outputs = true,
            "amdgpu-unsafe-fp-atomics" => self.unsafe_float_atomics = value == "true",
            _ => {}
        }
        Ok(())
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
        let name = if tokens.peek() == Token::Local { Some(tokens.name(Token::Local)?) } else { None };
        params.push(Param { name, ty, attributes, at });
    }
    Ok(params)
}

/// Reads `"key"` or `"key"="value"`.
pub fn string_attribute<'a>(tokens: &mut Tokens<'a>) -> Result<(Cow<'a, str>, Cow<'a, str>)> {
    let key = tokens.string()?;
    Ok((key, if tokens.eat(Token::Equals) { tokens.string()? } else { Cow::Borrowed("") }))
}

/// The attribute is `OUTPUT[,INPUT]`. Flushing an output is only ever allowed, so the input decides.
fn denormals(value: &str) -> Denormals {
    if value.ends_with("preserve-sign") { Denormals::Flush } else { Denormals::Preserve }
}

fn workgroup_size(items: &[Item], at: u32) -> Result<[u32; 3]> {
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
