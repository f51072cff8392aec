//! One operand as it was written, before the instruction gives it a meaning.

use super::cursor::{Cursor, Number};
use super::{Constants, Error, Expr, Result};
use crate::operand::NAMED_REGISTERS;
use crate::{Half, Reg, RegRange};

/// The widest operand.
const MAX_REGISTERS: i64 = 32;

#[derive(Clone, Debug)]
pub(super) enum Term<'a> {
    Off,
    Null,
    Registers(RegRange),
    /// `[v1, v[4:5]]`
    List(Vec<RegRange>),
    Integer(i64),
    Float(f64),
    /// An expression that has no number yet.
    Open(Expr<'a>),
}

#[derive(Clone, Debug)]
pub(super) struct Written<'a> {
    pub offset: usize,
    pub term: Term<'a>,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
    /// `lit(…)`: never an inline constant.
    pub lit: bool,
    /// `.l` or `.h`
    pub half: Option<Half>,
}

impl Written<'_> {
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.offset, message)
    }
}

/// The registers that `text` names, such as `v3`, `s[0:1]` or `vcc`.
pub fn register(text: &str) -> Option<RegRange> {
    let mut cursor = Cursor::new(text);
    let written = cursor.operand(&|_| None).ok()?;
    let is_plain =
        cursor.is_at_end() && !(written.neg || written.abs || written.sext) && written.half.is_none();
    match written.term {
        Term::Registers(range) if is_plain => Some(range),
        Term::List(ranges) if is_plain => joined(&ranges),
        _ => None,
    }
}

/// One range, if each of these follows the last.
pub(super) fn joined(ranges: &[RegRange]) -> Option<RegRange> {
    let (&first, rest) = ranges.split_first()?;
    rest.iter().try_fold(first, |all, next| {
        let is_next = all.indices().end == next.first.index()
            && all.is_agpr() == next.is_agpr()
            && all.first.as_sgpr().is_some() == next.first.as_sgpr().is_some();
        Some(all.first.range(all.len.checked_add(next.len).filter(|_| is_next)?))
    })
}

impl<'a> Cursor<'a> {
    pub(super) fn operand(&mut self, constants: Constants) -> Result<Written<'a>> {
        let offset = self.offset();
        let sext = self.eat_call("sext");
        let (minus, neg_call) = (self.negation(constants), self.eat_call("neg"));
        let (bars, abs_call) = (self.eat("|"), self.eat_call("abs"));
        let lit = self.eat_call("lit");
        if minus && neg_call || bars && abs_call {
            return Err(Error::new(offset, "the operand has the same modifier twice"));
        }
        let (term, half) = match self.registers(constants)? {
            Some((range, half)) => (Term::Registers(range), half),
            None => (self.other_term(constants, bars && !lit)?, None),
        };
        for (is_open, close) in [(lit, ")"), (abs_call, ")"), (bars, "|"), (neg_call, ")"), (sext, ")")] {
            if is_open {
                self.expect(close)?;
            }
        }
        if lit && !matches!(term, Term::Integer(_) | Term::Float(_) | Term::Open(_)) {
            return Err(Error::new(offset, "`lit` takes a number"));
        }
        Ok(Written { offset, term, neg: minus || neg_call, abs: bars || abs_call, sext, lit, half })
    }

    /// Passes a minus sign that is a modifier, and not part of a number.
    fn negation(&mut self, constants: Constants) -> bool {
        let mut after = *self;
        let is_modifier = after.eat("-")
            && (after.text().starts_with('|')
                || { after }.eat_call("abs")
                || !matches!({ after }.registers(constants), Ok(None)));
        is_modifier && self.eat("-")
    }

    fn other_term(&mut self, constants: Constants, in_bars: bool) -> Result<Term<'a>> {
        if self.eat("[") {
            let mut ranges = Vec::new();
            while ranges.is_empty() || self.eat(",") {
                let start = *self;
                let range = self.registers(constants)?.filter(|(_, half)| half.is_none());
                ranges.push(range.ok_or_else(|| start.expected("a register"))?.0);
            }
            self.expect("]")?;
            return Ok(Term::List(ranges));
        }
        if let word @ ("off" | "null") = self.token() {
            self.advance(word.len());
            return Ok(if word == "off" { Term::Off } else { Term::Null });
        }
        let mut after = *self;
        let sign = if after.eat("-") { -1.0 } else { 1.0 };
        if after.is_at_number()
            && after.token().contains(['.', 'e', 'E'])
            && let Number::Float(value) = after.number()?
        {
            *self = after;
            return Ok(Term::Float(sign * value));
        }
        let (offset, expression) = (self.offset(), if in_bars { self.term()? } else { self.expression()? });
        Ok(expression.constant(offset, constants)?.map_or(Term::Open(expression), Term::Integer))
    }

    /// Passes a register or a range if one comes next.
    fn registers(&mut self, constants: Constants) -> Result<Option<(RegRange, Option<Half>)>> {
        let (start, word) = (*self, self.token());
        let files = [
            ("v", Reg::vgpr(0), 256),
            ("a", Reg::agpr(0), 256),
            ("acc", Reg::agpr(0), 256),
            ("s", Reg::sgpr(0), 106),
            ("ttmp", Reg::ttmp(0), 16),
        ];
        let (stem, half) = match word.rsplit_once('.') {
            Some((stem, "l")) if word.starts_with('v') => (stem, Some(Half::Low)),
            Some((stem, "h")) if word.starts_with('v') => (stem, Some(Half::High)),
            _ => (word, None),
        };
        let (letters, digits) = stem.split_at(stem.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let mut after = start;
        after.advance(word.len());
        // llc does not quote a variable that is called `v0`.
        if after.text().starts_with('@') {
            return Ok(None);
        }
        let Some((_, first, count)) = files.into_iter().find(|file| file.0 == letters) else {
            let is_named = |name: &str| name == word || name.strip_prefix("src_") == Some(word);
            let Some(&(_, range)) = NAMED_REGISTERS.iter().find(|(name, _)| is_named(name)) else {
                return Ok(None);
            };
            *self = after;
            return Ok(Some((range, None)));
        };
        let (low, high, half) = if !digits.is_empty() {
            let number = digits.parse().unwrap_or(i64::MAX);
            (number, number, half)
        } else if half.is_none() && after.eat("[") {
            let low = after.constant(constants)?;
            let high = if after.eat(":") { after.constant(constants)? } else { low };
            after.expect("]")?;
            let mut halves = [(".l", Half::Low), (".h", Half::High)].into_iter();
            let half = halves.find(|&(name, _)| after.token() == name && after.eat(name));
            (low, high, half.map(|(_, half)| half))
        } else {
            return Ok(None);
        };
        if low < 0 || high >= count {
            return Err(start.error(format_args!("the registers are {letters}0 to {letters}{}", count - 1)));
        }
        if high < low || high - low >= MAX_REGISTERS {
            return Err(
                start.error(format_args!("a range has 1 to {MAX_REGISTERS} registers, the lowest first"))
            );
        }
        *self = after;
        Ok(Some((first.offset(low as u8).range((high - low + 1) as u8), half)))
    }
}
