//! Inline assembly that holds no instruction. It only hides values from the compiler, or orders memory for it.

use wavesmith_ir::op::{Bank, MachineOp};
use wavesmith_ir::{Builder, Op, Type, Value};

use super::Call;
use crate::body::Translator;
use crate::error::Result;
use crate::lower::bits::resize;
use crate::lower::{Operand, Parts};
use crate::types::Ty;

#[derive(Clone, Copy)]
struct Output<'c> {
    /// `v`, `s`, or `r` for either.
    class: &'c str,
    /// The input that shares its register.
    tied: Option<&'c Operand>,
}

impl Translator<'_, '_> {
    pub fn blank_assembly(&mut self, constraints: &str, call: &Call) -> Result<Operand> {
        let (mut outputs, mut inputs, mut clobbers_memory) = (Vec::new(), call.args.iter(), false);
        for constraint in constraints.split(',').filter(|constraint| !constraint.is_empty()) {
            let unknown =
                || self.unsupported(format_args!("the assembly constraint `{}`", constraint.escape_debug()));
            match constraint.strip_prefix('=').map(|class| class.trim_start_matches('&')) {
                Some(class @ ("v" | "s" | "r")) => outputs.push(Output { class, tied: None }),
                Some(_) => return Err(unknown()),
                // With no instruction, no register changes.
                None if constraint.starts_with("~{") => clobbers_memory |= constraint == "~{memory}",
                None => {
                    let input = inputs.next().ok_or_else(|| self.wrong_count())?;
                    match constraint.parse::<usize>() {
                        Ok(index) => {
                            let output = outputs.get_mut(index).filter(|output| output.tied.is_none());
                            output.ok_or_else(|| self.invalid("an input is tied to no free output"))?.tied =
                                Some(input);
                        }
                        Err(_) if constraint.chars().all(|class| "vsrinIJABCDX".contains(class)) => {}
                        Err(_) => return Err(unknown()),
                    }
                }
            }
        }
        if inputs.next().is_some() {
            return Err(self.wrong_count());
        }
        if clobbers_memory {
            self.b.effect(Op::Machine(MachineOp::ScheduleBarrier, 0), &[]);
        }
        let mut parts = Parts::new();
        for (index, output) in outputs.iter().enumerate() {
            let ty = match call.result {
                Ty::Aggregate(id) => {
                    self.context.types.member(id, index as u64).map_or(Ty::Void, |member| member.ty)
                }
                ty => ty,
            };
            self.element(ty, |_| true)?;
            let value = match output.tied {
                Some(input) if input.ty != ty => {
                    return Err(self.unsupported("assembly that ties operands of two types"));
                }
                Some(input) => input.parts.clone(),
                None => self.part_types(ty)?.into_iter().map(|part| self.b.constant(part, 0)).collect(),
            };
            parts.extend(value.into_iter().map(|part| held(&mut self.b, output.class, part)));
        }
        self.result_of(call, parts)
    }
}

/// The value after a stay in a VGPR, or in an SGPR, which holds the first active lane's.
fn held(b: &mut Builder, class: &str, value: Value) -> Value {
    let ty = b.ty(value);
    let mut value = resize(b, value, ty.max(Type::B32), false);
    if class == "s" {
        value = b.op(Op::ReadFirstLane, &[value]);
    }
    let hidden = b.op(Op::Opaque(if class == "v" { Bank::Vector } else { Bank::Any }), &[value]);
    resize(b, hidden, ty, false)
}
