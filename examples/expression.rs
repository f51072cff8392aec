//! A tiny expression language, compiled through the builder and run on the emulator.
//!
//!     cargo run --example expression -- '(sum i x (if (< i 3) (* i i) 1))'
//!
//! An expression is a number, a name, `(+ A B)` and likewise `-`, `*`, `/` and `<`, `(if TEST A B)`,
//! or `(sum NAME COUNT A)`, which adds up `A` for `NAME` from 0 to below `COUNT`. Work-item number
//! `x` evaluates it once.

use std::str::SplitWhitespace;

use anyhow::{Context, Result, bail, ensure};
use wavesmith::ir::op::{Axis, FloatCond};
use wavesmith::ir::{Op, Type, Value};
use wavesmith::{Compiler, Input, KernelBuilder, Options};
use wavesmith_emulator::{Argument, Device, Dispatch};

const WORK_ITEMS: u32 = 8;

enum Expression {
    Number(f32),
    /// Counts the bindings from the outermost, which is `x`.
    Name(usize),
    Arithmetic(Op, Box<[Expression; 2]>),
    Less(Box<[Expression; 2]>),
    If(Box<[Expression; 3]>),
    Sum(Box<[Expression; 2]>),
}

fn parse<'a>(tokens: &mut SplitWhitespace<'a>, names: &[&'a str]) -> Result<Expression> {
    let token = tokens.next().context("the expression ends too soon")?;
    if token != "(" {
        return match names.iter().rposition(|&name| name == token) {
            Some(index) => Ok(Expression::Name(index)),
            None => {
                Ok(Expression::Number(token.parse().with_context(|| format!("`{token}` is not defined"))?))
            }
        };
    }
    let operator = tokens.next().unwrap_or_default();
    let mut pair = || anyhow::Ok(Box::new([parse(tokens, names)?, parse(tokens, names)?]));
    let expression = match operator {
        "+" => Expression::Arithmetic(Op::FAdd, pair()?),
        "-" => Expression::Arithmetic(Op::FSub, pair()?),
        "*" => Expression::Arithmetic(Op::FMul, pair()?),
        "/" => Expression::Arithmetic(Op::FDiv, pair()?),
        "<" => Expression::Less(pair()?),
        "if" => {
            Expression::If(Box::new([parse(tokens, names)?, parse(tokens, names)?, parse(tokens, names)?]))
        }
        "sum" => {
            let inner = [names, &[tokens.next().context("`sum` needs a name")?]].concat();
            Expression::Sum(Box::new([parse(tokens, names)?, parse(tokens, &inner)?]))
        }
        other => bail!("`{other}` is not an operator"),
    };
    ensure!(tokens.next() == Some(")"), "`{operator}` lacks its closing bracket");
    Ok(expression)
}

/// Emits the code for an expression. `bindings` has the value of each name.
fn emit(k: &mut KernelBuilder, expression: &Expression, bindings: &[Value]) -> Value {
    let zero = k.f32(0.0);
    match expression {
        Expression::Number(number) => k.f32(*number),
        Expression::Name(index) => bindings[*index],
        Expression::Arithmetic(op, operands) => {
            let operands = operands.each_ref().map(|operand| emit(k, operand, bindings));
            k.op(*op, &operands)
        }
        Expression::Less(operands) => {
            let [a, b] = operands.each_ref().map(|operand| emit(k, operand, bindings));
            let (is_less, one) = (k.fcmp(FloatCond::Olt, a, b), k.f32(1.0));
            k.op(Op::Select, &[is_less, one, zero])
        }
        Expression::If(parts) => {
            let test = emit(k, &parts[0], bindings);
            let (is_zero, result) = (k.fcmp(FloatCond::Oeq, test, zero), k.variable(zero));
            let arm = |k: &mut KernelBuilder, part| {
                let value = emit(k, part, bindings);
                k.set(result, value);
            };
            k.if_else(is_zero, |k| arm(k, &parts[2]), |k| arm(k, &parts[1]));
            k.get(result)
        }
        Expression::Sum(parts) => {
            let count = emit(k, &parts[0], bindings);
            let (range, total) = (k.u32(0)..k.convert(Op::FToU, Type::B32, count), k.variable(zero));
            k.for_each(range, |k, index| {
                let index = k.convert(Op::UToF, Type::B32, index);
                let operands = [emit(k, &parts[1], &[bindings, &[index]].concat()), k.get(total)];
                let sum = k.op(Op::FAdd, &operands);
                k.set(total, sum);
            });
            k.get(total)
        }
    }
}

fn compile(source: &str, processor: &str) -> Result<Vec<u8>> {
    let spaced = source.replace('(', " ( ").replace(')', " ) ");
    let mut tokens = spaced.split_whitespace();
    let expression = parse(&mut tokens, &["x"])?;
    ensure!(tokens.next().is_none(), "more follows the expression");

    let mut k = KernelBuilder::new("evaluate", [WORK_ITEMS, 1, 1]);
    let (results, id) = (k.buffer_argument("results"), k.global_id(Axis::X));
    let x = k.convert(Op::UToF, Type::B32, id);
    let value = emit(&mut k, &expression, &[x]);
    k.store(results, id, value);

    let output =
        Compiler::new().compile(&processor.parse()?, Input::Module(&k.finish()), &Options::default())?;
    Ok(output.into_elf())
}

/// A real program would hand the object to the HSA runtime instead.
fn run(object: &[u8]) -> Result<Vec<f32>> {
    let mut device = Device::default();
    let program = device.load(object)?;
    let (grid, bytes) = ([WORK_ITEMS, 1, 1], 4 * WORK_ITEMS as usize);
    let results = device.memory.allocate(&vec![0; bytes]);
    device.dispatch(&program, &Dispatch::new("evaluate", grid, grid, vec![Argument::Buffer(results)]))?;
    Ok(device
        .memory
        .read(results, bytes)?
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f32::from_le_bytes(bytes))
        .collect())
}

fn main() -> Result<()> {
    let source = std::env::args().nth(1).context("give an expression, such as '(* x x)'")?;
    println!("{:?}", run(&compile(&source, "gfx1030")?)?);
    Ok(())
}

#[test]
fn branches_and_nested_loops_give_each_work_item_its_own_result() -> Result<()> {
    for processor in ["gfx803", "gfx1030", "gfx1201:wave64"] {
        let evaluate = |source| run(&compile(source, processor)?);
        assert_eq!(evaluate("(sum i x (if (< i 3) (* i i) 1))")?, [0.0, 0.0, 1.0, 5.0, 6.0, 7.0, 8.0, 9.0]);
        assert_eq!(evaluate("(sum i x (sum j i (/ x 2)))")?, [0.0, 0.0, 1.0, 4.5, 12.0, 25.0, 45.0, 73.5]);
    }
    Ok(())
}
