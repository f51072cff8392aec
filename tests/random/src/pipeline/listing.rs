//! A pipeline as pseudocode, for whoever looks into a failure.

use std::fmt::{self, Display, Formatter};

use super::{Expression, Operator, Pipeline, Place, Statement};
use crate::spirv::declarations::list;

impl Display for Pipeline {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}\n{:?}", self.call, self.state)?;
        for it in &self.shaders {
            write!(f, "{:?}: invocations={} corners={}", it.stage, it.invocations, it.corners)?;
            writeln!(f, " vertices={} primitives={}", it.vertices, it.primitives)?;
            it.variables.iter().try_for_each(|&id| writeln!(f, "  v{id}: {:?}", self.variables[id]))?;
            block(f, &it.body, 1)?;
        }
        Ok(())
    }
}

fn block(f: &mut Formatter<'_>, body: &[Statement], depth: usize) -> fmt::Result {
    let indent = "  ".repeat(depth);
    for statement in body {
        f.write_str(&indent)?;
        match statement {
            Statement::Assign(local, value) => writeln!(f, "l{local} = {value}")?,
            Statement::Store(place, values) => writeln!(f, "{place} = {}", list(values))?,
            Statement::Count(counter, value) => writeln!(f, "counter {counter} += {value}")?,
            Statement::If(condition, then, otherwise) => {
                writeln!(f, "if {condition}")?;
                block(f, then, depth + 1)?;
                if !otherwise.is_empty() {
                    writeln!(f, "{indent}else")?;
                    block(f, otherwise, depth + 1)?;
                }
            }
            Statement::Loop { counter, bounds: [start, end], step, body } => {
                writeln!(f, "for l{counter} from {start} below {end} by {step}")?;
                block(f, body, depth + 1)?;
            }
            Statement::BreakIf(condition) => writeln!(f, "break if {condition}")?,
            Statement::ReturnIf(condition) => writeln!(f, "return if {condition}")?,
            Statement::SetOutputs(counts) => writeln!(f, "SetOutputs {}", list(counts))?,
            Statement::Launch(counts) => writeln!(f, "Launch {}", list(counts))?,
            _ => writeln!(f, "{statement:?}")?,
        }
    }
    Ok(())
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.variable)?;
        [&self.item, &self.element, &self.component]
            .into_iter()
            .flatten()
            .try_for_each(|it| write!(f, "[{it}]"))
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Expression::Constant(word) => write!(f, "{word}"),
            Expression::Local(local) => write!(f, "l{local}"),
            Expression::Source(source) => write!(f, "{source:?}"),
            Expression::Noise(index) => write!(f, "noise[{index}]"),
            Expression::Load(place) => write!(f, "{place}"),
            Expression::Binary(operator, operands) => {
                let sign = match operator {
                    Operator::Add => "+",
                    Operator::Multiply => "*",
                    Operator::Xor => "^",
                    Operator::ShiftRight => ">>",
                    Operator::Remainder => "%",
                    Operator::Less => "<",
                    Operator::Equal => "==",
                };
                write!(f, "({} {sign} {})", operands[0], operands[1])
            }
        }
    }
}
