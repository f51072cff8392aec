//! Expressions, with the operators and the precedence of the GNU assembler, and LLVM's functions for AMD GPUs.

use super::cursor::{Cursor, Number};
use super::{Constants, Error, ErrorKind, Expr, Result, Symbol};
use crate::{Feature, Half, Target};

/// How deep parentheses, signs and calls may nest.
pub const MAX_DEPTH: usize = 256;

/// What `@…` after a symbol asks of its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Specifier {
    /// Half of it.
    Absolute(Half),
    Absolute64,
    /// Half of its distance from the field.
    Relative(Half),
    Relative64,
    /// Half of the distance to a place that holds it.
    Indirect(Half),
}

const SPECIFIERS: [(&str, Specifier); 8] = [
    ("@abs32@lo", Specifier::Absolute(Half::Low)),
    ("@abs32@hi", Specifier::Absolute(Half::High)),
    ("@abs64", Specifier::Absolute64),
    ("@rel32@lo", Specifier::Relative(Half::Low)),
    ("@rel32@hi", Specifier::Relative(Half::High)),
    ("@rel64", Specifier::Relative64),
    ("@gotpcrel32@lo", Specifier::Indirect(Half::Low)),
    ("@gotpcrel32@hi", Specifier::Indirect(Half::High)),
];

/// A number, plus one unknown address and minus another. `B` names such an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value<B> {
    pub number: i64,
    pub plus: Option<B>,
    pub minus: Option<B>,
    pub specifier: Option<Specifier>,
}

impl<B: Copy + Eq> Value<B> {
    /// A plain number.
    pub fn number(number: i64) -> Self {
        Value { number, plus: None, minus: None, specifier: None }
    }

    /// `offset` bytes past `base`.
    pub fn address(base: B, offset: i64) -> Self {
        Value { plus: Some(base), ..Value::number(offset) }
    }

    /// Its number, if it depends on no address.
    pub fn as_number(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.number)
    }

    fn negated(self) -> Option<Self> {
        let Value { number, plus, minus, specifier } = self;
        specifier.is_none().then_some(Value {
            number: number.wrapping_neg(),
            plus: minus,
            minus: plus,
            specifier,
        })
    }

    fn add(self, other: Self) -> Option<Self> {
        let (mut plus, mut minus) = ([self.plus, other.plus], [self.minus, other.minus]);
        let specifier = self.specifier.or(other.specifier);
        for (first, second) in [(0, 1), (1, 0)] {
            if plus[first] == minus[second] && specifier.is_none() {
                (plus[first], minus[second]) = (None, None);
            }
        }
        let one = |[first, second]: [Option<B>; 2]| first.and(second).is_none().then_some(first.or(second));
        let number = self.number.wrapping_add(other.number);
        Some(Value { number, plus: one(plus)?, minus: one(minus)?, specifier })
    }
}

/// A binary operator: its spelling, its precedence and its meaning. A comparison that holds gives -1.
type Operator = (&'static str, u8, fn(i64, i64) -> Option<i64>);

/// A spelling comes before those that it starts with.
const OPERATORS: [Operator; 20] = [
    ("+", 4, |a, b| Some(a.wrapping_add(b))),
    ("-", 4, |a, b| Some(a.wrapping_sub(b))),
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("<<", 6, |a, b| Some(a.wrapping_shl(b as u32))),
    (">>", 6, |a, b| Some((a as u64).wrapping_shr(b as u32) as i64)),
    ("==", 3, |a, b| Some(-i64::from(a == b))),
    ("!=", 3, |a, b| Some(-i64::from(a != b))),
    ("<>", 3, |a, b| Some(-i64::from(a != b))),
    ("<=", 3, |a, b| Some(-i64::from(a <= b))),
    (">=", 3, |a, b| Some(-i64::from(a >= b))),
    ("<", 3, |a, b| Some(-i64::from(a < b))),
    (">", 3, |a, b| Some(-i64::from(a > b))),
    ("|", 5, |a, b| Some(a | b)),
    ("!", 5, |a, b| Some(a | !b)),
    ("^", 5, |a, b| Some(a ^ b)),
    ("&", 5, |a, b| Some(a & b)),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, |a, b| (b != 0).then(|| a.wrapping_div(b))),
    ("%", 6, |a, b| (b != 0).then(|| a.wrapping_rem(b))),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Function {
    Max,
    Or,
    AlignTo,
    ExtraSgprs,
    TotalVgprs,
    Occupancy,
}

const FUNCTIONS: [(&str, Function); 6] = [
    ("max", Function::Max),
    ("or", Function::Or),
    ("alignto", Function::AlignTo),
    ("extrasgprs", Function::ExtraSgprs),
    ("totalnumvgprs", Function::TotalVgprs),
    ("occupancy", Function::Occupancy),
];

impl Function {
    fn apply(self, arguments: &[i64], target: Option<Target>) -> Option<i64> {
        Some(match (self, arguments) {
            (Function::Max, _) => *arguments.iter().max()?,
            (Function::Or, _) => arguments.iter().fold(0, |bits, more| bits | more),
            (Function::AlignTo, &[value, align]) => {
                (value as u64).checked_next_multiple_of(align as u64)? as i64
            }
            (Function::TotalVgprs, &[agprs, vgprs]) => {
                let [vgprs, agprs] = [vgprs, agprs].map(|count| u16::try_from(count).ok());
                target?.vector_registers(vgprs?.into(), agprs?.into()).into()
            }
            (Function::ExtraSgprs, &[vcc, flat_scratch, xnack]) => {
                let target = target?;
                let target = if target.has_feature(Feature::Xnack) {
                    target.with_xnack(xnack != 0).ok()?
                } else {
                    target
                };
                target.extra_sgprs(vcc != 0, flat_scratch != 0).into()
            }
            (Function::Occupancy, &[most, granule, all_vgprs, _, mut waves, sgprs, vgprs]) => {
                if sgprs != 0 {
                    waves = waves.min(target?.waves_for_sgprs(u16::try_from(sgprs).ok()?.into()).into());
                }
                if vgprs != 0 {
                    let taken = Function::AlignTo.apply(&[vgprs, granule], target)?;
                    waves = waves.min(all_vgprs.checked_div(taken)?.max(1).min(most));
                }
                waves
            }
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Node<S> {
    Number(i64),
    Symbol(S, Option<Specifier>),
    /// An index in [`OPERATORS`].
    Binary(usize),
    /// With this many arguments.
    Call(Function, usize),
}

impl<S> Node<S> {
    const ADD: Self = Node::Binary(0);
    const SUBTRACT: Self = Node::Binary(1);

    fn binary(spelling: &str) -> Option<Self> {
        OPERATORS.iter().position(|operator| operator.0 == spelling).map(Node::Binary)
    }
}

/// An expression whose symbols are of the type `S`. It is flat, with each operator after its operands.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression<S>(Vec<Node<S>>);

impl<S> Expression<S> {
    /// A plain number.
    pub fn number(number: i64) -> Self {
        Expression(vec![Node::Number(number)])
    }

    /// One symbol less another.
    pub fn difference(left: S, right: S) -> Self {
        Expression(vec![Node::Symbol(left, None), Node::Symbol(right, None), Node::SUBTRACT])
    }

    /// The symbol, if it is nothing else.
    pub fn as_symbol(&self) -> Option<&S> {
        if let [Node::Symbol(symbol, None)] = &self.0[..] { Some(symbol) } else { None }
    }

    /// How many numbers, symbols and operators it has.
    pub fn terms(&self) -> usize {
        self.0.len()
    }

    /// The symbols that it names.
    pub fn symbols(&self) -> impl Iterator<Item = &S> {
        self.0.iter().filter_map(|node| if let Node::Symbol(symbol, _) = node { Some(symbol) } else { None })
    }

    /// The same expression with other symbols.
    pub fn rename<T>(self, mut rename: impl FnMut(S) -> Result<T>) -> Result<Expression<T>> {
        let nodes = self.0.into_iter().map(|node| {
            Ok(match node {
                Node::Symbol(symbol, specifier) => Node::Symbol(rename(symbol)?, specifier),
                Node::Number(number) => Node::Number(number),
                Node::Binary(operator) => Node::Binary(operator),
                Node::Call(function, count) => Node::Call(function, count),
            })
        });
        nodes.collect::<Result<_>>().map(Expression)
    }

    /// Its value, given that of each symbol. The functions that count registers need a target.
    pub fn evaluate<B: Copy + Eq>(
        &self,
        target: Option<Target>,
        mut value_of: impl FnMut(&S) -> Value<B>,
    ) -> std::result::Result<Value<B>, &'static str> {
        const NO_NUMBER: &str =
            "an address can only be added to a number, or have a number or an address taken from it";
        if let [Node::Number(number)] = self.0[..] {
            return Ok(Value::number(number));
        }
        let mut stack: Vec<Value<B>> = Vec::new();
        for node in &self.0 {
            let (taken, value) = match (node, &stack[..]) {
                (&Node::Number(number), _) => (0, Value::number(number)),
                (Node::Symbol(symbol, None), _) => (0, value_of(symbol)),
                (&Node::Symbol(ref symbol, specifier), _) => (0, Value { specifier, ..value_of(symbol) }),
                (Node::Binary(0), &[.., left, right]) => (2, left.add(right).ok_or(NO_NUMBER)?),
                (Node::Binary(1), &[.., left, right]) => {
                    (2, right.negated().and_then(|right| left.add(right)).ok_or(NO_NUMBER)?)
                }
                (&Node::Binary(operator), &[.., left, right]) => {
                    let (left, right) = left.as_number().zip(right.as_number()).ok_or(NO_NUMBER)?;
                    (2, Value::number(OPERATORS[operator].2(left, right).ok_or("division by zero")?))
                }
                (Node::Binary(_), _) => return Err("an operator lacks an operand"),
                (&Node::Call(function, count), _) => {
                    let arguments = stack[stack.len() - count..].iter().map(|value| value.as_number());
                    let arguments = arguments.collect::<Option<Vec<_>>>().ok_or(NO_NUMBER)?;
                    let result = function.apply(&arguments, target);
                    (count, Value::number(result.ok_or("a function has the wrong arguments")?))
                }
            };
            stack.truncate(stack.len() - taken);
            stack.push(value);
        }
        stack.pop().ok_or("the expression is empty")
    }
}

impl Expr<'_> {
    /// Its number, unless a symbol in it has none yet. It was written at `offset`.
    pub(super) fn constant(&self, offset: usize, constants: Constants) -> Result<Option<i64>> {
        let number = |symbol: &Symbol| if let Symbol::Named(name) = symbol { constants(name) } else { None };
        let is_open = |node: &Node<_>| matches!(node, Node::Symbol(symbol, specifier) if specifier.is_some() || number(symbol).is_none());
        if self.0.iter().any(is_open) {
            return Ok(None);
        }
        let value = self.evaluate(None, |symbol| Value::<()>::number(number(symbol).unwrap_or(0)));
        value.map(Value::as_number).map_err(|fault| Error::new(offset, fault))
    }
}

impl<'a> Cursor<'a> {
    /// An expression. A float in it stands for its 64 bits.
    pub fn expression(&mut self) -> Result<Expr<'a>> {
        let mut nodes = Vec::new();
        self.operations(&mut nodes, 0, 0)?;
        Ok(Expression(nodes))
    }

    /// An expression without a binary operator outside parentheses.
    pub(super) fn term(&mut self) -> Result<Expr<'a>> {
        let mut nodes = Vec::new();
        self.primary(&mut nodes, 0)?;
        Ok(Expression(nodes))
    }

    /// An expression whose value is known now.
    pub fn constant(&mut self, constants: Constants) -> Result<i64> {
        let (offset, expression) = (self.offset(), self.expression()?);
        expression.constant(offset, constants)?.ok_or_else(|| {
            let is_open =
                |symbol: &&Symbol| !matches!(symbol, Symbol::Named(name) if constants(name).is_some());
            match expression.symbols().find(is_open) {
                Some(symbol) => {
                    Error::new(offset, format_args!("`{symbol}` is not a number that is known here"))
                }
                None => Error::new(offset, "expected a number, found an address"),
            }
        })
    }

    /// Such an expression, between `low` and `high` inclusive.
    pub fn constant_in(&mut self, constants: Constants, low: i64, high: i64) -> Result<i64> {
        let (offset, value) = (self.offset(), self.constant(constants)?);
        if !(low..=high).contains(&value) {
            return Err(Error::new(offset, format_args!("{value} is not between {low} and {high}")));
        }
        Ok(value)
    }

    /// Reads the operators that bind more tightly than `above`.
    fn operations(&mut self, nodes: &mut Vec<Node<Symbol<'a>>>, above: u8, depth: usize) -> Result {
        self.primary(nodes, depth)?;
        while self.text().starts_with(|first: char| first != ',' && first.is_ascii_punctuation())
            && let Some(index) = OPERATORS.iter().position(|operator| self.text().starts_with(operator.0))
            && OPERATORS[index].1 > above
        {
            self.advance(OPERATORS[index].0.len());
            self.operations(nodes, OPERATORS[index].1, depth + 1)?;
            nodes.push(Node::Binary(index));
        }
        Ok(())
    }

    fn primary(&mut self, nodes: &mut Vec<Node<Symbol<'a>>>, depth: usize) -> Result {
        if depth > MAX_DEPTH {
            let message = format_args!("the expression nests deeper than the limit of {MAX_DEPTH}");
            return Err(self.error(message).of_kind(ErrorKind::Limit));
        }
        match self.text().as_bytes().first() {
            Some(b'(') => {
                self.advance(1);
                self.operations(nodes, 0, depth + 1)?;
                self.expect(")")
            }
            // Each is a binary operator with a fixed left side.
            Some(&sign @ (b'+' | b'-' | b'~' | b'!')) => {
                self.advance(1);
                nodes.push(Node::Number(if sign == b'~' { -1 } else { 0 }));
                self.primary(nodes, depth + 1)?;
                match sign {
                    b'+' => nodes.push(Node::ADD),
                    b'!' => nodes.extend(
                        [Node::binary("=="), Some(Node::Number(1)), Node::binary("&")].into_iter().flatten(),
                    ),
                    _ => nodes.push(Node::SUBTRACT),
                }
                Ok(())
            }
            _ if let Some(&(_, function)) = FUNCTIONS.iter().find(|(name, _)| self.eat_call(name)) => {
                for count in 1.. {
                    self.operations(nodes, 0, depth + 1)?;
                    if !self.eat(",") {
                        nodes.push(Node::Call(function, count));
                        break;
                    }
                }
                self.expect(")")
            }
            _ => {
                nodes.push(self.leaf()?);
                Ok(())
            }
        }
    }

    /// Passes `1b` or `1f` if one comes next.
    pub(super) fn numbered_label(&mut self) -> Option<Symbol<'a>> {
        let token = self.token();
        let number = token.strip_suffix(['b', 'f'])?.parse().ok()?;
        self.advance(token.len());
        Some(if token.ends_with('b') { Symbol::Backward(number) } else { Symbol::Forward(number) })
    }

    fn leaf(&mut self) -> Result<Node<Symbol<'a>>> {
        let symbol = match self.numbered_label() {
            Some(label) => label,
            None if self.is_at_number() || self.text().starts_with('\'') => {
                return Ok(Node::Number(match self.number()? {
                    Number::Integer(bits) => bits,
                    Number::Float(value) => value.to_bits(),
                } as i64));
            }
            None if self.token() == "." && self.eat(".") => Symbol::Here,
            None if self.token().is_empty() && !self.text().starts_with('"') => {
                return Err(self.expected("an expression"));
            }
            None => Symbol::Named(self.name()?),
        };
        if !self.text().starts_with('@') {
            return Ok(Node::Symbol(symbol, None));
        }
        match SPECIFIERS.iter().find(|(name, _)| self.eat(name)) {
            Some(&(_, specifier)) => Ok(Node::Symbol(symbol, Some(specifier))),
            None => Err(self.expected(format_args!("one of {}", SPECIFIERS.map(|it| it.0).join(", ")))),
        }
    }
}
