//! Conditions, repetitions and macros.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavesmith_isa::parse::{Cursor, Statement, StatementKind, Statements};

use crate::{Assembler, Error, Origin, Result, limit};

/// How deep macros and repetitions may nest.
const MAX_DEPTH: usize = 32;
/// The most bytes of text that all of them together may make.
const MAX_BYTES: u64 = 1 << 25;

struct Macro {
    /// Each name, with its default. `None` if it is required.
    parameters: Vec<(String, Option<String>)>,
    /// The last parameter takes the rest of the line.
    is_variadic: bool,
    body: String,
}

#[derive(Default)]
pub(crate) struct State {
    macros: FxHashMap<String, Rc<Macro>>,
    depth: usize,
    bytes: u64,
    /// For `\@`.
    uses: u64,
}

impl State {
    fn charge(&mut self, bytes: u64, offset: usize) -> Result {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MAX_BYTES {
            return Err(limit(
                offset,
                format!("macros and repetitions make more than the limit of {MAX_BYTES} bytes"),
            ));
        }
        Ok(())
    }

    /// `body` with each `\name` replaced, and without the separators `\()`.
    fn substitute(&mut self, body: &str, values: &FxHashMap<&str, &str>, offset: usize) -> Result<String> {
        self.charge(body.len() as u64 + 1, offset)?;
        let (mut pieces, count) = (body.split('\\'), self.uses.to_string());
        self.uses += 1;
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let name = if piece.starts_with(char::is_whitespace) { "" } else { Cursor::new(piece).token() };
            let (value, length) = match values.get(name).filter(|_| piece.starts_with(name)) {
                Some(value) => (*value, name.len()),
                None if piece.starts_with("()") => ("", 2),
                None if piece.starts_with('@') => (&*count, 1),
                None => ("\\", 0),
            };
            self.charge(value.len() as u64, offset)?;
            text.extend([value, &piece[length..]]);
        }
        Ok(text)
    }
}

/// An `.if` that has not ended yet.
pub(crate) struct Condition {
    pub offset: usize,
    is_active: bool,
    /// An arm has been taken, or none may be.
    is_decided: bool,
}

impl Assembler<'_> {
    /// Follows the conditions, and tells whether the statement is one of their own or lies in an arm that is not taken.
    pub(crate) fn is_skipped(
        &mut self,
        statement: &mut Statement,
        open: &mut Vec<Condition>,
    ) -> Result<bool> {
        let (offset, is_active) = (statement.offset, open.last().is_none_or(|last| last.is_active));
        let StatementKind::Directive(name) = statement.kind else { return Ok(!is_active) };
        if name.starts_with(".if") {
            let holds = is_active && self.holds(name, offset, &mut statement.rest)?;
            open.push(Condition { offset, is_active: holds, is_decided: holds || !is_active });
        } else if [".else", ".elseif", ".endif"].contains(&name) {
            let last = open.pop().ok_or_else(|| Error::new(offset, format_args!("`{name}` has no `.if`")))?;
            if name != ".endif" {
                let holds = !last.is_decided
                    && (name == ".else" || self.holds(".if", offset, &mut statement.rest)?);
                open.push(Condition { is_active: holds, is_decided: last.is_decided || holds, ..last });
            }
        } else {
            return Ok(!is_active);
        }
        Ok(true)
    }

    fn holds(&mut self, name: &str, offset: usize, text: &mut Cursor) -> Result<bool> {
        let holds = match name {
            ".ifdef" | ".ifndef" | ".ifnotdef" => {
                self.symbols.is_defined(&text.name()?) == (name == ".ifdef")
            }
            ".ifb" | ".ifnb" => return Ok(text.is_at_end() == (name == ".ifb")),
            ".ifc" | ".ifnc" => {
                let (left, right) =
                    text.text().split_once(',').ok_or_else(|| text.error("expected two words"))?;
                return Ok((left.trim() == right.trim()) == (name == ".ifc"));
            }
            ".if" | ".ifne" => self.number(text)? != 0,
            ".ifeq" => self.number(text)? == 0,
            ".ifgt" => self.number(text)? > 0,
            ".ifge" => self.number(text)? >= 0,
            ".iflt" => self.number(text)? < 0,
            ".ifle" => self.number(text)? <= 0,
            _ => return Err(Error::new(offset, format_args!("unknown directive `{name:.60}`"))),
        };
        text.end().map(|()| holds)
    }

    /// Does the statement, if it defines or uses a macro or a repetition. It lies in `text`.
    pub(crate) fn expand<'a>(
        &mut self,
        statement: &Statement<'a>,
        following: &mut Statements<'a>,
        text: &'a str,
    ) -> Result<bool> {
        let (offset, mut rest) = (statement.offset, statement.rest);
        let name = match statement.kind {
            StatementKind::Directive(name) => name,
            _ if self.expansion.macros.is_empty() => return Ok(false),
            _ => rest.word().unwrap_or_default(),
        };
        match name {
            ".macro" => {
                let name = rest.name()?.into_owned();
                let definition =
                    define(rest, &text[body(following, offset, &[".macro"], &[".endm", ".endmacro"])?])?;
                if self.expansion.macros.insert(name, Rc::new(definition)).is_some() {
                    return Err(Error::new(offset, "the macro is already defined"));
                }
            }
            ".purgem" => {
                let removed = self.expansion.macros.remove(&*rest.name()?);
                removed.ok_or_else(|| Error::new(offset, "there is no such macro"))?;
            }
            ".rept" | ".rep" => {
                let count = self.count(&mut rest)?;
                rest.end()?;
                let body = body(following, offset, &REPETITIONS, &[".endr"])?;
                self.expansion.charge(count.saturating_mul(body.len() as u64 + 1), offset)?;
                let origin = match self.origin {
                    Origin::At(start) => Origin::At(start + body.start),
                    site => site,
                };
                for _ in 0..count {
                    self.nested(&text[body.clone()], origin, None, offset, |error| Error {
                        offset: body.start + error.offset,
                        ..error
                    })?;
                }
            }
            ".irp" => {
                let parameter = rest.name()?;
                rest.eat(",");
                let body = &text[body(following, offset, &REPETITIONS, &[".endr"])?];
                for value in arguments(rest.text(), usize::MAX) {
                    self.run_with(".irp", body, &FxHashMap::from_iter([(&*parameter, value)]), offset)?;
                }
            }
            ".endr" | ".endm" | ".endmacro" => {
                return Err(Error::new(offset, format_args!("`{name}` ends nothing")));
            }
            _ => match self.expansion.macros.get(name).cloned() {
                Some(definition) => self.invoke(name, &definition, rest.text(), offset)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn invoke(&mut self, name: &str, definition: &Macro, line: &str, offset: usize) -> Result {
        let parameters = &definition.parameters;
        self.expansion.charge(parameters.len() as u64, offset)?;
        let mut values: FxHashMap<_, _> =
            parameters.iter().map(|(name, value)| (&**name, value.as_deref())).collect();
        let most = if definition.is_variadic { parameters.len() } else { usize::MAX };
        for (index, argument) in
            arguments(line, most).into_iter().enumerate().filter(|(_, it)| !it.is_empty())
        {
            let named = argument.split_once('=').filter(|(name, _)| values.contains_key(name.trim()));
            let pair = named.or_else(|| Some((&*parameters.get(index)?.0, argument)));
            let (parameter, value) =
                pair.ok_or_else(|| Error::new(offset, format_args!("too many arguments for `{name}`")))?;
            values.insert(parameter.trim(), Some(value.trim()));
        }
        if let Some((missing, _)) = parameters.iter().find(|(name, _)| values[&**name].is_none()) {
            return Err(Error::new(offset, format_args!("`{name}` needs a value for `{missing}`")));
        }
        let values = values.into_iter().map(|(name, value)| (name, value.unwrap_or_default())).collect();
        self.run_with(name, &definition.body, &values, offset)
    }

    /// An error in the text that this makes is shown at its use, with the line.
    fn run_with(&mut self, name: &str, body: &str, values: &FxHashMap<&str, &str>, offset: usize) -> Result {
        let text = self.expansion.substitute(body, values, offset)?;
        let is_outermost = matches!(self.origin, Origin::At(_));
        let ending = (name != ".irp").then_some(".exitm");
        self.nested(&text, Origin::Macro(self.origin.place(offset)), ending, offset, |error| {
            let start = text.get(..error.offset).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
            let line = text[start..].lines().next().unwrap_or_default().trim();
            let message =
                if is_outermost { format!("in `{name}`, at `{line:.80}`: {error}") } else { error.message };
            Error { offset, message, kind: error.kind }
        })
    }

    fn nested(
        &mut self,
        text: &str,
        origin: Origin,
        ending: Option<&str>,
        offset: usize,
        relocate: impl FnOnce(Error) -> Error,
    ) -> Result {
        if self.expansion.depth == MAX_DEPTH {
            return Err(limit(
                offset,
                format!("macros and repetitions nest deeper than the limit of {MAX_DEPTH}"),
            ));
        }
        self.expansion.depth += 1;
        self.run(text, origin, ending).map_err(relocate)?;
        self.expansion.depth -= 1;
        Ok(())
    }
}

const REPETITIONS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];

/// Passes the statements up to the one that ends the block at `offset`, and gives their place.
fn body(
    following: &mut Statements,
    offset: usize,
    starts: &[&str],
    ends: &[&str],
) -> Result<std::ops::Range<usize>> {
    let (start, mut depth) = (following.next_line(), 0);
    for statement in following {
        match statement? {
            Statement { kind: StatementKind::Directive(name), .. } if starts.contains(&name) => depth += 1,
            Statement { kind: StatementKind::Directive(name), offset, .. } if ends.contains(&name) => {
                match depth {
                    0 => return Ok(start..offset),
                    _ => depth -= 1,
                }
            }
            _ => {}
        }
    }
    Err(Error::new(offset, format_args!("the block has no `{}`", ends[0])))
}

/// Reads `a, b=1, c:req, d:vararg`.
fn define(parameters: Cursor, body: &str) -> Result<Macro> {
    let mut definition = Macro { parameters: Vec::new(), is_variadic: false, body: body.to_owned() };
    for parameter in arguments(parameters.text(), usize::MAX).into_iter().filter(|it| !it.is_empty()) {
        let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
        let (name, qualifier) = name.trim().split_once(':').unwrap_or((name.trim(), ""));
        if definition.is_variadic
            || Cursor::new(name).token() != name
            || !["", "req", "vararg"].contains(&qualifier)
        {
            return Err(parameters.error(format_args!("`{parameter:.40}` cannot be a parameter here")));
        }
        definition.is_variadic = qualifier == "vararg";
        definition
            .parameters
            .push((name.to_owned(), (qualifier != "req").then(|| default.trim().to_owned())));
    }
    Ok(definition)
}

/// Splits at commas, and at spaces that no operator touches, outside brackets and quotes. The last of `most` takes the rest.
fn arguments(line: &str, most: usize) -> Vec<&str> {
    let is_operator = |byte: &u8| b"+-*/%&|^<>=!~".contains(byte);
    let (mut found, mut rest) = (Vec::new(), line.trim());
    while found.len() + 1 < most {
        let (bytes, mut depth, mut in_string) = (rest.as_bytes(), 0usize, false);
        let end = (0..bytes.len()).find(|&at| {
            match bytes[at] {
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth = depth.saturating_sub(1),
                b',' => return depth == 0,
                b' ' | b'\t' if depth == 0 && at > 0 && !bytes[at - 1].is_ascii_whitespace() => {
                    let next = bytes[at..].trim_ascii_start().first();
                    return !is_operator(&bytes[at - 1])
                        && !next.is_some_and(|next| is_operator(next) || *next == b',');
                }
                _ => {}
            }
            false
        });
        let Some(end) = end else { break };
        found.push(rest[..end].trim());
        rest = rest[end + 1..].trim_start();
    }
    found.push(rest);
    // Quotes only group.
    found
        .into_iter()
        .map(|it| it.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(it))
        .collect()
}
