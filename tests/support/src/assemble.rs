//! Assembles SPIR-V from the text that `spirv-as` takes, so that tests need no outside tool.
//!
//! rspirv's grammar says what each operand is. Ids are numbered as they appear, and the version is 1.6.

use std::collections::HashMap;
use std::iter::Peekable;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use rspirv::dr::Operand;
use rspirv::grammar::{
    GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, Instruction, LogicalOperand, OperandKind,
    OperandQuantifier,
};
use rspirv::spirv::{self, Op};

use crate::Scalar;

const VERSION: u32 = 0x0001_0600;

/// By their names without `Op`.
static INSTRUCTIONS: LazyLock<HashMap<&str, &Instruction>> =
    LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|inst| (inst.opname, inst)).collect());

/// The module for `text`, which has one instruction on a line. `GLSL.std.450` is the only extended set with names.
pub fn assemble(text: &str) -> Result<Vec<u8>> {
    let mut assembler = Assembler::default();
    for (index, line) in text.lines().enumerate() {
        assembler.line(line).with_context(|| format!("line {}: {}", index + 1, line.trim()))?;
    }
    let header = [spirv::MAGIC_NUMBER, VERSION, 0, assembler.ids.len() as u32 + 1, 0];
    Ok(header.into_iter().chain(assembler.words).flat_map(u32::to_le_bytes).collect())
}

/// The words and quoted strings of a line, up to its comment.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let rest = self.0.trim_ascii_start();
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|end| end + 2),
            None => rest.bytes().position(|byte| byte == b';' || byte.is_ascii_whitespace()),
        };
        let token;
        (token, self.0) = rest.split_at(length.unwrap_or(rest.len()));
        (!token.is_empty()).then_some(token)
    }
}

/// The instruction that is being assembled.
struct Line<'a> {
    tokens: Peekable<Tokens<'a>>,
    result: Option<&'a str>,
    /// Where its operands start among the words.
    start: usize,
}

#[derive(Default)]
struct Assembler<'a> {
    words: Vec<u32>,
    ids: HashMap<&'a str, u32>,
    /// The scalar types and the values of those types, by id. They give a literal its width.
    scalars: Vec<Option<Scalar>>,
}

impl<'a> Assembler<'a> {
    fn line(&mut self, text: &'a str) -> Result<()> {
        let mut tokens = Tokens(text).peekable();
        let result = tokens.next_if(|token| token.starts_with('%'));
        ensure!(result.is_none() || tokens.next() == Some("=") && tokens.peek().is_some(), "expected `= Op`");
        let Some(name) = tokens.next() else { return Ok(()) };
        let inst = instruction(name.strip_prefix("Op").context("an instruction starts with `Op`")?)?;
        self.words.push(inst.opcode as u32);
        let mut line = Line { tokens, result, start: self.words.len() };
        self.operands(&mut line, inst.operands)?;
        ensure!(line.result.is_none(), "the instruction has no result");
        ensure!(line.tokens.peek().is_none(), "there are too many operands");
        let length = u16::try_from(self.words.len() + 1 - line.start).context("it is too long")?;
        self.words[line.start - 1] |= u32::from(length) << 16;

        let has_type = inst.operands.first().is_some_and(|first| first.kind == OperandKind::IdResultType);
        let (id, scalar) = match (inst.opcode, &self.words[line.start..]) {
            (Op::TypeInt, &[id, bits, 0]) => (id, Some(Scalar::Unsigned(bits as usize / 8))),
            (Op::TypeInt, &[id, bits, _]) => (id, Some(Scalar::Signed(bits as usize / 8))),
            (Op::TypeFloat, &[id, bits]) => (id, Some(Scalar::Float(bits as usize / 8))),
            // A number of another encoding is given by its bits.
            (Op::TypeFloat, &[id, bits, _]) => (id, Some(Scalar::Unsigned(bits as usize / 8))),
            (_, &[ty, id, ..]) if has_type => (id, self.scalars[ty as usize - 1]),
            _ => return Ok(()),
        };
        self.scalars[id as usize - 1] = scalar;
        Ok(())
    }

    fn operands(&mut self, line: &mut Line<'a>, operands: &[LogicalOperand]) -> Result<()> {
        for operand in operands {
            match operand.quantifier {
                OperandQuantifier::One => self.operand(line, operand.kind)?,
                OperandQuantifier::ZeroOrOne if line.tokens.peek().is_none() => {}
                OperandQuantifier::ZeroOrOne => self.operand(line, operand.kind)?,
                OperandQuantifier::ZeroOrMore => {
                    while line.tokens.peek().is_some() {
                        self.operand(line, operand.kind)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn operand(&mut self, line: &mut Line<'a>, kind: OperandKind) -> Result<()> {
        use OperandKind::*;
        let pair = match kind {
            PairLiteralIntegerIdRef => Some([LiteralContextDependentNumber, IdRef]),
            PairIdRefLiteralInteger => Some([IdRef, LiteralInteger]),
            PairIdRefIdRef => Some([IdRef, IdRef]),
            _ => None,
        };
        if let Some(pair) = pair {
            return pair.into_iter().try_for_each(|kind| self.operand(line, kind));
        }
        let token = if kind == IdResult { line.result.take() } else { line.tokens.next() };
        let token = token.with_context(|| format!("an operand is missing: {kind:?}"))?;
        match kind {
            IdResult | IdResultType | IdRef | IdScope | IdMemorySemantics => self.id(token)?,
            LiteralString => self.string(token)?,
            LiteralInteger => self.number(token, Scalar::Unsigned(4))?,
            LiteralFloat => self.number(token, Scalar::Float(4))?,
            // The first operand is a constant's type, or a switch's selector.
            LiteralContextDependentNumber => {
                let scalar = self.scalars[self.words[line.start] as usize - 1];
                self.number(token, scalar.context("the number has no scalar type")?)?;
            }
            LiteralExtInstInteger => {
                let known = GLSL_STD_450_INSTRUCTION_TABLE.iter().find(|inst| inst.opname == token);
                let number = known.map_or_else(|| token.parse(), |inst| Ok(inst.opcode.into()));
                self.words.push(number.with_context(|| format!("there is no instruction `{token}`"))?);
            }
            LiteralSpecConstantOpInteger => {
                let inst = instruction(token)?;
                self.words.push(inst.opcode as u32);
                self.operands(line, inst.operands.get(2..).context("the operation has no result")?)?;
            }
            _ => {
                let named = enumerant(kind, token);
                let (word, operand) = named.with_context(|| format!("`{token}` is no {kind:?}"))?;
                self.words.push(word);
                self.operands(line, &operand.additional_operands())?;
            }
        }
        Ok(())
    }

    fn id(&mut self, token: &'a str) -> Result<()> {
        ensure!(token.starts_with('%'), "`{token}` is not an id");
        let next = self.ids.len() as u32 + 1;
        self.words.push(*self.ids.entry(token).or_insert(next));
        self.scalars.resize(self.ids.len(), None);
        Ok(())
    }

    fn string(&mut self, token: &str) -> Result<()> {
        let text = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let Some(text) = text.filter(|text| !text.contains('\\')) else {
            bail!("{token} is not a string without escapes")
        };
        let mut bytes = text.as_bytes().to_vec();
        bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
        self.words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        Ok(())
    }

    fn number(&mut self, token: &str, scalar: Scalar) -> Result<()> {
        let bits = scalar.parse(token)?;
        let extended = if matches!(scalar, Scalar::Signed(_)) { scalar.rank(bits) as u64 } else { bits };
        self.words.extend([extended as u32, (extended >> 32) as u32].iter().take(scalar.size().div_ceil(4)));
        Ok(())
    }
}

fn instruction(name: &str) -> Result<&'static Instruction<'static>> {
    INSTRUCTIONS.get(name).copied().with_context(|| format!("there is no instruction `{name}`"))
}

/// The word for a name, or for `Name|Name` of a mask. The kinds are those that shaders have.
fn enumerant(kind: OperandKind, token: &str) -> Option<(u32, Operand)> {
    macro_rules! by_kind {
        (values: $($value:ident)*; masks: $($mask:ident)*) => {
            match kind {
                $(OperandKind::$value => {
                    // Rust cannot start a name with the digit of `2D`.
                    let prefix = if kind == OperandKind::Dim { "Dim" } else { "" };
                    let value: spirv::$value = format!("{prefix}{token}").parse().ok()?;
                    Some((value as u32, value.into()))
                })*
                $(OperandKind::$mask => {
                    let bit = |name: &str| {
                        let nones = ["NONE", "NONE_KHR"].map(|name| (name, spirv::$mask::empty()));
                        let mut known = spirv::$mask::all().iter_names().chain(nones);
                        Some(known.find(|(known, _)| known.replace('_', "").eq_ignore_ascii_case(name))?.1)
                    };
                    let mask: spirv::$mask = token.split('|').map(bit).collect::<Option<_>>()?;
                    Some((mask.bits(), mask.into()))
                })*
                _ => None,
            }
        };
    }
    by_kind! {
        values: AddressingModel BuiltIn Capability Decoration Dim ExecutionMode ExecutionModel FPEncoding FPRoundingMode
            GroupOperation ImageFormat MemoryModel PackedVectorFormat SourceLanguage StorageClass;
        masks: CooperativeMatrixOperands FPFastMathMode FunctionControl ImageOperands LoopControl MemoryAccess SelectionControl
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<u32> {
        assemble(text).unwrap().as_chunks().0[5..].iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    #[test]
    fn a_literal_has_the_width_of_its_type() {
        let text = "%t = OpTypeInt 64 1\n%c = OpConstant %t -2 ; A comment\nOpSwitch %c %a 5 %b";
        assert_eq!(words(text)[4..], [5 << 16 | 43, 1, 2, !1, !0, 6 << 16 | 251, 2, 3, 5, 0, 4]);
    }

    #[test]
    fn a_mask_brings_its_own_operands() {
        assert_eq!(words("OpStore %p %v Volatile|Aligned 16"), [5 << 16 | 62, 1, 2, 3, 16]);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("OpStore %p", "missing"),
            ("OpStore %p %v Aligned", "missing"),
            ("OpReturn %v", "too many"),
            ("%r = OpReturn", "no result"),
            ("OpCapability Shade", "no Capability"),
            ("OpBranch next", "not an id"),
        ] {
            assert!(format!("{:#}", assemble(text).unwrap_err()).contains(cause), "{text}");
        }
    }
}
